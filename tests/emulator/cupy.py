"""A stand-in for the part of CuPy that the package uses, which refuses what CuPy or CUDA would.

Arrays do not mix with NumPy's. While a stream is captured, work is recorded and not run, and
allocating or waiting is an error. Kernels are compiled by the host's C++ compiler.
"""

import ctypes
import functools
import itertools
import operator
import re
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

# Run threads, blocks and a graph's branches in the opposite order. A result that changes is a race.
BACKWARDS = False


class CUDARuntimeError(RuntimeError):
    pass


class Stream:
    """`tail` holds the nodes on which new work depends."""

    def __init__(self, non_blocking=False):
        self.non_blocking, self.graph, self.tail = non_blocking, None, set()

    def __enter__(self):
        _current.append(self)
        return self

    def __exit__(self, *_):
        _current.pop()

    def begin_capture(self):
        assert self.non_blocking
        _outside_capture("A second capture")
        self.graph, self.tail = Graph(), set()
        _capturing.append(self)

    def end_capture(self):
        if self not in _capturing[:1]:
            raise CUDARuntimeError("cudaErrorIllegalState")
        graph = self.graph
        while _capturing:
            _capturing.pop().graph = None
        if len(self.tail) != len(graph.nodes):
            raise CUDARuntimeError("cudaErrorStreamCaptureUnjoined")
        return graph

    def record(self):
        return SimpleNamespace(graph=self.graph, tail=self.tail)

    def wait_event(self, event):
        if event.graph is None:
            raise CUDARuntimeError("cudaErrorStreamCaptureIsolation")
        if self.graph is None:
            self.graph, self.tail = event.graph, set()
            _capturing.append(self)
        self.tail = self.tail | event.tail

    def synchronize(self):
        _outside_capture("Waiting for the device")


class Graph:
    def __init__(self):
        self.nodes = []  # (work, all the nodes that must come before it)

    @functools.cached_property
    def _latest_first(self):
        order, waiting = [], list(reversed(range(len(self.nodes))))
        while waiting:
            order.append(next(n for n in waiting if self.nodes[n][1].isdisjoint(waiting)))
            waiting.remove(order[-1])
        return order

    def launch(self):
        _outside_capture("Launching a graph")
        for n in self._latest_first if BACKWARDS else range(len(self.nodes)):
            _queue(self.nodes[n][0])


_current, _capturing = [Stream()], []
cuda = SimpleNamespace(
    Stream=Stream,
    Device=lambda: SimpleNamespace(compute_capability="90"),
    nvrtc=SimpleNamespace(getVersion=lambda: (13, 0)),
    get_current_stream=lambda: _current[-1],
    runtime=SimpleNamespace(CUDARuntimeError=CUDARuntimeError, getDevice=lambda: 0),
)


def _outside_capture(what):
    if _capturing:
        raise CUDARuntimeError(f"{what} is not allowed during a capture.")


def _queue(work):
    stream = _current[-1]
    if stream.graph is None:
        _outside_capture("Work on another stream")
        assert not stream.non_blocking, "This work is not ordered with the default stream's."
        work()
    else:
        stream.graph.nodes.append((work, stream.tail))
        stream.tail = stream.tail | {len(stream.graph.nodes) - 1}


def _unwrap(value):
    if isinstance(value, np.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    if isinstance(value, tuple | list):
        return (list if isinstance(value, list) else tuple)(map(_unwrap, value))
    return value._host if isinstance(value, ndarray) else value


def _allocating(function):
    def apply(*values, **options):
        _outside_capture("Allocating")
        result = function(*_unwrap(values), **{k: _unwrap(v) for k, v in options.items()})
        if isinstance(result, tuple):
            return tuple(ndarray(np.array(part, order="C")) for part in result)
        return ndarray(np.array(result, order="C"))

    return apply


def _copy_if_overlapping(inputs, outputs):
    """CuPy copies an input that may overlap an output, unless the two are the same object."""
    for a, b in itertools.product(inputs, outputs):
        if isinstance(a, ndarray) and a is not b and np.may_share_memory(a._host, b._host):
            _outside_capture("Allocating")


def _is_basic(index):
    return not any(isinstance(part, ndarray | list) for part in index)


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    __hash__ = None

    def __array_ufunc__(self, ufunc, method, *values, out=None, **options):
        if out is None:
            return _allocating(getattr(ufunc, method))(*values, **options)
        _copy_if_overlapping(values, out)
        _queue(functools.partial(ufunc, *_unwrap(values), out=_unwrap(out), **options))
        return out[0]

    def __array_function__(self, function, _types, values, options):
        return _allocating(function)(*values, **options)

    def __init__(self, host):
        self._host = host
        self.data = SimpleNamespace(ptr=host.ctypes.data, device_id=0)
        for name in ("shape", "dtype", "size", "ndim", "itemsize", "strides"):
            setattr(self, name, getattr(host, name))

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __len__(self):
        return len(self._host)

    def __iter__(self):
        return (self[n] for n in range(len(self)))

    def __bool__(self):
        return bool(asnumpy(self))

    def __int__(self):
        return int(asnumpy(self))

    def __float__(self):
        return float(asnumpy(self))

    def __getitem__(self, index):
        index = index if isinstance(index, tuple) else (index,)
        if not _is_basic(index):
            return _allocating(operator.getitem)(self, index)
        return ndarray(self._host[index if ... in index else (*index, ...)])

    def __setitem__(self, index, value):
        if not _is_basic(index if isinstance(index, tuple) else (index,)):
            _outside_capture("Allocating")
        else:
            _copy_if_overlapping([value], [self[index]])
        _queue(functools.partial(operator.setitem, *_unwrap((self, index, value))))

    @property
    def T(self):
        return ndarray(self._host.T)


def _viewing(name):
    return lambda self, *values: ndarray(getattr(self._host, name)(*values))


for _name in ("view", "reshape", "swapaxes"):
    setattr(ndarray, _name, _viewing(_name))
for _name in "min max sum mean var take any all copy astype repeat argmax cumsum clip".split():  # noqa: SIM905
    setattr(ndarray, _name, _allocating(getattr(np.ndarray, _name)))

empty = _allocating(lambda shape, dtype: np.full(shape, np.nan, dtype))


def __getattr__(name):
    """CuPy has NumPy's functions, which here allocate their result."""
    if name.startswith("_"):
        raise AttributeError(name)
    return _allocating(getattr(np, name))


def array(host, blocking):
    _outside_capture("Copying from the host")
    return ndarray(np.array(host))


def asnumpy(device):
    _outside_capture("Copying to the host")
    return device._host.copy()


@functools.cache
def _compile(code):
    kernels = re.findall(r"^KERNEL\((\w+).*?\) (\w+)", code, re.M)
    launchers = "".join(f"LAUNCHER({name}, {threads})\n" for threads, name in kernels)
    # Fortified longjmp refuses to change stacks. With the host's fused multiply-add, as on a GPU.
    flags = "-std=c++17 -O1 -fexpensive-optimizations -march=native -fno-math-errno -shared -fPIC"
    flags += " -U_FORTIFY_SOURCE -fno-strict-aliasing -Wl,-Bsymbolic -x c++ - -lm -include"
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "module.so")
        command = ["g++", *flags.split(), Path(__file__).with_name("threads.h"), "-o", library]
        subprocess.run(command, input=code + launchers, text=True, check=True)
        return ctypes.CDLL(library)


class RawModule:
    def __init__(self, code, options):
        self._code = code

    def get_function(self, name):
        _outside_capture("Loading a module")
        launcher = getattr(_compile(self._code), f"launch_{name}")
        launcher.restype = ctypes.c_char_p

        def kernel(grid, block, values):
            shape = (*grid, 1)[:2] + (*block, 1)[:2]
            assert min(shape) > 0
            assert shape[1] < 1 << 16
            assert all(isinstance(v, np.ndarray | np.generic) and v.size == 1 for v in values)
            copies = [np.array(value) for value in values]  # as a launch takes them: by value
            pointers = (ctypes.c_void_p * len(copies))(*(copy.ctypes.data for copy in copies))
            sizes = (ctypes.c_int * (len(copies) + 1))(*(copy.itemsize for copy in copies))

            def work(_copies=copies):
                if fault := launcher((ctypes.c_uint * 4)(*shape), pointers, sizes, BACKWARDS):
                    raise CUDARuntimeError(f"{name} expects that {fault.decode()}")

            _queue(work)

        return kernel
