"""Finding a few documents' texts, and the excerpts that best show their topics."""

import os
import re
import unicodedata
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from browsegraph.core.errors import InputError, Limits, counted, listed, refuse_if
from browsegraph.metadata.join import Metadata, spellings
from browsegraph.metadata.side_files import TextTable, open_table
from browsegraph.read.detect import names as meaning
from browsegraph.read.source import (
    decode,
    detect_encoding,
    head_text,
    is_frame,
    is_path,
    reading_errors,
)

# --- Finding a few documents' text in what --texts names. No other text is kept.


MOST_LETTERS = 100_000  # of one text; its excerpt comes from these
_HAS_SPELLINGS = re.compile(r"[^-\w ]|[^\x00-\x7f]")
_NOT_TEXT = (b"%PDF", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"\x89PNG", b"\xff\xd8\xff")

Listed = Mapping[int, str]  # documents' names, by their position in the input
Found = Iterator[tuple[int, str]]  # positions and texts


@dataclass(frozen=True)
class Documents:
    """What the join must know of the input's documents, those that --where leaves out included."""

    count: int
    named: bool
    name_columns: tuple[str, ...] = ()  # what the input and the metadata call their names


@dataclass(frozen=True)
class Folder:
    name: str
    path: Path
    documents: Documents

    def texts_of(self, wanted: Listed) -> Found:
        files = sorted(
            (Path(folder) / name).relative_to(self.path).as_posix()
            for folder, _, names in os.walk(self.path)
            for name in names
            if not name.startswith(".")
        )
        rows = _joined(dict(enumerate(files)), wanted)
        if not rows:
            raise _no_match(self.name, wanted, files)
        _check_numbering(self.name, dict(enumerate(files)), wanted, self.documents.count)
        for position, row in rows.items():
            if (path := self.path / files[row]).is_file():
                yield position, _file_text(path)


@dataclass(frozen=True)
class Table:
    table: TextTable
    documents: Documents
    by_row: bool

    def texts_of(self, wanted: Listed) -> Found:
        """One pass finds the rows, and a second takes their text."""
        rows = self._by_row(wanted) if self.by_row else self._by_name(wanted)
        positions = defaultdict(list)
        for position, row in rows.items():
            positions[row].append(position)
        column = self.table.text_column
        for row, cells in enumerate(islice(self.table.rows(), max(positions, default=-1) + 1)):
            if row in positions and column < len(cells):
                yield from ((position, cells[column]) for position in positions[row])

    def _by_row(self, wanted: Listed) -> dict[int, int]:
        count = sum(1 for _ in self.table.rows())
        if count != self.documents.count:
            raise InputError(
                f"{self.table.name} has {counted(count, 'text')} and the matrix has "
                f"{counted(self.documents.count, 'document')}, so they cannot be paired by row. "
                "Give a text for every document, or give both the same names."
            )
        return {position: position for position in wanted}

    def _by_name(self, wanted: Listed) -> dict[int, int]:
        table, header = self.table, self.table.header
        names = (*wanted.values(), *_ends(wanted, self.documents.count))
        forms = {form for name in names for form in (name, *spellings(name))}
        columns = [i for i in range(len(header)) if i != table.text_column]
        spelled = lru_cache(maxsize=10_000)(spellings)
        keys: dict[int, dict[int, str]] = {column: {} for column in columns}
        for row, cells in enumerate(table.rows()):
            for column in columns:
                key = cells[column] if column < len(cells) else ""
                may_differ = len(key) < 1000 and _HAS_SPELLINGS.search(key)
                if key in forms or (may_differ and not forms.isdisjoint(spelled(key))):
                    keys[column][row] = key
        joins = {column: _joined(keys[column], wanted) for column in columns}
        if not any(joins.values()):
            firsts = [cells[columns[0]] for cells in islice(table.rows(), 3)] if columns else []
            raise _no_match(table.name, wanted, firsts)
        column = self._name_column(joins)
        _check_numbering(table.name, keys[column], wanted, self.documents.count)
        return joins[column]

    def _name_column(self, joins: dict[int, dict[int, int]]) -> int:
        """The column that the input names; else the one that matches most, by its title if tied."""
        header = self.table.header
        likely = meaning.matching(meaning.DOCUMENT, {column: header[column] for column in joins})

        def fitness(column: int) -> tuple[bool, int, bool, bool]:
            found, title = len(joins[column]), header[column]
            is_theirs = bool(found and title and title in self.documents.name_columns)
            return is_theirs, found, column in likely, bool(title)

        best, *others = sorted(joins, key=fitness, reverse=True)
        if any(fitness(o) == fitness(best) and joins[o] != joins[best] for o in others):
            raise InputError(
                f"{self.table.name}: several columns match the documents' names equally well. "
                'Call the right one "document".'
            )
        return best


def open_texts(
    given: Any, documents: Documents, cleanup: ExitStack, limits: Limits
) -> Folder | Table:
    """By name where both sides have names, and otherwise by row."""
    if is_path(given) and os.path.isdir(given):  # noqa: PTH112  (never raises)
        refuse_if(
            not documents.named,
            f"The documents have no names to match with the files in {given}. Name their column "
            "with --id-column, or give --texts a table with the texts in the same order.",
        )
        return Folder(str(given), Path(given).absolute(), documents)
    if is_path(given) or hasattr(given, "read") or is_frame(given):
        table = open_table(given, documents.named, cleanup, limits)
        return Table(table, documents, not documents.named)
    keyed = hasattr(given, "items")
    refuse_if(
        not (keyed or hasattr(given, "__len__")),
        f"texts takes a path, a table, a list or a Series, not {type(given).__name__}.",
    )

    def rows() -> Iterator[list[str]]:
        for key, text in given.items() if keyed else enumerate(given):
            words = " ".join(map(str, text)) if isinstance(text, list | tuple) else text
            yield [str(key), words if isinstance(words, str) else ""]

    table = TextTable("texts", rows, ["", ""], 1)
    return Table(table, documents, not (keyed and documents.named))


def _joined(keys: Mapping[int, str], wanted: Listed) -> dict[int, int]:
    """Each position's row. A match that is in any doubt is none."""
    rows, index = list(keys), Metadata("", {"name": list(keys.values())}, "name")
    found = {position: index.row_of(name) for position, name in wanted.items()}
    claims = Counter(found.values())
    return {
        position: rows[at]
        for position, at in found.items()
        if at >= 0 and (claims[at] == 1 or keys[rows[at]] == wanted[position])
    }


def _ends(wanted: Listed, count: int) -> tuple[str, ...]:
    """If the documents are numbered in order, from 0 or from 1: the name at one end that only
    their numbering has, and the name at the other end that only the other numbering has."""
    for first, own, other in ((0, 0, count), (1, count, 0)):
        stems = {name.removesuffix(str(position + first)) for position, name in wanted.items()}
        if len(stems) == 1 and not stems & set(wanted.values()):
            return tuple(f"{stem}{number}" for stem in stems for number in (own, other))
    return ()


def _check_numbering(name: str, keys: Mapping[int, str], wanted: Listed, count: int) -> None:
    if list(_joined(keys, dict(enumerate(_ends(wanted, count))))) == [1]:
        raise InputError(
            f"Of the documents and {name}, one is numbered from 0 and the other from 1, so every "
            "text would go to the wrong document. Number them alike."
        )


def _no_match(name: str, wanted: Listed, keys: Sequence[str]) -> InputError:
    return InputError(
        f"{name} has no single text for any of the documents. They have names such as "
        f"{listed(islice(wanted.values(), 3))}, and it has {listed(keys[:3]) or 'none'}. "
        "Give each text its document's name, once."
    )


def _file_text(path: Path) -> str:
    """A PDF or a Word file has none."""
    with reading_errors(str(path)), path.open("rb") as file:
        data = file.read(4 * MOST_LETTERS + 4)
    try:
        encoding = detect_encoding(data, path.name)
        text = head_text(data, encoding, path.name)
    except InputError:
        return ""
    if data.startswith(_NOT_TEXT):
        return ""
    # The read may have stopped in the middle of a character.
    return decode(text) if encoding == "windows-1252" else text.decode(errors="ignore")


# --- The stretch of a text that best shows some topics, with their words marked.


EXCERPT_LETTERS, LEAD_LETTERS, MARKED_WORDS = 320, 80, 30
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
    start: int
    end: int
    rank: int  # of the word in its topic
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
        parts, owners, at = [], [], start
        inside = (hit for hit in hits if start <= hit.start and hit.end <= end)
        for hit in sorted(inside, key=lambda hit: (hit.start, -hit.end, hit.rank)):
            if hit.start >= at:
                parts += [self._text[at : hit.start], self._text[hit.start : hit.end]]
                owners.append(hit.topic)
                at = hit.end
        parts.append(self._text[at:end] + " …" * (end < len(self._text) or not self._is_whole))
        parts[0] = "… " * (start > 0) + parts[0]
        return Excerpt(tuple(parts), tuple(owners))

    def _places_of(self, word: str) -> list[tuple[int, int]]:
        if word not in self._places:
            # Phrases are often joined, as in new_york.
            wanted = _lowered(unicodedata.normalize("NFC", word))
            forms = dict.fromkeys((wanted, wanted.replace("_", " ").strip()))
            self._places[word] = [place for form in forms if form for place in self._find(form)]
        return self._places[word]

    def _find(self, word: str) -> Iterator[tuple[int, int]]:
        text, end = self._lower, 0
        while (start := text.find(word, end)) >= 0:
            end = start + len(word)
            around = text[max(start - 1, 0) : start] + text[end : end + 1]
            if _UNSPACED.match(word) or not any(map(_is_in_a_word, around)):
                yield start, end

    def _span(self, hits: list[_Hit]) -> tuple[int, int]:
        """Around these hits, from the start of a sentence if one is near, and in whole words."""
        text = self._text
        first, last = (hits[0].start, max(hit.end for hit in hits)) if hits else (0, 0)
        earliest = max(0, min(first, last - EXCERPT_LETTERS))
        start = max(earliest, min(first - LEAD_LETTERS // 2, len(text) - EXCERPT_LETTERS))
        latest = min(first, len(text) - EXCERPT_LETTERS // 2)
        sentences = [found.end() for found in _SENTENCE_END.finditer(text, earliest, latest)]
        if sentences := [0] * (not earliest) + sentences:
            start = min(sentences, key=lambda at: abs(at - start))
        else:
            start = text.find(" ", start - 1, first) + 1 or start
        end = start + EXCERPT_LETTERS
        if end >= len(text):
            return start, len(text)
        space = text.rfind(" ", max(last, end - LEAD_LETTERS), end + 1)
        return start, end if space < 0 else space


def _lowered(text: str) -> str:
    """Of the same length, which only the Turkish dotted I would spoil."""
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
        return float(sum(own**0.5 for own in sums))

    return max(map(run_from, range(len(hits))), key=worth, default=[])


# --- What `explain` and the page show of a document besides its name.


_WEB_ADDRESS = re.compile(r"https?://[^\s/][^\x00-\x1f\x7f]*", re.I)


@dataclass(frozen=True)
class PassageOptions:
    texts: Any = None
    show: str | Sequence[str] = ()
    link: str | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle keeps the excerpts, and of the texts only that there were some."""
        return self.__dict__ | {"texts": None if self.texts is None else ()}

    @property
    def shown(self) -> tuple[str, ...]:
        names = self.show.split(",") if isinstance(self.show, str) else self.show
        return tuple(dict.fromkeys(filter(None, map(str.strip, names))))

    @property
    def columns(self) -> tuple[str, ...]:
        """The metadata that must be there."""
        return (*self.shown, *filter(None, [self.link]))

    @property
    def files(self) -> list[Path]:
        return [Path(self.texts).absolute()] if is_path(self.texts) else []

    def link_in(self, metadata: Mapping[str, str]) -> str:
        """Nothing but a web address: any other could run a script or open the reader's files."""
        cell = metadata.get(self.link or "", "").strip()
        return cell if self.link and _WEB_ADDRESS.fullmatch(cell) else ""
