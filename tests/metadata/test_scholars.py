"""Metadata as people keep it: a row per work, dates, local numbers, gaps and slips."""

import gzip
import tracemalloc
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import THETA, TOY_CSV, block_size, matrix_of, naive_browsing, refused, run
from openpyxl.utils.datetime import CALENDAR_MAC_1904

import browsegraph
from browsegraph.metadata.conditions import Grouping, SelectOptions, in_group_order
from browsegraph.metadata.select import SAMPLED_VALUES, Census

FRAME = pd.DataFrame(THETA, list("abcd")).add_prefix("t")


def build(cells, **options):
    return browsegraph.build(FRAME, metadata={"doc": list("abcd"), "x": cells}, **options)


def assert_kept(graph, rows):
    np.testing.assert_allclose(graph.matrix, naive_browsing(THETA[rows]))


@pytest.mark.parametrize("title", ["work", "number"])
def test_a_row_per_work(title, write):
    works = write(f"{title},author\n3,Jay\n1,Hamilton\n2,Madison\n", "works.csv")
    options = {"metadata": works, "metadata_key": "work", "where": "author in Hamilton, Jay"}
    named = FRAME.set_axis(["f01_1", "f02_1", "f01_2", "f03_1"])
    assert_kept(browsegraph.build(named, name_pattern=r"f(?P<work>\d+)", **options), [0, 2, 3])
    # The documents' own numbers also stand in the table, by accident.
    table = FRAME.set_axis([1, 2, 3, 4]).assign(work=[1, 2, 1, 3]).to_csv(index_label="doc")
    with block_size():
        assert_kept(browsegraph.build(write(table), topic_columns="t*", **options), [0, 2, 3])


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("x in a,c", [0, 2]),
        ("x not in a,c", [1, 3]),
        ("x IN ['a', 'c']", [0, 2]),
        ('x in "Jay, J.", c', [1, 2]),
        ("x=born in York", [3]),
    ],
)
def test_any_of_several(where, rows):
    assert_kept(build(["a", "Jay, J.", "c", "born in York"], where=where), rows)


DATES = [
    ["1787-10-27", "1787-11-03 10:00", "1788-1-5", "1790/11/03"],
    ["27/10/1787", "03/11/1787", "5/1/1788", "03/11/1790"],
    ["10/27/1787", "11/03/1787 9:30 AM", "1/5/1788", "11/3/1790"],
    ["27.10.1787", "3. 11. 1787", "05.01.1788", "03.11.1790"],
    ["Saturday, October 27th, 1787", "3 Nov. 1787", "05-Jan-1788", "3. November 1790"],
    ["Oktober 1787", "novembre 1787", "1788-01", "11/1790"],
    pd.to_datetime(["1787-10-27", "1787-11-03", "1788-01-05", "1790-11-03"]),
]


@pytest.mark.parametrize("cells", DATES)
def test_dates(cells):
    months = build(cells, split_by="x:month").groups
    assert list(months) == ["1787-10", "1787-11", "1788-01", "1790-11"]
    years = build(cells, split_by="x:year").groups
    assert list(years) == ["1787", "1788", "1790"]
    assert_kept(years["1787"], [0, 1])
    assert list(build(cells, split_by="x:10").groups) == ["1780", "1790"]
    for where, rows in {
        "x>1787": [2, 3],
        "x<=1788": [0, 1, 2],
        "x=1787": [0, 1],
        "x not in 1788,1790": [0, 1],
        "x>=November 1787": [1, 2, 3],
    }.items():
        assert_kept(build(cells, where=where), rows)


@pytest.mark.parametrize("first", [["1/2/1901", "3/4/1901"], ["13/2/1901", "2/13/1901"]])
def test_day_and_month_that_could_be_swapped(first):
    cells = [*first, "5/6/1902", "n.d."]
    for option in ({"split_by": "x:month"}, {"where": "x>1901-03-01"}, {"where": "x=1902-05"}):
        with pytest.raises(browsegraph.InputError, match="day or its month"):
            build(cells, **option)
    assert list(build(cells, split_by="x:year").groups) == ["1901", "1902", "(blank)"]


@pytest.mark.parametrize("cell", ["c. 1850", "1870-75", "3/4/01", "1911"])
def test_what_has_no_month_is_refused(cell):
    with pytest.raises(browsegraph.InputError, match=cell):
        build([cell] * 4, split_by="x:month")


@pytest.mark.parametrize(
    ("text", "group", "description", "title", "span"),
    [
        ("year:100", "1700", "year (in spans of 100)", "1700-1799", (1700, 1800)),
        ("year:100", "(blank)", "year (in spans of 100)", "(blank)", None),
        ("x:0.1", "0.2", "x (in spans of 0.1)", "0.2 to under 0.3", (0.2, 0.3)),
        ("date:month", "1787-10", "month", "October 1787", (1787.75, 1787 + 10 / 12)),
        ("year", "1787", "year", "1787", (1787, 1788)),
        ("party", "Whig", "party", "Whig", None),
    ],
)
def test_groups_in_words_and_in_time(text, group, description, title, span):
    grouping = Grouping.parse(text, "--split-by")
    assert (grouping.description, grouping.title(group)) == (description, title)
    assert grouping.span(group) == span


def test_dates_and_months_are_listed_in_their_order():
    for groups in (["March 1901", "April 1901", "Jan 1910"], ["March", "April", "(blank)"]):
        assert in_group_order(sorted(groups)) == groups


def test_numbers_are_read_by_the_column_and_its_file(write):
    expected = naive_browsing(THETA, [1200, 950, 2400, 800])
    german = "doc;words;share\na;1.200;0,5\nb;950;1\nc;2.400;1\nd;800;1\n"
    english = 'doc,words,share\na,"1,200",0.5\nb,950,1\nc,"2,400",1\nd,800,1\n'
    command = [write(TOY_CSV), "--weight-column", "words", "--metadata"]
    for table in (german, english):
        np.testing.assert_allclose(matrix_of(*command, write(table, "m.csv"))[1], expected)
    unclear = german.replace("0,5", "1").replace("00;", "01;")
    assert "thousands" in refused("build", *command, write(unclear, "m.csv"))
    own = FRAME.assign(words=["1.200", "950", "2.400", "800"]).to_csv(sep=";", decimal=",")
    np.testing.assert_allclose(matrix_of(write(own), "--weight-column", "words")[1], expected)


def test_na_is_a_blank_unless_it_is_a_code(caplog):
    options = {"bootstrap": 20, "resample_by": "x"}
    blank = build(["w", "", "", "v"], **options).edges
    assert build(["w", "NA", "NA", "v"], **options).edges.equals(blank)
    assert "NA for 2 documents" in caplog.text
    assert list(build(["DE", "NA", "NA", "DE"], split_by="x").groups) == ["DE", "NA"]
    assert_kept(build(["w", "NA", "NA", "v"], where="x=NA"), [1, 2])


@pytest.mark.parametrize("prefix", ["", "doc"])
@pytest.mark.parametrize("first", [0, 1])
def test_numbering_that_is_off_by_one(prefix, first):
    frame = FRAME.set_axis([f"{prefix}{i + first}" for i in range(4)])
    table = {"doc": [f"{prefix}{i + 1 - first}" for i in range(4)], "year": [1901] * 4}
    with pytest.raises(browsegraph.InputError, match="numbered from 0"):
        browsegraph.build(frame, metadata=table)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--where", "party!=whigs"], "Did you mean"),
        (["--where", "party in Tory,Wig"], "no document has 'Wig'"),
        (["--where", "party!=Whig and year>1900"], "a --where of its own"),
        (["--where", "party!=Whig,Tory"], '"party in A,B"'),
        (["--where", "party=Whig"], "also holds 'whig'"),
        (["--split-by", "party"], "'Whig', 'whig' are separate groups"),
        (["--within", "day"], "100% of the documents are alone"),
        (["--within", "day:year", "--where", "party!=Tory"], ""),
    ],
)
def test_slips_get_a_notice(arguments, said, write):
    table = "doc,party,day\na,Whig,1/2/1901\nb,Tory,2/2/1901\nc,whig,3/2/1901\nd,Tory,4/2/1901\n"
    with block_size():
        told = run("build", write(TOY_CSV), "--metadata", write(table, "m.csv"), *arguments).stderr
    assert said in told if said else "--w" not in told


def test_a_census_of_many_values_is_a_small_exact_sample():
    values = [str(i) for i in range(3 * SAMPLED_VALUES)]
    counts = Census.of(values).merge(Census.of(values[::-1])).counts
    assert len(counts) == SAMPLED_VALUES and set(counts.values()) == {2}


def test_the_sheet_is_named_and_can_be_chosen(write, tmp_path):
    pytest.importorskip("openpyxl")
    book = tmp_path / "book.xlsx"
    with pd.ExcelWriter(book) as writer:
        pd.DataFrame({"x": [1, 2, 2, 1]}, list("abcd")).to_excel(writer, sheet_name="final")
        pd.DataFrame({"x": 1, "y": 2}, list("abcd")).to_excel(writer, sheet_name="draft")
    command = [write(TOY_CSV), "--metadata", book, "--where", "x=1"]
    assert "'draft'; choose another with --metadata-sheet" in run("build", *command).stderr
    found = matrix_of(*command, "--metadata-sheet", "final")[1]
    np.testing.assert_allclose(found, naive_browsing(THETA[[0, 3]]))


def test_a_table_past_the_limit_is_refused_before_it_is_unpacked(write):
    bomb = write(gzip.compress(b"doc,year\n" + b"z,1\n" * 20_000_000, 1), "many.csv.gz")
    tracemalloc.start()
    try:
        said = refused("build", write(TOY_CSV), "--metadata", bomb, "--limit", "sheet-cells=3e6")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "many.csv.gz is too large" in said and peak < 40_000_000


def test_a_mask_and_a_dict(write):
    mask = [True, False, True, False]
    for where in (mask, np.array(mask), pd.Series(mask), pd.Series(mask, FRAME.index)):
        with block_size():
            for source in (FRAME, THETA, write(TOY_CSV)):
                assert_kept(browsegraph.build(source, where=where), [0, 2])
    for where in (mask[:3], [1, 0, 1, 0], pd.Series(mask, list("dcba"))):
        with pytest.raises(browsegraph.BrowsegraphError, match="where"):
            browsegraph.build(FRAME, where=where)
    records = {"d": {"x": 1}, "a": {"x": 1}, "b": {"x": None}, "c": {}}
    assert_kept(browsegraph.build(FRAME, metadata=records, where="x=1"), [0, 3])


def test_the_selection_in_words():
    options = SelectOptions(where=["year>=1900", "by in A,B", "x!=1"], weight_column="words")
    assert options.description == [
        "year is at least 1900",
        "by is A or B",
        "x is not 1",
        "weighted by words",
    ]


def test_a_mask_or_texts_without_names_get_a_notice_beside_a_file_that_has_them(write, caplog):
    path, mask = write(FRAME.to_csv()), pd.Series([True, False, True, True])
    browsegraph.explain(FRAME, FRAME.columns[0], where=mask, texts=list("wxyz"))
    browsegraph.build(path, where=mask.set_axis(FRAME.index))
    assert "names no documents" not in caplog.text
    browsegraph.explain(path, FRAME.columns[0], where=mask, texts=list("wxyz"))
    assert "where= names no documents" in caplog.text and "texts= names no" in caplog.text


def test_an_accent_matches_however_it_is_stored():
    table = FRAME.assign(author=["M\u00fcller", "Mu\u0308ller", "Muller", "Meier"])
    assert browsegraph.inspect(table, where="author=Müller").summary["selected_documents"] == 2


@pytest.mark.parametrize(
    "cells",
    [
        ["17871027", "17880103", "17991231", "17871201"],
        ["178710", "178801", "179912", "178712"],
        ["10.1787", "1.1788", "12.1799", "12.1787"],
    ],
)
def test_dates_that_would_pass_for_numbers(cells):
    assert_kept(build(cells, where="x>=1788"), [1, 2])
    assert_kept(build(cells, where="x=1787"), [0, 3])
    assert list(build(cells, split_by="x:10").groups) == ["1780", "1790"]
    assert list(build(cells, split_by="x:month").groups)[:2] == ["1787-10", "1787-12"]


def test_such_dates_are_still_numbers_where_they_are_used_as_numbers():
    cells = ["17871027", "17880103", "17991231", "17871201"]
    assert_kept(build(cells, where="x>17879999"), [1, 2])
    assert list(build(cells, split_by="x:10000").groups) == ["17870000", "17880000", "17990000"]
    assert list(build(cells, split_by="x:100").groups) == ["1700"]
    assert_kept(build(["150012", "900", "150099", "160001"], where="x>=1788"), [0, 2, 3])


@pytest.mark.parametrize("epoch", ["1900", "1904"])
def test_a_workbooks_dates_before_1900(epoch, tmp_path):
    book = openpyxl.Workbook()
    book.epoch = CALENDAR_MAC_1904 if epoch == "1904" else book.epoch
    days = ["1787-10-27", "1899-06-01", "1901-03-04", "1950-01-02"]
    for row in [("doc", "x"), *zip("abcd", map(date.fromisoformat, days), strict=True)]:
        book.active.append(row)
    book.save(path := tmp_path / "dates.xlsx")
    assert list(browsegraph.build(FRAME, metadata=path, split_by="x:day").groups) == days


def test_a_conditions_number_is_read_as_its_column_is(write):
    table = write("doc;x;y\na;980;0,5\nb;1.350;1\nc;1.100;1\nd;12.000;1\n", "m.csv")
    assert_kept(browsegraph.build(FRAME, metadata=table, where="x>1.200"), [1, 3])


def test_another_columns_point_does_not_make_counts_decimals(write):
    table = write("doc;x;section\na;980;4.2\nb;1.351;1\nc;1.102;1\nd;700;1\n", "m.csv")
    with pytest.raises(browsegraph.InputError, match="decimal or a number of thousands"):
        browsegraph.build(FRAME, metadata=table, weight_column="x")
    table = write("doc;x\na;1.250\nb;2.500\nc;1.000\nd;3.750\n", "m.csv")
    found = matrix_of(
        write(TOY_CSV), "--metadata", table, "--weight-column", "x", "--decimal", "dot"
    )
    np.testing.assert_allclose(found[1], naive_browsing(THETA, [1.25, 2.5, 1, 3.75]))


@pytest.mark.parametrize(("first", "start"), [(1, 0), (0, 1)])
def test_another_numbering_is_refused_though_some_rows_are_missing(first, start):
    frame = pd.DataFrame(np.tile(THETA, (5, 1)), pd.Index(range(first, first + 20), name="doc"))
    table = pd.DataFrame({"doc": range(start, start + 20), "x": 1}).drop([4, 9])
    with pytest.raises(browsegraph.InputError, match="from 0 and the other from 1"):
        browsegraph.build(frame.add_prefix("t").drop([7]), metadata=table, where="x=1")


def test_a_gap_is_a_blank_in_conditions():
    cells = ["1900", "NA", "", "NaT"]
    assert_kept(build(cells, where="x!="), [0])
    assert_kept(build(cells, where="x>=1788"), [0])
    assert_kept(build(cells, where="x in NA,1900"), [0, 1])


def test_days_that_come_first_are_put_in_order():
    days = ["27.10.1787", "03.11.1787", "01.02.1788", "22.12.1788"]
    assert in_group_order(days[::-1]) == days


def test_one_work_that_holds_much_of_the_corpus_gets_a_notice(caplog):
    for works, expected in (([*range(40)] * 2, False), ([*range(40), *["-"] * 40], True)):
        options = {"metadata": {"work": works}, "metadata_by_row": True, "resample_by": "work"}
        browsegraph.build(np.tile(THETA, (20, 1)), bootstrap=2, **options)
        assert ("50% of the documents share one value" in caplog.text) == expected


def test_a_tables_column_is_found_in_another_letter_case():
    table = {"DOC": list("abcd"), "YEAR": [1900, 1950, 1960, 1800]}
    graph = browsegraph.build(FRAME, metadata=table, where="year>1900", split_by="Year:100")
    assert_kept(graph.groups["1900"], [1, 2])
    with pytest.raises(browsegraph.InputError, match="no column 'year'"):
        browsegraph.build(FRAME, metadata=table | {"Year": [1] * 4}, where="year>1900")
