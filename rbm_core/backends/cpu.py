"""The CPU back end. Shapes: K machines, R rows, N visible and M hidden units.

The elements of each row of an array must be adjacent in memory.
"""

import functools
import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import SWAP_STREAM, Parameters, Path, Rule, Tally
from . import cpu_flips as flips
from . import cpu_learning as learning
from . import cpu_products as products
from . import cpu_steps as steps
from . import cpu_threads as threads
from . import cpu_units as elementwise
from .cpu_launch import parallel
from .cpu_llvm import LINE
from .cpu_tiles import TALLEST
from .units import UNITS

xp = np
DESCENT_BLOCKS = 4  # descents take rows in blocks this many times the usual size
_TALL, _WORTH_HALVING = 128, 40_000  # visible units, and cycles
_hidden_product = parallel(products.hidden_product)


def zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Any:
    """Return a buffer that starts on a cache line, which vector loads need to run at speed."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + LINE, np.uint8)
    skip = -raw.ctypes.data % LINE
    return raw[skip : skip + size].view(dtype).reshape(shape)


def to_device(array: Any, dtype: DTypeLike = np.float32) -> Any:
    """Return a copy of a NumPy array in a buffer."""
    buffer = zeros(np.shape(array), dtype)
    buffer[...] = array
    return buffer


def share(array: Any) -> Any:
    """Return a contiguous NumPy array for the device to read, without a copy if possible."""
    return array


def to_host(buffer: Any) -> Any:
    """Return a NumPy copy of a buffer."""
    return buffer.copy()


def peek(buffer: Any) -> Any:
    """Return a buffer for NumPy to read at once, without a copy if possible."""
    return buffer


def repeater(step: Callable[[], None]) -> Callable[[int], None]:
    """Return a function that runs ``step``, which only calls primitives, a number of times."""
    return threads.Repeater(step)


def together(first: Callable[[], None], second: Callable[[], None]) -> None:
    """Run two parts of a step, neither of which writes a buffer that the other uses."""
    first()
    second()


def _product_cycles(machine: Parameters, layer: Any) -> int:
    return machine.weights.size * (layer.shape[1] + 16) // 32


def select_rows(data: Any, order: Any, clock: Any, out: Any) -> None:
    """Set ``out`` (K, R, N) to the rows of ``data`` that ``order[:, clock % T]`` lists."""
    parallel(steps.select_rows)(out.size, data, order, clock, out)


def hidden_inputs(machine: Parameters, visible: Any, out: Any) -> None:
    """Set ``out`` (K, R, M) to the net inputs I − θ."""
    weights, cycles = machine.weights, _product_cycles(machine, out) // 4
    # This sets the order of the sums, so it may depend on nothing but one machine's shapes.
    if (
        cycles >= _WORTH_HALVING * len(out)
        and out.shape[1] <= TALLEST
        and weights.shape[1] >= _TALL
    ):
        spare = _spare(threading.get_ident(), out.shape, out.dtype)
        _hidden_product(cycles, visible, weights, machine.biases, True, spare, out, n_phases=2)
    else:
        _hidden_product(cycles, visible, weights, machine.biases, False, out, out)


@functools.lru_cache(8)
def _spare(thread: int, shape: tuple[int, ...], dtype: DTypeLike) -> Any:
    """Return a buffer that no other Python thread is using."""
    return zeros(shape, dtype)


def mean_inputs(machine: Parameters, means: Any, out: Any) -> None:
    """Set ``out`` (K, 1, M) to the net inputs at the visible ``means`` (N,)."""
    out[...] = machine.biases + np.einsum("i,kij->kj", means, machine.weights)[:, None]


def visible_inputs(machine: Parameters, hidden: Any, out: Any) -> None:
    """Set ``out`` (K, R, N) to g + w h."""
    model = machine.weights, machine.fields
    parallel(products.visible_product)(_product_cycles(machine, out), hidden, *model, out)


def moments(kind: str, moment: str, inputs: Any, out: Any) -> None:
    """Fill ``out`` with the conditional "mean" or "mode" of the leading rows of ``inputs``."""
    parallel(elementwise.moments, getattr(UNITS[kind], moment))(2 * out.size, inputs, out)


def draw_hidden(kind: str, inputs: Any, path: Path, seeds: Any, clock: Any, out: Any) -> None:
    """Sample hidden units from their tempered net inputs."""
    sample = parallel(elementwise.draw_hidden, UNITS[kind].draw)
    sample(4 * out.size, inputs, path.biases, path.betas, seeds, clock, out)


def draw_visible(
    machine: Parameters, hidden: Any, path: Path, seeds: Any, clock: Any, out: Any
) -> None:
    """Sample visible units (uint8) from their tempered law, given the hidden ones."""
    model, law = (machine.weights, machine.fields), (path.fields, path.betas)
    sample, binary = parallel(elementwise.draw_visible), machine.hidden == "bernoulli"
    sample(_product_cycles(machine, out), hidden, binary, *model, *law, seeds, clock, out)


def free_energy(
    machine: Parameters, visible: Any, inputs: Any, path: Path, clock: Any, out: Any
) -> None:
    """Set ``out`` (K, R; float64) to the tempered free energies, given the net hidden inputs."""
    evaluate = parallel(elementwise.free_energy, UNITS[machine.hidden].log_partition)
    cycles = 2 * inputs.size + visible.size // 4
    evaluate(cycles, visible, inputs, machine.fields, *path, clock, out)


def log_ratio(
    machine: Parameters, visible: Any, inputs: Any, path: Path, other: Path, clock: Any, out: Any
) -> None:
    """Set ``out[0]`` to the free energies on ``path`` less those on ``other``, using ``out[1]``."""
    own, moved = out
    free_energy(machine, visible, inputs, path, clock, own)
    free_energy(machine, visible, inputs, other, clock, moved)
    own -= moved


def flip_costs(machine: Parameters, visible: Any, inputs: Any, sites: Any, out: Any) -> None:
    """Set ``out`` (K, R, S; float64) to the rise in F on flipping each of ``sites`` (R or 1, S)."""
    evaluate = parallel(elementwise.flip_costs, UNITS[machine.hidden].log_partition)
    cycles = 2 * out.size * inputs.shape[2]
    evaluate(cycles, visible, inputs, machine.weights, machine.fields, sites, out)


def update_scratch(machine: Parameters, n_batch: int, n_chains: int) -> tuple[Any, ...]:
    """Return what `update` needs besides its other arguments."""
    shapes = learning.scratch_shapes(machine.weights.shape, n_batch + n_chains)
    return tuple(zeros(shape) for shape in shapes)


def update(
    machine: Parameters,
    batch: tuple[Any, Any],
    chains: tuple[Any, Any],
    rule: Rule,
    clock: Any,
    scratch: tuple[Any, ...],
) -> None:
    """Take one step up the penalised log-likelihood.

    ``batch`` and ``chains`` are visible states with their net hidden inputs; only as many chains
    count as ``scratch`` was made for. With h = E[h | v], a the rule's centre and Δ the mean over
    the batch less that over the chains, w moves by Δ[(v − a) h] less the penalty's gradient, g by
    Δv, and a·w − θ by Δh, each times the rate.
    """
    weights, fields, biases, kind = machine
    learn, cycles = parallel(learning.update, UNITS[kind].mean), _product_cycles(machine, batch[0])
    learn(cycles, weights, fields, biases, *batch, *chains, *rule, clock, *scratch, n_phases=2)


def swap_replicas(
    gains: Any, seeds: Any, clock: Any, visible: Any, inputs: Any, tally: Tally
) -> None:
    """Swap the states of replicas r and r + 1, for each r of the clock's parity, by Metropolis.

    ``gains`` (K, R) is each row's free energy at its own temperature less that at its partner's.
    """
    steps.swap_replicas(gains, seeds, clock, SWAP_STREAM, visible, inputs, *tally)


def sparse_stepper(rbm: Any, moment: str, n_rows: int) -> Callable[[Any, Any], Any]:
    """Return a step of alternating descent, in float64, that keeps the weights sparse."""
    return flips.stepper(rbm, moment, False, n_rows)
