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
from browsegraph.core.errors import InputError, Limits, listed, missing_extra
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
from browsegraph.read.shards import Piece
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
        rows = ("\x1f".join(row).replace("\n", " ").replace("\r", " ") for row in self.rows())
        cells = split_cells("\n".join([*rows, ""]).encode(), Dialect("\x1f", quoted=False))
        return parse_rows(cells, layout, request, len(self))

    def rows(self) -> list[list[str]]:
        return list(map(list, zip(*map(self.texts, range(self.batch.num_columns)), strict=True)))

    def numbers(self, columns: Sequence[int]) -> tuple[Floats, Mask | None]:
        values = np.empty((len(columns), len(self)))
        blank = np.zeros(values.shape, bool)
        for row, gaps, column in zip(values, blank, columns, strict=True):
            array = self.batch.column(column)
            if pa.types.is_floating(array.type) or pa.types.is_integer(array.type):
                row[:] = to_numpy(array.cast(pa.float64(), safe=False), np.float64)
                if array.null_count:  # pandas stores NaN as null
                    row[to_numpy(array.is_null().cast(pa.uint8()), np.uint8) > 0] = np.nan
            else:
                texts = self.texts(column)
                numbers = [to_number(text) if text else 0.0 for text in texts]
                row[:] = [np.inf if number is None else number for number in numbers]
                gaps[:] = [not text for text in texts]
        return values.T, blank.T if blank.any() else None

    def texts(self, column: int) -> list[str]:
        array = self.batch.column(column)
        return _periods(array, self.batch.field(column)) or list(map(text_of, array.to_pylist()))

    def codes(self, column: int) -> Any:
        array = self.batch.column(column)
        kind = array.type
        direct = pa.types.is_integer(kind) or kind in (pa.string(), pa.large_string())
        if array.null_count or not direct or self.batch.field(column).metadata:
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
        unit, array = array.type.freq, array.storage
    elif notes.get(b"ARROW:extension:name") == b"pandas.period":  # before pandas is imported
        unit = json.loads(notes[b"ARROW:extension:metadata"])["freq"]
    else:
        return None
    from pandas import Period

    return ["" if n is None else str(Period(ordinal=n, freq=unit)) for n in array.to_pylist()]


PROBE_BYTES, BATCH_BYTES = 4_000_000, 10_000_000  # a column may hold whole texts


@dataclass(frozen=True)
class ColumnarShard:
    name: str
    layout: Layout
    path: Path | None = None
    table: Any = None
    constants: tuple[tuple[str, str], ...] = ()  # from folders named like year=1900
    size: int | None = None
    data: bytes | None = None  # a Parquet file that came packed, or through a pipe
    index: tuple[int, ...] = ()  # the columns that are a DataFrame's index
    schema: Any = None  # of the file
    batch_rows: int = SAMPLE_ROWS
    cells: int = 0  # of the file
    readers: Readers | None = None  # if the file is a temporary copy

    def pieces(self, limits: Limits, request: ReadRequest) -> Iterator[Piece]:
        return self.batches(self.batch_rows, _needed(self.layout, request))

    def rows(self) -> Iterator[list[str]]:
        """As text, under the columns' names."""
        for place, batch in enumerate(self.batches(1000)):
            yield from ([] if place else [column_names(batch)]) + batch.rows()

    def batches(self, rows: int, needed: set[int] | None = None) -> Iterator[Batch]:
        """Columns that are not needed may come as nulls."""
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
    if len(names) in (0, len(schema)) or len(set(schema.names)) < len(schema):
        yield from file.iter_batches(rows)
        return
    for batch in file.iter_batches(rows, columns=names):
        for place in sorted(set(range(len(schema))) - (needed or set())):
            batch = batch.add_column(place, schema.field(place).name, pa.nulls(batch.num_rows))
        yield batch


def parquet_shard(source: Source, limits: Limits, folder: Path | None = None) -> ColumnarShard:
    file = source.seekable(limits)
    path, data = (file, None) if isinstance(file, Path) else (None, file.read())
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
    def column(series: Any) -> Any:
        if hasattr(series, "sparse"):
            series = series.sparse.to_dense()
        kind = getattr(series.dtype, "categories", series).dtype.name
        if kind.startswith(("period", "interval")):  # Arrow would keep their inner numbers
            return strings(
                ["" if gap else str(v) for v, gap in zip(series, series.isna(), strict=True)]
            )
        try:
            return pa.array(series.astype(float) if series.dtype == bool and all_flags else series)
        except (pa.ArrowException, OverflowError):
            return strings([text_of(getattr(v, "tolist", lambda v=v: v)()) for v in series])

    if not hasattr(frame, "iloc"):
        return ColumnarShard(
            "the table", Layout("wide", "DataFrame"), table=pa.table(frame).combine_chunks()
        )
    # True and False are a 0/1 matrix only where no column holds numbers.
    all_flags = (
        not any(kind.kind in "iuf" for kind in frame.dtypes) and sum(frame.dtypes == "bool") > 1
    )
    index = frame.index
    counts_rows = index.names == [None] and np.array_equal(index, np.arange(len(index)))
    levels = [] if counts_rows else [index.get_level_values(i) for i in range(index.nlevels)]
    names = [str(level.name or "") for level in levels] + [str(decoded(n)) for n in frame.columns]
    arrays = [column(series) for series in (*levels, *(series for _, series in frame.items()))]
    table = pa.table(arrays, names=names).combine_chunks()
    return ColumnarShard(
        "the DataFrame", Layout("wide", "DataFrame"), table=table, index=tuple(range(len(levels)))
    )


def column_names(batch: Batch) -> list[str]:
    """pandas stores an unnamed index as a column."""
    return ["" if n.startswith("__index_level_") else n.strip() for n in batch.batch.schema.names]


def with_layout(
    shard: ColumnarShard,
    reading: ReadOptions,
    request: ReadRequest,
    limits: Limits,
    previous: object = None,
) -> ColumnarShard:
    """`previous` is the shard before this one. Its layout is taken if its columns are the same."""
    reading.refuse([*TEXT_ONLY, "sheet"], f"{shard.name}, which is not text")
    if isinstance(previous, ColumnarShard) and previous.layout.kind in ("wide", "long"):
        ours, theirs = ((s.schema, s.index, dict(s.constants).keys()) for s in (shard, previous))
        if shard.schema is not None and ours == theirs:
            return replace(shard, layout=previous.layout, batch_rows=previous.batch_rows)
    probe = next(shard.batches(SAMPLE_MIN_ROWS), None)
    if probe is None:
        raise InputError(f"{shard.name} has no rows. Export it again.")
    names = column_names(probe)
    limits.check("columns", len(names), f"{shard.name} is too wide. Use the long layout")
    row_bytes = [column.nbytes // len(probe) + 1 for column in probe.batch.columns]
    count = min(SAMPLE_ROWS, SAMPLE_CELLS // len(names), PROBE_BYTES // sum(row_bytes))
    rows = (next(shard.batches(count)) if count > SAMPLE_MIN_ROWS else probe).rows()
    sample = Sample(shard.name, [names, *rows], [0, *range(len(rows))], index=shard.index)
    layout = detect_layout(sample, None, reading, request.reserved)
    described = (_needed(layout, request) or set(range(len(names)))) - set(layout.topic_columns)
    read = 1 + sum(row_bytes[column] for column in described)
    usual = rows_per_block(max(len(layout.topics), len(layout.names)))
    return replace(
        shard,
        layout=replace(layout, container=shard.layout.container),
        batch_rows=min(usual, max(BATCH_BYTES // read, 1)),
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
        for title in (
            titles if sheet is None else [titles[find_column(sheet, titles, flag, "sheet")]]
        ):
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
            target = files[next(v for key, v in entry.items() if key.endswith("}id"))]
            parts[entry.get("name", "")] = target[1:] if target.startswith("/") else f"xl/{target}"
    return parts


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters))) - 1


def _reach(xml: bytes) -> tuple[int, int]:
    """The last row and the last column that have a value, from 0."""
    letters, row = set(), b"1"
    for cell in _FILLED_CELL.finditer(xml):
        letters.add(cell[1])
        row = cell[2]
    return int(row) - 1, max(map(_column, letters), default=0)


def _check_reach(last: tuple[int, int], where: str, limits: Limits) -> None:
    rows, columns = last[0] + 1, last[1] + 1
    limits.check(
        "sheet-cells",
        rows * columns,
        f"{where} reaches to row {rows:,} and column {columns:,}. Delete any stray cell beyond "
        "the table (Ctrl+End goes there), save a table of that size as CSV",
    )


def _restore_errors(xml: bytes, rows: list[list[Any]]) -> None:
    """calamine gives #DIV/0! as a blank cell, which would be read as 0."""
    for letters, number, inner in _ERROR_CELL.findall(xml) if b't="e"' in xml else ():
        column = _column(letters)
        rows.extend([] for _ in range(int(number) - len(rows)))
        row = rows[int(number) - 1]
        row.extend([""] * (column + 1 - len(row)))
        shown = re.search(rb">(#[^<]+)<", inner)
        row[column] = shown[1].decode() if shown else "#ERROR"


def _restore_early_dates(xml: bytes, rows: list[list[Any]], stream: IO[bytes]) -> None:
    """A day before 1900 is a negative number, which calamine gives as midnight."""
    if not (xml and any(time() in row for row in rows)):
        return
    from_1904 = re.search(rb'date1904="[1t]', zipfile.ZipFile(stream).read("xl/workbook.xml"))
    epoch = date(1904, 1, 1) if from_1904 else date(1899, 12, 30)
    for letters, number, days in _NEGATIVE_CELL.findall(xml):
        row, column = rows[int(number) - 1], _column(letters)
        if isinstance(row[column], time):
            row[column] = epoch + timedelta(float(days))


def _as_text(rows: list[list[Any]]) -> bytes:
    def cell(value: object) -> str:
        text = text_of(value)
        if not isinstance(value, str) or not text:
            return text
        return '"' + re.sub(r"[\r\n]+", " ", text).replace('"', '""') + '"'

    return "".join("\t".join(map(cell, row)) + "\n" for row in rows).encode(errors="replace")
