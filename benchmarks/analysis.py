"""Cases for the functions that analyse a machine, beside plain NumPy, SciPy and PyTorch."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import plain
import scipy.sparse
import torch
from peers import TorchRBM
from timing import Case

import rbm_core as rc
from rbm_core import proxies
from rbm_core.paper.random_machines import FIG_3B, choose_features

QUIET = {"progress": False}


def close(ours, theirs):
    return np.allclose(ours, theirs, rtol=2e-3, atol=1e-4)  # the peers add up in float32


def mostly_equal(ours, theirs):
    return (ours == np.asarray(theirs)).mean() > 0.99  # rounding breaks ties either way


def statistically_close(ours, theirs):
    return np.abs(ours.mean(axis=0) - theirs.mean(axis=0)).mean() < 0.02


def gaussian_machine(n_visible, n_hidden, hidden="relu"):
    random = np.random.default_rng(0)
    weights = random.standard_normal((n_visible, n_hidden), np.float32) * (2 / n_visible**0.5)
    fields, thresholds = random.normal(-0.3, 0.5, n_visible), random.normal(0.5, 0.5, n_hidden)
    return rc.RBM(weights, fields, thresholds, hidden)


def bits(shape, density, seed=1):
    return (np.random.default_rng(seed).random(shape) < density).astype(np.uint8)


def label(name, rbm, rows=None):
    words = [f"`{name}`", f"{rbm.n_visible:,} × {rbm.n_hidden:,}"]
    words[1] += " sparse" * scipy.sparse.issparse(rbm.weights)
    words += [] if rbm.hidden == "relu" else [rbm.hidden]
    return ", ".join(words + ([] if rows is None else [f"{len(rows):,} rows"]))


def weight_proxies(rbm):
    w = rbm.weights
    for function, argument, peer in [
        (proxies.weight_sparsity, w, lambda: plain.feature_sparsity(w).mean()),
        (proxies.weight_strength, w, lambda: plain.weight_strength(w)),
        (proxies.site_sparsity, w, lambda: plain.site_sparsity(w)),
        (
            proxies.temperature,
            w,
            lambda: plain.feature_sparsity(w).mean() / plain.weight_strength(w),
        ),
        (proxies.normalized_fields, rbm, lambda: rbm.fields / plain.weight_strength(w)),
    ]:
        name = label(function.__name__, rbm)
        yield Case(name, partial(function, argument), {"NumPy": peer}, agree=close)


def state_proxies(rbm, v):
    h, floats = rbm.hidden_mode(v), v.astype(np.float32)
    for function, arguments, peer in [
        (proxies.active_units, [h], lambda: plain.participation_ratio(h, 3)),
        (proxies.silent_units, [h], lambda: (h == 0).sum(axis=1)),
        (proxies.normalized_thresholds, [rbm, v], lambda: plain.normalized_thresholds(rbm, floats)),
        (
            proxies.magnetizations,
            [rbm.weights, v],
            lambda: plain.magnetizations(rbm.weights, floats),
        ),
        (proxies.mean_magnetization, [rbm, v], lambda: plain.mean_magnetization(rbm, floats)),
    ]:
        name, ours = label(function.__name__, rbm, v), partial(function, *arguments)
        # Rounding may tip L̂ to the next whole number in a few rows.
        yield Case(
            name,
            ours,
            {"NumPy": peer},
            agree=lambda a, b: np.isclose(a, b, 2e-3, 1e-4).mean() > 0.99,
        )


def pseudo_likelihood(rbm, v):
    floats = v.astype(np.float32)
    peers = {"NumPy": partial(plain.pseudo_log_likelihood, rbm, floats)}
    if isinstance(rbm.weights, np.ndarray):
        peers["PyTorch"] = partial(torch_pseudo_likelihood, TorchRBM(rbm), torch.from_numpy(floats))
    name, ours = label("pseudo_log_likelihood", rbm, v), partial(rc.pseudo_log_likelihood, rbm, v)
    return Case(name, ours, peers, agree=close)


def torch_pseudo_likelihood(peer, v):
    gains, step = [], max(1, 200_000 // peer.w.numel())
    for x, signs in zip(peer.inputs(v).split(step), (1 - 2 * v).split(step), strict=True):
        moved = torch.addcmul(x[:, None], signs[:, :, None], peer.w)
        changes = peer.log_partition(moved).sub_(peer.log_partition(x)[:, None])
        gains.append(changes.sum(dim=2) + signs * peer.g)
    return torch.nn.functional.logsigmoid(-torch.cat(gains)).mean(dim=1).numpy()


def descent(function, rbm, v):
    responses = plain.MEANS if function is rc.local_maxima else plain.MODES
    run = partial(plain.descend, rbm, v=v.astype(np.float32), response=responses[rbm.hidden])
    peers = {"NumPy": partial(run, weights=rbm.dense_weights())}
    if scipy.sparse.issparse(rbm.weights):
        peers["SciPy"] = partial(run, weights=rbm.weights)
    name = label(function.__name__, rbm, v)
    return Case(name, lambda: function(rbm, v, **QUIET).visible, peers, agree=mostly_equal)


def single_flips(rbm, v):
    return Case(
        label("ground_states", rbm, v) + ", single flips",
        lambda: rc.ground_states(rbm, v, dynamics="single-flip", **QUIET).visible,
        {"NumPy": partial(plain.single_flips, rbm, rbm.weights, v.astype(np.float32))},
        agree=mostly_equal,
    )


def filling(rbm, v, holes):
    return Case(
        label("fill_missing", rbm, v) + ", 100 steps",
        lambda: rc.fill_missing(rbm, v, holes, 100, 1, **QUIET).mean,
        {"NumPy": partial(plain.gibbs, rbm, v.astype(np.float32), holes, 100)},
        agree=statistically_close,
    )


def diagnosis(rbm, v, n_chains, n_steps):
    """The peers only run the two sets of chains, and measure nothing."""
    floats, peer = v[:n_chains].astype(np.float32), TorchRBM(rbm, n_chains)
    return Case(
        label("diagnose", rbm) + f", {n_chains} chains of {n_steps:,} steps",
        partial(rc.diagnose, rbm, v, n_chains, n_steps, **QUIET),
        {
            "NumPy": partial(plain.gibbs, rbm, floats, np.ones(floats.shape, bool), 2 * n_steps),
            "PyTorch": lambda: [peer.gibbs() for _ in range(2 * n_steps)],
        },
    )


def ensemble(n_visible, n_rows):
    make = partial(rc.random_rbm, n_visible, **FIG_3B)
    rbm = make()
    shape = *rbm.weights.shape, FIG_3B["p"]
    yield Case(
        label("random_rbm", rbm),
        lambda: make().weights,
        {
            "NumPy": partial(plain.random_weights, *shape),
            "SciPy": partial(plain.sparse_random_weights, *shape),
        },
        agree=lambda ours, theirs: abs(ours.nnz - theirs.nnz) < 6 * ours.nnz**0.5,
    )
    features = choose_features(rbm, 5, n_rows, np.random.default_rng(0))
    yield Case(
        label("feature_states", rbm, features),
        partial(rc.feature_states, rbm, features),
        {"SciPy": partial(plain.feature_states, rbm.weights, features)},
        agree=mostly_equal,
    )


def small_cases():
    rbm, v = gaussian_machine(37, 19), bits((100, 37), 0.5)
    yield pseudo_likelihood(rbm, v)
    yield descent(rc.local_maxima, rbm, v)
    yield descent(rc.ground_states, rbm, v)
    yield single_flips(rbm, v)
    yield filling(rbm, v, bits(v.shape, 0.3, seed=2) == 1)
    yield diagnosis(rbm, v, 100, 1000)


def large_cases():
    yield from weight_proxies(gaussian_machine(5001, 2003))
    rbm, digits = rc.pretrained("relu"), rc.datasets.mnist()[1]
    yield from state_proxies(rbm, digits)
    yield pseudo_likelihood(rbm, digits[:50])
    yield pseudo_likelihood(rc.pretrained("bernoulli"), digits[:200])
    yield descent(rc.local_maxima, rbm, digits[:3000])
    yield descent(rc.ground_states, rbm, digits[:3000])
    yield single_flips(rbm, digits[:10])
    yield filling(rbm, digits[:200], np.broadcast_to(np.arange(784) >= 392, (200, 784)))
    yield diagnosis(rbm, digits[:200], 100, 200)
    yield from ensemble(10_000, 1000)


def sparse_cases():
    """The machine of Fig. 3b, started on a few of its features."""
    for n_visible, n_rows, make in [
        (3001, 10, pseudo_likelihood),
        (3001, 100, partial(descent, rc.local_maxima)),
        (10_000, 100, partial(descent, rc.ground_states)),
    ]:
        rbm = rc.random_rbm(n_visible, **FIG_3B)
        yield make(
            rbm, rc.feature_states(rbm, choose_features(rbm, 5, n_rows, np.random.default_rng(0)))
        )


def cases() -> Iterator[Case]:
    yield from small_cases()
    yield from large_cases()
    yield from sparse_cases()
