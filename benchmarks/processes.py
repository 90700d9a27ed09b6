"""Run a command as a user would, for its wall time and peak memory."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

# A child's peak starts from its parent's size, so a small process stands between.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(file=sys.stderr)  # A progress bar may have left its line open.
print(time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), file=sys.stderr)
sys.exit(bool(status))
"""
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"), "1")


class Ran(NamedTuple):
    seconds: float
    peak: int
    out: str
    notices: str


def python(*arguments: object, **environment: str) -> Ran:
    command = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    # Without its byte code, every import would be compiled on the clock.
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    ran = subprocess.run(command, capture_output=True, text=True, env=inherited | environment, check=False)
    if ran.returncode:
        raise RuntimeError(f"{command[5:]} failed:\n{ran.stderr}")
    notices, _, last = ran.stderr.rstrip().rpartition("\n")
    return Ran(float(last.split()[0]), int(last.split()[1]), ran.stdout, notices.rstrip())


def sortal(*arguments: object, **environment: str) -> Ran:
    return python("-m", "sortal", *arguments, **environment)


@cache
def scratch() -> Path:
    """A folder that is removed at exit."""
    folder = Path(tempfile.mkdtemp(prefix="sortal-bench-"))
    atexit.register(shutil.rmtree, folder)
    return folder
