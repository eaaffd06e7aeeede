"""From scores to edges: thresholds, then the per-node rule, then --one-way."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import numpy as np

from browsegraph.core.arrays import Array, Floats, Ints, Mask, ratio
from browsegraph.core.errors import InputError, Limits
from browsegraph.core.workers import in_order
from browsegraph.evidence.bootstrap import interval, stretched, widened
from browsegraph.evidence.chance import LEVEL
from browsegraph.graph.edges import Edges, PruneOptions
from browsegraph.measures.matrix import ScoreRows
from browsegraph.measures.registry import Measure
from browsegraph.measures.scores import (
    Scores,
    at_least,
    best,
    contenders,
    lift_of,
    ranks_of,
    rounded,
)

BACKBONE_EDGES = 3


@dataclass(frozen=True)
class EdgeBudget:
    """One of the limits on edges, and how many of them other groups have taken."""

    limits: Limits
    name: str
    way_out: str
    taken: int = 0

    @property
    def left(self) -> int:
        return self.limits[self.name] - self.taken

    def check(self, edges: int) -> None:
        if edges > self.left:
            excess = self.limits.excess(self.name, self.taken + edges, self.way_out)
            raise InputError(f"At least {excess}")


def prune(
    scores: Scores,
    rule: PruneOptions,
    threads: int = 1,
    ranks: bool = True,
    budget: EdgeBudget | None = None,
) -> tuple[Edges, Counter[str]]:
    """The edges, and the pairs left out as "undefined" or "negative", counted from both ends."""
    # Two that are made may become one edge below.
    ends = 1 if scores.measure.directed and not rule.one_way else 2
    runs, made, unchecked = [], 0, budget
    with closing(
        in_order(partial(_prune_run, scores, rule, ranks), list(scores.runs), threads)
    ) as each:
        for nodes, run in zip(scores.runs, each, strict=True):
            runs.append(run)
            made += len(run[0])
            if unchecked and made * scores.count > unchecked.left * ends * nodes.stop:
                # At this pace they will not fit. Counting the rest is quick, and holds nothing.
                rest = list(scores.runs[len(runs) :])
                with closing(in_order(partial(_count, scores, rule), rest, threads)) as counts:
                    for total in accumulate(counts, initial=made):
                        unchecked.check(total // ends)
                unchecked = None
    edges = Edges.joined([some for some, _ in runs])
    if not scores.measure.directed:
        edges = _each_pair_once(edges, rule)
    if rule.one_way:
        edges = _one_way(edges)
    if budget:
        budget.check(len(edges))
    return edges, sum((left_out for _, left_out in runs), Counter())


def _count(scores: Scores, rule: PruneOptions, nodes: slice) -> int:
    """The number of edges that `_prune_run` gives."""
    rows, weights, _, allowed, _ = _thresholds(scores, rule, nodes)
    if rule.top and not rule.backbone:
        each = np.diff(np.searchsorted(np.flatnonzero(allowed), rows.bounds))
        return int(np.minimum(each, rule.top).sum())
    return len(_by_node_rule(rows, weights, allowed, scores, rule)[0])


def _thresholds(
    scores: Scores, rule: PruneOptions, nodes: slice
) -> tuple[ScoreRows, Floats, Mask, Mask, Counter[str]]:
    """The rows and their weights, which are edges at all, which pass, and what was left out."""
    by_weight_alone = not (
        rule.backbone or rule.skips_heavier or "p_contrast" in scores.pairs
    ) and rule.rank_by in (None, "weight")
    if rule.top and by_weight_alone and scores.best_rows:
        rows = scores.best_rows(nodes, rule.top + 1)
    else:
        rows = scores.rows(nodes)
    if rule.has_node_rule and scores.measure.distance and scores.measure.bounds[1] == np.inf:
        _check_distances(rows.values[0])
    weights = scores.measure.weights(rows.values)
    if rule.top and by_weight_alone and (scores.measure.on_shares or weights.min(initial=0) >= 0):
        # Nothing below needs the rest of a row. One more, since the node itself may be among them.
        likely = contenders(rows, weights, rule.top + 1)
        rows = rows if likely is None else rows.only(np.flatnonzero(likely))
        weights = scores.measure.weights(rows.values)
    exists: Mask = weights > 0
    left_out: Counter[str] = Counter()
    if not scores.measure.on_shares and not exists.all():
        below, unknown = weights < 0, np.isnan(weights)
        unknown.ravel()[rows.diagonal] = False
        left_out["undefined"] = int(np.count_nonzero(unknown))
        if rule.negative:
            exists |= below
        else:
            left_out["negative"] = int(np.count_nonzero(below))
    if not rule.self_loops:
        exists.ravel()[rows.diagonal] = False

    allowed = exists
    if rule.min_weight is not None:
        allowed = allowed & at_least(np.abs(weights), rule.min_weight)
    if rule.min_lift is not None:
        allowed = allowed & at_least(_keys("lift", rows, weights, scores), rule.min_lift)
    for column, limit, passes in (
        ("q", rule.max_q, np.less_equal),
        ("replication", rule.min_replication, at_least),
    ):
        if limit is not None:
            passed = passes(_keys(column, rows, weights, scores), limit)
            passed.ravel()[rows.diagonal] = True  # a loop is no pair, and is not tested
            allowed = allowed & passed
    return rows, weights, exists, allowed, left_out


def _check_distances(row: Floats) -> None:
    if 0 < row.max() < 1e-9:
        raise InputError(
            "The distances are so small that every weight, 1 / (1 + distance), is 1, and no "
            "neighbour is the nearest. Rescale the values."
        )


def _prune_run(
    scores: Scores, rule: PruneOptions, ranks: bool, nodes: slice
) -> tuple[Edges, Counter[str]]:
    rows, weights, exists, allowed, left_out = _thresholds(scores, rule, nodes)
    kept, rank = _by_node_rule(rows, weights, allowed, scores, rule)
    differing = kept[:0]
    if "p_contrast" in scores.pairs:  # a finding of the contrast stays, whatever the rule
        differing = np.flatnonzero(exists & (_keys("p_contrast", rows, weights, scores) <= LEVEL))
        kept, rank = np.union1d(kept, differing), None

    columns: dict[str, Array] = {}
    if not rule.prunes:
        marked = np.zeros(weights.size, bool)
        marked[_backbone(rows, weights, exists, scores, rule)] = True
        marked[differing] = True
        columns["backbone"] = marked[kept]
    if scores.measure.directed and ranks:
        if rank is None or rule.skips_heavier:
            rank = ranks_of(rows, weights, exists, kept)
        columns["rank"] = rank
    source = (rows.row_of(kept) + rows.first).astype(np.int32)
    target = rows.target_of(kept).astype(np.int32)
    edges = edges_between(scores, source, target, rows.values.ravel()[kept]).adding(**columns)
    if rule.has_node_rule or rows.targets is not None:
        edges = edges.take(np.argsort(edges.keys()))
    return edges, left_out


def _by_node_rule(
    rows: ScoreRows, weights: Floats, allowed: Mask, scores: Scores, rule: PruneOptions
) -> tuple[Ints, Ints | None]:
    """The positions kept, and their ranks by weight if the rule found those on the way."""
    if rule.backbone:
        kept = _backbone(rows, weights, allowed, scores, rule)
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
    rows: ScoreRows, weights: Floats, allowed: Mask, scores: Scores, rule: PruneOptions
) -> Ints:
    """Each node's edges of highest lift, among those with at least half its mean weight.

    Ranking by weight would draw a star around the boilerplate topics; without the floor,
    near-absent topics would attract edges.
    """
    allowed = allowed.copy()
    allowed.ravel()[rows.diagonal] = False
    if scores.measure.has_lift:
        outward = np.append(weights, 0.0)  # the extra cell lets the last row be empty
        outward[rows.diagonal] = 0
        totals = np.add.reduceat(outward, rows.bounds[:-1])
        others = max(1, int(np.count_nonzero(scores.shares)) - 1)
        allowed &= at_least(weights, rows.spread(totals / others / 2))
    keys = _keys(rule.rank_by or backbone_ranking(scores.measure), rows, weights, scores)
    return best(rows, keys, allowed, rule.top or BACKBONE_EDGES)[0]


def backbone_ranking(measure: Measure) -> str:
    return "lift" if measure.has_lift else "weight"


def _keys(ranking: str, rows: ScoreRows, weights: Floats, scores: Scores) -> Floats:
    """The values of the edge column `ranking` for these rows."""
    if ranking == "lift":
        return lift_of(weights, rows.at_targets(scores.shares))
    if ranking == "weight":
        return weights
    values = scores.pairs[ranking][rows.nodes]
    return (
        values
        if rows.targets is None
        else values[rows.spread(np.arange(len(values))), rows.targets]
    )


def edges_between(scores: Scores, source: Ints, target: Ints, values: Floats) -> Edges:
    """With every column that follows from the measure's `values` and the pair."""
    columns = {"weight": scores.measure.weights(values)}
    if scores.measure.has_lift:
        columns["lift"] = lift_of(values, scores.shares[target])
    if scores.measure.distance:
        columns["distance"] = values
    return Edges(source, target, columns).with_pairs(scores.pairs)


def _each_pair_once(edges: Edges, rule: PruneOptions) -> Edges:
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


# --- What the bootstrap's replicates say about each edge.


def with_uncertainty(edges: Edges, scores: Scores, rule: PruneOptions) -> Edges:
    """With intervals, if the scores were resampled. `rule` is the one whose stability is wanted."""
    if scores.part_of:  # whether an edge is kept depends on the nodes outside the focus too
        whole, kept = scores.part_of
        found = with_uncertainty(
            Edges(kept[edges.source], kept[edges.target], edges.columns), whole, rule
        )
        return replace(edges, columns=found.columns)
    if scores.replicates is None:
        return edges
    replicates, measure = scores.replicates(), scores.measure
    weights, lifts = np.full((2, len(replicates) or 1, len(edges)), np.nan)
    times, keys = np.zeros(len(edges)), edges.keys()
    for i, again in enumerate(replicates):
        weights[i] = measure.weights(again.matrix()[edges.source, edges.target])
        if measure.has_lift:
            weights[i, again.shares[edges.source] == 0] = np.nan
            lifts[i] = lift_of(weights[i], again.shares[edges.target])
        again = replace(again, pairs=scores.pairs | again.pairs)  # thresholds go by the real q
        times += np.isin(keys, prune(again, rule, ranks=False)[0].keys(), assume_unique=True)
    columns: dict[str, Floats] = {"stability": ratio(times, len(replicates), np.nan)}
    if "p_contrast" in edges.columns:  # no rule chose these
        columns["stability"][edges.columns["p_contrast"] <= LEVEL] = np.nan
    is_positive = not (measure.negative_apart or measure.distance)
    # Weights stay under 1 unless the data has negative values, and so no prevalence.
    cap = measure.bounds[1] if scores.prevalence is None else 1.0
    for name, drawn in (("weight", weights), ("lift", lifts))[: 1 + measure.has_lift]:
        estimate, (low, high) = edges.columns[name], interval(drawn)
        if scores.resampled:
            low, high = (widened(estimate, e, scores.resampled, is_positive) for e in (low, high))
        high = stretched(estimate, low, high) if is_positive else high
        if name == "weight" and (is_positive or scores.resampled):
            low, high = np.maximum(low, -cap), np.minimum(high, cap)
        columns[f"{name}_low"], columns[f"{name}_high"] = low, high
    return edges.adding(**columns)
