"""One scorer for every system, which is scikit-learn's and not Sortal's."""

from sklearn.metrics import accuracy_score, f1_score
from sklearn.preprocessing import MultiLabelBinarizer


def scores(truth: list, predicted: list) -> tuple[float, ...]:
    """Accuracy; or for lists of labels, micro-F1, and macro-F1 over the labels that occur in the truth."""
    if not isinstance(truth[0], list):
        return (accuracy_score(truth, predicted),)
    binariser = MultiLabelBinarizer().fit([*truth, *predicted])
    right, given = binariser.transform(truth), binariser.transform(predicted)
    occurs = right.any(axis=0)
    return f1_score(right, given, average="micro"), f1_score(right[:, occurs], given[:, occurs], average="macro")


def shown(values: tuple[float, ...]) -> str:
    return " / ".join(f"{value:.4f}" for value in values)
