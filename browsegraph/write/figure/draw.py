"""From a scene to a file or to axes, the same on any day and under any matplotlibrc."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet

import matplotlib.style
import numpy as np
from matplotlib import rc_context, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure, FigureBase
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Transform

from browsegraph import __version__
from browsegraph.core.arrays import Array, Floats
from browsegraph.core.errors import notice, one_line, refuse_if
from browsegraph.map import caption
from browsegraph.map.map import Map
from browsegraph.settings import MOST_PIXELS, PictureOptions
from browsegraph.write.figure.marks import SOFT_INK, Line, Nodes, Scene, Stroke, outline
from browsegraph.write.figure.scene import compose, tallest, texts_of
from browsegraph.write.figure.text import MAIN_FAMILY, SIZE, Fonts, fonts_for, shortcomings

_CURVE = [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4]
_BASELINE = 0.35  # below the middle of a line, as a share of the font's size
_SCREEN_DPI, _PRINT_DPI, _USUAL_PIXELS = 200, 300, 24_000_000
_WHOLE = 100_000  # characters
_WIDEST_INCHES = 20  # of new axes
# One notice for a graph, however many groups and formats it is drawn in.
_told: WeakSet[Map] = WeakSet()


class Drawing(Artist):
    """Its text and lines grow and shrink with `points`, which matplotlib's own do not."""

    def __init__(self, scene: Scene, fonts: Fonts, points: Transform, figure: FigureBase) -> None:
        super().__init__()
        self.set(transform=points, in_layout=False)
        self._shapes = [(s, np.array(s.get_linewidth())) for s in _shapes(scene, fonts)]
        self._texts = [(text, float(text.get_fontsize())) for text in _texts(scene, fonts)]
        for child in self.get_children():
            child.set(figure=figure, transform=points)

    def get_children(self) -> list[Artist]:
        return [child for child, _ in (*self._shapes, *self._texts)]

    def draw(self, renderer: RendererBase) -> None:
        if not self.get_visible():
            return
        left, right = self.get_transform().transform([(0, 0), (1, 0)])[:, 0]
        scale = round(float((right - left) / renderer.points_to_pixels(1)), 6)
        # Without hinting, text is as wide in pixels as it was measured.
        with rc_context({"text.hinting": "no_hinting", "lines.scale_dashes": True}):
            for shape, widths in self._shapes:
                shape.set_linewidth(widths * scale)
                shape.draw(renderer)
            for text, size in self._texts:
                text.set_fontsize(size * scale)
                text.draw(renderer)


def _shapes(scene: Scene, fonts: Fonts) -> list[PathCollection]:
    # Back to front. The names become the ids of the SVG's groups.
    shapes = {
        "edges": _curves(scene.map.strokes),
        "nodes": _markers(scene.map.nodes, scene.hairline),
        "holes": _holes(scene.map.nodes, scene.hairline),
        "rings": _rings(scene.map.nodes),
        "label-backgrounds": _backgrounds(scene.map.lines, fonts),
        "arrowheads": _heads(scene.map.strokes),
        "legend-lines": _curves(scene.legend.strokes),
        "legend-markers": _markers(scene.legend.nodes, scene.hairline),
        "legend-rings": _rings(scene.legend.nodes),
        "legend-holes": _holes(scene.legend.nodes, scene.hairline),
    }
    if scene.crowded:  # labels cannot avoid the heads, and must stay legible
        shapes["label-backgrounds"] = shapes.pop("label-backgrounds")
    for name, collection in shapes.items():
        collection.set(gid=name, snap=False)
    return [collection for collection in shapes.values() if len(collection.get_paths())]


def _texts(scene: Scene, fonts: Fonts) -> Iterator[Text]:
    texts = {"label": scene.map.lines, "legend": scene.legend.lines, "title": scene.title}
    for name, lines in texts.items():
        for number, line in enumerate(lines):
            baseline, font = line.at.imag - _BASELINE * line.size, fonts.at(line.size)
            text = Text(line.at.real, baseline, line.text, color=line.color, fontproperties=font)
            text.set(horizontalalignment=line.align, parse_math=False, gid=f"{name}-{number}")
            yield text


def _curves(strokes: list[Stroke]) -> PathCollection:
    # matplotlib measures dashes in line widths.
    styles: list[Any] = [
        (0, tuple(d / s.width**0.6 for d in s.pen.dashes)) if s.pen.dashes else "solid"
        for s in strokes
    ]
    return PathCollection(
        [Path(_xy(stroke.curve), _CURVE) for stroke in strokes],
        facecolors="none",
        edgecolors=[stroke.pen.color for stroke in strokes],
        linewidths=[stroke.width for stroke in strokes] or 0,
        linestyles=styles or "solid",
        capstyle="butt",
    )


def _heads(strokes: list[Stroke]) -> PathCollection:
    return PathCollection(
        [_polygon(head) for stroke in strokes for head in stroke.heads],
        facecolors=[stroke.pen.color for stroke in strokes for _ in stroke.heads],
        linewidths=0,
    )


def _markers(nodes: Nodes, hairline: float) -> PathCollection:
    fills = to_rgba_array([marker.color for marker in nodes.markers])
    each = zip(nodes.centres, nodes.radii, nodes.markers, strict=True)
    return PathCollection(
        [_outline(centre, radius, marker.shape) for centre, radius, marker in each],
        facecolors=fills,
        edgecolors=fills * [0.6, 0.6, 0.6, 1],  # yellow and grey need a rim to show on white
        linewidths=max(hairline, min(0.6, nodes.radii.max(initial=0) / 6)),
    )


def _holes(nodes: Nodes, hairline: float) -> PathCollection:
    each = zip(nodes.centres, nodes.radii, nodes.markers, strict=True)
    return PathCollection(
        [_outline(centre, 0.62 * radius, m.shape) for centre, radius, m in each if m.hollow],
        facecolors="white",
        edgecolors=SOFT_INK,  # or it would not show in a pale marker
        linewidths=max(hairline, 0.4),
    )


def _rings(nodes: Nodes) -> PathCollection:
    each = zip(nodes.centres, nodes.reaches, nodes.markers, strict=True)
    return PathCollection(
        [_outline(centre, reach + 2.2, "circle") for centre, reach, m in each if m.ringed],
        facecolors="none",
        edgecolors="black",
        linewidths=1.5,
    )


def _outline(centre: complex, radius: float, shape: str) -> Path:
    if shape == "circle":
        return Path.circle((centre.real, centre.imag), radius)
    return _polygon(centre + radius * outline(shape))


def _backgrounds(lines: list[Line], fonts: Fonts) -> PathCollection:
    """These fade the edges behind a label. An outline would turn the SVG's text into paths."""
    boxes = []
    for line in lines:
        width = fonts.width(line.text, line.size)
        middle = line.at + {"left": 0.5, "center": 0, "right": -0.5}[line.align] * width
        half = complex(width / 2 + 1, 0.59 * line.size)
        corners = np.array([half, half.conjugate(), -half, -half.conjugate()])
        boxes.append(_polygon(middle + corners))
    return PathCollection(boxes, facecolors=[(1, 1, 1, 0.8)], linewidths=0)


def _polygon(corners: Array) -> Path:
    return Path(_xy(np.append(corners, corners[0])), closed=True)


def _xy(points: Array) -> Floats:
    return np.column_stack([points.real, points.imag])


def render(map_: Map, group: str | None, format: str) -> bytes:
    with _composed(map_, group) as (scene, fonts):
        if format != "svg":  # an SVG holds text, which its viewer draws with fonts of its own
            _tell_shortcomings(map_, fonts)
        picture, page, dpi = map_.settings.picture, scene.page, 72
        inches = np.array([page.width, page.height]) * scene.scale / 72
        if format == "png":
            dpi = _dpi(picture, inches)
            inches = ((inches * dpi).round() + 0.01) / dpi  # matplotlib rounds pixels down
        if picture.points and 72 * inches[1] > tallest(picture.points) + 3:
            notice(
                f"The figure is {25.4 * inches[1]:.0f} mm tall, because its legend is long. A "
                "larger --width, shorter labels or --focus would fit it on a page."
            )
        figure, file = Figure(tuple(inches)), io.BytesIO()
        points = Affine2D().translate(-page.left, -page.bottom).scale(scene.scale / 72)
        figure.add_artist(Drawing(scene, fonts, points + figure.dpi_scale_trans, figure))
        figure.savefig(file, format=format, dpi=dpi, metadata=_metadata(map_, group, format))
    return file.getvalue()


def _dpi(picture: PictureOptions, inches: Floats) -> int:
    def most(pixels: int) -> int:
        return int((pixels / inches.prod()) ** 0.5)

    if picture.dpi is None:
        return min(_PRINT_DPI if picture.width else _SCREEN_DPI, most(_USUAL_PIXELS))
    across, down = inches * picture.dpi
    refuse_if(
        picture.dpi > most(MOST_PIXELS),
        f"At --dpi {picture.dpi} the PNG would have {across:,.0f} × {down:,.0f} pixels, and the "
        f"limit is {MOST_PIXELS:,} in all. Give --dpi {most(MOST_PIXELS)} or less or a smaller "
        "--width, or write a .pdf or .svg, which is sharp at any size.",
    )
    return picture.dpi


def _metadata(map_: Map, group: str | None, format: str) -> dict[str, str | None]:
    """None leaves out what matplotlib would add, such as the date."""
    settings = map_.settings
    titles = [one_line(settings.picture.title or "", _WHOLE), caption.group_title(settings, group)]
    title = {"Title": text} if (text := ", ".join(filter(None, titles))) else {}
    made, maker = one_line(settings.provenance, _WHOLE), f"browsegraph {__version__}"
    fields: dict[str, dict[str, str | None]] = {
        "svg": {"Description": made, "Creator": maker, "Date": None, "Format": None, "Type": None},
        "png": {"Description": made, "Software": maker},
        "pdf": {"Subject": made, "Creator": maker, "CreationDate": None},
    }
    return fields[format] | title


def on_axes(map_: Map, group: str | None, ax: Axes | None) -> Axes:
    with _composed(map_, group) as (scene, fonts):
        _tell_shortcomings(map_, fonts)
    page = scene.page
    if ax is None:
        from matplotlib import pyplot

        inches = min(scene.scale / 72, _WIDEST_INCHES / page.width)
        figure = pyplot.figure(figsize=(page.width * inches, page.height * inches))
        ax = figure.add_axes((0, 0, 1, 1))
    ax.set(xlim=(page.left, page.right), ylim=(page.bottom, page.top), aspect="equal")
    ax.set_axis_off()
    ax.apply_aspect()
    points = SIZE * 72 * ax.bbox.width / ax.figure.dpi / page.width
    if points < 5:
        notice(
            f"On these axes the labels are {points:.1f} pt. Make the figure larger, or call plot() "
            "without axes."
        )
    with matplotlib.style.context("default"):
        ax.add_artist(Drawing(scene, fonts, ax.transData, ax.figure))
    return ax


@contextmanager
def _composed(map_: Map, group: str | None) -> Iterator[tuple[Scene, Fonts]]:
    with matplotlib.style.context("default"):
        fonts = fonts_for(texts_of(map_))
        rcParams["font.sans-serif"] = [MAIN_FAMILY]
        rcParams["text.hinting"] = "no_hinting"  # so that text is as wide as it was measured
        matplotlib.rc("svg", fonttype="none", hashsalt="browsegraph")
        # Publishers ask for TrueType, but a fallback font may have outlines of another kind.
        rcParams["pdf.fonttype"] = 3 if fonts.fallbacks else 42
        yield compose(map_, group, fonts), fonts


def _tell_shortcomings(map_: Map, fonts: Fonts) -> None:
    if map_ not in _told and (problem := shortcomings(fonts)):
        _told.add(map_)
        notice(problem)
