"""`browsegraph simulate`"""

from collections.abc import Iterator
from typing import Any

import click

import browsegraph
from browsegraph.cli import options as shared
from browsegraph.cli.command import command, option, under
from browsegraph.cli.printing import print_report, titled
from browsegraph.core.errors import notice
from browsegraph.tasks.report import Report

SIMULATION = under(
    "Simulation",
    option("--steps", type=int, metavar="N", help="Steps to take.  [default: 1000000]"),
    shared.SEED,
    shared.TABLE_FORMAT,
)


@command(SIMULATION, shared.NAMES, shared.DOCUMENTS, shared.WEIGHTS, shared.READING, shared.RUNNING)
@shared.INPUTS
def simulate(inputs: tuple[str, ...], format: str, **options: Any) -> None:
    """Browse at random, and check the formula against what happens. Exits 1 if they disagree.

    \b
    Example:
      browsegraph simulate doc-topics.txt --steps 1000000
    """
    report = browsegraph.simulate(inputs, **options)
    print_report(report, format, _as_text)
    if format != "text":
        notice(f"Largest gap {report.summary['largest_gap']:.4g}. {_verdict(report)}")
    if not report.summary["agrees"]:
        click.get_current_context().exit(1)


def _as_text(report: Report) -> Iterator[str]:
    facts = report.summary
    yield "{steps:,} steps visited {topics_visited:,} of {topics:,} topics.".format(**facts)
    for title, key in (
        (f"Largest gap, {facts['largest_gap']:.4g}", "largest_gap_pair"),
        ("Least likely gap", "least_likely_pair"),
    ):
        pair = facts[key]
        source, target = (titled(pair[end], pair[f"{end}_label"]) for end in ("source", "target"))
        yield (
            f"{title}: {source} -> {target}, observed {pair['observed']:.4g} against "
            f"{pair['expected']:.4g} computed, in {pair['visits']:,} visits."
        )
    yield _verdict(report)


def _verdict(report: Report) -> str:
    p = f"(p = {report.summary['p_value']:.2g}, allowing for the number of pairs)"
    if report.summary["agrees"]:
        return f"The simulation agrees with the formula: every gap is within sampling error {p}."
    return f"The simulation DISAGREES with the formula: a gap is beyond sampling error {p}."
