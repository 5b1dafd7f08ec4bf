"""Recognises categories that were spread over columns of bits."""

import numpy as np

from rbm_core._util.arrays import Bits

_ENOUGH_ROWS = 20  # for exactly one 1 in each not to be chance


def one_hot_groups(rows: Bits) -> list[range]:
    """Return the runs of columns that have exactly one 1 in every row, and not always the same.

    The list is empty unless they hold at least half of the columns that vary in ``rows``.
    """
    totals, groups, start = rows.sum(axis=0, dtype=np.int64), [], 0
    varies, ends = (totals > 0) & (totals < len(rows)), np.cumsum(totals)
    while start < len(totals) and len(rows) >= _ENOUGH_ROWS:
        goal = ends[start] - totals[start] + len(rows)
        stop = int(np.searchsorted(ends, goal)) + 1
        fits = totals[start] and stop <= len(totals) and ends[stop - 1] == goal
        # Most runs fail in the first rows.
        if fits and all(part[:, start:stop].any(axis=1).all() for part in (rows[:50], rows)):
            groups += [range(start, stop)] * bool(varies[start])
            start = stop
        else:
            start += 1
    return groups if 2 * sum(varies[group].sum() for group in groups) >= varies.sum() else []
