"""Which columns of a wide table are the topics, and which is the id."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from browsegraph.core import titles as meaning
from browsegraph.core.errors import InputError, UsageError
from browsegraph.core.text import listed, suggestion
from browsegraph.core.titles import means
from browsegraph.read.block import HOW_TO_EXPORT, Layout
from browsegraph.read.detect.sample import Sample


def find_column(spec: str | int, names: tuple[str, ...], flag: str, noun: str = "column") -> int:
    """A column by name, or failing that by its position from 1."""
    spec = str(spec).strip()
    if spec in names:
        return names.index(spec)
    folded = [name.casefold() for name in names]
    if folded.count(spec.casefold()) == 1:
        return folded.index(spec.casefold())
    if spec.isdecimal() and 1 <= int(spec) <= len(names):
        return int(spec) - 1
    raise UsageError(f"{flag}: there is no {noun} {spec!r}. {suggestion(spec, names)}")


def chosen_columns(spec: str | Sequence[str | int], names: tuple[str, ...]) -> list[int]:
    """The columns of --topic-columns, which takes names, positions from 1, globs and ranges."""
    if not isinstance(spec, str):
        items = [str(item).strip() for item in spec]
    elif spec in names:  # the name may have a comma in it
        items = [spec]
    else:
        items = [item.strip() for item in spec.split(",")]
    return sorted({column for item in items for column in _columns_meant(item, names)})


def _columns_meant(item: str, names: tuple[str, ...]) -> list[int]:
    flag = "--topic-columns"
    if item in names:
        return [names.index(item)]
    if in_range := _range(item, names):
        return in_range
    if not set(item) & set("*?["):
        return [find_column(item, names, flag)]
    matches = [at for at, name in enumerate(names) if fnmatchcase(name.lower(), item.lower())]
    if not matches:
        raise UsageError(f"{flag}: {item!r} matches none of {listed(names)}.")
    return matches


def _range(item: str, names: tuple[str, ...]) -> list[int]:
    """The columns of FIRST:LAST, FIRST..LAST or FIRST-LAST. The names may hold those marks too."""
    for mark in (":", "..", "-"):
        for cut in (at for at in range(len(item)) if item.startswith(mark, at)):
            start = item[:cut] or names[0]
            end = item[cut + len(mark) :] or names[-1]
            try:
                first = find_column(start, names, flag="")
                last = find_column(end, names, flag="")
            except UsageError:
                continue
            # If the end can only be a position, the start is one too, though it is also a name.
            if start in names and start.isdecimal() and end.isdecimal() and end not in names:
                first = int(start) - 1
            return list(range(min(first, last), max(first, last) + 1))
    return []


class LongColumns(NamedTuple):
    document: int
    topic: int
    value: int | None = None


def long_columns(specs: Sequence[str], names: tuple[str, ...]) -> LongColumns:
    """The columns of --columns."""
    columns = [find_column(spec, names, "--columns") for spec in specs]
    if len(set(columns)) < len(columns):
        raise UsageError("--columns names the same column twice.")
    return LongColumns(*columns)


@dataclass(frozen=True)
class Family:
    """Columns whose names differ only in a number, such as Topic_1, Topic_2, ..."""

    prefix: str
    columns: list[int]
    numbers: list[int]

    @property
    def is_complete(self) -> bool:
        """Whether the columns are numbered from 0 or 1, with no gap."""
        return min(self.numbers) < 2 and max(self.numbers) - min(self.numbers) < len(self.numbers)

    @property
    def says_topic(self) -> bool:
        """Whether the names call them topics, as `Topic_1` does and `top_topic_1` does not."""
        is_metadata = meaning.names_metadata(f"{self.prefix} 1")
        return means(meaning.SAYS_TOPIC, self.prefix) and not is_metadata

    @property
    def is_likely(self) -> bool:
        """Whether they are named as tools name topics: `Topic 7`, or all of `V1, V2, V3`."""
        has_default_names = self.prefix in ("", "t", "v", "x", "k") and self.is_complete
        fewest = 3 if self.prefix == "x" else 2  # x1 and x2 are more often coordinates
        return self.says_topic or (has_default_names and len(self.columns) >= fewest)


def families_in(body: Sample, header: list[str], free: list[int]) -> list[Family]:
    """The families among the `free` columns, the likeliest first. One bad cell breaks none."""
    only_text = (body.is_text.sum(axis=0) > 2) & ~body.is_number.any(axis=0)
    affixes = {}
    for column in free:
        if not only_text[column] and (around := meaning.around_number(header[column])):
            affixes[column] = around
    affix_counts = Counter(affixes.values())

    def has_suffix(column: int) -> bool:
        _, suffix = affixes[column]
        return bool(suffix)

    # An ending that repeats (`_count`) makes a family of its own; one that does not is a label.
    groups: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for column in sorted(affixes, key=has_suffix):
        prefix, suffix = affixes[column]
        number_of = groups[prefix, suffix if affix_counts[prefix, suffix] > 1 else ""]
        number = meaning.number_in(header[column]) or 0
        if not suffix or number not in number_of.values():
            number_of[column] = number

    families = []
    for (prefix, _), number_of in groups.items():
        columns = sorted(number_of)
        holds_numbers = body.is_number[:, columns].sum() > body.is_text[:, columns].sum()
        if len(columns) > 1 and holds_numbers and prefix not in ("unnamed", "level"):
            families.append(Family(prefix, columns, [number_of[column] for column in columns]))
    return sorted(
        families,
        key=lambda family: (family.says_topic, family.is_likely, len(family.columns)),
        reverse=True,
    )


MOST_SET_ASIDE = 25  # So many columns at either end of a run may be no topics.


def tolerance(topics: int) -> float:
    """What rounding each value to two decimals can do to a sum."""
    return min(0.06, 0.011 + 0.005 * float(np.sqrt(topics)))


def misfit(body: Sample, columns: list[int]) -> float | None:
    """How far a typical row is from summing to 1 or 100. None unless most rows nearly do."""
    sums = body.values[:, columns].sum(axis=1)
    if not sums.any():
        return None
    allowed = tolerance(len(columns))
    for whole in (1.0, 100.0):
        errors = np.abs(sums[sums != 0] / whole - 1)
        if (errors < allowed).mean() > 0.7:
            return float(np.minimum(errors, allowed).mean())
    return None


def stays_under_one(body: Sample, columns: list[int]) -> bool:
    """Whether no row sums to more than 1, as is so in a thresholded model."""
    values = body.values[:, columns]
    return bool(values.min() >= 0 and (values.sum(axis=1) < 1 + tolerance(len(columns))).all())


def summing_run(body: Sample, numeric: list[int]) -> list[int]:
    """The run of columns whose rows best sum to 1 or 100. Of equals, it is the widest."""
    for whole in (1.0, 100.0):
        # Years and ids between the topics are out of range, and are stepped over.
        in_range = (body.values <= whole * 1.001) & (body.values >= 0)
        columns = [c for c in numeric if 2 * in_range[:, c].sum() >= len(body)]
        if body.fractional[columns].sum() > 1:
            columns = [c for c in columns if not _is_flag(body, c, whole)]
        values = body.values[:, columns] / whole
        if len(columns) < 2 or (whole == 1 and not (values % 1).any()):
            continue
        if len(columns) > 2 and (np.abs(values.sum(axis=0) - 1) < 0.01).all():
            continue  # the table is transposed, and some run of documents may sum to 1 by chance
        if run := _best_run(body, columns, whole):
            return run
    return []


def _is_flag(body: Sample, column: int, whole: float) -> bool:
    """Whether a column has ones and zeros beside fractions, and its ones are no whole shares."""
    ones = body.values[:, column] == 1
    if not ones.any() or not np.isin(body.values[:, column], (0, 1)).all():
        return False
    fractions_beside_ones = body.values[ones][:, body.fractional].sum(axis=1)
    return bool(len(body) > 7 and ones.sum() > 2 and (fractions_beside_ones > whole / 2).all())


class _Run(NamedTuple):
    """Some neighbouring columns, and how well they sum to a whole."""

    columns: list[int]
    hits: int  # this many rows nearly sum to it
    error: float  # the mean error of those rows


def _summing_runs(body: Sample, columns: list[int], whole: float) -> list[_Run]:
    """Every run of the columns in which most rows nearly sum to `whole`."""
    shares = body.values[:, columns] / whole
    running_sums = np.cumsum(np.pad(shares, ((0, 0), (1, 0))), axis=1)  # after a column of zeros
    allowed = tolerance(len(columns))
    runs = []
    for start in range(min(MOST_SET_ASIDE, len(columns) - 1)):
        stops = np.arange(max(start + 2, len(columns) - MOST_SET_ASIDE), len(columns) + 1)
        sums = running_sums[:, stops] - running_sums[:, [start]]  # rows × stops
        errors = np.abs(sums - 1)
        hits = (errors < allowed).sum(axis=0)
        mean_errors = np.where(errors < allowed, errors, 0).sum(axis=0) / np.maximum(hits, 1)
        has_enough = hits > 0.7 * np.maximum((sums != 0).sum(axis=0), len(body) / 2)
        for at in np.flatnonzero(has_enough):
            runs.append(_Run(columns[start : stops[at]], hits[at], mean_errors[at]))
    return runs


def _best_run(body: Sample, columns: list[int], whole: float) -> list[int]:
    runs = _summing_runs(body, columns, whole)
    if not runs:
        return []
    most_hits = max(run.hits for run in runs)
    runs = [run for run in runs if run.hits == most_hits]
    least_error = min(run.error for run in runs)
    best = max((run.columns for run in runs if run.error <= 2 * least_error + 1e-9), key=len)
    fractional_count = body.fractional[best].sum()
    if fractional_count == 1:
        return []  # one column of fractions is a long file's values, beside its topic 1
    # A few rows come near 1 by chance, which is no reason to set fractions aside.
    has_all_fractions = fractional_count == body.fractional[columns].sum()
    return best if has_all_fractions or most_hits > 7 or least_error < 1e-4 else []


ENOUGH_ROWS = 8  # It takes this many to tell a column's kind from its values.


def confirmed_columns(body: Sample, header: list[str] | None, free: list[int]) -> list[int]:
    """The topics, if a naming pattern or the row sums vouch for them, and otherwise nothing."""
    families = families_in(body, header, free) if header else []
    ranks = _rank_columns(body, header, families) if header else set()
    families = [family for family in families if ranks.isdisjoint(family.columns)]
    members = {column for family in families for column in family.columns}
    numeric = [c for c in free if (body.numeric[c] or c in members) and c not in ranks]
    summing = summing_run(body, _candidates(body, header, free, numeric))

    # The best sign is a family that sums to a whole.
    for family in families:
        if (error := misfit(body, family.columns)) is not None:
            # A small topic with a name of its own makes the sums exact.
            is_closer = (misfit(body, summing) or 0) < error / 2 - 1e-9
            return summing if set(summing) > set(family.columns) and is_closer else family.columns

    # The next best is any run of columns that does.
    if summing and not any(_outranks(family, summing, body) for family in families):
        rest = [c for c in numeric if body.fractional[c] and c not in summing]
        if len(rest) > len(summing) and len(body) >= ENOUGH_ROWS and stays_under_one(body, rest):
            # The rest may be thresholded topics, beside shares of sentiment or the like.
            raise _unsure(body.name, header, rest[0])
        return summing

    # Failing that, the names alone decide.
    if not header:
        return []
    possible = [column for column in numeric if not meaning.names_metadata(header[column])]
    for family in families:
        if family.is_likely or (possible and set(possible) <= set(family.columns)):
            if len(family.columns) <= len(ranks):
                break
            outsiders = [column for column in possible if column not in family.columns]
            _check_neighbours(family, outsiders, body, header)
            return family.columns
    if ranks and len(possible) <= len(ranks) + 1 and not body.has_vectors:
        raise _top_topics(body.name, header, sorted(ranks))
    return []


def _rank_columns(body: Sample, header: list[str], families: list[Family]) -> set[int]:
    """The columns of those families that give each document's top topics by number."""
    ranks = set()
    for family in families:
        titles = [header[column] for column in family.columns]
        if body.lists_topics(family.columns, titles) or _has_own_weights(family, families, body):
            ranks.update(family.columns)
    return ranks


def _top_topics(name: str, header: list[str] | None, columns: list[int]) -> InputError:
    titles = listed(header[c] if header else str(c + 1) for c in columns)
    return InputError(
        f"{name}: columns {titles} seem to hold each document's top topics by number, not their "
        "shares. Export the full matrix; if they are counts, name them with --topic-columns."
    )


def model_columns(
    body: Sample, header: list[str] | None, free: list[int], given: list[int]
) -> list[int]:
    """All the model's numbered topics, of which --topic-columns may have given only some."""
    if header:
        families = (family.columns for family in families_in(body, header, free))
        return next((columns for columns in families if set(columns) > set(given)), given)
    confirmed = []
    with suppress(InputError):
        confirmed = confirmed_columns(body, None, free)
    # Zeros in front add nothing to the sums, so those do not vouch for them.
    before = [column for column in confirmed if column < given[0]]
    if set(confirmed) >= set(given) and (not before or body.values[:, before].any()):
        return confirmed
    after_mallets_name = body.width > 2 and body.counts_up(0) and body.is_text[:, 1].all()
    highest = body.values[:, given].max()
    between = [
        column
        for column in range(2 if after_mallets_name else given[0], given[-1])
        if column in free
        and not body.is_text[:, column].any()
        # Whole numbers above all the topics' values are years.
        and (body.fractional[column] or body.values[:, column].min() <= highest)
    ]
    return sorted({*given, *between})


def _has_own_weights(family: Family, families: list[Family], body: Sample) -> bool:
    """Whether it is like `topic1,topic2` in whole numbers, beside a twin like `prob1,prob2`."""
    if body.fractional[family.columns].any():
        return False
    return any(
        twin.numbers == family.numbers
        and body.fractional[twin.columns].any()
        and meaning.means_any(meaning.VALUE, twin.prefix)
        for twin in families
    )


def _outranks(family: Family, summing: list[int], body: Sample) -> bool:
    """Whether a family that does not sum to a whole is still likelier than columns that do."""
    if set(summing) < set(family.columns):
        number_of = dict(zip(family.columns, family.numbers, strict=True))
        left_over = [number for column, number in number_of.items() if column not in summing]
        # Numbers that do not follow on are years, or the like.
        return min(left_over) <= max(number_of[column] for column in summing) + 1
    apart = set(summing).isdisjoint(family.columns)
    sizeable = family.says_topic or len(family.columns) > len(summing)
    has_negatives = body.values[:, family.columns].min() < 0
    return apart and family.is_likely and sizeable and not has_negatives


def _check_neighbours(
    family: Family, outsiders: list[int], body: Sample, header: list[str]
) -> None:
    """Refuse where a column beside the family may be a topic that was given a name."""
    beside = [c for c in outsiders if family.columns[0] - 1 <= c <= family.columns[-1] + 1]
    for column in beside:
        alike = body.fractional[column] == body.fractional[family.columns].any()
        fits = len(body) >= ENOUGH_ROWS and stays_under_one(body, [*family.columns, column])
        if alike and column > 0 and (fits or not family.is_complete):
            raise _unsure(body.name, header, column)


def _candidates(
    body: Sample, header: list[str] | None, free: list[int], numeric: list[int]
) -> list[int]:
    """The numeric columns but for a row index, and the blank ones that may be rare topics."""
    if numeric[:1] == [0] and body.has_index:
        numeric = numeric[1:]
    if not numeric:
        return []

    def could_be_topic(column: int) -> bool:
        is_inside = numeric[0] < column < numeric[-1]
        texts = int(body.is_text[:, column].sum())
        has_numbers = body.is_number[:, column].any()
        if texts or has_numbers:  # a few texts among numbers are bad cells
            is_mixed = texts and has_numbers and not body.wordy[column]
            return bool(
                is_inside and is_mixed and (texts < 3 or (body.values[:, column] % 1).any())
            )
        if header is not None and meaning.names_metadata(header[column]):
            return False
        return is_inside or body.is_gappy

    known = set(numeric)
    return [c for c in free if c in known or could_be_topic(c)]


def blank_neighbours(
    body: Sample, header: list[str] | None, topics: tuple[int, ...], width: int
) -> tuple[int, ...]:
    """The empty columns beside unnumbered topics. One with a number further down is a topic."""
    if header and all(meaning.around_number(header[c]) for c in topics):
        return ()
    sides = [topics[0] - 1, topics[-1] + 1]
    sides = [c for c in sides if 0 <= c < width and not any(body.column(c))]
    if header:
        return tuple(c for c in sides if not meaning.names_metadata(header[c]))
    return tuple(c for c in sides if c != 1 or not body.has_index)


def remaining_columns(
    body: Sample, header: list[str] | None, free: list[int], transposed: bool
) -> list[int]:
    """The topics where nothing vouches for any: the numeric columns, less unlikely outer ones."""
    columns = _candidates(body, header, free, [c for c in free if body.numeric[c]])
    highest = body.values.max(axis=0)
    fractional = [c for c in columns if body.fractional[c]]
    are_shares = len(fractional) > 1 and np.median(highest[fractional]) <= 1.001

    def is_unlikely(column: int) -> bool:
        if header and transposed and column > 0:
            return False  # its title is a document's name, and says nothing
        if header and meaning.names_metadata(header[column]):
            return True
        if body.fractional[column] or not body.numeric[column]:
            return False
        if header and column == 0 and meaning.names_a_document(header[column]):
            return True
        is_never_zero = (
            len(body) >= ENOUGH_ROWS and len(fractional) > 1 and body.values[:, column].all()
        )
        return bool(highest[column] > 1 and (are_shares or is_never_zero))

    for end in (0, -1):
        while columns and is_unlikely(columns[end]):
            columns.pop(end)
    titles = [header[column] for column in columns] if header else []
    if not transposed and body.lists_topics(columns, titles):
        raise _top_topics(body.name, header, columns)
    if len(columns) > 2:
        for column, rest in ((columns[0], columns[1:]), (columns[-1], columns[:-1])):
            if _stands_out(body, column, rest):
                raise _unsure(body.name, header, column)
    numbers = [c for c in columns if header and means(meaning.TOPICS_NUMBER, header[c])]
    if header and numbers and not body.fractional[numbers].any():
        raise InputError(
            f"{body.name}: column {header[numbers[0]]!r} seems to hold topics' numbers, not "
            "shares. If there is a column per topic, name those with --topic-columns. If not: "
            f"{HOW_TO_EXPORT}"
        )
    return columns


def _stands_out(body: Sample, column: int, rest: list[int]) -> bool:
    """Whether a column at one end is so unlike the rest that it may be no topic."""
    values = body.values[:, column]
    is_whole = not body.fractional[column]
    if is_whole and _looks_like_ids(body, column, rest):
        return True
    if len(body) < ENOUGH_ROWS or not values.any():
        return False
    if is_whole:
        is_flag = np.isin(values, (0, 1)).all() and values.sum() > 2
        return bool(is_flag and body.fractional[rest].mean() > 0.5)
    if not body.fractional[rest].any():
        return True
    pushes_over_one = (body.values[:, rest].sum(axis=1) + values > 1.06).mean() > 0.3
    return bool(pushes_over_one and stays_under_one(body, rest))


def _looks_like_ids(body: Sample, column: int, rest: list[int]) -> bool:
    """Ids and years rise, or stand above the counts. The fewer the rows, the more it takes."""
    values = body.values[:, column]
    if values.min() >= 1000 and values.min() > 10 * np.quantile(body.values[:, rest], 0.9):
        return True
    is_above = values.min() > body.values[:, rest].max()
    if len(body) > (3 if is_above else 5) and (np.diff(values) > 0).all():
        return True
    return bool(is_above and len(body) >= ENOUGH_ROWS and body.is_unique(column))


def _unsure(name: str, header: list[str] | None, column: int) -> InputError:
    title = repr(header[column]) if header else column + 1
    return InputError(
        f"{name}: column {title} could be a topic, or could describe the documents. Say which "
        "columns are the topics with --topic-columns, or name the id with --id-column."
    )


def with_id(layout: Layout, body: Sample, header: list[str] | None) -> Layout:
    """The layout with its column of names: one titled so, or else one of text, or a number."""
    if layout.id_column is not None:
        return layout
    topics = set(layout.topic_columns)
    possible = [c for c in range(len(layout.names)) if c not in topics and not body.fractional[c]]
    filled = [column for column in possible if any(body.column(column))]
    if header is None:
        before_topics = [column for column in filled if column < layout.topic_columns[0]]
        if before_topics[:2] == [0, 1] and body.numeric[0]:
            return replace(layout, id_column=1)  # MALLET writes an index, and then the name
        return replace(layout, id_column=next(iter(before_topics or possible), None))
    telling_titles = [meaning.PLAINLY_DOCUMENT, meaning.FILE_OR_PERSON]
    telling = meaning.matching(telling_titles, {column: header[column] for column in possible})

    def fitness(column: int) -> tuple[bool, ...]:
        return (
            body.is_unique(column),
            not body.counts_up(column),
            column in telling,
            meaning.names_a_document(header[column]),
            not body.numeric[column],
        )

    likely = [c for c in filled if meaning.names_a_document(header[c]) or not body.numeric[c]]
    likely += [column for column in body.index if column in filled and column not in likely]
    if not likely and 0 in possible and body.is_unique(0):
        likely = [0]
    return replace(layout, id_column=max(likely, key=fitness, default=None))
