"""The values of a text table, a block of lines at a time.

`_by_cell` defines how a block is read, and words its faults. `_by_numpy` gives the same result
several times sooner, for a block with nothing odd in it.
"""

import contextlib
import csv
import io
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rbm_core._util.arrays import Array
from rbm_core._util.memory import check_memory
from rbm_core.datasets._cells import WORDS, Numbers, Row, filled_width, split
from rbm_core.datasets._layout import Layout, find_layout
from rbm_core.datasets._source import Source

_BLOCK_CHARACTERS = 1 << 18


class Block(NamedTuple):
    """Some rows of the table."""

    values: Array  # NaN for what is no number
    lines: NDArray[np.int64]  # the line of each row
    labels: list[str]  # the last of the rows' first cells that is no number, if any


class Grid(NamedTuple):
    """A whole table, before its units are told from its other columns."""

    blocks: list[Block]
    names: list[str] | None
    rows: Callable[[], Iterator[Row]]  # reads the cells again, as they are spelt
    notes: list[str]
    n_index: int = 0  # leading columns that the file itself calls an index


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
        if text.isspace() or "\0" in text:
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
                    return Block(compact(values), first_line + where, labels[-1:])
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
        return Block(compact(values), np.array(lines, np.int64), labels[-1:])

    def read(self, text: str, first_line: int) -> Block:
        return self._by_numpy(text, first_line) or self._by_cell(text, first_line)


def read_text(source: Source, header: bool | None) -> Grid:
    """Read the one table in a text file."""
    layout = find_layout(source, header)
    reader, comments, blocks = _Reader(layout), layout.comments, []
    line = start = layout.samples[0][0]
    with source.open_text() as (file, share_read):
        for _ in range(line - 1):
            file.readline()
        while text := file.read(_BLOCK_CHARACTERS) + file.readline():
            text += "" if text.endswith("\n") else "\n"
            if "#" in text or "`" in text:
                text = "".join(comments.blank(io.StringIO(text), line))
            # A quoted cell may go on in the next lines, up to the longest that is read.
            n_quotes, end = '"' in text and text.count('"'), len(text) + csv.field_size_limit()
            while n_quotes % 2 and len(text) < end and (more := file.readline()):
                text += more if more.endswith("\n") else f"{more}\n"
                n_quotes += more.count('"')
            blocks.append(reader.read(text, line))
            if len(blocks).bit_count() == 1:  # again at each doubling, as the estimate sharpens
                held = sum(block.values.nbytes + block.lines.nbytes for block in blocks)
                size = 3 * held / share_read()  # the blocks, their kept columns, and the table
                check_memory(size - held, f"Reading {source.path}", "Save it as .npy, in bytes.")
            line += text.count("\n")
    reader.numbers.check_commas()

    def rows() -> Iterator[Row]:
        with source.open_text() as (file, _):
            lines = comments.blank(itertools.islice(file, start - 1, None), start)
            yield from split(lines, layout.separator, start)

    return Grid(blocks, layout.names, rows, [*layout.notes, *comments.notes()])
