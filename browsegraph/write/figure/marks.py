"""What a figure is made of: markers for the nodes, strokes for the edges and lines of text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Literal, NamedTuple

import numpy as np

from browsegraph.core.arrays import Array, Floats
from browsegraph.edges import Edges, Network
from browsegraph.map.map import OTHER, PALETTE, Map, Pen, Widths, pens_of

Align = Literal["left", "center", "right"]
INK = "#1a1a1a"
SOFT_INK = "#444444"
LINE_HEIGHT = 1.18  # of a label's lines, in ems


# --- Markers.


def _star(points: int, turn: float = 0, inner: float = 1) -> Array:
    """The corners of a star, which lie at radius 1 and at radius `inner` in turn.

    The first corner is at `turn`, a share of the full circle.
    """
    corners = np.exp(2j * np.pi * (turn + np.arange(2 * points) / (2 * points)))
    return np.array(corners * np.tile([1, inner], points))


# The corners of each shape go anticlockwise.
_SHAPES = {
    "circle": _star(36),
    "square": _star(2, turn=1 / 8),
    "triangle": _star(3, turn=1 / 4)[::2],
    "diamond": _star(2, inner=1.3),
    "cross": np.outer(1j ** np.arange(4), [1 - 0.4j, 1 + 0.4j, 0.4 + 0.4j]).ravel(),
    "wedge": _star(3, turn=3 / 4)[::2],
    "star": _star(5, turn=1 / 4, inner=0.55),
}
_TONES = ("#262626", "#808080", "#d9d9d9")
SAFE_COLORS = 10  # colour-blind readers can tell this many of the palette apart


@cache
def outline(shape: str) -> Array:
    """The corners of a shape that has the area of a circle of radius 1.

    Area then means prevalence, whatever the shape.
    """
    corners = _SHAPES[shape]
    if shape == "circle":
        return corners
    area = (corners.conj() * np.roll(corners, -1)).imag.sum() / 2
    scaled: Array = corners * np.sqrt(np.pi / area)
    return scaled


@dataclass(frozen=True)
class Marker:
    color: str
    shape: str = "circle"
    hollow: bool = False
    ringed: bool = False


@dataclass(frozen=True)
class Nodes:
    centres: Array
    radii: Floats  # a marker has the area of a circle with this radius
    markers: list[Marker]

    @cached_property
    def reaches(self) -> Floats:
        """How far each node's farthest corner lies from its centre."""
        farthest = [np.abs(outline(marker.shape)).max() for marker in self.markers]
        return np.multiply(self.radii, farthest)

    def rim(self, node: int, direction: complex) -> float:
        """How far the node's outline lies from its centre in this direction."""
        if self.markers[node].shape == "circle":
            return float(self.radii[node])
        corners = outline(self.markers[node].shape)
        points = np.linspace(corners, np.roll(corners, -1), 6, endpoint=False).ravel()
        facing = points[np.abs(np.angle(points / direction)).argmin()]
        return float(self.radii[node] * abs(facing))

    def extents(self, node: int, directions: Array) -> Floats:
        """How far any corner of the node juts out in each of these directions."""
        corners = self.radii[node] * outline(self.markers[node].shape)
        extents: Floats = (corners / directions[:, None]).real.max(axis=1)
        return extents


def marker_for(color: str, greyscale: bool) -> Marker:
    """The marker that stands for one of the colours in `Map.colors`."""
    no_community = Marker(_TONES[-1] if greyscale else OTHER)
    if color == OTHER:
        return no_community
    place = PALETTE.index(color)
    if not greyscale:
        return Marker(color, "circle" if place < SAFE_COLORS else "square")
    # The first seven markers differ in shape, and any two differ in shape or in tone.
    shapes = list(_SHAPES)
    markers = [
        Marker(_TONES[number % len(_TONES)], shapes[number % len(shapes)])
        for number in range(len(_TONES) * len(shapes))
    ]
    markers.remove(no_community)
    return markers[place]


def markers_of(map_: Map) -> list[Marker]:
    greyscale = map_.settings.picture.greyscale
    unstable = map_.unstable
    by_color = {color: marker_for(color, greyscale) for color in set(map_.colors)}
    return [
        replace(by_color[color], hollow=bool(unstable[node]), ringed=node in map_.focal)
        for node, color in enumerate(map_.colors)
    ]


# --- The parts of a scene.


@dataclass(frozen=True)
class Stroke:
    """A cubic Bézier curve, and a triangle for each arrowhead."""

    curve: Array
    heads: tuple[Array, ...]
    width: float
    pen: Pen


@dataclass(frozen=True)
class Shape:
    """A line through these points in a chart, or the pale band that they enclose."""

    points: Array
    color: str
    width: float
    is_band: bool = False


@dataclass(frozen=True)
class Line:
    """A line of text. `at` is its left end, middle or right end, halfway up."""

    text: str
    at: complex
    size: float
    align: Align = "left"
    color: str = INK


@dataclass(frozen=True)
class Box:
    left: float
    bottom: float
    right: float
    top: float

    @staticmethod
    def holding(points: Array) -> "Box":
        return Box(points.real.min(), points.imag.min(), points.real.max(), points.imag.max())

    @staticmethod
    def around(centre: complex, half: complex) -> "Box":
        """`half` leads from the centre to the upper right corner."""
        low, high = centre - half, centre + half
        return Box(low.real, low.imag, high.real, high.imag)

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def centre(self) -> complex:
        return complex(self.left + self.right, self.bottom + self.top) / 2

    def padded(self, margin: float) -> "Box":
        return Box(self.left - margin, self.bottom - margin, self.right + margin, self.top + margin)


@dataclass(frozen=True)
class Layer:
    strokes: list[Stroke]
    nodes: Nodes
    lines: list[Line]


@dataclass(frozen=True)
class Scene:
    page: Box
    scale: float  # a unit is printed this many points long
    hairline: float  # no line is thinner than this
    is_crowded: bool  # some nodes have no label
    map: Layer
    legend: Layer
    title: list[Line]
    shapes: Sequence[Shape] = ()  # only a chart has them


# --- Strokes.

# With more edges than this, no route or label could keep clear of them.
MOST_TO_AVOID = 3_000
_RIM_GAP = 1.2  # an edge stops this far short of a node
# A line's middle may swing out by these shares of its length, or of _LONGEST_BENT if that is less.
_BENDS = np.array([0, 0.04, -0.04, 0.08, -0.08, 0.13, -0.13, 0.19, -0.19])
_LONGEST_BENT = 130.0
# These are places in a Bézier curve: an end, and the control point that it leaves towards.
_START = (0, 1)
_END = (3, 2)


class _Style(NamedTuple):
    """How an edge is drawn. Styles sort from the back of the picture to the front."""

    depth: int  # the place of its pen in `Map.pens`
    width: float


def strokes_of(map_: Map, network: Network, nodes: Nodes, widths: Widths) -> list[Stroke]:
    """A stroke for each edge, from the back of the picture to the front.

    Two directions that look alike share a line with two heads. Any other two bow apart.
    """
    edges = network.edges
    pens = list(map_.pens.values())
    styles = _styles(map_, network, widths)
    size = min(1, 0.25 + widths.thinning)  # heads and bends shrink with the lines
    strokes = []
    for (source, target), style in sorted(styles.items(), key=lambda item: item[1]):
        reverse = None if source == target else styles.get((target, source))
        is_shared = reverse == style
        if is_shared and source > target:
            continue

        if source == target:
            curve = _loop(source, edges, nodes, style.width)
        else:
            start, end = nodes.centres[source], nodes.centres[target]
            middle = (start + end) / 2
            if len(edges) <= MOST_TO_AVOID:
                middle += _swing(min(source, target), max(source, target), nodes, size)
            if reverse and not is_shared:
                apart = 2.6 * widths.thinning + (style.width + reverse.width) / 2
                middle += 1j * _unit(start - end) * apart
            curve = _arc(source, target, nodes, middle)

        pen = pens[style.depth]
        # A bold line is a pair that differs between two groups, and that has no direction.
        if pen.is_bold or not network.directed:
            tips = []
        elif is_shared:
            tips = [_END, _START]
        else:
            tips = [_END]
        strokes.append(_with_heads(curve, style.width, pen, tips, size))
    return strokes


def _styles(map_: Map, network: Network, widths: Widths) -> dict[tuple[int, int], _Style]:
    """The style of each edge, under its source and target."""
    edges = network.edges
    back_to_front = list(map_.pens.values())
    pens = pens_of(network, map_.pens)
    line_widths = widths.of(edges.columns[widths.column], pens).round(2).clip(min=widths.hairline)
    return {
        (source, target): _Style(back_to_front.index(pen), width)
        for source, target, pen, width in zip(
            edges.source.tolist(), edges.target.tolist(), pens, line_widths.tolist(), strict=True
        )
    }


def _swing(start: int, end: int, nodes: Nodes, size: float) -> complex:
    """How far to move an edge's middle aside, so that it seems to end at no node on its way.

    The gentlest bend that clears those nodes wins.
    """
    chord = nodes.centres[end] - nodes.centres[start]
    if not chord:  # the user has put one node on the other
        return 0j
    # In this frame the edge runs from 0 to 1, and a bend b is the parabola y = 4b·x·(1 − x).
    seen = (nodes.centres - nodes.centres[start]) / chord
    near = (np.abs(seen.real - 0.5) < 0.499) & (np.abs(seen.imag) < 0.5)
    x, y = seen.real[near], seen.imag[near]
    bends = _BENDS * min(1, size**2 * _LONGEST_BENT / abs(chord))
    gaps = np.abs(4 * bends[:, None] * x * (1 - x) - y) * abs(chord) - nodes.reaches[near]
    costs = np.maximum(5 * size - gaps, 0).sum(axis=1) + 25 * np.abs(_BENDS)
    return complex(1j * float(bends[costs.argmin()]) * chord)


def _arc(source: int, target: int, nodes: Nodes, middle: complex) -> list[complex]:
    """A curve from the rim of one node to the rim of another, by way of `middle`."""
    control = 2 * middle - (nodes.centres[source] + nodes.centres[target]) / 2

    def rim(node: int) -> complex:
        outward = _unit(control - nodes.centres[node])
        return complex(nodes.centres[node] + (nodes.rim(node, outward) + _RIM_GAP) * outward)

    start, end = rim(source), rim(target)
    return [start, (start + 2 * control) / 3, (end + 2 * control) / 3, end]


def _loop(node: int, edges: Edges, nodes: Nodes, width: float) -> list[complex]:
    """A curve from the node back to itself, in the widest gap between its other edges."""
    centre = nodes.centres[node]
    neighbours = np.append(edges.target[edges.source == node], edges.source[edges.target == node])
    angles = np.sort(np.angle(nodes.centres[neighbours[neighbours != node]] - centre))
    outward = 1j
    if len(angles):
        gaps = np.diff(angles, append=angles[0] + 2 * np.pi)
        outward = np.exp(1j * (angles + gaps / 2)[gaps.argmax()])
    near = nodes.reaches[node] + _RIM_GAP
    far = 1.2 * nodes.reaches[node] + 22 + 3 * width
    shape = np.array([near, far, far, near]) * np.exp(0.55j * np.array([1, 1, -1, -1]))
    return list(centre + outward * shape)


def _with_heads(
    curve: list[complex], width: float, pen: Pen, tips: list[tuple[int, int]], size: float
) -> Stroke:
    """A stroke with an arrowhead at each of `tips`. The line stops inside, to keep a tip sharp."""
    curve = list(curve)
    length = min(3.6 * size + 1.9 * width, 10 * width)
    heads = []
    for tip, control in tips:
        backward = _unit(curve[control] - curve[tip]) * length
        heads.append(curve[tip] + backward * np.array([0, 1 + 0.4j, 1 - 0.4j]))
        curve[tip] += 0.9 * backward
        curve[control] += 0.6 * backward
    return Stroke(np.array(curve), tuple(heads), width, pen)


def along(curve: Array, steps: int) -> Array:
    """Points along a cubic Bézier curve."""
    t = np.linspace(0, 1, steps)[:, None]
    points: Array = (t ** np.arange(4) * (1 - t) ** np.arange(3, -1, -1) * [1, 3, 3, 1]) @ curve
    return points


def _unit(vector: complex) -> complex:
    return vector / abs(vector) if vector else 1
