"""From a corpus to the measure's scores, for the whole of it and for each of its groups.

Most measures are added up block by block, as the input is read. The others need the whole matrix
in memory.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from browsegraph.core.arrays import Ints, is_sparse
from browsegraph.core.errors import InputError, notice, refuse_if
from browsegraph.core.limits import Limits
from browsegraph.core.text import counted, listed, shown
from browsegraph.corpus.corpus import Corpus, note_scaling
from browsegraph.evidence.bootstrap import Resampling, times_drawn
from browsegraph.evidence.documents import distinct_names
from browsegraph.evidence.options import EvidenceOptions, Group
from browsegraph.evidence.sides import sides_of
from browsegraph.measures import compute
from browsegraph.measures.compute import Documents, Sums
from browsegraph.measures.registry import MeasureOptions, is_saturated
from browsegraph.measures.scores import Scores
from browsegraph.metadata.conditions import in_group_order
from browsegraph.read.block import Block, in_node_order, places
from browsegraph.read.shards import LoadedShard, known_topics

# Below these, BLAS on dense blocks beats a sparse product.
SPARSE_FROM_NODES, SPARSE_UP_TO_DENSITY = 500, 0.1


@dataclass(frozen=True)
class Scored:
    ids: Sequence[str]  # of every node, also those that --drop and --min-count leave out
    by_group: dict[Group, Scores]
    is_sparse: bool  # whether only the pairs that meet were scored
    resampled_by: str = ""  # what --bootstrap drew, if it ran


def read_and_score(
    corpus: Corpus,
    measuring: MeasureOptions,
    evidence: EvidenceOptions,
    negative_edges: bool = False,
    dropped: Collection[str] = (),
) -> Scored:
    """Read the whole input, which also makes the corpus's copy of it, and compute the measure."""
    stays_sparse, obstacle = _sparse_path(corpus, measuring, evidence, negative_edges)
    if stays_sparse or measuring.nodes == "documents" or measuring.kind.transform:
        scored = _in_memory(corpus, measuring, evidence, stays_sparse, dropped)
    else:
        reduction = Reduction.of(corpus, measuring, evidence)
        known = max(len(known_topics(shard)) for shard in corpus.shards)
        reduction.check_size(known, groups=1, obstacle=obstacle)
        scored = _streamed(corpus, reduction, dropped)

    if measuring.kind.on_shares:
        note_scaling(corpus.tally)
        groups = scored.by_group.items()
        if bare := listed(group for group, scores in groups if group and not scores.shares.any()):
            notice(
                f"No edges in group {bare}: its documents are empty or have weight 0.", shared=True
            )
    if too_rare := len(scored.ids) - len(dropped) - scored.by_group[None].count:
        nodes = counted(too_rare, "node")
        notice(f"--min-count dropped {nodes}; the other weights are unchanged.", shared=True)
    return scored


def _sparse_path(
    corpus: Corpus, measuring: MeasureOptions, evidence: EvidenceOptions, negative_edges: bool
) -> tuple[bool, str]:
    """Whether to score only the pairs that meet; and if the options forbid that, the reason."""
    loaded = (shard.block.values for shard in corpus.shards if isinstance(shard, LoadedShard))
    matrices = [values for values in loaded if is_sparse(values)]
    if not matrices:
        return False, ""
    if evidence.within or evidence.bootstrap or evidence.contrast:
        return False, "--within, --contrast and --bootstrap keep sums for every pair of nodes"
    has_negatives = any(values.data.min(initial=0) < 0 for values in matrices)
    if obstacle := compute.sparse_obstacle(measuring, negative_edges, has_negatives):
        return False, obstacle
    documents = sum(values.shape[0] for values in matrices)
    topics = max(values.shape[1] for values in matrices)
    nodes = documents if measuring.nodes == "documents" else topics
    is_thin = sum(values.nnz for values in matrices) < SPARSE_UP_TO_DENSITY * documents * topics
    is_too_wide = topics > corpus.running.limits["dense-nodes"]
    return is_too_wide or (is_thin and nodes > SPARSE_FROM_NODES), ""


def documents_of(block: Block) -> Documents:
    weights = np.ones(len(block)) if block.weights is None else block.weights
    return Documents(block.values, block.lengths, weights, block.listed)


def kept_nodes(ids: Sequence[str], frequent: Ints | None, dropped: Collection[str]) -> Ints | None:
    """The nodes that --min-count and --drop leave. Here and in `frequent`, None stands for all."""
    if not dropped:
        return frequent
    kept = np.flatnonzero([id_ not in dropped for id_ in ids])
    if frequent is not None:
        kept = np.intersect1d(kept, frequent)
    refuse_if(not len(kept), "--drop and --min-count leave no node.")
    return kept


def _ids_of(kept: Ints | None, ids: Sequence[str]) -> Sequence[str]:
    return ids if kept is None else [ids[node] for node in kept.tolist()]


def _check_mass(has_mass: bool, corpus: Corpus, measuring: MeasureOptions) -> None:
    if measuring.kind.on_shares and not has_mass:
        raise InputError(
            f"{corpus.name}: every selected document is empty or has weight 0. See --where and "
            "--weight-column."
        )


# --- Block by block.

# A group, and the number of a resample of it. None stands for its documents as they are.
Key = tuple[Group, int | None]


@dataclass(frozen=True)
class Reduced:
    """What some blocks have come to."""

    topics: tuple[str, ...]
    sums: dict[Key, Sums]
    documents: Counter[Group]


@dataclass(frozen=True)
class Reduction:
    """How a block is reduced to sums, and how those of two blocks are added.

    Some layouts list only the topics that occur in a block. Each block then gets a spare column of
    zeros, whose sums stand in for any topic that it lacks.
    """

    measuring: MeasureOptions
    evidence: EvidenceOptions
    limits: Limits
    has_spare_column: bool
    resampling: Resampling | None = None  # if given, only the resamples are summed

    @staticmethod
    def of(corpus: Corpus, measuring: MeasureOptions, evidence: EvidenceOptions) -> "Reduction":
        known = {frozenset(known_topics(shard)) for shard in corpus.shards}
        topics_vary = len(known) > 1 or not all(known)
        return Reduction(measuring, evidence, corpus.running.limits, topics_vary)

    def reduce(self, block: Block) -> Reduced:
        groups = self.evidence.groups(block)
        self.check_size(len(block.topics), len(groups))
        documents = documents_of(block)
        if self.has_spare_column:
            spare = ((0, 0), (0, 1))
            listed = None if block.listed is None else np.pad(block.listed, spare)
            documents = replace(documents, values=np.pad(block.values, spare), listed=listed)
        periods = self.evidence.rows("--within", block)
        period_of = np.zeros(len(block), np.int64)
        for number, rows in enumerate(periods.values()):
            period_of[rows] = number

        sums = {}
        for key, rows in self._rows_to_sum(block, groups).items():
            is_whole_block = self.resampling is None and len(rows) == len(block)
            taken = documents if is_whole_block else documents.take(rows)
            sums[key] = compute.sums_of(taken, self.measuring, list(periods), period_of[rows])
        sizes = Counter({group: len(rows) for group, rows in groups.items()})
        return Reduced(block.topics, sums, sizes)

    def _rows_to_sum(self, block: Block, groups: dict[Group, Ints]) -> dict[Key, Ints]:
        """In a resample, a row stands as many times as it was drawn."""
        if self.resampling is None:
            return {(group, None): rows for group, rows in groups.items()}
        assert block.positions is not None
        keys = self.resampling.keys.take(block.positions, mode="clip")
        drawn: dict[Key, Ints] = {}
        for replicate in range(self.evidence.bootstrap or 0):
            times = times_drawn(keys, self.evidence.seed, replicate)
            for group, rows in groups.items():
                if self.resampling.units.get(group) and times[rows].any():
                    drawn[group, replicate] = np.repeat(rows, times[rows])
        return drawn

    def merge(self, first: Reduced, second: Reduced) -> Reduced:
        topics = first.topics
        if second.topics != topics:
            topics = tuple(dict.fromkeys(topics + second.topics))
        documents = first.documents + second.documents
        self.check_size(len(topics), len(documents))
        sums = dict(self.aligned(first, topics, self.has_spare_column))
        for key, more in self.aligned(second, topics, self.has_spare_column).items():
            sums[key] = sums[key].merge(more, self.measuring) if key in sums else more
        return Reduced(topics, sums, documents)

    def aligned(
        self, reduced: Reduced, topics: tuple[str, ...], with_spare: bool = False
    ) -> dict[Key, Sums]:
        """The sums for these topics, in this order."""
        if reduced.topics == topics and with_spare == self.has_spare_column:
            return reduced.sums
        order = places(topics, reduced.topics)
        if with_spare:
            order = np.append(order, len(reduced.topics))
        return {key: sums.take(order) for key, sums in reduced.sums.items()}

    def check_size(self, topics: int, groups: int, obstacle: str = "") -> None:
        """`obstacle` says why sparse data cannot stay sparse, if that is the trouble."""
        way_out = "Add --transpose if the topics are the rows, save sparse data as a long file"
        if obstacle:
            way_out = f"This cannot be done on sparse data: {obstacle}. Leave that out"
        self.limits.check("dense-nodes", topics, way_out)
        values = groups * max(topics**2, 1000)
        if groups > 1:
            way_out = "Use fewer or wider groups, as in --split-by year:20"
            self.limits.check("group-values", values, way_out)
        resamples = self.evidence.bootstrap or 0
        self.limits.check("resample-values", resamples * values, "Lower --bootstrap")


def _streamed(corpus: Corpus, reduction: Reduction, dropped: Collection[str]) -> Scored:
    measuring = reduction.measuring
    reduced = corpus.scan(reduction.reduce, reduction.merge)
    if not reduced.documents[None]:
        sides_of(corpus.copy, reduction.evidence)  # says which group of --contrast has no document
    sums = reduction.aligned(reduced, corpus.topics)
    whole = sums[None, None].margins
    _check_mass(bool(whole["all mass"]), corpus, measuring)

    groups = in_group_order([group for group in reduced.documents if group is not None])
    frequent = None
    if measuring.uses_presence:
        measuring.check_presence(whole["seen"], float(whole["occupied"]))
        frequent = measuring.frequent(whole["seen"])
        margins = {group: sums[group, None].margins for group in groups}
        saturated = [g for g, m in margins.items() if is_saturated(m["seen"], float(m["occupied"]))]
        if saturated:
            notice(f"Presence tells no two topics apart in group {listed(saturated)}.", shared=True)
    kept = kept_nodes(corpus.topics, frequent, dropped)

    by_group = {}
    for group in (None, *groups):
        (scores,) = _scores_of_each(
            measuring, kept, corpus.tally.has_negatives, [sums[group, None]]
        )
        ids = _ids_of(kept, corpus.topics)
        by_group[group] = replace(scores, ids=ids, documents=reduced.documents[group])
    return Scored(corpus.topics, by_group, is_sparse=False)


def _scores_of_each(
    measuring: MeasureOptions, kept: Ints | None, has_negatives: bool, each: Sequence[Sums]
) -> list[Scores]:
    every = (compute.scores_of(sums, measuring, has_negatives) for sums in each)
    return [scores if kept is None else scores.among(kept) for scores in every]


def with_resamples(
    scored: Scored,
    corpus: Corpus,
    measuring: MeasureOptions,
    evidence: EvidenceOptions,
    resampling: Resampling,
) -> Scored:
    """Read the input once more, and give each group's scores those of its resamples."""
    reduction = replace(Reduction.of(corpus, measuring, evidence), resampling=resampling)
    reduced = corpus.scan(reduction.reduce, reduction.merge, positions=True)
    sums = reduction.aligned(reduced, corpus.topics)
    ids = scored.by_group[None].ids
    kept = None if len(ids) == len(scored.ids) else places(ids, scored.ids)
    by_group = {}
    for group, scores in scored.by_group.items():
        keys = ((group, replicate) for replicate in range(evidence.bootstrap or 0))
        drawn = [sums[key] for key in keys if key in sums]
        by_group[group] = replace(
            scores,
            replicates=partial(_scores_of_each, measuring, kept, corpus.tally.has_negatives, drawn),
            resampled=0 if resampling.is_by_document else resampling.units.get(group, 0),
        )
    return replace(scored, by_group=by_group, resampled_by=resampling.noun)


# --- With the whole matrix in memory.


def _in_memory(
    corpus: Corpus,
    measuring: MeasureOptions,
    evidence: EvidenceOptions,
    stays_sparse: bool,
    dropped: Collection[str],
) -> Scored:
    nodes_are_documents = measuring.nodes == "documents"
    block = corpus.whole(names=nodes_are_documents)
    ids: Sequence[str] = block.topics
    if nodes_are_documents:
        ids, block = _in_order_of_names(block)
    documents = documents_of(block)
    _check_mass(bool(documents.mass.any()), corpus, measuring)
    weightless = int((documents.weights == 0).sum())
    if nodes_are_documents and weightless:
        notice(f"Left {counted(weightless, 'document')} of weight 0 without edges.", shared=True)
    kept = kept_nodes(ids, compute.frequent_nodes(documents, measuring), dropped)

    def scores_of(some: Documents) -> Scores:
        scores = compute.in_memory_scores(
            some,
            measuring,
            corpus.running,
            kept=kept,
            stay_sparse=stays_sparse,
            has_negatives=corpus.tally.has_negatives,
        )
        return replace(scores, ids=_ids_of(kept, ids), documents=len(some.weights))

    groups = evidence.rows("--split-by", block)
    corpus.running.limits.check("group-values", len(groups) * len(ids) * 100, "Use fewer groups")
    by_group: dict[Group, Scores] = {None: scores_of(documents)}
    for group in in_group_order(list(groups)):
        by_group[group] = scores_of(documents.take(groups[group]))
    return Scored(ids, by_group, stays_sparse)


def _in_order_of_names(block: Block) -> tuple[Sequence[str], Block]:
    """The documents' ids as nodes, and the block with its rows in their order."""
    names = distinct_names(block)
    changed = [old for old, new in zip(block.names or (), names, strict=True) if old != new]
    if changed:
        notice(
            f"Some document names are empty or repeat, such as {shown(changed[0])}; a number was "
            "added to tell those nodes apart."
        )
    ids = in_node_order(names)
    return ids, block if list(ids) == names else block.take(places(ids, names))
