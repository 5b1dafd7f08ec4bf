"""One call that reads a user's data file, whatever its format."""

import dataclasses
import re
import stat
import struct
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse

from rbm_core._util.storage import PathLike
from rbm_core.datasets import _arrays, _frames
from rbm_core.datasets._alignments import alignment_kind, read_alignment
from rbm_core.datasets._alphabets import named
from rbm_core.datasets._categories import Words, read_words, select_categories
from rbm_core.datasets._columns import select_units
from rbm_core.datasets._labels import array_as_categories
from rbm_core.datasets._layout import ASK_CATEGORIES
from rbm_core.datasets._source import Source, zip_member
from rbm_core.datasets._values import Grid, read_text
from rbm_core.table import LabelledData

if TYPE_CHECKING:
    from rbm_core.model import RBM

_FORMATS = {
    "npy": r"\.npy",
    "idx": r"[.-](idx\d?|ubyte)",
    "npz": r"\.npz",
    "mat": r"\.mat",
    "hdf5": r"\.(h5|hdf5?|he5|nwb)",
    "sheet": r"\.xls[xm]",
    "parquet": r"\.(parquet|parq|pq)",
    "archive": r"\.(tar|tgz|7z|rar|zip|gz|bz2|xz|zst)",
    "other sheet": r"\.(xlsb|ods|numbers)",
    "text": "",
}
_KEYED = {"npz": _arrays.read_npz, "mat": _arrays.read_mat, "hdf5": _arrays.read_hdf5}
_STREAMED = {"npy": _arrays.read_npy, "idx": _arrays.read_idx}


def _format(source: Source, key: str | None) -> str:
    """Return the file's format, unless it is one that cannot be read."""
    kind = next(kind for kind, end in _FORMATS.items() if re.search(f"{end}$", source.name))
    if kind == "archive" or (source.packed and kind not in ("text", *_STREAMED)):
        raise ValueError(
            "unpack it first. Text, .npy and idx are read from .zip, .gz, .bz2 or .xz."
        )
    if kind == "other sheet":
        raise ValueError("save it as .xlsx or CSV.")
    if key is not None and kind not in ("sheet", *_KEYED):
        raise ValueError("it holds one table, so leave out --key.")
    return kind


def _load(
    source: Source,
    kind: str,
    key: str | None,
    header: bool | None,
    has_drops: bool,
    categories: bool,
    metadata: Mapping[str, Any],
) -> Any:
    """Return an array, with or without notes, or the numbers or the words of a table."""
    if kind in ("text", "sheet"):
        text = source if kind == "text" else _frames.sheet_as_text(source, key, categories)
        return read_words(text, header, metadata) if categories else read_text(text, header)
    if kind == "parquet":
        return _frames.read_parquet(source, categories)
    if header is not None or has_drops:
        raise ValueError("--header and --drop are for tables: text, .xlsx and Parquet.")
    return _KEYED[kind](source.path, key) if kind in _KEYED else _STREAMED[kind](source)


def read(
    path: PathLike,
    *,
    key: str | None = None,
    header: bool | None = None,
    drop: str | int | Iterable[str | int] = (),
    transpose: bool = False,
    encoding: str = "utf-8",
    categories: bool = False,
    alphabet: Sequence[str] | None = None,
    insertions: bool | None = None,
    model: "RBM | None" = None,
) -> LabelledData:
    """Read a table, an array or an alignment, for `train` and `diagnose`.

    Tables are text, .xlsx or Parquet, and arrays are NumPy, MATLAB, HDF5 or idx. Alignments are
    FASTA, A2M, A3M or Stockholm; they come as codes (rows, sites) that index the result's
    ``alphabet``, with their duplicates and without weights.

    The extension gives the format and any compression, and an unknown one means text. Nothing is
    unpickled. What is ambiguous is refused, with the place and the remedy. What is left out
    unasked is named in a warning, and in the result's ``notes``.

    Parameters
    ----------
    key
        The array, sheet or zipped file to take from a file that holds several.
    header
        Whether a first row of numbers, or a comment above the table, names the columns. Needed
        only when the file cannot tell.
    drop
        Columns of a table to leave out: names, or positions counted from 1.
    transpose
        The samples lie along the last axis, as in a neurons × time raster. The names of a table's
        rows become those of the units.
    encoding
        That of a text file, such as "cp1252" or "utf-16" from Excel.
    categories
        The words or integers of a table or an array are labels, and come as codes like an
        alignment's. One alphabet serves all columns: integers in numerical order, then words.
    alphabet
        "protein", "dna", "rna", the letters themselves, or a list of words. By default it is found
        from the file. For a table it implies ``categories``.
    insertions
        Whether an alignment's lower-case letters are insertions, to leave out. Needed only when
        the file cannot tell. False keeps every column.
    model
        The machine that the data is for. Columns that were dropped from its training data are
        left out again, if the file has them. If it has an alphabet, the file is read in that.
    """
    file = Path(path)
    dropped: list[str | int] = [drop] if isinstance(drop, str | int) else list(drop)
    if not stat.S_ISREG(file.stat().st_mode):
        raise OSError(f"{path} is a folder or a pipe. Name a file that holds the data.")
    n_units, metadata = (model.n_visible, model.metadata) if model else (None, {})
    data: Any
    try:
        alphabet = metadata.get("alphabet") if alphabet is None else named(alphabet)
        categories = categories or alphabet is not None
        member = zip_member(file, key) if file.suffix.lower() == ".zip" else None
        source, key = Source(file, encoding, member), None if member else key
        kind = _format(source, key)
        if kind == "text" and (dialect := alignment_kind(source)):
            if header is not None or dropped or transpose:
                raise ValueError("it is an alignment: leave out --header, --drop and --samples.")
            data = read_alignment(source, dialect, alphabet, insertions)
        elif insertions is not None:
            raise ValueError("--insertions is for alignments: FASTA, A2M, A3M and Stockholm.")
        else:
            known = {**metadata, "alphabet": alphabet}
            data = _load(source, kind, key, header, bool(dropped), categories, known)
        if isinstance(data, Grid):
            data = select_units(data, dropped, transpose, n_units, metadata)
        elif isinstance(data, Words):
            data = select_categories(data, dropped, transpose, alphabet, n_units, metadata)
        data = data if isinstance(data, LabelledData) else LabelledData(data)
        if categories and data.alphabet is None:
            data = array_as_categories(data, alphabet)
        elif data.values.dtype.kind in "SU":
            raise ValueError(f"it holds text, not numbers. {ASK_CATEGORIES}")
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    except PermissionError:
        raise
    except (OSError, EOFError, struct.error, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(
            f"{path} is truncated, damaged, or not in the format of its extension ({error})."
        ) from None
    if transpose and not data.transposed:
        values = data.values
        values = values.T if scipy.sparse.issparse(values) else np.moveaxis(values, -1, 0)
        data = dataclasses.replace(data, values=values, transposed=True)
    if data.notes:
        warnings.warn(f"{path}: {'; '.join(data.notes)}.", stacklevel=2)
    return data
