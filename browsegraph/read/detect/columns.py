"""Which columns of a wide table are the topics, and which is the id."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np

from browsegraph.core.errors import InputError, UsageError, listed, suggestion
from browsegraph.read.block import HOW_TO_EXPORT, Layout
from browsegraph.read.detect import names as meaning
from browsegraph.read.detect.names import means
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
    """--topic-columns: names, positions from 1, globs, and ranges as FIRST:LAST."""
    flag = "--topic-columns"
    items = spec.split(",") if isinstance(spec, str) and spec not in names else spec
    chosen: set[int] = set()
    for item in [items] if isinstance(items, str) else [str(item).strip() for item in items]:
        if item in names:
            chosen.add(names.index(item))
        elif found := _range(item, names):
            chosen.update(found)
        elif set(item) & set("*?["):
            found = [i for i, name in enumerate(names) if fnmatchcase(name.lower(), item.lower())]
            if not found:
                raise UsageError(f"{flag}: {item!r} matches none of {listed(names)}.")
            chosen.update(found)
        else:
            chosen.add(find_column(item, names, flag))
    return sorted(chosen)


def _range(item: str, names: tuple[str, ...]) -> list[int]:
    for mark in (":", "..", "-"):
        for cut in (i for i in range(len(item)) if item.startswith(mark, i)):
            ends = (item[:cut] or names[0], item[cut + len(mark) :] or names[-1])
            try:
                first, last = (find_column(end, names, "") for end in ends)
            except UsageError:
                continue
            if ends[0] in names and ends[1].isdecimal() and ends[1] not in names:
                first = int(ends[0]) - 1 if ends[0].isdecimal() else first  # both are positions
            return list(range(min(first, last), max(first, last) + 1))
    return []


def long_columns(specs: Sequence[str], names: tuple[str, ...]) -> tuple[int, int, int | None]:
    found = [find_column(spec, names, "--columns") for spec in specs]
    if len(set(found)) < len(found):
        raise UsageError("--columns names the same column twice.")
    return found[0], found[1], found[2] if len(found) > 2 else None


@dataclass(frozen=True)
class Family:
    """Columns whose names differ only in a number, such as Topic_1, Topic_2, ..."""

    prefix: str
    columns: list[int]
    numbers: list[int]

    @property
    def is_complete(self) -> bool:
        """Numbered from 0 or 1, with no gap."""
        return min(self.numbers) < 2 and max(self.numbers) - min(self.numbers) < len(self.numbers)

    @property
    def says_topic(self) -> bool:
        return means(meaning.SAYS_TOPIC, self.prefix) and not meaning.names_metadata(
            f"{self.prefix} 1"
        )

    @property
    def is_likely(self) -> bool:
        """Named as tools name topics: `Topic 7`, or all of `0, 1, 2` or `V1, V2, V3`."""
        plain = self.prefix in ("", "t", "v", "x", "k") and self.is_complete
        return self.says_topic or (plain and len(self.columns) > 2 - (self.prefix != "x"))


def families_in(body: Sample, header: list[str], free: list[int]) -> list[Family]:
    """The likeliest first. One bad cell breaks no family."""
    wordy = (body.is_text.sum(axis=0) > 2) & ~body.is_number.any(axis=0)
    parts = {
        c: around for c in free if not wordy[c] and (around := meaning.around_number(header[c]))
    }
    shared = Counter(parts.values())
    groups: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    # An ending that repeats (`_count`) makes a family of its own; one that does not is a label.
    for column in sorted(parts, key=lambda c: bool(parts[c][1])):
        prefix, suffix = parts[column]
        group = groups[prefix, suffix if shared[prefix, suffix] > 1 else ""]
        number = meaning.number_in(header[column]) or 0
        if not suffix or number not in group.values():
            group[column] = number
    found = [
        Family(prefix, sorted(group), [group[c] for c in sorted(group)])
        for (prefix, _), group in groups.items()
        if len(group) > 1
        and body.is_number[:, list(group)].sum() > body.is_text[:, list(group)].sum()
        and prefix not in ("unnamed", "level")
    ]
    return sorted(found, key=lambda f: (not f.says_topic, not f.is_likely, -len(f.columns)))


MOST_SET_ASIDE = 25  # columns at either end of a run of topics


def tolerance(topics: int) -> float:
    """What rounding each value to two decimals can do to a sum."""
    return min(0.06, 0.011 + 0.005 * float(np.sqrt(topics)))


def misfit(body: Sample, columns: list[int]) -> float | None:
    """How far a typical row is from summing to a whole; None unless most rows nearly do."""
    sums = body.values[:, columns].sum(axis=1)
    for whole in (1.0, 100.0) if sums.any() else ():
        errors, allowed = np.abs(sums[sums != 0] / whole - 1), tolerance(len(columns))
        if (errors < allowed).mean() > 0.7:
            return float(np.minimum(errors, allowed).mean())
    return None


def stays_under_one(body: Sample, columns: list[int]) -> bool:
    """As the rows of a thresholded model do."""
    values = body.values[:, columns]
    return bool(values.min() >= 0 and (values.sum(axis=1) < 1 + tolerance(len(columns))).all())


def summing_run(body: Sample, numeric: list[int]) -> list[int]:
    """The run of columns whose rows best sum to a whole; of equals, the widest."""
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
            continue  # transposed, and some run of documents may sum to 1 by chance
        if run := _best_run(body, columns, whole):
            return run
    return []


def _is_flag(body: Sample, column: int, whole: float) -> bool:
    """Ones and zeros beside fractions, where the ones are no document's whole share."""
    ones = body.values[:, column] == 1
    if not ones.any() or not np.isin(body.values[:, column], (0, 1)).all():
        return False
    others = body.values[ones][:, body.fractional].sum(axis=1)
    return bool(len(body) > 7 and ones.sum() > 2 and (others > whole / 2).all())


def _best_run(body: Sample, columns: list[int], whole: float) -> list[int]:
    running = np.cumsum(np.pad(body.values[:, columns] / whole, ((0, 0), (1, 0))), axis=1)
    allowed, fits = tolerance(len(columns)), []
    for start in range(min(MOST_SET_ASIDE, len(columns) - 1)):
        stops = np.arange(max(start + 2, len(columns) - MOST_SET_ASIDE), len(columns) + 1)
        sums = running[:, stops] - running[:, [start]]
        errors = np.abs(sums - 1)
        hits = (errors < allowed).sum(axis=0)
        error = np.where(errors < allowed, errors, 0).sum(axis=0) / np.maximum(hits, 1)
        enough = hits > 0.7 * np.maximum((sums != 0).sum(axis=0), len(body) / 2)
        fits += [(hits[i], error[i], columns[start : stops[i]]) for i in np.flatnonzero(enough)]
    if not fits:
        return []
    most = max(hits for hits, _, _ in fits)
    least = min(error for hits, error, _ in fits if hits == most)
    run = max((r for hits, error, r in fits if hits == most and error <= 2 * least + 1e-9), key=len)
    fractions = body.fractional[run].sum()
    # One column of fractions cannot sum to a whole: that is topic 1 of a long file beside its
    # tiny values. And a few rows come near 1 by chance, which is no reason to set fractions aside.
    convincing = fractions == body.fractional[columns].sum() or most > 7 or least < 1e-4
    return run if fractions != 1 and convincing else []


ENOUGH_ROWS = 8  # to tell a column's kind from its values


def confirmed_columns(body: Sample, header: list[str] | None, free: list[int]) -> list[int]:
    """The topics, if a naming pattern or the row sums vouch for them; else nothing."""
    found = families_in(body, header, free) if header else []
    ranks = {
        c
        for f in found
        if body.lists_topics(f.columns, [header[c] for c in f.columns if header])
        or _has_own_weights(f, found, body)
        for c in f.columns
    }
    families = [f for f in found if ranks.isdisjoint(f.columns)]
    members = {c for family in families for c in family.columns}
    numeric = [c for c in free if (body.numeric[c] or c in members) and c not in ranks]
    summing = summing_run(body, _candidates(body, header, free, numeric))
    for family in families:
        if (error := misfit(body, family.columns)) is not None:
            # A small topic with a name of its own makes the sums exact.
            closer = (misfit(body, summing) or 0) < error / 2 - 1e-9
            return summing if set(summing) > set(family.columns) and closer else family.columns
    if summing and not any(_outranks(family, summing, body) for family in families):
        rest = [c for c in numeric if body.fractional[c] and c not in summing]
        if len(rest) > len(summing) and len(body) >= ENOUGH_ROWS and stays_under_one(body, rest):
            # Thresholded topics beside, say, sentiment shares.
            raise _unsure(body.name, header, rest[0])
        return summing
    others = [c for c in numeric if header and not meaning.names_metadata(header[c])]
    for family in families:
        if header and (family.is_likely or (others and set(others) <= set(family.columns))):
            if ranks and len(family.columns) <= len(ranks):
                break
            _check_neighbours(family, [c for c in others if c not in family.columns], body, header)
            return family.columns
    if header and ranks and len(others) <= len(ranks) + 1 and not body.has_vectors:
        raise _top_topics(body.name, header, sorted(ranks))
    return []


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
        and (body.fractional[column] or body.values[:, column].min() <= highest)  # else years
    ]
    return sorted({*given, *between})


def _has_own_weights(family: Family, families: list[Family], body: Sample) -> bool:
    """`topic1,topic2` in whole numbers beside `prob1,prob2`."""
    twins = [
        f for f in families if f.numbers == family.numbers and body.fractional[f.columns].any()
    ]
    weighs = any(meaning.matching(meaning.VALUE, {0: twin.prefix}) for twin in twins)
    return weighs and not body.fractional[family.columns].any()


def _outranks(family: Family, summing: list[int], body: Sample) -> bool:
    """Whether a family that does not sum to a whole is still likelier than columns that do."""
    if set(summing) < set(family.columns):
        number = dict(zip(family.columns, family.numbers, strict=True))
        rest = [n for column, n in number.items() if column not in summing]
        return min(rest) <= max(number[c] for c in summing) + 1  # else years, or the like
    apart = set(summing).isdisjoint(family.columns)
    sizeable = family.says_topic or len(family.columns) > len(summing)
    has_negatives = body.values[:, family.columns].min() < 0
    return apart and family.is_likely and sizeable and not has_negatives


def _check_neighbours(family: Family, others: list[int], body: Sample, header: list[str]) -> None:
    """Refuse where a column beside the family may be a topic that was given a name."""
    beside = [c for c in others if family.columns[0] - 1 <= c <= family.columns[-1] + 1]
    for column in beside:
        alike = body.fractional[column] == body.fractional[family.columns].any()
        fits = len(body) >= ENOUGH_ROWS and stays_under_one(body, [*family.columns, column])
        if alike and column and (fits or not family.is_complete):
            raise _unsure(body.name, header, column)


def _candidates(
    body: Sample, header: list[str] | None, free: list[int], numeric: list[int]
) -> list[int]:
    """The numeric columns but for a row index, and the blank ones that may be rare topics."""
    index = bool(numeric) and numeric[0] == 0 and body.has_index
    numeric = numeric[index:]
    if not numeric:
        return []

    def could_be_topic(column: int) -> bool:
        inside = numeric[0] < column < numeric[-1]
        if body.is_text[:, column].any() or body.is_number[:, column].any():
            texts = int(body.is_text[:, column].sum())  # a few are bad cells
            mixed = texts and body.is_number[:, column].any() and not body.wordy[column]
            return bool(inside and mixed and (texts < 3 or (body.values[:, column] % 1).any()))
        if header is None:
            return inside or body.is_gappy
        return not meaning.names_metadata(header[column]) and (inside or body.is_gappy)

    known = set(numeric)
    return [c for c in free if c in known or could_be_topic(c)]


def blank_neighbours(
    body: Sample, header: list[str] | None, topics: tuple[int, ...], width: int
) -> tuple[int, ...]:
    """Empty columns beside unnumbered topics. A number in one later means it was a rare topic."""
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
    """With nothing to vouch for them: the numeric columns, less the unlikely ones at the ends."""
    columns = _candidates(body, header, free, [c for c in free if body.numeric[c]])
    highest = body.values.max(axis=0)
    fractional = [c for c in columns if body.fractional[c]]
    shares = len(fractional) > 1 and np.median(highest[fractional]) <= 1.001

    def set_aside(column: int) -> bool:
        if header and transposed and column:
            return False
        if header and meaning.names_metadata(header[column]):
            return True
        if body.fractional[column] or not body.numeric[column]:
            return False
        named = header and not column and meaning.names_a_document(header[column])
        never_zero = len(body) >= ENOUGH_ROWS and fractional[1:] and body.values[:, column].all()
        return bool(named or (highest[column] > 1 and (shares or never_zero)))

    for end in (0, -1):
        while columns and set_aside(columns[end]):
            columns.pop(end)
    if not transposed and body.lists_topics(columns, [header[c] for c in columns if header]):
        raise _top_topics(body.name, header, columns)
    for column in (columns[0], columns[-1]) if len(columns) > 2 else ():
        if _stands_out(body, column, [c for c in columns if c != column]):
            raise _unsure(body.name, header, column)
    numbers = [c for c in columns if header and means(meaning.TOPICS_NUMBER, header[c])]
    if header and numbers and not body.fractional[numbers].any():
        raise InputError(
            f"{body.name}: column {header[numbers[0]]!r} seems to hold topics' numbers, not "
            "shares. If there is a column per topic, name those with --topic-columns. If not: "
            f"{HOW_TO_EXPORT}"
        )
    return columns


def _stands_out(body: Sample, column: int, others: list[int]) -> bool:
    values, rest = body.values[:, column], body.values[:, others]
    whole = not body.fractional[column]
    if whole and values.min() >= 1000 and values.min() > 10 * np.quantile(rest, 0.9):
        return True  # years or ids
    # Ids rise or stand above the counts. The fewer the rows, the more of that it takes.
    steps, above = np.diff(values), values.min() > rest.max()
    if whole and len(body) > (3 if above else 5) and (steps > 0).all():
        return True
    if whole and above and len(body) >= ENOUGH_ROWS and body.is_unique(column):
        return True
    if len(body) < ENOUGH_ROWS or not values.any():
        return False
    if whole:
        flag = np.isin(values, (0, 1)).all() and values.sum() > 2
        return bool(flag and body.fractional[others].mean() > 0.5)
    pushes_over = (rest.sum(axis=1) + values > 1.06).mean() > 0.3
    return not body.fractional[others].any() or bool(pushes_over and stays_under_one(body, others))


def _unsure(name: str, header: list[str] | None, column: int) -> InputError:
    title = repr(header[column]) if header else column + 1
    return InputError(
        f"{name}: column {title} could be a topic, or could describe the documents. Say which "
        "columns are the topics with --topic-columns, or name the id with --id-column."
    )


def with_id(layout: Layout, body: Sample, header: list[str] | None) -> Layout:
    """The documents' names: a column called so, else the first of text, else a number."""
    if layout.id_column is not None:
        return layout
    topics = set(layout.topic_columns)
    others = [c for c in range(len(layout.names)) if c not in topics and not body.fractional[c]]
    if header is None:
        before = [c for c in others if c < layout.topic_columns[0] and any(body.column(c))]
        if before[:2] == [0, 1] and body.numeric[0]:
            return replace(layout, id_column=1)  # MALLET: an index, then the name
        return replace(layout, id_column=next(iter(before or others), None))
    telling = meaning.matching(meaning.DOCUMENT[:2], {c: header[c] for c in others})

    def fitness(column: int) -> tuple[bool, ...]:
        return (
            body.is_unique(column),
            not body.counts_up(column),
            column in telling,
            meaning.names_a_document(header[column]),
            not body.numeric[column],
        )

    filled = [c for c in others if any(body.column(c))]
    likely = [c for c in filled if meaning.names_a_document(header[c]) or not body.numeric[c]]
    likely += [c for c in body.index if c in filled and c not in likely]
    likely = likely or [c for c in others[:1] if c == 0 and body.is_unique(0)]
    return replace(layout, id_column=max(likely, key=fitness, default=None))
