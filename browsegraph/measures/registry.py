"""Every measure, as a formula over one statistic, and the options that change its value."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from operator import itemgetter
from typing import Literal

import numpy as np

from browsegraph.core.arrays import Floats, Ints, ratio
from browsegraph.core.errors import InputError, check_choice, check_range, refuse_if
from browsegraph.core.options import option
from browsegraph.measures import statistics
from browsegraph.measures.statistics import GRAM, MOMENTS, PRESENCE, Arrays, Statistic


@dataclass(frozen=True)
class Measure:
    title: str  # captions use this
    summary: str  # and the help uses this
    formula: Callable[[Arrays], Floats]
    statistic: Statistic | Callable[[float], Statistic]  # a callable takes --minkowski-p
    bounds: tuple[float, float] = (0, inf)  # these hold on any data that the measure accepts
    directed: bool = False
    distance: bool = False
    on_shares: bool = False  # it scales each document to sum to its weight, so takes no negatives
    has_lift: bool = False  # it is a chance, which can be set against the target's prevalence
    sparse: bool = False  # pairs that never meet can get no positive score
    negative_apart: bool = False  # pairs that never meet get a negative score, not 0
    tested: bool = False  # its edges are tested against chance, unasked
    pairwise: bool = True  # a pair's score does not depend on the other nodes
    resamples: bool = True  # a bootstrap of the sums says something
    # This turns the targets' y·y into factors, with which x·y ranks them as the measure does.
    target_factors: Callable[[Floats], Floats] | None = None
    co_rated: Statistic | None = None  # --co-rated takes this statistic instead
    # This changes the whole matrix before any sum is taken. It is also given the number of threads.
    transform: Callable[[Floats, int], Floats] | None = None

    def weights(self, values: Floats) -> Floats:
        """Gephi reads weight as strength, so a distance d becomes 1 / (1 + d)."""
        return 1 / (1 + values) if self.distance else values


def browsing(sums: Arrays) -> Floats:
    """P(j | i) = G[i,j] / s[i], on documents scaled to sum to 1."""
    return ratio(sums["xy"], sums["mass"])


def per_length(squares: Floats) -> Floats:
    return ratio(1, np.sqrt(squares))


def cosine(sums: Arrays) -> Floats:
    """x·y / (‖x‖ ‖y‖); 0 for an unused topic."""
    values = sums["xy"] * per_length(sums["xx"])
    values *= per_length(sums["yy"])
    return np.clip(values, -1, 1, out=values)


def cosine_normed(sums: Arrays) -> Floats:
    """Cosine, with each row scaled to sum to 1; undefined if that would flip its signs."""
    values = cosine(sums)
    totals = values.sum(axis=1, keepdims=True)
    return ratio(values, np.where((totals > 1e-12) | (sums["xx"] == 0), totals, np.nan))


def tanimoto(sums: Arrays) -> Floats:
    """x·y / (x·x + y·y − x·y)."""
    return ratio(sums["xy"], sums["xx"] + sums["yy"] - sums["xy"])


def jaccard(sums: Arrays) -> Floats:
    """The documents that have both topics, as a share of those that have either."""
    return ratio(sums["both"], sums["x"] + sums["y"] - sums["both"])


def log_likelihood(sums: Arrays) -> Floats:
    """Dunning's G² = 2 Σ O·ln(O/E), negative where the pair meets less often than expected."""
    both, x, y, n = sums["both"], sums["x"], sums["y"], sums["n"]
    excess = both * n - x * y  # n·(O − E), the same in all four cells but for its sign
    total = np.zeros(excess.shape)
    for observed, margins, sign in (
        (both, x * y, 1),
        (x - both, x * (n - y), -1),
        (y - both, (n - x) * y, -1),
        (n - x - y + both, (n - x) * (n - y), 1),
    ):
        total += observed * np.log1p(np.where(observed > 0, sign * ratio(excess, margins), 0))
    signed: Floats = 2 * np.abs(total) * np.sign(excess)
    return signed


def correlation(sums: Arrays) -> Floats:
    """Pearson's r, which is undefined where either side is constant."""
    n, x, y = sums["n"], sums["x"], sums["y"]

    def deviation(total: Floats, squares: Floats) -> Floats:
        spread = n * squares - total * total
        return np.sqrt(np.where(spread > 1e-13 * n * squares, spread, np.nan))

    values = (n * sums["xy"] - x * y) / deviation(x, sums["xx"]) / deviation(y, sums["yy"])
    values[np.abs(values) < 1e-14] = 0  # rounding must not turn no correlation into an edge
    return np.clip(values, -1, 1, out=values)


def angle(sums: Arrays) -> Floats:
    """The angle from its sine and cosine together, since arccos alone loses digits near 0."""
    radians = np.arctan2(np.sqrt(sums["residual"]), ratio(sums["xy"], np.sqrt(sums["xx"])))
    return np.where((sums["xx"] > 0) & (sums["yy"] > 0), radians, np.nan)


def euclidean(sums: Arrays) -> Floats:
    """‖x − y‖."""
    return np.sqrt(sums["gap"])


def _distance(
    title: str,
    summary: str,
    statistic: Statistic | Callable[[float], Statistic],
    formula: Callable[[Arrays], Floats] = itemgetter("distance"),
    most: float = inf,
) -> Measure:
    return Measure(
        title, f"distance: {summary}", formula, statistic, bounds=(0, most), distance=True
    )


MEASURES = {
    "browsing": Measure(
        "browsing similarity",
        "chance that a reader of one topic happens on the other",
        browsing,
        statistics.PRODUCT,
        bounds=(0, 1),
        directed=True,
        on_shares=True,
        has_lift=True,
        tested=True,
        sparse=True,
        target_factors=np.ones_like,
    ),
    "cosine": Measure(
        "cosine similarity",
        "cosine of the angle between two topics",
        cosine,
        GRAM,
        bounds=(-1, 1),
        sparse=True,
        tested=True,
        target_factors=per_length,
    ),
    "cosine-normed": Measure(
        "row-scaled cosine",
        "cosine, each row scaled to sum to 1",
        cosine_normed,
        GRAM,
        bounds=(-inf, inf),
        directed=True,
        pairwise=False,
    ),
    "tanimoto": Measure(
        "Tanimoto similarity",
        "overlap that also weighs size",
        tanimoto,
        GRAM,
        bounds=(-1 / 3, 1),
        sparse=True,
    ),
    "jaccard": Measure(
        "Jaccard similarity",
        "documents with both over documents with either",
        jaccard,
        PRESENCE,
        bounds=(0, 1),
        sparse=True,
    ),
    "log-likelihood": Measure(
        "log-likelihood (G²)",
        "evidence (G2) that two topics are present together",
        log_likelihood,
        PRESENCE,
        bounds=(-inf, inf),
        sparse=True,
        negative_apart=True,
    ),
    "pearson": Measure(
        "Pearson correlation",
        "correlation",
        correlation,
        MOMENTS,
        bounds=(-1, 1),
        sparse=True,
        negative_apart=True,
        co_rated=statistics.CO_RATED_MOMENTS,
    ),
    "spearman": Measure(
        "Spearman correlation",
        "correlation of ranks",
        correlation,
        MOMENTS,
        bounds=(-1, 1),
        co_rated=statistics.CO_RATED_RANKS,
        resamples=False,
        transform=statistics.as_ranks,
    ),
    "angle": _distance("angle", "the angle in radians", statistics.RESIDUAL, angle, most=np.pi),
    "manhattan": _distance("Manhattan distance", "L1", statistics.MANHATTAN),
    "euclidean": _distance("Euclidean distance", "L2", statistics.SQUARED_GAP, euclidean),
    "chebyshev": replace(
        _distance("Chebyshev distance", "the largest gap", statistics.CHEBYSHEV), resamples=False
    ),
    "minkowski": _distance("Minkowski distance", "of order --minkowski-p", statistics.minkowski),
    "mahalanobis": Measure(
        "Mahalanobis distance",
        "distance: allows for covariance; for --nodes documents",
        euclidean,
        statistics.SQUARED_GAP,
        distance=True,
        pairwise=False,
        resamples=False,
        transform=statistics.whitened,
    ),
}


@dataclass(frozen=True)
class MeasureOptions:
    section = "measure"
    measure: str = option(
        "How to compare two topics.",
        "NAME",
        default="browsing",
        choices={name: kind.summary for name, kind in MEASURES.items()},
    )
    nodes: Literal["topics", "documents"] = option("Which side to link.", default="topics")
    presence: float | None = option(
        "Count a topic as present above this.  [default: non-zero]", "T", section="rare"
    )
    co_rated: bool = option(
        "Correlate only over documents that have both.", default=False, section="rare"
    )
    shrink: float | None = option(
        "Multiply by n/(n + this), n the documents with both.", "L", section="rare"
    )
    minkowski_p: float | None = option("The order of the Minkowski distance.", "R", section="rare")
    min_count: int | None = option(
        "Drop nodes seen in fewer documents than this.", "N", section="topics"
    )

    def __post_init__(self) -> None:
        check_choice("--measure", self.measure, MEASURES)
        check_range("--presence", self.presence)
        check_range("--shrink", self.shrink, 0)
        check_range("--minkowski-p", self.minkowski_p, 1)
        check_range("--min-count", self.min_count, 1)
        kind = self.kind
        refuse_if(
            self.co_rated and not kind.co_rated,
            f"--co-rated applies to pearson and spearman, not to {self.measure}.",
        )
        refuse_if(
            self.shrink is not None and (kind.directed or kind.distance),
            f"--shrink applies to symmetric similarities such as cosine, not to {self.measure}.",
        )
        refuse_if(
            callable(kind.statistic) != (self.minkowski_p is not None),
            "--measure minkowski and --minkowski-p R go together; give both or neither.",
        )
        refuse_if(
            self.min_count and not kind.pairwise,
            f"--min-count cannot apply to {self.measure}: dropping nodes would change the others.",
        )
        refuse_if(
            self.presence is not None and not self.uses_presence,
            f"--presence changes nothing for {self.measure}. It applies to jaccard, "
            "log-likelihood, --co-rated, --shrink and --min-count.",
        )

    @property
    def kind(self) -> Measure:
        return MEASURES[self.measure]

    @property
    def statistic(self) -> Statistic:
        kind = self.kind
        if self.co_rated and kind.co_rated:
            statistic = kind.co_rated
        elif callable(kind.statistic):
            assert self.minkowski_p is not None
            statistic = kind.statistic(self.minkowski_p)
        else:
            statistic = kind.statistic
        if not self.shrink:
            return statistic
        return replace(statistic, take=partial(statistics.take_with_shared, statistic.take))

    @property
    def uses_presence(self) -> str:
        """The option that depends on which values are present, if there is one."""
        uses = {
            f"--measure {self.measure}": self.kind.statistic == PRESENCE,
            "--co-rated": self.co_rated,
            "--shrink": self.shrink is not None,
            "--min-count": self.min_count is not None,
        }
        return next((flag for flag, used in uses.items() if used), "")

    @property
    def counts_listed_zeros(self) -> bool:
        """Whether a 0 that a long file lists is present, as a rating of 0 is."""
        return self.kind.statistic != PRESENCE

    def score(self, sums: Arrays) -> Floats:
        with np.errstate(all="ignore"):
            values = self.kind.formula(sums)
            if self.shrink:
                values = values * (sums["shared"] / (sums["shared"] + self.shrink))
        return values

    def check_presence(self, seen: Floats, occupied: float) -> None:
        """`seen` counts each node's observations; `occupied`, those with anything present."""
        if not occupied:
            raise InputError(f"No value is above --presence {self.presence}. Lower it.")
        if is_saturated(seen, occupied):
            advice = "Add" if self.presence is None else "Raise"
            raise InputError(
                f"{self.uses_presence} depends on which topics are present in a document, and "
                "here every topic is present in every one, as in any smoothed model. "
                f"{advice} --presence T to count only values above T, such as 0.05."
            )

    def frequent(self, seen: Floats) -> Ints | None:
        """The nodes that --min-count keeps, if it was given."""
        if not self.min_count:
            return None
        kept = np.flatnonzero(seen >= self.min_count)
        if not len(kept):
            raise InputError(
                f"--min-count {self.min_count} leaves no node: the highest count is "
                f"{seen.max():,.0f}. Lower it."
            )
        return kept


def is_saturated(seen: Floats, occupied: float) -> bool:
    """Whether every node that is present at all is present everywhere."""
    return bool(seen[seen > 0].min(initial=occupied) == occupied)
