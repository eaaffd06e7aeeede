"""Topic words in a table. Its columns are tried as its rows are, by turning it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain, pairwise, zip_longest

from browsegraph.core.errors import listed, shown
from browsegraph.metadata.side_files import TextRows
from browsegraph.names.words import (
    MOST_TITLES,
    Reading,
    Words,
    counts_up,
    in_order,
    is_id,
    is_number,
    number,
    numeric,
    ranked,
    table_of_weights,
    titles_topic,
    topic_ids,
    words_in,
)
from browsegraph.read.detect import names as meaning
from browsegraph.read.detect.sample import filled_width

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
    rows = _tidied(rows)
    if not rows:
        return []
    found = _along(rows, known, "row")
    width = max(map(len, rows))
    top = next(i for i, row in enumerate(rows) if 2 * len(row) > width)
    table = rows[top:]
    if len(table) > 1 and len(table[0]) + 1 == len(table[1]) == width:  # R omits the corner
        table = [["", *table[0]], *table[1:]]
    if _RANK_TITLE.fullmatch(meaning.plain(table[0][0])):  # of the first column, not the first row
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
    if _falling(figures) and not _falling(zip(*figures, strict=True)):
        for some in words:
            some[0] = re.sub(r"(?i)^(?:word|term)s?(?=[ _.]?[0-9]+$)", "Topic", some[0])
    return [
        [some[0], *chain.from_iterable(zip(some[start:], theirs[start:], strict=True))]
        for some, theirs in zip(words, weights, strict=True)
    ]


def _falling(lists: Iterable[Sequence[float]]) -> bool:
    return all(a >= b for weights in lists for a, b in pairwise(weights))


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
    first = next(
        (i for i, c in enumerate(cells[:MOST_TITLES]) if i >= start and is_id(c, known)), None
    )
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
    texts = [
        c for c in texts if c != id_column and 2 * sum(map(is_number, columns[c])) <= len(body)
    ]
    texts = [c for c in texts if not all(map(_FIGURES.fullmatch, columns[c]))]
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
            return (
                f"has {shown(text)} in a column of numbers, which was not used to order the words."
            )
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
        pairs[ids[row]].append(
            (columns[word][row], None if weight is None else values[weight][row])
        )
    return {topic: ranked(some) for topic, some in pairs.items()}
