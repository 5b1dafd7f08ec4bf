"""Try the verdict of `rc.diagnose` where the answer is known, and print a confusion table.

    python benchmarks/regimes.py [--seeds FIRST LAST] [--cache DIR]

Each seed draws a shape of planted parts, of prototypes and of noise. A machine is trained on each
with default settings, and diagnosed on held-out rows and on its training rows. One seed in four
also builds a random machine in each of the paper's phases, to diagnose with data and without. The
rules were set on other machines than these.
"""

import argparse
import collections
import warnings
from pathlib import Path

import numpy as np

import rbm_core as rc

RIGHT = {"parts": "compositional", "prototypes": "ferromagnetic", "noise": "paramagnetic"}
VERDICTS = "compositional", "ferromagnetic", "paramagnetic", "spin glass", "undecided"
# The phase; N, α, p, g̃, θ̃, W₂ and the kind of unit; the features in a row of data.
MACHINES = [
    ("paramagnetic", (500, 0.5, 0.1, -0.21, 1.5, 0.3, "relu"), 3),
    ("ferromagnetic", (500, 0.02, 1, 0, 0, 30, "linear"), 1),
    ("compositional", (2000, 0.2, 0.05, -0.16, 1.5, 200, "relu"), 10),
    ("spin glass", (500, 0.4, 1, 0, 0, 100, "linear"), 1),
    ("paramagnetic", (400, 0.3, 1, 0, 0, 1, "linear"), 1),
    ("ferromagnetic", (1200, 0.1, 0.25, -0.32, 1.5, 100, "relu"), 1),
    ("compositional", (2000, 0.25, 0.1, -0.17, 1.5, 100, "relu"), 5),
    ("spin glass", (800, 0.8, 0.1, -0.1, 0.2, 100, "relu"), 4),
]


def planted(kind: str, seed: int) -> tuple[np.ndarray, np.ndarray, str]:
    """Return training rows, half as many held-out ones, and their description."""
    random = np.random.default_rng([seed, list(RIGHT).index(kind)])
    n_units, noise = random.choice([30, 60, 100, 160]), random.choice([0.003, 0.01, 0.03])
    reliability = random.choice([0.3, 0.4, 0.5, 0.7, 1])
    if kind == "noise":
        n_rows, top = random.choice([30, 60, 200, 1000]), random.choice([0.03, 0.2, 0.9])
        rows = random.random((n_rows * 3 // 2, n_units)) < random.uniform(top / 10, top, n_units)
        return rows[:n_rows], rows[n_rows:], f"{n_rows} × {n_units}, rates up to {top}"
    n_rows = random.choice([400, 1000, 3000] if reliability > 0.4 else [1000, 3000])
    if kind == "parts":
        size = random.integers(6, 9 + n_units // 15)
        count = max(round(random.uniform(0.7, 1.4) * n_units / size), 4)
        n_active = random.uniform(1, min(max(count / 3, 1.5), 4))
        present = random.random((n_rows * 3 // 2, count)) < n_active / count
    else:
        size, count = round(n_units * random.uniform(0.2, 0.5)), random.integers(2, 11)
        shares, n_active = random.dirichlet(np.full(count, 5)), 1
        present = np.eye(count, dtype=bool)[random.choice(count, n_rows * 3 // 2, p=shares)]
    patterns = random.permuted(np.tile(np.arange(n_units) < size, (count, 1)), axis=1)
    silent = (1 - reliability) ** (present.astype(int) @ patterns)
    rows = (random.random(silent.shape) >= silent) ^ (random.random(silent.shape) < noise)
    text = f"{n_rows} × {n_units}, {n_active:.1f} of {count} of {size} units, chance {reliability}"
    return rows[:n_rows], rows[n_rows:], text


def trained(rows: np.ndarray, path: Path | None) -> rc.RBM:
    if path and path.exists():
        return rc.load(path)
    rbm = rc.train(rows, progress=False).model
    if path:
        rbm.save(path)
    return rbm


def cases(seed: int, cache: Path | None):
    """Yield a row of the table, the right verdict, a description, a machine and its data."""
    for kind, right in RIGHT.items():
        known, held_out, text = planted(kind, seed)
        rbm = trained(known, cache and cache / f"{kind}-{seed}.npz")
        yield f"{kind}, held-out rows", right, text, rbm, held_out
        yield f"{kind}, training rows", right, text, rbm, known
    for phase, machine, count in MACHINES[seed % 8 :][:4] if seed % 4 == 0 else ():
        n_visible, alpha, p, g_tilde, theta_tilde, strength, hidden = machine
        raw = g_tilde * p, theta_tilde * p**0.5
        rbm = rc.random_rbm(
            n_visible, alpha, p, *raw, 1000 + seed, temperature=p / strength, hidden=hidden
        )
        random = np.random.default_rng(seed)
        lists = [random.permutation(rbm.n_hidden)[:count] for _ in range(100)]
        for data in (rc.feature_states(rbm, lists), None):
            yield f"random, {phase}", phase, str(machine), rbm, data


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=[100, 111])
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the machines")
    args, table = parser.parse_args(), collections.defaultdict(collections.Counter)
    warnings.simplefilter("ignore")
    for seed in range(args.seeds[0], args.seeds[1] + 1):
        for row, right, text, rbm, data in cases(seed, args.cache):
            regime = rc.diagnose(rbm, data, 100, 200, progress=False).regime
            table[row][regime] += 1
            if regime != right:
                print(f"seed {seed}, {row} ({text}): {regime}", flush=True)
    print(f"| | {' | '.join(VERDICTS)} |\n|---|" + "--:|" * len(VERDICTS))
    for row, counts in table.items():
        print(f"| {row} | {' | '.join(str(counts[verdict]) for verdict in VERDICTS)} |")


if __name__ == "__main__":
    main()
