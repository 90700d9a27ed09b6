"""The options that a model was trained with, as the start of another run."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from typing import Any

from sortal.data.schema import FEATURE_ROLES
from sortal.errors import InputError
from sortal.model.model import Model, load
from sortal.reading.raw.names import folded
from sortal.reading.raw.options import IfPresent, ReadOptions, columns_of
from sortal.remedies import in_callers_terms

_NOT_KEPT = ("dev", "learning_curve")
_TARGETS = ("min_accuracy", "min_precision", "min_recall")
_CUTS = (*_TARGETS, "cost", "threshold")
_TYPES = (*FEATURE_ROLES, "label", "ignore", "weight")


def kept_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Checked options as JSON, for the model to hold."""
    kept = {name: value for name, value in options.items() if name not in _NOT_KEPT}
    if costs := kept.pop("cost", None):
        kept["cost"] = [[*pair, cost] for pair, cost in costs.items()]
    written = json.dumps(
        kept, default=lambda value: os.fspath(value) if isinstance(value, os.PathLike) else _plain(value)
    )
    return dict(sorted(json.loads(written, parse_constant=lambda name: str(float(name))).items()))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    return (
        sorted(value, key=str) if isinstance(value, Set) else list(value) if isinstance(value, Iterable) else str(value)
    )


def starting_from(like: Any, given: Mapping[str, Any], has_label_column: bool) -> dict[str, Any]:
    """The options of a model, or of one's file, under those that are given now."""
    model = like if isinstance(like, Model) else load(like)
    saved = model.training.options
    old = _settled(model) | (_implied(model) if saved is None else saved)
    if not has_label_column:
        old.pop("label", None)
    if "cost" in old:
        old["cost"] = {(truth, answer): cost for truth, answer, cost in old["cost"]}
    if given.keys() & _CUTS:  # Only one rule can cut.
        old = {name: value for name, value in old.items() if name not in _CUTS}
        if not given.keys() & _TARGETS:
            old.pop("confidence", None)
    if given.get("method", old.get("method")) != old.get("method"):  # The settings were the other method's.
        old.pop("set", None)
    now = ReadOptions.of(**{flag: given[flag] for flag in _TYPES if flag in given}).columns
    retyped = {folded(str(column)) for flag in _TYPES for column in now[flag]}
    for flag in (*FEATURE_ROLES, "ignore"):  # These add to the old, and a column has one type.
        others = [name for name in columns_of(flag, old.get(flag)) if folded(str(name)) not in retyped]
        old[flag] = [*others, *now[flag]]
    left_out = {folded(str(column)) for column in (*now["ignore"], *now["weight"], *now["label"])}
    wanted = {folded(str(column)) for column in columns_of("use", given.get("use"))}
    old["use"] = [name for name in columns_of("use", old.get("use")) if folded(str(name)) not in left_out]
    old["ignore"] = [
        name if name in now["ignore"] or isinstance(name, int) else IfPresent(name)
        for name in old["ignore"]
        if name in now["ignore"] or folded(str(name)) not in wanted
    ]
    if folded(str(old.get("weight"))) in retyped | wanted:
        old.pop("weight", None)
    merged = old | {name: value for name, value in given.items() if name not in (*FEATURE_ROLES, "ignore")}
    merged["set"] = old.get("set", {}) | given.get("set", {})
    return {name: value for name, value in merged.items() if value not in ([], {})}


@contextmanager
def naming_like(inherited: Iterable[str]) -> Iterator[None]:
    """Add to a refusal that an option in it came from the old model, since the user never typed that."""
    try:
        yield
    except InputError as error:
        message = str(error)
        flags = [f"--{name.replace('_', '-')}" for name in inherited]
        if named := [flag for flag in flags if _mentions(message, flag)]:
            remedy = "Pass --encoder none" if named[0] == "--encoder" else "Give it anew, or drop --like"
            error.args = (f"{message} {named[0]} comes from the model in --like. {remedy}.",)
        raise


def _mentions(message: str, flag: str) -> bool:
    forms = "|".join(in_callers_terms(form) for form in (flag, f"Unknown {flag}"))
    return bool(re.search(rf"(?<!\w)(?:{forms})(?![a-z-])", message))


def _settled(model: Model) -> dict[str, Any]:
    """What the first run worked out, and the next must not work out otherwise."""
    schema = model.pipeline.schema
    return (
        {"label": list(schema.columns("label"))}
        if schema.naming in ("header", "position") and schema.matrix_width is None
        else {}
    )


def _implied(model: Model) -> dict[str, Any]:
    """The options that a model shows, if its file is too old to list them."""
    schema, training = model.pipeline.schema, model.training
    found: dict[str, Any] = {"metric": training.estimate.metric, "seed": training.seed}
    if schema.naming in ("header", "position") and schema.matrix_width is None:
        found |= {role: list(schema.columns(role)) for role in FEATURE_ROLES} | {"use": list(schema.feature_columns)}
        found |= {role: name for role in ("id", "group", "time", "weight") for name in schema.columns(role)}
        found["missing"] = [f"{column}={value}" for column, value in schema.missing]
    if positive := schema.positive_labels or schema.positive:
        found["positive"] = positive
    if training.target is not None:
        found[f"min_{training.target.kind}"] = training.target.rate
    if training.method != "squared-svm" and {one.method for one in training.candidates} == {training.method}:
        found["method"] = training.method
    return found
