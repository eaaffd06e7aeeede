"""--contrast: which topics, and then which pairs, differ between two sides of a corpus?

The sides are shuffled among whole units, such as authors, and p is the share of arrangements whose
largest |t| reaches the real one's. So it allows for the number of topics or pairs. What passes must
then show in the figures that users print, prevalence or lift, in the same direction. Each p is
divided by its test's share of the risk, so that the two tests together err once in twenty.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask, ratio, slices
from browsegraph.core.errors import InputError, shown, suggestion
from browsegraph.core.workers import RunOptions, in_order, one_blas_thread
from browsegraph.corpus.copy import Copy, Groups
from browsegraph.evidence.chance import LEVEL, against_chance
from browsegraph.evidence.options import EvidenceOptions
from browsegraph.evidence.works import (
    ALIKE,
    Units,
    Works,
    chosen,
    in_works,
    means_of,
    runs_of,
    sums_by_work,
    units_of,
)
from browsegraph.measures.scores import RARE
from browsegraph.metadata.conditions import BLANK_GROUP, Grouping

SHUFFLES, RISK_OF_TOPICS = 2000, 0.8
FEWEST_UNITS = 5  # a side; with fewer, hardly any arrangement differs from the real one
MOST_UNITS, MOST_FOR_PAIRS = 2000, 300  # more are pooled, which costs no power to speak of
FEWEST_ROWS = 8  # of a unit, to see which topics meet in it


@dataclass(frozen=True)
class Contrast:
    """p is NaN for what could not be tested."""

    topics: dict[str, Floats]  # prevalence_a, prevalence_b and p_contrast
    pairs: dict[str, Floats]  # lift_a, lift_b and p_contrast
    counted: str  # a sentence: the units, and how many
    too_few: bool


def sides_of(copy: Copy, evidence: EvidenceOptions) -> Ints:
    """For each document 0, 1, or -1 if it is on neither side."""
    grouping = evidence.groupings["--contrast"]
    groups = copy.groups(grouping)
    for side in (side for side in evidence.sides if side not in groups.labels):
        hint = suggestion(side, groups.labels[:1000])
        if re.search("[0-9]", side):
            hint = (
                f"Write periods as {grouping.column}=1839..1889,1890..1937, or leave an end open."
            )
        raise InputError(
            f"--contrast: there is no document whose {grouping.column} is {shown(side)}, or only "
            f"such as are empty or have weight 0. {hint}"
        )
    number = [evidence.sides.index(g) if g in evidence.sides else -1 for g in groups.labels]
    return np.array(number, np.int8)[groups.codes]


def contrast(
    orders: Sequence[Works],
    side: Ints,
    periods: Groups | None,
    idle: Sequence[str],
    evidence: EvidenceOptions,
    running: RunOptions,
) -> Contrast:
    """`periods` are the groups of --within: only units of the same one are set side by side."""
    copy, count = orders[0].copy, len(orders[0].copy.topics)
    figures = [_figures(copy, np.flatnonzero(side == own)) for own in (0, 1)]
    prevalence, lift = (np.array(own) for own in zip(*figures, strict=True))
    units = _units(chosen(orders, side >= 0), side, evidence)
    design = _Design.of(units.works, side, periods)
    if not design.is_enough and not units.works.is_given and (runs := runs_of(units.works)):
        in_runs = _Design.of(runs.works, side, periods)
        units, design = (runs, in_runs) if in_runs.is_enough else (units, design)
    p_topics, p_pairs = np.full(count, np.nan), np.full((count, count), np.nan)
    if design.is_enough:
        with one_blas_thread():
            p_topics = _topics(
                design.pooled(len(design.works.rows) / MOST_UNITS), prevalence, evidence
            )
            p_topics[np.isin(copy.topics, idle)] = 1
            # A rare topic holds little but smoothing, so its lifts differ and say nothing.
            common = np.flatnonzero(prevalence.min(axis=0) > RARE * prevalence.max(axis=0))
            most = max(20, min(MOST_FOR_PAIRS, 50_000_000 // count**2))
            pooled = design.pooled(max(FEWEST_ROWS, len(design.works.rows) / most))
            if pooled.is_enough and len(common) > 1:
                p_pairs = _pairs(pooled, common, lift, evidence, running)
        for own, stronger in enumerate((lift[0] > lift[1], lift[0] < lift[1])):
            if (passed := stronger & (p_pairs <= LEVEL)).any():
                there = against_chance(chosen(orders, side == own), periods, running.threads)
                for q in (there.columns.get(name, np.nan) for name in _tests(periods)):
                    p_pairs[passed & ~np.less_equal(q, LEVEL)] = 1
    return Contrast(
        {"prevalence_a": prevalence[0], "prevalence_b": prevalence[1], "p_contrast": p_topics},
        {"lift_a": lift[0], "lift_b": lift[1], "p_contrast": p_pairs},
        _counted(units, design, evidence),
        not design.is_enough,
    )


def _tests(periods: Groups | None) -> tuple[str, ...]:
    return ("q",) if periods is None else ("q", "q_within")


def _figures(copy: Copy, rows: Ints) -> tuple[Floats, Floats]:
    """One side's prevalence and lift."""
    products = np.zeros((len(copy.topics),) * 2)
    for some in copy.shares.batches(rows):
        theta = copy.shares.dense(some)
        products += theta.T @ (theta * copy.weights_of(some)[:, None])
    joint = (products + products.T) / (2 * products.sum())
    prevalence = joint.sum(axis=1)
    lift = ratio(joint, np.outer(prevalence, prevalence), np.nan)
    np.fill_diagonal(lift, np.nan)
    return prevalence, lift


def _counted(units: Units, design: "_Design", evidence: EvidenceOptions) -> str:
    first, second = np.bincount(design.side, minlength=2).tolist()
    one, other = map(evidence.groupings["--contrast"].title, evidence.sides)
    text = f"Counted by {units.by}: {first:,} for {one} and {second:,} for {other}"
    if evidence.within:
        text += f", in the groups of {evidence.within} that have both"
    elif both := first + second - len(units):
        text += f" ({both:,} on both sides)"
    if not design.is_enough:
        return f"{text}. That is too few to test: it takes {FEWEST_UNITS} a side."
    why = f" Documents of one {units.by} resemble each other, so they count as one."
    return f"{text}.{why * (units.by != 'document' and not evidence.resample_by)}"


# --- What counts as one witness.


def _units(works: Works, side: Ints, evidence: EvidenceOptions) -> Units:
    """The coarsest column of the metadata whose values mostly lie on one side, and whose
    works resemble each other. Three novels by one author are not three witnesses."""
    units, copy = units_of(works), works.copy
    titles = [t for t in copy.columns if t != evidence.groupings["--contrast"].column]
    if evidence.resample_by or not titles:
        return units
    own = _Design.of(units.works, side, None)
    firsts, found = own.works.rows[own.works.starts], []
    for title in titles:
        groups = copy.groups(Grouping(title))
        value = groups.codes[firsts].astype(np.int64)
        if BLANK_GROUP in groups.labels:  # each of these stands alone
            blank = np.flatnonzero(value == groups.labels.index(BLANK_GROUP))
            value[blank] = len(groups.labels) + own.works.work[own.works.starts[blank]]
        sets = np.unique(2 * value + own.side, return_inverse=True)[1]
        # Some may lie on both sides, but not the bulk, as the two parties do across centuries.
        on_both = np.isin(value, np.intersect1d(value[own.side == 0], value[own.side == 1]))
        if 2 < sets.max() + 1 < len(firsts) and on_both.mean() <= 0.5:
            found.append((len(np.unique(value)), title, groups, sets))
    roots = np.sqrt(means_of(own.works)) if found else np.zeros(0)
    for _, title, groups, sets in sorted(found, key=lambda each: each[:2]):
        if _resemblance(roots, sets, own.side) > ALIKE:
            return Units(in_works(units.works, groups, title), title)
    return units


def _resemblance(values: Floats, sets: Ints, side: Ints) -> float:
    """How much more alike the rows of one set are than those of one side, in standard errors."""
    rest = values - np.array([values[side == own].mean(axis=0) for own in (0, 1)])[side]
    rest = ratio(rest, np.linalg.norm(rest, axis=0))
    sums = np.zeros((sets.max() + 1, rest.shape[1]))
    np.add.at(sums, sets, rest)
    # Each topic's share of variance between the sets has a beta distribution, if nothing is there.
    between, free = (sums**2 / np.bincount(sets)[:, None]).sum(), len(rest) - 2
    share, correlations = (len(sums) - 2) / free, rest.T @ rest
    topics = np.trace(correlations)
    spread = max(topics, (correlations**2).sum() - topics**2 / free)
    return float(ratio(between - share * topics, (2 * share * (1 - share) / free * spread) ** 0.5))


@dataclass(frozen=True)
class _Design:
    """Units that each lie on one side and in one period."""

    works: Works
    side: Ints
    period: Ints

    @staticmethod
    def of(works: Works, side: Ints, periods: Groups | None) -> "_Design":
        """A unit that has documents on both sides counts on each, which errs towards silence."""
        unit = 2 * works.work.astype(np.int64) + side[works.rows]
        rows, period = works.rows, np.zeros(len(unit), np.int64)
        if periods is not None:
            # In several periods, one author would count as several: keep the fullest.
            period = periods.codes[rows].astype(np.int64)
            cells, cell, sizes = np.unique(unit * len(periods.labels) + period, False, True, True)
            order = np.lexsort((-sizes, cells // len(periods.labels)))
            kept = np.isin(
                cell, order[np.diff(cells[order] // len(periods.labels), prepend=-1) > 0]
            )
            kept &= np.isin(
                period, np.intersect1d(*(period[kept & (unit % 2 == s)] for s in (0, 1)))
            )
            rows, unit, period = rows[kept], unit[kept], period[kept]
        order = np.lexsort((unit, unit % 2, period))
        work = np.cumsum(np.diff(unit[order], prepend=-1) != 0)
        works = replace(works, rows=rows[order], work=work)
        return _Design(works, unit[order][works.starts] % 2, period[order][works.starts])

    @property
    def is_enough(self) -> bool:
        return bool(np.bincount(self.side, minlength=2).min() >= FEWEST_UNITS)

    def pooled(self, rows: float) -> "_Design":
        """With neighbouring units of one side and period joined, until they have so many rows."""
        opens = np.diff(2 * self.period + self.side, prepend=-1) != 0
        before = self.works.starts - np.maximum.accumulate(self.works.starts * opens)
        opens |= np.diff(before // max(rows, 1), prepend=-1) != 0
        works = replace(self.works, work=np.repeat(np.cumsum(opens), self.works.sizes))
        return _Design(works, self.side[opens], self.period[opens])

    def shuffled(self, seed: int) -> Mask:
        """Arrangements × units: which are on the first side. The real one comes first."""
        keys = np.random.default_rng(seed).random((SHUFFLES, len(self.side))) + self.period
        return np.logical_not(np.vstack([self.side, self.side[keys.argsort(axis=1)]]))

    def centred(self, values: Floats) -> Floats:
        starts = np.flatnonzero(np.diff(self.period, prepend=-1))
        sizes = np.diff(starts, append=len(values))
        means = np.add.reduceat(values, starts) / sizes[:, None]
        return (values - np.repeat(means, sizes, axis=0)).astype(np.float32)

    def balanced(self, sizes: Floats) -> Floats:
        """A weight for each unit, that gives both sides the same mix of periods."""
        cell = 2 * np.unique(self.period, return_inverse=True)[1] + self.side
        totals = np.bincount(cell, sizes).reshape(-1, 2)
        weights: Floats = (totals[:, ::-1] / totals.sum(axis=1, keepdims=True)).ravel()[cell]
        return weights


# --- The tests.


def _topics(design: _Design, prevalence: Floats, evidence: EvidenceOptions) -> Floats:
    mass = sums_by_work(design.works)
    sizes = mass.sum(axis=1, keepdims=True)
    t, p = _by_shuffling(design, np.sqrt(mass / sizes), evidence.seed, 1)
    p = np.minimum(1, p / RISK_OF_TOPICS)
    at = np.flatnonzero(p <= LEVEL)
    terms = [(1, mass[:, at]), (-1, sizes)]
    p[at] = np.maximum(
        p[at], _in_figures(design, terms, t[at], (prevalence[0] - prevalence[1])[at])
    )
    return np.where(prevalence.any(axis=0), p, np.nan)


def _pairs(
    design: _Design, topics: Ints, lift: Floats, evidence: EvidenceOptions, running: RunOptions
) -> Floats:
    """By how closely the two topics go together inside each unit. Lift would not do by itself: it
    falls where a topic is more common, while a correlation rises, so only what moves both counts.
    """
    works, copy = design.works, design.works.copy
    first, second = np.triu_indices(len(topics), 1)
    running.limits.check("group-values", len(design.side) * len(first), "Use fewer topics")

    def correlations(rows: Ints) -> Floats:
        products, sums = np.zeros((len(topics),) * 2), np.zeros(len(topics))
        for some in copy.shares.batches(rows):
            weights = copy.weights_of(some)
            roots = np.sqrt(copy.shares.dense(some)[:, topics] * weights[:, None])
            products, sums = products + roots.T @ roots, sums + np.sqrt(weights) @ roots
        centred = products - np.outer(sums, sums) / copy.weights_of(rows).sum()
        variance = centred.diagonal()
        spread = np.sqrt(np.where(variance > 1e-10 * products.diagonal(), variance, 0))
        found = ratio(centred[first, second], spread[first] * spread[second])
        return np.asarray(np.arctanh(found.clip(-0.95, 0.95)), np.float32)

    each = in_order(correlations, np.split(works.rows, works.starts[1:]), running.threads)
    t, p = _by_shuffling(design, np.array(list(each)), evidence.seed, running.threads)
    p = np.minimum(1, p / (1 - RISK_OF_TOPICS))
    low, high, at = topics[first], topics[second], np.flatnonzero(p <= LEVEL)
    if len(at):
        one, other, mass = low[at], high[at], sums_by_work(works)
        met = sums_by_work(works, lambda theta: theta[:, one] * theta[:, other])
        terms = [
            (1, met),
            (-1, mass[:, one]),
            (-1, mass[:, other]),
            (1, mass.sum(1, keepdims=True)),
        ]
        p[at] = np.maximum(
            p[at], _in_figures(design, terms, t[at], (lift[0] - lift[1])[one, other])
        )
    found = np.full(lift[0].shape, np.nan)
    found[low, high] = found[high, low] = p
    return found


def _by_shuffling(
    design: _Design, values: Floats, seed: int, threads: int
) -> tuple[Floats, Floats]:
    """Welch's t of each column of units × values, and its p."""
    is_first = design.shuffled(seed).astype(np.float32)
    counts = np.bincount(design.side).tolist()

    def t_of(columns: slice) -> tuple[Floats, Floats]:
        own = design.centred(values[:, columns])
        gap, variance = np.zeros((2, len(is_first), own.shape[1]), np.float32)
        sums, squares = is_first @ own, is_first @ own**2
        for sign, count in zip((1, -1), counts, strict=True):
            gap += sign * sums / count
            variance += (squares - sums**2 / count) / (count * (count - 1))
            sums, squares = own.sum(axis=0) - sums, (own**2).sum(axis=0) - squares
        t = gap / np.sqrt(np.maximum(variance, 1e-6 * gap**2 + 1e-20))
        return t[0], np.abs(t).max(axis=1)

    real, largest = zip(*in_order(t_of, slices(values.shape[1], 250), threads), strict=True)
    t = np.concatenate(real)
    # The real arrangement must count as reaching itself, whatever the rounding.
    below = np.searchsorted(np.sort(np.max(largest, axis=0)), np.abs(t) * (1 - 1e-4))
    return t, 1 - below / len(is_first)


def _in_figures(design: _Design, terms: list[tuple[int, Floats]], t: Floats, gap: Floats) -> Floats:
    """p for the sides' ratio of a product of totals, each to the power 1 or -1, allowing for the
    number that came this far. `terms` has each unit's part of each total; the last is its size.

    Shuffling assumes sides that are alike in all else, and this does not.
    """
    from scipy.special import stdtr

    weights = design.balanced(terms[-1][1][:, 0])[:, None]
    logs, variances, free = [], [], []
    with np.errstate(all="ignore"):
        for own in (design.side == 0, design.side == 1):
            parts = [(power, (weights * term)[own]) for power, term in terms]
            logs.append(sum(power * np.log(part.sum(axis=0) + 1e-300) for power, part in parts))
            shares = np.sum([np.zeros(len(t)) + n * ratio(p, p.sum(axis=0)) for n, p in parts], 0)
            free.append(int(own.sum()) - 1)
            variances.append((shares**2).sum(axis=0) * (1 + 1 / free[-1]))
        variance = variances[0] + variances[1] + 1e-30
        degrees = variance**2 / (variances[0] ** 2 / free[0] + variances[1] ** 2 / free[1] + 1e-70)
        p = stdtr(degrees, -np.sign(t) * (logs[0] - logs[1]) / np.sqrt(variance))
    return np.where(t * gap > 0, np.fmin(1, p * len(t)), 1)
