"""--bootstrap: which documents are drawn together, and how often in each resample."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import blake2b
from math import exp, factorial

import numpy as np

from browsegraph.core.arrays import Array, Ints
from browsegraph.core.errors import notice
from browsegraph.core.text import listed
from browsegraph.evidence.observations import Observations
from browsegraph.evidence.options import Group
from browsegraph.evidence.units import FEWEST_TO_RESAMPLE, Level, units_to_resample

FEW_DOCUMENTS = 1000  # with fewer, the intervals run too narrow
_POISSON = np.cumsum([exp(-1) / factorial(count) for count in range(17)])


@dataclass(frozen=True)
class Resampling:
    """Documents that have the same key are drawn together."""

    keys: Array  # for each document of the input
    units: dict[Group, int]  # how many each graph draws from; 0 if that is too few
    noun: str  # what a unit is
    is_by_document: bool


def resampling(
    observations: Mapping[Group, Observations], documents: int, resamples: int
) -> Resampling:
    """Decide what is drawn. `documents` counts the whole input, before any selection."""
    whole = observations[None]
    level = units_to_resample(whole)
    keys = _keys(whole, level, documents)
    positions = whole.clues.as_read.positions
    counts = {
        group: len(np.unique(keys[positions[observed.arranged.rows]]))
        for group, observed in observations.items()
    }

    fewest = 2 if level.is_documents else FEWEST_TO_RESAMPLE
    if too_few := [str(group or "the corpus") for group in counts if counts[group] < fewest]:
        notice(
            f"No intervals for {listed(too_few)}: counted by {level.noun}, there are too few to "
            f"resample. It takes {fewest}.",
            shared=True,
        )
    units = {group: count if count >= fewest else 0 for group, count in counts.items()}
    least = min(filter(None, units.values()), default=FEW_DOCUMENTS)
    if level.is_documents and least < FEW_DOCUMENTS:
        notice(
            f"With as few as {least:,} documents to resample, the 95% intervals run too narrow: "
            "expect them to cover about 89% at 100 and 92% at 300.",
            shared=True,
        )
    if resamples < 100:
        notice(
            "Intervals from fewer than 100 resamples are rough; --bootstrap 200 is usual.",
            shared=True,
        )
    return Resampling(keys, units, level.noun, level.is_documents)


def _keys(observations: Observations, level: Level, documents: int) -> Array:
    """A document by itself has its position as its key. A copy has the key of its original."""
    clues = observations.clues
    counted = observations.counted.rows
    positions = clues.as_read.positions
    keys = np.arange(documents, dtype=np.uint64)
    if not level.is_documents:
        rows = counted if level.works is None else observations.arranged.rows
        _, firsts, unit = np.unique(level.unit[rows], return_index=True, return_inverse=True)
        # By name where there is one, so that the order of the input does not matter.
        names = level.works.name_of(rows[firsts]) if level.works and level.works.name_of else []
        if len(set(names)) < len(firsts):
            names = list(map(str, range(len(firsts))))
        keys[positions[rows]] = keys_of(names)[unit]
    original = clues.duplicates.original
    if original is not None:
        rows = observations.arranged.rows[~clues.duplicates.is_empty[observations.arranged.rows]]
        counted_row = np.zeros(original.max() + 1, np.int64)
        counted_row[original[counted]] = counted
        keys[positions[rows]] = keys[positions[counted_row[original[rows]]]]
    return keys


def keys_of(names: list[str]) -> Array:
    digests = (blake2b(name.encode(errors="replace"), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), "<u8")


def _mixed(keys: Array) -> Array:
    """The SplitMix64 finaliser: keys that differ in one bit give unrelated numbers."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(keys ^ (keys >> np.uint64(31)))


def times_drawn(keys: Array, seed: int, replicate: int) -> Ints:
    """Poisson(1) counts that depend on the key alone, so every block can draw for itself."""
    stream = _mixed(_mixed(np.array([seed % 2**64], np.uint64)) + np.uint64(replicate))
    uniform = (_mixed(_mixed(keys.astype(np.uint64)) ^ stream) >> np.uint64(11)) * 2.0**-53
    return np.searchsorted(_POISSON, uniform, side="right")
