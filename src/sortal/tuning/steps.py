"""The kinds of step that a preset is made of. Each proposes grids, given what the search has found so far."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from sortal.methods.base import Method
from sortal.methods.settings import Grid
from sortal.tuning.budget import starting_grid
from sortal.tuning.search import Search
from sortal.tuning.space import VIEW_SETTINGS
from sortal.tuning.traits import Trait
from sortal.tuning.trials import Trial, best_of


class Proposal(NamedTuple):
    method: Method
    grid: Grid
    goes_further: bool = True
    """Whether to extend the grid when its edge wins."""


class Context(NamedTuple):
    search: Search
    methods: Sequence[Method]
    """The first is the one to beat."""
    given: Grid
    """The user's settings, which no step may change."""
    traits: Trait

    @property
    def leader(self) -> Trial:
        """The first method's best trial."""
        return best_of(trial for trial in self.search.log.trials if trial.method is self.methods[0])


class Step(Protocol):
    def proposals(self, context: Context) -> Iterator[Proposal]: ...


@dataclass(frozen=True)
class Tune:
    """The first method's own grid, under those of these settings whose traits the task has."""

    settings: Sequence[tuple[Trait, Grid]] = ()

    def proposals(self, context: Context) -> Iterator[Proposal]:
        start = {
            name: values for when, grid in self.settings if when in context.traits for name, values in grid.items()
        }
        yield Proposal(context.methods[0], starting_grid(context.search, context.methods[0], start | context.given)[0])


@dataclass(frozen=True)
class Vary:
    """The leader with one change."""

    when: Trait
    change: Grid

    def proposals(self, context: Context) -> Iterator[Proposal]:
        if self.when in context.traits and not self.change.keys() & context.given.keys():
            yield Proposal(context.methods[0], context.leader.grid | self.change, goes_further=False)


@dataclass(frozen=True)
class OtherLosses:
    """Each of the other methods on the leader's features, for as long as the work allows."""

    work: float
    work_on_few_examples: float
    few_rows_a_label: int

    def proposals(self, context: Context) -> Iterator[Proposal]:
        (rows, labels), given = context.search.task.labels.matrix.shape, context.given
        left = self.work_on_few_examples if rows < self.few_rows_a_label * labels else self.work
        shared = {name: values for name, values in context.leader.grid.items() if name != "lam"}
        for method in context.methods[1:]:
            grid, examples = starting_grid(context.search, method, given | shared)
            grid["lam"] = given.get("lam", grid["lam"][:3])
            left -= len(grid["lam"]) * method.work(examples)
            if left < 0:
                return
            yield Proposal(method, grid)


@dataclass(frozen=True)
class RicherFeatures:
    """The leader on each of these feature sets in turn, unless one fit already takes more than `work`."""

    features: Sequence[tuple[Trait, str]]
    work: float

    def proposals(self, context: Context) -> Iterator[Proposal]:
        method, wanted = context.methods[0], [name for when, name in self.features if when in context.traits]
        if not wanted or "features" in context.given:
            return
        if method.work(context.search.examples.get(method, context.leader.settings)[1]) > self.work:
            return
        for features in wanted:
            grid: Grid = context.leader.grid | {"features": (features,)}
            for setting in method.settings:
                # More features bear a lighter penalty.
                if setting.name == "lam" and setting.step and "lam" not in context.given:
                    grid["lam"] += (setting.stepped(grid["lam"][0], up=False),)
            yield Proposal(method, grid)


@dataclass(frozen=True)
class OnTextScores:
    """The first method on the other columns and the held-out scores of the best word model so far."""

    def proposals(self, context: Context) -> Iterator[Proposal]:
        words = best_of(trial for trial in context.search.log.trials if trial.method.name == "squared-svm")
        start = {name: values for name, values in words.grid.items() if name in VIEW_SETTINGS} | {
            "text_lam": words.grid["lam"]
        }
        yield Proposal(context.methods[0], starting_grid(context.search, context.methods[0], context.given | start)[0])


@dataclass(frozen=True)
class InOrder:
    """The best linear model and the first trees so far, fitted to the order of the grades."""

    trees: Grid

    def proposals(self, context: Context) -> Iterator[Proposal]:
        families = {
            family[0].method.family(family[0].settings): best_of(family) for family in context.search.log.families()
        }
        if linear := families.get("linear"):
            lam = linear.settings["lam"]
            yield Proposal(linear.method, linear.grid | {"lam": (lam, 3 * lam), "ordered": (1,)} | context.given)
        if trees := families.get("trees"):
            yield Proposal(
                trees.method, trees.grid | self.trees | {"rounds": ("auto",), "ordered": (1,)} | context.given
            )
