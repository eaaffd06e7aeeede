"""Tables that could be parsed, but would then give a wrong graph. Each check refuses one kind."""

import re
from bisect import bisect_left
from collections import Counter

import numpy as np

from browsegraph.core.errors import InputError, listed, shown
from browsegraph.read.block import HOW_TO_EXPORT, Layout, seems_transposed
from browsegraph.read.detect import names as meaning
from browsegraph.read.detect.columns import families_in, misfit, stays_under_one
from browsegraph.read.detect.names import means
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
_GLUED = {-1: re.compile(rf"{_MARK} *{_NUMBER}$"), 1: re.compile(rf"^{_NUMBER}{_MARK}")}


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
        return True  # a heading over each document's lines
    if layout.kind == "long" and layout.value_column is None:
        return hides_shares(sample)
    return layout.unconfirmed and _has_cut_vectors(sample)


def hides_shares(sample: Sample) -> bool:
    """Whether the shares stand inside other text, as in `3|0.25` or a printed list."""
    texts = [
        [cell for cell, is_text in zip(row, marks, strict=False) if is_text]
        for row, marks in zip(sample.rows, sample.is_text, strict=True)
    ]
    inside = sum(len(_SHARE.findall(" ".join(cells))) for cells in texts)
    bare = int(np.count_nonzero(sample.values % 1))
    tabbed = sum(any(map(_TABBED.search, cells)) for cells in texts)
    half = len(sample) / 2
    is_inside = inside > half > bare and not sample.has_vectors
    return _has_cut_vectors(sample) or tabbed > half or is_inside


def _has_cut_vectors(sample: Sample) -> bool:
    return 2 * sum(any(map(is_cut_vector, row)) for row in sample.rows) > len(sample)


def check_wide(layout: Layout, body: Sample, header: list[str] | None) -> None:
    _check_no_share_is_glued_on(layout, body)
    _check_rows_are_documents(layout, body)
    if header:
        _check_main_topic_agrees(layout, body, header)


def _check_no_share_is_glued_on(layout: Layout, body: Sample) -> None:
    """In `ash <tab> 0.6,0.3,0.1` the commas leave the first topic in the name."""
    topics = list(layout.topic_columns)
    sums = body.values[:, topics].sum(axis=1)
    for side, column in ((-1, topics[0] - 1), (1, topics[-1] + 1)):
        found = [_GLUED[side].search(cell) for cell in body.column(column)] if column >= 0 else []
        if sum(map(bool, found)) <= 0.8 * len(body):
            continue
        glued = np.array([float(match["number"]) if match else 0 for match in found])
        completes = np.median(np.abs(sums + glued - 1)) < np.median(np.abs(sums - 1))
        is_tabbed = all(match["mark"] == "\t" for match in found if match)
        if is_tabbed or (completes and (glued != glued.round()).any()):
            raise unknown_table(body)


def _check_rows_are_documents(layout: Layout, body: Sample) -> None:
    names = [] if layout.id_column is None else body.column(layout.id_column)
    figures = list(filter(_STATISTIC.fullmatch, names))
    if len(figures) > max(1, len(names) / 2):
        raise InputError(
            f"{body.name} is a summary, with rows such as {listed(figures[:3])}, and has no row "
            f"for each document. {HOW_TO_EXPORT}"
        )
    stems = {(meaning.around_number(cell) or " ")[0] for cell in names}
    if stems == {"topic"} and 1 < len(names) == len(set(names)):
        raise seems_transposed(body.name, f"the rows have names such as {shown(names[0])}")
    topics = list(layout.topic_columns)
    first = int(layout.names[0] == "column1" and body.counts_up(0))  # after a row index
    if (
        meaning.matching(meaning.TOPIC[:1], {first: layout.names[first]})
        and first not in topics
        and body.is_unique(first)
        and misfit(body, topics) is None
        and not any(family.says_topic for family in families_in(body, list(layout.names), topics))
    ):
        raise row_per_topic(body.name, layout.names[first])


def _check_main_topic_agrees(layout: Layout, body: Sample, header: list[str]) -> None:
    """Shares of sentiment or of languages also sum to 1, but do not explain the main topic."""
    topics = list(layout.topic_columns)
    taken = set(topics)
    whole = (c for c in range(len(header)) if c not in taken and not body.fractional[c])
    main = [column for column in whole if _is_main(header[column], body, column)]
    if not main or any(family.is_likely for family in families_in(body, header, topics)):
        return
    largest = body.values[:, topics].argmax(axis=1).tolist()
    if not any(_explains(largest, body.column(column)) for column in main):
        raise InputError(
            f"{body.name}: column {shown(header[main[0]])} gives each document's dominant topic, "
            f"and does not agree with the largest of {listed((header[c] for c in topics), 6)}, so "
            "those seem not to be the topics. If they are, name them with --topic-columns. "
            f"Otherwise: {HOW_TO_EXPORT}"
        )


def _is_main(title: str, body: Sample, column: int) -> bool:
    """A plain `topic` may also be a catalogue's subject, but a model's topics have numbers."""
    if meaning.matching(meaning.MAIN_TOPIC, {column: title}):
        return True
    numbered = sum(bool(_TOPIC_NUMBER.match(cell)) for cell in body.column(column))
    return means(meaning.MODELS_TOPIC, title) and 2 * numbered > len(body)


def _explains(largest: list[int], main: list[str]) -> bool:
    """Whether knowing the largest column halves the wrong guesses at the main topic."""
    # BERTopic calls its outliers topic -1.
    pairs = Counter(pair for pair in zip(largest, main, strict=True) if pair[1] not in ("", "-1"))
    blind = max(Counter(topic for _, topic in pairs.elements()).values(), default=0)
    best = {column: count for (column, _), count in reversed(pairs.most_common())}
    return 2 * (sum(best.values()) - blind) >= pairs.total() - blind


def check_short_header(body: Sample, header: list[str], line: int) -> None:
    """A header that was taken to lack the cell above R's row names may lack another instead."""
    first, rest = {1: header[1]}, list(range(2, len(header)))
    named_like_an_id = meaning.matching([meaning.DOCUMENT[0], meaning.DOCUMENT[3]], first)
    odd_one_out = not meaning.around_number(header[1]) and any(
        family.is_complete and family.columns == rest for family in families_in(body, header, rest)
    )
    if body.fractional[1]:
        # A score before R's topics is in its place, and would take their sum over 1.
        misplaced = bool(named_like_an_id) or (odd_one_out and stays_under_one(body, [1, *rest]))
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
