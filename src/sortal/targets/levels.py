"""Classes that lie in a tree. A label stands for a path from the top, which may stop at a parent."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Sparse
from sortal.targets.kinds import SingleLabel

Branch: TypeAlias = tuple[str, ...]
"""A node, as its own name after those of its ancestors."""
DOWN = " > "


@dataclass(frozen=True)
class Levels(SingleLabel):
    levels: tuple[str, ...]
    """Their names, top first."""
    branches: Mapping[str, Branch] = field(hash=False)
    """Every node, by a name that no other has."""
    columns: tuple[str, ...] = field(default=(), compare=False)

    @cached_property
    def tree(self) -> "Tree":
        return Tree([self.branches.get(name, (name,)) for name in self.columns], len(self.levels))

    @cached_property
    def names(self) -> dict[Branch, str]:
        return {branch: name for name, branch in self.branches.items()}

    def among(self, names: Sequence[str]) -> Self:
        return self if tuple(names) == self.columns else replace(self, columns=tuple(names))

    def save(self) -> dict[str, Any]:
        return super().save() | {"levels": list(self.levels), "branches": list(self.branches.items())}

    def with_branches(self, branches: Iterable[Branch]) -> Self:
        """The kind with these nodes too, and their ancestors. A name that several nodes have becomes its whole path."""
        known, ends = dict(self.branches), sorted(set(branches) - self.names.keys())
        above = sorted({one[:length] for one in ends for length in range(1, len(one))} - {*ends, *self.names})
        for new in (ends, above):  # The labels have the first call on short names.
            uses = Counter(branch[-1] for branch in new)
            for branch in new:
                name = branch[-1] if uses[branch[-1]] == 1 and branch[-1] not in known else DOWN.join(branch)
                while name in known:
                    name += f"{DOWN}…"
                known[name] = branch
        return replace(self, branches=known)


class Tree:
    """The nodes are the labels, in their order, and then their other ancestors."""

    def __init__(self, labels: Sequence[Branch], depth: int) -> None:
        above = {branch[:length]: None for branch in labels for length in range(1, len(branch))}
        self.nodes = list(dict.fromkeys([*labels, *above]))
        numbers = {branch: number for number, branch in enumerate(self.nodes)}
        self.at = np.array([[numbers[branch[: level + 1]] for branch in labels] for level in range(depth)], np.intp)
        """[levels, labels]: a label's node at each level. Below the end of its path, that is the label itself."""
        self.lengths = np.array(list(map(len, labels)), np.intp)
        self.is_parent = np.array([branch in above for branch in labels], bool)
        self.classes, self.groups = zip(*(np.unique(nodes, return_inverse=True) for nodes in self.at), strict=True)
        """For each level: its nodes, and each label's place among them."""

    @property
    def worths(self) -> list[int]:
        """What a right answer counts at each level. The last is worth all those above it together."""
        return [1] * (len(self.at) - 1) + [max(len(self.at) - 1, 1)]

    def parents(self, level: int, above: int) -> Array:
        """For each class of a level, its place among the classes of one above."""
        places = np.empty(len(self.classes[level]), np.intp)
        places[self.groups[level]] = self.groups[above]
        return places


def membership(groups: Array) -> Sparse:
    """[members, groups], so that a product with it sums each group."""
    return csr_array((np.ones(len(groups), np.float32), groups, np.arange(len(groups) + 1)))


class Paths(NamedTuple):
    """Each row's answer in a tree: the first `depths` steps of the path to its `best` label."""

    best: Array
    chances: Array
    """[rows, levels]: the probability of each node on the way. Below the end of the path it is 0."""
    depths: Array

    def take(self, rows: Array | slice | int) -> "Paths":
        return Paths(*(part[rows] for part in self))

    @classmethod
    def stacked(cls, parts: Sequence["Paths"]) -> "Paths":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def above(self, cuts: Array | float) -> "Paths":
        """The answers, only as deep as their nodes are likelier than the cut, or than each row's."""
        passed = np.cumprod(self.chances > np.reshape(cuts, (-1, 1)), axis=1).sum(axis=1)
        return self._replace(depths=np.minimum(self.depths, passed))

    def no_deeper_than(self, depth: int | None) -> "Paths":
        return self if depth is None else self._replace(depths=np.minimum(self.depths, depth))

    def assigned(self, tree: Tree) -> Sparse:
        """Rows by labels: the answers that go all the way."""
        whole = self.depths == tree.lengths[self.best]
        shape = len(whole), len(tree.lengths)
        return csr_array((whole[whole], self.best[whole], np.r_[0, whole.cumsum()]), shape)

    def hits(self, tree: Tree, truth: Array) -> Array:
        """[rows, levels]: whether the node on the way to the best label is the true one's."""
        return np.asarray((tree.at[:, self.best] == tree.at[:, truth]).T)

    def at_the_end(self, by_level: Array) -> Array:
        """Of [rows, levels], each row's value at the last step of its answer, or 0 if it has none."""
        return np.asarray(by_level[np.arange(len(by_level)), self.depths - 1] * (self.depths > 0))
