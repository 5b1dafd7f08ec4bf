"""A name for the code that decides a sweep's numbers. The package's version is too coarse."""

import ast
import functools
import hashlib
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# These play no part in training or measuring. Whatever is not listed counts.
_BYSTANDERS = {"_book", "app", "datasets", "deep", "diagnosis", "paper", "plots", "theory"}
_DOCUMENTED = ast.Module, ast.ClassDef, ast.FunctionDef


def _without_prose(source: str) -> str:
    """Return Python source without its comments, docstrings and layout."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node):
            del node.body[0]
    return ast.unparse(tree)


@functools.cache
def code_digest(package: Path = _PACKAGE) -> str:
    """Return a digest of the numerical source files."""
    digest = hashlib.sha256()
    for path in sorted(package.rglob("*.*"), key=Path.as_posix):
        parts = path.relative_to(package).parts
        is_hidden = any(part.startswith(".") for part in parts)  # as editors' copies are
        if path.suffix in (".py", ".cu", ".cuh") and not is_hidden and parts[0] not in _BYSTANDERS:
            source = path.read_text(encoding="utf-8")
            digest.update((_without_prose(source) if path.suffix == ".py" else source).encode())
    return digest.hexdigest()[:8]
