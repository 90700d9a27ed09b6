"""Result objects and their tables."""
