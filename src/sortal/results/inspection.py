"""What `inspect` says about a data file or a model file."""

from dataclasses import asdict, dataclass
from typing import Any

from sortal.reading.description import DataDescription
from sortal.results.training import TrainingResult
from sortal.runners.memory import readable_size
from sortal.wording.display import Displayed, Part, Table

_MOST_LABELS_SHOWN = 20
_LONGEST_EXAMPLES = 48


@dataclass(frozen=True, repr=False)
class DataInspection(Displayed):
    found: DataDescription

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self.found))

    def parts(self) -> list[Part]:
        found = self.found
        facts: list[tuple[object, ...]] = [("Format", found.format), ("Rows", found.rows)]
        if found.task is None:
            return [Table(found.source, (), facts), self._columns_table(), *found.warnings]
        facts.append(("Task", found.task))
        if found.matrix_width is not None:
            facts.append(("Numeric features", found.matrix_width))
        facts += [("Repeated rows", found.duplicate_rows), ("Rows whose copies disagree", found.conflicting_rows)]
        if "text" in found.columns.values():
            facts += [("Repeated texts", found.duplicate_texts), ("Empty texts", found.empty_texts)]
        return [
            Table(found.source, (), facts),
            self._columns_table(),
            _label_table(found.labels, found.rows),
            *found.warnings,
        ]

    def _columns_table(self) -> Table:
        found, rows = self.found, []
        for name, own in found.profiles.items():
            span = own["range"] and "{:g} to {:g}".format(*own["range"])
            examples = ", ".join(own["examples"])
            examples = examples if len(examples) <= _LONGEST_EXAMPLES else f"{examples[: _LONGEST_EXAMPLES - 1]}…"
            role = own["kind"] if found.task is None else found.columns[name]
            rows.append((name, role, found.missing_cells.get(name, 0), own["distinct"], span, examples))
        title = (
            "Columns" if len(rows) == len(found.columns) else f"The first {len(rows)} of {len(found.columns):,} columns"
        )
        return Table(
            title,
            ("column", "holds" if found.task is None else "role", "missing", "distinct", "range", "examples"),
            rows,
        )


@dataclass(frozen=True)
class Holdings:
    """How much of the training data a model file holds."""

    readable_terms: int
    hashed_terms: int
    categories: int
    training_rows: int
    """Held whole, as features or as an encoder's vectors."""
    row_labels: int
    row_hashes: int
    gives_rows_away: bool
    """Also true of a method whose fit, though not the rows themselves, comes close to them."""
    rare_values_hidden: bool

    def parts(self) -> list[Part]:
        counts = [
            ("Terms, spelled out", self.readable_terms),
            ("Rarer terms, as hashes", self.hashed_terms),
            ("Categories", self.categories),
            ("Hashes of whole rows", self.row_hashes),
            ("Labels of single rows", self.row_labels),
        ]
        lines = [*(line for line in counts if line[1]), ("Training rows", self.training_rows or "none")]
        if not self.rare_values_hidden:
            verdict = (
                "It was trained by an older Sortal, so it spells out every term and category, addresses and long "
                "numbers too. Train it again before you share it."
            )
        elif self.gives_rows_away:
            verdict = "Training rows can be recovered from it, so give it only to those who may see the data."
        else:
            verdict = "It holds no training row, address or long number, and spells out nothing that one row alone has."
        return [Table("What the file holds of the training data", (), lines), verdict]


@dataclass(frozen=True, repr=False)
class ModelInspection(Displayed):
    path: str
    size: int
    training: TrainingResult
    holds: Holdings

    def to_dict(self) -> dict[str, Any]:
        return {"model": self.path, "bytes": self.size, "holds": asdict(self.holds), **self.training.to_dict()}

    def parts(self) -> list[Part]:
        training = self.training
        labels = _label_table(training.label_counts, training.rows)
        return [
            *training.parts(),
            *training.details(),
            *training.objective_parts(),
            *([training.search_table()] if training.candidates else []),
            labels,
            *self.holds.parts(),
            f"{self.path} ({readable_size(self.size)})",
        ]


def _label_table(counts: dict[str, int], rows: int) -> Table:
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    lines: list[tuple[object, ...]] = [(name, count, f"{count / max(rows, 1):6.1%}") for name, count in ranked]
    if len(lines) > _MOST_LABELS_SHOWN + 1:
        lines[_MOST_LABELS_SHOWN - 3 : -3] = [(f"({len(lines) - _MOST_LABELS_SHOWN:,} more)", None, None)]
    return Table("Labels", ("label", "rows", " share"), lines)
