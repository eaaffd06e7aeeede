"""Tables that could be parsed, but would then give a wrong graph. Each check refuses one kind."""

import re
from bisect import bisect_left
from collections import Counter
from itertools import compress

import numpy as np

from browsegraph.core import titles as meaning
from browsegraph.core.arrays import Floats, Mask
from browsegraph.core.errors import InputError
from browsegraph.core.text import listed, shown
from browsegraph.core.titles import means
from browsegraph.read.block import HOW_TO_EXPORT, Layout, seems_transposed
from browsegraph.read.detect.columns import ENOUGH_ROWS, families_in, misfit, stays_under_one
from browsegraph.read.detect.sample import Sample, is_cut_vector

_SHARE = re.compile(r"(?<![\w.])0\.[0-9]+|[0-9]e-[0-9]|[0-9]%")
_STATISTIC = re.compile(
    r"(?:count|n|mean|average|median|std|sd|stdev|var(?:iance)?|min(?:imum)?|max(?:imum)?|sum|total"
    r"|[0-9]+%|q[13]|(?:1st|3rd) qu)\W*",
    re.I,
)
_TABBED = re.compile(r"\t[0-9]")
_TOPIC_NUMBER = re.compile(r"(?:topic\W?_?)?-?[0-9]", re.I)
_NUMBER = r"(?P<number>[0-9]*\.?[0-9]+(?:[eE]-?[0-9]+)?)"
_MARK = r"(?P<mark>[\s;|:=,(){}\[\]])"
_ENDS_IN_NUMBER = re.compile(rf"{_MARK} *{_NUMBER}$")
_STARTS_WITH_NUMBER = re.compile(rf"^{_NUMBER}{_MARK}")


def unknown_table(sample: Sample) -> InputError:
    row = len(sample) // 2
    return InputError(
        f"{sample.name} is no table that browsegraph knows: line {sample.lines[row] + 1} has "
        f"{shown(' '.join(sample.rows[row]))}. {HOW_TO_EXPORT}"
    )


def row_per_topic(name: str, column: str) -> InputError:
    return InputError(
        f"{name} has a row for each topic, in column {shown(column)}. If the other columns are "
        "documents, add --transpose; if the rows are, --input-format wide. A summary of the "
        f"topics holds no graph. {HOW_TO_EXPORT}"
    )


def is_home_made(layout: Layout, sample: Sample, spaced: bool) -> bool:
    """Whether a layout fits only by accident."""
    if layout.kind not in ("wide", "long"):
        return False
    rows = sample.rows[bisect_left(sample.lines, layout.data_line) :]
    if spaced and sum(len(row) < len(layout.names) for row in rows) > max(2, len(rows) / 100):
        return True  # there is a heading over each document's lines
    if layout.kind == "long" and layout.value_column is None:
        return hides_shares(sample)
    return layout.unconfirmed and _has_cut_vectors(sample)


def hides_shares(sample: Sample) -> bool:
    """Whether the shares stand inside other text, as in `3|0.25` or a printed list."""
    texts = [
        [cell for cell, is_text in zip(row, marks, strict=False) if is_text]
        for row, marks in zip(sample.rows, sample.is_text, strict=True)
    ]
    shares_in_text = sum(len(_SHARE.findall(" ".join(cells))) for cells in texts)
    bare_shares = int(np.count_nonzero(sample.values % 1))
    rows_with_tabs = sum(any(map(_TABBED.search, cells)) for cells in texts)
    half = len(sample) / 2
    are_in_text = shares_in_text > half > bare_shares and not sample.has_vectors
    return _has_cut_vectors(sample) or rows_with_tabs > half or are_in_text


def _has_cut_vectors(sample: Sample) -> bool:
    return 2 * sum(any(map(is_cut_vector, row)) for row in sample.rows) > len(sample)


def check_wide(layout: Layout, body: Sample, header: list[str] | None) -> None:
    """Refuses a table that only looks like a row per document and a column per topic."""
    _check_no_share_is_glued_on(layout, body)
    _check_rows_are_documents(layout, body, header)
    if header:
        _check_main_topic_agrees(layout, body, header)
    if layout.unconfirmed:
        _check_scales_are_alike(layout, body)


def _check_no_share_is_glued_on(layout: Layout, body: Sample) -> None:
    """In `ash <tab> 0.6,0.3,0.1` the commas leave the first topic in the name."""
    topics = list(layout.topic_columns)
    sums = body.values[:, topics].sum(axis=1)
    for column, pattern in (
        (topics[0] - 1, _ENDS_IN_NUMBER),
        (topics[-1] + 1, _STARTS_WITH_NUMBER),
    ):
        if column < 0:
            continue
        matches = [pattern.search(cell) for cell in body.column(column)]
        if sum(map(bool, matches)) <= 0.8 * len(body):
            continue
        glued = np.array([float(match["number"]) if match else 0 for match in matches])
        completes = np.median(np.abs(sums + glued - 1)) < np.median(np.abs(sums - 1))
        is_tabbed = all(match["mark"] == "\t" for match in matches if match)
        if is_tabbed or (completes and (glued != glued.round()).any()):
            raise unknown_table(body)


def _check_rows_are_documents(layout: Layout, body: Sample, header: list[str] | None) -> None:
    names = [] if layout.id_column is None else body.column(layout.id_column)
    figures = list(filter(_STATISTIC.fullmatch, names))
    if len(figures) > max(1, len(names) / 2):
        raise InputError(
            f"{body.name} is a summary, with rows such as {listed(figures[:3])}, and has no row "
            f"for each document. {HOW_TO_EXPORT}"
        )
    affixes = [meaning.around_number(name) for name in names]
    prefixes = {around[0] if around else None for around in affixes}
    if prefixes == {"topic"} and 1 < len(names) == len(set(names)):
        raise seems_transposed(body.name, f"the rows have names such as {shown(names[0])}")
    if not header:
        return
    topics = list(layout.topic_columns)
    has_row_index = not header[0] and body.counts_up(0)
    first = 1 if has_row_index else 0
    if (
        means(meaning.PLAINLY_TOPIC, layout.names[first])
        and first not in topics
        and body.is_unique(first)
        and misfit(body, topics) is None
        and not any(family.says_topic for family in families_in(body, list(layout.names), topics))
    ):
        raise row_per_topic(body.name, layout.names[first])


def _check_scales_are_alike(layout: Layout, body: Sample) -> None:
    """A summary has a row of figures for each topic, such as a count, a year and a ratio."""
    if len(body) < 3:
        return
    topics = list(layout.topic_columns)
    unlike = _whole_beside_fractions(body, topics)
    # With no header, nothing but fractions is a program's own matrix, whatever their sizes.
    if not unlike and (layout.header or not body.fractional[topics].all()):
        unlike = _far_apart(body, topics)
    if unlike:
        first, second = (
            f"{shown(layout.names[column])} ({listed(body.column(column)[:3])})"
            for column in sorted(unlike)
        )
        raise InputError(
            f"{body.name}: columns {first} and {second} are of unlike scale, and neither names nor "
            "row sums show that they are topics. This may be a summary, with a row for each topic. "
            f"If it has a column for each, name them with --topic-columns. If not: {HOW_TO_EXPORT}"
        )


def _whole_beside_fractions(body: Sample, columns: list[int]) -> tuple[int, int] | None:
    """A column of counts, and one that is nearly all fractions. Half stars are no fractions."""
    values = body.values[:, columns]
    filled = np.count_nonzero(values, axis=0)
    are_counts = ~body.fractional[columns] & (np.count_nonzero(values > 1, axis=0) > len(body) / 2)
    are_fractions = (np.count_nonzero(values % 0.5, axis=0) > 0.7 * filled) & (filled > 2)
    if are_counts.any() and are_fractions.any():
        return columns[np.argmax(are_counts)], columns[np.argmax(are_fractions)]
    return None


def _far_apart(body: Sample, columns: list[int]) -> tuple[int, int] | None:
    """A column whose every value is far above all those of another, and that other."""
    sizes = np.abs(body.values[:, columns])
    is_rare = np.count_nonzero(sizes, axis=0) <= len(body) / 2  # a rare topic is mostly 0
    lowest = sizes.min(axis=0)
    highest = np.where(is_rare, np.inf, sizes.max(axis=0))
    factor = 2 if len(body) >= ENOUGH_ROWS else 10  # a few rows fall apart by chance
    if lowest.max() > max(1, factor * highest.min()):
        return columns[np.argmax(lowest)], columns[np.argmin(highest)]
    return None


def _check_main_topic_agrees(layout: Layout, body: Sample, header: list[str]) -> None:
    """Shares of sentiment also sum to 1, and BERTopic may renumber topics but not their columns."""
    topics = list(layout.topic_columns)
    taken = set(topics)
    whole = [c for c in range(len(header)) if c not in taken and not body.fractional[c]]
    main_columns = [column for column in whole if _is_main(header[column], body, column)]
    if not main_columns:
        return
    shares = body.values[:, topics]
    if any(family.is_likely for family in families_in(body, header, topics)):
        numbers = [meaning.number_in(header[column]) for column in topics]
        agrees = any(_names_the_largest(shares, numbers, body.column(c)) for c in main_columns)
        doubt = "the two number the topics differently, and --keys could mislabel them"
        way_out = "If the columns are numbered rightly"
    else:
        largest = shares.argmax(axis=1).tolist()
        agrees = any(_explains(largest, body.column(column)) for column in main_columns)
        doubt = "those seem not to be the topics"
        way_out = "If they are"
    if not agrees:
        raise InputError(
            f"{body.name}: column {shown(header[main_columns[0]])} gives each document's dominant "
            f"topic, and does not agree with the largest of {listed(layout.topics, 6)}, so "
            f"{doubt}. {way_out}, name them with --topic-columns. Otherwise: {HOW_TO_EXPORT}"
        )


def _names_the_largest(shares: Floats, numbers: list[int | None], main: list[str]) -> bool:
    """Whether the main topics point to the largest shares, by the columns' numbers or positions."""
    # BERTopic calls its outliers topic -1.
    named = [None if cell.startswith("-") else meaning.number_in(cell) for cell in main]
    rows = [row for row, number in enumerate(named) if number is not None and shares[row].any()]
    if len(rows) < ENOUGH_ROWS:
        return True
    is_largest = shares[rows] == shares[rows].max(axis=1, keepdims=True)
    count = len(numbers)
    for numbering in (numbers, range(count), range(1, count + 1)):
        is_named = np.array([named[row] for row in rows])[:, None] == np.array(numbering)
        if _mostly_coincide(is_named, is_largest):
            return True
    return False


def _mostly_coincide(is_named: Mask, is_largest: Mask) -> bool:
    """Both are rows × topics. Other methods pick other main topics, so this asks for little."""
    agrees = (is_named & is_largest).any(axis=1)
    by_chance = is_named.mean(axis=0) @ is_largest.mean(axis=0)
    if agrees.mean() < by_chance + (1 - by_chance) / 4:
        return False
    # Two topics that have changed places leave all the other rows in agreement.
    pairs = zip(is_named.argmax(axis=1).tolist(), is_largest.argmax(axis=1).tolist(), strict=True)
    is_miss = np.asarray(~agrees & is_named.any(axis=1))
    misses = Counter(compress(pairs, is_miss.tolist()))
    rows_naming = is_named.sum(axis=0)
    return not any(
        count >= max(5, 0.9 * rows_naming[topic]) for (topic, _), count in misses.items()
    )


def _is_main(title: str, body: Sample, column: int) -> bool:
    """A plain `topic` may also be a catalogue's subject, but a model's topics have numbers."""
    if meaning.means_any(meaning.MAIN_TOPIC, title):
        return True
    numbered = sum(bool(_TOPIC_NUMBER.match(cell)) for cell in body.column(column))
    return means(meaning.MODELS_TOPIC, title) and 2 * numbered > len(body)


def _explains(largest: list[int], main: list[str]) -> bool:
    """Whether knowing the largest column halves the wrong guesses at the main topic."""
    # BERTopic calls its outliers topic -1.
    rows = [
        (column, topic)
        for column, topic in zip(largest, main, strict=True)
        if topic not in ("", "-1")
    ]
    right_blindly = max(Counter(topic for _, topic in rows).values(), default=0)
    best_guess: dict[int, int] = {}  # how often each column's likeliest topic is right
    for (column, _), count in Counter(rows).items():
        best_guess[column] = max(count, best_guess.get(column, 0))
    return len(rows) - sum(best_guess.values()) <= (len(rows) - right_blindly) / 2


def check_short_header(body: Sample, header: list[str], line: int) -> None:
    """A header that was taken to lack the cell above R's row names may lack another instead."""
    rest = list(range(2, len(header)))
    named_like_an_id = meaning.means_any([meaning.PLAINLY_DOCUMENT, meaning.BARE_ID], header[1])
    odd_one_out = not meaning.around_number(header[1]) and any(
        family.is_complete and family.columns == rest for family in families_in(body, header, rest)
    )
    if body.fractional[1]:
        # A score before R's topics is in its place, and would take their sum over 1.
        misplaced = named_like_an_id or (odd_one_out and stays_under_one(body, [1, *rest]))
    else:
        counts = body.numeric[1] and not body.fractional.any()
        unsorted = (np.diff(body.values[:, 1]) < 0).any() and not body.is_unique(1)
        misplaced = bool(named_like_an_id and odd_one_out and counts and unsorted)
    if misplaced:
        raise InputError(
            f"{body.name}, line {line + 1}: the header has one name fewer than the rows have "
            f"cells, and {shown(header[1])} would become the name of a column of numbers. Add the "
            f"missing name, or go without the header: --skip-rows {body.lines[0]} --no-header"
        )
