"""What has no exact form in ONNX is refused, and never approximated."""

from sortal.errors import InputError
from sortal.messages import worded


def refusal(what: str, remedy: str) -> InputError:
    problem = "This model cannot be exported to ONNX, as it uses " + what + "."
    return InputError(problem, remedy=remedy + worded(", or export it with {to:mlflow}."))
