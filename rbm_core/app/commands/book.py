"""Run the notebooks and build the book's HTML."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from rbm_core.app.errors import CommandError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options of ``rbm-core book``."""
    parser.add_argument(
        "--profile",
        choices=["paper", "quick"],
        default="paper",
        help="paper (default): the paper's sizes, loading the long runs; "
        "quick: everything from scratch, at a small size",
    )
    parser.add_argument(
        "--retrain",
        action="store_true",
        help="redo the stored runs too, in DIR/runs; takes hours, and resumes if interrupted",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="the book lands in DIR/html (default: _build, or _build/preview with --only)",
    )
    parser.add_argument(
        "--only",
        nargs="+",
        action="extend",
        default=[],
        metavar="PAGE",
        help="preview these pages, named as in the contents, and leave the others blank",
    )


def run(args: argparse.Namespace) -> None:
    """Build the book and say where to open it."""
    if not (find_spec("jupyter_book") and find_spec("papermill")):
        raise CommandError(
            "The book's tools are not installed. Install rbm-core with its [book] extra; "
            'in a checkout: pip install ".[book]"'
        )
    from rbm_core.app.book import build

    out = args.out or Path("_build/preview" if args.only else "_build")
    page = build(out, profile=args.profile, retrain=args.retrain, only=args.only)
    print(f"Open {page.as_uri()}")
