"""Training on rows that arrive a few at a time, with no known end.

By default the rate falls slowly with the updates so far, and the machine that is shown is a running
mean of the one that learns. There is no last step at which to tilt its frequencies.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._util.arrays import Array, Bits
from .._util.progress import Pacer, progress_bar
from ..backends import Backend, get_backend
from ..model import RBM
from ..table import LabelledData
from .api import choose_settings
from .balanced import BalancedLearner
from .defaults import default_batch_size, natural_penalty
from .learner import Learner, named_parameters
from .natural import Principal
from .run import TrainingRun
from .settings import Settings

_RECENT_ROWS = 500
_SLOWING = 500  # updates, beyond which the rate falls as one over their square root
_FORGETTING = 8  # the mean is over about the last eighth of the updates
_STALE = 50  # updates, after which the principal directions are measured again


def _some(rows: Bits) -> Bits:
    return rows[np.random.default_rng(0).permutation(len(rows))[:_RECENT_ROWS]]


@dataclasses.dataclass(frozen=True)
class Stream:
    """What training keeps between one lot of rows and the next."""

    model: RBM | None
    recent: Bits  # some of the last rows seen, which stand for the data
    n_updates: int = 0
    state: dict[str, Any] = dataclasses.field(default_factory=dict)  # the learner's
    principal: Principal | None = None  # of the recent rows

    @classmethod
    def after(cls, run: TrainingRun, rows: Bits) -> "Stream":
        """Return the stream that goes on from a training on these rows."""
        n_updates = run.settings.epochs * -(-len(rows) // run.settings.batch_size)
        return cls(run.model, _some(rows), n_updates)


class _NaturalPass(BalancedLearner):
    """One pass over some rows, as the next updates of a stream."""

    def __init__(
        self, backend: Backend, data: LabelledData, means: Array, settings: Settings, past: Stream
    ) -> None:
        self._past = past
        super().__init__(backend, data, means, [settings])

    def _describe(self, means: Array) -> Principal:
        self._table = self._past.recent
        self.principal = self._past.principal or Principal.of(self._table)
        return self.principal

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.time = self._past.n_updates

    def _check_progress(self) -> None:
        """Do nothing: the rows change, so their losses cannot be compared."""

    def _pace(self) -> tuple[float, float]:
        rate = self.settings[0].learning_rate / (1 + self.time / _SLOWING) ** 0.5
        return rate, 1 + self.time / _FORGETTING


def _carry_on(learner: Learner, model: RBM, past: Stream) -> None:
    """Give a new learner the stream's state, or else its machine and chains on its recent rows."""
    state = learner.state()
    if (model.n_hidden, model.hidden) != (learner.settings[0].n_hidden, learner.settings[0].hidden):
        raise ValueError(f"The hidden layer of {model} cannot change. Fit a new machine.")
    if state.keys() == past.state.keys() and state["visible"].shape == past.state["visible"].shape:
        learner.restore(past.state | {"n_done": 0})
        return
    visible = np.resize(past.recent, state["visible"].shape)
    inputs = model.hidden_input(visible[0]) - model.thresholds
    parameters = named_parameters(model.weights, model.fields, model.hidden_layer)
    parameters |= {f"mean {name}": p for name, p in parameters.items()}
    learner.restore(state | parameters | {"visible": visible, "inputs": inputs})


def _settings(
    past: Stream, table: LabelledData, means: Array, n_seen: int, **given: Any
) -> Settings:
    """Return the settings of one pass over a table, whose rows are the last of ``n_seen``."""
    given["epochs"], n_rows = 1, len(table.values)
    settings = choose_settings(LabelledData(past.recent, coding=table.coding), **given)
    natural = settings.gradient == "natural"
    usual = default_batch_size(n_seen, 1 if natural else None, settings.gradient)
    penalty = settings.penalty
    if natural and given.get("penalty") is None:
        # Rows may come again. This count lies between all of them being new, and none.
        q = table.coding.get("n_categories") or 1
        penalty = natural_penalty(means, (n_seen * n_rows) ** 0.5, settings.hidden, q)
    batch_size = min(given.get("batch_size") or usual, n_rows)
    # A new seed gives each pass random numbers of its own.
    seed = int(np.random.SeedSequence([settings.seed, past.n_updates]).generate_state(1)[0])
    return dataclasses.replace(
        settings, batch_size=batch_size, decay_start=1, penalty=penalty, seed=seed
    )


def learn_more(
    past: Stream | None, table: LabelledData, device: str = "cpu", **given: Any
) -> Stream:
    """Make one pass over encoded rows. ``given`` is as for `rbm_core.train`; a rate stays."""
    rows = table.unweighted(whole=True)
    past, n_seen, means = past or Stream(None, rows[:0]), len(rows), table.means()
    past = dataclasses.replace(past, recent=np.vstack([past.recent, _some(rows)])[-_RECENT_ROWS:])
    if past.model is not None:
        known = past.model.metadata
        n_seen += known["n_rows"]
        means = (known["n_rows"] * known["data_mean"] + len(rows) * means) / n_seen
    settings, backend = _settings(past, table, means, n_seen, **given), get_backend(device)
    natural = (
        _NaturalPass(backend, table, means, settings, past)
        if settings.gradient == "natural"
        else None
    )
    learner = natural or Learner(backend, table, means, [settings])
    if past.model is not None:
        _carry_on(learner, past.model.flat, past)
    with progress_bar(False, learner.n_updates, "Training") as bar:
        pacer = Pacer(backend.repeater(learner.update, learner.replay), bar)
        while learner.n_done < learner.n_updates:
            learner.advance(pacer)
    state, total, principal = learner.state(), past.n_updates + learner.n_updates, None
    if natural:
        natural.settle()
        if total // _STALE == past.n_updates // _STALE > 0:
            principal = natural.principal
    model = learner.model(0, {"data_mean": means, "n_rows": n_seen})
    return Stream(model, past.recent, total, state, principal)
