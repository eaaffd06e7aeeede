"""`browsegraph explain`"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import browsegraph
from browsegraph.cli import options as shared
from browsegraph.cli.command import command, option, under
from browsegraph.cli.printing import aligned, print_report, titled
from browsegraph.tasks.report import Report, columns_of

OUTPUT = under(
    "Output",
    option("-n", type=int, metavar="N", help="How many documents.  [default: 10]"),
    option("--within", metavar="COLUMN[:WIDTH]", help="For two topics, also give lift_within."),
    shared.TABLE_FORMAT,
)


@command(OUTPUT, shared.NAMES, shared.DOCUMENTS, shared.WEIGHTS, shared.READING, shared.RUNNING)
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
    print_report(browsegraph.explain(shards, *topics, **options), format, _as_text)


def _as_text(report: Report) -> Iterator[str]:
    facts = report.summary
    names = [titled(topic["id"], topic["label"]) for topic in facts["topics"]]
    for name, topic in zip(names, facts["topics"], strict=True):
        yield f"Topic {name}: {topic['prevalence']:.2%} of the corpus"
    if "stay" in facts:
        yield f"Chance of staying on it: {facts['stay']:.4g}"
        for title, key in (("Readers go on to", "ways_out"), ("Readers come from", "ways_in")):
            yield ""
            rows = [
                (titled(way["id"], way["label"]), way["weight"], way["lift"]) for way in facts[key]
            ]
            yield from aligned([title, "chance", "lift"], rows)
    if "lift" in facts:
        yield ""
        yield f"{names[0]} -> {names[1]}: {facts['weight']:.4g}"
        yield f"{names[1]} -> {names[0]}: {facts['reverse_weight']:.4g}"
        yield f"Lift: {facts['lift']:.4g} (1 is as often as by chance)"
        if facts.get("lift_within") is not None:
            yield f"Lift within groups: {facts['lift_within']:.4g}"
    yield ""
    columns = columns_of(report)
    if not columns["document"]:
        yield "No document has all of these topics."
        return
    shown = columns | {"share": [f"{share:.2%}" for share in columns["share"]]}
    yield from aligned(list(shown), zip(*shown.values(), strict=True))
