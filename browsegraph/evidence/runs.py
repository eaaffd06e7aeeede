"""Matching other training runs to the first, and finding what recurs in them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask, ratio
from browsegraph.core.document_names import short_names
from browsegraph.core.errors import InputError, notice, refuse_if
from browsegraph.core.limits import Limits
from browsegraph.core.text import counted, listed, shown
from browsegraph.corpus.copy import Copy, Shares
from browsegraph.corpus.corpus import Corpus, has_names
from browsegraph.corpus.open import first_documents
from browsegraph.evidence.chance import against_chance
from browsegraph.evidence.observations import Observations
from browsegraph.evidence.options import Group
from browsegraph.metadata.join import NO_ROW, SEVERAL_ROWS, Metadata
from browsegraph.names.labels import Names
from browsegraph.names.words import Words


class Likeness(Protocol):
    """How alike the topics of two runs are: ours in the rows, and theirs in the columns."""

    def each(self) -> Floats:
        """The likeness of each of our topics to each of theirs. It is NaN for an unused topic."""

    def of_sums(self, ours: Sequence[int], theirs: Sequence[int]) -> float:
        """The likeness of these topics of ours, added together, to those of theirs."""


@dataclass(frozen=True)
class Correlations:
    """Pearson's correlation, from the covariances of the shares over the same documents."""

    ours: Floats
    across: Floats
    theirs: Floats

    def each(self) -> Floats:
        variances = np.diag(self.ours), np.diag(self.theirs)
        ours, theirs = (np.where(variance > 1e-20, variance, 0) for variance in variances)
        return ratio(self.across, np.sqrt(np.outer(ours, theirs)), np.nan).clip(-1, 1)

    def of_sums(self, ours: Sequence[int], theirs: Sequence[int]) -> float:
        of_sums = Correlations(
            ours=self.ours[np.ix_(ours, ours)].sum(keepdims=True),
            across=self.across[np.ix_(ours, theirs)].sum(keepdims=True),
            theirs=self.theirs[np.ix_(theirs, theirs)].sum(keepdims=True),
        )
        return float(of_sums.each().item())


@dataclass(frozen=True)
class RescaledDots:
    """The rescaled dot product of two topics' word weights (Chuang and others, 2013).

    (x·y − least) / (most − least): most with both sorted the same way, and least opposite ways.
    """

    ours: Floats
    theirs: Floats

    def each(self) -> Floats:
        ours, theirs = np.sort(self.ours, axis=1), np.sort(self.theirs, axis=1)
        most = ours @ theirs.T
        least = ours @ np.ascontiguousarray(theirs[:, ::-1]).T
        return ratio(self.ours @ self.theirs.T - least, most - least, np.nan).clip(0, 1)

    def of_sums(self, ours: Sequence[int], theirs: Sequence[int]) -> float:
        our_sum = self.ours[list(ours)].sum(axis=0, keepdims=True)
        their_sum = self.theirs[list(theirs)].sum(axis=0, keepdims=True)
        return float(RescaledDots(our_sum, their_sum).each().item())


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
    """What became of each of our topics in the other run: the first verdict that applies.

    A topic also counts as the same if its nearest there is the same by their `words`.
    """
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
        if by_words and by_words[topic].verdict == "same" and by_words[topic].matches == (best,):
            return TopicMatch("same", (best,), float(each[topic, best]), by_words[topic].similarity)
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
        columns = np.array([vocabulary[word] for word in topic.words], int)
        by_rank = 1 / (5 + np.arange(len(topic.words)))
        np.add.at(row, columns, by_rank if topic.weights is None else topic.weights)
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
    """The run whose topics are looked for in the others."""

    name: str
    copy: Copy
    index: Metadata  # of its documents' names
    total: int  # documents, before any selection
    numbered_from: int | None
    advice: str  # where several inputs may be several runs

    @staticmethod
    def of(corpus: Corpus) -> "FirstRun":
        names = _documents_of(corpus)
        advice = _UNQUOTED if len(corpus.shards) > 1 else ""
        for name, count in Counter(names).most_common(1):
            if count > 1:
                raise _repeated(corpus.name, name, advice)
        return FirstRun(
            name=corpus.name,
            copy=corpus.copy,
            index=Metadata(corpus.name, {"name": names}, "name"),
            total=corpus.tally.documents,
            numbered_from=_numbered_from(corpus),
            advice=advice,
        )

    @property
    def sampled(self) -> Ints:
        return np.arange(0, len(self.copy), -(-len(self.copy) // _SAMPLE))

    @property
    def sample(self) -> Floats:
        return self.copy.shares.dense(self.sampled).astype(np.float32)


@dataclass(frozen=True)
class OtherRun:
    """Another run, with its documents lined up with the first run's."""

    copy: Copy  # the first run's documents, weights and metadata, with this run's shares
    shared: Mask  # the documents that it has
    likeness: Correlations
    sample: Floats  # NaN for the documents that it lacks


def _documents_of(corpus: Corpus) -> list[str]:
    copy = corpus.copy
    corpus.running.limits.check("dense-nodes", len(copy.topics), "Compare runs with fewer topics")
    return [name for some in copy.cells() for name in some]


def lined_up(first: FirstRun, corpus: Corpus) -> OtherRun:
    """Pair another run's documents with the first's by name, and correlate their topics."""
    names = _documents_of(corpus)
    row_in_first = np.array([first.index.row_of(name) for name in names], np.int64)
    if SEVERAL_ROWS in row_in_first:
        name = names[int(np.argmax(row_in_first == SEVERAL_ROWS))]
        raise InputError(f"Document {shown(name)} matches several in {first.name}. {_OTHER_WAYS}")
    is_paired = row_in_first >= 0
    unpaired = tuple(names[row] for row in np.flatnonzero(row_in_first == NO_ROW)[:3].tolist())
    _check_join(first, corpus, row_in_first[is_paired], unpaired)

    places = np.full(len(first.copy), -1)
    places[row_in_first[is_paired]] = corpus.copy.shares.places[is_paired]
    shares = replace(corpus.copy.shares, places=places)
    shared = places >= 0

    sample = np.full((len(first.sampled), len(shares.topics)), np.nan, np.float32)
    is_sampled_here = shared[first.sampled]
    sample[is_sampled_here] = shares.dense(first.sampled[is_sampled_here])
    likeness = _correlations(first.copy.shares, shares, np.flatnonzero(shared))
    return OtherRun(replace(first.copy, shares=shares), shared, likeness, sample)


def _correlations(ours: Shares, theirs: Shares, rows: Ints) -> Correlations:
    def side_by_side(batch: Ints) -> Floats:
        return np.hstack([ours.dense(batch), theirs.dense(batch)])

    origin = side_by_side(rows[:1])  # so that a constant topic has no variance at all
    products = np.zeros((origin.size, origin.size))
    sums = np.zeros(origin.size)
    for batch in theirs.batches(rows):
        values = side_by_side(batch) - origin
        products += values.T @ values
        sums += values.sum(axis=0)
    covariance = products - np.outer(sums, sums) / len(rows)
    left, right = slice(len(ours.topics)), slice(len(ours.topics), None)
    return Correlations(covariance[left, left], covariance[left, right], covariance[right, right])


def correlations_of(one: Floats, other: Floats) -> Correlations:
    """Correlate the topics of two runs' samples, over the documents that both have."""
    in_both = ~np.isnan(one[:, 0] + other[:, 0])
    x, y = (rows - ratio(rows.sum(axis=0), len(rows)) for rows in (one[in_both], other[in_both]))
    return Correlations(x.T @ x, x.T @ y, y.T @ y)


def note_chance_matches(first: FirstRun, sample: Floats, threshold: float) -> None:
    """Warn if documents are so few that topics which peak in the same one match by accident."""
    shared = np.flatnonzero(~np.isnan(sample[:, 0]))
    documents_in_both = len(shared) / len(sample) * len(first.copy)
    if not 0 < documents_in_both <= _ENOUGH:
        return
    random = np.random.default_rng(0)
    matched = 0
    for _ in range(_SHUFFLES):
        shuffled = correlations_of(first.sample[shared], sample[random.permutation(shared)])
        matched += sum(bool(match.counterparts) for match in matches_of(shuffled, threshold))
    by_chance = matched / _SHUFFLES
    if by_chance >= max(1, 0.05 * len(first.copy.topics)):
        notice(
            f"With only {counted(len(shared), 'document')} to go by, about {by_chance:.0f} of the "
            f"{len(first.copy.topics):,} topics would recur by chance: as many do with the "
            "documents shuffled. Raise --match, use more documents, or compare --by words.",
            shared=True,
        )


def _check_join(
    first: FirstRun, corpus: Corpus, rows: Ints, only_in_other: tuple[str, ...]
) -> None:
    """Refuse a pairing that cannot be right, and give notice of one that is not complete.

    `rows` are the first run's documents that were paired. `only_in_other` has the names of a few
    of the other run's that were not.
    """
    names = first.index.columns["name"]
    total = corpus.tally.documents
    times = np.bincount(rows, minlength=len(names))
    if times.max() > 1:
        raise _repeated(corpus.name, names[int(times.argmax())])
    only_in_first = [names[row] for row in np.flatnonzero(times == 0).tolist()]
    is_named = all(map(has_names, corpus.shards))
    is_selection = len(names) < first.total  # --where has left some of the first run out
    if not (first.copy.is_named or is_named) and total != first.total:
        raise InputError(
            f"{first.name} has {counted(first.total, 'document')} and {corpus.name} has {total:,}, "
            "and neither names them. "
            + (first.advice or "Export both with the documents' names, or compare --by words.")
        )
    if first.copy.is_named != is_named and (total != first.total or only_in_first):
        named, bare = (corpus.name, first.name) if is_named else (first.name, corpus.name)
        raise InputError(
            f"{named} names its documents and {bare} does not, so they cannot be paired. Export "
            "both with names, or both without in the same order, or compare --by words."
        )
    if len(rows) < 3:
        raise InputError(
            f"{corpus.name} shares {counted(len(rows), 'document')} with {first.name}: it has "
            f"{listed(only_in_other) or 'no others'}, against {listed(names[:3])}. Choose the "
            "column of names with --id-column; for models of different documents, use compare --by "
            "words."
        )
    # Names from 0 to n − 1, set against 1 to n, leave just "0" and "n" without a partner.
    unpaired = [] if is_selection else [*only_in_first, *only_in_other]
    lacks_zero = "0" in unpaired and all(map(str.isdecimal, names))
    is_shifted = lacks_zero and sorted(unpaired) == ["0", str(total)]
    starts = {first.numbered_from, _numbered_from(corpus)}
    if total == first.total and (is_shifted or starts == {0, 1}):
        raise InputError(
            f"One of {first.name} and {corpus.name} numbers its documents from 0 and the other "
            "from 1, so each would be paired with its neighbour. Number them alike."
        )
    extra = 0 if is_selection else total - corpus.tally.empty - len(rows)
    others = f", and has {extra:,} others" if extra else ""
    if only_in_first or extra:
        in_both = f"shares {len(rows):,} of the {counted(len(names), 'document')}"
        message = (
            f"{corpus.name} {in_both} of {first.name}{others}; only the shared ones were compared."
        )
        if lacks_zero:
            message += " Only one has a document 0: check that both count from the same number."
        notice(message, shared=f"Another run {in_both}.")


def _numbered_from(corpus: Corpus) -> int | None:
    """The number that the documents' names start from, if they merely count the rows."""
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
    """The share of the other runs that have a topic, from its match in each."""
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
    """Say what became of a topic. `match` names the other run's topic, or several joined by +."""
    if similarity is None or np.isnan(similarity):
        return "missing"
    phrase = {"same": "same as", "missing": "missing; nearest is"}.get(verdict, f"{verdict} into")
    # 0.696 must not read as the 0.70 that it falls short of.
    value = min(similarity, threshold - 0.01) if similarity < threshold else similarity
    figures = f"{value:.2f}" + (f", but {by_words:.2f} by words" if by_words else "")
    is_taken = verdict == "missing" and similarity >= threshold
    taken = ", which is nearer another" if is_taken else ""
    return f"{phrase} {match} ({figures}){taken}"
