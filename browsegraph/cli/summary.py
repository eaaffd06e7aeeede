"""What `browsegraph build` prints when it has finished."""

from collections import Counter
from collections.abc import Iterator, Sequence

from browsegraph.api.result import Result
from browsegraph.core.errors import counted, listed
from browsegraph.evidence.contrast import Comparison
from browsegraph.evidence.verdict import STABLE
from browsegraph.map import caption
from browsegraph.map.map import PENS
from browsegraph.write.formats import PICTURES, Output


def summary(result: Result, written: Sequence[Output]) -> Iterator[str]:
    """A line on what was written, and then one for each check."""
    settings, whole, groups = result.settings, result.scores[None], result.groups
    kinds = {output.format.kind for output in written}
    made, hint = counted(whole.count, "topic" if settings.noun == "topic" else "node"), ""
    if kinds & {"edge list", "graph"}:
        made += f", {counted(sum(len(own.edges) for own in result.edge_lists(None)), 'edge')}"
        hint = "" if settings.pruning.prunes else " Add --backbone for a readable map."
        if hint and kinds & PICTURES:
            hint = " Pictures show the backbone; --backbone gives the other files the same edges."
    elif kinds & PICTURES:
        drawn = sum(len(result.drawn(group).edges) for group in result.covered(None))
        made += f", {counted(drawn, 'edge')}"
        made += "" if settings.pruning.prunes else " as with --backbone"
    read = counted(whole.documents, "document")
    read += f" in {counted(len(groups), 'group')}" if groups else ""
    files = [output.name for output in written if output.name != "-"]
    wrote = f"; wrote {listed(files, 6)}" if files else ""
    yield f"{read}: {made} ({settings.measuring.measure}){wrote}.{result.column_note}{hint}"
    checks, nodes = result.checks[None], result.nodes(None)
    if checks.untested and kinds != {"matrix"}:
        yield f"Not tested against chance: {checks.untested}."
    elif not checks.untested:
        yield checks.counted
        yield from _verdicts(result)
    if (recurrence := nodes.findings.get("recurrence")) is not None:
        unstable = int((recurrence < STABLE).sum())
        yield f"{counted(unstable, 'topic')} recur in under half of the other runs."
    if checks.comparison:
        yield from _differences(result, checks.comparison)


def _differences(result: Result, comparison: Comparison) -> Iterator[str]:
    nodes = result.nodes(None)
    headline = caption.headline(result.settings, result.drawn(None))
    yield " ".join(filter(None, [f"{headline}.", comparison.counted, comparison.advice]))
    for text in caption.differing_topics(nodes).values():
        yield f"  {caption.capital(text)}."
    if not nodes.differs.any():
        first, second = nodes.findings["prevalence_a"], nodes.findings["prevalence_b"]
        yield "  The largest gaps, which could be chance:"
        for node in caption.largest_gaps(nodes, 3).tolist():
            name = caption.topic_name(nodes, node)
            yield f"    {name} ({first[node]:.1%} against {second[node]:.1%})"
            if comparison.too_few:
                yield from (f"      {line}" for line in caption.each_source(nodes, node))
    if comparison.unchecked:
        yield comparison.unchecked


def _verdicts(result: Result) -> Iterator[str]:
    verdicts = [own for group in result.covered(None) for own in result.drawn(group).verdicts]
    pruning, order = result.settings.pruning, list(reversed(PENS))
    if verdicts:
        whose = "map" if pruning.prunes else "backbone"
        yield f"Of the {whose}'s {counted(len(verdicts), 'edge')}:"
        tally = Counter((order.index(own.look), own.words) for own in verdicts).most_common()
        for (_, words), count in sorted(tally, key=lambda own: own[0][0]):
            yield f"{count:>7,}  {words}"
        if hardly_there := result.checks[None].hardly_there:
            yield caption.about_hardly_there(hardly_there)
    elif pruning.max_q:
        yield "No edge can be told from chance."
    if pruning.negative and pruning.max_q:
        yield "Negative edges are not tested, so --max-q keeps none."
