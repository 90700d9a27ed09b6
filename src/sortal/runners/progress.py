"""How long jobs report to whoever started them."""

import warnings

from sortal.data.warnings import DataWarning
from sortal.errors import SortalWarning
from sortal.remedies import in_callers_terms


class Progress:
    """The library's way: no bars, and notices as Python warnings. The command line overrides both."""

    def start(self, stage: str, steps: int | None = None) -> None:
        """A stage begins, and the one before it is over."""

    def advance(self, steps: int = 1) -> None:
        """Part of the present stage is done."""

    def notice(self, message: str, kind: type[SortalWarning] = SortalWarning) -> None:
        warnings.warn(in_callers_terms(message), kind, stacklevel=2)

    def warn(self, warning: DataWarning) -> None:
        """A reason to doubt a score, which the result carries too. Its intervals already show that rows are few."""
        if warning.kind != "few-examples":
            self.notice(warning.message)


class OncePerNotice(Progress):
    """For a job that reads the same rows more than once, and would say the same of them each time."""

    def __init__(self, inner: Progress) -> None:
        self._inner, self._said = inner, {""}

    def start(self, stage: str, steps: int | None = None) -> None:
        self._inner.start(stage, steps)

    def advance(self, steps: int = 1) -> None:
        self._inner.advance(steps)

    def notice(self, message: str, kind: type[SortalWarning] = SortalWarning) -> None:
        if message not in self._said:
            self._said.add(message)
            self._inner.notice(message, kind)

    def warn(self, warning: DataWarning) -> None:
        self._inner.warn(warning)


class Unannounced(OncePerNotice):
    """For a side experiment, whose notices would not be about the user's model."""

    def notice(self, message: str, kind: type[SortalWarning] = SortalWarning) -> None:
        pass
