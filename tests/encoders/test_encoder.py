import hashlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from ml_dtypes import bfloat16
from safetensors.numpy import load_file, save_file
from scipy.special import erf, softmax
from tokenizers import Tokenizer

import sortal
from sortal.encoders.encoder import unit_length
from sortal.encoders.hub import ENGLISH, PINNED
from sortal.encoders.network import Network, integers_pay
from sortal.estimators import TextEncoder
from tests.made_up import single_label
from tests.tiny_encoder import HEADS, LAYERS, write_encoder

TEXTS = [*single_label(40)[0], "", "T1X1", "w1 " * 500, "half an emoji \ud83d", "w2\0w3"]


def slow_bert(folder, ids):
    """Each token's output, by the formulas of Devlin et al. in float64."""
    weights = {name: array.astype(float) for name, array in load_file(folder / "model.safetensors").items()}

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        standard = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return standard * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    word, position, kind = (
        weights[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
    )
    x = norm(word[ids] + position[: len(ids)] + kind[0], "embeddings")
    for at in (f"encoder.layer.{layer}" for layer in range(LAYERS)):
        parts = (np.hsplit(linear(x, f"{at}.attention.self.{name}"), HEADS) for name in ("query", "key", "value"))
        heads = [softmax(q @ k.T / q.shape[1] ** 0.5, axis=1) @ v for q, k, v in zip(*parts, strict=True)]
        x = norm(x + linear(np.hstack(heads), f"{at}.attention.output.dense"), f"{at}.attention.output")
        inner = linear(x, f"{at}.intermediate.dense")
        x = norm(x + linear(inner * (1 + erf(inner / 2**0.5)) / 2, f"{at}.output.dense"), f"{at}.output")
    return x


@pytest.mark.parametrize(
    ("name", "pooling", "length", "prompt", "prefix"),
    [
        ("a", "mean_tokens", 48, None, ""),
        ("b", "cls_token", 6, "w7 ", "w7 "),
        ("e5-tiny", "max_tokens", 9, None, "query: "),
    ],
)
def test_vectors_are_those_of_the_formulas_with_the_encoders_pooling_windows_and_prefix(
    tmp_path, name, pooling, length, prompt, prefix
):
    folder, texts = write_encoder(tmp_path / name, pooling, length, prompt), TEXTS[35:43]
    pool = {"mean_tokens": lambda x: x.mean(axis=0), "cls_token": lambda x: x[0], "max_tokens": lambda x: x.max(axis=0)}
    tokenizer, expected = Tokenizer.from_file(str(folder / "tokenizer.json")), []
    *opening, closing = tokenizer.encode(prefix).ids
    for text in texts:
        body, room = tokenizer.encode(text, add_special_tokens=False).ids, length - len(opening) - 1
        windows = [[*opening, *body[first : first + room], closing] for first in range(0, len(body) or 1, room)]
        expected.append(sum(len(ids) * unit_length(pool[pooling](slow_bert(folder, ids))) for ids in windows))
    assert np.allclose(TextEncoder(folder).fit_transform(texts), unit_length(np.array(expected)), atol=2e-3)


@pytest.mark.skipif(not integers_pay(), reason="it needs a processor with VNNI")
def test_vectors_from_integers_are_near_the_exact_ones_and_never_answer_a_row(tiny, monkeypatch):
    exact, rough = (TextEncoder(tiny, rough=rough).fit_transform(TEXTS) for rough in (False, True))
    assert not np.array_equal(exact, rough)
    assert (exact * rough).sum(axis=1).min() > 0.995
    model = sortal.train(*single_label(90), encoder=tiny, method="rbf-network")
    here = model.predict_proba(TEXTS)
    monkeypatch.setattr("sortal.encoders.encoder.integers_pay", lambda: False)
    assert np.array_equal(here, model.predict_proba(TEXTS))
    assert np.array_equal(exact, TextEncoder(tiny, rough=True).fit_transform(TEXTS))


@pytest.mark.parametrize("rough", [False, True])
def test_a_vector_is_the_same_alone_in_a_batch_and_on_two_threads(tiny, rough):
    encoder = TextEncoder(tiny, rough=rough, n_jobs=2).fit(TEXTS)
    together = encoder.transform(TEXTS * 2)
    assert np.array_equal(together, np.vstack([encoder.set_params(n_jobs=1).transform([text]) for text in TEXTS * 2]))


@pytest.fixture
def encoded(monkeypatch):
    """The number of texts in each batch that meets the network."""
    sizes, original = [], Network.last_layers
    monkeypatch.setattr(
        Network, "last_layers", lambda self, tokens: sizes.append(len(tokens)) or original(self, tokens)
    )
    return sizes


def test_each_distinct_text_is_encoded_once_and_a_grown_file_encodes_only_its_new_rows(
    tiny, tmp_path, monkeypatch, encoded
):
    texts, labels = single_label(90, "abc")
    uncached = sortal.train(texts[:80] * 2, labels[:80] * 2, encoder=tiny, dev=(texts[80:85], labels[80:85]))
    assert sum(encoded) == 85
    monkeypatch.setenv("SORTAL_CACHE", str(tmp_path))
    sortal.train(texts[:85], labels[:85], encoder=tiny)
    encoded.clear()
    cached = sortal.train(texts[:80] * 2, labels[:80] * 2, encoder=tiny, dev=(texts[80:85], labels[80:85]))
    sortal.train(texts, labels, encoder=tiny)
    assert sum(encoded) == 5
    assert np.array_equal(cached.predict_proba(texts), uncached.predict_proba(texts))


def test_the_cache_tells_encoders_apart_and_drops_the_least_recently_used(tiny, tmp_path, monkeypatch, encoded):
    monkeypatch.setenv("SORTAL_CACHE", str(tmp_path))
    monkeypatch.setenv("SORTAL_CACHE_SIZE", "35kB")
    for texts in (TEXTS[:10], TEXTS[10:30], TEXTS[:10], TEXTS[30:40]):
        TextEncoder(tiny).fit_transform(texts)
    encoded.clear()
    TextEncoder(tiny).fit_transform(TEXTS[:10])
    assert not encoded
    TextEncoder(write_encoder(tmp_path / "tiny", seed=1)).fit_transform(TEXTS[:10])
    assert sum(encoded) == 10
    with closing(sqlite3.connect(tmp_path / "vectors.sqlite")) as database:
        assert database.execute("SELECT COUNT(*) FROM vectors").fetchone() == (30,)


def test_a_damaged_cache_costs_one_notice(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("SORTAL_CACHE", str(tmp_path))
    (tmp_path / "vectors.sqlite").write_text("not a database, and long enough to be looked at" * 9)
    with pytest.warns(sortal.SortalWarning, match="without the cache") as caught:
        assert sortal.train(*single_label(60), encoder=tiny).estimate.accuracy > 0.9
    assert len(caught) == 1


@pytest.mark.parametrize(
    "damage", ["zeroblob(length(vector))", "(SELECT vector FROM vectors WHERE rowid = 9)", "NULL", "7"]
)
def test_a_damaged_vector_is_encoded_again(tiny, tmp_path, monkeypatch, encoded, damage):
    monkeypatch.setenv("SORTAL_CACHE", str(tmp_path))
    expected = TextEncoder(tiny).fit_transform(TEXTS[:10])
    with closing(sqlite3.connect(tmp_path / "vectors.sqlite")) as database, database:
        database.execute(f"UPDATE vectors SET vector = {damage} WHERE rowid <= 2")
    encoded.clear()
    for _ in range(2):
        assert np.array_equal(TextEncoder(tiny).fit_transform(TEXTS[:10]), expected)
    assert sum(encoded) == 2


@pytest.mark.skipif(os.name != "posix", reason="it looks at POSIX modes")
def test_only_its_owner_can_read_the_cache(tiny, tmp_path, monkeypatch):
    (tmp_path / "vectors.sqlite").touch(0o644)
    for folder in (tmp_path, tmp_path / "new"):
        monkeypatch.setenv("SORTAL_CACHE", str(folder))
        TextEncoder(tiny).fit_transform(TEXTS[:3])
        assert (folder / "vectors.sqlite").stat().st_mode & 0o077 == 0
    assert (tmp_path / "new").stat().st_mode & 0o077 == 0


def test_by_default_nothing_is_left_in_the_home_folder(tiny, tmp_path):
    own = ("SORTAL_CACHE", "ORT_", "XDG_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    program = "import sys, sortal.estimators as e; e.TextEncoder(sys.argv[1]).fit_transform(['w1 w2'])"
    subprocess.run([sys.executable, "-c", program, tiny], env=environment | {"HOME": str(tmp_path)}, check=True)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def _save_as(folder, dtype):
    weights = load_file(folder / "model.safetensors")
    save_file({name: array.astype(dtype) for name, array in weights.items()}, folder / "model.safetensors")
    return folder


def test_bfloat16_weights_are_read(tmp_path):
    folder = _save_as(write_encoder(tmp_path / "half"), bfloat16)
    program = "import sys, sortal.estimators as e; print(e.TextEncoder(sys.argv[1]).fit_transform(['w1']).tolist())"
    ran = subprocess.run([sys.executable, "-c", program, folder], capture_output=True, check=True)
    assert np.array_equal(json.loads(ran.stdout), TextEncoder(_save_as(folder, np.float32)).fit_transform(["w1"]))


@pytest.mark.parametrize("sign", ["card", "origin", "weights", None])
def test_e5_keeps_its_prefix_in_a_folder_of_another_name(tmp_path, monkeypatch, sign):
    expected, folder = TextEncoder(write_encoder(tmp_path / "e5-tiny")).fit_transform(TEXTS), tmp_path / "mine"
    card = "---\nlicense: mit\n---\n## Multilingual-E5-tiny" if sign == "card" else "# Mine\n## Beside E5-tiny"
    (write_encoder(folder) / "README.md").write_text(card)
    if sign == "origin":
        _edit(_name_or_path="intfloat/e5-tiny")(folder / "config.json")
    if sign == "weights":
        signs = load_file(folder / "model.safetensors")["encoder.layer.0.attention.output.dense.weight"].T < 0
        monkeypatch.setattr("sortal.encoders.folder._E5_SIGNS", {hashlib.sha256(signs.tobytes()).hexdigest()[:16]})
    assert np.array_equal(TextEncoder(folder).fit_transform(TEXTS), expected) == (sign is not None)


def test_a_long_job_says_what_it_will_cost(tiny, monkeypatch):
    monkeypatch.setattr("sortal.encoders.encoder._SECONDS_TO_TIME", 0)
    monkeypatch.setattr("sortal.encoders.encoder._SECONDS_WORTH_A_NOTICE", 0)
    with pytest.warns(sortal.SortalWarning, match=r"Encoding 45 texts with tiny will take about \d+ seconds"):
        TextEncoder(tiny).fit_transform(TEXTS)


def _edit(**changes):
    return lambda path: path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def _cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("config.json", _edit(model_type="gpt2", auto_map={"AutoModel": "own.Code"}), "its architecture is 'gpt2'"),
        ("config.json", _edit(hidden_act="relu"), "cannot run"),
        ("config.json", _edit(num_hidden_layers=9), "damaged: it lacks"),
        ("config.json", _edit(num_attention_heads=5), "damaged: the heads"),
        ("config.json", Path.unlink, "damaged: it lacks config.json"),
        ("1_Pooling/config.json", _edit(pooling_mode_lasttoken=True), "its pooling is lasttoken and mean"),
        ("modules.json", lambda path: path.write_text('[{"type": "models.Dense"}]'), "a Dense module"),
        ("model.safetensors", lambda path: path.rename(path.with_name("pytorch_model.bin")), "no pickled weights"),
        *((file, _cut, "damaged") for file in ("config.json", "model.safetensors", "tokenizer.json")),
    ],
)
def test_a_damaged_or_unsupported_folder_gets_one_message(tmp_path, file, damage, message):
    damage(write_encoder(tmp_path / "bad") / file)
    with pytest.raises(sortal.InputError, match=message):
        sortal.train(*single_label(30), encoder=tmp_path / "bad")


def test_a_missing_extra_is_named_before_the_data_is_read(monkeypatch):
    monkeypatch.setattr("sortal.errors.find_spec", lambda name: None)
    with pytest.raises(sortal.InputError, match=r"pip install '\.\[encoders\]'"):
        sortal.train("absent.csv", encoder="auto")


@pytest.mark.skipif(not os.environ.get("SORTAL_TEST_HUB"), reason="it downloads an encoder: set SORTAL_TEST_HUB=1")
def test_a_real_encoder_knows_words_that_training_never_saw(tmp_path):
    examples = {
        "animals": [
            "the dog barked all night",
            "my cat sleeps on the sofa",
            "a horse in the field",
            "we fed the ducks",
        ],
        "money": ["the invoice is overdue", "I was charged twice", "please refund my payment", "the fee is too high"],
        "weather": ["it rained all day", "a storm is coming", "the sun is very hot", "there was frost at dawn"],
    }
    rows = [{"text": text, "label": label} for label, texts in examples.items() for text in texts]
    sortal.train(rows, encoder="auto", method="kernel-llsf", folds=4).save(tmp_path / "real.sortal")
    assert sortal.load(tmp_path / "real.sortal").predict(["rabbits and goats", "bank loans", "heavy snow"]) == list(
        examples
    )


@pytest.mark.skipif(not os.environ.get("SORTAL_TEST_HUB"), reason="it downloads an encoder: set SORTAL_TEST_HUB=1")
def test_real_e5_is_known_by_its_weights_alone(tmp_path):
    from huggingface_hub import snapshot_download

    titles = ["Senior Accountant", "Forklift Driver", "Nurse Practitioner", "Data Engineer"]
    by_name = TextEncoder().fit(titles)
    assert by_name.encoder_ == ENGLISH
    cached = snapshot_download(ENGLISH, revision=PINNED[ENGLISH][0], allow_patterns=[], local_files_only=True)
    folder = shutil.copytree(cached, tmp_path / "mine", ignore=shutil.ignore_patterns("*.md"))
    assert np.array_equal(TextEncoder(folder).fit_transform(titles), by_name.transform(titles))
    rounded = TextEncoder(_save_as(folder, bfloat16)).fit_transform(titles)
    assert np.allclose(rounded, by_name.transform(titles), atol=2e-3)
