"""The model file: named arrays in safetensors, with a JSON manifest in its header. It holds no code."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from sortal.arrays import Arrays, Manifest
from sortal.errors import InputError
from sortal.messages import command
from sortal.output.access import Sources
from sortal.output.files import Output, PathLike
from sortal.output.kinds import MODEL

FORMAT_VERSION = 3
_KEY = "sortal"
_LENGTH_BYTES = 8
_LONGEST_IN_HEADER = 45_000_000  # safetensors allows a header 100 MB, and quoting may double a manifest.
_MANIFEST_ARRAY = "manifest"
_TRAIN = command("train", "sortal.train")


def model_output(path: PathLike, sources: Sources, overwrite: bool = False) -> Output:
    """Where a model goes. It may succeed a model that it was loaded from, or was trained like."""
    if _has_signature(path):
        sources = replace(sources, names=())
    return Output(path, MODEL, sources, overwrite)


def write_model(
    path: PathLike, manifest: Manifest, arrays: Arrays, *, sources: Sources | None = None, overwrite: bool = False
) -> None:
    # safetensors writes an array's memory as it lies, whatever its order.
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    envelope = {"format_version": FORMAT_VERSION, "checksum": _checksum(manifest, contiguous), "model": manifest}
    header = json.dumps(envelope, allow_nan=False)
    if len(header) > _LONGEST_IN_HEADER:
        contiguous[_MANIFEST_ARRAY] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
        header = json.dumps({"format_version": FORMAT_VERSION, "checksum": envelope["checksum"]})
    model_output(path, sources or Sources(), overwrite).write(safetensors.numpy.save(contiguous, {_KEY: header}))


def read_model(path: PathLike) -> tuple[Manifest, Arrays]:
    try:
        with Path(path).open("rb") as stream:
            content = stream.read(_LENGTH_BYTES + 1)
            if content[_LENGTH_BYTES : _LENGTH_BYTES + 1] != b"{":
                raise _not_a_model(path)
            content += stream.read()
    except FileNotFoundError:
        raise InputError(
            f"There is no model at {path}.", remedy="Check the name, or make one with " + _TRAIN + "."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from None
    try:
        envelope = _envelope(path, content)
        version = envelope["format_version"]
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} is in model format {version}, and this Sortal reads up to {FORMAT_VERSION}. Upgrade Sortal."
            )
        arrays = safetensors.numpy.load(content)
        if "model" not in envelope:
            envelope["model"] = json.loads(arrays.pop(_MANIFEST_ARRAY).tobytes())
        if version < 1 or envelope["checksum"] != _checksum(envelope["model"], arrays):
            raise damaged(path, "its checksum does not match")
    except InputError:
        raise
    except (SafetensorError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise damaged(path, "it is cut short or altered") from None
    return envelope["model"], {name: np.require(array, requirements=("A", "W")) for name, array in arrays.items()}


def looks_like_model(path: PathLike) -> bool:
    """Whether a file is meant as a model: by its first bytes or its name, so that a damaged model is still refused as
    one.
    """
    return Path(path).suffix == ".sortal" or _has_signature(path)


def _has_signature(path: PathLike) -> bool:
    try:
        return Path(path).is_file() and MODEL.recognises(Path(path))  # A pipe must not be read twice.
    except OSError:
        return False


def damaged(path: PathLike, why: str) -> InputError:
    return InputError(f"The model {path} is damaged: {why}. Restore it from a copy, or train it again.")


def _not_a_model(path: PathLike) -> InputError:
    return InputError(f"{path} is not a Sortal model.", remedy="Give a file that " + _TRAIN + " or `Model.save` wrote.")


def _envelope(path: PathLike, content: bytes) -> Any:
    """safetensors gives the header only for a file on disk, which might be replaced between two reads."""
    length = int.from_bytes(content[:_LENGTH_BYTES], "little")
    metadata = json.loads(content[_LENGTH_BYTES : _LENGTH_BYTES + length]).get("__metadata__", {})
    if _KEY not in metadata:
        raise _not_a_model(path)
    return json.loads(metadata[_KEY])


def _checksum(manifest: Manifest, arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(manifest).encode())
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.name, array.shape]).encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
