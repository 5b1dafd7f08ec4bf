"""Each kernel against exact answers, and against the CPU's draws."""

import exact
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import special

from rbm_core.backends import Parameters, Path, Rule, Tally, get_backend

each_kind = pytest.mark.parametrize("kind", exact.KINDS)
each_real = pytest.mark.parametrize("real", [np.float32, np.float64])
examples = settings(max_examples=15)
WIDTHS = st.one_of(st.integers(1, 40), st.integers(1, 300))


def call(device, primitive, *values):
    """Run a primitive on copies of NumPy arrays, and return them as it left them."""
    backend = get_backend(device)

    def convert(value, move):
        if isinstance(value, tuple):
            parts = [convert(part, move) for part in value]
            return value._make(parts) if hasattr(value, "_make") else tuple(parts)
        return move(value) if hasattr(value, "shape") else value

    placed = convert(values, lambda array: backend.to_device(array, array.dtype))
    getattr(backend, primitive)(*placed)
    return convert(placed, backend.to_host)


class Case:
    """Two random machines with states, on two ladders of three replicas."""

    def __init__(self, kind, n_chains, n, m, real=np.float32):
        self.random = random = np.random.default_rng([n_chains, n, m])

        def normal(*shape, scale=1):
            return random.normal(0, scale, (2, *shape)).astype(real)

        self.machine = Parameters(normal(n, m, scale=n**-0.5), normal(1, n), normal(1, m), kind)
        self.path, self.other = (
            Path(normal(1, n), normal(1, m), random.random((2, steps, 3), np.float32))
            for steps in (4, 2)
        )
        self.visible = random.integers(2, size=(2, 3 * n_chains, n), dtype=np.uint8)
        self.inputs = (self.visible @ self.machine.weights + self.machine.biases).astype(real)
        self.seeds, self.clock = np.array([5, 2**64 - 3], np.uint64), np.array([2**33 + 7])

    def free_energy(self, path, visible=None, inputs=None):
        visible, inputs = (self.visible, self.inputs) if visible is None else (visible, inputs)
        ladder = path.betas[:, self.clock[0] % path.betas.shape[1], :, None].astype(float)
        beta = np.repeat(ladder, visible.shape[1] // ladder.shape[1], axis=1)
        x = beta * inputs + (1 - beta) * path.biases
        fields = beta * self.machine.fields + (1 - beta) * path.fields
        return -exact.log_partition_of_unit(self.machine.hidden, x).sum(2) - (fields * visible).sum(
            2
        )


def poisoned(*shape, dtype=np.float32):
    return np.full(shape, np.nan, dtype)


@each_real
@examples
@given(st.one_of(st.integers(1, 40), st.integers(500, 660)), WIDTHS, WIDTHS)
@example(100, 784, 400)
@example(641, 129, 65)
def test_products_of_any_shape(gpu, real, rows, n, m):
    random = np.random.default_rng(0)
    # Small whole numbers, so that every order of summation is exact.
    w, g, b, h = (
        random.integers(-9, 9, (2, *shape)).astype(real)
        for shape in ((n, m), (1, n), (1, m), (rows, m))
    )
    machine, v = Parameters(w, g, b, "relu"), random.integers(2, size=(2, rows, n), dtype=np.uint8)
    for primitive, layer, expected in (
        ("hidden_inputs", v, b + v @ w),
        ("visible_inputs", h, g + h @ w.mT),
        ("mean_inputs", g[0, 0], b + g[0] @ w),
    ):
        out = call(gpu, primitive, machine, layer, poisoned(*expected.shape, dtype=real))[-1]
        np.testing.assert_array_equal(out, expected)


@each_kind
@pytest.mark.parametrize(("real", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-11)])
def test_moments_of_the_leading_rows(gpu, kind, real, tolerance):
    x = np.linspace(-100, 100, 2 * 40 * 251).reshape(2, 40, 251).astype(real)
    mean, mode = (
        call(gpu, "moments", kind, moment, x, poisoned(2, 37, 251, dtype=real))[-1]
        for moment in ("mean", "mode")
    )
    x = x[:, :37].astype(float)
    np.testing.assert_allclose(mean, exact.mean_of_unit(kind, x), rtol=tolerance, atol=1e-25)
    np.testing.assert_equal(mode, {"relu": np.maximum(x, 0), "bernoulli": x > 0, "linear": x}[kind])


@pytest.mark.parametrize("kind", ["relu", "linear"])
def test_draws_invert_the_exact_law_at_the_documented_uniforms(gpu, kind):
    def word(key, counter):
        z = (key + (counter + 1) * 0x9E3779B97F4A7C15) % 2**64
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            z = (z ^ z >> shift) * factor % 2**64
        return z ^ z >> 31

    x = np.tile(np.float32([-1000, -45, -40, -6, -4, -0.5, 0, 0.5, 2, 6, 100]), (1, 2000, 1))
    key = word(word(5, 0), 7)
    bits = np.array([word(key, n) for n in range(2000 * 6)], "<u8").view("<u4")
    u = ((bits.reshape(2000, 12)[:, :11] >> 9) + 0.5) / 2**23
    cold = Path(x[:, :1], x[:, :1], np.ones((1, 1, 1), np.float32))
    draw = cold, np.array([5], np.uint64), np.array([7])
    h = call(gpu, "draw_hidden", kind, x, *draw, poisoned(*x.shape))[-1].astype(float)
    log_survival = special.log_ndtr(x - h) - special.log_ndtr(x.astype(float)) * (kind == "relu")
    assert (np.abs(log_survival - np.log(u)) < 2e-5 + 2e-7 * abs(h) * (1 + abs(h - x))).all()


@each_kind
@pytest.mark.parametrize("shape", [(1, 1, 1), (11, 77, 45), (171, 70, 18)])
def test_both_devices_draw_the_same_numbers(gpu, kind, shape):
    case = Case(kind, *shape)
    draw, hidden, visible = (case.path, case.seeds, case.clock), [], []
    for device in ("cpu", gpu):
        out = poisoned(*case.inputs.shape)
        hidden.append(call(device, "draw_hidden", kind, case.inputs, *draw, out)[-1])
        out = np.full_like(case.visible, 9)
        visible.append(call(device, "draw_visible", case.machine, hidden[0], *draw, out)[-1])
    np.testing.assert_allclose(*hidden, atol=5e-6)
    assert np.sum(visible[0] != visible[1]) <= 1  # a uniform may fall between two roundings


@each_kind
@each_real
@examples
@given(st.integers(1, 20), WIDTHS, WIDTHS)
def test_free_energies_and_flip_costs(gpu, kind, real, n_chains, n, m):
    case, rows = Case(kind, n_chains, n, m, real), 3 * n_chains
    state = case.machine, case.visible, case.inputs
    close = {"rtol": 0, "atol": 10 * np.finfo(real).eps * (m + 5)}
    out = poisoned(2, 2, rows, dtype=float)
    own = call(gpu, "free_energy", *state, case.path, case.clock, out[0])[-1]
    np.testing.assert_allclose(own, case.free_energy(case.path), **close)
    ratio = call(gpu, "log_ratio", *state, case.path, case.other, case.clock, out)[-1][0]
    np.testing.assert_allclose(ratio, own - case.free_energy(case.other), **close)

    cold = case.path._replace(betas=np.ones((2, 1, 1)))
    sites = case.random.integers(n, size=(rows if n % 2 else 1, 3))
    costs = call(gpu, "flip_costs", *state, sites, poisoned(2, rows, 3, dtype=float))[-1]
    for s in range(3):
        flipped = case.visible ^ (np.arange(n) == sites[:, s, None])
        inputs = case.inputs + (1.0 * flipped - case.visible) @ case.machine.weights
        rise = case.free_energy(cold, flipped, inputs) - case.free_energy(cold)
        np.testing.assert_allclose(costs[..., s], rise, **close)


@examples
@given(st.sampled_from(exact.KINDS), st.integers(1, 50), WIDTHS, WIDTHS, st.booleans())
def test_an_update_follows_the_formula(gpu, kind, n_chains, n, m, centred):
    case = Case(kind, n_chains, n, m)
    machine, v, x = case.machine, case.visible, case.inputs
    machine.weights[:, 0] = machine.weights[:, :, 0] = 0
    rates, penalties = case.random.random((2, 5), np.float32), np.float32([[0, 2], [0.1 / n, 2.5]])
    rule = Rule(rates, penalties, case.random.random(n, np.float32) * centred, centred)
    backend, batch = get_backend(gpu), (v[:, -2:], x[:, -2:])
    scratch = backend.update_scratch(machine, 2, n_chains)
    scratch = tuple(backend.to_host(buffer) * np.nan for buffer in scratch)
    moved = call(gpu, "update", machine, batch, (v, x), rule, case.clock, scratch)[0]

    strength, exponent = penalties.T[..., None, None].astype(float)
    dw = -strength * abs(machine.weights).sum(1, keepdims=True) ** (exponent - 1)
    dw, dg, dh = dw * np.sign(machine.weights), 0, 0
    for sign, rows in ((1, np.s_[:, -2:]), (-1, np.s_[:, :n_chains])):
        h = exact.mean_of_unit(kind, x[rows].astype(float))
        dw = dw + sign * (v[rows] - rule.centre).mT @ h / h.shape[1]
        dg, dh = dg + sign * v[rows].mean(1, keepdims=True), dh + sign * h.mean(1, keepdims=True)
    rate = rates[:, case.clock[0] % 5, None, None]
    changes, tolerances = (dw, dg, dh - rule.centre[None] @ dw), (5e-6, 5e-6, 5e-6 * n)
    for new, old, change, atol in zip(moved[:3], machine[:3], changes, tolerances, strict=True):
        np.testing.assert_allclose(new, old + rate * change, atol=atol)


def test_batches_are_the_listed_rows(gpu):
    random = np.random.default_rng(0)
    data = random.integers(2, size=(50, 300), dtype=np.uint8)
    order, out = random.integers(50, size=(2, 4, 7)), np.full((2, 7, 300), 9, np.uint8)
    out = call(gpu, "select_rows", data, order, np.array([6]), out)[-1]
    np.testing.assert_array_equal(out, data[order[:, 2]])


@pytest.mark.parametrize("step", [6, 7])
@pytest.mark.parametrize(("n_replicas", "n_chains"), [(2, 1), (3, 300), (4, 9), (5, 9), (10, 7)])
def test_both_devices_swap_the_same_states(gpu, n_replicas, n_chains, step):
    random, rows = np.random.default_rng(0), (2, n_replicas * n_chains)
    headings = random.integers(3, size=rows, dtype=np.uint8)
    tally = Tally(random.random((2, n_replicas - 1)), headings, np.ones((2, n_chains), np.int64))
    states = random.integers(2, size=(*rows, 70), dtype=np.uint8), random.random((*rows, 33), "f")
    values = random.normal(-0.5, 1, rows), np.array([1, 2], np.uint64), np.array([step]), *states
    expected, found = (call(device, "swap_replicas", *values, tally) for device in ("cpu", gpu))
    np.testing.assert_equal((found[3:5], found[5][1:]), (expected[3:5], expected[5][1:]))
    np.testing.assert_allclose(found[5].acceptance, expected[5].acceptance, rtol=1e-13)


def test_arrays_that_a_kernel_would_misread_are_refused(gpu):
    backend = get_backend(gpu)
    good = backend.zeros((1, 4, 4))
    for bad in (np.zeros((1, 4, 4), "f"), backend.zeros((1, 4, 4), float), good[0].T[None]):
        with pytest.raises(TypeError, match="inputs must"):
            backend.moments("relu", "mean", bad, good)


def test_a_repeater_runs_exactly_the_steps_asked_for(gpu):
    backend = get_backend(gpu)
    clock, calls = backend.zeros((1,), np.int64), []
    repeat, total = backend.repeater(lambda: calls.append(clock.__iadd__(1))), 0
    for count in (0, 1, 2, 15, 16, 17, 1000):
        repeat(count)
        total += count
        assert backend.to_host(clock) == total
    assert len(calls) < 20  # the rest were replays
