import numpy as np
import pytest
from scipy.sparse import csr_array

import sortal
from sortal.data.dataset import Dataset, Labels
from sortal.features.terms.chi_square import chi_squares
from sortal.methods import linear
from sortal.methods.base import Examples, Fold
from sortal.methods.common import selection
from sortal.methods.registry import METHODS
from sortal.runners.threads import Runner
from sortal.scorers import labels
from sortal.scorers.neighbour_search import Index
from sortal.scorers.registry import scorer_of
from sortal.solvers.linear.engine import Stopping
from sortal.targets.kinds import plain_kind
from tests.made_up import single_label

OWN = {
    "rocchio": [{"b": 0.5}, {"b": 2.0}],
    "prototype": [{}],
    "knn": [{"k": 3, "distance": "cosine"}, {"k": 8, "distance": "cosine"}, {"k": 4, "distance": "euclidean"}],
    "nb": [{"alpha": 0.0}, {"alpha": 1.0}],
    "llsf": [{"lam": lam, "positive_weight": 1.0, "balance": 0.0} for lam in (30.0, 10.0)],
}
SELECTIONS = [{}, *({"top_features": n, "selection": way} for n in (5, 12) for way in ("max", "mean", "per-label"))]
# The first fold repeats some rows, and the second never sees the last label.
FOLDS = [Fold(np.r_[30:90, 30:40], np.arange(30)), Fold(np.arange(55), np.arange(60, 85))]


def made_up(binary=False):
    random = np.random.default_rng(0)
    counts = random.poisson(0.4, (90, 30)).astype(np.float32)
    truth = counts @ random.normal(size=(30, 9)) > 0.5
    truth[:55, -1] = False
    truth = np.c_[truth[:, 0], ~truth[:, 0]] if binary else truth
    labels = Labels(tuple(map(str, range(truth.shape[1]))), csr_array(truth), plain_kind(not binary))
    return Examples(csr_array(counts), labels, 1 if binary else None)


def fitted(name, examples, **settings):
    return METHODS[name].fit(examples, OWN[name][-1] | settings, Runner(1))


@pytest.mark.parametrize(("binary", "cells"), [(False, 1), (False, 10**6), (True, 1)])
@pytest.mark.parametrize("name", OWN)
def test_held_out_scores_and_terms_are_those_of_separate_fits(name, binary, cells, monkeypatch):
    for stopping in ("WHILE_TUNING", "FINALLY"):
        monkeypatch.setattr(linear, stopping, Stopping(tol=1e-6))
    method, examples, tolerance = METHODS[name], made_up(binary), 1e-2 if name == "llsf" else 1e-5
    candidates = [own | chosen for own in OWN[name] for chosen in SELECTIONS]
    fits = [[method.fit(examples.take(fold.training), one, Runner(1)) for fold in FOLDS] for one in candidates]
    expected = [
        [fit.scorer.scores(examples.matrix[fold.held_out]) for fit, fold in zip(row, FOLDS, strict=True)]
        for row in fits
    ]
    monkeypatch.setattr(labels, "_CELLS_A_BLOCK", cells)
    seen = []
    for scored_block in Runner(2).run(method.held_out(examples, FOLDS, candidates).tasks):
        for column, (candidate, fold, label) in enumerate(zip(*scored_block[:3], strict=True)):
            seen.append((candidate, fold, label))
            scores = expected[candidate][fold][:, label]
            assert np.abs(scored_block.scores[column, : len(scores)] - scores).max() < tolerance
            if name != "knn":
                assert np.allclose(
                    scored_block.objective[column], fits[candidate][fold].objective[label], tolerance, tolerance
                )
    assert sorted(seen) == list(np.ndindex(len(candidates), len(FOLDS), len(examples.members)))


@pytest.mark.parametrize("name", ["rocchio", "nb", "llsf"])
def test_a_label_with_its_own_selection_is_fitted_as_if_no_other_term_existed(name):
    examples = made_up()
    terms = fitted(name, examples, top_features=6, selection="per-label").objective
    ((_, chi),) = chi_squares(examples.matrix, examples.labels.matrix)
    for label, scores in enumerate(chi):
        narrow = Examples(examples.matrix[:, np.argsort(-scores, kind="stable")[:6]], examples.labels, None)
        assert terms[label].sum() == pytest.approx(fitted(name, narrow).objective[label].sum(), rel=2e-3)


@pytest.mark.parametrize("name", OWN)
def test_where_labels_choose_alike_their_own_selections_change_nothing(name):
    examples = made_up(binary=True)
    own, shared = (fitted(name, examples, top_features=6, selection=way).scorer for way in ("per-label", "max"))
    scores = own.scores(examples.matrix)
    assert scores == pytest.approx(shared.scores(examples.matrix), abs=1e-5)
    assert scores[:, 0] == pytest.approx(-scores[:, 1])


def test_candidates_share_each_folds_ranking_and_search(monkeypatch):
    calls = []
    for owner, name in ((selection, "ranked_terms"), (Index, "nearest")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, real=real, name=name: calls.append(name) or real(*given))
    monkeypatch.setattr(labels, "_CELLS_A_BLOCK", 1)
    candidates = [{"k": k, "distance": "cosine", "top_features": n} for k in (1, 3, 9) for n in (5, 12)]
    list(Runner(2).run(METHODS["knn"].held_out(made_up(), FOLDS, candidates).tasks))
    assert (calls.count("ranked_terms"), calls.count("nearest")) == (len(FOLDS), 2 * len(FOLDS))


@pytest.mark.parametrize("name", OWN)
def test_selection_does_not_leak(name):
    """Twenty terms chosen from thousands, on all of the rows, would seem to predict any labels."""
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in random.integers(2000, size=200)) for _ in range(160)]
    model = sortal.train(texts, random.permutation(160) % 2, method=name, features="words", top_features=20, threads=1)
    assert model.estimate.metrics["accuracy"] < 0.62


@pytest.mark.parametrize("alpha", [0.0, 1.0])
def test_certain_posteriors_still_order_the_rows(alpha):
    examples = made_up()
    longer_and_longer = csr_array(np.outer(1000 * np.arange(1, 9), examples.matrix[[0]].toarray()))
    scores = fitted("nb", examples, alpha=alpha).scorer.scores(longer_and_longer)
    assert np.isfinite(scores).all()
    assert (np.diff(np.abs(scores), axis=0) > 0).all()


def test_naive_bayes_wants_counts():
    nb, texts = METHODS["nb"], {"text": ["a", "b"]}
    assert nb.unsuited_to(Dataset("", 2, texts)) is None
    assert "no text" in nb.unsuited_to(Dataset("", 2, categories={"colour": ["red", None]}))
    assert "numeric" in nb.unsuited_to(Dataset("", 2, texts, numbers={"age": np.ones(2)}))
    assert "negative" in nb.unsuited_to(Dataset("", 2, matrix=csr_array(-np.eye(2))))
    with pytest.raises(sortal.InputError, match="negative"):
        sortal.train(np.random.default_rng(0).normal(size=(20, 3)), [0, 1] * 10, method="nb")


def test_texts_get_the_cosine_and_numbers_the_euclidean_distance():
    labels = [0, 1] * 10
    numbers = np.random.default_rng(0).normal(size=(20, 3))
    assert sortal.train(numbers, labels, method="knn").settings["distance"] == "euclidean"
    assert sortal.train([f"a{n % 2} b{n}" for n in range(20)], labels, method="knn").settings["distance"] == "cosine"


@pytest.mark.parametrize("name", ["knn", "nb"])
def test_a_saved_scorer_is_the_same_and_its_indices_are_checked(name):
    examples = made_up()
    scorer = fitted(name, examples, top_features=12).scorer
    manifest, arrays = scorer.save()
    restored = scorer_of(name).restore(manifest, arrays, 30, 9)
    assert np.array_equal(restored.scores(examples.matrix), scorer.scores(examples.matrix))
    for key in (key for key in arrays if key.endswith(("columns", "offsets"))):
        with pytest.raises(ValueError, match="out of"):
            scorer_of(name).restore(manifest, {**arrays, key: arrays[key] + 30}, 30, 9)


@pytest.mark.parametrize("name", OWN)
def test_the_shared_matrix_keeps_the_order_of_its_entries(name):
    examples = made_up()
    examples = Examples(examples.matrix[:, ::-1], examples.labels, None)
    before = examples.matrix.indices.copy()
    assert not examples.matrix.has_sorted_indices
    METHODS[name].grid(examples)
    fitted(name, examples, top_features=12)
    fitted(name, examples).scorer.scores(examples.matrix)
    assert np.array_equal(examples.matrix.indices, before)


def test_a_linear_method_reports_a_selection_only_if_given_one():
    quick = {"method": "llsf", "features": "words", "lam": 1}
    assert not {"top_features", "selection"} & set(sortal.train(*single_label(), **quick).settings)
    assert sortal.train(*single_label(), **quick, top_features=[1, "all"]).settings["top_features"] == "all"
    with pytest.raises(sortal.InputError, match=r"not 0\. It also takes 'all'"):
        sortal.train(*single_label(), **quick, top_features=0)
