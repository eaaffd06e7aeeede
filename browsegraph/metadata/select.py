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
from browsegraph.metadata.values import disguised_dates, gaps_in, settled, weights_in
from browsegraph.read.block import Block, Wanted

# --- Slips in typed metadata that would change a result in silence, gathered block by block.


SAMPLED_VALUES = 2000
_MONTH_BIN = re.compile(rf"[12][0-9]{{3}}(?:0[1-9]|1[0-2])00|{re.escape(BLANK_GROUP)}")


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
        kept = nsmallest(
            SAMPLED_VALUES, counts, lambda v: crc32(v.lower().encode(errors="replace"))
        )
        return Census({value: counts[value] for value in kept})

    def merge(self, other: "Census") -> "Census":
        return Census.of(Counter(self.counts) + Counter(other.counts))

    def spellings(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for value in self.counts:
            found[_folded(value)].append(value)
        return found


def about_condition(condition: Condition, census: Census, met: Iterable[str]) -> list[str]:
    """`met`: those of its values that some document has."""
    doubts, spellings, column = [], census.spellings(), shown(condition.column)
    for value in condition.values:
        others = [v for v in spellings.get(_folded(value), ()) if v not in condition.values]
        if value in met and others:
            doubts.append(
                f"--where {condition}: column {column} also holds {listed(map(shown, others))}, "
                f"which is not the same as {shown(value)}."
            )
        elif value and value not in met:
            if re.search(r"(?:\b(?:and|or)\b|[&|,;]).*[<>=]", value, re.I):
                hint = 'Give each condition a --where of its own; for "or", use "party in A,B".'
            elif all(part in census.counts for part in re.split(r" *(?:[,|]| or ) *", value)):
                hint = f'For any of several, write "{condition.column} in A,B".'
            else:
                hint = suggestion(value, filter(None, census.counts))
            doubts.append(
                f"--where {condition}: no document has {shown(value)} in {column}. {hint}"
            )
    return doubts


def report_groups(flag: str, text: str, census: Census) -> None:
    if alike := [some for some in census.spellings().values() if len(some) > 1]:
        notice(
            f"{flag} {text}: {listed(map(shown, alike[0]))} are separate groups, though they "
            "differ only in case, spacing or a full stop. If they are one, spell them alike."
        )
    sizes = [count for group, count in census.counts.items() if group != BLANK_GROUP]
    if flag == "--resample-by" and 10 <= len(sizes) < SAMPLED_VALUES - 1:
        share = max(sizes) / sum(census.counts.values())
        if share > max(0.2, 5 / len(sizes)):
            value = next(own for own, count in census.counts.items() if count == max(sizes))
            notice(
                f"{flag} {text}: {share:.0%} of the documents share one value and count as one; it "
                f"is {shown(value)}. If it marks a gap, leave those cells blank."
            )
    if text.endswith(":100") and all(map(_MONTH_BIN.fullmatch, census.counts)):
        notice(
            f"{flag} {text} takes a date such as 17871027 as a number, so each group is a month. "
            "For centuries, write it like 1787-10-27."
        )
    alone = sizes.count(1)
    if flag != "--resample-by" and alone > 1 and 2 * alone > sum(sizes):
        harm = ", where lift_within can only be 1" if flag == "--within" else ""
        column = text.rpartition(":")[0] or text
        notice(
            f"{flag} {text}: {alone / sum(sizes):.0%} of the documents are alone in their "
            f"group{harm}. Use wider groups, such as {column}:10 for numbers or dates."
        )


def report_gaps(column: str, gaps: Mapping[str, int]) -> None:
    notice(
        f"Column {shown(column)} has {listed(sorted(gaps))} for "
        f"{counted(sum(gaps.values()), 'document')}, which was read as a blank. If it is a real "
        "name, spell it another way."
    )


# --- Giving a block its metadata and weights, and keeping the documents that were asked for.


@dataclass
class Selected:
    """How the documents fared, for the checks that need them all."""

    kept: int = 0
    joined: Matches = field(default_factory=Matches)  # with the metadata
    matched: Matches = field(default_factory=Matches)  # by --name-pattern
    values: dict[str, Census] = field(default_factory=dict)  # by column, where = or != is asked
    met: set[tuple[Condition, str]] = field(default_factory=set)  # values that a document has
    groups: dict[tuple[str, str], Census] = field(default_factory=dict)  # by flag and its text
    gaps: Counter[tuple[str, str]] = field(default_factory=Counter)  # column and cell, made blank
    codes: set[str] = field(default_factory=set)  # columns where NA is a name

    def merge(self, other: "Selected") -> "Selected":
        return Selected(
            self.kept + other.kept,
            self.joined.merge(other.joined),
            self.matched.merge(other.matched),
            {key: census.merge(other.values[key]) for key, census in self.values.items()},
            self.met | other.met,
            {key: census.merge(other.groups[key]) for key, census in self.groups.items()},
            self.gaps + other.gaps,
            self.codes | other.codes,
        )

    def report(self, options: SelectOptions, metadata: Metadata | None, documents: int) -> None:
        if options.picked and len(options.picked.mask) != documents:
            raise InputError(
                f"where has {counted(len(options.picked.mask), 'value')} and the matrix has "
                f"{counted(documents, 'document')}. Give True or False for each of them."
            )
        examples = listed(self.matched.examples)
        if self.matched.unmatched and not self.matched.matched:
            raise InputError(
                f"--name-pattern matches no document; they have names such as {examples}."
            )
        if metadata:
            metadata.report(self.joined, documents)
        if self.matched.unmatched:
            lost = counted(self.matched.unmatched, "document")
            notice(f"--name-pattern has no match for {lost} (such as {examples}).")
        doubts = [
            doubt
            for asked in options.comparisons
            if not asked.orders
            for doubt in about_condition(
                asked, self.values[asked.column], [v for c, v in self.met if c == asked]
            )
        ]
        if not self.kept:
            conditions = " and ".join(map(str, options.conditions))
            raise InputError(" ".join([f"No document meets --where {conditions}.", *doubts]))
        for doubt in doubts:
            notice(doubt)
        self._report_groups()

    def _report_groups(self) -> None:
        for column in dict.fromkeys(column for column, _ in self.gaps):
            if column in self.codes and self.gaps[column, "NA"]:
                raise InputError(
                    f"NA in column {shown(column)} could be a name or a gap. Leave the gaps "
                    "blank, and spell the name another way."
                )
            report_gaps(column, {cell: n for (c, cell), n in self.gaps.items() if c == column})
        for column in sorted(self.codes):
            notice(f"Took NA in column {shown(column)} as a name, like the codes beside it.")
        for (flag, text), census in self.groups.items():
            report_groups(flag, text, census)


@dataclass
class _Columns:
    """A block's metadata. A --name-pattern column hides a column of the metadata table, which
    hides the input's own."""

    cells: dict[str, list[str]]
    decimal: str
    metadata: Metadata | None = None
    rows: list[int] = field(default_factory=list)  # of the table; below 0 where there is none
    known: dict[str, Mask] = field(default_factory=dict)  # where a column could be looked up
    tabled: set[str] = field(default_factory=set)

    def add_table(self, metadata: Metadata, rows: list[int], names: list[str]) -> None:
        self.metadata, self.rows, self.tabled = metadata, rows, set(names)
        found = np.array(rows) >= 0
        self.known |= {name: found for name in names if name not in self.cells}
        self.cells |= {name: self._from_table(metadata.columns[name], name) for name in names}

    def _from_table(self, cells: list[str], name: str) -> list[str]:
        own = self.cells.get(name) or [""] * len(self.rows)
        return [cells[r] if r >= 0 else cell for r, cell in zip(self.rows, own, strict=True)]

    def settled(self, name: str, counts: bool = True) -> list[str]:
        """A column of the table is judged whole, and any other a block at a time."""
        if self.metadata and name in self.tabled:
            whole = self.metadata.settled(name, counts)
            same = whole is self.metadata.columns[name]
            return self.cells[name] if same else self._from_table(whole, name)
        return settled(self.cells[name], name, self.decimal, counts)

    def as_dates(self, name: str) -> list[str] | None:
        """If the column holds dates that would pass for numbers."""
        if self.metadata and name in self.tabled:
            plain = self.metadata.disguised_dates(name)
        else:
            plain = disguised_dates(self.cells[name], is_whole=False)
        return [plain.get(cell, cell) for cell in self.cells[name]] if plain else None

    def for_condition(self, condition: Condition) -> list[str]:
        name = condition.column
        by_year = all(re.fullmatch("[0-9]{4}", value) for value in condition.values)
        cells = (by_year and self.as_dates(name)) or self.settled(name, condition.orders)
        gaps = self.gaps(name) if condition.orders or "" in condition.values else ()
        return ["" if cell in gaps else cell for cell in cells] if gaps else cells

    def for_bins(self, grouping: Grouping) -> list[str]:
        """Of 17871027, a width of 100 or 10000 is a number's way to its month or year."""
        in_years = grouping.unit or (grouping.width or 0) < 100
        return (in_years and self.as_dates(grouping.column)) or self.settled(grouping.column)

    def gaps(self, name: str) -> frozenset[str]:
        if self.metadata and name in self.tabled:
            return self.metadata.gaps(name)
        return gaps_in(self.cells[name])


def select(
    block: Block, options: SelectOptions, metadata: Metadata | None, wanted: Wanted
) -> tuple[Block, Mask, Selected]:
    """The documents that are kept, and which of the block's they are."""
    if block.names is None and block.positions is not None and wanted.names:
        block = replace(block, names=list(map(str, block.positions.tolist())))
    fared = Selected()
    columns = _gathered(block, options, metadata, wanted, fared)
    keep = np.ones(len(block), bool) if block.blank is None else ~block.blank
    if options.picked and block.positions is not None:
        keep &= options.picked.holds(block.positions, block.names)
    for condition in options.comparisons:
        name = condition.column
        holds, met = condition.holds(columns.cells[name], columns.for_condition(condition))
        # Nothing is known of a document with no match, so it meets no condition, even with !=.
        keep &= holds & columns.known.get(name, True)
        if not condition.orders:
            fared.values[name] = Census.of(columns.cells[name])
            fared.met |= {(condition, value) for value in met}
    groupings = {
        given: Grouping.parse(given[1], given[0]).among(columns.cells) for given in wanted.groupings
    }
    # The pass that only counts the documents joins nothing to them.
    groupings = {given: g for given, g in groupings.items() if g.column in columns.cells}
    gaps = {grouping.column: columns.gaps(grouping.column) for grouping in groupings.values()}
    reckoned = {g.column: columns.for_bins(g) for g in groupings.values() if g.is_binned}
    if options.weight_column:
        reckoned[options.weight_column] = columns.settled(options.weight_column)
    block = replace(block, columns=columns.cells | reckoned)
    if not keep.all():
        block = block.take(np.flatnonzero(keep))
    if column := options.weight_column:
        block = replace(block, weights=weights_in(block.columns[column], column, block.names))
    elif options.weight_by_length:
        block = replace(block, weights=block.lengths)
    for name, missing in gaps.items():
        cells = block.columns[name]
        if "NA" not in missing and "NA" in cells:
            fared.codes.add(name)
        if missing:
            fared.gaps.update((name, cell) for cell in cells if cell in missing)
            block.columns[name] = ["" if cell in missing else cell for cell in cells]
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
    block: Block, options: SelectOptions, metadata: Metadata | None, wanted: Wanted, fared: Selected
) -> _Columns:
    columns = _Columns(dict(block.columns), "," if options.decimal in (",", "comma") else "")
    names = block.names or []
    captured, found = captures(options.pattern, names) if options.pattern else ({}, None)
    if metadata is not None:
        if metadata.key is None and block.positions is not None:
            rows = np.where(block.positions < metadata.size, block.positions, -1).tolist()
        else:
            by = (columns.cells | captured)[metadata.via] if metadata.via else names
            rows, fared.joined = metadata.join(by)
        tabled = [name for name in wanted.among(list(metadata.columns)) if name not in captured]
        columns.add_table(metadata, rows, tabled)
    if found is not None:
        lost = [name for name, match in zip(names, found, strict=True) if not match]
        fared.matched = Matches(len(names) - len(lost), len(lost), tuple(lost[:3]))
        columns.cells |= captured
        columns.known |= dict.fromkeys(captured, found)
    return columns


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
