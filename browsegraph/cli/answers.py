"""The commands that print an answer, and build no graph."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from glob import glob
from itertools import chain
from pathlib import Path
from typing import Any

import click

import browsegraph
from browsegraph.api.recommend import as_lists, pages
from browsegraph.cli.options import FILE, INPUTS, Command, Option, command
from browsegraph.core.errors import notice, refuse_if
from browsegraph.corpus.topics import several
from browsegraph.write.answers import Report, columns_of, rows_of, verdict
from browsegraph.write.files import check_places, is_stream, write_all, write_bytes
from browsegraph.write.tables import table_lines, write_parts

FORMATS = {".txt": "text", ".csv": "csv", ".json": "json"}
_OUTPUT = "A .txt, .csv or .json file.  [default: standard output]"
_FORMAT = "csv and json are for scripts.  [default: text]"


def _report_command(function: Any, everyday: str) -> Callable[[Callable[..., None]], Command]:
    output = Option("-o --output", _OUTPUT, type=FILE, metavar="FILE")
    format = Option("--format", _FORMAT, type=click.Choice(list(FORMATS.values())))
    return command(function, output, format, everyday=f"{everyday} format output")


@dataclass(frozen=True)
class Printer:
    """Where a report goes. PowerShell's > would spoil its text, so a file is written from here."""

    name: str
    format: str

    @staticmethod
    def of(inputs: Sequence[str], options: dict[str, Any]) -> "Printer":
        """Take -o and --format out of the options, and check the place before anything is read."""
        name = options.pop("output", "-")
        implied = FORMATS.get(Path(name).suffix.lower(), "text" if is_stream(name) else "")
        format = options.pop("format", implied)
        refuse_if(
            not format,
            f"Cannot tell the format of {name}. End it in {', '.join(FORMATS)}, or add --format.",
        )
        params = click.get_current_context().command.params
        names = list(inputs)
        for param in params:
            if param.type is FILE:
                names += several(options.get(param.name or "", ()))
        files = [*names, *(match for pattern in names for match in glob(pattern))]  # noqa: PTH207
        check_places([name], [Path(file).absolute() for file in files])
        return Printer(name, format)

    def print(self, report: Report) -> None:
        if self.format == "csv":
            columns = columns_of(report)
            write_bytes(self.name, [table_lines(list(columns), rows_of(columns))])
        elif self.format == "json":
            self.write([json.dumps(report.to_dict(), ensure_ascii=False, indent=2), "\n"])
        else:
            self.write([f"{report}\n"])

    def write(self, texts: Iterable[str]) -> None:
        if self == Printer("-", "text"):  # a terminal keeps its encoding
            for text in texts:
                click.echo(text, nl=False)
        else:
            write_bytes(self.name, (text.encode(errors="replace") for text in texts))


@_report_command(browsegraph.inspect, "keys labels id_column topic_columns transpose")
@INPUTS
def inspect(inputs: tuple[str, ...], **options: Any) -> None:
    """Show how the input is read, and each topic's size and words.

    \b
    Example:
      browsegraph inspect doc-topics.txt --keys topic-keys.txt
    """
    printer = Printer.of(inputs, options)
    printer.print(browsegraph.inspect(inputs, **options))


@_report_command(browsegraph.explain, "n keys labels texts show metadata within")
@click.argument("source", metavar="INPUT", type=FILE)
@click.argument("topics", metavar="TOPIC...", nargs=-1, required=True)
def explain(source: str, topics: tuple[str, ...], **options: Any) -> None:
    """Show the documents behind topics, named by id or label. Of two, judge their link.

    \b
    Example:
      browsegraph explain doc-topics.txt 8 38 --labels labels.csv
    """
    # Further shards may follow the input: files with its extension.
    shards = [source]
    suffix = Path(source).suffix
    while len(topics) > 1 and suffix and topics[0].endswith(suffix) and Path(topics[0]).is_file():
        shards.append(topics[0])
        topics = topics[1:]
    printer = Printer.of(shards, options)
    for name in ("within", "resample_by", "against", "contrast"):
        refuse_if(
            name in options and printer.format == "csv",
            f"--{name.replace('_', '-')} bears on the verdict, and CSV has only the documents. Use "
            "text or JSON.",
        )
    printer.print(browsegraph.explain(shards, *topics, **options))


@_report_command(browsegraph.simulate, "steps seed keys labels")
@INPUTS
def simulate(inputs: tuple[str, ...], **options: Any) -> None:
    """Browse at random, and check the formula against what happens. Exits 1 if they disagree.

    \b
    Example:
      browsegraph simulate doc-topics.txt --steps 1000000
    """
    printer = Printer.of(inputs, options)
    report = browsegraph.simulate(inputs, **options)
    printer.print(report)
    if printer != Printer("-", "text"):
        notice(f"Largest gap {report.summary['largest_gap']:.4g}. {verdict(report.summary)}")
    if not report.summary["agrees"]:
        click.get_current_context().exit(1)


@_report_command(browsegraph.compare, "keys labels by match write_labels")
@click.argument("first", type=FILE)
@click.argument("others", metavar="OTHER...", nargs=-1, required=True, type=FILE)
def compare(first: str, others: tuple[str, ...], **options: Any) -> None:
    """Say what became of one training run's topics in others.

    \b
    Example:
      browsegraph compare doc-topics.txt seed2.txt seed3.txt --keys topic-keys.txt
    """
    printer = Printer.of([first, *others], options)
    printer.print(browsegraph.compare(first, *others, **options))


@_report_command(browsegraph.recommend, "item user all_users evaluate n columns labels")
@INPUTS
def recommend(inputs: tuple[str, ...], **options: Any) -> None:
    """Suggest what to read next. Users are the documents, and items are the topics.

    \b
    Example:
      browsegraph recommend ratings.csv --columns user,item,rating --item 0451524934
    """
    printer = Printer.of(inputs, options)
    if options.get("all_users"):
        _print_batch(inputs, printer, options)
    else:
        printer.print(browsegraph.recommend(inputs, **options))


def _print_batch(inputs: tuple[str, ...], printer: Printer, options: dict[str, Any]) -> None:
    """A block of users at a time, since millions of rows would not fit in memory as text."""
    with closing(pages(inputs, options)) as reports:
        first = next(reports)  # whatever is wrong with the input shows before any output
        filled = (
            as_lists(part) for part in chain([first], reports) if len(columns_of(part)["rank"])
        )
        if printer.format == "csv":
            parts: Iterator[Any] = map(columns_of, chain([first], reports))
            write_all([(printer.name, partial(write_parts, next(parts), parts))])
        elif printer.format == "text":
            opening = f"{next(filled, as_lists(first))}\n"
            printer.write(chain([opening], (f"\n{part}\n" for part in filled)))
        else:
            printer.write(_json(first, filled))


def _json(first: Report, reports: Iterable[Report]) -> Iterator[str]:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    facts = "".join(f"  {encode(name)}: {encode(fact)},\n" for name, fact in first.summary.items())
    yield f'{{\n{facts}  "recommendations": ['
    for number, report in enumerate(reports):
        rows = map(encode, report.to_dict()["recommendations"])
        yield ("," if number else "") + "\n    " + ",\n    ".join(rows)
    yield "\n  ]\n}\n"
