"""Made-up rows of which some are harder than others, to try guarantees on."""

import numpy as np

from tests.made_up import multi_label

TABLE = {"method": "logistic", "threads": 1}
TEXT = {"method": "squared-svm", "features": "words", "threads": 1}


def numbers(rows: int, seed: int, share: float = 0.4) -> dict:
    """Two Gaussian classes, so that sureness varies smoothly."""
    random = np.random.default_rng(seed)
    truth = random.random(rows) < share
    columns = {f"x{at}": random.normal(size=rows) + gap * truth for at, gap in enumerate((1.7, 1.2, 0.5, 0, 0))}
    return columns | {"label": np.where(truth, "yes", "no")}


def tiers(rows: int, seed: int) -> dict:
    """A few categories settle the odds, and a number adds noise, so that probabilities are nearly tied."""
    random = np.random.default_rng(seed)
    tier = random.choice(4, rows, p=(0.3, 0.3, 0.2, 0.2))
    truth = random.random(rows) < np.array([0.01, 0.99, 0.15, 0.85])[tier]
    return {"tier": np.array(list("abcd"))[tier], "x": random.normal(size=rows), "label": np.where(truth, "yes", "no")}


def visits(rows: int, seed: int) -> dict:
    """Four rows a patient, which share a label and most of their values."""
    patients, random = numbers(rows // 4, seed), np.random.default_rng([seed, 1])
    columns = {name: np.repeat(cells, 4) for name, cells in patients.items()}
    columns |= {name: cells + random.normal(0, 0.2, rows) for name, cells in columns.items() if name != "label"}
    return columns | {"patient": [f"p{seed}-{row // 4}" for row in range(rows)]}


def weighted(rows: int, seed: int) -> dict:
    columns = numbers(rows, seed)
    return columns | {"size": np.where(columns["x3"] > 0.5, 3, 1)}


def texts(rows: int, seed: int) -> dict:
    """Five topics, each with many words. A text has from one to six hints, of which some mislead."""
    random, written = np.random.default_rng(seed), []
    topics = random.integers(5, size=rows)
    for topic in topics:
        hints = [topic if random.random() < 0.85 else random.integers(5) for _ in range(random.integers(1, 7))]
        words = [f"t{hint}x{random.integers(25)}" for hint in hints]
        written.append(" ".join([*words, *(f"w{word}" for word in random.integers(200, size=8))]))
    return {"text": written, "label": [f"topic{topic}" for topic in topics]}


def tags(rows: int, seed: int) -> dict:
    return dict(zip(("text", "labels"), multi_label(rows, seed=seed, noise=0.03), strict=True))


def rate_and_price(model, new: dict, kind: str) -> tuple[float, float]:
    """On new rows: accuracy and the share answered, or precision and recall with the target's first."""
    answers = model.predict(new)
    if "labels" in new:
        pairs = [(len({*a} & {*b}), len(a), len(b)) for a, b in zip(answers, new["labels"], strict=True)]
        right, given, true = np.sum(pairs, axis=0)
    else:
        answers, truth = np.array(answers, object), np.array(new["label"], object)
        counted = (
            (answers == "yes", truth == "yes") if kind != "accuracy" else (np.not_equal(answers, None), truth != "")
        )
        right, given, true = ((new.get("size", 1) * one).sum() for one in (counted[0] & (answers == truth), *counted))
    rates = right / max(given, 1), (given if kind == "accuracy" else right) / true
    return rates[::-1] if kind == "recall" else rates
