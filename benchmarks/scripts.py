"""What a scikit-learn user would write, as whole programs: python -m benchmarks.scripts NAME ARGUMENT..."""

import csv
import pickle
import shutil
import sys
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from benchmarks.data import read


def fit_untuned(texts: list[str], labels: list) -> tuple:
    binariser = MultiLabelBinarizer() if isinstance(labels[0], list) else None
    pipeline = make_pipeline(TfidfVectorizer(), OneVsRestClassifier(LinearSVC()) if binariser else LinearSVC())
    return pipeline.fit(texts, binariser.fit_transform(labels) if binariser else labels), binariser


def answers(fitted: tuple, texts: list[str]) -> list:
    pipeline, binariser = fitted
    predicted = pipeline.predict(texts)
    return [list(row) for row in binariser.inverse_transform(predicted)] if binariser else predicted.tolist()


def untuned(data: str, model: str) -> None:
    Path(model).write_bytes(pickle.dumps(fit_untuned(*read(Path(data)))))


def grid(data: str, model: str, lams: str, weights: str) -> None:
    """Five folds over those penalties and positive weights. It vectorises once, and tunes no threshold."""
    from sklearn.model_selection import GridSearchCV, KFold

    (texts, labels), vectoriser, binariser = read(Path(data)), TfidfVectorizer(sublinear_tf=True), MultiLabelBinarizer()
    settings = {
        "estimator__C": [0.5 / float(lam) for lam in lams.split(",")],
        "estimator__class_weight": [{0: 1, 1: float(weight)} for weight in weights.split(",")],
    }
    folds = KFold(5, shuffle=True, random_state=0)
    search = GridSearchCV(OneVsRestClassifier(LinearSVC()), settings, scoring="f1_macro", cv=folds)
    search.fit(vectoriser.fit_transform(texts), binariser.fit_transform(labels))
    Path(model).write_bytes(pickle.dumps((make_pipeline(vectoriser, search.best_estimator_), binariser)))


def omikuji(data: str, folder: str) -> None:
    """Its default, on sublinear TF-IDF and one thread. It reads only from a file."""
    import omikuji

    (texts, labels), vectoriser, binariser = (
        read(Path(data)),
        TfidfVectorizer(sublinear_tf=True),
        MultiLabelBinarizer(sparse_output=True),
    )
    X, Y = vectoriser.fit_transform(texts).sorted_indices(), binariser.fit_transform(labels)
    Path(folder).mkdir(exist_ok=True)
    with Path(folder, "rows.txt").open("w") as stream:
        print(*X.shape, Y.shape[1], file=stream)
        for x, y in zip(X, Y, strict=True):
            print(",".join(map(str, y.indices)), *map("{}:{:.6f}".format, x.indices, x.data), file=stream)
    shutil.rmtree(Path(folder, "model"), ignore_errors=True)
    omikuji.Model.train_on_data(str(Path(folder, "rows.txt")), n_threads=1).save(str(Path(folder, "model")))
    Path(folder, "rest.pickle").write_bytes(pickle.dumps((vectoriser, binariser)))


def predict(model: str, data: str, output: str) -> None:
    predicted = answers(pickle.loads(Path(model).read_bytes()), read(Path(data))[0])
    with Path(output).open("w", newline="", encoding="utf-8") as stream:
        cells = (";".join(labels) if isinstance(labels, list) else labels for labels in predicted)
        csv.writer(stream).writerows([("row", "predicted"), *enumerate(cells, 1)])


if __name__ == "__main__":
    {"untuned": untuned, "grid": grid, "omikuji": omikuji, "predict": predict}[sys.argv[1]](*sys.argv[2:])
