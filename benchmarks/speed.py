"""Sortal's speed as ratios to its peers: python -m benchmarks.speed [--only WORD] [--rounds N]"""

import argparse
import platform
import sys
import warnings
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean

from threadpoolctl import threadpool_limits

from benchmarks import contests
from benchmarks.contests import bookmarks, embeddings, solver, terms
from benchmarks.data import TEXT_SETS, sized
from benchmarks.timing import HEADER, Contest, DisagreementError, race
from benchmarks.whole_process import PLAIN_SEARCH, label_tree, prediction, training

_DEFAULT = "default train, untuned script"


def _on_terms(name: str, loss: str) -> Callable[[], Contest]:
    return lambda: solver(terms(name), loss)


ROWS: dict[str, Callable[[], Contest]] = {
    **{
        f"squared hinge, LIBLINEAR: {name}": _on_terms(name, "squared_hinge")
        for name in ("reuters", "cooking", "20newsgroups", "banking77", "imdb")
    },
    "hinge, LIBLINEAR: reuters": _on_terms("reuters", "hinge"),
    "logistic, LIBLINEAR: reuters": _on_terms("reuters", "logistic"),
    "squared, Ridge: reuters": _on_terms("reuters", "squared"),
    "shape, LIBLINEAR: lam 0.001, reuters": lambda: solver(terms("reuters"), "squared_hinge", 0.001, to_the_peer=True),
    "shape, LIBLINEAR: 983 labels, delicious": lambda: solver(bookmarks(), "squared_hinge"),
    "shape, LIBLINEAR: 384 dense, banking77": lambda: solver(embeddings("banking77"), "squared_hinge"),
    "word TF-IDF, TfidfVectorizer: imdb": partial(contests.word_tfidf, "imdb"),
    "kNN, KNeighborsClassifier: reuters": partial(contests.neighbours, "reuters"),
    "radial SVM, SVC: connect-4": partial(contests.radial_svm, intelex=False),
    "radial SVM, intelex: connect-4": partial(contests.radial_svm, intelex=True),
    "KDE, KernelDensity: adult": contests.densities,
    "full search, untuned script: reuters": partial(training, "reuters", PLAIN_SEARCH),
    "full search, GridSearchCV: reuters": partial(training, "reuters", PLAIN_SEARCH, tuned_peer=True),
    **{f"{_DEFAULT}: {name}": partial(training, name) for name in TEXT_SETS},
    "thousands of labels, Omikuji: medline-mesh": partial(label_tree, "medline-mesh"),
    "predict words, pickle: reuters": partial(prediction, "reuters", PLAIN_SEARCH),
    "predict default, pickle: reuters": partial(prediction, "reuters"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the rows whose name holds this")
    parser.add_argument("--rounds", type=int, default=sized(3, 1))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"{'':48}{HEADER}")
    defaults, disagreed = [], False
    for title, contest in ROWS.items():
        if arguments.only not in title or ("intelex" in title and platform.machine() != "x86_64"):
            continue
        try:
            with threadpool_limits(1):
                timing = race(contest(), arguments.rounds)
        except DisagreementError as error:
            print(f"{title:48}not counted: {error}", flush=True)
            disagreed = True
            continue
        print(f"{title:48}{timing}", flush=True)
        defaults += [timing.ratio] * title.startswith(_DEFAULT)
    if defaults:
        print(f"{_DEFAULT}: geometric mean {geometric_mean(defaults):.3f}, lowest {min(defaults):.3f}")
    sys.exit(disagreed)


if __name__ == "__main__":
    main()
