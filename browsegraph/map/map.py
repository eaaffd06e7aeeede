"""A map: the edges that pictures show, and how they and the nodes look."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask
from browsegraph.edges import Network
from browsegraph.evidence.options import Group
from browsegraph.evidence.verdict import STABLE, Checks, Look
from browsegraph.measures.scores import rounded
from browsegraph.settings import Settings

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
SIDE_COLORS = (OTHER, OTHER, PALETTE[0], PALETTE[1])  # of topics, by their place in verdict.SIDES


@dataclass(frozen=True)
class Pen:
    name: str  # what the legend calls it
    color: str
    dashes: tuple[float, ...] | None = None
    weight: float = 1.0  # how much of an edge's strength its width shows
    is_bold: bool = False  # thicker than any other, whatever the strength


# In order of weight, in greyscale too: what passed every check, what passed some, and chance.
PENS: dict[Look, Pen] = {
    "faint": Pen("Faint", "#dcdfe2", weight=0),
    "untested": Pen("Dotted", "#8496a8", (1.0, 1.6), 0.3),
    "negative": Pen("Dash-dot", "#4a6fdc", (5.0, 1.8, 1.2, 1.8), 0.6),
    "some": Pen("Dashed", "#9298a0", (3.6, 1.8), 0.35),
    "strong": Pen("Solid", "#33383d"),
    "second": Pen("Bold orange", PALETTE[1], is_bold=True),
    "first": Pen("Bold blue", PALETTE[0], is_bold=True),
}


def pens_for(checks: Checks, greyscale: bool = False) -> dict[Look, Pen]:
    """The pens of one map. `checks` are those of the whole corpus."""
    pens = dict(PENS)
    if checks.untested:  # these are all the lines, so their widths take the whole range
        pens["untested"] = replace(pens["untested"], color="#5f7285", weight=1.0)
    if checks.sides:  # the usual map is the ground for what differs
        pens["strong"] = Pen("Solid", "#83898f", weight=0.45)
        pens["some"] = replace(pens["some"], color="#b4b9bf", weight=0.15)
    if greyscale:
        pens = {look: replace(pen, color=_as_grey(pen.color)) for look, pen in pens.items()}
        pens["first"] = Pen("Bold solid", "#111111", is_bold=True)
        pens["second"] = Pen("Bold dashed", "#111111", (4.0, 1.6), is_bold=True)
    return pens


def _as_grey(color: str) -> str:
    """The grey that is as light as the colour's green, which the eye weighs most."""
    green = color[3:5]
    return f"#{green}{green}{green}"


def pens_of(network: Network, pens: Mapping[Look, Pen]) -> list[Pen]:
    """The pen that draws each edge."""
    return [pens[verdict.look] for verdict in network.verdicts]


def colors_of(communities: Ints | None, count: int) -> list[str]:
    """The colour of each node.

    A node that stands alone is grey. So are communities past the end of the palette, since a
    repeated colour would link them.
    """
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
    sizes = sizes_of(network)
    shares = network.prevalence
    if shares is None or not shares.any():
        return sizes
    radii: Floats = np.sqrt(shares * (sizes**2).sum() / shares.sum())
    return radii


@dataclass(frozen=True)
class Widths:
    """A line's width goes by the square root of its strength, so one outlier thins no others."""

    column: str
    weakest: float
    strongest: float
    thinning: float = 1.0
    hairline: float = 0.0  # no line is thinner, however much the rest are thinned

    @staticmethod
    def spanning(drawn: Sequence[Network], column: str, thinning: float = 1.0) -> "Widths":
        """One scale for several networks. Lines whose width shows no strength do not count."""
        shown = []
        for network in drawn:
            shows_strength = [pen.weight > 0 and not pen.is_bold for pen in pens_of(network, PENS)]
            shown.append(network.edges.columns[column][shows_strength])
        values = np.abs(np.concatenate(shown))
        values = values[np.isfinite(values)]
        if not len(values):
            return Widths(column, 0, 0, thinning)
        weakest, strongest = float(values.min()), float(values.max())
        equal = strongest - weakest <= 1e-9 * strongest
        return Widths(column, weakest, weakest if equal else strongest, thinning)

    def of(self, values: Floats, pens: Sequence[Pen]) -> Floats:
        """The widths of lines that have these strengths and pens."""
        low = self.weakest**0.5
        span = self.strongest**0.5 - self.weakest**0.5
        # Values must double to take the whole range, or 1.4 and 1.5 would look far apart.
        full = max(span, (2**0.5 - 1) * low) or 1.0
        share = np.nan_to_num((np.sqrt(np.abs(values)) - low) / full + 0.25 * (1 - span / full))
        share = np.where([pen.is_bold for pen in pens], 1.1, share * [pen.weight for pen in pens])
        thinnest = max(self.thinning * THINNEST, self.hairline)
        widths: Floats = thinnest + self.thinning * (THICKEST - THINNEST) * share
        return widths

    def samples(self, pen: Pen) -> dict[str, float]:
        """For a legend: a few values, as text, with their widths."""
        roots = np.linspace(self.weakest**0.5, self.strongest**0.5, 3 if self.strongest else 0)
        values = roots**2
        texts = (f"{value:,.0f}" if value >= 10 else f"{value:.2g}" for value in values)
        return dict(zip(texts, self.of(values, [pen] * len(values)).tolist(), strict=True))


@dataclass(frozen=True)
class Record:
    """What a build read, as far as that is fit to share."""

    inputs: tuple[str, ...] = ()  # as a command would name them, with no folder
    documents: int = 0  # in the input, before any selection
    topics: int = 0  # in the model, before any was left out
    dates: tuple[str, str] | None = None  # the first and the last
    resampled_by: str = ""  # what --bootstrap drew, such as "source"
    unnamed_topics: bool = False
    has_metadata: bool = False


@dataclass(frozen=True, eq=False)
class Map:
    """The groups of --split-by share the whole corpus's communities and positions."""

    settings: Settings
    networks: dict[Group, Network]
    communities: Ints | None
    positions: Floats
    colors: list[str]
    record: Record = field(default_factory=Record)
    selection: tuple[str, ...] = ()  # sentences on which documents and topics are shown
    notices: tuple[str, ...] = ()
    focal: Sequence[int] = ()  # the nodes of --focus
    has_notes: bool = True  # under a figure; a report has them in its caption
    shows_groups: bool = False  # whether its figure is of the groups of --contrast, and not the map

    @property
    def whole(self) -> Network:
        return self.networks[None]

    @property
    def command(self) -> list[str]:
        """The words of the command that builds this map, less its outputs."""
        return ["browsegraph", "build", *self.record.inputs, *self.settings.flag_words]

    @property
    def groups(self) -> list[Network]:
        return [network for group, network in self.networks.items() if group is not None]

    @cached_property
    def pens(self) -> dict[Look, Pen]:
        return pens_for(self.whole.checks, self.settings.picture.greyscale)

    def widest(self, network: Network) -> Pen:
        """The pen that a legend's scale of widths is drawn with."""
        drawn = [pen for pen in pens_of(network, self.pens) if not pen.is_bold]
        return max(drawn, key=lambda pen: pen.weight, default=self.pens["strong"])

    @property
    def unstable(self) -> Mask:
        """The topics that most other runs of --against lack."""
        shares = self.whole.findings.get("recurrence")
        return np.zeros(len(self.whole.ids), bool) if shares is None else shares < STABLE

    def community_members(self) -> dict[int, list[int]]:
        """The nodes of each community that has a colour, those most linked inside it first.

        Its largest members would be the boilerplate, and say least about it.
        """
        if self.communities is None or self.settings.sides:
            return {}
        pairs = self.whole.pairs()
        edges = pairs.edges
        counts = np.array([verdict.guides for verdict in pairs.verdicts], bool)
        counts &= self.communities[edges.source] == self.communities[edges.target]
        strength = np.where(counts, edges.columns.get("lift", edges.columns["weight"]), 0)
        linked = np.zeros(len(self.communities))
        for end in (edges.source, edges.target):
            np.add.at(linked, end, strength)
        members: dict[int, list[int]] = {}
        for node in np.lexsort((-sizes_of(self.whole), -rounded(linked))).tolist():
            if self.colors[node] != OTHER:
                members.setdefault(int(self.communities[node]), []).append(node)
        return dict(sorted(members.items()))
