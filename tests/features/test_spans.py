from collections import Counter

import pytest
from hypothesis import given, settings

from sortal.features.terms.spans import TERM_KINDS
from sortal.features.terms.tokens import tokenise
from tests.features.reference import any_texts, spelled, terms_of, tokens_of


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("words", "No, a $5 fee", "no|a|$|5|fee"),
        ("words", "中文好 吗", "中|中文|文|文好|好|吗"),
        ("bigrams", "Not  good!", "not good|good !"),
        ("trigrams", "Not so  good!", "not so good|so good !"),
        ("bigrams", "a中文好", "a 中|中文好"),
        ("chars", "é b", " é| é |é | b| b |b "),
    ],
)
def test_examples(kind, text, expected):
    assert spelled(TERM_KINDS[kind](tokenise([text]))) == [expected.split("|")]


@pytest.mark.parametrize("kind", TERM_KINDS)
@settings(max_examples=120)
@given(any_texts)
def test_terms_match_the_obvious_ones(kind, texts):
    found = spelled(TERM_KINDS[kind](tokenise(texts)))
    assert list(map(Counter, found)) == [terms_of(kind, tokens_of(text)) for text in texts]
