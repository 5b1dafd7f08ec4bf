"""Hold sampling, log Z and filling to the exact answers, on a zoo of machines that mix badly.

    python benchmarks/zoo.py [--machines 216] [--seed 0] [--plain]

A third of the machines are trained carelessly on planted modes, a third are random and cold, and a
third are built with narrow modes far from a wide one. Each family has every kind of hidden unit.
"""

import argparse
import collections
import itertools
import time

import numpy as np
from scipy.special import softmax

import rbm_core as rc

KINDS = "relu", "bernoulli", "linear"
QUIET = {"warn": False, "progress": False}


def trained(random, kind, n):
    """Two to five patterns, the rarest at least 3% of the rows, learned at a constant rate."""
    patterns = random.integers(0, 2, (random.integers(2, 6), n))
    shares = random.dirichlet(np.ones(len(patterns))) * (1 - 0.03 * len(patterns)) + 0.03
    rows = random.choice(patterns, 1000, p=shares) ^ (
        random.random((1000, n)) < random.uniform(0, 0.03)
    )
    rate = {"relu": 0.03, "bernoulli": 0.3, "linear": 0.01}[kind]
    options = {"learning_rate": rate, "epochs": 100, "batch_size": 50, "n_chains": 50}
    n_hidden, seed = int(random.choice([8, 30])), int(random.integers(1 << 30))
    return rc.train(rows, n_hidden, hidden=kind, seed=seed, progress=False, **options).model


def cold(random, kind, n):
    """Large random weights, with fields that let neither value of a unit win everywhere."""
    m = random.integers(3, 30)
    scale = random.uniform(2, 6) if kind == "bernoulli" else random.uniform(1.5, 5) / np.sqrt(m)
    weights = random.normal(0, scale, (n, m))
    rbm = rc.RBM(weights, np.zeros(n), weights.sum(axis=0) / 2 + random.normal(size=m), kind)
    hidden = rbm.hidden_mean(random.integers(0, 2, (500, n))).mean(axis=0)
    return rbm.replace(fields=random.normal(0, 0.3, n) - weights @ hidden)


def built(random, kind, n):
    """One to four memories, each about as heavy as all the other states together."""
    patterns = random.integers(0, 2, (n, random.integers(1, 5)))
    low, high = {"relu": (1, 3), "bernoulli": (4, 10), "linear": (0.7, 1.5)}[kind]
    weights = (2 * patterns - 1) * random.uniform(low, high, patterns.shape[1])
    if kind == "linear":  # such a unit has no silent state, and stores the opposite pattern too
        return rc.RBM(weights, random.normal(0, 0.25, n), weights.sum(axis=0) / 2, kind)
    fields = random.normal(-1, 1, n)
    gaps = np.logaddexp(0, fields).sum() - fields @ patterns + random.normal(size=patterns.shape[1])
    inputs = gaps.clip(min=1) if kind == "bernoulli" else np.sqrt(2 * gaps.clip(min=1) + 2)
    return rc.RBM(weights, fields, (patterns * weights).sum(axis=0) - inputs, kind)


def machines(count, seed, largest=16):
    """Yield the machines, of 10 to ``largest`` visible units."""
    recipes = itertools.cycle(itertools.product(KINDS, (trained, cold, built)))
    for index, (kind, family) in zip(range(count), recipes, strict=False):
        random = np.random.default_rng([seed, index])
        yield family(random, kind, random.integers(10, largest + 1))


def exact_law(rbm):
    states = (np.arange(1 << rbm.n_visible)[:, None] >> np.arange(rbm.n_visible) & 1).astype("u1")
    return states, softmax(-rbm.free_energy(states))


def check_log_partition(rbm, seed, **options):
    """Return whether the answer is right, here within 0.1, and whether it was trusted."""
    estimate = rc.log_partition(rbm, seed=seed, **QUIET, **options)
    error = estimate.value - rc.exact_log_partition(rbm, progress=False)
    return abs(error) < 0.1, estimate.converged


def check_sample(rbm, seed, **options):
    """Right: the units' means and the ten likeliest states' shares, to 4 standard errors + 0.01."""
    (states, law), samples = exact_law(rbm), rc.sample(rbm, seed=seed, **QUIET, **options)
    rows, top = samples.visible, np.argsort(law)[-10:]
    found = np.append(rows.mean(axis=0), (rows[:, None] == states[top]).all(axis=2).mean(axis=0))
    truth = np.append(law @ states, law[top]).clip(0, 1)
    allowed = 4 * np.sqrt(truth * (1 - truth) / len(rows)) + 0.01
    return (abs(found - truth) <= allowed).all(), samples.mixed


def check_filling(rbm, seed, **options):
    """Right: every chance within 0.1, in three samples and a row of noise with 75% missing."""
    (states, law), random = exact_law(rbm), np.random.default_rng(seed)
    rows = np.vstack([random.choice(states, 3, p=law), random.choice(states, 1)])
    holes = random.random(rows.shape) < 0.75
    agree = ((states == rows[:, None]) | holes[:, None]).all(axis=2)
    truth = softmax(np.where(agree, -rbm.free_energy(states), -np.inf), axis=1) @ states
    filled = rc.fill_missing(rbm, rows, holes, seed=seed, **QUIET, **options)
    return abs(filled.mean - truth).max() < 0.1, filled.mixed


def report(zoo, seed, plain):
    chains, runs = ({"n_replicas": 1}, {"modes": False}) if plain else ({}, {})
    checks = {
        "log_partition": (check_log_partition, runs),
        "sample": (check_sample, chains),
        "sample, 1,000 chains": (check_sample, chains | {"n_chains": 1000}),
        "fill_missing": (check_filling, chains),
    }
    print(f"{len(zoo)} machines          right  wrong but trusted  right but doubted  seconds each")
    for name, (check, options) in checks.items():
        began = time.process_time()
        found = collections.Counter(check(m, seed + i, **options) for i, m in enumerate(zoo))
        seconds = (time.process_time() - began) / len(zoo)
        right, fooled, doubted = found[1, 1] + found[1, 0], found[0, 1], found[1, 0]
        print(f"{name:21}{right:6}{fooled:19}{doubted:19}{seconds:14.2f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--machines", type=int, default=216)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plain", action="store_true", help="without the search for modes")
    args = parser.parse_args()
    report(list(machines(args.machines, args.seed)), args.seed, args.plain)
