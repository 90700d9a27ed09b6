"""Sortal turns labelled texts into a tuned classifier.

Only the names exported here and from `sortal.estimators` are public.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sortal.errors import ConvergenceWarning, InputError, SortalWarning, TargetError

if TYPE_CHECKING:
    from sortal.labelling.labeller import Labeller
    from sortal.model.loading import load
    from sortal.model.model import Model
    from sortal.model.questions import Questions
    from sortal.output.audit import Audit
    from sortal.output.public import Comparison, Drift, Evaluation
    from sortal.results.explanation import Explanation, StrongestTerms
    from sortal.results.importance import ColumnImportance
    from sortal.results.labelling import LabellingStatus
    from sortal.workflows.audit import audit
    from sortal.workflows.compare import compare
    from sortal.workflows.train import train

__version__ = "0.1.0"
__all__ = [
    "Audit",
    "ColumnImportance",
    "Comparison",
    "ConvergenceWarning",
    "Drift",
    "Evaluation",
    "Explanation",
    "InputError",
    "Labeller",
    "LabellingStatus",
    "Model",
    "Questions",
    "SortalWarning",
    "StrongestTerms",
    "TargetError",
    "audit",
    "compare",
    "load",
    "train",
]

# Imported on first use, so that `sortal --help` loads no NumPy.
_HOMES = {
    "ColumnImportance": "sortal.results.importance",
    "Audit": "sortal.output.audit",
    "Explanation": "sortal.results.explanation",
    "StrongestTerms": "sortal.results.explanation",
    "audit": "sortal.workflows.audit",
    "Labeller": "sortal.labelling.labeller",
    "LabellingStatus": "sortal.results.labelling",
    "Drift": "sortal.output.public",
    "Evaluation": "sortal.output.public",
    "Model": "sortal.model.model",
    "Comparison": "sortal.output.public",
    "compare": "sortal.workflows.compare",
    "load": "sortal.model.loading",
    "Questions": "sortal.model.questions",
    "train": "sortal.workflows.train",
}


def __getattr__(name: str) -> Any:
    if name == "estimators":
        return import_module("sortal.estimators")
    if name not in _HOMES:
        raise AttributeError(f"module 'sortal' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "estimators"]
