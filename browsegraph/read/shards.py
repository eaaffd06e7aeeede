"""One input of a corpus, in pieces that can be parsed independently or gathered whole."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np
import pyarrow as pa

from browsegraph.core.arrays import Ints, Mask, Matrix, is_sparse, slices, to_numpy
from browsegraph.core.errors import InputError
from browsegraph.core.limits import Limits
from browsegraph.core.text import shown
from browsegraph.core.workers import in_order
from browsegraph.read.block import (
    Block,
    Dialect,
    Layout,
    ReadOptions,
    ReadRequest,
    in_node_order,
    numbered,
    places,
    rows_per_block,
)
from browsegraph.read.detect.layout import detect_layout, detect_state
from browsegraph.read.detect.sample import SAMPLE_MIN_ROWS, is_mallet_text, sample_text
from browsegraph.read.parsers import RAGGED, Entries, Parsed, check_widths, parse_rows
from browsegraph.read.source import Encoding, Head, Source, head_of, raw_pieces, reading_errors
from browsegraph.read.text import (
    CHUNK_BYTES,
    Cells,
    Chunk,
    cell_texts,
    chunks,
    count_lines,
    first_lines,
    last_row_end,
    split_cells,
)


class Piece(Protocol):
    """Some rows of a shard, which any thread or process can parse."""

    @property
    def size(self) -> int:
        """Its number of bytes, for the progress bar."""

    def parse(self, layout: Layout, request: ReadRequest) -> Parsed: ...


class Shard(Protocol):
    """One input, whose layout is known."""

    @property
    def name(self) -> str: ...
    @property
    def layout(self) -> Layout: ...
    @property
    def path(self) -> Path | None:
        """The file, if another process could open it and read this shard."""

    @property
    def size(self) -> int | None: ...
    def pieces(self, limits: Limits, request: ReadRequest) -> Iterator[Piece]: ...


@dataclass(frozen=True)
class LoadedPiece:
    block: Block
    size: int = 0

    def parse(self, layout: Layout, request: ReadRequest) -> Parsed:
        return Parsed(iter([self.block]))


@dataclass(frozen=True)
class LoadedShard:
    """A matrix that is in memory and already checked."""

    name: str
    layout: Layout
    block: Block
    path: None = None
    size: int = 0

    def pieces(self, limits: Limits, request: ReadRequest) -> Iterator[Piece]:
        if is_sparse(self.block.values):
            yield LoadedPiece(self.block)
            return
        for rows in slices(len(self.block), rows_per_block(len(self.block.topics))):
            yield LoadedPiece(self.block.take(rows))


def known_topics(shard: Shard) -> tuple[str, ...]:
    """The shard's topics. There are none where each block lists only those that occur in it."""
    return shard.block.topics if isinstance(shard, LoadedShard) else shard.layout.topics


_KIND = re.compile(r"(?P<whole>-?[0-9]+)|(?P<fraction>-?[0-9]*[.,][0-9]+(?:[eE][-+]?[0-9]+)?)|.+")


@dataclass(frozen=True)
class Opening:
    """What two files must have in common for one detection to serve both."""

    lines_above: list[bytes]  # the titles and the header
    kinds: list[str | None]  # the kind of each cell of the first row, other than its values


def opening_of(head: bytes, layout: Layout) -> Opening | None:
    """How a file opens, or None if the layout does not plainly fit it."""
    dialect = layout.dialect
    if dialect is None or layout.kind not in ("wide", "long") or len(dialect.delimiter) > 1:
        return None
    lines = first_lines(head, layout.data_line + 1)
    if len(lines) <= layout.data_line or lines[-1].count(b'"') % 2:
        return None
    value_columns = layout.topic_columns if layout.kind == "wide" else [layout.value_column]
    wrong_mark = "," if dialect.decimal == "." else "."
    try:
        row = next(csv.reader([lines[-1].decode()], delimiter=dialect.delimiter))
        values = [row[column] for column in value_columns if column is not None]
        total = sum(float(value.replace(",", ".")) for value in values)
    except (csv.Error, IndexError, ValueError):
        return None
    all_values = "".join(values)
    if wrong_mark in all_values:
        return None
    # Whole numbers leave open which mark the rows below them use.
    has_mark = dialect.decimal in all_values
    sign_of_wrong_mark = b'"' if wrong_mark == dialect.delimiter else wrong_mark.encode()
    if not has_mark and sign_of_wrong_mark in head:
        return None
    other_columns = sorted(set(range(len(row))).difference(value_columns))
    matches = (_KIND.fullmatch(row[column]) for column in other_columns)
    kinds = [match.lastgroup if match else "blank" for match in matches]
    # With no header, only the row's sum shows that the same columns are all the topics.
    sum_vouches = has_mark and abs(total - 1) < 1e-3 and not {"fraction", "blank"} & set(kinds)
    if layout.header or (layout.kind == "wide" and sum_vouches):
        return Opening(lines[:-1], kinds)
    return None


HEAD_BYTES = 128_000


@dataclass(frozen=True)
class TextPiece:
    chunk: Chunk
    remark: str = ""

    @property
    def size(self) -> int:
        return len(self.chunk.data)

    def parse(self, layout: Layout, request: ReadRequest) -> Parsed:
        # With no id column, a row of bare separators is a document whose cells are all blank.
        only_topics = layout.kind == "wide" and len(layout.topics) == len(layout.names)
        dialect = layout.dialect or Dialect()
        cells = split_cells(self.chunk.data, dialect, keep_bare_separators=only_topics)
        if not len(cells):
            return Parsed((), cells.lines, remark=self.remark)
        if layout.kind not in RAGGED:
            check_widths(cells, layout)
        if self.chunk.cut_short and layout.mallet:
            _check_last_row_is_whole(cells, layout)
        return replace(parse_rows(cells, layout, request, cells.lines), remark=self.remark)


def _check_last_row_is_whole(cells: Cells, layout: Layout) -> None:
    """Cut before its exponent, MALLET's last value of 2.4E-4 would be read as 2.4."""
    if layout.kind != "wide" or not layout.complete_rows:
        return
    values, _ = cells.take(slice(-1, None)).numbers(layout.topic_columns)
    total = values.sum()
    if total and 0.01 < abs(total - 1) < np.inf:
        raise cells.fault(
            len(cells) - 1,
            "the file ends in the middle of this row, whose values do not sum to 1. "
            "Export it again, or delete the row.",
        )


@dataclass(frozen=True)
class TextShard:
    source: Source
    layout: Layout
    encoding: Encoding
    opening: Opening | None = None

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def path(self) -> Path | None:
        return self.source.path

    @property
    def size(self) -> int | None:
        with reading_errors(self.name):
            return self.path.stat().st_size if self.path and not self.source.packings else None

    def pieces(self, limits: Limits, request: ReadRequest) -> Iterator[Piece]:
        dialect = self.layout.dialect or Dialect()
        # Each chunk costs topics² to add up, so many topics call for larger chunks.
        size = max(CHUNK_BYTES, min(8 * len(self.layout.topics) ** 2, 32_000_000))
        if self.layout.kind == "pairs":  # twice the cells to a byte, and they should stay in cache
            size //= 2
        remarks: list[str] = []
        data = raw_pieces(self.source, size, self.encoding, remarks.append)
        for chunk in chunks(data, dialect, self.layout.data_line, limits):
            yield TextPiece(chunk, remarks.pop() if remarks else "")


@dataclass(frozen=True)
class Bundle:
    """The rows of several small text files with one wide layout, parsed as one block."""

    block: Block
    rows: list[slice]  # the part of the block that each file gave
    last_lines: list[str]  # each file's last line, which may be a row of totals
    remark: str

    @staticmethod
    def of(shards: Sequence[Shard], limits: Limits, request: ReadRequest) -> "Bundle | None":
        """None unless each line is a sound row, since only then do lines tell the files apart."""
        layout = shards[0].layout
        texts = []
        remark = ""
        try:
            for shard in shards:
                pieces = cast(list[TextPiece], list(shard.pieces(limits, request)))
                if not pieces or (layout.mallet and pieces[-1].chunk.cut_short):
                    return None
                texts.append(b"".join(piece.chunk.data for piece in pieces))
                remark = remark or pieces[0].remark
            blocks = list(TextPiece(Chunk(b"".join(texts))).parse(layout, request).blocks)
        except InputError:
            return None
        bounds = [0, *accumulate(map(count_lines, texts))]
        if len(blocks) != 1 or len(blocks[0]) != bounds[-1]:
            return None
        rows = [slice(start, stop) for start, stop in pairwise(bounds)]
        last_lines = [text[text.rfind(b"\n", 0, -1) + 1 :].decode() for text in texts]
        return Bundle(blocks[0], rows, last_lines, remark)


def open_text(
    source: Source,
    reading: ReadOptions,
    request: ReadRequest,
    limits: Limits,
    previous: Shard | None = None,
) -> TextShard:
    """`previous` is the shard before this one. Its layout is taken if the two start alike."""
    head = _head(source, reading, limits)
    if isinstance(previous, TextShard) and (shard := _read_alike(head, previous)):
        return shard
    if state := detect_state(head.text, reading):
        reading.refuse(["delimiter", "decimal", "header", "skip_rows", "id_column"], "a state file")
        dialect = Dialect(" ", quoted=False, encoding=head.encoding.name)
        return TextShard(head.source, replace(state, dialect=dialect), head.encoding)
    dialect, sample = sample_text(head.text, head.encoding.name, reading, limits, source.name)
    layout = detect_layout(sample, dialect, reading, request.reserved)
    return TextShard(head.source, layout, head.encoding, opening_of(head.text, layout))


def _read_alike(head: Head, previous: TextShard) -> TextShard | None:
    """The file as a shard with the layout of `previous`, if the two open alike."""
    layout = previous.layout
    if not previous.opening or head.encoding != previous.encoding:
        return None
    if opening_of(head.text, layout) != previous.opening:
        return None
    # A spreadsheet may have saved one shard again, and quotes what MALLET does not.
    dialect = layout.dialect or Dialect()
    mallet = is_mallet_text(head.text, dialect)
    if mallet != layout.mallet:
        layout = replace(layout, mallet=mallet, dialect=replace(dialect, quoted=not mallet))
    return TextShard(head.source, layout, head.encoding, previous.opening)


def _head(source: Source, reading: ReadOptions, limits: Limits) -> Head:
    """Enough whole lines to tell the layout."""
    size = HEAD_BYTES
    skip = reading.skip_rows or 0
    while True:
        head = head_of(source, size, Encoding.given(reading.encoding, "--encoding"))
        if head.is_whole_file:
            return replace(head, text=head.text + b"\n")
        whole_lines = head.text[: last_row_end(head.text, Dialect(quoted=False))]
        lines = count_lines(whole_lines) - skip
        unfinished = len(head.text) - len(whole_lines)
        if unfinished > limits["line-bytes"]:
            problem = limits.excess("line-bytes", unfinished, "Check its line ends")
            raise InputError(f"{source.name}, line {lines + skip + 1}: {problem}")
        rows = lines
        if b'"' in head.text:  # texts with line breaks in them take many lines to a row
            rows = min(lines, len(re.findall(rb'[0-9\]"][\r\n]', whole_lines)))
        if rows > SAMPLE_MIN_ROWS or (lines > 2 and size > 2_000_000):
            return replace(head, text=whole_lines)
        source = head.source
        size = min(4 * size, size + limits["line-bytes"] // 3 + 1)


def from_entries(
    entries: Sequence[Entries], layout: Layout, request: ReadRequest, threads: int
) -> tuple[Block, int]:
    """The sparse matrix, and the number of rows that repeated a pair and were added to it."""
    from scipy.sparse import csr_array

    quoted = layout.dialect is not None and layout.dialect.quoted
    sides = [[part.documents for part in entries], [part.topics for part in entries]]
    (rows, names), (codes, topics_seen) = in_order(partial(coded, quoted=quoted), sides, threads)
    topics = layout.topics or in_node_order(topics_seen)
    columns = places(topics_seen, topics).astype(np.int32)[codes]
    del codes  # there may be many millions
    has_value = _has_value(entries)
    data = np.concatenate([part.values for part in entries])[has_value]
    values = csr_array((data, (rows[has_value], columns[has_value])), (len(names), len(topics)))
    values.sum_duplicates()

    metadata = {}
    for title in entries[0].columns:
        if not all(title in part.columns for part in entries):
            continue
        codes, texts = coded([part.columns[title] for part in entries], quoted)
        first_codes = np.empty(len(names), np.int32)  # the code on each document's first row
        first_codes[rows[::-1]] = codes[::-1]
        differs = first_codes[rows] != codes
        if layout.kind == "state" or not differs.any():
            metadata[title] = [texts[code] for code in first_codes.tolist()]
        elif not request.all_columns:
            raise InputError(
                f"Column {shown(title)} has more than one value for document "
                f"{shown(names[rows[np.argmax(differs)]])}, so it cannot describe documents. "
                "Use a column that does, or a --metadata file."
            )

    repeats = len(data) - values.nnz
    if layout.kind == "state":
        repeats = 0  # a document's tokens may lie in two chunks
        sources = zip(metadata["name"], names, strict=True)
        names = [index if source == "NA" else source for source, index in sources]
    return Block(values, topics, names, metadata, filled=len(rows) - len(data)), repeats


def _has_value(entries: Sequence[Entries]) -> Mask | slice:
    """Which rows have a value. If all do, this is a slice, which copies nothing."""
    if all(part.blank is None for part in entries):
        return slice(None)
    return np.concatenate(
        [np.ones(len(part.values), bool) if part.blank is None else ~part.blank for part in entries]
    )


def from_blocks(blocks: Sequence[Block], topics: tuple[str, ...]) -> Block:
    """The blocks as one, with these topics in this order."""
    first = blocks[0]
    # A dense block may be a view of the caller's array, so that is always copied.
    if len(blocks) == 1 and first.topics == topics and is_sparse(first.values):
        return first
    any_sparse = any(is_sparse(block.values) for block in blocks)
    values = _stacked_sparse(blocks, topics) if any_sparse else _stacked_dense(blocks, topics)
    titles = [title for title in first.columns if all(title in block.columns for block in blocks)]
    weights = [block.weights for block in blocks if block.weights is not None]
    positions = [block.positions for block in blocks if block.positions is not None]
    names = None
    if all(block.names is not None for block in blocks):
        names = [name for block in blocks for name in block.names or ()]
    return Block(
        values,
        topics,
        names,
        {title: [text for block in blocks for text in block.columns[title]] for title in titles},
        filled=sum(block.filled for block in blocks),
        positions=np.concatenate(positions) if positions else None,
        weights=np.concatenate(weights) if weights else None,
    )


def _stacked_sparse(blocks: Sequence[Block], topics: tuple[str, ...]) -> Matrix:
    from scipy.sparse import csr_array, vstack

    parts = []
    for block in blocks:
        part = csr_array(block.values)
        columns = places(block.topics, topics)[part.indices]
        parts.append(csr_array((part.data, columns, part.indptr), (len(block), len(topics))))
    return vstack(parts, format="csr")


def _stacked_dense(blocks: Sequence[Block], topics: tuple[str, ...]) -> Matrix:
    values = np.zeros((sum(map(len, blocks)), len(topics)))
    start = 0
    for block in blocks:
        columns = slice(None) if block.topics == topics else places(block.topics, topics)
        values[start : start + len(block), columns] = block.values
        start += len(block)
    return values


def turned(block: Block, name: str) -> Block:
    """The block with its rows as topics and its columns as documents."""
    topics = tuple(block.names) if block.names and any(block.names) else numbered(len(block))
    if len(set(topics)) < len(topics):
        twice = next(topic for i, topic in enumerate(topics) if topic in topics[:i])
        raise InputError(
            f"{name}: with --transpose the rows are topics, and two are named {shown(twice)}. "
            "Rename one, or choose the column of topic names with --id-column."
        )
    values = block.values.T.tocsr() if is_sparse(block.values) else block.values.T.copy()
    return Block(values, topics, list(block.topics), filled=block.filled)


def coded(parts: Sequence[Any], quoted: bool) -> tuple[Ints, list[str]]:
    """A number for each row's text, and the texts in order of first appearance."""
    merged = pa.chunked_array(parts).unify_dictionaries().chunks
    texts = cell_texts(merged[0].dictionary.to_pylist(), quoted)
    codes = np.concatenate([to_numpy(part.indices, np.int32) for part in merged])
    if len(set(texts)) == len(texts):
        return codes, texts
    distinct = list(dict.fromkeys(texts))  # different bytes can be the same text
    return places(texts, distinct).astype(np.int32)[codes], distinct
