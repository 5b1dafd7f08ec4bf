"""Draw samples from a machine, one from each of many independent Markov chains."""

import argparse
from pathlib import Path

from rbm_core.app import files
from rbm_core.app.errors import CommandError

_FASTA = (".fasta", ".fa", ".faa", ".fna", ".fas", ".afa")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options of ``rbm-core sample``."""
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file that `train` wrote")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE",
        help=".npy or .csv: one sample a row, in 0/1, or in +1/-1 if the data was; categories are "
        "codes in .npy and labels in .csv; .fasta for a machine of sequences",
    )
    parser.add_argument("-n", "--count", type=int, default=100, help="samples (default: 100)")
    parser.add_argument(
        "--data", type=Path, metavar="DATA", help="the training data, to help find the modes"
    )
    files.add_chain_arguments(parser, replicas=None)
    files.add_data_arguments(parser, reweights=False)
    files.add_common_arguments(parser, seed=None)


def run(args: argparse.Namespace) -> None:
    """Sample, write the samples, and say whether the chains mixed."""
    files.check_data_options(args)
    rules = {"replace": args.force, "suffixes": (".npy", ".csv", *_FASTA)}
    files.check_output(args.output, [args.model, args.data], **rules)

    import numpy as np

    import rbm_core as rc
    from rbm_core._util.storage import replacing
    from rbm_core.datasets._labels import write_labels

    rbm = rc.load(args.model)
    suffix, alphabet = args.output.suffix.lower(), rbm.metadata.get("alphabet")
    if suffix in _FASTA and not isinstance(alphabet, str):
        raise CommandError(
            f"{args.model} has no alphabet of letters, as a machine trained on an alignment has, "
            "so its samples are not FASTA. Write .csv or .npy."
        )
    data = args.data and files.read_data(args, rbm)
    chains = args.count, args.steps, args.replicas, args.seed
    samples = rc.sample(
        rbm, *chains, data=data, warn=False, device=args.device, progress=not args.quiet
    )
    spins = rbm.metadata.get("coding") == "spins"
    rows = 2 * samples.visible.astype(np.int8) - 1 if spins else samples.visible
    files.check_output(args.output, [args.model, args.data], **rules)
    if suffix in _FASTA and alphabet:
        rc.datasets.write_fasta(args.output, rows, list(alphabet))
    elif suffix == ".csv" and alphabet:
        write_labels(args.output, rows, alphabet, rbm.metadata.get("columns"))
    else:
        with replacing(args.output) as file:
            if suffix == ".npy":
                np.save(file, rows)
            else:
                np.savetxt(file, rows, fmt="%d", delimiter=",")
    print(f"Wrote {len(rows):,} samples to {args.output}, with --seed {samples.seed}")
    remedy = "--steps" if args.replicas is None else "--steps or --replicas"
    print(samples if samples.mixed else f"{samples}\nRaise {remedy}.")
