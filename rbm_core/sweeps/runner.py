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
from ..training.settings import PER_MACHINE
from .cache import Cache, read, write
from .cluster import Cluster
from .code import code_digest
from .grids import Request, is_request, settle, small_grid
from .holdout import hold_out
from .job import Measurement, train_machines
from .plan import Plan
from .processes import Processes
from .summary import UNCONVERGED
from .table import Sweep

_SIDE_BY_SIDE_ON_GPU = 64  # under 1 GB at the paper's sizes


class SweepWarning(UserWarning):
    """Some machines of a sweep failed, or their log Z has not converged."""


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
    plan: Plan
    device: str
    command: str

    def _call(self, step: Callable[..., Any], *arguments: Any) -> Any:
        return self.workers.call(step, *arguments, self.device, self.command, code_digest())

    def _train(self, batch: list[Settings]) -> None:
        for settings in batch:
            self.plan.forget(settings)
        checkpoint = self.plan.files.checkpoint(batch)
        there = checkpoint if self.workers.shares_disk else None
        # A choice expects poor machines, and only the warnings of the chosen ones matter.
        trained = self._call(train_machines, batch, there, self.plan.held_out is not None)
        for settings, content in zip(batch, trained, strict=True):
            write(self.plan.files.machine(settings), content)
        checkpoint.unlink(missing_ok=True)

    def _complete(self, settings: Settings) -> None:
        if not self.plan.is_trained(settings):
            self._train([settings])
        model = read(self.plan.files.machine(settings))["model"]
        for path, (step, *arguments) in self.plan.lacking(settings).items():
            write(path, self._call(step, model, *arguments))

    def run(self, batch: list[Settings]) -> dict[Settings, str]:
        """Train and measure a batch, and return its failures."""
        untrained = [settings for settings in batch if not self.plan.is_trained(settings)]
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


def _settle(request: Request, data: LabelledData, files: Cache, any_code: bool) -> Settings:
    """Return the settings that `rbm_core.train` would use, or those of an adopted machine."""
    if any_code and isinstance(request, Settings) and files.adopt(request):
        return request  # older code filed a batch above the data's size
    settings = settle(request, data)
    if any_code:
        files.adopt(settings)
    return settings


def _was_trained(files: Cache, *names: Request) -> bool:
    """Tell whether other code trained a machine, as it is settled or as it was asked for."""
    return any(isinstance(name, Settings) and files.by_other_code(name) for name in names)


def sweep(
    data: Data,
    machines: Iterable[Settings | dict[str, Any]] | None = None,
    cache: PathLike = "sweep-cache",
    *,
    validation: Data | float | None = None,
    blocks: int | None = None,
    n_betas: int | None = None,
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
        `rbm_core.train`, and the result lists the outcome. By default they are `small_grid`.
    cache
        A folder for weights, rows and checkpoints. Any number of sweeps and data sets may share it.
    validation
        Held-out data, or a share of the rows to hold out in contiguous blocks, as `split` does.
        The table gains held-out likelihoods, and the result names its `Sweep.best` and
        `Sweep.sparsest` machines.
    blocks
        How many blocks the held-out rows make: by default up to 20. Errors take blocks to be
        independent, so each must be longer than the data's memory.
    n_betas
        Temperatures for each log Z, as in `rbm_core.log_partition`. If it is left out, an estimate
        that has not converged is made again with four times as many.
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
    requests = small_grid(data) if machines is None else list(machines)
    if not requests or not all(map(is_request, requests)):
        raise ValueError("machines must be a list of one or more settings, as from sweeps.grid.")
    if side_by_side is None:
        side_by_side = 1 if device == "cpu" else _SIDE_BY_SIDE_ON_GPU
    check_counts(side_by_side=side_by_side, workers=1 if workers is None else workers)
    if scheduler is None:
        get_backend(device)  # refuses a missing device once, rather than in every job
    elif workers is not None:
        raise ValueError("Give workers or scheduler, not both: a cluster has its own workers.")
    binary, how = as_binary(data, threshold, n_categories), measurement or Measurement()
    held_out = None
    if validation is not None:
        check_counts(2, n_betas=2 if n_betas is None else n_betas)
        binary, held_out = hold_out(binary, validation, blocks)
    elif (blocks, n_betas) != (None, None):
        raise ValueError("blocks and n_betas are for held-out rows. Give validation too.")
    files = Cache(cache, binary, how)
    plan = Plan(files, how, held_out, n_betas)
    wanted = {_settle(one, binary, files, any_code): one for one in requests}
    untrained = [one for one in wanted if not plan.is_trained(one)]
    missing = [one for one in wanted if one in untrained or plan.lacking(one)]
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
            failures = _run_all(_Jobs(pool, plan, device, command), batches, bar)
    result = plan.gather(wanted, failures)
    if result.failures:
        warnings.warn(str(result), SweepWarning, stacklevel=2)
    if n_doubtful := sum(not row.get("log_z_converged", True) for row in result.rows):
        warnings.warn(UNCONVERGED.format(n_doubtful), SweepWarning, stacklevel=2)
    return result
