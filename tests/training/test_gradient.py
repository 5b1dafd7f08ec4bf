import exact
import numpy as np
import pytest

import rbm_core as rc
from rbm_core.backends import get_backend
from rbm_core.encoding import as_binary
from rbm_core.training.learner import Learner


def learner_at(rbm, data, device, **options):
    """A learner whose parameters are those of `rbm`, with its first epoch planned."""
    options = {"epochs": 1, "batch_size": len(data), "decay_start": 1} | options
    settings = rc.train(data, rbm.n_hidden, hidden=rbm.hidden, **options | {"epochs": 0}).settings
    learner = Learner(get_backend(device), as_binary(data), data.mean(axis=0), [settings])
    learner._plan(0)
    reset(learner, rbm)
    return learner


def reset(learner, rbm):
    machine = learner.machine
    buffers = machine.weights, machine.visible.bias, machine.hidden.bias
    for buffer, values in zip(buffers, (rbm.weights, rbm.fields, -rbm.thresholds), strict=True):
        buffer[0] = learner.backend.to_device(values)
    learner.backend.hidden_inputs(machine, *learner.chains.states)


def flat(rbm):
    return np.concatenate([rbm.weights.ravel(), rbm.fields, rbm.thresholds]).astype(float)


def enumerated_gradient(rbm, data):
    """Central differences of the exact log-likelihood."""
    n, m = rbm.weights.shape

    def likelihood(x):
        moved = rc.RBM(x[: n * m].reshape(n, m), x[n * m : -m], x[-m:], rbm.hidden)
        return -exact.free_energy(moved, data).mean() - exact.log_z(moved)

    x = flat(rbm)
    return np.array([likelihood(x + d) - likelihood(x - d) for d in 1e-5 * np.eye(len(x))]) / 2e-5


@pytest.mark.parametrize("n_replicas", [1, 3])
@pytest.mark.parametrize("hidden", exact.KINDS)
def test_mean_gradient_is_the_enumerated_one(device, hidden, n_replicas):
    rbm = exact.small_machine(hidden)
    data = (np.random.default_rng(1).random((30, 6)) < 0.3).astype(np.uint8)
    options = {"n_chains": 4000, "n_replicas": n_replicas, "gibbs_steps": 4, "learning_rate": 1.0}
    learner = learner_at(rbm, data, gradient="plain", **options, device=device)
    steps = []
    for _ in range(50):
        reset(learner, rbm)
        learner.update()
        steps.append(flat(learner.model(0, {})) - flat(rbm))
    steps = np.array(steps[10:])
    error = steps.std(axis=0, ddof=1) / np.sqrt(len(steps))
    truth = enumerated_gradient(rbm, data)
    assert np.abs(truth).max() > 30 * error.max()
    assert np.all(np.abs(steps.mean(axis=0) - truth) < 4.5 * error + 1e-5)


@pytest.mark.parametrize("method", ["pcd", "cd"])
@pytest.mark.parametrize("gradient", ["plain", "centred"])
@pytest.mark.parametrize(("penalty", "x"), [(0, 2), (0.3, 1), (0.03, 2), (0.003, 3)])
@pytest.mark.parametrize(("shape", "density"), [((6, 4), 0.5), ((150, 243), 0.1)])
def test_one_update_follows_the_formula(any_device, shape, density, penalty, x, gradient, method):
    rbm = exact.small_machine("relu", *shape, scale=0.1, dtype=np.float32)
    rbm = rbm.replace(fields=rbm.fields - 3)
    data = (np.random.default_rng(1).random((21, shape[0])) < density).astype(np.uint8)
    options = {"penalty": penalty, "penalty_exponent": x, "gradient": gradient, "method": method}
    learner = learner_at(rbm, data, n_chains=13, learning_rate=0.01, **options, device=any_device)
    learner.update()

    centre = data.mean(axis=0) * (gradient == "centred")
    dw = -penalty * np.abs(rbm.weights).sum(axis=0) ** (x - 1.0) * np.sign(rbm.weights)
    dg = dh = 0
    for sign, v in ((1, data), (-1, learner.state()["visible"][0])):
        h = exact.mean_of_unit("relu", exact.net_input(rbm, v))
        dw = dw + sign * (v - centre).T @ h / len(v)
        dg, dh = dg + sign * v.mean(axis=0), dh + sign * h.mean(axis=0)
    expected = 0.01 * np.concatenate([dw.ravel(), dg, centre @ dw - dh])
    np.testing.assert_allclose(flat(learner.model(0, {})) - flat(rbm), expected, atol=2e-6)


@pytest.mark.parametrize("k", [1, 3])
def test_cd_chains_are_k_steps_from_the_data(device, k):
    rbm = exact.small_machine("bernoulli", scale=2.0)
    states, hiddens = exact.all_states(6), exact.all_states(4)

    def conditional(outcomes, inputs):
        return exact.special.softmax(inputs @ outcomes.T, axis=1)

    up = conditional(hiddens, exact.net_input(rbm, states))
    down = conditional(states, hiddens @ rbm.weights.T + rbm.fields)
    laws = [np.linalg.matrix_power(up @ down, steps)[37] for steps in (k, k + 1)]
    learner = learner_at(
        rbm, np.tile(states[37], (100_000, 1)), method="cd", gibbs_steps=k, device=device
    )
    learner.update()
    right, wrong = (exact.chi_square_p(learner.state()["visible"][0], law) for law in laws)
    assert right > 1e-3
    assert wrong < 1e-6
