"""Which column of training data is the label, the id, the group, the time, and each kind of feature."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from sortal.data.schema import FEATURE_ROLES
from sortal.errors import InputError, listed
from sortal.messages import Message, command, option, worded
from sortal.reading.columns.groups import group_column
from sortal.reading.columns.profiles import Profile, profile
from sortal.reading.columns.values import missing_spellings, without_missing
from sortal.reading.raw.cells import as_texts
from sortal.reading.raw.names import LABEL_NAMES, folded, is_id_name, named, resolve
from sortal.reading.raw.nesting import paths_under
from sortal.reading.raw.options import IfPresent, ReadOptions
from sortal.reading.raw.references import are_references
from sortal.reading.raw.table import Notify, RawTable

_FEWEST_WORDS_IN_A_PHRASE = 2
_FEWEST_WORDS_IN_A_SENTENCE = 4
_MOST_CATEGORIES_ALONE = 100
_FEWEST_ROWS_COUNTED = 20
_COUNTER_NAME = re.compile(r"unnamed: \d+|index|level 0|index level 0|row( ?(no|number|names?))?|no\.?|#|")
_ROLE_OF_KIND = {"text": "text", "number": "numeric", "category": "categorical"}
_COMPATIBLE_FLAGS = (
    *({role, flag} for role in FEATURE_ROLES for flag in ("use", "ignore")),
    *({flag, "ignore"} for flag in ("id", "group", "time", "weight")),
    {"date", "time"},
    *({"group", flag} for flag in ("id", "time", "use", *FEATURE_ROLES)),
    {"id", "time"},
)
_SEVERAL_LABELS = Message("give label= a list of the columns", "repeat --label for each column")
_KINDS_LEFT_OUT = {
    "counter": "row numbers",
    "date": "dates",
    "code": "codes that seldom repeat",
    "list": "lists",
    "nested": "nested objects",
    "bytes": "bytes that are not UTF-8 text",
    "empty": "empty",
}


class LabelInDoubtError(InputError):
    """No column, or more than one, could be the label."""


def assign_roles(table: RawTable, options: ReadOptions, notify: Notify) -> dict[str, str]:
    given = _named_columns(table, options)
    if table.label is not None:
        given["label"] = [table.label]
    spoken_for = {name for names in given.values() for name in names}
    typed = {name: role for role in FEATURE_ROLES for name in given[role]}
    free = [name for name in table.columns if name not in spoken_for]
    spellings = missing_spellings(options, list(table.columns), table.source)
    table = without_missing(
        table, spellings, [name for name in (*free, *given["use"]) if spellings and folded(name) not in LABEL_NAMES]
    )
    profiles = profiles_of(table, without=spoken_for.difference(given["label"], given["use"]))
    for name, kind in table.kinds.items():
        if name in profiles and kind in ("number", "category") and profiles[name].kind != "empty":
            profiles[name] = replace(profiles[name], kind=kind)
    for name in free:
        if profiles[name].kind == "number" and _is_counter(table, name, profiles[name]):
            profiles[name] = replace(profiles[name], kind="counter")
    if not given["text"]:
        untyped = [name for name in (*free, *given["use"]) if name not in typed]
        _promote_phrases(profiles, untyped, most_alone=(not given["label"]) + (not typed))

    labels = given["label"] or [find_label(table, {name: profiles[name] for name in free})]
    free = [name for name in free if name not in labels]
    id_like = [name for name in free if is_id_name(name)]
    classes = max(profiles[name].distinct for name in labels)
    ids = given["id"] or _likeliest_id(id_like, profiles, classes)
    if spare := [name for name in id_like if name not in ids]:
        notify(
            f"Left out as ids: {listed(spare)}. " + worded("To keep rows that share one in the same fold, use {group}.")
        )

    are_ids, ignored = set(id_like), set(given["ignore"])
    offered = given["use"] or [*typed, *(name for name in free if name not in are_ids)]
    offered = [name for name in offered if name not in ignored]
    features = {name: role for name in offered if (role := typed.get(name) or _ROLE_OF_KIND.get(profiles[name].kind))}
    if len(offered) == 1 and not typed and _is_words(profiles[offered[0]]):
        features = {offered[0]: "text"}
    _report_left_out({name: profiles[name].kind for name in offered if name not in features}, notify)

    times = [name for name in given["time"] if name not in features]  # A date may order the folds too.
    roles = dict.fromkeys(table.columns, "ignored") | features
    for role, names in (
        ("group", [name for name in given["group"] if name not in features]),
        ("time", times),
        ("weight", given["weight"]),
        ("id", ids),
        ("label", labels),
    ):
        roles.update(dict.fromkeys(names, role))
    return roles


def profiles_of(table: RawTable, without: Collection[str] = ()) -> dict[str, Profile]:
    return {name: profile(name, cells) for name, cells in table.columns.items() if name not in without}


def find_label(table: RawTable, profiles: Mapping[str, Profile]) -> str:
    """Among the profiled columns, the one named as a label, or else the only one that could be."""
    candidates = [name for name in profiles if folded(name) in LABEL_NAMES]
    if not candidates:
        candidates = [name for name, found in profiles.items() if found.could_be_label and not is_id_name(name)]
        candidates = [name for name in candidates if profiles[name].filled >= len(table) / 4] or candidates
    if not candidates:
        # A lone column beside the texts must be meant. The checks on labels will say if it is unfit.
        others = [name for name, found in profiles.items() if found.kind not in ("text", "date", "empty", "counter")]
        others = [name for name in others if not is_id_name(name)]
        candidates = others if len(others) == 1 and len(table.columns) > 1 else []
    if len(candidates) == 1:
        return candidates[0]
    if not candidates and are_references(table):
        raise LabelInDoubtError(
            f"Cannot find a label: the {len(table):,} papers in {table.source} have no decisions yet. Screen them with "
            + command("label", "a Labeller")
            + ", or give a folder with an export for each class, such as include.ris and exclude.ris."
        )
    if not candidates:
        raise LabelInDoubtError(
            f"Cannot find a label in {table.source}, whose columns are "
            f"{listed((name[:60] for name in table.columns), most=20)}. "
            + worded("Name it with {label}.")
            + _inside(table, profiles)
        )
    are_marks = sum(profiles[name].distinct == 2 for name in candidates) > 1
    raise LabelInDoubtError(
        f"The label in {table.source} could be any of {listed(candidates, most=20)}. "
        + worded("Choose one with {label}")
        + (", or " + _SEVERAL_LABELS + " of 0 and 1." if are_marks else ".")
    )


def _inside(table: RawTable, profiles: Mapping[str, Profile]) -> str:
    paths = [path for name, found in profiles.items() if found.kind == "nested" for path in paths_under(table, name)]
    return f" It may be a dotted path, such as {listed(paths)}." if paths else ""


def _named_columns(table: RawTable, options: ReadOptions) -> dict[str, list[str]]:
    names = list(table.columns)
    if options.group is not None:
        options = replace(options, group=group_column(options.group, table)[0])
    ignored = (name for name in options.ignore if not isinstance(name, IfPresent) or named(name, names))
    options = replace(options, ignore=tuple(ignored))
    typed = {"label": "target"} if options.target else {}
    given = {
        flag: list(dict.fromkeys(resolve(column, names, typed.get(flag, flag), table.source) for column in columns))
        for flag, columns in options.columns.items()
        if flag != "label" or table.label is None or table.naming == "format"  # ARFF's reader has seen to it.
    }
    given.setdefault("label", [])
    if table.label is not None and given["label"] not in ([], [table.label]):
        raise InputError(
            f"{table.source} is read as {table.form}, which says what the label is. " + worded("Drop {label}.")
        )
    for one, other in combinations(given, 2):
        both = [name for name in given[one] if name in given[other]]
        if both and {one, other} not in _COMPATIBLE_FLAGS:
            given_to = f"Column {both[0]!r} is given to both " + option(one) + " and " + option(other)
            raise InputError(given_to + ". Drop one of them.", column=both[0])
    return given


def _is_counter(table: RawTable, name: str, found: Profile) -> bool:
    """Whether a column only counts the rows, such as the index that pandas writes.

    In a sorted file, it would give the label away.
    """
    is_first = name == next(iter(table.columns))
    is_named_so = _COUNTER_NAME.fullmatch(folded(name)) or (is_first and name == "1" and table.naming == "header")
    if found.distinct < len(table) or not (is_first or is_named_so):
        return False
    texts = [text.strip() for text in as_texts(table.cells(name))]
    if is_named_so:
        return all(map(str.isdigit, texts))
    start = int(texts[0] == "1")
    return len(texts) >= _FEWEST_ROWS_COUNTED and all(text == str(at) for at, text in enumerate(texts, start))


def _is_words(found: Profile) -> bool:
    """Single words, such as names, which are read as text when there is nothing else to learn from."""
    return found.kind == "code" or (found.kind == "category" and found.distinct > _MOST_CATEGORIES_ALONE)


def _promote_phrases(profiles: dict[str, Profile], names: Sequence[str], most_alone: int) -> None:
    """Short texts that repeat look like categories. Where there is no other text, the wordiest may be it."""
    if any(profiles[name].kind == "text" for name in names):
        return
    usable = [name for name in names if profiles[name].kind in (*_ROLE_OF_KIND, "list") and not is_id_name(name)]
    fewest = _FEWEST_WORDS_IN_A_PHRASE if len(usable) <= most_alone else _FEWEST_WORDS_IN_A_SENTENCE
    phrases = [name for name in names if profiles[name].kind == "category" and folded(name) not in LABEL_NAMES]
    wordiest = max(phrases, key=lambda name: profiles[name].words, default=None)
    if wordiest is not None and profiles[wordiest].words >= fewest:
        profiles[wordiest] = replace(profiles[wordiest], kind="text", could_be_label=False)


def _likeliest_id(names: Sequence[str], profiles: Mapping[str, Profile], classes: int) -> list[str]:
    # A `category_id` only restates the label. As the group, it would hold out whole classes.
    def restates_label(found: Profile) -> bool:
        return found.distinct <= classes and found.distinct < found.filled

    usable = [name for name in names if profiles[name].distinct and not restates_label(profiles[name])]
    return sorted(usable, key=lambda name: (folded(name) != "id", -profiles[name].distinct))[:1]


def _report_left_out(kinds: Mapping[str, str], notify: Notify) -> None:
    parts = [
        f"{listed(names)} ({words})"
        for kind, words in _KINDS_LEFT_OUT.items()
        if (names := [name for name in kinds if kinds[name] == kind])
    ]
    if parts:
        date = option("date") + ", " if "date" in kinds.values() else ""
        advice = " To learn from one, use " + date + worded("{text}, {categorical} or {numeric}.")
        notify(f"Left out: {'; '.join(parts)}." + (advice if set(kinds.values()) - {"bytes", "empty"} else ""))
