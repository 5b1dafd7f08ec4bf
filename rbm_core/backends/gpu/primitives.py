"""The primitives of ``cpu.py``, which documents them, on CuPy.

Matrix products are kernels of our own, because CuPy refuses cuBLAS while a graph is captured.
How a sum is ordered depends only on the shapes of one machine, never on how many there are.
"""

import weakref
from collections.abc import Callable
from typing import Any

import cupy
import numpy as np
from numpy.typing import DTypeLike

from .. import Parameters, Path, Rule, Tally
from ..cpu_sparse import Lines, layout
from .graphs import Repeater, together  # noqa: F401
from .launch import launch
from .source import BLOCK, COARSE, FINE, SHALLOW, STRIP, STRIP_THREADS, Module, Shape
from .translate import KINDS

xp = cupy
repeater = Repeater
DESCENT_BLOCKS = 64
_COARSE_FROM = 512  # rows
_WARP = 32
_LEARNING = Module("learning", tiling=SHALLOW)
_SPARSE = Module("sparse", "float64")
_PLACED: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()


def zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Any:
    return cupy.zeros(shape, dtype)


def to_device(array: Any, dtype: DTypeLike = np.float32) -> Any:
    return cupy.array(np.asarray(array, dtype, order="C"), blocking=True)


def share(array: Any) -> Any:
    return to_device(array, array.dtype)


def to_host(buffer: Any) -> Any:
    return cupy.asnumpy(buffer)


peek = to_host


def _cover(count: int, each: int) -> int:
    return -(-count // each)


def _over_rows(n_machines: int, n_rows: int, width: int) -> tuple[Shape, Shape]:
    """Return a grid and a block that give each row up to a warp of threads."""
    lanes = min(1 << (width // 8).bit_length(), _WARP)
    return (_cover(n_rows, BLOCK // lanes), n_machines), (lanes, BLOCK // lanes)


def _product(name: str, out: Any, *values: Any) -> None:
    real = "float64" if out.dtype == np.float64 else "float32"
    tiling = COARSE if out.shape[1] >= _COARSE_FROM and real == "float32" else FINE
    launch(Module("products", real, tiling), name, *tiling.cover(*out.shape), *values, out)


def select_rows(data: Any, order: Any, clock: Any, out: Any) -> None:
    grid = out.shape[1], len(out)
    launch(_LEARNING, "select_rows", grid, (BLOCK,), data, order, clock, out)


def hidden_inputs(machine: Parameters, visible: Any, out: Any) -> None:
    _product("hidden_inputs", out, visible, machine.weights, machine.biases)


def mean_inputs(machine: Parameters, means: Any, out: Any) -> None:
    _product("mean_inputs", out, means, machine.weights, machine.biases)


def visible_inputs(machine: Parameters, hidden: Any, out: Any) -> None:
    _product("visible_inputs", out, hidden, machine.weights, machine.fields)


def moments(kind: str, moment: str, inputs: Any, out: Any) -> None:
    module, is_mean = Module("units", out.dtype.name), {"mean": 1, "mode": 0}[moment]
    launch(module, "moments", *_over_rows(*out.shape), KINDS[kind], is_mean, inputs, out)


def draw_hidden(kind: str, inputs: Any, path: Path, seeds: Any, clock: Any, out: Any) -> None:
    n_machines, n_rows, width = out.shape
    grid = _cover(n_rows * _cover(width, 2), BLOCK), n_machines
    values = KINDS[kind], inputs, path.biases, path.betas, seeds, clock, out
    launch(Module("units"), "draw_hidden", grid, (BLOCK,), *values)


def draw_visible(
    machine: Parameters, hidden: Any, path: Path, seeds: Any, clock: Any, out: Any
) -> None:
    values = hidden, machine.weights, machine.fields, path.fields, path.betas, seeds, clock
    _product("draw_visible", out, *values)


def _energies(name: str, machine: Parameters, visible: Any, inputs: Any, *values: Any) -> None:
    shape = _over_rows(len(inputs), inputs.shape[1], max(machine.weights.shape[1:]))
    first = KINDS[machine.hidden], visible, inputs, machine.fields
    launch(Module("units", inputs.dtype.name), name, *shape, *first, *values)


def free_energy(
    machine: Parameters, visible: Any, inputs: Any, path: Path, clock: Any, out: Any
) -> None:
    _energies("free_energy", machine, visible, inputs, *path, clock, out)


def log_ratio(
    machine: Parameters, visible: Any, inputs: Any, path: Path, other: Path, clock: Any, out: Any
) -> None:
    _energies("log_ratio", machine, visible, inputs, *path, *other, clock, out[0])


def flip_costs(machine: Parameters, visible: Any, inputs: Any, sites: Any, out: Any) -> None:
    n_machines, n_rows, n_sites = out.shape
    shape = _over_rows(n_machines, n_rows * n_sites, inputs.shape[2])
    values = KINDS[machine.hidden], visible, inputs, machine.weights, machine.fields, sites, out
    launch(Module("units", inputs.dtype.name), "flip_costs", *shape, *values)


def update_scratch(machine: Parameters, n_batch: int, n_chains: int) -> tuple[Any, ...]:
    """Return the two factors of the gradient, each with a column added, and the penalty's pull."""
    n_machines, n_visible, n_hidden = machine.weights.shape
    factors = (zeros((n_machines, n_batch + n_chains, n + 1)) for n in (n_visible, n_hidden))
    return *factors, zeros((n_machines, n_hidden))


def update(
    machine: Parameters,
    batch: tuple[Any, Any],
    chains: tuple[Any, Any],
    rule: Rule,
    clock: Any,
    scratch: tuple[Any, ...],
) -> None:
    weights, fields, biases, kind = machine
    n_machines, n_visible, n_hidden = weights.shape
    grid = _cover(n_hidden, _WARP) + scratch[0].shape[1], n_machines
    values = KINDS[kind], weights, biases, *batch, *chains, *rule, clock, *scratch
    launch(_LEARNING, "prepare_update", grid, (_WARP, BLOCK // _WARP), *values)
    tiles = SHALLOW.cover(n_machines, n_visible + 1, n_hidden + 1)
    launch(_LEARNING, "apply_update", *tiles, *scratch, weights, fields, biases)


def swap_replicas(
    gains: Any, seeds: Any, clock: Any, visible: Any, inputs: Any, tally: Tally
) -> None:
    (n_machines, n_gaps), n_chains = tally.acceptance.shape, tally.round_trips.shape[1]
    n_couples = (n_gaps + 1) // 2 + 1
    grid, block = _over_rows(n_machines, n_couples * n_chains, visible.shape[2] + inputs.shape[2])
    values = gains, seeds, clock, visible, inputs, *tally
    launch(Module("swaps"), "swap_replicas", (n_gaps + grid[0], n_machines), block, *values)


def _place(lines: Lines, width: int) -> tuple[int, Shape, tuple[Any, ...]]:
    """Cut lines of ``width`` units into strips. Return their number, a block, and the weights."""
    starts, places, values = map(to_device, lines[:3], (np.int32, np.int32, np.float64))
    n_runs, n_strips = len(starts) - 1, _cover(width, STRIP)
    cuts = zeros((n_runs, n_strips + 1), np.int32)
    grid = _cover(n_runs, BLOCK), n_strips + 1
    launch(_SPARSE, "find_cuts", grid, (BLOCK,), starts, places, cuts)
    per_strip = 2 * len(places) * min(width, STRIP) // (n_runs * width)
    n_threads = min(max(1 << per_strip.bit_length(), _WARP), STRIP_THREADS)
    return n_strips, (n_threads,), (cuts, places, values, lines.size)


def sparse_stepper(rbm: Any, moment: str, n_rows: int) -> Callable[[Any, Any], Any]:
    if rbm not in _PLACED:
        by_row, by_column, _ = layout(rbm)
        _PLACED[rbm] = _place(by_row, rbm.n_hidden), _place(by_column, rbm.n_visible)
    rows, columns = _PLACED[rbm]
    fields, thresholds = (to_device(array, np.float64) for array in (rbm.fields, rbm.thresholds))
    sums, nets = (zeros((n_rows, rbm.n_hidden), np.float64) for _ in range(2))
    counted = zeros((n_rows, rbm.n_visible), np.uint8)

    def add_lines(name: str, lines: Any, moving: Any, *values: Any) -> None:
        n_strips, block, weights = lines
        launch(_SPARSE, name, (len(moving), n_strips), block, *weights, moving, *values)

    def step(moving: Any, states: Any) -> tuple[Any, Any]:
        hidden, new = nets[: len(moving)], zeros(states.shape, np.uint8)
        add_lines("count_changes", rows, moving, states, counted, sums, thresholds, hidden)
        moments(rbm.hidden, moment, hidden[None], hidden[None])
        add_lines("respond", columns, moving, states, counted, hidden, fields, new)
        return hidden, new

    return step
