"""Say when the rows are too few for the figures to mean much."""

from collections.abc import Mapping

from sortal.data.warnings import DataWarning
from sortal.errors import counted, listed

FEWEST_ROWS_OF_A_LABEL = 5
_FEWEST_ROWS = 50


def few_examples_warnings(label_counts: Mapping[str, int], rows: int, multi_label: bool) -> list[DataWarning]:
    """At most one warning. Lists of labels nearly always have a rare tail, so it must be a quarter of them."""
    rare = sorted(
        (name for name, count in label_counts.items() if 0 < count < FEWEST_ROWS_OF_A_LABEL),
        key=label_counts.__getitem__,
    )
    said = []
    if rows < _FEWEST_ROWS:
        said.append(f"The figures rest on only {counted(rows, 'row')}, so go by their intervals.")
    if len(rare) > multi_label * len(label_counts) / 4:
        them = "it" if len(rare) == 1 else "them"
        said.append(
            f"Fewer than {FEWEST_ROWS_OF_A_LABEL} rows have the label {listed(rare, most=5)}, "
            f"which is too few to tell how well the model finds {them}."
        )
    return [DataWarning("few-examples", (), " ".join([*said, "Label more rows."]))] if said else []
