"""Categories and columns, as people spell them."""

import numpy as np
import pytest

import sortal
from sortal.exporting.onnx_file import ExportedGraph

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
KNOWN = ["New York", "iphone", "1", "2.5", "Zürich", "a.b (c)", "Bern", "BERN", *(f"kind {at}" for at in range(450))]
TYPED = ["new York", "New  York", "New\xa0York ", "iPhone", "01", "+1.00", "2.50", "zu\u0308RICH", "A.b (C)", "axb (c)"]
TYPED += ["bErn", "BERN", "kinD  449", "  ", " ? ", "unseen", "10"]


@pytest.mark.parametrize("method", ["logistic", "trees"])
def test_a_category_is_matched_as_the_model_matches_it(method):
    cells = [*KNOWN[:8] * 30, *KNOWN[8:] * 2, "once"]
    labels = [(KNOWN.index(cell) if cell in KNOWN else 0) % 3 for cell in cells]
    noise = np.random.default_rng(0).random(len(cells))
    model = sortal.train(
        {"place": cells, "noise": noise, "label": labels}, categorical="place", method=method, group="none", folds=2
    )
    session = ExportedGraph({"": model.pipeline})._session
    feeds = {"place": np.array(TYPED, object), "noise": np.zeros(len(TYPED))}
    expected = model.predict_proba({"place": TYPED, "noise": [0.0] * len(TYPED)})
    assert np.allclose(session.run(["probabilities"], feeds)[0], expected, atol=1e-5)


def test_columns_that_are_named_like_outputs_get_inputs_of_their_own(tmp_path):
    first, second = np.random.default_rng(0).normal(size=(2, 100))
    rows = {"path": first, "input path": second, "label": first > second}
    sortal.train(rows, method="logistic").export(tmp_path / "model.onnx", check=rows)
    assert (tmp_path / "model.onnx").exists()
