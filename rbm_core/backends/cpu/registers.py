"""The innermost loops of the matrix products, which keep their sums in vector registers.

Numba's own loops would keep them in memory. These are written out once for each
number of vectors that a strip of columns can have. Each element is summed in the same order
whatever the strip, so results do not depend on how the work is cut.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, registry

from .intrinsics import WORD
from .llvm import (
    Strip,
    arrays,
    each_width,
    intrinsic,
    least,
    repeated,
    row_of,
    row_or_last,
    vector_of,
)

_FEATURES = registry.cpu_target.target_context.codegen().magic_tuple()[2]
# As many sums as the registers hold.
BINARY_VECTORS = 7
REAL_ROWS, REAL_VECTORS = 5, 5 if "+avx512f" in _FEATURES else 1
_MARGIN = 4  # ones over a half, from which it pays to sum the zeros


@intrinsic
def add_selected_rows(_: Any, words: Any, table: Any, out: Any, top: Any, bottom: Any) -> Any:
    """Add to each row r of ``out``, in a range, the rows of the table that ``words[r]`` selects.

    Where clearly most are selected, the others are subtracted from the sum of all.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        words, table, out = arrays(context, builder, signature, arguments, 0, 1, 2)
        vector, width = vector_of(context, signature.args[1]), builder.extract_value(out.shape, 1)
        depth, index = builder.extract_value(table.shape, 0), width.type
        every = builder.lshr(index(-1), builder.sub(index(WORD), depth))
        most = builder.add(builder.lshr(depth, index(1)), index(_MARGIN))
        for strip in each_width(builder, vector, width, BINARY_VECTORS):
            totals, summed = strip.new_sums(), cgutils.alloca_once_value(builder, cgutils.false_bit)
            with cgutils.for_range(builder, arguments[4], arguments[3]) as rows:
                word = builder.load(builder.gep(words.data, [rows.index]))
                with builder.if_then(cgutils.is_not_null(builder, word)):
                    negate = builder.icmp_signed(">", builder.ctpop(word), most)
                    word = builder.select(negate, builder.xor(word, every), word)
                    _add_selected(builder, strip, table, word, sums := strip.new_sums())
                    with builder.if_then(negate, likely=False):
                        with builder.if_then(builder.not_(builder.load(summed))):
                            builder.store(cgutils.true_bit, summed)
                            _add_selected(builder, strip, table, every, totals)
                        for total, part in zip(totals, sums, strict=True):
                            rest = builder.fsub(builder.load(total), builder.load(part))
                            builder.store(rest, part)
                    target = row_of(builder, out, rows.index)
                    strip.store(strip.plus(sums, target), target)

    return types.void(words, table, out, types.intp, types.intp), generate


def _add_selected(builder: Any, strip: Strip, table: Any, word: Any, sums: list[Any]) -> None:
    left = cgutils.alloca_once_value(builder, word)
    body, after = builder.append_basic_block(), builder.append_basic_block()
    builder.cbranch(cgutils.is_not_null(builder, word), body, after)
    builder.position_at_end(body)
    bits = builder.load(left)
    row = row_of(builder, table, builder.cttz(bits, cgutils.true_bit))
    for value, place in zip(strip.plus(sums, row), sums, strict=True):
        builder.store(value, place)
    builder.store(bits := builder.and_(bits, builder.sub(bits, bits.type(1))), left)
    builder.cbranch(cgutils.is_not_null(builder, bits), body, after)
    builder.position_at_end(after)


@intrinsic
def add_weighted_rows(_: Any, factors: Any, table: Any, out: Any, top: Any) -> Any:
    """Add ``factors[r] @ table`` to ``out[r]``, for up to `REAL_ROWS` rows from ``top``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        factors, table, out = arrays(context, builder, signature, arguments, 0, 1, 2)
        vector, width = vector_of(context, signature.args[1]), builder.extract_value(out.shape, 1)
        # Past the last row, that row is done again.
        sources, targets = (
            [row_or_last(builder, matrix, arguments[3], step) for step in range(REAL_ROWS)]
            for matrix in (factors, out)
        )
        for strip in each_width(builder, vector, width, REAL_VECTORS):
            sums = [strip.new_sums() for _ in sources]
            with cgutils.for_range(builder, builder.extract_value(factors.shape, 1)) as loop:
                terms = strip.load(row_of(builder, table, loop.index))
                for source, places in zip(sources, sums, strict=True):
                    factor = builder.load(builder.gep(source, [loop.index]))
                    factor = repeated(builder, factor, vector.count)
                    for term, place in zip(terms, places, strict=True):
                        product = builder.fmul(factor, term, flags=["contract"])
                        value = builder.fadd(builder.load(place), product, flags=["contract"])
                        builder.store(value, place)
            results = [strip.plus(*pair) for pair in zip(sums, targets, strict=True)]
            for values, target in zip(results, targets, strict=True):
                strip.store(values, target)

    return types.void(factors, table, out, types.intp), generate


@intrinsic
def transpose_square(_: Any, source: Any, i: Any, j: Any, out: Any) -> Any:
    """Copy the square of one vector's side at ``source[i, j]`` to ``out[j, i]``, transposed.

    The square may cross the edges of ``source``, but not those of ``out``.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, out = arrays(context, builder, signature, arguments, 0, 3)
        (_, i, j, _), vector = arguments, vector_of(context, signature.args[0])
        side, index = vector.count, ir.VectorType(ir.IntType(32), vector.count)
        width = least(builder, builder.sub(builder.extract_value(source.shape, 1), j), j.type(side))
        places = [cgutils.alloca_once(builder, vector) for _ in range(side)]
        starts = [builder.gep(row_or_last(builder, source, i, k), [j]) for k in range(side)]
        for strip in each_width(builder, vector, width, 1):
            for start, place in zip(starts, places, strict=True):
                builder.store(*strip.load(start), place)
        # Riffling the first half of the rows with the second, log₂(side) times, transposes them.
        rows, half = [builder.load(place) for place in places], side // 2
        riffles = [index([at + k // 2 + k % 2 * side for k in range(side)]) for at in (0, half)]
        for _ in range(side.bit_length() - 1):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(a, b, riffle) for a, b in pairs for riffle in riffles]
        for k, row in enumerate(rows):
            target = row_of(builder, out, builder.add(j, j.type(k)))
            Strip(builder, vector, [i]).store([row], target)

    return types.void(source, types.intp, types.intp, out), generate


@intrinsic
def copy_tile(_: Any, source: Any, target: Any) -> Any:
    """Fill a matrix from one as wide or wider, whose last row repeats. Floats may become bytes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, target = arrays(context, builder, signature, arguments, 0, 1)
        height, width = cgutils.unpack_tuple(builder, target.shape)
        read = vector_of(context, signature.args[0])
        written = ir.VectorType(context.get_value_type(signature.args[1].dtype), read.count)
        lanes = width.type(read.count)

        def copy_rows(last: Any, narrow: Any) -> None:
            with cgutils.for_range(builder, height) as r:
                rows = row_or_last(builder, source, r.index, 0), row_of(builder, target, r.index)
                with cgutils.for_range_slice(builder, width.type(0), width, lanes) as (j, _):
                    at = [least(builder, j, last)]
                    (values,) = Strip(builder, read, at, narrow).load(rows[0])
                    values = values if read == written else builder.fptoui(values, written)
                    Strip(builder, written, at, narrow).store([values], rows[1])

        with builder.if_else(builder.icmp_signed("<", width, lanes)) as (narrow, wide):
            with narrow:
                copy_rows(width.type(0), width)
            with wide:
                copy_rows(builder.sub(width, lanes), None)

    return types.void(source, target), generate


@intrinsic
def nonzero_bits(_: Any, matrix: Any, r: Any, first: Any, count: Any) -> Any:
    """Return the word whose bits say which of ``matrix[r, first:first + count]`` are not zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (matrix,) = arrays(context, builder, signature, arguments, 0)
        _, r, first, count = arguments
        vector = ir.VectorType(context.get_value_type(signature.args[0].dtype), WORD)
        row, word = row_of(builder, matrix, r), cgutils.alloca_once(builder, count.type)
        # Read the 64 values that end with these, if the row has so many.
        width = least(builder, builder.add(first, count), count.type(WORD))
        before = builder.sub(width, count)
        for strip in each_width(builder, vector, width, 1):
            (values,) = strip.load(builder.gep(row, [builder.sub(first, before)]))
            integers = ir.VectorType(ir.IntType(signature.args[0].dtype.bitwidth), WORD)
            flags = builder.icmp_unsigned("!=", builder.bitcast(values, integers), integers(None))
            builder.store(builder.bitcast(flags, count.type), word)
        return builder.lshr(builder.load(word), before)

    return types.uint64(matrix, types.intp, types.intp, types.intp), generate
