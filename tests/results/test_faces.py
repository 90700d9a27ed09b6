"""Python hears of keywords, and the command line of flags."""

import ast
import pickle
import re
from pathlib import Path

import pytest

import sortal
from sortal.cli.main import run
from sortal.errors import MemoryLimitError
from sortal.messages import option, with_flags
from sortal.options import TrainOptions
from tests.made_up import QUICK, single_label, write_csv

SOURCE = Path(sortal.__file__).parent
FLAG = re.compile(r"(?<![^\s(])--[a-z]|`sortal [a-z]|\bDATA\b")
KEYWORD = re.compile(
    rf"(?<![^\s(])(?:{'|'.join(TrainOptions.specs())})=(?!\")|\bsortal\.(?:train|audit|compare|Labeller)\b"
)
COMMANDS_ONLY = ("cli", "server", "studies")
# Only Python can pass labels beside the data.
PYTHON_ONLY = ("Give the labels as the second argument", "Labels are passed beside", ". To name a column, use label=")
WORDING_EACH_FACE = ("Message", "command", "declared")


def plain_strings():
    """Each string of the source with its file, but for docstrings and those that are worded for both faces."""

    def inside(node):
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if is_docstring or (isinstance(node, ast.Call) and getattr(node.func, "id", "") in WORDING_EACH_FACE):
            return
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        for child in ast.iter_child_nodes(node):
            yield from inside(child)

    for path in SOURCE.rglob("*.py"):
        for text in inside(ast.parse(path.read_text(encoding="utf-8"))):
            yield path.relative_to(SOURCE), text


def test_no_message_is_written_for_one_face_alone():
    strings = [(path, text) for path, text in plain_strings() if len(text.split()) > 1 and "`dask " not in text]
    assert len(strings) > 1000
    assert [found for found in strings if FLAG.search(found[1]) and found[0].parts[0] not in COMMANDS_ONLY] == []
    assert [found for found in strings if KEYWORD.search(found[1]) and not found[1].startswith(PYTHON_ONLY)] == []


def test_a_saved_warning_and_a_report_are_worded_for_each_face(tmp_path, capsys):
    texts, labels = single_label(noise=0.6)
    mostly = [one if row % 9 else labels[row - 1] for row, one in enumerate(labels)]
    data = str(write_csv(tmp_path / "rows.csv", text=texts, label=labels, outcome=[f"is {one}" for one in mostly]))
    model, report = str(tmp_path / "m.sortal"), tmp_path / "report.html"
    given = ["--label", "label", "--categorical", "outcome", "--method", QUICK["method"], "-o", model]
    assert run(["train", data, *given, "--report", str(report)]) == 0
    assert run(["inspect", model]) == run(["inspect", model, "--json"]) == 0
    assert run(["train", data, "--folds", "0", *given]) == 2
    printed = "".join(capsys.readouterr())
    assert printed.count("--ignore") >= 3
    assert "<code>--ignore" in report.read_text()
    assert not KEYWORD.search(printed.replace("features=", ""))  # That one is a setting.

    training = sortal.load(model).training
    for shown in (repr(training), training._repr_html_(), str(training.to_dict())):
        assert "ignore=" in shown
        assert not FLAG.search(shown)
    assert "ignore=" in training.to_html()


@pytest.mark.parametrize("kind", [sortal.InputError, MemoryLimitError])
def test_an_error_survives_pickling(kind):
    sent = kind("It is odd.", remedy="Pass " + option("date_order", "dmy") + ".", place="Row 3", column="when", row=3)
    error = pickle.loads(pickle.dumps(sent))
    assert (type(error), error.option, error.column, error.row) == (kind, "date_order", "when", 3)
    assert str(error) == "Row 3: It is odd. Pass date_order='dmy'."
    assert with_flags(error.message) == "Row 3: It is odd. Pass --date-order dmy."
