"""Matching other training runs to the first, and finding what recurs in them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask, ratio
from browsegraph.core.errors import InputError, Limits, counted, listed, notice, refuse_if, shown
from browsegraph.corpus.copy import Copy
from browsegraph.corpus.corpus import Corpus, has_names
from browsegraph.corpus.open import first_documents
from browsegraph.evidence.chance import against_chance
from browsegraph.evidence.observations import Observations
from browsegraph.evidence.options import Group
from browsegraph.metadata.join import NO_ROW, SEVERAL_ROWS, Metadata
from browsegraph.names.labels import Names
from browsegraph.names.words import Words
from browsegraph.read.detect.names import short_names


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
        one, other = (np.where(v > 1e-20, v, 0) for v in map(np.diag, (self.ours, self.theirs)))
        return ratio(self.across, np.sqrt(np.outer(one, other)), np.nan).clip(-1, 1)

    def of_sums(self, ours: Sequence[int], theirs: Sequence[int]) -> float:
        one = self.ours[np.ix_(ours, ours)].sum(keepdims=True)
        across = self.across[np.ix_(ours, theirs)].sum(keepdims=True)
        other = self.theirs[np.ix_(theirs, theirs)].sum(keepdims=True)
        return float(Correlations(one, across, other).each()[0, 0])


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
class TopicMatch:
    verdict: Literal["same", "split", "fused", "missing"]
    matches: tuple[int, ...]  # the counterparts, or else the nearest topic
    similarity: float  # the one that decided the verdict, unless `by_words` did
    by_words: float | None = None

    @property
    def counterparts(self) -> tuple[int, ...]:
        return self.matches if self.verdict in ("same", "split") else ()


def matches_of(
    likeness: Likeness, threshold: float, words: Likeness | None = None
) -> list[TopicMatch]:
    """For each of our topics, the first verdict that applies. A topic also recurs if its nearest
    is the same by their `words`."""
    by_words = matches_of(words, threshold) if words else None
    each = likeness.each()
    known = np.nan_to_num(each, nan=-np.inf)
    best_there = np.where(np.isnan(each).all(axis=1), -1, known.argmax(axis=1))
    best_here = np.where(np.isnan(each).all(axis=0), -1, known.argmax(axis=0))

    def match(topic: int, best: int) -> TopicMatch:
        if best < 0:
            return TopicMatch("missing", (), np.nan)
        if best_here[best] == topic and each[topic, best] >= threshold:
            return TopicMatch("same", (best,), float(each[topic, best]))
        pieces = np.flatnonzero(best_here == topic).tolist()
        if len(pieces) > 1 and (value := likeness.of_sums([topic], pieces)) >= threshold:
            return TopicMatch("split", tuple(pieces), value)
        partners = np.flatnonzero(best_there == best).tolist()
        if len(partners) > 1 and (value := likeness.of_sums(partners, [best])) >= threshold:
            return TopicMatch("fused", (best,), value)
        if by_words and (own := by_words[topic]).verdict == "same" and own.matches == (best,):
            return TopicMatch("same", (best,), float(each[topic, best]), own.similarity)
        return TopicMatch("missing", (best,), float(each[topic, best]))

    return [match(topic, best) for topic, best in enumerate(best_there.tolist())]


def agreement(likeness: Likeness) -> float:
    """The mean likeness of a topic to its best match, from both sides alike."""
    each = np.nan_to_num(likeness.each())
    return float(each.max(axis=0).mean() + each.max(axis=1).mean()) / 2


def word_likeness(ours: Sequence[Words], theirs: Sequence[Words], limits: Limits) -> RescaledDots:
    """Keys that have no weights get those of Zipf's law, by their rank."""
    known = dict.fromkeys(word for topic in (*ours, *theirs) for word in topic.words)
    vocabulary = {word: i for i, word in enumerate(known)}
    size = len(vocabulary) * (len(ours) + len(theirs))
    limits.check("held-values", 3 * size, "Export fewer words for each topic")
    weights = np.zeros((len(ours) + len(theirs), len(vocabulary)))
    for row, topic in zip(weights, (*ours, *theirs), strict=True):
        own = 1 / (5 + np.arange(len(topic.words))) if topic.weights is None else topic.weights
        np.add.at(row, np.array([vocabulary[word] for word in topic.words], int), own)
    return RescaledDots(weights[: len(ours)], weights[len(ours) :])


_SAMPLE = 4000  # documents kept of every run, to compare the others with each other
_ENOUGH, _SHUFFLES = 2000, 5  # documents that rule out chance matches; trials where there are fewer
_OTHER_WAYS = (
    "Name a column that tells them apart with --id-column, or compare the runs --by words."
)
_UNQUOTED = (
    "Put quotes around a pattern after --against: without them, all its files but the first are "
    "taken as shards of the input."
)


@dataclass(frozen=True)
class FirstRun:
    name: str
    copy: Copy
    index: Metadata  # of its documents' names
    total: int  # documents, before any selection
    numbered_from: int | None
    advice: str  # where several inputs may be several runs

    @staticmethod
    def of(corpus: Corpus) -> "FirstRun":
        copy, names = corpus.copy, _documents_of(corpus)
        total, advice = corpus.tally.documents, _UNQUOTED * (len(corpus.shards) > 1)
        for name, count in Counter(names).most_common(1):
            if count > 1:
                raise _repeated(corpus.name, name, advice)
        index = Metadata(corpus.name, {"name": names}, "name")
        return FirstRun(corpus.name, copy, index, total, _numbered_from(corpus), advice)

    @property
    def sampled(self) -> Ints:
        return np.arange(0, len(self.copy), -(-len(self.copy) // _SAMPLE))

    @property
    def sample(self) -> Floats:
        return self.copy.shares.dense(self.sampled).astype(np.float32)


@dataclass(frozen=True)
class OtherRun:
    copy: Copy  # the first run's documents, weights and metadata, with this run's shares
    shared: Mask  # the documents that it has
    likeness: Correlations
    sample: Floats  # NaN for the documents that it lacks


def _documents_of(corpus: Corpus) -> list[str]:
    copy = corpus.copy
    corpus.running.limits.check("dense-nodes", len(copy.topics), "Compare runs with fewer topics")
    return [name for some in copy.cells() for name in some]


def lined_up(first: FirstRun, corpus: Corpus) -> OtherRun:
    own, names = corpus.copy, _documents_of(corpus)
    rows = np.array([first.index.row_of(name) for name in names], np.int64)
    if SEVERAL_ROWS in rows:
        name = names[int(np.argmax(rows == SEVERAL_ROWS))]
        raise InputError(f"Document {shown(name)} matches several in {first.name}. {_OTHER_WAYS}")
    lost = tuple(names[i] for i in np.flatnonzero(rows == NO_ROW)[:3].tolist())
    _check_join(first, corpus, rows[rows >= 0], lost)
    at = np.full(len(first.copy), -1)
    at[rows[rows >= 0]] = own.shares.places[rows >= 0]
    shares, shared = replace(own.shares, places=at), at >= 0

    def both(some: Ints) -> Floats:
        return np.hstack([first.copy.shares.dense(some), shares.dense(some)])

    batches, count = shares.batches(np.flatnonzero(shared)), len(first.copy.topics)
    origin = both(batches[0][:1])  # so that a constant topic has no variance at all
    products, sums = np.zeros((origin.size,) * 2), np.zeros(origin.size)
    for some in batches:
        values = both(some) - origin
        products, sums = products + values.T @ values, sums + values.sum(axis=0)
    products -= np.outer(sums, sums) / shared.sum()
    ours, theirs = slice(count), slice(count, None)
    sample = np.full((len(first.sampled), len(own.topics)), np.nan, np.float32)
    sample[shared[first.sampled]] = shares.dense(first.sampled[shared[first.sampled]])
    likeness = Correlations(products[ours, ours], products[ours, theirs], products[theirs, theirs])
    return OtherRun(replace(first.copy, shares=shares), shared, likeness, sample)


def correlations_of(one: Floats, other: Floats) -> Correlations:
    """Between two runs' samples, over the documents that both have."""
    both = ~np.isnan(one[:, 0] + other[:, 0])
    x, y = (own - ratio(own.sum(axis=0), len(own)) for own in (one[both], other[both]))
    return Correlations(x.T @ x, x.T @ y, y.T @ y)


def note_chance_matches(first: FirstRun, sample: Floats, threshold: float) -> None:
    """Among few documents, two topics that peak in the same one correlate by accident."""
    shared = np.flatnonzero(~np.isnan(sample[:, 0]))
    if not 0 < len(shared) * len(first.copy) <= _ENOUGH * len(sample):
        return
    random, ours = np.random.default_rng(0), first.sample[shared]
    shuffled = (correlations_of(ours, sample[random.permutation(shared)]) for _ in range(_SHUFFLES))
    found = sum(bool(m.counterparts) for own in shuffled for m in matches_of(own, threshold))
    if (count := found / _SHUFFLES) >= max(1, 0.05 * len(first.copy.topics)):
        notice(
            f"With only {counted(len(shared), 'document')} to go by, about {count:.0f} of the "
            f"{len(first.copy.topics):,} topics would recur by chance: as many do with the "
            "documents shuffled. Raise --match, use more documents, or compare --by words.",
            shared=True,
        )


def _check_join(first: FirstRun, corpus: Corpus, rows: Ints, lost: tuple[str, ...]) -> None:
    names, total = first.index.columns["name"], corpus.tally.documents
    times = np.bincount(rows, minlength=len(names))
    if times.max() > 1:
        raise _repeated(corpus.name, names[int(times.argmax())])
    lacking = [names[row] for row in np.flatnonzero(times == 0).tolist()]
    is_named, selected = all(map(has_names, corpus.shards)), len(names) < first.total
    if not (first.copy.is_named or is_named) and total != first.total:
        raise InputError(
            f"{first.name} has {counted(first.total, 'document')} and {corpus.name} has {total:,}, "
            "and neither names them. "
            + (first.advice or "Export both with the documents' names, or compare --by words.")
        )
    if first.copy.is_named != is_named and (total != first.total or lacking):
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
    starts = {first.numbered_from, _numbered_from(corpus)}
    if total == first.total and (is_shifted or starts == {0, 1}):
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
            * lacks_zero,
            shared=f"Another run shares {len(rows):,} of the {counted(len(names), 'document')}.",
        )


def _numbered_from(corpus: Corpus) -> int | None:
    """Where the documents' names merely count the rows."""
    request = replace(corpus.request, names=True)
    first = first_documents(corpus.shards[0], request, corpus.running.limits)
    names = first and first.names
    starts = (n for n in (0, 1) if names and names == [str(n + i) for i in range(len(names))])
    return next(starts, None)


def _repeated(run: str, name: str, advice: str = "") -> InputError:
    return InputError(
        f"{run} has more than one document called {shown(name)}, so the runs cannot be paired by "
        f"name. {advice or _OTHER_WAYS}"
    )


def recurrence(matches: Sequence[TopicMatch]) -> float:
    return sum(bool(match.counterparts) for match in matches) / len(matches)


def replicated(matches: Sequence[TopicMatch], passes: Mask) -> Floats:
    """For each pair of our topics, whether some pair of their counterparts passes in another run.

    It is 1 or 0, or NaN where a topic has no counterpart.
    """
    counterparts = np.zeros((len(matches), len(passes)))
    for row, match in zip(counterparts, matches, strict=True):
        row[list(match.counterparts)] = 1
    recurs = counterparts.any(axis=1)
    found: Floats = np.sign(counterparts @ passes @ counterparts.T)
    found[~np.outer(recurs, recurs)] = np.nan
    np.fill_diagonal(found, np.nan)
    return found


def as_one_topic(matches: Sequence[TopicMatch]) -> Mask:
    """Which pairs of our topics are a single topic in another run.

    Both have that topic as their best match, and together they resemble it more than either does
    alone.
    """
    alone = {match.matches: match.similarity for match in matches if match.verdict == "same"}
    fused_into = {
        match.matches
        for match in matches
        if match.verdict == "fused" and match.similarity > alone.get(match.matches, 0)
    }
    whole = np.array([m.matches[0] if m.matches in fused_into else -1 for m in matches])
    is_one = (whole[:, None] == whole) & (whole >= 0)
    np.fill_diagonal(is_one, False)
    return np.asarray(is_one)


@dataclass(frozen=True)
class Compared:
    """Another run, and what became of each of the first run's topics in it."""

    name: str
    ids: Sequence[str]
    names: Names
    matches: Sequence[TopicMatch]
    lined_up: OtherRun | None = None
    dropped: frozenset[str] = frozenset()

    @property
    def labels(self) -> Sequence[str]:
        return self.names.labels or self.ids

    def ids_of(self, match: TopicMatch) -> str:
        return "+".join(self.ids[topic] for topic in match.matches)

    def in_words(self, match: TopicMatch, threshold: float) -> str:
        topic = f"its topic {self.ids_of(match)}"
        return in_words(match.verdict, topic, match.similarity, match.by_words, threshold)


@dataclass(frozen=True)
class Replication:
    runs: int
    pairs: dict[Group, dict[str, Floats]]  # the edge columns `replication` and `runs_as_one`
    recurrence: Floats  # the share of the runs that have each topic
    sentences: list[list[str]]  # for each topic, what became of it in each run
    by_words: bool  # whether words decided any match


def replication(
    runs: Iterable[Compared],
    observations: Mapping[Group, Observations],
    level: float,
    threshold: float,
    threads: int,
) -> Replication:
    """Give each run the first one's test, on the same documents in the same order.

    A pair's replication is the share of all the runs in which it passes. It is NaN if no run has
    both its topics.
    """
    found_in: dict[Group, list[Floats]] = {group: [] for group in observations}
    names, matches, texts = [], [], []
    for run in runs:
        assert run.lined_up is not None
        for group, observed in observations.items():
            there = observed.in_another_run(run.lined_up.copy, run.lined_up.shared)
            chance = against_chance(there, None, threads)
            refuse_if(
                chance.untested and group is None,
                f"--against tests each edge in {run.name}, and cannot: {chance.untested}.",
            )
            if not chance.untested:
                found_in[group].append(replicated(run.matches, chance.columns["q"] <= level))
        names.append(run.name)
        matches.append(run.matches)
        texts.append([run.in_words(match, threshold) for match in run.matches])

    runs_as_one = np.sum([as_one_topic(of_run) for of_run in matches], axis=0, dtype=float)
    pairs = {}
    for group, found in found_in.items():
        by_run = np.reshape(found, (-1, *runs_as_one.shape))
        share = np.nansum(by_run, axis=0) / len(names)
        share[np.isnan(by_run).all(axis=0)] = np.nan
        pairs[group] = {"replication": share, "runs_as_one": runs_as_one}
    names = short_names(names)
    return Replication(
        runs=len(names),
        pairs=pairs,
        recurrence=np.array([recurrence(of_topic) for of_topic in zip(*matches, strict=True)]),
        sentences=[
            [f"{name}: {text}" for name, text in zip(names, of_topic, strict=True)]
            for of_topic in zip(*texts, strict=True)
        ],
        by_words=any(match.by_words for of_run in matches for match in of_run),
    )


def in_words(
    verdict: str, match: str, similarity: float | None, by_words: float | None, threshold: float
) -> str:
    """`match` names the other run's topic, or several joined by +."""
    if similarity is None or np.isnan(similarity):
        return "missing"
    phrase = {"same": "same as", "missing": "missing; nearest is"}.get(verdict, f"{verdict} into")
    # 0.696 must not read as the 0.70 that it falls short of.
    value = min(similarity, threshold - 0.01) if similarity < threshold else similarity
    figures = f"{value:.2f}" + (f", but {by_words:.2f} by words" if by_words else "")
    taken = ", which is nearer another" * (verdict == "missing" and similarity >= threshold)
    return f"{phrase} {match} ({figures}){taken}"
