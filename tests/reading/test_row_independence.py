"""A row's answer never depends on the other rows of its file. They can only stop the run, at a named cell."""

import re
from functools import cache
from unittest import mock

import numpy as np
import polars
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import sortal
from sortal.errors import InputError
from tests.made_up import QUICK, multi_label, single_label
from tests.saving import delimited, json_lines, parquet, workbook

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")

RULES = ("auto", "rcut", "pcut", "scut")
FILES = {
    "csv": delimited,
    "semicolons.csv": lambda rows: delimited(rows, delimiter=";"),
    "tsv": lambda rows: delimited(rows, delimiter="\t"),
    "joined.tsv": lambda rows: "".join("\t".join(row) + "\n" for row in rows).encode(),
    "jsonl": json_lines,
    "parquet": parquet,
    "xlsx": workbook,
}
IN_MEMORY = {
    "dicts": lambda rows: [dict(zip(rows[0], row, strict=True)) for row in rows[1:]],
    "frame": lambda rows: polars.DataFrame(rows[1:], schema=rows[0], orient="row"),
}
WORDS = st.sampled_from(["t0x1", "t1x2", "t2x3", "t3x0", "w7", "text", "note", "unseen", "né", "1.250", "#", "NA"])
TEXTS = st.builds(
    lambda words, joint, form: form.format(joint.join(words)),
    st.lists(WORDS, min_size=1, max_size=4),
    st.sampled_from([" ", ", ", ";", "|"]),
    st.sampled_from(["{}", '"{}"', "'{}'", '"{}" w1']),
)
NUMBERS = st.sampled_from(["1.250", "1,250", "2.100", "0,5", "2.5", "2", "1.250,5", "1,250.5", "$1,100", "", "NA"])
COLUMNS = {
    "note": TEXTS,
    "small": NUMBERS,
    "large": NUMBERS,
    "plan": st.sampled_from(["gold", "'gold'", "basic", "plan", "small", "1.0", ""]),
    "when": st.sampled_from(["2024-03-04", "03/04/2024", "25/04/2024", "04/25/2024", "3.4.2024", "04.25.2024", ""]),
}
TABLE_ROWS = st.lists(st.tuples(*COLUMNS.values()), min_size=2, max_size=4)
FORMS = st.sampled_from([*FILES, *IN_MEMORY])


@cache
def text_model(kind):
    if kind == "single-label":
        texts, labels = single_label(90, noise=0.2)
        return sortal.train({"note": texts, "label": labels}, lam=1, **QUICK)
    texts, labels = multi_label(120, 4, noise=0.05)
    return sortal.train({"note": texts, "label": labels}, lam=1, threshold_rule=kind, **QUICK)


@cache
def table_model():
    random = np.random.default_rng(0)
    texts, labels = single_label(90, noise=0.3)
    is_first = np.array(labels) == labels[0]
    columns = {
        "note": texts,
        "small": (random.uniform(0, 2, 90) + is_first).round(3),
        "large": (random.uniform(0, 1000, 90) + 600 * is_first).round(2),
        "plan": np.where(is_first ^ (random.random(90) < 0.2), "gold", "basic"),
        "when": [f"2024-0{3 + first}-{10 + row % 9}" for row, first in enumerate(is_first)],
    }
    return sortal.train(columns | {"label": labels}, date="when", lam=1, **QUICK)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("rows")


def answers(model, folder, form, rows, **options):
    """Each row's labels and probabilities, or None if the run stops at a named place."""
    if form in FILES:
        (data := folder / f"rows.{form}").write_bytes(FILES[form](rows))
    else:
        data = IN_MEMORY[form](rows)
    try:
        frame = model.predict_frame(data, threads=1, **options)
    except InputError as error:
        if re.search(r"(line|row)s? \d+", str(error)):
            return None
        raise
    assert len(frame) == len(rows) - 1
    return [(row[0], pytest.approx(row[1:], abs=1e-6)) for row in frame.rows()]


def assert_independent(model, folder, form, header, rows, chunk, **options):
    """Whatever company a row is answered in, its answer is the same."""
    found = {}
    with mock.patch("sortal.reading.raw.table.CHUNK_ROWS", chunk):
        for company in (rows, rows[::-1], rows[:2], *([row] for row in rows)):
            answered = answers(model, folder, form, [header, *map(list, company)], **options) or ()
            for row, (labels, chances) in zip(company, answered, strict=False):
                assert found.setdefault(row, (labels, chances.expected)) == (labels, chances)
    return found


@pytest.mark.parametrize(
    ("kind", "threshold"), [("single-label", None), ("single-label", 0.6), *((rule, None) for rule in RULES)]
)
@settings(max_examples=15)
@given(texts=st.lists(TEXTS, min_size=2, max_size=4), form=FORMS, chunk=st.sampled_from([1, 100]))
@example(texts=["t0x1;w7", "t1x2;w7", "t2x3;w7"], form="csv", chunk=100)
@example(texts=['"t0x1"', '"t1x2" w1'], form="joined.tsv", chunk=100)
def test_a_text_is_answered_alike_in_any_company(folder, kind, threshold, texts, form, chunk):
    rows = [(text,) for text in texts]
    assert (
        assert_independent(text_model(kind), folder, form, ["note"], rows, chunk, threshold=threshold) or form in FILES
    )


@settings(max_examples=80)
@given(rows=TABLE_ROWS, form=FORMS, chunk=st.sampled_from([1, 100]), clean=st.sets(st.sampled_from([1, 2, 4])))
@example(rows=[("w7", "1.250", "2", "gold", ""), ("w7", "0,5", "2", "gold", "")], form="csv", chunk=100, clean=set())
@example(rows=[("w7", "2", "1.250", "gold", ""), ("w7", "0,5", "2", "gold", "")], form="xlsx", chunk=100, clean=set())
@example(
    rows=[("w7", "2", "2", "gold", when) for when in ("03/04/2024", "25/04/2024", "3.4.2024", "04.25.2024")],
    form="dicts",
    chunk=100,
    clean=set(),
)
def test_a_row_of_a_table_is_answered_alike_in_any_company(folder, rows, form, chunk, clean):
    """Some columns are left empty, or nearly every file would stop at one doubt or another."""
    rows = [tuple("" if at in clean else cell for at, cell in enumerate(row)) for row in rows]
    assert_independent(table_model(), folder, form, list(COLUMNS), rows, chunk)


@settings(max_examples=15)
@given(texts=st.lists(TEXTS | st.just(""), min_size=2, max_size=5))
def test_a_list_of_texts_is_answered_as_its_items_are(texts):
    model = text_model(RULES[0])
    assert model.predict(texts, threads=1) == [model.predict([text], threads=1)[0] for text in texts]
