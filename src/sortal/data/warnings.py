"""Reasons to doubt a score. Results carry them, so that each can stand beside the score."""

from dataclasses import dataclass
from typing import Any

from sortal.arrays import Manifest


@dataclass(frozen=True)
class DataWarning:
    kind: str
    """repeats, leak, few-examples, overlap, chosen-rows or drift."""
    columns: tuple[str, ...]
    message: str

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "columns": list(self.columns), "message": self.message}

    @classmethod
    def restore(cls, saved: Manifest) -> "DataWarning":
        return cls(str(saved["kind"]), tuple(map(str, saved["columns"])), str(saved["message"]))
