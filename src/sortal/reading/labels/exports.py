"""Where labelling tools put their labels, and how they mark the rows that have none."""

from collections.abc import Sequence
from dataclasses import replace

from sortal.data.schema import Schema
from sortal.errors import InputError, listed
from sortal.messages import option
from sortal.reading.formats.mail import HEADERS
from sortal.reading.raw import references
from sortal.reading.raw.answers import BOOKKEEPING, DRAW, SUGGESTED, unescaped
from sortal.reading.raw.cells import as_text, as_texts, is_blank
from sortal.reading.raw.lists import is_written_list
from sortal.reading.raw.names import LABEL_NAMES, folded, is_id_name, named
from sortal.reading.raw.nesting import branches, paths_under, with_paths
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import LABEL_COLUMN, TEXT_COLUMN, RawTable, Request

_CHOICES = "annotations.result.value.choices"
"""Label Studio's. The row's own columns are then under `data`."""
_LABEL_PLACES = (_CHOICES, "cats", "accept")  # Then spaCy's and Prodigy's.
_VERDICT, _VERDICTS = "answer", {"accept", "reject", "ignore"}
_DOCUMENTS = ((references.TEXTS, references.COLUMNS), ((TEXT_COLUMN,), HEADERS))
"""For papers and for mails, the texts and the other columns that their readers give."""
_BOOKKEEPING = ("annotation_id", "annotator", "lead_time")
_PRODIGY_BOOKKEEPING = ["_input_hash", "_task_hash", "_timestamp", "_view_id", "_annotator_id", "_session_id"]
_PRODIGY_BOOKKEEPING += ["score", "priority"]


def with_nested_columns(table: RawTable, request: Request) -> RawTable:
    """The table, with a column for each dotted path that the options, the model or a known layout calls for."""
    table = with_paths(unescaped(table), [path for paths in request.options.columns.values() for path in paths])
    if request.schema is not None:
        table = _with_whole_papers(with_paths(table, request.schema.roles), request.schema, request.options)
    if _is_label_studio(table) and (own := paths_under(table, "data")):
        table = with_paths(with_paths(table, own), [_CHOICES], always=True)
    return table


def _with_whole_papers(table: RawTable, schema: Schema, options: ReadOptions) -> RawTable:
    """The table, with each record's title and abstract as one text, for a model that was trained on one."""
    texts = schema.text_columns if schema.columns("label") and not options.text else ()
    if len(texts) != 1 or not references.are_references(table) or named(texts[0], table.columns):
        return table
    parts = zip(*(as_texts(table.cells(name)) for name in references.TEXTS), strict=True)
    return replace(table, columns=table.columns | {texts[0]: ["\n".join(pair).strip() for pair in parts]})


def _is_label_studio(table: RawTable) -> bool:
    """Whether the annotations have results, and no text or label stands beside them."""
    if "annotations" not in table.columns or any(folded(name) in (*LABEL_NAMES, TEXT_COLUMN) for name in table.columns):
        return False
    notes = [note for cell in table.cells("annotations") if isinstance(cell, list) for note in cell]
    return not notes or any(isinstance(note, dict) and "result" in note for note in notes)


def with_tool_defaults(table: RawTable, options: ReadOptions) -> ReadOptions:
    """The options, with the label and the features where the tool that wrote the table puts them."""
    has_label = any(folded(name) in LABEL_NAMES for name in table.columns)
    # Prodigy keeps the `label` that a row came with, beside what the person chose.
    for place in () if options.label or table.label else _LABEL_PLACES[2 * has_label :]:
        if place == _CHOICES and any(table.cells(place)):
            _refuse_several_questions(table)
        elif not any(isinstance(cell, dict if place == "cats" else list) for cell in table.cells(place)) or (
            place == "accept" and (verdicts(table, [place]) is None or DRAW in table.columns)
        ):
            continue
        options = replace(options, label=(place,))
        break
    if DRAW in table.columns:
        options = _for_answers(table, options)
    spoken_for = {folded(str(column)) for columns in options.columns.values() for column in columns}
    if _CHOICES in table.columns and not options.use:
        ours = [name for name in table.columns if name.startswith("data.") and name.count(".") == 1]
        typed = [*options.text, *options.numeric, *options.categorical, *options.date]
        return replace(
            options, use=(*typed, *(name for name in ours if folded(name) not in spoken_for and not is_id_name(name)))
        )
    # What the tool noted while a person labelled is absent from new rows.
    noted = [*(_BOOKKEEPING if table.columns.keys() >= set(_BOOKKEEPING) else ())]
    noted += BOOKKEEPING
    for texts, details in _DOCUMENTS:
        if table.columns.keys() >= {*texts, *details} and (
            table.naming == "format" or details is not HEADERS or DRAW in table.columns
        ):
            noted += [name for name in details if name not in texts]
            wanted = (name for name in texts if name not in spoken_for and not options.use)
            options = replace(options, text=(*wanted, *options.text))
    noted += [_VERDICT, *_PRODIGY_BOOKKEEPING] if verdicts(table, list(map(str, options.label))) else []
    noted += [LABEL_COLUMN] * (options.label == ("accept",) and _VERDICT in noted)
    return replace(
        options,
        ignore=(*options.ignore, *(name for name in noted if name in table.columns and folded(name) not in spoken_for)),
    )


def _for_answers(table: RawTable, options: ReadOptions) -> ReadOptions:
    """The options for a file of Sortal's own."""
    if options.label or LABEL_COLUMN not in table.columns:
        return options
    options = replace(options, label=(LABEL_COLUMN,))
    are_lists = any(isinstance(cell, list) or is_written_list(as_text(cell)) for cell in table.cells(LABEL_COLUMN))
    is_suggested = SUGGESTED in table.columns
    if is_suggested or not all(table.cells(DRAW)) or are_lists or options.task or options.label_separator:
        return options
    return replace(options, task="single-label")  # No person typed them, so a comma is part of a name.


def _refuse_several_questions(table: RawTable) -> None:
    questions = sorted(
        {str(name) for names in branches(table, "annotations.result.choices.from_name") or () for name in names}
    )
    if len(questions) > 1:
        raise InputError(
            f"{table.source} answers several questions: {listed(questions)}. Choose one, as in "
            + option("label", f"annotations.result.{questions[0]}.value.choices")
        )


def verdicts(table: RawTable, label_columns: Sequence[str]) -> list[str] | None:
    """For each row, whether a person chose to accept, reject or ignore its label, if the table says."""
    if _VERDICT not in table.columns or _VERDICT in map(folded, label_columns):
        return None
    cells = table.columns[_VERDICT]
    is_verdict = any(cells) and all(
        cell is None or cell == "" or (isinstance(cell, str) and cell in _VERDICTS) for cell in cells
    )
    return [cell or "ignore" for cell in cells] if is_verdict else None


def never_labelled(table: RawTable, column: str) -> list[bool]:
    """For each row, whether nobody has looked at it. That is not the same as its having no labels."""
    if column.startswith("annotations.") and "annotations" in table.columns:
        return [not found for found in branches(table, "annotations.0") or ()]
    is_own = DRAW in table.columns  # There, a row with no labels has `[]`.
    return [cell == {} or (is_own and is_blank(cell)) for cell in table.cells(column)]
