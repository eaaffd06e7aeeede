"""Node vectors as the columns of a dense or sparse matrix, and the products between them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from browsegraph.core.arrays import (
    Array,
    Floats,
    Ints,
    Mask,
    Matrix,
    column_sums,
    even_runs,
    flat_places,
    ratio,
    squares,
    transposed,
    with_data,
)

# --- A run of rows of the score matrix, dense or sparse, behind one interface.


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
        bounds = np.searchsorted(positions, self.bounds)
        return ScoreRows(
            self.first, self.values.ravel()[positions], bounds, self.target_of(positions)
        )

    def part(self, rows: slice) -> "ScoreRows":
        """Some of these rows, counted from the first."""
        if self.targets is None:
            return ScoreRows.dense(self.first + rows.start, self.values[rows])
        bounds = self.bounds[rows.start : rows.stop + 1]
        own = slice(bounds[0], bounds[-1])
        return ScoreRows(
            self.first + rows.start, self.values[own], bounds - bounds[0], self.targets[own]
        )

    def filled(self, count: int) -> Floats:
        """As a 2-D array, with 0 for the pairs that never meet."""
        if self.targets is None:
            return self.values
        full = np.zeros((len(self.lengths), count))
        full[self.spread(np.arange(len(full))), self.targets] = self.values
        return full


# --- The node vectors as the columns of a dense matrix, and the products between them.
#
# A statistic asks `Pairs` for products of *forms* of the matrix:
#
#     values     as given, or with the faint columns lifted
#     present    1 where a value is non-zero, or above the presence threshold
#     rated      `present`, and also the zeros that a long file lists
#     shifted    values minus a typical value of their column, so that sums do not cancel
#     rating     `shifted` on rated cells and 0 elsewhere; `rating2` is its square
#
# Every answer broadcasts to the shape of the scores, so one formula serves the dense and the
# sparse path.


class Columns:
    """An observations × nodes matrix, with each form and column sum made once."""

    def __init__(
        self, values: Matrix, presence: float | None = None, listed: Mask | None = None
    ) -> None:
        self.values = values
        self.presence = presence
        self.listed = listed
        self.count: int = values.shape[0]
        self._forms: dict[str, Matrix] = {"values": values}
        self._sums: dict[tuple[str, bool], Floats] = {}

    def form(self, name: str) -> Matrix:
        if name not in self._forms:
            self._forms[name] = self._make(name)
        return self._forms[name]

    def add_form(self, name: str, matrix: Matrix) -> None:
        self._forms[name] = matrix

    def sums(self, form: str, squared: bool = False) -> Floats:
        if (form, squared) not in self._sums:
            matrix = self.form(form)
            self._sums[form, squared] = column_sums(squares(matrix) if squared else matrix)
        return self._sums[form, squared]

    def mask(self, rated: bool) -> Mask:
        if self.presence is not None:
            mask: Mask = self.values > self.presence
            return mask
        return self.listed if rated and self.listed is not None else self.values != 0

    def pairs(self, nodes: slice) -> "Pairs":
        return DensePairs(self, nodes)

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

    def _make(self, name: str) -> Matrix:
        if name in ("present", "rated"):
            # float32 counts exactly up to 2**24, at twice the speed.
            exact = np.float32 if self.count < 2**24 else np.float64
            return self.mask(name == "rated").astype(exact)
        if name == "shifted":
            return self.values - self.origin
        if name == "rating":
            return (self.values - self.rated_origin) * self.form("rated")
        return squares(self.form("rating"))


class Pairs(Protocol):
    """A run of source nodes against every target."""

    @property
    def columns(self) -> Columns: ...
    @property
    def nodes(self) -> slice: ...
    def product(self, left: str, right: str) -> Floats: ...
    def gram(self, form: str) -> tuple[Floats, Floats, Floats]:
        """x·y, x·x and y·y."""

    def source(self, per_node: Floats) -> Floats: ...
    def target(self, per_node: Floats) -> Floats: ...
    def rows(self, values: Floats) -> ScoreRows: ...


@dataclass(frozen=True)
class DensePairs:
    columns: Columns
    nodes: slice

    @property
    def is_square(self) -> bool:
        return bool(self.nodes.stop - self.nodes.start == self.columns.values.shape[1])

    def product(self, left: str, right: str) -> Floats:
        product = self.columns.form(left)[:, self.nodes].T @ self.columns.form(right)
        return np.asarray(product, dtype=np.float64)

    def gram(self, form: str) -> tuple[Floats, Floats, Floats]:
        product = self.product(form, form)
        own = product.diagonal().copy() if self.is_square else self.columns.sums(form, True)
        return product, self.source(own), self.target(own)

    def source(self, per_node: Floats) -> Floats:
        return per_node[self.nodes, None]

    def target(self, per_node: Floats) -> Floats:
        return per_node[None, :]

    def rows(self, values: Floats) -> ScoreRows:
        return ScoreRows.dense(self.nodes.start, values)


@dataclass(frozen=True)
class ChosenPairs(DensePairs):
    """Against some of the targets only."""

    targets: Ints

    def product(self, left: str, right: str) -> Floats:
        form = self.columns.form
        product: Floats = form(left)[:, self.nodes].T @ form(right)[:, self.targets]
        return product

    def target(self, per_node: Floats) -> Floats:
        return per_node[None, self.targets]

    def rows(self, values: Floats) -> ScoreRows:
        bounds = np.arange(len(values) + 1) * len(self.targets)
        targets = np.tile(self.targets, len(values))
        return ScoreRows(self.nodes.start, values.ravel(), bounds, targets)


# --- Finding, in single precision, the few targets that can be among a source's best.


FROM_NODES = 2000
NEGLIGIBLE = 2.0**-50  # dropped, since products that underflow are slow


@dataclass(frozen=True)
class Screen:
    """For a measure that ranks a source x's targets y as x·y · factors[y] does.

    No value may be negative, so nothing cancels. With each side scaled to at most 1, a sum of n
    products is then off by at most (n + 2) · 2⁻²⁴ of itself to first order, in whatever order it
    is taken, and by 2n · NEGLIGIBLE for what is dropped.
    """

    values: Floats  # observations × nodes
    factors: Floats

    @cached_property
    def _targets(self) -> Floats:
        scaled = self.values * self.factors
        return _single(scaled, scaled.max())

    def contenders(self, nodes: slice, count: int) -> Ints | None:
        """Targets that include each source's `count` best and their ties; None if too many."""
        terms, size = self.values.shape
        parts = 4 * count
        if parts * (nodes.stop - nodes.start) > size:
            return None
        largest = self.values[:, nodes].max(axis=0)
        rough = _single(self.values[:, nodes], largest).T @ self._targets
        # Nothing below the count-th largest of the parts' maxima can be among the best.
        maxima = np.maximum.reduceat(rough, np.arange(parts) * size // parts, axis=1)
        floor = less_margin(np.partition(maxima, -count, axis=1)[:, -count], terms)
        floor[largest == 0] = np.inf
        found = np.flatnonzero((rough >= floor[:, None]).any(axis=0))
        return found if len(found) < size // 2 else None


def less_margin(floor: Floats, terms: Ints | int) -> Floats:
    """Both the floor and a contender may be off. Twice that covers the higher orders and ties."""
    lowered: Floats = floor * (1 - 4 * (terms + 2) * 2.0**-24) - 8 * terms * NEGLIGIBLE
    return lowered


def _single(values: Floats, largest: Floats) -> Floats:
    scaled = ratio(values, largest)
    scaled[scaled < NEGLIGIBLE] = 0
    return scaled.astype(np.float32, order="C")


# --- Products of two sparse matrices, more quickly than `@` gives them.


def side_by_side(left: Matrix, right: Matrix) -> tuple[Matrix, Matrix]:
    """The same product, with the rows of `right` copied out in the order they will be read.

    A plain copy waits for memory less than the product's inner loop does.
    """
    order = np.arange(left.nnz, dtype=left.indices.dtype)
    renumbered = type(left)((left.data, order, left.indptr), (left.shape[0], left.nnz))
    return renumbered, right[left.indices]


# --- The forms and products of `columns.py`, for a sparse matrix.
#
# Only pairs of nodes that meet in some observation get a score, so nodes × nodes values are
# never held.


PRODUCTS_PER_RUN = 1_500_000


class SparseColumns(Columns):
    def __init__(self, values: Matrix, presence: float | None = None) -> None:
        super().__init__(values, presence)
        self._by_node: dict[str, Matrix] = {}

    def by_node(self, form: str) -> Matrix:
        if form not in self._by_node:
            self._by_node[form] = transposed(self.form(form))
        return self._by_node[form]

    def mask(self, rated: bool) -> Mask:
        data = self.values.data
        if self.presence is not None:
            above: Mask = data > self.presence
            return above
        return np.ones(len(data), bool) if rated else data != 0

    def pairs(self, nodes: slice) -> Pairs:
        return SparsePairs(self, nodes)

    @cached_property
    def work(self) -> Floats:
        """The multiplications that each node's row of a product takes."""
        lengths = np.diff(self.values.indptr).astype(np.float64)
        work: Floats = lengths @ with_data(self.values, np.ones(self.values.nnz))
        return work

    def runs(self) -> list[slice]:
        """Runs of nodes that take about the same work, however skewed their popularity."""
        return even_runs(np.minimum(self.work, 4 * self.values.shape[1]), PRODUCTS_PER_RUN)

    @cached_property
    def origin(self) -> Floats:
        """A column with no gaps moves down to 0. Any other has a zero already, and stays."""
        count = self.values.shape[1]
        lowest = np.full(count, np.inf)
        np.minimum.at(lowest, self.values.indices, self.values.data)
        full = np.bincount(self.values.indices, minlength=count) == self.count
        return np.where(full, lowest, 0.0)

    @cached_property
    def rated_origin(self) -> Floats:
        origin = np.full(self.values.shape[1], -np.inf)
        rated = self.mask(rated=True)
        np.maximum.at(origin, self.values.indices[rated], self.values.data[rated])
        return np.where(np.isfinite(origin), origin, 0.0)

    def _make(self, name: str) -> Matrix:
        data, node = self.values.data, self.values.indices
        if name in ("present", "rated"):
            return with_data(self.values, self.mask(name == "rated").astype(np.float64))
        if name == "shifted":
            return with_data(self.values, data - self.origin[node])
        if name == "rating":
            return with_data(self.values, (data - self.rated_origin[node]) * self.mask(True))
        return super()._make(name)


class SparsePairs:
    """The first product asked for decides which pairs get a score; the rest follow it."""

    def __init__(self, columns: SparseColumns, nodes: slice) -> None:
        self.columns = columns
        self.nodes = nodes
        self._pattern: Matrix = None

    def product(self, left: str, right: str) -> Floats:
        columns = self.columns
        work = columns.work[self.nodes]
        sources, targets = columns.by_node(left)[self.nodes], columns.form(right)
        if work.sum() < 4 * PRODUCTS_PER_RUN:
            sources, targets = side_by_side(sources, targets)
        product = sources @ targets
        if self._pattern is None:
            self._pattern = product
        elif not (
            np.array_equal(product.indptr, self._pattern.indptr)
            and np.array_equal(product.indices, self._pattern.indices)
        ):
            # SciPy drops the sums that come to exactly 0.
            product.sort_indices()
            wanted = flat_places(self._pattern)
            found = np.append(flat_places(product), np.iinfo(np.int64).max)
            place = np.searchsorted(found, wanted)
            return np.where(found[place] == wanted, np.append(product.data, 0.0)[place], 0.0)
        data: Floats = product.data
        return data

    def gram(self, form: str) -> tuple[Floats, Floats, Floats]:
        squares = self.columns.sums(form, squared=True)
        return self.product(form, form), self.source(squares), self.target(squares)

    def source(self, per_node: Floats) -> Floats:
        return np.repeat(per_node[self.nodes], np.diff(self._pattern.indptr))

    def target(self, per_node: Floats) -> Floats:
        values: Floats = per_node.take(self._pattern.indices)
        return values

    def rows(self, values: Floats) -> ScoreRows:
        return ScoreRows(self.nodes.start, values, self._pattern.indptr, self._pattern.indices)
