"""Parallel tempering: swaps between neighbouring temperatures, on a ladder that adapts."""

import numpy as np
from scipy.special import erfcinv

from .._util.arrays import Array
from .._util.progress import Pacer
from ..backends.protocol import Tally
from .chains import Chains

_SHORTEST_GAP = 1e-3  # keeps replicas distinct when every swap is accepted
_LADDER_MOVES = 16
SEGMENTS = 32  # the stretches of a pilot annealing run


def gap_lengths(swap_rates: Array) -> Array:
    """Return the thermodynamic length of gaps in β, which adds up where swap rates do not.

    Between two Gaussian laws d standard deviations apart, a swap succeeds at the rate erfc(d/2).
    """
    return np.maximum(2 * erfcinv(np.clip(swap_rates, 1e-300, 1)), _SHORTEST_GAP)


def spread_evenly(betas: Array, lengths: Array, count: int) -> Array:
    """Return ``count`` temperatures at equal lengths along a ladder, with the same ends."""
    position = np.concatenate([[0], np.cumsum(lengths)])
    return np.interp(np.linspace(0, position[-1], count), position, betas)


def spread_by_variance(deviations: Array, n_betas: int) -> Array:
    """Space temperatures so that each stretch adds equally to the variance of the log weights.

    A pilot run measures the standard ``deviations`` of even stretches, slow mixing included. Its
    draws are not used again, so the estimate of Z stays unbiased.
    """
    lengths = deviations + (0.1 * deviations.mean() + 1e-12)  # it is noisy: starve no stretch
    return spread_evenly(np.linspace(0, 1, len(lengths) + 1), lengths, n_betas)


class Exchange:
    """A move that joins the ``chains`` it is made for, if they have several temperatures."""

    def __init__(self, chains: Chains) -> None:
        self._backend, self._path = backend, path = chains.backend, chains.path
        n_machines, _, self.n_replicas = path.betas.shape
        self.tally = Tally(
            backend.zeros((n_machines, self.n_replicas - 1), np.float64),
            backend.zeros(chains.hidden.shape[:2], np.uint8),
            backend.zeros((n_machines, chains.n_chains), np.int64),
        )
        self._partners = backend.zeros((n_machines, 2, self.n_replicas))  # on even and odd steps
        self.set_ladder(self.ladder())
        if self.n_replicas > 1:
            chains.moves = [*chains.moves, self]

    def __call__(self, chains: Chains) -> None:
        """Offer swaps to every other pair of neighbours."""
        gains = chains.log_ratio(self._partners)
        self._backend.swap_replicas(
            gains, chains.states, chains.seeds, self._path.clock, self.tally
        )

    def ladder(self) -> Array:
        """Return the inverse temperatures, (K, replicas), coldest first."""
        return self._backend.to_host(self._path.betas)[:, 0]

    def set_ladder(self, betas: Array) -> None:
        """Move the replicas to new inverse temperatures."""
        replica, parity = np.arange(self.n_replicas), np.arange(2)[:, None]
        partner = np.clip(((replica - parity) ^ 1) + parity, 0, self.n_replicas - 1)
        self._path.betas[...] = self._backend.to_device(betas[:, None])
        self._partners[...] = self._backend.to_device(betas[:, partner])

    def take_swap_rates(self, n_steps: int) -> Array:
        """Return the swap rates (K, replicas − 1) of the last ``n_steps``, and reset them."""
        last = int(self._backend.peek(self._path.clock)[0]) - 1
        had_last_offer = np.arange(self.n_replicas - 1) % 2 == last % 2
        offers = np.maximum((n_steps + had_last_offer) // 2, 1)
        rates = self._backend.peek(self.tally.acceptance) / offers
        self.tally.acceptance[...] = 0
        return rates

    def adapt(self, swap_rates: Array, speed: float) -> None:
        """Move each ladder a share ``speed`` of the way to one with even swap rates."""
        old = self.ladder()
        pairs = zip(old, gap_lengths(swap_rates), strict=True)
        even = np.array([spread_evenly(*pair, self.n_replicas) for pair in pairs])
        self.set_ladder(old + speed * (even - old))

    def warm_up(self, pacer: Pacer, n_steps: int) -> None:
        """Run ``n_steps``, adapting the ladder in the first four fifths so that it ends at rest."""
        spacing = max(4 * n_steps // (5 * _LADDER_MOVES), 2)
        n_moves = min(_LADDER_MOVES, 4 * n_steps // (5 * spacing)) if self.n_replicas > 1 else 0
        for move in range(n_moves):
            pacer.run(spacing)
            self.adapt(self.take_swap_rates(spacing), 0.7 if 2 * move < n_moves else 0.3)
        pacer.run(n_steps - n_moves * spacing)
        for total in self.tally:
            total[...] = 0
