"""What lies behind a topic or a pair: the documents and the sources that supply most of it.

A document's part in a set of topics is w·θ[d,i]·θ[d,j]·…, over the sum of that for all documents.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import chain
from operator import mul
from typing import NamedTuple

import numpy as np

from browsegraph.core import arrays
from browsegraph.core.arrays import Floats, Ints, Matrix, is_sparse, ratio, row_sums, slices
from browsegraph.core.errors import notice
from browsegraph.core.text import counted, listed
from browsegraph.core.workers import in_order
from browsegraph.corpus.copy import Copy, Part, Spool
from browsegraph.corpus.corpus import Corpus, has_names
from browsegraph.corpus.open import note_taken_in_order
from browsegraph.evidence.observations import Observations
from browsegraph.evidence.options import Group
from browsegraph.evidence.sides import Sides
from browsegraph.evidence.works import MOSTLY_REPEATED, Works, in_input_order, in_works
from browsegraph.measures.matrix import ScoreRows
from browsegraph.measures.scores import best, rounded
from browsegraph.metadata import texts
from browsegraph.metadata.conditions import Grouping
from browsegraph.metadata.texts import Excerpt, PassageOptions
from browsegraph.names.labels import name_nodes
from browsegraph.names.words import Words
from browsegraph.read.block import Block, places

DOCUMENTS, SUPPLIERS = 5, 3  # how many of each are listed
LONGEST_PASSAGE = 8000  # characters; a longer text is only excerpted
BY_NAMES = "work"  # what the suppliers are called where only the documents' names show them
Nodes = tuple[str, ...]  # the ids of one topic, a pair, or more
Texts = texts.Folder | texts.TextTable


@dataclass(frozen=True)
class Document:
    name: str
    position: int  # among all the documents of the input
    metadata: dict[str, str]
    row: int = 0  # in the copy
    shares_name: bool = False  # with another document

    def titled(self, name: str) -> str:
        """Add the row where a name is not enough. `name` is this document's, perhaps shortened."""
        return f"{name} (row {self.position + 1:,})" if self.shares_name else name


class Leading(NamedTuple):
    """One of the documents that supply most of some topics."""

    document: Document
    part: float  # of the total
    share: float  # how much of the document itself is about those topics, added together


class Supplier(NamedTuple):
    name: str
    part: float  # of the total
    of_corpus: float  # its share of all the documents, to set that against


@dataclass(frozen=True)
class Behind:
    """What supplies most of a topic or a pair, the largest first."""

    documents: list[Leading] = field(default_factory=list)
    # Under the title of their column, or BY_NAMES. That of --show comes first.
    suppliers: dict[str, list[Supplier]] = field(default_factory=dict)

    @property
    def main_source(self) -> Supplier | None:
        """The source that supplies over a quarter, if that is also twice its due."""
        largest = [of_kind[0] for of_kind in self.suppliers.values() if of_kind]
        telling = [one for one in largest if one.part > max(0.25, 2 * one.of_corpus)]
        return telling[-1] if telling else None

    @property
    def main_document(self) -> Leading | None:
        """The document that supplies over half, if there is one."""
        return next((leading for leading in self.documents[:1] if leading.part > 0.5), None)


@dataclass(frozen=True, eq=False)
class Finder:
    """Searches our copy of the documents, and remembers what it found."""

    works: dict[Group, Works]  # each graph's documents
    suppliers: dict[str, Works]  # all the documents, in each kind of supplier as their works
    count: int  # of the documents to list
    passages: PassageOptions
    words: Mapping[str, Sequence[str]]  # each topic's, to choose excerpts by
    threads: int
    columns: Sequence[str] = ()  # the metadata that is worth listing with a document
    # Where the nodes are documents, these are they, and what is listed behind them is topics.
    node_documents: dict[str, Document] | None = None
    # The documents of each group of --contrast, in which only single topics are looked up.
    sides: dict[str, Works] = field(default_factory=dict)
    _found: dict[tuple[Nodes, Group], Behind] = field(default_factory=dict)
    _excerpts: dict[tuple[Nodes, int], Excerpt] = field(default_factory=dict)
    _passages: dict[int, str] = field(default_factory=dict)  # whole texts, where they are short

    def __getstate__(self) -> dict[str, object]:
        """A pickle holds what was found, and not the copy."""
        return self.__dict__ | {
            "works": {},
            "sides": {},
            "suppliers": dict.fromkeys(self.suppliers),
        }

    def with_sides(self, sides: Sides) -> "Finder":
        whole = self.works[None]
        each = {label: whole.among(sides.group_of == n) for n, label in enumerate(sides.labels)}
        return replace(self, sides=each)

    def behind(self, nodes: Nodes, group: Group) -> Behind:
        return self._found.get((nodes, group), Behind())

    def excerpt(self, nodes: Nodes, document: Document) -> Excerpt | None:
        return self._excerpts.get((nodes, document.position))

    def passage(self, document: Document) -> str | None:
        return self._passages.get(document.position)

    def search(self, sets: Iterable[Nodes], user_texts: Texts | None = None) -> None:
        """Find what lies behind each set that is new, in one pass. With texts, quote from them."""
        new = [nodes for nodes in dict.fromkeys(sets) if (nodes, None) not in self._found]
        if not (new and self.works):
            return
        copy = self.works[None].copy
        searches = {group: (works, new) for group, works in self.works.items()}
        single: list[Nodes] = [nodes for nodes in new if len(nodes) == 1]
        if single:
            searches |= {label: (works, single) for label, works in self.sides.items()}
        leaders = {
            group: self._leading_rows(works, _members(wanted, copy.topics))
            for group, (works, wanted) in searches.items()
        }
        documents = _described(copy, np.concatenate([rows.ravel() for rows, _ in leaders.values()]))

        found: dict[tuple[Nodes, Group], Behind] = {}
        for group, (works, wanted) in searches.items():
            rows, parts = leaders[group]
            members = _members(wanted, copy.topics)
            shares = _shares_in(copy, rows, members)
            suppliers = self._suppliers(works, members) if group in self.works else {}
            for place, nodes in enumerate(wanted):
                ranked = zip(*(a[place].tolist() for a in (rows, parts, shares)), strict=True)
                found[nodes, group] = Behind(
                    [Leading(documents[row], part, share) for row, part, share in ranked if part],
                    {kind: of_each_set[place] for kind, of_each_set in suppliers.items()},
                )

        if self.node_documents is None:
            quoted = [
                (nodes, leading.document)
                for (nodes, _), behind in found.items()
                for leading in behind.documents
            ]
        else:
            quoted = [(nodes, self.node_documents[nodes[0]]) for nodes in new if len(nodes) == 1]
        self._note_other_links(document for _, document in quoted)
        if user_texts and quoted:
            self._quote(quoted, user_texts)
        self._found.update(found)

    def _leading_rows(self, works: Works, members: Ints) -> tuple[Ints, Floats]:
        """Sets × places: the rows of the leading documents, or -1, and their parts."""
        rows = np.sort(works.rows)
        one_by_one = replace(works, rows=rows, work=np.arange(len(rows)))
        leaders, parts = _leaders(one_by_one, members, self.count, self.threads)
        return np.where(parts > 0, rows[leaders], -1), parts

    def _suppliers(self, documents: Works, members: Ints) -> dict[str, list[list[Supplier]]]:
        """For each kind of supplier and each set of topics, the leading ones in these documents."""
        is_here = np.zeros(len(documents.copy), bool)
        is_here[documents.rows] = True
        by_kind = {}
        for kind, everywhere in self.suppliers.items():
            works = everywhere.among(is_here)
            if works.count < 2:
                continue
            leaders, parts = _leaders(works, members, SUPPLIERS, self.threads)
            needed = np.unique(leaders)
            name_of = dict(zip(needed.tolist(), works.names(needed), strict=True))
            weights = np.add.reduceat(works.copy.weights_of(works.rows), works.starts)
            of_corpus = (weights / weights.sum()).tolist()
            by_kind[kind] = [
                [
                    Supplier(name_of[work], part, of_corpus[work])
                    for work, part in zip(leading, its_parts, strict=True)
                    if part
                ]
                for leading, its_parts in zip(leaders.tolist(), parts.tolist(), strict=True)
            ]
        return by_kind

    def _note_other_links(self, documents: Iterable[Document]) -> None:
        if not self.passages.link:
            return
        others = {
            document.position
            for document in documents
            if document.metadata.get(self.passages.link)
            and not self.passages.link_in(document.metadata)
        }
        if others:
            notice(f"Left out {counted(len(others), 'link')}: --link takes http and https only.")

    def _quote(self, wanted: list[tuple[Nodes, Document]], user_texts: Texts) -> None:
        """Each text is cut into its excerpts as it is read, and then let go."""
        if not (self.words or self.node_documents or self._found):
            notice("Each excerpt is the opening of its text; --keys gives words to choose it by.")
        sets_of: dict[int, set[Nodes]] = defaultdict(set)
        for nodes, document in wanted:
            sets_of[document.position].add(nodes)
        names = {document.position: document.name for _, document in wanted}
        missing = dict(names)
        for position, content in user_texts.texts_of(names):
            if not content.strip():
                continue
            del missing[position]
            if len(content) <= LONGEST_PASSAGE:
                self._passages[position] = content.strip()
            text = texts.Text(content[: texts.MOST_LETTERS], len(content) <= texts.MOST_LETTERS)
            for nodes in sets_of[position]:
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
    observations: Mapping[Group, Observations],
    count: int,
    passages: PassageOptions,
    words: Mapping[str, Sequence[str]],
    is_shared: bool,
) -> Finder:
    """The suppliers are the values of the first column of --show that repeats, and the works.

    What `is_shared` with others shows no column that the user did not name, even if the test
    guessed that it holds the sources.
    """
    whole = observations[None]
    works = {group: observed.as_read for group, observed in observations.items()}
    suppliers = {}
    for column in passages.shown:
        groups = corpus.copy.groups(Grouping(column))
        if 1 < len(groups.labels) <= MOSTLY_REPEATED * len(corpus.copy):
            suppliers[column] = in_works(whole.as_read, groups, column)
            break
    if whole.is_given or whole.are_passages or (whole.has_works and not is_shared):
        suppliers.setdefault(whole.arranged.column or BY_NAMES, whole.as_read)
    only_names = {*corpus.naming_columns, "index" if corpus.layout.mallet else ""}
    columns = [title for title in corpus.columns if title in set(corpus.copy.columns) - only_names]
    return Finder(works, suppliers, count, passages, words, corpus.running.threads, columns)


def finder_of_topics(
    corpus: Corpus, words: Mapping[str, Words] | None, count: int, passages: PassageOptions
) -> Finder:
    """Where the nodes are documents, the turned matrix gives the topics behind them."""
    block = corpus.whole(names=True)
    nodes = distinct_names(block)
    keyed = list(words or ())
    keys = name_nodes(keyed, dict(words or {}), None, True)
    label_of = dict(zip(keyed, keys.labels or (), strict=False))

    weights = ratio(1.0 if block.weights is None else block.weights, block.lengths)
    turned = arrays.transposed(arrays.scale_rows(block.values, weights))
    names = [label_of.get(topic, topic) for topic in block.topics]
    # Weighted by its mass, a topic's part in a pair is θ[d,t]·θ[e,t] / mass, as in browsing.
    topics = Block(turned, tuple(nodes), names, weights=row_sums(turned))
    spool = Spool()
    part = Part.of(topics, np.ones(len(topics), bool), may_be_negative=False).stowed(spool)
    copy = Copy.of([part], topics.topics, spool)

    assert block.positions is not None
    documents = {}
    for row, (name, position) in enumerate(zip(nodes, block.positions.tolist(), strict=True)):
        metadata = {title: block.columns[title][row] for title in passages.columns}
        documents[name] = Document(name, position, metadata)
    return Finder(
        works={None: in_input_order(copy)},
        suppliers={},
        count=count,
        passages=passages,
        words={},
        threads=corpus.running.threads,
        node_documents=documents,
    )


def open_texts(corpus: Corpus, passages: PassageOptions) -> Texts | None:
    """The texts of --texts, which stay open as long as the corpus does."""
    if passages.texts is None:
        return None
    if isinstance(passages.texts, list | tuple):
        note_taken_in_order(corpus, "texts")
    are_named = all(map(has_names, corpus.shards))
    documents = texts.Documents(corpus.tally.documents, are_named, corpus.naming_columns)
    return texts.open_texts(passages, documents, corpus.cleanup, corpus.running.limits)


def distinct_names(block: Block) -> list[str]:
    """The documents' names as node ids. MALLET's names may repeat or be empty, and ids may not."""
    names = block.names or []
    counts = Counter(names)
    if len(counts) == len(names) and "" not in counts:
        return names
    taken = set(names)
    last_number: Counter[str] = Counter()
    distinct = []
    for name in names:
        new = name
        while (counts[name] > 1 or not name) and new in taken:
            last_number[name] += 1
            new = f"{name} #{last_number[name]}".strip()
        taken.add(new)
        distinct.append(new)
    return distinct


def _described(copy: Copy, rows: Ints) -> dict[int, Document]:
    descriptions = copy.described(np.unique(rows[rows >= 0]))
    wanted = {description.name for description in descriptions.values()}
    every_name = chain.from_iterable(copy.cells() if copy.is_named else ())
    times = Counter(name for name in every_name if name in wanted)
    return {
        row: Document(
            name=description.name,
            position=int(copy.positions[row]),
            metadata=description.metadata,
            row=row,
            shares_name=times[description.name] > 1,
        )
        for row, description in descriptions.items()
    }


# --- The search itself.


def _members(sets: Sequence[Nodes], topics: Sequence[str]) -> Ints:
    """Sets × members: each topic's row in `_by_topic`. Its row of ones fills out a short set."""
    row_of_ones = len(topics) + 1
    members = np.full((len(sets), max(map(len, sets))), row_of_ones)
    is_given = np.arange(members.shape[1]) < np.array([[len(nodes)] for nodes in sets])
    members[is_given] = places([topic for nodes in sets for topic in nodes], topics)
    return members


def _shares_in(copy: Copy, rows: Ints, members: Ints) -> Floats:
    """Sets × places: how much of each of these rows is about its set of topics. -1 is no row."""
    distinct, place = np.unique(rows.clip(min=0), return_inverse=True)
    theta = copy.shares[distinct]
    shares = np.zeros(rows.shape)
    for topic in members.T:
        is_topic = topic < len(copy.topics)
        columns = np.broadcast_to(np.where(is_topic, topic, 0)[:, None], rows.shape)
        values = np.asarray(arrays.dense(theta[place.ravel(), columns.ravel()]))
        shares += np.where(is_topic[:, None], values.reshape(rows.shape), 0)
    return shares


def _by_topic(theta: Matrix) -> Matrix:
    """Turned to have a row per topic, then a row of zeros for an absent topic, then one of ones."""
    extra = np.array([np.zeros(theta.shape[0]), np.ones(theta.shape[0])])
    if not is_sparse(theta):
        return np.ascontiguousarray(np.vstack([theta.T, extra]))
    from scipy.sparse import csr_array, vstack

    return vstack([arrays.transposed(theta), csr_array(extra)], format="csr")


@dataclass(frozen=True)
class _Leading:
    """For each set of topics, the leading works among some, the largest first. 0 pads a row."""

    totals: Floats  # over all those works
    sums: Floats  # sets × places
    works: Ints  # sets × places


def _leaders(works: Works, members: Ints, count: int, threads: int) -> tuple[Ints, Floats]:
    """Sets × places: the works that supply most of each set of topics, and their parts."""
    batches = arrays.even_slices(works.sizes.astype(float), works.copy.shares.batch_rows)
    totals = np.zeros(len(members))
    sums = np.zeros((len(members), 0))
    leaders = np.zeros((len(members), 0), np.int64)
    for more in in_order(partial(_leading_among, works, members, count), batches, threads):
        totals = totals + more.totals
        sums = np.hstack([sums, more.sums])
        leaders = np.hstack([leaders, more.works])
        kept = np.argsort(-rounded(sums), axis=1, kind="stable")[:, :count]
        sums = np.take_along_axis(sums, kept, axis=1)
        leaders = np.take_along_axis(leaders, kept, axis=1)
    return leaders, ratio(sums, totals[:, None])


def _leading_among(works: Works, members: Ints, count: int, batch: slice) -> _Leading:
    """`batch` is a range of the works."""
    copy = works.copy
    sizes = works.sizes[batch]
    rows = works.rows[works.starts[batch.start] :][: sizes.sum()]
    work_of_row = np.repeat(np.arange(len(sizes)), sizes)
    shape = (len(members), min(count, len(sizes)))
    leading = _Leading(np.zeros(len(members)), np.zeros(shape), np.zeros(shape, np.int64))

    def keep_best(sets: slice, by_work: Matrix) -> None:
        """`by_work` is these sets × the batch's works."""
        leading.totals[sets] = row_sums(by_work)
        if is_sparse(by_work):
            table = ScoreRows(0, by_work.data, by_work.indptr, by_work.indices)
        else:
            table = ScoreRows.dense(0, by_work)
        kept, rank = best(table, table.values, table.values > 0, count)
        cells = (sets.start + table.row_of(kept), rank - 1)
        leading.sums[cells] = table.values.ravel()[kept]
        leading.works[cells] = batch.start + table.target_of(kept)

    # Where each work is one document, nothing needs adding up, and sparse shares stay sparse.
    are_documents = len(rows) == len(sizes)
    by_work = np.zeros((len(members), 0 if are_documents else len(sizes)))
    for piece in slices(len(rows), 2 * copy.shares.batch_rows):  # one work may be very long
        by_topic = _by_topic(copy.shares[rows[piece]])
        weights = copy.weights_of(rows[piece])
        present, firsts = np.unique(work_of_row[piece], return_index=True)
        for sets in slices(len(members), 1_000_000 // len(weights)):
            products = reduce(mul, (by_topic[member] for member in members[sets].T)) * weights
            if are_documents:
                keep_best(sets, products.tocsr() if is_sparse(products) else products)
            else:
                by_work[sets, present] += np.add.reduceat(arrays.dense(products), firsts, axis=1)
    if not are_documents:
        keep_best(slice(0, len(members)), by_work)
    return leading
