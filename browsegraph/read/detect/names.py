"""What the titles of columns and the names of documents show, such as a passage's work."""

import re
import unicodedata
from collections.abc import Sequence
from urllib.parse import unquote

_MAIN = "(?:dominant|assigned|top|main|best|max|primary)"
_ID = r"(?: ?(?:id|ids|no|nr|num|number|index|idx|key|code|name))?"


def _words(*choices: str) -> list[re.Pattern[str]]:
    """A pattern for each choice of words, which should go from the most telling to the least."""
    return [re.compile(f"(?:{choice}){_ID}") for choice in choices]


DOCUMENT = _words(
    "doc|docs|document|documents|user|customer|reader|patron|borrower|member|session|basket",
    "file|filename|path|url|source|from|person|actor|author|woman|order|invoice",
    "name|title|text|article|paper|book|chapter|speech|term|word|row|i",
    "id|identifier|index|idx|key",
)
PLAINLY_DOCUMENT, FILE_OR_PERSON, _, BARE_ID = DOCUMENT
TOPIC = _words(
    "topic|topics",
    "item|movie|film|product|isbn|asin|track|song|artist|game|target|to",
    "book|event|venue|tag|term|word|feature|cluster|component|theme|category|col|column|j",
)
PLAINLY_TOPIC = TOPIC[0]
MAIN_TOPIC = _words(f"{_MAIN} ?topic")
VALUE = _words(
    "gamma|theta|beta|(?:topic )?(?:proportion|probability|prob|prop|weight|share|prevalence)",
    "rating|stars|value|val|score|loading|percent|percentage|contribution|confidence|topic score|p",
    r"(?:\w+ )?counts?|n|n words|n tokens|freq|frequency|plays|quantity|amount|tf idf|x",
)
_METADATA = re.compile(
    r"(?:.* )?(?:id|index|idx|year|yr|date|decade|timestamp|count|length|len|tokens)"
    rf"|doc(?:id|num|no)|{_MAIN} ?(?:topic|prob|score|label|cluster|value|weight).*"
    r"|(?:n|num|number of) \w+|total (?:words|topics)|unnamed \d+|level \d|row|topic|cluster"
    r"|label|month|total|sum|score|prob|probability|entropy|confidence|sentiment|weight|page"
    r"|perplexity|coherence|exclusivity|(?:log )?likelihood"
    r"|pages|words|(?:x|y|pc|pca|umap|tsne|dim) ?[0-9xy]?"
)
# In a long table, these titles say something about the row other than its strength.
CIRCUMSTANCE = re.compile(
    rf"|{_METADATA.pattern}|(?:.* )?(?:time|ts|day|week|hour|age|price|rank|position|at)"
)
SAYS_TOPIC = re.compile(r".*(?:topic|thema|tema|theme|thème|component|factor|theta).*")
TOPICS_NUMBER = re.compile(rf".*topic{_ID}")
MODELS_TOPIC = re.compile(  # `topic_id` or `lda_topic`, but not `second_topic` or `true_topic`
    rf"(?!second|third|next|runner|true|gold|actual|manual|n |num)(?:\w+ )*topic(?: label|{_ID})"
)
RANK = re.compile(r"1|.*\b(?:top(?!ic)|rank|first|1st|best|main|primary|dominant|choice|place).*")
_ROW_NUMBER = re.compile(r"(?:text|doc|document|row|csvline|example|array)? ?([0-9]{1,18})")
_NUMBERED = re.compile(r"(?P<before>\D*)(?P<number>\d+)(?P<after>.*)", re.S)


def plain(name: str) -> str:
    """`movieId`, `movie_id` and `Movie ID` are all "movie id"; `user_id:token` is "user id"."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|:(?:token|float)$", " ", name)
    return " ".join(re.sub(r"[\W_]+", " ", name).lower().split())


def means(pattern: re.Pattern[str], name: str) -> bool:
    """Whether a title fits the pattern, however it is spelled."""
    return bool(pattern.fullmatch(plain(name)))


def matching(meanings: list[re.Pattern[str]], names: dict[int, str]) -> list[int]:
    """The columns whose names match the most telling pattern that any of them does."""
    plain_names = {column: plain(name) for column, name in names.items()}
    for pattern in meanings:
        columns = [column for column, name in plain_names.items() if pattern.fullmatch(name)]
        if columns:
            return columns
    return []


def means_any(meanings: list[re.Pattern[str]], name: str) -> bool:
    plain_name = plain(name)
    return any(pattern.fullmatch(plain_name) for pattern in meanings)


def names_a_document(name: str) -> bool:
    """Whether a column with this title may hold the documents' names. An index has no title."""
    return not name or means_any(DOCUMENT, name)


def names_metadata(name: str) -> bool:
    return not name or means(_METADATA, name)


def row_number(name: str) -> int | None:
    """The number in a name that programs give to a row that has none: 7, text7 or Document 7."""
    match = _ROW_NUMBER.fullmatch(plain(name))
    return int(match[1]) if match else None


def around_number(name: str) -> tuple[str, str] | None:
    """What stands before and after the number in `Topic_7`, `V7` or `7 war peace`."""
    match = _NUMBERED.fullmatch(name)
    return (plain(match["before"]), plain(match["after"])) if match else None


def number_in(name: str) -> int | None:
    """The first number in a name."""
    match = _NUMBERED.fullmatch(name)
    return int(match["number"][:100]) if match else None


EXTENSION = re.compile(r"\.(?:[a-z][a-z0-9]{0,4}|[A-Z]{3,4})$")
_LAST_NUMBER = re.compile(r"(?P<before>.*[^0-9]|)[0-9]+(?P<after>[^0-9]*)", re.S)
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_ENDS_A_TITLE = ")]}?!'\"’”»+"  # as in Emma (1815), O Pioneers! and C++
_PATH = re.compile(
    r"^(?:file:|[/\\]|[A-Za-z]:[/\\])|[/\\].*\.[a-zA-Z]\w{1,4}$|^\D[^/\\]*[/\\].+[/\\]"
)

# The titles of columns that name a passage's work, and its place there: book_id and chap_num.
_NUMBER = r"(?: ?(?:id|no|nr|n|num|number|index|idx|key|code|name))?"
WORK = re.compile(
    r"(?:book|novel|work|volume|vol|play|poem|text|doc|document|file|article|paper|speech|letter"
    rf"|interview|episode|film|title|source|gutenberg|ht|\w+(?= id$)){_NUMBER}|id"
)
POSITION = re.compile(
    r"(?:chap|chapter|para|paragraph|chunk|segment|seg|section|sec|passage|page|part|line|sent"
    r"|sentence|act|scene|turn|verse|stanza|slice|window|position|pos|seq|sequence|order|offset"
    rf"|\w+(?= (?:num|no|nr|number)$)){_NUMBER}"
)


def work_of(name: str) -> str:
    """The name without its last number and the marks that set that number off.

    The work of fed19_08 is fed19, and that of Emma0012.txt, Emma§12 or Emma (12) is Emma.
    """
    stem = EXTENSION.sub("", name)
    match = _LAST_NUMBER.fullmatch(stem)
    if not match:
        return stem
    before, after = match["before"], match["after"]
    if before[-1:] in _CLOSING:
        after = after.removeprefix(_CLOSING[before[-1]])
    # Even a mark that may end a title is none of it, if it is all that stands before the number.
    if before and _is_mark(before[-1]) and before[-1] not in _CLOSING.values():
        before = before[:-1]
    while before and _is_mark(before[-1]) and before[-1] not in _ENDS_A_TITLE:
        before = before[:-1]
    if not before and after and _is_mark(after[0]):  # the number comes first, as in 12§Emma
        after = after[1:]
    return (before + after).strip("-_. ")


def _is_mark(character: str) -> bool:
    """Whether it is punctuation, a symbol or a space. An accent belongs to its letter."""
    return unicodedata.category(character)[0] in "PSZ"


def short_names(names: Sequence[str]) -> list[str]:
    """The names with no more folders than tell them apart. Folders may reveal a user."""
    paths = {name: re.split(r"[/\\]", name) for name in names}
    for depth in range(1, max(map(len, paths.values()), default=0)):
        short = {name: "/".join(path[-depth:]) for name, path in paths.items()}
        if len(set(short.values())) == len(short):
            return [short[name] for name in names]
    return list(names)


def short_paths(names: Sequence[str]) -> list[str]:
    """The names, with those that are paths made short. MALLET names a document by its path."""
    paths = [name for name in names if _PATH.search(name)]
    short = {
        path: unquote(name) if path.startswith("file:") else name
        for path, name in zip(paths, short_names(paths), strict=True)
    }
    return [short.get(name) or name for name in names]


def shows_works(title: str) -> bool:
    """Whether a column with this title names a passage's work, or its place in that work."""
    return means(WORK, title) or means(POSITION, title)
