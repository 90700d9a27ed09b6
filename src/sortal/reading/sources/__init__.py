"""What DATA may be: a path, or something already in memory."""
