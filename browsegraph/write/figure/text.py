"""A figure's text: installed fonts that can draw it, its lines, and a place for each label.

A label stands beside its node, on no node or other label, and on few edges.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from matplotlib import ft2font
from matplotlib.font_manager import FontProperties, findfont, fontManager
from matplotlib.textpath import text_to_path

from browsegraph.core.arrays import Array, Floats, Mask
from browsegraph.core.text import listed
from browsegraph.write.figure import marks
from browsegraph.write.figure.marks import LINE_HEIGHT, Align, Box, Line, Nodes, Stroke

MAIN_FAMILY = "DejaVu Sans"  # it comes with matplotlib
# Before 3.11, matplotlib sets one character after another from the left.
SHAPES_TEXT = hasattr(ft2font, "__libraqm_version__")
SIZE = 10.0  # a label's type is this large


# --- Fonts.


@dataclass(frozen=True)
class Fonts:
    fallbacks: tuple[str, ...]  # these families draw what the main one lacks
    missing: frozenset[str]  # no installed font draws these characters
    needs_shaping: bool
    _widths: dict[str, float] = field(default_factory=dict)  # lines already measured, in ems

    def at(self, size: float) -> FontProperties:
        # The generic name is for a viewer of the SVG that has none of the others.
        return FontProperties(family=[MAIN_FAMILY, *self.fallbacks, "sans-serif"], size=size)

    def width(self, line: str, size: float) -> float:
        if line not in self._widths:
            known = "".join(character for character in line if character not in self.missing)
            width, _, _ = text_to_path.get_text_width_height_descent(
                known, self.at(1), ismath=False
            )
            self._widths[line] = width + 1.2 * (len(line) - len(known))
        return self._widths[line] * size


def fonts_for(texts: Iterable[str]) -> Fonts:
    characters = {character for text in texts for character in text if not _invisible(character)}
    missing = characters - _drawn_by(MAIN_FAMILY, characters)
    fallbacks = []
    for family in _families():
        if not missing:
            break
        drawn = _drawn_by(family, missing)
        if drawn:
            fallbacks.append(family)
            missing -= drawn
    return Fonts(tuple(fallbacks), frozenset(missing), any(map(_needs_shaping, characters)))


def shortcomings(fonts: Fonts) -> str:
    """What a PNG or a PDF will get wrong, if anything."""
    problems = []
    if fonts.missing:
        codes = listed(map(_named, sorted(fonts.missing)), 5)
        problems.append(
            f"No installed font has {codes}, so the picture shows boxes instead. Install a font "
            "that does, such as Noto, and delete matplotlib's fontlist cache."
        )
    if fonts.needs_shaping and not SHAPES_TEXT:
        problems.append("Right-to-left and Indic labels need matplotlib 3.11 to come out right.")
    return " ".join([*problems, "An .svg leaves the text to its viewer."]) if problems else ""


def _named(character: str) -> str:
    code = f"U+{ord(character):04X}"
    return f"{character} ({code})" if character.isprintable() else code


def _families() -> list[str]:
    """The installed families that may serve as fallbacks, with the plain faces first."""

    def plainness(name: str) -> tuple[bool, bool, bool, str]:
        return not name.startswith("Noto Sans"), "Sans" not in name, "Mono" in name, name

    # Last Resort holds only boxes, and TeX's fonts misname their glyphs.
    unfit = ("Last Resort", "LastResort", ".", "cm")
    names = {font.name for font in fontManager.ttflist if font.style == "normal"}
    return sorted((name for name in names if not name.startswith(unfit)), key=plainness)


def _drawn_by(family: str, characters: set[str]) -> set[str]:
    try:
        path = findfont(FontProperties(family=[family]), fallback_to_default=False)
        font = ft2font.FT2Font(path)
    except (OSError, RuntimeError, ValueError):  # the file is gone since it was listed, or damaged
        return set()
    if not font.scalable:
        return set()
    return {character for character in characters if font.get_char_index(ord(character))}


def _invisible(character: str) -> bool:
    variation_selector = "\ufe00" <= character <= "\ufe0f"
    return variation_selector or character == "\n" or unicodedata.category(character) == "Cf"


def _needs_shaping(character: str) -> bool:
    indic = "\u0900" <= character <= "\u0dff"
    return indic or unicodedata.bidirectional(character) in ("R", "AL")


# --- Breaking text into lines.

_LONGEST_LINE = 26  # a line of a label has at most this many columns


def filled(text: str, width: float, size: float, fonts: Fonts) -> list[str]:
    """A paragraph's lines. A word is cut only if it is wider than a whole line."""

    def fits(line: str) -> bool:
        return fonts.width(line, size) <= width

    pieces = []
    for word in re.split("(?<![≤≥]) (?![≤≥])", text):  # "q ≤ 0.05" is one word
        if not word:
            continue
        if fits(word):
            pieces.append(f"{word} ")
        else:
            pieces += _joined(list(f"{word} "), fits)
    return [line.rstrip(" ") for line in _joined(pieces, fits)]


def wrappings(text: str) -> list[tuple[str, ...]]:
    """A few compact ways to break a label, the fewest lines first."""
    paragraphs = [_pieces(paragraph) or [""] for paragraph in text.split("\n")]
    by_line_count: dict[int, tuple[str, ...]] = {}
    for columns in (_LONGEST_LINE, 22, 19, 16, 14, 12, 10, 8):
        fits = partial(_within, columns)
        lines = tuple(line.rstrip(" ") for pieces in paragraphs for line in _joined(pieces, fits))
        by_line_count[len(lines)] = lines  # a narrower way with as many lines is better balanced
    most_lines = max(3, min(by_line_count))
    widest, *narrower = (lines for lines in by_line_count.values() if len(lines) <= most_lines)
    # A line of one or two characters is not worth the break.
    return [widest, *(lines for lines in narrower if min(map(len, lines)) > 2)]


def _joined(pieces: Iterable[str], fits: Callable[[str], bool]) -> list[str]:
    """Lines that each hold as many pieces as fit. A space at the end takes no room."""
    lines: list[str] = []
    for piece in pieces:
        if lines and (piece == " " or fits((lines[-1] + piece).rstrip(" "))):
            lines[-1] += piece
        else:
            lines.append(piece)
    return lines


def _pieces(paragraph: str) -> list[str]:
    """The words with their spaces. A word that is too long is cut at punctuation, or anywhere."""
    fits = partial(_within, _LONGEST_LINE)
    pieces = []
    for word in re.findall("[^ ]+ ?", paragraph):
        parts = [word] if fits(word) else re.findall(r"[^-/\\_.]*[-/\\_.]* ?", word)
        for part in parts:
            pieces += _joined(list(part), fits)
    return pieces


def _within(columns: int, text: str) -> bool:
    """Whether the text fits a line. An "&" always does, so that no line starts with one."""
    return sum(map(_columns_of, text)) <= columns or text.endswith(" &")


def _columns_of(character: str) -> int:
    is_combining_mark = unicodedata.category(character).startswith("M")
    if is_combining_mark:
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1


# --- Placing labels. A box is a centre and a `half`, which leads from there to the upper right.

_DIRECTIONS = np.exp(2j * np.pi * np.arange(24) / 24)  # a label may stand any of these ways
_GAPS = (2.5, 6.0)  # and this far from its node's rim
_CELL = 1.5  # the ink of the edges is counted in squares of this size


@dataclass(frozen=True)
class Label:
    node: int
    lines: list[Line]
    corners: Array  # the lower left and the upper right
    hidden: float  # about how many points of edge lie under it


@dataclass(frozen=True)
class _Spots:
    """The boxes that are open to one label, with the way it breaks in each, and their costs."""

    centres: Array
    halves: Array
    wrappings: Array
    costs: Floats


@dataclass(frozen=True)
class _Ink:
    """A summed-area table of the edges, which tells at once how much of them a box hides."""

    corner: complex
    sums: Floats

    @staticmethod
    def of(strokes: list[Stroke]) -> "_Ink":
        if not 0 < len(strokes) <= marks.MOST_TO_AVOID:
            return _Ink(corner=0j, sums=np.zeros((1, 1)))
        # Each part is some points, which are all worth the same.
        parts, worths = [], []
        for stroke in strokes:
            length = int(np.abs(np.diff(stroke.curve)).sum())
            parts.append(marks.along(stroke.curve, 2 + length))
            worths.append(0.6 + stroke.width / 2 if stroke.pen.weight else 0.2)
        for stroke in strokes:
            for head in stroke.heads:  # a hidden arrowhead loses more than a stretch of line
                parts.append(head)
                worths.append(30)
        points = np.concatenate(parts)
        corner = complex(points.real.min(), points.imag.min()) - _CELL * (1 + 1j)
        cells = (points - corner) / _CELL
        x, y = cells.real.round().astype(int), cells.imag.round().astype(int)
        ink = np.zeros((x.max() + 1, y.max() + 1))
        np.add.at(ink, (x, y), np.repeat(worths, [len(part) for part in parts]))
        return _Ink(corner, ink.cumsum(axis=0).cumsum(axis=1))

    def under(self, centres: Array, halves: Array) -> Floats:
        sums = self.sums
        columns, rows = sums.shape
        cells = (np.array([centres - halves, centres + halves]) - self.corner) / _CELL
        left, right = cells.real.astype(int).clip(0, columns - 1)
        bottom, top = cells.imag.astype(int).clip(0, rows - 1)
        ink: Floats = sums[right, top] - sums[left, top] - sums[right, bottom] + sums[left, bottom]
        return ink


def place_labels(
    texts: dict[int, str],
    nodes: Nodes,
    strokes: list[Stroke],
    fonts: Fonts,
    frame: Box | None = None,
) -> list[Label]:
    """The nodes choose in the order of `texts`. A node with no room left gets no label."""
    ink = _Ink.of(strokes)
    has_label = np.isin(np.arange(len(nodes.centres)), list(texts))
    options = [
        _spots(node, text, nodes, ink, fonts, has_label, frame) for node, text in texts.items()
    ]
    choices = _choose(options, nodes.centres[list(texts)], nodes.reaches.max())
    return [
        _label(node, nodes.centres[node], spots, choice, ink)
        for node, spots, choice in zip(texts, options, choices, strict=True)
        if choice is not None
    ]


def _spots(
    node: int, text: str, nodes: Nodes, ink: _Ink, fonts: Fonts, has_label: Mask, frame: Box | None
) -> _Spots:
    """The boxes round a node where its label may stand, whatever the other labels do.

    In a crowd there is no gap as large as a label, so it may cover nodes that get none. The numbers
    in a box's cost were tuned by eye, and lengths are in points.
    """
    ways = np.fromiter(wrappings(text), object)
    widths = np.array([max(fonts.width(line, SIZE) for line in lines) for lines in ways])
    line_counts = np.array([len(lines) for lines in ways])
    half_of_way = (widths + 1j * line_counts * SIZE * LINE_HEIGHT) / 2

    # There is a box for each way to break the label, each direction and each gap.
    grids = np.meshgrid(np.arange(len(ways)), _DIRECTIONS, _GAPS)
    way, directions, gaps = (grid.ravel() for grid in grids)
    halves = half_of_way[way]
    touching = nodes.centres[node] + (nodes.extents(node, directions) + gaps) * directions
    # The box rolls round the node: its side touches near the axes, and its corner in between.
    across, up = np.clip([2.4 * directions.real, 2.4 * directions.imag], -1, 1)
    centres = touching + (across * halves.real + 1j * up * halves.imag)

    search_radius = 2 * (np.abs(half_of_way).max() + nodes.reaches.max()) + 30
    near = np.abs(nodes.centres - nodes.centres[node]) < search_radius
    near[node] = False
    to_rims = _distances(centres, halves, nodes.centres[near]) - nodes.reaches[near]
    # A reader may wonder whose the label is, the more so if the other node has a label too.
    doubt = np.maximum(gaps[:, None] + 11 - to_rims, 0) @ np.where(has_label[near], 3, 2)
    covered_nodes = np.count_nonzero(to_rims < 0.5, axis=1)
    costs = (
        ink.under(centres, halves + (1 + 0.5j))  # the lines that it hides, with a small margin
        + doubt
        + 60 * covered_nodes
        + 2.5 * gaps
        + 4 * np.abs((directions**2).imag)  # a label reads best squarely above, below or beside
        + 0.6 * directions.imag  # below is better than above
        + 0.12 * halves.real  # narrow is better than wide
        + 0.5 * halves.imag  # and few lines are better than many
    )

    is_free = (to_rims > gaps[:, None] + 1)[:, has_label[near]].all(axis=1)
    if frame:
        low, high = centres - halves, centres + halves
        is_free &= (low.real >= frame.left) & (high.real <= frame.right)
        is_free &= (low.imag >= frame.bottom) & (high.imag <= frame.top)
    return _Spots(centres[is_free], halves[is_free], ways[way[is_free]], costs[is_free])


def _distances(centres: Array, halves: Array, points: Array) -> Floats:
    """Boxes × points: how far each point lies outside each box."""
    away = points - centres[:, None]
    across = np.maximum(np.abs(away.real) - halves.real[:, None], 0)
    up = np.maximum(np.abs(away.imag) - halves.imag[:, None], 0)
    distances: Floats = np.hypot(across, up)
    return distances


def _choose(options: list[_Spots], homes: Array, largest_radius: float) -> list[int | None]:
    """Which of its spots each label takes, if any. `homes` are the centres of their nodes."""
    diagonals = np.array([2 * np.abs(spots.halves).max(initial=0) for spots in options])
    reaches = largest_radius + diagonals
    choices: list[int | None] = [None] * len(options)
    is_placed = np.zeros(len(options), bool)
    centres, halves = np.zeros((2, len(options)), complex)
    for _ in range(3):  # later rounds let a label make way for those that came after it
        for label, spots in enumerate(options):
            is_placed[label] = False
            near = is_placed & (np.abs(centres - homes[label]) < reaches[label] + reaches + 20)
            choice = choices[label] = _cheapest(spots, centres[near], halves[near])
            if choice is not None:
                is_placed[label] = True
                centres[label] = spots.centres[choice]
                halves[label] = spots.halves[choice]
    return choices


def _cheapest(spots: _Spots, taken_centres: Array, taken_halves: Array) -> int | None:
    """The best of the spots that keep clear of the boxes that other labels have taken."""
    away = spots.centres[:, None] - taken_centres
    touching = spots.halves[:, None] + taken_halves
    across = np.abs(away.real) - touching.real
    up = np.abs(away.imag) - touching.imag
    gaps = np.maximum(across / 3, up)  # side by side, two labels read as one unless well apart
    costs = spots.costs + 3 * np.maximum(6 - gaps, 0).sum(axis=1)
    costs[(gaps < 1.5).any(axis=1)] = np.inf
    return int(costs.argmin()) if np.isfinite(costs).any() else None


def _label(node: int, home: complex, spots: _Spots, choice: int, ink: _Ink) -> Label:
    """The label's lines are flush with the side that faces `home`, the centre of its node."""
    centre = spots.centres[choice]
    half = spots.halves[choice]
    offset = (centre - home).real
    align: Align
    if abs(offset) < 0.9 * half.real:
        align = "center"
        anchor = centre
    elif offset < 0:
        align = "right"
        anchor = centre + half.real
    else:
        align = "left"
        anchor = centre - half.real
    top = anchor + 1j * half.imag
    lines = [
        Line(text, top - 1j * (row + 0.5) * SIZE * LINE_HEIGHT, SIZE, align)
        for row, text in enumerate(spots.wrappings[choice])
    ]
    hidden = float(ink.under(np.array(centre), np.array(half)))
    return Label(node, lines, np.array([centre - half, centre + half]), hidden)
