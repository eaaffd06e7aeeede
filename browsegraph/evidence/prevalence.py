"""How common each topic is in each group of documents, with a 95% interval."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask, ratio
from browsegraph.core.text import one_line
from browsegraph.evidence.chance import LEVEL
from browsegraph.evidence.observations import Observations
from browsegraph.evidence.sides import Sides
from browsegraph.evidence.units import Level, units_for_intervals
from browsegraph.evidence.works import Works

MOST_UNITS = 400  # in a group; more are pooled, which changes no interval to speak of


@dataclass(frozen=True, eq=False)
class Prevalences:
    """The arrays of figures are groups × topics. An interval is NaN where it cannot be had."""

    by: str  # what the groups are, as in "year (in spans of 20)"
    labels: Sequence[str]  # as in the names of columns: 1900
    titles: Sequence[str]  # as a reader sees them: 1900-1919
    times: Floats | None  # where each group stands on an axis, if they have an order
    documents: Ints  # in each group
    is_tested: Mask  # whether each group was large enough to count in the test
    unit: str  # what the intervals count as one observation
    share: Floats
    low: Floats
    high: Floats
    p: Floats  # for each topic: could its differences be chance?

    def take(self, topics: Ints) -> "Prevalences":
        return replace(
            self,
            share=self.share[:, topics],
            low=self.low[:, topics],
            high=self.high[:, topics],
            p=self.p[topics],
        )

    @property
    def varies(self) -> Mask:
        return self.p <= LEVEL

    @property
    def is_timeline(self) -> bool:
        """Two periods make no line, and are drawn as any two groups are."""
        return self.times is not None and len(self.labels) > 2

    @property
    def is_too_small(self) -> Mask:
        """The groups that the test left out. If it left out all, none stands out."""
        return ~self.is_tested & self.is_tested.any()

    def columns(self) -> list[tuple[str, list[Any]]]:
        """The columns of the node table. Odd names of groups may give two the same title."""
        columns: list[tuple[str, list[Any]]] = []
        for group, label in enumerate(self.labels):
            for ending, figures in (("", self.share), ("_low", self.low), ("_high", self.high)):
                cells = [None if np.isnan(value) else value for value in figures[group].tolist()]
                columns.append((f"prevalence_{label}{ending}", cells))
        peaks = [self.labels[shares.argmax()] if shares.any() else None for shares in self.share.T]
        columns.append(("peak", peaks))
        return columns


def prevalences(
    observations: Observations, sides: Sides, p: Floats, is_tested: Mask
) -> Prevalences:
    """`p` and `is_tested` are the contrast's."""
    as_read = observations.as_read
    levels = units_for_intervals(observations, sides.group_of, len(sides.labels))
    share, low, high = np.zeros((3, len(sides.labels), len(p)))
    for group, level in enumerate(levels):
        rows = as_read.rows[sides.group_of[as_read.rows] == group]
        sums = _in_units(observations, rows, level).sums()
        share[group] = sums.sum(axis=0) / sums.sum()
        low[group], high[group] = _interval(share[group], sums)
    return Prevalences(
        by=one_line(sides.grouping.description),
        labels=sides.labels,
        titles=sides.titles,
        times=sides.times,
        documents=np.bincount(sides.group_of[sides.group_of >= 0]),
        is_tested=is_tested,
        unit=" or ".join(dict.fromkeys(one_line(level.noun) for level in levels)),
        share=share,
        low=low,
        high=high,
        p=p,
    )


def _in_units(observations: Observations, rows: Ints, level: Level) -> Works:
    """All of one group's rows, in units. A copy goes with its original: it adds no certainty."""
    duplicates = observations.clues.duplicates
    counted = duplicates.first_of_each(rows)
    unit = level.unit[rows]
    if len(counted):
        if duplicates.original is not None:
            unit_of_original = np.zeros(duplicates.original.max() + 1, np.int64)
            unit_of_original[duplicates.original[counted]] = level.unit[counted]
            unit = unit_of_original[duplicates.original[rows]]
        is_empty = duplicates.is_empty[rows]  # these are dealt out evenly
        unit[is_empty] = level.unit[np.resize(counted, np.count_nonzero(is_empty))]
    units, unit = np.unique(unit, return_inverse=True)
    unit = unit * min(MOST_UNITS, len(units)) // len(units)
    order = np.argsort(unit, kind="stable")
    return Works(observations.clues.as_read, rows[order], unit[order])


def _interval(share: Floats, sums: Floats) -> tuple[Floats, Floats]:
    """A jackknife on the logarithm, with `sums` as units × topics.

    x[u]  = log of the share without unit u
    error = t(n − 1) · √((n − 1) · variance(x))
    """
    from scipy.special import stdtrit

    count = len(sums)
    if count < 2:
        return np.full(len(share), np.nan), np.full(len(share), np.nan)
    rest = np.maximum(sums.sum(axis=0) - sums, 1e-300)
    x = np.log(ratio(rest, rest.sum(axis=1, keepdims=True)))
    error = np.minimum(stdtrit(count - 1, 0.975) * np.sqrt((count - 1) * x.var(axis=0)), 50)
    return share * np.exp(-error), np.minimum(1, share * np.exp(error))
