"""Telling whether cells hold one label or several, and taking them apart."""

import ast
import json
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sortal.errors import InputError
from sortal.messages import Message, worded
from sortal.reading.raw.cells import LIST_TYPES, NUMBER, as_text, excerpt

SEPARATORS = "|;,"
_EVIDENT_SHARE = 0.75
_FEWEST_SPACED_LISTS = 10

_BRACKET = re.compile(r'[(\[{"]')
_JOINT = re.compile(r"(\s+(?:and|or)\s+|[\W_]+)")
_JOINTS_IN_NAMES = ("", "-", "_", "/", ".", ":", "&", "and", "or")
_MOST_JOINTS = 20
_QUOTED = r"'(?:[^'\\]|\\.)*+'|\"(?:[^\"\\]|\\.)*+\""
_ITEM = re.compile(rf"{_QUOTED}|(?>{NUMBER.pattern})", re.ASCII)
# As JSON and Python write a list, and as NumPy does, with no commas.
_WRITTEN_LIST = re.compile(rf"[\[({{]\s*(?:(?:{_ITEM.pattern})(?:\s*,\s*|\s+|(?=[\])}}])))*+[\])}}]", re.ASCII)


def is_written_list(text: str) -> bool:
    # `(1)` and `(0, 10]` are names of classes, so only square brackets may hold bare numbers.
    is_square = text.startswith("[") and text.endswith("]")
    return (is_square or text[1:2] in ("'", '"')) and _WRITTEN_LIST.fullmatch(text) is not None


def split(text: str, separators: Sequence[str]) -> list[str]:
    """The labels in a cell of a column of lists."""
    if is_written_list(text):
        return [_unquoted(item[0]) for item in _ITEM.finditer(text)]
    if not separators:
        return [text]
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    return _split_outside_brackets(text, separators)


def split_among(text: str, known: Collection[str]) -> list[str]:
    """The labels in a cell of a column of lists, split at whichever mark gives the most `known` ones."""
    if text in known or is_written_list(text):
        return [text] if text in known else [part.strip() for part in split(text, ())]
    usual = [*SEPARATORS, SEPARATORS]
    marks = [*usual, *([joint] for joint in dict.fromkeys(_JOINT.findall(text)))][:_MOST_JOINTS]
    ways = [[part.strip() for part in split(text, mark)] for mark in marks]
    # Other marks, such as spaces and hyphens, may well stand inside a new label.
    ways[len(usual) :] = [parts for parts in ways[len(usual) :] if all(part in known for part in parts)]
    best = max(ways, key=lambda parts: sum(part in known for part in parts))
    if any(part in known for part in best):
        return best
    free = [mark for mark in SEPARATORS if not any(mark in name for name in known)]
    return [part.strip() for part in split(text, free)]


def _split_outside_brackets(text: str, separators: Sequence[str]) -> list[str]:
    """The parts, none of which has a bracket or a double quote that another closes."""
    pieces = re.split(f"({'|'.join(map(re.escape, separators))})", text)
    if not _BRACKET.search(text) or not _is_balanced(text):
        return pieces[::2]
    parts, part = [], ""
    for piece, separator in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        part += piece
        if _is_balanced(part):
            parts.append(part)
        part = "" if _is_balanced(part) else part + separator
    return parts


def _is_balanced(text: str) -> bool:
    return sum(map(text.count, "([{")) == sum(map(text.count, ")]}")) and text.count('"') % 2 == 0


def _unquoted(item: str) -> str:
    if NUMBER.fullmatch(item):
        return item
    if "\\" in item:
        for parse in (json.loads, ast.literal_eval):
            try:
                with warnings.catch_warnings(action="ignore"):
                    return as_text(parse(item))
            except (ValueError, SyntaxError):
                continue
    return item[1:-1]


def find_separators(texts: Collection[str], source: str, column: str, must_be_lists: bool) -> tuple[str, ...]:
    """The marks that evidently join labels in these distinct cells. Refuses cells that could be either."""
    texts = {text[1:-1] if text.startswith("[") and text.endswith("]") else text for text in texts}
    found: list[str] = []
    doubtful: list[str] = []
    for mark in SEPARATORS:
        free, shared = _shares(texts, mark)
        if free >= _EVIDENT_SHARE:
            found.append(mark)
            texts = {part.strip() for text in texts for part in _split_outside_brackets(text, mark)}
        elif shared:
            doubtful.append(mark)
    if found:
        return tuple(found)
    if must_be_lists:
        present = doubtful or [mark for mark in SEPARATORS if any(mark in text for text in texts)]
        return tuple(present[:1] or _other_joints(texts)[:1])
    for mark in doubtful or _other_joints(texts):
        example, typed = min(text for text in texts if mark in text), "newline" if mark == "\n" else repr(mark)
        raise InputError(
            f"{source}, column {column!r}: {excerpt(example)} could be one label or a list of them. "
            + Message(f"Pass label_separator={mark!r}", f"Pass --label-separator {typed}", ("label_separator",))
            + worded(" to split such cells, or {task:single-label} to keep them whole."),
            column=column,
        )
    return ()


def _shares(texts: Collection[str], mark: str) -> tuple[float, float]:
    """Of the parts of joined cells, the share that roam as list items do, and the share met in other cells.

    A part roams if it also stands alone, or in another position. Those of `Hardware|Printer` do not.
    """
    cells = [[part.strip() for part in _split_outside_brackets(text, mark) if part.strip()] for text in texts]
    positions: defaultdict[str, set[int]] = defaultdict(set)
    for parts in cells:
        for position, part in enumerate(parts):
            positions[part].add(position if len(parts) > 1 else -1)
    counts = Counter(part for parts in cells for part in set(parts))
    joined = [part for parts in cells if len(parts) > 1 for part in parts]
    total = max(len(joined), 1)
    roaming = sum(len(positions[part]) > 1 and counts[part] > 1 for part in joined)
    return roaming / total, sum(counts[part] > 1 for part in joined) / total


def _other_joints(texts: Collection[str]) -> list[str]:
    """Any other marks that join labels which also stand alone.

    One such cell is enough for an odd mark. Spaces, hyphens and the like are common inside a label, so they take two.
    """
    seen = Counter(joint for text in texts if not NUMBER.fullmatch(text) for joint in set(_JOINT.findall(text.strip())))
    found = []
    for joint in sorted(seen, key=lambda joint: (-seen[joint], joint))[:_MOST_JOINTS]:
        joined = [parts for text in texts if len(parts := [part.strip() for part in text.split(joint)]) > 1]
        listed = sum(all(part in texts for part in parts) for parts in joined)
        if listed >= max(len(joined) / 2, 1 + (joint.strip() in _JOINTS_IN_NAMES)):
            found.append(joint)
    return found + [" "] * _are_spaced_lists(texts)


def _are_spaced_lists(texts: Collection[str]) -> bool:
    """Whether the cells may be lists joined by spaces.

    Spaces are common inside a label, so it takes many cells made of other labels to raise the doubt.
    """
    spaced = [words for text in texts if len(words := text.split()) > 1]
    alone = [word in texts for words in spaced for word in words]
    return len(spaced) >= _FEWEST_SPACED_LISTS and sum(alone) >= _EVIDENT_SHARE * len(alone)


def are_marks(rows: Sequence[Any]) -> bool:
    """Whether lists such as [0, 1, 1] are the rows of a 0/1 matrix, rather than the labels 0 and 1."""
    if not all(isinstance(row, LIST_TYPES) for row in rows) or len({len(row) for row in rows}) != 1:
        return False
    return len(rows[0]) > 1 and all(mark in ("0", "1", "false", "true") for row in rows for mark in row)


def position_names(count: int) -> list[str]:
    """Names for a 0/1 matrix's columns, padded so that sorting leaves them in their order."""
    return [str(position).zfill(len(str(count - 1))) for position in range(count)]
