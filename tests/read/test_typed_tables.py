"""DataFrames and Parquet files: their index, their periods, and columns that nobody asked for."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import THETA, naive_browsing, process, random_theta

import browsegraph

COUNTS = (random_theta(5, 4) * 30).round() + 1


@pytest.fixture(params=["frame", "parquet"])
def given(request, tmp_path):
    def saved(frame):
        frame.to_parquet(tmp_path / "model.parquet")
        return tmp_path / "model.parquet"

    return saved if request.param == "parquet" else lambda frame: frame


@pytest.mark.parametrize("width", [2, 4])
def test_a_named_index_of_integers_holds_the_names(width, given):
    index = pd.Index([7, 3, 12, 5, 9], name="letter")
    frame = pd.DataFrame(COUNTS[:, :width], index, ["war", "law", "art", "god"][:width])
    np.testing.assert_allclose(
        browsegraph.build(given(frame)).matrix, naive_browsing(COUNTS[:, :width])
    )
    graph = browsegraph.build(given(frame.assign(genre=list("aabba"))), nodes="documents")
    assert list(graph.nodes["id"]) == ["3", "5", "7", "9", "12"]


def test_periods_are_named_as_pandas_names_them(given):
    months = pd.PeriodIndex(["1787-10", "1787-10", "1788-01", "1788-01"], freq="M")
    frame = pd.DataFrame(THETA).add_prefix("t").assign(month=months)
    assert list(browsegraph.build(given(frame), split_by="month").groups) == ["1787-10", "1788-01"]


def test_periods_where_pandas_was_never_loaded(tmp_path):
    years = pd.period_range("1787", periods=4, freq="Y", name="id")
    pd.DataFrame(THETA, years).add_prefix("t").to_parquet(tmp_path / "m.parquet")
    result = process("build", tmp_path / "m.parquet", "--nodes", "documents", "--format", "matrix")
    assert b",1787,1788,1789,1790" in result.stdout


@pytest.mark.parametrize("command", [["build"], ["explain", "t0"]])
def test_full_texts_in_parquet_take_little_memory(command, tmp_path):
    resource = pytest.importorskip("resource")
    theta, path = random_theta(10_000, 2), tmp_path / "m.parquet"
    texts = pa.DictionaryArray.from_arrays(np.zeros(len(theta), np.int32), ["word " * 20_000])
    names = [f"d{i}" for i in range(len(theta))]
    table = pa.table({"doc": names, "body": texts, "t0": theta[:, 0], "t1": theta[:, 1]})
    pq.write_table(table, path, store_schema=False)  # 1 GB once decoded
    result = process(
        *[command[0], path, *command[1:], "--jobs", 2],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (900_000_000,) * 2),
    )
    assert result.returncode == 0, result.stderr
    np.testing.assert_allclose(browsegraph.build(path).matrix, naive_browsing(theta))


def test_text_that_is_stored_as_bytes(given):
    names = ["café", "b", "c", "d"]
    encoded = [name.encode() for name in names]
    wide = pd.DataFrame(THETA).add_prefix("t").assign(doc=encoded, party=[b"W", b"W", b"T", b"T"])
    assert list(browsegraph.build(given(wide), nodes="documents").nodes["id"]) == names
    assert list(browsegraph.build(given(wide), split_by="party").groups) == ["T", "W"]
    long = pd.DataFrame({"user": ["x", "x", "y", "y"], "item": encoded})
    assert list(browsegraph.build(given(long)).nodes["id"]) == names


def test_words_that_are_stored_as_bytes(given):
    words = [[b"war", b"arm\xc3\xa9e"], [b"tax", b"gold"], [b"god", b"hymn"]]
    lists = pd.DataFrame({"topic": range(3), "words": words})
    for keys in (lists, lists.explode("words", ignore_index=True)):
        labels = browsegraph.build(THETA, keys=given(keys)).nodes.label
        assert list(labels) == ["war armée", "tax gold", "god hymn"]
    assert list(browsegraph.build(THETA, keys=words).nodes.label) == list(labels)
