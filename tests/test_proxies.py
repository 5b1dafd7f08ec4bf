import tracemalloc

import exact
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import rbm_core as rc
from rbm_core import proxies


def ternary_weights(p, n_visible=2000, n_hidden=500):
    random = np.random.default_rng(0)
    signs = random.choice([-1, 1], (n_visible, n_hidden))
    return signs * (random.random(signs.shape) < np.reshape(p, (-1, 1))) / np.sqrt(n_visible)


@given(st.integers(0, 30), st.floats(0.5, 4), st.floats(-150, 150))
def test_participation_ratio_counts_equal_components_at_any_scale(count, a, exponent):
    x = 10.0**exponent * (np.arange(30) < count) * (-1) ** np.arange(30)
    assert proxies.participation_ratio(x, a) == pytest.approx(count)


def test_closed_forms():
    assert proxies.participation_ratio([[1, 2], [0, 3]], 3) == pytest.approx([81 / 65, 1])
    gaussian = np.random.default_rng(0).normal(size=(5000, 100))
    assert proxies.weight_sparsity(gaussian) == pytest.approx(1 / 3, abs=0.005)


def test_whole_numbers_and_booleans_are_weights_too():
    for dtype in (bool, np.int8):
        weights = scipy.sparse.csc_array(np.array([[1, 0], [1, 1]], dtype))
        assert proxies.magnetizations(weights, [1, 0]).tolist() == [0, -1]


def test_a_zero_column_counts_as_empty():
    assert proxies.weight_sparsity([[1, 0], [-1, 0]]) == 0.5
    assert proxies.weight_sparsity(np.zeros((3, 2))) == 0
    assert proxies.magnetizations([[1, 0], [-1, 0]], [1, 0]).tolist() == [1, 0]
    with pytest.raises(ValueError, match="zero"):
        proxies.temperature(np.zeros((3, 2)))


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csc_array])
def test_the_ensembles_parameters_come_back(form):
    p, temperature, g, theta = 0.1, 0.02, -0.02, 0.4
    ratios = np.repeat([0.5, 1.5], 1000)
    weights = form(ternary_weights(p * ratios) / np.sqrt(temperature))
    rbm = rc.RBM(weights, np.full(2000, g / temperature), np.full(500, theta / temperature**0.5))
    assert proxies.weight_sparsity(weights) == pytest.approx(p, rel=0.01)
    assert proxies.weight_strength(weights) == pytest.approx(p / temperature, rel=0.01)
    assert proxies.temperature(weights) == pytest.approx(temperature)
    halves = proxies.site_sparsity(weights).reshape(2, -1).mean(axis=1)
    assert halves == pytest.approx([0.5, 1.5], rel=0.02)
    assert proxies.normalized_fields(rbm) == pytest.approx(g / p, rel=0.01)
    assert proxies.normalized_thresholds(rbm) == pytest.approx(theta / p**0.5, rel=0.01)


def test_thresholds_less_the_mean_input():
    rbm = rc.RBM([[2.0], [0.0]], [0, 0], [3.0])
    assert proxies.normalized_thresholds(rbm, [[1, 0], [0, 0]]) == pytest.approx([1.0])


def test_planted_features_are_counted():
    weights = ternary_weights(0.05, 20_000, 200)
    rbm = rc.RBM(weights, np.zeros(20_000), np.full(200, 0.5))
    v = np.array([weights[:, :count].sum(axis=1) > 0 for count in (1, 4, 0)])
    h = rbm.hidden_mode(v)
    assert proxies.active_units(h) == pytest.approx([1, 4, 0], abs=0.15)
    assert proxies.silent_units(h).tolist() == [199, 196, 200]
    # A site agrees with one of 4 features unless the other three outvote it.
    others = np.convolve(np.convolve(*[[0.025, 0.95, 0.025]] * 2), [0.025, 0.95, 0.025])
    expected = [1, others[3] + others[4], 0]
    assert proxies.mean_magnetization(rbm, v) == pytest.approx(expected, abs=0.015)
    assert proxies.mean_magnetization(rbm, v[0]) == pytest.approx(1)


def with_repeats(weights):
    """The same matrix, with each entry stored as two halves."""
    matrix = scipy.sparse.csc_array(weights)
    parts = np.repeat(matrix.data / 2, 2), np.repeat(matrix.indices, 2), 2 * matrix.indptr
    return scipy.sparse.csc_array(parts, shape=matrix.shape)


def with_strides(weights):
    matrix = scipy.sparse.csc_array(weights)
    matrix.data = np.repeat(matrix.data, 2)[::2]
    return matrix


FORMS = [
    np.asarray,
    np.asfortranarray,
    lambda weights: np.repeat(weights, 2, axis=1)[:, ::2],
    scipy.sparse.csr_matrix,
    with_repeats,
    with_strides,
]


@pytest.mark.parametrize("form", FORMS)
@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([1, 35, 600]))
def test_weights_in_any_form_meet_the_definitions(form, n, m, n_rows):
    random = np.random.default_rng([n, m])
    w = random.normal(size=(n, m)) * (random.random((n, m)) < 0.5)
    w[0], v = 0.5, random.integers(2, size=(n_rows, n))
    sparsities = (w**2).sum(axis=0) ** 2 / (w**4).sum(axis=0) / n
    for found, truth in [
        (proxies.feature_sparsity(form(w)), sparsities),
        (proxies.weight_strength(form(w)), (w**2).sum() / m),
        (proxies.temperature(form(w)), sparsities.sum() / (w**2).sum()),
        (proxies.site_sparsity(form(w)), (w**2).mean(axis=1) / (w**2).mean()),
        (proxies.magnetizations(form(w), v), (2 * v - 1) @ w / abs(w).sum(axis=0)),
    ]:
        np.testing.assert_allclose(found, truth, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("a", [1, 2, 3, 0.3, 4])
def test_float32_states_lose_no_precision(a):
    h = np.maximum(np.random.default_rng(0).normal(size=(37, 3, 5)), 0).astype(np.float32).T
    powers = h.astype(float) ** a
    truth = powers.sum(axis=-1) ** 2 / (powers**2).sum(axis=-1)
    np.testing.assert_allclose(proxies.participation_ratio(h, a), truth, rtol=1e-13)
    np.testing.assert_array_equal(proxies.silent_units(h), (h == 0).sum(axis=-1))
    assert np.isnan(proxies.participation_ratio([1, np.nan], a))


def test_the_mean_magnetization_takes_the_largest_overlaps():
    rbm, v = exact.small_machine("relu", 9, 7), exact.all_states(9)
    counts = np.rint(proxies.active_units(np.maximum(exact.net_input(rbm, v), 0))).astype(int)
    overlaps = (2.0 * v - 1) @ rbm.weights / abs(rbm.weights).sum(axis=0)
    truth = [sum(sorted(m)[::-1][:L]) / max(L, 1) for m, L in zip(overlaps, counts, strict=True)]
    np.testing.assert_allclose(proxies.mean_magnetization(rbm, v), truth, atol=1e-14)


def test_many_rows_take_little_memory_beyond_the_result():
    rbm = rc.RBM(ternary_weights(0.1, 100, 200).astype(np.float32), np.zeros(100), np.zeros(200))
    v = np.random.default_rng(0).integers(2, size=(100_000, 100), dtype=np.uint8)
    h = rbm.hidden_mode(v)
    tracemalloc.start()
    try:
        found = proxies.active_units(h), proxies.mean_magnetization(rbm, v)
        assert tracemalloc.get_traced_memory()[1] < h.nbytes / 2
    finally:
        tracemalloc.stop()
    assert found[0][-1] == pytest.approx(proxies.active_units(h[-1]))
    assert found[1][-1] == pytest.approx(proxies.mean_magnetization(rbm, v[-1]))


def test_the_callers_weights_are_left_alone():
    dense = np.array([[2.0, 0], [-3, 4]])
    sparse = with_repeats(dense)
    assert proxies.weight_sparsity(dense) == proxies.weight_sparsity(sparse)
    assert sparse.nnz == 6
    assert sparse.toarray().tolist() == dense.tolist() == [[2, 0], [-3, 4]]
