"""Rows, labels and the schema, as every layer sees them."""
