"""Start-up, latency, growth, threads, reading and the solver's sweep: python -m benchmarks.limits [PART...]"""

import re
from collections.abc import Callable
from email.message import EmailMessage
from functools import partial
from pathlib import Path
from statistics import median
from time import process_time

import numba
import numpy as np

import sortal
from benchmarks import processes
from benchmarks.data import TINY, data_file, read, sized, write
from benchmarks.parts import run_parts
from benchmarks.processes import scratch
from benchmarks.timing import timed
from benchmarks.whole_process import PLAIN_SEARCH
from sortal.estimators import TextVectorizer
from sortal.objective.losses import SQUARED
from sortal.reading.labelled import read_chunks
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import Request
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


def reading() -> None:
    """Papers and mails of about 200 words, by CPU time. Of the mails, half are base64 and half are HTML alone."""
    words = [f"wörd{word}" for word in np.random.default_rng(0).zipf(1.2, 200) % 30_000]
    text, marked = " ".join(words), "".join(f"<p>{' '.join(words[at : at + 10])}</p>\n" for at in range(0, 200, 10))
    record = "TY  - JOUR\nTI  - Paper {0}\n" + "AU  - Name, A.\n" * 5 + f"PY  - 2020\nAB  - {text}\n"
    record += "KW  - term\n" * 5 + "DO  - 10.1000/{0}\nER  - \n\n"
    mails = [EmailMessage(), EmailMessage()]
    for mail, body, subtype in zip(mails, (text, marked), ("plain", "html"), strict=True):
        mail["Subject"], mail["From"], mail["Date"] = "Grüße", "a@example.org", "Mon, 04 Mar 2024 09:00:00 +0100"
        mail.set_content(body, subtype, cte="base64" if subtype == "plain" else "quoted-printable")
        mail.add_attachment(bytes(2000), "application", "pdf", filename="a.pdf")
    saved = [mail.as_bytes() for mail in mails]

    def write_records(path: Path, count: int) -> None:
        path.write_text("".join(map(record.format, range(count))), "utf-8")

    def write_mbox(path: Path, count: int) -> None:
        path.write_bytes(b"".join(b"From a Mon Mar  4 09:00:00 2024\n%s\n" % saved[at % 2] for at in range(count)))

    def write_folders(path: Path, count: int) -> None:
        for at in range(count):
            (path / f"class{at % 3}").mkdir(parents=True, exist_ok=True)
            (path / f"class{at % 3}" / f"{at}.eml").write_bytes(saved[at % 2])

    for what, most, save in (
        ("RIS records", sized(100_000, 100), write_records),
        ("mails in an mbox", sized(50_000, 100), write_mbox),
        ("mails in folders", sized(50_000, 100), write_folders),
    ):
        for count in (most // 10, most):
            save(path := scratch() / f"{count} {what}", count)
            start = process_time()
            rows = sum(map(len, read_chunks(path, Request(ReadOptions(), print))))
            print(f"{rows:,} {what}: {process_time() - start:.1f} s", flush=True)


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
    run_parts(latency, threads, growth, many_labels, reading, sweep)


if __name__ == "__main__":
    main()
