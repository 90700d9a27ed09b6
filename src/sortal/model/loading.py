"""Open a model file."""

from dataclasses import replace
from typing import Any

import msgspec

from sortal.arrays import Arrays, Manifest, require, under
from sortal.data.schema import Schema, positive_class
from sortal.model.file import damaged, read_model
from sortal.model.model import Model
from sortal.model.one_encoder import with_copies
from sortal.model.pipeline import Pipeline
from sortal.model.questions import Questions
from sortal.output.files import PathLike
from sortal.output.public import Training
from sortal.results.members import MemberReport


def load(path: PathLike) -> Model:
    """The saved model. Nothing in the file is run, and a damaged one raises `InputError`."""
    manifest, arrays = read_model(path)
    try:
        if "targets" not in manifest:
            return _restored(manifest, arrays, path)
        saved, arrays = (
            msgspec.convert(manifest["targets"], list[tuple[str, dict[str, Any]]]),
            with_copies(manifest, arrays),
        )
        targets = {name: _restored(own, under(f"target{at}", arrays), path) for at, (name, own) in enumerate(saved)}
        require(len(targets) == len(saved) > 1, "its questions are in doubt")
        return Questions(targets, str(path))
    except KeyError as error:
        raise damaged(path, f"it lacks {error}") from None
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise damaged(path, str(error).rstrip(".")) from None


def _restored(manifest: Manifest, arrays: Arrays, path: PathLike) -> Model:
    training = Training.restore(manifest["training"], Schema.restore(manifest["schema"]).kind)
    pipeline = Pipeline.restore(manifest, arrays, training.method, tuple(training.label_counts))
    require(manifest["training"]["task"] == pipeline.schema.kind.name, "its task is in doubt")
    if not training.members:  # Older files do not list their one member.
        member = MemberReport(training.method, pipeline.members[0].view.name, 1.0, training.settings)
        training = replace(training, members=[member])
    if (positive := positive_class(training.label_counts, pipeline.schema)) is not None:  # Nor their positive class.
        training = replace(
            training, positive=pipeline.labels[positive], positive_labels=pipeline.schema.positive_labels
        )
    return Model(pipeline, training.made_from(path), str(path))
