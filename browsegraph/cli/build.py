"""`browsegraph build`."""

from typing import Any

import click

import browsegraph
from browsegraph.api.build import run
from browsegraph.api.writing import write_outputs
from browsegraph.cli.opening import can_open, open_output
from browsegraph.cli.options import FILE, INPUTS, Option, command
from browsegraph.cli.summary import summary
from browsegraph.core.errors import UsageError, notice
from browsegraph.write.answers import for_terminal
from browsegraph.write.formats import FORMATS, plan_outputs

_OUTPUT = "A .graphml, .html, .docx or other file. Repeatable.  [default: standard output]"
_FORMAT = f"For standard output or a single -o: {', '.join(FORMATS)}."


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
    outputs = plan_outputs(
        options.pop("output", ()), options.pop("format", None), options.pop("node_table", None)
    )
    to_open = []
    if options.pop("open", False):
        to_open = list(filter(can_open, outputs))
        if not to_open:
            raise UsageError(
                "--open needs a file to open: add -o with .graphml, .gexf or a picture."
            )
    result = run(inputs, options, outputs)
    written = write_outputs(result, outputs)
    notice("\n".join(map(for_terminal, summary(result, written))))
    for output in to_open:  # of a file for each group, only the first is opened
        open_output(next(file for file in written if output.name in (file.name, file.pattern)))
