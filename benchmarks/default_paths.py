"""The steps that default training, annealing and diagnosis take, beside plain PyTorch."""

from collections.abc import Iterator
from functools import partial
from unittest import mock

import numpy as np
import torch
from default_peers import TorchDReLU, TorchNatural, anneal_from_mixture
from machines import QUIET, TORCH
from peers import TorchRBM
from timing import Case

import rbm_core as rc
from rbm_core.backends import get_backend
from rbm_core.encoding import as_binary
from rbm_core.sampling import particles
from rbm_core.sampling.chains import Chains
from rbm_core.training.api import settings_for
from rbm_core.training.balanced import BalancedLearner
from rbm_core.training.natural import Principal

CPU = get_backend("cpu")


def natural_update(label: str, rows: np.ndarray) -> Case:
    """Race updates without the jumps and renewals, which the peer lacks."""
    table, floats = as_binary(rows), torch.tensor(rows).float()
    settings = settings_for(table, n_hidden=100)
    learner = BalancedLearner(CPU, table, table.means(), [settings])
    learner._jump = learner._renew = learner._check_progress = lambda: None
    learner._plan(0)
    peer = TorchNatural(learner.model(0, {}), table.means(), Principal.of(rows), settings.penalty)
    ours = partial(CPU.repeater(learner.update, replay=False), len(rows) // 100)
    theirs = partial(peer.train, floats, 100, settings.learning_rate)
    return Case(label, ours, {TORCH: theirs}, per=len(rows) // 100)


def drelu_update(label: str, rows: np.ndarray, n_hidden: int) -> Case:
    options = {"hidden": "drelu", "gradient": "plain", "learning_rate": 1e-3, "batch_size": 100}
    first, floats = rc.train(rows, n_hidden, epochs=0, **options).model, torch.tensor(rows).float()
    ours = partial(rc.train, rows, n_hidden, epochs=1, **options, **QUIET)
    peers = {TORCH: lambda: TorchDReLU(first).train(floats, 100, 1e-3)}
    return Case(label, ours, peers, per=len(rows) // 100)


def categorical_steps(label: str, n_chains: int = 1000, n_steps: int = 100) -> Case:
    rbm = rc.train(rc.datasets.ww()[0], epochs=5, learning_rate=0.01, **QUIET).model
    peer = TorchDReLU(rbm, n_chains)
    ours = partial(rc.sample, rbm, n_chains, n_steps, 1, warn=False, **QUIET)
    return Case(label, ours, {TORCH: lambda: [peer.gibbs() for _ in range(n_steps)]}, per=n_steps)


def mixture_annealing(label: str, rbm: rc.RBM, n_runs: int = 256, n_betas: int = 500) -> Case:
    """Both are handed the modes. We also make a pilot run, which the peer does not."""
    mixture = particles.find_modes(CPU, rbm, None, random := np.random.default_rng(0))

    def ours() -> None:
        with mock.patch.object(particles, "find_modes", return_value=mixture):
            particles.anneal(CPU, rbm, n_betas, n_runs, random)

    theirs = partial(anneal_from_mixture, rbm, mixture, n_runs, n_betas)
    return Case(label, ours, {TORCH: theirs}, per=n_betas)


def diagnosis(label: str, rbm: rc.RBM, rows: np.ndarray) -> Case:
    """The peer makes the same Gibbs steps of the same numbers of chains, and measures nothing."""
    ours, counts, step = partial(rc.diagnose, rbm, rows, 100, 200, **QUIET), [], Chains.step

    def counted(chains: Chains) -> None:
        counts.append(chains.hidden.shape[1])
        step(chains)

    with mock.patch.object(Chains, "step", counted):
        ours()
    peers = {count: TorchRBM(rbm, count) for count in set(counts)}
    return Case(label, ours, {TORCH: lambda: [peers[count].gibbs() for count in counts]})


def cases() -> Iterator[Case]:
    train, test = rc.datasets.mnist()
    yield natural_update("Default update, 784 × 100", train[:10_000])
    yield drelu_update("PCD update, 784 × 400 dReLUs", train[:20_000], 400)
    yield categorical_steps("Gibbs step of 1,000 WW sequences, 100 dReLUs")
    yield mixture_annealing("Annealing step from a mixture, 256 runs", rc.pretrained("relu"))
    yield diagnosis("`diagnose`, 784 × 400, 100 chains", rc.pretrained("relu"), test[:200])
