"""Which class is the positive one, and which label columns are one list."""

import re

import numpy as np
import pytest

import sortal
from sortal.errors import InputError
from sortal.model.file import read_model, write_model
from tests.made_up import QUICK, single_label

PAIRS = "yes/no|Y/n|1/0|1.0/0.0|+1/-1|TRUE/False|Positive/negative|ja/Nein|Sí/No|да/нет|spam/not spam|toxic/non-toxic"
PAIRS += "|is_fraud/not_fraud|Churn/NoChurn"


def positive_of(reader, labels, **options):
    return reader.training({"x": np.arange(len(labels)) / 7, "label": labels}, **options)[1].positive


@pytest.mark.parametrize(("yes", "no"), [pair.split("/") for pair in PAIRS.split("|")] + [(True, False)])
def test_the_affirmative_is_positive_however_common(reader, yes, no):
    for labels in ([yes] * 5 + [no] * 2, [yes] * 2 + [no] * 5):
        assert positive_of(reader, labels) == ("true" if yes is True else yes)


@pytest.mark.parametrize("names", [["1", "2"], ["cat", "dog"], ["normal", "abnormal"], ["yes", "no", "maybe"]])
def test_other_labels_have_no_affirmative(reader, names):
    assert positive_of(reader, names * 3) is None


def test_the_user_may_name_the_negative(reader):
    assert positive_of(reader, ["yes", "no"] * 3, positive="no") == "no"


def test_a_stored_model_keeps_its_positive_class(tmp_path):
    texts, labels = single_label(80, ("yes", "no"), priors=[0.7, 0.3])
    sortal.train(texts, labels, lam=1, **QUICK).save(tmp_path / "new.sortal")
    assert sortal.load(tmp_path / "new.sortal").training.positive == "yes"
    manifest, arrays = read_model(tmp_path / "new.sortal")
    manifest["schema"]["positive"] = None
    write_model(tmp_path / "old.sortal", manifest, arrays)
    assert sortal.load(tmp_path / "old.sortal").training.positive == "no"


@pytest.mark.parametrize("scale", [["low", "high"], [2, 3, 4, 5], [f"port {number}" for number in range(30)]])
def test_separate_questions_are_refused_with_advice_that_works(reader, scale):
    random = np.random.default_rng(0)
    data = {"x": random.random(400), "urgency": random.choice(scale, 400), "its impact": random.choice(scale, 400)}
    with pytest.raises(InputError, match="'urgency', 'its impact' answer separate questions") as stop:
        reader.training(data, label=["urgency", "its impact"])
    schema = reader.training(data, **dict(re.findall(r"--(label|ignore) '(.*?)'", str(stop.value))))[1]
    assert (schema.columns("label"), schema.feature_columns, schema.kind.multi_label) == (("urgency",), ("x",), False)
    assert reader.training(data, label=["urgency", "its impact"], task="multi-label")[1].kind.multi_label


def test_slots_may_be_full_or_slip_or_hold_fillers(reader):
    random = np.random.default_rng(0)
    rows = [random.permutation(list("abcde"))[:3].tolist() for _ in range(200)]
    rows += [["a", "a", ""], ["b", "b", "c"], ["c", "c", ""], *[["d", "none", "none"]] * 40]
    slots = dict(zip(["main", "second", "third"], zip(*rows, strict=True), strict=True))
    dataset, _ = reader.training(slots | {"x": random.random(len(rows))}, label=list(slots))
    assert reader.labels(dataset)[:203] == [sorted(set(row) - {""}) for row in rows[:203]]
