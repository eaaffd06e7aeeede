"""How nodes, edges and labels look. The figure draws with this, and the page is sent it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask
from browsegraph.evidence.chance import LEVEL
from browsegraph.graph.edges import Edges, Network

# --- How nodes and edges look. The figure draws with this, and the page is sent it as data.


# Okabe and Ito's colours, then some of Paul Tol's muted ones: colour-blind readers can tell
# them apart. No twenty colours are safe for all, so a figure gives the second ten another shape.
PALETTE = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442",
    "#332288", "#882255", "#999933",
    "#8c510a", "#b2df8a", "#b8a9f0", "#2b2b2b", "#e7298a", "#7fe5e0", "#ffb3a7",
    "#1b5e20", "#9c27b0", "#e3cf9b",
)  # fmt: skip
OTHER = "#bbbbbb"
# Gephi stretches sizes to this range, and would stretch the positions with them.
SMALLEST, LARGEST = 4.0, 100.0
THINNEST, THICKEST = 0.6, 3.0
STABLE = 0.5  # the share of other runs that must have a topic or an edge


@dataclass(frozen=True)
class Pen:
    look: str  # what the legend calls it
    color: str
    dashes: tuple[float, ...] | None = None
    faint: bool = False  # always thin, whatever the edge's strength

    @property
    def receded(self) -> str:
        """Its colour between two communities: paler, but well short of a faint pen's."""
        if min(bytes.fromhex(self.color[1:])) >= 0xA0:  # pale already
            return self.color
        return "#" + bytes(round(0.58 * c + 107) for c in bytes.fromhex(self.color[1:])).hex()


# Each kind of edge, from the back of the picture to the front.
PENS = {
    "chance": Pen("Faint", "#dcdfe2", faint=True),
    "rare": Pen("Faint", "#dcdfe2", faint=True),
    "untested": Pen("Pale dots", "#a3a8ae", (1.0, 1.6)),
    "grouped": Pen("Dashed", "#c8102e", (4.0, 2.2)),
    "unreplicated": Pen("Dash-dot", "#7b4fa3", (5.0, 1.8, 1.2, 1.8)),
    "plain": Pen("Solid", "#565b61"),
    "negative": Pen("Dotted", "#1f4fd8", (1.3, 1.8)),
    "first": Pen("Blue", "#0072b2"),
    "second": Pen("Orange", "#e08a00"),
}
GREY_PENS = {
    kind: replace(pen, color="#cdcdcd" if pen.faint else "#303030") for kind, pen in PENS.items()
} | {
    "untested": replace(PENS["untested"], color="#a0a0a0"),
    "first": Pen("Solid", "#111111"),
    "second": Pen("Dashed", "#777777", (4.0, 1.6)),
}
KINDS = list(PENS)
_FAINT = np.array([pen.faint for pen in PENS.values()])


def kinds_of(edges: Edges, level: float, from_rare: Mask, too_small: bool) -> Ints:
    """Each edge's place in `PENS`. It is plain only if it passed every check that was run.

    `too_small`: a group that could not be tested must not look surer than those that were.
    """
    columns = edges.columns
    marks: dict[str, Mask] = {}  # the first that applies
    if "p_contrast" in columns:
        differs, first = columns["p_contrast"] <= LEVEL, columns["lift_a"] > columns["lift_b"]
        marks["rare"] = differs & from_rare
        marks["first"], marks["second"] = differs & first, differs
    marks["negative"] = columns["weight"] < 0
    if "q" in columns:
        marks["chance"] = ~passing(edges, level)
    else:
        marks["rare"], marks["untested"] = from_rare, np.full(len(edges), too_small)
    if "q_within" in columns:
        marks["grouped"] = columns["q_within"] > level
    if "replication" in columns:
        marks["unreplicated"] = columns["replication"] < STABLE
    return np.select(list(marks.values()), list(map(KINDS.index, marks)), KINDS.index("plain"))


def passing(edges: Edges, level: float) -> Mask:
    """The edges that are not ruled out as chance: all of them, if they were not tested."""
    if "q" not in edges.columns:
        return np.ones(len(edges), bool)
    passes: Mask = (edges.columns["q"] <= level) | (edges.source == edges.target)
    return passes


def colors_of(communities: Ints | None, count: int) -> list[str]:
    """A node that stands alone is grey. So are communities past the end of the palette, since a
    repeated colour would link them."""
    if communities is None:
        return [PALETTE[0]] * count
    colored = min(len(PALETTE), np.count_nonzero(np.bincount(communities) > 1))
    return [PALETTE[c] if c < colored else OTHER for c in communities.tolist()]


def sizes_of(network: Network) -> Floats:
    """Radii that grow with the square root of prevalence."""
    shares = network.prevalence
    roots = np.zeros(len(network.ids)) if shares is None else np.sqrt(shares)
    if np.ptp(roots) <= 1e-9 * roots.max():
        return np.full(len(roots), 20.0)
    sizes: Floats = SMALLEST + (LARGEST - SMALLEST) * ((roots - roots.min()) / np.ptp(roots))
    return sizes


def true_sizes_of(network: Network) -> Floats:
    """Radii whose areas are in proportion to prevalence, and add up to those of `sizes_of`."""
    sizes, shares = sizes_of(network), network.prevalence
    if shares is None or not shares.any():
        return sizes
    radii: Floats = np.sqrt(shares * (sizes**2).sum() / shares.sum())
    return radii


@dataclass(frozen=True)
class Widths:
    """Width by the square root of strength, so that one outlier does not thin all the rest."""

    column: str
    weakest: float
    strongest: float
    thinning: float = 1.0
    hairline: float = 0.0  # no line is thinner, however much the rest are thinned

    @staticmethod
    def spanning(
        drawn: Sequence[tuple[Edges, Ints]], column: str, thinning: float = 1.0
    ) -> "Widths":
        """One scale for several sets of edges, each with its kinds."""
        values = np.abs(
            np.concatenate([own.columns[column][~_FAINT[kinds]] for own, kinds in drawn])
        )
        values = values[np.isfinite(values)]
        if not len(values):
            return Widths(column, 0, 0, thinning)
        weakest, strongest = float(values.min()), float(values.max())
        equal = strongest - weakest <= 1e-9 * strongest
        return Widths(column, weakest, weakest if equal else strongest, thinning)

    @property
    def thinnest(self) -> float:
        return max(self.thinning * THINNEST, self.hairline)

    def of(self, values: Floats) -> Floats:
        low, span = self.weakest**0.5, self.strongest**0.5 - self.weakest**0.5
        # Values must double to take the whole range, or 1.4 and 1.5 would look far apart.
        full = max(span, (2**0.5 - 1) * low) or 1.0
        share = (np.sqrt(np.abs(values)) - low) / full + 0.25 * (1 - span / full)
        widths: Floats = self.thinning * (THICKEST - THINNEST) * np.nan_to_num(share)
        return self.thinnest + widths

    def of_edges(self, edges: Edges, kinds: Ints) -> Floats:
        return np.where(_FAINT[kinds], self.thinnest, self.of(edges.columns[self.column]))

    def samples(self) -> dict[str, float]:
        """For a legend: a few values, as text, with their widths."""
        values = (
            np.linspace(self.weakest**0.5, self.strongest**0.5, 3 if self.strongest else 0) ** 2
        )
        texts = (f"{value:,.0f}" if value >= 10 else f"{value:.2g}" for value in values)
        return dict(zip(texts, self.of(values).tolist(), strict=True))


