"""Single passes over weights and states, for the proxies and the ensemble. All add up in float64.

A matrix comes as a C-ordered array, or as lines: line i is ``values[bounds[i]:bounds[i + 1]]``, as
a column of a CSC array is. The kernels are serial: memory sets their pace, and they compile fast.
"""

from typing import Any

import numpy as np

from ._jit import jit


@jit(reorder=True)
def line_sums(values: Any, bounds: Any) -> Any:
    """Return Σx, Σ|x|, Σx² and Σx⁴ of each line, (4, lines)."""
    out = np.empty((4, len(bounds) - 1))
    for i in range(len(bounds) - 1):
        line = values[bounds[i] : bounds[i + 1]]
        total = size = square = fourth = 0.0
        for j in range(len(line)):
            x = np.float64(line[j])
            total, size = total + x, size + abs(x)
            square, fourth = square + x * x, fourth + (x * x) * (x * x)
        out[0, i], out[1, i], out[2, i], out[3, i] = total, size, square, fourth
    return out


@jit()
def column_sums(matrix: Any) -> Any:
    """Return what `line_sums` does, for each column."""
    n_rows, width = matrix.shape
    out = np.zeros((4, width))
    total, size, square, fourth = out[0], out[1], out[2], out[3]
    for i in range(0, n_rows - 3, 4):  # four rows for each trip to the totals
        rows = matrix[i], matrix[i + 1], matrix[i + 2], matrix[i + 3]
        for j in range(width):
            a, b = np.float64(rows[0][j]), np.float64(rows[1][j])
            c, d = np.float64(rows[2][j]), np.float64(rows[3][j])
            total[j] += a + b + c + d
            size[j] += abs(a) + abs(b) + abs(c) + abs(d)
            a, b, c, d = a * a, b * b, c * c, d * d
            square[j] += a + b + c + d
            fourth[j] += a * a + b * b + c * c + d * d
    for i in range(n_rows - n_rows % 4, n_rows):
        for j in range(width):
            a = np.float64(matrix[i, j])
            total[j] += a
            size[j] += abs(a)
            square[j] += a * a
            fourth[j] += (a * a) * (a * a)
    return out


@jit(reorder=True)
def sum_of_squares(values: Any) -> float:
    """Return Σx²."""
    total = 0.0
    for j in range(len(values)):
        total += np.float64(values[j]) * np.float64(values[j])
    return total


@jit()
def row_squares(matrix: Any) -> Any:
    """Return Σx² of each row."""
    out = np.empty(len(matrix))
    for i in range(len(matrix)):
        out[i] = sum_of_squares(matrix[i])
    return out


@jit()
def scattered_squares(values: Any, places: Any, count: int) -> Any:
    """Return Σx² of the values at each of ``count`` places."""
    out = np.zeros(count)
    for k in range(len(values)):
        out[np.uint64(places[k])] += np.float64(values[k]) * np.float64(values[k])
    return out


@jit()
def sparsities(sums: Any, n_rows: int) -> Any:
    """Return PR₂ of each column over ``n_rows``, given its `column_sums`."""
    out = np.empty(sums.shape[1])
    for j in range(len(out)):
        out[j] = sums[2, j] * sums[2, j] / (sums[3, j] * n_rows) if sums[3, j] else 0.0
    return out


@jit(reorder=True)
def participation_ratios(matrix: Any, a: int) -> tuple[Any, bool]:
    """Return PR_a of each row, for a = 1, 2 or 3, and whether all sums kept in float64's range."""
    out, in_range = np.empty(len(matrix)), True
    for i in range(len(matrix)):
        row, top, bottom, size = matrix[i], 0.0, 0.0, 0.0
        for j in range(len(row)):
            x = abs(np.float64(row[j]))
            power = x * (x if a > 1 else 1.0) * (x if a > 2 else 1.0)
            top, bottom, size = top + power, bottom + power * power, size + x
        out[i] = top * top / bottom if size else 0.0
        in_range &= size == 0 or 1e-280 < bottom < 1e280
    return out, in_range


@jit()
def relative_sizes(matrix: Any) -> Any:
    """Return |x| over the largest in its row, in float64."""
    out = np.empty(matrix.shape)
    for i in range(len(matrix)):
        row, target, top = matrix[i], out[i], 0.0
        for j in range(len(row)):
            top = max(top, abs(row[j]))
        for j in range(len(row)):
            target[j] = abs(row[j]) / (top if top else 1.0)
    return out


@jit()
def count_zeros(matrix: Any) -> Any:
    """Return the number of zeros in each row."""
    out = np.empty(len(matrix), np.int64)
    for i in range(len(matrix)):
        row, count = matrix[i], 0
        for j in range(len(row)):
            count += row[j] == 0
        out[i] = count
    return out


@jit()
def overlaps(inputs: Any, sums: Any, out: Any) -> None:
    """Set ``out`` to (2I − Σw)/Σ|w|, given the inputs and the `column_sums`. 0/0 is 0."""
    totals, scales = sums[0], np.empty(sums.shape[1])
    for j in range(len(scales)):
        scales[j] = 1 / sums[1, j] if sums[1, j] else 0.0
    for i in range(len(inputs)):
        source, target = inputs[i], out[i]
        for j in range(len(source)):
            overlap = (2.0 * source[j] - totals[j]) * scales[j]
            target[j] = 1.0 if overlap > 1 else -1.0 if overlap < -1 else overlap  # by rounding


@jit(reorder=True)
def means_of_last(matrix: Any, counts: Any) -> Any:
    """Return the mean of the last ``counts[i]`` values of row i, or 0 for none."""
    out = np.empty(len(matrix))
    for i in range(len(matrix)):
        tail, total = matrix[i, matrix.shape[1] - int(counts[i]) :], 0.0
        for j in range(len(tail)):
            total += tail[j]
        out[i] = total / max(len(tail), 1)
    return out


@jit()
def are_distinct_units(lists: Any, count: int) -> bool:
    """Tell whether each row lists distinct whole numbers from 0 to ``count`` − 1."""
    last_seen = np.zeros(count, np.int64)
    for r in range(len(lists)):
        for unit in lists[r]:
            if not 0 <= unit < count or last_seen[unit] > r:
                return False
            last_seen[unit] = r + 1
    return True


@jit()
def vote(values: Any, bounds: Any, places: Any, lists: Any, out: Any) -> None:
    """Set row r of ``out`` to whether the lines ``lists[r]`` sum above 0.

    ``places`` gives the position of each value in its line, or is None if the lines are whole.
    """
    sums = np.zeros(out.shape[1])
    for r in range(len(lists)):
        for i in lists[r]:
            first = bounds[i]
            line = values[first : bounds[i + 1]]
            for j in range(len(line)):
                if places is None:
                    sums[j] += line[j]
                else:
                    sums[np.uint64(places[np.uint64(first + j)])] += line[j]
        state = out[r]
        for j in range(len(sums)):
            state[j], sums[j] = sums[j] > 0, 0.0
