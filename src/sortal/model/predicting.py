"""Run rows through a pipeline, a chunk at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sortal.arrays import Array, Matrix
from sortal.data.dataset import Dataset
from sortal.model.explainer import Scope, explain_rows
from sortal.model.notes import row_notes
from sortal.model.one_encoder import matrices_of
from sortal.model.pipeline import Pipeline
from sortal.model.unknowns import Unknowns
from sortal.reading.raw.options import Column, ReadOptions
from sortal.reading.read import read_inputs, read_inputs_by
from sortal.results.predictions import Predictions, QuestionPredictions
from sortal.runners.progress import OncePerNotice
from sortal.runners.threads import Runner, one_ahead

if TYPE_CHECKING:
    from sortal.runners.cache import VectorCache

_SCORES_A_CHUNK = 1 << 21
_PARSERS: dict[str, Callable[[str], Any]] = {"str": str, "int": int, "float": float, "bool": "true".__eq__}
_NULLABLE = {"int": "Int64", "float": "Float64", "bool": "boolean"}


def predict_data(
    pipeline: Pipeline,
    data: Any,
    options: ReadOptions,
    runner: Runner,
    keep: Sequence[Column] = (),
    explain: Scope | None = None,
    listed_only: bool = False,
) -> Iterator[Predictions]:
    """The answers for a file or for data in memory. Notices about the whole come after the last chunk."""
    inputs = read_inputs(data, pipeline.schema, options, runner.progress.notice, keep)
    return predict_rows(pipeline, inputs, runner, explain, listed_only)


def predict_rows(
    pipeline: Pipeline,
    inputs: Iterable[Dataset],
    runner: Runner,
    explain: Scope | None = None,
    listed_only: bool = False,
) -> Iterator[Predictions]:
    """The answers for rows that are already read."""
    return (one for (one,) in _predict_in_step([pipeline], ([one] for one in inputs), runner, explain, listed_only))


def predict_questions(
    pipelines: Mapping[str, Pipeline],
    data: Any,
    options: ReadOptions,
    runner: Runner,
    keep: Sequence[Column] = (),
    explain: Scope | None = None,
) -> Iterator[QuestionPredictions]:
    """The answers to several questions. The data is read once, and each text is encoded once."""
    runner, schemas = (
        replace(runner, progress=OncePerNotice(runner.progress)),
        [one.schema for one in pipelines.values()],
    )
    inputs = read_inputs_by(schemas, data, options, runner.progress.notice, keep)
    for answers in _predict_in_step([*pipelines.values()], inputs, runner, explain, listed_only=False):
        yield QuestionPredictions(dict(zip(pipelines, answers, strict=True)))


def _predict_in_step(
    pipelines: Sequence[Pipeline],
    inputs: Iterable[Sequence[Dataset]],
    runner: Runner,
    explain: Scope | None,
    listed_only: bool,
) -> Iterator[Sequence[Predictions]]:
    """For each chunk, each pipeline's answers. `inputs` has the same rows as each of them reads them."""
    limits = [member.view.rows_a_chunk for pipeline in pipelines for member in pipeline.members]
    size = min(filter(None, [max(1, _SCORES_A_CHUNK // sum(len(one.labels) for one in pipelines)), *limits]))

    def numbered_parts() -> Iterator[tuple[int, Sequence[Dataset]]]:
        row = 1
        for datasets in inputs:
            for parts in zip(*(dataset.chunks(size) for dataset in datasets), strict=True):
                yield row, parts
                row += parts[0].size

    threads, totals = runner.threads if runner.cluster is None else 1, [Unknowns()] * len(pipelines)
    cache = runner.cache if runner.cluster is None else None
    work, parts = partial(_predict_parts, pipelines, threads, cache, explain, listed_only), numbered_parts()
    # While one chunk is scored, this thread reads the next and writes the last.
    for found in runner.map(work, parts) if threads == 1 or cache else one_ahead(work, parts):
        answers, unknowns = zip(*found, strict=True)
        totals = [total + more for total, more in zip(totals, unknowns, strict=True)]
        yield answers
        runner.progress.advance(answers[0].inputs.size)
    for notice in (notice for total in totals for notice in total.notices()):
        runner.progress.notice(notice)


def _predict_parts(
    pipelines: Sequence[Pipeline],
    threads: int,
    cache: "VectorCache | None",
    explain: Scope | None,
    listed_only: bool,
    numbered: tuple[int, Sequence[Dataset]],
) -> list[tuple[Predictions, Unknowns]]:
    (row, parts), runner, pooled = numbered, Runner(threads, cache=cache), dict[object, Array]()
    return [
        _predict_part(
            one,
            part,
            row,
            matrices_of([member.view for member in one.members], part, runner, pooled),
            explain,
            listed_only,
        )
        for one, part in zip(pipelines, parts, strict=True)
    ]


def _predict_part(
    pipeline: Pipeline, part: Dataset, row: int, matrices: Sequence[Matrix], explain: Scope | None, listed_only: bool
) -> tuple[Predictions, Unknowns]:
    assigned, probabilities, unfamiliar, paths = pipeline.decide(part, matrices, listed_only)
    answers = Predictions(
        pipeline.labels, part, row, assigned, probabilities, pipeline.schema.kind, unfamiliar, paths=paths
    )
    unknowns = Unknowns.of(pipeline, part, matrices)
    answers = replace(answers, notes=(notes := row_notes(pipeline, part, unknowns)))
    if explain is not None:
        found = enumerate(explain_rows(pipeline, answers, matrices, explain))
        answers = replace(answers, explanations=[replace(one, notes=notes.get(at, [])) for at, one in found])
    return answers, unknowns


def is_one_row(data: Any) -> bool:
    """Whether it is a text, or a dict of cells."""
    return isinstance(data, str) or (isinstance(data, Mapping) and all(np.ndim(cell) == 0 for cell in data.values()))


def typed_answers(answers: list[Any], pipeline: Pipeline) -> list[Any]:
    """The answers, in the training labels' own type."""
    values = {name: _PARSERS[pipeline.schema.label_type](name) for name in pipeline.labels}
    if pipeline.schema.kind.multi_label:
        return [[values[name] for name in row] for row in answers]
    return [values.get(one, one) for one in answers]


def as_frame_like(data: Any, columns: dict[str, Any], label_types: Mapping[str, str]) -> Any:
    """A frame of the data's kind and with its index, or else a Polars one. Columns of answers have `label_types`."""
    import narwhals

    given = narwhals.from_native(data, eager_only=True, allow_series=True, pass_through=True)
    if not isinstance(given, narwhals.DataFrame | narwhals.Series):
        return narwhals.from_dict(columns, backend="polars").to_native()
    library = narwhals.get_native_namespace(given)
    if not given.implementation.is_pandas_like():
        return narwhals.from_dict(columns, backend=library).to_native()
    for name, kind in label_types.items():
        if None in columns[name] and kind in _NULLABLE:  # pandas would turn whole numbers into floats.
            columns[name] = library.array(columns[name], _NULLABLE[kind])
    return library.DataFrame(columns, index=data.index)
