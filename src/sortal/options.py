"""The options of a training job. Nothing here loads NumPy."""

import json
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

from sortal.errors import InputError
from sortal.messages import Message, joined, option, worded
from sortal.option_table import as_given, between, declared, name_or_path, number, probability, refusal, switch
from sortal.reading.raw.cells import as_text
from sortal.reading.raw.options import NONE, READING, Column, ReadOptions, columns_of
from sortal.scorers.registry import SCORERS

Settings: TypeAlias = tuple[tuple[str, Any], ...]
Costs: TypeAlias = tuple[tuple[str, str, float], ...]

METHOD_NAMES = ", ".join(SCORERS)
TARGETS = ("min_accuracy", "min_precision", "min_recall")
CUTS = ("cost", "threshold", *TARGETS)
"""Each of these decides where to cut, so only one may be given."""

_rate = number("a rate above 0 and at most 1, such as 0.95", lambda value: 0 < value <= 1)
_confidence = number("a probability from 0.5 to under 1, such as 0.9", lambda value: 0.5 <= value < 1)
_cost = number("costs of at least 0", lambda value: 0 <= value <= 1e15)


def _settings(name: str, value: Any) -> Settings:
    if not isinstance(value, Mapping):
        raise refusal(name, "a dict such as {'lam': [0.1, 1]}", value)
    return tuple(value.items())


def _costs(name: str, value: Any) -> Costs:
    """From a dict by truth and answer, or from the triples of a command line or a saved model."""
    triples = (
        [(*key, one) if type(key) is tuple else () for key, one in value.items()] if hasattr(value, "items") else value
    )
    if not isinstance(triples, list | tuple) or not all(
        isinstance(one, list | tuple) and len(one) == 3 for one in triples
    ):
        raise refusal(name, "a dict such as {('yes', 'no'): 5}, by truth and answer", value)
    by_pair = {(as_text(truth).strip(), as_text(answer).strip()): _cost(name, one) for truth, answer, one in triples}
    return tuple((*pair, one) for pair, one in by_pair.items())


@dataclass(frozen=True)
class TrainOptions(ReadOptions):
    """To add an option, add a field. Its flag, its keyword, its check and its place in the saved record follow."""

    method: str = declared("auto", "method", as_given, "M", f"auto (the default), {METHOD_NAMES}.")

    metric: str | None = declared(
        None,
        "search",
        as_given,
        "M",
        "What to tune for: accuracy (the single-label default), mean-f1 (the multi-label default), micro-f1, macro-f1, "
        "balanced-accuracy, roc-auc, average-precision or quadratic-kappa (the default for grades).",
    )
    features: str = declared(
        "auto", "search", as_given, "F", "auto, or any of words, bigrams, trigrams and chars joined by +."
    )
    encoder: str | None = declared(
        None,
        "search",
        name_or_path,
        "auto|NAME|FOLDER",
        "Also read texts with a pretrained sentence encoder. auto or a Hugging Face NAME is downloaded once.",
    )
    set: Settings = declared(
        (),
        "search",
        _settings,
        "NAME=V[,V...]",
        "Fix a setting, or give its grid: lam, positive_weight, threshold_rule and others.",
        multiple=True,
    )
    known: tuple[Column, ...] = declared(
        (),
        "search",
        columns_of,
        "COL",
        "This column is known when a prediction is made, however well it foretells the label.",
        multiple=True,
    )
    folds: int = declared(5, "search", between(2, 1000, int), "N", "[default: 5]", type=int)
    dev: Any = declared(None, "search", as_given, "DATA", "Tune on this file instead of folds.", kept=False)
    seed: int = declared(0, "search", between(0, 2**32 - 1, int), "N", "[default: 0]", type=int)
    threads: int | None = declared(None, "search", as_given, "N", "[default: all usable cores]", kept=False, type=int)
    memory: int | str | None = declared(
        None, "search", as_given, "SIZE", "The most to use, such as 2GB.  [default: the machine's]", kept=False
    )
    cluster: Any = declared(
        None,
        "cluster",
        as_given,
        "local|ADDRESS",
        "Run on Dask: on local processes, or through a scheduler.",
        kept=False,
    )

    classes: Any = declared(
        None,
        "model",
        as_given,
        "LIST",
        "The classes: A,B,C, or a file of names with any description, synonyms and parent. Labels are then optional.",
        kept=False,
    )
    unlabelled: Any = declared(None, "model", as_given, "DATA", "Also learn from these rows.", kept=False)
    min_accuracy: float | None = declared(
        None, "model", _rate, "P", "Abstain on unsure rows, so that answers are this accurate.", type=float
    )
    min_precision: float | None = declared(
        None, "model", _rate, "P", "Of the positive class, or over all labels.", type=float
    )
    min_recall: float | None = declared(
        None, "model", _rate, "P", "Of the positive class, or over all labels.", type=float
    )
    confidence: float = declared(
        0.9,
        "model",
        _confidence,
        "P",
        "Meet the target with this probability; 0.5 is on average.  [default: 0.9]",
        type=float,
    )
    reject_unfamiliar: float | None = declared(
        None,
        "model",
        between(0.0001, 0.5),
        "P",
        "Abstain on rows unlike any class, and so on the share P of ordinary rows.",
        type=float,
    )
    cost: Costs = declared(
        (),
        "model",
        _costs,
        "TRUTH ANSWER V",
        "Answering ANSWER for a row of class TRUTH costs V. Other mistakes cost 1.",
        multiple=True,
        nargs=3,
    )
    threshold: float | None = declared(
        None, "model", probability, "P", "The cut on the positive class's probability, or on every label's.", type=float
    )
    store_rows: bool = declared(
        False, "model", switch, None, "Let auto keep training rows in the model, for a little accuracy."
    )
    time_limit: float | None = declared(
        None, "model", between(0, 1e9), "SECONDS", "End the search early, with the best model so far.", type=float
    )
    learning_curve: bool = declared(
        False, "model", switch, None, "Also say what twice the labelled rows would probably add.", kept=False
    )
    like: Any = declared(
        None, "model", as_given, "MODEL", "Start from the options that this model was trained with.", kept=False
    )

    given: tuple[str, ...] = field(default=(), compare=False)
    """The options that were not left to their defaults."""

    @classmethod
    def of(cls, **keywords: Any) -> Self:
        values = cls.values_of(keywords)
        if values.get("encoder") == "none":  # It overrides `like`.
            del values["encoder"]
        return cls(**values, given=tuple(name for name in values if name in cls.specs()))

    @classmethod
    def with_settings(cls, keywords: Mapping[str, Any], *groups: str) -> dict[str, Any]:
        """The keywords, with those that are no option of these groups, or of any, gathered under `set`."""
        if "labels" in keywords:
            raise InputError("Give the labels as the second argument, with no name. label= names a column.")
        known = cls.specs(*READING, *groups) if groups else cls.specs()
        settings = {name: value for name, value in keywords.items() if name not in known}
        own = {name: value for name, value in keywords.items() if name in known}
        return own | {"set": dict(_settings("set", own.get("set") or {})) | settings}

    def __post_init__(self) -> None:
        super().__post_init__()
        cuts, targets = ([name for name in names if getattr(self, name)] for names in (CUTS, TARGETS))
        if len(targets) > 1:
            raise InputError("Give only one of " + _either(TARGETS, "and") + ".")
        if len(cuts) > 1:
            raise InputError(_either(cuts[:2], "and") + " each decide where to cut. Drop one of them.")
        if "confidence" in self.given and not targets:
            raise InputError(worded("{confidence} needs a target. Add ") + _either(TARGETS, "or") + ".")
        if targets and self.confidence > 0.5 and getattr(self, targets[0]) == 1:
            remedy = "Lower " + option(targets[0]) + ", or pass " + option("confidence", 0.5) + "."
            raise InputError("No sample can prove a rate of 1.", remedy=remedy)

    @property
    def reading(self) -> ReadOptions:
        """Only those that say how to read the data, which are small enough to send to a worker."""
        return ReadOptions(**{name: getattr(self, name) for name in (*ReadOptions.specs(), "not_inferred")})

    def record(self) -> dict[str, Any]:
        """The given options as JSON, for the model to hold."""
        kept = {name: getattr(self, name) for name in sorted(self.given) if self.specs()[name].kept}
        kept = {name: one for name, one in kept.items() if name != "label" or not self.target}
        kept = {name: dict(one) if name == "set" else one for name, one in kept.items()}
        kept |= dict.fromkeys(self.not_inferred, NONE)
        return dict(json.loads(json.dumps(kept, default=_plain), parse_constant=lambda name: str(float(name))))


def _either(names: Iterable[str], word: str) -> Message:
    *others, last = map(option, names)
    return joined(", ", others) + f" {word} " + last


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable):
        return sorted(value, key=str) if isinstance(value, Set) else list(value)
    return str(value)
