"""The classes that a user lists, with what is known of each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import msgspec

from sortal.arrays import Arrays, Manifest

_CAMEL_CASE = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})")


class ListedText(NamedTuple):
    kind: str
    """It is a name, a synonym or a description."""
    text: str

    @property
    def words(self) -> str:
        """The text as prose, since a name is often written as an identifier."""
        return _CAMEL_CASE.sub(" ", self.text).replace("_", " ") if self.kind == "name" else self.text


@dataclass(frozen=True)
class ListedClass:
    label: str
    description: str = ""
    synonyms: tuple[str, ...] = ()
    parent: str | None = None

    @property
    def texts(self) -> list[ListedText]:
        described = [ListedText("description", self.description)] * bool(self.description)
        return [ListedText("name", self.label), *(ListedText("synonym", one) for one in self.synonyms), *described]


@dataclass(frozen=True)
class ClassList:
    by_label: dict[str, ListedClass]
    """In the list's order."""

    @classmethod
    def of(cls, classes: Sequence[ListedClass]) -> Self:
        return cls({one.label: one for one in classes})

    @property
    def leaves(self) -> list[str]:
        """The classes that have no children."""
        parents = {one.parent for one in self.by_label.values()}
        return [label for label in self.by_label if label not in parents]

    def branch(self, label: str) -> tuple[str, ...]:
        """The label, after its ancestors."""
        branch = [label]
        while (parent := self.by_label[branch[-1]].parent) in self.by_label and parent not in branch:
            branch.append(parent)
        return tuple(reversed(branch))

    def save(self) -> tuple[Manifest, Arrays]:
        return {"listed": [vars(one) for one in self.by_label.values()]}, {}

    @classmethod
    def restore(cls, manifest: Manifest) -> Self:
        return cls.of(msgspec.convert(manifest["listed"], list[ListedClass]))


class Guide(NamedTuple):
    """What there is to learn from besides labelled rows."""

    classes: ClassList
    pool: list[str]
    """Distinct texts that have no label."""
