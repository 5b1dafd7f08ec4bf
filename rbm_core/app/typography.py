"""A Sphinx extension that sets the book's computed numbers with a real minus sign."""

import re
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx


def with_minus_signs(text: str) -> str:
    """Replace the hyphen of a negative number or exponent, and no other."""
    return re.sub(r"(?:(?<!\w)|(?<=\de))-(?=\d)", "−", text)


def _set_glued_numbers(app: Sphinx, page: nodes.document, name: str) -> None:
    for glued in page.findall(nodes.inline):
        if "pasted-text" in glued["classes"]:
            glued[:] = [nodes.Text(with_minus_signs(glued.astext()))]


def setup(app: Sphinx) -> dict[str, Any]:
    """Register the extension; `_config.yml` lists it."""
    app.connect("doctree-resolved", _set_glued_numbers)
    return {"parallel_read_safe": True}
