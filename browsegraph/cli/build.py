"""`browsegraph build`"""

from typing import Any

from browsegraph.cli import options as shared
from browsegraph.cli.build_options import DRAWING, EVIDENCE, MEASURE, OUTPUT, PRUNING
from browsegraph.cli.command import command
from browsegraph.cli.viewer import open_output
from browsegraph.core.errors import counted, listed, notice, refuse_if
from browsegraph.graph.network import Network
from browsegraph.tasks.build import Plan
from browsegraph.write.atomic import is_stream
from browsegraph.write.formats import FORMATS
from browsegraph.write.outputs import GROUP, Output, check_places, plan_outputs, write_outputs


@command(
    OUTPUT,
    shared.NAMES,
    PRUNING,
    MEASURE,
    DRAWING,
    EVIDENCE,
    shared.DOCUMENTS,
    shared.WEIGHTS,
    shared.READING,
    shared.RUNNING,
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
    plan = Plan(options)
    outputs = plan_outputs(names, format, node_table, plan.styling, bool(plan.comparing.split_by))
    _refuse_idle_flags(plan, outputs, show)
    files = plan.keywords.files(inputs)
    check_places((output.name for output in outputs if GROUP not in output.name), files)
    has_page = any(output.format.kind == "page" for output in outputs)
    network, corpus = plan.run(inputs, reread=has_page and plan.styling.documents)
    with corpus:
        written = write_outputs(network, outputs, files)
    notice(_summary(network, written))
    if show:
        for output in outputs:  # of a file per group, the first
            first = next(file for file in written if file.format == output.format)
            if _can_open(first):
                open_output(first)


def _can_open(output: Output) -> bool:
    for_gephi = output.format in (FORMATS["graphml"], FORMATS["gexf"], FORMATS["csv"])
    return (for_gephi or output.format.is_picture) and not is_stream(output.name)


def _refuse_idle_flags(plan: Plan, outputs: list[Output], show: bool) -> None:
    kinds = {output.format.kind for output in outputs}
    pruning, comparing, naming = plan.pruning, plan.comparing, plan.keywords.naming
    refuse_if(
        kinds == {"matrix"} and (pruning.prunes or naming.keys or naming.labels),
        "--format matrix holds every value of the measure under the topics' ids, so pruning, "
        "--keys and --labels cannot apply to it.",
    )
    refuse_if(
        comparing.within and kinds <= {"matrix", "node table"},
        "--within adds lift_within to the edges, which a matrix does not list.",
    )
    refuse_if(
        comparing.bootstrap and not kinds & {"edge list", "graph", "page"},
        "--bootstrap adds columns to the edge list, a graph file or the page. Add such an output.",
    )
    refuse_if(
        plan.styling.asks_for_communities and kinds <= {"edge list", "matrix"},
        "Communities belong to nodes, which this output does not list. Add --node-table FILE or "
        "a graph file.",
    )
    refuse_if(
        not plan.styling.documents and "page" not in kinds,
        "--no-documents applies to the HTML page. Add -o FILE.html.",
    )
    refuse_if(
        show and not any(map(_can_open, outputs)),
        "--open needs a file to open: add -o with .graphml, .gexf or a picture.",
    )


def _summary(network: Network, written: list[Output]) -> str:
    measuring, kinds = network.measuring, {output.format.kind for output in written}
    parts = network.parts
    made = counted(len(network.ids), "topic" if measuring.nodes == "topics" else "node")
    hint = ""
    if kinds & {"edge list", "graph"}:
        made += f", {counted(sum(len(part.edges) for part in parts), 'edge')}"
        hint = "" if network.pruning.prunes else " Add --backbone for a readable map."
    elif kinds & {"page", "figure"}:
        made += f", {counted(sum(len(part.map_edges) for part in parts), 'edge')}"
        made += "" if network.pruning.prunes else " as with --backbone"
    groups = f" in {counted(len(parts), 'group')}" if network.groups else ""
    files = [output.name for output in written if output.name != "-"]
    wrote = f"; wrote {listed(files, 6)}" if files else ""
    aside = (
        f" Numeric columns set aside: {listed(network.set_aside, 30)}." if network.set_aside else ""
    )
    read = counted(network.documents, "document") + groups
    return f"{read}: {made} ({measuring.measure}){wrote}.{aside}{hint}"
