import numpy as np
import pytest

from rbm_core import deep
from rbm_core.paper.deep import planted_causes


def test_planted_causes_are_recovered():
    truth = planted_causes()
    fits = [deep.fit_causes(truth.sample_signs(seed=1), seed=seed) for seed in range(6)]
    planted = sorted(truth.edges.T.tolist())
    exact = [fit for fit in fits if sorted(fit.typical.edges.T.tolist()) == planted]
    assert len(exact) >= 5
    result = exact[0]
    assert np.mean([s.strength for s in result.samples]) == pytest.approx(truth.strength, abs=0.04)
    assert np.mean([s.rate for s in result.samples]) == pytest.approx(truth.rate, abs=0.03)


@pytest.mark.parametrize("rate", [0.15, 0.02])
def test_many_cases_do_not_freeze_spurious_causes(rate):
    rng = np.random.default_rng(0)
    edges, states = (rng.random((40, 7)) < 0.25).astype(int), rng.random((3000, 7)) < rate
    found = deep.fit_causes(deep.Causes(edges, states).sample_signs(seed=1)).typical
    assert found.edges.shape[1] <= 9
    for planted, truth in zip(edges.T, states.T, strict=True):
        (match,) = np.flatnonzero((planted == found.edges.T).all(axis=1))
        assert np.corrcoef(found.states[:, match], truth)[0, 1] > 0.9  # in the caller's order


@pytest.mark.parametrize("n_sweeps", [1, 2, 3, 5])
def test_every_sample_covers_every_case(n_sweeps):
    result = deep.fit_causes(planted_causes().sample_signs(seed=0), n_sweeps)
    assert {len(sample.states) for sample in result.samples} == {400}


@pytest.mark.parametrize("value", [0, 1])
def test_constant_signs_are_explained(value):
    result = deep.fit_causes(np.full((40, 3), value), n_sweeps=30)
    assert result.typical.sample_signs(seed=0).mean() == pytest.approx(value, abs=0.1)


@pytest.mark.parametrize("signs", [[0, 1], [[0, 2]], [[np.nan]], np.zeros((0, 3))])
def test_bad_signs_are_refused(signs):
    with pytest.raises(ValueError, match="0s and 1s"):
        deep.fit_causes(signs)
