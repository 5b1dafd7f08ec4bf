"""Run the jobs that the cache lacks, and gather the table."""

import contextlib
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict, dataclass
from typing import Any

from .._util.checks import check_counts
from .._util.progress import Bar, progress_bar
from .._util.storage import PathLike
from ..backends import get_backend
from ..encoding import as_binary
from ..table import Data, LabelledData
from ..training import Settings
from ..training.api import settings_for
from ..training.settings import PER_MACHINE
from .cache import Cache, read, write
from .cluster import Cluster
from .code import code_digest
from .job import PROTOCOL, Measurement, measure_machine, train_machines
from .processes import Processes
from .table import Sweep

_SIDE_BY_SIDE_ON_GPU = 64  # under 1 GB at the paper's sizes


class SweepWarning(UserWarning):
    """Some machines of a sweep failed."""


def _batches(machines: list[Settings], size: int) -> list[list[Settings]]:
    """Group machines that can train side by side, at most ``size`` at a time."""
    batches: list[list[Settings]] = []
    filling: dict[tuple[object, ...], list[Settings]] = {}
    for settings in machines:
        shape = tuple(value for name, value in asdict(settings).items() if name not in PER_MACHINE)
        if shape not in filling or len(filling[shape]) == size or settings.gradient == "natural":
            filling[shape] = []
            batches.append(filling[shape])
        filling[shape].append(settings)
    return batches


@dataclass(frozen=True)
class _Jobs:
    """Sends the steps of a job to a worker. Only this side writes results to the cache."""

    workers: Processes | Cluster
    files: Cache
    how: Measurement
    device: str
    command: str

    def _call(self, step: Callable[..., Any], *arguments: Any) -> Any:
        return self.workers.call(step, *arguments, self.device, self.command, code_digest())

    def _train(self, batch: list[Settings]) -> None:
        checkpoint = self.files.checkpoint(batch)
        there = checkpoint if self.workers.shares_disk else None
        trained = self._call(train_machines, batch, there)
        for settings, content in zip(batch, trained, strict=True):
            write(self.files.machine(settings), content)
        checkpoint.unlink(missing_ok=True)

    def _complete(self, settings: Settings) -> None:
        if not self.files.machine(settings).exists():
            self._train([settings])
        model = read(self.files.machine(settings))["model"]
        write(self.files.row(settings), self._call(measure_machine, model, self.how))

    def run(self, batch: list[Settings]) -> dict[Settings, str]:
        """Train and measure a batch, and return its failures."""
        untrained = [settings for settings in batch if not self.files.machine(settings).exists()]
        if len(untrained) > 1:
            # One machine that diverges stops its whole batch. Each is then tried alone.
            with contextlib.suppress(Exception):
                self._train(untrained)
        failures = {}
        for settings in batch:
            try:
                self._complete(settings)
            except Exception as error:
                failures[settings] = f"{type(error).__name__}: {error}"
        return failures


def _run_all(jobs: _Jobs, batches: list[list[Settings]], bar: Bar) -> dict[Settings, str]:
    failures: dict[Settings, str] = {}
    threads = ThreadPoolExecutor(jobs.workers.n_slots)
    try:
        sizes = {threads.submit(jobs.run, batch): len(batch) for batch in batches}
        for future in as_completed(sizes):
            failures |= future.result()
            bar.update(sizes[future])
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        jobs.workers.close()
        threads.shutdown()
    return failures


def _is_request(machine: object) -> bool:
    """Tell whether `grid` could have given this."""
    is_open = isinstance(machine, dict) and machine.keys() == PROTOCOL.keys()
    return is_open or isinstance(machine, Settings)


def _settle(
    request: Settings | dict[str, Any], data: LabelledData, files: Cache, any_code: bool
) -> Settings:
    """Return the settings that `rbm_core.train` would use, or those of an adopted machine."""
    if isinstance(request, Settings):
        if any_code and files.adopt(request):  # older code filed a batch above the data's size
            return request
        request = asdict(request)
    settings = settings_for(data, **request)
    if any_code:
        files.adopt(settings)
    return settings


def _was_trained(files: Cache, *names: Settings | dict[str, Any]) -> bool:
    """Tell whether other code trained a machine, as it is settled or as it was asked for."""
    return any(isinstance(name, Settings) and files.by_other_code(name) for name in names)


def sweep(
    data: Data,
    machines: Iterable[Settings | dict[str, Any]],
    cache: PathLike,
    *,
    measurement: Measurement | None = None,
    threshold: float | None = None,
    n_categories: int | None = None,
    any_code: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    side_by_side: int | None = None,
    device: str = "cpu",
    command: str = "rbm_core.sweep",
    progress: bool = True,
) -> Sweep:
    """Train and measure each machine that the cache does not hold yet, and return the table.

    A machine that fails costs no other: it is listed in the result's ``failures``, with a
    warning, and the next call tries it again.

    Parameters
    ----------
    data, threshold, n_categories
        As for `rbm_core.train`.
    machines
        Their settings, seeds included, as from `grid`. They are fitted to the data as in
        `rbm_core.train`, and the result lists the outcome.
    cache
        A folder for weights, rows and checkpoints. Any number of sweeps and data sets may share it.
    measurement
        How to sample each machine. Changing it measures again, without training again.
    any_code
        Use machines that another state of the library trained, instead of training them again.
    workers
        Processes on this computer; by default one a core, or one for a GPU.
    scheduler
        The address of a Dask scheduler, to use its workers instead.
    side_by_side
        How many machines of one shape a job trains together: by default 1, or up to 64 on a GPU.
        It changes no result.
    command
        What to record as having made each new result.
    """
    requests = list(machines)
    if not requests or not all(map(_is_request, requests)):
        raise ValueError("machines must be a list of one or more settings, as from sweeps.grid.")
    if side_by_side is None:
        side_by_side = 1 if device == "cpu" else _SIDE_BY_SIDE_ON_GPU
    check_counts(side_by_side=side_by_side, workers=1 if workers is None else workers)
    if scheduler is None:
        get_backend(device)  # refuses a missing device once, rather than in every job
    elif workers is not None:
        raise ValueError("Give workers or scheduler, not both: a cluster has its own workers.")
    binary, how = as_binary(data, threshold, n_categories), measurement or Measurement()
    files = Cache(cache, binary, how)
    wanted = {_settle(one, binary, files, any_code): one for one in requests}
    missing = [settings for settings in wanted if not files.holds(settings)]
    untrained = [one for one in missing if not files.machine(one).exists()]
    if n_old := sum(_was_trained(files, one, wanted[one]) for one in untrained):
        warnings.warn(
            f"Other rbm-core code trained {n_old} of these machines, so they are trained again. "
            "The old ones are kept: to use them instead, pass --any-code (any_code=True).",
            stacklevel=2,
        )
    failures: dict[Settings, str] = {}
    if batches := _batches(missing, side_by_side):
        done = len(wanted) - len(missing)
        with progress_bar(progress, len(wanted), "Sweep", initial=done, unit=" machines") as bar:
            pool = (
                Processes(binary, workers or (None if device == "cpu" else 1), len(batches))
                if scheduler is None
                else Cluster(binary, scheduler, len(batches))
            )
            failures = _run_all(_Jobs(pool, files, how, device, command), batches, bar)
    rows = {}
    for settings in (one for one in wanted if one not in failures):
        try:
            rows[settings] = asdict(settings) | read(files.row(settings))["row"]
        except ValueError as error:
            failures[settings] = str(error)
    in_order = {settings: failures[settings] for settings in wanted if settings in failures}
    result = Sweep(list(rows), list(rows.values()), in_order, files)
    if failures:
        warnings.warn(str(result), SweepWarning, stacklevel=2)
    return result
