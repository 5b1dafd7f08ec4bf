"""What a stored result records of its origin."""

import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any


def current_commit() -> str | None:
    """Return the checkout's commit, marked if the code differs from it; None if installed."""
    root = Path(__file__).parents[2]
    if not ((root / ".git").exists() and shutil.which("git")):
        return None
    command = ["git", "describe", "--always", "--dirty", "--exclude=*", "--abbrev=12"]
    # On Windows, git would hang on a sweep worker's input, which a thread is waiting on.
    found = subprocess.run(
        command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    return found.stdout.strip() or None


def origin(command: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Return the provenance of a result that this code is about to compute."""
    code = {"commit": current_commit(), "version": version("rbm-core")}
    return {"command": command, "settings": settings, **code}
