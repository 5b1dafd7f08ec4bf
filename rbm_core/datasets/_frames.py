"""Readers of spreadsheets and Parquet, through pandas, which no other format imports."""

import math
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from rbm_core._util.memory import check_memory
from rbm_core.datasets._categories import Words
from rbm_core.datasets._cells import Numbers, Row
from rbm_core.datasets._source import Source, choose
from rbm_core.datasets._values import Block, Grid, compact

_BLOCK_CELLS = 1 << 22


def _need(*modules: str) -> list[Any]:
    try:
        return [import_module(module) for module in modules]
    except ImportError:
        packages = " ".join(module.partition(".")[0] for module in modules)
        raise ValueError(
            f"reading it needs the extra 'tables': pip install {packages}. Or save it as CSV."
        ) from None


def sheet_as_text(source: Source, key: str | None, categories: bool) -> Source:
    """Return a sheet as the text that a spreadsheet would save, a row a line."""
    pandas, _ = _need("pandas", "openpyxl")
    with zipfile.ZipFile(source.path) as archive:  # a cell takes about as much in XML as in pandas
        size = max((info.file_size for info in archive.infolist()), default=0)
    check_memory(2 * size, f"Reading {source.path}", "Save it as CSV.")
    options = {"header": None, "dtype": object, "na_filter": False}
    numbers = Numbers()

    def has_data(sheet: Any) -> bool:
        if categories:
            return min(sheet.shape) > 1
        return not all(math.isnan(numbers[str(cell)]) for cell in sheet.to_numpy().flat)

    try:
        with pandas.ExcelFile(source.path, engine="openpyxl") as book:
            tops = pandas.read_excel(book, sheet_name=None, nrows=1000, **options)
            # With words alone, the reader of the text gives the better refusal.
            filled = [name for name in tops if tops[name].size]
            names = [name for name in filled if has_data(tops[name])] or filled
            name = choose(dict.fromkeys(names, ()), key, "sheet")
            sheet = pandas.read_excel(book, sheet_name=name, **options)
    except (KeyError, SyntaxError) as error:  # a part is missing, or is not XML
        raise OSError(error) from None
    text = sheet.to_csv(sep="\t", header=False, index=False, na_rep="#N/A")
    return Source(source.path, content=text.encode())


def read_parquet(source: Source, categories: bool) -> Grid | Words:
    """Read a table whose names and types are given, so that its layout needs no finding."""
    pandas, parquet, arrow = _need("pandas", "pyarrow.parquet", "pyarrow")
    try:
        about = parquet.read_metadata(source.path)
        size = 24 * about.num_rows * about.num_columns  # in Arrow, in pandas, and as the result
        check_memory(size, f"Reading {source.path}", "Save it as a .npy file of bytes.")
        frame = pandas.read_parquet(source.path, engine="pyarrow")
    except arrow.ArrowInvalid as error:
        raise OSError(error) from None
    if frame.empty:
        raise ValueError("it is empty.")
    n_index = 0
    if frame.index.name or not frame.index.equals(pandas.RangeIndex(len(frame))):
        n_index = frame.index.nlevels
        frame = frame.reset_index(allow_duplicates=True)
    numbers = Numbers()

    def as_numbers(column: Any) -> Any:
        if column.dtype.kind in "biuf":
            return column.to_numpy(float, na_value=np.nan)
        return [numbers[str(cell)] for cell in column]

    def rows() -> Iterator[Row]:
        for number, cells in enumerate(frame.itertuples(index=False, name=None), 1):
            yield number, ["" if cell is None else str(cell) for cell in cells]

    names = [str(name) for name in frame.columns]
    if categories:
        return replace(Words.of(rows(), len(names)), names=names, n_index=n_index)
    blocks, step = [], math.ceil(_BLOCK_CELLS / frame.shape[1])
    for first in range(0, len(frame), step):
        part = frame.iloc[first : first + step]
        values = np.column_stack([as_numbers(column) for _, column in part.items()])
        values[np.isinf(values)] = np.nan
        lines = np.arange(len(part), dtype=np.int64) + first + 1
        blocks.append(Block(compact(values), lines, [str(part.iloc[-1, 0])]))
    numbers.check_commas()
    return Grid(blocks, names, rows, [], n_index)
