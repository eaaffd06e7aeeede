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
from browsegraph.api.result import Built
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
from browsegraph.map.map import Recipe
from browsegraph.map.style import STABLE, passing
from browsegraph.write.files import FORMATS, GROUP, Output, check_places, is_stream, plan_outputs

# --- The line that `build` prints when it is done.


def summary(built: Built, corpus: Corpus, written: list[Output], tested: bool) -> str:
    """`tested`: the outputs are such that the chance test ran unasked, if it could."""
    recipe, whole, groups = built.recipe, built.scores[None], built.groups
    kinds = {output.format.kind for output in written}
    made, hint = counted(whole.count, "topic" if recipe.noun == "topic" else "node"), ""
    if kinds & {"edge list", "graph"}:
        made += f", {counted(sum(len(own.edges) for own in built.edge_lists(None)), 'edge')}"
        hint = "" if recipe.pruning.prunes else " Add --backbone for a readable map."
        if hint and kinds & {"page", "figure"}:
            hint = " Pictures show the backbone; --backbone gives the other files the same edges."
    elif kinds & {"page", "figure"} and not recipe.evidence.contrast:
        drawn = sum(len(built.drawn(group).edges) for group in built.covered(None))
        made += (
            f", {counted(drawn, 'edge')}{'' if recipe.pruning.prunes else ' as with --backbone'}"
        )
    read = counted(whole.documents, "document")
    read += f" in {counted(len(groups), 'group')}" if groups else ""
    only_contrast = recipe.evidence.contrast and kinds <= {"figure", "page"}
    evidence = "" if kinds == {"matrix"} or only_contrast else _chance(built, tested)
    evidence += _contrast(built) + _runs(built)
    files = [output.name for output in written if output.name != "-"]
    wrote = f"; wrote {listed(files, 6)}" if files else ""
    return (
        f"{read}: {made} ({recipe.measuring.measure}){wrote}.{corpus.column_note}{evidence}{hint}"
    )


def _chance(built: Built, tested: bool) -> str:
    recipe = built.recipe
    if not (tested or recipe.asks_for_test):
        return f" Not tested against chance: {recipe.why_untested or 'add --significance'}."
    drawn = [built.drawn(group) for group in built.covered(None)]
    known = [own.edges for own in drawn if not own.untested]
    if not known:
        return f" Not tested against chance: {drawn[0].untested}."
    edges = Edges.joined(known)
    if not len(edges):
        return " No edge can be told from chance." if recipe.pruning.max_q else ""
    # --max-q 1 accepts every edge, which does not make any less likely to be chance.
    level = recipe.level if recipe.level < 1 else LEVEL
    is_negative = edges.columns["weight"] < 0
    edges, negative = edges.take(~is_negative), np.count_nonzero(is_negative)
    passes, untested = passing(edges, level), len(drawn) - len(known)
    among = f"the map's {counted(len(edges), 'positive edge' if negative else 'edge')}"
    if untested:
        among = f"the {counted(len(edges), 'edge')} in {counted(len(known), 'tested group')}"
    text = f" {np.count_nonzero(~passes):,} of {among} could be chance"
    if recipe.evidence.within:
        grouped = np.count_nonzero(passes & (edges.columns["q_within"] > level))
        text += f", and {grouped:,} more within {recipe.evidence.within}"
    if untested:
        text += f"; {counted(untested, 'group')} too small to test"
    if negative or (recipe.pruning.negative and recipe.pruning.max_q):
        text += "; negative edges are not tested" + ", so --max-q keeps none" * (not negative)
    return f"{text}."


def _runs(built: Built) -> str:
    if not built.fates:
        return ""
    drawn = [built.drawn(group) for group in built.covered(None)]
    edges = sum(int(np.count_nonzero(own.edges.columns["replication"] < STABLE)) for own in drawn)
    topics = sum(built.fates[id_][0] < STABLE for id_ in built.scores[None].ids)
    rare = f"{counted(topics, 'topic')} and {counted(edges, 'edge')}"
    return f" {rare} recur in under half of the other runs."


def _contrast(built: Built) -> str:
    if not built.recipe.evidence.contrast:
        return ""
    scores, sides = built.scores[None], " and ".join(caption.sides(built.recipe))
    edges = differing_pairs(scores)
    found = (
        f"{len(edges):,} pairs differ" if len(edges) > 1 else f"{len(edges) or 'No'} pair differs"
    )
    text = f" {found} between {sides} beyond chance{' among these topics' * bool(scores.part_of)}"
    is_rare = np.array([id_ in scores.one_sided for id_ in scores.ids])
    if rare := np.count_nonzero(is_rare[edges.source] | is_rare[edges.target]):
        text += f", but in {rare:,} of them a topic is rare on one side"
    return " ".join([f"{text}.", *caption.unchecked_contrast(built.recipe)])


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
    recipe = plan.recipe
    outputs = plan_outputs(
        names, format, node_table, recipe.styling, bool(recipe.evidence.split_by)
    )
    _refuse_idle_flags(plan.inputs, recipe, outputs, show)
    check_places((out.name for out in outputs if GROUP not in out.name), plan.files)
    has_page = any(output.format.kind == "page" for output in outputs)
    built, corpus = plan.run(has_page and recipe.styling.documents, _is_for_map(outputs))
    with corpus:
        written = write_outputs(built, outputs)
        notice(summary(built, corpus, written, tested=_is_for_map(outputs)))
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


def _refuse_idle_flags(inputs: Inputs, recipe: Recipe, outputs: list[Output], show: bool) -> None:
    kinds = {output.format.kind for output in outputs}
    pruning, evidence, naming = recipe.pruning, recipe.evidence, inputs.naming
    refuse_if(
        kinds == {"matrix"} and (pruning.prunes or naming.keys or naming.labels),
        "--format matrix holds every value of the measure under the topics' ids, so pruning, "
        "--keys and --labels cannot apply to it.",
    )
    refuse_if(
        {"within", "significance", "contrast", "against"} & recipe.flags.keys()
        and kinds == {"matrix"},
        "--within, --significance, --contrast and --against describe edges, which a matrix lacks.",
    )
    is_tested = recipe.asks_for_test or (_is_for_map(outputs) and not recipe.why_untested)
    refuse_if(
        evidence.resample_by
        and not (evidence.bootstrap or evidence.contrast or recipe.against or is_tested),
        "--resample-by changes nothing here. Add --significance, --bootstrap N or --contrast.",
    )
    refuse_if(
        evidence.bootstrap and not kinds & {"edge list", "graph", "page"},
        "--bootstrap adds columns to the edge list, a graph file or the page. Add such an output.",
    )
    refuse_if(
        recipe.styling.asks_for_communities and kinds <= {"edge list", "matrix"},
        "Communities belong to nodes, which this output does not list. Add --node-table FILE or "
        "a graph file.",
    )
    refuse_if(
        not recipe.styling.documents and "page" not in kinds,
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
                name in recipe.flags and not kinds & takers,
                f"--{name.replace('_', '-')} applies to {output}.",
            )
    refuse_if(
        naming.keys and recipe.noun == "document" and "page" not in kinds,
        "With --nodes documents, --keys names only the topics that a page lists. Add -o FILE.html.",
    )
    refuse_if(
        "dpi" in recipe.flags and all(output.format != FORMATS["png"] for output in outputs),
        "--dpi applies to a PNG; SVG and PDF are sharp at any size. Add -o FILE.png.",
    )
    refuse_if(
        show and not any(map(_can_open, outputs)),
        "--open needs a file to open: add -o with .graphml, .gexf or a picture.",
    )
