"""The options that a model was trained with, as the start of another run."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from sortal.data.schema import FEATURE_ROLES
from sortal.errors import InputError
from sortal.messages import joined, option, options_in, worded
from sortal.model.loading import load
from sortal.model.model import Model
from sortal.model.questions import models_in
from sortal.options import CUTS, TARGETS, TrainOptions
from sortal.reading.raw.names import folded, named
from sortal.reading.raw.options import IfPresent, ReadOptions, columns_of
from sortal.targets.grades import Grades
from sortal.targets.levels import Levels

_TYPES = (*FEATURE_ROLES, "label", "ignore", "weight")


@contextmanager
def options_like(keywords: Mapping[str, Any], has_label_column: bool) -> Iterator[TrainOptions]:
    """The options, with those of any model in `like` where keywords are left out.

    A refusal of one of those says where it came from, since the user never typed it.
    """
    given = {name: keywords[name] for name in TrainOptions.checked(keywords)}
    merged = _starting_from(given["like"], given, has_label_column) if "like" in given else given
    try:
        yield TrainOptions.of(**merged)
    except InputError as error:
        named = (error.option, *options_in(error.message))
        if name := next((name for name in named if name in merged.keys() - given), None):
            remedy = "Pass {encoder:none}." if name == "encoder" else "Give it anew, or drop {like}."
            origin = option(name) + worded(" comes from the model in {like}. " + remedy)
            error.remedy = joined(" ", filter(None, (error.remedy, origin)))
        raise


def _starting_from(like: Any, given: Mapping[str, Any], has_label_column: bool) -> dict[str, Any]:
    """The options of a model, or of one's file, under those that are given now."""
    model, *others = models_in(like if isinstance(like, Model) else load(like))
    saved = model.training.options  # Each question holds the options of all.
    if saved is not None and len(saved.get("target", ())) > 1 and not others:
        saved = _of_one_question(model, saved)
    old = _settled(model) | (_implied(model) if saved is None else saved)
    if model.pipeline.classes is not None:
        old["classes"] = model.pipeline.classes
    if not has_label_column or not model.training.rows:
        old.pop("label", None)
    if "target" in old.keys() | given.keys():
        old.pop("label", None)
    if not has_label_column or "label" in given:
        old.pop("target", None)
    if given.keys() & CUTS:  # Only one rule can cut.
        old = {name: value for name, value in old.items() if name not in CUTS}
        if not given.keys() & TARGETS:
            old.pop("confidence", None)
    if given.get("method", old.get("method")) != old.get("method"):  # The settings were the other method's.
        old.pop("set", None)
    now = ReadOptions.of(**{flag: given[flag] for flag in _TYPES if flag in given}).columns
    retyped = {folded(str(column)) for flag in _TYPES for column in now[flag]}
    for flag in (*FEATURE_ROLES, "ignore"):  # These add to the old, and a column has one type.
        kept = [name for name in columns_of(flag, old.get(flag)) if folded(str(name)) not in retyped]
        old[flag] = [*kept, *now[flag]]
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
    return merged


def _of_one_question(model: Model, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options of a run of several questions, as far as they applied to this one."""
    schema, labels = model.pipeline.schema, set(model.labels)
    own = list(schema.kind.levels if isinstance(schema.kind, Levels) else schema.columns("label"))
    found = dict(options) | {
        "target": [own],
        "ignore": list(schema.columns("ignored")),
        "order": isinstance(schema.kind, Grades) and options.get("order"),
        "positive": [one for one in options.get("positive", ()) if named(one, [*labels, *schema.positive_labels])],
        "cost": [one for one in options.get("cost", ()) if labels.issuperset(one[:2])],
    }
    return {name: value for name, value in found.items() if value or name not in ("order", "positive", "cost")}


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
    found: dict[str, Any] = {"metric": training.metric, "seed": training.seed}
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
