"""Minimise a loss plus a penalty."""
