"""Behind a topic or a pair: the documents, and the works, with most of w·θ[d,i]·θ[d,j]·…"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import chain
from operator import mul

import numpy as np

from browsegraph.core import arrays
from browsegraph.core.arrays import Floats, Ints, Matrix, is_sparse, ratio, row_sums, slices
from browsegraph.core.errors import counted, listed, notice
from browsegraph.core.workers import in_order
from browsegraph.corpus.copy import Copy, Part, Spool
from browsegraph.corpus.corpus import Corpus, has_names
from browsegraph.corpus.open import note_taken_in_order
from browsegraph.evidence.options import Group
from browsegraph.evidence.score import distinct_names, documents_of
from browsegraph.evidence.works import Works, in_works
from browsegraph.measures.matrix import ScoreRows
from browsegraph.measures.scores import best, rounded
from browsegraph.metadata import texts
from browsegraph.metadata.conditions import Grouping
from browsegraph.metadata.texts import Excerpt, Folder, PassageOptions, Table
from browsegraph.names.labels import name_nodes
from browsegraph.names.words import Words
from browsegraph.read.block import Block, places

DOCUMENTS, SUPPLIERS = 5, 3
Nodes = tuple[str, ...]


@dataclass(frozen=True)
class Document:
    name: str
    position: int  # among all the documents of the input
    metadata: dict[str, str]
    row: int = 0  # of the copy
    shares_name: bool = False

    def titled(self, name: str) -> str:
        """`name` is its own, perhaps shortened."""
        return f"{name} (row {self.position + 1:,})" if self.shares_name else name


@dataclass(frozen=True)
class Behind:
    """Each comes with its share of the total, the largest first."""

    documents: list[tuple[Document, float]] = field(default_factory=list)
    suppliers: list[tuple[str, float]] = field(default_factory=list)


@dataclass(eq=False)
class Finder:
    """Searches our copy of the documents, and remembers what it found."""

    works: dict[Group, Works]  # whose works are the suppliers, if `supplier` says what they are
    supplier: str
    count: int
    passages: PassageOptions
    words: Mapping[str, Sequence[str]]  # each topic's, to choose excerpts by
    texts: Folder | Table | None
    threads: int
    columns: Sequence[str] = ()  # the metadata that is worth listing with a document
    own: dict[str, Document] | None = None  # where the nodes are documents, and topics are listed
    _found: dict[tuple[Nodes, Group], Behind] = field(default_factory=dict)
    _excerpts: dict[tuple[Nodes, int], Excerpt] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, object]:
        """What was found, without the copy."""
        return self.__dict__ | {"works": {}, "texts": None}

    def behind(self, nodes: Nodes, group: Group) -> Behind:
        return self._found.get((nodes, group), Behind())

    def excerpt(self, nodes: Nodes, document: Document) -> Excerpt | None:
        return self._excerpts.get((nodes, document.position))

    def search(self, sets: Iterable[Nodes]) -> None:
        """One pass for all the sets that are new."""
        new = [nodes for nodes in dict.fromkeys(sets) if (nodes, None) not in self._found]
        if not (new and self.works):
            return
        copy = self.works[None].copy
        # One past a column of zeros stands a column of ones, which fills out the shorter sets.
        members = np.full((len(new), max(map(len, new))), len(copy.topics) + 1)
        given = np.arange(members.shape[1]) < np.array([[len(nodes)] for nodes in new])
        members[given] = places([topic for nodes in new for topic in nodes], copy.topics)
        leaders = {}
        for group, works in self.works.items():
            rows = np.sort(works.rows)
            alone = replace(works, rows=rows, work=np.arange(len(rows)))
            at, shares = _leaders(alone, members, self.count, self.threads)
            leaders[group] = np.where(shares > 0, rows[at], -1), shares
        documents = _described(copy, np.concatenate([rows.ravel() for rows, _ in leaders.values()]))
        found: dict[tuple[Nodes, Group], Behind] = {}
        for group, (rows, shares) in leaders.items():
            suppliers = self._suppliers(self.works[group], members)
            each = zip(new, rows.tolist(), shares.tolist(), suppliers, strict=True)
            for nodes, *own, named in each:
                ranked = [(documents[row], share) for row, share in zip(*own, strict=True) if share]
                found[nodes, group] = Behind(ranked, named)
        if self.own is None:
            self._read([(nodes, d) for (nodes, _), own in found.items() for d, _ in own.documents])
        else:
            self._read([(nodes, self.own[nodes[0]]) for nodes in new if len(nodes) == 1])
        self._found |= found

    def _suppliers(self, works: Works, members: Ints) -> list[list[tuple[str, float]]]:
        if not self.supplier or len(works.starts) < 2:
            return [[]] * len(members)
        at, shares = _leaders(works, members, SUPPLIERS, self.threads)
        needed = np.unique(at)
        name = dict(zip(needed.tolist(), works.names(needed), strict=True))
        return [
            [(name[work], share) for work, share in zip(*own, strict=True) if share]
            for own in zip(at.tolist(), shares.tolist(), strict=True)
        ]

    def _read(self, wanted: list[tuple[Nodes, Document]]) -> None:
        """Each text is cut into its excerpts as it is read, and then let go."""
        documents = {document.position: document for _, document in wanted}
        if link := self.passages.link:
            linked = (d for d in documents.values() if d.metadata.get(link))
            if others := sum(not self.passages.link_in(d.metadata) for d in linked):
                notice(f"Left out {counted(others, 'link')}: --link takes http and https only.")
        if not (self.texts and documents):
            return
        if not (self.words or self.own or self._found):
            notice("Each excerpt is the opening of its text; --keys gives words to choose it by.")
        sets: dict[int, set[Nodes]] = defaultdict(set)
        for nodes, document in wanted:
            sets[document.position].add(nodes)
        names = {position: document.name for position, document in documents.items()}
        missing = dict(names)
        for position, content in self.texts.texts_of(names):
            if content.strip():
                text = texts.Text(content[: texts.MOST_LETTERS], len(content) <= texts.MOST_LETTERS)
                del missing[position]
                for nodes in sets[position]:
                    words = [self.words.get(node, ()) for node in nodes]
                    self._excerpts[nodes, position] = text.excerpt(words)
        if missing:
            notice(
                f"--texts has no text, or more than one, for {len(missing):,} of the "
                f"{counted(len(names), 'listed document')} "
                f"(such as {listed(list(missing.values())[:3])})."
            )


def finder_of(
    corpus: Corpus,
    works: dict[Group, Works],
    count: int,
    passages: PassageOptions,
    words: Mapping[str, Sequence[str]],
) -> Finder:
    """The suppliers are the values of the first column of --show that repeats, or the works."""
    whole = works[None]
    supplier = (whole.column or "work") if whole.are_passages else ""
    for column in passages.shown:
        groups = whole.copy.groups(Grouping(column))
        if 1 < len(groups.labels) <= 0.75 * len(whole.copy):
            works, supplier = {g: in_works(own, groups, column) for g, own in works.items()}, column
            break
    opened = _texts_of(corpus, passages)
    idle = (*corpus.naming_columns, "index" if corpus.layout.mallet else "")
    columns = [name for name in corpus.columns if name in whole.copy.columns and name not in idle]
    return Finder(works, supplier, count, passages, words, opened, corpus.running.threads, columns)


def finder_of_topics(
    corpus: Corpus, words: Mapping[str, Words] | None, count: int, passages: PassageOptions
) -> Finder:
    """Where the nodes are documents, the turned matrix gives their topics."""
    block, keyed = corpus.whole(names=True), list(words or ())
    nodes, keys = distinct_names(block), name_nodes(keyed, dict(words or {}), None, True)
    labels = dict(zip(keyed, keys.labels or (), strict=False))
    assert block.positions is not None
    weights = ratio(documents_of(block).weights, block.lengths)
    turned = arrays.transposed(arrays.scale_rows(block.values, weights))
    # Weighted by its mass, a topic's part in a pair is θ[d,t]·θ[e,t] / mass, as in browsing.
    names, spool = [labels.get(topic, topic) for topic in block.topics], Spool()
    topics = Block(turned, tuple(nodes), names, weights=row_sums(turned))
    part = Part.of(topics, np.ones(len(topics), bool), False).stowed(spool)
    copy = Copy.of([part], topics.topics, spool)
    own = {
        name: Document(name, position, {c: block.columns[c][i] for c in passages.columns})
        for i, (name, position) in enumerate(zip(nodes, block.positions.tolist(), strict=True))
    }
    works: dict[Group, Works] = {None: Works(copy, np.arange(len(copy)), np.zeros(len(copy), int))}
    opened = _texts_of(corpus, passages)
    return Finder(works, "", count, passages, {}, opened, corpus.running.threads, own=own)


def _described(copy: Copy, rows: Ints) -> dict[int, Document]:
    found = copy.described(np.unique(rows[rows >= 0]))
    wanted = {name for name, _ in found.values()}
    every = chain.from_iterable(copy.cells() if copy.is_named else ())
    times = Counter(name for name in every if name in wanted)
    return {
        row: Document(name, int(copy.positions[row]), metadata, row, times[name] > 1)
        for row, (name, metadata) in found.items()
    }


def _leaders(works: Works, members: Ints, count: int, threads: int) -> tuple[Ints, Floats]:
    """For each set of topics, the works with the largest sums and their shares; 0 pads a row."""
    parts = arrays.even_slices(works.sizes.astype(float), works.copy.shares.batch_rows)
    totals, sums = np.zeros(len(members)), np.zeros((len(members), 0))
    chosen = sums.astype(np.int64)
    for total, more, among in in_order(partial(_best_of, works, members, count), parts, threads):
        totals, sums, chosen = totals + total, np.hstack([sums, more]), np.hstack([chosen, among])
        order = np.argsort(-rounded(sums), axis=1, kind="stable")[:, :count]
        sums, chosen = np.take_along_axis(sums, order, 1), np.take_along_axis(chosen, order, 1)
    return chosen, ratio(sums, totals[:, None])


def _best_of(works: Works, members: Ints, count: int, part: slice) -> tuple[Floats, Floats, Ints]:
    copy, starts = works.copy, works.starts[part]
    end = works.starts[part.stop] if part.stop < len(works.starts) else len(works.rows)
    totals, sums = np.zeros(len(members)), np.zeros((len(members), min(count, len(starts))))
    chosen, by_work = np.zeros(sums.shape, np.int64), None
    if end - starts[0] > len(starts):
        by_work = np.zeros((len(members), len(starts)))

    def keep(sets: slice, values: Matrix) -> None:
        totals[sets] = row_sums(values)
        if is_sparse(values):
            rows = ScoreRows(0, values.data, values.indptr, values.indices)
        else:
            rows = ScoreRows.dense(0, values)
        kept, rank = best(rows, rows.values, rows.values > 0, count)
        at = (sets.start + rows.row_of(kept), rank - 1)
        sums[at], chosen[at] = rows.values.ravel()[kept], part.start + rows.target_of(kept)

    for at in slices(end - starts[0], 2 * copy.shares.batch_rows):  # one work may be very long
        own = works.rows[starts[0] :][at]
        by_topic, weights = _by_topic(copy.shares[own]), copy.weights_of(own)
        work = np.searchsorted(starts - starts[0], np.arange(at.start, at.stop), side="right") - 1
        present, firsts = np.unique(work, return_index=True)
        for sets in slices(len(members), 1_000_000 // len(own)):
            values = reduce(mul, (by_topic[column] for column in members[sets].T)) * weights
            values = values.tocsr() if is_sparse(values) else values
            if by_work is None:
                keep(sets, values)
            else:
                by_work[sets, present] += np.add.reduceat(arrays.dense(values), firsts, axis=1)
    if by_work is not None:
        keep(slice(0, len(members)), by_work)
    return totals, sums, chosen


def _by_topic(theta: Matrix) -> Matrix:
    """With a row per topic, then a row of zeros for an absent topic and a row of ones."""
    extra = np.array([np.zeros(theta.shape[0]), np.ones(theta.shape[0])])
    if not is_sparse(theta):
        return np.ascontiguousarray(np.vstack([theta.T, extra]))
    from scipy.sparse import csr_array, vstack

    return vstack([arrays.transposed(theta), csr_array(extra)], format="csr")


def _texts_of(corpus: Corpus, passages: PassageOptions) -> Folder | Table | None:
    if passages.texts is None:
        return None
    named = all(map(has_names, corpus.shards))
    if isinstance(passages.texts, list | tuple):
        note_taken_in_order(corpus, "texts")
    documents = texts.Documents(corpus.tally.documents, named, corpus.naming_columns)
    return texts.open_texts(passages, documents, corpus.cleanup, corpus.running.limits)
