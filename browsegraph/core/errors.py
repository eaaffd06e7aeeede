"""The errors that a user can act on, and the notices that stop short of one."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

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
