"""Joining metadata, --where, --split-by and --within."""

import numpy as np
import pandas as pd
import pytest
from helpers import (
    METADATA,
    MODEL,
    THETA,
    TOY_CSV,
    block_size,
    example_theta,
    matrix_of,
    naive_browsing,
    refused,
    rows_of,
    run,
)

import browsegraph

URIS = [
    "file:/a/b/My%20Text.txt",
    "file:/a/b/caf%C3%A9.txt",
    "file:/a/c/three.txt",
    "file:/a/d/three.txt",
]
MALLET = "".join(
    f"{i}\t{uri}\t" + "\t".join(map(str, THETA[i])) + "\n" for i, uri in enumerate(URIS)
)
WITH_COLUMNS = "doc,year,party,t0,t1,t2\na,1899,Whig,.5,.5,0\nb,1900,Tory,.8,0,.2\nc,950,Whig,.2,.2,.6\nd,,,1,0,0\n"


def assert_rows(rows, *arguments):
    with block_size():
        np.testing.assert_allclose(matrix_of(*arguments)[1], naive_browsing(THETA[rows]))


@pytest.mark.parametrize(
    ("conditions", "rows"),
    [
        (["party=Whig"], [0, 2]),
        (["party != Whig"], [1, 3]),
        (["party="], [3]),
        (["year>=1900"], [1]),
        (["year<1900"], [0, 2]),
        (["year==1900.0"], [1]),
        (["year>1000", "year<=1899"], [0]),
        (["party>U"], [0, 2]),
    ],
)
def test_where(conditions, rows, write):
    assert_rows(rows, write(WITH_COLUMNS), *(f"--where={c}" for c in conditions))


def test_where_errors(write):
    path = write(WITH_COLUMNS)
    assert "doc, year, party" in refused("build", path, "--where", "yeer>1")
    assert "No document meets" in refused("build", path, "--where", "party=whig")
    assert "'Whig'" in refused("build", path, "--where", "party>5")
    assert "'19oo'" in refused("build", path, "--where", "year>19oo")
    assert "No document meets" in refused("build", path, "--where", "year=__import__('os')")


@pytest.mark.parametrize(
    "keys",
    [
        URIS,
        ["My Text.txt", "café.txt", "c/three.txt", "d/three.txt"],
        ["My Text", "cafe\u0301", "c\\three", "d\\three"],
    ],
)
def test_join_by_any_spelling_in_any_order(keys, write):
    rows = [f"{year};{key}" for year, key in zip([1, 2, 2, 1], keys, strict=True)]
    table = write(
        "Catalogue;\r\nyear;file\r\n".encode("utf-16")
        + "\r\n".join(rows[::-1]).encode("utf-16-le"),
        "meta.csv",
    )
    assert_rows([1, 2], write(MALLET), "--metadata", table, "--where", "year=2")


def test_join_reports_and_refuses(write):
    def build(table, runner=refused):
        return runner(
            "build", write(MALLET), "--metadata", write(table, "meta.csv"), "--where", "year!=5"
        )

    result = build("file,year\nMy Text,1\n", run)
    assert (
        "no match for 3 documents" in result.stderr and "kept 1 of the documents" in result.stderr
    )
    assert "more than one row" in build("file,year\nMy Text,1\nMy Text,2\n")
    assert "same metadata row" in build("file,year\nthree.txt,1\n")
    assert "no row matches" in build("file,year\nw,1\nx,2\ny,3\nz,4\n")


def test_row_order_only_when_asked(write):
    bare, table = (
        write("0.5,0.5,0\n0.8,0,0.2\n,,\n0.2,0.2,0.6\n1,0,0\n"),
        write("year\n1\n2\n1\n2\n1\n", "meta.csv"),
    )
    assert "--metadata-by-row" in refused("build", bare, "--metadata", table)
    assert_rows([1, 2], bare, "--metadata", table, "--metadata-by-row", "--where", "year=2")
    assert "5 rows" in refused("build", write(TOY_CSV), "--metadata", table, "--metadata-by-row")


def test_numbering_from_0_against_numbering_from_1(write):
    matrix = write(pd.DataFrame(THETA).to_csv())
    table = write("id,year\n1,5\n2,6\n3,7\n4,8\n", "meta.csv")
    assert "numbered from 0" in refused("build", matrix, "--metadata", table, "--where", "year>5")


def test_name_pattern(write):
    assert_rows([2, 3], write(MALLET), "--name-pattern", r"^(?P<stem>\w+)", "--where", "stem=three")
    assert "matches no document" in refused("build", write(MALLET), "--name-pattern", "(?P<x>zzz)")


def test_long_file_carries_metadata_only_where_it_is_constant(write):
    path = write("user,item,rating,land,day\nu,a,1,X,1\nu,b,1,X,2\nv,a,1,Y,1\nv,c,3,Y,1\n")
    assert list(browsegraph.build(path, split_by="land").groups) == ["X", "Y"]
    assert "more than one value" in refused("build", path, "--where", "day=1")


@pytest.mark.parametrize("measure", ["browsing", "pearson", "spearman"])
def test_each_split_graph_is_the_matching_where_graph(measure):
    with block_size(300_000):
        split = browsegraph.build(MODEL, measure, metadata=METADATA, split_by="year:100")
        assert list(split.groups) == ["1700", "1800", "1900", "2000"]
        for start, graph in split.groups.items():
            where = [f"year>={start}", f"year<{int(start) + 100}"]
            alone = browsegraph.build(MODEL, measure, metadata=METADATA, where=where)
            np.testing.assert_allclose(graph.matrix, alone.matrix, rtol=1e-12)
            shared = ["x", "y", "color", "community"]
            assert graph.nodes[shared].equals(split.nodes[shared])


def test_group_names_are_safe_and_never_collide(write, tmp_path):
    groups = ["../up", "a/b", "a:b", "A B", "con", "", "日本"]
    path = write(
        "doc,kind,t0,t1\n"
        + "".join(f"d{i},{g},0.{i + 1},0.{9 - i}\n" for i, g in enumerate(groups))
    )
    (tmp_path / "out").mkdir()
    run("build", path, "--split-by", "kind", "-o", tmp_path / "out" / "{group}.json")
    assert {p.stem for p in (tmp_path / "out").iterdir()} == {
        "up",
        "A_B",
        "a_b_2",
        "a_b_3",
        "_con",
        "blank",
        "日本",
    }
    assert {row["group"] for row in rows_of(run("build", path, "--split-by", "kind").stdout)} == {
        *groups,
        "(blank)",
    } - {""}


def test_bins_are_exact_for_decimal_and_negative_values():
    frame = pd.DataFrame(THETA, columns=["t0", "t1", "t2"]).assign(x=[0.3, 0.39, -0.01, 1000])
    assert list(browsegraph.build(frame, split_by="x:0.1").groups) == ["-0.1", "0.3", "1000"]


def test_weighted_lift_within():
    theta, table = example_theta(), pd.read_csv(METADATA)
    table["w"] = w = 1 + np.arange(len(theta)) % 3
    expected = np.zeros((40, 40))
    for rows in table.groupby("party").indices.values():
        mean = np.average(theta[rows], axis=0, weights=w[rows])
        expected += w[rows].sum() * np.outer(mean, mean)
    expected = (theta.T * w) @ theta / expected
    with block_size(300_000):
        edges = browsegraph.build(
            MODEL, metadata=table, weight_column="w", within="party", top=2, rank_by="lift_within"
        ).edges
    source, target = edges.Source.astype(int), edges.Target.astype(int)
    np.testing.assert_allclose(edges.lift_within, expected[source, target], rtol=1e-10)
    np.fill_diagonal(expected, 0)
    assert target.tolist() == np.sort(np.argsort(-expected)[:, :2]).ravel().tolist()


def test_a_document_never_takes_the_row_of_another(write):
    def build(names, keys):
        frame = pd.DataFrame(THETA[:2], names).add_prefix("t")
        return browsegraph.build(frame, metadata=pd.DataFrame({"file": keys, "n": 1}), split_by="n")

    assert list(build(["1900/a.txt", "1901/a.txt"], ["1901/a.txt"]).groups) == ["1", "(blank)"]
    assert list(build(["Smith.Jr", "Jones"], ["Smith", "Jones"]).groups) == ["1", "(blank)"]
    assert list(build(["/new/a.txt", "/new/b.txt"], ["/old/a.txt", "/old/b.txt"]).groups) == ["1"]
    with pytest.raises(browsegraph.InputError, match="same metadata row"):
        build(["AC/DC", "DC"], ["DC"])


@pytest.mark.parametrize(
    ("cells", "condition", "rows"),
    [
        (["9,5", "10,5", "100,5", "8,5"], "x>=9,0", [0, 1, 2]),
        (["1.1", "1.10", "1,10", "2"], "x=1.10", [1, 2]),
        (
            pd.to_datetime(["1950-01-01 00:00", "1950-01-01 09:00", "1950-01-02 00:00", None]),
            "x<=1950-01-01",
            [0, 1],
        ),
        ([True, False, False, True], "x!=True", [1, 2]),
    ],
)
def test_where_on_decimal_commas_dates_and_flags(cells, condition, rows):
    table = pd.DataFrame({"x": cells})
    graph = browsegraph.build(THETA, metadata=table, metadata_by_row=True, where=condition)
    np.testing.assert_allclose(graph.matrix, naive_browsing(THETA[rows]))


def test_local_dates_are_not_ordered_as_text(write):
    path = write("doc,date,t0,t1\na,3/4/1850,.5,.5\nb,1/2/1950,.1,.9\n")
    assert "1900-12-31" in refused("build", path, "--where", "date>=1/1/1900")


def test_a_column_may_itself_be_called_like_a_date_bin():
    table = pd.DataFrame({"edm:year": ["c. 1850", "1900", "1900", "c. 1850"]})
    options = {
        "metadata": table,
        "metadata_by_row": True,
        "resample_by": "edm:year",
        "bootstrap": 2,
    }
    assert list(browsegraph.build(THETA, split_by="edm:year", **options).groups) == [
        "1900",
        "c. 1850",
    ]


@pytest.mark.parametrize(
    ("title", "cause"),
    [
        (r'"\"Home\": letters, 1900"', "backslash before a quote mark"),
        ('"\\"Home\\":\nletters"', "backslash before a quote mark"),
        ('"The "Home" letters, 1900"', "quote marks do not pair up"),
        ("Letters, 1900", "Put quotes around"),
    ],
)
def test_a_row_that_its_quotes_cut_wrongly_is_given_its_cause(title, cause, write):
    text = f'"doc","title","party"\n"a","A","W"\n"b",{title},"T"\n"c","C","W"\n"d","D","T"\n'
    command = [write(TOY_CSV), "--metadata", write(text, "m.csv"), "--where", "party=T"]
    message = refused("build", *command)
    assert "m.csv, row 3" in message and cause in message
    if "backslash" in cause:
        write(text.replace('\\"', '""'), "m.csv")
        assert_rows([1, 3], *command)


def test_a_backslash_before_a_quote_mark_in_the_matrix(write):
    path = write(TOY_CSV.replace("\nc,", '\n"\\"Home\\", again",'))
    assert "backslash before a quote mark" in refused("build", path)


def test_a_table_of_text_with_no_header(write):
    table = write("art1.txt,Whig\nart2.txt,Tory\nart3.txt,Whig\nart10.txt,Tory\n", "m.csv")
    command = [write(TOY_CSV), "--metadata", table, "--metadata-by-row"]
    assert_rows([0, 2], *command, "--where", "column2=Whig")
    write("Adams,Whig\nBurr,Tory\nClay,Free Soil\nDavis,Tory\n", "m.csv")
    message = refused("build", *command)
    assert "taken as its header" in message and "('Adams', 'Whig')" in message


@pytest.mark.parametrize(
    "form",
    ["{}§{:04}.txt", "{}~{}", "{}|{}", "{}+{}", "{} – {}", "{} ({})", "{}[{}]", "{1}§{0}", "{}_{}"],
)
@pytest.mark.parametrize("works", [("nov001", "nov002"), ("Emma (1815)", "Cafe\u0301")])
def test_any_mark_before_the_number_ends_the_name_of_the_work(form, works, write):
    if form.startswith("{1}"):
        works = ("Emma", "Persuasion")  # or their own numbers would be the last
    names = [form.format(work, number) for work in works for number in (1, 2)]
    matrix = pd.DataFrame(THETA, names).add_prefix("t").to_csv(index_label="name")
    table = write(f"idno,genre\n{works[0]},crime\n{works[1]},history\n", "works.csv")
    assert_rows([0, 1], write(matrix), "--metadata", table, "--where", "genre=crime")


def test_a_title_keeps_the_mark_that_ends_it(write):
    names = ["O Pioneers!_1", "O Pioneers!_2", "Who?_1", "Who?_2"]
    matrix = pd.DataFrame(THETA, names).add_prefix("t").to_csv(index_label="name")
    table = write("title,genre\nWho?,crime\nO Pioneers!,history\n", "works.csv")
    assert_rows([2, 3], write(matrix), "--metadata", table, "--where", "genre=crime")


def test_a_table_that_orange_saved(write):
    text = "Genre,Title\nFable Saga,string\nclass,meta\nFable,A\nSaga,B\nFable,C\nSaga,D\n"
    command = [write(TOY_CSV), "--metadata", write(text, "m.csv"), "--metadata-by-row"]
    assert_rows([1, 3], *command, "--where", "Genre=Saga")


def test_a_count_of_days_is_given_as_r_and_as_excel_mean_it(write):
    table = write("doc,date\na,17183\nb,17183\nc,17183\nd,17183\n", "m.csv")
    message = refused("build", write(TOY_CSV), "--metadata", table, "--where", "date>=2017")
    assert "If R wrote it, it means 2017-01-17" in message and "as.Date" in message
    assert "If Excel did, it means 1947-01-16" in message


def test_a_no_break_space_in_a_name_is_a_space(write):
    model = write("doc,a,b\nMy Text,.5,.5\nOther,.8,.2\n")
    about = write("doc,year\nMy\u00a0Text,1900\nOther,1950\n", "about.csv")
    report = browsegraph.inspect(model, metadata=about, where="year=1900")
    assert report.summary["selected_documents"] == 1
