"""A table of words or small integers: its header, its IDs, and its units.

In a table of numbers, text marks what is no sample. Here any cell may be text, so names and IDs
are known instead by occurring once, where categories recur.
"""

import collections
import itertools
import re
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rbm_core._util.arrays import Array
from rbm_core._util.memory import check_memory
from rbm_core.datasets._cells import HEAD_LINES, Row, filled_width, read_lines, split
from rbm_core.datasets._columns import INDEX_NAME, positions, remembered
from rbm_core.datasets._comments import MARK
from rbm_core.datasets._labels import number, tidy, to_categories
from rbm_core.datasets._layout import ASK_HEADER
from rbm_core.datasets._source import Source
from rbm_core.table import LabelledData

_ENOUGH_ROWS = 20  # for a column without repeats to be a surprise
_ID_NAME = re.compile(r"(.*[ _.])?id|name|sample|respondent|participant|subject", re.I)


class _Spellings(dict[str, int]):
    """Numbers the labels as they come, and tidies each spelling once."""

    def __init__(self) -> None:
        self.labels: dict[str, int] = {}

    def __missing__(self, cell: str) -> int:
        self[cell] = self.labels.setdefault(tidy(cell), len(self.labels))
        return self[cell]


@dataclass
class Words:
    """A whole table, as indices into the list of its labels."""

    cells: Array
    labels: list[str]
    lines: list[int]
    names: list[str] | None = None
    notes: list[str] = field(default_factory=list)
    n_index: int = 0  # leading columns that the file itself calls an index

    @classmethod
    def of(cls, rows: Iterable[Row], width: int) -> "Words":
        """Gather rows that have this many cells."""
        spellings, parts, lines = _Spellings(), list[Array](), []
        for line, cells in rows:
            if len(cells) < width or any(map(str.strip, cells[width:])):
                raise ValueError(
                    f"line {line} has {filled_width(cells)} values, but the table has {width} "
                    "columns. Rows must have the same length: complete or delete that line."
                )
            parts.append(np.fromiter(map(spellings.__getitem__, cells), np.int32, width))
            lines.append(line)
            if len(lines).bit_count() == 1:
                check_memory(20 * width * len(lines), "Reading categories", "Save it as .npy.")
        return cls(np.array(parts), list(spellings.labels), lines)

    def text(self, cells: Array) -> list[str]:
        """Return the labels of a row or a column."""
        return [self.labels[cell] for cell in cells]


def _separator(lines: list[str]) -> str:
    """Return the separator that most lines have equally often, since words may hold the others."""
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines[len(lines) // 2 :]]

    def agreement(separator: str) -> int:
        counts = collections.Counter(line.count(separator) for line in bare if separator in line)
        return max(counts.values(), default=0)

    best = max("\t;,|", key=agreement)
    return best if 2 * agreement(best) > len(bare) else " "


def read_words(source: Source, header: bool | None, metadata: Mapping[str, Any]) -> Words:
    """Read the table in a text file, and tell its samples from what stands above them."""
    with source.open_text() as (file, _):
        top = list(itertools.islice(filter(str.strip, read_lines(file)), 10 * HEAD_LINES))
    plain = [line for line in top if not MARK.match(line)]
    has_hash_ids = len(plain) < 3 <= sum(bool(re.match(r"#\w", line)) for line in top)
    plain = (top if has_hash_ids else plain)[:HEAD_LINES]
    separator = _separator(plain)
    marked: dict[int, str] = {}

    def uncommented(lines: Iterable[str]) -> Iterator[str]:
        for position, line in enumerate(lines, 1):
            if MARK.match(line) and not (has_hash_ids and re.match(r"#\w", line)):
                marked[position] = line.strip()
            yield "\n" if position in marked else line

    def names_in(line: str) -> list[str]:
        line = line if line.startswith(f"#{separator.strip(' ') or ','}") else line.lstrip("# ")
        rows = split([line.replace('"', "")], separator)
        return [tidy(cell) for _, cells in rows for cell in cells]

    with source.open_text() as (file, _):
        rows = split(uncommented(read_lines(file)), separator)
        if not (head := list(itertools.islice(rows, HEAD_LINES))):
            raise ValueError("it is empty, or has only comments.")
        width = statistics.mode(filled_width(cells) for _, cells in head[len(head) // 2 :])
        width = max(
            filled_width(cells) if len(cells) == len(head[-1][1]) else width for _, cells in head
        )
        notes = []
        while (n := filled_width(head[0][1])) < width - 1 or n == 1 < width or n > width:
            if n > 1 and len(head[0][1]) >= width and separator != " ":
                break  # a sample with a fault, which is refused later
            notes.append(f"line {head.pop(0)[0]} is text above the table, and is left out")
        if len(head[0][1]) == width - 1 and header is not False:  # R leaves its index unnamed
            head[0], header = (head[0][0], ["", *head[0][1]]), True
        words = Words.of(itertools.chain(head, rows), width)
    if _is_header(words, metadata) if header is None else header:
        words.names, words.cells = words.text(words.cells[0]), words.cells[1:]
        del words.lines[0]
    if not words.lines:
        raise ValueError("it has a header but no samples. If that is a sample, pass --no-header.")
    shaped = {line: text for line, text in marked.items() if len(names_in(text)) == width}
    above = max((line for line in shaped if line < words.lines[0]), default=0)
    if above and not words.names and header is not False:
        names = names_in(shaped[above])
        if len(set(names)) == width and not set(names) <= set(words.labels):
            words.names = names
            notes.append(f"line {above} is taken as names; if it is a title, pass --no-header")
            del shaped[above]
    if shaped and separator != " ":
        notes.append(f"lines that start with # are left out, such as line {min(shaped)}")
    words.notes = notes
    return words


def _is_header(words: Words, metadata: Mapping[str, Any]) -> bool:
    """Tell whether the first row names the columns."""
    first, below = [text.casefold() for text in words.text(words.cells[0])], words.cells[1:]
    if (units := metadata.get("columns")) and {name.casefold() for name in units} <= set(first):
        return True
    if not len(below):
        return not set(first) & {label.casefold() for label in metadata.get("alphabet") or ()}
    start = len(list(itertools.takewhile(lambda i: _are_ids(words, below, i), range(len(first)))))
    if start and (INDEX_NAME.fullmatch(first[0]) or _ID_NAME.fullmatch(first[0])):
        return True
    first, below = first[start:], below[:, start:]
    seen = {label.casefold() for label in words.text(np.unique(below))}
    seen |= {label.casefold() for label in metadata.get("alphabet") or ()}
    n_new, is_varied = sum(name not in seen for name in first), len(set(first)) == len(first)
    runs = [[str(i + origin) for i in range(len(first))] for origin in (0, 1)]
    counts = len(first) > 2 and (first in runs or first == [*"abcdefghijklmnopqrst"][: len(first)])
    if not counts and (not n_new or (not is_varied and 2 * n_new <= len(first))):
        return False
    # A sample too may have labels of its own, where few recur.
    is_text_over_numbers = all(number(s) is None for s in first) and None not in map(number, seen)
    recur = 2 * len(seen) <= below.size or is_text_over_numbers
    if recur and is_varied and (2 * n_new > len(first) or (counts and n_new)):
        return True
    raise ValueError(f"line {words.lines[0]} could be a header or a sample. Pass {ASK_HEADER}.")


def _are_ids(words: Words, cells: Array, position: int) -> bool:
    """Tell whether a column never repeats itself, and has mostly labels that the last has not."""
    column, last = cells[:, position], cells[:, -1]
    if position == cells.shape[1] - 1 or len(cells) < 3 or len(np.unique(column)) < len(column):
        return False
    if len(cells) >= _ENOUGH_ROWS:
        return len(np.unique(last)) < len(last) or not np.isin(column, last).any()
    text = words.text(column)
    if text in ([str(i + origin) for i in range(len(text))] for origin in (0, 1)):
        return not np.isin(column, cells[:, position + 1 :]).all()
    is_apart = not np.isin(column, cells[:, position + 1 :]).any()
    return is_apart and (len(cells) > 5 or all(re.search(r"\d", each) for each in text))


def select_categories(
    words: Words,
    drop: list[str | int],
    transpose: bool,
    alphabet: Sequence[str] | None,
    n_units: int | None,
    metadata: Mapping[str, Any],
) -> LabelledData:
    """Leave out what is not a unit, as `select_units` does for numbers, and code the rest."""
    names, (n_rows, width) = words.names, words.cells.shape

    def label(position: int) -> str:
        return f"column {position + 1}" + (f" ({names[position]!r})" if names else "")

    def is_index(position: int) -> bool:
        if position < words.n_index or not any(words.text(np.unique(words.cells[:, position]))):
            return True
        name = names[position] if names else "?"
        is_named = INDEX_NAME.fullmatch(name) or _ID_NAME.fullmatch(name)
        if is_named and 2 * len(np.unique(words.cells[:, position])) > n_rows:
            return True
        return _are_ids(words, words.cells, position)

    def indexes(dropped: set[int]) -> set[int]:
        if n_units == width - len(dropped) and not transpose:
            return set()
        return set(itertools.takewhile(is_index, (i for i in range(width - 1) if i not in dropped)))

    asked, again = positions(drop, names, width), set()
    index = indexes(asked)
    if n_units and (transpose or width - len(asked | index) > n_units):
        again = remembered(metadata, names, width, transpose) - asked
        index = indexes(asked | again)
    notes = [f"{label(i)} holds IDs or row numbers, and is left out" for i in sorted(index)]
    notes += [f"{label(i)} is left out, as it was in training" for i in sorted(again)]
    if not (kept := sorted(set(range(width)) - asked - index - again)):
        raise ValueError("no column is left.")
    cells = words.cells[:, kept]
    if alphabet is None and not transpose:
        variety = np.array([len(np.unique(column)) for column in cells.T])
        enough = min(_ENOUGH_ROWS, max(n_rows - 1, 7))
        if variety.max() > max(enough, n_rows / 2, 2 * np.median(variety)):
            odd = kept[variety.argmax()]
            raise ValueError(
                f"{label(odd)} has {variety.max():,} labels in {n_rows:,} rows, as IDs, times or "
                f"free text would: leave it out with --drop {odd + 1} (drop= in Python)."
            )
        worded = np.array([number(text) is None for text in words.labels])[cells]
        if (is_word := worded.all(axis=0)).any() and worded.any(axis=0).mean() < 0.5:
            doubt = f"{label(kept[is_word.argmax()])} holds words among columns of numbers"
            notes.append(f"{doubt}; if it is not a unit, leave it out with --drop")
    places = [label(position) for position in kept]
    codes, alphabet, merged = to_categories(
        words.labels, cells, alphabet, lambda row, at: f"line {words.lines[row]}, {places[at]}"
    )
    columns = names and [names[position] for position in kept]
    if transpose:
        codes = np.ascontiguousarray(codes.T)
        columns = words.text(words.cells[:, max(index)]) if index else None
    gone = sorted(asked | again)
    past = {"positions": gone, "names": names and [names[i] for i in gone], "width": width}
    where, coding = (words.lines, places, transpose), {"dropped": past} if gone else {}
    notes = words.notes + notes + merged
    return LabelledData(codes, columns, notes, *where, alphabet=alphabet, coding=coding)
