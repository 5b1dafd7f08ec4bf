"""Where the book's long computations come from: the package's stored runs, or a fresh run."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._util import storage
from .._util.provenance import origin
from . import freshness

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("runs")


@dataclass(frozen=True)
class Record:
    """The result of a long computation, with the command, settings and commit that made it."""

    content: dict[str, Any]
    provenance: dict[str, Any]


def stale_runs(folder: Path = SHIPPED) -> dict[str, str]:
    """Return the runs of a folder that the code may no longer give, each with the reason."""
    runs = {
        path.stem: storage.read(path, "run", FORMAT_VERSION)
        for path in sorted(folder.glob("*.npz"))
    }
    return {name: why for name, run in runs.items() if (why := freshness.fault(run["provenance"]))}


class Lab:
    """The source of every result that takes over a minute.

    Parameters
    ----------
    profile
        "paper" loads the stored runs. "quick" computes small versions of them from scratch.
    runs_dir
        With "paper", compute the runs in this folder instead of loading the package's. Runs that
        the folder already holds are kept, and unfinished trainings resume.
    command
        What a new run records as the command that made it. By default, the book's.
    device
        Where the MNIST machines are trained and run for long.
    """

    def __init__(
        self,
        profile: str = "paper",
        runs_dir: storage.PathLike | None = None,
        command: str | None = None,
        device: str = "cpu",
    ) -> None:
        if profile not in ("paper", "quick"):
            raise ValueError(f"profile must be 'paper' or 'quick', not {profile!r}.")
        self.profile, self.device = profile, device
        self.runs_dir = None if runs_dir is None or profile == "quick" else Path(runs_dir)
        flag = "--profile quick" if profile == "quick" else "--retrain"
        self.command = command or f"rbm-core book {flag}"
        self._records: dict[str, Record] = {}

    def size[T](self, paper: T, quick: T) -> T:
        """Return the value for this profile."""
        return paper if self.profile == "paper" else quick

    def checkpoint(self, name: str) -> Path | None:
        """Return where a long computation may keep its state, if anywhere."""
        if self.runs_dir is None:
            return None
        (self.runs_dir / "checkpoints").mkdir(parents=True, exist_ok=True)
        return self.runs_dir / "checkpoints" / f"{name}.npz"

    def stored(
        self,
        name: str,
        settings: dict[str, Any],
        compute: Callable[[], dict[str, Any]],
        uses: Sequence[str] = (),
    ) -> Record:
        """Return the run called ``name``, calling ``compute`` only if the profile needs it.

        ``settings`` (JSON values, the seed among them) must be all that decides the result: a
        stored run that was made with others is refused. ``uses`` names the `freshness.JOBS` of
        the methods behind it.
        """
        settings = json.loads(json.dumps(settings))
        if name not in self._records:
            self._records[name] = self._obtain(name, settings, compute, uses)
        record = self._records[name]
        if record.provenance["settings"] != settings:
            raise ValueError(
                f"The stored run {name!r} was made with {record.provenance['settings']}, but the "
                f"code now asks for {settings}. Redo it in an empty folder with --retrain."
            )
        return record

    def _obtain(
        self,
        name: str,
        settings: dict[str, Any],
        compute: Callable[[], dict[str, Any]],
        uses: Sequence[str],
    ) -> Record:
        path = (self.runs_dir or SHIPPED) / f"{name}.npz"
        if self.profile == "paper" and (self.runs_dir is None or path.exists()):
            return Record(**storage.read(path, "run", FORMAT_VERSION))
        provenance = origin(self.command, settings)
        start = time.process_time()
        record = Record(compute(), provenance)
        provenance["cpu_seconds"] = round(time.process_time() - start, 1)
        if self.runs_dir is not None:
            provenance["checks"] = {job: freshness.result(job) for job in uses}
            self.runs_dir.mkdir(parents=True, exist_ok=True)
            storage.write(path, "run", FORMAT_VERSION, vars(record))
        return record

    def provenance(self) -> dict[str, dict[str, Any]]:
        """Return the provenance of each run that has been asked for so far."""
        return {name: record.provenance for name, record in self._records.items()}
