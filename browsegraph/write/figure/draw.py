"""Drawing a scene in a file or on axes, the same on any day and under any matplotlibrc."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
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
from matplotlib.typing import LineStyleType

from browsegraph import __version__
from browsegraph.core.arrays import Array, Floats
from browsegraph.core.errors import notice, refuse_if
from browsegraph.core.text import one_line
from browsegraph.map import caption
from browsegraph.map.map import Map
from browsegraph.settings import MOST_PIXELS, PictureOptions
from browsegraph.write.figure import groups as groups_figure
from browsegraph.write.figure import scene as map_figure
from browsegraph.write.figure.marks import SOFT_INK, Line, Nodes, Scene, Shape, Stroke, outline
from browsegraph.write.figure.scene import tallest
from browsegraph.write.figure.text import MAIN_FAMILY, SIZE, Fonts, fonts_for, shortcomings

_CURVE = [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4]
_BASELINE = 0.35  # a line's baseline is this many ems below its middle
_MIDDLE_FROM_ANCHOR = {"left": 0.5, "center": 0, "right": -0.5}  # in widths of the line
_TYPE_3, _TRUETYPE = 3, 42  # matplotlib's numbers for the ways to embed a font in a PDF
_SCREEN_DPI = 200
_PRINT_DPI = 300
_USUAL_PIXELS = 24_000_000  # without --dpi, a PNG has at most this many
_LONGEST_METADATA = 100_000  # characters, so that in practice nothing is cut
_WIDEST_NEW_AXES = 20  # inches
# A graph gets one notice about fonts, however many groups and formats it is drawn in.
_told_about_fonts: WeakSet[Map] = WeakSet()


class Drawing(Artist):
    """A scene whose text and lines grow and shrink with `transform`, as matplotlib's do not."""

    def __init__(
        self, scene: Scene, fonts: Fonts, transform: Transform, figure: FigureBase
    ) -> None:
        super().__init__()
        self.set(transform=transform, in_layout=False)
        # Each child is kept with its line widths or its font size at a scale of 1.
        self._shapes = [(shape, np.array(shape.get_linewidth())) for shape in _shapes(scene, fonts)]
        self._texts = [(text, float(text.get_fontsize())) for text in _texts(scene, fonts)]
        for child in self.get_children():
            child.set(figure=figure, transform=transform)

    def get_children(self) -> list[Artist]:
        return [child for child, _ in (*self._shapes, *self._texts)]

    def draw(self, renderer: RendererBase) -> None:
        if not self.get_visible():
            return
        (left, _), (right, _) = self.get_transform().transform([(0, 0), (1, 0)])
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
    """All but the text, from back to front. The names become the ids of the SVG's groups."""
    shapes = {
        "bands": _bands([shape for shape in scene.shapes if shape.is_band]),
        "lines": _lines([shape for shape in scene.shapes if not shape.is_band]),
        "edges": _curves(scene.map.strokes),
        "nodes": _markers(scene.map.nodes, scene.hairline),
        "holes": _holes(scene.map.nodes, scene.hairline),
        "rings": _rings(scene.map.nodes),
        "label-backgrounds": _backgrounds([] if scene.shapes else scene.map.lines, fonts),
        "arrowheads": _heads(scene.map.strokes),
        "legend-lines": _curves(scene.legend.strokes),
        "legend-markers": _markers(scene.legend.nodes, scene.hairline),
        "legend-rings": _rings(scene.legend.nodes),
        "legend-holes": _holes(scene.legend.nodes, scene.hairline),
    }
    if scene.is_crowded:  # labels cannot avoid the arrowheads, so their backgrounds go in front
        shapes["label-backgrounds"] = shapes.pop("label-backgrounds")
    for name, collection in shapes.items():
        collection.set(gid=name, snap=False)
    return [collection for collection in shapes.values() if len(collection.get_paths())]


def _texts(scene: Scene, fonts: Fonts) -> Iterator[Text]:
    texts = {"label": scene.map.lines, "legend": scene.legend.lines, "title": scene.title}
    for name, lines in texts.items():
        for number, line in enumerate(lines):
            baseline = line.at.imag - _BASELINE * line.size
            font = fonts.at(line.size)
            text = Text(line.at.real, baseline, line.text, color=line.color, fontproperties=font)
            text.set(horizontalalignment=line.align, parse_math=False, gid=f"{name}-{number}")
            yield text


def _bands(bands: list[Shape]) -> PathCollection:
    fills = to_rgba_array([band.color for band in bands], alpha=0.25)
    return PathCollection([_polygon(band.points) for band in bands], facecolors=fills, linewidths=0)


def _lines(lines: list[Shape]) -> PathCollection:
    return PathCollection(
        [Path(_xy(line.points)) for line in lines],
        facecolors="none",
        edgecolors=[line.color for line in lines],
        linewidths=[line.width for line in lines] or 0,
        joinstyle="round",
    )


def _curves(strokes: list[Stroke]) -> PathCollection:
    return PathCollection(
        [Path(_xy(stroke.curve), _CURVE) for stroke in strokes],
        facecolors="none",
        edgecolors=[stroke.pen.color for stroke in strokes],
        linewidths=[stroke.width for stroke in strokes] or 0,
        linestyles=[_line_style(stroke) for stroke in strokes] or "solid",
        capstyle="butt",
    )


def _line_style(stroke: Stroke) -> LineStyleType:
    if not stroke.pen.dashes:
        return "solid"
    # matplotlib measures dashes in line widths, and ours grow more slowly than the width.
    offset = 0
    return offset, tuple(dash / stroke.width**0.6 for dash in stroke.pen.dashes)


def _heads(strokes: list[Stroke]) -> PathCollection:
    paths = [_polygon(head) for stroke in strokes for head in stroke.heads]
    colors = [stroke.pen.color for stroke in strokes for _ in stroke.heads]
    return PathCollection(paths, facecolors=colors, linewidths=0)


def _markers(nodes: Nodes, hairline: float) -> PathCollection:
    fills = to_rgba_array([marker.color for marker in nodes.markers])
    paths = [
        _outline(centre, radius, marker.shape)
        for centre, radius, marker in zip(nodes.centres, nodes.radii, nodes.markers, strict=True)
    ]
    rims = fills * [0.6, 0.6, 0.6, 1]  # yellow and grey need a darker rim to show on white
    width = max(hairline, min(0.6, nodes.radii.max(initial=0) / 6))
    return PathCollection(paths, facecolors=fills, edgecolors=rims, linewidths=width)


def _holes(nodes: Nodes, hairline: float) -> PathCollection:
    paths = [
        _outline(centre, 0.62 * radius, marker.shape)
        for centre, radius, marker in zip(nodes.centres, nodes.radii, nodes.markers, strict=True)
        if marker.hollow
    ]
    width = max(hairline, 0.4)  # without a rim, a hole would not show in a pale marker
    return PathCollection(paths, facecolors="white", edgecolors=SOFT_INK, linewidths=width)


def _rings(nodes: Nodes) -> PathCollection:
    paths = [
        _outline(centre, reach + 2.2, "circle")
        for centre, reach, marker in zip(nodes.centres, nodes.reaches, nodes.markers, strict=True)
        if marker.ringed
    ]
    return PathCollection(paths, facecolors="none", edgecolors="black", linewidths=1.5)


def _outline(centre: complex, radius: float, shape: str) -> Path:
    if shape == "circle":
        return Path.circle((centre.real, centre.imag), radius)
    return _polygon(centre + radius * outline(shape))


def _backgrounds(lines: list[Line], fonts: Fonts) -> PathCollection:
    """These fade the edges behind a label. An outline would turn the SVG's text into paths."""
    boxes = []
    for line in lines:
        width = fonts.width(line.text, line.size)
        middle = line.at + _MIDDLE_FROM_ANCHOR[line.align] * width
        half = complex(width / 2 + 1, 0.59 * line.size)
        corners = np.array([half, half.conjugate(), -half, -half.conjugate()])
        boxes.append(_polygon(middle + corners))
    return PathCollection(boxes, facecolors=[(1, 1, 1, 0.8)], linewidths=0)


def _polygon(corners: Array) -> Path:
    return Path(_xy(np.append(corners, corners[0])), closed=True)


def _xy(points: Array) -> Floats:
    return np.column_stack([points.real, points.imag])


def render(map_: Map, group: str | None, format: str) -> bytes:
    """The bytes of an SVG, PNG or PDF file."""
    picture = map_.settings.picture
    with _composed(map_, group) as (scene, fonts):
        if format != "svg":  # an SVG holds text, which its viewer draws with fonts of its own
            _tell_shortcomings(map_, fonts)
        page = scene.page
        inches = np.array([page.width, page.height]) * scene.scale / 72
        dpi = 72
        if format == "png":
            dpi = _dpi(picture, inches)
            inches = ((inches * dpi).round() + 0.01) / dpi  # matplotlib rounds pixels down
        width, height = inches
        if picture.points and 72 * height > tallest(picture.points) + 3:
            notice(
                f"The figure is {25.4 * height:.0f} mm tall, because its legend is long. A "
                "larger --width, shorter labels or --focus would fit it on a page."
            )
        figure = Figure(figsize=(width, height))
        to_inches = Affine2D().translate(-page.left, -page.bottom).scale(scene.scale / 72)
        figure.add_artist(Drawing(scene, fonts, to_inches + figure.dpi_scale_trans, figure))
        file = io.BytesIO()
        figure.savefig(file, format=format, dpi=dpi, metadata=_metadata(map_, group, format))
    return file.getvalue()


def _dpi(picture: PictureOptions, inches: Floats) -> int:
    def dpi_for(pixels: int) -> int:
        return int((pixels / inches.prod()) ** 0.5)

    if picture.dpi is None:
        return min(_PRINT_DPI if picture.width else _SCREEN_DPI, dpi_for(_USUAL_PIXELS))
    highest = dpi_for(MOST_PIXELS)
    across, down = inches * picture.dpi
    refuse_if(
        picture.dpi > highest,
        f"At --dpi {picture.dpi} the PNG would have {across:,.0f} × {down:,.0f} pixels, and the "
        f"limit is {MOST_PIXELS:,} in all. Give --dpi {highest} or less or a smaller "
        "--width, or write a .pdf or .svg, which is sharp at any size.",
    )
    return picture.dpi


def _metadata(map_: Map, group: str | None, format: str) -> dict[str, str | None]:
    """The file's own fields. None leaves out one that matplotlib would add, such as the date."""
    settings = map_.settings
    made = one_line(settings.provenance, _LONGEST_METADATA)
    maker = f"browsegraph {__version__}"
    by_format: dict[str, dict[str, str | None]] = {
        "svg": {"Description": made, "Creator": maker, "Date": None, "Format": None, "Type": None},
        "png": {"Description": made, "Software": maker},
        "pdf": {"Subject": made, "Creator": maker, "CreationDate": None},
    }
    fields = by_format[format]
    titles = [
        one_line(settings.picture.title or "", _LONGEST_METADATA),
        caption.group_title(settings, group),
    ]
    if any(titles):
        fields["Title"] = ", ".join(title for title in titles if title)
    return fields


def on_axes(map_: Map, group: str | None, ax: Axes | None) -> Axes:
    with _composed(map_, group) as (scene, fonts):
        _tell_shortcomings(map_, fonts)
    page = scene.page
    if ax is None:
        from matplotlib import pyplot

        unit = min(scene.scale / 72, _WIDEST_NEW_AXES / page.width)  # in inches
        figure = pyplot.figure(figsize=(page.width * unit, page.height * unit))
        ax = figure.add_axes((0, 0, 1, 1))
    ax.set(xlim=(page.left, page.right), ylim=(page.bottom, page.top), aspect="equal")
    ax.set_axis_off()
    ax.apply_aspect()
    label_points = SIZE * 72 * ax.bbox.width / ax.figure.dpi / page.width
    if label_points < 5:
        notice(
            f"On these axes the labels are {label_points:.1f} pt. Make the figure larger, or call "
            "plot() without axes."
        )
    with matplotlib.style.context("default"):
        ax.add_artist(Drawing(scene, fonts, ax.transData, ax.figure))
    return ax


@contextmanager
def _composed(map_: Map, group: str | None) -> Iterator[tuple[Scene, Fonts]]:
    """The scene and its fonts. Inside the block, matplotlib has the settings to draw them with."""
    with matplotlib.style.context("default"):
        texts_of = groups_figure.texts_of if map_.shows_groups else map_figure.texts_of
        fonts = fonts_for(texts_of(map_))
        rcParams["font.sans-serif"] = [MAIN_FAMILY]
        rcParams["text.hinting"] = "no_hinting"  # so that text is as wide as it was measured
        matplotlib.rc("svg", fonttype="none", hashsalt="browsegraph")
        # Publishers ask for TrueType, but a fallback font may have outlines of another kind.
        rcParams["pdf.fonttype"] = _TYPE_3 if fonts.fallbacks else _TRUETYPE
        if map_.shows_groups:
            yield groups_figure.compose(map_, fonts), fonts
        else:
            yield map_figure.compose(map_, group, fonts), fonts


def _tell_shortcomings(map_: Map, fonts: Fonts) -> None:
    problems = shortcomings(fonts)
    if problems and map_ not in _told_about_fonts:
        _told_about_fonts.add(map_)
        notice(problems)
