"""Start-up, latency, growth, threads and the solver's use of the machine: python -m benchmarks.limits [PART...]"""

import re
import sys
import warnings
from collections.abc import Callable
from functools import partial
from statistics import median

import numba
import numpy as np

import sortal
from benchmarks import processes
from benchmarks.data import TINY, data_file, read, sized, write
from benchmarks.processes import scratch
from benchmarks.timing import timed
from benchmarks.whole_process import PLAIN_SEARCH
from sortal.estimators import TextVectorizer
from sortal.objective.losses import SQUARED
from sortal.solvers.linear import dual
from sortal.solvers.linear.lanes import WIDTH, lane_array
from sortal.solvers.linear.problem import Design


def _seconds(work: Callable[[], object], rounds: int = 5) -> float:
    work()
    return median(timed(work)[1] for _ in range(sized(rounds, 1)))


def latency() -> None:
    path, text = scratch() / "model.sortal", read(data_file("reuters", "test"))[0][0]
    train = partial(processes.sortal, "train", data_file("reuters"), "-o", path)
    warm = _seconds(train, 1)
    if not TINY:
        print(f"compiling for train: {train(NUMBA_CACHE_DIR=str(scratch() / 'cache')).seconds - warm:.1f} s")
    print(f"--help: {_seconds(partial(processes.sortal, '--help')):.3f} s")
    print(f"first prediction: {_seconds(partial(processes.sortal, 'predict', path, '--string', text)):.2f} s")
    print(f"one document: {1000 * _seconds(partial(sortal.load(path).predict, [text]), 1000):.2f} ms", flush=True)


def threads() -> None:
    search = partial(sortal.train, *read(data_file("reuters")), method="squared-svm", features="words")
    search()
    pairs = [[timed(partial(search, threads=count))[1] for count in (1, 2)] for _ in range(sized(5, 1))]
    ratios = [one / two for one, two in pairs]
    print(f"two threads against one: {median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})", flush=True)


def growth() -> None:
    """Rows grow by taking more of one set. Labels grow by taking more of another's, on the same rows."""

    def report(what: str, small: tuple, large: tuple, *options: str) -> None:
        files = write(scratch() / "small.jsonl", *small), write(scratch() / "large.jsonl", *large)
        before, after = (processes.sortal("train", file, "-o", scratch() / "grown.sortal", *options) for file in files)
        print(
            f"ten times the {what}: time ×{after.seconds / before.seconds:.1f} ({after.seconds:.1f} s), "
            f"memory ×{after.peak / before.peak:.1f} ({after.peak / 1e6:.0f} MB)",
            flush=True,
        )

    rows = read(data_file("goemotions"))
    tenth = tuple(column[::10] for column in rows)
    report("rows", tenth, rows)
    report("rows, with the search fixed", tenth, rows, *PLAIN_SEARCH)
    texts, labels = read(data_file("cooking"))
    kept = set(sorted({name for row in labels for name in row})[::10])
    report("labels", (texts, [[name for name in row if name in kept] for row in labels]), (texts, labels))


def many_labels() -> None:
    rows, labels = sized(100_000, 300), sized(50_000, 40)
    random = np.random.default_rng(0)
    tags = np.column_stack([np.arange(rows) % labels, random.zipf(1.3, rows) % labels]).tolist()
    noise = (random.zipf(1.2, (rows, 8)) % 30_000).tolist()
    texts = [
        " ".join([*(f"t{tag}" for tag in own), *(f"w{word}" for word in words)])
        for own, words in zip(tags, noise, strict=True)
    ]
    path = write(scratch() / "labels.jsonl", texts, [[f"tag{tag}" for tag in set(own)] for own in tags])
    ran = processes.sortal("train", path, "-o", scratch() / "labels.sortal", "--memory", "4GB")
    print(
        f"{rows:,} rows with {labels:,} labels, --memory 4GB: {ran.seconds:.0f} s, {ran.peak / 1e9:.2f} GB", flush=True
    )


def sweep() -> None:
    """Under the squared loss no row is skipped, so a sweep's traffic is known: an entry reads a line and writes it."""
    design = Design(TextVectorizer().fit_transform(read(data_file("reuters"))[0]))
    targets = lane_array(design.rows.height)
    targets[:] = np.random.default_rng(0).choice([-1, 1], targets.shape)
    count, solve = 20, partial(dual.DualSolver, design, SQUARED, targets)
    seconds = _seconds(lambda: solve().solve(np.full(WIDTH, 0.01), 0, np.full(WIDTH, count)))
    rate = count * len(design.rows.values) / seconds / 1e9
    source, target = np.ones((2, sized(1 << 26, 1 << 16)), np.float32)
    copying = 2 * source.nbytes / _seconds(partial(np.copyto, target, source))
    print(
        f"sweep: {4 * WIDTH * rate:.0f} GFLOP/s, {(12 * WIDTH + 8) * rate:.0f} GB/s to the caches, "
        f"of which {8 * rate:.1f} GB/s is the matrix; memory copies at {copying / 1e9:.0f} GB/s"
    )
    fresh = numba.njit(nogil=True, error_model="numpy")(dual.sweep_rows.py_func)  # Cached code cannot be inspected.
    fresh.compile(dual.sweep_rows.signatures[0])
    code = fresh.inspect_asm(fresh.signatures[0])
    print(
        "vector multiply-adds in the sweep:", *sorted(set(re.findall(r"vfn?madd\d+ps.*%([xyz]mm)", code))) or ["none"]
    )


def main() -> None:
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (latency, threads, growth, many_labels, sweep)}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
