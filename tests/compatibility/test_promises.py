import json
import shutil

import numpy as np
import pytest

import sortal
from sortal.labelling.answer_file import FORMAT
from sortal.methods.registry import METHODS
from sortal.model.file import FORMAT_VERSION
from tests.compatibility.keep import HERE, KEPT_ANSWERS, KEPT_POOL, as_data
from tests.compatibility.names import documented, pinned, present

KEPT = sorted(HERE.glob("format-*/*.json"))


@pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
@pytest.mark.parametrize("record", KEPT, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_kept_model_opens_whole_and_answers_as_it_did(record):
    model, expected = sortal.load(record.with_suffix(".sortal")), json.loads(record.read_text())
    inputs = as_data(expected["inputs"])
    assert (model.method, model.settings) == (expected["method"], expected["settings"])
    assert model.predict(inputs) == expected["labels"]
    assert np.allclose(model.predict_proba(inputs), expected["probabilities"], atol=1e-4)
    assert len(model.explain(inputs)) == len(inputs)
    assert model.estimate.scheme in repr(model)


def test_every_method_and_every_format_has_a_kept_model():
    assert {json.loads(record.read_text())["method"] for record in KEPT} == {*METHODS, "blend"}
    assert {record.parent.name for record in KEPT} == {f"format-{version + 1}" for version in range(FORMAT_VERSION)}


def test_every_name_that_a_release_documented_is_still_there():
    now = present()
    gone = {owner: names - now.get(owner, set()) for owner, names in pinned().items()}
    assert not any(gone.values()), {owner: names for owner, names in gone.items() if names}


def test_a_name_is_documented_if_one_page_shows_it_with_its_owner():
    found = documented(["`sortal train --min-accuracy 0.9`, with any seed", "`--folds`"])
    assert (found["sortal train"], found["train()"]) == ({"--min-accuracy"}, {"min_accuracy"})


@pytest.mark.filterwarnings("error::sortal.SortalWarning")
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
@pytest.mark.parametrize("name", KEPT_ANSWERS)
def test_a_kept_file_of_labels_resumes_whole(tmp_path, version, name):
    folder = shutil.copytree(HERE / f"labels-{version}", tmp_path / "copy")
    labeller = sortal.Labeller(KEPT_POOL, path=folder / name)
    assert (labeller.answers, labeller.status().skipped, labeller.classes[0]) == (KEPT_ANSWERS[name], 1, "unused")


@pytest.mark.parametrize("path", sorted(HERE.glob("format-*/questions.sortal")), ids=lambda path: path.parent.name)
def test_a_kept_model_of_several_questions_opens_whole(path):
    model = sortal.load(path)
    assert model.predict(["t4x0 t4x1 t21x0 t21x1"]) == [{"topic": "late", "urgent": "yes"}]
    assert [level["name"] for level in model.estimate["topic"].levels] == ["area", "topic"]
