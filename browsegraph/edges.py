"""A graph as plain data: the edges and their columns, and the rules that keep them."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, Literal

import numpy as np

from browsegraph.core.arrays import Array, Floats, Ints, Mask, ratio
from browsegraph.core.errors import InputError, Limits, UsageError, check_range, refuse_if
from browsegraph.core.options import option
from browsegraph.core.workers import in_order
from browsegraph.evidence.bootstrap import interval, stretched, widened
from browsegraph.evidence.chance import LEVEL
from browsegraph.evidence.verdict import SIDES, Checks, Verdict, Verdicts, side_of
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
from browsegraph.names.labels import Names

# Every edge column, in the order in which every format writes them. The edge list has its
# group and labels after LEADING, and may only ever gain columns at its end.
LEADING = (
    "weight", "lift", "rank", "backbone", "distance", "reverse_weight", "lift_within",
    "weight_low", "weight_high", "lift_low", "lift_high", "stability",
)  # fmt: skip
CHANCE = ("excess", "p", "q", "excess_within", "q_within")
TRAILING = (*CHANCE, "lift_a", "lift_b", "p_contrast", "replication", "verdict")
UNWRITTEN = ("q_independent", "runs_as_one")  # the verdict tells what they say
EDGE_COLUMNS = (*LEADING, *TRAILING, *UNWRITTEN)
BACKBONE_EDGES = 3


@dataclass(frozen=True)
class Edges:
    """`source` and `target` are node positions. NaN in a column means it does not apply."""

    source: Ints
    target: Ints
    columns: dict[str, Array]

    def __len__(self) -> int:
        return len(self.source)

    def take(self, chosen: Ints | Mask | slice) -> "Edges":
        columns = {name: values[chosen] for name, values in self.columns.items()}
        return Edges(self.source[chosen], self.target[chosen], columns)

    def among(self, kept: Ints) -> "Edges":
        """Those between these nodes, which ascend, with the nodes numbered by their place there."""
        own = self.take(np.isin(self.source, kept) & np.isin(self.target, kept))
        source, target = np.searchsorted(kept, [own.source, own.target])
        return Edges(source, target, own.columns)

    def adding(self, **columns: Array) -> "Edges":
        merged = self.columns | columns
        names = sorted(merged, key=EDGE_COLUMNS.index)  # fails on a column that the table lacks
        return Edges(self.source, self.target, {name: merged[name] for name in names})

    def keys(self, reverse: bool = False) -> Ints:
        """One integer per edge, which sorts by source and then target."""
        first, second = (self.target, self.source) if reverse else (self.source, self.target)
        return first.astype(np.int64) << 32 | second

    def pair_keys(self) -> Ints:
        """The same for both directions."""
        return np.minimum(self.keys(), self.keys(reverse=True))

    @staticmethod
    def joined(parts: Sequence["Edges"]) -> "Edges":
        return Edges(
            np.concatenate([part.source for part in parts]),
            np.concatenate([part.target for part in parts]),
            {name: np.concatenate([p.columns[name] for p in parts]) for name in parts[0].columns},
        )


@dataclass(frozen=True, eq=False)
class Network:
    """What every writer is handed."""

    ids: Sequence[str]
    edges: Edges
    directed: bool = False
    names: Names = field(default_factory=Names)
    prevalence: Floats | None = None
    stay: Floats | None = None
    group: str | None = None  # of --split-by
    checks: Checks = field(default_factory=Checks)
    findings: dict[str, Floats] = field(default_factory=dict)  # node columns that the checks add
    matches: Sequence[Sequence[str]] = ()  # what became of each node in each run of --against
    caveats: tuple[str, ...] = ()  # the notices that making these edges gave
    provenance: str = ""  # the version and the options
    # Further node columns, such as the map's: plain Python values, in the order of `ids`.
    columns: dict[str, list[Any]] = field(default_factory=dict)

    @property
    def labels(self) -> Sequence[str]:
        return self.names.labels or self.ids

    @cached_property
    def judged(self) -> Verdicts:
        return self.checks.judge(self.edges.columns, self.edges.source == self.edges.target)

    @property
    def verdicts(self) -> list[Verdict]:
        """The verdict of each edge."""
        return self.judged.each()

    @property
    def sides(self) -> Ints:
        """Each node's answer to --contrast: a place in SIDES."""
        unknown = np.full(len(self.ids), np.nan)
        names = "p_contrast", "prevalence_a", "prevalence_b"
        return side_of(*(self.findings.get(name, unknown) for name in names))

    @property
    def differs(self) -> Mask:
        """The nodes that one side of --contrast has more of."""
        return self.sides >= SIDES.index("first")

    def pairs(self) -> "Network":
        """With the first edge of each pair of nodes, and no loops."""
        edges = self.edges.take(self.edges.source != self.edges.target)
        first = np.unique(edges.pair_keys(), return_index=True)[1]
        return replace(self, edges=edges.take(np.sort(first)))


@dataclass(frozen=True)
class PruneOptions:
    section = "edges"
    backbone: bool = option(
        "The readable map: each topic's 3 edges of highest lift.", default=False
    )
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
        name, by_lift = measuring.measure, self.rank_by not in (None, "weight")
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
    batches, parts, made, unchecked = list(scores.batches), [], 0, budget
    with closing(in_order(partial(_prune_batch, scores, rule, ranks), batches, threads)) as each:
        for nodes, part in zip(batches, each, strict=True):
            parts.append(part)
            made += len(part[0])
            if unchecked and made * scores.count > unchecked.left * ends * nodes.stop:
                # At this pace they will not fit. Counting the rest is quick, and holds nothing.
                rest = batches[len(parts) :]
                with closing(in_order(partial(_count, scores, rule), rest, threads)) as counts:
                    for total in accumulate(counts, initial=made):
                        unchecked.check(total // ends)
                unchecked = None
    edges = Edges.joined([some for some, _ in parts])
    if not scores.measure.directed:
        edges = _each_pair_once(edges, rule)
    if rule.one_way:
        edges = _one_way(edges)
    if budget:
        budget.check(len(edges))
    return edges, sum((left_out for _, left_out in parts), Counter())


def _count(scores: Scores, rule: PruneOptions, nodes: slice) -> int:
    """The number of edges that `_prune_batch` gives."""
    rows, weights, _, allowed, _ = _thresholds(scores, rule, nodes)
    if rule.top and not (rule.backbone or rule.negative):
        each = np.diff(np.searchsorted(np.flatnonzero(allowed), rows.bounds))
        return int(np.minimum(each, rule.top).sum())
    return len(_by_node_rule(rows, weights, allowed, scores, rule)[0])


def _thresholds(
    scores: Scores, rule: PruneOptions, nodes: slice
) -> tuple[ScoreRows, Floats, Mask, Mask, Counter[str]]:
    """The rows and their weights, which are edges at all, which pass, and what was left out."""
    needs_others = (
        rule.backbone or rule.negative or rule.skips_heavier or "p_contrast" in scores.pairs
    )
    by_weight_alone = not needs_others and rule.rank_by in (None, "weight")
    if rule.top and by_weight_alone and scores.best_rows:
        rows = scores.best_rows(nodes, rule.top + 1)
    else:
        rows = scores.rows(nodes)
    is_unbounded = scores.measure.distance and scores.measure.bounds[1] == np.inf
    if rule.has_node_rule and is_unbounded and 0 < rows.values[0].max() < 1e-9:
        raise InputError(
            "The distances are so small that every weight, 1 / (1 + distance), is 1, and no "
            "neighbour is the nearest. Rescale the values."
        )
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
    tests = ("q", rule.max_q, np.less_equal), ("replication", rule.min_replication, at_least)
    for column, limit, passes in tests:
        if limit is not None:
            passed = passes(_keys(column, rows, weights, scores), limit)
            passed.ravel()[rows.diagonal] = True  # a loop is no pair, and is not tested
            allowed = allowed & passed
    return rows, weights, exists, allowed, left_out


def _prune_batch(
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
        if rule.negative:
            return np.union1d(kept, _most_negative(rows, weights, allowed)), None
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
    if scores.hardly_there is not None:
        allowed &= ~rows.spread(scores.hardly_there[rows.nodes])
        allowed &= ~rows.at_targets(scores.hardly_there)
    if scores.measure.has_lift:
        outward = np.append(weights, 0.0)  # the extra cell lets the last row be empty
        outward[rows.diagonal] = 0
        totals = np.add.reduceat(outward, rows.bounds[:-1])
        others = max(1, int(np.count_nonzero(scores.shares)) - 1)
        allowed &= at_least(weights, rows.spread(totals / others / 2))
    keys = _keys(rule.rank_by or backbone_ranking(scores.measure), rows, weights, scores)
    kept, _ = best(rows, keys, allowed, rule.top or BACKBONE_EDGES)
    return np.union1d(kept, _most_negative(rows, weights, allowed)) if rule.negative else kept


def _most_negative(rows: ScoreRows, weights: Floats, allowed: Mask) -> Ints:
    """Each node's strongest negative edge, which would never be among its best."""
    kept, _ = best(rows, -weights, allowed & (weights < 0), 1)
    return kept


def backbone_ranking(measure: Measure) -> str:
    return "lift" if measure.has_lift else "weight"


def _keys(ranking: str, rows: ScoreRows, weights: Floats, scores: Scores) -> Floats:
    """The values of the edge column `ranking` for these rows."""
    if ranking == "lift":
        return lift_of(weights, rows.at_targets(scores.shares))
    if ranking == "weight":
        return weights
    values = scores.pairs[ranking][rows.nodes]
    if rows.targets is None:
        return values
    return values[rows.spread(np.arange(len(values))), rows.targets]


def edges_between(scores: Scores, source: Ints, target: Ints, values: Floats) -> Edges:
    """With every column that follows from the measure's `values` and the pair."""
    columns = {name: own[source, target] for name, own in scores.pairs.items()}
    columns["weight"] = scores.measure.weights(values)
    if scores.measure.has_lift:
        columns["lift"] = lift_of(values, scores.shares[target])
    if scores.measure.distance:
        columns["distance"] = values
    return Edges(source, target, {}).adding(**columns)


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
    keys, weights = edges.keys(), edges.columns["weight"]
    back = np.minimum(np.searchsorted(keys, edges.keys(reverse=True)), len(keys) - 1)
    mutual = (keys[back] == edges.keys(reverse=True)) & (edges.source != edges.target)
    own, other = rounded(weights), rounded(weights[back])
    weaker = mutual & ((own < other) | ((own == other) & (edges.source > edges.target)))
    return edges.adding(reverse_weight=np.where(mutual, weights[back], np.nan)).take(~weaker)


def with_uncertainty(edges: Edges, scores: Scores, rule: PruneOptions) -> Edges:
    """With intervals, if the scores were resampled. `rule` is the one whose stability is wanted."""
    if scores.part_of:  # whether an edge is kept depends on the nodes outside the focus too
        whole, kept = scores.part_of
        there = Edges(kept[edges.source], kept[edges.target], edges.columns)
        return replace(edges, columns=with_uncertainty(there, whole, rule).columns)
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
        # Thresholds go by the real q.
        again = replace(again, pairs=scores.pairs | again.pairs, hardly_there=scores.hardly_there)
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
