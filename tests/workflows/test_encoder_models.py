"""Everything that works on a word model works on one with an encoder."""

import json
import shutil

import numpy as np
import pytest
from fastapi.testclient import TestClient

import sortal
from sortal.cli.main import run
from sortal.estimators import AutoClassifier
from sortal.methods.registry import METHODS
from sortal.model.file import read_model, write_model
from sortal.model.predicting import predict_data
from sortal.reading.raw.options import ReadOptions
from sortal.runners.threads import Runner
from sortal.server.app import Limits, make_app
from sortal.server.watching import WatchedModel
from sortal.wording.display import parts_html
from tests.made_up import QUICK, multi_label, single_label, write_csv
from tests.tiny_encoder import write_encoder


def halves(rows, seed=0):
    """Texts of which some hold a hint that only the encoder knows, and the others one that only the words learn."""
    random = np.random.default_rng(seed)
    classes = random.integers(3, size=rows)
    hints = [f"own{topic}" if random.random() < 0.5 else f"t{topic}x{random.integers(6, 9)}" for topic in classes]
    texts = [f"{hint} w{random.integers(60)} w{random.integers(60)} w{random.integers(60)}" for hint in hints]
    return texts, [("billing", "cards", "travel")[topic] for topic in classes]


@pytest.fixture(scope="module")
def blend(tiny):
    return sortal.train(*halves(90), encoder=tiny, method="llsf", features="words", min_df=7)


def test_a_blend_beats_its_members_and_says_what_each_adds(blend):
    members = blend.training.to_dict()["members"]
    assert (blend.method, {member["view"] for member in members}) == ("blend", {"words", "encoder"})
    assert sum(member["weight"] for member in members) == pytest.approx(1)
    assert all(member["adds"] > 0.05 and member["alone"] < blend.estimate.accuracy for member in members)
    assert blend.evaluate(*halves(300, 1)).accuracy > 0.9
    assert "What each member adds" in parts_html(blend.training.details())
    assert "What each member adds" in blend.training.to_html()


def test_an_encoder_that_adds_nothing_is_left_out_of_the_file(tiny, tmp_path):
    texts, labels = single_label(200, noise=0.3)
    texts = [text.replace("t", "own").replace("w", "z") for text in texts]
    model = sortal.train(texts, labels, encoder=tiny)
    assert [member.view for member in model.training.left_out] == ["encoder"]
    assert np.allclose(model.predict_proba(texts), sortal.train(texts, labels).predict_proba(texts))
    model.save(tmp_path / "m.sortal")
    assert b'"format_version\\": 3' in (tmp_path / "m.sortal").read_bytes()


def test_on_shuffled_labels_a_blends_estimate_is_at_chance(tiny):
    excess = []
    for seed in range(6):
        texts, labels = single_label(300, seed=seed)
        model = sortal.train(texts, np.random.default_rng(seed).permutation(labels), encoder=tiny, features="words")
        excess.append(model.estimate.accuracy - max(map(labels.count, labels)) / 300)
    assert np.mean(excess) == pytest.approx(0, abs=0.03)


def test_the_file_is_whole_and_the_same_on_any_threads(tmp_path):
    folder, (texts, labels) = write_encoder(tmp_path / "gone"), halves(90)
    for threads in (1, 2):
        model = sortal.train(texts, labels, encoder=folder, threads=threads)
        model.save(tmp_path / f"{threads}.sortal")
    shutil.rmtree(folder)
    assert (tmp_path / "1.sortal").read_bytes() == (tmp_path / "2.sortal").read_bytes()
    alone = [sortal.load(tmp_path / "1.sortal").predict_proba([text], threads=1)[0] for text in texts[:5]]
    assert np.allclose(alone, model.predict_proba(texts)[:5], rtol=0, atol=1e-6)


def test_a_damaged_array_of_the_encoder_or_the_kernel_is_refused(tiny, tmp_path):
    sortal.train(*halves(30), encoder=tiny, method="kernel-llsf", reject_unfamiliar=0.1).save(tmp_path / "m.sortal")
    manifest, arrays = read_model(tmp_path / "m.sortal")
    for name in (name for name in arrays if name.startswith("member0") and "tokenizer" not in name):
        write_model(tmp_path / "bad.sortal", manifest, {**arrays, name: arrays[name][..., :-1]})
        with pytest.raises(sortal.InputError, match="damaged"):
            sortal.load(tmp_path / "bad.sortal")


def test_explanations_mark_the_telling_word_and_name_the_nearest_rows(tiny):
    texts, labels = single_label(60)
    model = sortal.train(texts, labels, encoder=tiny, method="kernel-llsf")
    (reasons,) = model.explain("w1 T1x8 w2 w3 t1x7", top=3).reasons
    assert {part.name for part in reasons.contributions[:2]} == {"T1x8", "t1x7"}
    assert [labels[near.row - 1] for near in reasons.training_rows] == ["cards"] * 3
    assert "about what the score loses" in reasons.approximation
    assert all(term.name.startswith("t2x") for term in model.explain(top=3).terms["travel"])
    assert model.explain(["", "?!", "w1 " * 9000])


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"nb"}))
def test_any_method_takes_the_vectors_with_columns_beside_them(tiny, method):
    texts, labels = single_label(45)
    rows = [
        {"text": text, "size": len(label) + row % 3}
        for row, (text, label) in enumerate(zip(texts, labels, strict=True))
    ]
    model = sortal.train(rows, labels, encoder=tiny, method=method, features="words", folds=2)
    assert any(
        one.view.startswith("encoder") and one.alone > 0.6 for one in model.training.members + model.training.left_out
    )
    assert np.isfinite(model.explain(rows[0]).reasons[0].rest)


def test_lists_of_labels_targets_groups_audit_compare_and_the_estimator(tiny):
    texts, labels = single_label(120, noise=0.2)
    tags = sortal.train(*multi_label(600, noise=0.02), encoder=tiny, min_precision=0.9)
    assert tags.evaluate(*multi_label(400, seed=1, noise=0.02)).precision > 0.85
    rows = {"text": texts, "label": labels, "who": np.arange(120) // 4}
    assert sortal.train(rows, encoder=tiny, group="who", min_accuracy=0.7).estimate.coverage >= 0.3
    assert sortal.audit(rows, encoder=tiny, time="who").suspects
    compared = sortal.compare(
        texts, labels, encoder=tiny, method=["auto", "kernel-llsf", "nb"], test=single_label(seed=1)
    )
    assert ({system.method for system in compared.results}, list(compared.failures)) == (
        {"auto", "kernel-llsf"},
        ["nb"],
    )
    assert AutoClassifier(encoder=tiny).fit(texts, labels).score(texts, labels) > 0.8


def test_a_cluster_gives_the_same_answers(tiny):
    from distributed import Client

    texts, labels = halves(60)
    with Client(n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None) as client:
        found = sortal.train(texts, labels, encoder=tiny, cluster=client).predict_proba(texts, cluster=client)
    assert np.array_equal(found, sortal.train(texts, labels, encoder=tiny).predict_proba(texts))


def test_what_cannot_take_an_encoder_says_so_before_any_work(tiny, tmp_path):
    texts, labels = single_label(3000)
    for part in "ab":
        write_csv(tmp_path / f"{part}.csv", text=texts, label=labels)
    calls = [
        ("cannot be used in shards", (str(tmp_path / "*.csv"),), {"cluster": "local"}),
        ("cannot be used in shards", (tmp_path / "a.csv",), {"memory": "300kB"}),
        ("holds no text", (np.eye(4), list("abab")), {}),
        ("counts terms", (texts, labels), {"method": "nb"}),
    ]
    for message, data, options in calls:
        with pytest.raises(sortal.InputError, match=message):
            sortal.train(*data, encoder=tiny, **options)
    with pytest.raises(sortal.InputError, match="needs an encoder"):
        sortal.train(texts, labels, layers=4)


def test_the_hint_shows_only_where_an_encoder_would_gain(tiny):
    hard = single_label(90, noise=0.5)
    assert "encoder='auto'" in repr(sortal.train(*hard))
    assert "encoder=" not in repr(sortal.train(*hard, encoder=tiny)) + repr(sortal.train(*single_label()))


@pytest.mark.parametrize("classes", ["abcdef", "ab"])
@pytest.mark.parametrize("with_encoder", [False, True])
def test_rows_of_a_topic_never_seen_are_refused_at_the_stated_price(tiny, classes, with_encoder):
    options = {"encoder": tiny, "method": "kernel-llsf"} if with_encoder else QUICK
    model = sortal.train(*single_label(600, classes), reject_unfamiliar=0.1, **options)
    strangers = [text.replace("t0x", "t7x") for text in single_label(100, "a", seed=2)[0]]
    assert model.estimate.coverage == pytest.approx(0.9, abs=0.01)
    assert model.evaluate(*single_label(600, classes, seed=1)).coverage == pytest.approx(0.9, abs=0.06)
    assert model.predict(strangers).count(None) > (25 if classes == "ab" and not with_encoder else 70)


def test_a_table_row_far_from_all_others_and_a_list_of_labels_can_be_refused(tmp_path):
    X = np.random.default_rng(0).normal(size=(300, 2))
    sortal.train(X, X[:, 0] > 0, method="lda", reject_unfamiliar=0.02, min_recall=0.9).save(tmp_path / "m.sortal")
    assert sortal.load(tmp_path / "m.sortal").predict(np.array([[1.0, 0], [9, 9]]))[1:] == [None]
    tags = sortal.train(*multi_label(), reject_unfamiliar=0.05, **QUICK)
    with pytest.warns(sortal.SortalWarning):
        (chunk,) = predict_data(tags.pipeline, ["nothing known"], ReadOptions(), Runner(1))
    assert next(chunk.records(0))["reason"] == "unfamiliar"


def test_the_command_line_and_the_server_give_the_reason_for_an_abstention(tiny, tmp_path, capsys):
    texts, labels = single_label(400, "abcde", noise=0.1)
    texts[::4] = [" ".join(word for word in text.split() if word[0] == "w") for text in texts[::4]]  # No hint is left.
    data, path = str(write_csv(tmp_path / "rows.csv", text=texts, label=labels)), str(tmp_path / "m.sortal")
    assert (
        run(
            [
                "train",
                data,
                "--encoder",
                tiny,
                "--reject-unfamiliar",
                "0.05",
                "--min-accuracy",
                "0.8",
                "-o",
                path,
                "--json",
            ]
        )
        == 0
    )
    assert {"method", "view", "weight", "settings"} <= json.loads(capsys.readouterr().out)["members"][0].keys()
    new = single_label(200, "abcdefg", seed=1)[0] + texts[::4]
    with TestClient(make_app(WatchedModel(path, print), Limits(max_body=10**6, max_batch=500), None)) as client:
        answers = client.post("/predict", json={"texts": new}).json()["predictions"]
    assert {(answer["abstained"], answer.get("reason")) for answer in answers} == {
        (False, None),
        (True, "unsure"),
        (True, "unfamiliar"),
    }
