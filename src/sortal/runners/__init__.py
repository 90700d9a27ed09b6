"""Where tasks run, and how they report progress."""
