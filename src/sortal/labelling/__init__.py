"""From no labels to a model: choose the rows to label, and keep the answers."""
