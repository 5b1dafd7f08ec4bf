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
from numba.extending import typeof_impl

from ..._util.jit import jit
from ..._util.pool import turn
from .addresses import address_of, call
from .intrinsics import unroll_little
from .llvm import intrinsic
from .threads import cores

# Marks a piece of a kernel. It is spliced into its caller, and so compiled only once.
spliced = numba.njit(inline="always")
_body: Any = None  # `parallel` gives each copy of `_run` its own
_THREE = [types.intp] * 3


@jit(parallel=True)
def _loop(entry: int, frame: int, n_parts: int) -> None:
    for part in numba.prange(n_parts):
        call(entry, (frame, part, n_parts))


@functools.cache
def _loop_address() -> int:
    return address_of(_loop, *_THREE)


@intrinsic
def _again_in_parts(_: Any, loop: Any, phase: Any, n_parts: Any, job: Any) -> Any:
    """Have the loop call the present function as ``(0, phase, part, n_parts, job)``."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        (loop, phase, n_parts, packed), calls, index = values, context.call_conv, cgutils.intp_t
        kept = cgutils.make_anonymous_struct(builder, [phase, packed])
        frame = cgutils.alloca_once_value(builder, kept)
        # What the loop calls: it reads the frame, which stays on this thread's stack.
        kind = calls.get_function_type(types.none, _THREE)
        entry = ir.Function(builder.module, kind, builder.function.name + ".part")
        entry.linkage, inside = "internal", ir.IRBuilder(entry.append_basic_block())
        address, part, count = calls.get_arguments(entry)
        kept = inside.load(inside.inttoptr(address, frame.type))
        phase, packed = cgutils.unpack_tuple(inside, kept, 2)
        kinds, given = [types.intp, *_THREE, job], [index(0), phase, part, count, packed]
        calls.call_function(inside, builder.function, types.none, kinds, given)
        calls.return_native_none(inside)
        addresses = [builder.ptrtoint(pointer, index) for pointer in (entry, frame)]
        loop = builder.inttoptr(loop, kind.as_pointer())
        calls.call_function(builder, loop, types.none, _THREE, [*addresses, n_parts])

    return types.void(*_THREE, job), generate


def _run(loop: int, last_phase: int, part: int, n_parts: int, job: Any) -> None:
    """Hand every phase to the loop, or run them all alone, or as a thread run just the last."""
    unroll_little()
    in_thread = not loop and n_parts > 1
    for phase in range(last_phase if in_thread else 0, last_phase + 1):
        if loop:
            _again_in_parts(loop, phase, n_parts, job)
        else:
            _body(phase, part, n_parts, job)


def _loosened(value: Any, _: Any = None) -> Any:
    if isinstance(value, tuple):
        return types.BaseTuple.from_types([*map(_loosened, value)], type(value))
    kind = numba.typeof(value)
    return kind.copy(layout="A") if isinstance(kind, types.Array) else kind


def any_layout[T](job: type[T]) -> type[T]:
    """Mark a named tuple whose kernel is compiled once, however its arrays are strided."""
    typeof_impl.register(job, _loosened)
    return job


def parallel(body: Any) -> Callable[..., None]:
    """Make a kernel ``body(phase, part, n_parts, job)`` into ``launch(cycles, job, n_phases=1)``.

    Each thread does its part, and a phase starts when all have finished the one before. ``cycles``
    is roughly the whole cost: a small job stays on one thread. A kernel cannot allocate or raise.
    """
    # Not a closure, because numba cannot find one over a compiled function in its cache.
    copy = FunctionType(_run.__code__, globals() | {"_body": spliced(body)})
    copy.__qualname__ = body.__name__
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
