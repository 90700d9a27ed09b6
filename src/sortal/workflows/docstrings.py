"""Real labelled text that every Python has: the standard library's docstrings, labelled by their package."""

import ast
import csv
import random
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from sortal.errors import InputError
from sortal.output.files import Output
from sortal.output.kinds import opening_with
from sortal.output.writing import inert, text_output

PACKAGES = ("asyncio", "email", "http", "importlib", "logging", "multiprocessing", "unittest", "xml")
DOCSTRINGS = opening_with("file of the demo", rf"text,label\r\n[^\n]*,({'|'.join(PACKAGES)})\r\n".encode())
_FEWEST_WORDS = 6
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def write_demo_files(train: Output, test: Output) -> tuple[int, int]:
    """Four docstrings in five for training, and the rest for testing. Returns how many each file has."""
    library = Path(sysconfig.get_path("stdlib"))
    package_of = {text: package for package in PACKAGES for text in _docstrings(library / package)}
    if len(set(package_of.values())) < 2:
        raise InputError(f"The demo reads the standard library's source, and {library} holds too little of it.")
    rows = list(package_of.items())
    random.Random(0).shuffle(rows)
    cut = len(rows) // 5
    for output, part in ((train, rows[cut:]), (test, rows[:cut])):
        with text_output(output) as stream:
            csv.writer(stream).writerows([("text", "label"), *((inert(text), label) for text, label in part)])
    return len(rows) - cut, cut


def _docstrings(package: Path) -> Iterator[str]:
    """The docstrings in the source. The source is parsed, never imported, so none of it runs."""
    for path in sorted(package.rglob("*.py")):
        if "test" in path.relative_to(package).parts:
            continue
        try:
            tree = ast.parse(path.read_bytes())
        except (OSError, SyntaxError, ValueError):
            continue
        for node in ast.walk(tree):
            words = (ast.get_docstring(node) or "").split() if isinstance(node, _DOCUMENTED) else []
            if len(words) >= _FEWEST_WORDS:
                yield " ".join(words)
