"""Default Sortal beside CatBoost and LightGBM on public tables: python -m benchmarks.tables [--only SET]"""

import argparse
import json
import warnings
from statistics import fmean, geometric_mean

import numpy as np
import pandas as pd

import sortal
from benchmarks.data import TINY, shared_file
from benchmarks.processes import ONE_THREAD, python, scratch
from benchmarks.processes import sortal as command

_OTHERS = (
    *("bank-marketing", "credit-default", "electricity", "german-credit", "letter", "magic", "online-shoppers"),
    *("phoneme", "satimage", "spambase", "titanic", "wine-quality"),
)
TABLES = ("telco-churn", *(() if TINY else _OTHERS))
_MORE = (
    *("british-vote", "chile-vote", "colleges", "email", "health-insurance", "mortgages", "orange-juice", "smoking"),
    *("swiss-labour", "wells"),
)
GROUPS = {"tables": (TABLES, 0.955, 1.2), **({} if TINY else {"more-tables": (_MORE, 0.95, 0.9)})}
"""By folder: its tables, the most log loss over CatBoost's, and the least of CatBoost's time over Sortal's."""
PEER = """
import json, sys, time
import numpy as np, pandas as pd
name, train, test = sys.argv[1], *(pd.read_csv(path, dtype={"label": str}, na_values=[" "]) for path in sys.argv[2:4])
labels, train, test = train["label"], *(frame.drop(columns=["label", *sys.argv[4:]]) for frame in (train, test))
named = [column for column in train if not pd.api.types.is_numeric_dtype(train[column])]
if name == "CatBoost":
    from catboost import CatBoostClassifier
    train, test = (frame.fillna(dict.fromkeys(named, "")) for frame in (train, test))
    model = CatBoostClassifier(cat_features=named, thread_count=1, verbose=False, allow_writing_files=False)
else:
    from lightgbm import LGBMClassifier
    kinds = {column: pd.CategoricalDtype(train[column].dropna().unique()) for column in named}
    train, test = (frame.astype(kinds) for frame in (train, test))
    model = LGBMClassifier(n_jobs=1, verbose=-1)
started = time.perf_counter()
model.fit(train, labels)
print(json.dumps([time.perf_counter() - started, list(model.classes_), model.predict_proba(test).tolist()]))
"""


def judged(seconds, names, probabilities, truth):
    """Accuracy, log loss and seconds."""
    right, probabilities = np.array(truth)[:, None] == np.array(names), np.array(probabilities)
    accuracy = right[np.arange(len(right)), probabilities.argmax(axis=1)].mean()
    return accuracy, -np.log((probabilities * right).sum(axis=1).clip(1e-15)).mean(), seconds


def costs() -> None:
    train, test = (shared_file(f"tables/telco-churn/{part}.csv.gz") for part in ("train", "test"))
    model, churns = sortal.train(train, cost={("Yes", "No"): 5}), pd.read_csv(test)["label"].to_numpy() == "Yes"

    def cost(flagged):
        return np.where(churns, 5 * ~flagged, flagged).mean()

    at_a_sixth, default = (
        cost(model.predict_proba(test)[:, 1] > 1 / 6),
        cost(np.equal(sortal.train(train).predict(test), "Yes")),
    )
    found = model.evaluate(test).mean_cost
    print(
        f"--cost Yes No 5 on telco-churn: {found:.3f} a row, {found / at_a_sixth - 1:+.1%} on a cut at 1/6 (within 3%),"
    )
    print(f"and {1 - found / default:.0%} under the default's {default:.3f} (at least 25%)")


def results_on(folder: str, name: str) -> list[tuple[float, float, float]]:
    """Sortal's, CatBoost's and LightGBM's."""
    model = scratch() / "model.sortal"
    train, test = (shared_file(f"{folder}/{name}/{part}.csv.gz") for part in ("train", "test"))
    seconds = command("train", train, "-o", model, "--threads", 1, **ONE_THREAD).seconds
    truth, loaded = pd.read_csv(test, dtype=str)["label"].tolist(), sortal.load(model)
    row, ids = [judged(seconds, loaded.labels, loaded.predict_proba(test), truth)], loaded.pipeline.schema.columns("id")
    for peer in ("CatBoost", "LightGBM"):
        row.append(judged(*json.loads(python("-c", PEER, peer, train, test, *ids, **ONE_THREAD).out), truth))
    cells = (f"{right:.3f} / {loss:.3f} ({took:.1f} s)" for right, loss, took in row)
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the tables whose name holds this")
    only = parser.parse_args().only
    warnings.simplefilter("ignore")
    for name in {"telco-churn", "titanic", "phoneme"} & set(TABLES):  # So that nothing compiles on the clock.
        command("train", shared_file(f"tables/{name}/train.csv.gz"), "-o", scratch() / "model.sortal")
    for folder, (names, most_loss, least_speed) in GROUPS.items():
        print(f"| {folder} | Sortal | CatBoost | LightGBM |\n|---|---|---|---|")
        if results := [results_on(folder, name) for name in sorted(names) if only in name]:
            ours, peer = np.array(results)[:, 0].T, np.array(results)[:, 1].T
            losses, speed = ours[1] / peer[1], geometric_mean(peer[2] / ours[2])
            print(f"Log loss over CatBoost's: {geometric_mean(losses):.3f} (at most {most_loss})", end=", ")
            print(f"at worst {max(losses):.3f}. Mean accuracy: {fmean(ours[0]):.4f}, against {fmean(peer[0]):.4f}")
            print(f"CatBoost's fit over Sortal's whole process: {speed:.2f} (at least {least_speed})")
    costs()


if __name__ == "__main__":
    main()
