"""The radial SVM beside scikit-learn's, on Connect-4: python -m benchmarks.kernel_svm [--rows N] [--intelex]"""

import argparse
import gzip
import sys

import numpy as np
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.data import SHARED
from benchmarks.timing import Contest, DisagreementError, race
from sortal.estimators.kernel_svm import KernelSVMClassifier

SETTINGS = {"kernel": "rbf", "C": 8, "gamma": 1 / 16}
LEAST_AGREEMENT = 0.995


def connect_4() -> tuple[np.ndarray, np.ndarray]:
    """The boards, one-hot, and their outcomes."""
    path = SHARED / "data" / "connect-4" / "connect-4.data.gz"
    if not path.exists():
        sys.exit(f"{path} is absent. Set SORTAL_SHARED to the folder of public data sets.")
    with gzip.open(path, "rt", encoding="ascii") as lines:
        cells = np.array([line.strip().split(",") for line in lines])
    return (cells[:, :-1, None] == ["b", "o", "x"]).reshape(len(cells), -1).astype(np.float64), cells[:, -1]


def radial_svm(rows: int = 20_000, peer: type = SVC, threads: int = 1) -> Contest:
    """Fit on a sample of the training rows, and predict every fifth row of the file."""
    X, y = connect_4()
    held_out = np.arange(len(y)) % 5 == 4
    sample = np.random.default_rng(0).permutation(np.flatnonzero(~held_out))[:rows]
    training, test = (X[sample], y[sample]), X[held_out]

    def same_predictions(mine: np.ndarray, theirs: np.ndarray) -> str:
        share = np.mean(mine == theirs)
        agreement = f"{share:.2%} of predictions equal, accuracy {np.mean(mine == y[held_out]):.4f}"
        if share < LEAST_AGREEMENT:
            raise DisagreementError(agreement)
        return agreement

    return Contest(
        lambda: KernelSVMClassifier(**SETTINGS, n_jobs=threads).fit(*training).predict(test),
        lambda: peer(**SETTINGS).fit(*training).predict(test),
        same_predictions,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--intelex", action="store_true", help="race scikit-learn-intelex, which must be installed")
    arguments = parser.parse_args()
    peer = SVC
    if arguments.intelex:
        from sklearnex.svm import SVC as IntelSVC  # noqa: N811

        def peer(**settings: object) -> object:
            return IntelSVC(**settings, n_jobs=arguments.threads)

    with threadpool_limits(arguments.threads):
        print(race(radial_svm(arguments.rows, peer, arguments.threads), arguments.rounds))


if __name__ == "__main__":
    main()
