"""The one type in which data travels: rows, their weights, and the names of the columns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, DTypeLike

from ._util.arrays import Array, Bits
from ._util.memory import check_memory


@dataclass(frozen=True, repr=False)
class LabelledData:
    """A table, as `read` returns it. Any function that takes data takes this too.

    Attributes
    ----------
    values
        A NumPy or SciPy sparse array, one sample a row.
    columns
        The names of the columns, by which they are matched with a machine's units.
    notes
        What the reader left out by itself.
    weights
        How much each row counts in training and in a diagnosis. By default all count alike.
    alphabet
        If the values are categories, what each code 0, 1, 2, … stands for: a string of letters, or
        a list of words.
    """

    values: Array
    columns: list[str] | None = None
    notes: Sequence[str] = ()
    # Where a text file has each value, for error messages.
    lines: Sequence[int] = ()
    places: Sequence[str] = ()
    transposed: bool = False
    _: KW_ONLY
    weights: Array | None = None
    alphabet: Sequence[str] | None = None
    # What a machine remembers of how the values were read, and made into bits.
    coding: Mapping[str, Any] = field(default_factory=dict)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(dense(self.values), dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return "; ".join([f"Data of shape {self.values.shape}", *self.notes]) + "."

    def place(self, row: int, column: int) -> str:
        """Say where a value is, as the user would look for it."""
        if self.lines:
            row, column = (column, row) if self.transposed else (row, column)
            return f"line {self.lines[row]}, {self.places[column]}"
        name = f": {self.columns[column]!r}" if self.columns else ""
        return f"row {row}, column {column} (counting from 0{name})"

    def means(self) -> Array:
        """Return the weighted mean of each column of bits."""
        if self.weights is None:
            return column_means(self.values)
        return np.einsum("r,ri->i", self.weights / self.weights.sum(), self.values)

    def shuffle(self, random: np.random.Generator) -> Array:
        """Return as many row numbers as there are rows, each as often as its weight says."""
        order = random.permutation(len(self.values))
        if self.weights is None:
            return order
        # Even marks along the shuffled rows: along the given ones they could beat with a pattern.
        marks = (random.permutation(order) + random.random()) / len(order) * self.weights.sum()
        return order[np.searchsorted(np.cumsum(self.weights[order])[:-1], marks, side="right")]

    def unweighted(self, whole: bool = False) -> Bits:
        """Return rows that count alike, and that stand for the weighted ones.

        A copy stops at 256 MB or 5,000 rows, whichever is more, unless the ``whole`` is needed.
        """
        if self.weights is None:
            return self.values
        most = None if whole else max(2**28 // math.prod(self.values.shape[1:]), 5000)
        return self.values[self.shuffle(np.random.default_rng(0))[:most]]


type Data = ArrayLike | scipy.sparse.sparray | LabelledData  # or a data frame


def dense(array: Array | scipy.sparse.sparray) -> Array:
    """Return a NumPy array, expanding a sparse one."""
    return array if isinstance(array, np.ndarray) else array.toarray()


def column_means(rows: Bits) -> Array:
    """Return the mean of each column."""
    whole = len(rows) // 255 * 255  # sums that fit a byte are ten times faster
    partial = rows[:whole].reshape(-1, 255, rows.shape[1]).sum(axis=1, dtype=np.uint8)
    return (partial.sum(axis=0) + rows[whole:].sum(axis=0)) / len(rows)


def _numbers(data: Any) -> Array:
    if scipy.sparse.issparse(data):
        job = f"Expanding data of shape {data.shape}"
        check_memory(math.prod(data.shape), job, "Use fewer rows or columns.")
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


def as_table(data: Data) -> LabelledData:
    """Return an array, a frame of pandas, Polars or Arrow, or a pandas row, as a checked table."""
    table = data if isinstance(data, LabelledData) else LabelledData(data)  # type: ignore[arg-type]
    given: Any = table.values
    values, names, weights = _numbers(given), table.columns, table.weights
    # Asked of the type, since pandas also gives a column or a cell of that name as an attribute.
    if names is None and hasattr(type(given), "column_names"):  # Arrow's `columns` are its values
        names = given.column_names
    elif names is None and hasattr(type(given), "columns"):
        names = given.columns
    elif names is None and hasattr(given, "iloc"):  # a row of a frame
        names = given.index
    names = None if names is None else [str(name) for name in names]
    width = math.prod(values.shape[1:]) if values.ndim > 1 else values.size
    if names is not None and len(names) != width:
        raise ValueError(f"The data has {width} columns, but {len(names)} names for them.")
    if weights is not None:
        weights = np.asarray(weights, np.float64)
        if weights.shape != values.shape[:1] or not (weights.min() >= 0 < weights.sum() < np.inf):
            raise ValueError("Give one finite weight a row, none negative, not all zero.")
    return replace(table, values=values, columns=names, weights=weights)
