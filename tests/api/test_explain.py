import json

import numpy as np
import pandas as pd
import pytest
from helpers import (
    BROWSING,
    EXAMPLES,
    FEDERALIST,
    LABELS,
    METADATA,
    MODEL,
    THETA,
    TOY_CSV,
    block_size,
    example_theta,
    random_theta,
    refused,
    rows_of,
    run,
)
from scipy.sparse import csr_array

import browsegraph


@pytest.mark.parametrize("topics", [[5], [8, 38], [2, 18, 39]])
@pytest.mark.parametrize("kind", [np.asarray, csr_array])
def test_documents_are_ranked_by_the_product(topics, kind):
    theta = example_theta()
    product = theta[:, topics].prod(axis=1)
    best = np.argsort(-product)[:7]
    with block_size(values=4000):
        table = browsegraph.explain(kind(theta), *topics, n=7).table
    assert table.document.tolist() == list(map(str, best))
    np.testing.assert_allclose(table.share, product[best] / product.sum())
    np.testing.assert_allclose(table[list(map(str, topics))], theta[best][:, topics])


def test_ways_in_and_out_and_both_probabilities():
    one = browsegraph.explain(THETA, 1).summary
    assert [(way["id"], way["weight"]) for way in one["ways_out"]] == [
        ("0", pytest.approx(BROWSING[1, 0])),
        ("2", pytest.approx(BROWSING[1, 2])),
    ]
    assert [(way["id"], way["weight"]) for way in one["ways_in"]] == [
        ("2", pytest.approx(0.15)),
        ("0", pytest.approx(0.116)),
    ]
    two = json.loads(run("explain", "-", "t0", "t2", "--format", "json", input=TOY_CSV).stdout)
    assert (two["weight"], two["reverse_weight"], two["lift"]) == pytest.approx((0.112, 0.35, 0.56))
    assert [row["document"] for row in two["documents"]] == ["b", "c"]


def test_csv_has_proportions_then_metadata():
    arguments = [
        "gold & BANKS",
        "2",
        "--labels",
        LABELS,
        "--metadata",
        METADATA,
        "--where",
        "year<1850",
    ]
    rows = rows_of(
        run("explain", EXAMPLES / "doc-topics-sparse.txt", *arguments, "--format", "csv").stdout
    )
    assert list(rows[0]) == ["document", "share", "39", "2", "year", "president", "party"]
    assert len(rows) == 10 and all(
        row["document"].startswith(row["year"]) and row["year"] < "1850" for row in rows
    )


def test_text_and_shards(write):
    first, second = write(TOY_CSV[:-8], "a.csv"), write("doc,t0,t1,t2\nd,1,0,0\n", "b.csv")
    assert (
        "looks for t0 finds t1 11.6% of the time"
        in run("explain", first, second, "t0", "t1").stdout
    )
    assert "Readers come from" in run("explain", first, "t0").stdout


def test_wrong_name_gets_close_matches():
    assert "'Tariffs'" in refused("explain", MODEL, "Tarrifs", "--labels", LABELS)


def test_the_neighbours_are_those_of_the_map():
    edges = browsegraph.build(MODEL, backbone=True, significance=True).edges
    for topic in ("39", "16"):
        out, into = edges[edges.Source == topic], edges[edges.Target == topic]
        found = browsegraph.explain(MODEL, topic).summary["neighbours"]
        assert {n["id"] for n in found if n["direction"] != "in"} == set(out.Target)
        assert {n["id"] for n in found if n["direction"] != "out"} == set(into.Source)
        assert [n["lift"] for n in found] == sorted((n["lift"] for n in found), reverse=True)
        assert {n["id"]: n["q"] for n in found if n["direction"] != "in"} == pytest.approx(
            dict(zip(out.Target, out.q, strict=True))
        )
    noise = str(browsegraph.explain(random_theta(200, 12), 0))
    assert "could be chance" in noise and "more than chance" not in noise


def test_words_and_passages():
    passages = FEDERALIST / "passages.csv.gz"
    flags = [FEDERALIST / "doc-topics.txt.gz", 0, "--keys", FEDERALIST / "topic-keys.txt", "-n", 1]
    flags += ["--metadata", passages]
    more = ["--texts", passages, "--show", "author,date"]
    text = " ".join(run("explain", *flags, *more).stdout.split())
    assert "jurisdiction jury trial supreme" in text
    assert "Hamilton, 1788-05-28 … I contend" in text and "appellate *jurisdiction*" in text
    (before,), (after,) = (
        rows_of(run("explain", *flags, *own, "--format", "csv").stdout) for own in ([], more)
    )
    assert list(after.items())[:-1] == list(before.items()) and list(after)[-1] == "excerpt"


def test_suppliers_are_the_works_or_the_column_that_is_shown():
    theta, table = example_theta(), pd.read_csv(METADATA)
    for topics, column in (([26, 16], "work"), ([8], "work"), ([26, 16], "president")):
        names = table.document.str[:-4] if column == "work" else table[column]
        parts = pd.Series((theta / theta.sum(axis=1)[:, None])[:, topics].prod(axis=1))
        expected = (parts.groupby(names).sum() / parts.sum()).nlargest(3)
        options = {} if column == "work" else {"metadata": METADATA, "show": column}
        with block_size(200_000, 300):
            report = browsegraph.explain(MODEL, *topics, **options)
        found = {own["name"]: own["share"] for own in report.summary["suppliers"]}
        assert list(found) == list(expected.index) and found == pytest.approx(dict(expected))
        by = "" if column == "work" else f", by {column}"
        name, part = expected.index[0], expected.iloc[0]
        of_corpus = (names == name).mean()
        assert f"sources{by}: {name} {part:.0%} ({of_corpus:.1%} of the corpus);" in str(report)
        if column != "work":  # --show hides no work
            assert report.summary["sources"][0]["name"] == "2020_Trump"
    assert "suppliers" not in browsegraph.explain(random_theta(100, 5), 0, 1).summary


def test_documents_that_share_a_name_are_shown_with_their_row(write):
    source = write("doc,t0,t1,t2\n4,.5,.5,0\n4,.8,0,.2\nc,.2,.2,.6\n4,1,0,0\n")
    lines = run("explain", source, "t0").stdout.splitlines()[-4:]
    assert [line.split("  ")[0] for line in lines] == [
        "4 (row 4)",
        "4 (row 2)",
        "4 (row 1)",
        "c (row 3)",
    ]
    rows = rows_of(run("explain", source, "t0", "--format", "csv").stdout)
    assert [row["document"] + row["input_row"] for row in rows] == ["44", "42", "41", "c3"]
