"""Answers as a frame of the kind that the rows came in."""

from collections.abc import Callable
from typing import Any

from sortal.arrays import Array
from sortal.model.pipeline import Pipeline

_PARSERS: dict[str, Callable[[str], Any]] = {"str": str, "int": int, "float": float, "bool": "true".__eq__}
_NULLABLE = {"int": "Int64", "float": "Float64", "bool": "boolean"}


def answers_frame(data: Any, answers: list[Any], probabilities: Array, pipeline: Pipeline) -> Any:
    """`predicted`, in the training labels' own type, and each label's probability."""
    import narwhals

    kind, multi_label = pipeline.schema.label_type, pipeline.schema.kind.multi_label
    values = {name: _PARSERS[kind](name) for name in pipeline.labels}
    predicted = [[values[name] for name in row] for row in answers] if multi_label else list(map(values.get, answers))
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
