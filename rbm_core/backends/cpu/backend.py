"""The plain back end's primitives, handed to kernels wherever a layer has compiled formulas."""

import contextlib
import functools
import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._util.arrays import Array, Bits
from ..._util.blas import one_blas_thread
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
from .addresses import over_runs
from .factors import multiplier, suits_additions
from .llvm import LINE
from .scalar import exp_minus
from .tiles import TALLEST, tiling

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


def _product(left: Array, right: Array, bias: Array, n_halves: int = 1) -> products.Product:
    if left.dtype == np.uint8 and not suits_additions(left):
        left = left.astype(right.dtype)
    tiles = tiling(left.shape[1], right.shape[2], left.shape[2], n_halves)
    return products.Product(left, right, bias, multiplier(left.dtype, right.dtype), tiles)


def _cycles(left: Array, right: Array) -> int:
    return right.size * (left.shape[1] + 16) // (128 if left.dtype == np.uint8 else 32)


def _blas_held(job: products.Product) -> contextlib.AbstractContextManager[None]:
    """Where each of our threads calls BLAS, it must start none of its own."""
    return contextlib.nullcontext() if job.left.dtype == np.uint8 else one_blas_thread()


def _multiply(left: Array, right: Array, bias: Array, out: Array, may_halve: bool = False) -> None:
    cycles, (n_machines, n_rows, width) = _cycles(left, right), out.shape
    # This sets the order of the sums, so it may depend on nothing but one machine's shapes.
    worthy = cycles >= _WORTH_HALVING * n_machines and n_rows <= TALLEST and left.shape[2] >= _TALL
    n_halves, halves = 1, out
    if may_halve and worthy:
        n_halves, halves = (
            2,
            _spare(threading.get_ident(), (2 * n_machines, n_rows, width), out.dtype),
        )
    with _blas_held(job := _product(left, right, bias, n_halves)):
        products.product(cycles, (job, halves, out), n_halves)


def _response(layer: Units, function: Any, x: Array) -> units.Response:
    """Return a function of a layer, for inputs like ``x``."""
    further = list(vars(layer).values())[1:]
    shapes = np.empty((len(x), len(further), x.shape[2]), x.dtype)
    for p, values in enumerate(further):
        shapes[:, p : p + 1] = values
    return units.Response(*units.addresses(function, x.dtype), shapes)


def _evaluate(layer: Units, function: Any, x: Array, out: Array) -> Array:
    units.evaluate((1 + len(vars(layer))) * out.size, (_response(layer, function, x), x, out))
    return out


def _draw_categories(
    q: int, x: Array, base: Array, path: Path, seeds: Array, stream: int, out: Array
) -> None:
    x, base, out = (each.reshape(*each.shape[:2], q, -1) for each in (x, base, out))
    job = categories.CategoryDraw(over_runs(exp_minus, x.dtype), x, base, path, seeds, stream, out)
    categories.draw(2 * out.size, job)


class CpuBackend(Backend):
    """Numba kernels. No result depends on the number of threads."""

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Array:
        return _aligned(shape, dtype)

    def repeater(self, step: Step, replay: bool) -> Callable[[int], None]:
        return one_blas_thread()(functools.partial(threads.cores.repeat, step))

    def select_rows(self, data: Bits, order: Array, clock: Array, out: Bits) -> None:
        data.take(order[:, clock[0] % order.shape[1]], 0, out, "clip")  # else it makes a copy

    def hidden_inputs(self, machine: Machine, visible: Bits, out: Array) -> None:
        _multiply(visible, machine.weights, machine.hidden.bias, out, may_halve=True)

    def visible_inputs(self, machine: Machine, hidden: Array, out: Array) -> None:
        _multiply(hidden, machine.weights.mT, machine.visible.bias, out)

    def correlate(self, visible: Bits, values: Array) -> Array:
        out = np.empty((len(values), visible.shape[2], values.shape[2]), values.dtype)
        _multiply(visible.mT, np.ascontiguousarray(values), np.zeros_like(values[:, :1]), out)
        return out

    def apply(self, layer: Units, function: Function, x: Array, out: Array) -> Array:
        if not layer.compiled:
            return super().apply(layer, function, x, out)
        return _evaluate(layer, getattr(layer.compiled, function), x, out)

    def statistics(self, layer: Units, x: Array, mean: Array) -> dict[str, Array]:
        if not layer.compiled:
            return super().statistics(layer, x, mean)
        slopes = (_evaluate(layer, slope, x, np.empty_like(x)) for slope in layer.compiled.slopes)
        return dict(zip(vars(layer), (mean, *slopes), strict=True))

    def draw_hidden(self, layer: Units, x: Array, path: Path, seeds: Array, out: Array) -> None:
        if q := getattr(layer, "n_categories", None):
            return _draw_categories(q, x, path.biases, path, seeds, HIDDEN_STREAM, out)
        if not layer.compiled:
            return super().draw_hidden(layer, x, path, seeds, out)
        job = _response(layer, layer.compiled.draw, x), x, path, seeds, out
        return units.draw_hidden(4 * out.size, job)

    def draw_visible(self, machine: Machine, h: Array, path: Path, seeds: Array, out: Bits) -> None:
        weights, visible, hidden = machine
        if q := visible.n_categories:
            self.visible_inputs(machine, h, x := _spare(threading.get_ident(), out.shape, h.dtype))
            return _draw_categories(q, x, path.fields, path, seeds, VISIBLE_STREAM, out)
        factor = h.astype(np.uint8) if hidden.states == (0, 1) else h
        draw = _response(visible, visible.compiled.draw, visible.bias)
        with _blas_held(job := _product(factor, weights.mT, visible.bias)):
            cycles = _cycles(job.left, job.right) + out.size
            return units.draw_visible(cycles, (draw, job, path, seeds, out))

    def free_energy(self, machine: Machine, states: States, path: Path, out: Array) -> None:
        if not machine.hidden.compiled:
            return super().free_energy(machine, states, path, out)
        gamma = _response(machine.hidden, machine.hidden.compiled.log_partition, states.inputs)
        cycles = 2 * states.inputs.size + states.visible.size // 4
        return units.free_energy(cycles, (gamma, states, machine.visible.bias, path, out))

    def flip_costs(self, machine: Machine, states: States, sites: Array, out: Array) -> None:
        if not machine.hidden.compiled:
            return super().flip_costs(machine, states, sites, out)
        gamma = _response(machine.hidden, machine.hidden.compiled.log_partition, states.inputs)
        job = gamma, states, machine.weights, machine.visible.bias, sites, out
        return units.flip_costs(2 * out.size * states.inputs.shape[2], job)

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
        if not suits_additions(chains.visible):
            return None
        n_rows = batch.visible.shape[1] + chains.visible.shape[1]
        tables, sums = map(self.zeros, learning.scratch_shapes(weights.shape, n_rows))
        centre = schedule.centre
        job = learning.Update(
            weights,
            visible.bias,
            hidden.bias,
            (batch, chains),
            schedule,
            bool(centre.any()),
            (centre * centre).sum(),
            tables,
            sums,
            over_runs(hidden.compiled.mean, weights.dtype),
            multiplier(batch.visible.dtype, weights.dtype),
            tiling(*weights.shape[1:], n_rows, 1, learning.SIDE),
        )
        return functools.partial(learning.update, weights.size * (n_rows + 16) // 64, job, 2)

    def sparse_descent(
        self, rbm: Any, function: Function, single_flips: bool, n_rows: int
    ) -> DescentStep | None:
        compiled = rbm.hidden_layer.compiled
        return compiled and compiled.peak and flips.stepper(rbm, function, single_flips, n_rows)
