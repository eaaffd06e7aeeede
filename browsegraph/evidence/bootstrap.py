"""The Poisson bootstrap: what is drawn and how often, and intervals from the replicates."""

from dataclasses import dataclass
from hashlib import blake2b
from math import exp, factorial

import numpy as np

from browsegraph.core.arrays import Array, Floats, Ints, ratio
from browsegraph.core.errors import listed, notice
from browsegraph.evidence.options import Group
from browsegraph.evidence.works import FEWEST_UNITS, Works, runs_of, units_of

FEW_TO_RESAMPLE = 1000
MOST_STRETCH = 10
_POISSON = np.cumsum([exp(-1) / factorial(count) for count in range(17)])


def _mixed(keys: Array) -> Array:
    """The SplitMix64 finaliser: keys that differ in one bit give unrelated numbers."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(keys ^ (keys >> np.uint64(31)))


def keys_of(names: list[str]) -> Array:
    digests = {name: blake2b(name.encode(), digest_size=8).digest() for name in set(names)}
    return np.frombuffer(b"".join(digests[name] for name in names), "<u8")


def times_drawn(keys: Array, seed: int, replicate: int) -> Ints:
    """Poisson(1) counts that depend on the key alone, so every block can draw its own."""
    stream = _mixed(_mixed(np.array([seed % 2**64], np.uint64)) + np.uint64(replicate))
    uniform = (_mixed(_mixed(keys.astype(np.uint64)) ^ stream) >> np.uint64(11)) * 2.0**-53
    return np.searchsorted(_POISSON, uniform, side="right")


def interval(replicates: Floats) -> tuple[Floats, Floats]:
    """95% percentile intervals down the first axis, leaving out undefined replicates.

    The p-th quantile is taken at rank p·(n + 1), which is unbiased in coverage for few replicates.
    """
    ordered = np.sort(replicates, axis=0)  # NaN sorts last
    count = np.count_nonzero(~np.isnan(ordered), axis=0)
    last = np.maximum(count - 1, 0)

    def quantile(share: float) -> Floats:
        place = np.clip(share * (count + 1) - 1, 0, last)
        below = place.astype(np.int64)
        low = np.take_along_axis(ordered, below[None], 0)[0]
        high = np.take_along_axis(ordered, np.minimum(below + 1, last)[None], 0)[0]
        value: Floats = low + (high - low) * (place - below)
        return value

    return quantile(0.025), quantile(0.975)


def stretched(estimate: Floats, low: Floats, high: Floats) -> Floats:
    """The upper end, at least as many times the estimate as the estimate is times the lower end.

    A few documents carry most of an edge. A corpus that happens to lack them has no resample
    that shows them, so percentile intervals miss mostly by ending too low.
    """
    factor = np.where(low > 0, np.minimum(ratio(estimate, low), MOST_STRETCH), 1.0)
    return np.maximum(high, estimate * factor)


def widened(estimate: Floats, end: Floats, units: int, on_log_scale: bool) -> Floats:
    """A few works show too little of their own spread, so an end moves out as Student's t does."""
    from scipy.special import stdtrit

    # Half of the works, in effect: they are never equal in what they add to an edge.
    factor = float(stdtrit(units / 2, 0.975)) / 1.96 * (units / (units - 1)) ** 0.5
    if on_log_scale:
        return np.asarray(estimate * ratio(end, estimate, 1.0) ** factor)
    return np.asarray(estimate + (end - estimate) * factor)


@dataclass(frozen=True)
class Resampling:
    keys: Array | None  # by position: documents with one key are drawn together. None: each alone.
    by: str  # what is drawn
    units: dict[Group, int]  # how many each group has; 0 if that is too few


def resampling(works: dict[Group, Works], documents: int, resamples: int) -> Resampling:
    """Works are drawn whole. `documents` counts the whole input."""
    whole = works[None]
    units, keys = units_of(whole), None
    if units.by != "document":
        units = units if len(units) >= FEWEST_UNITS else runs_of(whole) or units
        own, keys = units.works, np.arange(documents, dtype=np.uint64)
        # By name where there is one, so that the order of the input does not matter.
        names = own.names(np.arange(len(units))) if whole.are_passages and own is whole else []
        if len(set(names)) < len(units):
            names = list(map(str, range(len(units))))
        keys[whole.copy.positions[own.rows]] = np.repeat(keys_of(names), own.sizes)
    counts = {
        group: len(own.rows) if keys is None else len(np.unique(keys[own.copy.positions[own.rows]]))
        for group, own in works.items()
    }
    fewest = 2 if keys is None else FEWEST_UNITS
    if few := [group or "the corpus" for group, count in counts.items() if count < fewest]:
        notice(
            f"No intervals for {listed(few)}: counted by {units.by}, there are too few to "
            f"resample. It takes {fewest}.",
            shared=True,
        )
    counts = {group: count * (count >= fewest) for group, count in counts.items()}
    least = min(filter(None, counts.values()), default=FEW_TO_RESAMPLE)
    if keys is None and least < FEW_TO_RESAMPLE:
        notice(
            f"With as few as {least:,} documents to resample, the 95% intervals run too narrow: "
            "expect them to cover about 89% at 100 and 92% at 300.",
            shared=True,
        )
    if resamples < 100:
        notice("Intervals from fewer than 100 resamples are rough; --bootstrap 200 is usual.", True)
    return Resampling(keys, units.by, counts)
