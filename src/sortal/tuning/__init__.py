"""Folds, the search over settings, and the cross-fitted estimate."""
