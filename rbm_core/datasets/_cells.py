"""From the lines of a text file to cells, and from cells to numbers."""

import contextlib
import csv
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from rbm_core._util.memory import check_memory
from rbm_core.datasets._source import not_text

Row = tuple[int, list[str]]  # a line number and its cells

HEAD_LINES = 60
WORDS = {"true": 1, "false": 0, "yes": 1, "no": 0}
_MISSING = re.compile(r"|n/?a|<na>|[+-]?(nan|inf)|null|none|[-?.]|#n/a|#[a-z/0]+[!?]", re.I)
_LONG_LINE = 1 << 22


class Numbers(dict[str, float]):
    """The value of each cell, or NaN. Binary data has few spellings, so each is parsed once."""

    def __init__(self) -> None:
        self.comma_in_doubt: str | None = None
        self.comma_is_decimal = False

    def __missing__(self, cell: str) -> float:
        text = cell.strip().lower().replace("−", "-")
        try:
            value = float(WORDS.get(text, text.replace(",", ".")))
        except ValueError:
            value = math.nan
        if "_" in text or not math.isfinite(value):
            value = math.nan
        elif "," in text and re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
            self.comma_in_doubt = cell
        elif "," in text:
            self.comma_is_decimal = True
        if len(self) < 10_000:
            self[cell] = value
        return value

    def is_text(self, cell: str) -> bool:
        """Tell whether a cell is neither a number nor the mark of a missing one."""
        return math.isnan(self[cell]) and not is_missing(cell)

    def check_commas(self) -> None:
        """Refuse a number such as 1,250, unless another one has shown what its comma means."""
        if self.comma_in_doubt and not self.comma_is_decimal:
            raise ValueError(
                f"the comma in {self.comma_in_doubt!r} could mark decimals or thousands. "
                "Save the numbers with a decimal point and no thousands separator."
            )


def is_missing(cell: str) -> bool:
    """Tell whether a cell is empty, or a mark such as NA."""
    return bool(_MISSING.fullmatch(cell.strip()))


def filled_width(cells: list[str]) -> int:
    """Count the cells, without the empty ones at the end."""
    return next(count for count in range(len(cells), 0, -1) if cells[count - 1].strip())


def read_lines(file: TextIO) -> Iterator[str]:
    """Yield the lines, unless they are not text, or too long for the first few to fit in memory."""
    while line := (piece := file.readline(_LONG_LINE)):
        if "\0" in line:
            raise not_text(file.encoding, "utf-16-be" if line[0] == "\0" else "utf-16-le")
        while piece and not piece.endswith("\n"):
            check_memory(HEAD_LINES * len(line), "Reading lines this long", "Save it as .npy.")
            line += (piece := file.readline(_LONG_LINE))
        yield line


def find_separator(head: list[str]) -> str:
    """Return the separator that most lines have. A space stands for any run of blanks."""
    body = head[len(head) // 2 :]
    return next((s for s in "\t;,|" if 2 * sum(s in line for line in body) > len(body)), " ")


def split(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[Row]:
    """Yield the rows that are not empty, each with the line that it starts on."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    # The mark of the end is a row of its own, unless an open quote has swallowed the rest.
    reader = csv.reader(itertools.chain(lines, "\0"), delimiter=separator, skipinitialspace=True)
    line = first_line
    with contextlib.suppress(csv.Error):
        for cells in reader:
            if cells == ["\0"]:
                return
            if cells and cells[-1].endswith("\0"):
                break
            if any(map(str.strip, cells)):
                yield line, cells
            line = first_line + reader.line_num
    raise ValueError(f"line {line} has a cell that does not end. Is a quote left open?")
