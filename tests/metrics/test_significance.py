import numpy as np
import pytest
from scipy import stats
from scipy.sparse import csr_array

from sortal.metrics.scorecard import Answers, Scorecard
from sortal.metrics.significance import holm, macro_tests, pair_tests, sign_test
from sortal.targets.kinds import plain_kind


def card(truth, assigned, multi_label=True):
    return Scorecard(csr_array(truth), Answers(csr_array(assigned), csr_array(assigned * 1.0)), plain_kind(multi_label))


def right_on(rows):
    one_hot = np.eye(2, dtype=bool)
    return card(one_hot[np.ones(len(rows), int)], one_hot[np.asarray(rows, int)], multi_label=False)


def by_name(tests):
    return {test.test: test for test in tests}


def test_the_sign_test_by_hand_and_against_scipy():
    assert sign_test(5, 0) == pytest.approx(2 / 32)
    assert sign_test(1, 7) == pytest.approx(2 * 9 / 256)
    assert sign_test(0, 0) == sign_test(4, 4) == 1
    assert sign_test(430, 490) == pytest.approx(stats.binomtest(430, 920).pvalue)


def test_holm_by_hand():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1]


def test_the_macro_tests_match_scipy():
    first, second = np.random.default_rng(0).random((2, 30)).round(1)
    found, paired = by_name(macro_tests("a", "b", first, second)), stats.ttest_rel(first, second)
    ranks = stats.rankdata([*first, *second])
    assert found["macro-t"].p_value == pytest.approx(paired.pvalue)
    assert found["macro-t"].interval == pytest.approx(tuple(paired.confidence_interval()))
    assert found["macro-rank-t"].p_value == pytest.approx(stats.ttest_rel(ranks[:30], ranks[30:]).pvalue)
    wins, differing = (first > second).sum(), (first != second).sum()
    assert found["macro-sign"].p_value == pytest.approx(stats.binomtest(wins, differing).pvalue)


def test_single_label_rows_get_mcnemar_and_a_bootstrap_like_scipys():
    a, b = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [300, 50, 30, 20], axis=1)
    found = by_name(pair_tests({"a": right_on(a), "b": right_on(b)}, "accuracy", np.arange(400), 0))
    assert found.keys() == {"bootstrap", "micro-sign"}
    assert found["micro-sign"].p_value == pytest.approx(stats.binomtest(50, 80).pvalue)
    assert found["bootstrap"].difference == pytest.approx(0.05)
    theirs = stats.bootstrap([a - b], np.mean, method="percentile", random_state=0).confidence_interval
    assert found["bootstrap"].interval == pytest.approx(tuple(theirs), abs=0.005)

    copies = {"a": right_on(np.repeat(a, 4)), "b": right_on(np.repeat(b, 4))}
    grouped = by_name(pair_tests(copies, "accuracy", np.arange(1600) // 4, 0))
    assert grouped["bootstrap"].p_value == pytest.approx(found["bootstrap"].p_value)


def test_multi_label_decisions_are_counted_and_equal_systems_do_not_differ():
    truth, a, b = np.random.default_rng(0).random((3, 50, 12)) < 0.4
    cards = {"a": card(truth, a), "b": card(truth, b), "same": card(truth, a)}
    tests = pair_tests(cards, "macro_f1", np.arange(50), 0)
    wins, differing = ((a == truth) & (b != truth)).sum(), (a != b).sum()
    found = by_name(test for test in tests if (test.a, test.b) == ("a", "b"))
    assert len(found) == 5
    assert found["micro-sign"].p_value == pytest.approx(stats.binomtest(wins, differing).pvalue)
    assert found["micro-sign"].p_holm == pytest.approx(min(1, 3 * found["micro-sign"].p_value))
    assert {test.p_value for test in tests if (test.a, test.b) == ("a", "same")} == {1}
