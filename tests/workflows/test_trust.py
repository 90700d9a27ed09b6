import numpy as np
import pytest

import sortal
from tests.made_up import QUICK, multi_label, single_label


def overlapping(rows, seed, classes=2, share=0.5):
    """Gaussian classes, so that sureness varies smoothly from row to row."""
    random = np.random.default_rng(seed)
    y = np.where(random.random(rows) < share, random.integers(1, classes, size=rows), 0)
    return random.normal(size=(rows, 3)) + 1.5 * np.eye(3)[y], y


def test_min_accuracy_abstains_just_enough(tmp_path):
    sortal.train(*overlapping(3000, 0, 3), method="logistic", min_accuracy=0.93, confidence=0.5).save(tmp_path / "m")
    model, (X, y) = sortal.load(tmp_path / "m"), overlapping(8000, 1, 3)
    found, predicted = model.evaluate(X, y), model.predict(X)
    assert found.accuracy_when_answered == pytest.approx(0.93, abs=0.02)
    assert found.coverage == pytest.approx(1 - predicted.count(None) / 8000)
    assert found.coverage == pytest.approx(model.estimate.coverage, abs=0.04)
    assert found.accuracy == pytest.approx(found.coverage * found.accuracy_when_answered)
    assert "For 93.0% accuracy" in repr(model)


@pytest.mark.parametrize(("kind", "rate"), [("precision", 0.85), ("recall", 0.95)])
def test_a_rate_of_the_positive_class_holds_on_new_rows(kind, rate):
    model = sortal.train(*overlapping(4000, 0, share=0.2), method="logistic", confidence=0.5, **{f"min_{kind}": rate})
    found = model.evaluate(*overlapping(20000, 1, share=0.2))
    assert found.metrics[kind] == getattr(found.per_label["1"], kind) == pytest.approx(rate, abs=0.03)
    assert model.estimate.metrics[kind] == pytest.approx(rate, abs=0.02)


@pytest.mark.parametrize(("kind", "rate"), [("precision", 0.85), ("recall", 0.95)])
def test_a_rate_over_all_labels_holds_on_new_rows(kind, rate):
    model = sortal.train(*multi_label(1500, noise=0.1), **QUICK, confidence=0.5, **{f"min_{kind}": rate})
    assert model.evaluate(*multi_label(3000, seed=1, noise=0.1)).metrics[kind] == pytest.approx(rate, abs=0.03)


@pytest.mark.parametrize(
    ("make", "keywords", "message"),
    [
        (multi_label, {"min_accuracy": 0.9}, "one label a row"),
        (single_label, {"min_recall": 0.9}, "positive="),
        (single_label, {"min_accuracy": 95}, "at most 1"),
        (single_label, {"min_accuracy": 0.9, "min_recall": 0.9}, "only one"),
    ],
)
def test_a_target_that_has_no_meaning_is_refused(make, keywords, message):
    with pytest.raises(sortal.InputError, match=message):
        sortal.train(*make(), **keywords)


def test_a_column_that_leaks_the_label_is_named():
    texts, labels = single_label(noise=0.6)
    rows = [
        {"text": text, "label": label, "age": row * 7 % 50, "queue": f"{label[0]}{row % 2}"}
        for row, (text, label) in enumerate(zip(texts, labels, strict=True))
    ]
    model = sortal.train(rows, known="queue", **QUICK)
    beside = model.training.beside_text
    assert (beside.strongest_column, beside.strongest_alone) == ("queue", 1)
    assert beside.text_alone < 0.7 < 0.95 < beside.with_columns
    assert "from the text alone" in repr(model)


def test_rows_that_training_also_had_are_counted(tmp_path):
    (texts, labels), (new, new_labels) = single_label(), single_label(30, seed=1)
    test = (new + texts[:10], new_labels + labels[:10])
    sortal.train(texts, labels, **QUICK).save(tmp_path / "m")
    with pytest.warns(sortal.SortalWarning, match=r"10 rows .*\(25.0%\) also occur"):
        sortal.load(tmp_path / "m").evaluate(*test)
    with pytest.warns(sortal.SortalWarning, match="10 rows"):
        sortal.compare(texts, labels, test=test, **QUICK)


@pytest.mark.parametrize(
    ("names", "priors", "noise", "advice"),
    [
        (("ham", "spam"), (0.9, 0.1), 0.4, "min_recall="),
        (("ham", "news", "spam"), (0.8, 0.1, 0.1), 0.2, "metric='macro-f1'"),
    ],
)
def test_unbalanced_classes_show_their_recall_and_point_to_a_remedy(names, priors, noise, advice):
    said = repr(sortal.train(*single_label(names=names, priors=priors, noise=noise), **QUICK))
    assert "the weakest first" in said
    assert advice in said
    balanced = repr(sortal.train(*single_label(names=names), **QUICK))
    assert "macro-f1" not in balanced
    assert "min_recall" not in balanced
