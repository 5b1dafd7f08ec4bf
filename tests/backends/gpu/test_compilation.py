"""NVIDIA's compiler, which needs no GPU, on every kernel."""

import ctypes
import functools
import re
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest

from rbm_core import layers
from rbm_core.backends import gpu
from rbm_core.backends.cpu import scalar
from rbm_core.backends.gpu import source, translate

# CuPy adds these to ours.
OPTIONS = (*source.OPTIONS, "-ftz=true", "--device-as-default-execution-space")
UNITS = [kind.compiled for kind in layers.KINDS.values() if kind.compiled]
VISIBLE, REALS = layers.VISIBLE.compiled, ("float32", "float64")
MODULES = [
    *(source.Module("products", None, real) for real in REALS),
    source.Module("products", tiling=source.COARSE),
    *(source.Module("draws", VISIBLE, tiling=each) for each in (source.FINE, source.COARSE)),
    *(source.Module("units", unit, real) for unit in UNITS for real in REALS),
    *(source.Module("learning", unit, tiling=source.SHALLOW) for unit in UNITS if not unit.slopes),
    source.Module("moves"),
    source.Module("sparse", real="float64"),
]
each_module = pytest.mark.parametrize("module", MODULES, ids=lambda m: f"{m.name}-{m.real}")


@functools.cache
def nvrtc():
    try:
        files = metadata.files("nvidia-cuda-nvrtc")
    except metadata.PackageNotFoundError:
        files = []
    libraries = sorted(
        str(f.locate()) for f in files if re.search(r"nvrtc(-builtins)?\.so", f.name)
    )
    if not libraries:
        pytest.skip("Needs Linux and the package nvidia-cuda-nvrtc.")
    return [ctypes.CDLL(path) for path in libraries][-1]  # it finds its builtins once loaded


@functools.cache
def compiled(code, architecture="sm_90"):
    """Return NVRTC's log, and the PTX of each kernel."""
    library, program, size = nvrtc(), ctypes.c_void_p(), ctypes.c_size_t()

    def read(what):
        getattr(library, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        getattr(library, f"nvrtcGet{what}")(program, text)
        return text.value.decode()

    options = [o.encode() for o in (*OPTIONS, f"-arch={architecture}", "--ptxas-options=-v")]
    library.nvrtcCreateProgram(
        ctypes.byref(program), code.encode("ascii"), b"kernel.cu", 0, None, None
    )
    status = library.nvrtcCompileProgram(
        program, len(options), (ctypes.c_char_p * len(options))(*options)
    )
    assert status == 0, read("ProgramLog")
    result = read("ProgramLog"), dict(re.findall(r"\.entry (\w+)(.*?\n\})", read("PTX"), re.S))
    library.nvrtcDestroyProgram(ctypes.byref(program))
    return result


def test_every_file_is_in_a_module():
    files = Path(gpu.__file__).with_name("kernels").glob("*.cu")
    assert {file.stem for file in files} == {module.name for module in MODULES}


@each_module
def test_it_compiles_cleanly_and_keeps_its_arrays_in_registers(module):
    log, kernels = compiled(source.source(module))
    assert "warning" not in log
    frames = re.findall(r"(\d+) bytes stack frame", log)
    assert len(frames) >= len(kernels) > 0
    assert max(map(int, frames)) <= 32


@each_module
def test_the_host_passes_what_the_compiler_expects(module):
    expected = {
        name: [32 if p.is_array else np.dtype(p.dtype).itemsize for p in parameters]
        for name, parameters in source.signatures(module).items()
    }
    pattern = r"\.param (?:\.align 8 )?\.[a-z](\d+) \w+(?:\[(\d+)\])?"
    found = {
        name: [int(bits) // 8 * int(n or 1) for bits, n in re.findall(pattern, ptx.split(")")[0])]
        for name, ptx in compiled(source.source(module))[1].items()
    }
    assert found == expected


def test_float32_draws_and_means_never_widen():
    kernels = compiled(source.source(source.Module("units", layers.ReLU.compiled)))[1]
    assert ".f64" in kernels["free_energy"]  # its sums do
    assert ".f64" not in kernels["draw_hidden"] + kernels["apply"]


def with_a_branch(x):
    if x > 0:
        return x
    return -x


def with_an_unknown_call(x):
    return np.tanh(x)


def with_floor_division(x):
    return x // 2


@pytest.mark.parametrize("function", [with_a_branch, with_an_unknown_call, with_floor_division])
def test_what_has_no_exact_translation_is_refused(function):
    with pytest.raises(NotImplementedError, match=function.__name__):
        translate.translate(function, {})


def test_callees_come_first():
    done = {}
    translate.translate(scalar.random_key, done)
    assert list(done) == [scalar.random_word, scalar.random_key]
