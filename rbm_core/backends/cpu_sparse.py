"""Products, flips and zero-temperature steps over sparse weights.

A product goes row by row if few units are active or have changed, and visits only those. Otherwise
it takes many rows at once, in vectors. Both ways round alike, so the choice changes no result.
"""

import functools
import math
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from llvmlite import ir
from numba import prange, types
from numba.core import cgutils

from .._jit import jit
from .cpu_intrinsics import prefetch_to_read
from .cpu_launch import parallel
from .cpu_llvm import intrinsic
from .cpu_units import moments
from .scalar import inline
from .units import UNITS

_TILE = 32  # rows that a product takes at once
_TILE_COST = 5  # a tile takes as long as this many rows in which every unit is active


class Lines(NamedTuple):
    """The rows or the columns of a matrix.

    Line i has its positive weights from ``starts[2i]``, and its negative ones from
    ``starts[2i + 1]``. If all are ±``size``, as in a random RBM, ``values`` is empty, and a weight
    takes only the two bytes of its place. Indices are unsigned, which saves a test at each use.
    """

    starts: Any
    places: Any
    values: Any
    size: float


@jit()
def _file(indptr: Any, indices: Any, data: Any, by_row: bool, lines: Lines, count: bool) -> None:
    """One pass of a counting sort of a CSC matrix: count the runs, or fill them from their ends."""
    starts, places, values, _ = lines
    for column in range(len(indptr) - 2, -1, -1):
        for k in range(indptr[column + 1] - 1, indptr[column] - 1, -1):
            line, place = (indices[k], column) if by_row else (column, indices[k])
            run = 2 * line + (data[k] < 0)
            starts[run] = np.int64(starts[run]) + (1 if count else -1)
            if not count:
                places[starts[run]] = place
                if len(values):
                    values[starts[run]] = data[k]


def _lines(matrix: Any, by_row: bool, size: float) -> Lines:
    starts = np.zeros(2 * matrix.shape[0 if by_row else 1] + 1, np.uint64)
    places = np.empty(matrix.nnz, np.uint16 if max(matrix.shape) <= 1 << 16 else np.uint32)
    lines = Lines(starts, places, np.empty(0 if size else matrix.nnz), size)
    _file(matrix.indptr, matrix.indices, matrix.data, by_row, lines, True)
    starts.cumsum(out=starts)
    _file(matrix.indptr, matrix.indices, matrix.data, by_row, lines, False)
    return lines


def _once_a_machine(build: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Keep what is built from a machine for as long as the machine lives."""
    built: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()

    @functools.wraps(build)
    def get(rbm: Any) -> Any:
        if rbm not in built:
            built[rbm] = build(rbm)
        return built[rbm]

    return get


@_once_a_machine
def layout(rbm: Any) -> tuple[Lines, Lines, Any]:
    """Return the rows, the columns, and the largest weight of each column."""
    matrix = scipy.sparse.csc_array(rbm.weights)
    sizes, filled = abs(matrix.data), np.diff(matrix.indptr) > 0
    reach = np.zeros(len(filled))
    reach[filled] = np.maximum.reduceat(sizes, matrix.indptr[:-1][filled])
    size = reach.max() if sizes.min(initial=np.inf) == reach.max() else 0.0
    rows, columns = _lines(matrix, True, size), _lines(matrix, False, size)
    values, size = (_on_grid(each, matrix, reach) for each in (rows.values, size))
    return rows._replace(values=values, size=size), columns, reach


def _on_grid(values: Any, matrix: Any, reach: Any) -> Any:
    """Round weights to multiples of one rounding error of the largest hidden input.

    Sums are then exact: a unit that is turned on and off again leaves no residue to break a tie.
    """
    bound = (reach * np.diff(matrix.indptr)).max()
    grid = math.ldexp(1.0, max(math.frexp(bound)[1] - 52, -1074))
    return np.rint(np.divide(values, grid, dtype=np.float64)) * grid


@intrinsic
def _add_rows(_: Any, table: Any, places: Any, values: Any, total: Any) -> Any:
    """Add ``values @ table[places]`` to ``total`` (_TILE,), in order, keeping it in registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        table, places, values, total = (
            context.make_array(kind)(context, builder, argument)
            for kind, argument in zip(signature.args, arguments, strict=True)
        )
        vector, lanes = (ir.VectorType(kind, _TILE) for kind in (ir.DoubleType(), ir.IntType(32)))
        stored = ir.VectorType(context.get_data_type(signature.args[0].dtype), _TILE)
        rows = builder.bitcast(table.data, stored.as_pointer())
        home = builder.bitcast(total.data, vector.as_pointer())
        running = cgutils.alloca_once_value(builder, builder.load(home, align=8))
        with cgutils.for_range(builder, places.nitems) as loop:
            place, value = (
                builder.load(builder.gep(x.data, [loop.index])) for x in (places, values)
            )
            value = context.cast(builder, value, signature.args[2].dtype, types.float64)
            value = builder.insert_element(vector(None), value, lanes.element(0))
            factors = builder.shuffle_vector(value, value, lanes(None))
            row, fused = builder.load(builder.gep(rows, [place]), align=1), ["contract"]
            row = row if stored == vector else builder.uitofp(row, vector)
            term = builder.fmul(factors, row, flags=fused)
            builder.store(builder.fadd(builder.load(running), term, flags=fused), running)
        builder.store(builder.load(running), home, align=8)

    return types.void(table, places, values, total), generate


@jit(parallel=True)
def _tiled_product(left: Any, bounds: Any, places: Any, values: Any, start: Any, out: Any) -> None:
    for task in prange(-(-len(left) // _TILE)):
        rows = slice(task * _TILE, (task + 1) * _TILE)
        _product_tile(left[rows], bounds, places, values, start, out[rows])


@jit()
def _product_tile(left: Any, bounds: Any, places: Any, values: Any, start: Any, out: Any) -> None:
    size, totals = left.shape[1] * _TILE, np.empty((8, _TILE))
    room = np.zeros(size + 64, left.dtype)
    skip = -np.int64(room.ctypes.data) % 64 // left.itemsize  # to a cache line
    table = room[skip : skip + size].reshape(-1, _TILE)
    for i in range(len(table)):
        for r in range(len(left)):
            table[i, r] = left[r, i]
    for first in range(0, len(start), len(totals)):  # a cache line of each row of `out` at a time
        count = min(len(totals), len(start) - first)
        for j in range(count):
            run = slice(bounds[first + j], bounds[first + j + 1])
            for r in range(_TILE):
                totals[j, r] = start[first + j]
            _add_rows(table, places[run], values[run], totals[j])
        for r in range(len(left)):
            for j in range(count):
                out[r, first + j] = totals[j, r]


def product(left: Any, matrix: Any, start: Any) -> Any:
    """Return ``start + left @ matrix`` in float64, for uint8 or float64 rows and a CSC matrix."""
    out = np.empty((len(left), len(start)))
    _tiled_product(left, matrix.indptr, matrix.indices, matrix.data, start, out)
    return out


def _is_crowded(amounts: Any, n_rows: int) -> bool:
    """Tell whether `product` is the faster way for ``n_rows`` rows like these few."""
    active = n_rows * np.count_nonzero(amounts) / amounts.size
    return active > _TILE_COST * -(-n_rows // _TILE)


@_once_a_machine
def _upward(rbm: Any) -> Any:
    """Return the matrix with which `product` rounds as the rows of `layout` do."""
    (rows, columns, reach), matrix = layout(rbm), scipy.sparse.csc_array(rbm.weights)
    if not rows.size or rows.size != columns.size:
        matrix.data = _on_grid(matrix.data, matrix, reach)
    return matrix


@_once_a_machine
def _downward(rbm: Any) -> Any:
    """Return the transpose, of signs if all weights have one size, as the columns of `layout`."""
    matrix = rbm.weights.T.tocsc()
    if layout(rbm)[1].size:
        np.sign(matrix.data, out=matrix.data)
    return matrix


@jit()
def _add_product(lines: Lines, amounts: Any, out: Any) -> None:
    """Add ``amounts`` times the matrix to ``out``, skipping zero amounts."""
    starts, places, values, size = lines
    chosen, count = np.empty(len(amounts), np.int64), 0
    for i in range(len(amounts)):
        chosen[count] = i
        count += amounts[i] != 0
    for j in range(count):
        ahead = chosen[min(j + 2, count - 1)]  # scattered lines: asking early halves the time
        for k in range(starts[2 * ahead], starts[2 * ahead + 2], np.uint64(32)):
            prefetch_to_read(places, k)
        i = chosen[j]
        first, middle, last, amount = (
            starts[2 * i],
            starts[2 * i + 1],
            starts[2 * i + 2],
            amounts[i],
        )
        if len(values):
            for k in range(first, last):
                out[places[k]] += amount * values[k]
        else:
            for k in range(first, middle):
                out[places[k]] += amount * size
            for k in range(middle, last):
                out[places[k]] -= amount * size


@jit()
def _update_row(v: Any, counted: Any, rows: Lines, sums: Any, thresholds: Any, net: Any) -> None:
    changes = np.empty(len(v))
    for i in range(len(v)):
        changes[i], counted[i] = float(v[i]) - counted[i], v[i]
    _add_product(rows, changes, sums)
    for mu in range(len(net)):
        net[mu] = sums[mu] - thresholds[mu]


@jit()
def _respond_row(hidden: Any, columns: Lines, fields: Any, v: Any) -> None:
    inputs = fields.copy()
    _add_product(columns, hidden, inputs)
    for i in range(len(v)):
        v[i] = inputs[i] > 0


@jit(parallel=True)
def _update(
    moving: Any, states: Any, counted: Any, rows: Lines, sums: Any, thresholds: Any, net: Any
) -> None:
    """Bring the hidden inputs ``sums`` from the ``counted`` states up to the present ones."""
    for r in prange(len(moving)):
        _update_row(states[r], counted[moving[r]], rows, sums[moving[r]], thresholds, net[r])


@jit(parallel=True)
def _respond(hidden: Any, columns: Lines, fields: Any, states: Any) -> None:
    for r in prange(len(states)):
        _respond_row(hidden[r], columns, fields, states[r])


@functools.cache
def _flipper(peak: Any) -> Any:
    """Return a kernel for one sweep of single flips that raise g·v + Σ ``peak``(net input).

    It first finds the units that would gain from a flip, visiting only the hidden units that one
    flip could affect. It then takes them in order, and flips those that still gain.
    """

    @jit(parallel=True)
    def sweep(states: Any, net: Any, fields: Any, rows: Lines, columns: Lines, reach: Any) -> None:
        for r in prange(len(states)):
            v, x = states[r], net[r]
            gains = _field_gains(v, fields)
            for mu in range(len(x)):
                if peak(x[mu] + reach[mu]) > 0 or peak(x[mu] - reach[mu]) > 0:
                    before = peak(x[mu])
                    for k in range(columns.starts[2 * mu], columns.starts[2 * mu + 2]):
                        i, weight = columns.places[k], _weight(columns, mu, k)
                        gains[i] += peak(x[mu] + (1.0 - 2.0 * v[i]) * weight) - before
            for site in range(len(v)):
                if gains[site] > 0:
                    first, last = rows.starts[2 * site], rows.starts[2 * site + 2]
                    sign = 1.0 - 2.0 * v[site]
                    gain, total = sign * fields[site], 0.0
                    for k in range(first, last):
                        before = peak(x[rows.places[k]])
                        gain += peak(x[rows.places[k]] + sign * _weight(rows, site, k)) - before
                        total += before
                    if gain > 1e-13 * total:  # a tie must not flip back and forth on rounding
                        v[site] = 1 - v[site]
                        for k in range(first, last):
                            x[rows.places[k]] += sign * _weight(rows, site, k)

    return sweep


@jit()
def _field_gains(v: Any, fields: Any) -> Any:
    gains = np.empty(len(v))
    for i in range(len(v)):
        gains[i] = (1.0 - 2.0 * v[i]) * fields[i]
    return gains


@inline
def _weight(lines: Lines, line: int, k: Any) -> float:
    if len(lines.values):
        return lines.values[k]
    return lines.size if k < lines.starts[2 * line + 1] else -lines.size


@functools.cache
def _flip_coster(log_partition: Any) -> Any:
    @jit(parallel=True)
    def evaluate(
        visible: Any, net: Any, bounds: Any, places: Any, values: Any, fields: Any, out: Any
    ) -> None:
        for r in prange(len(net)):
            v, x, gains = visible[r], net[r], _field_gains(visible[r], fields)
            signs, run = np.empty(len(v), x.dtype), np.empty(len(values) + len(x), x.dtype)
            for i in range(len(v)):
                signs[i] = 1.0 - 2.0 * v[i]
            # One flat run vectorises: the input after each flip, and then each input as it is.
            for mu in range(len(x)):
                run[len(values) + mu] = now = x[mu]
                for k in range(np.uint64(bounds[mu]), np.uint64(bounds[mu + 1])):
                    run[k] = now + signs[np.uint64(places[k])] * values[k]
            for j in range(len(run)):
                run[j] = log_partition(run[j])
            for mu in range(len(x)):
                before = run[len(values) + mu]
                for k in range(np.uint64(bounds[mu]), np.uint64(bounds[mu + 1])):
                    gains[np.uint64(places[k])] += run[k] - before
            for i in range(len(v)):
                out[r, i] = -gains[i]

    return evaluate


def flip_costs(rbm: Any, visible: Any, net: Any) -> Any:
    """Return the rise in free energy on flipping each unit, (rows, N), given the net inputs."""
    matrix, out = rbm.weights, np.empty(visible.shape, net.dtype)
    evaluate = _flip_coster(UNITS[rbm.hidden].log_partition)
    evaluate(visible, net, matrix.indptr, matrix.indices, matrix.data, rbm.fields, out)
    return out


def stepper(rbm: Any, moment: str, single_flips: bool, n_rows: int) -> Callable[[Any, Any], Any]:
    """Return ``step(moving, states) -> (hidden, next states)`` for rows ``moving`` of a block.

    The hidden inputs of each row are kept between steps, and updated only for units that changed.
    """
    rows, columns, reach = layout(rbm)
    fields, thresholds = rbm.fields.astype(np.float64), rbm.thresholds.astype(np.float64)
    sums, nets, hiddens = np.zeros((3, n_rows, rbm.n_hidden))
    counted = np.zeros((n_rows, rbm.n_visible), np.uint8)

    def step(moving: Any, states: Any) -> tuple[Any, Any]:
        net, hidden, new = nets[: len(moving)], hiddens[: len(moving)], states.copy()
        tiled = len(moving) > _TILE_COST
        if tiled and _is_crowded(states[:8] != counted[moving[:8]], len(moving)):
            sums[moving] = product(states, _upward(rbm), np.zeros(rbm.n_hidden))
            counted[moving] = states
        _update(moving, states, counted, rows, sums, thresholds, net)
        parallel(moments, getattr(UNITS[rbm.hidden], moment))(2 * net.size, net[None], hidden[None])
        if single_flips:
            _flipper(UNITS[rbm.hidden].peak)(new, net, fields, rows, columns, reach)
        elif tiled and _is_crowded(hidden[:8], len(moving)):
            np.greater(
                product(hidden * (columns.size or 1), _downward(rbm), fields), 0, new.view(bool)
            )
        else:
            _respond(hidden, columns, fields, new)
        return hidden, new

    return step
