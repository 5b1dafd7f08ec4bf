"""The CUDA modules: their text, and what their kernels take."""

import functools
import re
from pathlib import Path
from typing import NamedTuple

from ..protocol import HIDDEN_STREAM, SWAP_STREAM, VISIBLE_STREAM, Compiled
from .translate import C_TYPES, scalar_source

OPTIONS = ("--std=c++17",)
BLOCK = 256  # threads in a block of most kernels
STRIP, STRIP_THREADS = 4096, 512  # the most units and threads in a block of a sparse descent
Shape = tuple[int, ...]
_FOLDER = Path(__file__).with_name("kernels")


class Tiling(NamedTuple):
    """How a block computes one tile of a matrix product."""

    rows: int
    columns: int
    span: int  # a thread holds span × span sums
    teams: int  # each takes a share of the inner dimension

    def cover(self, n_machines: int, n_rows: int, n_columns: int) -> tuple[Shape, Shape]:
        """Return the grid and the block for products of this shape."""
        n_tiles = -(-n_rows // self.rows) * -(-n_columns // self.columns)
        return (n_tiles, n_machines), (self.teams * self.rows * self.columns // self.span**2,)


# A product of 100 rows must be cut this fine to reach most multiprocessors of a large card.
FINE = Tiling(16, 32, 4, 8)
# With many rows, what counts is arithmetic per value loaded.
COARSE = Tiling(128, 64, 8, 1)
# The gradient has many elements, each a short sum.
SHALLOW = Tiling(32, 32, 4, 2)


class Module(NamedTuple):
    """A file of ``kernels/``, compiled for one kind of unit, one precision and one tiling."""

    name: str
    unit: Compiled | None = None
    real: str = "float32"
    tiling: Tiling = FINE


def _read(name: str) -> str:
    # Headers are pasted in: the code is then whole, and CuPy's cache sees a change in any of it.
    text = (_FOLDER / name).read_text(encoding="utf-8")
    return re.sub(r'#include "(.+)"', lambda match: _read(match[1]), text)


def source(module: Module) -> str:
    """Return the code of a module, which needs no header."""
    numbers = {f"TILE_{name.upper()}": size for name, size in module.tiling._asdict().items()}
    numbers |= {"BLOCK": BLOCK, "STRIP": STRIP, "STRIP_THREADS": STRIP_THREADS}
    numbers |= {"HIDDEN_STREAM": HIDDEN_STREAM, "VISIBLE_STREAM": VISIBLE_STREAM}
    numbers |= {"SWAP_STREAM": SWAP_STREAM}
    lines = [f"#define {name} {value}\n" for name, value in numbers.items()]
    lines.append(f"using Real = {C_TYPES[module.real]};\n")
    lines += [_read("common.cuh"), scalar_source(module.unit), _read("rows.cuh")]
    return "".join([*lines, _read(f"{module.name}.cu")])


class Parameter(NamedTuple):
    """A kernel's parameter: an array or a scalar, of the type that NumPy calls ``dtype``."""

    name: str
    dtype: str
    is_array: bool


@functools.cache
def signatures(module: Module) -> dict[str, list[Parameter]]:
    """Return each kernel's parameters, as its code declares them."""
    dtypes = {c: name for name, c in C_TYPES.items()} | {"int": "int32", "Real": module.real}
    return {
        kernel: [
            Parameter(name, dtypes[element or plain], bool(element))
            for element, plain, name in re.findall(r"(?:\w+<(\w+)>|(\w+)) (\w+)", listed)
        ]
        for kernel, listed in re.findall(r"^KERNEL\(.+?\) (\w+)\(([^)]*)\)", source(module), re.M)
    }
