"""Delimited text: cutting it into chunks, cells and numbers."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import as_strided

from browsegraph.core.arrays import Array, Floats, Ints, Mask, ranges, to_numpy
from browsegraph.core.limits import Limits
from browsegraph.read.block import Dialect, LineError

QUOTE = ord('"')
LF = ord("\n")
CR = ord("\r")


@cache
def _quoted_cell_pattern(delimiter: bytes) -> re.Pattern[bytes]:
    """Its groups are the opening quote mark and the closing one, which may not have come yet."""
    parts = {b"mark": re.escape(delimiter), b"pad": b"" if delimiter == b" " else b" *+"}
    opening = rb'(?<![^%(mark)b\r\n])%(pad)b(?P<open>")'
    inside = rb'(?:[^"]++|"")*+'
    closing = rb'(?:(?P<close>")%(pad)b(?![^%(mark)b\r\n])|\Z)'
    return re.compile((opening + inside + closing) % parts)


@cache
def _swallowed_row_pattern(delimiter: bytes) -> re.Pattern[bytes]:
    """A "quoted" cell whose first line ends in numbers is a name that starts with a quote mark.

    Taking that quote mark at its word would swallow whole documents.
    """
    fraction = rb"[0-9]*+[.,][0-9]++(?:[eE]-?[0-9]++)?"
    parts = {
        b"mark": re.escape(delimiter),
        b"fraction": fraction,
        b"number": rb"(?:[0-9]{1,9}|%b)" % fraction,
    }
    two_numbers = rb"(?:%(number)b%(mark)b%(fraction)b|%(fraction)b%(mark)b%(number)b)"
    return re.compile((rb"[^\r\n]*?%(mark)b" + two_numbers + rb"[%(mark)b ]*+[\r\n]") % parts)


def quoted_spans(data: bytes, delimiter: bytes) -> tuple[Ints, Ints]:
    """Where each quoted cell opens and closes. One that is still open closes at len(data).

    A quote mark that does not both start a cell and have a partner ending one is plain text.
    """
    return _regular_spans(data, delimiter) or _spans_one_by_one(data, delimiter)


def _regular_spans(data: bytes, delimiter: bytes) -> tuple[Ints, Ints] | None:
    """This is the quick way, for data in which the quote marks simply open and close in turn."""
    chars = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(chars == QUOTE)
    opens, closes = quotes[::2], quotes[1::2]
    is_border = np.zeros(256, bool)
    is_border[[delimiter[0], LF, CR, QUOTE]] = True
    start_cells = is_border[chars[opens - 1]] | (opens == 0)
    end_cells = is_border[chars[np.minimum(closes + 1, len(chars) - 1)]]
    if not (start_cells.all() and end_cells.all()):
        return None
    if len(closes) < len(opens):
        closes = np.append(closes, len(data))
    line_ends = np.flatnonzero((chars == LF) | (chars == CR))
    spans_lines = np.searchsorted(line_ends, opens) != np.searchsorted(line_ends, closes)
    swallowed_row = _swallowed_row_pattern(delimiter)
    for start, end in zip(opens[spans_lines].tolist(), closes[spans_lines].tolist(), strict=True):
        if swallowed_row.match(data, start, end):
            return None
    return opens, closes


def _spans_one_by_one(data: bytes, delimiter: bytes) -> tuple[Ints, Ints]:
    quoted_cell = _quoted_cell_pattern(delimiter)
    swallowed_row = _swallowed_row_pattern(delimiter)
    opens, closes = [], []
    place = 0
    while match := quoted_cell.search(data, place):
        start = match.start("open")
        end = match.start("close") if match["close"] else len(data)
        if swallowed_row.match(data, start, end):
            place = start + 1
        else:
            opens.append(start)
            closes.append(end)
            place = match.end()
    return np.array(opens, np.int64), np.array(closes, np.int64)


CHUNK_BYTES = 4_000_000
_STAND_IN = b"\x1f"  # This byte takes the place of a longer delimiter, such as ::
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n)|.+")


@dataclass(frozen=True)
class Chunk:
    """Some whole rows of a text."""

    data: bytes  # this always ends with a line end
    cut_short: bool = False  # the file itself lacked that last line end


def delimiter_byte(dialect: Dialect) -> bytes:
    delimiter = dialect.delimiter.encode()
    return delimiter if len(delimiter) == 1 else _STAND_IN


def with_one_byte_delimiter(data: bytes, dialect: Dialect) -> bytes:
    delimiter = dialect.delimiter.encode()
    return data if len(delimiter) == 1 else data.replace(delimiter, _STAND_IN)


def count_lines(data: bytes) -> int:
    chars = np.frombuffer(data, np.uint8)
    count = np.count_nonzero(chars == LF)
    if b"\r" in data:
        returns = np.flatnonzero(chars == CR)
        count += np.count_nonzero(chars[np.minimum(returns + 1, len(chars) - 1)] != LF)
    return int(count)


def first_lines(data: bytes, count: int) -> list[bytes]:
    """The first `count` lines, with their line ends."""
    return [line[0] for line in islice(_LINE.finditer(data), count)]


def after_lines(data: bytes, count: int) -> bytes:
    return data[sum(map(len, first_lines(data, count))) :]


def last_row_end(data: bytes, dialect: Dialect) -> int:
    """The place just past the last line end that is outside quotes, or 0 if there is none."""
    stop = len(data)
    if data.endswith(b"\r"):  # its line feed may come with the next piece
        stop -= 1
    end = _last_line_end(data, stop)
    if dialect.quoted and b'"' in data:
        opens, closes = quoted_spans(data, delimiter_byte(dialect))
        span = int(np.searchsorted(opens, end)) - 1
        while span >= 0 and closes[span] >= end:
            end = _last_line_end(data, int(opens[span]))
            span = int(np.searchsorted(opens, end)) - 1
    return end + 1


def _last_line_end(data: bytes, stop: int) -> int:
    line_feed = data.rfind(b"\n", 0, stop)
    return max(line_feed, data.rfind(b"\r", line_feed + 1, stop))


def chunks(pieces: Iterable[bytes], dialect: Dialect, skip: int, limits: Limits) -> Iterator[Chunk]:
    """The rows after the first `skip` lines. The cuts depend on the data alone."""
    rest = b""  # the start of a row that the next piece will go on with
    has_one_byte_delimiter = len(dialect.delimiter.encode()) == 1
    for piece in pieces:
        # With no quote mark in sight, any line feed ends a row, and one copy will do.
        if has_one_byte_delimiter and not skip and b'"' not in rest and b'"' not in piece:
            end = piece.rfind(b"\n") + 1
            if end:
                yield Chunk(b"".join((rest, memoryview(piece)[:end])))
                rest = piece[end:]
                continue
        data, skip = _skipped(with_one_byte_delimiter(rest + piece, dialect), skip)
        end = 0 if skip else last_row_end(data, dialect)
        rest = data[end:]
        if end:
            yield Chunk(data[:end])
        if len(rest) > limits["line-bytes"]:
            way_out = "Check its line ends and quote marks"
            raise LineError(0, limits.excess("line-bytes", len(rest), way_out))
    if rest and not skip:
        yield _last(rest, dialect)


def _skipped(data: bytes, count: int) -> tuple[bytes, int]:
    """The data without its first `count` lines, and how many of those have yet to come."""
    if not count:
        return data, 0
    whole_lines = data[: last_row_end(data, Dialect(quoted=False))]
    lines = first_lines(whole_lines, count)
    return data[sum(map(len, lines)) :], count - len(lines)


def _last(data: bytes, dialect: Dialect) -> Chunk:
    """The chunk for what follows the file's last line feed."""
    ended = data + b"\n"
    if (end := last_row_end(ended, dialect)) < len(ended):
        raise LineError(
            count_lines(ended[:end]), "a quoted cell starts here and never ends. Close the quote."
        )
    return Chunk(ended, cut_short=not data.endswith(b"\r"))


MISSING = frozenset({"na", "n/a", "nan", "-nan", "null", "none", "<na>", "#n/a", "-"})
_PLAIN = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_NUMBER = re.compile(_PLAIN)
_SPACED = re.compile(r"-?[1-9][0-9]{0,2}(?:[ '’][0-9]{3})+(?:\.[0-9]*)?")
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}(?:[ '’,][0-9]{3})+(?:\.[0-9]*)?")
_SWAP_MARKS = str.maketrans(".,", ",.")


def to_number(text: str, decimal: str = ".", thousands: bool = False) -> float | None:
    """Reads a number as people and spreadsheets spell it. NA is NaN, and text is None."""
    if decimal == ",":
        text = text.translate(_SWAP_MARKS)
    if _NUMBER.fullmatch(text):
        return float(text)
    text = unicodedata.normalize("NFKC", text).replace("−", "-").strip()
    if text.lower() in MISSING:
        return np.nan
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip()
    if (_GROUPED if thousands else _SPACED).fullmatch(text):
        text = re.sub(r"[ '’,]", "", text)
    return float(text) / scale if _NUMBER.fullmatch(text) else None


_EVEN_BITS = 0b01010101


def cells_in_place(data: bytes | Array, starts: Ints, ends: Ints) -> Any:
    """An Arrow array over `data` itself: cells in the even slots, the gaps between as nulls."""
    offsets = np.empty(2 * starts.size, np.int32)
    offsets[::2].reshape(starts.shape)[...] = starts
    offsets[1::2].reshape(starts.shape)[...] = ends
    validity = bytes([_EVEN_BITS]) * (starts.size // 4 + 1)
    buffers = [pa.py_buffer(part) for part in (validity, offsets, data)]
    gaps = starts.size - 1
    return pa.Array.from_buffers(pa.binary(), starts.size + gaps, buffers, null_count=gaps)


def parse_numbers(
    data: bytes, starts: Ints, ends: Ints, dialect: Dialect
) -> tuple[Floats, Mask | None]:
    """The values of some cells, given in file order, and which of them are blank.

    A blank is 0, NA is NaN, and text is inf. Arrow converts the cells where they lie, and only
    unusual spellings reach Python.
    """
    blank = starts == ends
    values: Floats
    if blank.any() or not blank.size:
        values = np.zeros(starts.shape)
        if not blank.all():
            values[~blank], _ = parse_numbers(data, starts[~blank], ends[~blank], dialect)
        return values, blank

    with_dots = _marks_swapped(data) if dialect.decimal == "," else data
    is_percent = None
    number_ends = ends
    if b"%" in data:
        is_percent = np.frombuffer(data, np.uint8)[ends - 1] == ord("%")
        number_ends = ends - is_percent
    cells = cells_in_place(with_dots, starts, number_ends)
    unusual: Ints = np.zeros(0, np.int64)
    try:
        values = _cast(cells)
    except pa.ArrowInvalid:
        values, unusual = _cast_the_plain_ones(cells)
    if is_percent is not None:
        values[is_percent.ravel()] /= 100

    value_of: dict[bytes, float] = {}
    spans = zip(unusual, starts.flat[unusual].tolist(), ends.flat[unusual].tolist(), strict=True)
    for at, start, end in spans:
        cell = data[start:end]
        if cell not in value_of:
            number = to_number(cell.decode(), dialect.decimal, dialect.thousands)
            value_of[cell] = np.inf if number is None else number
        values[at] = value_of[cell]
    return values.reshape(starts.shape), None


def _marks_swapped(data: bytes) -> Array:
    """The data with commas for dots and dots for commas. `translate` would hold the GIL."""
    chars = np.frombuffer(data, np.uint8)
    # The two marks differ only in the bit that is worth 2.
    swapped: Array = ((chars | 2) == ord(".")).view(np.uint8)
    swapped += swapped  # 2 at each mark, and 0 elsewhere
    swapped ^= chars
    return swapped


def _cast(cells: Any) -> Floats:
    """The values of an array that `cells_in_place` made, without the gaps between its cells."""
    return to_numpy(cells.cast(pa.float64()), np.float64)[::2].copy()


def _cast_the_plain_ones(cells: Any) -> tuple[Floats, Ints]:
    """The values of the cells that Arrow can read, and the places of those that it cannot."""
    _, match_bits = pc.match_substring_regex(cells, f"^{_PLAIN}$").buffers()
    validity = np.frombuffer(match_bits, np.uint8, (len(cells) + 7) // 8) & np.uint8(_EVEN_BITS)
    _, offsets, data = cells.buffers()
    plain = pa.Array.from_buffers(pa.binary(), len(cells), [pa.py_buffer(validity), offsets, data])
    is_plain = np.unpackbits(validity, count=len(cells), bitorder="little")[::2]
    return _cast(plain), np.flatnonzero(is_plain == 0)


@dataclass(frozen=True)
class Cells:
    """Where each cell of a chunk starts and ends. Nothing is copied, and rows may differ in length.

    Arrow's CSV reader allows neither, and is slower than letting Arrow convert these cells.
    """

    data: bytes
    dialect: Dialect
    starts: Ints
    ends: Ints
    first: Ints  # each row's first cell
    width: Ints  # each row's number of cells
    lines: int  # the whole chunk's number of lines

    def __len__(self) -> int:
        return len(self.first)

    def take(self, rows: Mask | Ints | slice) -> "Cells":
        return replace(self, first=self.first[rows], width=self.width[rows])

    def filled_width(self) -> Ints:
        """Each row's width without the empty cells at its end."""
        width = self.width.copy()
        for _ in range(3):  # enough for MALLET's trailing tab, without a pass over all cells
            last = self.first + width - 1
            padded = (self.starts[last] == self.ends[last]) & (width > 0)
            if not padded.any():
                return width
            width -= padded
        filled = np.append(-1, np.flatnonzero(self.starts != self.ends))
        last = filled[np.searchsorted(filled, self.first + width) - 1]
        return np.asarray(np.maximum(last - self.first + 1, 0))

    def numbers(self, columns: Sequence[int]) -> tuple[Floats, Mask | None]:
        row_steps = np.diff(self.first)
        are_adjacent = columns[-1] - columns[0] < len(columns)
        if not (are_adjacent and len(row_steps) and (row_steps == row_steps[0]).all()):
            return self.numbers_at(self.first[:, None] + np.asarray(columns))
        # The cells form a regular grid, so a view will do in place of a copy.
        corner = self.first[0] + columns[0]
        shape = (len(self), len(columns))
        strides = (int(row_steps[0]) * self.starts.itemsize, self.starts.itemsize)
        starts = as_strided(self.starts[corner:], shape, strides)
        ends = as_strided(self.ends[corner:], shape, strides)
        return parse_numbers(self.data, starts, ends, self.dialect)

    def numbers_at(self, cells: Ints) -> tuple[Floats, Mask | None]:
        return parse_numbers(
            self.data, self.starts.take(cells), self.ends.take(cells), self.dialect
        )

    def indexes(self, cells: Ints) -> Ints:
        """The cells as whole numbers from 0 up. Anything else becomes -1."""
        chars = np.frombuffer(self.data, np.uint8)
        ends = self.ends.take(cells)
        lengths = ends - self.starts.take(cells)
        # Up to four digits are added up here, from the last, which is quicker than parsing.
        values = np.zeros(len(cells), np.int16)
        is_unusual = (lengths == 0) | (lengths > 4)
        for place in range(min(4, int(lengths.max(initial=0)))):
            digits = chars.take(ends - (place + 1), mode="clip") - ord("0")
            digits *= lengths > place  # a shorter cell has no digit here
            is_unusual |= digits > 9
            values += digits * np.int16(10**place)
        indexes = values.astype(np.int64)
        if is_unusual.any():
            numbers, blank = self.numbers_at(cells[is_unusual])
            is_index = (numbers >= 0) & (numbers < 2**53) & (numbers == np.floor(numbers))
            if blank is not None:
                is_index &= ~blank
            indexes[is_unusual] = np.where(is_index, numbers, -1)
        return indexes

    def between(self, first: Ints, last: Ints) -> list[str]:
        """The text from each first cell to its last."""
        spans = zip(self.starts[first].tolist(), self.ends[last].tolist(), strict=True)
        return cell_texts([self.data[start:end] for start, end in spans], self.dialect.quoted)

    def texts(self, column: int) -> list[str]:
        return self.between(self.first + column, self.first + column)

    def row(self, row: int) -> list[str]:
        cells = self.first[row] + np.arange(self.width[row])
        return self.between(cells, cells)

    def rows(self) -> list[list[str]]:
        every = np.arange(len(self.starts))
        texts = self.between(every, every)
        spans = zip(self.first.tolist(), self.width.tolist(), strict=True)
        return [texts[first : first + width] for first, width in spans]

    def codes(self, column: int) -> Any:
        cells = self.first + column
        return cells_in_place(self.data, self.starts[cells], self.ends[cells]).drop_null()

    def cell(self, row: int, column: int) -> str:
        return self.take(slice(row, row + 1)).texts(column)[0]

    def fault(self, row: int, problem: str) -> LineError:
        return LineError(count_lines(self.data[: self.starts[self.first[row]]]), problem)


def cell_texts(cells: list[bytes], quoted: bool) -> list[str]:
    """The cells as text, with each doubled quote mark made single."""

    def unquoted(text: str) -> str:
        return text.replace('""', '"').replace("\r\n", "\n") if quoted else text

    texts = unquoted(b"\0".join(cells).decode()).split("\0")  # all at once is much faster
    if len(texts) != len(cells):  # a cell holds a NUL
        texts = [unquoted(cell.decode()) for cell in cells]
    return list(map(str.strip, texts))


def has_escaped_quotes(row: Sequence[str]) -> bool:
    """Whether a backslash stands before a quote mark, as R's write.table and MySQL put it."""
    return any('\\"' in cell for cell in row)


def advice_on_quotes(row: Sequence[str]) -> str:
    """What to do about a row that was cut into the wrong number of cells."""
    if has_escaped_quotes(row):
        return (
            'It has a backslash before a quote mark (\\"), where CSV doubles the mark (""). '
            'Replace every \\" with "", or in R save the table with write.csv.'
        )
    if any('"' in cell for cell in row):
        return (
            "Its quote marks do not pair up. Text that holds the delimiter needs one at each end, "
            'and any quote mark inside that text must be doubled ("").'
        )
    return "Put quotes around any text that holds the delimiter."


def split_cells(data: bytes, dialect: Dialect, keep_bare_separators: bool = False) -> Cells:
    """Cuts whole rows into cells, which lose their padding and their quotes.

    Empty rows are dropped. So are rows of nothing but delimiters, unless `keep_bare_separators`.
    """
    delimiter = delimiter_byte(dialect)
    chars = np.frombuffer(data, np.uint8)
    ends, specials = _marks(data, delimiter)
    has_quotes = dialect.quoted and b'"' in specials
    is_padded = delimiter != b" " and b" " in specials
    if has_quotes:
        ends = _outside(ends, *quoted_spans(data, delimiter))
    starts = np.zeros_like(ends)
    np.add(ends[:-1], 1, out=starts[1:])
    # A row's cells run from one of these bounds to the next.
    bounds = np.append(0, np.flatnonzero(chars.take(ends) != delimiter[0]) + 1)
    if delimiter == b" ":  # a run of spaces is one delimiter
        filled = starts != ends
        bounds = np.append(0, np.cumsum(filled))[bounds]
        starts, ends = starts[filled], ends[filled]
    if is_padded:
        _trim(data, starts, ends)
    if has_quotes:
        _unquote(chars, starts, ends)
        if is_padded:
            _trim(data, starts, ends)
    lines = count_lines(data) if has_quotes or b"\r" in specials else len(bounds) - 1
    cells = Cells(data, dialect, starts, ends, bounds[:-1], np.diff(bounds), lines)
    return _without_empty_rows(cells, keep_bare_separators)


def _without_empty_rows(cells: Cells, keep_bare_separators: bool) -> Cells:
    cells = cells.take(cells.width > 0)
    keep = cells.starts[cells.first] != cells.ends[cells.first]
    if keep.all():
        return cells
    starts_blank = ~keep & (cells.width > 1)
    if keep_bare_separators:
        keep[starts_blank] = True
    else:
        keep[starts_blank] = cells.take(starts_blank).filled_width() > 0
    return cells.take(keep)


def _marks(data: bytes, delimiter: bytes) -> tuple[Ints, bytes]:
    """Where the delimiters and line ends are, and bytes to search for a quote, a CR or a space."""
    chars = np.frombuffer(data, np.uint8)
    if delimiter == b"," and b" " not in data[:2000] and b'"' not in data[:2000]:
        # All of those sort before the comma and digits after it, so one pass does for five.
        places = np.flatnonzero(chars <= delimiter[0])
        specials = chars.take(places)
        is_mark = (specials == delimiter[0]) | (specials == LF) | (specials == CR)
        marks = places if is_mark.all() else places[is_mark]
        return marks.astype(np.int32), specials.tobytes()
    is_mark = chars == LF
    if b"\r" in data:
        is_mark |= chars == CR
    is_mark |= chars == delimiter[0]
    return np.flatnonzero(is_mark).astype(np.int32), data


def _outside(marks: Ints, opens: Ints, closes: Ints) -> Ints:
    """The marks that are not inside a quoted cell."""
    first_inside = np.searchsorted(marks, opens.astype(marks.dtype))
    counts = np.searchsorted(marks, closes.astype(marks.dtype)) - first_inside
    return np.delete(marks, ranges(first_inside, counts)) if counts.any() else marks


def _unquote(chars: Array, starts: Ints, ends: Ints) -> None:
    """Moves the starts and ends of quoted cells inside their quote marks."""
    opened = np.flatnonzero(chars.take(starts) == QUOTE)
    is_closed = (chars[ends[opened] - 1] == QUOTE) & (ends[opened] - starts[opened] > 1)
    quoted = opened[is_closed]
    starts[quoted] += 1
    ends[quoted] -= 1


def _trim(data: bytes, starts: Ints, ends: Ints) -> None:
    """Moves the starts and ends of cells past the spaces that pad them."""
    chars = np.frombuffer(data, np.uint8)
    # A cell's first character is at its start, and its last is one before its end.
    for edge, offset, inwards, strip in (
        (starts, 0, 1, bytes.lstrip),
        (ends, -1, -1, bytes.rstrip),
    ):
        padded = np.flatnonzero(chars.take(edge + offset) == ord(" "))
        for _ in range(40):  # a space at a time, from all cells at once
            is_space = chars[edge[padded] + offset] == ord(" ")
            padded = padded[is_space & (starts[padded] < ends[padded])]
            if not len(padded):
                break
            edge[padded] += inwards
        for at in padded:  # the few with longer padding, a cell at a time
            cell = data[starts[at] : ends[at]]
            edge[at] += inwards * (len(cell) - len(strip(cell, b" ")))
