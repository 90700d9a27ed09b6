"""Reasons to doubt a score. Results carry them, so that each can stand beside the score."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DataWarning:
    kind: str
    """leak, few-examples, overlap, chosen-rows or drift; in older models, also repeats."""
    columns: tuple[str, ...]
    message: str
