"""One pass over a corpus: parse each piece, reduce it, and add up in file order."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from heapq import nsmallest
from itertools import accumulate, chain, groupby, repeat
from typing import Any, Generic, TypeVar

import numpy as np

from browsegraph.core.arrays import (
    Floats,
    Ints,
    Matrix,
    column_sums,
    dense,
    is_sparse,
    ratio,
    slices,
)
from browsegraph.core.errors import InputError, Limits, shown
from browsegraph.core.workers import in_order, one_blas_thread
from browsegraph.metadata.conditions import SelectOptions
from browsegraph.metadata.join import Metadata
from browsegraph.metadata.select import Selected, select
from browsegraph.read.block import (
    Block,
    Dialect,
    Layout,
    LineError,
    Wanted,
    added,
    dominant_only,
    places,
    rows_per_block,
    seems_transposed,
)
from browsegraph.read.parsers import Parsed
from browsegraph.read.shards import LoadedPiece, Piece, Shard, TextPiece, TextShard
from browsegraph.read.text import Chunk, count_lines

# --- What a whole read shows about the values, and the traps that only a whole read can catch.


TOTAL = re.compile(
    r"(grand |column )?(totale?s?|sum(me|ma|a)?|somme|gesamt\w*|all|mean|average|avg)\W*", re.I
)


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
        return bool(
            other
            and other.documents == self.documents
            and np.array_equal(other.topic_sums, self.topic_sums)
        )

    def rows_sum_to(self, total: float) -> bool:
        return 0.99 * total - 1e-9 <= self.lowest <= self.highest <= 1.01 * total + 1e-9

    @property
    def are_proportions(self) -> bool:
        return self.rows_sum_to(1) or self.rows_sum_to(100)


def tally_of(block: Block, may_be_negative: bool) -> Tally:
    values, lengths = block.values, block.lengths
    if not np.abs(lengths).max(initial=0) < 1e290:
        raise InputError("The values are too large to add up. Rescale them.")
    data = values.data if is_sparse(values) else values
    negative = bool(may_be_negative and data.size and data.min() < 0)
    used = _topics_per_row(values) > 0 if negative else lengths != 0
    first = _topics_per_row(values[:8])
    return Tally(
        block.topics,
        column_sums(values),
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
    counts: Ints = (values != 0).sum(axis=1)
    return counts


def check_orientation(tally: Tally, name: str) -> None:
    totals = tally.topic_sums[tally.topic_sums != 0]
    for whole in (1, 100) if len(totals) > 1 else ():
        exactly = (np.abs(totals - whole) <= 0.01 * whole).all() and not tally.rows_sum_to(whole)
        # Rounded or thresholded columns fall near it, while the rows are far above.
        near = totals.max() < 1.15 * whole and np.median(totals) > 0.7 * whole
        roughly = near and len(totals) > 4 and totals.sum() > 1.5 * whole * tally.documents
        if exactly or roughly:
            raise seems_transposed(name, f"the columns sum to {whole} and the rows do not")


def check_has_graph(tally: Tally, name: str, between_topics: bool) -> None:
    if tally.empty == tally.documents:
        raise InputError(f"{name}: every document is empty. Export the matrix again.")
    if between_topics and not tally.has_pairs:
        raise dominant_only(name)


def check_last_row(tally: Tally, last: Block, texts: tuple[str, ...], name: str) -> None:
    """A spreadsheet's totals row would pass for a document."""
    label = next((text for text in texts if TOTAL.fullmatch(text)), None)
    if not label and 3 * abs(last.values.sum()) < tally.topic_sums.sum():
        return  # totals would be half of everything
    row = np.zeros(len(tally.topics))
    row[places(last.topics, tally.topics)] = dense(last.values)[0]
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


# --- One pass over the shards of a corpus: parse each piece, reduce it, and add up in file order.
#
# Pieces are added up within their shard and shards within the corpus, wherever the work runs,
# so the result is the same to the last bit.


COMPARED_NAMES = 20

Value = TypeVar("Value")
Result = TypeVar("Result", bound="Outcome[Any]")


@dataclass(frozen=True)
class Job(Generic[Value]):
    reduce: Callable[[Block], Value]
    merge: Callable[[Value, Value], Value]
    wanted: Wanted
    limits: Limits
    selecting: SelectOptions = field(default_factory=SelectOptions)
    metadata: Metadata | None = None
    dense: bool = True  # `reduce` takes dense blocks only
    check_totals: bool = False
    compare_names: bool = False

    @cached_property
    def parsing(self) -> Wanted:
        return replace(self.wanted, names=True) if self.compare_names else self.wanted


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
    lowest_names: tuple[str, ...] = ()  # alike in shards of the same documents, in any order


NOTHING: Outcome[Any] = Outcome()


def combine(job: Job[Value], one: Outcome[Value], other: Outcome[Value]) -> Outcome[Value]:
    def both(merge: Callable[[Any, Any], Any], first: Any, second: Any) -> Any:
        return second if first is None else first if second is None else merge(first, second)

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
            tally = tally_of(block, job.wanted.negatives)
            last = Block(block.values[-1:].copy(), block.topics)
            lowest = nsmallest(COMPARED_NAMES, block.names or ()) if job.compare_names else ()
            block, selected = select(block, job.selecting, job.metadata, job.wanted)
            total = combine(
                job, total, Outcome(None, tally, selected, last=last, lowest_names=tuple(lowest))
            )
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
    tasks = zip(shard.pieces(job.limits, job.wanted), firsts, strict=False)
    outcomes = in_order(partial(reduce_piece, job, shard.layout), tasks, threads, executor)
    total: Outcome[Value] = reduce(
        partial(combine, job), located(shard, outcomes, advance), NOTHING
    )
    if job.check_totals and total.tally and total.last:
        check_last_row(total.tally, total.last, total.last_labels, shard.name)
    return total


def _parse_piece(layout: Layout, wanted: Wanted, piece: Piece) -> Outcome[Parsed]:
    parsed = piece.parse(layout, wanted)
    return Outcome(replace(parsed, blocks=list(parsed.blocks)), lines=parsed.lines, size=piece.size)


def parse_shard(
    shard: Shard, wanted: Wanted, limits: Limits, threads: int, advance: Callable[[int], None]
) -> Iterator[Parsed]:
    """Every piece, for the inputs that must be whole before they have documents."""
    pieces = shard.pieces(limits, wanted)
    outcomes = in_order(partial(_parse_piece, shard.layout, wanted), pieces, threads)
    return (outcome.value for outcome in located(shard, outcomes, advance) if outcome.value)


def located(
    shard: Shard, outcomes: Iterable[Result], advance: Callable[[int], None] | None
) -> Iterator[Result]:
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
        raise InputError(
            f"{shard.name}, {unit} {before + error.line + 1}: {error.problem}"
        ) from None


def piece_starts(counts: Sequence[Sequence[int]]) -> list[list[int]]:
    """From the documents in each piece of each shard to each piece's first position."""
    firsts = accumulate(map(sum, counts), initial=0)
    return [
        list(accumulate(own, initial=first)) for own, first in zip(counts, firsts, strict=False)
    ]


# --- Tiny shards that are read alike are parsed and reduced together, to spare the fixed costs.
#
# Bundles depend on the files alone, so the result is still the same wherever the work runs.


MANY_SHARDS, BUNDLE_SHARDS = 100, 40
Task = tuple[Shard, Sequence[int] | None]  # with each piece's first position, once that is known


def bundled(tasks: list[Task]) -> list[list[Task]]:
    def shared_layout(task: Task) -> Layout | None:
        shard = task[0]
        fits = isinstance(shard, TextShard) and shard.is_tiny and shard.layout.kind == "wide"
        return shard.layout if fits and len(tasks) > MANY_SHARDS else None

    runs = [(layout, list(run)) for layout, run in groupby(tasks, shared_layout)]
    return [
        run[part]
        for layout, run in runs
        for part in slices(len(run), BUNDLE_SHARDS if layout else 1)
    ]


def scan_bundle(job: Job[Value], bundle: list[Task]) -> list[Outcome[Value]]:
    """An outcome for each shard, or none if anything is unusual: only its own scan can place it."""
    try:
        return _together(job, bundle) if len(bundle) > 1 else []
    except InputError:
        return []


def _together(job: Job[Value], bundle: list[Task]) -> list[Outcome[Value]]:
    layout, starts = bundle[0][0].layout, bundle[0][1]
    texts, remark = [], ""
    for shard, _ in bundle:
        pieces = [p for p in shard.pieces(job.limits, job.wanted) if isinstance(p, TextPiece)]
        if not pieces or (layout.mallet and pieces[-1].chunk.cut_short):
            return []
        texts.append(b"".join(piece.chunk.data for piece in pieces))
        remark = remark or "".join(piece.remark for piece in pieces)
    blocks = list(TextPiece(Chunk(b"".join(texts))).parse(layout, job.parsing).blocks)
    counts = np.array([count_lines(text) for text in texts])
    ends = np.cumsum(counts)
    if [len(block) for block in blocks] != [ends[-1]]:
        return []  # some line is no document, so the lines do not show where a shard ends
    (block,) = blocks
    sums = np.add.reduceat(block.lengths, ends - counts)
    outweighs = (counts > 3) & (3 * np.abs(block.lengths[ends - 1]) >= sums)
    if outweighs.any() or any(_ends_in_a_total(text, layout) for text in texts):
        return []
    whole = reduce_piece(job, layout, (LoadedPiece(block), starts[0] if starts else None))
    names = (block.names if job.compare_names else None) or []
    return [
        replace(
            Outcome() if end > count else whole,  # the first carries the sums of all
            counts=(count,),
            remark=remark,
            lowest_names=tuple(sorted(names[end - count : end])[:COMPARED_NAMES]),
        )
        for count, end in zip(counts.tolist(), ends.tolist(), strict=True)
    ]


def _ends_in_a_total(text: bytes, layout: Layout) -> bool:
    last = text.rstrip().rpartition(b"\n")[2].decode()
    cells = last.replace("\r", "\n").replace((layout.dialect or Dialect()).delimiter, "\n")
    return any(TOTAL.fullmatch(c.strip(' "')) for c in cells.split("\n") if not c[-1:].isdigit())
