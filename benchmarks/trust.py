"""Whether estimates, probabilities, targets and the audit hold on public data: python -m benchmarks.trust"""

import csv
import gzip
import warnings

import numpy as np
from sklearn.model_selection import StratifiedKFold

import sortal
from benchmarks.data import cells, data_file, read, shared_file, sized


def repeated_patients() -> None:
    table = np.array(cells("heart-disease/processed.cleveland.data"))
    numbers, sick = np.where(table[:, :-1] == "?", "nan", table[:, :-1]).astype(float), table[:, -1] != "0"
    noise = np.random.default_rng(0).normal(size=(3 * len(sick), numbers.shape[1])) * 0.02 * np.nanstd(numbers, axis=0)
    names = [f"c{place}" for place in range(numbers.shape[1])]
    once = dict(zip(names, numbers.T, strict=True), label=sick)
    thrice = dict(zip(names, (np.tile(numbers, (3, 1)) + noise).T, strict=True), label=np.tile(sick, 3))
    runs = {
        "original": sortal.train(once),
        "three visits": sortal.train(thrice),
        "three visits, by group": sortal.train(thrice | {"patient": np.tile(range(len(sick)), 3)}, group="patient"),
    }
    print("Cleveland's estimate:", "; ".join(f"{name} {model.estimate.accuracy:.4f}" for name, model in runs.items()))


def calibration(name: str, **options) -> None:
    report_calibration(name, sortal.train(data_file(name), **options), *read(data_file(name, "test")))


def calibration_on_recalls(label: str) -> None:
    model = sortal.train(shared_file("food-recalls/train.csv.gz"), label=label, use=["title"], task="single-label")
    with gzip.open(shared_file("food-recalls/test.csv.gz"), "rt", encoding="utf-8", newline="") as lines:
        rows = list(csv.DictReader(lines))
    report_calibration(f"food-recalls, {label}", model, [row["title"] for row in rows], [row[label] for row in rows])


def report_calibration(name: str, model: sortal.Model, texts: list[str], truth: list[str]) -> None:
    chances = model.predict_proba(texts)
    stated, right = chances.max(axis=1), np.array(model.labels)[chances.argmax(axis=1)] == truth
    gaps = np.bincount(np.minimum(stated * 15, 14).astype(int), stated - right)
    print(
        f"{name}: expected calibration error {np.abs(gaps).sum() / len(right):.4f}; "
        f"{stated.mean():.4f} stated and {right.mean():.4f} right, of {len(model.labels):,} classes",
        flush=True,
    )


def targets() -> None:
    found = sortal.train(data_file("banking77"), min_accuracy=0.97, confidence=0.5).evaluate(
        data_file("banking77", "test")
    )
    print(
        f"banking77 at --min-accuracy 0.97: {found.accuracy_when_answered:.4f} right of {found.coverage:.4f} answered"
    )
    table = np.array(cells("mammography/mammography.csv"))
    X, rare = table[:, :-1].astype(float), table[:, -1] == "'1'"
    called = np.zeros(len(rare), bool)
    for training, held_out in StratifiedKFold(sized(5, 2), shuffle=True, random_state=0).split(X, rare):
        model = sortal.train(X[training], np.where(rare[training], "rare", "common"), min_recall=0.9, confidence=0.5)
        called[held_out] = np.array(model.predict(X[held_out])) == "rare"
    print(f"mammography at --min-recall 0.9: recall {called[rare].mean():.4f}, precision {rare[called].mean():.4f}")


def audit() -> None:
    (texts, labels), random = read(data_file("banking77")), np.random.default_rng(0)
    changed, names = random.choice(len(labels), len(labels) // 20, replace=False), sorted(set(labels))
    for row in changed:
        labels[row] = str(random.choice([name for name in names if name != labels[row]]))
    first = [suspect.row - 1 for suspect in sortal.audit(texts, labels).suspects[:500]]
    print(f"banking77 with 5% of labels changed: {np.isin(first, changed).mean():.4f} of the first {len(first)} are")


def main() -> None:
    warnings.simplefilter("ignore")
    repeated_patients()
    calibration("banking77")
    calibration("imdb")
    calibration("job-titles", task="single-label")
    calibration_on_recalls("product")
    calibration_on_recalls("hazard")
    targets()
    audit()


if __name__ == "__main__":
    main()
