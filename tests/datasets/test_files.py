import bz2
import gzip
import io
import lzma
import pickle
import struct
import sys
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from rbm_core._util import memory
from rbm_core.datasets import _values, read
from rbm_core.encoding import as_binary
from rbm_core.table import as_table

pytestmark = pytest.mark.filterwarnings("ignore:.*(left out|last separator)")

BITS = (np.random.default_rng(0).random((12, 5)) < 0.4).astype(int)
NAMES = list("abcde")
FRAME = pd.DataFrame(BITS, columns=NAMES)
CLEAN = FRAME.to_csv(index=False, header=False)
NAMED = FRAME.to_csv(index=False)


def text_file(folder, text, name="data.csv"):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder / name


SPELLINGS = {
    "clean": CLEAN,
    "header": NAMED,
    "index": FRAME.to_csv(),
    "index without header": FRAME.to_csv(header=False),
    "shuffled index": FRAME.set_index(np.arange(12)[::-1] * 7).to_csv(),
    "index saved twice": FRAME.reset_index(names="Unnamed: 0").to_csv(),
    "text index": FRAME.set_index(pd.date_range("2020", periods=12, name="day")).to_csv(),
    "pandas' default header": pd.DataFrame(BITS).to_csv(index=False),
    "and its index": pd.DataFrame(BITS).to_csv(),
    "numbers as names": pd.DataFrame(BITS, columns=[17, 4, 250, 9, 31]).to_csv(index=False),
    "R": FRAME.to_csv(sep=" ", index_label=False, quoting=2),
    "printed": pd.DataFrame(BITS).to_string(),
    "Excel": "\ufeffsep=;\r\n" + NAMED.replace(",", ";").replace("\n", "\r\n") + ";;;;\r\n",
    "decimal commas": FRAME.astype(float).to_csv(sep=";", decimal=","),
    "title": "Mouse 3, day 2\nRecorded,2020,,,\n\n" + NAMED,
    "comments and blank lines": "# spikes\n\n" + CLEAN.replace("\n", "\n\n"),
    "booleans": FRAME.astype(bool).to_csv().upper(),
    "floats": FRAME.astype(float).to_csv(sep="\t", float_format="%.18e"),
    "spins": (2 * FRAME - 1).to_csv(sep="|"),
    "padded": CLEAN.replace(",", " \t  "),
    "trailing separator": NAMED.replace("\n", ",\n"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_text_as_people_save_it(tmp_path, spelling):
    data = read(text_file(tmp_path, SPELLINGS[spelling], "DATA.CSV"))
    np.testing.assert_array_equal(as_binary(data).values, BITS)


@given(st.integers(3, 30), st.integers(1, 8), st.sampled_from(",;\t"), st.booleans(), st.booleans())
def test_pandas_files_are_read_rightly_or_refused(tmp_path_factory, n, width, sep, index, header):
    bits = np.random.default_rng([n, width]).integers(2, size=(n, width))
    text = pd.DataFrame(bits).to_csv(sep=sep, index=index, header=header)
    path = text_file(tmp_path_factory.mktemp("text"), text)
    try:
        data = read(path)
    except ValueError as error:
        assert width <= 2
        assert "--no-header" in str(error)  # noqa: PT017
        data = read(path, header=header)
    np.testing.assert_array_equal(data, bits)


CELLS = [("0", "1"), ("0.0", "1.0"), ("-1", "1"), ("False", "True"), ("0", "300"), ("0.1", "1e3")]
ODD_CELLS = ["", "2", "0.5", " 1", '"1"', "1 1", "1True", "nan", "#", "1,5", '"a\nb"', "9" * 12]


@settings(max_examples=150)
@given(
    st.sampled_from(CELLS),
    st.sampled_from(",; \t"),
    st.booleans(),
    st.sampled_from(["\n", "\r\n", "\n\n", ";\n"]),
    st.dictionaries(st.integers(10, 59), st.sampled_from(ODD_CELLS), max_size=1),
    st.sampled_from([1, 30, 1000]),
)
def test_the_quick_way_reads_as_the_slow_one(tmp_path, cells, sep, index, ending, odd, block):
    table = np.array(cells, object)[BITS]
    table.flat[list(odd)] = list(odd.values())
    rows = ([f"row{number}"] * index + list(row) for number, row in enumerate(table))
    path = text_file(tmp_path, "".join(sep.join(row) + ending for row in rows))

    def outcome():
        try:
            data = read(path)
        except ValueError as error:
            return str(error)
        return data.values.tolist(), list(data.lines), data.notes

    with mock.patch.object(_values._Reader, "read", _values._Reader._by_cell):
        expected = outcome()
    with mock.patch.object(_values, "_BLOCK_CHARACTERS", block):
        assert outcome() == expected


def test_names_are_kept_and_a_dropped_index_is_reported(tmp_path):
    data = read(text_file(tmp_path, FRAME.to_csv()))
    assert as_binary(data).columns == NAMES
    assert "column 1" in repr(data)


def test_two_columns_that_start_0_1_need_to_be_told(tmp_path):
    path = text_file(tmp_path, "0,1\n1,1\n0,0\n1,0\n")
    with pytest.raises(ValueError, match="line 1 could be a header"):
        read(path)
    assert [len(read(path, header=header).values) for header in (True, False)] == [3, 4]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NAMED + "1,0,1\n", "line 14 has 3 values.*5 columns"),
        ("1,0\n" + CLEAN, "line 1 has 2 values"),
        (CLEAN + "1,0,1,0,1,1\n", "line 13 has 6 values"),
        ("\n" + NAMED + "1,0,,1,1\n", r"line 15, column 3 \('c'\) has a missing value"),
        ("NA,0,1,1,0\n" + CLEAN, "line 1, column 1 has a missing value"),
        ("#N/A,0,1,1,0\n" + CLEAN, "line 1, column 1 has a missing value"),
        ("1,O,1,1,0\n" + CLEAN, "line 1, column 2 has 'O'"),
        (FRAME.assign(mood="calm").to_csv(), "line 2, column 7.*'calm'.*--drop mood"),
        (FRAME.assign(Label=BITS[:, 0]).to_csv(), "labels.*--drop Label"),
        (FRAME.assign(t=np.arange(12) / 50).to_csv(), "times.*--drop t"),
        (FRAME.to_csv() + "Total,1,2,3,4,5\n", "line 14 is a 'Total' row"),
        ("0;1,250\n0;3\n1;0\n", "decimals or thousands"),
        (NAMED.encode("utf-16"), "--encoding utf-16"),
        (pickle.dumps(BITS), "pickles are never loaded"),
        (NAMED + "1,0,1True,1,1\n", "line 14, column 3.*'1True'"),
        (NAMED + "1,0,inf,1,1\n", "line 14, column 3.*missing"),
        (FRAME.assign(a=np.nan).to_csv(index=False, na_rep="nan"), "line 2, column 1.*missing"),
        (NAMED + '1,0,1,0,"1\n' + CLEAN, "line 14.*quote left open"),
        ("a,b,c\n", "no rows of numbers"),
        ("\n\n", "empty"),
    ],
)
def test_bad_text_names_the_place_and_the_remedy(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"data.csv: .*{message}"):
        read(text_file(tmp_path, text))


@pytest.mark.parametrize("transpose", [False, True])
def test_a_count_is_traced_to_its_line(tmp_path, transpose):
    data = read(text_file(tmp_path, NAMED + "\n1,0,1,3,0\n"), transpose=transpose)
    with pytest.raises(ValueError, match=r"has 3, seen at line 15, column 4 \('d'\).*--threshold"):
        as_binary(data)


def test_labels_beside_square_images_are_not_a_pixel(tmp_path):
    random = np.random.default_rng(0)
    table = np.column_stack([random.integers(10, size=30), random.integers(256, size=(30, 64))])
    np.savetxt(tmp_path / "digits.csv.gz", table, fmt="%d", delimiter=",")
    with pytest.raises(ValueError, match=r"labels.*--drop 1"):
        read(tmp_path / "digits.csv.gz")
    np.testing.assert_array_equal(read(tmp_path / "digits.csv.gz", drop=[1]), table[:, 1:])


def new_hdf5(path, **options):
    return pytest.importorskip("h5py").File(path, "w", **options)


def write_hdf5(path, **arrays):
    with new_hdf5(path) as file:
        file.update(arrays)


def write_matlab_73(path, array):
    """Lay a variable out as MATLAB does: axes reversed, or compressed columns if sparse."""
    with new_hdf5(path, userblock_size=512) as file:
        if scipy.sparse.issparse(array):
            file.update({"x/data": array.data, "x/ir": array.indices.astype("u8")})
            file["x/jc"] = array.indptr.astype("u8")
            file["x"].attrs["MATLAB_sparse"] = np.uint64(array.shape[0])
        else:
            file["x"] = array.T
        file["x"].attrs["MATLAB_class"] = np.bytes_("double")
        file["note"] = np.array([[104], [105]], "u2")
        file["note"].attrs["MATLAB_class"] = np.bytes_("char")


def idx_bytes(array):
    header = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
    return header + array.astype("u1").tobytes()


def write_packed(path, content):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(f"day 1/{path.stem}", content)
            for extra in ("day 1/", f"__MACOSX/day 1/._{path.stem}", "day 1/.DS_Store"):
                archive.writestr(extra, b"")
    else:
        module = {".gz": gzip, ".bz2": bz2, ".xz": lzma}.get(path.suffix)
        if path.suffix == ".zst":
            module = pytest.importorskip("compression.zstd")
        path.write_bytes(module.compress(content) if module else content)
    return path


def npy_bytes(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


PACKINGS = [".zip", ".gz", ".bz2", ".xz", ".zst"]
SPARSE = scipy.sparse.csc_array(BITS.astype(float))
WRITERS = {
    "a.npy": lambda path: np.save(path, np.asfortranarray(BITS, ">f4")),
    "a.npz": lambda path: np.savez_compressed(path, spikes=BITS),
    "sparse.npz": lambda path: scipy.sparse.save_npz(path, SPARSE),
    "a.mat": lambda path: scipy.io.savemat(path, {"x": BITS.astype(bool), "note": "text"}),
    "sparse.mat": lambda path: scipy.io.savemat(path, {"x": SPARSE}),
    "struct.mat": lambda path: scipy.io.savemat(path, {"mouse": {"x": BITS, "name": "Algernon"}}),
    "73.mat": lambda path: write_matlab_73(path, BITS),
    "sparse73.mat": lambda path: write_matlab_73(path, SPARSE),
    "a.h5": lambda path: write_hdf5(path, **{"day/spikes": BITS.astype(bool)}),
    "a-idx2-ubyte": lambda path: path.write_bytes(idx_bytes(BITS)),
    "a-idx2-ubyte.gz": lambda path: path.write_bytes(gzip.compress(idx_bytes(BITS))),
    "a.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "a.parquet": FRAME.to_parquet,
}


@pytest.mark.parametrize("name", WRITERS)
def test_binary_formats_whole_transposed_and_truncated(tmp_path, name):
    WRITERS[name](tmp_path / name)
    path = (tmp_path / name).rename(tmp_path / name.upper())
    np.testing.assert_array_equal(as_binary(read(path)).values, BITS)
    np.testing.assert_array_equal(as_binary(read(path, transpose=True)).values, BITS.T)
    for size in (0, 3, path.stat().st_size * 3 // 5):
        cut = text_file(tmp_path, path.read_bytes()[:size], f"cut-{name}")
        with pytest.raises(ValueError, match="truncated"):
            read(cut)


def test_a_file_from_matlab_itself_has_matlabs_shape():
    pytest.importorskip("h5py")
    path = Path(scipy.io.matlab.__file__).parent / "tests/data/testhdf5_7.4_GLNX86.mat"
    if not path.exists():
        pytest.skip("this SciPy has no test data")
    np.testing.assert_allclose(read(path), np.arange(9)[None] * np.pi / 4)


def test_only_hdf5_needs_h5py(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    WRITERS["a.mat"](tmp_path / "a.mat")
    np.testing.assert_array_equal(read(tmp_path / "a.mat"), BITS)
    with pytest.raises(ValueError, match="needs h5py"):
        read(text_file(tmp_path, b"", "a.h5"))


def test_image_stacks_keep_their_shape(tmp_path):
    images = np.random.default_rng(0).integers(2, size=(7, 3, 4))
    write_matlab_73(tmp_path / "a.mat", np.moveaxis(images, 0, -1))
    (tmp_path / "a.idx").write_bytes(idx_bytes(images))
    for data in read(tmp_path / "a.mat", transpose=True), read(tmp_path / "a.idx"):
        np.testing.assert_array_equal(data, images)
        assert as_binary(data).coding["image_shape"] == [3, 4]


@pytest.mark.parametrize(
    ("name", "write"),
    [("a.npz", np.savez), ("a.h5", write_hdf5), ("a.mat", lambda p, **a: scipy.io.savemat(p, a))],
)
def test_several_arrays_need_a_key(tmp_path, name, write):
    write(tmp_path / name, labels=BITS[:, :1], spikes=BITS)
    for key in (None, "spike"):
        with pytest.raises(ValueError, match=r"spikes \(12, 5\), labels \(12, 1\).*--key spikes"):
            read(tmp_path / name, key=key)
    np.testing.assert_array_equal(read(tmp_path / name, key="spikes"), BITS)


@pytest.mark.parametrize(("name", "write"), [("a.npy", np.save), ("a.npz", np.savez)])
def test_nothing_is_unpickled(tmp_path, name, write):
    write(tmp_path / name, np.array([[0, 1], [1]], object))
    with pytest.raises(ValueError, match="pickled"):
        read(tmp_path / name)


def test_data_too_large_for_memory_is_refused_with_its_size(tmp_path):
    with new_hdf5(tmp_path / "a.h5") as file:
        file.create_dataset("x", (10**7, 10**6), "u1", chunks=(100, 100))
    with pytest.raises(MemoryError, match=r"10,000\.0 GB"):
        read(tmp_path / "a.h5")
    with pytest.raises(MemoryError, match=r"10,000\.0 GB"):
        as_binary(scipy.sparse.coo_array((10**7, 10**6)))


@pytest.mark.parametrize("name", [f"a.csv{packing}" for packing in ["", *PACKINGS]])
def test_text_too_large_for_memory_is_refused(tmp_path, monkeypatch, name):
    text = CLEAN.encode() * 20_000  # 1.2 million values
    path = write_packed(tmp_path / name, text)
    monkeypatch.setattr(memory, "_ALWAYS_FITS", 0)
    monkeypatch.setattr(memory, "free_memory", lambda: 10**7)
    assert len(read(path).values) == 20_000 * len(BITS)
    monkeypatch.setattr(memory, "free_memory", lambda: 10**6)
    with pytest.raises(MemoryError, match="Reading"):
        read(path)


def test_frames_with_nullable_and_mixed_columns():
    frame = FRAME.astype({"a": "boolean", "b": "Int64", "c": bool})
    np.testing.assert_array_equal(as_binary(frame).values, BITS)
    frame.loc[3, "b"] = pd.NA
    with pytest.raises(ValueError, match=r"row 3, column 1.*'b'.*missing"):
        as_binary(frame)


def test_names_of_other_frames():
    import pyarrow

    table = pyarrow.Table.from_pandas(FRAME.astype({"b": bool}))
    awkward = FRAME.rename(columns={"a": "column_names", "b": "columns"})
    for data in table, table.to_batches()[0]:
        assert as_binary(data).columns == NAMES
        np.testing.assert_array_equal(as_binary(data).values, BITS)
    assert as_table(awkward).columns == as_table(awkward.iloc[0]).columns == list(awkward)


def test_names_of_a_polars_frame():
    frame = pytest.importorskip("polars").DataFrame(FRAME.to_dict("list"))
    assert as_binary(frame).columns == NAMES
    np.testing.assert_array_equal(as_binary(frame).values, BITS)


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", NAMED.encode("utf-8-sig")), ("a.npy", npy_bytes(BITS)), ("a.idx", idx_bytes(BITS))],
    ids=["csv", "npy", "idx"],
)
def test_compressed_files_whole_and_damaged(tmp_path, name, content, packing):
    path = write_packed(tmp_path / f"{name}{packing}", content)
    np.testing.assert_array_equal(read(path), BITS)
    for damaged in path.read_bytes()[:30], content:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="truncated"):
            read(path)


@pytest.mark.parametrize("name", ["a.mat.gz", "a.h5.zip", "a.xlsx.zip", "a.tar.gz", "a.csv.gz.zip"])
def test_what_cannot_be_streamed_must_be_unpacked(tmp_path, name):
    with pytest.raises(ValueError, match="unpack it first"):
        read(write_packed(tmp_path / name, b"1"))


def test_a_zip_of_several_files_needs_a_key(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("README", "Spikes")
        archive.writestr("spikes.csv", NAMED)
    with pytest.raises(ValueError, match=r"2 files: README, spikes\.csv.*--key"):
        read(tmp_path / "a.zip")
    np.testing.assert_array_equal(read(tmp_path / "a.zip", key="spikes.csv"), BITS)


@pytest.mark.parametrize("name", ["a.npy.gz", "a.xlsx", "a.parquet", "one-line.csv.gz"])
def test_other_files_too_large_for_memory_are_refused(tmp_path, monkeypatch, name):
    if name in WRITERS:
        WRITERS[name](tmp_path / name)
    else:  # cut short, so that only a refusal made early names memory
        content = npy_bytes(BITS) if "npy" in name else b"0,1," * 3_000_000
        (tmp_path / name).write_bytes(gzip.compress(content)[:-20])
    monkeypatch.setattr(memory, "_ALWAYS_FITS", 0)
    monkeypatch.setattr(memory, "free_memory", lambda: 100)
    with pytest.raises(MemoryError, match="Reading"):
        read(tmp_path / name)


def test_hdf5_links_are_followed_when_named(tmp_path):
    h5py = pytest.importorskip("h5py")
    write_hdf5(tmp_path / "raw.h5", x=1 - BITS)
    links = {"soft": h5py.SoftLink("/day/x"), "group": h5py.SoftLink("/day")}
    links |= {"far": h5py.ExternalLink("raw.h5", "/x"), "lost": h5py.ExternalLink("no.h5", "/x")}
    with new_hdf5(path := tmp_path / "a.h5") as file:
        file.update({"day/x": BITS, **links})
        file["hard"] = file["day/x"]
    for key in (None, "soft", "/group/x", "hard"):
        np.testing.assert_array_equal(read(path, key=key), BITS)
    np.testing.assert_array_equal(read(path, key="far"), 1 - BITS)
    with pytest.raises(ValueError, match=r"link to /x in no\.h5"):
        read(path, key="lost")
    for key in ("group", "lost/x", "day/x/y"):
        with pytest.raises(ValueError, match="has no array"):
            read(path, key=key)


@pytest.mark.parametrize("key", ["acquisition/lfp", "acquisition/lfp/data"])
def test_nwb_data_comes_in_its_unit(tmp_path, key):
    gains = np.float32([1, 2, 4, 8, 16])
    with new_hdf5(tmp_path / "a.nwb") as file:
        series = file.create_group("acquisition/lfp")
        series.update(data=(100 * BITS).astype("i2"), channel_conversion=gains)
        series.attrs["neurodata_type"] = "ElectricalSeries"
        series["data"].attrs.update(conversion=0.25, offset=-3.0, unit="volts")
    with pytest.warns(UserWarning, match="in volts"):
        np.testing.assert_array_equal(read(tmp_path / "a.nwb", key=key), 25 * BITS * gains - 3)


SHEETS = {
    "index": (FRAME, {}),
    "text columns": (FRAME.assign(x="Made", y=list("mnopqrstuvwx")).set_index(["x", "y"]), {}),
    "dates": (FRAME.set_index(pd.date_range("2020", periods=12)), {}),
    "booleans": (FRAME.astype(bool), {}),
    "numbers as text": (FRAME.astype(str), {}),
    "shuffled index": (FRAME.set_index(np.arange(12)[::-1] * 7), {}),
    "margins": (FRAME, {"startrow": 3, "startcol": 2, "index": False}),
}


@pytest.mark.parametrize("kind", SHEETS)
def test_spreadsheets_and_parquet_read_as_their_csv(tmp_path, kind):
    frame, options = SHEETS[kind]
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        frame.to_excel(book, merge_cells=False, **{"startrow": 2} | options)
        book.sheets["Sheet1"]["A1"] = "Mouse 3, day 2"
        book.sheets["Sheet1"].insert_rows(8)
        book.book.create_sheet("Empty")
        book.book.create_sheet("Read me", 0)["A1"] = "Spikes"
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_csv(tmp_path / "a.csv")
    for path in tmp_path.iterdir():
        data = read(path, drop="b")
        assert data.columns == list("acde")
        np.testing.assert_array_equal(data, BITS[:, [0, 2, 3, 4]])


def test_sheets_are_chosen_by_key_and_faults_by_row(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        FRAME.to_excel(book, sheet_name="day 1")
        FRAME.astype(object).mask(FRAME.index.to_series() == 4, axis=0).to_excel(
            book, sheet_name="day 2", startrow=2
        )
    with pytest.raises(ValueError, match=r'2 sheets: day 1, day 2.*--key "day 1"'):
        read(path)
    np.testing.assert_array_equal(read(path, key="day 1"), BITS)
    with pytest.raises(ValueError, match=r"line 8, column 2 \('a'\) has a missing value"):
        read(path, key="day 2")


@pytest.mark.parametrize(("name", "module"), [("a.xlsx", "openpyxl"), ("a.parquet", "pandas")])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ValueError, match=f"extra 'tables': pip install.* {module}"):
        read(text_file(tmp_path, b"", name))
    np.testing.assert_array_equal(read(text_file(tmp_path, NAMED)), BITS)
