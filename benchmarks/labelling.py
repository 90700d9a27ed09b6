"""Labelling, with the sets' published labels as the answers: python -m benchmarks.labelling [PART...]"""

import os
from statistics import fmean, median

import numpy as np

import sortal
from benchmarks.data import TINY, data_file, read, shared_file, sized
from benchmarks.parts import run_parts
from benchmarks.processes import scratch
from benchmarks.timing import timed

ENCODER = os.environ.get("SORTAL_BENCH_ENCODER", "auto")
SCREENING = ("ace",) if TINY else ("ace", "nudging", "depression", "software")
ANSWERS = sized(1500, 160)


def labelled(labeller, labels, count=ANSWERS):
    while len(labeller.answers) < count:
        for row in labeller.next(10):
            labeller.answer(row, labels[row])
    return labeller


def _against_random(encoder, floors) -> None:
    (texts, labels), test, scores = read(data_file("banking77")), data_file("banking77", "test"), []
    for seed in range(sized(3, 1)):
        chosen = labelled(sortal.Labeller(texts, sorted(set(labels)), encoder=encoder, seed=seed), labels).train()
        rows = np.random.default_rng(seed).permutation(len(texts))[:ANSWERS]
        random = sortal.train([texts[row] for row in rows], [labels[row] for row in rows], encoder=encoder)
        scores.append([model.evaluate(test).accuracy for model in (chosen, random)])
    ours, at_random = np.mean(scores, axis=0)
    how = "words alone" if encoder is None else "an encoder"
    print(
        f"banking77, {ANSWERS:,} answers, {how}: {ours:.4f}, {ours - at_random:.3f} ahead of random ({floors})",
        flush=True,
    )


def words() -> None:
    _against_random(None, "0.03 ahead")


def encoder() -> None:
    _against_random(ENCODER, "0.910, and 0.02 ahead")


def estimate() -> None:
    (texts, labels), inside, errors = read(data_file("banking77")), [], []
    for seed in range(sized(10, 1)):
        labeller = labelled(sortal.Labeller(texts, seed=seed), labels)
        expected, found = labeller.status().estimate, labeller.train().evaluate(data_file("banking77", "test")).accuracy
        low, high = expected.intervals["accuracy"]
        inside.append(low <= found <= high)
        errors.append(expected.accuracy - found)
    print(
        f"The test score is within the estimate's interval in {sum(inside)} of {len(inside)} runs (9 of 10). "
        f"On average the estimate is off by {fmean(errors):+.3f}",
        flush=True,
    )


def screened(texts, labels, seed, encoder=None):
    """The shares read when 95% is found and when the rule says to stop, and the share found by then."""
    random, wanted = np.random.default_rng(seed), np.array(labels) == "include"
    labeller, order = sortal.Labeller(texts, ["include", "exclude"], find="include", seed=seed, encoder=encoder), []
    rows = [random.choice(np.flatnonzero(wanted)), random.choice(np.flatnonzero(~wanted))]
    while rows:
        for row in rows:
            labeller.answer(row, labels[row])
        order += rows
        rows = [] if labeller.status().may_stop else labeller.next(1 if len(order) < 100 else 10)
    stopped = len(order)
    while wanted[order].sum() < 0.95 * wanted.sum():
        order += (rows := labeller.next(10))
        for row in rows:
            labeller.answer(row, labels[row])
    recalls = np.cumsum(wanted[order]) / wanted.sum()
    return (np.argmax(recalls >= 0.95) + 1) / len(texts), stopped / len(texts), recalls[stopped - 1]


def screening() -> None:
    runs = []
    for name in SCREENING:
        texts, labels = read(shared_file(f"screening/{name}.jsonl.gz"))
        runs += (own := [screened(texts, labels, seed) for seed in range(sized(10, 1))])
        needed, stopped, _ = np.mean(own, axis=0)
        print(f"{name}: 95% found after {needed:.3f} of the rows. The rule stops after {stopped:.3f}", flush=True)
    needed, stopped, recalls = np.array(runs).T
    print(
        f"Mean share read for 95%: {needed.mean():.3f} (at most 0.33). At the stop, after {stopped.mean():.3f}, "
        f"95% was found in {(recalls >= 0.95).sum()} of {len(runs)} runs (38 of 40)"
    )


def recall_with_skips(texts, labels, seed, share, again=0.0, step=20) -> float:
    """The share found when the rule says to stop, or 1 if it never does and so promises nothing.

    The reader skips `share` of the relevant rows, and `again` of those when they come back.
    """
    random, wanted = np.random.default_rng(seed), np.array(labels) == "include"
    labeller, skipped = sortal.Labeller(texts, ["include", "exclude"], find="include", seed=seed, threads=1), set()
    labeller.answer(random.choice(np.flatnonzero(wanted)), "include")
    while not (status := labeller.status()).may_stop and (rows := labeller.next(step)):
        for row in rows:
            if wanted[row] and random.random() < (again if row in skipped else share):
                labeller.skip(row)
                skipped.add(row)
            else:
                labeller.answer(row, labels[row])
    return status.found / wanted.sum() if status.may_stop else 1.0


def stops_with_skips(runs=None) -> tuple[int, int]:
    """In how many searches of made-up pools the stop's claim held, and how many there were. It claims 95% of them."""
    runs, held = runs or sized(60, 2), 0
    for seed in range(runs):
        random = np.random.default_rng([seed, 1])
        wanted, words = random.random(600) < 0.2, random.integers(300, size=(600, 12))
        # From pools where the ranking is little better than chance, to those where it is nearly perfect.
        words[wanted[:, None] & (random.random(words.shape) < random.uniform(0.1, 0.6))] %= 15
        texts, labels = [" ".join(f"w{word}" for word in row) for row in words], np.where(wanted, "include", "exclude")
        share, again = ((0.2, 0.0), (0.5, 0.0), (0.2, 0.1))[seed % 3]
        held += bool(recall_with_skips(texts, labels, seed, share, again) >= 0.95)
    return held, runs


def skips() -> None:
    held, runs = stops_with_skips()
    print(f"With a fifth or half of the relevant rows skipped, the stop's claim held in {held} of {runs} runs (95%)")


def waits() -> None:
    (texts, labels), size = read(data_file("banking77")), sized(50_000, 600)
    pairs = np.random.default_rng(0).integers(len(texts), size=(size, 2))
    pool = [f"{texts[one]} {' '.join(texts[other].split()[:3])}" for one, other in pairs]
    labels = [labels[one] for one in pairs[:, 0]]
    labeller = labelled(sortal.Labeller(pool, path=scratch() / "labels.csv"), labels, sized(1000, 30))

    def step():
        (row,) = labeller.offer(1)
        labeller.answer(row, labels[row])
        return labeller.last_status(), labeller.chooser.likeliest(*labeller.offer(1))

    next_row, refit = (median(timed(work)[1] for _ in range(5)) for work in (step, labeller.chooser.refit))
    print(f"A pool of {size:,}: {next_row:.3f} s from an answer to the next row (0.1), {refit:.2f} s to refit (1)")


def main() -> None:
    run_parts(words, encoder, estimate, screening, skips, waits)


if __name__ == "__main__":
    main()
