"""The formats that `build` writes, and which file gets which."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, Literal, get_args

from browsegraph.core.errors import check_choice, refuse_if
from browsegraph.write.files import check_writable, is_stream

GROUP = "{group}"  # in a file's name, it stands for each group of --split-by
_WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com[0-9]|lpt[0-9])(\..*)?", re.I)

Kind = Literal["edge list", "node table", "matrix", "graph", "page", "figure", "report"]
KINDS: set[Kind] = set(get_args(Kind))
PICTURES: set[Kind] = {"page", "figure", "report"}


@dataclass(frozen=True)
class Format:
    """`api/writing.py` has the function that writes each kind."""

    name: str
    kind: Kind
    limit: str = ""  # the name of a limit on its edges, besides the one on all edges

    @property
    def is_picture(self) -> bool:
        return self.kind in PICTURES

    @property
    def holds_groups(self) -> bool:
        """Whether one file can serve all the groups of --split-by. GEXF does so on a timeline."""
        return self.name == "gexf" or self.kind in ("edge list", "node table", "page")


FORMATS = {
    format.name: format
    for format in (
        Format("csv", "edge list"),
        Format("tsv", "edge list"),
        Format("matrix", "matrix"),
        Format("graphml", "graph", limit="file-edges"),
        Format("gexf", "graph"),
        Format("json", "graph", limit="file-edges"),
        Format("html", "page", limit="picture-edges"),
        Format("svg", "figure", limit="picture-edges"),
        Format("png", "figure", limit="picture-edges"),
        Format("pdf", "figure", limit="picture-edges"),
        Format("md", "report", limit="report-edges"),
        Format("docx", "report", limit="report-edges"),
    )
}


@dataclass(frozen=True)
class Output:
    name: str
    format: Format
    group: str | None = None  # of --split-by, if the file is for that one alone
    stream: IO[Any] | None = None  # the caller's open file, in place of `name`
    pattern: str = ""  # the name as it was given, if it had {group} in it


def plan_outputs(names: Sequence[str], format: str | None, node_table: str | None) -> list[Output]:
    """The outputs that -o, --format and --node-table ask for."""
    check_choice("--format", format, FORMATS)
    refuse_if(
        format and len(names) > 1,
        "--format applies to standard output or a single -o. With several, the extensions decide.",
    )
    outputs = [Output(name, FORMATS[format or _format_of(name)]) for name in names or ["-"]]
    if node_table is not None:
        extension = _extension(node_table)
        refuse_if(
            extension in FORMATS and FORMATS[extension].kind != "edge list",
            f"--node-table writes CSV or TSV, not {node_table}.",
        )
        table = Format("tsv" if extension == "tsv" else "csv", "node table")
        outputs.append(Output(node_table, table))
    return outputs


def _extension(name: str) -> str:
    return Path(name).suffix[1:].lower()


def _format_of(name: str) -> str:
    extension = _extension(name)
    if extension == "htm":
        return "html"
    if extension in FORMATS:
        return extension
    check_writable(name)
    refuse_if(
        not is_stream(name),
        f"Cannot tell the format of {name}. End it in .{', .'.join(FORMATS)}, or add --format.",
    )
    return "csv"


def one_for_each_group(outputs: Sequence[Output], groups: Sequence[str]) -> list[Output]:
    """Put an output for each group in the place of one that has {group} in its name."""
    file_name_of = _file_names(groups)
    expanded = []
    for output in outputs:
        if GROUP not in output.name:
            expanded.append(output)
            continue
        for group in groups:
            name = output.name.replace(GROUP, file_name_of[group])
            expanded.append(replace(output, name=name, group=group, pattern=output.name))
    return expanded


def _file_names(groups: Sequence[str]) -> dict[str, str]:
    """Names that are safe on every system, and distinct even where case and accents are ignored."""

    def folded(name: str) -> str:
        return unicodedata.normalize("NFKD", name).casefold()

    names = {}
    taken = set()
    for group in groups:
        safe = (c if c in "-.+" or unicodedata.category(c)[0] in "LNM" else "_" for c in group)
        stem = "".join(safe).encode()[:100].decode(errors="ignore").strip("._") or "group"
        if _WINDOWS_DEVICES.fullmatch(stem):
            stem = f"_{stem}"
        name = stem
        number = 1
        while folded(name) in taken:
            number += 1
            name = f"{stem}_{number}"
        taken.add(folded(name))
        names[group] = name
    return names
