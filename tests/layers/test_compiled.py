import exact
import numpy as np
import pytest
from scipy import integrate, special, stats

import rbm_core as rc
from rbm_core._util.jit import jit
from rbm_core.backends.cpu import scalar
from rbm_core.layers import KINDS

EDGES = np.array([0, 2**32 - 1], np.uint32)


def units_at(x, hidden="relu", dtype=np.float32):
    """A machine whose hidden units have the net inputs `x`."""
    return rc.RBM(np.zeros((1, len(x)), dtype), [0], -np.asarray(x), hidden)


def test_means_in_the_far_tail():
    means = units_at([-4, -6, -40, 100]).hidden_mean([0])
    np.testing.assert_allclose(means, [0.2256, 0.1585, 0.0250, 100], atol=5e-5)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-13)])
@pytest.mark.parametrize("x", [-1000, -45, -6, -1, -1e-3, 0, 1e-3, 0.7, 3, 12])
def test_relu_against_quadrature(x, dtype, tolerance):
    rbm = units_at([x], dtype=dtype)
    x = -float(rbm.thresholds[0])
    end = max(x, 0) + 50 / max(-x, 4)
    mass, first = (
        integrate.quad(
            lambda h, k=k: h**k * np.exp(x * h - h * h / 2), 0, end, epsabs=0, epsrel=2e-14
        )[0]
        for k in (0, 1)
    )
    assert rbm.hidden_mean([0])[0] == pytest.approx(first / mass, rel=tolerance, abs=0)
    assert -rbm.free_energy([0]) == pytest.approx(np.log(mass), rel=tolerance, abs=tolerance)


@pytest.mark.parametrize("hidden", exact.KINDS)
def test_means_on_a_fine_grid(hidden):
    x = np.linspace(-100, 100, 20_001, dtype=np.float32)
    truth = exact.mean_of_unit(hidden, x.astype(float))
    np.testing.assert_allclose(units_at(x, hidden).hidden_mean([0]), truth, rtol=1e-6, atol=1e-25)


def compiled_draws(hidden, x, bits):
    draw = KINDS[hidden].compiled.draw

    @jit()
    def draws(x, bits):
        return [(draw(a, scalar.uniform(b)), scalar.uniform(b)) for a in x for b in bits]

    h, u = np.array(draws(np.float32(x), bits)).T.reshape(2, len(x), len(bits))
    return h, u


@pytest.mark.parametrize("hidden", ["relu", "linear"])
def test_draws_invert_the_exact_law_out_to_both_ends_of_the_uniform(hidden):
    x = np.array([-1000, -45, -40, -6, -4, -0.5, 0, 0.5, 2, 6, 100])
    low = np.geomspace(1, 2**31, 200).astype(np.uint32)
    h, u = compiled_draws(hidden, x, np.concatenate([EDGES, low, ~low]))
    assert np.isfinite(h).all()
    assert 0 < u.min() < u.max() < 1
    x = x[:, None]
    log_survival = special.log_ndtr(x - h) - (special.log_ndtr(x) if hidden == "relu" else 0)
    rounding = 2e-7 * np.abs(h) * (1 + np.abs(h - x))
    assert (np.abs(log_survival - np.log(u)) < 2e-5 + rounding).all()
    assert hidden == "linear" or h.min() >= 0


def test_samples_follow_the_exact_law():
    x = np.array([-45, -40, -6, -4, 0, 1.5, 100])
    v = np.zeros((100_000, 1))
    for a, h in zip(x, units_at(x).sample_hidden(v).T, strict=True):
        assert stats.kstest(h, stats.truncnorm(-a, np.inf, loc=a).cdf).pvalue > 1e-3
    assert stats.kstest(units_at([2], "linear").sample_hidden(v)[:, 0] - 2, "norm").pvalue > 1e-3
    ones = units_at([-2], "bernoulli").sample_hidden(v).sum()
    assert stats.binomtest(int(ones), len(v), special.expit(-2)).pvalue > 1e-3


def test_draws_are_independent_across_units_rows_and_seeds():
    rbm, v = units_at(np.zeros(37), "linear"), np.zeros((30_000, 1))
    h = rbm.sample_hidden(v)
    columns = np.hstack([h, np.roll(h, 1, axis=0), rbm.sample_hidden(v, seed=1)])
    assert np.abs(np.corrcoef(columns.T) - np.eye(111)).max() < 5 / np.sqrt(len(v))
    assert len(np.unique(h, axis=0)) == len(v)


def test_the_generator_is_splitmix64():
    state, words = 1234567, []
    for _ in range(3):
        z = state = (state + 0x9E3779B97F4A7C15) % 2**64
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            z = (z ^ z >> shift) * factor % 2**64
        words.append(z ^ z >> 31)
    with np.errstate(over="ignore"):
        assert [scalar.random_word(1234567, counter) for counter in range(3)] == words
    assert words[0] == 6457827717110365317
