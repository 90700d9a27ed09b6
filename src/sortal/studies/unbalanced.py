"""Which helps an SVM most: costs, under-sampling, over-sampling or a moved threshold?"""

from pathlib import Path
from typing import Any

import numpy as np

from sortal.reports.layout import Section
from sortal.reports.probabilities import probabilities_section
from sortal.reports.ranking import ranking_section
from sortal.studies.findings import Findings, Gain, gains_chart, gains_table
from sortal.studies.lab import Lab
from sortal.studies.sources import Rows, cells_of, required
from sortal.wording.display import Table

_COLUMNS = 6
_PLAIN = "nothing"
_AT_ZERO = {"threshold_rule": "zero"}
_REMEDIES: dict[str, dict[str, Any]] = {
    _PLAIN: _AT_ZERO,
    "tuned costs": _AT_ZERO | {"balance": (0.25, 0.5, 1)},
    "under-sampling": _AT_ZERO | {"sampling": "under"},
    "over-sampling": _AT_ZERO | {"sampling": "over"},
    "a moved threshold": {},
}
_NOTE = (
    "A radial SVM, with C and gamma tuned for macro-F1 under each remedy, on five folds. A rare row costs "
    "(N₋/N₊)^balance, with balance tuned from 0.25 to 1. Sampling evens the classes inside each fold. All but the "
    "moved threshold cut the SVM's score at zero."
)


def read(path: Path) -> tuple[Rows]:
    file = path if path.is_file() else required(path, "mammography.csv", "mammography.arff")
    cells = cells_of(file, _COLUMNS + 1)
    cells = cells[cells[:, -1] != "class"]
    return (Rows(np.asarray_chkfinite(cells[:, :-1], float), cells[:, -1].tolist()).with_at_least(5, path),)


def run(lab: Lab, rows: Rows) -> Findings:
    systems = [
        lab.validated(name, rows, method="kernel-svm", metric="macro-f1", **settings)
        for name, settings in _REMEDIES.items()
    ]
    ranking = lab.compared(systems, "5-fold, cross-fitted")
    gains = {name: Gain.between(ranking, name, _PLAIN) for name in _REMEDIES if name != _PLAIN}
    rare = {system.method: system.per_label[system.positive or min(system.per_label)] for system in ranking.results}
    lines = [(name, scores.precision, scores.recall, scores.f1) for name, scores in rare.items()]
    table = Table("The rare class", ("remedy", "precision", "recall", "F1"), lines)

    best = max(gains, key=lambda name: gains[name].difference)
    outcomes = (
        f"{name} {gain.worded('helps', 'changes no more than chance would', 'hurts')}, at {gain}"
        for name, gain in sorted(gains.items(), key=lambda item: -item[1].difference)
    )
    answer = (
        f"The rare class's F1 is {rare[_PLAIN].f1:.3f} with no remedy, and {rare[best].f1:.3f} with the best, {best}. "
        f"In macro-F1, {'; '.join(outcomes)}."
    )
    against_nothing = gains_table("Macro-F1 against no remedy", list(gains.values()))
    sections = [
        Section("Remedies", [gains_chart(gains, "macro-F1"), _NOTE, table, against_nothing]),
        probabilities_section({system.method: system.evaluation for system in ranking.results}),
        ranking_section(ranking),
    ]
    record = {**ranking.to_dict(), "gains": [*map(vars, gains.values())]}
    record["rare_class"] = {name: vars(scores) for name, scores in rare.items()}
    return Findings("Mammography: an SVM on unbalanced classes", answer, [table, against_nothing], sections, record)
