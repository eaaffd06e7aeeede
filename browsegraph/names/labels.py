"""Names for the topics, from their keys and from the user's own table of labels."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from browsegraph.core.errors import InputError, Limits, counted, listed, notice, shown, suggestion
from browsegraph.metadata.side_files import (
    Sheet,
    Side,
    TextRows,
    below_titles,
    read_sheet,
    text_or_blank,
)
from browsegraph.names import key_text
from browsegraph.names.words import Reading, Words, table_readings, titles_topic
from browsegraph.read.detect import names as meaning
from browsegraph.read.detect.names import number_in
from browsegraph.read.source import is_frame
from browsegraph.read.text import to_number

Entry = TypeVar("Entry")


def _number_or_id(id_: str) -> str | int:
    return id_ if (number := number_in(id_)) is None else number


def joined(
    wanted: Sequence[str],
    entries: dict[str, Entry],
    name: str,
    all_known: bool,
    left_out: Sequence[str] = (),
    complete: bool = False,
) -> list[Entry | None]:
    """By id, or where no id matches by the number in it: `Topic_7` is topic 7.

    `all_known`: the model has no topics but `wanted` and `left_out`, so another is a mismatch.
    `complete`: each that is wanted must have an entry.
    """
    ids = [*wanted, *left_out]
    # BERTopic lists its outliers as topic -1, which has no column.
    entries = {key: entry for key, entry in entries.items() if key != "-1" or key in ids}
    own: list[str | int] = list(ids)
    keys: list[str | int] = list(entries)
    if entries.keys().isdisjoint(ids):
        keys = list(map(_number_or_id, entries))
        if len(set(numbers := list(map(_number_or_id, ids)))) == len(ids):
            own = list(range(len(ids))) if all_known and numbers == ids else numbers
    theirs, known = dict(zip(keys, entries.values(), strict=True)), set(own)
    extra = [given for given, key in zip(entries, keys, strict=True) if key not in known]
    found = [theirs.get(key) for key in own[: len(wanted)]]
    shifted = {str(key) for key in known ^ theirs.keys()} == {"0", str(len(ids))}
    advice = "Check that both come from the same model and are numbered alike."
    if len(extra) == len(entries) or len(theirs) < len(entries):
        problem = "matches no topic"
    elif extra and (all_known or (shifted and len(extra) == 1)):
        problem = f"has topic {shown(extra[0])}, which the matrix lacks"
        advice = "If that is a stray row, delete it. " * (None not in found) + advice
    elif complete and None in found:
        problem = f"has no topic {wanted[found.index(None)]}"
    else:
        return found
    raise InputError(
        f"{name} {problem}. It lists {listed(entries, 5)} and the matrix has {listed(ids, 5)}. "
        f"{advice}"
    )


LABEL_WORDS = 3
# The apostrophe that our CSV files put before text that a spreadsheet would take for a formula.
_GUARD = re.compile(r"^'(?=['\s]*[=+\-@])")


@dataclass(frozen=True)
class Labels:
    name: str
    rows: list[list[str]]


@dataclass(frozen=True)
class Names:
    """One entry per node; None where no file gave any."""

    labels: list[str] | None = None
    words: list[list[str]] | None = None
    attributes: dict[str, list[str]] = field(default_factory=dict)
    # The whole of --labels, under its header: id, label and the other columns. A row such as 1+2
    # names the node that --merge makes of those topics.
    sheet: TextRows = field(default_factory=list)

    def take(self, nodes: Sequence[int]) -> "Names":
        return Names(
            self.labels and [self.labels[i] for i in nodes],
            self.words and [self.words[i] for i in nodes],
            {name: [cells[i] for i in nodes] for name, cells in self.attributes.items()},
            self.sheet,
        )


def read_labels(
    given: Any, limits: Limits, sheet: str | int | None = None, encoding: str | None = None
) -> Labels:
    if isinstance(given, list | tuple | np.ndarray):
        given = dict(enumerate(given))
    if hasattr(given, "items") and not is_frame(given):
        rows = [[str(topic), text_or_blank(label)] for topic, label in given.items()]
        return Labels("labels", [["id", "label"], *rows])
    opened = read_sheet(Side(given, "--labels", sheet, encoding), limits)
    rows = list(below_titles(opened))
    if len(rows[0]) < 2:
        raise InputError(f"{opened.name} has one column. --labels takes a table of topic,label.")
    return Labels(opened.name, rows)


def name_nodes(
    ids: Sequence[str],
    topics: Mapping[str, Words] | None,
    labels: Labels | None,
    all_known: bool,
    left_out: Sequence[str] = (),
) -> Names:
    """`all_known`: the model has no topics but `ids` and `left_out`."""
    if topics is None and labels is None:
        return Names()
    names, words = list(ids), None
    if topics is not None:
        words = [topics[id_].top for id_ in ids]
        names = [topics[i].label or " ".join(topics[i].words[:LABEL_WORDS]) or i for i in ids]
    if labels is None:
        return Names(names, words)
    every, known = [*ids, *left_out], set(ids)
    columns, table = _label_table(labels, every)
    single = {key: key for key in table if key in known or not known.issuperset(key.split("+"))}
    keys = joined(every, single, labels.name, all_known)
    rows = [table.pop(key or "", [""] * len(columns)) for key in keys]
    header = ["id" if "topic" in columns else "topic", *columns]
    sheet = [
        header,
        *([id_, *row] for id_, row in (*zip(every, rows, strict=True), *table.items())),
    ]
    rows = rows[: len(ids)]
    if unlabelled := sum(not row[0] for row in rows):
        notice(f"{labels.name} has no label for {counted(unlabelled, 'node')}.")
    attributes = {name: [row[i] for row in rows] for i, name in enumerate(columns) if i and name}
    names = [row[0] or name for row, name in zip(rows, names, strict=True)]
    return Names(names, words, attributes, sheet)


def name_documents(ids: Sequence[str], labels: Labels | None) -> Names:
    """Where they are the nodes. The number in a document's name is no topic's."""
    if labels and (titles_topic(labels.rows[0][0]) or set(ids).isdisjoint(chain(*labels.rows))):
        raise InputError(
            f"With --nodes documents, --labels names the documents, such as {listed(ids[:3])}, "
            f"and {labels.name} seems to name topics. Leave it out, or give a table of "
            "document,label."
        )
    return name_nodes(ids, None, labels, all_known=False)


def _label_table(labels: Labels, ids: Sequence[str]) -> tuple[list[str], dict[str, list[str]]]:
    """The names of the label column and those after it, and each topic's cells in them."""
    header, *body = labels.rows
    if header[0] in ids or number_in(header[0]) is not None:
        body = labels.rows
        header = ["topic", "label", *(f"column{i + 1}" for i in range(2, len(header)))]
    known = set(ids)
    body = [[cell if cell in known else _GUARD.sub("", cell) for cell in row] for row in body]
    key = _key_column(header, body, ids)
    label = _label_column({i: name for i, name in enumerate(header) if i != key}, body)
    order = [label, *(i for i in range(len(header)) if i not in (key, label))]
    table: dict[str, list[str]] = {}
    for row in body:
        cells = [row[i] for i in order]
        if row[key] and table.setdefault(row[key], cells) != cells:
            raise InputError(f"{labels.name} lists {shown(row[key])} twice. Keep one of the rows.")
    return [header[i] or ("" if i != label else "label") for i in order], table


def _key_column(header: list[str], body: list[list[str]], ids: Sequence[str]) -> int:
    """The column that holds the most ids, but a named one before an index."""
    known, numbers = set(ids), {str(number_in(id_)) for id_ in ids}
    likely = meaning.matching(meaning.TOPIC[:2], dict(enumerate(header)))

    def fitness(column: int) -> tuple[bool, bool, int]:
        cells = {row[column] for row in body}
        found = max(len(cells & known), len(cells & numbers))
        plausible = 2 * found >= min(len(known), len(body)) and 2 * len(cells) > len(body)
        return plausible and bool(header[column]), plausible and column in likely, found

    return max(range(len(header)), key=fitness)


def _label_column(others: dict[int, str], body: list[list[str]]) -> int:
    for word in ("label", "title", "name"):
        for column, name in others.items():
            if re.fullmatch(rf"(?:\w+ )?{word}", meaning.plain(name)):
                return column
    texts = (c for c in others if any(row[c] and to_number(row[c]) is None for row in body[:20]))
    return next(texts, next(iter(others)))


def find_node(name: str, ids: Sequence[str], labels: Sequence[str], noun: str) -> int:
    """By id, else by label, else by either in any case."""
    if name in ids:
        return ids.index(name)
    found = [i for i, label in enumerate(labels) if label == name] or [
        i for i in range(len(ids)) if name.casefold() in (labels[i].casefold(), ids[i].casefold())
    ]
    if len(found) > 1:
        same = listed(ids[i] for i in found)
        raise InputError(f"More than one {noun} is called {shown(name)}: {same}. Use an id.")
    if not found:
        raise InputError(f"There is no {noun} {shown(name)}. {suggestion(name, [*labels, *ids])}")
    return found[0]


@dataclass(frozen=True)
class Keys:
    """Each topic's words, by one rule: find where the topics' ids stand, and take the words that go
    with them. Every way to read the file is tried, and the best is chosen here."""

    name: str
    sheet: Sheet | None = None
    value: Any = None  # lists and dicts, from the caller or from JSON

    def topics(
        self,
        ids: Sequence[str] | None,
        *,
        all_known: bool = True,
        unnamed: bool = False,
        left_out: Sequence[str] = (),
    ) -> dict[str, Words]:
        """The words of each of `ids`, or of each topic that the file has.

        `all_known`: the model has no topics but `ids` and `left_out`.
        `unnamed`: the ids only count the matrix's columns, so the file may count from 1.
        """
        every = [*(ids or ()), *left_out]
        reading = self._reading(every)
        found = reading.topics
        if ids is None:
            return found
        if reading.in_order:
            found = self._in_order(list(found.values()), every, all_known)
        elif unnamed and set(found) == {str(i + 1) for i in range(len(every))}:
            said = "numbers the topics from 1: its topic 1 is topic 0 here."
            notice(f"{self.name} {said}", f"The file of topic words {said}")
            found = {str(int(topic) - 1): words for topic, words in found.items()}
        complete = not any(words.label for words in found.values())  # Labeled LDA omits some
        own = joined(ids, found, self.name, all_known, left_out, complete)
        return {id_: words or Words([]) for id_, words in zip(ids, own, strict=True)}

    def _readings(self, ids: Collection[str]) -> list[Reading]:
        if self.sheet is None:
            return key_text.object_readings(self.value, ids)
        text = b"".join(self.sheet.text()).decode()
        if found := key_text.from_mallet(text):
            return found
        lines = key_text.lines_of(text)
        try:
            rows = key_text.columns_in(lines) or list(self.sheet.rows())
        except InputError:  # printed text need not close its quote marks
            if not (found := key_text.printed_readings(lines)):
                raise
            return found
        found = table_readings(rows, ids)
        has_ids = any(not reading.in_order for reading in found)
        return found if has_ids else key_text.printed_readings(lines) or found

    def _reading(self, ids: Sequence[str]) -> Reading:
        def merit(reading: Reading) -> tuple[bool, ...]:
            """A topic never lists a word twice, which usually tells rows from columns."""
            sized = len(reading.topics) == len(ids) if ids else reading.is_run
            return reading.says_topic, not reading.repeats, sized, reading.has_lists

        found = [r for r in self._readings(set(ids)) if r.certain or r.has_words]
        if not found:
            raise InputError(
                f"{self.name} holds no topic words that browsegraph can tell apart. --keys takes "
                'each topic once, with its words, as in "0,war army navy". For a table of your '
                "own names, use --labels."
            )
        best = max(found, key=lambda r: (merit(r), not r.by_default, r.where == "row"))
        rivals = [r for r in found if r.where != best.where and merit(r) == merit(best)]
        if rivals or (best.where == "column" and best.in_order):
            topic, words = next(iter(best.topics.items()))
            notice(
                f"{self.name} does not say which way its topics run. Took each {best.where} as "
                f"a topic, so that {topic} is {listed(words.words[:3])}. If that is wrong, head "
                'the topics "Topic 0", "Topic 1" and so on.',
                f"The file of topic words is unclear; each {best.where} was taken as a topic.",
            )
        if best.remark:
            notice(f"{self.name} {best.remark}", "Only part of the file of topic words was used.")
        return best

    def _in_order(self, lists: list[Words], ids: list[str], all_known: bool) -> dict[str, Words]:
        numbers = [number for number in map(number_in, ids) if number is not None]
        if len(set(numbers)) < len(ids):
            numbers = list(range(len(ids))) if all_known else []
        first = min(numbers, default=None)
        whole = len(lists) == len(ids) and first in (0, 1)
        if whole and max(numbers) - min(numbers) == len(ids) - 1:
            return {id_: lists[n - min(numbers)] for id_, n in zip(ids, numbers, strict=True)}
        if not all_known and first == 0 and max(numbers) < len(lists):  # some never occur
            return {id_: lists[n] for id_, n in zip(ids, numbers, strict=True)}
        raise InputError(
            f"{self.name} has {counted(len(lists), 'list')} of words with no topic numbers, and "
            f"the matrix has {counted(len(ids), 'topic')} ({listed(ids, 5)}). Check that both "
            "come from the same model, and start each list with its topic's number."
        )


def read_keys(
    given: Any, limits: Limits, sheet: str | int | None = None, encoding: str | None = None
) -> Keys:
    if isinstance(given, Mapping | list | tuple) or hasattr(type(given), "tolist"):
        return Keys("keys", value=given)
    opened = read_sheet(Side(given, "--keys", sheet, encoding), limits)
    value = key_text.parsed_object(b"".join(opened.text()), opened.name, limits)
    return Keys(opened.name, opened if value is None else None, value)
