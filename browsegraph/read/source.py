"""From a file or a stream, compressed or not, to its kind and its text, which is always UTF-8."""

import codecs
import io
import os
import re
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import IO, Any, TypeGuard

import pyarrow as pa

from browsegraph.core.errors import BrowsegraphError, InputError, UsageError, notice
from browsegraph.core.limits import Limits
from browsegraph.core.text import listed, shown
from browsegraph.read.block import LineError

# A packing is known by its first bytes, and named as the module that unpacks it, if there is one.
PACKINGS = {
    b"\x1f\x8b": "gzip",
    **{b"BZh%d1AY&SY" % level: "bz2" for level in range(1, 10)},
    b"\xfd7zXZ\x00": "lzma",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"PK\x03\x04": "zip",
}


def unpacked(raw: IO[bytes], packing: str) -> Any:
    """A stream of what `raw` holds in this packing."""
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
    """The archive's files, without its folders and what macOS adds."""
    no_file = re.compile(r"/$|(^|/)(__MACOSX/|\.DS_Store$)")
    return [name for name in archive.namelist() if not no_file.search(name)]


START_BYTES = 256  # This many tell the kind of a file.
COPY_BYTES = 1_000_000
MOST_PACKINGS = 3  # They may be one inside another, as in a zip of a gzip.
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
        self.head = io.BytesIO(head)
        self.rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.head.read(len(buffer)) or self.rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class Readers(ExitStack):
    """Whatever has opened a temporary copy, to be closed before the copy is deleted.

    An error leaves files open in the middle of a read, and Windows deletes no open file.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return Readers, ()  # another process closes its own


@dataclass(frozen=True)
class Source:
    """A file, bytes in memory, or a stream that can be read once."""

    name: str
    path: Path | None = None
    data: bytes | None = None
    stream: IO[bytes] | None = None
    packings: tuple[str, ...] = ()  # from the outside in
    start: bytes = b""  # the first unpacked bytes, as `open_source` saw them
    readers: Readers | None = None  # only a temporary copy has these

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Opens a stream of the unpacked bytes."""
        with ExitStack() as stack, reading_errors(self.name):
            if self.path:
                raw: IO[bytes] = stack.enter_context(self.path.open("rb"))
                if self.readers:
                    self.readers.callback(raw.close)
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
            while data := stream.read(COPY_BYTES):
                yield data

    def whole(self, limits: Limits, limit: str, way_out: str) -> bytes:
        """All the bytes. Unpacking stops at the limit, since a packed size proves nothing."""
        held = io.BytesIO()
        for data in self.parts():
            limits.check(limit, held.tell() + len(data), f"{self.name} is too large. {way_out}")
            held.write(data)
        return held.getvalue()

    def seekable(self, limits: Limits) -> Path | IO[bytes]:
        """A path or a file in memory, for the libraries that jump about in a container."""
        if self.path and not self.packings:
            return self.path
        way_out = "Save it as an unpacked file and name that"
        return io.BytesIO(self.whole(limits, "unpacked-bytes", way_out))


@contextmanager
def reading_errors(name: str) -> Iterator[None]:
    """Turns the errors of opening and unpacking a file into messages that name it."""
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
        if packing is None:
            break
        if packing == "zip":
            source, container = _inside_zip(source, limits or Limits())
            if container:
                return source, container
        source = replace(source, packings=(*source.packings, packing))
        head, source = source.peek(START_BYTES)
    if not head:
        raise InputError(f"{source.name}: the file is empty. Export it again.")
    if problem := _starting(head.lstrip().lower(), NOT_DATA):
        raise InputError(f"{source.name} {problem}")
    return replace(source, start=head), _starting(head, CONTAINERS) or "text"


def _inside_zip(source: Source, limits: Limits) -> tuple[Source, str | None]:
    """The zip as a source, and its container. That is None if the zip only packs a single file."""
    file = source.seekable(limits)  # a zip lists its files at its end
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
    return source, None


def _spooled(source: Source, cleanup: ExitStack) -> Source:
    """A copy of a stream in a temporary file, which can be read again and again."""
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
    return Source(source.name, path, readers=cleanup.enter_context(Readers()))


def _located(given: Any, cleanup: ExitStack) -> Source:
    """The source for a path, an open file, or the - that stands for standard input."""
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
    """The entry of `known` whose key the head starts with."""
    return next((value for start, value in known.items() if head.startswith(start)), None)


ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_NOT_ASCII = bytes(range(128, 256))


@dataclass(frozen=True)
class Encoding:
    """How a file's bytes become text. One that the user named is obeyed, whatever the bytes."""

    name: str = "utf-8"
    is_named: bool = False
    is_guess: bool = False  # any bytes pass for Windows-1252, so the user is shown a sample
    flag: str = "--encoding"  # the one with which to name another

    @staticmethod
    def given(name: str | None, flag: str) -> "Encoding":
        if name is None:
            return Encoding(flag=flag)
        return Encoding(codecs.lookup(name).name, is_named=True, flag=flag)

    @property
    def is_open(self) -> bool:
        """Whether bytes further on may yet show another encoding."""
        return self.name == "utf-8" and not self.is_named

    def settled_by(self, data: bytes, file_name: str) -> "Encoding":
        """The encoding that chardet finds in `data`, unless this one is settled already."""
        if not self.is_open:
            return self
        if data.isascii() and b"\0" not in data:
            return self  # there is nothing to tell apart yet, and chardet takes long to load
        from chardet import detect

        detected = detect(
            data,
            max_bytes=len(data),
            include_encodings=ENCODINGS,
            no_match_encoding="utf-8",  # whose decoder then shows where the fault is
            compat_names=False,
        )["encoding"]
        if not detected:
            raise InputError(
                f"{file_name} is a binary file of a kind that browsegraph cannot read. Export it "
                f"as CSV or, if it is text, name its encoding with {self.flag}."
            )
        if detected == "cp1252":
            return replace(self, name="windows-1252", is_guess=True)
        return replace(self, name=detected.removesuffix("-sig"))


class Decoder:
    """Turns a file's bytes into UTF-8 with no byte-order mark, a piece at a time."""

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        self.decoder = codecs.getincrementaldecoder(encoding.name)()
        self.is_at_start = True

    def decode(self, data: bytes) -> Iterator[bytes]:
        """Gives the text up to any fault, and then raises it. Empty `data` ends the file."""
        state = self.decoder.getstate()
        try:
            text = self.decoder.decode(data, final=not data)
        except UnicodeError as error:
            self.decoder.setstate(state)
            text = self._text_before(error, data)
            yield text.encode()
            raise LineError(0, self._problem(text, is_at_end=not data)) from None
        if text and self.is_at_start:
            text = text.removeprefix("\ufeff")
            self.is_at_start = False
        yield text.encode(errors="replace")

    def _text_before(self, error: UnicodeError, data: bytes) -> str:
        if not isinstance(error, UnicodeDecodeError):  # UTF-16 that lacks its byte-order mark
            return ""
        unread = len(error.object) - error.start
        try:
            return self.decoder.decode(data[:-unread])
        except UnicodeError:
            return ""

    def _problem(self, text_before: str, is_at_end: bool) -> str:
        name = self.encoding.name
        flag = self.encoding.flag
        if is_at_end:
            return (
                f"the last character is not valid {name}, so the file may have been cut short. "
                f"Export it again, or name its real encoding with {flag}."
            )
        words_before = re.split(r"[\r\n]", text_before[-30:])[-1]
        which = f"the character after {shown(words_before)}" if words_before else "a character"
        return (
            f"{which} is not valid {name}. Type it again and save the file, or name the file's "
            f"real encoding with {flag}."
        )


def raw_pieces(
    source: Source, size: int, encoding: Encoding, remark: Callable[[str], object]
) -> Iterator[bytes]:
    """The text in pieces of UTF-8. `remark` is told if the encoding is a guess.

    A bad character raises a `LineError` just after the text before it, for a caller that counts
    the lines anyway.
    """
    decoder = None
    with source.open() as stream:
        while data := stream.read(size):
            if decoder is None:
                if (encoding.name == "utf-8" or encoding.is_guess) and data.isascii():
                    yield data
                    continue
                if encoding.is_open:  # the first accent may come long after the file's head
                    data += stream.read(3)
                    encoding = encoding.settled_by(data, source.name)
                if encoding.is_guess:
                    remark(guess_remark(source.name, data.decode("cp1252", "replace"), encoding))
                decoder = Decoder(encoding)
            yield from decoder.decode(data)
    if decoder:
        yield from decoder.decode(b"")


def pieces(
    source: Source, size: int, encoding: Encoding, remark: Callable[[str], object] = notice
) -> Iterator[bytes]:
    """The text in pieces of UTF-8. A bad character is reported with its file and its line."""
    return _with_faults_placed(raw_pieces(source, size, encoding, remark), source.name)


def _with_faults_placed(text: Iterable[bytes], name: str) -> Iterator[bytes]:
    line_feeds = returns = 0
    try:
        for piece in text:
            line_feeds += piece.count(b"\n")
            if not line_feeds:  # old Macs end their lines with a return alone
                returns += piece.count(b"\r")
            yield piece
    except LineError as error:
        raise InputError(f"{name}, line {(line_feeds or returns) + 1}: {error.problem}") from None


@dataclass(frozen=True)
class Head:
    """The start of a text file."""

    text: bytes  # in UTF-8
    encoding: Encoding
    source: Source  # this still starts with the head, even if it is a stream
    is_whole_file: bool


def head_of(source: Source, size: int, encoding: Encoding) -> Head:
    """About the first `size` bytes as text, in the encoding that they show unless one is named."""
    data, source = source.peek(size)
    is_whole_file = len(data) < size
    if not is_whole_file and (whole_letters := data[-1000:].rstrip(_NOT_ASCII)):
        data = data[:-1000] + whole_letters  # half a letter would look like another encoding
    encoding = encoding.settled_by(data, source.name)
    if encoding.name != "utf-8" or not data.isascii():
        data = b"".join(_with_faults_placed(Decoder(encoding).decode(data), source.name))
    return Head(data, encoding, source, is_whole_file)


def guess_remark(name: str, text: str, encoding: Encoding) -> str:
    """The notice for a file that was taken to be Windows-1252, with a sample of its `text`."""
    cells = re.finditer(r'[^,;\t\r\n"]{1,60}', text)
    sample = next((cell[0] for cell in cells if not cell[0].isascii()), "")
    return (
        f"{name} is not UTF-8, and was read as Windows-1252, which gives {shown(sample)}. If that "
        f"looks wrong, name its encoding, as in {encoding.flag} cp1251 for Cyrillic."
    )


def is_path(given: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(given, str | os.PathLike)


def is_frame(given: object) -> bool:
    """Whether it is a pandas DataFrame, or a table that speaks Arrow, as those of Polars do."""
    return hasattr(given, "columns") and (
        hasattr(given, "iloc") or hasattr(given, "__arrow_c_stream__")
    )
