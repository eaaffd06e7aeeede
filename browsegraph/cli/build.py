"""`browsegraph build`, and the summary that it prints."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from browsegraph.api.build import Plan
from browsegraph.api.graph import write_outputs
from browsegraph.api.inputs import Inputs
from browsegraph.api.keywords import BuildKeywords
from browsegraph.api.result import Result
from browsegraph.cli import options as shared
from browsegraph.cli.options import (
    CURATING,
    DRAWING,
    EVIDENCE,
    MEASURE,
    OUTPUT,
    PICTURES,
    PRUNING,
    command,
)
from browsegraph.core.errors import BrowsegraphError, counted, listed, notice, refuse_if
from browsegraph.corpus.corpus import Corpus
from browsegraph.evidence.chance import LEVEL
from browsegraph.graph.edges import Edges
from browsegraph.graph.prune import differing_pairs
from browsegraph.map import caption
from browsegraph.settings import Settings
from browsegraph.map.style import STABLE, passing
from browsegraph.write.files import FORMATS, GROUP, Output, check_places, is_stream, plan_outputs

# --- The line that `build` prints when it is done.


def summary(result: Result, corpus: Corpus, written: list[Output], tested: bool) -> str:
    """`tested`: the outputs are such that the chance test ran unasked, if it could."""
    settings, whole, groups = result.settings, result.scores[None], result.groups
    kinds = {output.format.kind for output in written}
    made, hint = counted(whole.count, "topic" if settings.noun == "topic" else "node"), ""
    if kinds & {"edge list", "graph"}:
        made += f", {counted(sum(len(own.edges) for own in result.edge_lists(None)), 'edge')}"
        hint = "" if settings.pruning.prunes else " Add --backbone for a readable map."
        if hint and kinds & {"page", "figure"}:
            hint = " Pictures show the backbone; --backbone gives the other files the same edges."
    elif kinds & {"page", "figure"} and not settings.evidence.contrast:
        drawn = sum(len(result.drawn(group).edges) for group in result.covered(None))
        made += (
            f", {counted(drawn, 'edge')}{'' if settings.pruning.prunes else ' as with --backbone'}"
        )
    read = counted(whole.documents, "document")
    read += f" in {counted(len(groups), 'group')}" if groups else ""
    only_contrast = settings.evidence.contrast and kinds <= {"figure", "page"}
    evidence = "" if kinds == {"matrix"} or only_contrast else _chance(result, tested)
    evidence += _contrast(result) + _runs(result)
    files = [output.name for output in written if output.name != "-"]
    wrote = f"; wrote {listed(files, 6)}" if files else ""
    return (
        f"{read}: {made} ({settings.measuring.measure}){wrote}.{corpus.column_note}{evidence}{hint}"
    )


def _chance(result: Result, tested: bool) -> str:
    settings = result.settings
    if not (tested or settings.asks_for_test):
        return f" Not tested against chance: {settings.why_untested or 'add --significance'}."
    drawn = [result.drawn(group) for group in result.covered(None)]
    known = [own.edges for own in drawn if not own.untested]
    if not known:
        return f" Not tested against chance: {drawn[0].untested}."
    edges = Edges.joined(known)
    if not len(edges):
        return " No edge can be told from chance." if settings.pruning.max_q else ""
    # --max-q 1 accepts every edge, which does not make any less likely to be chance.
    level = settings.level if settings.level < 1 else LEVEL
    is_negative = edges.columns["weight"] < 0
    edges, negative = edges.take(~is_negative), np.count_nonzero(is_negative)
    passes, untested = passing(edges, level), len(drawn) - len(known)
    among = f"the map's {counted(len(edges), 'positive edge' if negative else 'edge')}"
    if untested:
        among = f"the {counted(len(edges), 'edge')} in {counted(len(known), 'tested group')}"
    text = f" {np.count_nonzero(~passes):,} of {among} could be chance"
    if settings.evidence.within:
        grouped = np.count_nonzero(passes & (edges.columns["q_within"] > level))
        text += f", and {grouped:,} more within {settings.evidence.within}"
    if untested:
        text += f"; {counted(untested, 'group')} too small to test"
    if negative or (settings.pruning.negative and settings.pruning.max_q):
        text += "; negative edges are not tested" + ", so --max-q keeps none" * (not negative)
    return f"{text}."


def _runs(result: Result) -> str:
    if not result.fates:
        return ""
    drawn = [result.drawn(group) for group in result.covered(None)]
    edges = sum(int(np.count_nonzero(own.edges.columns["replication"] < STABLE)) for own in drawn)
    topics = sum(result.fates[id_][0] < STABLE for id_ in result.scores[None].ids)
    rare = f"{counted(topics, 'topic')} and {counted(edges, 'edge')}"
    return f" {rare} recur in under half of the other runs."


def _contrast(result: Result) -> str:
    if not result.settings.evidence.contrast:
        return ""
    scores, sides = result.scores[None], " and ".join(caption.sides(result.settings))
    edges = differing_pairs(scores)
    found = (
        f"{len(edges):,} pairs differ" if len(edges) > 1 else f"{len(edges) or 'No'} pair differs"
    )
    text = f" {found} between {sides} beyond chance{' among these topics' * bool(scores.part_of)}"
    is_rare = np.array([id_ in scores.one_sided for id_ in scores.ids])
    if rare := np.count_nonzero(is_rare[edges.source] | is_rare[edges.target]):
        text += f", but in {rare:,} of them a topic is rare on one side"
    return " ".join([f"{text}.", *caption.unchecked_contrast(result.settings)])


# --- --open: handing a written file to Gephi or to the system's viewer.


GEPHI_VARIABLE = "BROWSEGRAPH_GEPHI"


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


# --- `browsegraph build`


@command(
    BuildKeywords,
    OUTPUT,
    CURATING,
    PRUNING,
    MEASURE,
    DRAWING,
    PICTURES,
    EVIDENCE,
    shared.INPUT,
    everyday="output keys labels backbone max_q measure metadata where open",
)
@shared.INPUTS
def build(inputs: tuple[str, ...], **options: Any) -> None:
    """Build the graph. Several inputs are shards of one corpus; - is standard input.

    \b
    Examples:
      browsegraph build doctopics.csv -o graph.graphml
      browsegraph build doc-topics.txt --keys topic-keys.txt --backbone -o map.html
    """
    names, format = options.pop("output", ()), options.pop("format", None)
    node_table, show = options.pop("node_table", None), options.pop("open", False)
    options["positions"] = not options.pop("no_positions", False)
    options["documents"] = not options.pop("no_documents", False)
    plan = Plan(inputs, options)
    settings = plan.settings
    outputs = plan_outputs(
        names, format, node_table, settings.styling, bool(settings.evidence.split_by)
    )
    _refuse_idle_flags(plan.inputs, settings, outputs, show)
    check_places((out.name for out in outputs if GROUP not in out.name), plan.files)
    has_page = any(output.format.kind == "page" for output in outputs)
    result, corpus = plan.run(has_page and settings.styling.documents, _is_for_map(outputs))
    with corpus:
        written = write_outputs(result, outputs)
        notice(summary(result, corpus, written, tested=_is_for_map(outputs)))
    if show:
        for output in outputs:  # of a file per group, the first
            first = next(file for file in written if file.format == output.format)
            if _can_open(first):
                open_output(first)


def _is_for_map(outputs: list[Output]) -> bool:
    return any(output.format.kind not in ("edge list", "matrix") for output in outputs)


def _can_open(output: Output) -> bool:
    for_gephi = output.format in (FORMATS["graphml"], FORMATS["gexf"], FORMATS["csv"])
    return (for_gephi or output.format.is_picture) and not is_stream(output.name)


def _refuse_idle_flags(inputs: Inputs, settings: Settings, outputs: list[Output], show: bool) -> None:
    kinds = {output.format.kind for output in outputs}
    pruning, evidence, naming = settings.pruning, settings.evidence, inputs.naming
    refuse_if(
        kinds == {"matrix"} and (pruning.prunes or naming.keys or naming.labels),
        "--format matrix holds every value of the measure under the topics' ids, so pruning, "
        "--keys and --labels cannot apply to it.",
    )
    refuse_if(
        {"within", "significance", "contrast", "against"} & settings.flags.keys()
        and kinds == {"matrix"},
        "--within, --significance, --contrast and --against describe edges, which a matrix lacks.",
    )
    is_tested = settings.asks_for_test or (_is_for_map(outputs) and not settings.why_untested)
    refuse_if(
        evidence.resample_by
        and not (evidence.bootstrap or evidence.contrast or settings.against or is_tested),
        "--resample-by changes nothing here. Add --significance, --bootstrap N or --contrast.",
    )
    refuse_if(
        evidence.bootstrap and not kinds & {"edge list", "graph", "page"},
        "--bootstrap adds columns to the edge list, a graph file or the page. Add such an output.",
    )
    refuse_if(
        settings.styling.asks_for_communities and kinds <= {"edge list", "matrix"},
        "Communities belong to nodes, which this output does not list. Add --node-table FILE or "
        "a graph file.",
    )
    refuse_if(
        not settings.styling.documents and "page" not in kinds,
        "--no-documents applies to the HTML page. Add -o FILE.html.",
    )
    for names, takers, output in (
        (("width", "dpi", "greyscale"), {"figure"}, "a figure. Add -o with .svg, .png or .pdf"),
        (("title",), {"figure", "page"}, "a picture. Add -o with .html, .svg, .png or .pdf"),
        (("positions_from",), {"graph", "figure", "page"}, "a graph file or a picture. Add one"),
        (("texts", "show", "link"), {"page"}, "the HTML page. Add -o FILE.html"),
    ):
        for name in names:
            refuse_if(
                name in settings.flags and not kinds & takers,
                f"--{name.replace('_', '-')} applies to {output}.",
            )
    refuse_if(
        naming.keys and settings.noun == "document" and "page" not in kinds,
        "With --nodes documents, --keys names only the topics that a page lists. Add -o FILE.html.",
    )
    refuse_if(
        "dpi" in settings.flags and all(output.format != FORMATS["png"] for output in outputs),
        "--dpi applies to a PNG; SVG and PDF are sharp at any size. Add -o FILE.png.",
    )
    refuse_if(
        show and not any(map(_can_open, outputs)),
        "--open needs a file to open: add -o with .graphml, .gexf or a picture.",
    )
