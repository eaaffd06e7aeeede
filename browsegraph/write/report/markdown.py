"""The report as Markdown."""

import base64
import io
import re
from collections.abc import Mapping, Sequence
from typing import IO
from urllib.parse import quote

from browsegraph.evidence.options import Group
from browsegraph.write.figure import write_png
from browsegraph.write.report.parts import Command, Figure, Part, Table, Text, flat

_MARKUP = re.compile(r"[\\`*\[\]<>|~$^@{}]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|#(?=#*$)")
_OPENS_A_BLOCK = re.compile(r"^( *[0-9]*)([-+#=:.)])")
_PREFIXES = {"title": "# ", "heading": "## ", "quote": "> "}


def write_markdown(
    parts: Sequence[Part], group: Group, files: Mapping[str, str], stream: IO[bytes]
) -> None:
    """`files` names each figure's file. A stream has no folder, so it holds its figures itself."""
    blocks = []
    for part in parts:
        match part:
            case Text():
                blocks.append(_text(part))
            case Table():
                blocks.append(_table(part))
            case Command():
                blocks.append("\n".join(f"    {line}" for line in part.line.splitlines()))
            case Figure():
                address = quote(files[part.name]) if files else _embedded(part, group)
                # With nothing after it, pandoc would print the description as a second caption.
                blocks.append(f"![{_escaped(part.description)}]({address})&nbsp;")
    stream.write(("\n\n".join(blocks) + "\n").encode(errors="replace"))


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", flat(text))


def _text(part: Text) -> str:
    pieces = [_escaped(piece) for piece in part.pieces]
    pieces[1::2] = [f"*{piece}*" for piece in pieces[1::2]]
    return _PREFIXES.get(part.kind, "") + _OPENS_A_BLOCK.sub(r"\1\\\2", "".join(pieces).strip())


def _table(table: Table) -> str:
    header, *rows = (list(map(_escaped, row)) for row in table.rows)
    rule = ["--:" if is_number else "---" for is_number in table.are_numbers]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _embedded(figure: Figure, group: Group) -> str:
    png = io.BytesIO()
    write_png(figure.map, group, png)
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
