"""The training loop: a batch, a step of the chains, an update (supplement I.B)."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from .._util.arrays import Array
from .._util.progress import Pacer
from ..backends import Backend
from ..backends.numpy import seed_words
from ..backends.protocol import Machine, Path, Schedule, States, Units
from ..layers import Layer, kind_of, visible_kind
from ..model import RBM
from ..sampling.chains import Chains
from ..sampling.exchange import Exchange
from ..table import LabelledData
from . import rule
from .settings import Settings

_INITIAL_STRENGTH = 0.1  # W₂ before training
_LARGEST_WEIGHT = 100.0  # one such weight freezes its visible unit for good
_CHECK_EVERY = 50  # updates; a check can cost as much as one
_ADAPT_EVERY, _ADAPT_SPEED = 100, 0.2
_START, _ORDER = range(2)  # streams of the host's generator


class DivergenceError(FloatingPointError):
    """Training blew up."""


def named_parameters(weights: Array, fields: Array, hidden: Units) -> dict[str, Array]:
    """Return a machine's arrays, as a checkpoint names them."""
    each = {"biases" if name == "bias" else f"hidden {name}": p for name, p in vars(hidden).items()}
    return {"weights": weights, "fields": fields, **each}


def _first_chains(
    backend: Backend, visible: Any, means: Array, settings: Sequence[Settings]
) -> Chains:
    """Return machines with small weights of random signs, and chains drawn from the ``means``."""
    shared, n_machines, n_visible = settings[0], len(settings), len(means)
    weights = backend.zeros((n_machines, n_visible, shared.n_hidden))
    start = np.empty((n_machines, shared.n_replicas * shared.n_chains, n_visible), np.uint8)
    size = np.float32(np.sqrt(_INITIAL_STRENGTH / n_visible))
    for k, each in enumerate(settings):
        random = np.random.default_rng([each.seed, _START])
        weights[k] = backend.share(
            2 * random.integers(2, size=weights.shape[1:], dtype=np.int8) - 1
        )
        start[k] = visible.pick(means, random.random(start.shape[1:], np.float32))
    weights *= size
    visible.fix_gauge(weights)
    fields = np.tile(visible.bias, (n_machines, 1, 1))
    biases = np.zeros((n_machines, 1, shared.n_hidden))
    layers = type(visible)(fields), kind_of(shared.hidden)(biases)
    machine = Machine(weights, *(layer.map(backend.to_device) for layer in layers))
    betas = np.tile(np.linspace(1, 0, shared.n_replicas), (n_machines, 1, 1))
    fields, biases, betas = map(backend.to_device, (fields, biases, betas))
    path = Path(fields, biases, betas, backend.zeros((1,), np.int64))
    return Chains(backend, machine, path, seed_words(*(each.seed for each in settings)), start)


class Learner:
    """The state of K machines that learn side by side from one table."""

    def __init__(
        self, backend: Backend, data: LabelledData, means: Array, settings: Sequence[Settings]
    ) -> None:
        self.backend, self.data, self.settings = backend, data, settings
        shared, n_machines, (n_rows, n_visible) = settings[0], len(settings), data.values.shape
        self.updates_per_epoch = -(-n_rows // shared.batch_size)
        self.n_updates = shared.epochs * self.updates_per_epoch
        self.n_done = self._n_checked = 0
        self.known: dict[str, Any] = {"data_mean": means, "n_rows": n_rows}  # for the metadata
        self.faults: list[str] = []  # what `finish` found wrong
        self.swap_rates = np.zeros((n_machines, shared.n_replicas - 1))
        kind = visible_kind(data.coding.get("n_categories"))
        self.independent = kind(kind.fields_for(means, n_rows))
        self.chains = _first_chains(backend, self.independent, means, settings)
        self.machine, self.exchange = self.chains.machine, Exchange(self.chains)

        self._means, self._rows = backend.to_device(means), backend.share(data.values)
        shape = n_machines, shared.batch_size
        self._order = backend.zeros((n_machines, self.updates_per_epoch, shape[1]), np.int64)
        self._planned_epoch = -1
        self._batch = States(
            backend.zeros((*shape, n_visible), np.uint8), backend.zeros((*shape, shared.n_hidden))
        )
        own = any(callable(each.penalty) for each in settings)
        powers = [(0 if callable(s.penalty) else s.penalty, s.penalty_exponent) for s in settings]
        self.schedule = Schedule(
            backend.zeros((n_machines, self.updates_per_epoch)),
            backend.to_device(powers),
            backend.to_device(means * (shared.gradient == "centred")),
            backend.zeros((1,), np.int64),
        )
        arguments = self.machine, self._batch, self.chains.coldest, self.schedule
        fused = None if own else backend.fused_update(*arguments)
        penalties = [each.penalty_gradient() for each in settings]
        self._learn = fused or functools.partial(rule.update, backend, *arguments, penalties)
        self.replay = self.chains.replay and fused is not None

    def update(self) -> None:
        """Move the parameters by one mini-batch."""
        if self.settings[0].method == "cd":
            self._load_batch()
            self.chains.states.visible[...], self.chains.states.inputs[...] = self._batch
            self._run_chains()
        else:
            self.backend.together(self._load_batch, self._run_chains)
        self._learn()
        clock = self.schedule.clock
        clock += 1

    def _load_batch(self) -> None:
        self.backend.select_rows(self._rows, self._order, self.schedule.clock, self._batch.visible)
        self.backend.hidden_inputs(self.machine, *self._batch)

    def _run_chains(self) -> None:
        for _ in range(self.settings[0].gibbs_steps):
            self.chains.step()

    def advance(self, pacer: Pacer) -> None:
        """Run a piece of the training through a pacer of `update`, stopping at an epoch's end."""
        epoch, position = divmod(self.n_done, self.updates_per_epoch)
        if epoch != self._planned_epoch:
            self._plan(epoch)
        tempered = self.exchange.n_replicas > 1
        until_adaptation = _ADAPT_EVERY - self.n_done % _ADAPT_EVERY if tempered else self.n_updates
        self.n_done += pacer.run_piece(min(self.updates_per_epoch - position, until_adaptation))
        if self.n_done - self._n_checked >= _CHECK_EVERY:
            self.check_weights()
        if tempered and self.n_done % _ADAPT_EVERY == 0:
            self._adapt()

    def finish(self, progress: bool) -> None:
        """Do what follows the last update."""

    def _adapt(self) -> None:
        """Even out the swap rates, and keep the base's hidden inputs at the mean inputs."""
        self.check_weights()
        self.swap_rates = self.exchange.take_swap_rates(_ADAPT_EVERY * self.settings[0].gibbs_steps)
        self.exchange.adapt(self.swap_rates, _ADAPT_SPEED)
        for k, weights in enumerate(self.machine.weights):
            inputs = self.backend.xp.einsum("i,ij->j", self._means, weights)
            self.chains.path.biases[k] = self.machine.hidden.bias[k] + inputs

    def _plan(self, epoch: int) -> None:
        """Shuffle the rows and set the rates for one epoch."""
        updates = epoch * self.updates_per_epoch + np.arange(self.updates_per_epoch)
        for k, each in enumerate(self.settings):
            order = self.data.shuffle(np.random.default_rng([each.seed, _ORDER, epoch]))
            # A short last batch would give a few rows the weight of many, so it wraps around.
            order = np.resize(order, self._order.shape[1:])
            self._order[k] = self.backend.to_device(order, np.int64)
            rates = each.rates(updates / max(self.n_updates - 1, 1))
            self.schedule.rates[k] = self.backend.to_device(rates)
        self._planned_epoch = epoch

    def check_weights(self) -> None:
        """Raise if a machine has diverged. Whatever reads the machines calls this first."""
        if self._n_checked == self.n_done:
            return
        weights, peek = self.machine.weights, self.backend.peek
        sizes = np.maximum(-peek(weights.min(axis=(1, 2))), peek(weights.max(axis=(1, 2))))
        for size, each in zip(sizes, self.settings, strict=True):
            if not size < _LARGEST_WEIGHT:
                cause = f"learning_rate={each.learning_rate:g}"
                cause += f" with penalty={each.penalty}" if each.penalty else ""
                raise DivergenceError(
                    f"Training diverged by update {self.n_done}: weights passed "
                    f"±{_LARGEST_WEIGHT:g}, because {cause} takes steps too large for this data. "
                    "Try a tenth of that rate."
                )
        self._n_checked = self.n_done

    def model(self, k: int, metadata: Mapping[str, Any]) -> RBM:
        """Return machine ``k`` as it stands."""
        self.check_weights()
        (weights, visible, hidden), peek = self.machine, self.backend.peek
        visible, hidden = (one.map(lambda p: peek(p[k, 0])) for one in (visible, hidden))
        return RBM.from_layers(peek(weights[k]), visible, cast(Layer, hidden), metadata)

    def _buffers(self) -> dict[str, Array]:
        (weights, visible, hidden), chains = self.machine, self.chains
        return {
            **named_parameters(weights, visible.bias, hidden),
            **chains.states._asdict(),
            "base_biases": chains.path.biases,
            "acceptance": self.exchange.tally.acceptance,
        }

    def state(self) -> dict[str, Any]:
        """Return all that `restore` needs to go on exactly, on any device."""
        self.check_weights()
        arrays = {name: self.backend.to_host(buffer) for name, buffer in self._buffers().items()}
        ladder = {"betas": self.exchange.ladder(), "swap_rates": self.swap_rates}
        return arrays | ladder | {"n_done": self.n_done}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Go back to a `state`."""
        for name, buffer in self._buffers().items():
            buffer[...] = self.backend.to_device(state[name], buffer.dtype)
        self.exchange.set_ladder(state["betas"])
        self.swap_rates, self.n_done = state["swap_rates"], state["n_done"]
        self.schedule.clock[...] = self.n_done
        self.chains.path.clock[...] = self.n_done * self.settings[0].gibbs_steps
