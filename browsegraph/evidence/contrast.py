"""--contrast: what differs between two sides of a corpus?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask, scale_rows, slices
from browsegraph.core.errors import InputError, Limits, counted, notice, shown, suggestion
from browsegraph.core.workers import in_order
from browsegraph.corpus.corpus import Corpus
from browsegraph.evidence.chance import LEVEL, idle_topics, moments_of, shares_of
from browsegraph.evidence.options import EvidenceOptions
from browsegraph.measures.scores import RARE
from browsegraph.metadata.conditions import BLANK_GROUP
from browsegraph.read.block import Block
from browsegraph.read.shards import from_blocks

# --- Does a pair's lift really differ between two sides of a corpus?
#
# A pair's t is the difference of its two log lifts over the standard error. The sides are shuffled
# among the units, and p is the share of arrangements whose largest |t| over all pairs reaches the
# pair's own. So it allows for the number of pairs.
#
# Shuffling assumes sides that are alike in all else. Where a topic is much rarer on one side, a
# pair that happens never to meet there gets a very low log lift, with an error that is far too
# small. So a pair that passes must pass again with a floor under each side's error.


SHUFFLES = 1000
_UNITS_AT_ONCE = 1000
_FLOOR = 0.25  # of the variance that the topics' own spreads would give a lift this low


def contrast_pairs(
    theta: Floats,
    weights: Floats,
    starts: Ints,
    is_first: Mask,
    seed: int,
    threads: int,
    shuffles: int = SHUFFLES,
) -> dict[str, Floats]:
    """Topics × topics edge columns. Each unit's rows of `theta` begin at one of `starts`."""
    count, random = theta.shape[1], np.random.default_rng(seed)
    sides = np.array([is_first, *(random.permutation(is_first) for _ in range(shuffles))])
    weighted = scale_rows(theta, weights / weights.mean())
    mass = np.add.reduceat(weighted, starts)
    work = partial(_from_topic, theta, weighted, mass, starts, sides)
    lifts, real = np.full((2, 2, count, count), np.nan)
    largest = np.zeros((2, len(sides)))
    for topic, (lift, t) in enumerate(in_order(work, list(range(count - 1)), threads)):
        for matrices, values in ((lifts, lift), (real, t[:, 0])):
            matrices[:, topic, topic + 1 :] = matrices[:, topic + 1 :, topic] = values
        largest = np.fmax(largest, np.fmax.reduce(t, axis=2))
    # The real arrangement must count as reaching itself, whatever the rounding.
    plain, floored = (
        1 - np.searchsorted(np.sort(own), t * (1 - 1e-9)) / len(sides)
        for own, t in zip(largest, real, strict=True)
    )
    p = np.where(plain <= LEVEL, np.maximum(plain, floored), plain)
    return {
        "lift_a": lifts[0],
        "lift_b": lifts[1],
        "p_contrast": np.where(np.isnan(real[0]), np.nan, p),
    }


def _from_topic(
    theta: Floats, weighted: Floats, mass: Floats, starts: Ints, sides: Mask, topic: int
) -> tuple[Floats, Floats]:
    """With each later topic: either side's real lift, and both kinds of |t| in each arrangement."""
    met = np.add.reduceat(weighted[:, [topic]] * theta[:, topic + 1 :], starts)
    terms = [met, mass[:, [topic]], mass[:, topic + 1 :], mass.sum(axis=1, keepdims=True)]
    with np.errstate(all="ignore"):
        (first, one), (second, other) = (_lift_and_variances(s, terms) for s in (sides, ~sides))
        t = np.abs(np.log(first / second)) / np.sqrt(one + other)
    defined = np.isfinite(t) & (one + other > 1e-12)
    return np.array([first[0], second[0]]), np.where(defined, t, np.nan)


def _lift_and_variances(side: Mask, terms: list[Floats]) -> tuple[Floats, Floats]:
    """The variances are of log lift, as seen and with the floor.

    `terms` holds each unit's part of G[i,j], s[i], s[j] and n.
    """
    totals, crossed = _side_sums(side, terms)
    met, one, other, size = totals
    shares = {(i, j): product / totals[i] / totals[j] for (i, j), product in crossed.items()}

    def spread(*signs: int) -> Any:
        """Σ over the units of (Σ ± the unit's share of each total)², multiplied out."""
        factors = ((1 + (i != j)) * signs[i] * signs[j] for i, j in shares)
        return sum(f * share for f, share in zip(factors, shares.values(), strict=True) if f)

    lift, seen = met * size / (one * other), spread(1, -1, -1, 1)
    floor = _FLOOR * spread(0, 1, 0, -1) * spread(0, 0, 1, -1) / shares[3, 3] / lift
    return lift, np.array([seen, np.maximum(seen, floor)])


def _side_sums(
    side: Mask, terms: list[Floats]
) -> tuple[list[Floats], dict[tuple[int, int], Floats]]:
    """For every arrangement at once: each term's sum over the side's units, and each product's."""
    pairs = [(i, j) for i in range(len(terms)) for j in range(i, len(terms))]
    total: Floats = np.zeros(())
    for run in slices(side.shape[1], _UNITS_AT_ONCE):
        own = [term[run] for term in terms]
        columns = [*own, *(own[i] * own[j] for i, j in pairs)]
        total = total + side[:, run].astype(float) @ np.hstack(columns)
    sums = np.hsplit(total, np.cumsum([column.shape[1] for column in columns])[:-1])
    return sums[: len(terms)], dict(zip(pairs, sums[len(terms) :], strict=True))


# --- --contrast: holding the documents of its two sides, in units that can be shuffled.


FEWEST_UNITS = 5  # a side; with fewer, hardly any arrangement differs from the real one
UNEVEN = 2  # the ratio of the sides' typical units, in documents
_MOST_SUGGESTED = 1000


@dataclass(frozen=True)
class _Sides:
    blocks: list[Block]
    values: int
    seen: dict[str, None]  # some of the column's groups, for a suggestion


def _gather(evidence: EvidenceOptions, block: Block) -> _Sides:
    seen = dict.fromkeys(evidence.rows("--contrast", block))
    block = evidence.compared(block)
    block = block.take(np.flatnonzero(shares_of(block)[1] * block.lengths))
    return _Sides([block] if len(block) else [], block.values.size, seen)


def _merge(limits: Limits, sides: Sequence[str], one: _Sides, other: _Sides) -> _Sides:
    way_out = "--contrast holds its documents in memory. Keep fewer with --where"
    limits.check("held-values", one.values + other.values, way_out)
    room = len(one.seen) < _MOST_SUGGESTED
    seen = one.seen | {name: None for name in other.seen if room or name in sides}
    return _Sides(one.blocks + other.blocks, one.values + other.values, seen)


def contrast(corpus: Corpus, evidence: EvidenceOptions) -> tuple[dict[str, Floats], frozenset[str]]:
    """Topics × topics edge columns in the order of `corpus.topics`, and the topics that are rare
    on one side. There they hold little but smoothing, so their lifts differ and say nothing."""
    limits = corpus.running.limits
    held = corpus.scan(partial(_gather, evidence), partial(_merge, limits, evidence.sides))
    block = from_blocks(held.blocks, corpus.topics) if held.blocks else None
    found = evidence.rows("--contrast", block) if block else {}
    for side in (side for side in evidence.sides if side not in found):
        problem = "are all empty or have weight 0." if side in held.seen else "do not exist. "
        hint = "" if side in held.seen else suggestion(side, held.seen)
        column = evidence.groupings["--contrast"].column
        raise InputError(f"--contrast: documents whose {column} is {shown(side)} {problem}{hint}")
    assert block is not None
    is_first = np.isin(np.arange(len(block)), found[evidence.sides[0]])
    units = evidence.rows("--resample-by", block) or {BLANK_GROUP: np.arange(len(block))}
    loose = units.pop(BLANK_GROUP, np.zeros(0, int))  # each of these is a unit by itself
    for name in (name for name, rows in units.items() if np.ptp(is_first[rows].astype(int))):
        raise InputError(
            f"--contrast shuffles whole groups of --resample-by, but {shown(name)} has documents "
            "on both sides. Resample by a column whose groups lie on one side."
        )
    order = np.concatenate([*units.values(), loose])
    starts = np.cumsum([0, *map(len, units.values()), *[1] * len(loose)])[:-1]
    is_first = is_first[order[starts]]
    sizes, noun = Counter(is_first.tolist()), "group" if evidence.resample_by else "document"
    for side, size in zip(evidence.sides, (sizes[True], sizes[False]), strict=True):
        if size < FEWEST_UNITS:
            raise InputError(
                f"--contrast needs at least {FEWEST_UNITS} {noun}s on each side, and {shown(side)} "
                f"has {counted(size, noun)}. Compare larger groups."
            )
    way_out = "--contrast shuffles every document or group. Add --resample-by COLUMN"
    limits.check("group-values", len(starts) * max(len(corpus.topics) ** 2, 1000), way_out)
    theta, weights = shares_of(block.take(order))
    lengths = np.diff(starts, append=len(theta))
    in_first = np.repeat(is_first, lengths)
    shares = [np.average(theta[own], 0, weights[own]) for own in (in_first, ~in_first)]
    one_sided = np.flatnonzero(np.min(shares, axis=0) < RARE * np.max(shares, axis=0))
    pairs = partial(
        contrast_pairs, is_first=is_first, seed=evidence.seed, threads=corpus.running.threads
    )
    if (kept := _evened(lengths, is_first, evidence.seed)) is None:
        columns = pairs(theta, weights, starts)
    else:
        columns = pairs(theta, weights, starts, shuffles=0)  # for the lifts alone
        notice(
            f"The groups of {evidence.resample_by} are much longer on one side of --contrast, so "
            f"p_contrast comes from a sample that evens them: {int(kept.sum()):,} documents."
        )
        starts = np.append(0, np.cumsum(kept))[starts]
        columns["p_contrast"] = pairs(theta[kept], weights[kept], starts)["p_contrast"]
    idle = idle_topics(theta.T @ (theta * weights[:, None]), moments_of(theta, weights)[None])
    columns["p_contrast"][idle] = columns["p_contrast"][:, idle] = 1
    return columns, frozenset(corpus.topics[topic] for topic in one_sided.tolist())


def _evened(lengths: Ints, is_first: Mask, seed: int) -> Mask | None:
    """The rows to keep so that both sides' units are equally long, unless they nearly are.

    Shuffling mixes long and short units, so the real arrangement would stand out by length alone.
    """
    logs = [np.log(lengths[side]).mean() for side in (is_first, ~is_first)]
    if abs(logs[0] - logs[1]) < np.log(UNEVEN):
        return None
    longer = is_first if logs[0] > logs[1] else ~is_first
    quantiles = (lengths[longer].argsort(kind="stable").argsort() + 0.5) / longer.sum()
    allowed, random = lengths.copy(), np.random.default_rng(seed)
    allowed[longer] = np.quantile(lengths[~longer], quantiles, method="inverted_cdf")
    return np.concatenate(
        [random.permutation(n) < most for n, most in zip(lengths, allowed, strict=True)]
    )
