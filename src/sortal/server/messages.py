"""The bodies of requests and replies. They check the one, and describe both for OpenAPI."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sortal.errors import InputError

_EXPECTED = {
    "texts": "a list of strings",
    "rows": "a list of objects whose values are strings, numbers, booleans or null",
    "top": 'a whole number of at least 0, or "all"',
    "explain": "true or false",
}
_FORMS = '{"texts": ["..."]} or {"rows": [{"column": "value"}]}'


class PredictRequest(BaseModel):
    """Give either `texts` or `rows`."""

    model_config = ConfigDict(
        extra="forbid", strict=True, json_schema_extra={"examples": [{"texts": ["my card has not arrived"], "top": 3}]}
    )

    texts: list[str] | None = None
    rows: list[dict[str, str | int | float | bool | None]] | None = Field(None, description="Cells by column name.")
    top: Annotated[int, Field(ge=0)] | Literal["all"] = Field(5, description="How many probabilities to give.")
    explain: bool = Field(False, description="Also give the words or columns that moved each decision.")

    @classmethod
    def parse(cls, body: bytes) -> "PredictRequest":
        try:
            request = cls.model_validate_json(body)
        except ValidationError as invalid:
            raise InputError(_cause(invalid)) from None
        if (request.texts is None) == (request.rows is None):
            raise InputError(f"Give exactly one of texts and rows: {_FORMS}.")
        return request


def _cause(invalid: ValidationError) -> str:
    error = invalid.errors(include_url=False, include_input=False)[0]
    if not error["loc"]:
        return f"{error['msg']}. The body must be a JSON object in UTF-8: {_FORMS}."
    name, *inside = error["loc"]
    if error["type"] == "extra_forbidden":
        return f"Unknown key {name!r:.80}. The keys are {', '.join(_EXPECTED)}."
    item = f", but item {inside[0] + 1} is not" if inside and isinstance(inside[0], int) else ""
    return f"{name} must be {_EXPECTED[str(name)]}{item}."


class Prediction(BaseModel):
    row: int = Field(description="Counted from 1.")
    id: str | None = Field(None, description="Present only if the rows have an id column.")
    labels: list[str] = Field(description="Most probable first.")
    path: list[str] | None = Field(None, description="The answer at each level, top first. Present only with levels.")
    path_probabilities: list[float] | None = Field(None, description="Of each item of `path`.")
    abstained: bool
    reason: Literal["unsure", "unfamiliar"] | None = Field(None, description="Present only on an abstention.")
    best_guess: str | None = Field(None, description="The likeliest label. Present only on an abstention.")
    probabilities: dict[str, float] = Field(description="Of the assigned labels, and of the `top` likeliest.")
    notes: list[str] = Field([], description="Why this answer deserves less trust. Present only if there are any.")
    explanation: dict[str, Any] | None = Field(None, description="Present only with `explain`.")


class Predictions(BaseModel):
    """From a model of several questions."""

    row: int = Field(description="Counted from 1.")
    id: str | None = Field(None, description="Present only if the rows have an id column.")
    targets: dict[str, Prediction]


class PredictReply(BaseModel):
    predictions: list[Prediction | Predictions]
    notices: list[str] = Field([], description="Such as a count of unseen categories. Present only if there are any.")


class Health(BaseModel):
    status: Literal["ok"]
    model: str = Field(description="An id that changes with the model.")
    stale: bool = Field(description="True while the model file does not open, and an earlier model is serving.")


class Refusal(BaseModel):
    detail: str
    row: int | None = Field(None, description="Counted from 1. Present only if one cell is at fault.")
    column: str | None = Field(None, description="That cell's key.")
    problem: str | None = Field(None, description="`detail` without the place, to show beside a form's field.")
