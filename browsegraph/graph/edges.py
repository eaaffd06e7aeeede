"""A graph as plain data, and the options that say which edges it keeps."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from browsegraph.core.arrays import Array, Floats, Ints, Mask
from browsegraph.core.errors import check_range, refuse_if
from browsegraph.core.options import option
from browsegraph.evidence.verdict import Checks, Verdict, side_of
from browsegraph.measures.registry import MeasureOptions
from browsegraph.names.labels import Names

# Every edge column, in the order in which every format writes them. The edge list has its
# group and labels after LEADING, and may only ever gain columns at its end, after `verdict`.
LEADING = (
    "weight", "lift", "rank", "backbone", "distance", "reverse_weight", "lift_within",
    "weight_low", "weight_high", "lift_low", "lift_high", "stability",
)  # fmt: skip
CHANCE = ("excess", "p", "q", "excess_within", "q_within")
TRAILING = (*CHANCE, "lift_a", "lift_b", "p_contrast", "replication")
UNWRITTEN = ("q_independent",)  # the verdict tells what it says
EDGE_COLUMNS = (*LEADING, *TRAILING, *UNWRITTEN)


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
        return Edges(
            np.searchsorted(kept, own.source), np.searchsorted(kept, own.target), own.columns
        )

    def adding(self, **columns: Array) -> "Edges":
        merged = self.columns | columns
        names = sorted(merged, key=EDGE_COLUMNS.index)  # fails on a column that the table lacks
        return Edges(self.source, self.target, {name: merged[name] for name in names})

    def with_pairs(self, pairs: dict[str, Floats]) -> "Edges":
        """Adding a column from each nodes × nodes matrix."""
        return self.adding(**{name: own[self.source, self.target] for name, own in pairs.items()})

    def keys(self, reverse: bool = False) -> Ints:
        """One integer per edge, which sorts by source and then target."""
        first, second = (self.target, self.source) if reverse else (self.source, self.target)
        return first.astype(np.int64) << 32 | second

    def pair_keys(self) -> Ints:
        """The same for both directions."""
        return np.minimum(self.keys(), self.keys(reverse=True))

    @staticmethod
    def joined(runs: Sequence["Edges"]) -> "Edges":
        return Edges(
            np.concatenate([run.source for run in runs]),
            np.concatenate([run.target for run in runs]),
            {name: np.concatenate([p.columns[name] for p in runs]) for name in runs[0].columns},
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
    def codes(self) -> Ints:
        """Each edge's place in `checks.verdicts`."""
        return self.checks.codes(self.edges.columns, self.edges.source == self.edges.target)

    @property
    def verdicts(self) -> list[Verdict]:
        return [self.checks.verdicts[code] for code in self.codes.tolist()]

    @property
    def sides(self) -> Ints:
        """Whether each node differs between the sides of --contrast: a place in verdict.SIDES."""
        unknown, names = (
            np.full(len(self.ids), np.nan),
            ("p_contrast", "prevalence_a", "prevalence_b"),
        )
        return side_of(*(self.findings.get(name, unknown) for name in names))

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
    negative: bool = option("Add the negative edges.", default=False)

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
        refuse_if(
            self.underwood is not None and (self.top or self.backbone),
            "--underwood is a rule of its own. Leave out --top and --backbone.",
        )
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
    def has_threshold(self) -> bool:
        return self.min_weight is not None or self.skips_heavier

    @property
    def prunes(self) -> bool:
        return self.has_node_rule or self.has_threshold or self.one_way

    def check(self, measuring: MeasureOptions, within: bool) -> None:
        name = measuring.measure
        refuse_if(
            not measuring.kind.has_lift
            and (self.min_lift is not None or self.rank_by not in (None, "weight")),
            f"Lift exists for browsing similarity only, so --min-lift and --rank-by lift cannot "
            f"apply to {name}.",
        )
        refuse_if(
            self.rank_by == "lift_within" and not within,
            "--rank-by lift_within needs --within COLUMN.",
        )
        refuse_if(
            self.one_way and not measuring.kind.directed,
            f"--one-way applies to directed graphs, and {name} is symmetric.",
        )
        refuse_if(
            self.negative and measuring.kind.bounds[0] >= 0,
            f"--negative cannot apply: {name} is never negative.",
        )
