from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from threadpoolctl import threadpool_limits

from rbm_core import deep
from rbm_core.paper.deep import baselines, hide_bottom_halves, layer_proxies

FIXTURE = Path(__file__).with_name("fit-v1.npz")  # deep.fit of FIXTURE_IMAGES, saved in format 1
FIXTURE_IMAGES = (np.arange(48).reshape(8, 6) * 37 % 256).astype(np.uint8)


@pytest.fixture(scope="module")
def task():
    """Images of 24 pixels made by three hidden units, with noise of about 6 grey levels."""
    rng = np.random.default_rng(0)
    inputs = np.tanh(rng.normal(size=(220, 3))) @ rng.normal(size=(3, 24))
    grey = 128 * np.tanh((inputs + rng.normal(0, 0.1, inputs.shape)) / 2) + 127.5
    images = np.round(grey).astype(np.uint8)
    return hide_bottom_halves(images[20:], images[:20])


@pytest.fixture(scope="module")
def result(task):
    return deep.fit(task.images, task.missing, n_sweeps=200)


def test_missing_pixels_are_filled_in_near_the_noise_floor(task, result):
    errors = baselines(task)
    assert errors["ridge regression"] < errors["nearest neighbour"] < errors["mean image"]
    assert task.error(result.reconstruction) < min(8, 1.05 * errors["ridge regression"])
    assert np.array_equal(result.reconstruction[~task.missing], task.images[~task.missing])


def test_fantasies_have_the_statistics_of_the_data(task, result):
    fantasies = result.network.fantasies(2000, seed=0)
    assert np.abs(fantasies.mean(axis=0) - task.images.mean(axis=0)).max() < 15
    assert np.abs(np.corrcoef(fantasies.T) - np.corrcoef(task.images.T)).mean() < 0.15


def test_the_trace_features_and_proxies_describe_the_network(result):
    network = result.network
    assert tuple(result.trace["widths"][-1, : network.depth]) == network.widths
    for m, edges in enumerate(network.edges):
        assert result.trace["edges"][-1, m] == edges.sum()
        assert network.features(m + 1).shape == (network.widths[m], 24)
        assert 0 < layer_proxies(network)[m]["sparsity"] <= edges.mean() + 1e-12
    with pytest.raises(ValueError, match="no hidden layer"):
        network.features(network.depth + 1)


def test_a_network_without_hidden_units_predicts_the_mean_image(task):
    result = deep.fit(task.images, task.missing, n_sweeps=200, max_depth=0)
    expected = baselines(task)["mean image"]
    assert task.error(result.reconstruction) == pytest.approx(expected, rel=0.02)


def test_only_the_seed_and_the_known_pixels_matter(task):
    def run(images, seed=0):
        return deep.fit(images, task.missing, n_sweeps=3, seed=seed).reconstruction

    with threadpool_limits(1):
        expected = run(task.images)
    assert np.array_equal(run(np.where(task.missing, np.nan, task.images)), expected)
    assert not np.array_equal(run(task.images, seed=1), expected)


def test_a_saved_chain_resumes_exactly(task, tmp_path):
    whole = deep.fit(task.images, task.missing, n_sweeps=9, burn_in=3)
    early = deep.fit(task.images, task.missing, n_sweeps=2, burn_in=3)
    with pytest.raises(ValueError, match="burn-in"):
        _ = early.reconstruction
    early.resume(3).save(tmp_path / "chain.npz")
    for resumed in (deep.load(tmp_path / "chain.npz").resume(4), early.resume(7)):
        assert np.array_equal(resumed.reconstruction, whole.reconstruction)
        np.testing.assert_equal(resumed.trace, whole.trace)


def test_format_1_still_loads():
    old = deep.load(FIXTURE)
    assert np.array_equal(old.reconstruction[1:], FIXTURE_IMAGES[1:])
    assert old.network.priors == deep.Priors()
    assert old.resume(2).n_sweeps == 7


@given(st.data(), st.integers(2, 9), st.integers(1, 9), st.integers(0, 3))
def test_any_images_give_a_well_formed_network(data, n_images, n_pixels, max_depth):
    levels = st.sampled_from([0, 255, 2, 128, 254])
    images = data.draw(arrays(np.uint8, (n_images, n_pixels), elements=levels))
    missing = data.draw(arrays(bool, images.shape))
    missing[0] = False
    result = deep.fit(images, missing, n_sweeps=5, max_depth=max_depth)
    assert np.all((result.reconstruction >= 0) & (result.reconstruction <= 255))
    widths = [n_pixels, *result.network.widths]
    assert len(widths) <= max_depth + 1
    for m, edges in enumerate(result.network.edges):
        assert edges.shape == (widths[m], widths[m + 1])
        assert edges.any(axis=0).all()


def test_constant_pixels_keep_finite_precisions_and_their_levels(task):
    images = task.images.copy()
    images[:, -9:] = [0, 0, 0, 90, 90, 90, 255, 255, 255]
    result = deep.fit(images, task.missing, n_sweeps=100)
    assert result.network.layers[0].precisions.max() < 1e6
    assert np.abs(result.reconstruction - images)[:, -9:].max() < 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"images": FIXTURE_IMAGES / 255}, "Multiply"),
        ({"images": FIXTURE_IMAGES > 100}, "Multiply"),
        ({"images": FIXTURE_IMAGES + 200.0}, "0 to 255"),
        ({"images": np.full((8, 6), np.nan)}, "NaN"),
        ({"images": FIXTURE_IMAGES.reshape(8, 2, 3)}, "Flatten"),
        ({"missing": np.zeros((8, 6))}, "booleans"),
        ({"missing": np.zeros(6, bool)}, "shape"),
        ({"missing": np.ones((8, 6), bool)}, "every image"),
        ({"n_sweeps": 0}, "n_sweeps"),
        ({"power": 0}, "power"),
        ({"start": (2, 3)}, "from 1 to 2"),
        ({"start": (2, 1), "max_depth": 1}, "max_depth"),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        deep.fit(**{"images": FIXTURE_IMAGES, **changes})


def test_bad_priors_are_refused():
    with pytest.raises(ValueError, match="alpha must be positive"):
        deep.Priors(alpha=2.0)
