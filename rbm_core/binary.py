"""Checks that turn the caller's arrays into rows of 0s and 1s."""

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from .memory import check_memory

Bits = NDArray[np.uint8]
_CHUNK = 1 << 17  # values converted at a time: they stay in cache, and no float copy is made
_SMALL_BYTES = 1 << 17
_USE_LESS = "Use fewer rows or columns."


@dataclass(frozen=True)
class BinaryData:
    """Rows of 0s and 1s, with what is needed to map them back to the caller's data."""

    rows: Bits
    coding: str  # "01", "spins" (±1) or "threshold"
    threshold: float | None
    image_shape: tuple[int, ...] | None
    columns: list[str] | None


@dataclass(frozen=True, repr=False)
class LabelledData:
    """What a file holds. Any function that takes data takes this too.

    Attributes
    ----------
    values
        A NumPy or SciPy sparse array, one sample a row.
    columns
        The names in a text file's header.
    notes
        What the reader left out by itself.
    """

    values: Any
    columns: list[str] | None = None
    notes: Sequence[str] = ()
    # Where a text file has each value, for error messages.
    lines: Sequence[int] = ()
    places: Sequence[str] = ()
    transposed: bool = False

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        values = self.values.toarray() if scipy.sparse.issparse(self.values) else self.values
        return np.array(values, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return "; ".join([f"Data of shape {self.values.shape}", *self.notes]) + "."


def column_names(data: Any) -> list[str] | None:
    """Return the names of a table's columns, unless they are only its positions."""
    names = getattr(data, "columns", None)
    if names is None:
        return None
    texts = [str(name) for name in names]
    return None if texts == [str(number) for number in range(len(texts))] else texts


def _place(data: Any, row: int, column: int) -> str:
    if isinstance(data, LabelledData) and data.lines:
        row, column = (column, row) if data.transposed else (row, column)
        return f"line {data.lines[row]}, {data.places[column]}"
    names = column_names(data)
    return f"row {row}, column {column} (counting from 0{f': {names[column]!r}' if names else ''})"


def as_array(data: Any) -> Any:
    """Return the data as a NumPy or SciPy sparse array of real numbers."""
    if isinstance(data, LabelledData):
        data = data.values
    if scipy.sparse.issparse(data):
        check_memory(math.prod(data.shape), f"Expanding data of shape {data.shape}", _USE_LESS)
        return scipy.sparse.csr_array(data)
    if np.ma.is_masked(data):
        raise ValueError("The data has masked values. Drop or fill them first.")
    try:
        array = np.asarray(data)
        if array.dtype.kind == "O" and hasattr(data, "iloc"):  # pandas, whose NA is not a float
            array = data.astype("Float64").to_numpy(np.float64, na_value=np.nan)
        elif array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (ValueError, TypeError) as error:
        raise ValueError(
            f"The data must be a rectangular table of numbers with none missing ({error})."
        ) from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"The data must be real numbers or booleans, not {array.dtype}.")
    return array


def _refuse(value: Any, place: str, mixed: bool) -> ValueError:
    if not np.isfinite(value):
        return ValueError(f"The data has {value} at {place}. Drop or fill missing values first.")
    found = "both 0 and -1" if mixed else f"{value:g}"
    return ValueError(
        f"Visible units are 0/1 or ±1, but the data has {found}, seen at {place}. Binarise grey "
        "levels, counts or fractions with a threshold when training: threshold=128 in Python, or "
        "--threshold 128, turns on what is at least 128. Drop a column that is not a unit."
    )


def _binarise(
    table: Any, threshold: float | None, place: Callable[[int, int], str]
) -> tuple[Bits, str]:
    is_bytes = isinstance(table, np.ndarray) and table.dtype in (np.uint8, np.bool_)
    if is_bytes and threshold is None and table.view(np.uint8).max() <= 1:
        return np.require(table.view(np.uint8), requirements=["C", "W"]), "01"
    rows = np.empty(table.shape, np.uint8)
    off = None
    step = max(1, _CHUNK // table.shape[1])
    for first in range(0, len(rows), step):
        chunk = table[first : first + step]
        chunk = chunk.toarray() if scipy.sparse.issparse(chunk) else chunk
        if threshold is not None:
            on, right = chunk >= threshold, np.isfinite(chunk)
        else:
            on = chunk == 1
            if off is None and not on.all():
                off = -1 if chunk.flat[np.argmin(on)] == -1 else 0
            right = on | (chunk == (off or 0))
        if not right.all():
            row, column = np.argwhere(~right)[0]
            mixed = threshold is None and chunk[row, column] in (0, -1)
            raise _refuse(chunk[row, column], place(first + row, column), mixed)
        rows[first : first + step] = on
    return rows, "threshold" if threshold is not None else "spins" if off == -1 else "01"


def _is_in_memory(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.flags.c_contiguous and array.flags.writeable


def as_binary(data: Any, threshold: float | None = None) -> BinaryData:
    """Check a table or a stack of images: NumPy, pandas or SciPy sparse, one sample a row.

    Values must be 0/1 or ±1, of any dtype, unless a ``threshold`` is given: then a unit is on where
    its value is at least that. The result may share memory with ``data``.
    """
    if threshold is not None and not math.isfinite(threshold):
        raise ValueError(f"threshold must be a finite number, not {threshold}.")
    array = as_array(data)
    if array.ndim < 2:
        raise ValueError(
            f"The data must have one sample a row, but its shape is {array.shape}. "
            "Reshape it to (samples, units)."
        )
    if 0 in array.shape:
        raise ValueError(f"The data has shape {array.shape}. Give at least one row and one column.")
    if not (array.dtype in (np.uint8, np.bool_) and threshold is None and _is_in_memory(array)):
        check_memory(math.prod(array.shape), f"Data of shape {array.shape}", _USE_LESS)
    table = array.reshape(array.shape[0], -1)
    rows, coding = _binarise(table, threshold, lambda row, column: _place(data, row, column))
    return BinaryData(
        rows,
        coding,
        None if threshold is None else float(threshold),
        array.shape[1:] if array.ndim > 2 else None,
        column_names(data),
    )


def as_visible(v: Any, n_visible: int, threshold: float | None = None) -> tuple[Bits, bool]:
    """Return states as rows of ``n_visible`` bits, and whether ``v`` was one bare state."""
    # The full checks take longer than a small machine's work.
    small = type(v) is np.ndarray and 0 < v.nbytes < _SMALL_BYTES and v.dtype.kind in "biuf"
    if small and threshold is None and v.ndim < 3 and v.shape[-1:] == (n_visible,):
        on = np.equal(v, 1, order="C")
        if np.count_nonzero(on) == np.count_nonzero(v):
            return on.view(np.uint8).reshape(-1, n_visible), v.ndim == 1
    array = as_array(v)
    single = array.ndim == 1
    rows = as_binary(array.reshape(1, -1) if single else v, threshold).rows
    if rows.shape[1] != n_visible:
        swapped = array.ndim > 1 and math.prod(array.shape[:-1]) == n_visible
        swap = ": transpose it, or pass --samples columns" if swapped else ""
        raise ValueError(
            f"The machine has {n_visible} visible units, but the data has shape {array.shape}. "
            f"Give one sample a row, with {n_visible} values each{swap}."
        )
    return rows, single


def column_order(data: Any, expected: list[str] | None) -> Any:
    """Return the index that puts named columns in the order of the ``expected`` names."""
    names = column_names(data)
    if not names or not expected or names == expected or set(names).isdisjoint(expected):
        return slice(None)
    positions = {name: position for position, name in enumerate(names)}
    if absent := [name for name in expected if name not in positions]:
        raise ValueError(f"The training data has a column {absent[0]!r}, which this data lacks.")
    if len(positions) < len(names):
        raise ValueError("Columns repeat a name, so give them in the order of the training data.")
    return [positions[name] for name in expected]


def as_columns(data: Any, n_visible: int, threshold: float | None, names: list[str] | None) -> Bits:
    """Return further data as 0/1 rows, with named columns in the order of ``names``."""
    rows = as_visible(data, n_visible, threshold)[0]
    return np.ascontiguousarray(rows[:, column_order(data, names)])


def encode_like(data: Any, n_visible: int, metadata: Mapping[str, Any]) -> Bits:
    """Return data as 0/1 rows, with the threshold and the columns of a machine's training data.

    Data that is already 0/1, such as the machine's own samples, needs no threshold. Where it
    could be counts instead, it is refused.
    """
    array, threshold = as_array(data), metadata.get("threshold")
    if threshold is not None and not 0 < threshold <= 1 and 0 not in array.shape:
        values = array.data if scipy.sparse.issparse(array) else array
        if values.size and values.max() == 1 and ((values == 0) | (values == 1)).all():
            # Counts, unlike grey levels, may well have none above 1.
            if 1 < threshold < 16 and array.dtype != bool:
                raise ValueError(
                    f"The data is all 0 and 1, and the model's threshold is {threshold:g}. Give "
                    f"booleans: `data == 1` if it is binarised, or else `data >= {threshold:g}`."
                )
            threshold = None
    return as_columns(data, n_visible, threshold, metadata.get("columns"))


def check_counts(minimum: int = 1, **counts: Any) -> None:
    """Raise unless each named value is a whole number of at least ``minimum``."""
    for name, value in counts.items():
        if not isinstance(value, numbers.Integral) or isinstance(value, bool) or value < minimum:
            raise ValueError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")


def column_means(rows: Bits) -> NDArray[np.float64]:
    """Return the mean of each column."""
    whole = len(rows) // 255 * 255  # sums that fit a byte are ten times faster
    partial = rows[:whole].reshape(-1, 255, rows.shape[1]).sum(axis=1, dtype=np.uint8)
    return (partial.sum(axis=0) + rows[whole:].sum(axis=0)) / len(rows)


def log_odds(means: NDArray[Any], n_rows: int) -> NDArray[np.float64]:
    """Return the fields of independent units, crediting a constant column with half a flip."""
    clipped = np.clip(means, 0.5 / (n_rows + 1), 1 - 0.5 / (n_rows + 1))
    return np.log(clipped / (1 - clipped))
