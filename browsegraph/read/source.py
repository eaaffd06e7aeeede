"""From a file or a stream, compressed or not, to its kind and its text."""

import codecs
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING, Any

from browsegraph.core.errors import InputError, Limits, UsageError, listed, notice, shown

if TYPE_CHECKING:
    from zipfile import ZipInfo


# --- Compressed files, and zip archives that hold one file.


PACKINGS = {
    b"\x1f\x8b": "gzip",
    **{b"BZh%d1AY&SY" % level: "bzip2" for level in range(1, 10)},
    b"\xfd7zXZ\x00": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"PK\x03\x04": "zip",
}


def unpacked(raw: IO[bytes], packing: str) -> Any:
    if packing == "gzip":
        import gzip

        return gzip.GzipFile(fileobj=raw)
    if packing == "bzip2":
        import bz2

        return bz2.BZ2File(raw)
    if packing == "xz":
        import lzma

        return lzma.LZMAFile(raw)
    if packing == "zip":
        import zipfile

        member = zip_members(raw)[0]
        if member.flag_bits & 1:
            raise OSError(0, "it has a password; unpack it first")
        try:
            return zipfile.ZipFile(raw).open(member)
        except NotImplementedError:
            raise OSError(0, "its kind of zip is not supported; unpack it first") from None
        except ValueError as error:
            raise zipfile.BadZipFile(error) from None
    import pyarrow as pa

    return pa.CompressedInputStream(pa.PythonFile(raw, mode="r"), "zstd")


def zip_members(file: Path | IO[bytes]) -> list["ZipInfo"]:
    """The files in an archive, without folders and what macOS adds."""
    import zipfile

    try:
        with zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
    except (ValueError, NotImplementedError) as error:
        raise zipfile.BadZipFile(error) from None
    if not isinstance(file, Path):
        file.seek(0)
    return [
        entry
        for entry in entries
        if not entry.filename.endswith("/")
        and {"__MACOSX", ".DS_Store"}.isdisjoint(PurePosixPath(entry.filename).parts)
    ]


# --- Opening an input: a file or a stream, compressed or not, and telling its kind by content.


START_BYTES, COPY_BYTES = 256, 1_000_000
MOST_PACKINGS = 3  # one inside another, as in a zip of a gzip
CONTAINERS = {
    b"PAR1\x15": "parquet",
    b"\x93NUMPY": "npy",
    b"PK\x03\x04": "zip",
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
        self.head = head
        self.rest = rest

    def read(self, size: int = -1) -> bytes:
        if size < 0:
            data, self.head = self.head + self.rest.read(), b""
            return data
        data, self.head = self.head[:size], self.head[size:]
        return data + self.rest.read(size - len(data)) if len(data) < size else data

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def replayed(head: bytes, rest: IO[bytes]) -> IO[bytes]:
    stream: Any = Replay(head, rest)
    return stream  # type: ignore[no-any-return]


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
        return head, Source(self.name, stream=replayed(head, stream))

    def whole(self, limits: Limits, limit: str, way_out: str) -> bytes:
        """All the bytes. Unpacking stops at the limit, since a packed size proves nothing."""
        held = io.BytesIO()
        with self.open() as stream:
            while data := stream.read(COPY_BYTES):
                limits.check(limit, held.tell() + len(data), f"{self.name} is too large. {way_out}")
                held.write(data)
        return held.getvalue()

    def seekable(self, limits: Limits | None = None) -> Path | IO[bytes]:
        """For the libraries that read a whole container."""
        if self.path and not self.packings:
            return self.path
        way_out = "Save it as an unpacked file and name that"
        return io.BytesIO(self.whole(limits or Limits(), "unpacked-bytes", way_out))


@contextmanager
def reading_errors(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{name}: no such file. Check the name and the folder.") from None
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{name}: cannot be read ({error.strerror}).") from None
        unpacking = type(error).__module__ in ("_lzma", "zipfile")  # imported only when needed
        if unpacking or isinstance(error, OSError | EOFError | zlib.error):
            raise damaged(name, error) from None
        raise


def damaged(name: str, error: Exception) -> InputError:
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
            file = source.seekable(limits)  # a zip lists its files at its end
            if isinstance(file, io.BytesIO):
                source = Source(source.name, data=file.getvalue())
            with reading_errors(source.name):
                members = zip_members(file)
            if len(members) != 1 or members[0].filename.endswith(".npy"):
                break
        if packing is None:
            break
        head, source = replace(source, packings=(*source.packings, packing)).peek(START_BYTES)
    if not head:
        raise InputError(f"{source.name}: the file is empty. Export it again.")
    if problem := _starting(head.lstrip().lower(), NOT_DATA):
        raise InputError(f"{source.name} {problem}")
    return replace(source, start=head), _starting(head, CONTAINERS) or "text"


def _spooled(source: Source, cleanup: ExitStack) -> Source:
    import tempfile

    def parts() -> Iterator[bytes]:
        with source.open() as stream:
            yield from iter(lambda: stream.read(COPY_BYTES), b"")

    try:
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="browsegraph-"))
        path = Path(folder) / "input"
        with path.open("wb") as copy:
            copy.writelines(parts())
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


# --- Bytes to text. UTF-8 and Windows-1252 are parsed as they are; the rest becomes UTF-8 first.


AS_IS = ("utf-8", "windows-1252")
_CELL_END = re.compile(rb'[,;\t\r\n"]')
_CONTROLS = bytes([*range(9), *range(14, 27)])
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
    controls = len(start) - len(start.translate(None, _CONTROLS))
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


def pieces(
    stream: IO[bytes],
    size: int,
    encoding: str,
    name: str,
    not_utf8: Callable[[str], None] | None = None,
) -> Iterator[bytes]:
    """The stream in pieces, without a byte-order mark and fit for parsing as bytes.

    The first text that `decode` will take as Windows-1252 goes to `not_utf8`, or into a notice.
    """
    as_is = encoding in AS_IS
    decoder = codecs.getincrementaldecoder("utf-8" if as_is else encoding)()
    first, watching = True, as_is
    while data := stream.read(size):
        if not as_is:
            data = _transcoded(decoder, data, False, encoding, name)
        elif watching and (sample := _not_utf8(decoder, data, final=len(data) < size)):
            watching = False
            if not_utf8:
                not_utf8(sample)
            else:
                notice(taken_as_windows(name, sample, "save the file again as UTF-8"))
        yield data.removeprefix(codecs.BOM_UTF8) if first else data
        first = False
    if not as_is:
        yield _transcoded(decoder, b"", True, encoding, name)


def _not_utf8(decoder: codecs.IncrementalDecoder, data: bytes, final: bool) -> str:
    try:
        if not data.isascii() or decoder.getstate()[0]:
            decoder.decode(data, final)
    except UnicodeDecodeError as error:
        text, at = error.object, error.start
        before, after = (
            _CELL_END.split(text[max(at - 20, 0) : at]),
            _CELL_END.split(text[at : at + 20]),
        )
        return decode(before[-1] + after[0])
    return ""


def taken_as_windows(name: str, sample: str, way_out: str) -> str:
    return (
        f"{name} is not UTF-8, and was read as Windows-1252, which gives {shown(sample)}. If that "
        f"looks wrong, {way_out}."
    )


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


def is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def is_frame(given: object) -> bool:
    """A pandas DataFrame, or a table that speaks Arrow, as those of Polars do."""
    return hasattr(given, "columns") and (
        hasattr(given, "iloc") or hasattr(given, "__arrow_c_stream__")
    )


def zip_content(file: Path | IO[bytes], name: str) -> str:
    with reading_errors(name):
        members = [member.filename for member in zip_members(file)]
    if members and all(member.endswith(".npy") for member in members):
        return "npz"
    if any(member.startswith("xl/") or member == "content.xml" for member in members):
        return "workbook"
    raise InputError(f"{name} is a zip archive holding {listed(members)}. Unpack it first.")
