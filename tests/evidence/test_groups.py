"""--contrast with any number of groups: each topic's share in each, and whether it varies."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import METADATA, MODEL, by_row, example_theta, random_theta, refused, rows_of, run
from noise import NO_DIFFERENCE, source_of
from scipy import stats

import browsegraph


def groups_of(nodes):
    titles = [name for name in nodes if name.startswith("prevalence_") and name.endswith("_low")]
    return [name.removeprefix("prevalence_").removesuffix("_low") for name in titles]


def test_the_example_by_twenty_years_has_the_shares_that_pandas_gives(tmp_path):
    flags = ["--metadata", METADATA, "--contrast", "year:20", "-o", tmp_path / "a.graphml"]
    run("build", MODEL, *flags, "--node-table", tmp_path / "nodes.csv")
    rows = rows_of((tmp_path / "nodes.csv").read_text("utf-8-sig"))
    graph = nx.read_graphml(tmp_path / "a.graphml")
    theta = pd.DataFrame(example_theta())
    means = (
        theta.div(theta.sum(axis=1), axis=0).groupby(pd.read_csv(METADATA).year // 20 * 20).mean()
    )
    for topic, row in enumerate(rows):
        for node in (row, graph.nodes[str(topic)]):
            shares = [float(node[f"prevalence_{start}"]) for start in means.index]
            assert shares == pytest.approx(means[topic].tolist(), rel=1e-9)
            assert node["peak"] == str(means[topic].idxmax())
            low, high = (float(node[f"prevalence_1900_{end}"]) for end in ("low", "high"))
            assert low < means[topic][1900] < high
    assert sum(float(row["p_contrast"]) <= 0.05 for row in rows) >= 30
    assert not any("p_contrast" in edge for *_, edge in graph.edges(data=True))


def test_an_interval_is_a_jackknife_of_the_logarithm():
    theta, group = random_theta(150, 4), np.arange(150) % 3
    nodes = browsegraph.build(
        theta, contrast="kind", **by_row(kind=np.array(list("xyz"))[group])
    ).nodes
    shares = theta[group == 1, 2]
    logs = np.log([np.delete(shares, row).mean() for row in range(50)])
    error = stats.t.ppf(0.975, 49) * np.sqrt(49 * logs.var())
    expected = shares.mean() * np.exp([-error, error])
    assert [nodes.prevalence_y_low[2], nodes.prevalence_y_high[2]] == pytest.approx(expected)


def test_what_was_planted_varies_and_noise_does_not():
    values, group = np.random.default_rng(0).gamma(0.5, size=(900, 20)), np.arange(900) % 6
    values[group == 4, 3] *= 3
    nodes = browsegraph.build(
        values, contrast="blog", **by_row(blog=[f"b{g}x" for g in group])
    ).nodes
    assert np.flatnonzero(nodes.p_contrast <= 0.05).tolist() == [3] and nodes.peak[3] == "b4x"


def test_authors_are_counted_and_not_their_documents():
    make = next(make for kind, make in NO_DIFFERENCE.items() if "author" in kind)
    found = []
    for seed in range(8):
        frame, columns = make(np.random.default_rng(seed), 6)
        nodes = browsegraph.build(**source_of(frame, columns), contrast="side").nodes
        assert nodes.p_contrast.notna().all()
        found.append((nodes.p_contrast <= 0.05).any())
    assert sum(found) <= 1


def test_short_documents_do_not_make_a_rare_topic_vary():
    make = NO_DIFFERENCE["short documents against long ones"]
    corpora = (make(np.random.default_rng(seed), 6) for seed in range(12))
    graphs = (browsegraph.build(**source_of(*corpus), contrast="side") for corpus in corpora)
    assert sum((graph.nodes.p_contrast <= 0.05).any() for graph in graphs) <= 2


def test_a_column_of_two_values_is_the_contrast_of_those_two():
    theta, about = random_theta(200, 5), by_row(side=["a", "b"] * 100)
    plain, named = (browsegraph.build(theta, contrast=c, **about) for c in ("side", "side=a,b"))
    pd.testing.assert_frame_equal(plain.edges, named.edges)
    pd.testing.assert_frame_equal(plain.nodes, named.nodes)
    assert "lift_a" in plain.edges


DAYS = pd.date_range("2008-01-01", "2008-12-31")


@pytest.mark.parametrize(
    ("values", "contrast", "expected"),
    [
        (np.arange(1790, 2021), "when", [str(year) for year in range(1780, 2021, 20)]),
        (np.repeat([2001, 2003, 2002], 40), "when", ["2001", "2002", "2003"]),
        (DAYS.strftime("%Y-%m-%d"), "when", [f"2008-{month:02}" for month in range(1, 13)]),
        (DAYS.strftime("%d.%m.%Y"), "when:quarter", [f"2008-Q{n}" for n in range(1, 5)]),
        (
            DAYS.strftime("%Y-%m-%d"),
            "when:week",
            DAYS.to_period("W").start_time.unique().strftime("%Y-%m-%d").tolist(),
        ),
        (np.repeat(["c", "a", "b", "d"], 40), "when=d,a,b", ["d", "a", "b"]),
    ],
)
def test_the_groups_that_a_column_gives(values, contrast, expected):
    graph = browsegraph.build(
        random_theta(len(values), 4), contrast=contrast, **by_row(when=values)
    )
    assert groups_of(graph.nodes) == expected


def test_weeks_and_quarters_serve_wherever_spans_do():
    about = by_row(date=DAYS.strftime("%Y-%m-%d"))
    graph = browsegraph.build(
        random_theta(366, 4), split_by="date:quarter", within="date:week", **about
    )
    assert list(graph.groups) == [f"2008-Q{n}" for n in range(1, 5)]


def test_split_by_adds_the_shares():
    theta, side = random_theta(120, 4), np.arange(120) % 3
    nodes = browsegraph.build(theta, split_by="side", **by_row(side=side)).nodes
    assert nodes.prevalence_2.tolist() == pytest.approx(theta[side == 2].mean(axis=0))


def test_a_small_group_is_shown_and_marked_and_blanks_are_left_out(caplog):
    theta = random_theta(200, 4)
    kind = np.array(["a"] * 60 + ["b"] * 60 + ["c"] * 60 + ["lone"] + [""] * 19)
    report = browsegraph.explain(theta, 0, contrast="kind", **by_row(kind=kind))
    groups = {group["group"]: group for group in report.summary["topics"][0]["groups"]}
    assert [group["tested"] for group in groups.values()] == [True, True, True, False]
    assert groups["lone"]["prevalence"] == pytest.approx(theta[180, 0])
    assert groups["lone"]["low"] is None and "too small to test" in str(report)
    assert "Left out 19 documents with no kind" in caplog.text


def test_past_sixty_groups_it_says_how_to_get_fewer():
    message = refused("build", MODEL, "--metadata", METADATA, "--contrast", "year:2")
    assert "at most 60 groups" in message and "Give a larger width" in message
