"""Names for the nodes, from a keys file and from the user's own table of labels.

0 <tab> 0.046 <tab> energy oil years        MALLET
0 <tab> sport <tab> 215 <tab> ball goal     Labeled LDA
0,24705,"country national public"           jsLDA, Topic Modeling Tool; with a header
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, TypeVar

from browsegraph.core.errors import InputError, counted, listed, notice, shown
from browsegraph.core.limits import Limits
from browsegraph.read.about.tables import Rows, below_titles, read_rows
from browsegraph.read.detect import names as meaning
from browsegraph.read.detect.sample import filled_width
from browsegraph.read.text.numbers import to_number

LABEL_WORDS = 3
Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Keys:
    name: str
    words: dict[str, list[str]]
    labels: dict[str, str]  # Labeled LDA only, which also leaves out unused topics


@dataclass(frozen=True)
class Labels:
    name: str
    rows: Rows


@dataclass(frozen=True)
class Names:
    """One entry per node; None where no file gave any."""

    labels: list[str] | None = None
    words: list[list[str]] | None = None
    attributes: dict[str, list[str]] = field(default_factory=dict)

    def take(self, nodes: Sequence[int]) -> "Names":
        return Names(
            self.labels and [self.labels[i] for i in nodes],
            self.words and [self.words[i] for i in nodes],
            {name: [cells[i] for i in nodes] for name, cells in self.attributes.items()},
        )


def read_keys(given: Any, limits: Limits) -> Keys:
    rows, name = read_rows(given, limits)
    rows = [row[: filled_width(row)] for row in rows]
    first = next((i for i, row in enumerate(rows) if _topic_number(row[0]) is not None), len(rows))
    header, rows = rows[first - 1] if first else [], rows[first:]
    if len(rows) > 1 and len(rows[0]) == 2 and len(rows[1]) == 4 and _are_numbers(rows[1][:3]):
        # Polylingual: a line per language under each topic. The first language gives the words.
        rows = [
            [*row, below[3]] for row, below in pairwise(rows) if len(row) == 2 and len(below) == 4
        ]
    labeled = not header and all(len(row) in (3, 4) and row[2].isdecimal() for row in rows)
    words: dict[str, list[str]] = {}
    labels = {}
    # An alpha or a token count may stand between the topic and its words.
    skip = 3 if labeled else 1 + all(len(row) > 1 and _are_numbers(row[1:2]) for row in rows)
    for row in rows:
        topic = _topic_number(row[0])
        if topic is None or topic in words:
            raise InputError(
                f"{name}: {shown(row[0])} {'is listed twice' if topic else 'is no topic number'}. "
                "--keys takes a line per topic, as from MALLET's --output-topic-keys."
            )
        words[topic] = [word.rstrip(",") or word for word in " ".join(row[skip:]).split()]
        if labeled:
            labels[topic] = row[1]
    every = [word for some in words.values() for word in some[:20]]
    if 2 * sum(_are_numbers([word]) for word in every) >= len(every):
        raise InputError(
            f"{name} holds no topic words. --keys takes the file from MALLET's "
            "--output-topic-keys; for a table of your own names, use --labels."
        )
    return Keys(name, words, labels)


def _topic_number(cell: str) -> str | None:
    number = to_number(cell.lower().removeprefix("topic").strip(" _"))
    return str(int(number)) if number is not None and number.is_integer() else None


def _are_numbers(cells: Sequence[str]) -> bool:
    return all(to_number(cell.replace(",", ".")) is not None for cell in cells)


def read_labels(given: Any, limits: Limits) -> Labels:
    if isinstance(given, Mapping):
        return Labels("labels", [["topic", "label"], *([str(k), str(v)] for k, v in given.items())])
    rows, name = read_rows(given, limits)
    rows = below_titles(rows, name)
    if len(rows[0]) < 2:
        raise InputError(f"{name} has one column. --labels takes a table of topic,label.")
    return Labels(name, rows)


def name_nodes(
    ids: Sequence[str], keys: Keys | None, labels: Labels | None, all_known: bool
) -> Names:
    """`all_known`: the model has no topics but `ids`, so any other in a file is a mismatch."""
    if keys is None and labels is None:
        return Names()
    names, words = list(ids), None
    if keys:
        found = _joined(ids, keys.words, keys.name, all_known)
        if not keys.labels and (
            lacking := [i for i, f in zip(ids, found, strict=True) if f is None]
        ):
            raise _disagree(keys.name, list(keys.words), ids, f"has no topic {lacking[0]}")
        words = [some or [] for some in found]
        own = _joined(ids, keys.labels, keys.name, all_known) if keys.labels else [None] * len(ids)
        names = [
            label or " ".join(some[:LABEL_WORDS]) or name
            for label, some, name in zip(own, words, names, strict=True)
        ]
    if labels is None:
        return Names(names, words)
    columns, table = _label_table(labels, ids)
    rows = [row or [""] * len(columns) for row in _joined(ids, table, labels.name, all_known)]
    if unlabelled := sum(not row[0] for row in rows):
        notice(f"{labels.name} has no label for {counted(unlabelled, 'node')}.")
    attributes = {name: [row[i] for row in rows] for i, name in enumerate(columns) if i and name}
    return Names([row[0] or name for row, name in zip(rows, names, strict=True)], words, attributes)


def _label_table(labels: Labels, ids: Sequence[str]) -> tuple[list[str], dict[str, list[str]]]:
    """The names of the label column and those after it, and each topic's cells in them."""
    header, *body = labels.rows
    if header[0] in ids or meaning.number_in(header[0]) is not None:
        header, body = (
            ["topic", "label", *(f"column{i + 1}" for i in range(2, len(header)))],
            labels.rows,
        )
    plain = [meaning.plain(name) for name in header]
    label = next((plain.index(n) for n in ("label", "title", "name") if n in plain), None)
    others = {i: name for i, name in enumerate(header) if i != label}
    key = next(
        iter(
            meaning.matching(meaning.TOPIC[:2], others)
            or meaning.matching(meaning.DOCUMENT, others)
            or others
        )
    )
    label = next(i for i in others if i != key) if label is None else label
    order = [label, *(i for i in range(len(header)) if i not in (key, label))]
    table: dict[str, list[str]] = {}
    for row in body:
        cells = [row[i] for i in order]
        if row[key] and table.setdefault(row[key], cells) != cells:
            raise InputError(f"{labels.name} lists {shown(row[key])} twice. Keep one of the rows.")
    return [header[i] or ("" if i != label else "label") for i in order], table


def _joined(
    ids: Sequence[str], entries: dict[str, Entry], name: str, all_known: bool
) -> list[Entry | None]:
    """By id, or where no id matches by the number in it: `Topic_7` is topic 7."""
    own: list[str | int | None] = list(ids)
    theirs: dict[str | int | None, Entry] = dict(entries.items())
    if theirs.keys().isdisjoint(ids):
        own = [meaning.number_in(id_) for id_ in ids]
        if not any(number is not None for number in own):
            own = list(range(len(ids)))
        theirs = {meaning.number_in(key): entry for key, entry in entries.items()}
        if len(set(own)) < len(own) or len(theirs) < len(entries) or None in theirs:
            theirs = {}
    extra, lacking = theirs.keys() - set(own), set(own) - theirs.keys()
    shifted = len(extra) == len(lacking) == 1 and {str(*extra), str(*lacking)} == {
        "0",
        str(len(ids)),
    }
    if len(extra) == len(theirs) or (extra and all_known) or shifted:
        problem = (
            f"has topic {min(map(str, extra))}, which the matrix lacks"
            if extra
            else "matches no topic"
        )
        raise _disagree(name, list(entries), ids, problem)
    return [theirs.get(key) for key in own]


def _disagree(name: str, theirs: Sequence[str], ids: Sequence[str], problem: str) -> InputError:
    return InputError(
        f"{name} {problem}. It lists {listed(theirs, 5)} and the matrix has {listed(ids, 5)}. "
        "Check that both come from the same model and are numbered alike."
    )
