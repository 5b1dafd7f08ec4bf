"""Draw samples from a machine, one from each of many independent Markov chains."""

import argparse
from pathlib import Path

from rbm_core.app import files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options of ``rbm-core sample``."""
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file that `train` wrote")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE",
        help=".npy or .csv: one sample a row, in 0/1, or in +1/-1 if the data was",
    )
    parser.add_argument("-n", "--count", type=int, default=100, help="samples (default: 100)")
    parser.add_argument(
        "--data", type=Path, metavar="DATA", help="the training data, to help find the modes"
    )
    files.add_chain_arguments(parser, replicas=None)
    files.add_data_arguments(parser)
    files.add_common_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Sample, write the samples, and say whether the chains mixed."""
    files.check_data_options(args)
    rules = {"replace": args.force, "suffixes": (".npy", ".csv")}
    files.check_output(args.output, [args.model, args.data], **rules)

    import numpy as np

    import rbm_core as rc
    from rbm_core._util.storage import replacing

    rbm = rc.load(args.model)
    data = args.data and files.read_data(args, rbm)
    chains = args.count, args.steps, args.replicas, args.seed
    samples = rc.sample(
        rbm, *chains, data=data, warn=False, device=args.device, progress=not args.quiet
    )
    spins = rbm.metadata.get("coding") == "spins"
    rows = 2 * samples.visible.astype(np.int8) - 1 if spins else samples.visible
    files.check_output(args.output, [args.model, args.data], **rules)
    with replacing(args.output) as file:
        if args.output.suffix.lower() == ".npy":
            np.save(file, rows)
        else:
            np.savetxt(file, rows, fmt="%d", delimiter=",")
    print(f"Wrote {len(rows):,} samples to {args.output}")
    remedy = "--steps" if args.replicas is None else "--steps or --replicas"
    print(samples if samples.mixed else f"{samples}\nRaise {remedy}.")
