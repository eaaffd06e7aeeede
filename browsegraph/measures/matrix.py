"""Node vectors as the columns of a dense or sparse matrix, and the products between them.

A statistic asks `Pairs` for products of *forms* of the matrix:

    values     as given
    present    1 where a value is non-zero, or above the presence threshold
    rated      `present`, and also the zeros that a long file lists
    shifted    values minus a typical value of their column, so that sums do not cancel
    rating     `shifted` on rated cells and 0 elsewhere; `rating2` is its square

Every answer broadcasts to the shape of the scores, so one formula serves dense and sparse data.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from browsegraph.core import arrays
from browsegraph.core.arrays import Array, Floats, Ints, Mask, Matrix, is_sparse, stored, with_data

PRODUCTS_PER_BATCH = 1_500_000


@dataclass(frozen=True)
class ScoreRows:
    """Consecutive rows of the score matrix: 2-D, or flat with `targets` as in CSR.

    A *position* is an index into the flattened values.
    """

    first: int
    values: Floats
    bounds: Ints
    targets: Ints | None = None

    @staticmethod
    def dense(first: int, values: Floats) -> "ScoreRows":
        bounds = np.arange(len(values) + 1) * values.shape[1]
        return ScoreRows(first, np.ascontiguousarray(values), bounds)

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

    def only(self, positions: Ints) -> "ScoreRows":
        """Without the other pairs. `positions` ascend."""
        values, bounds = self.values.ravel()[positions], np.searchsorted(positions, self.bounds)
        return ScoreRows(self.first, values, bounds, self.target_of(positions))

    def part(self, rows: slice) -> "ScoreRows":
        """Some of these rows, counted from the first."""
        first, bounds = self.first + rows.start, self.bounds[rows.start : rows.stop + 1]
        if self.targets is None:
            return ScoreRows.dense(first, self.values[rows])
        own = slice(bounds[0], bounds[-1])
        return ScoreRows(first, self.values[own], bounds - bounds[0], self.targets[own])

    def filled(self, count: int) -> Floats:
        """As a 2-D array, with 0 for the pairs that never meet."""
        if self.targets is None:
            return self.values
        full = np.zeros((len(self.lengths), count))
        full[self.spread(np.arange(len(full))), self.targets] = self.values
        return full


class Columns:
    """An observations × nodes matrix, with each form and column sum made once."""

    def __init__(
        self, values: Matrix, presence: float | None = None, listed: Mask | None = None
    ) -> None:
        self.values, self.presence = values, presence
        self.listed = np.ones(values.nnz, bool) if is_sparse(values) else listed
        self.count: int = values.shape[0]
        self.forms: dict[str, Matrix] = {"values": values}
        self._sums: dict[tuple[str, int], Floats] = {}

    def form(self, name: str) -> Matrix:
        if name not in self.forms:
            self.forms[name] = with_data(self.values, self._make(name))
        return self.forms[name]

    def _make(self, name: str) -> Array:
        if name in ("present", "rated"):
            # float32 counts exactly up to 2**24, at twice the speed.
            return self.mask(name == "rated").astype(np.float32 if self.count < 2**24 else float)
        if name == "shifted":
            return stored(self.values) - self.spread(self.origin)
        if name == "rating":
            return (stored(self.values) - self.spread(self.rated_origin)) * self.mask(rated=True)
        return stored(self.form("rating")) ** 2

    def spread(self, per_node: Floats) -> Floats:
        """To go with the stored values."""
        return per_node[self.values.indices] if is_sparse(self.values) else per_node

    def sums(self, form: str, squared: bool = False) -> Floats:
        if (form, squared) not in self._sums:
            matrix = self.form(form)
            terms = with_data(matrix, stored(matrix) ** 2) if squared else matrix
            self._sums[form, squared] = arrays.column_sums(terms)
        return self._sums[form, squared]

    def mask(self, rated: bool) -> Mask:
        if self.presence is not None:
            return stored(self.values) > self.presence
        return self.listed if rated and self.listed is not None else stored(self.values) != 0

    @cached_property
    def origin(self) -> Floats:
        """One of each column's own values, so that a constant column shifts to exactly 0."""
        head = np.sort(self.values[:: max(1, self.count // 31)], axis=0)
        middle: Floats = head[len(head) // 2]
        return middle

    @cached_property
    def rated_origin(self) -> Floats:
        first = self.mask(rated=True).argmax(axis=0)
        values: Floats = self.values[first, np.arange(len(first))]
        return values

    @cached_property
    def vectors(self) -> Floats:
        """One contiguous row per node, for the distances that no product gives."""
        return np.ascontiguousarray(self.values.T)


class SparseColumns(Columns):
    """Only pairs that meet in some observation get a score, so nodes × nodes is never made."""

    def by_node(self, form: str) -> Matrix:
        if (name := f"{form}, transposed") not in self.forms:
            self.forms[name] = arrays.transposed(self.form(form))
        return self.forms[name]

    def batches(self) -> list[slice]:
        """Of nodes that take about the same work, however skewed their popularity."""
        products = np.diff(self.values.indptr) @ with_data(self.values, np.ones(self.values.nnz))
        return arrays.even_slices(products.clip(max=4 * len(products)), PRODUCTS_PER_BATCH)

    @cached_property
    def origin(self) -> Floats:
        """A column with no gaps moves down to 0. Any other has a zero already, and stays."""
        lowest: Floats = self.values.min(axis=0).toarray().ravel().clip(0)
        return lowest

    @cached_property
    def rated_origin(self) -> Floats:
        origin, rated = np.zeros(self.values.shape[1]), self.mask(rated=True)
        origin[self.values.indices[rated]] = self.values.data[rated]  # any one will do
        return origin


class Pairs:
    """Consecutive source nodes against every target, or against the `chosen` ones."""

    def __init__(self, columns: Columns, nodes: slice, chosen: Ints | None = None) -> None:
        self.columns, self.nodes = columns, nodes
        self.targets = slice(None) if chosen is None else chosen

    def product(self, left: str, right: str) -> Floats:
        form = self.columns.form
        return np.asarray(form(left)[:, self.nodes].T @ form(right)[:, self.targets], float)

    def gram(self, form: str) -> tuple[Floats, Floats, Floats]:
        """x·y, x·x and y·y."""
        product = self.product(form, form)
        is_whole = product.shape == (self.columns.values.shape[1],) * 2
        own = product.diagonal().copy() if is_whole else self.columns.sums(form, squared=True)
        return product, self.source(own), self.target(own)

    def source(self, per_node: Floats) -> Floats:
        return per_node[self.nodes, None]

    def target(self, per_node: Floats) -> Floats:
        return per_node[None, self.targets]

    def rows(self, values: Floats) -> ScoreRows:
        rows = ScoreRows.dense(self.nodes.start, values)
        if isinstance(self.targets, slice):
            return rows
        targets = np.tile(self.targets, len(values))
        return ScoreRows(rows.first, values.ravel(), rows.bounds, targets)


class SparsePairs(Pairs):
    """The first product asked for decides which pairs get a score; the rest follow it."""

    columns: SparseColumns
    _first: Matrix = None

    def product(self, left: str, right: str) -> Floats:
        product = self.columns.by_node(left)[self.nodes] @ self.columns.form(right)
        if self._first is None:
            self._first = product
        bounds, targets = self._first.indptr, self._first.indices
        if np.array_equal(product.indptr, bounds) and np.array_equal(product.indices, targets):
            return np.asarray(product.data, float)
        # SciPy drops the sums that come to exactly 0.
        sources = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
        found = product.sorted_indices()[sources, targets] if len(targets) else []
        return np.asarray(found, float)

    def source(self, per_node: Floats) -> Floats:
        return np.repeat(per_node[self.nodes], np.diff(self._first.indptr))

    def target(self, per_node: Floats) -> Floats:
        return np.asarray(per_node.take(self._first.indices))

    def rows(self, values: Floats) -> ScoreRows:
        return ScoreRows(self.nodes.start, values, self._first.indptr, self._first.indices)
