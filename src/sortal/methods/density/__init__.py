"""Kernel density estimates in one dimension, many at a time."""
