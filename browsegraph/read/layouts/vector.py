"""One cell holds a document's whole vector, as values or as (topic, value) pairs.

pandas spreads a list of pairs over columns, one to a cell; those are read together.

title,topicDistribution        doc,topics
a,"[0.1, 0.9]"                 a,"[(0, 0.1), (1, np.float32(0.9))]"
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from browsegraph.core.errors import shown
from browsegraph.read.block import Block, Wanted
from browsegraph.read.layout import Dialect, Layout
from browsegraph.read.layouts.pairs import pair_blocks
from browsegraph.read.layouts.values import describe
from browsegraph.read.layouts.wide import checked_rows
from browsegraph.read.table import Table
from browsegraph.read.text.cells import Cells, split_cells

_TYPE_NAMES = re.compile(r"(?:np|numpy)\.(?:float|int)[0-9]*")
_PUNCTUATION = str.maketrans("[](),\r\n\t\xa0", " " * 9)
_PAIRS = re.compile(r"\[\s*[(\[]")


def holds_pairs(cell: str) -> bool:
    return bool(_PAIRS.match(cell))


def items_of(cell: str) -> str:
    return _TYPE_NAMES.sub("", cell).translate(_PUNCTUATION)


def parse_vector(table: Table, layout: Layout, wanted: Wanted) -> Iterator[Block]:
    rows = zip(*map(table.texts, layout.topic_columns), strict=True)
    joined = (" ".join(filter(None, cells)) for cells in rows)
    vectors = [f"[{cell}]" if cell.startswith("(") else cell for cell in joined]
    paired = not layout.topics
    for row, cell in enumerate(vectors):
        whole = cell.startswith("[") and cell.endswith("]")
        if cell not in ("", "[]") and not (whole and holds_pairs(cell) == paired):
            raise table.fault(
                row, f"{shown(cell)} is not a vector like those above it. Correct or delete it."
            )
    # The leading 0 keeps an empty vector's row.
    text = "".join(f"0 {items_of(cell)}\n" for cell in vectors)
    cells = split_cells(text.encode(), Dialect(" ", quoted=False))
    names, columns = describe(table, layout, wanted)
    if not paired:
        yield replace(_dense(cells, table, layout, wanted), names=names, columns=columns)
        return
    for run, block in pair_blocks(cells, np.ones_like(cells.width), cells.width, wanted, table):
        some = {name: values[run] for name, values in columns.items()}
        yield replace(block, names=names and names[run], columns=some)


def _dense(cells: Cells, table: Table, layout: Layout, wanted: Wanted) -> Block:
    count = len(layout.topics)
    full = cells.width > 1
    if (wrong := np.flatnonzero(full & (cells.width != count + 1))).size:
        row = int(wrong[0])
        raise table.fault(
            row,
            f"this vector has {cells.width[row] - 1} values and those above have {count}. "
            "Export the vectors in full.",
        )
    values = np.full((len(cells), count), np.nan)
    values[full] = cells.take(full).numbers(range(1, count + 1))[0]

    def locate(position: int) -> tuple[int, str, str]:
        row, topic = divmod(position, count)
        return row, cells.cell(row, topic + 1), f"topic {topic}"

    values, empty, filled = checked_rows(values, None, wanted, table.fault, locate)
    return Block(values, layout.topics, blank=empty, filled=filled)
