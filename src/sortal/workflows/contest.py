"""Rank several systems by their answers on the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sortal.arrays import Array, Sparse, without_rows
from sortal.data.dataset import LabelledData, Labels, in_columns
from sortal.data.schema import Schema, positive_class
from sortal.data.warnings import DataWarning
from sortal.decisions.release import Lead, abstentions_as_mistakes
from sortal.errors import InputError, counted, listed
from sortal.messages import joined
from sortal.metrics.bootstrap import interval, resampling
from sortal.metrics.costs import Costs
from sortal.metrics.names import RANKING
from sortal.metrics.scorecard import Answers, Scorecard, mean_one
from sortal.metrics.significance import at_coverage, pair_tests
from sortal.output.public import Comparison, Evaluation
from sortal.results.comparison import System
from sortal.results.evaluation import unknown_labels_notice
from sortal.results.fits import Candidate
from sortal.results.release import ReleaseCheck, worse_labels
from sortal.runners.threads import Runner
from sortal.targets.kinds import MULTI_LABEL
from sortal.wording.few_examples import few_examples_warnings


@dataclass(frozen=True)
class Entry:
    """A system's answers, before the labels of all systems are known."""

    name: str
    labels: Sequence[str]
    answers: Answers
    settings: dict[str, Any] = field(default_factory=dict)
    seconds: float | None = None
    candidates: Sequence[Candidate] = ()
    has_probabilities: bool = True
    withheld: Sparse | None = None
    """The lists of labels that it would give if it refused no row as unfamiliar."""


@dataclass
class Contest:
    """The rows that every system is judged on, and the systems so far."""

    dataset: LabelledData
    schema: Schema
    order: Array
    groups: Array
    scheme: str
    counts: dict[str, int]
    """Of the labels in training, which settle the positive class."""
    entries: list[Entry] = field(default_factory=list)
    on_training: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    warnings: list[DataWarning] = field(default_factory=list)


def judge(contest: Contest, metric: str, seed: int, runner: Runner) -> Comparison:
    if not contest.entries:
        reasons = joined(" ", (f"{name}: " + why + "." * (why[-1] != ".") for name, why in contest.failures.items()))
        raise InputError("No method could be run. " + reasons)
    runner.progress.start("Testing the differences")
    labels = contest.dataset.labels
    known, names = list(contest.counts), _label_names(contest)
    if unknown := sorted(set(labels.names) - set(known)):
        runner.progress.notice(unknown_labels_notice(unknown, known))
    truth, positive = in_columns(labels, names)[contest.order], positive_class(contest.counts, contest.schema)

    systems, weights = [], None if contest.dataset.weights is None else mean_one(contest.dataset.weights[contest.order])
    answered = [int(np.count_nonzero(np.diff(entry.answers.assigned.indptr))) for entry in contest.entries]
    some_abstain = not contest.schema.kind.multi_label and min(answered) < len(contest.order)
    for entry in contest.entries:
        answers = Answers(
            *(in_columns(Labels(tuple(entry.labels), part, MULTI_LABEL), names) for part in entry.answers)
        )
        card = Scorecard(
            truth, answers, contest.dataset.labels.kind.among(names), positive, rejects=some_abstain, weights=weights
        )
        if not card.defines(metric):
            raise InputError(f"{metric} is undefined on {contest.dataset.source}, which has only one class.")
        assigned = (names[column] for column in np.flatnonzero(card.tally.assigned))
        if strange := [name for name in assigned if name not in contest.counts and name not in labels.names]:
            runner.progress.notice(
                f"{entry.name} gives {counted(len(strange), 'label')} that the data lacks: {listed(strange)}."
            )
        found = Evaluation.of(card, names, len(known), metric, contest.dataset, contest.order, contest.groups, seed)
        systems.append(System(entry.name, entry.settings, entry.seconds, found, entry.candidates))
    cards, ranked_by, coverage = {one.method: one.evaluation.judged.card for one in systems}, metric, None
    # A system can be held to fewer rows only if it says how sure it is.
    can_be_held = all(
        count == min(answered) or entry.has_probabilities
        for count, entry in zip(answered, contest.entries, strict=True)
    )
    if some_abstain and can_be_held and min(answered) and metric not in RANKING and len(systems) > 1:
        cards = {name: at_coverage(card, min(answered)) for name, card in cards.items()}
        ranked_by, coverage = "accuracy_when_answered", min(answered) / len(contest.order)
        resamples = resampling(contest.groups, seed)
        systems = [
            replace(
                one,
                accuracy_at_equal_coverage=cards[one.method].value(ranked_by),
                interval_at_equal_coverage=interval(cards[one.method], ranked_by, resamples),
            )
            for one in systems
        ]
    systems.sort(key=lambda system: -cards[system.method].value(ranked_by))
    tests = pair_tests({one.method: cards[one.method] for one in systems}, ranked_by, contest.groups, seed)
    few = few_examples_warnings(labels.counts, len(contest.order), contest.schema.kind.multi_label)
    warnings = list(dict.fromkeys([*contest.warnings, *few]))
    for warning in warnings:
        runner.progress.warn(warning)
    chosen = max(contest.on_training, key=contest.on_training.__getitem__, default=None)
    return Comparison(
        contest.dataset.source,
        contest.scheme,
        metric,
        systems,
        tests,
        chosen,
        contest.failures,
        contest.skipped,
        warnings,
        coverage,
    )


def _label_names(contest: Contest) -> list[str]:
    """Those of training, and then any others that the rows or a system have."""
    others = {name for entry in contest.entries for name in entry.labels} | set(contest.dataset.labels.names)
    return [*contest.counts, *sorted(others - set(contest.counts))]


def release_check(
    comparison: Comparison,
    contest: Contest,
    model: str,
    baseline: str,
    margin: float,
    seed: int,
    costs: Sequence[tuple[str, str, float]] = (),
) -> ReleaseCheck:
    """The check, in which an abstention is a mistake, so that a model cannot pass by answering less.

    A metric of the ranking is blind to the answers, so beside it a metric of those must pass too. With `costs`, only
    the mean cost counts.
    """
    found = {system.method: system.evaluation for system in comparison.results}
    names, worse, cards = _label_names(contest), worse_labels(found[model], found[baseline]), []
    priced = Costs(tuple((names.index(truth), names.index(answer), cost) for truth, answer, cost in costs))
    for name in (model, baseline):
        entry = next(entry for entry in contest.entries if entry.name == name)
        card, withheld = replace(found[name].judged.card, costs=priced if costs else None), entry.withheld
        if withheld is not None:
            withheld = in_columns(Labels(tuple(entry.labels), withheld, MULTI_LABEL), names)
            withheld = without_rows(withheld, np.diff(card.answers.assigned.indptr) > 0)
        cards.append(abstentions_as_mistakes(card, withheld))

    def check(metric: str) -> ReleaseCheck:
        lead = Lead.of(cards[0], cards[1], metric, contest.groups, seed)
        needed = lead.rows_needed(margin)
        return ReleaseCheck(model, baseline, metric, lead.difference, lead.lower_bound(), margin, worse, needed)

    of_answers = "micro_f1" if contest.schema.kind.multi_label else "balanced_accuracy"
    metrics = ["mean_cost"] if costs else [comparison.metric, *[of_answers] * (comparison.metric in RANKING)]
    checks = list(map(check, metrics))
    # Of two that fail, the one that is further from passing says how many rows are needed.
    failed = [one for one in checks if not one.passed]
    return max(failed, key=lambda one: one.rows_needed or np.inf, default=checks[0])
