"""Whole graphs, beside their models."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest

import sortal
from sortal.cli.main import run
from tests.compatibility.keep import HERE, as_data
from tests.made_up import GRADES, QUICK, form, single_label, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
REFUSED = {"knn": "knn", "nb": "nb", "kernel-svm": "kernel-svm", "kde": "kde", "qda": "qda", "svd": "kde"}
REFUSED |= {"rich": "stop_words", "known-rows": "stored rows"}


@pytest.mark.parametrize(
    "record", sorted(HERE.glob("format-*/*.json")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_a_kept_model_is_exported_exactly_or_refused_by_name(record, tmp_path):
    model, path = sortal.load(record.with_suffix(".sortal")), tmp_path / "model.onnx"
    methods = [REFUSED[one.method] for one in model.training.members if one.method in REFUSED]
    if said := REFUSED.get(record.stem.partition("-")[2]) or next(iter(methods), None):
        with pytest.raises(sortal.InputError, match=said):
            model.export(path)
        assert not path.exists()
        return
    found = model.export(path, check=as_data(json.loads(record.read_text())["inputs"]))
    assert (found.different_answers, found.largest_difference < 1e-3) == (0, True)
    graph = onnx.load(path)
    onnx.checker.check_model(graph, full_check=True)
    assert {one.domain for one in graph.opset_import} == {"", "ai.onnx.ml"}


@pytest.mark.parametrize(
    "options",
    [
        {"target": "area,topic", "min_accuracy": 0.85, "reject_unfamiliar": 0.1},
        {"target": "area,topic", "cost": {("late", "lost"): 5}},
        {"label": "mood", "order": GRADES},
        {"target": ["area,topic", "mood", "urgent"], "order": GRADES},
        {"label": "topic", "classes": "refund,invoice,password,locked,late,lost"},
    ],
    ids=lambda options: "+".join(options),
)
def test_each_kind_of_target_agrees_with_its_model(options, tmp_path):
    model = sortal.train(form(500), use="text", **options)
    found = model.export(tmp_path / "model.onnx", check=form(300, 1, noise=0.5))
    assert (found.rows, found.different_answers, found.largest_difference < 1e-5) == (300, 0, True)


def test_a_tree_of_many_classes_agrees_with_its_model(tmp_path):
    texts, labels = single_label(600, [str(at) for at in range(60)], noise=0.4)
    rows = {"text": texts, "a": [int(one) // 20 for one in labels], "b": [int(one) // 3 for one in labels], "c": labels}
    assert sortal.train(rows, target="a,b,c", **QUICK).export(tmp_path / "model.onnx", check=rows).holds


def test_questions_have_their_own_outputs_and_share_their_tokenising(tmp_path):
    sortal.train(form(), target=["area,topic", "mood"], order=GRADES, use="text", **QUICK).export(
        tmp_path / "form.onnx"
    )
    graph = onnx.load(tmp_path / "form.onnx")
    about = {one.key: json.loads(one.value) for one in graph.metadata_props}
    assert [one.name for one in graph.graph.output] == [
        *("probabilities_topic", "answers_topic", "path_topic", "path_probabilities_topic"),
        *("probabilities_mood", "answers_mood", "mean_grade_mood"),
    ]
    assert (about["targets"], about["labels_mood"], about["levels_topic"]) == (
        ["topic", "mood"],
        [*GRADES],
        ["area", "topic"],
    )
    assert [node.op_type for node in graph.graph.node].count("If") == 1


def test_the_file_spells_out_no_word_of_the_texts(tmp_path):
    texts, labels = single_label()
    sortal.train([f"{text} confidential" for text in texts], labels).export(tmp_path / "model.onnx")
    assert b"confidential" not in (tmp_path / "model.onnx").read_bytes()


def test_a_column_may_have_an_output_s_name_and_a_batch_may_be_blank(tmp_path):
    texts, labels = single_label()
    rows = {"answers": texts, "§3": np.arange(240) % 7, "label": labels}
    model = sortal.train(rows, **QUICK)
    assert model.export(tmp_path / "model.onnx", check={"answers": ["", " "], "§3": [None, 1]}).holds


def test_the_command_keeps_to_the_rule_for_outputs_and_writes_no_graph_that_disagrees(
    tmp_path, monkeypatch, tiny, capsys
):
    monkeypatch.chdir(tmp_path)
    data = write_csv(tmp_path / "rows.csv", **dict(zip(("text", "label"), single_label(90), strict=True)))
    sortal.train(data, encoder=tiny, method="rbf-network").save("model.sortal")
    Path("model.sortal").chmod(0o600)
    Path("tokenizer.json").write_text("mine")
    assert (run(["export", "model.sortal"]), Path("model.onnx").exists()) == (2, False)
    assert [run(["export", "model.sortal", *flags]) for flags in (["--overwrite"], ["--check", "rows.csv"])] == [0, 0]
    assert "every answer is the same" in capsys.readouterr().out
    assert {Path(name).stat().st_mode & 0o777 for name in ("model.onnx", "tokenizer.json")} == {0o600}
    assert run(["export", "model.sortal", "-o", "rows.csv"]) == 2
    monkeypatch.setattr("sortal.exporting.pipelines.probabilities_of", lambda _, scores: scores.to(np.float64))
    assert (run(["export", "model.sortal", "-o", "bad.onnx", "--check", "rows.csv"]), Path("bad.onnx").exists()) == (
        3,
        False,
    )
