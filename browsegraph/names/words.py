"""A topic's words and its id, as libraries and people write them."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from browsegraph.metadata.side_files import TextRows
from browsegraph.read.detect import names as meaning

MOST_WORDS = 50  # kept with a node, from a file that may hold a whole vocabulary


@dataclass(frozen=True)
class Words:
    """One topic's words, the weightiest first."""

    words: list[str]
    weights: list[float] | None = None
    label: str = ""  # Labeled LDA names its topics
    most: int | None = MOST_WORDS  # None where the file itself chose the top words
    repeats: int = 0

    @property
    def top(self) -> list[str]:
        return self.words[: self.most]


NUMBER = r"[-+]?(?:[0-9]+(?:[.,][0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
Pairs = Sequence[tuple[str, float | None]]

_NUMBER = re.compile(NUMBER + "%?")
_TEXT = r"""(?:\b[ub])?(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")"""
_WEIGHT = r"(-?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?)"
_UNQUOTED = r"""[^\s"',)]+(?:(?: [^\s+*]+)+(?= \+ ))?"""
_GENSIM = re.compile(rf"""{_WEIGHT} ?\* ?(?:\\?"(.*?)\\?"(?=[\s+']|\W*$)|({_UNQUOTED}))""")
_WORD_THEN_WEIGHT = re.compile(rf"[(\[{{ ]{_TEXT}\s*[,:]\s*{_WEIGHT}\s*[,)\]}}]")
_WEIGHT_THEN_WORD = re.compile(rf"[(\[]{_WEIGHT},\s*{_TEXT}[)\]]")
_WITH_WEIGHT = re.compile(
    rf"([^\s,;|+][^,;|]{{0,60}}?)\s*(?:[:=*]\s*|[(\[]\s*)({NUMBER})%?[)\]]?(?![^\s,;|])"
)
_MARKS = ",;|\uff0c\u3001\uff1b"  # with the commas and semicolon of Chinese and Japanese
_TIGHT_MARK = re.compile(rf"(?<=\S)[{_MARKS}](?=[^\s\d])")
_KEYWORD_MARK = re.compile(r"(?<=\w) \[(?:✓|<U\+2713>|\?|[0-9]{1,3})\]$")  # keyATM's
_WRAPPED = re.compile(r"\b(?:np|numpy)\.\w+\(([^()]*)\)")


@dataclass(frozen=True)
class Reading:
    """One way to take a file."""

    topics: dict[str, Words]
    where: str = "row"  # what a topic is
    says_topic: bool = False  # as "Topic 7" does, and a bare 7 does not
    in_order: bool = False  # there are no ids, and `topics` counts from 0
    certain: bool = False  # the layout leaves no doubt that these are words
    by_default: bool = False  # the ids are V1, V2, ..., which R gives to any columns
    remark: str = ""  # a notice to give, after the file's name, if this reading is chosen

    @cached_property
    def repeats(self) -> int:
        return sum(words.repeats for words in self.topics.values())

    @property
    def is_run(self) -> bool:
        numbers = set(self.topics) - {"-1"}
        return any(numbers == {str(i + first) for i in range(len(numbers))} for first in (0, 1))

    @property
    def has_lists(self) -> bool:
        return any(len(words.words) > 1 for words in self.topics.values())

    @property
    def has_words(self) -> bool:
        """Rather than numbers, or prose, which repeats itself."""
        first = [word for words in self.topics.values() for word in words.words[:20]]
        total = sum(len(words.words) for words in self.topics.values())
        listed = not self.in_order and all(words.most is None for words in self.topics.values())
        if total > 1 and len(set(first)) == 1:
            return False  # a second header, such as each column's type
        return 2 * sum(map(is_number, first)) < len(first) and (listed or 10 * self.repeats < total)


def in_order(lists: Iterable[Words], where: str = "row") -> Reading:
    return Reading({str(i): words for i, words in enumerate(lists)}, where, in_order=True)


def number(text: str) -> float | None:
    return float(text.rstrip("%").replace(",", ".")) if _NUMBER.fullmatch(text) else None


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def numeric(cells: Sequence[str]) -> bool:
    return any(cells) and all(is_number(cell) or cell in ("", "NA") for cell in cells)


def ranked(pairs: Pairs, most: int | None = MOST_WORDS) -> Words:
    pairs = [(word, weight) for word, weight in pairs if word]
    if all(len(word) > 2 and word[0] == word[-1] in "'\"" for word, _ in pairs):
        pairs = [(word[1:-1], weight) for word, weight in pairs]
    repeats = len(pairs) - len({word for word, _ in pairs})
    weighed = [(word, weight) for word, weight in pairs if weight is not None]
    if not weighed or len(weighed) < len(pairs):
        return Words([word for word, _ in pairs], None, "", most, repeats)
    weights = [weight for _, weight in weighed]
    # LSI lists its words by the size of their weights, whatever the sign.
    by_size = min(weights) < 0 < max(weights) and all(
        abs(a) >= abs(b) for a, b in pairwise(weights)
    )
    if not by_size:
        weighed.sort(key=lambda pair: -pair[1])
    return Words([w for w, _ in weighed], [w for _, w in weighed], "", most, repeats)


def words_in(cells: Sequence[str]) -> Words:
    """From one cell that holds a list, or from a cell for each word."""
    cells = [_KEYWORD_MARK.sub("", cell) for cell in cells if cell]
    text = " ".join(cells).replace("\xa0", " ")
    if pairs := written_by_code(text) or _with_weights(cells) or _with_weights(text.split()):
        return ranked(pairs, None)
    pairs = [(m[1], number(m[2])) for m in _WITH_WEIGHT.finditer(text) if len(text) < 1_000_000]
    if pairs and not _WITH_WEIGHT.sub("", text).strip(" ,;|+[]{}"):
        return ranked([(word.strip("[{'\" "), weight) for word, weight in pairs], None)
    # A title, and any figures before it.
    text, is_titled = re.subn(r"(?i)^.*words ?[:=] (?![0-9])", "", text) if cells[1:] else (text, 0)
    if text[:1] + text[-1:] == "[]":
        text = text[1:-1]
    if len(cells) == 1:
        text = _parted(text)
    # A cell, or an item of a list, is one word or phrase, unless it is too long for that.
    items = cells if len(cells) > 1 and not is_titled else re.split(r"[,;|] | [-|/+] ", text)
    if len(items) < 2 or any(len(item.split()) > 4 for item in items):
        items = text.split()
    items = [item.strip().rstrip(_MARKS + " ") or item for item in items]
    return ranked([(item, None) for item in items if item not in ("|", "+", "/", "-")], None)


def _parted(text: str) -> str:
    """A list with ", " between its items, where marks alone stood between them."""
    tight, spaces = len(_TIGHT_MARK.findall(text)), text.count(" ")
    if not spaces or (tight > 1 and 3 * tight > spaces):
        marks = _MARKS if re.search(f"[{_MARKS}:.]", text) or text.count("/") < 2 else "/"
        return ", ".join(filter(None, re.split(f"[{marks}] ?", text)))
    return text


def unwrapped(text: str) -> str:
    """NumPy prints 0.5 as np.float64(0.5)."""
    return _WRAPPED.sub(r"\1", text)


def written_by_code(text: str) -> Pairs:
    """gensim's 0.1*"word", and the lists, pairs and dicts that Python and R print."""
    if "*" in text and (found := _GENSIM.findall(text)) and (len(found) > 1 or '*"' in text):
        return [(quoted or bare, float(weight)) for weight, quoted, bare in found]
    if "'" not in text and '"' not in text:
        return []
    text = unwrapped(text)
    found = _WEIGHT_THEN_WORD.findall(text)
    if found and not any(weight.isdecimal() for weight, _, _ in found):  # else a topic's number
        return [(one or other, float(weight)) for weight, one, other in found]
    if found := _WORD_THEN_WEIGHT.findall(text):
        return [(one or other, float(weight)) for one, other, weight in found]
    if start := re.search(r"""(?:[\[{]|^\(|\bc\()\s*[ub]?['"]""", text):
        return [(a or b, None) for a, b in re.findall(_TEXT, text[start.start() :])]
    return []


def _with_weights(cells: Sequence[str]) -> Pairs:
    """A word, its weight, a word, its weight; or each weight first."""
    cells = [cell.strip(",;:()") for cell in cells if cell != "-"]
    for words, weights in ((cells[::2], cells[1::2]), (cells[1::2], cells[::2])):
        paired = len(words) == len(weights) and all(map(is_number, weights))
        paired = paired and (len(words) > 1 or not "".join(weights).isdecimal())
        if paired and 2 * sum(map(is_number, words)) < len(words):
            return [(word, number(weight)) for word, weight in zip(words, weights, strict=True)]
    return []


MOST_TITLES = 6  # rows above the first topic
TOPIC = r"(?:topics?|t[oó]pico|thema|th[eè]me|tema|cluster|component|factor|主题|主題|토픽|тема)"

_TOPIC_TITLE = re.compile(rf"(?:\w+ )?{TOPIC}(?: ?(?:id|no|nr|num|number|index|idx))?")
_ID = re.compile(
    r"(|[^\W\d_][^\d,]{0,19}?|#)((?<![^\W_])-1|[0-9]{1,9})(?:\.0+|th)?"
    r"(?:[ _.]?(?:top ?)?(?:words?|terms?))?:?",
    re.I,
)
_NOT_A_TOPIC = re.compile(r".*(?:word|term|rank|token|wort|mot|palabra|key|doc).*|w|top", re.I)


def is_id(cell: str, known: Collection[str]) -> bool:
    return cell in known or bool(_ID.fullmatch(cell))


def titles_topic(title: str) -> bool:
    return bool(_TOPIC_TITLE.fullmatch(meaning.plain(title)))


def topic_ids(cells: Sequence[str], known: Collection[str]) -> tuple[list[str], bool] | None:
    """The ids, if all the cells are ids of one kind, and whether they say that they are topics."""
    distinct = set(cells)
    matches = {cell: match for cell in distinct if (match := _ID.fullmatch(cell))}
    prefixes = {re.sub(r"[\W_]", "", match[1]).lower() for match in matches.values()}
    if len(matches) < len(distinct) or len(prefixes) != 1:
        named = 2 * sum(cell in known for cell in distinct) > len(distinct)
        return (list(cells), True) if named else None
    says = bool(re.search(TOPIC, prefix := prefixes.pop()))
    says = says or "-1" in distinct  # BERTopic's outliers, which no row number is
    if all(cell in known for cell in distinct):
        return list(cells), says
    if says or not _NOT_A_TOPIC.fullmatch(prefix):
        return [str(int(matches[cell][2])) for cell in cells], says
    return None


def counts_up(cells: Sequence[str], known: Collection[str]) -> bool:
    """As a header does that numbers its columns: 0,1,2 or word1,word2."""
    cells = [cell for cell in cells if cell]
    numbers = list(map(meaning.number_in, cells))
    run = any(numbers == list(range(first, first + len(cells))) for first in (0, 1))
    alike = run and len(set(map(meaning.around_number, cells))) == 1
    return len(cells) > 1 and (alike or (len(cells) == len(known) and set(cells) == set(known)))


_DOCUMENTS = ("doc", "document", "name", "file", "filename")


def table_of_weights(rows: TextRows, known: Collection[str]) -> Reading | None:
    """With the words over the columns. The document-topic matrix itself gives no topics."""
    for top, header in enumerate(rows[:MOST_TITLES]):
        body = rows[top + 1 :]
        words = len(header) > 2 and 2 * sum(map(is_number, header)) < len(header)
        if words and body and all(numeric(row[1:]) for row in body):
            return _read(header, body, known)
    return None


def _read(header: list[str], body: TextRows, known: Collection[str]) -> Reading | None:
    if len(header) + 1 == max(map(len, body)):
        header = ["", *header]
    corner, firsts = meaning.plain(header[0]), [row[0] for row in body]
    ids = topic_ids(firsts, known) if len(set(firsts)) == len(firsts) else None
    if numeric(firsts) and corner and not (counts_up(firsts, known) or titles_topic(corner)):
        ids = None  # they are the first word's counts
    words = header[bool(ids) :]
    figures = 2 * sum(map(meaning.names_metadata, words[:20])) >= len(words[:20])
    if not (ids or numeric(firsts)) or len(words) <= len(body) or figures:
        return None
    cells = ((row + [""] * len(header))[bool(ids) : len(header)] for row in body)
    weights = np.array([[number(cell) or 0.0 for cell in row] for row in cells])
    if corner in _DOCUMENTS or np.allclose(weights.sum(axis=0), 1, atol=0.02):
        return Reading({})
    pairs = (zip(words, row.tolist(), strict=True) for row in weights)
    lists = [ranked([pair for pair in some if pair[1]]) for some in pairs]
    return (
        Reading(dict(zip(ids[0], lists, strict=True)), says_topic=True) if ids else in_order(lists)
    )
