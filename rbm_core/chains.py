"""Gibbs chains on a ladder of temperatures: the one Markov step that every algorithm uses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import erfcinv

from .backends import Parameters, Path, Tally

_SHORTEST_GAP = 1e-3  # keeps replicas distinct when every swap is accepted


def gap_lengths(swap_rates: NDArray[Any]) -> NDArray[np.float64]:
    """Return the thermodynamic length of gaps in β, which adds up where swap rates do not.

    Between two Gaussian laws d standard deviations apart, a swap succeeds at the rate erfc(d/2).
    """
    return np.maximum(2 * erfcinv(np.clip(swap_rates, 1e-300, 1)), _SHORTEST_GAP)


def spread_evenly(betas: NDArray[Any], lengths: NDArray[Any], count: int) -> NDArray[np.float64]:
    """Return ``count`` temperatures at equal lengths along a ladder, with the same ends."""
    position = np.concatenate([[0], np.cumsum(lengths)])
    return np.interp(np.linspace(0, position[-1], count), position, betas)


class Chains:
    """States of K machines, with ``n_chains`` rows a replica and the coldest replica first.

    ``inputs`` holds the net hidden inputs of ``visible``. A step computes them once, for the swap,
    the gradient and the next step. ``machine`` may change between steps, as it does in training.
    """

    def __init__(
        self, backend: Any, machine: Parameters, path: Path, seeds: Any, visible: NDArray[Any]
    ) -> None:
        self.backend, self.machine, self.path = backend, machine, path
        n_machines, n_rows, _ = visible.shape
        self.n_replicas = path.betas.shape[2]
        self.n_chains = n_rows // self.n_replicas
        self.seeds = backend.to_device(seeds, np.uint64)
        self.clock = backend.zeros((1,), np.int64)
        self.visible = backend.to_device(visible, np.uint8)
        self.inputs = backend.zeros((n_machines, n_rows, machine.weights.shape[2]))
        self.hidden = backend.zeros(self.inputs.shape)
        self.tally = Tally(
            backend.zeros((n_machines, self.n_replicas - 1), np.float64),
            backend.zeros((n_machines, n_rows), np.uint8),
            backend.zeros((n_machines, self.n_chains), np.int64),
        )
        self._energies = backend.zeros((2, n_machines, n_rows), np.float64)
        self._partners = path._replace(betas=backend.zeros((n_machines, 2, self.n_replicas)))
        self._clamp: tuple[Any, Any] | None = None
        if self.n_replicas > 1:
            self.set_ladder(self.ladder())
        backend.hidden_inputs(machine, self.visible, self.inputs)

    def clamp(self, mask: NDArray[np.bool_]) -> None:
        """Hold the visible units under ``mask`` (rows, N) at their present values."""
        held = self.backend.to_device(mask, np.uint8)
        self._clamp = 1 - held, self.visible & held

    def step(self) -> None:
        """Draw h, then v, then offer swaps between replicas."""
        backend, machine = self.backend, self.machine
        draw = self.path, self.seeds, self.clock
        backend.draw_hidden(machine.hidden, self.inputs, *draw, self.hidden)
        backend.draw_visible(machine, self.hidden, *draw, self.visible)
        if self._clamp is not None:
            self.visible &= self._clamp[0]
            self.visible |= self._clamp[1]
        backend.hidden_inputs(machine, self.visible, self.inputs)
        if self.n_replicas > 1:
            gains = self.log_ratio(self._partners)
            backend.swap_replicas(
                gains, self.seeds, self.clock, self.visible, self.inputs, self.tally
            )
        self.clock += 1

    def log_ratio(self, other: Path) -> Any:
        """Return the log of each row's weight at the other path's β over that at its own.

        Swaps and annealing both use this, with the very law that the Gibbs step leaves invariant.
        """
        state = self.machine, self.visible, self.inputs
        self.backend.log_ratio(*state, self.path, other, self.clock, self._energies)
        return self._energies[0]

    def ladder(self) -> NDArray[np.float32]:
        """Return the inverse temperatures, (K, replicas)."""
        return self.backend.to_host(self.path.betas)[:, 0]

    def set_ladder(self, betas: NDArray[Any]) -> None:
        """Move the replicas to new inverse temperatures, (K, replicas)."""
        replica, parity = np.arange(self.n_replicas), np.arange(2)[:, None]
        partner = np.clip(((replica - parity) ^ 1) + parity, 0, self.n_replicas - 1)
        self.path.betas[...] = self.backend.to_device(betas[:, None])
        self._partners.betas[...] = self.backend.to_device(betas[:, partner])

    def take_swap_rates(self, n_steps: int) -> NDArray[np.float64]:
        """Return the swap rates (K, replicas − 1) of the last ``n_steps``, and reset them."""
        last = int(self.backend.to_host(self.clock)[0]) - 1
        had_last_offer = np.arange(self.n_replicas - 1) % 2 == last % 2
        offers = np.maximum((n_steps + had_last_offer) // 2, 1)
        rates = self.backend.to_host(self.tally.acceptance) / offers
        self.tally.acceptance[...] = 0
        return rates

    def adapt(self, swap_rates: NDArray[Any], speed: float) -> None:
        """Move each ladder a share ``speed`` of the way to one with even swap rates."""
        old = self.ladder()
        even = [
            spread_evenly(betas, gap_lengths(rates), self.n_replicas)
            for betas, rates in zip(old, swap_rates, strict=True)
        ]
        self.set_ladder(old + speed * (np.array(even) - old))
