"""Redo one stored run in _build/runs, as in ``python -m rbm_core.paper mnist.training relu``."""

import argparse
import pkgutil
import shlex
import sys

from .lab import Lab

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m rbm_core.paper", description=__doc__)
    parser.add_argument("function", help="MODULE.FUNCTION of rbm_core.paper; it is given a Lab")
    parser.add_argument("arguments", nargs="*", help="its further arguments")
    parser.add_argument("--device", default="cpu", help="cpu or gpu")
    options = parser.parse_args()
    try:
        run = pkgutil.resolve_name(f"rbm_core.paper.{options.function}")
    except (AttributeError, ValueError):
        run = None
    if not callable(run):
        parser.error(f"{options.function} is no MODULE.FUNCTION of rbm_core.paper")
    command = f"{parser.prog} {shlex.join(sys.argv[1:])}"
    run(Lab("paper", "_build/runs", command, options.device), *options.arguments)
