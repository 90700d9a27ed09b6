"""Which of SVM, kNN and the density classifier is best, and at what training size?"""

import html
import re
from itertools import groupby
from pathlib import Path

from sortal.output.public import Comparison
from sortal.reports.layout import Section
from sortal.reports.ranking import ranking_section
from sortal.studies.curves import Point, curves_chart, curves_table, doublings
from sortal.studies.findings import Findings, Gain
from sortal.studies.lab import Lab
from sortal.studies.sources import Rows, find, json_lines, required, text_of
from sortal.wording.display import Table

_METHODS = ("svm", "knn", "kde")
_SMALLEST = 50
_REVIEW = re.compile(r"<review_text>(.*?)</review_text>", re.DOTALL)
_NOTE = (
    "In each of five folds, a method is trained on nested samples of the training rows, tuned by three folds within "
    "the sample, and scored on the rows held out."
)


def read(path: Path) -> tuple[Rows]:
    if file := path if path.is_file() else find(path, "all.jsonl"):
        return (json_lines(file).with_at_least(10, path),)
    texts, labels = [], []
    for label in ("negative", "positive"):
        found = _REVIEW.findall(text_of(required(path, f"{label}.review", under=["books", "sorted_data_acl/books"])))
        texts += [html.unescape(text.strip()) for text in found]
        labels += [label] * len(found)
    return (Rows(texts, labels).with_at_least(10, path),)


def run(lab: Lab, rows: Rows) -> Findings:
    folds, groups = rows.folds(5, lab.seed), rows.groups
    splits = [(rows.take(fold.training).shuffled(lab.seed), rows.take(fold.held_out)) for fold in folds]
    rankings: dict[int, Comparison] = {}
    for size in doublings(_SMALLEST, min(len(training) for training, _ in splits)):
        systems = []
        for method in _METHODS:
            keywords = {"method": method, "features": "words", "folds": 3}
            parts = [lab.tested(method, training.first(size), test, **keywords) for training, test in splits]
            systems.append(lab.pooled(parts, [fold.held_out for fold in folds], groups))
        rankings[size] = lab.compared(systems, f"5-fold, on {size:,} training rows", groups=groups)

    points = [Point.of(system.method, size, system) for size, found in rankings.items() for system in found.results]
    points.sort(key=lambda point: _METHODS.index(point.line))
    leads = {size: Gain.between(found, *(s.method for s in found.results[:2])) for size, found in rankings.items()}
    stretches = []
    for winner, sizes in groupby(leads, lambda size: leads[size].of if leads[size].real else "no method"):
        first, *rest = sizes
        span = f"From {first:,} to {rest[-1]:,}" if rest else f"At {first:,}"
        stretches.append(f"{span} training rows, {winner} leads by more than chance.")
    largest = max(rankings)
    answer = (
        f"{' '.join(stretches)} At {largest:,}, {leads[largest].of} leads {leads[largest].over} by {leads[largest]}."
    )
    table = curves_table("Accuracy", points, "rows")
    lines = [(size, gain.of, gain.over, str(gain)) for size, gain in leads.items()]
    chart = curves_chart(points, "Training rows", "Learning curves.")
    sections = [
        Section("Training size", [chart, _NOTE, table, Table("Leads", ("rows", "first", "second", "lead"), lines)]),
        ranking_section(rankings[largest], "At the largest size"),
    ]
    record = {**rankings[largest].to_dict(), "curves": [*map(vars, points)]}
    return Findings("Book reviews: SVM, kNN and densities by training size", answer, [table], sections, record)
