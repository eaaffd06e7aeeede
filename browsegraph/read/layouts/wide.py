"""A row per document and a column per topic.

doc,year,t0,t1,t2            0 <tab> 1790_Washington <tab> 0.5 <tab> 0.5 <tab> 0.0
a,1790,0.5,0.5,0             1 <tab> 1791_Washington <tab> 0.8 <tab> 0.0 <tab> 0.2
"""

from collections.abc import Iterator

import numpy as np

from browsegraph.core.arrays import Floats, Mask
from browsegraph.core.errors import shown
from browsegraph.read.block import Block, Wanted
from browsegraph.read.layout import Layout
from browsegraph.read.layouts.values import Fault, Locate, all_fine, describe, settle
from browsegraph.read.table import Table


def parse_wide(table: Table, layout: Layout, wanted: Wanted) -> Iterator[Block]:
    _check_still_blank(table, layout)
    values, blank = table.numbers(layout.topic_columns)

    def locate(position: int) -> tuple[int, str, str]:
        row, topic = divmod(position, len(layout.topics))
        column = layout.topic_columns[topic]
        name = shown(layout.names[column]) if layout.header else str(column + 1)
        return row, table.cell(row, column), f"column {name}"

    values, empty, filled = checked_rows(values, blank, wanted, table.fault, locate)
    yield Block(values, layout.topics, *describe(table, layout, wanted), empty, filled)


def _check_still_blank(table: Table, layout: Layout) -> None:
    for column in layout.blank_columns:
        values = table.numbers([column])[0].ravel()
        if (rows := np.flatnonzero(np.isfinite(values) & (values != 0))).size:
            raise table.fault(
                int(rows[0]),
                f"column {shown(layout.names[column])}, which is empty above, has a number here "
                "and may be a rare topic. Say which columns are the topics with --topic-columns.",
            )


def checked_rows(
    values: Floats, blank: Mask | None, wanted: Wanted, fault: Fault, locate: Locate
) -> tuple[Floats, Mask | None, int]:
    """The values with gaps as 0, the rows that are nothing but gaps, and the gaps filled."""
    if blank is None and all_fine(values, wanted):
        return values, None, 0
    gaps = np.isnan(values) if blank is None else np.isnan(values) | blank
    empty = np.asarray(gaps.all(axis=1))
    values = np.where(empty[:, None], 0.0, values)
    settle(values, wanted, fault, locate)
    return values, empty, int(np.count_nonzero(gaps[~empty]))
