"""The sparse path gives what the dense path gives."""

import numpy as np
import pandas as pd
import pytest
import similaripy
from helpers import pairs_of, random_theta, refused, rows_of, run
from scipy.sparse import csr_array

import browsegraph


@pytest.fixture
def sparse_path(monkeypatch):
    """Options under which a dense matrix of nodes would be refused."""
    monkeypatch.setattr("browsegraph.measures.matrix.PRODUCTS_PER_BATCH", 2000)
    return {"limit": {"dense-nodes": 5}}


def ratings(users=150, items=90, seed=0):
    random = np.random.default_rng(seed)
    popularity = 0.6 / np.arange(1, items + 1) ** 0.6
    values = random.integers(1, 6, (users, items)) * (random.random((users, items)) < popularity)
    values[:, 5] = 0
    values[:, 7] += 1000  # no gaps, and a large mean
    return values.astype(float)


CASES = [
    ("browsing", {}),
    ("browsing", {"weight_by_length": True, "top": 3}),
    ("browsing", {"top": 2, "rank_by": "lift", "min_count": 8}),
    ("browsing", {"backbone": True, "one_way": True}),
    ("browsing", {"underwood": 0.0001, "self_loops": True}),
    ("cosine", {"top": 2, "shrink": 10}),
    ("tanimoto", {"min_weight": 0.1}),
    ("jaccard", {"top": 2}),
    ("jaccard", {"presence": 3, "shrink": 2}),
    ("log-likelihood", {"top": 4}),
    ("pearson", {"min_weight": 1e-9}),
    ("pearson", {"top": 2, "shrink": 5, "min_weight": 1e-9}),
    ("pearson", {"co_rated": True, "min_weight": 1e-9}),
]


@pytest.mark.parametrize(("measure", "options"), CASES, ids=str)
@pytest.mark.parametrize("nodes", ["topics", "documents"])
def test_same_edges_ties_included(measure, options, nodes, sparse_path):
    values = ratings()
    if nodes == "documents":
        values[:, 7] = 0
    dense = browsegraph.build(values, measure, nodes=nodes, **options).edges
    sparse = browsegraph.build(
        csr_array(values), measure, nodes=nodes, **options, **sparse_path
    ).edges
    assert len(dense) > 10
    untested = dense.drop(columns=["excess", "p", "q", "verdict"], errors="ignore")
    pd.testing.assert_frame_equal(sparse, untested, rtol=1e-9)


@pytest.mark.parametrize("measure", ["browsing", "pearson", "log-likelihood"])
def test_whole_matrix_from_the_sparse_path(measure, monkeypatch):
    monkeypatch.setattr("browsegraph.score.SPARSE_FROM_NODES", 0)
    monkeypatch.setattr("browsegraph.score.SPARSE_UP_TO_DENSITY", 1)
    sparse, dense = (
        browsegraph.build(kind(ratings()), measure).matrix for kind in (csr_array, np.asarray)
    )
    np.testing.assert_allclose(sparse, dense, rtol=1e-9, atol=1e-12)


def test_length_weighting_is_p3alpha(sparse_path):
    links = csr_array((ratings() > 0).astype(float))
    expected = similaripy.p3alpha(links.T.tocsr(), alpha=1, k=90, verbose=False).toarray()
    edges = browsegraph.build(links, weight_by_length=True, self_loops=True, **sparse_path).edges
    found = csr_array(
        (edges.Weight, (edges.Source.astype(int), edges.Target.astype(int))), (90, 90)
    )
    np.testing.assert_allclose(found.toarray(), expected, rtol=1e-4)


def test_min_count_drops_nodes_and_changes_no_weight():
    values = ratings()
    kept = np.flatnonzero((values > 0).sum(axis=0) >= 10)
    graph = browsegraph.build(values, min_count=10, positions=False)
    assert graph.nodes.id.tolist() == list(map(str, kept))
    np.testing.assert_allclose(graph.matrix, browsegraph.build(values).matrix[np.ix_(kept, kept)])


def test_documents_as_nodes_in_blocks(monkeypatch):
    monkeypatch.setattr("browsegraph.measures.compute.VALUES_PER_BATCH", 1)
    theta = random_theta(300, 6)
    expected = theta / theta.sum(axis=0) @ theta.T
    np.fill_diagonal(expected, 0)
    graph = browsegraph.build(theta, nodes="documents", top=5, limit={"dense-nodes": 10})
    best = np.sort(np.argsort(-expected)[:, :5])
    assert pairs_of(graph) == [(str(d), str(e)) for d in range(300) for e in best[d]]


def test_ids_come_out_as_they_went_in(write):
    ids = ["0451524934", "007", "7", "NA", "1e5", "7.0"]
    path = write("user,item\n" + "".join(f"{user},{item}\n" for user in "uv" for item in ids))
    assert [row["Source"] for row in rows_of(run("build", path, "--top", 1).stdout)] == ids


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--measure manhattan", "no sparse form"),
        ("--measure pearson --negative", "never meets"),
        ("--bootstrap 5", "every pair"),
    ],
)
def test_what_cannot_be_done_at_that_size_is_refused(flags, reason, write):
    path = write("user,item\n" + "".join(f"u{i // 3},i{i}\n" for i in range(30_000)))
    assert reason in refused("build", path, "--top", 5, *flags.split())
