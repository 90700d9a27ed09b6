"""Bytes from files, folders and archives, and those as text."""
