import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array, issparse
from sklearn.preprocessing import StandardScaler

from sortal.data.dataset import Dataset
from sortal.data.schema import Schema
from sortal.features.fitting import ViewFitter, restore_view
from sortal.model.pipeline import Member, Pipeline
from sortal.model.unknowns import Unknowns
from sortal.runners.threads import Runner
from tests.made_up import single_label

RUNNER = Runner.of(1)
SMALL = Dataset(
    "small",
    4,
    numbers={"age": np.array([20, 40, np.nan, 30]), "same": np.full(4, 0.1)},
    categories={"plan": ["gold", "basic", "basic", None]},
)
LATER = Dataset(
    "later",
    3,
    numbers={"age": np.array([1e308, np.nan, 30]), "same": np.array([5, np.nan, 0.1])},
    categories={"plan": ["new", None, "gold"]},
)


def encode(dataset, weighting="ltc"):
    return ViewFitter(dataset, RUNNER).fit({"features": "words"} if dataset.texts else {}, weighting)


def dense(matrix):
    return matrix.toarray() if issparse(matrix) else matrix


def mixed(rows=240, text=True):
    random = np.random.default_rng(0)
    numbers = {"small": random.normal(size=rows), "large": 1e6 * random.normal(5, size=rows)}
    numbers["small"][::7] = np.nan
    categories = {"plan": ["once", "alone", *random.choice(["a", "b", None], rows - 2)]}
    texts = {"body": single_label(rows)[0]} if text else {}
    return Dataset("mixed", rows, texts, numbers=numbers, categories=categories)


def test_a_small_table_by_hand():
    view, matrix = encode(SMALL)
    names = ["age", "same", "plan = basic", "plan = (rare)", "age is missing", "plan is missing"]
    assert view.feature_names() == names
    assert [column for _, column in view.features.described()] == ["age", "same", "plan", "plan", "age", "plan"]
    z = np.sqrt(1.5)
    expected = np.array([[-z, 0, 0, 1, 0, 0], [z, 0, 1, 0, 0, 0], [0, 0, 1, 0, 1, 0], [0, 0, 0, 0, 0, 1]])
    assert matrix.toarray() == pytest.approx(expected / np.sqrt(2))
    assert (matrix.dtype, matrix.indices.dtype, view.levels) == (np.float32, np.int32, None)


def test_raw_columns_keep_their_values_and_unknown_cells_are_nan():
    view, matrix = encode(SMALL, "raw")
    assert view.levels.tolist() == [0, 0, 2]
    np.testing.assert_array_equal(matrix, [[20, 0.1, 1], [40, 0.1, 0], [np.nan, 0.1, 0], [30, 0.1, np.nan]])
    np.testing.assert_array_equal(view.transform(LATER, RUNNER)[:, 2], [1, np.nan, 1])
    view, _ = encode(SMALL.concat(SMALL), "raw")  # With no rare category, there is no level for a new one.
    np.testing.assert_array_equal(view.transform(LATER, RUNNER)[:, 2], [np.nan, np.nan, 1])


def test_unknown_cells_are_counted_in_one_notice_and_wild_ones_are_bounded():
    view, _ = encode(SMALL.concat(SMALL))
    matrix = view.transform(LATER, RUNNER)
    assert np.abs(matrix.toarray()).max() < 10
    assert np.array_equal(matrix.toarray()[0, 2:4], [0, 0])
    unknowns = unknowns_of(view, LATER) + unknowns_of(view, LATER)
    assert unknowns.notices() == [
        "Treated as unknown: 2 unseen category values (in 'plan') and 6 missing cells (in 'age', 'same', 'plan')."
        " New: 'new'."
    ]


def test_a_wild_training_value_does_not_flatten_its_column():
    values = np.append(np.random.default_rng(0).normal(size=299), 1e308)
    assert encode(Dataset("wild", 300, numbers={"x": values}))[1].toarray()[:-1].std() > 0.5


def test_rare_categories_share_a_level_and_have_no_name():
    view, matrix = encode(mixed(text=False))
    assert matrix[:, [view.feature_names().index("plan = (rare)")]].nonzero()[0].tolist() == [0, 1]
    assert "alone" not in json.dumps(view.save()[0])
    assert np.square(matrix.data).sum() / 240 == pytest.approx(1)


def test_text_keeps_its_length_beside_other_columns():
    view, matrix = encode(mixed(), "raw")
    squares = np.square(matrix.toarray())
    assert view.levels is None
    assert squares[:, : view.parts[0].width].sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert squares[:, view.parts[0].width :].sum(axis=1).mean() == pytest.approx(0.25)
    assert view.feature_names()[view.parts[0].width :] == view.parts[1].feature_names()
    strange = replace(mixed(), texts={"body": ["zzz"] * 240})
    unknowns = unknowns_of(view, strange)
    assert "240 texts" in unknowns.notices()[0]


def test_counts_are_never_negative():
    view, matrix = encode(SMALL, "counts")
    assert matrix.toarray()[:, 0].tolist() == [0, 1, 0, 0.5]
    assert view.transform(replace(LATER, numbers={"age": -np.ones(3), "same": -np.ones(3)}), RUNNER).min() == 0


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_a_full_matrix_counts_as_numeric_columns_and_a_sparse_one_stays_sparse(form):
    X = np.random.default_rng(0).normal(3, [1, 1e6, 1e-6, 2], (50, 4))
    full, empty = (Dataset("matrix", 50, matrix=form(part)) for part in (X, np.eye(50)))
    assert encode(full)[1].toarray() == pytest.approx(StandardScaler().fit_transform(X) / 2, abs=1e-6)
    assert np.array_equal(encode(full, "raw")[1], X)
    assert encode(full, "raw")[0].levels.tolist() == [0] * 4
    assert (encode(empty, "raw")[0].levels, encode(empty, "raw")[1].nnz) == (None, 50)


@pytest.mark.parametrize("weighting", ["ltc", "counts", "raw"])
@pytest.mark.parametrize("text", [True, False])
def test_a_view_comes_back_whole(text, weighting):
    dataset = mixed(text=text)
    roles = {"small": "numeric", "plan": "categorical", "large": "numeric"} | dict.fromkeys(dataset.texts, "text")
    view, matrix = encode(dataset, weighting)
    manifest, arrays = view.save()
    restored = restore_view(json.loads(json.dumps(manifest)), arrays, Schema(roles))
    np.testing.assert_array_equal(dense(restored.transform(dataset, RUNNER)), dense(matrix))
    assert restored.feature_names() == view.feature_names()
    assert len(restored.feature_names()) == restored.width == matrix.shape[1]
    for name, array in ((name, array) for name, array in arrays.items() if len(array)):
        with pytest.raises(ValueError, match=r"shape|order"):
            restore_view(manifest, {**arrays, name: array[:-1]}, Schema(roles))


def unknowns_of(view, dataset):
    pipeline = Pipeline(Schema({}), (), (Member("any", view, None),), None, None, None)
    return Unknowns.of(pipeline, dataset, pipeline.transform(dataset, RUNNER))
