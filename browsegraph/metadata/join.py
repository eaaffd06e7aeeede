"""The metadata table, and joining it to the documents."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from browsegraph.core.errors import InputError, Limits, counted, listed, notice, shown
from browsegraph.metadata import values
from browsegraph.metadata.conditions import SelectOptions
from browsegraph.metadata.side_files import Sheet, Side, below_titles, open_sheet, text_or_blank
from browsegraph.metadata.values import NO_MARK, decimal_mark, disguised_dates
from browsegraph.read.block import DECIMALS
from browsegraph.read.detect import names as meaning
from browsegraph.read.detect.columns import find_column

# --- A metadata table, and joining it to documents by name.


NO_ROW, SEVERAL_ROWS = -1, -2
_EXTENSION = re.compile(r"\.(?:[a-z][a-z0-9]{0,4}|[A-Z]{3,4})$")
_ABSOLUTE = re.compile(r"file:|[/\\]|[A-Za-z]:[/\\]")


def spellings(name: str) -> list[str]:
    """`file:/a/b/My%20Text.txt` as a/b/My Text.txt, b/My Text.txt, My Text.txt, and each of
    those without its extension: the most telling first."""
    path = unicodedata.normalize("NFC", unquote(name[5:]) if name.startswith("file:") else name)
    path = re.sub(r"^([0-9]+)\.0$", r"\1", path)  # pandas turns ids into floats beside a gap
    folders = [folder for folder in re.split(r"[/\\]", path) if folder not in ("", ".")]
    tails = ["/".join(folders[i:]) for i in range(len(folders))]
    return [form for tail in tails for form in dict.fromkeys((tail, _EXTENSION.sub("", tail)))]


@dataclass(frozen=True)
class Matches:
    """How a join went."""

    matched: int = 0
    unmatched: int = 0
    examples: tuple[str, ...] = ()
    loose: dict[int, str] = field(default_factory=dict)  # row: the name that found it inexactly
    exact: set[int] = field(default_factory=set)
    last: str = ""  # of the documents with no match

    def merge(self, other: "Matches") -> "Matches":
        for row, name in other.loose.items():
            _claim(self.loose, row, name)  # in place: a copy per block would be quadratic
        self.exact.update(other.exact)
        return Matches(
            self.matched + other.matched,
            self.unmatched + other.unmatched,
            tuple(dict.fromkeys(self.examples + other.examples))[:3],
            self.loose,
            self.exact,
            other.last or self.last,
        )


def _claim(claimed: dict[int, str], row: int, name: str) -> None:
    if claimed.setdefault(row, name) != name:
        raise InputError(
            f"Documents {shown(claimed[row])} and {shown(name)} match the same metadata row. "
            "Give each a row of its own, with enough of its path to tell them apart."
        )


@dataclass(frozen=True)
class Metadata:
    name: str
    columns: dict[str, list[str]]
    key: str | None  # None joins by row order
    via: str | None = None  # the documents' column that holds the key, if not their names
    decimal: str = ""
    _settled: dict[tuple[str, bool], list[str]] = field(default_factory=dict, compare=False)
    _gaps: dict[str, frozenset[str]] = field(default_factory=dict, compare=False)
    _dates: dict[str, dict[str, str]] = field(default_factory=dict, compare=False)

    def settled(self, column: str, counts: bool) -> list[str]:
        if (column, counts) not in self._settled:
            cells = values.settled(self.columns[column], column, self.decimal, counts)
            self._settled[column, counts] = cells
        return self._settled[column, counts]

    def disguised_dates(self, column: str) -> dict[str, str]:
        if column not in self._dates:
            self._dates[column] = disguised_dates(self.columns[column], is_whole=True)
        return self._dates[column]

    def gaps(self, column: str) -> frozenset[str]:
        if column not in self._gaps:
            self._gaps[column] = values.gaps_in(self.columns[column])
        return self._gaps[column]

    @property
    def size(self) -> int:
        return len(next(iter(self.columns.values())))

    @cached_property
    def _exact(self) -> dict[str, int]:
        return _index((key, row) for row, key in enumerate(self.columns[self.key or ""]))

    @cached_property
    def _loose(self) -> tuple[dict[str, int], dict[str, int]]:
        """Rows by their whole key, and by every shorter spelling of it."""
        forms = [(spellings(key), row) for row, key in enumerate(self.columns[self.key or ""])]
        whole = _index((some[0], row) for some, row in forms if some)
        return whole, _index((form, row) for some, row in forms for form in some)

    def row_of(self, name: str) -> int:
        if name in self._exact:
            return self._exact[name]
        whole, partial = self._loose
        forms = spellings(name)
        row = next((whole[form] for form in forms if form in whole), None)
        if row is None and forms:
            row = partial.get(forms[0])
        if row is None and _ABSOLUTE.match(name):  # the corpus was moved since one was written
            row = next((partial[f] for f in forms if f in partial and _EXTENSION.search(f)), NO_ROW)
            row = row if row < 0 or _ABSOLUTE.match(self.columns[self.key or ""][row]) else None
        if row is None and self.via and name.isdecimal():  # a spreadsheet turns work 07 into 7
            row = whole.get(name.lstrip("0"))
        return NO_ROW if row is None else row

    def join(self, names: Sequence[str]) -> tuple[list[int], Matches]:
        rows = values.per_cell(names, self.row_of) if self.via else list(map(self.row_of, names))
        if SEVERAL_ROWS in rows:
            raise InputError(
                f"{self.name}: more than one row matches {self.via or 'document'} "
                f"{shown(names[rows.index(SEVERAL_ROWS)])}, so the join is ambiguous. Keep one "
                f"row for it, or choose another column than {self.key!r} with --metadata-key."
            )
        loose: dict[int, str] = {}
        for name, row in zip(names, rows, strict=True):
            if row >= 0 and name not in self._exact:
                _claim(loose, row, name)
        exact = {self._exact[name] for name in names if name in self._exact}
        lost = [name for name, row in zip(names, rows, strict=True) if row == NO_ROW]
        return rows, Matches(
            len(rows) - len(lost),
            len(lost),
            tuple(dict.fromkeys(lost))[:3],
            loose,
            exact,
            lost[-1] if lost else "",
        )

    def report(self, matches: Matches, documents: int) -> None:
        for row in sorted(matches.exact & matches.loose.keys()):
            _claim(matches.loose, row, self.columns[self.key or ""][row])
        if self.key is None:
            if documents != self.size:
                raise InputError(
                    f"{self.name} has {counted(self.size, 'row')} and the matrix has "
                    f"{counted(documents, 'document')}, so --metadata-by-row cannot pair them."
                )
        elif not matches.matched:
            raise InputError(
                f"{self.name}: no row matches any document. Documents have "
                f"{self.via or 'names'} such as {listed(matches.examples)}, and column "
                f"{self.key!r} holds {listed(self.columns[self.key][:3])}. "
                "Choose the column with --metadata-key, "
                "or the documents' names with --id-column. For a row per work, --metadata-key "
                "names a column of the input, or a --name-pattern group, that holds the work."
            )
        elif self._counts_otherwise(matches):
            raise InputError(
                f"Of the documents and {self.name}, one is numbered from 0 and the other from 1, "
                "so every row would go to the wrong document. Number them alike or, if they are "
                "in the same order, add --metadata-by-row."
            )
        elif matches.unmatched:
            notice(
                f"{self.name} has no match for {counted(matches.unmatched, 'document')} "
                f"(such as {listed(matches.examples)}), whose metadata is left blank."
            )

    def _counts_otherwise(self, matches: Matches) -> bool:
        """The first of one numbering and the last of the other have no partner."""
        if not matches.unmatched or matches.unmatched > matches.matched:
            return False
        numbers = list(map(meaning.number_in, self.columns[self.key or ""]))
        if None in numbers or len(set(numbers)) < self.size:
            return False
        used = {numbers[row] for row in (*matches.exact, *matches.loose)}
        top = max(number or 0 for number in numbers)
        lost = set(map(meaning.number_in, (*matches.examples, matches.last)))
        if 0 in numbers:
            return 0 not in used and max(number or 0 for number in lost) == top + 1
        return 0 in lost and top not in used and top - 1 in used


def _index(entries: Any) -> dict[str, int]:
    index: dict[str, int] = {}
    for key, row in entries:
        if key and index.setdefault(key, row) != row:
            index[key] = SEVERAL_ROWS
    return index


# --- Reading the metadata table, and finding the column to join it by.


def read_metadata(
    options: SelectOptions,
    names: Sequence[str],
    id_name: str,
    works: Sequence[str] | None,
    limits: Limits,
) -> Metadata:
    """`names` are some documents' names, from the column called `id_name`. `works` are the same
    documents' cells in the column that --metadata-key names, if they have such a column."""
    table, header = _table(options, limits)
    titles, key = tuple(table.columns), options.metadata_key
    if options.metadata_by_row:
        return table
    if key is None:
        return _best_join(table, header, names, id_name)
    if works is None:
        return replace(table, key=titles[find_column(key, titles, "--metadata-key")])
    if key not in titles:
        return _best_join(replace(table, via=key), header, works, key)
    by_work, by_name = replace(table, key=key, via=key), replace(table, key=key)
    return by_work if _found(by_work, works) >= _found(by_name, names) else by_name


def _table(options: SelectOptions, limits: Limits) -> tuple[Metadata, list[str]]:
    if isinstance(options.metadata, Mapping):
        sheet = Sheet("metadata", limits, cells=_rows_of(options.metadata))
        header, *body = sheet.rows
    else:
        side = Side(
            options.metadata, "--metadata", options.metadata_sheet, options.metadata_encoding
        )
        sheet = open_sheet(side, limits)
        header, *body = below_titles(sheet.rows, sheet.name)
    name = sheet.name
    if not body:
        raise InputError(f"{name} has no rows under its header.")
    titles = tuple(title or f"column{i + 1}" for i, title in enumerate(header))
    if len(set(titles)) < len(titles):
        raise InputError(f"{name}: two columns have the same name ({listed(titles)}). Rename one.")
    columns = {title: [row[i] for row in body] for i, title in enumerate(titles)}
    mark = ""
    if sheet.dialect and not sheet.typed:
        mark = decimal_mark(cell for row in body[:1000] for cell in row)
        mark = mark or DECIMALS.get(options.decimal or "", options.decimal or "")
        mark = mark or (NO_MARK if sheet.dialect.delimiter == ";" else "")
    return Metadata(name, columns, None, decimal=mark), header


def _rows_of(given: Mapping[Any, Any]) -> list[list[str]]:
    """From a list for each column, or from a dict of columns for each document."""
    rows: list[Sequence[Any]]
    if all(isinstance(record, Mapping) for record in given.values()):
        titles = list(dict.fromkeys(title for record in given.values() for title in record))
        rows = [["document", *titles], *([k, *map(r.get, titles)] for k, r in given.items())]
    else:
        sizes = {
            len(c) if hasattr(c, "__len__") and not isinstance(c, str) else 0
            for c in given.values()
        }
        if len(sizes) > 1 or 0 in sizes:
            raise InputError(
                'A dict of metadata holds a list for each column, all as long, as in {"year": '
                '[1900, 1901]}, or a dict for each document, as in {"a.txt": {"year": 1900}}.'
            )
        rows = [list(given), *zip(*given.values(), strict=True)]
    return [[text_or_blank(cell).strip().removesuffix(" 00:00:00") for cell in row] for row in rows]


def _found(table: Metadata, names: Sequence[str]) -> int:
    return sum(table.row_of(name) != NO_ROW for name in names)


def _best_join(table: Metadata, header: list[str], names: Sequence[str], id_name: str) -> Metadata:
    name, columns, titles = table.name, table.columns, list(table.columns)
    # An unnamed index would match numbered documents by row order, unasked.
    named = [
        t
        for t, given_title in zip(titles, header, strict=True)
        if given_title or not columns[t][0].isdecimal()
    ]
    likely = [titles[i] for i in meaning.matching(meaning.DOCUMENT, dict(enumerate(header)))]
    ordered = dict.fromkeys([*(t for t in named if t == id_name), *likely, *named])
    joins = [replace(table, key=title) for title in ordered]
    found = []
    for join in joins:
        found.append(_found(join, names))
        if found[-1] == len(names) and (join.key == id_name or not "".join(names).isdecimal()):
            return join
    best = [join for join, count in zip(joins, found, strict=True) if count == max(found)]
    if len(best) > 1 and max(found) and columns[best[0].key or ""] != columns[best[1].key or ""]:
        raise InputError(
            f"{name}: columns {listed(str(join.key) for join in best)} match the documents' "
            "names equally well. Choose one with --metadata-key."
        )
    return best[0]
