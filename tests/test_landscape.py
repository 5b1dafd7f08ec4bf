import exact
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import rbm_core as rc
from rbm_core import layers

MODES = {
    "relu": lambda x: np.maximum(x, 0),
    "bernoulli": lambda x: 1.0 * (x > 0),
    "linear": lambda x: x,
}


def starts(n_visible, seed=0):
    return np.random.default_rng(seed).integers(2, size=(50, n_visible), dtype=np.uint8)


@given(st.sampled_from(exact.KINDS), st.integers(0, 1000))
def test_energy_never_rises_and_ends_at_a_fixed_point(device, hidden, seed):
    rbm, v = exact.small_machine(hidden, 40, 17, scale=0.4, seed=seed), starts(40, seed)

    def lowest_energy(v):
        return rbm.energy(v, MODES[hidden](exact.net_input(rbm, v)))

    for descend, energy, response in (
        (
            rc.local_maxima,
            lambda v: exact.free_energy(rbm, v),
            lambda x: exact.mean_of_unit(hidden, x),
        ),
        (rc.ground_states, lowest_energy, MODES[hidden]),
    ):
        end = descend(rbm, v, device=device)
        path = [
            descend(rbm, v, max_steps=n, device=device).visible
            for n in range(end.n_steps.max() + 1)
        ]
        assert (path[0] == v).all()
        assert (path[-1] == end.visible).all()
        assert np.diff([energy(states) for states in path], axis=0).max() <= 1e-12
        assert end.converged.all()
        fields = response(exact.net_input(rbm, end.visible)) @ rbm.weights.T + rbm.fields
        assert ((fields > 0) == end.visible).all()


def test_the_step_limit_is_flagged(device):
    rbm, v = exact.small_machine("relu", 40, 17, scale=0.4), starts(40)
    full, cut = (
        rc.local_maxima(rbm, v, device=device),
        rc.local_maxima(rbm, v, max_steps=3, device=device),
    )
    assert 0 < cut.converged.sum() < len(v)
    assert (cut.converged == (full.n_steps <= 3)).all()
    assert not cut.cycled.any()


def test_a_cycle_is_flagged():
    # Exact arithmetic cannot cycle, so the response is made to fall with its input.
    class Contrary(layers.Linear):
        def mode(self, x):
            return -x

    end = rc.ground_states(rc.RBM([[1.0]], [0.5], [0.0], Contrary), [[1]])
    assert end.cycled.all()
    assert not end.converged.any()
