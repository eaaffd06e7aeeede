"""The errors a user can act on, the notices that stop short of one, and the size limits."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from difflib import get_close_matches

_heard: ContextVar[list[str] | None] = ContextVar("heard", default=None)
_is_quiet: ContextVar[bool] = ContextVar("is_quiet", default=False)


def notice(message: str, shared: str | bool = False) -> None:
    """`shared` says what a page may tell its readers: True for this very message, or a wording
    with no file, document or value of the user's in it."""
    if _is_quiet.get():
        return
    if shared and (heard := _heard.get()) is not None:
        heard.append(message if shared is True else shared)
    logging.getLogger("browsegraph").warning(message)


@contextmanager
def noting() -> Iterator[list[str]]:
    """What the notices given meanwhile allow a page to tell its readers."""
    heard: list[str] = []
    token = _heard.set(heard)
    try:
        yield heard
    finally:
        _heard.reset(token)


@contextmanager
def quietly() -> Iterator[None]:
    """Drop the notices that are given meanwhile, as when a file is only being tried."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


class BrowsegraphError(Exception):
    """Something the user can put right. The message names the cause and the fix."""


class InputError(BrowsegraphError, ValueError):
    """The data cannot be read, or cannot give what was asked for."""


class WrongInputs(InputError):
    """Files were given in the wrong way, and `arguments` is the right way to type them."""

    def __init__(self, problem: str, arguments: str) -> None:
        super().__init__(problem, arguments)
        self.problem = problem
        self.arguments = arguments

    def __str__(self) -> str:
        return f"{self.problem} Give them as: {self.arguments}"


class UsageError(BrowsegraphError, ValueError):
    """The options contradict each other, or one cannot apply."""


def refuse_if(condition: object, message: str) -> None:
    if condition:
        raise UsageError(message)


def check_choice(flag: str, value: object, choices: Iterable[str]) -> None:
    known = list(choices)
    if value is not None and value not in known:
        raise UsageError(f"{flag} must be one of {', '.join(known)}, not {value!r}.")


def check_range(flag: str, value: float | None, low: float = float("-inf")) -> None:
    """Refuse a number that is below `low`, infinite or NaN."""
    bound = f" of at least {low:g}" if low > float("-inf") else ""
    if value is not None and not (low <= value and abs(value) < float("inf")):
        raise UsageError(f"{flag} must be a number{bound}, not {value}.")


def missing_extra(feature: str, extra: str, package: str) -> BrowsegraphError:
    return BrowsegraphError(
        f'{feature} needs {package}. In your clone of browsegraph, run: pip install ".[{extra}]"'
    )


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


# Each is checked before the allocation that it guards. name: (default, what is counted)
LIMITS = {
    "line-bytes": (32_000_000, "bytes in one line"),
    "columns": (500_000, "columns"),
    "empty-columns": (2_000_000, "empty columns in a sparse matrix"),
    "unpacked-bytes": (500_000_000, "bytes unpacked into memory"),
    "json-bytes": (50_000_000, "bytes of JSON"),
    "sheet-cells": (25_000_000, "cells in a sheet"),
    "dense-nodes": (10_000, "nodes in a dense matrix"),
    "held-values": (500_000_000, "values held in memory"),
    "group-values": (250_000_000, "values for groups x topics x topics"),
    "resample-values": (250_000_000, "values for resamples x topics x topics"),
    "edges": (50_000_000, "edges"),
    "file-edges": (2_000_000, "edges in a GraphML or JSON file"),
    "picture-edges": (50_000, "edges in a picture"),
    "report-edges": (3_000, "edges in a report"),
}


@dataclass(frozen=True)
class Limits:
    changed: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, value in self.changed.items():
            check_choice("--limit", name, LIMITS)
            check_range(f"--limit {name}", value, 1)

    def __getitem__(self, name: str) -> int:
        return self.changed.get(name, LIMITS[name][0])

    def excess(self, name: str, amount: int, way_out: str) -> str:
        return (
            f"{amount:,} {LIMITS[name][1]} is over the limit of {self[name]:,}. "
            f"{way_out}, or raise the limit with --limit {name}=N."
        )

    def check(self, name: str, amount: int, way_out: str) -> None:
        if amount > self[name]:
            raise InputError(self.excess(name, amount, way_out))
