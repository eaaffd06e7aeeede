"""One input of a corpus, in pieces that can be parsed independently or gathered whole."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from operator import call
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from browsegraph.core.arrays import (
    Array,
    Ints,
    Mask,
    compute,
    is_sparse,
    slices,
    to_arrow,
    to_numpy,
)
from browsegraph.core.errors import InputError, Limits, shown
from browsegraph.core.workers import in_order
from browsegraph.read.block import (
    Block,
    Dialect,
    Layout,
    ReadOptions,
    Wanted,
    in_node_order,
    numbered,
    places,
    rows_per_block,
)
from browsegraph.read.detect.layout import detect_layout, detect_state
from browsegraph.read.detect.sample import SAMPLE_MIN_ROWS, is_mallet_text, sample_text
from browsegraph.read.parsers import PARSERS, Entries, Parsed, check_widths, parse_rows
from browsegraph.read.source import Source, head_text, pieces, reading_errors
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

# --- One input of a corpus: a layout, and pieces that can be parsed independently.


class Piece(Protocol):
    @property
    def size(self) -> int:
        """Bytes, for the progress bar."""

    def parse(self, layout: Layout, wanted: Wanted) -> Parsed: ...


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
    def pieces(self, limits: Limits, wanted: Wanted) -> Iterator[Piece]: ...


@dataclass(frozen=True)
class LoadedPiece:
    block: Block
    size: int = 0

    def parse(self, layout: Layout, wanted: Wanted) -> Parsed:
        return Parsed(iter([self.block]))


@dataclass(frozen=True)
class LoadedShard:
    """A matrix that is in memory and already checked."""

    name: str
    layout: Layout
    block: Block
    path: None = None
    size: int = 0

    def pieces(self, limits: Limits, wanted: Wanted) -> Iterator[Piece]:
        if is_sparse(self.block.values):
            yield LoadedPiece(self.block)
            return
        for rows in slices(len(self.block), rows_per_block(len(self.block.topics))):
            yield LoadedPiece(self.block.take(rows))


def known_topics(shard: Shard) -> tuple[str, ...]:
    """Empty where each block lists only the topics that occur in it."""
    return shard.block.topics if isinstance(shard, LoadedShard) else shard.layout.topics


# --- Telling cheaply that a shard starts as another did, so that one detection serves for both.


_WHOLE = re.compile(r"-?[0-9]+")
_FRACTION = re.compile(r"-?[0-9]*[.,][0-9]+(?:[eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class Opening:
    """What two files must have in common to be read alike. The parser checks every later row."""

    above: bytes  # the titles and the header
    cells: int  # in the first row of data
    others: tuple[str, ...]  # the kind of each cell there that holds no value


def opening_of(head: bytes, layout: Layout) -> Opening | None:
    """None where this layout does not plainly fit the first row."""
    dialect = layout.dialect
    if dialect is None or layout.kind not in ("wide", "long") or len(dialect.delimiter) > 1:
        return None
    lines = first_lines(head, layout.data_line + 1)
    if len(lines) <= layout.data_line or lines[-1].count(b'"') % 2:
        return None
    columns = layout.topic_columns if layout.kind == "wide" else [layout.value_column]
    try:
        row = next(csv.reader([lines[-1].decode()], delimiter=dialect.delimiter))
        values = [row[column] for column in columns if column is not None]
        total = sum(map(float, values if dialect.decimal == "." else map(_with_dot, values)))
    except (csv.Error, IndexError, ValueError):
        return None
    # Whole numbers leave open which mark the rows below them use.
    has_mark = dialect.decimal in "".join(values)
    other = "," if dialect.decimal == "." else "."
    if not has_mark and (b'"' if other == dialect.delimiter else other.encode()) in head:
        return None
    taken = set(columns)
    others = tuple(_kind(cell) for column, cell in enumerate(row) if column not in taken)
    # With no header, only the row's sum shows that the same columns are all the topics.
    vouched = has_mark and abs(total - 1) < 1e-3 and not {"fraction", ""} & set(others)
    if not layout.header and not (layout.kind == "wide" and vouched):
        return None
    return Opening(b"".join(lines[:-1]), len(row), others)


def for_alike(layout: Layout, head: bytes) -> Layout:
    """One shard may have been saved again by a spreadsheet, which quotes what MALLET does not."""
    assert layout.dialect
    mallet = is_mallet_text(head, layout.dialect)
    if mallet == layout.mallet:
        return layout
    return replace(layout, mallet=mallet, dialect=replace(layout.dialect, quoted=not mallet))


def _with_dot(cell: str) -> str:
    return cell.replace(".", "?").replace(",", ".")


def _kind(cell: str) -> str:
    return cell and (
        "whole" if _WHOLE.fullmatch(cell) else "fraction" if _FRACTION.fullmatch(cell) else "text"
    )


# --- Delimited text, in any layout.


HEAD_BYTES = 128_000


@dataclass(frozen=True)
class TextPiece:
    chunk: Chunk
    remark: str = ""

    @property
    def size(self) -> int:
        return len(self.chunk.data)

    def parse(self, layout: Layout, wanted: Wanted) -> Parsed:
        data = self.chunk.data
        # With no id column, a row of bare separators is a document whose cells are all blank.
        only_topics = layout.kind == "wide" and len(layout.topics) == len(layout.names)
        cells = split_cells(data, layout.dialect or Dialect(), only_topics)
        lines = cells.lines
        if not len(cells):
            return Parsed((), lines, remark=self.remark)
        if not PARSERS[layout.kind].ragged:
            check_widths(cells, layout)
        parsed = parse_rows(cells, layout, wanted, lines, self.remark)
        if (
            self.chunk.cut_short
            and layout.mallet
            and layout.complete_rows
            and layout.kind == "wide"
        ):
            return replace(parsed, blocks=(_whole(block, cells) for block in parsed.blocks))
        return parsed


def _whole(block: Block, cells: Cells) -> Block:
    """Cut before its exponent, MALLET's last value of 2.4E-4 would be read as 2.4."""
    if np.abs(block.lengths[-1] - 1) > 0.01 and block.lengths[-1]:
        raise cells.fault(
            len(cells) - 1,
            "the file ends in the middle of this row, whose values do not sum to 1. Export it "
            "again, or delete the row.",
        )
    return block


@dataclass(frozen=True)
class TextShard:
    source: Source
    layout: Layout
    opening: Opening | None = None
    is_tiny: bool = False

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

    def pieces(self, limits: Limits, wanted: Wanted) -> Iterator[Piece]:
        dialect = self.layout.dialect or Dialect()
        # Each chunk costs topics² to add up, so many topics call for larger chunks.
        size = max(CHUNK_BYTES, min(8 * len(self.layout.topics) ** 2, 32_000_000))
        if self.layout.kind == "pairs":  # twice the cells to a byte, and they should stay in cache
            size //= 2
        remarks: list[str] = []
        data = pieces(self.source, size, dialect.encoding, remark=remarks.append)
        for chunk in chunks(data, dialect, self.layout.data_line, limits):
            yield TextPiece(chunk, remarks.pop() if remarks else "")


def open_text(
    source: Source, reading: ReadOptions, wanted: Wanted, limits: Limits, previous: object = None
) -> TextShard:
    """`previous` is the shard before this one. Its layout is taken if the two start alike."""
    head, encoding, source, is_tiny = _head(source, reading, limits)
    if isinstance(previous, TextShard) and previous.opening and previous.layout.dialect:
        same_text = encoding == previous.layout.dialect.encoding
        if same_text and opening_of(head, previous.layout) == previous.opening:
            return TextShard(source, for_alike(previous.layout, head), previous.opening, is_tiny)
    if state := detect_state(head, reading):
        reading.refuse(["delimiter", "decimal", "header", "skip_rows", "id_column"], "a state file")
        return TextShard(source, replace(state, dialect=Dialect(" ", False, ".", encoding)))
    dialect, sample = sample_text(head, encoding, reading, limits, source.name)
    layout = detect_layout(sample, dialect, reading, source.name, wanted.reserved)
    return TextShard(source, layout, opening_of(head, layout), is_tiny)


def _head(source: Source, reading: ReadOptions, limits: Limits) -> tuple[bytes, str, Source, bool]:
    """Enough whole lines to tell the layout, and whether they are all of a tiny file."""
    size = HEAD_BYTES
    skip = reading.skip_rows or 0
    while True:
        head, encoding, source, is_all = head_text(source, size, reading.encoding)
        if is_all:
            return head + b"\n", encoding, source, size == HEAD_BYTES
        end = last_row_end(head, Dialect(quoted=False))
        lines = count_lines(head[:end]) - skip
        if len(head) - end > limits["line-bytes"]:
            problem = limits.excess("line-bytes", len(head) - end, "Check its line ends")
            raise InputError(f"{source.name}, line {lines + skip + 1}: {problem}")
        # Texts with line breaks in them take many lines to a row.
        rows = len(re.findall(rb'[0-9\]"][\r\n]', head[:end])) if b'"' in head else lines
        if min(lines, rows) > SAMPLE_MIN_ROWS or (lines > 2 and size > 2_000_000):
            return head[:end], encoding, source, False
        size = min(4 * size, size + limits["line-bytes"] // 3 + 1)


# --- Putting a whole matrix together: from the entries of long files, or from blocks.


def from_entries(
    entries: Sequence[Entries], layout: Layout, wanted: Wanted, threads: int
) -> tuple[Block, int]:
    """The sparse matrix, and the number of rows that repeated a pair and were added to it."""
    quoted = layout.dialect is not None and layout.dialect.quoted
    sides = [[part.documents for part in entries], [part.topics for part in entries]]
    work: list[Any] = [
        *(partial(coded, side, quoted) for side in sides),
        partial(import_module, "scipy.sparse"),
    ]
    # SciPy loads while Arrow hashes.
    (rows, names), (columns, seen), sparse = in_order(call, work, threads)
    topics = layout.topics or in_node_order(seen)
    columns = places(seen, topics).astype(np.int32)[columns]
    data = np.concatenate([part.values for part in entries])
    given: Mask | slice = slice(None)
    if any(part.blank is not None for part in entries):
        given = ~np.concatenate(
            [np.zeros(len(p.values), bool) if p.blank is None else p.blank for p in entries]
        )
    filled, data = len(data) - len(data[given]), data[given]
    values = sparse.csr_array((data, (rows[given], columns[given])), (len(names), len(topics)))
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
        elif not wanted.all_columns:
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


_NEEDS_DECODING = re.compile(rb"[^!#-~]")
_LOW_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], np.uint64)


def coded(parts: Sequence[Any], quoted: bool) -> tuple[Ints, list[str]]:
    """A number for each row's text, and the texts in order of first appearance."""
    codes, cells = _as_integers(parts) or _as_bytes(parts)
    texts = cell_texts(cells, quoted)
    if not _NEEDS_DECODING.search(b"".join(cells)):
        return codes, texts
    distinct = list(dict.fromkeys(texts))  # different bytes can be the same text
    return places(texts, distinct).astype(np.int32)[codes], distinct


def _as_bytes(parts: Sequence[Any]) -> tuple[Ints, list[bytes]]:
    packed = [pa.types.is_dictionary(part.type) for part in parts]
    cells = [part.dictionary if p else part for part, p in zip(parts, packed, strict=True)]
    merged = compute("dictionary_encode", pa.chunked_array(cells)).chunks
    codes = [
        to_numpy(compute("take", own.indices, part.indices) if p else own.indices, np.int32)
        for own, part, p in zip(merged, parts, packed, strict=True)
    ]
    return np.concatenate(codes), merged[-1].dictionary.to_pylist()


def _as_integers(parts: Sequence[Any]) -> tuple[Ints, list[bytes]] | None:
    """Ids of up to eight bytes hash several times faster as the integer that those bytes make."""
    keys: list[Array] = []
    for part in parts:
        if part.type != pa.binary():
            return None
        offsets = np.frombuffer(part.buffers()[1], np.int32, len(part) + 1, 4 * part.offset)
        lengths, data = np.diff(offsets), bytes(part.buffers()[2] or b"")
        if lengths.max() > 8 or b"\0" in data[offsets[0] : offsets[-1]]:
            return None
        windows: Array = np.ndarray(len(data) + 1, "<u8", data + bytes(8), strides=(1,))
        keys.append(windows[offsets[:-1]] & _LOW_BYTES[lengths])
    merged = compute("dictionary_encode", to_arrow(np.concatenate(keys)))
    cells = to_numpy(merged.dictionary, np.uint64).astype("<u8").view("S8").tolist()
    return to_numpy(merged.indices, np.int32), cells
