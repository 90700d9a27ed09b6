"""Training from a list of classes and unlabelled rows: python -m benchmarks.classes [PART...]"""

import argparse
import os
import random
import warnings
from collections import Counter
from functools import partial
from statistics import fmean

import sortal
from benchmarks.data import TINY, data_file, first_of_each, read, shared_file, sized, write
from benchmarks.encoders import ENCODER, answers
from benchmarks.labelling import labelled
from benchmarks.processes import scratch
from benchmarks.processes import sortal as command

FROM_NAMES = {"banking77": 0.68} if TINY else {"banking77": 0.68, "hwu64": 0.66, "ag-news": 0.87}
TEN_A_CLASS = {"banking77": 0.87} if TINY else {"banking77": 0.87, "hwu64": 0.855, "tweeteval-emotion": 0.69}


def accuracy(model, texts, truth) -> float:
    return fmean(answer == label for answer, label in zip(answers(model, texts), truth, strict=True))


def skewed(texts, labels, seed=0):
    """The class of rank r, in a shuffled order, keeps 1/r of its rows."""
    names, counts, seen = sorted(set(labels)), Counter(labels), Counter()
    random.Random(seed).shuffle(names)
    rank, kept = {name: place for place, name in enumerate(names, 1)}, []
    for text, label in zip(texts, labels, strict=True):
        seen[label] += 1
        kept += [(text, label)] * (seen[label] <= max(counts[label] / rank[label], 1))
    return [text for text, _ in kept], [label for _, label in kept]


def names_alone(model, texts, truth) -> float:
    """The accuracy of each text's nearest name, under the model's first view."""
    from sortal.data.dataset import Dataset
    from sortal.runners.cache import VectorCache
    from sortal.runners.progress import Progress
    from sortal.runners.threads import Runner

    member, runner = model.pipeline.members[0], Runner(cache=VectorCache.of_user(Progress()))
    nearest = member.scorer.texts.cosines(member.view.transform(Dataset("", len(texts), {"text": texts}), runner))
    return fmean(model.labels[at] == label for at, label in zip(nearest.argmax(axis=1), truth, strict=True))


def _with_and_without_the_pool(name, encoder, cut=lambda *rows: rows):
    (texts, labels), test = cut(*read(data_file(name))), cut(*read(data_file(name, "test")))
    model = sortal.train(texts, classes=sorted(set(labels)), encoder=encoder)
    return accuracy(model, *test), names_alone(model, *test)


def names(only, encoder=ENCODER) -> None:
    for name in (name for name in FROM_NAMES if only in name):
        ours, alone = _with_and_without_the_pool(name, encoder)
        floor = f"at least {FROM_NAMES[name]}" if encoder else "words"
        print(f"{name}: {ours:.3f} ({floor}), the names alone {alone:.3f}", flush=True)


def skew(only, encoder=ENCODER) -> None:
    """A skewed test file may have only a hundred rows, so several orders of the classes are tried."""
    for name in (name for name in FROM_NAMES if only in name):
        cuts = (partial(skewed, seed=seed) for seed in range(sized(5, 1)))
        ours, alone = zip(*(_with_and_without_the_pool(name, encoder, cut) for cut in cuts), strict=True)
        leads = ", ".join(f"{one - other:+.3f}" for one, other in zip(ours, alone, strict=True))
        print(
            f"{name}, skewed{', words' * (not encoder)}: {fmean(ours):.3f}, the names alone {fmean(alone):.3f}. "
            f"By order: {leads} (at least -0.01)"
        )


def words(only) -> None:
    names(only, None)
    skew(only, None)


def labelling(only) -> None:
    (texts, labels), test, found = read(data_file("banking77")), read(data_file("banking77", "test")), []
    for seed in range(sized(3, 1)):
        labeller = sortal.Labeller(texts, [{"label": name} for name in sorted(set(labels))], encoder=ENCODER, seed=seed)
        found.append(accuracy(labelled(labeller, labels, sized(1000, 40)).train(), *test))
        print(f"banking77, {len(labeller.answers):,} answers, seed {seed}: {found[-1]:.3f}", flush=True)
    print(f"On average: {fmean(found):.3f} (at least 0.91)")


def few(only) -> None:
    for name in (name for name in TEN_A_CLASS if only in name):
        (texts, labels), test = read(data_file(name)), read(data_file(name, "test"))
        samples = (first_of_each(texts, labels, seed) for seed in range(sized(3, 1)))
        models = (sortal.train(*one, classes=sorted(set(labels)), unlabelled=texts, encoder=ENCODER) for one in samples)
        print(
            f"{name}, ten a class: {fmean(accuracy(one, *test) for one in models):.3f} (at least {TEN_A_CLASS[name]})"
        )


def titles(only, encoder=None, floors=((0, 0.25), (1000, 0.36), (None, 0.47))) -> None:
    if TINY:
        return
    (texts, labels), test = read(data_file("job-titles")), read(data_file("job-titles", "test"))
    for count, floor in (one for one in floors if only in ("", {0: "none", None: "all"}.get(one[0], str(one[0])))):
        given = labels if count is None else labels[:count] + [None] * (len(labels) - count)
        path, saved = write(scratch() / "titles.jsonl", texts, given), scratch() / "titles.sortal"
        flags = ["--classes", shared_file("job-titles/classes.csv.gz"), *(["--encoder", encoder] if encoder else [])]
        run, model = command("train", path, *flags, "-o", saved), sortal.load(saved)
        estimate = "none" if model.estimate is None else f"{model.estimate.accuracy:.3f}"
        print(
            f"job-titles, {encoder or 'words'}, {model.training.rows:,} labels: {accuracy(model, *test):.3f} (at least "
            f"{floor}), estimate {estimate}, {run.seconds:.0f} s, {run.peak / 1e9:.2f} GB"
        )


def encoded_titles(only) -> None:
    titles(only, ENCODER, ((0, 0.30), (1000, 0.40)))


def main() -> None:
    os.environ.setdefault("SORTAL_CACHE", str(scratch() / "vectors"))  # Several models meet the same rows.
    parts = {part.__name__: part for part in (words, titles, names, skew, few, encoded_titles, labelling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="of " + ", ".join(parts))
    parser.add_argument("--only", default="", help="a set's name; for job titles, none, 1000 or all")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.parts or parts:
        parts[name](arguments.only)


if __name__ == "__main__":
    main()
