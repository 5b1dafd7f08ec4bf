"""Redo one stored run in _build/runs, as in ``python -m rbm_core.paper mnist.training relu``.

With no function, list the shipped runs that are stale, and fail if there is any.
"""

import argparse
import pkgutil
import shlex
import sys

from .lab import Lab, stale_runs

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m rbm_core.paper", description=__doc__)
    parser.add_argument(
        "function", nargs="?", help="MODULE.FUNCTION of rbm_core.paper; it is given a Lab"
    )
    parser.add_argument("arguments", nargs="*", help="its further arguments")
    parser.add_argument("--device", default="cpu", help="cpu or gpu")
    options = parser.parse_args()
    if options.function is None:
        stale = [f"{name}: {why}" for name, why in stale_runs().items()]
        print(*stale, f"{len(stale)} stored runs are stale.", sep="\n")
        sys.exit(bool(stale))
    try:
        run = pkgutil.resolve_name(f"rbm_core.paper.{options.function}")
    except (AttributeError, ValueError):
        run = None
    if not callable(run):
        parser.error(f"{options.function} is no MODULE.FUNCTION of rbm_core.paper")
    command = f"{parser.prog} {shlex.join(sys.argv[1:])}"
    run(Lab("paper", "_build/runs", command, options.device), *options.arguments)
