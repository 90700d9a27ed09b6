"""Add to what later releases must honour: python -m tests.compatibility.keep

It saves a model of each kind, and a file of labels, that is not kept yet. It never replaces one.
"""

import json
import os
import tempfile
import warnings
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np

import sortal
from sortal.labelling.answer_file import FORMAT
from sortal.methods.registry import METHODS
from sortal.model.file import FORMAT_VERSION
from tests.made_up import GRADES, QUICK, form, multi_label, single_label
from tests.tiny_encoder import write_encoder

HERE = Path(__file__).parent
KEPT_POOL = ["=1+1 is the sum", 'two\nlines, "quoted"', "Größe 体育", "plain words", "to be skipped", "still open"]
KEPT_ANSWERS = {"tags.csv": {2: ["007", "R&D"], 0: []}, "classes.jsonl": {3: "a, b", 1: "=b"}}
KEPT_ANSWERS["classes.csv"] = KEPT_ANSWERS["classes.jsonl"]
CHANGED = {"text-rich", "text-svm", "tags-squared-svm", "mixed", "table-blend", "table-unfamiliar", "table-known-rows"}
CHANGED |= {"encoder-blend", "encoder-tags", "encoder-mixed", "text-unfamiliar"}


def as_data(inputs):
    return np.array(inputs) if isinstance(inputs, list) and isinstance(inputs[0], list) else inputs


def _kinds(encoder):
    """By name: the rows, their labels, the options, and constants that make small data take a large one's path."""
    (texts, labels), tags, random = (
        single_label(60, ("007", "R&D", "体育")),
        multi_label(60, 4),
        np.random.default_rng(0),
    )
    texts[0] += " Größe 足球比赛 running 🙂"
    ages = [
        None if row % 9 == 0 else round(10 * len(label) + random.normal(0, 5), 1) for row, label in enumerate(labels)
    ]
    table = [
        {"age": age, "plan": label[0] if random.random() < 0.7 else "x"}
        for age, label in zip(ages, labels, strict=True)
    ]
    matrix = (random.normal(size=(60, 4)) + np.array([[len(label)] for label in labels])).round(2)
    for name in METHODS:
        selection = {} if name.startswith(("kernel", "rbf")) else {"top_features": 20}
        yield f"text-{name}", texts, labels, {"method": name, "features": "words", **selection}, {}
        if name != "nb":
            yield f"table-{name}", table, labels, {"method": name}, {}
    for name in ("squared-svm", "knn", "nb", "kernel-svm", "kernel-llsf", "trees"):
        yield f"tags-{name}", *tags, {"method": name, "features": "words"}, {}
    rich = {"features": "words+bigrams+trigrams+chars", "stemmer": "porter", "stop_words": "english", "opening": 0.6}
    yield "text-rich", texts[:20], labels[:20], QUICK | rich | {"idf_power": 0.75, "char_weight": 2}, {}
    yield "text-many-classes", *single_label(120, [f"c{at}" for at in range(40)], noise=0.3), QUICK, {}
    yield "text-abstaining", *single_label(90, noise=0.5), QUICK | {"min_accuracy": 0.7, "confidence": 0.5}, {}
    yield "text-positive", texts, labels, QUICK | {"positive": "R&D", "min_recall": 0.9, "confidence": 0.5}, {}
    yield "tags-rcut", *tags, QUICK | {"threshold_rule": "rcut"}, {}
    yield "tags-sparse-weights", *tags, QUICK, {"sortal.scorers.linear._MOST_DENSE": 0}
    narrowed = {"sortal.methods.common.reduced.ReducedMethod.widest": lambda *_: 8}
    yield "text-svd", *single_label(60), {"method": "kde", "features": "words", "top_features": 30}, narrowed
    yield "mixed", [row | {"text": text} for row, text in zip(table, texts, strict=True)], labels, QUICK, {}
    yield "matrix", matrix.tolist(), labels, {"method": "logistic"}, {}
    yield "matrix-sparse", np.pad(matrix, [(0, 0), (0, 40)]).tolist(), labels, {"method": "logistic"}, {}
    yield "encoder", texts, labels, {"encoder": encoder, "method": "kernel-llsf", "layers": 4}, {}
    always_blend = {"sortal.decisions.stacking._LEAST_GAIN": -np.inf, "sortal.decisions.stacking._LEAST_SHARE": -1e9}
    yield "encoder-blend", texts, labels, {"encoder": encoder, "features": "words", "layers": 1}, always_blend
    yield "encoder-tags", *tags, {"encoder": encoder, "features": "words"}, always_blend
    mixed = [row | {"text": text} for row, text in zip(table, texts, strict=True)]
    yield "encoder-mixed", mixed, labels, {"encoder": encoder, "method": "kernel-llsf", "reject_unfamiliar": 0.3}, {}
    yield "text-unfamiliar", *single_label(90, "abcde"), QUICK | {"reject_unfamiliar": 0.4}, {}
    yield "table-unfamiliar", table, labels, {"method": "lda", "reject_unfamiliar": 0.3}, {}
    dated = [row | {"on": f"2024-0{1 + at % 9}-1{at % 7}", "by": 1 + at % 3} for at, row in enumerate(table)]
    yield "table-blend", dated, labels, {"date": "on", "weight": "by", "cost": {("007", "R&D"): 4}}, always_blend
    named = [
        row | {"name": f"{label[0]} {at}", "code": f"x {at % 9}"}
        for at, (row, label) in enumerate(zip(mixed, labels, strict=True))
    ]
    coins = random.choice(["a", "b"], 60).tolist()
    yield "table-known-rows", matrix.tolist() * 2, coins * 2, {"store_rows": True}, {}
    yield (
        "text-summary",
        *single_label(90, noise=0.3),
        QUICK | {"min_accuracy": 0.7, "confidence": 0.8, "learning_curve": True},
        {},
    )
    yield "mixed-trees", named, labels, {"text": ["text", "name", "code"], "features": "words"}, always_blend
    listed = [{"label": label, "synonyms": [text]} for label, text in dict(zip(labels, texts, strict=True)).items()]
    yield "text-class-list", texts, labels, {"classes": listed, "features": "words"}, always_blend
    careful = {"target": "area,topic", "use": "text", "min_accuracy": 0.9, "confidence": 0.5}
    yield "text-levels", form(120), None, QUICK | careful, {}
    yield (
        "text-grades",
        form(60),
        None,
        {"label": "mood", "use": "text", "order": GRADES, "features": "words"},
        always_blend,
    )
    yield "table-grades", table, labels, {"order": sorted(set(labels)), "method": "trees", "ordered": 1}, {}
    pool = {"unlabelled": single_label(600, seed=1)[0], "encoder": encoder, "features": "words"}
    yield "encoder-pool", texts, labels, pool, always_blend


def main():
    warnings.simplefilter("ignore")
    scratch = tempfile.TemporaryDirectory()
    os.chdir(scratch.name)  # A model records the encoder's folder as it was given.
    for name, rows, labels, options, constants in _kinds(write_encoder(Path("tiny"))):
        # A kind that an earlier format holds is kept again only if the newest writes it otherwise.
        if any(HERE.glob(f"format-{FORMAT_VERSION if name in CHANGED else '*'}/{name}.sortal")):
            continue
        with ExitStack() as stack:
            for constant, value in constants.items():
                stack.enter_context(patch(constant, value))
            model = sortal.train(as_data(rows), labels, folds=2, **options)
        path = HERE / f"format-{FORMAT_VERSION}" / f"{name}.sortal"
        path.parent.mkdir(exist_ok=True)
        model.save(path)
        rows = rows["text"] if isinstance(rows, dict) else rows
        inputs = as_data(rows[:6])
        expected = {"inputs": rows[:6], "labels": model.predict(inputs), "method": model.method}
        expected |= {"probabilities": model.predict_proba(inputs).round(6).tolist(), "settings": model.settings}
        path.with_suffix(".json").write_text(f"{json.dumps(expected)}\n")
    if not (path := HERE / f"format-{FORMAT_VERSION}" / "questions.sortal").exists():
        sortal.train(form(120, noise=0), target=["area,topic", "urgent"], use="text", folds=2, **QUICK).save(path)
    if not (path := HERE / f"labels-{FORMAT}" / "tags.csv").exists():
        path.parent.mkdir()
        for name, answers in KEPT_ANSWERS.items():
            task = "multi-label" if name.startswith("tags") else None
            with sortal.Labeller(KEPT_POOL, ["unused"], path=path.with_name(name), task=task) as labeller:
                labeller.next(len(KEPT_POOL))
                for row, answer in answers.items():
                    labeller.answer(row, answer)
                labeller.skip(4)
        for lock in path.parent.glob(".*.lock"):
            lock.unlink()


if __name__ == "__main__":
    main()
