"""Minimise many linear objectives over one matrix at once, one in each SIMD lane."""
