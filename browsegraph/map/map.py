"""A map: the edges that pictures show, and where and in which community each node stands."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask, ratio, row_sums, scale_rows
from browsegraph.evidence.options import Group
from browsegraph.evidence.verdict import STABLE, Look
from browsegraph.graph.edges import Edges, Network
from browsegraph.map import style
from browsegraph.map.style import Pen
from browsegraph.settings import MapOptions, Settings


@dataclass(frozen=True, eq=False)
class Map:
    """The groups of --split-by share the whole corpus's communities and positions."""

    settings: Settings
    networks: dict[Group, Network]
    communities: Ints | None
    positions: Floats
    colors: list[str]
    selection: tuple[str, ...] = ()  # sentences: which documents, and which topics
    notices: tuple[str, ...] = ()
    focal: Sequence[int] = ()  # the nodes of --focus
    has_notes: bool = True  # under a figure; a report has them in its caption

    @property
    def whole(self) -> Network:
        return self.networks[None]

    @property
    def groups(self) -> list[Network]:
        return [network for group, network in self.networks.items() if group is not None]

    @cached_property
    def pens(self) -> dict[Look, Pen]:
        return style.pens_for(self.whole.checks, self.settings.picture.greyscale)

    def widest(self, network: Network) -> Pen:
        """The pen that a legend's scale of widths is drawn with."""
        drawn = [pen for pen in style.pens_of(network, self.pens) if not pen.is_bold]
        return max(drawn, key=lambda pen: pen.weight, default=self.pens["strong"])

    @property
    def unstable(self) -> Mask:
        """The topics that most other runs of --against lack."""
        shares = self.whole.findings.get("recurrence")
        return np.zeros(len(self.whole.ids), bool) if shares is None else shares < STABLE

    def community_members(self) -> dict[int, list[int]]:
        """The nodes of each community that has a colour, the largest first."""
        members: dict[int, list[int]] = {}
        if self.communities is not None and not self.settings.sides:
            for node in np.argsort(-style.sizes_of(self.whole), kind="stable").tolist():
                if self.colors[node] != style.OTHER:
                    members.setdefault(int(self.communities[node]), []).append(node)
        return dict(sorted(members.items()))


# --- Groups of nodes that belong together: Louvain, or Markov clustering.


def find_communities(count: int, edges: Edges, styling: MapOptions, seed: int) -> Ints:
    """Each node's community, numbered from 0 by size. Edges weigh their lift, if any."""
    strength = edges.columns.get("lift", edges.columns["weight"])
    links = (edges.source != edges.target) & (strength > 0)
    low = np.minimum(edges.source, edges.target)[links]
    high = np.maximum(edges.source, edges.target)[links]
    # A pair that is kept in both directions is one link, of its symmetric lift.
    _, once = np.unique(Edges(low, high, {}).keys(), return_index=True)
    low, high, strength = low[once], high[once], strength[links][once]
    if styling.communities == "mcl":
        found = _markov(count, low, high, strength, styling.inflation or 2.0)
    else:
        found = _louvain(count, low, high, strength, styling.resolution or 1.0, seed)
    _, first, group, sizes = np.unique(found, True, True, True)
    numbers: Ints = np.argsort(np.lexsort((first, -sizes)))[group]
    return numbers


def _louvain(
    count: int, low: Ints, high: Ints, strength: Floats, resolution: float, seed: int
) -> Ints:
    import networkx as nx

    graph = nx.empty_graph(count)
    graph.add_weighted_edges_from(zip(low.tolist(), high.tolist(), strength.tolist(), strict=True))
    found = np.arange(count)
    for members in nx.community.louvain_communities(graph, resolution=resolution, seed=seed):
        found[list(members)] = min(members)
    return found


def _markov(count: int, low: Ints, high: Ints, strength: Floats, inflation: float) -> Ints:
    """Flow spreads and sharpens in turn until it settles; what flows together is a cluster."""
    from scipy.sparse import csr_array, diags_array
    from scipy.sparse.csgraph import connected_components

    links = csr_array((strength, (low, high)), shape=(count, count))
    links = links + links.T
    # A loop as strong as the node's best link stops flow from swinging between two sides.
    loops = links.max(axis=1).toarray().ravel()
    flow = csr_array(links + diags_array(np.where(loops > 0, loops, 1.0)))
    flow = scale_rows(flow, ratio(1, row_sums(flow)))
    for _ in range(200):
        spread = flow @ flow
        spread = scale_rows(spread, ratio(1, spread.max(axis=1).toarray().ravel()))
        spread.data **= inflation
        spread.data[spread.data < 1e-4] = 0
        spread.eliminate_zeros()
        flow, before = scale_rows(spread, ratio(1, row_sums(spread))), flow
        if abs(flow - before).max() < 1e-9:
            break
    found: Ints = connected_components(flow, connection="weak")[1]
    return found
