"""A model as the server uses it: what it reads, and its answer to a request."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from scipy.sparse import csr_array

from sortal.arrays import Sparse
from sortal.data.schema import FEATURE_ROLES
from sortal.errors import InputError, SortalWarning, counted, listed
from sortal.messages import with_flags
from sortal.model.explainer import Scope
from sortal.model.model import Model
from sortal.model.predicting import predict_data, predict_questions
from sortal.model.questions import Questions, models_in
from sortal.reading.raw.options import ReadOptions
from sortal.results.predictions import Answered
from sortal.runners.progress import Progress
from sortal.runners.threads import Runner
from sortal.server.rule import rule_of

MOST_ROWS_INLINE = 4
_MOST_CHOICES = 200
_MOST_MATRIX_FIELDS = 100


class _Notices(Progress):
    def __init__(self) -> None:
        self.said: list[str] = []

    def notice(self, message: str, kind: type[SortalWarning] = SortalWarning) -> None:
        self.said.append(with_flags(message))


def _described(model: Model) -> dict[str, Any]:
    facts = {name: part for name, part in with_flags(model.training.to_dict()).items() if name != "candidates"}
    return facts | {"rule": rule_of(model)}


class Served:
    def __init__(self, model: Model, threads: int = 1) -> None:
        self._model, self._each, self._threads = model, models_in(model), threads
        # A column that one question leaves out may be another's feature.
        roles = [one.pipeline.schema.roles for one in self._each]
        features = {name: role for own in roles for name, role in own.items() if role in FEATURE_ROLES}
        self._schema = replace(self._each[0].pipeline.schema, roles=roles[0] | features)
        described = [_described(one) for one in self._each]
        self.description = described[0]
        if isinstance(model, Questions):
            self.description = {"targets": dict(zip(model.targets, described, strict=True))}
        self.description["inputs"] = self._inputs()
        self.description["id"] = hashlib.sha256(repr(self.description).encode()).hexdigest()[:12]

    def warm_up(self) -> None:
        """Load the compiled code and build the vocabulary's table, so that no request waits for them."""
        row = {name: "a text" if name in self._schema.text_columns else None for name in self._schema.feature_columns}
        self.answer(None, [row], 1, explain=True)

    def answer(
        self, texts: list[str] | None, rows: list[dict[str, Any]] | None, top: int | str, explain: bool
    ) -> dict[str, Any]:
        data: Any = rows if texts is None else texts
        if self._schema.matrix_width is not None:
            if rows is None:
                raise InputError('The model reads numbers and no text, so send {"rows": [{feature: number}]}.')
            data = self._matrix(rows)
        notices, count = _Notices(), max(len(one.labels) for one in self._each) if top == "all" else int(top)
        runner = Runner(self._threads if len(texts or rows or ()) > MOST_ROWS_INLINE else 1, progress=notices)
        scope, chunks = Scope() if explain else None, list[Answered]()
        if isinstance(self._model, Questions):
            pipelines = {name: one.pipeline for name, one in self._model.targets.items()}
            chunks += predict_questions(pipelines, data, ReadOptions(), runner, explain=scope)
        else:
            chunks += predict_data(self._model.pipeline, data, ReadOptions(), runner, explain=scope)
        predictions = [record for chunk in chunks for record in chunk.records(count)]
        return {"predictions": predictions} | ({"notices": notices.said} if notices.said else {})

    @cached_property
    def _matrix_names(self) -> Sequence[str]:
        """The matrix's columns, as the training file named or numbered them."""
        first = 1 if self._schema.first_index is None else self._schema.first_index
        return self._schema.matrix_columns or [str(first + place) for place in range(self._schema.matrix_width or 0)]

    @cached_property
    def _matrix_places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self._matrix_names)}

    def _matrix(self, rows: Sequence[Mapping[str, Any]]) -> Sparse:
        """The rows as a matrix. A feature that a row leaves out is 0."""
        values, places, starts = [], [], [0]
        for number, row in enumerate(rows, 1):
            for name, cell in row.items():
                if name not in self._matrix_places:
                    raise InputError(
                        f"Row {number}: the model has no feature {name!r:.80}. It reads "
                        f"{counted(len(self._matrix_names), 'feature')}: {listed(self._matrix_names[:9])}."
                    )
                try:
                    values.append(float(cell or 0))
                except (ValueError, OverflowError):
                    values.append(math.nan)
                if not math.isfinite(values[-1]):
                    raise InputError(
                        f"{cell!r:.80} is not a number.",
                        remedy="Give a finite one, or leave it empty for 0.",
                        place=f"Row {number}, feature {name!r}",
                        column=name,
                        row=number,
                    )
                places.append(self._matrix_places[name])
            starts.append(len(values))
        return csr_array((values, places, starts), (len(rows), len(self._matrix_names)), dtype=float)

    def _inputs(self) -> list[dict[str, Any]]:
        """The fields of a form. A matrix that is too wide for one has none."""
        if (self._schema.matrix_width or 0) > _MOST_MATRIX_FIELDS:
            return []
        inputs: list[dict[str, Any]] = [{"name": name, "kind": "numeric"} for name in self._matrix_names]
        known = {name: own for one in self._each for name, own in one.pipeline.categories.items()}
        for name in self._schema.feature_columns:
            choices = {"choices": list(known[name].common[:_MOST_CHOICES])} if name in known else {}
            inputs.append({"name": name, "kind": self._schema.roles[name], **choices})
        return inputs
