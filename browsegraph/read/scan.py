"""One pass over the parts of a corpus: parse each piece, reduce it, and add up in file order.

Pieces are added up within their part and parts within the corpus, wherever the work runs,
so the result is the same to the last bit.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import accumulate, repeat
from typing import Any, Generic, TypeVar

import numpy as np

from browsegraph.core.arrays import is_sparse, slices
from browsegraph.core.errors import InputError
from browsegraph.core.limits import Limits
from browsegraph.core.workers import in_order, one_blas_thread
from browsegraph.read.about.metadata import Metadata
from browsegraph.read.about.selection import Joins, Selecting, select
from browsegraph.read.block import Block, Wanted, rows_per_block
from browsegraph.read.layout import Layout
from browsegraph.read.parts.part import Parsed, Part, Piece
from browsegraph.read.table import LineError
from browsegraph.read.tally import Tally, check_last_row, tally_of

Value = TypeVar("Value")
Result = TypeVar("Result", bound="Outcome[Any]")


@dataclass(frozen=True)
class Job(Generic[Value]):
    reduce: Callable[[Block], Value]
    merge: Callable[[Value, Value], Value]
    wanted: Wanted
    limits: Limits
    selecting: Selecting = field(default_factory=Selecting)
    metadata: Metadata | None = None
    dense: bool = True  # `reduce` takes dense blocks only
    check_totals: bool = False


@dataclass(frozen=True)
class Outcome(Generic[Value]):
    """What a piece, a part or a whole corpus came to."""

    value: Value | None = None
    tally: Tally | None = None
    joins: Joins | None = None
    kept: int = 0
    lines: int = 0
    size: int = 0
    counts: tuple[int, ...] = ()  # documents in each piece
    last: Block | None = None
    last_labels: tuple[str, ...] = ()


def combine(job: Job[Value], one: Outcome[Value], other: Outcome[Value]) -> Outcome[Value]:
    def both(merge: Callable[[Any, Any], Any], first: Any, second: Any) -> Any:
        return second if first is None else first if second is None else merge(first, second)

    last = one if other.last is None else other
    return Outcome(
        both(job.merge, one.value, other.value),
        both(Tally.merge, one.tally, other.tally),
        both(Joins.merge, one.joins, other.joins),
        one.kept + other.kept,
        counts=one.counts + other.counts,
        last=last.last,
        last_labels=last.last_labels,
    )


def _reduce_piece(
    job: Job[Value], layout: Layout, task: tuple[Piece, int | None]
) -> Outcome[Value]:
    piece, start = task
    total: Outcome[Value] = Outcome()
    count = 0
    with one_blas_thread():
        parsed = piece.parse(layout, job.wanted)
        for block in parsed.blocks:
            if start is not None:
                block = replace(block, positions=start + count + np.arange(len(block)))
            count += len(block)
            tally = tally_of(block, job.wanted.negatives)
            last = Block(block.values[-1:].copy(), block.topics)
            block, joins = select(block, job.selecting, job.metadata, job.wanted)
            total = combine(job, total, Outcome(None, tally, joins, len(block), last=last))
            for ready in _ready(block, job.dense):
                total = combine(job, total, Outcome(job.reduce(ready)))
    return replace(
        total, lines=parsed.lines, size=piece.size, counts=(count,), last_labels=parsed.last_labels
    )


def _ready(block: Block, dense: bool) -> Iterator[Block]:
    if dense and is_sparse(block.values):
        for rows in slices(len(block), rows_per_block(len(block.topics))):
            yield block.take(rows).densified()
    elif len(block):
        yield block


def scan_part(
    job: Job[Value],
    part: Part,
    starts: Sequence[int] | None,
    threads: int = 1,
    executor: Executor | None = None,
    advance: Callable[[int], None] | None = None,
) -> Outcome[Value]:
    """`starts` gives each piece's first position in the corpus, if the job needs positions."""
    tasks = zip(part.pieces(job.limits), repeat(None) if starts is None else starts, strict=False)
    outcomes = in_order(partial(_reduce_piece, job, part.layout), tasks, threads, executor)
    total: Outcome[Value] = reduce(
        partial(combine, job), located(part, outcomes, advance), Outcome()
    )
    if job.check_totals and total.tally and total.last:
        check_last_row(total.tally, total.last, total.last_labels, part.name)
    return total


def _parse_piece(layout: Layout, wanted: Wanted, piece: Piece) -> Outcome[Parsed]:
    parsed = piece.parse(layout, wanted)
    return Outcome(
        replace(parsed, blocks=iter(list(parsed.blocks))), lines=parsed.lines, size=piece.size
    )


def parse_part(
    part: Part, wanted: Wanted, limits: Limits, threads: int, advance: Callable[[int], None]
) -> list[Parsed]:
    """Every piece, for the inputs that must be whole before they have documents."""
    outcomes = in_order(partial(_parse_piece, part.layout, wanted), part.pieces(limits), threads)
    return [outcome.value for outcome in located(part, outcomes, advance) if outcome.value]


def located(
    part: Part, outcomes: Iterable[Result], advance: Callable[[int], None] | None
) -> Iterator[Result]:
    """The outcomes, with any fault placed in its file."""
    before = part.layout.data_line
    try:
        for outcome in outcomes:
            before += outcome.lines
            if advance:
                advance(outcome.size)
            yield outcome
    except LineError as error:
        unit = "line" if part.layout.container == "text" else "row"
        raise InputError(
            f"{part.name}, {unit} {before + error.line + 1}: {error.problem}"
        ) from None


def piece_starts(counts: Sequence[Sequence[int]]) -> list[list[int]]:
    """From the documents in each piece of each part to each piece's first position."""
    firsts = accumulate(map(sum, counts), initial=0)
    return [
        list(accumulate(own, initial=first)) for own, first in zip(counts, firsts, strict=False)
    ]


def first_names(part: Part, wanted: Wanted, limits: Limits) -> list[str]:
    """Some documents' names, to find the metadata column that holds them."""
    pieces = map(partial(_parse_piece, part.layout, wanted), part.pieces(limits))
    for outcome in located(part, pieces, None):
        for block in outcome.value.blocks if outcome.value else ():
            return (block.names or [])[:200]
    return []
