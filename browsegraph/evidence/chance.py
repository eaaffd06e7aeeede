"""Could a pair of topics meet this often by chance?

Shares sum to 1, so even unrelated topics crowd each other out, and a lift of 1 is no baseline.
What unrelated topics do have is quasi-independence: for i ≠ j, the mean of θ[d,i]ᵏ·θ[d,j]ᵏ is a
product f[i]·f[j]. Fitting f for k = 1, 2, 3 gives the first three cumulants that G[i,j] would have
by chance, with no shuffling. Where neighbours are alike, each stretch of about 40 is fitted by
itself, and the likeness that is left widens the spread. docs/methods.md has the formulas.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce

import numpy as np

from browsegraph.core.arrays import Floats, Ints, ratio, slices
from browsegraph.core.errors import counted, listed
from browsegraph.core.workers import in_order, one_blas_thread
from browsegraph.corpus.copy import Copy, Groups
from browsegraph.evidence.works import Works, at_breaks
from browsegraph.read.block import rows_per_block

LEVEL = 0.05  # an edge passes if its q is at most this
FEWEST_ROWS, FEWEST_TOPICS, FEW_IN_A_GROUP = 30, 4, 20
STRETCH, LAGS = 40, 30
_OWN, _MET = 0, 1


@dataclass(frozen=True)
class Chance:
    """The test of one set of documents."""

    # Topics × topics, under the names of edge columns. NaN on the diagonal and for absent topics.
    columns: dict[str, Floats] = field(default_factory=dict)
    untested: str = ""  # the reason, if there is one
    idle: Sequence[str] = ()  # the topics that no document really uses
    caveats: tuple[str, ...] = ()


def against_chance(works: Works, periods: Groups | None, threads: int) -> Chance:
    """`periods` are the groups of --within. Where neighbours are alike, `q_independent` is the q
    that independent documents would give."""
    copy, rows = works.copy, works.rows
    weights = copy.weights_of(rows)
    count = round(float(ratio(weights.sum() ** 2, weights @ weights)))
    if count < FEWEST_ROWS:
        has = "has" if count == len(rows) else "with these weights has in effect"
        return Chance(untested=f"the test needs {FEWEST_ROWS} documents, and {has} {count}")
    with one_blas_thread():
        if are_alike := works.are_alike:
            works = at_breaks(works)
            sums = _among_neighbours([works], threads)
        else:
            sums = _independent(copy, [np.sort(rows)], threads)
        used = np.flatnonzero(sums.moments[_OWN, 0, 0])
        if len(used) < FEWEST_TOPICS:
            return Chance(untested=f"the test needs {FEWEST_TOPICS} topics, and has {len(used)}")
        idle = _idle_topics(works, sums.moments, used)
        judged = partial(_judged, sums.products, used, idle)
        columns = dict(zip(("excess", "p", "q"), judged(sums.cumulants), strict=True))
        if are_alike:
            columns["q_independent"] = judged(_cumulants(sums.moments[None], False))[2]
        names = [copy.topics[topic] for topic in idle.tolist()]
        caveats = _about_idle(names)
        if periods is not None:
            each = _by_period(works, periods)
            if are_alike:
                sums = _among_neighbours(each, threads)
            else:
                sums = _independent(copy, [np.sort(own.rows) for own in each], threads)
            columns["excess_within"], _, columns["q_within"] = judged(sums.cumulants)
            caveats += _about_small_periods(np.array([len(own.rows) for own in each]))
    return Chance(columns, idle=names, caveats=caveats)


def _by_period(works: Works, periods: Groups) -> list[Works]:
    codes = periods.codes[works.rows]
    order = np.argsort(codes, kind="stable")
    each = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    each.sort(key=lambda at: at[0])  # so that rounding does not depend on the order of the input
    return [replace(works, rows=works.rows[at], work=works.work[at]) for at in each]


# --- Sums over sets of rows, each of which is fitted by itself.


@dataclass(frozen=True)
class _Sums:
    products: Floats  # G
    moments: Floats  # of all the rows together
    cumulants: Floats  # of G by chance: mean, variance and third, then a second opinion on the two
    lagged: Floats  # (LAGS + 1) × topics: Σ c[d]·c[d + lag], with c the rows less their set's mean
    same_work: Floats  # Σ c[d]·c[e] over the pairs of rows of one pooled work

    def __add__(self, other: "_Sums") -> "_Sums":
        return _Sums(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )


def _moments(theta: Floats, weights: Floats) -> Floats:
    """From sets × rows × topics. They add up over rows.

    [set, _OWN, k - 1, m, i] is Σ wᵐ·θ[i]ᵏ, and [set, _MET, k - 1, m, i] is Σ wᵐ·θ[i]ᵏ·Σ_j≠i θ[j]ᵏ.
    """
    sets, size, topics = theta.shape
    table = np.zeros((sets, 2, 3, 4, topics))
    factors = weights[:, None] ** np.arange(1 if (weights == 1).all() else 4)[:, None]
    room = max(1, 32_000 // topics)  # rows that stay in cache
    for some in slices(sets, room // size):
        for rows in slices(size, room):
            power = own = theta[some, rows]
            for k in range(3):
                power = power * own if k else power
                # Cell by cell, since a difference of totals would cancel.
                met = (power @ np.ones(topics))[..., None] - power
                met *= power
                table[some, _OWN, k] += factors[some, :, rows] @ power
                table[some, _MET, k] += factors[some, :, rows] @ met
    return table


def _products(theta: Floats, weights: Floats) -> Floats:
    rooted = theta if (weights == 1).all() else theta * np.sqrt(weights)[:, None]
    return rooted.T @ rooted


def _independent(copy: Copy, sets: list[Ints], threads: int) -> _Sums:
    def take(task: tuple[int, Ints]) -> tuple[int, Floats, Floats]:
        number, rows = task
        theta, weights = copy.shares.dense(rows), copy.weights_of(rows)
        return number, _products(theta, weights), _moments(theta[None], weights[None])[0]

    count = len(copy.topics)
    products, moments = np.zeros((count, count)), np.zeros((len(sets), 2, 3, 4, count))
    tasks = [(i, rows) for i, own in enumerate(sets) for rows in copy.shares.batches(own)]
    for number, more, own in in_order(take, tasks, threads):
        products += more
        moments[number] += own
    cumulants = _cumulants(moments, len(sets) > 1, copy.weights is not None)
    return _Sums(products, moments.sum(axis=0), cumulants, np.zeros(0), np.zeros(0))


def _among_neighbours(periods: Sequence[Works], threads: int) -> _Sums:
    copy = periods[0].copy
    rows = np.concatenate([own.rows for own in periods])
    opens_work = np.concatenate([np.diff(own.work, prepend=-1) != 0 for own in periods])
    sizes = np.concatenate([_stretches(own.sizes) for own in periods])
    starts = np.cumsum(sizes) - sizes

    def take(at: Ints) -> _Sums:
        return _of_stretches(copy, rows[at], opens_work[at])

    # Stretches of one length make a cube of numbers, so that no step loops over them.
    batches = (
        own[run, None] + np.arange(size)
        for size in np.unique(sizes).tolist()
        for own in [starts[sizes == size]]
        for run in slices(len(own), rows_per_block(len(copy.topics)) // size)
    )
    sums = reduce(_Sums.__add__, in_order(take, batches, threads))

    spread = sums.lagged[0]
    rho = ratio(sums.lagged[1:], spread)
    # Taking out a stretch's mean hides part of the likeness, the more so the further apart.
    room = np.maximum(0.2, 1 - np.arange(1, LAGS + 1) / sizes.mean())
    widening = np.maximum(1, 1 + 2 * (rho.T / room) @ rho)
    opens_work[starts] = True
    works_in = np.add.reduceat(opens_work, starts, dtype=int)
    # A work that shares its stretch with others is not fitted by itself, so its likeness stays.
    pooled, firsts = np.repeat(works_in > 1, works_in), np.flatnonzero(opens_work)
    pieces = np.diff(firsts, append=len(rows))[pooled]
    work = np.concatenate([own.work for own in periods])[firsts[pooled]]
    whole = np.bincount(np.unique(work, return_inverse=True)[1], pieces)  # over all the periods
    if pairs := float(whole @ (whole - 1)):
        seen = pieces @ (pieces - 1)
        alike = np.clip(ratio(sums.same_work * len(rows), seen * spread, 1.0), 0, 1)
        free = len(pieces) / (len(pieces) - np.count_nonzero(works_in > 1))
        widening = np.maximum(widening, 1 + pairs / len(rows) * np.outer(alike, alike) * free)
    sums.cumulants[1::2] *= widening
    sums.cumulants[2::2] *= widening**2
    return sums


def _stretches(works: Ints) -> Ints:
    """From the sizes of the works to those of the stretches: long works are cut, and short ones
    that follow each other are pooled whole."""
    sizes, pool = [], 0
    for size in works.tolist():
        if size < 0.75 * STRETCH:
            pool += size
        if pool >= STRETCH or (pool and size >= 0.75 * STRETCH):
            sizes.append(pool)
            pool = 0
        if size >= 0.75 * STRETCH:
            pieces = max(1, size // STRETCH)
            sizes += [size // pieces + (piece < size % pieces) for piece in range(pieces)]
    return np.array(sizes + [pool] * bool(pool))


def _of_stretches(copy: Copy, rows: Ints, opens_work: Ints) -> _Sums:
    """`rows` is stretches × their length."""
    flat, weights = copy.shares.dense(rows.ravel()), copy.weights_of(rows)
    theta, size = flat.reshape(*rows.shape, -1), rows.shape[1]
    moments = _moments(theta, weights)
    centred = theta - (moments[:, _OWN, 0, 1] / weights.sum(axis=1)[:, None])[:, None]
    if copy.weights is not None:
        centred *= np.sqrt(weights)[..., None]
    by_topic = np.ascontiguousarray(centred.transpose(2, 0, 1))
    crossed = by_topic.transpose(0, 2, 1) @ by_topic  # topics × rows × rows
    lagged = np.array([np.trace(crossed, lag, 1, 2) for lag in range(LAGS + 1)])
    same_work = np.zeros(flat.shape[1])
    if (pooled := opens_work[:, 1:].any(axis=1)).any():
        own = centred[pooled].reshape(-1, flat.shape[1])
        firsts = np.flatnonzero(opens_work[pooled] | (np.arange(size) == 0))
        same_work = (np.add.reduceat(own, firsts) ** 2).sum(axis=0) - (own**2).sum(axis=0)
    cumulants = _cumulants(moments, True, copy.weights is not None)
    return _Sums(
        _products(flat, weights.ravel()), moments.sum(axis=0), cumulants, lagged, same_work
    )


# --- From the sums to p and q.


def _cumulants(moments: Floats, are_several: bool, weighted: bool = False) -> Floats:
    """A cumulant of G[i,j] is the sum over the sets of its factor for i times that for j."""
    spread = partial(_spread, moments, are_several)
    factors = [_fitted(moments[:, _MET, 0, 1]), spread(2, 2), spread(3, 3)]
    if weighted:
        # A few heavy documents decide those sums, and can hide how skewed G is. All the documents
        # give a second opinion, and the larger p counts.
        factors += [spread(2, 1), spread(3, 1)]
    return np.array([own.T @ own for own in factors])


def _fitted(met: Floats) -> Floats:
    """For each row r of `met`, the f with f[i] · Σ_j≠i f[j] = r[i].

    Given the largest f, the rest follow from a quadratic, so Newton's method has only that one to
    find, as y = 1 / f². Iterating on all of them stalls where one topic dominates a set.
    """
    met = np.maximum(met, 0)
    scale = met.max(axis=1, keepdims=True)
    others, largest = ratio(met, scale), (np.arange(len(met)), met.argmax(axis=1))
    others[largest] = 0
    y = np.maximum(others.sum(axis=1, keepdims=True), 1e-20)
    for _ in range(60):
        root = np.sqrt(np.maximum((1 + y) ** 2 - 4 * others * y, 1e-30))
        below = 1 + y + root
        terms = 2 * others / below  # each f times the largest; they must sum to 1
        total = terms.sum(axis=1, keepdims=True)
        slope = (terms / below * (1 + (1 + y - 2 * others) / root)).sum(axis=1, keepdims=True)
        step = ratio(total * (1 - total), slope)
        if (np.abs(1 - total) * total < 1e-12)[y > 1e-20].all():
            break
        y = np.maximum(y - step, np.maximum(y / 100, 1e-20))
    terms *= np.sqrt(y)
    terms[largest] = y[:, 0] ** -0.5
    fitted: Floats = terms * np.sqrt(scale)
    return fitted


def _spread(moments: Floats, are_several: bool, k: int, m: int) -> Floats:
    """Sets × topics: the factors of G's k-th cumulant, from the sums weighted by wᵐ."""
    own, sums = moments[:, _OWN, :, m], moments[:, _OWN, 0].sum(axis=-1)  # sums: n, Σw, Σw², Σw³
    mean, size = ratio(moments[:, _OWN, 0, 1], sums[:, [1]]), sums[:, [m]]
    if k == 2:
        central = own[:, 1] - 2 * mean * own[:, 0] + mean**2 * size
    else:
        central = own[:, 2] - 3 * mean * own[:, 1] + 3 * mean**2 * own[:, 0] - mean**3 * size
    scale = sums[:, [k]] / size
    if are_several:  # fitting a set uses up some of its rows, which matters where sets are small
        n = sums[:, [0]].round()
        scale = scale * ratio(n, n - 1) * (ratio(n, n - 2) if k == 3 else 1)
    fit = _fitted(moments[:, _MET, k - 1, m])
    factors: Floats = fit * ratio(np.maximum(central, 0), own[:, k - 1]) * np.sqrt(np.abs(scale))
    return factors


def _judged(products: Floats, used: Ints, idle: Ints, cumulants: Floats) -> Floats:
    """Excess, p and q. p is the upper tail of the shifted gamma distribution with the cumulants."""
    from scipy.special import gammaincc

    first, second = (used[own] for own in np.triu_indices(len(used), 1))
    seen, (mean, *others) = products[first, second], cumulants[:, first, second]
    p = np.zeros(len(seen))
    with np.errstate(all="ignore"):
        deviation = np.sqrt(others[0])
        for variance, third in zip(others[::2], others[1::2], strict=True):
            shape = 4 / np.maximum(third / variance / np.sqrt(variance), 0.001) ** 2
            at = np.maximum(shape + np.sqrt(shape) * (seen - mean) / deviation, 0)
            p = np.maximum(p, gammaincc(shape, at))
    # Where nothing varies, as in groups of one document, any gap is rounding.
    p[~(deviation > 1e-6 * mean) | np.isnan(p) | np.isin(first, idle) | np.isin(second, idle)] = 1
    found = np.full((3, *products.shape), np.nan)
    values = ratio(seen, mean, np.nan), p, false_discovery_rates(p)
    found[:, first, second] = found[:, second, first] = values
    return found


def false_discovery_rates(p: Floats) -> Floats:
    """Benjamini and Hochberg's q for each p."""
    order = np.argsort(p, kind="stable")[::-1]
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return q


# --- What the test cannot speak for.


def _idle_topics(works: Works, moments: Floats, used: Ints) -> Ints:
    """Those that a model left unused, but for the prior's share.

    That share shrinks with a document's length, as every topic's smallest does, so their edges
    would pass and mean nothing. They are scarce, never large, and in step with each other or with
    a document's smallest share.
    """
    even, (first, second, third) = 1 / len(used), moments[_OWN, :, 1]
    # The share where it is largest, in effect. An empty document gives each topic an even one.
    never_large = third <= 1.001 * even * second
    scarce = np.flatnonzero((first > 0) & (first < first.sum() * even / 2) & never_large)
    if not len(scarce):
        return scarce
    theta = works.copy.shares.dense(works.rows[:: -(-len(works.rows) // 5000)])
    own = np.column_stack([theta[:, scarce], theta[:, used].min(axis=1)])
    own -= own.mean(axis=0)
    own = ratio(own, np.linalg.norm(own, axis=0))
    in_step = own.T @ own > np.append(np.full(len(scarce), 0.99), 0.95)
    np.fill_diagonal(in_step, False)
    idle: Ints = scarce[in_step[:-1].any(axis=1)]
    return idle


def _about_idle(topics: list[str]) -> tuple[str, ...]:
    if not topics:
        return ()
    return (
        f"No document really uses {counted(len(topics), 'topic')} ({listed(topics, 12)}): the "
        "model gives such a topic only its prior's share, so its edges do not pass. --drop leaves "
        "it out.",
    )


def _about_small_periods(sizes: Ints) -> tuple[str, ...]:
    typical = int(np.median(np.repeat(sizes, sizes)))
    if typical > FEW_IN_A_GROUP:
        return ()
    return (
        f"The groups of --within are small, with typically {counted(typical, 'document')} each, "
        "so q_within is rough and misses much. About 40 to a group is safe.",
    )
