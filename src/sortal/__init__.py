"""Sortal."""
