"""Levels, several questions and grades, beside flat models: python -m benchmarks.levels [PART...]"""

import json

import polars as pl

import sortal
from benchmarks.data import TINY, data_file, read, shared_file
from benchmarks.parts import run_parts
from benchmarks.processes import scratch
from benchmarks.processes import sortal as command

FLOORS = {"product": (0.745, 0.455), "hazard": (0.79, 0.6)}
SENTIMENTS = "very negative,negative,neutral,positive,very positive"


def _recalls(part: str):
    return shared_file(f"food-recalls/{part}.csv.gz")


def questions() -> None:
    model, targets = scratch() / "model.sortal", [f"--target={name}_category,{name}" for name in FLOORS]

    def train(*flags):
        return command("train", _recalls("train"), "--use", "title", "-o", model, *flags).seconds

    apart = sum(train("--task=single-label", "--label", name + end) for name in FLOORS for end in ("_category", ""))
    print(f"Four columns in one run: {apart / train(*targets):.2f} times as fast as four runs (at least 1.2)")
    for name, found in json.loads(command("evaluate", model, _recalls("test"), "--json").out)["targets"].items():
        for level, floor in zip(found["levels"], FLOORS[name], strict=True):
            print(f"{level['name']}: {level['accuracy']:.4f} (at least {floor})")


def careful() -> None:
    model = sortal.train(_recalls("train"), target="product_category,product", use="title", min_accuracy=0.9)
    found = model.evaluate(_recalls("test"))
    print(
        f"For 90%: {found.coverage:.3f} of rows get a product at some level (at least 0.5), "
        f"{found.accuracy_when_answered:.3f} rightly (at least 0.88)"
    )


def lists() -> None:
    for name, file in () if TINY else (("clinc150", "classes.csv"), ("job-titles", "classes.csv.gz")):
        (texts, labels), (new, truth) = (read(data_file(name, part)) for part in ("train", "test"))
        listed = pl.read_csv(shared_file(f"{name}/{file}"), infer_schema=False).to_dicts()
        listed += [{"label": label} for label in set(labels) - {one["label"] for one in listed}]
        model = sortal.train(texts, labels, classes=listed)
        for depth, level in enumerate(model.evaluate(new, truth).levels, 1):
            branches = model.pipeline.schema.kind.branches
            ours, theirs = ([branches[label][:depth][-1] for label in own] for own in (labels, truth))
            alone = sortal.train(texts, ours, task="single-label").evaluate(new, theirs).accuracy
            print(f"{name}, level {depth}: {level['accuracy']:.4f}, alone {alone:.4f} (within 0.003)", flush=True)


def grades() -> None:
    sets = ("tables/wine-quality/{}.csv.gz", "numeric", 0.68), ("sst5/{}.jsonl.gz", SENTIMENTS, 0.585)
    for name, order, floor in () if TINY else sets:
        found = sortal.train(shared_file(name.format("train")), order=order).evaluate(shared_file(name.format("test")))
        print(
            f"{name.split('/')[-2]}: kappa {found.quadratic_kappa:.4f} (at least {floor}), "
            f"{found.mean_absolute_error:.3f} steps off"
        )


def main() -> None:
    run_parts(careful, questions, lists, grades)


if __name__ == "__main__":
    main()
