"""The order in which the documents were written, and the works that they were cut from.

Passages of one work resemble each other, and so do neighbours in time. Every test needs to know.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from browsegraph.core.arrays import Floats, Ints, Mask, dense, ratio, slices, strings, to_numpy
from browsegraph.core.errors import counted
from browsegraph.corpus.copy import Copy, Groups
from browsegraph.corpus.corpus import Corpus
from browsegraph.evidence.options import EVERYONE, EvidenceOptions, Group
from browsegraph.metadata.conditions import BLANK_GROUP, Grouping
from browsegraph.read.detect.names import (
    EXTENSION,
    POSITION,
    WORK,
    means,
    short_names,
    short_paths,
    work_of,
)

ALIKE = 3  # standard errors
# A larger corpus is judged by some of its topics, in windows of so many rows.
SAMPLED_VALUES, SAMPLED_TOPICS, WINDOW = 4_000_000, 2000, 250
FEWEST_UNITS, FEWEST_RUNS = 10, 20


@dataclass(frozen=True, eq=False)
class Works:
    """Some rows of a copy in reading order, with the work of each."""

    copy: Copy
    rows: Ints
    work: Ints  # ascends
    name_of: Callable[[Ints], list[str]] | None = (
        None  # the works of these rows, if they have names
    )
    column: str = ""  # the one that names the works
    is_given: bool = False  # by the user, and no guess

    def among(self, kept: Mask) -> "Works":
        own = kept[self.rows]
        return self if own.all() else replace(self, rows=self.rows[own], work=self.work[own])

    @cached_property
    def starts(self) -> Ints:
        return np.flatnonzero(np.diff(self.work, prepend=-1))

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts, append=len(self.rows))

    @cached_property
    def likeness(self) -> float:
        shares, count = self.copy.shares, len(self.copy.topics)
        topics = slice(None, None, -(-count // SAMPLED_TOPICS))
        windows = slices(len(self.rows), WINDOW)
        windows = windows[:: -(-len(self.rows) * min(count, SAMPLED_TOPICS) // SAMPLED_VALUES) or 1]
        return likeness_of([dense(shares[self.rows[window]][:, topics]) for window in windows])

    @property
    def are_alike(self) -> bool:
        return self.likeness > ALIKE

    @property
    def are_passages(self) -> bool:
        """Whether there are several works, and most documents are but a part of one."""
        has_several = 1 < len(self.starts) <= 0.75 * len(self.rows)
        return self.is_given or (has_several and self.are_alike)

    def names(self, works: Ints) -> list[str]:
        assert self.name_of is not None
        return self.name_of(self.rows[self.starts[works]])

    def sentence(self, with_example: bool = True) -> str:
        """What the test took the documents for."""
        count, works = len(self.rows), len(self.starts)
        what = counted(count, "document")
        if self.are_passages:
            what = f"{counted(count, 'passage')} of {counted(works, 'work')}"
            if self.column:
                what += f" (by {self.column})"
            if with_example:
                what += f", such as {self.names(np.array([self.sizes.argmax()]))[0]}"
        elif self.are_alike:
            what += " in the order of " + ("their names" if self.name_of else "the input")
        if self.are_alike:
            return f"{what}; each is compared with its neighbours"
        return f"{what}; neighbours are not alike, so each counts by itself"


def likeness_of(windows: Sequence[Floats]) -> float:
    """How far each row resembles the next, over all topics, in standard errors."""
    count = sum(map(len, windows))
    if count < 3:
        return 0.0
    mean = sum(window.sum(axis=0) for window in windows) / count
    lagged, squares = np.zeros((2, windows[0].shape[1]))
    for window in windows:
        centred = window - mean
        lagged += np.einsum("dk,dk->k", centred[1:], centred[:-1])
        squares += np.einsum("dk,dk->k", centred, centred)
    varies = squares > 1e-20 * count * mean**2
    if not varies.any():
        return 0.0
    likeness = (lagged[varies] / squares[varies]).mean() + 1 / count  # by chance it is −1 / count
    return float(likeness * (count * varies.sum()) ** 0.5)


def chosen(orders: Sequence[Works], kept: Mask | None = None) -> Works:
    """Of `possible_orders`, the one for these documents.

    Names come first, because a file that was sorted by main topic has alike neighbours too.
    """
    *by_name, by_file = orders if kept is None else [own.among(kept) for own in orders]
    best = max(by_name, key=lambda own: own.likeness, default=by_file)
    return by_file if not best.are_alike and by_file.are_alike else best


def at_breaks(works: Works) -> Works:
    """Where nothing names the works but their passages are much alike, the breaks show them.

    All topics jump together at a break, which the likeness of each by itself does not tell.
    """
    if len(works.starts) > 1:
        return works
    shares = works.copy.shares

    def steps(rows: Ints) -> Floats:
        return np.asarray((np.diff(np.sqrt(shares.dense(rows)), axis=0) ** 2).sum(axis=1))

    sample = np.random.default_rng(0).choice(works.rows, 8 * WINDOW)
    batches = slices(len(works.rows) - 1, shares.batch_rows)
    near = np.concatenate([steps(works.rows[own.start : own.stop + 1]) for own in batches])
    usual, far = np.median(near), np.median(steps(sample))
    if usual > 0.7 * far:
        return works
    return replace(works, work=np.append(0, np.cumsum(near > (usual + far) / 2)))


def possible_orders(corpus: Corpus, evidence: EvidenceOptions) -> list[Works]:
    """Those that the names or columns suggest, and last the input's own."""
    copy = corpus.copy
    given = evidence.groupings.get("--resample-by") or next(map(Grouping, corpus.work_column), None)
    rows = np.arange(len(copy), dtype=np.int32)
    orders = [*_by_names_or_columns(copy), Works(copy, rows, np.zeros(len(copy), np.int32))]
    if given is None:
        return orders
    groups = copy.groups(given)
    return [in_works(own, groups, given.description) for own in orders]


def works_by_group(
    orders: Sequence[Works], evidence: EvidenceOptions, side: Ints | None
) -> dict[Group, Works]:
    """The documents of each graph that is made. `side` is that of --contrast, or -1 for neither."""
    copy, everyone = orders[0].copy, chosen(orders)
    if side is not None:
        return {None: chosen(orders, side >= 0), EVERYONE: everyone}
    works: dict[Group, Works] = {None: everyone}
    if evidence.split_by:
        groups = copy.groups(evidence.groupings["--split-by"])
        works |= {name: everyone.among(groups.codes == n) for n, name in enumerate(groups.labels)}
    return works


def in_works(order: Works, groups: Groups, column: str) -> Works:
    """With these works in place of its own. A document that has none is a work by itself."""
    codes = groups.codes[order.rows]
    _, first, work = np.unique(codes, return_index=True, return_inverse=True)
    work = first[work]  # so that the works stay in their order
    if BLANK_GROUP in groups.labels:
        loose = np.flatnonzero(codes == groups.labels.index(BLANK_GROUP))
        work[loose] = loose
    at = np.argsort(work, kind="stable")
    name_of = partial(_labels, groups)
    return Works(order.copy, order.rows[at], work[at].astype(np.int32), name_of, column, True)


def _labels(groups: Groups, rows: Ints) -> list[str]:
    return short_paths([groups.labels[code] for code in groups.codes[rows].tolist()])


def _by_names_or_columns(copy: Copy) -> list[Works]:
    if not len(copy):
        return []
    names = _arrow(copy, None) if copy.is_named else None
    positions = [title for title in copy.columns if means(POSITION, title)]
    orders = [] if names is None else _by_names(copy, names)
    if names is not None and not orders:
        return [_by_column(copy, None, names, positions)]
    if not any(1 < len(own.starts) < len(copy) for own in orders):
        for title in (title for title in copy.columns if means(WORK, title)):
            others = [other for other in positions if other != title]
            if others and _repeats(cells := _arrow(copy, title)):
                return [_by_column(copy, title, cells, others), *orders]
    return orders


def _arrow(copy: Copy, column: str | None) -> Any:
    return pa.chunked_array([strings(cells) for cells in copy.cells(column)])


def _repeats(cells: Any) -> bool:
    return bool(len(pc.unique(cells)) <= 0.75 * len(cells))


def _by_column(copy: Copy, column: str | None, cells: Any, positions: list[str]) -> Works:
    """`book_id,chap_num`. With no position, a work's rows keep the order of the input."""
    work = _ranks(cells)
    rows = np.lexsort([*(_ranks(_arrow(copy, title)) for title in reversed(positions)), work])
    return Works(copy, rows, work[rows], partial(_named, copy, column, str), column or "")


def _by_names(copy: Copy, names: Any) -> list[Works]:
    """The last number is the position, and the rest names the work: `fed19_08`, `12_Emma`.

    But what follows the number may be a title, as in `15_Fragmentary Blue`, so that is tried too.
    There is no order if the names repeat, since they are then the works' own.
    """
    bare = pc.replace_substring_regex(names, EXTENSION.pattern, "")
    pieces = pc.extract_regex(bare, r"(?s)^(?P<stem>.*[^0-9]|)(?P<number>[0-9]+)(?P<tail>[^0-9]*)$")
    stem, number, tail = (pc.struct_field(pieces, name) for name in ("stem", "number", "tail"))
    stem, number, tail = (_ranks(own) for own in (pc.coalesce(stem, bare), number, tail))
    orders = []
    for keys, name_work in (((number, tail, stem), work_of), ((tail, number, stem), _stem_of)):
        rows = np.lexsort(keys).astype(np.int32)
        differs = np.diff(stem[rows], prepend=0) != 0
        is_new = differs | np.diff(np.array([number, tail])[:, rows], prepend=-1).any(axis=0)
        if is_new.mean() <= 0.75:
            return []
        if name_work is work_of:
            differs |= np.diff(tail[rows], prepend=0) != 0
        name_of = partial(_named, copy, None, name_work)
        orders.append(Works(copy, rows, np.cumsum(differs, dtype=np.int32), name_of))
    return orders if tail.any() else orders[:1]


def _stem_of(name: str) -> str:
    return work_of(re.sub("[^0-9]*$", "", EXTENSION.sub("", name)) or name)


def _named(copy: Copy, column: str | None, work: Callable[[str], str], rows: Ints) -> list[str]:
    found = copy.described(rows)
    names = [work(found[row][1][column] if column else found[row][0]) for row in rows.tolist()]
    return short_names(names)


def _ranks(cells: Any) -> Ints:
    """Each text's place among the distinct ones, with runs of digits as numbers."""
    coded = pc.dictionary_encode(cells, null_encoding="encode").combine_chunks()
    padded = pc.replace_substring_regex(coded.dictionary, "([0-9]+)", "0" * 19 + r"\1")
    padded = pc.replace_substring_regex(padded, "0*([0-9]{20})", r"\1")
    table = pa.Table.from_arrays([padded, coded.dictionary], ["padded", "text"])
    order = pc.sort_indices(table, [("padded", "ascending"), ("text", "ascending")])
    ranks: Ints = np.argsort(to_numpy(order, np.int64)).astype(np.int32)
    return ranks[to_numpy(coded.indices, np.int32)]


# --- What intervals and the contrast may count as one observation.


@dataclass(frozen=True, eq=False)
class Units:
    works: Works  # with the units as its works
    by: str  # "document", "work", "run of 16 neighbours", or a column

    def __len__(self) -> int:
        return len(self.works.starts)


def units_of(works: Works) -> Units:
    """The documents if they are independent, and otherwise their works, however few."""
    if works.are_passages:
        return Units(works, works.column or "work")
    if works.are_alike:
        return Units(replace(works, work=np.zeros_like(works.work)), "work")
    return Units(replace(works, work=np.arange(len(works.rows))), "document")


def runs_of(works: Works) -> Units | None:
    """For too few works: the shortest runs of neighbours that no longer resemble the next."""
    place = np.arange(len(works.rows))
    size = max(4, len(place) // 20_000)
    while len(place) // (2 * size) >= FEWEST_RUNS:
        # A likeness that is too weak to show at this length is gone at twice the length.
        if likeness_of([means_of(replace(works, work=place // size))]) <= ALIKE / 2:
            return Units(replace(works, work=place // (2 * size)), f"run of {2 * size} neighbours")
        size *= 2
    return None


def sums_by_work(works: Works, of: Callable[[Floats], Floats] = np.asarray) -> Floats:
    """A row for each work: the weighted sum of θ, or of a function of it."""
    copy, number = works.copy, np.repeat(np.arange(len(works.starts)), works.sizes)
    sums = np.zeros((len(works.starts), of(np.zeros((0, len(copy.topics)))).shape[1]))
    for at in slices(len(works.rows), copy.shares.batch_rows):
        values = of(copy.shares.dense(works.rows[at])) * copy.weights_of(works.rows[at])[:, None]
        own, firsts = np.unique(number[at], return_index=True)
        sums[own] += np.add.reduceat(values, firsts)
    return sums


def means_of(works: Works) -> Floats:
    sums = sums_by_work(works)
    return ratio(sums, sums.sum(axis=1, keepdims=True))
