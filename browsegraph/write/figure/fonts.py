"""Installed fonts that can draw the text, and how wide they make it."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

from matplotlib import ft2font
from matplotlib.font_manager import FontProperties, findfont, fontManager
from matplotlib.textpath import text_to_path

from browsegraph.core.errors import listed

MAIN_FAMILY = "DejaVu Sans"  # comes with matplotlib
# Before 3.11, matplotlib sets one character after another from the left.
SHAPES_TEXT = hasattr(ft2font, "__libraqm_version__")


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
        key=lambda name: (
            not name.startswith("Noto Sans"),
            "Sans" not in name,
            "Mono" in name,
            name,
        ),
    )


def _drawn_by(family: str, characters: set[str]) -> set[str]:
    try:
        path = findfont(FontProperties(family=[family]), fallback_to_default=False)
        font = ft2font.FT2Font(path)
    except (OSError, RuntimeError, ValueError):  # removed since it was listed, or unreadable
        return set()
    if not font.scalable:
        return set()
    return {c for c in characters if font.get_char_index(ord(c))}


def _invisible(character: str) -> bool:
    return (
        character == "\n"
        or unicodedata.category(character) == "Cf"
        or "\ufe00" <= character <= "\ufe0f"  # variation selectors
    )


def _needs_shaping(character: str) -> bool:
    indic = "\u0900" <= character <= "\u0dff"
    return indic or unicodedata.bidirectional(character) in ("R", "AL")
