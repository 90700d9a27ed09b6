"""Texts that are longer than the encoder's window."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

import sortal
from sortal.encoders.checkpoint import Checkpoint
from sortal.encoders.encoder import SentenceEncoder
from sortal.encoders.folder import read_checkpoint
from sortal.estimators import TextEncoder
from sortal.runners.threads import Runner
from tests.made_up import single_label

TEXTS = st.lists(st.sampled_from(["w1", "W2 ", " t1x1 ", "?", "[SEP]", " ", "\n", "é"]), max_size=150).map("".join)


def after_a_greeting(rows, seed=0):
    random, (texts, labels) = np.random.default_rng(seed), single_label(rows, seed=seed)
    return [" ".join(f"w{word}" for word in random.integers(60, size=100)) + f" {text}" for text in texts], labels


@pytest.fixture(scope="module")
def encoder(tiny):
    return SentenceEncoder(read_checkpoint(Path(tiny), "e5-tiny"))


@pytest.fixture(scope="module")
def one_window(encoder):
    """As it is stored in a model of format 2."""
    manifest, arrays = encoder.checkpoint.save()
    del manifest["windows"]
    return SentenceEncoder(Checkpoint.restore(manifest, arrays))


def test_a_subject_after_a_long_greeting_is_learned_and_explained(tiny, tmp_path):
    sortal.train(*after_a_greeting(90), encoder=tiny, method="kernel-llsf").save(tmp_path / "m.sortal")
    model = sortal.load(tmp_path / "m.sortal")
    assert model.evaluate(*after_a_greeting(60, seed=1)).accuracy > 0.85
    (reasons,) = model.explain("w1 w2 w3 " * 10 + "t1x8 " + "w4 w5 " * 30 + "t1x7 w6").reasons
    assert {part.name for part in sorted(reasons.contributions, key=lambda part: -part.amount)[:2]} == {"t1x8", "t1x7"}


@given(TEXTS)
def test_one_window_is_what_the_tokenizer_cuts_and_a_short_text_needs_no_more(encoder, one_window, text):
    tokenizer = Tokenizer.from_str(encoder.checkpoint.tokenizer)
    fits = len(tokenizer.encode(f"query: {text}").ids) <= 48
    tokenizer.enable_truncation(48)
    assert [window.tolist() for window in one_window.windows(text).tokens()] == [tokenizer.encode(f"query: {text}").ids]
    assert one_window.cut_texts([text])[0] != fits
    assert np.array_equal(encoder.encode([text], Runner(1)), one_window.encode([text], Runner(1))) == fits


@given(st.lists(TEXTS, min_size=2, max_size=5))
def test_a_long_texts_vector_does_not_depend_on_its_batch(encoder, texts):
    alone = [encoder.encode([text], Runner(1))[0] for text in texts]
    assert np.array_equal(encoder.encode(texts, Runner(2)), alone)


def test_leaving_out_a_span_is_deleting_it(encoder):
    expected = encoder.encode(["t1x1, w2", "w1 , w2"], Runner(1))
    assert np.array_equal(encoder.encode_without(encoder.windows("  w1 t1x1, w2"), [(2, 4), (5, 9)]), expected)


def test_known_pieces_leave_out_the_unknown(encoder):
    assert encoder.known_pieces("w1 zebra t1x1") == [(0, 2), (9, 13)]


def test_texts_past_the_limit_are_counted(tiny):
    texts = ["w1 " * 5000, "w2 " * 6000, "w3 " * 3000]
    with pytest.warns(sortal.SortalWarning, match="up to 4,128 tokens of a text, so it misses the end of 2 texts"):
        fitted = TextEncoder(tiny).fit(texts)
    with pytest.warns(sortal.SortalWarning, match="the end of 1 text"):
        fitted.transform(texts[1:])


def test_a_stored_count_of_windows_is_checked(encoder):
    checkpoint = encoder.checkpoint
    with pytest.raises(ValueError, match="whole number"):
        replace(checkpoint, settings=replace(checkpoint.settings, windows=0)).check()
