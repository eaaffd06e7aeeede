"""`compare` and --against: what other training runs show too."""

import json
import re
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import (
    EXAMPLES,
    KEYS,
    LABELS,
    METADATA,
    MODEL,
    RUNS,
    block_size,
    by_ends,
    example_theta,
    random_theta,
    refused,
    rows_of,
    run,
)

import browsegraph

SEEDS = RUNS / "seed*.txt.gz"


def named(theta, names=None, first=0):
    names = [f"d{i}" for i in range(len(theta))] if names is None else names
    return pd.DataFrame(theta, names, [f"t{first + k}" for k in range(theta.shape[1])])


def test_known_values_of_the_example():
    others = [RUNS / f"{name}.txt.gz" for name in ("seed2", "topics20", "topics100")]
    table = browsegraph.compare(MODEL, *others).table
    assert [Counter(table.verdict[table.run == str(other)]) for other in others] == [
        {"same": 26, "split": 2, "fused": 9, "missing": 3},
        {"same": 18, "fused": 22},
        {"same": 31, "split": 6, "fused": 1, "missing": 2},
    ]
    gold = table.query("topic == '39'").iloc[0]
    assert (gold.match, gold.similarity) == ("12", pytest.approx(0.98746, abs=1e-5))
    by_words = browsegraph.compare(
        RUNS / "words-seed1.gz", RUNS / "words-seed2.gz", by="words"
    ).table
    gold = by_words.query("topic == '39'").iloc[0]
    assert (gold.verdict, gold.match, gold.similarity) == (
        "same",
        "12",
        pytest.approx(0.98011, abs=1e-5),
    )
    assert "gold" in gold.label and "gold" in gold.match_label


def test_known_recurrence_and_replication(tmp_path):
    result = run(
        "build",
        MODEL,
        "--labels",
        LABELS,
        "--backbone",
        "--against",
        SEEDS,
        "-o",
        "-",
        "-o",
        tmp_path / "a.graphml",
    )
    assert result.stdout.splitlines()[0].endswith("target_label,replication")
    edges = {(row["Source"], row["Target"]): row["replication"] for row in rows_of(result.stdout)}
    assert edges["39", "2"] == "1.0"
    nodes = nx.get_node_attributes(nx.read_graphml(tmp_path / "a.graphml"), "recurrence")
    assert Counter(nodes.values()) == {1: 17, 0.75: 11, 0.5: 6, 0.25: 4, 0: 2}
    assert "34 of the 40 topics appear again in at least half" in result.stderr
    assert {share for pair, share in edges.items() if 0 in map(nodes.get, pair)} == {""}


@pytest.fixture(scope="module")
def reshaped():
    """Topic 0 is split, 1 and 2 are fused, 3 is lost; columns and rows are shuffled."""
    theta, random = random_theta(600, 7, alpha=0.2), np.random.default_rng(1)
    side = random.random(600) < 0.5
    columns = [
        theta[:, 5],
        theta[:, 0] * side,
        theta[:, 1] + theta[:, 2],
        theta[:, 6],
        theta[:, 0] * ~side,
        theta[:, 4],
    ]
    other = np.column_stack(columns) + theta[:, [3]] * [0.2, 0.1, 0.2, 0.2, 0.1, 0.2]
    return named(theta), named(other, first=1).sample(frac=1, random_state=0)


def test_a_run_that_was_shuffled_split_and_fused(reshaped):
    first, other = reshaped
    with block_size(values=500):
        table = browsegraph.compare(first, other, match=0.8).table.set_index("topic")
    assert table.sort_index().verdict.tolist() == [
        "split",
        "fused",
        "fused",
        "missing",
        "same",
        "same",
        "same",
    ]
    assert table.match.drop("t3").sort_index().tolist() == ["t2+t5", "t3", "t3", "t6", "t1", "t4"]
    expected = [
        first.t0.corr(other.t2 + other.t5),
        (first.t1 + first.t2).corr(other.t3),
        first.t4.corr(other.t6),
    ]
    np.testing.assert_allclose(table.similarity[["t0", "t1", "t4"]], expected)
    assert set(table.index[-3:]) == {"t1", "t2", "t3"}


def test_labels_carry_over_to_the_counterparts(reshaped, tmp_path):
    labels = pd.DataFrame(
        {"topic": range(6), "label": ["Église", *"bcde", "f, g"], "era": list("uvwxyz")}
    )
    browsegraph.compare(*reshaped, labels=labels, match=0.8, write_labels=tmp_path / "new.csv")
    nodes = browsegraph.build(reshaped[1], labels=tmp_path / "new.csv").nodes
    assert nodes.label.tolist() == ["f, g", "Église", "t3", "t4", "Église", "e"]
    assert nodes.era.fillna("").tolist() == ["z", "u", "", "", "u", "y"]
    assert "also an input" in refused(
        "compare",
        MODEL,
        RUNS / "seed2.txt.gz",
        "--labels",
        LABELS,
        "--write-labels",
        LABELS,
        exit_code=2,
    )


def test_labels_that_someone_typed_are_never_replaced(reshaped, tmp_path):
    path, options = tmp_path / "new.csv", {"labels": list("abcdefg"), "match": 0.8}
    for _ in range(2):  # the same command may be run again
        browsegraph.compare(*reshaped, write_labels=path, **options)
    typed = path.read_text("utf-8").replace("t3,\n", "t3,mine\n")
    path.write_text(typed, "utf-8")
    with pytest.raises(browsegraph.UsageError, match="labels that you typed"):
        browsegraph.compare(*reshaped, write_labels=path, **options)
    with pytest.raises(browsegraph.InputError, match="shares 0 documents"):
        browsegraph.compare(
            reshaped[0], reshaped[1].rename(str.upper), write_labels=path, **options
        )
    assert "mine" in typed == path.read_text("utf-8")


def test_layouts_and_spellings_may_differ(write):
    paths = named(
        example_theta(), [f"file:/a/b/{name}.txt" for name in pd.read_csv(METADATA).document]
    )
    with block_size(20_000):
        table = browsegraph.compare(write(paths.to_csv()), EXAMPLES / "doc-topics-sparse.txt").table
    assert ("t" + table.match == table.topic).all() and table.similarity.min() > 0.98


def test_a_partial_overlap_is_compared_on_the_shared_documents(reshaped, caplog):
    first, other = reshaped
    table = browsegraph.compare(first[:400], other[:500]).table.set_index("topic")
    assert table.similarity["t4"] == pytest.approx(first[:400].t4.corr(other[:500].t6))
    assert "of the 400 documents" in caplog.text and "only the shared ones" in caplog.text


THETA = random_theta(40, 4)


@pytest.mark.parametrize(
    ("first", "other", "message"),
    [
        (
            named(THETA),
            named(THETA, [f"e{i}" for i in range(40)]),
            "shares 0 documents.*--by words",
        ),
        (named(THETA, ["a", "b"] * 20), named(THETA), "more than one document called 'a'"),
        (named(THETA), named(THETA, ["d0", "d1"] * 20), "more than one document called 'd0'"),
        (THETA, THETA[:30], "neither names them"),
        (THETA, named(THETA), "names its documents and"),
        (
            named(THETA, pd.Index(range(40), name="doc")),
            named(THETA, pd.Index(range(1, 41), name="doc")),
            "from 0 and the other from 1",
        ),
        (
            named(THETA, pd.Index(range(40), name="doc")),
            named(THETA, pd.Index(range(1, 41), name="doc"))[::-1],
            "from 0 and the other from 1",
        ),
    ],
)
def test_runs_that_cannot_be_paired(first, other, message):
    with pytest.raises(browsegraph.InputError, match=message):
        browsegraph.compare(first, other)


def test_the_report_names_the_run_that_agrees_best():
    random = np.random.default_rng(1)
    truth = random_theta(9000, 6)
    noisy = [
        truth + noise * random.dirichlet(np.full(6, 0.3), 9000) for noise in (0.9, 0.6, 0, 0.7)
    ]
    report = browsegraph.compare(*noisy)
    assert report.summary["best_run"] == "run 3" and "agrees best with the others is run 3" in str(
        report
    )
    assert report.summary["runs"][2]["agreement"] == pytest.approx(
        np.mean(
            [
                np.corrcoef(truth[:, k], own[:, k] / own.sum(axis=1))[0, 1]
                for own in (noisy[0], noisy[1], noisy[3])
                for k in range(6)
            ]
        ),
        abs=0.02,
    )


def test_the_commands_formats_and_keys():
    flags = ["compare", MODEL, RUNS / "seed2.txt.gz", "--keys", KEYS]
    assert run(*flags, "--format", "csv").stdout.startswith(
        "topic,run,verdict,match,similarity,label\n"
    )
    both = json.loads(run(*flags, "--keys", RUNS / "seed2-keys.txt", "--format", "json").stdout)
    (gold,) = (row for row in both["matches"] if row["topic"] == "39")
    assert "gold" in gold["match_label"] and both["topics"][-1]["recurrence"] == 0
    assert "once for each" in refused(*flags, "--keys", KEYS, "--keys", KEYS, exit_code=2)
    assert "given twice" in refused("compare", MODEL, MODEL, exit_code=2)
    assert "No other run matches" in refused("compare", MODEL, RUNS / "none*")
    assert "weight" in refused("compare", KEYS, RUNS / "seed2-keys.txt", "--by", "words")


def test_a_selection_applies_to_every_run():
    other = pd.read_csv(RUNS / "seed2.txt.gz", sep="\t", header=None, index_col=1).drop(columns=0)
    other.columns = [f"t{k}" for k in range(40)]
    late = other.index.str[:4] >= "1900"
    options = {"metadata": METADATA, "where": "year>=1900", "resample_by": "year", "backbone": True}
    found = browsegraph.build(MODEL, against=other, **options).edges
    matches = browsegraph.compare(
        named(example_theta()[late], other.index[late]), other[late]
    ).table
    theirs = {
        row.topic[1:]: row.match.split("+")
        for row in matches.itertuples()
        if row.verdict in ("same", "split")
    }
    passing = browsegraph.build(
        other.rename_axis("document"),
        metadata=METADATA,
        where="year>=1900",
        resample_by="year",
        max_q=0.05,
    ).edges
    passing = set(zip(passing.Source, passing.Target, strict=True))
    expected = [
        any((a, b) in passing for a in theirs.get(i, ()) for b in theirs.get(j, ()))
        if i in theirs and j in theirs
        else np.nan
        for i, j in zip(found.Source, found.Target, strict=True)
    ]
    np.testing.assert_array_equal(found.replication, expected)
    assert 0 < np.nanmean(expected) < 1


def test_min_replication_is_a_threshold_before_the_node_rule():
    options = {"against": [RUNS / "seed2.txt.gz", RUNS / "seed3.txt.gz"]}
    every = browsegraph.build(MODEL, **options).edges.query("replication == 1")
    best = every.sort_values("Weight").groupby("Source").tail(1).sort_index()
    kept = browsegraph.build(MODEL, min_replication=1, top=1, **options).edges
    assert kept[["Source", "Target", "rank"]].equals(
        best[["Source", "Target", "rank"]].reset_index(drop=True)
    )
    assert "--against" in refused("build", MODEL, "--min-replication", 0.5, exit_code=2)


@pytest.mark.parametrize(("documents", "warned"), [(50, True), (600, False)])
def test_matches_that_few_documents_give_by_chance_get_a_notice(documents, warned, caplog):
    first, other = (random_theta(documents, 60, seed, alpha=0.02) for seed in (0, 1))
    assert (browsegraph.compare(first, other).table.verdict == "same").any() == warned
    browsegraph.build(first, against=other)
    assert caplog.text.count("would recur by chance") == 2 * warned


def test_an_edge_whose_topic_has_no_counterpart_was_not_checked():
    theta = np.random.default_rng(0).gamma(0.2, size=(900, 12))
    other = theta.copy()
    for first in (0, 2, 4):
        theta[first::12, first : first + 2] += 1
    other[0::12, 0:2] += 1  # found again
    other[:, 2:4] = theta[:, 2:4]
    other[:, 3] = np.random.default_rng(1).permutation(other[:, 3])  # lost
    other[4::24, 4] += 1  # the same two topics, which no longer meet
    other[16::24, 5] += 1
    edges = by_ends(browsegraph.build(theta, against=[other, other[:, ::-1]]).edges)
    pairs = [(0, 1), (2, 3), (4, 5)]
    np.testing.assert_array_equal(edges.replication[pairs], [1, np.nan, 0])
    assert edges.verdict[pairs].tolist() == [
        "more than chance; found again in 2 of 2 other runs",
        "more than chance; could not be checked in other runs",
        "more than chance; not found again in other runs",
    ]


@pytest.fixture(scope="module")
def with_a_pair():
    theta = np.random.default_rng(0).gamma(0.2, size=(900, 12))
    theta[::12, :2] += 1
    return theta


def test_an_edge_passes_only_if_half_of_all_the_runs_have_it(with_a_pair):
    """Three runs have lost one of its topics, so the one that has it is all that could."""
    lost = with_a_pair.copy()
    lost[:, 1] = np.random.default_rng(1).permutation(lost[:, 1])
    for runs, share, words, look in (
        ([with_a_pair, lost, lost, lost], 0.25, "only 1 of 4", "#9298a0"),
        ([with_a_pair, with_a_pair, lost, lost], 0.5, "2 of 4", "#33383d"),
    ):
        edge = browsegraph.build(with_a_pair, against=runs).to_networkx()["0"]["1"]
        assert edge["verdict"] == f"more than chance; found again in {words} other runs"
        assert (edge["replication"], edge["color"]) == (share, look)


def test_two_topics_that_are_one_in_another_run_may_be_one_theme(with_a_pair):
    fused = np.column_stack([with_a_pair[:, :2].sum(axis=1), with_a_pair[:, 2:]])
    runs = [with_a_pair, fused]
    edges = by_ends(browsegraph.build(with_a_pair, against=runs).edges)
    assert edges.index[edges.verdict.str.contains("one theme")].tolist() == [(0, 1), (1, 0)]
    assert edges.verdict[0, 1].endswith(
        "1 of 2 other runs; a single topic in 1, so perhaps one theme"
    )
    text = " ".join(str(browsegraph.explain(with_a_pair, 0, 1, against=runs)).split())
    assert "In 1 of 2 other training runs the two are a single topic" in text


def test_a_topic_recurs_if_its_nearest_by_documents_is_the_same_by_words():
    first, other = random_theta(500, 5), random_theta(500, 5)
    other[:300, :2] = np.random.default_rng(1).permutation(other[:300, :2])
    ours = {k: [f"{letter}{n}" for n in "abcdefgh"] for k, letter in enumerate("vwxyz")}
    keys = [ours, ours | {1: list("ijklmnop")}]
    plain, by_words = (
        browsegraph.compare(first, other, keys=own).table.set_index("topic").sort_index()
        for own in (ours, keys)
    )
    assert plain.verdict.tolist() == ["missing"] * 2 + ["same"] * 3
    assert by_words.verdict.tolist() == ["same", "missing"] + ["same"] * 3
    assert by_words.similarity["0"] < 0.7 and by_words.by_words["0"] == pytest.approx(1)
    nodes = browsegraph.build(first, against=other, keys=keys).nodes
    assert nodes.recurrence.tolist() == [1, 0, 1, 1, 1]
    assert "but 1.00 by words" in str(browsegraph.explain(first, 0, against=other, keys=keys))


def test_runs_are_called_by_as_much_of_their_paths_as_tells_them_apart(tmp_path):
    frame = named(random_theta(100, 4))
    for number in range(3):
        (tmp_path / f"run{number}").mkdir()
        shifted = frame.set_axis(np.roll(frame.columns, number), axis=1)
        shifted.sort_index(axis=1).to_csv(tmp_path / f"run{number}" / "theta.csv")
    report = browsegraph.explain(tmp_path / "run1/theta.csv", "t0", against=tmp_path / "r*/*.csv")
    assert report.summary["topics"][0]["other_runs"] == [
        "run0/theta.csv: same as its topic t1 (1.00)",
        "run2/theta.csv: same as its topic t3 (1.00)",
    ]


@pytest.mark.parametrize("has_names", [True, False])
def test_a_pattern_that_the_shell_expanded_is_named_as_the_cause(has_names, write):
    text = named(THETA).to_csv(index=has_names)
    first, *others = (write(text, f"seed{number}.csv") for number in range(3))
    assert "quotes around a pattern" in refused("build", first, "--against", *others)
    assert "needs quotes" in refused("build", first, "--against", first, *others, exit_code=2)


def test_a_near_miss_is_not_rounded_up_to_the_threshold(reshaped):
    nearest = browsegraph.compare(*reshaped).table.set_index("topic").similarity["t4"]
    text = str(browsegraph.compare(*reshaped, match=nearest + 1e-6))
    assert float(re.search(r"missing; nearest is t6 \((.*)\)", text)[1]) < nearest
