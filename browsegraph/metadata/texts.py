"""Finding a few documents' texts, and the excerpts that best show their topics."""

import os
import re
import unicodedata
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from browsegraph.core import titles as meaning
from browsegraph.core.errors import InputError, notice, refuse_if
from browsegraph.core.limits import Limits
from browsegraph.core.options import File, Shaped, option
from browsegraph.core.text import counted, listed
from browsegraph.metadata.join import (
    Attempt,
    Listed,
    Metadata,
    Numbering,
    best_join,
    key_columns,
    titled,
    with_index,
)
from browsegraph.metadata.side_files import Sheet, Side, below_titles, check_side, open_sheet
from browsegraph.read.block import Dialect
from browsegraph.read.detect.columns import find_column
from browsegraph.read.source import (
    Encoding,
    Source,
    guess_remark,
    head_of,
    is_frame,
    is_path,
)
from browsegraph.read.tables import decoded
from browsegraph.read.text import chunks

MOST_LETTERS = 100_000  # A text's excerpt comes from its first so many letters.
SAMPLE_ROWS = 30
_TEXT = re.compile(r"(?:\w+ )?(?:texte?s?|fulltext|contents?|body|passage|abstract|transcript)")
_SHORT = re.compile(r"(?:\w+ )?(?:title|titel|headline|name|author|date|file|path|id)|doc|document")
_NOT_TEXT = (b"%PDF", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"\x89PNG", b"\xff\xd8\xff")
_WEB_ADDRESS = re.compile(r"https?://[^\s/][^\x00-\x1f\x7f]*", re.I)

Texts = Iterator[tuple[int, str]]  # each document's position, and its text


@dataclass(frozen=True, kw_only=True)
class PassageOptions:
    """What `explain` and the page show of a document besides its name."""

    section = "passages"
    texts: File | Shaped | Sequence[str] | None = option(
        "The documents' text, for excerpts: a folder, a table or MALLET's import file.", "PATH"
    )
    texts_sheet: str | int | None = option("The sheet that holds the texts.", "NAME")
    texts_encoding: str | None = option("The encoding of the texts.", "NAME")
    texts_column: str | int | None = option(
        "The column of the texts, where two could be.", "COLUMN"
    )
    show: str | Sequence[str] | None = option(
        "Metadata to show with each document: author,date.", "COLUMNS", default=()
    )
    link: str | None = option(
        "The metadata column that holds each document's web address.", "COLUMN"
    )

    def __post_init__(self) -> None:
        check_side("--texts", self.texts, self.texts_sheet, self.texts_encoding)
        refuse_if(self.texts is None and self.texts_column, "--texts-column needs --texts FILE.")

    def __getstate__(self) -> dict[str, Any]:
        """A pickle keeps the excerpts, and of the texts only that there were some."""
        return self.__dict__ | {"texts": None if self.texts is None else ()}

    @property
    def shown(self) -> tuple[str, ...]:
        names = self.show.split(",") if isinstance(self.show, str) else self.show
        return tuple(dict.fromkeys(filter(None, map(str.strip, names or ()))))

    @property
    def columns(self) -> tuple[str, ...]:
        """The metadata that must be there."""
        return (*self.shown, self.link) if self.link else self.shown

    @property
    def files(self) -> list[Path]:
        return [Path(self.texts).absolute()] if is_path(self.texts) else []

    def link_in(self, metadata: Mapping[str, str]) -> str:
        """A link must be a web address, since any other could run a script or open a local file."""
        cell = metadata.get(self.link or "", "").strip()
        return cell if self.link and _WEB_ADDRESS.fullmatch(cell) else ""


@dataclass(frozen=True)
class Documents:
    """What the join must know of the input's documents, those that --where leaves out included."""

    count: int
    named: bool
    name_columns: tuple[str, ...] = ("",)  # what the input and the metadata call their names


@dataclass(frozen=True)
class Folder:
    """Texts in files that are named as the documents are."""

    name: str
    path: Path
    documents: Documents
    encoding: str | None

    def texts_of(self, wanted: Listed) -> Texts:
        files = sorted(
            (Path(folder) / name).relative_to(self.path).as_posix()
            for folder, _, names in os.walk(self.path)
            for name in names
            if not name.startswith(".")
        )
        index = Metadata(self.name, {"name": files}, key=None)
        encoding = Encoding.given(self.encoding, "--texts-encoding")
        guesses = []
        faults = []
        for position, row in _rows_by_name(index, wanted, self.documents).items():
            path = self.path / files[row]
            source = Source(f"{self.name}/{files[row]}", path)
            if not path.is_file():
                continue
            first_bytes, _ = source.peek(8)
            if first_bytes.startswith(_NOT_TEXT):
                continue
            try:
                head = head_of(source, 4 * MOST_LETTERS + 4, encoding)
            except InputError as error:  # the document is counted among those with no text
                faults.append(str(error))
                continue
            text = head.text.decode()
            if head.encoding.is_guess:
                guesses.append(guess_remark(source.name, text, encoding))
            yield position, text
        for remark in guesses[:1] + faults[:1]:
            notice(remark)


@dataclass(frozen=True)
class TextTable:
    """Texts in one column of some rows."""

    name: str
    rows: Callable[[], Iterator[list[str]]]  # this gives the rows under the header
    documents: Documents
    by_row: bool
    titles: Sequence[str] = ("name", "text")
    column: int = 1  # the column that holds the texts

    def texts_of(self, wanted: Listed) -> Texts:
        """One pass finds the rows, and a second takes their text."""
        positions = defaultdict(list)
        for position, row in self._rows_of(wanted).items():
            positions[row].append(position)
        for row, cells in enumerate(islice(self.rows(), max(positions, default=-1) + 1)):
            yield from ((position, cells[self.column]) for position in positions.get(row, ()))

    def _rows_of(self, wanted: Listed) -> dict[int, int]:
        """The row for each wanted position."""
        if not self.by_row:
            return _rows_by_name(self._without_texts(), wanted, self.documents)
        count = sum(1 for _ in self.rows())
        if count != self.documents.count:
            raise InputError(
                f"{self.name} has {counted(count, 'text')} and the matrix has "
                f"{counted(self.documents.count, 'document')}, so they cannot be paired by row. "
                "Give a text for every document, or give both the same names."
            )
        return {position: position for position in wanted}

    def _without_texts(self) -> Metadata:
        """The other columns, any of which may hold the names. A very long cell is no name."""
        columns = {title: self.titles.index(title) for title in self.titles}  # the first of each
        keys: dict[str, list[str]] = defaultdict(list)
        for cells in self.rows():
            for title, column in columns.items():
                if column != self.column:
                    keys[title].append(cells[column] if len(cells[column]) < 500 else "")
        return Metadata(self.name, keys, key=None)


def open_texts(
    options: PassageOptions, documents: Documents, cleanup: ExitStack, limits: Limits
) -> Folder | TextTable:
    """The texts are joined by name where both sides have names, and otherwise by row."""
    given: Any = options.texts
    is_folder = is_path(given) and os.path.isdir(given)  # noqa: PTH112  (never raises)
    if not is_folder and (is_path(given) or hasattr(given, "read") or is_frame(given)):
        given = with_index(given, documents.name_columns[0])
        side = Side(given, "--texts", options.texts_sheet, options.texts_encoding)
        return _table(open_sheet(side, limits, cleanup), options.texts_column, documents)
    refuse_if(
        options.texts_sheet or options.texts_column or (options.texts_encoding and not is_folder),
        "--texts-sheet and --texts-column apply only to a table, and --texts-encoding to files.",
    )
    if is_folder:
        refuse_if(
            not documents.named,
            f"The documents have no names to match with the files in {given}. Name their column "
            "with --id-column, or give --texts a table with the texts in the same order.",
        )
        return Folder(str(given), Path(given).absolute(), documents, options.texts_encoding)
    has_keys = hasattr(given, "items")
    refuse_if(
        not (has_keys or hasattr(given, "__len__")),
        f"texts takes a path, a table, a list or a Series, not {type(given).__name__}.",
    )

    def rows() -> Iterator[list[str]]:
        for key, text in given.items() if has_keys else enumerate(given):
            text = decoded(text)
            words = " ".join(map(str, text)) if isinstance(text, list | tuple) else text
            yield [str(decoded(key)), words if isinstance(words, str) else ""]

    return TextTable("texts", rows, documents, by_row=not (has_keys and documents.named))


def _table(sheet: Sheet, chosen: str | int | None, documents: Documents) -> TextTable:
    """The texts of a side file. `chosen` is the column that --texts-column names."""
    by_row = not documents.named
    if not (sheet.typed or sheet.skip or chosen or _is_table(sheet)):
        return TextTable(
            sheet.name, partial(_mallet_rows, sheet, documents.named), documents, by_row
        )
    sample = list(islice(below_titles(sheet), SAMPLE_ROWS))
    first = sample[0]
    has_header = (
        sheet.table is not None
        or chosen in first
        or _names_a_text(first)
        or not any(map(_is_prose, first))
    )
    titles = titled(first if has_header else [""] * len(first))
    if chosen is not None:
        columns = [find_column(chosen, tuple(titles), "--texts-column")]
    else:
        columns = _text_columns(titles, sample[1:] if has_header and len(sample) > 1 else sample)
    if len(columns) > 1:  # the other may be a note that was never meant to be shown
        raise InputError(
            f"{sheet.name}: columns {listed(titles[column] for column in columns)} could each be "
            "the text. Choose one with --texts-column."
        )
    rows = partial(below_titles, sheet, headless=has_header)
    return TextTable(sheet.name, rows, documents, by_row, titles, columns[0])


def _text_columns(titles: list[str], rows: list[list[str]]) -> list[int]:
    """The columns that are titled as texts, or else those with sentences, or else the longest."""
    titled_as_text = [column for column, title in enumerate(titles) if meaning.means(_TEXT, title)]
    if titled_as_text:
        return titled_as_text
    columns = dict(enumerate(zip(*rows, strict=True)))
    with_sentences = [
        column
        for column, cells in columns.items()
        if not meaning.means(_SHORT, titles[column])
        and 3 * sum(map(_is_prose, cells)) > sum(map(bool, cells))
    ]
    return with_sentences or [max(columns, key=lambda column: sum(map(len, columns[column])))]


def _is_prose(cell: str) -> bool:
    """Whether it has three words, or some length in a script that has no spaces."""
    return len(cell.split(maxsplit=2)) > 2 or (len(cell) > 9 and bool(_UNSPACED.match(cell)))


def _names_a_text(row: list[str]) -> bool:
    return max(map(len, row)) < 60 and any(meaning.means(_TEXT, cell) for cell in row)


def _is_table(sheet: Sheet) -> bool:
    """MALLET's lines have no header and quote nothing, and any comma in them is the text's."""
    rows: list[list[str]] = []
    with suppress(InputError):  # a quote mark may never be closed
        rows.extend(islice(sheet.all_rows(), SAMPLE_ROWS))
    if any(_names_a_text(row) and (len(row) > 1 or row is rows[0]) for row in rows[:5]):
        return True
    if not rows or len(rows[0]) < 2 or any(len(row) != len(rows[0]) for row in rows[:-1]):
        return False
    return len(rows[0]) > 3 if sheet.dialect.delimiter == "\t" else len(rows[0][0].split()) < 3


def _mallet_rows(sheet: Sheet, named: bool) -> Iterator[list[str]]:
    """The name and the text of each line. MALLET puts a label between, with tabs or spaces."""
    for chunk in chunks(sheet.text(), Dialect(quoted=False), 0, sheet.limits):
        for line in filter(str.strip, map(bytes.decode, chunk.data.splitlines())):
            if "\t" in line:
                cells = line.split("\t", maxsplit=2)
                yield [cells[0].strip(), cells[-1]]
            else:
                name, _, text = [*line.split(maxsplit=2), "", ""][:3]
                yield [name.rstrip(","), text if named else line]


def _rows_by_name(table: Metadata, wanted: Listed, documents: Documents) -> dict[int, int]:
    """Each position's row. A match that is in any doubt is none."""
    titles = key_columns(table, wanted, documents.name_columns)
    attempts = [Attempt(replace(table, key=title), wanted) for title in titles]
    join = best_join(attempts, documents.name_columns, way_out="Keep only one of them.")
    rows = _sure_rows(join, wanted) if join else {}
    if not (join and rows):
        raise InputError(
            f"{table.name} has no single text for any of the documents. They have names such as "
            f"{listed(islice(wanted.values(), 3))}, and it has "
            f"{listed(join.keys[:3] if join else ()) or 'none'}. Give each text its document's "
            "name, once."
        )
    _check_numberings(_numbering(wanted, documents.count), join)
    return rows


def _sure_rows(join: Metadata, wanted: Listed) -> dict[int, int]:
    """Of several documents that match one row, only one with its very name gets it."""
    rows = {position: join.row_of(name) for position, name in wanted.items()}
    claims = Counter(rows.values())
    return {
        position: row
        for position, row in rows.items()
        if row >= 0 and (claims[row] == 1 or join.keys[row] == wanted[position])
    }


def _check_numberings(documents: Numbering | None, join: Metadata) -> None:
    texts = Numbering.of(join.keys, join.size)
    if not documents or not texts or documents == texts:
        return
    # Texts may be missing, and then their numbers have gaps.
    are_part = documents.low <= texts.low and texts.high <= documents.high and not texts.counts_rows
    if documents.is_shifted(texts) or (documents.counts_rows and not are_part):
        raise InputError(
            f"The documents are numbered from {documents.low} to {documents.high}, and the texts "
            f"of {join.name} from {texts.low} to {texts.high}, so texts would go to the wrong "
            "documents. Keep just the texts that the model has, and number them alike."
        )


def _numbering(wanted: Listed, count: int) -> Numbering | None:
    """The numbering of all `count` documents, if those wanted count up from 0 or from 1."""
    for first in (0, 1):
        stems = {name.removesuffix(str(position + first)) for position, name in wanted.items()}
        if len(stems) == 1 and not stems & set(wanted.values()):
            (stem,) = stems
            return Numbering.of([f"{stem}{first}", f"{stem}{first + count - 1}"], count)
    return None


EXCERPT_LETTERS = 320
LEAD_LETTERS = 80  # This much of an excerpt is left for the text around its marked words.
MARKED_WORDS = 30  # So many of each topic's words are sought.
_SENTENCE_END = re.compile(r"""[.!?؟।]["'”’)]* |[。！？]""")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")  # Thai, Lao, kana, Han


@dataclass(frozen=True)
class Excerpt:
    parts: tuple[str, ...]  # plain and marked text in turn, starting with plain
    topics: tuple[int, ...]  # for each marked part, which of the topics it belongs to

    def __str__(self) -> str:
        return "*".join(self.parts)


@dataclass(frozen=True, order=True)
class _Hit:
    """A place in a text where a topic's word stands."""

    start: int
    end: int
    rank: int  # the word's place in its topic's list
    topic: int


class Text:
    """One document's text, which may be excerpted for many sets of topics."""

    def __init__(self, text: str, is_whole: bool = True) -> None:
        self._text = unicodedata.normalize("NFC", " ".join(text.split()))
        self._lower = _lowered(self._text)
        self._is_whole = is_whole
        self._places: dict[str, list[tuple[int, int]]] = {}

    def excerpt(self, topics: Sequence[Sequence[str]]) -> Excerpt:
        """`topics` holds each topic's words, best first. With none, this is the opening."""
        hits = sorted(
            _Hit(start, end, rank, topic)
            for topic, words in enumerate(topics)
            for rank, word in enumerate(words[:MARKED_WORDS])
            for start, end in self._places_of(word)
        )
        start, end = self._span(_richest(hits, len(topics)))
        parts = []
        owners = []
        at = start
        inside = (hit for hit in hits if start <= hit.start and hit.end <= end)
        for hit in sorted(inside, key=lambda hit: (hit.start, -hit.end, hit.rank)):
            if hit.start >= at:
                parts += [self._text[at : hit.start], self._text[hit.start : hit.end]]
                owners.append(hit.topic)
                at = hit.end
        parts.append(self._text[at:end])
        if start > 0:
            parts[0] = "… " + parts[0]
        if end < len(self._text) or not self._is_whole:
            parts[-1] += " …"
        return Excerpt(tuple(parts), tuple(owners))

    def _places_of(self, word: str) -> list[tuple[int, int]]:
        if word not in self._places:
            # Phrases are often joined, as in new_york.
            wanted = _lowered(unicodedata.normalize("NFC", word))
            forms = dict.fromkeys((wanted, wanted.replace("_", " ").strip()))
            self._places[word] = [place for form in forms if form for place in self._find(form)]
        return self._places[word]

    def _find(self, word: str) -> Iterator[tuple[int, int]]:
        """The start and end of each place where the word stands by itself."""
        text = self._lower
        end = 0
        while (start := text.find(word, end)) >= 0:
            end = start + len(word)
            around = text[max(start - 1, 0) : start] + text[end : end + 1]
            if _UNSPACED.match(word) or not any(map(_is_in_a_word, around)):
                yield start, end

    def _span(self, hits: list[_Hit]) -> tuple[int, int]:
        """The start and end of whole words around these hits, from a sentence's start if near."""
        text = self._text
        first = hits[0].start if hits else 0
        last = max((hit.end for hit in hits), default=0)
        earliest = max(0, min(first, last - EXCERPT_LETTERS))
        start = max(earliest, min(first - LEAD_LETTERS // 2, len(text) - EXCERPT_LETTERS))
        latest = min(first, len(text) - EXCERPT_LETTERS // 2)
        sentence_starts = [0] if earliest == 0 else []
        sentence_starts += [stop.end() for stop in _SENTENCE_END.finditer(text, earliest, latest)]
        if sentence_starts:
            start = min(sentence_starts, key=lambda at: abs(at - start))
        elif (space := text.find(" ", start - 1, first)) >= 0:
            start = space + 1
        end = start + EXCERPT_LETTERS
        if end >= len(text):
            return start, len(text)
        space = text.rfind(" ", max(last, end - LEAD_LETTERS), end + 1)
        return start, end if space < 0 else space


def _lowered(text: str) -> str:
    """The text in lower case and as long as before, which a Turkish dotted I would spoil."""
    return text.replace("İ", "I").lower().replace("’", "'")


def _is_in_a_word(letter: str) -> bool:
    return unicodedata.category(letter)[0] in "LMN"


def _richest(hits: list[_Hit], topics: int) -> list[_Hit]:
    """The run of hits with the most different words, the leading ones counting for more.

    The square root prefers some words of every topic to many words of one.
    """
    starts = [hit.start for hit in hits]

    def run_from(first: int) -> list[_Hit]:
        return hits[first : bisect_left(starts, starts[first] + EXCERPT_LETTERS - LEAD_LETTERS)]

    def worth(run: list[_Hit]) -> float:
        sums = [0.0] * topics
        for topic, rank in sorted({(hit.topic, hit.rank) for hit in run}):
            sums[topic] += 1 / (rank + 10)
        return float(sum(total**0.5 for total in sums))

    return max(map(run_from, range(len(hits))), key=worth, default=[])
