"""Topic words that are no table: what a program printed, JSON, lists and dicts."""

import ast
import json
import math
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import zip_longest
from numbers import Real
from statistics import median
from typing import Any

from browsegraph.core.errors import Limits
from browsegraph.metadata.side_files import TextRows
from browsegraph.names.words import (
    MOST_TITLES,
    NUMBER,
    TOPIC,
    Reading,
    Words,
    in_order,
    is_number,
    keyed,
    number,
    ranked,
    table_readings,
    topic_ids,
    unwrapped,
    words_in,
    written_by_code,
)
from browsegraph.read.detect import names as meaning
from browsegraph.read.tables import decoded

_PRINTED_ID = r"(-1|[0-9]{1,9})(?:th|st|nd|rd)?(?![0-9]|\.[0-9])"
# From the most telling to the least: "Top words of topic #7:", "7 0.25", "T07:".
_HEADINGS = [
    re.compile(
        rf"(?:.{{0,60}}?[\W_])??{TOPIC}(?:[ _]?(?:id|no|nr|number))?[\s_#:.=\[(]*{_PRINTED_ID}(.*)",
        re.I,
    ),
    re.compile(rf"[\s#|(\[]*{_PRINTED_ID}(?=[\s:.,;)\]]|$)(.*)"),
    re.compile(rf"\D{{1,20}}?{_PRINTED_ID}\s*(:.*)"),
]
_RESPELLINGS = [
    ("\uff1a", ": "),  # the Chinese colon
    (r"(?<!\w)\*\*(?=\w)|(?<=[\w:])\*\*(?!\w)", ""),  # Markdown
    (r"(?s)\n\W*(?:Covariate Words|Topic-Covariate Interactions):.*", ""),  # stm's other lists
    (r"(?m)^\[\[([0-9]+)\]\]", r"Topic \1"),  # R's lists
    (r"""(?<=[+"] )'\s+'""", ""),  # pprint wraps gensim's topics
    (r"""(?<="'\)), (?=\([0-9]+, )""", "\n"),  # and print puts them all on one line
]
_COLUMN_TITLE = re.compile(rf"\"?{TOPIC}[ _.#]*[0-9]+\"?|\[,[0-9]+\]", re.I)
_SINGULAR = re.compile(r"topic[\W_]*0*[01]\b", re.I)
_LABEL = re.compile(rf"^.*(?:[:=]|->)(?!\s*{NUMBER})(?=\s|[^\W\d])")
_FIGURE = rf"(?:[(\[][^()\[\]]*[0-9][^()\[\]]*[)\]]|(?:\w+=)?{NUMBER}%?(?!\S)|[-:.,;|)\]=*>]+)"
_FIGURES = re.compile(rf"(?:\s*{_FIGURE})*")
_KEY = re.compile(rf"([0-9]+)\t{NUMBER}\t([^\t]*)")
_LONG_ROW = re.compile(r"\s+[0-9]+\s+\S+\s+[0-9]*\.[0-9]\S*")
_COUNTS = re.compile(r"[0-9]+ (.+?)((?: [0-9]+:[0-9]+)*) *")


def lines_of(text: str) -> list[str]:
    """Without rules and empty lines, nor what a spreadsheet adds when it saves them again."""
    for pattern, plain in _RESPELLINGS:
        text = re.sub(pattern, plain, text)
    lines = (line.strip().rstrip(",;\t") for line in text.splitlines())
    return [
        line[1:-1].replace('""', '"') if re.fullmatch(r'"(?:[^"]|"")*"', line) else line
        for line in lines
        if re.search(r"[^\W_]", line)
    ]


def from_mallet(text: str) -> list[Reading]:
    """Its keys, its XML, and its --word-topic-counts-file: `index word topic:count ...`."""
    if keys := _plain_keys(text):
        return [Reading(keys, says_topic=True, certain=True)]
    pairs: dict[str, list[tuple[str, float | None]]] = defaultdict(list)
    if re.match(r"\s*<(?:\?xml|topicModel|topics|model)\b", text):
        from xml.etree.ElementTree import ParseError, fromstring

        try:
            topics = list(fromstring(text.strip()).iter("topic"))
        except ParseError:
            topics = []
        for topic in topics:
            pairs[topic.get("id", "")] = [
                (word.text or "", number(word.get("count") or word.get("weight") or ""))
                for word in topic.iter("word")
            ]
    elif re.match(r"0 \S+(?: [0-9]+:[0-9]+)+ *[\r\n]", text):
        for line in filter(str.strip, text.splitlines()):
            if not (match := _COUNTS.fullmatch(line)):
                return [Reading({})]
            for entry in match[2].split():
                topic_id, count = entry.split(":")
                pairs[topic_id].append((match[1], float(count)))
    else:
        return []
    ids = sorted(pairs, key=lambda id_: (len(id_), id_))
    return [keyed(ids, (ranked(pairs[id_]) for id_ in ids))]


def _plain_keys(text: str) -> dict[str, Words]:
    """`topic TAB alpha TAB words`, where a year, a dash or a quote mark is a word too."""
    lists: dict[str, str] = {}
    for line in filter(str.strip, text.splitlines()):
        if not (match := _KEY.fullmatch(line)) or (id_ := str(int(match[1]))) in lists:
            return {}
        lists[id_] = match[2].strip()
    marked = r"^[\"'(\[{]|[,;|(\[]|[0-9]\.[0-9]|[:=] ?[0-9]| / "  # as a list, or with weights
    if all(re.search(marked, words) or is_number(words) for words in lists.values() if words):
        return {}
    return {id_: Words(words.split(), most=None) for id_, words in lists.items()}


def columns_in(lines: Sequence[str]) -> TextRows:
    """Columns lined up with spaces. R prints as many as fit, and the rest underneath."""
    columns: TextRows = []
    count = 0
    for line in lines:
        titles = _COLUMN_TITLE.findall(line)
        if titles and not _COLUMN_TITLE.sub("", line).strip(" \\") and (columns or titles[1:]):
            columns += [[re.sub(r"\[,(.*)\]", r"V\1", t.strip('"'))] for t in titles]
            count = len(titles)
        elif count:
            cells = [quoted or bare for quoted, bare in re.findall(r'"(.*?)"|(\S+)', line)]
            if len(cells) not in (count, count + 1):
                return []
            for column, cell in zip(columns[-count:], cells[-count:], strict=True):
                column.append(cell)
    return [list(row) for row in zip_longest(*columns, fillvalue="")]


def printed_readings(lines: Sequence[str]) -> list[Reading]:
    first = next((i for i, line in enumerate(lines) if _SINGULAR.search(line)), 0)
    if first < MOST_TITLES and re.search(r"(?i)topics\W+[0-9]", "_".join(lines[:first])):
        lines = lines[first:]  # "Number of topics: 20" heads no topic
    for heading in _HEADINGS:
        blocks: list[tuple[str, str, list[str]]] = []
        for line in lines:
            if match := heading.fullmatch(line):
                blocks.append((str(int(match[1])), match[2], []))
            elif blocks:
                blocks[-1][2].append(line)
        ids = [id_ for id_, _, _ in blocks]
        if ids and all(_LONG_ROW.fullmatch(rest) for _, rest, _ in blocks):
            return printed_readings([rest.strip() for _, rest, _ in blocks])  # after row numbers
        if len(ids) > 1 and len(set(ids)) < len(ids):
            # A word on each line, or else topics that are listed twice.
            parts = [_entry(_FIGURES.sub("", rest, count=1)) for _, rest, _ in blocks]
            if not all(word and len(word.split()) == 1 for word, _ in parts):
                return [Reading({})]
            pairs = defaultdict(list)
            for id_, part in zip(ids, parts, strict=True):
                pairs[id_].append(part)
            return [Reading({id_: ranked(some) for id_, some in pairs.items()})]
        if len(ids) > 1 and (heading is _HEADINGS[0] or _spread(blocks, len(lines))):
            beside = [_after_label(rest) for _, rest, _ in blocks]
            under = [_block(below) for _, _, below in blocks]
            sizes = [median(len(words.words) for words in some) for some in (beside, under)]
            lists = beside if sizes[0] >= min(sizes[1], 5) or not blocks[0][2] else under
            return [keyed(ids, lists)]
    return []


def _spread(blocks: Sequence[tuple[str, str, list[str]]], lines: int) -> bool:
    """Whether bare numbers run through the file, rather than happen to start a few lists."""
    numbers = sorted(int(id_) for id_, _, _ in blocks)
    return 2 * len(blocks) > lines or numbers[-1] <= len(blocks)


def _after_label(text: str) -> Words:
    """The words of `(12%): war army` or `Highest Prob: war, army`."""
    if pairs := written_by_code(text):
        return ranked(pairs, None)
    text = _LABEL.sub("", text + " ", count=1)
    cells = text.split()
    weight_first = len(cells) > 3 and all(map(is_number, cells[::2])) and len(cells) % 2 == 0
    text = (text if weight_first else _FIGURES.sub("", text, count=1)).strip()
    if text.endswith('"') and text.count('"') < 3:  # R prints its text in quote marks
        text = text.strip('"')
    return words_in(text.split("\t"))


def _entry(line: str) -> tuple[str, float | None]:
    """A line that holds one word, perhaps with its rank before it or its weight on either side."""
    line = re.sub(r"^(?:[-*•] |[0-9]+[.)] )", "", line.strip())
    if pairs := written_by_code(line):
        return pairs[0] if len(pairs) == 1 else ("", None)
    match = re.fullmatch(rf"(.{{1,99}}?)[\s:=,;(\[]+({NUMBER})%?[)\]]?", line)
    if match and not (is_number(match[1]) and match[2].isdecimal()):
        return re.sub(r"^[0-9]+\s+", "", match[1]).strip("\"' -"), number(match[2])
    if match := re.fullmatch(rf"({NUMBER})%?[\s:,;*]+(.+)", line):
        return match[2].strip("\"' -"), None if match[1].isdecimal() else number(match[1])
    return line, None


def _block(lines: Sequence[str]) -> Words:
    """The lines under a heading: a word on each, or lists, of which the first counts."""
    if lines and lines[0].startswith('[1] "'):  # R counts along a vector as it prints it
        return words_in([" ".join(re.findall(r'"(.*?)"', " ".join(lines)))])
    entries = [_entry(line) for line in lines]
    weighed = [entry for entry in entries if entry[1] is not None and len(entry[0].split()) < 4]
    if len(weighed) > 1 and 2 * len(weighed) > len(entries):
        return ranked(weighed)
    single = [word for word, _ in entries if word and len(re.split(r"[\s,;]+", word)) < 3]
    if len(single) > 1 and 4 * len(single) > 3 * len(entries):
        return ranked([(word, None) for word in single if not word.endswith(":")])
    if lines and lines[0].startswith("[") and not lines[0].endswith("]"):  # a list that wraps
        return _after_label(", ".join(lines))
    titled = [
        line for line in lines if re.match(r"[\w ]{0,20}(?:words|terms|prob)\s*:", line, re.I)
    ]
    lists = [_after_label(line) for line in (*titled, *lines)[:6]]
    return max(lists, key=lambda words: len(words.words) > 2, default=Words([]))


_WORDS = re.compile(r".*(?:word|term|token)s?|representation|text")
_WEIGHTS = re.compile(r".*(?:weight|prob|probabilit(?:y|ies)|score|value|count|beta)s?")
_ID = re.compile(r"(?:topic ?)?(?:id|no|num|number|index|idx)|topic")
_MOST_PRINTED = 2_000_000  # characters; Python's parser needs a hundred times their size


def parsed_object(data: bytes, name: str, limits: Limits) -> Any:
    """The value that a file spells out, whole or an item a line; None if it is other text."""
    if data[:100].lstrip()[:1] not in (b"[", b"{", b"("):
        return None
    limits.check("json-bytes", len(data), f"{name} is too large. Keep fewer words for each topic")
    text = unwrapped(data.decode()).strip()
    for whole in (text, "[" + ",".join(filter(str.strip, text.splitlines())) + "]"):
        for parse in (json.loads, _literal)[: 1 + (len(whole) < _MOST_PRINTED)]:
            try:
                with warnings.catch_warnings(action="ignore"):
                    return parse(whole)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return None


def _literal(text: str) -> Any:
    if re.search(r"\w'\s+'\w", text):  # NumPy prints no commas, and Python would join its words
        text = re.sub(r"""(?<=['"\]])\s+(?=['"\[])""", ", ", text)
    return ast.literal_eval(text)


def object_readings(value: Any, known: Collection[str], depth: int = 0) -> list[Reading]:
    if getattr(value, "ndim", 0) == 2:  # an array does not say which way its topics run
        return table_readings([list(map(str, row)) for row in _plain(value)], known)
    value = _plain(value)
    if isinstance(value, dict):
        found = topic_ids(list(map(str, value)), known)
        if _is_frame(value):  # pandas' to_json
            index = list(dict.fromkeys(row for column in value.values() for row in column))
            rows = [[row, *(column.get(row, "") for column in value.values())] for row in index]
            return table_readings([list(map(str, r)) for r in (["", *value], *rows)], known)
        if found:
            return [keyed(found[0], map(_words, value.values()))]
        parts = sorted(
            value, key=lambda key: not re.search("word|term|repr|^tw$|^topics$", str(key))
        )
        inner = (object_readings(value[key], known, depth + 1) for key in parts if depth < 2)
        return next((some for some in inner if any(r.has_words and r.has_lists for r in some)), [])
    if not isinstance(value, list) or not value:
        return []
    entries = [_plain(entry) for entry in value]
    paired = all(
        isinstance(e, list) and len(e) == 2 and not isinstance(e[1], Real) for e in entries
    )
    if paired and (found := topic_ids([str(e[0]) for e in entries], known)):  # gensim's (id, words)
        return [keyed(found[0], (_words(entry[1]) for entry in entries))]
    if all(isinstance(entry, dict) for entry in entries):
        ids = [str(_field(entry, _ID)) for entry in entries]
        if _field(entries[0], _WORDS) is not None and (found := topic_ids(ids, known)):
            if len(set(found[0])) == len(ids):
                return [keyed(found[0], map(_words, entries))]
            rows = [[str(entry.get(key, "")) for key in entries[0]] for entry in entries]
            return table_readings([list(map(str, entries[0])), *rows], known)
    return [in_order(map(_words, entries))]


def _is_frame(value: dict[Any, Any]) -> bool:
    return bool(value) and all(
        isinstance(column, dict) and column and all(str(row).isdecimal() for row in column)
        for column in value.values()
    )


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping) or hasattr(value, "iloc"):
        return dict(value.items())
    value = value.tolist() if hasattr(value, "tolist") else value
    return decoded(list(value) if isinstance(value, tuple) else value)


def _field(record: dict[Any, Any], title: re.Pattern[str]) -> Any:
    named = (value for key, value in record.items() if meaning.means(title, str(key)))
    return next(named, None)


def _words(entry: Any) -> Words:
    """A text, a list of words or of pairs, a dict of weights, or a record that holds one."""
    entry = _plain(entry)
    if isinstance(entry, str):
        return words_in([entry])
    if isinstance(entry, dict):
        if all(isinstance(weight, Real) for weight in entry.values()):
            return _words(list(entry.items()))
        fields = {key: value for key, value in entry.items() if not isinstance(value, Real)}
        words, weights = _plain(_field(fields, _WORDS)), _plain(_field(fields, _WEIGHTS))
        if isinstance(words, list) and isinstance(weights, list) and len(words) == len(weights):
            return _words(list(zip(words, weights, strict=True)))
        return _words(words)
    return ranked([_pair(item) for item in entry] if isinstance(entry, list) else [])


def _pair(item: Any) -> tuple[str, float | None]:
    item = _plain(item)
    if isinstance(item, dict):
        item = [_field(item, _WORDS), _field(item, _WEIGHTS)]
    parts = item if isinstance(item, list) else [item]
    word = next((part for part in parts if isinstance(part, str)), "")
    numbers = (float(part) for part in parts if isinstance(part, Real))
    return word.strip(), next(filter(math.isfinite, numbers), None)
