"""The first rows of a table: their delimiter, quoting, decimal mark and header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from browsegraph.core.arrays import Floats, Mask
from browsegraph.core.errors import InputError, Limits, shown
from browsegraph.read.block import HOW_TO_EXPORT, Dialect, ReadOptions
from browsegraph.read.detect import names as meaning
from browsegraph.read.detect.names import means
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

_VECTOR = re.compile(r"\[[\s(\[]*(?:np\.\w+\()?[-+0-9.][-+0-9.eE,\s()\[\]npfloati]*\]")
_PAIR = re.compile(r"\([0-9]+, (?:np\.\w+\()?[0-9][-0-9.e]*\)+")


def is_vector(cell: str) -> bool:
    """A list of numbers or of pairs; or one pair, as pandas spreads gensim's lists over columns."""
    return cell.startswith(("[", "(")) and bool(_VECTOR.fullmatch(cell) or _PAIR.fullmatch(cell))


def is_cut_vector(cell: str) -> bool:
    """The start or end of a vector that the delimiter has cut up."""
    bracketed = "[" in cell or "]" in cell
    return bracketed and not is_vector(cell) and to_number(cell.strip("[]() ")) is not None


def filled_width(row: list[str]) -> int:
    return next((i + 1 for i in range(len(row) - 1, -1, -1) if row[i]), 0)


@dataclass(frozen=True)
class Sample:
    name: str  # of the file
    rows: list[list[str]]
    lines: list[int]  # where each row starts, from 0
    decimal: str = "."
    index: tuple[int, ...] = ()  # columns that are a DataFrame's index

    def __len__(self) -> int:
        return len(self.rows)

    def after(self, count: int, most: int = SAMPLE_ROWS) -> "Sample":
        rows = slice(count, count + most)
        rest = replace(self, rows=self.rows[rows], lines=self.lines[rows])
        rest.__dict__["_grid"] = self._grid[rows]  # not parsed a second time
        return rest

    @cached_property
    def _grid(self) -> Floats:
        """NaN for blank or missing cells, inf for text."""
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
        """With 0 for whatever is not a number."""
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
        columns: Mask = self.numeric & (self.values != np.floor(self.values)).any(axis=0)
        return columns

    @cached_property
    def is_gappy(self) -> bool:
        """Whether the writer leaves cells blank for zero."""
        gaps = ~self.is_number[:, self.numeric]
        return bool(gaps.sum() > 0.1 * gaps.size)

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
        """Each document's first, second and third topic: small numbers that never repeat in a row,
        as counts would have by chance. Under the titles of ranks, less is proof enough."""
        values = self.values[:, columns][self.is_number[:, columns].all(axis=1)]
        if min(values.shape) < 2 or self.fractional[columns].any() or values.max() > 999:
            return False
        by_chance = len(values) * len(columns) * (len(columns) - 1) / 2 / (np.ptp(values) + 1)
        are_ranks = len(values) > 4 and any(means(meaning.RANK, t) for t in titles[:1])
        return bool((are_ranks or by_chance > 2) and np.diff(np.sort(values), axis=1).all())

    def counts_up(self, column: int) -> bool:
        """Whether each value is one more than the last."""
        values = self.values[:, column]
        whole = self.is_number[:, column].all() and not self.fractional[column]
        return bool(whole and len(values) > 1 and (np.diff(values) == 1).all())


CANDIDATES = ("\t", ";", "::", "|", ",", " ")
_DECLARED = re.compile(rb'"?sep=(.)"?[,;\t]*[\r\n]', re.I)
_NUMBER = re.compile(r"[-+]?[0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)? ?%?")
_WITH_MARK = re.compile(r"[-+]?[0-9]*([.,])[0-9]+(?:[eE][-+]?[0-9]+)?\s?%?")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")


def sample_text(
    head: bytes, encoding: str, reading: ReadOptions, limits: Limits, name: str
) -> tuple[Dialect, Sample]:
    """`head` is the start of the file, in whole lines."""
    skip, delimiter = declared_delimiter(head)
    skip = skip if reading.skip_rows is None else reading.skip_rows
    delimiter = reading.separator or delimiter
    head = after_lines(head, skip)
    for candidate in [delimiter] if delimiter else CANDIDATES:
        longest = max([0, *(line.count(candidate.encode()) for line in head.splitlines()[:30])])
        limits.check("columns", longest + 1, f"{name} is too wide. Save it as a long file")
    dialect = Dialect(delimiter or guess_delimiter(head), encoding=encoding)
    head = with_one_byte_delimiter(head, dialect)
    dialect = replace(dialect, quoted=not is_mallet_text(head, dialect))
    cells = _cells(head, dialect)
    count = max(SAMPLE_MIN_ROWS, int(np.searchsorted(np.cumsum(cells.width), SAMPLE_CELLS)))
    rows = [cells.row(row) for row in range(min(count, SAMPLE_ROWS, len(cells)))]
    starts = [0, *cells.starts[cells.first[: len(rows)]].tolist()]
    lines = np.cumsum([count_lines(head[a:b]) for a, b in pairwise(starts)])
    line_numbers = (skip + lines).astype(int).tolist()
    types = orange_type_rows(rows)
    del rows[types], line_numbers[types]
    sample = Sample(name, rows, line_numbers)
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
    return split_cells(head[: last_row_end(head + b"\n", dialect)] + b"\n", dialect)


def declared_delimiter(head: bytes) -> tuple[int, str | None]:
    """The lines taken by Excel's `sep=;` line, and the delimiter it names."""
    declared = _DECLARED.match(head)
    return (1, declared[1].decode("latin-1")) if declared else (0, None)


def guess_delimiter(head: bytes, mostly_text: bool = False) -> str:
    """The one that turns the most text into numbers, or in a table of text the most regular."""
    head = b"".join(head.splitlines(keepends=True)[:60])
    scores = {}
    for candidate in CANDIDATES[: -1 if mostly_text else None]:  # but for the space
        if candidate != "\t" and candidate.encode() not in head:
            continue
        dialect = Dialect(candidate)
        cells = _cells(with_one_byte_delimiter(head, dialect), dialect)
        # The later rows, since a title or a header tells little.
        later = cells.take(slice(min(len(cells) // 2, 20), 30))
        rows = [later.row(row)[:200] for row in range(len(later))]
        rows = [row for row in rows if len(row) > 1 or is_vector(row[0])]
        if len(rows) * 2 <= len(later) - 1 or not rows:
            continue
        texts = [cell for row in rows for cell in row]
        numeric = sum(len(cell) for cell in texts if _NUMBER.fullmatch(cell) or is_vector(cell))
        share = numeric / max(1, sum(map(len, texts)))
        regular = Counter(cells.width.tolist()).most_common(1)[0][1] / len(cells)
        # Spaces also stand inside names, so they must earn their place.
        if candidate == " " and share < (0.7 if b"," in head else 0.3):
            share, regular = -1, -1
        scores[candidate] = (regular, share) if mostly_text else (share, regular)
    return max(scores, key=scores.__getitem__, default=",")


def is_mallet_text(head: bytes, dialect: Dialect) -> bool:
    """MALLET quotes nothing, so a quote mark in its files is part of a name."""
    mark = delimiter_byte(dialect)
    if mark not in (b"\t", b" ") or not re.match(
        rb"#doc|0%b[^\r\n]*[\r\n]+1%b" % (mark, mark), head
    ):
        return False
    if b'"' not in head:
        return True
    # A spreadsheet that saved the file again quotes names that hold a tab or a quote mark.
    spans = [head[a + 1 : b] for a, b in zip(*quoted_spans(head, mark), strict=True)]
    doubled = re.search(rb'[^\t"]""|"""', head)
    return (head.startswith(b"#doc") and mark == b" ") or not (
        doubled or any(re.search(rb"[\r\n,%b]" % mark, span) for span in spans)
    )


def _decimal_mark(sample: Sample, dialect: Dialect) -> str:
    marked: dict[str, list[tuple[int, str]]] = {".": [], ",": []}
    for line, row in zip(sample.lines, sample.rows, strict=True):
        for cell in row[-100:]:
            if match := _WITH_MARK.fullmatch(cell):
                marked[match[1]].append((line, cell))
    clear = {m: sum(not _THOUSANDS.fullmatch(c) for _, c in cells) for m, cells in marked.items()}
    if any(clear.values()):
        return max(clear, key=clear.__getitem__)
    unclear = marked[","] or (marked["."] if dialect.delimiter == ";" else [])
    if unclear:
        line, cell = unclear[0]
        raise InputError(
            f"{sample.name}, line {line + 1}: {shown(cell)} could be a decimal or a number of "
            "thousands. Say which mark is the decimal one with --decimal dot or --decimal comma."
        )
    return "."


MOST_TITLE_ROWS = 20


def find_start(sample: Sample, reading: ReadOptions) -> tuple[int, bool]:
    """The table's first row in the sample, and whether that is a header."""
    if reading.header is not None and reading.skip_rows is not None:
        return 0, reading.header
    named = [column.casefold() for column in reading.long_columns if not column.isdecimal()]
    if named and reading.header is not False:
        for row, cells in enumerate(sample.rows[:MOST_TITLE_ROWS]):
            if set(named) <= {cell.casefold() for cell in cells}:
                return row, True
    body = sample.after(min(len(sample) // 2 + (2 < len(sample) < 12), MOST_TITLE_ROWS))
    vectors = [i for i, row in enumerate(sample.rows) if any(map(is_vector, row))]
    if 4 * len(vectors) > len(sample):
        first = vectors[0]
        above = first and reading.header is not False and "[]" not in sample.rows[first - 1]
        return (first - 1, True) if above else (0, False)
    if comments := next((i for i, row in enumerate(sample.rows) if row[0][:1] != "%"), 0):
        first, is_header = find_start(sample.after(comments), reading)  # as KONECT's files have
        return first + comments, is_header
    if not body.numeric.any():
        return _start_of_text_table(sample, body, reading)
    headers, first = _rows_above_data(sample, body)
    if headers and reading.header is not False:
        if body.numeric.sum() == 1 and _names_both(dict(enumerate(sample.rows[headers[0]]))):
            return headers[0], True  # a bad first value makes no second header
        # Of a two-row header or a row of units, the names are the row that repeats least.
        header = max(headers, key=lambda row: (len(set(sample.rows[row]) - {""}), row))
        if header < headers[-1]:
            raise _rows_under_header(sample, body, header)
        filled = list(filter(None, sample.rows[header]))
        if len(set(filled)) < len(filled) / 2 and _is_numeric_header(sample.after(header + 1)):
            header += 1  # a group's name repeated over the topics' numbers
        return header, True
    first = headers[-1] if headers else first
    if reading.header is not None:
        return first, reading.header
    return first, _is_numeric_header(sample.after(first))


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
    numeric = body.numeric
    count = int(numeric.sum())
    width = Counter(map(filled_width, body.rows)).most_common(1)[0][0]
    headers, first = [], None
    for row, cells in enumerate(sample.rows[:MOST_TITLE_ROWS]):
        shift = _shift(cells, body)
        texts, numbers = (
            int(np.roll(kind[row], shift)[numeric].sum())
            for kind in (sample.is_text, sample.is_number)
        )
        fractions = (sample.values[row] % 1).any()
        if texts > numbers and 2 * texts >= count and not fractions and len(cells) >= width - 1:
            headers.append(row)
            first = None
            continue
        is_title = not sample.is_number[row, 0] and not fractions and numbers < min(2, count)
        if is_title and not numbers and len(cells) >= width and filled_width(cells) > 2:
            is_title = False  # a document with no values
        if first is None and not is_title:
            first = row
        if numbers >= min(2, count) and not is_title:
            break
    return headers, first or 0


def _shift(header: list[str], body: Sample) -> int:
    """R leaves out the header cell above its row names."""
    rows = [row for row in body.rows if len(row) == len(header) + 1 and row[-1]]
    return int(2 * len(rows) > len(body))


def _is_numeric_header(table: Sample) -> bool:
    """Whether a first row such as `doc,0,1,2` or `14,12,4` names the topics."""
    if len(table) < 2:
        return False
    first, body = table.rows[0], table.after(1)
    shift = _shift(first, body)
    is_number, values = np.roll(table.is_number[0], shift), np.roll(table.values[0], shift)
    columns: Mask = is_number & (body.fractional if body.fractional.sum() > 1 else body.numeric)
    numbers = values[columns]
    if len(numbers) < 2 or (table.values[0] % 1).any():
        return False
    if len(set(numbers)) < len(numbers):  # the documents' ids may repeat in a transposed table
        over_shares = body.fractional[columns].all() and body.values[:, columns].max() < 1.01
        return bool(over_shares and (numbers > 1).sum() > 1)
    recurs = bool(first[0]) and set(body.column(0)) == {first[0]}  # `doc 0 topic 3`, line by line
    named = not (table.is_number[0, 0] or recurs) and meaning.names_a_document(first[0])
    labelled = bool(shift) or named
    if labelled or (np.roll(table.is_text[0], shift) & body.numeric).any():
        return True
    in_order = numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
    if body.fractional[columns].all():
        if numbers.max() > 1:
            every = np.ptp(numbers) < len(numbers) and numbers.min() < 2 and len(numbers) > 2
            return bool(body.values[:, columns].max() < 1.01 or every)
        if not in_order or "." in "".join(first):
            return False
        if table.is_number[0].all() and not any("0" in row or "1" in row for row in body.rows):
            return True
    elif not in_order or len(numbers) < 3 or body.counts_up(0):
        return False
    elif len(numbers) > 5 or body.lists_topics(
        np.flatnonzero(columns).tolist(), first[-len(numbers) :]
    ):
        return True
    raise InputError(
        f"{table.name}, line {table.lines[0] + 1}: {shown(','.join(first))} could be a header of "
        "topic numbers or the first document. Add --header or --no-header."
    )


def _start_of_text_table(sample: Sample, body: Sample, reading: ReadOptions) -> tuple[int, bool]:
    width = Counter(map(filled_width, body.rows)).most_common(1)[0][0]
    first = next(i for i, row in enumerate(sample.rows) if filled_width(row) >= width)
    cells = dict(enumerate(sample.rows[first]))
    is_header = reading.header
    if is_header is None:
        if width < 2 or (reading.layout != "long" and width > 2 and not _names_both(cells)):
            raise InputError(
                f"{sample.name}: no columns of numbers were found; line {sample.lines[first] + 1} "
                f"is {shown(' '.join(sample.rows[first]))}. See --delimiter; for a list of links, "
                f"name the two columns with --columns. Otherwise: {HOW_TO_EXPORT}"
            )
        is_header = _names_both(cells) or any(not c.isdecimal() for c in reading.long_columns)
        recurs = any(cell in sample.after(first + 1).column(i) for i, cell in cells.items() if cell)
        if not is_header and not recurs:
            raise InputError(
                f"{sample.name}, line {sample.lines[first] + 1}: {shown(','.join(cells.values()))} "
                "could be a header or the first link. Add --header or --no-header."
            )
    return first, is_header


def _names_both(cells: dict[int, str]) -> bool:
    return bool(
        meaning.matching(meaning.DOCUMENT, cells) and meaning.matching(meaning.TOPIC, cells)
    )
