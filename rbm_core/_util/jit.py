"""Numba compilation with a disk cache that is never stale and never required."""

import contextlib
import functools
import gc
import hashlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable
from tqdm import tqdm

from .pool import turn

# No "nnan" or "ninf": divergence must stay detectable. No "reassoc": it would undo the
# orderings that avoid cancellation.
_FASTMATH = {"contract", "nsz"}
_MATHS = Path(__file__).parents[1] / "backends" / "cpu" / "scalar.py"


@functools.cache
def _digest(*files: Path) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:8]


def label(function: Any) -> str:
    """Name a function that a kernel is built around, so that editing it renews the cache."""
    code = getattr(function, "__code__", None)
    return f"{function.__name__}_{_digest(Path(code.co_filename))}" if code else ""


def _options(reorder: bool, allocates: bool) -> dict[str, Any]:
    fastmath = _FASTMATH | {"reassoc"} if reorder else _FASTMATH
    return {"fastmath": fastmath, "error_model": "numpy", "_nrt": allocates}


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Spare the compiler the garbage collector's passes, which are a sixth of its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class _Notice(event.Listener):
    """Says what the wait is, on a line that goes away. Numba compiles one function at a time."""

    line: Any = None

    def on_start(self, happening: Any) -> None:
        function = happening.data["dispatcher"].py_func
        is_watched = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
        if self.line is None and is_watched and str(function.__module__).startswith("rbm_core."):
            text = "Compiling for this processor. Later runs will not wait."
            self.line = function, tqdm(bar_format=text, leave=False)

    def on_end(self, happening: Any) -> None:
        if self.line and self.line[0] is happening.data["dispatcher"].py_func:
            self.line[1].close()
            self.line = None


event.register("numba:compile", _Notice())


def jit(
    *, parallel: bool = False, reorder: bool = False, allocates: bool = True
) -> Callable[[Any], Any]:
    """Compile a function on first use.

    ``reorder`` lets sums be regrouped, so they vectorise. A function that allocates no array need
    not count references, which costs an atomic operation for each slice.
    """

    def compile_lazily(function: Any) -> Any:
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            return function
        # Numba checks only the function's own file, but inlines its neighbours and the maths too.
        neighbours = Path(function.__code__.co_filename).parent.glob("*.py")
        function.__qualname__ += "_" + _digest(*sorted(neighbours), _MATHS)
        # Kernels made by one factory get a cache file each, so that processes cannot mix them up.
        for cell in function.__closure__ or ():
            function.__qualname__ += "_" + label(cell.cell_contents)
        options: dict[str, Any] = _options(reorder, allocates) | {"no_cfunc_wrapper": True}
        dispatcher = numba.njit(function, parallel=parallel, nogil=True, **options)
        dispatcher.compile = _collector_paused()(dispatcher.compile)
        with contextlib.suppress(RuntimeError):  # no writable folder: compile in each process
            dispatcher.enable_caching()
        return dispatcher

    return compile_lazily


def threaded(function: Any) -> Callable[..., None]:
    """Compile a ``prange`` loop, which runs on one thread when it is not the caller's `turn`."""
    twin = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    twin.__qualname__ += "_alone"
    shared, alone = jit(parallel=True)(function), jit()(twin)

    def run(*arguments: object) -> None:
        if not turn.acquire(blocking=False):
            return alone(*arguments)
        try:
            return shared(*arguments)
        finally:
            turn.release()

    return run


def routine(*, reorder: bool = False, **options: Any) -> Callable[[Any], Any]:
    """Let compiled functions call one that allocates no array."""
    return register_jitable(**_options(reorder, allocates=False), **options)
