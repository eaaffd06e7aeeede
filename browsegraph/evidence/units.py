"""Whole units of documents, such as authors, that the contrast and the intervals count as one each.

`observations.py` has decided which documents belong together. This cuts them into units.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from browsegraph.core.arrays import Ints, Mask
from browsegraph.corpus.copy import Copy
from browsegraph.evidence.observations import Observations, resemblance
from browsegraph.evidence.works import ALIKE, Works, in_works, likeness_of, likeness_within

FEWEST_TO_COMPARE = 5  # units a side; with fewer, hardly any shuffle differs from the real sides
FEWEST_TO_RESAMPLE = 10
SHORTEST_RUN, FEWEST_RUNS, MOST_RUNS = 4, 10, 20_000
MOST_JUDGED = 20_000  # works or documents, to tell whether those of one author resemble each other


@dataclass(frozen=True, eq=False)
class Level:
    """One way to make units, with a unit for each row of the copy."""

    noun: str  # "document", "stretch of documents", "source", or the title of a column
    unit: Ints
    is_blank: Mask | None = None  # the rows that have nothing in the column; they are one unit
    works: Works | None = None  # where the units have names
    is_guess: bool = False

    @staticmethod
    def of(works: Works, is_blank: Mask | None, is_guess: bool) -> "Level":
        unit = np.zeros(len(works.copy), np.int64)
        unit[works.rows] = works.work
        return Level(works.column or "source", unit, is_blank, works, is_guess)

    def known_units(self, rows: Ints) -> int:
        """How many units these rows have, the blank one aside."""
        if self.is_blank is not None:
            rows = rows[~self.is_blank[rows]]
        return len(np.unique(self.unit[rows]))

    @property
    def is_documents(self) -> bool:
        return self.noun == DOCUMENT and self.works is None


DOCUMENT, RUN = "document", "stretch of documents"


@dataclass(frozen=True, eq=False)
class Units:
    """Units that each lie in one group. One that has documents in several counts in each."""

    works: Works  # the counted documents with the units as their works, group after group
    group: Ints  # of each unit
    levels: Sequence[Level]  # how each group was cut

    @staticmethod
    def of(copy: Copy, groups: Sequence[Ints], levels: Sequence[Level]) -> "Units":
        rows, opens_unit, group = [], [], []
        for number, (members, level) in enumerate(zip(groups, levels, strict=True)):
            members = members[np.argsort(level.unit[members], kind="stable")]
            opens = np.diff(level.unit[members], prepend=-1) != 0
            rows.append(members)
            opens_unit.append(opens)
            group.append(np.full(np.count_nonzero(opens), number))
        works = Works(copy, np.concatenate(rows), np.cumsum(np.concatenate(opens_unit)))
        return Units(works, np.concatenate(group), levels)

    @property
    def counts(self) -> Ints:
        """How many units each group has."""
        return np.bincount(self.group, minlength=len(self.levels))


# --- For comparing groups.


def units_to_compare(observations: Observations, group_of: Ints, count: int) -> Units:
    """The coarsest units that the groups have several of. `group_of` numbers each row's group.

    Three novels by one author are one piece of evidence about authors. But where the groups are
    single authors, the question is about those very authors, and their works answer it; and where
    they are single works, their runs of neighbours or their documents do.
    """
    groups = counted_by_group(observations, observations.arranged, group_of, count)
    levels = _coarsest_levels(observations, group_of, groups, _named_levels(observations, groups))
    return Units.of(observations.clues.copy, groups, levels)


def units_for_intervals(observations: Observations, group_of: Ints, count: int) -> list[Level]:
    """How to cut each group for the interval of a prevalence: by works, as --bootstrap does."""
    groups = counted_by_group(observations, observations.arranged, group_of, count)
    named = []
    if observations.has_works:
        works = works_level(observations)
        # A few blogs that all write in every period are no sample of blogs.
        if observations.counted.count >= FEWEST_TO_RESAMPLE or _keeps_to_its_groups(works, groups):
            named = [works]
    return _coarsest_levels(observations, group_of, groups, named)


def _coarsest_levels(
    observations: Observations, group_of: Ints, groups: Sequence[Ints], named: Sequence[Level]
) -> list[Level]:
    """For each group, the first of the named levels that it has several units of, or else runs."""
    count = len(groups)
    chosen: dict[int, Level] = {}
    for level in named:
        fewest = 2 if _keeps_to_its_groups(level, groups) else FEWEST_TO_COMPARE
        undecided = [number for number in range(count) if number not in chosen]
        lacking = [number for number in undecided if level.known_units(groups[number]) < fewest]
        if 2 * len(lacking) < len(undecided):  # the odd group with one author is merely too small
            lacking = []
        chosen |= {number: level for number in undecided if number not in lacking}

    rest = [number for number in range(count) if number not in chosen]
    if rest:
        chosen |= dict.fromkeys(rest, _runs_in_likest_order(observations, group_of, count, rest))
    return [chosen[number] for number in range(count)]


def counted_by_group(
    observations: Observations, order: Works, group_of: Ints, count: int
) -> list[Ints]:
    """Each group's rows in this order. Equal documents count once in each group that has them."""
    duplicates = observations.clues.duplicates
    group = group_of[order.rows]
    return [duplicates.first_of_each(order.rows[group == number]) for number in range(count)]


def works_level(observations: Observations) -> Level:
    """The works that the chance test goes by."""
    clues = observations.clues
    works = observations.arranged
    groups = clues.given[1] if clues.given else clues.columns.get(works.column)
    return Level.of(works, groups.is_blank if groups else None, not observations.is_given)


def _named_levels(observations: Observations, groups: Sequence[Ints]) -> list[Level]:
    """The columns whose values resemble themselves, the coarsest first, and then the works."""
    clues = observations.clues
    works = (
        [works_level(observations)] if observations.is_given or observations.are_passages else []
    )
    if clues.is_by_flag or not clues.columns:
        return works

    # Whether authors resemble themselves is judged by their works, or else by their documents.
    finest = works[0] if works else _by_document(clues.copy)
    units = Units.of(clues.copy, groups, [finest] * len(groups))
    is_judged = np.arange(len(units.group)) % ceil(len(units.group) / MOST_JUDGED) == 0
    judged = units.works.take(np.repeat(is_judged, units.works.sizes))
    roots = np.sqrt(judged.means())
    first_rows = judged.rows[judged.starts]
    group = units.group[is_judged]

    columns = []
    for title, values in sorted(clues.columns.items(), key=lambda item: len(item[1].labels)):
        level = Level.of(in_works(observations.arranged, values, title), values.is_blank, True)
        sets = values.codes[first_rows].astype(np.int64) * len(groups) + group
        if (
            _keeps_to_its_groups(level, groups)
            and resemblance(roots, sets, group).standard_errors > ALIKE
        ):
            columns.append(level)
    return [*columns, *works]


def _keeps_to_its_groups(level: Level, groups: Sequence[Ints]) -> bool:
    """Whether a document's unit usually lies in just one of two groups, or in few of many.

    Presidents mostly keep to one century, and the two parties do not.
    """
    if level.is_blank is not None:
        groups = [rows[~level.is_blank[rows]] for rows in groups]
    groups_with_unit = np.bincount(np.concatenate([np.unique(level.unit[rows]) for rows in groups]))
    spanned = groups_with_unit[level.unit[np.concatenate(groups)]]
    return bool(len(spanned) and spanned.mean() <= max(1.5, 1 + (len(groups) - 1) / 4))


def _by_document(copy: Copy, order: Ints | None = None) -> Level:
    unit = np.arange(len(copy))
    if order is not None:
        unit[order] = np.arange(len(order))
    return Level(DOCUMENT, unit)


def _runs_in_likest_order(
    observations: Observations, group_of: Ints, count: int, wanted: Sequence[int]
) -> Level:
    """For the wanted groups: their documents if these are independent, and otherwise runs."""
    copy = observations.clues.copy
    candidates = []
    for order in filter(None, [observations.arranged, observations.crossing]):
        # The crossing order lacks the documents that the chance test left out.
        left_out = np.setdiff1d(observations.arranged.rows, order.rows, assume_unique=True)
        order = replace(order, rows=np.concatenate([order.rows, left_out]))
        groups = counted_by_group(observations, order, group_of, count)
        groups = [groups[number] for number in wanted]
        candidates.append((likeness_within(copy, groups), groups))
    likeness, groups = max(candidates, key=lambda candidate: candidate[0])
    if likeness <= ALIKE:
        return _by_document(copy, np.concatenate(groups))
    return runs_of(copy, groups).level


@dataclass(frozen=True)
class Runs:
    level: Level
    are_independent: bool  # false if even the longest that there is room for resemble the next


def runs_of(copy: Copy, groups: Sequence[Ints]) -> Runs:
    """Cut each group into runs of neighbours that are as short as their likeness allows.

    Their length is doubled until a run no longer resembles the next. A likeness that is too weak
    to show there is gone at four times that length.
    """
    groups = [rows for rows in groups if len(rows)]

    def cut(length: int) -> Level:
        unit = np.zeros(len(copy), np.int64)
        for rows in groups:
            count = max(len(rows) // length, min(FEWEST_RUNS, len(rows) // SHORTEST_RUN), 1)
            unit[rows] = unit.max() + 1 + np.arange(len(rows)) * count // len(rows)
        return Level(RUN, unit)

    length = max(SHORTEST_RUN, sum(map(len, groups)) // MOST_RUNS)
    while FEWEST_RUNS * length < max(map(len, groups)):
        runs = Units.of(copy, groups, [cut(length)] * len(groups))
        means = runs.works.means()
        if likeness_of([[means[runs.group == group]] for group in range(len(groups))]) <= ALIKE / 2:
            has_room = 2 * FEWEST_RUNS * 2 * length <= sum(map(len, groups))
            return Runs(cut(4 * length), are_independent=has_room)
        length *= 2
    return Runs(cut(4 * length), are_independent=False)


# --- For --bootstrap.


def units_to_resample(observations: Observations) -> Level:
    """The works, or the documents if those are independent, or else runs of neighbours.

    With too few works to draw from, the result is those works, and there are no intervals.
    """
    copy = observations.clues.copy
    counted = observations.counted
    if observations.has_works:
        works = works_level(observations)
        if counted.count >= FEWEST_TO_RESAMPLE:
            return works
    elif counted.are_alike:
        works = Level("source", np.zeros(len(copy), np.int64))
    else:
        return _by_document(copy)

    # A few blogs are no sample of blogs, but their posts are a sample of what those blogs write.
    groups = [counted.rows]
    if observations.has_works and not (observations.are_passages or observations.is_given):
        groups = np.split(counted.rows, counted.starts[1:])
        if likeness_within(copy, groups) <= ALIKE:
            return _by_document(copy)
    runs = runs_of(copy, groups)
    return runs.level if runs.are_independent else works
