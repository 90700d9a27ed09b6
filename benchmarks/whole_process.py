"""Contests between whole programs, from start-up to the file written, each on one thread."""

import csv
import json
import pickle
from functools import partial
from itertools import cycle, islice

import numpy as np

import sortal as library
from benchmarks.data import TINY, data_file, read, sized, write
from benchmarks.processes import ONE_THREAD, Ran, python, scratch, sortal
from benchmarks.scoring import scores, shown
from benchmarks.scripts import answers
from benchmarks.timing import Contest, DisagreementError

PLAIN_SEARCH = ("--method", "squared-svm", "--features", "words")


def training(name: str, options: tuple[str, ...] = (), tuned_peer: bool = False) -> Contest:
    """The time counts only if Sortal's model is at least as good on the test set."""
    ours, theirs, data = scratch() / "ours.sortal", scratch() / "theirs.pickle", data_file(name)
    train = partial(sortal, "train", data, "-o", ours, "--threads", 1, "--json", *options, **ONE_THREAD)
    script = ["untuned", data, theirs]
    if tuned_peer:
        tried = [candidate["settings"] for candidate in json.loads(train().out)["candidates"]]
        grids = (",".join(map(str, {settings[name] for settings in tried})) for name in ("lam", "positive_weight"))
        script = ["grid", data, theirs, *grids]

    def no_worse(*_: Ran) -> str:
        texts, truth = read(data_file(name, "test"))
        mine = scores(truth, library.load(ours).predict(texts))
        other = scores(truth, answers(pickle.loads(theirs.read_bytes()), texts))
        agreement = f"{shown(mine)} against {shown(other)}; {ours.stat().st_size / 1e6:.0f} MB model"
        if np.mean(mine) < np.mean(other):
            raise DisagreementError(agreement)
        return agreement

    return Contest(train, partial(python, "-m", "benchmarks.scripts", *script, **ONE_THREAD), no_worse, tuned_peer)


def prediction(name: str, options: tuple[str, ...] = ()) -> Contest:
    """On the test set, repeated up to 100,000 documents."""
    ours, theirs = scratch() / "ours.sortal", scratch() / "theirs.pickle"
    sortal("train", data_file(name), "-o", ours, *options)
    python("-m", "benchmarks.scripts", "untuned", data_file(name), theirs)
    columns = (islice(cycle(column), sized(100_000, 500)) for column in read(data_file(name, "test")))
    data, outputs = write(scratch() / "many.jsonl", *columns), (scratch() / "ours.csv", scratch() / "theirs.csv")

    def mostly_the_same(*_: Ran) -> str:
        both = (csv.DictReader(output.read_text(encoding="utf-8").splitlines()) for output in outputs)
        pairs = zip(*([set(row["predicted"].split(";")) for row in rows] for rows in both), strict=True)
        share = np.mean([mine == other for mine, other in pairs])
        if share < 0.5:
            raise DisagreementError(f"only {share:.1%} of the rows get the same labels")
        return f"{share:.1%} of the rows get the same labels from the two models"

    return Contest(
        partial(sortal, "predict", ours, data, "-o", outputs[0], "--threads", 1, **ONE_THREAD),
        partial(python, "-m", "benchmarks.scripts", "predict", theirs, data, outputs[1], **ONE_THREAD),
        mostly_the_same,
    )


def label_tree(name: str) -> Contest:
    """The time counts only if Sortal's five likeliest labels are right as often as the peer's."""
    ours, theirs = scratch() / "ours.sortal", scratch() / "omikuji"

    def no_worse(*_: Ran) -> str:
        import omikuji

        (texts, truth), model = read(data_file(name, "test")), library.load(ours)
        vectoriser, binariser = pickle.loads((theirs / "rest.pickle").read_bytes())
        tree, rows = omikuji.Model.load(str(theirs / "model")), vectoriser.transform(texts)
        tops = (tree.predict(list(zip(row.indices.tolist(), row.data.tolist(), strict=True)), top_k=5) for row in rows)
        both = (
            np.array(model.labels)[np.argsort(-model.predict_proba(texts))[:, :5]],
            [binariser.classes_[[label for label, _ in top]] for top in tops],
        )
        mine, other = (
            np.mean([len({*top} & {*true}) / 5 for top, true in zip(one, truth, strict=True)]) for one in both
        )
        agreement = f"precision at 5 {mine:.4f} against {other:.4f}; {ours.stat().st_size / 1e6:.0f} MB model"
        if mine < other and not TINY:
            raise DisagreementError(agreement)
        return agreement

    return Contest(
        partial(sortal, "train", data_file(name), "-o", ours, "--threads", 1, **ONE_THREAD),
        partial(python, "-m", "benchmarks.scripts", "omikuji", data_file(name), theirs, **ONE_THREAD),
        no_worse,
        slow=True,
    )
