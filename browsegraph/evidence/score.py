"""From a corpus to scores for the whole, for each group and for each resample."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import exp, factorial
from typing import Any

import numpy as np

from browsegraph.core.arrays import Array, Floats, Ints, is_sparse, ratio
from browsegraph.core.errors import InputError, Limits, counted, listed, notice, refuse_if, shown
from browsegraph.corpus.corpus import Corpus, note_scaling
from browsegraph.evidence.chance import ChanceTest
from browsegraph.evidence.options import EvidenceOptions, Group
from browsegraph.measures.in_memory import frequent_nodes, in_memory_scores, sparse_obstacle
from browsegraph.measures.registry import MeasureOptions, is_saturated
from browsegraph.measures.scores import Scores
from browsegraph.measures.streamed import Documents, Sums, scores_of, sums_of
from browsegraph.metadata.conditions import BLANK_GROUP, in_group_order
from browsegraph.read.block import Block, in_node_order, places
from browsegraph.read.shards import LoadedShard, known_topics

# --- The Poisson bootstrap: how often each document is drawn, and intervals from the replicates.


MOST_STRETCH = 10
_POISSON = np.cumsum([exp(-1) / factorial(count) for count in range(17)])


def _mixed(keys: Array) -> Array:
    """The SplitMix64 finaliser: keys that differ in one bit give unrelated numbers."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(keys ^ (keys >> np.uint64(31)))


def keys_of(names: list[str]) -> Array:
    from hashlib import blake2b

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


# --- Reducing blocks to the sums of the whole corpus, of each group and of each resample.


Key = tuple[Group, int | None]  # (group, replicate); None for all documents, as they are
MANY_UNITS = 5000  # enough to know that the bootstrap has no shortage of them


@dataclass(frozen=True)
class Reduced:
    topics: tuple[str, ...]
    sums: dict[Key, Sums]
    documents: dict[Group, int]
    units: dict[Group, frozenset[str]]  # some of each group's --resample-by groups


@dataclass(frozen=True)
class Reduction:
    """Where blocks list only the topics that occur in them (`open_topics`), each gets one more
    column, of zeros. Its sums stand in for any topic that the block lacks."""

    measuring: MeasureOptions
    evidence: EvidenceOptions
    limits: Limits
    open_topics: bool

    def reduce(self, block: Block) -> Reduced:
        block = self.evidence.compared(block)
        if not len(block):
            return Reduced(block.topics, {}, {}, {})
        groups: dict[Group, Ints | None] = {None: None}
        groups.update(self.evidence.rows("--split-by", block).items())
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

        def sums(rows: Ints | None) -> Sums:
            if rows is None:
                return sums_of(documents, self.measuring, list(periods), period_of)
            return sums_of(documents.take(rows), self.measuring, list(periods), period_of[rows])

        found: dict[Key, Sums] = {(group, None): sums(rows) for group, rows in groups.items()}
        everyone = np.arange(len(block))
        members = {group: everyone if rows is None else rows for group, rows in groups.items()}
        units = {}
        if self.evidence.bootstrap:
            keys, labels = self._units(block)
            units = {g: frozenset(labels[i] for i in own) for g, own in members.items() if labels}
            for replicate in range(self.evidence.bootstrap):
                times = times_drawn(keys, self.evidence.seed, replicate)
                for group, rows in members.items():
                    if len(drawn := np.repeat(rows, times[rows])):
                        found[group, replicate] = sums(drawn)
        return Reduced(block.topics, found, {g: len(rows) for g, rows in members.items()}, units)

    def _units(self, block: Block) -> tuple[Ints, list[str]]:
        """The key that each document is drawn by, and its --resample-by group if there are any."""
        assert block.positions is not None
        grouping = self.evidence.groupings.get("--resample-by")
        if grouping is None:
            return block.positions, []
        grouping = grouping.among(block.columns)
        pairs = zip(grouping.labels(block.columns[grouping.column]), block.positions, strict=True)
        # Documents with no value have nothing in common, so each is a unit of its own.
        labels = [f"\0{at}" if label == BLANK_GROUP else label for label, at in pairs]
        return keys_of(labels), labels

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
        units = dict(one.units)
        for group, names in other.units.items():
            known = units.get(group, frozenset())
            units[group] = known | names if len(known) < MANY_UNITS else known
        return Reduced(topics, sums, documents, units)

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


# --- From a corpus to scores, by whichever path suits its shape: running sums, or a held matrix.


# Below these, BLAS on dense blocks beats a sparse product.
SPARSE_FROM_NODES, SPARSE_UP_TO_DENSITY = 500, 0.1
FEW_TO_RESAMPLE = 1000


def score(
    corpus: Corpus,
    measuring: MeasureOptions,
    evidence: EvidenceOptions,
    negative_edges: bool = False,
    test: ChanceTest | None = None,
    test_now: bool = True,
    dropped: Collection[str] = (),
) -> tuple[Sequence[str], dict[Group, Scores]]:
    """Every node's id, also of those that the scores leave out, and each group's scores.

    With `test_now`, the sums of `test` are taken in the same pass as any other running sums.
    """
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
    if test and stay_sparse:
        test.obstacle = test.obstacle or "large sparse input is scored only for the pairs that meet"
    if stay_sparse or measuring.nodes == "documents" or measuring.kind.transform:
        ids, scored = _held(corpus, measuring, evidence, stay_sparse, dropped)
    else:
        known = {frozenset(known_topics(shard)) for shard in corpus.shards}
        open_topics = len(known) > 1 or not all(known)
        reduction = Reduction(measuring, evidence, corpus.running.limits, open_topics)
        reduction.check_size(max(map(len, known)), 1, obstacle)
        scored = _streamed(corpus, reduction, test if test_now else None, dropped)
        ids = corpus.topics
    if measuring.kind.on_shares:
        note_scaling(corpus.tally)
        shares = {group: own.shares for group, own in scored.items() if group is not None}
        if bare := [group for group, own in shares.items() if not own.any()]:
            notice(f"No edges in group {listed(bare)}: its documents are empty or have weight 0.")
    if rare := len(ids) - len(dropped) - scored[None].count:
        notice(f"--min-count dropped {counted(rare, 'node')}; the other weights are unchanged.")
    return ids, scored


def _streamed(
    corpus: Corpus, reduction: Reduction, test: ChanceTest | None, dropped: Collection[str]
) -> dict[Group, Scores]:
    measuring, evidence = reduction.measuring, reduction.evidence
    contrasted: dict[str, Floats] = {}
    one_sided: frozenset[str] = frozenset()
    if evidence.contrast:
        from browsegraph.evidence.contrast import contrast

        contrasted, one_sided = contrast(corpus, evidence)
    reductions = [reduction, *([test.reduction] if test else [])]
    reduced, *tested = corpus.scan(
        partial(_reduce_each, reductions),
        partial(_merge_each, reductions),
        positions=bool(evidence.bootstrap),
    )
    if test:
        (test.sums,) = tested
    sums = reduction.aligned(reduced, corpus.topics)
    whole, kept = sums[None, None].margins, None
    _check_mass(bool(whole["all mass"]), corpus, measuring)
    if measuring.uses_presence:
        measuring.check_presence(whole["seen"], float(whole["occupied"]))
        kept = measuring.frequent(whole["seen"])
    kept = without(dropped, corpus.topics, kept)
    units = {group: len(names) for group, names in reduced.units.items()} or reduced.documents
    scores = partial(_scores_of_each, measuring, kept, corpus.tally.has_negatives)

    def scored(group: Group) -> Scores:
        drawn = (sums.get((group, i)) for i in range(evidence.bootstrap or 0))
        resampled = [own for own in drawn if own and units[group] > 1]
        (own,) = scores([sums[group, None]])
        at = np.ix_(*[np.arange(len(corpus.topics)) if kept is None else kept] * 2)
        return replace(
            own,
            pairs=own.pairs | {name: values[at] for name, values in contrasted.items()},
            ids=_among(corpus.topics, kept),
            documents=reduced.documents[group],
            one_sided=one_sided,
            replicates=partial(scores, resampled) if evidence.bootstrap else None,
        )

    names = in_group_order([group for group in reduced.documents if group is not None])
    if evidence.bootstrap:
        _note_small_bootstrap(units, evidence)
    if measuring.uses_presence:
        own = {name: sums[name, None].margins for name in names}
        if full := [n for n, t in own.items() if is_saturated(t["seen"], float(t["occupied"]))]:
            notice(f"Presence tells no two topics apart in group {listed(full)}.")
    return {group: scored(group) for group in (None, *names)}


def _reduce_each(reductions: Sequence[Any], block: Block) -> list[Any]:
    return [reduction.reduce(block) for reduction in reductions]


def _merge_each(reductions: Sequence[Any], one: list[Any], other: list[Any]) -> list[Any]:
    return [own.merge(*two) for own, *two in zip(reductions, one, other, strict=True)]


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


def _note_small_bootstrap(units: dict[Group, int], evidence: EvidenceOptions) -> None:
    noun = "group" if evidence.resample_by else "document"
    if lone := [group or "the corpus" for group, count in units.items() if count < 2]:
        notice(f"No intervals for {listed(lone)}: one {noun} cannot be resampled.")
    if (fewest := min(units.values())) < FEW_TO_RESAMPLE:
        what = counted(fewest, noun)
        notice(
            f"With as few as {what} to resample, the 95% intervals run too narrow: expect them "
            "to cover about 89% at 100 and 92% at 300."
        )
    if (evidence.bootstrap or 0) < 100:
        notice("Intervals from fewer than 100 resamples are rough; --bootstrap 200 is usual.")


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
        notice(f"Left {counted(weightless, 'document')} of weight 0 without edges.")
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
