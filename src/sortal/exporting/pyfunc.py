"""What `mlflow.pyfunc` loads from an exported folder."""

from typing import Any

import numpy as np

from sortal.data.schema import Schema
from sortal.model.loading import load
from sortal.model.model import Model
from sortal.model.predicting import predict_data, predict_questions
from sortal.model.questions import Questions, models_in
from sortal.reading.raw.options import ReadOptions
from sortal.results.predictions import Predictions
from sortal.runners.threads import Runner
from sortal.targets.levels import Levels


def matrix_names(schema: Schema) -> list[str]:
    return list(schema.matrix_columns) or [str(place) for place in range(schema.matrix_width or 0)]


def output_columns(model: Model) -> dict[str, bool]:
    """Those that `sortal predict` writes, each with whether it holds lists."""
    columns = dict[str, bool]()
    for name, one in _named(model).items():
        kind = one.pipeline.schema.kind
        for suffix in dict.fromkeys([name, *(kind.levels if isinstance(kind, Levels) else ())]):
            columns |= dict.fromkeys(_pair(suffix), kind.multi_label)
    return columns


class _Predictor:
    def __init__(self, model: Model) -> None:
        self._model = model

    def predict(self, model_input: Any, params: Any = None) -> Any:
        """A frame of answers, with the input's index."""
        import pandas as pd

        model, data, columns = self._model, model_input, {name: list[Any]() for name in output_columns(self._model)}
        if (schema := models_in(model)[0].pipeline.schema).matrix_width is not None:
            data = model_input[matrix_names(schema)].to_numpy(np.float64)
        if isinstance(model, Questions):
            pipelines = {name: one.pipeline for name, one in model.targets.items()}
            chunks = (chunk.targets for chunk in predict_questions(pipelines, data, ReadOptions(), Runner()))
        else:
            chunks = ({"": chunk} for chunk in predict_data(model.pipeline, data, ReadOptions(), Runner()))
        for name, answers in (pair for chunk in chunks for pair in chunk.items()):
            for column, cells in _cells(name, answers).items():
                columns[column] += cells
        return pd.DataFrame(columns, index=model_input.index)


def _named(model: Model) -> dict[str, Model]:
    return model.targets if isinstance(model, Questions) else {"": model}


def _pair(suffix: str) -> list[str]:
    return [f"{head}_{suffix}" if suffix else head for head in ("predicted", "probability")]


def _cells(name: str, answers: Predictions) -> dict[str, list[Any]]:
    given = {name: answers.given()}
    if isinstance(answers.kind, Levels):
        given |= {
            level: [steps[at : at + 1] for steps in answers.steps] for at, level in enumerate(answers.kind.levels)
        }
    cells = {}
    for suffix, rows in given.items():
        for side, (column, nothing) in enumerate(zip(_pair(suffix), (None, np.nan), strict=True)):
            lists = [[pair[side] for pair in row] for row in rows]
            cells[column] = lists if answers.multi_label else [row[0] if row else nothing for row in lists]
    return cells


def _load_pyfunc(data_path: str) -> _Predictor:
    """MLflow calls this by its name."""
    return _Predictor(load(data_path))
