"""The options of `browsegraph build`, by purpose."""

import click

from browsegraph.cli import options as shared
from browsegraph.cli.command import flag, option, under
from browsegraph.graph.rules import RANKINGS
from browsegraph.graph.styling import COMMUNITIES
from browsegraph.measures.options import NODES
from browsegraph.measures.registry import MEASURES
from browsegraph.write.formats import FORMATS

_MEASURE_HELP = "\n".join(f"{name}: {measure.summary}" for name, measure in MEASURES.items())

OUTPUT = under(
    "Output",
    option(
        "-o",
        "--output",
        multiple=True,
        type=shared.FILE,
        metavar="FILE",
        help="A file, in the format of its extension. Repeatable.  [default: standard output]",
    ),
    option(
        "--format",
        type=click.Choice(list(FORMATS)),
        metavar="NAME",
        help=f"For standard output or a single -o: {', '.join(FORMATS)}.",
    ),
    option(
        "--node-table", type=shared.FILE, metavar="FILE", help="Also write the nodes as CSV or TSV."
    ),
    flag("--open", help="Open a graph file in Gephi, or a picture in its viewer."),
)
MEASURE = under(
    "Measure",
    option(
        "--measure",
        type=click.Choice(list(MEASURES)),
        metavar="NAME",
        help=f"[default: browsing]\n\n\b\n{_MEASURE_HELP}",
    ),
    option("--nodes", type=click.Choice(NODES), help="Which side to link.  [default: topics]"),
    option(
        "--presence",
        type=float,
        metavar="T",
        help="Count a topic as present above T.  [default: non-zero]",
    ),
    flag("--co-rated", help="Correlate only over documents that have both."),
    option(
        "--shrink", type=float, metavar="L", help="Multiply by n/(n+L), n the documents with both."
    ),
    option("--minkowski-p", type=float, metavar="R", help="The order of the Minkowski distance."),
)
PRUNING = under(
    "Keeping fewer edges",
    flag("--backbone", help="The readable map: each topic's 3 edges of highest lift."),
    option("--top", type=int, metavar="N", help="Each node's N best edges."),
    option("--rank-by", type=click.Choice(RANKINGS), help="What --top and --backbone rank by."),
    option("--min-weight", type=float, metavar="W", help="Edges of at least this weight."),
    option("--min-lift", type=float, metavar="L", help="Edges of at least this lift."),
    option(
        "--underwood",
        type=float,
        metavar="T",
        help="The best edge, and the r-th if its weight is at least (r-1)*T.",
    ),
    flag("--one-way", help="Only the stronger direction of each pair."),
    option("--min-count", type=int, metavar="N", help="Drop nodes seen in fewer than N documents."),
    flag("--self-loops", help="Keep each node's edge to itself."),
    flag("--negative", help="Keep negative edges."),
)
DRAWING = under(
    "Drawing",
    option("--communities", type=click.Choice(COMMUNITIES), help="[default: louvain]"),
    option(
        "--resolution",
        type=float,
        metavar="R",
        help="Louvain: higher gives more communities.  [default: 1]",
    ),
    option(
        "--inflation",
        type=float,
        metavar="I",
        help="MCL: higher gives more communities.  [default: 2]",
    ),
    flag("--no-positions", help="Do not lay the graph out."),
    flag("--no-documents", help="Leave document names out of the HTML page."),
)
EVIDENCE = under(
    "Evidence",
    option(
        "--split-by",
        metavar="COLUMN[:WIDTH]",
        help="A graph per group, to -o 'map-{group}.graphml'.",
    ),
    option(
        "--within",
        metavar="COLUMN[:WIDTH]",
        help="Add lift_within: the lift left after allowing for these groups.",
    ),
    option(
        "--bootstrap",
        type=int,
        metavar="N",
        help="Add 95% intervals and stability from N resamples.",
    ),
    option("--resample-by", metavar="COLUMN", help="Resample whole groups of documents."),
    shared.SEED,
)
