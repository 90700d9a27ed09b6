"""How far new rows have moved from a summary. A shift counts if it is both large and beyond chance."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from sortal.arrays import Array
from sortal.drift.forecast import Doubt
from sortal.drift.summary import FEWEST_ROWS, Histogram, Summary
from sortal.features.categories import Categories
from sortal.metrics.chi_square import pearson
from sortal.results.drift import ColumnShift, WordShift

LEAST_SHIFT = 0.2
_FALSE_ALARM_RATE = 0.001
_STANDARD_ERRORS = 4
_MOST_WORDS_LISTED = 12
_FEWEST_WORDS, _MOST_GONE = 200, 0.5
_LENGTH_RATIO = 2
_NEXT_TO_NONE = 0.05


def distance(before: Array, after: Array, rows_before: float, rows_after: float, tests: int = 1) -> tuple[float, float]:
    """The share of rows that would have to move to make two distributions equal, and how much is beyond chance."""
    from scipy.special import chdtri

    size, mean = (
        1 / (1 / rows_before + 1 / rows_after),
        (before * rows_before + after * rows_after) / (rows_before + rows_after),
    )
    moved = float(np.abs(before - after).sum() / 2)
    # What sampling alone would move, on average.
    by_chance = float(np.sqrt(np.maximum(mean * (1 - mean), 0) / (2 * np.pi * size)).sum())
    chi_square, freedom = pearson(np.array([before * rows_before, after * rows_after]))
    return moved, max(moved - by_chance / 2, 0) if chi_square > chdtri(freedom, _FALSE_ALARM_RATE / tests) else 0.0


def column_shift(
    name: str, summary: Summary, cells: Array | Sequence[str | None], is_text: bool
) -> tuple[ColumnShift, Doubt]:
    known = summary.columns[name]
    before, after = np.array(known.shares), known.counts(cells) / len(cells)
    sizes = summary.rows, len(cells), len(summary.columns)
    moved, beyond_chance = distance(before, after, *sizes)
    # The outer ranges, the unlisted categories and the empty cells, as far as training had next to none.
    odd = np.isin(np.arange(len(before)), (0 if known.edges else -1, len(before) - 2, len(before) - 1))
    odd &= (before < _NEXT_TO_NONE) & (after > before)
    odd_before, odd_after = (np.array([one[odd].sum(), one[~odd].sum()]) for one in (before, after))
    strange = distance(odd_before, odd_after, *sizes)[1]
    if abs(after[-1] - before[-1]) >= moved / 2 > 0:
        change = f"{after[-1]:.0%} of its cells are empty, against {before[-1]:.0%} in training"
    elif isinstance(cells, np.ndarray):
        # Short texts are so alike in length that a word more moves them all.
        if (
            is_text
            and known.centre
            and beyond_chance
            and 1 / _LENGTH_RATIO < np.nanmean(cells) / known.centre < _LENGTH_RATIO
        ):
            beyond_chance = strange = 0.0
        change = _numbers_change(known, cells[~np.isnan(cells)], after, "length" if is_text else "")
    else:
        change = _categories_change(known, cells, after - before)
    return ColumnShift(name, moved, beyond_chance >= LEAST_SHIFT, change), Doubt(beyond_chance, strange)


def _numbers_change(known: Histogram, numbers: Array, shares: Array, what: str) -> str:
    if known.centre is None or not len(numbers):
        return "too few cells are filled to say how"
    outside, mean = shares[0] + shares[-2], float(f"{numbers.mean():.3g}")
    change = f"its mean{what and f' {what}'} is {mean:,g}, against {known.centre:,g} in training"
    is_outside = outside >= LEAST_SHIFT + known.shares[0] + known.shares[-2]
    return change + f", and {outside:.0%} of its cells are far outside the range seen then" * bool(is_outside)


def _categories_change(known: Histogram, cells: Sequence[str | None], rises: Array) -> str:
    usual, seen = (
        dict(zip(known.names, known.shares, strict=False)),
        Counter(filter(None, Categories(tuple(known.names)).as_known(cells))),
    )
    if not seen:
        return "all its cells are empty"
    risen = max(seen, key=lambda name: seen[name] / len(cells) - usual.get(name, 0))
    if seen[risen] < FEWEST_ROWS and risen not in usual:  # So rare a value could give its row away.
        share = sum(count for name, count in seen.items() if name not in usual) / len(cells)
        return f"{share:.0%} of its cells have values that were rare or unseen in training"
    was = f"{usual[risen]:.0%}" if risen in usual else "few or none"
    change = f"{risen[:60]!r} is in {seen[risen] / len(cells):.0%} of rows, against {was} in training"
    if risen not in usual and known.names and known.names[int(rises[:-2].argmin())] not in seen:
        change += f", and {known.names[int(rises[:-2].argmin())]!r} is gone. If it was renamed, change it back"
    return change


def word_shifts(
    usual: Mapping[str, float], texts_before: int, seen: Counter[str], texts: int
) -> tuple[float, list[WordShift]]:
    """The share of word occurrences that has moved beyond chance, and the words that moved most."""
    spellings = list(usual.keys() | seen.keys())
    after = np.array([seen[word] for word in spellings]) / texts
    # A word that the summary does not list may have been nearly as common as the rarest that it does.
    unlisted = np.minimum(after, min(usual.values(), default=1.0))
    is_listed, listed = (
        np.array([word in usual for word in spellings], bool),
        np.array([usual.get(word, 0.0) for word in spellings]),
    )
    before = np.where(is_listed, listed, unlisted)
    mean = (before * texts_before + after * texts) / (texts_before + texts)
    errors = np.sqrt(np.maximum(mean, 1 / texts) * (1 - mean) * (1 / texts_before + 1 / texts))
    changes = np.abs(after - before)
    moved = changes > _STANDARD_ERRORS * errors
    strongest = sorted(
        np.flatnonzero(moved).tolist(), key=lambda at: (-changes[at] / max(errors[at], 1e-9), spellings[at])
    )
    words = [WordShift(spellings[at], float(listed[at]), float(after[at])) for at in strongest[:_MOST_WORDS_LISTED]]
    share = float(changes[moved].sum() / max(listed.sum() + after[is_listed | moved].sum(), 1e-9))
    # Many words may each be too rare to show a change, and yet be gone together.
    gone = 1 - after[is_listed].sum() / listed.sum() if texts * listed.sum() >= _FEWEST_WORDS else 0
    return max(share, float(gone)) if gone >= _MOST_GONE else share, words
