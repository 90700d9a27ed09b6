"""The default searches, as data. Their budgets are in the units of `budget`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from sortal.methods.base import Method
from sortal.methods.settings import Grid
from sortal.tuning.budget import a_sample_of_one_fold, fewer_folds, fewer_rows
from sortal.tuning.folds import Folds
from sortal.tuning.search import Search
from sortal.tuning.steps import InOrder, OnTextScores, OtherLosses, RicherFeatures, Step, Tune, Vary
from sortal.tuning.traits import Trait


@dataclass(frozen=True)
class Stage:
    steps: Sequence[Step]
    scouting: Callable[[Search, Method, Grid], Folds | None] | None = None
    """Gives cheaper folds for the steps to run on, if they need them. Only their winner then meets all the rows."""
    only: tuple[str, ...] | None = None
    """If set, the steps are run for each of these methods alone."""
    work: float | None = None
    """A method is passed over if its grid would take more, on 5,000 rows. The budget grows with their root."""
    is_local: bool = False
    """If so, it is passed over on many rows unless the nearest neighbours beat the linear model."""
    when: Trait = Trait.ANY
    """It is passed over unless the task has these traits."""
    is_whole_search: bool = False
    """If so, scouted trials are listed among the candidates, and under a time limit one full trial is made first."""


@dataclass(frozen=True)
class Preset:
    methods: tuple[str, ...]
    stages: Sequence[Stage]
    subtracts_brier: bool = True
    blends: bool = False
    most_rows_for_folds: int | None = None
    """Beyond this there is one hold-out. With None, that depends on what the methods' grids cost."""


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
                # Losses seldom differ by more than noise, unless labels have few examples. Then one can gain a point.
                OtherLosses(work=2e6, work_on_few_examples=1e8, few_rows_a_label=30),
            ],
            scouting=fewer_folds,
            is_whole_search=True,
        )
    ],
)

_RANDOM_CUTS: Grid = {
    "random_cuts": (1,),
    "leaf_rows": (3,),
    "column_share": (0.7,),
    "lam": (1.0,),
    "learning_rate": (0.22,),
}
_SYMMETRIC: Grid = {
    "symmetric": (1,),
    "leaves": (64,),
    "column_share": (1.0,),
    "learning_rate": (0.08,),
}
KERNEL_HEADS = ("kernel-llsf", "rbf-network")
"""One kernel model, on the rows themselves and on landmarks. A search tries the first that it may keep."""

NEIGHBOURS: Grid = {"k": (20, 10, 40)}
WORK_FOR_QUICK_METHODS = 2e8
_FEWER_CANDIDATES: Grid = {"shrinkage": ("auto", 0.1), "bandwidth_scale": (1.0,), **NEIGHBOURS}
FOR_TABLES = Preset(
    ("logistic", "trees", "lda", "kde", "qda", "knn", "kernel-llsf", "rbf-network", "kernel-svm"),
    [
        Stage([Tune()], only=("logistic",)),
        Stage([Tune()], only=("trees",)),
        Stage([Tune([(Trait.ANY, _SYMMETRIC)])], only=("trees",), when=Trait.LONG_AND_BINARY),
        Stage([Tune([(Trait.ANY, _FEWER_CANDIDATES)])], only=("lda", "kde", "qda", "knn"), work=WORK_FOR_QUICK_METHODS),
        # Trees that cut at random are smoother, and err elsewhere than the greedy ones.
        Stage([Tune([(Trait.ANY, _RANDOM_CUTS)])], only=("trees",), work=3.5e8),
        Stage(
            [Tune([(Trait.BINARY, {"landmarks": (1024,)})])],
            partial(a_sample_of_one_fold, work=4e7),
            KERNEL_HEADS,
            is_local=True,
        ),
        Stage([Tune()], only=("kernel-svm",), work=1e7),
    ],
    blends=True,
    most_rows_for_folds=20_000,
)

STORING_ROWS = ("knn", "kernel-svm", "kernel-llsf", "kde", "qda")
"""Those whose scorers give rows away. They are named here so that a search need not import them to find out."""

NOT_FOR_VECTORS = ("trees", "kde", "qda")
"""On few rows of many like columns: the first two take a column at a time, and a class has too few rows for qda."""

_RICHER_FEATURES = Stage(
    [RicherFeatures([(Trait.TEXTS, "words+bigrams"), (Trait.SHORT_TEXTS, "words+bigrams+chars")], work=1e8)]
)
FOR_A_NAMED_METHOD = Preset((), [Stage([Tune()], fewer_rows), _RICHER_FEATURES], subtracts_brier=False)

FOR_A_NAMED_LOSS = Preset(
    (), [Stage([Tune()], fewer_folds, is_whole_search=True), _RICHER_FEATURES], subtracts_brier=False
)
"""For one of the linear methods on terms, when only the winner matters and the grid is its own."""

_ON_VECTORS: Grid = {"layers": (4, 1), "gamma": (0.5,)}
FOR_EMBEDDINGS = Preset(KERNEL_HEADS[:1], [Stage([Tune([(Trait.ANY, _ON_VECTORS)])], a_sample_of_one_fold)])

# The linear part stands in for what the rows know and their means do not.
_NETWORK_ON_VECTORS: Grid = {**_ON_VECTORS, "lam": (0.1, 0.03, 0.3), "metric_rounds": (0,), "linear": (0.3,)}
FOR_A_NETWORK_ON_EMBEDDINGS = Preset(
    KERNEL_HEADS[1:], [Stage([Tune([(Trait.ANY, _NETWORK_ON_VECTORS)])], a_sample_of_one_fold)]
)

FOR_A_LIST = Preset((), [Stage([Tune()])])

FOR_TEXT_BESIDE_COLUMNS = Preset(("trees",), [Stage([OnTextScores()])])

FOR_GRADES = Preset(
    (),
    [
        Stage(
            [
                InOrder(
                    {
                        "leaves": (256,),
                        "leaf_rows": (3,),
                        "learning_rate": (0.06,),
                        "lam": (1.0,),
                        "column_share": (0.25,),
                    }
                )
            ]
        )
    ],
)
