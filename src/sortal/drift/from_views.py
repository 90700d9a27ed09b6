"""What can be told of the training data from a model that kept no summary of it."""

from collections.abc import Sequence

import numpy as np

from sortal.drift.summary import Histogram, Summary
from sortal.features.joined import JoinedView
from sortal.features.tables.columns import TableFeatures
from sortal.features.tables.view import TableView
from sortal.features.terms.text import Tokeniser
from sortal.features.terms.view import TermView
from sortal.features.view import View

SEEN = "(seen in training)"
"""Stands for every category that the model knows."""
_MOST_WORDS, _FEWEST_ROWS = 1000, 5


def summary_from_views(views: Sequence[View], rows: int) -> Summary:
    """Each word's share from its IDF, each number's range from its scaling, and the categories that were seen."""
    columns, shares = dict[str, Histogram](), dict[str, float]()
    for view in (part for whole in views for part in (whole.parts if isinstance(whole, JoinedView) else [whole])):
        columns |= {name: Histogram([1.0, 0.0, 0.0], names=[SEEN]) for name in view.categories}
        if isinstance(view, TableView) and isinstance(view.features, TableFeatures):
            columns |= _ranges(view.features)
        elif isinstance(view, TermView) and view.columns is None and view.features.tokeniser == Tokeniser():
            block = view.features.blocks[0]
            common = np.flatnonzero(rows * np.exp(-block.idf) >= _FEWEST_ROWS)[: _MOST_WORDS * (block.kind == "words")]
            shares = dict(
                zip(block.vocabulary.spellings.take(common).strings(), np.exp(-block.idf[common]).tolist(), strict=True)
            )
    return Summary(rows, columns, rows, shares)


def _ranges(table: TableFeatures) -> dict[str, Histogram]:
    """Few cells of any column lie three deviations from its mean."""
    scaling, found = table.scaling, {}
    for at, name in enumerate(table.columns.numeric):
        if scaling.scales[at]:
            centre, reach = float(scaling.centres[at]), 3 / float(scaling.scales[at])
            found[name] = Histogram(
                [0.0, 1.0, 0.0, 0.0], [centre - reach, centre + reach], centre=float(f"{centre:.3g}")
            )
    return found
