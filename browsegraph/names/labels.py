"""Names for the topics, from their keys and from the user's own table of labels."""

import codecs
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from browsegraph.core import titles as meaning
from browsegraph.core.errors import InputError, notice, refuse_if
from browsegraph.core.limits import Limits
from browsegraph.core.text import counted, listed, shown, suggestion
from browsegraph.core.titles import number_in
from browsegraph.metadata.side_files import (
    Sheet,
    Side,
    TextRows,
    below_titles,
    read_sheet,
    text_or_blank,
)
from browsegraph.names.keys import joined
from browsegraph.names.words import Words, titles_topic
from browsegraph.read.source import is_frame, is_path, open_source
from browsegraph.read.text import to_number

LABEL_WORDS = 3  # how many of a topic's words name it, where it has no label
RENAMED_TOPICS = "renamed-topics"  # a page saves the names typed in it as renamed-topics.csv

# The apostrophe that our CSV files put before text that a spreadsheet would take for a formula.
_GUARD = re.compile(r"^'(?=['\s]*[=+\-@])")
_TABLE_FILE = re.compile(r".+\.(?:csv|tsv|tab|txt|xlsx?|xlsm|parquet|gz|bz2|xz|zip)", re.I)
_NOTES_TITLE = re.compile(r".*\b(?:notes?|comments?|remarks?|memos?|private)\b.*")
# A page writes a byte-order mark, quotes every cell, and ends its lines as Windows does.
_WRITTEN_BY_PAGE = re.compile(rb'\xef\xbb\xbf"(?:topic|id)",(?:"[^"]*"|,|\r\n)*+(?<=\r\n)')


@dataclass(frozen=True)
class Labels:
    """One table of labels, as it was read and before the model's topics are known."""

    name: str
    rows: TextRows
    written_by_page: bool = False
    # Strings that were taken for labels may be mistyped names of files. This one names no file.
    missing_file: str | None = None


@dataclass(frozen=True)
class Names:
    """What the nodes are called. Each list is in their order, or None if no file gave it."""

    labels: list[str] | None = None
    words: list[list[str]] | None = None
    attributes: dict[str, list[str]] = field(default_factory=dict)  # the other columns of --labels
    # The labels that --labels gave, by topic or by `merged_id`, also of topics that are no nodes.
    given: dict[str, str] = field(default_factory=dict)
    downloaded: frozenset[str] = frozenset()  # the topics that a renamed-topics.csv labels

    def take(self, nodes: Sequence[int]) -> "Names":
        """The names of these nodes only."""
        return replace(
            self,
            labels=self.labels and [self.labels[i] for i in nodes],
            words=self.words and [self.words[i] for i in nodes],
            attributes={
                title: [cells[i] for i in nodes] for title, cells in self.attributes.items()
            },
        )


def merged_id(members: str) -> str:
    """The one spelling of a merged topic: `39+2` and `2 + 39` are both `2+39`."""
    return "+".join(sorted(member.strip() for member in members.split("+")))


def label_tables(given: Any) -> list[Any]:
    """The tables that `labels=` holds. A list is either several tables or one table's labels."""
    if given is None:
        return []
    if not isinstance(given, list | tuple) or not given:
        return [given]
    if all(isinstance(item, str) for item in given):
        are_files = len(given) == 1 or all(map(_looks_like_file, given))
        return list(given) if are_files else [given]
    return list(given) if any(map(_is_table, given)) else [given]


def _looks_like_file(text: str) -> bool:
    is_there = os.path.exists(text) and not os.path.isdir(text)  # noqa: PTH110, PTH112  (any text)
    return is_there or text == "-" or bool(_TABLE_FILE.fullmatch(text))


def _is_table(item: Any) -> bool:
    """Whether an item of a list is a whole table, and so cannot be one topic's label."""
    is_container = isinstance(item, os.PathLike | list | tuple | np.ndarray)
    return is_container or is_frame(item) or hasattr(item, "items") or hasattr(item, "read")


def read_labels(
    given: Any, limits: Limits, sheet: str | int | None = None, encoding: str | None = None
) -> list[Labels]:
    """Every table of --labels, in order.

    Of several tables, `sheet` applies to the workbooks and `encoding` to the text that does not
    state its own. So a page's download can follow a file that needs either.
    """
    tables = label_tables(given)
    sides = [Side(table, "--labels", sheet, encoding) for table in tables]
    sides = [_with_flags_that_suit(side, limits, is_alone=len(sides) == 1) for side in sides]
    refuse_if(
        sheet is not None and all(side.sheet is None for side in sides),
        "--labels-sheet cannot apply, because none of the labels come from a workbook.",
    )
    refuse_if(
        encoding and all(side.encoding is None for side in sides),
        "--labels-encoding cannot apply, because none of the labels come from a text file whose "
        "encoding is unknown.",
    )
    return [
        _labels_in_memory(side.given) if _is_in_memory(side.given) else _read_table(side, limits)
        for side in sides
    ]


def _with_flags_that_suit(side: Side, limits: Limits, *, is_alone: bool) -> Side:
    """`side` without a sheet or an encoding that must be meant for another table."""
    if _is_in_memory(side.given) or is_frame(side.given):
        return Side(side.given, side.flag)
    if is_alone or not _is_file(side.given):  # a pipe cannot be opened twice
        return side
    with ExitStack() as cleanup:
        source, container = open_source(side.given, cleanup, reread=False, limits=limits)
        start, _ = source.peek(len(codecs.BOM_UTF8))
    needs_encoding = container == "text" and not start.startswith(codecs.BOM_UTF8)
    return replace(
        side,
        sheet=side.sheet if container == "workbook" else None,
        encoding=side.encoding if needs_encoding else None,
    )


def _is_file(given: Any) -> bool:
    return is_path(given) and os.path.isfile(given)  # noqa: PTH113  (never raises)


def _is_in_memory(given: Any) -> bool:
    """Whether the labels are a list, an array, a dict or a Series."""
    is_keyed = hasattr(given, "items") and not is_frame(given)
    return is_keyed or isinstance(given, list | tuple | np.ndarray)


def _labels_in_memory(given: Any) -> Labels:
    pairs = given.items() if hasattr(given, "items") else enumerate(given)
    rows = [[str(topic), text_or_blank(label)] for topic, label in pairs]
    return Labels("labels", [["id", "label"], *rows], missing_file=_missing_file(given))


def _missing_file(given: Any) -> str | None:
    """The first string that names no file, in a list that may have been meant as files."""
    if not isinstance(given, list | tuple) or not all(isinstance(item, str) for item in given):
        return None
    # The command line gives its files as a tuple.
    if isinstance(given, tuple) or any(map(_looks_like_file, given)):
        return next((text for text in given if not _is_file(text)), None)
    return None


def _read_table(side: Side, limits: Limits) -> Labels:
    sheet = read_sheet(side, limits)
    written_by_page = _is_file(side.given) and bool(
        _WRITTEN_BY_PAGE.fullmatch(Path(side.given).read_bytes())
    )
    rows = _of_one_width(list(sheet.rows())) if written_by_page else _rows_from_header(sheet)
    if len(rows[0]) < 2 or (len(rows) < 2 and titles_topic(rows[0][0])):
        raise InputError(f"{sheet.name} has no labels. --labels takes a table of topic,label.")
    return Labels(sheet.name, rows, written_by_page)


def _rows_from_header(sheet: Sheet) -> TextRows:
    """The table without any caption above it.

    A header that leaves a column of notes untitled is short, like a caption. Its titles show it.
    """
    table = list(below_titles(sheet))
    every_row = list(sheet.rows())
    for place, row in enumerate(every_row[: len(every_row) - len(table)]):
        if sum(map(bool, row)) > 1 and _titled_as_labels(dict(enumerate(row))):
            return _of_one_width(every_row[place:])
    return table


def _of_one_width(rows: TextRows) -> TextRows:
    width = max(map(len, rows))
    return [row + [""] * (width - len(row)) for row in rows]


def name_nodes(
    ids: Sequence[str],
    topics: Mapping[str, Words] | None,
    labels: Sequence[Labels] | None,
    all_known: bool,
    left_out: Sequence[str] = (),
) -> Names:
    """Name each node by its label, or else by its first words, or else by its id.

    `all_known` says that the model has no topics but `ids` and `left_out`.
    """
    if topics is None and not labels:
        return Names()
    fallbacks = list(ids)
    words = None
    if topics is not None:
        fallbacks = [_named_by_words(topics[id_]) or id_ for id_ in ids]
        words = [topics[id_].top for id_ in ids]
    if not labels:
        return Names(fallbacks, words)

    tables = [_by_topic(table, [*ids, *left_out], all_known=all_known) for table in labels]
    given = _latest_labels(tables)
    unlabelled = sum(id_ not in given for id_ in ids)
    if unlabelled:
        files = " and ".join(table.name for table in tables)
        verb = "has" if len(tables) == 1 else "have"
        notice(f"{files} {verb} no label for {counted(unlabelled, 'node')}.")
    downloads = [table for table in tables if Path(table.name).name.startswith(RENAMED_TOPICS)]
    return Names(
        labels=[given.get(id_, fallback) for id_, fallback in zip(ids, fallbacks, strict=True)],
        words=words,
        attributes=_latest_attributes(tables, ids),
        given=given,
        downloaded=frozenset(topic for table in downloads for topic in table.labels),
    )


def _named_by_words(topic: Words) -> str:
    return topic.label or " ".join(topic.words[:LABEL_WORDS])


def name_documents(ids: Sequence[str], labels: Sequence[Labels]) -> Names:
    """Name the nodes where they are documents. The number in a document's name is no topic's."""
    for table in labels:
        _refuse_missing_file(table, ids)
        if titles_topic(table.rows[0][0]) or set(ids).isdisjoint(chain(*table.rows)):
            raise InputError(
                f"With --nodes documents, --labels names the documents, such as {listed(ids[:3])}, "
                f"and {table.name} seems to name topics. Leave it out, or give a table of "
                "document,label."
            )
    return name_nodes(ids, None, labels, all_known=False)


def _refuse_missing_file(table: Labels, ids: Sequence[str]) -> None:
    """Strings that are too few to label every node were meant as files, if they may have been."""
    if table.missing_file is not None and len(table.rows[1:]) < len(ids):
        raise InputError(
            f"--labels names {shown(table.missing_file)}, and there is no such file. Check the "
            "folder and the whole name, with its ending such as .csv. In Python, a list of the "
            "labels themselves needs one for each topic."
        )


@dataclass(frozen=True)
class _TopicTable:
    """One table of labels, joined to the model. It keeps only the cells that are not blank."""

    name: str
    labels: dict[str, str]  # by topic, or by `merged_id`
    attributes: dict[str, dict[str, str]]  # by the column's title, and then by topic


def _latest_labels(tables: Sequence[_TopicTable]) -> dict[str, str]:
    """Each topic's label from the last table that has one.

    A label that is corrected in an earlier table has no effect, so a notice lists those replaced.
    """
    latest: dict[str, str] = {}
    for table in tables:
        replaced = [
            f"{topic} is {shown(label)} and not {shown(latest[topic])}"
            for topic, label in table.labels.items()
            if latest.get(topic, label) != label
        ]
        if replaced:
            notice(
                f"{table.name} comes later and replaces {counted(len(replaced), 'label')}: "
                f"{'; '.join(replaced[:5])}{'; ...' if len(replaced) > 5 else '.'}"
            )
        latest |= table.labels
    return latest


def _latest_attributes(tables: Sequence[_TopicTable], ids: Sequence[str]) -> dict[str, list[str]]:
    """The other columns of all the tables, each cell from the last table that fills it."""
    columns: dict[str, dict[str, str]] = {}
    for table in tables:
        for title, cells in table.attributes.items():
            columns.setdefault(title, {}).update(cells)
    return {title: [cells.get(id_, "") for id_ in ids] for title, cells in columns.items()}


def _by_topic(table: Labels, ids: Sequence[str], *, all_known: bool) -> _TopicTable:
    """Find a table's columns of topics and of labels, and join its rows to the topics `ids`."""
    _refuse_missing_file(table, ids)
    titles, body = _titles_and_body(table, ids)
    merged = _merged_topics(chain(*body), ids)
    key = _key_column(titles, body, [*ids, *merged])
    label = _label_column(table, titles, body, key)
    keyed = _keyed_rows(table.name, body, key, label)

    rows: dict[str, list[str]] = {}
    single = {cell: row for cell, row in keyed.items() if cell not in merged}
    if single or not keyed:  # a table may name merged topics and nothing else
        found = joined(ids, single, table.name, all_known=all_known)
        rows = {id_: row for id_, row in zip(ids, found, strict=True) if row}

    def filled_cells(column: int) -> dict[str, str]:
        return {id_: row[column] for id_, row in rows.items() if row[column]}

    merged_labels = [(cell, row[label]) for cell, row in keyed.items() if cell in merged]
    others = [column for column, title in enumerate(titles) if title and column not in (key, label)]
    return _TopicTable(
        table.name,
        labels=filled_cells(label) | _by_merged_id(table.name, merged_labels),
        attributes={titles[column]: filled_cells(column) for column in others},
    )


def _titles_and_body(table: Labels, ids: Sequence[str]) -> tuple[list[str], TextRows]:
    """A table that starts with a topic has no header, and its columns are numbered."""
    titles, *body = table.rows
    if titles[0] in ids or number_in(titles[0]) is not None:
        titles = ["topic", *(f"column{number}" for number in range(2, len(titles) + 1))]
        body = table.rows
    known = set(ids)
    unguarded = [[cell if cell in known else _GUARD.sub("", cell) for cell in row] for row in body]
    return titles, unguarded


def _merged_topics(cells: Iterable[str], ids: Sequence[str]) -> set[str]:
    """Those of the cells that join topics with a plus sign, as `2+39` does."""

    def parts(text: str) -> set[str]:
        return {part.strip() for part in text.split("+")}

    known_parts = {part for id_ in ids for part in parts(id_)}  # an id such as C++ has parts too
    return {cell for cell in cells if "+" in cell and parts(cell) <= known_parts} - set(ids)


def _keyed_rows(name: str, body: TextRows, key: int, label: int) -> dict[str, list[str]]:
    """Each row under the cell that names its topic."""
    rows: dict[str, list[str]] = {}
    for row in body:
        if row[key] and rows.setdefault(row[key], row) != row:
            raise InputError(f"{name} lists {shown(row[key])} twice. Keep one of the rows.")
    unused = [shown(row[label]) for row in body if row[label] and not row[key]]
    if unused:
        notice(f"{name} gives no topic for {listed(unused, 5)}, so no node gets such a label.")
    return rows


def _by_merged_id(name: str, rows: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The labels of merged topics. Of the rows `39+2` and `2+39`, the later one counts."""
    labels: dict[str, str] = {}
    for members, label in rows:
        if not label:
            continue
        topic = merged_id(members)
        if labels.get(topic, label) != label:
            notice(f"{name} labels {topic} twice. The later label, {shown(label)}, is used.")
        labels[topic] = label
    return labels


def _key_column(titles: list[str], body: TextRows, ids: Sequence[str]) -> int:
    """The column that names the topics.

    It is the one that holds the most ids, except that a titled column goes before an index.
    """
    known = set(ids)
    numbers = {str(number_in(id_)) for id_ in ids}
    titled_as_topics = meaning.matching(meaning.TOPIC[:2], dict(enumerate(titles)))

    def fitness(column: int) -> tuple[bool, bool, int]:
        cells = {row[column] for row in body}
        ids_found = max(len(cells & known), len(cells & numbers))
        is_half_ids = 2 * ids_found >= min(len(known), len(body))
        is_mostly_distinct = 2 * len(cells) > len(body)
        if not (is_half_ids and is_mostly_distinct):
            return False, False, ids_found
        return bool(titles[column]), column in titled_as_topics, ids_found

    return max(range(len(titles)), key=fitness)


def _label_column(table: Labels, titles: list[str], body: TextRows, key: int) -> int:
    """The column of labels. It is never guessed, since a wrong guess would publish notes."""
    others = {column: title for column, title in enumerate(titles) if column != key}
    if titles[:3] == ["", "topic", "label"] and key == 0:
        raise InputError(
            f"{table.name} has three columns or more, and its title 'topic' does not stand over "
            "the topics. Give every column a title."
        )
    candidates = _titled_as_labels(others) or _could_hold_labels(others, body)
    is_clear = len(candidates) == 1 and not meaning.means(_NOTES_TITLE, titles[candidates[0]])
    if table.written_by_page and key == 0 and _page_would_put_first(others) == 1:
        if candidates != [1] or not is_clear:
            notice(
                f"{table.name} was downloaded from a page, which showed its column "
                f"{shown(titles[1])} as the labels, so these are used. If the labels are in "
                'another column, give that one the title "label".'
            )
        return 1
    if is_clear:
        return candidates[0]
    choices = " or ".join(shown(titles[column] or f"column{column + 1}") for column in candidates)
    raise InputError(
        f"{table.name} does not say which column holds the labels. It could be {choices}, and a "
        "wrong guess could publish your notes. In a first row of titles, call the right column "
        '"label" and no other, as in topic,label,notes.'
    )


def _titled_as_labels(titles: Mapping[int, str]) -> list[int]:
    """The columns titled `label`, or failing those `short label`, `name` or `movie title`.

    A title such as `coder name` is about something else.
    """
    surest, likely = [], []
    for column, title in titles.items():
        subject, _, noun = meaning.plain(title).rpartition(" ")
        says_label = noun in ("label", "labels") and " " not in subject
        is_about_topic = not subject or meaning.matching(meaning.TOPIC, {column: subject})
        if says_label and not subject:
            surest.append(column)
        elif says_label or (noun in ("name", "title") and is_about_topic):
            likely.append(column)
    return surest or likely


def _could_hold_labels(titles: Mapping[int, str], body: TextRows) -> list[int]:
    """The columns that hold text, or have a title and are yet to be filled in. Else all of them."""

    def could(column: int) -> bool:
        cells = [row[column] for row in body if row[column]]
        return any(to_number(cell) is None for cell in cells) if cells else bool(titles[column])

    return list(filter(could, titles)) or list(titles)


def _page_would_put_first(titles: Mapping[int, str]) -> int:
    """Some pages download all of a user's columns, with this one moved next to the topics."""
    for noun in ("label", "title", "name"):
        for column, title in titles.items():
            if re.fullmatch(rf"(?:\w+ )?{noun}", meaning.plain(title)):
                return column
    return min(titles)


def find_node(name: str, ids: Sequence[str], labels: Sequence[str], noun: str) -> int:
    """The place of the node with this id, or else this label, or else either in another case."""
    if name in ids:
        return ids.index(name)
    found = [i for i, label in enumerate(labels) if label == name]
    if not found:
        folded = name.casefold()
        found = [i for i, id_ in enumerate(ids) if folded in (labels[i].casefold(), id_.casefold())]
    if len(found) > 1:
        same = listed(ids[i] for i in found)
        raise InputError(f"More than one {noun} is called {shown(name)}: {same}. Use an id.")
    if not found:
        raise InputError(f"There is no {noun} {shown(name)}. {suggestion(name, [*labels, *ids])}")
    return found[0]
