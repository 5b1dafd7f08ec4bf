"""The dReLU against quadrature of its potential, and its kernels against its array code."""

import exact
import numpy as np
import pytest
from backends.test_primitives import both, poisoned
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special

import rbm_core as rc
from rbm_core.backends import get_backend
from rbm_core.backends.protocol import Machine, Path, States
from rbm_core.layers import VISIBLE, DReLU

GAPS, SKEWS = st.floats(-2, 6), st.floats(-0.95, 0.95)


def integral(x, gap, skew, power=0, start=-np.inf):
    """The log of the peak of exp(x h − U₀), and the integral of h^power times it over that."""

    def exponent(h):
        z = abs(h) / np.sqrt(1 + np.sign(h) * skew)
        return x * h - z * z / 2 - gap * z

    grid = np.linspace(-1, 1, 4001) * (2 * abs(x) + 15)
    top = exponent(grid).max()
    kept = grid[exponent(grid) > top - 40]
    low, high = max(kept[0] - 0.1, start), kept[-1] + 0.1
    return top, integrate.quad(
        lambda h: h**power * np.exp(exponent(h) - top), low, high, points=[0], epsabs=1e-12
    )[0]


@given(st.one_of(st.floats(-5, 5), st.floats(-300, 300)), GAPS, SKEWS, st.floats(0.001, 0.999))
def test_the_formulas_follow_from_the_potential(x, gap, skew, u):
    unit, (top, z) = DReLU(np.zeros(1), gap, skew), integral(x, gap, skew)
    x = np.float64(x)
    assert unit.log_partition(x) == pytest.approx(top + np.log(z), abs=1e-7)
    assert unit.mean(x) == pytest.approx(integral(x, gap, skew, 1)[1] / z, abs=1e-6)
    assert top - 1e-9 <= unit.peak(x) <= top + 0.3
    h = float(unit.draw(x, np.float64(u)))
    assert integral(x, gap, skew, start=h)[1] / z == pytest.approx(u, abs=1e-6)


@given(st.floats(-30, 30), GAPS, SKEWS)
def test_the_statistics_are_slopes_of_the_log_partition(x, gap, skew):
    point, x = {"gap": gap, "skew": skew}, np.float64(x)
    found = DReLU(np.zeros(1), **point).statistics(x, None)
    for name, value in point.items():
        low, high = (
            DReLU(np.zeros(1), **point | {name: value + step}).log_partition(x)
            for step in (-1e-6, 1e-6)
        )
        assert found[name] == pytest.approx((high - low) / 2e-6, rel=1e-5, abs=1e-6)


def test_without_gap_or_skew_it_is_linear():
    x, u, unit = np.linspace(-50, 50, 11), np.linspace(0.01, 0.99, 11), DReLU(np.zeros(1))
    np.testing.assert_allclose(unit.log_partition(x), x * x / 2 + np.log(2 * np.pi) / 2)
    np.testing.assert_allclose(unit.draw(x, u), x - special.ndtri(u), atol=1e-7)


@pytest.mark.parametrize(("rows", "n", "m"), [(3, 1, 1), (33, 20, 45), (6, 9, 2101)])
def test_kernels_follow_the_array_code(tuned, rows, n, m):
    random = np.random.default_rng(m)

    def uniform(low, high, *shape):
        return random.uniform(low, high, (2, *shape)).astype(np.float32)

    layer = DReLU(uniform(-1, 1, 1, m), uniform(-2, 6, 1, m), uniform(-0.95, 0.95, 1, m))
    machine = Machine(uniform(-1, 1, n, m), VISIBLE(uniform(-1, 1, 1, n)), layer)
    x = uniform(-1, 1, rows, m) * 100 ** uniform(0, 1, rows, m)
    states = States(random.integers(2, size=(2, rows, n), dtype=np.uint8), x)
    path = Path(uniform(-1, 1, 1, n), uniform(-1, 1, 1, m), uniform(0, 1, 1, 3), np.array([7]))
    for function in ("mean", "mode", "log_partition"):
        found = both(tuned, "apply", layer, function, x, poisoned(*x.shape))
        np.testing.assert_allclose(*found, rtol=1e-5, atol=1e-5)
    seeds = np.array([1, 2], np.uint64)
    draws = both(tuned, "draw_hidden", layer, x, path, seeds, poisoned(*x.shape))
    np.testing.assert_allclose(*draws, rtol=1e-4, atol=2e-3)
    out, sites = poisoned(2, rows, 3, dtype=float), random.integers(n, size=(rows, 3))
    energies = both(tuned, "free_energy", machine, states, path, out[..., 0])
    np.testing.assert_allclose(*energies, rtol=1e-5)
    costs = both(tuned, "flip_costs", machine, states, sites, out)
    np.testing.assert_allclose(*costs, rtol=1e-4, atol=1e-3 * m**0.5)
    backend, precise = get_backend(tuned), x.astype(float)
    placed = layer.map(backend.to_device), backend.to_device(x), None
    ours, theirs = backend.statistics(*placed), layer.statistics(precise, None)
    for name in ("gap", "skew"):
        np.testing.assert_allclose(backend.to_host(ours[name]), theirs[name], rtol=1e-4, atol=1e-4)


def test_training_learns_a_skewed_unit_and_saves_it(tmp_path):
    shape = {"gap": [2.5], "skew": [0.7]}
    teacher = rc.RBM(np.ones((10, 1)), np.full(10, -0.3), [4.5], "drelu", parameters=shape)
    states, gaps = exact.all_states(10), {}
    law = special.softmax(-teacher.free_energy(states))
    rows = np.random.default_rng(0).choice(states, 3000, p=law)
    for hidden in ("linear", "drelu"):
        rbm = rc.train(rows, 1, hidden=hidden).model
        gaps[hidden] = law @ (np.log(law) - special.log_softmax(-rbm.free_energy(states)))
    assert gaps["drelu"] < gaps["linear"] / 2
    assert 0.4 < abs(rbm.hidden_layer.skew[0]) < 0.951
    rbm.save(tmp_path / "model.npz")
    again = rc.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(again.free_energy(rows), rbm.free_energy(rows))


def test_a_skew_that_leaves_no_law_is_refused():
    with pytest.raises(ValueError, match="skew"):
        rc.RBM([[1.0]], [0], [0], "drelu", parameters={"skew": [1.0]})
