"""One call that reads a user's data file, whatever its format."""

import dataclasses
import re
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import scipy.sparse

from rbm_core._util.storage import PathLike
from rbm_core.datasets import _arrays, _text
from rbm_core.table import LabelledData

_READERS = {
    r"\.npy$": _arrays.read_npy,
    r"\.npz$": _arrays.read_npz,
    r"\.mat$": _arrays.read_mat,
    r"\.(h5|hdf5?|he5|nwb)$": _arrays.read_hdf5,
    r"([.-]idx\d?|[.-]ubyte)(\.gz)?$": _arrays.read_idx,
}


def read(
    path: PathLike,
    *,
    key: str | None = None,
    header: bool | None = None,
    drop: str | int | Iterable[str | int] = (),
    transpose: bool = False,
) -> LabelledData:
    """Read a .npy, .npz, .mat, HDF5, idx or text file, for `rbm_core.train` and `diagnose`.

    The extension gives the format, and an unknown one means text. Nothing is unpickled. What is
    ambiguous is refused, with the place and the remedy.

    Parameters
    ----------
    key
        The array to take from a file that holds several.
    header
        Whether a text file's first row of numbers names its columns. Needed only when the file
        cannot tell.
    drop
        Columns of a text file to leave out: names, or positions counted from 1.
    transpose
        The samples lie along the last axis, as in a neurons × time raster.
    """
    file = Path(path)
    dropped: list[str | int] = [drop] if isinstance(drop, str | int) else list(drop)
    if not stat.S_ISREG(file.stat().st_mode):
        raise OSError(f"{path} is a folder or a pipe. Name a file that holds the data.")
    name = file.name.lower()
    reader = next((one for ending, one in _READERS.items() if re.search(ending, name)), None)
    try:
        if reader is None:
            if key is not None:
                raise ValueError("a text file holds one table, so leave out --key.")
            data = _text.read_text(file, header, dropped)
        elif header is not None or dropped:
            raise ValueError("--header and --drop are for text files only.")
        else:
            data = LabelledData(reader(file, key))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    except PermissionError:
        raise
    except (OSError, EOFError, struct.error, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(
            f"{path} is truncated, damaged, or not in the format of its extension ({error})."
        ) from None
    if not transpose:
        return data
    if scipy.sparse.issparse(data.values):
        return LabelledData(data.values.T)
    return dataclasses.replace(
        data, values=np.moveaxis(data.values, -1, 0), columns=None, transposed=True
    )
