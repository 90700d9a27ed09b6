import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import iqr, norm
from sklearn.naive_bayes import CategoricalNB
from sklearn.neighbors import KernelDensity

from sortal import InputError
from sortal.estimators.density import KernelDensityClassifier

KERNELS = ["gaussian", "epanechnikov", "box"]
RULES = ["silverman", "scott", "cv"]


def classes(rows=600):
    random = np.random.default_rng(0)
    y = random.choice(3, rows, p=[0.5, 0.3, 0.2])
    return np.column_stack([random.normal(y, 1 + y), random.exponential(1 + y)]), y


def direct(values, points, kernel, bandwidth):
    estimate = KernelDensity(kernel=kernel.replace("box", "tophat"), bandwidth=bandwidth).fit(values[:, None])
    return np.exp(estimate.score_samples(points[:, None]))


@pytest.mark.parametrize(("kernel", "error"), [("gaussian", 1e-3), ("epanechnikov", 3e-3), ("box", 3e-2)])
@pytest.mark.parametrize("bandwidth", ["silverman", 0.7])
def test_binned_densities_are_the_direct_sums_even_beside_an_outlier(kernel, error, bandwidth):
    X, y = classes()
    X[0] = 1e7
    model, points = KernelDensityClassifier(kernel, bandwidth).fit(X, y), np.append(np.linspace(-9, 12, 400), 1e7)
    for (label, column), width in np.ndenumerate(model.bandwidths_):
        expected = direct(X[y == label, column], points, kernel, width)
        assert model.class_densities(column, points)[:, label] == pytest.approx(expected, abs=error * expected.max())


def test_the_posterior_is_bayes_rule_and_a_missing_cell_is_left_out():
    X, y = classes()
    X[::5, 0] = X[::7, 1] = np.nan
    logs = np.tile(np.log(np.bincount(y)), (len(y), 1))
    for label, column in np.ndindex(3, 2):
        known = ~np.isnan(X[:, column])
        heights = direct(X[known & (y == label), column], X[known, column], "gaussian", 0.8)
        logs[known, label] += np.log(heights + 1e-300)
    found = KernelDensityClassifier(bandwidth=0.8).fit(X, y).predict_proba(X)
    assert found == pytest.approx(softmax(logs, axis=1), abs=2e-3)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("rule", RULES)
def test_each_density_integrates_to_one_and_units_change_nothing(kernel, rule):
    X, y = classes(200)
    model, points = KernelDensityClassifier(kernel, rule).fit(X, y), np.linspace(-40, 50, 50_000)
    assert np.trapezoid(model.class_densities(1, points), points, axis=0) == pytest.approx(1, abs=1e-3)
    later, units = np.vstack([X + 0.1, [[14, 1], [1e3, 1]]]), np.array([1e6, 1e-6])
    other = KernelDensityClassifier(kernel, rule).fit((X + 32) * units, y)
    assert other.predict_proba((later + 32) * units) == pytest.approx(model.predict_proba(later), abs=1e-6)


def test_the_rules_of_thumb_are_the_textbooks():
    X, y = classes()
    own = X[y == 1]
    deviations, shrink = own.std(axis=0, ddof=1), len(own) ** -0.2
    silverman = 0.9 * np.minimum(deviations, iqr(own, axis=0) / 1.349) * shrink
    assert KernelDensityClassifier().fit(X, y).bandwidths_[1] == pytest.approx(silverman)
    scott = KernelDensityClassifier(bandwidth="scott", bandwidth_scale=2).fit(X, y)
    assert scott.bandwidths_[1] == pytest.approx(2 * 1.06 * deviations * shrink)


def test_cross_validation_finds_the_likeliest_bandwidth():
    random = np.random.default_rng(0)
    X, y = random.normal(random.choice([-5, 5], (300, 1))), np.arange(300) % 2
    width, gaps = KernelDensityClassifier(bandwidth="cv").fit(X, y).bandwidths_[0, 0], X[::2] - X[::2].T

    def likelihood(width):
        return np.log((norm.pdf(gaps, scale=width) * (1 - np.eye(150))).sum(axis=1)).sum()

    assert likelihood(width) > max(likelihood(width * 2**0.5), likelihood(width / 2**0.5))
    assert width < KernelDensityClassifier().fit(X, y).bandwidths_[0, 0] / 2


def test_categories_get_smoothed_frequencies_and_a_new_one_is_left_out():
    X, y = classes()
    codes = np.digitize(X, [0.5, 1, 2])
    model = KernelDensityClassifier(categorical=[0, 1]).fit(10.0 * codes, y)
    assert model.predict_proba(10.0 * codes) == pytest.approx(CategoricalNB().fit(codes, y).predict_proba(codes))
    assert model.predict_proba([[15, np.nan]])[0] == pytest.approx(model.priors_)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("rule", RULES)
def test_ties_and_gaps_give_positive_bandwidths_and_finite_densities(kernel, rule):
    X, y = classes(100)
    y[0] = 3
    ties, gap = (np.arange(100) < 2) * 1e-9, np.where(y == 1, np.nan, X[:, 0])
    X = np.column_stack([np.full(100, 0.1), np.where(y == 0, 0.3, X[:, 0]), ties, gap, np.full(100, np.nan)])
    model = KernelDensityClassifier(kernel, rule).fit(X, y)
    assert (model.bandwidths_ > 0).all()
    assert np.isfinite(model.predict_log_proba(X)).all()
    assert model.predict_proba(np.full((1, 5), 1e300))[0] == pytest.approx(model.priors_)


@pytest.mark.parametrize("wrong", [{"kernel": "rbf"}, {"bandwidth": 0}, {"bandwidth": "wide"}, {"categorical": [2]}])
def test_wrong_settings_are_named(wrong):
    with pytest.raises(InputError, match=r"kernel|bandwidth|position"):
        KernelDensityClassifier(**wrong).fit(*classes())
