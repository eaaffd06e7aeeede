"""The one opener for the files beside the matrix: --keys, --labels, --metadata and --texts."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, islice
from typing import Any

from browsegraph.core.errors import InputError, Limits, counted, listed, notice, refuse_if, shown
from browsegraph.read.block import Dialect, LineError, check_encoding
from browsegraph.read.detect.sample import (
    MOST_TITLE_ROWS,
    declared_delimiter,
    filled_width,
    guess_delimiter,
    orange_type_rows,
)
from browsegraph.read.source import Encoding, Source, head_of, is_frame, open_source, pieces
from browsegraph.read.tables import (
    ColumnarShard,
    decoded,
    frame_shard,
    parquet_shard,
    sheets_as_text,
)
from browsegraph.read.text import (
    CHUNK_BYTES,
    advice_on_quotes,
    chunks,
    has_escaped_quotes,
    split_cells,
)

TextRows = list[list[str]]
SAMPLE_ROWS = 100


@dataclass(frozen=True)
class Side:
    """What was given with a flag such as --keys, and how to open it."""

    given: Any
    flag: str
    sheet: str | int | None = None
    encoding: str | None = None


def check_side(flag: str, given: Any, sheet: str | int | None, encoding: str | None) -> None:
    refuse_if(
        given is None and (sheet is not None or encoding),
        f"{flag}-sheet and {flag}-encoding need {flag} FILE.",
    )
    check_encoding(f"{flag}-encoding", encoding)


@dataclass(frozen=True)
class Sheet:
    """Text that is cut into cells on demand, or a table that never was text."""

    name: str
    limits: Limits
    table: ColumnarShard | None = None
    text: Callable[[], Iterable[bytes]] = tuple  # in pieces of UTF-8
    dialect: Dialect = Dialect("\t")  # noqa: RUF009  (frozen)
    skip: int = 0  # Excel's sep= line
    typed: bool = True  # its numbers were numbers, and are written with a decimal point

    def rows(self) -> Iterator[list[str]]:
        """The rows as they stream by, without those in which Orange describes the columns."""
        rows = self.all_rows()
        first_rows = list(islice(rows, MOST_TITLE_ROWS))
        if not first_rows:
            raise InputError(f"{self.name} is empty.")
        del first_rows[orange_type_rows(first_rows)]
        yield from first_rows
        yield from rows

    def all_rows(self) -> Iterator[list[str]]:
        """Every row, as they stream by. An empty line of text is no row."""
        if self.table:
            yield from self.table.rows()
            return
        count = 0
        try:
            for chunk in chunks(self.text(), self.dialect, self.skip, self.limits):
                for row in filter(any, split_cells(chunk.data, self.dialect).rows()):
                    count += 1
                    yield row
        except LineError as error:
            raise InputError(f"{self.name}, after row {count}: {error.problem}") from None


def open_sheet(side: Side, limits: Limits, cleanup: ExitStack, reread: bool = True) -> Sheet:
    source, container = Source("the DataFrame"), "frame"
    if not is_frame(side.given):
        source, container = open_source(side.given, cleanup, reread, limits)
    name, flag = source.name, side.flag
    refuse_if(
        side.sheet is not None and container != "workbook",
        f"{flag}-sheet cannot apply to {name}, which is no workbook.",
    )
    refuse_if(
        side.encoding and container != "text",
        f"{flag}-encoding cannot apply to {name}, which is not text.",
    )
    if container == "frame":
        return Sheet(name, limits, frame_shard(side.given))
    if container == "parquet":
        return Sheet(name, limits, parquet_shard(source, limits))
    if container == "workbook":
        sheets = sheets_as_text(source.seekable(limits), name, side.sheet, limits, f"{flag}-sheet")
        title = max(sheets, key=lambda title: sheets[title].count(b"\t"))
        if len(sheets) > 1:
            notice(
                f"{name} has the sheets {listed(sheets)}. Read the largest, {title!r}; "
                f"choose another with {flag}-sheet.",
                f"Of several sheets given as {flag}, the largest was read.",
            )
        return Sheet(name, limits, text=[sheets[title]].copy)
    if container != "text":
        raise InputError(f"{name} is a matrix, not a table. Give {flag} a CSV file.")
    start = head_of(source, 1_000_000, Encoding.given(side.encoding, f"{flag}-encoding"))
    head = start.text
    skip, declared = declared_delimiter(head)
    delimiter = declared or guess_delimiter(head + b"\n", mostly_text=True)
    # R separates with spaces, and quotes its text.
    dialect = Dialect(" " if delimiter.encode() not in head and b'" ' in head else delimiter)
    text = partial(pieces, start.source, CHUNK_BYTES, start.encoding, cache(notice))
    return Sheet(name, limits, None, text, dialect, skip, typed=False)


def read_sheet(side: Side, limits: Limits) -> Sheet:
    """Whole. Cells cost far more than their bytes, so they are counted before any is made."""
    with ExitStack() as cleanup:
        sheet = open_sheet(side, limits, cleanup, reread=False)
        way_out = f"{sheet.name} is too large. Keep only the rows and columns that you need"
        held: list[bytes] = []
        cells = sheet.table.cells if sheet.table else 0
        for piece in chain(sheet.text(), [b""]):
            cells += piece.count(sheet.dialect.delimiter.encode())
            cells += piece.count(b"\n") or piece.count(b"\r")
            held.append(piece)
            limits.check("sheet-cells", cells, way_out)
            limits.check("unpacked-bytes", sum(map(len, held)), way_out)
    return replace(sheet, text=held.copy)


def text_or_blank(value: object) -> str:
    """None, and each of NumPy's and pandas' ways to say it, is a blank."""
    missing = value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT"))
    return "" if missing else str(decoded(value))


def below_titles(sheet: Sheet, headless: bool = False) -> Iterator[list[str]]:
    """From the first row that fills the table's columns, with every row as wide as that one."""
    rest = sheet.rows()
    rows = list(islice(rest, SAMPLE_ROWS))
    width = Counter(map(len, rows)).most_common(1)[0][0]
    most = max((sum(map(bool, row)) for row in rows[:20] if len(row) <= width), default=0)

    def fills(row: list[str]) -> bool:
        """The cells above an index, or above R's row names, may be empty or absent."""
        filled = sum(map(bool, row))
        absent = len(row) == width - 1 and filled > 1
        return filled + absent + list(map(bool, row)).index(True) >= most - (filled > 2)

    first = next(i for i, row in enumerate(rows) if sheet.table or fills(row))
    header, *body = rows[first:]
    if len(header) == width - 1 and all(row[-1] for row in body[:20]):
        header = ["", *header]
    if not headless:
        yield header
    width = len(header)
    for number, row in enumerate(chain(body, rest), start=first + 2):
        is_long = len(row) > width and filled_width(row) > width
        if is_long or (len(row) < width and has_escaped_quotes(row)):
            cells = counted(filled_width(row), "cell")
            raise InputError(
                f"{sheet.name}, row {number}: {shown(row[0])} has {cells} "
                f"and the table has {width}. {advice_on_quotes(row)}"
            )
        yield row if len(row) == width else (row + [""] * width)[:width]
