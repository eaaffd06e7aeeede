"""Our own copy of the selected documents, which the evidence is worked out from.

The input comes once, in any order, and the tests want the documents in reading order. So their
shares go to a temporary file as they are read, and only a few numbers for each stay in memory.
"""

import pickle
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from threading import Lock
from typing import Any

import numpy as np

from browsegraph.core.arrays import (
    Floats,
    Ints,
    Mask,
    Matrix,
    dense,
    is_sparse,
    ratio,
    row_sums,
    scale_rows,
    slices,
)
from browsegraph.core.errors import BrowsegraphError
from browsegraph.metadata.conditions import BLANK_GROUP, Grouping
from browsegraph.read.block import Block, rows_per_block
from browsegraph.read.shards import from_blocks

IN_MEMORY = 32_000_000  # bytes; an ordinary model never touches the disk
BYTES_PER_SHARE = 8


class Spool:
    """A temporary file that threads share. On another machine it is empty and takes nothing."""

    def __init__(self, is_here: bool = True) -> None:
        self.is_here = is_here
        self._lock = Lock()
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY, buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __reduce__(self) -> tuple[Any, ...]:
        return Spool, (False,)

    def append(self, data: Any) -> int:
        """Add `data` to the end, and give the place at which it starts."""
        left = memoryview(data).cast("B")
        with self._lock:
            try:
                start = self._file.seek(0, 2)
                while left:
                    left = left[self._file.write(left) :]
            except OSError as error:
                raise _no_room(error.strerror) from None
        return start

    def read(self, into: Any, starts: Sequence[int], ends: Sequence[int]) -> None:
        """Fill `into` piece by piece.

        Each piece begins at one of `starts` in the file, and stops at one of `ends` in `into`.
        """
        view = memoryview(into).cast("B")
        seek, readinto = self._file.seek, self._file.readinto  # called for each shuffled row
        with self._lock:
            for start, (first, end) in zip(starts, pairwise([0, *ends]), strict=True):
                seek(start)
                if readinto(view[first:end]) != end - first:
                    raise _no_room("it was cut short")


def _no_room(cause: object) -> BrowsegraphError:
    return BrowsegraphError(
        f"Cannot keep a copy of the matrix in {tempfile.gettempdir()} for the tests: {cause}. "
        "Free some space, or set TMPDIR (TEMP on Windows) to a folder that has more."
    )


@dataclass(frozen=True)
class Stowed:
    """Where one pickled list of cells lies in the spool."""

    start: int
    size: int


@dataclass(frozen=True)
class Part:
    """One block's share of the copy. Documents with no values or of weight 0 are left out."""

    topics: tuple[str, ...]
    kept: Mask  # which of the block's documents are here
    weights: Floats | None
    theta: Matrix | int  # once it is stowed, its place in the spool
    # Each column of metadata is pickled by itself. The documents' names stand under None.
    cells: dict[str | None, bytes | Stowed]
    is_stowed: bool = False

    @staticmethod
    def of(block: Block, selected: Mask, may_be_negative: bool) -> "Part":
        lengths = row_sums(abs(block.values)) if may_be_negative else block.lengths
        has_mass = lengths > 0
        if block.weights is not None:
            has_mass &= block.weights > 0
        kept = selected.copy()
        if not has_mass.all():
            block = block.take(np.flatnonzero(has_mass))
            lengths = lengths[has_mass]
            kept[selected] = has_mass
        with np.errstate(all="ignore"):  # values out of range are refused by the measure
            theta = scale_rows(block.values, ratio(1, lengths))
        cells: dict[str | None, bytes | Stowed] = {
            title: pickle.dumps(column) for title, column in block.columns.items()
        }
        if block.names is not None:
            cells[None] = pickle.dumps(block.names)
        return Part(block.topics, kept, block.weights, theta, cells)

    def stowed(self, spool: Spool) -> "Part":
        """Move the data into the spool. Sparse shares stay: they would be far larger there."""
        if self.is_stowed or not spool.is_here:
            return self
        theta = self.theta
        if not is_sparse(theta):
            theta = spool.append(np.ascontiguousarray(theta).ravel())
        cells: dict[str | None, bytes | Stowed] = {
            title: Stowed(spool.append(pickled), len(pickled))
            for title, pickled in self.cells.items()
            if isinstance(pickled, bytes)
        }
        return replace(self, theta=theta, cells=cells, is_stowed=True)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.kept))


@dataclass(frozen=True, eq=False)
class Shares:
    """θ: a row for each document, which sums to 1."""

    topics: tuple[str, ...]
    store: Spool | Matrix
    places: Ints  # where each row is: its first byte in the spool, or its row of a sparse matrix
    unsmoothed: bool = False  # whether `dense` takes each row's smallest share off

    def __getitem__(self, rows: Ints | slice) -> Matrix:
        """These rows as they were read, which is sparse if the input was."""
        places = self.places[rows]
        if not isinstance(self.store, Spool):
            return self.store[places]
        theta = np.empty((len(places), len(self.topics)))
        row_bytes = BYTES_PER_SHARE * len(self.topics)
        if len(places):  # rows that follow each other in the spool are read at once
            ends = np.append(np.flatnonzero(np.diff(places) != row_bytes) + 1, len(places))
            starts = places[np.append(0, ends[:-1])]
            self.store.read(theta.ravel(), starts.tolist(), (ends * row_bytes).tolist())
        return theta

    def dense(self, rows: Ints) -> Floats:
        theta = dense(self[rows])
        if self.unsmoothed:
            theta -= theta.min(axis=1, keepdims=True)
            theta *= ratio(1, row_sums(theta))[:, None]
        return theta

    @property
    def batch_rows(self) -> int:
        """How many rows to work on at a time."""
        if isinstance(self.store, Spool):
            return rows_per_block(len(self.topics))
        # Whoever makes sparse rows dense has few enough topics.
        return rows_per_block(min(len(self.topics), 1000))

    def batches(self, rows: Ints) -> list[Ints]:
        return [rows[batch] for batch in slices(len(rows), self.batch_rows)]


@dataclass(frozen=True, eq=False)
class Groups:
    """The documents, grouped by the values of one column."""

    codes: Ints  # each document's place in `labels`
    labels: Sequence[str]

    @cached_property
    def is_blank(self) -> Mask:
        """Which documents have nothing in the column."""
        if BLANK_GROUP not in self.labels:
            return np.zeros(len(self.codes), bool)
        return np.asarray(self.codes == self.labels.index(BLANK_GROUP))


@dataclass(frozen=True)
class Description:
    """What is known of a document besides its shares."""

    name: str
    metadata: dict[str, str]


@dataclass(frozen=True, eq=False)
class Copy:
    """The selected documents. Everywhere else, a document's "row" is its number in here."""

    shares: Shares
    weights: Floats | None
    parts: Sequence[Part]
    spool: Spool

    @staticmethod
    def of(parts: Sequence[Part], topics: tuple[str, ...], spool: Spool) -> "Copy":
        filled = [part for part in parts if len(part)]
        if filled and all(is_sparse(part.theta) for part in filled):
            held = from_blocks([Block(part.theta, part.topics) for part in filled], topics).values
            shares = Shares(topics, held, np.arange(held.shape[0]))
        else:
            places = [_places(part, topics, spool) for part in filled]
            shares = Shares(topics, spool, np.concatenate([np.zeros(0, np.int64), *places]))
        weights = [part.weights for part in filled if part.weights is not None]
        return Copy(shares, np.concatenate(weights) if weights else None, parts, spool)

    def __len__(self) -> int:
        return len(self.shares.places)

    @property
    def topics(self) -> tuple[str, ...]:
        return self.shares.topics

    @cached_property
    def positions(self) -> Ints:
        """Each row's place among all the documents of the input."""
        return np.flatnonzero(np.concatenate([part.kept for part in self.parts]))

    def weights_of(self, rows: Ints) -> Floats:
        return np.ones(rows.shape) if self.weights is None else self.weights[rows]

    @property
    def is_named(self) -> bool:
        return all(None in part.cells for part in self.parts)

    @cached_property
    def columns(self) -> list[str]:
        """The titles of the metadata that every document has."""
        filled = [part.cells for part in self.parts if len(part)]
        if not filled:
            return []
        titles = (title for title in filled[0] if title is not None)
        return [title for title in titles if all(title in cells for cells in filled)]

    def _cells_of(self, part: Part, column: str | None) -> list[str]:
        stowed = part.cells.get(column)
        if stowed is None:
            return []
        assert isinstance(stowed, Stowed)
        pickled = bytearray(stowed.size)
        self.spool.read(pickled, [stowed.start], [stowed.size])
        cells: list[str] = pickle.loads(pickled)  # our own bytes, from a file that has no name
        return cells

    def cells(self, column: str | None = None) -> Iterator[list[str]]:
        """Give a column, or the names, part by part. A document with no name goes by its place."""
        start = 0
        for part in self.parts:
            cells = self._cells_of(part, column)
            if column is None and not cells:
                cells = list(map(str, (start + np.flatnonzero(part.kept)).tolist()))
            yield cells
            start += len(part.kept)

    def groups(self, grouping: Grouping) -> Groups:
        grouping = grouping.among(self.columns)
        code_of: dict[str, int] = {}
        codes = []
        for cells in self.cells(grouping.column):
            labels = grouping.labels(cells)
            for label in dict.fromkeys(labels):
                code_of.setdefault(label, len(code_of))
            codes.append(np.fromiter(map(code_of.__getitem__, labels), np.int32, len(labels)))
        return Groups(np.concatenate(codes), list(code_of))

    def described(self, rows: Ints) -> dict[int, Description]:
        """The name and the metadata of each of these rows."""
        starts = np.cumsum([0, *map(len, self.parts)])
        part_of = np.searchsorted(starts, rows, side="right") - 1
        descriptions = {}
        for number in np.unique(part_of).tolist():
            part = self.parts[number]
            names = self._cells_of(part, None)
            columns = {t: self._cells_of(part, t) for t in part.cells if t is not None}
            for row in rows[part_of == number].tolist():
                place = row - starts[number]
                descriptions[row] = Description(
                    name=names[place] if names else str(self.positions[row]),
                    metadata={title: cells[place] for title, cells in columns.items()},
                )
        return descriptions


def _places(part: Part, topics: tuple[str, ...], spool: Spool) -> Ints:
    """Where the part's rows lie in the spool, once they have all these topics in this order."""

    def rows_from(start: int, width: int) -> Ints:
        return start + BYTES_PER_SHARE * width * np.arange(len(part), dtype=np.int64)

    theta = part.theta
    if isinstance(theta, int):
        if part.topics == topics:
            return rows_from(theta, len(topics))
        theta = Shares(part.topics, spool, rows_from(theta, len(part.topics)))[:]
    widened = dense(from_blocks([Block(theta, part.topics)], topics).values)
    return rows_from(spool.append(widened.ravel()), len(topics))
