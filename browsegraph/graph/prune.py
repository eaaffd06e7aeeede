"""From scores to edges: thresholds, then the per-node rule, then --one-way."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from browsegraph.core.arrays import Array, Floats, Ints, Mask, ratio
from browsegraph.core.workers import in_order
from browsegraph.graph.edges import Edges
from browsegraph.graph.ranking import at_least, best, contenders, ranks_of, rounded
from browsegraph.graph.rules import Pruning
from browsegraph.measures.options import Measuring
from browsegraph.measures.scores import Rows, Scores

BACKBONE_EDGES = 3


@dataclass(frozen=True)
class Pruned:
    edges: Edges
    undefined: int  # pairs left out, counted from both ends
    negative: int


def weights_of(values: Floats, measuring: Measuring) -> Floats:
    """Gephi reads weight as strength, so a distance d becomes 1 / (1 + d)."""
    return 1 / (1 + values) if measuring.kind.distance else values


def prune(
    scores: Scores, measuring: Measuring, rule: Pruning, threads: int = 1, ranks: bool = True
) -> Pruned:
    work = partial(_prune_run, scores, measuring, rule, ranks)
    parts = list(in_order(work, list(scores.runs), threads))
    edges = Edges.joined([part.edges for part in parts])
    if not measuring.kind.directed:
        edges = _each_pair_once(edges, rule)
    if rule.one_way:
        edges = _one_way(edges)
    return Pruned(edges, sum(p.undefined for p in parts), sum(p.negative for p in parts))


def expected_edges(scores: Scores, measuring: Measuring, rule: Pruning) -> int:
    """About how many edges `prune` will give, from a few rows if there are many."""
    count = scores.count
    if rule.top or rule.backbone:
        return count * min(count - 1, rule.top or BACKBONE_EDGES)
    sample = np.unique(np.linspace(0, count - 1, 60).astype(int)).tolist()
    found = sum(
        len(_prune_run(scores, measuring, rule, False, slice(i, i + 1)).edges) for i in sample
    )
    both_ways = measuring.kind.directed and not rule.one_way
    return found * count // len(sample) // (1 if both_ways else 2)


def _prune_run(
    scores: Scores, measuring: Measuring, rule: Pruning, ranks: bool, nodes: slice
) -> Pruned:
    rows = scores.rows(nodes)
    weights = weights_of(rows.values, measuring)
    by_weight_alone = (
        not rule.backbone and rule.min_lift is None and rule.rank_by in (None, "weight")
    )
    if rule.top and by_weight_alone and (measuring.is_browsing or weights.min(initial=0) >= 0):
        # Nothing below needs the rest of a row. One more, since the node itself may be among them.
        likely = contenders(rows, weights, rule.top + 1)
        rows = rows if likely is None else rows.only(np.flatnonzero(likely))
        weights = weights_of(rows.values, measuring)
    exists: Mask = weights > 0
    undefined = negative = 0
    if not measuring.is_browsing and not exists.all():
        below, unknown = weights < 0, np.isnan(weights)
        unknown.ravel()[rows.diagonal] = False
        undefined = int(np.count_nonzero(unknown))
        if rule.negative:
            exists |= below
        else:
            negative = int(np.count_nonzero(below))
    if not rule.self_loops:
        exists.ravel()[rows.diagonal] = False

    allowed = exists
    if rule.min_weight is not None:
        allowed = allowed & at_least(weights, rule.min_weight)
    if rule.min_lift is not None:
        allowed = allowed & at_least(_keys("lift", rows, weights, scores), rule.min_lift)
    kept, rank = _by_node_rule(rows, weights, allowed, scores, measuring, rule)

    columns: dict[str, Array] = {}
    if not rule.prunes:
        marked = np.zeros(weights.size, bool)
        marked[_backbone(rows, weights, exists, scores, measuring, rule)] = True
        columns["backbone"] = marked[kept]
    if measuring.kind.directed and ranks:
        # A threshold on lift can remove an edge that outweighs the ones kept.
        if rank is None or rule.min_lift is not None:
            rank = ranks_of(rows, weights, exists, kept)
        columns["rank"] = rank
    edges = _edges_at(rows, kept, scores, measuring).adding(**columns)
    if rule.has_node_rule or rows.targets is not None:
        edges = edges.take(np.argsort(edges.keys()))
    return Pruned(edges, undefined, negative)


def _by_node_rule(
    rows: Rows, weights: Floats, allowed: Mask, scores: Scores, measuring: Measuring, rule: Pruning
) -> tuple[Ints, Ints | None]:
    """The positions kept, and their ranks by weight if the rule found those on the way."""
    if rule.backbone:
        kept = _backbone(rows, weights, allowed, scores, measuring, rule)
        return np.append(kept, rows.diagonal[allowed.ravel()[rows.diagonal]]), None
    if rule.top:
        ranking = rule.rank_by or "weight"
        kept, rank = best(rows, _keys(ranking, rows, weights, scores), allowed, rule.top)
        return kept, rank if ranking == "weight" else None
    if rule.underwood is not None:
        strongest = float(np.max(weights, where=allowed, initial=0))
        most = min(scores.count, strongest / rule.underwood + 2) if rule.underwood else scores.count
        kept, rank = best(rows, weights, allowed, int(most))
        strong = (rank == 1) | at_least(weights.ravel()[kept], (rank - 1.0) * rule.underwood)
        return kept[strong], rank[strong]
    return np.flatnonzero(allowed), None


def _backbone(
    rows: Rows, weights: Floats, allowed: Mask, scores: Scores, measuring: Measuring, rule: Pruning
) -> Ints:
    """Each node's edges of highest lift, among those with at least half its mean weight.

    Ranking by weight would draw a star around the boilerplate topics; without the floor,
    near-absent topics would attract edges.
    """
    allowed = allowed.copy()
    allowed.ravel()[rows.diagonal] = False
    ranking = rule.rank_by or ("lift" if measuring.is_browsing else "weight")
    if measuring.is_browsing and scores.prevalence is not None:
        outward = np.append(weights, 0.0)  # the extra cell lets the last row be empty
        outward[rows.diagonal] = 0
        totals = np.add.reduceat(outward, rows.bounds[:-1])
        others = max(1, int(np.count_nonzero(scores.prevalence)) - 1)
        allowed &= at_least(weights, rows.spread(totals / others / 2))
    keys = _keys(ranking, rows, weights, scores)
    return best(rows, keys, allowed, rule.top or BACKBONE_EDGES)[0]


def _keys(ranking: str, rows: Rows, weights: Floats, scores: Scores) -> Floats:
    if ranking == "lift" and scores.prevalence is not None:
        return weights * rows.at_targets(1 / np.maximum(scores.prevalence, 1e-300))
    if ranking == "lift_within" and scores.lift_within is not None:
        return scores.lift_within[rows.nodes]
    return weights


def _edges_at(rows: Rows, positions: Ints, scores: Scores, measuring: Measuring) -> Edges:
    source = (rows.row_of(positions) + rows.first).astype(np.int32)
    target = rows.target_of(positions).astype(np.int32)
    values = rows.values.ravel()[positions]
    columns = {"weight": weights_of(values, measuring)}
    if measuring.is_browsing and scores.prevalence is not None:
        columns["lift"] = ratio(values, scores.prevalence[target], np.nan)
    if measuring.kind.distance:
        columns["distance"] = values
    if scores.lift_within is not None:
        columns["lift_within"] = scores.lift_within[source, target]
    return Edges(source, target, columns)


def _each_pair_once(edges: Edges, rule: Pruning) -> Edges:
    """An undirected edge stays, or is in the backbone, if either end says so."""
    low, high = np.minimum(edges.source, edges.target), np.maximum(edges.source, edges.target)
    turned = Edges(low, high, edges.columns)
    if rule.has_node_rule:
        return turned.take(np.unique(turned.keys(), return_index=True)[1])
    once = edges.take(edges.source <= edges.target)
    if "backbone" in edges.columns:
        marked = turned.take(edges.columns["backbone"]).keys()
        once = once.adding(backbone=np.isin(once.keys(), marked))
    return once


def _one_way(edges: Edges) -> Edges:
    if not len(edges):
        return edges.adding(reverse_weight=np.zeros(0))
    keys, weights = edges.keys(), edges.columns["weight"]
    back = np.minimum(np.searchsorted(keys, edges.keys(reverse=True)), len(keys) - 1)
    mutual = (keys[back] == edges.keys(reverse=True)) & (edges.source != edges.target)
    own, other = rounded(weights), rounded(weights[back])
    weaker = mutual & ((own < other) | ((own == other) & (edges.source > edges.target)))
    return edges.adding(reverse_weight=np.where(mutual, weights[back], np.nan)).take(~weaker)
