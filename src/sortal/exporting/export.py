"""Write a model for other programs to run."""

from typing import TYPE_CHECKING, Any

from sortal.errors import InputError, require_extra, unknown_choice
from sortal.messages import worded
from sortal.model.model import Model
from sortal.model.questions import Questions
from sortal.output.access import Sources
from sortal.output.files import PathLike
from sortal.reading.raw.options import ReadOptions
from sortal.runners.threads import Runner

if TYPE_CHECKING:
    from sortal.exporting.onnx_file import Agreement

FORMS = ("onnx", "mlflow")


class DisagreementError(InputError):
    """The graph answers otherwise than the model."""


def export(
    model: Model, path: PathLike, to: str, check: Any, options: ReadOptions, overwrite: bool, runner: Runner
) -> tuple[list[str], "Agreement | None"]:
    """The names of what was written, and how far the graph was from the model on any rows to `check`."""
    if to not in FORMS:
        raise unknown_choice("form", to, FORMS)
    if to == "mlflow":
        if check is not None:
            raise InputError(
                worded("An MLflow folder holds the model itself, so there is nothing to compare. Drop {check}.")
            )
        require_extra("mlflow", "Exporting to MLflow", "mlflow", "pandas")
        from sortal.exporting.mlflow_folder import write_folder

        write_folder(model, path, overwrite)
        return [str(path)], None
    require_extra("export", "Exporting to ONNX", "onnx", "onnxruntime")
    from sortal.exporting.onnx_file import ExportedGraph

    runner.progress.start("Converting")
    each = model.targets if isinstance(model, Questions) else {"": model}
    graph, agreement = ExportedGraph({name: one.pipeline for name, one in each.items()}), None
    files = graph.outputs(path, Sources.of(model.training.sources, check), overwrite)
    if check is not None:
        runner.progress.start("Checking")
        agreement = graph.agreement(check, options, runner)
        if not agreement.holds:
            raise DisagreementError(f"The graph and the model disagree, so nothing was written. {agreement.sentence()}")
    for output, content in reversed(files):
        output.write(content)
    return [str(output.path) for output, _ in files], agreement
