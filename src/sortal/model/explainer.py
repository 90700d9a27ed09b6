"""Put the members' attributions in the user's terms: words as they were written, columns, and training rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Matrix, sparse
from sortal.data.class_list import ListedText
from sortal.data.contributions import merged_contributions
from sortal.data.dataset import Dataset, Labels
from sortal.errors import InputError, unknown_choice
from sortal.features.view import View
from sortal.model.levels import UpperLevel
from sortal.model.pipeline import Member, Pipeline
from sortal.model.verdicts import verdict_on, verdict_on_a_node
from sortal.option_table import refusal
from sortal.results.explanation import Explanation, Reasons, StrongestTerms, Term, TrainingRow
from sortal.results.predictions import Predictions
from sortal.scorers.base import MEAN_DIFFERENCE, Attribution, FeatureWeights, Query
from sortal.scorers.class_list import ListScorer
from sortal.targets.kinds import SINGLE_LABEL
from sortal.targets.levels import Levels, Paths

USUAL_TOP = 10
_WORDS_A_TRAINING_ROW = 6
_TYPICAL_TERMS = 20
MOST_CHARACTERS = 50_000
"""Of each text, this many are traced to words, at a cost of a few Python objects for each word."""
_CUT = f"The whole text is scored, but only words in its first {MOST_CHARACTERS:,} characters are listed."
_LONGEST_WORD = 100
_FAINTEST_MATCH = 0.05


@dataclass(frozen=True)
class Scope:
    label: int | None = None
    """None explains the labels that a row was given, or with none, its likeliest."""
    top: int | None = USUAL_TOP
    favouring: bool = False
    """Whether to list only what speaks for the label."""

    @classmethod
    def of(cls, names: Sequence[str], for_label: object, top: object, favouring: bool = False) -> "Scope":
        if for_label is not None and str(for_label) not in names:
            raise unknown_choice("label", for_label, names)
        most = None
        if top not in (None, "all"):
            if isinstance(top, bool) or not isinstance(top, int | np.integer) or top < 1:
                raise refusal("top", "a whole number of at least 1, or 'all'", top)
            most = int(top)
        return cls(None if for_label is None else names.index(str(for_label)), most, favouring)


def strongest_terms(pipeline: Pipeline, typical: Mapping[str, Sequence[Term]], scope: Scope) -> StrongestTerms:
    """Each label's strongest features, from the heaviest member that can rank them, or else its `typical` ones."""
    if scope.label is not None and scope.label >= len(pipeline.labels):
        own, label, _ = _at_its_level(pipeline, scope.label)
        return strongest_terms(own, {}, replace(scope, label=label))
    labels = range(len(pipeline.labels)) if scope.label is None else [scope.label]
    for _, member in sorted(zip(pipeline.blend.weights, pipeline.members, strict=True), key=lambda pair: -pair[0]):
        terms, measure, names = {}, "", member.view.feature_names()
        for label in labels:
            if weights := member.scorer.feature_weights(label):
                terms[pipeline.labels[label]] = _ranked(member.view, weights, names, scope.top)
                measure = weights.measure
        if any(terms.values()) or (terms and not typical):
            return StrongestTerms(terms, measure)
    if typical:
        names = [pipeline.labels[label] for label in labels]
        return StrongestTerms({name: list(typical[name][: scope.top]) for name in names}, MEAN_DIFFERENCE)
    raise InputError("This model has no strongest terms. Give it a text or a row to explain.")


def typical_terms(view: View, matrix: Matrix, labels: Labels) -> dict[str, list[Term]]:
    """The features that set each label's training rows apart, for a model whose members cannot rank theirs."""
    names, rows, by_label = view.feature_names(), sparse(matrix), labels.matrix.tocsc()
    total, found = np.asarray(rows.sum(axis=0)), {}
    for name, own in zip(labels.names, np.split(by_label.indices, by_label.indptr[1:-1]), strict=True):
        inside = np.asarray(rows[own].sum(axis=0))
        weights = inside / max(len(own), 1) - (total - inside) / max(rows.shape[0] - len(own), 1)
        found[name] = _ranked(view, FeatureWeights(MEAN_DIFFERENCE, weights), names, _TYPICAL_TERMS)
    return found


def explain_rows(
    pipeline: Pipeline, answers: Predictions, matrices: Sequence[Matrix], scope: Scope
) -> list[Explanation]:
    """An explanation for each row that was answered. `matrices` hold each member's features of those rows."""
    explanations = []
    for index, (given, row) in enumerate(zip(answers.labels(), answers.inputs.chunks(1), strict=True)):
        chances, features = answers.probabilities[index], [matrix[index : index + 1] for matrix in matrices]
        if is_long := any(len(cells[0]) > MOST_CHARACTERS for cells in row.texts.values()):
            row = replace(row, texts={name: [_opening(cells[0])] for name, cells in row.texts.items()})
        unfamiliar = answers.unfamiliar is not None and bool(answers.unfamiliar[index])
        if answers.paths is not None:
            reasons = list(_down_a_path(pipeline, row, features, chances, answers.paths.take(index), scope))
        else:
            assigned, reasons = [pipeline.labels.index(name) for name in given], []
            for label in (assigned or [int(chances.argmax())]) if scope.label is None else [scope.label]:
                cut, why = verdict_on(pipeline.decider, chances, label, label in assigned)
                one = _reasons(pipeline, row, features, chances, label, label in assigned, scope)
                reasons.append(replace(one, cut=cut, why=why))
        if unfamiliar:
            reasons = [replace(one, cut=None, why=None) for one in reasons]
        if is_long:
            reasons = [replace(one, approximation=f"{one.approximation or ''} {_CUT}".lstrip()) for one in reasons]
        explanations.append(Explanation({name: cells[0] for name, cells in row.texts.items()}, reasons, unfamiliar))
    return explanations


def _down_a_path(
    pipeline: Pipeline, row: Dataset, features: Sequence[Matrix], chances: Array, path: Paths, scope: Scope
) -> Iterator[Reasons]:
    """The reasons for the answer, and then for each of its ancestors that has a model of its own."""
    kind = pipeline.schema.kind
    assert isinstance(kind, Levels)
    tree, modelled = kind.tree, {one.level for one in pipeline.levels}
    given = tree.at[: path.depths, path.best].tolist()
    above = [node for level, node in enumerate(given[:-1]) if level in modelled][::-1]
    for node in [*(given[-1:] or [int(tree.at[0, path.best])]), *above] if scope.label is None else [scope.label]:
        below = tree.at[len(tree.nodes[node]) - 1] == node
        chance = float(chances[below].sum())
        own, label, level = _at_its_level(pipeline, node, int(np.where(below, chances, -1).argmax()))
        matrices = features if level is None else [features[member] for member in level.scorers]
        rivals = chances if level is None else np.bincount(tree.groups[level.level], chances)
        found = _reasons(own, row, matrices, rivals, label, node in given, scope)
        cut, why = verdict_on_a_node(pipeline.decider, chance)
        if (name := kind.names[tree.nodes[node]]) != found.label:
            why = f"These are the reasons for {found.label!r}, the likeliest under it. {why or ''}".strip()
        yield replace(found, label=name, probability=chance, cut=cut, why=why)


def _at_its_level(
    pipeline: Pipeline, node: int, likeliest: int | None = None
) -> tuple[Pipeline, int, UpperLevel | None]:
    """The flat pipeline that scores a node of a tree, or the `likeliest` label under it; its column; and its level."""
    kind = pipeline.schema.kind
    assert isinstance(kind, Levels)
    tree, depth = kind.tree, len(kind.tree.nodes[node])
    label = int((tree.at[depth - 1] == node).argmax()) if likeliest is None else likeliest
    level = next((one for one in pipeline.levels if one.level >= depth - 1), None)
    if level is None or (node < len(pipeline.labels) and not tree.is_parent[node]):
        return pipeline, label, None
    members = tuple(replace(pipeline.members[at], scorer=scorer) for at, scorer in level.scorers.items())
    names = tuple(kind.names[tree.nodes[one]] for one in tree.classes[level.level])
    flat = replace(pipeline.schema, kind=SINGLE_LABEL)
    own = Pipeline(flat, names, members, level.blend, level.decider, pipeline.trained_on)
    return own, int(tree.groups[level.level][label]), level


def _opening(text: str) -> str:
    """As much of a text as is explained, ending between words if it can."""
    if len(text) <= MOST_CHARACTERS:
        return text
    space = text.rfind(" ", MOST_CHARACTERS - _LONGEST_WORD, MOST_CHARACTERS + 1)
    return text[: MOST_CHARACTERS if space < 0 else space]


def _reasons(
    pipeline: Pipeline,
    row: Dataset,
    features: Sequence[Matrix],
    chances: Array,
    label: int,
    assigned: bool,
    scope: Scope,
) -> Reasons:
    others = np.where(np.arange(len(chances)) == label, -1, chances)
    rival = None if pipeline.schema.kind.multi_label else int(others.argmax())
    found = list(_attributions(pipeline, features, label, rival, scope.top))
    parts = merged_contributions(
        part
        for weight, member, one in found
        for part in member.view.contributions(row, one.features, weight * one.amounts)
    )
    parts = sorted(
        (part for part in parts if part.amount > 0 or (part.amount and not scope.favouring)),
        key=lambda part: -abs(part.amount),
    )[: scope.top]
    score, intercept = (
        float(sum(weight * getattr(one, name) for weight, _, one in found)) for name in ("score", "intercept")
    )
    notes = [its.view.approximation or one.approximation for _, its, one in found]
    if pipeline.known_rows is not None and pipeline.known_rows.counts(row, len(chances)).any():
        notes.append(
            "This row is a copy of a training row, whose label moved the probability beyond what this score gives."
        )
    against = "the average label" if rival is None else pipeline.labels[rival]
    return Reasons(
        label=pipeline.labels[label],
        assigned=assigned,
        probability=float(chances[label]),
        score=score,
        against=against if any(one.is_lead for *_, one in found) else None,
        intercept=intercept,
        rest=score - intercept - sum(part.amount for part in parts),
        approximation=" ".join(filter(None, dict.fromkeys(notes))) or None,
        contributions=parts,
        training_rows=[
            row for row in _training_rows(found, pipeline.labels) if row.influence > 0 or not scope.favouring
        ][: scope.top],
        matched=_matched(pipeline, features, label),
    )


def _matched(pipeline: Pipeline, features: Sequence[Matrix], label: int) -> ListedText | None:
    """The class's listed text that is nearest to the row, if the model goes by its list and any is near at all."""
    found = [
        member.scorer.texts.nearest(row, label)
        for member, row in zip(pipeline.members, features, strict=True)
        if isinstance(member.scorer, ListScorer)
    ]
    place, cosine = max(found, key=lambda one: one[1], default=(0, 0.0))
    if pipeline.classes is None or cosine < _FAINTEST_MATCH:
        return None
    return pipeline.classes.by_label[pipeline.labels[label]].texts[place]


class _Weighted(NamedTuple):
    weight: float
    member: Member
    attribution: Attribution


def _attributions(
    pipeline: Pipeline, features: Sequence[Matrix], label: int, rival: int | None, top: int | None
) -> Iterator[_Weighted]:
    """The terms of the blend's score. If one member gives a lead over the rival, all are made to."""
    members = list(zip(pipeline.blend.weights, pipeline.members, features, strict=True))
    found = [member.scorer.attribute(Query(row, label, rival, top)) for _, member, row in members]
    for (weight, member, row), own in zip(members, found, strict=True):
        yield _Weighted(weight, member, own)
        if rival is not None and not own.is_lead and any(other.is_lead for other in found):
            yield _Weighted(-weight, member, member.scorer.attribute(Query(row, rival, label, top)))


def _ranked(view: View, found: FeatureWeights, names: Sequence[str], top: int | None) -> list[Term]:
    features = np.arange(len(found.weights)) if found.features is None else found.features
    strengths = view.strengths(features, found.weights)
    positive, terms = np.flatnonzero(strengths > 0), []
    for place in positive[np.argsort(-strengths[positive], kind="stable")[:top]].tolist():
        name = names[features[place]]
        if found.levels is not None and found.levels[place] >= 0:
            name = f"{name} = {view.categories[name].level_names[found.levels[place]]}"
        terms.append(Term(name, float(found.weights[place])))
    return terms


def _training_rows(attributions: Iterable[_Weighted], names: Sequence[str]) -> list[TrainingRow]:
    """The most influential first. A model keeps no texts, so a row is recalled by its heaviest words."""
    found: dict[int, TrainingRow] = {}
    for weight, member, attribution in attributions:
        if (near := attribution.rows) is None:
            continue
        rows = near.rows + 1 if member.fitted_rows is None else member.fitted_rows[near.rows]
        vectors = csr_array(near.vectors)
        for at, (row, influence) in enumerate(zip(rows.tolist(), (weight * near.influences).tolist(), strict=True)):
            own = slice(*vectors.indptr[at : at + 2])
            features = vectors.indices[own][np.argsort(-vectors.data[own], kind="stable")]
            words = member.view.words_among(features if near.columns is None else near.columns[features])
            influence += found[row].influence if row in found else 0  # Over-sampling and blends name a row again.
            labels = [names[label] for label in near.truth[at]]
            found[row] = TrainingRow(row, labels, influence, words[:_WORDS_A_TRAINING_ROW])
    return sorted(found.values(), key=lambda row: -abs(row.influence))
