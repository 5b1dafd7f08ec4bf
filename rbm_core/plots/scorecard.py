"""The scorecard's tables."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape

from rbm_core.paper.claims import SOURCES, VERDICTS, Claim
from rbm_core.paper.estimate import published_text
from rbm_core.plots import style

# Each verdict has a shape as well as a colour.
_MARKS = dict(
    zip(VERDICTS, [("●", style.GREEN), ("◐", style.ORANGE), ("○", style.RED)], strict=True)
)


def by_source(claims: Sequence[Claim]) -> dict[str, list[Claim]]:
    """Group claims by where their target comes from."""
    return {name: [claim for claim in claims if claim.target.source == name] for name in SOURCES}


def totals(groups: Mapping[str, Sequence[Claim]], heading: str) -> style.Table:
    """How many claims of each group have each verdict."""
    counts = {name: Counter(claim.verdict() for claim in group) for name, group in groups.items()}
    counts["All"] = sum(counts.values(), Counter())
    return style.Table(
        [heading, "reprod.", "approx.", "differs"],
        [[name, *(n[v] for v in VERDICTS)] for name, n in counts.items()],
    )


def _typeset(text: str) -> str:
    """Return HTML that keeps equations on one line, and raises powers of ten."""
    html = escape(text).replace("α_c", "α<sub>c</sub>")
    html = re.sub(r" ([=±]) ", r"&nbsp;\1&nbsp;", html)
    html = re.sub(r"(?<=\d)e(?:\+|(−))0*(\d+)", r"×10<sup>\1\2</sup>", html)
    return html.replace(" 1×10", " 10")


class ClaimTable(style.Table):
    """Claims with their verdicts, each linked to the place in the book that shows it."""

    def __init__(self, claims: Sequence[Claim]) -> None:
        self._claims = claims
        rows = [
            [claim.claim, published_text(claim.target.value), claim.estimate, claim.verdict()]
            for claim in claims
        ]
        super().__init__(["claim", "target", "ours", "verdict"], rows)

    def _repr_html_(self) -> str:
        header = "".join(f"<th>{name}</th>" for name in self.header)
        body = "".join(
            _lines(claim, *row) for claim, row in zip(self._claims, self.rows, strict=True)
        )
        return (
            f'<table class="rbm-claims"><thead><tr>{header}</tr></thead>'
            f"<tbody>{body}</tbody></table>"
        )


def _lines(claim: Claim, text: str, target: str, ours: str, verdict: str) -> str:
    """Return a claim's row, and under it the cause if it differs."""
    mark, colour = _MARKS[verdict]
    cells = (
        f'<td><a href="{escape(claim.link)}">{escape(claim.where.removesuffix("."))}</a>. '
        f"{_typeset(text)}</td><td>{_typeset(target)}<br><i>{claim.target.source}</i></td>"
        f'<td>{_typeset(ours)}</td><td><span style="color:{colour}" aria-hidden="true">{mark}'
        f"</span> {verdict}</td>"
    )
    if verdict != "differs":
        return f'<tr class="rbm-claim">{cells}</tr>'
    return (
        f'<tr class="rbm-claim" style="border-bottom:0">{cells}</tr><tr class="rbm-cause">'
        f'<td colspan="4" style="padding-block:0 .5em"><i>Cause.</i> {_typeset(claim.cause)}'
        "</td></tr>"
    )
