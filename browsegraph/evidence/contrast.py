"""--contrast: which topics differ between some groups of documents? And between two, which pairs?

The groups are shuffled among whole units, such as authors, and p is the share of shuffles whose
largest statistic reaches the real one. So it allows for the number of topics or pairs. What passes
must then show in the figure that users print, prevalence or lift, too.

The numbered steps are those of "The contrast" in docs/methods.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask, ratio, slices
from browsegraph.core.text import counted, listed, one_line
from browsegraph.core.workers import RunOptions, in_order, one_blas_thread
from browsegraph.corpus.copy import Copy, Groups
from browsegraph.evidence.artefacts import unused_topics
from browsegraph.evidence.chance import LEVEL, against_chance, false_discovery_rates
from browsegraph.evidence.observations import Observations, observe
from browsegraph.evidence.options import EvidenceOptions
from browsegraph.evidence.prevalence import Prevalences, prevalences
from browsegraph.evidence.sides import Sides
from browsegraph.evidence.units import FEWEST_TO_COMPARE, RUN, Units, units_to_compare
from browsegraph.evidence.works import Works
from browsegraph.measures.scores import RARE

SHUFFLES = 2000
# Between two groups, each p is divided by its test's share of the risk, so that the two tests
# together err once in twenty.
RISK_OF_TOPICS, RISK_OF_PAIRS = 0.8, 0.2
# More units than these are pooled, which costs no power to speak of.
MOST_UNITS, MOST_AMONG_MANY, MOST_FOR_PAIRS = 2000, 600, 300
FEWEST_IN_A_GROUP = 5  # documents, for one of many groups to count in the test
FEWEST_FOR_PAIRS = 8  # documents in a unit, to see which topics meet in it
_ALMOST = 1 - 2e-4  # the real arrangement must count as reaching itself, whatever the rounding
MOST_SHOWN = 12  # sources a side whose own figures are given


@dataclass(frozen=True)
class Member:
    """One of a side's few sources, such as a blog."""

    name: str
    side: int
    prevalence: dict[str, float]  # by the topic's id


@dataclass(frozen=True)
class Comparison:
    """How the sides were compared."""

    too_few: bool  # whether there are too few units for any test
    members: Sequence[Member]
    counted: str  # sentences on what the units were, and how many
    unchecked: str  # a sentence on the pairs that were not compared, if there are any
    advice: str  # for the user alone: the flag that corrects a guess, or allows a test

    def without_names(self) -> "Comparison":
        members = [replace(one, name=f"source {n}") for n, one in enumerate(self.members, 1)]
        return replace(self, members=members)


@dataclass(frozen=True)
class Contrast:
    """p is NaN for what could not be tested."""

    topics: dict[str, Floats]  # p_contrast, and for two groups prevalence_a and prevalence_b
    pairs: dict[str, Floats]  # for two groups only: lift_a, lift_b and p_contrast
    prevalences: Prevalences
    comparison: Comparison


def contrast(
    observations: Observations,
    sides: Sides,
    periods: Groups | None,
    evidence: EvidenceOptions,
    running: RunOptions,
) -> Contrast:
    """Compare the groups. With the `periods` of --within, only units of one period meet."""
    as_read = observations.clues.as_read
    units = units_to_compare(observations, sides.group_of, len(sides.labels))
    design = Design.of(units, periods)

    p = np.full(len(as_read.topics), np.nan)
    topics: dict[str, Floats] = {}
    pairs: dict[str, Floats] = {}
    unchecked = ""
    with one_blas_thread():
        if sides.are_two:
            first, second = (
                Figures.of(as_read, np.flatnonzero(sides.group_of == s)) for s in (0, 1)
            )
            topics = {"prevalence_a": first.prevalence, "prevalence_b": second.prevalence}
            p_pairs = np.full(first.lift.shape, np.nan)
            if design.is_enough:
                p = _topics_between_two(design, first.prevalence - second.prevalence, evidence.seed)
                p_pairs, unchecked = _pairs(design, first, second, evidence.seed, running)
            for side, is_stronger in enumerate(
                [first.lift > second.lift, first.lift < second.lift]
            ):
                differs = is_stronger & (p_pairs <= LEVEL)
                if differs.any():  # a pair must beat chance on the side where it is stronger
                    there = observe(observations.clues, sides.group_of == side)
                    p_pairs[differs & ~_beats_chance(there, periods, running.threads)] = 1
            pairs = {"lift_a": first.lift, "lift_b": second.lift, "p_contrast": p_pairs}
        elif design.is_enough:
            p = _topics_among_many(design, evidence.seed)
        if design.is_enough:
            p[unused_topics(as_read, design.works.rows)] = 1
        by_group = prevalences(observations, sides, p, design.is_enough & (design.counts > 0))
    p[~by_group.share.any(axis=0)] = np.nan

    comparison = Comparison(
        too_few=not design.is_enough,
        members=_members(observations, units, sides.group_of) if sides.are_two else [],
        counted=_what_was_counted(units, design, sides, evidence),
        unchecked=unchecked,
        advice=_advice(units, design),
    )
    return Contrast(topics | {"p_contrast": p}, pairs, replace(by_group, p=p), comparison)


@dataclass(frozen=True)
class Figures:
    """What users print of one side. Every document counts, as it does in the graph."""

    prevalence: Floats
    lift: Floats

    @staticmethod
    def of(copy: Copy, rows: Ints) -> "Figures":
        products = np.zeros((len(copy.topics), len(copy.topics)))
        for batch in copy.shares.batches(rows):
            theta = copy.shares.dense(batch)
            products += theta.T @ (theta * copy.weights_of(batch)[:, None])
        joint = (products + products.T) / (2 * products.sum())
        prevalence = joint.sum(axis=1)
        lift = ratio(joint, np.outer(prevalence, prevalence), np.nan)
        np.fill_diagonal(lift, np.nan)
        return Figures(prevalence, lift)


def _members(observations: Observations, units: Units, side_of: Ints) -> list[Member]:
    members = []
    for side, level in enumerate(units.levels):
        if level.works is None or units.counts[side] > MOST_SHOWN:
            continue
        sources = replace(level.works, copy=observations.clues.as_read).among(side_of == side)
        names = sources.names(np.arange(sources.count))
        for name, shares in zip(names, sources.means().tolist(), strict=True):
            members.append(Member(name, side, dict(zip(sources.copy.topics, shares, strict=True))))
    return members


# --- Step 1. The units, and the ways to shuffle them.


@dataclass(frozen=True)
class Design:
    """Units that each lie in one group and in one period, ordered by period and then by group."""

    works: Works  # with the units as its works
    side: Ints  # the group of each unit
    period: Ints
    groups: int  # how many there are, with those that have no unit here

    @staticmethod
    def of(units: Units, periods: Groups | None) -> "Design":
        works = units.works
        groups = len(units.levels)
        side = np.repeat(units.group, works.sizes)
        period = np.zeros(len(side), np.int64)
        kept = np.ones(len(side), bool)
        if periods is not None:
            period = periods.codes[works.rows].astype(np.int64)
            kept = _in_fullest_period(works.work, period)
            cells = np.unique(np.column_stack([period, side])[kept], axis=0)
            groups_in_period = np.bincount(cells[:, 0], minlength=len(periods.labels))
            kept &= groups_in_period[period] > 1
        if groups > 2:  # a group that is too small is left out, and the rest are compared
            _, first_rows = np.unique(works.work[kept], return_index=True)
            has_units = np.bincount(side[kept][first_rows], minlength=groups) > 1
            has_documents = np.bincount(side[kept], minlength=groups) >= FEWEST_IN_A_GROUP
            kept &= (has_units & has_documents)[side]
        places = np.flatnonzero(kept)
        places = places[np.argsort(period[places], kind="stable")]
        opens_unit = np.diff(works.work[places], prepend=-1) != 0
        works = replace(works, rows=works.rows[places], work=np.cumsum(opens_unit))
        return Design(works, side[places][opens_unit], period[places][opens_unit], groups)

    @property
    def counts(self) -> Ints:
        """How many units each group has."""
        return np.bincount(self.side, minlength=self.groups)

    @property
    def is_enough(self) -> bool:
        """Many groups need as many units to spare as two groups of five have."""
        if self.groups == 2:
            return bool(self.counts.min() >= FEWEST_TO_COMPARE)
        compared = np.count_nonzero(self.counts)
        return bool(compared > 1 and len(self.side) - compared >= 2 * (FEWEST_TO_COMPARE - 1))

    def pooled(self, documents: float) -> "Design":
        """Join neighbouring units of one side and period, until each has so many documents.

        A small side is pooled less, so that it keeps enough units to be tested.
        """
        starts = self.works.starts
        opens = (np.diff(self.period, prepend=-1) != 0) | (np.diff(self.side, prepend=-1) != 0)
        documents_before = starts - np.maximum.accumulate(np.where(opens, starts, 0))
        on_each_side = np.bincount(self.side, self.works.sizes)
        size = np.minimum(documents, np.maximum(FEWEST_FOR_PAIRS, on_each_side / 20))[self.side]
        opens |= np.diff(documents_before // np.maximum(size, 1), prepend=-1) != 0
        works = replace(self.works, work=np.repeat(np.cumsum(opens), self.works.sizes))
        return Design(works, self.side[opens], self.period[opens], self.groups)

    def shuffled(self, seed: int) -> Ints:
        """Arrangements × units: the side of each. The real arrangement comes first."""
        keys = np.random.default_rng(seed).random((SHUFFLES, len(self.side))) + self.period
        side = self.side.astype(np.int8)
        return np.vstack([side, side[keys.argsort(axis=1)]])

    def centred(self, values: Floats) -> Floats:
        """Units × values, less the mean of each unit's period."""
        starts = np.flatnonzero(np.diff(self.period, prepend=-1))
        sizes = np.diff(starts, append=len(values))
        means = np.add.reduceat(values, starts) / sizes[:, None]
        return (values - np.repeat(means, sizes, axis=0)).astype(np.float32)

    def balanced(self, sizes: Floats) -> Floats:
        """A weight for each unit that gives both sides the same mix of periods."""
        _, period = np.unique(self.period, return_inverse=True)
        totals = np.zeros((period.max() + 1, 2))
        np.add.at(totals, (period, self.side), sizes)
        weights: Floats = totals[period, 1 - self.side] / totals[period].sum(axis=1)
        return weights


def _in_fullest_period(unit: Ints, period: Ints) -> Mask:
    """Which documents lie in the period where their unit has most.

    An author who was counted in several periods would count as several.
    """
    cells, cell, sizes = np.unique(
        np.column_stack([unit, period]), axis=0, return_inverse=True, return_counts=True
    )
    unit_of_cell = cells[:, 0]
    fullest_first = np.lexsort((-sizes, unit_of_cell))
    fullest = fullest_first[np.diff(unit_of_cell[fullest_first], prepend=-1) > 0]
    return np.isin(cell.ravel(), fullest)


# --- Step 2. Topics.


def _topics_between_two(design: Design, gap: Floats, seed: int) -> Floats:
    """Each topic's p. `gap` is its prevalence on the first side less that on the second."""
    design = design.pooled(len(design.works.rows) / MOST_UNITS)
    mass = design.works.sums()
    sizes = mass.sum(axis=1, keepdims=True)
    roots = np.sqrt(mass / sizes)
    p = (_by_shuffling(design, roots, seed, threads=1) / RISK_OF_TOPICS).clip(max=1)

    passed = np.flatnonzero(p <= LEVEL)
    sign = _sign(design, roots[:, passed])
    # prevalence = mass / size
    in_figures = _in_figures(design, [mass[:, passed]], [sizes], sizes, sign, gap[passed])
    p[passed] = np.maximum(p[passed], in_figures)
    return p


def _topics_among_many(design: Design, seed: int) -> Floats:
    """Each topic's p for being as common in every group."""
    design = design.pooled(len(design.works.rows) / MOST_AMONG_MANY)
    mass = design.works.sums()
    sizes = mass.sum(axis=1, keepdims=True)
    p = _by_shuffling(design, np.sqrt(mass / sizes), seed, threads=1)

    passed = np.flatnonzero(p <= LEVEL)
    p[passed] = np.maximum(p[passed], _in_prevalences(design, mass[:, passed], sizes))
    return p


# --- Step 3. Pairs.


def _pairs(
    design: Design, first: Figures, second: Figures, seed: int, running: RunOptions
) -> tuple[Floats, str]:
    """Each pair's p, and a sentence on those that could not be compared.

    Pairs are compared by how closely their topics go together inside each unit. Lift would not do
    by itself: it falls where a topic is more common, while a correlation rises, so only what moves
    both counts.
    """
    count = len(first.prevalence)
    p_matrix = np.full((count, count), np.nan)
    most_units = max(20, min(MOST_FOR_PAIRS, 50_000_000 // count**2))
    design = design.pooled(max(FEWEST_FOR_PAIRS, len(design.works.rows) / most_units))
    if not design.is_enough:
        least = FEWEST_FOR_PAIRS * FEWEST_TO_COMPARE
        return p_matrix, f"No pair was compared: that takes about {least} documents a side."

    # A rare topic holds little but smoothing, so its lifts differ and say nothing.
    smaller, larger = np.sort([first.prevalence, second.prevalence], axis=0)
    common = np.flatnonzero(smaller > RARE * larger)
    one, other = (common[places] for places in np.triu_indices(len(common), 1))
    unchecked = _about_unchecked(count, len(common))
    if not len(one):
        return p_matrix, unchecked
    running.limits.check("group-values", len(design.side) * len(one), "Use fewer topics")

    works = design.works
    correlations = _correlations(works, common, running.threads)
    p = (_by_shuffling(design, correlations, seed, running.threads) / RISK_OF_PAIRS).clip(max=1)

    passed = np.flatnonzero(p <= LEVEL)
    if len(passed):
        i, j = one[passed], other[passed]
        mass = works.sums()
        sizes = mass.sum(axis=1, keepdims=True)
        meeting = works.sums(lambda theta: theta[:, i] * theta[:, j])
        gap = (first.lift - second.lift)[i, j]
        # lift = meeting · size / (mass[i] · mass[j])
        above = [meeting, sizes]
        below = [mass[:, i], mass[:, j]]
        sign = _sign(design, correlations[:, passed])
        p[passed] = np.maximum(p[passed], _in_figures(design, above, below, sizes, sign, gap))
    p_matrix[one, other] = p_matrix[other, one] = p
    return p_matrix, unchecked


def _correlations(works: Works, topics: Ints, threads: int) -> Floats:
    """Units × pairs of these topics: Fisher's z of the correlation of the shares' square roots."""
    copy = works.copy
    one, other = np.triu_indices(len(topics), 1)

    def inside(rows: Ints) -> Floats:
        products = np.zeros((len(topics), len(topics)))
        sums = np.zeros(len(topics))
        for batch in copy.shares.batches(rows):
            weights = copy.weights_of(batch)
            roots = np.sqrt(copy.shares.dense(batch)[:, topics] * weights[:, None])
            products += roots.T @ roots
            sums += np.sqrt(weights) @ roots
        covariance = products - np.outer(sums, sums) / copy.weights_of(rows).sum()
        variance = covariance.diagonal()
        deviation = np.sqrt(np.where(variance > 1e-10 * products.diagonal(), variance, 0))
        correlation = ratio(covariance[one, other], deviation[one] * deviation[other])
        return np.asarray(np.arctanh(correlation.clip(-0.95, 0.95)), np.float32)

    return np.array(list(in_order(inside, np.split(works.rows, works.starts[1:]), threads)))


def _beats_chance(observations: Observations, periods: Groups | None, threads: int) -> Mask:
    """Which pairs pass the chance test among these documents, and inside their periods too."""
    columns = against_chance(observations, periods, threads).columns
    passes = np.less_equal(columns.get("q", np.nan), LEVEL)
    if periods is not None:
        passes = passes & np.less_equal(columns.get("q_within", np.nan), LEVEL)
    return np.asarray(passes)


# --- Step 4. Shuffling.


def _by_shuffling(design: Design, values: Floats, seed: int, threads: int) -> Floats:
    """The p of each column of units × values."""
    arrangements = design.shuffled(seed)

    def statistics(columns: slice) -> tuple[Floats, Floats]:
        """The real F of these columns, and each arrangement's largest F among them."""
        f = _brown_forsythe(arrangements, design.centred(values[:, columns]))
        return f[0], f.max(axis=1)

    real, largest = zip(*in_order(statistics, slices(values.shape[1], 250), threads), strict=True)
    reached = np.concatenate(real) * _ALMOST
    fall_short = np.searchsorted(np.sort(np.max(largest, axis=0)), reached)
    return np.asarray(1 - fall_short / len(arrangements))


def _brown_forsythe(arrangements: Ints, centred: Floats) -> Floats:
    """Brown and Forsythe's F for each arrangement and column.

        F = Σ n · mean² / Σ (1 − n/N) · variance, over the groups of n units out of N

    It does not assume that the groups have equal variances. For two groups it is Welch's t².
    `centred` is units × columns, and each column sums to 0.
    """
    counts = np.bincount(arrangements[0])
    squared = centred**2
    between, within = np.zeros((2, len(arrangements), centred.shape[1]), np.float32)
    for group in np.flatnonzero(counts).tolist():
        n = int(counts[group])
        is_member = (arrangements == group).astype(np.float32)
        n_mean_squared = (is_member @ centred) ** 2 / n
        variance = np.maximum(is_member @ squared - n_mean_squared, 0) / (n - 1)
        between += n_mean_squared
        within += (1 - n / len(centred)) * variance
    return np.asarray(between / np.maximum(within, 1e-6 * between + 1e-20))


def _sign(design: Design, values: Floats) -> Floats:
    """For each column, 1 if the first of two sides has more of it, and -1 if the second has."""
    return np.asarray(np.sign(design.centred(values)[design.side == 0].sum(axis=0)))


# --- Step 5. What passed must show in the printed figure too.


def _in_figures(
    design: Design,
    above: list[Floats],
    below: list[Floats],
    sizes: Floats,
    sign: Floats,
    gap: Floats,
) -> Floats:
    """p for a figure that is a product of the totals `above` over that of the totals `below`.

    Each term is units × figures, and holds every unit's part of a total. This is a one-sided t
    test on the figure's logarithm, times the number of figures that came this far. Shuffling
    assumes sides that are alike in all else, and this does not.
    """
    from scipy.special import stdtr

    weights = design.balanced(sizes.ravel())[:, None]

    def on_side(side: int) -> tuple[Floats, Floats, int]:
        """The figure's logarithm, its variance, and the degrees of freedom."""
        is_here = design.side == side
        logarithm = np.zeros(len(sign))
        # Units × figures: how much each unit moves the logarithm.
        influence = np.zeros((np.count_nonzero(is_here), len(sign)))
        for exponent, terms in ((1, above), (-1, below)):
            for term in terms:
                parts = (weights * term)[is_here]
                logarithm += exponent * np.log(parts.sum(axis=0) + 1e-300)
                influence += exponent * ratio(parts, parts.sum(axis=0))
        free = len(influence) - 1
        return logarithm, (influence**2).sum(axis=0) * (1 + 1 / free), free

    with np.errstate(all="ignore"):
        log_a, variance_a, free_a = on_side(0)
        log_b, variance_b, free_b = on_side(1)
        variance = variance_a + variance_b + 1e-30
        degrees = variance**2 / (variance_a**2 / free_a + variance_b**2 / free_b + 1e-70)
        p = stdtr(degrees, -sign * (log_a - log_b) / np.sqrt(variance))
    return np.where(sign * gap > 0, np.fmin(1, p * len(sign)), 1)


def _in_prevalences(design: Design, mass: Floats, sizes: Floats) -> Floats:
    """The same check among many groups: Welch's F test of the logarithm of each prevalence.

    `mass` is units × topics, and `sizes` is each unit's total. Square roots can differ where
    prevalence does not, as between short documents and long ones. Shuffling the shares themselves
    would be fooled there too, since a rare topic may happen to miss all the short ones.
    """
    from scipy.special import fdtrc

    groups = np.flatnonzero(design.counts)
    k = len(groups)
    n = design.counts[groups, None]
    logarithm, variance = np.zeros((2, k, mass.shape[1]))
    for place, group in enumerate(groups):
        here, size = mass[design.side == group] + 1e-300, sizes[design.side == group]
        logarithm[place] = np.log(here.sum(axis=0) / size.sum())
        influence = here / here.sum(axis=0) - size / size.sum()  # of each unit on the logarithm
        variance[place] = (influence**2).sum(axis=0) * n[place] / (n[place] - 1)

    weight = 1 / (variance + 1e-30)
    part = weight / weight.sum(axis=0)
    between = (weight * (logarithm - (part * logarithm).sum(axis=0)) ** 2).sum(axis=0) / (k - 1)
    unevenness = ((1 - part) ** 2 / (n - 1)).sum(axis=0) / (k**2 - 1)
    f = between / (1 + 2 * (k - 2) * unevenness)
    return false_discovery_rates(fdtrc(k - 1, 1 / (3 * unevenness), f))


# --- In words.


def _what_was_counted(units: Units, design: Design, sides: Sides, evidence: EvidenceOptions) -> str:
    nouns = [one_line(level.noun) for level in units.levels]
    parts = [f"{n:,} for {title}" for n, title in zip(design.counts, sides.titles, strict=True)]
    distinct = list(dict.fromkeys(nouns))
    opening = f"Counted by {' or '.join(distinct)}"
    if distinct == [RUN]:
        opening = "Documents that follow each other are alike, so stretches of them were counted"
    if not sides.are_two:
        groups = counted(int(np.count_nonzero(design.counts)), "group")
        text = f"{opening}: {len(design.side):,} in {groups}"
    elif nouns[0] == nouns[1]:
        text = f"{opening}: {parts[0]} and {parts[1]}"
    else:
        text = f"Counted {parts[0]} (by {nouns[0]}) and {parts[1]} (by {nouns[1]})"
    if evidence.within:
        have = "both" if sides.are_two else "several of them"
        text += f", in the groups of {one_line(evidence.within)} that have {have}"
    elif sides.are_two and (on_both := _on_both_sides(units)):
        text += f" ({on_both:,} on both sides)"
    sentences = [f"{text}."]

    for level in dict.fromkeys(units.levels):
        noun = one_line(level.noun)
        if level.is_guess:
            sentences.append(
                f"Documents of one {noun} seem to belong together, so they count as one."
            )
        elif level.noun == RUN and distinct != [RUN]:
            sentences.append(
                "Documents that follow each other are alike, so a stretch counts as one."
            )
        if level.is_blank is not None and level.is_blank[design.works.rows].any():
            sentences.append(f"Those with no {noun} count as one in each group.")
    too_small = [title for title, n in zip(sides.titles, design.counts, strict=True) if not n]
    if not design.is_enough:
        needed = f"{FEWEST_TO_COMPARE} a side" if sides.are_two else "several in each group"
        sentences.append(f"That is too few to test: it takes {needed}.")
    elif too_small:
        sentences.append(f"Too small to test, and only shown: {listed(too_small, 8)}.")
    return " ".join(sentences)


def _on_both_sides(units: Units) -> int:
    first, second = units.levels
    if first is not second:
        return 0
    first_rows = units.works.rows[units.works.starts]
    if first.is_blank is not None:
        first_rows = first_rows[~first.is_blank[first_rows]]
    return len(first_rows) - len(np.unique(first.unit[first_rows]))


def _advice(units: Units, design: Design) -> str:
    if design.is_enough:
        is_guess = any(level.is_guess for level in units.levels)
        return (
            "If the sources are others, name their column with --resample-by." if is_guess else ""
        )
    level = units.levels[int(design.counts.argmin())]
    if level.works is None:
        return "A test needs more documents in the smaller groups."
    advice = "A test needs more sources"
    if level.works.column:
        advice += f", or compare two of these by themselves with --contrast {level.noun}=A,B"
    if level.is_guess:
        advice += ". If the sources are others, name their column with --resample-by"
    return f"{advice}."


def _about_unchecked(topics: int, compared: int) -> str:
    pairs = topics * (topics - 1) // 2
    checked = compared * (compared - 1) // 2
    if checked == pairs:
        return ""
    return (
        f"{pairs - checked:,} of the {counted(pairs, 'pair')} were not compared, because one of "
        "the two topics is too rare in one group: under a quarter of its share in the other."
    )
