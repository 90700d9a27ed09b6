"""Numbers and categories."""
