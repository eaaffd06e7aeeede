"""Writing files so that they appear whole or not at all, and never in the place of an input."""

import io
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from browsegraph.core.errors import BrowsegraphError, UsageError, refuse_if

Writer = Callable[[IO[bytes]], None]

STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")
_ELSEWHERE = "Choose a folder that you may write to"
# How the tables and graphs that browsegraph writes begin.
_OUR_OPENINGS = (b"Source", b"Id,Label", b"Id\tLabel", b'{"directed"')


def is_stream(name: str) -> bool:
    """Whether this is standard output, a pipe or a device, which cannot be replaced."""
    with _writing(name):
        path = Path(name)
        return name in STANDARD_OUTPUT or (path.exists() and not (path.is_file() or path.is_dir()))


def check_writable(name: str) -> None:
    """Fail now rather than after a long read."""
    if is_stream(name):
        return
    path = Path(os.path.realpath(name))
    problem = ""
    if path.is_dir() or name.endswith(("/", os.sep)):
        problem = "it is a folder. Add a file name"
    elif not path.parent.is_dir():
        problem = f"the folder {Path(name).parent} does not exist. Create it first"
    elif not os.access(path.parent, os.W_OK):  # a file is replaced by a new one beside it
        problem = f"its folder is read-only. {_ELSEWHERE}"
    elif path.exists() and not os.access(path, os.W_OK):
        problem = "the file is read-only. Choose another name"
    if problem:
        raise BrowsegraphError(f"Cannot write {name}: {problem}.")


def check_places(names: Iterable[str], inputs: Sequence[Path]) -> None:
    """Refuse an output that cannot be written, is named twice, or would destroy an input."""
    seen = set()
    for name in names:
        check_writable(name)
        path = Path(os.path.realpath(name))
        key = "-" if name == "-" else os.path.normcase(path)
        refuse_if(key in seen, f"{name} is named as an output twice.")
        seen.add(key)
        if not path.exists():
            continue
        if any(given.is_dir() and path.is_relative_to(given.resolve()) for given in inputs):
            raise UsageError(
                f"{name} lies in a folder that is an input, and writing it might destroy one of "
                "the texts or a model. Choose another name or folder."
            )
        if not is_stream(name) and any(given.exists() and path.samefile(given) for given in inputs):
            raise UsageError(
                f"{name} is also an input, and writing it would destroy that. Choose another name."
            )


def check_not_a_shard(name: str, inputs: Sequence[Path]) -> None:
    """In `build -o s?.csv`, the shell makes s1.csv the output and the rest the input."""
    path = Path(name).absolute()
    if is_stream(name) or not path.is_file():
        return
    with _writing(name), path.open("rb") as file:
        if file.read(max(map(len, _OUR_OPENINGS))).startswith(_OUR_OPENINGS):
            return
    for given in inputs:
        is_sibling = re.sub("[0-9]+", "0", given.name) == re.sub("[0-9]+", "0", path.name)
        refuse_if(
            is_sibling and given.parent == path.parent,
            f"{name} looks like one of the inputs, such as {given.name}, and writing it would "
            "destroy that. Give -o a name of its own, or delete the file first.",
        )


@dataclass(frozen=True)
class _Staged:
    """A finished file that waits beside its target."""

    name: str  # as the user gave it
    temporary: Path
    target: Path


def write_all(files: Sequence[tuple[str, Writer]]) -> None:
    """Write each named file. None takes its place until all have been written in full."""
    staged: list[_Staged] = []
    closed_pipe = None
    try:
        for name, write in files:
            if not is_stream(name):
                target = Path(os.path.realpath(name))
                staged.append(_Staged(name, _beside(target), target))
                _write_beside(staged[-1], write)
        # Streams come last, since what they have been sent cannot be taken back.
        for name, write in files:
            if is_stream(name):
                try:
                    with _writing(name), _opened(name) as stream:
                        write(stream)
                        stream.flush()
                except BrokenPipeError as error:  # a reader that leaves early costs no file
                    closed_pipe = error
        _move_into_place(staged)
        if closed_pipe:
            raise closed_pipe
    finally:
        for file in staged:
            _if_possible(file.temporary.unlink)


def _write_beside(file: _Staged, write: Writer) -> None:
    with _writing(file.name, if_denied=_ELSEWHERE):
        with file.temporary.open("xb") as stream:
            write(stream)
        if file.target.exists():
            shutil.copymode(file.target, file.temporary)


def write_bytes(name: str, data: Iterable[bytes]) -> None:
    write_all([(name, lambda stream: stream.writelines(data))])


def write_open_file(file: IO[Any], write: Writer) -> None:
    """Write into the caller's text or binary file, which stays open and gets all or nothing."""
    made = io.BytesIO()
    write(made)
    try:
        file.write(made.getvalue())
    except TypeError:  # the one test of text mode that every kind of file passes
        try:
            file.write(made.getvalue().decode())
        except UnicodeDecodeError:
            raise UsageError('This format is not text. Open the file with mode "wb".') from None


def _beside(target: Path) -> Path:
    return target.with_name(f".browsegraph-{os.urandom(6).hex()}.tmp")


def _move_into_place(staged: list[_Staged]) -> None:
    """Move all or none, since Windows refuses to replace a file that any program holds open."""
    set_aside = []
    with ExitStack() as undo:
        for file in staged:
            with _writing(file.name, if_denied="If it is open in another program, close it"):
                if not file.target.exists():
                    undo.callback(_if_possible, file.target.unlink)
                elif file is not staged[-1]:  # after the last, nothing is left to fail
                    old = _beside(file.target)
                    set_aside.append(old)
                    undo.callback(_if_possible, old.replace, file.target)
                    file.target.replace(old)
                file.temporary.replace(file.target)
        undo.pop_all()
    for old in set_aside:
        _if_possible(old.unlink)


def _if_possible(action: Callable[..., object], *paths: Path) -> None:
    with suppress(OSError):
        action(*paths)


def _opened(name: str) -> AbstractContextManager[IO[bytes]]:
    if name not in STANDARD_OUTPUT:
        return Path(name).open("wb")
    sys.stdout.flush()
    # Buffered even under `python -u`, whose raw stream may take only part of a write.
    if isinstance(sys.stdout.buffer, io.RawIOBase):
        return open(sys.stdout.fileno(), "wb", closefd=False)
    return nullcontext(sys.stdout.buffer)


@contextmanager
def _writing(name: str, if_denied: str = "") -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        hint = f" {if_denied}." if if_denied and isinstance(error, PermissionError) else ""
        where = "to standard output" if name == "-" else name
        raise BrowsegraphError(f"Cannot write {where}: {error.strerror or error}.{hint}") from None
