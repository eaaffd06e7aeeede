"""The documents behind topics and pairs: those with the largest w·θ[d,i]·θ[d,j]·…"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import mul

import numpy as np

from browsegraph.core.arrays import (
    Array,
    Floats,
    Matrix,
    dense,
    is_sparse,
    ratio,
    row_sums,
    scale_rows,
    slices,
    transposed,
)
from browsegraph.core.errors import counted, listed, notice
from browsegraph.corpus.corpus import Corpus, has_names
from browsegraph.corpus.open import note_taken_in_order
from browsegraph.evidence.options import EvidenceOptions, Group
from browsegraph.evidence.score import distinct_names
from browsegraph.measures.matrix import ScoreRows
from browsegraph.measures.scores import best, rounded
from browsegraph.metadata.texts import (
    MOST_LETTERS,
    Documents,
    Excerpt,
    Folder,
    PassageOptions,
    Table,
    Text,
    open_texts,
)
from browsegraph.read.block import Block, places

# --- The documents behind sets of topics: those with the largest w·θ[d,i]·θ[d,j]·…


@dataclass(frozen=True)
class Document:
    name: str
    position: int  # among all the documents of the input
    shares: tuple[float, ...]  # of the first set's topics, where details were asked for
    metadata: dict[str, str]


@dataclass(frozen=True)
class Leaders:
    """A row per set of topics, best first, padded with products of 0."""

    totals: Floats
    products: Floats
    documents: Array

    def of(self, row: int) -> list[tuple[Document, float]]:
        """Each document with its share of the total."""
        pairs = zip(self.documents[row], self.products[row].tolist(), strict=True)
        return [
            (document, float(product / self.totals[row])) for document, product in pairs if product
        ]


Found = dict[Group, Leaders]


@dataclass(frozen=True)
class Search:
    sets: Sequence[tuple[str, ...]]
    count: int
    evidence: EvidenceOptions = field(default_factory=EvidenceOptions)
    details: bool = False  # the shares, and all the metadata
    columns: tuple[str, ...] = ()  # metadata that is wanted in any case

    def run(self, corpus: Corpus) -> Found:
        """For the whole corpus (None), and for each group."""
        return corpus.scan(self.reduce, self.merge, dense=False, names=True, positions=True)

    def reduce(self, block: Block) -> Found:
        block = self.evidence.compared(block)
        found: Found = {None: self._leaders(block)} if len(block) else {}
        for group, rows in self.evidence.rows("--split-by", block).items():
            found[group] = self._leaders(block.take(rows))
        return found

    def merge(self, one: Found, other: Found) -> Found:
        merged = one | other
        for group in one.keys() & other.keys():
            first, second = one[group], other[group]
            products = np.hstack([first.products, second.products])
            order = np.argsort(-rounded(products), axis=1, kind="stable")[:, : self.count]
            merged[group] = Leaders(
                first.totals + second.totals,
                np.take_along_axis(products, order, 1),
                np.take_along_axis(np.hstack([first.documents, second.documents]), order, 1),
            )
        return merged

    def _leaders(self, block: Block) -> Leaders:
        by_topic = _by_topic(block)
        weights = np.ones(len(block)) if block.weights is None else block.weights
        # The row of ones fills out the shorter sets.
        longest, ones = max(map(len, self.sets)), len(block.topics) + 1
        flat = places([topic for topics in self.sets for topic in topics], block.topics)
        members = np.full((len(self.sets), longest), ones)
        members[np.arange(longest) < np.array([[len(topics)] for topics in self.sets])] = flat
        totals = np.zeros(len(self.sets))
        products = np.zeros((len(self.sets), min(self.count, len(block))))
        chosen = np.zeros(products.shape, np.int64)
        for run in slices(len(self.sets), 1_000_000 // len(block)):
            values = reduce(mul, (by_topic[column] for column in members[run].T)) * weights
            totals[run] = row_sums(values)
            rows = _rows(values)
            kept, rank = best(rows, rows.values, rows.values > 0, self.count)
            at = (run.start + rows.row_of(kept), rank - 1)
            products[at], chosen[at] = rows.values.ravel()[kept], rows.target_of(kept)
        documents = np.empty(len(block), object)
        needed = np.unique(chosen)
        shares = dense(by_topic[members[0]][:, needed]).T.tolist() if self.details else None
        columns = block.columns if self.details else self.columns
        assert block.positions is not None
        for i, row in enumerate(needed.tolist()):
            documents[row] = Document(
                (block.names or [])[row],
                int(block.positions[row]),
                tuple(shares[i]) if shares else (),
                {name: block.columns[name][row] for name in columns},
            )
        return Leaders(totals, products, documents[chosen])


def _by_topic(block: Block) -> Matrix:
    """θ with a row per topic, then a row of zeros for an absent topic and a row of ones."""
    theta = transposed(scale_rows(block.values, ratio(1, block.lengths)))
    extra = np.array([np.zeros(len(block)), np.ones(len(block))])
    if not is_sparse(theta):
        return np.ascontiguousarray(np.vstack([theta, extra]))
    from scipy.sparse import csr_array, vstack

    return vstack([theta, csr_array(extra)], format="csr")


def _rows(values: Matrix) -> ScoreRows:
    if not is_sparse(values):
        return ScoreRows.dense(0, values)
    values = values.tocsr()
    return ScoreRows(0, values.data, values.indptr, values.indices)


# --- What lies behind nodes and pairs, with excerpts: searched for once and then remembered.


Nodes = tuple[str, ...]
Ranked = list[tuple[Document, float]]  # with each one's share of the total


class Finder:
    """The documents behind sets of topics. `words` are each topic's, to choose excerpts by."""

    def __init__(
        self,
        corpus: Corpus,
        count: int,
        evidence: EvidenceOptions,
        passages: PassageOptions,
        words: Mapping[str, Sequence[str]],
        details: bool = False,
    ) -> None:
        self._corpus: Corpus | None = corpus
        self._texts = None if passages.texts is None else _texts_of(corpus, passages)
        self._count, self._evidence, self._passages = count, evidence, passages
        self._words, self._details = words, details
        self.topic_labels: Mapping[str, str] = {}  # for lists that are of topics
        self._found: dict[Nodes, dict[Group, Ranked]] = {}
        self._excerpts: dict[tuple[Nodes, int], Excerpt] = {}

    def __getstate__(self) -> dict[str, object]:
        """What was found, without the way back to the input."""
        return self.__dict__ | {"_corpus": None, "_texts": None}

    def search(self, sets: Iterable[Nodes]) -> None:
        """One pass for all the sets that are new."""
        new = [nodes for nodes in dict.fromkeys(sets) if nodes not in self._found]
        if not (new and self._corpus):
            return
        search = Search(new, self._count, self._evidence, self._details, self._passages.columns)
        leaders = self._run(search, self._corpus)
        found = {
            nodes: {group: own.of(row) for group, own in leaders.items()}
            for row, nodes in enumerate(new)
        }
        self._read(self._to_read(found))
        self._found |= found

    def behind(self, nodes: Nodes, group: Group) -> Ranked:
        return self._found[nodes].get(group, [])

    def excerpt(self, nodes: Nodes, document: Document) -> Excerpt | None:
        return self._excerpts.get((nodes, document.position))

    def _run(self, search: Search, corpus: Corpus) -> Found:
        return search.run(corpus)

    def _to_read(self, found: dict[Nodes, dict[Group, Ranked]]) -> list[tuple[Nodes, Document]]:
        if self._texts and not self._words and not self._found:
            notice("Each excerpt is the opening of its text; --keys gives words to choose it by.")
        return [
            (nodes, document)
            for nodes, groups in found.items()
            for ranked in groups.values()
            for document, _ in ranked
        ]

    def _read(self, wanted: list[tuple[Nodes, Document]]) -> None:
        """Each text is cut into its excerpts as it is read, and then let go."""
        documents = {document.position: document for _, document in wanted}
        if link := self._passages.link:
            linked = (d for d in documents.values() if d.metadata.get(link))
            if others := sum(not self._passages.link_in(d.metadata) for d in linked):
                notice(f"Left out {counted(others, 'link')}: --link takes http and https only.")
        if not (self._texts and documents):
            return
        sets: dict[int, set[Nodes]] = defaultdict(set)
        for nodes, document in wanted:
            sets[document.position].add(nodes)
        names = {position: document.name for position, document in documents.items()}
        missing = dict(names)
        for position, content in self._texts.texts_of(names):
            if content.strip():
                text = Text(content[:MOST_LETTERS], len(content) <= MOST_LETTERS)
                del missing[position]
                for nodes in sets[position]:
                    words = [self._words.get(node, ()) for node in nodes]
                    self._excerpts[nodes, position] = text.excerpt(words)
        if missing:
            notice(
                f"--texts has no text, or more than one, for {len(missing):,} of the "
                f"{counted(len(names), 'listed document')} "
                f"(such as {listed(list(missing.values())[:3])})."
            )


class TopicFinder(Finder):
    """Where the nodes are documents, the same search on the turned matrix gives their topics."""

    documents: dict[str, Document]  # the nodes themselves

    def _run(self, search: Search, corpus: Corpus) -> Found:
        block = corpus.whole(names=True)
        names = distinct_names(block)
        assert block.positions is not None, "every pass after the first knows them"
        positions = block.positions.tolist()
        self.documents = {
            name: Document(name, position, (), {c: block.columns[c][i] for c in search.columns})
            for i, (name, position) in enumerate(zip(names, positions, strict=True))
        }
        weights = np.ones(len(block)) if block.weights is None else block.weights
        turned = transposed(scale_rows(block.values, ratio(weights, block.lengths)))
        # Weighted by its mass, a topic's part in a pair is θ[d,t]·θ[e,t] / mass, as in browsing.
        topics = Block(
            turned,
            tuple(names),
            [self.topic_labels.get(topic, topic) for topic in block.topics],
            positions=np.arange(len(block.topics)),
            weights=row_sums(turned),
        )
        return Search(search.sets, search.count).reduce(topics)

    def _to_read(self, found: dict[Nodes, dict[Group, Ranked]]) -> list[tuple[Nodes, Document]]:
        return [(nodes, self.documents[nodes[0]]) for nodes in found if len(nodes) == 1]


def _texts_of(corpus: Corpus, passages: PassageOptions) -> Folder | Table:
    layout = corpus.layout
    name_columns = (
        "" if layout.id_column is None else layout.names[layout.id_column],
        (corpus.metadata and corpus.metadata.key) or "",
    )
    named = all(map(has_names, corpus.shards))
    if isinstance(passages.texts, list | tuple):
        note_taken_in_order(corpus, "texts")
    documents = Documents(corpus.tally.documents, named, name_columns)
    return open_texts(passages, documents, corpus.cleanup, corpus.running.limits)
