"""The CPU's products against NumPy's, on small whole numbers, which every order sums exactly."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numba.core.errors import TypingError

from rbm_core.backends import get_backend
from rbm_core.backends.cpu import factors, launch
from rbm_core.backends.protocol import Machine, Path, Schedule, States
from rbm_core.layers import KINDS, VISIBLE
from rbm_core.training import rule

cpu = get_backend("cpu")
SIZES = st.one_of(st.integers(1, 70), st.integers(1, 530))
DENSITIES = st.sampled_from([0, 0.02, 0.2, 0.55, 0.97, 1])
DTYPES = st.sampled_from([np.float32, np.float64])
PARTS = st.sampled_from([1, 2, 3, 8, 64])


def in_parts(n_parts, primitive, *arguments):
    """Cut the work as for so many threads, however many there are."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(launch.cores), "count", lambda _, cycles: n_parts)
        primitive(*arguments)


def whole_numbers(*shapes, dtype=np.float32):
    random = np.random.default_rng(0)
    return [random.integers(-9, 9, (2, *shape)).astype(dtype) for shape in shapes]


def random_bits(rows, columns, density, seed=1):
    return (np.random.default_rng(seed).random((2, rows, columns)) < density).astype(np.uint8)


def machines(weights, fields, biases, kind):
    return Machine(weights, VISIBLE(fields), KINDS[kind](biases))


def parameters(machine):
    return machine.weights, machine.visible.bias, machine.hidden.bias


def two_machines(n_visible, n_hidden, dtype=np.float32):
    shapes = (n_visible, n_hidden), (1, n_visible), (1, n_hidden)
    return machines(*whole_numbers(*shapes, dtype=dtype), "linear")


@settings(max_examples=120)
@given(SIZES, SIZES, SIZES, DENSITIES, DTYPES, PARTS)
@example(3, 2200, 256, 0.55, np.float32, 2)
@example(250, 1100, 130, 0.2, np.float32, 3)
def test_hidden_product(rows, n_visible, n_hidden, density, dtype, n_parts):
    bits, machine = random_bits(rows, n_visible, density), two_machines(n_visible, n_hidden, dtype)
    out = np.full((2, rows, n_hidden), np.nan, dtype)
    in_parts(n_parts, cpu.hidden_inputs, machine, bits, out)
    np.testing.assert_array_equal(out, machine.hidden.bias + bits @ machine.weights)


@settings(max_examples=80)
@given(SIZES, SIZES, SIZES, DTYPES, PARTS)
@example(2, 203, 501, np.float32, 3)
@example(1, 7, 128, np.float64, 8)
def test_visible_product(rows, n_visible, n_hidden, dtype, n_parts):
    machine = two_machines(n_visible, n_hidden, dtype)
    (hidden,) = whole_numbers((rows, n_hidden), dtype=dtype)
    out = np.full((2, rows, n_visible), np.nan, dtype)
    in_parts(n_parts, cpu.visible_inputs, machine, hidden, out)
    np.testing.assert_array_equal(
        out, machine.visible.bias + hidden @ machine.weights.swapaxes(1, 2)
    )


@settings(max_examples=60)
@given(SIZES, SIZES, SIZES, DENSITIES, st.booleans(), PARTS)
@example(1, 1, 1, 0.55, False, 1)
@example(300, 1, 9, 0.55, False, 2)
def test_products_with_bits_by_additions_or_by_blas(rows, n, m, density, is_wide, n_parts):
    bits, machine, (values,) = (
        random_bits(rows, n, density),
        two_machines(n, m),
        whole_numbers((rows, m)),
    )
    out = np.full((2, rows, m), np.nan, np.float32)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(factors, "WIDE", is_wide)
        in_parts(n_parts, cpu.hidden_inputs, machine, bits, out)
        np.testing.assert_array_equal(cpu.correlate(bits, values), bits.mT @ values)
    np.testing.assert_array_equal(out, machine.hidden.bias + bits @ machine.weights)


@settings(max_examples=60)
@given(SIZES, SIZES, SIZES, DENSITIES, st.sampled_from(["relu", "bernoulli"]), PARTS)
def test_visible_draws_follow_the_sign_of_large_inputs(
    rows, n_visible, n_hidden, density, kind, n_parts
):
    weights, fields, biases = parameters(two_machines(n_visible, n_hidden))
    machine = machines(64 * weights, 64 * fields + 32, biases, kind)
    hidden = random_bits(rows, n_hidden, density).astype(np.float32)
    path = Path(fields, biases, np.ones((2, 1, 1), np.float32), np.zeros(1, np.int64))
    out = np.full((2, rows, n_visible), 9, np.uint8)
    in_parts(n_parts, cpu.draw_visible, machine, hidden, path, np.uint64([1, 2]), out)
    np.testing.assert_array_equal(
        out, machine.visible.bias + hidden @ machine.weights.swapaxes(1, 2) > 0
    )


def updated(machine, batch, chains, schedule, n_parts):
    machine = machines(*(array.copy() for array in parameters(machine)), "linear")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(factors, "WIDE", True)
        in_parts(n_parts, cpu.fused_update(machine, batch, chains, schedule))
    return parameters(machine)


@settings(max_examples=80)
@given(SIZES, SIZES, SIZES, SIZES, DENSITIES, st.booleans(), st.sampled_from([0, 0.01]), PARTS)
@example(1100, 70, 30, 20, 0.55, True, 0.01, 2)
@example(7, 5, 1000, 2100, 0.2, True, 0.01, 1)
def test_update(n_batch, n_chains, n_visible, n_hidden, density, centred, penalty, n_parts):
    machine = two_machines(n_visible, n_hidden)
    inputs = whole_numbers((n_batch, n_hidden), (n_chains, n_hidden))
    visible = random_bits(n_batch, n_visible, density), random_bits(n_chains, n_visible, density, 2)
    centre = np.random.default_rng(3).random(n_visible, np.float32) * centred
    rates, penalties = np.float32([[0.5], [0.25]]), np.float32([[penalty, 2], [penalty, 1]])
    arguments = *map(States, visible, inputs), Schedule(rates, penalties, centre, np.zeros(1, int))
    results, alone = (updated(machine, *arguments, parts) for parts in (n_parts, 1))
    np.testing.assert_equal(results, alone)
    own = [rule.sparsity_penalty(*each) for each in penalties]
    rule.update(get_backend("numpy"), machine, *arguments, own)
    for result, expected in zip(results, parameters(machine), strict=True):
        np.testing.assert_allclose(result, expected, atol=3e-5 * max(np.abs(expected).max(), 1))


@settings(max_examples=40)
@given(SIZES, SIZES, SIZES, PARTS, st.sampled_from(["relu", "bernoulli"]))
@example(4, 300, 4200, 3, "relu")
@example(2, 60, 333, 8, "bernoulli")
def test_no_rounding_depends_on_the_threads(rows, n_visible, n_hidden, n_parts, kind):
    weights, fields, biases = parameters(two_machines(n_visible, n_hidden))
    machine = machines(weights / 97, fields / 7, biases / 11, kind)
    path = Path(fields / 3, biases / 3, np.full((2, 1, 1), 0.7, np.float32), np.zeros(1, int))
    draw = path, np.uint64([1, 2])

    def step(n_parts):
        visible, energies = random_bits(rows, n_visible, 0.5), np.empty((2, rows))
        inputs, hidden = np.empty((2, 2, rows, n_hidden), np.float32)
        in_parts(n_parts, cpu.hidden_inputs, machine, visible, inputs)
        in_parts(n_parts, cpu.free_energy, machine, States(visible, inputs), path, energies)
        in_parts(n_parts, cpu.draw_hidden, machine.hidden, inputs, *draw, hidden)
        in_parts(n_parts, cpu.draw_visible, machine, hidden, *draw, visible)
        return inputs, energies, hidden, visible

    for shared, alone in zip(step(n_parts), step(1), strict=True):
        np.testing.assert_array_equal(shared, alone)


def test_mixed_precisions_are_refused_and_not_misread():
    single, double = (two_machines(5, 3, dtype) for dtype in (np.float32, np.float64))
    (hidden,), out = whole_numbers((4, 3)), np.zeros((2, 4, 5))
    with pytest.raises(TypeError, match="cannot meet"):
        cpu.visible_inputs(double, hidden, out)
    with pytest.raises(TypingError, match="mix precisions"):
        cpu.visible_inputs(single._replace(visible=double.visible), hidden, out)
