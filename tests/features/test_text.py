"""From texts to the matrix."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from sortal.errors import InputError
from sortal.features.terms import tokens
from sortal.features.terms.text import Corpus, Tokeniser, parse_kinds
from sortal.runners.threads import Runner
from tests.features.reference import KINDS, ONE_THREAD, any_texts, fit, terms_of, tokens_of


def made_up_texts(count, seed):
    random = np.random.default_rng(seed)
    words = ["".join(random.choice(list("abcdeé"), random.integers(1, 12))) for _ in range(400)]
    return [" ".join(words[n % 400] for n in random.zipf(1.3, random.integers(0, 40))) for _ in range(count)]


TEXTS = [*made_up_texts(80, seed=0), "", "spam " * 255 + "eggs " * 256 + "ham " * 70_000]
NEW_TEXTS = [*made_up_texts(10, seed=0), *made_up_texts(10, seed=1), ""]


def direct_counts(features, texts):
    """A dense array for each block."""
    blocks, tokenised = [], list(map(tokens_of, texts))
    for block in features.blocks:
        terms = block.vocabulary.spellings.strings()
        counted = [terms_of(block.kind, found) for found in tokenised]
        blocks.append(np.reshape([[row[term] for term in terms] for row in counted], (len(texts), len(terms))))
    return blocks


def unit_rows(array):
    return array / np.maximum(np.linalg.norm(array, axis=1, keepdims=True), 1e-30)


def assert_identical(ours, theirs):
    assert ours.shape == theirs.shape
    for part in ("indptr", "indices", "data"):
        assert_array_equal(getattr(ours, part), getattr(theirs, part), strict=True)


@given(any_texts, any_texts, st.integers(1, 3))
def test_counts_are_those_of_the_terms_in_enough_documents(texts, new_texts, min_df):
    texts = [*texts, "a", "a", "a"]
    features, matrix = fit(texts, KINDS, min_df=min_df)
    for block in features.blocks:
        frequencies = Counter(term for text in texts for term in terms_of(block.kind, tokens_of(text)))
        terms = block.vocabulary.spellings.strings()
        assert sorted(terms) == sorted(term for term in frequencies if frequencies[term] >= min_df)
        assert (np.diff([frequencies[term] for term in terms]) <= 0).all()
    for found, source in ((matrix, texts), (features.transform(new_texts, ONE_THREAD), new_texts)):
        assert_array_equal(found.toarray(), np.hstack(direct_counts(features, source)))
        assert found.nnz == np.count_nonzero(found.toarray())  # The solvers allow no entry twice.


@pytest.mark.parametrize("kinds", [("words",), ("chars",), KINDS], ids="+".join)
def test_ltc_is_the_formula_with_blocks_of_equal_length(kinds):
    texts = TEXTS[:-1]
    features, matrix = fit(texts, kinds, "ltc", min_df=2)
    idfs = [np.log(len(texts) / (counts > 0).sum(axis=0)) for counts in direct_counts(features, texts)]
    for found, source in ((matrix, texts), (features.transform(NEW_TEXTS, ONE_THREAD), NEW_TEXTS)):
        tfs = [(counts > 0) + np.log(np.maximum(counts, 1)) for counts in direct_counts(features, source)]
        blocks = [unit_rows(tf * idf) for tf, idf in zip(tfs, idfs, strict=True)]
        assert found.dtype == np.float32
        assert_allclose(found.toarray(), unit_rows(np.hstack(blocks)), rtol=1e-6)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [("words", {"token_pattern": r"\w+"}), ("bigrams", {"token_pattern": r"\w+", "ngram_range": (2, 2)})],
)
@pytest.mark.parametrize("min_df", [1, 3])
def test_scikit_learn_agrees_on_words(kind, settings, min_df):
    features, counts = fit(TEXTS, [kind], min_df=min_df)
    peer = CountVectorizer(min_df=min_df, **settings)
    expected = peer.fit_transform(TEXTS).toarray()
    assert set(features.term_names()) == set(peer.vocabulary_)
    order = [peer.vocabulary_[term] for term in features.term_names()]
    assert_array_equal(counts.toarray(), expected[:, order])

    peer = TfidfVectorizer(min_df=min_df, sublinear_tf=True, smooth_idf=False, **settings).fit(TEXTS)
    peer.idf_ = peer.idf_ - 1  # scikit-learn adds one.
    weighted = fit(TEXTS, [kind], "ltc", min_df)[1]
    assert_allclose(weighted.toarray(), peer.transform(TEXTS).toarray()[:, order], rtol=1e-6)


def test_scikit_learn_agrees_on_characters():
    features, counts = fit(TEXTS[:-1], ["chars"])
    peer = CountVectorizer(analyzer="char_wb", ngram_range=(2, 5))
    expected = peer.fit_transform(TEXTS[:-1]).toarray()
    order = [peer.vocabulary_[name[1:-1]] for name in features.term_names()]
    assert len(order) == len(peer.vocabulary_)
    assert_array_equal(counts.toarray(), expected[:, order])


@pytest.mark.parametrize("rewriting", [{}, {"stop_words": ("a", "文"), "stemmer": "porter"}], ids=bool)
@given(any_texts)
def test_a_text_gives_the_same_row_alone_in_a_batch_and_in_training(rewriting, texts):
    texts = [*texts, "cats 中文"]
    features, matrix = fit(texts, KINDS, "ltc", **rewriting)
    assert_identical(features.transform(texts, ONE_THREAD), matrix)
    for row, text in enumerate(texts):
        assert_array_equal(features.transform([text], ONE_THREAD).toarray(), matrix[[row]].toarray())


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("rewriting", [{}, {"stop_words": ("a",), "stemmer": "french"}], ids=bool)
def test_batches_and_threads_change_nothing(threads, rewriting, monkeypatch):
    texts = ["", "", "." * 400, *TEXTS[:-1]]
    whole, matrix = fit(texts, KINDS, "ltc", 2, **rewriting)
    monkeypatch.setattr(tokens, "_CHARACTERS_A_BATCH", 300)
    assert len(list(tokens.batches(texts))) > 10
    features, batched = fit(texts, KINDS, "ltc", 2, Runner(threads), **rewriting)
    assert features.term_names() == whole.term_names()
    assert_identical(batched, matrix)
    assert_identical(features.transform(texts, Runner(threads)), matrix)


def test_a_corpus_gives_each_feature_set_as_if_it_were_the_first():
    corpus = Corpus(TEXTS, Tokeniser(), ONE_THREAD)
    for kinds, weighting, min_df in [(KINDS, "ltc", 2), (["words"], "counts", 1), (["words"], "ltc", 2)]:
        matrix = corpus.fit(dict.fromkeys(kinds, min_df), weighting)[1]
        assert_identical(matrix, fit(TEXTS, kinds, weighting, min_df)[1])


@pytest.mark.parametrize("texts", [[], [""], [" \0", "zzz", "\ud800"]], ids=len)
def test_texts_with_no_known_term_give_empty_rows(texts):
    features, _ = fit(["a b", "c"], KINDS, "ltc")
    matrix = features.transform(texts, Runner(2))
    assert (matrix.shape, matrix.nnz) == ((len(texts), features.width), 0)


def test_a_term_in_every_text_weighs_nothing():
    assert_allclose(fit(["a", "a b"], weighting="ltc")[1].toarray(), [[0, 0], [0, 1]], rtol=1e-6)


@pytest.mark.parametrize("texts", [[], ["", " "], ["?!", "?!"], ["one", "two"]], ids=str)
def test_nothing_to_learn_from_is_explained(texts):
    with pytest.raises(InputError, match="no words to learn from"):
        fit(texts, min_df=2)


def test_kinds_are_parsed_into_one_order():
    assert parse_kinds("chars + words+chars") == ("words", "chars")
    with pytest.raises(InputError, match="Did you mean 'bigrams'"):
        parse_kinds("words+bigram")
