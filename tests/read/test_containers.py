"""Compression, Parquet, arrays, workbooks, and what the library takes in memory."""

import bz2
import gzip
import io
import json
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse
from helpers import BROWSING, THETA, TOY_CSV, assert_toy, matrix_of, naive_browsing, refused

import browsegraph

FRAME = pd.read_csv(io.StringIO(TOY_CSV))
LONG = FRAME.melt("doc", var_name="topic", value_name="gamma")


def saved(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def zipped(files):
    def save(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)

    return saved(save)


DT = {"i": [0, 1, 2, 3, 0, 2, 1, 2], "p": [0, 4, 6, 8], "x": [5, 8, 2, 10, 5, 2, 2, 6]}
ROWS = [list(FRAME.columns), *FRAME.to_numpy().tolist()]
CONTAINERS = {
    "gzip": gzip.compress(TOY_CSV.encode()),
    "gzip in two members": gzip.compress(TOY_CSV[:20].encode())
    + gzip.compress(TOY_CSV[20:].encode()),
    "bzip2": bz2.compress(TOY_CSV.encode()),
    "xz": lzma.compress(TOY_CSV.encode()),
    "zstd": pa.compress(TOY_CSV.encode(), "zstd", asbytes=True),
    "parquet": saved(FRAME.set_index("doc").to_parquet),
    "long parquet": saved(LONG.to_parquet),
    "vector parquet": saved(pd.DataFrame({"doc": FRAME.doc, "theta": list(THETA)}).to_parquet),
    "npy": saved(lambda file: np.save(file, THETA)),
    "dense npz": saved(lambda file: np.savez(file, theta=THETA)),
    "sparse npz": saved(lambda file: scipy.sparse.save_npz(file, scipy.sparse.csc_matrix(THETA))),
    "matrix market": saved(lambda file: scipy.io.mmwrite(file, scipy.sparse.coo_matrix(THETA))),
    "matrix market, gzip": gzip.compress(saved(lambda file: scipy.io.mmwrite(file, THETA))),
    "dt.json": json.dumps(DT, indent=1).encode(),
    "dt.json.zip": zipped({"dt.json": json.dumps(DT)}),
    "zip from a Mac": zipped(
        {"d/": "", "d/a.csv": TOY_CSV, "d/.DS_Store": "x", "__MACOSX/d/._a.csv": "x"}
    ),
    "zip of a gzip": zipped({"a.csv.gz": gzip.compress(TOY_CSV.encode())}),
    "zip of a workbook": zipped({"a.xlsx": workbook(Data=ROWS)}),
    "zip of Parquet": zipped({"a.parquet": saved(FRAME.to_parquet)}),
    "xlsx": workbook(Notes=[["Made in 2024"], ["by hand"]], Data=[["Shares"], [], *ROWS]),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_container_is_told_by_content_from_a_file_or_a_pipe(name, write):
    assert_toy(write(CONTAINERS[name], "model.dat"))
    assert_toy("-", input=CONTAINERS[name])


@pytest.mark.parametrize("name", CONTAINERS)
def test_cut_short_container(name, write):
    assert "damaged or cut short" in refused("build", write(CONTAINERS[name][:-25]))


def test_dfr_numbers_its_topics_and_documents_from_0(write):
    path = write(CONTAINERS["dt.json.zip"])
    assert_toy(path, ids="0 1 2")
    assert matrix_of(path, "--nodes", "documents")[0] == ["0", "1", "2", "3"]


@pytest.mark.parametrize(
    "change",
    [
        {"p": [0, 4, 6]},
        {"p": [0, 6, 4, 8]},
        {"p": [1, 4, 6, 8]},
        {"p": []},
        {"x": None},
        {"x": ["a"] * 8},
        {"i": [-1] + [0] * 7},
        {"i": [0.5] * 8},
    ],
)
def test_damaged_dt_json(change, write):
    assert "damaged" in refused("build", write(json.dumps(DT | change)))


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('{\n "mdsDat": {"x": [0.2, 0.1]}}', "to_csv"),
        ('[{"doc": "a", "t0": 0.5, "t1": 0.5}]', "to_csv"),
        ('{"id": 1, "v": [0.5, 0.5]}\n{"id": 2, "v": [0.2, 0.8]}\n', "to_csv"),
        ('{"alpha": [1], "tw": []}', "--keys"),
    ],
)
def test_other_json_is_called_json(text, advice, write):
    message = refused("build", write(text))
    assert "is JSON" in message and advice in message


def test_a_zip_of_several_files_names_them_and_a_side_file_may_be_zipped(write):
    assert "a.csv, b.csv" in refused("build", write(zipped({"a.csv": TOY_CSV, "b.csv": TOY_CSV})))
    labels = write(zipped({"l.csv": "topic,label\nt0,War\nt1,Trade\nt2,Faith\n"}), "l.zip")
    assert list(browsegraph.build(FRAME, labels=labels).nodes.label) == ["War", "Trade", "Faith"]


@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.coo_matrix])
def test_symmetric_matrix_market(kind, write):
    values = THETA.T @ THETA
    path = write(saved(lambda file: scipy.io.mmwrite(file, kind(values), symmetry="symmetric")))
    np.testing.assert_allclose(browsegraph.build(path).matrix, naive_browsing(values))


def test_folder_of_parquet_shards_with_partitions(tmp_path):
    FRAME.assign(year=[1990, 1990, 2000, 2000]).to_parquet(tmp_path, partition_cols=["year"])
    (tmp_path / "_SUCCESS").touch()
    assert_toy(tmp_path, ids="t0 t1 t2")
    assert list(browsegraph.build(tmp_path, split_by="year").groups) == ["1990", "2000"]


def test_two_sheets_of_data_need_the_flag(write):
    path = write(workbook(First=ROWS[:3], Second=ROWS), "book.xlsx")
    assert "--sheet" in refused("build", path)
    assert_toy(path, "--sheet", "Second")
    assert_toy(path, "--sheet", "2")


def test_spreadsheet_error_is_not_a_blank(write):
    rows = [*ROWS[:2], ["b", 0.8, "#DIV/0!", 0.2], *ROWS[3:]]
    message = refused("build", write(workbook(Data=rows), "book.xlsx"))
    assert "row 3" in message and "#DIV/0!" in message


def test_pickles_are_never_loaded(write):
    path = write(saved(lambda file: np.save(file, np.array([[{}]], object))), "model.npy")
    assert "object" in refused("build", path).lower()


@pytest.mark.parametrize(
    "source",
    [
        THETA,
        THETA.tolist(),
        np.asfortranarray(THETA),
        (THETA * 10).astype(int),
        scipy.sparse.csr_matrix(THETA),
        scipy.sparse.coo_array(THETA),
        FRAME,
        FRAME.set_index("doc"),
        FRAME.assign(year=[1990, 1991, 1992, 1990]),
        FRAME.set_index("doc").astype(pd.SparseDtype(float, 0)),
        pd.DataFrame(THETA),
        pd.DataFrame(THETA, index=[9, 3, 5, 1]),
        LONG,
        pa.table(FRAME),
        [THETA[:1], THETA[1:]],
        [scipy.sparse.csr_array(THETA[:1]), THETA[1:]],
        pd.DataFrame(
            {"topics": [[(k, v) for k, v in enumerate(row) if v] for row in THETA.tolist()]}
        ),
    ],
)
def test_library_sources(source):
    np.testing.assert_allclose(browsegraph.build(source).matrix, BROWSING)


def test_library_reads_open_files_and_leaves_arrays_alone():
    np.testing.assert_allclose(browsegraph.build(io.StringIO(TOY_CSV)).matrix, BROWSING)
    gappy = np.where(THETA == 0, np.nan, THETA)
    for source in (gappy, pd.DataFrame(gappy)):
        with pytest.raises(browsegraph.InputError, match=r"row 1.*--missing zero"):
            browsegraph.build(source)
        np.testing.assert_allclose(browsegraph.build(source, missing="zero").matrix, BROWSING)
    assert np.isnan(gappy).sum() == 4


def test_library_mistakes():
    with pytest.raises(TypeError, match="min_weight"):
        browsegraph.build(THETA, min_wieght=1)
    with pytest.raises(browsegraph.UsageError, match="cosine"):
        browsegraph.build(THETA, measure="cosin")
    with pytest.raises(browsegraph.InputError, match="shape"):
        browsegraph.build(THETA[0])
    with pytest.raises(browsegraph.InputError, match=r"row 2.*negative"):
        browsegraph.build(scipy.sparse.csr_array(THETA * [[1], [-1], [1], [1]]))


def test_a_graph_does_not_follow_later_changes_to_its_source(tmp_path):
    values = THETA.copy()
    documents, topics = (
        browsegraph.build(values, "cosine", nodes="documents"),
        browsegraph.build(values),
    )
    before = browsegraph.build(THETA, "cosine", nodes="documents").matrix
    values[0] = values[1]
    np.testing.assert_array_equal(documents.matrix, before)
    topics.write(tmp_path / "later.html")
    browsegraph.build(THETA).write(tmp_path / "fresh.html")
    assert (tmp_path / "later.html").read_bytes() == (tmp_path / "fresh.html").read_bytes()


def test_masked_values_are_missing_and_numpy_numbers_are_options():
    with pytest.raises(browsegraph.InputError, match="missing"):
        browsegraph.build(np.ma.masked_equal(THETA, 0))
    assert (
        len(browsegraph.build(THETA, top=np.int64(1), seed=np.int64(3), bootstrap=5.0).nodes) == 3
    )
