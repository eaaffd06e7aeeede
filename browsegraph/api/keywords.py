"""The library's keywords. One table serves mypy, `help()`, the check of a call and --help."""

import inspect
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import fields
from functools import wraps
from pathlib import Path
from textwrap import fill
from typing import (
    IO,
    Annotated,
    Any,
    Literal,
    ParamSpec,
    Protocol,
    TypeAlias,
    TypedDict,
    TypeVar,
    get_args,
)

import numpy as np

from browsegraph.core.errors import LIMITS, refuse_if, shell_word, suggestion
from browsegraph.evidence.options import MatchOptions
from browsegraph.read.source import is_path

Topics: TypeAlias = str | int | Iterable[str | int] | None


class MergeKeywords(TypedDict, total=False):
    merge: Annotated[
        str | Sequence[str | Sequence[str | int]] | None,
        "Add these topics' shares together, under the first one's name: 2+39. Repeatable.",
    ]


class CurateKeywords(MergeKeywords, total=False):
    drop: Annotated[Topics, "Leave these topics out, by id or label: 10,12. No weight changes."]


# --- The keywords that every library function takes: its input, and the files beside it.


class Shaped(Protocol):
    """A pandas, Polars or Arrow table, a Series, a NumPy array or a SciPy sparse matrix."""

    @property
    def shape(self) -> Any: ...


File: TypeAlias = str | os.PathLike[str] | IO[Any]
Pairs: TypeAlias = Iterable[Sequence[tuple[int, float]]]  # gensim's, a list for each document
Source: TypeAlias = File | Shaped | Sequence[File | Shaped] | Sequence[Sequence[float]] | Pairs
Column: TypeAlias = str | int
TopicWords: TypeAlias = Sequence[str] | Sequence[tuple[str, float]] | Mapping[str, float] | Shaped


class NameKeywords(TypedDict, total=False):
    keys: Annotated[
        File | Shaped | Mapping[Any, TopicWords] | Sequence[TopicWords] | None,
        "Each topic's words, as any library writes them. The first three label it.",
    ]
    keys_sheet: Annotated[str | int | None, "The sheet that holds the keys, by name or from 1."]
    keys_encoding: Annotated[str | None, "The encoding of the keys, such as cp1251."]
    labels: Annotated[
        File | Shaped | Mapping[Any, str | None] | Sequence[str | None] | None,
        "Your own table of topic,label,... Overrides the key words.",
    ]
    labels_sheet: Annotated[str | int | None, "The sheet that holds the labels."]
    labels_encoding: Annotated[str | None, "The encoding of the labels."]


class DocumentKeywords(TypedDict, total=False):
    metadata: Annotated[
        File | Shaped | Mapping[Any, Any] | None,
        "A table with a row per document, joined by name, or with a row per work.",
    ]
    metadata_sheet: Annotated[str | int | None, "The sheet that holds the metadata."]
    metadata_encoding: Annotated[str | None, "The encoding of the metadata."]
    metadata_key: Annotated[
        str | None, "The metadata's column of names, or the documents' column that names the work."
    ]
    metadata_by_row: Annotated[bool, "Join the metadata by row order instead."]
    name_pattern: Annotated[str | None, 'Take columns from document names: "(?P<year>[0-9]{4})".']
    where: Annotated[
        str | Sequence[str] | Sequence[bool] | Shaped | None,
        'Keep documents: party=Whig, "year>=1900", "party in Whig,Tory". Several mean "and".',
    ]
    weight_column: Annotated[str | None, "Weight each document by this column (browsing)."]
    weight_by_length: Annotated[bool, "Weight each document by its row sum (browsing, on counts)."]


class ReadKeywords(TypedDict, total=False):
    input_format: Annotated[
        Literal["wide", "pairs", "long", "vector", "state"] | None, "The layout of the rows."
    ]
    delimiter: Annotated[str | None, "A character, or tab, comma, semicolon, space, pipe."]
    decimal: Annotated[Literal["dot", "comma", ".", ","] | None, "The decimal mark: dot or comma."]
    encoding: Annotated[str | None, "Such as utf-8, cp1252, utf-16."]
    header: Annotated[bool | None, "Whether the first row names the columns."]
    skip_rows: Annotated[int | None, "Lines to skip above the table."]
    sheet: Annotated[str | int | None, "The sheet of a workbook, by name or from 1."]
    id_column: Annotated[Column | None, "The column of document names, by name or from 1."]
    topic_columns: Annotated[
        str | Sequence[Column] | None, 'Names (a,b,c), a glob ("Topic*") or a range (3:42).'
    ]
    columns: Annotated[
        str | Sequence[Column] | None, "The document, topic and value columns of a long file."
    ]
    transpose: Annotated[bool, "The input has topics as rows."]
    missing: Annotated[
        Literal["error", "zero"] | None, "What to do with NA and NaN.  [default: error]"
    ]


class RunKeywords(TypedDict, total=False):
    jobs: Annotated[int | None, "Threads. The result is the same.  [default: all cores]"]
    scheduler: Annotated[str | None, "Read the shards on the Dask cluster at this address."]
    executor: Annotated[Executor | None, "Read with this executor: a task per file, or per block."]
    limit: Annotated[Mapping[str, int] | None, f"Change a size limit: {', '.join(LIMITS)}."]
    progress: Annotated[bool, "Show a progress bar on standard error."]


class InputKeywords(NameKeywords, DocumentKeywords, ReadKeywords, RunKeywords, total=False):
    pass


class MatchKeywords(TypedDict, total=False):
    match: Annotated[float, "How alike two runs' topics must be to count as one.  [default: 0.7]"]


# --- The keywords that `build` and `explain` share for showing documents.


class PassageKeywords(TypedDict, total=False):
    texts: Annotated[
        File | Shaped | Sequence[str] | None,
        "The documents' text, for excerpts: a folder, a table or MALLET's import file.",
    ]
    texts_sheet: Annotated[str | int | None, "The sheet that holds the texts."]
    texts_encoding: Annotated[str | None, "The encoding of the texts."]
    texts_column: Annotated[str | int | None, "The column of the texts, where two could be."]
    show: Annotated[str | Sequence[str] | None, "Metadata to show with each document: author,date."]
    link: Annotated[str | None, "The metadata column that holds each document's web address."]


# --- The keywords of `build`.


class MeasureKeywords(TypedDict, total=False):
    nodes: Annotated[Literal["topics", "documents"], "Which side to link.  [default: topics]"]
    presence: Annotated[float | None, "Count a topic as present above this.  [default: non-zero]"]
    co_rated: Annotated[bool, "Correlate only over documents that have both."]
    shrink: Annotated[float | None, "Multiply by n/(n + this), n the documents with both."]
    minkowski_p: Annotated[float | None, "The order of the Minkowski distance."]


class FocusKeywords(CurateKeywords, total=False):
    focus: Annotated[Topics, "Keep only this topic and its neighbours on the map. Repeatable."]


class PruneKeywords(TypedDict, total=False):
    backbone: Annotated[bool, "The readable map: each topic's 3 edges of highest lift."]
    top: Annotated[int | None, "Keep this many of each node's best edges."]
    rank_by: Annotated[
        Literal["weight", "lift", "lift_within"] | None, "What --top and --backbone rank by."
    ]
    min_weight: Annotated[float | None, "Keep edges of at least this weight."]
    min_lift: Annotated[float | None, "Keep edges of at least this lift."]
    max_q: Annotated[float | None, "Keep edges that are not chance at this level, such as 0.05."]
    min_replication: Annotated[
        float | None, "Keep edges found again in this share of the other runs."
    ]
    underwood: Annotated[
        float | None, "Keep the best edge, and the r-th if it weighs at least r-1 times this."
    ]
    one_way: Annotated[bool, "Keep only the stronger direction of each pair."]
    min_count: Annotated[int | None, "Drop nodes seen in fewer documents than this."]
    self_loops: Annotated[bool, "Keep each node's edge to itself."]
    negative: Annotated[bool, "Keep negative edges."]


class MapKeywords(TypedDict, total=False):
    communities: Annotated[
        Literal["louvain", "mcl", "none"] | None, "How to group the nodes.  [default: louvain]"
    ]
    resolution: Annotated[float | None, "Louvain: higher gives more communities.  [default: 1]"]
    inflation: Annotated[float | None, "MCL: higher gives more communities.  [default: 2]"]
    positions_from: Annotated[File | None, "Take the positions from this GraphML or GEXF file."]
    positions: Annotated[bool, "Lay the graph out."]
    documents: Annotated[bool, "Name documents in the HTML page."]


class EvidenceKeywords(TypedDict, total=False):
    significance: Annotated[bool, "Add excess, p and q to the edge list: could an edge be chance?"]
    contrast: Annotated[
        str | None, "Find the pairs that differ between two groups: party=Whig,Tory."
    ]
    against: Annotated[
        Source | Sequence[Source] | None,
        "Mark what recurs in this other training run. Repeatable, and may be a pattern.",
    ]
    split_by: Annotated[str | None, "A graph per group of documents: party, or year:20."]
    within: Annotated[
        str | None, "Allow for these groups, such as periods, in lift and in the test."
    ]
    bootstrap: Annotated[int | None, "Add 95% intervals and stability from this many resamples."]
    resample_by: Annotated[
        str | None, "Count the documents that share this column's value as one observation."
    ]
    seed: Annotated[int, "Seed for everything random.  [default: 0]"]


class PictureKeywords(TypedDict, total=False):
    title: Annotated[str | None, "A title for the figure or the page."]
    width: Annotated[str | None, "Draw the figure for this printed width: 85mm, 12cm or 6.5in."]
    dpi: Annotated[int | None, "Dots per inch of a PNG."]
    greyscale: Annotated[bool, "Draw the figure without colour."]
    legend: Annotated[bool, "Draw the figure's legend."]


class BuildKeywords(
    PassageKeywords,
    FocusKeywords,
    MatchKeywords,
    PictureKeywords,
    EvidenceKeywords,
    MapKeywords,
    PruneKeywords,
    MeasureKeywords,
    InputKeywords,
    total=False,
):
    pass


# --- One table of keywords serves mypy, `help()`, the check of a call and the command's help.
#
# A table is a TypedDict whose entries are `Annotated[type, "what it does"]`.


Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Options = TypeVar("Options")


def descriptions(table: type) -> dict[str, str]:
    return {name: get_args(entry)[1] for name, entry in table.__annotations__.items()}


def takes(
    table: type, *groups: type
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Spell out a function's `**options`. The dataclasses in `groups` hold their defaults."""
    defaults = {
        option.name: option.default if isinstance(option.default, int | float | str) else None
        for group in groups
        for option in fields(group)
    }

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        keywords = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=defaults[name],
                annotation=get_args(entry)[0],
            )
            for name, entry in table.__annotations__.items()
        ]
        known = [parameter.name for parameter in (*own, *keywords)]

        @wraps(function)
        def checked(*arguments: Arguments.args, **given: Arguments.kwargs) -> Result:
            for name in (name for name in given if name not in known):
                raise TypeError(f"There is no option {name!r}. {suggestion(name, known)}")
            for name, value in given.items():
                # Options are looked at more than once, and a generator would be empty by then.
                if isinstance(value, Iterator) and not hasattr(value, "read"):
                    given[name] = list(value)
            return function(*arguments, **given)

        entries = (
            fill(f"{name}: {text}", 96, initial_indent=" " * 4, subsequent_indent=" " * 8)
            for name, text in descriptions(table).items()
        )
        checked.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Keywords:", *entries])
        vars(checked)["__signature__"] = signature.replace(parameters=[*own, *keywords])
        return checked

    return decorate


def options_from(group: type[Options], keywords: Mapping[str, Any]) -> Options:
    """The dataclass `group`, from those of the keywords that are its fields. None is no value."""
    kinds = {option.name: option.type for option in fields(group)}  # type: ignore[arg-type]
    given = {name: keywords[name] for name in kinds if keywords.get(name) is not None}
    return group(**{name: _checked(name, value, kinds[name]) for name, value in given.items()})


def _checked(name: str, value: Any, kind: Any) -> Any:
    """An empty string is usually an unset shell variable, and must not pass for "not given"."""
    value = value.item() if isinstance(value, np.generic) else value
    refuse_if(isinstance(value, str) and not value, f"--{name.replace('_', '-')} is empty.")
    wanted = set(get_args(kind) or [kind]) - {type(None)}
    if wanted == {int} and isinstance(value, float) and value.is_integer():
        return int(value)
    for plain, accepted in ((str, str), (int, int), (float, int | float), (bool, int)):
        if wanted == {plain} and not isinstance(value, accepted):
            raise TypeError(f"{name} must be {plain.__name__}, not {type(value).__name__}.")
    return value


# --- A call's keywords as the flags that would repeat it, with no folder names.


_FILES = ("source", "texts", "keys", "labels", "metadata", "against", "positions_from")
_DEFAULTS = {
    "measure": "browsing",
    "nodes": "topics",
    "seed": 0,
    "match": MatchOptions.match,
    "positions": True,
    "documents": True,
    "legend": True,
}
_JOINED = ("columns", "topic_columns", "show", "drop")  # lists that one flag takes whole


def flags_of(keywords: Mapping[str, Any]) -> dict[str, str]:
    """In the order of their names, so that the same options give the same bytes."""
    flags = {name: _flag(name, keywords[name]) for name in sorted(keywords)}
    return {
        name: flag
        for name, flag in flags.items()
        if flag and name not in RunKeywords.__annotations__
    }


def _flag(name: str, value: Any) -> str:
    flag = name.replace("_", "-")
    if value is None or (name in _DEFAULTS and value == _DEFAULTS[name]):
        return ""
    if isinstance(value, bool):
        has_opposite = name in _DEFAULTS or name == "header"
        return f"--{flag}" if value else f"--no-{flag}" * has_opposite
    if name == "texts" and not (
        is_path(value) and Path(value).is_file()
    ):  # a folder's name may tell much
        return "--texts ..."
    if name in (*_JOINED, "focus", "merge") and _is_many(value):
        value = sorted(value, key=str) if isinstance(value, set | frozenset) else list(value)
    several = isinstance(value, list | tuple)
    if several and name in ("keys", "labels"):
        several = name == "keys" and all(isinstance(own, str | os.PathLike) for own in value)
    if several and name == "where" and not all(isinstance(each, str) for each in value):  # a mask
        return f"--{flag} ..."
    words = [_word(name, each) for each in (value if several else [value])]
    words = [",".join(words)] if name in _JOINED and words else words
    return " ".join(f"--{flag} {shell_word(word)}" for word in words)


def word_of(name: str, value: Any) -> str:
    return shell_word(_word(name, value))


def _word(name: str, value: Any) -> str:
    if name in _FILES:
        # From the first pattern on, or else the file's own name.
        return re.sub(r"^[^*?]*[/\\]", "", os.fspath(value)) if is_path(value) else "..."
    if name == "merge" and _is_many(value):
        return "+".join(map(str, value))
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    return str(value) if isinstance(value, str | int) or getattr(value, "ndim", 1) == 0 else "..."


def _is_many(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str)
