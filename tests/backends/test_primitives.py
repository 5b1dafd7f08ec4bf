"""Every tuned primitive against the plain back end, and the plain one against exact answers."""

import exact
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import special

from rbm_core.backends import get_backend
from rbm_core.backends.protocol import Machine, Path, Schedule, States, Tally
from rbm_core.layers import KINDS, VISIBLE, Layer
from rbm_core.training import rule

each_kind = pytest.mark.parametrize("kind", exact.KINDS)
each_real = pytest.mark.parametrize("real", [np.float32, np.float64])
examples = settings(max_examples=15)
WIDTHS = st.one_of(st.integers(1, 40), st.integers(1, 300))


def call(device, primitive, *values):
    """Run a primitive on copies of NumPy arrays. Return them as it left them, then its result."""
    backend = get_backend(device)

    def convert(value, move):
        if isinstance(value, tuple):
            parts = [convert(part, move) for part in value]
            return value._make(parts) if hasattr(value, "_make") else tuple(parts)
        if isinstance(value, Layer):
            return value.map(move)
        return move(value) if hasattr(value, "shape") else value

    placed = convert(values, lambda array: backend.to_device(array, array.dtype))
    result = getattr(backend, primitive)(*placed)
    result = result() if callable(result) else result
    return convert(placed if result is None else (*placed, result), backend.to_host)


def both(device, primitive, *values):
    """Return the last array as the device leaves it, and as the plain back end does."""
    return [call(each, primitive, *values)[-1] for each in (device, "numpy")]


class Case:
    """Two random machines with states, on two ladders of three replicas."""

    def __init__(self, kind, n_chains, n, m, real=np.float32):
        self.random = random = np.random.default_rng([n_chains, n, m])

        def normal(*shape, scale=1):
            return random.normal(0, scale, (2, *shape)).astype(real)

        weights, biases = normal(n, m, scale=n**-0.5), normal(1, m)
        self.machine = Machine(weights, VISIBLE(normal(1, n)), KINDS[kind](biases))
        self.seeds, self.clock = np.array([5, 2**64 - 3], np.uint64), np.array([2**33 + 7])
        self.path = Path(normal(1, n), normal(1, m), random.random((2, 4, 3), "f"), self.clock)
        visible = random.integers(2, size=(2, 3 * n_chains, n), dtype=np.uint8)
        self.states = States(visible, (visible @ weights + biases).astype(real))


def poisoned(*shape, dtype=np.float32):
    return np.full(shape, np.nan, dtype)


@each_real
@examples
@given(st.one_of(st.integers(1, 40), st.integers(500, 660)), WIDTHS, WIDTHS)
@example(100, 784, 400)
@example(641, 129, 65)
def test_products_of_any_shape(any_device, real, rows, n, m):
    random = np.random.default_rng(0)
    # Small whole numbers, so that every order of summation is exact.
    w, g, b, h = (
        random.integers(-9, 9, (2, *shape)).astype(real)
        for shape in ((n, m), (1, n), (1, m), (rows, m))
    )
    machine = Machine(w, VISIBLE(g), KINDS["relu"](b))
    v = random.integers(2, size=(2, rows, n), dtype=np.uint8)
    for primitive, layer, expected in (
        ("hidden_inputs", v, b + v @ w),
        ("visible_inputs", h, g + h @ w.mT),
    ):
        out = call(any_device, primitive, machine, layer, poisoned(*expected.shape, dtype=real))[-1]
        np.testing.assert_array_equal(out, expected)
    np.testing.assert_array_equal(call(any_device, "correlate", v, h)[-1], v.mT @ h)


@each_kind
@pytest.mark.parametrize("function", ["mean", "mode", "log_partition"])
@pytest.mark.parametrize(("real", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-11)])
def test_functions_of_the_inputs(tuned, kind, function, real, tolerance):
    x = np.linspace(-100, 100, 2 * 40 * 251).reshape(2, 40, 251).astype(real)
    values = KINDS[kind](x[:, :1]), function, x, poisoned(*x.shape, dtype=real)
    floor = tolerance if function == "log_partition" else 1e-25
    np.testing.assert_allclose(*both(tuned, "apply", *values), rtol=tolerance, atol=floor)


@pytest.mark.parametrize("kind", ["relu", "linear"])
def test_draws_invert_the_exact_law_at_the_documented_uniforms(any_device, kind):
    def word(key, counter):
        z = (key + (counter + 1) * 0x9E3779B97F4A7C15) % 2**64
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            z = (z ^ z >> shift) * factor % 2**64
        return z ^ z >> 31

    x = np.tile(np.float32([-1000, -45, -40, -6, -4, -0.5, 0, 0.5, 2, 6, 100]), (1, 2000, 1))
    key = word(word(5, 0), 7)
    bits = np.array([word(key, n) for n in range(2000 * 6)], "<u8").view("<u4")
    u = ((bits.reshape(2000, 12)[:, :11] >> 9) + 0.5) / 2**23
    cold = Path(x[:, :1], x[:, :1], np.ones((1, 1, 1), np.float32), np.array([7]))
    values = KINDS[kind](x[:, :1]), x, cold, np.array([5], np.uint64), poisoned(*x.shape)
    h = call(any_device, "draw_hidden", *values)[-1].astype(float)
    log_survival = special.log_ndtr(x - h) - special.log_ndtr(x.astype(float)) * (kind == "relu")
    assert (np.abs(log_survival - np.log(u)) < 2e-5 + 2e-7 * abs(h) * (1 + abs(h - x))).all()


@each_kind
@pytest.mark.parametrize("shape", [(1, 1, 1), (11, 77, 45), (171, 70, 18)])
def test_all_devices_draw_the_same_numbers(tuned, kind, shape):
    case = Case(kind, *shape)
    (visible, inputs), draw = case.states, (case.path, case.seeds)
    hidden = both(tuned, "draw_hidden", case.machine.hidden, inputs, *draw, poisoned(*inputs.shape))
    np.testing.assert_allclose(*hidden, atol=3e-5)
    found = both(tuned, "draw_visible", case.machine, hidden[1], *draw, np.full_like(visible, 9))
    assert np.sum(found[0] != found[1]) <= 1  # a uniform may fall between two roundings


def test_each_row_may_have_its_own_base(any_device):
    case = Case("bernoulli", 7, 45, 19)
    visible, inputs = case.states
    wanted = [case.random.random(each.shape) < 0.5 for each in case.states]
    fields, biases = (np.float32(200 * each - 100) for each in wanted)
    draw = Path(fields, biases, 0 * case.path.betas, case.clock), case.seeds
    h = call(any_device, "draw_hidden", case.machine.hidden, inputs, *draw, 0 * inputs)[-1]
    v = call(any_device, "draw_visible", case.machine, h, *draw, 0 * visible)[-1]
    np.testing.assert_equal([v, h], wanted)


@each_kind
@each_real
@examples
@given(st.integers(1, 20), WIDTHS, WIDTHS)
def test_free_energies_and_flip_costs(tuned, kind, real, n_chains, n, m):
    case, rows = Case(kind, n_chains, n, m, real), 3 * n_chains
    close = {"rtol": 0, "atol": 10 * np.finfo(real).eps * (m + n + 5)}
    state, sites = (case.machine, case.states), case.random.integers(n, size=(rows, 3))
    out = poisoned(2, rows, 3, dtype=float)
    energies = both(tuned, "free_energy", *state, case.path, out[..., 0])
    np.testing.assert_allclose(*energies, **close)
    np.testing.assert_allclose(*both(tuned, "flip_costs", *state, sites, out), **close)


@examples
@given(st.sampled_from(exact.KINDS), st.integers(1, 17), WIDTHS, WIDTHS, st.booleans())
def test_a_fused_update_is_the_learning_rule(tuned, kind, n_chains, n, m, centred):
    case = Case(kind, n_chains, n, m)
    machine, batch = case.machine, States(*(array[:, -2:] for array in case.states))
    machine.weights[:, 0] = machine.weights[:, :, 0] = 0
    rates, penalties = case.random.random((2, 5), np.float32), np.float32([[0, 2], [0.1 / n, 2.5]])
    schedule = Schedule(rates, penalties, case.random.random(n, np.float32) * centred, case.clock)
    moved = call(tuned, "fused_update", machine, batch, case.states, schedule)[0]
    own = [rule.sparsity_penalty(*each) for each in penalties]
    rule.update(get_backend("numpy"), machine, batch, case.states, schedule, own)
    np.testing.assert_allclose(moved.weights, machine.weights, atol=5e-6)
    np.testing.assert_allclose(moved.visible.bias, machine.visible.bias, atol=5e-6)
    np.testing.assert_allclose(moved.hidden.bias, machine.hidden.bias, atol=5e-6 * n)


def test_batches_are_the_listed_rows(any_device):
    random = np.random.default_rng(0)
    data = random.integers(2, size=(50, 300), dtype=np.uint8)
    order, out = random.integers(50, size=(2, 4, 7)), np.full((2, 7, 300), 9, np.uint8)
    out = call(any_device, "select_rows", data, order, np.array([6]), out)[-1]
    np.testing.assert_array_equal(out, data[order[:, 2]])


@pytest.mark.parametrize("step", [6, 7])
@pytest.mark.parametrize(("n_replicas", "n_chains"), [(2, 1), (3, 300), (4, 9), (5, 9), (10, 7)])
def test_all_devices_swap_the_same_states(tuned, n_replicas, n_chains, step):
    random, rows = np.random.default_rng(0), (2, n_replicas * n_chains)
    headings = random.integers(3, size=rows, dtype=np.uint8)
    tally = Tally(random.random((2, n_replicas - 1)), headings, np.ones((2, n_chains), np.int64))
    states = States(
        random.integers(2, size=(*rows, 70), dtype="u1"), random.random((*rows, 33), "f")
    )
    values = random.normal(-0.5, 1, rows), states, np.uint64([1, 2]), np.array([step]), tally
    expected, found = (call(device, "swap_replicas", *values) for device in ("numpy", tuned))
    np.testing.assert_equal((found[1], found[4][1:]), (expected[1], expected[4][1:]))
    np.testing.assert_allclose(found[4].acceptance, expected[4].acceptance, rtol=1e-13)


def test_arrays_that_a_kernel_would_misread_are_refused(gpu):
    backend = get_backend(gpu)
    good = backend.zeros((1, 4, 4))
    for bad in (np.zeros((1, 4, 4), "f"), backend.zeros((1, 4, 4), float), good[0].T[None]):
        with pytest.raises(TypeError, match="inputs must"):
            backend.apply(KINDS["relu"](good), "mean", bad, good)


def test_a_gpu_replays_exactly_the_steps_asked_for(gpu):
    backend = get_backend(gpu)
    clock, calls = backend.zeros((1,), np.int64), []
    repeat, total = backend.repeater(lambda: calls.append(clock.__iadd__(1)), True), 0
    for count in (0, 1, 2, 15, 16, 17, 1000):
        repeat(count)
        total += count
        assert backend.to_host(clock) == total
    assert len(calls) < 20  # the rest were replays
