"""A task's rows as the matrix that a method wants."""

from sortal.arrays import stacked
from sortal.features.fitting import ViewFitter
from sortal.features.view import View
from sortal.methods.base import Examples, Method
from sortal.methods.settings import Settings
from sortal.runners.threads import Runner
from sortal.tuning.space import TEXT_SETTINGS
from sortal.tuning.task import Task


class ExampleCache:
    """Keeps only the latest matrix, as that is the largest thing that a search holds."""

    def __init__(self, task: Task, runner: Runner) -> None:
        data, rows = task.data, task.folds.final_rows
        # A dev set follows the training rows, and the features are not fitted on it.
        self._dev = None if rows is None else data.take(slice(len(rows), None))
        self._fitter = ViewFitter(data if rows is None else data.take(slice(len(rows))), runner, task.encoder)
        self._task, self._runner = task, runner
        self._latest: dict[object, tuple[View, Examples]] = {}

    def get(self, method: Method, settings: Settings) -> tuple[View, Examples]:
        key = (
            method.representation,
            settings.get("layers"),
            *(settings.get(setting.name) for setting in TEXT_SETTINGS),
        )
        if key not in self._latest:
            self._latest.clear()
            self._runner.progress.start("Finding features")
            task, (view, matrix) = self._task, self._fitter.fit(settings, method.representation)
            if self._dev is not None:
                matrix = stacked(matrix, view.transform(self._dev, self._runner))
            named, memory = view.label_rows(task.labels.names, self._runner), self._runner.memory.limit
            self._latest[key] = (
                view,
                Examples(matrix, task.labels, task.positive, task.seed, view.levels, named, memory),
            )
        return self._latest[key]
