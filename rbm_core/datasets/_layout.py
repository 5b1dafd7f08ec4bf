"""Where the table is in a text file, and what its columns are called."""

import itertools
import math
import statistics
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rbm_core._util.arrays import Array
from rbm_core.datasets._cells import (
    HEAD_LINES,
    Numbers,
    Row,
    filled_width,
    find_separator,
    open_text,
    split,
)

_ENOUGH_ROWS, _ENOUGH_CELLS = 6, 2000
_ASK_HEADER = (
    "--header if it names the columns, or --no-header if it is a sample (header= in Python)"
)


@dataclass(frozen=True)
class Layout:
    """What the top of a file shows."""

    separator: str
    width: int
    names: list[str] | None
    samples: list[Row]  # the first few


def is_binary(values: Array) -> bool:
    """Tell whether all the values are 0, ±1 or NaN."""
    return bool(((values == 0) | (np.abs(values) == 1) | np.isnan(values)).all())


def _head(path: Path) -> tuple[str, list[Row]]:
    """Return the separator, and rows enough that their second half is inside the table."""
    head, widths = [], []
    with open_text(path) as file:
        separator = find_separator(file)
        file.seek(0)
        for row in itertools.islice(split(file, separator), HEAD_LINES):
            head.append(row)
            widths.append(filled_width(row[1]))
            body = widths[len(widths) // 2 :]
            if len(body) >= _ENOUGH_ROWS and len(body) * min(body) > _ENOUGH_CELLS:
                break
    if not head:
        raise ValueError("it is empty.")
    return separator, head


def _numeric_header(head: list[Row], numbers: Numbers) -> bool:
    """Tell whether the first of these rows names the columns with numbers, as pandas does."""
    (line, first), below = head[0], [cells for _, cells in head[1:]]
    labelled = math.isnan(numbers[first[0]])
    values = np.array([numbers[cell] for cell in first[labelled : filled_width(first)]])
    if not below or not len(values) or (values != np.round(values)).any():
        return False
    spellings = set().union(*(cells[1:] for cells in below))
    binary_below = is_binary(np.array([numbers[cell] for cell in spellings]))
    counts = values[0] in (0, 1) and (np.diff(values) == 1).all()
    distinct = len(set(values.tolist())) == len(values)
    if is_binary(values):
        if not counts or values[0] != 0:
            return False
        if len({cells[0] for cells in below}) > 2 and binary_below:  # an index, then units
            return labelled or len(first) < len(below[0])
        if labelled or "." in first[-1]:
            return False
        if not {cell.strip() for cells in below for cell in cells} <= {"0", "1", ""}:
            counts = False
            if binary_below:  # the samples are spelt another way
                return True
    elif distinct and ((counts and len(values) > 4) or (binary_below and len(values) > 2)):
        return True
    if counts or (len(values) > 7 and (np.diff(values) > 0).all()):
        raise ValueError(f"line {line} could be a header or a sample. Pass {_ASK_HEADER}.")
    return False


def find_layout(path: Path, header: bool | None) -> Layout:
    """Tell the samples from a title and a header above them."""
    (separator, head), numbers = _head(path), Numbers()

    def found(cells: list[str]) -> Array:
        values = np.fromiter(map(numbers.__getitem__, cells), float)
        return values[~np.isnan(values)]

    body = [cells for _, cells in head[len(head) // 2 :]]
    width = statistics.mode(map(filled_width, body))
    usual = statistics.mode(len(found(cells)) for cells in body)
    if not usual:
        raise ValueError(
            f"it has no rows of numbers: line {head[-1][0]} starts {head[-1][1][0][:30]!r}. Give "
            "0/1, ±1 or TRUE/FALSE, separated by commas, semicolons, tabs or spaces."
        )

    def is_words(cells: list[str]) -> bool:
        values = found(cells)
        spoilt_sample = filled_width(cells) == width and len(values) and is_binary(values)
        return 2 * len(values) < usual and not spoilt_sample and any(map(numbers.is_text, cells))

    n_above = next(index for index, (_, cells) in enumerate(head) if not is_words(cells))
    above = [cells for _, cells in head[:n_above] if filled_width(cells) >= max(width - 1, 2)]
    if header is None:
        header = not above and _numeric_header(head[n_above:], numbers)
    if header and not above:
        above, n_above = [head[n_above][1]], n_above + 1
    if n_above == len(head):
        raise ValueError("it has a header but no samples.")
    if not above:
        return Layout(separator, width, None, head[n_above:])
    # Of two such rows, as with units under the names, the names are the more varied.
    cells = max(reversed(above), key=lambda cells: len(set(cells)))
    names = [cell.strip() for cell in cells[: filled_width(cells)]]
    if len(names) == width - 1 and len(cells) < len(body[-1]):  # R leaves its index unnamed
        names = ["", *names]
    width = max(width, len(names))
    return Layout(separator, width, names + [""] * (width - len(names)), head[n_above:])
