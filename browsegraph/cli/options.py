"""The options that several commands share."""

import os

import click

from browsegraph.cli.command import flag, option, under
from browsegraph.core.limits import LIMITS
from browsegraph.read.options import LAYOUTS

FILE = click.Path(readable=False)  # completes file names; the library reports what is wrong


def _expanded(
    ctx: click.Context, param: click.Parameter, names: tuple[str, ...]
) -> tuple[str, ...]:
    """Windows shells leave `shard-*.csv` for the program to expand."""
    from glob import glob

    def matches(name: str) -> list[str]:
        return sorted(glob(name)) if "*" in name and not os.path.lexists(name) else []  # noqa: PTH207

    return tuple(found for name in names for found in matches(name) or [name])


INPUTS = click.argument(
    "inputs", metavar="INPUT...", nargs=-1, required=True, type=FILE, callback=_expanded
)


def _limits(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, int]:
    try:
        return {
            name: int(float(value)) for name, value in (each.split("=") for each in given or ())
        }
    except (ValueError, OverflowError):
        raise click.BadParameter("write it as NAME=N, such as dense-nodes=20000") from None


NAMES = under(
    "Naming topics",
    option(
        "--keys", type=FILE, metavar="FILE", help="Topic keys; the first three words label a topic."
    ),
    option(
        "--labels",
        type=FILE,
        metavar="FILE",
        help="Your own table of topic,label,... Overrides the key words.",
    ),
)
DOCUMENTS = under(
    "Choosing documents",
    option(
        "--metadata",
        type=FILE,
        metavar="FILE",
        help="A table with a row per document, joined by name.",
    ),
    option(
        "--metadata-key", metavar="COLUMN", help="The column of that table that holds the names."
    ),
    flag("--metadata-by-row", help="Join that table by row order instead."),
    option(
        "--name-pattern",
        metavar="REGEX",
        help="Take columns from document names: '(?P<year>[0-9]{4})'.",
    ),
    option(
        "--where",
        multiple=True,
        metavar="CONDITION",
        help='Keep documents: party=Whig, "year>=1900". Repeat for "and".',
    ),
)
WEIGHTS = under(
    "Choosing documents",
    option(
        "--weight-column", metavar="COLUMN", help="Weight each document by this column (browsing)."
    ),
    flag("--weight-by-length", help="Weight each document by its row sum (browsing, on counts)."),
)
READING = under(
    "Reading the input (detected unless given)",
    option("--input-format", type=click.Choice(LAYOUTS), help="The layout of the rows."),
    option(
        "--delimiter", metavar="CHAR", help="A character, or tab, comma, semicolon, space, pipe."
    ),
    option("--decimal", metavar="MARK", help="The decimal mark: dot or comma."),
    option("--encoding", metavar="NAME", help="Such as utf-8, cp1252, utf-16."),
    flag("--header/--no-header", help="Whether the first row names the columns."),
    option("--skip-rows", type=int, metavar="N", help="Lines to skip above the table."),
    option("--sheet", metavar="NAME", help="The sheet of a workbook, by name or from 1."),
    option(
        "--id-column", metavar="COLUMN", help="The column of document names, by name or from 1."
    ),
    option(
        "--topic-columns",
        metavar="COLUMNS",
        help="Names (a,b,c), a glob ('Topic*') or a range (3:42).",
    ),
    option("--columns", metavar="DOC,TOPIC[,VALUE]", help="The columns of a long file."),
    flag("--transpose", help="The file has topics as rows."),
    option(
        "--missing",
        type=click.Choice(["error", "zero"]),
        help="What to do with NA and NaN.  [default: error]",
    ),
)
RUNNING = under(
    "Running",
    option(
        "-j",
        "--jobs",
        type=int,
        metavar="N",
        help="Threads. The result is the same.  [default: all cores]",
    ),
    option("--scheduler", metavar="ADDRESS", help="Read the shards on this Dask cluster."),
    option(
        "--limit",
        multiple=True,
        metavar="NAME=N",
        callback=_limits,
        help=f"Change a size limit: {', '.join(LIMITS)}.",
    ),
    flag("-q", "--quiet", help="No notices, summary or progress bar."),
)
SEED = option("--seed", type=int, metavar="N", help="Seed for everything random.  [default: 0]")
TABLE_FORMAT = option(
    "--format",
    type=click.Choice(["text", "csv", "json"]),
    default="text",
    help="csv and json are for scripts.  [default: text]",
)
