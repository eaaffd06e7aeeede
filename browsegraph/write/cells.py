"""Text as CSV cells that every reader, spreadsheets included, takes as text."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
# Apostrophes already there count too, so that two ids never become one.
_FORMULA = re.compile(r"['\s]*[=+\-@]")


def text_cell(text: str, delimiter: str = ",") -> str:
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    if delimiter in text or '"' in text or "\n" in text or "\r" in text:
        return '"' + text.replace('"', '""') + '"'
    return text


def table_lines(
    header: Sequence[str], rows: Iterable[Sequence[Any]], delimiter: str = ","
) -> bytes:
    def cell(value: Any) -> str:
        if isinstance(value, str):
            return text_cell(value, delimiter)
        return (
            "" if value is None else str(value).lower() if isinstance(value, bool) else repr(value)
        )

    lines = (delimiter.join(map(cell, row)) + "\n" for part in ([header], rows) for row in part)
    return "".join(lines).encode(errors="replace")
