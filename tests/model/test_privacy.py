import random
import re
import string

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sortal
from sortal.data.identifiers import is_identifier
from sortal.features.categories import Categories
from sortal.features.terms.text import Corpus, Tokeniser
from sortal.features.terms.vocabulary import BASE, KEY_BITS, Spellings
from sortal.model.file import read_model
from sortal.model.holdings import holdings_of
from sortal.runners.threads import Runner
from tests.compatibility.keep import HERE
from tests.made_up import QUICK, single_label

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
KINDS = dict.fromkeys(["words", "bigrams", "trigrams", "chars"], 1)


def name(draw):
    return "".join(draw.choices(string.ascii_lowercase, k=10))


def private(texts, kinds=KINDS):
    return Corpus(texts, Tokeniser(), Runner(1), private=True).fit(kinds, "ltc")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text(st.characters(codec="utf-8"), min_size=1, max_size=30), min_size=1, max_size=5))
def test_a_key_is_the_documented_polynomial(terms):
    sums = (sum(byte * BASE ** (at + 1) for at, byte in enumerate(term.encode())) % 2**64 for term in terms)
    assert Spellings.of(terms).keys().tolist() == [max(total >> (64 - KEY_BITS), 1) for total in sums]


@pytest.mark.parametrize(
    "identifier",
    [
        "4934596077747840",
        "4934 5960 7774 7840",
        "4934-5960-7774-7840",
        "+44 (0) 20 7946 0958",
        "078-05-1120",
        "DE89370400440532013000",
        "192.168.100.201",
        "٤٩٣٤٥٩٦٠٧٧",
        "４９３４５９６０７７",
        "zq.xv-j+kx@qzjx.xvk.xq",
    ],
)
def test_nothing_of_an_identifier_enters_the_features_however_often_it_comes(identifier):
    features, _ = private([f"pay {identifier} today", "other words"] * 5)
    assert {"pay", "today"} <= set(features.term_names())
    assert features.transform([identifier.lstrip("+")], Runner(1)).nnz == 0
    assert is_identifier(identifier)


def test_texts_that_are_lists_of_codes_are_still_learned():
    texts, labels = single_label(120)
    numbers = {word: str(100 + at) for at, word in enumerate(sorted({word for text in texts for word in text.split()}))}
    coded = [" ".join(map(numbers.get, text.split())) for text in texts]
    assert sortal.train(coded, labels, **QUICK).estimate.accuracy > 0.95


def test_the_training_matrix_is_what_prediction_gives():
    texts = ["card 4934 5960 7774 of ann@shop.org", "ann paid 4934 at the shop", "the card of 2024"] * 2
    features, matrix = private(texts)
    assert np.allclose(matrix.toarray(), features.transform(texts, Runner(1)).toarray())
    assert {"4934", "ann", "2024"} <= set(features.term_names())


def test_the_order_of_the_terms_does_not_depend_on_that_of_the_rows():
    texts = single_label(80)[0]
    one, other = (private(order)[0].save()[1] for order in (texts, texts[::-1]))
    assert all(np.array_equal(one[part], other[part]) for part in one)


@pytest.mark.parametrize("options", [{}, {"method": "nb"}, {"method": "trees"}, QUICK | {"memory": "1MB"}])
def test_a_model_file_spells_out_nothing_of_one_row(tmp_path, options):
    draw, (texts, labels) = random.Random(0), single_label(1500 if "memory" in options else 150)
    cards, names, mails = (
        [make() for _ in texts] for make in [lambda: f"{draw.getrandbits(50)}", *[lambda: name(draw)] * 2]
    )
    rows = (
        f"{t} card {c} from {n} at {m}@post.org,{y}"
        for t, c, n, m, y in zip(texts, cards, names, mails, labels, strict=True)
    )
    (tmp_path / "data.csv").write_text("\n".join(["text,label", *rows]))
    model = sortal.train(tmp_path / "data.csv", **options)
    model.save(tmp_path / "m.sortal")
    loaded = sortal.load(tmp_path / "m.sortal")
    shown = (tmp_path / "m.sortal").read_bytes() + repr(loaded.explain(top="all").to_dict()).encode()
    assert not [one for one in cards + names + mails if one.encode() in shown]
    keys = np.concatenate([one for part, one in read_model(tmp_path / "m.sortal")[1].items() if part.endswith(".keys")])
    assert not np.isin(Spellings.of(cards + mails).keys(), keys).any()
    assert np.array_equal(loaded.predict_proba(tmp_path / "data.csv"), model.predict_proba(tmp_path / "data.csv"))
    assert "rare_values_hidden=True" in repr(holdings_of(loaded.pipeline))


def test_a_hidden_term_still_counts_and_explains_a_text_that_has_it():
    texts, labels = single_label(30)
    model = sortal.train([f"{texts[0]} zyzzyva", *texts[1:]], labels, **QUICK)
    (part,) = model.explain("zyzzyva", for_label=labels[0]).reasons[0].contributions
    assert part.amount > 0
    assert holdings_of(model.pipeline).hashed_terms > 0


@pytest.mark.parametrize("count", [90, 300])
def test_a_table_keeps_no_lone_category_and_no_address(tmp_path, count):
    draw = random.Random(0)
    towns = [name(draw) if row % 5 == 0 else draw.choice(["Bern", "Chur"]) for row in range(count)]
    rows = [{"town": one, "mail": f"desk{draw.randrange(3)}@post.org", "size": draw.gauss()} for one in towns]
    model = sortal.train(rows, [str(row["size"] > 0) for row in rows], categorical=["town", "mail"])
    model.save(tmp_path / "m.sortal")
    content = (tmp_path / "m.sortal").read_bytes()
    assert b"Bern" in content
    assert not re.search("|".join(["desk", "post.org", *towns[::5]]).encode(), content)


def test_the_stored_ranges_of_a_number_give_no_cell_back():
    cells = np.random.default_rng(0).integers(10**12, 10**13, 300).astype(float)
    pipeline = sortal.train({"x": cells, "label": np.arange(300) % 2}, method="logistic").pipeline
    scaling, edges = pipeline.members[0].view.features.scaling, pipeline.summary.columns["x"].edges
    for low, high, spans in ((edges[0], edges[-1], 5), (scaling.lows[0], scaling.highs[0], 7 / 3)):
        assert np.abs(cells[:, None] - [low + (high - low) / spans, high - (high - low) / spans]).min() > 1e5


@pytest.mark.parametrize(
    "category", ["9123-4567", "19850710-4430", "1985-07-12-4433", "415.5552671", "4111_1111_1111", "415 – 555 – 2671"]
)
def test_numbers_that_only_resemble_dates_ranges_or_fractions_are_left_out(category):
    assert is_identifier(category)


def test_the_hashes_of_rows_do_not_depend_on_their_identifiers():
    texts, labels = single_label(30)
    one, other = (
        sortal.train([f"{text} {ending}" for text in texts], labels, **QUICK)
        for ending in ("4934 5960 7774 a@b.org", "1111 2222 3333 c@d.org")
    )
    assert np.array_equal(one.pipeline.trained_on, other.pipeline.trained_on)
    assert "overlap" in [
        warning.kind for warning in one.evaluate([f"{texts[0]} 4934 5960 7774 a@b.org"], labels[:1]).warnings
    ]


@pytest.mark.parametrize(
    "category",
    [
        "2024-03-01",
        "2024-03-01 10:00",
        "1.3.2024",
        "$50,000-$74,999",
        "10000-19999",
        "2019-2020",
        "0.33333333",
        "@home",
    ],
)
def test_dates_ranges_and_fractions_stay_categories(category):
    assert Categories.fit([category] * 2).common == (category,)


def test_an_older_model_says_that_it_spells_everything_out(tmp_path):
    sortal.load(HERE / "format-1" / "text-svm.sortal").save(tmp_path / "again.sortal")
    assert "Train it again" in holdings_of(sortal.load(tmp_path / "again.sortal").pipeline).parts()[-1]


def test_an_unknown_category_takes_the_one_known_of_equal_value():
    known = Categories.fit(["Genève", "True", "7", "New York", "a", "A"] * 2)
    spelled = ["GENE\u0300VE", "1", "TRUE", "7.0", "new  york"]
    assert known.as_known(spelled) == ["Genève", "True", "True", "7", "New York"]
    assert not known.unseen(spelled)
    assert np.isnan(known.levels(["ａ", "Geneva", None])).all()
