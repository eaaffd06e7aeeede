"""The Poisson bootstrap: how often each document is drawn, and intervals from the replicates."""

from math import exp, factorial

import numpy as np

from browsegraph.core.arrays import Array, Floats, Ints, ratio

MOST_STRETCH = 10
_POISSON = np.cumsum([exp(-1) / factorial(count) for count in range(17)])


def _mixed(keys: Array) -> Array:
    """The SplitMix64 finaliser: keys that differ in one bit give unrelated numbers."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(keys ^ (keys >> np.uint64(31)))


def keys_of(names: list[str]) -> Array:
    from hashlib import blake2b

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
