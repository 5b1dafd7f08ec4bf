import csv
import types
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbm_core.datasets import mnist, one_hot_groups, read, ww
from rbm_core.datasets._labels import write_labels

WORDS = ["never", "not often", "Often"]
CODES = np.random.default_rng(0).integers(3, size=(30, 4))
NAMES = ["tea", "milk", "rum", "gin"]
FRAME = pd.DataFrame(np.array(WORDS)[CODES], columns=NAMES)
GENES = pd.DataFrame(CODES, columns=NAMES)
IDS = [f"p{i}" for i in range(30)]
CSV, BARE = FRAME.to_csv(index=False), FRAME.to_csv(index=False, header=False)


@pytest.fixture
def load(tmp_path):
    def load(text, categories=True, **options):
        (tmp_path / "a.csv").write_text(text, "utf-8", newline="")
        with warnings.catch_warnings(action="ignore"):
            return read(tmp_path / "a.csv", categories=categories, **options)

    return load


@pytest.mark.parametrize(("frame", "alphabet"), [(FRAME, WORDS), (GENES, ["0", "1", "2"])])
@pytest.mark.parametrize(
    ("save", "columns", "note"),
    [
        (lambda f: f.to_csv(index=False), NAMES, ""),
        (lambda f: f.to_csv(index=False, header=False), None, ""),
        (lambda f: "\ufeff" + f.to_csv(index=False, sep=";").replace(";", " ; "), NAMES, ""),
        (lambda f: f.to_csv(index=False, sep=" "), NAMES, ""),
        (lambda f: f.to_csv(), NAMES, "column 1"),
        (lambda f: f.to_csv(header=False), None, "column 1"),
        (lambda f: f.set_axis(IDS).to_csv(index_label=False, sep="\t"), NAMES, "column 1"),
        (lambda f: f.set_axis(IDS).to_csv(index_label="who"), NAMES, "'who'"),
        (lambda f: f.set_axis([f"#{i}" for i in range(30)]).to_csv(), NAMES, "column 1"),
        (lambda f: "Survey,,,\n\n# May\n" + f.to_csv(index=False), NAMES, "line 1 is text"),
        (lambda f: "# " + f.to_csv(index=False), NAMES, "line 1 is taken as names"),
        (lambda f: f.set_axis(range(4), axis=1).to_csv(index=False), list("0123"), ""),
    ],
)
def test_layouts(load, frame, alphabet, save, columns, note):
    data = load(save(frame))
    np.testing.assert_array_equal(data.values, CODES)
    assert (data.alphabet, data.columns, data.values.dtype) == (alphabet, columns, np.uint8)
    assert note in " ".join(data.notes)
    assert bool(note) == bool(data.notes)


def test_other_formats(tmp_path):
    FRAME.to_excel(tmp_path / "a.xlsx", index=False)
    FRAME.to_parquet(tmp_path / "a.parquet")
    np.save(tmp_path / "a.npy", FRAME.to_numpy(str))
    for path in tmp_path.iterdir():
        data = read(path, categories=True)
        np.testing.assert_array_equal(data.values, CODES)
        assert data.alphabet == WORDS
        with pytest.raises(ValueError, match="--categories"):
            read(path)
    np.save(path := tmp_path / "b.npy", 6.0 * CODES.T - 2)
    data = read(path, categories=True, transpose=True)
    np.testing.assert_array_equal(data.values, CODES)
    assert data.alphabet == ["-2", "4", "10"]
    np.save(path, CODES)  # as `sample` saves them
    np.testing.assert_array_equal(read(path, alphabet=WORDS).values, CODES)


def test_spellings_of_a_label(load):
    assert load("10,2.0\n+2,-1\n-1,10\n").alphabet == ["-1", "2", "10"]
    data = load("Aa,AA\naa,AA\nAA, aa \n")
    assert data.alphabet == ["AA"]
    assert "--alphabet" in data.notes[0]
    kept = load("Aa,AA\naa,AA\nAA, aa \n", alphabet="AA,Aa,aa")
    assert kept.values.tolist() == [[1, 0], [2, 0], [0, 2]]
    assert len(load(CSV + "not\xa0often,never,never,never\n").alphabet) == 3
    assert "'about 2' is" in load(GENES.to_csv(index=False) + "0,about 2,1,1\n").notes[0]
    assert "'NA' is read as a category" in load(CSV + "NA,never,never,never\n").notes[0]


def test_samples_in_columns(load):
    data = load(FRAME.set_axis(IDS).T.to_csv(index_label="id"), transpose=True)
    np.testing.assert_array_equal(data.values, CODES)
    assert data.columns == NAMES


def test_a_model_gives_its_alphabet_and_drops(load):
    first = load(CSV, drop="milk")
    np.testing.assert_array_equal(first.values, CODES[:, [0, 2, 3]])
    metadata = {"alphabet": first.alphabet, "columns": first.columns, **first.coding}
    model = types.SimpleNamespace(n_visible=3, metadata=metadata)
    later = load("tea,milk,rum,gin\nOFTEN,soy,often,never\n", categories=False, model=model)
    assert (later.values.tolist(), later.alphabet) == ([[2, 2, 0]], WORDS)
    with pytest.raises(ValueError, match=r"line 2, column 3 \('rum'\) has 'daily', which is not"):
        load("tea,milk,rum,gin\nnever,soy,daily,never\n", model=model)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV + "never,,never,never\n", r"line 32, column 2 \('milk'\) .* missing"),
        (",never,never,never\n" + BARE, "line 1, column 1 .* missing"),
        (CSV + "never,never\n", "line 32 has 2 values"),
        (CSV + "never,0.5,never,never\n", "'0.5', which is not a word or an integer"),
        (FRAME.assign(who=IDS).to_csv(index=False), "'who'.*--drop 5"),
        (FRAME.assign(who=IDS)[:12].to_csv(index=False), "'who'.*--drop 5"),
        ("0,1,2\n1,1,0\n2,0,0\n", "header or a sample"),
        ("never,Often,daily,not often\n" + BARE, "header or a sample"),
        ("".join(f"{i % 300},{i % 299}\n" for i in range(900)), "300 different labels"),
        ("", "empty"),
    ],
    ids=range(10),
)
def test_refusals(load, text, message):
    with pytest.raises(ValueError, match=message):
        load(text)


LABELS = ["=1+1", "-", "-1", "+x", "@a", "'=b", "'c", "#1", "a,b", 'say "é"', "x;y", "no", "2"]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from(LABELS), min_size=2, unique=True), st.integers(0, 99), st.booleans()
)
def test_labels_read_back_and_are_no_formulas(tmp_path_factory, alphabet, seed, named):
    codes = np.random.default_rng(seed).integers(len(alphabet), size=(60, 3))
    columns = ["=q1", "q 2", "#"] if named else None
    write_labels(path := tmp_path_factory.getbasetemp() / "back.csv", codes, alphabet, columns)
    cells = {cell for row in csv.reader(path.read_text("utf-8-sig").splitlines()) for cell in row}
    assert not any(cell[0] in "=+-@" for cell in cells - {"-1"})
    data = read(path, categories=True)
    np.testing.assert_array_equal(np.array(data.alphabet)[data.values], np.array(alphabet)[codes])
    assert data.columns == columns


def test_one_hot_groups():
    bits = np.eye(3, dtype=np.uint8)[CODES].reshape(30, 12)
    assert one_hot_groups(bits) == [range(i, i + 3) for i in (0, 3, 6, 9)]
    assert one_hot_groups(np.c_[CODES[:, 0] == CODES[:, 1], bits[:, 3:]])[0] == range(1, 4)
    assert len(one_hot_groups(np.eye(21, dtype=np.uint8)[ww()[1].values].reshape(1501, -1))) == 31
    assert not one_hot_groups(np.random.default_rng(0).permuted(bits, axis=0))
    assert not one_hot_groups(mnist()[1])
    assert not one_hot_groups(np.ones((30, 4), np.uint8))
