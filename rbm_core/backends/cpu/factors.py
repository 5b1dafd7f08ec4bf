"""Functions ``(left, right, out)`` that add a matrix product to a tile, one for each left factor.

A real factor goes to BLAS. A 0/1 factor is read as one word for each 64 terms, and costs an
addition for each of its ones or each of its zeros, whichever are fewer.
"""

import functools
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address
from scipy.linalg import cython_blas

from ..._util.jit import jit
from .addresses import address_of
from .intrinsics import WORD, count_lanes, count_ones, on_stack, unroll_little, view, window
from .launch import spliced
from .llvm import LINE, WIDE, intrinsic
from .registers import (
    SQUARE,
    STRIP_VECTORS,
    add_selected_rows,
    copy_tile,
    nonzero_bits,
    transpose_tile,
)
from .tiles import TALLEST, cover, cut

_BLOCKS = 16  # of terms, whose words are kept while the strips go by
_WORDS_BYTES, _PANEL_BYTES = 8 * _BLOCKS * (TALLEST + 1), WORD * STRIP_VECTORS * LINE
_REUSE = 6  # how often a block's rows must be read before it pays to align them
_AS_IT_IS, _TRANSPOSED = b"NT"


@spliced
def _pack(bits: Any, first: int, count: int, words: Any) -> None:
    """Make up to 64 bits of each row a word. The last word counts their ones."""
    n_rows, depth = bits.shape
    if bits.strides[1] == 1 and depth >= WORD:
        start = min(first, depth - WORD)
        for r in range(n_rows):
            word = nonzero_bits(bits, r, start) << np.uint64(WORD - count - (first - start))
            words[r] = word >> np.uint64(WORD - count)
    else:
        for r in range(n_rows):
            words[r] = 0
        for term in range(count):
            for r in range(n_rows):
                words[r] |= np.uint64(bits[r, first + term]) << np.uint64(term)
    n_ones = 0
    for r in range(n_rows):
        n_ones += count_ones(words[r])
    words[TALLEST] = n_ones


@jit(allocates=False)
def _add_binary(bits: Any, table: Any, out: Any) -> None:
    """Go by blocks of terms and strips of columns, which fit the first-level cache.

    Either factor may be transposed.
    """
    unroll_little()
    lanes, (depth, width) = count_lanes(out), table.shape
    words = view(on_stack(_WORDS_BYTES), (_BLOCKS, TALLEST + 1), np.uint64)
    panel = view(on_stack(_PANEL_BYTES), (WORD, STRIP_VECTORS * lanes), out.dtype)
    n_strips, deep = cover(width, panel.shape[1]), cover(depth, cover(depth, WORD))
    # Rows that straddle cache lines, or that all fall in the same cache sets, are slow to read.
    awkward = table.strides[0] % LINE != 0 or table.strides[0] % (16 * LINE) == 0
    for start in range(0, depth, _BLOCKS * deep):
        for strip in range(n_strips):
            a, b = cut(strip, n_strips, width, lanes)
            for q in range(min(_BLOCKS, cover(depth - start, deep))):
                first, own = start + q * deep, words[q]
                if strip == 0:
                    _pack(bits, first, min(deep, depth - first), own)
                block = source = window(table, (first, a), deep, b - a)
                upcoming = window(table, (first + deep, a), deep, b - a)
                if table.strides[1] != table.itemsize:
                    block = window(panel, (0, 0), len(source), b - a)
                    upcoming = window(table, (0, 0), 0, 0)
                    if min(len(source), b - a) >= SQUARE:
                        transpose_tile(source, block)
                    else:
                        for j in range(block.size):
                            block[j // (b - a), j % (b - a)] = source[j // (b - a), j % (b - a)]
                elif awkward and own[TALLEST] > _REUSE * WORD:
                    block = window(panel, (0, 0), len(source), b - a)
                    copy_tile(source, block)
                add_selected_rows(own, block, upcoming, window(out, (0, a), len(out), b - a))


@intrinsic
def _gemm(_: Any, values: Any) -> Any:
    """Call BLAS's product, which takes every value by reference."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        given = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else cgutils.alloca_once_value(builder, value)
            for kind, value in zip(values, cgutils.unpack_tuple(builder, arguments[0]), strict=True)
        ]
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in given])
        gemm = cgutils.get_or_insert_function(builder.module, kind, f"gemm_{values[5]}")
        builder.call(gemm, given)

    return types.void(values), generate


@spliced
def _for_fortran(matrix: Any) -> tuple[int, int]:
    """Return the flag and the stride by which BLAS, which goes by columns, sees the transpose."""
    (height, width), (down, across), size = matrix.shape, matrix.strides, matrix.itemsize
    if (across == size or width == 1) and (down >= width * size or height == 1):
        return _AS_IT_IS, max(down // size, width)
    return _TRANSPOSED, max(across // size, height)


@jit(allocates=False)
def _add_real(left: Any, right: Any, out: Any) -> None:
    (a, lda), (b, ldb), (_, ldc) = _for_fortran(right), _for_fortran(left), _for_fortran(out)
    one, (n_rows, depth) = out.dtype.type(1), left.shape
    _gemm((a, b, out.shape[1], n_rows, depth, one, right, lda, left, ldb, one, out, ldc))


@functools.cache
def multiplier(left: np.dtype, real: np.dtype) -> int:
    """Return the address of the function for these types. It takes up to `TALLEST` rows."""
    if left not in (np.uint8, real):
        raise TypeError(f"A factor of {left} cannot meet one of {real}.")
    name = "sgemm" if real == np.float32 else "dgemm"
    binding.add_symbol(f"gemm_{real}", get_cython_function_address(cython_blas.__name__, name))
    kinds = (types.Array(numba.from_dtype(dtype), 2, "A") for dtype in (left, real, real))
    return address_of(_add_binary if left == np.uint8 else _add_real, *kinds)


def suits_additions(bits: Any) -> bool:
    """Tell whether selecting rows beats BLAS. With 128-bit vectors, it does only if few count."""
    return WIDE or abs(int(np.count_nonzero(bits)) / max(bits.size, 1) - 0.5) > 0.3
