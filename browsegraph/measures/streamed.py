"""Running sums over blocks of documents, with topics as the nodes. Memory stays constant."""

from dataclasses import dataclass, replace

import numpy as np

from browsegraph.core.arrays import Floats, Ints, Mask, Matrix, column_sums, ratio, scale_rows
from browsegraph.core.errors import InputError
from browsegraph.measures.matrix import Columns, Pairs
from browsegraph.measures.registry import MeasureOptions
from browsegraph.measures.scores import Scores
from browsegraph.measures.statistics import Arrays, add

SMALLEST_TO_SQUARE = 3e-145
OUT_OF_RANGE = "The values are too large or too small to multiply. Rescale them."


@dataclass(frozen=True)
class Documents:
    """What a measure needs to know about some documents."""

    values: Matrix
    lengths: Floats  # the row sums
    weights: Floats
    listed: Mask | None = None  # the cells that a long file lists, zeros included

    def take(self, rows: Ints) -> "Documents":
        listed = None if self.listed is None else self.listed[rows]
        return Documents(self.values[rows], self.lengths[rows], self.weights[rows], listed)

    @property
    def mass(self) -> Floats:
        """s[i] = Σ_d w[d] θ[d,i]."""
        with np.errstate(all="ignore"):
            mass: Floats = ratio(self.weights, self.lengths) @ self.values
        return mass

    @property
    def for_browsing(self) -> Matrix:
        """√w·θ, whose product with itself is G."""
        return scale_rows(self.values, ratio(np.sqrt(self.weights), self.lengths))


@dataclass(frozen=True)
class Sums:
    pairs: Arrays  # the measure's own statistic, merged by its rule
    margins: Arrays  # per node or overall; these simply add up
    periods: Arrays  # the mass of each --within group
    period_sizes: Arrays  # and its sum over all topics, whichever are taken later

    def merge(self, other: "Sums", measuring: MeasureOptions) -> "Sums":
        with np.errstate(all="ignore"):
            return Sums(
                measuring.statistic.merge(self.pairs, other.pairs),
                add(self.margins, other.margins),
                add(self.periods, other.periods),
                add(self.period_sizes, other.period_sizes),
            )

    def take(self, topics: Ints) -> "Sums":
        """The sums for these topics, in this order."""

        def pick(values: Floats) -> Floats:
            for axis, length in enumerate(values.shape):
                if length > 1 or values.ndim == 1:
                    values = values.take(topics, axis)
            return values

        fields = (self.pairs, self.margins, self.periods, self.period_sizes)
        return Sums(*({name: pick(values) for name, values in own.items()} for own in fields))


def sums_of(
    documents: Documents, measuring: MeasureOptions, periods: list[str], period_of: Ints
) -> Sums:
    """Reduce one dense block. `period_of` places each document among the --within `periods`."""
    with np.errstate(all="ignore"):
        raw = Columns(documents.values, measuring.presence, documents.listed)
        columns = Columns(documents.for_browsing) if measuring.kind.on_shares else raw
        pairs = Pairs(columns, slice(0, documents.values.shape[1]))
        mass = documents.mass
        margins = {"mass": mass, "all mass": np.array(mass.sum())}
        own = measuring.statistic.take(pairs)
        if measuring.statistic.squares:
            margins["size"] = column_sums(abs(documents.values))
        if measuring.uses_presence:
            present = raw.mask(measuring.counts_listed_zeros)
            margins["seen"] = own["y"][0] if "both" in own else present.sum(axis=0, dtype=float)
            margins["occupied"] = np.array(float(present.any(axis=1).sum()))
    masses: Arrays = {}
    if periods:
        table = np.zeros((len(periods), len(mass)))
        shares = scale_rows(documents.values, ratio(documents.weights, documents.lengths))
        np.add.at(table, period_of, shares)
        masses = dict(zip(periods, table, strict=True))
    return Sums(own, margins, masses, {name: np.array(m.sum()) for name, m in masses.items()})


def check_squarable(sizes: Floats) -> None:
    """`sizes` holds the sum of each node's absolute values."""
    if ((sizes > 0) & (sizes < SMALLEST_TO_SQUARE)).any():
        raise InputError(
            "All the values of some node are under 3e-145, too small for this measure to square. "
            "Rescale them, or set them to 0."
        )


def check_finite(*sums: Floats, times: float = 1) -> None:
    """`times` leaves room for the formula's own steps."""
    with np.errstate(all="ignore"):
        if not all(np.isfinite(values * times).all() for values in sums):
            raise InputError(OUT_OF_RANGE)


def check_mass(mass: Floats) -> None:
    if not (mass.sum() == 0 or 1e-290 < mass.sum() < np.inf):
        raise InputError(OUT_OF_RANGE)


def scores_of(sums: Sums, measuring: MeasureOptions, has_negatives: bool) -> Scores:
    check_finite(*sums.pairs.values(), times=2 * float(np.max(sums.pairs.get("n", 1))))
    if measuring.statistic.squares:
        check_squarable(sums.margins["size"])
    mass = sums.margins["mass"]
    if not has_negatives:
        check_mass(mass)
    matrix = measuring.score(sums.pairs | {"mass": mass[:, None]})
    if not measuring.kind.directed:
        matrix = mirrored(matrix)
    prevalence = None if has_negatives else ratio(mass, sums.margins["all mass"])
    return replace(
        Scores.of_matrix(measuring.kind, matrix),
        prevalence=prevalence,
        stay=matrix.diagonal() if measuring.kind.has_lift else None,
        pairs={"lift_within": _lift_within(sums)} if sums.periods else {},
    )


def mirrored(matrix: Floats) -> Floats:
    """Exactly symmetric: the two halves can differ in the last digit."""
    return np.where(np.tri(len(matrix), dtype=bool), matrix.T, matrix)


def _lift_within(sums: Sums) -> Floats:
    """G[i,j] / Σ_g n_g·m[g,i]·m[g,j], where n_g·m[g] is the group's mass."""
    names = sorted(sums.periods)
    masses = np.array([sums.periods[name] for name in names])
    sizes = np.array([sums.period_sizes[name] for name in names])
    return ratio(sums.pairs["xy"], masses.T @ ratio(masses, sizes[:, None]), np.nan)
