import itertools
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from rbm_core import deep


def assert_mean(values, expected):
    assert abs(np.mean(values) - expected) < 4 * stats.sem(values)


@pytest.mark.parametrize(("alpha", "beta"), [(1.0, 1.0), (2.0, 0.3), (1.5, 6.0)])
@pytest.mark.parametrize("finite", [False, True])
def test_moments_match_the_closed_forms(alpha, beta, finite):
    rng, n_rows = np.random.default_rng(0), 5
    draws = [
        deep.sample_beta_bernoulli(n_rows, 600, alpha, beta, rng)
        if finite
        else deep.sample_ibp(n_rows, alpha, beta, rng)
        for _ in range(1000)
    ]
    columns = np.array([z.any(axis=0).sum() for z in draws])
    mean_columns = alpha * sum(beta / (beta + i) for i in range(n_rows))
    assert_mean(columns, mean_columns)
    assert_mean((columns - mean_columns) ** 2, mean_columns)
    for row in (0, -1):  # rows are exchangeable
        assert_mean([z[row].sum() for z in draws], alpha)
        singletons = [z[row, z.sum(axis=0) == 1].sum() for z in draws]
        assert_mean(singletons, alpha * beta / (beta + n_rows - 1))
    assert_mean([z[0] @ z[-1] for z in draws], alpha / (1 + beta))


def test_probabilities_match_frequencies_and_sum_to_one():
    alpha, beta, rng = 0.3, 2.0, np.random.default_rng(1)
    draws = (deep.sample_ibp(2, alpha, beta, rng) for _ in range(5000))
    seen = Counter(tuple(sorted(map(tuple, z.T.tolist()))) for z in draws)
    exact = Counter()
    for n_columns in range(6):
        for columns in itertools.product([(0, 1), (1, 0), (1, 1)], repeat=n_columns):
            edges = np.reshape(columns, (n_columns, 2)).T
            exact[tuple(sorted(columns))] += math.exp(deep.ibp_log_probability(edges, alpha, beta))
    assert exact.total() == pytest.approx(1, abs=2e-5)
    for key, probability in exact.most_common(10):
        assert stats.binomtest(seen[key], 5000, probability).pvalue > 1e-3


def test_a_further_row_follows_the_seating_rule():
    counts, rng = np.array([1, 4, 2]), np.random.default_rng(3)
    rows = [deep.buffet.seat(counts, 4, 1, 1.5, 0.7, rng)[0] for _ in range(2000)]
    for j, count in enumerate(counts):
        assert_mean([row[j] for row in rows], count / 4.7)
    assert_mean([row[3:].sum() for row in rows], 1.5 * 0.7 / 4.7)


def test_depth_matches_the_markov_chain_of_widths():
    rng = np.random.default_rng(2)
    depths = [len(deep.sample_prior(5, 1.0, 1.0, 1000, rng)) for _ in range(1000)]
    assert_mean(depths, deep.expected_depth(5, 1.0, 1.0))
    assert_mean(np.minimum(depths, 2), deep.expected_depth(5, 1.0, 1.0, max_depth=2))
    assert deep.expected_depth(1, 1e-3) == pytest.approx(1e-3, rel=1e-2)


@given(st.integers(1, 8), st.floats(0.1, 4), st.floats(0.05, 20), st.integers(0, 5), st.integers(0))
def test_a_cascade_is_a_chain_of_non_empty_matrices(n_visible, alpha, beta, max_depth, seed):
    matrices = deep.sample_prior(n_visible, alpha, beta, max_depth, seed)
    assert len(matrices) <= max_depth
    width = n_visible
    for edges in matrices:
        assert len(edges) == width
        assert edges.size
        assert np.isin(edges, (0, 1)).all()
        assert edges.any(axis=0).all()
        width = edges.shape[1]


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (deep.sample_prior, (0,), "at least 1"),
        (deep.sample_prior, (3, -1.0), "positive"),
        (deep.sample_ibp, (3, 1.0, np.nan), "positive"),
        (deep.ibp_log_probability, ([[1, 0], [1, 0]],), "empty column"),
        (deep.expected_depth, (5, 5000.0), "too wide"),
        (deep.expected_depth, (5, 12.0, 3.0), "too large"),
        (deep.expected_depth, (5, 1.0, 1.0, -1), "max_depth.*at least 0"),
        (deep.sample_ibp, (2.5,), "n_rows must be a whole number"),
        (deep.unit_density, (0.0, 0.0, 0.0), "positive"),
    ],
)
def test_bad_arguments_are_refused(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


@pytest.mark.parametrize(("mean", "precision"), [(0, 0.3), (1, 5), (-1, 1000)])
def test_unit_density_integrates_to_the_gaussian_probability(mean, precision):
    top = np.tanh((mean + precision**-0.5) / 2)
    mass, _ = integrate.quad(deep.unit_density, -1, top, (mean, precision), limit=200)
    assert mass == pytest.approx(stats.norm.cdf(1), abs=1e-6)


def test_a_unit_has_two_peaks_below_precision_one_half():
    assert deep.unit_density(0.05, 0, 0.49) > deep.unit_density(0, 0, 0.49)
    assert deep.unit_density(0.05, 0, 0.51) < deep.unit_density(0, 0, 0.51)
    assert not deep.unit_density([-2, -1, 1]).any()
