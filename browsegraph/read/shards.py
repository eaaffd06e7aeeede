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

from browsegraph.core.arrays import Ints, Mask, is_sparse, slices, to_numpy
from browsegraph.core.errors import InputError, Limits, shown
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
    Chunk,
    cell_texts,
    chunks,
    count_lines,
    first_lines,
    last_row_end,
    split_cells,
)


class Piece(Protocol):
    @property
    def size(self) -> int:
        """Bytes, for the progress bar."""

    def parse(self, layout: Layout, request: ReadRequest) -> Parsed: ...


class Shard(Protocol):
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
    """Empty where each block lists only the topics that occur in it."""
    return shard.block.topics if isinstance(shard, LoadedShard) else shard.layout.topics


_KIND = re.compile(r"(?P<whole>-?[0-9]+)|(?P<fraction>-?[0-9]*[.,][0-9]+(?:[eE][-+]?[0-9]+)?)|.+")


def opening_of(head: bytes, layout: Layout) -> object:
    """What two files must have in common for one detection to serve both: the lines above the
    data, and the kinds of the first row's cells. None where the layout does not plainly fit it."""
    dialect = layout.dialect
    if dialect is None or layout.kind not in ("wide", "long") or len(dialect.delimiter) > 1:
        return None
    lines = first_lines(head, layout.data_line + 1)
    if len(lines) <= layout.data_line or lines[-1].count(b'"') % 2:
        return None
    columns = layout.topic_columns if layout.kind == "wide" else [layout.value_column]
    other = "," if dialect.decimal == "." else "."
    try:
        row = next(csv.reader([lines[-1].decode()], delimiter=dialect.delimiter))
        values = [row[column] for column in columns if column is not None]
        total = sum(float(value.replace(other, "?").replace(",", ".")) for value in values)
    except (csv.Error, IndexError, ValueError):
        return None
    # Whole numbers leave open which mark the rows below them use.
    has_mark = dialect.decimal in "".join(values)
    if not has_mark and (b'"' if other == dialect.delimiter else other.encode()) in head:
        return None
    taken = set(columns)
    others = (_KIND.fullmatch(row[column]) for column in range(len(row)) if column not in taken)
    kinds = [match.lastgroup if match else "blank" for match in others]
    # With no header, only the row's sum shows that the same columns are all the topics.
    vouched = has_mark and abs(total - 1) < 1e-3 and not {"fraction", "blank"} & set(kinds)
    return (lines[:-1], kinds) if layout.header or (layout.kind == "wide" and vouched) else None


HEAD_BYTES = 128_000


@dataclass(frozen=True)
class TextPiece:
    chunk: Chunk
    remark: str = ""

    @property
    def size(self) -> int:
        return len(self.chunk.data)

    def parse(self, layout: Layout, request: ReadRequest) -> Parsed:
        data = self.chunk.data
        # With no id column, a row of bare separators is a document whose cells are all blank.
        only_topics = layout.kind == "wide" and len(layout.topics) == len(layout.names)
        cells = split_cells(data, layout.dialect or Dialect(), only_topics)
        if not len(cells):
            return Parsed((), cells.lines, remark=self.remark)
        if layout.kind not in RAGGED:
            check_widths(cells, layout)
        # Cut before its exponent, MALLET's last value of 2.4E-4 would be read as 2.4.
        if (
            self.chunk.cut_short
            and layout.mallet
            and layout.complete_rows
            and layout.kind == "wide"
        ):
            total = cells.take(slice(-1, None)).numbers(layout.topic_columns)[0].sum()
            if total and 0.01 < abs(total - 1) < np.inf:
                raise cells.fault(
                    len(cells) - 1,
                    "the file ends in the middle of this row, whose values do not sum to 1. "
                    "Export it again, or delete the row.",
                )
        return replace(parse_rows(cells, layout, request, cells.lines), remark=self.remark)


@dataclass(frozen=True)
class TextShard:
    source: Source
    layout: Layout
    encoding: Encoding
    opening: object = None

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
    previous: object = None,
) -> TextShard:
    """`previous` is the shard before this one. Its layout is taken if the two start alike."""
    start = _head(source, reading, limits)
    head, encoding, source = start.text, start.encoding, start.source
    if isinstance(previous, TextShard) and previous.opening:
        dialect = previous.layout.dialect or Dialect()
        if encoding == previous.encoding and opening_of(head, previous.layout) == previous.opening:
            # A spreadsheet may have saved one shard again, and quotes what MALLET does not.
            mallet = is_mallet_text(head, dialect)
            layout = previous.layout
            if mallet != layout.mallet:
                layout = replace(layout, mallet=mallet, dialect=replace(dialect, quoted=not mallet))
            return TextShard(source, layout, encoding, previous.opening)
    if state := detect_state(head, reading):
        reading.refuse(["delimiter", "decimal", "header", "skip_rows", "id_column"], "a state file")
        dialect = Dialect(" ", quoted=False, encoding=encoding.name)
        return TextShard(source, replace(state, dialect=dialect), encoding)
    dialect, sample = sample_text(head, encoding.name, reading, limits, source.name)
    layout = detect_layout(sample, dialect, reading, request.reserved)
    return TextShard(source, layout, encoding, opening_of(head, layout))


def _head(source: Source, reading: ReadOptions, limits: Limits) -> Head:
    """Enough whole lines to tell the layout."""
    size = HEAD_BYTES
    skip = reading.skip_rows or 0
    while True:
        start = head_of(source, size, Encoding.given(reading.encoding, "--encoding"))
        head, source = start.text, start.source
        if start.is_whole_file:
            return replace(start, text=head + b"\n")
        end = last_row_end(head, Dialect(quoted=False))
        lines = count_lines(head[:end]) - skip
        if len(head) - end > limits["line-bytes"]:
            problem = limits.excess("line-bytes", len(head) - end, "Check its line ends")
            raise InputError(f"{source.name}, line {lines + skip + 1}: {problem}")
        # Texts with line breaks in them take many lines to a row.
        rows = len(re.findall(rb'[0-9\]"][\r\n]', head[:end])) if b'"' in head else lines
        if min(lines, rows) > SAMPLE_MIN_ROWS or (lines > 2 and size > 2_000_000):
            return replace(start, text=head[:end])
        size = min(4 * size, size + limits["line-bytes"] // 3 + 1)


def from_entries(
    entries: Sequence[Entries], layout: Layout, request: ReadRequest, threads: int
) -> tuple[Block, int]:
    """The sparse matrix, and the number of rows that repeated a pair and were added to it."""
    from scipy.sparse import csr_array

    quoted = layout.dialect is not None and layout.dialect.quoted
    sides = [[part.documents for part in entries], [part.topics for part in entries]]
    (rows, names), (columns, seen) = in_order(partial(coded, quoted=quoted), sides, threads)
    topics = layout.topics or in_node_order(seen)
    columns = places(seen, topics).astype(np.int32)[columns]
    data = np.concatenate([part.values for part in entries])
    given: Mask | slice = slice(None)
    if any(part.blank is not None for part in entries):
        given = ~np.concatenate(
            [np.zeros(len(p.values), bool) if p.blank is None else p.blank for p in entries]
        )
    filled, data = len(data) - len(data[given]), data[given]
    values = csr_array((data, (rows[given], columns[given])), (len(names), len(topics)))
    values.sum_duplicates()
    metadata = {}
    for name in entries[0].columns:
        if not all(name in part.columns for part in entries):
            continue
        codes, texts = coded([part.columns[name] for part in entries], quoted)
        own = np.empty(len(names), np.int32)
        own[rows[::-1]] = codes[::-1]
        differs = own[rows] != codes
        if layout.kind == "state" or not differs.any():
            metadata[name] = [texts[code] for code in own.tolist()]
        elif not request.all_columns:
            raise InputError(
                f"Column {shown(name)} has more than one value for document "
                f"{shown(names[rows[np.argmax(differs)]])}, so it cannot describe documents. "
                "Use a column that does, or a --metadata file."
            )
    if layout.kind == "state":
        names = [n if n != "NA" else i for n, i in zip(metadata["name"], names, strict=True)]
    repeats = 0 if layout.kind == "state" else len(data) - values.nnz
    return Block(values, topics, names, metadata, filled=filled), repeats


def from_blocks(blocks: Sequence[Block], topics: tuple[str, ...]) -> Block:
    """The blocks as one, with these topics in this order."""
    # A dense block may be a view of the caller's array, so that is always copied.
    if len(blocks) == 1 and blocks[0].topics == topics and is_sparse(blocks[0].values):
        return blocks[0]
    if any(is_sparse(block.values) for block in blocks):
        from scipy.sparse import csr_array, vstack

        parts = [(csr_array(block.values), places(block.topics, topics)) for block in blocks]
        moved = [
            csr_array((part.data, at[part.indices], part.indptr), (part.shape[0], len(topics)))
            for part, at in parts
        ]
        values = vstack(moved, format="csr")
    else:
        values = np.zeros((sum(map(len, blocks)), len(topics)))
        start = 0
        for block in blocks:
            at = slice(None) if block.topics == topics else places(block.topics, topics)
            values[start : start + len(block), at] = block.values
            start += len(block)
    first = blocks[0]
    shared = [name for name in first.columns if all(name in block.columns for block in blocks)]
    weights = [block.weights for block in blocks if block.weights is not None]
    positions = [block.positions for block in blocks if block.positions is not None]
    named = all(block.names is not None for block in blocks)
    return Block(
        values,
        topics,
        [name for block in blocks for name in block.names or ()] if named else None,
        {name: [text for block in blocks for text in block.columns[name]] for name in shared},
        filled=sum(block.filled for block in blocks),
        positions=np.concatenate(positions) if positions else None,
        weights=np.concatenate(weights) if weights else None,
    )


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
    distinct = list(dict.fromkeys(texts))  # different bytes can be the same text
    codes = np.concatenate([to_numpy(part.indices, np.int32) for part in merged])
    return places(texts, distinct).astype(np.int32)[codes], distinct
