"""Scores to probabilities and labels."""
