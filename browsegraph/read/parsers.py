"""One parser for each layout. Each obeys the `Layout` that it is given."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from browsegraph.core.arrays import Floats, Ints, Mask, ranges, slices, strings, to_arrow, to_numpy
from browsegraph.core.errors import counted, shown
from browsegraph.read.block import (
    Block,
    Dialect,
    Layout,
    LineError,
    ReadRequest,
    Table,
    rows_per_block,
)
from browsegraph.read.text import (
    MISSING,
    Cells,
    advice_on_quotes,
    has_escaped_quotes,
    split_cells,
    to_number,
)

# From a value's index in its array to its row, its text and what to call its place.
Locate = Callable[..., tuple[int, str, str]]
Fault = Callable[[int, str], LineError]

_LOGARITHMS = (
    "is negative and no value near it is positive, so these look like logarithms of "
    "probabilities. Undo that and export again: numpy.exp(theta) in Python, exp(theta) in R, or "
    "10 ** theta for logarithms to base 10."
)


def all_fine(values: Floats, request: ReadRequest) -> bool:
    if not values.size:
        return True
    lowest = values.min()  # NaN if any value is
    return bool((lowest >= 0 or (request.negatives and lowest > -np.inf)) and values.max() < np.inf)


def settle(values: Floats, request: ReadRequest, fault: Fault, locate: Locate) -> int:
    """Raise for the first unacceptable value. Count the missing ones that become 0 in place."""
    missing = np.isnan(values)
    if request.missing_zero:
        values[missing] = 0
    bad = ~np.isfinite(values) if request.negatives else ~np.isfinite(values) | (values < 0)
    if bad.any():
        at = np.unravel_index(np.argmax(bad), bad.shape)
        row, text, place = locate(*map(int, at))
        given = values[~missing]
        are_logarithms = values[at] < 0 and given.max() <= 0 and np.count_nonzero(given) > 1
        problem = _LOGARITHMS if are_logarithms else _problem(text, float(values[at]))
        raise fault(row, f"{shown(text)} in {place} {problem}")
    return int(np.count_nonzero(missing))


def _problem(text: str, value: float) -> str:
    if np.isnan(value):
        return "is a missing value. Correct it, or add --missing zero to read it as 0."
    if np.isfinite(value):
        return (
            "is negative, and browsing similarity needs proportions or counts. Correct it, or "
            "choose a measure that allows negative values, such as --measure cosine."
        )
    if "inf" in text.lower() or to_number(text) in (np.inf, -np.inf):
        return "is not a finite number. Correct it."
    if any(to_number(text, mark, thousands=True) is not None for mark in ".,"):
        return (
            "is not written like the numbers above it. Correct it, or say which mark is the "
            "decimal one with --decimal dot or --decimal comma."
        )
    return "is not a number. Correct it; if that column is no topic, see --topic-columns."


def check_widths(cells: Cells, layout: Layout) -> None:
    """A row with a cell too few or too many has its values under the wrong headings."""
    needed = len(layout.names)
    if layout.row_width == needed and (cells.width == needed).all():
        return
    filled = cells.filled_width()
    wrong = (filled > needed) | ((cells.width < layout.row_width) & (filled < needed))
    if not wrong.any():
        return
    row = int(np.argmax(wrong))
    start = shown(cells.dialect.delimiter.join(cells.row(row)[:4]))
    raise cells.fault(
        row,
        f"this row has {counted(int(filled[row]), 'cell')} and the table has {needed}: {start}. "
        f"{advice_on_quotes(cells.row(row))} Or see --delimiter and --input-format."
        if filled[row] > needed or has_escaped_quotes(cells.row(row))
        else f"this row is too short, with {counted(int(cells.width[row]), 'cell')} of "
        f"{layout.row_width}: {start}. Complete or delete it; the file may have been cut short.",
    )


def described(
    block: Block, texts: Callable[[int], list[str]], layout: Layout, request: ReadRequest
) -> Block:
    """With the documents' names and metadata, as far as they are wanted."""
    own = layout.metadata_columns
    columns = {name: texts(own[name]) for name in request.among(layout.metadata_names)}
    named = request.names and layout.id_column is not None
    return replace(block, names=texts(layout.id_column or 0) if named else None, columns=columns)


@dataclass(frozen=True)
class Entries:
    """The rows of one chunk. Text is in dictionary-encoded Arrow arrays of bytes."""

    documents: Any
    topics: Any
    values: Floats
    blank: Mask | None = None  # rows with no value, which is not the same as a rating of 0
    columns: dict[str, Any] = field(default_factory=dict)


def parse_long(table: Table, layout: Layout, request: ReadRequest) -> Entries:
    """A document, a topic and perhaps a value on each row, in any order: `a,1,0.17`."""
    documents, topics = (
        _ids(table, column, layout) for column in (layout.id_column or 0, layout.topic_columns[0])
    )
    values: Floats = np.ones(len(table))
    blank = None
    if (column := layout.value_column) is not None:
        numbers, gaps = table.numbers([column])
        values, blank = numbers.flatten(), None if gaps is None else gaps.ravel()
        if not all_fine(values, request):
            place = f"column {shown(layout.names[column])}"
            blank = np.isnan(values) if blank is None else blank | np.isnan(values)
            settle(values, request, table.fault, lambda row: (row, table.cell(row, column), place))
    own, names = layout.metadata_columns, request.among(layout.metadata_names)
    columns = {name: table.codes(own[name]).dictionary_encode() for name in names}
    return Entries(documents, topics, values, blank, columns)


def _ids(table: Table, column: int, layout: Layout) -> Any:
    codes = table.codes(column)
    lengths = to_numpy(pc.binary_length(codes), np.int32)
    if not lengths.all():
        raise table.fault(
            int(np.argmin(lengths)),
            f"column {shown(layout.names[column])} is empty, and every row of a long file needs "
            "a document and a topic. Fill it in or delete the row.",
        )
    return codes.dictionary_encode()


_VALUE = re.compile(r"[0-9]*\.[0-9]+(?:[eE][-+]?[0-9]+)?|[0-9]E-[0-9]+|NaN")


def parse_pairs(cells: Cells, layout: Layout, request: ReadRequest) -> Iterator[Block]:
    """Id cells, then topic, value, topic, value: `1 null-source 6 0.5 7 0.25 5 0.25`."""
    fixed, width = len(layout.names), cells.filled_width()
    if (short := np.flatnonzero(cells.width < fixed - layout.loose_names)).size:
        raise cells.fault(int(short[0]), "this row is too short. Complete or delete it.")
    lead = _name_ends(cells, width, fixed) if layout.loose_names else np.full(len(cells), fixed)

    def texts(rows: slice, column: int) -> list[str]:
        first, last = cells.first[rows], lead[rows] - 1 if column == fixed - 1 else column
        return cells.between(first + np.minimum(column, last), first + last)

    for rows, block in pair_blocks(cells, lead, width, request, cells):
        odd = (lead[rows] > fixed) & (np.abs(block.lengths - 1) > 0.01) & (block.lengths > 0)
        if layout.complete_rows and odd.any():
            raise cells.fault(
                rows.start + int(np.argmax(odd)),
                "the values do not sum to 1 as those above do, so a topic or value at the start "
                "of the row is damaged. Correct it.",
            )
        yield described(block, partial(texts, rows), layout, request)


def pair_blocks(
    cells: Cells, lead: Ints, width: Ints, request: ReadRequest, table: Table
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
    topics = cells.indexes(at)
    if topics.min(initial=0) < 0:
        bad = np.argmin(topics)
        text = cells.between(at[[bad]], at[[bad]])[0]
        raise table.fault(
            int(rows[bad]),
            f"{shown(text)} stands where a topic number should. Correct it; if the file does not "
            "hold topic, value pairs, see --input-format.",
        )
    at += 1
    values, blank = cells.numbers_at(at)
    empty, filled = counts == 0, 0 if blank is None else int(blank.sum())
    if not all_fine(values, request):
        empty = np.bincount(rows, np.isnan(values), len(cells)) == counts
        values[empty[rows]] = 0

        def locate(i: int) -> tuple[int, str, str]:
            return int(rows[i]), cells.between(at[[i]], at[[i]])[0], f"topic {topics[i]}"

        filled += settle(values, request, table.fault, locate)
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
    topics = cells.indexes(at)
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


# The source and the word may both hold spaces; the position and type index stand between them.
_SOURCE = re.compile(r"\S+ (.*?) ?[0-9]+ [0-9]+ (?![0-9]+ .* ).+ [0-9]+")


def parse_state(cells: Cells, layout: Layout, request: ReadRequest) -> Entries:
    """MALLET's --output-state, a line per token, as counts: `0 in/shiloh.txt 0 0 battle 2`."""
    documents, topics = map(cells.indexes, (cells.first, cells.first + cells.width - 1))
    bad = (cells.width < 5) | (documents < 0) | (topics < 0)
    if layout.topics:
        bad |= topics >= len(layout.topics)
    if bad.any():
        row = int(np.argmax(bad))
        raise cells.fault(
            row,
            f"{shown(' '.join(cells.row(row)))} is not a token of this model (document, source, "
            "position, type index, word, topic). The file may have been cut short.",
        )
    document_ids, first, documents = np.unique(documents, return_index=True, return_inverse=True)
    topic_ids, topics = np.unique(topics, return_inverse=True)
    pairs, counts = np.unique(documents * len(topic_ids) + topics, return_counts=True)
    rows, columns = (to_arrow(part.astype(np.int32)) for part in np.divmod(pairs, len(topic_ids)))
    sources = [_SOURCE.fullmatch(" ".join(cells.row(row))) for row in first]

    def coded(codes: object, texts: Iterable[object]) -> object:
        return pa.DictionaryArray.from_arrays(codes, strings(list(map(str, texts))).cast("binary"))

    index, names = coded(rows, document_ids), coded(rows, (s[1] if s else "" for s in sources))
    return Entries(
        index, coded(columns, topic_ids), counts * 1.0, None, {"index": index, "name": names}
    )


def parse_wide(table: Table, layout: Layout, request: ReadRequest) -> Iterator[Block]:
    """A row per document and a column per topic: `a,1790,0.5,0.5,0`."""
    for column in layout.blank_columns:
        values = table.numbers([column])[0].ravel()
        if (rows := np.flatnonzero(np.isfinite(values) & (values != 0))).size:
            raise table.fault(
                int(rows[0]),
                f"column {shown(layout.names[column])}, which is empty above, has a number here "
                "and may be a rare topic. Say which columns are the topics with --topic-columns.",
            )

    def locate(row: int, topic: int) -> tuple[int, str, str]:
        column = layout.topic_columns[topic]
        name = shown(layout.names[column]) if layout.header else str(column + 1)
        return row, table.cell(row, column), f"column {name}"

    block = checked_rows(*table.numbers(layout.topic_columns), layout, request, table.fault, locate)
    yield described(block, table.texts, layout, request)


def checked_rows(
    values: Floats,
    blank: Mask | None,
    layout: Layout,
    request: ReadRequest,
    fault: Fault,
    locate: Locate,
) -> Block:
    """With gaps as 0. A row of nothing but gaps is an empty document."""
    if blank is None and all_fine(values, request):
        return Block(values, layout.topics)
    gaps = np.isnan(values) if blank is None else np.isnan(values) | blank
    empty = np.asarray(gaps.all(axis=1))
    values = np.where(empty[:, None], 0.0, values)
    settle(values, request, fault, locate)
    return Block(values, layout.topics, blank=empty, filled=int(np.count_nonzero(gaps[~empty])))


_TYPE_NAMES = re.compile(r"(?:np|numpy)\.(?:float|int)[0-9]*")
_PUNCTUATION = str.maketrans("[](),\r\n\t\xa0", " " * 9)
_PAIRS = re.compile(r"\[\s*[(\[]")


def holds_pairs(cell: str) -> bool:
    return bool(_PAIRS.match(cell))


def items_of(cell: str) -> str:
    return _TYPE_NAMES.sub("", cell).translate(_PUNCTUATION)


def parse_vector(table: Table, layout: Layout, request: ReadRequest) -> Iterator[Block]:
    """One cell holds `[0.1, 0.9]` or `[(0, 0.1), (1, 0.9)]`; pandas may give each pair a cell."""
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
    if not paired:
        yield described(_dense(cells, table, layout, request), table.texts, layout, request)
        return
    for run, block in pair_blocks(cells, np.ones_like(cells.width), cells.width, request, table):
        yield described(block, lambda column: table.texts(column)[run], layout, request)  # noqa: B023


def _dense(cells: Cells, table: Table, layout: Layout, request: ReadRequest) -> Block:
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

    def locate(row: int, topic: int) -> tuple[int, str, str]:
        return row, cells.cell(row, topic + 1), f"topic {topic}"

    return checked_rows(values, None, layout, request, table.fault, locate)


PARSERS: dict[str, Callable[[Any, Layout, ReadRequest], Iterator[Block] | Entries]] = {
    "wide": parse_wide,
    "pairs": parse_pairs,
    "long": parse_long,
    "vector": parse_vector,
    "state": parse_state,
}
RAGGED = ("pairs", "state")  # rows may differ in length, so these take `Cells`, not any `Table`
GATHERED = ("long", "state")  # these give `Entries`: a document's values may be anywhere


@dataclass(frozen=True)
class Parsed:
    blocks: Iterable[Block]
    lines: int = 0
    entries: Entries | None = None  # in place of blocks, for the long layouts
    last_labels: tuple[str, ...] = ()  # the texts in the last row, in case it is a totals row
    remark: str = ""  # for a notice, which a worker cannot give itself


def parse_rows(table: Table, layout: Layout, request: ReadRequest, lines: int) -> Parsed:
    found = PARSERS[layout.kind](table, layout, request)
    if isinstance(found, Entries):
        return Parsed((), lines, found)
    others = [] if layout.kind in RAGGED else list(layout.metadata_columns.values())[-4:]
    return Parsed(found, lines, last_labels=tuple(table.cell(len(table) - 1, c) for c in others))
