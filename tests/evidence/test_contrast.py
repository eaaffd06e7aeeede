"""--contrast: do two groups really differ?"""

import numpy as np
import pandas as pd
import pytest
from helpers import (
    FEDERALIST,
    METADATA,
    MODEL,
    block_size,
    example_theta,
    random_theta,
    refused,
    run,
)

import browsegraph


def contrasted(theta, sides, **options):
    table = pd.DataFrame({"side": sides, "work": np.arange(len(sides)) // 4})
    options = {"metadata": table, "metadata_by_row": True, "contrast": "side=a,b"} | options
    edges = browsegraph.build(theta, **options).edges
    return edges.set_index([edges.Source.astype(int), edges.Target.astype(int)])


def test_no_pair_differs_between_hamilton_and_madison():
    edges = browsegraph.build(
        FEDERALIST / "doc-topics.txt.gz",
        metadata=FEDERALIST / "passages.csv.gz",
        contrast="author=Hamilton,Madison",
        resample_by="paper",
    ).edges
    assert edges.p_contrast.min() == pytest.approx(0.2, abs=0.04)
    assert list(edges)[-3:] == ["lift_a", "lift_b", "p_contrast"]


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


def test_p_is_the_share_of_shuffles_that_reach_the_pair():
    theta, sides = random_theta(80, 4, seed=3, alpha=1), np.repeat(["a", "b"], 40)
    at, works = np.triu_indices(4, 1), theta.reshape(20, 4, 4)

    def log_lifts(own):
        met, mass = np.einsum("udi,udj->uij", own, own)[:, *at], own.sum(axis=1)
        share = mass / mass.sum(axis=0)
        errors = met / met.sum(axis=0) - share[:, at[0]] - share[:, at[1]] + 1 / len(own)
        lift = met.sum(axis=0) * 4 * len(own) / np.outer(*[mass.sum(axis=0)] * 2)[at]
        return np.log(lift), (errors**2).sum(axis=0)

    def sizes(first):
        (one, v), (other, w) = log_lifts(works[first]), log_lifts(works[~first])
        return np.abs(one - other) / np.sqrt(v + w)

    real, random = np.arange(20) < 10, np.random.default_rng(7)
    largest = np.array([sizes(random.permutation(real)).max() for _ in range(1500)])
    found = contrasted(theta, sides, resample_by="work").p_contrast[list(zip(*at, strict=True))]
    np.testing.assert_allclose(found, (largest[:, None] >= sizes(real)).mean(axis=0), atol=0.05)
    assert found.min() < 0.9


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
        ("--contrast party=Whig,Republican --resample-by president", "at least 5 groups", 1),
        ("--contrast party=Democratic,Republican --resample-by year:100", "on both sides", 1),
        ("--contrast party=Whig,Republican --measure cosine", "needs lift", 2),
        ("--contrast party=Whig,Republican --split-by year", "--split-by", 2),
        ("--contrast party=Whig,Republican --limit group-values=100000", "--resample-by", 1),
    ],
)
def test_refusals(flags, message, exit_code):
    assert message in refused(
        "build", MODEL, "--metadata", METADATA, *flags.split(), exit_code=exit_code
    )


def test_bins_can_be_compared_and_the_jobs_change_nothing():
    flags = ["build", MODEL, "--metadata", METADATA, "--contrast", "year:20=1900,1940", "--top", 1]
    one, other = (run(*flags, "-j", jobs) for jobs in (1, 2))
    assert (
        one.stdout == other.stdout and "between 1900-1919 and 1940-1959 beyond chance" in one.stderr
    )


def test_short_works_on_one_side_make_no_difference_and_hide_none(caplog):
    work = np.repeat(np.arange(60), [2] * 30 + [30] * 30)
    table = pd.DataFrame({"side": np.where(work < 30, "a", "b"), "work": work})
    options = {"metadata": table, "resample_by": "work"}
    found = [contrasted(random_theta(960, 12, seed), table.side, **options) for seed in range(12)]
    assert sum(edges.p_contrast.min() <= 0.05 for edges in found) <= 2
    assert "a sample that evens them: 120 documents" in caplog.text
    theta = random_theta(960, 12, alpha=1)
    theta[:60:2, :2] += 1
    theta[1:60:2, :2] /= 20
    theta[60::2, 0] += 1
    theta[61::2, 1] += 1
    assert contrasted(theta, table.side, **options).p_contrast[0, 1] <= 0.05


def test_a_topic_that_one_side_lacks_is_no_finding(tmp_path):
    flags = ["--metadata", METADATA, "--contrast", "year:100=1800,1900", "--within", "party"]
    said = run("build", MODEL, *flags, "-o", tmp_path / "map.svg").stderr
    theta, century = example_theta(), pd.read_csv(METADATA).year.to_numpy() // 100
    means = np.array([theta[century == own].mean(axis=0) for own in (18, 19)])
    rare = np.flatnonzero(means.min(axis=0) < means.max(axis=0) / 4).astype(str)
    edges = browsegraph.build(MODEL, metadata=METADATA, contrast="year:100=1800,1900").edges
    edges = edges[edges.p_contrast <= 0.05]
    count = (edges.Source.isin(rare) | edges.Target.isin(rare)).sum() // 2
    assert 0 < count < len(edges) // 2
    assert f"1800-1899 and 1900-1999 beyond chance, but in {count} of them a topic is rare" in said
    assert "does not allow for party" in said
    assert f"Faint, {count} edges: differs, but" in (tmp_path / "map.svg").read_text(
        encoding="utf-8"
    )


def test_unused_topics_do_not_differ_with_the_documents_lengths():
    random = np.random.default_rng(0)
    lengths = np.append(np.full(300, 60), random.integers(20, 300, 300))
    counts = [random.multinomial(n, random.dirichlet([0.2] * 8)) for n in lengths]
    edges = contrasted(np.pad(counts, [(0, 0), (0, 3)]) + 0.1, np.repeat(["a", "b"], 300))
    assert edges.lift_b[8, 9] > 1.3 * edges.lift_a[8, 9] and edges.p_contrast[8, 9] == 1
