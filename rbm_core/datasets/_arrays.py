"""Readers of binary files: NumPy, MATLAB, HDF5 and idx."""

import math
import posixpath
import struct
import types
import zipfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import scipy.sparse

from rbm_core._util.arrays import Array
from rbm_core._util.memory import check_memory
from rbm_core.datasets._source import Source, choose
from rbm_core.table import LabelledData

type _Matrix = Array | scipy.sparse.sparray
_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_MATLAB_NUMBERS = ("double", "single", "logical", "int", "uint")
_PICKLED = (
    "it holds pickled Python objects, which are never loaded because they can run code. "
    "Save a rectangular array of numbers, or a sparse one with scipy.sparse.save_npz."
)
_SMALLER = "Save a part of it, or save it as bytes or booleans."


def _npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    old = np.lib.format.read_magic(file) == (1, 0)
    parse = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
    shape, _, dtype = parse(file)
    return shape, dtype


def read_npy(source: Source) -> _Matrix:
    """Map the array, unless it is compressed, so that a file of floats need not fit in memory."""
    try:
        with source.open() as (file, _):
            shape, dtype = _npy_header(file)
            if not dtype.hasobject and source.packed:
                check_memory(math.prod(shape) * dtype.itemsize, f"Reading {source.path}", _SMALLER)
                file.seek(0)
                # A bare reader: given the file's number, NumPy would read the compressed bytes.
                stream: Any = types.SimpleNamespace(read=file.read)
                return np.lib.format.read_array(stream, allow_pickle=False)
        if not dtype.hasobject:
            return np.load(source.path, mmap_mode="r", allow_pickle=False)
    except ValueError as error:
        raise OSError(error) from None
    raise ValueError(_PICKLED)


def read_npz(path: Path, key: str | None) -> _Matrix:
    """Read what `numpy.savez` or `scipy.sparse.save_npz` wrote."""
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        if {"format", "shape", "data"} <= set(archive):
            return scipy.sparse.load_npz(path)
        if {"header", "fields", "thresholds"} <= set(archive):
            raise ValueError("it is a model, where data is expected.")
        headers = {}
        members = zipfile.ZipFile(file)
        for member in members.namelist():
            with members.open(member) as stream:
                headers[member.removesuffix(".npy")] = _npy_header(stream)
        name = choose({name: shape for name, (shape, _) in headers.items()}, key)
        shape, dtype = headers[name]
        if dtype.hasobject:
            raise ValueError(_PICKLED)
        check_memory(math.prod(shape) * dtype.itemsize, f"Reading {path}", _SMALLER)
        return archive[name]


def _matlab_variables(values: dict[str, Any]) -> Iterator[tuple[str, _Matrix]]:
    """Yield the numeric variables, and those inside structs as "struct/field"."""
    for name, value in values.items():
        dtype = getattr(value, "dtype", None)
        if dtype is not None and dtype.names and value.size == 1:
            yield from _matlab_variables({f"{name}/{f}": value[f].item() for f in dtype.names})
        elif dtype is not None and dtype.kind in "biufc" and not name.startswith("__"):
            yield name, value


def read_mat(path: Path, key: str | None) -> _Matrix | LabelledData:
    """Read a MATLAB variable, in the shape that MATLAB shows."""
    from scipy.io import matlab

    with path.open("rb") as file:
        if _HDF5_SIGNATURE in (file.read(512)[:8], file.read(8)):  # Octave's, or version 7.3
            return read_hdf5(path, key)
    try:
        listed = matlab.whosmat(path)
        size = sum(math.prod(shape) for _, shape, kind in listed if kind in _MATLAB_NUMBERS[:2])
        check_memory(8 * size, f"Reading {path}", _SMALLER)
        variables = dict(_matlab_variables(matlab.loadmat(path, spmatrix=False)))
    except (matlab.MatReadError, ValueError, TypeError, IndexError, NotImplementedError) as error:
        raise OSError(error) from None
    return variables[choose({name: value.shape for name, value in variables.items()}, key)]


def _hdf5_shapes(file: Any, key: str | None) -> dict[str, Collection[int]]:
    shapes: dict[str, Collection[int]] = {}

    def visit(name: str, node: Any) -> None:
        kind = np.bytes_(node.attrs.get("MATLAB_class", b"")).decode()
        if name.startswith("#") or "MATLAB_sparse" in node.parent.attrs:
            return
        if "MATLAB_sparse" in node.attrs:
            shapes[name] = int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
        elif getattr(node, "shape", None) and node.dtype.kind in "biuf":
            if not kind:
                shapes[name] = node.shape
            elif kind.startswith(_MATLAB_NUMBERS) and "MATLAB_empty" not in node.attrs:
                shapes[name] = node.shape[::-1]

    if key and (node := file.get(key)) is not None:  # a visit of the whole follows no link
        visit(key.lstrip("/"), node)
    elif key and hasattr(link := file.get(key, getlink=True), "path"):
        target = f"{link.path} in {getattr(link, 'filename', 'the same file')}"
        raise ValueError(f"{key} is a link to {target}, which is missing. Put it back.")
    if not shapes:
        file.visititems(visit)
    return shapes


def _in_units(node: Any, series: Any, job: str) -> LabelledData:
    """Read NWB's data as its schema defines it: data × conversion × channel_conversion + offset."""
    scale, offset = node.attrs.get("conversion", 1), node.attrs.get("offset", 0)
    if "channel_conversion" in series:  # along the second axis
        scale = scale * series["channel_conversion"][()].reshape(-1, *[1] * (node.ndim - 2))
    if np.all(scale == 1) and offset == 0:
        return LabelledData(node[()])
    check_memory(node.size * (node.dtype.itemsize + 8), job, _SMALLER)
    values = node[()] * (scale * np.float32(1))
    values += offset
    unit = np.asarray(node.attrs.get("unit", "its unit")).item()
    unit = unit.decode() if isinstance(unit, bytes) else unit
    return LabelledData(values, notes=[f"NWB's conversion and offset put the values in {unit}"])


def read_hdf5(path: Path, key: str | None) -> _Matrix | LabelledData:
    """Read a data set. MATLAB's are stored with their axes reversed, or by columns if sparse."""
    try:
        import h5py
    except ImportError:
        raise ValueError("reading HDF5 needs h5py. Install it with pip or conda.") from None
    with h5py.File(path, "r") as file:
        if (
            key
            and "neurodata_type" in getattr(file.get(key), "attrs", ())
            and f"{key}/data" in file
        ):
            key = posixpath.join(key, "data")  # an NWB series stands for its values
        shapes = _hdf5_shapes(file, key)
        node = file[name := choose(shapes, key)]
        if "MATLAB_sparse" in node.attrs:
            # A matrix of zeros has neither values nor row indices.
            values, rows = (np.asarray(node.get(part, [])) for part in ("data", "ir"))
            parts = values, rows.astype(np.int64), node["jc"][()].astype(np.int64)
            matrix = scipy.sparse.csc_array(parts, shape=shapes[name])
            matrix.check_format()
            return matrix
        check_memory(node.size * node.dtype.itemsize, f"Reading {path}", _SMALLER)
        series = file[posixpath.dirname(name) or "/"]
        is_nwb = "neurodata_type" in series.attrs or path.suffix.lower() == ".nwb"
        if is_nwb and posixpath.basename(name) == "data":
            return _in_units(node, series, f"Reading {path}")
        from_matlab = "MATLAB_class" in node.attrs or path.suffix.lower() == ".mat"
        return node[()].T if from_matlab else node[()]


def read_idx(source: Source) -> _Matrix:
    """Read MNIST's format: two zeros, a type, a number of axes, their lengths, and the values."""
    with source.open() as (file, _):
        zeros, code, n_axes = struct.unpack(">HBB", file.read(4))
        if zeros or code not in _IDX_TYPES:
            raise OSError("no idx header")
        shape = struct.unpack(f">{n_axes}I", file.read(4 * n_axes))
        size = math.prod(shape) * np.dtype(_IDX_TYPES[code]).itemsize
        check_memory(size, f"Reading {source.path}", _SMALLER)
        content = file.read()
    if len(content) != size:
        raise OSError(f"its header promises {size:,} bytes, and {len(content):,} follow")
    return np.frombuffer(content, _IDX_TYPES[code]).reshape(shape)
