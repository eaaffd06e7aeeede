"""Numbering the millions of ids in a long file, by hashing them in Arrow."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from browsegraph.core.arrays import Array, Ints
from browsegraph.core.arrow import compute, to_arrow, to_numpy
from browsegraph.read.text.cells import cell_texts
from browsegraph.read.topics import places

_NEEDS_DECODING = re.compile(rb"[^!#-~]")
_LOW_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], np.uint64)


def coded(parts: Sequence[Any], quoted: bool) -> tuple[Ints, list[str]]:
    """A number for each row's text, and the texts in order of first appearance."""
    codes, cells = _as_integers(parts) or _as_bytes(parts)
    texts = cell_texts(cells, quoted)
    if not _NEEDS_DECODING.search(b"".join(cells)):
        return codes, texts
    distinct = list(dict.fromkeys(texts))  # different bytes can be the same text
    return places(texts, distinct).astype(np.int32)[codes], distinct


def _as_bytes(parts: Sequence[Any]) -> tuple[Ints, list[bytes]]:
    packed = [pa.types.is_dictionary(part.type) for part in parts]
    cells = [part.dictionary if p else part for part, p in zip(parts, packed, strict=True)]
    merged = compute("dictionary_encode", pa.chunked_array(cells)).chunks
    codes = [
        to_numpy(compute("take", own.indices, part.indices) if p else own.indices, np.int32)
        for own, part, p in zip(merged, parts, packed, strict=True)
    ]
    return np.concatenate(codes), merged[-1].dictionary.to_pylist()


def _as_integers(parts: Sequence[Any]) -> tuple[Ints, list[bytes]] | None:
    """Ids of up to eight bytes hash several times faster as the integer that those bytes make."""
    keys: list[Array] = []
    for part in parts:
        if part.type != pa.binary():
            return None
        offsets = np.frombuffer(part.buffers()[1], np.int32, len(part) + 1, 4 * part.offset)
        lengths, data = np.diff(offsets), bytes(part.buffers()[2] or b"")
        if lengths.max() > 8 or b"\0" in data[offsets[0] : offsets[-1]]:
            return None
        windows: Array = np.ndarray(len(data) + 1, "<u8", data + bytes(8), strides=(1,))
        keys.append(windows[offsets[:-1]] & _LOW_BYTES[lengths])
    merged = compute("dictionary_encode", to_arrow(np.concatenate(keys)))
    cells = to_numpy(merged.dictionary, np.uint64).astype("<u8").view("S8").tolist()
    return to_numpy(merged.indices, np.int32), cells
