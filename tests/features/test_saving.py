import json

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_array_equal

from sortal.features.terms.text import WEIGHTINGS, TextFeatures
from tests.features.reference import KINDS, ONE_THREAD, any_texts, fit

TEXTS = ["The cats sat", "the dog sat down", "中文"]


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@given(any_texts)
def test_restored_features_give_the_same_matrix(weighting, texts):
    texts = texts + TEXTS
    features, matrix = fit(texts, KINDS, weighting, stop_words=("the",), stemmer="porter")
    manifest, arrays = features.save()
    restored = TextFeatures.restore(json.loads(json.dumps(manifest)), arrays)
    assert restored.term_names() == features.term_names()
    assert_array_equal(restored.transform(texts, ONE_THREAD).toarray(), matrix.toarray())


def test_a_block_with_no_terms_is_restored():
    features, matrix = fit(["a", "a", "b"], ["words", "bigrams"], "ltc")
    restored = TextFeatures.restore(*features.save())
    assert_array_equal(restored.transform(["a", "a", "b c"], ONE_THREAD).toarray(), matrix.toarray())


def with_item(place, value):
    def damage(array):
        array[place] = value
        return array

    return damage


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("text", lambda array: array[:-1]),
        ("text", lambda array: array.astype(np.int32)),
        ("text", lambda array: array[None]),
        ("offsets", lambda array: array[:-1]),
        ("offsets", lambda array: array[:0]),
        ("offsets", lambda array: array.astype(np.int32)),
        ("offsets", with_item(0, -1)),
        ("offsets", with_item(1, -5)),
        ("offsets", with_item(1, 2**40)),
        ("offsets", with_item(-1, 2**40)),
        ("idf", lambda array: array[:-1]),
        ("idf", lambda array: array.astype(np.float64)),
        ("idf", with_item(0, np.nan)),
        ("idf", with_item(0, np.inf)),
    ],
)
def test_a_damaged_array_is_refused_by_name(name, damage):
    manifest, arrays = fit(TEXTS)[0].save()
    arrays[f"words.{name}"] = damage(arrays[f"words.{name}"].copy())
    with pytest.raises(ValueError, match=r"words\."):
        TextFeatures.restore(manifest, arrays)


@pytest.mark.parametrize("field", ["kinds", "weighting", "stemmer"])
def test_an_unknown_setting_is_refused(field):
    manifest, arrays = fit(TEXTS)[0].save()
    with pytest.raises(ValueError, match=r"[Uu]nknown"):
        TextFeatures.restore({**manifest, field: "other"}, arrays)
