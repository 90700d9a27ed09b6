"""Find what would make held-out rows easier than new ones, before any search."""
