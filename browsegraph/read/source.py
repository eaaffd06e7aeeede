"""From a file or a stream, compressed or not, to its kind and its text."""

import codecs
import io
import os
import re
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import IO, Any, TypeGuard

import pyarrow as pa

from browsegraph.core.errors import (
    BrowsegraphError,
    InputError,
    Limits,
    UsageError,
    listed,
    notice,
    shown,
)

PACKINGS = {  # by the module that unpacks each, where Python has one
    b"\x1f\x8b": "gzip",
    **{b"BZh%d1AY&SY" % level: "bz2" for level in range(1, 10)},
    b"\xfd7zXZ\x00": "lzma",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"PK\x03\x04": "zip",
}


def unpacked(raw: IO[bytes], packing: str) -> Any:
    if packing == "zstd":
        return pa.CompressedInputStream(pa.PythonFile(raw, mode="r"), "zstd")
    if packing != "zip":
        return import_module(packing).open(raw)
    archive = zipfile.ZipFile(raw)
    try:
        return archive.open(_members(archive)[0])
    except (RuntimeError, ValueError):
        raise OSError(0, "it has a password or is an unusual zip; unpack it first") from None


def _members(archive: zipfile.ZipFile) -> list[str]:
    """Without folders and what macOS adds."""
    return [n for n in archive.namelist() if not re.search(r"/$|(^|/)(__MACOSX/|\.DS_Store$)", n)]


START_BYTES, COPY_BYTES = 256, 1_000_000
MOST_PACKINGS = 3  # one inside another, as in a zip of a gzip
CONTAINERS = {
    b"PAR1\x15": "parquet",
    b"\x93NUMPY": "npy",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"%%MatrixMarket": "matrix market",
}
NOT_DATA = {
    b"version https://git-lfs": "is a Git LFS pointer, not the data. Run: git lfs pull",
    b"<!doctype html": "is a web page, not the data. Download the raw file instead.",
    b"<html": "is a web page, not the data. Download the raw file instead.",
    b"\xac\xed\x00\x05": "is a saved MALLET object. Give the file from --output-doc-topics.",
    b"%pdf": "is a PDF. Export the document-topic matrix as CSV.",
}


class Replay(io.RawIOBase):
    """Bytes already taken from a stream, followed by the rest of it."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self.head, self.rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.head.read(len(buffer)) or self.rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


@dataclass(frozen=True)
class Source:
    """A file, bytes in memory, or a stream that can be read once."""

    name: str
    path: Path | None = None
    data: bytes | None = None
    stream: IO[bytes] | None = None
    packings: tuple[str, ...] = ()  # from the outside in
    start: bytes = b""  # the first unpacked bytes, as `open_source` saw them

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The unpacked bytes."""
        with ExitStack() as stack, reading_errors(self.name):
            if self.path:
                raw: IO[bytes] = stack.enter_context(self.path.open("rb"))
            else:
                raw = self.stream or io.BytesIO(self.data or b"")
            for packing in self.packings:
                raw = stack.enter_context(unpacked(raw, packing))
            yield raw

    def peek(self, size: int) -> tuple[bytes, "Source"]:
        """The first bytes, and a source that still starts with them."""
        if self.stream is None:
            with self.open() as stream:
                return stream.read(size), self
        with reading_errors(self.name):
            stream = reduce(unpacked, self.packings, self.stream)
            head = stream.read(size)
        return head, Source(self.name, stream=io.BufferedReader(Replay(head, stream)))

    def parts(self) -> Iterator[bytes]:
        with self.open() as stream:
            yield from iter(lambda: stream.read(COPY_BYTES), b"")

    def whole(self, limits: Limits, limit: str, way_out: str) -> bytes:
        """All the bytes. Unpacking stops at the limit, since a packed size proves nothing."""
        held = io.BytesIO()
        for data in self.parts():
            limits.check(limit, held.tell() + len(data), f"{self.name} is too large. {way_out}")
            held.write(data)
        return held.getvalue()

    def seekable(self, limits: Limits) -> Path | IO[bytes]:
        """For the libraries that read a whole container."""
        if self.path and not self.packings:
            return self.path
        way_out = "Save it as an unpacked file and name that"
        return io.BytesIO(self.whole(limits, "unpacked-bytes", way_out))


@contextmanager
def reading_errors(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{name}: no such file. Check the name and the folder.") from None
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{name}: cannot be read ({error.strerror}).") from None
        is_lzma = type(error).__module__ == "_lzma"  # which some builds of Python lack
        if is_lzma or isinstance(error, OSError | EOFError | zlib.error | zipfile.BadZipFile):
            raise damaged(name, error) from None
        raise


@contextmanager
def library_errors(name: str) -> Iterator[None]:
    """Other libraries' readers raise many kinds of error on a damaged file."""
    try:
        yield
    except (BrowsegraphError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # a panic in calamine is no Exception
        raise damaged(name, error) from None


def damaged(name: str, error: BaseException) -> InputError:
    cause = " ".join(str(error).split())[:200] or type(error).__name__
    return InputError(f"{name}: the file is damaged or cut short ({cause}). Export it again.")


def open_source(
    given: Any, cleanup: ExitStack, reread: bool = False, limits: Limits | None = None
) -> tuple[Source, str]:
    """The source and its container. With `reread`, a stream is spooled to a temporary file."""
    source = _located(given, cleanup)
    if reread and source.stream is not None:
        source = _spooled(source, cleanup)
    head, source = source.peek(START_BYTES)
    for _ in range(MOST_PACKINGS):
        packing = _starting(head, PACKINGS)
        if packing == "zip":
            file = source.seekable(limits or Limits())  # a zip lists its files at its end
            if isinstance(file, io.BytesIO):
                source = Source(source.name, data=file.getvalue())
            with library_errors(source.name), zipfile.ZipFile(file) as archive:
                members = _members(archive)
            if members and all(member.endswith(".npy") for member in members):
                return source, "npz"
            if any(member.startswith("xl/") or member == "content.xml" for member in members):
                return source, "workbook"
            if len(members) != 1:
                raise InputError(
                    f"{source.name} is a zip archive holding {listed(members)}. Unpack it first."
                )
        if packing is None:
            break
        head, source = replace(source, packings=(*source.packings, packing)).peek(START_BYTES)
    if not head:
        raise InputError(f"{source.name}: the file is empty. Export it again.")
    if problem := _starting(head.lstrip().lower(), NOT_DATA):
        raise InputError(f"{source.name} {problem}")
    return replace(source, start=head), _starting(head, CONTAINERS) or "text"


def _spooled(source: Source, cleanup: ExitStack) -> Source:
    try:
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="browsegraph-"))
        path = Path(folder) / "input"
        with path.open("wb") as copy:
            copy.writelines(source.parts())
    except OSError as error:
        raise InputError(
            f"This job reads {source.name} twice, and could not keep a copy in the temporary "
            f"folder {tempfile.tempdir or ''} ({error.strerror}). Make room there, set TMPDIR to "
            "another folder, or give the input as a file."
        ) from None
    return Source(source.name, path)


def _located(given: Any, cleanup: ExitStack) -> Source:
    if isinstance(given, io.TextIOBase):
        return Source("the input", data=given.read().encode())
    if hasattr(given, "read"):
        return Source("the input", stream=given)
    if not isinstance(given, str | os.PathLike):
        raise UsageError(
            f"Expected a path, an open file or a DataFrame, not {type(given).__name__}."
        )
    if str(given) == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped to standard input. Name a file instead of -.")
        return Source("standard input", stream=sys.stdin.buffer)
    path = Path(given)
    with reading_errors(str(given)):
        if path.is_file():
            return Source(str(given), path.absolute())
        return Source(str(given), stream=cleanup.enter_context(path.open("rb")))


def _starting(head: bytes, known: dict[bytes, str]) -> str | None:
    return next((value for start, value in known.items() if head.startswith(start)), None)


ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
GUESSED = "windows-1252"  # as opposed to cp1252, which is what it is called when a flag names it
_NOT_ASCII = bytes(range(128, 256))


def _encoding_of(data: bytes, name: str, flag: str) -> str:
    if data.isascii() and b"\0" not in data:
        return "utf-8"  # nothing to tell apart yet, and chardet takes long to load
    from chardet import detect

    found = detect(data, max_bytes=len(data), include_encodings=ENCODINGS, compat_names=False)
    if not (encoding := found["encoding"]):
        raise InputError(
            f"{name} is a binary file of a kind that browsegraph cannot read. Export it as CSV "
            f"or, if it is text, name its encoding with {flag}."
        )
    return {"cp1252": GUESSED, "utf-8-sig": "utf-8"}.get(encoding, encoding)


def pieces(
    source: Source,
    size: int,
    encoding: str = "utf-8",
    flag: str = "--encoding",
    remark: Callable[[str], object] = notice,
) -> Iterator[bytes]:
    """The text in pieces of UTF-8, with no byte-order mark. `remark` hears of a guess."""
    decoder = None
    with source.open() as stream:
        while data := stream.read(size):
            if decoder is None and encoding in ("utf-8", GUESSED) and data.isascii():
                yield data
                continue
            if decoder is None:
                if encoding == "utf-8":  # the first accent may come long after the file's head
                    data += stream.read(3)
                    encoding = _encoding_of(data, source.name, flag)
                if encoding == GUESSED:
                    remark(_guessed(source.name, data, flag))
                decoder = _decoder(encoding, source.name, flag)
            yield decoder(data)
    if decoder:
        yield decoder(b"")


def head_text(
    source: Source, size: int, encoding: str | None, flag: str = "--encoding"
) -> tuple[bytes, str, Source, bool]:
    """The text's start as UTF-8, its encoding, a source that still has it, and if that is all."""
    raw, source = source.peek(size)
    if not (is_all := len(raw) < size):
        raw = raw.rstrip(_NOT_ASCII) or raw  # half a letter would look like another encoding
    if (encoding := codecs.lookup(encoding or "utf-8").name) == "utf-8":
        encoding = _encoding_of(raw, source.name, flag)
    return _decoder(encoding, source.name, flag)(raw), encoding, source, is_all


def _decoder(encoding: str, name: str, flag: str) -> Callable[[bytes], bytes]:
    decoder = codecs.getincrementaldecoder("utf-8-sig" if encoding == "utf-8" else encoding)()

    def as_utf8(data: bytes) -> bytes:
        try:
            return decoder.decode(data, final=not data).encode()
        except UnicodeError as error:
            raise InputError(
                f"{name} is not valid {encoding} text ({getattr(error, 'reason', error)}). "
                f"It may be cut short; or name its encoding with {flag}."
            ) from None

    return as_utf8


def _guessed(name: str, data: bytes, flag: str) -> str:
    cells = re.finditer(rb'[^,;\t\r\n"]{1,60}', data)
    sample = next(cell[0] for cell in cells if not cell[0].isascii()).decode("cp1252", "replace")
    return (
        f"{name} is not UTF-8, and was read as Windows-1252, which gives {shown(sample)}. If that "
        f"looks wrong, name its encoding, as in {flag} cp1251 for Cyrillic."
    )


def is_path(given: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(given, str | os.PathLike)


def is_frame(given: object) -> bool:
    """A pandas DataFrame, or a table that speaks Arrow, as those of Polars do."""
    return hasattr(given, "columns") and (
        hasattr(given, "iloc") or hasattr(given, "__arrow_c_stream__")
    )
