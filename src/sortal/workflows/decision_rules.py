"""Turn the user's aims into the rules by which a model answers or abstains, and judge those on held-out rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import vstack

from sortal.arrays import Array, sparse, without_rows
from sortal.decisions.decider import Decider
from sortal.decisions.out_of_reach import out_of_reach
from sortal.decisions.shortlist import Shortlist
from sortal.decisions.targets import ON_AVERAGE, Target, above_threshold, rates_under_a_threshold, with_threshold
from sortal.features.fitting import ViewFitter
from sortal.features.view import Representation
from sortal.metrics.scorecard import Answers, Scorecard
from sortal.model.familiar_means import familiarity_of_means
from sortal.model.familiarity import Familiarity
from sortal.model.pipeline import Member, Pipeline
from sortal.model.predicting import predict_rows
from sortal.results.decisions import DecisionReport
from sortal.results.estimate import TargetReport
from sortal.runners.progress import Progress, Unannounced
from sortal.targets.levels import Paths
from sortal.tuning.choice import Choice
from sortal.tuning.examples import ExampleCache
from sortal.tuning.final_cut import cut_for_final_fit, listed_answers
from sortal.tuning.folds import stratify
from sortal.tuning.search import Search
from sortal.tuning.task import Task
from sortal.tuning.trials import Trial
from sortal.workflows.recipe import Recipe

_ROWS_FOR_A_CUT = 1500
_ROWS_AT_ONCE = 4096


class DecisionRules(NamedTuple):
    decider: Decider
    familiarity: Familiarity | None
    card: Scorecard
    """The held-out answers under these rules."""
    target: TargetReport | None
    decision: DecisionReport | None


def decision_rules(
    search: Search, choice: Choice, pipeline: Pipeline, recipe: Recipe, paths: Paths | None = None
) -> DecisionRules:
    """The rules. `paths` are the held-out answers, if the labels lie in a tree."""
    decider, card, target, familiarity, aimed = choice.decider, choice.card, recipe.target, None, None
    members, refused = pipeline.members, np.zeros(card.truth.shape[0], bool)
    if recipe.options.reject_unfamiliar is not None:
        familiarity, refused = _familiarity(search, choice, members, recipe.options.reject_unfamiliar)
    if target is not None and target.kind == "accuracy" and paths is not None:
        decider, card, aimed = _by_depth(search, _refusing(card.along(paths), refused), pipeline, target)
    elif target is not None:
        decider, card, aimed = _by_target(search, choice, members, target, refused)
    card = replace(card, rejects=familiarity is not None)
    decision = None
    if recipe.options.cost or recipe.options.threshold is not None:
        decider, card, decision = _by_rule(decider, replace(card, answers=choice.card.answers), search.task, recipe)
        if paths is not None and decider.abstain_below:
            card = card.along(paths.above(decider.abstain_below))
    return DecisionRules(decider, familiarity, _refusing(card, refused), aimed, decision)


def _refusing(card: Scorecard, rows: Array) -> Scorecard:
    if card.paths is not None:
        return card.along(card.paths._replace(depths=card.paths.depths * ~rows))
    assigned, probabilities = card.answers
    return replace(card, answers=Answers(without_rows(assigned, rows), probabilities)) if rows.any() else card


def _by_depth(
    search: Search, card: Scorecard, pipeline: Pipeline, target: Target
) -> tuple[Decider, Scorecard, TargetReport]:
    """As `_by_target`, where each answer goes down its path while its node's probability is above the cut."""
    folds, groups = search.task.folds, search.task.folds.groups[search.task.folds.order]
    proven, limit, paths = target.cut(card, groups), None, card.paths
    assert paths is not None
    deepest = paths.chances.shape[1]
    while not proven.reachable and deepest > 1:  # Even the surest answers at a low level may be wrong too often.
        card = card.along(paths.no_deeper_than(deepest := deepest - 1))
        pipeline = replace(pipeline, decider=replace(pipeline.decider, deepest=deepest))
        proven = target.cut(card, groups)
    if not proven.reachable:
        raise out_of_reach(target, card, groups)
    if target.confidence > ON_AVERAGE:
        chunks = predict_rows(
            pipeline, [search.task.data.take(folds.order)], replace(search.runner, progress=Unannounced(Progress()))
        )
        own = Paths.stacked([chunk.paths for chunk in chunks if chunk.paths is not None])
        limit = target.cut(card.along(own), groups).value
    cut = max(proven.value, limit or 0)
    report = TargetReport(target.kind, target.rate, cut, True, target.confidence)
    return target.with_cut(pipeline.decider, cut, None), target.cross_fitted(card, folds.parts, groups, limit), report


def _by_target(
    search: Search, choice: Choice, members: Sequence[Member], target: Target, refused: Array
) -> tuple[Decider, Scorecard, TargetReport]:
    """The decider and the held-out answers under the cut that meets the target. The `refused` rows offer none."""

    def without_refused(card: Scorecard) -> Scorecard:
        return replace(card, answers=Answers(*(without_rows(part, refused) for part in card.answers)))

    folds, limit = search.task.folds, None
    target.check_parts(choice.card, folds.parts)
    levelled, groups = target.levelled(choice.card, folds.parts), folds.groups[folds.order]
    card = without_refused(levelled)
    proven = target.cut(card, groups)
    if not proven.reachable:
        raise out_of_reach(target, card, groups)
    cut = cut_for_final_fit(search, choice, target, target.offers(levelled).chances, proven.value)
    if target.confidence > ON_AVERAGE:
        # The folds' fits can part rows that the final fit ties, so the proof must hold for its own answers too.
        limit = target.cut(without_refused(replace(card, answers=_own_answers(search, choice, members))), groups).value
        cut = target.stricter(cut, limit)
    card = target.cross_fitted(card, folds.parts, groups, limit)
    return (
        target.with_cut(choice.decider, cut, card.positive),
        replace(card, answers=Answers(card.answers.assigned, choice.card.answers.probabilities)),
        TargetReport(target.kind, target.rate, cut, True, target.confidence),
    )


def _own_answers(search: Search, choice: Choice, members: Sequence[Member]) -> Answers:
    """The final fit's answers for the held-out rows."""
    task, blocks = search.task, []
    for first in range(0, len(task.folds.order), _ROWS_AT_ONCE):
        rows = task.data.take(task.folds.order[first : first + _ROWS_AT_ONCE])
        scores = choice.blend.scores([one.scorer.scores(one.view.transform(rows, search.runner)) for one in members])
        blocks.append(listed_answers(choice.decider, Shortlist.of(scores, choice.decider.depth)))
    return Answers.stacked(blocks)


def _by_rule(
    decider: Decider, card: Scorecard, task: Task, recipe: Recipe
) -> tuple[Decider, Scorecard, DecisionReport]:
    """The decider and the held-out answers under the recipe's costs or threshold."""
    probabilities, costs = card.answers.probabilities, recipe.costs_among(task.labels)
    card = replace(
        card,
        costs=costs,
        target=None if recipe.options.threshold is None else rates_under_a_threshold(card.kind, task.positive),
    )
    if costs is not None:
        blocks = (
            probabilities[first : first + _ROWS_AT_ONCE].toarray()
            for first in range(0, probabilities.shape[0], _ROWS_AT_ONCE)
        )
        decider, assigned = replace(decider, costs=costs), sparse(vstack(list(map(costs.cheapest, blocks))))
    else:
        assert recipe.options.threshold is not None
        decider, assigned = (
            with_threshold(decider, recipe.options.threshold, task.positive),
            above_threshold(card, recipe.options.threshold),
        )
    without = {name: value for name, value in card.metrics(task.metric).items() if name not in ("confusion", "levels")}
    positive = None if task.positive is None else task.labels.names[task.positive]
    report = DecisionReport(list(recipe.options.cost), recipe.options.threshold, positive, without)
    return decider, replace(card, answers=Answers(assigned, probabilities)), report


def _familiarity(search: Search, choice: Choice, members: Sequence[Member], share: float) -> tuple[Familiarity, Array]:
    """The check, and a mask of the held-out rows that it refuses. An encoder tells the unfamiliar best."""
    task, runner = search.task, search.runner
    views = [one.view for one in members]
    # The raw cells that trees read are unscaled and may be missing, so no nearness can be measured among them.
    member = min(
        range(len(views)), key=lambda at: (not views[at].name.startswith("encoder"), views[at].levels is not None)
    )
    if Familiarity.goes_by_scores(task.data):
        check, refused = Familiarity.of_scores(member, search.log.scores(choice.trials[member]), share)
        # In shards, the task has only the withheld rows, and they are many.
        in_shards = np.isin(task.folds.splits[0].held_out, task.folds.splits[0].training).any()
        return check if in_shards else replace(
            check, cut=_cut_for_new_rows(search, choice.trials[member], check, share)
        ), refused
    table, matrix = None, None
    if not task.data.texts or views[member].levels is not None:
        table, matrix = ViewFitter(task.data, runner).fit({"features": "words"}, Representation.TF_IDF)
    matrix = members[member].view.transform(task.data, runner) if matrix is None else matrix
    rest = task.folds.groups, table, share, task.seed
    if task.store_rows:
        check, refused = Familiarity.of_rows(member, matrix, *rest)
    else:
        check, refused = familiarity_of_means(member, matrix, task.labels.matrix, *rest)
    return check, refused[task.folds.order]


def _cut_for_new_rows(search: Search, trial: Trial, check: Familiarity, share: float) -> float:
    """The lead that this share of new rows will fall under.

    Held-out rows cannot show it: their words are all in the vocabulary, and the final fit has more rows than a
    fold's. So the view is fitted again in each fold, and the rise from fewer rows is carried forward.
    """
    task, runner, found = search.task, search.runner, []

    def leads(rows: Array, held_out: Array) -> Array:
        view, examples = ExampleCache(replace(task, data=task.data.take(rows), folds=whole), runner).get(
            trial.method, trial.settings
        )
        scorer = trial.method.fit(examples, trial.settings, runner).scorer
        new = task.data.take(held_out)
        return check.leads(new, view, scorer.scores(view.transform(new, runner)))

    whole, splits = replace(task.folds, final_rows=None), task.splits(trial.settings)[::-1]
    for rows, held_out in splits:
        fifths = stratify(task.labels.matrix[rows], np.arange(len(rows)), 5, task.seed)
        found.append([leads(rows[fifths > 0], held_out), leads(rows, held_out)])
        if sum(len(full) for _, full in found) >= _ROWS_FOR_A_CUT:
            break
    fewer, full = np.hstack(found)
    lowest = np.linspace(share / 2, 2 * share, 16)
    rise = max(float(np.mean(np.quantile(full, lowest) - np.quantile(fewer, lowest))), 0)
    final_size = task.data.size if task.folds.final_rows is None else len(task.folds.final_rows)
    steps = math.log(final_size / len(splits[0].training), 5 / 4)
    return float(np.quantile(full, share)) + steps * rise
