"""Self-contained HTML reports."""

from sortal.results.comparison import Comparison
from sortal.results.evaluation import Evaluation
from sortal.results.files import PathLike, check_writable, replacing
from sortal.results.training import Training


def training_report(training: Training) -> str:
    return _page(training._repr_html_())


def evaluation_report(evaluation: Evaluation) -> str:
    return _page(evaluation._repr_html_())


def comparison_report(comparison: Comparison) -> str:
    return _page(comparison._repr_html_())


def written(page: str, path: PathLike | None) -> str:
    if path is not None:
        check_writable(path)
        with replacing(path) as stream:
            stream.write(page.encode())
    return page


def _page(body: str) -> str:
    return f'<!doctype html><meta charset="utf-8"><title>Sortal</title>{body}'
