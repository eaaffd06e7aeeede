"""From a corpus to scores: by running sums for the whole, each group and each resample of the
Poisson bootstrap, or from a matrix in memory."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from hashlib import blake2b
from math import exp, factorial

import numpy as np

from browsegraph.core.arrays import Array, Floats, Ints, is_sparse, ratio
from browsegraph.core.errors import InputError, Limits, counted, listed, notice, refuse_if, shown
from browsegraph.corpus.corpus import Corpus, note_scaling
from browsegraph.evidence.contrast import sides_of
from browsegraph.evidence.options import EvidenceOptions, Group
from browsegraph.evidence.works import FEWEST_UNITS, Works, runs_of, units_of
from browsegraph.measures import compute
from browsegraph.measures.compute import Documents, Sums
from browsegraph.measures.registry import MeasureOptions, is_saturated
from browsegraph.measures.scores import Scores
from browsegraph.metadata.conditions import in_group_order
from browsegraph.read.block import Block, in_node_order, places
from browsegraph.read.shards import LoadedShard, known_topics

FEW_TO_RESAMPLE = 1000
MOST_STRETCH = 10
# Below these, BLAS on dense blocks beats a sparse product.
SPARSE_FROM_NODES, SPARSE_UP_TO_DENSITY = 500, 0.1
_POISSON = np.cumsum([exp(-1) / factorial(count) for count in range(17)])


def _mixed(keys: Array) -> Array:
    """The SplitMix64 finaliser: keys that differ in one bit give unrelated numbers."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(keys ^ (keys >> np.uint64(31)))


def keys_of(names: list[str]) -> Array:
    digests = {name: blake2b(name.encode(), digest_size=8).digest() for name in set(names)}
    return np.frombuffer(b"".join(digests[name] for name in names), "<u8")


def times_drawn(keys: Array, seed: int, replicate: int) -> Ints:
    """Poisson(1) counts that depend on the key alone, so every block can draw its own."""
    stream = _mixed(_mixed(np.array([seed % 2**64], np.uint64)) + np.uint64(replicate))
    uniform = (_mixed(_mixed(keys.astype(np.uint64)) ^ stream) >> np.uint64(11)) * 2.0**-53
    return np.searchsorted(_POISSON, uniform, side="right")


def interval(replicates: Floats) -> tuple[Floats, Floats]:
    """95% percentile intervals down the first axis, leaving out undefined replicates.

    The p-th quantile is taken at rank p·(n + 1), which is unbiased in coverage for few replicates.
    """
    ordered = np.sort(replicates, axis=0)  # NaN sorts last
    count = np.count_nonzero(~np.isnan(ordered), axis=0)
    last = np.maximum(count - 1, 0)

    def quantile(share: float) -> Floats:
        place = np.clip(share * (count + 1) - 1, 0, last)
        below = place.astype(np.int64)
        low = np.take_along_axis(ordered, below[None], 0)[0]
        high = np.take_along_axis(ordered, np.minimum(below + 1, last)[None], 0)[0]
        value: Floats = low + (high - low) * (place - below)
        return value

    return quantile(0.025), quantile(0.975)


def stretched(estimate: Floats, low: Floats, high: Floats) -> Floats:
    """The upper end, at least as many times the estimate as the estimate is times the lower end.

    A few documents carry most of an edge. A corpus that happens to lack them has no resample
    that shows them, so percentile intervals miss mostly by ending too low.
    """
    factor = np.where(low > 0, np.minimum(ratio(estimate, low), MOST_STRETCH), 1.0)
    return np.maximum(high, estimate * factor)


def widened(estimate: Floats, end: Floats, units: int, on_log_scale: bool) -> Floats:
    """A few works show too little of their own spread, so an end moves out as Student's t does."""
    from scipy.special import stdtrit

    # Half of the works, in effect: they are never equal in what they add to an edge.
    factor = float(stdtrit(units / 2, 0.975)) / 1.96 * (units / (units - 1)) ** 0.5
    if on_log_scale:
        return np.asarray(estimate * ratio(end, estimate, 1.0) ** factor)
    return np.asarray(estimate + (end - estimate) * factor)


@dataclass(frozen=True)
class Resampling:
    keys: Array | None  # by position: documents with one key are drawn together. None: each alone.
    by: str  # what is drawn
    units: dict[Group, int]  # how many each group has; 0 if that is too few


def resampling(works: dict[Group, Works], documents: int, resamples: int) -> Resampling:
    """Works are drawn whole. `documents` counts the whole input."""
    whole = works[None]
    units, keys = units_of(whole), None
    if units.by != "document":
        units = units if len(units) >= FEWEST_UNITS else runs_of(whole) or units
        own, keys = units.works, np.arange(documents, dtype=np.uint64)
        # By name where there is one, so that the order of the input does not matter.
        names = own.names(np.arange(len(units))) if whole.are_passages and own is whole else []
        if len(set(names)) < len(units):
            names = list(map(str, range(len(units))))
        keys[whole.copy.positions[own.rows]] = np.repeat(keys_of(names), own.sizes)
    counts = {
        group: len(own.rows) if keys is None else len(np.unique(keys[own.copy.positions[own.rows]]))
        for group, own in works.items()
    }
    fewest = 2 if keys is None else FEWEST_UNITS
    if few := [group or "the corpus" for group, count in counts.items() if count < fewest]:
        notice(
            f"No intervals for {listed(few)}: counted by {units.by}, there are too few to "
            f"resample. It takes {fewest}.",
            shared=True,
        )
    counts = {group: count * (count >= fewest) for group, count in counts.items()}
    least = min(filter(None, counts.values()), default=FEW_TO_RESAMPLE)
    if keys is None and least < FEW_TO_RESAMPLE:
        notice(
            f"With as few as {least:,} documents to resample, the 95% intervals run too narrow: "
            "expect them to cover about 89% at 100 and 92% at 300.",
            shared=True,
        )
    if resamples < 100:
        notice("Intervals from fewer than 100 resamples are rough; --bootstrap 200 is usual.", True)
    return Resampling(keys, units.by, counts)


Key = tuple[Group, int | None]  # (group, replicate); None for all documents, as they are


@dataclass(frozen=True)
class Reduced:
    topics: tuple[str, ...]
    sums: dict[Key, Sums]
    documents: Counter[Group]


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
            spare = ((0, 0), (0, 1))
            listed = None if block.listed is None else np.pad(block.listed, spare)
            documents = replace(documents, values=np.pad(block.values, spare), listed=listed)
        periods = self.evidence.rows("--within", block)
        period_of = np.zeros(len(block), np.int64)
        for number, own in enumerate(periods.values()):
            period_of[own] = number

        def sums(rows: Ints, as_they_are: bool = False) -> Sums:
            own = documents if as_they_are and len(rows) == len(block) else documents.take(rows)
            return compute.sums_of(own, self.measuring, list(periods), period_of[rows])

        found: dict[Key, Sums] = {(g, None): sums(rows, True) for g, rows in groups.items()}
        if self.resampling and block.positions is not None:
            keys = block.positions
            if self.resampling.keys is not None:
                keys = self.resampling.keys.take(keys, mode="clip")
            for replicate in range(self.evidence.bootstrap or 0):
                times = times_drawn(keys, self.evidence.seed, replicate)
                for group, rows in groups.items():
                    drawn = np.repeat(rows, times[rows])
                    if len(drawn) and self.resampling.units.get(group):
                        found[group, replicate] = sums(drawn)
        return Reduced(block.topics, found, Counter({g: len(rows) for g, rows in groups.items()}))

    def merge(self, one: Reduced, other: Reduced) -> Reduced:
        topics = one.topics
        if other.topics != topics:
            topics = tuple(dict.fromkeys(topics + other.topics))
        documents = one.documents + other.documents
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
        way_out = "Add --transpose if the topics are the rows, save sparse data as a long file"
        if why:
            way_out = f"This cannot be done on sparse data: {why}. Leave that out"
        self.limits.check("dense-nodes", topics, way_out)
        if groups > 1:
            way_out = "Use fewer or wider groups, as in --split-by year:20"
            self.limits.check("group-values", groups * max(topics**2, 1000), way_out)
        resamples = (self.evidence.bootstrap or 0) * groups
        self.limits.check("resample-values", resamples * max(topics**2, 1000), "Lower --bootstrap")


def documents_of(block: Block) -> Documents:
    weights = np.ones(len(block)) if block.weights is None else block.weights
    return Documents(block.values, block.lengths, weights, block.listed)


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
    loaded = (shard.block.values for shard in corpus.shards if isinstance(shard, LoadedShard))
    sparse = list(filter(is_sparse, loaded))
    obstacle, stay_sparse = "", False
    if sparse:
        negatives = any(values.data.min(initial=0) < 0 for values in sparse)
        obstacle = compute.sparse_obstacle(measuring, negative_edges, negatives)
        if evidence.within or evidence.bootstrap or evidence.contrast:
            obstacle = "--within, --contrast and --bootstrap keep sums for every pair of nodes"
        rows, topics = sum(v.shape[0] for v in sparse), max(v.shape[1] for v in sparse)
        nodes = rows if measuring.nodes == "documents" else topics
        thin = sum(values.nnz for values in sparse) < SPARSE_UP_TO_DENSITY * rows * topics
        too_many = topics > corpus.running.limits["dense-nodes"]
        stay_sparse = not obstacle and (too_many or (thin and nodes > SPARSE_FROM_NODES))
    if stay_sparse or measuring.nodes == "documents" or measuring.kind.transform:
        ids, scored = _in_memory(corpus, measuring, evidence, stay_sparse, dropped)
    else:
        known = {frozenset(known_topics(shard)) for shard in corpus.shards}
        open_topics = len(known) > 1 or not all(known)
        reduction = Reduction(measuring, evidence, corpus.running.limits, open_topics, resampling)
        reduction.check_size(max(map(len, known)), 1, obstacle)
        scored = _streamed(corpus, reduction, dropped)
        ids = corpus.topics
    if measuring.kind.on_shares:
        note_scaling(corpus.tally)
        bare = listed(g for g, own in scored.items() if g is not None and not own.shares.any())
        if bare:
            notice(f"No edges in group {bare}: its documents are empty or have weight 0.", True)
    if rare := len(ids) - len(dropped) - scored[None].count:
        nodes_lost = counted(rare, "node")
        notice(f"--min-count dropped {nodes_lost}; the other weights are unchanged.", True)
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
    units = resampling.units if resampling and resampling.keys is not None else {}

    def scored(group: Group) -> Scores:
        drawn = (sums.get((group, i)) for i in range(evidence.bootstrap or 0))
        (own,) = scores([sums[group, None]])
        return replace(
            own,
            ids=_among(corpus.topics, kept),
            documents=reduced.documents[group],
            replicates=partial(scores, list(filter(None, drawn))) if evidence.bootstrap else None,
            resampled=units.get(group, 0),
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
    every = (compute.scores_of(own, measuring, has_negatives) for own in sums)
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


def _in_memory(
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
    kept = without(dropped, ids, compute.frequent_nodes(documents, measuring))

    def scored(rows: Ints | None) -> Scores:
        own = documents if rows is None else documents.take(rows)
        scores = compute.in_memory_scores(
            own,
            measuring,
            corpus.running,
            kept=kept,
            stay_sparse=stay_sparse,
            has_negatives=corpus.tally.has_negatives,
        )
        return replace(scores, ids=_among(ids, kept), documents=len(own.weights))

    groups = evidence.rows("--split-by", block)
    corpus.running.limits.check("group-values", len(groups) * len(ids) * 100, "Use fewer groups")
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
