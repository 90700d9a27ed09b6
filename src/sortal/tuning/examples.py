"""A task's rows as the matrix that a method wants."""

from dataclasses import replace

import numpy as np

from sortal.arrays import Array, Matrix, stacked
from sortal.data.dataset import LabelledData
from sortal.features.fitting import ViewFitter
from sortal.features.tables.view import TableView
from sortal.features.view import Representation, View
from sortal.methods.base import Examples, Method
from sortal.methods.registry import METHODS
from sortal.methods.settings import Settings
from sortal.reading.columns.weights import for_fitting
from sortal.runners.threads import Runner
from sortal.scorers.linear import LinearScorer
from sortal.scorers.registry import CLASS_LIST, POOL_NETWORK
from sortal.scorers.text_scores import TextScoresView
from sortal.tuning.folds import make_folds
from sortal.tuning.guided import guided_view
from sortal.tuning.held_out import score_held_out
from sortal.tuning.space import VIEW_SETTINGS
from sortal.tuning.task import Task

_TEXT_METHOD = "squared-svm"


class ExampleCache:
    """Keeps only the latest matrix, as that is the largest thing that a search holds."""

    def __init__(self, task: Task, runner: Runner) -> None:
        data, rows = task.data, task.folds.final_rows
        # A dev set follows the training rows, and the features are not fitted on it.
        self._training = data if rows is None else data.take(slice(len(rows)))
        self._dev = None if rows is None else data.take(slice(len(rows), None))
        self._fitter = ViewFitter(self._training, runner, task.encoder)
        self._task, self._runner = task, runner
        self._latest: dict[object, tuple[View, Examples]] = {}
        self._text_scores: dict[object, tuple[View, Matrix]] = {}
        self._guided: dict[bool, tuple[View, Examples]] = {}

    def get(self, method: Method, settings: Settings) -> tuple[View, Examples]:
        if method.name in (CLASS_LIST, POOL_NETWORK):
            return self._with_pool(by_encoder="layers" in settings)
        key = (method.representation, *map(settings.get, VIEW_SETTINGS))
        if key not in self._latest:
            self._latest.clear()
            self._runner.progress.start("Finding features")
            if "text_lam" in settings and key not in self._text_scores:  # Dear to make, and small to keep.
                self._text_scores[key] = self._with_text_scores(settings)
            view, matrix = self._text_scores.get(key) or self._fitter.fit(settings, method.representation)
            if self._dev is not None:
                matrix = stacked(matrix, view.transform(self._dev, self._runner))
            self._latest[key] = view, self._examples(view, matrix, self._task.data)
        return self._latest[key]

    def _with_pool(self, by_encoder: bool) -> tuple[View, Examples]:
        """These are kept, since the pool holds work that is dear to do again."""
        task = self._task
        if by_encoder not in self._guided:
            assert task.guide is not None
            self._runner.progress.start("Finding features")
            view, matrix, pool = guided_view(task.data, task.guide, task.encoder if by_encoder else None, self._runner)
            weights = for_fitting(task.data.weights)
            self._guided[by_encoder] = view, Examples(matrix, task.labels, task.positive, weights=weights, pool=pool)
        return self._guided[by_encoder]

    def unseen_by(self, view: View, settings: Settings, rows: Array) -> View:
        """The view, with any classifier inside it fitted again on only these rows."""
        if not isinstance(view, TextScoresView):
            return view
        data = self._task.data.take(rows)
        examples = self._examples(view.text, view.text.transform(data, self._runner), data)
        return replace(view, scorer=self._text_scorer(examples, settings))

    def _text_scorer(self, examples: Examples, settings: Settings) -> LinearScorer:
        scorer = METHODS[_TEXT_METHOD].fit(examples, _text_settings(settings), self._runner).scorer
        assert isinstance(scorer, LinearScorer)
        return scorer

    def _examples(self, view: View, matrix: Matrix, data: LabelledData) -> Examples:
        task, runner = self._task, self._runner
        named, weights = view.label_rows(data.labels.names, runner), for_fitting(data.weights)
        return Examples(
            matrix,
            data.labels,
            task.positive,
            task.seed,
            view.levels,
            named,
            runner.memory.limit,
            weights,
            runner.threads,
        )

    def _with_text_scores(self, settings: Settings) -> tuple[View, Matrix]:
        """The view, and a matrix in which each row's scores come from a text model that did not see it."""
        data, runner, method = self._training, self._runner, METHODS[_TEXT_METHOD]
        text, terms = self._fitter.fit_texts(settings, Representation.TF_IDF)
        table, _ = ViewFitter(data.select([*data.numbers, *data.categories]), runner).fit({}, Representation.RAW)
        examples, folds = self._examples(text, terms, data), make_folds(data, data.labels.matrix, 5, self._task.seed)
        own = _text_settings(settings)
        ((held_out, *_),) = score_held_out(
            method, examples, folds.splits, [own], len(data.labels.names), runner, "Scoring the texts"
        )
        scores, scorer = np.empty(held_out.scores.shape, np.float32), self._text_scorer(examples, settings)
        scores[folds.order[:, None], held_out.labels] = held_out.scores
        assert isinstance(table, TableView)
        view = TextScoresView(table, text, scorer)
        return view, view.beside(data, scores)


def _text_settings(settings: Settings) -> Settings:
    return {"lam": settings["text_lam"], "positive_weight": 1.0, "balance": 0.0, "nb_weight": 0.5}
