"""Tell whether a machine matches its data, what it found, and its regime."""

import argparse
from pathlib import Path

from rbm_core.app import files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options of ``rbm-core diagnose``."""
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file that `train` wrote")
    parser.add_argument(
        "data",
        type=Path,
        nargs="?",
        metavar="DATA",
        help="data to compare with, at best held out; the model's threshold, alphabet and drops "
        "are applied",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a self-contained .html report, its numbers as .json, or the features' members and "
        "time courses as .csv; repeat it for several",
    )
    parser.add_argument(
        "--training",
        type=Path,
        metavar="FILE",
        help="the training rows, to look for copying and to judge the regime on",
    )
    parser.add_argument(
        "--training-key", metavar="NAME", help="their array or sheet, in FILE or else in DATA"
    )
    files.add_chain_arguments(parser)
    files.add_data_arguments(parser)
    files.add_common_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Print the verdict and write the reports."""

    def check_outputs() -> None:
        for path in args.output:
            inputs = [args.model, args.data, args.training]
            suffixes = (".html", ".json", ".csv")[: 3 if args.data else 2]
            files.check_output(path, inputs, replace=args.force, suffixes=suffixes)

    check_outputs()
    files.check_data_options(args)

    import rbm_core as rc

    rbm = rc.load(args.model)
    diagnosis = rc.diagnose(
        rbm,
        args.data and files.reweight(args, args.data, files.read_data(args, rbm)),
        n_steps=args.steps,
        n_replicas=args.replicas,
        seed=args.seed,
        training=files.read_training(args, rbm),
        title=args.model.name + (f" on {args.data.name}" if args.data else ""),
        device=args.device,
        progress=not args.quiet,
    )
    print(diagnosis)
    check_outputs()
    for path in args.output:
        diagnosis.save(path)
        print(f"Wrote {path}")
