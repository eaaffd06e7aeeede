"""What `browsegraph build` prints: what was read, written and found, and the one next step."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from browsegraph.api.result import Result
from browsegraph.core.shell import for_bash
from browsegraph.core.text import counted, listed
from browsegraph.edges import Network
from browsegraph.evidence.verdict import STABLE, meanings
from browsegraph.map import caption, trends
from browsegraph.write.formats import PICTURES, Kind, Output

NAMED = 3  # topics in a line


def summary(result: Result, written: Sequence[Output]) -> Iterator[str]:
    kinds = {output.format.kind for output in written}
    settings = result.settings
    read = _read(result)
    wrote = _wrote(result, written, kinds)
    asks_more = settings.asks_for_test or settings.evidence.contrast or settings.against
    if kinds <= {"edge list", "matrix"} and not asks_more:
        yield f"{read} {wrote}"
        return

    checks = result.checks[None]
    yield read
    yield wrote
    if not checks.untested:
        yield checks.counted
        yield from _found(result)
    elif kinds - {"edge list"}:
        yield f"Not tested against chance: {checks.untested}."
    if settings.against:
        yield _other_runs(result)
    if checks.comparison:
        yield from _differences(result)
    if step := _next_step(result, kinds):
        yield f"Next: {step}"


def _read(result: Result) -> str:
    settings = result.settings
    record = result.record
    documents = settings.nouns.fit(counted(record.documents, "document"))
    text = f"Read {documents} and {settings.nouns.fit(counted(record.topics, 'topic'))}"
    used = result.scores[None].documents
    if used < record.documents:
        text += settings.nouns.say(", and kept {used:,} of the documents", used=used)
    if result.groups:
        text += f", in {counted(len(result.groups), 'group')}"
    return f"{text}.{result.column_note}"


def _wrote(result: Result, written: Sequence[Output], kinds: set[Kind]) -> str:
    files = listed((output.name for output in written if output.name != "-"), 6)
    if not kinds & {"edge list", "graph"}:
        return f"Wrote {files or 'the result'}."
    settings = result.settings
    networks = result.edge_lists(None)
    # Counting sorts, which for millions of edges is far quicker than np.unique by itself.
    pairs = sum(len(np.unique_counts(network.edges.pair_keys()).counts) for network in networks)
    content = counted(pairs, "pair")
    edges = sum(len(network.edges) for network in networks)
    if edges > pairs:
        content += f" ({edges:,} edges, since each direction has its own)"
    if settings.measuring.measure != "browsing":
        content += f" by {settings.measure.title}"
    if settings.pruning.prunes:
        return f"Wrote {files}, with {content}." if files else f"Wrote {content}."
    if pairs > 1:
        content = f"all {content}"
    text = f"Wrote {files}, with {content}." if files else f"Wrote {content}."
    if kinds & PICTURES:
        return f"{text} Pictures show only the strongest; --backbone does so in every file."
    return text + settings.say(" Add --backbone to keep each topic's three strongest.")


def _found(result: Result) -> Iterator[str]:
    settings = result.settings
    drawn = [result.drawn(group) for group in result.covered(None)]
    verdicts = [verdict for network in drawn for verdict in caption.line_verdicts(network)]
    if not verdicts:
        yield "No pair can be told from chance." if settings.pruning.max_q else "The map is empty."
    else:
        maps = f"The {len(drawn):,} maps have" if result.groups else "The map has"
        links = caption.chosen_links(settings, settings.map_rule).replace(", by lift", "")
        yield f"{maps} {counted(len(verdicts), 'pair')}, which are {links}:"
        for meaning in meanings(verdicts).values():
            yield f"{meaning.count:>7,}  {meaning.text}"
        if strongest := "" if result.groups else _strongest(result, drawn[0].pairs()):
            yield strongest
    if hardly_there := result.checks[None].hardly_there:
        yield caption.about_hardly_there(settings, hardly_there)
    if settings.pruning.negative and settings.pruning.max_q:
        yield "Negative edges are not tested, so --max-q keeps none."


def _strongest(result: Result, pairs: Network) -> str:
    passed = pairs.edges.take(np.array([verdict.passed for verdict in pairs.verdicts], bool))
    if not len(passed):
        return ""
    column = "lift" if "lift" in passed.columns else "weight"
    best = int(passed.columns[column].argmax())
    value = passed.columns[column][best]
    ends = (passed.source[best], passed.target[best])
    one, other = (caption.quoted_name(pairs, end, marks='""') for end in ends)  # for any terminal
    figure = f"{result.settings.measure.title} {value:.2g}"
    if column == "lift":
        figure = f"a reader of one meets the other {value:.1f} times as often as the average reader"
    return f"The strongest that passed is {one} with {other}: {figure}."


def _other_runs(result: Result) -> str:
    nodes = result.nodes(None)
    recurs = int((nodes.findings["recurrence"] >= STABLE).sum())
    topics = result.settings.counted(len(nodes.ids), "topic")
    if nodes.checks.runs == 1:
        return f"{recurs:,} of the {topics} appear again in the other training run."
    runs = counted(nodes.checks.runs, "other training run")
    return f"{recurs:,} of the {topics} appear again in at least half of the {runs}."


def _differences(result: Result) -> Iterator[str]:
    nodes = result.nodes(None)
    comparison = nodes.checks.comparison
    prevalences = nodes.prevalences
    assert comparison and prevalences
    yield f"{caption.differences(result.settings, result.drawn(None))}."
    if not nodes.checks.sides:
        for node in trends.by_variation(prevalences)[:NAMED].tolist():
            if prevalences.varies[node]:
                name = caption.topic_name(nodes, node, opens=True)
                yield f"  {name}: {trends.sentence(prevalences, node)}"
    elif prevalences.varies.any():
        for text in caption.differing_topics(nodes).values():
            yield f"  {caption.capital(text)}."
    else:
        yield "  The largest gaps, which could be chance:"
        for node in caption.largest_gaps(nodes, NAMED).tolist():
            first, second = map(trends.percent, prevalences.share[:, node])
            yield f"    {caption.topic_name(nodes, node)} ({first} against {second})"
            if comparison.too_few:
                yield from (f"      {line}" for line in caption.each_source(nodes, node))
    yield " ".join(filter(None, [comparison.counted, comparison.advice, comparison.unchecked]))


def _next_step(result: Result, kinds: set[Kind]) -> str:
    """The first thing that this run lacks, in the order in which it matters."""
    settings = result.settings
    record = result.record
    is_model = settings.noun == "topic" and settings.nouns.are_usual
    if is_model and record.unnamed_topics:
        if keys := _keys_beside(result):
            return f"the topics have no names. Add --keys {keys}, which lies beside the input."
        return "the topics have no names. Add --keys with the file of their top words."
    if not kinds & PICTURES:
        return "add -o map.html for a page on which to explore the map."
    if not is_model or result.checks[None].untested:
        return ""
    if not (record.has_metadata or "metadata" in settings.flags):
        return "if you have a table of the documents' dates or authors, add it with --metadata."
    if "report" not in kinds:
        return "add -o findings.docx for a report in sentences, with its figure and methods."
    if not settings.evidence.contrast:
        return "add --contrast with a column of your table, to see how topics vary by it."
    groups = result.prevalences
    if groups and groups.times is None and not settings.sides:
        column = settings.evidence.groupings["--contrast"].column
        largest = (groups.labels[group] for group in np.argsort(-groups.documents)[:2])
        flag = for_bash(f"{column}={','.join(largest)}")
        return f"to compare just two groups, and their links too, write --contrast {flag}."
    if not settings.against:
        return "train the model again, and give that result to --against to see what comes back."
    return ""


def _keys_beside(result: Result) -> str:
    """The one file beside the input that is named as MALLET's users name their keys, if any."""
    if not result.inputs or not result.inputs[0].is_file():
        return ""
    found = list(result.inputs[0].parent.glob("*keys*"))
    if len(found) != 1:
        return ""
    return for_bash(
        os.path.relpath(found[0]) if found[0].is_relative_to(Path.cwd()) else str(found[0])
    )
