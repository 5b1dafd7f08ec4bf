"""A Sphinx extension for real minus signs, and for punctuation that stays with its formula."""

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


def _tie_punctuation(app: Sphinx, page: nodes.document, name: str) -> None:
    """A browser would break the line between a formula and the comma after it."""
    for formula in list(page.findall(nodes.math)):
        line, place = formula.parent, formula.parent.index(formula)
        after = formula.next_node(descend=False, siblings=True)
        if isinstance(after, nodes.Text) and (marks := re.match(r"[,.;:?)]+", after)):
            tied = nodes.inline("", marks[0], classes=["text-nowrap"])
            line[place : place + 2] = [tied, nodes.Text(after[marks.end() :])]
            tied.insert(0, formula)


def setup(app: Sphinx) -> dict[str, Any]:
    """Register the extension; `_config.yml` lists it."""
    app.connect("doctree-resolved", _set_glued_numbers)
    app.connect("doctree-resolved", _tie_punctuation)
    return {"parallel_read_safe": True}
