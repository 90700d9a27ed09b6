"""What a newcomer reads first, and the terms that a remedy comes in."""

import csv
import io
import json
import re
from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

import sortal
from sortal.wording.figures import percent
from tests.cli.test_warnings import churn
from tests.made_up import QUICK, multi_label, single_label, write_csv, write_jsonl

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
FAST = ("--method", "squared-svm", "--features", "words")


def test_train_leads_with_the_answer_and_keeps_the_settings_for_verbose_and_inspect(cli, tickets):
    out, said = cli("train", tickets, *FAST).out, json.loads(cli("train", tickets, *FAST, "--json").out)
    label, count = Counter(said["label_counts"]).most_common(1)[0]
    first = out.splitlines()[0]
    assert first.startswith(f"On new rows, expect this model to be right {percent(said['estimate']['accuracy'])} (")
    assert f"commonest class, {label!r}, is right for {count / 240:.0%}" in first
    assert out.index("weakest") < out.index("Next: ")
    assert (out.count("Next: "), "lam=" in out, "optimality" in out) == (1, False, False)
    for fuller in (cli("train", tickets, *FAST, "--verbose").out, cli("inspect", "tickets.sortal").out):
        assert (fuller.splitlines()[0], "lam=" in fuller, "optimality" in fuller) == (first, True, True)


def test_a_binary_model_names_its_positive_class_and_a_warning_comes_second():
    rows = churn(600)
    label = next(name for name in rows if name not in ("months", "plan"))
    model = sortal.train(rows, method="logistic")
    found = model.evaluate(churn(600, seed=1))
    assert (
        f"The positive class is {found.positive!r}: it finds {percent(found.sensitivity)}"
        in repr(found).splitlines()[0]
    )
    assert f"The positive class is {found.positive!r}" in repr(model).splitlines()[0]
    left, random = rows[label] == "yes", np.random.default_rng(0)
    # With a good measurement beside it, the score does not hinge on the telling column.
    more = {"after": left ^ (np.arange(len(left)) % 29 == 0), "usage": random.normal(left, 0.28)}
    lines = repr(sortal.train(rows | more, label=label, method="logistic")).splitlines()
    assert (lines[2][:8], lines[2].endswith("ignore='after'."), lines[-1][:27]) == (
        "Warning:",
        True,
        "Next: deal with the warning",
    )


def test_a_model_that_abstains_leads_with_its_answers_and_a_csv_can_say_why(cli, tmp_path):
    texts, labels = single_label(600, noise=0.0)
    texts[::3] = single_label(200, seed=1, names=["x"])[0]
    texts[::3] = [re.sub(r"t\dx\d", "", text) for text in texts[::3]]
    path = write_csv(tmp_path / "rows.csv", text=texts, label=labels)
    out = cli("train", path, *FAST, "--min-accuracy", 0.97).out
    assert re.match(r"On new rows, expect this model to answer [67]\d% .* of them, and to be right in 9\d\.\d% ", out)
    assert out.index("Rows answered") < out.index("Right, of all rows")
    assert re.match(r"On these 600 rows, the model answered \d+%", cli("evaluate", "rows.sortal", path).out)
    new = write_csv(tmp_path / "new.csv", text=[texts[1], "w1 w2"])
    assert cli("predict", "rows.sortal", new).out.splitlines()[0] == "row,predicted,probability"
    sure, unsure = csv.DictReader(io.StringIO(cli("predict", "rows.sortal", new, "--abstentions").out))
    record = json.loads(cli("predict", "rows.sortal", new, "--json").out.splitlines()[1])
    assert (sure["reason"], sure["best_guess"], unsure["predicted"], unsure["reason"]) == ("", "", "", "unsure")
    assert unsure["best_guess"] == record["best_guess"] == max(record["probabilities"], key=record["probabilities"].get)


def test_labels_with_no_test_rows_are_blank_and_last_and_the_counts_agree(cli, tmp_path):
    texts, labels = multi_label(600, count=40)
    sortal.train(texts, labels, **QUICK).save("tags.sortal")
    for kept in (3, 35):
        wanted = {f"tag{number}" for number in range(kept)}
        test = write_jsonl(
            tmp_path / "t.jsonl", text=texts, labels=[sorted(wanted.intersection(row)) for row in labels]
        )
        out = cli("evaluate", "tags.sortal", test).out
        assert set(re.findall(r"(\d+) labels", out)) == {str(kept)}
        assert "of the labels, and was right in" in out.splitlines()[0]
        assert (re.fullmatch(r" +tag\d+ +0", out.splitlines()[-1]) is not None) == (kept == 3)


def test_a_recall_stands_beside_the_rows_that_it_was_measured_on():
    dev = single_label(90, seed=1, noise=0.4)
    model = sortal.train(*single_label(noise=0.4), dev=dev, **QUICK)
    shown = {name: int(rows) for name, rows in re.findall(r"(?m)^  (billing|cards|travel) +(\d+) ", repr(model))}
    assert shown == Counter(dev[1])


def test_results_are_frames_and_many_classes_have_their_confusion_matrix():
    data, test = single_label(noise=0.4), single_label(seed=1, noise=0.4)
    model = sortal.train(*data, **QUICK)
    found = model.evaluate(*test)
    counts = [[found.confusion_matrix[truth].get(answer, 0) for answer in model.labels] for truth in model.labels]
    assert counts == confusion_matrix(test[1], model.predict(test[0])).tolist()
    assert found.to_dict()["confusion_matrix"] == found.confusion_matrix
    assert re.search(rf"billing +{counts[0][0]} +{counts[0][1]} +{counts[0][2]}\n", repr(found))
    assert found.to_frame("pandas").set_index("label").f1.to_dict() == {
        name: one.f1 for name, one in found.per_label.items()
    }
    assert model.estimate.to_frame().filter(metric="accuracy")["value"].item() == model.estimate.accuracy
    assert len(model.training.to_frame()) == len(model.training.candidates)
    assert sortal.compare(*data, method=["nb", "llsf"]).to_frame()["method"].sort().to_list() == ["llsf", "nb"]
    audit, table = sortal.audit(*data, **QUICK), sortal.train(churn(300), method="logistic")
    assert audit.to_frame()["row"].to_list() == [suspect.row for suspect in audit.suspects]
    for result in (table.drift(churn(100)), table.explain(columns=True)):
        assert set(result.to_frame()["name"]) == {"months", "plan"}


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (single_label(40), QUICK, "label more rows. sortal.Labeller"),
        (single_label(400, noise=1), QUICK, "no better than guessing"),
        (single_label(600, noise=0.5, priors=(0.85, 0.1, 0.05)), QUICK, "metric='macro-f1'"),
        (single_label(noise=0.3), {}, "encoder='auto'"),
        (single_label(noise=0.3), QUICK, "learning_curve=True"),
        (single_label(), QUICK, "model.predict"),
    ],
)
def test_the_next_step_suits_the_model(data, options, words):
    assert words in repr(sortal.train(*data, **options)).splitlines()[-1]


def test_one_fault_names_a_flag_on_the_command_line_and_a_keyword_in_python(cli, tmp_path):
    path = write_csv(tmp_path / "rows.csv", **churn(200), when=[f"01/0{row % 9 + 1}/2024" for row in range(200)])
    assert "--date-order dmy" in cli("train", path, "--time", "when").err
    with pytest.raises(sortal.InputError, match="date_order='dmy'") as raised:
        sortal.train(path, time="when")
    assert "--" not in str(raised.value)
    assert sortal.train(path, time="when", date_order="dmy", method="lda").training.rows == 200
    with pytest.warns(sortal.SortalWarning, match="use date=, text="):
        sortal.train(path, method="lda")


def test_only_all_is_a_hundred_percent():
    assert list(map(percent, np.array([0, 0.00001, 0.5, 0.972, 0.99999, 1]))) == [
        "0%",
        "0.1%",
        "50%",
        "97.2%",
        "99.9%",
        "100%",
    ]
