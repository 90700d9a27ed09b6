"""An option is one field. Its keyword, its flag, its check, its saved record and `like` all follow from that."""

import inspect
from dataclasses import dataclass

import click
import pytest

import sortal
from sortal.cli.main import run
from sortal.cli.options import flags
from sortal.option_table import between, declared, taking
from sortal.options import TrainOptions
from tests.made_up import QUICK, single_label, write_csv


@dataclass(frozen=True)
class WithPatience(TrainOptions):
    patience: int = declared(3, "search", between(1, 10, int), "N", "A toy.", type=int)


@pytest.fixture(autouse=True)
def toy(monkeypatch):
    """As if the field stood in `TrainOptions` itself."""
    for module in ("cli.options", "workflows.train", "workflows.like"):
        monkeypatch.setattr(f"sortal.{module}.TrainOptions", WithPatience)


def test_it_is_a_keyword_that_is_checked_saved_and_inherited(tmp_path):
    rows = single_label(40)
    sortal.train(*rows, patience=7, **QUICK).save(tmp_path / "old.sortal")
    assert sortal.train(*rows, like=tmp_path / "old.sortal").training.options["patience"] == 7
    with pytest.raises(sortal.InputError, match="patience takes a whole number from 1 to 10") as refused:
        sortal.train(*rows, patience=11)
    assert refused.value.option == "patience"
    assert inspect.signature(taking(WithPatience)(lambda **keywords: None)).parameters["patience"].default == 3


def test_it_is_a_flag(tmp_path, monkeypatch, capsys):
    from sortal.cli.train import command

    added = click.command()(flags("search")(lambda **options: None)).params
    monkeypatch.setattr(command, "params", [*command.params, *(one for one in added if one.name == "patience")])
    texts, labels = single_label(40)
    call = ["train", str(write_csv(tmp_path / "rows.csv", text=texts, label=labels)), "-o", str(tmp_path / "m.sortal")]
    assert run([*call, "--patience", "0"]) == 2
    assert "--patience takes a whole number" in capsys.readouterr().err
    assert run([*call, "--patience", "4"]) == 0
    assert sortal.load(tmp_path / "m.sortal").training.options == {"patience": 4}
