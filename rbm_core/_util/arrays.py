"""Names for the types of arrays, and the cutting of many rows into blocks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

type Array = NDArray[Any]  # on a GPU it is CuPy's, which has the same methods
type Bits = NDArray[np.uint8]
type Weights = Array | csc_array

SPARSE_PARTS = ("data", "indices", "indptr")
_BLOCK = 1 << 19  # values in a block of rows: bounds the memory of a call, whatever its rows


def row_blocks(n_rows: int, width: int) -> list[slice]:
    """Cut rows into blocks that are small enough to work on at once."""
    step = max(256, _BLOCK // width)
    return [slice(first, min(first + step, n_rows)) for first in range(0, n_rows, step)]


def frozen(values: Any, dtype: np.dtype[Any], name: str) -> Array:
    """Return a read-only copy, which must be finite."""
    array = np.array(values, dtype=dtype, order="C")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, but some are NaN or infinite.")
    array.flags.writeable = False
    return array.view()  # which cannot be made writeable again


def frozen_sparse(values: Any, dtype: np.dtype[Any], name: str) -> csc_array:
    """Return a sparse copy that lists each entry once, and whose parts are `frozen`."""
    array = csc_array(values, dtype=dtype, copy=True)
    array.sum_duplicates()
    for part in SPARSE_PARTS:
        setattr(array, part, frozen(getattr(array, part), getattr(array, part).dtype, name))
    return array
