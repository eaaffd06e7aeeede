"""Opening the files beside the matrix, with the same tolerance as the matrix itself."""

import codecs
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np

from browsegraph.core.errors import InputError, Limits, UsageError, listed, notice, refuse_if
from browsegraph.read.block import Dialect, LineError
from browsegraph.read.detect import names as meaning
from browsegraph.read.detect.sample import declared_delimiter, filled_width, guess_delimiter
from browsegraph.read.source import (
    Source,
    decode,
    detect_encoding,
    head_text,
    is_frame,
    open_source,
    pieces,
    taken_as_windows,
    zip_content,
)
from browsegraph.read.tables import ColumnarShard, column_names, frame_shard, parquet_shard
from browsegraph.read.text import CHUNK_BYTES, chunks, last_row_end, split_cells

# --- Side files as tables of text, read whole, with the same tolerance as the matrix.


TextRows = list[list[str]]


@dataclass(frozen=True)
class Side:
    """What was given as --keys, --labels or --metadata, and how to open it."""

    given: Any
    flag: str
    sheet: str | int | None = None
    encoding: str | None = None


def check_side(flag: str, given: Any, sheet: str | int | None, encoding: str | None) -> None:
    refuse_if(
        given is None and (sheet is not None or encoding),
        f"{flag}-sheet and {flag}-encoding need {flag} FILE.",
    )
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise UsageError(
            f"{flag}-encoding {encoding} is not known. Try utf-8, cp1252 or utf-16."
        ) from None


@dataclass(frozen=True)
class Sheet:
    """Text that is cut into cells on demand, or cells that never were text."""

    name: str
    limits: Limits
    data: bytes = b""
    dialect: Dialect | None = None
    cells: TextRows | None = None
    typed: bool = True  # its numbers were numbers, and are written with a decimal point

    @cached_property
    def rows(self) -> TextRows:
        """Those that are not empty."""
        if self.dialect is None:
            return self.cells or []
        rows: TextRows = []
        stream = io.BytesIO(self.data)
        parts = iter(lambda: stream.read(CHUNK_BYTES), b"")
        skip, _ = declared_delimiter(self.data)
        try:
            for chunk in chunks(parts, self.dialect, skip, self.limits):
                cells = split_cells(chunk.data, self.dialect)
                every = np.arange(len(cells.starts))
                texts = cells.between(every, every)
                spans = zip(cells.first.tolist(), cells.width.tolist(), strict=True)
                rows += [texts[first : first + width] for first, width in spans]
        except LineError as error:
            raise InputError(f"{self.name}, after row {len(rows)}: {error.problem}") from None
        if not (rows := [row for row in rows if any(row)]):
            raise InputError(f"{self.name} is empty.")
        return rows


def open_sheet(side: Side, limits: Limits) -> Sheet:
    with ExitStack() as cleanup:
        if is_frame(side.given):
            name, container = "the DataFrame", "frame"
        else:
            source, container = open_source(side.given, cleanup, limits=limits)
            name = source.name
        if container == "zip":
            container = zip_content(source.seekable(limits), name)
        refuse_if(
            side.sheet is not None and container != "workbook",
            f"{side.flag}-sheet cannot apply to {name}, which is no workbook.",
        )
        refuse_if(
            side.encoding and container != "text",
            f"{side.flag}-encoding cannot apply to {name}, which is not text.",
        )
        if container == "frame":
            return _columnar(frame_shard(side.given), limits)
        if container == "parquet":
            return _columnar(parquet_shard(source), limits)
        if container == "workbook":
            return _workbook(source, side, limits)
        if container != "text":
            raise InputError(f"{name} is a matrix, not a table. Give {side.flag} a CSV file.")
        return _text(source, side, limits)


def _check_cells(cells: int, name: str, limits: Limits) -> None:
    way_out = f"{name} is too large. Keep only the rows and columns that you need"
    limits.check("sheet-cells", cells, way_out)


def _columnar(shard: ColumnarShard, limits: Limits) -> Sheet:
    batches, cells = [], 0
    for batch in shard.batches(100_000):
        cells += len(batch) * batch.batch.num_columns
        _check_cells(cells, shard.name, limits)
        batches.append(batch)
    if not batches:
        raise InputError(f"{shard.name} has no rows.")
    rows = [column_names(batches[0]), *(row for b in batches for row in b.rows())]
    return Sheet(shard.name, limits, cells=rows)


def _workbook(source: Source, side: Side, limits: Limits) -> Sheet:
    from browsegraph.read.tables import sheets_as_text

    try:
        sheets = sheets_as_text(source.seekable(limits), source.name, side.sheet, limits)
    except UsageError as error:
        raise UsageError(str(error).replace("--sheet", f"{side.flag}-sheet", 1)) from None
    title = max(sheets, key=lambda title: sheets[title].count(b"\t"))
    if len(sheets) > 1:
        notice(
            f"{source.name} has the sheets {listed(sheets)}. Read the largest, {title!r}; "
            f"choose another with {side.flag}-sheet."
        )
    return Sheet(source.name, limits, sheets[title], Dialect("\t"))


def _text(source: Source, side: Side, limits: Limits) -> Sheet:
    raw, source = source.peek(128_000)
    name = source.name
    encoding = codecs.lookup(side.encoding).name if side.encoding else detect_encoding(raw, name)
    head = head_text(raw, encoding, name)
    delimiter = declared_delimiter(head)[1] or guess_delimiter(head + b"\n", mostly_text=True)
    # R separates with spaces, and quotes its text.
    dialect = Dialect(" " if delimiter.encode() not in head and b'" ' in head else delimiter)

    def not_utf8(sample: str) -> None:
        notice(taken_as_windows(name, sample, f"name its encoding with {side.flag}-encoding"))

    # Cells cost far more memory than their bytes, so they are counted before any is made.
    held, cells = io.BytesIO(), 0
    with source.open() as stream:
        for piece in pieces(stream, CHUNK_BYTES, encoding, name, not_utf8):
            cells += piece.count(dialect.delimiter.encode())
            cells += piece.count(b"\n") or piece.count(b"\r")
            _check_cells(cells, name, limits)
            way_out = f"{name} is too large. Keep only the columns that you need"
            limits.check("unpacked-bytes", held.tell() + len(piece), way_out)
            held.write(piece)
    return Sheet(name, limits, held.getvalue(), dialect, typed=False)


def text_or_blank(value: object) -> str:
    """None, and each of NumPy's and pandas' ways to say it, is a blank."""
    missing = value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT"))
    return "" if missing else str(value)


def below_titles(rows: TextRows, name: str) -> TextRows:
    """From the first row that fills the table's columns, with every row as wide as that one."""
    width = Counter(map(len, rows)).most_common(1)[0][0]
    most = max((sum(map(bool, row)) for row in rows[:20] if len(row) <= width), default=0)

    def fills(row: list[str]) -> bool:
        """The cells above an index, or above R's row names, may be empty or absent."""
        filled = sum(map(bool, row))
        missing = next(i for i, cell in enumerate(row) if cell) + (
            len(row) == width - 1 and filled > 1
        )
        return filled + missing >= most - (filled > 2)

    first = next(i for i, row in enumerate(rows) if fills(row))
    header, *body = rows[first:]
    if len(header) == width - 1 and all(row[-1] for row in body[:20]):
        header = ["", *header]
    width = max(len(header), 1)
    for number, row in enumerate(body, start=first + 2):
        if filled_width(row) > width:
            raise InputError(
                f"{name}, row {number}: {row[0]!r} has {filled_width(row)} cells and the table "
                f"has {width}. Put quotes around any text that holds the delimiter."
            )
    return [header, *(row if len(row) == width else (row + [""] * width)[:width] for row in body)]


# --- A table of texts, or MALLET's import file, as rows that stream by and are not kept.


SAMPLE_ROWS = 30
_TEXT = re.compile(r"(?:\w+ )?(?:texte?s?|fulltext|contents?|body|passage|abstract|transcript)")
Rows = Callable[[], Iterator[list[str]]]


@dataclass(frozen=True)
class TextTable:
    name: str
    rows: Rows  # under the header
    header: list[str]  # blanks, if there is none
    text_column: int


def open_table(given: Any, named: bool, cleanup: ExitStack, limits: Limits) -> TextTable:
    """`named`: the documents have names, so a line of MALLET's starts with one."""
    if is_frame(given):
        return _table("the table of texts", partial(_batch_rows, frame_shard(given)), True)
    source, container = open_source(given, cleanup, reread=True, limits=limits)
    name = source.name
    if container == "zip":
        container = zip_content(source.seekable(limits), name)
    if container == "parquet":
        return _table(name, partial(_batch_rows, parquet_shard(source)), True)
    if container == "workbook":
        from browsegraph.read.tables import sheets_as_text

        sheets = sheets_as_text(source.seekable(limits), name, None, limits)
        sheet = Source(name, data=max(sheets.values(), key=len))
        return _table(name, partial(_cell_rows, sheet, "utf-8", Dialect("\t"), 0, limits))
    if container != "text":
        raise InputError(f"{name} holds no texts. Give --texts a folder, or a table with a header.")
    raw, source = source.peek(1_000_000)
    encoding = detect_encoding(raw, name)
    head = head_text(raw, encoding, name) + b"\n"
    skip, declared = declared_delimiter(head)
    dialect = Dialect(declared or guess_delimiter(head, mostly_text=True))
    if declared or _is_table(head, dialect):
        return _table(name, partial(_cell_rows, source, encoding, dialect, skip, limits))
    return TextTable(name, partial(_line_rows, source, encoding, named, limits), ["", ""], 1)


def _is_table(head: bytes, dialect: Dialect) -> bool:
    """MALLET's lines have no header and quote nothing, and any comma in them is the text's."""
    cells = split_cells(head[: last_row_end(head, dialect)] + b"\n", dialect)
    rows = [row for row in map(cells.row, range(min(len(cells), SAMPLE_ROWS))) if any(row)]
    if _header_place(rows) is not None:
        return True
    if not rows or len(rows[0]) < 2:
        return False
    is_regular = all(len(row) == len(rows[0]) for row in rows[:-1] or rows)
    if dialect.delimiter == "\t":
        return is_regular and len(rows[0]) > 3
    return is_regular and len(rows[0][0].split()) < 3


def _header_place(rows: list[list[str]]) -> int | None:
    """Of the row that names a column of text, which may stand under a title."""
    for place, row in enumerate(rows[:5]):
        is_short = max(map(len, row)) < 60
        if is_short and any(_TEXT.fullmatch(meaning.plain(cell)) for cell in row):
            later = Counter(map(len, rows[place:])).most_common(1)[0][0]
            if later - 1 <= len(row) <= later or len(row) > 1:
                return place
    return None


def _table(name: str, rows: Rows, has_header: bool = False) -> TextTable:
    sample = list(islice(rows(), SAMPLE_ROWS))
    if not sample:
        raise InputError(f"{name} is empty.")
    place = 0 if has_header else _header_place(sample)
    if place is None and all(len(cell.split()) < 3 for cell in sample[0]):
        place = 0
    skip = 0 if place is None else place + 1
    width = max(map(len, sample[skip:] or sample))
    header = [] if place is None else sample[place]
    header = [""] * (width - len(header)) + header  # R puts no name above its row names
    titled = [i for i, title in enumerate(header) if _TEXT.fullmatch(meaning.plain(title))]
    column = max(
        titled or range(len(header)),
        key=lambda i: sum(len(row[i]) for row in sample[skip:] if i < len(row)),
    )
    return TextTable(name, lambda: islice(rows(), skip, None), header, column)


def _batch_rows(shard: ColumnarShard) -> Iterator[list[str]]:
    for place, batch in enumerate(shard.batches(500)):
        if not place:
            yield column_names(batch)
        yield from batch.rows()


def _chunks(
    source: Source, encoding: str, dialect: Dialect, skip: int, limits: Limits
) -> Iterator[bytes]:
    with source.open() as stream:
        # An excerpt shows a wrong encoding to whoever reads it, so that needs no notice.
        data = pieces(stream, CHUNK_BYTES, encoding, source.name, not_utf8=lambda sample: None)
        try:
            yield from (chunk.data for chunk in chunks(data, dialect, skip, limits))
        except LineError as error:
            raise InputError(f"{source.name}: {error.problem}") from None


def _cell_rows(
    source: Source, encoding: str, dialect: Dialect, skip: int, limits: Limits
) -> Iterator[list[str]]:
    for data in _chunks(source, encoding, dialect, skip, limits):
        cells = split_cells(data, dialect)
        every = np.arange(len(cells.starts))
        texts = cells.between(every, every)
        for first, width in zip(cells.first.tolist(), cells.width.tolist(), strict=True):
            if any(row := texts[first : first + width]):
                yield row


def _line_rows(source: Source, encoding: str, named: bool, limits: Limits) -> Iterator[list[str]]:
    """A name, a label and the text, parted by tabs or else by spaces."""
    for data in _chunks(source, encoding, Dialect(quoted=False), 0, limits):
        for line in filter(str.strip, map(decode, data.splitlines())):
            if "\t" in line:
                cells = line.split("\t", 2)
                yield [cells[0].strip(), cells[-1]]
            else:
                name, _, text = [*line.split(None, 2), "", ""][:3]
                yield [name.rstrip(","), text if named else line]
