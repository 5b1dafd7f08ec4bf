import gzip
import lzma
import types
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from rbm_core.datasets import read, write_fasta

PROTEIN = "ACDEFGHIKLMNPQRSTVWY-"
ROWS = ["LPEW-K", "MPGWEK", "LPEW-K", "-QFYIR"]
A2M = ["LP..EW-K", "MPdeGWEK", "LP.aEW-K", "-Q..FYIR"]


def fasta(rows):
    return "".join(f">s{i} a protein\n{row}\n" for i, row in enumerate(rows, 1))


def stockholm(*blocks, end="//\n"):
    lines = ["".join(f"s{i}/1-9\t{row}\n" for i, row in enumerate(rows, 1)) for rows in blocks]
    return "# STOCKHOLM 1.0\n#=GF ID\n#=GS s1/1-9 AC P1\n" + "\n".join(lines) + end


@pytest.fixture
def load(tmp_path):
    def load(text, name="a.fasta", **options):
        pack = {"gz": gzip.compress, "xz": lzma.compress}.get(name[-2:], bytes)
        (tmp_path / name).write_bytes(pack(text.encode()))
        with warnings.catch_warnings(record=True, action="always") as caught:
            data = read(tmp_path / name, **options)
        assert data.values.dtype == np.uint8
        assert data.weights is None
        rows = ["".join(data.alphabet[code] for code in row) for row in data.values]
        return rows, data.alphabet, " ".join(str(warning.message) for warning in caught)

    return load


@pytest.mark.parametrize(
    ("text", "name"),
    [
        *[(fasta(ROWS), name) for name in ("a.FA", "a.aln", "a.txt", "a", "a.faa.gz", "a.a3m.xz")],
        (fasta(ROWS).lower(), "a.fasta"),
        (fasta(ROWS).lower(), "a.a2m"),
        (fasta(["LPew-K", "mpgWEK", *ROWS[2:]]), "a.fasta"),
        (fasta(ROWS).replace("-", "."), "a.fasta"),
        (fasta(ROWS).replace(">", ">>"), "a.fasta"),
        ("\ufeff\n" + fasta(ROWS).replace("\n", " \r\n\r\n"), "a.txt"),
        ("# made by hand\n" + fasta(f"{row[:2]}\n{row[2:4]} {row[4:]}" for row in ROWS), "a.txt"),
        ("\n".join(ROWS), "a.aln"),
        (stockholm(ROWS), "a.txt"),
        (stockholm([row.replace("-", ".") for row in ROWS]), "a.stockholm"),
        (stockholm([row[:4] for row in ROWS], [row[4:] for row in ROWS]), "a.sto.gz"),
    ],
)
def test_spellings_of_one_alignment(load, text, name):
    assert load(text, name) == (ROWS, PROTEIN, "")


@pytest.mark.parametrize(
    ("text", "name", "note"),
    [
        (fasta(A2M), "a.a2m", "insertions are left out: 2 of 8"),
        (fasta(A2M), "a.fasta", "2 of 8"),
        (fasta(A2M).replace(".", "-"), "a.fasta", "2 of 8"),
        (fasta(A2M).replace(".", ""), "a.a3m", "left out: 3 letters"),
        (fasta(A2M).replace(".", ""), "a.fasta", "3 letters"),
        (fasta(["aLPEW-K", "MPaGWEK", "LPEW-Ka", "-QFaYIR"]), "a.a3m", "4 letters"),
        (">ss_pred PSIPRED\nCCHHHC\n>ss_conf\n998877\n" + fasta(ROWS), "a.a3m", "ss_pred, ss_conf"),
        ("My family\n\n" + fasta(ROWS), "a.txt", "above the first header"),
        (fasta(row + "*" for row in ROWS), "a.faa", "the * that ends"),
        (fasta([ROWS[0] + "*", *ROWS[1:]]), "a.faa", "the * that ends"),
        (fasta(["LPEWXK", ROWS[1], "LPEWxK", "?QFYIR"]), "a.fa", "gaps: 3 (1 ?, 2 X)"),
        (fasta(["LPEW.K", *ROWS[1:]]), "a.fa", "dots are read as gaps"),
        (stockholm(A2M), "a.sto", "2 of 8"),
        (stockholm([row.upper() for row in A2M], end="#=GC RF xx..xxxx\n//"), "a.stk", "2 of 8"),
        (stockholm(ROWS, end=""), "a.sto", "cut short"),
    ],
)
def test_what_is_no_site_is_left_out_and_reported(load, text, name, note):
    rows, _, said = load(text, name)
    assert rows == ROWS
    assert note in said


@pytest.mark.parametrize(
    ("rows", "bare"), [(["LpEW", "MqGW"], ["LEW", "MGW"]), (["lPEW", "MQGw"], ["PEW", "MQG"])]
)
def test_lower_case_that_could_be_either_needs_a_choice(load, rows, bare):
    with pytest.raises(ValueError, match=r"insertions or masked sites.*--no-insertions"):
        load(fasta(rows))
    assert load(fasta(rows), insertions=True)[0] == bare
    assert load(fasta(rows), insertions=False)[0] == [row.upper() for row in rows]


def test_alphabets_are_guessed_given_or_the_models(load):
    assert load(fasta(["ACGT", "acnt"]))[:2] == (["ACGT", "AC-T"], "ACGT-")
    assert load(fasta(["ACGU", "AC-U"]))[1] == "ACGU-"
    assert load(fasta(["ACGT"]), alphabet="RNA")[:2] == (["ACGU"], "ACGU-")
    assert load(fasta(["ACGT"]), alphabet="protein")[1] == PROTEIN
    assert load(fasta(["HPPH", "hpph"]), alphabet="PH")[:2] == (["HPPH"] * 2, "PH")
    assert load(fasta(["aAAa", "AAAa"]), alphabet="Aa")[0] == ["aAAa", "AAAa"]
    model = types.SimpleNamespace(n_visible=4, metadata={"alphabet": PROTEIN})
    assert load(fasta(["ACGT"]), model=model)[1] == PROTEIN


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (fasta(["LPEW", *ROWS]), {}, r"sequence 1 \('s1 a protein'\) has length 4, but .* has 6"),
        (fasta([*ROWS, ""]), {}, "'s5 a protein'.* length 0"),
        (fasta([*A2M, "LP..E"]), {}, "'s5 a protein'"),
        (fasta([*A2M, "LPdE"]).replace(".", ""), {}, "s5.* 3 without its insertions"),
        (fasta([*ROWS, "LPE"]).lower(), {}, "s5.* length 3"),
        (stockholm([*ROWS, "LP"]), {}, "'s5/1-9'.* length 2"),
        (stockholm(ROWS) * 2, {}, "several alignments"),
        (stockholm(ROWS, end="#=GC RF xx\n//"), {}, "RF has length 2"),
        (stockholm(), {}, "no sequences"),
        ("", {}, "no sequences"),
        ("CLUSTAL W\n\ns1 LPEW\n", {}, "Clustal"),
        (fasta([*ROWS, "LP3WEK"]), {}, "s5.* '3' at site 3"),
        (fasta([*ROWS, "LP–WEK"]), {}, "s5.* '–'"),
        (fasta(ROWS), {"alphabet": "dna"}, "not in the alphabet ACGT-"),
        (fasta(ROWS), {"alphabet": "AAC"}, "different letters"),
        (fasta(ROWS), {"alphabet": ["yes", "no"]}, "single letters"),
        (fasta(ROWS), {"drop": 1}, "it is an alignment"),
    ],
)
def test_refusals_name_the_cause(load, text, options, message):
    with pytest.raises(ValueError, match=message):
        load(text, **options)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.data(), st.sampled_from([PROTEIN, "ACGT-", "ACGU-", "HP", "012", "aAbB"]))
def test_fasta_reads_back(tmp_path_factory, data, alphabet):
    shape = data.draw(st.tuples(st.integers(1, 6), st.integers(1, 90)))
    codes = data.draw(arrays(np.uint8, shape, elements=st.integers(0, len(alphabet) - 1)))
    write_fasta(path := tmp_path_factory.getbasetemp() / "back.fasta", codes, alphabet)
    np.testing.assert_array_equal(read(path, alphabet=alphabet).values, codes)


@pytest.mark.parametrize("codes", [[[0, 5]], [[-1, 0]], [[0.5, 1]]])
def test_codes_outside_the_alphabet_are_not_written(tmp_path, codes):
    with pytest.raises(ValueError, match="from 0 to 4"):
        write_fasta(tmp_path / "a.fasta", codes, "dna")
    assert not list(tmp_path.iterdir())
