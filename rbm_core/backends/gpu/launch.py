"""Launching a kernel. CUDA checks no argument, so each is checked here against the source."""

import functools
from typing import Any

import cupy
import numpy as np

from .source import OPTIONS, Module, Parameter, Shape, signatures, source

# `Array` of common.cuh. CuPy passes a NumPy array of one element by value.
_VIEW = np.dtype(
    [("data", "u8"), ("machine_stride", "i8"), ("row_stride", "i4"), ("shape", "i4", 3)], align=True
)


@functools.cache
def _kernel(module: Module, name: str) -> Any:
    return cupy.RawModule(code=source(module), options=OPTIONS).get_function(name)


def _pack(value: Any, parameter: Parameter) -> Any:
    name, dtype, is_array = parameter
    if not is_array:
        return np.dtype(dtype).type(value)
    if not isinstance(value, cupy.ndarray) or value.dtype != dtype:
        raise TypeError(f"{name} must be a CuPy array of {dtype}.")
    if not value.size:
        return np.zeros(1, _VIEW)
    if value.data.device_id != cupy.cuda.runtime.getDevice():
        raise ValueError(
            f"This machine was first used on GPU {value.data.device_id}, where its parameters "
            "stay. Use a copy, rbm.replace(), on another one."
        )
    shape = (1, 1, *value.shape)[-3:]
    strides = [stride // value.itemsize for stride in (0, 0, *value.strides)[-3:]]
    if value.ndim > 3 or (shape[2] > 1 and strides[2] != 1):
        raise TypeError(f"{name} must have at most three axes, and a contiguous last one.")
    row_stride = strides[1] if shape[1] > 1 else 0
    return np.array([(value.data.ptr, strides[0], row_stride, shape)], _VIEW)


def launch(module: Module, name: str, grid: Shape, block: Shape, *values: Any) -> None:
    """Queue a kernel on the current stream. It keeps no reference to its arrays."""
    pairs = zip(values, signatures(module)[name], strict=True)
    _kernel(module, name)(grid, block, tuple(_pack(*pair) for pair in pairs))
