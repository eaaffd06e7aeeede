"""What a measure hands on: a score for each pair of nodes, a run of source nodes at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from browsegraph.core.arrays import Array, Floats, Ints, slices

VALUES_PER_RUN = 250_000


@dataclass(frozen=True)
class Rows:
    """Consecutive rows of the score matrix: 2-D, or flat with `targets` as in CSR.

    A *position* is an index into the flattened values.
    """

    first: int
    values: Floats
    bounds: Ints
    targets: Ints | None = None

    @staticmethod
    def dense(first: int, values: Floats) -> "Rows":
        bounds = np.arange(len(values) + 1) * values.shape[1]
        return Rows(first, np.ascontiguousarray(values), bounds)

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.bounds)

    @property
    def nodes(self) -> slice:
        return slice(self.first, self.first + len(self.lengths))

    def spread(self, per_row: Array) -> Array:
        return per_row[:, None] if self.targets is None else np.repeat(per_row, self.lengths)

    def at_targets(self, per_node: Array) -> Array:
        return per_node if self.targets is None else per_node.take(self.targets)

    def row_of(self, positions: Ints) -> Ints:
        if self.targets is None:
            return positions // int(self.values.shape[1])
        return np.searchsorted(self.bounds, positions, side="right") - 1

    def target_of(self, positions: Ints) -> Ints:
        if self.targets is None:
            return positions % int(self.values.shape[1])
        return self.targets[positions]

    @cached_property
    def diagonal(self) -> Ints:
        """The positions that pair a node with itself."""
        own = np.arange(self.nodes.start, self.nodes.stop, dtype=np.int32)
        if self.targets is None:
            return self.bounds[:-1] + own
        return np.flatnonzero(self.targets == self.spread(own))

    def only(self, positions: Ints) -> "Rows":
        """Without the other pairs. `positions` ascend."""
        bounds = np.searchsorted(positions, self.bounds)
        return Rows(self.first, self.values.ravel()[positions], bounds, self.target_of(positions))

    def filled(self, count: int) -> Floats:
        """As a 2-D array, with 0 for the pairs that never meet."""
        if self.targets is None:
            return self.values
        full = np.zeros((len(self.lengths), count))
        full[self.spread(np.arange(len(full))), self.targets] = self.values
        return full


@dataclass(frozen=True)
class Scores:
    """The row is the source and the column the target. NaN means undefined."""

    count: int
    rows: Callable[[slice], Rows]
    runs: Sequence[slice]
    prevalence: Floats | None = None
    stay: Floats | None = None
    lift_within: Floats | None = None
    # The whole matrix, where `rows` leaves out pairs whose score is not 0.
    complete: Callable[[], Floats] | None = None

    @staticmethod
    def of_matrix(
        matrix: Floats,
        prevalence: Floats | None,
        stay: Floats | None = None,
        lift_within: Floats | None = None,
    ) -> "Scores":
        count = len(matrix)
        return Scores(
            count,
            lambda nodes: Rows.dense(nodes.start, matrix[nodes]),
            slices(count, VALUES_PER_RUN // count),
            prevalence,
            stay,
            lift_within,
        )

    def matrix(self) -> Floats:
        if self.complete:
            return self.complete()
        return np.vstack([self.rows(run).filled(self.count) for run in self.runs])
