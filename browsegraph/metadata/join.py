"""The metadata table, and joining it to the documents where there is evidence that they belong."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import length_hint
from typing import Any, NamedTuple
from urllib.parse import unquote

from browsegraph.core import titles as meaning
from browsegraph.core.document_names import EXTENSION, work_of
from browsegraph.core.errors import InputError, notice
from browsegraph.core.limits import Limits
from browsegraph.core.text import counted, listed, shown
from browsegraph.core.titles import WORK
from browsegraph.metadata.conditions import SelectOptions
from browsegraph.metadata.side_files import Side, below_titles, read_sheet, text_or_blank
from browsegraph.metadata.values import decimal_mark, per_cell
from browsegraph.read.block import Block
from browsegraph.read.detect.columns import find_column

NO_ROW = -1
SEVERAL_ROWS = -2
INDEX = "index"  # Names that come from an untitled pandas index get this title.
IN_NAME = "(works)"  # As `Metadata.via`, this says that the key is the work that a name shows.
TRIED_NAMES = 200  # A possible key is tried on about this many documents.
_ABSOLUTE = re.compile(r"file:|[/\\]|[A-Za-z]:[/\\]")
_UNTITLED = re.compile("column[0-9]+")
_DIGITS = re.compile("[0-9]+")
_NUMBERED = re.compile(r"(?P<stem>\D*)(?P<number>[0-9]{1,18})(?:\.0)?\D*")

Listed = Mapping[int, str]  # some documents' names, by their position in the input


def spellings(name: str) -> list[str]:
    """The ways in which a table may spell a document's name, the most telling first.

    Those of `file:/a/b/My%20Text.txt` are a/b/My Text.txt, b/My Text.txt and My Text.txt, each
    with and without its extension.
    """
    path = unquote(name.removeprefix("file:")) if name.startswith("file:") else name
    path = unicodedata.normalize("NFC", path).replace("\N{NO-BREAK SPACE}", " ")
    path = re.sub(r"^([0-9]+)\.0$", r"\1", path)  # pandas turns ids into floats beside a gap
    folders = [folder for folder in re.split(r"[/\\]", path) if folder not in ("", ".")]
    tails = ["/".join(folders[i:]) for i in range(len(folders))]
    return [form for tail in tails for form in dict.fromkeys((tail, EXTENSION.sub("", tail)))]


@dataclass(frozen=True)
class Matches:
    """How a join went."""

    matched: int = 0
    unmatched: int = 0
    lost: tuple[str, ...] = ()  # of the names with no match, the two lowest and the highest
    claims: dict[int, str] = field(default_factory=dict)  # each row, and the name that found it

    @staticmethod
    def of(count: int, lost: Sequence[str], claims: Iterable[tuple[int, str]] = ()) -> "Matches":
        return Matches(
            matched=count - len(lost),
            unmatched=len(lost),
            lost=_ends(lost),
            claims=_claimed({}, claims),
        )

    def merge(self, other: "Matches") -> "Matches":
        return Matches(
            self.matched + other.matched,
            self.unmatched + other.unmatched,
            _ends(self.lost + other.lost),
            _claimed(self.claims, other.claims.items()),  # a copy per block would be quadratic
        )


def _ends(names: Iterable[str]) -> tuple[str, ...]:
    """The two lowest names and the highest, with doc9 below doc10."""
    ordered = sorted(set(names), key=lambda name: (len(name), name))
    return tuple(ordered) if len(ordered) <= 3 else (*ordered[:2], ordered[-1])


def _claimed(claims: dict[int, str], more: Iterable[tuple[int, str]]) -> dict[int, str]:
    """Adds `more` to `claims`, in place. Two names may not claim one row."""
    for row, name in more:
        if row >= 0 and claims.setdefault(row, name) != name:
            raise InputError(
                f"Documents {shown(claims[row])} and {shown(name)} match the same metadata row. "
                "Give each a row of its own, with enough of its path to tell them apart."
            )
    return claims


@dataclass(frozen=True)
class Numbering:
    """The range of some names that differ only in a number."""

    low: int
    high: int
    counts_rows: bool  # the numbers only count the rows, and do not say which document is which

    @staticmethod
    def of(names: Iterable[str], count: int) -> "Numbering | None":
        """`names` include the lowest and the highest of `count`."""
        stems = set()
        numbers = []
        for name in filter(None, names):
            if not (match := _NUMBERED.fullmatch(name)):
                return None
            stems.add(match["stem"])
            numbers.append(int(match["number"]))
        if len(stems) != 1:
            return None
        low, high = min(numbers), max(numbers)
        is_plain = meaning.plain(stems.pop()) in ("", "text", "doc", "document", "row")
        return Numbering(low, high, counts_rows=is_plain and low < 2 and high - low + 1 == count)

    def is_shifted(self, other: "Numbering") -> bool:
        """Whether one counts from 0 what the other counts from 1."""
        return {self.low, other.low} == {0, 1} and self.high - self.low == other.high - other.low


@dataclass(frozen=True)
class Metadata:
    """A table about the documents, and how it is joined to them."""

    name: str
    columns: dict[str, list[str]]
    key: str | None  # the table's column of names; None joins by row order
    via: str | None = None  # the documents' column that holds the key, if not their names
    clues: Mapping[str, str] = field(default_factory=dict)  # these show its decimal mark
    insists: bool = False  # the key was named, so row numbers are taken for names
    by_name: "Metadata | None" = None  # a join by name, with which one by row order must agree
    first_line: tuple[str, ...] = ()  # the row of a file that was taken to be its header

    @property
    def keys(self) -> list[str]:
        return self.columns[self.key or ""]

    @property
    def size(self) -> int:
        return len(next(iter(self.columns.values())))

    @cached_property
    def _exact(self) -> dict[str, int]:
        return _index((key, row) for row, key in enumerate(self.keys))

    @cached_property
    def _loose(self) -> tuple[dict[str, int], dict[str, int]]:
        """The rows by their whole key, and the rows by every spelling of it."""
        spelled = list(enumerate(map(spellings, self.keys)))
        by_whole_key = _index((forms[0], row) for row, forms in spelled if forms)
        by_any_form = _index((form, row) for row, forms in spelled for form in forms)
        return by_whole_key, by_any_form

    def row_of(self, name: str) -> int:
        """The row for a document's name, or else `NO_ROW` or `SEVERAL_ROWS`."""
        if name in self._exact:
            return self._exact[name]
        by_whole_key, by_any_form = self._loose
        forms = spellings(name)
        for form in forms:
            if form in by_whole_key:
                return by_whole_key[form]
        if forms and forms[0] in by_any_form:
            return by_any_form[forms[0]]
        if _ABSOLUTE.match(name):  # the corpus may have been moved since one side was written
            files = (form for form in forms if form in by_any_form and EXTENSION.search(form))
            row = next((by_any_form[file] for file in files), NO_ROW)
            return row if row < 0 or _ABSOLUTE.match(self.keys[row]) else NO_ROW
        if self.via and name.isdecimal():  # a spreadsheet turns work 07 into 7
            return by_whole_key.get(name.lstrip("0"), NO_ROW)
        return NO_ROW

    def join(self, block: Block) -> tuple[list[int], Matches]:
        """Each document's row, which is below 0 where it has none."""
        if self.key is None:
            assert block.positions is not None
            rows = [row if row < self.size else NO_ROW for row in block.positions.tolist()]
            if self.by_name:
                self.by_name._check_order(block.names or [], rows)
            return rows, Matches()
        names = _keys_in(block, self.via)
        rows = per_cell(names, self.row_of) if self.via else list(map(self.row_of, names))
        if SEVERAL_ROWS in rows:
            raise InputError(
                f"{self.name}: more than one row matches {self.via or 'document'} "
                f"{shown(names[rows.index(SEVERAL_ROWS)])}, so the join is ambiguous. Keep one "
                f"row for it, or choose another column than {self.key!r} with --metadata-key."
            )
        lost = [name for name, row in zip(names, rows, strict=True) if row == NO_ROW]
        return rows, Matches.of(len(rows), lost, zip(rows, names, strict=True))

    def _check_order(self, names: Sequence[str], rows: Sequence[int]) -> None:
        for name, row in zip(names, rows, strict=False):
            row_by_name = self.row_of(name)
            if row >= 0 and row_by_name >= 0 and row_by_name != row:
                raise InputError(
                    f"{self.name} names the same documents in another order: {shown(name)} is "
                    f"document {row + 1:,}, and row {row_by_name + 1:,} of column {self.key!r}. "
                    "Leave out --metadata-by-row to join them by name."
                )

    def report(self, matches: Matches, documents: int) -> None:
        """After a whole pass, this refuses a join that is in doubt and tells of any gaps."""
        if self.key is None:
            self._check_row_count(documents)
            return
        if not matches.matched:
            raise InputError(
                f"{self.name}: no row matches any document. Documents have "
                f"{self.via or 'names'} such as {listed(matches.lost)}, and column "
                f"{self.key!r} holds {listed(self.keys[:3])}. Choose the column with "
                "--metadata-key, or the documents' names with --id-column; if the table is in "
                "the same order, add --metadata-by-row. For a row per work, --metadata-key "
                "names a column of the input, or a --name-pattern group, that holds the work."
            )
        if matches.unmatched or documents != self.size:
            self._check_numberings(matches, documents)
        if matches.unmatched:
            lacks = f"has no match for {counted(matches.unmatched, 'document')}"
            outcome = "whose metadata is left blank."
            notice(
                f"{self.name} {lacks} (such as {listed(matches.lost)}), {outcome}",
                f"The table of metadata {lacks}, {outcome}",
            )

    def _sizes(self, documents: int) -> str:
        return (
            f"{self.name} has {counted(self.size, 'row')} and the matrix has "
            f"{counted(documents, 'document')}"
        )

    def _check_row_count(self, documents: int) -> None:
        if documents == self.size + 1 and self.first_line:
            raise InputError(
                f"{self.name} has a row for each of the {documents:,} documents only if its first "
                f"row ({listed(map(shown, self.first_line), 4)}) is one of them, and that was "
                "taken as its header. If it has no header, add a row of titles above it. Otherwise "
                "a row is missing, and --metadata-by-row cannot pair them."
            )
        if documents != self.size:
            raise InputError(f"{self._sizes(documents)}, so --metadata-by-row cannot pair them.")

    def _check_numberings(self, matches: Matches, documents: int) -> None:
        """Names that are mere numbers match each other whether or not they belong together."""
        in_matrix = Numbering.of([*matches.claims.values(), *matches.lost], documents)
        in_table = Numbering.of(self.keys, self.size)
        if not (in_matrix and in_table):
            return
        if in_matrix.is_shifted(in_table):
            raise InputError(
                f"Of the documents and {self.name}, one is numbered from 0 and the other from "
                "1, so every row would go to the wrong document. Number them alike or, if "
                "they are in the same order, add --metadata-by-row."
            )
        are_row_numbers = in_matrix.counts_rows or (in_table.counts_rows and matches.unmatched)
        if are_row_numbers and not self.insists:
            raise InputError(
                f"{self._sizes(documents)}, numbered {in_table.low} to {in_table.high} and "
                f"{in_matrix.low} to {in_matrix.high}. Row numbers are no names: if texts were "
                "dropped before training, the rest would get the wrong rows. Give both the same "
                "rows or real names. If the numbers do belong together, add "
                f'--metadata-key "{self.key}".'
            )


def _index(entries: Iterable[tuple[str, int]]) -> dict[str, int]:
    """The row of each key, or `SEVERAL_ROWS` for a key that more than one row has."""
    index: dict[str, int] = {}
    for key, row in entries:
        if key and index.setdefault(key, row) != row:
            index[key] = SEVERAL_ROWS
    return index


def _keys_in(block: Block, via: str | None) -> list[str]:
    """What each document is joined on. The column of names need not be among the block's."""
    names = block.names or []
    if via == IN_NAME:  # a folder's number, as in 1900/a.txt, counts no passages
        return [work_of(name) if re.search(r"[0-9][^/\\]*$", name) else name for name in names]
    return block.columns.get(via or "", names)


def with_index(table: Any, id_name: str) -> Any:
    """Where the documents are named by an index, a DataFrame's own index may hold their names."""
    is_index = id_name == INDEX or _UNTITLED.fullmatch(id_name)
    if is_index and hasattr(table, "iloc") and table.index.names == [None] and id_name not in table:
        return table.rename_axis(id_name)
    return table


def titled(header: Sequence[str]) -> list[str]:
    """The header, with a title such as column3 in each of its gaps."""
    return [title or f"column{i + 1}" for i, title in enumerate(header)]


def read_metadata(options: SelectOptions, id_name: str, limits: Limits) -> Metadata:
    """Reads the table, which has no key yet. `id_name` is the title of the documents' names."""
    if isinstance(options.metadata, Mapping):
        header, *body = _rows_of(options.metadata)
        return _table("metadata", header, body)
    given = with_index(options.metadata, "" if options.metadata_by_row else id_name)
    side = Side(given, "--metadata", options.metadata_sheet, options.metadata_encoding)
    sheet = read_sheet(side, limits)
    header, *body = below_titles(sheet)
    if sheet.table:
        return _table(sheet.name, header, body)
    if _is_data(header, body[:1000]):
        notice(f"{sheet.name} has no header, so its columns are called column1, column2 and so on.")
        table = _table(sheet.name, [""] * len(header), [header, *body])
    else:
        table = replace(_table(sheet.name, header, body), first_line=tuple(header))
    if sheet.typed:
        return table
    mark = decimal_mark(cell for row in body[:1000] for cell in row)
    clues = {"file": mark or (";" if sheet.dialect.delimiter == ";" else "")}
    if options.decimal:
        clues["stated"] = options.decimal
    return replace(table, clues=clues)


def _table(name: str, header: list[str], body: list[list[str]]) -> Metadata:
    """The rows as a table whose numbers have a decimal point."""
    if not body:
        raise InputError(f"{name} has no rows under its header.")
    titles = titled(header)
    if len(set(titles)) < len(titles):
        raise InputError(f"{name}: two columns have the same name ({listed(titles)}). Rename one.")
    columns = {title: [row[column] for row in body] for column, title in enumerate(titles)}
    return Metadata(name, columns, key=None, clues={"stated": "."})


def _is_data(first: list[str], body: list[list[str]]) -> bool:
    """Whether the first row is a document like those under it, and so no header."""
    columns = list(zip(first, zip(*body, strict=True), strict=False))
    tops_of_numbers = [top for top, cells in columns if "".join(cells).isdecimal()]
    if not all(top.isdecimal() for top in tops_of_numbers):
        return False
    a_word_recurs = any(top in cells for top, cells in columns if top and not top.isdecimal())
    if tops_of_numbers and a_word_recurs:
        return True
    return any(_is_numbered_alike(top, cells) for top, cells in columns)


def _is_numbered_alike(top: str, cells: Sequence[str]) -> bool:
    """Whether `top` is a name such as art0.txt, over others that differ only in their numbers."""
    words = _DIGITS.split(top)
    if len(words) == 1 or len(cells) < 2 or not any(map(str.isalpha, top)):
        return False
    return all(_DIGITS.split(cell) == words for cell in cells)


def _rows_of(given: Mapping[Any, Any]) -> list[list[str]]:
    """The header and rows of a dict, which has a list for each column or a dict for each row."""
    rows: list[Sequence[Any]]
    if all(isinstance(record, Mapping) for record in given.values()):
        titles = list(dict.fromkeys(title for record in given.values() for title in record))
        rows = [["document", *titles]]
        rows += [[name, *map(record.get, titles)] for name, record in given.items()]
    else:
        sizes = {0 if isinstance(cells, str) else length_hint(cells) for cells in given.values()}
        if len(sizes) > 1 or 0 in sizes:
            raise InputError(
                'A dict of metadata holds a list for each column, all as long, as in {"year": '
                '[1900, 1901]}, or a dict for each document, as in {"a.txt": {"year": 1900}}.'
            )
        rows = [list(given), *zip(*given.values(), strict=True)]
    return [[text_or_blank(cell).strip().removesuffix(" 00:00:00") for cell in row] for row in rows]


def names_things(title: str) -> bool:
    """Whether a title is one of names, as doc, play_id and novel are, and year is not."""
    return meaning.names_a_document(title) or meaning.means(WORK, title)


class Attempt(NamedTuple):
    """The table with one possible key, and what some documents would be joined on."""

    table: Metadata
    names: Listed

    @property
    def match_count(self) -> int:
        """How many of the names it finds."""
        missed = [NO_ROW]
        if self.table.via and not self.table.insists:
            missed.append(SEVERAL_ROWS)  # this shows that the table has no row per work
        return sum(self.table.row_of(name) not in missed for name in self.names.values())


def joined(table: Metadata, first: Block, id_name: str, options: SelectOptions) -> Metadata:
    """The table with its key.

    `first` has the first documents, and those of their columns that may hold the key.
    """
    if options.metadata_by_row:
        return replace(table, by_name=_rival_by_name(table, first, id_name))
    attempts = _attempts(table, first, id_name, options.metadata_key)
    best = best_join(attempts, [id_name], way_out="Choose one with --metadata-key.")
    if best is None:
        raise InputError(
            f"The documents have no names to match with {table.name}. Name their column with "
            "--id-column and the table's with --metadata-key or, if the table is in the same "
            "order, add --metadata-by-row."
        )
    names = first.names or []
    if best.via is None and len(set(names)) < 0.9 * len(names):  # the names are those of works
        return replace(best, via=id_name or "name")
    return best


def _leading(names: Sequence[str] | None) -> Listed:
    return dict(enumerate((names or [])[:TRIED_NAMES]))


def _attempts_on(
    table: Metadata, first: Block, keys: Iterable[str], via: str | None = None
) -> list[Attempt]:
    """An attempt with each of these columns of the table as its key."""
    cells = _keys_in(first, via)
    if not cells:
        return []
    sample = {at: cells[at] for at in range(0, len(first), len(first) // TRIED_NAMES + 1)}
    return [Attempt(replace(table, key=key, via=via), sample) for key in keys]


def _attempts(table: Metadata, first: Block, id_name: str, key: str | None) -> list[Attempt]:
    """Every way in which the table may be joined. `key` is what --metadata-key names."""
    titles = tuple(table.columns)
    input_columns = [title for title in first.columns if title != id_name]
    attempts_on = partial(_attempts_on, replace(table, insists=bool(key)), first)
    if key is None:
        possible = key_columns(table, _leading(first.names), [id_name])
        attempts = attempts_on(possible)
        for title in input_columns:
            if title in titles:
                attempts += attempts_on([title], via=title)
        if not any(attempt.match_count for attempt in attempts):
            distinct = (
                title for title in possible if 2 * len(set(table.columns[title])) > table.size
            )
            attempts += attempts_on(distinct, via=IN_NAME)
        return attempts
    if key not in input_columns:
        title = titles[find_column(key, titles, "--metadata-key")]
        return attempts_on([title]) + attempts_on([title], via=IN_NAME)
    if key in titles:
        return attempts_on([key], via=key) + attempts_on([key])
    return attempts_on(titles, via=key)


def _rival_by_name(table: Metadata, first: Block, id_name: str) -> Metadata | None:
    """A join by name that fits most documents, and so must agree with the join by row order."""
    names = first.names or []
    possible = key_columns(table, _leading(names), [id_name])
    # Names that count the rows say nothing, unless the table has the same column shuffled.
    if _count_up(_leading(names)):
        is_shuffled = id_name in possible and not _count_up(_leading(table.columns[id_name]))
        possible = [id_name] if is_shuffled else []
    attempts = _attempts_on(table, first, possible)
    rivals = [attempt.table for attempt in attempts if 2 * attempt.match_count > len(attempt.names)]
    return max(rivals, key=lambda rival: rival.keys[: len(names)] == names, default=None)


def _count_up(names: Listed) -> bool:
    """Whether the names are just the documents' positions, from 0 or from 1."""
    return any(all(name == str(at + first) for at, name in names.items()) for first in (0, 1))


def key_columns(table: Metadata, names: Listed, id_names: Collection[str]) -> list[str]:
    """The table's columns that may hold these names, the likeliest first."""
    by_index = any(map(_UNTITLED.fullmatch, id_names)) and not _count_up(names)
    # An unnamed index would match numbered documents by row order, unasked.
    titles = [
        title
        for title, cells in table.columns.items()
        if by_index or not (_UNTITLED.fullmatch(title) and cells[0].isdecimal())
    ]
    return sorted(titles, key=lambda title: (title not in id_names, not names_things(title)))


class _Merit(NamedTuple):
    """What speaks for a join, the weightiest first."""

    match_count: int
    has_same_title: bool  # the documents' column has the title of the table's
    is_in_order: bool  # numbers that are no positions find the rows in their order
    has_likely_title: bool


class _Candidate(NamedTuple):
    merit: _Merit
    rows: list[int]
    table: Metadata


def best_join(
    attempts: Sequence[Attempt], id_names: Collection[str], way_out: str
) -> Metadata | None:
    """The join that finds most. Numbers overlap by chance, so for those titles and order count."""
    candidates = []
    for attempt in attempts:
        table, names = attempt
        title = table.key or ""
        match_count = attempt.match_count
        rows = list(map(table.row_of, names.values()))
        are_numbers = "".join(names.values()).isdecimal()
        is_titled = not _UNTITLED.fullmatch(title)
        has_same_title = is_titled and (title == table.via if table.via else title in id_names)
        is_vouched = table.insists or has_same_title or names_things(title)
        # A sure join ends the search, since each further column takes long to index.
        if match_count == len(names):
            first_key = table.keys[rows[0]]
            is_alone = sum(first_key in cells for cells in table.columns.values()) == 1
            if (has_same_title and not table.via) or (not are_numbers and (is_vouched or is_alone)):
                return table
        is_credible = match_count == len(names) or is_vouched or not are_numbers
        if is_credible and (match_count or table.insists or not table.via):
            is_in_order = are_numbers and rows == list(names) and not _count_up(names)
            has_likely_title = is_vouched or not is_titled
            merit = _Merit(match_count, has_same_title, is_in_order, has_likely_title)
            candidates.append(_Candidate(merit, rows, table))
    if not candidates:
        return None
    best = max(candidates, key=lambda candidate: candidate.merit)
    rivals = [candidate for candidate in candidates if candidate.merit == best.merit]
    if best.merit.match_count and any(rival.rows != best.rows for rival in rivals):
        keys = listed(str(rival.table.key) for rival in rivals)
        raise InputError(
            f"{best.table.name}: columns {keys} match the names equally well. {way_out}"
        )
    return best.table
