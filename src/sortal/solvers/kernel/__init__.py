"""Minimise an objective whose weights are a sum of kernels."""
