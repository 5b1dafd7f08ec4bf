"""Which letters of an alignment are its sites, and which are insertions.

A2M, A3M and Pfam write insertions in lower case, and pad them with dots. Other programs use lower
case for everything, or to mask repeats, and dots for any gap. The shape of the rows tells which.
"""

import collections
import string

import numpy as np

from rbm_core._util.arrays import Array

_INSERTED = (string.ascii_lowercase + ".").encode()
_ASK = "--insertions if they are insertions, or --no-insertions if they are sites"


def _n_odd(rows: list[bytes]) -> int:
    """Count the rows that have not the usual length."""
    return len(rows) - max(collections.Counter(map(len, rows)).values())


def _stack(rows: list[bytes], names: list[str], remark: str = "") -> Array:
    ((usual, count),) = collections.Counter(map(len, rows)).most_common(1)
    if count < len(rows):
        odd = next(i for i, row in enumerate(rows) if len(row) != usual)
        model = next(i for i, row in enumerate(rows) if len(row) == usual)
        raise ValueError(
            f"{names[odd]} has length {len(rows[odd])}{remark}, but {names[model]} has {usual}, as "
            f"do {count:,} of the {len(rows):,}. Sequences must have the same length: correct or "
            "delete it, or align them first, as with MAFFT or hmmalign."
        )
    return np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), usual)


def _without_columns(letters: Array, inserted: Array) -> tuple[Array, list[str]]:
    note = f"columns of insertions are left out: {inserted.sum():,} of {len(inserted):,}"
    return (letters[:, ~inserted], [note]) if inserted.any() else (letters, [])


def _inserted_columns(letters: Array, is_sure: bool) -> Array | None:
    """Find whole columns of insertions, or return None if lower case does not keep to columns."""
    lower, upper = (((letters >= a) & (letters <= z)).any(axis=0) for a, z in (b"az", b"AZ"))
    dots, dashes = letters == ord("."), letters == ord("-")
    lower = lower & upper.any()  # a file that is all in lower case marks nothing by it
    if (lower & upper).any():
        return None
    # Masked columns are as full as any, while few sequences have an insertion.
    padded = dots[:, lower].any() or 2 * dashes[:, lower].sum() >= len(letters) * lower.sum()
    if not (is_sure or padded):
        raise _ambiguous(f"all the letters of site {lower.argmax() + 1} are in lower case")
    return lower | (dots.all(axis=0) & (dashes.any() or lower.any()))


def _ambiguous(cause: str) -> ValueError:
    return ValueError(
        f"{cause}, so its lower-case letters could be insertions or masked sites. Pass {_ASK} "
        "(insertions= in Python)."
    )


def sites(
    rows: list[bytes], names: list[str], kind: str, reference: str | None, insertions: bool | None
) -> tuple[Array, list[str]]:
    """Return the letters of the sites as bytes (rows, sites), and what was left out.

    ``reference`` is Stockholm's line RF, which marks the sites. ``insertions`` is the user's word.
    """
    if insertions is False:
        return _stack(rows, names), []
    if reference:
        inserted = np.array([mark in ".-_~" for mark in reference])
        return _without_columns(_stack(rows, names), inserted)
    bare = [row.translate(None, _INSERTED) for row in rows]
    is_sure = bool(insertions) or kind != "fasta"
    if not _n_odd(rows) or kind == "stockholm":
        letters = _stack(rows, names)
        if (columns := _inserted_columns(letters, is_sure)) is not None:
            return _without_columns(letters, columns)
        if kind == "stockholm" or (_n_odd(bare) and not is_sure):
            return letters, []
        if not is_sure:
            raise _ambiguous("every sequence has as many letters in lower case")
    elif not any(row.strip(b"-") for row in bare) or _n_odd(bare) >= _n_odd(rows):
        _stack(rows, names)  # insertions do not explain the lengths, so this refuses them
    letters = _stack(bare, names, " without its insertions (lower case and dots)")
    count = sum(len(row) - row.count(b".") for row in rows) - letters.size
    return letters, [f"insertions (lower case and dots) are left out: {count:,} letters"]
