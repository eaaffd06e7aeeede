"""Could a pair of topics meet this often by chance?

Shares sum to 1, so even unrelated topics crowd each other out, and a lift of 1 is no baseline.
What unrelated topics do have is quasi-independence: for i ≠ j, the mean of θ[d,i]ᵏ·θ[d,j]ᵏ is a
product f[i]·f[j]. Fitting f for k = 1, 2, 3 gives the mean, the variance and the third cumulant
that G[i,j] = Σ θ[d,i]·θ[d,j] would have by chance, with no shuffling.

The numbered steps are those of "The chance test" in docs/methods.md, which has the same letters.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from browsegraph.core.arrays import Floats, Ints, ratio, slices
from browsegraph.core.text import counted, listed
from browsegraph.core.workers import in_order, one_blas_thread
from browsegraph.corpus.copy import Copy, Groups
from browsegraph.evidence.artefacts import unused_topics
from browsegraph.evidence.observations import Observations
from browsegraph.evidence.works import Works, at_breaks, stand_ins, stretch_sizes
from browsegraph.read.block import rows_per_block

LEVEL = 0.05  # an edge passes if its q is at most this
FEWEST_DOCUMENTS, FEWEST_TOPICS, FEW_IN_A_GROUP = 30, 4, 20
LAGS = 30
_VALUES_IN_CACHE = 32_000


@dataclass(frozen=True)
class Chance:
    """The outcome of the test for one set of documents."""

    # Topics × topics, under the names of edge columns. NaN on the diagonal and for absent topics.
    columns: dict[str, Floats] = field(default_factory=dict)
    untested: str = ""  # why the test could not run, if it could not
    unused: Sequence[str] = ()  # the topics that no document really uses
    caveats: tuple[str, ...] = ()


def against_chance(observations: Observations, periods: Groups | None, threads: int) -> Chance:
    """Test every pair of topics. With the `periods` of --within, test inside each of them too.

    Where neighbours are alike, `q_independent` is the q that independent documents would give.
    """
    works = observations.tested
    crossing = observations.crossing
    if reason := _too_few_documents(observations):
        return Chance(untested=reason)
    with one_blas_thread():
        among_neighbours = works.are_alike
        if among_neighbours:
            works = at_breaks(works)
        overall = _fit(works, crossing, None, among_neighbours, threads)

        unused = unused_topics(works.copy, works.rows)
        topics = np.union1d(np.flatnonzero(overall.moments.alone[1, 0]), unused)
        if len(topics) < FEWEST_TOPICS:
            return Chance(untested=f"the test needs {FEWEST_TOPICS} topics, and has {len(topics)}")
        unused_names = [works.copy.topics[topic] for topic in unused.tolist()]
        caveats = _about_unused(unused_names)

        tested = _tested(overall.products, overall.expected, topics, unused)
        columns = {"excess": tested.excess, "p": tested.p, "q": tested.q}
        if among_neighbours:
            if_independent = _expected(overall.moments, is_one_set=True, is_weighted=False)
            columns["q_independent"] = _tested(overall.products, if_independent, topics, unused).q
        if periods is not None:
            within = _fit(works, crossing, periods, among_neighbours, threads)
            tested = _tested(overall.products, within.expected, topics, unused)
            columns |= {"excess_within": tested.excess, "q_within": tested.q}
            caveats += _about_small_periods(periods.codes[works.rows])
    return Chance(columns, unused=unused_names, caveats=caveats)


def _too_few_documents(observations: Observations) -> str:
    """The reason why the test cannot run on so few documents, or "" if it can."""
    rows = observations.tested.rows
    weights = observations.tested.copy.weights_of(rows)
    in_effect = round(float(ratio(weights.sum() ** 2, weights @ weights)))
    if in_effect >= FEWEST_DOCUMENTS:
        return ""
    if in_effect < len(rows):
        has = f"with these weights has in effect {in_effect}"
    elif len(rows) < len(observations.arranged.rows):
        has = f"has {in_effect} once it leaves out those that are empty or repeat another"
    else:
        has = f"has {in_effect}"
    return f"the test needs {FEWEST_DOCUMENTS} documents, and {has}"


# --- Step 1. Sums over a set of documents.


@dataclass(frozen=True)
class Moments:
    """Sums over the documents of each of several sets, with w a document's weight.

        alone[k, m]   = Σ wᵐ · θ[d,i]ᵏ
        meeting[k, m] = Σ wᵐ · θ[d,i]ᵏ · Σ_j≠i θ[d,j]ᵏ

    k and m run from 0 to 3, and each entry is an array of sets × topics. So alone[0, 0] counts
    the documents, and alone[0, m] sums their weights.
    """

    alone: Floats
    meeting: Floats

    @staticmethod
    def of(theta: Floats, weights: Floats) -> "Moments":
        """`theta` is sets × documents × topics, and `weights` is sets × documents."""
        sets, size, topics = theta.shape
        exponents = 1 if (weights == 1).all() else 4  # without weights, every m gives the same
        weight_powers = weights[:, None, :] ** np.arange(exponents)[:, None]
        alone, meeting = np.zeros((2, 4, sets, exponents, topics))
        alone[0] = weight_powers.sum(axis=2, keepdims=True)
        rows_in_cache = max(1, _VALUES_IN_CACHE // topics)
        for some_sets in slices(sets, rows_in_cache // size):
            for some_rows in slices(size, rows_in_cache):
                shares = theta[some_sets, some_rows]
                w = weight_powers[some_sets, :, some_rows]
                power = shares
                for k in (1, 2, 3):
                    if k > 1:
                        power = power * shares
                    # Cell by cell, since a difference of totals would cancel.
                    with_others = (power @ np.ones(topics))[..., None] - power
                    with_others *= power
                    alone[k, some_sets] += w @ power
                    meeting[k, some_sets] += w @ with_others
        shape = (4, 4, sets, topics)
        return Moments(
            np.broadcast_to(alone.swapaxes(1, 2), shape),
            np.broadcast_to(meeting.swapaxes(1, 2), shape),
        )

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.alone + other.alone, self.meeting + other.meeting)

    def as_one_set(self) -> "Moments":
        return Moments(
            self.alone.sum(axis=2, keepdims=True), self.meeting.sum(axis=2, keepdims=True)
        )

    @property
    def mean(self) -> Floats:
        """Each set's weighted mean share of each topic."""
        return ratio(self.alone[1, 1], self.alone[0, 1])


def _products(theta: Floats, weights: Floats) -> Floats:
    """G[i,j] = Σ w · θ[d,i] · θ[d,j]."""
    rooted = theta if (weights == 1).all() else theta * np.sqrt(weights)[:, None]
    return rooted.T @ rooted


# --- Step 2. What G would be by chance.


@dataclass(frozen=True)
class Spread:
    """The second and the third cumulant of G, each topics × topics."""

    variance: Floats
    third: Floats


@dataclass(frozen=True)
class Expected:
    """The distribution of G by chance. Those of separate sets of documents add up."""

    mean: Floats
    # A few heavy documents decide the weighted sums, and can hide how skewed G is. So with weights
    # there is a second spread, in which all the documents have a say.
    spreads: tuple[Spread, ...]

    def __add__(self, other: "Expected") -> "Expected":
        spreads = (
            Spread(ours.variance + theirs.variance, ours.third + theirs.third)
            for ours, theirs in zip(self.spreads, other.spreads, strict=True)
        )
        return Expected(self.mean + other.mean, tuple(spreads))

    def widened(self, design_effect: Floats) -> "Expected":
        """As if there were so many times fewer documents, each so many times as heavy."""
        spreads = (
            Spread(spread.variance * design_effect, spread.third * design_effect**2)
            for spread in self.spreads
        )
        return Expected(self.mean, tuple(spreads))

    def scaled(self, factor: Floats) -> "Expected":
        """The distribution of G times this factor."""
        spreads = (
            Spread(spread.variance * factor**2, spread.third * factor**3) for spread in self.spreads
        )
        return Expected(self.mean * factor, tuple(spreads))


def _expected(moments: Moments, is_one_set: bool, is_weighted: bool) -> Expected:
    """Each cumulant of G[i,j] is the sum over the sets of a factor for i times that for j."""

    def over_the_sets(factors: Floats) -> Floats:
        return factors.T @ factors

    def spread(m_of_variance: int, m_of_third: int) -> Spread:
        v = _cumulant_factors(moments, 2, m_of_variance, is_one_set)
        t = _cumulant_factors(moments, 3, m_of_third, is_one_set)
        return Spread(over_the_sets(v), over_the_sets(t))

    a = _quasi_independent(moments.meeting[1, 1])
    spreads = (spread(2, 3), spread(1, 1)) if is_weighted else (spread(2, 3),)
    return Expected(over_the_sets(a), spreads)


def _cumulant_factors(moments: Moments, k: int, m: int, is_one_set: bool) -> Floats:
    """v for k = 2 and t for k = 3, as sets × topics, from the sums that are weighted by wᵐ.

    v[i] = b[i] · variance(θ[:,i]) / mean(θ[:,i]²)
    t[i] = max(0, c[i] · third central moment(θ[:,i]) / mean(θ[:,i]³))
    """
    mean = moments.mean
    total, sums, squares, cubes = moments.alone[:, m]
    if k == 2:
        central = squares - 2 * mean * sums + mean**2 * total
    else:
        central = cubes - 3 * mean * squares + 3 * mean**2 * sums - mean**3 * total

    scale = moments.alone[0, k] / total  # G's k-th cumulant weighs each document by wᵏ
    if not is_one_set:  # fitting a set uses up some of its rows, which matters in a small one
        n = moments.alone[0, 0]
        scale = scale * ratio(n, n - 1)
        if k == 3:
            scale = scale * ratio(n, n - 2)

    fitted = _quasi_independent(moments.meeting[k, m])  # b for k = 2, and c for k = 3
    central_part = ratio(np.maximum(central, 0), moments.alone[k, m])
    factors: Floats = fitted * central_part * np.sqrt(np.abs(scale))
    return factors


def _quasi_independent(meeting: Floats) -> Floats:
    """For each set, the f with f[i] · Σ_j≠i f[j] = meeting[i].

    Iterating on all of them stalls where one topic dominates a set, so only one is sought. Scale
    the largest `meeting` to 1, call that topic's f L, and let y = 1 / L². For each other topic,
    u = f·L is the smaller root of y·u² − (1 + y)·u + meeting = 0. The right y is the one at which
    those u sum to 1, and Newton's method on 1 / Σu finds it in a handful of steps.
    """
    meeting = np.maximum(meeting, 0)
    scale = meeting.max(axis=1, keepdims=True)
    largest = (np.arange(len(meeting)), meeting.argmax(axis=1))
    others = ratio(meeting, scale)
    others[largest] = 0
    y = np.maximum(others.sum(axis=1, keepdims=True), 1e-20)
    for _ in range(60):
        root = np.sqrt(np.maximum((1 + y) ** 2 - 4 * others * y, 1e-30))
        denominator = 1 + y + root
        u = 2 * others / denominator  # this form of the root loses no digits when y is small
        total = u.sum(axis=1, keepdims=True)
        has_solution = y > 1e-20  # none has, if one topic meets more than all the others do
        if (np.abs(1 - total) * total < 1e-12)[has_solution].all():
            break
        slopes = u / denominator * (1 + (1 + y - 2 * others) / root)  # −du/dy
        step = ratio(total * (1 - total), slopes.sum(axis=1, keepdims=True))
        y = np.maximum(y - step, np.maximum(y / 100, 1e-20))  # an overshoot must not pass 0
    f = u * np.sqrt(y)
    f[largest] = y[:, 0] ** -0.5
    fitted: Floats = f * np.sqrt(scale)
    return fitted


# --- Step 3. Which sets are fitted by themselves: the corpus, each period, or each stretch.


@dataclass(frozen=True)
class Fit:
    """What some documents hold, beside what chance would give them."""

    products: Floats  # G
    moments: Moments  # of all of them as one set
    expected: Expected

    def __add__(self, other: "Fit") -> "Fit":
        return Fit(
            self.products + other.products,
            self.moments + other.moments,
            self.expected + other.expected,
        )


def _fit(
    works: Works,
    crossing: Works | None,
    periods: Groups | None,
    among_neighbours: bool,
    threads: int,
) -> Fit:
    parts = _by_period(works, periods)
    if not among_neighbours:
        return _fit_independent(works.copy, [np.sort(part.rows) for part in parts], threads)
    fit, design_effect = _fit_stretches(parts, threads)
    expected = fit.expected
    if crossing is not None:
        factor, crossing_effect = _crossing_adds(parts, _by_period(crossing, periods), threads)
        expected = expected.scaled(factor)
        design_effect = np.maximum(design_effect, crossing_effect)
    return replace(fit, expected=expected.widened(design_effect))


def _by_period(works: Works, periods: Groups | None) -> list[Works]:
    if periods is None:
        return [works]
    codes = periods.codes[works.rows]
    order = np.argsort(codes, kind="stable")
    places = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    places.sort(key=min)  # so that rounding does not depend on the order of the input
    return [works.take(period) for period in places]


def _fit_independent(copy: Copy, sets: list[Ints], threads: int) -> Fit:
    def sums_of(task: tuple[int, Ints]) -> tuple[int, Floats, Moments]:
        number, rows = task
        theta = copy.shares.dense(rows)
        weights = copy.weights_of(rows)
        return number, _products(theta, weights), Moments.of(theta[None], weights[None])

    topics = len(copy.topics)
    products = np.zeros((topics, topics))
    alone, meeting = np.zeros((2, 4, 4, len(sets), topics))
    tasks = [(n, batch) for n, rows in enumerate(sets) for batch in copy.shares.batches(rows)]
    for number, more_products, more in in_order(sums_of, tasks, threads):
        products += more_products
        alone[:, :, number : number + 1] += more.alone
        meeting[:, :, number : number + 1] += more.meeting
    moments = Moments(alone, meeting)
    expected = _expected(moments, is_one_set=len(sets) == 1, is_weighted=copy.weights is not None)
    return Fit(products, moments.as_one_set(), expected)


def _fit_stretches(parts: Sequence[Works], threads: int) -> tuple[Fit, Floats]:
    """Fit each stretch of neighbours by itself. Also gives D, for the likeness that is left."""
    stretches = Stretches.of(parts)
    copy = parts[0].copy

    def fit_batch(places: Ints) -> tuple[Fit, Likeness]:
        """`places` is stretches × their length."""
        rows = stretches.rows[places]
        shares = copy.shares.dense(rows.ravel())
        weights = copy.weights_of(rows)
        theta = shares.reshape(*rows.shape, -1)
        moments = Moments.of(theta, weights)
        expected = _expected(moments, is_one_set=False, is_weighted=copy.weights is not None)
        fit = Fit(_products(shares, weights.ravel()), moments.as_one_set(), expected)
        centred = theta - moments.mean[:, None, :]
        if copy.weights is not None:
            centred *= np.sqrt(weights)[..., None]
        return fit, Likeness.of(centred, stretches.opens_piece[places])

    batches = stretches.batches(rows_per_block(len(copy.topics)))
    fit, likeness = reduce(_added, in_order(fit_batch, batches, threads))
    return fit, _design_effect(likeness, stretches)


def _added(one: tuple[Fit, "Likeness"], other: tuple[Fit, "Likeness"]) -> tuple[Fit, "Likeness"]:
    (fit, likeness), (more_fit, more_likeness) = one, other
    return fit + more_fit, likeness + more_likeness


@dataclass(frozen=True, eq=False)
class Stretches:
    """The documents in order, cut into stretches. A piece is what one stretch has of one work."""

    rows: Ints
    work: Ints  # of each row
    sizes: Ints  # of each stretch
    opens_piece: Ints  # whether each row is the first of a piece

    @staticmethod
    def of(parts: Sequence[Works]) -> "Stretches":
        """No stretch reaches from one of the `parts` into the next."""
        work = np.concatenate([part.work for part in parts])
        sizes = np.concatenate([stretch_sizes(part) for part in parts])
        opens_piece = np.diff(work, prepend=-1) != 0
        opens_piece[np.cumsum(sizes) - sizes] = True
        return Stretches(np.concatenate([part.rows for part in parts]), work, sizes, opens_piece)

    @property
    def starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    def batches(self, most_rows: int) -> list[Ints]:
        """Places in `rows`, as stretches × their length, so that no step loops over stretches."""
        batches = []
        for size in np.unique(self.sizes).tolist():
            starts = self.starts[self.sizes == size]
            for batch in slices(len(starts), most_rows // size):
                batches.append(starts[batch, None] + np.arange(size))
        return batches


# --- Step 4. The likeness that is left inside the stretches widens the spread.


@dataclass(frozen=True)
class Likeness:
    """Sums over pairs of documents of one stretch, with c their shares less the stretch's mean."""

    lagged: Floats  # [lag, topic] = Σ c[d] · c[d + lag], for the lags 0 to LAGS
    same_work: Floats  # [topic] = Σ c[d] · c[e] over the pairs of one work, where works are pooled

    @staticmethod
    def of(centred: Floats, opens_piece: Ints) -> "Likeness":
        """`centred` is stretches × documents × topics."""
        topics = centred.shape[2]
        by_topic = np.ascontiguousarray(centred.transpose(2, 0, 1))
        crossed = by_topic.transpose(0, 2, 1) @ by_topic  # topics × documents × documents
        lagged = [np.trace(crossed, offset=lag, axis1=1, axis2=2) for lag in range(LAGS + 1)]

        same_work = np.zeros(topics)
        is_pooled = opens_piece[:, 1:].any(axis=1)
        if is_pooled.any():
            rows = centred[is_pooled].reshape(-1, topics)
            pieces = np.add.reduceat(rows, np.flatnonzero(opens_piece[is_pooled]))
            same_work = (pieces**2).sum(axis=0) - (rows**2).sum(axis=0)
        return Likeness(np.array(lagged), same_work)

    def __add__(self, other: "Likeness") -> "Likeness":
        return Likeness(self.lagged + other.lagged, self.same_work + other.same_work)


def _design_effect(likeness: Likeness, stretches: Stretches) -> Floats:
    """D for each pair: the larger of what neighbours and what pooled works call for."""
    squares = likeness.lagged[0]
    rho = ratio(likeness.lagged[1:], squares)
    # Taking out a stretch's mean hides part of the likeness, the more so the further apart.
    visible = np.maximum(0.2, 1 - np.arange(1, LAGS + 1) / stretches.sizes.mean())
    of_neighbours = 1 + 2 * (rho.T / visible) @ rho
    return np.asarray(np.maximum(of_neighbours, _of_pooled_works(likeness, stretches)).clip(min=1))


def _of_pooled_works(likeness: Likeness, stretches: Stretches) -> Floats | float:
    """A work that shares its stretch with others is not fitted by itself, so its likeness stays.

    D = 1 + (a document's fellows in its work) · r[i] · r[j], with r the correlation inside a work.
    """
    documents = len(stretches.rows)
    pieces_in_stretch = np.add.reduceat(stretches.opens_piece, stretches.starts, dtype=int)
    is_pooled = np.repeat(pieces_in_stretch > 1, pieces_in_stretch)
    piece_starts = np.flatnonzero(stretches.opens_piece)
    piece_sizes = np.diff(piece_starts, append=documents)[is_pooled]
    # With --within, one work may have a piece in each period.
    _, work = np.unique(stretches.work[piece_starts[is_pooled]], return_inverse=True)
    work_sizes = np.bincount(work, piece_sizes)
    fellows = float(work_sizes @ (work_sizes - 1)) / documents
    if not fellows:
        return 1.0
    pairs_seen = piece_sizes @ (piece_sizes - 1)
    r = np.clip(ratio(likeness.same_work * documents, pairs_seen * likeness.lagged[0], 1.0), 0, 1)
    # Each pooled stretch's mean has used up one of its pieces.
    correction = len(piece_sizes) / (len(piece_sizes) - np.count_nonzero(pieces_in_stretch > 1))
    return np.asarray(1 + fellows * np.outer(r, r) * correction)


# --- Step 5. A second likeness that crosses the first, such as time across the authors.


def _crossing_adds(
    parts: Sequence[Works], crossing: Sequence[Works], threads: int
) -> tuple[Floats, Floats]:
    """The factor by which the crossing order changes the mean of G, and its own D.

    Part of what that order shows is known already, as when each author wrote in a few years only.
    So it is fitted twice: as it is, and with each document replaced by one of the same stretch of
    the first order. Only the ratio of the two is new.
    """
    stand_in = stand_ins(parts)
    with_stand_ins = [replace(part, rows=stand_in[part.rows]) for part in crossing]
    as_it_is, design_effect = _fit_stretches(crossing, threads)
    known_already, _ = _fit_stretches(with_stand_ins, threads)
    return ratio(as_it_is.expected.mean, known_already.expected.mean, 1.0), design_effect


# --- Step 6. From G and its distribution by chance to p and q.


@dataclass(frozen=True)
class Tested:
    """Each is topics × topics."""

    excess: Floats
    p: Floats
    q: Floats


def _tested(products: Floats, expected: Expected, topics: Ints, unused: Ints) -> Tested:
    """p is the upper tail of the shifted gamma distribution that has G's three cumulants."""
    from scipy.special import gammaincc

    first, second = (topics[places] for places in np.triu_indices(len(topics), 1))
    seen = products[first, second]
    mean = expected.mean[first, second]
    p = np.zeros(len(seen))
    with np.errstate(all="ignore"):
        deviation = np.sqrt(expected.spreads[0].variance[first, second])
        z = (seen - mean) / deviation
        for spread in expected.spreads:  # with weights there are two, and the larger p counts
            variance, third = spread.variance[first, second], spread.third[first, second]
            skew = np.maximum(third / variance / np.sqrt(variance), 0.001)
            shape = 4 / skew**2
            p = np.maximum(p, gammaincc(shape, np.maximum(shape + np.sqrt(shape) * z, 0)))
    # Where nothing varies, as in groups of one document, any gap is rounding.
    varies = deviation > 1e-6 * mean
    p[~varies | np.isnan(p) | np.isin(first, unused) | np.isin(second, unused)] = 1

    def as_matrix(values: Floats) -> Floats:
        matrix = np.full(products.shape, np.nan)
        matrix[first, second] = matrix[second, first] = values
        return matrix

    return Tested(
        excess=as_matrix(ratio(seen, mean, np.nan)),
        p=as_matrix(p),
        q=as_matrix(false_discovery_rates(p)),
    )


def false_discovery_rates(p: Floats) -> Floats:
    """Benjamini and Hochberg's q for each p."""
    order = np.argsort(p, kind="stable")[::-1]
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return q


# --- What the test cannot speak for.


def _about_unused(topics: list[str]) -> tuple[str, ...]:
    if not topics:
        return ()
    return (
        f"No document really uses {counted(len(topics), 'topic')} ({listed(topics, 12)}): the "
        "model gives such a topic only its prior's share, so its edges do not pass. --drop leaves "
        "it out.",
    )


def _about_small_periods(period_of_each: Ints) -> tuple[str, ...]:
    typical = int(np.median(np.bincount(period_of_each)[period_of_each]))
    if typical > FEW_IN_A_GROUP:
        return ()
    return (
        f"The groups of --within are small, with typically {counted(typical, 'document')} each, "
        "so q_within is rough and misses much. About 40 to a group is safe.",
    )
