"""Run rows through a pipeline, a chunk at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from sortal.arrays import Array
from sortal.data.dataset import Dataset
from sortal.model.explainer import Scope, explain_rows
from sortal.model.notes import row_notes
from sortal.model.pipeline import Pipeline
from sortal.model.unknowns import Unknowns
from sortal.reading.raw.options import Column, ReadOptions
from sortal.reading.read import read_inputs
from sortal.results.predictions import Predictions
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

    limits = [member.view.rows_a_chunk for member in pipeline.members]
    size = min(filter(None, [max(1, _SCORES_A_CHUNK // len(pipeline.labels)), *limits]))

    def numbered_parts() -> Iterator[tuple[int, Dataset]]:
        row = 1
        for dataset in inputs:
            for part in dataset.chunks(size):
                yield row, part
                row += part.size

    threads, total = runner.threads if runner.cluster is None else 1, Unknowns()
    cache = runner.cache if runner.cluster is None else None
    work, parts = partial(_predict_part, pipeline, threads, cache, explain, listed_only), numbered_parts()
    # While one chunk is scored, this thread reads the next and writes the last.
    for answers, unknowns in runner.map(work, parts) if threads == 1 or cache else one_ahead(work, parts):
        total += unknowns
        yield answers
        runner.progress.advance(answers.inputs.size)
    for notice in total.notices():
        runner.progress.notice(notice)


def _predict_part(
    pipeline: Pipeline,
    threads: int,
    cache: "VectorCache | None",
    explain: Scope | None,
    listed_only: bool,
    numbered: tuple[int, Dataset],
) -> tuple[Predictions, Unknowns]:
    row, part = numbered
    matrices = pipeline.transform(part, Runner(threads, cache=cache))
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


def answers_frame(data: Any, answers: list[Any], probabilities: Array, pipeline: Pipeline) -> Any:
    """`predicted`, in the training labels' own type, and each label's probability."""
    import narwhals

    kind, multi_label = pipeline.schema.label_type, pipeline.schema.kind.multi_label
    values = {name: _PARSERS[kind](name) for name in pipeline.labels}
    predicted = (
        [[values[name] for name in row] for row in answers]
        if multi_label
        else [values.get(one, one) for one in answers]
    )
    columns = {"predicted": predicted} | {
        f"probability_{name}": probabilities[:, at] for at, name in enumerate(pipeline.labels)
    }
    given = narwhals.from_native(data, eager_only=True, allow_series=True, pass_through=True)
    if not isinstance(given, narwhals.DataFrame | narwhals.Series):
        return narwhals.from_dict(columns, backend="polars").to_native()
    library = narwhals.get_native_namespace(given)
    if not given.implementation.is_pandas_like():
        return narwhals.from_dict(columns, backend=library).to_native()
    if None in answers and kind in _NULLABLE:  # pandas would turn whole numbers into floats.
        columns["predicted"] = library.array(predicted, _NULLABLE[kind])
    return library.DataFrame(columns, index=data.index)
