"""Which columns of a wide table are the topics: by their names and their row sums together."""

from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from browsegraph.core.errors import InputError, UsageError, listed, shown
from browsegraph.read.detect import names as meaning
from browsegraph.read.detect.sample import Sample, find_column

MOST_SET_ASIDE = 25  # columns at either end of a run of topics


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


def confirmed_columns(body: Sample, header: list[str] | None, free: list[int]) -> list[int]:
    """The topics, if a naming pattern or the row sums vouch for them; else nothing."""
    families = _families(body, header, free) if header else {}
    for columns in families.values():
        if _fit(body, columns) is not None:
            return columns
    numeric = [c for c in free if body.numeric[c] or any(c in f for f in families.values())]
    summing = _summing_run(body, _with_blank_columns(body, header, free, numeric))
    if summing and not any(set(summing) < set(columns) for columns in families.values()):
        return summing
    others = [c for c in numeric if header and not meaning.names_metadata(header[c])]
    for prefix, columns in families.items():
        if meaning.is_topic_family(prefix) or set(others) <= set(columns):
            return columns
    return []


def _families(body: Sample, header: list[str], free: list[int]) -> dict[str, list[int]]:
    """Groups such as Topic_1, Topic_2, ..., the likeliest first. A bad cell breaks no group."""
    groups = defaultdict(list)
    for column in free:
        all_text = body.is_text[:, column].sum() > 2 and not body.is_number[:, column].any()
        if (prefix := meaning.family_of(header[column])) is not None and not all_text:
            groups[prefix].append(column)
    found = [
        (prefix, columns)
        for prefix, columns in groups.items()
        if len(columns) > 1
        and body.is_number[:, columns].sum() > body.is_text[:, columns].sum()
        and prefix not in ("unnamed", "level")
    ]
    found.sort(key=lambda f: ("topic" not in f[0], not meaning.is_topic_family(f[0]), -len(f[1])))
    return dict(found)


def _with_blank_columns(
    body: Sample, header: list[str] | None, free: list[int], numeric: list[int]
) -> list[int]:
    """A rare topic can be blank all through the sample."""
    if not numeric:
        return []

    def could_be_topic(column: int) -> bool:
        inside = numeric[0] < column < numeric[-1]
        if body.is_text[:, column].any():
            return inside and bool(body.is_number[:, column].any())
        if header is None:
            return inside or column > numeric[-1]
        return not meaning.names_metadata(header[column]) and (inside or body.is_gappy)

    known = set(numeric)
    return [c for c in free if c in known or could_be_topic(c)]


def _fit(body: Sample, columns: list[int]) -> float | None:
    """1 or 100 if most rows sum to it over these columns."""
    sums = body.values[:, columns].sum(axis=1)
    sums = sums[sums != 0]
    for whole in (1.0, 100.0):
        if len(sums) and (np.abs(sums / whole - 1) < _tolerance(len(columns))).mean() > 0.7:
            return whole
    return None


def _tolerance(topics: int) -> float:
    """What rounding each value to two decimals can do to a sum."""
    return min(0.06, 0.011 + 0.005 * topics**0.5)


def _summing_run(body: Sample, numeric: list[int]) -> list[int]:
    """The run of columns whose rows best sum to 1, or to 100; of equals, the widest."""
    if numeric and numeric[0] == 0 and _is_index(body):
        numeric = numeric[1:]
    for whole in (1.0, 100.0):
        # Years and ids between the topics are out of range, and are stepped over.
        in_range = (body.values <= whole * 1.001) & (body.values >= 0)
        columns = [c for c in numeric if 2 * in_range[:, c].sum() >= len(body)]
        values = body.values[:, columns] / whole
        if len(columns) < 2 or (whole == 1 and not (values % 1).any()):
            continue
        if len(columns) > 2 and (np.abs(values.sum(axis=0) - 1) < 0.01).all():
            continue  # transposed, and some run of documents may sum to 1 by chance
        running = np.column_stack([np.zeros(len(body)), np.cumsum(values, axis=1)])
        tolerance = _tolerance(len(columns))
        fits = []
        for start in range(min(MOST_SET_ASIDE, len(columns) - 1)):
            stops = np.arange(max(start + 2, len(columns) - MOST_SET_ASIDE), len(columns) + 1)
            sums = running[:, stops] - running[:, [start]]
            errors = np.abs(sums - 1)
            hits = (errors < tolerance).sum(axis=0)
            error = np.where(errors < tolerance, errors, 0).sum(axis=0) / np.maximum(hits, 1)
            enough = hits > 0.7 * np.maximum((sums != 0).sum(axis=0), len(body) / 2)
            fits += [
                (h, e, start, s)
                for h, e, s in zip(hits[enough], error[enough], stops[enough], strict=True)
            ]
        if fits:
            most = max(fit[0] for fit in fits)
            least = min(fit[1] for fit in fits if fit[0] == most)
            close = [f for f in fits if f[0] == most and f[1] <= 2 * least + 1e-9]
            _, _, start, stop = max(close, key=lambda fit: fit[3] - fit[2])
            # One column of fractions cannot sum to a whole: that is topic 1 of a long file
            # beside its tiny values.
            inside, all_ = (body.fractional[some].sum() for some in (columns[start:stop], columns))
            # A few rows come near 1 by chance, which is no reason to set fractions aside.
            if inside != 1 and (inside == all_ or most > 7 or least < 1e-4):
                return columns[start:stop]
    return []


def _is_index(body: Sample) -> bool:
    beside_name = body.width > 2 and body.is_text[:, 1].all() and not body.fractional[0]
    return bool(beside_name or (body.counts_up(0) and (len(body) > 2 or body.fractional[1:].all())))


def remaining_columns(
    body: Sample, header: list[str] | None, free: list[int], name: str, transposed: bool
) -> list[int]:
    """With nothing to vouch for them: the numeric columns, less the unlikely ones at the ends."""
    columns = _with_blank_columns(body, header, free, [c for c in free if body.numeric[c]])
    highest = body.values.max(axis=0)
    fractional = [c for c in columns if body.fractional[c]]
    shares = len(fractional) > 1 and np.median(highest[fractional]) <= 1.001

    def set_aside(column: int) -> bool:
        if column == 0 and _is_index(body):
            return True
        if header and meaning.names_metadata(header[column]) and not (transposed and column):
            return True
        if body.fractional[column] or not body.numeric[column]:
            return False
        if header and not body.counts_up(column) and column and transposed:
            return False
        named = bool(header and not column and meaning.names_a_document(header[column]))
        apart = len(body) > 7 and len(fractional) > 1 and body.values[:, column].max() > 1
        return named or bool(shares and highest[column] > 1) or bool(apart and _lone(body, column))

    for end in (0, -1):
        while columns and set_aside(columns[end]):
            columns.pop(end)
    for column in columns[:1] + columns[-1:]:
        if (
            len(columns) > 2
            and not body.fractional[column]
            and _looks_like_ids(body, column, columns)
        ):
            title = shown(header[column]) if header else str(column + 1)
            raise InputError(
                f"{name}: column {title} could hold ids or years, or be a topic. Say which columns "
                "are the topics with --topic-columns, or name the id with --id-column."
            )
    return columns


def _lone(body: Sample, column: int) -> bool:
    """Whole numbers, never 0, beside columns of fractions."""
    return bool(body.values[:, column].all())


def _looks_like_ids(body: Sample, column: int, columns: list[int]) -> bool:
    values = body.values[:, column]
    others = body.values[:, [c for c in columns if c != column]]
    rising = len(body) > 6 and (np.diff(values) > 0).all()
    return bool(rising or (values.min() >= 1000 and values.min() > 10 * np.quantile(others, 0.9)))
