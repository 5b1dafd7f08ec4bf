"""The one way from a user's table to rows of 0s and 1s, in the order of a machine's units."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._util.arrays import Array, Bits
from ._util.memory import check_memory
from .layers import visible_kind
from .table import Data, LabelledData, as_table, dense

_CHUNK = 1 << 17  # values converted at a time: they stay in cache, and no float copy is made


class _NotBinaryError(ValueError):
    def __init__(self, value: float, place: str, mixed: bool) -> None:
        super().__init__(
            f"Visible units are 0/1 or ±1, but the data has "
            f"{'both 0 and -1' if mixed else f'{value:g}'}, seen at {place}. Binarise grey levels, "
            "counts or fractions with a threshold when training: threshold=128 in Python, or "
            "--threshold 128, turns on what is at least 128. If the values are categories, give "
            "n_categories or --categories. Drop a column that is not a unit."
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


def _one_hot(table: LabelledData, n_categories: int, codes: Array | None = None) -> Bits:
    """Return the bits of a table of codes. ``codes`` translates those of its own alphabet."""
    kind, values = visible_kind(n_categories), dense(table.values)
    if 0 in values.shape or not values.ndim:
        raise ValueError(
            f"The data has shape {values.shape}. Give at least one row and one column."
        )
    values = values.reshape(len(values) if values.ndim > 1 else 1, -1)
    check_memory(values.size * (n_categories + 9), f"Data of shape {values.shape}", "Use less.")
    count = n_categories if codes is None else len(codes)
    if not (known := np.isin(values, np.arange(count))).all():
        row, column = np.argwhere(~known)[0]
        raise ValueError(
            f"Categories are whole numbers from 0 to {count - 1}, but the data has "
            f"{values[row, column]:g} at {table.place(row, column)}."
        )
    own = values.astype(np.uint8) if codes is None else codes[values.astype(np.uint8)]
    if (own >= n_categories).any():
        row, column = np.argwhere(own >= n_categories)[0]
        raise ValueError(
            f"The data has {(table.alphabet or '')[int(values[row, column])]!r} at "
            f"{table.place(row, column)}, which is not a category of the training data."
        )
    return kind.one_hot(own).view(np.uint8)


def _are_positions(names: list[str]) -> bool:
    return names == [str(number) for number in range(len(names))]


def as_binary(
    data: Data, threshold: float | None = None, n_categories: int | None = None
) -> LabelledData:
    """Encode training data, a table or a stack of images. The result may share its memory.

    Values must be 0/1 or ±1, unless a ``threshold`` turns on those that are at least it. Codes
    of ``n_categories``, or of a table's alphabet, become that many bits each.
    """
    if threshold is not None and not math.isfinite(threshold):
        raise ValueError(f"threshold must be a finite number, not {threshold}.")
    table = as_table(data)
    if table.coding.get("coding") == "categories":  # it has been here before
        return table
    if len(shape := table.values.shape) < 2:
        raise ValueError(
            f"The data must have one sample a row, but its shape is {shape}. "
            "Reshape it to (samples, units)."
        )
    if table.alphabet is not None:
        if n_categories not in (None, n_letters := len(table.alphabet)):
            raise ValueError(f"n_categories is {n_categories}, but the alphabet has {n_letters}.")
        n_categories = n_letters
    if n_categories is None:
        rows, coded = _binarise(table, threshold)
    elif threshold is None:
        rows, coded = _one_hot(table, n_categories), "categories"
    else:
        raise ValueError("A threshold is for grey levels or counts, and not for categories.")
    names = table.columns if table.columns and not _are_positions(table.columns) else None
    coding: dict[str, Any] = {
        "image_shape": list(shape[1:]) if len(shape) > 2 else None,
        "threshold": None if threshold is None else float(threshold),
        "coding": coded,
        "columns": names,
    }
    if "dropped" in table.coding:  # by the reader, which does so again for this machine
        coding["dropped"] = table.coding["dropped"]
    if n_categories is not None:
        labels = table.alphabet if isinstance(table.alphabet, str | None) else list(table.alphabet)
        coding |= {"n_categories": int(n_categories), "alphabet": labels, "image_shape": None}
    return LabelledData(rows, None if n_categories else names, weights=table.weights, coding=coding)


@dataclass(frozen=True)
class Encoder:
    """Gives further data the threshold and the column order of the training data."""

    n_visible: int
    threshold: float | None = None
    columns: list[str] | None = None
    n_categories: int | None = None
    alphabet: Sequence[str] | None = None
    takes_bits: bool = False  # besides the codes of categories

    @classmethod
    def of(cls, n_bits: int, coding: Mapping[str, Any], takes_bits: bool = False) -> "Encoder":
        """Return the encoder that a machine's metadata or a table's ``coding`` describes."""
        names = "threshold", "columns", "n_categories", "alphabet"
        known = {name: coding.get(name) for name in names}
        return cls(n_bits // (known["n_categories"] or 1), **known, takes_bits=takes_bits)

    def table(self, data: Data) -> LabelledData:
        """Return data as a table. Sequences may come as text, if the machine has their alphabet."""
        texts: Any = data if isinstance(data, list | tuple) else [data]
        if not (isinstance(self.alphabet, str) and texts and isinstance(texts[0], str)):
            return as_table(data)
        if lengths := {len(text) for text in texts} - {self.n_visible}:
            raise ValueError(f"A sequence has {min(lengths)} letters, and not {self.n_visible}.")
        letters, codes = np.unique([list(text.upper()) for text in texts], return_inverse=True)
        return LabelledData(codes[0] if isinstance(data, str) else codes, alphabet=letters.tolist())

    def _categories(self, table: LabelledData, q: int) -> Bits:
        width = table.values.shape[-1:]
        if table.coding.get("coding") == "categories" or (
            self.takes_bits and width == (q * self.n_visible,)
        ):
            return table.values.reshape(-1, *width).view(np.uint8)
        codes = None
        if table.alphabet is not None and self.alphabet is not None:
            own = {label.casefold(): code for code, label in enumerate(self.alphabet)}
            own |= {label: code for code, label in enumerate(self.alphabet)}
            found = (own.get(label, own.get(label.casefold(), q)) for label in table.alphabet)
            codes = np.fromiter(found, np.uint8)
        return _one_hot(table, q, codes)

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
        table, q = self.table(data), self.n_categories
        order, shape = self.order(table.columns), table.values.shape
        rows = self._categories(table, q) if q else self._bits(table, states)
        if rows.shape[1] != self.n_visible * (q or 1):
            swapped = len(shape) > 1 and math.prod(shape[:-1]) == self.n_visible
            swap = ": transpose it, or pass --samples columns" if swapped else ""
            raise ValueError(
                f"The machine has {self.n_visible} visible units, but the data has shape {shape}. "
                f"Give one sample a row, with {self.n_visible} values each{swap}."
            )
        rows = np.ascontiguousarray(rows.reshape(len(rows), q or 1, -1)[..., order])
        encoded = LabelledData(rows.reshape(len(rows), -1), weights=table.weights)
        if q:
            return replace(encoded, coding={"coding": "categories", "n_categories": q})
        return replace(encoded, columns=self.columns)

    def _bits(self, table: LabelledData, states: bool) -> Bits:
        if table.alphabet is not None:
            raise ValueError("The data has categories, but the machine's visible units are binary.")
        threshold = self.threshold
        in_doubt = threshold is not None and 1 < threshold < 16 and table.values.dtype != bool
        try:
            rows = _binarise(table, None)[0]
        except _NotBinaryError:
            if threshold is None:
                raise
            if in_doubt and states:
                raise ValueError("This call takes 0/1 states: give it rbm.encode(data).") from None
            return _binarise(table, threshold)[0]
        if in_doubt and not states and rows.any():
            raise ValueError(
                f"The data is all 0 and 1, and the model's threshold is {threshold:g}. Give "
                f"booleans: `data == 1` if it is binarised, or else `data >= {threshold:g}`."
            )
        return rows

    def states(self, v: Data) -> tuple[Bits, Any]:
        """Return states as rows, and the index that gives one bare state one bare result."""
        table = self.table(v)
        return self.encode(table, states=True).values, 0 if table.values.ndim == 1 else slice(None)

    def mask(self, name: str, mask: Data, table: LabelledData, n_rows: int) -> Array:
        """Return a mask of one row of ``table``, or of each, as (rows, bits) of the machine."""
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
        rows = np.tile(rows, self.n_categories or 1)
        return np.broadcast_to(rows, (n_rows, rows.shape[1]))
