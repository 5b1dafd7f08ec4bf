"""The ``rbm-core`` command. Exit codes: 0 done, 1 failed, 2 wrong usage, 130 interrupted."""

import argparse
import gc
import io
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from rbm_core.app.errors import CommandError

COMMANDS = ["book", "train", "sample", "diagnose", "sweep"]  # modules of rbm_core.app.commands


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="rbm-core", description="Restricted Boltzmann machines, and a book about them."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('rbm-core')}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        command = import_module(f"rbm_core.app.commands.{name}")
        subparser = subparsers.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    return parser


def _show_warning(message: Warning | str, *_where: object, **_more: object) -> None:
    print(f"rbm-core: warning: {message}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand and return the exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it has few symbols
        sys.stdout.reconfigure(errors="backslashreplace")
    args = _parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            args.run(args)
    # The library rejects bad input with a ValueError that is worded for the user.
    except (CommandError, MemoryError, OSError, ValueError) as error:
        print(f"rbm-core: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("rbm-core: interrupted", file=sys.stderr)
        return 130
    return 0


def program() -> int:
    """Run `main` as a process of its own."""
    # Searching numba's many lasting objects for garbage, while they load and again at the exit,
    # would be a quarter of a short command.
    gc.set_threshold(100_000)
    code = main()
    gc.freeze()
    return code
