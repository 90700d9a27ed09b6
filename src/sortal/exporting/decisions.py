"""Converters for the rules: probabilities to answers, in a flat list of labels or in a tree."""

from collections.abc import Mapping
from functools import reduce
from itertools import pairwise
from operator import add, mul

import numpy as np

from sortal.arrays import Array
from sortal.decisions.decider import Decider
from sortal.decisions.paths import MEASURED, TINY
from sortal.decisions.second_stage import SecondStage
from sortal.exporting.calibrations import among_the_best
from sortal.exporting.graph import Value
from sortal.targets.grades import Grades
from sortal.targets.levels import Tree


def answers_of(decider: Decider, scores: Value, chances: Value) -> Value:
    """[rows, labels]: a mask, as `Decider.decide` assigns them."""
    cuts, labels = decider.cuts, np.arange(len(decider.cuts.values))
    is_listed = among_the_best(scores, decider.depth) > 0
    if decider.costs is not None:
        return _cheapest(decider, chances).equals(labels)
    if cuts.top is not None:
        is_flat = cuts.on_probability and not decider.kind.multi_label
        given = among_the_best(scores * 0 if is_flat else scores, cuts.top) > 0
    elif cuts.on_mean:
        assert isinstance(decider.kind, Grades)
        given = (mean_grade(decider.kind, chances) > cuts.values[1:]).to(np.int64).sum().equals(labels)
    elif isinstance(decider.calibration, SecondStage):
        given = (chances if cuts.on_probability else scores.to(np.float64)) > cuts.values
        given = given & (is_listed | (scores > min(decider.calibration.supported_from, 1e30)))
    elif cuts.on_probability:
        given = (chances / cuts.values).argmax().equals(labels)
    else:
        given = (scores.to(np.float64) - cuts.values).where(is_listed, -1e300).argmax().equals(labels)
    return given & (chances > decider.abstain_below) if decider.abstain_below else given


def mean_grade(kind: Grades, chances: Value) -> Value:
    """[rows, 1], in steps from the lowest."""
    return (chances * kind.steps).sum()


def _cheapest(decider: Decider, chances: Value) -> Value:
    assert decider.costs is not None
    truths, answers, costs = map(np.array, zip(*decider.costs.listed, strict=True))
    extra = _sums(chances.take(truths, 1) * (costs - (truths != answers)), answers, len(decider.cuts.values))
    return (chances - extra).argmax()


def _sums(chances: Value, groups: Array, count: int | None = None) -> Value:
    """[rows, groups]: the sum of each group's columns."""
    graph = chances.graph
    zeros = graph.filled(chances.size().padded(0, 1, count or int(groups.max()) + 1), 0, np.float64)
    places = graph.constant(groups, np.int64).then("Expand", chances.then("Shape", dtype=np.int64))
    return zeros.then("ScatterElements", places, chances, axis=1, reduction="add")


def consistent(tree: Tree, labels: Value, above: Mapping[int, Value], share: float) -> Value:
    """As `decisions.paths.consistent`."""
    if not above:
        return labels
    last = len(tree.at) - 1
    levels, own = [*sorted(above), last], {**above, last: labels}
    for upper, level in pairwise(levels):
        if len(tree.classes[level]) > MEASURED:
            parents, tail = tree.parents(level, upper), own[level].at_most(own[level].top(MEASURED)[0].take([-1], 1))
            spread = (tail + TINY) * (own[upper] / _sums(tail + TINY, parents)).take(parents, 1)
            own[level] = own[level] - tail + spread * tail.sum()
    mixed = own[last] + TINY
    for level in levels[-2::-1]:
        mixed = mixed * (own[level] * share / _sums(mixed, tree.groups[level]) + (1 - share)).take(
            tree.groups[level], 1
        )
    return mixed / mixed.sum()


def paths_of(decider: Decider, tree: Tree, chances: Value) -> tuple[Value, Value, Value]:
    """Each row's best label, [rows, 1]; each node's probability on the way to it; and a mask of the nodes given."""
    graph, by_level = chances.graph, [_sums(chances, groups).take(groups, 1) for groups in tree.groups]
    if decider.costs is not None:
        best = _cheapest(decider, chances)
    elif decider.cuts.on_probability and np.ptp(decider.cuts.values):
        best = (chances / decider.cuts.values).argmax()
    else:
        best = reduce(add, map(mul, by_level, tree.worths)).argmax()
    on_the_way = graph.joined([own.then("GatherElements", best, axis=1) for own in by_level], 1).at_most(1)
    given = graph.constant(tree.lengths.clip(0, decider.deepest), np.int64)[best] > np.arange(len(by_level))
    if decider.abstain_below:
        given = given & (~(on_the_way > decider.abstain_below)).to(np.int64).cumsum(axis=1).equals(0)
    return best, on_the_way, given
