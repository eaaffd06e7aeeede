"""The figure of --contrast: how common each topic is in each group.

Periods get a small panel for each topic, with a line and its band. Other groups get a dot and its
whisker. Here a unit is a printed point.
"""

from dataclasses import dataclass, field, replace
from math import ceil

import numpy as np

from browsegraph.core.arrays import Array, Floats
from browsegraph.core.text import one_line, printable
from browsegraph.evidence.prevalence import Prevalences
from browsegraph.map import caption, trends
from browsegraph.map.map import Map
from browsegraph.write.figure.marks import (
    INK,
    SOFT_INK,
    Box,
    Layer,
    Line,
    Marker,
    Nodes,
    Scene,
    Shape,
)
from browsegraph.write.figure.scene import HAIRLINE, PAGE_WIDTH, tallest
from browsegraph.write.figure.text import Fonts, filled

_MARGIN, _GAP = 4.0, 9.0
_TITLE, _LABEL, _SMALL = 9.0, 7.0, 6.0  # sizes of type
_LEADING = 1.25
_PANEL_WIDTH, _PLOT_HEIGHT, _DOT_ROW = 88.0, 34.0, 7.6
_NOTES_ROOM = 72.0  # kept free for the title and the notes, when counting how many panels fit
_RULE = "#d6d6d6"


@dataclass(frozen=True)
class _Grid:
    """Where the panels go. It needs no font, so that a report's caption can count them too."""

    width: float
    columns: int
    names_width: float  # at the left of each row, for the names of groups that have no order
    plot_height: float
    topics: list[int]  # in the order of their panels

    @property
    def step(self) -> float:
        return (self.width - 2 * _MARGIN - self.names_width + _GAP) / self.columns

    @property
    def panel_height(self) -> float:
        """Two lines for its name, the plot, and the axis under it."""
        return 2 * _LEADING * _LABEL + 2 + self.plot_height + _LEADING * _SMALL + _GAP


def _prevalences(map_: Map) -> Prevalences:
    assert map_.whole.prevalences is not None
    return map_.whole.prevalences


def _grid(map_: Map) -> _Grid:
    """Lay out as many panels as the width and one page's height can hold."""
    prevalences = _prevalences(map_)
    width = map_.settings.picture.points or PAGE_WIDTH
    names_width = 0.0
    plot_height = _PLOT_HEIGHT
    if not prevalences.is_timeline:
        longest = max(map(len, prevalences.titles))
        names_width = min(0.62 * _SMALL * longest + 5, 0.33 * width)
        plot_height = _DOT_ROW * len(prevalences.labels)
    columns = max(1, round((width - 2 * _MARGIN - names_width) / (_PANEL_WIDTH + _GAP / 2)))
    grid = _Grid(width, columns, names_width, plot_height, [])

    notes_room = _NOTES_ROOM * (PAGE_WIDTH / width) ** 0.7  # a narrow figure has longer notes
    rows = max(1, int((tallest(width) - notes_room) / grid.panel_height))
    shown = trends.ranked(prevalences, map_.focal)[: rows * columns]
    return replace(grid, topics=trends.in_panels(prevalences, shown, map_.focal))


def notes_of(map_: Map) -> list[str]:
    """Sentences that say how to read the figure."""
    return [*map_.selection, *trends.notes(map_, _grid(map_).topics)]


def texts_of(map_: Map) -> list[str]:
    """All the user's own text that the figure may show."""
    names = [caption.topic_name(map_.whole, topic) for topic in _grid(map_).topics]
    return [*names, *_prevalences(map_).titles, *_titles(map_), *_all_notes(map_)]


def _titles(map_: Map) -> list[str]:
    given = printable(map_.settings.picture.title or "", 300).split("\n")
    return [*filter(None, given), caption.differences(map_.settings, map_.whole)]


def _all_notes(map_: Map) -> list[str]:
    """A report has the notes in its caption, and what was counted in its text."""
    if not (map_.has_notes and map_.settings.picture.legend):
        return []
    notes = [*notes_of(map_), *caption.about_comparison(map_.settings, map_.whole)]
    return [one_line(note, 400) for note in notes]


@dataclass
class _Canvas:
    """The figure in the making."""

    fonts: Fonts
    shapes: list[Shape] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    dots: list[tuple[complex, float, Marker]] = field(default_factory=list)

    def stroke(self, points: Array | list[complex], color: str, width: float) -> None:
        self.shapes.append(Shape(np.array(points), color, width))

    def paragraph(self, text: str, box: Box, top: float, size: float, color: str) -> float:
        """Write across the box from `top` down, and give the height at which it ends."""
        for line in filled(text, box.width, size, self.fonts):
            self.lines.append(
                Line(line, complex(box.left, top - _LEADING * size / 2), size, color=color)
            )
            top -= _LEADING * size
        return top

    def take_lines(self) -> list[Line]:
        """Hand over the text that was written so far, and start afresh."""
        lines = self.lines
        self.lines = []
        return lines

    def cut_to(self, text: str, width: float, size: float) -> str:
        while len(text) > 2 and self.fonts.width(text, size) > width:
            text = text[:-2].rstrip() + "…"
        return text


def compose(map_: Map, fonts: Fonts) -> Scene:
    """The title, the panels and the notes, from the top of the page down."""
    grid = _grid(map_)
    prevalences = _prevalences(map_)
    canvas = _Canvas(fonts)
    text_box = Box(_MARGIN, 0, grid.width - _MARGIN, 0)
    top = -_MARGIN
    for title in _titles(map_):
        top = canvas.paragraph(title, text_box, top, _TITLE, INK)
    titles = canvas.take_lines()
    top -= _GAP / 2

    scale_ends = trends.scale_ends(map_.whole)
    for place, topic in enumerate(grid.topics):
        row, column = divmod(place, grid.columns)
        left = _MARGIN + grid.names_width + column * grid.step
        plot_top = top - row * grid.panel_height - 2 * _LEADING * _LABEL - 2
        plot = Box(left, plot_top - grid.plot_height, left + grid.step - _GAP, plot_top)
        _name(canvas, map_, topic, plot)
        end = float(scale_ends[topic])
        if prevalences.is_timeline:
            _timeline(canvas, prevalences, topic, plot, end, trends.color_of(map_, topic))
        else:
            _dots(canvas, map_, topic, plot, end)
            if column == 0:
                _group_names(canvas, prevalences, plot, grid.names_width)
    bottom = top - ceil(len(grid.topics) / grid.columns) * grid.panel_height

    panel_lines = canvas.take_lines()
    bottom = canvas.paragraph(" ".join(_all_notes(map_)), text_box, bottom, _SMALL + 0.5, SOFT_INK)
    centres, radii, markers = zip(*canvas.dots, strict=True) if canvas.dots else ((), (), ())
    dots = Nodes(np.array(centres, complex), np.array(radii), list(markers))
    no_dots = Nodes(np.zeros(0, complex), np.zeros(0), [])
    return Scene(
        page=Box(0, bottom - _MARGIN, grid.width, 0),
        scale=1.0,
        hairline=HAIRLINE,
        is_crowded=False,
        map=Layer([], dots, panel_lines),
        legend=Layer([], no_dots, canvas.lines),
        title=titles,
        shapes=canvas.shapes,
    )


def _name(canvas: _Canvas, map_: Map, topic: int, plot: Box) -> None:
    """Write the topic's name above its plot, on at most two lines."""
    name = caption.topic_name(map_.whole, topic, opens=True)
    lines = filled(name, plot.width, _LABEL, canvas.fonts)
    if lines[2:]:
        lines = [lines[0], canvas.cut_to(" ".join(lines[1:]), plot.width, _LABEL)]
    color = INK if _prevalences(map_).varies[topic] else "#6b6b6b"
    for above, line in enumerate(reversed(lines)):
        at = complex(plot.left, plot.top + 2 + (above + 0.5) * _LEADING * _LABEL)
        canvas.lines.append(Line(line, at, _LABEL, color=color))


def _axis_ends(canvas: _Canvas, plot: Box, left: float, first: str, last: str) -> None:
    """Write what stands at the two ends of the axis under a plot."""
    y = plot.bottom - 0.75 * _SMALL
    room = (plot.right - left) / 2 - 1
    first, last = (canvas.cut_to(text, room, _SMALL) for text in (first, last))
    canvas.lines.append(Line(first, complex(left, y), _SMALL, "left", SOFT_INK))
    canvas.lines.append(Line(last, complex(plot.right, y), _SMALL, "right", SOFT_INK))


def _timeline(
    canvas: _Canvas, prevalences: Prevalences, topic: int, plot: Box, end: float, color: str
) -> None:
    """Draw one topic's line and band over the periods, on a scale from 0 to `end`."""
    assert prevalences.times is not None
    left = plot.left + 3 * _SMALL  # the scale stands before it
    elapsed = (prevalences.times - prevalences.times[0]) / np.ptp(prevalences.times)
    x = left + (plot.right - left) * elapsed

    def points(shares: Floats) -> Array:
        y = plot.bottom + plot.height * np.minimum(shares[:, topic] / end, 1)
        return np.asarray(x + 1j * y)

    for y, text in ((plot.bottom, "0"), (plot.top, f"{100 * end:.3g}%")):
        canvas.stroke([complex(left, y), complex(plot.right, y)], _RULE, 0.4)
        inward = 0.3 * _SMALL if y == plot.bottom else -0.3 * _SMALL
        canvas.lines.append(Line(text, complex(left - 2, y + inward), _SMALL, "right", SOFT_INK))
    _axis_ends(canvas, plot, left, prevalences.labels[0], prevalences.labels[-1])

    is_solid = ~prevalences.is_too_small
    has_band = is_solid & ~np.isnan(prevalences.low[:, topic])
    low, high = points(prevalences.low), points(prevalences.high)
    line = points(prevalences.share)
    for run in np.split(np.arange(len(x)), np.flatnonzero(np.diff(has_band)) + 1):
        if has_band[run[0]] and len(run) > 1:
            canvas.shapes.append(
                Shape(np.append(low[run], high[run][::-1]), color, 0, is_band=True)
            )
        elif has_band[run[0]]:
            canvas.stroke([low[run[0]], high[run[0]]], color, 0.5)
    canvas.stroke(line[is_solid], color, 1.1)
    for point in line[~is_solid]:
        canvas.dots.append((point, 1.5, Marker(color, hollow=True)))


def _row_heights(prevalences: Prevalences, plot: Box) -> Floats:
    return np.asarray(plot.top - _DOT_ROW * (np.arange(len(prevalences.labels)) + 0.5))


def _group_names(canvas: _Canvas, prevalences: Prevalences, plot: Box, width: float) -> None:
    for title, y in zip(prevalences.titles, _row_heights(prevalences, plot), strict=True):
        text = canvas.cut_to(title, width - 4, _SMALL)
        canvas.lines.append(Line(text, complex(plot.left - 4, y), _SMALL, "right", SOFT_INK))


def _dots(canvas: _Canvas, map_: Map, topic: int, plot: Box, end: float) -> None:
    """Draw one topic's dot and whisker for each group, on a scale from 0 to `end`."""
    prevalences = _prevalences(map_)
    color = trends.color_of(map_, topic)

    def x_of(share: float) -> float:
        return plot.left + plot.width * min(share / end, 1)

    canvas.stroke([complex(plot.left, plot.top), complex(plot.left, plot.bottom)], trends.GREY, 0.4)
    _axis_ends(canvas, plot, plot.left, "0", f"{100 * end:.3g}%")
    heights = _row_heights(prevalences, plot)
    for group, y in enumerate(heights):
        canvas.stroke([complex(plot.left, y), complex(plot.right, y)], _RULE, HAIRLINE)
        low, high = prevalences.low[group, topic], prevalences.high[group, topic]
        if not np.isnan(low):
            canvas.stroke([complex(x_of(low), y), complex(x_of(high), y)], color, 1.1)
        at = complex(x_of(prevalences.share[group, topic]), y)
        canvas.dots.append((at, 1.9, Marker(color, hollow=bool(prevalences.is_too_small[group]))))
    for side, share in trends.source_shares(map_.whole, topic):
        x, y = x_of(share), heights[side]
        canvas.stroke([complex(x, y - 3), complex(x, y + 3)], trends.DARK, 0.5)
