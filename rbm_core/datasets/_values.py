"""The values of a text table, a block of lines at a time.

`_by_cell` defines how a block is read, and words its faults. `_by_numpy` gives the same result
several times sooner, for a block with nothing odd in it.
"""

import contextlib
import io
import itertools
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rbm_core._util.arrays import Array
from rbm_core._util.memory import check_memory
from rbm_core.datasets._cells import WORDS, Numbers, filled_width, open_text, split
from rbm_core.datasets._layout import Layout

_BLOCK_CHARACTERS = 1 << 18


class Block(NamedTuple):
    """Some rows of the table."""

    values: Array  # NaN for what is no number
    lines: NDArray[np.int64]  # the line of each row
    labels: list[str]  # those of the rows' first cells that are no number


def compact(values: Array) -> Array:
    """Return the values as bytes or in single precision, if that holds them exactly."""
    with np.errstate(invalid="ignore", over="ignore"):
        if ((smaller := values.astype(np.int8, copy=False)) == values).all():
            return smaller
        smaller = values.astype(np.float32, copy=False)
    return smaller if ((smaller == values) | np.isnan(smaller)).all() else values


class _Reader:
    def __init__(self, layout: Layout) -> None:
        self.separator, self.width, self.numbers = layout.separator, layout.width, Numbers()
        first = layout.samples[0][1]
        self.text_columns = [i for i, cell in enumerate(first) if self.numbers.is_text(cell)]
        # The spaces keep a misprint such as "1True" from becoming a number.
        spellings = set().union(*(cells[:100] for _, cells in layout.samples))
        self.respellings = {c: f" {WORDS[c.lower()]} " for c in spellings if c.lower() in WORDS}
        if self.numbers.comma_is_decimal and self.separator != ",":
            self.respellings[","] = "."
        ending = self.separator * (len(first) - self.width) + "\n"
        if ending != "\n":
            self.respellings[ending] = "\n"

    def _by_numpy(self, text: str, first_line: int) -> Block | None:
        """Read full rows and empty lines."""
        for spelling, plain in self.respellings.items():
            text = text.replace(spelling, plain)
        if text.isspace() or any(mark in text for mark in "#`\0"):
            return None
        lines, labels = text.split("\n")[:-1], []

        def first_cell(cell: str) -> float:
            if math.isnan(value := self.numbers[cell]):
                labels.append(cell.strip())
            return value

        options: dict[str, Any] = {"comments": None, "quotechar": '"', "ndmin": 2}
        options["delimiter"] = self.separator.strip(" ") or None
        options["converters"] = {
            column: self.numbers.__getitem__ if column else first_cell
            for column in self.text_columns
        }
        for dtype in [float] if self.text_columns else [np.int32, float]:
            with contextlib.suppress(ValueError):
                values = np.loadtxt(lines, dtype, **options)
                where = np.arange(len(lines))
                if len(values) < len(lines):
                    where = np.flatnonzero(np.fromiter(map(bool, lines), bool))
                if values.shape == (len(where), self.width) and not np.isinf(values).any():
                    return Block(compact(values), first_line + where, labels)
        return None

    def _by_cell(self, text: str, first_line: int) -> Block:
        lines, labels = [], []

        def rows() -> Iterator[list[str]]:
            for line, cells in split(io.StringIO(text), self.separator, first_line):
                if len(cells) < self.width or filled_width(cells) > self.width:
                    raise ValueError(
                        f"line {line} has {filled_width(cells)} values, but the table has "
                        f"{self.width} columns. Rows must have the same length: complete or "
                        "delete that line."
                    )
                lines.append(line)
                if math.isnan(self.numbers[cells[0]]):
                    labels.append(cells[0].strip())
                yield cells[: self.width]

        flat = map(self.numbers.__getitem__, itertools.chain.from_iterable(rows()))
        values = np.fromiter(flat, float).reshape(-1, self.width)
        return Block(compact(values), np.array(lines, np.int64), labels)

    def read(self, text: str, first_line: int) -> Block:
        return self._by_numpy(text, first_line) or self._by_cell(text, first_line)


def _check_room(path: Path, blocks: list[Block], bytes_read: int) -> None:
    """Extrapolate from the bytes read off the disk, which are far fewer if the file is gzipped."""
    held = sum(block.values.nbytes for block in blocks)
    # The blocks, their kept columns, and the table made of those.
    size = 3 * held * path.stat().st_size / bytes_read
    check_memory(size - held, f"Reading {path}", "Save it as a .npy file of bytes.")


def read_blocks(path: Path, layout: Layout) -> list[Block]:
    """Return the rows from the first sample on."""
    reader, blocks, line = _Reader(layout), [], layout.samples[0][0]
    with open_text(path) as file:
        for _ in range(line - 1):
            file.readline()
        while text := file.read(_BLOCK_CHARACTERS) + file.readline():
            if '"' in text and text.count('"') % 2:  # a cell may go on in the next line
                text += file.read()
            text += "" if text.endswith("\n") else "\n"
            blocks.append(reader.read(text, line))
            if len(blocks).bit_count() == 1:  # again at each doubling, as the estimate sharpens
                _check_room(path, blocks, bytes_read=os.lseek(file.fileno(), 0, os.SEEK_CUR))
            line += text.count("\n")
    if reader.numbers.comma_in_doubt and not reader.numbers.comma_is_decimal:
        raise ValueError(
            f"the comma in {reader.numbers.comma_in_doubt!r} could mark decimals or thousands. "
            "Save the numbers with a decimal point and no thousands separator."
        )
    return blocks
