"""A model as an MLflow folder, which holds the model's own file and the source that runs it."""

import re
import shutil
import stat
import tempfile
from importlib import metadata
from pathlib import Path

import mlflow
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, DataType, Schema
from mlflow.types.schema import AnyType, Array

from sortal.errors import InputError
from sortal.exporting import pyfunc
from sortal.messages import worded
from sortal.model.model import Model
from sortal.model.questions import models_in
from sortal.output.files import PathLike


def write_folder(model: Model, path: PathLike, overwrite: bool) -> None:
    """Write the folder, for those who may read the model. What else an existing folder holds is left as it is."""
    folder = Path(path).resolve()
    _check(folder, str(path), overwrite)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".sortal-") as scratch:
        file, built, source = (Path(scratch, name) for name in ("model.sortal", "built", "sortal"))
        model.save(file)
        # Sortal is on no package index, and the compiler's cache is made of pickles.
        shutil.copytree(Path(__file__).parents[1], source, ignore=shutil.ignore_patterns("__pycache__"))
        mlflow.pyfunc.save_model(
            str(built),
            loader_module=pyfunc.__name__,
            data_path=str(file),
            code_paths=[str(source)],
            signature=_signature(model),
            pip_requirements=_requirements(model),
        )
        mode = stat.S_IMODE(file.stat().st_mode) & (
            0o600 if folder.is_dir() and not folder.stat().st_mode & 0o055 else 0o666
        )
        for part in [*built.rglob("*"), built]:
            part.chmod(mode | (mode & 0o444) >> 2 if part.is_dir() else mode)
        if not folder.exists():
            built.rename(folder)
        for part in sorted(built.glob("*"), key=lambda part: part.name == "MLmodel"):
            if (folder / part.name).exists():
                (folder / part.name).rename(Path(scratch, f"old {part.name}"))
            part.rename(folder / part.name)


def _check(folder: Path, name: str, overwrite: bool) -> None:
    if not folder.parent.is_dir():
        raise InputError(f"Cannot write {name}: its folder does not exist. Create the folder first.")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"Cannot write {name}: it is a file. Give a folder's name.")
    is_own = (folder / "MLmodel").is_file() and pyfunc.__name__.encode() in (folder / "MLmodel").read_bytes()
    # A folder named data or code may be anyone's, unless it is part of an MLflow model.
    is_in_the_way = not (folder / "MLmodel").is_file() and any((folder / one).exists() for one in ("data", "code"))
    if is_in_the_way or not (is_own or overwrite or not any(folder.glob("*"))):
        remedy = "Give the output another name" + ("." if is_in_the_way else worded(", or add {overwrite:True}."))
        raise InputError(f"Cannot write {name}: it holds files, and is not an earlier export.", remedy=remedy)


def _signature(model: Model) -> ModelSignature:
    schemas = [one.pipeline.schema for one in models_in(model)]
    roles = {name: one.roles[name] for one in schemas for name in one.feature_columns}
    roles = roles or dict.fromkeys(pyfunc.matrix_names(schemas[0]), "numeric")
    # MLflow refuses whole numbers as doubles, and codes as strings. Sortal reads either, and checks each cell.
    inputs = [ColSpec(DataType.string if role == "text" else AnyType(), name) for name, role in roles.items()]
    outputs = []
    for name, has_lists in pyfunc.output_columns(model).items():
        own = DataType.string if name.startswith("predicted") else DataType.double
        outputs.append(ColSpec(Array(own) if has_lists else own, name, required=has_lists))
    return ModelSignature(Schema(inputs), Schema(outputs))


def _requirements(model: Model) -> list[str]:
    """Sortal's own, and an encoder's if it has one, at the versions that are installed here."""
    has_encoder = any(one.training.encoder for one in models_in(model))
    lines = [
        line for line in metadata.requires("sortal") or () if ";" not in line or (has_encoder and "encoders'" in line)
    ]
    names = {re.split(r"[^\w.-]", line)[0] for line in lines} | {"llvmlite", "pandas"}
    return [
        f"mlflow=={mlflow.__version__}",
        *(f"{name}=={metadata.version(name)}" for name in sorted(names, key=str.lower)),
    ]
