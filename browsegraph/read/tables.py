"""Tables with typed cells: Parquet files, DataFrames and workbooks."""

import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from browsegraph.core.arrays import Floats, Mask, strings, to_numpy
from browsegraph.core.errors import InputError, missing_extra
from browsegraph.core.limits import Limits
from browsegraph.core.text import listed
from browsegraph.read.block import (
    TEXT_ONLY,
    Dialect,
    Layout,
    LineError,
    ReadOptions,
    ReadRequest,
    rows_per_block,
)
from browsegraph.read.detect.columns import find_column
from browsegraph.read.detect.layout import detect_layout
from browsegraph.read.detect.sample import SAMPLE_CELLS, SAMPLE_MIN_ROWS, SAMPLE_ROWS, Sample
from browsegraph.read.parsers import RAGGED, Parsed, parse_rows
from browsegraph.read.shards import Piece, Shard
from browsegraph.read.source import Readers, Source, library_errors
from browsegraph.read.text import split_cells, to_number


@dataclass(frozen=True)
class Batch:
    """An Arrow record batch, as a `Piece` and as a `Table`."""

    batch: Any

    def __len__(self) -> int:
        return int(self.batch.num_rows)

    @property
    def size(self) -> int:
        return int(self.batch.get_total_buffer_size())

    def parse(self, layout: Layout, request: ReadRequest) -> Parsed:
        if layout.kind not in RAGGED:
            return parse_rows(self, layout, request, len(self))
        # The ragged layouts are parsed from cells, so the rows are written out as text first.
        lines = ("\x1f".join(row).replace("\n", " ").replace("\r", " ") for row in self.rows())
        text = "".join(f"{line}\n" for line in lines)
        cells = split_cells(text.encode(), Dialect("\x1f", quoted=False))
        return parse_rows(cells, layout, request, len(self))

    def rows(self) -> list[list[str]]:
        columns = [self.texts(column) for column in range(self.batch.num_columns)]
        return [list(row) for row in zip(*columns, strict=True)]

    def numbers(self, columns: Sequence[int]) -> tuple[Floats, Mask | None]:
        values = np.empty((len(columns), len(self)))  # columns × rows, until it is returned
        blank = np.zeros(values.shape, bool)
        for at, column in enumerate(columns):
            array = self.batch.column(column)
            if pa.types.is_floating(array.type) or pa.types.is_integer(array.type):
                values[at] = to_numpy(array.cast(pa.float64(), safe=False), np.float64)
                if array.null_count:  # pandas stores NaN as null
                    is_null = to_numpy(array.is_null().cast(pa.uint8()), np.uint8) > 0
                    values[at, is_null] = np.nan
            else:
                texts = self.texts(column)
                numbers = [to_number(text) if text else 0.0 for text in texts]
                values[at] = [np.inf if number is None else number for number in numbers]
                blank[at] = [not text for text in texts]
        return values.T, blank.T if blank.any() else None

    def texts(self, column: int) -> list[str]:
        array = self.batch.column(column)
        return _periods(array, self.batch.field(column)) or list(map(text_of, array.to_pylist()))

    def codes(self, column: int) -> Any:
        array = self.batch.column(column)
        kind = array.type
        casts_as_written = pa.types.is_integer(kind) or kind in (pa.string(), pa.large_string())
        if array.null_count or not casts_as_written or self.batch.field(column).metadata:
            array = strings(self.texts(column))
        return array.cast(pa.string()).cast(pa.binary())

    def cell(self, row: int, column: int) -> str:
        value = self.batch.column(column)[row].as_py()
        return "NaN" if value is None else text_of(value)

    def fault(self, row: int, problem: str) -> LineError:
        return LineError(row, problem)


def text_of(value: object) -> str:
    """A typed cell as a CSV file would hold it."""
    if isinstance(value, dict) and "values" in value and not value.get("indices"):
        value = value["values"]  # Spark's dense vector
    if isinstance(value, list):
        items = [list(item.values()) if isinstance(item, dict) else item for item in value]
        return str(decoded(items))
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return "" if value is None else str(decoded(value)).strip()


def decoded(value: Any) -> Any:
    """The value with any bytes in it as text: Impala, Hive and HDF5 store their text as bytes.

    Bytes that are not UTF-8 are spelled out, so that different names stay different.
    """
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list):
        return [decoded(item) for item in value]
    return value


def _periods(array: Any, field: Any) -> list[str] | None:
    """pandas keeps a period such as 1787-10 as a count of months since 1970."""
    notes = field.metadata or {}
    if getattr(array.type, "extension_name", "") == "pandas.period":
        unit = array.type.freq
        array = array.storage
    elif notes.get(b"ARROW:extension:name") == b"pandas.period":  # before pandas is imported
        unit = json.loads(notes[b"ARROW:extension:metadata"])["freq"]
    else:
        return None
    from pandas import Period

    return [
        "" if ordinal is None else str(Period(ordinal=ordinal, freq=unit))
        for ordinal in array.to_pylist()
    ]


# A column may hold whole texts, so the rows that are read at once are limited in bytes too.
PROBE_BYTES = 4_000_000
BATCH_BYTES = 10_000_000


@dataclass(frozen=True)
class ColumnarShard:
    """A Parquet file, or an Arrow table in memory."""

    name: str
    layout: Layout
    path: Path | None = None
    table: Any = None
    constants: tuple[tuple[str, str], ...] = ()  # columns that come from folders like year=1900
    size: int | None = None
    data: bytes | None = None  # a Parquet file that came packed, or through a pipe
    index: tuple[int, ...] = ()  # the columns that are a DataFrame's index
    schema: Any = None  # the Parquet file's
    batch_rows: int = SAMPLE_ROWS
    cells: int = 0  # the Parquet file has this many
    readers: Readers | None = None  # only a temporary copy has these

    def pieces(self, limits: Limits, request: ReadRequest) -> Iterator[Piece]:
        return self.batches(self.batch_rows, _needed(self.layout, request))

    def rows(self) -> Iterator[list[str]]:
        """The columns' names, and then each row as text."""
        for number, batch in enumerate(self.batches(1000)):
            if number == 0:
                yield column_names(batch)
            yield from batch.rows()

    def batches(self, rows: int, needed: set[int] | None = None) -> Iterator[Batch]:
        """Batches of so many rows. Columns that are not `needed` may come as nulls."""
        with library_errors(self.name), ExitStack() as stack:
            if self.table is None:
                file = stack.enter_context(_parquet_file(self.path, self.data))
                if self.readers:
                    self.readers.callback(file.close)
                batches = _file_batches(file, rows, needed)
            else:
                batches = self.table.to_batches(rows)
            for batch in batches:
                for name, value in self.constants:
                    batch = batch.append_column(name, strings([value] * batch.num_rows))
                if batch.num_rows:
                    yield Batch(batch)


def _needed(layout: Layout, request: ReadRequest) -> set[int] | None:
    """The columns that a pass must read, or None for all."""
    if layout.kind in RAGGED:
        return None
    described = (layout.metadata_columns[name] for name in request.among(layout.metadata_names))
    named = (column for column in (layout.id_column, layout.value_column) if column is not None)
    return {*layout.topic_columns, *layout.blank_columns, *named, *described}


def _parquet_file(path: Path | None, data: bytes | None) -> Any:
    import pyarrow.parquet as pq

    # With no buffer, Arrow would load each column of a row group whole.
    return pq.ParquetFile(path or pa.BufferReader(data), buffer_size=65_536, pre_buffer=False)


def _file_batches(file: Any, rows: int, needed: set[int] | None) -> Iterator[Any]:
    schema = file.schema_arrow
    names = [name for i, name in enumerate(schema.names) if needed is None or i in needed]
    has_repeated_names = len(set(schema.names)) < len(schema)
    if len(names) in (0, len(schema)) or has_repeated_names:
        yield from file.iter_batches(rows)
        return
    for batch in file.iter_batches(rows, columns=names):
        for place in sorted(set(range(len(schema))) - (needed or set())):
            batch = batch.add_column(place, schema.field(place).name, pa.nulls(batch.num_rows))
        yield batch


def parquet_shard(source: Source, limits: Limits, folder: Path | None = None) -> ColumnarShard:
    """The file as a shard with no layout yet. `folder` is the one that was given as the input."""
    file = source.seekable(limits)
    path = file if isinstance(file, Path) else None
    data = None if isinstance(file, Path) else file.read()
    folders = path.relative_to(folder.absolute()).parts[:-1] if path and folder else ()
    pairs = (name.split("=", 1) for name in folders if "=" in name)
    with library_errors(source.name), _parquet_file(path, data) as parquet:
        schema = parquet.schema_arrow
        row_count = parquet.metadata.num_rows
        index = (schema.pandas_metadata or {}).get("index_columns", ())
    return ColumnarShard(
        source.name,
        Layout("wide", "parquet"),
        path,
        constants=tuple((name, unquote(value)) for name, value in pairs),
        data=data,
        index=tuple(i for i, name in enumerate(schema.names) if name in index),
        schema=schema,
        cells=row_count * len(schema),
        readers=source.readers,
    )


def frame_shard(frame: Any) -> ColumnarShard:
    """A DataFrame, or any table that speaks Arrow, as a shard with no layout yet."""
    layout = Layout("wide", "DataFrame")
    if not hasattr(frame, "iloc"):
        return ColumnarShard("the table", layout, table=pa.table(frame).combine_chunks())
    # True and False are a 0/1 matrix only where no column holds numbers.
    has_numbers = any(dtype.kind in "iuf" for dtype in frame.dtypes)
    flags_are_values = not has_numbers and sum(frame.dtypes == "bool") > 1
    index = frame.index
    counts_rows = index.names == [None] and np.array_equal(index, np.arange(len(index)))
    levels = [] if counts_rows else [index.get_level_values(i) for i in range(index.nlevels)]
    names = [str(level.name or "") for level in levels]
    names += [str(decoded(title)) for title in frame.columns]
    columns = [*levels, *(series for _, series in frame.items())]
    arrays = [_as_arrow(series, flags_are_values) for series in columns]
    table = pa.table(arrays, names=names).combine_chunks()
    return ColumnarShard("the DataFrame", layout, table=table, index=tuple(range(len(levels))))


def _as_arrow(series: Any, flags_are_values: bool) -> Any:
    """A pandas column as an Arrow array. What Arrow cannot take as it is meant becomes text."""
    if hasattr(series, "sparse"):
        series = series.sparse.to_dense()
    kind = getattr(series.dtype, "categories", series).dtype.name
    if kind.startswith(("period", "interval")):  # Arrow would keep their inner numbers
        cells = zip(series, series.isna(), strict=True)
        return strings(["" if is_gap else str(value) for value, is_gap in cells])
    if flags_are_values and series.dtype == bool:
        series = series.astype(float)
    try:
        return pa.array(series)
    except (pa.ArrowException, OverflowError):
        values = (value.tolist() if hasattr(value, "tolist") else value for value in series)
        return strings([text_of(value) for value in values])


def column_names(batch: Batch) -> list[str]:
    """The columns' names. pandas stores an unnamed index as a column, which gets no name here."""
    names = batch.batch.schema.names
    return ["" if name.startswith("__index_level_") else name.strip() for name in names]


def with_layout(
    shard: ColumnarShard,
    reading: ReadOptions,
    request: ReadRequest,
    limits: Limits,
    previous: Shard | None = None,
) -> ColumnarShard:
    """`previous` is the shard before this one. Its layout is taken if its columns are the same."""
    reading.refuse([*TEXT_ONLY, "sheet"], f"{shard.name}, which is not text")
    if isinstance(previous, ColumnarShard) and _can_share_layout(shard, previous):
        return replace(shard, layout=previous.layout, batch_rows=previous.batch_rows)
    probe = next(shard.batches(SAMPLE_MIN_ROWS), None)
    if probe is None:
        raise InputError(f"{shard.name} has no rows. Export it again.")
    names = column_names(probe)
    limits.check("columns", len(names), f"{shard.name} is too wide. Use the long layout")
    cell_bytes = [column.nbytes // len(probe) + 1 for column in probe.batch.columns]
    sample_rows = min(SAMPLE_ROWS, SAMPLE_CELLS // len(names), PROBE_BYTES // sum(cell_bytes))
    if sample_rows > SAMPLE_MIN_ROWS:
        probe = next(shard.batches(sample_rows))
    rows = probe.rows()
    sample = Sample(shard.name, [names, *rows], lines=[0, *range(len(rows))], index=shard.index)
    layout = detect_layout(sample, dialect=None, reading=reading, reserved=request.reserved)

    needed = _needed(layout, request) or set(range(len(names)))
    metadata_bytes = 1 + sum(cell_bytes[column] for column in needed - set(layout.topic_columns))
    usual_rows = rows_per_block(max(len(layout.topics), len(layout.names)))
    return replace(
        shard,
        layout=replace(layout, container=shard.layout.container),
        batch_rows=min(usual_rows, max(BATCH_BYTES // metadata_bytes, 1)),
    )


def _can_share_layout(shard: ColumnarShard, previous: ColumnarShard) -> bool:
    return (
        previous.layout.kind in ("wide", "long")
        and shard.schema is not None
        and previous.schema is not None
        and shard.schema == previous.schema
        and shard.index == previous.index
        and dict(shard.constants).keys() == dict(previous.constants).keys()
    )


_FILLED_CELL = re.compile(rb' r="([A-Z]+)([0-9]+)"[^>/]*>(?!</)')
_ERROR_CELL = re.compile(
    rb'<(?:\w+:)?c (?=[^>]*\bt="e")[^>]*\br="([A-Z]+)([0-9]+)"[^>]*>(.*?)</(?:\w+:)?c>', re.S
)
_NEGATIVE_CELL = re.compile(rb' r="([A-Z]+)([0-9]+)"[^>/]*><(?:\w+:)?v>(-[0-9.]+)<')


def sheets_as_text(
    file: Path | IO[bytes], name: str, sheet: str | int | None, limits: Limits, flag: str
) -> dict[str, bytes]:
    """The chosen sheet, or every sheet that has cells, as tab-separated text."""
    try:
        from python_calamine import CalamineWorkbook
    except ImportError:
        raise missing_extra(f"Reading {name}", "excel", "python-calamine") from None
    sheets = {}
    with file.open("rb") if isinstance(file, Path) else file as stream, library_errors(name):
        parts = _sheet_parts(stream, name, limits)
        stream.seek(0)
        book = CalamineWorkbook.from_filelike(stream)
        titles = tuple(book.sheet_names)
        if sheet is not None:
            titles = (titles[find_column(sheet, titles, flag, noun="sheet")],)
        for title in titles:
            where = f"{name}, sheet {title}"
            xml = zipfile.ZipFile(stream).read(parts[title]) if title in parts else b""
            _check_reach(_reach(xml), where, limits)  # before calamine fills the rectangle
            cells = book.get_sheet_by_name(title)
            _check_reach(cells.end or (0, 0), where, limits)
            sheets[title] = cells.to_python(skip_empty_area=False)
            _restore_errors(xml, sheets[title])
            _restore_early_dates(xml, sheets[title], stream)
    texts = {title: _as_text(rows) for title, rows in sheets.items()}
    if not any(text.strip() for text in texts.values()):
        raise InputError(f"{name}: nothing is in {listed(texts)}. See {flag}.")
    return {title: text for title, text in texts.items() if text.strip()}


def _sheet_parts(stream: IO[bytes], name: str, limits: Limits) -> dict[str, str]:
    """Where in an .xlsx file each sheet is. Other kinds of workbook give nothing."""
    from xml.etree.ElementTree import fromstring

    if not zipfile.is_zipfile(stream):
        return {}
    with zipfile.ZipFile(stream) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check("unpacked-bytes", size, f"{name} is too large. Save the sheet as CSV")
        if "xl/workbook.xml" not in archive.namelist():
            return {}
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        files = {link.get("Id"): link.get("Target", "") for link in links}
        parts = {}
        for entry in fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
            link_id = next(value for key, value in entry.items() if key.endswith("}id"))
            target = files[link_id]
            parts[entry.get("name", "")] = target[1:] if target.startswith("/") else f"xl/{target}"
    return parts


def _column(letters: bytes) -> int:
    """The place of a sheet's column, from 0: A is 0, and AA is 26."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number - 1


def _reach(xml: bytes) -> tuple[int, int]:
    """The last row and the last column that have a value, from 0."""
    columns = set()
    last_row = b"1"
    for cell in _FILLED_CELL.finditer(xml):
        letters, last_row = cell.groups()
        columns.add(letters)
    return int(last_row) - 1, max(map(_column, columns), default=0)


def _check_reach(last: tuple[int, int], where: str, limits: Limits) -> None:
    last_row, last_column = last
    rows = last_row + 1
    columns = last_column + 1
    limits.check(
        "sheet-cells",
        rows * columns,
        f"{where} reaches to row {rows:,} and column {columns:,}. Delete any stray cell beyond "
        "the table (Ctrl+End goes there), save a table of that size as CSV",
    )


def _restore_errors(xml: bytes, rows: list[list[Any]]) -> None:
    """calamine gives #DIV/0! as a blank cell, which would be read as 0."""
    if b't="e"' not in xml:
        return
    for letters, number, inner in _ERROR_CELL.findall(xml):
        column = _column(letters)
        rows.extend([] for _ in range(int(number) - len(rows)))
        row = rows[int(number) - 1]
        row.extend([""] * (column + 1 - len(row)))
        error = re.search(rb">(#[^<]+)<", inner)
        row[column] = error[1].decode() if error else "#ERROR"


def _restore_early_dates(xml: bytes, rows: list[list[Any]], stream: IO[bytes]) -> None:
    """A day before 1900 is a negative number, which calamine gives as midnight."""
    if not (xml and any(time() in row for row in rows)):
        return
    from_1904 = re.search(rb'date1904="[1t]', zipfile.ZipFile(stream).read("xl/workbook.xml"))
    epoch = date(1904, 1, 1) if from_1904 else date(1899, 12, 30)
    for letters, number, days in _NEGATIVE_CELL.findall(xml):
        row = rows[int(number) - 1]
        column = _column(letters)
        if isinstance(row[column], time):
            row[column] = epoch + timedelta(days=float(days))


def _as_text(rows: list[list[Any]]) -> bytes:
    """The rows with tabs between their cells, and quotes around their text."""

    def cell(value: object) -> str:
        text = text_of(value)
        if not isinstance(value, str) or not text:
            return text
        return '"' + re.sub(r"[\r\n]+", " ", text).replace('"', '""') + '"'

    return "".join("\t".join(map(cell, row)) + "\n" for row in rows).encode(errors="replace")
