"""Lines that start with #: comments, samples with an ID such as #7, or the names of columns."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from rbm_core.datasets._cells import Numbers

MARK = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|```)")  # but not a spreadsheet's #N/A or #REF!
_PROSE = re.compile(
    r"^[A-Z][a-z]+( [a-z]+)+$|[:,.!?]( |$)|=|(^| )[\d./:-]+( |$)"
    r"|(?i:(^| )(the|of|and|for|from|with|by|in|on|at|to|is|are|per|this)( |$))"
)
_CODE = re.compile(r"\S{1,2}|\S*[\d_]\S*")  # as x or cell7, which no title is made of


def _cells(line: str, separator: str) -> list[str]:
    """Split one line, without the empty cells at its end."""
    line = " ".join(line.split()) if separator == " " else line.rstrip(separator + " \n")
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell longer than any of a table
        return [line]


def _bare(line: str) -> str:
    return line.lstrip().lstrip("#").lstrip()


@dataclass
class Comments:
    """Tells such lines apart by the shape of the table, and keeps those that are in doubt."""

    separator: str
    width: int
    n_numbers: int  # in a sample
    labelled: bool  # whether a sample starts with text
    read: set[int] = field(default_factory=set)
    skipped: set[int] = field(default_factory=set)
    numbers: Numbers = field(default_factory=Numbers)

    def _count(self, cells: list[str]) -> int:
        return sum(bool(cell.strip()) and not self.numbers.is_text(cell) for cell in cells)

    def is_sample(self, number: int, line: str) -> bool:
        """Tell whether a marked line is a sample. It can be only where samples start with text."""
        cells = _cells(line, self.separator)
        count = self._count(cells[1:])
        is_whole = len(cells) == self.width and count >= self.n_numbers
        # A spoilt sample is kept too, so that it is refused like any other.
        is_spoilt = 2 * count >= self.n_numbers and not re.match(r"\s*#+\s", line)
        if self.labelled and (is_whole or is_spoilt):
            self.read.add(number)
            return True
        if 2 * self._count(_cells(_bare(line), self.separator)) > self.n_numbers:
            self.skipped.add(number)
        return False

    def blank(self, lines: Iterable[str], first_line: int = 1) -> Iterator[str]:
        """Blank the comments, so that lines keep their numbers."""
        for number, line in enumerate(lines, first_line):
            yield "\n" if MARK.match(line) and not self.is_sample(number, line) else line

    def names(self, line: str) -> tuple[list[str], bool | None] | None:
        """Return a comment's words, if it has one a column, and whether they are names.

        None in place of the answer means that they probably are.
        """
        # The mark may belong to the names: a column called #, or a #tag for each.
        is_own = line.count("#") >= self.width or line.startswith(("#,", "#;"))
        text = line if is_own else _bare(line)
        for separator in dict.fromkeys([self.separator.strip(" ") or ",", *",\t; "]):
            names = [cell.strip() for cell in _cells(text, separator)]
            names = [""] * (self.labelled and len(names) == self.width - 1) + names
            if len(names) == len(set(names)) == self.width > 1:
                break
        else:
            return None
        if separator != " " and f"{separator} " not in text and "=" not in text:
            return names, True
        if _PROSE.search(" ".join(names).strip()):
            return names, False
        if all(map(_CODE.fullmatch, filter(None, names))):
            return names, True
        return names, None if separator in (self.separator, ",") else False

    def notes(self) -> Iterator[str]:
        """Say what became of the lines that could be samples or comments."""
        for lines, fate in (self.read, "read"), (self.skipped, "left out as a comment"):
            if lines:
                more = f" (as are {len(lines) - 1:,} more)" if len(lines) > 1 else ""
                doubt = f"line {min(lines)} starts with # but looks like a sample"
                yield f"{doubt}, and is {fate}{more}"
