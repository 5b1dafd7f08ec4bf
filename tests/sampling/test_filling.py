import exact
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import rbm_core as rc
from rbm_core.sampling import filling

RANDOM = np.random.default_rng(0)
WEIGHTS, FIELDS = RANDOM.normal(0, 0.8, (6, 3)), RANDOM.normal(0, 0.5, 6)
ROW, HOLES = np.array([1, 0, 1, 1, 0, 0]), np.array([0, 1, 0, 1, 1, 0], bool)


@pytest.mark.parametrize("hidden", exact.KINDS)
def test_fillings_follow_the_enumerated_conditional_law(hidden):
    rbm = rc.RBM(WEIGHTS, FIELDS, np.ones(3), hidden)
    states = exact.all_states(6)
    law = exact.law(rbm) * (states == ROW)[:, ~HOLES].all(axis=1)
    truth = law @ states / law.sum()
    filled = rc.fill_missing(rbm, np.tile(ROW, (2000, 1)), HOLES, n_steps=40, warn=False)
    np.testing.assert_allclose(filled.mean.mean(axis=0), truth, atol=0.01)
    np.testing.assert_allclose(filled.visible.mean(axis=0), truth, atol=0.04)
    assert (filled.visible == ROW)[:, ~HOLES].all()


def test_every_way_to_mark_holes_gives_one_result():
    rbm = rc.RBM(WEIGHTS, FIELDS, np.ones(3), metadata={"columns": list("abcdef")})
    grey = rbm.replace(metadata={"threshold": 128.0})
    expected = rc.fill_missing(rbm, ROW, HOLES, n_steps=20).mean
    with_nan = np.where(HOLES, np.nan, ROW)
    for machine, data in [
        (rbm, with_nan),
        (rbm, 2 * with_nan - 1),
        (rbm, np.ma.array(np.where(HOLES, 99, ROW), mask=HOLES)),
        (rbm, with_nan.reshape(1, 2, 3)),
        (grey, 200 * with_nan),
    ]:
        filled = rc.fill_missing(machine, data, n_steps=20).mean
        np.testing.assert_array_equal(filled, expected.reshape(data.shape), strict=True)
    frame = pd.DataFrame([with_nan], columns=list("abcdef"))[list("cabfde")]
    filled = rc.fill_missing(rbm, frame, n_steps=20).mean
    np.testing.assert_array_equal(filled[0], expected[[2, 0, 1, 5, 3, 4]])


def test_a_wrong_mask_is_refused():
    with pytest.raises(ValueError, match="missing must be a mask"):
        rc.fill_missing(rc.RBM(WEIGHTS, FIELDS, np.ones(3)), ROW, [1, 3, 4])


@pytest.mark.parametrize("n_replicas", [None, 1, 3])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csc_array])
def test_each_row_is_filled_from_its_own_known_units(device, monkeypatch, form, n_replicas):
    monkeypatch.setattr(filling, "_BLOCK", 5000)
    rbm = rc.RBM(form(WEIGHTS), FIELDS, np.ones(3), metadata={"data_mean": np.full(6, 0.4)})
    rows = np.array([ROW, 1 - ROW, ROW, 1 - ROW])
    holes = np.array([HOLES, HOLES, [0] * 6, [0, 1, 0, 0, 0, 0]], bool)
    states = exact.all_states(6)
    laws = exact.law(rbm) * ((states == rows[:, None]) | holes[:, None]).all(axis=2)
    truth = laws @ states / laws.sum(axis=1, keepdims=True)
    many = np.tile(rows, (1000, 1)), np.tile(holes, (1000, 1))
    filled = rc.fill_missing(rbm, *many, 60, n_replicas, warn=False, device=device)
    np.testing.assert_allclose(filled.mean.reshape(-1, 4, 6).mean(axis=0), truth, atol=0.015)
    np.testing.assert_allclose(filled.visible.reshape(-1, 4, 6).mean(axis=0), truth, atol=0.06)


def test_complete_data_comes_back_as_it_is():
    filled = rc.fill_missing(rc.RBM(WEIGHTS, FIELDS, np.ones(3)), ROW)
    assert filled.mean.tolist() == filled.visible.tolist() == ROW.tolist()
