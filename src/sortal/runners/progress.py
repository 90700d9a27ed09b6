"""How long jobs report to whoever started them."""

import warnings

from sortal.errors import SortalWarning


class Progress:
    """The library's way: no bars, and notices as Python warnings. The command line overrides both."""

    def start(self, stage: str, steps: int | None = None) -> None:
        """A stage begins, and the one before it is over."""

    def advance(self, steps: int = 1) -> None:
        """Part of the present stage is done."""

    def notice(self, message: str, kind: type[SortalWarning] = SortalWarning) -> None:
        warnings.warn(message, kind, stacklevel=2)
