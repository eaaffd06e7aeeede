"""The whole page: the title, the map and the legend, one above the other."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from browsegraph.core.arrays import Array, Floats
from browsegraph.core.errors import counted, printable
from browsegraph.edges import Network
from browsegraph.map import caption
from browsegraph.map.map import Map, Pen, Widths, sizes_of
from browsegraph.settings import POINTS_IN
from browsegraph.write.figure import marks
from browsegraph.write.figure.marks import Box, Layer, Line, Marker, Nodes, Scene, Stroke
from browsegraph.write.figure.text import SIZE, Fonts, Label, filled, place_labels

# Up to the first number of nodes all get a label; past it, the second number do.
MOST_LABELLED, FEW_LABELS = 600, 150
_NARROWEST, _WIDEST = 480.0, 2_800.0
_SPACING = 68.0  # from a typical node to its nearest, which leaves room for a label
_LARGEST_RADIUS, _TYPICAL_RADIUS = (17.0, 24.0), 7.0
_BORDER = 44 + 38j  # between the outermost centres and the edge of a printed map
_MOST_STRETCH = 1.35
_COVERED = 0.13  # the share of a crowded map that labels may take


@dataclass(frozen=True)
class Plan:
    """What all the groups of --split-by share, so that their maps can be compared."""

    nodes: Nodes  # each as large as in any group
    area: float  # a radius is √(area × prevalence); 0 if there is no prevalence
    largest: float
    widths: Widths
    labels: list[Label]
    frame: Box

    def nodes_of(self, network: Network) -> Nodes:
        return replace(self.nodes, radii=_radii(network, self.area, self.largest))


@dataclass(frozen=True)
class Planner:
    """Makes the map as large as its labels need, or as a printed page allows."""

    map: Map
    family: list[Network]  # the whole corpus, or all its groups
    fonts: Fonts

    @cached_property
    def texts(self) -> dict[int, str]:
        return label_texts(self.map.whole)

    @cached_property
    def points(self) -> Array:
        """The positions, just far enough apart for labels, whatever their own unit."""
        points: Array = self.map.positions @ np.array([1, 1j])
        return points * (_SPACING / _spacing(points))

    def roomy(self) -> Plan:
        """The smallest map, of a few, on which every label finds a place."""
        limit = _WIDEST / max(np.ptp(self.points.real), np.ptp(self.points.imag), 1e-9)
        for step in range(10):
            scale = min(1.15**step, limit)
            plan = self._bare(self.points, scale)
            strokes = self._strokes(plan)
            labels = place_labels(self.texts, plan.nodes, strokes, self.fonts)
            # Labels that lie on many edges are worth a somewhat larger page, but no more.
            is_clear = step >= 2 or hiding(labels) <= 1
            if (len(labels) == len(self.texts) and is_clear) or scale == limit:
                break
        frame = self._frame(plan.nodes, labels, strokes)
        spare = max(0, _NARROWEST - frame.width) / 2
        frame = replace(frame, left=frame.left - spare, right=frame.right + spare)
        return replace(plan, labels=labels, frame=frame)

    def fitted(self, width: float, height: float, hairline: float, reshape: bool) -> Plan:
        """As large as this room allows, still without labels."""
        points, room = self.points, complex(width, height) - 2 * _BORDER
        room -= 2 * (1 + 1j) * self._swing
        scale = min(_scale(points, room), 1.9)
        if reshape and scale < 1 and self.map.settings.styling.positions_from is None:
            # A cramped map takes the height that is there, with a quarter turn if that gains much.
            upright, turned = _stretched(points, room), _stretched(1j * points, room)
            gain = Box.holding(turned).area > 1.3 * Box.holding(upright).area
            placed = turned if gain else upright
            scale = _spacing(placed) / _SPACING
            points = placed / scale
        plan = self._bare(points, scale, hairline)
        middle = complex(plan.frame.left + plan.frame.right, plan.frame.bottom + plan.frame.top) / 2
        return replace(plan, frame=Box.around(middle, complex(width, height) / 2))

    def labelled(self, plan: Plan, count: int) -> Plan:
        """With those of the first `count` labels that fit, and no more height than it uses."""
        texts, strokes = dict(list(self.texts.items())[:count]), self._strokes(plan)
        labels = place_labels(texts, plan.nodes, strokes, self.fonts, plan.frame)
        used = self._frame(plan.nodes, labels, strokes)
        bottom, top = max(used.bottom, plan.frame.bottom), min(used.top, plan.frame.top)
        return replace(plan, labels=labels, frame=replace(plan.frame, bottom=bottom, top=top))

    def few(self, plan: Plan) -> int:
        """How many labels leave a crowded map in sight."""
        lengths = [self.fonts.width(text.replace("\n", " "), SIZE) for text in self.texts.values()]
        areas = np.cumsum(lengths) * SIZE * marks.LINE_HEIGHT
        return max(1, int(np.searchsorted(areas, _COVERED * plan.frame.area)))

    def _bare(self, points: Array, scale: float, hairline: float = 0) -> Plan:
        shares = [n.prevalence for n in self.family if n.prevalence is not None]
        most = float(np.max(shares, initial=0))
        typical = float(np.sqrt(np.median(shares) / most)) if most else 1.0
        full_size = float(np.clip(_TYPICAL_RADIUS / max(typical, 1e-9), *_LARGEST_RADIUS))
        shrink = min(1.0, scale)
        largest = full_size * shrink
        area = largest**2 / most if most else 0.0
        crowd = max(len(n.edges) for n in self.family) / len(points)
        thinning = max(0.3, shrink * min(1, (5 / max(crowd, 1)) ** 0.5))
        widths = Widths.spanning(self.family, self.map.settings.ranking, thinning)
        radii = np.max([_radii(n, area, largest) for n in self.family], axis=0)
        nodes = Nodes(points * scale, radii, marks.markers_of(self.map))
        frame = Box.holding(nodes.centres)
        return Plan(nodes, area, largest, replace(widths, hairline=hairline), [], frame)

    def _strokes(self, plan: Plan) -> list[Stroke]:
        whole = self.map.whole
        if whole not in self.family:
            return []
        return marks.strokes_of(self.map, whole, plan.nodes, plan.widths)

    @property
    def _swing(self) -> float:
        """Room for loops."""
        return 24.0 * self.map.settings.pruning.self_loops

    def _frame(self, nodes: Nodes, labels: list[Label], strokes: list[Stroke]) -> Box:
        # The edges of any one group may bend further out than the nodes.
        reaches = nodes.reaches + (0 if self.map.whole in self.family else 22 + self._swing)
        points = [nodes.centres - reaches * (1 + 1j), nodes.centres + reaches * (1 + 1j)]
        points += [label.corners for label in labels]
        points += [marks.along(stroke.curve, 7) for stroke in strokes]
        return Box.holding(np.concatenate(points))


def hiding(labels: list[Label]) -> float:
    """1 if they lie on as much of the edges as a clear map can bear."""
    return sum(label.hidden for label in labels) / (6 * max(len(labels), 1))


def label_texts(whole: Network) -> dict[int, str]:
    """The nodes to label, the most prevalent first, or failing that the best connected."""
    edges, count, weight = whole.edges, len(whole.ids), whole.prevalence
    if weight is None or not np.ptp(sizes_of(whole)):
        weight = np.bincount(np.append(edges.source, edges.target), minlength=count).astype(float)
    order = np.argsort(-weight, kind="stable")[: count if count <= MOST_LABELLED else FEW_LABELS]
    labels = whole.labels
    return {node: printable(labels[node]) or printable(whole.ids[node]) for node in order.tolist()}


def _spacing(points: Array) -> float:
    """From a typical point to its nearest."""
    apart = np.abs(points[:: 1 + len(points) ** 2 // 1_000_000, None] - points)
    return float(np.median(np.where(apart > 0, apart, apart.max() or 1).min(axis=1)))


def _stretched(points: Array, room: complex) -> Array:
    points = points * min(_scale(points, room), 1.0)
    stretch = min(room.imag / max(np.ptp(points.imag), 1e-9), _MOST_STRETCH)
    return np.array(points.real + 1j * stretch * points.imag)


def _scale(points: Array, room: complex) -> float:
    spans = np.maximum([np.ptp(points.real), np.ptp(points.imag)], 1e-9)
    return float(min(room.real / spans[0], room.imag / spans[1]))


def _radii(network: Network, area: float, largest: float) -> Floats:
    """Area in proportion to prevalence, which Gephi's range of sizes does not allow."""
    if not area or network.prevalence is None:
        return np.full(len(network.ids), 0.45 * largest)
    radii: Floats = np.sqrt(area * network.prevalence)
    return radii.clip(min=0.12 * largest)  # an unused topic still shows


@dataclass(frozen=True)
class Sample:
    """`size` is a marker's radius or a pen's width."""

    paint: Marker | Pen
    size: float
    text: str


def _legend(planner: Planner, plan: Plan, network: Network, em: float) -> "_Sheet":
    """Below the map, and no wider."""
    map_, sheet = planner.map, _Sheet(plan.frame, em, planner.fonts, plan.frame.bottom)
    if not map_.settings.picture.legend:
        return sheet
    sheet.top -= 1.4 * em
    lists = [("", _edge_samples(map_, network, em)), _node_samples(map_, plan, em)]
    for heading, samples in reversed(lists) if map_.settings.sides else lists:
        if samples:
            sheet.paragraph(heading, marks.INK)
            sheet.columns(samples)
    pen, strength = map_.widest(network), caption.strength(map_.settings, plan.widths.column)
    widths = [Sample(pen, width, text) for text, width in plan.widths.samples(pen).items()]
    scales = {"Area: prevalence": _areas(planner.family, plan.area), f"Width: {strength}": widths}
    sheet.scales({heading: own for heading, own in scales.items() if own})
    for note in notes_of(map_, network, len(plan.labels)):
        sheet.paragraph(note, marks.SOFT_INK)
    return sheet


def _edge_samples(map_: Map, network: Network, em: float) -> list[Sample]:
    """The pens, and after them the marks that any node may have."""
    samples = []
    for look, text in caption.edge_keys(map_, network).items():
        pen = map_.pens[look]
        samples.append(Sample(pen, em * (0.3 if pen.is_bold else 0.07 + 0.11 * pen.weight), text))
    if unstable := int(map_.unstable.sum()):
        text = f"Hollow ({counted(unstable, map_.settings.noun)}): {caption.UNSTABLE}"
        samples.append(Sample(Marker("#808080", hollow=True), 0.45 * em, text))
    if map_.focal:
        samples.append(Sample(Marker("#808080", ringed=True), 0.25 * em, "Ringed: the focus"))
    return samples


def _node_samples(map_: Map, plan: Plan, em: float) -> tuple[str, list[Sample]]:
    """With their heading."""
    grey, many = map_.settings.picture.greyscale, len(map_.community_members()) > 10
    # In a narrow figure, two names for each of many communities would take the map's room.
    meaning, colors = caption.node_keys(map_, 1 if many and plan.frame.width <= 60 * em else 2)
    channel = "Shape and tone" if grey else "Colour and shape" if many else "Colour"
    samples = [
        Sample(marks.marker_for(color, grey), 0.4 * em, text) for color, text in colors.items()
    ]
    return f"{channel}: {meaning}", samples


def notes_of(map_: Map, network: Network, labelled: int) -> list[str]:
    selection, made = caption.declared(map_, network) if map_.has_notes else ("", "")
    if labelled < (count := len(map_.whole.ids)):
        first = "most prevalent" if np.ptp(sizes_of(map_.whole)) else "best connected"
        nodes = counted(count, map_.settings.noun)
        made += f" Labels: {labelled:,} of {nodes}, the {first} that fit."
    return [selection, made.strip()]


def _areas(family: list[Network], area: float) -> list[Sample]:
    if not area:
        return []
    most = _round_down(float(np.max([n.prevalence for n in family if n.prevalence is not None])))
    return [
        Sample(Marker("#ffffff"), (area * share) ** 0.5, f"{100 * share:g}%")
        for share in (_round_down(most / 4), most)
    ]


def _round_down(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power: float = 10.0 ** float(np.floor(np.log10(value) + 1e-9))
    return power * max(step for step in (1, 2, 5) if step * power <= value * (1 + 1e-8))


_ROW, _GAP, _PEN, _COLUMN = 1.3, 0.6, 2.4, 35.0  # in ems


@dataclass
class _Sheet:
    """A legend, filled from `top` down."""

    frame: Box
    em: float
    fonts: Fonts
    top: float
    strokes: list[Stroke] = field(default_factory=list)
    centres: list[complex] = field(default_factory=list)
    radii: list[float] = field(default_factory=list)
    markers: list[Marker] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)

    def layer(self) -> Layer:
        nodes = Nodes(np.array(self.centres, complex), np.array(self.radii), self.markers)
        return Layer(self.strokes, nodes, self.lines)

    def paragraph(self, text: str, color: str) -> None:
        texts = filled(text, self.frame.width, self.em, self.fonts)
        self.top = self._write(texts, self.frame.left, self.top, color)

    def columns(self, samples: list[Sample]) -> None:
        em = self.em
        span = em * (_PEN if any(isinstance(sample.paint, Pen) for sample in samples) else 1.1)
        indent = span + 0.5 * em
        longest = max(self.fonts.width(sample.text, em) for sample in samples) + indent + em
        count = min(len(samples), max(1, int(self.frame.width / min(longest, _COLUMN * em))))
        step, bottom = self.frame.width / count, self.top
        room = step - indent - em * (count > 1)
        wrapped = [filled(sample.text, room, em, self.fonts) for sample in samples]
        heights = np.array([len(texts) for texts in wrapped])
        columns = (count * (heights.cumsum() - 0.6 * heights) / heights.sum()).astype(int)
        for column, own in enumerate(np.unique(columns)):
            left, top = self.frame.left + column * step, self.top
            for place in np.flatnonzero(columns == own):
                self._show(samples[place], complex(left + span / 2, top - _ROW * em / 2))
                top = self._write(wrapped[place], left + indent, top, marks.SOFT_INK)
            bottom = min(bottom, top)
        self.top = bottom - _GAP * em

    def scales(self, scales: dict[str, list[Sample]]) -> None:
        """Each heading with its samples after it, running on like words."""
        em, x = self.em, self.frame.left
        radii = [s.size for own in scales.values() for s in own if isinstance(s.paint, Marker)]
        row = _ROW * em
        tall = max([row, *(2 * radius + 2 for radius in radii)])
        for heading, samples in scales.items():
            spans = [_PEN * em if isinstance(s.paint, Pen) else 2 * s.size for s in samples]
            steps = np.add(spans, [self.fonts.width(sample.text, em) for sample in samples]) + em
            lead = self.fonts.width(heading, em) + 0.8 * em
            if x + lead + sum(steps) - 0.6 * em > self.frame.right and x > self.frame.left:
                x, self.top, tall = self.frame.left, self.top - tall - 0.2 * em, row
            if x + lead + sum(steps) - 0.6 * em > self.frame.right:
                self.paragraph(heading, marks.INK)
            else:
                self.lines.append(Line(heading, complex(x, self.top - tall / 2), em))
                x += lead
            for sample, span, step in zip(samples, spans, steps, strict=True):
                at = complex(x, self.top - tall / 2)
                self._show(sample, at + span / 2)
                self.lines.append(Line(sample.text, at + span + 0.3 * em, em, color=marks.SOFT_INK))
                x += step
            x += 1.5 * em
        self.top -= tall + _GAP * em if scales else 0

    def _write(self, texts: list[str], left: float, top: float, color: str) -> float:
        row = _ROW * self.em
        for number, text in enumerate(texts):
            at = complex(left, top - (number + 0.5) * row)
            self.lines.append(Line(text, at, self.em, color=color))
        return top - len(texts) * row

    def _show(self, sample: Sample, middle: complex) -> None:
        if isinstance(sample.paint, Pen):
            curve = (middle + np.linspace(-0.5, 0.5, 4) * _PEN * self.em).tolist()
            self.strokes.append(marks.headed(curve, sample.size, sample.paint, heads=0))
        else:
            self.centres.append(middle)
            self.radii.append(sample.size)
            self.markers.append(sample.paint)


# In printed points: what journals commonly ask for.
SMALLEST_TYPE, HAIRLINE = 6.0, 0.3
_COMFORTABLE_TYPE = 7.5
# A page's text block. A figure wider than this is a poster, and may be taller in proportion.
PAGE_WIDTH, PAGE_HEIGHT = 170 * POINTS_IN["mm"], 225 * POINTS_IN["mm"]
_PRINTED_MARGIN = 4.0  # a publisher adds the rest
_LEAST_MAP = 160.0  # its height, however long the legend


def texts_of(map_: Map) -> list[str]:
    """All the user's own text that the figures of this graph and its groups may show."""
    settings, whole = map_.settings, map_.whole
    return [
        *label_texts(whole).values(),
        *(line for network in map_.networks.values() for line in caption.titles(settings, network)),
        *caption.node_keys(map_)[1].values(),
        *caption.edge_keys(map_, whole).values(),
        *notes_of(map_, whole, 0),
    ]


def compose(map_: Map, group: str | None, fonts: Fonts) -> Scene:
    planner = Planner(map_, [map_.whole] if group is None else map_.groups, fonts)
    network = map_.networks[group]
    if width := map_.settings.picture.points:
        plan, scale = _for_print(planner, width)
        em, margin = SIZE, _PRINTED_MARGIN
    else:
        plan, scale = planner.roomy(), 1.0
        # A large map is first seen shrunk, and its legend should be legible then.
        em = SIZE * max(1, plan.frame.width / 1_050)
        margin = 2 * em
    title, legend, used = _trim(planner, plan, network, em)
    nodes, labels = plan.nodes_of(network), plan.labels
    strokes = marks.strokes_of(map_, network, nodes, plan.widths)
    if group is not None:
        # Labels follow the group's own edges and radii, unless one would then be lost.
        wanted = {label.node: planner.texts[label.node] for label in labels}
        own = place_labels(wanted, nodes, strokes, fonts, plan.frame)
        labels = own if len(own) == len(labels) else labels
    page = Box(used.left - margin, used.bottom - margin, used.right + margin, used.top + margin)
    drawn = Layer(strokes, nodes, [line for label in labels for line in label.lines])
    crowded = len(labels) < len(nodes.centres)
    return Scene(page, scale, plan.widths.hairline, crowded, drawn, legend, title)


def tallest(width: float) -> float:
    return PAGE_HEIGHT * max(1, width / PAGE_WIDTH)


def _for_print(planner: Planner, width: float) -> tuple[Plan, float]:
    """The plan with the largest type in which every label fits, and printed points to its unit."""
    least = SMALLEST_TYPE / SIZE
    # Even a map of a few nodes needs no large type, short of a poster.
    most = min(width / max(0.95 * np.ptp(planner.points.real), 340), max(width / 560, 0.75))
    count = len(planner.texts)
    scales = np.geomspace(most, least, 4 + (most > 2 * least)).tolist() if most > least else [least]
    for scale in scales:
        plan = planner.labelled(_fitted(planner, width, scale, reshape=False), count)
        # Smaller type is worth it to uncover edges, but less so below a comfortable size.
        bearable = 1 if scale * SIZE > _COMFORTABLE_TYPE else 2
        if len(plan.labels) == count and hiding(plan.labels) <= bearable:
            return plan, scale
    plan = planner.labelled(bare := _fitted(planner, width, least, reshape=True), count)
    if len(plan.labels) == count:
        return plan, least
    # Those that fitted were in the emptiest places. The most prevalent are to have them instead.
    fitted = len(plan.labels)
    return planner.labelled(bare, fitted if fitted >= 0.8 * count else planner.few(plan)), least


def _fitted(planner: Planner, width: float, scale: float, reshape: bool) -> Plan:
    """The map gets the height that the title and the legend leave."""
    across, down = (length / scale - 2 * _PRINTED_MARGIN for length in (width, tallest(width)))
    draft = planner.fitted(across, down, HAIRLINE / scale, reshape)
    *_, used = _trim(planner, draft, planner.family[0], SIZE)
    left = down - (used.height - draft.frame.height) - 1.5 * SIZE
    return planner.fitted(across, max(left, _LEAST_MAP), HAIRLINE / scale, reshape)


def _trim(planner: Planner, plan: Plan, shown: Network, em: float) -> tuple[list[Line], Layer, Box]:
    """One map's title and legend, and the room that it takes with the longest of its family."""
    frame, titles = plan.frame, {}
    size = em * (1.6 if frame.width > 60 * em else 1.35)
    for own in planner.family:
        texts = caption.titles(planner.map.settings, own)
        titles[own] = [line for t in texts for line in filled(t, frame.width, size, planner.fonts)]
    rows = max(map(len, titles.values()))
    top = frame.top + (1.3 * size * rows + 1.2 * em if rows else 0)
    first = complex(frame.left, top - 0.65 * size)
    title = [Line(text, first - 1.3j * row * size, size) for row, text in enumerate(titles[shown])]
    legends = {own: _legend(planner, plan, own, em) for own in planner.family}
    bottom = min(legend.top for legend in legends.values())
    return title, legends[shown].layer(), replace(frame, bottom=bottom, top=top)
