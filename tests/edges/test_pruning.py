"""Each pruning rule against a plain loop over the matrix."""

import numpy as np
import pytest
from helpers import MODEL, THETA, pairs_of, random_theta, rows_of, run
from hypothesis import given, settings
from hypothesis import strategies as st

import browsegraph


def twelve(value):
    return float(f"{value:.11e}")


def naive_edges(weights, prevalence, directed, rule):
    nodes, kept, ranks = range(len(weights)), set(), {}
    for i in nodes:
        scores = {"weight": weights[i], "lift": weights[i] / prevalence}
        targets = [j for j in nodes if weights[i, j] > 0 and (j != i or rule.get("self_loops"))]
        targets.sort(key=lambda j: -twelve(weights[i, j]))
        ranks |= {(i, j): rank for rank, j in enumerate(targets, 1)}
        targets = [
            j
            for j in sorted(targets)
            if twelve(weights[i, j]) >= rule.get("min_weight", 0)
            and twelve(scores["lift"][j]) >= rule.get("min_lift", 0)
        ]
        by = rule.get("rank_by", "lift" if rule.get("backbone") and directed else "weight")
        targets.sort(key=lambda j: -twelve(scores[by][j]))
        if rule.get("backbone"):
            floor = np.delete(weights[i], i).mean() / 2 if directed else 0
            targets = [j for j in targets if twelve(weights[i, j]) >= twelve(floor)][
                : rule.get("top", 3)
            ]
        elif "underwood" in rule:
            targets = [
                j
                for r, j in enumerate(targets)
                if twelve(weights[i, j]) >= twelve(r * rule["underwood"])
            ]
        kept |= {(i, j) if directed else (min(i, j), max(i, j)) for j in targets[: rule.get("top")]}
    if rule.get("one_way"):
        kept = {
            (i, j)
            for i, j in kept
            if (j, i) not in kept or (twelve(weights[i, j]), j) > (twelve(weights[j, i]), i)
        }
    return sorted(kept), ranks


RULES = [
    {},
    {"min_weight": 0.05},
    {"top": 2},
    {"top": 1, "self_loops": True},
    {"top": 3, "min_weight": 0.04},
    {"underwood": 0.03},
    {"backbone": True},
    {"backbone": True, "top": 1, "min_weight": 0.03},
]
LIFT_RULES = [
    {"min_lift": 1},
    {"top": 2, "min_lift": 1},
    {"top": 2, "rank_by": "lift"},
    {"backbone": True, "rank_by": "weight"},
    {"one_way": True},
    {"backbone": True, "one_way": True},
]


@pytest.mark.parametrize(
    ("measure", "rule"),
    [("browsing", rule) for rule in RULES + LIFT_RULES]
    + [(m, rule) for m in ("cosine", "euclidean") for rule in RULES],
    ids=str,
)
@given(seed=st.integers(0, 2**32), topics=st.sampled_from([3, 9, 45]))
@settings(max_examples=8)
def test_rule(measure, rule, seed, topics):
    values = np.random.default_rng(seed).random((12, topics)) < 0.35  # 0/1 data is full of ties
    values[0] = True
    graph = browsegraph.build(values, measure, input_format="wide", **rule)
    weights = 1 / (1 + graph.matrix) if measure == "euclidean" else graph.matrix
    rows = values[values.any(axis=1)]
    prevalence = (rows / rows.sum(axis=1, keepdims=True)).mean(axis=0)
    expected, ranks = naive_edges(weights, prevalence, measure == "browsing", rule)
    assert [(int(i), int(j)) for i, j in pairs_of(graph)] == expected
    assert list(graph.edges.Weight) == [weights[pair] for pair in expected]
    if measure == "browsing":
        assert list(graph.edges["rank"]) == [ranks[pair] for pair in expected]


@pytest.mark.parametrize("measure", ["browsing", "cosine"])
def test_unpruned_graph_marks_its_backbone(measure):
    theta = random_theta(80, 12)
    marked = browsegraph.build(theta, measure).edges.query("backbone")
    backbone = browsegraph.build(theta, measure, backbone=True)
    assert list(zip(marked.Source, marked.Target, strict=True)) == pairs_of(backbone)
    assert "backbone" not in backbone.edges


def test_threshold_keeps_the_value_itself():
    assert ("2", "0") in pairs_of(browsegraph.build(THETA, min_weight=0.35))


def test_one_way_keeps_the_other_weight():
    edges = browsegraph.build(THETA, one_way=True, min_weight=0.114).edges
    assert edges.Source.tolist() == ["1", "1", "2"]
    np.testing.assert_allclose(edges.reverse_weight, [0.116, 0.15, np.nan])


def test_pruning_everything_leaves_a_header():
    result = run("build", MODEL, "--min-weight", 2)
    assert result.stdout.startswith("Source,Target,Type,Weight") and not rows_of(result.stdout)


def test_with_negative_edges_a_weight_counts_by_its_size():
    values = np.random.default_rng(0).normal(size=(200, 3)) @ [
        [1, 1, -1, 0],
        [0, 0.4, 0, 0],
        [0, 0, 0.4, 1],
    ]
    graph = browsegraph.build(values, "pearson", negative=True, min_weight=0.6)
    strong = np.argwhere(np.triu(np.abs(np.corrcoef(values.T)) >= 0.6, 1))
    assert pairs_of(graph) == [(str(i), str(j)) for i, j in strong]
    assert np.sign(graph.edges.Weight).tolist() == [1, -1, -1]
