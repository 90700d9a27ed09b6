"""Remove stop words and stem the rest, looking at each distinct token once."""

import warnings
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import Stemmer

from sortal.errors import InputError, SortalWarning, unknown_choice
from sortal.features.terms.characters import LETTER, UNSPACED
from sortal.features.terms.spans import Spans
from sortal.features.terms.tokens import BLANK, PADDING, Tokens, tokenise
from sortal.features.terms.vocabulary import GrowingVocabulary, Spellings

# Articles, pronouns, prepositions, conjunctions, auxiliaries, and what is left of a contraction.
_ENGLISH = """
a an the this that these those each every either neither some any no all both few many much more most other
another such own same several i me my mine myself we us our ours ourselves you your yours yourself
yourselves he him his himself she her hers herself it its itself they them their theirs themselves who whom
whose which what whatever whoever about above across after against along among around at before behind below
beside between beyond by down during for from in inside into near of off on onto out outside over per since
through throughout to toward towards under until up upon via with within without and but or nor so yet
because although though if unless whether while whereas as than then once am is are was were be been being
do does did doing done have has had having can could may might must shall should will would not only just
very too also here there when where why how again ever never now still already however therefore thus s t d
ll m re ve don doesn didn isn aren wasn weren hasn haven hadn couldn shouldn wouldn
"""
STOP_WORD_LISTS = {"english": _ENGLISH.split()}
_TERMS_TRIED = 200
# A model keeps only stems, on which two stemmers may well agree, so common endings are put back on them.
_ENDINGS = ("", "s", "e", "a", "i", "en", "er", "es", "ed", "et", "ing", "heid", "te", "и", "а")


def checked_stemmer(name: str | None) -> str | None:
    if name is not None and name not in Stemmer.algorithms():
        raise unknown_choice("stemmer", name, Stemmer.algorithms())
    return name


def checked_stop_words(stop_words: str | Iterable[str] | None) -> tuple[str, ...]:
    """A list's name, or the words themselves, as the tokeniser would spell them."""
    if isinstance(stop_words, str):
        if stop_words not in STOP_WORD_LISTS:
            raise unknown_choice("list of stop words", stop_words, STOP_WORD_LISTS)
        stop_words = STOP_WORD_LISTS[stop_words]
    if stop_words is None:
        return ()
    given = list(stop_words) if isinstance(stop_words, Iterable) else [stop_words]
    if not all(isinstance(word, str) for word in given):
        raise InputError("stop_words must be the name of a list, or strings.")
    if not given:
        return ()
    tokens = tokenise(given)
    return tuple(sorted(set(Spellings.cut_from(tokens.text, tokens.starts, tokens.ends).strings())))


def rewrite(tokens: Tokens, stop_words: Iterable[str], stemmer: str | None) -> Tokens:
    distinct = GrowingVocabulary()
    numbers = distinct.add(Spans(tokens.text, tokens.starts, tokens.ends, tokens.documents))
    spelled = distinct.spellings().strings()
    unwanted = set(stop_words)
    kept = np.flatnonzero(np.array([word not in unwanted for word in spelled], bool)[numbers])
    if stemmer is not None:
        is_word = np.zeros(len(spelled), bool)
        is_word[numbers] = tokens.kinds == LETTER
        stem = Stemmer.Stemmer(stemmer, 0).stemWord  # One for each call: it is not safe across threads.
        spelled = [(wanted and stem(word)) or word for word, wanted in zip(spelled, is_word, strict=True)]

    # Each token is copied with a space before it, unless it continues a run of an unspaced script.
    spaced = Spellings.of(f" {word}" for word in spelled)
    touches = np.zeros(len(kept), np.int64)
    touches[1:] = (tokens.starts[kept[1:]] == tokens.ends[kept[:-1]]) & (tokens.kinds[kept[1:]] == UNSPACED)
    starts, ends = spaced.offsets[numbers[kept]] + touches, spaced.offsets[numbers[kept] + 1]
    text, offsets = Spellings.cut_from(spaced.text, starts, ends)
    return Tokens(
        np.append(text, np.full(1 + PADDING, BLANK, np.uint8)),
        (offsets[:-1] + 1 - touches).astype(np.uint32),
        offsets[1:].astype(np.uint32),
        tokens.kinds[kept],
        np.searchsorted(kept, tokens.documents).astype(np.int64),
    )


def stemmer_mark(stemmer: str, terms: Spellings) -> dict[str, Any]:
    """What to save, to notice a change such as Dutch's in PyStemmer 3: the version, and a hash of some stems."""
    from importlib.metadata import version

    return {"version": version("PyStemmer"), "hash": _hash_of_stems(stemmer, terms)}


def warn_if_changed(stemmer: str, terms: Spellings, saved: Mapping[str, Any]) -> None:
    if saved["hash"] != _hash_of_stems(stemmer, terms):
        warnings.warn(
            f"The {stemmer} stemmer has changed since this model was saved, so the model will miss words and may be "
            f"far less accurate. Train it again, or run: pip install PyStemmer=={saved['version']}",
            SortalWarning,
            stacklevel=2,
        )


def _hash_of_stems(stemmer: str, terms: Spellings) -> int:
    commonest = terms.take(np.arange(min(_TERMS_TRIED, len(terms.offsets) - 1))).strings()
    words = [word + ending for term in commonest for word in term.split() for ending in _ENDINGS]
    return zlib.crc32(" ".join(Stemmer.Stemmer(stemmer, 0).stemWords(words)).encode())
