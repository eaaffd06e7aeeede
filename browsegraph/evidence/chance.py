"""Could a pair of topics meet this often by chance?"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from browsegraph.core.arrays import Floats, Ints, ratio, scale_rows, slices
from browsegraph.core.errors import InputError, Limits, counted, listed, notice
from browsegraph.core.workers import one_blas_thread
from browsegraph.corpus.corpus import Corpus
from browsegraph.evidence.options import EvidenceOptions, Group
from browsegraph.metadata.conditions import BLANK_GROUP
from browsegraph.read.block import Block, places

# --- SciPy's `gammaincc`, whose import alone would add a quarter to an ordinary run.


_LARGE_SHAPE = 100  # from here on the asymptotic form is right to four digits
_MOST_TERMS = 200


def gamma_tail(shape: Floats, at: Floats) -> Floats:
    """The chance that a gamma variable of scale 1 exceeds `at`. NaN where either is not finite."""
    tail = np.where(at == 0, 1.0, np.nan)
    known = np.isfinite(shape + at) & (shape > 0) & (at > 0)
    large, beyond = shape >= _LARGE_SHAPE, at > shape + 1
    for where, method in (
        (large, _asymptotic),
        (~large & ~beyond, _series),
        (~large & beyond, _fraction),
    ):
        if (where := where & known).any():
            tail[where] = method(shape[where], at[where])
    return tail.clip(0, 1)


def _density(a: Floats, x: Floats) -> Floats:
    """xᵃ·e⁻ˣ / Γ(a)"""
    density: Floats = np.exp(a * np.log(x) - x - list(map(math.lgamma, a.tolist())))
    return density


def _series(a: Floats, x: Floats) -> Floats:
    term, total = 1 / a, 1 / a
    for n in range(1, _MOST_TERMS):
        term *= x / (a + n)
        total += term
        if not n % 10 and (term < 1e-15 * total).all():
            break
    return 1 - total * _density(a, x)


def _fraction(a: Floats, x: Floats) -> Floats:
    """Legendre's continued fraction, from the bottom up."""
    rest = np.zeros(len(a))
    for n in range(60, 0, -1):
        rest = n * (n - a) / (x + 2 * n + 1 - a - rest)
    return _density(a, x) / (x + 1 - a - rest)


def _asymptotic(a: Floats, x: Floats) -> Floats:
    """The first two terms of Temme's uniform expansion."""
    gap = x / a - 1
    eta = np.sign(gap) * np.sqrt(2 * np.maximum(gap - np.log1p(gap), 0))
    near = np.abs(gap) < 1e-3
    correction = np.where(near, eta / 12 - 1 / 3, 1 / (gap + near) - 1 / (eta + near))
    normal = np.array(list(map(math.erfc, (eta * np.sqrt(a / 2)).tolist()))) / 2
    tail: Floats = normal + correction * np.exp(-a * eta**2 / 2) / np.sqrt(2 * np.pi * a)
    return tail


# --- Could a pair of topics meet this often by chance?
#
# Shares sum to 1, so even unrelated topics crowd each other out, and a lift of 1 is no baseline.
# What unrelated topics do have is quasi-independence: for i ≠ j, the mean of θ[d,i]ᵏ·θ[d,j]ᵏ is a
# product f[i]·f[j]. Fitting f for k = 1, 2, 3 gives the first three cumulants that G[i,j] would
# have by chance, with no shuffling, from a few sums per topic. docs/chance.md has the formulas.


LEVEL = 0.05  # an edge passes if its q is at most this
FEWEST_ROWS, FEWEST_TOPICS = 30, 4
_OWN, _MET = 0, 1


def moments_of(theta: Floats, weights: Floats) -> Floats:
    """Sums over rows that each sum to 1. They add up over blocks.

    [_OWN, k - 1, m, i] is Σ wᵐ·θ[i]ᵏ, and [_MET, k - 1, m, i] is Σ wᵐ·θ[i]ᵏ·Σ_j≠i θ[j]ᵏ.
    """
    table = np.empty((2, 3, 4, theta.shape[1]))
    factors = weights ** np.arange(1 if (weights == 1).all() else 4)[:, None]
    for rows in slices(len(theta), 32_000 // theta.shape[1]):  # small enough to stay in cache
        power, own = theta[rows], np.empty_like(table)
        for k in range(3):
            power = power * theta[rows] if k else power
            # Cell by cell, since a difference of totals would cancel.
            met = (power @ np.ones(theta.shape[1]))[:, None] - power
            met *= power
            own[_OWN, k], own[_MET, k] = factors[:, rows] @ power, factors[:, rows] @ met
        table = table + own if rows.start else own
    return table


def weight_sums(moments: Floats) -> Floats:
    """Groups × 4: the number of rows, Σ w, Σ w² and Σ w³."""
    sums: Floats = moments[:, _OWN, 0].sum(axis=-1)
    return sums


def used_topics(moments: Floats) -> Ints:
    """Those that any of the groups has."""
    return np.flatnonzero(moments[:, _OWN, 0, 1].any(axis=0))


def squares_about(table: Floats, whole: Floats) -> Floats:
    """Σ (θ[i] − its mean in `whole`)² over the rows of one table of moments, unweighted."""
    mean, own = whole[_OWN, 0, 0] / whole[_OWN, 0, 0].sum(), table[_OWN, :, 0]
    squares: Floats = own[1] - 2 * mean * own[0] + mean**2 * own[0].sum()
    return squares


def idle_topics(products: Floats, moments: Floats) -> Ints:
    """Those that a model left unused, but for the prior's share: scarce, and in step.

    That share shrinks with a document's length, so they would pass together and mean nothing.
    """
    weight, even = weight_sums(moments)[:, 1].sum(), 1 / len(used_topics(moments))
    first, second, third = moments[:, _OWN, :, 1].sum(axis=0) / weight
    # The share where it is largest, in effect. An empty document gives each topic an even one.
    never_large = third <= 1.001 * even * second
    scarce = np.flatnonzero((first > 0) & (first < even / 2) & never_large)
    covariance = products[np.ix_(scarce, scarce)] / weight - np.outer(first[scarce], first[scarce])
    deviation = np.sqrt(np.maximum(covariance.diagonal(), 0))
    in_step = ratio(covariance, np.outer(deviation, deviation)) > 0.99
    np.fill_diagonal(in_step, False)
    idle: Ints = scarce[in_step.any(axis=1)]
    return idle


def _fitted(met: Floats) -> Floats:
    """For each row r of `met`, the f with f[i] · Σ_j≠i f[j] = r[i].

    Given the largest f, the rest follow from a quadratic, so that one is found by bisection.
    Iterating on all of them stalls where one topic dominates a group.
    """
    met = np.maximum(met, 0)
    scale = met.max(axis=1, keepdims=True)
    scaled, rows, largest = ratio(met, scale), np.arange(len(met)), met.argmax(axis=1)
    low, high = np.full((len(met), 1), -12.0), np.full((len(met), 1), 24.0)
    for _ in range(56):
        middle = (low + high) / 2
        first = np.exp(middle)
        total = first + 1 / first
        fit = 2 * scaled / (total + np.sqrt(np.maximum(total**2 - 4 * scaled, 0)))
        fit[rows, largest] = 0
        too_small = first * fit.sum(axis=1, keepdims=True) < 1
        low, high = np.where(too_small, middle, low), np.where(too_small, high, middle)
    fit[rows, largest] = first[:, 0]
    fitted: Floats = fit * np.sqrt(scale)
    return fitted


def _spread(moments: Floats, k: int, m: int) -> Floats:
    """Groups × topics: the factors of G's k-th cumulant, from the sums weighted by wᵐ."""
    own, sums = moments[:, _OWN, :, m], weight_sums(moments)
    mean, size = ratio(moments[:, _OWN, 0, 1], sums[:, [1]]), sums[:, [m]]
    if k == 2:
        central = own[:, 1] - 2 * mean * own[:, 0] + mean**2 * size
    else:
        central = own[:, 2] - 3 * mean * own[:, 1] + 3 * mean**2 * own[:, 0] - mean**3 * size
    scale = sums[:, [k]] / size
    if len(moments) > 1:
        # Fitting a group uses up some of its rows, which matters where groups are small.
        n = sums[:, [0]].round()
        scale = scale * ratio(n, n - 1) * (ratio(n, n - 2) if k == 3 else 1)
    fit = _fitted(moments[:, _MET, k - 1, m])
    factors: Floats = fit * ratio(np.maximum(central, 0), own[:, k - 1]) * np.sqrt(scale)
    return factors


def against_chance(products: Floats, moments: Floats, idle: Ints) -> tuple[Floats, Floats, Floats]:
    """Topics × topics excess, p and q, from G and a table of moments for each group.

    NaN on the diagonal and for topics that never occur. No pair with an `idle` topic passes.
    """
    used = used_topics(moments)
    moments = moments[..., used]
    # A cumulant of G[i,j] is the sum over the groups of its factor for i times that for j.
    cumulants = [_fitted(moments[:, _MET, 0, 1]), _spread(moments, 2, 2), _spread(moments, 3, 3)]
    if not np.array_equal(moments[:, :, :, 2], moments[:, :, :, 3]):
        # With weights, a few heavy documents decide those sums, and can hide how skewed G is.
        # All the documents give a second opinion, and the larger p counts.
        cumulants += [_spread(moments, 2, 1), _spread(moments, 3, 1)]
    found = np.full((3, *products.shape), np.nan)
    excess, p, q = found
    for run in slices(len(used), 250_000 // len(used)):
        above = np.arange(len(used)) > np.arange(run.start, run.stop)[:, None]
        rows, columns = np.nonzero(above)
        at = used[rows + run.start], used[columns]
        mean, *others = ((own[:, run].T @ own)[above] for own in cumulants)
        with np.errstate(all="ignore"):
            skews = [
                third / v / np.sqrt(v) for v, third in zip(others[::2], others[1::2], strict=True)
            ]
            tails = [_upper_tail(products[at], mean, np.sqrt(others[0]), skew) for skew in skews]
        excess[at], p[at] = ratio(products[at], mean, np.nan), np.max(tails, axis=0)
    tested = ~np.isnan(p)
    is_idle = np.isin(np.arange(len(p)), idle)
    p[tested & (is_idle[:, None] | is_idle)] = 1
    q[tested] = false_discovery_rates(p[tested])
    for matrix in found:
        matrix.T[tested] = matrix[tested]
    return excess, p, q


def _upper_tail(seen: Floats, mean: Floats, deviation: Floats, skew: Floats) -> Floats:
    """Of the shifted gamma distribution with this mean, deviation and skew."""
    shape = 4 / np.maximum(skew, 0.001) ** 2
    tail = gamma_tail(shape, np.maximum(shape + np.sqrt(shape) * (seen - mean) / deviation, 0))
    # Where nothing varies, as in groups of one document, any gap is rounding.
    return np.where((deviation > 1e-6 * mean) & np.isfinite(tail), tail, 1.0)


def false_discovery_rates(p: Floats) -> Floats:
    """Benjamini and Hochberg's q for each p."""
    order = np.argsort(p, kind="stable")[::-1]
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return q


# --- The sums that the chance test takes from each block.


Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class ChanceSums:
    """A period is a group of --within, and a unit one of --resample-by. All of it adds up."""

    topics: tuple[str, ...]
    products: dict[Group, Floats] = field(default_factory=dict)
    moments: dict[tuple[Group, str], Floats] = field(default_factory=dict)  # by period
    units: dict[tuple[Group, str, str], Floats] = field(default_factory=dict)  # each one's Σ w·θ
    squares: dict[tuple[Group, str, str], Floats] = field(default_factory=dict)  # and its Σ w²

    def add_rows(
        self, group: Group, theta: Floats, weights: Floats, periods: dict[str, Ints]
    ) -> None:
        rooted = theta if (weights == 1).all() else scale_rows(theta, np.sqrt(weights))
        add_to(self.products, {group: rooted.T @ rooted})
        for period, rows in periods.items():
            own = slice(None) if len(rows) == len(theta) else rows
            add_to(self.moments, {(group, period): moments_of(theta[own], weights[own])})

    def over(self, topics: tuple[str, ...]) -> "ChanceSums":
        """For these topics in this order. The sums of a topic that is absent are 0."""
        if topics == self.topics:
            return self
        order = places(topics, self.topics)

        def moved(values: Floats) -> Floats:
            return np.append(values, np.zeros((*values.shape[:-1], 1)), axis=-1)[..., order]

        return ChanceSums(
            topics,
            {key: moved(moved(values).T) for key, values in self.products.items()},
            {key: moved(values) for key, values in self.moments.items()},
            {key: moved(values) for key, values in self.units.items()},
            self.squares,
        )


def add_to(sums: dict[Key, Floats], more: dict[Key, Floats]) -> None:
    for key, values in more.items():
        sums[key] = sums[key] + values if key in sums else values


@dataclass(frozen=True)
class ChanceReduction:
    evidence: EvidenceOptions
    limits: Limits

    def reduce(self, block: Block) -> ChanceSums:
        evidence, sums = self.evidence, ChanceSums(block.topics)
        block = evidence.compared(block)
        counts = (block.lengths > 0) & (block.weights is None or block.weights > 0)
        block = block if counts.all() else block.take(np.flatnonzero(counts))
        groups: dict[Group, Block] = {None: block} if len(block) else {}
        groups |= {g: block.take(rows) for g, rows in evidence.rows("--split-by", block).items()}
        with np.errstate(all="ignore"):  # negative values rule the test out, once the read is over
            for group, own in groups.items():
                loose = self._add_units(sums, group, own)
                if len(loose):
                    periods = evidence.rows("--within", loose) or {"": np.arange(len(loose))}
                    sums.add_rows(group, *shares_of(loose), periods)
        return sums

    def _add_units(self, sums: ChanceSums, group: Group, block: Block) -> Block:
        """Gives the documents that belong to no unit, each of which is a row by itself."""
        units = self.evidence.rows("--resample-by", block)
        if not units:
            return block
        loose = units.pop(BLANK_GROUP, np.zeros(0, int))
        for unit, rows in units.items():
            own = block.take(rows)
            theta, weights = shares_of(own)
            periods = self.evidence.rows("--within", own) or {"": np.arange(len(own))}
            for period, some in periods.items():
                sums.units[group, period, unit] = weights[some] @ theta[some]
                sums.squares[group, period, unit] = weights[some] @ weights[some]
        return replace(block.take(loose), weights=None)

    def merge(self, one: ChanceSums, other: ChanceSums) -> ChanceSums:
        topics = tuple(dict.fromkeys(one.topics + other.topics))
        total, other = one.over(topics), other.over(topics)
        # In place, since a copy per block would be quadratic in the number of units.
        add_to(total.products, other.products)
        add_to(total.moments, other.moments)
        add_to(total.units, other.units)
        add_to(total.squares, other.squares)
        held = (24 * len(total.moments) + len(total.units)) * max(len(topics), 100)
        self.limits.check("group-values", held, "Give --within or --resample-by fewer groups")
        return total


def shares_of(block: Block) -> tuple[Floats, Floats]:
    """θ, and each document's weight."""
    weights = np.ones(len(block)) if block.weights is None else block.weights
    return scale_rows(block.values, ratio(1, block.lengths)), weights


# --- The rows that the chance test counts: documents, or the means of the units of --resample-by.


# Past this, units of like size are fitted apart. Below it, that would only cost power.
MOST_INFLATION = 1.1


class _Unit(NamedTuple):
    period: str
    mass: Floats
    squares: Floats

    @property
    def band(self) -> int:
        """0 for one document, 1 for two or three, 2 for four to seven; in effect, if weighted."""
        return int(np.log2(self.mass.sum() ** 2 / self.squares) + 1e-9)


def rows_of(sums: ChanceSums, group: Group, by_period: bool) -> tuple[Floats, Floats, Ints]:
    """G, the moments of each set of rows that is fitted by itself, and each period's size."""
    count = len(sums.topics)
    products = sums.products.get(group, np.zeros((count, count)))
    tables: dict[tuple[str, int], Floats] = {}  # by period and band
    for (own, period), table in sums.moments.items():
        if own == group:
            add_to(tables, {(period if by_period else "", 0): table})
    masses = defaultdict(list)
    for unit in _units(sums, group, by_period):
        masses[unit.period, unit.band].append(unit.mass / unit.mass.sum())
    for key in sorted(masses):
        theta = np.array(masses[key])
        products = products + theta.T @ theta
        add_to(tables, {key: moments_of(theta, np.ones(len(theta)))})
    periods: dict[str, Floats] = {}
    for (period, _), table in tables.items():
        add_to(periods, {period: table})
    moments = np.array(list(periods.values())).reshape(-1, 2, 3, 4, count)
    sizes = weight_sums(moments)[:, 0].round().astype(int)
    if masses and _inflation(tables, periods) > MOST_INFLATION:
        moments = np.array(list(tables.values()))
    return products, moments, sizes


def _units(sums: ChanceSums, group: Group, by_period: bool) -> list[_Unit]:
    parts = defaultdict(list)
    for key, mass in sums.units.items():
        if key[0] == group:
            parts[key[2]].append(_Unit(key[1], mass, sums.squares[key]))
    if by_period:  # a row in each period would count one author as several
        return [
            min(own, key=lambda part: (-float(f"{part.mass.sum():.9g}"), part.period))
            for own in parts.values()
        ]
    return [
        _Unit("", np.sum([p.mass for p in own], axis=0), np.sum([p.squares for p in own], axis=0))
        for own in parts.values()
    ]


def _inflation(tables: dict[tuple[str, int], Floats], periods: dict[str, Floats]) -> float:
    """How many times G's variance is larger than one spread for all the rows would say.

    The mean of a short work strays in all topics at once, which looks like topics meeting.
    """
    strayed: dict[int, Floats] = {}
    rows: Counter[int] = Counter()
    for (period, band), table in tables.items():
        add_to(strayed, {band: squares_about(table, periods[period])})
        rows[band] += round(weight_sums(table[None])[0, 0])
    squares, sizes = np.array(list(strayed.values())), np.array([rows[band] for band in strayed])
    squares = squares[:, squares.sum(axis=0) > 1e-20]
    if not squares.size:
        return 1.0
    shares = (squares / squares.sum(axis=0)).mean(axis=1)
    return float(sizes.sum() * (shares**2 / sizes).sum())


# --- The chance test of a corpus: its verdicts on each group.


FEW_IN_A_GROUP = 20


@dataclass(frozen=True)
class Verdicts:
    columns: dict[str, Floats]  # nodes × nodes, under the names of edge columns
    untested: str = ""  # the reason, if there is one
    caveats: tuple[str, ...] = ()


class ChanceTest:
    """`analysis.scoring.score` takes the sums in its own pass. Failing that, they are taken in a
    pass of their own when a verdict is first wanted."""

    def __init__(self, corpus: Corpus, evidence: EvidenceOptions, obstacle: str = "") -> None:
        self.reduction = ChanceReduction(evidence, corpus.running.limits)
        self.obstacle = obstacle
        self.sums: ChanceSums | None = None
        self._corpus = corpus

    def __getstate__(self) -> dict[str, Any]:
        self._take_sums()
        return self.__dict__ | {"_corpus": None}

    def _take_sums(self) -> None:
        if self.obstacle or self._corpus is None:
            return
        if self._corpus.tally.has_negatives:
            self.obstacle = "the input has negative values"
        elif self.sums is None:
            try:
                self.sums = self._corpus.scan(self.reduction.reduce, self.reduction.merge)
            except InputError as error:
                self.obstacle = "the input could not be read again"
                notice(f"Not tested against chance. {error}")

    def verdicts(self, group: Group, ids: Sequence[str]) -> Verdicts:
        """For these topics. Those that the graph leaves out are still tested, and count in q."""
        self._take_sums()
        if self.obstacle or self.sums is None:
            return Verdicts({}, self.obstacle)
        evidence = self.reduction.evidence
        # In one order, so that rounding does not depend on which topic a file lists first.
        sums = self.sums.over(tuple(sorted({*self.sums.topics, *ids})))
        at = np.ix_(*[places(ids, sums.topics)] * 2)
        with one_blas_thread():
            products, moments, _ = rows_of(sums, group, by_period=False)
            nouns = f"values of {evidence.resample_by}" if evidence.resample_by else "documents"
            if problem := _too_small(moments, nouns):
                return Verdicts({}, problem)
            idle = idle_topics(products, moments)
            found = against_chance(products, moments, idle)
            columns = dict(zip(("excess", "p", "q"), found, strict=True))
            caveats = _idle([ids[node] for node in np.flatnonzero(np.isin(at[0], idle)).tolist()])
            if evidence.within:
                products, moments, sizes = rows_of(sums, group, by_period=True)
                excess, _, q = against_chance(products, moments, idle)
                columns |= {"excess_within": excess, "q_within": q}
                caveats += _small_periods(sizes) + _spanning(sums, evidence)
        columns = {name: values[at] for name, values in columns.items()}
        return Verdicts(columns, caveats=caveats if group is None else ())


def _too_small(moments: Floats, nouns: str) -> str:
    count, weight, squares, _ = weight_sums(moments).sum(axis=0).tolist()
    rows, topics = round(float(ratio(weight**2, squares))), len(used_topics(moments))
    if rows < FEWEST_ROWS:
        has = "has" if rows == round(count) else "with these weights has in effect"
        return f"the test needs {FEWEST_ROWS} {nouns}, and {has} {rows}"
    if topics < FEWEST_TOPICS:
        return f"the test needs {FEWEST_TOPICS} topics, and has {topics}"
    return ""


def _idle(topics: list[str]) -> tuple[str, ...]:
    if not topics:
        return ()
    return (
        f"No document really uses {counted(len(topics), 'topic')} "
        f"({listed(topics, 12)}): the model gives them only its prior's share, so "
        "their edges do not pass. --drop leaves them out.",
    )


def _small_periods(sizes: Ints) -> tuple[str, ...]:
    typical = int(np.median(np.repeat(sizes, sizes)))
    if typical > FEW_IN_A_GROUP:
        return ()
    return (
        f"The groups of --within are small, with typically {counted(typical, 'observation')} each, "
        "so q_within is rough and misses much. About 40 to a group is safe.",
    )


def _spanning(sums: ChanceSums, evidence: EvidenceOptions) -> tuple[str, ...]:
    periods = Counter(unit for group, _, unit in sums.units if group is None)
    if not (count := sum(own > 1 for own in periods.values())):
        return ()
    return (
        f"For {counted(count, 'value')} of {evidence.resample_by}, the documents lie in several "
        "groups of --within. q_within takes only those of the group that has most of them.",
    )
