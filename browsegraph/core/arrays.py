"""Array types, and the few operations that treat NumPy, SciPy and Arrow alike."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # a 2-D NumPy array or a SciPy csr_array


def is_sparse(matrix: Matrix) -> bool:
    return hasattr(matrix, "tocsr")


def dense(matrix: Matrix) -> Floats:
    result: Floats = matrix.toarray() if is_sparse(matrix) else matrix
    return result


def stored(matrix: Matrix) -> Floats:
    """Every value of a dense matrix, or those that a sparse one lists."""
    values: Floats = matrix.data if is_sparse(matrix) else matrix
    return values


def with_data(matrix: Matrix, data: Array) -> Matrix:
    """A matrix of the same pattern, stored zeros included, that stores `data` instead."""
    if not is_sparse(matrix):
        return data
    return type(matrix)((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def row_sums(matrix: Matrix) -> Floats:
    with np.errstate(all="ignore"):
        sums: Floats = matrix @ np.ones(matrix.shape[1])
    return sums


def column_sums(matrix: Matrix) -> Floats:
    with np.errstate(all="ignore"):
        sums: Floats = np.ones(matrix.shape[0]) @ matrix
    return sums


def scale_rows(matrix: Matrix, factors: Floats) -> Matrix:
    if is_sparse(matrix):
        return with_data(matrix, matrix.data * np.repeat(factors, np.diff(matrix.indptr)))
    return matrix * factors[:, None]


def transposed(matrix: Matrix) -> Matrix:
    return matrix.T.tocsr() if is_sparse(matrix) else matrix.T


def ratio(above: Array | float, below: Array | float, otherwise: float = 0.0) -> Floats:
    """above / below, and `otherwise` where below is zero."""
    with np.errstate(all="ignore"):
        result = np.asarray(np.divide(above, below))
    is_zero = np.equal(below, 0)
    if is_zero.any():
        np.copyto(result, otherwise, where=is_zero)
    return result


def slices(count: int, size: int) -> list[slice]:
    """Consecutive slices that cover `count` things, each of `size` but for the last."""
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def ranges(starts: Ints, lengths: Ints, step: int = 1) -> Ints:
    """The ranges that begin at `starts` and are `lengths` long, joined end to end."""
    before = np.cumsum(lengths) - lengths
    result: Ints = np.repeat(starts - step * before, lengths)
    result += np.arange(0, step * len(result), step)
    return result


def even_slices(work: Floats, size: int) -> list[slice]:
    """Slices of rows that each take about `size` work, however unevenly it is spread."""
    cuts = np.flatnonzero(np.diff(np.cumsum(work) // size)) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(work)])]


# These three go through buffers, because Arrow's own converters would import pandas.

_NO_NULLS = None  # an array's first buffer marks its nulls, and may be left out


def to_arrow(values: Array) -> Any:
    """An Arrow array of these numbers or booleans."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffers = [_NO_NULLS, pa.py_buffer(np.ascontiguousarray(data))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def to_numpy(array: Any, dtype: type) -> Array:
    """A read-only view of a numeric array. Null slots hold arbitrary values."""
    if not len(array):
        return np.zeros(0, dtype)
    _, data = array.buffers()
    values: Array = np.frombuffer(data, dtype, count=array.offset + len(array))
    return values[array.offset :]


def strings(texts: Sequence[str]) -> Any:
    """An Arrow array of these texts."""
    joined = "".join(texts)
    if joined.isascii():
        sizes = map(len, texts)
    else:
        sizes = map(len, (text.encode(errors="replace") for text in texts))
    offsets = np.fromiter(chain([0], sizes), np.int64).cumsum()
    buffers = [_NO_NULLS, pa.py_buffer(offsets), pa.py_buffer(joined.encode(errors="replace"))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers)
