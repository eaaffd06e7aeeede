"""What the title of a column says that it holds, however it is spelled."""

import re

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


def shows_works(title: str) -> bool:
    """Whether a column with this title names a passage's work, or its place in that work."""
    return means(WORK, title) or means(POSITION, title)
