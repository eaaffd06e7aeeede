"""Leading id cells, then topic, value, topic, value, ... Rows may differ in length.

#doc name topic proportion ...
0 <tab> 1790_Washington <tab> 34 <tab> 0.347 <tab> 30 <tab> 0.195 <tab>
1 null-source 6 0.5 7 0.25 5 0.25
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask, ranges, slices
from browsegraph.core.errors import shown
from browsegraph.read.block import Block, Wanted, rows_per_block
from browsegraph.read.layout import Layout
from browsegraph.read.layouts.values import all_fine, settle
from browsegraph.read.table import Table
from browsegraph.read.text.cells import Cells
from browsegraph.read.text.numbers import MISSING, parse_indexes, parse_numbers

_VALUE = re.compile(r"[0-9]*\.[0-9]+(?:[eE][-+]?[0-9]+)?|[0-9]E-[0-9]+|NaN")


def parse_pairs(cells: Cells, layout: Layout, wanted: Wanted) -> Iterator[Block]:
    fixed = len(layout.names)
    width = cells.filled_width()
    if (short := np.flatnonzero(cells.width < fixed - layout.loose_names)).size:
        raise cells.fault(int(short[0]), "this row is too short. Complete or delete it.")
    lead = _name_ends(cells, width, fixed) if layout.loose_names else np.full(len(cells), fixed)

    def texts(column: int) -> list[str]:
        last = lead - 1 if column == fixed - 1 else column
        return cells.between(cells.first + np.minimum(column, last), cells.first + last)

    names = texts(layout.id_column) if wanted.names and layout.id_column is not None else None
    own = layout.metadata_columns
    columns = {name: texts(own[name]) for name in wanted.among(layout.metadata_names)}
    for rows, block in pair_blocks(cells, lead, width, wanted, cells):
        odd = (lead[rows] > fixed) & (np.abs(block.lengths - 1) > 0.01) & (block.lengths > 0)
        if layout.complete_rows and odd.any():
            raise cells.fault(
                rows.start + int(np.argmax(odd)),
                "the values do not sum to 1 as those above do, so a topic or value at the start "
                "of the row is damaged. Correct it.",
            )
        some = {name: values[rows] for name, values in columns.items()}
        yield replace(block, names=names and names[rows], columns=some)


def pair_blocks(
    cells: Cells, lead: Ints, width: Ints, wanted: Wanted, table: Table
) -> Iterator[tuple[slice, Block]]:
    """Dense blocks over just the topics that occur, so one huge number costs nothing."""
    extra = np.maximum(width - lead, 0)
    if (odd := np.flatnonzero(extra % 2)).size:
        row = int(odd[0])
        raise table.fault(
            row,
            f"the topics and values do not pair up; the row ends in "
            f"{shown(cells.cell(row, int(width[row]) - 1))}. Correct it; the file may have been "
            "cut short. If it does not hold topic, value pairs, see --input-format.",
        )
    counts = extra // 2
    rows = np.repeat(np.arange(len(cells)), counts)
    at = ranges(cells.first + lead, counts, step=2)
    topics = parse_indexes(cells.data, cells.starts.take(at), cells.ends.take(at), cells.dialect)
    if topics.min(initial=0) < 0:
        bad = np.argmin(topics)
        text = cells.between(at[[bad]], at[[bad]])[0]
        raise table.fault(
            int(rows[bad]),
            f"{shown(text)} stands where a topic number should. Correct it; if the file does not "
            "hold topic, value pairs, see --input-format.",
        )
    at += 1
    values, blank = parse_numbers(
        cells.data, cells.starts.take(at), cells.ends.take(at), cells.dialect
    )
    empty, filled = counts == 0, 0 if blank is None else int(blank.sum())
    if not all_fine(values, wanted):
        empty = np.bincount(rows, np.isnan(values), len(cells)) == counts
        values[empty[rows]] = 0

        def locate(i: int) -> tuple[int, str, str]:
            return int(rows[i]), cells.between(at[[i]], at[[i]])[0], f"topic {topics[i]}"

        filled += settle(values, wanted, table.fault, locate)
    yield from _spread(rows, topics, values, empty, filled, table)


def _spread(
    rows: Ints, topics: Ints, values: Floats, empty: Mask, filled: int, table: Table
) -> Iterator[tuple[slice, Block]]:
    if topics.max(initial=0) < 1_000_000:
        occurs = np.bincount(topics) > 0
        ids = np.flatnonzero(occurs)
        columns = topics if occurs.all() else (np.cumsum(occurs) - 1)[topics]
    else:
        ids, columns = np.unique(topics, return_inverse=True)
    names = tuple(map(str, ids.tolist()))
    for run in slices(len(empty), rows_per_block(len(ids))):
        own = slice(*np.searchsorted(rows, [run.start, run.stop]))
        places = (rows[own] - run.start) * len(ids) + columns[own]
        matrix = np.zeros((run.stop - run.start, len(ids)))
        taken = np.zeros(matrix.size, bool)
        taken[places] = True
        if np.count_nonzero(taken) < len(places):
            row, column = divmod(int(np.argmax(np.bincount(places) > 1)), len(ids))
            raise table.fault(run.start + row, f"topic {ids[column]} is listed twice. Correct it.")
        matrix.ravel()[places] = values[own]
        yield run, Block(matrix, names, blank=empty[run], filled=0 if run.start else filled)


def _name_ends(cells: Cells, width: Ints, fixed: int) -> Ints:
    """Where the pairs start in each row, when a name may hold the delimiter or be absent."""
    lead = np.minimum(width, fixed)
    regular = (width == fixed) & (cells.dialect.delimiter != " ")
    paired = np.flatnonzero((width > fixed) & ((width - fixed) % 2 == 0))
    at = cells.first[paired] + fixed
    topics = parse_indexes(cells.data, cells.starts[at], cells.ends[at], cells.dialect)
    second = np.frombuffer(cells.data, np.uint8).take(cells.starts[at + 1] + 1, mode="clip")
    regular[paired] = (topics >= 0) & (second == ord("."))
    for row in np.flatnonzero(~regular).tolist():
        lead[row] = name_end(cells.row(row)[: width[row]], fixed, cells.dialect.delimiter)
    return lead


def name_end(row: list[str], fixed: int, delimiter: str) -> int:
    """A name stops at the first topic and value. It never takes in something like a value."""
    earliest = fixed - 1 if delimiter == " " else fixed
    for end in range(earliest, len(row) - 1):
        value = row[end + 1]
        if row[end].isdigit() and (_VALUE.fullmatch(value) or (delimiter != " " and value in "01")):
            break
    else:
        end = len(row)
    name = row[fixed:end]
    damaged = any(_VALUE.fullmatch(word) and word < "1.1" for word in name) or (
        name and (name[-1].lower() in MISSING or (end == len(row) and name[-1].isdigit()))
    )
    return fixed if damaged else end
