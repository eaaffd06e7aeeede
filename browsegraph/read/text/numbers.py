"""Cells to numbers. Arrow converts them in place; only unusual spellings reach Python."""

import re
import unicodedata
from typing import Any

import numpy as np
import pyarrow as pa

from browsegraph.core.arrays import Array, Floats, Ints, Mask
from browsegraph.core.arrow import cast, matches, to_numpy
from browsegraph.read.layout import Dialect
from browsegraph.read.text.encoding import decode

MISSING = frozenset({"na", "n/a", "nan", "-nan", "null", "none", "<na>", "#n/a", "-"})
_PLAIN = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_NUMBER = re.compile(_PLAIN)
_SPACED = re.compile(r"-?[1-9][0-9]{0,2}(?:[ '’][0-9]{3})+(?:\.[0-9]*)?")
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}(?:[ '’,][0-9]{3})+(?:\.[0-9]*)?")
_SWAP_MARKS = str.maketrans(".,", ",.")


def to_number(text: str, decimal: str = ".", thousands: bool = False) -> float | None:
    """A number as people and spreadsheets spell it; NaN for NA and its kin; None for text."""
    if decimal == ",":
        text = text.translate(_SWAP_MARKS)
    if _NUMBER.fullmatch(text):
        return float(text)
    text = unicodedata.normalize("NFKC", text).replace("−", "-").strip()
    if text.lower() in MISSING:
        return np.nan
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip()
    if (_GROUPED if thousands else _SPACED).fullmatch(text):
        text = re.sub(r"[ '’,]", "", text)
    return float(text) / scale if _NUMBER.fullmatch(text) else None


def cells_in_place(data: bytes | Array, starts: Ints, ends: Ints) -> Any:
    """An Arrow array over `data` itself: cells in the even slots, the gaps between as nulls."""
    offsets = np.empty(2 * starts.size, np.int32)
    offsets[::2].reshape(starts.shape)[...] = starts
    offsets[1::2].reshape(starts.shape)[...] = ends
    even = b"\x55" * (starts.size // 4 + 1)
    buffers = [pa.py_buffer(part) for part in (even, offsets, data)]
    return pa.Array.from_buffers(pa.binary(), 2 * starts.size - 1, buffers, starts.size - 1)


def parse_numbers(
    data: bytes, starts: Ints, ends: Ints, dialect: Dialect
) -> tuple[Floats, Mask | None]:
    """The values of cells given in file order (NaN for NA, inf for text), and the blank ones."""
    blank = starts == ends
    values: Floats
    odd: Ints
    if blank.any() or not blank.size:
        values = np.zeros(starts.shape)
        if not blank.all():
            values[~blank] = parse_numbers(data, starts[~blank], ends[~blank], dialect)[0]
        return values, blank
    plain = _marks_swapped(data) if dialect.decimal == "," else data
    percent = np.frombuffer(data, np.uint8)[ends - 1] == ord("%") if b"%" in data else None
    cells = cells_in_place(plain, starts, ends if percent is None else ends - percent)
    try:
        values, odd = _cast(cells), np.zeros(0, np.int64)
    except pa.ArrowInvalid:
        values, odd = _cast_the_plain_ones(cells)
    if percent is not None:
        values[percent.ravel()] /= 100
    known: dict[bytes, float] = {}
    for i, start, end in zip(odd, starts.flat[odd].tolist(), ends.flat[odd].tolist(), strict=True):
        if (cell := data[start:end]) not in known:
            number = to_number(decode(cell), dialect.decimal, dialect.thousands)
            known[cell] = np.inf if number is None else number
        values[i] = known[cell]
    return values.reshape(starts.shape), None


def _marks_swapped(data: bytes) -> Array:
    """Comma for dot and dot for comma, which differ in one bit. `translate` would hold the GIL."""
    chars = np.frombuffer(data, np.uint8)
    flips: Array = ((chars | 2) == ord(".")).view(np.uint8)
    flips += flips
    flips ^= chars
    return flips


def _cast(cells: Any) -> Floats:
    return to_numpy(cast(cells, pa.float64()), np.float64)[::2].copy()


def _cast_the_plain_ones(cells: Any) -> tuple[Floats, Ints]:
    found = matches(cells, f"^{_PLAIN}$")
    bits = np.frombuffer(found.buffers()[1], np.uint8, (len(cells) + 7) // 8) & np.uint8(0x55)
    buffers = [pa.py_buffer(bits), *cells.buffers()[1:]]
    values = _cast(pa.Array.from_buffers(pa.binary(), len(cells), buffers))
    plain = np.unpackbits(bits, count=len(cells), bitorder="little")[::2]
    return values, np.flatnonzero(plain == 0)


def parse_indexes(data: bytes, starts: Ints, ends: Ints, dialect: Dialect) -> Ints:
    """Whole numbers from 0 up, and -1 for anything else."""
    chars, lengths = np.frombuffer(data, np.uint8), ends - starts
    values = np.zeros(len(starts), np.int16)
    odd = (lengths == 0) | (lengths > 4)
    for place in range(min(4, int(lengths.max(initial=0)))):
        digits = (chars.take(ends - (place + 1), mode="clip") - ord("0")) * (lengths > place)
        odd |= digits > 9
        values += digits * np.int16(10**place)
    indexes = values.astype(np.int64)
    if odd.any():
        numbers, blank = parse_numbers(data, starts[odd], ends[odd], dialect)
        whole = (numbers >= 0) & (numbers < 2**53) & (numbers == np.floor(numbers))
        indexes[odd] = np.where(whole if blank is None else whole & ~blank, numbers, -1)
    return indexes
