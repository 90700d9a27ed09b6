"""The path from rows to answers: each member's view and scorer, the blend of their scores, and the decision."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from sortal.arrays import (
    Array,
    Arrays,
    Manifest,
    Matrix,
    Saveable,
    Sparse,
    require,
    saved_parts,
    stored,
    under,
    without_rows,
)
from sortal.data.class_list import ClassList
from sortal.data.dataset import Dataset
from sortal.data.schema import Schema
from sortal.decisions.blend import Blend
from sortal.decisions.decider import Decider
from sortal.decisions.paths import consistent
from sortal.drift.summary import Summary
from sortal.features.categories import Categories
from sortal.features.fitting import restore_view
from sortal.features.view import View
from sortal.model.familiarity import Familiarity
from sortal.model.known_rows import KnownRows
from sortal.model.levels import UpperLevel
from sortal.model.one_encoder import matrices_of, with_copies, without_copies
from sortal.runners.threads import Runner
from sortal.scorers.base import Scorer
from sortal.scorers.registry import scorer_of
from sortal.scorers.text_scores import TextScoresView
from sortal.targets.grades import Grades
from sortal.targets.levels import Levels, Paths


@dataclass(frozen=True)
class Member:
    method: str
    view: View
    scorer: Scorer
    fitted_rows: Array | None = None
    """The input's number for each row of the final fit, where those are not 1, 2, 3…"""

    def save(self) -> tuple[Manifest, Arrays]:
        manifest, arrays = saved_parts(features=self.view, scorer=self.scorer)
        return manifest, arrays if self.fitted_rows is None else arrays | {
            "fitted_rows": self.fitted_rows.astype(np.int64)
        }

    @classmethod
    def restore(cls, method: str, manifest: Manifest, arrays: Arrays, schema: Schema, labels: int) -> Self:
        saved = manifest["features"], under("features", arrays), schema
        view = TextScoresView.restore(*saved, labels) if "text_scorer" in saved[0] else restore_view(*saved)
        scorer = scorer_of(method).restore(manifest["scorer"], under("scorer", arrays), view.width, labels)
        fitted_rows = stored(arrays, "fitted_rows", np.int64, None) if "fitted_rows" in arrays else None
        require(fitted_rows is None or len(fitted_rows) >= scorer.training_rows, "a training row has no number")
        return cls(method, view, scorer, fitted_rows)


class Decided(NamedTuple):
    assigned: Sparse
    probabilities: Array
    unfamiliar: Array | None
    """A mask of the rows that are unlike any class, if such are refused."""
    paths: Paths | None = None


@dataclass(frozen=True)
class Pipeline:
    schema: Schema
    labels: tuple[str, ...]
    members: tuple[Member, ...]
    blend: Blend
    decider: Decider
    trained_on: Array
    """The training rows' fingerprints."""
    familiarity: Familiarity | None = None
    summary: Summary | None = None
    """Of the training data, if the file is new enough to hold one."""
    known_rows: KnownRows | None = None
    private: bool = True
    """Whether training kept rare values, addresses and long numbers out, as it did not for formats 1 and 2."""
    classes: ClassList | None = None
    """The list that it was trained with."""
    levels: tuple[UpperLevel, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "schema", replace(self.schema, kind=self.schema.kind.among(self.labels)))

    @property
    def names(self) -> Sequence[str]:
        """The labels, and in a tree, then their other ancestors."""
        kind = self.schema.kind
        return [kind.names[node] for node in kind.tree.nodes] if isinstance(kind, Levels) else self.labels

    @property
    def categories(self) -> dict[str, Categories]:
        """The categories that training saw, by column."""
        return {name: known for member in self.members for name, known in member.view.categories.items()}

    def scores(self, dataset: Dataset, runner: Runner) -> Array:
        """[rows, labels]: the blend's."""
        return self.blend.scores(
            [
                one.scorer.scores(matrix)
                for one, matrix in zip(self.members, self.transform(dataset, runner), strict=True)
            ]
        )

    def transform(self, dataset: Dataset, runner: Runner) -> list[Matrix]:
        """Each member's matrix."""
        return matrices_of([member.view for member in self.members], dataset, runner, {})

    def decide(self, dataset: Dataset, matrices: Sequence[Matrix], listed_only: bool = False) -> Decided:
        scores = [member.scorer.scores(matrix) for member, matrix in zip(self.members, matrices, strict=True)]
        blended, kind, unfamiliar = self.blend.scores(scores), self.schema.kind, None
        assigned, probabilities = self.decider.decide(blended, listed_only)
        if self.known_rows is not None:
            lift = self.known_rows.log_ratios(dataset, probabilities)
            assigned, probabilities = self.decider.decide(blended, lift=lift)
        if self.familiarity is not None:
            unfamiliar = self.familiarity.unfamiliar(dataset, [one.view for one in self.members], matrices, scores)
            assigned = without_rows(assigned, unfamiliar)
        if not isinstance(kind, Levels):
            return Decided(assigned, probabilities, unfamiliar)
        above = {one.level: one.probabilities(matrices) for one in self.levels}
        probabilities = consistent(kind.tree, probabilities, above, self.levels[0].share if above else 0)
        paths = self.decider.along_paths(probabilities)
        paths = paths if unfamiliar is None else paths._replace(depths=paths.depths * ~unfamiliar)
        return Decided(paths.assigned(kind.tree), probabilities, unfamiliar, paths)

    def save(self) -> tuple[Manifest, Arrays]:
        optional = {
            "summary": self.summary,
            "familiarity": self.familiarity,
            "known_rows": self.known_rows,
            "classes": self.classes,
        }
        parts: dict[str, Saveable] = {f"member{number}": member for number, member in enumerate(self.members)}
        parts |= {f"level{number}": level for number, level in enumerate(self.levels)}
        parts |= {name: part for name, part in optional.items() if part is not None}
        manifest, arrays = saved_parts(decider=self.decider, **parts)
        manifest |= {"methods": [member.method for member in self.members], "blend": list(self.blend.weights)}
        copies, distinct = without_copies(arrays)
        manifest = {"schema": self.schema.save(), "private": self.private, **manifest, **copies}
        return manifest, {"trained_on": self.trained_on, **distinct}

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, method: str, labels: tuple[str, ...]) -> Self:
        """The saved pipeline. Format 1 has one member, of the given `method`."""
        schema, blend, familiarity = Schema.restore(manifest["schema"]), Blend(), None
        arrays, kind = with_copies(manifest, arrays), schema.kind.among(labels)
        require(not isinstance(kind, Grades) or kind.ordered(labels) == labels, "the grades are out of order")
        require(not isinstance(kind, Levels) or kind.branches.keys() >= set(labels), "a label has no path")
        saved = [(method, manifest, arrays)]
        if "methods" in manifest:
            saved = [
                (name, manifest[f"member{at}"], under(f"member{at}", arrays))
                for at, name in enumerate(manifest["methods"])
            ]
            blend = Blend(tuple(map(float, manifest["blend"])))
        require(
            len(saved) == len(blend.weights) > 0 and all(0 < w < 1e30 for w in blend.weights), "the blend is in doubt"
        )
        members = tuple(Member.restore(*parts, schema, len(labels)) for parts in saved)
        if "familiarity" in manifest:
            views = [member.view for member in members]
            familiarity = Familiarity.restore(manifest["familiarity"], under("familiarity", arrays), schema, views)
        decider = Decider.restore(manifest["decider"], under("decider", arrays), len(labels), kind)
        summary = Summary.restore(manifest["summary"], len(labels)) if "summary" in manifest else None
        known_rows = None
        if "known_rows" in manifest:
            known_rows = KnownRows.restore(manifest["known_rows"], under("known_rows", arrays), len(labels))
        trained_on, private = stored(arrays, "trained_on", np.uint64, None), bool(manifest.get("private"))
        classes = ClassList.restore(manifest["classes"]) if "classes" in manifest else None
        require(classes is None or classes.by_label.keys() >= set(labels), "a label is not in its list of classes")
        levels: list[UpperLevel] = []
        while isinstance(kind, Levels) and (name := f"level{len(levels)}") in manifest:
            shapes = [(member.method, member.view.width) for member in members]
            levels.append(UpperLevel.restore(manifest[name], under(name, arrays), kind.tree, shapes))
        optional = familiarity, summary, known_rows, private, classes, tuple(levels)
        return cls(schema, labels, members, blend, decider, trained_on, *optional)
