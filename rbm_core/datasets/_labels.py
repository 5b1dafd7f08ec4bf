"""From the spellings of categories to one alphabet, and back to a CSV file."""

import collections
import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rbm_core._util.arrays import Array
from rbm_core._util.memory import check_memory
from rbm_core._util.storage import PathLike, replacing
from rbm_core.datasets._alphabets import MOST_LABELS, describe
from rbm_core.table import LabelledData, dense

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|\.\d+)(e[+-]?\d+)?", re.I | re.A)
_FORMULA = re.compile(r"'*[=+\-@]")  # a spreadsheet runs it, unless an apostrophe comes first
_EMPTY = re.compile(r"|nan|<na>|nat|#n/a|#[a-z/0]+[!?]", re.I)
_PERHAPS_MISSING = re.compile(r"n/?a|null|[?.]", re.I)


def number(text: str) -> float | None:
    """Return the number that a label spells, if it does. 1,000 is not taken for 1."""
    is_number = _NUMBER.fullmatch(text) and not re.search(r",\d{3}$", text)
    return float(text.replace(",", ".")) if is_number else None


def fold(text: str) -> str:
    """Return what the spellings of one label have in common."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def tidy(cell: str) -> str:
    """Return a cell's label: bare of space, and of the apostrophe that keeps it from running."""
    text = cell.strip()
    if (value := number(text.replace("−", "-"))) is not None and value.is_integer():
        return str(int(value)) if abs(value) < 2**53 else text
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _order(label: str) -> tuple[float, str]:
    return math.inf if (value := number(label)) is None else value, label.casefold()


def to_categories(
    spellings: list[str],
    cells: Array,
    alphabet: Sequence[str] | None,
    place: Callable[[int, int], str],
) -> tuple[Array, Sequence[str], list[str]]:
    """Return codes, their alphabet and notes, for ``cells`` that index tidy ``spellings``."""
    tally = np.zeros(len(spellings), np.int64)
    np.add.at(tally, cells, 1)
    used = sorted(np.flatnonzero(tally), key=lambda i: (-tally[i], spellings[i]))

    def first(wanted: list[Any]) -> tuple[str, str]:
        row, column = divmod(int(np.isin(cells, wanted).argmax()), cells.shape[1])
        return place(row, column), spellings[cells[row, column]]

    def refuse(is_bad: Callable[[str], object], problem: str) -> None:
        if bad := [i for i in used if is_bad(spellings[i])]:
            where, text = first(bad)
            raise ValueError(f"{where} has {text!r}{problem}")

    notes = []
    if alphabet is None:
        drop = "if the column is not a unit, leave it out with --drop (drop= in Python)."
        refuse(_EMPTY.fullmatch, f", a missing value. Give it a label or delete the row; {drop}")
        refuse(lambda s: (number(s) or 0) % 1, f", which is not a word or an integer; {drop}")
        variants = collections.defaultdict(list)
        for i in used:
            variants[fold(spellings[i])].append(spellings[i])
        if len(variants) > MOST_LABELS:
            column = int(np.argmax([len(np.unique(column)) for column in cells.T]))
            raise ValueError(
                f"it has {len(variants):,} different labels, and at most {MOST_LABELS} can be "
                f"categories. The most varied column is that of {place(0, column)}; {drop}"
            )
        alphabet = sorted((each[0] for each in variants.values()), key=_order)
        if merged := next((each for each in variants.values() if len(each) > 1), None):
            notes.append(
                f"spellings such as {merged[0]!r} and {merged[1]!r} are read as one label "
                "(to keep them apart, list all the labels with --alphabet, between commas)"
            )
        words = [i for i in used if number(fold(spellings[i])) is None]
        if 10 * tally[words].sum() > tally.sum():  # or else they are strays among numbers
            words = [i for i in words if _PERHAPS_MISSING.fullmatch(spellings[i])]
        for i in words[:3]:
            notes.append(f"{spellings[i]!r} is read as a category of its own ({first([i])[0]})")
    exact = {tidy(label): code for code, label in enumerate(alphabet)}
    exact |= {label: code for code, label in enumerate(alphabet)}
    loose = {fold(label): code for label, code in exact.items()}
    refuse(lambda s: fold(s) not in loose, f", which is not in {describe(alphabet)}.")
    codes = [exact.get(text, loose.get(fold(text), 0)) for text in spellings]
    return np.ascontiguousarray(np.array(codes, np.uint8)[cells]), alphabet, notes


def array_as_categories(table: LabelledData, alphabet: Sequence[str] | None) -> LabelledData:
    """Read an array of integers or strings as labels.

    Where no label is a number, integers are taken as codes, which is how `sample` saves them.
    """
    if len(shape := table.values.shape) != 2 or 0 in shape:
        raise ValueError(f"categories need an array of (samples, sites), not of shape {shape}.")
    check_memory(18 * math.prod(shape), "Reading categories", "Use fewer rows or columns.")
    values = dense(table.values)
    found = np.unique(values)
    spellings = [tidy(text) for text in found.astype(str).tolist()]
    if alphabet and values.dtype.kind in "iuf" and all(number(s) is None for s in alphabet):
        by_code = {str(code): label for code, label in enumerate(alphabet)}
        spellings = [by_code.get(text, text) for text in spellings]
    cells = np.searchsorted(found, values)
    codes, alphabet, notes = to_categories(spellings, cells, alphabet, table.place)
    return replace(table, values=codes, alphabet=alphabet, notes=[*table.notes, *notes])


def write_labels(
    path: PathLike, codes: Array, alphabet: Sequence[str], columns: list[str] | None = None
) -> None:
    """Write categories as CSV, in which a spreadsheet runs no formula and `read` finds them."""

    def cell(text: str) -> Any:
        if re.fullmatch(r"0|-?[1-9]\d*", text, re.A):
            return int(text)
        return f"'{text}" if _FORMULA.match(text) else text

    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows([map(cell, columns)] if columns else [])
    writer.writerows(np.array([cell(label) for label in alphabet], object)[codes])
    with replacing(path) as file:  # Excel knows UTF-8 only by its mark
        file.write(text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig"))
