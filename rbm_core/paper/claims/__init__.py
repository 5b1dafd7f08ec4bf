"""The scorecard: every claim of the paper, measured. One module a part of the book."""

import json
from collections.abc import Sequence
from pathlib import Path

from ..._util.storage import PathLike
from ..lab import Lab
from . import ensemble, machines, networks, phase
from .rule import SOURCES, VERDICTS, Claim

__all__ = ["SOURCES", "VERDICTS", "Claim", "measure", "write"]


def measure(lab: Lab) -> dict[str, list[Claim]]:
    """Return the claims, under the heading of their part."""
    return {
        "One machine trained on MNIST": list(machines.claims(lab)),
        "Random machines and their theory": list(ensemble.claims(lab)),
        "Theory against trained machines": list(phase.claims(lab)),
        "Deep networks": list(networks.claims(lab)),
    }


def write(claims: Sequence[Claim], path: PathLike) -> None:
    """Write the claims as a JSON list."""
    entries = [claim.as_json() for claim in claims]
    text = json.dumps(entries, indent=1, ensure_ascii=False, allow_nan=False)
    Path(path).write_text(text + "\n", encoding="utf-8")
