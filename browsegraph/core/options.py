"""Options. Each is declared once, as a field of a small dataclass beside the code that it steers.

That one line gives the library its typed keyword, the command its flag, and both their help.
"""

import inspect
import os
import re
import typing
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import Field, field, fields
from functools import wraps
from inspect import Parameter
from textwrap import fill
from types import UnionType
from typing import IO, Any, Literal, ParamSpec, Protocol, TypeAlias, TypeVar, Union

import numpy as np

from browsegraph.core.errors import check_choice, refuse_if
from browsegraph.core.text import suggestion


class Shaped(Protocol):
    """A pandas, Polars or Arrow table, a Series, a NumPy array or a SciPy sparse matrix."""

    @property
    def shape(self) -> Any: ...


File: TypeAlias = str | os.PathLike[str] | IO[Any]
Pairs: TypeAlias = Iterable[Sequence[tuple[int, float]]]  # gensim's, a list for each document
Source: TypeAlias = File | Shaped | Sequence[File | Shaped] | Sequence[Sequence[float]] | Pairs
Column: TypeAlias = str | int
Topics: TypeAlias = str | int | Iterable[str | int] | None
TopicWords: TypeAlias = Sequence[str] | Sequence[tuple[str, float]] | Mapping[str, float] | Shaped
WordLists: TypeAlias = File | Shaped | Mapping[Any, TopicWords] | Sequence[TopicWords] | None
FILES = ("FILE", "PATH", "RUN")  # what --help calls a value that names a file


def option(help: str, value: str = "", default: Any = None, **more: Any) -> Any:
    """Declare an option as a field of a dataclass. `value` stands for its value in --help.

    It may also have `repeats`, `choices`, or a `section` of --help other than its class's. One that
    is True by default gets the flag --no-..., and `help` is then about that flag.
    """
    return field(default=default, metadata={"help": help, "value": value, **more})


def declared(table: Any, without: str = "") -> Iterator[tuple[Field[Any], str]]:
    """The options of a class and of its bases, each with its section."""
    for group in table.__mro__:
        for name in inspect.get_annotations(group):
            field_ = group.__dataclass_fields__[name]
            if field_.metadata and name not in without.split():
                yield field_, field_.metadata.get("section", group.section)


def kinds_of(kind: Any) -> tuple[set[Any], tuple[str, ...]]:
    """The types that an option takes besides None, and the words that it takes, if only some."""
    is_union = typing.get_origin(kind) in (Union, UnionType)
    kinds = set(typing.get_args(kind) if is_union else [kind]) - {type(None)}
    literals = [member for member in kinds if typing.get_origin(member) is Literal]
    return kinds, typing.get_args(literals[0]) if literals else ()


Options = TypeVar("Options")


def options_from(group: type[Options], keywords: Mapping[str, Any]) -> Options:
    """The dataclass `group`, from those of the keywords that are its fields. None is no value."""
    kinds = {option.name: option.type for option in fields(group)}  # type: ignore[arg-type]
    given = {name: keywords[name] for name in kinds if keywords.get(name) is not None}
    return group(**{name: _checked(name, value, kinds[name]) for name, value in given.items()})


def _checked(name: str, value: Any, kind: Any) -> Any:
    """An empty string is usually an unset shell variable, and must not pass for "not given"."""
    value = value.item() if isinstance(value, np.generic) else value
    refuse_if(isinstance(value, str) and not value, f"--{name.replace('_', '-')} is empty.")
    wanted, choices = kinds_of(kind)
    if choices:
        check_choice(f"--{name.replace('_', '-')}", value, choices)
    if wanted == {int} and isinstance(value, float) and value.is_integer():
        return int(value)
    for plain, accepted in ((str, str), (int, int), (float, int | float), (bool, int)):
        if wanted == {plain} and not isinstance(value, accepted):
            raise TypeError(f"{name} must be {plain.__name__}, not {type(value).__name__}.")
    return value


# A type checker reads the keywords of the library's functions from the class that has them all.
Keywords = ParamSpec("Keywords")
Answer = TypeVar("Answer", covariant=True)


class Call(Protocol[Keywords, Answer]):
    def __call__(
        self, source: Source, *more: Keywords.args, **options: Keywords.kwargs
    ) -> Answer: ...


class CallWithMore(Protocol[Keywords, Answer]):
    """Python's types cannot put `*topics` before such keywords, so a few places stand for it."""

    def __call__(
        self, source: Source, a: Any, b: Any = ..., c: Any = ..., d: Any = ..., e: Any = ...,
        f: Any = ..., g: Any = ..., /, *more: Keywords.args, **options: Keywords.kwargs,
    ) -> Answer: ...  # fmt: skip


def takes(
    table: Callable[Keywords, Any], without: str = ""
) -> Callable[[Callable[..., Answer]], Call[Keywords, Answer]]:
    """Spell out a function's `**options`: those of `table`, but for the names in `without`."""
    options = list(declared(table, without))

    def decorate(function: Callable[..., Answer]) -> Any:
        signature = inspect.signature(function)
        parameters = list(signature.parameters.values())[:-1]
        for each, _ in options:
            if each.name not in signature.parameters:
                default = each.default if each.default != () else None
                parameters.append(
                    Parameter(
                        each.name, Parameter.KEYWORD_ONLY, default=default, annotation=each.type
                    )
                )
        known = [parameter.name for parameter in parameters]

        @wraps(function)
        def checked(*arguments: Any, **given: Any) -> Answer:
            for name, value in given.items():
                if name not in known:
                    raise TypeError(f"There is no option {name!r}. {suggestion(name, known)}")
                # Options are looked at more than once, and a generator would be empty by then.
                if isinstance(value, Iterator) and not hasattr(value, "read"):
                    given[name] = list(value)
            return function(*arguments, **given)

        lines = [inspect.getdoc(function) or "", "", "Keywords:"]
        for each, _ in options:
            keyword = f"{each.name}=False" if each.default is True else each.name
            text = f"{keyword}: {each.metadata['help']}"
            lines.append(fill(text, 96, initial_indent=" " * 4, subsequent_indent=" " * 8))
        checked.__doc__ = "\n".join(lines)
        signature = signature.replace(parameters=parameters)
        vars(checked).update(__signature__=signature, options=options)
        return checked

    return decorate


def takes_more(
    table: Callable[Keywords, Any], without: str = ""
) -> Callable[[Callable[..., Answer]], CallWithMore[Keywords, Answer]]:
    return takes(table, without)  # type: ignore[return-value]


Flags: TypeAlias = dict[str, tuple[str, ...]]  # for each keyword, the words of its flag
WITHHELD = "..."  # in place of a value that has no name, or is not fit to share


def flags_of(table: type, keywords: Mapping[str, Any]) -> Flags:
    """The flags that would repeat a call, with no folder's name in them.

    They are sorted, so that the same options give the same bytes.
    """
    options = declared(table, without="jobs executor scheduler progress")
    known = {field_.name: field_ for field_, _ in options}
    flags = {name: _flag(known[name], keywords[name]) for name in sorted(keywords.keys() & known)}
    return {name: words for name, words in flags.items() if words}


def _flag(field_: Field[Any], value: Any) -> tuple[str, ...]:
    """Spell one keyword as its flag, or give nothing if it has its default."""
    flag = field_.name.replace("_", "-")
    if value is None or (isinstance(value, str | int | float) and value == field_.default):
        return ()
    if isinstance(value, bool):
        return (f"--{flag}",) if value else (f"--no-{flag}",)
    words: list[str] = []
    for text in _values(field_, value):
        words += [f"--{flag}", text]
    return tuple(words)


def _values(field_: Field[Any], value: Any) -> list[str]:
    """The value of each time that the flag is given."""
    if field_.metadata["value"] in FILES:
        files = value if isinstance(value, list | tuple) else [value]
        names = list(map(file_word, files))
        # Data in memory has no name, and that of a folder of texts may tell much.
        are_files = all(name != WITHHELD for name in names)
        if are_files and field_.name in ("texts", "labels"):
            # Path.is_file would raise on a text that is too long to be a file's name.
            are_files = all(os.path.isfile(file) or str(file) == "-" for file in files)  # noqa: PTH113
        return names if are_files else [WITHHELD]
    if isinstance(value, Mapping):  # of --limit
        return [f"{name}={amount}" for name, amount in sorted(value.items())]
    values = list(value) if _is_many(value) else [value]
    if isinstance(value, set | frozenset):
        values.sort(key=str)
    if field_.name == "where" and not all(isinstance(each, str) for each in values):  # a mask
        return [WITHHELD]
    texts = list(map(_word, values))
    if texts and (field_.name == "drop" or not field_.metadata.get("repeats")):
        return [",".join(texts)]
    return texts


def file_word(given: Any) -> str:
    """A file's name without its folders, or a pattern from its first part with a * or ? on."""
    if not isinstance(given, str | os.PathLike):
        return WITHHELD
    return re.sub(r"^[^*?]*[/\\]", "", os.fspath(given).rstrip("/\\"))


def _word(value: Any) -> str:
    if _is_many(value):  # of --merge
        return "+".join(map(str, value))
    return repr(float(value)).removesuffix(".0") if isinstance(value, float) else str(value)


def _is_many(value: Any) -> bool:
    is_single = isinstance(value, str) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Collection) and not is_single
