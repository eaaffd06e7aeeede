"""A topic's words and its id as libraries and people write them, and the tables that hold them.

`known` are the ids of the matrix's topics, if there is a matrix.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise, zip_longest

import numpy as np

from browsegraph.core.errors import listed, shown
from browsegraph.metadata.side_files import TextRows
from browsegraph.read.detect import names as meaning
from browsegraph.read.detect.sample import filled_width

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
        chosen = not self.in_order and all(words.most is None for words in self.topics.values())
        if total > 1 and len(set(first)) == 1:
            return False  # a second header, such as each column's type
        return 2 * sum(map(is_number, first)) < len(first) and (chosen or 10 * self.repeats < total)


def in_order(lists: Iterable[Words], where: str = "row") -> Reading:
    return Reading({str(i): words for i, words in enumerate(lists)}, where, in_order=True)


def keyed(ids: Sequence[str], lists: Iterable[Words]) -> Reading:
    """Empty if a topic is listed twice."""
    topics = dict(zip(ids, lists, strict=True))
    return Reading(topics if len(topics) == len(ids) else {}, says_topic=True)


def number(text: str) -> float | None:
    return float(text.rstrip("%").replace(",", ".")) if _NUMBER.fullmatch(text) else None


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def numeric(cells: Sequence[str]) -> bool:
    return any(cells) and all(is_number(cell) or cell in ("", "NA") for cell in cells)


def ranked(pairs: Pairs, most: int | None = MOST_WORDS) -> Words:
    pairs = [(word.replace("\n", " "), weight) for word, weight in pairs if word]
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
    return meaning.means(_TOPIC_TITLE, title)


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


def table_of_weights(rows: TextRows, known: Collection[str]) -> Reading | None:
    """A weight for every word of every topic, with the words over the columns, as in scikit-learn's
    `components_`. The document-topic matrix itself gives no topics."""
    for top, header in enumerate(rows[:MOST_TITLES]):
        body = rows[top + 1 :]
        has_words = len(header) > 2 and 2 * sum(map(is_number, header)) < len(header)
        if has_words and body and all(numeric(row[1:]) for row in body):
            break
    else:
        return None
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
    if corner in ("doc", "document", "name", "file", "filename") or np.allclose(
        weights.sum(axis=0), 1, atol=0.02
    ):
        return Reading({})
    pairs = (zip(words, row.tolist(), strict=True) for row in weights)
    lists = [ranked([pair for pair in some if pair[1]]) for some in pairs]
    return keyed(ids[0], lists) if ids else in_order(lists)


# --- Tables.


_WORD_TITLES = [
    re.compile(r"(?:top |key ?)?(?:words|terms)|keys|representation"),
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
    """The columns are tried as the rows are, by turning the table."""
    rows = _with_labels_first(_tidied(rows))
    if not rows:
        return []
    found = _along(rows, known, "row")
    width = max(map(len, rows))
    top = next(i for i, row in enumerate(rows) if 2 * len(row) > width)
    table = rows[top:]
    if len(table) > 1 and len(table[0]) + 1 == len(table[1]) == width:  # R omits the corner
        table = [["", *table[0]], *table[1:]]
    if meaning.means(_RANK_TITLE, table[0][0]):  # of the first column, not the first row
        table = [["", *table[0][1:]], *table[1:]]
    if width * len(table) <= 4 * sum(map(len, table)):
        turned = _with_weights_beside([list(c) for c in zip_longest(*table, fillvalue="")])
        found += [r for r in _along(turned, known, "column") if len(r.topics) > 1]
    return found


def _tidied(rows: TextRows) -> TextRows:
    rows = [row[: filled_width(row)] for row in rows if any(c.strip("-=:+` ") for c in row)]
    margin = min((next(i for i, cell in enumerate(row) if cell) for row in rows), default=0)
    rows = [row[margin:] for row in rows] if margin else rows
    if [len(row) for row in rows[:2]] == [2, 4] and numeric([*rows[0], *rows[1][:3]]):
        # Polylingual: a line per language under each topic. The first gives the words.
        return [[*a, b[3]] for a, b in pairwise(rows) if len(a) == 2 and len(b) == 4]
    return rows


def _with_labels_first(rows: TextRows) -> TextRows:
    """Orange may put the names of a table's rows after its weights, and adds each topic's share."""
    top = next((at for at, row in enumerate(rows[:MOST_TITLES]) if any(map(_is_marginal, row))), 0)
    table = rows[top:]
    if len(table) < 2 or len(table[0]) < 3:
        return rows
    header, first_row = table[0], _padded(table[1], len(table[0]))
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
    """Where each column of words has one of weights after it, join the two."""
    own = columns[len(columns) % 2 :]
    words, weights = own[::2], own[1::2]
    start = 2 if words and _word_column(words[0][1:2]) is not None else 1  # a second header
    if len(words) < 2 or any(numeric(column[start:]) for column in words):
        return columns
    if not all(numeric(column[start:]) for column in weights):
        return columns
    # Weights fall within a topic. If they do so only downwards, "Word_7" heads topic 7.
    figures = [[number(cell) or 0.0 for cell in column[start:]] for column in weights]
    if (np.diff(figures, axis=1) <= 0).all() and (np.diff(figures, axis=0) > 0).any():
        for some in words:
            some[0] = re.sub(r"(?i)^(?:word|term)s?(?=[ _.]?[0-9]+$)", "Topic", some[0])
    return [
        [some[0], *chain.from_iterable(zip(some[start:], theirs[start:], strict=True))]
        for some, theirs in zip(words, weights, strict=True)
    ]


def _along(rows: TextRows, known: Collection[str], where: str) -> list[Reading]:
    """The readings that find a topic in a row, or in several."""
    if weights := table_of_weights(rows, known):
        return [replace(weights, where=where)]
    titled = [c for row in rows[:MOST_TITLES] for c, t in enumerate(row[:9]) if titles_topic(t)]
    tried = (_by_ids(rows, column, known) for column in dict.fromkeys([0, 1, 2, *titled]))
    found = [one for one in tried if one]
    # A column that is headed "topic" comes before an index.
    chosen = [reading for reading, titled in found if titled or reading.says_topic]
    chosen = chosen or [reading for reading, _ in found] or _bare(rows, known, where)
    return [replace(reading, where=where) for reading in chosen]


def _bare(rows: TextRows, known: Collection[str], where: str) -> list[Reading]:
    """Lists with no ids."""
    top = rows[0]
    numbered = any(counts_up(titles, known) for titles in (top, top[1:], top[::2]))
    titled = sum(map(bool, top)) < 3 and (_word_column(top) is not None or titles_topic(top[0]))
    body = rows[numbered or titled :]
    cells = [cell for row in body for cell in row[:20]]
    if where == "column" and (
        min(len(body), len(top)) < 2
        or any(numeric(row[1:]) for row in body)
        or 4 * sum(" " in cell or not cell for cell in cells) > len(cells)
    ):
        return []
    starts = [(row[0].partition(" ")[0], row[0] if row[1:] else "") for row in body]
    if 2 * sum(is_id(word, known) or is_id(cell, known) for word, cell in starts) >= len(body):
        return []
    return [in_order(map(words_in, _without_fronts(body)))]


def _without_fronts(body: TextRows) -> TextRows:
    """Without the share or the name that stands before each list."""
    firsts, rests = [row[0] for row in body], [row[1:] for row in body]
    if all(re.match(r"[^:]+: [^\W\d]", first) for first in firsts):
        return [[row[0].partition(": ")[2], *row[1:]] for row in body]
    shares = numeric(firsts) and not any(is_number(cell) for rest in rests for cell in rest[1:2])
    names = 2 * sum(first[:1].isupper() and ", " not in first for first in firsts) > len(body) > 1
    plain = all(" ".join(rest).islower() for rest in rests)
    return rests if all(rests) and (shares or (names and plain)) else body


def _by_ids(rows: TextRows, column: int, known: Collection[str]) -> tuple[Reading, bool] | None:
    """The reading that has its ids in this column, and whether the column's title says so."""
    cells = [row[column] if column < len(row) else "" for row in rows]
    start = len(rows) > 1 and counts_up(rows[0], known)
    tops = range(start, min(len(cells), MOST_TITLES))
    first = next((i for i in tops if is_id(cells[i], known)), None)
    if first is None:
        return None
    header, body, cells = rows[first - 1] if first else [], rows[first:], cells[first:]
    width = max(map(len, body))
    if len(header) == width - 1 > 1 and not titles_topic(header[0]) and header[0]:
        header = ["", *header]  # R omits the title of its row names
    header = header + [""] * (width - len(header)) if len(header) > 1 else []
    title = meaning.plain(header[column]) if header else ""
    if titles_topic(title):  # a spreadsheet may name a topic only on its first row
        for row in range(1, len(cells)):
            cells[row] = cells[row] or cells[row - 1]
    if not (found := topic_ids(cells, known)):  # a total or notes may follow
        end = next((i for i, cell in enumerate(cells) if not is_id(cell, known)), 0)
        found = topic_ids(cells[:end], known) if end > max(1, len(body) - 4) else None
        if not found or not (found[1] or titles_topic(title)):
            return None
        body = body[:end]
    if _RANK_TITLE.fullmatch(title):
        return None
    (ids, says), remark = found, ""
    if len(set(ids)) == len(ids):
        topics = dict(zip(ids, _lists(header, body, column), strict=True))
    else:
        if kinds := _kinds_of_list(body, ids):
            remark = (
                f"has lists for {listed(dict.fromkeys(kinds))}. Took those for {kinds[0]}; for "
                "another, keep only its rows."
            )
            kept = [i for i, kind in enumerate(kinds) if kind == kinds[0]]
            ids, body = [ids[i] for i in kept], [body[i] for i in kept]
        topics, remark = _long(header, body, column, ids), _spoilt(body) or remark
    if len(topics) < 2 < len(rows):
        return None
    reading = Reading(topics, says_topic=says, by_default=cells[0] == "V1", remark=remark)
    return (reading, titles_topic(title)) if topics else None


def _word_column(header: Sequence[str], among: Sequence[int] | None = None) -> int | None:
    titles = {c: meaning.plain(header[c]) for c in among or range(len(header)) if header}
    for pattern in _WORD_TITLES:
        if found := [c for c, title in titles.items() if pattern.fullmatch(title)]:
            return found[-1] if pattern is _WORD_TITLES[0] else found[0]
    return None


def _columns(body: TextRows) -> list[Sequence[str]]:
    return list(zip_longest(*body, fillvalue=""))


def _lists(header: list[str], body: TextRows, id_column: int) -> list[Words]:
    """A row for each topic."""
    labeled = not header and not id_column and max(map(len, body)) == 4
    if labeled and all(len(row) > 2 and row[2].isdecimal() for row in body):  # Labeled LDA
        return [replace(words_in(row[3:]), label=row[1]) for row in body]
    columns = _columns(body)
    texts = [c for c, cells in enumerate(columns) if any(cells) and not numeric(cells)]
    # One spoilt cell does not turn a column of figures into words.
    texts = [c for c in texts if 2 * sum(map(is_number, columns[c])) <= len(body)]
    texts = [c for c in texts if c != id_column and not all(map(_FIGURES.fullmatch, columns[c]))]
    # Words have a title or several to a row, as the names in a document-topic matrix do not.
    if not texts or (len(texts) == 1 and len(columns) > texts[0] + 2 and not header):
        return [Words([]) for _ in body]
    for c in texts if _word_column(header, texts) is None else ():
        names = [row[c].split("_") for row in body if row[c:] and row[c].count("_") > 2]
        if [name[0] for name in names] == list(columns[id_column]):  # BERTopic's 7_war_army_navy
            return [ranked([(word, None) for word in name[1:]], None) for name in names]
    own = _titled(header, columns, texts) if header else texts
    start, stop = own[0], own[-1] + 1
    if len(own) > 1 and own == list(range(start, stop, 2)):  # weights stand between the words
        start, stop = (start, stop + 1) if stop < len(columns) else (start - 1, stop)
    elif own[-1] == texts[-1] and len(set(map(len, body))) > 1 and not any(header[stop:]):
        stop = len(columns)
    return [words_in([cell for cell in row[start:stop] if cell != "NA"]) for row in body]


def _titled(header: list[str], columns: Sequence[Sequence[str]], texts: list[int]) -> list[int]:
    """Of the columns of text, those that hold the words."""
    if (named := _word_column(header, texts)) is not None:
        return [named] if any(header[named + 1 :]) else [c for c in texts if c >= named]
    stems = {c: stem for c in texts if (stem := meaning.around_number(header[c]))}
    for stem, count in Counter(stems.values()).most_common(1):
        if count > 1:
            return [c for c in stems if stems[c] == stem]
    sizes = {c: len(words_in(columns[c][:1]).words) for c in texts[:9]}
    # A description may be longer than a list, but has few commas.
    lists = [c for c in sizes if 3 * columns[c][0].count(",") > sizes[c] > 3]
    longest = max(lists or sizes, key=sizes.__getitem__)
    return [longest] if sizes[longest] > 3 else texts


def _kinds_of_list(body: TextRows, ids: list[str]) -> Sequence[str]:
    """A column, such as the model's name, under whose every value each topic has a list."""
    for cells in _columns(body)[:12]:
        if 1 < (kinds := len(set(cells))) < 7 and not numeric(cells):
            sizes = Counter(zip(ids, cells, strict=True)).values()
            if len(sizes) == kinds * len(set(ids)) and min(sizes) == max(sizes) > 1:
                return cells
    return ()


def _spoilt(body: TextRows) -> str:
    for cells in _columns(body)[:12]:
        if 4 * sum(map(is_number, cells[:100])) > 3 * len(cells[:100]) and not numeric(cells):
            text = next(cell for cell in cells if cell and not numeric([cell]))
            return f"has {shown(text)} in a column of numbers, so it does not order the words."
    return ""


def _long(header: list[str], body: TextRows, id_column: int, ids: list[str]) -> dict[str, Words]:
    """A row for each word of each topic."""
    if len(set(ids)) < 2 or max(map(len, body)) > 12:
        return {}
    columns = dict(enumerate(_columns(body)))
    del columns[id_column]
    texts = [c for c, cells in columns.items() if not numeric(cells)]
    if not texts:
        return {}
    word = _word_column(header, texts)
    if word is None:
        if len(texts) > 2:
            return {}
        word = max(texts, key=lambda c: len(set(columns[c])))
    if sum(len(cell.split()) > 3 for cell in columns[word][:100]) > len(body[:100]) / 2:
        return {}  # lists of words, with some topic listed twice
    titles = {c: meaning.plain(header[c]) if header else "?" for c in columns if c not in texts}
    values = {c: [number(cell) or 0.0 for cell in columns[c]] for c in titles}
    size = max(Counter(ids).values())
    ranks = [
        c
        for c, title in titles.items()
        if _RANK_TITLE.fullmatch(title)
        or (
            set(values[c]) in ({*range(size)}, {*range(1, size + 1)})
            and not (header and (values[c][0] > 1 or _WEIGHT_TITLE.fullmatch(title)))
        )
    ]
    numbers = [c for c, t in titles.items() if c not in ranks and not _NO_WEIGHT_TITLE.fullmatch(t)]
    # A figure that never varies within a topic describes the topic.
    numbers = [c for c in numbers if len(set(zip(ids, values[c], strict=True))) > len(set(ids))]
    weight = max(
        (c for c in numbers if not counts_up(columns[c][:1000], ())),
        key=lambda c: (bool(_WEIGHT_TITLE.fullmatch(titles[c])), not columns[c][0].isdecimal()),
        default=None,
    )
    order = sorted(range(len(ids)), key=values[ranks[0]].__getitem__) if ranks else range(len(ids))
    pairs: dict[str, list[tuple[str, float | None]]] = {topic: [] for topic in ids}
    for row in order:
        own = None if weight is None else values[weight][row]
        pairs[ids[row]].append((columns[word][row], own))
    return {topic: ranked(some) for topic, some in pairs.items()}
