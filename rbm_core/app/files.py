"""What the commands share: options that read a data file, and outputs that destroy nothing."""

import argparse
import dataclasses
import sys
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rbm_core.app.errors import CommandError

if TYPE_CHECKING:
    from rbm_core.model import RBM
    from rbm_core.table import LabelledData


def say(args: argparse.Namespace, message: str) -> None:
    """Tell the user what is going on."""
    if not args.quiet:
        print(message, file=sys.stderr)


def add_common_arguments(parser: argparse.ArgumentParser, seed: int | None = 0) -> None:
    """Declare the options of every command that runs a machine."""
    told = "a new one, which is printed" if seed is None else seed
    parser.add_argument("--seed", type=int, default=seed, metavar="S", help=f"(default: {told})")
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


def add_data_arguments(parser: argparse.ArgumentParser, reweights: bool = True) -> None:
    """Declare the options that say how to read DATA."""
    group = parser.add_argument_group("reading DATA")
    group.add_argument(
        "--key", metavar="NAME", help="the array, sheet or zipped file, if there are several"
    )
    group.add_argument(
        "--samples",
        choices=["rows", "columns"],
        help="columns: the samples lie along the last axis, as in a neurons x time raster "
        "(default: rows)",
    )
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether a first line of numbers, or a comment, names the columns, if the file "
        "cannot tell",
    )
    group.add_argument(
        "--drop",
        action="append",
        default=[],
        metavar="COLUMNS",
        help="leave out columns of a table, by name or by position from 1, as in 1,2 or label",
    )
    group.add_argument(
        "--encoding", metavar="NAME", help="of text, such as cp1252 or utf-16 (default: utf-8)"
    )
    group.add_argument(
        "--categories",
        action="store_true",
        default=None,
        help="the words or small integers of a table are categories, such as answers or genotypes",
    )
    group.add_argument(
        "--alphabet",
        metavar="LETTERS",
        help="protein, dna, rna, the letters themselves, or words between commas (default: the "
        "model's, or else found from DATA)",
    )
    group.add_argument(
        "--insertions",
        action=argparse.BooleanOptionalAction,
        help="whether an alignment's lower-case letters are insertions, if the file cannot tell",
    )
    if reweights:
        group.add_argument(
            "--no-reweight",
            action="store_true",
            default=None,
            help="let all sequences of an alignment count alike, however similar they are",
        )


def _read(
    args: argparse.Namespace,
    path: Path,
    key: str | None,
    model: "RBM | None",
    alphabet: Sequence[str] | None,
) -> "LabelledData":
    from rbm_core.datasets import read

    options = {"header": args.header, "drop": args.drop, "encoding": args.encoding or "utf-8"}
    options |= {"categories": bool(args.categories), "insertions": args.insertions}
    options["transpose"] = args.samples == "columns"
    return read(path, key=key, alphabet=alphabet, model=model, **options)


def reweight(args: argparse.Namespace, path: Path, data: "LabelledData") -> "LabelledData":
    """Let the similar sequences of an alignment share their weight, unless told not to."""
    from rbm_core.datasets import sequence_weights

    if args.no_reweight or not data.coding.get("alignment"):
        return data
    weights = sequence_weights(data)
    say(
        args,
        f"{path}: sequences over 90% identical are reweighted, so {len(weights):,} count as "
        f"{weights.sum():,.0f} effective sequences (--no-reweight turns this off).",
    )
    return dataclasses.replace(data, weights=weights)


def read_data(args: argparse.Namespace, model: "RBM | None" = None) -> "LabelledData":
    """Read DATA as the options say. The reader warns of what it leaves out."""
    return _read(args, args.data, args.key, model, args.alphabet)


def check_data_options(args: argparse.Namespace) -> None:
    """Refuse options for a DATA that is not given, which would be ignored."""
    names = "key samples header drop encoding categories alphabet insertions no-reweight"
    names += " training training-key"
    for name in names.split():
        if not args.data and getattr(args, name.replace("-", "_"), None) not in (None, []):
            raise CommandError(f"--{name} says how to read DATA, but no DATA is given.")


def _read_other(
    args: argparse.Namespace, option: str, model: "RBM | None", alphabet: Sequence[str] | None
) -> "LabelledData | None":
    """Read the file of ``--option`` as DATA is read, but under a key of its own."""
    path, key = getattr(args, option), getattr(args, f"{option}_key")
    if not path and key is None:
        return None
    try:
        return _read(args, path or args.data, key, model, alphabet)
    except ValueError as error:
        message = str(error).replace(" (key= in Python)", "").partition(", such as --key")[0]
        raise CommandError(message.replace("--key", f"--{option}-key")) from None


def read_training(args: argparse.Namespace, model: "RBM") -> "LabelledData | None":
    """Read the rows that trained a model."""
    return _read_other(args, "training", model, args.alphabet)


def read_validation(
    args: argparse.Namespace, alphabet: Sequence[str] | None
) -> "LabelledData | None":
    """Read the held-out data as DATA is read, in its alphabet, but under a key of its own."""
    path, key = args.validation or args.data, args.validation_key
    if (data := _read_other(args, "validation", None, alphabet)) is None:
        return None
    # Without a key, a file can be read only if it has one table.
    if path.samefile(args.data) and (
        None in (key, args.key) or key.strip("/") == args.key.strip("/")
    ):
        warnings.warn("The validation data is the training data.", stacklevel=1)
    return reweight(args, path, data)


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
