import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array
from sklearn.metrics import f1_score

from sortal.decisions import classic_rules
from sortal.decisions.cuts import TuningRows
from sortal.decisions.decider import RULES, cross_fit
from sortal.decisions.shortlist import HeldOut, Shortlist
from sortal.metrics.names import TITLES
from sortal.targets.kinds import plain_kind


@st.composite
def scored_rows(draw):
    shape = (draw(st.integers(2, 25)), draw(st.integers(1, 5)))
    score = st.integers(-3, 3) | st.floats(-1000, 1000, width=32)
    return draw(arrays(np.float32, shape, elements=score)), draw(arrays(bool, shape))


def held_out_of(scores, truth, multi_label=True, positive=None):
    return HeldOut(Shortlist.of(scores, scores.shape[1]), csr_array(truth), plain_kind(multi_label), positive)


def evidence_of(scores, truth, rows=None):
    rows = np.ones(len(scores), bool) if rows is None else rows
    return TuningRows(held_out_of(scores, truth), rows, np.zeros(scores.shape), "micro_f1")


def f1(truth, assigned):
    return 2 * (truth & assigned).sum() / max(truth.sum() + assigned.sum(), 1)


@given(scored_rows(), st.integers(1, 5))
def test_a_shortlist_is_the_start_of_a_stable_sort(case, depth):
    scores, _ = case
    order = np.argsort(-scores, axis=1, kind="stable")[:, :depth]
    listed = Shortlist.of(scores, order.shape[1])
    assert np.array_equal(listed.labels, order)
    assert np.array_equal(listed.scores, np.take_along_axis(scores, order, 1))


@given(scored_rows(), st.sampled_from([0, 0.3, 0.7]))
def test_scut_finds_each_best_f1_and_fbr_silences_the_poor_ones(case, fbr):
    scores, truth = case
    cuts = classic_rules.scut(evidence_of(scores, truth), fbr).values
    for column, true, cut in zip(scores.T.astype(float), truth.T, cuts, strict=True):
        best = max(f1(true, column >= threshold) for threshold in column)
        if best > 0 and best >= fbr:
            assert f1(true, column > cut) == pytest.approx(best)
        else:
            assert cut == column.max()


@given(scored_rows())
def test_rcut_takes_the_best_number_of_top_labels(case):
    scores, truth = case
    ranks = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)
    top = classic_rules.rcut(evidence_of(scores, truth)).top
    tops = range(1, max(truth.sum(axis=1).max(), 1) + 1)
    assert f1(truth, ranks < top) == pytest.approx(max(f1(truth, ranks < other) for other in tops))


def test_pcut_assigns_labels_in_proportion_to_their_priors():
    random = np.random.default_rng(0)
    truth = random.random((400, 4)) < [0.5, 0.2, 0.1, 0.05]
    scores = (3 * truth + random.normal(size=truth.shape) + [0, 5, -5, 50]).astype(np.float32)
    assigned = (scores > classic_rules.pcut(evidence_of(scores, truth)).values).sum(axis=0)
    assert assigned / truth.sum(axis=0) == pytest.approx(assigned.sum() / truth.sum(), abs=0.03)
    assert assigned.sum() / truth.sum() == pytest.approx(1, abs=0.11)


@given(scored_rows(), st.sampled_from(["rcut", "pcut", "scut", "auto"]))
def test_a_rule_cannot_see_the_truth_outside_its_rows(case, rule):
    scores, truth = case
    rows = np.arange(len(scores)) % 2 == 0
    ours, other = (RULES[rule](evidence_of(scores, known, rows)) for known in (truth, truth ^ ~rows[:, None]))
    assert np.array_equal(ours.values, other.values)
    assert ours.top == other.top


@given(scored_rows(), st.sampled_from(list(RULES)), st.sampled_from(list(TITLES)), st.booleans())
def test_any_scores_give_a_sound_decider_that_treats_a_row_alone_as_in_a_batch(case, rule, metric, multi_label):
    scores, truth = case
    count = scores.shape[1]
    if not multi_label:
        truth = np.eye(count, dtype=bool)[truth.argmax(axis=1)]
    held_out = held_out_of(scores, truth, multi_label, 1 if count == 2 and not multi_label else None)
    decider, _ = cross_fit(held_out, np.arange(len(scores)) % 2, rule, 0.1, metric)
    assigned, probabilities = decider.decide(scores)
    assert ((probabilities >= 0) & (probabilities <= 1)).all()
    if not multi_label:
        assert probabilities.sum(axis=1) == pytest.approx(1)
        assert (assigned.sum(axis=1) == 1).all()
    alone, its_probabilities = decider.decide(scores[-1:])
    assert np.array_equal(alone.toarray()[0], assigned.toarray()[-1])
    assert np.array_equal(its_probabilities[0], probabilities[-1])
    restored = type(decider).restore(*decider.save(), count, held_out.kind)
    assert np.array_equal(restored.decide(scores)[0].toarray(), assigned.toarray())


def test_auto_beats_the_classic_rules_where_labels_are_rare():
    random = np.random.default_rng(0)
    priors = 0.3 / np.arange(1, 41) ** 1.4
    truth = random.random((21500, 40)) < priors
    scores = (truth + 0.3 * random.normal(size=truth.shape) + 0.1 * np.log(priors) - 0.6).astype(np.float32)
    quality = {}
    for rule in RULES:
        decider, _ = cross_fit(held_out_of(scores[:1500], truth[:1500]), np.arange(1500) % 5, rule, 0.1, "mean_f1")
        assigned = decider.decide(scores[1500:])[0].toarray()
        quality[rule] = sum(f1_score(truth[1500:], assigned, average=kind) for kind in ("micro", "macro"))
    assert max(quality, key=quality.get) == "auto"
