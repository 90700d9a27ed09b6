"""Every kind of target, by the name that `--task` takes. Each is imported when first used, so `--help` loads none."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from sortal.errors import unknown_choice

if TYPE_CHECKING:
    from sortal.targets.kinds import TargetKind

KINDS = {
    "single-label": "sortal.targets.kinds:SINGLE_LABEL",
    "multi-label": "sortal.targets.kinds:MULTI_LABEL",
}


def kind_named(name: str) -> "TargetKind":
    spelled = str(name).replace("_", "-")
    if spelled not in KINDS:
        raise unknown_choice("task", name, KINDS)
    kind: TargetKind = resolve_name(KINDS[spelled])
    return kind
