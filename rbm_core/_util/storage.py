"""Versioned .npz files, without pickle, that are written whole or not at all."""

import contextlib
import errno
import json
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

PathLike = str | os.PathLike[str]
_HEADER = "header"
_ARRAY = "__array__"
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, None)
_REMEDIES = {
    "checkpoint": "Delete it to train from the start",
    "sweep": "Delete it to make it again",
}


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that takes the place of ``path`` only once it is whole."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: its folder does not exist.")
    partial = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():  # a private file stays private
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:  # NumPy's own error for a full disk has no number
        remedy = "Free some space" if error.errno in _FULL else "Check the folder"
        message = f"Cannot write {path}: {error.strerror or error}. {remedy}, or choose another."
        refusal = type(error)(f"{message} Any earlier file of that name is unchanged.")
        refusal.errno = error.errno
        raise refusal from None
    finally:
        partial.unlink(missing_ok=True)


def write(path: PathLike, kind: str, version: int, content: Mapping[str, Any]) -> None:
    """Save nested dictionaries and lists of JSON values and numeric arrays.

    Arrays become members of the archive, named by their keys joined with "/". The rest is JSON in
    the member "header", with the file's kind and version.
    """
    arrays: dict[str, Any] = {}

    def strip(value: Any, name: str) -> Any:
        if isinstance(value, np.ndarray):
            while name in arrays or name == _HEADER:
                name += "_"
            arrays[name] = value
            return {_ARRAY: name}
        if isinstance(value, Mapping):
            return {key: strip(item, f"{name}/{key}".lstrip("/")) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [strip(item, f"{name}/{index}") for index, item in enumerate(value)]
        return value.item() if isinstance(value, np.generic) else value

    header = json.dumps({"kind": kind, "version": version, "content": strip(content, "")})
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **{_HEADER: np.array(header.encode())}, **arrays)


def read(path: PathLike, kind: str, version: int) -> dict[str, Any]:
    """Load what `write` saved, if it is of this kind and no newer than ``version``."""
    with Path(path).open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                header = json.loads(
                    archive[_HEADER].item(),
                    object_hook=lambda node: archive[node[_ARRAY]] if _ARRAY in node else node,
                )
            found_kind, found_version = header["kind"], int(header["version"])
        except MemoryError:
            raise
        except Exception as error:  # a changed byte can make zipfile or NumPy raise almost anything
            remedy = _REMEDIES.get(kind, "Restore it from a copy, or make it again")
            raise ValueError(
                f"{path} is not an rbm-core {kind} file, or is truncated or damaged ({error}). "
                f"{remedy}, unless the name is wrong."
            ) from None
    if found_kind != kind:
        raise ValueError(f"{path} is an rbm-core {found_kind} file, not a {kind} file.")
    if found_version > version:
        raise ValueError(
            f"{path} has {kind} format {found_version}, and this rbm-core reads up to {version}. "
            "Upgrade rbm-core to open it."
        )
    return dict(header["content"])
