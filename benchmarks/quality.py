"""Held-out log-likelihood against seconds of one core, beside the peers.

    python benchmarks/quality.py FOLDER [--finalists N]

FOLDER holds genomes.npz and caltech.npz, with the arrays "train" and "test"; missing ones are
skipped. Each run is kept in _build/quality, so a second call does only what is left. It writes the
book's table and figure.
"""

import argparse
import functools
import json
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
import run
import threadpoolctl
import torch
from matplotlib import rc_context
from matplotlib.figure import Figure
from trainers import SIZE, able_to_learn

import rbm_core as rc
from rbm_core.datasets import LabelledData
from rbm_core.encoding import as_binary
from rbm_core.plots import style
from rbm_core.sweeps.code import code_digest
from rbm_core.training.api import settings_for

BOOK = Path(__file__).parents[1] / "book"
RUNS = BOOK.parent / "_build" / "quality"
OURS, CENTRED = "rbm-core", "rbm-core, centred"
HEAT, SEMIFINAL, FINAL = 15, 60, 600  # seconds
_STEADY, _FALL = 0.3, 100  # a peer's rate is constant for this share of its time, then falls
_LOOKS = 0.1, 0.3, 0.5, 0.75, 1  # shares of a final at which the peer may stop early
_LENGTHS = (
    1 / 100,
    1 / 30,
    1 / 18,
    1 / 10,
    1 / 6,
    1 / 3,
    0.6,
    1,
    2,
    4,
)  # of our runs, over the default


def merit(run: dict[str, Any]) -> float:
    """Return a run's score. One above 0 is impossible: annealing has failed on huge weights."""
    return run["score"] if run["score"] < 0 else -np.inf


@functools.cache
def load(folder: Path, name: str) -> tuple[LabelledData, LabelledData]:
    if name == "WW":
        return rc.datasets.ww()
    if name == "MNIST":
        return tuple(map(LabelledData, rc.datasets.mnist()))
    with np.load(folder / f"{name.lower()}.npz") as arrays:
        return LabelledData(arrays["train"]), LabelledData(arrays["test"])


def score(rbm: rc.RBM, train: LabelledData, test: LabelledData, n_betas: int) -> dict[str, Any]:
    """Return the mean test log-likelihood. Every machine gets the same annealing."""
    log_z = rc.log_partition(rbm, n_betas, 100, 0, data=train, warn=False, progress=False)
    mean = np.average(rc.log_likelihood(rbm, test, log_z), weights=test.weights)
    return {"score": float(mean), "converged": bool(log_z.converged)}


def kept(name: str, compute: Any) -> Any:
    if not (path := RUNS / f"{name}.json").exists():
        RUNS.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(compute()))
        print(name, path.read_text(), flush=True)
    return json.loads(path.read_text())


def peer_run(kind: Any, rate: float, seconds: int, data: Any) -> dict[str, Any]:
    """Train a peer for so long, and return its best look."""
    torch.manual_seed(0)
    peer, spent, looks = kind(data[0]), 0.0, []
    for share in _LOOKS if seconds == FINAL else [1]:
        start = time.process_time() - spent
        while (spent := time.process_time() - start) < share * seconds:
            peer.update(rate / _FALL ** max((spent / seconds - _STEADY) / (1 - _STEADY), 0))
        try:
            looks.append(score(peer.model(), *data, 2000 if seconds == HEAT else 10_000))
        except ValueError:  # its weights are not finite
            looks.append({"score": -np.inf, "converged": False})
    best = max(looks, key=merit)
    return best | {"peer": kind.name, "rate": rate, "seconds": seconds, "looks": looks}


def peer_runs(name: str, data: Any, n_finalists: int) -> Iterator[dict[str, Any]]:
    """Yield each peer's best heat and the better of two semifinals, then the best ones' finals."""

    def race(kind: Any, rate: float, seconds: int) -> dict[str, Any]:
        label = f"{name} {kind.name} {rate} {seconds}"
        return kept(label, lambda: peer_run(kind, rate, seconds, data))

    semifinals = {}
    for kind in able_to_learn(data[0]):
        heats = sorted((race(kind, rate, HEAT) for rate in kind.rates), key=merit, reverse=True)
        semifinals[kind] = max((race(kind, h["rate"], SEMIFINAL) for h in heats[:2]), key=merit)
        yield heats[0]
        yield semifinals[kind]
    for kind in sorted(semifinals, key=lambda kind: -semifinals[kind]["score"])[:n_finalists]:
        # Ten times as long at the same rate, PCD's weights grow until its chains freeze.
        yield race(kind, round(semifinals[kind]["rate"] / 3, 4), FINAL)


def our_run(data: Any, label: str, **options: Any) -> dict[str, Any]:
    """Time a whole call of `rc.train`, once its kernels are compiled."""
    with warnings.catch_warnings(action="ignore"):  # the short runs are unfinished, and say so
        rc.train(data[0], **options | {"epochs": 1, "batch_size": SIZE}, progress=False)
        start = time.process_time()
        rbm = rc.train(data[0], **options, progress=False).model
    return {"peer": label, "seconds": time.process_time() - start} | score(rbm, *data, 10_000)


def our_runs(name: str, data: Any) -> Iterator[dict[str, Any]]:
    """Yield the centred gradient's defaults, then ever more epochs of ours, to past a minute."""
    key, usual = f"{name} {code_digest()}", settings_for(as_binary(data[0]), n_hidden=SIZE).epochs
    yield kept(f"{key} centred", functools.partial(our_run, data, CENTRED, gradient="centred"))
    for share in _LENGTHS:
        options = {"epochs": (epochs := max(round(share * usual), 1)), "batch_size": SIZE}
        found = kept(f"{key} {epochs}", functools.partial(our_run, data, OURS, **options))
        yield found | {"is_default": share == 1}
        if share >= 1 and found["seconds"] > SEMIFINAL:
            break


def table(results: dict[str, list[dict[str, Any]]]) -> Iterator[str]:
    def shown(one: dict[str, Any]) -> str:
        value = f"{one['score']:.1f}".replace("-", "−") + "†" * (not one["converged"])
        return f"{value} in {one['seconds']:.0f}&nbsp;s"

    yield "| Data | Best of any peer | We pass it | Our default | Centred gradient | We pass that |"
    yield "|---|---|--:|--:|--:|--:|"
    for name, runs in results.items():
        ours = [one for one in runs if one["peer"] == OURS]
        (centred,) = (one for one in runs if one["peer"] == CENTRED)
        (usual,) = (one for one in ours if one["is_default"])
        best = max((one for one in runs if "rate" in one), key=merit)
        passes = [
            next((shown(one) for one in ours if one["score"] >= bar["score"]), "never")
            for bar in (best, centred)
        ]
        peer = f"{shown(best)}: {best['peer']}, rate {best['rate']:g}"
        cells = name, peer, passes[0], shown(usual), shown(centred), passes[1]
        yield f"| {' | '.join(cells)} |"


@rc_context(
    dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor"], style.GREY)
    | {"xtick.color": style.GREY, "ytick.color": style.GREY, "svg.hashsalt": "fixed"}
)
def draw(name: str, runs: list[dict[str, Any]]) -> None:
    """Save one data set's curves, in colours for light and dark pages."""
    ax = Figure((3.6, 2.8), layout="constrained").add_subplot()
    labels = OURS, CENTRED, "scikit-learn", "PyTorch", "rbms"
    for label, colour, marker in zip(labels, style.CYCLE, "oosv^", strict=False):
        if points := [(one["seconds"], one["score"]) for one in runs if one["peer"] == label]:
            ax.plot(*zip(*points, strict=True), marker=marker, color=colour, label=label)
    top, median = max(map(merit, runs)), np.median([*map(merit, runs)])
    ax.set(title=name, xscale="log", xlabel="seconds of one core", ylabel="test log-likelihood")
    ax.set_ylim(max(ax.get_ylim()[0], top - 4 * (top - median)), top + (top - median) / 4)
    ax.spines[["top", "right"]].set_visible(False)
    ax.figure.legend(
        loc="outside lower center", ncols=3, frameon=False, fontsize=8, columnspacing=1
    )
    ax.figure.set_figheight(3.2)
    path = BOOK / "_assets" / f"quality-{name.lower()}.svg"
    ax.figure.savefig(path, transparent=True, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--finalists", type=int, default=3, help="peers that get ten minutes")
    options, results = parser.parse_args(), {}
    torch.set_num_threads(1)
    numba.set_num_threads(1)
    threadpoolctl.threadpool_limits(1)
    for name in ("MNIST", "Genomes", "Caltech", "WW"):
        try:
            data = load(options.folder, name)
        except FileNotFoundError:
            continue
        results[name] = [*our_runs(name, data), *peer_runs(name, data, options.finalists)]
        draw(name, results[name])
    method = f"On each data set, {options.finalists} of the peers ran for ten minutes."
    lines = [*table(results), "", *run.machine("one core"), method]
    (BOOK / "quality-results.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
