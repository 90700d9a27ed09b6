"""Slow, obvious text features in plain Python, and texts to try them on."""

import re
import sys
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from hypothesis import strategies as st

from sortal.features.terms import characters
from sortal.features.terms.text import Corpus, Tokeniser
from sortal.runners.threads import Runner

ONE_THREAD = Runner(1)
KINDS = ("words", "bigrams", "trigrams", "chars")

# Drawn evenly from all of Unicode, the characters with special rules would hardly ever meet.
AWKWARD = (
    "abAZ09_ \t\n\0.'$+éÉßİıΣςǰﬁ²\u0301\u0307\u0323\u0345\u00ad\u200b\u200d\u2028\ufe0f\ud800\udc00"
    "中文かカー한ไทย\u0e48๑क\u093f\u094dعـ😀👍🏽🇫🇷。\U0010ffff"
)
any_character = st.integers(0, sys.maxunicode).map(chr) | st.characters()
any_text = st.one_of(
    st.lists(alphabet, max_size=30).map("".join)
    for alphabet in (st.sampled_from(AWKWARD), any_character | st.sampled_from(AWKWARD))
)
any_texts = st.lists(any_text, max_size=6)

_CODES = {
    characters.SPACE: " ",
    characters.LETTER: "l",
    characters.MARK: "m",
    characters.UNSPACED: "u",
    characters.SYMBOL: "s",
    characters.PUNCTUATION: "p",
    characters.FLAG_HALF: "f",
}
_TOKEN = re.compile("[lm]+|(?:fm*f|[fusp])m*")


class Token(NamedTuple):
    text: str
    code: str
    attached: bool
    """Whether it continues a run of a script without spaces."""


def tokens_of(text):
    visible = [c for c in characters.fold(text).lower() if characters.kind_of(c) != characters.INVISIBLE]
    codes = "".join(_CODES[characters.kind_of(c)] for c in visible)
    tokens, last_end = [], None
    for match in _TOKEN.finditer(codes):
        code = match[0][0].replace("m", "l")
        attached = match.start() == last_end and code == tokens[-1].code == "u"
        tokens.append(Token("".join(visible[match.start() : match.end()]), code, attached))
        last_end = match.end()
    return tokens


def joined(tokens):
    return "".join(token.text if token.attached else f" {token.text}" for token in tokens).removeprefix(" ")


def words(tokens):
    singles = [token.text for token in tokens if token.code != "p"]
    return singles + [joined(pair) for pair in pairwise(tokens) if pair[1].attached]


def bigrams(tokens):
    triples = zip(tokens, tokens[1:], tokens[2:], strict=False)
    pairs = [joined(pair) for pair in pairwise(tokens) if not pair[1].attached]
    return pairs + [joined(triple) for triple in triples if triple[1].attached and triple[2].attached]


def trigrams(tokens):
    triples = zip(tokens, tokens[1:], tokens[2:], strict=False)
    return [joined([first, *rest]) for first, *rest in triples if not all(t.attached for t in rest)]


def chars(tokens):
    padded = [f" {run} " for run in joined(tokens).split(" ") if run]
    return [run[at : at + size] for run in padded for size in range(2, 6) for at in range(len(run) - size + 1)]


def terms_of(kind, tokens):
    return Counter({"words": words, "bigrams": bigrams, "trigrams": trigrams, "chars": chars}[kind](tokens))


def spelled(spans):
    """For each document, the strings that some tokens or spans cover."""
    pieces = [spans.text[a:b].tobytes().decode() for a, b in zip(spans.starts, spans.ends, strict=True)]
    return [pieces[first:last] for first, last in pairwise(spans.documents)]


def fit(texts, kinds=("words",), weighting="counts", min_df=1, runner=ONE_THREAD, **rewriting):
    return Corpus(texts, Tokeniser(**rewriting), runner).fit(dict.fromkeys(kinds, min_df), weighting)
