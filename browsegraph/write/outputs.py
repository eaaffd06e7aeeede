"""Which files to write, in which format, for which group."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from browsegraph.core.errors import check_choice, missing_extra, refuse_if
from browsegraph.graph.network import Network
from browsegraph.graph.styling import Styling
from browsegraph.write.atomic import check_writable, is_stream, write_all
from browsegraph.write.formats import FORMATS, NODE_TABLES, Format

GROUP = "{group}"
_WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com[0-9]|lpt[0-9])(\..*)?", re.I)


@dataclass(frozen=True)
class Output:
    name: str
    format: Format


def plan_outputs(
    names: Sequence[str], format: str | None, node_table: str | None, styling: Styling, split: bool
) -> list[Output]:
    check_choice("--format", format, FORMATS)
    refuse_if(
        format and len(names) > 1,
        "--format applies to standard output or a single -o. With several, the extensions decide.",
    )
    outputs = [Output(name, FORMATS[format or _format_of(name)]) for name in names or ["-"]]
    if node_table is not None:
        refuse_if(
            _extension(node_table) in FORMATS.keys() - NODE_TABLES.keys(),
            f"--node-table writes CSV or TSV, not {node_table}.",
        )
        outputs.append(
            Output(node_table, NODE_TABLES["tsv" if _extension(node_table) == "tsv" else "csv"])
        )
    for output in outputs:
        refuse_if(GROUP in output.name and not split, f"{GROUP} in {output.name} needs --split-by.")
        refuse_if(
            split and GROUP not in output.name and not output.format.holds_groups,
            f"--split-by writes a file per group: put {GROUP} in its name, as in "
            f"-o 'map-{GROUP}{Path(output.name).suffix or '.csv'}'.",
        )
        refuse_if(
            output.format.is_picture and not styling.positions,
            f"{output.name} is a picture and needs positions. Leave out --no-positions.",
        )
        if output.format.kind == "figure" and find_spec("matplotlib") is None:
            raise missing_extra(f"Drawing {output.name}", "plot", "matplotlib")
    return outputs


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
        if not is_stream(name) and path.exists():
            refuse_if(
                any(source.exists() and path.samefile(source) for source in inputs),
                f"{name} is also an input, and writing it would destroy that. Choose another name.",
            )


def write_outputs(
    network: Network, outputs: Sequence[Output], inputs: Sequence[Path]
) -> list[Output]:
    """Write them all, or none. Gives the outputs with each group's name filled in."""
    safe = dict(zip(network.groups, file_names(list(network.groups)), strict=True))
    files = []
    for output in outputs:
        if GROUP in output.name:
            files += [
                (Output(output.name.replace(GROUP, safe[group]), output.format), own)
                for group, own in network.groups.items()
            ]
        else:
            files.append((output, network))
    check_places((output.name for output, _ in files), inputs)
    for output, own in files:
        _check_size(own, output.format)
    write_all([(output.name, partial(output.format.writer, own)) for output, own in files])
    return [output for output, _ in files]


def _check_size(network: Network, format: Format) -> None:
    if format.kind == "graph":
        way_out = "Keep fewer with --top N or --backbone, or write the edge list (.csv)"
        network.check_size("file-edges", network.pruning, way_out)
    elif format.is_picture:
        way_out = "Keep fewer with --backbone, --top N or --min-count N, or write the edge list"
        network.check_size("picture-edges", network.map_rule, way_out)


def file_names(groups: Sequence[str]) -> list[str]:
    """Safe on every system, and distinct even where case and accents are ignored."""
    names, taken = [], set()
    for group in groups:
        text = "".join(
            c if c in "-.+" or unicodedata.category(c)[0] in "LNM" else "_" for c in group
        )
        stem = text.encode()[:100].decode(errors="ignore").strip("._") or "group"
        name = stem = f"_{stem}" if _WINDOWS_DEVICES.fullmatch(stem) else stem
        number = 1
        while (key := unicodedata.normalize("NFKD", name).casefold()) in taken:
            number += 1
            name = f"{stem}_{number}"
        taken.add(key)
        names.append(name)
    return names
