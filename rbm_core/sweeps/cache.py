"""The folder in which a sweep keeps each trained machine and each measured row."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .. import storage
from ..binary import BinaryData
from ..training import Settings
from ..training.checkpoint import fingerprint
from .job import Measurement

FORMAT_VERSION = 1


def _digest(*parts: Any) -> str:
    # A number counts by its value, so that penalty=0 and penalty=0.0 name one machine.
    plain = json.loads(json.dumps(parts, default=lambda x: x.item()), parse_int=float)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:16]


class Cache:
    """Files named by a digest of the data and of all the settings that decide their content."""

    def __init__(self, folder: storage.PathLike, data: BinaryData, how: Measurement) -> None:
        self._folder = Path(folder).resolve()
        self._data, self._how = fingerprint(data.rows), asdict(how)
        # The same bits are the same machines, but the sweep that made them may have had other
        # column names, or another threshold.
        self.coding = {name: getattr(data, name) for name in ("threshold", "coding", "columns")}
        self.coding["image_shape"] = data.image_shape and list(data.image_shape)
        for part in ("machines", "rows", "checkpoints"):
            (self._folder / part).mkdir(parents=True, exist_ok=True)

    def _path(self, part: str, *identity: Any) -> Path:
        return self._folder / part / f"{_digest(self._data, *identity)}.npz"

    def machine(self, settings: Settings) -> Path:
        """Return the file of a trained machine and its history."""
        return self._path("machines", asdict(settings))

    def row(self, settings: Settings) -> Path:
        """Return the file of a machine's measurements."""
        return self._path("rows", asdict(settings), self._how)

    def holds(self, settings: Settings) -> bool:
        """Return whether a machine is both trained and measured."""
        return self.machine(settings).exists() and self.row(settings).exists()

    def checkpoint(self, batch: Sequence[Settings]) -> Path:
        """Return the file of an unfinished training."""
        return self._path("checkpoints", *map(asdict, batch))


def read(path: Path) -> dict[str, Any]:
    """Load a file of the cache."""
    return storage.read(path, "sweep", FORMAT_VERSION)


def write(path: Path, content: dict[str, Any]) -> None:
    """Save a file of the cache, whole or not at all."""
    storage.write(path, "sweep", FORMAT_VERSION, content)
