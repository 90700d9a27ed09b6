"""sortal explain"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from sortal.cli.options import dialect_options, favouring_option, output_options
from sortal.errors import InputError, counted

if TYPE_CHECKING:
    from sortal.data.dataset import Dataset
    from sortal.model.model import Model


@click.command("explain", short_help="Show what a model has learnt, or why it labels a row as it does.")
@click.argument("model_path", metavar="MODEL")
@click.argument("data", required=False)
@click.option("--string", metavar="TEXT", help="A text to explain.")
@click.option("--cell", "cells", multiple=True, metavar="COL=VALUE", help="A row to explain, a cell at a time.")
@click.option("--row", type=click.IntRange(1), metavar="N", help="The row of DATA to explain, counted from 1.")
@click.option("--for-label", metavar="NAME", help="Explain this label, and no other.")
@click.option("--top", default="10", show_default=True, metavar="K|all", help="How many words or rows to list.")
@favouring_option
@click.option(
    "--columns", is_flag=True, help="Rank the input columns: as in training, or on the labelled rows of DATA."
)
@dialect_options
@output_options
def command(
    model_path: str,
    data: str | None,
    string: str | None,
    cells: tuple[str, ...],
    row: int | None,
    for_label: str | None,
    top: str,
    favouring: bool,
    columns: bool,
    as_json: bool,
    quiet: bool,
    **reading: Any,
) -> None:
    """List each label's strongest terms in MODEL. Given a text or a row, show what moved its decision."""
    if (data is not None) + (string is not None) + bool(cells) > 1:
        raise InputError("Give only one of DATA, --string and --cell.")
    if columns and (string is not None or cells or row or for_label or favouring):
        raise InputError("--columns describes the whole model. Drop the options that ask about one row or label.")
    if (data is None) != (row is None) and not columns:
        raise InputError("DATA and --row go together. For a text, use --string; for every row, predict --explain.")

    from sortal.cli.terminal import reporting, show
    from sortal.model.evaluating import importance_on
    from sortal.model.explainer import Scope, strongest_terms
    from sortal.model.loading import load
    from sortal.model.predicting import predict_rows
    from sortal.model.questions import Questions
    from sortal.output.public import ByQuestion
    from sortal.reading.raw.options import ReadOptions
    from sortal.reading.read import read_inputs
    from sortal.runners.progress import OncePerNotice
    from sortal.runners.threads import Runner
    from sortal.wording.display import Displayed

    def explained(model: "Model", given: Any) -> Displayed:
        scope = Scope.of(model.pipeline.names, for_label, int(top) if top.isdecimal() else top, favouring)
        if columns:
            return importance_on(model.pipeline, model.training, given, options, Runner.of(progress=progress))
        if given is None:
            return strongest_terms(model.pipeline, model.training.typical_terms, scope)
        chunks = read_inputs(given, model.pipeline.schema, options, progress.notice)
        (answer,) = predict_rows(model.pipeline, [_row_of(chunks, row or 1)], Runner.of(1, progress=progress), scope)
        (found,) = answer.explanations or ()
        return found

    with reporting(quiet) as terminal:
        model, options, progress = load(model_path), ReadOptions.of(**reading), OncePerNotice(terminal)
        given: Any = [_as_row(cells)] if cells else data if string is None else [string]
        if isinstance(model, Questions):
            given = given if data is None else model.table_of(data, options, progress, predicting=not columns)
            found: Displayed = ByQuestion(
                {name: explained(own, given) for name, own in model.having(for_label).items()}
            )
        else:
            found = explained(model, given)
    show(found, as_json)


def _as_row(cells: Iterable[str]) -> dict[str, str]:
    row = {}
    for cell in cells:
        name, equals, value = cell.partition("=")
        if not (name and equals):
            raise InputError(f"--cell takes COL=VALUE, not {cell!r}.")
        row[name] = value
    return row


def _row_of(chunks: Iterable["Dataset"], row: int) -> "Dataset":
    passed = 0
    for chunk in chunks:
        if row <= passed + chunk.size:
            return chunk.take(slice(row - passed - 1, row - passed))
        passed += chunk.size
    raise InputError(f"There is no row {row:,}: the data has {counted(passed, 'row')}.")
