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
from browsegraph.core.errors import listed
from browsegraph.write.figure import marks
from browsegraph.write.figure.marks import LINE_HEIGHT, Align, Box, Line, Nodes, Stroke

MAIN_FAMILY = "DejaVu Sans"  # comes with matplotlib
# Before 3.11, matplotlib sets one character after another from the left.
SHAPES_TEXT = hasattr(ft2font, "__libraqm_version__")
SIZE = 10.0
_SIDES = np.exp(2j * np.pi * np.arange(24) / 24)
_GAPS = (2.5, 6.0)  # from the node's rim
_CELL = 1.5
_LONGEST = 26  # columns in a line of a label
_ALIGNS: dict[int, Align] = {-1: "left", 0: "center", 1: "right"}


@dataclass(frozen=True)
class Fonts:
    fallbacks: tuple[str, ...]
    missing: frozenset[str]
    needs_shaping: bool
    _widths: dict[str, float] = field(default_factory=dict)

    def at(self, size: float) -> FontProperties:
        # The generic name is for a viewer of the SVG that has none of the others.
        return FontProperties(family=[MAIN_FAMILY, *self.fallbacks, "sans-serif"], size=size)

    def width(self, line: str, size: float) -> float:
        if line not in self._widths:
            known = "".join(c for c in line if c not in self.missing)
            measured = text_to_path.get_text_width_height_descent(known, self.at(1), False)[0]
            self._widths[line] = measured + 1.2 * (len(line) - len(known))
        return self._widths[line] * size


def fonts_for(texts: Iterable[str]) -> Fonts:
    characters = {c for text in texts for c in text if not _invisible(c)}
    missing, fallbacks = characters - _drawn_by(MAIN_FAMILY, characters), []
    for family in _families():
        if not missing:
            break
        if found := _drawn_by(family, missing):
            fallbacks.append(family)
            missing -= found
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
    """Plain faces first. Last Resort holds only boxes, and TeX's fonts misname their glyphs."""
    names = {font.name for font in fontManager.ttflist if font.style == "normal"}
    return sorted(
        (name for name in names if not name.startswith(("Last Resort", "LastResort", ".", "cm"))),
        key=lambda n: (not n.startswith("Noto Sans"), "Sans" not in n, "Mono" in n, n),
    )


def _drawn_by(family: str, characters: set[str]) -> set[str]:
    try:
        path = findfont(FontProperties(family=[family]), fallback_to_default=False)
        font = ft2font.FT2Font(path)
    except (OSError, RuntimeError, ValueError):  # removed since it was listed, or unreadable
        return set()
    return {c for c in characters if font.scalable and font.get_char_index(ord(c))}


def _invisible(character: str) -> bool:
    variation_selector = "\ufe00" <= character <= "\ufe0f"
    return variation_selector or character == "\n" or unicodedata.category(character) == "Cf"


def _needs_shaping(character: str) -> bool:
    indic = "\u0900" <= character <= "\u0dff"
    return indic or unicodedata.bidirectional(character) in ("R", "AL")


def filled(text: str, width: float, size: float, fonts: Fonts) -> list[str]:
    """A paragraph's lines. A word is cut only if it is wider than a whole line."""

    def fits(line: str) -> bool:
        return fonts.width(line, size) <= width

    pieces = []
    for word in filter(None, re.split("(?<![≤≥]) (?![≤≥])", text)):
        pieces += [f"{word} "] if fits(word) else _joined(f"{word} ", fits)
    return [line.rstrip(" ") for line in _joined(pieces, fits)]


def wrappings(text: str) -> list[tuple[str, ...]]:
    """A few compact ways to break a label, the fewest lines first."""
    paragraphs = [_pieces(paragraph) or [""] for paragraph in text.split("\n")]
    found: dict[int, tuple[str, ...]] = {}
    for columns in (_LONGEST, 22, 19, 16, 14, 12, 10, 8):
        fits = partial(_within, columns)
        lines = tuple(line.rstrip(" ") for own in paragraphs for line in _joined(own, fits))
        found[len(lines)] = lines  # a narrower one of as many lines is better balanced
    ways = [lines for count, lines in found.items() if count <= max(3, min(found))]
    return [lines for lines in ways if lines is ways[0] or min(map(len, lines)) > 2]


def _joined(pieces: Iterable[str], fits: Callable[[str], bool]) -> list[str]:
    """As many pieces to a line as fit. A space at the end takes no room."""
    lines: list[str] = []
    for piece in pieces:
        if lines and (piece == " " or fits((lines[-1] + piece).rstrip(" "))):
            lines[-1] += piece
        else:
            lines.append(piece)
    return lines


def _pieces(paragraph: str) -> list[str]:
    """Words with their spaces. One that is too long is cut after punctuation, or anywhere."""
    fits, pieces = partial(_within, _LONGEST), []
    for word in re.findall("[^ ]+ ?", paragraph):
        for part in [word] if fits(word) else re.findall(r"[^-/\\_.]*[-/\\_.]* ?", word):
            pieces += _joined(part, fits)
    return pieces


def _within(columns: int, text: str) -> bool:
    """Marks take no room, East Asian characters take double, and no line starts with "&"."""
    widths = [unicodedata.east_asian_width(c) for c in text if unicodedata.category(c)[0] != "M"]
    return sum(1 + (width in "WF") for width in widths) <= columns or text.endswith(" &")


@dataclass(frozen=True)
class Label:
    node: int
    lines: list[Line]
    corners: Array  # the lower left and the upper right
    hidden: float  # about how many points of edge lie under it


@dataclass(frozen=True)
class _Spots:
    """The places open to one label. `half` is half the width and half the height."""

    centre: Array
    half: Array
    lines: Array
    cost: Floats


@dataclass(frozen=True)
class _Ink:
    """A summed-area table of the edges, which tells at once how much of them a box hides."""

    corner: complex
    sums: Floats

    @staticmethod
    def of(strokes: list[Stroke]) -> "_Ink":
        if not 0 < len(strokes) <= marks.MOST_TO_AVOID:
            return _Ink(0j, np.zeros((1, 1)))
        lines = [marks.along(s.curve, 2 + int(np.abs(np.diff(s.curve)).sum())) for s in strokes]
        # A hidden arrowhead loses more than a hidden stretch of line.
        heads = [head for stroke in strokes for head in stroke.heads]
        points = np.concatenate(lines + heads)
        worth = [0.6 + s.width / 2 if s.pen.weight else 0.2 for s in strokes] + [30] * len(heads)
        corner = complex(points.real.min(), points.imag.min()) - _CELL * (1 + 1j)
        cells = (points - corner) / _CELL
        x, y = cells.real.round().astype(int), cells.imag.round().astype(int)
        counts = np.zeros((x.max() + 1, y.max() + 1))
        np.add.at(counts, (x, y), np.repeat(worth, [len(part) for part in lines + heads]))
        return _Ink(corner, counts.cumsum(axis=0).cumsum(axis=1))

    def under(self, centre: Array, half: Array) -> Floats:
        cells = (np.array([centre - half, centre + half]) - self.corner) / _CELL
        left, right = cells.real.astype(int).clip(0, self.sums.shape[0] - 1)
        bottom, top = cells.imag.astype(int).clip(0, self.sums.shape[1] - 1)
        sums = self.sums
        ink: Floats = sums[right, top] - sums[left, top] - sums[right, bottom] + sums[left, bottom]
        return ink


def place_labels(
    texts: dict[int, str],
    nodes: Nodes,
    strokes: list[Stroke],
    fonts: Fonts,
    frame: Box | None = None,
) -> list[Label]:
    """Earlier nodes choose first. One with no room left gets no label."""
    ink, centres, radii = _Ink.of(strokes), nodes.centres, nodes.reaches
    named = np.isin(np.arange(len(centres)), list(texts))
    options = [_spots(node, text, nodes, ink, fonts, named, frame) for node, text in texts.items()]
    homes = centres[list(texts)]
    reaches = radii.max() + np.array([2 * np.abs(s.half).max(initial=0) for s in options])
    chosen = np.full(len(options), -1)
    centre, half = np.zeros(len(options), complex), np.zeros(len(options), complex)
    for _ in range(3):  # later rounds let a label make way for those that came after it
        for i, spots in enumerate(options):
            chosen[i] = -1
            others = (chosen >= 0) & (np.abs(centre - homes[i]) < reaches[i] + reaches + 20)
            away, reach = spots.centre[:, None] - centre[others], spots.half[:, None] + half[others]
            # Side by side, two labels read as one unless they are well apart.
            gaps = np.maximum((np.abs(away.real) - reach.real) / 3, np.abs(away.imag) - reach.imag)
            cost = spots.cost + 3 * np.maximum(6 - gaps, 0).sum(axis=1)
            cost[(gaps < 1.5).any(axis=1)] = np.inf
            if np.isfinite(cost).any():
                chosen[i] = best = cost.argmin()
                centre[i], half[i] = spots.centre[best], spots.half[best]
    return [
        _label(node, spots.lines[best], spots.centre[best], spots.half[best], centres[node], ink)
        for node, spots, best in zip(texts, options, chosen.tolist(), strict=True)
        if best >= 0
    ]


def _spots(
    node: int, text: str, nodes: Nodes, ink: _Ink, fonts: Fonts, named: Mask, frame: Box | None
) -> _Spots:
    """In a crowd there is no gap as large as a label, so it may cover nodes that get none."""
    centres, radii = nodes.centres, nodes.reaches
    ways = np.fromiter(wrappings(text), object)
    widths = np.array([max(fonts.width(line, SIZE) for line in lines) for lines in ways])
    halves = (widths + 1j * np.array([len(lines) for lines in ways]) * SIZE * LINE_HEIGHT) / 2
    way, side, gap = (a.ravel() for a in np.meshgrid(np.arange(len(ways)), _SIDES, _GAPS))
    half, rim = halves[way], nodes.extents(node, side) + gap
    # Roll the box round the node: its side touches near the axes, and its corner in between.
    across, up = np.clip([2.4 * side.real, 2.4 * side.imag], -1, 1)
    centre = centres[node] + rim * side + (across * half.real + 1j * up * half.imag)

    near = np.abs(centres - centres[node]) < 2 * (np.abs(halves).max() + radii.max()) + 30
    near[node] = False
    away = centres[near] - centre[:, None]
    outside = np.abs(away.real) - half.real[:, None], np.abs(away.imag) - half.imag[:, None]
    clear = np.hypot(*np.maximum(outside, 0)) - radii[near]
    cost = (
        ink.under(centre, half + (1 + 0.5j))
        + np.maximum(gap[:, None] + 11 - clear, 0) @ np.where(named[near], 3, 2)  # whose is it?
        + 60 * (clear < 0.5).sum(axis=1)
        + 2.5 * gap
        + 4 * np.abs((side**2).imag)  # squarely above, below or beside reads best
        + 0.6 * side.imag
        + 0.12 * half.real
        + 0.5 * half.imag
    )
    free = (clear > gap[:, None] + 1)[:, named[near]].all(axis=1)
    if frame:
        low, high = centre - half, centre + half
        free &= (low.real >= frame.left) & (high.real <= frame.right)
        free &= (low.imag >= frame.bottom) & (high.imag <= frame.top)
    return _Spots(centre[free], half[free], ways[way[free]], cost[free])


def _label(
    node: int, texts: tuple[str, ...], centre: complex, half: complex, own: complex, ink: _Ink
) -> Label:
    """Lines are flush with the side that faces the node."""
    offset = (centre - own).real
    side = 0 if abs(offset) < 0.9 * half.real else 1 if offset < 0 else -1
    top = centre + side * half.real + 1j * half.imag
    lines = [
        Line(text, top - 1j * (row + 0.5) * SIZE * LINE_HEIGHT, SIZE, _ALIGNS[side])
        for row, text in enumerate(texts)
    ]
    hidden = float(ink.under(np.array(centre), np.array(half)))
    return Label(node, lines, np.array([centre - half, centre + half]), hidden)
