"""Telling a finding from chance: against known values, a plain reference, noise and planted edges."""

import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import (
    EXAMPLES,
    FEDERALIST,
    METADATA,
    MODEL,
    THETA,
    block_size,
    by_row,
    edges_of,
    example_theta,
    random_theta,
    refused,
    rows_of,
    run,
)
from scipy import stats
from scipy.sparse import random_array

import browsegraph

CHANCE = ["excess", "p", "q"]


def reference(theta):
    """The method for independent documents, with whole matrices, iteration and SciPy."""
    n, fits = len(theta), []
    for k in (1, 2, 3):
        met = (theta**k).T @ theta**k / n
        r = met.sum(axis=1) - met.diagonal()
        f = r / np.sqrt(r.sum())
        for _ in range(500):
            f = np.sqrt(f * r / (f.sum() - f))
        fits.append(f)
    v = fits[1] * theta.var(axis=0) / (theta**2).mean(axis=0)
    t = np.maximum(0, fits[2] * stats.moment(theta, 3) / (theta**3).mean(axis=0))
    at = np.triu_indices(theta.shape[1], 1)
    mean, variance, third = (n * np.outer(x, x)[at] for x in (fits[0], v, t))
    seen, skew = (theta.T @ theta)[at], np.maximum(third / variance**1.5, 0.001)
    p = stats.pearson3.sf(seen, skew, mean, np.sqrt(variance))
    return at, np.column_stack([seen / mean, p, stats.false_discovery_control(p)])


def test_independent_documents_keep_the_values_of_the_first_release():
    """The example's rows with no names and in no order, so that nothing shows they are passages."""
    order = np.random.default_rng(0).permutation(1998)
    # Under this title the years are taken neither for an order nor for sources.
    years = by_row(score=pd.read_csv(METADATA).year.to_numpy()[order])
    edges = edges_of(example_theta()[order], within="score:20", **years)
    assert edges.loc[(39, 2), ["excess", "q"]].tolist() == pytest.approx(
        [3.328983, 4.62e-24], 1e-3, 0
    )
    assert edges.loc[(26, 16), ["excess", "q", "excess_within", "q_within"]].tolist() == (
        pytest.approx([4.345367, 8.97e-08, 0.862929, 1], 1e-3, 0)
    )
    backbone = edges.query("backbone")
    assert (edges.q <= 0.05).sum() == 2 * 188
    assert ((backbone.q <= 0.05).sum(), (backbone.q_within <= 0.05).sum()) == (120, 95)


@pytest.mark.parametrize("measure", ["browsing", "cosine", "euclidean", "spearman"])
def test_every_pair_agrees_with_the_reference_whatever_the_measure(measure):
    theta = np.random.default_rng(0).permutation(example_theta()[::4, :12])
    shares = pd.DataFrame(theta / theta.sum(axis=1, keepdims=True))
    at, expected = reference(shares[~shares.round(12).duplicated()].to_numpy())
    with block_size(values=900):
        edges = edges_of(theta, measure=measure, negative=measure == "spearman")
    np.testing.assert_allclose(edges.loc[list(zip(*at, strict=True)), CHANCE], expected, rtol=2e-4)


@pytest.mark.parametrize("spread", [0, 1], ids=["equal weights", "log-normal weights"])
def test_noise_gets_no_edges_and_p_is_neither_lax_nor_strict(spread):
    found = []
    for seed in range(12):
        weights = by_row(w=np.random.default_rng(seed + 99).lognormal(0, spread, 1500))
        found.append(edges_of(random_theta(1500, 25, seed, 0.15), weight_column="w", **weights))
    assert 0.038 < np.mean([edges.p < 0.05 for edges in found]) < 0.062
    assert sum((edges.q <= 0.05).any() for edges in found) <= 2


def planted(documents=1000, seed=0):
    """Topics 0 and 1, and 2 and 3, each share a twelfth of the documents."""
    counts = np.random.default_rng(seed).gamma(0.2, size=(documents, 20))
    counts[::12, :2] += 1
    counts[1::12, 2:4] += 1
    return counts / counts.sum(axis=1, keepdims=True)


def test_planted_edges_are_found_and_only_they_make_communities():
    graph = browsegraph.build(planted(), backbone=True, max_q=0.01)
    assert list(graph.edges.Source + graph.edges.Target) == ["01", "10", "23", "32"]
    nodes = browsegraph.build(planted()).nodes
    linked = edges_of(planted(), backbone=True).query("q <= 0.05").index.get_level_values(0)
    assert nodes.community[:4].tolist() == [0, 0, 1, 1] and len(linked) <= 6
    assert set(nodes.index[nodes.color != "#bbbbbb"]) == set(linked)


def test_max_q_is_a_threshold_before_the_node_rule():
    every = edges_of(FEDERALIST / "doc-topics.txt.gz")
    passing = every.query("q <= 0.05").sort_values("Weight", ascending=False)
    best = passing.groupby(level=0).head(2).sort_index()
    kept = edges_of(FEDERALIST / "doc-topics.txt.gz", max_q=0.05, top=2)
    assert kept[["rank", "q"]].equals(best[["rank", "q"]])
    assert len(edges_of(random_theta(200, 8), max_q=1)) == 8 * 7


def test_a_link_that_is_only_the_period_passes_overall_and_not_within():
    random, period = np.random.default_rng(0), np.random.default_rng(1).integers(20, size=1200)
    alphas = np.full((1200, 10), 0.3)
    alphas[period % 2 == 0, :3] = 2
    theta = random.gamma(alphas)
    edges = edges_of(theta, within="size", **by_row(size=period))  # a title that names no source
    assert edges.q[0, 1] < 1e-6 and edges.q_within.min() > 0.05
    assert edges.verdict[0, 1] == "more than chance, but not within the same size"
    edges = edges_of(theta, within="period", **by_row(period=period))
    assert edges.verdict[0, 1] == "only the same works or years" and edges.q_within.min() > 0.05


def test_groups_of_one_document_pass_nothing_within():
    edges = edges_of(planted(60), within="each", **by_row(each=range(60)))
    assert (edges.q_within == 1).all()
    np.testing.assert_allclose(edges.excess_within, 1, rtol=1e-6)


def test_scattered_copies_of_a_work_make_no_edges_once_they_are_named():
    work = np.random.default_rng(0).permutation(640) // 8
    blur = np.random.default_rng(0).uniform(0.99, 1.01, (640, 10))  # or they would count once
    corpora = [random_theta(80, 10, seed)[work] * blur for seed in range(8)]
    assert sum((edges_of(own).q <= 0.05).any() for own in corpora) == 8
    options = {"resample_by": "work", **by_row(work=work)}
    assert sum((edges_of(own, **options).q <= 0.05).any() for own in corpora) <= 2


def test_each_group_is_tested_as_its_own_corpus():
    flags = [MODEL, "--metadata", METADATA, "--significance", "--backbone"]
    result = run("build", *flags, "--split-by", "year:20")
    assert "Group 1780 was not tested against chance: the test needs 30 documents" in result.stderr
    rows = pd.DataFrame(rows_of(result.stdout))
    assert set(rows.query("group == '1780'").q) == {""}
    assert set(rows.query("group == '1780'").verdict) == {"not tested"}
    alone = edges_of(MODEL, metadata=METADATA, backbone=True, where=["year>=1900", "year<1920"])
    np.testing.assert_allclose(rows.query("group == '1900'").q.astype(float), alone.q, rtol=1e-6)


def test_the_same_bytes_whatever_the_jobs_and_the_same_values_from_pairs():
    source, flags = (
        EXAMPLES / "doc-topics-sparse.txt",
        ["--metadata", METADATA, "--within", "year:50"],
    )
    with block_size(2_000):
        texts = {
            run("build", source, *flags, "--significance", "-j", jobs).stdout for jobs in (1, 3)
        }
    (text,) = texts
    whole = edges_of(source, metadata=METADATA, within="year:50")
    np.testing.assert_allclose([float(r["q_within"]) for r in rows_of(text)], whole.q_within, 1e-6)


def test_graph_files_gain_the_columns_unasked_and_the_edge_list_only_at_its_end(tmp_path):
    flags = [
        MODEL,
        "--labels",
        EXAMPLES / "labels.csv",
        "--metadata",
        METADATA,
        "--within",
        "party",
    ]
    plain = run("build", *flags, "-o", "-", "-o", tmp_path / "a.graphml").stdout.splitlines()[0]
    asked = run("build", *flags, "--significance").stdout.splitlines()[0]
    assert asked == plain + ",excess,p,q,excess_within,q_within,verdict"
    edge = nx.read_graphml(tmp_path / "a.graphml")["39"]["2"]
    assert edge["excess"] == pytest.approx(edges_of(MODEL).excess[39, 2])
    assert {"p", "q", "q_within", "verdict"} < set(edge)


@pytest.mark.parametrize(
    ("source", "options", "reason"),
    [
        (THETA, {}, "needs 30 documents, and has 4"),
        (random_theta(50, 3), {}, "needs 4 topics, and has 3"),
        (random_theta(50, 5) - 0.1, {"measure": "cosine"}, "negative values"),
        (random_theta(50, 5), {"nodes": "documents"}, "nodes are documents"),
        (random_array((200, 600), density=0.02, random_state=0), {"top": 1}, "sparse"),
        (
            random_theta(50, 5),
            {"weight_column": "w", **by_row(w=[99] + [1] * 49)},
            "in effect 2",
        ),
    ],
)
def test_where_the_test_cannot_apply(source, options, reason, tmp_path):
    for flag in ({"significance": True}, {"max_q": 0.05}):
        with pytest.raises(browsegraph.UsageError, match=reason):
            browsegraph.build(source, **options, **flag)
    browsegraph.build(source, **options).write(tmp_path / "map.html")
    page = (tmp_path / "map.html").read_text(encoding="utf-8")
    assert "Not tested against chance: " in page and reason in page


def test_what_was_not_tested_says_so():
    assert "chance" not in run("build", MODEL).stderr  # a plain edge list claims nothing
    assert (
        "only with --significance"
        in run("build", MODEL, "--measure", "pearson", "--format", "json").stderr
    )
    assert "Not tested against chance" in str(browsegraph.explain(THETA, 0, 1))
    assert "--max-q" in refused("build", MODEL, "--max-q", 0, exit_code=2)


def test_topics_that_hold_only_the_priors_share_do_not_pass(caplog):
    random = np.random.default_rng(0)
    lengths = random.integers(5, 300, 600)
    counts = [random.multinomial(n, random.dirichlet([0.2] * 8)) for n in lengths]
    theta = np.pad(counts, [(0, 0), (0, 3)]) + 0.1  # as variational inference leaves them
    edges = browsegraph.build(theta, significance=True).edges
    unused = edges.query("Source in ['8', '9', '10'] and Target in ['8', '9', '10']")
    at, plain = reference(theta / theta.sum(axis=1, keepdims=True))
    assert (plain[at[0] >= 8, 2] < 1e-6).all()
    assert (unused.q == 1).all() and (edges.q > 0.05).all()
    assert "No document really uses 3 topics (8, 9, 10)" in caplog.text
    # Scarce topics that some documents are about remain findings, however alike they are.
    theta[::20, 8:] += lengths[::20, None] / 2
    edges = browsegraph.build(theta, max_q=0.05).edges
    assert {("8", "9"), ("9", "10")} <= set(zip(edges.Source, edges.Target, strict=True))


def test_one_unused_topic_is_noticed_too(caplog):
    random = np.random.default_rng(0)
    lengths = random.integers(5, 300, 600)
    counts = [random.multinomial(n, random.dirichlet([0.2] * 8)) for n in lengths]
    theta = np.pad(counts, [(0, 0), (0, 1)]) + 0.1
    theta[lengths < 30, 0] += 10  # the short documents, where the prior counts most, share a topic
    at, plain = reference(theta / theta.sum(axis=1, keepdims=True))
    assert plain[(at[0] == 0) & (at[1] == 8), 2] < 0.05
    assert (edges_of(theta).q[8] == 1).all()
    assert "No document really uses 1 topic (8)" in caplog.text


@pytest.mark.parametrize("short", ["own work", "blank"])
def test_short_works_among_long_ones_make_no_edges_and_hide_none(short):
    work = [f"s{i}" if short == "own work" else "" for i in range(20)]
    work += [f"w{i // 25}" for i in range(2000)]
    options = {"resample_by": "work", **by_row(work=work)}
    found = [edges_of(random_theta(2020, 20, seed), **options) for seed in range(6)]
    assert sum((edges.q <= 0.05).any() for edges in found) <= 1
    assert 0.03 < np.mean([edges.p < 0.05 for edges in found]) < 0.08
    theta = random_theta(2020, 20)
    theta[20::8, :2] += 0.2
    assert edges_of(theta, **options).q[0, 1] < 0.01


def test_an_author_in_several_periods_counts_once_within_them():
    author, period = np.arange(1600) // 20, np.arange(1600) // 5 % 4
    theta = np.random.default_rng(0).gamma(30 * random_theta(80, 20)[author] + 1e-3)
    columns = by_row(author=author, period=period)
    edges = edges_of(theta, resample_by="author", within="period", **columns)
    assert (edges.q_within > 0.05).all()


def test_the_summary_counts_only_what_was_tested():
    result = run(
        "build", MODEL, "--measure", "pearson", "--negative", "--significance", "--top", 30
    )
    edges = pd.read_csv(io.StringIO(result.stdout))
    assert f" {(edges.Weight < 0).sum()}  negative, not tested" in result.stderr
    assert f" {edges.eval('Weight > 0 and q <= 0.05').sum()}  more than chance" in result.stderr


def test_a_topics_neighbours_can_be_tested_by_work():
    found = browsegraph.explain(MODEL, 16, metadata=METADATA, resample_by="year").summary
    edges = edges_of(MODEL, metadata=METADATA, resample_by="year")
    for neighbour in found["neighbours"]:
        assert neighbour["q"] == pytest.approx(edges.q[16, int(neighbour["id"])])
    assert not all(neighbour["passes"] for neighbour in found["neighbours"])
