"""Bare matrices: NumPy, SciPy, Matrix Market and dfr-browser's dt.json."""

import json
import math
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from browsegraph.core.arrays import Array, Matrix, is_sparse, slices
from browsegraph.core.errors import InputError, refuse_if
from browsegraph.core.limits import Limits
from browsegraph.core.text import listed
from browsegraph.read.block import (
    HOW_TO_EXPORT,
    TEXT_ONLY,
    Block,
    Dialect,
    Layout,
    LineError,
    ReadOptions,
    ReadRequest,
    numbered,
    rows_per_block,
)
from browsegraph.read.parsers import Parsed, all_fine, checked_rows, settle
from browsegraph.read.shards import LoadedShard, Piece, Shard
from browsegraph.read.source import Encoding, Source, damaged, library_errors, pieces
from browsegraph.read.text import CHUNK_BYTES, chunks

MAPPED_FROM_BYTES = 200_000_000


@dataclass(frozen=True)
class ArrayShard:
    """A dense matrix as a `Shard`. A run of its rows is an `ArrayShard` too, and a `Piece`."""

    name: str
    layout: Layout
    values: Array
    path: None = None
    size: int = 0

    def pieces(self, limits: Limits, request: ReadRequest) -> Iterator[Piece]:
        for rows in slices(len(self.values), rows_per_block(self.values.shape[1])):
            yield replace(self, values=self.values[rows])

    def parse(self, layout: Layout, request: ReadRequest) -> Parsed:
        def locate(row: int, column: int) -> tuple[int, str, str]:
            return row, str(self.values[row, column]), f"column {column + 1}"

        values = np.asarray(self.values, dtype=np.float64)
        block = checked_rows(values, None, layout, request, LineError, locate)
        return Parsed([block], lines=len(values))


def load_matrix(source: Source, container: str, file: Any, limits: Limits) -> Matrix:
    """The matrix in an .npy or .npz file."""
    with library_errors(source.name):
        if container == "npz":
            return _load_npz(source, file, limits)
        # Mapping keeps memory low, but on Windows it also locks the file.
        is_large = isinstance(file, Path) and file.stat().st_size > MAPPED_FROM_BYTES
        is_temporary = source.readers is not None
        return np.load(file, mmap_mode="r" if is_large and not is_temporary else None)


def _load_npz(source: Source, file: Any, limits: Limits) -> Matrix:
    with np.load(file) as archive:
        is_scipys = "format" in archive
        if is_scipys:
            way_out = f"{source.name} is held whole. Save fewer of its rows"
        else:
            way_out = f"{source.name} is unpacked whole. Save it with numpy.save, which is not"
        for member in archive.zip.namelist():
            with archive.zip.open(member) as array:
                limits.check("held-values", _declared_values(array), way_out)
        if not is_scipys:
            if len(archive) > 1:
                raise InputError(
                    f"{source.name} holds several arrays ({listed(archive)}). Save the "
                    "document-topic matrix by itself with numpy.save."
                )
            return archive[archive.files[0]]
    from scipy.sparse import load_npz

    matrix = load_npz(source.seekable(limits))
    if hasattr(matrix, "check_format"):
        matrix.check_format()  # indices out of range would crash the product
    return matrix


def _declared_values(file: IO[bytes]) -> int:
    """How many values an array's header announces. One wider than a float counts as several."""
    if np.lib.format.read_magic(file) == (1, 0):
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    else:
        shape, _, dtype = np.lib.format.read_array_header_2_0(file)
    return math.prod(shape) * max(dtype.itemsize // 8, 1)


def matrix_shard(
    matrix: Matrix,
    name: str,
    container: str,
    reading: ReadOptions,
    request: ReadRequest,
    limits: Limits,
) -> Shard:
    """A matrix with no names as a shard, once its shape and the flags are seen to suit."""
    what = f"{name}, which is a bare matrix"
    reading.refuse([*TEXT_ONLY, "sheet", "id_column", "topic_columns", "columns"], what)
    refuse_if(reading.layout not in (None, "wide"), f"--input-format cannot apply to {what}.")
    if len(matrix.shape) != 2 or 0 in matrix.shape or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{name} must be numbers in rows (documents) and columns (topics), but it has shape "
            f"{matrix.shape} and type {matrix.dtype}."
        )
    if is_sparse(matrix):
        shape = matrix.shape[::-1] if reading.transpose else matrix.shape
        check_sides(shape, matrix.nnz, name, limits)
    elif not reading.transpose:
        way_out = f"{name} is too wide. If its rows are the topics, add --transpose"
        limits.check("columns", matrix.shape[1], way_out)
    topics = numbered(matrix.shape[1])
    layout = Layout("wide", container, topic_columns=tuple(range(len(topics))), topics=topics)
    if is_sparse(matrix):
        return LoadedShard(name, layout, _checked_sparse(matrix, name, topics, request))
    return ArrayShard(name, layout, np.asarray(matrix))


def check_sides(shape: tuple[int, int], values: int, name: str, limits: Limits) -> None:
    """Each row and column of a sparse matrix takes memory, even an empty one."""
    limits.check("held-values", 10 * max(shape), f"{name} has too long a side. Shorten it")
    way_out = f"{name} has far more columns than values. Leave out the unused ones"
    limits.check("empty-columns", shape[1] - values, way_out)


def _checked_sparse(
    matrix: Matrix, name: str, topics: tuple[str, ...], request: ReadRequest
) -> Block:
    from scipy.sparse import csr_array

    values = csr_array(matrix.astype(np.float64, copy=True))
    values.sum_duplicates()
    if all_fine(values.data, request):
        return Block(values, topics)

    def locate(position: int) -> tuple[int, str, str]:
        row = int(np.searchsorted(values.indptr, position, side="right")) - 1
        return row, str(values.data[position]), f"column {values.indices[position] + 1}"

    try:
        return Block(values, topics, filled=settle(values.data, request, LineError, locate))
    except LineError as error:
        raise InputError(f"{name}, row {error.line + 1}: {error.problem}") from None


_OBJECT = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"[^"\r\n]*"\s*:')
_DFR = re.compile(rb'[^"]*"[ipx]"\s*:\s*\[')


def is_json(head: bytes) -> bool:
    return bool(_OBJECT.match(head))


def read_dfr(source: Source, limits: Limits) -> Matrix:
    """Reads dfr-browser's `{"i": [0, 1, 1], "p": [0, 2, 3], "x": [5, 8, 2]}`.

    `x` holds the counts, `i` the document of each, and `p` the place where each topic starts.
    """
    from scipy.sparse import csc_array

    text = source.whole(limits, "json-bytes", "Export the matrix as CSV")
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        if _DFR.match(text):
            raise damaged(source.name, error) from None
        content = None  # the file may have a record on each line
    if not isinstance(content, dict) or not {"i", "p", "x"} <= content.keys():
        holds_words = isinstance(content, dict) and "tw" in content
        advice = "Give that, and this file with --keys." if holds_words else HOW_TO_EXPORT
        raise InputError(
            f"{source.name} is JSON, and the only JSON that browsegraph reads as a matrix is "
            f"dfr-browser's dt.json. {advice}"
        )
    with library_errors(source.name):
        documents, starts, counts = (np.array(content[key], np.float64, ndmin=1) for key in "ipx")
        are_whole = all((part == np.floor(part)).all() for part in (documents, starts))
        if not (are_whole and len(starts) and 0 < starts[-1] == len(documents) == len(counts)):
            raise ValueError("its lists i, p and x do not fit together")
        shape = (int(documents.max()) + 1, len(starts) - 1)
        check_sides(shape, len(counts), source.name, limits)
        matrix = csc_array((counts, documents.astype(np.int64), starts.astype(np.int64)), shape)
        matrix.check_format()  # indices out of range would crash the product
    return matrix


def read_matrix_market(source: Source, limits: Limits) -> Matrix:
    """SciPy's own reader can crash the process on a damaged file."""
    from scipy.sparse import csr_array  # here, so that a failed import is not blamed on the file

    text = chunks(pieces(source, CHUNK_BYTES, Encoding()), Dialect(quoted=False), 0, limits)
    lines = (line for chunk in text for line in chunk.data.decode().splitlines() if line.strip())
    with library_errors(source.name), warnings.catch_warnings(action="ignore"):
        _, _, storage, kind, symmetry = next(lines).lower().split()
        if kind == "complex" or symmetry not in ("general", "symmetric"):
            raise InputError(
                f"{source.name} is a {kind} {symmetry} matrix. Save it as real, general."
            )
        is_symmetric = symmetry == "symmetric"
        size_line = next(line for line in lines if not line.startswith("%"))
        rows, columns, *announced = map(int, size_line.split())
        if storage == "coordinate":  # each line has a row, a column and perhaps a value
            size = announced[0]
            width = 2 if kind == "pattern" else 3
        else:  # each line has a value, a column at a time
            size = rows * (rows + 1) // 2 if is_symmetric else rows * columns
            width = 1
        check_sides((rows, columns), size, source.name, limits)
        limits.check("held-values", size, f"{source.name} is read whole. Save it as CSV or Parquet")
        entries = np.loadtxt(islice(lines, size + 1), ndmin=2)
        if entries.shape != (size, width) or (is_symmetric and rows != columns):
            raise ValueError(f"it does not have the {size:,} values that it announces")
        if storage != "coordinate" and not is_symmetric:
            return entries.reshape(columns, rows).T
        return csr_array(_coordinates(entries, rows, is_symmetric), shape=(rows, columns))


def _coordinates(
    entries: Array, side: int, is_symmetric: bool
) -> tuple[Array, tuple[Array, Array]]:
    """The values of Matrix Market's lines, and their rows and columns.

    A symmetric matrix lists only one of its halves.
    """
    count, width = entries.shape
    if width == 1:
        rows, columns = np.triu_indices(side)
    else:
        if (entries[:, :2] % 1).any():
            raise ValueError("a row or column number is not whole")
        rows, columns = entries[:, :2].T.astype(np.int64) - 1
    values = np.ones(count) if width == 2 else entries[:, -1]
    if is_symmetric:
        off_diagonal = rows != columns
        mirror_rows, mirror_columns = columns[off_diagonal], rows[off_diagonal]
        rows = np.append(rows, mirror_rows)
        columns = np.append(columns, mirror_columns)
        values = np.append(values, values[off_diagonal])
    return values, (rows, columns)
