"""A stream of folded text to a row of weighted terms.

A running sum gives the key of every span. Spans are taken by their length alone: one that is no term, such as a pair of
words among the single ones, is in no vocabulary either.
"""

import numpy as np

from sortal.arrays import Array
from sortal.exporting.characters import Stream, stream_of
from sortal.exporting.graph import Value
from sortal.exporting.matrices import Blocks, Entries
from sortal.features.terms.characters import PUNCTUATION, SPACE
from sortal.features.terms.spans import LONGEST_GRAM, SHORTEST_GRAM
from sortal.features.terms.text import Terms
from sortal.features.terms.view import TermView
from sortal.features.terms.vocabulary import BASE, KEY_BITS

_LENGTHS = {
    "words": (1, 2),
    "bigrams": (3,),
    "trigrams": (4, 5),
    "chars": tuple(range(SHORTEST_GRAM, LONGEST_GRAM + 1)),
}
"""In characters, or else in tokens and the spaces between them."""
_POWERS_A_TABLE = 1 << 14  # Two tables reach 268 million bytes a batch. Past that, the runtime refuses.
_DROPPED = 64 - KEY_BITS
_ABSENT = -(2**62)


def terms_matrix(view: TermView, texts: Value) -> Blocks:
    """The view's matrix, from [rows, length] code points."""
    graph, features, stream, height = texts.graph, view.features, stream_of(texts), texts.size()
    blocks, sums = features.blocks, _running_sums(stream.codes)
    firsts, found = np.cumsum([0, *(len(block.idf) for block in blocks)]).tolist(), []
    for block, first in zip(blocks, firsts, strict=False):
        before, after, inverses, rows = *sums, stream.rows
        if block.kind != "chars":
            before, inverses, rows = (one[stream.edges] for one in (before, inverses, rows))
            after = before.padded(0, 1).part(1)
        found.append(_terms(block, before, after, inverses, first) + (rows * features.width).column())
    cells = graph.joined([one.reshaped(-1) for one in found])
    cells, _, _, times = graph.nodes("Unique", [cells.only(cells > -1)], [np.int64] * 4, sorted=0)
    rows, columns = cells // features.width, cells % features.width

    idf = np.concatenate([block.idf for block in blocks]) ** np.float32(features.emphasis.idf_power)
    values = (times.to(np.float32).then("Log") + 1) * graph.constant(idf)[columns]
    kinds = graph.constant(np.repeat(np.arange(len(blocks)), np.diff(firsts)), np.uint8)[columns].to(np.int64)
    groups, count = kinds * height + rows, height * len(blocks)  # The entries are in the order of these.
    shares, openings, factors = zip(*(features.emphasis.of(block.kind) for block in blocks), strict=True)
    if features.emphasis.opening:
        sizes = graph.filled(groups.size(), 1, np.int64).sums_by(groups, count)
        is_opening = graph.range(groups.size()) - sizes.cumsum(True)[groups] < graph.constant(openings)[kinds]
        values = (values * factors[0]).where(is_opening, values)
    squares = (values * values).sums_by(groups, count).reshaped(len(blocks), -1)
    lengths = squares.then("Sign") * np.array(shares)[:, None]
    scales = (lengths / (squares * lengths.sum(0)).at_least(1e-30)).then("Sqrt").reshaped(-1)[groups]
    entries = Entries(
        rows, columns, values * (scales if view.length == 1 else scales * view.length), height, view.width
    )
    return Blocks((entries,), _known_shares(blocks[0], found[0], features.width, stream, height))


def _terms(block: Terms, before: Value, after: Value, inverses: Value, first: int) -> Value:
    """[places, lengths]: the number of the term in each span, counted from `first`."""
    graph, further = before.graph, np.subtract(_LENGTHS[block.kind], 1)
    ends = after.padded(0, LONGEST_GRAM)[graph.range(before.size()).column() + further]
    keys = ((ends - before.column()) * inverses.column()).then("BitwiseAnd", -(1 << _DROPPED))
    known = (block.vocabulary.keys << np.uint64(_DROPPED)).view(np.int64).tolist()
    return keys.mapped({0: _ABSENT} | dict(zip(known, range(first, first + len(known)), strict=True)), _ABSENT)


def _running_sums(codes: Value) -> tuple[Value, Value, Value]:
    """At each character: Σ byte·BASE^place before it and after it, and the factor that counts places from there."""
    graph, pages = codes.graph, codes // 64
    sizes, constants, factors = (graph.constant(table)[pages] for table in _utf8_tables())
    places = sizes.to(np.int64).cumsum(is_exclusive=True)
    low, high = places % _POWERS_A_TABLE, places // _POWERS_A_TABLE
    powers, inverses = (
        graph.constant(_powers(base))[low] * graph.constant(_powers(pow(base, _POWERS_A_TABLE, 2**64)))[high]
        for base in (BASE, pow(BASE, -1, 2**64))
    )
    own = (codes * factors + constants) * powers
    return own.cumsum(is_exclusive=True), own.cumsum(), inverses


def _powers(base: int, count: int = _POWERS_A_TABLE) -> Array:
    return np.cumprod(np.array([1, *[base] * (count - 1)], np.uint64)).view(np.int64)


def _utf8_tables() -> tuple[Array, Array, Array]:
    """For each 64 code points, which differ only in their last byte: their size, and their sum as a + b·code."""
    firsts, powers = np.arange(0, 0x110000, 64), _powers(BASE, 5)
    spelled = [chr(code).encode("utf-8", "surrogatepass") for code in firsts]
    sizes = np.array(list(map(len, spelled)), np.uint8)
    sums = np.array([list(one.ljust(4, b"\0")) for one in spelled]) @ powers[1:]
    return sizes, sums - firsts * powers[sizes], powers[sizes]


def _known_shares(block: Terms, found: Value, width: int, stream: Stream, height: Value) -> Value:
    """[rows, 1], as `TermView.known_shares` where the first kind of term is words."""
    graph, kinds, rows = found.graph, stream.kinds[stream.edges], stream.rows[stream.edges]
    is_token = kinds > SPACE
    are_words = is_token & ~kinds.equals(PUNCTUATION), is_token & (kinds.padded(0, 1).part(1) > SPACE)
    weights = graph.constant(np.append(block.idf, block.idf.max(initial=1)) ** 1.5, np.float64)
    amounts = weights[(found % width).where(found > -1, -1)] * graph.joined([one.column() for one in are_words], 1).to(
        np.float64
    )
    known, whole = (one.sum(keep=False).sums_by(rows, height) for one in (amounts.where(found > -1, 0), amounts))
    return (known / whole.at_least(1e-30)).column()
