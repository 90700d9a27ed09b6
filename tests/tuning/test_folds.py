import numpy as np
import pytest
from scipy.sparse import csr_array

from sortal import InputError
from sortal.data.dataset import Dataset
from sortal.tuning.folds import make_folds


def folds_of(truth, texts=None, groups=None, seed=0):
    dataset = Dataset("rows", len(truth), {"text": texts} if texts else {}, groups=groups)
    folds = make_folds(dataset, csr_array(truth), 5, seed)
    assert sorted(folds.order) == list(range(len(truth)))
    return folds.parts[np.argsort(folds.order)]


def one_hot(classes):
    return np.eye(max(classes) + 1, dtype=bool)[classes]


def test_sorted_classes_are_spread_evenly_and_shuffled_by_the_seed():
    classes = np.repeat(range(5), [101, 33, 7, 2, 1])
    fold = folds_of(one_hot(classes))
    assert all(np.ptp(np.bincount(fold[classes == label], minlength=5)) <= 1 for label in range(5))
    assert np.ptp(np.bincount(fold)) <= 1
    assert np.array_equal(fold, folds_of(one_hot(classes)))
    assert not np.array_equal(fold, folds_of(one_hot(classes), seed=1))


def test_every_label_of_a_multi_label_set_is_spread_evenly():
    truth = np.random.default_rng(0).random((1000, 30)) < 0.4 / np.arange(1, 31) ** 1.2
    fold = folds_of(truth)
    assert np.ptp([truth[fold == number].sum(axis=0) for number in range(5)], axis=0).max() <= 2
    assert np.ptp(np.bincount(fold)) <= 1


def test_copies_stay_together_unless_they_are_empty_or_would_swamp_a_fold():
    texts = [f"text {row % 30}" for row in range(90)] + ["thanks"] * 100 + [""] * 10
    fold = folds_of(one_hot(np.arange(200) % 2), texts)
    assert all(len(set(fold[row:90:30])) == 1 for row in range(30))
    assert len(set(fold[90:190])) == 5
    assert len(set(fold[190:])) > 1


def test_groups_stay_together_and_a_shared_text_joins_two():
    texts, groups = [f"text {row % 99}" for row in range(100)], np.arange(100) // 4
    fold = folds_of(one_hot(np.arange(100) % 2), texts, groups)
    assert all(len(set(fold[groups == group])) == 1 for group in range(25))
    assert fold[0] == fold[99]


def test_few_rows_make_fewer_folds_and_one_group_makes_none():
    assert sorted(folds_of(one_hot([0, 0, 1]))) == [0, 1, 2]
    with pytest.raises(InputError, match="one group"):
        folds_of(one_hot([0, 0, 1]), groups=np.zeros(3, int))
