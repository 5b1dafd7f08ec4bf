import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rbm_core as rc
from rbm_core.diagnosis import Estimate
from rbm_core.paper import Lab, grids, sparsity, sweep
from rbm_core.paper.estimate import jackknife, mean_of, published_text
from rbm_core.plots.style import Table


def test_the_stored_table_is_the_book_grid_with_clean_provenance():
    lab = Lab()
    stored = [rc.training.Settings(**each["training"]["settings"]) for each in sweep.origins(lab)]
    assert stored == grids.book()
    assert {dataclasses.replace(each, n_replicas=10) for each in stored} <= set(grids.paper())
    assert len(sweep.twins(lab)) == sum(each.n_replicas == 10 for each in stored)
    for step in (step for each in sweep.origins(lab) for step in each.values()):
        assert "dirty" not in step["commit"]
    p_hat = sweep.swept(lab)["p_hat"]
    assert p_hat.min() < 0.006
    assert p_hat.max() > 0.09


@given(st.floats(0.012, 0.04), st.floats(-1.5, -0.5), st.floats(-0.2, 0.2))
def test_the_knee_of_two_exact_lines_is_found(knee, steep, flat):
    p = np.geomspace(0.005, 0.1, 30)
    L = 18 * (p / knee) ** np.where(p < knee, steep, flat)
    assert sparsity.knee_fit(p, L) == pytest.approx([knee, 18, steep, flat], rel=0.02, abs=0.005)


@given(st.lists(st.floats(-10, 10), min_size=2, max_size=20))
def test_the_jackknife_of_a_mean_is_its_standard_error(values):
    values = np.array(values)
    found = jackknife(lambda kept: values[kept].mean(), len(values))
    assert found == pytest.approx(mean_of(values), abs=1e-9)


def test_pooling_keeps_the_mixture_of_laws():
    machines = np.array([[0, 0, 2, 2], [1, 1, 1, 1]])
    assert sweep.pooled_law(machines).tolist() == [0, 1, 1, 2]


def test_calibration_meets_both_rules():
    law = np.array([0.2, 1.0, 1.8])
    case = sparsity.calibrate(law, ell_max=1.2)
    assert case.best.activity == pytest.approx(0.132, abs=1e-4)
    capacity = rc.theory.critical_alpha_sparse(1.2, case.theta_tilde, case.g_tilde, law)
    assert capacity == pytest.approx(0.5, rel=1e-4)


def test_an_estimate_is_shown_to_its_error():
    estimate = Estimate(-0.17342, 0.0051)
    assert str(estimate) == "-0.173 ± 0.005"
    assert Table(["ours"], [[estimate]]).rows == [["−0.173 ± 0.005"]]
    assert str(mean_of([1, 3])) == str(Estimate(value=2, stderr=1)) == "2.0 ± 1.0"
    assert (str(mean_of([0.12345])), str(mean_of([]))) == ("0.123", "–")


def test_published_values_ranges_and_bounds_are_shown():
    published = [7.33, (-0.2, 1), (0.5, np.inf), (-np.inf, 1)]
    assert [*map(published_text, published)] == ["7.33", "−0.2 to 1", "> 0.5", "< 1"]


def test_magnetisation_at_an_index_lies_among_the_machines_there():
    lab = Lab()
    columns = sweep.swept(lab)
    for ell in sparsity.PUBLISHED_M_TILDE:
        there = columns["m_tilde"][abs(columns["ell"] / ell - 1) < 0.15]
        assert there.min() <= sparsity.magnetization_at(lab, ell).value <= there.max()
