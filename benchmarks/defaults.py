"""Try the defaults of `rc.train` across sizes, densities and kinds of unit.

    python benchmarks/defaults.py [--seed S] [--images FILE] [--hidden KIND] [--long] [WORD ...]

"loss" is the held-out pseudo-likelihood loss over that of independent units. "match" is the mean
cosine between a planted part and the feature most like it. It takes about an hour of one core.
"""

import argparse
import functools
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import rbm_core as rc
from rbm_core.diagnosis import best_features, relative_loss
from rbm_core.encoding import as_binary

HELD_OUT = 1000
KINDS = [{"hidden": kind} for kind in ("relu", "bernoulli", "linear")]
PARTLY_GIVEN = [
    {"n_hidden": 15},
    {"n_hidden": 600},
    {"epochs": 5},
    {"epochs": 1000},
    {"batch_size": 10},
    {"batch_size": 1000},
    {"gradient": "centred"},
    {"gradient": "plain"},
    {"method": "cd"},
    {"penalty": 0},
]
Maker = Callable[[int], tuple[Any, Any]]  # from a seed to rows, and their parts if known


def parts(n_rows: int, *shape: Any, inverted: bool = False) -> Maker:
    def make(seed: int) -> tuple[Any, Any]:
        rows, planted = rc.datasets.planted_parts(n_rows + HELD_OUT, *shape, seed=seed)
        return rows ^ inverted, planted

    return make


def magnet(side: int, temperature: float) -> Maker:
    return lambda seed: (rc.datasets.ising(2000 + HELD_OUT, side, temperature, seed), None)


CASES: dict[str, tuple[Maker, list[dict[str, Any]]]] = {
    "parts, small": (parts(200, 20, 4, 5, 1.5, 0.01), KINDS),
    "parts": (parts(5000, 120, 15, 10, 3, 0.01), KINDS + PARTLY_GIVEN),
    "parts, wide": (parts(200, 10_000, 10, 500, 3, 0.01), KINDS),
    "parts, long": (parts(1_000_000, 50, 10, 5, 2, 0.01), KINDS),
    "parts, rare": (parts(20_000, 300, 40, 6, 0.45, 0.001), KINDS),
    "parts, rare and few": (parts(500, 200, 10, 8, 0.23, 0.001), KINDS),
    "parts, inverted": (parts(500, 100, 12, 8, 0.6, 0.003, inverted=True), KINDS),
    "Ising, T = 1.8": (magnet(10, 1.8), KINDS),
    "Ising, T = 2.5": (magnet(10, 2.5), KINDS),
    "MNIST": (lambda _: (rc.datasets.mnist()[0], None), KINDS[:1]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases whose name has one of these")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--images", help="a file of grey images to add, such as Fashion-MNIST's")
    parser.add_argument("--hidden", help="run only this kind of unit")
    parser.add_argument("--long", action="store_true", help="add MNIST at the paper's sizes")
    args, cases = parser.parse_args(), dict(CASES)
    if args.images:
        images = functools.partial(rc.datasets.read, args.images)
        cases["images"] = (lambda _: (as_binary(images(), 128).values, None), KINDS)
    if args.long:
        sizes = {"n_hidden": 400, "epochs": 200, "batch_size": 20}
        cases["MNIST, long"] = (CASES["MNIST"][0], [sizes])
    print("data | rows × units | on | given | epochs | rate | penalty | loss | match | CPU s")
    for name, (make, choices) in cases.items():
        if args.words and not any(word in name for word in args.words):
            continue
        data, planted = make(args.seed)
        test, train = np.split(as_binary(data).values, [HELD_OUT])
        for given in choices:
            if args.hidden not in (None, given.get("hidden", "relu")):
                continue
            start = time.process_time()
            run = rc.train(train, seed=args.seed, progress=False, **given)
            seconds, used = time.process_time() - start, run.settings
            match = "" if planted is None else f"{best_features(run.model, planted)[1].mean():.2f}"
            columns = [name, "{} × {}".format(*train.shape), f"{train.mean():.0%}"]
            columns += [" ".join(f"{key}={value}" for key, value in given.items())]
            columns += [used.epochs, used.learning_rate, used.penalty]
            columns += [relative_loss(run.model, test), match, f"{seconds:.1f}"]
            print(*columns, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
