"""One pass over a corpus: parse each piece, reduce it, and tally what its values show.

Pieces are added up within their shard and shards within the corpus, wherever the work runs, so the
result is the same to the last bit.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from heapq import nsmallest
from itertools import chain, repeat
from typing import Any, Generic, TypeVar

import numpy as np

from browsegraph.core import arrays
from browsegraph.core.arrays import Floats, Ints, Matrix, is_sparse, ratio, slices, stored
from browsegraph.core.errors import InputError
from browsegraph.core.limits import Limits
from browsegraph.core.text import shown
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

COMPARED_NAMES = 20  # Shards are compared by so many of their names.
TOTAL = re.compile(
    r"(grand |column )?(totale?s?|sum(me|ma|a)?|somme|gesamt\w*|all|mean|average|avg)\W*", re.I
)
_WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True)
class Tally:
    """What the values of some documents show, before any of them are selected."""

    topics: tuple[str, ...]  # in order of first appearance
    topic_sums: Floats
    documents: int
    empty: int  # this many documents have no share in any topic
    filled: int  # this many blank or missing cells were read as 0
    lowest: float  # the lowest row sum of a document that is not empty
    highest: float
    has_negatives: bool
    has_pairs: bool  # some document has two topics
    is_smoothed: bool  # the first documents of each block have every topic

    def merge(self, other: "Tally") -> "Tally":
        topics, topic_sums = added(self.topics, self.topic_sums, other.topics, other.topic_sums)
        return Tally(
            topics=topics,
            topic_sums=topic_sums,
            documents=self.documents + other.documents,
            empty=self.empty + other.empty,
            filled=self.filled + other.filled,
            lowest=min(self.lowest, other.lowest),
            highest=max(self.highest, other.highest),
            has_negatives=self.has_negatives or other.has_negatives,
            has_pairs=self.has_pairs or other.has_pairs,
            is_smoothed=self.is_smoothed and other.is_smoothed,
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
    if not np.abs(block.lengths).max(initial=0) < 1e290:
        raise InputError("The values are too large to add up. Rescale them.")
    values = block.values
    has_negatives = bool(may_be_negative and stored(values).min(initial=0) < 0)
    is_used = _topics_per_row(values) > 0 if has_negatives else block.lengths != 0
    in_first_rows = _topics_per_row(values[:8])  # these usually spare a look at the rest
    has_pairs = in_first_rows.max(initial=0) > 1 or _topics_per_row(values).max(initial=0) > 1
    return Tally(
        topics=block.topics,
        topic_sums=arrays.column_sums(values),
        documents=len(block),
        empty=len(block) - int(np.count_nonzero(is_used)),
        filled=block.filled,
        lowest=float(block.lengths.min(where=is_used, initial=np.inf)),
        highest=float(block.lengths.max(where=is_used, initial=-np.inf)),
        has_negatives=has_negatives,
        has_pairs=bool(has_pairs),
        is_smoothed=bool((in_first_rows == len(block.topics)).all()),
    )


def _topics_per_row(values: Matrix) -> Ints:
    return np.asarray((values != 0).sum(axis=1))


def check_orientation(tally: Tally, name: str) -> None:
    """Where the columns sum to a whole and the rows do not, the topics are the rows."""
    totals = tally.topic_sums[tally.topic_sums != 0]
    if len(totals) < 2:
        return
    for whole in (1, 100):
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
    sums_above = tally.topic_sums - row
    rows_above = tally.documents - 1
    if rows_above < 2 or not row.any():
        return

    def matches(expected: Floats, within: float) -> bool:
        return bool((np.abs(ratio(row, expected) - 1)[row != 0] <= within).all())

    if label:
        is_total = matches(sums_above, within=0.05) or matches(sums_above / rows_above, within=0.05)
    else:
        is_as_large = row.sum() > 0.9 * sums_above.sum() > 0
        is_total = rows_above > 2 and is_as_large and matches(sums_above, within=0.002)
    if is_total:
        raise InputError(
            f"{name}: the last row{f', {shown(label)},' if label else ''} holds the totals of "
            "the rows above it, and is no document. Delete it, or name the layout with "
            "--input-format to take it as it stands."
        )


Value = TypeVar("Value")


@dataclass(frozen=True)
class Job(Generic[Value]):
    """One pass: how to reduce a block and merge two results, and what else to do on the way."""

    reduce: Callable[[Block], Value]
    merge: Callable[[Value, Value], Value]
    request: ReadRequest
    limits: Limits
    selecting: SelectOptions = field(default_factory=SelectOptions)
    metadata: Metadata | None = None
    dense: bool = True  # `reduce` takes dense blocks only
    check_totals: bool = False  # a last row of totals is refused
    compare_names: bool = False  # the lowest names are kept, to compare the shards by
    into: Mapping[str, str] = field(default_factory=dict)  # each merged topic, and the one it joins
    spool: Spool | None = None  # this takes a copy of the documents, if one is wanted

    @cached_property
    def parsing(self) -> ReadRequest:
        """What is asked of the parsers."""
        return replace(self.request, names=True) if self.compare_names else self.request


@dataclass(frozen=True)
class Outcome(Generic[Value]):
    """What a piece, a shard or a whole corpus came to."""

    value: Value | None = None
    tally: Tally | None = None
    selected: Selected | None = None
    lines: int = 0  # a piece has this many, which places a fault in a later one
    size: int = 0  # a piece's bytes, for the progress bar
    counts: tuple[int, ...] = ()  # the number of documents in each piece
    last: Block | None = None  # the last row, which may hold totals
    last_labels: tuple[str, ...] = ()  # the texts in that row
    remark: str = ""  # the first notice that any piece asked for
    parts: tuple[Part, ...] = ()  # the parts of the documents' copy
    lowest_names: tuple[str, ...] = ()  # shards of the same documents have the same, in any order


NOTHING: Outcome[Any] = Outcome()


def combine(job: Job[Value], earlier: Outcome[Value], later: Outcome[Value]) -> Outcome[Value]:
    if job.spool:  # the parts from another machine are still in memory
        later = replace(later, parts=tuple(part.stowed(job.spool) for part in later.parts))
    if earlier is NOTHING:
        return later
    with_last_row = earlier if later.last is None else later
    return Outcome(
        value=_merge_any(job.merge, earlier.value, later.value),
        tally=_merge_any(Tally.merge, earlier.tally, later.tally),
        selected=_merge_any(Selected.merge, earlier.selected, later.selected),
        counts=earlier.counts + later.counts,
        last=with_last_row.last,
        last_labels=with_last_row.last_labels,
        remark=earlier.remark or later.remark,
        parts=earlier.parts + later.parts,
        lowest_names=tuple(sorted(earlier.lowest_names + later.lowest_names)[:COMPARED_NAMES]),
    )


def _merge_any(
    merge: Callable[[Value, Value], Value], earlier: Value | None, later: Value | None
) -> Value | None:
    """The two merged, or whichever of them there is."""
    if earlier is None:
        return later
    if later is None:
        return earlier
    return merge(earlier, later)


def reduce_piece(job: Job[Value], layout: Layout, task: tuple[Piece, int | None]) -> Outcome[Value]:
    """The task is a piece, and its first document's position in the corpus if that is known."""
    piece, start = task
    total: Outcome[Value] = NOTHING
    count = 0
    with one_blas_thread():
        parsed = piece.parse(layout, job.parsing)
        for block in parsed.blocks:
            if start is not None:
                block = replace(block, positions=start + count + np.arange(len(block)))
            count += len(block)
            block, findings = _examined(job, block)
            total = combine(job, total, findings)
            for ready in _ready(block, job.dense):
                total = combine(job, total, Outcome(job.reduce(ready)))
    return replace(
        total,
        lines=parsed.lines,
        size=piece.size,
        counts=(count,),
        last_labels=parsed.last_labels,
        remark=parsed.remark,
    )


def _examined(job: Job[Value], block: Block) -> tuple[Block, Outcome[Value]]:
    """The block's selected documents, and all of its outcome but the job's own value."""
    tally = tally_of(block, job.request.negatives)
    last = Block(block.values[-1:].copy(), block.topics)
    lowest_names = nsmallest(COMPARED_NAMES, block.names or ()) if job.compare_names else ()
    block, kept, selected = select(block, job.selecting, job.metadata, job.request)
    if job.into:
        block = _with_topics_merged(block, job.into)
    parts = (Part.of(block, kept, tally.has_negatives),) if job.spool else ()
    return block, Outcome(
        tally=tally, selected=selected, last=last, parts=parts, lowest_names=tuple(lowest_names)
    )


def _with_topics_merged(block: Block, into: Mapping[str, str]) -> Block:
    new_topics = [into.get(topic, topic) for topic in block.topics]
    topics = tuple(dict.fromkeys(new_topics))
    targets = places(new_topics, topics)
    listed = None if block.listed is None else _added(block.listed, targets)
    return replace(block, values=_added(block.values, targets), topics=topics, listed=listed)


def _added(values: Matrix, targets: Ints) -> Matrix:
    """The matrix with each of its columns added into the new column that `targets` gives it."""
    _, firsts = np.unique(targets, return_index=True)
    if is_sparse(values):
        moved = (values.data.copy(), targets[values.indices], values.indptr.copy())
        summed = type(values)(moved, shape=(values.shape[0], len(firsts)))
        summed.sum_duplicates()
        return summed
    summed = values.take(firsts, axis=1)
    for column in np.setdiff1d(np.arange(len(targets)), firsts).tolist():
        summed[:, targets[column]] += values[:, column]
    return summed


def _ready(block: Block, dense: bool) -> Iterator[Block]:
    """The block in the form that the job takes. An empty one is left out."""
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
    total: Outcome[Value] = NOTHING
    for outcome in located(shard, outcomes, advance):
        total = combine(job, total, outcome)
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
    """Gives each piece as it was parsed, with no selection and no checks."""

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
    lines_before = shard.layout.data_line
    try:
        for outcome in outcomes:
            lines_before += outcome.lines
            if advance:
                advance(outcome.size)
            yield outcome
    except LineError as error:
        unit = "line" if shard.layout.container == "text" else "row"
        place = f"{shard.name}, {unit} {lines_before + error.line + 1}"
        raise InputError(f"{place}: {error.problem}") from None
