"""Which files to write, in which format. They appear whole or not at all."""

import io
import os
import re
import shutil
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any, Literal, cast, get_args

from browsegraph.core import errors
from browsegraph.core.errors import BrowsegraphError, UsageError, refuse_if
from browsegraph.settings import Settings

STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")
GROUP = "{group}"
_ELSEWHERE = "Choose a folder that you may write to"
_WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com[0-9]|lpt[0-9])(\..*)?", re.I)


def is_stream(name: str) -> bool:
    """Standard output, a pipe or a device: something that cannot be replaced, only written to."""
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


def write_all(files: Sequence[tuple[str, Callable[[IO[bytes]], None]]]) -> None:
    """No file takes its place until every output has been written in full."""
    staged: list[tuple[str, Path, Path]] = []
    closed_pipe = None
    try:
        # Streams last, since what they have been sent cannot be taken back.
        for name, write in sorted(files, key=lambda file: is_stream(file[0])):
            if is_stream(name):
                try:
                    with _writing(name), _opened(name) as stream:
                        write(stream)
                        stream.flush()
                except BrokenPipeError as error:  # a reader that leaves early costs no file
                    closed_pipe = error
                continue
            target = Path(os.path.realpath(name))
            temporary = _beside(target)
            staged.append((name, temporary, target))
            with _writing(name, if_denied=_ELSEWHERE):
                with temporary.open("xb") as stream:
                    write(stream)
                if target.exists():
                    shutil.copymode(target, temporary)
        _move_into_place(staged)
        if closed_pipe:
            raise closed_pipe
    finally:
        for _, temporary, _ in staged:
            _if_possible(temporary.unlink)


def write_bytes(name: str, data: Iterable[bytes]) -> None:
    write_all([(name, lambda stream: stream.writelines(data))])


def write_open_file(file: IO[Any], write: Callable[[IO[bytes]], None]) -> None:
    """Into the caller's file, text or binary, which stays open and gets all or nothing."""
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


def _move_into_place(staged: list[tuple[str, Path, Path]]) -> None:
    """All or none: Windows refuses to replace a file that any program holds open."""
    set_aside = []
    with ExitStack() as undo:
        for name, temporary, target in staged:
            with _writing(name, if_denied="If it is open in another program, close it"):
                if not target.exists():
                    undo.callback(_if_possible, target.unlink)
                elif temporary != staged[-1][1]:  # after the last, nothing is left to fail
                    set_aside.append(old := _beside(target))
                    undo.callback(_if_possible, old.replace, target)
                    target.replace(old)
                temporary.replace(target)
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


Kind = Literal["edge list", "node table", "matrix", "graph", "page", "figure", "report"]
KINDS: set[Kind] = set(get_args(Kind))
PICTURES: set[Kind] = {"page", "figure", "report"}


@dataclass(frozen=True)
class Format:
    """Its kind says what the writer is handed: see `api/graph.py`."""

    kind: Kind
    module: str
    function: str
    has_timeline: bool = False
    limit: str = ""  # on its edges, besides that on all

    @property
    def writer(self) -> Callable[..., None]:
        """Imported when it is needed. Its last argument is the stream."""
        module = import_module(f"browsegraph.write.{self.module}")
        return cast(Callable[..., None], getattr(module, self.function))

    @property
    def is_picture(self) -> bool:
        return self.kind in PICTURES

    @property
    def holds_groups(self) -> bool:
        """Whether one file can serve all the groups of --split-by."""
        return self.has_timeline or self.kind in ("edge list", "node table", "page")


FORMATS = {
    "csv": Format("edge list", "tables", "write_csv"),
    "tsv": Format("edge list", "tables", "write_tsv"),
    "matrix": Format("matrix", "tables", "write_matrix"),
    "graphml": Format("graph", "graphs", "write_graphml", limit="file-edges"),
    "gexf": Format("graph", "graphs", "write_gexf", has_timeline=True),
    "json": Format("graph", "graphs", "write_json", limit="file-edges"),
    "html": Format("page", "page", "write_html"),
    "svg": Format("figure", "figure", "write_svg"),
    "png": Format("figure", "figure", "write_png"),
    "pdf": Format("figure", "figure", "write_pdf"),
    "md": Format("report", "findings", "write_markdown", limit="report-edges"),
    "docx": Format("report", "findings", "write_word", limit="report-edges"),
}
NODE_TABLES = {
    "csv": Format("node table", "tables", "write_nodes_csv"),
    "tsv": Format("node table", "tables", "write_nodes_tsv"),
}


@dataclass(frozen=True)
class Output:
    name: str
    format: Format
    group: str | None = None
    stream: IO[Any] | None = None  # the caller's open file, in place of `name`
    pattern: str = ""  # the name as it was given, if it had {group} in it


def plan_outputs(names: Sequence[str], format: str | None, node_table: str | None) -> list[Output]:
    errors.check_choice("--format", format, FORMATS)
    refuse_if(
        format and len(names) > 1,
        "--format applies to standard output or a single -o. With several, the extensions decide.",
    )
    outputs = [Output(name, FORMATS[format or _format_of(name)]) for name in names or ["-"]]
    if node_table is not None:
        extension = _extension(node_table)
        other_format = extension in FORMATS.keys() - NODE_TABLES.keys()
        refuse_if(other_format, f"--node-table writes CSV or TSV, not {node_table}.")
        outputs.append(Output(node_table, NODE_TABLES.get(extension, NODE_TABLES["csv"])))
    return outputs


def check_outputs(
    outputs: Sequence[Output], settings: Settings, flags: Mapping[str, str], split: bool
) -> None:
    """Refuse what cannot be written, and any of `flags` that would act on none of the outputs."""
    kinds = {output.format.kind for output in outputs}

    def refuse(keywords: str, applies_to: str) -> None:
        for flag in filter(None, map(flags.get, keywords.split())):
            refuse_if(flag != "--communities none", f"{flag.split()[0]} applies to {applies_to}.")

    if kinds == {"matrix"}:
        refuse(
            "backbone top min_weight min_lift max_q underwood one_way keys labels within "
            "significance contrast against",
            "edges or names, and --format matrix holds only the measure's values under the topics' "
            "ids",
        )
    if not kinds & {"edge list", "graph", "page", "report"}:
        refuse("bootstrap", "the edge list, a graph file, the page or a report. Add one")
    if kinds <= {"edge list", "matrix"}:
        nodes = "nodes, which this output does not list. Add --node-table FILE or a graph file"
        refuse("communities resolution", nodes)
    if not kinds & {"page", "report"}:
        refuse("documents texts show link", "the HTML page or a report. Add -o FILE.html")
    if not kinds & {"figure", "report"}:
        refuse("width dpi greyscale legend", "a figure. Add -o with .svg, .png or .pdf")
    if not kinds & PICTURES:
        refuse("title", "a picture. Add -o with .html, .svg, .png or .pdf")
    if not kinds & {"graph", *PICTURES}:
        refuse("positions_from", "a graph file or a picture. Add one")
    refuse_if(
        "keys" in flags and settings.noun == "document" and "page" not in kinds,
        "With --nodes documents, --keys names only the topics that a page lists. Add -o FILE.html.",
    )
    if "report" not in kinds and all(output.format != FORMATS["png"] for output in outputs):
        refuse("dpi", "a PNG; SVG and PDF are sharp at any size. Add -o FILE.png")
    for output in outputs:
        name, kind = output.name, output.format.kind
        refuse_if(GROUP in name and not split, f"{GROUP} in {name} needs --split-by.")
        refuse_if(
            split and GROUP not in name and not output.format.holds_groups,
            f"--split-by writes a file per group: put {GROUP} in its name, as in "
            f'-o "map-{GROUP}{Path(name).suffix or ".csv"}".',
        )
        if kind in PICTURES and not settings.styling.positions:
            raise UsageError(f"{name} is a picture and needs positions. Leave out --no-positions.")
        if output.format == FORMATS["docx"] and find_spec("docx") is None:
            raise errors.missing_extra(f"Writing {name}", "word", "python-docx")
        if kind in ("figure", "report") and find_spec("matplotlib") is None:
            raise errors.missing_extra(f"Drawing {name}", "plot", "matplotlib")


def _extension(name: str) -> str:
    return Path(name).suffix[1:].lower()


def _format_of(name: str) -> str:
    extension = {"htm": "html"}.get(_extension(name), _extension(name))
    if extension in FORMATS:
        return extension
    check_writable(name)
    refuse_if(
        not is_stream(name),
        f"Cannot tell the format of {name}. End it in .{', .'.join(FORMATS)}, or add --format.",
    )
    return "csv"


def check_places(names: Iterable[str], inputs: Sequence[Path]) -> None:
    seen = set()
    for name in names:
        check_writable(name)
        path = Path(os.path.realpath(name))
        key = "-" if name == "-" else os.path.normcase(path)
        refuse_if(key in seen, f"{name} is named as an output twice.")
        seen.add(key)
        if not path.exists():
            continue
        if any(own.is_dir() and path.is_relative_to(own.resolve()) for own in inputs):
            raise UsageError(
                f"{name} is one of the texts, and writing it would destroy that. Choose another "
                "folder."
            )
        if not is_stream(name) and any(own.exists() and path.samefile(own) for own in inputs):
            raise UsageError(
                f"{name} is also an input, and writing it would destroy that. Choose another name."
            )


def check_not_a_shard(name: str, inputs: Sequence[Path]) -> None:
    """In `build -o s?.csv`, the shell makes s1.csv the output and the rest the input."""
    path = Path(name).absolute()
    if is_stream(name) or not path.is_file():
        return
    with _writing(name), path.open("rb") as file:
        is_ours = file.read(11).startswith((b"Source", b"Id,Label", b"Id\tLabel", b'{"directed"'))
    for other in (own for own in inputs if own.parent == path.parent and not is_ours):
        refuse_if(
            re.sub("[0-9]+", "0", other.name) == re.sub("[0-9]+", "0", path.name),
            f"{name} looks like one of the inputs, such as {other.name}, and writing it would "
            "destroy that. Give -o a name of its own, or delete the file first.",
        )


def by_group(outputs: Sequence[Output], groups: Sequence[str]) -> list[Output]:
    """With an output for each group in place of one that has {group} in its name."""
    safe, each = _file_names(groups), []
    for output in outputs:
        if GROUP not in output.name:
            each.append(output)
            continue
        for group in groups:
            name = output.name.replace(GROUP, safe[group])
            each.append(Output(name, output.format, group, pattern=output.name))
    return each


def _file_names(groups: Sequence[str]) -> dict[str, str]:
    """Safe on every system, and distinct even where case and accents are ignored."""
    names, taken = {}, set()
    for group in groups:
        safe = (c if c in "-.+" or unicodedata.category(c)[0] in "LNM" else "_" for c in group)
        stem = "".join(safe).encode()[:100].decode(errors="ignore").strip("._") or "group"
        name = stem = f"_{stem}" if _WINDOWS_DEVICES.fullmatch(stem) else stem
        number = 1
        while (key := unicodedata.normalize("NFKD", name).casefold()) in taken:
            number += 1
            name = f"{stem}_{number}"
        taken.add(key)
        names[group] = name
    return names
