"""Predicting loads nothing that only training or a report needs."""

import subprocess
import sys

import pytest

import sortal
from sortal.methods.registry import LOCATIONS
from sortal.scorers.registry import SCORERS, scorer_of
from tests.made_up import QUICK, single_label

CALLS = {
    "python": "import sortal; assert sortal.load('m.sortal').predict(['t1x1 t1x2'] * 30)",
    "command": "from sortal.cli.main import run; assert run(['predict', 'm.sortal', '--string', 'a']) == 0",
}
LISTING = "import sys; print(*sorted({name.split('.')[1] for name in sys.modules if name.startswith('sortal.')}))"


@pytest.mark.parametrize("face", CALLS)
def test_a_fresh_process_loads_no_solver_method_search_or_report(face, tmp_path):
    sortal.train(*single_label(), **QUICK, reject_unfamiliar=0.05).save(tmp_path / "m.sortal")
    call = [sys.executable, "-c", f"{CALLS[face]}; {LISTING}"]
    printed = subprocess.run(call, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    loaded = set(printed.splitlines()[-1].split())
    assert "scorers" in loaded
    assert not loaded & {"solvers", "methods", "tuning", "reports", "workflows"}


def test_every_method_has_a_scorer():
    assert list(SCORERS) == list(LOCATIONS)
    assert all(hasattr(scorer_of(name), "restore") for name in SCORERS)
