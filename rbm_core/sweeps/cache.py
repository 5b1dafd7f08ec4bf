"""The folder in which a sweep keeps each trained machine, its row and its log Z."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .._util import storage
from ..table import LabelledData
from ..training import Settings
from ..training.checkpoint import fingerprint
from .code import code_digest
from .job import Measurement

FORMAT_VERSION = 1
_DIGITS = 16


def _digest(*parts: Any) -> str:
    # A number counts by its value, so that penalty=0 and penalty=0.0 name one machine.
    plain = json.loads(json.dumps(parts, default=lambda x: x.item()), parse_int=float)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:_DIGITS]


class Cache:
    """Files named by a digest of the data and of all the settings that decide their content.

    A name ends with a digest of the code that trained the machine, if that code had one.
    """

    def __init__(self, folder: storage.PathLike, data: LabelledData, how: Measurement) -> None:
        self._own_ending = f"-{code_digest()}.npz"
        self._adopted: dict[Settings, str] = {}  # the endings of other code's machines
        self._folder = Path(folder).resolve()
        self._data, self._how = fingerprint(data), asdict(how)
        # The same bits are the same machines, but the sweep that made them may have had other
        # column names, or another threshold.
        self.coding = data.coding
        for part in ("machines", "rows", "partitions", "checkpoints"):
            (self._folder / part).mkdir(parents=True, exist_ok=True)

    def _path(self, part: str, ending: str, *identity: Any) -> Path:
        return self._folder / part / f"{_digest(self._data, *identity)}{ending}"

    def _ending(self, settings: Settings) -> str:
        return self._adopted.get(settings, self._own_ending)

    def machine(self, settings: Settings) -> Path:
        """Return the file of a trained machine and its history."""
        return self._path("machines", self._ending(settings), asdict(settings))

    def row(self, settings: Settings) -> Path:
        """Return the file of a machine's measurements."""
        return self._path("rows", self._ending(settings), asdict(settings), self._how)

    def partition(self, settings: Settings, n_betas: int | None) -> Path:
        """Return the file of a machine's log Z."""
        how = n_betas, self._how["seed"]
        return self._path("partitions", self._ending(settings), asdict(settings), how)

    def by_other_code(self, settings: Settings) -> Path | None:
        """Return the newest file of a machine that only other code has trained."""
        if self._path("machines", self._own_ending, asdict(settings)).exists():
            return None
        pattern = self._path("machines", "*.npz", asdict(settings))
        return max(pattern.parent.glob(pattern.name), key=os.path.getmtime, default=None)

    def adopt(self, settings: Settings) -> bool:
        """Use the machine `by_other_code` from now on, and return whether there is one."""
        if path := self.by_other_code(settings):
            self._adopted[settings] = path.name[_DIGITS:]
        return path is not None

    def checkpoint(self, batch: Sequence[Settings]) -> Path:
        """Return the file of an unfinished training."""
        return self._path("checkpoints", self._own_ending, *map(asdict, batch))


def read(path: Path) -> dict[str, Any]:
    """Load a file of the cache."""
    return storage.read(path, "sweep", FORMAT_VERSION)


def write(path: Path, content: dict[str, Any]) -> None:
    """Save a file of the cache, whole or not at all."""
    storage.write(path, "sweep", FORMAT_VERSION, content)
