import numpy as np
import pytest
from scipy import stats

from rbm_core.deep import _slices
from rbm_core.deep._kernels import EXACT, MISSING
from rbm_core.deep.units import squash

WEIGHTS, NOISE = np.array([[2.0, -1.0], [1.5, 2.5]]), np.array([3.0, 2.0])
CHILDREN, INPUTS, PRECISIONS = np.array([0.8, -0.4]), np.array([0.5, -1.0]), np.array([0.7, 1.5])


def test_squash_is_tanh():
    a = np.append(np.linspace(-50, 50, 1001), [1e3, -1e300, np.inf])
    np.testing.assert_allclose(squash(a), np.tanh(a / 2), atol=1e-15, rtol=0)


def exact_cdf(n_children, power):
    """Of the first of two parents, by quadrature."""
    grid = np.linspace(-9, 9, 901)
    a = np.stack(np.meshgrid(grid, grid, indexing="ij"), axis=-1)
    misfit = (NOISE * (CHILDREN - np.tanh(a / 2) @ WEIGHTS.T) ** 2)[..., :n_children].sum(axis=-1)
    density = np.exp(-(power * misfit + (a - INPUTS) ** 2 @ PRECISIONS) / 2).sum(axis=1)
    return lambda x: np.interp(x, grid + 0.01, density.cumsum() / density.sum())


@pytest.mark.parametrize(("power", "is_right"), [(0.5, True), (0.9, False)])
def test_many_cases_at_once_follow_the_posterior(power, is_right):
    """Odd cases miss the second child, and even ones are tempered."""
    n_cases, rng = 6002, np.random.default_rng(0)
    known, powers = np.full((2, n_cases), EXACT, np.uint8), np.tile([power, 1], n_cases // 2)
    known[1, 1::2] = MISSING
    pulls, a = WEIGHTS.T * NOISE, np.zeros((2, n_cases))
    drive, inputs = pulls @ (CHILDREN[:, None] * (known == EXACT)), a + INPUTS[:, None]
    groups = np.argsort(known[1], kind="stable"), np.array([n_cases // 2, n_cases])
    for key in rng.integers(2**64, size=30, dtype=np.uint64):
        layer = a, inputs, PRECISIONS, drive, pulls @ WEIGHTS
        _slices.update_activations(
            *layer, WEIGHTS, NOISE, known, powers, *groups, np.arange(2), key
        )
    assert stats.kstest(a[0, 1::2], exact_cdf(1, 1)).pvalue > 1e-3
    assert (stats.kstest(a[0, ::2], exact_cdf(2, 0.5)).pvalue > 1e-3) == is_right
