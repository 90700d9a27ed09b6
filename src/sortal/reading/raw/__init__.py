"""Cells and rows as they were read, and the options that say how to read them."""
