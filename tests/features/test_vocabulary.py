import pickle

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sortal.features.terms.spans import Spans
from sortal.features.terms.tokens import PADDING
from sortal.features.terms.vocabulary import ABSENT, GrowingVocabulary, Spellings, Vocabulary

terms = st.lists(st.text("ab\1é", min_size=1, max_size=20), max_size=30)


def spans_of(strings):
    text, offsets = Spellings.of(strings)
    edges = offsets.astype(np.uint32)
    return Spans(np.append(text, np.full(PADDING, 255, np.uint8)), edges[:-1], edges[1:], offsets)


def assert_numbers_like_a_dictionary(*batches):
    vocabulary, numbers = GrowingVocabulary(), {}
    for batch in batches:
        expected = [numbers.setdefault(term, len(numbers)) for term in batch]
        assert vocabulary.add(spans_of(batch)).tolist() == expected
    assert vocabulary.spellings().strings() == list(numbers)


@given(terms, terms)
def test_terms_are_numbered_as_they_are_met(first, second):
    assert_numbers_like_a_dictionary(first, second)


def test_numbers_survive_the_table_growing():
    many = [f"term{number}" for number in np.random.default_rng(0).integers(0, 90_000, 100_000)]
    assert_numbers_like_a_dictionary(many[:3000], [], many[3000:])


def test_every_byte_and_the_length_tell_terms_apart():
    alike = ["\1" * at + c + "\1" * (size - at) for size in range(34) for at in range(size + 1) for c in "\1ab"]
    assert_numbers_like_a_dictionary(alike)


@given(terms.map(set).map(sorted), terms)
def test_a_fixed_vocabulary_finds_its_own_terms_and_no_others(known, others):
    vocabulary, asked = Vocabulary(Spellings.of(known)), others + known
    expected = [known.index(term) if term in known else ABSENT for term in asked]
    assert len(vocabulary) == len(known)
    assert vocabulary.find(spans_of(asked)).tolist() == expected
    assert pickle.loads(pickle.dumps(vocabulary)).find(spans_of(asked)).tolist() == expected
