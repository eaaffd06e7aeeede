"""Matching other training runs to the first, and finding what recurs in them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Protocol, TypeAlias

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask, dense, ratio
from browsegraph.core.errors import InputError, counted, listed, notice, shown
from browsegraph.corpus.corpus import Corpus, has_names
from browsegraph.corpus.open import first_documents
from browsegraph.evidence.chance import ChanceReduction, ChanceSums, ChanceTest
from browsegraph.metadata.join import NO_ROW, SEVERAL_ROWS, Metadata
from browsegraph.read.block import Block, places

# --- What became of each topic of one training run in another.


class Likeness(Protocol):
    """How alike the topics of two runs are: ours in the rows, and theirs in the columns."""

    def each(self) -> Floats:
        """NaN where either topic is unused."""

    def of_sums(self, ours: Sequence[int], theirs: Sequence[int]) -> float: ...


@dataclass(frozen=True)
class Correlations:
    """Pearson's, from the covariances of the topics' shares over the same documents."""

    ours: Floats
    across: Floats
    theirs: Floats

    def each(self) -> Floats:
        one, other = (
            np.where(m.diagonal() > 1e-20, m.diagonal(), 0) for m in (self.ours, self.theirs)
        )
        return ratio(self.across, np.sqrt(np.outer(one, other)), np.nan).clip(-1, 1)

    def of_sums(self, ours: Sequence[int], theirs: Sequence[int]) -> float:
        sums = (
            np.array([[matrix[np.ix_(rows, columns)].sum()]])
            for matrix, rows, columns in (
                (self.ours, ours, ours),
                (self.across, ours, theirs),
                (self.theirs, theirs, theirs),
            )
        )
        return float(Correlations(*sums).each()[0, 0])


@dataclass(frozen=True)
class RescaledDots:
    """Of topics × words weights (Chuang, Gupta, Manning and Heer, 2013).

    (x·y − least) / (most − least): most with both sorted the same way, and least opposite ways.
    """

    ours: Floats
    theirs: Floats

    def each(self) -> Floats:
        one, other = np.sort(self.ours, axis=1), np.sort(self.theirs, axis=1)
        most, least = one @ other.T, one @ np.ascontiguousarray(other[:, ::-1]).T
        return ratio(self.ours @ self.theirs.T - least, most - least, np.nan).clip(0, 1)

    def of_sums(self, ours: Sequence[int], theirs: Sequence[int]) -> float:
        one, other = self.ours[list(ours)].sum(axis=0), self.theirs[list(theirs)].sum(axis=0)
        return float(RescaledDots(one[None], other[None]).each()[0, 0])


@dataclass(frozen=True)
class Fate:
    verdict: Literal["same", "split", "fused", "missing"]
    matches: tuple[int, ...]  # the counterparts, or else the nearest topic
    similarity: float  # the one that decided the verdict

    @property
    def counterparts(self) -> tuple[int, ...]:
        return self.matches if self.verdict in ("same", "split") else ()


def fates_of(likeness: Likeness, threshold: float) -> list[Fate]:
    """For each of our topics, the first verdict that applies."""
    each = likeness.each()
    known = np.nan_to_num(each, nan=-np.inf)
    best_there = np.where(np.isnan(each).all(axis=1), -1, known.argmax(axis=1))
    best_here = np.where(np.isnan(each).all(axis=0), -1, known.argmax(axis=0))

    def fate(topic: int, best: int) -> Fate:
        if best < 0:
            return Fate("missing", (), np.nan)
        if best_here[best] == topic and each[topic, best] >= threshold:
            return Fate("same", (best,), float(each[topic, best]))
        pieces = np.flatnonzero(best_here == topic).tolist()
        if len(pieces) > 1 and (value := likeness.of_sums([topic], pieces)) >= threshold:
            return Fate("split", tuple(pieces), value)
        partners = np.flatnonzero(best_there == best).tolist()
        if len(partners) > 1 and (value := likeness.of_sums(partners, [best])) >= threshold:
            return Fate("fused", (best,), value)
        return Fate("missing", (best,), float(each[topic, best]))

    return [fate(topic, best) for topic, best in enumerate(best_there.tolist())]


def agreement(likeness: Likeness) -> float:
    """The mean likeness of a topic to its best match, from both sides alike."""
    each = np.nan_to_num(likeness.each())
    return float(each.max(axis=0).mean() + each.max(axis=1).mean()) / 2


# --- Matching another training run to the first through their documents.
#
# The first run is held, and each other one streams past it, so memory does not grow with their
# number.


_SAMPLE = 4000  # documents kept of every run, to compare the others with each other
_ENOUGH, _SHUFFLES = 2000, 5  # documents that rule out chance matches; trials where there are fewer
_OTHER_WAYS = (
    "Name a column that tells them apart with --id-column, or compare the runs --by words."
)


@dataclass(frozen=True)
class FirstRun:
    name: str
    topics: tuple[str, ...]
    centred: Floats  # θ, less each topic's mean
    documents: Block  # their names, metadata and weights, without values
    index: Metadata
    is_named: bool
    total: int  # documents, before any selection
    numbered_from: int | None

    @staticmethod
    def of(corpus: Corpus) -> "FirstRun":
        block, limits = corpus.whole(names=True), corpus.running.limits
        limits.check("dense-nodes", len(block.topics), "Compare runs with fewer topics")
        way_out = "The first run is held in memory. Keep fewer documents with --where"
        limits.check("held-values", len(block) * len(block.topics), way_out)
        block = block if block.lengths.all() else block.take(np.flatnonzero(block.lengths))
        names = block.names or []
        for name, count in Counter(names).most_common(1):
            if count > 1:
                raise _repeated(corpus.name, name)
        theta = dense(block.values)
        theta /= block.lengths[:, None]
        theta -= theta.mean(axis=0)
        return FirstRun(
            corpus.name,
            block.topics,
            theta,
            replace(block, values=np.zeros((len(block), 0)), topics=()),
            Metadata(corpus.name, {"name": names}, "name"),
            all(map(has_names, corpus.shards)),
            corpus.tally.documents,
            _numbered_from(corpus),
        )

    @property
    def step(self) -> int:
        """Every so many documents are in the sample."""
        return -(-len(self.centred) // _SAMPLE)

    @property
    def sample(self) -> Floats:
        return self.centred[:: self.step].astype(np.float32)


@dataclass(frozen=True)
class _Sums:
    """x is a document's row in the first run, and y its row in this one, after a 1."""

    topics: tuple[str, ...]
    xy: Floats
    yy: Floats
    rows: list[Ints]  # of the first run, that this one's documents were matched to
    lost: tuple[str, ...]  # some that were not
    sampled: list[tuple[Ints, tuple[str, ...], Floats]]
    chance: ChanceSums | None

    def over(self, topics: tuple[str, ...]) -> "_Sums":
        if topics == self.topics:
            return self
        at = np.append(0, 1 + places(topics, self.topics))
        xy, yy = np.pad(self.xy, ((0, 0), (0, 1)))[:, at], np.pad(self.yy, (0, 1))[np.ix_(at, at)]
        return replace(self, topics=topics, xy=xy, yy=yy)


def _reduce(first: FirstRun, test: ChanceReduction | None, block: Block) -> _Sums:
    names = block.names or []
    rows = np.array([first.index.row_of(name) for name in names], np.int64)
    if SEVERAL_ROWS in rows:
        name = names[int(np.argmax(rows == SEVERAL_ROWS))]
        raise InputError(f"Document {shown(name)} matches several in {first.name}. {_OTHER_WAYS}")
    lost = tuple(names[i] for i in np.flatnonzero(rows == NO_ROW)[:3].tolist())
    own = np.flatnonzero((rows >= 0) & (block.lengths > 0))
    rows, y = rows[own], np.ones((len(own), len(block.topics) + 1))
    np.divide(block.values[own], block.lengths[own, None], out=y[:, 1:])
    chance = None
    if test:  # with the first run's metadata, so that its selection and groups hold here too
        chance = test.reduce(
            replace(first.documents.take(rows), values=y[:, 1:], topics=block.topics)
        )
    sampled = rows % first.step == 0
    sample = (rows[sampled] // first.step, block.topics, y[sampled, 1:].astype(np.float32))
    return _Sums(block.topics, first.centred[rows].T @ y, y.T @ y, [rows], lost, [sample], chance)


def _merge(test: ChanceReduction | None, one: _Sums, other: _Sums) -> _Sums:
    topics = tuple(dict.fromkeys(one.topics + other.topics))
    one, other = one.over(topics), other.over(topics)
    return _Sums(
        topics,
        one.xy + other.xy,
        one.yy + other.yy,
        one.rows + other.rows,
        (one.lost + other.lost)[:3],
        one.sampled + other.sampled,
        test.merge(one.chance, other.chance) if test and one.chance and other.chance else None,
    )


def match_run(
    first: FirstRun, corpus: Corpus, test: ChanceTest | None = None
) -> tuple[Correlations, Floats]:
    """The correlations with `corpus.topics`, and this run's sample, NaN for documents it lacks.

    The sums of `test` are taken in the same pass.
    """
    reduction = test.reduction if test else None
    corpus.running.limits.check(
        "dense-nodes", len(corpus.layout.topics), "Compare runs with fewer topics"
    )
    sums = corpus.scan(partial(_reduce, first, reduction), partial(_merge, reduction), names=True)
    sums, rows = sums.over(corpus.topics), np.concatenate(sums.rows)
    _check_join(first, corpus, rows, sums.lost)
    if test:
        test.sums = sums.chance
    x = first.centred if len(rows) == len(first.centred) else first.centred[np.sort(rows)]
    count, x_sums, y_sums = len(rows), sums.xy[:, 0], sums.yy[0, 1:]
    theirs = sums.yy[1:, 1:] - np.outer(y_sums, y_sums) / count
    theirs[:, theirs.diagonal() < 1e-10 * sums.yy.diagonal()[1:]] = 0  # constant, but for rounding
    correlations = Correlations(
        x.T @ x - np.outer(x_sums, x_sums) / count,
        sums.xy[:, 1:] - np.outer(x_sums, y_sums) / count,
        theirs,
    )
    sample = np.full((len(first.centred[:: first.step]), len(corpus.topics)), np.nan, np.float32)
    for at, topics, values in sums.sampled:
        sample[at] = np.pad(values, ((0, 0), (0, 1)))[:, places(corpus.topics, topics)]
    return correlations, sample


def correlations_of(one: Floats, other: Floats) -> Correlations:
    """Between two runs' samples, over the documents that both have."""
    both = ~np.isnan(one[:, 0] + other[:, 0])
    x, y = (own - ratio(own.sum(axis=0), len(own)) for own in (one[both], other[both]))
    return Correlations(x.T @ x, x.T @ y, y.T @ y)


def note_chance_matches(first: FirstRun, sample: Floats, threshold: float) -> None:
    """Among few documents, two topics that peak in the same one correlate by accident."""
    shared = np.flatnonzero(~np.isnan(sample[:, 0]))
    if not 0 < len(shared) * first.step <= _ENOUGH:
        return
    random, ours = np.random.default_rng(0), first.sample[shared]
    shuffled = (correlations_of(ours, sample[random.permutation(shared)]) for _ in range(_SHUFFLES))
    found = sum(bool(f.counterparts) for own in shuffled for f in fates_of(own, threshold))
    if (count := found / _SHUFFLES) >= max(1, 0.05 * len(first.topics)):
        notice(
            f"With only {counted(len(shared), 'document')} to go by, about {count:.0f} of the "
            f"{len(first.topics):,} topics would recur by chance: as many do with the documents "
            "shuffled. Raise --match, use more documents, or compare --by words."
        )


def _check_join(first: FirstRun, corpus: Corpus, rows: Ints, lost: tuple[str, ...]) -> None:
    names, total = first.documents.names or [], corpus.tally.documents
    times = np.bincount(rows, minlength=len(names))
    if times.max() > 1:
        raise _repeated(corpus.name, names[int(times.argmax())])
    lacking = [names[row] for row in np.flatnonzero(times == 0).tolist()]
    is_named, selected = all(map(has_names, corpus.shards)), len(names) < first.total
    if not (first.is_named or is_named) and total != first.total:
        raise InputError(
            f"{first.name} has {counted(first.total, 'document')} and {corpus.name} has {total:,}, "
            "and neither names them. Export both with the documents' names, or compare --by words."
        )
    if first.is_named != is_named and (total != first.total or lacking):
        named, bare = (corpus.name, first.name) if is_named else (first.name, corpus.name)
        raise InputError(
            f"{named} names its documents and {bare} does not, so they cannot be paired. Export "
            "both with names, or both without in the same order, or compare --by words."
        )
    if len(rows) < 3:
        raise InputError(
            f"{corpus.name} shares {counted(len(rows), 'document')} with {first.name}: it has "
            f"{listed(lost) or 'no others'}, against {listed(names[:3])}. Choose the column of "
            "names with --id-column; for models of different documents, use compare --by words."
        )
    # In whatever order: one has 0 to itself, and the other the number after the last.
    ends = [] if selected else [*lacking, *lost]
    lacks_zero = "0" in ends and all(map(str.isdecimal, names))
    is_shifted = lacks_zero and sorted(ends) == ["0", str(total)]
    if total == first.total and (
        is_shifted or {first.numbered_from, _numbered_from(corpus)} == {0, 1}
    ):
        raise InputError(
            f"One of {first.name} and {corpus.name} numbers its documents from 0 and the other "
            "from 1, so each would be paired with its neighbour. Number them alike."
        )
    extra = 0 if selected else total - corpus.tally.empty - len(rows)
    others = f", and has {extra:,} others" if extra else ""
    if lacking or extra:
        notice(
            f"{corpus.name} shares {len(rows):,} of the {counted(len(names), 'document')} of "
            f"{first.name}{others}; only the shared ones were compared."
            + " Only one has a document 0: check that both count from the same number."
            * lacks_zero
        )


def _numbered_from(corpus: Corpus) -> int | None:
    """Where the documents' names merely count the rows."""
    wanted = replace(corpus.wanted, names=True)
    first = first_documents(corpus.shards[0], wanted, corpus.running.limits)
    names = first and first.names
    return next(
        (n for n in (0, 1) if names and names == [str(n + i) for i in range(len(names))]), None
    )


def _repeated(run: str, name: str) -> InputError:
    return InputError(
        f"{run} has more than one document called {shown(name)}, so the runs cannot be paired by "
        f"name. {_OTHER_WAYS}"
    )


# --- Which topics and edges other training runs show too.


# Of one topic: the share of other runs that have it, and a sentence for each run.
Fates: TypeAlias = tuple[float, list[str]]


def recurrence(fates: Sequence[Fate]) -> float:
    return sum(bool(fate.counterparts) for fate in fates) / len(fates)


def replicated(fates: Sequence[Fate], passes: Mask) -> Floats:
    """1 for each pair of our topics of which some pair of counterparts passes in the other run."""
    counterparts = np.zeros((len(fates), len(passes)))
    for own, fate in zip(counterparts, fates, strict=True):
        own[list(fate.counterparts)] = 1
    found: Floats = np.sign(counterparts @ passes @ counterparts.T)
    np.fill_diagonal(found, np.nan)
    return found


def in_words(verdict: str, match: str, similarity: float | None) -> str:
    """`match` names the other run's topic, or several joined by +."""
    if similarity is None or np.isnan(similarity):
        return "missing"
    phrase = {
        "same": "same as",
        "split": "split into",
        "fused": "fused into",
        "missing": "missing; nearest is",
    }
    return f"{phrase[verdict]} {match} ({similarity:.2f})"
