"""A scored graph, and everything derived from it on first use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask
from browsegraph.core.errors import counted, notice
from browsegraph.core.workers import Running, one_blas_thread
from browsegraph.graph.communities import find_communities
from browsegraph.graph.edges import Edges
from browsegraph.graph.palette import colors_of
from browsegraph.graph.positions import place
from browsegraph.graph.prune import expected_edges, prune
from browsegraph.graph.rules import Pruning
from browsegraph.graph.styling import Styling
from browsegraph.graph.uncertainty import with_uncertainty
from browsegraph.measures.options import Measuring
from browsegraph.measures.scores import Scores
from browsegraph.measures.sums import mirrored
from browsegraph.read.about.labels import Names

# Gephi stretches sizes to this range, and would stretch the positions with them.
SMALLEST, LARGEST = 4.0, 100.0
RARE = 0.25  # of a node's prevalence in the whole corpus
# Past this many edges Louvain takes minutes, so it runs only when asked for by name.
MOST_EDGES_TO_CLUSTER = 200_000

# For sets of nodes and a count: in each group (None is the whole corpus), for each set, the
# names and shares of the documents that give the product of its topics the most weight.
Evidence: TypeAlias = Callable[
    [Sequence[tuple[int, ...]], int], dict[str | None, list[list[tuple[str, float]]]]
]


@dataclass(frozen=True, eq=False)
class Network:
    ids: Sequence[str]
    names: Names
    scores: Scores
    measuring: Measuring
    pruning: Pruning
    styling: Styling
    running: Running
    seed: int
    documents: int
    set_aside: Sequence[str] = ()  # numeric columns that were not taken as topics
    inputs: Sequence[Path] = ()  # never to be overwritten
    within: str | None = None
    split_by: str | None = None
    replicates: Callable[[], Sequence[Scores]] | None = None
    evidence: Evidence | None = None
    # A group of --split-by takes its communities and positions from the whole corpus.
    group: str | None = None
    whole: "Network | None" = None
    groups: dict[str, "Network"] = field(default_factory=dict)

    @property
    def directed(self) -> bool:
        return self.measuring.kind.directed

    @property
    def labels(self) -> Sequence[str]:
        return self.names.labels or self.ids

    @property
    def parts(self) -> list["Network"]:
        """The graphs that an edge list holds: the groups, or else this one."""
        return list(self.groups.values()) or [self]

    @property
    def map_rule(self) -> Pruning:
        """The user's pruning, or the backbone if there is none."""
        return self.pruning if self.pruning.prunes else replace(self.pruning, backbone=True)

    @cached_property
    def edges(self) -> Edges:
        self.check_size("edges", self.pruning, "Keep each node's best edges with --top N")
        pruned = prune(self.scores, self.measuring, self.pruning, self.running.threads)
        where = f" in group {self.group}" if self.group else ""
        ends = 1 if self.directed else 2
        if self.scores.complete:
            where += " among the pairs that meet"
        if pruned.undefined:
            notice(
                f"No edge for {counted(pruned.undefined // ends, 'pair')}{where} whose "
                f"{self.measuring.measure} is undefined (a constant column, or too little shared)."
            )
        if pruned.negative:
            notice(
                f"Left out {counted(pruned.negative // ends, 'negative edge')}{where}; "
                "--negative keeps them."
            )
        return self._with_uncertainty(pruned.edges)

    @cached_property
    def map_edges(self) -> Edges:
        """The edges that pictures show, and that communities and positions come from."""
        if self.pruning.prunes:
            return self.edges
        return prune(self.scores, self.measuring, self.map_rule, self.running.threads).edges

    @cached_property
    def backbone(self) -> Edges:
        return prune(
            self.scores, self.measuring, Pruning(backbone=True), self.running.threads
        ).edges

    def check_size(self, limit: str, rule: Pruning, way_out: str) -> None:
        limits = self.running.limits
        if self.scores.count**2 > limits[limit]:
            limits.check(limit, expected_edges(self.scores, self.measuring, rule), way_out)

    def _with_uncertainty(self, edges: Edges) -> Edges:
        if self.replicates is None:
            return edges
        return with_uncertainty(edges, self.replicates(), self.measuring, self.map_rule)

    @cached_property
    def matrix(self) -> Floats:
        way_out = "Write the edge list with --top N instead"
        self.running.limits.check("dense-nodes", self.scores.count, way_out)
        with one_blas_thread():
            matrix = self.scores.matrix()
        return matrix if self.directed else mirrored(matrix)

    @cached_property
    def communities(self) -> Ints | None:
        if self.whole:
            return self.whole.communities
        if self.styling.communities == "none":
            return None
        if len(self.map_edges) > MOST_EDGES_TO_CLUSTER and not self.styling.asks_for_communities:
            notice("Found no communities, for speed; --communities louvain finds them anyway.")
            return None
        return find_communities(len(self.ids), self.map_edges, self.styling, self.seed)

    @cached_property
    def rare(self) -> Mask:
        """The nodes that this group hardly has. Their best edges are mostly noise."""
        own, usual = self.scores.prevalence, (self.whole or self).scores.prevalence
        if own is None or usual is None:
            return np.zeros(len(self.ids), bool)
        return own < RARE * usual

    @cached_property
    def colors(self) -> list[str]:
        return colors_of(self.communities, len(self.ids))

    @cached_property
    def sizes(self) -> Floats:
        """Radii that grow with the square root of prevalence."""
        roots = (
            np.zeros(len(self.ids))
            if self.scores.prevalence is None
            else np.sqrt(self.scores.prevalence)
        )
        if np.ptp(roots) <= 1e-9 * roots.max():
            return np.full(len(roots), 20.0)
        sizes: Floats = SMALLEST + (LARGEST - SMALLEST) * ((roots - roots.min()) / np.ptp(roots))
        return sizes

    @cached_property
    def positions(self) -> Floats | None:
        if self.whole:
            return self.whole.positions
        if not self.styling.positions:
            return None
        # A threshold alone can leave a hairball, which gives a layout nothing to go by.
        sparse_enough = len(self.map_edges) <= 6 * len(self.ids)
        edges = self.map_edges if sparse_enough or self.pruning.has_node_rule else self.backbone
        radii = np.max([network.sizes for network in (self, *self.groups.values())], axis=0)
        with one_blas_thread():
            return place(edges.source, edges.target, radii, self.seed)
