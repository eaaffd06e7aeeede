"""The commands' options, under headings, and how every command reports and fails."""

import logging
import os
import re
import sys
from collections.abc import Callable, Sequence
from copy import copy
from itertools import groupby
from typing import Any

import click

from browsegraph.api.keywords import descriptions
from browsegraph.core.errors import BrowsegraphError, UsageError
from browsegraph.graph.edges import RANKINGS
from browsegraph.measures.registry import MEASURES, NODES
from browsegraph.read.block import LAYOUTS
from browsegraph.settings import COMMUNITIES
from browsegraph.write.files import FORMATS

# --- What all commands share: options under headings, notices on standard error, clean failures.


class Option(click.Option):
    heading = "Other options"


def option(*names: str, **settings: Any) -> Option:
    """An option that is None unless given, so that the library's default holds.

    Without `help`, it gets the description of the library's keyword of the same name.
    """
    settings.setdefault("default", None)
    return Option(names, **settings)


def flag(*names: str, **settings: Any) -> Option:
    return option(*names, is_flag=True, **settings)


def under(heading: str, *options: Option) -> list[Option]:
    copies = [copy(each) for each in options]  # an option may stand under other headings too
    for each in copies:
        each.heading = heading
    return copies


def _short_help(ctx: click.Context, param: click.Parameter, asked: bool) -> None:
    command = ctx.command
    if not asked or ctx.resilient_parsing or not isinstance(command, Command):
        return
    formatter, by_name = ctx.make_formatter(), {each.name: each for each in command.params}
    command.format_usage(ctx, formatter)
    command.format_help_text(ctx, formatter)
    with formatter.section("Everyday options (--help lists them all)"):
        records = (by_name[name].get_help_record(ctx) for name in command.everyday)
        # Without the defaults and the lists of choices, so that each fits on a line.
        formatter.write_dl(
            [(n, re.split(r"  \[|\n", text)[0]) for n, text in filter(None, records)]
        )
    click.echo(formatter.getvalue(), nl=False)
    ctx.exit()


class Command(click.Command):
    everyday: Sequence[str] = ()

    def get_help_option_names(self, ctx: click.Context) -> list[str]:
        return ["--help"]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        shown = [p for p in self.get_params(ctx) if isinstance(p, click.Option)]
        for heading, options in groupby(shown, lambda p: getattr(p, "heading", "Running")):
            with formatter.section(heading):
                formatter.write_dl(list(filter(None, (o.get_help_record(ctx) for o in options))))

    def invoke(self, ctx: click.Context) -> None:
        quiet = ctx.params.pop("quiet")
        ctx.params = {name: value for name, value in ctx.params.items() if value not in (None, ())}
        ctx.params["progress"] = not quiet and sys.stderr.isatty()
        logger, handler = logging.getLogger("browsegraph"), logging.StreamHandler(sys.stderr)
        handler.setLevel(logging.CRITICAL if quiet else logging.INFO)
        logger.addHandler(handler)
        try:
            super().invoke(ctx)
        except UsageError as error:
            raise click.UsageError(str(error), ctx) from None
        except BrowsegraphError as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException(
                "Out of memory. Keep fewer edges with --top N, fewer nodes with --min-count N, or "
                "use fewer --jobs."
            ) from None
        finally:
            logger.removeHandler(handler)


def command(
    keywords: type, *groups: list[Option], everyday: str
) -> Callable[[Callable[..., None]], Command]:
    """`keywords` is the library function's table, and `everyday` names the options of -h."""

    def decorate(function: Callable[..., None]) -> Command:
        made = click.command(cls=Command)(function)
        made.everyday, described = everyday.split(), descriptions(keywords)
        for each in (copy(each) for group in groups for each in group):
            each.help = each.help or described[each.name or ""]
            made.params.append(each)
        short = {"is_eager": True, "expose_value": False, "callback": _short_help}
        made.params += under("Running", flag("-h", help="Show the everyday options.", **short))
        return made

    return decorate


# --- The options that several commands share.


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


def _side_file(name: str) -> list[Any]:
    return [
        option(name, type=FILE, metavar="FILE"),
        option(f"{name}-sheet", metavar="NAME"),
        option(f"{name}-encoding", metavar="NAME"),
    ]


NAMES = under("Naming topics", *_side_file("--keys"), *_side_file("--labels"))
DOCUMENTS = under(
    "Choosing documents",
    *_side_file("--metadata"),
    option("--metadata-key", metavar="COLUMN"),
    flag("--metadata-by-row"),
    option("--name-pattern", metavar="REGEX"),
    option("--where", multiple=True, metavar="CONDITION"),
    option("--weight-column", metavar="COLUMN"),
    flag("--weight-by-length"),
)
READING = under(
    "Reading the input (detected unless given)",
    option("--input-format", type=click.Choice(LAYOUTS)),
    option("--delimiter", metavar="CHAR"),
    option("--decimal", metavar="MARK"),
    option("--encoding", metavar="NAME"),
    flag("--header/--no-header"),
    option("--skip-rows", type=int, metavar="N"),
    option("--sheet", metavar="NAME"),
    option("--id-column", metavar="COLUMN"),
    option("--topic-columns", metavar="COLUMNS"),
    option("--columns", metavar="DOC,TOPIC[,VALUE]"),
    flag("--transpose"),
    option("--missing", type=click.Choice(["error", "zero"])),
)
RUNNING = under(
    "Running",
    option("-j", "--jobs", type=int, metavar="N"),
    option("--scheduler", metavar="ADDRESS"),
    option("--limit", multiple=True, metavar="NAME=N", callback=_limits),
    flag("-q", "--quiet", help="No notices, summary or progress bar."),
)
INPUT = [*NAMES, *DOCUMENTS, *READING, *RUNNING]
TABLE_FORMAT = option(
    "--format",
    type=click.Choice(["text", "csv", "json"]),
    default="text",
    help="csv and json are for scripts.  [default: text]",
)


# --- The options of `browsegraph build`, by purpose.


_MEASURE_HELP = "\n".join(f"{name}: {measure.summary}" for name, measure in MEASURES.items())

PASSAGES = under(
    "Showing documents",
    option("--texts", type=FILE, metavar="PATH"),
    option("--texts-sheet", metavar="NAME"),
    option("--texts-encoding", metavar="NAME"),
    option("--texts-column", metavar="COLUMN"),
    option("--show", metavar="COLUMNS"),
    option("--link", metavar="COLUMN"),
)
OUTPUT = under(
    "Output",
    option(
        "-o",
        "--output",
        multiple=True,
        type=FILE,
        metavar="FILE",
        help="A .graphml, .csv, .html, .svg or other file. Repeatable.  [default: standard output]",
    ),
    option(
        "--format",
        type=click.Choice(list(FORMATS)),
        metavar="NAME",
        help=f"For standard output or a single -o: {', '.join(FORMATS)}.",
    ),
    option("--node-table", type=FILE, metavar="FILE", help="Also write the nodes as CSV or TSV."),
    flag("--open", help="Open a graph file in Gephi, or a picture in its viewer."),
)
MEASURE = under(
    "Measure",
    option(
        "--measure",
        type=click.Choice(list(MEASURES)),
        metavar="NAME",
        help=f"How to compare two topics.  [default: browsing]\n\n\b\n{_MEASURE_HELP}",
    ),
    option("--nodes", type=click.Choice(NODES)),
    option("--presence", type=float, metavar="T"),
    flag("--co-rated"),
    option("--shrink", type=float, metavar="L"),
    option("--minkowski-p", type=float, metavar="R"),
)
DROP = option("--drop", multiple=True, metavar="TOPICS")
MERGE = option("--merge", multiple=True, metavar="A+B")
CURATING = under("Choosing topics", DROP, MERGE, option("--focus", multiple=True, metavar="TOPIC"))
PRUNING = under(
    "Keeping fewer edges",
    flag("--backbone"),
    option("--top", type=int, metavar="N"),
    option("--rank-by", type=click.Choice(RANKINGS)),
    option("--min-weight", type=float, metavar="W"),
    option("--min-lift", type=float, metavar="L"),
    option("--max-q", type=float, metavar="Q"),
    option("--min-replication", type=float, metavar="R"),
    option("--underwood", type=float, metavar="T"),
    flag("--one-way"),
    option("--min-count", type=int, metavar="N"),
    flag("--self-loops"),
    flag("--negative"),
)
DRAWING = under(
    "Drawing",
    option("--communities", type=click.Choice(COMMUNITIES)),
    option("--resolution", type=float, metavar="R"),
    option("--inflation", type=float, metavar="I"),
    option("--positions-from", type=FILE, metavar="FILE"),
    flag("--no-positions", help="Do not lay the graph out."),
    flag("--no-documents", help="Leave document names out of the HTML page."),
)
PICTURES = under(
    "Figure and page",
    option("--title", metavar="TEXT"),
    option("--width", metavar="LENGTH"),
    option("--dpi", type=int, metavar="N"),
    flag("--greyscale"),
    flag("--no-legend", help="x"),
    *PASSAGES,
)
EVIDENCE = under(
    "Evidence",
    flag("--significance"),
    option("--contrast", metavar="COLUMN=A,B"),
    option("--against", multiple=True, type=FILE, metavar="RUN"),
    option("--match", type=float, metavar="T"),
    option("--split-by", metavar="COLUMN[:WIDTH]"),
    option("--within", metavar="COLUMN[:WIDTH]"),
    option("--bootstrap", type=int, metavar="N"),
    option("--resample-by", metavar="COLUMN"),
    option("--seed", type=int, metavar="N"),
)
