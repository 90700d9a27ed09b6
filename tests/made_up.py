"""Labelled texts of our own, in which each label has words that hint at it."""

import csv
import json

import numpy as np


def _text(random, topics, hints, length=12):
    words = [f"w{word}" for word in random.integers(60, size=length)]
    words += [f"t{topic}x{word}" for topic in topics for word in random.integers(6, size=hints)]
    return " ".join(random.permutation(words))


def single_label(rows=240, names=("billing", "cards", "travel"), seed=0, noise=0.0, priors=None):
    """With probability `noise`, a text's hints are those of a class drawn at random."""
    random = np.random.default_rng(seed)
    classes = random.choice(len(names), rows, p=priors)
    hinted = np.where(random.random(rows) < noise, random.integers(len(names), size=rows), classes)
    return [_text(random, [topic], 3) for topic in hinted], [names[label] for label in classes]


def multi_label(rows=300, count=8, seed=0, noise=0.0):
    """The labels grow rarer from first to last."""
    random = np.random.default_rng(seed)
    truth = random.random((rows, count)) < 0.5 / np.arange(1, count + 1) ** 0.8
    hinted = truth ^ (random.random(truth.shape) < noise)
    texts = [_text(random, np.flatnonzero(row), 3) for row in hinted]
    return texts, [[f"tag{label}" for label in np.flatnonzero(row)] for row in truth]


GRADES = ("poor", "fair", "good", "great")


def form(rows=300, seed=0, noise=0.2):
    """The columns of a form: a text, a `topic` under an `area`, a `mood` that is one of `GRADES`, and `urgent`."""
    random = np.random.default_rng(seed)
    topics, moods, urgent = (random.integers(count, size=rows) for count in (6, 4, 2))
    hinted = np.where(random.random(rows) < noise, topics ^ 1, topics)  # A sibling's words.
    hinted = np.where(random.random(rows) < noise / 4, random.integers(6, size=rows), hinted)
    felt = (moods + random.choice([-1, 0, 1], rows, p=[noise / 2, 1 - noise, noise / 2])).clip(0, 3)
    return {
        "text": [_text(random, [a, 10 + b, 20 + c], 2, 4) for a, b, c in zip(hinted, felt, urgent, strict=True)],
        "area": [("money", "access", "parcels")[topic // 2] for topic in topics],
        "topic": [("refund", "invoice", "password", "locked", "late", "lost")[topic] for topic in topics],
        "mood": [GRADES[mood] for mood in moods],
        "urgent": [("no", "yes")[one] for one in urgent],
    }


def write_csv(path, **columns):
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return path


def write_jsonl(path, **columns):
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


QUICK = {"method": "squared-svm", "features": "words"}
