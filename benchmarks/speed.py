"""Sortal's speed as ratios to its peers: python -m benchmarks.speed [--only WORD] [--rounds N]"""

import argparse
from functools import partial

from threadpoolctl import threadpool_limits

from benchmarks import contests
from benchmarks.data import data_file, read
from benchmarks.timing import race

ROWS = [
    *(
        (f"squared hinge, LIBLINEAR: {name}", name, partial(contests.solver, loss="squared_hinge"))
        for name in ("reuters", "cooking", "20newsgroups", "banking77", "imdb")
    ),
    ("hinge, LIBLINEAR: reuters", "reuters", partial(contests.solver, loss="hinge")),
    ("squared, Ridge: reuters", "reuters", partial(contests.solver, loss="squared")),
    *((f"word TF-IDF, TfidfVectorizer: {name}", name, contests.word_tfidf) for name in ("reuters", "imdb")),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the rows whose name holds this")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    print(f"{'':44} {'Sortal':>10} {'peer':>10} {'ratio':>6}")
    with threadpool_limits(1):
        for title, name, contest in ROWS:
            if arguments.only in title:
                print(f"{title:44} {race(contest(*read(data_file(name))), arguments.rounds)}", flush=True)


if __name__ == "__main__":
    main()
