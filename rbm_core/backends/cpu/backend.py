"""The plain back end's primitives, handed to kernels wherever a layer has compiled formulas."""

import functools
import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._util.arrays import Array, Bits
from ..numpy import Backend, DescentStep, Step
from ..protocol import (
    HIDDEN_STREAM,
    VISIBLE_STREAM,
    Function,
    Machine,
    Path,
    Schedule,
    States,
    Tally,
    Units,
)
from . import categories, flips, learning, products, steps, threads, units
from .launch import parallel
from .llvm import LINE
from .tiles import TALLEST

_TALL, _WORTH_HALVING = 128, 40_000  # visible units, and cycles


def _aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return zeros that start on a cache line, which vector loads need to run at speed."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + LINE, np.uint8)
    skip = -raw.ctypes.data % LINE
    return raw[skip : skip + size].view(dtype).reshape(shape)


@functools.lru_cache(8)
def _spare(thread: int, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return a buffer that no other Python thread is using."""
    return _aligned(shape, dtype)


def _product_cycles(weights: Array, layer: Array) -> int:
    return weights.size * (layer.shape[1] + 16) // 32


def _binary_product(bits: Bits, weights: Array, bias: Array, out: Array) -> None:
    cycles = _product_cycles(weights, out) // 4
    # This sets the order of the sums, so it may depend on nothing but one machine's shapes.
    halved = cycles >= _WORTH_HALVING * len(out) and out.shape[1] <= TALLEST
    halved &= weights.shape[1] >= _TALL
    spare = _spare(threading.get_ident(), out.shape, out.dtype) if halved else out
    job = products.Product(bits, weights, bias, out, spare, halved)
    parallel(products.hidden_product)(cycles, job, 1 + halved)


def _shapes(layer: Units, x: Array) -> Array:
    """Return a layer's further parameters side by side, (K, P, M), for its inputs ``x``."""
    further = list(vars(layer).values())[1:]
    shapes = np.empty((len(x), len(further), x.shape[2]), x.dtype)
    for p, values in enumerate(further):
        shapes[:, p : p + 1] = values
    return shapes


def _evaluate(function: Any, x: Array, shapes: Array, out: Array) -> Array:
    parallel(units.evaluate, function)((2 + shapes.shape[1]) * out.size, (x, shapes, out))
    return out


def _draw_categories(
    q: int, x: Array, base: Array, path: Path, seeds: Array, stream: int, out: Array
) -> None:
    x, base, out = (each.reshape(*each.shape[:2], q, -1) for each in (x, base, out))
    job = categories.CategoryDraw(x, base, path, seeds, stream, out)
    parallel(categories.draw)(2 * out.size, job)


class CpuBackend(Backend):
    """Numba kernels. No result depends on the number of threads."""

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Array:
        return _aligned(shape, dtype)

    def repeater(self, step: Step, replay: bool) -> Callable[[int], None]:
        return functools.partial(threads.cores.repeat, step)

    def select_rows(self, data: Bits, order: Array, clock: Array, out: Bits) -> None:
        parallel(steps.select_rows)(out.size, (data, order, clock, out))

    def hidden_inputs(self, machine: Machine, visible: Bits, out: Array) -> None:
        _binary_product(visible, machine.weights, machine.hidden.bias, out)

    def visible_inputs(self, machine: Machine, hidden: Array, out: Array) -> None:
        job = products.Product(hidden, machine.weights, machine.visible.bias, out, out, False)
        parallel(products.visible_product)(_product_cycles(machine.weights, out), job)

    def correlate(self, visible: Bits, values: Array) -> Array:
        out = np.empty((len(values), visible.shape[2], values.shape[2]), values.dtype)
        columns, values = map(np.ascontiguousarray, (visible.swapaxes(1, 2), values))
        _binary_product(columns, values, np.zeros_like(values[:, :1]), out)
        return out

    def apply(self, layer: Units, function: Function, x: Array, out: Array) -> Array:
        if not layer.compiled:
            return super().apply(layer, function, x, out)
        return _evaluate(getattr(layer.compiled, function), x, _shapes(layer, x), out)

    def statistics(self, layer: Units, x: Array, mean: Array) -> dict[str, Array]:
        if not layer.compiled:
            return super().statistics(layer, x, mean)
        shapes = _shapes(layer, x)
        slopes = (_evaluate(slope, x, shapes, np.empty_like(x)) for slope in layer.compiled.slopes)
        return dict(zip(vars(layer), (mean, *slopes), strict=True))

    def draw_hidden(self, layer: Units, x: Array, path: Path, seeds: Array, out: Array) -> None:
        if q := getattr(layer, "n_categories", None):
            return _draw_categories(q, x, path.biases, path, seeds, HIDDEN_STREAM, out)
        if not layer.compiled:
            return super().draw_hidden(layer, x, path, seeds, out)
        job = x, _shapes(layer, x), path, seeds, out
        return parallel(units.draw_hidden, layer.compiled.draw)(4 * out.size, job)

    def draw_visible(self, machine: Machine, h: Array, path: Path, seeds: Array, out: Bits) -> None:
        weights, visible, hidden = machine
        if q := visible.n_categories:
            self.visible_inputs(machine, h, x := _spare(threading.get_ident(), out.shape, h.dtype))
            return _draw_categories(q, x, path.fields, path, seeds, VISIBLE_STREAM, out)
        job = units.VisibleDraw(h, hidden.states == (0, 1), weights, visible.bias, path, seeds, out)
        return parallel(units.draw_visible, visible.compiled.draw)(
            _product_cycles(weights, out), job
        )

    def free_energy(self, machine: Machine, states: States, path: Path, out: Array) -> None:
        if not machine.hidden.compiled:
            return super().free_energy(machine, states, path, out)
        kernel = parallel(units.free_energy, machine.hidden.compiled.log_partition)
        cycles = 2 * states.inputs.size + states.visible.size // 4
        shapes = _shapes(machine.hidden, states.inputs)
        return kernel(cycles, (states, machine.visible.bias, shapes, path, out))

    def flip_costs(self, machine: Machine, states: States, sites: Array, out: Array) -> None:
        if not machine.hidden.compiled:
            return super().flip_costs(machine, states, sites, out)
        kernel = parallel(units.flip_costs, machine.hidden.compiled.log_partition)
        cycles = 2 * out.size * states.inputs.shape[2]
        shapes = _shapes(machine.hidden, states.inputs)
        return kernel(cycles, (states, machine.weights, machine.visible.bias, shapes, sites, out))

    def swap_replicas(
        self, gains: Array, states: States, seeds: Array, clock: Array, tally: Tally
    ) -> None:
        steps.swap_replicas(gains, states, seeds, clock, tally)

    def fused_update(
        self, machine: Machine, batch: States, chains: States, schedule: Schedule
    ) -> Step | None:
        weights, visible, hidden = machine
        if not hidden.compiled or hidden.compiled.slopes or visible.n_categories:
            return None
        n_rows = batch.visible.shape[1] + chains.visible.shape[1]
        tables, sums = map(self.zeros, learning.scratch_shapes(weights.shape, n_rows))
        centred = bool(schedule.centre.any())
        job = learning.Update(
            weights, visible.bias, hidden.bias, batch, chains, schedule, centred, tables, sums
        )
        kernel = parallel(learning.update, hidden.compiled.mean)
        return functools.partial(kernel, _product_cycles(weights, batch.visible), job, n_phases=2)

    def sparse_descent(
        self, rbm: Any, function: Function, single_flips: bool, n_rows: int
    ) -> DescentStep | None:
        compiled = rbm.hidden_layer.compiled
        return compiled and compiled.peak and flips.stepper(rbm, function, single_flips, n_rows)
