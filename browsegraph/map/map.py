"""A map: the edges that pictures show, and where and in which community each node stands."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from browsegraph import __version__
from browsegraph.core.arrays import Floats, Ints, Mask, ratio, row_sums, scale_rows
from browsegraph.core.errors import UsageError, check_choice, check_range, refuse_if
from browsegraph.corpus.topics import CurateOptions
from browsegraph.evidence.chance import LEVEL
from browsegraph.evidence.options import EvidenceOptions, Group, MatchOptions
from browsegraph.graph.edges import Edges, Network, PruneOptions
from browsegraph.graph.prune import backbone_ranking
from browsegraph.map import style
from browsegraph.measures.registry import Measure, MeasureOptions
from browsegraph.measures.scores import RARE
from browsegraph.metadata.texts import PassageOptions

# --- The options for how a graph is grouped and drawn.


COMMUNITIES = ("louvain", "mcl", "none")
POINTS_IN = {"mm": 72 / 25.4, "cm": 72 / 2.54, "in": 72.0}
NARROWEST_MM, WIDEST_MM = 50, 2_000
LEAST_DPI, MOST_DPI, MOST_PIXELS = 30, 2_400, 100_000_000


@dataclass(frozen=True)
class MapOptions:
    communities: str | None = None  # Louvain, unless the graph is very large
    resolution: float | None = None
    inflation: float | None = None
    positions: bool = True
    positions_from: Any = None
    documents: bool = True  # whether the page may name documents

    def __post_init__(self) -> None:
        check_choice("--communities", self.communities, COMMUNITIES)
        check_range("--resolution", self.resolution, 0.001)
        check_range("--inflation", self.inflation, 1.01)
        refuse_if(
            self.resolution and self.communities not in (None, "louvain"),
            "--resolution applies to --communities louvain.",
        )
        refuse_if(
            self.inflation and self.communities != "mcl",
            "--inflation applies to --communities mcl.",
        )
        refuse_if(
            self.positions_from is not None and not self.positions,
            "Give --positions-from or --no-positions, not both.",
        )

    @property
    def asks_for_communities(self) -> bool:
        return bool(self.communities in ("louvain", "mcl") or self.resolution)


@dataclass(frozen=True)
class PictureOptions:
    title: str | None = None
    width: str | None = None
    dpi: int | None = None
    greyscale: bool = False

    def __post_init__(self) -> None:
        refuse_if(
            self.dpi is not None and not LEAST_DPI <= self.dpi <= MOST_DPI,
            f"--dpi must be from {LEAST_DPI} to {MOST_DPI:,}, not {self.dpi}. "
            "Journals ask for 300 to 1,200.",
        )
        if (points := self.points) is not None:
            millimetres = round(points / POINTS_IN["mm"], 6)
            refuse_if(
                millimetres < NARROWEST_MM,
                f"--width {self.width} is too narrow for legible text. Give at least "
                f"{NARROWEST_MM}mm; a journal's column is about 85mm.",
            )
            refuse_if(millimetres > WIDEST_MM, f"--width can be at most {WIDEST_MM}mm.")

    @property
    def points(self) -> float | None:
        """The width, at 72 to the inch."""
        if self.width is None:
            return None
        text = str(self.width).strip()
        found = re.fullmatch(r"([0-9]*[.,]?[0-9]+)\s*(mm|cm|in)(?:ch|ches)?", text.lower())
        if not found:
            raise UsageError(
                f'--width takes a number and its unit, as in 85mm, 8.5cm or 3.5in, not "{text}".'
            )
        return float(found[1].replace(",", ".")) * POINTS_IN[found[2]]


# --- The options that shape a graph and its map, checked against each other.


@dataclass(frozen=True)
class Recipe:
    measuring: MeasureOptions
    pruning: PruneOptions
    styling: MapOptions
    evidence: EvidenceOptions
    picture: PictureOptions
    passages: PassageOptions
    curating: CurateOptions
    matching: MatchOptions
    against: bool  # whether there are other runs
    # The keywords that were given and shape the result, each as the words of its flag.
    flags: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.pruning.check(self.measuring, within=bool(self.evidence.within))
        self.evidence.check(self.measuring)
        refuse_if(
            self.asks_for_test and self.noun == "document",
            f"--significance and --max-q cannot apply: {self.why_untested}.",
        )
        refuse_if(
            self.noun == "document" and (self.against or "drop" in self.flags),
            "--against and --drop are about topics, so they cannot apply to --nodes documents.",
        )
        refuse_if(
            not self.against and {"match", "min_replication"} & self.flags.keys(),
            "--match and --min-replication need another run: add --against RUN.",
        )

    @property
    def asks_for_test(self) -> bool:
        """Whether the edge list, too, is to say what could be chance."""
        return self.evidence.significance or self.pruning.max_q is not None

    @property
    def why_untested(self) -> str:
        """What in these options keeps the edges from being tested against chance, if anything."""
        if self.noun == "document":
            return "the test is of pairs of topics, and these nodes are documents"
        if not (self.measure.tested or self.asks_for_test):
            return f"{self.measuring.measure} is tested only with --significance"
        return ""

    @property
    def level(self) -> float:
        """The largest q that passes."""
        return self.pruning.max_q or LEVEL

    @property
    def measure(self) -> Measure:
        return self.measuring.kind

    @property
    def provenance(self) -> str:
        """The version and the options, for the files that have a place for them."""
        return " ".join(["browsegraph", __version__, "build", *self.flags.values()])

    @property
    def noun(self) -> str:
        """What a node is."""
        return self.measuring.nodes.removesuffix("s")

    @property
    def map_rule(self) -> PruneOptions:
        """The user's pruning, or the backbone if there is none."""
        return self.pruning if self.pruning.prunes else replace(self.pruning, backbone=True)

    @property
    def ranking(self) -> str:
        """The edge column that chose the map's edges, and so sets their widths."""
        if self.evidence.contrast:
            return "lift_ratio"
        rule = self.map_rule
        return rule.rank_by or (backbone_ranking(self.measure) if rule.backbone else "weight")


# --- A map: the edges that pictures show, and where and in which community each node stands.


@dataclass(frozen=True, eq=False)
class Map:
    """The groups of --split-by share the whole corpus's communities and positions."""

    recipe: Recipe
    networks: dict[Group, Network]
    communities: Ints | None
    positions: Floats
    colors: list[str]
    selection: tuple[str, ...] = ()  # sentences: which documents, and which topics
    # Given while the input was read. They may name files and documents.
    notices: tuple[str, ...] = ()
    one_sided: frozenset[str] = frozenset()  # the topics that are rare on one side of --contrast

    @property
    def whole(self) -> Network:
        return self.networks[None]

    @property
    def groups(self) -> list[Network]:
        return [network for group, network in self.networks.items() if group is not None]

    @property
    def unstable(self) -> Mask:
        """The topics that most other runs of --against lack."""
        shares = self.whole.recurrence
        return np.zeros(len(self.whole.ids), bool) if shares is None else shares < style.STABLE

    def community_members(self) -> dict[int, list[int]]:
        """The nodes of each community that has a colour, the largest first."""
        members: dict[int, list[int]] = {}
        if self.communities is not None:
            for node in np.argsort(-style.sizes_of(self.whole), kind="stable").tolist():
                if self.colors[node] != style.OTHER:
                    members.setdefault(int(self.communities[node]), []).append(node)
        return dict(sorted(members.items()))

    def between_communities(self, edges: Edges) -> Mask:
        """The edges that are drawn in their pen's `receded` colour."""
        if self.communities is None or self.recipe.evidence.contrast:
            return np.zeros(len(edges), bool)
        between: Mask = self.communities[edges.source] != self.communities[edges.target]
        return between

    def rare(self, network: Network) -> Mask:
        """The nodes that this group hardly has. Their best edges are mostly noise."""
        if self.recipe.evidence.contrast:
            return np.array([id_ in self.one_sided for id_ in network.ids])
        own, usual = network.prevalence, self.whole.prevalence
        if own is None or usual is None:
            return np.zeros(len(network.ids), bool)
        return own < RARE * usual

    def kinds(self, network: Network, edges: Edges | None = None) -> Ints:
        """The place in `style.PENS` of each of the network's edges, or of the given ones."""
        edges = network.edges if edges is None else edges
        rare = self.rare(network)
        from_rare = rare[edges.source] | (rare[edges.target] & (not network.directed))
        too_small = bool(network.untested and not self.whole.untested)
        return style.kinds_of(edges, self.recipe.level, from_rare, too_small)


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
