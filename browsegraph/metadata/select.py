"""Giving a block its metadata and weights, and keeping the documents that were asked for."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from heapq import nsmallest
from typing import NamedTuple
from unicodedata import normalize
from zlib import crc32

import numpy as np

from browsegraph.core.arrays import Mask
from browsegraph.core.errors import InputError, notice
from browsegraph.core.text import counted, listed, shown, suggestion
from browsegraph.metadata.conditions import BLANK_GROUP, Condition, Grouping, SelectOptions
from browsegraph.metadata.join import Matches, Metadata, spellings
from browsegraph.metadata.values import UNCLEAR, Meaning, clues_in, weights_in
from browsegraph.read.block import Block, ReadRequest

SAMPLED_VALUES = 2000
Met = set[tuple[Condition, str]]  # the values asked for that some document has


def _folded(value: str) -> str:
    """The value without what tells mere spellings apart: case, spacing and a full stop."""
    return " ".join(normalize("NFKC", value).casefold().split()).rstrip(".")


@dataclass(frozen=True)
class Census:
    """How many documents have each value.

    Of very many values it keeps a sample, chosen by hash so that every block chooses alike. The
    counts of those that it keeps are exact.
    """

    counts: Mapping[str, int] = field(default_factory=dict)

    @staticmethod
    def of(values: Iterable[str] | Mapping[str, int]) -> "Census":
        counts = Counter(values)
        if len(counts) <= SAMPLED_VALUES:
            return Census(counts)
        hashed = ((crc32(value.lower().encode(errors="replace")), value) for value in counts)
        return Census({value: counts[value] for _, value in nsmallest(SAMPLED_VALUES, hashed)})

    def merge(self, other: "Census") -> "Census":
        return Census.of(Counter(self.counts) + Counter(other.counts))

    def spellings(self) -> dict[str, list[str]]:
        """The values, grouped by their folded form."""
        by_folded = defaultdict(list)
        for value in self.counts:
            by_folded[_folded(value)].append(value)
        return by_folded


class Doubt(NamedTuple):
    """A sign that a --where does not do what was meant."""

    message: str
    shared: str  # the wording for a page, which holds none of the user's values


def _doubts(condition: Condition, census: Census, met: Met) -> list[Doubt]:
    doubts = []
    by_folded = census.spellings()
    column = shown(condition.column)
    for value in condition.values:
        alike = by_folded.get(_folded(value), ())
        unmatched = [spelling for spelling in alike if spelling not in condition.values]
        is_met = (condition, value) in met
        if is_met and unmatched:
            message = (
                f"--where {condition}: column {column} also holds {listed(map(shown, unmatched))}, "
                f"which is not the same as {shown(value)}."
            )
            shared = f"Column {column} also spells a chosen value in ways that were not matched."
            doubts.append(Doubt(message, shared))
        elif value and not is_met:
            hint = _hint(condition, value, census)
            message = f"--where {condition}: no document has {shown(value)} in {column}. {hint}"
            shared = f"No document has a value that was asked for in column {column}: a typo?"
            doubts.append(Doubt(message, shared))
    return doubts


def _hint(condition: Condition, value: str, census: Census) -> str:
    """What may have been meant by a value that no document has."""
    if re.search(r"(?:\b(?:and|or)\b|[&|,;]).*[<>=]", value, re.I):
        return 'Give each condition a --where of its own; for "or", use "party in A,B".'
    if all(part in census.counts for part in re.split(r" *(?:[,|]| or ) *", value)):
        return f'For any of several, write "{condition.column} in A,B".'
    return suggestion(value, filter(None, census.counts))


def _report_groups(flag: str, text: str, census: Census) -> None:
    """Points out groups that are probably not those that were meant. `text` is the flag's value."""
    alike = next((values for values in census.spellings().values() if len(values) > 1), None)
    if alike:
        said = "are separate groups, though they differ only in case, spacing or a full stop."
        notice(
            f"{flag} {text}: {listed(map(shown, alike))} {said} If they are one, spell them alike.",
            f"{flag} {text}: some values {said}",
        )
    sizes = {group: count for group, count in census.counts.items() if group != BLANK_GROUP}
    if flag == "--contrast":  # it chooses its own periods, and marks the groups that are too small
        return
    if flag != "--resample-by":
        _report_lone_documents(flag, text, sizes)
    elif 10 <= len(sizes) < SAMPLED_VALUES - 1:
        value = max(sizes, key=sizes.__getitem__)
        share = sizes[value] / sum(census.counts.values())
        if share > max(0.2, 5 / len(sizes)):
            said = f"{flag} {text}: {share:.0%} of the documents share one value and count as one"
            notice(f"{said}; it is {shown(value)}. If it marks a gap, leave it blank.", f"{said}.")


def _report_lone_documents(flag: str, text: str, sizes: Mapping[str, int]) -> None:
    alone = list(sizes.values()).count(1)
    total = sum(sizes.values())
    if alone > 1 and 2 * alone > total:
        harm = ", where lift_within can only be 1" if flag == "--within" else ""
        said = (
            f"{flag} {text}: {alone / total:.0%} of the documents are alone in their group{harm}."
        )
        column = text.rpartition(":")[0] or text
        notice(f"{said} Use wider groups, such as {column}:10 for numbers or dates.", said)


@dataclass
class Selected:
    """How the documents fared, for the slips that only all of them together can show."""

    kept: int = 0
    joined: Matches = field(default_factory=Matches)  # how the join with the metadata went
    matched: Matches = field(default_factory=Matches)  # how --name-pattern fitted the names
    # Each column of which = or != is asked has a census of its values.
    values: dict[str, Census] = field(default_factory=dict)
    met: Met = field(default_factory=set)
    # Each flag that groups the documents, with its value, has a census of its groups.
    groups: dict[tuple[str, str], Census] = field(default_factory=dict)
    # This counts each column's cells, such as NA, that were made blank.
    gaps: Counter[tuple[str, str]] = field(default_factory=Counter)
    # These are all the ways in which some block read a column.
    meanings: dict[object, Meaning] = field(default_factory=dict)

    def merge(self, other: "Selected") -> "Selected":
        return Selected(
            kept=self.kept + other.kept,
            joined=self.joined.merge(other.joined),
            matched=self.matched.merge(other.matched),
            values={key: census.merge(other.values[key]) for key, census in self.values.items()},
            met=self.met | other.met,
            groups={key: census.merge(other.groups[key]) for key, census in self.groups.items()},
            gaps=self.gaps + other.gaps,
            meanings=other.meanings | self.meanings,
        )

    def report(self, options: SelectOptions, metadata: Metadata | None, documents: int) -> None:
        """After a whole pass, this refuses a selection that failed, and tells of any doubt."""
        if options.picked and len(options.picked.mask) != documents:
            raise InputError(
                f"where has {counted(len(options.picked.mask), 'value')} and the matrix has "
                f"{counted(documents, 'document')}. Give True or False for each of them."
            )
        examples = listed(self.matched.lost)
        if self.matched.unmatched and not self.matched.matched:
            raise InputError(
                f"--name-pattern matches no document; they have names such as {examples}."
            )
        if metadata:
            metadata.report(self.joined, documents)
        if self.matched.unmatched:
            lost = counted(self.matched.unmatched, "document")
            said = f"--name-pattern has no match for {lost}"
            notice(f"{said} (such as {examples}).", f"{said}.")
        self._report_meanings(options)
        self._report_conditions(options)
        self._report_gaps()
        for (flag, text), census in self.groups.items():
            _report_groups(flag, text, census)

    def _report_conditions(self, options: SelectOptions) -> None:
        doubts = []
        for condition in options.comparisons:
            if not condition.orders:
                doubts += _doubts(condition, self.values[condition.column], self.met)
        if not self.kept:
            problem = f"No document meets --where {' and '.join(map(str, options.conditions))}."
            raise InputError(" ".join([problem, *(doubt.message for doubt in doubts)]))
        for doubt in doubts:
            notice(doubt.message, doubt.shared)

    def _report_gaps(self) -> None:
        by_column: dict[str, dict[str, int]] = defaultdict(dict)
        for (column, cell), count in self.gaps.items():
            by_column[column][cell] = count
        for column, counts in by_column.items():
            documents = counted(sum(counts.values()), "document")
            notice(
                f"Column {shown(column)} has {listed(sorted(counts))} for {documents}, which was "
                "read as a blank. If it is a real name, spell it another way.",
                f"Column {shown(column)} has a gap for {documents}, read as a blank.",
            )

    def _report_meanings(self, options: SelectOptions) -> None:
        """Each block was read by the clues known then. Now those of the whole column are known."""
        clues: dict[str, dict[str, str]] = defaultdict(dict)
        for part in self.meanings.values():
            clues[part.column] |= part.clues
        for part in self.meanings.values():
            replace(part, clues=clues[part.column]).check_part(part)
        for condition in options.comparisons:
            if condition.is_of_years and len(condition.values[0]) == 4:
                way_out = f"To compare plain numbers, write {condition.values[0]}.0"
                whole = Meaning(condition.column, clues[condition.column], in_years=True)
                whole.check_years(f"--where {condition}", way_out, is_compared=True)
        for flag, text in self.groups:
            grouping = Grouping.parse(text, flag).among(clues)
            if grouping.is_of_years:
                way_out = "If it holds no dates, give it another name."
                whole = Meaning(grouping.column, clues[grouping.column], in_years=True)
                whole.check_years(f"{flag} {text}", way_out, is_compared=False)
        for column, column_clues in clues.items():
            Meaning(column, column_clues).note()


def select(
    block: Block, options: SelectOptions, metadata: Metadata | None, request: ReadRequest
) -> tuple[Block, Mask, Selected]:
    """The documents that are kept, which of the block's they are, and how the block fared."""
    if block.names is None and block.positions is not None and request.names:
        block = replace(block, names=list(map(str, block.positions.tolist())))
    fared = Selected()
    columns, is_known = _gathered(block, options, metadata, request, fared)

    def meaning_of(name: str, in_years: bool = False, more_cells: Iterable[str] = ()) -> Meaning:
        clues = {**clues_in([*columns[name], *more_cells]), **request.clues.get(name, {})}
        meaning = Meaning(name, clues, in_years)
        fared.meanings[name, in_years, frozenset(clues)] = meaning
        return meaning

    # Find the documents that meet every condition.
    keep = np.ones(len(block), bool) if block.blank is None else ~block.blank
    if options.picked and block.positions is not None:
        keep &= options.picked.holds(block.positions, block.names)
    for condition in options.comparisons:
        name = condition.column
        unclear_bounds = filter(UNCLEAR.fullmatch, condition.values if condition.orders else ())
        meaning = meaning_of(name, condition.is_of_years, unclear_bounds)
        holds, met = condition.holds(columns[name], meaning)
        keep &= holds
        # Nothing is known of a document with no match, so it meets no condition, even with !=.
        if name in is_known:
            keep &= is_known[name]
        if not condition.orders:
            fared.values[name] = Census.of(columns[name])
            fared.met |= {(condition, value) for value in met}

    # Remove all doubt from the dates and numbers that groups and weights are reckoned from.
    groupings = _groupings(request, columns)
    meanings = []
    settled = {}
    for grouping in groupings.values():
        meaning = meaning_of(grouping.column, grouping.is_of_years)
        meanings.append(meaning)
        if grouping.is_binned:
            settled[grouping.column] = meaning.all_read(columns[grouping.column])
    weight = options.weight_column
    if weight:
        settled[weight] = meaning_of(weight).all_read(columns[weight])
    block = replace(block, columns=columns | settled)

    if not keep.all():
        block = block.take(np.flatnonzero(keep))
    if weight:
        block = replace(block, weights=weights_in(block.columns[weight], weight, block.names))
    elif options.weight_by_length:
        block = replace(block, weights=block.lengths)
    for meaning in meanings:
        fared.gaps += _blank_gaps(block, meaning)
    for flag_and_text, grouping in groupings.items():
        fared.groups[flag_and_text] = _census(grouping, block.columns[grouping.column])
    fared.kept = len(block)
    return block, keep, fared


def _groupings(request: ReadRequest, columns: Container[str]) -> dict[tuple[str, str], Grouping]:
    """The groupings, by their flag and its value."""
    groupings = {}
    for flag, text in request.groupings:
        grouping = Grouping.parse(text, flag).among(columns)
        if grouping.column in columns:  # the pass that only counts the documents joins nothing
            groupings[flag, text] = grouping
    return groupings


def _blank_gaps(block: Block, meaning: Meaning) -> Counter[tuple[str, str]]:
    """Makes a column's cells such as NA blank, in the block itself, and counts them."""
    cells = block.columns[meaning.column]
    if meaning.gaps.isdisjoint(cells):
        return Counter()
    block.columns[meaning.column] = ["" if cell in meaning.gaps else cell for cell in cells]
    return Counter((meaning.column, cell) for cell in cells if cell in meaning.gaps)


def _census(grouping: Grouping, cells: list[str]) -> Census:
    counts = Counter(cells)
    sizes: Counter[str] = Counter()
    with suppress(InputError):  # a cell that fits no group is refused where the groups are made
        for label, count in zip(grouping.labels(list(counts)), counts.values(), strict=True):
            sizes[label] += count
    return Census.of(sizes)


def _gathered(
    block: Block,
    options: SelectOptions,
    metadata: Metadata | None,
    request: ReadRequest,
    fared: Selected,
) -> tuple[dict[str, list[str]], dict[str, Mask]]:
    """The block's metadata, and for each column that was looked up, for which documents it was.

    A column of --name-pattern hides one of the table, which hides one of the input.
    """
    columns = dict(block.columns)
    is_known = {}
    captured: dict[str, list[str]] = {}
    if options.pattern:
        names = block.names or []
        captured, is_matched = captures(options.pattern, names)
        lost = [name for name, matched in zip(names, is_matched, strict=True) if not matched]
        fared.matched = Matches.of(len(names), lost)
        is_known = dict.fromkeys(captured, is_matched)
    if metadata is not None:
        rows, fared.joined = metadata.join(replace(block, columns=columns | captured))
        for title in request.among(list(metadata.columns)):
            if title not in columns and title not in captured:
                is_known[title] = np.array(rows) >= 0
            in_table = metadata.columns[title]
            in_input = columns.get(title) or [""] * len(rows)
            columns[title] = [
                in_table[row] if row >= 0 else cell
                for row, cell in zip(rows, in_input, strict=True)
            ]
    return columns | captured, is_known


def captures(pattern: re.Pattern[str], names: list[str]) -> tuple[dict[str, list[str]], Mask]:
    """The columns that a --name-pattern makes, and which names it matches."""
    matches = [_search(pattern, name) for name in names]
    columns = {
        group: [(match[group] or "") if match else "" for match in matches]
        for group in pattern.groupindex
    }
    return columns, np.array([match is not None for match in matches], bool)


def _search(pattern: re.Pattern[str], name: str) -> re.Match[str] | None:
    """Searches the file name first, so that a year in a folder's name does not win."""
    forms = [*reversed(spellings(name)), name] if "/" in name or "\\" in name else [name]
    return next(filter(None, map(pattern.search, forms)), None)
