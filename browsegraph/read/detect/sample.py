"""The first rows of a table: their delimiter, quoting, decimal mark and header."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from browsegraph.core import titles as meaning
from browsegraph.core.arrays import Floats, Mask
from browsegraph.core.errors import InputError
from browsegraph.core.limits import Limits
from browsegraph.core.text import shown
from browsegraph.core.titles import means
from browsegraph.read.block import HOW_TO_EXPORT, Dialect, ReadOptions
from browsegraph.read.text import (
    Cells,
    after_lines,
    count_lines,
    delimiter_byte,
    last_row_end,
    quoted_spans,
    split_cells,
    to_number,
    with_one_byte_delimiter,
)

SAMPLE_ROWS = 1000
SAMPLE_CELLS = 12_000
SAMPLE_MIN_ROWS = 24
MOST_TITLE_ROWS = 20

_VECTOR = re.compile(r"\[[\s(\[]*(?:np\.\w+\()?[-+0-9.][-+0-9.eE,\s()\[\]npfloati]*\]")
_PAIR = re.compile(r"\([0-9]+, (?:np\.\w+\()?[0-9][-0-9.e]*\)+")


def is_vector(cell: str) -> bool:
    """Whether it is a list of numbers or of pairs, or one pair that pandas gave a cell."""
    return cell.startswith(("[", "(")) and bool(_VECTOR.fullmatch(cell) or _PAIR.fullmatch(cell))


def is_cut_vector(cell: str) -> bool:
    """Whether it is the start or the end of a vector that the delimiter has cut up."""
    bracketed = "[" in cell or "]" in cell
    return bracketed and not is_vector(cell) and to_number(cell.strip("[]() ")) is not None


def filled_width(row: list[str]) -> int:
    """The row's number of cells, without the empty ones at its end."""
    width = len(row)
    while width and not row[width - 1]:
        width -= 1
    return width


def commonest(numbers: Iterable[int]) -> int:
    ((number, _),) = Counter(numbers).most_common(1)
    return number


@dataclass(frozen=True)
class Sample:
    """The first rows of a table, and what their cells look like."""

    name: str  # the file's name
    rows: list[list[str]]
    lines: list[int]  # where each row starts, from 0
    decimal: str = "."
    index: tuple[int, ...] = ()  # columns that are a DataFrame's index

    def __len__(self) -> int:
        return len(self.rows)

    def after(self, count: int, most: int = SAMPLE_ROWS) -> "Sample":
        """The sample without its first `count` rows."""
        rows = slice(count, count + most)
        rest = replace(self, rows=self.rows[rows], lines=self.lines[rows])
        rest.__dict__["_grid"] = self._grid[rows]  # so that it is not parsed a second time
        return rest

    @cached_property
    def _grid(self) -> Floats:
        """The cells as rows × columns of numbers. A gap is NaN, and text is inf."""
        grid = np.full((len(self), max(map(len, self.rows), default=0)), np.nan)
        for values, row in zip(grid, self.rows, strict=True):
            values[: len(row)] = [self._number(cell) if cell else np.nan for cell in row]
        return grid

    def _number(self, cell: str) -> float:
        """A number with the wrong mark counts here, so that the parser gets to refuse it."""
        for mark in (self.decimal, "." if self.decimal == "," else ","):
            if (number := to_number(cell, mark, thousands=True)) is not None:
                return number if abs(number) < 1e100 else np.nan
        return 0.5 if is_cut_vector(cell) else np.inf

    @property
    def width(self) -> int:
        return int(self._grid.shape[1])

    @cached_property
    def is_number(self) -> Mask:
        return np.isfinite(self._grid)

    @cached_property
    def is_text(self) -> Mask:
        return np.isinf(self._grid)

    @cached_property
    def values(self) -> Floats:
        """The cells as rows × columns of numbers, with 0 for whatever is not a number."""
        return np.where(self.is_number, self._grid, 0.0)

    @cached_property
    def numeric(self) -> Mask:
        """The columns with at least as many numbers as texts."""
        numbers = self.is_number.sum(axis=0)
        columns: Mask = (numbers > 0) & (numbers >= self.is_text.sum(axis=0)) & ~self.wordy
        return columns

    @cached_property
    def wordy(self) -> Mask:
        """The columns of words. Gaps among them may have been filled with 0."""
        columns: Mask = (self.is_text.sum(axis=0) > 2) & ~self.values.any(axis=0)
        for column in np.flatnonzero(columns & self.is_number.any(axis=0)).tolist():
            # `#DIV/0!` and `<0.01` are bad cells of a rare topic.
            columns[column] = sum(cell[:1].isalpha() for cell in self.column(column)) > 2
        return columns

    @cached_property
    def fractional(self) -> Mask:
        """The columns of numbers that are not all whole."""
        columns: Mask = self.numeric & (self.values != np.floor(self.values)).any(axis=0)
        return columns

    @cached_property
    def is_gappy(self) -> bool:
        """Whether the writer leaves cells blank for zero."""
        gaps = ~self.is_number[:, self.numeric]
        return bool(gaps.sum() > 0.1 * gaps.size)

    @cached_property
    def usual_width(self) -> int:
        """The most common number of cells in a row, without the empty ones at its end."""
        return commonest(map(filled_width, self.rows))

    def column(self, column: int) -> list[str]:
        return [row[column] if column < len(row) else "" for row in self.rows]

    def is_unique(self, column: int) -> bool:
        return len(set(self.column(column))) == len(self)

    @property
    def has_vectors(self) -> bool:
        return any(is_vector(cell) for row in self.rows for cell in row)

    @property
    def has_index(self) -> bool:
        """Whether the first column numbers the rows."""
        if self.width > 2 and self.is_text[:, 1].all() and self.numeric[0]:
            return not self.fractional[0]
        return self.counts_up(0) and bool(len(self) > 2 or self.fractional[1:].all())

    def lists_topics(self, columns: list[int], titles: list[str]) -> bool:
        """Whether the columns hold the numbers of each document's first, second and third topic.

        Those are small, and never repeat in a row as counts would by chance. Under the titles of
        ranks, less is proof enough.
        """
        is_complete = self.is_number[:, columns].all(axis=1)
        values = self.values[:, columns][is_complete]
        if min(values.shape) < 2 or self.fractional[columns].any() or values.max() > 999:
            return False
        pairs_in_a_row = len(columns) * (len(columns) - 1) / 2
        repeats_by_chance = len(values) * pairs_in_a_row / (np.ptp(values) + 1)
        are_ranks = len(values) > 4 and bool(titles) and means(meaning.RANK, titles[0])
        never_repeat = np.diff(np.sort(values), axis=1).all()
        return bool((are_ranks or repeats_by_chance > 2) and never_repeat)

    def counts_up(self, column: int) -> bool:
        """Whether each value is one more than the last."""
        values = self.values[:, column]
        whole = self.is_number[:, column].all() and not self.fractional[column]
        return bool(whole and len(values) > 1 and (np.diff(values) == 1).all())


CANDIDATES = ("\t", ";", "::", "|", ",", " ")
_DECLARED = re.compile(rb'"?sep=(.)"?[,;\t]*[\r\n]', re.I)
_NUMBER = re.compile(r"[-+]?[0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)? ?%?")
_WITH_MARK = re.compile(r"[-+]?[0-9]*(?P<mark>[.,])[0-9]+(?:[eE][-+]?[0-9]+)?\s?%?")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")


def sample_text(
    head: bytes, encoding: str, reading: ReadOptions, limits: Limits, name: str
) -> tuple[Dialect, Sample]:
    """The dialect and the first rows of a text. `head` is its start, in whole lines."""
    skip, delimiter = declared_delimiter(head)
    if reading.skip_rows is not None:
        skip = reading.skip_rows
    delimiter = reading.separator or delimiter
    head = after_lines(head, skip)
    top_lines = head.splitlines()[:30]
    for candidate in [delimiter] if delimiter else CANDIDATES:
        most_marks = max((line.count(candidate.encode()) for line in top_lines), default=0)
        limits.check("columns", most_marks + 1, f"{name} is too wide. Save it as a long file")
    dialect = Dialect(delimiter or guess_delimiter(head), encoding=encoding)
    head = with_one_byte_delimiter(head, dialect)
    dialect = replace(dialect, quoted=not is_mallet_text(head, dialect))

    cells = _cells(head, dialect)
    affordable_rows = int(np.searchsorted(np.cumsum(cells.width), SAMPLE_CELLS))
    row_count = min(max(SAMPLE_MIN_ROWS, affordable_rows), SAMPLE_ROWS, len(cells))
    rows = [cells.row(row) for row in range(row_count)]
    row_starts = [0, *cells.starts[cells.first[:row_count]].tolist()]
    lines_between = [count_lines(head[start:stop]) for start, stop in pairwise(row_starts)]
    lines = [skip + line for line in accumulate(lines_between)]
    type_rows = orange_type_rows(rows)
    del rows[type_rows], lines[type_rows]

    sample = Sample(name, rows, lines)
    decimal = reading.decimal_mark or _decimal_mark(sample, dialect)
    dialect = replace(dialect, decimal=decimal, thousands=reading.decimal is not None)
    return dialect, replace(sample, decimal=decimal)


_ORANGE_TYPES = {"continuous", "discrete", "string"}
_ORANGE_ROLES = re.compile(r"(?:class|meta|weight|ignore)(?: .+=.*)?|\S+=.*|")


def orange_type_rows(rows: Sequence[list[str]]) -> slice:
    """The rows in which Orange gives each column's type and role, just under the header.

    The row of roles may be empty, and is then not among `rows`. Other tables give an empty slice.
    """
    for at, row in enumerate(rows[:MOST_TITLE_ROWS]):
        if at == 0 or _ORANGE_TYPES.isdisjoint(row):
            continue
        if at + 1 < len(rows) and all(map(_ORANGE_ROLES.fullmatch, rows[at + 1])):
            return slice(at, at + 2)
        if row.count("continuous") > max(1, len(row) / 2):
            return slice(at, at + 1)
        break
    return slice(0, 0)


def _cells(head: bytes, dialect: Dialect) -> Cells:
    """The cells of the head's whole rows."""
    return split_cells(head[: last_row_end(head + b"\n", dialect)] + b"\n", dialect)


def declared_delimiter(head: bytes) -> tuple[int, str | None]:
    """The lines taken by Excel's `sep=;` line, and the delimiter it names."""
    declared = _DECLARED.match(head)
    return (1, declared[1].decode("latin-1")) if declared else (0, None)


class _Fit(NamedTuple):
    """How well a delimiter cuts a text."""

    numbers: float  # the share of the text that it turns into numbers
    regularity: float  # the share of the rows that it gives the usual number of cells


def guess_delimiter(head: bytes, mostly_text: bool = False) -> str:
    """The delimiter that turns the most text into numbers.

    In a table that is mostly text, it is the one that gives the most regular rows, and never the
    space.
    """
    head = b"".join(head.splitlines(keepends=True)[:60])
    scores: dict[str, tuple[float, float]] = {}
    for candidate in CANDIDATES:
        if candidate == " " and mostly_text:
            continue
        if fit := _fit_of(candidate, head):
            scores[candidate] = (fit.regularity, fit.numbers) if mostly_text else fit
    return max(scores, key=scores.__getitem__, default=",")


def _fit_of(delimiter: str, head: bytes) -> _Fit | None:
    """None if the delimiter leaves most rows uncut."""
    if delimiter != "\t" and delimiter.encode() not in head:
        return None
    dialect = Dialect(delimiter)
    cells = _cells(with_one_byte_delimiter(head, dialect), dialect)
    # Only the later rows are judged, since a title or a header tells little.
    later = cells.take(slice(min(len(cells) // 2, 20), 30))
    rows = [later.row(row)[:200] for row in range(len(later))]
    cut_rows = [row for row in rows if len(row) > 1 or is_vector(row[0])]
    if not cut_rows or 2 * len(cut_rows) < len(rows):
        return None
    texts = [cell for row in cut_rows for cell in row]
    in_numbers = sum(len(cell) for cell in texts if _NUMBER.fullmatch(cell) or is_vector(cell))
    numbers = in_numbers / max(1, sum(map(len, texts)))
    # Spaces also stand inside names, so they must earn their place.
    if delimiter == " " and numbers < (0.7 if b"," in head else 0.3):
        return _Fit(numbers=-1, regularity=-1)
    return _Fit(numbers, regularity=max(Counter(cells.width.tolist()).values()) / len(cells))


def is_mallet_text(head: bytes, dialect: Dialect) -> bool:
    """MALLET quotes nothing, so a quote mark in its files is part of a name."""
    mark = delimiter_byte(dialect)
    if mark not in (b"\t", b" "):
        return False
    has_mallets_header = head.startswith(b"#doc")
    counts_from_0 = re.match(rb"0%b[^\r\n]*[\r\n]+1%b" % (mark, mark), head)
    if not (has_mallets_header or counts_from_0):
        return False
    if b'"' not in head or (has_mallets_header and mark == b" "):
        return True
    # A spreadsheet that saved the file again quotes names that hold a tab or a quote mark.
    quoted = [head[start + 1 : end] for start, end in zip(*quoted_spans(head, mark), strict=True)]
    has_doubled_quotes = re.search(rb'[^\t"]""|"""', head)
    has_needed_quotes = any(re.search(rb"[\r\n,%b]" % mark, text) for text in quoted)
    return not (has_doubled_quotes or has_needed_quotes)


def _decimal_mark(sample: Sample, dialect: Dialect) -> str:
    """The mark that most numbers use. Those like 1,234 show nothing."""
    clear_counts = {".": 0, ",": 0}
    first_unclear: dict[str, tuple[int, str]] = {}
    for line, row in zip(sample.lines, sample.rows, strict=True):
        for cell in row[-100:]:
            if not (match := _WITH_MARK.fullmatch(cell)):
                continue
            if _THOUSANDS.fullmatch(cell):
                first_unclear.setdefault(match["mark"], (line, cell))
            else:
                clear_counts[match["mark"]] += 1
    if any(clear_counts.values()):
        return max(clear_counts, key=clear_counts.__getitem__)
    unclear = first_unclear.get(",")
    if not unclear and dialect.delimiter == ";":  # where the comma is the usual decimal mark
        unclear = first_unclear.get(".")
    if unclear:
        line, cell = unclear
        raise InputError(
            f"{sample.name}, line {line + 1}: {shown(cell)} could be a decimal or a number of "
            "thousands. Say which mark is the decimal one with --decimal dot or --decimal comma."
        )
    return "."


class Start(NamedTuple):
    """Where in a sample the table starts."""

    row: int
    is_header: bool


def find_start(sample: Sample, reading: ReadOptions) -> Start:
    if reading.header is not None and reading.skip_rows is not None:
        return Start(0, reading.header)
    may_have_header = reading.header is not False
    titles = {column.casefold() for column in reading.long_columns if not column.isdecimal()}
    if titles and may_have_header:
        for row, cells in enumerate(sample.rows[:MOST_TITLE_ROWS]):
            if titles <= {cell.casefold() for cell in cells}:
                return Start(row, is_header=True)

    vector_rows = [row for row, cells in enumerate(sample.rows) if any(map(is_vector, cells))]
    if 4 * len(vector_rows) > len(sample):
        above = vector_rows[0] - 1
        if above >= 0 and may_have_header and "[]" not in sample.rows[above]:
            return Start(above, is_header=True)
        return Start(0, is_header=False)

    # KONECT's files start with comments.
    comments = next((row for row, cells in enumerate(sample.rows) if cells[0][:1] != "%"), 0)
    if comments:
        start = find_start(sample.after(comments), reading)
        return Start(comments + start.row, start.is_header)

    body = _surely_data(sample)
    if not body.numeric.any():
        return _start_of_text_table(sample, body, reading)
    headers, first = _rows_above_data(sample, body)
    if headers and may_have_header:
        return Start(_chosen_header(sample, body, headers), is_header=True)
    if headers:
        first = headers[-1]
    if reading.header is not None:
        return Start(first, reading.header)
    return Start(first, _is_numeric_header(sample.after(first)))


def _surely_data(sample: Sample) -> Sample:
    """The rows that are too far down to be titles or a header."""
    top = len(sample) // 2
    if 2 < len(sample) < 12:
        top += 1
    return sample.after(min(top, MOST_TITLE_ROWS))


def _chosen_header(sample: Sample, body: Sample, headers: list[int]) -> int:
    """Of the rows with text over the columns of numbers, the one that names the columns."""
    if body.numeric.sum() == 1 and _names_both(sample.rows[headers[0]]):
        return headers[0]  # a bad first value makes no second header
    # Of a two-row header or a row of units, the names are the row that repeats least.
    header = max(headers, key=lambda row: (len(set(sample.rows[row]) - {""}), row))
    if header < headers[-1]:
        raise _rows_under_header(sample, body, header)
    titles = list(filter(None, sample.rows[header]))
    if len(set(titles)) < len(titles) / 2 and _is_numeric_header(sample.after(header + 1)):
        return header + 1  # a group's name is repeated over the topics' numbers
    return header


def _rows_under_header(sample: Sample, body: Sample, header: int) -> InputError:
    has_numbers = sample.is_number[header + 1 :, body.numeric].any(axis=1)
    data = sample.lines[header + 1 + int(np.argmax(has_numbers))]
    return InputError(
        f"{sample.name}, line {sample.lines[header + 1] + 1}: a row of text stands between the "
        f"header and the data: {shown(' '.join(sample.rows[header + 1]))}. Delete all between the "
        f"header and line {data + 1}, or go without the header: --skip-rows {data} --no-header"
    )


def _rows_above_data(sample: Sample, body: Sample) -> tuple[list[int], int]:
    """The rows with text over the columns of numbers, and the first row that is no title."""
    numeric_count = int(body.numeric.sum())
    headers = []
    first = None
    for row, cells in enumerate(sample.rows[:MOST_TITLE_ROWS]):
        shift = _shift(cells, body)
        texts = int(np.roll(sample.is_text[row], shift)[body.numeric].sum())
        numbers = int(np.roll(sample.is_number[row], shift)[body.numeric].sum())
        has_fractions = (sample.values[row] % 1).any()
        is_mostly_text = texts > numbers and 2 * texts >= numeric_count
        if is_mostly_text and not has_fractions and len(cells) >= body.usual_width - 1:
            headers.append(row)
            first = None
            continue
        has_values = numbers >= min(2, numeric_count)
        is_empty_document = (
            not numbers and len(cells) >= body.usual_width and filled_width(cells) > 2
        )
        is_data = has_values or has_fractions or is_empty_document or sample.is_number[row, 0]
        if is_data and first is None:
            first = row
        if has_values:
            break
    return headers, first or 0


def _shift(header: list[str], body: Sample) -> int:
    """This is 1 if the header lacks its first cell, as R's does above its row names, or else 0."""
    longer_rows = [row for row in body.rows if len(row) == len(header) + 1 and row[-1]]
    return 1 if 2 * len(longer_rows) > len(body) else 0


def _is_numeric_header(table: Sample) -> bool:
    """Whether a first row such as `doc,0,1,2` or `14,12,4` names the topics."""
    if len(table) < 2:
        return False
    first_row = table.rows[0]
    body = table.after(1)
    shift = _shift(first_row, body)
    likely_topics = body.fractional if body.fractional.sum() > 1 else body.numeric
    columns: Mask = np.roll(table.is_number[0], shift) & likely_topics
    numbers = np.roll(table.values[0], shift)[columns]
    if len(numbers) < 2 or (table.values[0] % 1).any():
        return False
    over_fractions = bool(body.fractional[columns].all())
    over_shares = over_fractions and bool(body.values[:, columns].max() < 1.01)
    if len(set(numbers)) < len(numbers):  # the documents' ids may repeat in a transposed table
        return over_shares and bool((numbers > 1).sum() > 1)

    corner = first_row[0]
    corner_recurs = bool(corner) and set(body.column(0)) == {corner}  # as in `doc 0 topic 3`
    corner_is_title = (
        not table.is_number[0, 0] and not corner_recurs and meaning.names_a_document(corner)
    )
    has_text_over_numbers = (np.roll(table.is_text[0], shift) & body.numeric).any()
    if shift or corner_is_title or has_text_over_numbers:
        return True

    counts_up = numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
    if over_fractions:
        if numbers.max() > 1:
            has_no_gap = np.ptp(numbers) < len(numbers) and numbers.min() < 2 and len(numbers) > 2
            return bool(over_shares or has_no_gap)
        if not counts_up or "." in "".join(first_row):
            return False
        # The row is 0,1. That is a document only if others are written like it.
        if table.is_number[0].all() and not any("0" in row or "1" in row for row in body.rows):
            return True
    else:
        if not counts_up or len(numbers) < 3 or body.counts_up(0):
            return False
        titles = first_row[-len(numbers) :]
        if len(numbers) > 5 or body.lists_topics(np.flatnonzero(columns).tolist(), titles):
            return True
    raise InputError(
        f"{table.name}, line {table.lines[0] + 1}: {shown(','.join(first_row))} could be a header "
        "of topic numbers or the first document. Add --header or --no-header."
    )


def _start_of_text_table(sample: Sample, body: Sample, reading: ReadOptions) -> Start:
    """A table with no numbers can only be a list of links, such as readers and their books."""
    width = body.usual_width
    first = next(row for row, cells in enumerate(sample.rows) if filled_width(cells) >= width)
    if reading.header is not None:
        return Start(first, reading.header)
    cells = sample.rows[first]
    line = sample.lines[first] + 1
    if width < 2 or (reading.layout != "long" and width > 2 and not _names_both(cells)):
        raise InputError(
            f"{sample.name}: no columns of numbers were found; line {line} is "
            f"{shown(' '.join(cells))}. See --delimiter; for a list of links, name the two columns "
            f"with --columns. Otherwise: {HOW_TO_EXPORT}"
        )
    if _names_both(cells) or any(not column.isdecimal() for column in reading.long_columns):
        return Start(first, is_header=True)
    below = sample.after(first + 1)
    if any(cell in below.column(column) for column, cell in enumerate(cells) if cell):
        return Start(first, is_header=False)
    raise InputError(
        f"{sample.name}, line {line}: {shown(','.join(cells))} could be a header or the first "
        "link. Add --header or --no-header."
    )


def _names_both(cells: list[str]) -> bool:
    """Whether a row has a title for the documents and one for the topics."""
    names_documents = any(meaning.means_any(meaning.DOCUMENT, cell) for cell in cells)
    return names_documents and any(meaning.means_any(meaning.TOPIC, cell) for cell in cells)
