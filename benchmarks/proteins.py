"""Time and score default training on protein families.

    python benchmarks/proteins.py [--lattice FILE] [--seeds S ...] [--epochs E]

FILE is an .npz of lattice proteins, with the codes "train" and "test" and the mask "contacts". A
feature has two sites if just two have a Σ|w| above half its largest.
"""

import argparse
import time

import numpy as np

import rbm_core as rc
from rbm_core.datasets import LabelledData
from rbm_core.paper import proteins


def seconds(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def updates(family):
    """Print the time of a plain update beside that of MNIST's machine, from alternating turns."""
    digits = rc.datasets.mnist()[0][:6000]
    plain = {"learning_rate": 0.005, "epochs": 15, "progress": False}
    calls = (
        lambda: rc.train(family, penalty=1e-4, **plain),
        lambda: rc.train(digits, 400, **plain),
    )
    times = np.median([[seconds(call)[0] for call in calls] for _ in range(6)][1:], axis=0)
    ours, theirs = 1e3 * times / (15 * np.ceil([len(family.values) / 100, 60]))
    print(
        f"an update: WW {ours:.2f} ms, 784 × 400 ReLUs {theirs:.2f} ms, ratio {ours / theirs:.2f}"
    )


def lattice_contacts(rbm, known, contacts):
    pairs, sizes = np.triu_indices(rbm.n_visible, 1), abs(rbm.weights).sum(axis=1).T
    best = np.argsort(-rc.contact_scores(rbm, known)[pairs])[: contacts[pairs].sum()]
    sites = [np.flatnonzero(each > each.max() / 2) for each in sizes]
    two = [contacts[tuple(each)] for each in sites if len(each) == 2]
    ranked = f"{contacts[pairs][best].sum()} contacts in the {len(best)} best pairs"
    return f"{ranked} | {sum(two)} of {len(two)} two-site features on contacts"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lattice")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--epochs", type=int)
    args, families = parser.parse_args(), {"WW": rc.datasets.ww()}
    if args.lattice:
        lattice = np.load(args.lattice)
        letters = "ABCDEFGHIJKLMNOPQRST"
        families["lattice"] = [
            LabelledData(lattice[p], alphabet=letters) for p in ("train", "test")
        ]
    updates(families["WW"][0])
    rc.train(families["WW"][0], epochs=1, progress=False)  # compiles
    for name, (known, test) in families.items():
        for seed in args.seeds:
            options = {"epochs": args.epochs, "seed": seed, "progress": False}
            cost, run = seconds(lambda known=known, options=options: rc.train(known, **options))
            log_z = rc.log_partition(run.model, 2000, 100, seed=0, progress=False)
            score = proteins.per_site(rc.log_likelihood(run.model, test, log_z), test)
            if name == "WW":
                right = proteins.hits(rc.contact_scores(run.model, known))
                contacts = f"{right[:31].sum()} contacts in the 31 best pairs"
            else:
                contacts = lattice_contacts(run.model, known, lattice["contacts"])
            print(
                name,
                f"seed {seed}",
                f"{cost:.0f} s",
                f"{score:.3f}",
                contacts,
                sep=" | ",
                flush=True,
            )


if __name__ == "__main__":
    main()
