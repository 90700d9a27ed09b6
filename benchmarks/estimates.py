"""Whether warnings, guarantees and forecasts hold on public data: python -m benchmarks.estimates [PART...]"""

import pkgutil
import random
import sys
import warnings
from collections import defaultdict
from contextlib import ExitStack
from statistics import fmean
from unittest import mock

import numpy as np

import sortal
from benchmarks import guarantees
from benchmarks.data import TEXT_SETS, TINY, data_file, read, shared_file, sized
from benchmarks.structures import made
from benchmarks.tables import TABLES
from benchmarks.timing import timed

DIAGNOSIS = ("sortal.reading.read.unused_cells", "sortal.workflows.routes.diagnose")


def shuffled(name, seed):
    rows = list(zip(*read(data_file(name)), strict=True))
    random.Random(seed).shuffle(rows)
    return rows


def columns(rows):
    return [list(column) for column in zip(*rows, strict=True)]


def train_timing_the_diagnosis(path):
    """The model, and the diagnosis's time over that of the rest."""
    spent = []

    def timing(function):
        def call(*arguments, **keywords):
            result, seconds = timed(lambda: function(*arguments, **keywords))
            spent.append(seconds)
            return result

        return call

    with ExitStack() as stack:
        for name in DIAGNOSIS:
            stack.enter_context(mock.patch(name, timing(pkgutil.resolve_name(name))))
        model, seconds = timed(lambda: sortal.train(path))
    return model, sum(spent) / (seconds - sum(spent))


def headlines() -> None:
    """The default headline beside the score on truly new rows, for made-up sets with and without structure."""
    outcomes = defaultdict(list)
    for seed in range(216, 216 + sized(216, 3)):  # The diagnosis was tuned on the seeds before these.
        kind, has_structure, old, new = made(seed)
        try:
            model = sortal.train(old)
        except sortal.InputError as error:
            if error.option != "known":
                raise
            model, stopped = sortal.train(old, ignore=error.column), True
        else:
            stopped = False
        estimate, truth = model.estimate, model.evaluate(new).accuracy
        is_false = estimate.accuracy > truth + 0.05 and estimate.intervals["accuracy"][0] > truth
        outcomes[kind, has_structure].append((is_false, stopped or bool(estimate.inferred), estimate.accuracy - truth))
    print("| Kind | Sets | Flattering | Split or stop | Mean excess |\n|---|---|---|---|---|")
    for (kind, _), own in outcomes.items():
        false, acted, excess = np.sum(own, axis=0)
        print(f"| {kind} | {len(own)} | {false:.0f} | {acted:.0f} | {excess / len(own):+.3f} |")
    every = [one for own in outcomes.values() for one in own]
    ordinary = [one for (_, has_structure), own in outcomes.items() for one in own if not has_structure]
    print(f"More than .05 too high, and outside its interval: {np.mean(every, axis=0)[0]:.1%} of {len(every)} (5%)")
    print(
        f"A split or a stop with no structure: {np.mean(ordinary, axis=0)[1]:.1%} of {len(ordinary)} (2%)", flush=True
    )


def alarms() -> None:
    sets = {name: (data_file(name), data_file(name, "test")) for name in TEXT_SETS}
    sets |= {name: [shared_file(f"tables/{name}/{part}.csv.gz") for part in ("train", "test")] for name in TABLES}
    for folder in () if TINY else sorted(shared_file("more-tables").iterdir()):
        sets[folder.name] = [folder / f"{part}.csv.gz" for part in ("train", "test")]
    for training, _ in (sets[TEXT_SETS[0]], sets[TABLES[0]]):  # So that loading the kernels is not timed.
        sortal.train(training, method="llsf")
    print("| Set | Test | Expected | Diagnosis (0.15) | Inferences and warnings (none) |\n|---|---|---|---|---|")
    for name, (training, test) in sets.items():
        model, share = train_timing_the_diagnosis(training)
        found, drift = model.evaluate(test), model.drift(test)
        said = [
            f"{one.kind}: {one.message}"
            for one in (*model.training.warnings, *drift.warnings)
            if one.kind != "few-examples"
        ]
        said += model.estimate.remarks()
        score = f"{found.micro_f1:.4f} / {found.macro_f1:.4f}" if found.multi_label else f"{found.accuracy:.4f}"
        print(f"| {name} | {score} | {drift.expected or np.nan:.4f} | {share:.3f} | {' '.join(said)} |", flush=True)


def new_intents() -> None:
    rows = [row for row in shuffled("clinc150", 0) if row[1] != "oos"]
    intents = sorted({label for _, label in rows})
    known = set(random.Random(0).sample(intents, 2 * len(intents) // 3))
    model, (texts, labels) = (
        sortal.train(*columns([row for row in rows if row[1] in known])),
        read(data_file("clinc150", "test")),
    )
    for name, wanted in (("its own intents", known), ("a third from other intents", set(intents))):
        batch = [text for text, label in zip(texts, labels, strict=True) if label in wanted]
        print(f"clinc150, {name}: {[one.message for one in model.drift(batch).warnings]}", flush=True)


def forecasts() -> None:
    for name in ("banking77",) if TINY else ("banking77", "hwu64", "trec", "sst5", "20newsgroups"):
        rows, size = shuffled(name, 0), sized(2000, 60)
        forecast = sortal.train(*columns(rows[:size]), learning_curve=True).training.learning_curve.forecast
        found = sortal.train(*columns(rows[: 2 * size])).evaluate(*columns(rows[2 * size :])).accuracy
        print(f"{name}: forecast for {2 * size:,} rows {forecast:.3f}, measured {found:.3f} (within 0.02)", flush=True)


def small_samples() -> None:
    for size in (15, 40):
        covered, widths = [], []
        for seed in range(sized(100, 2)):
            rows = shuffled("trec", seed)
            model = sortal.train(*columns(rows[:size]))
            found = model.evaluate(*columns(rows[size : size + 2000]))
            ends = {name: model.estimate.intervals[name] for name in ("macro_f1", "accuracy")}
            covered.append([low <= found.metrics[name] <= high for name, (low, high) in ends.items()])
            widths.append(np.ptp(ends["macro_f1"]))
        macro, accuracy = np.mean(covered, axis=0)
        print(
            f"trec, {size} rows: macro-F1 covered in {macro:.0%} (85%), {fmean(widths):.2f} wide; "
            f"accuracy in {accuracy:.0%}",
            flush=True,
        )


def main() -> None:
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (headlines, new_intents, forecasts, small_samples, alarms)} | {
        "guarantees": guarantees.main
    }
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
