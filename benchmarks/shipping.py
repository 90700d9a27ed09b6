"""Start-up from a prepared install that is read-only, beside an ordinary one: python -m benchmarks.shipping"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median

import sortal as package
from benchmarks.data import sized
from benchmarks.processes import scratch, sortal
from benchmarks.timing import timed
from tests.made_up import QUICK, single_label
from tests.read_only import WITHOUT_PRIVILEGE, read_only


def main() -> None:
    model = scratch() / "model.sortal"
    package.train(*single_label(), **QUICK).save(model)
    sortal("prepare")
    ordinary, locked = scratch() / "ordinary", scratch() / "locked"

    def seconds_to_predict(install: Path) -> float:
        usual = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        own = dict.fromkeys(("PYTHONPATH", "HOME", "XDG_CACHE_HOME"), str(install))
        command = [*WITHOUT_PRIVILEGE, sys.executable, "-m", "sortal", "predict", model, "--string", "a text"]
        return timed(lambda: subprocess.run(command, env=usual | own, capture_output=True, check=True))[1]

    for install in (ordinary, locked):
        shutil.copytree(Path(package.__file__).parent, install / "sortal")
    with read_only(locked):
        rounds = [(seconds_to_predict(locked), seconds_to_predict(ordinary)) for _ in range(sized(9, 1))]
    ours, usual = map(median, zip(*rounds, strict=True))
    print(f"The first prediction, read-only: {ours:.2f} s, which is {ours / usual:.2f} times an ordinary install's")


if __name__ == "__main__":
    main()
