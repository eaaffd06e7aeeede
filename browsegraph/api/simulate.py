"""`simulate`: the browsing process, drawn word by word and set against the formula."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from browsegraph.api.inputs import InputOptions, Inputs, curated
from browsegraph.core.arrays import Floats, Ints, Matrix, is_sparse, slices
from browsegraph.core.errors import check_range, notice
from browsegraph.core.options import Source, option, options_from, takes
from browsegraph.core.text import counted
from browsegraph.corpus.topics import CurateOptions
from browsegraph.evidence.options import EvidenceOptions
from browsegraph.measures.registry import MeasureOptions
from browsegraph.measures.scores import VALUES_PER_BATCH, Scores
from browsegraph.read.block import ReadRequest
from browsegraph.score import documents_of, read_and_score
from browsegraph.write.answers import Report, simulation

STEPS = 1_000_000
BATCH = 100_000  # this many books are drawn at a time
STEPS_PER_READER = 1000  # then a new one starts, so that separate parts of a model are all seen
PATIENCE = 20  # a reader searches this many batches for one topic, and then gives up
FALSE_ALARM = 0.001  # a right formula is rejected at most this often


class Shelves:
    """The books, from which to draw words. Neither this nor `browse` uses the formula."""

    def __init__(self, values: Matrix, weights: Floats, seed: int) -> None:
        if is_sparse(values):
            self.topics = values.indices
            amounts = values.data
            bounds = values.indptr
        else:
            rows, self.topics = np.nonzero(values)
            amounts = values[rows, self.topics]
            bounds = np.searchsorted(rows, np.arange(len(values) + 1))
        book = np.repeat(np.arange(len(weights)), np.diff(bounds))
        lengths = np.bincount(book, weights=amounts, minlength=len(weights))
        # Each book takes one unit of a line, and each of its topics a stretch of that unit.
        self.line = np.cumsum(amounts / np.where(lengths > 0, lengths, 1)[book])
        self.starts = np.append(0.0, self.line)[bounds[:-1]]
        self.last_stretch = bounds[1:] - 1
        self.cumulative_weights = np.cumsum(np.where(lengths > 0, weights, 0))
        self.random = np.random.default_rng(seed)

    def draw(self, count: int) -> tuple[Ints, Ints]:
        """The topics of two words from each of `count` random books."""
        lots = self.random.random(count) * self.cumulative_weights[-1]
        books = np.searchsorted(self.cumulative_weights, lots, side="right")
        points = self.starts[books] + self.random.random((2, count))
        stretches = np.searchsorted(self.line, points, side="right")
        first, second = np.minimum(stretches, self.last_stretch[books])
        return self.topics[first], self.topics[second]


def browse(shelves: Shelves, topics: int, steps: int) -> tuple[Matrix, int]:
    """How often a reader of topic i went on to j, as a sparse matrix, and the searches given up.

    A reader rejects first words until one has the wanted topic. The rejected draws are not
    wasted: each waits, in order, for a reader who wants its topic.
    """
    from scipy.sparse import csr_array

    # Under the topic of each first word wait the topics of the second words.
    small = np.min_scalar_type(topics)  # tens of millions of draws may be waiting
    waiting = [array(small.char) for _ in range(topics)]
    used = [0] * topics
    batches_left = 10 * (steps // BATCH + PATIENCE)

    def search(wanted: int) -> bool:
        """Draw batches until a first word has the wanted topic, or patience runs out."""
        nonlocal batches_left
        for _ in range(min(PATIENCE, batches_left)):
            batches_left -= 1
            first, second = shelves.draw(BATCH)
            order = np.argsort(first, kind="stable")
            cuts = np.searchsorted(first[order], np.arange(1, topics))
            for topic, seconds in enumerate(np.split(second[order].astype(small), cuts)):
                del waiting[topic][: used[topic]]
                used[topic] = 0
                if len(waiting[topic]) < 2 * BATCH:
                    waiting[topic].frombytes(seconds.tobytes())
            if waiting[wanted]:
                return True
        return False

    moves = csr_array((topics, topics), dtype=np.int64)
    uncounted = array("q")  # a move from i to j stands here as i × topics + j
    taken = 0
    given_up = 0
    while taken < steps and batches_left:
        (first_word,), _ = shelves.draw(1)
        topic = int(first_word)
        for _ in range(min(STEPS_PER_READER, steps - taken)):
            if used[topic] == len(waiting[topic]) and not search(topic):
                given_up += 1
                break
            following = waiting[topic][used[topic]]
            used[topic] += 1
            uncounted.append(topic * topics + following)
            topic = following
            taken += 1
        if len(uncounted) >= BATCH or taken == steps or not batches_left:
            pairs = np.divmod(np.array(uncounted), topics)
            moves += csr_array((np.ones(len(uncounted), np.int64), pairs), shape=moves.shape)
            del uncounted[:]
    return moves, given_up


@dataclass(frozen=True)
class Comparison:
    """What was seen beside what was computed, a batch of sources at a time."""

    moves: Matrix
    scores: Scores

    @cached_property
    def visits(self) -> Ints:
        visits: Ints = self.moves @ np.ones(self.scores.count, np.int64)
        return visits

    def batches(self) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Some visited sources, with their rows of moves and of expected shares."""
        count = self.scores.count
        for batch in self.scores.batches:
            batch_rows = self.scores.rows(batch)
            for part in slices(batch.stop - batch.start, VALUES_PER_BATCH // count):
                rows = batch_rows.part(part)
                visited = np.flatnonzero(self.visits[rows.nodes])
                if len(visited):
                    sources = visited + rows.first
                    yield sources, self.moves[sources].toarray(), rows.filled(count)[visited]


@dataclass(frozen=True)
class Gap:
    """The share of a source's readers who went on to a target, beside the formula's."""

    source: int
    target: int
    observed: float
    expected: float
    tail: float  # the chance of straying so far to that side, were the formula right

    @property
    def size(self) -> float:
        return abs(self.observed - self.expected)


@dataclass(frozen=True)
class Verdict:
    largest: Gap
    least_likely: Gap
    chance: float  # the chance of so unlikely a gap in any of the pairs, were the formula right

    @property
    def agrees(self) -> bool:
        return self.chance >= FALSE_ALARM


def judge(comparison: Comparison) -> Verdict:
    """An exact two-sided binomial test of each pair, Bonferroni-corrected for their number."""
    gaps = [gap for batch in comparison.batches() for gap in _worst_gaps(comparison.visits, *batch)]
    largest = max(gaps, key=lambda gap: gap.size)
    least_likely = min(gaps, key=lambda gap: gap.tail)
    pairs = int(np.count_nonzero(comparison.visits)) * comparison.scores.count
    return Verdict(largest, least_likely, chance=min(1.0, 2 * pairs * least_likely.tail))


def _worst_gaps(all_visits: Ints, sources: Ints, moves: Ints, expected: Floats) -> list[Gap]:
    """The largest gap of these sources and their least likely one, the earlier pair first."""
    from scipy.special import bdtr, bdtrc

    visits = np.broadcast_to(all_visits[sources, None], moves.shape)
    observed = moves / visits
    possible = (moves > 0) | (expected > 0)
    k = moves[possible]
    n = visits[possible]
    p = np.clip(expected[possible], 0, 1)
    at_most_k = bdtr(k, n, p)
    at_least_k = np.where(k > 0, bdtrc(k - 1, n, p), 1)
    tails = np.ones(moves.shape)
    tails[possible] = np.minimum(at_most_k, at_least_k)

    def gap_at(position: int) -> Gap:
        row, target = divmod(position, moves.shape[1])
        return Gap(
            source=int(sources[row]),
            target=target,
            observed=float(observed[row, target]),
            expected=float(expected[row, target]),
            tail=float(tails[row, target]),
        )

    positions = [int(np.abs(observed - expected).argmax()), int(tails.argmin())]
    return [gap_at(position) for position in sorted(positions)]


@dataclass(frozen=True, kw_only=True)
class SimulateOptions(InputOptions, CurateOptions):
    section = "output"
    steps: int = option("Steps to take.", "N", default=STEPS)
    seed: int = option("Seed for the draws.", "N", default=0)


@takes(SimulateOptions, without="drop focus")
def simulate(source: Source, steps: int = STEPS, seed: int = 0, **options: Any) -> Report:
    """Browse at random for `steps` steps and compare what happens with what `build` computes.

    `summary["agrees"]` is the verdict. The table has a row for each pair whose source was
    visited. `seed` fixes the draws.

    >>> simulate([[.5, .5, 0], [.8, 0, .2], [.2, .2, .6]], steps=5_000).summary["agrees"]
    True
    """
    check_range("--steps", steps, 1)
    check_range("--seed", seed, 0)
    inputs = Inputs(options)
    curating = options_from(CurateOptions, options)
    with curated(source, inputs, ReadRequest(reread=True), curating) as curation:
        corpus = curation.corpus
        documents = documents_of(corpus.whole())
        ids = corpus.topics
        corpus.running.limits.check("dense-nodes", len(ids), "Simulate a model with fewer topics")
        scores = read_and_score(corpus, MeasureOptions(), EvidenceOptions()).by_group[None]
        labels = curation.names.labels or ids
    shelves = Shelves(documents.values, documents.weights, int(seed))
    moves, given_up = browse(shelves, len(ids), int(steps))
    if given_up:
        notice(f"{counted(given_up, 'reader')} gave up looking for a very rare topic.")
    comparison = Comparison(moves, scores)
    visits = comparison.visits
    verdict = judge(comparison)

    def pair(gap: Gap) -> dict[str, Any]:
        return {
            "source": ids[gap.source],
            "target": ids[gap.target],
            "source_label": labels[gap.source],
            "target_label": labels[gap.target],
            "observed": gap.observed,
            "expected": gap.expected,
            "visits": int(visits[gap.source]),
        }

    summary = {
        "agrees": verdict.agrees,
        "steps": int(visits.sum()),
        "topics_visited": int(np.count_nonzero(visits)),
        "topics": len(ids),
        "largest_gap": verdict.largest.size,
        "largest_gap_pair": pair(verdict.largest),
        "least_likely_pair": pair(verdict.least_likely),
        "p_value": verdict.chance,
    }
    names = ("source", "target", "observed", "expected", "visits")
    table: dict[str, Any] = {name: _Column(name, comparison, ids) for name in names}
    return Report(summary, "pairs", table, simulation)


@dataclass(frozen=True)
class _Column:
    """A column that is made only as it is read, since 5,000 topics have 25 million pairs."""

    name: str
    comparison: Comparison
    ids: Sequence[str]

    def __len__(self) -> int:
        return int(np.count_nonzero(self.comparison.visits)) * len(self.ids)

    def __iter__(self) -> Iterator[Any]:
        ids = np.array(self.ids, object)
        for sources, moves, expected in self.comparison.batches():
            visits = self.comparison.visits[sources, None]
            columns = {
                "source": ids[sources, None],
                "target": ids,
                "observed": moves / visits,
                "expected": expected,
                "visits": visits,
            }
            yield from np.broadcast_to(columns[self.name], moves.shape).ravel().tolist()
