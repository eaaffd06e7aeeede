"""Ways to put the documents in order and into works, and how alike that makes neighbours.

A "work" is any set of documents that belong together: the passages of a novel, or the posts of a
blog. This file offers the arrangements. `observations.py` decides which of them the tests go by.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import ceil
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from browsegraph.core.arrays import Floats, Ints, Mask, dense, ratio, slices, strings, to_numpy
from browsegraph.core.document_names import EXTENSION, short_names, short_paths, work_of
from browsegraph.core.titles import POSITION, WORK, means
from browsegraph.core.workers import in_order
from browsegraph.corpus.copy import Copy, Groups
from browsegraph.metadata.conditions import in_group_order

ALIKE = 3  # standard errors: documents that resemble each other by more than this are alike
STRETCH = 40  # documents
MOSTLY_REPEATED = 0.75  # values name works if there are at most so many for each document
# A larger corpus is judged by some of its topics, in windows of so many rows.
SAMPLED_VALUES, SAMPLED_TOPICS, WINDOW = 4_000_000, 2000, 250
NAMES_PER_BATCH = 20_000

Basis = Literal["input", "names", "dates", "column"]


@dataclass(frozen=True, eq=False)
class Works:
    """Some rows of a copy in reading order, with the work of each."""

    copy: Copy
    rows: Ints
    work: Ints  # a number for each row, which never falls
    basis: Basis = "input"  # what put them in this order
    column: str = ""  # the title of the column that did, if one did
    name_of: Callable[[Ints], list[str]] | None = None  # names the work of each given row

    def take(self, places: Ints | Mask) -> "Works":
        return replace(self, rows=self.rows[places], work=self.work[places])

    def among(self, kept: Mask) -> "Works":
        """With only the documents that `kept` marks, among all those of the copy."""
        is_kept = kept[self.rows]
        return self if is_kept.all() else self.take(is_kept)

    @cached_property
    def starts(self) -> Ints:
        """Where each work begins in `rows`."""
        return np.flatnonzero(np.diff(self.work, prepend=-1))

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts, append=len(self.rows))

    @property
    def count(self) -> int:
        return len(self.starts)

    @property
    def has_several(self) -> bool:
        """Whether there are several works, and most documents are only a part of one."""
        return 1 < self.count <= MOSTLY_REPEATED * len(self.rows)

    @cached_property
    def likeness(self) -> float:
        return likeness_within(self.copy, [self.rows])

    @property
    def are_alike(self) -> bool:
        """Whether a document resembles the next."""
        return self.likeness > ALIKE

    def names(self, works: Ints) -> list[str]:
        """The names of the works at these places."""
        assert self.name_of is not None
        return self.name_of(self.rows[self.starts[works]])

    def sums(self, of: Callable[[Floats], Floats] = np.asarray) -> Floats:
        """A row for each work: the weighted sum of its shares, or of a function of them."""
        width = of(np.zeros((0, len(self.copy.topics)))).shape[1]
        sums = np.zeros((self.count, width))
        place_of_work = np.repeat(np.arange(self.count), self.sizes)
        for batch in slices(len(self.rows), self.copy.shares.batch_rows):
            rows = self.rows[batch]
            values = of(self.copy.shares.dense(rows)) * self.copy.weights_of(rows)[:, None]
            works, firsts = np.unique(place_of_work[batch], return_index=True)
            sums[works] += np.add.reduceat(values, firsts)
        return sums

    def means(self) -> Floats:
        """A row for each work: its share of each topic."""
        sums = self.sums()
        return ratio(sums, sums.sum(axis=1, keepdims=True))


# --- How alike neighbours are.


def most_sampled(copy: Copy) -> int:
    """How many documents are enough to judge likeness by."""
    return SAMPLED_VALUES // min(len(copy.topics), SAMPLED_TOPICS)


def sampled_shares(copy: Copy, rows: Ints) -> Floats:
    """The shares of these rows, in no more topics than are needed to judge likeness."""
    if len(copy.topics) <= SAMPLED_TOPICS:
        return copy.shares.dense(rows)
    theta = copy.shares[rows][:, :: ceil(len(copy.topics) / SAMPLED_TOPICS)]
    return dense(theta)


def likeness_within(copy: Copy, groups: Sequence[Ints]) -> float:
    """How far each document resembles the next of its group, judged by a sample if need be."""
    step = max(1, ceil(sum(map(len, groups)) / most_sampled(copy)))
    return likeness_of(
        [
            [sampled_shares(copy, rows[window]) for window in slices(len(rows), WINDOW)[::step]]
            for rows in groups
            if len(rows)
        ]
    )


def likeness_of(groups: Sequence[Sequence[Floats]]) -> float:
    """The topics' mean correlation between one row and the next, in standard errors.

    Each group is a list of windows of consecutive rows. A group's mean is taken off first, so
    rows are not alike merely because they belong to one group.
    """
    count = sum(len(window) for windows in groups for window in windows)
    if count < 3:
        return 0.0
    lagged, squares, rounding = np.zeros((3, groups[0][0].shape[1]))
    for windows in groups:
        mean = sum(window.sum(axis=0) for window in windows) / sum(map(len, windows))
        for window in windows:
            centred = window - mean
            lagged += np.einsum("dk,dk->k", centred[1:], centred[:-1])
            squares += np.einsum("dk,dk->k", centred, centred)
            rounding += 1e-20 * len(window) * mean**2
    varies = squares > rounding
    if not varies.any():
        return 0.0
    correlation = (lagged[varies] / squares[varies]).mean()
    by_chance = -len(groups) / count
    return float((correlation - by_chance) * (count * varies.sum()) ** 0.5)


# --- Stretches: the neighbours among which the chance test compares a document.


def stretch_sizes(works: Works) -> Ints:
    """Long works are cut into stretches, and short ones that follow each other are pooled whole."""
    sizes: list[int] = []
    pooled = 0
    for size in works.sizes.tolist():
        is_long = size >= 0.75 * STRETCH
        if not is_long:
            pooled += size
        if pooled >= STRETCH or (pooled and is_long):
            sizes.append(pooled)
            pooled = 0
        if is_long:
            pieces = max(1, size // STRETCH)
            shortest, left_over = divmod(size, pieces)
            sizes += [shortest + 1] * left_over + [shortest] * (pieces - left_over)
    if pooled:
        sizes.append(pooled)
    return np.array(sizes)


def stand_ins(works: Sequence[Works]) -> Ints:
    """For each row of the copy, a document drawn at random from the same stretch, none twice.

    Putting these in the documents' places keeps what the stretches hold and destroys all else.
    """
    rows = np.concatenate([part.rows for part in works])
    sizes = np.concatenate([stretch_sizes(part) for part in works])
    stretch = np.repeat(np.arange(len(sizes)), sizes)
    stand_in = np.arange(len(works[0].copy))
    stand_in[rows] = rows[np.argsort(stretch + np.random.default_rng(0).random(len(rows)))]
    return stand_in


# --- The arrangements.


def in_input_order(copy: Copy) -> Works:
    return Works(copy, np.arange(len(copy), dtype=np.int32), np.zeros(len(copy), np.int32))


def in_works(order: Works, groups: Groups, column: str) -> Works:
    """Put the documents into the works that a column names. The blank cells make one more.

    Inside a work they keep their order, and the works follow each other as they first appear.
    """
    _, firsts, work = np.unique(groups.codes[order.rows], return_index=True, return_inverse=True)
    work = firsts[work].astype(np.int32)
    places = np.argsort(work, kind="stable")
    name_of = partial(_values_of, groups)
    return Works(order.copy, order.rows[places], work[places], "column", column, name_of)


def _values_of(groups: Groups, rows: Ints) -> list[str]:
    return short_paths([groups.labels[code] for code in groups.codes[rows].tolist()])


def in_order_of_time(dates: Groups) -> Groups:
    """The same groups, numbered from the earliest date."""
    labels = list(dates.labels)
    if all(re.match("[0-9]{4}|[^0-9]*$", label) for label in labels):  # as 1900-12-31 does
        rank_of_label = _natural_ranks(pa.chunked_array([strings(labels)]))
    else:
        rank = {label: place for place, label in enumerate(in_group_order(labels))}
        rank_of_label = np.array([rank[label] for label in labels], np.int32)
    earliest_first = [labels[code] for code in np.argsort(rank_of_label).tolist()]
    return Groups(rank_of_label[dates.codes], earliest_first)


def by_date(order: Works, dates: Groups, column: str) -> Works:
    """Put the documents in order of time. Those of one date keep their order."""
    rows = order.rows[np.argsort(dates.codes[order.rows], kind="stable")]
    return Works(order.copy, rows, np.zeros(len(rows), np.int32), "dates", column)


def at_breaks(works: Works) -> Works:
    """Find the works by their breaks, where nothing names them but their passages are much alike.

    All topics jump together at a break, which the likeness of each by itself does not tell.
    """
    if works.count > 1:
        return works
    shares = works.copy.shares

    def steps(rows: Ints) -> Floats:
        """How far each of these documents lies from the next."""
        return np.asarray((np.diff(np.sqrt(shares.dense(rows)), axis=0) ** 2).sum(axis=1))

    batches = slices(len(works.rows) - 1, shares.batch_rows)
    to_next = np.concatenate([steps(works.rows[part.start : part.stop + 1]) for part in batches])
    usual = np.median(to_next)
    at_random = np.median(steps(np.random.default_rng(0).choice(works.rows, 8 * WINDOW)))
    if usual > 0.7 * at_random:
        return works
    is_break = to_next > (usual + at_random) / 2
    return replace(works, work=np.append(0, np.cumsum(is_break)))


def suggested_by_names(copy: Copy, threads: int) -> list[Works]:
    """The arrangements that the names suggest, or an id beside a position: `book_id,chap_num`."""
    if not len(copy):
        return []
    positions = [title for title in copy.columns if means(POSITION, title)]
    arrangements = []
    if copy.is_named:
        names = _arrow_cells(copy, None)
        arrangements = _by_last_number(copy, names, threads)
        if not arrangements:  # the names repeat, so they are those of the works
            return [_by_id(copy, None, names, positions)]
    if any(1 < works.count < len(copy) for works in arrangements):
        return arrangements
    for title in copy.columns:
        other_positions = [position for position in positions if position != title]
        if means(WORK, title) and other_positions:
            ids = _arrow_cells(copy, title)
            if len(pc.unique(ids)) <= MOSTLY_REPEATED * len(ids):
                return [_by_id(copy, title, ids, other_positions), *arrangements]
    return arrangements


def _arrow_cells(copy: Copy, column: str | None) -> Any:
    return pa.chunked_array([strings(cells) for cells in copy.cells(column)])


def _by_id(copy: Copy, column: str | None, ids: Any, positions: list[str]) -> Works:
    """Each id is a work. With no column of positions, its rows keep the order of the input."""
    work = _natural_ranks(ids)
    places = [_natural_ranks(_arrow_cells(copy, title)) for title in positions]
    rows = np.lexsort([*reversed(places), work])
    name_of = partial(_work_names, copy, column, str)
    return Works(copy, rows, work[rows], "column" if column else "names", column or "", name_of)


def _cut_at_last_number(names: Any) -> Any:
    """Each name's `stem`, last `number` and `tail`. A name with no number is all stem."""
    bare = pc.replace_substring_regex(names, EXTENSION.pattern, "")
    pieces = pc.extract_regex(bare, r"(?s)^(?P<stem>.*[^0-9]|)(?P<number>[0-9]+)(?P<tail>[^0-9]*)$")
    stem = pc.coalesce(pc.struct_field(pieces, "stem"), bare)
    columns = [stem, pc.struct_field(pieces, "number"), pc.struct_field(pieces, "tail")]
    return pa.RecordBatch.from_arrays(columns, ["stem", "number", "tail"])


def _by_last_number(copy: Copy, names: Any, threads: int) -> list[Works]:
    """The last number in a name is the position, and the rest names the work: `fed19_08`.

    What follows the number may name the work (`12_Emma`) or only the passage (`15_Fragmentary
    Blue`), so both readings are offered. Nothing is offered if many of the names are repeats.
    """
    batches = [names[batch].combine_chunks() for batch in slices(len(names), NAMES_PER_BATCH)]
    pieces = pa.Table.from_batches(list(in_order(_cut_at_last_number, batches, threads)))
    stem, number, tail = map(_natural_ranks, pieces.columns)

    def changes(ranks: Ints) -> Mask:
        return np.asarray(np.diff(ranks, prepend=ranks[0]) != 0)

    def arranged(rows: Ints, opens_work: Mask, name_work: Callable[[str], str]) -> Works:
        name_of = partial(_work_names, copy, None, name_work)
        return Works(copy, rows, np.cumsum(opens_work, dtype=np.int32), "names", "", name_of)

    rows = np.lexsort((number, tail, stem)).astype(np.int32)
    opens_work = changes(stem[rows]) | changes(tail[rows])
    distinct_names = 1 + np.count_nonzero(opens_work | changes(number[rows]))
    if distinct_names <= MOSTLY_REPEATED * len(rows):
        return []
    with_tail = arranged(rows, opens_work, work_of)
    are_tails_alike = not tail.any()  # these are ranks, from 0
    if are_tails_alike:
        return [with_tail]
    rows = np.lexsort((tail, number, stem)).astype(np.int32)
    return [with_tail, arranged(rows, changes(stem[rows]), _stem_of)]


def _stem_of(name: str) -> str:
    """What stands before the last number of a name."""
    return work_of(re.sub("[^0-9]*$", "", EXTENSION.sub("", name)) or name)


def _work_names(
    copy: Copy, column: str | None, name_work: Callable[[str], str], rows: Ints
) -> list[str]:
    described = copy.described(rows)
    documents = [described[row] for row in rows.tolist()]
    texts = [document.metadata[column] if column else document.name for document in documents]
    return short_names([name_work(text) for text in texts])


def _natural_ranks(cells: Any) -> Ints:
    """Each text's place among the distinct ones. Digits sort as numbers, so 9 is before 10."""
    coded = pc.dictionary_encode(cells, null_encoding="encode").combine_chunks()
    padded = pc.replace_substring_regex(coded.dictionary, "([0-9]+)", "0" * 19 + r"\1")
    padded = pc.replace_substring_regex(padded, "0*([0-9]{20})", r"\1")
    table = pa.Table.from_arrays([padded, coded.dictionary], ["padded", "text"])
    order = pc.sort_indices(table, [("padded", "ascending"), ("text", "ascending")])
    ranks: Ints = np.argsort(to_numpy(order, np.int64)).astype(np.int32)
    return ranks[to_numpy(coded.indices, np.int32)]
