"""Columns to a matrix."""
