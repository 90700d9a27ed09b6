"""Finding a model's columns in later data."""

from collections.abc import Sequence
from difflib import get_close_matches

from sortal.data.schema import Schema
from sortal.errors import InputError, counted, listed
from sortal.messages import option, worded
from sortal.reading.columns.roles import find_label, profiles_of
from sortal.reading.formats.mail import HEADERS
from sortal.reading.raw.names import LABEL_NAMES, TEXT_NAMES, folded, is_id_name, named, resolve
from sortal.reading.raw.options import Column, ReadOptions
from sortal.reading.raw.table import TEXT_COLUMN, RawTable


def match_features(table: RawTable, schema: Schema, options: ReadOptions) -> dict[str, str | None]:
    """For each of the model's feature columns, the table's. None is a column to leave empty."""
    typed = [name for name in schema.feature_columns if name not in schema.text_columns]
    if table.matrix is not None:
        raise InputError(
            f"The model reads the columns {listed(schema.feature_columns)}, but {table.source} is {table.form}."
        )
    if table.naming in ("none", "format"):
        if not schema.text_columns:
            problem = f"The model reads the columns {listed(typed)} and no text,"
            raise InputError(problem, remedy="so give it a table of them.", option="data")
        return _match_texts(table, schema, options) | {
            name: named(name, table.columns.keys() & HEADERS) for name in typed
        }
    found = {name: _counterpart(name, table, schema) for name in typed}
    if missing := [name for name in typed if found[name] is None]:
        if table.naming == "position":
            raise InputError(
                f"{table.source} has no header and {counted(len(table.columns), 'column')}, but the model was trained "
                f"on {len(schema.roles)}. Give it the same columns in the same order, with or without the label."
            )
        remedy = _renames(table, schema, missing) or "Add it, with empty cells where the value is unknown."
        raise InputError(f"{_lacks(table, missing)} {remedy}", column=missing[0])
    return _match_texts(table, schema, options) | found


def _renames(table: RawTable, schema: Schema, missing: Sequence[str]) -> str:
    """A sentence that pairs missing columns with new ones that are spelled alike, or that stand alone."""
    new = [name for name in table.columns if named(name, schema.roles) is None and not is_id_name(name)]
    pairs = []
    for name in missing:
        alike = [other for other in new if folded(name) in folded(other) or folded(other) in folded(name)]
        alike = alike or get_close_matches(name, new, n=1) or new * (len(new) == len(missing) == 1)
        pairs += [f"{other!r} to {name!r}" for other in alike[:1]]
    return f"If a column was renamed, rename it back: {', '.join(pairs[:8])}." if pairs else ""


def _lacks(table: RawTable, missing: Sequence[str]) -> str:
    return (
        f"{table.source} has no column {listed(missing)}, which the model reads. Its columns are "
        f"{listed((name[:60] for name in table.columns), most=20)}."
    )


def _match_texts(table: RawTable, schema: Schema, options: ReadOptions) -> dict[str, str | None]:
    wanted = schema.text_columns
    if table.naming in ("none", "format"):
        # A mail's subject goes to a model's column of subjects, if it has another for the whole text.
        subject = named("subject", wanted) if len(wanted) > 1 and "subject" in table.columns else None
        whole = named(TEXT_COLUMN, wanted) if subject else None
        whole = whole or next(name for name in wanted if name != subject)
        return {name: TEXT_COLUMN if name == whole else "subject" if name == subject else None for name in wanted}
    found = {name: _counterpart(name, table, schema) for name in wanted}
    given = _resolved(options.text, table, "text")
    missing = [name for name in wanted if found[name] is None]
    if others := [name for name in given if name not in found.values()]:
        if len(others) == len(missing):
            return found | dict(zip(missing, others, strict=True))
        if len(given) == len(wanted):
            return dict(zip(wanted, given, strict=True))
        raise InputError(
            f"The model reads {counted(len(wanted), 'text column')} ({listed(wanted)}), but "
            + option("text")
            + f" names {len(given)}. Give one for each, in that order."
        )
    if not missing:
        if table.naming == "position" and wanted and not given:
            _refuse_other_layout(table, list(found.values()))
        return found
    is_lone = sum(not is_id_name(name) for name in table.columns) == 1 and not table.is_typed
    lacks_names = schema.naming != "header" or table.naming != "header" or is_lone
    if lacks_names and len(obvious := _obvious_texts(table)) == len(wanted):
        return dict(zip(wanted, obvious, strict=True))
    raise InputError(
        _lacks(table, missing), remedy=worded("Rename one, or point to it with {text}."), column=missing[0]
    )


def match_labels(table: RawTable, schema: Schema, options: ReadOptions, texts: Sequence[str | None]) -> list[str]:
    if table.label is not None:
        return [table.label]
    if options.label:
        return _resolved(options.label, table, "label")
    wanted = schema.columns("label")
    found = [_counterpart(name, table, schema) for name in wanted]
    if all(name is not None and name not in texts for name in found) and wanted:
        return [name for name in found if name is not None]
    others = [name for name in table.columns if name not in texts]
    if schema.naming != "header" or table.naming != "header":
        return [find_label(table, {name: found for name, found in profiles_of(table).items() if name in others})]
    # A column that had another role in training does not become the label by its name.
    customary = [name for name in others if folded(name) in LABEL_NAMES and named(name, schema.roles) is None]
    if len(customary) == 1:
        return customary
    missing = [name for name, its_match in zip(wanted, found, strict=True) if its_match is None]
    raise InputError(
        f"{table.source} has no label column {listed(missing or wanted)}. Its columns are "
        f"{listed(table.columns, most=20)}. " + worded("Name the true labels with {label}."),
        column=next(iter(missing or wanted), None),
    )


def match_id(table: RawTable, schema: Schema, options: ReadOptions) -> str | None:
    if options.id is not None:
        return resolve(options.id, list(table.columns), "id", table.source)
    remembered = (_counterpart(name, table, schema) for name in schema.columns("id"))
    new = [name for name in table.columns if is_id_name(name) and named(name, schema.roles) is None]
    new.sort(key=lambda name: folded(name) != "id")
    return next((name for name in (*remembered, *new) if name is not None), None)


def _resolved(columns: Sequence[Column], table: RawTable, flag: str) -> list[str]:
    return list(dict.fromkeys(resolve(column, list(table.columns), flag, table.source) for column in columns))


def _counterpart(name: str, table: RawTable, schema: Schema) -> str | None:
    # Numbers and categories cannot be told apart by sight, so if training had no header, their order decides.
    goes_by_order = schema.naming == "position" and schema.feature_columns != schema.text_columns
    if table.naming == "format":
        return named(name, table.columns)
    if table.naming == "header" and not (goes_by_order and not set(schema.feature_columns) <= table.columns.keys()):
        # A model that read `data.text` from a tool's export also reads a plain file's `text`.
        last = name.rpartition(".")[2]
        is_nested = name.partition(".")[0] in schema.roles and last not in schema.roles
        return named(name, table.columns) or (named(last, table.columns) if is_nested else None)
    if schema.naming == "none":
        return None
    layout = schema.layout(len(table.columns))
    return None if layout is None else dict(zip(layout, table.columns, strict=True)).get(name)


def _refuse_other_layout(table: RawTable, by_position: Sequence[str | None]) -> None:
    obvious = _obvious_texts(table)
    if obvious and set(obvious).isdisjoint(by_position):
        raise InputError(
            f"{table.source} has no header. The model's text would be column {listed(by_position)}, but column "
            f"{listed(obvious)} looks like it. " + worded("Say which with {text}.")
        )


def _obvious_texts(table: RawTable) -> list[str]:
    names = [name for name in table.columns if not is_id_name(name) and folded(name) not in LABEL_NAMES]
    if len(names) == 1:
        return names
    profiles = profiles_of(table)
    texts = [name for name in names if profiles[name].kind == "text"]
    return texts or [name for name in names if folded(name) in TEXT_NAMES]
