"""Putting counts, lists and a user's own text into a message."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shown(text: str) -> str:
    """A user's value, quoted and short enough for one line."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(names: Iterable[str], most: int = 12) -> str:
    names = [name if name.isprintable() and len(name) <= 120 else shown(name) for name in names]
    if len(names) > most:
        names = [*names[: most - 2], "...", names[-1]]
    return ", ".join(names)


def and_list(items: Sequence[str]) -> str:
    """Join as "a, b and c"."""
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} and {items[-1]}"


def clause_list(items: Sequence[str]) -> str:
    """Join as `and_list` does, but with semicolons if the items have commas or an "and"."""
    if len(items) > 2 and any("," in item or " and " in item for item in items):
        return f"{'; '.join(items[:-1])}; and {items[-1]}"
    return and_list(items)


def suggestion(name: str, known: Iterable[str]) -> str:
    """The closest known names, or failing those the first few."""
    known = list(dict.fromkeys(known))
    by_case = {other.casefold(): other for other in known}
    wanted = name.casefold()
    close = [other for other in by_case if wanted and wanted in other][:4]
    close += get_close_matches(wanted, by_case, n=4)
    if close:
        return f"Did you mean {' or '.join(shown(by_case[c]) for c in dict.fromkeys(close))}?"
    return f"The known ones are: {listed(known)}."


_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_LONGEST = 90


def printable(text: str, longest: int = _LONGEST) -> str:
    """As typed, but with control characters spelled out and the middle of an essay left out."""
    lines = (re.sub("[ \t]+", " ", line).strip() for line in re.split("[\r\n]", text))
    text = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], "\n".join(filter(None, lines)))
    if text.count("\n") > 3:
        text = text.replace("\n", " ")
    return text if len(text) <= longest else f"{text[: longest - 31]}…{text[-30:]}"


def one_line(text: str, longest: int = _LONGEST) -> str:
    return printable(text, longest).replace("\n", " ")
