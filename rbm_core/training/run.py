"""A training run from start to end: history, snapshots and checkpoints."""

import dataclasses
import functools
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from .._util.arrays import Array
from .._util.progress import Pacer, progress_bar
from .._util.storage import PathLike
from ..backends import get_backend
from ..model import RBM
from ..table import LabelledData
from .balanced import BalancedLearner
from .checkpoint import Checkpoint, fingerprint
from .learner import Learner
from .monitor import Monitor
from .settings import PER_MACHINE, Settings

_version = functools.cache(version)


@dataclass(frozen=True)
class TrainingRun:
    """A trained machine and how it got there.

    Attributes
    ----------
    model
        The trained `RBM`.
    history
        Arrays with one entry a record: "epoch", "p_hat", "W2" and "pseudo_log_likelihood", a
        stochastic estimate on fixed rows and units. Validation data adds
        "validation_pseudo_log_likelihood", and tempering adds "betas" and "swap_rates". There is
        a record each epoch, or less often when epochs are too short to pay for one.
    snapshots
        The machine at each of the epochs that were asked for.
    settings
        Every choice that shaped the weights, with the defaults filled in.
    """

    model: RBM
    history: dict[str, Array] = dataclasses.field(repr=False)
    snapshots: dict[int, RBM] = dataclasses.field(repr=False)
    settings: Settings


def _identity(
    data: LabelledData,
    validation: LabelledData | None,
    settings: Sequence[Settings],
    snapshots: list[int],
) -> dict[str, Any]:
    """Return what a checkpoint must share with the run that takes it up."""
    records = [one.record(data.values.shape[1]) for one in settings]
    each = {name: [record[name] for record in records] for name in records[0]}
    return {
        "the data": fingerprint(data),
        "the validation data": validation and fingerprint(validation),
        "snapshots": snapshots,
        **{name: values[0] if len(values) == 1 else values for name, values in each.items()},
    }


def fit(
    data: LabelledData,
    settings: Sequence[Settings],
    validation: LabelledData | None = None,
    snapshots: Iterable[int] = (),
    checkpoint: PathLike | None = None,
    device: str = "cpu",
    progress: bool = True,
) -> list[TrainingRun]:
    """Train machines side by side, each as `rbm_core.train` would alone.

    Their settings may differ only in the seed, the learning rates and the penalty. A machine that
    follows the natural gradient must come alone.
    """
    backend, epochs = get_backend(device), settings[0].epochs
    for name in vars(settings[0]).keys() - PER_MACHINE:
        if len({getattr(one, name) for one in settings}) > 1:
            raise ValueError(f"Machines that train side by side must have the same {name}.")
    wanted = sorted(set(snapshots))
    if not all(epoch in range(epochs + 1) for epoch in wanted):
        raise ValueError(f"snapshots must be whole epochs from 0 to {epochs}, not {wanted}.")
    file = saved = None
    if checkpoint is not None:
        file = Checkpoint(checkpoint, _identity(data, validation, settings, wanted))
        saved = file.load()

    means, monitors = data.means(), []
    kind = BalancedLearner if settings[0].gradient == "natural" else Learner
    learner = kind(backend, data, means, settings)
    probed = data.unweighted(), None if validation is None else validation.unweighted()
    for k, one in enumerate(settings):
        origin = {"version": _version("rbm-core"), "settings": one.record(len(means))}
        known = learner.known | dict(data.coding)
        monitors.append(Monitor(learner, k, *probed, wanted, known | {"provenance": origin}))
    if saved is None:
        for monitor in monitors:
            monitor.finish_epoch(0)
    else:
        learner.restore(saved["learner"])
        for monitor, state in zip(monitors, saved["monitors"], strict=True):
            monitor.restore(state)

    def content() -> dict[str, Any]:
        return {"learner": learner.state(), "monitors": [one.state() for one in monitors]}

    total, done = learner.n_updates, learner.n_done
    with progress_bar(progress, total, "Training", initial=done, unit=" updates") as bar:
        pacer = Pacer(backend.repeater(learner.update, learner.replay), bar)
        while learner.n_done < total:
            if file:
                file.save(content)
            learner.advance(pacer)
            if learner.n_done == total:
                learner.finish(progress)
            epoch, position = divmod(learner.n_done, learner.updates_per_epoch)
            if position == 0:
                for monitor in monitors:
                    monitor.finish_epoch(epoch)
                bar.set_postfix_str(monitors[0].summary(), refresh=False)
    if file and (saved is None or done < total):
        file.save(content, now=True)
    for complaint in filter(None, [*(one.complaint() for one in monitors), *learner.faults]):
        warnings.warn(complaint, stacklevel=3)
    return [
        TrainingRun(monitor.model(), monitor.history(), monitor.snapshots, one)
        for monitor, one in zip(monitors, settings, strict=True)
    ]
