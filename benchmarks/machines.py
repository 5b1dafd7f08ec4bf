"""Training, inference and sampling, beside scikit-learn's BernoulliRBM and plain PyTorch."""

import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from peers import TorchRBM
from scipy.special import logsumexp
from sklearn.neural_network import BernoulliRBM
from timing import Case

import rbm_core as rc
from rbm_core.sklearn import RBMTransformer

SKLEARN, TORCH, NUMPY = "scikit-learn", "PyTorch", "NumPy"
QUIET = {"progress": False}
warnings.filterwarnings("ignore", "The machine is worse than independent")  # the data is noise


class Shape(NamedTuple):
    """A machine's layers, the share of ones in its data, and the rows or chains of one step."""

    n_visible: int
    n_hidden: int
    density: float
    n_rows: int

    def __str__(self) -> str:
        return f"{self.n_visible:,} × {self.n_hidden:,}, {self.density:.0%}, {self.n_rows:,}"

    def data(self, n_rows: int) -> Any:
        uniforms = np.random.default_rng(0).random((n_rows, self.n_visible), np.float32)
        return (uniforms < self.density).view(np.uint8)

    def machine(self, hidden: str = "bernoulli") -> rc.RBM:
        """Return a machine whose samples have about this share of ones."""
        size = self.n_visible, self.n_hidden
        weights = np.random.default_rng(1).standard_normal(size, np.float32) / (
            2 * max(size) ** 0.5
        )
        fields = np.full(self.n_visible, np.log(self.density / (1 - self.density)))
        return rc.RBM(weights, fields, np.zeros(self.n_hidden), hidden)

    def n_steps(self) -> int:
        """Return how many steps make a call of some tenths of a second, within 50 and 500."""
        cost = (self.n_rows + 20) * (self.n_visible + 100) * (self.n_hidden + 100)
        return int(np.clip(5e9 // cost, 50, 500))


def as_sklearn(rbm: rc.RBM) -> BernoulliRBM:
    peer = BernoulliRBM(rbm.n_hidden, random_state=0)
    peer.components_ = np.ascontiguousarray(rbm.weights.T)
    peer.intercept_hidden_, peer.intercept_visible_ = -rbm.thresholds, rbm.fields.copy()
    peer.n_features_in_ = rbm.n_visible
    return peer


def close(ours: Any, theirs: Any) -> bool:
    return np.allclose(ours, np.asarray(theirs), rtol=1e-3, atol=1e-3)


def training(label: str, data: Any, n_hidden: int, batch_size: int = 100, **options: Any) -> Case:
    """Race whole calls of one epoch, with as many chains as rows in a batch."""
    floats, rate = data.astype(np.float32), min(1e-3, 0.8 / max(data.shape[1], n_hidden))
    n_replicas = options.get("n_replicas", 1)
    options |= {"batch_size": batch_size, "n_chains": batch_size, "learning_rate": rate, **QUIET}
    first = rc.train(data[:batch_size], n_hidden, epochs=0, **options).model

    def in_torch() -> None:
        TorchRBM(first, batch_size, n_replicas).train(torch.from_numpy(floats), batch_size, rate)

    peers: dict[str, Callable[[], Any]] = {TORCH: in_torch}
    if n_replicas == 1:
        peer = BernoulliRBM(n_hidden, batch_size=batch_size, n_iter=1, random_state=0)
        peers[SKLEARN] = lambda: peer.fit(floats)
    ours = functools.partial(rc.train, data, n_hidden, epochs=1, **options)
    return Case(label, ours, peers, per=len(data) // batch_size)


def hidden_means(label: str, rbm: rc.RBM, data: Any) -> Case:
    floats, peer, estimator = data.astype(np.float32), TorchRBM(rbm), as_sklearn(rbm)
    tensor, weights, thresholds = torch.from_numpy(floats), rbm.weights, rbm.thresholds
    peers = {
        SKLEARN: lambda: estimator.transform(floats),
        TORCH: lambda: peer.mean(peer.inputs(tensor)),
        NUMPY: lambda: 1 / (1 + np.exp(thresholds - floats @ weights)),
    }
    return Case(label, lambda: rbm.hidden_mean(data), peers, agree=close)


def free_energies(label: str, rbm: rc.RBM, data: Any) -> Case:
    floats, peer, estimator = data.astype(np.float32), TorchRBM(rbm), as_sklearn(rbm)
    tensor = torch.from_numpy(floats)
    peers = {
        SKLEARN: lambda: estimator._free_energy(floats),
        TORCH: lambda: peer.free_energy(tensor),
    }
    return Case(label, lambda: rbm.free_energy(data), peers, agree=close)


def gibbs(label: str, rbm: rc.RBM, n_chains: int, n_steps: int) -> Case:
    peer, estimator = TorchRBM(rbm, n_chains), as_sklearn(rbm)
    start = peer.v.numpy().copy()

    def in_sklearn(v: Any = start) -> None:
        for _ in range(n_steps):
            v = estimator.gibbs(v).astype(np.float32)

    peers = {SKLEARN: in_sklearn, TORCH: lambda: [peer.gibbs() for _ in range(n_steps)]}
    ours = functools.partial(rc.sample, rbm, n_chains, n_steps, 1, warn=False, **QUIET)
    return Case(label, ours, peers, per=n_steps)


def annealing(label: str, rbm: rc.RBM, n_runs: int, n_betas: int) -> Case:
    peer = TorchRBM(rbm, n_runs)
    ours = functools.partial(
        rc.log_partition, rbm, n_betas, n_runs, modes=False, warn=False, **QUIET
    )
    return Case(label, ours, {TORCH: lambda: peer.anneal(n_betas)}, per=n_betas)


def on_mnist() -> Iterator[Case]:
    """Yield the headline jobs, on machines with 400 hidden units."""
    train, test = rc.datasets.mnist()
    train = train[:20_000]
    yield training("Update, ReLU", train, 400, gradient="plain")
    yield training("Update, Bernoulli", train, 400, hidden="bernoulli", gradient="plain")
    yield training("Update, ReLU, 10 replicas", train[:3000], 400, n_replicas=10)
    rbm = rc.pretrained("bernoulli")
    yield hidden_means("Hidden means of 10,000 digits", rbm, test)
    yield free_energies("Free energies of 10,000 digits", rbm, test)
    yield gibbs("Gibbs step of 100 chains", rbm, 100, 300)
    yield annealing("Annealing step of 100 runs, ReLU", rc.pretrained("relu"), 100, 500)


# Each job of the grid, from its label and a shape.
JOBS: dict[str, Callable[[str, Shape], Case]] = {
    "Update": lambda label, s: training(
        label, s.data(s.n_rows * s.n_steps()), s.n_hidden, s.n_rows
    ),
    "Hidden means": lambda label, s: hidden_means(label, s.machine(), s.data(20 * s.n_rows)),
    "Gibbs step": lambda label, s: gibbs(label, s.machine(), s.n_rows, s.n_steps()),
    "Annealing step": lambda label, s: annealing(
        label, s.machine("relu"), max(s.n_rows, 2), 2 * s.n_steps()
    ),
}
# Lopsided and awkward sizes.
GRID = [
    Shape(20, 4000, 0.5, 100),
    Shape(333, 77, 0.05, 1000),
    Shape(1001, 501, 0.95, 100),
    Shape(10_000, 10, 0.5, 100),
    Shape(10_000, 1000, 0.05, 100),
]


def cases() -> Iterator[Case]:
    """Yield the other public calls on MNIST."""
    test = rc.datasets.mnist()[1]
    rbm, floats = rc.pretrained("relu"), test.astype(np.float32)
    peer, tensor, hidden = TorchRBM(rbm), torch.from_numpy(floats), rbm.hidden_mean(test)
    units = torch.from_numpy(hidden)

    def draw_visible() -> Any:
        means = torch.addmm(peer.g, units, peer.w.T).sigmoid_()
        return torch.rand_like(means) < means

    for name, arguments, theirs in [
        ("sample_hidden", [floats], lambda: peer.draw(peer.inputs(tensor))),
        ("sample_visible", [hidden], draw_visible),
    ]:
        ours = functools.partial(getattr(rbm, name), *arguments)
        yield Case(f"`{name}`, 10,000 digits as floats", ours, {TORCH: theirs})

    small = Shape(18, 30, 0.3, 1).machine()
    weights = small.weights.astype(float)

    def enumerate_states() -> float:
        states = (np.arange(2**18)[:, None] >> np.arange(18) & 1).astype(float)
        return logsumexp(states @ small.fields + np.log1p(np.exp(states @ weights)).sum(axis=1))

    exact = functools.partial(rc.exact_log_partition, small, **QUIET)
    yield Case("`exact_log_partition`, 18 × 30", exact, {NUMPY: enumerate_states}, agree=close)

    ours = RBMTransformer(400, hidden="bernoulli", epochs=1, batch_size=100, learning_rate=1e-3)
    theirs = BernoulliRBM(400, batch_size=100, n_iter=1, random_state=0)
    for name, rows in [("fit", floats), ("transform", floats), ("partial_fit", floats[:100])]:
        first, second = (functools.partial(getattr(each, name), rows) for each in (ours, theirs))
        yield Case(f"`RBMTransformer.{name}`, {len(rows):,} digits", first, {SKLEARN: second})
