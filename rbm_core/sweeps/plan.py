"""What a sweep must find out about each machine, and the table that the answers make."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..likelihood.held_out import HeldOut
from ..model import RBM
from ..training import Settings
from .cache import Cache, read
from .choice import Row, Score, compare, count_weights
from .grids import FACTOR, Request, choices_of
from .job import PROTOCOL, Measurement, measure_machine, normalise_machine
from .table import Sweep


def _axes(choices: list[Row]) -> list[str]:
    """Return the width, the penalty, and any other setting in which the choices differ."""
    varied = [name for name in (*PROTOCOL, FACTOR) if len({one.get(name) for one in choices}) > 1]
    return list(dict.fromkeys(["n_hidden", "penalty", *varied]))


@dataclass(frozen=True)
class Plan:
    """What is to be found out about each machine, and where it is kept."""

    files: Cache
    how: Measurement
    held_out: HeldOut | None
    n_betas: int | None

    def is_trained(self, settings: Settings) -> bool:
        """Return whether the cache holds a machine."""
        return self.files.machine(settings).exists()

    def forget(self, settings: Settings) -> None:
        """Delete what was found of a machine that is to be trained again, perhaps to other bits."""
        for path in self.files.row(settings), self.files.partition(settings, self.n_betas):
            path.unlink(missing_ok=True)

    def lacking(self, settings: Settings) -> dict[Path, tuple[Any, ...]]:
        """Return the step, and its arguments, that makes each file still to be made."""
        steps: dict[Path, tuple[Any, ...]] = {self.files.row(settings): (measure_machine, self.how)}
        if self.held_out:
            path = self.files.partition(settings, self.n_betas)
            steps[path] = normalise_machine, self.n_betas, self.how.seed
        return {path: step for path, step in steps.items() if not path.exists()}

    def gather(self, wanted: dict[Settings, Request], failures: dict[Settings, str]) -> Sweep:
        """Read the table from the cache, and score its machines."""
        rows, scores, failures = {}, [], dict(failures)
        factors = {
            one: choices_of(request).get(FACTOR, math.nan) for one, request in wanted.items()
        }
        has_factors = not all(map(math.isnan, factors.values()))
        for settings in (one for one in wanted if one not in failures):
            try:
                row = asdict(settings) | ({FACTOR: factors[settings]} if has_factors else {})
                row |= read(self.files.row(settings))["row"]
                if self.held_out:
                    rbm = RBM.from_dict(read(self.files.machine(settings))["model"])
                    log_z = read(self.files.partition(settings, self.n_betas))["row"]
                    scores.append(Score.of(rbm, log_z, self.held_out))
                    row["n_weights"] = count_weights(rbm)
                rows[settings] = row
            except ValueError as error:
                failures[settings] = str(error)
        if self.held_out:
            for row, columns in zip(rows.values(), compare(scores, self.held_out), strict=True):
                row.update(columns)
        in_order = {settings: failures[settings] for settings in wanted if settings in failures}
        axes = _axes([choices_of(request) for request in wanted.values()])
        return Sweep(list(rows), list(rows.values()), in_order, self.files, self.held_out, axes)
