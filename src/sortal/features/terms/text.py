"""Texts to a sparse matrix, with a block of columns for each kind of term."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from itertools import zip_longest

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Arrays, Manifest, Sparse, require, stored, stored_offsets
from sortal.errors import InputError, unknown_choice
from sortal.features.terms.counts import Counts, count, keep_terms, write_rows
from sortal.features.terms.frequencies import DocumentFrequencies
from sortal.features.terms.identifiers import identifier_bytes
from sortal.features.terms.rewriting import checked_stemmer, checked_stop_words, rewrite, stemmer_mark, warn_if_changed
from sortal.features.terms.spans import TERM_KINDS
from sortal.features.terms.tokens import Tokens, batches, tokenise
from sortal.features.terms.vocabulary import ABSENT, Spellings, Vocabulary
from sortal.runners.threads import Runner

WEIGHTINGS = ("ltc", "counts")
_GRAMS_A_WORD = 14
_ROWS_TO_EXPECT_REPEATS = 200


def fewest_to_spell(documents: int) -> int:
    """The documents that must have a term for a model to hold its spelling. Among many, some were entered twice."""
    return 3 if documents >= _ROWS_TO_EXPECT_REPEATS else 2


def fewest_to_keep(documents: int) -> int:
    """The documents that must have an n-gram. Most occur once, and those add bulk and no accuracy."""
    return fewest_to_spell(documents) - 1


def parse_kinds(features: object) -> tuple[str, ...]:
    """'chars+words' as ('words', 'chars')."""
    named = [name.strip() for name in str(features).split("+")]
    for name in named:
        if name not in TERM_KINDS:
            raise unknown_choice("kind of feature", name, TERM_KINDS)
    return tuple(kind for kind in TERM_KINDS if kind in named)


@dataclass(frozen=True)
class Tokeniser:
    stop_words: tuple[str, ...] = ()
    stemmer: str | None = None

    @classmethod
    def of(cls, stop_words: str | Iterable[str] | None, stemmer: str | None) -> "Tokeniser":
        return cls(checked_stop_words(stop_words), checked_stemmer(stemmer))

    def __call__(self, texts: Sequence[str]) -> Tokens:
        tokens = tokenise(texts)
        return rewrite(tokens, self.stop_words, self.stemmer) if self.stop_words or self.stemmer else tokens


@dataclass(frozen=True)
class Emphasis:
    """Departures from plain ltc."""

    idf_power: float = 1.0
    char_weight: float = 1.0
    """The share of a row's square length that character n-grams get, where another kind gets 1."""
    opening: float = 0.0
    """The extra weight on a text's first distinct terms, where a title or a question word stands."""
    opening_words: int = 0

    def of(self, kind: str) -> tuple[float, int, float]:
        if kind == "chars":
            return float(self.char_weight), _GRAMS_A_WORD * self.opening_words, 1.0 + self.opening
        return 1.0, self.opening_words, 1.0 + self.opening


PLAIN = Emphasis()


@dataclass(frozen=True)
class Terms:
    """One kind's vocabulary, commonest first, which keeps the solvers' busiest weights together."""

    kind: str
    vocabulary: Vocabulary
    idf: Array

    @classmethod
    def of(cls, kind: str, tally: DocumentFrequencies, kept: Array, documents: int, private: bool = True) -> "Terms":
        """The `kept` terms. If `private`, those that too few documents have are hidden."""
        frequencies, spellings = tally.frequencies[kept], tally.spellings().take(kept)
        hidden = frequencies < (fewest_to_spell(documents) if private else 0)
        vocabulary = Vocabulary(spellings.blanked(hidden), spellings.keys()[hidden])
        return cls(kind, vocabulary, np.log(documents / frequencies).astype(np.float32))

    def count(self, tokens: Tokens) -> Counts:
        spans = TERM_KINDS[self.kind](tokens)
        return count(self.vocabulary.find(spans), spans.documents, np.zeros(len(self.idf), np.uint32))


@dataclass(frozen=True)
class TextFeatures:
    tokeniser: Tokeniser
    blocks: tuple[Terms, ...]
    weighting: str
    emphasis: Emphasis = PLAIN

    @cached_property
    def _idfs(self) -> list[Array]:
        power = np.float32(self.emphasis.idf_power)
        return [block.idf**power if self.weighting == "ltc" else block.idf[:0] for block in self.blocks]

    @property
    def name(self) -> str:
        return "+".join(block.kind for block in self.blocks)

    @property
    def width(self) -> int:
        return sum(len(block.idf) for block in self.blocks)

    def term_names(self) -> list[str]:
        """A name for each column. A hidden term's is empty.

        Character n-grams stand in brackets, as one may be spelled like a word.
        """
        return [
            f"[{term}]" if term and block.kind == "chars" else term
            for block in self.blocks
            for term in block.vocabulary.spellings.strings()
        ]

    def transform(self, texts: Sequence[str], runner: Runner) -> Sparse:
        def count_batch(batch: Sequence[str]) -> list[Counts]:
            tokens = self.tokeniser(batch)
            return [block.count(tokens) for block in self.blocks]

        return self.weigh(list(runner.run([partial(count_batch, batch) for batch in batches(texts)])))

    def weigh(self, counted: Sequence[Sequence[Counts]]) -> Sparse:
        """The matrix from `counted[batch][block]`. Under ltc, a row's blocks share its unit length."""
        sizes = np.concatenate([[np.diff(counts.offsets) for counts in batch] for batch in counted], axis=1)
        starts = np.concatenate([[0], np.cumsum(sizes.sum(axis=0))])
        columns, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
        cursors, square_lengths, row = starts[:-1].copy(), np.zeros(len(starts) - 1, np.float32), 0
        for batch in counted:
            rows, column = slice(row, row + len(batch[0].offsets) - 1), 0
            for block, idf, counts in zip(self.blocks, self._idfs, batch, strict=True):
                write_rows(
                    counts,
                    idf,
                    self.emphasis.of(block.kind),
                    column,
                    cursors[rows],
                    columns,
                    values,
                    square_lengths[rows],
                )
                column += len(block.idf)
            row = rows.stop
        if not np.isin(square_lengths, (0, 1)).all():
            values /= np.repeat(np.sqrt(np.where(square_lengths > 0, square_lengths, 1)), np.diff(starts))
        if starts[-1] < 2**31:  # Otherwise SciPy widens the columns too.
            starts = starts.astype(np.int32)
        return csr_array((values, columns, starts), shape=(row, self.width))

    def save(self) -> tuple[Manifest, Arrays]:
        arrays: dict[str, Array] = {}
        for block in self.blocks:
            text, offsets = block.vocabulary.spellings
            arrays |= {
                f"{block.kind}.text": text,
                f"{block.kind}.offsets": offsets,
                f"{block.kind}.keys": block.vocabulary.hidden_keys,
                f"{block.kind}.idf": block.idf,
            }
        stemmer, terms = self.tokeniser.stemmer, self.blocks[0].vocabulary.spellings
        return {
            "kinds": self.name,
            "weighting": self.weighting,
            **asdict(self.tokeniser),
            **asdict(self.emphasis),
            **({"stemmer_mark": stemmer_mark(stemmer, terms)} if stemmer else {}),
        }, arrays

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays) -> "TextFeatures":
        blocks: list[Terms] = []
        for kind in parse_kinds(manifest["kinds"]):
            text = stored(arrays, f"{kind}.text", np.uint8, None)
            idf = stored(arrays, f"{kind}.idf", np.float32, None)
            offsets = stored_offsets(arrays, f"{kind}.offsets", len(idf), len(text))
            hidden, keys = np.count_nonzero(np.diff(offsets) == 0), None
            if hidden:
                keys = stored(arrays, f"{kind}.keys", np.uint64, int(hidden))
                require(keys.all(), "a term has no key")
            blocks.append(Terms(kind, Vocabulary(Spellings(text, offsets), keys), idf))
        require(manifest["weighting"] in WEIGHTINGS, "the weighting is unknown")
        tokeniser = Tokeniser(tuple(map(str, manifest["stop_words"])), checked_stemmer(manifest["stemmer"]))
        if tokeniser.stemmer and "stemmer_mark" in manifest:
            warn_if_changed(tokeniser.stemmer, blocks[0].vocabulary.spellings, manifest["stemmer_mark"])
        amounts = [float(manifest[name]) for name in ("idf_power", "char_weight", "opening", "opening_words")]
        require(all(0 <= amount <= 100 for amount in amounts), "an emphasis is out of range")
        emphasis = Emphasis(amounts[0], amounts[1], amounts[2], int(amounts[3]))
        return cls(tokeniser, tuple(blocks), manifest["weighting"], emphasis)


class Corpus:
    """Training texts, tokenised once. Each kind of term is counted when it is first asked for.

    `private` features are fit to be shared: they hide rare terms, and take none from addresses or long numbers.
    """

    def __init__(self, texts: Sequence[str], tokeniser: Tokeniser, runner: Runner, private: bool = False) -> None:
        self._tokeniser, self._runner, self._size, self._private = tokeniser, runner, len(texts), private
        self._batches = list(runner.run([partial(tokeniser, batch) for batch in batches(texts)]))
        self._identifiers = list(runner.run([partial(identifier_bytes, one) for one in self._batches if private]))
        self._counted: dict[tuple[str, int], tuple[Terms, list[Counts]]] = {}

    @property
    def opening_words(self) -> int:
        """How many words make a text's opening: about a quarter of the mean text, but no longer than a title."""
        return min(max(round(sum(len(tokens.starts) for tokens in self._batches) / max(4 * self._size, 1)), 3), 20)

    def fit(self, min_df: dict[str, int], weighting: str, emphasis: Emphasis = PLAIN) -> tuple[TextFeatures, Sparse]:
        """Features of the kinds named in `min_df`, and the training matrix."""
        wanted = [(kind, min_df[kind]) for kind in TERM_KINDS if kind in min_df]
        missing = [entry for entry in wanted if entry not in self._counted]
        counted = self._runner.run([partial(self._count, *entry) for entry in missing])
        self._counted.update(zip(missing, counted, strict=True))
        blocks, counts = zip(*(self._counted[entry] for entry in wanted), strict=True)
        features = TextFeatures(self._tokeniser, blocks, weighting, emphasis)
        if features.width == 0:
            raise InputError(
                f"The texts give no {features.name} to learn from: they are empty, or share too few terms. "
                "Check the text column, the features and min_df."
            )
        return features, features.weigh(list(zip(*counts, strict=True)))

    def _count(self, kind: str, min_df: int) -> tuple[Terms, list[Counts]]:
        tally = DocumentFrequencies()
        counted = [
            tally.add_documents(TERM_KINDS[kind](tokens), identifiers)
            for tokens, identifiers in zip_longest(self._batches, self._identifiers)
        ]
        kept, numbers = tally.commonest(min_df), np.full(len(tally.frequencies), ABSENT, np.int32)
        numbers[kept] = np.arange(len(kept))
        for counts in counted:
            keep_terms(counts, numbers)
        return Terms.of(kind, tally, kept, self._size, self._private), counted
