"""What documents' names show of the works that they were cut from."""

import re
from collections.abc import Sequence

from browsegraph.read.detect.names import plain

EXTENSION = re.compile(r"\.(?:[a-z][a-z0-9]{0,4}|[A-Z]{3,4})$")
_LAST_NUMBER = re.compile(r"(.*?)[-_.:,#/\\ ]*[0-9]+([^0-9]*)", re.S)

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
    """A name without its last run of digits: fed19 of fed19_08, and Emma of Emma0012.txt."""
    stem = EXTENSION.sub("", name)
    found = _LAST_NUMBER.fullmatch(stem)
    return (found[1] + found[2]).strip("-_. ") if found else stem


def short_names(names: Sequence[str]) -> list[str]:
    """With no more of their paths than tells them apart: folders give away users and projects."""
    paths = {name: re.split(r"[/\\]", name) for name in names}
    for depth in range(1, max(map(len, paths.values()), default=0)):
        short = {name: "/".join(path[-depth:]) for name, path in paths.items()}
        if len(set(short.values())) == len(short):
            return [short[name] for name in names]
    return list(names)


def shows_works(title: str) -> bool:
    return bool(WORK.fullmatch(plain(title)) or POSITION.fullmatch(plain(title)))
