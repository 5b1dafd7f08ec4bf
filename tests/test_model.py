import contextlib
import pickle

import exact
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special

import rbm_core as rc

STATES = exact.all_states(6)


@given(st.sampled_from(exact.KINDS), st.integers(1, 90), st.integers(1, 300), st.booleans())
def test_conditionals_and_free_energy_of_any_shape(hidden, n_visible, n_hidden, single):
    dtype, tolerance = (np.float32, 3e-5) if single else (np.float64, 1e-11)
    rbm = exact.small_machine(hidden, n_visible, n_hidden, dtype=dtype)
    v = np.random.default_rng(0).random((33, n_visible)) < 0.3
    x = exact.net_input(rbm, v)
    h = exact.mean_of_unit(hidden, x)
    close = {"rtol": tolerance, "atol": tolerance}
    np.testing.assert_allclose(rbm.hidden_input(v), x + rbm.thresholds, **close)
    np.testing.assert_allclose(rbm.hidden_mean(v), h, **close)
    np.testing.assert_allclose(rbm.free_energy(v), exact.free_energy(rbm, v), **close)
    means = special.expit(h @ rbm.weights.T + rbm.fields)
    np.testing.assert_allclose(rbm.visible_mean(h), means, **close)


@pytest.mark.parametrize("hidden", exact.KINDS)
def test_energy_integrates_to_the_free_energy_and_is_least_at_the_mode(hidden):
    rbm, v = exact.small_machine(hidden, n_hidden=1), STATES[45]
    h = np.array([0.0, 1.0]) if hidden == "bernoulli" else np.linspace(0, 24, 4001)
    h -= 12 * (hidden == "linear")
    weights = np.exp(-rbm.energy(v, h[:, None]))
    total = weights.sum() if hidden == "bernoulli" else integrate.simpson(weights, x=h)
    assert -np.log(total) == pytest.approx(rbm.free_energy(v), abs=1e-8)
    assert rbm.hidden_mode(v)[0] == pytest.approx(h[weights.argmax()], abs=0.004)
    assert np.isinf(rbm.energy(v, [-0.5])) == (hidden != "linear")


def test_visible_samples_have_the_conditional_means():
    rbm, h = exact.small_machine("relu"), np.ones((40_000, 4))
    np.testing.assert_allclose(
        rbm.sample_visible(h).mean(axis=0), rbm.visible_mean(h[0]), atol=0.01
    )


def test_one_seed_draws_the_two_layers_independently():
    rbm = rc.RBM(np.zeros((4, 4)), np.zeros(4), np.zeros(4), "bernoulli")
    h = rbm.sample_hidden(np.zeros((10_000, 4)), seed=3)
    assert (rbm.sample_visible(h, seed=3) == h).mean() == pytest.approx(0.5, abs=0.01)


def test_sparse_weights_give_the_same_answers_and_stay_sparse(monkeypatch):
    dense = exact.small_machine("relu")
    sparse = dense.replace(weights=scipy.sparse.csr_array(dense.weights))
    truth = rc.pseudo_log_likelihood(dense, STATES)
    np.testing.assert_allclose(rc.pseudo_log_likelihood(sparse, STATES), truth)
    sparse = sparse.replace()
    monkeypatch.setattr(sparse, "dense_weights", None)
    for method in ("hidden_input", "hidden_mean", "hidden_mode", "sample_hidden", "free_energy"):
        expected = getattr(dense, method)(STATES)
        np.testing.assert_allclose(getattr(sparse, method)(STATES), expected, atol=1e-6)
    h = dense.hidden_mean(STATES)
    np.testing.assert_allclose(sparse.visible_mean(h), dense.visible_mean(h))
    np.testing.assert_allclose(sparse.energy(STATES, h), dense.energy(STATES, h))
    assert rc.proxies.mean_magnetization(sparse, STATES).shape == (64,)


def test_many_rows_cross_block_boundaries():
    rbm = exact.small_machine("relu", 6, 3000)
    v = np.tile(STATES, (10, 1))
    np.testing.assert_allclose(rbm.free_energy(v), exact.free_energy(rbm, v))
    np.testing.assert_allclose(rbm.hidden_mode(v), exact.net_input(rbm, v).clip(0), atol=1e-12)
    h = rbm.sample_hidden(np.zeros_like(v))
    assert len(np.unique(h, axis=0)) == len(v)
    truth = (h * (h / 2 - exact.net_input(rbm, v))).sum(axis=1) - v @ rbm.fields
    np.testing.assert_allclose(rbm.energy(v, h), truth)


@pytest.mark.parametrize("value", [2, 0.5, np.nan, -np.inf])
def test_a_small_array_is_checked_like_a_large_one(value):
    with pytest.raises(ValueError, match="row 0, column 3"):
        exact.small_machine("relu").hidden_mean(np.array([0, 1, 1, value, 0, 0]))


@pytest.mark.parametrize(
    "convert",
    [
        *(lambda v, t=t: v.astype(t) for t in (bool, np.int8, ">i4", np.uint64, np.float16, float)),
        lambda v: v.astype(object),
        lambda v: v.tolist(),
        lambda v: 2.0 * v - 1,
        lambda v: v.reshape(-1, 2, 3),
        lambda v: np.repeat(v, 2, axis=1)[:, ::2],
        np.asfortranarray,
        pd.DataFrame,
        scipy.sparse.coo_matrix,
    ],
)
def test_binary_data_in_any_form(convert):
    rbm = exact.small_machine("relu")
    np.testing.assert_array_equal(rbm.hidden_mean(convert(STATES)), rbm.hidden_mean(STATES))


def test_a_machine_is_an_immutable_value():
    weights, notes = np.ones((2, 3)), {"tags": ["a"]}
    rbm = rc.RBM(weights, np.zeros(2), np.zeros(3), metadata=notes)
    weights[:] = 5
    notes["tags"].append("b")
    rbm.metadata["tags"].append("c")
    assert (rbm.weights == 1).all()
    assert rbm.metadata["tags"] == ["a"]
    for copy in (rbm, pickle.loads(pickle.dumps(rbm))):
        with pytest.raises(ValueError, match="read-only"):
            copy.weights[0, 0] = 2
    with pytest.raises(AttributeError):
        rbm.fields = np.ones(2)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csc_array])
@pytest.mark.parametrize(
    "change",
    [
        "w *= 2",
        "w[0, 0] = 5",
        "w[0, 1] = 5",
        "w.data = 2 * w.data",
        "w.data.flags.writeable = True; w.data[0] = 5",
        "w.flags.writeable = True; w[0, 0] = 5",
        "w.setdiag(5, 1)",
        "w.resize((4, 1))",
    ],
)
def test_nothing_done_to_the_weights_reaches_the_machine(form, change):
    rbm = rc.RBM(form(np.eye(2)), np.zeros(2), np.zeros(2))
    with contextlib.suppress(ValueError, AttributeError, TypeError):
        exec(change, {"w": rbm.weights})
    np.testing.assert_array_equal(rbm.dense_weights(), np.eye(2), strict=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((2, 3)), np.ones(3), np.ones(2)), "shapes"),
        ((np.ones(2), np.ones(2), 1.0), "shapes"),
        ((np.full((2, 3), np.nan), np.ones(2), np.ones(3)), "finite"),
        ((np.ones((2, 3)), np.ones(2), np.ones(3), "tanh"), "'relu'"),
    ],
)
def test_bad_parameters(arguments, message):
    with pytest.raises(ValueError, match=message):
        rc.RBM(*arguments)


def test_states_of_the_wrong_width():
    rbm = exact.small_machine("relu")
    with pytest.raises(ValueError, match="6 visible units"):
        rbm.free_energy(STATES.T)
    with pytest.raises(ValueError, match="4 hidden units"):
        rbm.visible_mean(np.ones(6))
