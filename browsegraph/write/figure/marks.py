"""What a figure is made of: markers for the nodes and strokes for the edges."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Literal

import numpy as np

from browsegraph.core.arrays import Array, Floats
from browsegraph.edges import Edges, Network
from browsegraph.map.map import OTHER, PALETTE, Map, Pen, Widths, pens_of

Align = Literal["left", "center", "right"]
INK, SOFT_INK = "#1a1a1a", "#444444"
LINE_HEIGHT = 1.18


def _star(points: int, turn: float, inner: float) -> Array:
    corners = np.exp(2j * np.pi * (turn + np.arange(2 * points) / (2 * points)))
    return np.array(corners * np.tile([1, inner], points))


# Corners, anticlockwise.
_SHAPES = {
    "circle": _star(36, 0, 1),
    "square": _star(2, 1 / 8, 1),
    "triangle": _star(3, 1 / 4, 1)[::2],
    "diamond": _star(2, 0, 1.3),
    "cross": np.outer(1j ** np.arange(4), [1 - 0.4j, 1 + 0.4j, 0.4 + 0.4j]).ravel(),
    "wedge": _star(3, 3 / 4, 1)[::2],
    "star": _star(5, 1 / 4, 0.55),
}
_TONES = ("#262626", "#808080", "#d9d9d9")


@cache
def outline(shape: str) -> Array:
    """With the area of a circle of radius 1, so that area means prevalence in any shape."""
    corners = _SHAPES[shape]
    area = (corners.conj() * np.roll(corners, -1)).imag.sum() / 2
    scaled: Array = corners * (1 if shape == "circle" else np.sqrt(np.pi / area))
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
    radii: Floats  # of circles with the same areas
    markers: list[Marker]

    @cached_property
    def reaches(self) -> Floats:
        """How far each juts out at most."""
        return np.multiply(self.radii, [np.abs(outline(own.shape)).max() for own in self.markers])

    def rim(self, node: int, direction: complex) -> float:
        """How far the node's outline lies from its centre that way."""
        if self.markers[node].shape == "circle":
            return float(self.radii[node])
        corners = outline(self.markers[node].shape)
        points = np.linspace(corners, np.roll(corners, -1), 6, endpoint=False).ravel()
        return float(self.radii[node] * abs(points[np.abs(np.angle(points / direction)).argmin()]))

    def extents(self, node: int, directions: Array) -> Floats:
        """How far it juts out each way."""
        corners = self.radii[node] * outline(self.markers[node].shape)
        extents: Floats = (corners / directions[:, None]).real.max(axis=1)
        return extents


def marker_for(color: str, greyscale: bool) -> Marker:
    """What stands for one of the colours in `Map.colors`."""
    alone = Marker(_TONES[-1] if greyscale else OTHER)
    if color == OTHER:
        return alone
    place = PALETTE.index(color)
    if not greyscale:
        return Marker(color, "circle" if place < 10 else "square")
    # The first seven differ in shape, and every two in shape or tone.
    shapes = list(_SHAPES)
    pairs = (Marker(_TONES[n % 3], shapes[n % 7]) for n in range(21))
    return [marker for marker in pairs if marker != alone][place]


def markers_of(map_: Map) -> list[Marker]:
    greyscale, unstable = map_.settings.picture.greyscale, map_.unstable
    known = {color: marker_for(color, greyscale) for color in set(map_.colors)}
    return [
        replace(known[color], hollow=bool(unstable[node]), ringed=node in map_.focal)
        for node, color in enumerate(map_.colors)
    ]


@dataclass(frozen=True)
class Stroke:
    """A cubic Bézier curve, and a triangle for each arrowhead."""

    curve: Array
    heads: tuple[Array, ...]
    width: float
    pen: Pen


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


@dataclass(frozen=True)
class Layer:
    strokes: list[Stroke]
    nodes: Nodes
    lines: list[Line]


@dataclass(frozen=True)
class Scene:
    page: Box
    scale: float  # printed points to a unit
    hairline: float
    crowded: bool  # some nodes have no label
    map: Layer
    legend: Layer
    title: list[Line]


# With more edges than this, no route or label could keep clear of them.
MOST_TO_AVOID = 3_000
_RIM_GAP = 1.2
# How far a line's middle may swing out, as a share of its length or of _LONGEST_BENT.
_BENDS = np.array([0, 0.04, -0.04, 0.08, -0.08, 0.13, -0.13, 0.19, -0.19])
_LONGEST_BENT = 130.0


def strokes_of(map_: Map, network: Network, nodes: Nodes, scale: Widths) -> list[Stroke]:
    """Two directions of equal width share a line with two heads. Others bow apart."""
    edges, pens, centres = network.edges, pens_of(network, map_.pens), nodes.centres
    widths = scale.of(edges.columns[scale.column], pens).round(2).clip(min=scale.hairline)
    pairs = zip(edges.source.tolist(), edges.target.tolist(), strict=True)
    order = list(map_.pens.values())  # from the back of the picture to the front
    looks = dict(zip(pairs, zip(map(order.index, pens), widths.tolist(), strict=True), strict=True))
    size = min(1, 0.25 + scale.thinning)  # of heads and bends
    strokes = []
    for (source, target), look in sorted(looks.items(), key=lambda item: item[1]):
        pen, width, back = order[look[0]], look[1], looks.get((target, source))
        # It is the pair that differs between two groups, so its line has no direction.
        heads = (network.directed and not pen.is_bold) * (1 + (back == look and source != target))
        if source == target:
            strokes.append(headed(_loop(source, edges, nodes, width), width, pen, heads, size))
        elif back != look or source < target:
            low, high = sorted((source, target))
            bend = _bend(low, high, nodes, size) if len(edges) <= MOST_TO_AVOID else 0
            start, end = centres[source], centres[target]
            middle = (start + end) / 2 + 1j * bend * (centres[high] - centres[low])
            if back and back != look:
                middle += 1j * _unit(start - end) * (2.6 * scale.thinning + (width + back[1]) / 2)
            curve = _arc(source, target, nodes, middle)
            strokes.append(headed(curve, width, pen, heads, size))
    return strokes


def _bend(one: int, other: int, nodes: Nodes, size: float) -> float:
    """The gentlest bend that clears the other nodes, so that no edge seems to end at one."""
    centres, radii = nodes.centres, nodes.reaches
    chord = centres[other] - centres[one] or 1e-9  # the user may have put one on the other
    seen = (centres - centres[one]) / chord
    near = (np.abs(seen.real - 0.5) < 0.499) & (np.abs(seen.imag) < 0.5)
    x, y = seen.real[near], seen.imag[near]
    bends = _BENDS * min(1, size**2 * _LONGEST_BENT / abs(chord))
    gaps = np.abs(4 * bends[:, None] * x * (1 - x) - y) * abs(chord) - radii[near]
    return float(bends[(np.maximum(5 * size - gaps, 0).sum(axis=1) + 25 * np.abs(_BENDS)).argmin()])


def _arc(source: int, target: int, nodes: Nodes, middle: complex) -> list[complex]:
    """From the rim of one node to the rim of another, by way of `middle`."""
    control = 2 * middle - (nodes.centres[source] + nodes.centres[target]) / 2

    def rim(node: int) -> complex:
        out = _unit(control - nodes.centres[node])
        return complex(nodes.centres[node] + (nodes.rim(node, out) + _RIM_GAP) * out)

    start, end = rim(source), rim(target)
    return [start, (start + 2 * control) / 3, (end + 2 * control) / 3, end]


def _loop(node: int, edges: Edges, nodes: Nodes, width: float) -> list[complex]:
    """In the widest gap between the node's other edges."""
    centres, radii = nodes.centres, nodes.reaches
    others = np.append(edges.target[edges.source == node], edges.source[edges.target == node])
    taken = np.sort(np.angle(centres[others[others != node]] - centres[node]))
    out = 1j
    if len(taken):
        gaps = np.diff(taken, append=taken[0] + 2 * np.pi)
        out = np.exp(1j * (taken + gaps / 2)[gaps.argmax()])
    rim, far = radii[node] + _RIM_GAP, 1.2 * radii[node] + 22 + 3 * width
    shape = np.array([rim, far, far, rim]) * np.exp(0.55j * np.array([1, 1, -1, -1]))
    return list(centres[node] + out * shape)


def headed(curve: list[complex], width: float, pen: Pen, heads: int, size: float = 1) -> Stroke:
    """A head at the end, or at both. The line stops inside it, to leave the tip sharp."""
    curve, triangles = list(curve), []
    length = min(3.6 * size + 1.9 * width, 10 * width)
    for tip, control in ((3, 2), (0, 1))[:heads]:
        back = _unit(curve[control] - curve[tip]) * length
        triangles.append(curve[tip] + back * np.array([0, 1 + 0.4j, 1 - 0.4j]))
        curve[tip] += 0.9 * back
        curve[control] += 0.6 * back
    return Stroke(np.array(curve), tuple(triangles), width, pen)


def along(curve: Array, steps: int) -> Array:
    """Points along a cubic Bézier curve."""
    t = np.linspace(0, 1, steps)[:, None]
    points: Array = (t ** np.arange(4) * (1 - t) ** np.arange(3, -1, -1) * [1, 3, 3, 1]) @ curve
    return points


def _unit(vector: complex) -> complex:
    return vector / abs(vector) if vector else 1
