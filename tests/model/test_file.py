import contextlib
import os
import pickle
import subprocess
import sys
import time

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

import sortal
from sortal.model import file
from tests.made_up import QUICK, multi_label, single_label


@pytest.fixture(scope="module", params=[single_label, multi_label])
def saved(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "tickets.sortal"
    sortal.train(*request.param(60), **QUICK).save(path)
    return path


@settings(max_examples=25)
@given(
    names=st.lists(st.text(min_size=1).map(lambda name: f"L{name}L"), min_size=2, max_size=4, unique=True),
    extra=st.lists(st.text(), min_size=1, max_size=5),
    lists=st.booleans(),
    features=st.sampled_from(["words", "chars", "chars+bigrams+words"]),
    rule=st.sampled_from(["auto", "scut", "rcut"]),
    stemmer=st.sampled_from([None, "porter"]),
)
def test_a_model_comes_back_whole(tmp_path_factory, names, extra, lists, features, rule, stemmer):
    texts, _ = single_label(24)
    texts = [f"{text} {extra[row % len(extra)]}" for row, text in enumerate(texts)]
    labels = [names[: row % 5] if lists else names[row % len(names)] for row in range(24)]
    task = "multi-label" if lists else "single-label"
    model = sortal.train(
        texts, labels, task=task, method="llsf", features=features, lam=1, threshold_rule=rule, stemmer=stemmer
    )
    first, second = (tmp_path_factory.mktemp("trip") / "m.sortal" for _ in range(2))
    model.save(first)
    loaded = sortal.load(first)
    loaded.save(second)
    assert loaded.labels == sorted(names)
    assert loaded.predict(texts) == model.predict(texts)
    assert np.array_equal(loaded.predict_proba(texts), model.predict_proba(texts))
    assert loaded.training == model.training
    assert first.read_bytes() == second.read_bytes()


def test_it_is_a_safetensors_file_and_arrays_keep_their_values_in_any_order(tmp_path):
    array = np.asfortranarray(np.arange(6.0).reshape(2, 3))
    file.write_model(tmp_path / "m", {}, {"a": array, "b": array[:, 1]})
    assert np.array_equal(safetensors.numpy.load_file(tmp_path / "m")["a"], array)
    assert np.array_equal(file.read_model(tmp_path / "m")[1]["b"], [1, 4])
    assert file.looks_like_model(tmp_path / "m")


@given(st.data())
def test_a_file_cut_short_or_altered_is_refused_by_name(saved, data):
    content = bytearray(saved.read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    if data.draw(st.booleans()):
        del content[place:]
    else:
        content[place] ^= 0x80
    broken = saved.with_name("broken.sortal")
    broken.write_bytes(content)
    with pytest.raises(sortal.InputError, match=r"broken\.sortal"):
        sortal.load(broken)


def test_wrong_shapes_are_refused_even_under_a_right_checksum(saved, tmp_path):
    manifest, arrays = file.read_model(saved)
    for name, array in ((name, array) for name, array in arrays.items() if array.size):
        reshaped = array[None] if name == "trained_on" else array[:-1]  # That one may have any length.
        is_optional = name == "decider.calibration.doubt"  # Earlier formats lack it.
        for wrong in ({name: reshaped}, {name: array.astype(np.int8)}, *[{}] * (not is_optional)):
            others = {other: kept for other, kept in arrays.items() if other != name}
            file.write_model(tmp_path / "m", manifest, others | wrong)
            with pytest.raises(sortal.InputError, match="damaged"):
                sortal.load(tmp_path / "m")


def test_nonsense_in_the_manifest_is_refused_or_harmless(saved, tmp_path):
    manifest, arrays = file.read_model(saved)
    for part, entries in manifest.items():
        for name in entries if isinstance(entries, dict) else [None]:
            for nonsense in (None, -1, 10**9, "x", [], {}):
                altered = nonsense if name is None else {**entries, name: nonsense}
                file.write_model(tmp_path / "m", {**manifest, part: altered}, arrays)
                with contextlib.suppress(sortal.InputError):
                    model = sortal.load(tmp_path / "m")
                    assert len(model.predict(["w1 t0x1"])) == 1
                    assert "On new rows" in repr(model)


def test_a_newer_format_is_refused(saved, tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(file, "FORMAT_VERSION", file.FORMAT_VERSION + 1)
        file.write_model(tmp_path / "m", *file.read_model(saved))
    with pytest.raises(sortal.InputError, match="Upgrade Sortal"):
        sortal.load(tmp_path / "m")


def test_a_pickle_is_refused_and_not_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "m.sortal").write_bytes(pickle.dumps(MakesFolder()))
    with pytest.raises(sortal.InputError, match="not a Sortal model"):
        sortal.load(tmp_path / "m.sortal")
    assert not (tmp_path / "ran").exists()


def test_a_full_disk_leaves_the_old_file_and_no_other(saved, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "m").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        sortal.load(saved).save(tmp_path / "m", overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


_SAVE_FOR_EVER = """
import sys, sortal
models = [sortal.load(path) for path in sys.argv[1:3]]
print(flush=True)
while True:
    for model in models:
        model.save(sys.argv[3])
"""


def test_a_kill_at_any_moment_of_saving_leaves_one_whole_model_or_the_other(tmp_path):
    paths = [tmp_path / name for name in ("first", "second", "target")]
    for seed, path in zip((0, 1, 0), paths, strict=True):
        sortal.train(*single_label(seed=seed), **QUICK).save(path)
    for delay in np.random.default_rng(0).uniform(0, 0.03, 8):
        with subprocess.Popen([sys.executable, "-c", _SAVE_FOR_EVER, *paths], stdout=subprocess.PIPE) as saver:
            assert saver.stdout.readline()
            time.sleep(delay)
            saver.kill()
        assert paths[2].read_bytes() in (paths[0].read_bytes(), paths[1].read_bytes())
