"""Single instructions and loop hints that numba has no words for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from .llvm import LINE, arrays, counted, intrinsic, least, request, row_of, tune_for, vector_of

WORD = 64  # bits


@intrinsic
def prefetch_to_read(_: Any, array: Any, index: Any) -> Any:
    """Ask for an element of a flat array, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        (array,) = arrays(context, builder, signature, arguments, 0)
        request(builder, builder.gep(array.data, [arguments[1]]))

    return types.void(array, index), generate


@intrinsic
def claim_rows(_: Any, matrix: Any) -> Any:
    """Ask to write a matrix, without waiting. Taking back lines that another core read is slow."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        (rows,) = arrays(context, builder, signature, arguments, 0)
        height, width = cgutils.unpack_tuple(builder, rows.shape)
        lanes = vector_of(context, signature.args[0]).count
        with counted(builder, height) as r, counted(builder, width, lanes) as j:
            request(builder, builder.gep(row_of(builder, rows, r), [j]), to_write=True)

    return types.void(matrix), generate


@intrinsic
def count_lanes(_: Any, array: Any) -> Any:
    """Return how many of the array's elements make a vector, as a constant."""
    return types.intp(array), lambda context, *_: cgutils.intp_t(vector_of(context, array).count)


@intrinsic(prefer_literal=True)
def on_stack(_: Any, n_bytes: Any) -> Any:
    """Return the address of a constant number of bytes that start on a cache line."""

    def generate(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        room = cgutils.alloca_once(builder, ir.IntType(8), n_bytes.literal_value)
        room.align = LINE
        return room

    return types.voidptr(n_bytes), generate


@intrinsic
def view(_: Any, address: Any, shape: Any, dtype: Any) -> Any:
    """Return the array at an address, as `numba.carray` does where references are counted."""
    kind = types.Array(dtype.dtype, len(shape), "C")

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array, lengths = context.make_array(kind)(context, builder), arguments[1]
        strides = [cgutils.intp_t(kind.dtype.bitwidth // 8)]
        for length in reversed(cgutils.unpack_tuple(builder, lengths)[1:]):
            strides.insert(0, builder.mul(strides[0], length))
        data = builder.bitcast(arguments[0], array.data.type)
        populate_array(array, data, lengths, strides, strides[-1], meminfo=None)
        return array._getvalue()

    return kind(types.voidptr, types.UniTuple(types.intp, len(shape)), dtype), generate


def _cut_out(array: Any, n_axes: int, layout: Any) -> Any:
    """Return the signature and the code of a slice of the last axes, from a corner on."""
    kind = types.Array(array.dtype, n_axes, layout)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (whole,), zero = arrays(context, builder, signature, arguments, 0), cgutils.intp_t(0)
        tuples = arguments[1], whole.shape, whole.strides
        at, shape, strides = (cgutils.unpack_tuple(builder, each) for each in tuples)
        data = cgutils.get_item_pointer2(context, builder, whole.data, shape, strides, "A", at)
        lengths = []
        for wanted, length, first in zip(arguments[2:], shape[-n_axes:], at[-n_axes:], strict=True):
            size = least(builder, wanted, builder.sub(length, first))
            lengths.append(builder.select(builder.icmp_signed("<", size, zero), zero, size))
        part = context.make_array(kind)(context, builder)
        populate_array(part, data, lengths, strides[-n_axes:], whole.itemsize, meminfo=None)
        return part._getvalue()

    return kind(array, types.UniTuple(types.intp, array.ndim), *[types.intp] * n_axes), generate


@intrinsic
def window(_: Any, array: Any, corner: Any, height: Any, width: Any) -> Any:
    """Return the matrix of at most this size from ``array[corner]`` on. Slices compile slowly."""
    return _cut_out(array, 2, "A")


@intrinsic
def piece(_: Any, array: Any, corner: Any, width: Any) -> Any:
    """Return at most so many values of a contiguous row, from ``array[corner]`` on."""
    return _cut_out(array, 1, "C")


@intrinsic
def unroll_little(_: Any) -> Any:
    """Shorten the caller's compilation. Tuned for some processors, LLVM unrolls every loop."""
    return types.void(), lambda _context, builder, *_: tune_for(builder, "generic")


@intrinsic
def count_ones(_: Any, word: Any) -> Any:
    """Return the number of set bits."""
    return types.intp(types.uint64), lambda _c, builder, _s, arguments: builder.ctpop(arguments[0])
