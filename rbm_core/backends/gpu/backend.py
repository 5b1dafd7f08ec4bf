"""The plain back end's primitives on CuPy, with kernels wherever a layer has compiled formulas.

Matrix products are kernels of our own, because CuPy refuses cuBLAS while a graph is captured.
How they order a sum depends only on the shapes of one machine, never on how many there are.
"""

import weakref
from collections.abc import Callable
from typing import Any, get_args

import cupy
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..._util.arrays import Array, Bits
from ..cpu.sparse import Lines, layout
from ..numpy import Backend, DescentStep, Step
from ..protocol import Function, Machine, Path, Schedule, States, Tally, Units
from . import graphs
from .launch import launch
from .source import BLOCK, COARSE, FINE, SHALLOW, STRIP, STRIP_THREADS, Module, Shape

_COARSE_FROM = 512  # rows
_WARP = 32
_MOVES, _SPARSE = Module("moves"), Module("sparse", real="float64")
_PLACED: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()


def _cover(count: int, each: int) -> int:
    return -(-count // each)


def _over_rows(n_machines: int, n_rows: int, width: int) -> tuple[Shape, Shape]:
    """Return a grid and a block that give each row up to a warp of threads."""
    lanes = min(1 << (width // 8).bit_length(), _WARP)
    return (_cover(n_rows, BLOCK // lanes), n_machines), (lanes, BLOCK // lanes)


def _product(name: str, machine: Machine, layer: Array, out: Array, *values: Array) -> None:
    real = machine.weights.dtype.name
    tiling = COARSE if out.shape[1] >= _COARSE_FROM and real == "float32" else FINE
    unit = machine.visible.compiled if name == "draw_visible" else None
    module = Module("draws" if unit else "products", unit, real, tiling)
    launch(module, name, *tiling.cover(*out.shape), layer, machine.weights, *values, out)


def _of_units(layer: Units, x: Array) -> Module:
    return Module("units", layer.compiled, x.dtype.name)


def _further(layer: Units, x: Array) -> list[Array]:
    """Return a layer's two further parameters. Where it has fewer, kernels ignore what they get."""
    return [*list(vars(layer).values())[1:], x, x][:2]


class GpuBackend(Backend):
    """CUDA kernels. Whatever has none runs as the plain array code, on CuPy's arrays."""

    xp = cupy
    descent_blocks = 64

    def to_device(self, array: ArrayLike, dtype: DTypeLike = np.float32) -> Array:
        return cupy.array(np.asarray(array, dtype, order="C"), blocking=True)

    def share(self, array: Array) -> Array:
        return self.to_device(array, array.dtype)

    def peek(self, buffer: Array) -> Array:
        return cupy.asnumpy(buffer)

    def repeater(self, step: Step, replay: bool) -> Callable[[int], None]:
        return graphs.Repeater(step) if replay else super().repeater(step, replay)

    def together(self, first: Step, second: Step) -> None:
        graphs.together(first, second)

    def statistics(self, layer: Units, x: Array, mean: Array) -> dict[str, Array]:
        if not layer.compiled:
            return super().statistics(layer, x, mean)
        slopes = [cupy.empty_like(x) for _ in layer.compiled.slopes]
        for slope, out in zip(layer.compiled.slopes, slopes, strict=True):
            module = Module("units", layer.compiled._replace(mean=slope), x.dtype.name)
            launch(module, "apply", *_over_rows(*x.shape), 0, x, *_further(layer, x), out)
        return dict(zip(vars(layer), (mean, *slopes), strict=True))

    def select_rows(self, data: Bits, order: Array, clock: Array, out: Bits) -> None:
        launch(_MOVES, "select_rows", (out.shape[1], len(out)), (BLOCK,), data, order, clock, out)

    def hidden_inputs(self, machine: Machine, visible: Bits, out: Array) -> None:
        _product("hidden_inputs", machine, visible, out, machine.hidden.bias)

    def visible_inputs(self, machine: Machine, hidden: Array, out: Array) -> None:
        _product("visible_inputs", machine, hidden, out, machine.visible.bias)

    def apply(self, layer: Units, function: Function, x: Array, out: Array) -> Array:
        if not layer.compiled:
            return super().apply(layer, function, x, out)
        which = get_args(Function).index(function)
        launch(
            _of_units(layer, out),
            "apply",
            *_over_rows(*out.shape),
            which,
            x,
            *_further(layer, x),
            out,
        )
        return out

    def draw_hidden(self, layer: Units, x: Array, path: Path, seeds: Array, out: Array) -> None:
        if not layer.compiled:
            return super().draw_hidden(layer, x, path, seeds, out)
        grid = _cover(out.shape[1] * _cover(out.shape[2], 2), BLOCK), len(out)
        values = x, *_further(layer, x), path.biases, path.betas, path.clock, seeds, out
        return launch(_of_units(layer, out), "draw_hidden", grid, (BLOCK,), *values)

    def draw_visible(self, machine: Machine, h: Array, path: Path, seeds: Array, out: Bits) -> None:
        if not machine.visible.compiled:
            return super().draw_visible(machine, h, path, seeds, out)
        values = machine.visible.bias, path.fields, path.betas, path.clock, seeds
        return _product("draw_visible", machine, h, out, *values)

    def free_energy(self, machine: Machine, states: States, path: Path, out: Array) -> None:
        if not machine.hidden.compiled:
            return super().free_energy(machine, states, path, out)
        module = _of_units(machine.hidden, states.inputs)
        shape = _over_rows(len(out), out.shape[1], max(machine.weights.shape[-2:]))
        values = *states, *_further(machine.hidden, states.inputs), machine.visible.bias, *path
        return launch(module, "free_energy", *shape, *values, out)

    def flip_costs(self, machine: Machine, states: States, sites: Array, out: Array) -> None:
        if not machine.hidden.compiled:
            return super().flip_costs(machine, states, sites, out)
        shape = _over_rows(len(out), out.shape[1] * out.shape[2], states.inputs.shape[2])
        further = _further(machine.hidden, states.inputs)
        values = *states, *further, machine.weights, machine.visible.bias, sites, out
        return launch(_of_units(machine.hidden, states.inputs), "flip_costs", *shape, *values)

    def swap_replicas(
        self, gains: Array, states: States, seeds: Array, clock: Array, tally: Tally
    ) -> None:
        (n_machines, n_gaps), n_chains = tally.acceptance.shape, tally.round_trips.shape[1]
        n_couples, width = (n_gaps + 1) // 2 + 1, sum(each.shape[2] for each in states)
        grid, block = _over_rows(n_machines, n_couples * n_chains, width)
        values = gains, *states, seeds, clock, *tally
        launch(_MOVES, "swap_replicas", (n_gaps + grid[0], n_machines), block, *values)

    def fused_update(
        self, machine: Machine, batch: States, chains: States, schedule: Schedule
    ) -> Step | None:
        weights, visible, hidden = machine
        if not hidden.compiled or hidden.compiled.slopes or visible.n_categories:
            return None
        module = Module("learning", hidden.compiled, tiling=SHALLOW)
        (n_machines, n, m), n_rows = weights.shape, batch.inputs.shape[1] + chains.inputs.shape[1]
        # The two factors of the gradient, each with a column added, and the penalty's pull.
        scratch = [self.zeros((n_machines, *s)) for s in ((n_rows, n + 1), (n_rows, m + 1), (m,))]

        def update() -> None:
            grid, block = (_cover(m, _WARP) + n_rows, n_machines), (_WARP, BLOCK // _WARP)
            values = weights, hidden.bias, *batch, *chains, *schedule, *scratch
            launch(module, "prepare_update", grid, block, *values)
            tiles = SHALLOW.cover(n_machines, n + 1, m + 1)
            launch(module, "apply_update", *tiles, *scratch, weights, visible.bias, hidden.bias)

        return update

    def _place(self, lines: Lines, width: int) -> tuple[int, Shape, tuple[Any, ...]]:
        """Cut lines of ``width`` units into strips. Return their number, a block, and weights."""
        starts, places, values = map(self.to_device, lines[:3], (np.int32, np.int32, np.float64))
        n_runs, n_strips = len(starts) - 1, _cover(width, STRIP)
        cuts = self.zeros((n_runs, n_strips + 1), np.int32)
        grid = _cover(n_runs, BLOCK), n_strips + 1
        launch(_SPARSE, "find_cuts", grid, (BLOCK,), starts, places, cuts)
        per_strip = 2 * len(places) * min(width, STRIP) // (n_runs * width)
        n_threads = min(max(1 << per_strip.bit_length(), _WARP), STRIP_THREADS)
        return n_strips, (n_threads,), (cuts, places, values, lines.size)

    def sparse_descent(
        self, rbm: Any, function: Function, single_flips: bool, n_rows: int
    ) -> DescentStep | None:
        if rbm not in _PLACED:
            by_row, by_column, _ = layout(rbm)
            _PLACED[rbm] = self._place(by_row, rbm.n_hidden), self._place(by_column, rbm.n_visible)
        rows, columns = _PLACED[rbm]
        fields, thresholds = (self.to_device(x, np.float64) for x in (rbm.fields, rbm.thresholds))
        layer = rbm.hidden_layer.map(lambda values: self.to_device(values, np.float64))
        sums, nets = (self.zeros((n_rows, rbm.n_hidden), np.float64) for _ in range(2))
        counted = self.zeros((n_rows, rbm.n_visible), np.uint8)

        def add_lines(name: str, lines: Any, moving: Array, *values: Array) -> None:
            n_strips, block, weights = lines
            launch(_SPARSE, name, (len(moving), n_strips), block, *weights, moving, *values)

        def step(moving: Array, states: Bits) -> tuple[Array, Bits]:
            hidden, new = nets[: len(moving)], self.zeros(states.shape, np.uint8)
            add_lines("count_changes", rows, moving, states, counted, sums, thresholds, hidden)
            self.apply(layer, function, hidden[None], hidden[None])
            add_lines("respond", columns, moving, states, counted, hidden, fields, new)
            return hidden, new

        return step
