"""Stochastic gradient ascent on the likelihood (supplement I.A, I.B and I.D)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backends import Parameters, Path, Rule
from ..binary import Bits, log_odds
from ..chains import Chains
from ..model import RBM, seed_words
from ..progress import Pacer
from .settings import Settings

_INITIAL_STRENGTH = 0.1  # W₂ before training
_LARGEST_WEIGHT = 100.0  # one such weight freezes its visible unit for good
_CHECK_EVERY = 50  # updates; a check can cost as much as one
_ADAPT_EVERY, _ADAPT_SPEED = 100, 0.2
_START, _ORDER = range(2)  # streams of the host's generator


class DivergenceError(FloatingPointError):
    """Training blew up."""


class Learner:
    """The state of K machines that learn side by side from one data set."""

    def __init__(
        self, backend: Any, rows: Bits, means: NDArray[Any], settings: Sequence[Settings]
    ) -> None:
        self.backend, self.settings, self.n_rows = backend, settings, len(rows)
        shared, n_machines, n_visible = settings[0], len(settings), rows.shape[1]
        n_hidden, n_batch, n_chains = shared.n_hidden, shared.batch_size, shared.n_chains
        self.updates_per_epoch = -(-self.n_rows // n_batch)
        self.n_updates = shared.epochs * self.updates_per_epoch
        self.n_done = self._n_checked = 0
        self.swap_rates = np.zeros((n_machines, shared.n_replicas - 1))

        self.base_fields = log_odds(means, self.n_rows)
        fields = np.broadcast_to(self.base_fields, (n_machines, 1, n_visible))
        self.machine = Parameters(
            backend.zeros((n_machines, n_visible, n_hidden)),
            backend.to_device(fields),
            backend.zeros((n_machines, 1, n_hidden)),
            shared.hidden,
        )
        start = np.empty((n_machines, shared.n_replicas * n_chains, n_visible), np.uint8)
        size = np.float32(np.sqrt(_INITIAL_STRENGTH / n_visible))
        for k, each in enumerate(settings):
            random = np.random.default_rng([each.seed, _START])
            coins = random.integers(2, size=(n_visible, n_hidden), dtype=np.int8)
            weights = self.machine.weights[k]
            backend.xp.multiply(backend.share(coins), 2 * size, weights)
            weights -= size
            start[k] = random.random(start.shape[1:], np.float32) < means
        betas = np.tile(np.linspace(1, 0, shared.n_replicas), (n_machines, 1, 1))
        path = Path(
            backend.to_device(fields),
            backend.zeros((n_machines, 1, n_hidden)),
            backend.to_device(betas),
        )
        seeds = seed_words(*(each.seed for each in settings))
        self.chains = Chains(backend, self.machine, path, seeds, start)

        centred = shared.gradient == "centred"
        self._rule = Rule(
            backend.zeros((n_machines, self.updates_per_epoch)),
            backend.to_device([(each.penalty, each.penalty_exponent) for each in settings]),
            backend.to_device(means * centred),
            centred,
        )
        self._means = backend.to_device(means)
        self._data = backend.share(rows)
        self._order = backend.zeros((n_machines, self.updates_per_epoch, n_batch), np.int64)
        self._planned_epoch = -1
        self._clock = backend.zeros((1,), np.int64)
        self._batch = backend.zeros((n_machines, n_batch, n_visible), np.uint8)
        self._batch_inputs = backend.zeros((n_machines, n_batch, n_hidden))
        self._scratch = backend.update_scratch(self.machine, n_batch, n_chains)

    def update(self) -> None:
        """Move the parameters by one mini-batch."""
        batch, chains = (self._batch, self._batch_inputs), (self.chains.visible, self.chains.inputs)
        if self.settings[0].method == "cd":
            self._load_batch()
            chains[0][...], chains[1][...] = batch
            self._run_chains()
        else:
            self.backend.together(self._load_batch, self._run_chains)
        self.backend.update(self.machine, batch, chains, self._rule, self._clock, self._scratch)
        self._clock += 1

    def _load_batch(self) -> None:
        self.backend.select_rows(self._data, self._order, self._clock, self._batch)
        self.backend.hidden_inputs(self.machine, self._batch, self._batch_inputs)

    def _run_chains(self) -> None:
        for _ in range(self.settings[0].gibbs_steps):
            self.chains.step()

    def advance(self, pacer: Pacer) -> None:
        """Run a piece of the training through a pacer of `update`, stopping at an epoch's end."""
        epoch, position = divmod(self.n_done, self.updates_per_epoch)
        if epoch != self._planned_epoch:
            self._plan(epoch)
        tempered = self.chains.n_replicas > 1
        until_adaptation = _ADAPT_EVERY - self.n_done % _ADAPT_EVERY if tempered else self.n_updates
        self.n_done += pacer.run_piece(min(self.updates_per_epoch - position, until_adaptation))
        if self.n_done - self._n_checked >= _CHECK_EVERY:
            self.check_weights()
        if tempered and self.n_done % _ADAPT_EVERY == 0:
            self._adapt()

    def _adapt(self) -> None:
        """Even out the swap rates, and keep the base model's hidden inputs at the mean inputs."""
        chains, machine = self.chains, self.machine
        self.check_weights()
        self.swap_rates = chains.take_swap_rates(_ADAPT_EVERY * self.settings[0].gibbs_steps)
        chains.adapt(self.swap_rates, _ADAPT_SPEED)
        self.backend.mean_inputs(machine, self._means, chains.path.biases)

    def _plan(self, epoch: int) -> None:
        """Shuffle the rows and set the rates for one epoch."""
        updates = epoch * self.updates_per_epoch + np.arange(self.updates_per_epoch)
        for k, each in enumerate(self.settings):
            order = np.random.default_rng([each.seed, _ORDER, epoch]).permutation(self.n_rows)
            # A short last batch would give a few rows the weight of many, so it wraps around.
            order = np.resize(order, self._order.shape[1:])
            self._order[k] = self.backend.to_device(order, np.int64)
            rates = each.rates(updates / max(self.n_updates - 1, 1))
            self._rule.rates[k] = self.backend.to_device(rates)
        self._planned_epoch = epoch

    def check_weights(self) -> None:
        """Raise if a machine has diverged. Whatever reads the machines calls this first."""
        if self._n_checked == self.n_done:
            return
        weights, to_host = self.machine.weights, self.backend.to_host
        sizes = np.maximum(-to_host(weights.min(axis=(1, 2))), to_host(weights.max(axis=(1, 2))))
        for size, each in zip(sizes, self.settings, strict=True):
            if not size < _LARGEST_WEIGHT:
                cause = f"learning_rate={each.learning_rate:g}"
                cause += f" with penalty={each.penalty:g}" if each.penalty else ""
                raise DivergenceError(
                    f"Training diverged by update {self.n_done}: weights passed "
                    f"±{_LARGEST_WEIGHT:g}, because {cause} takes steps too large for this data. "
                    "Try a tenth of that rate."
                )
        self._n_checked = self.n_done

    def model(self, k: int, metadata: dict[str, Any]) -> RBM:
        """Return machine ``k`` as it stands."""
        self.check_weights()
        weights, fields, biases = (self.backend.peek(array[k]) for array in self.machine[:3])
        return RBM(weights, fields[0], 0 - biases[0], self.machine.hidden, metadata)

    def _buffers(self) -> dict[str, Any]:
        machine, chains = self.machine, self.chains
        return {
            "weights": machine.weights,
            "fields": machine.fields,
            "biases": machine.biases,
            "visible": chains.visible,
            "inputs": chains.inputs,
            "base_biases": chains.path.biases,
            "acceptance": chains.tally.acceptance,
        }

    def state(self) -> dict[str, Any]:
        """Return all that `restore` needs to go on exactly, on any device."""
        self.check_weights()
        arrays = {name: self.backend.to_host(buffer) for name, buffer in self._buffers().items()}
        ladder = {"betas": self.chains.ladder(), "swap_rates": self.swap_rates}
        return arrays | ladder | {"n_done": self.n_done}

    def restore(self, state: dict[str, Any]) -> None:
        """Go back to a `state`."""
        for name, buffer in self._buffers().items():
            buffer[...] = self.backend.to_device(state[name], buffer.dtype)
        self.chains.set_ladder(state["betas"])
        self.swap_rates, self.n_done = state["swap_rates"], state["n_done"]
        self._clock[...] = self.n_done
        self.chains.clock[...] = self.n_done * self.settings[0].gibbs_steps
