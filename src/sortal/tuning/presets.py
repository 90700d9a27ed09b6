"""The default searches, as data. Their budgets are in the units of `budget`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sortal.methods.base import Method
from sortal.methods.settings import Grid
from sortal.tuning.budget import a_sample_of_one_fold, fewer_folds, fewer_rows
from sortal.tuning.folds import Folds
from sortal.tuning.search import Search
from sortal.tuning.steps import OtherLosses, RicherFeatures, Step, Tune, Vary
from sortal.tuning.traits import Trait


@dataclass(frozen=True)
class Stage:
    steps: Sequence[Step]
    scouting: Callable[[Search, Method, Grid], Folds | None] | None = None
    """Gives cheaper folds for the steps to run on, if they need them. Only their winner then meets all the rows."""
    each_method: bool = False
    """Whether the steps are run for each method alone."""
    is_whole_search: bool = False
    """If so, scouted trials are listed among the candidates, and under a time limit one full trial is made first."""


@dataclass(frozen=True)
class Preset:
    methods: tuple[str, ...]
    stages: Sequence[Stage]
    subtracts_brier: bool = True


FOR_TERMS = Preset(
    ("squared-svm", "logistic", "llsf", "svm", "nnet"),
    [
        Stage(
            [
                Tune(
                    [
                        (Trait.ANY, {"positive_weight": (1.0,)}),
                        (Trait.TERMS, {"nb_weight": (0.5,)}),
                        (Trait.SHORT_TEXTS, {"features": ("words+bigrams+chars",), "opening": (0.0,)}),
                        (Trait.LONG_TEXTS, {"features": ("words+bigrams",), "opening": (0.0,)}),
                        (Trait.CHARS, {"idf_power": (0.75,), "char_weight": (2.0,)}),
                    ]
                ),
                Vary(Trait.TEXTS, {"opening": (0.6,)}),
                Vary(Trait.LONG_TEXTS, {"features": ("words",)}),
                Vary(Trait.TERMS | Trait.NOT_BINARY, {"nb_weight": (0.0,)}),
                # A binary task leaves lanes spare, so one more value costs it nothing.
                Vary(Trait.TERMS | Trait.BINARY, {"nb_weight": (0.8, 0.0)}),
                # Trigrams double the features, which only a single weight vector can afford.
                Vary(Trait.LONG_TEXTS | Trait.BINARY, {"features": ("words+bigrams+trigrams",)}),
                Vary(Trait.MULTI_LABEL, {"positive_weight": (2.0,)}),
                # Losses seldom differ by more than noise, unless labels have few examples. Then one can gain a point.
                OtherLosses(work=2e6, work_on_few_examples=1e8, few_rows_a_label=30),
            ],
            scouting=fewer_folds,
            is_whole_search=True,
        )
    ],
)

FOR_TABLES = Preset(
    ("logistic", "lda", "kde", "qda", "knn", "kernel-svm"), [Stage([Tune()], fewer_rows, each_method=True)]
)

FOR_A_NAMED_METHOD = Preset(
    (),
    [
        Stage([Tune()], fewer_rows),
        Stage([RicherFeatures([(Trait.TEXTS, "words+bigrams"), (Trait.SHORT_TEXTS, "words+bigrams+chars")], work=1e8)]),
    ],
    subtracts_brier=False,
)

FOR_EMBEDDINGS = Preset(
    ("kernel-llsf",), [Stage([Tune([(Trait.ANY, {"layers": (4, 1), "gamma": (0.5,)})])], a_sample_of_one_fold)]
)
