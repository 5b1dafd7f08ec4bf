"""Sharing a kernel among numba's threads.

A parallel loop of its own would have numba compile each kernel three times over. So there is one
parallel loop in all, and a kernel hands it its own address.
"""

import functools
import time
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ..._util.jit import jit, label
from ..._util.pool import turn
from .llvm import intrinsic
from .threads import cores

# Marks a kernel or a piece of one. It is spliced into its caller, and so compiled only once.
spliced = numba.njit(inline="always")
_body: Any = None  # `parallel` gives each copy of `_run` its own
_function: Any = None
_THREE = [types.intp] * 3


def _call(context: Any, builder: Any, address: Any, values: Any) -> None:
    """Emit a call of the compiled function of three integers that lies at an address."""
    kind = context.call_conv.get_function_type(types.intp, _THREE)
    function = builder.inttoptr(address, kind.as_pointer())
    context.call_conv.call_function(builder, function, types.intp, _THREE, values)


@intrinsic
def _own_address(_: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        return builder.ptrtoint(builder.function, cgutils.intp_t)

    return types.intp(), generate


@intrinsic
def _call_address(_: Any, address: Any, first: Any, second: Any, third: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        _call(context, builder, arguments[0], arguments[1:])

    return types.void(types.intp, *_THREE), generate


@jit(parallel=True)
def _loop(entry: int, frame: int, n_parts: int) -> int:
    """Call ``entry(frame, part, n_parts)`` for each part, and return this function's address."""
    for part in numba.prange(n_parts):
        _call_address(entry, frame, part, n_parts)
    return _own_address()


@functools.cache
def _loop_address() -> int:
    return _loop(0, 0, 0)


@intrinsic
def _again_in_parts(_: Any, loop: Any, phase: Any, n_parts: Any, job: Any) -> Any:
    """Have the loop call the present function as ``(0, phase, part, n_parts, job)``."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        (loop, phase, n_parts, packed), calls, index = values, context.call_conv, cgutils.intp_t
        kept = cgutils.make_anonymous_struct(builder, [phase, packed])
        frame = cgutils.alloca_once_value(builder, kept)
        # What the loop calls: it reads the frame, which stays on this thread's stack.
        kind = calls.get_function_type(types.intp, _THREE)
        entry = ir.Function(builder.module, kind, builder.function.name + ".part")
        entry.linkage, inside = "internal", ir.IRBuilder(entry.append_basic_block())
        address, part, count = calls.get_arguments(entry)
        kept = inside.load(inside.inttoptr(address, frame.type))
        phase, packed = cgutils.unpack_tuple(inside, kept, 2)
        kinds, given = [types.intp, *_THREE, job], [index(0), phase, part, count, packed]
        calls.call_function(inside, builder.function, types.intp, kinds, given)
        calls.return_value(inside, index(0))
        addresses = [builder.ptrtoint(pointer, index) for pointer in (entry, frame)]
        _call(context, builder, loop, [*addresses, n_parts])

    return types.void(*_THREE, job), generate


def _run(loop: int, last_phase: int, part: int, n_parts: int, job: Any) -> int:
    """Hand every phase to the loop, or run them all alone, or as a thread run just the last."""
    in_thread = not loop and n_parts > 1
    for phase in range(last_phase if in_thread else 0, last_phase + 1):
        if loop:
            _again_in_parts(loop, phase, n_parts, job)
        else:
            _body(_function, phase, part, n_parts, job)
    return 0


@functools.cache
def parallel(body: Any, function: Any = None) -> Callable[..., None]:
    """Return ``launch(cycles, job, n_phases=1)``, which runs a `spliced` kernel.

    Each thread calls ``body(function, phase, part, n_parts, job)``, where ``function`` is a
    scalar function of a unit. A phase starts when all have finished the one before. ``cycles`` is
    roughly the whole cost: a small job stays on one thread. A kernel cannot allocate or raise.
    """
    # Not a closure, because numba cannot find one over a compiled function in its cache.
    copy = FunctionType(_run.__code__, globals() | {"_body": body, "_function": function})
    copy.__qualname__ = f"{body.__name__}_{label(function)}"
    run = jit(allocates=False)(copy)

    def launch(cycles: int, job: tuple[object, ...], n_phases: int = 1) -> None:
        n_parts = cores.count(cycles)
        if n_parts == 1 or not turn.acquire(blocking=False):
            run(0, n_phases - 1, 0, 1, job)
            return
        try:
            start = time.perf_counter()
            run(_loop_address(), n_phases - 1, 0, n_parts, job)
            cores.note(cycles, start)
        finally:
            turn.release()

    return launch
