"""The topics to leave out, to join and to look at, named by id or label."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from browsegraph.core.errors import UsageError, notice, refuse_if
from browsegraph.core.options import Topics, option
from browsegraph.core.text import listed, shown
from browsegraph.corpus.corpus import Corpus
from browsegraph.names.labels import Names, find_node, merged_id
from browsegraph.read.block import places


@dataclass(frozen=True, kw_only=True)
class CurateOptions:
    section = "topics"
    drop: Topics = option(
        "Leave these topics out, by id or label: 10,12. No weight changes.",
        "TOPICS",
        default=(),
        repeats=True,
    )
    merge: str | Sequence[str | Sequence[str | int]] | None = option(
        "Add these topics' shares together, under the first one's name: 2+39. Repeatable.",
        "A+B",
        default=(),
        repeats=True,
    )
    focus: Topics = option(
        "Keep only this topic and its neighbours on the map. Repeatable.",
        "TOPIC",
        default=(),
        repeats=True,
    )

    @property
    def needs_topics_first(self) -> bool:
        """Labels can be looked up only once the topics are known, which takes a pass."""
        return bool(several(self.drop) or several(self.merge))


def several(given: Any) -> list[Any]:
    """An option's values as a list, whether it was given one or many."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


@dataclass(frozen=True)
class Curation:
    """A corpus after --merge and --drop, and what its topics are called."""

    corpus: Corpus  # with the merges made, and still with the dropped topics
    name_topics: Callable[[], Names]  # names the topics of `original`
    original: Corpus  # as it was read
    merges: list[list[str]] = field(default_factory=list)
    dropped: frozenset[str] = frozenset()

    @cached_property
    def names(self) -> Names:
        """The topics' names, in the order of `corpus.topics`."""
        names = self.name_topics()
        if self.merges:
            ids = self.original.topics
            kept = places(self.corpus.topics, ids).tolist()
            names = _with_merged_topics(names, ids, self.merges).take(kept)
        _note_same_labels(self.corpus.topics, names.labels or (), self.dropped)
        return names

    def find(self, name: object, noun: str = "topic") -> int:
        """The place in `corpus.topics` of the topic of this name, or of the one that it joined."""
        directory = _Directory.of(self.original.topics, self.name_topics(), self.merges)
        found = directory.find(str(name), noun)
        node = directory.merged.get(found) or self.corpus.into.get(found, found)
        refuse_if(node in self.dropped, f"{noun.capitalize()} {found} is left out by --drop.")
        return self.corpus.topics.index(node)

    def sentences(self) -> list[str]:
        """The sentences in which a picture declares what was left out and what was merged."""
        if not (self.dropped or self.merges):
            return []
        ids = self.original.topics
        labels = self.name_topics().labels or ids
        titles = {
            id_: id_ if label == id_ else f"{label} ({id_})"
            for id_, label in zip(ids, labels, strict=True)
        }
        merged_titles = {
            members[0]: " + ".join(titles[id_] for id_ in members) for members in self.merges
        }
        sentences = []
        if self.dropped:
            dropped = [merged_titles.get(id_, titles[id_]) for id_ in ids if id_ in self.dropped]
            sentences.append(f"Left out: {'; '.join(dropped)}.")
        if self.merges:
            sentences.append(f"Merged: {'; '.join(merged_titles.values())}.")
        return sentences


def curate(corpus: Corpus, options: CurateOptions, name_topics: Callable[[], Names]) -> Curation:
    """Apply --merge and --drop to a corpus.

    `name_topics` is called only once the corpus has been scanned, and may be called many times.
    """
    if not options.needs_topics_first:
        return Curation(corpus, name_topics, original=corpus)
    corpus.scan(len, max, dense=False)  # any pass finds the topics, and this is the cheapest
    ids = corpus.topics
    merges = _merges(options, _Directory.of(ids, name_topics()))
    dropped = _dropped(options, _Directory.of(ids, name_topics(), merges), merges)
    into = {member: first for first, *others in merges for member in others}
    if len(ids) - len(into) - len(dropped) < 2:
        raise UsageError("--drop and --merge leave fewer than two topics.")
    merged = replace(corpus, into=into, _copy=None) if into else corpus
    return Curation(merged, name_topics, original=corpus, merges=merges, dropped=dropped)


@dataclass(frozen=True)
class _Directory:
    """Every name by which a user may ask for a topic. A merged topic has an id such as `2+39`."""

    ids: list[str]
    labels: list[str]
    merged: dict[str, str]  # for each merged topic's id, the first member, whose node it takes

    @staticmethod
    def of(ids: Sequence[str], names: Names, merges: Sequence[list[str]] = ()) -> "_Directory":
        labels = dict(zip(ids, names.labels or ids, strict=True))
        merged = {}
        for members in merges:
            id_ = "+".join(members)
            if id_ in labels:  # the model has a topic of that very name
                continue
            merged[id_] = members[0]
            labels[id_] = names.given.get(merged_id(id_), id_)
            # A label that these share leads to one node, so it must not count as ambiguous.
            taken = {labels[id_].casefold()}
            for member in members:
                if labels[member].casefold() in taken:
                    labels[member] = member
                taken.add(labels[member].casefold())
        return _Directory(list(labels), list(labels.values()), merged)

    def find(self, name: str, noun: str = "topic") -> str:
        """The id of the topic that has this id or label."""
        return self.ids[find_node(name, self.ids, self.labels, noun)]

    def find_all(self, given: Any, mark: str) -> list[str]:
        """The ids of the topics in a list, or in a text that has `mark` between their names."""
        names = self._split(given, mark) if isinstance(given, str) else map(str, several(given))
        return [self.find(name) for name in names if name]

    def _split(self, text: str, mark: str) -> list[str]:
        """A label may hold the mark itself, so the longest start that is a name wins."""
        known = {name.casefold() for name in (*self.ids, *self.labels)}
        pieces = text.split(mark)
        names = []
        while pieces:
            starts = (mark.join(pieces[:count]).strip() for count in range(len(pieces), 0, -1))
            name = next((start for start in starts if start.casefold() in known), pieces[0].strip())
            names.append(name)
            pieces = pieces[name.count(mark) + 1 :]
        return names


def _merges(options: CurateOptions, directory: _Directory) -> list[list[str]]:
    """The ids of the topics that each --merge joins."""
    merges = [directory.find_all(given, "+") for given in several(options.merge)]
    members = [id_ for merge in merges for id_ in merge]
    if any(len(merge) < 2 for merge in merges):
        raise UsageError("--merge joins two or more topics, as in 2+39.")
    if len(set(members)) < len(members):
        raise UsageError("--merge names a topic twice. Join them all at once, as in 2+39+7.")
    return merges


def _dropped(
    options: CurateOptions, directory: _Directory, merges: list[list[str]]
) -> frozenset[str]:
    """The ids of the nodes that --drop names. A merged topic can be dropped only as a whole."""
    named = {id_ for given in several(options.drop) for id_ in directory.find_all(given, ",")}
    members = sorted(id_ for merge in merges for id_ in merge if id_ in named)
    refuse_if(members, f"--drop and --merge both name {listed(members)}.")
    return frozenset(directory.merged.get(id_, id_) for id_ in named)


def _with_merged_topics(names: Names, ids: Sequence[str], merges: list[list[str]]) -> Names:
    """The names, where each first member has its merged topic's label, words and `members`."""
    members = [""] * len(ids)
    labels = copy(names.labels)
    words = copy(names.words)
    for merge in merges:
        nodes = places(merge, ids).tolist()
        first = nodes[0]
        members[first] = "+".join(merge)
        if labels:
            labels[first] = names.given.get(merged_id(members[first]), labels[first])
        if words:
            words[first] = list(dict.fromkeys(word for node in nodes for word in words[node]))
    attributes = {
        f"user_{title}" if title.lower() == "members" else title: cells
        for title, cells in names.attributes.items()
    }
    return replace(names, labels=labels, words=words, attributes=attributes | {"members": members})


def _note_same_labels(ids: Sequence[str], labels: Sequence[str], dropped: frozenset[str]) -> None:
    """Tell the user of topics that share a label, since they may have been meant as one."""
    topics_called = defaultdict(list)
    for id_, label in zip(ids, labels, strict=False):
        if id_ not in dropped:
            topics_called[label].append(id_)
    shared = [label for label, topics in topics_called.items() if len(topics) > 1]
    if not shared:
        return
    label, *other_labels = shared
    topics = topics_called[label]
    others = f" Other shared labels: {listed(other_labels, 4)}." if other_labels else ""
    merge = "+".join(topics[:20])
    if len(topics) > 20:
        merge += "+..."
    notice(
        f"Topics {listed(topics, 5)} share the label {shown(label)}.{others} They stay separate "
        f"nodes; --merge {merge} would join them."
    )
