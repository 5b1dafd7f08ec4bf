"""What the commands share: options that read a data file, and outputs that destroy nothing."""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rbm_core.app.errors import CommandError

if TYPE_CHECKING:
    from rbm_core.table import LabelledData


def say(args: argparse.Namespace, message: str) -> None:
    """Tell the user what is going on."""
    if not args.quiet:
        print(message, file=sys.stderr)


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options of every command that runs a machine."""
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="(default: 0)")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu", help="(default: cpu)")
    parser.add_argument("--force", action="store_true", help="replace an existing output")
    parser.add_argument("--quiet", action="store_true", help="show no progress")


def add_chain_arguments(parser: argparse.ArgumentParser, replicas: int | None = 1) -> None:
    """Declare the options of the commands that sample."""
    parser.add_argument("--steps", type=int, default=1000, help="Gibbs steps (default: 1000)")
    parser.add_argument(
        "--replicas",
        type=int,
        default=replicas,
        help="temperatures in each chain: 1 is plain Gibbs sampling, and 10 helps it to mix "
        f"(default: {replicas or 'neither, but starts annealed from the modes, and jumps'})",
    )


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options that say how to read DATA."""
    group = parser.add_argument_group("reading DATA")
    group.add_argument("--key", metavar="NAME", help="the array, in a file that holds several")
    group.add_argument(
        "--samples",
        choices=["rows", "columns"],
        help="columns: the samples lie along the last axis, as in a neurons x time raster "
        "(default: rows)",
    )
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether a first line of numbers names the columns, if the file cannot tell",
    )
    group.add_argument(
        "--drop",
        action="append",
        default=[],
        metavar="COLUMN",
        help="leave out a column of a text file, by name or by position from 1; may be repeated",
    )


def read_data(args: argparse.Namespace, path: Path) -> "LabelledData":
    """Read a data file as the options say, and report what was left out."""
    from rbm_core.datasets import read

    transpose = args.samples == "columns"
    data = read(path, key=args.key, header=args.header, drop=args.drop, transpose=transpose)
    for note in data.notes:
        say(args, f"{path}: {note}.")
    return data


def check_output(
    path: Path, inputs: Sequence[Path | None], *, replace: bool, suffixes: Sequence[str] = ()
) -> None:
    """Raise unless ``path`` can be written, and only over a file that the user wants replaced."""
    if path.is_dir():
        raise CommandError(f"{path} is a folder. Name a file to write.")
    if path.exists() and any(one and one.exists() and path.samefile(one) for one in inputs):
        raise CommandError(f"{path} is an input of this command. Choose another output.")
    if suffixes and path.suffix.lower() not in suffixes:
        raise CommandError(f"The output {path} must end in {' or '.join(suffixes)}.")
    if path.exists() and not replace:
        raise CommandError(f"{path} exists. Choose another output, or pass --force to replace it.")
    if path.exists() and not (path.is_file() and path.stat().st_mode & 0o222):
        raise CommandError(f"Cannot write {path}: it is read-only, or not a regular file.")
    try:
        # As long a name as that of the partial file that will be written there.
        with tempfile.NamedTemporaryFile(
            dir=path.resolve().parent, prefix=f".{path.name}.partial."
        ):
            pass
    except OSError as error:
        raise CommandError(f"Cannot write {path}: {error.strerror}.") from None
