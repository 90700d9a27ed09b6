"""A result for each of several questions."""

from dataclasses import dataclass
from typing import Any

from sortal.wording.display import Displayed, Part, Table


@dataclass(frozen=True, repr=False)
class ByQuestionResult(Displayed):
    targets: dict[str, Any]
    """By each question's name, what that question alone would give."""

    def __getitem__(self, name: str) -> Any:
        return self.targets[name]

    def to_dict(self) -> dict[str, Any]:
        return {"targets": {name: own.to_dict() for name, own in self.targets.items()}}

    def parts(self) -> list[Part]:
        return [part for name, own in self.targets.items() for part in (heading(name), *own.parts())]

    def summary(self) -> str:
        return " | ".join(f"{name}: {own.summary()}" for name, own in self.targets.items())

    def details(self) -> list[Part]:
        return [part for name, own in self.targets.items() for part in (heading(name), *own.details())]

    def to_frame(self, library: str = "polars", **which: Any) -> Any:
        """The questions' main tables as one frame, whose column `target` names each row's question."""
        import narwhals

        frames = {name: narwhals.from_native(own.to_frame(library, **which)) for name, own in self.targets.items()}
        named = [
            own.select(narwhals.lit(name).alias("target"), narwhals.all()) for name, own in frames.items() if len(own)
        ]
        return narwhals.concat(named or list(frames.values()), how="diagonal").to_native()


def heading(name: str) -> Table:
    return Table(f"━━ The question {name!r}", (), [])
