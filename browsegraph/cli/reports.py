"""The commands that print one report."""

import json
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import click

import browsegraph
from browsegraph.api.compare import WAYS, CompareKeywords
from browsegraph.api.explain import ExplainKeywords
from browsegraph.api.inspect import InspectKeywords
from browsegraph.api.recommend import RecommendKeywords, as_lists, pages
from browsegraph.api.simulate import SimulateKeywords
from browsegraph.cli import options as shared
from browsegraph.cli.options import DROP, MERGE, PASSAGES, command, flag, option, under
from browsegraph.core.errors import notice
from browsegraph.write.files import write_all
from browsegraph.write.reports import Report, columns_of, verdict
from browsegraph.write.tables import table_lines, write_parts

# --- `browsegraph inspect`, `explain` and `simulate`: the commands that print one report.


@command(
    InspectKeywords,
    under("Output", shared.TABLE_FORMAT),
    under("Choosing topics", DROP, MERGE),
    shared.INPUT,
    everyday="keys labels id_column topic_columns transpose format",
)
@shared.INPUTS
def inspect(inputs: tuple[str, ...], format: str, **options: Any) -> None:
    """Show how the input is read, and its topics by prevalence.

    \b
    Example:
      browsegraph inspect doc-topics.txt --keys topic-keys.txt
    """
    print_report(browsegraph.inspect(inputs, **options), format)


EXPLANATION = under(
    "Output",
    option("-n", type=int, metavar="N", help="How many documents.  [default: 10]"),
    option("--within", metavar="COLUMN[:WIDTH]"),
    option("--resample-by", metavar="COLUMN"),
    shared.TABLE_FORMAT,
)


@command(
    ExplainKeywords,
    EXPLANATION,
    under("Choosing topics", DROP, MERGE),
    PASSAGES,
    shared.INPUT,
    everyday="n keys labels texts show metadata where within format",
)
@click.argument("source", metavar="INPUT", type=shared.FILE)
@click.argument("topics", metavar="TOPIC...", nargs=-1, required=True)
def explain(source: str, topics: tuple[str, ...], format: str, **options: Any) -> None:
    """Show the documents behind a topic, an edge or a set of topics, named by id or label.

    \b
    Example:
      browsegraph explain doc-topics.txt 8 38 --labels labels.csv
    """
    # Further shards may follow the input: files with its extension.
    shards, suffix = [source], Path(source).suffix
    while len(topics) > 1 and suffix and topics[0].endswith(suffix) and Path(topics[0]).is_file():
        shards, topics = [*shards, topics[0]], topics[1:]
    print_report(browsegraph.explain(shards, *topics, **options), format)


SIMULATION = under(
    "Simulation",
    option("--steps", type=int, metavar="N", help="Steps to take.  [default: 1000000]"),
    option("--seed", type=int, metavar="N", help="Seed for the draws.  [default: 0]"),
    shared.TABLE_FORMAT,
)


@command(
    SimulateKeywords,
    SIMULATION,
    under("Choosing topics", MERGE),
    shared.INPUT,
    everyday="steps seed keys labels format",
)
@shared.INPUTS
def simulate(inputs: tuple[str, ...], format: str, **options: Any) -> None:
    """Browse at random, and check the formula against what happens. Exits 1 if they disagree.

    \b
    Example:
      browsegraph simulate doc-topics.txt --steps 1000000
    """
    report = browsegraph.simulate(inputs, **options)
    print_report(report, format)
    if format != "text":
        notice(f"Largest gap {report.summary['largest_gap']:.4g}. {verdict(report.summary)}")
    if not report.summary["agrees"]:
        click.get_current_context().exit(1)


def print_report(report: Report, format: str) -> None:
    if format == "text":
        click.echo(report)
        return
    if format == "csv":
        columns = columns_of(report)
        data = table_lines(list(columns), zip(*columns.values(), strict=True))
    else:
        data = (json.dumps(report.to_dict(), ensure_ascii=False, indent=2) + "\n").encode(
            errors="replace"
        )

    def write(stream: Any) -> None:
        stream.write(data)

    write_all([("-", write)])


# --- `browsegraph compare`


MATCHING = under(
    "Matching",
    option("--by", type=click.Choice(list(WAYS))),
    option("--match", type=float, metavar="T"),
    option("--write-labels", type=shared.FILE, metavar="FILE"),
    shared.TABLE_FORMAT,
    DROP,
    MERGE,
)
KEYS = under(
    "Naming topics",
    option(
        "--keys",
        multiple=True,
        type=shared.FILE,
        metavar="FILE",
        help="Topic keys: the first run's, or once for each run.",
    ),
)


@command(
    CompareKeywords,
    MATCHING,
    KEYS,
    [each for each in shared.INPUT if each.name != "keys"],
    everyday="keys labels by match write_labels format",
)
@click.argument("first", type=shared.FILE)
@click.argument("others", metavar="OTHER...", nargs=-1, required=True, type=shared.FILE)
def compare(first: str, others: tuple[str, ...], format: str, **options: Any) -> None:
    """Say what became of one training run's topics in others.

    \b
    Example:
      browsegraph compare doc-topics.txt seed2.txt seed3.txt --keys topic-keys.txt
    """
    print_report(browsegraph.compare(first, *others, **options), format)


# --- `browsegraph recommend`


QUESTION = under(
    "What to do (choose one)",
    option("--item", multiple=True, metavar="X"),
    option("--user", multiple=True, metavar="U"),
    flag("--all-users"),
    flag("--evaluate"),
)
SCORING = under(
    "Scoring",
    option("--popularity-penalty", type=float, metavar="B"),
    option("--neighbours", type=int, metavar="K"),
    option("--min-count", type=int, metavar="N"),
    option("--presence", type=float, metavar="T"),
    DROP,
    MERGE,
)
EVALUATION = under(
    "Evaluation",
    option("--holdout", type=float, metavar="SHARE"),
    option("--seed", type=int, metavar="N"),
)
OUTPUT = under("Output", option("-n", type=int, metavar="N"), shared.TABLE_FORMAT)


@command(
    RecommendKeywords,
    QUESTION,
    SCORING,
    EVALUATION,
    OUTPUT,
    shared.INPUT,
    everyday="item user all_users evaluate n columns labels format",
)
@shared.INPUTS
def recommend(inputs: tuple[str, ...], format: str, **options: Any) -> None:
    """Suggest what to read next. Users are the documents, and items are the topics.

    \b
    Example:
      browsegraph recommend ratings.csv --columns user,item,rating --item 0451524934
    """
    if options.get("all_users"):
        _print_batch(inputs, format, options)
    else:
        print_report(browsegraph.recommend(inputs, **options), format)


def _print_batch(inputs: tuple[str, ...], format: str, options: dict[str, Any]) -> None:
    """A block of users at a time, since millions of rows would not fit in memory as text."""
    with closing(pages(inputs, options)) as reports:
        first = next(reports)  # whatever is wrong with the input shows before any output
        if format == "csv":
            parts: Iterator[Any] = map(columns_of, chain([first], reports))
            write_all([("-", partial(write_parts, next(parts), parts))])
            return
        filled = (as_lists(own) for own in chain([first], reports) if len(columns_of(own)["rank"]))
        if format == "text":
            click.echo(next(filled, as_lists(first)))
            for report in filled:
                click.echo(f"\n{report}")
            return

        def write(stream: IO[bytes]) -> None:
            stream.writelines(text.encode(errors="replace") for text in _json(first, filled))

        write_all([("-", write)])


def _json(first: Report, reports: Iterable[Report]) -> Iterator[str]:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    facts = "".join(f"  {encode(name)}: {encode(fact)},\n" for name, fact in first.summary.items())
    yield f'{{\n{facts}  "recommendations": ['
    for number, report in enumerate(reports):
        rows = map(encode, report.to_dict()["recommendations"])
        yield ("," if number else "") + "\n    " + ",\n    ".join(rows)
    yield "\n  ]\n}\n"
