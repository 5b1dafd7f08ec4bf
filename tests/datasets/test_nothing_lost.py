"""No row, column or name of a table is lost in silence."""

import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rbm_core as rc
from rbm_core.datasets import read

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FIXTURES = Path(__file__).parents[1] / "fixtures"
BITS = (np.random.default_rng(0).random((12, 4)) < 0.4).astype(int)
NAMES = list("abcd")
FRAME = pd.DataFrame(BITS, columns=NAMES)
CLEAN = FRAME.to_csv(index=False, header=False)


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, **options):
        (tmp_path / "a.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read(tmp_path / "a.txt", **options)

    return read_text


def test_the_files_that_were_misread():
    assert read(FIXTURES / "hash_ids.csv").values.shape == (30, 4)
    assert read(FIXTURES / "unit_named_index.csv").columns == ["index", "middle", "ring", "little"]
    names = read(FIXTURES / "windows_1252.csv", encoding="cp1252").columns
    assert names == ["café", "cafè", "größe", "d"]
    rows = [[0, 1, 1, 0], [1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 0, 1]]
    for name, drop in ("one_table.txt.zip", ()), ("tagged.hapt", ()), ("tagged.hapt", "1,2"):
        assert read(FIXTURES / name, drop=drop).values.tolist() == rows


IDS = {
    "all": [f"#{i}" for i in range(12)],
    "first": ["#0", *"bcdefghijkl"],
    "last": [*"abcdefghijk", "#11"],
    "all but one": [*(f"#{i}" for i in range(11)), "p"],
    "colours": [f"#FF00A{i:X}" for i in range(12)],
    "spaced": [f"# {i}" for i in range(12)],
}


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("sep", ",;\t| ")
@pytest.mark.parametrize("header", [False, NAMES, list("0123")])
@pytest.mark.parametrize("comment", ["", '# Mouse 3, 5" screen\n#seed: 42\n'])
def test_ids_that_start_with_a_hash(read_text, ids, sep, header, comment):
    text = FRAME.set_index(pd.Index(IDS[ids], name="id")).to_csv(sep=sep, header=header)
    data = read_text(comment + text + comment)
    np.testing.assert_array_equal(data, BITS)
    assert data.columns == (header or None)


def test_many_such_ids_and_long_preambles(read_text):
    rows = np.tile(BITS, (3000, 1))
    text = pd.DataFrame(rows).rename(index="#{}".format).to_csv(header=False)
    np.testing.assert_array_equal(read_text(text), rows)
    for line in ("# gain 42\n", "#gain 42\n", "# a remark\n"):
        for n in (2, 12):
            text = line * 200 + "".join(CLEAN.splitlines(keepends=True)[:n])
            np.testing.assert_array_equal(read_text(text), BITS[:n])


@pytest.mark.parametrize("spoilt", ["#7,1,0,1", "#7,1,O,1,0", "#7,NA,NA,NA,NA", "p,NA,NA,NA,NA"])
def test_a_spoilt_sample_is_not_a_comment_or_a_title(read_text, spoilt):
    header, rest = FRAME.rename(index="p{}".format).to_csv().split("\n", 1)
    with pytest.raises(ValueError, match="line 2"):
        read_text(f"{header}\n{spoilt}\n{rest}")


@pytest.mark.parametrize("sep", ", \t")
@pytest.mark.parametrize("line", ["# 0,1,1,0", "#0,1,1,0"])
@pytest.mark.parametrize("place", [0, 5, 12])
def test_a_commented_sample_is_reported(read_text, sep, line, place):
    lines = CLEAN.splitlines()
    lines.insert(place, line)
    with pytest.warns(UserWarning, match=f"line {place + 1} starts with #.*left out"):
        data = read_text("\n".join(lines).replace(",", sep))
    np.testing.assert_array_equal(data, BITS)
    assert data.columns is None


def test_a_mostly_commented_table_keeps_its_first_unit(read_text):
    text = "#0,1,1,0\n" * 9 + "0,0,1,1\n1,0,0,1\n"
    assert read_text(text).values.tolist() == [[0, 0, 1, 1], [1, 0, 0, 1]]


@pytest.mark.parametrize("delimiter", ", \t")
@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("a,b,c,d", NAMES),
        ("a b c d", NAMES),
        ("a, b, c, d", NAMES),
        ("Mouse 3\nc1\tc2\tc3\tc4\nsaved today", ["c1", "c2", "c3", "c4"]),
        ("the,of,left eye,7", ["the", "of", "left eye", "7"]),
        ("17,4,250,9", ["17", "4", "250", "9"]),
        ("spikes of a mouse", None),
        ("Binarised cortical spike trains", None),
        ("mouse 3 day 2", None),
        ("n=12, p=0.4, seed=0, T=1", None),
        ("a remark", None),
    ],
)
def test_names_in_a_comment(tmp_path, delimiter, header, names):
    np.savetxt(tmp_path / "a.txt", BITS, delimiter=delimiter, header=header)
    data = read(tmp_path / "a.txt")
    assert data.columns == names
    np.testing.assert_array_equal(data, BITS)


def test_such_names_survive_a_spreadsheet(read_text):
    assert read_text('"# a","b","c","d"\n' + CLEAN).columns == NAMES


def test_plain_words_in_a_comment_are_reported_and_can_be_overruled(read_text):
    text, words = "# index middle ring little\n" + CLEAN, ["index", "middle", "ring", "little"]
    with pytest.warns(UserWarning, match="line 1 is taken as names.*--no-header"):
        assert read_text(text.replace(",", " ")).columns == words
    assert read_text(text.replace(",", " "), header=False).columns is None
    with pytest.warns(UserWarning, match="line 1 is taken as a title.*--header"):
        assert read_text(text).columns is None
    data = read_text(text, header=True)
    assert (data.columns, len(data.values)) == (words, 12)


@pytest.mark.parametrize("ids", [NAMES, [17, 4, 250, 9], [1, 2, 3, 4], ["#1", "#2", "#3", "#4"]])
@pytest.mark.parametrize("corner", [None, "neuron"])
@pytest.mark.parametrize(
    "frames",
    [False, range(12), range(500, 512), np.arange(12) / 20, [f"t{i}" for i in range(12)]],
)
def test_a_rasters_rows_name_the_units(read_text, ids, corner, frames):
    raster = pd.DataFrame(BITS.T, pd.Index(ids, name=corner))
    text = raster.to_csv(header=frames is not False and list(map(str, frames)))
    data = read_text(text, transpose=True)
    np.testing.assert_array_equal(data, BITS)
    assert data.columns == list(map(str, ids))


def test_a_raster_of_counts_does_not_take_its_times_for_a_unit(read_text):
    text = pd.DataFrame(3 * BITS.T, [17, 4, 250, 9], np.arange(12) / 20).to_csv(index_label="id")
    with pytest.raises(ValueError, match="line 1 could be a header"):
        read_text(text, transpose=True)
    data = read_text(text, transpose=True, header=True)
    np.testing.assert_array_equal(data, 3 * BITS)
    assert data.columns == ["17", "4", "250", "9"]


@pytest.mark.parametrize(
    ("written", "advised"),
    [("cp1252", "cp1252"), ("utf-16", "utf-16"), ("utf-16-le", "utf-16-le")],
)
def test_another_encoding_is_named_and_then_read(read_text, written, advised):
    content = "a\tb\tc\t" + ("d" if "le" in written else "é") + "\n" + CLEAN.replace(",", "\t")
    with pytest.raises(ValueError, match=f"--encoding {advised} "):
        read_text(content.encode(written))
    data = read_text(content.encode(written), encoding=advised)
    assert data.columns == content.split()[:4]
    np.testing.assert_array_equal(data, BITS)


def test_a_mark_makes_no_difference_and_a_wrong_encoding_is_refused(read_text):
    for encoding in ("utf-8", "utf-8-sig", "utf-16-le"):
        np.testing.assert_array_equal(
            read_text(f"\ufeff{CLEAN}".encode(encoding.removesuffix("-sig")), encoding=encoding),
            BITS,
        )
    for encoding in ("utf-16", "klingon", "hex"):
        with pytest.raises(ValueError, match="--encoding"):
            read_text(CLEAN, encoding=encoding)
    with pytest.raises(ValueError, match="--encoding cp1252"):
        read_text((CLEAN * 9000 + "# é\n").encode("cp1252"))


@pytest.mark.parametrize("name", ["index", "Unnamed: 0", "#", "id"])
def test_a_column_of_bits_is_a_unit_whatever_its_name(read_text, name):
    data = read_text(FRAME.rename(columns={"a": name}).to_csv(index=False))
    np.testing.assert_array_equal(data, BITS)
    assert (data.columns, data.notes) == ([name, *"bcd"], [])


def test_one_warning_names_all_that_is_left_out(read_text):
    with warnings.catch_warnings(record=True, action="always") as caught:
        read_text("Mouse 3\n" + FRAME.set_index([["Made"] * 12, np.arange(12)]).to_csv())
    (warning,) = caught
    assert all(part in str(warning.message) for part in ("line 1", "column 1", "column 2"))
    assert warning.filename == __file__


def test_drops_are_split_at_commas_unless_they_are_a_name(read_text):
    text = FRAME.rename(columns={"d": "a,b"}).to_csv(index=False)
    assert read_text(text, drop="a,b").columns == ["a", "b", "c"]
    assert read_text(text, drop="a, 3").columns == ["b", "a,b"]


def test_a_model_drops_again_only_what_it_dropped(read_text):
    extra = FRAME.assign(sex=BITS[::-1, 0])[["a", "sex", *"bcd"]]
    rbm = rc.train(read_text(extra.to_csv(index=False), drop=2), 2, epochs=0).model
    later = [extra, extra[["sex", *NAMES]], FRAME]
    texts = [frame.to_csv(index=index) for frame in later for index in (False, True)]
    texts += [extra.to_csv(index=False, header=False), FRAME.to_csv(header=False), CLEAN]
    for text in texts:
        data = read_text(text, model=rbm)
        np.testing.assert_array_equal(data, BITS)
        assert ("as it was in training" in repr(data)) == ("sex" in text or text == texts[-3])
    assert read_text(FRAME.assign(e=1).to_csv(index=False), model=rbm).columns == [*NAMES, "e"]


def test_text_is_read_without_pandas():
    program = "import sys, rbm_core as rc; rc.datasets.read(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", program, FIXTURES / "named.csv"]
    assert "pandas" not in subprocess.check_output(command, text=True).split()
