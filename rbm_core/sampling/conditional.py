"""Chains on the conditional law of each row, which start in its modes and jump between them."""

import numpy as np

from .._util.arrays import Array, Bits
from .._util.memory import check_chains
from .._util.seeds import as_seed
from ..backends import Backend
from ..model import RBM
from .base import Base
from .chains import Chains
from .jumps import Jump
from .mixture import Mixture
from .modes import ROUNDS, best_modes, dispersed_starts, relax

_MODES, _RELAXATION = 24, 20
_BLOCK = 1 << 22  # values in the states that are searched at once


class Conditional:
    """Makes chains for rows with holes, a block at a time. Fewer rows get more chains each."""

    def __init__(self, backend: Backend, rbm: RBM, rows: Bits, holes: Array, seed: int) -> None:
        check_chains(
            "Filling", rbm.n_visible, rbm.n_hidden, 6000, 12.0 * rbm.n_visible * rbm.n_hidden
        )
        n_rows, complete = holes.any(axis=1).sum(), rows[~holes.any(axis=1)]
        data = complete.view(bool) if len(complete) else None
        self._backend, self._rbm, self._random = backend, rbm, np.random.default_rng(seed)
        affordable: int = 8_000_000 // int(n_rows * (rbm.n_visible * rbm.n_hidden + 4000))
        self.n_chains = int(np.clip(affordable, 4, _MODES))
        self._n_rounds = min(affordable // 2, ROUNDS)
        # The extremes and the modes of the whole machine come first, in case few starts are used.
        starts, held = dispersed_starts(rbm, data, self._random), np.array(False)
        modes = self._search(starts[None], held, ROUNDS)[0][0]
        slopes = np.outer([-1, 1], np.arange(1, rbm.n_visible + 1))  # the first value, and the last
        extremes = rbm.visible_layer.mode(slopes).astype(np.uint8)
        starts = np.vstack([extremes, modes, self._random.permutation(starts)])
        self._starts = starts[: max(20 * affordable, 2 * _MODES)]
        self.block = _BLOCK // (len(self._starts) * max(rbm.n_visible, rbm.n_hidden, 64)) + 1

    def _search(self, starts: Bits, held: Array, n_rounds: int) -> tuple[Bits, Mixture]:
        pool = relax(self._backend, self._rbm, starts, held, _RELAXATION, as_seed(self._random))
        return best_modes(self._backend, self._rbm, pool, held, _MODES, n_rounds, self._random)

    def chains(self, rows: Bits, free: Array) -> Chains:
        """Return ``n_chains`` adjacent chains for each row, which change only ``free`` units."""
        backend, rbm, random, width = self._backend, self._rbm, self._random, rows.shape[1]
        starts = np.where(free[:, None], self._starts, rows[:, None])
        modes, mixture = self._search(starts, ~free[:, None], self._n_rounds)
        first = modes[:, : self.n_chains].reshape(-1, width)
        chains = Base.of(rbm).chains(backend, rbm, np.ones((1, 1)), first, as_seed(random))
        chains.clamp(~free.repeat(self.n_chains, axis=0))
        Jump(chains, mixture, random)
        return chains
