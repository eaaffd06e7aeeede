"""The whole page: the title, the map and the legend, one above the other."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from browsegraph.core.arrays import Array, Floats
from browsegraph.core.text import counted, printable
from browsegraph.edges import Network
from browsegraph.map import caption
from browsegraph.map.map import Map, Pen, Widths, sizes_of
from browsegraph.settings import POINTS_IN
from browsegraph.write.figure import marks
from browsegraph.write.figure.marks import Box, Layer, Line, Marker, Nodes, Scene, Stroke
from browsegraph.write.figure.text import SIZE, Fonts, Label, filled, place_labels

MOST_LABELLED = 600  # in a map of up to this many nodes, each may get a label
FEW_LABELS = 150  # in a larger map, only this many may


def compose(map_: Map, group: str | None, fonts: Fonts) -> Scene:
    """The figure of one group of --split-by, or with None that of the whole corpus."""
    family = [map_.whole] if group is None else map_.groups
    planner = Planner(map_, family, fonts)
    network = map_.networks[group]
    printed_width = map_.settings.picture.points
    if printed_width:
        plan, scale = _for_print(planner, printed_width)
        em = SIZE
        margin = _PRINTED_MARGIN
    else:
        plan = planner.roomy()
        scale = 1.0
        # A large map is first seen shrunk, and its legend should be legible then.
        em = SIZE * max(1, plan.frame.width / 1_050)
        margin = 2 * em

    nodes = replace(plan.nodes, radii=_radii(network, plan.area, plan.largest_radius))
    strokes = marks.strokes_of(map_, network, nodes, plan.widths)
    labels = plan.labels
    if group is not None:
        # Labels follow the group's own edges and radii, unless one would then be lost.
        texts = {label.node: planner.texts[label.node] for label in labels}
        moved = place_labels(texts, nodes, strokes, fonts, plan.frame)
        if len(moved) == len(labels):
            labels = moved

    surround = _surround(planner, plan, network, em)
    return Scene(
        page=surround.box.padded(margin),
        scale=scale,
        hairline=plan.widths.hairline,
        is_crowded=len(labels) < len(nodes.centres),
        map=Layer(strokes, nodes, [line for label in labels for line in label.lines]),
        legend=surround.legend,
        title=surround.title,
    )


def texts_of(map_: Map) -> list[str]:
    """All the user's own text that the figures of this graph and its groups may show."""
    texts = list(label_texts(map_.whole).values())
    for network in map_.networks.values():
        texts += caption.titles(map_.settings, network)
    _, node_keys = caption.node_keys(map_)
    texts += node_keys.values()
    texts += caption.edge_keys(map_, map_.whole).values()
    texts += notes_of(map_, map_.whole, labelled=0)
    return texts


# --- The map.

_NARROWEST, _WIDEST = 480.0, 2_800.0  # without --width, a map's width lies between these
_SPACING = 68.0  # a typical node is this far from its nearest, which leaves room for a label
_TYPICAL_RADIUS = 7.0
_LARGEST_RADIUS = (17.0, 24.0)  # the radius of the most prevalent topic lies between these
_BORDER = 44 + 38j  # the outermost centres are this far from the edge of a printed map
_MOST_STRETCH = 1.35
_COVERED = 0.13  # labels may take this share of a crowded map


@dataclass(frozen=True)
class Plan:
    """What all the groups of --split-by share, so that their maps can be compared."""

    nodes: Nodes  # each is as large as it is in any group
    area: float  # a radius is √(area × prevalence); this is 0 if there is no prevalence
    largest_radius: float
    widths: Widths
    labels: list[Label]
    frame: Box


@dataclass(frozen=True)
class Planner:
    """A planner makes the map as large as its labels need, or as a printed page allows."""

    map: Map
    family: list[Network]  # this holds the whole corpus, or else all its groups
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
        largest_scale = _WIDEST / max(np.ptp(self.points.real), np.ptp(self.points.imag), 1e-9)
        for step in range(10):
            scale = min(1.15**step, largest_scale)
            plan = self._unlabelled(self.points, scale)
            strokes = self._strokes(plan)
            labels = place_labels(self.texts, plan.nodes, strokes, self.fonts)
            # Labels that lie on many edges are worth a somewhat larger page, but no more.
            is_clear = step >= 2 or _hiding(labels) <= 1
            if (len(labels) == len(self.texts) and is_clear) or scale == largest_scale:
                break
        frame = self._frame(plan.nodes, labels, strokes)
        spare = max(0, _NARROWEST - frame.width) / 2
        frame = replace(frame, left=frame.left - spare, right=frame.right + spare)
        return replace(plan, labels=labels, frame=frame)

    def fitted(self, width: float, height: float, hairline: float, *, reshape: bool) -> Plan:
        """The largest map that fits this width and height, still without labels."""
        room = complex(width, height) - 2 * _BORDER
        room -= 2 * (1 + 1j) * self._room_for_loops
        points = self.points
        scale = min(_scale_to_fit(points, room), 1.9)
        if reshape and scale < 1 and self.map.settings.styling.positions_from is None:
            reshaped = _reshaped(points, room)
            scale = _spacing(reshaped) / _SPACING
            points = reshaped / scale
        plan = self._unlabelled(points, scale, hairline)
        return replace(plan, frame=Box.around(plan.frame.centre, complex(width, height) / 2))

    def labelled(self, plan: Plan, count: int) -> Plan:
        """The plan with those of the first `count` labels that fit, and no height to spare."""
        texts = dict(list(self.texts.items())[:count])
        strokes = self._strokes(plan)
        labels = place_labels(texts, plan.nodes, strokes, self.fonts, plan.frame)
        used = self._frame(plan.nodes, labels, strokes)
        bottom = max(used.bottom, plan.frame.bottom)
        top = min(used.top, plan.frame.top)
        return replace(plan, labels=labels, frame=replace(plan.frame, bottom=bottom, top=top))

    def labels_for_a_crowd(self, plan: Plan) -> int:
        """How many labels leave a crowded map in sight."""
        lengths = [self.fonts.width(text.replace("\n", " "), SIZE) for text in self.texts.values()]
        covered = np.cumsum(lengths) * SIZE * marks.LINE_HEIGHT
        return max(1, int(np.searchsorted(covered, _COVERED * plan.frame.area)))

    def _unlabelled(self, points: Array, scale: float, hairline: float = 0) -> Plan:
        """Below a scale of 1, the nodes and the lines shrink with the distances."""
        shrink = min(1.0, scale)
        shares = _prevalences(self.family)
        top_share = float(np.max(shares, initial=0))
        typical_to_largest = float(np.sqrt(np.median(shares) / top_share)) if top_share else 1.0
        wanted_radius = _TYPICAL_RADIUS / max(typical_to_largest, 1e-9)
        largest_radius = float(np.clip(wanted_radius, *_LARGEST_RADIUS)) * shrink
        area = largest_radius**2 / top_share if top_share else 0.0
        radii = np.max([_radii(network, area, largest_radius) for network in self.family], axis=0)
        nodes = Nodes(points * scale, radii, marks.markers_of(self.map))

        edges_per_node = max(len(network.edges) for network in self.family) / len(points)
        thinning = max(0.3, shrink * min(1, (5 / max(edges_per_node, 1)) ** 0.5))
        widths = Widths.spanning(self.family, self.map.settings.ranking, thinning)
        widths = replace(widths, hairline=hairline)
        frame = Box.holding(nodes.centres)
        return Plan(nodes, area, largest_radius, widths, labels=[], frame=frame)

    @property
    def _is_of_groups(self) -> bool:
        return self.map.whole not in self.family

    @property
    def _room_for_loops(self) -> float:
        return 24.0 if self.map.settings.pruning.self_loops else 0.0

    def _strokes(self, plan: Plan) -> list[Stroke]:
        """The edges that labels should avoid. Groups have none in common."""
        if self._is_of_groups:
            return []
        return marks.strokes_of(self.map, self.map.whole, plan.nodes, plan.widths)

    def _frame(self, nodes: Nodes, labels: list[Label], strokes: list[Stroke]) -> Box:
        reaches = nodes.reaches
        if self._is_of_groups:  # the edges of any one group may bend further out than the nodes
            reaches = reaches + (22 + self._room_for_loops)
        points = [nodes.centres - reaches * (1 + 1j), nodes.centres + reaches * (1 + 1j)]
        points += [label.corners for label in labels]
        points += [marks.along(stroke.curve, 7) for stroke in strokes]
        return Box.holding(np.concatenate(points))


def label_texts(whole: Network) -> dict[int, str]:
    """The text of each node to label, the most prevalent first, or else the best connected."""
    count = len(whole.ids)
    importance = whole.prevalence
    if importance is None or not np.ptp(sizes_of(whole)):
        ends = np.append(whole.edges.source, whole.edges.target)
        importance = np.bincount(ends, minlength=count).astype(float)
    order = np.argsort(-importance, kind="stable").tolist()
    if count > MOST_LABELLED:
        order = order[:FEW_LABELS]
    return {node: printable(whole.labels[node]) or printable(whole.ids[node]) for node in order}


def _hiding(labels: list[Label]) -> float:
    """How much of the edges the labels hide, where 1 is the most that a clear map can bear."""
    return sum(label.hidden for label in labels) / (6 * max(len(labels), 1))


def _spacing(points: Array) -> float:
    """The distance from a typical point to its nearest."""
    sample = points[:: 1 + len(points) ** 2 // 1_000_000]
    apart = np.abs(sample[:, None] - points)
    nearest = np.where(apart > 0, apart, apart.max() or 1).min(axis=1)
    return float(np.median(nearest))


def _reshaped(points: Array, room: complex) -> Array:
    """A cramped map takes the height that is there, with a quarter turn if that gains much."""
    upright = _stretched(points, room)
    turned = _stretched(1j * points, room)
    return turned if Box.holding(turned).area > 1.3 * Box.holding(upright).area else upright


def _stretched(points: Array, room: complex) -> Array:
    """The points, shrunk to fit the room and then drawn out towards its height."""
    points = points * min(_scale_to_fit(points, room), 1.0)
    stretch = min(room.imag / max(np.ptp(points.imag), 1e-9), _MOST_STRETCH)
    return np.array(points.real + 1j * stretch * points.imag)


def _scale_to_fit(points: Array, room: complex) -> float:
    width, height = np.maximum([np.ptp(points.real), np.ptp(points.imag)], 1e-9)
    return float(min(room.real / width, room.imag / height))


def _prevalences(family: list[Network]) -> list[Floats]:
    return [network.prevalence for network in family if network.prevalence is not None]


def _radii(network: Network, area: float, largest_radius: float) -> Floats:
    """Areas are in proportion to prevalence, which Gephi's range of sizes does not allow."""
    if not area or network.prevalence is None:
        return np.full(len(network.ids), 0.45 * largest_radius)
    radii: Floats = np.sqrt(area * network.prevalence)
    return radii.clip(min=0.12 * largest_radius)  # an unused topic still shows


# --- A map for a printed width.

# Journals commonly ask for these sizes, in printed points.
SMALLEST_TYPE = 6.0
HAIRLINE = 0.3
_COMFORTABLE_TYPE = 7.5
# This is a page's text block. A wider figure is a poster, and may be taller in proportion.
PAGE_WIDTH, PAGE_HEIGHT = 170 * POINTS_IN["mm"], 225 * POINTS_IN["mm"]
_PRINTED_MARGIN = 4.0  # a publisher adds the rest
_LEAST_MAP_HEIGHT = 160.0  # the map keeps this much, however long the legend


def tallest(width: float) -> float:
    """The height that a figure of this printed width may have, in points."""
    return PAGE_HEIGHT * max(1, width / PAGE_WIDTH)


def _for_print(planner: Planner, width: float) -> tuple[Plan, float]:
    """The plan with the largest type in which every label fits, and the scale of its scene."""
    count = len(planner.texts)
    for scale in _scales_to_try(planner, width):
        plan = planner.labelled(_fitted_to_page(planner, width, scale, reshape=False), count)
        # Smaller type is worth it to uncover edges, but less so below a comfortable size.
        bearable = 1 if scale * SIZE > _COMFORTABLE_TYPE else 2
        if len(plan.labels) == count and _hiding(plan.labels) <= bearable:
            return plan, scale

    scale = SMALLEST_TYPE / SIZE
    unlabelled = _fitted_to_page(planner, width, scale, reshape=True)
    plan = planner.labelled(unlabelled, count)
    if len(plan.labels) == count:
        return plan, scale
    # The labels that fitted were in the emptiest places. The most prevalent get them instead.
    nearly_all_fit = len(plan.labels) >= 0.8 * count
    fewer = len(plan.labels) if nearly_all_fit else planner.labels_for_a_crowd(plan)
    return planner.labelled(unlabelled, fewer), scale


def _scales_to_try(planner: Planner, width: float) -> list[float]:
    """A few scales, from the largest type that is of use down to the smallest that is allowed."""
    smallest = SMALLEST_TYPE / SIZE
    filling_the_width = width / max(0.95 * np.ptp(planner.points.real), 340)
    # Even a map of a few nodes needs no large type, short of a poster.
    largest = min(filling_the_width, max(width / 560, 0.75))
    if largest <= smallest:
        return [smallest]
    steps = 5 if largest > 2 * smallest else 4
    scales: list[float] = np.geomspace(largest, smallest, steps).tolist()
    return scales


def _fitted_to_page(planner: Planner, width: float, scale: float, *, reshape: bool) -> Plan:
    """The map gets the height that the title and the legend leave."""
    across = width / scale - 2 * _PRINTED_MARGIN
    down = tallest(width) / scale - 2 * _PRINTED_MARGIN
    hairline = HAIRLINE / scale
    draft = planner.fitted(across, down, hairline, reshape=reshape)
    whole_height = _surround(planner, draft, planner.family[0], SIZE).box.height
    map_height = down - (whole_height - draft.frame.height) - 1.5 * SIZE
    return planner.fitted(across, max(map_height, _LEAST_MAP_HEIGHT), hairline, reshape=reshape)


# --- The title and the legend.


@dataclass(frozen=True)
class _Surround:
    title: list[Line]
    legend: Layer
    box: Box  # it holds the map, with the longest title and legend of the map's family


def _surround(planner: Planner, plan: Plan, shown: Network, em: float) -> _Surround:
    """The title above one map of the family, and the legend below it."""
    frame = plan.frame
    size = em * (1.6 if frame.width > 60 * em else 1.35)
    titles: dict[Network, list[str]] = {}
    for network in planner.family:
        titles[network] = []
        for text in caption.titles(planner.map.settings, network):
            titles[network] += filled(text, frame.width, size, planner.fonts)
    rows = max(map(len, titles.values()))
    top = frame.top + (1.3 * size * rows + 1.2 * em if rows else 0)
    start = complex(frame.left, top - 0.65 * size)
    title = [Line(text, start - 1.3j * row * size, size) for row, text in enumerate(titles[shown])]

    legends = {network: _legend(planner, plan, network, em) for network in planner.family}
    bottom = min(legend.top for legend in legends.values())
    return _Surround(title, legends[shown].layer(), replace(frame, bottom=bottom, top=top))


@dataclass(frozen=True)
class Sample:
    """An entry of the legend. `size` is a marker's radius or a pen's width."""

    paint: Marker | Pen
    size: float
    text: str


def _legend(planner: Planner, plan: Plan, network: Network, em: float) -> "_Sheet":
    """The legend stands below the map, and is no wider."""
    map_ = planner.map
    sheet = _Sheet(plan.frame, em, planner.fonts, top=plan.frame.bottom)
    if not map_.settings.picture.legend:
        return sheet
    sheet.top -= 1.4 * em

    sections = [("", _edge_samples(map_, network, em)), _node_section(map_, plan, em)]
    if map_.settings.sides:  # a contrast's first finding is which topics differ
        sections.reverse()
    for heading, samples in sections:
        if samples:
            sheet.paragraph(heading, marks.INK)
            sheet.columns(samples)

    pen = map_.widest(network)
    strength = caption.strength(map_.settings, plan.widths.column)
    widths = [Sample(pen, width, text) for text, width in plan.widths.samples(pen).items()]
    scales = {
        map_.settings.say("Area: share of the text"): _area_samples(planner.family, plan.area),
        f"Width: {strength}": widths,
    }
    sheet.scales({heading: samples for heading, samples in scales.items() if samples})

    for note in notes_of(map_, network, len(plan.labels)):
        sheet.paragraph(note, marks.SOFT_INK)
    return sheet


def _edge_samples(map_: Map, network: Network, em: float) -> list[Sample]:
    """The pens, and after them the marks that any node may have."""
    samples = []
    for look, text in caption.edge_keys(map_, network).items():
        pen = map_.pens[look]
        samples.append(Sample(pen, em * (0.3 if pen.is_bold else 0.07 + 0.11 * pen.weight), text))
    unstable = int(map_.unstable.sum())
    if unstable:
        text = f"Hollow ({counted(unstable, map_.settings.noun)}): {caption.UNSTABLE}"
        samples.append(Sample(Marker("#808080", hollow=True), 0.45 * em, text))
    if map_.focal:
        samples.append(Sample(Marker("#808080", ringed=True), 0.25 * em, "Ringed: the focus"))
    return samples


def _node_section(map_: Map, plan: Plan, em: float) -> tuple[str, list[Sample]]:
    """A heading that says what the nodes' colours mean, and a sample of each colour."""
    greyscale = map_.settings.picture.greyscale
    has_many = len(map_.community_members()) > marks.SAFE_COLORS
    # In a narrow figure, two names for each of many communities would take the map's room.
    is_narrow = plan.frame.width <= 60 * em
    meaning, texts = caption.node_keys(map_, most=1 if has_many and is_narrow else 2)
    if greyscale:
        channel = "Shape and tone"
    elif has_many:
        channel = "Colour and shape"
    else:
        channel = "Colour"
    samples = [
        Sample(marks.marker_for(color, greyscale), 0.4 * em, text) for color, text in texts.items()
    ]
    return f"{channel}: {meaning}", samples


def _area_samples(family: list[Network], area: float) -> list[Sample]:
    """Two circles for round shares, the larger near that of the most prevalent topic."""
    if not area:
        return []
    large = _round_down(float(np.max(_prevalences(family))))
    small = _round_down(large / 4)
    return [
        Sample(Marker("#ffffff"), (area * share) ** 0.5, f"{100 * share:g}%")
        for share in (small, large)
    ]


def _round_down(value: float) -> float:
    """The nearest number at or below `value` that is 1, 2 or 5 times a power of ten."""
    power: float = 10.0 ** float(np.floor(np.log10(value) + 1e-9))
    return power * max(step for step in (1, 2, 5) if step * power <= value * (1 + 1e-8))


def notes_of(map_: Map, network: Network, labelled: int) -> list[str]:
    """The two paragraphs under the legend: what was selected, and how the map was made."""
    selection, made = caption.declared(map_, network) if map_.has_notes else ("", "")
    count = len(map_.whole.ids)
    if labelled < count:
        favoured = "largest" if np.ptp(sizes_of(map_.whole)) else "best connected"
        nodes = counted(count, map_.settings.noun)
        made += f" Labels: {labelled:,} of {nodes}, the {favoured} that fit."
    return [selection, made.strip()]


# The legend's lengths are in ems.
_ROW_HEIGHT = 1.3
_SECTION_GAP = 0.6
_PEN_LENGTH = 2.4
_WIDEST_COLUMN = 35.0


@dataclass
class _Sheet:
    """A legend in the making. Whatever is added goes at `top`, and moves it down."""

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
        lines = filled(text, self.frame.width, self.em, self.fonts)
        self.top = self._write(lines, self.frame.left, self.top, color)

    def columns(self, samples: list[Sample]) -> None:
        """Add the samples, in as many columns of about equal height as fit."""
        em = self.em
        has_pens = any(isinstance(sample.paint, Pen) for sample in samples)
        paint_width = em * (_PEN_LENGTH if has_pens else 1.1)
        indent = paint_width + 0.5 * em
        longest = max(self.fonts.width(sample.text, em) for sample in samples) + indent + em
        fitting = int(self.frame.width / min(longest, _WIDEST_COLUMN * em))
        count = min(len(samples), max(1, fitting))
        column_width = self.frame.width / count
        gutter = em if count > 1 else 0

        text_width = column_width - indent - gutter
        wrapped = [filled(sample.text, text_width, em, self.fonts) for sample in samples]
        heights = np.array([len(lines) for lines in wrapped])
        column_of = (count * (heights.cumsum() - 0.6 * heights) / heights.sum()).astype(int)
        bottom = self.top
        for number, column in enumerate(np.unique(column_of)):  # a long sample may skip a column
            left = self.frame.left + number * column_width
            top = self.top
            for place in np.flatnonzero(column_of == column):
                middle = complex(left + paint_width / 2, top - _ROW_HEIGHT * em / 2)
                self._paint(samples[place], middle)
                top = self._write(wrapped[place], left + indent, top, marks.SOFT_INK)
            bottom = min(bottom, top)
        self.top = bottom - _SECTION_GAP * em

    def scales(self, scales: dict[str, list[Sample]]) -> None:
        """Add each heading with its samples after it, running on like words."""
        if not scales:
            return
        em = self.em
        height = _ROW_HEIGHT * em
        for samples in scales.values():
            for sample in samples:
                if isinstance(sample.paint, Marker):
                    height = max(height, 2 * sample.size + 2)

        x = self.frame.left
        for heading, samples in scales.items():
            paint_widths = [self._paint_width(sample) for sample in samples]
            text_widths = [self.fonts.width(sample.text, em) for sample in samples]
            steps = np.add(paint_widths, text_widths) + em
            heading_width = self.fonts.width(heading, em) + 0.8 * em
            length = heading_width + sum(steps) - 0.6 * em
            if x + length > self.frame.right and x > self.frame.left:  # it needs a new row
                x = self.frame.left
                self.top = self.top - height - 0.2 * em
                height = _ROW_HEIGHT * em
            if x + length > self.frame.right:  # even a whole row is too short for it
                self.paragraph(heading, marks.INK)
            else:
                self.lines.append(Line(heading, complex(x, self.top - height / 2), em))
                x += heading_width
            for sample, paint_width, step in zip(samples, paint_widths, steps, strict=True):
                start = complex(x, self.top - height / 2)
                self._paint(sample, start + paint_width / 2)
                text_start = start + paint_width + 0.3 * em
                self.lines.append(Line(sample.text, text_start, em, color=marks.SOFT_INK))
                x += step
            x += 1.5 * em
        self.top -= height + _SECTION_GAP * em

    def _write(self, lines: list[str], left: float, top: float, color: str) -> float:
        """Add these lines from `top` down, and give the height at which they end."""
        row_height = _ROW_HEIGHT * self.em
        for row, text in enumerate(lines):
            start = complex(left, top - (row + 0.5) * row_height)
            self.lines.append(Line(text, start, self.em, color=color))
        return top - len(lines) * row_height

    def _paint_width(self, sample: Sample) -> float:
        return _PEN_LENGTH * self.em if isinstance(sample.paint, Pen) else 2 * sample.size

    def _paint(self, sample: Sample, middle: complex) -> None:
        if isinstance(sample.paint, Pen):
            curve = middle + np.linspace(-0.5, 0.5, 4) * _PEN_LENGTH * self.em
            self.strokes.append(Stroke(curve, heads=(), width=sample.size, pen=sample.paint))
        else:
            self.centres.append(middle)
            self.radii.append(sample.size)
            self.markers.append(sample.paint)
