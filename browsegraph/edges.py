"""A graph as plain data: its nodes, its edges, and their columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from browsegraph.core.arrays import Array, Floats, Ints, Mask
from browsegraph.evidence.prevalence import Prevalences
from browsegraph.evidence.verdict import SIDES, Checks, Verdict, Verdicts, side_of
from browsegraph.measures.scores import Scores, lift_of, rounded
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
        """The edges between the `kept` nodes, which are numbered anew. `kept` must ascend."""
        inside = self.take(np.isin(self.source, kept) & np.isin(self.target, kept))
        source, target = np.searchsorted(kept, [inside.source, inside.target])
        return Edges(source, target, inside.columns)

    def adding(self, **columns: Array) -> "Edges":
        merged = self.columns | columns
        names = sorted(merged, key=EDGE_COLUMNS.index)  # fails on a column that the table lacks
        return Edges(self.source, self.target, {name: merged[name] for name in names})

    def keys(self, reverse: bool = False) -> Ints:
        """One integer per edge, which sorts by source and then target."""
        first, second = (self.target, self.source) if reverse else (self.source, self.target)
        return first.astype(np.int64) << 32 | second

    def pair_keys(self) -> Ints:
        """One integer for each edge, which is the same for the opposite edge."""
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
    """One graph, as every writer is handed it."""

    ids: Sequence[str]
    edges: Edges
    directed: bool = False
    names: Names = field(default_factory=Names)
    prevalence: Floats | None = None
    stay: Floats | None = None
    group: str | None = None  # of --split-by
    checks: Checks = field(default_factory=Checks)
    findings: dict[str, Floats] = field(default_factory=dict)  # node columns that the checks add
    prevalences: Prevalences | None = None  # in the groups of --contrast
    split_shares: dict[str, Floats] = field(default_factory=dict)  # in those of --split-by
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
        """This network with one edge for each pair of nodes, the heavier of two, and no loops."""
        edges = self.edges.take(self.edges.source != self.edges.target)
        heaviest_first = np.argsort(-rounded(edges.columns["weight"]), kind="stable")
        _, firsts = np.unique(edges.pair_keys()[heaviest_first], return_index=True)
        return replace(self, edges=edges.take(np.sort(heaviest_first[firsts])))


def edges_between(scores: Scores, source: Ints, target: Ints, values: Floats) -> Edges:
    """These edges, with every column that follows from the measure's `values` and the pair."""
    columns = {name: matrix[source, target] for name, matrix in scores.pairs.items()}
    columns["weight"] = scores.measure.weights(values)
    if scores.measure.has_lift:
        columns["lift"] = lift_of(values, scores.shares[target])
    if scores.measure.distance:
        columns["distance"] = values
    return Edges(source, target, {}).adding(**columns)
