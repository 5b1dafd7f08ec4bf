"""The outcome of a sweep."""

import csv
import io
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .._util.arrays import Array
from .._util.storage import PathLike, replacing
from ..model import RBM
from ..training import Settings
from .cache import Cache, read
from .job import PROTOCOL


def label(settings: Settings) -> str:
    """Name a machine by the ways in which it departs from the default protocol."""
    changes = [f"{k}={value}" for k, value in asdict(settings).items() if value != PROTOCOL[k]]
    return ", ".join(changes) or "the default machine"


@dataclass(frozen=True, repr=False)
class Sweep:
    """The table of a sweep. ``result["p_hat"]`` is a column, and ``result.rows`` suits pandas.

    Attributes
    ----------
    machines
        The settings of each machine that was trained and measured, in the order of the grid.
    rows
        For each of them, its settings and its measurements.
    failures
        For each other machine, what went wrong.
    """

    machines: list[Settings]
    rows: list[dict[str, Any]]
    failures: dict[Settings, str]
    _cache: Cache

    def __repr__(self) -> str:
        lines = [f"{label(settings)}: {error}" for settings, error in self.failures.items()]
        return "\n".join([f"Sweep({len(self.rows)} measured, {len(lines)} failed)", *lines])

    def __getitem__(self, column: str) -> Array:
        return np.array([row[column] for row in self.rows])

    def model(self, index: int) -> RBM:
        """Load the machine of a row. Its ``metadata["provenance"]`` says how it was made."""
        rbm = RBM.from_dict(read(self._cache.machine(self.machines[index]))["model"])
        return rbm.replace(metadata={**rbm.metadata, **self._cache.coding})

    def history(self, index: int) -> dict[str, Array]:
        """Load the training history of a row's machine, as in `TrainingRun`."""
        return dict(read(self._cache.machine(self.machines[index]))["history"])

    def provenance(self, index: int) -> dict[str, Any]:
        """Return the command, settings and code of a row's "training" and "measurement"."""
        return {
            "training": self.model(index).metadata["provenance"],
            "measurement": read(self._cache.row(self.machines[index]))["provenance"],
        }

    def to_csv(self, path: PathLike) -> None:
        """Write the rows under a header."""
        text = io.StringIO()
        writer = csv.DictWriter(text, list(self.rows[0] if self.rows else PROTOCOL))
        writer.writeheader()
        writer.writerows(self.rows)
        with replacing(path) as file:
            file.write(text.getvalue().encode())
