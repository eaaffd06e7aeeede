"""NumPy to Arrow and back through buffers. Arrow's own converters would import pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from browsegraph.core.arrays import Array

try:
    # pyarrow.compute takes a tenth of a small run to write docstrings for what is defined here.
    import pyarrow._compute as kernels
except ImportError:
    import pyarrow.compute as kernels


def compute(function: str, *arguments: Any, options: Any = None) -> Any:
    return kernels.call_function(function, list(arguments), options)


def cast(array: Any, kind: Any) -> Any:
    return compute("cast", array, options=kernels.CastOptions.safe(kind))


def matches(array: Any, pattern: str) -> Any:
    return compute("match_substring_regex", array, options=kernels.MatchSubstringOptions(pattern))


def replaced(array: Any, pattern: str, replacement: str) -> Any:
    options = kernels.ReplaceSubstringOptions(pattern, replacement)
    return compute("replace_substring_regex", array, options=options)


def to_arrow(values: Array) -> Any:
    kind = pa.from_numpy_dtype(values.dtype)
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    return pa.Array.from_buffers(
        kind, len(values), [None, pa.py_buffer(np.ascontiguousarray(data))]
    )


def to_numpy(array: Any, dtype: type) -> Array:
    """A read-only view of a numeric array. Null slots hold arbitrary values."""
    if not len(array):
        return np.zeros(0, dtype)
    values: Array = np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))
    return values[array.offset :]


def strings(texts: Sequence[str]) -> Any:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)
