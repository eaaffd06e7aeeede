"""The whole page: how large the map is, and what goes where."""

from dataclasses import dataclass, replace

import numpy as np

from browsegraph.core.arrays import Array, Floats
from browsegraph.core.errors import UsageError
from browsegraph.graph.network import Network
from browsegraph.write.figure import caption
from browsegraph.write.figure.fonts import Fonts
from browsegraph.write.figure.labels import SIZE, Label, place_labels
from browsegraph.write.figure.legend import filled, legend
from browsegraph.write.figure.marks import Box, Discs, Layer, Line, Scene, Stroke
from browsegraph.write.figure.strokes import Widths, along, strokes_of, widths_for
from browsegraph.write.figure.text import printable

# Up to the first number of nodes all get a label; past it, the second number do.
MOST_LABELLED, FEW_LABELS = 600, 150
# Points for the layout's largest radius. It keeps centres 2.5 of those apart, which leaves room
# for the top of _LARGEST_RADIUS.
_ROOM = 20.0
_LARGEST_RADIUS, _TYPICAL_RADIUS = (17.0, 24.0), 7.0
_WIDEST, _NARROWEST = 2_800.0, 480.0


@dataclass(frozen=True)
class _Plan:
    """What all the groups of --split-by share, so that their maps can be compared."""

    centres: Array
    area: float  # a radius is √(area × prevalence); 0 if there is no prevalence
    largest: float
    widths: Widths
    labels: list[Label]
    frame: Box


def texts_of(whole: Network) -> list[str]:
    """All the user's own text that the figures of this graph and its groups may show."""
    titles = [caption.title(group) for group in whole.groups.values()]
    return [*_label_texts(whole).values(), *titles, caption.within(whole)]


def compose(network: Network, fonts: Fonts) -> Scene:
    whole = network.whole or network
    family, texts = list(whole.groups.values()) if network.whole else [whole], _label_texts(whole)
    plan = _plan(whole, family, texts, fonts)
    radii = _radii(network, plan.area, plan.largest)
    strokes = strokes_of(network, plan.centres, radii, plan.widths)
    labels = plan.labels
    if network.whole:
        # Labels follow the group's own edges and radii, unless one would then be lost.
        wanted = {label.node: texts[label.node] for label in labels}
        own = place_labels(wanted, plan.centres, radii, strokes, fonts, plan.frame)
        labels = own if len(own) == len(labels) else labels

    frame = plan.frame
    # A large map is first seen shrunk, and its legend should be legible then.
    em = SIZE * max(0.9, (frame.right - frame.left) / 1_150)
    note = caption.caption(whole, plan.widths.column, len(labels))
    key, bottom = legend(family, plan.widths, plan.area, note, frame, em, fonts)
    titles, top = _titles(family, frame, 1.7 * em, fonts)
    headings = [*key.lines, *(line for lines in titles.values() for line in lines)]
    right = max(frame.right, *(t.at.real + fonts.width(t.text, t.size) for t in headings))
    lines = [line for label in labels for line in label.lines]
    return Scene(
        Box(frame.left - 2 * em, bottom - 2 * em, right + 2 * em, top + 2 * em),
        Layer(strokes, Discs(plan.centres, radii, network.colors), lines),
        key,
        titles[network],
    )


def _plan(whole: Network, family: list[Network], texts: dict[int, str], fonts: Fonts) -> _Plan:
    """The smallest page, of a few, on which every label finds a place."""
    if whole.positions is None:
        raise UsageError("A picture needs positions. Leave out --no-positions.")
    points = whole.positions @ np.array([1, 1j])
    snug = _ROOM / max(float(n.sizes.max()) for n in (whole, *whole.groups.values()))
    limit = _WIDEST / max(float(np.ptp(whole.positions, axis=0).max()), 1e-9)
    shares = [n.scores.prevalence for n in family if n.scores.prevalence is not None]
    most = float(np.max(shares, initial=0))
    typical = float(np.sqrt(np.median(shares) / most)) if most else 1.0
    full_size = float(np.clip(_TYPICAL_RADIUS / max(typical, 1e-9), *_LARGEST_RADIUS))
    crowd = max(len(n.map_edges) for n in family) / len(points)
    for step in range(10):
        scale = min(snug * 1.15**step, limit)
        centres, shrink = points * scale, min(1.0, scale / snug)
        largest = full_size * shrink
        area = largest**2 / most if most else 0.0
        widths = widths_for(family, max(0.3, shrink * min(1, (5 / max(crowd, 1)) ** 0.5)))
        radii = np.max([_radii(n, area, largest) for n in family], axis=0)
        strokes = strokes_of(whole, centres, radii, widths) if whole in family else []
        labels = place_labels(texts, centres, radii, strokes, fonts)
        # Labels that lie on many edges are worth a somewhat larger page, but no more.
        clear = step >= 2 or sum(label.hidden for label in labels) <= 6 * len(labels)
        if (clear and len(labels) == len(texts)) or scale == limit:
            break
    if len(labels) < len(texts) / 2:
        # Among thousands of dots there is no gap as large as a label, so it may cover some.
        obstacles = np.where(np.isin(np.arange(len(radii)), list(texts)), radii, -np.inf)
        labels = place_labels(texts, centres, obstacles, strokes, fonts)
    frame = _frame(centres, radii, labels, strokes)
    if whole not in family:  # room for the bends and loops of any group
        spare = 28 * (1 + whole.pruning.self_loops / 2)
        frame = _frame(centres, radii + spare, labels, [])
    return _Plan(centres, area, largest, widths, labels, frame)


def _label_texts(whole: Network) -> dict[int, str]:
    """The nodes to label, the most prevalent first, or failing that the best connected."""
    edges, count, weight = whole.map_edges, len(whole.ids), whole.scores.prevalence
    if weight is None or not np.ptp(whole.sizes):
        weight = np.bincount(np.append(edges.source, edges.target), minlength=count).astype(float)
    order = np.argsort(-weight, kind="stable")[: count if count <= MOST_LABELLED else FEW_LABELS]
    labels = whole.labels
    return {node: printable(labels[node]) or printable(whole.ids[node]) for node in order.tolist()}


def _radii(network: Network, area: float, largest: float) -> Floats:
    """Area in proportion to prevalence, which Gephi's range of sizes does not allow."""
    if not area or network.scores.prevalence is None:
        return np.full(len(network.ids), 0.45 * largest)
    radii: Floats = np.sqrt(area * network.scores.prevalence)
    return radii.clip(min=0.12 * largest)  # an unused topic still shows


def _frame(centres: Array, radii: Floats, labels: list[Label], strokes: list[Stroke]) -> Box:
    boxes = [label.box for label in labels]
    points = np.concatenate(
        [
            centres - radii * (1 + 1j),
            centres + radii * (1 + 1j),
            [complex(box.left, box.bottom) for box in boxes],
            [complex(box.right, box.top) for box in boxes],
            *(along(stroke.curve, 7) for stroke in strokes),
        ]
    )
    box = Box(points.real.min(), points.imag.min(), points.real.max(), points.imag.max())
    spare = max(0, _NARROWEST - (box.right - box.left)) / 2
    return replace(box, left=box.left - spare, right=box.right + spare)


def _titles(
    family: list[Network], frame: Box, size: float, fonts: Fonts
) -> tuple[dict[Network, list[Line]], float]:
    """Each one's title, and the top of the room that the longest takes."""
    wrapped = {n: filled(caption.title(n), frame.right - frame.left, size, fonts) for n in family}
    top = frame.top + 1.3 * size * max(map(len, wrapped.values()))
    first = complex(frame.left, top - 0.4 * size)
    return {
        network: [Line(text, first - 1.3j * row * size, size) for row, text in enumerate(texts)]
        for network, texts in wrapped.items()
    }, top
