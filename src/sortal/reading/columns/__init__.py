"""Each column's role, and its cells as texts, numbers, categories or times."""
