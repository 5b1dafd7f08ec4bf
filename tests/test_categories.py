"""Machines with categorical visible units, against enumeration."""

import itertools
import pickle
import warnings

import exact
import numpy as np
import pandas as pd
import pytest
from backends.test_primitives import both
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import rbm_core as rc
from rbm_core.backends import get_backend
from rbm_core.backends.protocol import Machine, Path, States
from rbm_core.datasets import LabelledData
from rbm_core.layers import Linear, visible_kind
from rbm_core.sklearn import RBMTransformer
from rbm_core.training import rule

N, Q = 4, 3
STATES = np.array(list(itertools.product(range(Q), repeat=N)), np.uint8)
each_kind = pytest.mark.parametrize("hidden", [*exact.KINDS, "drelu"])


def machine(hidden="drelu", n_hidden=3, scale=0.7, **metadata):
    random = np.random.default_rng(1)
    shapes = {"gap": random.uniform(-1, 2, n_hidden), "skew": random.uniform(-0.8, 0.8, n_hidden)}
    arrays = (random.normal(0, scale, shape) for shape in ((N, Q, n_hidden), (N, Q), n_hidden))
    return rc.RBM(*arrays, hidden, metadata, shapes if hidden == "drelu" else None)


def free_energy(rbm, codes=STATES):
    x = rbm.weights[np.arange(N), codes].sum(axis=1) - rbm.thresholds
    return -rbm.fields[np.arange(N), codes].sum(axis=1) - rbm.hidden_layer.log_partition(x).sum(1)


def law(rbm):
    return special.softmax(-free_energy(rbm))


def fit_p(codes, chances):
    counts = np.bincount(codes @ Q ** np.arange(N)[::-1], minlength=len(STATES))
    expected = chances * len(codes)
    groups = np.where(expected < 5, expected.argmax(), np.arange(len(STATES)))
    kept = np.unique(groups)
    return stats.chisquare(*(np.bincount(groups, each)[kept] for each in (counts, expected))).pvalue


def family(n_rows, seed=0):
    """Six sites of four letters, of which sites 0 and 5 mostly agree, and so do 1 and 3."""
    random = np.random.default_rng(seed)
    codes = random.integers(4, size=(n_rows, 6))
    codes[:, [5, 3]] = np.where(random.random((n_rows, 2)) < 0.8, codes[:, :2], codes[:, [5, 3]])
    return codes


@each_kind
def test_energies_means_and_log_z(hidden, any_device):
    rbm = machine(hidden)
    np.testing.assert_allclose(rbm.free_energy(STATES, device=any_device), free_energy(rbm))
    log_z = special.logsumexp(-free_energy(rbm))
    assert rc.exact_log_partition(rbm, device=any_device) == pytest.approx(log_z)
    h = rbm.hidden_mode(STATES)
    inputs = rbm.fields + np.einsum("icm,rm->ric", rbm.weights, h)
    np.testing.assert_allclose(rbm.visible_mean(h), special.softmax(inputs, axis=2))
    chosen = np.take_along_axis(inputs, STATES[..., None], 2).sum(axis=(1, 2))
    potential = (rbm.hidden_layer.potential(h) + rbm.thresholds * h).sum(axis=1)
    np.testing.assert_allclose(rbm.energy(STATES, h), potential - chosen)
    np.testing.assert_allclose(rbm.power(2).free_energy(STATES), 2 * free_energy(rbm))


@given(st.sampled_from([2, 5, 21, 255]), st.integers(1, 70), st.integers(1, 9))
def test_the_kernel_draws_as_the_array_code_does(q, n_sites, n_chains):
    random, kind = np.random.default_rng(q), visible_kind(q)

    def normal(*shape):
        return random.normal(0, 3, (2, *shape)).astype(np.float32)

    placed = Machine(normal(q * n_sites, 5), kind(normal(1, q * n_sites)), Linear(normal(1, 5)))
    path = Path(normal(1, q * n_sites), normal(1, 5), random.random((2, 1, 3), "f"), np.array([3]))
    out, seeds = np.full((2, 3 * n_chains, q * n_sites), 9, np.uint8), np.array([4, 5], np.uint64)
    found = both("cpu", "draw_visible", placed, 10 * normal(3 * n_chains, 5), path, seeds, out)
    assert (kind.by_site(found[0]).sum(axis=-1) == 1).all()
    assert np.sum(found[0] != found[1]) <= 2  # a uniform may fall between two roundings


@each_kind
@pytest.mark.parametrize("n_replicas", [None, 1, 3])
def test_samples_follow_the_law(hidden, n_replicas, device):
    rbm = machine(hidden)
    codes = rc.sample(rbm, 4000, 60, n_replicas, warn=False, device=device).visible
    assert fit_p(codes, law(rbm)) > 1e-3
    assert fit_p(codes, special.softmax(-0.85 * free_energy(rbm))) < 1e-3


@pytest.mark.parametrize("options", [{}, {"modes": False}, {"direction": "reverse"}])
def test_annealing_finds_log_z(options, device):
    rbm = machine(scale=1.2)
    found = rc.log_partition(rbm, 300, 400, device=device, **options)
    assert found.value == pytest.approx(rc.exact_log_partition(rbm), abs=4 * found.stderr + 0.002)


def test_clamping_and_filling_follow_the_conditional_law(device):
    rbm, held = machine(), np.array([True, False, True, False])
    chances = law(rbm) * (STATES[:, held] == [2, 1]).all(axis=1)
    chances /= chances.sum()
    codes = rc.sample(rbm, 4000, 40, start=[2, 0, 1, 0], clamp=held, device=device).visible
    assert fit_p(codes, chances) > 1e-3
    means = np.einsum("s,sic->ic", chances, np.eye(Q)[STATES])
    for n_replicas in (None, 1, 3):
        rows = [[2, np.nan, 1, np.nan]] * 40
        filled = rc.fill_missing(rbm, rows, n_replicas=n_replicas, warn=False, device=device)
        assert (filled.visible[:, held] == [2, 1]).all()
        np.testing.assert_allclose(filled.mean.mean(axis=0), means, atol=0.03)


@each_kind
def test_mutants_and_the_pseudo_likelihood(hidden, any_device):
    rbm, changes = machine(hidden), np.empty((len(STATES), N, Q))
    for site, letter in itertools.product(range(N), range(Q)):
        mutants = np.where(np.arange(N) == site, letter, STATES)
        changes[:, site, letter] = free_energy(rbm) - free_energy(rbm, mutants)
    np.testing.assert_allclose(rc.mutation_scores(rbm, STATES), changes, atol=1e-9)
    found = rc.pseudo_log_likelihood(rbm, STATES, device=any_device)
    np.testing.assert_allclose(found, -special.logsumexp(changes, axis=2).mean(axis=1))


def test_climbs_end_at_fixed_points(device):
    rbm = machine()
    peaks = rc.local_maxima(rbm, STATES, device=device)
    assert peaks.converged.all()
    assert (free_energy(rbm, peaks.visible) <= free_energy(rbm) + 1e-12).all()
    np.testing.assert_array_equal(rbm.visible_mean(peaks.hidden).argmax(axis=2), peaks.visible)


def test_the_gradient_is_that_of_the_exact_likelihood(any_device):
    rbm, backend, rows = machine(), get_backend(any_device), STATES[::7]
    counts = np.rint(law(rbm) * 40_000).astype(int)

    def placed(codes):
        bits = rbm.encoder.states(codes)[0]
        x = rbm.hidden_input(codes) - rbm.thresholds
        return States(backend.share(bits[None]), backend.to_device(x[None]))

    states, centre = (placed(rows), placed(STATES.repeat(counts, 0))), backend.zeros((N * Q,))
    found = rule.gradient(backend, rbm.on_device(backend, np.float32), *states, centre)
    sites, random, shapes = rbm.visible_layer, np.random.default_rng(0), rbm.to_dict()["parameters"]
    slopes = {
        "weights": sites.by_site(backend.to_host(found.weights)[0], 0),
        "fields": sites.by_site(backend.to_host(found.fields)[0, 0]),
        "thresholds": -backend.to_host(found.hidden["bias"])[0, 0],
    } | {name: backend.to_host(found.hidden[name])[0, 0] for name in shapes}
    for name, slope in slopes.items():
        direction, scores = random.normal(size=slope.shape), []
        for step in (-1e-5 * direction, 1e-5 * direction):
            if name in shapes:
                moved = rbm.replace(parameters=shapes | {name: shapes[name] + step})
            else:
                moved = rbm.replace(**{name: getattr(rbm, name) + step})
            scores.append(np.log(law(moved))[::7].mean())
        assert (slope * direction).sum() == pytest.approx(np.diff(scores)[0] / 2e-5, abs=0.01)


def test_a_linear_machines_scores_are_those_of_its_exact_couplings():
    rbm = machine("linear")
    energies, norms = -free_energy(rbm).reshape([Q] * N), np.zeros((N, N))
    for i, j in itertools.combinations(range(N), 2):
        pair = energies.mean(axis=tuple({*range(N)} - {i, j}))
        norms[i, j] = np.linalg.norm(pair - pair.mean(0) - pair.mean(1)[:, None] + pair.mean())
    norms += norms.T
    expected = (norms - np.outer(norms.sum(0), norms.sum(0)) / norms.sum()) * (1 - np.eye(N))
    np.testing.assert_allclose(rc.contact_scores(rbm, STATES), expected, atol=1e-8)


@pytest.fixture(scope="module")
def trained():
    return rc.train(LabelledData(family(2000), alphabet="ACGT"), 12).model


def test_default_training_finds_the_law_and_its_couplings(trained):
    assert (trained.hidden, trained.weights.shape) == ("drelu", (6, 4, 12))
    assert abs(trained.weights.sum(axis=1)).max() < 1e-3
    test = family(4000, seed=1)
    truth = np.log(np.where(test[:, [5, 3]] == test[:, :2], 0.85, 0.05)).sum(1) - 4 * np.log(4)
    found = rc.log_likelihood(trained, test, rc.exact_log_partition(trained))
    assert (truth - found).mean() < 0.05
    scores = np.triu(rc.contact_scores(trained, test))
    assert set(np.argsort(-scores, axis=None)[:2]) == {0 * 6 + 5, 1 * 6 + 3}


def test_it_is_saved_whole_and_takes_sequences_and_other_alphabets(trained, tmp_path):
    trained.save(tmp_path / "model.npz")
    expected = trained.free_energy([0, 1, 2, 1, 3, 0])
    for rbm in (rc.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(trained))):
        assert rbm.free_energy("ACGCTA") == rbm.free_energy(["acgcta"])[0] == expected
        assert rbm.free_energy(LabelledData([[4, 3, 2, 3, 1, 4]], alphabet="-TGCA")) == expected
    assert rc.mutation_scores(trained, "ACGCTA").shape == (6, 4)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("ACGCT-", "'-' at row 0, column 5"),
        ("ACG", "3 letters, and not 6"),
        ([[0, 1, 2, 3, 4, 0]], "from 0 to 3, but the data has 4"),
        ([[0, 1, 2, 3, 0.5, 0]], "has 0.5"),
        (np.zeros((2, 24), np.uint8), "6 visible units"),
    ],
)
def test_what_is_no_state_is_refused(trained, data, message):
    with pytest.raises(ValueError, match=message):
        trained.free_energy(data)


@pytest.mark.parametrize("q", [1, 256, 2.5])
def test_the_number_of_categories_is_checked(q):
    with pytest.raises(ValueError, match="from 2 to 255"):
        rc.train(np.zeros((5, 3)), n_categories=q)


def test_named_columns_are_matched():
    frame = pd.DataFrame(family(50), columns=list("uvwxyz"))
    rbm = rc.train(frame, 2, n_categories=4, epochs=3, learning_rate=0.1).model
    np.testing.assert_array_equal(rbm.encode(frame[list("zyxwvu")]), frame.to_numpy())


def test_a_diagnosis_and_its_page(trained):
    report = rc.diagnose(trained, family(500, seed=1), 100, 100)
    assert report.fit["loss"].value < 0.65
    assert report.fit["annealing"]["correlations_r"] > 0.9
    norms = (trained.weights.astype(float) ** 2).sum(axis=1)
    sparsity = (norms.sum(axis=0) ** 2 / (norms**2).sum(axis=0)).mean() / 6
    assert report.proxies["p_hat"].value == pytest.approx(sparsity)
    assert "4 categories" in report.to_html()


def test_magnetizations_run_from_the_worst_state_to_the_best():
    overlaps = rc.proxies.magnetizations(machine().weights, STATES)
    np.testing.assert_allclose([overlaps.min(axis=0), overlaps.max(axis=0)], [[-1] * 3, [1] * 3])


@pytest.mark.parametrize("options", [{}, {"learning_rate": 0.05, "n_replicas": 2}])
def test_a_stopped_run_resumes_exactly(options, any_device, tmp_path, monkeypatch):
    monkeypatch.setattr("rbm_core.training.checkpoint._SECONDS_BETWEEN", 0)
    monkeypatch.setattr("rbm_core.training.checkpoint._LARGEST_COST", np.inf)
    call = {"n_categories": 4, "epochs": 4, "batch_size": 20, "n_chains": 10, "device": any_device}
    call |= options | {"data": family(60), "n_hidden": 3}
    with warnings.catch_warnings(action="ignore"):
        whole, finish = rc.train(**call).model, rc.training.monitor.Monitor.finish_epoch
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
            patch.setattr(
                "rbm_core.training.monitor.Monitor.finish_epoch",
                lambda self, epoch: (finish(self, epoch), 1 / (epoch - 3)),
            )
            rc.train(**call, checkpoint=tmp_path / "run.npz")
        resumed = rc.train(**call, checkpoint=tmp_path / "run.npz").model
    np.testing.assert_array_equal(resumed.weights, whole.weights)
    np.testing.assert_array_equal(resumed.hidden_layer.gap, whole.hidden_layer.gap)
    assert whole.hidden_layer.gap.any()


def test_a_sweep(tmp_path):
    grid = rc.sweeps.grid(hidden="drelu", n_hidden=6, epochs=100, n_replicas=1, learning_rate=0.1)
    how = rc.sweeps.Measurement(10, 1, 10, 4)
    result = rc.sweep(family(500), grid, tmp_path, n_categories=4, measurement=how, workers=1)
    assert rc.diagnosis.relative_loss(result.model(0), family(500, 1)).value < 0.9
    assert result["p_hat"] == rc.proxies.weight_sparsity(result.model(0).weights)


@pytest.mark.parametrize("fit", ["train", "fit", "partial_fit"])
def test_weights_decide_the_law(fit):
    rows, weights = np.array([[0, 0, 0, 0], [2, 1, 2, 1]] * 200), np.tile([1, 4], 200)
    transformer = RBMTransformer(2, n_categories=Q)
    if fit == "train":
        rbm = rc.train(rows, 2, n_categories=Q, sample_weight=weights).model
    else:
        for _ in range(1 if fit == "fit" else 150):
            rbm = getattr(transformer, fit)(rows, sample_weight=weights).rbm_
        each = transformer.score_samples(rows)
        assert transformer.score(rows, sample_weight=weights) == pytest.approx(
            each[:2] @ [0.2, 0.8]
        )
        assert transformer.transform(rows).shape == (400, 2)
    error = 0.1 if fit == "partial_fit" else 0.05  # a stream has no end at which to balance it
    assert law(rbm)[STATES[:, 0] == 2].sum() == pytest.approx(0.8, abs=error)
