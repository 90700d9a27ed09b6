"""The main confusions, with rows that show them."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array, issparse

from sortal.arrays import Array, Sparse, sparse
from sortal.data.dataset import Dataset
from sortal.errors import counted
from sortal.messages import worded
from sortal.metrics.scorecard import Scorecard
from sortal.reports.figures import HALF, INK, NARROW, Chart, drawing, plain
from sortal.reports.layout import Block, Folded, Section
from sortal.results.evaluation import Judged
from sortal.targets.grades import Grades
from sortal.wording.display import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_KINDS = 8
_EXAMPLES = 3
_MOST_CLASSES_DRAWN = 12
_MOST_CHARACTERS = 300
_MOST_CELLS = 12
_SUREST = "The examples are the surest mistakes, so some may be mislabelled rows. "
_NOT_QUOTED = worded(
    "This report gives only the numbers of rows, counted from 1. To quote them, add {quote_rows:True}."
)


def mistakes_section(judged: Judged, quote_rows: bool, title: str = "Mistakes") -> Section:
    card, names = judged.card, judged.names
    wrong = int((~card.exact).sum())
    if not wrong:
        return Section(title, ["Every row was answered correctly."])
    (missed, extra), support = _missed_and_extra(card), _row_counts(card)
    unanswered = 0 if card.kind.multi_label else int((np.diff(card.answers.assigned.indptr) == 0).sum())
    fault = "a label missing or wrongly assigned" if card.kind.multi_label else "a wrong answer"
    fault += f", and {unanswered:,} got no answer" * (unanswered > 0)
    wrong -= unanswered
    blocks: list[Block | None] = [
        f"{wrong:,} of {counted(len(card.exact), 'row')} got {fault}. "
        + ("" if judged.dataset is None or not wrong else _SUREST)
        + ("" if judged.dataset is None or quote_rows else _NOT_QUOTED),
        _matrix_chart(judged),
    ]

    pairs = confusion_counts(card).tocoo()
    confusions = []
    examples: list[Table] = []
    for at in np.lexsort((pairs.col, pairs.row, -pairs.data))[:_MOST_KINDS]:
        true, given, count = int(pairs.row[at]), int(pairs.col[at]), int(pairs.data[at])
        rows = np.intersect1d(_rows_with(missed, true), _rows_with(extra, given))
        surest = _surest(judged, rows, given, assigned=True)
        confusions.append((names[true], names[given], count, count / float(support[true]), _numbers(judged, surest)))
        if quote_rows:
            examples += _quoted(judged, f"“{names[true]}” taken for “{names[given]}”", len(rows), surest, given)
    if confusions:
        sides = ("missed", "assigned instead") if card.kind.multi_label else ("truth", "answer")
        headers = (*sides, "rows", "share of the label", "examples")
        blocks += [_table("The commonest confusions", headers, confusions, quote_rows), *examples[:3]]
        blocks.append(Folded("Examples of the other confusions", examples[3:]) if examples[3:] else None)

    misses = "The commonest misses with nothing assigned instead"
    if not card.kind.multi_label:
        misses = "The classes that most often got no answer"
    blocks += _plain_mistakes(judged, misses, missed, extra, quote_rows, assigned=False)
    alarms = "The commonest false alarms with nothing missed"
    blocks += _plain_mistakes(judged, alarms, extra, missed, quote_rows, assigned=True)
    return Section(title, blocks)


def confusion_counts(card: Scorecard) -> Sparse:
    """For each label that was missed, the rows in which each other label was assigned instead."""
    missed, extra = _missed_and_extra(card)
    return sparse(missed.T @ extra, np.int64)


def _missed_and_extra(card: Scorecard) -> tuple[Sparse, Sparse]:
    return sparse(card.truth > card.hits, np.int64), sparse(card.answers.assigned > card.hits, np.int64)


def _row_counts(card: Scorecard) -> Array:
    """Each label's rows. The tally's support is weighted, and so is no denominator for a count."""
    return np.bincount(card.truth.indices, minlength=card.truth.shape[1])


def row_text(dataset: Dataset, row: int) -> str:
    """The start of a row's features, whatever their kind."""
    cells = [(name, "missing" if np.isnan(col[row]) else f"{col[row]:.6g}") for name, col in dataset.numbers.items()]
    cells += [(name, "missing" if col[row] is None else str(col[row])) for name, col in dataset.categories.items()]
    if dataset.matrix is not None:
        stored = dataset.matrix[[row]]
        values = np.ravel(csr_array(stored).toarray() if issparse(stored) else stored)
        cells += [(f"column {column + 1}", f"{values[column]:.6g}") for column in np.flatnonzero(values)]
    parts = [f"{name}: {_start(value, 40)}" for name, value in cells[:_MOST_CELLS]]
    if len(cells) > _MOST_CELLS:
        parts.append(f"and {len(cells) - _MOST_CELLS:,} more")
    alone = len(dataset.texts) == 1 and not cells
    room = max(60, _MOST_CHARACTERS // max(1, len(dataset.texts)))
    texts = [("" if alone else f"{name}: ") + _start(column[row], room) for name, column in dataset.texts.items()]
    return " · ".join(texts + parts) or "(empty)"


def _start(text: str, most: int) -> str:
    flowed = " ".join(text.split())
    return flowed if len(flowed) <= most else f"{flowed[:most].rstrip()}…"


def _plain_mistakes(
    judged: Judged, title: str, mistakes: Sparse, opposite: Sparse, quote_rows: bool, assigned: bool
) -> list[Block]:
    """Blocks that list mistakes: those in rows that have no mistake of the opposite kind to pair them with."""
    unpaired = np.flatnonzero(np.diff(opposite.indptr) == 0)
    alone = mistakes[unpaired]
    counts = alone.sum(axis=0)
    labels = [int(label) for label in np.argsort(-counts, kind="stable")[:_MOST_KINDS] if counts[label]]
    if not labels:
        return []
    listed, examples = [], list[Table]()
    for label in labels:
        fault = "wrongly assigned" if assigned else "missed" if judged.card.kind.multi_label else "not answered"
        surest = _surest(judged, unpaired[_rows_with(alone, label)], label, assigned)
        listed.append((judged.names[label], int(counts[label]), _numbers(judged, surest)))
        if quote_rows:
            examples += _quoted(judged, f"“{judged.names[label]}” {fault}", int(counts[label]), surest, label)
    table = _table(title, ("label", "rows", "examples"), listed, quote_rows)
    return [table, Folded("Examples of these", examples)] if examples else [table]


def _table(title: str, headers: Sequence[str], rows: Sequence[Sequence[Any]], quote_rows: bool) -> Table:
    """A table whose last column, of rows' numbers, gives way to the rows themselves if they are quoted."""
    width = len(headers) - quote_rows
    return Table(title, headers[:width], [row[:width] for row in rows])


def _rows_with(matrix: Sparse, label: int) -> Array:
    return np.asarray(matrix[:, [label]].nonzero()[0])


def _surest(judged: Judged, rows: Array, label: int, assigned: bool) -> list[int]:
    """Those of the scorecard's rows where the system was surest of its mistake about `label`."""
    chances = np.asarray(judged.card.answers.probabilities[rows, np.full(len(rows), label)], float)
    return [int(rows[at]) for at in np.lexsort((judged.rows[rows], -chances if assigned else chances))[:_EXAMPLES]]


def _place(dataset: Dataset, row: int) -> int:
    return row + 1 if dataset.places is None else int(dataset.places[row])


def _numbers(judged: Judged, surest: list[int]) -> str:
    if judged.dataset is None:
        return ""
    places = [str(_place(judged.dataset, int(judged.rows[at]))) for at in surest]
    return f"row{'s' * (len(places) > 1)} {', '.join(places)}"


def _quoted(judged: Judged, title: str, count: int, surest: list[int], label: int) -> Iterator[Table]:
    """A table of these rows' ids and contents. Nothing, if the data is not at hand."""
    dataset, card = judged.dataset, judged.card
    if dataset is None:
        return
    shown = []
    for at in surest:
        row, truth = int(judged.rows[at]), ", ".join(judged.names[true] for true in card.truth[[at]].indices.tolist())
        name = _place(dataset, row) if dataset.ids is None else dataset.ids[row]
        chance = float(card.answers.probabilities[at, label])
        shown.append((name, chance, *[truth] * card.kind.multi_label, row_text(dataset, row)))
    headers = (
        "row" if dataset.ids is None else "id",
        "probability",
        *["true labels"] * card.kind.multi_label,
        "content",
    )
    yield Table(f"{title} ({counted(count, 'row')})", headers, shown)


def _matrix_chart(judged: Judged) -> Chart | None:
    card = judged.card
    used = np.flatnonzero(card.tally.support + card.tally.assigned)
    if card.kind.multi_label or len(used) > _MOST_CLASSES_DRAWN:
        return None
    used = used[np.argsort(card.kind.steps[used])] if isinstance(card.kind, Grades) else used
    counts = (card.truth[:, used].astype(np.int64).T @ card.answers.assigned[:, used].astype(np.int64)).toarray()
    shares = counts / np.maximum(1, _row_counts(card)[used, None])
    labels = [judged.names[label] for label in used.tolist()]
    names = [plain(label, 20) for label in labels]
    margin, slanted = 0.075 * max(map(len, names)), max(map(len, names)) > 6
    size = (max(HALF, 0.8 + margin + 0.58 * len(used)), 1 + 0.4 * len(used) + slanted * 0.6 * margin)
    caption = "Rows by true class and answer. A darker cell holds more of its true class."
    if unanswered := len(card.exact) - int(counts.sum()):
        caption += f" It leaves out {counted(unanswered, 'row')} with no answer."
    narrow = None
    if size[0] > HALF:
        numbers = [str(place + 1) for place in range(len(used))]
        with drawing(NARROW, 0.9 + 0.32 * len(used)) as figure:
            numbered = [
                f"{plain(label, 14 if len(used) > 9 else 18)} {number}"
                for label, number in zip(labels, numbers, strict=True)
            ]
            _draw_matrix(figure.subplots(), counts, shares, numbered, numbers, tight=len(used) > 5)
            narrow = Chart.of(figure, f"{caption} The answers are numbered as the classes are.")
    with drawing(*size) as figure:
        _draw_matrix(figure.subplots(), counts, shares, names, names, tight=False)
        return Chart.of(figure, caption, narrow)


def _draw_matrix(axes: "Axes", counts: Array, shares: Array, down: list[str], across: list[str], tight: bool) -> None:
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1.15, edgecolors="white", linewidth=1.5)
    for row, column in zip(*np.nonzero(counts), strict=True):
        count, ink = int(counts[row, column]), "white" if shares[row, column] > 0.65 else INK
        text = f"{count / 1000:.0f}k" if tight and count >= 1000 else f"{count:,}"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=ink, size=8 if tight else None)
    middles = np.arange(len(down)) + 0.5
    slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if max(map(len, across)) > 6 else {}
    axes.set_xticks(middles, across, minor=False, **slant)
    axes.set_yticks(middles, down)
    axes.set(xlabel="Answer", ylabel="Truth", ylim=(len(down), 0), frame_on=False)
    axes.tick_params(length=0)
    axes.grid(False)
