"""What `inspect` says about a data file or a model file."""

from dataclasses import asdict, dataclass
from typing import Any

from sortal.reading.description import DataDescription
from sortal.results.display import Displayed, Part, Table
from sortal.results.training import TrainingResult
from sortal.runners.memory import readable_size

_MOST_LABELS_SHOWN = 20


@dataclass(frozen=True, repr=False)
class DataInspection(Displayed):
    found: DataDescription

    def to_dict(self) -> dict[str, Any]:
        return asdict(self.found)

    def parts(self) -> list[Part]:
        found = self.found
        facts: list[tuple[object, ...]] = [("Format", found.format), ("Rows", found.rows), ("Task", found.task)]
        if found.matrix_width is not None:
            facts.append(("Numeric features", found.matrix_width))
        facts += [("Repeated rows", found.duplicate_rows), ("Rows whose copies disagree", found.conflicting_rows)]
        if "text" in found.columns.values():
            facts += [("Repeated texts", found.duplicate_texts), ("Empty texts", found.empty_texts)]
        columns = Table("Columns", ("column", "role"), list(found.columns.items()))
        if found.missing_cells:
            rows = [(name, role, found.missing_cells.get(name, 0)) for name, role in found.columns.items()]
            columns = Table("Columns", ("column", "role", "missing"), rows)
        return [Table(found.source, (), facts), columns, _label_table(found.labels, found.rows), *found.warnings]


@dataclass(frozen=True, repr=False)
class ModelInspection(Displayed):
    path: str
    size: int
    training: TrainingResult

    def to_dict(self) -> dict[str, Any]:
        return {"model": self.path, "bytes": self.size, **self.training.to_dict()}

    def parts(self) -> list[Part]:
        training = self.training
        labels = _label_table(training.label_counts, training.rows)
        return [
            f"{self.path} ({readable_size(self.size)})",
            *training.parts(),
            *training.objective_parts(),
            training.search_table(),
            labels,
        ]


def _label_table(counts: dict[str, int], rows: int) -> Table:
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    lines: list[tuple[object, ...]] = [(name, count, f"{count / max(rows, 1):6.1%}") for name, count in ranked]
    if len(lines) > _MOST_LABELS_SHOWN + 1:
        lines[_MOST_LABELS_SHOWN - 3 : -3] = [(f"({len(lines) - _MOST_LABELS_SHOWN:,} more)", None, None)]
    return Table("Labels", ("label", "rows", " share"), lines)
