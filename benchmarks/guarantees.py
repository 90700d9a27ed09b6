"""How often each guarantee holds on seeded made-up data, beside its stated rate: python -m benchmarks.guarantees"""

import sys
import warnings
from contextlib import suppress

import numpy as np

import sortal
from benchmarks.data import sized
from benchmarks.labelling import stops_with_skips
from tests.known_odds import TABLE, TEXT, numbers, rate_and_price, tags, texts, tiers, visits, weighted

TARGETS = (
    (numbers, 800, "accuracy", 0.95, TABLE),
    (tiers, 800, "accuracy", 0.95, TABLE | {"known": "tier"}),
    (texts, 800, "accuracy", 0.95, TEXT),
    (visits, 1600, "accuracy", 0.93, TABLE | {"group": "patient"}),
    (weighted, 800, "accuracy", 0.93, TABLE | {"weight": "size"}),
    (numbers, 800, "precision", 0.9, TABLE),
    (tags, 800, "precision", 0.9, TEXT),
    (numbers, 800, "recall", 0.9, TABLE),
    (tags, 800, "recall", 0.9, TEXT),
)


def targets(confidence: float = 0.9, cases: tuple = TARGETS) -> None:
    print(f"| Target, at confidence {confidence} | Data | Met | Refused | Mean rate | Its price |")
    print("|---|---|---|---|---|---|")
    for make, rows, kind, rate, options in cases:
        new, draws, found = make(sized(6000, 200), 10_000), sized(30, 1), []
        for seed in range(draws):
            with suppress(sortal.TargetError):
                model = sortal.train(make(rows, seed), **options, confidence=confidence, **{f"min_{kind}": rate})
                found.append(rate_and_price(model, new, kind))
        rates, prices = np.array(found or [(np.nan, np.nan)]).T
        price = {"accuracy": "answered", "precision": "recall", "recall": "precision"}[kind]
        print(
            f"| {kind} {rate} | {make.__name__}, {rows:,} rows | {(rates >= rate).sum()} of {len(found)} | "
            f"{draws - len(found)} | {rates.mean():.3f} | {price} {prices.mean():.2f} |",
            flush=True,
        )


def releases() -> None:
    """The margin is just under the true loss, so every pass is a false one."""
    print("| Release check on | Rows | True loss | Rightly failed (95%) |\n|---|---|---|---|")
    rows, everyone = numbers(2000, 0, 0.25), numbers(sized(60_000, 2000), 10_000, 0.25)
    for metric in ("accuracy", "macro_f1"):
        old, new = (sortal.train(rows, **TABLE, metric=metric, ignore=left) for left in ([], ["x2"]))
        loss = old.evaluate(everyone).metrics[metric] - new.evaluate(everyone).metrics[metric]
        for size in (30, 500):
            checks = [
                sortal.compare(
                    test=numbers(size, seed, 0.25),
                    model=new,
                    baseline=old,
                    no_worse_than=max(0.99 * loss, 0),
                    threads=1,
                ).release
                for seed in range(1, sized(41, 2))
            ]
            print(f"| {metric} | {size} | {loss:.4f} | {np.mean([not one.passed for one in checks]):.0%} |", flush=True)


def forecasts() -> None:
    def chosen(rows: int, seed: int) -> dict:
        columns = numbers(rows, seed)
        return {name: cells[columns["x0"] > 0] for name, cells in columns.items()}

    def rescaled(rows: int, seed: int) -> dict:
        columns = numbers(rows, seed)
        return columns | {"x0": np.where(np.arange(rows) % 8, columns["x0"], 30 * columns["x0"] + 60)}

    print("| Forecast of | New rows | Given | Its interval holds (95%) | Mean width |\n|---|---|---|---|---|")
    alike = {"alike": numbers}
    moved = {"a part of the range": chosen, "an eighth in other units": rescaled}
    moved["a commoner class"] = lambda rows, seed: numbers(rows, seed, 0.7)
    for make, options, kinds in (
        (numbers, TABLE, alike | moved),
        (numbers, TABLE | {"metric": "roc_auc"}, alike),
        (texts, TEXT, {"alike": texts}),
        (tags, TEXT, {"alike": tags}),
    ):
        models = [sortal.train(make(800, seed), **options) for seed in range(sized(20, 1))]
        for name, new in kinds.items():
            found = []
            for seed, model in enumerate(models):
                for rows in (new(60, 1000 + seed), new(600, 2000 + seed)):
                    if ends := model.drift(rows).expected_interval:
                        true = model.evaluate(rows).metrics[model.estimate.metric]
                        found.append((ends[0] <= true <= ends[1], ends[1] - ends[0]))
            held, width = np.mean(found or [(np.nan, np.nan)], axis=0)
            what = f"{models[0].estimate.metric}, {make.__name__}"
            print(f"| {what} | {name} | {len(found)} of {2 * len(models)} | {held:.0%} | {width:.2f} |", flush=True)


def on_average() -> None:
    targets(0.5, tuple(case for case in TARGETS if case[0] is numbers))


def stops() -> None:
    held, runs = stops_with_skips()
    print(f"With relevant rows skipped, 95% were found at the stop in {held} of {runs} runs (95%).")


def main(names: tuple[str, ...] = ()) -> None:
    warnings.simplefilter("ignore")
    for part in (targets, on_average, releases, forecasts, stops):
        if not names or part.__name__ in names:
            part()


if __name__ == "__main__":
    main(tuple(sys.argv[1:]))
