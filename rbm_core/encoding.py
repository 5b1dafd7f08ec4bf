"""The one way from a user's table to rows of 0s and 1s, in the order of a machine's units."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._util.arrays import Array, Bits
from ._util.memory import check_memory
from .table import Data, LabelledData, as_table, dense

_CHUNK = 1 << 17  # values converted at a time: they stay in cache, and no float copy is made


class _NotBinaryError(ValueError):
    def __init__(self, value: float, place: str, mixed: bool) -> None:
        super().__init__(
            f"Visible units are 0/1 or ±1, but the data has "
            f"{'both 0 and -1' if mixed else f'{value:g}'}, seen at {place}. Binarise grey levels, "
            "counts or fractions with a threshold when training: threshold=128 in Python, or "
            "--threshold 128, turns on what is at least 128. Drop a column that is not a unit."
        )


def _binarise(table: LabelledData, threshold: float | None) -> tuple[Bits, str]:
    """Return the values as bits, and how they were coded: "01", "spins" or "threshold"."""
    if 0 in (shape := table.values.shape):
        raise ValueError(f"The data has shape {shape}. Give at least one row and one column.")
    values = table.values.reshape(shape[0] if len(shape) > 1 else 1, -1)
    is_bytes = isinstance(values, np.ndarray) and values.dtype in (np.uint8, np.bool_)
    is_bits = is_bytes and threshold is None and values.view(np.uint8).max() <= 1
    if is_bits and values.flags.c_contiguous and values.flags.writeable:
        return values.view(np.uint8), "01"
    check_memory(math.prod(shape), f"Data of shape {shape}", "Use fewer rows or columns.")
    rows, off, step = np.empty(values.shape, np.uint8), None, max(1, _CHUNK // values.shape[1])
    for first in range(0, len(rows), step):
        chunk = dense(values[first : first + step])
        if threshold is not None:
            on, right = chunk >= threshold, np.isfinite(chunk)
        else:
            on = chunk == 1
            if off is None and not on.all():
                off = -1 if chunk.flat[np.argmin(on)] == -1 else 0
            right = on | (chunk == (off or 0))
        if not right.all():
            row, column = np.argwhere(~right)[0]
            value, place = chunk[row, column], table.place(first + row, column)
            if np.isfinite(value):
                raise _NotBinaryError(value, place, mixed=value in (0, -1))
            raise ValueError(f"The data has {value} at {place}. Drop or fill missing values first.")
        rows[first : first + step] = on
    return rows, "threshold" if threshold is not None else "spins" if off == -1 else "01"


def _are_positions(names: list[str]) -> bool:
    return names == [str(number) for number in range(len(names))]


def as_binary(data: Data, threshold: float | None = None) -> LabelledData:
    """Encode training data, a table or a stack of images. The result may share its memory.

    Values must be 0/1 or ±1, unless a ``threshold`` turns on those that are at least it.
    """
    if threshold is not None and not math.isfinite(threshold):
        raise ValueError(f"threshold must be a finite number, not {threshold}.")
    table = as_table(data)
    if len(shape := table.values.shape) < 2:
        raise ValueError(
            f"The data must have one sample a row, but its shape is {shape}. "
            "Reshape it to (samples, units)."
        )
    rows, coded = _binarise(table, threshold)
    names = table.columns if table.columns and not _are_positions(table.columns) else None
    coding = {
        "image_shape": list(shape[1:]) if len(shape) > 2 else None,
        "threshold": None if threshold is None else float(threshold),
        "coding": coded,
        "columns": names,
    }
    if "dropped" in table.coding:  # by the reader, which does so again for this machine
        coding["dropped"] = table.coding["dropped"]
    return LabelledData(rows, names, weights=table.weights, coding=coding)


@dataclass(frozen=True)
class Encoder:
    """Gives further data the threshold and the column order of the training data."""

    n_visible: int
    threshold: float | None = None
    columns: list[str] | None = None

    @classmethod
    def of(cls, n_visible: int, coding: Mapping[str, Any]) -> "Encoder":
        """Return the encoder that a machine's metadata or a table's ``coding`` describes."""
        return cls(n_visible, coding.get("threshold"), coding.get("columns"))

    def order(self, names: list[str] | None) -> slice | list[int]:
        """Return the index that puts columns with these names in the order of the units."""
        expected = self.columns
        if not names or not expected or names == expected:
            return slice(None)
        if _are_positions(names) and set(names) != set(expected):  # a frame that has no names
            return slice(None)
        keep_case = len({name.casefold() for name in expected}) < len(expected)
        own, given = (
            {name if keep_case else name.casefold(): i for i, name in enumerate(each)}
            for each in (expected, names)
        )
        if len(own) < len(expected) or len(given) < len(names):
            raise ValueError("Columns repeat a name, so give them in the training data's order.")
        faults = [f"lacks {expected[i]!r}" for name, i in own.items() if name not in given][:1]
        faults += [f"has {names[i]!r}" for name, i in given.items() if name not in own][:1]
        if faults:
            raise ValueError(
                f"The columns are not those of the training data: this data {' and '.join(faults)}"
                ". Rename or drop them, or give the values without names to match by position."
            )
        return [given[name] for name in own]

    def encode(self, data: Data, *, states: bool = False) -> LabelledData:
        """Return the table as bits. Values that are already 0/1 or ±1 need no threshold.

        Under a low threshold, 0s and 1s could as well be small counts. The caller then decides:
        one that asks for ``states`` takes no counts, and any other takes bits only as booleans.
        """
        table, threshold = as_table(data), self.threshold
        order, shape = self.order(table.columns), table.values.shape
        in_doubt = threshold is not None and 1 < threshold < 16 and table.values.dtype != bool
        try:
            rows = _binarise(table, None)[0]
        except _NotBinaryError:
            if threshold is None:
                raise
            if in_doubt and states:
                raise ValueError("This call takes 0/1 states: give it rbm.encode(data).") from None
            rows = _binarise(table, threshold)[0]
        else:
            if in_doubt and not states and rows.any():
                raise ValueError(
                    f"The data is all 0 and 1, and the model's threshold is {threshold:g}. Give "
                    f"booleans: `data == 1` if it is binarised, or else `data >= {threshold:g}`."
                )
        if rows.shape[1] != self.n_visible:
            swapped = len(shape) > 1 and math.prod(shape[:-1]) == self.n_visible
            swap = ": transpose it, or pass --samples columns" if swapped else ""
            raise ValueError(
                f"The machine has {self.n_visible} visible units, but the data has shape {shape}. "
                f"Give one sample a row, with {self.n_visible} values each{swap}."
            )
        rows = np.ascontiguousarray(rows[:, order])
        return LabelledData(rows, self.columns, weights=table.weights)

    def states(self, v: Data) -> tuple[Bits, Any]:
        """Return states as rows, and the index that gives one bare state one bare result."""
        table = as_table(v)
        return self.encode(table, states=True).values, 0 if table.values.ndim == 1 else slice(None)

    def mask(self, name: str, mask: Data, table: LabelledData, n_rows: int) -> Array:
        """Return a mask of one row of ``table``, or of each, as (rows, N) in the units' order."""
        given = as_table(mask)
        shape, sample = given.values.shape, table.values.shape[table.values.ndim > 1 :]
        shapes = [
            (*rows, *each) for rows in ([], [1], [n_rows]) for each in (sample, [self.n_visible])
        ]
        if shape not in shapes or not np.isin(values := dense(given.values), (0, 1)).all():
            raise ValueError(
                f"{name} must be a mask of True and False, of shape {sample} or {shapes[4]}."
            )
        order = self.order(given.columns or table.columns)
        rows = values.astype(bool).reshape(-1, self.n_visible)[:, order]
        return np.broadcast_to(rows, (n_rows, self.n_visible))


def log_odds(means: Array, n_rows: int) -> Array:
    """Return the fields of independent units, crediting a constant column with half a flip."""
    clipped = np.clip(means, 0.5 / (n_rows + 1), 1 - 0.5 / (n_rows + 1))
    return np.log(clipped / (1 - clipped))
