"""Reasons to doubt a score. Results carry them, so that each can stand beside the score."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DataWarning:
    kind: str
    """repeats, leak, few-examples, overlap, chosen-rows or drift."""
    columns: tuple[str, ...]
    message: str
