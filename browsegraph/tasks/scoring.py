"""From a corpus to scores, by whichever path suits its shape: running sums, or a held matrix."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from browsegraph.core.arrays import Ints, is_sparse
from browsegraph.core.errors import InputError, counted, listed, notice, shown
from browsegraph.measures.held import frequent_nodes, held_scores, sparse_obstacle
from browsegraph.measures.options import Measuring, is_saturated
from browsegraph.measures.scores import Scores
from browsegraph.measures.sums import Sums, scores_of
from browsegraph.read.about.conditions import in_group_order
from browsegraph.read.block import Block
from browsegraph.read.corpus import Corpus
from browsegraph.read.findings import note_scaling
from browsegraph.read.parts.part import HeldPart, known_topics
from browsegraph.read.topics import in_node_order, places
from browsegraph.tasks.totals import Comparing, Reduction, documents_of

# Below these, BLAS on dense blocks beats a sparse product.
SPARSE_FROM_NODES, SPARSE_UP_TO_DENSITY = 500, 0.1
FEW_TO_RESAMPLE = 1000


@dataclass(frozen=True)
class Scored:
    scores: Scores
    documents: int
    replicates: Callable[[], Sequence[Scores]] | None = None


@dataclass(frozen=True)
class Scoring:
    ids: Sequence[str]  # before --min-count
    kept: Ints | None
    whole: Scored
    groups: dict[str, Scored] = field(default_factory=dict)


def score(
    corpus: Corpus, measuring: Measuring, comparing: Comparing, negative_edges: bool
) -> Scoring:
    sparse = [
        p.block.values
        for p in corpus.parts
        if isinstance(p, HeldPart) and is_sparse(p.block.values)
    ]
    obstacle, stay_sparse = "", False
    if sparse:
        negatives = any(values.data.min(initial=0) < 0 for values in sparse)
        obstacle = sparse_obstacle(measuring, negative_edges, negatives)
        if comparing.within or comparing.bootstrap:
            obstacle = "--within and --bootstrap keep sums for every pair of nodes"
        rows, topics = sum(v.shape[0] for v in sparse), max(v.shape[1] for v in sparse)
        nodes = rows if measuring.nodes == "documents" else topics
        thin = sum(values.nnz for values in sparse) < SPARSE_UP_TO_DENSITY * rows * topics
        too_many = topics > corpus.running.limits["dense-nodes"]
        stay_sparse = not obstacle and (too_many or (thin and nodes > SPARSE_FROM_NODES))
    if stay_sparse or measuring.nodes == "documents" or measuring.kind.transform:
        scoring = _held(corpus, measuring, comparing, stay_sparse)
    else:
        known = {frozenset(known_topics(part)) for part in corpus.parts}
        open_topics = len(known) > 1 or not all(known)
        reduction = Reduction(measuring, comparing, corpus.running.limits, open_topics)
        reduction.check_size(max(map(len, known)), 1, obstacle)
        scoring = _streamed(corpus, reduction)
    if measuring.is_browsing:
        note_scaling(corpus.tally)
        shares = {group: own.scores.prevalence for group, own in scoring.groups.items()}
        if bare := [group for group, own in shares.items() if own is not None and not own.any()]:
            notice(f"No edges in group {listed(bare)}: its documents are empty or have weight 0.")
    if scoring.kept is not None and (dropped := len(scoring.ids) - len(scoring.kept)):
        notice(f"--min-count dropped {counted(dropped, 'node')}; the other weights are unchanged.")
    return scoring


def _streamed(corpus: Corpus, reduction: Reduction) -> Scoring:
    measuring, comparing = reduction.measuring, reduction.comparing
    totals = corpus.scan(reduction.reduce, reduction.merge, positions=bool(comparing.bootstrap))
    sums = reduction.aligned(totals, corpus.topics)
    whole, kept = sums[None, None].totals, None
    _check_mass(bool(whole["all mass"]), corpus, measuring)
    if measuring.uses_presence:
        measuring.check_presence(whole["seen"], float(whole["occupied"]))
        kept = measuring.frequent(whole["seen"]) if measuring.min_count else None
    negatives = corpus.tally.has_negatives

    def scores(own: Sums) -> Scores:
        return scores_of(own if kept is None else own.take(kept), measuring, negatives)

    units = {group: len(names) for group, names in totals.units.items()} or totals.documents

    def replicates(group: str | None) -> list[Scores]:
        found = (sums.get((group, i)) for i in range(comparing.bootstrap or 0))
        return [scores(own) for own in found if own and units[group] > 1]

    def scored(group: str | None) -> Scored:
        again = partial(replicates, group) if comparing.bootstrap else None
        return Scored(scores(sums[group, None]), totals.documents[group], again)

    names = in_group_order([group for group in totals.documents if group is not None])
    if comparing.bootstrap:
        _note_small_bootstrap(units, comparing)
    if measuring.uses_presence:
        own = {name: sums[name, None].totals for name in names}
        if full := [n for n, t in own.items() if is_saturated(t["seen"], float(t["occupied"]))]:
            notice(f"Presence tells no two topics apart in group {listed(full)}.")
    return Scoring(corpus.topics, kept, scored(None), {name: scored(name) for name in names})


def _check_mass(has_mass: bool, corpus: Corpus, measuring: Measuring) -> None:
    if measuring.is_browsing and not has_mass:
        raise InputError(
            f"{corpus.name}: every selected document is empty or has weight 0. See --where and "
            "--weight-column."
        )


def _note_small_bootstrap(units: dict[str | None, int], comparing: Comparing) -> None:
    noun = "group" if comparing.resample_by else "document"
    if lone := [group or "the corpus" for group, count in units.items() if count < 2]:
        notice(f"No intervals for {listed(lone)}: one {noun} cannot be resampled.")
    if (fewest := min(units.values())) < FEW_TO_RESAMPLE:
        what = counted(fewest, noun)
        notice(
            f"With as few as {what} to resample, the 95% intervals run too narrow: expect them "
            "to cover about 89% at 100 and 92% at 300."
        )
    if (comparing.bootstrap or 0) < 100:
        notice("Intervals from fewer than 100 resamples are rough; --bootstrap 200 is usual.")


def _held(corpus: Corpus, measuring: Measuring, comparing: Comparing, stay_sparse: bool) -> Scoring:
    by_document = measuring.nodes == "documents"
    block = corpus.whole(names=by_document)
    ids: Sequence[str] = block.topics
    if by_document:
        names = _distinct_names(block)
        ids = in_node_order(names)
        block = block if list(ids) == names else block.take(places(ids, names))
    documents = documents_of(block)
    _check_mass(bool(documents.mass.any()), corpus, measuring)
    if by_document and (weightless := int((documents.weights == 0).sum())):
        notice(f"Left {counted(weightless, 'document')} of weight 0 without edges.")
    kept = frequent_nodes(documents, measuring)

    def scored(rows: Ints | None) -> Scored:
        own = documents if rows is None else documents.take(rows)
        scores = held_scores(
            own,
            measuring,
            corpus.running,
            kept=kept,
            stay_sparse=stay_sparse,
            has_negatives=corpus.tally.has_negatives,
        )
        return Scored(scores, len(own.weights))

    groups = comparing.rows("--split-by", block)
    if groups:
        corpus.running.limits.check(
            "group-values", len(groups) * len(ids) * 100, "Use fewer groups"
        )
    return Scoring(
        ids, kept, scored(None), {g: scored(groups[g]) for g in in_group_order(list(groups))}
    )


def _distinct_names(block: Block) -> list[str]:
    """MALLET's names may repeat or be empty, and node ids may not."""
    names = block.names or []
    counts = Counter(names)
    unfit = [name for name in counts if counts[name] > 1 or not name]
    if not unfit:
        return names
    notice(
        f"Some document names are empty or repeat, such as {shown(unfit[0])}; a number was added "
        "to tell those nodes apart."
    )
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
