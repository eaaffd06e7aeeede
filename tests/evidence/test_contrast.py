"""--contrast: do two groups really differ?"""

import io
import re

import numpy as np
import pandas as pd
import pytest
from helpers import (
    FEDERALIST,
    METADATA,
    MODEL,
    block_size,
    by_ends,
    by_row,
    example_theta,
    random_theta,
    refused,
    run,
)
from noise import NO_DIFFERENCE, in_waves, in_works, source_of, works_of
from noise import by_authors as whole_authors
from scipy import stats

import browsegraph

AS_ONE = "Documents of one {} seem to belong together, so they count as one."


def contrasted(theta, sides, **options):
    table = pd.DataFrame({"side": sides, "work": np.arange(len(sides)) // 4})
    options = {"metadata": table, "metadata_by_row": True, "contrast": "side=a,b"} | options
    return by_ends(browsegraph.build(theta, **options).edges)


def compared(frame, is_first, options=(), **columns):
    """The graph, and the sentence on what was counted."""
    options = by_row(side=np.where(is_first, "a", "b"), **columns) | dict(options)
    graph = browsegraph.build(frame, contrast="side=a,b", **options)
    return graph, browsegraph.explain(frame, 0, contrast="side=a,b", **options).summary["counted"]


def differing(table):
    return table.index[table.p_contrast <= 0.05].tolist()


def test_hamilton_and_madison_differ_in_two_topics_and_in_no_pair(tmp_path):
    flags = ["--metadata", FEDERALIST / "papers.csv", "--contrast", "author=Hamilton,Madison"]
    flags += ["--node-table", tmp_path / "nodes.csv"]
    result = run("build", FEDERALIST / "doc-topics.txt.gz", *flags)
    edges, nodes = pd.read_csv(io.StringIO(result.stdout)), pd.read_csv(tmp_path / "nodes.csv")
    assert (differing(nodes), differing(edges)) == ([11, 29], [])
    assert list(edges)[-3:] == ["lift_a", "lift_b", "p_contrast"]
    assert "2 topics differ between Hamilton and Madison (author)" in result.stderr
    for topic, first, second in nodes.loc[[11, 29], ["Id", "prevalence_a", "prevalence_b"]].values:
        side, shares = "Hamilton" if first > second else "Madison", sorted([first, second])
        (line,) = (own for own in result.stderr.splitlines() if f"More in {side}" in own)
        assert f"topic {topic:.0f} ({shares[1]:.1%} against {shares[0]:.1%})" in line


def test_the_graph_is_of_both_sides_and_each_lift_of_one():
    theta, sides = random_theta(120, 5), np.array(list("abc") * 40)
    with block_size(values=10):
        edges = contrasted(theta, sides)
    for column, rows in (
        ("lift", sides != "c"),
        ("lift_a", sides == "a"),
        ("lift_b", sides == "b"),
    ):
        np.testing.assert_allclose(edges[column], browsegraph.build(theta[rows]).edges.lift)
    nodes = browsegraph.build(theta, contrast="side=a,b", **by_row(side=sides)).nodes
    for side in "ab":
        np.testing.assert_allclose(nodes[f"prevalence_{side}"], theta[sides == side].mean(axis=0))


def test_a_topics_p_is_the_share_of_shuffles_of_the_works_that_reach_it():
    random = np.random.default_rng(3)
    frame, real = in_works(random, [12] * 20, 6), np.arange(20) < 10
    roots = np.sqrt(frame.groupby(works_of(frame)).mean().to_numpy())
    firsts = np.array([real, *(random.permutation(real) for _ in range(2000))])
    sides = (np.array([roots[own] for own in side]) for side in (firsts, ~firsts))
    t = np.abs(stats.ttest_ind(*sides, axis=1, equal_var=False).statistic)
    expected = (t[1:].max(axis=1)[:, None] >= t[0]).mean(axis=0)
    graph, counted = compared(frame, works_of(frame) < 10)
    # Topics get four fifths of the risk, and pairs the rest.
    np.testing.assert_allclose(graph.nodes.p_contrast, (expected / 0.8).clip(max=1), atol=0.05)
    assert (
        0.05 < expected.min() < 0.9
        and counted == f"Counted by source: 10 for a and 10 for b. {AS_ONE.format('source')}"
    )


def test_unrelated_works_do_not_differ_and_their_passages_would():
    found = []
    for seed in range(10):
        frame = in_works(np.random.default_rng(seed), [50] * 20, 12)
        sides = by_row(side=np.where(works_of(frame) % 2, "a", "b"))
        graph = browsegraph.build(frame, contrast="side=a,b", positions=False, **sides)
        found.append(bool(differing(graph.nodes) + differing(graph.edges)))
    assert sum(found) <= 2
    unnamed = frame.reset_index(drop=True).assign(side=sides["metadata"].side)
    unnamed = unnamed.sample(frac=1, random_state=0).reset_index(drop=True)
    assert differing(browsegraph.build(unnamed, contrast="side=a,b").nodes)


@pytest.fixture(scope="module")
def by_authors():
    """Sixteen authors wrote four works each, and each author has tastes of their own."""
    random = np.random.default_rng(0)
    frame = in_works(random, [10] * 64, 12, of_works=4)
    work = works_of(frame)
    return frame * random.gamma(1, size=(16, 12))[work // 4], work, work // 4


def test_the_coarsest_column_whose_works_resemble_each_other_is_counted(by_authors):
    frame, work, author = by_authors
    columns = {"volume": work // 2, "author": author, "shelf": work % 8 + 8 * (author % 2)}
    graph, counted = compared(frame, author % 2 == 0, **columns)
    assert (
        counted == f"Counted by author: 8 for a and 8 for b. {AS_ONE.format('author')}"
        and not differing(graph.nodes)
    )
    _, counted = compared(frame, author % 2 == 0, shelf=columns["shelf"])
    assert counted == f"Counted by source: 32 for a and 32 for b. {AS_ONE.format('source')}"
    _, counted = compared(frame, author % 2 == 0, {"resample_by": "volume"}, **columns)
    assert counted == "Counted by volume: 16 for a and 16 for b."


def test_an_author_on_both_sides_does_not_switch_that_off(by_authors):
    frame, work, author = by_authors
    _, counted = compared(frame, work < 30, author=author)
    assert (
        counted
        == f"Counted by author: 8 for a and 9 for b (1 on both sides). {AS_ONE.format('author')}"
    )


def test_too_few_to_test_still_get_their_figures(by_authors):
    frame, _, author = by_authors
    graph, counted = compared(frame, author < 2, author=author)
    assert counted == (
        f"Counted by author: 2 for a and 14 for b. {AS_ONE.format('author')} That is too few to "
        "test: it takes 5 a side."
    )
    assert graph.nodes.p_contrast.isna().all() and graph.edges.p_contrast.isna().all()
    shares = frame.div(frame.sum(axis=1), axis=0)[author < 2].mean()
    np.testing.assert_allclose(graph.nodes.prevalence_a, shares)
    assert graph.edges.lift_a.notna().all() and graph.nodes.color.nunique() == 1


def test_within_sets_only_works_of_one_period_side_by_side():
    """Topic 0 belongs to the late period, and so do most works of the first side."""
    frame = in_works(np.random.default_rng(0), [10] * 80, 8, of_works=8)
    work = works_of(frame)
    late, is_first = work >= 40, (work % 5 == 0) != (work >= 40)
    frame.loc[late, 0] *= 8
    frame.loc[is_first, 1] *= 3
    options = {"resample_by": "work"}
    assert 0 in differing(compared(frame, is_first, options, work=work)[0].nodes)
    graph, counted = compared(frame, is_first, options | {"within": "late"}, work=work, late=late)
    assert 0 not in differing(graph.nodes) and 1 in differing(graph.nodes)
    assert "in the groups of late that have both" in counted


@pytest.fixture(scope="module")
def with_a_pair():
    """Topics 0 and 1 meet on the second side only. A fifth of the documents are on neither."""
    counts = np.random.default_rng(0).gamma(0.4, size=(1000, 8))
    counts[1::5, :2] += np.arange(200)[:, None] % 2 * 3
    counts[3::5, :2] += np.arange(200)[:, None] % 2 * 3
    counts[0::5, 0] += np.arange(200) % 2 * 3
    counts[2::5, 1] += np.arange(200) % 2 * 3
    order = np.random.default_rng(1).permutation(1000)
    return counts[order], by_row(side=np.array(list("ababc") * 200)[order])


@pytest.mark.parametrize(
    "rule", [{"top": 1}, {"min_weight": 0.9}, {"min_lift": 9, "backbone": True}]
)
def test_pruning_never_drops_a_pair_that_differs(with_a_pair, rule):
    counts, sides = with_a_pair
    every, kept = (
        by_ends(browsegraph.build(counts, contrast="side=a,b", **sides, **own).edges)
        for own in ({}, rule)
    )
    assert differing(kept) == differing(every) == [(0, 1), (1, 0)]
    assert kept.verdict[0, 1].startswith("stronger in b;") and len(kept) < len(every) / 4
    assert every.backbone[0, 1]


def test_a_pair_that_is_drawn_because_it_differs_has_no_stability(with_a_pair):
    counts, sides = with_a_pair
    edges = by_ends(browsegraph.build(counts, contrast="side=a,b", bootstrap=3, **sides).edges)
    assert edges.index[edges.stability.isna()].tolist() == differing(edges) != []


def test_the_map_keeps_the_usual_positions_and_colours_only_what_differs():
    frame = in_works(np.random.default_rng(0), [10] * 60, 10, of_works=8)
    side = np.array(list("abc"))[works_of(frame) % 3]
    frame.loc[side == "a", 2] *= 3
    frame.loc[side == "b", 5] *= 3
    nodes = browsegraph.build(frame, contrast="side=a,b", **by_row(side=side)).nodes
    assert nodes[["x", "y"]].equals(browsegraph.build(frame).nodes[["x", "y"]])
    assert nodes.color[nodes.color != "#bbbbbb"].to_dict() == {2: "#0072b2", 5: "#e69f00"}


def test_a_planted_difference_is_found_and_noise_is_quiet():
    sides, random = np.repeat(["a", "b"], 200), np.random.default_rng(0)
    counts = random.gamma(0.4, size=(400, 8))
    counts[200::3, :2] += 2
    assert list(
        contrasted(counts, sides).query("p_contrast <= 0.05 and lift_b > lift_a").index
    ) == [(0, 1), (1, 0)]
    # The topics' sizes differ between the sides, and no true lift does.
    sizes = (random.lognormal(0, 0.7, (2, 10)) for _ in range(12))
    noise = (np.vstack([random.dirichlet(1.5 * a / a.sum(), 200) for a in both]) for both in sizes)
    assert sum(contrasted(theta, sides).p_contrast.min() <= 0.05 for theta in noise) <= 2


@pytest.mark.parametrize(
    ("flags", "message", "exit_code"),
    [
        ("--contrast party=Whigs,Republican", "Did you mean 'Whig'", 1),
        ("--contrast party=Whig", "two different values", 2),
        ("--contrast party=Whig,Whig", "two different values", 2),
        ("--contrast parti=Whig,Republican", "no column 'parti'", 1),
        ("--contrast party=Whig,Republican --where year>1900", "'Whig'", 1),
        ("--contrast party=Whig,Republican --measure cosine", "needs lift", 2),
        ("--contrast party=Whig,Republican --split-by year", "--split-by", 2),
        ("--contrast party=Democratic,Republican --limit group-values=10000", "fewer topics", 1),
    ],
)
def test_refusals(flags, message, exit_code):
    assert message in refused(
        "build", MODEL, "--metadata", METADATA, *flags.split(), exit_code=exit_code
    )


def test_bins_can_be_compared_and_the_jobs_change_nothing():
    flags = ["build", MODEL, "--metadata", METADATA, "--contrast", "year:100=1800,1900", "--top", 1]
    one, other = (run(*flags, "--resample-by", "president", "-j", jobs) for jobs in (1, 2))
    assert one.stdout == other.stdout and "between 1800-1899 and 1900-1999 (year)" in one.stderr


def test_short_works_on_one_side_make_no_difference_and_hide_none():
    work = np.repeat(np.arange(60), [2] * 30 + [30] * 30)
    table = pd.DataFrame({"side": np.where(work < 30, "a", "b"), "work": work})
    options = {"metadata": table, "resample_by": "work"}
    found = [contrasted(random_theta(960, 12, seed), table.side, **options) for seed in range(12)]
    assert sum(edges.p_contrast.min() <= 0.05 for edges in found) <= 2
    theta = random_theta(960, 12, alpha=1)
    theta[:60:2, :2] += 1
    theta[1:60:2, :2] /= 20
    theta[60::2, 0] += 1
    theta[61::2, 1] += 1
    assert contrasted(theta, table.side, **options).p_contrast[0, 1] <= 0.05


def test_a_topic_that_one_side_lacks_differs_and_its_pairs_are_no_finding():
    table = pd.read_csv(METADATA).drop(columns="party")
    graph = browsegraph.build(MODEL, metadata=table, contrast="year:100=1800,1900")
    theta, century = example_theta(), pd.read_csv(METADATA).year.to_numpy() // 100
    means = np.array([theta[century == own].mean(axis=0) for own in (18, 19)])
    rare = np.flatnonzero(means.min(axis=0) < means.max(axis=0) / 4)
    assert len(set(differing(graph.nodes)) & set(rare)) > 5
    assert by_ends(graph.edges).p_contrast[rare].isna().all()


def whole_documents(count, seed=0):
    """Topic 0 is four times as common in the first half."""
    values = np.random.default_rng(seed).gamma(0.5, size=(count, 6))
    values[: count // 2, 0] *= 8
    return values / values.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("names", [None, "post{n}", "{side}{n}"])
def test_a_file_that_is_sorted_by_side_is_tested_by_document(names):
    is_first = np.arange(200) < 100
    frame = pd.DataFrame(whole_documents(200))
    if names:
        frame.index = [names.format(n=n, side="ab"[n // 100]) for n in range(200)]
    graph, counted = compared(frame, is_first)
    assert counted == "Counted by document: 100 for a and 100 for b."
    assert 0 in differing(graph.nodes)


@pytest.mark.parametrize("size", [40, 41, 333])
def test_forty_documents_a_side_are_tested_however_alike_their_neighbours(size):
    frame = in_waves(np.random.default_rng(0), 0.99, 2 * size, 8)
    graph, counted = compared(frame, np.arange(2 * size) < size)
    assert "stretches of them were counted: 10 for a and 10 for b." in counted
    assert graph.nodes.p_contrast.notna().all()


def test_one_author_is_compared_by_their_works_with_other_authors(by_authors):
    frame, work, author = by_authors
    author = np.where(work < 8, 0, author)
    graph, counted = compared(frame, author == 0, author=author)
    assert counted.startswith("Counted 8 for a (by source) and 14 for b (by author).")
    assert graph.nodes.p_contrast.notna().all()


def test_three_blogs_a_side_are_too_few_and_each_gets_its_own_figure(write, tmp_path):
    frame, columns = whole_authors(np.random.default_rng(0), 6, 600)
    blog = np.array(list("UVWXYZ"))[columns["author"]]
    table = frame.add_prefix("t").assign(blog=blog, side=np.where(blog < "X", "a", "b"))
    flags = [write(table.to_csv(index_label="id")), "--contrast", "side=a,b"]
    said = run("build", *flags, "-o", tmp_path / "a.md", "--dpi", 30).stderr
    assert "Counted by blog: 3 for a and 3 for b." in said and "--contrast blog=A,B" in said
    topic = re.search(r"^    t(\d+) \(", said, re.M)[1]
    shares = frame[int(topic)].groupby(blog).mean()
    report = (tmp_path / "a.md").read_text("utf-8")
    assert all(f"{name} {share:.1%}" in said for name, share in shares.items())
    assert all(f"{name} {share:.1%}" in report for name, share in shares.items())
    sources = browsegraph.explain(flags[0], f"t{topic}", contrast="side=a,b").summary["topics"][0]
    assert {one["name"]: one["prevalence"] for one in sources["sources"]} == pytest.approx(
        dict(shares)
    )
    run("build", *flags, "-o", tmp_path / "b.md", "--dpi", 30, "--no-documents")
    assert f"U {shares.U:.1%}" not in (tmp_path / "b.md").read_text("utf-8")


@pytest.mark.parametrize(
    "kind", ["the same, 30% of the authors blank", "a coin for each retweeted post"]
)
def test_a_coin_makes_no_difference(kind):
    corpora = (NO_DIFFERENCE[kind](np.random.default_rng(seed), 2) for seed in range(5))
    options = {"contrast": "side=0,1", "positions": False, "communities": "none"}
    nodes = [browsegraph.build(**source_of(*corpus), **options).nodes for corpus in corpora]
    assert all(table.p_contrast.notna().all() for table in nodes)
    assert sum(bool(differing(table)) for table in nodes) <= 1


def test_a_pairs_p_is_the_share_of_shuffles_that_reach_it_over_a_fifth():
    random = np.random.default_rng(4)
    frame = in_works(random, [30] * 20, 4, of_works=2, of_passages=1)
    frame[1] += np.where(works_of(frame) < 10, 0.85, 0) * frame[0]
    roots = np.sqrt(frame.div(frame.sum(axis=1), axis=0)).groupby(works_of(frame))
    at = np.triu_indices(4, 1)
    z = np.arctanh([np.corrcoef(work.T)[at].clip(-0.95, 0.95) for _, work in roots])
    firsts = np.array([np.arange(20) < 10, *(random.permutation(20) < 10 for _ in range(4000))])
    sides = (np.array([z[units] for units in side]) for side in (firsts, ~firsts))
    t = np.abs(stats.ttest_ind(*sides, axis=1, equal_var=False).statistic)
    share = (t[1:].max(axis=1)[:, None] >= t[0]).mean(axis=0)
    assert 0.02 < share.min() < 0.15  # or the factor of five would not show
    found = by_ends(compared(frame, works_of(frame) < 10)[0].edges).p_contrast
    np.testing.assert_allclose(
        found[list(zip(*at, strict=True))], (5 * share).clip(max=1), atol=0.1
    )


def test_a_pair_that_only_keeps_apart_on_one_side_does_not_differ():
    """On the first side the two topics are unrelated, so that is no link to call stronger."""
    values = np.random.default_rng(0).gamma(1, size=(1600, 8))
    values[800::2, 0] *= 0.01
    values[801::2, 1] *= 0.01
    values[800:, :2] *= 2
    sides = np.repeat(["a", "b"], 800)
    order = np.random.default_rng(1).permutation(1600)
    edge = by_ends(compared(values[order], sides[order] == "a")[0].edges).loc[0, 1]
    assert edge.lift_a > 10 * edge.lift_b and edge.p_contrast == 1


def test_the_pairs_that_were_not_compared_are_counted_and_explained():
    flags = ["--metadata", METADATA, "--contrast", "year=..1899,1900.."]
    result = run("build", MODEL, *flags)
    unchecked = pd.read_csv(io.StringIO(result.stdout)).p_contrast.isna().sum() // 2
    assert f"{unchecked} of the 780 pairs were not compared, because one of" in result.stderr


def test_no_result_depends_on_the_outputs(write, tmp_path):
    random = np.random.default_rng(0)
    lengths = random.permutation(np.repeat([100, 5000], 60)) + random.integers(50, size=120)
    counts = [random.multinomial(n, random.dirichlet([0.5] * 6)) for n in lengths]
    frame = pd.DataFrame(np.pad(counts, [(0, 0), (0, 2)]) + 0.1).add_prefix("topic")
    frame = frame.div(frame.sum(axis=1), axis=0).assign(kind=np.where(lengths < 999, "a", "b"))
    flags = ["build", write(frame.to_csv(index_label="id")), "--contrast", "kind=a,b"]
    alone, with_test = run(*flags).stderr, run(*flags, "-o", tmp_path / "a.json").stderr
    assert "No difference between a and b" in alone and "No difference between a and b" in with_test


def test_unused_topics_do_not_differ_with_the_documents_lengths():
    random = np.random.default_rng(0)
    lengths = np.append(np.full(300, 60), random.integers(20, 300, 300))
    counts = [random.multinomial(n, random.dirichlet([0.2] * 8)) for n in lengths]
    edges = contrasted(np.pad(counts, [(0, 0), (0, 3)]) + 0.1, np.repeat(["a", "b"], 300))
    assert edges.lift_b[8, 9] > 1.3 * edges.lift_a[8, 9] and not edges.p_contrast[8, 9] <= 0.05
