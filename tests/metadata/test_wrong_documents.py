"""A join needs evidence, and a column has one meaning: the right documents, or a refusal."""

import io
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from helpers import matrix_of, naive_browsing, random_theta, refused, run

import browsegraph
from browsegraph.core.errors import InputError
from browsegraph.metadata.join import Metadata

SHARES = random_theta(12, 3, alpha=1)
NAMES = [f"d{i}" for i in range(12)]
SIDES = np.array(list("AB" * 6))


def matrix(names=NAMES, title="doc", **columns):
    frame = pd.DataFrame(SHARES, pd.Index(names, name=title)).add_prefix("topic_")
    return frame.assign(**columns)


def assert_kept(rows, source, **options):
    found = browsegraph.build(source, **options).matrix
    np.testing.assert_allclose(found, naive_browsing(SHARES[rows]))


@pytest.mark.parametrize("stem", ["", "text"])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (range(1, 13), range(1, 16)),
        (range(1, 13), range(1, 10)),
        (range(1, 13), [*range(1, 5), *range(7, 15)]),
        ([*range(1, 5), *range(7, 15)], range(1, 13)),
    ],
)
def test_row_numbers_are_no_names_unless_the_counts_agree(ours, theirs, stem):
    source = matrix([f"{stem}{n}" for n in ours], "docnum")
    table = {"id": [f"{stem}{n}" for n in theirs], "odd": [n % 2 for n in theirs]}
    with pytest.raises(InputError, match=r'Row numbers are no names.*--metadata-key "id"'):
        browsegraph.build(source, metadata=table)
    rows = [row for row, n in enumerate(ours) if n % 2 and n in theirs]
    assert_kept(rows, source, metadata=table, metadata_key="id", where="odd=1")


def test_numbers_with_gaps_are_names():
    ours = [*range(1, 5), *range(7, 15)]
    table = {"id": range(1, 16), "odd": np.arange(1, 16) % 2}
    assert_kept(np.array(ours) % 2 == 1, matrix(ours), metadata=table, where="odd=1")


def test_a_column_of_counts_is_no_key():
    with pytest.raises(InputError, match="--metadata-key"):
        browsegraph.build(matrix(range(10, 34, 2)), metadata={"pages": [12, 14, 99], "x": [1] * 3})


def test_by_row_is_refused_where_the_names_say_otherwise():
    table = pd.DataFrame({"file": [f"{name}.txt" for name in NAMES], "side": SIDES})
    options = {"metadata_by_row": True, "where": "side=A"}
    assert_kept(SIDES == "A", matrix(), metadata=table, **options)
    for order in (range(11, -1, -1), [*range(10), 11, 10]):
        with pytest.raises(InputError, match="another order"):
            browsegraph.build(matrix(), metadata=table.iloc[list(order)], **options)
    from_1 = {"doc": range(1, 13), "side": SIDES}
    assert_kept(SIDES == "A", matrix(range(12)), metadata=from_1, **options)


WORKS = np.arange(12) // 3
PLAYS = {"play_id": [3, 2, 1, 0], "year": [1603, 1602, 1601, 1600]}
LONG = matrix(play_id=WORKS).reset_index().melt(["doc", "play_id"], var_name="topic")


@pytest.mark.parametrize(
    ("source", "table"),
    [
        (matrix(play_id=WORKS), PLAYS),
        (matrix(range(12), play_id=WORKS), PLAYS),
        (matrix(WORKS, "play_id"), PLAYS),
        (matrix(play_id=WORKS, act_id=np.arange(12) % 3).reset_index(drop=True), PLAYS),
        (LONG, PLAYS),
        (
            matrix([f"texts/p{w}_{i:02}.txt" for i, w in enumerate(WORKS)]),
            PLAYS | {"play_id": ["p3", "p2", "p1", "p0"]},
        ),
    ],
)
def test_a_row_per_work_needs_no_flag(source, table, write):
    path = write(source.to_csv(index=source.index.name is not None))
    with patch.object(Metadata, "report", autospec=True, side_effect=Metadata.report) as report:
        assert_kept(WORKS > 1, path, metadata=table, where="year>1601")
    metadata = report.call_args.args[0]
    assert metadata.via and metadata.key == "play_id"


def test_a_table_with_no_header(write):
    rows = [f'"10.9/{i}","A Review",{1950 + i}\n' for i in range(12)]
    options = {"metadata_by_row": True, "where": "column3>=1956"}
    assert_kept(slice(6, 12), SHARES, metadata=write("".join(rows)), **options)
    bare = write("".join(f"{1950 + i}\n" for i in range(12)))
    with pytest.raises(InputError, match="If it has no header"):
        browsegraph.build(SHARES, metadata=bare, metadata_by_row=True)


@pytest.fixture(params=["own", "shards", "table", "frame"])
def given(request, write):
    """The same column, from each place that one can come from."""

    def given(cells, title="x"):
        frame = matrix(**{title: list(cells) * (12 // len(cells))})
        options = {"topic_columns": "topic_*"}
        if request.param == "own":
            return write(frame.to_csv()), options
        if request.param == "shards":
            return [write(frame[i : i + 1].to_csv(), f"{i}.csv") for i in range(12)], options
        table = frame[[title]]
        return matrix(), {"metadata": write(table.to_csv()) if request.param == "table" else table}

    return given


@pytest.mark.parametrize(
    ("cells", "where", "kept"),
    [
        (["17871027.0", "17900505.0", "", "17910101.0"], "x>=1790", [0, 1, 0, 1]),
        (["17871027", "17900505", "1787", "1791"], "x>=1790", [0, 1, 0, 1]),
        (["17871027", "17900505", "1787", "1791"], "x>=17900101", [0, 1, 0, 1]),
        (["178710", "17900505", "17890000", "179101"], "x<1790", [1, 0, 1, 0]),
        (["1.350", "980", "2.100", "760"], "x>900", [1, 1, 1, 0]),
        (["1,350", "980", "2,100", "760"], "x>1,400", [0, 0, 1, 0]),
        (["1.351", "2.107", "1.001", "1.200.000"], "x>1300", [1, 1, 0, 1]),
        (["1.350", "980", "2.100", "0.5"], "x>2", [0, 1, 1, 0]),
        (["03/11/1787", "04/02/1787", "05/12/1787", "27/01/1787"], "x>1787-06", [1, 0, 1, 0]),
    ],
)
def test_a_column_has_one_meaning(cells, where, kept, given):
    source, options = given(cells)
    assert_kept(np.array(kept * 3, bool), source, where=where, **options)


def test_a_later_row_that_overturns_the_meaning_is_refused(write):
    cells = ["1.350"] * 11 + ["1.200.000"]
    parts = [matrix(x=cells)[rows].to_csv().encode() for rows in (slice(6), slice(6, 12))]
    with pytest.raises(InputError, match="disagree"):  # a stream cannot be read ahead
        browsegraph.build(list(map(io.BytesIO, parts)), topic_columns="t*", where="x>900")


@pytest.mark.parametrize(
    ("title", "cells"),
    [
        ("date", [15036, 18688, 23071]),
        ("Datum", [400, 1800, 9000]),
        ("x", [15036, 18688, 23071]),
        ("x", [1609488903, 1709488903]),
        ("x", ["1887-03-04", 15036, 23071]),
        ("year", [49, 50, 51]),
    ],
)
def test_a_year_is_not_compared_with_what_cannot_be_years(title, cells, given):
    source, options = given(cells, title)
    for where in (f"{title}>=1950", f"{title}<1950", f"{title}!=1950"):
        with pytest.raises(InputError, match="which is no year"):
            browsegraph.build(source, where=where, **options)


def test_day_numbers_make_no_decades_but_are_still_numbers(write):
    days = np.arange(12) * 1000 + 15036
    command = [write(matrix(date=days, words=days).to_csv())]
    assert "which is no year" in refused("build", *command, "--within", "date:10")
    for where in ("date>=1950.0", "words>=1950", "date>15000"):
        np.testing.assert_allclose(matrix_of(*command, "--where", where)[1], naive_browsing(SHARES))
    run("build", *command, "--within", "date:3650")


def test_what_a_page_may_say_holds_no_name_or_value(write):
    table = pd.DataFrame({"doc": NAMES[:10], "by": ["secret", "Secret", "NA", "secret", "x"] * 2})
    options = {"where": "by not in secret,secrte", "split_by": "by"}
    module = "browsegraph.metadata.{}.notice".format
    with patch(module("select")) as one, patch(module("join"), one):
        browsegraph.build(matrix(), metadata=write(table.to_csv(), "secret.csv"), **options)
    shared = " ".join(call.args[1] for call in one.call_args_list).lower()
    assert one.call_count == 4 and "secr" not in shared and "d11" not in shared and "typo" in shared
