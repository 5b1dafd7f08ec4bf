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
from rbm_core.paper.random_machines import FIG_3B, choose_features

QUIET = {"progress": False}


def close(ours, theirs):
    return np.allclose(ours, theirs, rtol=2e-3, atol=1e-4)  # the peers add up in float32


def mostly_equal(ours, theirs):
    return (ours == np.asarray(theirs)).mean() > 0.99  # rounding breaks ties either way


def statistically_close(ours, theirs):
    return np.abs(ours.mean(axis=0) - theirs.mean(axis=0)).mean() < 0.02


def label(name, rbm, rows=None):
    words = [f"`{name}`", f"{rbm.n_visible:,} × {rbm.n_hidden:,}"]
    words[1] += " sparse" * scipy.sparse.issparse(rbm.weights)
    words += [] if rbm.hidden == "relu" else [rbm.hidden]
    return ", ".join(words + ([] if rows is None else [f"{len(rows):,} rows"]))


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


def large_cases():
    rbm, digits = rc.pretrained("relu"), rc.datasets.mnist()[1]
    yield pseudo_likelihood(rbm, digits[:50])
    yield descent(rc.local_maxima, rbm, digits[:3000])
    yield descent(rc.ground_states, rbm, digits[:3000])
    yield single_flips(rbm, digits[:10])
    yield filling(rbm, digits[:200], np.broadcast_to(np.arange(784) >= 392, (200, 784)))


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
    yield from large_cases()
    yield from sparse_cases()
