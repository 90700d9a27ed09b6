from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csr_array

from sortal.data.dataset import Dataset
from sortal.tuning.copies.links import components, sizes_of
from sortal.tuning.copies.tables import row_copies
from sortal.tuning.copies.texts import text_copies


def word(number):
    return "".join(chr(ord("a") + int(digit)) for digit in f"{number:04}")


def sentences(count, length, seed=0):
    random = np.random.default_rng(seed)
    return [" ".join(map(word, random.choice(3000, length, replace=False))) for _ in range(count)]


def test_components_agree_with_scipy():
    from scipy.sparse.csgraph import connected_components

    first, second = np.random.default_rng(0).integers(300, size=(2, 200))
    theirs = connected_components(csr_array((np.ones(200), (first, second)), (300, 300)), directed=False)[1]
    ours = components(300, first, second)
    assert ((ours[:, None] == ours) == (theirs[:, None] == theirs)).all()


def test_near_copies_are_those_that_comparing_every_pair_finds():
    random, texts = np.random.default_rng(1), sentences(150, 20)
    for text in texts[:100]:
        words = text.split()
        texts.append(" ".join([*words[random.integers(7) :], word(5000 + len(texts))]))
    sets = [set(text.split()) for text in texts]
    pairs = [(a, b) for a, b in combinations(range(250), 2) if len(sets[a] & sets[b]) >= 0.8 * len(sets[a] | sets[b])]
    assert 30 < len(pairs) < 100
    assert (text_copies(texts, 25) == components(250, *np.array(pairs).T)).all()


@pytest.mark.parametrize(
    "pattern", ["{text} ref {number}", "[TKT-{number:x}0] {text}", "{text} (#{number}, {number}9)"]
)
def test_a_reference_does_not_part_short_texts(pattern):
    texts = [pattern.format(text=text, number=70_000 + row) for row, text in enumerate(sentences(60, 3) * 3)]
    assert (text_copies(texts, 18) == np.tile(range(60), 3)).all()


def test_a_shared_signature_and_empty_texts_join_nothing():
    texts = [f"{text} {sentences(1, 40, seed=9)[0]}" for text in sentences(100, 4)] + ["", " ", ""]
    assert (text_copies(texts, 10) == np.arange(103)).all()


def test_rows_with_a_little_noise_or_another_reference_are_copies():
    random = np.random.default_rng(0)
    cells = np.tile(random.normal(size=(400, 10)), (3, 1)) + random.normal(0, 0.015, (1200, 10))
    numbers = {f"x{at}": column for at, column in enumerate(cells.T)} | {"ref": random.permutation(1200) * 7.0}
    assert np.mean(row_copies(Dataset("", 1200, numbers=numbers), 100) == np.tile(range(400), 3)) > 0.98


@pytest.mark.parametrize("as_sparse", [False, True])
def test_copies_in_a_matrix(as_sparse):
    random = np.random.default_rng(0)
    cells = np.tile(random.normal(size=(100, 60)) * (random.random((100, 60)) < (0.2 if as_sparse else 1)), (2, 1))
    matrix = csr_array(cells) if as_sparse else cells
    assert (row_copies(Dataset("", 200, matrix=matrix), 20) == np.tile(range(100), 2)).all()


@pytest.mark.parametrize("restated", [1, 3])
def test_rows_that_repeat_by_chance_keep_their_plain_folds(restated):
    random = np.random.default_rng(0)
    columns = [random.choice(list("abcd"), 2000).tolist() for _ in range(3)] * restated
    table = Dataset("", 2000, categories={f"c{at}": cells for at, cells in enumerate(columns)})
    assert sizes_of(row_copies(table, 200)).max() == 1


def test_dense_points_on_a_plane_are_no_copies():
    numbers = dict(zip("xy", np.random.default_rng(0).random((2, 3000)), strict=True))
    assert sizes_of(row_copies(Dataset("", 3000, numbers=numbers), 300)).max() == 1
