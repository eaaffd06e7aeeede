"""What a report is made of, whatever its format, and how it spells numbers."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from browsegraph.core.text import one_line
from browsegraph.map.map import Map

TEXT_WIDTH_MM = 160


@dataclass(frozen=True)
class Text:
    """A paragraph. Its pieces are plain and italic in turn, starting with plain."""

    kind: Literal["title", "heading", "text", "caption", "quote"]
    pieces: Sequence[str]


@dataclass(frozen=True)
class Command:
    line: str  # exactly as it is to be typed


@dataclass(frozen=True)
class Figure:
    name: Literal["figure", "groups"]  # ends the name of its file, beside a Markdown report
    description: str  # for a reader who cannot see it
    map: Map

    @staticmethod
    def of(map_: Map, description: str, shows_groups: bool) -> "Figure":
        """Drawn at a page's width, and without the title and the notes that the caption gives."""
        width = map_.settings.picture.width or f"{TEXT_WIDTH_MM}mm"
        picture = replace(map_.settings.picture, title=None, width=width)
        settings = replace(map_.settings, picture=picture)
        map_ = replace(map_, settings=settings, has_notes=False, shows_groups=shows_groups)
        return Figure("groups" if shows_groups else "figure", description, map_)


@dataclass(frozen=True)
class Table:
    columns: dict[str, list[str]]

    @property
    def rows(self) -> list[Sequence[str]]:
        """The header, and then the cells."""
        return [list(self.columns), *zip(*self.columns.values(), strict=True)]

    @property
    def are_numbers(self) -> list[bool]:
        """For each column, whether it is set flush right."""
        is_number = re.compile(r"(under )?[-−–<0-9.,%e to]+").fullmatch
        return [all(map(is_number, cells)) for cells in self.columns.values()]


Part = Text | Command | Figure | Table


def paragraph(text: str) -> Text:
    return Text("text", [text])


def heading(text: str) -> Text:
    return Text("heading", [text])


def number(value: float) -> str:
    """Spell with two significant digits, and at least one decimal."""
    if not math.isfinite(value):
        return "–"
    magnitude = math.floor(math.log10(abs(float(f"{value:.1e}")) or 1))
    decimals = max(1, 1 - magnitude)
    return (f"{value:,.{decimals}f}" if decimals < 7 else f"{value:.1e}").replace("-", "−")


def percent(value: float) -> str:
    return f"{number(100 * value)}%"


def flat(text: str) -> str:
    """Put a text on one line, keeping the spaces at its ends that part it from italics."""
    return one_line(f"|{text}|", len(text) * 6 + 2)[1:-1]
