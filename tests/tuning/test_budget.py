"""Each branch of the default search. Small data takes a large one's path when the budget is cut."""

from dataclasses import replace

import numpy as np
import pytest

import sortal
from sortal.methods.kernel_svm import KernelSVM
from sortal.methods.linear import Linear
from sortal.tuning import budget, presets, search, strategy
from sortal.workflows import plan
from tests.made_up import single_label, write_csv


def table(rows=400):
    cells = np.random.default_rng(0).normal(size=(rows, 3))
    return cells, np.where(np.square(cells).sum(axis=1) > 2.4, "far", "near")


def long_texts(names):
    texts, labels = single_label(90, names)
    return [f"{text} " * 9 for text in texts], labels


def tried(model, name):
    return {candidate.settings.get(name) for candidate in model.training.candidates}


def methods(model):
    return {candidate.method for candidate in model.training.candidates}


def with_last_step(monkeypatch, name, **changes):
    preset = getattr(presets, name)
    *stages, stage = preset.stages
    steps = [*stage.steps[:-1], replace(stage.steps[-1], **changes)]
    changed = replace(preset, stages=[*stages, replace(stage, steps=steps)])
    monkeypatch.setattr(strategy, name, changed)


def test_a_cheap_search_runs_on_every_fold():
    assert not any(candidate.scouted for candidate in sortal.train(*single_label()).training.candidates)


@pytest.mark.parametrize(("work", "splits"), [(1, 1), (2.5, 2)])
def test_a_dear_search_scouts_on_the_first_folds_and_confirms_its_winner_on_all(monkeypatch, work, splits):
    monkeypatch.setattr(Linear, "work", lambda *_: 1e8 / 12 / work)
    seen, original = [], search.score_held_out
    monkeypatch.setattr(search, "score_held_out", lambda *call: seen.append(len(call[2])) or original(*call))
    model = sortal.train(*single_label())
    *scouted, confirmed = model.training.candidates
    assert all(candidate.scouted for candidate in scouted)
    assert (confirmed.scouted, confirmed.settings) == (False, model.settings)
    assert (set(seen[:-1]), seen[-1]) == ({splits}, 5)


@pytest.mark.parametrize(
    ("given", "is_scouted"), [({}, True), ({"lam": [0.1, 1]}, False), ({"nb_weight": [0, 0.5]}, False)]
)
def test_a_dear_named_loss_is_scouted_unless_the_user_gave_its_grid(monkeypatch, given, is_scouted):
    monkeypatch.setattr(Linear, "work", lambda *_: 1e8 / 12)
    candidates = sortal.train(*single_label(), method="logistic", features="words", set=given).training.candidates
    assert [candidate.scouted for candidate in candidates] == [is_scouted] * (len(candidates) - 1) + [False]


def test_a_dear_kernel_gets_one_hold_out_and_chooses_its_settings_on_a_sample(monkeypatch):
    monkeypatch.setattr(budget, "_FEWEST_ROWS_FOR_A_HOLD_OUT", 0)
    monkeypatch.setattr(budget, "WORK_FOR_A_GRID", 4e5)
    monkeypatch.setattr(KernelSVM, "work", lambda _, examples: examples.matrix.shape[0] ** 2)
    with pytest.warns(sortal.SortalWarning, match=r"kernel-svm were chosen on \d+ of the rows"):
        model = sortal.train(*table(), method="kernel-svm")
    assert model.estimate.scheme.startswith("hold-out of 80 rows")
    assert len(model.training.candidates) == 1


def test_a_dear_method_whose_work_is_linear_in_the_rows_keeps_its_folds(monkeypatch):
    monkeypatch.setattr(budget, "_FEWEST_ROWS_FOR_A_HOLD_OUT", 0)
    monkeypatch.setattr(budget, "WORK_FOR_A_GRID", 1)
    assert sortal.train(*table(), method="logistic").estimate.scheme.startswith("5-fold")


def test_long_tables_leave_out_the_pairwise_methods(monkeypatch):
    assert methods(sortal.train(*table(), store_rows=True)) >= {"knn", "kernel-svm"}
    monkeypatch.setattr(strategy, "_MOST_ROWS_FOR_PAIRWISE_METHODS", 100)
    assert not methods(sortal.train(*table(), store_rows=True)) & {"knn", "kernel-svm"}


@pytest.mark.parametrize(("rows", "has_others"), [(240, False), (60, True)])
def test_other_losses_get_more_work_when_labels_have_few_examples(monkeypatch, rows, has_others):
    with_last_step(monkeypatch, "FOR_TERMS", work=0)
    assert (methods(sortal.train(*single_label(rows))) != {"squared-svm"}) == has_others


@pytest.mark.parametrize(
    ("data", "features", "nb_weights"),
    [
        (single_label(90), {"words+bigrams+chars"}, {0.5, 0}),
        (single_label(90, "ab"), {"words+bigrams+chars"}, {0.8, 0.5, 0}),
        (long_texts("abc"), {"words+bigrams", "words"}, {0.5, 0}),
        (long_texts("ab"), {"words+bigrams", "words", "words+bigrams+trigrams"}, {0.8, 0.5, 0}),
    ],
)
def test_the_steps_follow_the_length_of_the_texts_and_the_classes(data, features, nb_weights):
    model = sortal.train(*data)
    assert (tried(model, "features"), tried(model, "nb_weight")) == (features, nb_weights)


def test_a_given_setting_is_never_varied():
    model = sortal.train(*single_label(90), opening=0.3)
    assert (tried(model, "positive_weight"), tried(model, "opening")) == ({1}, {0.3})


@pytest.mark.parametrize(("method", "preset"), [("llsf", "FOR_A_NAMED_LOSS"), ("nb", "FOR_A_NAMED_METHOD")])
def test_a_named_method_gets_richer_features_only_if_it_can_afford_them(monkeypatch, method, preset):
    richer = {"words", "words+bigrams"}
    assert tried(sortal.train(*single_label(90), method=method), "features") == richer | {"words+bigrams+chars"}
    assert tried(sortal.train(*long_texts("abc"), method=method), "features") == richer
    with_last_step(monkeypatch, preset, work=0)
    assert tried(sortal.train(*single_label(90), method=method), "features") == {"words"}


@pytest.mark.parametrize("data", [single_label(), table()])
def test_with_no_time_the_search_ends_after_its_first_method(data):
    with pytest.warns(sortal.SortalWarning, match="time limit"):
        assert len(methods(sortal.train(*data, time_limit=0))) == 1


def test_the_route_is_chosen_before_any_trial_is_made(monkeypatch, tmp_path):
    texts, labels = single_label(600)
    path, searches = write_csv(tmp_path / "rows.csv", text=texts, label=labels), []
    monkeypatch.setattr(Linear, "bytes_to_fit", lambda _, examples: 10**12 * (examples.matrix.shape[0] == 600))
    original = plan.run_plans
    monkeypatch.setattr(plan, "run_plans", lambda *call: searches.append(call[0].task.data.size) or original(*call))
    with pytest.warns(sortal.SortalWarning, match="in shards"):
        assert sortal.train(path).estimate.accuracy > 0.9
    assert len(searches) == 1
    assert searches[0] < 600


def test_a_later_step_that_would_not_fit_in_memory_is_left_out_with_a_notice(monkeypatch):
    monkeypatch.setattr(KernelSVM, "bytes_to_fit", lambda *_: 10**12)
    with pytest.warns(sortal.SortalWarning, match="left out kernel-svm, which needs memory="):
        assert "kernel-svm" not in methods(sortal.train(*table(), store_rows=True))
