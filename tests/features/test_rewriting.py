from collections import Counter

import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st

from sortal.errors import InputError
from sortal.features.terms.rewriting import checked_stemmer, checked_stop_words
from sortal.features.terms.spans import TERM_KINDS
from sortal.features.terms.text import Tokeniser
from tests.features.reference import any_text, spelled, terms_of, tokens_of

STOP_WORDS = ("the", "s", ".", "文")
_pieces = st.sampled_from(["The ", "running ", "ponies", "'s ", " ", ".", "中", "文", "か"]) | any_text


def rewritten(text, stop_words, stemmer):
    tokens, follows_kept = [], False
    for token in tokens_of(text):
        if token.text not in stop_words:
            stem = stemmer and token.code == "l" and Stemmer.Stemmer(stemmer).stemWord(token.text)
            tokens.append(token._replace(text=stem or token.text, attached=token.attached and follows_kept))
        follows_kept = token.text not in stop_words
    return tokens


@pytest.mark.parametrize(("stop_words", "stemmer"), [(STOP_WORDS, None), ((), "porter"), (STOP_WORDS, "english")])
@given(st.lists(st.lists(_pieces, max_size=8).map("".join), max_size=4))
def test_terms_match_those_of_the_obvious_rewriting(stop_words, stemmer, texts):
    tokens = Tokeniser(stop_words, stemmer)(texts)
    for kind, find in TERM_KINDS.items():
        expected = [terms_of(kind, rewritten(text, stop_words, stemmer)) for text in texts]
        assert list(map(Counter, spelled(find(tokens)))) == expected


def test_stop_words_go_before_stemming():
    tokeniser = Tokeniser(checked_stop_words("english"), "porter")
    assert spelled(tokeniser(["This was THE ponies running", "it is", ""])) == [["poni", "run"], [], []]


def test_given_stop_words_are_spelled_as_tokens_are():
    assert checked_stop_words(iter(["The", "STRAßE", "the", "cafe\u0301"])) == ("café", "strasse", "the")
    assert checked_stop_words(None) == checked_stop_words([]) == checked_stop_words([" "]) == ()


@pytest.mark.parametrize(
    ("check", "value", "message"),
    [
        (checked_stop_words, "englsh", "Did you mean 'english'"),
        (checked_stop_words, ["a", 1], "strings"),
        (checked_stop_words, True, "strings"),
        (checked_stemmer, "portr", "Did you mean 'porter'"),
    ],
)
def test_bad_options_are_explained(check, value, message):
    with pytest.raises(InputError, match=message):
        check(value)
