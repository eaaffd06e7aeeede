"""Printing a report as text for people, or as CSV or JSON for scripts."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

from browsegraph.tasks.report import Report, columns_of
from browsegraph.write.atomic import write_all
from browsegraph.write.cells import table_lines


def print_report(report: Report, format: str, as_text: Callable[[Report], Iterable[str]]) -> None:
    if format == "text":
        click.echo("\n".join(map(printable, as_text(report))))
        return
    if format == "csv":
        columns = columns_of(report)
        data = table_lines(list(columns), zip(*columns.values(), strict=True))
    else:
        data = (json.dumps(report.to_dict(), ensure_ascii=False, indent=2) + "\n").encode(
            errors="replace"
        )

    def write(stream: Any) -> None:
        stream.write(data)

    write_all([("-", write)])


def printable(text: str) -> str:
    """A name with a line break or an escape code in it must not disturb the terminal."""
    return "".join(" " if c < " " or "\x7f" <= c <= "\x9f" else c for c in text)


def aligned(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> list[str]:
    """Floats are shown to four digits, and numbers are set flush right."""
    rows = list(rows)
    cells = [
        [f"{v:.4g}" if isinstance(v, float) else "" if v is None else str(v) for v in row]
        for row in rows
    ]
    right = [
        all(isinstance(row[i], int | float) or str(row[i]).endswith("%") for row in rows)
        for i in range(len(header))
    ]
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    return [
        "  ".join(
            c.rjust(w) if r else c.ljust(w) for c, w, r in zip(row, widths, right, strict=True)
        ).rstrip()
        for row in (header, *cells)
    ]


def titled(id_: str, label: str) -> str:
    return id_ if label == id_ else f"{id_} ({label})"
