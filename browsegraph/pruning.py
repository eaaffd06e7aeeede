"""Which edges are kept: thresholds first, then each node's best, then one direction of two.

The scores come a batch of source nodes at a time, so that nodes × nodes values are never held. A
"position" is the place of one pair among a batch's values.
"""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Literal

import numpy as np

from browsegraph.core.arrays import Array, Floats, Ints, Mask
from browsegraph.core.errors import InputError, UsageError, check_range, refuse_if
from browsegraph.core.limits import Limits
from browsegraph.core.options import option
from browsegraph.core.workers import in_order
from browsegraph.edges import Edges, edges_between
from browsegraph.evidence.chance import LEVEL
from browsegraph.measures.matrix import ScoreRows
from browsegraph.measures.registry import Measure, MeasureOptions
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
class PruneOptions:
    section = "edges"
    backbone: bool = option("Keep only each topic's three strongest links.", default=False)
    top: int | None = option("Keep this many of each node's best edges.", "N")
    rank_by: Literal["weight", "lift", "lift_within"] | None = option(
        "What --top and --backbone rank by."
    )
    min_weight: float | None = option(
        "Keep edges of at least this weight, or with --negative this size.", "W"
    )
    min_lift: float | None = option("Keep edges of at least this lift.", "L")
    max_q: float | None = option("Keep edges that are not chance at this level, such as 0.05.", "Q")
    min_replication: float | None = option(
        "Keep edges found again in this share of the other runs.", "R"
    )
    underwood: float | None = option(
        "Keep the best edge, and the r-th if it weighs at least r-1 times this.",
        "T",
        section="rare",
    )
    one_way: bool = option("Keep only the stronger direction of each pair.", default=False)
    self_loops: bool = option("Add each node's edge to itself.", default=False)
    negative: bool = option(
        "Add the negative edges; on a map, each node's strongest.", default=False
    )

    def __post_init__(self) -> None:
        check_range("--min-weight", self.min_weight)
        check_range("--min-lift", self.min_lift, 0)
        refuse_if(
            self.max_q is not None and not 0 < self.max_q <= 1,
            f"--max-q must be above 0 and at most 1, such as 0.05, not {self.max_q}.",
        )
        refuse_if(
            self.min_replication is not None and not 0 <= self.min_replication <= 1,
            f"--min-replication is a share of the runs, such as 0.5, not {self.min_replication}.",
        )
        check_range("--top", self.top, 1)
        check_range("--underwood", self.underwood, 0)
        if self.underwood is not None and (self.top or self.backbone):
            raise UsageError("--underwood is a rule of its own. Leave out --top and --backbone.")
        refuse_if(
            self.rank_by and not (self.top or self.backbone),
            "--rank-by says how to choose each node's best edges. Add --backbone or --top N.",
        )

    @property
    def has_node_rule(self) -> bool:
        """Whether each node keeps only its best edges."""
        return bool(self.top or self.backbone) or self.underwood is not None

    @property
    def skips_heavier(self) -> bool:
        """Whether a threshold can remove an edge that outweighs the ones kept."""
        return any(limit is not None for limit in (self.min_lift, self.max_q, self.min_replication))

    @property
    def prunes(self) -> bool:
        has_threshold = self.min_weight is not None or self.skips_heavier
        return self.has_node_rule or has_threshold or self.one_way

    def check(self, measuring: MeasureOptions, within: bool) -> None:
        """Refuse the rules that this measure cannot follow."""
        name = measuring.measure
        by_lift = self.rank_by not in (None, "weight")
        if not measuring.kind.has_lift and (self.min_lift is not None or by_lift):
            raise UsageError(
                "Lift exists for browsing similarity only, so --min-lift and --rank-by lift cannot "
                f"apply to {name}."
            )
        if self.rank_by == "lift_within" and not within:
            raise UsageError("--rank-by lift_within needs --within COLUMN.")
        if self.one_way and not measuring.kind.directed:
            raise UsageError(f"--one-way applies to directed graphs, and {name} is symmetric.")
        if self.negative and measuring.kind.bounds[0] >= 0:
            raise UsageError(f"--negative cannot apply: {name} is never negative.")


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


@dataclass(frozen=True)
class Pruned:
    edges: Edges
    left_out: Counter[str]  # how many pairs were "undefined" or "negative", counted from both ends


def prune(
    scores: Scores,
    rule: PruneOptions,
    threads: int = 1,
    with_ranks: bool = True,
    budget: EdgeBudget | None = None,
) -> Pruned:
    """The edges that the rule keeps. If they would not fit the budget, stop as soon as it shows."""
    # In an undirected graph, or with --one-way, two edges of the batches may become one.
    made_per_edge = 1 if scores.measure.directed and not rule.one_way else 2
    batches = list(scores.batches)
    parts: list[Pruned] = []
    made = 0
    is_known_to_fit = False
    work = partial(_prune_batch, scores, rule, with_ranks)
    with closing(in_order(work, batches, threads)) as pruned_batches:
        for nodes, part in zip(batches, pruned_batches, strict=True):
            parts.append(part)
            made += len(part.edges)
            at_this_pace = made * scores.count / nodes.stop / made_per_edge
            if budget and not is_known_to_fit and at_this_pace > budget.left:
                # Counting the rest is quick, and holds nothing in memory.
                rest = batches[len(parts) :]
                with closing(in_order(partial(_count, scores, rule), rest, threads)) as counts:
                    for total in accumulate(counts, initial=made):
                        budget.check(total // made_per_edge)
                is_known_to_fit = True

    edges = Edges.joined([part.edges for part in parts])
    if not scores.measure.directed:
        edges = _each_pair_once(edges, rule)
    if rule.one_way:
        edges = _one_way(edges)
    if budget:
        budget.check(len(edges))
    return Pruned(edges, sum((part.left_out for part in parts), Counter()))


@dataclass(frozen=True)
class _Batch:
    """Some source nodes' pairs. The arrays have the shape of `rows.values`."""

    scores: Scores
    rows: ScoreRows
    weights: Floats
    exists: Mask  # which pairs are edges at all
    left_out: Counter[str]

    @staticmethod
    def of(scores: Scores, rule: PruneOptions, nodes: slice) -> "_Batch":
        rows = _rows_needed(scores, rule, nodes)
        weights = scores.measure.weights(rows.values)
        exists: Mask = weights > 0
        left_out: Counter[str] = Counter()
        if not scores.measure.on_shares and not exists.all():
            is_undefined = np.isnan(weights)
            is_undefined.ravel()[rows.diagonal] = False
            left_out["undefined"] = int(np.count_nonzero(is_undefined))
            if rule.negative:
                exists |= weights < 0
            else:
                left_out["negative"] = int(np.count_nonzero(weights < 0))
        if not rule.self_loops:
            exists.ravel()[rows.diagonal] = False
        return _Batch(scores, rows, weights, exists, left_out)

    def column(self, name: str) -> Floats:
        """The values that this edge column would have."""
        rows = self.rows
        if name == "weight":
            return self.weights
        if name == "lift":
            return lift_of(self.weights, rows.at_targets(self.scores.shares))
        values = self.scores.pairs[name][rows.nodes]
        if rows.targets is None:
            return values
        return values[rows.spread(np.arange(len(values))), rows.targets]


def _rows_needed(scores: Scores, rule: PruneOptions, nodes: slice) -> ScoreRows:
    """The scores of these source nodes. For a plain --top, the few heaviest of each will do."""
    needs_whole_rows = (
        rule.backbone
        or rule.negative
        or rule.skips_heavier
        or rule.rank_by not in (None, "weight")
        or "p_contrast" in scores.pairs
    )
    # One more than --top, since the node itself may be among its heaviest.
    heaviest = rule.top + 1 if rule.top and not needs_whole_rows else 0
    if heaviest and scores.best_rows:
        rows = scores.best_rows(nodes, heaviest)
    else:
        rows = scores.rows(nodes)

    is_unbounded = scores.measure.distance and scores.measure.bounds[1] == np.inf
    if rule.has_node_rule and is_unbounded and 0 < rows.values[0].max() < 1e-9:
        raise InputError(
            "The distances are so small that every weight, 1 / (1 + distance), is 1, and no "
            "neighbour is the nearest. Rescale the values."
        )
    if heaviest:
        weights = scores.measure.weights(rows.values)
        has_none_to_count = scores.measure.on_shares or weights.min(initial=0) >= 0
        likely = contenders(rows, weights, heaviest) if has_none_to_count else None
        if likely is not None:
            return rows.only(np.flatnonzero(likely))
    return rows


def _prune_batch(scores: Scores, rule: PruneOptions, with_ranks: bool, nodes: slice) -> Pruned:
    batch = _Batch.of(scores, rule, nodes)
    rows = batch.rows
    kept, rank = _by_node_rule(batch, _passes_thresholds(batch, rule), rule)
    differing = np.zeros(0, np.int64)
    if "p_contrast" in scores.pairs:  # a finding of the contrast stays, whatever the rule
        differing = np.flatnonzero(batch.exists & (batch.column("p_contrast") <= LEVEL))
        kept = np.union1d(kept, differing)
        rank = None

    columns: dict[str, Array] = {}
    if not rule.prunes:
        is_backbone = np.zeros(batch.weights.size, bool)
        is_backbone[_backbone(batch, batch.exists, rule)] = True
        is_backbone[differing] = True
        columns["backbone"] = is_backbone[kept]
    if scores.measure.directed and with_ranks:
        if rank is None or rule.skips_heavier:
            rank = ranks_of(rows, batch.weights, batch.exists, kept)
        columns["rank"] = rank
    source = (rows.row_of(kept) + rows.first).astype(np.int32)
    target = rows.target_of(kept).astype(np.int32)
    edges = edges_between(scores, source, target, rows.values.ravel()[kept]).adding(**columns)
    if rule.has_node_rule or rows.targets is not None:
        edges = edges.take(np.argsort(edges.keys()))
    return Pruned(edges, batch.left_out)


def _count(scores: Scores, rule: PruneOptions, nodes: slice) -> int:
    """The number of edges that `_prune_batch` would give."""
    batch = _Batch.of(scores, rule, nodes)
    allowed = _passes_thresholds(batch, rule)
    if rule.top and not (rule.backbone or rule.negative):
        allowed_in_row = np.diff(np.searchsorted(np.flatnonzero(allowed), batch.rows.bounds))
        return int(np.minimum(allowed_in_row, rule.top).sum())
    kept, _ = _by_node_rule(batch, allowed, rule)
    return len(kept)


# --- Step 1. Thresholds.


def _passes_thresholds(batch: _Batch, rule: PruneOptions) -> Mask:
    allowed = batch.exists
    if rule.min_weight is not None:
        allowed = allowed & at_least(np.abs(batch.weights), rule.min_weight)
    if rule.min_lift is not None:
        allowed = allowed & at_least(batch.column("lift"), rule.min_lift)

    def or_a_loop(passes: Mask) -> Mask:
        """A loop is no pair, so it is not tested and cannot fail."""
        passes.ravel()[batch.rows.diagonal] = True
        return passes

    if rule.max_q is not None:
        allowed = allowed & or_a_loop(batch.column("q") <= rule.max_q)
    if rule.min_replication is not None:
        allowed = allowed & or_a_loop(at_least(batch.column("replication"), rule.min_replication))
    return allowed


# --- Step 2. Each node's best.


def _by_node_rule(batch: _Batch, allowed: Mask, rule: PruneOptions) -> tuple[Ints, Ints | None]:
    """The positions that are kept, and their ranks by weight if the rule found those on the way."""
    rows = batch.rows
    if rule.backbone:
        loops = rows.diagonal[allowed.ravel()[rows.diagonal]]
        return np.append(_backbone(batch, allowed, rule), loops), None
    if rule.top:
        ranking = rule.rank_by or "weight"
        kept, rank = best(rows, batch.column(ranking), allowed, rule.top)
        if rule.negative:
            return np.union1d(kept, _most_negative(batch, allowed)), None
        return kept, rank if ranking == "weight" else None
    if rule.underwood is not None:
        return _underwood(batch, allowed, rule.underwood)
    return np.flatnonzero(allowed), None


def _underwood(batch: _Batch, allowed: Mask, step: float) -> tuple[Ints, Ints]:
    """Each node's best edge, and its r-th best if that weighs at least (r − 1) · step."""
    most = batch.scores.count
    if step:
        strongest = float(np.max(batch.weights, where=allowed, initial=0))
        most = int(min(most, strongest / step + 2))
    kept, rank = best(batch.rows, batch.weights, allowed, most)
    is_strong = (rank == 1) | at_least(batch.weights.ravel()[kept], (rank - 1.0) * step)
    return kept[is_strong], rank[is_strong]


def backbone_ranking(measure: Measure) -> str:
    return "lift" if measure.has_lift else "weight"


def _backbone(batch: _Batch, allowed: Mask, rule: PruneOptions) -> Ints:
    """Each node's edges of highest lift, among those with at least half its mean weight.

    Ranking by weight would draw a star around the boilerplate topics. Without the floor,
    near-absent topics would attract edges.
    """
    scores = batch.scores
    rows = batch.rows
    allowed = allowed.copy()
    allowed.ravel()[rows.diagonal] = False
    if scores.hardly_there is not None:
        allowed &= ~rows.spread(scores.hardly_there[rows.nodes])
        allowed &= ~rows.at_targets(scores.hardly_there)
    if scores.measure.has_lift:
        outward = np.append(batch.weights, 0.0)  # the extra cell lets the last row be empty
        outward[rows.diagonal] = 0
        other_nodes = max(1, int(np.count_nonzero(scores.shares)) - 1)
        mean_weight = np.add.reduceat(outward, rows.bounds[:-1]) / other_nodes
        allowed &= at_least(batch.weights, rows.spread(mean_weight / 2))
    ranking = batch.column(rule.rank_by or backbone_ranking(scores.measure))
    kept, _ = best(rows, ranking, allowed, rule.top or BACKBONE_EDGES)
    return np.union1d(kept, _most_negative(batch, allowed)) if rule.negative else kept


def _most_negative(batch: _Batch, allowed: Mask) -> Ints:
    """Each node's strongest negative edge, which would never be among its best."""
    kept, _ = best(batch.rows, -batch.weights, allowed & (batch.weights < 0), 1)
    return kept


# --- Step 3. One edge for a pair.


def _each_pair_once(edges: Edges, rule: PruneOptions) -> Edges:
    """An undirected edge stays, or is in the backbone, if either end says so."""
    low, high = np.minimum(edges.source, edges.target), np.maximum(edges.source, edges.target)
    low_to_high = Edges(low, high, edges.columns)
    if rule.has_node_rule:
        _, firsts = np.unique(low_to_high.keys(), return_index=True)
        return low_to_high.take(firsts)
    once = edges.take(edges.source <= edges.target)
    if "backbone" in edges.columns:
        in_backbone = low_to_high.take(edges.columns["backbone"]).keys()
        once = once.adding(backbone=np.isin(once.keys(), in_backbone))
    return once


def _one_way(edges: Edges) -> Edges:
    """Of two opposite edges, keep the heavier. Of two as heavy, keep that from the earlier node."""
    keys = edges.keys()
    weights = edges.columns["weight"]
    opposite = np.minimum(np.searchsorted(keys, edges.keys(reverse=True)), len(keys) - 1)
    has_opposite = (keys[opposite] == edges.keys(reverse=True)) & (edges.source != edges.target)
    forth, back = rounded(weights), rounded(weights[opposite])
    is_lighter = (forth < back) | ((forth == back) & (edges.source > edges.target))
    reverse_weight = np.where(has_opposite, weights[opposite], np.nan)
    return edges.adding(reverse_weight=reverse_weight).take(~(has_opposite & is_lighter))
