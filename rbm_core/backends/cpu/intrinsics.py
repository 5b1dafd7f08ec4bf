"""Single instructions and loop hints that numba has no words for."""

import inspect
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from .llvm import LINE, arrays, intrinsic, least, row_of, vector_of

WORD = 64  # bits
RUN = 64  # values that `apply` takes at a time
TILE = 2048  # values that stay in the first-level cache
PITCH = TILE + RUN  # values from one of its further arguments to the next


def _request(builder: Any, address: Any, to_write: bool) -> None:
    """Emit a request to bring an address, valid or not, near the core."""
    address, flag = builder.bitcast(address, cgutils.voidptr_t), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
    prefetch = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
    nearness = 3 if to_write else 2  # what is read later must not push the present block out
    builder.call(prefetch, [address, flag(int(to_write)), flag(nearness), flag(1)])


@intrinsic
def prefetch_to_read(_: Any, array: Any, index: Any) -> Any:
    """Ask for an element of a flat array, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        (array,) = arrays(context, builder, signature, arguments, 0)
        _request(builder, builder.gep(array.data, [arguments[1]]), to_write=False)

    return types.void(array, index), generate


def _row_prefetcher(to_write: bool) -> Any:
    @intrinsic
    def prefetch(_: Any, matrix: Any, top: Any, count: Any) -> Any:
        """Ask for ``count`` rows from ``top``, as far as the matrix has them, without waiting."""

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            (matrix,), top = arrays(context, builder, signature, arguments, 0), arguments[1]
            (height, width), index = cgutils.unpack_tuple(builder, matrix.shape), top.type
            lanes = index(vector_of(context, signature.args[0]).count)
            end = builder.add(top, arguments[2])
            with cgutils.for_range(builder, least(builder, end, height), top) as rows:
                row = row_of(builder, matrix, rows.index)
                with cgutils.for_range_slice(builder, index(0), width, lanes) as (j, _):
                    _request(builder, builder.gep(row, [j]), to_write)

        return types.void(matrix, types.intp, types.intp), generate

    return prefetch


# A write to a line that another core has read must first claim it back, which is slow.
fetch_rows, claim_rows = _row_prefetcher(False), _row_prefetcher(True)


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


@intrinsic
def count_ones(_: Any, word: Any) -> Any:
    """Return the number of set bits."""
    return types.intp(types.uint64), lambda _c, builder, _s, arguments: builder.ctpop(arguments[0])


@intrinsic
def apply(typing: Any, function: Any, runs: Any, count: Any, further: Any) -> Any:
    """Set ``runs[0][j] = function(*(run[j] for run in runs))``, for ``count`` values.

    The runs need room for `RUN` more, which are overwritten. If the function takes more arguments,
    their runs lie from the address ``further`` on, `PITCH` values apart.
    A ReLU's draw is one long chain of dependent operations. Left alone, LLVM works on one vector at
    a time and the core waits; this loop asks for several, which is nearly twice as fast.
    """
    n_further = len(inspect.signature(function.typing_key).parameters) - len(runs)
    kinds = [run.dtype for run in runs] + [runs[0].dtype] * n_further
    scalars = typing.resolve_function_type(function, kinds, {})

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        members = zip(runs, cgutils.unpack_tuple(builder, arguments[1]), strict=True)
        starts = [context.make_array(kind)(context, builder, run).data for kind, run in members]
        index, module = arguments[2].type, builder.module
        for start in starts:
            padding = ir.VectorType(start.type.pointee, RUN)(None)
            end = builder.bitcast(builder.gep(start, [arguments[2]]), padding.type.as_pointer())
            builder.store(padding, end, align=1)
        first = builder.bitcast(arguments[3], starts[0].type)
        starts += [builder.gep(first, [index(n * PITCH)]) for n in range(n_further)]
        padded = builder.and_(builder.add(arguments[2], index(RUN - 1)), index(-RUN))
        before, body, after = builder.block, *(builder.append_basic_block() for _ in range(2))
        builder.cbranch(cgutils.is_not_null(builder, padded), body, after)
        builder.position_at_end(body)
        j = builder.phi(index)
        places = [builder.gep(start, [j], inbounds=True) for start in starts]
        value = context.get_function(function, scalars)(builder, [*map(builder.load, places)])
        builder.store(value, places[0])
        following = builder.add(j, index(1))
        j.add_incoming(index(0), before)
        j.add_incoming(following, builder.block)
        back = builder.cbranch(builder.icmp_signed("!=", following, padded), body, after)
        hint = module.add_metadata(["llvm.loop.interleave.count", ir.IntType(32)(4)])
        loop = ir.MDValue(module, [], name=str(len(module.metadata)))
        loop.operands = (loop, hint)  # LLVM knows a loop's hints by their first entry, themselves
        back.set_metadata("llvm.loop", loop)
        builder.position_at_end(after)

    return types.void(function, runs, types.intp, types.voidptr), generate
