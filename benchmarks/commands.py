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
    "train small.csv -o small.npz",
    "train large.csv -o large.npz --epochs 1",
    "sample small.npz -o samples.npy",
    "diagnose small.npz small.csv -o report.html",
    "diagnose large.npz large.csv -o report.html",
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
    arguments = [sys.executable, "-m", "rbm_core", *command.split(), "--force"]
    subprocess.run(arguments, check=True, capture_output=True)


def cases() -> Iterator[Case]:
    bits, rng = rc.datasets.planted_parts(10_000, 1000)[0], np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        np.savetxt("small.csv", rc.datasets.planted_parts(200, 30)[0], "%d", ",")
        yield reading("0/1", bits, "large.csv")
        yield reading("grey levels", rng.integers(256, size=(5000, 1000), dtype=np.uint8))
        yield reading("decimals", rng.normal(size=(2000, 1000)), fmt="%.6f")
        for command in COMMANDS:
            yield Case(f"`rbm-core {command}`", partial(run, command), {})
