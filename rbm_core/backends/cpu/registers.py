"""The innermost loops of the products with bits, which keep their sums in vector registers.

Numba's own loops would keep them in memory. These are written out once for each
number of vectors that a strip of columns can have. Each element is summed in the same order
whatever the strip, so results do not depend on how the work is cut.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .intrinsics import WORD
from .llvm import (
    FEATURES,
    WIDE,
    Strip,
    arrays,
    counted,
    each_width,
    hint,
    intrinsic,
    least,
    opaque,
    row_of,
    row_or_last,
    vector_of,
)

STRIP_VECTORS = 7 if WIDE or "+neon" in FEATURES else 3  # as many sums as the registers hold
_MARGIN = 4  # ones over a half, from which it pays to sum the zeros
SQUARE = 8
# Shuffles that x86 does in one instruction, and the order in which they leave a square's rows.
_TRADES = (
    (1, [0, 8, 1, 9, 4, 12, 5, 13]),
    (2, [0, 1, 8, 9, 4, 5, 12, 13]),
    (4, [0, 1, 2, 3, 8, 9, 10, 11]),
)
_ORDER = 0, 2, 1, 3, 4, 6, 5, 7


@intrinsic
def add_selected_rows(_: Any, words: Any, table: Any, upcoming: Any, out: Any) -> Any:
    """Add to each row r of ``out`` the rows of the table that ``words[r]`` selects.

    Where clearly most are selected, the others are subtracted from the sum of all. Meanwhile the
    rows of the ``upcoming`` table are fetched.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        words, table, upcoming, out = arrays(context, builder, signature, arguments, 0, 1, 2, 3)
        vector, width = vector_of(context, signature.args[1]), builder.extract_value(out.shape, 1)
        depth, index = builder.extract_value(table.shape, 0), width.type
        every = builder.lshr(index(-1), builder.sub(index(WORD), depth))
        most = builder.add(builder.lshr(depth, index(1)), index(_MARGIN))
        total = cgutils.alloca_once(builder, vector.element, STRIP_VECTORS * vector.count)
        is_summed = cgutils.alloca_once(builder, cgutils.bool_t)
        builder.store(cgutils.false_bit, is_summed)
        for strip in each_width(builder, vector, width, STRIP_VECTORS):
            with counted(builder, builder.extract_value(out.shape, 0)) as r:
                is_due = builder.icmp_signed("<", r, builder.extract_value(upcoming.shape, 0))
                with builder.if_then(is_due):
                    strip.fetch(row_of(builder, upcoming, r))
                word = builder.load(builder.gep(words.data, [r]))
                with builder.if_then(cgutils.is_not_null(builder, word)):
                    negate = builder.icmp_signed(">", builder.ctpop(word), most)
                    is_needed = builder.and_(negate, builder.not_(builder.load(is_summed)))
                    with builder.if_then(is_needed, likely=False):
                        builder.store(cgutils.true_bit, is_summed)
                        _add_selected(builder, strip, table, every, sums := strip.new_sums())
                        strip.store([*map(builder.load, sums)], opaque(builder, total))
                    word = builder.select(negate, builder.xor(word, every), word)
                    _add_selected(builder, strip, table, word, sums := strip.new_sums())
                    with builder.if_then(negate):
                        wholes = strip.load(opaque(builder, total))
                        for whole, part in zip(wholes, sums, strict=True):
                            builder.store(builder.fsub(whole, builder.load(part)), part)
                    target = opaque(builder, row_of(builder, out, r))
                    strip.store(strip.plus(sums, target), target)

    return types.void(words, table, upcoming, out), generate


def _add_selected(builder: Any, strip: Strip, table: Any, word: Any, sums: list[Any]) -> None:
    left = cgutils.alloca_once_value(builder, word)
    body, after = builder.append_basic_block(), builder.append_basic_block()
    builder.cbranch(cgutils.is_not_null(builder, word), body, after)
    builder.position_at_end(body)
    bits = builder.load(left)
    row = opaque(builder, row_of(builder, table, builder.cttz(bits, cgutils.true_bit)))
    for value, place in zip(strip.plus(sums, row), sums, strict=True):
        builder.store(value, place)
    builder.store(bits := builder.and_(bits, builder.sub(bits, bits.type(1))), left)
    hint(builder, builder.cbranch(cgutils.is_not_null(builder, bits), body, after))
    builder.position_at_end(after)


@intrinsic
def transpose_tile(_: Any, source: Any, out: Any) -> Any:
    """Copy a matrix whose columns are contiguous, and whose sides are at least `SQUARE`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, out = arrays(context, builder, signature, arguments, 0, 1)
        height, width = cgutils.unpack_tuple(builder, source.shape)
        vector = ir.VectorType(source.data.type.pointee, SQUARE)
        stride, index = builder.extract_value(source.strides, 1), ir.VectorType(ir.IntType(32), 8)
        with counted(builder, width, SQUARE) as left, counted(builder, height, SQUARE) as top:
            # The last square along each side overlaps the one before.
            i = least(builder, top, builder.sub(height, top.type(SQUARE)))
            j = least(builder, left, builder.sub(width, left.type(SQUARE)))
            start = builder.bitcast(builder.gep(source.data, [i]), cgutils.voidptr_t)
            rows = []
            for k in range(SQUARE):
                column = builder.gep(start, [builder.mul(builder.add(j, j.type(k)), stride)])
                rows.append(builder.load(builder.bitcast(column, vector.as_pointer()), align=1))
            for bit, low in _TRADES:
                high = [place + (2 if bit < 4 else 4) for place in low]
                for k in (k for k in range(SQUARE) if not k & bit):
                    pair = rows[k], rows[k + bit]
                    rows[k], rows[k + bit] = (
                        builder.shuffle_vector(*pair, index(order)) for order in (low, high)
                    )
            for k, row in zip(_ORDER, rows, strict=True):
                target = row_of(builder, out, builder.add(i, i.type(k)))
                Strip(builder, vector, [j]).store([row], target)

    return types.void(source, out), generate


@intrinsic
def copy_tile(_: Any, source: Any, target: Any) -> Any:
    """Fill what a matrix has of a source's columns. The source's last row repeats.

    Floats may become bytes.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, target = arrays(context, builder, signature, arguments, 0, 1)
        height, width = cgutils.unpack_tuple(builder, target.shape)
        width = least(builder, width, builder.extract_value(source.shape, 1))
        read = vector_of(context, signature.args[0])
        written = ir.VectorType(context.get_value_type(signature.args[1].dtype), read.count)
        lanes = width.type(read.count)

        def copy_rows(last: Any, narrow: Any) -> None:
            with counted(builder, height) as r:
                rows = row_or_last(builder, source, r), row_of(builder, target, r)
                with counted(builder, width, read.count) as j:
                    at = [least(builder, j, last)]
                    (values,) = Strip(builder, read, at, narrow).load(rows[0])
                    if read != written:
                        whole = builder.fptosi(values, ir.VectorType(ir.IntType(32), read.count))
                        values = builder.trunc(whole, written)
                    Strip(builder, written, at, narrow).store([values], rows[1])

        with builder.if_else(builder.icmp_signed("<", width, lanes)) as (narrow, wide):
            with narrow:
                copy_rows(width.type(0), width)
            with wide:
                copy_rows(builder.sub(width, lanes), None)

    return types.void(source, target), generate


@intrinsic
def nonzero_bits(_: Any, matrix: Any, r: Any, first: Any) -> Any:
    """Return the word whose bits say which of ``matrix[r, first:first + 64]`` are not zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (matrix,), vector = (
            arrays(context, builder, signature, arguments, 0),
            ir.VectorType(ir.IntType(8), WORD),
        )
        (values,) = Strip(builder, vector, [arguments[2]]).load(
            row_of(builder, matrix, arguments[1])
        )
        return builder.bitcast(builder.icmp_unsigned("!=", values, vector(None)), ir.IntType(WORD))

    return types.uint64(matrix, types.intp, types.intp), generate
