"""Giving a block its metadata and weights, and keeping the documents that were asked for."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from heapq import nsmallest
from unicodedata import normalize
from zlib import crc32

import numpy as np

from browsegraph.core.arrays import Mask
from browsegraph.core.errors import InputError, counted, listed, notice, shown, suggestion
from browsegraph.metadata.conditions import BLANK_GROUP, Condition, Grouping, SelectOptions
from browsegraph.metadata.join import Matches, Metadata, spellings
from browsegraph.metadata.values import UNCLEAR, Meaning, clues_in, weights_in
from browsegraph.read.block import Block, ReadRequest

SAMPLED_VALUES = 2000
Met = set[tuple[Condition, str]]  # the values asked for that some document has


def _folded(value: str) -> str:
    return " ".join(normalize("NFKC", value).casefold().split()).rstrip(".")


@dataclass(frozen=True)
class Census:
    """How many documents have each value. Of very many values it keeps a sample, chosen by hash so
    that every block chooses alike, and the counts of those it keeps are exact."""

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
        found = defaultdict(list)
        for value in self.counts:
            found[_folded(value)].append(value)
        return found


def _doubts(condition: Condition, census: Census, met: Met) -> list[tuple[str, str]]:
    """Each with its wording for a page."""
    doubts, spellings, column = [], census.spellings(), shown(condition.column)
    for value in condition.values:
        others = [v for v in spellings.get(_folded(value), ()) if v not in condition.values]
        if (condition, value) in met and others:
            said = f"column {column} also holds {listed(map(shown, others))}, which is not the "
            shared = f"Column {column} also spells a chosen value in ways that were not matched."
            doubts.append((f"--where {condition}: {said}same as {shown(value)}.", shared))
        elif value and (condition, value) not in met:
            if re.search(r"(?:\b(?:and|or)\b|[&|,;]).*[<>=]", value, re.I):
                hint = 'Give each condition a --where of its own; for "or", use "party in A,B".'
            elif all(part in census.counts for part in re.split(r" *(?:[,|]| or ) *", value)):
                hint = f'For any of several, write "{condition.column} in A,B".'
            else:
                hint = suggestion(value, filter(None, census.counts))
            said = f"--where {condition}: no document has {shown(value)} in {column}. {hint}"
            shared = f"No document has a value that was asked for in column {column}: a typo?"
            doubts.append((said, shared))
    return doubts


def _report_groups(flag: str, text: str, census: Census) -> None:
    if alike := [some for some in census.spellings().values() if len(some) > 1]:
        said = "are separate groups, though they differ only in case, spacing or a full stop."
        notice(
            f"{flag} {text}: {listed(map(shown, alike[0]))} {said} "
            "If they are one, spell them alike.",
            f"{flag} {text}: some values {said}",
        )
    sizes = {group: count for group, count in census.counts.items() if group != BLANK_GROUP}
    if flag == "--resample-by" and 10 <= len(sizes) < SAMPLED_VALUES - 1:
        value = max(sizes, key=sizes.__getitem__)
        if (share := sizes[value] / sum(census.counts.values())) > max(0.2, 5 / len(sizes)):
            said = f"{flag} {text}: {share:.0%} of the documents share one value and count as one"
            notice(f"{said}; it is {shown(value)}. If it marks a gap, leave it blank.", f"{said}.")
    alone, total = list(sizes.values()).count(1), sum(sizes.values())
    if flag != "--resample-by" and alone > 1 and 2 * alone > total:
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
    joined: Matches = field(default_factory=Matches)  # with the metadata
    matched: Matches = field(default_factory=Matches)  # by --name-pattern
    values: dict[str, Census] = field(default_factory=dict)  # by column, where = or != is asked
    met: Met = field(default_factory=set)
    groups: dict[tuple[str, str], Census] = field(default_factory=dict)  # by flag and its text
    gaps: Counter[tuple[str, str]] = field(default_factory=Counter)  # column and cell, made blank
    meanings: dict[object, Meaning] = field(default_factory=dict)  # each that some block went by

    def merge(self, other: "Selected") -> "Selected":
        return Selected(
            self.kept + other.kept,
            self.joined.merge(other.joined),
            self.matched.merge(other.matched),
            {key: census.merge(other.values[key]) for key, census in self.values.items()},
            self.met | other.met,
            {key: census.merge(other.groups[key]) for key, census in self.groups.items()},
            self.gaps + other.gaps,
            other.meanings | self.meanings,
        )

    def report(self, options: SelectOptions, metadata: Metadata | None, documents: int) -> None:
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
        doubts = []
        for asked in (asked for asked in options.comparisons if not asked.orders):
            doubts += _doubts(asked, self.values[asked.column], self.met)
        if not self.kept:
            none = f"No document meets --where {' and '.join(map(str, options.conditions))}."
            raise InputError(" ".join([none, *(said for said, _ in doubts)]))
        for said, shared in doubts:
            notice(said, shared)
        for column in dict.fromkeys(column for column, _ in self.gaps):
            gaps = {cell: count for (own, cell), count in self.gaps.items() if own == column}
            documents_hit = counted(sum(gaps.values()), "document")
            notice(
                f"Column {shown(column)} has {listed(sorted(gaps))} for {documents_hit}, which was "
                "read as a blank. If it is a real name, spell it another way.",
                f"Column {shown(column)} has a gap for {documents_hit}, read as a blank.",
            )
        for (flag, text), census in self.groups.items():
            _report_groups(flag, text, census)

    def _report_meanings(self, options: SelectOptions) -> None:
        clues: dict[str, dict[str, str]] = defaultdict(dict)
        for part in self.meanings.values():
            clues[part.column] |= part.clues
        for part in self.meanings.values():
            replace(part, clues=clues[part.column]).check_part(part)
        for asked in options.comparisons:
            if asked.is_of_years and len(asked.values[0]) == 4:
                way_out = f"To compare plain numbers, write {asked.values[0]}.0"
                whole = Meaning(asked.column, clues[asked.column], in_years=True)
                whole.check_years(f"--where {asked}", way_out, is_compared=True)
        for flag, text in self.groups:
            if (grouping := Grouping.parse(text, flag).among(clues)).is_of_years:
                way_out = "If it holds no dates, give it another name."
                whole = Meaning(grouping.column, clues[grouping.column], in_years=True)
                whole.check_years(f"{flag} {text}", way_out, is_compared=False)
        for column, own in clues.items():
            Meaning(column, own).note()


def select(
    block: Block, options: SelectOptions, metadata: Metadata | None, request: ReadRequest
) -> tuple[Block, Mask, Selected]:
    """The documents that are kept, and which of the block's they are."""
    if block.names is None and block.positions is not None and request.names:
        block = replace(block, names=list(map(str, block.positions.tolist())))
    fared = Selected()
    columns, known = _gathered(block, options, metadata, request, fared)

    def meaning_of(name: str, in_years: bool = False, more: Iterable[str] = ()) -> Meaning:
        clues = {**clues_in([*columns[name], *more]), **request.clues.get(name, {})}
        meaning = fared.meanings[name, in_years, frozenset(clues)] = Meaning(name, clues, in_years)
        return meaning

    keep = np.ones(len(block), bool) if block.blank is None else ~block.blank
    if options.picked and block.positions is not None:
        keep &= options.picked.holds(block.positions, block.names)
    for asked in options.comparisons:
        name = asked.column
        numbers = filter(UNCLEAR.fullmatch, asked.values if asked.orders else ())
        holds, met = asked.holds(columns[name], meaning_of(name, asked.is_of_years, numbers))
        # Nothing is known of a document with no match, so it meets no condition, even with !=.
        keep &= holds & known.get(name, True)
        if not asked.orders:
            fared.values[name] = Census.of(columns[name])
            fared.met |= {(asked, value) for value in met}
    groupings = {(f, text): Grouping.parse(text, f).among(columns) for f, text in request.groupings}
    # The pass that only counts the documents joins nothing to them.
    groupings = {given: g for given, g in groupings.items() if g.column in columns}
    meanings = [(g, meaning_of(g.column, g.is_of_years)) for g in groupings.values()]
    reckoned = {g.column: own.all_read(columns[g.column]) for g, own in meanings if g.is_binned}
    if weight := options.weight_column:
        reckoned[weight] = meaning_of(weight).all_read(columns[weight])
    block = replace(block, columns=columns | reckoned)
    if not keep.all():
        block = block.take(np.flatnonzero(keep))
    if weight:
        block = replace(block, weights=weights_in(block.columns[weight], weight, block.names))
    elif options.weight_by_length:
        block = replace(block, weights=block.lengths)
    for grouping, own in meanings:
        if not own.gaps.isdisjoint(cells := block.columns[own.column]):
            fared.gaps.update((own.column, cell) for cell in cells if cell in own.gaps)
            block.columns[grouping.column] = ["" if cell in own.gaps else cell for cell in cells]
    fared.groups = {given: _census(g, block.columns[g.column]) for given, g in groupings.items()}
    fared.kept = len(block)
    return block, keep, fared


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
    """The block's metadata, and where each column could be looked up. A --name-pattern column
    hides a column of the table, which hides the input's own."""
    columns, known, names = dict(block.columns), {}, block.names or []
    captured, found = captures(options.pattern, names) if options.pattern else ({}, None)
    if metadata is not None:
        rows, fared.joined = metadata.join(replace(block, columns=columns | captured))
        for name in request.among(list(metadata.columns)):
            if name not in columns:
                known[name] = np.array(rows) >= 0
            cells, own = metadata.columns[name], columns.get(name) or [""] * len(rows)
            columns[name] = [cells[r] if r >= 0 else c for r, c in zip(rows, own, strict=True)]
    if found is not None:
        lost = [name for name, match in zip(names, found, strict=True) if not match]
        fared.matched = Matches.of(len(names), lost)
        known |= dict.fromkeys(captured, found)
    return columns | captured, known


def captures(pattern: re.Pattern[str], names: list[str]) -> tuple[dict[str, list[str]], Mask]:
    """The columns that a --name-pattern makes, and the names that it matches."""
    found = [_search(pattern, name) for name in names]
    columns = {
        group: [(match[group] or "") if match else "" for match in found]
        for group in pattern.groupindex
    }
    return columns, np.array([match is not None for match in found], bool)


def _search(pattern: re.Pattern[str], name: str) -> re.Match[str] | None:
    """In the file name first, so that a year in a folder's name does not win."""
    forms = [*reversed(spellings(name)), name] if "/" in name or "\\" in name else [name]
    return next(filter(None, map(pattern.search, forms)), None)
