import sys
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sortal.features.terms import characters
from sortal.features.terms.spans import TERM_KINDS
from sortal.features.terms.tokens import batches, tokenise
from tests.features.reference import any_text, any_texts, spelled, tokens_of


def tokens(text):
    return spelled(tokenise([text]))[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("A b, I'm $3.50!", "a b , i ' m $ 3 . 50 !"),
        ("snake_case x2", "snake_case x2"),
        ("a\0b\u2028c\r\nd\u00a0e\u200bf\ud800g", "a b c d e f g"),
        ("Straße ΟΔΟΣ οδος İstanbul", "strasse οδοσ οδοσ istanbul"),
        ("ＦＵＬＬ ﬁt cafe\u0301", "full fit café"),
        ("co\u00adoperate \ufeffmark", "cooperate mark"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("كتـــاب كِتَاب", "كتاب كِتَاب"),
        ("한국어 문장", "한국어 문장"),
        ("我用iPhone了。", "我 用 iphone 了 。"),
        ("ที่นี่ ๑๒", "ที่ นี่ ๑๒"),
        ("ok👍🏽❤\ufe0f🇫🇷🇩🇪", "ok 👍🏽 ❤ 🇫🇷 🇩🇪"),
    ],
    ids=ascii,
)
def test_examples(text, expected):
    assert tokens(text) == expected.split()


@settings(max_examples=300)
@given(any_texts)
def test_a_batch_matches_the_obvious_tokeniser(texts):
    assert spelled(tokenise(texts)) == [[token.text for token in tokens_of(text)] for text in texts]


@settings(max_examples=300)
@given(any_text)
def test_normal_forms_give_the_same_tokens(text):
    for form in ("NFC", "NFD", "NFKC", "NFKD"):
        assert tokens(unicodedata.normalize(form, text)) == tokens(text)


@settings(max_examples=300)
@given(any_text)
def test_case_does_not_matter(text):
    # Unicode itself loses two distinctions in capitals: Turkish ı becomes I, and the iota subscript a letter.
    text = unicodedata.normalize("NFKD", text).replace("ı", "").replace("\u0345", "")
    for changed in (text.upper(), text.lower(), text.title(), text.casefold()):
        assert tokens(changed) == tokens(text)


def test_every_cased_character_folds_as_its_other_cases_do():
    cased = [c for c in map(chr, range(sys.maxunicode + 1)) if c.swapcase() != c and c != "ı"]
    expected = spelled(tokenise(cased))
    for change in (str.upper, str.lower, str.title):
        assert spelled(tokenise([change(c) for c in cased])) == expected


def test_what_was_met_before_does_not_matter(monkeypatch):
    text = "naïve 中文 😀"
    expected = tokens(text)
    forgetful = characters.KINDS.copy()
    forgetful[128:] = characters.UNSEEN
    monkeypatch.setattr(characters, "KINDS", forgetful)
    assert tokens(text) == expected


@pytest.mark.parametrize("text", [".", "." * 999, "a." * 500, "a" * 999, "中" * 999, "\ufdfa" * 99], ids=len)
def test_the_densest_texts_fit_their_buffers(text):
    found = tokenise([text])
    assert spelled(found) == [[token.text for token in tokens_of(text)]]
    for find in TERM_KINDS.values():
        spans = find(found)
        assert len(spans.starts) == spans.documents[-1]


@pytest.mark.parametrize("sizes", [[], [0], [10**6], [0, 10**6, 0, 10**6, 5], [1000] * 999], ids=len)
def test_batches_hold_every_text_in_order(sizes):
    texts = [str(place % 10) * size for place, size in enumerate(sizes)]
    found = list(batches(texts))
    assert [text for batch in found for text in batch] == texts
    assert all(found) if texts else found == [[]]
    assert (len(found) > 1) == (len(texts) > 1)


def test_typeset_punctuation_is_read_as_it_was_typed():
    assert characters.fold("“we can’t” – ‘e\u2011mail’ — no") == "\"we can't\" - 'e-mail' - no"


@settings(max_examples=200)
@given(
    st.lists(
        st.lists(
            st.sampled_from([*map(chr, range(128)), "é", "\u0301", "中", "Word", "x" * 17, "Y" * 63]), max_size=150
        ).map("".join),
        max_size=4,
    )
)
def test_words_that_cross_a_window_or_a_stride(texts):
    assert spelled(tokenise(texts)) == [[token.text for token in tokens_of(text)] for text in texts]
