import numpy as np
import pytest

import rbm_core as rc
from rbm_core.datasets import ising, planted_parts
from rbm_core.diagnosis import relative_loss
from rbm_core.training.api import choose_settings
from rbm_core.training.defaults import Spectrum


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (planted_parts(700, 20, 4, 5, 1.3, 0.005)[0], {}),
        (1 - planted_parts(1000, 60, 12, 5, 0.5, 0.002)[0], {"n_hidden": 30}),
        (planted_parts(2000, 60, 10, 6)[0], {"n_hidden": 30, "epochs": 10}),
        (planted_parts(700, 20, 4, 5, 1.3, 0.005)[0], {"n_hidden": 30, "hidden": "bernoulli"}),
        ((ising(700, 6, 1.8) > 0).reshape(700, -1), {"n_hidden": 8, "hidden": "linear"}),
    ],
    ids=["200 rows", "95% ones", "few epochs", "bernoulli", "ordered magnet"],
)
def test_defaults_cut_the_held_out_loss_to_a_third(rows, options):
    rbm = rc.train(rows[500:], progress=False, **options).model
    assert relative_loss(rbm, rows[:500].view(np.uint8)).value < 1 / 3


def test_the_spectrum_is_that_of_the_covariance():
    rows = planted_parts(2000, 60, 5, 12, 2)[0]
    truth, found = np.linalg.eigvalsh(np.cov(rows.T, bias=True)), Spectrum.of(rows)
    np.testing.assert_allclose(found[:3], [truth[-1], truth[-3], truth.mean()], rtol=0.01)


def test_a_rate_given_by_hand_brings_no_choice_from_the_data():
    magnet = (ising(100, 6, 1.8) > 0).reshape(100, -1).view(np.uint8)
    given = {"epochs": 1, "gradient": "centred"}
    chosen, by_hand = (choose_settings(magnet, learning_rate=r, **given) for r in (None, 0.01))
    assert (chosen.n_replicas, chosen.batch_size, chosen.penalty > 0) == (4, 10, True)
    assert (by_hand.n_replicas, by_hand.batch_size, by_hand.penalty) == (1, 100, 0)


def test_the_papers_sizes_get_the_rate_that_works_on_mnist():
    settings = choose_settings(
        rc.datasets.mnist()[0], 400, epochs=200, batch_size=20, gradient="centred"
    )
    assert 7e-4 < settings.learning_rate < 1.5e-3
    assert settings.penalty < 1e-6


def test_jobs_too_large_for_memory_are_refused_with_their_size():
    rows = planted_parts(10)[0]
    with pytest.raises(MemoryError, match=r"needs about [\d,.]+ GB"):
        rc.train(rows, 10**10)
    rbm = rc.train(rows, 3, epochs=0).model
    for options in ({"n_chains": 10**11}, {"n_steps": 10**10, "keep_every": 1}):
        with pytest.raises(MemoryError, match=r"needs about [\d,.]+ GB"):
            rc.sample(rbm, **options)
