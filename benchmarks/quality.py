"""Default Sortal and its peers on the public text sets: python -m benchmarks.quality [--only SET] [--chart FILE]"""

import argparse
import warnings
from functools import partial
from pathlib import Path
from statistics import fmean

from threadpoolctl import threadpool_limits

import sortal
from benchmarks.data import TEXT_SETS, data_file, read
from benchmarks.peers import PEERS, Labeller
from benchmarks.scoring import scores, shown
from benchmarks.timing import timed
from sortal.reports.figures import FULL, Chart, drawing, series


def default(texts: list[str], labels: list) -> Labeller:
    return sortal.train(texts, labels, threads=1).predict


SYSTEMS = {"Sortal": default, **PEERS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the sets whose name holds this")
    parser.add_argument("--chart", type=Path, help="draw quality against time in this SVG file")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"| Set | {' | '.join(SYSTEMS)} |\n|{'---|' * (len(SYSTEMS) + 1)}")
    points: dict[str, dict[str, tuple[float, float]]] = {}
    for name in (name for name in TEXT_SETS if arguments.only in name):
        training, (texts, truth), row = read(data_file(name)), read(data_file(name, "test")), []
        default(*(column[:: len(column) // 300 + 1] for column in training))  # So that nothing compiles on the clock.
        for system, fit in SYSTEMS.items():
            with threadpool_limits(1):
                label, seconds = timed(partial(fit, *training))
            found = label and scores(truth, label(texts))
            row.append(f"{shown(found)} ({seconds:.1f} s)" if found else "")
            if found:
                points.setdefault(name, {})[system] = seconds, fmean(found)
        print(f"| {name} | {' | '.join(row)} |", flush=True)
    if arguments.chart:
        arguments.chart.write_text(_chart(points), encoding="utf-8")


def _chart(points: dict[str, dict[str, tuple[float, float]]]) -> str:
    with drawing(FULL, 6.4) as figure:
        handles = {}
        for axes, (name, systems) in zip(figure.subplots(3, 3).ravel(), points.items(), strict=False):
            for system, point in systems.items():
                (handles[system],) = axes.plot(*point, **series(list(SYSTEMS).index(system)) | {"linestyle": ""}, ms=8)
            axes.set(title=name, xscale="log", xlim=(0.05, 500))
            axes.margins(y=0.2)
        figure.supxlabel("Seconds to train, on one thread", size="medium")
        figure.supylabel("Accuracy, or the mean of micro- and macro-F1", size="medium")
        figure.legend(handles.values(), handles, loc="outside upper center", ncols=len(handles))
        return Chart.of(figure, "Quality against time").svg


if __name__ == "__main__":
    main()
