"""Check that default training gets the frequencies of clustered data right.

    python benchmarks/frequencies.py FOLDER [--seeds S ...] [--long] [WORD ...]

FOLDER holds genomes, dna, mushrooms, caltech, zebrafish and nltcs as .npz files with the arrays
"train" and "test"; genomes also has cluster "centres". Missing ones are skipped. "off by" is the
total variation between the clusters' shares in the machine's own law and in the training data.
Small machines are enumerated. The others are annealed, and the resampled runs then relax.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax

import rbm_core as rc
from rbm_core.backends import get_backend
from rbm_core.sampling.mixing import effective_size
from rbm_core.sampling.modes import relax
from rbm_core.sampling.particles import anneal

CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "genomes, 16 Bernoulli": ("genomes", {"n_hidden": 16, "hidden": "bernoulli"}),
    "genomes, default": ("genomes", {}),
    "MNIST, default": ("mnist", {}),
    **{name: (name, {}) for name in ("dna", "mushrooms", "caltech", "zebrafish", "nltcs")},
}
Labeller = Callable[[Any], Any]


def all_states(n_units: int) -> Any:
    return (np.arange(1 << n_units)[:, None] >> np.arange(n_units) & 1).astype(np.uint8)


def nearest(points: Any, labels: Any = None) -> Labeller:
    points = points.astype(np.float32)
    half_norms = (points * points).sum(axis=1) / 2

    def label(rows: Any) -> Any:
        blocks = np.array_split(rows.astype(np.float32), len(rows) // 500 + 1)
        found = np.concatenate([(part @ points.T - half_norms).argmax(axis=1) for part in blocks])
        return found if labels is None else labels[found]

    return label


def planted(seed: int) -> tuple[Any, Any]:
    """Return rows from 2 to 5 patterns of 8 to 20 units, the rarest 3%, and the patterns."""
    random = np.random.default_rng([seed, 1])
    count, width = random.integers(2, 6), random.integers(8, 21)
    while True:
        patterns = random.integers(2, size=(count, width))
        if np.sort((patterns[:, None] != patterns).sum(axis=2))[:, 1].min() >= width // 3:
            break
    shares = 0.03 + np.append(0, (1 - 0.03 * count) * random.dirichlet(np.full(count - 1, 2)))
    rows = patterns[random.choice(count, random.choice([300, 1000, 3000]), p=shares)]
    noise = random.random(rows.shape) < random.choice([0, 0.01, 0.03])
    return (rows ^ noise).astype(np.uint8), patterns


def own_law(rbm: rc.RBM, rows: Any) -> tuple[Any, Any, float, str]:
    """Return states of the machine, their chances, log Z, and how they were found."""
    random, cpu = np.random.default_rng(99), get_backend("cpu")
    if rbm.n_visible <= 20:
        logs = -rbm.free_energy(states := all_states(rbm.n_visible))
        return states, softmax(logs), logsumexp(logs), "exact"
    if rbm.n_hidden <= 16 and rbm.hidden == "bernoulli":
        mirror = rc.RBM(rbm.weights.T, -rbm.thresholds, -rbm.fields, "bernoulli")
        logs = -mirror.free_energy(hidden := all_states(rbm.n_hidden))
        states = rbm.sample_visible(random.choice(hidden, 20_000, p=softmax(logs)))
        log_z, how = logsumexp(logs), "exact"
    else:
        runs, free = anneal(cpu, rbm, 8000, 256, random, rows), np.array(False)
        looks = [relax(cpu, rbm, runs.resample(1000, random), free, 2000, 0)]
        for seed in range(1, 4000 // rbm.n_visible + 2):  # small machines afford more looks
            looks.append(relax(cpu, rbm, looks[-1], free, rbm.n_visible, seed))
        states, log_z = np.vstack(looks), logsumexp(runs.log_weights) - np.log(256)
        how = f"{effective_size(runs.log_weights):.0f} effective runs"
    return states, np.full(len(states), 1 / len(states)), log_z, how


def train(rows: Any, seed: int, **given: Any) -> tuple[rc.RBM, float, int]:
    """Return the machine, the CPU seconds and the number of warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        start = time.process_time()
        rbm = rc.train(rows, seed=seed, progress=False, **given).model
    return rbm, time.process_time() - start, len(caught)


def load(folder: Path, name: str) -> dict[str, Any] | None:
    if name == "mnist":
        return dict(zip(("train", "test"), rc.datasets.mnist(), strict=True))
    return dict(np.load(path)) if (path := folder / f"{name}.npz").exists() else None


def measure(name: str, data: dict[str, Any], rbm: rc.RBM) -> str:
    rows = data["train"]
    states, chances, log_z, how = own_law(rbm, rows)
    columns = [f"test {rc.log_likelihood(rbm, data['test'], log_z).mean():.2f} ({how})"]
    columns += [f"ink {chances @ states.mean(axis=1) / rows.mean() - 1:+.1%}"]
    if name == "zebrafish":
        ours, theirs = chances @ ~states.any(axis=1), (~rows.any(axis=1)).mean()
        columns += [f"P(silence) {ours:.3f} for {theirs:.3f}"]
    elif name in ("mnist", "genomes"):
        digits = rc.datasets.mnist_labels()[0] if name == "mnist" else None
        label = nearest(data.get("centres", rows), digits)
        theirs = np.bincount(label(rows) if digits is None else digits) / len(rows)
        ours = np.bincount(label(states), chances, len(theirs))
        columns += [f"off by {np.abs(ours - theirs).sum() / 2:.3f}", str(ours.round(2))]
    return " | ".join(columns)


def measure_planted(hidden: str, seeds: range) -> str:
    errors, seconds, warned = [], 0.0, 0
    for seed in seeds:
        rows, patterns = planted(seed)
        rbm, cost, n_warnings = train(rows, seed, hidden=hidden)
        (states, chances, *_), label, count = own_law(rbm, rows), nearest(patterns), len(patterns)
        theirs = np.bincount(label(rows), minlength=count) / len(rows)
        errors.append(np.abs(np.bincount(label(states), chances, count) - theirs).max())
        seconds, warned = seconds + cost / len(seeds), warned + n_warnings
    text = f"worst mode off by {max(errors):.3f} (median {np.median(errors):.3f})"
    return f"{len(seeds)} seeds | {seconds:.0f} CPU s each | {warned} warnings | {text}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("words", nargs="*", help="run only the cases whose name has one of these")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--long", action="store_true", help="add MNIST with 400 hidden units")
    args, cases = parser.parse_args(), dict(CASES)
    if args.long:
        cases["MNIST, 400 units"] = "mnist", {"n_hidden": 400}

    def wanted(title: str) -> bool:
        return not args.words or any(word in title for word in args.words)

    for hidden in ("relu", "bernoulli"):
        if wanted(title := f"planted modes, {hidden}"):
            print(title, measure_planted(hidden, range(20)), sep=" | ", flush=True)
    for title, (name, given) in cases.items():
        if wanted(title) and (data := load(args.folder, name)):
            for seed in args.seeds:
                rbm, seconds, warned = train(data["train"], seed, **given)
                cost = f"seed {seed} | {seconds:.0f} CPU s | {warned} warnings"
                print(title, cost, measure(name, data, rbm), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
