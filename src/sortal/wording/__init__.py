"""Sentences and tables about results, for a terminal, a notebook or a page."""
