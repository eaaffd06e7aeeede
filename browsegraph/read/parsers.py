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
from browsegraph.core.text import counted, shown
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

# Given a value's index in its array, this gives its row, its text and what to call its place.
Locate = Callable[..., tuple[int, str, str]]
Fault = Callable[[int, str], LineError]

_LOGARITHMS = (
    "is negative and no value near it is positive, so these look like logarithms of "
    "probabilities. Undo that and export again: numpy.exp(theta) in Python, exp(theta) in R, or "
    "10 ** theta for logarithms to base 10."
)


def all_fine(values: Floats, request: ReadRequest) -> bool:
    """Whether the task can take every value as it is."""
    if not values.size:
        return True
    lowest = values.min()  # NaN if any value is
    is_lowest_fine = lowest > -np.inf if request.negatives else lowest >= 0
    return bool(is_lowest_fine and values.max() < np.inf)


def settle(values: Floats, request: ReadRequest, fault: Fault, locate: Locate) -> int:
    """Raise for the first unacceptable value. Count the missing ones that become 0 in place."""
    missing = np.isnan(values)
    if request.missing_zero:
        values[missing] = 0
    bad = ~np.isfinite(values)
    if not request.negatives:
        bad |= values < 0
    if bad.any():
        at = np.unravel_index(np.argmax(bad), bad.shape)
        row, text, place = locate(*map(int, at))
        given = values[~missing]
        are_logarithms = values[at] < 0 and given.max() <= 0 and np.count_nonzero(given) > 1
        problem = _LOGARITHMS if are_logarithms else _problem(text, float(values[at]))
        raise fault(row, f"{shown(text)} in {place} {problem}")
    return int(np.count_nonzero(missing))


def _problem(text: str, value: float) -> str:
    """What is wrong with a cell, as the end of a sentence, and what to do about it."""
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
    texts = cells.row(row)
    start = shown(cells.dialect.delimiter.join(texts[:4]))
    if filled[row] > needed or has_escaped_quotes(texts):
        raise cells.fault(
            row,
            f"this row has {counted(int(filled[row]), 'cell')} and the table has {needed}: "
            f"{start}. {advice_on_quotes(texts)} Or see --delimiter and --input-format.",
        )
    raise cells.fault(
        row,
        f"this row is too short, with {counted(int(cells.width[row]), 'cell')} of "
        f"{layout.row_width}: {start}. Complete or delete it; the file may have been cut short.",
    )


def described(
    block: Block, texts: Callable[[int], list[str]], layout: Layout, request: ReadRequest
) -> Block:
    """The block with its documents' names and metadata, as far as they are wanted."""
    wanted = request.among(layout.metadata_names)
    columns = {name: texts(layout.metadata_columns[name]) for name in wanted}
    names = texts(layout.id_column) if request.names and layout.id_column is not None else None
    return replace(block, names=names, columns=columns)


@dataclass(frozen=True)
class Entries:
    """The rows of a long file's chunk. Text is in dictionary-encoded Arrow arrays of bytes."""

    documents: Any
    topics: Any
    values: Floats
    blank: Mask | None = None  # rows with no value, which is not the same as a rating of 0
    columns: dict[str, Any] = field(default_factory=dict)


def parse_long(table: Table, layout: Layout, request: ReadRequest) -> Entries:
    """A document, a topic and perhaps a value on each row, in any order: `a,1,0.17`."""
    documents = _ids(table, layout.id_column or 0, layout)
    topics = _ids(table, layout.topic_columns[0], layout)
    values: Floats = np.ones(len(table))
    blank = None
    if layout.value_column is not None:
        values, blank = _long_values(table, layout.value_column, layout, request)
    columns = {
        name: table.codes(layout.metadata_columns[name]).dictionary_encode()
        for name in request.among(layout.metadata_names)
    }
    return Entries(documents, topics, values, blank, columns)


def _long_values(
    table: Table, column: int, layout: Layout, request: ReadRequest
) -> tuple[Floats, Mask | None]:
    """The value on each row, and which rows have none."""
    numbers, blank_cells = table.numbers([column])
    values = numbers.flatten()
    blank = None if blank_cells is None else blank_cells.ravel()
    if not all_fine(values, request):

        def locate(row: int) -> tuple[int, str, str]:
            return row, table.cell(row, column), f"column {shown(layout.names[column])}"

        blank = np.isnan(values) if blank is None else blank | np.isnan(values)
        settle(values, request, table.fault, locate)
    return values, blank


def _ids(table: Table, column: int, layout: Layout) -> Any:
    """A long file's column of documents or of topics, in which no cell may be empty."""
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
    id_count = len(layout.names)
    width = cells.filled_width()
    fewest_cells = id_count - 1 if layout.loose_names else id_count  # a loose name may be absent
    too_short = cells.width < fewest_cells
    if too_short.any():
        raise cells.fault(
            int(np.argmax(too_short)), "this row is too short. Complete or delete it."
        )
    # This many cells lead each row, before its first pair.
    if layout.loose_names:
        lead = _name_ends(cells, width, id_count)
    else:
        lead = np.full(len(cells), id_count)

    def texts(rows: slice, column: int) -> list[str]:
        is_name = column == id_count - 1  # which takes up all cells as far as the first pair
        last = lead[rows] - 1 if is_name else column
        row_starts = cells.first[rows]
        return cells.between(row_starts + np.minimum(column, last), row_starts + last)

    for rows, block in pair_blocks(cells, lead, width, request, table=cells):
        has_long_name = lead[rows] > id_count
        is_damaged = has_long_name & (np.abs(block.lengths - 1) > 0.01) & (block.lengths > 0)
        if layout.complete_rows and is_damaged.any():
            raise cells.fault(
                rows.start + int(np.argmax(is_damaged)),
                "the values do not sum to 1 as those above do, so a topic or value at the start "
                "of the row is damaged. Correct it.",
            )
        yield described(block, partial(texts, rows), layout, request)


def pair_blocks(
    cells: Cells, lead: Ints, width: Ints, request: ReadRequest, table: Table
) -> Iterator[tuple[slice, Block]]:
    """Dense blocks of the pairs that follow each row's `lead` cells, each with its run of rows.

    A block has only the topics that occur, so one huge topic number costs nothing.
    """
    paired_cells = np.maximum(width - lead, 0)
    is_unpaired = paired_cells % 2 == 1
    if is_unpaired.any():
        row = int(np.argmax(is_unpaired))
        raise table.fault(
            row,
            f"the topics and values do not pair up; the row ends in "
            f"{shown(cells.cell(row, int(width[row]) - 1))}. Correct it; the file may have been "
            "cut short. If it does not hold topic, value pairs, see --input-format.",
        )
    pair_counts = paired_cells // 2
    rows = np.repeat(np.arange(len(cells)), pair_counts)  # the row of each pair
    at = ranges(cells.first + lead, pair_counts, step=2)  # the cell of each pair's topic

    def text_at(pair: int) -> str:
        cell = at[pair : pair + 1]
        return cells.between(cell, cell)[0]

    topics = cells.indexes(at)
    if topics.min(initial=0) < 0:
        bad = int(np.argmin(topics))
        raise table.fault(
            int(rows[bad]),
            f"{shown(text_at(bad))} stands where a topic number should. Correct it; if the file "
            "does not hold topic, value pairs, see --input-format.",
        )
    at += 1  # now the cell of each pair's value
    values, blank = cells.numbers_at(at)
    is_empty = pair_counts == 0
    filled = 0 if blank is None else int(blank.sum())
    if not all_fine(values, request):
        is_empty = np.bincount(rows, weights=np.isnan(values), minlength=len(cells)) == pair_counts
        values[is_empty[rows]] = 0

        def locate(pair: int) -> tuple[int, str, str]:
            return int(rows[pair]), text_at(pair), f"topic {topics[pair]}"

        filled += settle(values, request, table.fault, locate)
    yield from _spread(rows, topics, values, is_empty, filled, table)


def _spread(
    rows: Ints, topics: Ints, values: Floats, is_empty: Mask, filled: int, table: Table
) -> Iterator[tuple[slice, Block]]:
    """Puts each pair's value into its row and its topic's column."""
    if topics.max(initial=0) < 1_000_000:  # counting is quicker than sorting
        occurs = np.bincount(topics) > 0
        ids = np.flatnonzero(occurs)
        columns = topics if occurs.all() else (np.cumsum(occurs) - 1)[topics]
    else:
        ids, columns = np.unique(topics, return_inverse=True)
    names = tuple(map(str, ids.tolist()))
    for run in slices(len(is_empty), rows_per_block(len(ids))):
        pairs = slice(*np.searchsorted(rows, [run.start, run.stop]))
        places = (rows[pairs] - run.start) * len(ids) + columns[pairs]
        matrix = np.zeros((run.stop - run.start, len(ids)))
        taken = np.zeros(matrix.size, bool)
        taken[places] = True
        if np.count_nonzero(taken) < len(places):
            row, column = divmod(int(np.argmax(np.bincount(places) > 1)), len(ids))
            raise table.fault(run.start + row, f"topic {ids[column]} is listed twice. Correct it.")
        matrix.ravel()[places] = values[pairs]
        yield run, Block(matrix, names, blank=is_empty[run], filled=filled)
        filled = 0  # the first block has counted them all


def _name_ends(cells: Cells, width: Ints, id_count: int) -> Ints:
    """Where the pairs start in each row, when a name may hold the delimiter or be absent."""
    lead = np.minimum(width, id_count)
    # Most names take one cell. Such a row ends there, or goes on with a topic and a value like 0.5.
    is_regular = (width == id_count) & (cells.dialect.delimiter != " ")
    paired = np.flatnonzero((width > id_count) & ((width - id_count) % 2 == 0))
    topic_cells = cells.first[paired] + id_count
    value_starts = cells.starts[topic_cells + 1]
    second_chars = np.frombuffer(cells.data, np.uint8).take(value_starts + 1, mode="clip")
    is_regular[paired] = (cells.indexes(topic_cells) >= 0) & (second_chars == ord("."))
    for row in np.flatnonzero(~is_regular).tolist():
        lead[row] = name_end(cells.row(row)[: width[row]], id_count, cells.dialect.delimiter)
    return lead


def name_end(row: list[str], id_count: int, delimiter: str) -> int:
    """A name stops at the first topic and value. It never takes in something like a value."""

    def starts_a_pair(at: int) -> bool:
        topic, value = row[at], row[at + 1]
        is_value = _VALUE.fullmatch(value) or (delimiter != " " and value in "01")
        return topic.isdigit() and bool(is_value)

    earliest = id_count - 1 if delimiter == " " else id_count
    end = next(filter(starts_a_pair, range(earliest, len(row) - 1)), len(row))
    more_words = row[id_count:end]
    if not more_words:
        return end
    holds_a_share = any(_VALUE.fullmatch(word) and word < "1.1" for word in more_words)
    ends_in_a_gap = more_words[-1].lower() in MISSING
    ends_in_a_topic = end == len(row) and more_words[-1].isdigit()
    return id_count if holds_a_share or ends_in_a_gap or ends_in_a_topic else end


# The source and the word may both hold spaces; the position and type index stand between them.
_SOURCE = re.compile(r"\S+ (.*?) ?[0-9]+ [0-9]+ (?![0-9]+ .* ).+ [0-9]+")


def parse_state(cells: Cells, layout: Layout, request: ReadRequest) -> Entries:
    """MALLET's --output-state, a line per token, as counts: `0 in/shiloh.txt 0 0 battle 2`."""
    documents = cells.indexes(cells.first)
    topics = cells.indexes(cells.first + cells.width - 1)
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
    document_ids, first_rows, document_codes = np.unique(
        documents, return_index=True, return_inverse=True
    )
    topic_ids, topic_codes = np.unique(topics, return_inverse=True)
    pairs, counts = np.unique(document_codes * len(topic_ids) + topic_codes, return_counts=True)
    rows, columns = np.divmod(pairs, len(topic_ids))
    matches = [_SOURCE.fullmatch(" ".join(cells.row(row))) for row in first_rows]
    sources = [match[1] if match else "" for match in matches]
    index = _dictionary_array(rows, document_ids)
    return Entries(
        documents=index,
        topics=_dictionary_array(columns, topic_ids),
        values=counts.astype(np.float64),
        columns={"index": index, "name": _dictionary_array(rows, sources)},
    )


def _dictionary_array(codes: Ints, texts: Iterable[object]) -> Any:
    dictionary = strings(list(map(str, texts))).cast("binary")
    return pa.DictionaryArray.from_arrays(to_arrow(codes.astype(np.int32)), dictionary)


def parse_wide(table: Table, layout: Layout, request: ReadRequest) -> Iterator[Block]:
    """A row per document and a column per topic: `a,1790,0.5,0.5,0`."""
    for column in layout.blank_columns:
        values, _ = table.numbers([column])
        has_number = np.isfinite(values) & (values != 0)
        if has_number.any():
            raise table.fault(
                int(np.argmax(has_number)),
                f"column {shown(layout.names[column])}, which is empty above, has a number here "
                "and may be a rare topic. Say which columns are the topics with --topic-columns.",
            )

    def locate(row: int, topic: int) -> tuple[int, str, str]:
        column = layout.topic_columns[topic]
        name = shown(layout.names[column]) if layout.header else str(column + 1)
        return row, table.cell(row, column), f"column {name}"

    values, blank = table.numbers(layout.topic_columns)
    block = checked_rows(values, blank, layout, request, table.fault, locate)
    yield described(block, table.texts, layout, request)


def checked_rows(
    values: Floats,
    blank: Mask | None,
    layout: Layout,
    request: ReadRequest,
    fault: Fault,
    locate: Locate,
) -> Block:
    """The rows as a block, with their gaps as 0. A row of nothing but gaps is an empty document."""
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
    """Whether a printed list is one of pairs, as gensim's are."""
    return bool(_PAIRS.match(cell))


def items_of(cell: str) -> str:
    """The numbers of a printed list, with only spaces between them."""
    return _TYPE_NAMES.sub("", cell).translate(_PUNCTUATION)


def parse_vector(table: Table, layout: Layout, request: ReadRequest) -> Iterator[Block]:
    """One cell holds `[0.1, 0.9]` or `[(0, 0.1), (1, 0.9)]`; pandas may give each pair a cell."""
    rows = zip(*map(table.texts, layout.topic_columns), strict=True)
    joined = (" ".join(filter(None, cells)) for cells in rows)
    vectors = [f"[{cell}]" if cell.startswith("(") else cell for cell in joined]
    are_pairs = not layout.topics
    for row, cell in enumerate(vectors):
        is_list = cell.startswith("[") and cell.endswith("]")
        if cell not in ("", "[]") and not (is_list and holds_pairs(cell) == are_pairs):
            raise table.fault(
                row, f"{shown(cell)} is not a vector like those above it. Correct or delete it."
            )
    # The vectors become rows of their own. The leading 0 keeps an empty vector's row.
    text = "".join(f"0 {items_of(cell)}\n" for cell in vectors)
    cells = split_cells(text.encode(), Dialect(" ", quoted=False))
    if not are_pairs:
        yield described(_dense(cells, table, layout, request), table.texts, layout, request)
        return

    def texts(rows: slice, column: int) -> list[str]:
        return table.texts(column)[rows]

    lead = np.ones_like(cells.width)
    for run, block in pair_blocks(cells, lead, cells.width, request, table):
        yield described(block, partial(texts, run), layout, request)


def _dense(cells: Cells, table: Table, layout: Layout, request: ReadRequest) -> Block:
    """The block of vectors that have a value for every topic, after their leading 0."""
    count = len(layout.topics)
    has_values = cells.width > 1
    is_wrong = has_values & (cells.width != count + 1)
    if is_wrong.any():
        row = int(np.argmax(is_wrong))
        raise table.fault(
            row,
            f"this vector has {cells.width[row] - 1} values and those above have {count}. "
            "Export the vectors in full.",
        )
    values = np.full((len(cells), count), np.nan)
    values[has_values], _ = cells.take(has_values).numbers(range(1, count + 1))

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
    """What a piece of a file holds."""

    blocks: Iterable[Block]
    lines: int = 0
    entries: Entries | None = None  # the long layouts give these in place of blocks
    last_labels: tuple[str, ...] = ()  # the texts in the last row, in case it is a totals row
    remark: str = ""  # a notice, which a worker cannot give itself


def parse_rows(table: Table, layout: Layout, request: ReadRequest, lines: int) -> Parsed:
    content = PARSERS[layout.kind](table, layout, request)
    if isinstance(content, Entries):
        return Parsed((), lines, entries=content)
    if layout.kind in RAGGED:
        return Parsed(content, lines)
    leftmost_columns = list(layout.metadata_columns.values())[-4:]
    labels = tuple(table.cell(len(table) - 1, column) for column in leftmost_columns)
    return Parsed(content, lines, last_labels=labels)
