"""One pass over a corpus: parse each piece, reduce it, and tally what its values show.

Pieces are added up within their shard and shards within the corpus, wherever the work runs, so the
result is the same to the last bit.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from heapq import nsmallest
from itertools import chain, repeat
from typing import Any, Generic, TypeVar

import numpy as np

from browsegraph.core import arrays
from browsegraph.core.arrays import Floats, Ints, Matrix, is_sparse, ratio, slices, stored
from browsegraph.core.errors import InputError, Limits, shown
from browsegraph.core.workers import in_order, one_blas_thread
from browsegraph.corpus.copy import Part, Spool
from browsegraph.metadata.conditions import SelectOptions
from browsegraph.metadata.join import Metadata
from browsegraph.metadata.select import Selected, select
from browsegraph.read.block import (
    Block,
    Layout,
    LineError,
    ReadRequest,
    added,
    places,
    rows_per_block,
    seems_transposed,
)
from browsegraph.read.parsers import Parsed
from browsegraph.read.shards import Bundle, LoadedPiece, Piece, Shard, TextShard

COMPARED_NAMES = 20
TOTAL = re.compile(
    r"(grand |column )?(totale?s?|sum(me|ma|a)?|somme|gesamt\w*|all|mean|average|avg)\W*", re.I
)
_WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True)
class Tally:
    topics: tuple[str, ...]  # in order of first appearance
    topic_sums: Floats
    documents: int
    empty: int
    filled: int
    lowest: float  # row sums of the documents that are not empty
    highest: float
    has_negatives: bool
    has_pairs: bool  # some document has two topics
    is_smoothed: bool  # the first documents of each block have every topic

    def merge(self, other: "Tally") -> "Tally":
        return Tally(
            *added(self.topics, self.topic_sums, other.topics, other.topic_sums),
            self.documents + other.documents,
            self.empty + other.empty,
            self.filled + other.filled,
            min(self.lowest, other.lowest),
            max(self.highest, other.highest),
            self.has_negatives or other.has_negatives,
            self.has_pairs or other.has_pairs,
            self.is_smoothed and other.is_smoothed,
        )

    def same_as(self, other: "Tally | None") -> bool:
        if other is None or other.documents != self.documents:
            return False
        return np.array_equal(other.topic_sums, self.topic_sums)

    def rows_sum_to(self, total: float) -> bool:
        return 0.99 * total - 1e-9 <= self.lowest <= self.highest <= 1.01 * total + 1e-9

    @property
    def are_proportions(self) -> bool:
        return self.rows_sum_to(1) or self.rows_sum_to(100)


def tally_of(block: Block, may_be_negative: bool) -> Tally:
    values, lengths = block.values, block.lengths
    if not np.abs(lengths).max(initial=0) < 1e290:
        raise InputError("The values are too large to add up. Rescale them.")
    negative = bool(may_be_negative and stored(values).min(initial=0) < 0)
    used = _topics_per_row(values) > 0 if negative else lengths != 0
    first = _topics_per_row(values[:8])
    return Tally(
        block.topics,
        arrays.column_sums(values),
        len(block),
        len(block) - int(np.count_nonzero(used)),
        block.filled,
        float(lengths.min(where=used, initial=np.inf)),
        float(lengths.max(where=used, initial=-np.inf)),
        negative,
        bool(first.max(initial=0) > 1 or _topics_per_row(values).max(initial=0) > 1),
        bool((first == len(block.topics)).all()),
    )


def _topics_per_row(values: Matrix) -> Ints:
    return np.asarray((values != 0).sum(axis=1))


def check_orientation(tally: Tally, name: str) -> None:
    totals = tally.topic_sums[tally.topic_sums != 0]
    for whole in (1, 100) if len(totals) > 1 else ():
        exactly = (np.abs(totals - whole) <= 0.01 * whole).all() and not tally.rows_sum_to(whole)
        # Rounded or thresholded columns fall near it, while the rows are far above.
        near = totals.max() < 1.15 * whole and np.median(totals) > 0.7 * whole
        roughly = near and len(totals) > 4 and totals.sum() > 1.5 * whole * tally.documents
        if exactly or roughly:
            raise seems_transposed(name, f"the columns sum to {whole} and the rows do not")


def check_last_row(tally: Tally, last: Block, texts: tuple[str, ...], name: str) -> None:
    """A spreadsheet's totals row would pass for a document."""
    label = next((text for text in texts if TOTAL.fullmatch(text)), None)
    if not label and 3 * abs(last.values.sum()) < tally.topic_sums.sum():
        return  # totals would be half of everything
    row = np.zeros(len(tally.topics))
    row[places(last.topics, tally.topics)] = last.densified().values[0]
    above, count, used = tally.topic_sums - row, tally.documents - 1, row != 0
    if count < 2 or not used.any():
        return

    def matches(expected: Floats, within: float) -> bool:
        return bool((np.abs(ratio(row, expected) - 1)[used] <= within).all())

    if label:
        is_total = matches(above, 0.05) or matches(above / count, 0.05)
    else:
        is_total = count > 2 and row.sum() > 0.9 * above.sum() > 0 and matches(above, 0.002)
    if is_total:
        raise InputError(
            f"{name}: the last row{f', {shown(label)},' if label else ''} holds the totals of "
            "the rows above it, and is no document. Delete it, or name the layout with "
            "--input-format to take it as it stands."
        )


Value = TypeVar("Value")


@dataclass(frozen=True)
class Job(Generic[Value]):
    reduce: Callable[[Block], Value]
    merge: Callable[[Value, Value], Value]
    request: ReadRequest
    limits: Limits
    selecting: SelectOptions = field(default_factory=SelectOptions)
    metadata: Metadata | None = None
    dense: bool = True  # `reduce` takes dense blocks only
    check_totals: bool = False
    compare_names: bool = False
    into: Mapping[str, str] = field(default_factory=dict)  # --merge: a topic, and the one it joins
    spool: Spool | None = None  # for a copy of the documents

    @cached_property
    def parsing(self) -> ReadRequest:
        return replace(self.request, names=True) if self.compare_names else self.request


@dataclass(frozen=True)
class Outcome(Generic[Value]):
    """What a piece, a shard or a whole corpus came to."""

    value: Value | None = None
    tally: Tally | None = None
    selected: Selected | None = None
    lines: int = 0
    size: int = 0
    counts: tuple[int, ...] = ()  # documents in each piece
    last: Block | None = None
    last_labels: tuple[str, ...] = ()
    remark: str = ""  # the first that any piece made
    parts: tuple[Part, ...] = ()  # of the copy
    lowest_names: tuple[str, ...] = ()  # alike in shards of the same documents, in any order


NOTHING: Outcome[Any] = Outcome()


def combine(job: Job[Value], one: Outcome[Value], other: Outcome[Value]) -> Outcome[Value]:
    def both(merge: Callable[[Any, Any], Any], first: Any, second: Any) -> Any:
        return second if first is None else first if second is None else merge(first, second)

    if job.spool:  # those from another machine are still in memory
        other = replace(other, parts=tuple(part.stowed(job.spool) for part in other.parts))
    if one is NOTHING:
        return other
    last = one if other.last is None else other
    return Outcome(
        both(job.merge, one.value, other.value),
        both(Tally.merge, one.tally, other.tally),
        both(Selected.merge, one.selected, other.selected),
        counts=one.counts + other.counts,
        last=last.last,
        last_labels=last.last_labels,
        remark=one.remark or other.remark,
        parts=one.parts + other.parts,
        lowest_names=tuple(sorted(one.lowest_names + other.lowest_names)[:COMPARED_NAMES]),
    )


def reduce_piece(job: Job[Value], layout: Layout, task: tuple[Piece, int | None]) -> Outcome[Value]:
    piece, start = task
    total: Outcome[Value] = NOTHING
    count = 0
    with one_blas_thread():
        parsed = piece.parse(layout, job.parsing)
        for block in parsed.blocks:
            if start is not None:
                block = replace(block, positions=start + count + np.arange(len(block)))
            count += len(block)
            tally = tally_of(block, job.request.negatives)
            last = Block(block.values[-1:].copy(), block.topics)
            lowest = nsmallest(COMPARED_NAMES, block.names or ()) if job.compare_names else ()
            block, kept, selected = select(block, job.selecting, job.metadata, job.request)
            block = _merged(block, job.into) if job.into else block
            parts = (Part.of(block, kept, tally.has_negatives),) if job.spool else ()
            own: Outcome[Value] = Outcome(None, tally, selected, last=last, parts=parts)
            total = combine(job, total, replace(own, lowest_names=tuple(lowest)))
            for ready in _ready(block, job.dense):
                total = combine(job, total, Outcome(job.reduce(ready)))
    total = replace(total, lines=parsed.lines, size=piece.size, counts=(count,))
    return replace(total, last_labels=parsed.last_labels, remark=parsed.remark)


def _merged(block: Block, into: Mapping[str, str]) -> Block:
    joined = [into.get(topic, topic) for topic in block.topics]
    topics = tuple(dict.fromkeys(joined))
    at = places(joined, topics)
    listed = None if block.listed is None else _added(block.listed, at)
    return replace(block, values=_added(block.values, at), topics=topics, listed=listed)


def _added(values: Matrix, at: Ints) -> Matrix:
    """With each column added into the one at its place in `at`."""
    _, first = np.unique(at, return_index=True)
    if is_sparse(values):
        moved = (values.data.copy(), at[values.indices], values.indptr.copy())
        summed = type(values)(moved, shape=(values.shape[0], len(first)))
        summed.sum_duplicates()
        return summed
    summed = values.take(first, axis=1)
    for column in np.setdiff1d(np.arange(len(at)), first).tolist():
        summed[:, at[column]] += values[:, column]
    return summed


def _ready(block: Block, dense: bool) -> Iterator[Block]:
    if dense and is_sparse(block.values):
        for rows in slices(len(block), rows_per_block(len(block.topics))):
            yield block.take(rows).densified()
    elif len(block):
        yield block


def scan_shard(
    job: Job[Value],
    shard: Shard,
    starts: Sequence[int] | None,
    threads: int = 1,
    executor: Executor | None = None,
    advance: Callable[[int], None] | None = None,
) -> Outcome[Value]:
    """`starts` gives each piece's first position in the corpus, if the job needs positions."""
    # A shard that has grown is read to its new end, so that the change shows in the counts.
    firsts = repeat(None) if starts is None else chain(starts, repeat(starts[-1]))
    tasks = zip(shard.pieces(job.limits, job.request), firsts, strict=False)
    outcomes = in_order(partial(reduce_piece, job, shard.layout), tasks, threads, executor)
    total = reduce(partial(combine, job), located(shard, outcomes, advance), NOTHING)
    if job.check_totals and total.tally and total.last:
        check_last_row(total.tally, total.last, total.last_labels, shard.name)
    return total


SMALL_BYTES = 128_000  # setting to work on such a file takes about as long as the work itself
BUNDLE_BYTES = 2_000_000


def bundled(shards: Sequence[Shard]) -> list[list[Shard]]:
    """The shards in order, with small ones of one layout together, and any other by itself."""
    bundles: list[list[Shard]] = []
    room = 0  # the bytes that the last bundle can still take
    for shard in shards:
        is_wide_text = isinstance(shard, TextShard) and shard.layout.kind == "wide"
        size = shard.size if is_wide_text else None
        if size is None or size > SMALL_BYTES:
            bundles.append([shard])
            room = 0
        elif size <= room and shard.layout == bundles[-1][0].layout:
            bundles[-1].append(shard)
            room -= size
        else:
            bundles.append([shard])
            room = BUNDLE_BYTES - size
    return bundles


def scan_bundle(
    job: Job[Value], shards: Sequence[Shard], starts: Sequence[Sequence[int] | None]
) -> list[Outcome[Value]]:
    """An outcome for each of some small shards, whose rows are parsed and reduced as one block.

    The first outcome carries the sums of all. Shards with anything unusual in them are scanned
    one by one instead, which also places a fault in its file.
    """
    bundle = Bundle.of(shards, job.limits, job.parsing)
    if bundle is None:
        return [scan_shard(job, *task) for task in zip(shards, starts, strict=True)]
    block = bundle.block
    outcomes: list[Outcome[Value]] = []
    for shard, rows, last_line in zip(shards, bundle.rows, bundle.last_lines, strict=True):
        if job.check_totals and _may_end_in_totals(block.lengths[rows], last_line):
            counting = Job(len, max, job.request, job.limits, dense=False, check_totals=True)
            scan_shard(counting, shard, starts=None)
        names = block.names[rows] if block.names and job.compare_names else []
        lowest_names = tuple(sorted(names)[:COMPARED_NAMES])
        outcomes.append(Outcome(counts=(rows.stop - rows.start,), lowest_names=lowest_names))
    start = starts[0][0] if starts[0] else None
    total = reduce_piece(job, shards[0].layout, (LoadedPiece(block), start))
    outcomes[0] = replace(
        total,
        counts=outcomes[0].counts,
        lowest_names=outcomes[0].lowest_names,
        remark=bundle.remark,
    )
    return outcomes


def _may_end_in_totals(row_sums: Floats, last_line: str) -> bool:
    """A quick test, which is true of at least every shard that `check_last_row` would refuse."""
    if any(map(TOTAL.fullmatch, _WORD.findall(last_line))):
        return True
    return len(row_sums) > 3 and bool(3 * abs(row_sums[-1]) >= row_sums.sum())


def parse_shard(
    shard: Shard,
    request: ReadRequest,
    limits: Limits,
    threads: int = 1,
    advance: Callable[[int], None] | None = None,
) -> Iterator[Parsed]:
    """Each piece as it is, with no selection and no checks."""

    def parse(piece: Piece) -> Outcome[Parsed]:
        parsed = piece.parse(shard.layout, request)
        whole = replace(parsed, blocks=list(parsed.blocks))
        return Outcome(whole, lines=parsed.lines, size=piece.size)

    outcomes = in_order(parse, shard.pieces(limits, request), threads)
    return (outcome.value for outcome in located(shard, outcomes, advance) if outcome.value)


def located(
    shard: Shard, outcomes: Iterable[Outcome[Value]], advance: Callable[[int], None] | None
) -> Iterator[Outcome[Value]]:
    """The outcomes, with any fault placed in its file."""
    before = shard.layout.data_line
    try:
        for outcome in outcomes:
            before += outcome.lines
            if advance:
                advance(outcome.size)
            yield outcome
    except LineError as error:
        unit = "line" if shard.layout.container == "text" else "row"
        place = f"{shard.name}, {unit} {before + error.line + 1}"
        raise InputError(f"{place}: {error.problem}") from None
