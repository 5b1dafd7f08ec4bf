import numpy as np
import pytest

from rbm_core.datasets import sequence_weights, ww, ww_distances


@pytest.mark.parametrize(("n_rows", "n_sites"), [(1, 5), (1100, 30), (150, 300)])
@pytest.mark.parametrize("percent", [100, 90, 80])
def test_weights_are_those_of_every_pair_compared(n_rows, n_sites, percent):
    random = np.random.default_rng(0)
    mutated = random.random((n_rows, n_sites)) < 0.2 * random.random((n_rows, 1))
    codes = mutated * random.integers(256, size=mutated.shape)
    distances = (codes[:, None] != codes).sum(axis=2)
    alike = (100 * distances < (100 - percent) * n_sites) | (distances == 0)
    np.testing.assert_allclose(sequence_weights(codes, percent / 100), 1 / alike.sum(axis=1))


@pytest.mark.parametrize(
    ("codes", "identity"), [([[0, 256]], 0.9), ([0, 1], 0.9), ([[0.5]], 0.9), ([[0]], 90)]
)
def test_bad_arguments(codes, identity):
    with pytest.raises(ValueError, match="must be"):
        sequence_weights(codes, identity)


def test_ww_is_distinct_sequences_weighted_as_one_family():
    train, test = ww()
    assert (train.values.shape, test.values.shape) == ((6002, 31), (1501, 31))
    both = np.vstack([train, test])
    assert len(np.unique(both, axis=0)) == 7503
    np.testing.assert_allclose(np.r_[train.weights, test.weights], sequence_weights(both), 1e-6)
    assert train.alphabet[np.bincount(train.values[:, 4]).argmax()] == "W"


def test_ww_distances():
    distances = ww_distances()
    np.testing.assert_array_equal(distances, distances.T)
    assert np.isnan(distances[12]).all()
    known = np.delete(np.delete(distances, 12, 0), 12, 1)
    assert (np.isfinite(known) & ((known > 0) != np.eye(30))).all()
    np.testing.assert_allclose(np.diag(known, 1), 1.32, atol=0.05)  # the peptide bond
