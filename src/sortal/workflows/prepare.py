"""Compile every kernel and fetch the encoder, ahead of time."""

import os
import tempfile
from pathlib import Path
from typing import NamedTuple

from sortal.compile_cache import mark_prepared
from sortal.compiling import KERNELS, cache_folders, can_keep_code
from sortal.encoders.hub import ENGLISH, MULTILINGUAL, load_encoder
from sortal.errors import InputError
from sortal.runners.progress import Progress
from sortal.workflows.rehearsal import rehearsals


class Prepared(NamedTuple):
    kernels: int
    folder: str
    """The compiled code lies under it."""
    encoders: list[str]


def prepare(encoder: str | None, progress: Progress) -> Prepared:
    """What is now ready. A kernel is compiled for the types that it is called with, so small jobs are run."""
    if not KERNELS or not can_keep_code():
        raise InputError(
            "There is nowhere to keep compiled code. Run this as the owner of the install, "
            "or set NUMBA_CACHE_DIR to a writable folder, now and for later commands."
        )
    encoders = [] if encoder is None else [ENGLISH, MULTILINGUAL] if encoder == "auto" else [encoder]
    for name in encoders:
        load_encoder(name, [], progress)
    with tempfile.TemporaryDirectory(prefix="sortal-") as scratch:
        jobs = rehearsals(Path(scratch))
        progress.start("Compiling", len(jobs))
        for job in jobs:
            job()
            progress.advance()
    folders = [folder for folder in cache_folders() if folder is not None]
    for folder in folders:
        mark_prepared(folder)
    return Prepared(sum(bool(kernel.signatures) for kernel in KERNELS), os.path.commonpath(folders), encoders)
