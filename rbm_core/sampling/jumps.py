"""Jumps between modes: Metropolis moves whose proposals come from a mixture."""

import numpy as np

from ..backends.protocol import States
from .chains import Chains
from .mixture import Mixture


class Jump:
    """A move that joins the ``chains`` it is made for, and acts after ``every`` so many steps.

    It proposes v′ from q, and accepts with chance min(1, e^(F(v) − F(v′)) q(v) / q(v′)). That keeps
    the chains' law for any q which was not fitted to their present states. If ``mixture`` holds
    several laws, the rows of all the machines are split evenly among them. It may be replaced.
    """

    def __init__(
        self, chains: Chains, mixture: Mixture, random: np.random.Generator, every: int = 4
    ) -> None:
        self.mixture, self.random, self.every = mixture, random, every
        self.acceptance = 0.0  # at the last offer
        self._wait = every
        chains.moves, chains.replay = [*chains.moves, self], False  # it needs the host

    def __call__(self, chains: Chains) -> None:
        """Count a step, and offer the jumps if they are due."""
        self._wait -= 1
        if not self._wait:
            self._wait = self.every
            self.offer(chains)

    def offer(self, chains: Chains) -> None:
        """Offer one jump to every row."""
        backend, q, old = chains.backend, self.mixture, chains.states
        here = backend.peek(old.visible).reshape(*q.shares.shape[:-1], -1, q.means.shape[-1])
        there = q.draw(q.labels(self.random.random(here.shape[:-1])), self.random)
        new = States(
            backend.share(there.reshape(old.visible.shape)), backend.zeros(old.inputs.shape)
        )
        backend.hidden_inputs(chains.machine, *new)
        energies = backend.zeros((2, *old.inputs.shape[:2]), np.float64)
        for states, out in zip((old, new), energies, strict=True):
            backend.free_energy(chains.machine, states, chains.path, out)
        before, after = backend.peek(energies)
        gain = before - after + (q.log_density(here) - q.log_density(there)).reshape(after.shape)
        taken = gain > -self.random.standard_exponential(gain.shape)
        self.acceptance, taken = float(taken.mean()), backend.share(taken)
        for ours, proposed in zip(old, new, strict=True):
            ours[taken] = proposed[taken]
