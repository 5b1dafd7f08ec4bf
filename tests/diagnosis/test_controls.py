"""The controls behind a verdict, on data whose structure is known."""

import numpy as np
import pytest
from scipy.stats import zscore

import rbm_core as rc
from rbm_core.diagnosis import Estimate, controls, regimes
from rbm_core.layers import visible_kind

QUICK = {"n_chains": 60, "n_steps": 100, "progress": False}
pytestmark = pytest.mark.filterwarnings("ignore:The machine")


def unreliable(present, patterns, chance):
    random, drive = np.random.default_rng(0), present.astype(int) @ patterns
    fired = random.random(drive.shape) >= (1 - chance) ** drive
    return fired ^ (random.random(drive.shape) < 0.01)


def parts(chance, n_rows=1500):
    random = np.random.default_rng(1)
    patterns = random.permuted(np.tile(np.arange(50) < 8, (6, 1)), axis=1)
    present = random.random((n_rows, 6)) < 0.3
    return unreliable(present, patterns, chance), present, patterns


def prototypes(chance):
    random = np.random.default_rng(2)
    present = np.eye(4)[random.integers(4, size=1500)]
    return unreliable(present, random.random((4, 50)) < 0.35, chance)


def trained(rows, n_hidden=20, **options):
    return rc.train(rows, n_hidden, epochs=45_000 // len(rows), progress=False, **options).model


def structure(rows, q=None):
    shape = (rows.shape[1], q) if q else rows.shape[1:]
    rbm = rc.RBM(np.zeros((*shape, 1)), np.zeros(shape), [0])
    return controls.Structure.of(rbm, rbm.encoder.encode(rows))


@pytest.mark.parametrize(("n_rows", "n_units"), [(30, 100), (200, 50), (2000, 20)])
def test_the_noise_edge_is_the_top_of_what_shuffles_give(n_rows, n_units):
    shuffles = np.random.default_rng(0).random((100, n_rows, n_units)) < 0.5
    tops = [np.linalg.eigvalsh(np.corrcoef(rows.T))[-1] for rows in shuffles]
    assert max(tops) < controls.noise_edge(n_rows, n_units) < 1.25 * np.mean(tops)


@pytest.mark.parametrize("q", [None, 3])
def test_the_variance_of_independent_sites_is_that_of_their_samples(q):
    random, units = np.random.default_rng(0), visible_kind(q)
    fields = random.normal(size=5 * (q or 1))
    means, directions = units(fields).mean(fields), random.normal(size=(len(fields), 2))
    states = units.pick(np.tile(means, (100_000, 1)), random.random((100_000, len(means))))
    found = controls.independent_variance(units, means, directions)
    np.testing.assert_allclose(found, (states @ directions).var(axis=0), rtol=0.02)


@pytest.mark.parametrize("chance", [0.3, 1])
def test_prototypes_account_for_clusters_and_not_for_parts(chance):
    clustered, combined = structure(prototypes(chance)), structure(parts(chance)[0])
    assert clustered.n_real == 3
    assert combined.n_real in (5, 6)
    assert clustered.share_of_prototypes().value == pytest.approx(1, abs=0.05)
    assert combined.share_of_prototypes().value < 0.85


def test_categories_of_one_site_are_no_structure():
    assert structure(np.random.default_rng(0).integers(3, size=(500, 20)), 3).n_real == 0


def test_memorised_noise_is_paramagnetic_on_its_own_rows():
    rows = np.random.default_rng(0).random((60, 50)) < np.linspace(0.03, 0.5, 50)
    rbm = rc.train(rows, 60, epochs=400, penalty=0, progress=False).model
    found = rc.diagnose(rbm, rows, **QUICK)
    assert found.match.likelihood.gain.value > 3  # it has memorised them
    assert (found.regime, len(found.assemblies)) == ("paramagnetic", 0)
    assert "training rows" in found.cautions[0]
    assert "copies" in found.cautions[1]


def test_unreliable_parts_are_compositional_and_clusters_are_named():
    for rows, regime in ((parts(0.4)[0], "compositional"), (prototypes(0.5), "ferromagnetic")):
        found = rc.diagnose(trained(rows[:1000]), rows[1000:], **QUICK)
        assert found.regime == regime
        assert not found.match.on_training_rows
    assert "prototypes or clusters" in repr(found)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_structure_in_too_few_rows_is_not_called_noise():
    train, test = rc.split(rc.datasets.planted_parts(40, 8, 2, 4, 1)[0])
    found = rc.diagnose(rc.train(train, 8, epochs=500).model, test, training=train, **QUICK)
    assert found.regime == "undecided"
    assert "Try more rows" in found.to_html()


def test_undecided_says_which_bound_failed_by_how_much_and_what_to_try():
    evidence = dict.fromkeys(regimes.EVIDENCE, Estimate(2, 0)) | {
        "single": Estimate(0, 0),
        "prototypes": Estimate(0.5, 0.01),
        "density": Estimate(1.05, 0.01),
    }
    rule = regimes.classify(evidence)
    assert (rule.regime, [each.name for each in rule.conditions]) == ("undecided", ["density"])
    assert "misses by 0.15. The features are not sparse: try" in rule.meaning


def test_each_assembly_comes_back_once_and_upright():
    rows, present, patterns = parts(0.5, 2500)
    found = rc.assemblies(trained(rows, 30), rows)
    assert len(found) == len(patterns)
    members = np.array([np.isin(np.arange(50), each) for each in found.members])
    overlaps = (patterns[:, None] & members).sum(axis=2) / (patterns[:, None] | members).sum(axis=2)
    courses = np.corrcoef(present.T, found.activity.T)[:6, 6:]
    assert overlaps.max(axis=1).min() >= 0.7
    assert courses[range(6), overlaps.argmax(axis=1)].min() >= 0.7


def test_copies_halves_and_mirror_images_are_one_feature():
    present = np.random.default_rng(0).random((2000, 2)) < 0.3
    rows = unreliable(present, np.eye(2, dtype=int).repeat(4, axis=1), 0.7)
    features = [[-3] * 4 + [0] * 4, [1, 1] + [0] * 6, [0, 0, 1, 1] + [0] * 4, [0] * 4 + [2] * 4]
    found = rc.assemblies(rc.RBM(np.transpose(features), np.zeros(8), np.zeros(4)), rows)
    order = np.argsort([each.min() for each in found.members])
    assert [found.units[k].tolist() for k in order] == [[0, 1, 2], [3]]
    assert [sorted(found.names[k]) for k in order] == [list("0123"), list("4567")]
    counts = rows.reshape(-1, 2, 4).sum(axis=2)
    np.testing.assert_allclose(found.activity[:, order], zscore(counts), atol=0.25)
