"""Time the GPU back end beside plain PyTorch on the same card, and write the book's table.

Needs an NVIDIA GPU and the extras `gpu` and `benchmark`. `make gpu-check` runs it after the tests.
"""

import argparse
import dataclasses
import itertools
import time
import warnings
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch
from peers import TorchRBM

import rbm_core as rc
from rbm_core._util.provenance import current_commit
from rbm_core.backends import get_backend
from rbm_core.encoding import as_binary
from rbm_core.paper import Lab, grids, mnist
from rbm_core.paper.random_machines import FIG_3B, choose_features
from rbm_core.sweeps.job import Measurement, measure_machine
from rbm_core.training import fit

OURS = {"device": "gpu", "progress": False}
CARD = "cuda"


def timed(function, *arguments, **options):
    """Return the seconds until the card has finished a call, and the call's result."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    result = function(*arguments, **options)
    torch.cuda.synchronize()
    return time.perf_counter() - start, result


def row(job, ours, peer, target, unit, ratio=0):
    """Format times in seconds, against a target in the unit and a least speed-up."""
    ours, peer = (seconds / {"µs": 1e-6, "s": 1, "min": 60}[unit] for seconds in (ours, peer))
    verdict = "met" if ours <= target and peer >= ratio * ours else "missed"
    cells = f"{ours:.4g} {unit}", f"{peer:.4g} {unit}", f"{peer / ours:.1f}×"
    goal = f"{target} {unit}" + (f" and {ratio}×" if ratio else "")
    line = f"| {job} | {' | '.join(cells)} | {goal}: {verdict} |"
    print(line, flush=True)
    return line


def torch_update_seconds(rbm, data, settings, n_updates):
    peer = TorchRBM(rbm, settings.n_chains, settings.n_replicas, CARD)
    rows = torch.tensor(data[: n_updates * settings.batch_size], dtype=torch.float32, device=CARD)
    times = [timed(peer.train, rows, settings.batch_size, 1e-4)[0] for _ in range(4)]
    return np.median(times[1:]) * settings.batch_size / len(rows)


def fig_2(data, protocol):
    rc.train(data[:2000], **protocol | {"epochs": 1}, **OURS)  # compiles
    seconds, run = timed(rc.train, data, **protocol, **OURS)
    n_updates = protocol["epochs"] * len(data) // protocol["batch_size"]
    peer = torch_update_seconds(run.model, data, run.settings, 1000)
    print(f"Fig. 2: p̂ {run.history['p_hat'][-1]:.3f}, W₂ {run.history['W2'][-1]:.2f}")
    yield row("A PCD update of Fig. 2", seconds / n_updates, peer, 40, "µs", ratio=5)
    yield row(f"All {n_updates:,} of them", seconds, peer * n_updates, 30, "s")


def sweep(data, machines):
    """Time one epoch and three of each batch, and one measurement, and scale them up."""
    binary, ours, peer = as_binary(data), 0, 0
    for _, group in itertools.groupby(machines, lambda settings: settings.n_hidden):
        batch = list(group)
        short, long = ([dataclasses.replace(s, epochs=n) for s in batch] for n in (1, 3))
        rbm = fit(as_binary(data[:2000]), short[:1], **OURS)[0].model  # compiles
        rc.sample(rbm, n_steps=20, n_replicas=10, warn=False, **OURS)
        one, (three, runs) = timed(fit, binary, short, **OURS)[0], timed(fit, binary, long, **OURS)
        rbm, settings = runs[0].model, batch[0]
        measuring = timed(measure_machine, binary, rbm.to_dict(), Measurement(), "gpu", "")[0]
        ours += one + (settings.epochs - 1) * (three - one) / 2 + len(batch) * measuring
        n_updates = len(batch) * settings.epochs * len(data) // settings.batch_size
        peer += n_updates * torch_update_seconds(rbm, data, settings, 200)
    yield row(f"{len(machines)} tempered machines, from a slice", ours, peer, 15, "min")


def torch_descents(rbm, starts):
    """Alternating updates by dense products, dropping each row once it stops moving."""
    w, g, theta, states = (
        torch.tensor(array, device=CARD).float()
        for array in (rbm.dense_weights(), rbm.fields, rbm.thresholds, starts)
    )
    moving = torch.arange(len(states), device=CARD)
    for _ in range(1000):
        old = states[moving]
        new = (torch.addmm(g, torch.addmm(-theta, old, w).relu_(), w.T) > 0).float()
        states[moving] = new
        if not len(moving := moving[(new != old).any(dim=1)]):
            break
    return states.byte().cpu().numpy()


def fig_3b(n_visible, n_runs):
    rbm, random = rc.random_rbm(n_visible, **FIG_3B), np.random.default_rng(0)
    features = (choose_features(rbm, L, n_runs, random) for L in range(1, 14))
    starts = np.concatenate([rc.feature_states(rbm, chosen) for chosen in features])
    some = np.s_[:: max(n_runs // 4, 1)]
    rc.ground_states(rbm.replace(), starts[some], **OURS)  # compiles; a copy keeps its own layout
    torch_descents(rbm, starts[some])
    ours, ends = timed(rc.ground_states, rbm, starts, **OURS)
    expected = rc.ground_states(rbm, starts[some], progress=False)
    same = (ends.visible[some] == expected.visible).all(axis=1)
    print(f"Fig. 3b: {same.sum()} of {len(same)} final states are the CPU's")
    peer = timed(torch_descents, rbm, starts)[0]
    yield row(f"{len(starts):,} descents of Fig. 3b", ours, peer, 2, "s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).parents[1] / "book" / "gpu-results.txt"
    parser.add_argument("--out", type=Path, default=default, help="where to write the table")
    out, cupy = parser.parse_args().out, get_backend("gpu").xp
    warnings.filterwarnings("ignore", "The machine is worse")  # slices are too short to learn
    digits = rc.datasets.mnist()[0]
    lines = [
        f"Measured at commit `{current_commit()}` on one {torch.cuda.get_device_name()}, with CuPy "
        f"{cupy.__version__} and PyTorch {version('torch')}.",
        "",
        "| Job | rbm-core | PyTorch | Ratio | Target on an H100 |",
        "|---|--:|--:|--:|---|",
        *fig_2(digits, mnist.protocol(Lab(), "relu")),
        *sweep(digits, grids.paper()),
        *fig_3b(10_000, 577),
    ]
    out.write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(f"Wrote {out}")


if __name__ == "__main__":
    main()
