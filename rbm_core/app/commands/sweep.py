"""Train and measure a grid of machines, here or on a Dask cluster, and choose among them."""

import argparse
import functools
import shlex
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rbm_core.app import files
from rbm_core.app.commands import train
from rbm_core.app.errors import CommandError

if TYPE_CHECKING:
    from rbm_core.sweeps import Sweep
    from rbm_core.table import LabelledData

_SHARE = 0.2

# The option, the setting that it lists, its type, and its help.
_AXES = [
    ("--hidden-units", "n_hidden", int, "numbers of hidden units (default: 196)"),
    ("--hidden", "hidden", str, "kinds of hidden unit (default: relu)"),
    ("--exponent", "penalty_exponent", float, "exponents x of the penalty (default: 2)"),
    ("--penalty", "penalty", float, "strengths of the penalty (default: 0)"),
    ("--penalty-factor", "penalty_factor", float, "or multiples of train's default penalty"),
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
    add("--force", action="store_true", help="replace an existing CSV or MODEL")
    add("--quiet", action="store_true", help="show no progress")
    add("--dry-run", action="store_true", help="list the machines, and train nothing")

    add = parser.add_argument_group("choosing a machine by its held-out likelihood").add_argument
    add(
        "--choose",
        type=Path,
        metavar="MODEL",
        help="save the chosen machine, such as model.npz. Alone, it sweeps 3 widths and 4 "
        "penalties on train's defaults",
    )
    add(
        "--prefer",
        choices=["sparsest", "best"],
        help="(default: the sparsest that is as good as the best within error)",
    )
    add(
        "--hold-out",
        type=float,
        metavar="SHARE",
        help=f"of the rows, in contiguous blocks (default: {_SHARE} with --choose)",
    )
    add("--validation", type=Path, metavar="FILE", help="or held-out data, read as DATA is")
    add("--validation-key", metavar="NAME", help="its array or sheet, in FILE or else in DATA")
    add("--blocks", type=int, metavar="B", help="that the held-out rows make (default: up to 20)")
    add("--betas", type=int, metavar="N", help="temperatures for each log Z (default: by size)")

    add = parser.add_argument_group("the grid: by name, or as lists to combine").add_argument
    add("--grid", choices=["paper", "book"], help="the paper's, or the subset that the book stores")
    add(
        "--defaults",
        choices=["protocol", "train"],
        help="for what is not listed: the paper's protocol for MNIST, given below, or the defaults "
        "of the train command (default: protocol, or train with --choose or --penalty-factor)",
    )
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


def _check_options(args: argparse.Namespace) -> None:
    """Refuse options that contradict each other, or that would be ignored."""
    files.check_data_options(args)
    has_file = bool(args.validation) or args.validation_key is not None
    holds_out = has_file or args.choose or args.hold_out is not None
    for is_wrong, message in [
        (
            args.threshold is not None and not args.data,
            "--threshold needs DATA: the MNIST that ships is binary already.",
        ),
        (has_file and not args.data, "--validation needs DATA."),
        (has_file and args.hold_out is not None, "Give --hold-out or --validation, not both."),
        (args.prefer and not args.choose, "--prefer needs --choose MODEL."),
        (args.grid and args.defaults, "A named grid has its own settings: leave out --defaults."),
        (
            (args.blocks, args.betas) != (None, None) and not holds_out,
            "--blocks and --betas need --choose, --hold-out or --validation.",
        ),
    ]:
        if is_wrong:
            raise CommandError(message)


def _machines(args: argparse.Namespace, data: Callable[[], "LabelledData"]) -> list[Any]:
    from rbm_core import sweeps
    from rbm_core.paper import grids

    choices = {name: getattr(args, name) for _, name, *_ in _AXES if getattr(args, name)}
    defaults = args.defaults or ("train" if args.choose or args.penalty_factor else "protocol")
    if args.choose and defaults == "train" and not args.grid:
        return sweeps.small_grid(data(), **choices)
    if bool(args.grid) == bool(choices):
        raise CommandError(
            "Name a grid, as in --grid book, or else list values, as in --penalty 1e-5 1e-4. "
            "For a first grid and its best machine, pass --choose model.npz alone."
        )
    return grids.GRIDS[args.grid]() if args.grid else sweeps.grid(defaults=defaults, **choices)


def _check_outputs(args: argparse.Namespace, path: Path) -> None:
    """Refuse an output that would destroy a file, unless it is the cache's own last table."""
    from rbm_core.sweeps.job import PROTOCOL

    inputs = [args.data, args.validation]
    if args.output or path.exists():
        is_ours = not args.output and path.read_bytes().startswith(",".join(PROTOCOL).encode())
        files.check_output(path, inputs, replace=args.force or is_ours, suffixes=[".csv"])
    if args.choose:
        if args.choose.resolve() in (path.resolve(), args.cache.resolve()):
            raise CommandError(f"{args.choose} is the sweep's table or cache. Choose another name.")
        files.check_output(args.choose, inputs, replace=args.force)


def _read(args: argparse.Namespace) -> "LabelledData":
    from rbm_core import datasets
    from rbm_core.encoding import as_binary
    from rbm_core.table import LabelledData

    if not args.data:
        return LabelledData(datasets.mnist()[0].reshape(-1, 28, 28))
    data = files.read_data(args)
    if args.choose:  # it stands in for the train command, so it has the same doubts
        if args.samples is None and not data.coding.get("alignment"):
            train._check_orientation(args.data, data.values.shape)
        binary = as_binary(data, args.threshold)
        kind = train._describe_categories if data.alphabet else train._describe_bits
        files.say(args, f"{args.data}: {kind(args, data if data.alphabet else binary)}.")
    return files.reweight(args, args.data, data)


def _validation(args: argparse.Namespace, data: "LabelledData") -> "LabelledData | float | None":
    if args.hold_out is not None:
        return float(args.hold_out)
    return files.read_validation(args, data.alphabet) or (_SHARE if args.choose else None)


def _save_choice(args: argparse.Namespace, result: "Sweep") -> None:
    index = result.best if args.prefer == "best" else result.sparsest
    if index is None:
        other = "" if result.best is None else " To save the best even so, add --prefer best."
        raise CommandError(f"No machine was chosen, so {args.choose} is not written.{other}")
    result.model(index).save(args.choose)
    print(f"Wrote machine {index} to {args.choose}")


def run(args: argparse.Namespace) -> None:
    """Run the sweep, and write the table of the machines that succeeded, and the chosen one."""
    from rbm_core import sweeps
    from rbm_core.sweeps.grids import label

    _check_options(args)
    output, data = args.output or args.cache / "table.csv", functools.cache(lambda: _read(args))
    if not args.dry_run:
        _check_outputs(args, output)
    machines = _machines(args, data)
    if args.dry_run:
        print(*map(label, machines), f"{len(machines)} machines", sep="\n")
        return
    names = ("threshold", "blocks", "any_code", "workers", "scheduler", "side_by_side", "device")
    options = {name: getattr(args, name) for name in names}
    options |= {"validation": _validation(args, data()), "n_betas": args.betas}
    options |= {"command": shlex.join(["rbm-core", *sys.argv[1:]]), "progress": not args.quiet}
    with warnings.catch_warnings(action="ignore", category=sweeps.SweepWarning):
        result = sweeps.sweep(data(), machines, args.cache, **options)
    if result.rows:
        if options["validation"] is not None:
            print(result.summary(), end="\n\n")
        _check_outputs(args, output)  # they may have appeared meanwhile
        result.to_csv(output)
        n_machines = len(result.rows) + len(result.failures)
        print(f"Wrote {len(result.rows)} of {n_machines} rows to {output}")
        if args.choose and not (result.failures and result.sparsest is None):
            _save_choice(args, result)
    if result.failures:
        force = " with --force" if args.output or args.choose else ""
        raise CommandError(f"{result}\nRun it again{force} to retry only the failed machines.")
