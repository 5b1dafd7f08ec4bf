"""Compiled functions that kernels call by address.

Numba compiles a function again into each of its callers. One that is called by address is compiled
once, and so is its caller, whichever function it is handed.
"""

import functools
import inspect
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError

from ..._util.jit import jit, label
from .llvm import counted, intrinsic, tune_for

RUN = 128  # values that a unit's function takes at a time
TILE = 2048  # values that stay in the first-level cache
PITCH = TILE + RUN  # values from one of its arguments to the next
RUNS_BYTES = 4 * PITCH * 8  # so it has at most four arguments
_function: Any = None  # `over_runs` gives each copy of `_over_runs` its own
_real: Any = None
_kept: list[Any] = []  # whose code must outlive its address


def address_of(function: Any, *kinds: Any) -> int:
    """Compile a `jit` function that returns nothing for these types, and return where it lies."""
    function.compile(kinds)
    _kept.append(compiled := function.overloads[kinds])
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


@intrinsic
def call(_: Any, address: Any, values: Any) -> Any:
    """Call the function at an address with a tuple of values.

    Its types are unknown, so only a convention is checked: matrices of floats have one precision,
    and vectors are single.
    """
    parts = [each for kind in values for each in getattr(kind, "types", [kind])]
    floats = [each for each in parts if isinstance(getattr(each, "dtype", None), types.Float)]
    reals = [{each.dtype for each in floats if each.ndim == ndim} for ndim in (1, 2)]
    if types.float64 in reals[0] or len(reals[1]) > 1:
        raise TypingError(f"These arrays mix precisions: {values}")

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        calls, kinds = context.call_conv, list(values)
        kind = calls.get_function_type(types.none, kinds)
        function = builder.inttoptr(arguments[0], kind.as_pointer())
        given = cgutils.unpack_tuple(builder, arguments[1])
        calls.call_function(builder, function, types.none, kinds, given)

    return types.void(types.intp, values), generate


@intrinsic
def _map(typing: Any, function: Any, real: Any, room: Any, count: Any) -> Any:
    """Emit the loop of `over_runs`.

    A ReLU's draw is one long chain of dependent operations. Left alone, LLVM works on one vector at
    a time and the core waits; this loop asks for several, which is twice as fast.
    """
    n_runs = len(inspect.signature(function.typing_key).parameters)
    scalars = typing.resolve_function_type(function, [real.instance_type] * n_runs, {})

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        index, number = cgutils.intp_t, context.get_value_type(real.instance_type)
        first = builder.inttoptr(arguments[2], number.as_pointer())
        starts = [builder.gep(first, [index(n * PITCH)], inbounds=True) for n in range(n_runs)]
        for start in starts:
            padding = ir.VectorType(number, RUN)(None)
            end = builder.bitcast(builder.gep(start, [arguments[3]]), padding.type.as_pointer())
            builder.store(padding, end, align=1)
        padded = builder.and_(builder.add(arguments[3], index(RUN - 1)), index(-RUN))
        tune_for(builder, "atom")  # which runs in order, so LLVM keeps the chains interleaved
        with counted(builder, padded, interleave_count=8) as j:
            places = [builder.gep(start, [j], inbounds=True) for start in starts]
            value = context.get_function(function, scalars)(builder, [*map(builder.load, places)])
            builder.store(value, places[0])

    return types.void(function, real, room, count), generate


def _over_runs(room: int, count: int) -> None:
    _map(_function, _real, room, count)


@functools.cache
def over_runs(function: Any, dtype: np.dtype) -> int:
    """Return the address of a loop ``(room, count)`` over a function of numbers.

    Its arguments lie in runs from the address ``room`` on, `PITCH` values apart, and its values
    replace the first run. `RUN` values past the count are overwritten.
    """
    copy = FunctionType(
        _over_runs.__code__, globals() | {"_function": function, "_real": dtype.type}
    )
    copy.__qualname__ = f"{label(function)}_{dtype.name}"
    return address_of(jit(allocates=False)(copy), numba.intp, numba.intp)
