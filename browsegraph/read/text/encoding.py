"""Bytes to text. UTF-8 and Windows-1252 are parsed as they are; the rest becomes UTF-8 first."""

import codecs
from collections.abc import Iterator
from typing import IO

from browsegraph.core.errors import InputError

AS_IS = ("utf-8", "windows-1252")
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def detect_encoding(head: bytes, name: str) -> str:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    start = head[:4096]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 and min(even, odd) < len(start) / 40:
        return "utf-16-le" if odd > even else "utf-16-be"
    controls = sum(byte < 9 or 13 < byte < 27 for byte in start)
    if controls > max(2, len(start) / 50):
        raise InputError(
            f"{name} is a binary file of a kind that browsegraph cannot read. "
            "Export the document-topic matrix as CSV."
        )
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return "windows-1252"
    return "utf-8"


def decode(data: bytes) -> str:
    """The first accent of a Windows file may come long after the part that detection saw."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def pieces(stream: IO[bytes], size: int, encoding: str, name: str) -> Iterator[bytes]:
    """The stream in pieces, without a byte-order mark and fit for parsing as bytes."""
    decoder = None if encoding in AS_IS else codecs.getincrementaldecoder(encoding)()
    first = True
    while data := stream.read(size):
        data = _transcoded(decoder, data, False, encoding, name) if decoder else data
        yield data.removeprefix(codecs.BOM_UTF8) if first else data
        first = False
    if decoder:
        yield _transcoded(decoder, b"", True, encoding, name)


def head_text(head: bytes, encoding: str, name: str) -> bytes:
    """As `pieces`, for the start of a file, which may stop in the middle of a character."""
    if encoding not in AS_IS:
        head = _transcoded(codecs.getincrementaldecoder(encoding)(), head, False, encoding, name)
    return head.removeprefix(codecs.BOM_UTF8)


def _transcoded(
    decoder: codecs.IncrementalDecoder, data: bytes, final: bool, encoding: str, name: str
) -> bytes:
    try:
        return decoder.decode(data, final).encode()
    except UnicodeError as error:
        raise InputError(
            f"{name} is not valid {encoding} text ({getattr(error, 'reason', error)}). "
            "It may be cut short; or name its encoding with --encoding."
        ) from None
