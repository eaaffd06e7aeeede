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
from browsegraph.metadata.conditions import Grouping
from browsegraph.read.block import Block, rows_per_block
from browsegraph.read.shards import from_blocks

IN_MEMORY = 32_000_000  # bytes; an ordinary model never touches the disk


class Spool:
    """A temporary file that threads share. On another machine it is empty and takes nothing."""

    def __init__(self, is_here: bool = True) -> None:
        self.is_here, self._lock = is_here, Lock()
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY, buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __reduce__(self) -> tuple[Any, ...]:
        return Spool, (False,)

    def append(self, data: Any) -> int:
        """Gives the place at which `data` starts."""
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
        """Fill `into` piece by piece: each from one of `starts`, and up to one of `ends`."""
        view, seek, readinto = memoryview(into).cast("B"), self._file.seek, self._file.readinto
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
class Part:
    """One block's share of the copy. Empty documents and those of weight 0 are left out."""

    topics: tuple[str, ...]
    kept: Mask  # of all the block's documents
    weights: Floats | None
    theta: Matrix | int  # once stowed, its place in the spool
    texts: bytes | tuple[int, int]  # names and metadata; once stowed, their place and size
    is_named: bool
    columns: tuple[str, ...]

    @staticmethod
    def of(block: Block, selected: Mask, may_be_negative: bool) -> "Part":
        lengths = row_sums(abs(block.values)) if may_be_negative else block.lengths
        counts = (lengths > 0) & (block.weights is None or block.weights > 0)
        kept = selected.copy()
        if not counts.all():
            block, lengths = block.take(np.flatnonzero(counts)), lengths[counts]
            kept[selected] = counts
        with np.errstate(all="ignore"):  # values out of range are refused by the measure
            theta = scale_rows(block.values, ratio(1, lengths))
        texts = pickle.dumps((block.names, block.columns))
        is_named = block.names is not None
        return Part(block.topics, kept, block.weights, theta, texts, is_named, tuple(block.columns))

    def stowed(self, spool: Spool) -> "Part":
        """Sparse input is in memory anyway, and would be far larger in the spool."""
        if not (spool.is_here and isinstance(self.texts, bytes)):
            return self
        theta = self.theta
        if not is_sparse(theta):
            theta = spool.append(np.ascontiguousarray(theta).ravel())
        return replace(self, theta=theta, texts=(spool.append(self.texts), len(self.texts)))

    def __len__(self) -> int:
        return int(np.count_nonzero(self.kept))


@dataclass(frozen=True, eq=False)
class Shares:
    """θ, whose rows sum to 1."""

    topics: tuple[str, ...]
    store: Spool | Matrix
    places: Ints  # of each row: in the spool, or in a sparse matrix

    def __getitem__(self, rows: Ints | slice) -> Matrix:
        at = self.places[rows]
        if not isinstance(self.store, Spool):
            return self.store[at]
        theta, size = np.empty((len(at), len(self.topics))), 8 * len(self.topics)
        if len(at):  # rows that follow each other are read at once
            ends = np.append(np.flatnonzero(np.diff(at) != size) + 1, len(at))
            starts = at[np.append(0, ends[:-1])]
            self.store.read(theta.ravel(), starts.tolist(), (ends * size).tolist())
        return theta

    def dense(self, rows: Ints) -> Floats:
        return dense(self[rows])

    @property
    def batch_rows(self) -> int:
        count = len(self.topics)  # whoever makes sparse rows dense has few enough topics
        return rows_per_block(count if isinstance(self.store, Spool) else min(count, 1000))

    def batches(self, rows: Ints) -> list[Ints]:
        return [rows[some] for some in slices(len(rows), self.batch_rows)]


@dataclass(frozen=True, eq=False)
class Groups:
    """The documents by the values of one column."""

    codes: Ints  # each document's place in `labels`
    labels: Sequence[str]


@dataclass(frozen=True, eq=False)
class Copy:
    """Documents are numbered by their row here. `positions` has their places in the input."""

    shares: Shares
    weights: Floats | None
    parts: Sequence[Part]
    spool: Spool

    @staticmethod
    def of(parts: Sequence[Part], topics: tuple[str, ...], spool: Spool) -> "Copy":
        filled = [part for part in parts if len(part)]
        weights = [part.weights for part in filled if part.weights is not None]
        if filled and all(is_sparse(part.theta) for part in filled):
            held = from_blocks([Block(part.theta, part.topics) for part in filled], topics).values
            shares = Shares(topics, held, np.arange(held.shape[0]))
        else:
            places = [_places(part, topics, spool) for part in filled]
            shares = Shares(topics, spool, np.concatenate([np.zeros(0, np.int64), *places]))
        return Copy(shares, np.concatenate(weights) if weights else None, parts, spool)

    def __len__(self) -> int:
        return len(self.shares.places)

    @property
    def topics(self) -> tuple[str, ...]:
        return self.shares.topics

    @cached_property
    def positions(self) -> Ints:
        return np.flatnonzero(np.concatenate([part.kept for part in self.parts]))

    def weights_of(self, rows: Ints) -> Floats:
        return np.ones(rows.shape) if self.weights is None else self.weights[rows]

    def _texts(self, part: Part) -> tuple[list[str] | None, dict[str, list[str]]]:
        assert isinstance(part.texts, tuple)
        start, size = part.texts
        self.spool.read(data := bytearray(size), [start], [size])
        names, columns = pickle.loads(data)  # our own bytes, from a file that has no name
        return names, columns

    @property
    def is_named(self) -> bool:
        return all(part.is_named for part in self.parts)

    @cached_property
    def columns(self) -> list[str]:
        """The metadata that every document has."""
        each = [part.columns for part in self.parts if len(part)]
        return [name for name in (each[0] if each else ()) if all(name in own for own in each)]

    def cells(self, column: str | None = None) -> Iterator[list[str]]:
        """A column, or the names, part by part. Documents with no name go by their position."""
        start = 0
        for part in self.parts:
            names, columns = self._texts(part)
            if column is not None:
                yield columns.get(column, [])
            else:
                yield names or list(map(str, (start + np.flatnonzero(part.kept)).tolist()))
            start += len(part.kept)

    def groups(self, grouping: Grouping) -> Groups:
        grouping = grouping.among(self.columns)
        number: dict[str, int] = {}
        codes = [
            np.array([number.setdefault(g, len(number)) for g in grouping.labels(cells)], np.int32)
            for cells in self.cells(grouping.column)
        ]
        return Groups(np.concatenate(codes), list(number))

    def described(self, rows: Ints) -> dict[int, tuple[str, dict[str, str]]]:
        """The name and the metadata of each of these rows."""
        starts = np.cumsum([0, *map(len, self.parts)])
        part_of, found = np.searchsorted(starts, rows, side="right") - 1, {}
        for number in np.unique(part_of).tolist():
            names, columns = self._texts(self.parts[number])
            for row in rows[part_of == number].tolist():
                own = row - starts[number]
                name = names[own] if names else str(self.positions[row])
                found[row] = name, {title: cells[own] for title, cells in columns.items()}
        return found


def _places(part: Part, topics: tuple[str, ...], spool: Spool) -> Ints:
    """Of the part's rows in the spool, once they have all the topics, in this order."""

    def rows_from(start: int, width: int) -> Ints:
        return start + 8 * width * np.arange(len(part), dtype=np.int64)

    theta = part.theta
    if isinstance(theta, int):
        if part.topics == topics:
            return rows_from(theta, len(topics))
        theta = Shares(part.topics, spool, rows_from(theta, len(part.topics)))[:]
    whole = dense(from_blocks([Block(theta, part.topics)], topics).values)
    return rows_from(spool.append(whole.ravel()), len(topics))
