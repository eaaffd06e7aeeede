"""`browsegraph build`, the summary that it prints, and opening a file in Gephi or a viewer."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

import browsegraph
from browsegraph.api.build import run
from browsegraph.api.graph import write_outputs
from browsegraph.api.result import Result
from browsegraph.cli.options import FILE, INPUTS, Option, command
from browsegraph.core.errors import BrowsegraphError, UsageError, counted, listed, notice
from browsegraph.evidence.contrast import Comparison
from browsegraph.evidence.verdict import STABLE
from browsegraph.map import caption
from browsegraph.map.map import PENS
from browsegraph.write.files import FORMATS, PICTURES, Output, is_stream, plan_outputs
from browsegraph.write.reports import for_terminal

GEPHI_VARIABLE = "BROWSEGRAPH_GEPHI"
_OUTPUT = "A .graphml, .html, .docx or other file. Repeatable.  [default: standard output]"
_FORMAT = f"For standard output or a single -o: {', '.join(FORMATS)}."


def summary(result: Result, written: Sequence[Output]) -> Iterator[str]:
    """A line on what was written, and then one for each check."""
    settings, whole, groups = result.settings, result.scores[None], result.groups
    kinds = {output.format.kind for output in written}
    made, hint = counted(whole.count, "topic" if settings.noun == "topic" else "node"), ""
    if kinds & {"edge list", "graph"}:
        made += f", {counted(sum(len(own.edges) for own in result.edge_lists(None)), 'edge')}"
        hint = "" if settings.pruning.prunes else " Add --backbone for a readable map."
        if hint and kinds & PICTURES:
            hint = " Pictures show the backbone; --backbone gives the other files the same edges."
    elif kinds & PICTURES:
        drawn = sum(len(result.drawn(group).edges) for group in result.covered(None))
        made += f", {counted(drawn, 'edge')}"
        made += "" if settings.pruning.prunes else " as with --backbone"
    read = counted(whole.documents, "document")
    read += f" in {counted(len(groups), 'group')}" if groups else ""
    files = [output.name for output in written if output.name != "-"]
    wrote = f"; wrote {listed(files, 6)}" if files else ""
    yield f"{read}: {made} ({settings.measuring.measure}){wrote}.{result.column_note}{hint}"
    checks, nodes = result.checks[None], result.nodes(None)
    if checks.untested and kinds != {"matrix"}:
        yield f"Not tested against chance: {checks.untested}."
    elif not checks.untested:
        yield checks.counted
        yield from _verdicts(result)
    if (recurrence := nodes.findings.get("recurrence")) is not None:
        unstable = int((recurrence < STABLE).sum())
        yield f"{counted(unstable, 'topic')} recur in under half of the other runs."
    if checks.comparison:
        yield from _differences(result, checks.comparison)


def _differences(result: Result, comparison: Comparison) -> Iterator[str]:
    nodes = result.nodes(None)
    headline = caption.headline(result.settings, result.drawn(None))
    yield " ".join(filter(None, [f"{headline}.", comparison.counted, comparison.advice]))
    for text in caption.differing_topics(nodes).values():
        yield f"  {caption.capital(text)}."
    if not nodes.differs.any():
        first, second = nodes.findings["prevalence_a"], nodes.findings["prevalence_b"]
        yield "  The largest gaps, which could be chance:"
        for node in caption.largest_gaps(nodes, 3).tolist():
            name = caption.topic_name(nodes, node)
            yield f"    {name} ({first[node]:.1%} against {second[node]:.1%})"
            if comparison.too_few:
                yield from (f"      {line}" for line in caption.each_source(nodes, node))
    if comparison.unchecked:
        yield comparison.unchecked


def _verdicts(result: Result) -> Iterator[str]:
    verdicts = [own for group in result.covered(None) for own in result.drawn(group).verdicts]
    pruning, order = result.settings.pruning, list(reversed(PENS))
    if verdicts:
        whose = "map" if pruning.prunes else "backbone"
        yield f"Of the {whose}'s {counted(len(verdicts), 'edge')}:"
        tally = Counter((order.index(own.look), own.words) for own in verdicts).most_common()
        for (_, words), count in sorted(tally, key=lambda own: own[0][0]):
            yield f"{count:>7,}  {words}"
        if hardly_there := result.checks[None].hardly_there:
            yield caption.about_hardly_there(hardly_there)
    elif pruning.max_q:
        yield "No edge can be told from chance."
    if pruning.negative and pruning.max_q:
        yield "Negative edges are not tested, so --max-q keeps none."


def open_output(output: Output) -> None:
    path = str(Path(output.name).absolute())  # absolute, so that it cannot pass for an option
    try:
        if not output.format.is_picture:
            _start([*gephi_command(output.name), path])
        elif sys.platform == "win32":
            os.startfile(path)
        else:
            _start(["open" if sys.platform == "darwin" else "xdg-open", path])
    except OSError as error:
        raise BrowsegraphError(
            f"Wrote {output.name}, but could not start {error.filename or 'a program for it'}: "
            f"{error.strerror}. Open the file yourself."
        ) from None


def gephi_command(name: str) -> list[str]:
    found = os.environ.get(GEPHI_VARIABLE) or shutil.which("gephi") or shutil.which("gephi64")
    found = found or next((str(path) for path in _usual_places() if path.exists()), None)
    if found is None:
        raise BrowsegraphError(
            f"Wrote {name}, but Gephi was not found. Install it from gephi.org, or set "
            f"{GEPHI_VARIABLE} to the program."
        )
    return ["open", "-a", found] if found.rstrip("/").endswith(".app") else [found]


def _usual_places() -> list[Path]:
    places = [Path("/Applications/Gephi.app"), Path.home() / "Applications" / "Gephi.app"]
    for variable in ("ProgramFiles", "ProgramFiles(x86)", "LOCALAPPDATA"):
        if folder := os.environ.get(variable):
            for pattern in ("Gephi*/bin/gephi*.exe", "Programs/Gephi*/bin/gephi*.exe"):
                places += sorted(Path(folder).glob(pattern), key=_version, reverse=True)
    return places


def _version(program: Path) -> tuple[list[int], str]:
    """As numbers, since 0.10 is newer than 0.9. The name puts gephi64 above gephi."""
    return [int(part) for part in re.findall(r"\d+", program.parent.parent.name)], program.name


def _start(command: list[str]) -> None:
    quiet = subprocess.DEVNULL
    subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


@command(
    browsegraph.build,
    Option("-o --output", _OUTPUT, repeats=True, type=FILE, metavar="FILE"),
    Option("--format", _FORMAT, type=click.Choice(list(FORMATS)), metavar="NAME"),
    Option("--node-table", "Also write the nodes as CSV or TSV.", type=FILE, metavar="FILE"),
    Option("--open", "Open a graph file in Gephi, or a picture in its viewer.", is_flag=True),
    everyday="output keys labels backbone measure metadata where contrast open",
)
@INPUTS
def build(inputs: tuple[str, ...], **options: Any) -> None:
    """Build the graph. Several inputs are shards of one corpus; - is standard input.

    \b
    Examples:
      browsegraph build doctopics.csv -o graph.graphml
      browsegraph build doc-topics.txt --keys topic-keys.txt --backbone -o map.html
    """
    names, format = options.pop("output", ()), options.pop("format", None)
    node_table, show = options.pop("node_table", None), options.pop("open", False)
    outputs = plan_outputs(names, format, node_table)
    if show and not any(map(_can_open, outputs)):
        raise UsageError("--open needs a file to open: add -o with .graphml, .gexf or a picture.")
    result = run(inputs, options, outputs)
    written = write_outputs(result, outputs)
    notice("\n".join(map(for_terminal, summary(result, written))))
    if show:
        for output in outputs:  # of a file per group, the first
            first = next(file for file in written if file.format == output.format)
            if _can_open(first):
                open_output(first)


def _can_open(output: Output) -> bool:
    for_gephi = output.format in (FORMATS["graphml"], FORMATS["gexf"], FORMATS["csv"])
    return (for_gephi or output.format.is_picture) and not is_stream(output.name)
