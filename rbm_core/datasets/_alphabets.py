"""The alphabets of sequences, and from letters to their codes."""

import string
from collections.abc import Sequence

import numpy as np

from rbm_core._util.arrays import Array

ALPHABETS = {"protein": "ACDEFGHIKLMNPQRSTVWY-", "dna": "ACGT-", "rna": "ACGU-"}
MOST_LABELS = 255
_GAPS, _UNKNOWN = "-.~", string.ascii_uppercase + "?*"
_REFUSED = 255  # no code is as large
_ASK = "--alphabet (alphabet= in Python): protein, dna, rna, or the letters themselves"


def named(alphabet: Sequence[str]) -> Sequence[str]:
    """Return the letters or the words that a user's choice stands for."""
    if not isinstance(alphabet, str):
        alphabet = [str(word) for word in alphabet]
    elif "," in alphabet:
        alphabet = [word.strip() for word in alphabet.split(",")]
    else:
        alphabet = ALPHABETS.get(alphabet.lower(), alphabet)
    if not 1 < len(set(alphabet)) == len(alphabet) <= MOST_LABELS:
        raise ValueError(
            f"the alphabet {alphabet!r} is not protein, dna, rna, or from 2 to {MOST_LABELS} "
            "different letters or words."
        )
    return alphabet


def describe(alphabet: Sequence[str]) -> str:
    """Name an alphabet in a message."""
    if isinstance(alphabet, str):
        names = dict(zip(ALPHABETS.values(), ("protein ", "DNA ", "RNA "), strict=True))
        return f"the {names.get(alphabet, '')}alphabet {alphabet}"
    listing = ", ".join(alphabet[:12]) + ", …" * (len(alphabet) > 12)
    return f"the {len(alphabet)} categories {listing}"


def _guess(counts: dict[str, int]) -> str:
    def total(letters: str) -> int:
        return sum(counts.get(letter, 0) for letter in letters + letters.lower())

    # No code for an uncertain base is one of these letters, which are a third of a protein.
    n_letters = total(string.ascii_uppercase)
    if total("ACGTUNX") < 0.75 * n_letters or total("EFILPQ") > 0.01 * n_letters:
        return ALPHABETS["protein"]
    return ALPHABETS["rna" if total("U") > total("T") else "dna"]


def to_codes(
    letters: Array, names: list[str], alphabet: str | None
) -> tuple[Array, str, list[str]]:
    """Return the codes of ASCII bytes (rows, sites), their alphabet, and what was changed."""
    parts = np.array_split(letters.ravel(), letters.size // 2**20 + 1)  # bincount makes a wide copy
    tally = np.sum([np.bincount(part, minlength=256) for part in parts], axis=0)
    counts = {chr(byte): int(tally[byte]) for byte in np.flatnonzero(tally)}
    alphabet = alphabet or _guess(counts)
    twins = {"ACGT-": {"U": "T"}, "ACGU-": {"T": "U"}}.get(alphabet, {})
    table, unknown, notes = np.full(256, _REFUSED, np.uint8), dict[str, int](), []
    for letter, count in counts.items():
        spellings = letter, letter.swapcase(), twins.get(letter.upper()), letter in _GAPS and "-"
        own = next((each for each in spellings if each and each in alphabet), None)
        if own is None and letter.upper() in _UNKNOWN and "-" in alphabet:
            own, unknown[letter.upper()] = "-", unknown.get(letter.upper(), 0) + count
        elif own is None:
            row, site = divmod(int((letters == ord(letter)).argmax()), letters.shape[1])
            raise ValueError(
                f"{names[row]} has {letter!r} at site {site + 1}, which is not in the alphabet "
                f"{alphabet}. Correct it, or name another with {_ASK}."
            )
        table[ord(letter)] = alphabet.index(own)
    for letter, own in twins.items():
        if {letter, letter.lower()} & set(counts):
            notes.append(f"{letter} is read as {own}")
    if {".", "-"} <= set(counts) and "." not in alphabet:  # the file may mean two things by them
        notes.append(f"dots are read as gaps, like dashes: {counts['.']:,}")
    if unknown:
        listing = ", ".join(f"{count:,} {letter}" for letter, count in sorted(unknown.items()))
        foreign = sum(count for letter, count in unknown.items() if letter not in "NX?")
        if 4 * foreign > sum(count for letter, count in counts.items() if letter not in _GAPS):
            raise ValueError(
                f"many of its letters are not in the alphabet {alphabet} ({listing}). Check that "
                f"it is the right file, or name another with {_ASK}."
            )
        notes.append(f"unknown letters are read as gaps: {sum(unknown.values()):,} ({listing})")
    return table[letters], alphabet, notes
