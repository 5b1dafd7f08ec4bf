"""Draws differ unless they are told not to."""

import exact
import numpy as np
import pytest

import rbm_core as rc

pytestmark = pytest.mark.fresh_seeds
RBM = exact.small_machine("relu")
ROWS, SHORT = np.tile(exact.all_states(6), (3, 1)), {"n_steps": 8, "warn": False}
RESULTS = {
    "sample": (lambda **seed: rc.sample(RBM, **SHORT, **seed), "visible"),
    "continued": (lambda **seed: rc.sample(RBM, start=ROWS, **SHORT, **seed), "visible"),
    "fill": (lambda **seed: rc.fill_missing(RBM, ROWS, ROWS[7], **SHORT, **seed), "visible"),
    "log Z": (lambda **seed: rc.log_partition(RBM, 9, 9, warn=False, **seed), "log_weights"),
}
DRAWS = {
    "hidden": lambda **seed: RBM.sample_hidden(ROWS, **seed),
    "visible": lambda **seed: RBM.sample_visible(np.ones((99, 4)), **seed),
    "buffet": lambda **seed: rc.deep.sample_ibp(50, 9.0, **seed),
    **{
        name: lambda call=call, field=field, **seed: getattr(call(**seed), field)
        for name, (call, field) in RESULTS.items()
    },
}


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_draws_are_fresh_unless_seeded(draw):
    assert not np.array_equal(draw(), draw())
    assert np.array_equal(draw(seed=3), draw(seed=3))
    random, twin = np.random.default_rng(0), np.random.default_rng(0)
    first = draw(seed=random)
    assert not np.array_equal(first, draw(seed=random))
    assert np.array_equal(first, draw(seed=twin))


@pytest.mark.parametrize(("call", "field"), RESULTS.values(), ids=RESULTS)
def test_a_result_records_the_seed_that_repeats_it(call, field):
    first = call()
    np.testing.assert_array_equal(getattr(call(seed=first.seed), field), getattr(first, field))


def test_a_gibbs_loop_by_hand_follows_the_law():
    v = np.zeros((5000, 6))
    for _ in range(40):
        v = RBM.sample_visible(RBM.sample_hidden(v))
    assert exact.chi_square_p(v, exact.law(RBM)) > 1e-9  # unseeded, so it must all but never fail
