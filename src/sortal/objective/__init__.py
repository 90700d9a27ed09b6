"""Losses and penalties, each defined once."""
