"""`simulate`: the browsing process, drawn word by word and set against the formula."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from browsegraph.api.inputs import InputOptions, Inputs, curated
from browsegraph.core.arrays import Floats, Ints, Matrix, is_sparse, slices
from browsegraph.core.errors import check_range, counted, notice
from browsegraph.core.options import Source, option, options_from, takes
from browsegraph.corpus.topics import CurateOptions
from browsegraph.evidence.options import EvidenceOptions
from browsegraph.measures.registry import MeasureOptions
from browsegraph.measures.scores import VALUES_PER_BATCH, Scores
from browsegraph.read.block import ReadRequest
from browsegraph.score import documents_of, read_and_score
from browsegraph.write.reports import Report, simulation

STEPS, BATCH = 1_000_000, 100_000
STEPS_PER_READER = 1000  # then a new one starts, so that separate parts of a model are all seen
PATIENCE = 20  # batches that a reader searches for one topic before giving up
FALSE_ALARM = 0.001


class Shelves:
    """The books, from which to draw words. Neither this nor `browse` uses the formula."""

    def __init__(self, values: Matrix, weights: Floats, seed: int) -> None:
        if is_sparse(values):
            amounts, self.topics, bounds = values.data, values.indices, values.indptr
        else:
            rows, self.topics = np.nonzero(values)
            amounts = values[rows, self.topics]
            bounds = np.searchsorted(rows, np.arange(len(values) + 1))
        book = np.repeat(np.arange(len(weights)), np.diff(bounds))
        lengths = np.bincount(book, amounts, len(weights))
        # Each book takes one unit of a line, and each of its topics a stretch of that unit.
        self.line = np.cumsum(amounts / np.where(lengths > 0, lengths, 1)[book])
        self.starts = np.append(0.0, self.line)[bounds[:-1]]
        self.last = bounds[1:] - 1
        self.books = np.cumsum(np.where(lengths > 0, weights, 0))
        self.random = np.random.default_rng(seed)

    def draw(self, count: int) -> tuple[Ints, Ints]:
        """The topics of two words from each of `count` random books."""
        books = np.searchsorted(self.books, self.random.random(count) * self.books[-1], "right")
        points = self.starts[books] + self.random.random((2, count))
        words = np.minimum(np.searchsorted(self.line, points, side="right"), self.last[books])
        return self.topics[words[0]], self.topics[words[1]]


def browse(shelves: Shelves, topics: int, steps: int) -> tuple[Matrix, int]:
    """How often a reader of topic i went on to j, as a sparse matrix, and the searches given up.

    A reader rejects first words until one has the wanted topic. The rejected draws are not
    wasted: each waits, in order, for a reader who wants its topic.
    """
    from scipy.sparse import csr_array

    small = np.min_scalar_type(topics)  # tens of millions of draws may be waiting
    waiting, used = [array(small.char) for _ in range(topics)], [0] * topics
    moves = csr_array((topics, topics), dtype=np.int64)
    batches_left = 10 * (steps // BATCH + PATIENCE)
    given_up = taken = 0

    def search(topic: int) -> bool:
        nonlocal batches_left
        for _ in range(min(PATIENCE, batches_left)):
            batches_left -= 1
            first, second = shelves.draw(BATCH)
            order = np.argsort(first, kind="stable")
            cuts = np.searchsorted(first[order], np.arange(1, topics))
            for own, seconds in enumerate(np.split(second[order].astype(small), cuts)):
                del waiting[own][: used[own]]
                used[own] = 0
                if len(waiting[own]) < 2 * BATCH:
                    waiting[own].frombytes(seconds.tobytes())
            if waiting[topic]:
                return True
        return False

    path = array("q")
    while taken < steps and batches_left:
        topic = int(shelves.draw(1)[0][0])
        for _ in range(min(STEPS_PER_READER, steps - taken)):
            if used[topic] == len(waiting[topic]) and not search(topic):
                given_up += 1
                break
            following = waiting[topic][used[topic]]
            used[topic] += 1
            path.append(topic * topics + following)
            topic = following
            taken += 1
        if len(path) >= BATCH or taken == steps or not batches_left:
            pairs = np.divmod(np.array(path), topics)
            moves += csr_array((np.ones(len(path), np.int64), pairs), moves.shape)
            del path[:]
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
            rows = self.scores.rows(batch)
            for part in slices(batch.stop - batch.start, VALUES_PER_BATCH // count):
                own = rows.part(part)
                seen = np.flatnonzero(self.visits[own.nodes])
                if len(seen):
                    sources = seen + own.first
                    yield sources, self.moves[sources].toarray(), own.filled(count)[seen]


class Gap(NamedTuple):
    size: float
    source: int
    target: int
    observed: float
    expected: float


@dataclass(frozen=True)
class Verdict:
    largest: Gap
    least_likely: Gap
    chance: float  # of so large a gap in any of the pairs, were the expected values right

    @property
    def agrees(self) -> bool:
        return self.chance >= FALSE_ALARM


def judge(comparison: Comparison) -> Verdict:
    """An exact two-sided binomial test of each pair, Bonferroni-corrected for their number."""
    from scipy.special import bdtr, bdtrc

    largest: list[Gap] = []
    least_likely: list[Gap] = []
    for sources, moves, expected in comparison.batches():
        visits = np.broadcast_to(comparison.visits[sources, None], moves.shape)
        observed, tails = moves / visits, np.ones(moves.shape)
        possible = (moves > 0) | (expected > 0)
        k, n, p = moves[possible], visits[possible], np.clip(expected[possible], 0, 1)
        tails[possible] = np.minimum(bdtr(k, n, p), np.where(k, bdtrc(k - 1, n, p), 1))
        gaps = np.abs(observed - expected)
        for found, sizes, choose in ((largest, gaps, np.argmax), (least_likely, tails, np.argmin)):
            at = divmod(int(choose(sizes)), moves.shape[1])
            shares = float(observed[at]), float(expected[at])
            found.append(Gap(float(sizes[at]), int(sources[at[0]]), at[1], *shares))
    pairs = int(np.count_nonzero(comparison.visits)) * comparison.scores.count
    rarest = min(least_likely)
    widest = max(largest, key=lambda gap: gap.size)
    return Verdict(widest, rarest, min(1.0, 2 * pairs * rarest.size))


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
    steps, seed = int(steps), int(seed)
    inputs, curating = Inputs(options), options_from(CurateOptions, options)
    with curated(source, inputs, ReadRequest(reread=True), curating) as curation:
        corpus = curation.corpus
        documents = documents_of(corpus.whole())
        ids = corpus.topics
        corpus.running.limits.check("dense-nodes", len(ids), "Simulate a model with fewer topics")
        scores = read_and_score(corpus, MeasureOptions(), EvidenceOptions()).by_group[None]
        labels = curation.names.labels or ids
    moves, given_up = browse(Shelves(documents.values, documents.weights, seed), len(ids), steps)
    if given_up:
        notice(f"{counted(given_up, 'reader')} gave up looking for a very rare topic.")
    comparison = Comparison(moves, scores)
    visits, verdict = comparison.visits, judge(comparison)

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
    """Made only as it is read: 5,000 topics have 25 million pairs, and the verdict needs none."""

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
