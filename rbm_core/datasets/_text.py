"""The reader of CSV, TSV and whitespace text: which of a table's columns are units."""

import array
import math
import re
from pathlib import Path

import numpy as np

from rbm_core._util.arrays import Array
from rbm_core.datasets._cells import is_missing, open_text, split
from rbm_core.datasets._layout import find_layout, is_binary
from rbm_core.datasets._values import compact, read_blocks
from rbm_core.table import LabelledData

_INDEX_NAME = re.compile(r"|unnamed: ?\d+(\.\d+)?|index|#", re.I)
_LABEL_NAME = re.compile(r"labels?|class|target|digit|category", re.I)
_SUMMARY_NAME = re.compile(r"(grand )?totals?|sum|mean|average", re.I)


def _positions(drop: list[str | int], names: list[str] | None, width: int) -> set[int]:
    found = set()
    for item in drop:
        named = {i for i, name in enumerate(names or []) if name.lower() == str(item).lower()}
        if named and isinstance(item, str):
            found |= named
        elif str(item).isdecimal() and 1 <= int(item) <= width:
            found.add(int(item) - 1)
        else:
            raise ValueError(f"it has no column {item!r}. Drop one by name, or from 1 to {width}.")
    return found


def _is_index(column: Array, name: str | None, cells: list[str] | None) -> bool:
    """Tell whether a leading column names the rows. ``cells`` is its text, if it is first."""
    if name is not None and _INDEX_NAME.fullmatch(name):
        return bool(name or len(column) < 3 or np.isnan(column).all() or not is_binary(column))
    if len(column) < 3:
        return False
    if cells is not None and np.isnan(column).all():
        return len(set(cells)) == len(column)
    return bool(column[0] in (0, 1) and (np.diff(column) == 1).all())


def _not_a_unit(table: Array, names: list[str] | None) -> tuple[int, str]:
    """Find a column that a threshold would silently turn into a unit, and say what it holds."""
    for position, name in enumerate(names or []):
        if _LABEL_NAME.fullmatch(name):
            return position, "labels (if it is a unit, rename it)"
    last = table.shape[1] - 1
    for position in {*range(min(3, last)), last}:
        column = table[:, position]
        if (column[1:] >= column[:-1]).all() and len(np.unique(column)) > max(7, len(table) // 100):
            return position, "times or row numbers"
    if not names and last >= 64 and math.isqrt(last) ** 2 == last:
        for end in (0, last):
            if 1 < table[:, end].max() < table.max() / 5 and (table[:, end] > 0).mean() > 0.5:
                return end, "the labels of square images (if it is a unit, add a header)"
    return -1, ""


def read_text(path: Path, header: bool | None, drop: list[str | int]) -> LabelledData:
    """Read the one table in a text file."""
    layout = find_layout(path, header)
    width, names = layout.width, layout.names
    dropped, notes = _positions(drop, names, width), []
    blocks = read_blocks(path, layout)
    lines = array.array("q", b"".join(block.lines.tobytes() for block in blocks))
    labels = [label for block in blocks for label in block.labels]

    def whole(position: int) -> Array:
        return np.concatenate([block.values[:, position] for block in blocks])

    def label(position: int) -> str:
        return f"column {position + 1}" + (f" ({names[position]!r})" if names else "")

    def advice(position: int) -> str:
        name = names[position] if names else ""
        item = name if re.fullmatch(r"[^\W\d]\w*", name) else position + 1
        return f"leave it out with --drop {item} (drop= in Python)"

    for position in range(width - 1):
        name = names[position] if names else None
        if position not in dropped:
            if not _is_index(whole(position), name, None if position else labels):
                break
            dropped.add(position)
            notes.append(f"{label(position)} is an index, and is left out")
    if not names and len(layout.samples[-1][1]) > width:
        notes.append(f"nothing follows the last separator, so the table has {width} columns")
    kept = [position for position in range(width) if position not in dropped]
    if not kept:
        raise ValueError("no column is left.")
    if labels and _SUMMARY_NAME.fullmatch(labels[-1]) and np.isnan(whole(0)[-1]):
        raise ValueError(f"line {lines[-1]} is a {labels[-1]!r} row, not a sample. Delete it.")
    where = slice(kept[0], None) if kept[0] == len(dropped) else np.array(kept)
    parts = [compact(block.values[:, where]) if dropped else block.values for block in blocks]
    table = np.concatenate(parts)
    if table.dtype.kind == "f" and np.isnan(table.min()):
        row, column = divmod(int(np.isnan(table).argmax()), len(kept))
        with open_text(path) as file:
            cells = next(c for line, c in split(file, layout.separator) if line == lines[row])
        cell = cells[kept[column]]
        problem = f"has {cell!r}, which is not a number. Correct it"
        if is_missing(cell):
            problem = f"has a missing value ({cell!r}). Fill it in or delete the line"
        raise ValueError(
            f"line {lines[row]}, {label(kept[column])} {problem}; if the column is not a unit, "
            f"{advice(kept[column])}."
        )
    columns = names and [names[position] for position in kept]
    column, kind = _not_a_unit(table, columns)
    if kind:
        raise ValueError(f"{label(kept[column])} seems to hold {kind}: {advice(kept[column])}.")
    return LabelledData(table, columns, notes, lines, [label(position) for position in kept])
