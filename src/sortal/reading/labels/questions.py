"""Telling label columns that answer separate questions from the slots of one list."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations

from sortal.errors import InputError, counted, listed
from sortal.messages import Message, option, worded
from sortal.reading.raw.names import folded
from sortal.reading.raw.numbers import is_no_number

_SLOT_NAME = re.compile(r"(tag|label|topic|keyword|genre|category|class|code)s?\W*\d*\W*")
_SHARE_OF_SLIPS = 0.05


def refuse_questions(columns: Mapping[str, Sequence[Sequence[str]]], source: str) -> None:
    """Refuses columns that give one row the same label, which a list would hold once, and for neither column.

    Slots do that only by a slip. Questions do it often, or if they have many answers, about as often as chance has it.
    """
    if all(_SLOT_NAME.fullmatch(folded(name)) for name in columns):
        return
    said = {
        name: [{label for label in row if not is_no_number(label)} for row in rows] for name, rows in columns.items()
    }
    for one, other in combinations(said, 2):
        both = [(ours, theirs) for ours, theirs in zip(said[one], said[other], strict=True) if ours and theirs]
        same = [ours & theirs for ours, theirs in both if ours & theirs]
        if len(same) < 2:
            continue
        first, second = (Counter(label for pair in both for label in pair[side]) for side in (0, 1))
        by_chance = sum(count * second[label] for label, count in first.items()) / len(both)
        if len(same) >= min(_SHARE_OF_SLIPS * len(both), by_chance / 2):
            label, *rest = columns
            flags = " ".join([f"--label {label!r}", *(f"--ignore {name!r}" for name in rest)])
            run = Message(f"label={label!r}, ignore={rest!r}", flags, ("label", "ignore"))
            raise InputError(
                f"{source}: the label columns {listed([one, other])} answer separate questions. They give the same "
                f"answer, such as {min(same[0])!r}, in {counted(len(same), 'row')}, and one list of labels would lose "
                "which column said which. Give each its own "
                + option("target")
                + ", or train a model for each, as in "
                + run
                + worded(". If they are slots of one list, pass {task:multi-label}."),
                column=one,
            )
