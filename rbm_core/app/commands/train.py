"""Train a machine on a data file. If it is stopped, the same command resumes."""

import argparse
import dataclasses
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from rbm_core.app import files
from rbm_core.app.errors import CommandError

if TYPE_CHECKING:
    from rbm_core.table import LabelledData

# Flag, argument of `rbm_core.train`, type, placeholder and help.
_OPTIONS = [
    ("--threshold", "threshold", float, "X", "turn on the values that are at least X"),
    ("--hidden-units", "n_hidden", int, "M", "(default: 100)"),
    ("--epochs", "epochs", int, "E", "passes over the data (default: from its size)"),
    ("--batch-size", "batch_size", int, "B", "rows an update (default: up to 100)"),
    ("--learning-rate", "learning_rate", float, "R", "of the centred gradient, with no balancing"),
    ("--chains", "n_chains", int, "C", "persistent Markov chains (default: 100)"),
    ("--replicas", "n_replicas", int, "K", "tempered chains, with no balancing"),
    (
        "--penalty",
        "penalty",
        float,
        "P",
        "on dense weights (default: light; 0 with --learning-rate)",
    ),
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options of ``rbm-core train``."""
    parser.add_argument(
        "data",
        type=Path,
        metavar="DATA",
        help="one sample a row, in a text, .xlsx, Parquet, NumPy, MATLAB, HDF5 or idx file: 0/1, "
        "+1/-1 or TRUE/FALSE, any numbers with --threshold, or labels with --categories; or an "
        "alignment in FASTA, A2M, A3M or Stockholm",
    )
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="MODEL", help="such as model.npz"
    )
    group = parser.add_argument_group("training")
    for flag, name, kind, placeholder, text in _OPTIONS:
        group.add_argument(flag, dest=name, type=kind, metavar=placeholder, help=text)
    group.add_argument(
        "--hidden",
        metavar="KIND",
        help="the kind of hidden unit: relu, drelu, bernoulli or linear (default: relu, or drelu "
        "for categories)",
    )
    group.add_argument(
        "--validation", type=Path, metavar="FILE", help="held-out data, read as DATA is"
    )
    group.add_argument(
        "--validation-key", metavar="NAME", help="its array or sheet, in FILE or else in DATA"
    )
    files.add_data_arguments(parser)
    files.add_common_arguments(parser)


def _check_orientation(path: Path, shape: tuple[int, ...]) -> None:
    """Refuse to guess when the data is far more plausible with its axes swapped."""
    n_rows, last = shape[0], shape[-1]
    if last > max(10_000, n_rows) or (n_rows < 200 and last >= max(1000, 10 * n_rows)):
        raise CommandError(
            f"{path} has shape {shape}, which is only {n_rows:,} samples. If the samples are its "
            "columns, as in a neurons x time raster, pass --samples columns. Otherwise pass "
            "--samples rows."
        )


def _doubt(args: argparse.Namespace, n_rows: int, n_columns: int) -> str:
    is_wide = n_columns > n_rows and not args.samples
    return " (if it is the other way round, pass --samples columns)" if is_wide else ""


def _describe_bits(args: argparse.Namespace, binary: "LabelledData") -> str:
    """Say what the data is, and refuse or warn if a binary machine will not do for it."""
    from rbm_core.datasets import one_hot_groups

    (n_rows, n_visible), ones = binary.values.shape, binary.means().mean()
    if ones in (0, 1):
        cause = "" if args.threshold is None else f" at --threshold {args.threshold:g}"
        raise CommandError(f"Every value of {args.data} is {ones:g}{cause}: nothing to learn.")
    if groups := one_hot_groups(binary.values):
        warnings.warn(
            f"{args.data} looks one-hot: every row has exactly one 1 in units "
            f"{groups[0].start + 1} to {groups[0].stop}, and there are {len(groups):,} such "
            "groups. Binary units do not keep that rule, so samples will break it. Give each group "
            "as one column of labels and pass --categories, or give the alignment itself.",
            stacklevel=1,
        )
    doubt = _doubt(args, n_rows, n_visible)
    return f"{n_rows:,} samples of {n_visible:,} units{doubt}, {ones:.1%} on"


def _describe_categories(args: argparse.Namespace, data: "LabelledData") -> str:
    from rbm_core.datasets._alphabets import describe

    (n_rows, n_sites), alphabet = data.values.shape, describe(data.alphabet or ())
    if (data.values == data.values[0]).all():
        raise CommandError(f"Every sample of {args.data} is the same: nothing to learn.")
    if data.coding.get("alignment"):
        return f"{n_rows:,} sequences of {n_sites:,} sites, in {alphabet}"
    return f"{n_rows:,} samples of {n_sites:,} units{_doubt(args, n_rows, n_sites)}, in {alphabet}"


def run(args: argparse.Namespace) -> None:
    """Train, keeping a checkpoint beside the output until the model is safely written."""
    output, inputs = args.output, [args.data, args.validation]
    files.check_output(output, inputs, replace=args.force)
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    files.check_output(checkpoint, inputs, replace=True)
    data = files.read_data(args)

    from rbm_core.diagnosis import relative_loss
    from rbm_core.encoding import Encoder, as_binary
    from rbm_core.training import DivergenceError, api, fit

    binary = as_binary(data, args.threshold)
    if args.samples is None and not data.coding.get("alignment"):
        _check_orientation(args.data, data.values.shape)
    describe = _describe_categories(args, data) if data.alphabet else _describe_bits(args, binary)
    files.say(args, f"{args.data}: {describe}.")
    binary = dataclasses.replace(binary, weights=files.reweight(args, args.data, data).weights)
    validation = files.read_validation(args, data.alphabet)
    held_out = validation and Encoder.of(binary.values.shape[1], binary.coding).encode(validation)
    chosen = {name: getattr(args, name) for _, name, *_ in _OPTIONS[1:]} | {"hidden": args.hidden}
    given = {name: value for name, value in chosen.items() if value is not None}
    settings = api.choose_settings(binary, checkpoint=checkpoint, seed=args.seed, **given)
    files.say(
        args,
        f"{f'Resuming from {checkpoint}:' if checkpoint.exists() else 'Training'} "
        f"{settings.n_hidden:,} {settings.hidden} units, {settings.epochs:,} epochs, batches of "
        f"{settings.batch_size:,}, {settings.gradient} gradient, "
        f"learning rate {settings.learning_rate:g}, penalty {settings.penalty:g}, "
        f"replicas {settings.n_replicas}.",
    )
    try:
        (trained,) = fit(binary, [settings], held_out, (), checkpoint, args.device, not args.quiet)
    except DivergenceError as error:
        checkpoint.unlink(missing_ok=True)  # it would diverge again, and block another rate
        raise CommandError(str(error)) from None
    except KeyboardInterrupt:
        if checkpoint.exists():
            files.say(args, f"Run the same command to resume from {checkpoint}.")
        raise
    files.check_output(output, inputs, replace=args.force)  # it may have appeared meanwhile
    trained.model.save(output)
    checkpoint.unlink(missing_ok=True)
    print(f"Wrote {output}")
    for name, rows in {"training": binary, "validation": held_out}.items():
        if rows is not None:
            loss = relative_loss(trained.model, rows)
            print(f"Loss on the {name} data, where independent units have 1: {loss}")
