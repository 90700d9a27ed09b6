"""Count each document's terms, and weight the counts into rows of a matrix."""

from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.compiling import kernel


class Counts(NamedTuple):
    """Document d holds terms[offsets[d]:offsets[d + 1]], each that many `times`, in order of appearance."""

    offsets: Array
    terms: Array
    times: Array


def count(terms: Array, documents: Array, tally: Array) -> Counts:
    """Each document's term counts.

    Negative terms are skipped. `tally` is working space: a zero for each term, before and after.
    """
    room = Counts(np.zeros_like(documents), np.empty(len(terms) + 1, np.uint32), np.empty(len(terms), np.uint32))
    _count(terms, documents, tally, room)
    size = room.offsets[-1]
    return Counts(room.offsets, room.terms[:size].copy(), room.times[:size].copy())


@kernel
def _count(terms: Array, documents: Array, tally: Array, out: Counts) -> None:
    size = np.uint64(0)
    for document in range(len(documents) - 1):
        first = size
        for term in terms[documents[document] : documents[document + 1]]:
            if term >= 0:
                out.terms[size] = term  # Kept only if it is new, with no branch to mispredict.
                size += np.uint64(tally[np.uint32(term)] == 0)
                tally[np.uint32(term)] += 1
        for entry in range(first, size):
            out.times[entry] = tally[out.terms[entry]]
            tally[out.terms[entry]] = 0
        out.offsets[document + 1] = size


@kernel
def add_document_frequencies(counts: Counts, frequencies: Array) -> None:
    for term in counts.terms:
        frequencies[term] += 1


@kernel
def keep_terms(counts: Counts, new_numbers: Array) -> None:
    """Renumber the terms in place, and leave out those whose new number is negative."""
    size, first = np.uint64(0), np.uint64(0)
    for document in range(1, len(counts.offsets)):
        last = np.uint64(counts.offsets[document])
        for entry in range(first, last):
            number = new_numbers[counts.terms[entry]]
            counts.terms[size], counts.times[size] = number, counts.times[entry]
            size += np.uint64(number >= 0)
        first, counts.offsets[document] = last, size


_LOG_TIMES = 1 + np.log(np.maximum(np.arange(256), 1))


@kernel
def write_rows(
    counts: Counts,
    idf: Array,
    emphasis: tuple[float, int, float],
    first_column: int,
    cursors: Array,
    columns: Array,
    values: Array,
    square_lengths: Array,
) -> None:
    """Append to each row at its cursor: (1 + ln tf)·idf, or with no `idf`, the counts.

    `emphasis` is the square length to give the entries, how many of them are the opening, and the opening's factor.
    """
    square_length, opening, factor_on_opening = emphasis
    for document in range(len(cursors)):
        start = place = np.uint64(cursors[document])
        squares = 0.0
        for entry in range(np.uint64(counts.offsets[document]), np.uint64(counts.offsets[document + 1])):
            term, times = counts.terms[entry], counts.times[entry]
            value = float(times)
            if len(idf):
                value = (_LOG_TIMES[times] if times < len(_LOG_TIMES) else 1 + np.log(value)) * idf[term]
                value *= factor_on_opening if place - start < opening else 1.0
            columns[place], values[place] = first_column + term, value
            squares += value * value
            place += np.uint64(1)
        cursors[document] = place
        if len(idf) and squares > 0:
            factor = np.float32(np.sqrt(square_length / squares))
            square_lengths[document] += square_length
            for written in range(start, place):
                values[written] *= factor
