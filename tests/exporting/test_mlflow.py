from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sortal
from tests.made_up import GRADES, QUICK, form, multi_label

pytestmark = pytest.mark.filterwarnings("ignore")


def loaded(model, folder):
    import mlflow

    model.export(folder, to="mlflow")
    return mlflow.pyfunc.load_model(str(folder))


def test_the_folder_is_pinned_and_private_and_holds_no_pickle(tmp_path):
    sortal.train(*multi_label(), **QUICK).save(tmp_path / "model.sortal")
    (tmp_path / "model.sortal").chmod(0o600)
    model, folder, texts = sortal.load(tmp_path / "model.sortal"), tmp_path / "folder", multi_label(20, seed=1)[0]
    assert loaded(model, folder).predict(pd.DataFrame({"text": texts}))["predicted"].tolist() == model.predict(texts)
    assert all(
        "==" in line and not line.startswith("sortal") for line in (folder / "requirements.txt").read_text().split()
    )
    assert not [path for path in folder.rglob("*") if path.suffix in (".pkl", ".nbc", ".nbi", ".pyc")]
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.rglob("*"))} == {0}


def test_questions_on_a_table_with_whole_numbers_and_gaps(tmp_path):
    rows = pd.DataFrame(
        form() | {"visits": np.arange(300) % 9, "plan": ["gold", None, "basic"] * 100}, index=range(7, 307)
    )
    model = sortal.train(rows, target=["area,topic", "mood"], order=GRADES, **QUICK)
    found, expected = loaded(model, tmp_path / "folder").predict(rows), model.predict_frame(rows)
    assert list(found) == [f"{a}_{b}" for b in ("topic", "area", "mood") for a in ("predicted", "probability")]
    assert found["predicted_topic"].tolist() == expected["predicted_topic"].tolist()
    assert found["predicted_mood"].to_dict() == expected["predicted_mood"].to_dict()


def test_only_an_earlier_export_is_replaced_and_nothing_else_in_it(tmp_path):
    model, mine = sortal.train(np.eye(20), ["a", "b"] * 10, method="logistic"), tmp_path / "folder/notes.txt"
    assert len(loaded(model, mine.parent).predict(pd.DataFrame(np.eye(20)).rename(columns=str))) == 20
    mine.write_text("mine")
    model.export(mine.parent, to="mlflow")
    assert mine.read_text() == "mine"
    Path(tmp_path, "data").mkdir()
    for options in ({}, {"overwrite": True}):
        with pytest.raises(sortal.InputError, match="not an earlier export"):
            model.export(tmp_path, to="mlflow", **options)
