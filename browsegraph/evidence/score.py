"""From a corpus to scores: by running sums for the whole, each group and each resample, or from
a matrix in memory."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from browsegraph.core.arrays import Ints, is_sparse
from browsegraph.core.errors import InputError, Limits, counted, listed, notice, refuse_if, shown
from browsegraph.corpus.corpus import Corpus, note_scaling
from browsegraph.evidence.bootstrap import Resampling, times_drawn
from browsegraph.evidence.contrast import sides_of
from browsegraph.evidence.options import EvidenceOptions, Group
from browsegraph.measures.in_memory import frequent_nodes, in_memory_scores, sparse_obstacle
from browsegraph.measures.registry import MeasureOptions, is_saturated
from browsegraph.measures.scores import Scores
from browsegraph.measures.streamed import Documents, Sums, scores_of, sums_of
from browsegraph.metadata.conditions import in_group_order
from browsegraph.read.block import Block, in_node_order, places
from browsegraph.read.shards import LoadedShard, known_topics

Key = tuple[Group, int | None]  # (group, replicate); None for all documents, as they are


@dataclass(frozen=True)
class Reduced:
    topics: tuple[str, ...]
    sums: dict[Key, Sums]
    documents: dict[Group, int]


@dataclass(frozen=True)
class Reduction:
    """Where blocks list only the topics that occur in them (`open_topics`), each gets one more
    column, of zeros. Its sums stand in for any topic that the block lacks."""

    measuring: MeasureOptions
    evidence: EvidenceOptions
    limits: Limits
    open_topics: bool
    resampling: Resampling | None

    def reduce(self, block: Block) -> Reduced:
        groups = self.evidence.groups(block)
        self.check_size(len(block.topics), len(groups))
        documents = documents_of(block)
        if self.open_topics:
            listed = None if block.listed is None else np.pad(block.listed, ((0, 0), (0, 1)))
            documents = replace(
                documents, values=np.pad(block.values, ((0, 0), (0, 1))), listed=listed
            )
        periods = self.evidence.rows("--within", block)
        period_of = np.zeros(len(block), np.int64)
        for number, own in enumerate(periods.values()):
            period_of[own] = number

        def sums(rows: Ints, as_they_are: bool = False) -> Sums:
            own = documents if as_they_are and len(rows) == len(block) else documents.take(rows)
            return sums_of(own, self.measuring, list(periods), period_of[rows])

        found: dict[Key, Sums] = {(g, None): sums(rows, True) for g, rows in groups.items()}
        if self.resampling and block.positions is not None:
            keys = block.positions
            keys = (
                keys
                if self.resampling.keys is None
                else self.resampling.keys.take(keys, mode="clip")
            )
            for replicate in range(self.evidence.bootstrap or 0):
                times = times_drawn(keys, self.evidence.seed, replicate)
                for group, rows in groups.items():
                    drawn = np.repeat(rows, times[rows])
                    if len(drawn) and self.resampling.units.get(group):
                        found[group, replicate] = sums(drawn)
        return Reduced(block.topics, found, {group: len(rows) for group, rows in groups.items()})

    def merge(self, one: Reduced, other: Reduced) -> Reduced:
        topics = one.topics
        if other.topics != topics:
            topics = tuple(dict.fromkeys(topics + other.topics))
        documents = dict(one.documents)
        for group, count in other.documents.items():
            documents[group] = documents.get(group, 0) + count
        self.check_size(len(topics), len(documents))
        sums = dict(self.aligned(one, topics, self.open_topics))
        for key, more in self.aligned(other, topics, self.open_topics).items():
            sums[key] = sums[key].merge(more, self.measuring) if key in sums else more
        return Reduced(topics, sums, documents)

    def aligned(
        self, reduced: Reduced, topics: tuple[str, ...], spare: bool = False
    ) -> dict[Key, Sums]:
        """The sums for these topics in this order, and with `spare` the column of zeros."""
        if reduced.topics == topics and spare == self.open_topics:
            return reduced.sums
        order = places(topics, reduced.topics)
        order = np.append(order, len(reduced.topics)) if spare else order
        return {key: sums.take(order) for key, sums in reduced.sums.items()}

    def check_size(self, topics: int, groups: int, why: str = "") -> None:
        self.limits.check(
            "dense-nodes",
            topics,
            f"This cannot be done on sparse data: {why}. Leave that out"
            if why
            else "Add --transpose if the topics are the rows, save sparse data as a long file",
        )
        if groups > 1:
            way_out = "Use fewer or wider groups, as in --split-by year:20"
            self.limits.check("group-values", groups * max(topics**2, 1000), way_out)
        resamples = (self.evidence.bootstrap or 0) * groups
        self.limits.check("resample-values", resamples * max(topics**2, 1000), "Lower --bootstrap")


def documents_of(block: Block) -> Documents:
    weights = np.ones(len(block)) if block.weights is None else block.weights
    return Documents(block.values, block.lengths, weights, block.listed)


# Below these, BLAS on dense blocks beats a sparse product.
SPARSE_FROM_NODES, SPARSE_UP_TO_DENSITY = 500, 0.1


def score(
    corpus: Corpus,
    measuring: MeasureOptions,
    evidence: EvidenceOptions,
    negative_edges: bool = False,
    dropped: Collection[str] = (),
    resampling: Resampling | None = None,
) -> tuple[Sequence[str], dict[Group, Scores], bool]:
    """Every node's id, also of those that the scores leave out; each group's scores; and whether
    only the pairs that meet were scored."""
    sparse = [
        p.block.values
        for p in corpus.shards
        if isinstance(p, LoadedShard) and is_sparse(p.block.values)
    ]
    obstacle, stay_sparse = "", False
    if sparse:
        negatives = any(values.data.min(initial=0) < 0 for values in sparse)
        obstacle = sparse_obstacle(measuring, negative_edges, negatives)
        if evidence.within or evidence.bootstrap or evidence.contrast:
            obstacle = "--within, --contrast and --bootstrap keep sums for every pair of nodes"
        rows, topics = sum(v.shape[0] for v in sparse), max(v.shape[1] for v in sparse)
        nodes = rows if measuring.nodes == "documents" else topics
        thin = sum(values.nnz for values in sparse) < SPARSE_UP_TO_DENSITY * rows * topics
        too_many = topics > corpus.running.limits["dense-nodes"]
        stay_sparse = not obstacle and (too_many or (thin and nodes > SPARSE_FROM_NODES))
    if stay_sparse or measuring.nodes == "documents" or measuring.kind.transform:
        ids, scored = _held(corpus, measuring, evidence, stay_sparse, dropped)
    else:
        known = {frozenset(known_topics(shard)) for shard in corpus.shards}
        open_topics = len(known) > 1 or not all(known)
        reduction = Reduction(measuring, evidence, corpus.running.limits, open_topics, resampling)
        reduction.check_size(max(map(len, known)), 1, obstacle)
        scored = _streamed(corpus, reduction, dropped)
        ids = corpus.topics
    if measuring.kind.on_shares:
        note_scaling(corpus.tally)
        shares = {group: own.shares for group, own in scored.items() if group is not None}
        if bare := [group for group, own in shares.items() if not own.any()]:
            notice(
                f"No edges in group {listed(bare)}: its documents are empty or have weight 0.", True
            )
    if rare := len(ids) - len(dropped) - scored[None].count:
        notice(
            f"--min-count dropped {counted(rare, 'node')}; the other weights are unchanged.", True
        )
    return ids, scored, stay_sparse


def _streamed(
    corpus: Corpus, reduction: Reduction, dropped: Collection[str]
) -> dict[Group, Scores]:
    measuring, evidence, resampling = reduction.measuring, reduction.evidence, reduction.resampling
    reduced = corpus.scan(reduction.reduce, reduction.merge, positions=bool(resampling))
    if evidence.contrast:
        sides_of(corpus.copy, evidence)  # refuses a side that has no document
    sums = reduction.aligned(reduced, corpus.topics)
    whole, kept = sums[None, None].margins, None
    _check_mass(bool(whole["all mass"]), corpus, measuring)
    if measuring.uses_presence:
        measuring.check_presence(whole["seen"], float(whole["occupied"]))
        kept = measuring.frequent(whole["seen"])
    kept = without(dropped, corpus.topics, kept)
    scores = partial(_scores_of_each, measuring, kept, corpus.tally.has_negatives)

    def scored(group: Group) -> Scores:
        drawn = (sums.get((group, i)) for i in range(evidence.bootstrap or 0))
        (own,) = scores([sums[group, None]])
        return replace(
            own,
            ids=_among(corpus.topics, kept),
            documents=reduced.documents[group],
            replicates=partial(scores, list(filter(None, drawn))) if evidence.bootstrap else None,
            resampled=resampling.units.get(group, 0)
            if resampling and resampling.keys is not None
            else 0,
        )

    names = in_group_order([group for group in reduced.documents if group is not None])
    if measuring.uses_presence:
        own = {name: sums[name, None].margins for name in names}
        if full := [n for n, t in own.items() if is_saturated(t["seen"], float(t["occupied"]))]:
            notice(f"Presence tells no two topics apart in group {listed(full)}.", True)
    return {group: scored(group) for group in (None, *names)}


def _scores_of_each(
    measuring: MeasureOptions, kept: Ints | None, has_negatives: bool, sums: Sequence[Sums]
) -> list[Scores]:
    every = (scores_of(own, measuring, has_negatives) for own in sums)
    return [scores if kept is None else scores.among(kept) for scores in every]


def without(dropped: Collection[str], ids: Sequence[str], kept: Ints | None) -> Ints | None:
    """The nodes of `kept`, which None says is all of them, less those of --drop."""
    if not dropped:
        return kept
    left = np.flatnonzero([id_ not in dropped for id_ in ids])
    left = left if kept is None else np.intersect1d(left, kept)
    refuse_if(not len(left), "--drop and --min-count leave no node.")
    return left


def _among(ids: Sequence[str], kept: Ints | None) -> Sequence[str]:
    return ids if kept is None else [ids[i] for i in kept.tolist()]


def _check_mass(has_mass: bool, corpus: Corpus, measuring: MeasureOptions) -> None:
    if measuring.kind.on_shares and not has_mass:
        raise InputError(
            f"{corpus.name}: every selected document is empty or has weight 0. See --where and "
            "--weight-column."
        )


def _held(
    corpus: Corpus,
    measuring: MeasureOptions,
    evidence: EvidenceOptions,
    stay_sparse: bool,
    dropped: Collection[str],
) -> tuple[Sequence[str], dict[Group, Scores]]:
    by_document = measuring.nodes == "documents"
    block = corpus.whole(names=by_document)
    ids: Sequence[str] = block.topics
    if by_document:
        names = distinct_names(block)
        unfit = [old for old, new in zip(block.names or (), names, strict=True) if old != new]
        if unfit:
            notice(
                f"Some document names are empty or repeat, such as {shown(unfit[0])}; a number was "
                "added to tell those nodes apart."
            )
        ids = in_node_order(names)
        block = block if list(ids) == names else block.take(places(ids, names))
    documents = documents_of(block)
    _check_mass(bool(documents.mass.any()), corpus, measuring)
    if by_document and (weightless := int((documents.weights == 0).sum())):
        notice(f"Left {counted(weightless, 'document')} of weight 0 without edges.", True)
    kept = without(dropped, ids, frequent_nodes(documents, measuring))

    def scored(rows: Ints | None) -> Scores:
        own = documents if rows is None else documents.take(rows)
        scores = in_memory_scores(
            own,
            measuring,
            corpus.running,
            kept=kept,
            stay_sparse=stay_sparse,
            has_negatives=corpus.tally.has_negatives,
        )
        return replace(scores, ids=_among(ids, kept), documents=len(own.weights))

    groups = evidence.rows("--split-by", block)
    if groups:
        corpus.running.limits.check(
            "group-values", len(groups) * len(ids) * 100, "Use fewer groups"
        )
    return ids, {None: scored(None), **{g: scored(groups[g]) for g in in_group_order(list(groups))}}


def distinct_names(block: Block) -> list[str]:
    """MALLET's names may repeat or be empty, and node ids may not."""
    names = block.names or []
    counts = Counter(names)
    if len(counts) == len(names) and "" not in counts:
        return names
    taken, distinct = set(names), []
    last: Counter[str] = Counter()
    for name in names:
        new = name
        while (counts[name] > 1 or not name) and new in taken:
            last[name] += 1
            new = f"{name} #{last[name]}".strip()
        taken.add(new)
        distinct.append(new)
    return distinct
