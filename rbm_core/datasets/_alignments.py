"""Alignments of sequences in FASTA, A2M, A3M and Stockholm, through Biopython."""

import contextlib
import itertools
import re
import types
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbm_core._util.memory import check_memory
from rbm_core._util.storage import PathLike, replacing
from rbm_core.datasets._alphabets import named, to_codes
from rbm_core.datasets._cells import HEAD_LINES, read_lines
from rbm_core.datasets._insertions import sites
from rbm_core.datasets._source import Source
from rbm_core.table import LabelledData

FASTA = (".fasta", ".fa", ".faa", ".fna", ".fas", ".afa", ".mfa", ".fsa", ".ffn", ".aln")
_KINDS = {"fasta": FASTA, "a2m": (".a2m", ".a3m"), "stockholm": (".sto", ".stk", ".sth")}
_TABLES = (".csv", ".tsv")  # whose first cell may be an answer such as ">50"
_ANNOTATION = re.compile(r"(ss|sa|aa)_(pred|conf|dssp)\b")  # HH-suite's, which pose as sequences
_DOT = "\x01"  # stands in for a dot, which Biopython would turn into a dash

_Records = list[tuple[str, str]]  # names and sequences


def alignment_kind(source: Source) -> str | None:
    """Return "fasta", "a2m" or "stockholm", by the content and then by the name; or None."""
    name = source.name.replace(".stockholm", ".sto")
    kind = next((kind for kind, ends in _KINDS.items() if name.endswith(ends)), None)
    if name.endswith(_TABLES):
        return None
    with source.open_text() as (file, _):
        head = [line.strip()[:200] for line in itertools.islice(read_lines(file), HEAD_LINES)]
    head = list(filter(None, head))
    if any(line.upper().startswith("# STOCKHOLM") for line in head):
        return "stockholm"
    if head and re.match(r"CLUSTAL|MUSCLE \(|#NEXUS", head[0]):
        raise ValueError("it is a Clustal or NEXUS alignment. Save it as FASTA or Stockholm.")
    # Under a title, a header is known by the letters that follow it.
    text = "\n".join(head)
    starts = text.startswith(">") or re.search(r"^>.*\n[A-Za-z.*-]+$", text, re.MULTILINE)
    return ("a2m" if kind == "a2m" else "fasta") if starts else kind


def _lines(source: Source) -> Iterator[str]:
    """Yield the lines that are not blank, with single spaces, while the memory lasts."""
    size, next_check = 0, 1 << 24
    with source.open_text() as (file, share_read):
        for line in read_lines(file):
            if (size := size + len(line)) > next_check:
                next_check *= 2
                check_memory(7 * size / share_read(), f"Reading {source.path}", "Use fewer rows.")
            # Files that were joined have a byte-order mark each.
            if line := " ".join(line.lstrip("\ufeff").split()):
                yield line


def _fasta(lines: Iterable[str], notes: list[str]) -> _Records:
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    kept = (line for line in lines if not line.startswith(("#", ";", "```")))
    above = list[str]()
    for line in kept:
        if line.startswith(">"):
            notes += ["the text above the first header is left out"] * bool(above)
            records = list(SimpleFastaParser(itertools.chain([line], kept)))
            break
        above.append(line)
    else:  # PSICOV's .aln has a sequence a line, and no headers
        is_bare = len(above) > 1 and all(re.fullmatch(r"[A-Za-z.-]+", line) for line in above)
        return [(f"{row[:10]}…", row) for row in above] if is_bare else []
    if annotations := [name for name, _ in records if _ANNOTATION.match(name)]:
        listing = ", ".join(name.split()[0] for name in annotations[:5])
        notes.append(f"annotations are left out: {listing}")
    return [(name.lstrip("> "), row) for name, row in records if not _ANNOTATION.match(name)]


def _stockholm(lines: Iterable[str], notes: list[str]) -> tuple[_Records, str]:
    """Return the records, and the line RF if there is one."""
    from Bio.AlignIO.StockholmIO import StockholmIterator

    reference = []

    def sequence_lines() -> Iterator[str]:
        yield "# STOCKHOLM 1.0"
        closed = False
        for line in lines:
            name, _, row = line.partition(" ")
            if line.startswith("#=GC RF "):
                reference.append(line.removeprefix("#=GC RF "))
            elif line == "//":
                closed = True
            elif not line.startswith(("#", "```")):
                if closed:
                    raise ValueError("it holds several alignments. Save the one that you want.")
                if not row:
                    raise ValueError(f"the line {name[:30]!r} is not a name and a sequence.")
                yield f"{name} {row.replace(' ', '').replace('.', _DOT)}"
        if not closed:
            notes.append("it does not end in //, so it may have been cut short")

    prepared = iter(list(sequence_lines()))
    handle: Any = types.SimpleNamespace(readline=lambda: next(prepared, ""), read=lambda _: "")
    parser = StockholmIterator(handle)
    with contextlib.suppress(ValueError):  # for unequal lengths, where it names no sequence
        next(parser, None)
    records = [(name, row.replace(_DOT, ".")) for name, row in parser.sequences.items()]
    marks = "".join(reference)
    if marks and records and all(len(row) != len(marks) for _, row in records):
        raise ValueError(
            f"its line #=GC RF has length {len(marks)}, but {records[0][0]!r} has "
            f"{len(records[0][1])}. Correct or delete that line."
        )
    return records, marks


def _letters(alphabet: Sequence[str]) -> str:
    """Return the alphabet as a string, if a line of FASTA can hold each of its labels."""
    if not all(re.fullmatch(r"(?![>#;])[!-~]", label) for label in alphabet):
        raise ValueError(f"sequences need an alphabet of single letters, not {list(alphabet)[:8]}.")
    return "".join(alphabet)


def read_alignment(
    source: Source, kind: str, alphabet: Sequence[str] | None, insertions: bool | None
) -> LabelledData:
    """Read every sequence, without its insertions."""
    notes: list[str] = []
    letters = _letters(alphabet) if alphabet else None
    if letters and len(set(letters.upper())) < len(letters):
        insertions = False  # lower case has a meaning of its own
    if kind == "stockholm":
        records, reference = _stockholm(_lines(source), notes)
    else:
        records, reference = _fasta(_lines(source), notes), ""
    if not any(row for _, row in records):
        raise ValueError("it has no sequences. In FASTA, each follows a line that starts with >.")
    names = [f"sequence {i} ({name[:60]!r})" for i, (name, _) in enumerate(records, 1)]
    for name, (_, row) in zip(names, records, strict=True):
        if not row.isascii():
            odd = next(letter for letter in row if not letter.isascii())
            raise ValueError(f"{name} has {odd!r}, which is no letter of a sequence. Correct it.")
    rows = [row.encode() for _, row in records]
    del records
    # A final * that makes a sequence longer than the others, or that ends them all, is no site.
    ended = [row.removesuffix(b"*") for row in rows]
    if ended != rows and "*" not in (letters or ""):
        is_all = all(row.endswith(b"*") for row in rows)
        if is_all or len(set(map(len, ended))) < len(set(map(len, rows))):
            rows, notes = ended, [*notes, "the * that ends a sequence is left out"]
    matrix, left_out = sites(rows, names, kind, reference, insertions)
    if not matrix.size:
        raise ValueError("it has only insertions. Pass --no-insertions to read them as sites.")
    codes, letters, changed = to_codes(matrix, names, letters)
    notes += left_out + changed
    return LabelledData(codes, notes=notes, alphabet=letters, coding={"alignment": True})


def write_fasta(path: PathLike, codes: ArrayLike, alphabet: Sequence[str]) -> None:
    """Write sequences, named sample_1, sample_2, …, one a line.

    ``codes``, of shape (rows, sites), index the ``alphabet``: "protein", "dna", "rna", or the
    letters themselves. An existing file is replaced, and only by a whole new one.
    """
    letters, rows = _letters(named(alphabet)), np.atleast_2d(codes)
    if rows.ndim != 2 or rows.dtype.kind not in "iu" or ((rows < 0) | (rows >= len(letters))).any():
        raise ValueError(f"codes must be integers from 0 to {len(letters) - 1}, as (rows, sites).")
    with replacing(path) as file:
        for number, row in enumerate(np.frombuffer(letters.encode(), np.uint8)[rows], 1):
            file.write(b">sample_%d\n%b\n" % (number, row.tobytes()))
