"""Products with sparse weights.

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

from ..._util.jit import jit, threaded
from .intrinsics import prefetch_to_read
from .llvm import arrays, intrinsic, repeated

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
        table, places, values, total = arrays(context, builder, signature, arguments, 0, 1, 2, 3)
        vector = ir.VectorType(ir.DoubleType(), _TILE)
        stored = ir.VectorType(context.get_data_type(signature.args[0].dtype), _TILE)
        rows = builder.bitcast(table.data, stored.as_pointer())
        home = builder.bitcast(total.data, vector.as_pointer())
        running = cgutils.alloca_once_value(builder, builder.load(home, align=8))
        with cgutils.for_range(builder, places.nitems) as loop:
            place, value = (
                builder.load(builder.gep(x.data, [loop.index])) for x in (places, values)
            )
            value = context.cast(builder, value, signature.args[2].dtype, types.float64)
            factors = repeated(builder, value, _TILE)
            row, fused = builder.load(builder.gep(rows, [place]), align=1), ["contract"]
            row = row if stored == vector else builder.uitofp(row, vector)
            term = builder.fmul(factors, row, flags=fused)
            builder.store(builder.fadd(builder.load(running), term, flags=fused), running)
        builder.store(builder.load(running), home, align=8)

    return types.void(table, places, values, total), generate


@threaded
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


def is_crowded(amounts: Any, n_rows: int) -> bool:
    """Tell whether `product` is the faster way for ``n_rows`` rows like these few."""
    if n_rows <= _TILE_COST:
        return False
    active = n_rows * np.count_nonzero(amounts) / amounts.size
    return active > _TILE_COST * -(-n_rows // _TILE)


@_once_a_machine
def upward(rbm: Any) -> Any:
    """Return the matrix with which `product` rounds as the rows of `layout` do."""
    (rows, columns, reach), matrix = layout(rbm), scipy.sparse.csc_array(rbm.weights)
    if not rows.size or rows.size != columns.size:
        matrix.data = _on_grid(matrix.data, matrix, reach)
    return matrix


@_once_a_machine
def downward(rbm: Any) -> Any:
    """Return the transpose, of signs if all weights have one size, as the columns of `layout`."""
    matrix = rbm.weights.T.tocsc()
    if layout(rbm)[1].size:
        np.sign(matrix.data, out=matrix.data)
    return matrix


@jit()
def add_product(lines: Lines, amounts: Any, out: Any) -> None:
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
