"""Which of a table's columns are units, whether it came from text, a spreadsheet or Parquet."""

import array
import itertools
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from rbm_core._util.arrays import Array
from rbm_core.datasets._cells import Numbers, is_missing
from rbm_core.datasets._layout import ASK_CATEGORIES, is_binary
from rbm_core.datasets._values import Grid, compact
from rbm_core.table import LabelledData

_ENOUGH_ROWS = 20  # to tell a column of text from one of missing values
_UNIT_NAME = re.compile(r"(.*[ _.])?id|(neuron|cell|unit|roi|channel|cluster)s?(.?id)?", re.I)
INDEX_NAME = re.compile(r"|unnamed: ?\d+(\.\d+)?|index|#", re.I)
_LABEL_NAME = re.compile(r"labels?|class|target|digit|category", re.I)
_SUMMARY_NAME = re.compile(r"(grand )?totals?|sum|mean|average", re.I)


def positions(drop: list[str | int], names: list[str] | None, width: int) -> set[int]:
    found = set()
    for item in drop:
        named = {i for i, name in enumerate(names or []) if name.lower() == str(item).lower()}
        if named and isinstance(item, str):
            found |= named
        elif str(item).isdecimal() and 1 <= int(item) <= width:
            found.add(int(item) - 1)
        elif "," in str(item):
            found |= positions(list(filter(None, re.split(r"\s*,\s*", str(item)))), names, width)
        else:
            raise ValueError(f"it has no column {item!r}. Drop one by name, or from 1 to {width}.")
    return found


def remembered(
    metadata: Mapping[str, Any], names: list[str] | None, width: int, transpose: bool
) -> set[int]:
    """Find the columns that a model's training left out: by name, or else by position."""
    if not (past := metadata.get("dropped")):
        return set()
    own = [name.casefold() for name in names or [""] * width]
    gone, units = (
        {n.casefold() for n in each or []} for each in (past["names"], metadata.get("columns"))
    )
    found = {i for i, name in enumerate(own) if name and name in gone}
    if not found and not transpose and width == past["width"]:
        found = set(past["positions"])
    return {i for i in found if not own[i] or own[i] not in units}


def _are_ids(column: Array) -> bool:
    return len(np.unique(column)) == len(column) and bool((column == np.round(column)).all())


def _is_index(column: Array, name: str | None, cells: list[str]) -> bool:
    """Tell whether a leading column names the rows. ``cells`` are the first few of its own."""
    missing = np.isnan(column)
    if missing.mean() > 0.5 and _are_ids(column[~missing]):
        is_empty = not name and missing.all() and not any(map(str.strip, cells))
        return is_empty or 2 * sum(map(Numbers().is_text, cells)) >= len(cells)
    if name is not None and INDEX_NAME.fullmatch(name) and not is_binary(column):
        return True
    counts = column[0] in (0, 1) and (np.diff(column) == 1).all()
    return bool(counts and (len(column) > 2 or name == ""))


def _row_names(grid: Grid, columns: dict[int, Array]) -> list[str] | None:
    """Return the names that these leading columns give the rows. Text is preferred to numbers."""
    texts = [position for position, column in columns.items() if np.isnan(column).any()]
    rows = [[cells[i].strip() for i in texts] for _, cells in grid.rows()] if texts else []
    options = [list(names) for names in zip(*rows, strict=True)]
    options += [[" ".join(row).strip() for row in rows]] if len(texts) > 1 else []
    options += [[str(int(x)) for x in column] for column in columns.values() if _are_ids(column)]
    return max(filter(any, options), key=lambda names: len(set(names)), default=None)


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


def select_units(
    grid: Grid,
    drop: list[str | int],
    transpose: bool,
    n_units: int | None,
    metadata: Mapping[str, Any],
) -> LabelledData:
    """Leave out what is not a unit, with a note of whatever ``drop`` did not ask for.

    ``n_units`` and ``metadata`` are those of the model that the data is for, if there is one.
    """
    blocks, names, width = grid.blocks, grid.names, grid.blocks[0].values.shape[1]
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

    def is_index(position: int) -> bool:
        column, name = whole(position), names[position] if names else None
        top = itertools.islice(grid.rows(), _ENOUGH_ROWS) if np.isnan(column).any() else ()
        if position < grid.n_index or _is_index(column, name, [row[position] for _, row in top]):
            return True
        if not transpose or is_binary(column) or not _are_ids(column):
            return False
        # The IDs of a raster's units stand out by their heading, or from the values beside them.
        is_text = Numbers().is_text
        headed = names and is_text(names[position]) and not is_text(names[-1])
        if headed or _UNIT_NAME.fullmatch(name or ""):
            return True
        return all(is_binary(block.values[:, position + 1 :]) for block in blocks)

    def indexes(dropped: set[int]) -> set[int]:
        return set(itertools.takewhile(is_index, (i for i in range(width - 1) if i not in dropped)))

    asked, again = positions(drop, names, width), set()
    index = indexes(asked)
    if n_units and (transpose or width - len(asked | index) > n_units):
        again = remembered(metadata, names, width, transpose) - asked
        index = indexes(asked | again)
    notes = [f"{label(i)} holds labels or row numbers, and is left out" for i in sorted(index)]
    notes += [f"{label(i)} is left out, as it was in training" for i in sorted(again)]
    dropped = asked | index | again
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
        cell = next(cells for line, cells in grid.rows() if line == lines[row])[kept[column]]
        problem = f"has {cell!r}, which is not a number. Correct it"
        words = f" {ASK_CATEGORIES}"
        if is_missing(cell):
            problem = f"has a missing value ({cell!r}). Fill it in or delete the line"
            words = ""
        raise ValueError(
            f"line {lines[row]}, {label(kept[column])} {problem}; if the column is not a unit, "
            f"{advice(kept[column])}.{words}"
        )
    columns = names and [names[position] for position in kept]
    column, kind = _not_a_unit(table, columns)
    if kind:
        raise ValueError(f"{label(kept[column])} seems to hold {kind}: {advice(kept[column])}.")
    if transpose:
        table, columns = table.T, _row_names(grid, {i: whole(i) for i in range(kept[0])})
        row, kind = _not_a_unit(table, columns)
        if kind:
            raise ValueError(f"line {lines[row]} seems to hold {kind}: delete it.")
        if index == {0} and kept[0] == 1 and columns and np.isnan(whole(0)).all():
            del notes[0]  # its text is not lost, and could be no sample
    gone = sorted(asked | again)
    past = {"positions": gone, "names": names and [names[i] for i in gone], "width": width}
    places, coding = [label(position) for position in kept], {"dropped": past} if gone else {}
    return LabelledData(table, columns, grid.notes + notes, lines, places, transpose, coding=coding)
