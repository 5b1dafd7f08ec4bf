"""Cases for data and files, beside NumPy and pandas, and for whole commands."""

import contextlib
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from timing import Case

import rbm_core as rc

COMMANDS = [
    "train small.csv -o small.npz --force",
    "train large.csv -o large.npz --epochs 1 --force",
    "sample small.npz -o samples.npy --force",
    "diagnose small.npz small.csv -o report.html --force",
    "diagnose large.npz large.csv -o report.html --force",
    "sweep small.csv --hidden-units 10 20 --penalty 0 1e-3 --epochs 20 --cache {}",
]


def reading(label: str, table: np.ndarray, path: str = "table.csv", fmt: str = "%d") -> Case:
    """Race the readers on a table. NumPy is told the type, which makes it faster."""
    np.savetxt(path, table, fmt=fmt, delimiter=",")
    dtype = table.dtype if fmt == "%d" else float
    return Case(
        f"`datasets.read`, {len(table):,} × {table.shape[1]:,}, {label}",
        partial(rc.datasets.read, path),
        {
            "NumPy": partial(np.loadtxt, path, dtype, delimiter=","),
            "pandas": partial(pd.read_csv, path, header=None),
        },
        agree=np.allclose,
    )


def run(command: str) -> None:
    """Run a command as a user does, in a new process."""
    with tempfile.TemporaryDirectory() as cache:
        arguments = [sys.executable, "-m", "rbm_core", *command.format(cache).split()]
        subprocess.run(arguments, check=True, capture_output=True)


def stored() -> Iterator[Case]:
    """NumPy does not wait for the disk, as `save` does, and checks nothing that it loads."""
    rbm = rc.pretrained("relu")
    arrays = {"w": rbm.weights, "g": rbm.fields, "theta": rbm.thresholds}
    save, load = partial(np.savez, "plain.npz", **arrays), lambda: dict(np.load("plain.npz"))
    yield Case("`RBM.save`, 784 × 400", partial(rbm.save, "rbm.npz"), {"NumPy": save})
    yield Case("`load`, 784 × 400", partial(rc.load, "rbm.npz"), {"NumPy": load})
    for function in (rc.datasets.mnist, rc.datasets.planted_parts, rc.datasets.ising):
        yield Case(f"`datasets.{function.__name__}`", function, {})


def cases() -> Iterator[Case]:
    bits, rng = rc.datasets.planted_parts(50_000, 1000)[0], np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield reading("0/1", rc.datasets.planted_parts(200, 30)[0], "small.csv")
        yield reading("0/1", bits, "large.csv")
        yield reading("0/1 in `savetxt`'s default format", bits[:2000], fmt="%.18e")
        yield reading("grey levels", rng.integers(256, size=(5000, 1000), dtype=np.uint8))
        yield reading("decimals", rng.normal(size=(2000, 1000)), fmt="%.6f")
        yield from stored()
        for command in COMMANDS[:2]:  # the models that later ones need, if they are timed alone
            run(command)
        for command in COMMANDS:
            shown = command.removesuffix(" --force").removesuffix(" --cache {}")
            yield Case(f"`rbm-core {shown}`", partial(run, command), {})
