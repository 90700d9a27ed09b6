import io
import json
import sys
import tempfile
from collections import Counter

import numpy as np
import pytest

import sortal
from sortal.cli.main import run
from sortal.features.terms.text import Corpus, Tokeniser
from sortal.reading.raw import table
from sortal.runners.threads import Runner
from sortal.scaling import fitting
from sortal.scaling.terms import frequencies_in, with_all_terms
from tests.made_up import multi_label, single_label, write_csv, write_jsonl

SMALL = "8MB"
FIXED = {"features": "words", "lam": 0.5, "positive_weight": 2, "balance": 0.25, "nb_weight": 0.5}


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    """Small chunks, and a temporary folder of the test's own."""
    monkeypatch.setattr(table, "CHUNK_ROWS", 400)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    yield
    assert not list((tmp_path / "tmp").iterdir())


def in_shards(path, **options):
    with pytest.warns(sortal.SortalWarning) as notices:
        model = sortal.train(path, **{"memory": SMALL} | options)
    said = " ".join(str(notice.message) for notice in notices)
    assert "trained in shards on disk" in said
    return model, said


def objective(model):
    return model.training_loss + model.penalty


def sorted_file(path, texts, labels, **others):
    order = sorted(range(len(texts)), key=labels.__getitem__)
    columns = {"text": texts, "label": labels, **others}
    return write_jsonl(path, **{name: [cells[row] for row in order] for name, cells in columns.items()})


@pytest.mark.parametrize("method", fitting.SHARDED_METHODS)
@pytest.mark.parametrize("task", ["binary", "classes", "tags"])
def test_the_objective_is_that_of_the_fit_in_memory(tmp_path, method, task):
    names = "ab" if task == "binary" else "abc"
    made = multi_label(3000, 20, noise=0.02) if task == "tags" else single_label(3000, names, noise=0.2)
    path = sorted_file(tmp_path / "rows.jsonl", *made)
    whole, (sharded, _) = sortal.train(path, method=method, **FIXED), in_shards(path, method=method, **FIXED)
    assert objective(sharded) == pytest.approx(objective(whole), rel=1e-3)
    assert sharded.training.label_counts == whole.training.label_counts
    assert sharded.training.features == whole.training.features
    assert sharded.estimate.micro_f1 == pytest.approx(whole.estimate.micro_f1, abs=0.08)


@pytest.mark.parametrize("lam", [0, 0.5])
def test_the_primal_finishes_what_the_dual_cannot(tmp_path, monkeypatch, lam):
    monkeypatch.setattr(fitting, "_MOST_DUAL_PASSES", 1)
    path, options = sorted_file(tmp_path / "rows.jsonl", *single_label(3000, noise=0.3)), FIXED | {"lam": lam}
    whole, (sharded, _) = sortal.train(path, method="llsf", **options), in_shards(path, method="llsf", **options)
    assert objective(sharded) == pytest.approx(objective(whole), rel=1e-3)


def test_the_default_keeps_a_rare_class_counts_unlabelled_rows_and_repeats_on_any_threads(tmp_path):
    texts, labels = single_label(3000, noise=0.1)
    path = write_csv(
        tmp_path / "rows.csv", text=[*texts, "odd one", *texts[:900]], label=[*labels, "rare", *[""] * 900]
    )
    for threads in (1, 2):
        model, said = in_shards(path, threads=threads)
        model.save(tmp_path / f"{threads}.sortal")
    assert (tmp_path / "1.sortal").read_bytes() == (tmp_path / "2.sortal").read_bytes()
    assert "Left out 900 rows" in said
    assert model.training.label_counts == Counter([*labels, "rare"])
    assert sortal.load(tmp_path / "1.sortal").evaluate(*single_label(300, seed=1)).accuracy > 0.97
    assert model.training.facts["rows_to_choose_settings"] < 1000
    assert "<svg" in model.training.to_html()


@pytest.mark.parametrize("related_by", ["copies", "group"])
def test_the_estimate_is_chance_when_only_related_rows_share_a_label(tmp_path, related_by):
    random = np.random.default_rng(0)
    people, classes = np.repeat(np.arange(1000), 4), random.choice(["a", "b"], 1000)
    texts = [f"name{p} also{p} and some words {row * (related_by == 'group')}" for row, p in enumerate(people)]
    path = write_csv(tmp_path / "rows.csv", text=texts, label=classes[people], person=people)
    model, _ = in_shards(path, **{"group" if related_by == "group" else "ignore": "person"})
    assert model.estimate.accuracy < 0.65


def test_later_rows_or_a_dev_set_set_the_thresholds(tmp_path):
    texts, labels = single_label(3000, "ab")
    labels[2900:] = ["a" if label == "b" else "b" for label in labels[2900:]]
    path = write_csv(tmp_path / "rows.csv", text=texts, label=labels, day=range(3000))
    timed, _ = in_shards(path, time="day")
    assert timed.estimate.scheme.startswith("later period")
    assert timed.estimate.accuracy < 0.9
    dev = write_csv(tmp_path / "dev.csv", **dict(zip(("text", "label"), single_label(100, "ab", seed=1), strict=True)))
    tuned, _ = in_shards(path, ignore="day", dev=dev)
    assert (tuned.estimate.scheme, tuned.training.rows) == ("dev set of 100 rows, cross-fitted", 3000)


def test_tables_matrices_a_class_of_interest_and_a_target(tmp_path):
    random = np.random.default_rng(0)
    X = random.normal(size=(6000, 3)).round(3)
    kinds = np.where(X[:, 0] > 1, "high", np.where(X[:, 0] < -1, "low", "middle"))
    rows = write_csv(tmp_path / "rows.csv", x=X[:, 0], y=X[:, 1], plan=random.choice(["p", "q"], 6000), label=kinds)
    model, _ = in_shards(rows, memory="1MB", positive="high", min_recall=0.9)
    assert model.predict([{"x": 2, "y": 0, "plan": "p"}, {"x": 0, "y": 0, "plan": "q"}]) == ["positive", "negative"]
    (tmp_path / "rows.svm").write_text("".join(f"{int(a > 0)} 1:{a} 2:{b} 3:{c}\n" for a, b, c in X))
    assert in_shards(tmp_path / "rows.svm", memory="1MB")[0].predict(np.array([[1.0, 0, 0], [-1, 0, 0]])) == ["1", "0"]


def test_a_pipe_is_read_once(tmp_path, monkeypatch, capsys):
    content = sorted_file(tmp_path / "rows.jsonl", *single_label(3000)).read_bytes()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert run(["train", "-", "--memory", SMALL, "--set", "lam=0.5", "--json", "-o", str(tmp_path / "m.sortal")]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["rows"] == 3000
    assert "standard input will not fit in 8 MB of memory" in err


def test_what_cannot_be_fitted_in_shards_says_so(tmp_path):
    path = sorted_file(tmp_path / "rows.jsonl", *single_label(3000))
    for options, cause in [
        ({"method": "knn"}, "knn cannot be fitted in shards"),
        ({"top_features": 9}, "top_features"),
    ]:
        with pytest.raises(sortal.InputError, match=f"will not fit in 100 kB .* {cause}"):
            sortal.train(path, memory="100kB", **options)


def test_the_shards_go_after_an_interruption(tmp_path, monkeypatch):
    def interrupt(*_):
        assert list((tmp_path / "tmp").glob("*/matrix-*"))
        raise KeyboardInterrupt

    monkeypatch.setattr(fitting.ShardedFit, "run", interrupt)
    with pytest.raises(KeyboardInterrupt):
        in_shards(sorted_file(tmp_path / "rows.jsonl", *single_label(3000)))


@pytest.mark.parametrize("most", [10**6, 50])
def test_merged_frequencies_are_the_whole_corpus_s_for_the_commonest_terms(most):
    texts, min_df = single_label(1200)[0], {"words": 1, "bigrams": 2}
    whole = Corpus(texts, Tokeniser(), Runner(1)).fit(min_df, "ltc")[0]
    chunks = (frequencies_in(texts[first : first + 300], Tokeniser(), min_df) for first in range(0, 1200, 300))
    merged = with_all_terms(whole, chunks, len(texts), min_df, most)
    expected, found = (
        {key: idf for block in features.blocks for key, idf in zip(block.vocabulary.keys, block.idf, strict=True)}
        for features in (whole, merged)
    )
    assert found.items() <= expected.items()
    assert sorted(found.values()) == sorted(expected.values())[:most]


def test_groups_stay_whole_when_there_are_times_too(tmp_path):
    patients = np.arange(3600) % 300
    labels = np.random.default_rng(0).choice(["a", "b"], 300)[patients].tolist()
    texts = [f"{text} patient{patient}" for text, patient in zip(single_label(3600)[0], patients, strict=True)]
    path = write_jsonl(tmp_path / "rows.jsonl", text=texts, label=labels, who=patients.tolist(), day=list(range(3600)))
    model, said = in_shards(path, group="who", time="day", **FIXED)
    assert "whole groups are withheld" in said
    assert model.estimate.accuracy < 0.75


def test_a_class_that_only_withheld_rows_have_is_not_over_predicted(tmp_path):
    texts, labels = single_label(4000, "abc", noise=0.1)
    rows = [row for row in range(4000) if labels[row] != "c" or row >= 3850]
    columns = {"text": [texts[row] for row in rows], "label": [labels[row] for row in rows], "day": rows}
    model, _ = in_shards(write_jsonl(tmp_path / "rows.jsonl", **columns), time="day", **FIXED)
    offsets = model.pipeline.decider.calibration.offsets
    assert offsets[2] == pytest.approx(offsets[:2].mean())
