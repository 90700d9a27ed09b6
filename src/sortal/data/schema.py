"""What a model remembers of how its data was read, so that later data needs no options."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

from msgspec import convert

from sortal.arrays import Manifest, require
from sortal.targets.grades import Grades
from sortal.targets.kinds import SINGLE_LABEL, TargetKind, plain_kind
from sortal.targets.levels import Branch, Levels
from sortal.targets.registry import kind_named

ROLES = ("label", "text", "numeric", "categorical", "date", "id", "group", "time", "weight", "ignored")
FEATURE_ROLES = ("text", "numeric", "categorical", "date")
LABEL_TYPES = ("str", "int", "float", "bool")
EVERY_FEATURE = ""
NAMINGS = ("header", "position", "format", "none")
POSITIVE, NEGATIVE = "positive", "negative"


@dataclass(frozen=True)
class Schema:
    roles: dict[str, str]
    """Every column, in the data's order."""
    naming: str = "header"
    """Where the columns' names came from. A "format" such as fastText's fixes them; bare texts have "none"."""
    matrix_width: int | None = None
    kind: TargetKind = SINGLE_LABEL
    label_lists: bool = False
    """Whether the data holds lists of labels, as it may for a binary task too."""
    label_separators: tuple[str, ...] = ()
    positive: str | None = None
    """The class of interest, if the user named one or it is the affirmative of an evident pair."""
    positive_labels: tuple[str, ...] = ()
    """With `negative_labels`, the data's own labels, if they were merged into two classes."""
    negative_labels: tuple[str, ...] = ()
    missing: tuple[tuple[str, str], ...] = ()
    """A column or `EVERY_FEATURE`, and a spelling of a missing cell in it."""
    decimal: str | None = None
    """The training data's decimal mark, for later numbers that do not show their own."""
    matrix_columns: tuple[str, ...] = ()
    """The names of the matrix's columns, if its file gave any."""
    first_index: int | None = None
    """Whether an svmlight file counted its features from 0 or from 1."""
    label_type: str = "str"
    """What the training labels were, before they became names."""
    date_orders: tuple[tuple[str, str], ...] = ()
    """A date column, and the order of day and month that training found in it."""
    group: str | None = None
    """What `--group` was given. Its column may have another role."""
    class_names: tuple[str, ...] = ()
    """The labels that the data gives by their numbers from 0."""
    decimals: tuple[tuple[str, str], ...] = ()
    """A column and its own decimal mark, where the columns differed."""
    thousands: tuple[tuple[str, str], ...] | None = None
    """Each column whose training values reach 1,000, and the marks that may part its thousands. None if not known."""
    quote: str | None = None
    """The training file's quote character, or the usual one if it had none. None if not known."""

    @property
    def numeric_features(self) -> tuple[str, ...]:
        """The keys of a data set's `numbers`: the numeric columns, each date's hour, and the days between dates."""
        dates = self.columns("date")
        gaps = (days_between(*pair) for pair in combinations(dates, 2))
        return (*self.columns("numeric"), *(date_part(name, "hour") for name in dates), *gaps)

    @property
    def categorical_features(self) -> tuple[str, ...]:
        """The keys of its `categories`: the categorical columns, and each date's month and weekday."""
        parts = (date_part(name, part) for name in self.columns("date") for part in ("month", "weekday"))
        return (*self.columns("categorical"), *parts)

    def class_of(self, label: str) -> str:
        """The class that one of the data's labels was merged into, or else the label itself."""
        return "positive" if label in self.positive_labels else "negative" if label in self.negative_labels else label

    def columns(self, role: str) -> tuple[str, ...]:
        return tuple(name for name, its_role in self.roles.items() if its_role == role)

    def layout(self, width: int) -> list[str] | None:
        """The columns of a file with no header: as in training, or without the labels, or only the features."""
        unlabelled = [column for column, role in self.roles.items() if role != "label"]
        return next((one for one in ([*self.roles], unlabelled, [*self.feature_columns]) if len(one) == width), None)

    @property
    def text_columns(self) -> tuple[str, ...]:
        return self.columns("text")

    @property
    def feature_columns(self) -> tuple[str, ...]:
        return tuple(name for name, role in self.roles.items() if role in FEATURE_ROLES)

    def save(self) -> dict[str, Any]:
        # Pairs, because the columns' order must outlive a writer that sorts keys.
        return vars(self) | {"roles": list(self.roles.items())} | self.kind.save()

    @classmethod
    def restore(cls, manifest: Manifest) -> Self:
        saved = {**manifest, "roles": dict(convert(manifest["roles"], list[tuple[str, str]]))}
        kind = _restored_kind(manifest)
        saved.pop("kind", None)
        schema = replace(convert(saved, cls), kind=kind)
        width = schema.matrix_width
        require(all(role in ROLES for role in schema.roles.values()), "a column has an unknown role")
        require(schema.label_type in LABEL_TYPES, "the labels' type is unknown")
        require(schema.naming in NAMINGS, "the columns' naming is unknown")
        require(width is None or width > 0, "the matrix width is not a count")
        require(bool(schema.feature_columns) == (width is None), "the features are either columns or a matrix")
        require(len(schema.matrix_columns) in (0, width), "the matrix has other columns than are named")
        require(schema.first_index in (None, 0, 1), "the first index is neither 0 nor 1")
        marks = (schema.decimal, *(mark for _, mark in schema.decimals))
        require(all(mark in (None, ".", ",") for mark in marks), "the decimal mark is unknown")
        require(all(schema.label_separators), "a label separator is empty")
        return schema


def _restored_kind(saved: Manifest) -> TargetKind:
    if "order" in saved:
        return Grades(convert(saved["order"], tuple[str, ...]))
    if "levels" in saved:
        levels, pairs = convert((saved["levels"], saved["branches"]), tuple[Branch, list[tuple[str, Branch]]])
        branches = {branch for _, branch in pairs}
        require(all(0 < len(one) <= len(levels) for one in branches), "a path has no level")
        require(branches >= {one[:-1] for one in branches if one[1:]}, "a path has no parent")
        require(len(branches) == len(dict(pairs)) == len(pairs), "a path is repeated")
        return Levels(levels, dict(pairs))
    # Formats 1 and 2 have no kind, but say whether a row may have several labels.
    return kind_named(saved["kind"]) if "kind" in saved else plain_kind(convert(saved["multi_label"], bool))


def date_part(column: str, part: str) -> str:
    return f"{column} ({part})"


def days_between(earlier: str, later: str) -> str:
    return f"days from {earlier} to {later}"


def positive_class(counts: dict[str, int], schema: Schema) -> int | None:
    """For a binary task, the class that the schema names, or else the rarer one."""
    if schema.kind.multi_label or len(counts) != 2:
        return None
    names = list(counts)
    return names.index(schema.positive) if schema.positive in counts else int(counts[names[1]] <= counts[names[0]])
