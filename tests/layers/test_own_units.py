"""The code of the book's page on extending the library, against enumeration and quadrature."""

import ast
import dataclasses
import re
from pathlib import Path

import exact
import numpy as np
import pytest
from scipy import integrate, sparse, special

import rbm_core as rc
from rbm_core import layers

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "book/extending.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"```python\n(.*?)```", PAGE, re.S)
NAMES = {"__name__": __name__}
for _block in BLOCKS:
    if "class " in _block:
        exec(_block, NAMES)
Spin, Gaussian = NAMES["Spin"], NAMES["Gaussian"]
STATES = exact.all_states(6)
DATA = (np.random.default_rng(0).random((90, 6)) < np.linspace(0.1, 0.7, 6)).astype(np.uint8)
TRAINING = {"n_hidden": 4, "epochs": 4, "batch_size": 10, "n_chains": 6, "learning_rate": 0.05}
pytestmark = pytest.mark.filterwarnings("ignore:The machine is worse")


def spins_and_twin():
    """With h = 2s − 1, spins are Bernoulli units of another machine that has the same law."""
    rbm = exact.small_machine(Spin)
    fields = rbm.fields - rbm.weights.sum(axis=1)
    return rbm, rc.RBM(2 * rbm.weights, fields, 2 * rbm.thresholds, "bernoulli")


def gaussians_and_twin():
    s = np.linspace(-1, 0.5, 4)
    rbm, scale = exact.small_machine(Gaussian).replace(parameters={"s": s}), np.exp(s / 2)
    return rbm, rc.RBM(scale * rbm.weights, rbm.fields, scale * rbm.thresholds, "linear")


each_own = pytest.mark.parametrize("pair", [spins_and_twin, gaussians_and_twin])


def test_the_page_runs_with_default_settings():
    names = dict(NAMES)
    for block in BLOCKS:
        if "class " not in block:
            exec(block, names)
    rbm, report = names["rbm"], names["report"]
    assert rbm.hidden == "spin"
    assert report.fit["loss"].value < 1 / 3
    assert "hidden ones (spin)" in report.to_html()
    assert names["samples"].visible.mean() == pytest.approx(names["data"].mean(), abs=0.06)


@pytest.mark.parametrize("kind", [layers.ReLU, layers.Linear, layers.Bernoulli, Spin, Gaussian])
@pytest.mark.parametrize("x", [-7.0, -0.4, 1.3])
def test_a_layers_formulas_follow_from_its_potential(kind, x):
    layer, x = kind(np.zeros(1)).map(lambda p: p + 0.3), np.array([x])
    h = np.array(layer.states or np.linspace(-20 * (not layer.rectified), 20, 40_001), float)
    weights = np.exp(x * h - layer.potential(h))
    total = np.sum if layer.states else lambda values: integrate.simpson(values, x=h)
    assert layer.log_partition(x)[0] == pytest.approx(np.log(total(weights)))
    assert layer.mean(x)[0] == pytest.approx(total(h * weights) / total(weights))
    assert layer.mode(x)[0] == pytest.approx(h[weights.argmax()], abs=1e-3)
    draws = layer.draw(x, (np.arange(100_000) + 0.5) / 100_000)
    assert np.mean(draws**2) == pytest.approx(total(h * h * weights) / total(weights), abs=1e-3)
    for name, derivative in layer.statistics(x, layer.mean(x)).items():
        moved = [dataclasses.replace(layer, **{name: vars(layer)[name] + d}) for d in (1e-5, -1e-5)]
        up, down = (each.log_partition(x + each.bias - layer.bias) for each in moved)
        assert derivative == pytest.approx((up - down) / 2e-5, rel=1e-5)


@each_own
def test_samples_and_log_z_follow_the_enumerated_law(any_device, pair):
    rbm, twin = pair()
    log_z = rc.exact_log_partition(rbm, device=any_device)
    np.testing.assert_allclose(np.exp(rc.log_likelihood(rbm, STATES, log_z)), exact.law(twin))
    samples = rc.sample(rbm, 1500, 16, 3, warn=False, device=any_device)
    assert exact.chi_square_p(samples.visible, exact.law(twin)) > 1e-3
    assert exact.chi_square_p(samples.visible, exact.law(twin, beta=0.7)) < 1e-3
    estimate = rc.log_partition(rbm, 50, 60, device=any_device)
    assert abs(estimate.value - log_z) < 3.5 * estimate.stderr < 0.3


@each_own
@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
def test_descents_and_flips_are_those_of_the_twin(any_device, pair, form):
    rbm, twin = pair()
    rbm = rbm.replace(weights=form(rbm.weights))
    found = rc.pseudo_log_likelihood(rbm, STATES, device=any_device)
    np.testing.assert_allclose(found, rc.pseudo_log_likelihood(twin, STATES))
    flips = {"dynamics": "alternating" if any_device == "gpu" else "single-flip"}
    for descend, options in ((rc.local_maxima, {}), (rc.ground_states, flips)):
        own = descend(rbm, STATES, **options, device=any_device)
        np.testing.assert_array_equal(own.visible, descend(twin, STATES, **options).visible)


@pytest.mark.parametrize("kind", [Spin, Gaussian])
def test_training_is_the_same_on_every_device(tuned, kind):
    options = TRAINING | {"hidden": kind, "n_replicas": 2, "penalty": lambda w: 0.1 * w}
    plain, found = (rc.train(DATA, **options, device=d).model for d in ("numpy", tuned))
    np.testing.assert_allclose(found.free_energy(STATES), plain.free_energy(STATES), atol=1e-4)


def test_further_parameters_are_learned_and_kept(tmp_path):
    options = TRAINING | {"hidden": Gaussian, "checkpoint": tmp_path / "run.npz"}
    rbm = rc.train(DATA, **options).model
    assert rbm.hidden_layer.s.all()
    rbm.save(tmp_path / "model.npz")
    for copy in (rc.load(tmp_path / "model.npz"), rc.train(DATA, **options).model, rbm.power(1)):
        np.testing.assert_equal(copy.to_dict(), rbm.to_dict())
    assert rbm.replace(hidden="linear").hidden == "linear"


def test_a_file_of_an_unknown_kind_asks_for_its_class(tmp_path, monkeypatch):
    exact.small_machine(Spin).save(tmp_path / "model.npz")
    monkeypatch.delitem(layers.KINDS, "spin")
    with pytest.raises(ValueError, match=r"'spin'.*define their class"):
        rc.load(tmp_path / "model.npz")


def test_a_subclass_neither_inherits_kernels_nor_takes_a_built_in_name():
    class Capped(layers.ReLU):
        def mode(self, x):
            return np.clip(x, 0, 1)

    assert rc.RBM([[5.0]], [0], [0], Capped).hidden_mode([1]) == 1
    with pytest.raises(TypeError, match="built-in"):
        type("Linear", (Capped,), {})


def test_a_penalty_function_is_the_gradient_that_is_subtracted():
    def paper(w):
        return 0.02 * abs(w).sum(axis=0) * np.sign(w)

    own, given, none = (rc.train(DATA, **TRAINING, penalty=p).model for p in (paper, 0.02, 0))
    np.testing.assert_allclose(own.weights, given.weights, atol=1e-5)
    assert abs(own.weights - none.weights).max() > 1e-3
    with pytest.raises(ValueError, match="gradient of its cost"):
        rc.train(DATA, **TRAINING, penalty=lambda w: (w * w).sum())


def test_a_checkpoint_tells_penalty_functions_apart(tmp_path):
    options = TRAINING | {"checkpoint": tmp_path / "run.npz"}
    for _ in range(2):
        rc.train(DATA, **options, penalty=lambda w: 0.1 * w).model.save(tmp_path / "model.npz")
    with pytest.raises(ValueError, match="penalty was"):
        rc.train(DATA, **options, penalty=lambda w: 0.1 * special.expit(w))


def test_no_algorithm_names_a_kind_of_unit():
    # These are about particular kinds: the paper's experiments, and its theory.
    exempt = {"layers", "paper", "plots", "theory"}
    for path in (ROOT / "rbm_core").rglob("*.py"):
        if path.relative_to(ROOT / "rbm_core").parts[0] not in exempt:
            nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
            assert texts.isdisjoint(exact.KINDS), path
