"""Node vectors as the columns of a dense or sparse matrix, and the products between them.

A statistic asks `Pairs` for products of *forms* of the matrix:

    values          as given
    present         1 where a value is non-zero, or above the presence threshold
    rated           `present`, and also the zeros that a long file lists
    shifted         values minus a typical value of their column, so that sums do not cancel
    rating          `shifted` on rated cells and 0 elsewhere
    rating squared  the square of `rating`

Every answer broadcasts to the shape of the scores, so one formula serves dense and sparse data.
"""

from dataclasses import dataclass
from functools import cached_property
from threading import Lock

import numpy as np

from browsegraph.core import arrays
from browsegraph.core.arrays import Array, Floats, Ints, Mask, Matrix, is_sparse, stored, with_data

PRODUCTS_PER_BATCH = 1_500_000
_sorting = Lock()  # so that threads do not each make the same sorted copy


@dataclass(frozen=True)
class ScoreRows:
    """Consecutive rows of the score matrix: 2-D, or flat with `targets` as in CSR.

    A *position* is an index into the flattened values.
    """

    first: int  # the node whose row comes first
    values: Floats
    bounds: Ints  # row r has the positions from bounds[r] up to bounds[r + 1]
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
        """A value for each row, in a shape that goes with `values`."""
        return per_row[:, None] if self.targets is None else np.repeat(per_row, self.lengths)

    def at_targets(self, per_node: Array) -> Array:
        """A value for each target, in a shape that goes with `values`."""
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
        sources = np.arange(self.nodes.start, self.nodes.stop, dtype=np.int32)
        if self.targets is None:
            return self.bounds[:-1] + sources
        return np.flatnonzero(self.targets == self.spread(sources))

    def only(self, positions: Ints) -> "ScoreRows":
        """The same rows with only the pairs at these positions, which ascend."""
        bounds = np.searchsorted(positions, self.bounds)
        values = self.values.ravel()[positions]
        return ScoreRows(self.first, values, bounds, self.target_of(positions))

    def part(self, rows: slice) -> "ScoreRows":
        """Some of these rows, counted from the first."""
        first = self.first + rows.start
        if self.targets is None:
            return ScoreRows.dense(first, self.values[rows])
        bounds = self.bounds[rows.start : rows.stop + 1]
        positions = slice(bounds[0], bounds[-1])
        return ScoreRows(first, self.values[positions], bounds - bounds[0], self.targets[positions])

    def filled(self, count: int) -> Floats:
        """The scores as a 2-D array, with 0 for the pairs that never meet."""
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
        self.values = values
        self.presence = presence
        self.listed = np.ones(values.nnz, bool) if is_sparse(values) else listed
        self.count: int = values.shape[0]  # the number of observations
        self.forms: dict[str, Matrix] = {"values": values}
        self._sums: dict[tuple[str, bool], Floats] = {}

    def form(self, name: str) -> Matrix:
        if name not in self.forms:
            self.forms[name] = with_data(self.values, self._make(name))
        return self.forms[name]

    def _make(self, name: str) -> Array:
        if name in ("present", "rated"):
            # float32 counts exactly up to 2**24, at twice the speed.
            dtype = np.float32 if self.count < 2**24 else float
            return self.mask(rated=name == "rated").astype(dtype)
        if name == "shifted":
            return stored(self.values) - self.spread(self.origin)
        if name == "rating":
            return (stored(self.values) - self.spread(self.rated_origin)) * self.mask(rated=True)
        assert name == "rating squared"
        return stored(self.form("rating")) ** 2

    def spread(self, per_node: Floats) -> Floats:
        """A value for each node, in a shape that goes with the stored values."""
        return per_node[self.values.indices] if is_sparse(self.values) else per_node

    def sums(self, form: str, *, squared: bool = False) -> Floats:
        if (form, squared) not in self._sums:
            matrix = self.form(form)
            terms = with_data(matrix, stored(matrix) ** 2) if squared else matrix
            self._sums[form, squared] = arrays.column_sums(terms)
        return self._sums[form, squared]

    def mask(self, *, rated: bool) -> Mask:
        """Which of the stored values are present, or else which are rated."""
        if self.presence is not None:
            return stored(self.values) > self.presence
        if rated and self.listed is not None:
            return self.listed
        is_non_zero: Mask = stored(self.values) != 0
        return is_non_zero

    @cached_property
    def origin(self) -> Floats:
        """One of each column's own values, so that a constant column shifts to exactly 0."""
        sample = np.sort(self.values[:: max(1, self.count // 31)], axis=0)
        middle: Floats = sample[len(sample) // 2]
        return middle

    @cached_property
    def rated_origin(self) -> Floats:
        """Each column's first rated value."""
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
        """The form as nodes × observations."""
        name = f"{form}, transposed"
        if name not in self.forms:
            self.forms[name] = arrays.transposed(self.form(form))
        return self.forms[name]

    @cached_property
    def by_popularity(self) -> Ints:
        """The nodes, from the one that most observations list."""
        listings = np.bincount(self.values.indices, minlength=self.values.shape[1])
        return np.argsort(-listings).astype(self.values.indices.dtype)

    def popular_first(self) -> Matrix:
        """The values with their columns in the order of `by_popularity`.

        A product with these has the same sums, and takes a fifth less time on skewed data: the
        cells that it adds to again and again lie together, and come first in each row.
        """
        with _sorting:
            if "popular first" not in self.forms:
                reordered = self.values[:, self.by_popularity]
                reordered.sort_indices()
                self.forms["popular first"] = reordered
        return self.forms["popular first"]

    def batches(self) -> list[slice]:
        """Batches of nodes that take about the same work, however skewed their popularity."""
        pattern = with_data(self.values, np.ones(self.values.nnz))
        products = np.diff(self.values.indptr) @ pattern
        return arrays.even_slices(products.clip(max=4 * len(products)), PRODUCTS_PER_BATCH)

    @cached_property
    def origin(self) -> Floats:
        """A column with no gaps moves down to 0. Any other has a zero already, and stays."""
        lowest: Floats = self.values.min(axis=0).toarray().ravel().clip(0)
        return lowest

    @cached_property
    def rated_origin(self) -> Floats:
        """Any one of each column's rated values."""
        rated = self.mask(rated=True)
        origin = np.zeros(self.values.shape[1])
        origin[self.values.indices[rated]] = self.values.data[rated]
        return origin


class Pairs:
    """Consecutive source nodes against every target, or against the `chosen` ones."""

    def __init__(self, columns: Columns, nodes: slice, chosen: Ints | None = None) -> None:
        self.columns = columns
        self.nodes = nodes
        self.targets = slice(None) if chosen is None else chosen

    def product(self, left: str, right: str) -> Floats:
        """x·y, with the sources in the form `left` and the targets in the form `right`."""
        sources = self.columns.form(left)[:, self.nodes]
        targets = self.columns.form(right)[:, self.targets]
        return np.asarray(sources.T @ targets, float)

    def gram(self, form: str) -> tuple[Floats, Floats, Floats]:
        """x·y, x·x and y·y."""
        product = self.product(form, form)
        nodes = self.columns.values.shape[1]
        if product.shape == (nodes, nodes):
            squares = product.diagonal().copy()
        else:
            squares = self.columns.sums(form, squared=True)
        return product, self.source(squares), self.target(squares)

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
    _pattern: Matrix = None  # that first product

    def product(self, left: str, right: str) -> Floats:
        product = self.columns.by_node(left)[self.nodes] @ self.columns.form(right)
        if self._pattern is None:
            self._pattern = product
        bounds, targets = self._pattern.indptr, self._pattern.indices
        if np.array_equal(product.indptr, bounds) and np.array_equal(product.indices, targets):
            return np.asarray(product.data, float)
        # SciPy drops the sums that come to exactly 0, so two products can differ in pattern.
        if not len(targets):
            return np.zeros(0)
        sources = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
        return np.asarray(product.sorted_indices()[sources, targets], float)

    def source(self, per_node: Floats) -> Floats:
        return np.repeat(per_node[self.nodes], np.diff(self._pattern.indptr))

    def target(self, per_node: Floats) -> Floats:
        return np.asarray(per_node.take(self._pattern.indices))

    def rows(self, values: Floats) -> ScoreRows:
        return ScoreRows(self.nodes.start, values, self._pattern.indptr, self._pattern.indices)
