"""What training inferred about the rows, and how it says so."""

from dataclasses import dataclass
from typing import Literal

from sortal.errors import counted
from sortal.messages import Message, option

_SENTENCES = {
    "groups": "Rows come in groups by {what}, so the model is chosen and judged on groups that it has not seen",
    "copies": "The rows of {what} repeat as after over-sampling, so copies stay in one fold",
    "interpolated": "{count} of {what} lie between two others, as after over-sampling, so they are left out",
    "time": "The pattern changes along {what}, so the model is chosen and judged on later rows",
    "reference": "The rows are sorted by class along {what}, which new rows will not be, so it is no feature",
}
_SCHEMES = {"groups": "grouped by {}", "copies": "grouped by copies of {}", "time": "ordered by {}"}


@dataclass(frozen=True)
class Inference:
    kind: Literal["groups", "copies", "interpolated", "time", "reference"]
    name: str
    """Of a column, or for over-sampling of a class."""
    rows: int = 0
    """That were left out."""

    def sentence(self) -> Message:
        off = {"time": option("time", "none"), "reference": option("known", self.name)}.get(self.kind)
        said = _SENTENCES[self.kind].format(what=repr(self.name), count=counted(self.rows, "row"))
        return said + "; " + (off or option("group", "none")) + " turns that off."

    def scheme(self) -> str | None:
        """How the folds respect it, if they do."""
        return _SCHEMES[self.kind].format(repr(self.name)) if self.kind in _SCHEMES else None
