"""Checkpoint files, which belong to one data set and one choice of settings."""

import hashlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .._util import storage
from ..table import LabelledData

FORMAT_VERSION = 1
_SECONDS_BETWEEN = 5.0
_LARGEST_COST = 0.02  # share of the time that saving may take


def fingerprint(data: LabelledData) -> str:
    """Return a digest of the rows, their order, their shape and their weights."""
    rows = data.values
    digest = hashlib.sha256(np.packbits(rows).data)
    digest.update(b"" if data.weights is None else data.weights.tobytes())
    return f"{rows.shape[0]}x{rows.shape[1]}:{digest.hexdigest()[:16]}"


def saved_gradient(path: storage.PathLike | None) -> str | None:
    """Return the gradient that the run in this checkpoint follows, if there is one."""
    if path is None or not Path(path).exists():
        return None
    return storage.read(path, "checkpoint", FORMAT_VERSION)["identity"].get("gradient")


class Checkpoint:
    """A file that is rewritten every few seconds, and that only the same run may take up."""

    def __init__(self, path: storage.PathLike, identity: dict[str, Any]) -> None:
        self._path, self._identity, self._due = path, identity, 0.0

    def load(self) -> dict[str, Any] | None:
        """Return what was last saved, or None if there is no file yet."""
        if not Path(self._path).exists():
            return None
        saved = storage.read(self._path, "checkpoint", FORMAT_VERSION)
        differences = [
            f"{name} was {saved['identity'].get(name)!r} and is now {value!r}"
            for name, value in self._identity.items()
            if saved["identity"].get(name) != value
        ]
        if differences:
            raise ValueError(
                f"The checkpoint {self._path} is from another run: {'; '.join(differences)}. "
                "Give the same data and settings to resume it, or another path to start afresh."
            )
        return saved

    def save(self, content: Callable[[], dict[str, Any]], *, now: bool = False) -> None:
        """Write ``content()`` if it is time to."""
        start = time.monotonic()
        if now or start >= self._due:
            saved = {"identity": self._identity, **content()}
            storage.write(self._path, "checkpoint", FORMAT_VERSION, saved)
            self._due = start + max(_SECONDS_BETWEEN, (time.monotonic() - start) / _LARGEST_COST)
