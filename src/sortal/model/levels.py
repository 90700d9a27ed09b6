"""The models for the levels above a tree's labels. They read the same features as the labels' own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from sortal.arrays import Array, Arrays, Manifest, Matrix, require, saved_parts, under
from sortal.decisions.blend import Blend
from sortal.decisions.decider import Decider
from sortal.scorers.base import Scorer
from sortal.scorers.registry import scorer_of
from sortal.targets.kinds import SINGLE_LABEL
from sortal.targets.levels import Tree


@dataclass(frozen=True)
class UpperLevel:
    level: int
    """Counted from 0, at the top."""
    scorers: dict[int, Scorer]
    """By the member whose method and view each has."""
    blend: Blend
    decider: Decider
    share: float
    """Of a parent's probability. The rest is its children's sum."""

    def probabilities(self, matrices: Sequence[Matrix]) -> Array:
        """[rows, the level's classes], from each member's matrix."""
        scores = [scorer.scores(matrices[member]) for member, scorer in self.scorers.items()]
        return self.decider.decide(self.blend.scores(scores))[1]

    def save(self) -> tuple[Manifest, Arrays]:
        scorers = {f"scorer{member}": scorer for member, scorer in self.scorers.items()}
        manifest, arrays = saved_parts(decider=self.decider, **scorers)
        own = {"level": self.level, "members": [*self.scorers], "blend": [*self.blend.weights], "share": self.share}
        return manifest | own, arrays

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, tree: Tree, members: Sequence[tuple[str, int]]) -> Self:
        """The saved level. `members` has each one's method, and its view's width."""
        level, share, weights = int(manifest["level"]), float(manifest["share"]), tuple(map(float, manifest["blend"]))
        require(0 <= level < len(tree.at) - 1 and 0 <= share <= 1, "a level is out of range")
        classes, scorers = len(tree.classes[level]), {}
        for at in map(int, manifest["members"]):
            require(0 <= at < len(members), "a level reads a member that is not there")
            (method, width), name = members[at], f"scorer{at}"
            scorers[at] = scorer_of(method).restore(manifest[name], under(name, arrays), width, classes)
        require(len(weights) == len(scorers) > 0 and all(0 < w < 1e30 for w in weights), "a level's blend is in doubt")
        decider = Decider.restore(manifest["decider"], under("decider", arrays), classes, SINGLE_LABEL)
        return cls(level, scorers, Blend(weights), decider, share)
