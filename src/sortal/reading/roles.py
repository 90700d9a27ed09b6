"""Which column of training data is the label, the id, the group and the text."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from sortal.errors import InputError, listed
from sortal.reading.names import LABEL_NAMES, folded, is_id_name, resolve
from sortal.reading.options import ReadOptions
from sortal.reading.profiles import Profile, profile
from sortal.reading.table import Notify, Table

_FEWEST_WORDS_IN_A_PHRASE = 2
_COMPATIBLE_FLAGS = (
    {"text", "use"},
    {"text", "ignore"},
    {"id", "group"},
    {"id", "ignore"},
    {"group", "ignore"},
)
_KINDS_LEFT_OUT = {
    "number": "numbers",
    "category": "categories",
    "date": "dates",
    "code": "codes",
    "list": "lists",
    "nested": "nested objects",
    "empty": "empty",
}


def assign_roles(table: Table, options: ReadOptions, notify: Notify) -> dict[str, str]:
    given = _named_columns(table, options)
    spoken_for = {name for names in given.values() for name in names}
    profiles = profiles_of(table, without=[*given["text"], *given["ignore"], *given["id"], *given["group"]])
    free = [name for name in table.columns if name not in spoken_for]
    if not given["text"]:
        _promote_phrases(profiles, [*free, *given["use"]])

    labels = given["label"] or [find_label(table, {name: profiles[name] for name in free})]
    free = [name for name in free if name not in labels]
    id_like = [name for name in free if is_id_name(name)]
    classes = max(profiles[name].distinct for name in labels)
    ids = given["id"] or _likeliest_id(id_like, profiles, classes)
    if spare := [name for name in id_like if name not in ids]:
        notify(f"Left out as ids: {listed(spare)}. To keep rows that share one in the same fold, use --group.")

    offered = given["use"] or [*given["text"], *(name for name in free if name not in id_like)]
    offered = [name for name in offered if name not in given["ignore"]]
    texts = [name for name in offered if name in given["text"] or profiles[name].kind == "text"]
    if not texts and len(offered) == 1 and profiles[offered[0]].kind in ("category", "code"):
        texts = offered  # Single words, such as names, with nothing else to learn from.
    _report_left_out({name: profiles[name].kind for name in offered if name not in texts}, notify)

    roles = dict.fromkeys(table.columns, "ignored")
    for role, names in (("text", texts), ("group", given["group"]), ("id", ids), ("label", labels)):
        roles.update(dict.fromkeys(names, role))
    return roles


def profiles_of(table: Table, without: Collection[str] = ()) -> dict[str, Profile]:
    return {name: profile(name, cells) for name, cells in table.columns.items() if name not in without}


def find_label(table: Table, profiles: Mapping[str, Profile]) -> str:
    """Among the profiled columns, the one named as a label, or else the only one that could be."""
    candidates = [name for name in profiles if folded(name) in LABEL_NAMES]
    if not candidates:
        candidates = [name for name, found in profiles.items() if found.could_be_label and not is_id_name(name)]
    if not candidates:
        # A lone column beside the texts must be meant. The checks on labels will say if it is unfit.
        others = [name for name, found in profiles.items() if found.kind not in ("text", "date", "empty")]
        others = [name for name in others if not is_id_name(name)]
        candidates = others if len(others) == 1 and len(table.columns) > 1 else []
    if len(candidates) == 1:
        return candidates[0]
    if not candidates:
        raise InputError(
            f"Cannot find a label in {table.source}, whose columns are "
            f"{listed((name[:60] for name in table.columns), most=20)}. Name it with --label."
        )
    are_marks = sum(profiles[name].distinct == 2 for name in candidates) > 1
    raise InputError(
        f"The label in {table.source} could be any of {listed(candidates, most=20)}. Choose one with --label"
        + (", or repeat --label for each column of 0 and 1." if are_marks else ".")
    )


def _named_columns(table: Table, options: ReadOptions) -> dict[str, list[str]]:
    wanted = {
        "label": options.label,
        "text": options.text,
        "use": options.use,
        "ignore": options.ignore,
        "id": () if options.id is None else (options.id,),
        "group": () if options.group is None else (options.group,),
    }
    names = list(table.columns)
    given = {
        flag: list(dict.fromkeys(resolve(column, names, f"--{flag}", table.source) for column in columns))
        for flag, columns in wanted.items()
    }
    for one, other in combinations(given, 2):
        both = [name for name in given[one] if name in given[other]]
        if both and {one, other} not in _COMPATIBLE_FLAGS:
            raise InputError(f"Column {both[0]!r} is given to both --{one} and --{other}. Drop one of them.")
    return given


def _promote_phrases(profiles: dict[str, Profile], names: Sequence[str]) -> None:
    """Short texts that repeat look like categories. Where there is no other text, the wordiest are it."""
    if any(profiles[name].kind == "text" for name in names):
        return
    phrases = [name for name in names if profiles[name].kind == "category" and folded(name) not in LABEL_NAMES]
    wordiest = max(phrases, key=lambda name: profiles[name].words, default=None)
    if wordiest is not None and profiles[wordiest].words >= _FEWEST_WORDS_IN_A_PHRASE:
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
        notify(f"Left out, as only text is learned from: {'; '.join(parts)}. To read one as text, use --text.")
