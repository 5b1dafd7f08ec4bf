"""Train and measure a grid of machines, here or on a Dask cluster."""

import argparse
import shlex
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from rbm_core.app import files
from rbm_core.app.errors import CommandError

if TYPE_CHECKING:
    from rbm_core.training import Settings

# The option, the setting that it lists, its type, and its help.
_AXES = [
    ("--hidden-units", "n_hidden", int, "numbers of hidden units (default: 196)"),
    ("--exponent", "penalty_exponent", float, "exponents x of the penalty (default: 2)"),
    ("--penalty", "penalty", float, "strengths of the penalty (default: 0)"),
    ("--replicas", "n_replicas", int, "temperatures in training; 1 is PCD (default: 10)"),
    ("--epochs", "epochs", int, "passes over the data (default: 150)"),
    ("--seed", "seed", int, "seeds (default: 0)"),
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options of ``rbm-core sweep``."""
    add = parser.add_argument
    add("data", nargs="?", type=Path, metavar="DATA", help="as for train (default: MNIST)")
    add("--threshold", type=float, metavar="X", help="turn on the values that are at least X")
    add(
        "--cache",
        type=Path,
        default=Path("sweep-cache"),
        metavar="DIR",
        help="keeps the machines, so that a sweep resumes (default: sweep-cache)",
    )
    add("--any-code", action="store_true", help="use cached machines that other code trained")
    add("-o", "--output", type=Path, metavar="CSV", help="the table (default: DIR/table.csv)")
    add("--force", action="store_true", help="replace an existing CSV")
    add("--quiet", action="store_true", help="show no progress")
    add("--dry-run", action="store_true", help="list the machines, and train nothing")

    add = parser.add_argument_group("the grid: by name, or as lists to combine").add_argument
    add("--grid", choices=["paper", "book"], help="the paper's, or the subset that the book stores")
    for option, name, kind, text in _AXES:
        add(option, dest=name, type=kind, nargs="+", metavar="X", help=text)

    add = parser.add_argument_group("where it runs").add_argument
    add("--workers", type=int, metavar="N", help="processes here (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="use the workers of this Dask scheduler instead")
    add("--device", choices=["cpu", "gpu"], default="cpu", help="what each worker computes on")
    add(
        "--side-by-side",
        type=int,
        metavar="K",
        help="machines trained as one job (default: 1, or 64 on a GPU)",
    )
    files.add_data_arguments(parser)


def _machines(args: argparse.Namespace) -> list["Settings"]:
    from rbm_core import sweeps
    from rbm_core.paper import grids

    choices = {name: getattr(args, name) for _, name, *_ in _AXES if getattr(args, name)}
    if bool(args.grid) == bool(choices):
        raise CommandError(
            "Name a grid, as in --grid book, or else list values, as in --penalty 1e-5 1e-4."
        )
    return grids.GRIDS[args.grid]() if args.grid else sweeps.grid(**choices)


def _check_table(args: argparse.Namespace, path: Path) -> None:
    """Refuse an output that would destroy a file, unless it is the cache's own last table."""
    from rbm_core.sweeps.job import PROTOCOL

    if args.output or path.exists():
        is_ours = not args.output and path.read_bytes().startswith(",".join(PROTOCOL).encode())
        files.check_output(path, [args.data], replace=args.force or is_ours, suffixes=[".csv"])


def run(args: argparse.Namespace) -> None:
    """Run the sweep, and write the table of the machines that succeeded."""
    from rbm_core import datasets, sweeps
    from rbm_core.sweeps.table import label

    machines, output = _machines(args), args.output or args.cache / "table.csv"
    if args.dry_run:
        print(*map(label, machines), f"{len(machines)} machines", sep="\n")
        return
    _check_table(args, output)
    files.check_data_options(args)
    if args.threshold is not None and not args.data:
        raise CommandError("--threshold needs DATA: the MNIST that ships is binary already.")
    table = args.data and files.reweight(args, args.data, files.read_data(args))
    data = table or datasets.mnist()[0].reshape(-1, 28, 28)
    names = ("threshold", "any_code", "workers", "scheduler", "side_by_side", "device")
    options = {name: getattr(args, name) for name in names}
    options["progress"] = not args.quiet
    command = shlex.join(["rbm-core", *sys.argv[1:]])
    with warnings.catch_warnings(action="ignore", category=sweeps.SweepWarning):
        result = sweeps.sweep(data, machines, args.cache, command=command, **options)
    if result.rows:
        _check_table(args, output)  # it may have appeared meanwhile
        result.to_csv(output)
        n_machines = len(result.rows) + len(result.failures)
        print(f"Wrote {len(result.rows)} of {n_machines} rows to {output}")
    if result.failures:
        raise CommandError(f"{result}\nRun it again to retry only the failed machines.")
