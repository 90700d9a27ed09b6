import numpy as np
import pytest

import sortal
from sortal.data.dataset import Dataset, Labels
from sortal.targets.kinds import SINGLE_LABEL
from sortal.tuning.task import resample
from sortal.tuning.validation import later_rows
from tests.made_up import QUICK, multi_label, single_label


@pytest.mark.parametrize("make", [single_label, multi_label])
def test_a_dev_set_tunes_and_is_left_out_of_the_fit(make):
    data, (texts, labels) = make(noise=0.05), make(400, seed=1, noise=0.2)
    model = sortal.train(*data, **QUICK, dev=([f"{text} unseen" for text in texts], labels))
    plain = sortal.train(*data, **QUICK | model.settings)
    assert (model.training.rows, model.training.label_counts) == (len(data[0]), plain.training.label_counts)
    assert np.array_equal(model.pipeline.members[0].scorer.weights, plain.pipeline.members[0].scorer.weights)
    assert model.estimate.scheme.startswith("dev set of 400 rows")
    assert model.estimate.micro_f1 == pytest.approx(model.evaluate(texts, labels).micro_f1, abs=0.03)


def test_labels_that_only_the_dev_set_has_are_left_out():
    with pytest.warns(sortal.SortalWarning, match="'loans'"):
        model = sortal.train(*single_label(), **QUICK, dev=single_label(names=("billing", "cards", "loans"), seed=1))
    assert model.labels == ["billing", "cards", "travel"]


def test_each_period_is_judged_by_a_fit_on_earlier_rows_of_other_groups():
    random = np.random.default_rng(0)
    times, groups = random.integers(50, size=300).astype(float), random.integers(200, size=300)
    folds = later_rows(
        Dataset("rows", 300, groups=groups).labelled(Labels.of([["a"], ["b"]] * 150, SINGLE_LABEL)), times, 5
    )
    assert len(folds.splits) == 5
    assert 140 <= len(folds.order) <= 160
    for training, held_out in folds.splits:
        assert times[training].max() < times[held_out].min()
        assert not set(groups[training]) & set(groups[held_out])


def test_time_shows_the_drift_that_shuffled_folds_hide():
    # Each week has words of its own, so nothing learned in one week helps in the next.
    texts, labels = single_label(600)
    rows = [
        {"text": text.replace("x", f"week{row // 60}x"), "label": label, "day": row}
        for row, (text, label) in enumerate(zip(texts, labels, strict=True))
    ]
    assert sortal.train(rows, ignore="day", time="none", **QUICK).estimate.accuracy > 0.9
    assert sortal.train(rows, ignore="day", **QUICK).estimate.accuracy < 0.45
    assert sortal.train(rows, time="day", **QUICK).estimate.accuracy < 0.45


def test_groups_keep_the_estimate_honest_when_each_row_is_seen_three_times():
    random = np.random.default_rng(0)
    X = random.normal(size=(150, 10))
    y = X[:, 0] + 1.5 * random.normal(size=150) > 0
    rows = [
        {**{f"x{j}": x + 0.01 * random.normal() for j, x in enumerate(X[row])}, "label": y[row], "patient": row}
        for row in np.repeat(range(150), 3)
    ]
    once = sortal.train(X, y).estimate.accuracy
    assert sortal.train(rows, group="patient").estimate.accuracy == pytest.approx(once, abs=0.06)


def test_resampling_evens_the_classes_using_only_the_rows_given():
    classes, rows = np.array([0] * 20 + [1] * 4 + [2] * 7), np.arange(1, 30)
    under, over = (resample(rows, classes, kind, 0) for kind in ("under", "over"))
    assert (np.bincount(classes[under]).tolist(), len(set(under))) == ([4, 4, 4], 12)
    assert (np.bincount(classes[over]).tolist(), set(over)) == ([19, 19, 19], set(rows))


def test_over_sampling_inside_the_folds_does_not_flatter_the_estimate():
    data = single_label(400, ("common", "rare"), noise=1, priors=(0.9, 0.1))
    model = sortal.train(*data, **QUICK, sampling="over", metric="roc-auc")
    assert (model.settings["sampling"], model.training.rows) == ("over", 400)
    assert model.estimate.roc_auc < 0.62


def test_a_dev_set_of_one_class_is_named_and_does_not_tilt_the_model():
    data, (texts, labels), new = single_label(600, noise=0.2), single_label(300, seed=1), single_label(300, seed=2)
    cards = [text for text, label in zip(texts, labels, strict=True) if label == "cards"]
    with pytest.warns(sortal.SortalWarning, match="no row of 'billing', 'travel'"):
        model = sortal.train(*data, **QUICK, dev=(cards, ["cards"] * len(cards)))
    assert np.ptp(model.pipeline.decider.calibration.offsets) == pytest.approx(0)
    assert model.evaluate(*new).accuracy > 0.9
    assert list(model.training.recalls) == ["cards"]


def test_dev_rows_that_were_trained_on_are_counted():
    with pytest.warns(sortal.SortalWarning, match=r"100.0%\) also occur in the training data"):
        sortal.train(*single_label(), **QUICK, dev=single_label())


@pytest.mark.parametrize("target", ["min_recall", "min_precision"])
def test_a_target_that_no_held_out_row_can_measure_is_refused(target):
    dev = single_label(50, ("well", "sick"), seed=1, priors=(1, 0))
    with pytest.raises(sortal.InputError, match="too few of the held-out rows"):
        sortal.train(*single_label(names=("well", "sick")), **QUICK, positive="sick", dev=dev, **{target: 0.9})


def test_a_missing_cell_is_noticed_once():
    model = sortal.train(
        {"age": [row // 2 + 0.5 for row in range(40)], "label": ["young"] * 20 + ["old"] * 20}, method="lda"
    )
    with pytest.warns(sortal.SortalWarning, match="1 missing cell") as notices:
        model.predict({"age": [None, 3]})
    assert len(notices) == 1
