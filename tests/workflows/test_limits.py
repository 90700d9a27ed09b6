"""What --memory and --time-limit decide and say. The peaks and the seconds are in `benchmarks.shapes`."""

import re
import warnings

import numpy as np
import pytest

import sortal
from sortal.reading.raw import table
from sortal.runners.memory import Memory
from sortal.tuning import budget
from tests.made_up import write_csv


def rows_file(path, rows, width):
    cells = np.random.default_rng(0).normal(size=(rows, width)).round(3)
    return write_csv(path, **{f"x{at}": own for at, own in enumerate(cells.T)}, label=cells[:, 0] > 0)


def trained(*data, **options):
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always")
        model = sortal.train(*data, **options)
    return {one.method for one in model.training.candidates}, " ".join(str(notice.message) for notice in notices)


@pytest.mark.parametrize(("rows", "width", "in_shards"), [(8000, 3, True), (30, 500, False)])
def test_a_limit_that_the_process_cannot_keep_is_refused_with_one_that_works(
    tmp_path, monkeypatch, rows, width, in_shards
):
    monkeypatch.setattr(table, "CHUNK_ROWS", 1000)
    path = rows_file(tmp_path / "rows.csv", rows, width)
    with pytest.raises(sortal.InputError, match="the limit is 200 MB") as refusal:
        sortal.train(path, memory="200MB")
    assert ("in shards" in str(refusal.value)) == in_shards
    assert trained(path, memory=re.search(r"Raise memory= to (\S+B)", str(refusal.value))[1], lam=1)[0]


def test_rows_from_python_are_refused_with_a_limit_that_works():
    cells = np.random.default_rng(0).normal(size=(200, 3))
    with pytest.raises(sortal.InputError, match="the limit is 200 MB") as refusal:
        trained(cells, cells[:, 0] > 0, memory="200MB")
    assert trained(cells, cells[:, 0] > 0, memory=re.search(r"about (\S+ MB)", str(refusal.value))[1])[0]


def test_trees_are_left_out_where_there_is_no_room_to_load_them(tmp_path):
    path = rows_file(tmp_path / "rows.csv", 100, 2)
    methods, said = trained(path, memory="300MB")
    assert "trees" not in methods
    assert "trees" in trained(path, memory=re.search(r"trees, which need memory='(\S+ MB)'", said)[1])[0]


def test_a_tiny_limit_is_on_the_data_alone_and_says_so(tmp_path):
    assert "on the data alone" in trained(rows_file(tmp_path / "rows.csv", 6000, 3), memory="1MB")[1]


def test_advice_is_never_rounded_down():
    assert Memory(100).less(240_000_000).advice(1_100_000) == "242 MB"


def test_work_that_cannot_be_done_in_time_is_cut_and_a_notice_says_what_remains(tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "_SECONDS_A_UNIT", 1000)
    methods, said = trained(rows_file(tmp_path / "rows.csv", 100, 2), time_limit=10_000)
    assert methods == {"logistic"}
    assert "cannot be kept. There is no model without one trial of logistic" in said
    assert "left out trees, for lack of time" in said
