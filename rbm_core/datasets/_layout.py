"""Where the table is in a text file, and what its columns are called."""

import collections
import itertools
import math
import re
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rbm_core._util.arrays import Array
from rbm_core.datasets._cells import (
    HEAD_LINES,
    Numbers,
    Row,
    filled_width,
    find_separator,
    read_lines,
    split,
)
from rbm_core.datasets._comments import MARK, Comments
from rbm_core.datasets._source import Source

_ENOUGH_ROWS, _ENOUGH_CELLS = 6, 2000
_LONGEST_PREAMBLE = 500  # more marked lines of numbers than this are the table itself
_WORD = re.compile(r'[^\s,;|"]+')
ASK_CATEGORIES = "If the words are categories, pass --categories (categories=True in Python)."
ASK_HEADER = (
    "--header if it names the columns, or --no-header if it is a sample (header= in Python)"
)


@dataclass(frozen=True)
class Layout:
    """What the top of a file shows."""

    separator: str
    width: int
    names: list[str] | None
    samples: list[Row]  # the first few
    comments: Comments
    notes: list[str]


def is_binary(values: Array) -> bool:
    """Tell whether all the values are 0, ±1 or NaN."""
    return bool(((values == 0) | (np.abs(values) == 1) | np.isnan(values)).all())


def _is_numeric(line: str, numbers: Numbers) -> bool:
    """Tell whether a line could be a sample, whatever the separator."""
    words = _WORD.findall(line[-200:])
    words = words[1:] or words
    return 2 * sum(map(numbers.is_text, words)) <= len(words) > 0


def _typical_lines(source: Source, numbers: Numbers) -> tuple[list[str], list[tuple[int, str]]]:
    """Return lines that show the table's shape, and the marked lines that come first."""
    plain: list[str] = []
    marked: collections.deque[str] = collections.deque(maxlen=HEAD_LINES)
    preamble: list[tuple[int, str]] = []
    n_marked = 0
    with source.open_text() as (file, _):
        for number, line in enumerate(read_lines(file), 1):
            if not MARK.match(line):
                plain += [line] if line.strip() else []
            else:
                if _is_numeric(line, numbers):
                    marked.append(line)
                    n_marked += 1
                if len(preamble) < HEAD_LINES or not _is_numeric(line, numbers):
                    preamble.append((number, line))
            if len(plain) == HEAD_LINES or n_marked > _LONGEST_PREAMBLE:
                break
    if marked and plain and sum(_is_numeric(line, numbers) for line in plain) < min(3, n_marked):
        # Every sample may have an ID such as #7, and a title or a header is then all that is plain.
        last, words = _WORD.findall(plain[-1]), max(map(_WORD.findall, marked), key=len)
        is_sample = len(last) >= len(words) - (words[0] == "#") and all(
            numbers[word] in (-1, 0, 1) for word in last
        )
        plain = plain if len(words) < len(last) or is_sample else []
    return plain or list(marked), preamble


def _head(lines: Iterable[str], separator: str) -> list[Row]:
    """Return rows enough that their second half is inside the table."""
    head, widths = [], []
    for row in itertools.islice(split(lines, separator), HEAD_LINES):
        head.append(row)
        widths.append(filled_width(row[1]))
        body = widths[len(widths) // 2 :]
        if len(body) >= _ENOUGH_ROWS and len(body) * min(body) > _ENOUGH_CELLS:
            break
    if not head:
        raise ValueError("it is empty, or has only comments.")
    return head


def _numeric_header(head: list[Row], numbers: Numbers) -> bool:
    """Tell whether the first of these rows names the columns with numbers, IDs or times."""
    (line, first), below = head[0], [cells for _, cells in head[1:]]
    values = np.array([numbers[cell] for cell in first[: filled_width(first)]])
    labelled = int(np.isnan(values).cumprod().sum())
    values = values[labelled:]
    if not below or not len(values) or np.isnan(values).any():
        return False
    spellings = set().union(*(cells[1:] for cells in below))
    binary_below = is_binary(np.array([numbers[cell] for cell in spellings]))
    steps = np.diff(values)
    counts = values[0] in (0, 1) and (steps == 1).all()
    ids = len(set(values.tolist())) == len(values) and (values == np.round(values)).all()
    rises = (steps[1:] > 0).all()  # the first may stand over a column of IDs
    if is_binary(values):
        if not counts or values[0] != 0:
            return False
        if len({cells[0] for cells in below}) > 2 and binary_below:  # an index, then units
            return bool(labelled) or len(first) < len(below[0])
        if labelled or "." in first[-1]:
            return False
        if not {cell.strip() for cells in below for cell in cells} <= {"0", "1", ""}:
            counts = False
            if binary_below:  # the samples are spelt another way
                return True
    elif (counts and len(values) > 4) or (
        binary_below and (ids or rises) and len(values) > 2 and not is_binary(values[1:])
    ):
        return True
    is_even = len(values) > 3 and np.allclose(steps, steps[0], rtol=0.05)
    if counts or (rises and (len(values) > 7 or is_even)):
        raise ValueError(f"line {line} could be a header or a sample. Pass {ASK_HEADER}.")
    return False


def _commented_names(
    preamble: list[tuple[int, str]], head: list[Row], comments: Comments, header: bool | None
) -> tuple[list[str] | None, list[str]]:
    """Return the names in a comment above the samples, as `numpy.savetxt` writes, and any doubt."""
    numbers, notes = comments.numbers, []
    for number, line in reversed(preamble):
        if number >= head[0][0] or not (found := comments.names(line)):
            continue
        names, verdict = found
        if number in comments.skipped:  # numbers are names only where no sample has the like
            own = np.array([numbers[name] for name in names[1:]])
            below = np.array([numbers[cell] for cell in set().union(*(c[1:] for _, c in head))])
            if not (verdict := bool(header) or (is_binary(below) and not is_binary(own))):
                continue
            comments.skipped.remove(number)
        if verdict or header:
            return names, []
        if verdict is None:
            return names, [f"line {number} is taken as names; if it is a title, pass --no-header"]
        notes = [f"line {number} is taken as a title; if it names the columns, pass --header"]
    return None, notes


def find_layout(source: Source, header: bool | None) -> Layout:
    """Tell the samples from a title, comments and a header above them."""
    numbers = Numbers()
    lines, preamble = _typical_lines(source, numbers)
    separator = find_separator(lines)

    def found(cells: list[str]) -> Array:
        values = np.fromiter(map(numbers.__getitem__, cells), float)
        return values[~np.isnan(values)]

    with source.open_text() as (file, _):
        head = _head(lines if preamble else read_lines(file), separator)
        body = [cells for _, cells in head[len(head) // 2 :]]
        width = statistics.mode(map(filled_width, body))
        usual = statistics.mode(len(found(cells)) for cells in body)
        labelled = 2 * sum(math.isnan(numbers[cells[0]]) for cells in body) > len(body)
        comments = Comments(separator, width, usual, labelled)
        if preamble:
            head = _head(comments.blank(read_lines(file)), separator)
    if not usual:
        raise ValueError(
            f"it has no rows of numbers: line {head[-1][0]} starts {head[-1][1][0][:30]!r}. Give "
            "0/1, ±1 or TRUE/FALSE, separated by commas, semicolons, tabs or spaces. "
            f"{ASK_CATEGORIES}"
        )

    def is_words(cells: list[str]) -> bool:
        values = found(cells)
        spoilt_sample = filled_width(cells) == width and (
            is_binary(values) if len(values) else not any(map(numbers.is_text, cells[-usual:]))
        )
        return 2 * len(values) < usual and not spoilt_sample and any(map(numbers.is_text, cells))

    n_above = next((i for i, (_, cells) in enumerate(head) if not is_words(cells)), len(head))
    above = [row for row in head[:n_above] if filled_width(row[1]) >= max(width - 1, 2)]
    titles, samples, names = head[:n_above], head[n_above:], None
    notes: list[str] = []
    if samples and not above and header is not False:
        first = samples[0][1]
        # --header means a comment only if the first row repeats a value, and so cannot be names.
        if not header or len(set(first)) < len(first):
            names, notes = _commented_names(preamble, samples, comments, header)
        if names is None if header else _numeric_header(samples, numbers):
            above, samples = samples[:1], samples[1:]
    if not samples:
        raise ValueError("it has a header but no samples.")
    if above:
        # Of two such rows, as with units under the names, the names are the more varied.
        line, cells = max(reversed(above), key=lambda row: len(set(row[1])))
        names = [cell.strip() for cell in cells[: filled_width(cells)]]
        names[0] = names[0].removeprefix("# ")  # a header in a comment, saved again with quotes
        if len(names) == width - 1 and len(cells) < len(body[-1]):  # R leaves its index unnamed
            names = ["", *names]
        width = max(width, len(names))
        names += [""] * (width - len(names))
        titles, notes = [row for row in titles if row[0] != line], []
        comments.read.discard(line)
    elif not names and len(samples[-1][1]) > width:
        notes.append(f"nothing follows the last separator, so the table has {width} columns")
    notes += [f"line {line} is text above the table, and is left out" for line, _ in titles]
    return Layout(separator, width, names, samples, comments, notes)
