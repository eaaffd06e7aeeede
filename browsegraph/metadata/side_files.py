"""The one opener for the files beside the matrix: --keys, --labels, --metadata and --texts."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, islice
from typing import Any

from browsegraph.core.errors import InputError, notice, refuse_if
from browsegraph.core.limits import Limits
from browsegraph.core.text import counted, listed, shown
from browsegraph.read.block import Dialect, LineError, check_encoding
from browsegraph.read.detect.sample import (
    MOST_TITLE_ROWS,
    commonest,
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
    """Refuses a sheet or an encoding that comes without its file, and an unknown encoding."""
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
    text: Callable[[], Iterable[bytes]] = tuple  # this gives the text in pieces of UTF-8
    dialect: Dialect = Dialect("\t")  # noqa: RUF009  (frozen)
    skip: int = 0  # this is 1 if the text starts with Excel's sep= line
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
    """Opens a side file of any kind. With `reread`, even a pipe can be read more than once."""
    if is_frame(side.given):
        source = Source("the DataFrame")
        container = "frame"
    else:
        source, container = open_source(side.given, cleanup, reread, limits)
    name = source.name
    flag = side.flag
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
        return _workbook_sheet(source, side, limits)
    if container != "text":
        raise InputError(f"{name} is a matrix, not a table. Give {flag} a CSV file.")
    return _text_sheet(source, side, limits)


def _workbook_sheet(source: Source, side: Side, limits: Limits) -> Sheet:
    """The sheet that was asked for, or else the one with the most cells."""
    sheet_flag = f"{side.flag}-sheet"
    sheets = sheets_as_text(source.seekable(limits), source.name, side.sheet, limits, sheet_flag)
    title = max(sheets, key=lambda title: sheets[title].count(b"\t"))
    if len(sheets) > 1:
        notice(
            f"{source.name} has the sheets {listed(sheets)}. Read the largest, {title!r}; "
            f"choose another with {sheet_flag}.",
            shared=f"Of several sheets given as {side.flag}, the largest was read.",
        )
    return Sheet(source.name, limits, text=[sheets[title]].copy)  # a lambda would not pickle


def _text_sheet(source: Source, side: Side, limits: Limits) -> Sheet:
    head = head_of(source, 1_000_000, Encoding.given(side.encoding, f"{side.flag}-encoding"))
    skip, declared = declared_delimiter(head.text)
    delimiter = declared or guess_delimiter(head.text + b"\n", mostly_text=True)
    if delimiter.encode() not in head.text and b'" ' in head.text:
        delimiter = " "  # R separates with spaces, and quotes its text
    notice_once = cache(notice)  # the text may be read several times
    text = partial(pieces, head.source, CHUNK_BYTES, head.encoding, notice_once)
    return Sheet(source.name, limits, text=text, dialect=Dialect(delimiter), skip=skip, typed=False)


def read_sheet(side: Side, limits: Limits) -> Sheet:
    """Reads a side file whole. Cells cost far more than their bytes, so they are counted first."""
    with ExitStack() as cleanup:
        sheet = open_sheet(side, limits, cleanup, reread=False)
        way_out = f"{sheet.name} is too large. Keep only the rows and columns that you need"
        if sheet.table:
            limits.check("sheet-cells", sheet.table.cells, way_out)
        held: list[bytes] = []
        cells = 0
        for piece in sheet.text():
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
    """The rows from the header on, each as wide as the header. `headless` leaves that out.

    The header is the first row that fills the table's columns.
    """
    rest = sheet.rows()
    rows = list(islice(rest, SAMPLE_ROWS))
    width = commonest(map(len, rows))
    most_filled = max((sum(map(bool, row)) for row in rows[:20] if len(row) <= width), default=0)

    def fills(row: list[str]) -> bool:
        """The cells above an index, or above R's row names, may be empty or absent."""
        filled = sum(map(bool, row))
        empty_in_front = next(at for at, cell in enumerate(row) if cell)
        absent = 1 if len(row) == width - 1 and filled > 1 else 0
        gaps_allowed = 1 if filled > 2 else 0
        return filled + empty_in_front + absent + gaps_allowed >= most_filled

    first = next(at for at, row in enumerate(rows) if sheet.table or fills(row))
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
