"""Kernels are compiled once, again when their sources change, and still run with nowhere to keep them."""

import os
import subprocess
import sys

import pytest

from tests.read_only import WITHOUT_PRIVILEGE, read_only

TOY = {
    "constants.py": "FACTOR = 2\n",
    "helpers.py": """
from sortal.compiling import helper

@helper
def shift(number):
    return number + 1
""",
    "kernels.py": """
from sortal.compiling import kernel
from toy.constants import FACTOR
from toy.helpers import shift

@kernel
def calculate(number):
    return FACTOR * shift(number)
""",
}
RUN_TOY = """
from sortal.compiling import on_first_compile
from toy.kernels import calculate

with on_first_compile(lambda: print("compiling")):
    print(calculate(10))
"""
RUN_SORTAL = """
import numpy as np
from sortal.compiling import on_first_compile
from sortal.features.terms.text import Corpus, Tokeniser
from sortal.objective.losses import LOSSES
from sortal.runners.threads import Runner
from sortal.solvers.linear.engine import BlockSolver, Stopping
from sortal.solvers.linear.lanes import WIDTH
from sortal.solvers.linear.problem import Design

with on_first_compile(lambda: print("compiling")):
    corpus = Corpus(["a cat", "the dogs", "中文"], Tokeniser(("the",), "porter"), Runner(2))
    features, matrix = corpus.fit({"words": 1, "bigrams": 1, "chars": 1}, "ltc")
    print(features.transform(["cats"], Runner(1)).sum())
    for loss in LOSSES.values():
        solver = BlockSolver(Design(matrix), loss, np.ones((3, WIDTH), np.float32))
        print(solver.solve(np.arange(WIDTH), Stopping()).objective.sum())
"""


def run(script, folder=None, start=(), **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    command = [*start, sys.executable, "-X", "utf8", "-B", "-"]
    done = subprocess.run(command, input=script.encode(), capture_output=True, cwd=folder, env=environment)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().split()


@pytest.fixture
def toy(tmp_path):
    (tmp_path / "toy").mkdir()
    for name, source in TOY.items():
        (tmp_path / "toy" / name).write_text(source)
    return tmp_path / "toy"


def test_a_second_process_compiles_none_of_sortals_kernels():
    first = run(RUN_SORTAL)
    assert run(RUN_SORTAL) == [line for line in first if line != "compiling"]


def test_the_cache_is_used_until_a_helper_or_a_constant_changes(toy):
    def run_toy():
        return run(RUN_TOY, toy.parent, NUMBA_CACHE_DIR=toy.parent / "cache")

    assert run_toy() == ["compiling", "22"]
    (toy / "unrelated.py").write_text("")
    assert run_toy() == ["22"]
    (toy / "helpers.py").write_text(TOY["helpers.py"].replace("+ 1", "+ 2"))
    assert run_toy() == ["compiling", "24"]
    (toy / "constants.py").write_text("FACTOR = 3\n")
    assert run_toy() == ["compiling", "36"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not take its cache folder from HOME")
def test_kernels_run_with_no_writable_cache_folder(toy):
    blocked = toy / "__pycache__"
    blocked.write_text("")  # A file in the folder's place stops even a user whom permissions would not.
    variables = dict.fromkeys(["NUMBA_CACHE_DIR", "HOME", "XDG_CACHE_HOME"], blocked / "below")
    assert run(RUN_TOY, toy.parent, **variables) == ["compiling", "22"]
    assert not list(toy.parent.rglob("*.nbi"))


def test_a_cache_file_that_is_empty_or_cut_short_is_compiled_again(toy):
    run(RUN_TOY, toy.parent)
    for ending, kept in (("nbi", 0), ("nbc", 50)):
        (file,) = toy.rglob(f"*.{ending}")
        file.write_bytes(file.read_bytes()[:kept])
        assert run(RUN_TOY, toy.parent) == ["compiling", "22"]
    assert run(RUN_TOY, toy.parent) == ["22"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has other permissions")
def test_a_prepared_folder_is_read_where_it_is_and_what_it_lacks_is_compiled(toy):
    mark = "from sortal import compiling, compile_cache; compile_cache.mark_prepared(*compiling.cache_folders())"
    run(RUN_TOY + mark, toy.parent)
    with read_only(toy):
        script = RUN_TOY + "    print(calculate(0.5))"
        home = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], toy.parent)  # Writable, and empty, as in a new container.
        assert run(script, toy.parent, WITHOUT_PRIVILEGE, **home) == ["22", "compiling", "3.0"]
