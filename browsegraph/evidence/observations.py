"""What counts as one observation. The chance test, the intervals and the contrast all ask here.

Fifty passages of one novel are not fifty pieces of evidence, nor are fifty retweets, nor fifty
posts by one author. The clues are the documents' names, their metadata and their order.

`clues_of` gathers them once for a corpus. `observe` weighs them for some of its documents. The
chance test then takes `Observations.tested`, and `units.py` cuts the same documents into whole
units for the intervals and the contrast.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from math import ceil

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask, ratio
from browsegraph.core.nouns import Nouns
from browsegraph.core.text import counted, one_line
from browsegraph.core.titles import means
from browsegraph.corpus.copy import Copy, Groups
from browsegraph.corpus.corpus import Corpus
from browsegraph.evidence.artefacts import Duplicates, find_duplicates, without_smoothing
from browsegraph.evidence.works import (
    ALIKE,
    Works,
    by_date,
    in_input_order,
    in_order_of_time,
    in_works,
    likeness_within,
    most_sampled,
    sampled_shares,
    stand_ins,
    suggested_by_names,
)
from browsegraph.metadata.conditions import Grouping
from browsegraph.metadata.values import date_readings

# The titles of columns that tell the time, and of those that name no source: what a model or a
# program worked out from the text, and the text itself.
_TIME = re.compile(
    r"(?:.* )?(?:date|datum|fecha|data|year|yr|jahr|année|annee|año|anno|decade|century|month|week"
    r"|day|time|timestamp|datetime|created|published|pubdate|pubyear)(?: .*)?"
)
_NO_SOURCE = re.compile(
    r"(?:.* )?(?:topics?|clusters?|community|theme|count|length|len|tokens|words|wordcount|pages"
    r"|size|score|prob|probability|weight|entropy|confidence|sentiment|likes|retweets)(?: .*)?"
    r"|(?:n|num|number of) \w+|index|text|body|content|abstract|(?:x|y|pc|pca|umap|tsne) ?[0-9]?"
)
_FEWEST_REPEATS = 10  # documents that share their value with an earlier one


@dataclass(frozen=True, eq=False)
class Clues:
    """All that a corpus shows of which documents belong together."""

    as_read: Copy  # the arrangements below hold its shares without the prior's smoothing
    duplicates: Duplicates
    by_names: list[Works]
    by_input: Works
    dates: dict[str, Groups]  # the columns of dates, with their values in order of time
    columns: dict[str, Groups]  # those that may name a source, such as the author
    given: tuple[str, Groups] | None  # the column that names the works for certain
    is_by_flag: bool  # whether --resample-by gave it, rather than a table with a row per work

    @property
    def copy(self) -> Copy:
        return self.by_input.copy


def clues_of(corpus: Corpus, resample_by: Grouping | None = None) -> Clues:
    as_read = corpus.copy
    by_names = suggested_by_names(as_read, corpus.running.threads)
    by_input = in_input_order(as_read)
    duplicates = find_duplicates(as_read, corpus.running.threads)
    copy = without_smoothing(as_read, duplicates.first_of_each([*by_names, by_input][0].rows))

    given = resample_by or next(map(Grouping, corpus.work_column), None)
    dates, columns = {}, {}
    for title in copy.columns:
        is_time = means(_TIME, title)
        if means(_NO_SOURCE, title) or title == corpus.selecting.weight_column:
            continue
        if not is_time and title == corpus.naming_columns[0]:
            continue
        groups = copy.groups(Grouping(title))
        if len(groups.labels) == 1:
            continue
        if is_time:
            dates[title] = in_order_of_time(groups)
        elif len(groups.labels) <= len(copy) - _FEWEST_REPEATS:
            columns[title] = groups
    return Clues(
        as_read=as_read,
        duplicates=duplicates,
        by_names=[replace(works, copy=copy) for works in by_names],
        by_input=replace(by_input, copy=copy),
        dates=dates,
        columns={
            title: groups
            for title, groups in columns.items()
            if not _is_main_topic(as_read, groups)
        },
        given=None if given is None else (given.description, copy.groups(given)),
        is_by_flag=resample_by is not None,
    )


def _is_main_topic(copy: Copy, groups: Groups) -> bool:
    """Whether a column only restates each document's largest share, whatever its title."""
    topics = len(copy.topics)
    values = len(groups.labels)
    if not topics / 2 < values <= topics + 1:
        return False
    rows = np.arange(0, len(copy), ceil(len(copy) / 2000))
    main_topic = np.asarray(copy.shares[rows].argmax(axis=1)).ravel()
    table = np.zeros((values, topics))
    np.add.at(table, (groups.codes[rows], main_topic), 1)
    return bool(table.max(axis=1).sum() > 0.9 * len(rows))


@dataclass(frozen=True, eq=False)
class Observations:
    """Some documents of a corpus, as the tests count them."""

    clues: Clues
    arranged: Works  # every one of them, in order and in works
    counted: Works  # the same, without the empty ones and the later copies
    tested: Works  # the same, without those that the chance test cannot place
    # Another order in which they resemble their neighbours, such as time across the authors.
    crossing: Works | None
    are_passages: bool  # whether their names show works

    @property
    def is_given(self) -> bool:
        """Whether the user named the works, so that they are no guess."""
        return self.clues.given is not None

    @property
    def has_works(self) -> bool:
        return self.is_given or (self.counted.has_several and self.counted.are_alike)

    @cached_property
    def as_read(self) -> Works:
        """Every document with its true shares, for saying what lies behind an edge."""
        return replace(self.arranged, copy=self.clues.as_read)

    @property
    def first_and_last_date(self) -> tuple[str, str] | None:
        for dates in self.clues.dates.values():
            known = (dates.labels[code] for code in np.unique(dates.codes[self.arranged.rows]))
            if in_order := [label for label in known if date_readings(label)]:
                return in_order[0].partition("T")[0], in_order[-1].partition("T")[0]
        return None

    def in_another_run(self, copy: Copy, shared: Mask) -> "Observations":
        """The same documents and works with another run's shares, as far as it has them."""
        tested = self.tested.among(shared)
        copy = without_smoothing(copy, tested.rows)
        crossing = self.crossing and replace(self.crossing.among(shared), copy=copy)
        return replace(self, tested=replace(tested, copy=copy), crossing=crossing)


def observe(clues: Clues, kept: Mask | None = None) -> Observations:
    """Decide how the documents that `kept` marks are counted. Without it, all are."""
    if kept is None:
        kept = np.ones(len(clues.copy), bool)
    # Of equal documents the first by name counts, so that the order of the input does not matter.
    in_any_order = [*clues.by_names, clues.by_input][0].among(kept)
    is_counted = np.zeros(len(kept), bool)
    is_counted[clues.duplicates.first_of_each(in_any_order.rows)] = True

    @cache  # so that each arrangement's likeness is worked out once
    def counted_in(arrangement: Works) -> Works:
        return arrangement.among(is_counted)

    reading_order = _reading_order(clues, counted_in)
    are_passages = counted_in(reading_order).has_several and counted_in(reading_order).are_alike
    # Where the names show works, no guess from the metadata replaces them.
    offered = [reading_order] if are_passages else _guesses(clues, reading_order, counted_in)
    arranged = offered[0]
    if clues.given:
        title, groups = clues.given
        order = next(
            order for order in offered if order.basis != "column" or order is reading_order
        )
        arranged = in_works(order, groups, title)

    tested = counted_in(arranged)
    crossing = None
    if not are_passages:
        tested = _without_blanks(tested, clues)
        crossing = _crossing(tested, [other for other in offered if other is not arranged])
    return Observations(
        clues, arranged.among(kept), counted_in(arranged), tested, crossing, are_passages
    )


def _reading_order(clues: Clues, counted_in: Callable[[Works], Works]) -> Works:
    """Names come first, because a file that was sorted by main topic has alike neighbours too."""
    if not clues.by_names:
        return clues.by_input
    by_names = max(clues.by_names, key=lambda works: counted_in(works).likeness)
    if not counted_in(by_names).are_alike and counted_in(clues.by_input).are_alike:
        return clues.by_input
    return by_names


def _guesses(
    clues: Clues, reading_order: Works, counted_in: Callable[[Works], Works]
) -> list[Works]:
    """The arrangements that the metadata offers for whole documents, the most telling first.

    A column whose documents resemble each other comes before any order in time.
    """
    in_time = [by_date(reading_order, dates, title) for title, dates in clues.dates.items()]
    orders = [reading_order, *(order for order in in_time if counted_in(order).are_alike)]
    orders.sort(key=lambda order: -counted_in(order).likeness)
    if not clues.columns:
        return orders

    rows = counted_in(reading_order).rows
    rows = rows[:: max(1, ceil(len(rows) / most_sampled(clues.copy)))]
    roots = np.sqrt(np.abs(sampled_shares(clues.copy, rows)))
    explained = {}
    for title, groups in clues.columns.items():
        found = resemblance(roots, groups.codes[rows], np.zeros(len(rows), int))
        if found.standard_errors > ALIKE:
            explained[title] = found.share
    # Where two columns part these documents alike, as blog and side may, the finer one wins.
    titles = sorted(
        explained,
        key=lambda title: (-round(explained[title], 9), -len(clues.columns[title].labels)),
    )
    by_column = [in_works(orders[0], clues.columns[title], title) for title in titles]
    return [*(works for works in by_column if counted_in(works).are_alike), *orders]


def _without_blanks(works: Works, clues: Clues) -> Works:
    """Leave out the documents whose author is not known, unless they are the greater part.

    They may be by a few authors who resemble themselves, and nothing tells which are whose.
    """
    groups = clues.given[1] if clues.given else clues.columns.get(works.column)
    if groups is None or works.basis != "column":
        return works
    is_blank = groups.is_blank[works.rows]
    return works.take(~is_blank) if 0 < is_blank.mean() <= 0.5 else works


def _crossing(tested: Works, others: list[Works]) -> Works | None:
    """The one of the other arrangements that shows most likeness beyond that of `tested`."""
    if not (others and tested.are_alike):
        return None
    is_tested = np.zeros(len(tested.copy), bool)
    is_tested[tested.rows] = True
    stand_in = stand_ins([tested])
    best = None
    most = ALIKE * 2**0.5  # the standard error of a difference
    for other in others:
        other = other.among(is_tested)
        if np.array_equal(other.rows, tested.rows):
            continue
        beyond = other.likeness - likeness_within(other.copy, [stand_in[other.rows]])
        if beyond > most:
            best = other
            most = beyond
    return best


@dataclass(frozen=True)
class Resemblance:
    share: float  # of the variance that lies between the sets, beyond what chance puts there
    standard_errors: float


def resemblance(values: Floats, sets: Ints, groups: Ints) -> Resemblance:
    """How much more alike the rows of one set are than those of one group. No set spans groups."""
    sets = np.unique(sets, return_inverse=True)[1]
    groups = np.unique(groups, return_inverse=True)[1]
    free = len(values) - (groups.max() + 1)
    if free < 2:
        return Resemblance(0, 0)
    rest: Floats = values - (_sums_by(groups, values) / np.bincount(groups)[:, None])[groups]
    rest = ratio(rest, np.linalg.norm(rest, axis=0))
    between = (_sums_by(sets, rest) ** 2 / np.bincount(sets)[:, None]).sum()

    # If nothing is there, each topic's share of variance between the sets has a beta distribution.
    by_chance = (sets.max() - groups.max()) / free
    correlations = rest.T @ rest
    topics = np.trace(correlations)
    as_if_independent = max(topics, (correlations**2).sum() - topics**2 / free)
    deviation = (2 * by_chance * (1 - by_chance) / free * as_if_independent) ** 0.5
    excess = between - by_chance * topics
    return Resemblance(float(ratio(excess, topics)), float(ratio(excess, deviation)))


def _sums_by(codes: Ints, values: Floats) -> Floats:
    """A row for each code from 0 on, with the sum of the rows that have it."""
    order = np.argsort(codes, kind="stable")
    return np.add.reduceat(values[order], np.flatnonzero(np.diff(codes[order], prepend=-1)))


# --- In words.


def what_was_counted(observations: Observations, nouns: Nouns, for_sharing: bool = False) -> str:
    """Say how the chance test took the documents, and why.

    A text `for_sharing` goes into pages and reports, so it names no document and no flag.
    """
    works = observations.tested
    documents = nouns.fit(counted(len(observations.arranged.rows), "document"))
    if observations.has_works:
        sources = counted(works.count, "source")
        if works.column:
            sources += f" (by {one_line(works.column)})"
        if not for_sharing:
            sources += f", such as {works.names(np.array([works.sizes.argmax()]))[0]}"
        if observations.is_given:
            text = f"The {documents} come from {sources}."
        elif works.column:
            text = f"The {documents} seem to come from {sources}."
        else:
            text = f"Going by their names, the {documents} seem to come from {sources}."
        if works.are_alike:
            text += (
                " Those of one source are alike, so the test for chance does not count them as "
                "separate evidence."
            )
        else:
            text += " Those of one source are no more alike than others, so each counts by itself."
    elif works.are_alike:
        text = (
            f"Taken {_in_which_order(works)}, the {documents} resemble those around them, so the "
            "test compares each only with those."
        )
    else:
        text = (
            f"Nothing shows that any of the {documents} belong together, so each counts by itself."
        )
    if observations.crossing:
        order = _in_which_order(observations.crossing)
        text += f" The test also allows for their likeness {order}."
    text += _what_was_left_out(observations)
    if not (for_sharing or observations.is_given):
        if observations.has_works:
            text += " If the sources are others, name their column with --resample-by."
        else:
            text += " If some share an author or a work, name that column with --resample-by."
    return text


def common_ground(observations: Observations) -> str:
    """What two topics have in common if they meet only when documents pass for independent."""
    orders = filter(None, [observations.tested, observations.crossing])
    in_time = any(order.basis == "dates" for order in orders)
    if observations.are_passages:
        return "the same sources or parts of the corpus"
    if observations.has_works:
        return "the same sources or periods" if in_time else "the same sources"
    return "the same periods" if in_time else "the same parts of the corpus"


def _in_which_order(works: Works) -> str:
    if works.basis == "input":
        return "in the order of the input"
    if works.basis == "names":
        return "in the order of their names"
    return f"by {one_line(works.column)}"


def _what_was_left_out(observations: Observations) -> str:
    rows = observations.arranged.rows
    empty = int(observations.clues.duplicates.is_empty[rows].sum())
    copies = len(rows) - empty - len(observations.counted.rows)
    blank = len(observations.counted.rows) - len(observations.tested.rows)
    parts = []
    if copies:
        parts.append(f"{copies:,} exact {'copy' if copies == 1 else 'copies'} of others")
    if empty:
        parts.append(f"{empty:,} that {'is' if empty == 1 else 'are'} empty")
    if blank:
        parts.append(f"{blank:,} with no {one_line(observations.tested.column)}")
    return f" The test leaves out {' and '.join(parts)}." if parts else ""
