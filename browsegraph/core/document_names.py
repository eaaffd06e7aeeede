"""What a document's name shows: the work that it was cut from, and the folders to leave out."""

import re
import unicodedata
from collections.abc import Sequence
from urllib.parse import unquote

EXTENSION = re.compile(r"\.(?:[a-z][a-z0-9]{0,4}|[A-Z]{3,4})$")
_LAST_NUMBER = re.compile(r"(?P<before>.*[^0-9]|)[0-9]+(?P<after>[^0-9]*)", re.S)
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_ENDS_A_TITLE = ")]}?!'\"’”»+"  # as in Emma (1815), O Pioneers! and C++
_PATH = re.compile(
    r"^(?:file:|[/\\]|[A-Za-z]:[/\\])|[/\\].*\.[a-zA-Z]\w{1,4}$|^\D[^/\\]*[/\\].+[/\\]"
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
