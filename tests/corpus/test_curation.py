"""--drop, --merge and --focus."""

import numpy as np
import pandas as pd
import pytest
from helpers import (
    EXAMPLES,
    LABELS,
    MODEL,
    block_size,
    naive_browsing,
    pairs_of,
    random_theta,
    refused,
    rows_of,
    run,
)
from scipy.sparse import csr_array, random_array

import browsegraph

THETA = random_theta(60, 7)
NAMES = ["war", "trade, mostly", "faith", "C++", "law", "land", "sea"]


@pytest.mark.parametrize("kind", [np.asarray, csr_array])
def test_merged_shares_are_added_first_and_dropped_topics_change_no_weight(kind):
    merged = THETA.copy()
    merged[:, 5] += merged[:, 1] + merged[:, 3]
    merged[:, [1, 3]] = 0
    with block_size():
        graph = browsegraph.build(kind(THETA), labels=NAMES, merge="land+1+C++", drop="Faith, 6")
    assert graph.nodes.id.tolist() == ["0", "4", "5"] and graph.nodes.label[2] == "land"
    assert graph.nodes.members.fillna("").tolist() == ["", "", "5+1+3"]
    np.testing.assert_allclose(graph.matrix, naive_browsing(merged)[np.ix_([0, 4, 5], [0, 4, 5])])
    np.testing.assert_allclose(graph.nodes.prevalence, merged.mean(axis=0)[[0, 4, 5]])


@pytest.mark.parametrize("measure", ["cosine-normed", "spearman", "euclidean"])
def test_dropping_changes_no_value_of_any_measure(measure):
    whole = browsegraph.build(THETA, measure).matrix
    part = browsegraph.build(THETA, measure, labels=NAMES, drop=["trade, mostly", 0]).matrix
    np.testing.assert_allclose(part, whole[2:, 2:])


def test_topics_are_dropped_before_pruning_and_never_from_the_test():
    whole = browsegraph.build(MODEL, significance=True).edges.query(
        "Source != '12' and Target != '12'"
    )
    best = whole.sort_values("Weight").groupby("Source").tail(1).sort_index()
    part = browsegraph.build(MODEL, drop=12, top=1, significance=True).edges
    columns = ["Source", "Target", "Weight", "lift", "q"]
    assert part[columns].equals(best[columns].reset_index(drop=True))


def test_merging_where_blocks_list_different_topics_and_on_the_sparse_path():
    source = EXAMPLES / "doc-topics-sparse.txt"
    with block_size(3_000):
        in_blocks = browsegraph.build(source, merge=["39+2", (5, 1)]).matrix
    np.testing.assert_allclose(in_blocks, browsegraph.build(source, merge=["39+2", "5+1"]).matrix)
    ratings = random_array((200, 600), density=0.02, random_state=0, format="csr")
    thin, full = (
        browsegraph.build(own, merge="7+3", drop="0,1").matrix
        for own in (ratings, ratings.toarray())
    )
    np.testing.assert_allclose(thin, full, atol=1e-15)


def test_focus_keeps_a_topic_its_neighbours_and_the_edges_among_them():
    options = {"labels": LABELS, "backbone": True, "bootstrap": 5, "significance": True}
    whole, part = (
        browsegraph.build(MODEL, **options),
        browsegraph.build(MODEL, focus=["gold & banks", 26], **options),
    )
    near = {end for pair in pairs_of(whole) if {"39", "26"} & set(pair) for end in pair}
    assert set(part.nodes.id) == near and 5 < len(near) < 20
    assert part.edges.equals(
        whole.edges.query("Source in @near and Target in @near").reset_index(drop=True)
    )
    same = ["id", "community", "color", "prevalence"]
    assert part.nodes[same].equals(whole.nodes.query("id in @near")[same].reset_index(drop=True))
    unpruned = browsegraph.build(MODEL, focus=[39, 26]).edges
    assert len(unpruned) == len(near) * (len(near) - 1)


@pytest.mark.parametrize(
    ("flags", "message", "exit_code"),
    [
        (["--drop", "Tarrifs"], "Did you mean 'Tariffs'", 1),
        (["--focus", "Tarrifs"], "Did you mean 'Tariffs'", 1),
        (["--merge", "2"], "two or more", 2),
        (["--merge", "2+39", "--merge", "39+5"], "twice", 2),
        (["--merge", "2+39", "--drop", "39"], "both name 39", 2),
        (["--focus", "2", "--drop", "2"], "left out by --drop", 2),
        (["--drop", "2", "--nodes", "documents"], "--nodes documents", 2),
    ],
)
def test_refusals(flags, message, exit_code):
    assert message in refused("build", MODEL, "--labels", LABELS, *flags, exit_code=exit_code)


def test_two_topics_with_one_label_get_a_notice(write):
    source, labels = (
        write(pd.DataFrame(THETA[:, :3]).add_prefix("t").to_csv()),
        write("t0,a\nt1,b\nt2,a\n", "l.csv"),
    )
    assert "--merge t0+t2" in run("build", source, "--labels", labels).stderr
    result = run("build", source, "--labels", labels, "--merge", "t0+t2")
    assert "--merge" not in result.stderr and len(rows_of(result.stdout)) == 2


def test_the_other_commands_curate_too():
    merged = np.column_stack([THETA[:, 0] + THETA[:, 4], THETA[:, [1, 2, 3, 5, 6]]])
    expected, options = naive_browsing(merged), {"labels": NAMES, "merge": "war+law"}
    table = browsegraph.inspect(THETA, drop="faith", **options).table.set_index("topic")
    assert sorted(table.index) == ["0", "1", "3", "5", "6"]
    assert table.prevalence["0"] == pytest.approx(merged[:, 0].mean())
    table = browsegraph.simulate(THETA, steps=2000, **options).table
    np.testing.assert_allclose(table.expected, expected.ravel())
    pair = browsegraph.explain(THETA, "law", "sea", drop="faith", **options)
    assert pair.summary["weight"] == pytest.approx(expected[0, 5])
    assert pair.summary["lift"] == pytest.approx(expected[0, 5] / merged[:, 5].mean())
    assert pair.table.document[0] == str(np.argmax(merged[:, 0] * merged[:, 5]))
    one = browsegraph.explain(THETA, "sea", drop="faith", **options).summary
    assert {way["id"] for way in one["ways_out"]} == {"0", "1", "3", "5"}
    assert "left out by --drop" in refused("explain", MODEL, "2", "--drop", "2", exit_code=2)


@pytest.mark.parametrize("kind", [list, set, np.array, pd.Index, iter])
@pytest.mark.parametrize("suffix", ["svg", "html"])
def test_a_picture_declares_its_selection_however_it_was_given(kind, suffix, tmp_path):
    graph = browsegraph.build(THETA, labels=NAMES, drop=kind([2, 6]), merge=[(0, 4)])
    graph.write(path := tmp_path / f"map.{suffix}")
    text = path.read_text(encoding="utf-8")
    assert "Left out: faith (2); sea (6)." in text and "--drop 2,6" in text
    assert "--merge 0+4" in text
