"""A topic's words and its id as libraries and people write them, and the tables that hold them.

`known` are the ids of the matrix's topics, if there is a matrix.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress, pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from browsegraph.core import titles as meaning
from browsegraph.core.text import listed, shown
from browsegraph.metadata.side_files import TextRows
from browsegraph.read.detect.sample import filled_width

MOST_WORDS = 50  # A node keeps so many, from a file that may hold a whole vocabulary.


@dataclass(frozen=True)
class Words:
    """One topic's words, the weightiest first."""

    words: list[str]
    weights: list[float] | None = None
    label: str = ""  # Labeled LDA names its topics
    most: int | None = MOST_WORDS  # this is None where the file itself chose the top words
    repeats: int = 0  # this many words were listed before, as none are in a real topic

    @property
    def top(self) -> list[str]:
        return self.words[: self.most]


NUMBER = r"[-+]?(?:[0-9]+(?:[.,][0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
Pairs = Sequence[tuple[str, float | None]]  # each word, and its weight if it has one

_NUMBER = re.compile(NUMBER + "%?")
# A quoted text has one group for single quotes and one for double.
_TEXT = r"""(?:\b[ub])?(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")"""
_WEIGHT = r"(-?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?)"
_UNQUOTED = r"""[^\s"',)]+(?:(?: [^\s+*]+)+(?= \+ ))?"""
_GENSIM = re.compile(rf"""{_WEIGHT} ?\* ?(?:\\?"(.*?)\\?"(?=[\s+']|\W*$)|({_UNQUOTED}))""")
_WORD_THEN_WEIGHT = re.compile(rf"[(\[{{ ]{_TEXT}\s*[,:]\s*{_WEIGHT}\s*[,)\]}}]")
_WEIGHT_THEN_WORD = re.compile(rf"[(\[]{_WEIGHT},\s*{_TEXT}[)\]]")
_WITH_WEIGHT = re.compile(
    rf"([^\s,;|+][^,;|]{{0,60}}?)\s*(?:[:=*]\s*|[(\[]\s*)({NUMBER})%?[)\]]?(?![^\s,;|])"
)
_MARKS = ",;|\uff0c\u3001\uff1b"  # The last three are those of Chinese and Japanese.
_TIGHT_MARK = re.compile(rf"(?<=\S)[{_MARKS}](?=[^\s\d])")
_KEYWORD_MARK = re.compile(r"(?<=\w) \[(?:✓|<U\+2713>|\?|[0-9]{1,3})\]$")  # keyATM adds it.
_LIST_TITLE = re.compile(r".*words ?[:=] (?![0-9])", re.I)  # Figures may stand before it.
_WRAPPED = re.compile(r"\b(?:np|numpy)\.\w+\(([^()]*)\)")


@dataclass(frozen=True)
class Reading:
    """One way to take a file."""

    topics: dict[str, Words]
    where: str = "row"  # each topic is a "row" or a "column"
    says_topic: bool = False  # the ids say so, as "Topic 7" does and a bare 7 does not
    in_order: bool = False  # there are no ids, and `topics` counts from 0
    certain: bool = False  # the layout leaves no doubt that these are words
    by_default: bool = False  # the ids are V1, V2, ..., which R gives to any columns
    remark: str = ""  # a notice to give, after the file's name, if this reading is chosen

    @cached_property
    def repeats(self) -> int:
        return sum(words.repeats for words in self.topics.values())

    @property
    def is_run(self) -> bool:
        """Whether the topics are numbered from 0 or from 1, with no gap."""
        numbers = set(self.topics) - {"-1"}
        return any(numbers == {str(i + first) for i in range(len(numbers))} for first in (0, 1))

    @property
    def has_lists(self) -> bool:
        return any(len(words.words) > 1 for words in self.topics.values())

    @property
    def has_words(self) -> bool:
        """Whether the lists hold topic words, rather than numbers or prose, which has repeats."""
        lists = self.topics.values()
        leading = [word for words in lists for word in words.words[:20]]
        total = sum(len(words.words) for words in lists)
        if total > 1 and len(set(leading)) == 1:
            return False  # this is a second header, such as each column's type
        if 2 * sum(map(is_number, leading)) >= len(leading):
            return False
        are_top_words = not self.in_order and all(words.most is None for words in lists)
        return are_top_words or 10 * self.repeats < total


def unnumbered(lists: Iterable[Words]) -> Reading:
    """The reading of lists that have no ids, and are taken in their order."""
    return Reading({str(place): words for place, words in enumerate(lists)}, in_order=True)


def keyed(ids: Sequence[str], lists: Iterable[Words]) -> Reading:
    """The reading of lists that have these ids. It is empty if a topic is listed twice."""
    topics = dict(zip(ids, lists, strict=True))
    return Reading(topics if len(topics) == len(ids) else {}, says_topic=True)


def number(text: str) -> float | None:
    return float(text.rstrip("%").replace(",", ".")) if _NUMBER.fullmatch(text) else None


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def numeric(cells: Sequence[str]) -> bool:
    """Whether the cells are numbers, apart from any gaps."""
    return any(cells) and all(is_number(cell) or cell in ("", "NA") for cell in cells)


def ranked(pairs: Pairs, most: int | None = MOST_WORDS) -> Words:
    """The words by falling weight, or in their own order unless each has a weight."""
    pairs = [(word.replace("\n", " "), weight) for word, weight in pairs if word]
    are_quoted = all(len(word) > 2 and word[0] == word[-1] in "'\"" for word, _ in pairs)
    if are_quoted:
        pairs = [(word[1:-1], weight) for word, weight in pairs]
    words = [word for word, _ in pairs]
    weights = [weight for _, weight in pairs if weight is not None]
    repeats = len(words) - len(set(words))
    if not weights or len(weights) < len(words):
        return Words(words, most=most, repeats=repeats)
    # LSI lists its words by the size of their weights, whatever the sign.
    has_both_signs = min(weights) < 0 < max(weights)
    if has_both_signs and all(abs(earlier) >= abs(later) for earlier, later in pairwise(weights)):
        return Words(words, weights, most=most, repeats=repeats)
    order = sorted(range(len(words)), key=weights.__getitem__, reverse=True)
    words = [words[at] for at in order]
    return Words(words, [weights[at] for at in order], most=most, repeats=repeats)


def words_in(cells: Sequence[str]) -> Words:
    """The words of one cell that holds a list, or of a cell for each word."""
    cells = [_KEYWORD_MARK.sub("", cell) for cell in cells if cell]
    text = " ".join(cells).replace("\xa0", " ")
    pairs = (
        written_by_code(text)
        or _with_weights(cells)
        or _with_weights(text.split())
        or _with_weights_attached(text)
        or [(item, None) for item in _items(cells, text)]
    )
    return ranked(pairs, most=None)


def _with_weights_attached(text: str) -> Pairs:
    """The pairs of a text that is nothing but the likes of `war (0.4)` or `war: 0.4`."""
    if len(text) >= 1_000_000:
        return []
    pairs = _WITH_WEIGHT.findall(text)
    if not pairs or _WITH_WEIGHT.sub("", text).strip(" ,;|+[]{}"):
        return []
    return [(word.strip("[{'\" "), number(weight)) for word, weight in pairs]


def _items(cells: Sequence[str], text: str) -> list[str]:
    """The words or phrases of a list with no weights. `text` is the cells joined."""
    is_titled = False
    if len(cells) > 1 and (title := _LIST_TITLE.match(text)):
        is_titled = True
        text = text[title.end() :]
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    if len(cells) == 1:
        text = _parted(text)
    # A cell, or an item of a list, is one word or phrase, unless it is too long for that.
    items = cells if len(cells) > 1 and not is_titled else re.split(r"[,;|] | [-|/+] ", text)
    if len(items) < 2 or any(len(item.split()) > 4 for item in items):
        items = text.split()
    items = [item.strip().rstrip(_MARKS + " ") or item for item in items]
    return [item for item in items if item not in ("|", "+", "/", "-")]


def _parted(text: str) -> str:
    """The list with ", " between its items, where marks alone stood between them."""
    tight_marks = len(_TIGHT_MARK.findall(text))
    spaces = text.count(" ")
    if not spaces or (tight_marks > 1 and 3 * tight_marks > spaces):
        has_only_slashes = text.count("/") > 1 and not re.search(f"[{_MARKS}:.]", text)
        marks = "/" if has_only_slashes else _MARKS
        return ", ".join(filter(None, re.split(f"[{marks}] ?", text)))
    return text


def unwrapped(text: str) -> str:
    """NumPy prints 0.5 as np.float64(0.5)."""
    return _WRAPPED.sub(r"\1", text)


def written_by_code(text: str) -> Pairs:
    """The pairs of gensim's 0.1*"word", or of a list or dict that Python or R printed."""
    terms = _GENSIM.findall(text) if "*" in text else []
    if len(terms) > 1 or (terms and '*"' in text):
        return [(quoted or bare, float(weight)) for weight, quoted, bare in terms]
    if "'" not in text and '"' not in text:
        return []
    text = unwrapped(text)
    terms = _WEIGHT_THEN_WORD.findall(text)
    # A whole number before a text is a topic's number, and no weight.
    if terms and not any(weight.isdecimal() for weight, _, _ in terms):
        return [(single or double, float(weight)) for weight, single, double in terms]
    if terms := _WORD_THEN_WEIGHT.findall(text):
        return [(single or double, float(weight)) for single, double, weight in terms]
    if opening := re.search(r"""(?:[\[{]|^\(|\bc\()\s*[ub]?['"]""", text):
        terms = re.findall(_TEXT, text[opening.start() :])
        return [(single or double, None) for single, double in terms]
    return []


def _with_weights(cells: Sequence[str]) -> Pairs:
    """The pairs of cells in which words and weights take turns. Either may come first."""
    cells = [cell.strip(",;:()") for cell in cells if cell != "-"]
    for words, weights in ((cells[::2], cells[1::2]), (cells[1::2], cells[::2])):
        if len(words) != len(weights) or not all(map(is_number, weights)):
            continue
        if len(words) == 1 and weights[0].isdecimal():
            continue  # one word and a whole number are more likely a phrase
        if 2 * sum(map(is_number, words)) < len(words):
            return [(word, number(weight)) for word, weight in zip(words, weights, strict=True)]
    return []


MOST_TITLES = 6  # So many rows may stand above the first topic.
TOPIC = r"(?:topics?|t[oó]pico|thema|th[eè]me|tema|cluster|component|factor|主题|主題|토픽|тема)"

_TOPIC_TITLE = re.compile(rf"(?:\w+ )?{TOPIC}(?: ?(?:id|no|nr|num|number|index|idx))?")
_ID = re.compile(
    r"(?P<prefix>|[^\W\d_][^\d,]{0,19}?|#)(?P<number>(?<![^\W_])-1|[0-9]{1,9})(?:\.0+|th)?"
    r"(?:[ _.]?(?:top ?)?(?:words?|terms?))?:?",
    re.I,
)
_NOT_A_TOPIC = re.compile(r".*(?:word|term|rank|token|wort|mot|palabra|key|doc).*|w|top", re.I)


def is_id(cell: str, known: Collection[str]) -> bool:
    return cell in known or bool(_ID.fullmatch(cell))


def titles_topic(title: str) -> bool:
    """Whether a column with this title holds the topics' ids."""
    return meaning.means(_TOPIC_TITLE, title)


class TopicIds(NamedTuple):
    ids: list[str]
    says_topic: bool  # the cells say what they are, as "Topic 7" does and a bare 7 does not


def topic_ids(cells: Sequence[str], known: Collection[str]) -> TopicIds | None:
    """The ids, if all the cells are ids of one kind."""
    distinct = set(cells)
    matches = {cell: match for cell in distinct if (match := _ID.fullmatch(cell))}
    prefixes = {re.sub(r"[\W_]", "", match["prefix"]).lower() for match in matches.values()}
    if len(matches) < len(distinct) or len(prefixes) != 1:
        are_known_names = 2 * sum(cell in known for cell in distinct) > len(distinct)
        return TopicIds(list(cells), says_topic=True) if are_known_names else None
    (prefix,) = prefixes
    # BERTopic calls its outliers -1, which no row number is.
    says_topic = bool(re.search(TOPIC, prefix)) or "-1" in distinct
    if all(cell in known for cell in distinct):
        return TopicIds(list(cells), says_topic)
    if says_topic or not _NOT_A_TOPIC.fullmatch(prefix):
        return TopicIds([str(int(matches[cell]["number"])) for cell in cells], says_topic)
    return None


def counts_up(cells: Sequence[str], known: Collection[str]) -> bool:
    """Whether the cells number their columns, as 0,1,2 or word1,word2 do, or name all topics."""
    cells = [cell for cell in cells if cell]
    if len(cells) < 2:
        return False
    numbers = list(map(meaning.number_in, cells))
    is_run = any(numbers == list(range(first, first + len(cells))) for first in (0, 1))
    if is_run and len(set(map(meaning.around_number, cells))) == 1:
        return True
    return len(cells) == len(known) and set(cells) == set(known)


def table_of_weights(rows: TextRows, known: Collection[str]) -> Reading | None:
    """The reading of a table with a row per topic and a column per word, if it is one.

    scikit-learn's `components_` is such a table. The document-topic matrix itself gives no topics.
    """
    top = _header_over_weights(rows)
    if top is None:
        return None
    header, *body = rows[top:]
    if len(header) + 1 == max(map(len, body)):
        header = ["", *header]
    corner = meaning.plain(header[0])
    first_cells = [row[0] for row in body]
    are_distinct = len(set(first_cells)) == len(first_cells)
    are_first_words_counts = (
        numeric(first_cells)
        and bool(corner)
        and not (counts_up(first_cells, known) or titles_topic(corner))
    )
    ids = topic_ids(first_cells, known) if are_distinct and not are_first_words_counts else None
    start = 1 if ids else 0
    words = header[start:]
    titles_figures = 2 * sum(map(meaning.names_metadata, words[:20])) >= len(words[:20])
    if not (ids or numeric(first_cells)) or len(words) <= len(body) or titles_figures:
        return None
    cells = (_padded(row, len(header))[start : len(header)] for row in body)
    weights = np.array([[number(cell) or 0.0 for cell in row] for row in cells])
    titles_documents = corner in ("doc", "document", "name", "file", "filename")
    if titles_documents or np.allclose(weights.sum(axis=0), 1, atol=0.02):
        return Reading({})
    lists = [
        ranked([(word, weight) for word, weight in zip(words, row.tolist(), strict=True) if weight])
        for row in weights
    ]
    return keyed(ids.ids, lists) if ids else unnumbered(lists)


def _header_over_weights(rows: TextRows) -> int | None:
    """The place of a row of words that has nothing but rows of numbers under it."""
    for top, header in enumerate(rows[:MOST_TITLES]):
        body = rows[top + 1 :]
        has_words = len(header) > 2 and 2 * sum(map(is_number, header)) < len(header)
        if has_words and body and all(numeric(row[1:]) for row in body):
            return top
    return None


# --- Tables.


_LIST_OF_WORDS = re.compile(r"(?:top |key ?)?(?:words|terms)|keys|representation")
# The titles of a column of words go from the most telling to the least.
_WORD_TITLES = [
    _LIST_OF_WORDS,
    re.compile(r"(?:\w+ )*(?:key|top)?(?:word|term|token|feature)s?(?: (?:list|per topic))?"),
    re.compile(r"(?:highest )?prob"),
    re.compile(
        r"(?:\w+ )?(?:wörter|begriffe|mots|palabras|palavras|parole|слова)\b.*|关键词|키워드"
    ),
]
_FIGURES = re.compile(r"(?:[][0-9\s,.-]|e-)+")
_RANK_TITLE = re.compile(r"(?:\w+ )?(?:rank|order|position)")
_NO_WEIGHT_TITLE = re.compile(r"|(?:.* )?(?:id|index|idx|no|year|total)|unnamed \d+")
_WEIGHT_TITLE = re.compile(r".*(?:beta|phi|weight|prob|score|value|importance).*")


def table_readings(rows: TextRows, known: Collection[str]) -> list[Reading]:
    """Every way to read a table. Its columns are tried as its rows are, by turning it."""
    rows = _with_labels_first(_tidied(rows))
    if not rows:
        return []
    readings = _along(rows, known, "row")
    width = max(map(len, rows))
    top = next(at for at, row in enumerate(rows) if 2 * len(row) > width)
    header, *body = rows[top:]
    if body and len(header) + 1 == len(body[0]) == width:  # R omits the corner
        header = ["", *header]
    if meaning.means(_RANK_TITLE, header[0]):  # that title is the first column's, not the row's
        header = ["", *header[1:]]
    table = [header, *body]
    is_too_ragged = width * len(table) > 4 * sum(map(len, table))
    if not is_too_ragged:
        turned = _with_weights_beside([list(column) for column in _columns(table)])
        by_column = _along(turned, known, "column")
        readings += [reading for reading in by_column if len(reading.topics) > 1]
    return readings


def _tidied(rows: TextRows) -> TextRows:
    """The table without its ruled lines, and without the empty cells at either side."""
    rows = [row[: filled_width(row)] for row in rows if any(cell.strip("-=:+` ") for cell in row)]
    margin = min((next(at for at, cell in enumerate(row) if cell) for row in rows), default=0)
    if margin:
        rows = [row[margin:] for row in rows]
    if [len(row) for row in rows[:2]] == [2, 4] and numeric([*rows[0], *rows[1][:3]]):
        # A polylingual model has a line per language under each topic. The first gives the words.
        return [
            [*topic, language[3]]
            for topic, language in pairwise(rows)
            if len(topic) == 2 and len(language) == 4
        ]
    return rows


def _with_labels_first(rows: TextRows) -> TextRows:
    """Orange may put the names of a table's rows after its weights, and adds each topic's share."""
    top = next((at for at, row in enumerate(rows[:MOST_TITLES]) if any(map(_is_marginal, row))), 0)
    table = rows[top:]
    if len(table) < 2 or len(table[0]) < 3:
        return rows
    header = table[0]
    first_row = _padded(table[1], len(header))
    kept = [column for column, title in enumerate(header) if not _is_marginal(title)]
    weights = [column for column in kept if is_number(first_row[column])]
    labels = [column for column in kept if not is_number(first_row[column])]
    if len(kept) < len(header):
        labels = [column for column in labels if titles_topic(header[column])][:1]
    elif len(labels) != 1 or any(len(row) != len(header) for row in table):
        return rows
    else:
        names_words = all(titles_topic(header[column].rstrip("0123456789")) for column in weights)
        if not (names_words or titles_topic(header[labels[0]])):
            return rows
    padded = (_padded(row, len(header)) for row in table)
    return [[row[column] for column in labels + weights] for row in padded]


def _is_marginal(title: str) -> bool:
    return title.lower() == "marginal topic probability"


def _padded(row: list[str], width: int) -> list[str]:
    return row + [""] * (width - len(row))


def _with_weights_beside(columns: TextRows) -> TextRows:
    """Where each column of words has one of weights after it, this joins the two."""
    paired = columns[len(columns) % 2 :]  # an odd one in front holds the ranks
    word_columns, weight_columns = paired[::2], paired[1::2]
    if len(word_columns) < 2:
        return columns
    has_second_header = _word_column(word_columns[0][1:2]) is not None
    start = 2 if has_second_header else 1
    if any(numeric(column[start:]) for column in word_columns):
        return columns
    if not all(numeric(column[start:]) for column in weight_columns):
        return columns
    # Weights fall within a topic. If they do so only downwards, "Word_7" heads topic 7.
    figures = [[number(cell) or 0.0 for cell in column[start:]] for column in weight_columns]
    fall_downwards = (np.diff(figures, axis=1) <= 0).all()
    rise_sideways = (np.diff(figures, axis=0) > 0).any()
    joined = []
    for words, weights in zip(word_columns, weight_columns, strict=True):
        title = words[0]
        if fall_downwards and rise_sideways:
            title = re.sub(r"(?i)^(?:word|term)s?(?=[ _.]?[0-9]+$)", "Topic", title)
        pairs = zip(words[start:], weights[start:], strict=True)
        joined.append([title, *chain.from_iterable(pairs)])
    return joined


class _ByIds(NamedTuple):
    reading: Reading
    is_titled: bool  # the title of the column of ids says that they are topics


def _along(rows: TextRows, known: Collection[str], where: str) -> list[Reading]:
    """The readings that find a topic in a row, or in several. `where` is what the rows were."""
    if reading := table_of_weights(rows, known):
        return [replace(reading, where=where)]
    id_columns = [0, 1, 2]
    for row in rows[:MOST_TITLES]:
        id_columns += [column for column, title in enumerate(row[:9]) if titles_topic(title)]
    attempts = (_by_ids(rows, column, known) for column in dict.fromkeys(id_columns))
    with_ids = list(filter(None, attempts))
    # A column that is headed "topic" comes before an index.
    readings = (
        [reading for reading, is_titled in with_ids if is_titled or reading.says_topic]
        or [reading for reading, _ in with_ids]
        or _bare(rows, known, where)
    )
    return [replace(reading, where=where) for reading in readings]


def _bare(rows: TextRows, known: Collection[str], where: str) -> list[Reading]:
    """The reading of lists that have no ids, if the rows can be that."""
    top = rows[0]
    is_numbered = any(counts_up(titles, known) for titles in (top, top[1:], top[::2]))
    is_titled = sum(map(bool, top)) < 3 and (_word_column(top) is not None or titles_topic(top[0]))
    body = rows[1:] if is_numbered or is_titled else rows
    if where == "column":  # columns are topics only in a full table of single words
        cells = [cell for row in body for cell in row[:20]]
        not_single_words = sum(" " in cell or not cell for cell in cells)
        if min(len(body), len(top)) < 2 or 4 * not_single_words > len(cells):
            return []
        if any(numeric(row[1:]) for row in body):
            return []

    def starts_with_id(row: list[str]) -> bool:
        first_word, _, _ = row[0].partition(" ")
        return is_id(first_word, known) or (len(row) > 1 and is_id(row[0], known))

    if 2 * sum(map(starts_with_id, body)) >= len(body):
        return []
    return [unnumbered(map(words_in, _without_fronts(body)))]


def _without_fronts(body: TextRows) -> TextRows:
    """The lists without the share or the name that stands before each."""
    fronts = [row[0] for row in body]
    rests = [row[1:] for row in body]
    if all(re.match(r"[^:]+: [^\W\d]", front) for front in fronts):
        return [[row[0].partition(": ")[2], *row[1:]] for row in body]
    if not all(rests):
        return body
    if numeric(fronts) and not any(is_number(rest[1]) for rest in rests if len(rest) > 1):
        return rests  # the fronts are the topics' shares, and no word's weights
    capitalised = sum(front[:1].isupper() and ", " not in front for front in fronts)
    are_names = 2 * capitalised > len(body) > 1 and all(" ".join(rest).islower() for rest in rests)
    return rests if are_names else body


def _by_ids(rows: TextRows, column: int, known: Collection[str]) -> _ByIds | None:
    """The reading that has its ids in this column."""
    cells = [row[column] if column < len(row) else "" for row in rows]
    start = 1 if len(rows) > 1 and counts_up(rows[0], known) else 0
    tops = range(start, min(len(cells), MOST_TITLES))
    first = next((at for at in tops if is_id(cells[at], known)), None)
    if first is None:
        return None
    body = rows[first:]
    cells = cells[first:]
    header = _full_header(rows[first - 1], max(map(len, body))) if first else []
    title = meaning.plain(header[column]) if header else ""
    if _RANK_TITLE.fullmatch(title):
        return None
    is_titled = titles_topic(title)
    if is_titled:  # a spreadsheet may name a topic only on its first row
        for row in range(1, len(cells)):
            cells[row] = cells[row] or cells[row - 1]
    named = topic_ids(cells, known) or _ids_above_notes(cells, known, is_titled)
    if not named:
        return None
    body = body[: len(named.ids)]
    remark = ""
    if len(set(named.ids)) == len(named.ids):
        topics = dict(zip(named.ids, _lists(header, body, column), strict=True))
    else:
        topics, remark = _of_repeated_ids(header, body, column, named.ids)
    if not topics or len(topics) < 2 < len(rows):
        return None
    by_default = cells[0] == "V1"
    reading = Reading(topics, says_topic=named.says_topic, by_default=by_default, remark=remark)
    return _ByIds(reading, is_titled)


def _full_header(row: list[str], width: int) -> list[str]:
    """The row above the first topic, with a cell for each column. A lone title is no header."""
    if len(row) < 2:
        return []
    if len(row) == width - 1 and row[0] and not titles_topic(row[0]):
        return ["", *row]  # R omits the title of its row names
    return _padded(row, width)


def _ids_above_notes(cells: list[str], known: Collection[str], is_titled: bool) -> TopicIds | None:
    """The ids of a column whose last few rows are a total or notes, if they are plainly ids."""
    end = next((at for at, cell in enumerate(cells) if not is_id(cell, known)), 0)
    if end <= max(1, len(cells) - 4):
        return None
    named = topic_ids(cells[:end], known)
    return named if named and (named.says_topic or is_titled) else None


def _of_repeated_ids(
    header: list[str], body: TextRows, id_column: int, ids: list[str]
) -> tuple[dict[str, Words], str]:
    """The topics of a table with several rows for each, and any remark on how it was read."""
    remark = ""
    if kinds := _kinds_of_list(body, ids):
        remark = (
            f"has lists for {listed(dict.fromkeys(kinds))}. Took those for {kinds[0]}; for "
            "another, keep only its rows."
        )
        is_kept = [kind == kinds[0] for kind in kinds]
        ids = list(compress(ids, is_kept))
        body = list(compress(body, is_kept))
    return _long(header, body, id_column, ids), _spoilt(body) or remark


def _word_column(header: Sequence[str], among: Sequence[int] | None = None) -> int | None:
    """The column whose title says that it holds the words."""
    if not header:
        return None
    titles = {column: meaning.plain(header[column]) for column in among or range(len(header))}
    for pattern in _WORD_TITLES:
        columns = [column for column, title in titles.items() if pattern.fullmatch(title)]
        if columns:
            return columns[-1] if pattern is _LIST_OF_WORDS else columns[0]
    return None


def _columns(body: TextRows) -> list[Sequence[str]]:
    return list(zip_longest(*body, fillvalue=""))


def _lists(header: list[str], body: TextRows, id_column: int) -> list[Words]:
    """Each row's words, in a table with a row for each topic."""
    if not header and id_column == 0 and _is_labeled_lda(body):
        return [replace(words_in(row[3:]), label=row[1]) for row in body]
    columns = _columns(body)
    texts = [at for at, cells in enumerate(columns) if at != id_column and _holds_text(cells)]
    # Words have a title or several to a row, as the names in a document-topic matrix do not.
    if not texts or (len(texts) == 1 and len(columns) > texts[0] + 2 and not header):
        return [Words([]) for _ in body]
    if _word_column(header, texts) is None:
        for column in texts:
            if lists := _in_bertopics_names(columns[column], columns[id_column]):
                return lists

    word_columns = _titled(header, columns, texts) if header else texts
    start = word_columns[0]
    stop = word_columns[-1] + 1
    is_ragged = len(set(map(len, body))) > 1
    if len(word_columns) > 1 and word_columns == list(range(start, stop, 2)):
        # Weights stand between the words, and there is one more after the last or before the first.
        if stop < len(columns):
            stop += 1
        else:
            start -= 1
    elif word_columns[-1] == texts[-1] and is_ragged and not any(header[stop:]):
        stop = len(columns)
    return [words_in([cell for cell in row[start:stop] if cell != "NA"]) for row in body]


def _is_labeled_lda(body: TextRows) -> bool:
    """Labeled LDA writes a topic's number, its label, its count of tokens and its words."""
    return max(map(len, body)) == 4 and all(len(row) > 2 and row[2].isdecimal() for row in body)


def _holds_text(cells: Sequence[str]) -> bool:
    """One spoilt cell does not turn a column of figures into words."""
    if not any(cells) or numeric(cells) or all(map(_FIGURES.fullmatch, cells)):
        return False
    return 2 * sum(map(is_number, cells)) <= len(cells)


def _in_bertopics_names(cells: Sequence[str], ids: Sequence[str]) -> list[Words]:
    """The words of a column of names such as 7_war_army_navy, if it is one."""
    names = [cell.split("_") for cell in cells if cell.count("_") > 2]
    if [name[0] for name in names] != list(ids):
        return []
    return [ranked([(word, None) for word in name[1:]], most=None) for name in names]


def _titled(header: list[str], columns: Sequence[Sequence[str]], texts: list[int]) -> list[int]:
    """Of the columns of text, those that hold the words."""
    named = _word_column(header, texts)
    if named is not None:
        is_last_title = not any(header[named + 1 :])  # which then stands over all the rest
        return [column for column in texts if column >= named] if is_last_title else [named]
    # Titles may number the words, as word1 and word2 do.
    stems = {column: meaning.around_number(header[column]) for column in texts}
    stem_counts = Counter(filter(None, stems.values()))
    if max(stem_counts.values(), default=0) > 1:
        commonest_stem = max(stem_counts, key=stem_counts.__getitem__)
        return [column for column in texts if stems[column] == commonest_stem]
    # One cell may hold a whole list. A description may be longer than that, but has few commas.
    first_cells = {column: columns[column][0] for column in texts[:9]}
    sizes = {column: len(words_in([cell]).words) for column, cell in first_cells.items()}
    lists = [column for column in sizes if 3 * first_cells[column].count(",") > sizes[column] > 3]
    longest = max(lists or sizes, key=sizes.__getitem__)
    return [longest] if sizes[longest] > 3 else texts


def _kinds_of_list(body: TextRows, ids: list[str]) -> Sequence[str]:
    """A column, such as the model's name, under whose every value each topic has a list."""
    for cells in _columns(body)[:12]:
        kinds = len(set(cells))
        if 1 < kinds < 7 and not numeric(cells):
            sizes = Counter(zip(ids, cells, strict=True)).values()
            if len(sizes) == kinds * len(set(ids)) and min(sizes) == max(sizes) > 1:
                return cells
    return ()


def _spoilt(body: TextRows) -> str:
    """A remark on a column of numbers that has a text in it, if there is one."""
    for cells in _columns(body)[:12]:
        if 4 * sum(map(is_number, cells[:100])) > 3 * len(cells[:100]) and not numeric(cells):
            text = next(cell for cell in cells if cell and not numeric([cell]))
            return f"has {shown(text)} in a column of numbers, so it does not order the words."
    return ""


@dataclass(frozen=True)
class _NumberColumn:
    """A column of numbers in a table with a row for each word. It may rank or weigh the words."""

    title: str | None  # this is None in a table with no header
    cells: Sequence[str]

    @cached_property
    def values(self) -> list[float]:
        return [number(cell) or 0.0 for cell in self.cells]

    def is_titled(self, pattern: re.Pattern[str]) -> bool:
        return self.title is not None and meaning.means(pattern, self.title)

    def holds_ranks(self, list_length: int) -> bool:
        if self.is_titled(_RANK_TITLE):
            return True
        # Small counts may happen to run from 1 to the length of a list, too.
        if self.title is not None and (self.values[0] > 1 or self.is_titled(_WEIGHT_TITLE)):
            return False
        return set(self.values) in ({*range(list_length)}, {*range(1, list_length + 1)})

    def may_hold_weights(self, ids: list[str]) -> bool:
        if self.is_titled(_NO_WEIGHT_TITLE):
            return False
        # A figure that never varies within a topic describes the topic.
        varies = len(set(zip(ids, self.values, strict=True))) > len(set(ids))
        return varies and not counts_up(self.cells[:1000], known=())


def _long(header: list[str], body: TextRows, id_column: int, ids: list[str]) -> dict[str, Words]:
    """Each topic's words, in a table with a row for each word of each topic."""
    if len(set(ids)) < 2 or max(map(len, body)) > 12:
        return {}
    columns = dict(enumerate(_columns(body)))
    del columns[id_column]
    texts = [column for column, cells in columns.items() if not numeric(cells)]
    if not texts:
        return {}
    word_column = _word_column(header, texts)
    if word_column is None:
        if len(texts) > 2:
            return {}
        word_column = max(texts, key=lambda column: len(set(columns[column])))
    words = columns[word_column]
    if sum(len(cell.split()) > 3 for cell in words[:100]) > len(words[:100]) / 2:
        return {}  # these are lists of words, with some topic listed twice

    list_length = max(Counter(ids).values())
    ranks = []
    possible_weights = []
    for column, cells in columns.items():
        if column in texts:
            continue
        numbers = _NumberColumn(header[column] if header else None, cells)
        if numbers.holds_ranks(list_length):
            ranks.append(numbers)
        elif numbers.may_hold_weights(ids):
            possible_weights.append(numbers)
    weights = max(
        possible_weights,
        key=lambda numbers: (numbers.is_titled(_WEIGHT_TITLE), not numbers.cells[0].isdecimal()),
        default=None,
    )
    order = list(range(len(ids)))
    if ranks:
        order.sort(key=ranks[0].values.__getitem__)
    pairs: dict[str, list[tuple[str, float | None]]] = {topic: [] for topic in ids}
    for row in order:
        pairs[ids[row]].append((words[row], weights.values[row] if weights else None))
    return {topic: ranked(topic_pairs) for topic, topic_pairs in pairs.items()}
