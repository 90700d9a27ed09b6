"""Whole jobs, from data to a result."""
