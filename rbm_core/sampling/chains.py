"""The Gibbs step: the one Markov step that training, sampling and annealing all use."""

from collections.abc import Callable, Sequence

import numpy as np

from .._util.arrays import Array, Bits
from ..backends import Backend
from ..backends.protocol import Machine, Path, States

Move = Callable[["Chains"], None]


class Chains:
    """States of K machines on a path, with equally many rows for each of its temperatures.

    ``states.inputs`` are computed once a step, and serve the moves, the gradient and the next
    step. ``machine`` may change between steps, as it does in training. ``moves`` follow each
    Gibbs step: any function of the chains that keeps their law, and their inputs up to date.
    """

    def __init__(
        self, backend: Backend, machine: Machine, path: Path, seeds: Array, visible: Bits
    ) -> None:
        self.backend, self.machine, self.path = backend, machine, path
        self.seeds = backend.to_device(seeds, np.uint64)
        shape = *visible.shape[:2], machine.weights.shape[2]
        self.states = States(backend.to_device(visible, np.uint8), backend.zeros(shape))
        self.hidden = backend.zeros(shape)
        self.n_chains = shape[1] // path.betas.shape[2]
        self.moves: Sequence[Move] = ()
        self.replay = bool(machine.hidden.compiled and machine.visible.compiled)
        self._own, self._other = (backend.zeros(shape[:2], np.float64) for _ in range(2))
        self._clamp: tuple[Bits, Bits] | None = None
        backend.hidden_inputs(machine, *self.states)

    @property
    def coldest(self) -> States:
        """The first replica's states: the machine's own, if its β is 1."""
        return States(*(array[:, : self.n_chains] for array in self.states))

    def clamp(self, mask: Array) -> None:
        """Hold the visible units under ``mask`` (chains, N) at their present values."""
        held = self.backend.to_device(np.tile(mask, (self.path.betas.shape[2], 1)), np.uint8)
        self._clamp = 1 - held, self.states.visible & held

    def step(self) -> None:
        """Draw h given v, then v given h, then make the other moves."""
        backend, machine, (visible, inputs) = self.backend, self.machine, self.states
        backend.draw_hidden(machine.hidden, inputs, self.path, self.seeds, self.hidden)
        backend.draw_visible(machine, self.hidden, self.path, self.seeds, visible)
        if self._clamp is not None:
            visible &= self._clamp[0]
            visible |= self._clamp[1]
        backend.hidden_inputs(machine, visible, inputs)
        for move in self.moves:
            move(self)
        clock = self.path.clock
        clock += 1

    def log_ratio(self, betas: Array) -> Array:
        """Return the log of each row's weight at other ``betas`` over that at its own, (K, R).

        Swaps and annealing both use this, with the very law that the Gibbs step leaves invariant.
        """
        self.backend.free_energy(self.machine, self.states, self.path, self._own)
        elsewhere = self.path._replace(betas=betas)
        self.backend.free_energy(self.machine, self.states, elsewhere, self._other)
        self._own -= self._other
        return self._own
