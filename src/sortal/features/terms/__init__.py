"""Texts as words and n-grams."""
