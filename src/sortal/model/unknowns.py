"""Count what a model cannot use in the rows that it is given."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from sortal.arrays import Matrix
from sortal.data.dataset import Dataset
from sortal.errors import counted, listed
from sortal.model.pipeline import Pipeline

_MOST_VALUES_COUNTED = 100


@dataclass(frozen=True)
class Unknowns:
    texts: int = 0
    unseen: Counter[str] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)
    values: Counter[str] = field(default_factory=Counter)
    """The commonest of the unseen."""

    @classmethod
    def of(cls, pipeline: Pipeline, dataset: Dataset, matrices: Sequence[Matrix]) -> "Unknowns":
        views = zip((member.view for member in pipeline.members), matrices, strict=True)
        unread = [count for view, matrix in views if (count := view.unreadable_texts(dataset, matrix)) is not None]
        unseen = {name: known.unseen(dataset.categories[name]) for name, known in pipeline.categories.items()}
        counts, values = (
            Counter({name: new.total() for name, new in unseen.items()}),
            sum(unseen.values(), Counter[str]()),
        )
        return cls(min(unread, default=0), +counts, +Counter(dataset.missing_cells()), values)

    def __add__(self, other: "Unknowns") -> "Unknowns":
        values = Counter(dict((self.values + other.values).most_common(_MOST_VALUES_COUNTED)))
        return Unknowns(self.texts + other.texts, self.unseen + other.unseen, self.missing + other.missing, values)

    def notices(self) -> list[str]:
        kinds = {"unseen category value": self.unseen, "missing cell": self.missing}
        cells = [f"{counted(counts.total(), kind)} (in {listed(counts)})" for kind, counts in kinds.items() if counts]
        notices = [f"The model knows none of the terms in {counted(self.texts, 'text')}."] if self.texts else []
        commonest = listed(value[:60] for value, _ in self.values.most_common(3))
        new = f" New: {commonest}{' and others' * (len(self.values) > 3)}."
        return notices + ([f"Treated as unknown: {' and '.join(cells)}.{new * bool(self.values)}"] if cells else [])
