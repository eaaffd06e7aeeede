"""The metadata table, and joining it to the documents where there is evidence that they belong."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import length_hint
from typing import Any
from urllib.parse import unquote

from browsegraph.core.errors import InputError, Limits, counted, listed, notice, shown
from browsegraph.metadata.conditions import SelectOptions
from browsegraph.metadata.side_files import Side, below_titles, read_sheet, text_or_blank
from browsegraph.metadata.values import decimal_mark, per_cell
from browsegraph.read.block import Block
from browsegraph.read.detect import names as meaning
from browsegraph.read.detect.columns import find_column
from browsegraph.read.detect.names import EXTENSION, WORK, work_of

NO_ROW, SEVERAL_ROWS = -1, -2
INDEX = "index"  # the title of names that were taken from a pandas index that has none
IN_NAME = "(works)"  # as `Metadata.via`: the key is the work that a document's name shows
_ABSOLUTE = re.compile(r"file:|[/\\]|[A-Za-z]:[/\\]")
_UNTITLED = re.compile("column[0-9]+")
_DIGITS = re.compile("[0-9]+")
_NUMBERED = re.compile(r"(\D*)([0-9]{1,18})(?:\.0)?\D*")

Listed = Mapping[int, str]  # some documents' names, by their position in the input


def spellings(name: str) -> list[str]:
    """`file:/a/b/My%20Text.txt` as a/b/My Text.txt, b/My Text.txt, My Text.txt, and each of
    those without its extension: the most telling first."""
    path = unicodedata.normalize("NFC", unquote(name[5:]) if name.startswith("file:") else name)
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
        return Matches(count - len(lost), len(lost), _ends(lost), _claimed({}, claims))

    def merge(self, other: "Matches") -> "Matches":
        return Matches(
            self.matched + other.matched,
            self.unmatched + other.unmatched,
            _ends(self.lost + other.lost),
            _claimed(self.claims, other.claims.items()),  # a copy per block would be quadratic
        )


def _ends(names: Iterable[str]) -> tuple[str, ...]:
    ordered = sorted(set(names), key=lambda name: (len(name), name))
    return (*ordered[:2], *ordered[2:][-1:])


def _claimed(claims: dict[int, str], more: Iterable[tuple[int, str]]) -> dict[int, str]:
    for row, name in more:
        if row >= 0 and claims.setdefault(row, name) != name:
            raise InputError(
                f"Documents {shown(claims[row])} and {shown(name)} match the same metadata row. "
                "Give each a row of its own, with enough of its path to tell them apart."
            )
    return claims


@dataclass(frozen=True)
class Numbering:
    """Of names that differ only in a number."""

    low: int
    high: int
    counts_rows: bool  # and so says nothing of which document is which

    @staticmethod
    def of(names: Iterable[str], count: int) -> "Numbering | None":
        """`names` include the lowest and the highest of `count`."""
        stems, numbers = set(), []
        for name in filter(None, names):
            if not (match := _NUMBERED.fullmatch(name)):
                return None
            stems.add(match[1])
            numbers.append(int(match[2]))
        if len(stems) != 1:
            return None
        low, high = min(numbers), max(numbers)
        is_plain = meaning.plain(stems.pop()) in ("", "text", "doc", "document", "row")
        return Numbering(low, high, is_plain and low < 2 and high - low + 1 == count)

    def is_shifted(self, other: "Numbering") -> bool:
        return {self.low, other.low} == {0, 1} and self.high - self.low == other.high - other.low


@dataclass(frozen=True)
class Metadata:
    name: str
    columns: dict[str, list[str]]
    key: str | None  # None joins by row order
    via: str | None = None  # the documents' column that holds the key, if not their names
    clues: Mapping[str, str] = field(default_factory=dict)  # of the file, to its decimal mark
    insists: bool = False  # the key was named, so row numbers are taken for names
    by_name: "Metadata | None" = None  # by row order: a join by name, which must not differ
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
        """Rows by their whole key, and by every shorter spelling of it."""
        forms = [(spellings(key), row) for row, key in enumerate(self.keys)]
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
            row = next((partial[f] for f in forms if f in partial and EXTENSION.search(f)), NO_ROW)
            row = row if row < 0 or _ABSOLUTE.match(self.keys[row]) else None
        if row is None and self.via and name.isdecimal():  # a spreadsheet turns work 07 into 7
            row = whole.get(name.lstrip("0"))
        return NO_ROW if row is None else row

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
            if 0 <= (own := self.row_of(name)) != row >= 0:
                raise InputError(
                    f"{self.name} names the same documents in another order: {shown(name)} is "
                    f"document {row + 1:,}, and row {own + 1:,} of column {self.key!r}. Leave out "
                    "--metadata-by-row to join them by name."
                )

    def report(self, matches: Matches, documents: int) -> None:
        sizes = (
            f"{self.name} has {counted(self.size, 'row')} and the matrix has "
            f"{counted(documents, 'document')}"
        )
        if self.key is None:
            if documents == self.size + 1 and self.first_line:
                raise InputError(
                    f"{self.name} has a row for each of the {documents:,} documents only if its "
                    f"first row ({listed(map(shown, self.first_line), 4)}) is one of them, and "
                    "that was taken as its header. If it has no header, add a row of titles above "
                    "it. Otherwise a row is missing, and --metadata-by-row cannot pair them."
                )
            if documents != self.size:
                raise InputError(f"{sizes}, so --metadata-by-row cannot pair them.")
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
        if not matches.unmatched and documents == self.size:
            return
        ours = Numbering.of([*matches.claims.values(), *matches.lost], documents)
        if ours and (theirs := Numbering.of(self.keys, self.size)):
            if ours.is_shifted(theirs):
                raise InputError(
                    f"Of the documents and {self.name}, one is numbered from 0 and the other from "
                    "1, so every row would go to the wrong document. Number them alike or, if "
                    "they are in the same order, add --metadata-by-row."
                )
            are_rows = ours.counts_rows or (theirs.counts_rows and matches.unmatched)
            if are_rows and not self.insists:
                raise InputError(
                    f"{sizes}, numbered {theirs.low} to {theirs.high} and {ours.low} to "
                    f"{ours.high}. Row numbers are no names: if texts were dropped before "
                    "training, the rest would get the wrong rows. Give both the same rows or real "
                    f'names. If the numbers do belong together, add --metadata-key "{self.key}".'
                )
        if matches.unmatched:
            blank = "whose metadata is left blank."
            lost = f"has no match for {counted(matches.unmatched, 'document')}"
            notice(
                f"{self.name} {lost} (such as {listed(matches.lost)}), {blank}",
                f"The table of metadata {lost}, {blank}",
            )


def _index(entries: Iterable[tuple[str, int]]) -> dict[str, int]:
    index: dict[str, int] = {}
    for key, row in entries:
        if key and index.setdefault(key, row) != row:
            index[key] = SEVERAL_ROWS
    return index


def _keys_in(block: Block, via: str | None) -> list[str]:
    """The documents' own column of names need not be among the block's columns."""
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
    return [title or f"column{i + 1}" for i, title in enumerate(header)]


def read_metadata(options: SelectOptions, id_name: str, limits: Limits) -> Metadata:
    """Not yet joined. `id_name` is the title of the documents' names."""
    name, clues = "metadata", {"stated": "."}
    first_line: tuple[str, ...] = ()
    if isinstance(options.metadata, Mapping):
        header, *body = _rows_of(options.metadata)
    else:
        given = with_index(options.metadata, "" if options.metadata_by_row else id_name)
        side = Side(given, "--metadata", options.metadata_sheet, options.metadata_encoding)
        sheet = read_sheet(side, limits)
        name, (header, *body) = sheet.name, below_titles(sheet)
        if not sheet.typed:
            mark = decimal_mark(cell for row in body[:1000] for cell in row)
            clues = {"file": mark or sheet.dialect.delimiter * (sheet.dialect.delimiter == ";")}
            clues |= {"stated": options.decimal} if options.decimal else {}
        if not sheet.table and _is_data(header, body[:1000]):
            notice(f"{name} has no header, so its columns are called column1, column2 and so on.")
            header, body = [""] * len(header), [header, *body]
        elif not sheet.table:
            first_line = tuple(header)
    if not body:
        raise InputError(f"{name} has no rows under its header.")
    if len(set(titles := titled(header))) < len(titles):
        raise InputError(f"{name}: two columns have the same name ({listed(titles)}). Rename one.")
    columns = {title: [row[i] for row in body] for i, title in enumerate(titles)}
    return Metadata(name, columns, None, clues=clues, first_line=first_line)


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
    """From a list for each column, or from a dict of columns for each document."""
    rows: list[Sequence[Any]]
    if all(isinstance(record, Mapping) for record in given.values()):
        titles = list(dict.fromkeys(title for record in given.values() for title in record))
        rows = [["document", *titles], *([k, *map(r.get, titles)] for k, r in given.items())]
    else:
        sizes = {0 if isinstance(c, str) else length_hint(c) for c in given.values()}
        if len(sizes) > 1 or 0 in sizes:
            raise InputError(
                'A dict of metadata holds a list for each column, all as long, as in {"year": '
                '[1900, 1901]}, or a dict for each document, as in {"a.txt": {"year": 1900}}.'
            )
        rows = [list(given), *zip(*given.values(), strict=True)]
    return [[text_or_blank(cell).strip().removesuffix(" 00:00:00") for cell in row] for row in rows]


def names_things(title: str) -> bool:
    """As doc, play_id and novel do, and year does not."""
    return meaning.names_a_document(title) or meaning.means(WORK, title)


def joined(table: Metadata, first: Block, id_name: str, options: SelectOptions) -> Metadata:
    """With its key. `first` has the first documents, and their columns that may hold the key."""
    key, titles, names = options.metadata_key, tuple(table.columns), first.names or []
    own = [title for title in first.columns if title != id_name]
    sample = range(0, len(first), len(first) // 200 + 1)

    def ways(via: str | None, among: Iterable[str]) -> list[tuple[Metadata, Listed]]:
        cells = _keys_in(first, via)
        some = {at: cells[at] for at in sample} if cells else {}
        return [(replace(table, key=t, via=via, insists=bool(key)), some) for t in among if some]

    leading = dict(enumerate(names[:200]))
    among = key_columns(table, leading, [id_name])
    if options.metadata_by_row:
        if _count_up(leading):  # which says nothing, unless the table has the same column shuffled
            same = table.columns[id_name][:200] if id_name in among else []
            among = [] if _count_up(dict(enumerate(same))) else [id_name]
        rivals = [join for join, some in ways(None, among) if 2 * _found(join, some) > len(some)]
        best = max(rivals, key=lambda join: join.keys[: len(names)] == names, default=None)
        return replace(table, by_name=best)
    if key is None:
        shared = [way for t in own if t in titles for way in ways(t, [t])]
        distinct = (t for t in among if 2 * len(set(table.columns[t])) > table.size)
        tried = ways(None, among) + shared
        tried += [] if any(_found(*way) for way in tried) else ways(IN_NAME, distinct)
    elif key in own:
        tried = ways(key, [key]) + ways(None, [key]) if key in titles else ways(key, titles)
    else:
        title = titles[find_column(key, titles, "--metadata-key")]
        tried = ways(None, [title]) + ways(IN_NAME, [title])
    best = best_join(tried, [id_name], "Choose one with --metadata-key.")
    if best is None:
        raise InputError(
            f"The documents have no names to match with {table.name}. Name their column with "
            "--id-column and the table's with --metadata-key or, if the table is in the same "
            "order, add --metadata-by-row."
        )
    if best.via is None and len(set(names)) < 0.9 * len(names):  # the names are those of works
        return replace(best, via=id_name or "name")
    return best


def _count_up(names: Listed) -> bool:
    return any(all(name == str(at + first) for at, name in names.items()) for first in (0, 1))


def key_columns(table: Metadata, names: Listed, id_names: Collection[str]) -> list[str]:
    """Those that may hold these names, the likeliest first."""
    by_index = any(map(_UNTITLED.fullmatch, id_names)) and not _count_up(names)
    # An unnamed index would match numbered documents by row order, unasked.
    titles = [
        title
        for title, cells in table.columns.items()
        if by_index or not (_UNTITLED.fullmatch(title) and cells[0].isdecimal())
    ]
    return sorted(titles, key=lambda title: (title not in id_names, not names_things(title)))


def _found(join: Metadata, names: Listed) -> int:
    """A work with several rows shows that the table has no row per work."""
    missed = (NO_ROW, SEVERAL_ROWS) if join.via and not join.insists else (NO_ROW,)
    return sum(join.row_of(name) not in missed for name in names.values())


def best_join(
    ways: Sequence[tuple[Metadata, Listed]], id_names: Collection[str], way_out: str
) -> Metadata | None:
    """The one that finds most. Numbers overlap by chance, so among those titles and order count."""
    fits: list[tuple[tuple[int, bool, bool, bool], list[int], Metadata]] = []
    for join, names in ways:
        title, found = join.key or "", _found(join, names)
        is_titled = not _UNTITLED.fullmatch(title)
        is_theirs = is_titled and (title == join.via or (not join.via and title in id_names))
        are_numbers = "".join(names.values()).isdecimal()
        rows = list(map(join.row_of, names.values()))
        is_vouched = join.insists or is_theirs or names_things(title)
        if found == len(names):  # the other columns need no index, which takes long to make
            is_alone = sum(join.keys[rows[0]] in cells for cells in join.columns.values()) == 1
            if (is_theirs and not join.via) or (not are_numbers and (is_vouched or is_alone)):
                return join
        in_order = are_numbers and rows == list(names) and not _count_up(names)
        is_enough = found == len(names) or is_vouched or not are_numbers
        if is_enough and (found or join.insists or not join.via):
            fits.append(((found, is_theirs, in_order, is_vouched or not is_titled), rows, join))
    if not fits:
        return None
    fit, rows, best = max(fits, key=lambda each: each[0])
    if fit[0] and any(own == fit and other != rows for own, other, _ in fits):
        rivals = listed(str(join.key) for own, _, join in fits if own == fit)
        raise InputError(f"{best.name}: columns {rivals} match the names equally well. {way_out}")
    return best
