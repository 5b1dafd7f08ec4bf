"""The held-out scores of a sweep, as a short table and a few sentences."""

from collections.abc import Sequence

from .._util.estimate import Estimate
from ..likelihood.held_out import HeldOut
from .choice import Row, best_of, sparsest_of

UNCONVERGED = (
    "The log Z of {} of the machines has not converged, which flatters them, so they are left out "
    "of the choice. Anneal for longer, as with --betas 100000 (n_betas=100_000)."
)


def _estimate(row: Row, name: str) -> str:
    return str(Estimate(row[name], row[f"{name}_error"]))


def _table(rows: Sequence[Row], axes: Sequence[str]) -> list[str]:
    best, sparsest = best_of(rows), sparsest_of(rows)
    cells = [["", *axes, "weights", "log-likelihood", "gain", "shortfall", ""]]
    for index, row in enumerate(rows):
        marks = {
            "best": index == best,
            "sparsest": index == sparsest,
            "as good": row["as_good"] and sparsest is not None and index not in (best, sparsest),
            "log Z not converged": not row["log_z_converged"],
        }
        cells.append(
            [
                str(index),
                *(format(row[name], "g" if isinstance(row[name], float) else "") for name in axes),
                f"{row['n_weights']:,.0f}",
                *(_estimate(row, name) for name in ("log_likelihood", "gain", "shortfall")),
                ", ".join(mark for mark, holds in marks.items() if holds),
            ]
        )
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    widths[-1] = 0  # the marks are set to the left
    return ["  ".join(map(str.rjust, line, widths)).rstrip() for line in cells]


def _edges_reached(rows: Sequence[Row], best: Row) -> list[str]:
    """Point past the grid where the likelihood is still rising at its end."""
    hints = []
    for name, end, words in [
        ("n_hidden", max, "more hidden units"),
        ("penalty", max, "a stronger penalty"),
        ("penalty", min, "a weaker penalty"),
    ]:
        others = [row for row in rows if row[name] != best[name]]
        at_end = best[name] == end(row[name] for row in rows) != 0
        if at_end and others and not any(row["as_good"] for row in others):
            hints.append(words)
    return [f"The best is at the edge of the grid: try {' and '.join(hints)}."] * bool(hints)


def _verdict(rows: Sequence[Row]) -> list[str]:
    best, sparsest = best_of(rows), sparsest_of(rows)
    if best is None:
        return ["No machine can be chosen."]
    if sparsest is None:
        return [
            "No machine beats independent units on the held-out rows by more than chance could.",
            "The data has no structure that these machines can learn, or too few rows to show it.",
        ]
    which = "It is also the" if sparsest == best else f"Machine {sparsest} is the"
    peers = "is as good within error" if rows[sparsest]["as_good"] else "beats independent units"
    said = f"Machine {best} is the best. {which} sparsest that {peers}."
    return [said, *_edges_reached(rows, rows[best])]


def summarise(rows: Sequence[Row], axes: Sequence[str], held_out: HeldOut) -> str:
    """Return the table of the settings named in ``axes`` and the scores, and what it shows."""
    independent = held_out.mean(held_out.sums(held_out.independent))
    n_doubtful = sum(not row["log_z_converged"] for row in rows)
    return "\n".join(
        [
            f"Log-likelihood of {held_out.edges[-1]:,} held-out rows in {len(held_out.edges) - 1} "
            f"blocks, in nats a row. Independent units have {independent}.",
            "The gain is over them, and the shortfall is from the best machine.",
            "",
            *_table(rows, axes),
            "",
            *_verdict(rows),
            *[UNCONVERGED.format(n_doubtful)] * bool(n_doubtful),
        ]
    )
