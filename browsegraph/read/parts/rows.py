"""Handing a table of equal rows to the parser for its layout."""

from browsegraph.read.block import Wanted
from browsegraph.read.layout import Layout
from browsegraph.read.layouts.long import parse_long
from browsegraph.read.layouts.vector import parse_vector
from browsegraph.read.layouts.wide import parse_wide
from browsegraph.read.parts.part import Parsed
from browsegraph.read.table import Table


def parse_rows(table: Table, layout: Layout, wanted: Wanted) -> Parsed:
    if layout.kind == "long":
        return Parsed(iter(()), len(table), parse_long(table, layout, wanted))
    parse = parse_vector if layout.kind == "vector" else parse_wide
    labels = tuple(
        table.cell(len(table) - 1, c) for c in list(layout.metadata_columns.values())[-4:]
    )
    return Parsed(parse(table, layout, wanted), len(table), last_labels=labels)
