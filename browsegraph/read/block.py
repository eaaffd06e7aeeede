"""The terms of reading: the flags, the layout that they settle, and the blocks that come out."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask, Matrix, is_sparse, row_sums, with_data
from browsegraph.core.errors import InputError, UsageError, check_range, refuse_if
from browsegraph.core.options import Column, option

BLOCK_VALUES = 400_000


@dataclass(frozen=True)
class ReadRequest:
    """What a task asks of its input besides the values, and which values it accepts."""

    names: bool = False  # the documents' names are wanted
    columns: tuple[str, ...] = ()  # these columns of metadata must be there
    groupings: tuple[tuple[str, str], ...] = ()  # flags that group documents, each with its value
    all_columns: bool = False  # every other column of metadata is wanted too
    negatives: bool = False  # negative values are accepted
    missing_zero: bool = False  # NA and NaN are read as 0
    repeats: bool = True  # repeated pairs in a long file may be summed
    between_topics: bool = True  # the graph links topics, so some document must have two
    reread: bool = False  # the input is read more than once, so a stream must be spooled
    copy: bool = False  # the tests, and what lies behind an edge, need a copy of the documents
    reserved: str | None = None  # this column is no topic
    # For each column of metadata, these cells settle how its dates and numbers are read.
    clues: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def among(self, available: Sequence[str]) -> list[str]:
        """Those of the available columns that are wanted."""
        return [name for name in available if self.all_columns or name in self.columns]


@dataclass(frozen=True)
class Block:
    """A run of documents: what every parser makes and every later stage takes."""

    values: Matrix  # documents × topics
    topics: tuple[str, ...]
    names: list[str] | None = None
    columns: dict[str, list[str]] = field(default_factory=dict)  # the documents' metadata
    blank: Mask | None = None  # these rows have no values at all
    filled: int = 0  # this many blank or missing cells were read as 0
    positions: Ints | None = None  # the documents' places in the corpus, if a pass asked for them
    weights: Floats | None = None
    listed: Mask | None = None  # a sparse input listed these cells, some of them as 0

    def __len__(self) -> int:
        return int(self.values.shape[0])

    @cached_property
    def lengths(self) -> Floats:
        return row_sums(self.values)

    def take(self, rows: Ints | slice) -> "Block":
        def taken(texts: list[str]) -> list[str]:
            return texts[rows] if isinstance(rows, slice) else [texts[i] for i in rows.tolist()]

        return Block(
            self.values[rows],
            self.topics,
            None if self.names is None else taken(self.names),
            {name: taken(texts) for name, texts in self.columns.items()},
            blank=None if self.blank is None else self.blank[rows],
            positions=None if self.positions is None else self.positions[rows],
            weights=None if self.weights is None else self.weights[rows],
            listed=None if self.listed is None else self.listed[rows],
        )

    def densified(self) -> "Block":
        if not is_sparse(self.values):
            return self
        listed = None
        if not self.values.data.all():
            listed = with_data(self.values, np.ones(self.values.nnz, bool)).toarray()
        return replace(self, values=self.values.toarray(), listed=listed)


def rows_per_block(topics: int) -> int:
    """A block should stay in cache, yet be worth the cost of adding up topics × topics sums."""
    topics = max(topics, 1)
    fit_in_cache = BLOCK_VALUES // topics
    worth_adding_up = min(topics // 2, 16_000_000 // topics)
    return max(fit_in_cache, worth_adding_up, 1)


@dataclass(frozen=True)
class Dialect:
    """How a text file writes its cells."""

    delimiter: str = ","
    quoted: bool = True
    decimal: str = "."
    encoding: str = "utf-8"
    thousands: bool = False  # --decimal was given, so the other mark may group thousands


@dataclass(frozen=True)
class Layout:
    """What detection found, and the parsers obey. Columns count from 0."""

    kind: str  # a key of `PARSERS`, such as "wide"
    container: str = "text"  # the kind of file
    dialect: Dialect | None = None
    sheet: str | None = None
    skip_rows: int = 0  # lines above the header, or above the data where there is no header
    data_line: int = 0  # lines above the first row of data
    header: bool = False
    names: tuple[str, ...] = ()  # the columns' titles; for pairs, only those before the pairs
    row_width: int = 0  # cells in a row, with any empty ones that end every row
    id_column: int | None = None
    # A wide table has one for each topic. In a long table it names the topic, and in the vector
    # layout it holds the vector.
    topic_columns: tuple[int, ...] = ()
    value_column: int | None = None
    topics: tuple[str, ...] = ()  # this is empty where only a whole read can tell
    left_out: tuple[str, ...] = ()  # the model's other topics, which --topic-columns passed over
    numeric_metadata: tuple[int, ...] = ()  # these columns hold numbers, and are no topics
    blank_columns: tuple[int, ...] = ()  # these stand beside the topics, and are empty so far
    loose_names: bool = False  # in a file of pairs, a name may hold the delimiter
    mallet: bool = False  # MALLET wrote the file, so nothing in it is quoted
    complete_rows: bool = False  # each row of the sample sums to 1
    mirrored: bool = False  # the first rows are named as the first topics are
    transposed: bool = False
    unconfirmed: bool = False  # neither names nor row sums vouch for the topic columns

    @property
    def id_title(self) -> str:
        """The title of the column of names, or "" if there is no such column."""
        return "" if self.id_column is None else self.names[self.id_column]

    @cached_property
    def metadata_columns(self) -> dict[str, int]:
        """Every column that describes the document, its name included."""
        taken = {*self.topic_columns, self.value_column}
        # Going from right to left lets the first of two columns with one title win.
        from_right = reversed(list(enumerate(self.names)))
        return {name: column for column, name in from_right if column not in taken}

    @property
    def metadata_names(self) -> list[str]:
        return [] if self.transposed else list(reversed(self.metadata_columns))

    @property
    def set_aside(self) -> list[str]:
        """The columns of numbers that were not taken as topics."""
        return [self.names[column] for column in self.numeric_metadata]


class LineError(InputError):
    """A fault on a line counted from the start of a chunk. The scan adds the lines before it."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(line, problem)
        self.line = line
        self.problem = problem


class Table(Protocol):
    """What the parsers need from a run of rows, whether it came as text or as Arrow columns."""

    def __len__(self) -> int: ...

    def numbers(self, columns: Sequence[int]) -> tuple[Floats, Mask | None]:
        """The values as rows × columns, and which cells are blank.

        A blank is 0, NA is NaN, and text is inf.
        """

    def texts(self, column: int) -> list[str]: ...

    def codes(self, column: int) -> Any:
        """The column as an Arrow array of bytes, for grouping without a Python loop."""

    def cell(self, row: int, column: int) -> str: ...

    def fault(self, row: int, problem: str) -> LineError: ...


_INTEGER = re.compile(r"-?[0-9]{1,100}")


def in_node_order(ids: Iterable[str]) -> tuple[str, ...]:
    """The distinct ids, by number if all are integers, and otherwise as they first appear."""
    ids = tuple(dict.fromkeys(ids))
    return tuple(sorted(ids, key=int)) if all(map(_INTEGER.fullmatch, ids)) else ids


def places(wanted: Sequence[str], topics: Sequence[str]) -> Ints:
    """Where each wanted topic is among `topics`. One that is absent is just past the end."""
    if wanted is topics:
        return np.arange(len(topics))
    place = {topic: i for i, topic in enumerate(topics)}
    return np.array([place.get(topic, len(topics)) for topic in wanted], dtype=np.int64)


def numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def added(
    topics: tuple[str, ...], values: Floats, other_topics: tuple[str, ...], other_values: Floats
) -> tuple[tuple[str, ...], Floats]:
    """The sum of two values per topic, over the topics of either."""
    if other_topics == topics:
        return topics, values + other_values
    union = tuple(dict.fromkeys(topics + other_topics))
    total = np.append(values, np.zeros(len(union) - len(topics)))
    total[places(other_topics, union)] += other_values
    return union, total


DELIMITERS = {"tab": "\t", "comma": ",", "semicolon": ";", "space": " ", "pipe": "|"}
DECIMALS = {"dot": ".", "comma": ","}
TEXT_ONLY = ("delimiter", "decimal", "encoding", "header", "skip_rows")


def check_encoding(flag: str, encoding: str | None) -> None:
    try:
        "a".encode("utf-8" if encoding is None else encoding)
    except (LookupError, ValueError):
        raise UsageError(f"{flag} {encoding} is not known. Try utf-8, cp1252 or utf-16.") from None


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    section = "reading"
    input_format: Literal["wide", "pairs", "long", "vector", "state"] | None = option(
        "The layout of the rows."
    )
    delimiter: str | None = option("A character, or tab, comma, semicolon, space, pipe.", "CHAR")
    decimal: Literal["dot", "comma", ".", ","] | None = option(
        "The decimal mark: dot or comma.", "MARK"
    )
    encoding: str | None = option("Such as utf-8, cp1252, utf-16.", "NAME")
    header: bool | None = option("Whether the first row names the columns.")
    skip_rows: int | None = option("Lines to skip above the table.", "N")
    sheet: str | int | None = option("The sheet of a workbook, by name or from 1.", "NAME")
    id_column: Column | None = option("The column of document names, by name or from 1.", "COLUMN")
    topic_columns: str | Sequence[Column] | None = option(
        'Names (a,b,c), a glob ("Topic*") or a range (3:42).', "COLUMNS"
    )
    columns: str | Sequence[Column] | None = option(
        "The document, topic and value columns of a long file.", "DOC,TOPIC[,VALUE]"
    )
    transpose: bool = option("The input has topics as rows.", default=False)
    missing: Literal["error", "zero"] | None = option(
        "What to do with NA and NaN.  [default: error]"
    )

    def __post_init__(self) -> None:
        check_range("--skip-rows", self.skip_rows, 0)
        refuse_if(
            self.separator is not None
            and (not self.separator or set(self.separator) & set('"\r\n')),
            f"--delimiter must be a character, or one of {', '.join(DELIMITERS)}.",
        )
        refuse_if(
            self.columns is not None and len(self.long_columns) not in (2, 3),
            "--columns takes DOC,TOPIC or DOC,TOPIC,VALUE.",
        )
        refuse_if(
            self.columns is not None
            and (self.layout != "long" or self.topic_columns or self.id_column is not None),
            "--columns describes a long file, so it cannot go with --topic-columns, "
            "--id-column or another --input-format.",
        )
        refuse_if(
            self.topic_columns is not None and self.layout not in ("wide", "vector"),
            f"--topic-columns cannot apply to --input-format {self.layout}.",
        )
        check_encoding("--encoding", self.encoding)

    @property
    def layout(self) -> str | None:
        """The layout that the flags name or imply."""
        if self.input_format:
            return self.input_format
        if self.columns is not None:
            return "long"
        return "wide" if self.topic_columns else None

    @property
    def separator(self) -> str | None:
        """The character that --delimiter stands for."""
        if self.delimiter is None:
            return None
        return (DELIMITERS | {r"\t": "\t"}).get(self.delimiter, self.delimiter)

    @property
    def decimal_mark(self) -> str | None:
        return DECIMALS.get(self.decimal or "", self.decimal)

    @property
    def long_columns(self) -> list[str]:
        """The two or three columns that --columns names."""
        named = self.columns.split(",") if isinstance(self.columns, str) else self.columns
        return [str(name).strip() for name in named or ()]

    def refuse(self, names: Sequence[str], what: str) -> None:
        """Refuse any of these flags, if given, as not applying to `what`."""
        for flag in fields(self):
            if flag.name in names and getattr(self, flag.name) is not flag.default:
                raise UsageError(f"--{flag.name.replace('_', '-')} cannot apply to {what}.")


HOW_TO_EXPORT = (
    "Export the matrix with a row per document and a column per topic, as "
    'pandas.DataFrame(theta, index=names).to_csv("doctopics.csv") does; docs/inputs.md shows '
    "how for each library."
)


def seems_transposed(name: str, evidence: str) -> InputError:
    return InputError(
        f"{name}: {evidence}, so the topics seem to be the rows, or this is a word-topic table. "
        "Add --transpose if the topics are the rows, or --input-format wide (long, for a long "
        "file) to take it as it stands."
    )


def dominant_only(name: str) -> InputError:
    return InputError(
        f"{name}: each document has one topic only, so no two topics share a document and there "
        "is no graph. The file seems to hold just the dominant topic. Export the full matrix: "
        "--output-doc-topics in MALLET, get_document_topics(minimum_probability=0) in gensim, "
        "transform() in scikit-learn, calculate_probabilities=True in BERTopic."
    )
