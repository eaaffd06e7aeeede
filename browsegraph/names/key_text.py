"""Topic words that are no table: what a program printed, JSON, lists and dicts."""

import ast
import json
import math
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import zip_longest
from numbers import Real
from statistics import median
from typing import Any, NamedTuple

from browsegraph.core import titles as meaning
from browsegraph.core.limits import Limits
from browsegraph.metadata.side_files import TextRows
from browsegraph.names.words import (
    MOST_TITLES,
    NUMBER,
    TOPIC,
    Pairs,
    Reading,
    Words,
    is_number,
    keyed,
    number,
    ranked,
    table_readings,
    topic_ids,
    unnumbered,
    unwrapped,
    words_in,
    written_by_code,
)
from browsegraph.read.tables import decoded

_PRINTED_ID = r"(?P<id>-1|[0-9]{1,9})(?:th|st|nd|rd)?(?![0-9]|\.[0-9])"
# Such headings are "Top words of topic #7:", "7 0.25" and "T07:".
_SAYS_TOPIC = re.compile(
    rf"(?:.{{0,60}}?[\W_])??{TOPIC}(?:[ _]?(?:id|no|nr|number))?[\s_#:.=\[(]*"
    rf"{_PRINTED_ID}(?P<rest>.*)",
    re.I,
)
_BARE_NUMBER = re.compile(rf"[\s#|(\[]*{_PRINTED_ID}(?=[\s:.,;)\]]|$)(?P<rest>.*)")
_PREFIXED_NUMBER = re.compile(rf"\D{{1,20}}?{_PRINTED_ID}\s*(?P<rest>:.*)")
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
_KEY = re.compile(rf"(?P<id>[0-9]+)\t{NUMBER}\t(?P<words>[^\t]*)")
_LONG_ROW = re.compile(r"\s+[0-9]+\s+\S+\s+[0-9]*\.[0-9]\S*")
_COUNTS = re.compile(r"[0-9]+ (?P<word>.+?)(?P<counts>(?: [0-9]+:[0-9]+)*) *")


def lines_of(text: str) -> list[str]:
    """The lines that have any text, without what a spreadsheet adds when it saves them again."""
    for pattern, plain in _RESPELLINGS:
        text = re.sub(pattern, plain, text)
    lines = (line.strip().rstrip(",;\t") for line in text.splitlines())
    return [
        line[1:-1].replace('""', '"') if re.fullmatch(r'"(?:[^"]|"")*"', line) else line
        for line in lines
        if re.search(r"[^\W_]", line)
    ]


def from_mallet(text: str) -> list[Reading]:
    """The reading of MALLET's keys, XML or --word-topic-counts-file, if the text is one."""
    if keys := _plain_keys(text):
        return [Reading(keys, says_topic=True, certain=True)]
    if re.match(r"\s*<(?:\?xml|topicModel|topics|model)\b", text):
        pairs = _from_xml(text)
    elif re.match(r"0 \S+(?: [0-9]+:[0-9]+)+ *[\r\n]", text):
        pairs = _from_word_counts(text)
    else:
        return []
    ids = sorted(pairs, key=lambda id_: (len(id_), id_))
    return [keyed(ids, (ranked(pairs[id_]) for id_ in ids))]


def _from_xml(text: str) -> Mapping[str, Pairs]:
    from xml.etree.ElementTree import ParseError, fromstring

    try:
        root = fromstring(text.strip())
    except ParseError:
        return {}
    return {
        topic.get("id", ""): [
            (word.text or "", number(word.get("count") or word.get("weight") or ""))
            for word in topic.iter("word")
        ]
        for topic in root.iter("topic")
    }


def _from_word_counts(text: str) -> Mapping[str, Pairs]:
    """Each line is `index word topic:count topic:count ...`."""
    pairs = defaultdict(list)
    for line in filter(str.strip, text.splitlines()):
        match = _COUNTS.fullmatch(line)
        if not match:
            return {}
        for entry in match["counts"].split():
            topic_id, count = entry.split(":")
            pairs[topic_id].append((match["word"], float(count)))
    return pairs


def _plain_keys(text: str) -> dict[str, Words]:
    """Each line is `topic TAB alpha TAB words`. A year, a dash or a quote mark is a word too."""
    lists: dict[str, str] = {}
    for line in filter(str.strip, text.splitlines()):
        match = _KEY.fullmatch(line)
        if not match:
            return {}
        id_ = str(int(match["id"]))
        if id_ in lists:
            return {}
        lists[id_] = match["words"].strip()
    # Words that are all marked up as lists, or have weights, come from some other program.
    marked_up = r"^[\"'(\[{]|[,;|(\[]|[0-9]\.[0-9]|[:=] ?[0-9]| / "
    if all(re.search(marked_up, words) or is_number(words) for words in lists.values() if words):
        return {}
    return {id_: Words(words.split(), most=None) for id_, words in lists.items()}


def columns_in(lines: Sequence[str]) -> TextRows:
    """The rows of columns lined up with spaces. R prints as many as fit, and the rest below."""
    columns: TextRows = []
    side_by_side = 0  # the last line of titles had this many
    for line in lines:
        titles = _COLUMN_TITLE.findall(line)
        only_titles = titles and not _COLUMN_TITLE.sub("", line).strip(" \\")
        if only_titles and (columns or len(titles) > 1):
            columns += [[re.sub(r"\[,(.*)\]", r"V\1", title.strip('"'))] for title in titles]
            side_by_side = len(titles)
        elif side_by_side:
            cells = [quoted or bare for quoted, bare in re.findall(r'"(.*?)"|(\S+)', line)]
            if len(cells) not in (side_by_side, side_by_side + 1):  # a row may have its number
                return []
            for column, cell in zip(columns[-side_by_side:], cells[-side_by_side:], strict=True):
                column.append(cell)
    return [list(row) for row in zip_longest(*columns, fillvalue="")]


class _Section(NamedTuple):
    """A topic's heading, and what follows it."""

    id: str
    rest: str  # what follows the id on its own line
    lines_below: list[str]


def printed_readings(lines: Sequence[str]) -> list[Reading]:
    """The reading of lines in which a heading starts each topic, if there are such headings."""
    first = next((at for at, line in enumerate(lines) if _SINGULAR.search(line)), 0)
    if first < MOST_TITLES and re.search(r"(?i)topics\W+[0-9]", "_".join(lines[:first])):
        lines = lines[first:]  # "Number of topics: 20" heads no topic
    for heading in (_SAYS_TOPIC, _BARE_NUMBER, _PREFIXED_NUMBER):  # the most telling first
        sections = _sections(lines, heading)
        if sections and all(_LONG_ROW.fullmatch(section.rest) for section in sections):
            # Those were the row numbers of a printed table.
            return printed_readings([section.rest.strip() for section in sections])
        if len(sections) < 2:
            continue
        ids = [section.id for section in sections]
        if len(set(ids)) < len(ids):
            return [_word_on_each_line(sections)]
        if heading is _SAYS_TOPIC or _are_spread(ids, len(lines)):
            return [keyed(ids, _lists_of(sections))]
    return []


def _sections(lines: Sequence[str], heading: re.Pattern[str]) -> list[_Section]:
    sections = []
    for line in lines:
        if match := heading.fullmatch(line):
            sections.append(_Section(str(int(match["id"])), match["rest"], lines_below=[]))
        elif sections:
            sections[-1].lines_below.append(line)
    return sections


def _word_on_each_line(sections: list[_Section]) -> Reading:
    """Ids that repeat must have one word each. Otherwise some topic is listed twice."""
    pairs = defaultdict(list)
    for section in sections:
        word, weight = _entry(_FIGURES.sub("", section.rest, count=1))
        if len(word.split()) != 1:
            return Reading({})
        pairs[section.id].append((word, weight))
    return Reading({id_: ranked(topic_pairs) for id_, topic_pairs in pairs.items()})


def _are_spread(ids: Sequence[str], lines: int) -> bool:
    """Whether bare numbers run through the file, rather than happen to start a few lists."""
    return 2 * len(ids) > lines or max(map(int, ids)) <= len(ids)


def _lists_of(sections: list[_Section]) -> list[Words]:
    """The words stand beside the headings or under them, wherever there are more."""
    beside = [_after_label(section.rest) for section in sections]
    if not sections[0].lines_below:
        return beside
    under = [_under_heading(section.lines_below) for section in sections]
    usual_beside = median(len(words.words) for words in beside)
    usual_under = median(len(words.words) for words in under)
    return beside if usual_beside >= min(usual_under, 5) else under


def _after_label(text: str) -> Words:
    """The words of `(12%): war army` or `Highest Prob: war, army`."""
    if pairs := written_by_code(text):
        return ranked(pairs, most=None)
    text = _LABEL.sub("", text + " ", count=1)
    cells = text.split()
    weights_come_first = len(cells) > 3 and len(cells) % 2 == 0 and all(map(is_number, cells[::2]))
    if not weights_come_first:
        text = _FIGURES.sub("", text, count=1)
    text = text.strip()
    if text.endswith('"') and text.count('"') < 3:  # R prints its text in quote marks
        text = text.strip('"')
    return words_in(text.split("\t"))


def _entry(line: str) -> tuple[str, float | None]:
    """The word on a line, and any weight on either side of it. A rank before it is dropped."""
    line = re.sub(r"^(?:[-*•] |[0-9]+[.)] )", "", line.strip())
    if pairs := written_by_code(line):
        return pairs[0] if len(pairs) == 1 else ("", None)
    if match := re.fullmatch(rf"(.{{1,99}}?)[\s:=,;(\[]+({NUMBER})%?[)\]]?", line):
        word, weight = match.groups()
        if not (is_number(word) and weight.isdecimal()):  # or it is a weight, and then a year
            return re.sub(r"^[0-9]+\s+", "", word).strip("\"' -"), number(weight)
    if match := re.fullmatch(rf"({NUMBER})%?[\s:,;*]+(.+)", line):
        weight, word = match.groups()
        is_rank = weight.isdecimal()
        return word.strip("\"' -"), None if is_rank else number(weight)
    return line, None


def _under_heading(lines: Sequence[str]) -> Words:
    """The lines under a heading have a word each, or are lists, of which the first counts."""
    if not lines:
        return Words([])
    if lines[0].startswith('[1] "'):  # R counts along a vector as it prints it
        return words_in([" ".join(re.findall(r'"(.*?)"', " ".join(lines)))])
    entries = [_entry(line) for line in lines]
    weighed = [
        (word, weight) for word, weight in entries if weight is not None and len(word.split()) < 4
    ]
    if len(weighed) > 1 and 2 * len(weighed) > len(entries):
        return ranked(weighed)
    single = [word for word, _ in entries if word and len(re.split(r"[\s,;]+", word)) < 3]
    if len(single) > 1 and 4 * len(single) > 3 * len(entries):
        return ranked([(word, None) for word in single if not word.endswith(":")])
    if lines[0].startswith("[") and not lines[0].endswith("]"):  # one list wraps over the lines
        return _after_label(", ".join(lines))
    titled = [
        line for line in lines if re.match(r"[\w ]{0,20}(?:words|terms|prob)\s*:", line, re.I)
    ]
    lists = [_after_label(line) for line in (*titled, *lines)[:6]]
    return next((words for words in lists if len(words.words) > 2), lists[0])


_WORDS = re.compile(r".*(?:word|term|token)s?|representation|text")
_WEIGHTS = re.compile(r".*(?:weight|prob|probabilit(?:y|ies)|score|value|count|beta)s?")
_ID = re.compile(r"(?:topic ?)?(?:id|no|num|number|index|idx)|topic")
_MOST_PRINTED = 2_000_000  # Python's parser needs a hundred bytes for each of these characters.


def parsed_object(data: bytes, name: str, limits: Limits) -> Any:
    """The value that a file spells out, whole or an item on each line. Other text gives None."""
    if data[:100].lstrip()[:1] not in (b"[", b"{", b"("):
        return None
    limits.check("json-bytes", len(data), f"{name} is too large. Keep fewer words for each topic")
    text = unwrapped(data.decode()).strip()
    lines_as_list = "[" + ",".join(filter(str.strip, text.splitlines())) + "]"
    for whole in (text, lines_as_list):
        parsers: list[Callable[[str], Any]] = [json.loads]
        if len(whole) < _MOST_PRINTED:
            parsers.append(_literal)
        for parse in parsers:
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
    """The readings of an array, a dict or a list. It may lie `depth` deep in the file's dicts."""
    if getattr(value, "ndim", 0) == 2:  # an array does not say which way its topics run
        return table_readings(_as_text(_plain(value)), known)
    value = _plain(value)
    if isinstance(value, dict):
        return _dict_readings(value, known, depth)
    if isinstance(value, list) and value:
        return _list_readings([_plain(entry) for entry in value], known)
    return []


def _dict_readings(value: dict[Any, Any], known: Collection[str], depth: int) -> list[Reading]:
    if _is_frame(value):
        index = dict.fromkeys(row for column in value.values() for row in column)
        rows = [[row, *(column.get(row, "") for column in value.values())] for row in index]
        return table_readings(_as_text([["", *value], *rows]), known)
    if named := topic_ids(list(map(str, value)), known):
        return [keyed(named.ids, map(_words, value.values()))]
    if depth >= 2:
        return []
    # The topics may be one of the dict's values. Those with a likely key are tried first.
    for key in sorted(
        value, key=lambda key: not re.search("word|term|repr|^tw$|^topics$", str(key))
    ):
        readings = object_readings(value[key], known, depth + 1)
        if any(reading.has_words and reading.has_lists for reading in readings):
            return readings
    return []


def _list_readings(entries: list[Any], known: Collection[str]) -> list[Reading]:
    are_pairs = all(  # gensim gives (id, words) for each topic
        isinstance(entry, list) and len(entry) == 2 and not isinstance(entry[1], Real)
        for entry in entries
    )
    if are_pairs and (named := topic_ids([str(id_) for id_, _ in entries], known)):
        return [keyed(named.ids, (_words(words) for _, words in entries))]
    are_records = all(isinstance(entry, dict) for entry in entries)
    if are_records and _field(entries[0], _WORDS) is not None:
        named = topic_ids([str(_field(entry, _ID)) for entry in entries], known)
        if named and len(set(named.ids)) == len(entries):
            return [keyed(named.ids, map(_words, entries))]
        if named:  # there is a record for each word of each topic
            titles = list(entries[0])
            rows = [[entry.get(title, "") for title in titles] for entry in entries]
            return table_readings(_as_text([titles, *rows]), known)
    return [unnumbered(map(_words, entries))]


def _as_text(rows: list[list[Any]]) -> TextRows:
    return [list(map(str, row)) for row in rows]


def _is_frame(value: dict[Any, Any]) -> bool:
    """Whether it is what pandas' to_json writes: a dict of columns, each a dict of rows."""
    return bool(value) and all(
        isinstance(column, dict) and column and all(str(row).isdecimal() for row in column)
        for column in value.values()
    )


def _plain(value: Any) -> Any:
    """The value as a dict or a list, if it is any kind of mapping, Series, array or tuple."""
    if isinstance(value, Mapping) or hasattr(value, "iloc"):
        return dict(value.items())
    value = value.tolist() if hasattr(value, "tolist") else value
    return decoded(list(value) if isinstance(value, tuple) else value)


def _field(record: dict[Any, Any], title: re.Pattern[str]) -> Any:
    """The value under the record's first key that fits the pattern, or None."""
    named = (value for key, value in record.items() if meaning.means(title, str(key)))
    return next(named, None)


def _words(entry: Any) -> Words:
    """The words of a text, a list of words or of pairs, a dict of weights, or a record of one."""
    entry = _plain(entry)
    if isinstance(entry, str):
        return words_in([entry])
    if isinstance(entry, dict):
        if all(isinstance(weight, Real) for weight in entry.values()):
            return _words(list(entry.items()))
        fields = {key: value for key, value in entry.items() if not isinstance(value, Real)}
        words = _plain(_field(fields, _WORDS))
        weights = _plain(_field(fields, _WEIGHTS))
        if isinstance(words, list) and isinstance(weights, list) and len(words) == len(weights):
            return _words(list(zip(words, weights, strict=True)))
        return _words(words)
    return ranked([_pair(item) for item in entry] if isinstance(entry, list) else [])


def _pair(item: Any) -> tuple[str, float | None]:
    """The word and any weight in an item of a list: a word, a pair in either order, or a dict."""
    item = _plain(item)
    if isinstance(item, dict):
        item = [_field(item, _WORDS), _field(item, _WEIGHTS)]
    parts = item if isinstance(item, list) else [item]
    word = next((part for part in parts if isinstance(part, str)), "")
    numbers = (float(part) for part in parts if isinstance(part, Real))
    return word.strip(), next(filter(math.isfinite, numbers), None)
