"""`inspect` on a table of many columns, beside `pandas.read_csv`: python -m benchmarks.wide"""

from statistics import median

import numpy as np
import pandas as pd

from benchmarks.data import sized
from benchmarks.processes import scratch, sortal
from benchmarks.timing import timed


def main() -> None:
    random, width, wide, narrow = (
        np.random.default_rng(0),
        sized(10_000, 50),
        scratch() / "wide.csv",
        scratch() / "narrow.csv",
    )
    for kind, cells in (
        ("decimals", random.normal(size=(60, width)).round(4)),
        ("counts", random.poisson(20, (60, width))),
    ):
        frame = pd.DataFrame(cells).add_prefix("x").assign(label=["a", "b"] * 30)
        frame.to_csv(wide, index=False)
        frame.iloc[:, -3:].to_csv(narrow, index=False)
        rounds = [
            (sortal("inspect", wide).seconds, sortal("inspect", narrow).seconds, timed(lambda: pd.read_csv(wide))[1])
            for _ in range(sized(7, 1))
        ]
        whole, start_up, peer = map(median, zip(*rounds, strict=True))
        print(
            f"60 rows of {width:,} {kind}: inspect {whole:.2f} s, of which start-up {start_up:.2f} s. "
            f"The rest is {(whole - start_up) / peer:.1f} times pandas.read_csv (at most 3)"
        )


if __name__ == "__main__":
    main()
