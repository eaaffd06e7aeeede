"""--contrast: which topics, and then which pairs, differ between two sides of a corpus?

The sides are shuffled among whole units, such as authors, and p is the share of shuffles whose
largest statistic reaches the real one. So it allows for the number of topics or pairs. What passes
must then show in the figures that users print, prevalence or lift, in the same direction.

The numbered steps are those of "The contrast" in docs/methods.md.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask, ratio, slices
from browsegraph.core.errors import InputError, counted, one_line, shown, suggestion
from browsegraph.core.workers import RunOptions, in_order, one_blas_thread
from browsegraph.corpus.copy import Copy, Groups
from browsegraph.evidence.artefacts import unused_topics
from browsegraph.evidence.chance import LEVEL, against_chance
from browsegraph.evidence.observations import Observations, observe
from browsegraph.evidence.options import EvidenceOptions
from browsegraph.evidence.units import FEWEST_TO_COMPARE, RUN, Units, units_to_compare
from browsegraph.evidence.works import Works
from browsegraph.measures.scores import RARE

SHUFFLES = 2000
# Each p is divided by its test's share of the risk, so that the two together err once in twenty.
RISK_OF_TOPICS, RISK_OF_PAIRS = 0.8, 0.2
MOST_UNITS, MOST_FOR_PAIRS = 2000, 300  # more are pooled, which costs no power to speak of
FEWEST_FOR_PAIRS = 8  # documents in a unit, to see which topics meet in it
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

    too_few: bool  # whether a side has too few units for any test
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

    topics: dict[str, Floats]  # prevalence_a, prevalence_b and p_contrast
    pairs: dict[str, Floats]  # lift_a, lift_b and p_contrast
    comparison: Comparison


def sides_of(copy: Copy, evidence: EvidenceOptions) -> Ints:
    """For each document 0 or 1, or -1 if it is on neither side."""
    grouping = evidence.groupings["--contrast"]
    groups = copy.groups(grouping)
    for side in evidence.sides:
        if side in groups.labels:
            continue
        hint = suggestion(side, groups.labels[:1000])
        if re.search("[0-9]", side):
            hint = (
                f"Write periods as {grouping.column}=1839..1889,1890..1937, or leave an end open."
            )
        raise InputError(
            f"--contrast: there is no document whose {grouping.column} is {shown(side)}, or only "
            f"such as are empty or have weight 0. {hint}"
        )
    side_of_label = [
        evidence.sides.index(label) if label in evidence.sides else -1 for label in groups.labels
    ]
    return np.array(side_of_label, np.int8)[groups.codes]


def contrast(
    observations: Observations,
    side_of: Ints,
    periods: Groups | None,
    evidence: EvidenceOptions,
    running: RunOptions,
) -> Contrast:
    """Compare the two sides. With the `periods` of --within, only units of one period meet."""
    as_read = observations.clues.as_read
    first, second = (Figures.of(as_read, np.flatnonzero(side_of == side)) for side in (0, 1))
    units = units_to_compare(observations, side_of, 2)
    design = Design.of(units, periods)

    topics = len(as_read.topics)
    p_topics, p_pairs = np.full(topics, np.nan), np.full((topics, topics), np.nan)
    unchecked = ""
    if design.is_enough:
        with one_blas_thread():
            p_topics = _topics(design, first.prevalence - second.prevalence, evidence.seed)
            p_topics[first.prevalence + second.prevalence == 0] = np.nan
            unused = unused_topics(as_read, design.works.rows)
            p_topics[unused] = 1
            p_pairs, unchecked = _pairs(design, first, second, evidence.seed, running)
        for side, is_stronger in enumerate([first.lift > second.lift, first.lift < second.lift]):
            differs = is_stronger & (p_pairs <= LEVEL)
            if differs.any():
                there = observe(observations.clues, side_of == side)
                p_pairs[differs & ~_beats_chance(there, periods, running.threads)] = 1
    return Contrast(
        topics={
            "prevalence_a": first.prevalence,
            "prevalence_b": second.prevalence,
            "p_contrast": p_topics,
        },
        pairs={"lift_a": first.lift, "lift_b": second.lift, "p_contrast": p_pairs},
        comparison=Comparison(
            too_few=not design.is_enough,
            members=_members(observations, units, side_of),
            counted=_what_was_counted(units, design, evidence),
            unchecked=unchecked,
            advice=_advice(units, design),
        ),
    )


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
    """Units that each lie on one side and in one period, ordered by period and then by side."""

    works: Works  # with the units as its works
    side: Ints  # of each unit
    period: Ints

    @staticmethod
    def of(units: Units, periods: Groups | None) -> "Design":
        works = units.works
        if periods is None:
            return Design(works, units.group, np.zeros(works.count, np.int64))
        side = np.repeat(units.group, works.sizes)
        period = periods.codes[works.rows].astype(np.int64)
        kept = _in_fullest_period(works.work, period)
        has_both_sides = np.intersect1d(period[kept & (side == 0)], period[kept & (side == 1)])
        places = np.flatnonzero(kept & np.isin(period, has_both_sides))
        places = places[np.argsort(period[places], kind="stable")]
        opens_unit = np.diff(works.work[places], prepend=-1) != 0
        works = replace(works, rows=works.rows[places], work=np.cumsum(opens_unit))
        return Design(works, side[places][opens_unit], period[places][opens_unit])

    @property
    def counts(self) -> Ints:
        return np.bincount(self.side, minlength=2)

    @property
    def is_enough(self) -> bool:
        return bool(self.counts.min() >= FEWEST_TO_COMPARE)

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
        return Design(works, self.side[opens], self.period[opens])

    def shuffled(self, seed: int) -> Ints:
        """Arrangements × units: the side of each. The real arrangement comes first."""
        keys = np.random.default_rng(seed).random((SHUFFLES, len(self.side))) + self.period
        return np.vstack([self.side, self.side[keys.argsort(axis=1)]])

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


def _topics(design: Design, gap: Floats, seed: int) -> Floats:
    """Each topic's p. `gap` is its prevalence on the first side less that on the second."""
    design = design.pooled(len(design.works.rows) / MOST_UNITS)
    mass = design.works.sums()
    sizes = mass.sum(axis=1, keepdims=True)
    t, p = _by_shuffling(design, np.sqrt(mass / sizes), seed, threads=1)
    p = (p / RISK_OF_TOPICS).clip(max=1)

    passed = np.flatnonzero(p <= LEVEL)
    # prevalence = mass / size
    in_figures = _in_figures(design, [mass[:, passed]], [sizes], sizes, t[passed], gap[passed])
    p[passed] = np.maximum(p[passed], in_figures)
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
    t, p = _by_shuffling(
        design, _correlations(works, common, running.threads), seed, running.threads
    )
    p = (p / RISK_OF_PAIRS).clip(max=1)

    passed = np.flatnonzero(p <= LEVEL)
    if len(passed):
        i, j = one[passed], other[passed]
        mass = works.sums()
        sizes = mass.sum(axis=1, keepdims=True)
        meeting = works.sums(lambda theta: theta[:, i] * theta[:, j])
        gap = (first.lift - second.lift)[i, j]
        # lift = meeting · size / (mass[i] · mass[j])
        above, below = [meeting, sizes], [mass[:, i], mass[:, j]]
        p[passed] = np.maximum(p[passed], _in_figures(design, above, below, sizes, t[passed], gap))
    p_matrix[one, other] = p_matrix[other, one] = p
    return p_matrix, unchecked


def _correlations(works: Works, topics: Ints, threads: int) -> Floats:
    """Units × pairs of these topics: Fisher's z of the correlation of the shares' square roots."""
    copy = works.copy
    one, other = np.triu_indices(len(topics), 1)

    def inside(rows: Ints) -> Floats:
        products, sums = np.zeros((len(topics), len(topics))), np.zeros(len(topics))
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


def _by_shuffling(design: Design, values: Floats, seed: int, threads: int) -> tuple[Floats, Floats]:
    """For each column of units × values, Welch's t between the sides, and its p."""
    is_first = (design.shuffled(seed) == 0).astype(np.float32)
    count_a, count_b = design.counts.tolist()

    def welch(columns: slice) -> tuple[Floats, Floats]:
        """The real t of these columns, and each arrangement's largest |t| among them."""
        centred = design.centred(values[:, columns])
        sum_a, squares_a = is_first @ centred, is_first @ centred**2
        sum_b, squares_b = centred.sum(axis=0) - sum_a, (centred**2).sum(axis=0) - squares_a
        gap = sum_a / count_a - sum_b / count_b
        variance = (squares_a - sum_a**2 / count_a) / (count_a * (count_a - 1))
        variance += (squares_b - sum_b**2 / count_b) / (count_b * (count_b - 1))
        t = gap / np.sqrt(np.maximum(variance, 1e-6 * gap**2 + 1e-20))
        return t[0], np.abs(t).max(axis=1)

    real, largest = zip(*in_order(welch, slices(values.shape[1], 250), threads), strict=True)
    t = np.concatenate(real)
    # The real arrangement must count as reaching itself, whatever the rounding.
    fall_short = np.searchsorted(np.sort(np.max(largest, axis=0)), np.abs(t) * (1 - 1e-4))
    return t, 1 - fall_short / len(is_first)


# --- Step 5. What passed must show in the printed figure too.


def _in_figures(
    design: Design,
    above: list[Floats],
    below: list[Floats],
    sizes: Floats,
    t: Floats,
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
        logarithm = np.zeros(len(t))
        influence = np.zeros((np.count_nonzero(is_here), len(t)))  # of each unit on the logarithm
        for sign, terms in ((1, above), (-1, below)):
            for term in terms:
                parts = (weights * term)[is_here]
                logarithm += sign * np.log(parts.sum(axis=0) + 1e-300)
                influence += sign * ratio(parts, parts.sum(axis=0))
        free = len(influence) - 1
        return logarithm, (influence**2).sum(axis=0) * (1 + 1 / free), free

    with np.errstate(all="ignore"):
        log_a, variance_a, free_a = on_side(0)
        log_b, variance_b, free_b = on_side(1)
        variance = variance_a + variance_b + 1e-30
        degrees = variance**2 / (variance_a**2 / free_a + variance_b**2 / free_b + 1e-70)
        p = stdtr(degrees, -np.sign(t) * (log_a - log_b) / np.sqrt(variance))
    return np.where(t * gap > 0, np.fmin(1, p * len(t)), 1)


# --- In words.


def _what_was_counted(units: Units, design: Design, evidence: EvidenceOptions) -> str:
    titles = [one_line(evidence.groupings["--contrast"].title(side)) for side in evidence.sides]
    parts = [f"{count:,} for {title}" for count, title in zip(design.counts, titles, strict=True)]
    first, second = (one_line(level.noun) for level in units.levels)
    if first == second:
        text = f"Counted by {first}: {parts[0]} and {parts[1]}"
    else:
        text = f"Counted {parts[0]} (by {first}) and {parts[1]} (by {second})"
    if evidence.within:
        text += f", in the groups of {evidence.within} that have both"
    elif on_both := _on_both_sides(units):
        text += f" ({on_both:,} on both sides)"
    sentences = [f"{text}."]

    for level in dict.fromkeys(units.levels):
        noun = one_line(level.noun)
        if level.is_guess:
            sentences.append(
                f"Documents of one {noun} seem to belong together, so they count as one."
            )
        elif level.noun == RUN:
            sentences.append("Neighbouring documents resemble each other, so a run counts as one.")
        if level.is_blank is not None and level.is_blank[design.works.rows].any():
            sentences.append(f"Those with no {noun} count as one on each side.")
    if not design.is_enough:
        sentences.append(f"That is too few to test: it takes {FEWEST_TO_COMPARE} a side.")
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
        return "A test needs more documents on the smaller side."
    advice = "A test needs more sources"
    if level.works.column:
        advice += f", or compare two of these by themselves with --contrast {level.noun}=A,B"
    if level.is_guess:
        advice += ". If the sources are others, name their column with --resample-by"
    return f"{advice}."


def _about_unchecked(topics: int, compared: int) -> str:
    pairs, checked = topics * (topics - 1) // 2, compared * (compared - 1) // 2
    if checked == pairs:
        return ""
    return (
        f"{pairs - checked:,} of the {counted(pairs, 'pair')} were not compared, because one side "
        f"hardly has {counted(topics - compared, 'topic')}: under a quarter of what the other has."
    )
