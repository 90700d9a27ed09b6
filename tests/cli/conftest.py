from collections import namedtuple

import pytest

from sortal.cli.main import run
from tests.made_up import single_label, write_csv

Ran = namedtuple("Ran", "status out err")


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return Ran(status, out, "".join(line for line in err.splitlines(True) if "Compiling" not in line))

    return call


@pytest.fixture
def tickets(tmp_path):
    texts, labels = single_label(noise=0.1)
    return write_csv(tmp_path / "tickets.csv", id=[f"T{row}" for row in range(len(texts))], body=texts, team=labels)


@pytest.fixture
def model(cli, tickets):
    assert cli("train", tickets, "--method", "squared-svm", "--features", "words").status == 0
    return tickets.with_suffix(".sortal")
