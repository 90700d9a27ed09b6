"""Fit a model for each level above the labels, with the members, the settings and the folds that the labels chose."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sortal.arrays import Array, Sparse, sparse
from sortal.data.dataset import Labels
from sortal.decisions.blend import Blend
from sortal.decisions.paths import consistent
from sortal.decisions.shortlist import Shortlist
from sortal.metrics.scorecard import Answers, Scorecard
from sortal.model.levels import UpperLevel
from sortal.scorers.base import Scorer
from sortal.scorers.registry import SCORERS
from sortal.targets.kinds import SINGLE_LABEL
from sortal.targets.levels import Levels, Paths, Tree, membership
from sortal.tuning.choice import Choice
from sortal.tuning.held_out import score_held_out
from sortal.tuning.judge import Judge
from sortal.tuning.search import Search
from sortal.tuning.task import Task

_PARENTS_SHARE = 0.3
_CELLS_AT_ONCE = 1 << 19
_RULE = {"threshold_rule": "auto"}


class FittedLevels(NamedTuple):
    levels: tuple[UpperLevel, ...]
    card: Scorecard
    """The held-out answers of all the levels together."""
    paths: Paths


def fit_levels(search: Search, choice: Choice, kind: Levels) -> FittedLevels:
    tree, task, runner = kind.tree, search.task, search.runner
    sizes = [1, *map(len, tree.classes)]
    # A level that merges no classes, or all of them, has nothing of its own to learn.
    wanted = [at for at in range(len(tree.at) - 1) if 1 < sizes[at + 1] < sizes[at + 2] and not search.out_of_time()]
    used = [at for at, trial in enumerate(choice.trials) if trial.method.name in SCORERS]  # A list's are of the labels.
    say = sum(choice.shares[at] for at in used)
    # While a list knows more than the rows do, models that lack it would only pull the answers towards the rows.
    judges = {level: Judge(_task_at(task, tree, level)) for level in wanted if say > 0.5}
    scorers, held_out = defaultdict[int, dict[int, Scorer]](dict), defaultdict[int, list[Shortlist]](list)
    for member in used:
        method, settings = choice.trials[member].method, choice.trials[member].settings | {"sampling": "none"}
        own = {setting.name: settings[setting.name] for setting in method.settings if setting.name in settings}
        for level, judge in judges.items():
            examples = search.examples.get(method, settings)[1].with_labels(judge.task.labels, judge.task.positive)
            depth, stage = min(2 * judge.depth(_RULE), sizes[level + 1]), f"Fitting {kind.levels[level]}"
            (scores,) = score_held_out(method, examples, task.folds.splits, [own], depth, runner, stage)
            rows = task.final_rows(settings)
            final = examples if rows is None else examples.take(rows)
            scorers[level][member] = method.fit(final, settings | (scores.settled or {}), runner).scorer
            held_out[level].append(scores.shortlist)

    blend = Blend(tuple(choice.blend.weights[at] for at in used))
    share, levels, chances = _PARENTS_SHARE * say, [], {}
    for level, lists in held_out.items():
        verdict, answers = judges[level].verdict(blend.shortlist(lists, judges[level].depth(_RULE)), _RULE)
        levels.append(UpperLevel(level, scorers[level], blend, verdict.decider, share))
        chances[level] = answers.probabilities
    return FittedLevels(tuple(levels), *_together(choice, tree, chances, share))


def _task_at(task: Task, tree: Tree, level: int) -> Task:
    matrix = sparse(task.labels.matrix @ membership(tree.groups[level]), bool)
    labels = Labels(tuple(map(str, tree.classes[level])), matrix, SINGLE_LABEL)
    positive = 1 if len(labels.names) == 2 else None
    return replace(task, data=task.data.labelled(labels), metric="accuracy", positive=positive, deep_lists=False)


def _together(choice: Choice, tree: Tree, above: dict[int, Sparse], share: float) -> tuple[Scorecard, Paths]:
    card, decider, answers, paths = choice.card, choice.decider, [], []
    count, width = card.truth.shape
    for first in range(0, count, step := max(_CELLS_AT_ONCE // width, 1)):
        rows = slice(first, first + step)
        own = {level: _filled(chances[rows]) for level, chances in above.items()}
        chances = consistent(tree, _filled(card.answers.probabilities[rows]), own, share)
        paths.append(decider.along_paths(chances))
        chosen = paths[-1].assigned(tree)
        listed = Shortlist.of(chances + chosen.toarray(), decider.depth)
        answers.append(Answers(chosen, listed.matrix(np.take_along_axis(chances, listed.labels, 1), width)))
    return replace(card, answers=Answers.stacked(answers)), Paths.stacked(paths)


def _filled(listed: Sparse) -> Array:
    """Every class's probability, where those that are not listed share what is left."""
    chances = listed.astype(np.float32).toarray()
    rest = np.maximum(1 - chances.sum(axis=1), 0) / np.maximum(listed.shape[1] - np.diff(listed.indptr), 1)
    return np.where(chances > 0, chances, rest[:, None].astype(np.float32))
