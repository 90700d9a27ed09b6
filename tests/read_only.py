"""Folders that a child process cannot write, even if it runs as root."""

import os
from contextlib import contextmanager

WITHOUT_PRIVILEGE = (
    ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    if os.name == "posix" and not os.getuid()
    else []
)
"""The start of a command for which permissions hold."""


@contextmanager
def read_only(folder):
    paths = [folder, *folder.rglob("*")]
    for path in paths:
        path.chmod(path.stat().st_mode & ~0o222)
    try:
        yield
    finally:
        for path in paths:
            path.chmod(path.stat().st_mode | 0o200)
