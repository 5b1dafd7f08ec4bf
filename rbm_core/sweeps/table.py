"""The outcome of a sweep."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._util.arrays import Array
from .._util.storage import PathLike, replacing
from ..likelihood.held_out import HeldOut
from ..model import RBM
from ..training import Settings
from .cache import Cache, read
from .choice import best_of, sparsest_of
from .grids import label
from .job import PROTOCOL
from .summary import summarise

__all__ = ["Sweep", "label"]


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
    _held_out: HeldOut | None = None
    _axes: Sequence[str] = ()  # the settings that tell the machines apart

    def __repr__(self) -> str:
        lines = [f"{label(settings)}: {error}" for settings, error in self.failures.items()]
        return "\n".join([f"Sweep({len(self.rows)} measured, {len(lines)} failed)", *lines])

    def __getitem__(self, column: str) -> Array:
        return np.array([row[column] for row in self.rows])

    def _judged(self) -> HeldOut:
        if self._held_out is None:
            raise ValueError("Choosing a machine needs held-out rows: sweep with validation=0.2.")
        return self._held_out

    @property
    def best(self) -> int | None:
        """The row with the highest held-out likelihood, among those whose log Z has converged."""
        self._judged()
        return best_of(self.rows)

    @property
    def sparsest(self) -> int | None:
        """The row with the fewest weights that is as good as the best, within error.

        It also beats independent units. If no machine does, this is None.
        """
        self._judged()
        return sparsest_of(self.rows)

    def summary(self) -> str:
        """Return a short table of the held-out scores, and what they show."""
        text = summarise(self.rows, self._axes, self._judged())
        named = {self.best, self.sparsest} if self.sparsest is not None else set()
        indices = [index for index in range(len(self.rows)) if index in named]
        return "\n".join(
            [text, *(f"Machine {i}: {one}" for i in indices for one in self.cautions(i))]
        )

    def _machine(self, index: int | None) -> dict[str, Any]:
        if index is None:
            raise ValueError("No machine was chosen. The sweep's summary() says why.")
        return read(self._cache.machine(self.machines[index]))

    def model(self, index: int | None) -> RBM:
        """Load the machine of a row. Its ``metadata["provenance"]`` says how it was made."""
        rbm = RBM.from_dict(self._machine(index)["model"])
        return rbm.replace(metadata={**rbm.metadata, **self._cache.coding})

    def history(self, index: int) -> dict[str, Array]:
        """Load the training history of a row's machine, as in `TrainingRun`."""
        return dict(self._machine(index)["history"])

    def cautions(self, index: int) -> list[str]:
        """Return the warnings of a row's training, which a sweep with held-out rows keeps back."""
        return list(self._machine(index).get("cautions", ()))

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
