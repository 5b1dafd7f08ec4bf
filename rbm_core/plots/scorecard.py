"""The scorecard's tables."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape

from rbm_core.paper.claims import VERDICTS, Claim
from rbm_core.paper.estimate import published_text
from rbm_core.plots import style

# Each verdict has a shape as well as a colour.
_MARKS = dict(
    zip(VERDICTS, [("●", style.GREEN), ("◐", style.ORANGE), ("○", style.RED)], strict=True)
)


def totals(parts: Mapping[str, Sequence[Claim]]) -> style.Table:
    """How many claims of each part have each verdict."""
    counts = {name: Counter(claim.verdict() for claim in part) for name, part in parts.items()}
    counts["All"] = sum(counts.values(), Counter())
    return style.Table(
        ["", "reprod.", "approx.", "differs"],
        [[name, *(n[v] for v in VERDICTS)] for name, n in counts.items()],
    )


def _typeset(text: str) -> str:
    """Return HTML that keeps equations on one line, and raises powers of ten."""
    html = escape(text).replace("α_c", "α<sub>c</sub>").replace(" = ", "&nbsp;=&nbsp;")
    html = re.sub(r"(?<=\d)e(?:\+|(−))0*(\d+)", r"×10<sup>\1\2</sup>", html)
    return html.replace(" 1×10", " 10")


class ClaimTable(style.Table):
    """Claims with their verdicts, each linked to the place in the book that shows it."""

    def __init__(self, claims: Sequence[Claim]) -> None:
        self._claims = claims
        rows = [
            [
                claim.claim,
                published_text(claim.published) + "†" * claim.in_words,
                claim.estimate,
                claim.verdict(),
            ]
            for claim in claims
        ]
        super().__init__(["claim", "published", "ours", "verdict"], rows)

    def _repr_html_(self) -> str:
        items = []
        for claim, (text, paper, ours, verdict) in zip(self._claims, self.rows, strict=True):
            mark, colour = _MARKS[verdict]
            source = escape(claim.source.removesuffix("."))
            items.append(
                f'<tr><td><a href="{escape(claim.link)}">{source}</a>. {_typeset(text)}'
                f"</td><td>{_typeset(paper)}</td><td>{_typeset(ours)}</td>"
                f'<td><span style="color:{colour}" aria-hidden="true">{mark}</span> '
                f"{verdict}</td></tr>"
            )
        header = "".join(f"<th>{name}</th>" for name in self.header)
        return (
            f'<table class="rbm-claims"><thead><tr>{header}</tr></thead>'
            f"<tbody>{''.join(items)}</tbody></table>"
        )
