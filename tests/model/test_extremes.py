"""Models and texts of unusual size, and a model whose libraries have changed."""

import tomllib
import warnings
from pathlib import Path

import numpy as np
import pytest
import Stemmer
from packaging.requirements import Requirement

import sortal
from sortal.model import file
from sortal.model.explainer import MOST_CHARACTERS
from tests.made_up import QUICK, single_label


def test_a_long_text_is_scored_whole_and_its_opening_explained():
    model = sortal.train(*single_label(), **QUICK)
    text = "t0x1 w1 " * 20_000 + "t1x1 t1x2 t1x3 t1x4"
    (reasons,) = model.explain(text, top="all").reasons
    assert reasons.probability == pytest.approx(model.predict_proba([text]).max())
    assert {part.name for part in reasons.contributions} == {"t0x1", "w1"}
    assert max(place.end for part in reasons.contributions for place in part.places) <= MOST_CHARACTERS
    assert "first 50,000 characters" in reasons.approximation
    assert model.explain(text[:MOST_CHARACTERS]).reasons[0].approximation is None


def test_names_too_long_for_the_header_are_saved_as_an_array(tmp_path, monkeypatch):
    assert 2 * file._LONGEST_IN_HEADER < 100_000_000
    monkeypatch.setattr(file, "_LONGEST_IN_HEADER", 1000)
    table = {"plan": ["gold", "free"] * 30, "size": np.arange(60) % 7}
    model, path = (
        sortal.train(table | {"label": ["a", "b"] * 30}, method="logistic", known="plan"),
        tmp_path / "m.sortal",
    )
    model.save(path)
    assert int.from_bytes(path.read_bytes()[:8], "little") < path.read_bytes().index(b"gold")
    np.testing.assert_array_equal(sortal.load(path).predict_proba(table), model.predict_proba(table))
    path.write_bytes(path.read_bytes().replace(b"gold", b"golf"))
    with pytest.raises(sortal.InputError, match="checksum"):
        sortal.load(path)


def test_a_changed_stemmer_is_noticed(tmp_path, monkeypatch):
    texts = ["de katten lopen naar huizen", "mogelijkheden van betalingen"] * 10
    sortal.train(texts, ["a", "b"] * 10, stemmer="dutch", **QUICK).save(tmp_path / "m.sortal")
    with warnings.catch_warnings(action="error"):
        sortal.load(tmp_path / "m.sortal")
    real = Stemmer.Stemmer
    monkeypatch.setattr(Stemmer, "Stemmer", lambda _, size: real("german", size))
    with pytest.warns(sortal.SortalWarning, match=r"dutch stemmer has changed.*pip install PyStemmer==\d"):
        sortal.load(tmp_path / "m.sortal")


def test_what_other_libraries_leave_optional_or_loose_is_declared():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    declared = map(Requirement, project["dependencies"] + project["optional-dependencies"]["serve"])
    versions = {one.name: one.specifier for one in declared}
    assert "tzdata" in versions  # Windows and slim images have no zone database.
    assert "1.10.22" not in versions["pydantic"]
    assert "0.16.0" not in versions["fastexcel"]
