"""The solver against closed forms, quadrature, plain iteration and simulation."""

import functools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

from rbm_core import theory
from rbm_core.theory import equations, sites

W = np.arange(-60, 61)
PAPER = {"alpha": 0.5, "theta_tilde": 1.5, "g_tilde": -0.21}
laws = st.sampled_from([(1.0,), (0.2, 1.8), (0.05, 0.45, 2.5)])


def seeded(n):
    return settings(max_examples=n, derandomize=True, deadline=None)


def h1(t):
    return stats.norm.pdf(t) - t * special.ndtr(-t)


def h2(t):
    return special.ndtr(-t) - t * h1(t)


def iterate(ell, alpha, theta, g, p_tilde):
    """Damped iteration from the α = 0 state, with the energy from Eq. 2 itself."""
    x = np.array(p_tilde)[:, None]
    law = special.ive(abs(W), ell * x) / len(x)
    m, s, beta = 2 * (law * W)[:, W > 0].sum() / ell, 1e-9, 0.0
    for _ in range(3000):
        sigma = s * np.sqrt(x)
        z = (g + m * W / 2 + beta * x / 2) / sigma
        on, density = special.ndtr(z), np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
        q, c = (law * x * on).sum(), (law * x * density / sigma).sum()
        t = theta / math.sqrt(q)
        tail, drive = special.ndtr(-t), math.sqrt(alpha * q * h2(t))
        new = np.array([2 * (law * W * on).sum() / ell, c * s + drive, s * tail * alpha / drive])
        if np.allclose(new, (m, s, beta), rtol=1e-11, atol=0):
            break
        m, s, beta = np.mean([new, (m, s, beta)], axis=0)
    energy = ell * m * m / 8 + (q * beta + s * s * c) / 2 - (law * sigma * h1(-z)).sum()
    return m, q, s * s / alpha, energy - drive**2 / (2 * (1 - c))


@seeded(30)
@given(st.floats(0.1, 2), st.floats(0.01, 0.95), st.floats(-0.2, 1), st.floats(0.2, 0.9), laws)
def test_agrees_with_plain_iteration(ell, load, theta, depth, p_tilde):
    g = -depth * theory.solve_sparse(ell, 0, theta, -1e-3, p_tilde).m_tilde / 2
    alpha = load * theory.critical_alpha_sparse(ell, theta, g, p_tilde)
    ours = theory.solve_sparse(ell, alpha, theta, g, p_tilde)
    expected = iterate(ell, alpha, theta, g, p_tilde)
    assert (ours.m_tilde, ours.q, ours.r, ours.energy) == pytest.approx(expected, 1e-6, 1e-9)


@seeded(300)
@given(st.integers(1, 60), st.floats(1e-3, 0.4), st.floats(-0.5, 2), st.floats(-0.6, 0.1), laws)
def test_a_state_exists_exactly_below_capacity(L, p, theta_tilde, g_tilde, p_tilde):
    model = {"L": L, "p": p, "theta": theta_tilde * p**0.5, "g": g_tilde * p, "p_tilde": p_tilde}
    capacity = theory.critical_alpha(**model)
    if capacity is None:
        assert theory.solve(alpha=0, **model) is None
    elif capacity < 1e90:
        for factor in (1 + 1e-6, 1.1, 10):
            assert theory.solve(alpha=factor * capacity, **model) is None
        states = [theory.solve(alpha=f * capacity, **model) for f in (0, 0.5, 0.99, 1 - 1e-6)]
        assert all(0 <= state.C < 1 and 0 < state.m_tilde < 1 + 1e-12 for state in states)
        assert np.all(np.diff([state.C for state in states]) >= 0)


def test_hopfield_capacity():
    """Amit, Gutfreund and Sompolinsky reduce the Hopfield model to one equation in y."""

    def load(y):
        return (special.erf(y) / y - 2 * math.exp(-y * y) / math.sqrt(math.pi)) ** 2 / 2

    best = -optimize.minimize_scalar(lambda y: -load(y), bounds=(1, 2)).fun
    model = {"L": 1, "p": 1, "theta": 0, "g": 0, "echo": 0}
    assert round(best, 4) == 0.1379
    assert theory.critical_alpha(**model) == pytest.approx(best, rel=1e-8)
    assert theory.critical_alpha(**model, hidden="linear") == pytest.approx(best / 2, rel=1e-8)
    assert theory.critical_alpha(**model | {"L": 3}) == pytest.approx(0.03, abs=1e-4)


@pytest.mark.parametrize("ell", [1e-6, 0.4, 2.0, 300.0])
def test_without_crosstalk_bessel_functions_solve_it(ell):
    state = theory.solve_sparse(ell, 0, 1.0, -0.01)
    assert state.m_tilde == pytest.approx(special.ive(0, ell) + special.ive(1, ell), rel=1e-10)
    assert state.q == pytest.approx((1 - special.ive(0, ell)) / 2, rel=1e-8)


def test_finite_p_approaches_the_sparse_limit_linearly():
    limit = theory.solve_sparse(0.4, **PAPER)
    states = {
        p: theory.solve(round(0.4 / p), p, 0.5, 1.5 * p**0.5, -0.21 * p) for p in (1e-3, 1e-6)
    }
    coarse, fine = (state.energy / p - limit.energy for p, state in states.items())
    assert coarse / fine == pytest.approx(1000, rel=0.01)


@pytest.mark.parametrize("t", [-6, 0, 3.99, 4.01, 12, 300])
def test_gaussian_tails(t):
    def log_tail(k):
        end = max(-t, 0) + 50 / max(t, 4)
        area = integrate.quad(lambda y: y**k * math.exp(-t * y - y * y / 2), 0, end, epsabs=0)[0]
        return math.log(area) + stats.norm.logpdf(t)

    assert equations.tails(float(t))[:2] == pytest.approx((log_tail(0), log_tail(2)), abs=1e-10)


@pytest.mark.parametrize("p", [1e-3, 0.3, 0.9, 1 - 1e-6, 1])
@pytest.mark.parametrize("L", [1, 2, 7, 400, 401])
def test_the_law_of_the_votes_is_a_repeated_convolution(L, p):
    expected = functools.reduce(np.convolve, [[p / 2, 1 - p, p / 2]] * L)
    (law,) = sites.overlap_law(sites.sparsity_of(None), L * p, p)
    np.testing.assert_allclose(np.pad(law, L - len(law) // 2), expected, rtol=1e-9, atol=3e-15)


def test_many_values_of_p_tilde_lose_nothing():
    values = np.random.default_rng(0).gamma(0.7, size=784)
    values /= values.mean()
    alpha = 0.9 * theory.critical_alpha_sparse(0.5, 0.6, -0.17, values)
    ours = theory.solve_sparse(0.5, alpha, 0.6, -0.17, values)
    assert len(sites.sparsity_of(values).x) == sites.MAX_NODES
    expected = iterate(0.5, alpha, 0.6, -0.17, values)
    assert (ours.m_tilde, ours.q, ours.r, ours.energy) == pytest.approx(expected, rel=1e-7)


def test_slope_is_the_derivative_of_the_energy():
    below, above = theory.energy_curve([0.4999, 0.5001], 0.2, 0.6, -0.21, (0.2, 1.8))
    slope = theory.solve_sparse(0.5, 0.2, 0.6, -0.21, (0.2, 1.8)).slope
    assert slope == pytest.approx((above - below) / 2e-4, abs=1e-8)


@pytest.mark.parametrize("g_tilde", [-0.2499, -0.2, -0.01])
def test_without_crosstalk_the_field_sets_the_magnetisation(g_tilde):
    best = theory.phase(0, 1, g_tilde, (0.2, 1.8)).solution
    assert best.m_tilde == pytest.approx(-4 * g_tilde, abs=1e-8)


@seeded(40)
@given(st.floats(0.02, 5), st.floats(0, 2), st.floats(-0.24, -0.08), laws)
def test_phase_agrees_with_a_fine_scan(alpha, theta_tilde, g_tilde, p_tilde):
    ells = np.geomspace(1e-3, 40, 300)
    rises = np.diff(theory.energy_curve(ells, alpha, theta_tilde, g_tilde, p_tilde)) > 0
    found = theory.phase(alpha, theta_tilde, g_tilde, p_tilde)
    assert found.name == ("compositional" if rises.any() else "spin glass")
    if rises.any():
        assert found.ell_star == pytest.approx(ells[rises.argmax()], rel=0.04)


def test_phase_boundaries_belong_to_the_stronger_field():
    names = [theory.phase(0.5, 1.5, g).name for g in (-0.5, -0.4999, -0.25, -0.2499)]
    assert names == ["empty", "ferromagnetic", "ferromagnetic", "compositional"]


def test_calibrations_invert_the_solver():
    g_tilde = theory.field_for_activity(0.132, 0.5, 1.5, (0.2, 1.8))
    assert theory.phase(0.5, 1.5, g_tilde, (0.2, 1.8)).solution.activity == pytest.approx(0.132)
    theta_tilde = theory.threshold_for_capacity(0.5, 1.5, -0.21)
    assert theory.critical_alpha_sparse(1.5, theta_tilde, -0.21) == pytest.approx(0.5)
    assert theory.field_for_activity(0.49, 0.5, 1.5) is None
    assert theory.threshold_for_capacity(0.5, 1.5, -0.4) is None


@pytest.mark.parametrize("temperature", [0, 0.1])
def test_spread_of_the_magnetisation_matches_simulated_sites(temperature):
    rng, x = np.random.default_rng(0), np.repeat([0.2, 1.8], 300)
    state = theory.solve_sparse(0.5, 0, 1.5, -0.17, x)
    plus, minus = rng.poisson(0.25 * x, (2, 3000, len(x)))
    inputs = -0.17 + state.m_tilde * (plus - minus) / 2
    spins = np.sign(inputs + temperature * rng.logistic(size=inputs.shape))
    measured = (spins * (plus - minus)).sum(axis=1) / (plus + minus).sum(axis=1)
    assert theory.m_tilde_spread(state, len(x), temperature) == pytest.approx(measured.std(), 0.04)


def test_spread_of_the_index_matches_its_boltzmann_law():
    ells = np.linspace(0.3, 0.47, 200)
    energies = theory.energy_curve(ells, **PAPER)
    weights = np.exp(-20_000 * (energies - energies.min()) / 0.1)
    expected = math.sqrt(np.cov(ells, aweights=weights, ddof=0))
    assert theory.ell_spread(theory.phase(**PAPER).solution, 20_000, 0.1) == pytest.approx(
        expected, rel=0.01
    )


def test_unrelated_states_are_closer_when_sparsity_is_heterogeneous():
    state = theory.solve_sparse(0.5, 0, 1.5, -0.17, (0.2, 1.8))
    activities = (1 - special.ive(0, [0.1, 0.9])) / 2
    assert theory.distance(state, 0.5) == pytest.approx(2 * np.mean(activities * (1 - activities)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"L": 0}, "L must"),
        ({"L": 2.5}, "whole number"),
        ({"p": 1.5}, "p must"),
        ({"alpha": -1}, "alpha must"),
        ({"theta": math.nan}, "theta must"),
        ({"g": math.inf}, "g must"),
        ({"g": [0.1]}, "one real number"),
        ({"p_tilde": [1, 2]}, "mean 1"),
        ({"p_tilde": [-1, 3]}, "non-negative"),
        ({"p_tilde": [1, math.nan]}, "finite"),
        ({"p_tilde": [[1, 1]]}, "a list"),
        ({"p_tilde": [0, 2], "p": 0.6}, "above 1"),
        ({"hidden": "bernoulli"}, "covers"),
        ({"hidden": "linear"}, "no threshold"),
        ({"echo": 2}, "echo must"),
        ({"L": 10**12}, "at most"),
    ],
)
def test_bad_parameters_are_named(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        theory.solve(**{"L": 5, "p": 0.1, "alpha": 0.6, "theta": 0.3, "g": -0.02} | change)


def test_predictions_refuse_states_that_they_do_not_describe():
    finite, sparse = theory.solve(5, 0.1, 0.6, 0.3, -0.02), theory.solve_sparse(1, **PAPER)
    for call, message in [
        (lambda: theory.distance(None, 0.1), "magnetised solution"),
        (lambda: theory.distance(finite, 0.15), "multiple of p"),
        (lambda: theory.distance(sparse, 1.5), "delta_ell must"),
        (lambda: theory.m_tilde_spread(finite, 784), "solve_sparse"),
        (lambda: theory.ell_spread(sparse, 784, 0.1), "minimum"),
        (lambda: theory.phase(0.5, 1.5, 0.1), "negative field"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
