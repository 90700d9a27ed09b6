"""How each label fared."""

from collections.abc import Sequence

import numpy as np

from sortal.errors import counted
from sortal.reports.label_charts import MOST_BARS, frequency_chart
from sortal.reports.layout import Block, Section
from sortal.reports.mistakes import confusion_counts
from sortal.results.evaluation import EvaluationResult, unknown_labels_notice
from sortal.wording.display import Table
from sortal.wording.weakest import FEWEST_ROWS_TO_BE_WEAK

_MOST_LISTED = 5000
_MOST_WEAK = 10
_MOST_IN_A_SENTENCE = 3


def labels_section(evaluation: EvaluationResult, title: str = "Labels") -> Section:
    scores = sorted(evaluation.per_label.items(), key=lambda item: -item[1].support)
    rows = [
        (name, s.support, *((s.precision, s.recall, s.f1) if s.support else (None, None, None)))
        for name, s in scores[:_MOST_LISTED]
    ]
    heading = "Every label" if len(rows) == len(scores) else f"The {len(rows):,} commonest of {len(scores):,} labels"
    unknown = evaluation.unknown_labels
    missed = [name for name in unknown if evaluation.per_label[name].support]
    known = evaluation.judged.names[: len(evaluation.judged.names) - len(unknown)]
    weakest = _weakest(evaluation)
    return Section(
        title,
        [
            _counts_sentence(evaluation),
            unknown_labels_notice(missed, known) if missed else None,
            *_weakest_blocks(evaluation, weakest),
            frequency_chart(evaluation, weakest),
            Table(heading, ("label", "rows", "precision", "recall", "F1"), rows),
        ],
    )


def weakest_sentence(evaluation: EvaluationResult) -> str | None:
    """The few weakest by name. None with two classes, of which the lead speaks, or if rows are too few to tell."""
    scores = evaluation.per_label
    solid = [name for name, one in scores.items() if one.support >= FEWEST_ROWS_TO_BE_WEAK and one.f1 < 1]
    if not solid or evaluation.positive is not None:
        return None
    weakest = sorted(solid, key=lambda name: (scores[name].f1, -scores[name].support))
    named = [f"{name!r} ({scores[name].f1:.2f})" for name in weakest[: min(_MOST_IN_A_SENTENCE, len(scores) - 1)]]
    lowered = " Rows with no answer lower it too." * bool(evaluation.misses)
    return f"Weakest by F1, which is 1 at best: {', '.join(named)}.{lowered}"


def _counts_sentence(evaluation: EvaluationResult) -> str:
    every, present = len(evaluation.per_label), evaluation.labels_averaged
    found = f"The {counted(evaluation.rows, 'row')} that it was tested on had {counted(present, 'label')}."
    if every > present:
        found += f" The other {every - present:,} of the {every:,} had no rows, and so no scores."
    return (
        f"{found} Recall is the share of a label's rows that were given it. Precision is the share of the rows given "
        "it that were right. F1 joins the two, and is 1 at best."
    )


def _weakest(evaluation: EvaluationResult) -> list[str]:
    """Lowest F1 first. Labels with a row or two score 0 by chance, so they are left out where enough others remain."""
    present = {name: scores for name, scores in evaluation.per_label.items() if scores.support}
    solid = [name for name, scores in present.items() if scores.support >= FEWEST_ROWS_TO_BE_WEAK]
    flawed = [name for name in (solid if len(solid) >= _MOST_WEAK else present) if present[name].f1 < 1]
    return sorted(flawed, key=lambda name: (present[name].f1, -present[name].support))[:_MOST_WEAK]


def _weakest_blocks(evaluation: EvaluationResult, weakest: Sequence[str]) -> list[Block]:
    """Nothing where the chart names every label."""
    if not weakest or evaluation.labels_averaged <= MOST_BARS:
        return []
    names, scores = list(evaluation.judged.names), evaluation.per_label
    confusions = confusion_counts(evaluation.judged.card)[[names.index(name) for name in weakest]].toarray()
    rows, misses = [], evaluation.misses
    for name, counts in zip(weakest, confusions, strict=True):
        other = int(np.argmax(counts))
        instead = f"{names[other]} ({counted(int(counts[other]), 'row')})" if counts[other] else None
        rows.append((name, scores[name].f1, scores[name].support, *misses.get(name, ()), instead))
    title = "The weakest label by F1" if len(rows) == 1 else f"The {len(rows)} weakest labels by F1"
    if any(0 < one.support < FEWEST_ROWS_TO_BE_WEAK and name not in weakest for name, one in scores.items()):
        title += f", among those with {FEWEST_ROWS_TO_BE_WEAK} rows or more" * all(
            scores[name].support >= FEWEST_ROWS_TO_BE_WEAK for name in weakest
        )
    apart = ("wrong", "not answered") if misses else ()
    return [Table(title, ("label", "F1", "rows", *apart, "most often taken for"), rows)]
