"""How do SVM, kNN and the density classifier respond to the number of terms kept?"""

from pathlib import Path

from sortal.estimators import TextVectorizer
from sortal.reports.layout import Section
from sortal.reports.mistakes import mistakes_section
from sortal.reports.ranking import ranking_section
from sortal.studies.curves import Point, curves_chart, curves_table, lines_of
from sortal.studies.findings import Findings, Gain, gains_table
from sortal.studies.lab import Lab
from sortal.studies.sources import Rows, class_folders, find, json_lines

_METHODS = ("svm", "knn", "kde")
_COUNTS = (50, 100, 200, 500, 1000, 2000, 5000)
_NOTE = (
    "χ² is fitted inside each of five folds, and each method's other settings are tuned at every size. Above 1,000 "
    "terms, the density classifier works on 50 components of an SVD of the terms kept."
)


def read(path: Path) -> tuple[Rows]:
    file = path if path.is_file() else find(path, "all.jsonl")
    if file is not None:
        return (json_lines(file).with_at_least(5, path),)
    top = find(path, "bbc") or path
    folders = {folder.name: folder for folder in sorted(top.iterdir()) if folder.is_dir()}
    return (class_folders(folders).with_at_least(5, path),)


def run(lab: Lab, rows: Rows) -> Findings:
    terms = len(TextVectorizer().fit(rows.inputs).vocabulary_)
    counts = [*(count for count in _COUNTS if 1.4 * count <= terms), terms]
    systems = {
        (method, count): lab.validated(
            f"{method}, {count:,} terms", rows, method=method, features="words", top_features=count
        )
        for method in _METHODS
        for count in counts
    }
    points = [Point.of(method, count, system) for (method, count), system in systems.items()]
    ends = [(systems[method, terms], systems[method, counts[0]]) for method in _METHODS if len(counts) > 1]
    gains = [Gain.between(lab.compared(pair, "5-fold"), pair[0].method, pair[1].method) for pair in ends]
    ranking = lab.compared([systems[method, terms] for method in _METHODS], "5-fold, cross-fitted")

    sentences = []
    for method, line in lines_of(points).items():
        best = max(line, key=lambda point: point.value)
        enough = next(point for point in line if point.value >= best.value - 0.01)
        sentences.append(
            f"{method} goes from {line[0].value:.3f} on {line[0].at:,} terms to {best} on {best.at:,}, "
            f"and is within 0.01 of that from {enough.at:,}."
        )
    table = curves_table("Accuracy", points, "terms")
    chart = curves_chart(points, "Terms kept by χ²", "Accuracy against the number of terms.")
    first = ranking.results[0]
    sections = [
        Section("Terms", [chart, _NOTE, table, gains_table("All terms against the fewest", gains)]),
        ranking_section(ranking, "With all terms"),
        mistakes_section(first.evaluation.judged, lab.quote_rows, f"Mistakes of {first.method}"),
    ]
    record = {**ranking.to_dict(), "curves": [*map(vars, points)], "gains": [*map(vars, gains)]}
    return Findings("BBC news: how many terms are enough", " ".join(sentences), [table], sections, record)
