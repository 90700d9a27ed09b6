"""The default at the edges, and on tables: python -m benchmarks.edges"""

import json
import warnings
from statistics import fmean

import numpy as np

import sortal
from benchmarks import processes
from benchmarks.data import cells, data_file, first_of_each, read, shared_file, sized
from benchmarks.peers import scikit_learn
from benchmarks.scoring import scores, shown


def _taken(columns: tuple, rows: np.ndarray) -> list[list]:
    return [[column[row] for row in rows] for column in columns]


def few_examples(name: str) -> None:
    training, (texts, truth), found = read(data_file(name)), read(data_file(name, "test")), []
    for seed in range(sized(3, 1)):
        sample = first_of_each(*training, seed)
        found.append(
            [*scores(truth, sortal.train(*sample).predict(texts)), *scores(truth, scikit_learn(*sample)(texts))]
        )
    ours, theirs = np.mean(found, axis=0)
    print(f"10 examples a class, {name}: Sortal {ours:.4f}, scikit-learn {theirs:.4f}", flush=True)


def halves(name: str) -> None:
    whole = read(data_file(name, "all"))
    for draw in range(sized(3, 1)):
        order = np.random.default_rng(draw).permutation(len(whole[0]))
        training, (texts, truth) = _taken(whole, order[::2]), _taken(whole, order[1::2])
        model = sortal.train(*training)
        ours, theirs = (shown(scores(truth, label(texts))) for label in (model.predict, scikit_learn(*training)))
        print(f"halves, {name}: estimate {model.estimate.accuracy:.4f}, other half {ours}, scikit-learn {theirs}")


def _outer_folds(table: list[list[str]], folds: int, seed: int, **options: object) -> tuple[np.ndarray, np.ndarray]:
    """The truth, and each row's label from a whole default run that did not see it."""
    from sklearn.model_selection import StratifiedKFold

    rows = [{f"c{place}": cell for place, cell in enumerate(row[:-1], 1)} | {"label": row[-1]} for row in table]
    truth = np.array([row[-1] for row in table])
    predicted = truth.copy()
    for training, held_out in StratifiedKFold(folds, shuffle=True, random_state=seed).split(truth, truth):
        model = sortal.train([rows[row] for row in training], **options)
        predicted[held_out] = model.predict([rows[row] for row in held_out])
    return truth, predicted


def tables() -> None:
    from sklearn.metrics import f1_score

    heart = [[*row[:-1], str(row[-1] != "0")] for row in cells("heart-disease/processed.cleveland.data")]
    repeats = (_outer_folds(heart, sized(10, 2), seed) for seed in range(sized(5, 1)))
    print(f"Cleveland, repeated 10-fold accuracy: {fmean(np.mean(a == b) for a, b in repeats):.4f}", flush=True)

    scans = _outer_folds(cells("mammography/mammography.csv"), sized(5, 2), 0, metric="macro-f1")
    rare = f1_score(*scans, pos_label="'1'")
    print(f"mammography, 5-fold F1 of the rare class: {rare:.4f}", flush=True)

    boards, folder = [f"{','.join(row)}\n" for row in cells("connect-4/connect-4.data.gz")], processes.scratch()
    (folder / "train.csv").write_text("".join(row for number, row in enumerate(boards) if number % 5 != 4))
    (folder / "test.csv").write_text("".join(boards[4::5]))
    for name, data in (("four fifths", folder / "train.csv"), ("all", shared_file("connect-4/connect-4.data.gz"))):
        ran = processes.sortal("train", data, "--label", 43, "-o", folder / f"{name}.sortal", "--json")
        print(f"Connect-4, {name}: {json.loads(ran.out)['method']}, {ran.seconds:.0f} s, {ran.peak / 1e9:.2f} GB")
    accuracy = sortal.load(folder / "four fifths.sortal").evaluate(folder / "test.csv").accuracy
    print(f"Connect-4, accuracy on every fifth row: {accuracy:.4f}", flush=True)


def many_labels() -> None:
    model = processes.scratch() / "delicious.sortal"
    ran = processes.sortal("train", shared_file("delicious/train.svm.gz"), "-o", model)
    found = sortal.load(model).evaluate(shared_file("delicious/test.svm.gz"))
    print(f"delicious: {shown((found.micro_f1, found.macro_f1))}, {ran.seconds:.0f} s, {ran.peak / 1e9:.2f} GB")


def main() -> None:
    warnings.simplefilter("ignore")
    for name in ("banking77", "hwu64", "trec", "tweeteval-emotion", "20newsgroups"):
        few_examples(name)
    for name in ("bbc", "sms-spam", "zh-online-shopping"):
        halves(name)
    many_labels()
    tables()


if __name__ == "__main__":
    main()
