"""Opening an input: a file or a stream, compressed or not, and telling its kind by content."""

import io
import os
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

from browsegraph.core.errors import InputError, UsageError

COMPRESSIONS = {
    b"\x1f\x8b": "gzip",
    **{b"BZh%d1AY&SY" % level: "bzip2" for level in range(1, 10)},
    b"\xfd7zXZ\x00": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
}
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
    compression: str | None = None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The uncompressed bytes."""
        with ExitStack() as stack, reading_errors(self.name):
            if self.path:
                raw: IO[bytes] = stack.enter_context(self.path.open("rb"))
            else:
                raw = self.stream or io.BytesIO(self.data or b"")
            yield stack.enter_context(_unpacked(raw, self.compression)) if self.compression else raw

    def peek(self, size: int) -> tuple[bytes, "Source"]:
        """The first bytes, and a source that still starts with them."""
        if self.stream is None:
            with self.open() as stream:
                return stream.read(size), self
        with reading_errors(self.name):
            stream = _unpacked(self.stream, self.compression) if self.compression else self.stream
            head = stream.read(size)
        return head, Source(self.name, stream=replayed(head, stream))

    def seekable(self) -> Path | IO[bytes]:
        """For the libraries that read a whole container."""
        if self.path and not self.compression:
            return self.path
        with self.open() as stream:
            return io.BytesIO(stream.read())


@contextmanager
def reading_errors(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{name}: no such file. Check the name and the folder.") from None
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{name}: cannot be read ({error.strerror}).") from None
        if isinstance(error, OSError | EOFError | zlib.error) or type(error).__module__ == "_lzma":
            raise damaged(name, error) from None
        raise


def damaged(name: str, error: Exception) -> InputError:
    cause = " ".join(str(error).split())[:200] or type(error).__name__
    return InputError(f"{name}: the file is damaged or cut short ({cause}). Export it again.")


def _unpacked(raw: IO[bytes], compression: str) -> Any:
    if compression == "gzip":
        import gzip

        return gzip.GzipFile(fileobj=raw)
    if compression == "bzip2":
        import bz2

        return bz2.BZ2File(raw)
    if compression == "xz":
        import lzma

        return lzma.LZMAFile(raw)
    import pyarrow as pa

    return pa.CompressedInputStream(pa.PythonFile(raw, mode="r"), "zstd")


def open_source(given: Any, cleanup: ExitStack, reread: bool = False) -> tuple[Source, str]:
    """The source and its container. With `reread`, a stream is spooled to a temporary file."""
    source = _located(given, cleanup)
    if reread and source.stream is not None:
        import tempfile

        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="browsegraph-"))
        path = Path(folder) / "input"
        with source.open() as stream, path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        source = Source(source.name, path)
    head, source = source.peek(64)
    if compression := _starting(head, COMPRESSIONS):
        head, source = replace(source, compression=compression).peek(64)
    if not head:
        raise InputError(f"{source.name}: the file is empty. Export it again.")
    if problem := _starting(head.lstrip().lower(), NOT_DATA):
        raise InputError(f"{source.name} {problem}")
    return source, _starting(head, CONTAINERS) or "text"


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
