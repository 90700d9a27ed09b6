from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from sortal.data.dataset import Dataset, Labels
from sortal.targets.kinds import SINGLE_LABEL


def rows():
    labels = Labels(("a", "b"), csr_array(np.eye(2, dtype=bool)[[0, 1, 1]]), SINGLE_LABEL)
    columns = {"texts": {"t": ["x", "y", "z"]}, "numbers": {"n": np.arange(3.0)}, "categories": {"c": ["p", None, "q"]}}
    return Dataset("rows", 3, ids=["1", "2", "3"], groups=np.array([7, 7, 8]), **columns).labelled(labels)


@pytest.mark.parametrize("wanted", [np.array([1, 2]), slice(1, 9)])
def test_take_keeps_every_column_in_step(wanted):
    taken = rows().take(wanted)
    assert (taken.size, taken.texts, taken.categories, taken.ids) == (
        2,
        {"t": ["y", "z"]},
        {"c": [None, "q"]},
        ["2", "3"],
    )
    assert (taken.numbers["n"].tolist(), taken.groups.tolist(), taken.labels.counts) == (
        [1, 2],
        [7, 8],
        {"a": 0, "b": 2},
    )


def test_concat_undoes_chunks_and_drops_what_only_one_side_has():
    first, second = rows().chunks(2)
    both = first.concat(replace(second, ids=None))
    assert (both.size, both.texts, both.ids, both.labels.counts) == (3, rows().texts, None, rows().labels.counts)
