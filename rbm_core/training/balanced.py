"""Default training, which learns how often states occur as well as what they look like.

Gibbs chains seldom change cluster, so by themselves they cannot tell the gradient which clusters
are too heavy. Here they also jump, and a few are renewed by annealing; the last weights are
averaged; and fresh samples set a final tilt of the fields. The jumps are exact, and the rest are
heuristics.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._util.arrays import Array
from .._util.blas import one_blas_thread
from .._util.progress import Pacer, progress_bar
from ..backends import Backend
from ..layers import kind_of
from ..model import RBM
from ..sampling.jumps import Jump
from ..sampling.mixture import Mixture
from ..sampling.particles import anneal
from ..table import LabelledData
from .frequencies import GUIDES, Target, fresh_states, pick
from .learner import Learner, named_parameters
from .monitor import Probe
from .natural import NaturalStep, Principal
from .settings import Settings

_MEASURE_EVERY = 20  # updates between inversions of the hidden covariance
_JUMP_WAITS = 4, 64  # updates between jumps while some are accepted, and once none are
_RENEWALS, _LEAST_RENEWAL_WAIT = 40, 400  # in a run, and updates between them
_RENEWED, _RENEWAL_BETAS, _RENEWAL_RUNS = 0.08, 100, 64  # a share of the chains, and the annealing
_PATIENCE = 3  # checks with no gain, while the rate is constant
_SLIP, _LEAST_SLIP = 0.15, 0.02  # of the best loss, and of that of independent units
_AVERAGED = 0.2  # share of the run
_TILT_GAINS = 1, 0.75, 0.5, 0.4  # falling, so that the rounds' errors average out
_TILT_EFFORT = 0.7  # of the Gibbs steps that the training took
_LEAST_TILTED = 500  # updates; a shorter run is only judged
_SAMPLE_ROWS, _SAMPLE_VALUES = 10_000, 1 << 23  # at most, to describe the data
_KEPT = "_jump_wait", "_n_stalled", "_best_loss", "_caution", "faults"  # in a checkpoint
_JUMPS, _RENEWAL, _ENDING = 2, 3, 4  # streams of the host's generator, after the learner's


def _copy(source: Mapping[str, Array], target: Mapping[str, Array]) -> None:
    for name, values in source.items():
        target[name][...] = values


class BalancedLearner(Learner):
    """One machine that follows the natural gradient."""

    @one_blas_thread()
    def __init__(
        self, backend: Backend, data: LabelledData, means: Array, settings: Sequence[Settings]
    ) -> None:
        if len(settings) > 1:
            raise ValueError("Machines with gradient='natural' cannot train side by side.")
        super().__init__(backend, data, means, settings)
        self.replay = False
        self._penalty, gain = settings[0].penalty_gradient(), kind_of(settings[0].hidden).rate_gain
        self._step = NaturalStep(backend, self.machine, means, self._describe(means), gain)
        weights, visible, hidden = self.machine
        self._parameters = named_parameters(weights, visible.bias, hidden)
        self._mean = {name: backend.zeros(p.shape) for name, p in self._parameters.items()}
        self._best = {name: backend.zeros(p.shape) for name, p in self._parameters.items()}
        self.time, self._jump_wait = 0, _JUMP_WAITS[0]
        self._n_stalled, self._best_loss, self._caution = 0, 1e9, 1.0

    def _describe(self, means: Array) -> Principal:
        """Find the data's clusters, and return its principal directions."""
        self._table = self.data.unweighted()
        count = min(len(self._table), _SAMPLE_ROWS, max(200, _SAMPLE_VALUES // len(means)))
        sample = np.random.default_rng(0).choice(self._table, count, replace=False)
        self._target = Target(sample, means, principal := Principal.of(sample), self.independent)
        # Samplers look for the modes from these. They take at most twice the weights' room.
        centres = self._target.clusters.means[: 2 * self.settings[0].n_hidden]
        self.known["data_clusters"] = centres.astype(np.float32)
        return principal

    def _pace(self) -> tuple[float, float]:
        """Return this update's rate, and how many updates the mean of the weights then spans."""
        rate = self.settings[0].rates(self.time / max(self.n_updates - 1, 1))
        return float(rate), self.time + 1 - int((1 - _AVERAGED) * self.n_updates)

    def advance(self, pacer: Pacer) -> None:
        with one_blas_thread():
            super().advance(pacer)

    def update(self) -> None:
        settings, t = self.settings[0], self.time
        if t % max(self.n_updates // _RENEWALS, _LEAST_RENEWAL_WAIT) == 0 < t:
            self._check_progress()
            self._renew()
        if t % self._jump_wait == 0:
            self._jump()
        self._load_batch()
        self._run_chains()
        rate, count = self._pace()
        measure = t % _MEASURE_EVERY == 0 or not self._step.damping[0]
        rates = self._caution * rate, settings.learning_rate
        self._step.take(self._batch, self.chains.states, self._penalty, rates, measure)
        if count > 0:
            for name, mean in self._mean.items():
                mean[...] += (self._parameters[name] - mean) / count
        self.time += 1
        clock = self.schedule.clock
        clock += 1

    def _at_rest(self, stream: int) -> tuple[RBM, np.random.Generator]:
        """Return the machine as it stands, and random numbers that a resumed run gets too."""
        self._n_checked = -1  # n_done lags within a piece, and the weights must be checked now
        random = np.random.default_rng([self.settings[0].seed, stream, self.time])
        return self.model(0, self.known).flat, random

    def _jump(self) -> None:
        """Offer each chain a state near a random row. Large machines refuse, so ask them less."""
        rbm, random = self._at_rest(_JUMPS)
        jump = Jump(self.chains, Mixture.around(rbm, pick(self._table, GUIDES, random)), random)
        self.chains.moves = ()  # once, and not after every step
        jump.offer(self.chains)
        least, most = _JUMP_WAITS
        self._jump_wait = least if jump.acceptance else min(2 * self._jump_wait, most)

    def _check_progress(self) -> None:
        """Go back to the best machine and halve the rate, if learning has stalled or slipped.

        In too cold a machine the chains move only when a step pushes them out. The weights then
        grow without end, and no later fall of the rate repairs them.
        """
        probe, self._n_stalled = Probe(self, self._table), self._n_stalled + 1
        now, best = (abs(each["weights"]).sum() for each in (self._parameters, self._best))
        # Weights that have shrunk are the penalty's doing, and it may cost what it likes.
        if (loss := -probe.score(self.machine)) < self._best_loss or now < best:
            self._best_loss, self._n_stalled = loss, 0
            _copy(self._parameters, self._best)
        is_early = self.time < self.settings[0].decay_start * self.n_updates
        slipped = loss > (1 + _SLIP) * self._best_loss - _LEAST_SLIP * probe.independent
        if slipped or (is_early and self._n_stalled >= _PATIENCE):
            self._caution, self._n_stalled = self._caution / 2, 0
            _copy(self._best, self._parameters)

    def _renew(self) -> None:
        """Move a few chains to annealed states, so that a heavy mode with no chain gets one."""
        (rbm, random), states = self._at_rest(_RENEWAL), self.chains.states
        n_chains = self.settings[0].n_chains
        chosen = random.permutation(n_chains)[: max(round(_RENEWED * n_chains), 1)]
        guides = pick(self._table, GUIDES, random)
        runs = anneal(self.backend, rbm, _RENEWAL_BETAS, _RENEWAL_RUNS, random, guides)
        visible = self.backend.to_host(states.visible)
        visible[0, chosen] = runs.resample(len(chosen), random)
        states.visible[...] = self.backend.share(visible)
        self.backend.hidden_inputs(self.machine, *states)

    def settle(self) -> None:
        """Move to the mean of the last weights."""
        _copy(self._mean, self._parameters)

    @one_blas_thread()
    def finish(self, progress: bool) -> None:
        """Settle on the mean of the last weights, tilt the fields, and judge the result."""
        self.settle()
        settings, (rbm, random) = self.settings[0], self._at_rest(_ENDING)
        gains = _TILT_GAINS if self.n_updates >= _LEAST_TILTED else ()
        n_rounds, n_steps = len(gains) + 1, self.n_updates * settings.gibbs_steps
        effort = _TILT_EFFORT * n_steps * settings.n_chains / n_rounds
        with progress_bar(progress, n_rounds, "Balancing", unit=" rounds") as bar:
            for gain in (*gains, 0):  # the last sample only judges
                states = fresh_states(self.backend, rbm, self._table, effort, random)
                tilted = type(rbm.visible_layer)(rbm.fields + gain * self._target.tilt(rbm, states))
                rbm = RBM.from_layers(rbm.weights, tilted, rbm.hidden_layer, self.known).flat
                bar.update()
        self.machine.visible.bias[...] = self.backend.to_device(rbm.fields)
        self.faults = self._target.faults(rbm, states)

    def _buffers(self) -> dict[str, Array]:
        means = {f"mean {name}": mean for name, mean in self._mean.items()}
        best = {f"best {name}": values for name, values in self._best.items()}
        return super()._buffers() | self._step.buffers() | means | best

    def state(self) -> dict[str, Any]:
        return super().state() | {name: getattr(self, name) for name in _KEPT}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        vars(self).update({name: state[name] for name in _KEPT}, time=self.n_done)
