"""`browsegraph recommend`"""

import json
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cache
from itertools import chain
from typing import IO, Any

import click

import browsegraph
from browsegraph.cli import options as shared
from browsegraph.cli.command import command, flag, option, under
from browsegraph.cli.printing import aligned, print_report, printable
from browsegraph.core.errors import counted
from browsegraph.tasks.report import Report, columns_of
from browsegraph.write.atomic import write_all
from browsegraph.write.cells import text_cell

ASKING = under(
    "What to do (choose one)",
    option(
        "--item",
        multiple=True,
        metavar="X",
        help="What the users of this item go on to; by id or label. Repeat for a set of items.",
    ),
    option("--user", multiple=True, metavar="U", help="Unseen items for this user. Repeatable."),
    flag("--all-users", help="Unseen items for every user."),
    flag("--evaluate", help="Hide some of each user's items, and see how many are recommended."),
)
SCORING = under(
    "Scoring",
    option(
        "--popularity-penalty",
        type=float,
        metavar="B",
        help="Divide by prevalence^B: 0 is plain browsing, 1 is lift.  [default: 0.5]",
    ),
    option(
        "--neighbours",
        type=int,
        metavar="K",
        help="Use each known item's K best edges.  [default: 200, or -n if larger]",
    ),
    option("--min-count", type=int, metavar="N", help="Drop items that fewer than N users have."),
    option("--presence", type=float, metavar="T", help="Count only values above T as seen."),
)
EVALUATION = under(
    "Evaluation",
    option(
        "--holdout",
        type=float,
        metavar="SHARE",
        help="The share of each user's items to hide.  [default: 0.2]",
    ),
    shared.SEED,
)
OUTPUT = under(
    "Output",
    option("-n", type=int, metavar="N", help="How many items to recommend.  [default: 10]"),
    shared.TABLE_FORMAT,
)


@command(
    ASKING,
    SCORING,
    EVALUATION,
    OUTPUT,
    shared.NAMES,
    shared.DOCUMENTS,
    shared.WEIGHTS,
    shared.READING,
    shared.RUNNING,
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
        as_text = _evaluation if options.get("evaluate") else _table
        print_report(browsegraph.recommend(inputs, **options), format, as_text)


def _table(report: Report) -> list[str]:
    columns = columns_of(report)
    return aligned(list(columns), zip(*columns.values(), strict=True))


def _evaluation(report: Report) -> Iterator[str]:
    facts = report.summary
    yield (
        f"Held out {counted(facts['held_out'], 'item')} of {counted(facts['users'], 'user')}, "
        f"with seed {facts['seed']}."
    )
    yield ""
    header = ["method", *(f"{name}@{facts['n']}" for name in ("precision", "recall", "nDCG"))]
    yield from aligned(header, zip(*columns_of(report).values(), strict=True))


def _print_batch(inputs: tuple[str, ...], format: str, options: dict[str, Any]) -> None:
    """A block of users at a time, since millions of rows would not fit in memory as text."""
    from browsegraph.tasks.recommend import pages

    with closing(pages(inputs, options)) as reports:
        first = next(reports)  # whatever is wrong with the input shows before any output
        filled = (report for report in chain([first], reports) if columns_of(report)["rank"])
        if format == "text":
            click.echo("\n".join(map(printable, _table(next(filled, first)))))
            for report in filled:
                click.echo("\n".join(["", *map(printable, _table(report))]))
            return
        texts = (_csv if format == "csv" else _json)(first, filled)

        def write(stream: IO[bytes]) -> None:
            stream.writelines(text.encode(errors="replace") for text in texts)

        write_all([("-", write)])


def _csv(first: Report, reports: Iterable[Report]) -> Iterator[str]:
    yield ",".join(columns_of(first)) + "\n"
    as_cell = cache(text_cell)  # the same few items fill most rows
    for report in reports:
        cells = [
            map(as_cell if isinstance(column[0], str) else repr, column)
            for column in columns_of(report).values()
        ]
        yield "\n".join(map(",".join, zip(*cells, strict=True))) + "\n"


def _json(first: Report, reports: Iterable[Report]) -> Iterator[str]:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    facts = "".join(f"  {encode(name)}: {encode(fact)},\n" for name, fact in first.summary.items())
    yield f'{{\n{facts}  "recommendations": ['
    for number, report in enumerate(reports):
        rows = map(encode, report.to_dict()["recommendations"])
        yield ("," if number else "") + "\n    " + ",\n    ".join(rows)
    yield "\n  ]\n}\n"
