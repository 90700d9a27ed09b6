"""What a model learned from besides labelled rows."""

from dataclasses import dataclass

from sortal.errors import counted
from sortal.messages import command

FEWEST_ROWS_TO_JUDGE = 20
HOW_TO_GET_AN_ESTIMATE = (
    f"label a random sample of at least {FEWEST_ROWS_TO_JUDGE} rows, and better 100, and train again. Shuffle the rows "
    "and fill in a label column for the first ones, or let " + command("label", "sortal.Labeller") + " draw them."
)
UNCHECKED = "There is no estimate, as too few rows have labels. The answers and their probabilities are unchecked."


@dataclass(frozen=True)
class Guidance:
    task: str
    listed_classes: int
    """0 if there was no list."""
    unlabelled_rows: int

    def sentence(self, is_used: bool = True) -> str:
        listed = [f"a list of {self.listed_classes:,} classes"] * bool(self.listed_classes)
        sources = " and ".join(listed + [counted(self.unlabelled_rows, "unlabelled row")] * bool(self.unlabelled_rows))
        if not is_used:
            return f"It was also given {sources or 'the names of the labels'}, but the labelled rows do as well alone."
        return f"It learned from {sources or 'the names of the labels'}."
