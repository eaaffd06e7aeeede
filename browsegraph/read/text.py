"""Delimited text: cutting it into chunks, cells and numbers."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import as_strided

from browsegraph.core.arrays import Array, Floats, Ints, Mask, ranges, to_numpy
from browsegraph.core.errors import Limits
from browsegraph.read.block import Dialect, LineError

QUOTE, LF, CR = ord('"'), ord("\n"), ord("\r")


@cache
def _patterns(delimiter: bytes) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    mark = re.escape(delimiter)
    pad = b"" if delimiter == b" " else b" *+"
    cell = b'(?<![^%b\r\n])%b(")(?:[^"]++|"")*+(?:(")%b(?![^%b\r\n])|\\Z)' % (mark, pad, pad, mark)
    # A "quoted" cell whose first line ends in numbers is a name that starts with a quote mark.
    # Taking the quote at its word would swallow whole documents.
    number = b"(?:[0-9]{1,9}|[0-9]*+[.,][0-9]++(?:[eE]-?[0-9]++)?)"
    fraction = b"[0-9]*+[.,][0-9]++(?:[eE]-?[0-9]++)?"
    swallows = b"[^\r\n]*?%b(?:%b%b%b|%b%b%b)[%b ]*+[\r\n]" % (
        *(mark, number, mark, fraction),
        *(fraction, mark, number, mark),
    )
    return re.compile(cell), re.compile(swallows)


def quoted_spans(data: bytes, delimiter: bytes) -> tuple[Ints, Ints]:
    """Where each quoted cell opens and closes. One that is still open closes at len(data).

    A quote mark that does not both start a cell and have a partner ending one is plain text.
    """
    chars = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(chars == QUOTE)
    opens, closes = quotes[::2], quotes[1::2]
    borders = np.zeros(256, bool)
    borders[[delimiter[0], LF, CR, QUOTE]] = True
    regular = (borders[chars[opens - 1]] | (opens == 0)).all() and borders[
        chars[np.minimum(closes + 1, len(chars) - 1)]
    ].all()
    if len(closes) < len(opens):
        closes = np.append(closes, len(data))
    cell, swallows = _patterns(delimiter)
    if regular:
        breaks = np.flatnonzero((chars == LF) | (chars == CR))
        broken = np.searchsorted(breaks, opens) != np.searchsorted(breaks, closes)
        spans = zip(opens[broken].tolist(), closes[broken].tolist(), strict=True)
        if not any(swallows.match(data, start, end) for start, end in spans):
            return opens, closes
    found, place = [], 0
    while match := cell.search(data, place):
        start, end = match.start(1), match.start(2) if match[2] else len(data)
        if swallows.match(data, start, end):
            place = start + 1
        else:
            found.append((start, end))
            place = match.end()
    pairs = np.array(found, np.int64).reshape(-1, 2)
    return pairs[:, 0], pairs[:, 1]


CHUNK_BYTES = 4_000_000
_STAND_IN = b"\x1f"
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n)|.+")


@dataclass(frozen=True)
class Chunk:
    data: bytes  # ends with a line end
    cut_short: bool = False  # ... which the file itself lacked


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
    """With their line ends."""
    return [line[0] for line in islice(_LINE.finditer(data), count)]


def after_lines(data: bytes, count: int) -> bytes:
    return data[sum(map(len, first_lines(data, count))) :]


def last_row_end(data: bytes, dialect: Dialect) -> int:
    """Just past the last line end that is outside quotes; 0 if there is none."""
    stop = len(data) - data.endswith(b"\r")  # its line feed may come with the next piece
    spans = quoted_spans(data, delimiter_byte(dialect)) if dialect.quoted and b'"' in data else None
    while True:
        end = data.rfind(b"\n", 0, stop)
        end = max(end, data.rfind(b"\r", end + 1, stop))
        if spans is None:
            return end + 1
        opens, closes = spans
        span = int(np.searchsorted(opens, end)) - 1
        if span < 0 or closes[span] < end:
            return end + 1
        stop = int(opens[span])


def chunks(pieces: Iterable[bytes], dialect: Dialect, skip: int, limits: Limits) -> Iterator[Chunk]:
    """The rows after the first `skip` lines. The cuts depend on the data alone."""
    rest = b""
    plain = len(dialect.delimiter.encode()) == 1
    for piece in chain(pieces, [None]):
        # With no quote mark in sight, any line feed ends a row, and one copy will do.
        simple = plain and not skip and b'"' not in rest
        if piece and simple and b'"' not in piece and (end := piece.rfind(b"\n") + 1):
            yield Chunk(b"".join((rest, memoryview(piece)[:end])))
            rest = piece[end:]
            continue
        data = with_one_byte_delimiter(rest + (piece or b""), dialect)
        while skip and (end := last_row_end(data, Dialect(quoted=False))):
            lines = min(skip, count_lines(data[:end]))
            data, skip = after_lines(data, lines), skip - lines
        if piece is None:
            if data and not skip:
                yield _last(data, dialect)
            return
        end = 0 if skip else last_row_end(data, dialect)
        rest = data[end:]
        if end:
            yield Chunk(data[:end])
        if len(rest) > limits["line-bytes"]:
            way_out = "Check its line ends and quote marks"
            raise LineError(0, limits.excess("line-bytes", len(rest), way_out))


def _last(data: bytes, dialect: Dialect) -> Chunk:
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
    """A number as people and spreadsheets spell it; NaN for NA and its kin; None for text."""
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


def cells_in_place(data: bytes | Array, starts: Ints, ends: Ints) -> Any:
    """An Arrow array over `data` itself: cells in the even slots, the gaps between as nulls."""
    offsets = np.empty(2 * starts.size, np.int32)
    offsets[::2].reshape(starts.shape)[...] = starts
    offsets[1::2].reshape(starts.shape)[...] = ends
    even = b"\x55" * (starts.size // 4 + 1)
    buffers = [pa.py_buffer(part) for part in (even, offsets, data)]
    return pa.Array.from_buffers(pa.binary(), 2 * starts.size - 1, buffers, starts.size - 1)


def parse_numbers(
    data: bytes, starts: Ints, ends: Ints, dialect: Dialect
) -> tuple[Floats, Mask | None]:
    """The values of cells given in file order (NaN for NA, inf for text), and the blank ones.
    Arrow converts them in place, and only unusual spellings reach Python."""
    blank = starts == ends
    values: Floats
    odd: Ints
    if blank.any() or not blank.size:
        values = np.zeros(starts.shape)
        if not blank.all():
            values[~blank] = parse_numbers(data, starts[~blank], ends[~blank], dialect)[0]
        return values, blank
    plain = _marks_swapped(data) if dialect.decimal == "," else data
    percent = np.frombuffer(data, np.uint8)[ends - 1] == ord("%") if b"%" in data else None
    cells = cells_in_place(plain, starts, ends if percent is None else ends - percent)
    try:
        values, odd = _cast(cells), np.zeros(0, np.int64)
    except pa.ArrowInvalid:
        values, odd = _cast_the_plain_ones(cells)
    if percent is not None:
        values[percent.ravel()] /= 100
    known: dict[bytes, float] = {}
    for i, start, end in zip(odd, starts.flat[odd].tolist(), ends.flat[odd].tolist(), strict=True):
        if (cell := data[start:end]) not in known:
            number = to_number(cell.decode(), dialect.decimal, dialect.thousands)
            known[cell] = np.inf if number is None else number
        values[i] = known[cell]
    return values.reshape(starts.shape), None


def _marks_swapped(data: bytes) -> Array:
    """Comma for dot and dot for comma, which differ in one bit. `translate` would hold the GIL."""
    chars = np.frombuffer(data, np.uint8)
    flips: Array = ((chars | 2) == ord(".")).view(np.uint8)
    flips += flips
    flips ^= chars
    return flips


def _cast(cells: Any) -> Floats:
    return to_numpy(cells.cast(pa.float64()), np.float64)[::2].copy()


def _cast_the_plain_ones(cells: Any) -> tuple[Floats, Ints]:
    found = pc.match_substring_regex(cells, f"^{_PLAIN}$")
    bits = np.frombuffer(found.buffers()[1], np.uint8, (len(cells) + 7) // 8) & np.uint8(0x55)
    buffers = [pa.py_buffer(bits), *cells.buffers()[1:]]
    values = _cast(pa.Array.from_buffers(pa.binary(), len(cells), buffers))
    plain = np.unpackbits(bits, count=len(cells), bitorder="little")[::2]
    return values, np.flatnonzero(plain == 0)


@dataclass(frozen=True)
class Cells:
    """Where each cell of a chunk starts and ends. Nothing is copied, and rows may differ in length.
    Arrow's CSV reader allows neither, and is slower than letting Arrow convert these cells."""

    data: bytes
    dialect: Dialect
    starts: Ints
    ends: Ints
    first: Ints  # each row's first cell
    width: Ints  # each row's number of cells
    lines: int  # in the whole chunk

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
        steps = np.diff(self.first)
        if not len(steps) or columns[-1] - columns[0] >= len(columns) or (steps != steps[0]).any():
            return self.numbers_at(self.first[:, None] + np.asarray(columns))
        shape, start = (len(self), len(columns)), self.first[0] + columns[0]
        strides = (int(steps[0]) * self.starts.itemsize, self.starts.itemsize)
        starts, ends = (as_strided(at[start:], shape, strides) for at in (self.starts, self.ends))
        return parse_numbers(self.data, starts, ends, self.dialect)

    def numbers_at(self, cells: Ints) -> tuple[Floats, Mask | None]:
        return parse_numbers(
            self.data, self.starts.take(cells), self.ends.take(cells), self.dialect
        )

    def indexes(self, cells: Ints) -> Ints:
        """Whole numbers from 0 up, and -1 for anything else."""
        chars, ends = np.frombuffer(self.data, np.uint8), self.ends.take(cells)
        values, lengths = np.zeros(len(cells), np.int16), ends - self.starts.take(cells)
        odd = (lengths == 0) | (lengths > 4)
        for place in range(min(4, int(lengths.max(initial=0)))):
            digits = (chars.take(ends - (place + 1), mode="clip") - ord("0")) * (lengths > place)
            odd |= digits > 9
            values += digits * np.int16(10**place)
        indexes = values.astype(np.int64)
        if odd.any():
            numbers, blank = self.numbers_at(cells[odd])
            whole = (numbers >= 0) & (numbers < 2**53) & (numbers == np.floor(numbers))
            indexes[odd] = np.where(whole if blank is None else whole & ~blank, numbers, -1)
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
    def unquoted(text: str) -> str:
        return text.replace('""', '"').replace("\r\n", "\n") if quoted else text

    texts = unquoted(b"\0".join(cells).decode()).split("\0")  # at once is several times faster
    if len(texts) != len(cells):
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
    """`data` is whole rows. Empty rows are dropped, and cells lose their padding and quotes."""
    delimiter = delimiter_byte(dialect)
    chars = np.frombuffer(data, np.uint8)
    ends, others = _marks(data, delimiter)
    has_returns, has_quotes = b"\r" in others, dialect.quoted and b'"' in others
    if has_quotes:
        ends = _outside(ends, *quoted_spans(data, delimiter))
    starts = np.zeros_like(ends)
    np.add(ends[:-1], 1, out=starts[1:])
    bounds = np.append(0, np.flatnonzero(chars.take(ends) != delimiter[0]) + 1)
    if delimiter == b" ":  # a run of spaces is one delimiter
        filled = starts != ends
        bounds = np.append(0, np.cumsum(filled))[bounds]
        starts, ends = starts[filled], ends[filled]
    padded = delimiter != b" " and b" " in others
    if padded:
        _trim(data, starts, ends)
    if has_quotes:
        opened = np.flatnonzero(chars.take(starts) == QUOTE)
        quoted = opened[(chars[ends[opened] - 1] == QUOTE) & (ends[opened] - starts[opened] > 1)]
        starts[quoted] += 1
        ends[quoted] -= 1
        if padded:
            _trim(data, starts, ends)
    lines = count_lines(data) if has_quotes or has_returns else len(bounds) - 1
    cells = Cells(data, dialect, starts, ends, bounds[:-1], np.diff(bounds), lines)
    cells = cells.take(cells.width > 0)
    keep = starts[cells.first] != ends[cells.first]
    if keep.all():
        return cells
    unsure = ~keep & (cells.width > 1)
    keep[unsure] = True if keep_bare_separators else cells.take(unsure).filled_width() > 0
    return cells.take(keep)


def _marks(data: bytes, delimiter: bytes) -> tuple[Ints, bytes]:
    """Where the delimiters and line ends are, and bytes that hold any quote, CR or space."""
    chars = np.frombuffer(data, np.uint8)
    if delimiter == b"," and b" " not in data[:2000] and b'"' not in data[:2000]:
        # All of those sort before the comma and digits after it, so one pass does for five.
        places = np.flatnonzero(chars <= delimiter[0])
        found = chars.take(places)
        is_mark = (found == delimiter[0]) | (found == LF) | (found == CR)
        return (places if is_mark.all() else places[is_mark]).astype(np.int32), found.tobytes()
    is_mark = chars == LF
    if b"\r" in data:
        is_mark |= chars == CR
    is_mark |= chars == delimiter[0]
    return np.flatnonzero(is_mark).astype(np.int32), data


def _outside(marks: Ints, opens: Ints, closes: Ints) -> Ints:
    first = np.searchsorted(marks, opens.astype(marks.dtype))
    inside = np.searchsorted(marks, closes.astype(marks.dtype)) - first
    return np.delete(marks, ranges(first, inside)) if inside.any() else marks


def _trim(data: bytes, starts: Ints, ends: Ints) -> None:
    chars = np.frombuffer(data, np.uint8)
    for edge, look, step in ((starts, 0, 1), (ends, -1, -1)):
        cells = np.flatnonzero(chars.take(edge + look) == ord(" "))
        for _ in range(40):
            cells = cells[(starts[cells] < ends[cells]) & (chars[edge[cells] + look] == ord(" "))]
            if not len(cells):
                break
            edge[cells] += step
        for i in cells:  # very long padding
            cell = data[starts[i] : ends[i]]
            edge[i] += step * (
                len(cell) - len(cell.lstrip(b" ") if step > 0 else cell.rstrip(b" "))
            )
