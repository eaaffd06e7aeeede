"""The report for an article, in the order in which it is read.

`findings.py` and `methods.py` have its sentences. `markdown.py` and `word.py` write it out.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from browsegraph.core.document_names import short_paths
from browsegraph.core.options import WITHHELD
from browsegraph.core.shell import commands
from browsegraph.edges import Network
from browsegraph.evidence.documents import BY_NAMES, Behind, Finder, Nodes
from browsegraph.evidence.options import Group
from browsegraph.evidence.verdict import SIDES
from browsegraph.intervals import with_uncertainty
from browsegraph.map import caption, trends
from browsegraph.map.map import Map
from browsegraph.measures.scores import Scores, rounded, values_at
from browsegraph.write.report.findings import Findings, Pair
from browsegraph.write.report.methods import REFERENCES, methods
from browsegraph.write.report.parts import (
    Command,
    Figure,
    Part,
    Table,
    Text,
    heading,
    number,
    paragraph,
    percent,
)

LEADING_PAIRS, QUOTED_PAIRS, TOP_WORDS, MOST_TOPICS = 10, 5, 8, 300


def report_of(
    map_: Map, group: Group, scores: Scores, finder: Finder | None, command: Sequence[str]
) -> list[Part]:
    """`command` has the words of the command line that makes this report."""
    settings = map_.settings
    network = map_.networks[group]
    if settings.noun != "topic":  # what lies behind documents is topics, and no source of a link
        finder = None
    pairs = _pairs(map_, network, scores, finder)
    findings = Findings(map_, network, pairs)
    table_numbers = count(1)

    def titled(about: str, table: Table) -> list[Part]:
        return [Text("caption", ["", f"Table {next(table_numbers)}.", f" {about}"]), table]

    parts: list[Part] = [Text("title", [_title(map_, network)]), heading("What was found")]
    parts += map(paragraph, findings.paragraphs())
    parts += _figures(map_, network)
    if network.checks.sides:
        parts += titled(*_differing_topics(map_, network))
    parts += titled(*_topics(map_, network))
    if pairs:
        about, table = _table_of_pairs(map_, network, pairs[:LEADING_PAIRS])
        which = "The leading pairs" if pairs[LEADING_PAIRS:] else "The pairs on the map"
        order = "the surest first and among those the strongest"
        if network.checks.untested:
            order = "the strongest first"
        parts += titled(f"{which}, {order}. {about}".rstrip(), table)
    if finder and (quotations := list(_quotations(findings, finder))):
        parts += [heading("Passages behind the leading pairs"), *quotations]
        if network.names.words:
            parts.append(paragraph("The italics are ours, and mark the two topics' top words."))

    paragraphs = methods(map_, network, scores)
    parts += [heading("Methods"), *map(paragraph, paragraphs)]
    if notes := dict.fromkeys([*map_.notices, *network.checks.caveats, *network.caveats]):
        parts.append(Text("text", ["", "Notes on this run.", f" {' '.join(notes)}"]))
    parts += _command(command)
    cited = [entry for name, entry in REFERENCES.items() if f"({name})" in " ".join(paragraphs)]
    if cited:
        parts += [heading("References"), *(Text("text", entry) for entry in cited)]
    if pairs[LEADING_PAIRS:]:
        _, table = _table_of_pairs(map_, network, pairs)
        about = f"All {len(pairs):,} pairs on the map. The columns are as for the leading pairs."
        parts += [heading("Appendix: all pairs"), *titled(about, table)]
    return parts


def _title(map_: Map, network: Network) -> str:
    settings = map_.settings
    title = f"A map of {settings.counted(len(network.ids), 'topic')}"
    if settings.sides:
        title = " against ".join(settings.sides)
    elif network.prevalences:
        title = f"{settings.counted(len(network.ids), 'topic')} by {network.prevalences.by}"
    group = caption.group_title(settings, network.group)
    return ", ".join(filter(None, [settings.picture.title or title, group]))


def _ids_of(network: Network, one: int, other: int) -> Nodes:
    return network.ids[min(one, other)], network.ids[max(one, other)]


def _pairs(map_: Map, network: Network, scores: Scores, finder: Finder | None) -> list[Pair]:
    settings = map_.settings
    edges = network.pairs().edges
    values = values_at(scores, edges.source, edges.target)
    back = values_at(scores, edges.target, edges.source)
    edges = with_uncertainty(edges, scores, settings.map_rule)
    ends = list(zip(edges.source.tolist(), edges.target.tolist(), strict=True))
    if finder:
        finder.search(_ids_of(network, *pair) for pair in ends)

    pairs = []
    verdicts = replace(network, edges=edges).verdicts
    for place, ((source, target), verdict) in enumerate(zip(ends, verdicts, strict=True)):
        columns = {name: float(cells[place]) for name, cells in edges.columns.items()}
        ids = _ids_of(network, source, target)
        pair = Pair(
            source=source,
            target=target,
            value=float(values[place]),
            back=float(back[place]),
            strength=abs(float(rounded(np.array(columns[settings.ranking])))),
            columns=columns,
            verdict=verdict,
            behind=finder.behind(ids, network.group) if finder else Behind(),
        )
        if settings.measure.directed and pair.back > pair.value:
            pair = replace(pair, source=target, target=source, value=pair.back, back=pair.value)
        pairs.append(pair)
    surest_first = list(reversed(map_.pens))

    def sureness(pair: Pair) -> tuple[int, int, bool, float]:
        verdict = pair.verdict
        is_chance_in_doubt = verdict.facts.chance != "more"
        return (
            surest_first.index(verdict.look),
            len(verdict.doubts),
            is_chance_in_doubt,
            -pair.strength,
        )

    return sorted(pairs, key=sureness)


# --- The figures.


def _figures(map_: Map, network: Network) -> Iterator[Part]:
    settings = map_.settings
    topics = settings.counted(len(network.ids), "topic")
    description = f"A map of {topics}, drawn as circles that are joined by lines."
    yield Figure.of(map_, description, shows_groups=False)
    yield Text("caption", ["", "Figure 1.", f" {' '.join(_about_map(map_, network))}"])
    if network.prevalences:
        from browsegraph.write.figure.groups import notes_of

        description = settings.say(
            "Each topic's share of the text, by {by}.", by=network.prevalences.by
        )
        figure = Figure.of(map_, description, shows_groups=True)
        yield figure
        yield Text("caption", ["", "Figure 2.", f" {' '.join(notes_of(figure.map))}"])


def _about_map(map_: Map, network: Network) -> Iterator[str]:
    """The caption is complete without the legend, but for which cluster has which colour."""
    settings = map_.settings
    is_grey = settings.picture.greyscale
    yield from map_.selection
    if network.prevalence is None or settings.noun != "topic":
        yield settings.say("Each circle is a topic.")
    else:
        yield settings.say("Each circle is a topic, and its area shows its share of the text.")
    if settings.sides and network.differs.any():
        looks = ("Dark circles", "Grey squares") if is_grey else ("Blue topics", "Orange topics")
        for side, (look, title) in enumerate(zip(looks, settings.sides, strict=True)):
            if (network.sides == SIDES.index("first") + side).any():
                yield f"{look} are more common in {title}."
    elif map_.community_members():
        yield f"{'Shape and tone show' if is_grey else 'Colour shows'} the cluster."
    if map_.unstable.any():
        yield f"A hollow circle is {caption.UNSTABLE}."
    if map_.focal:
        yield "A ring marks the focus."
    yield caption.chosen_edges(settings, settings.map_rule)
    yield f"A wider line has a higher {caption.strength(settings, settings.ranking)}."
    if settings.ranking != "weight":
        yield caption.about_lift(settings)
    if network.directed:
        yield f"An arrow runs {caption.about_arrows(settings)}."
    yield from (f"{text}." for text in caption.edge_keys(map_, network).values())


# --- The tables. Each function gives its caption too.


def _p(value: float) -> str:
    if np.isnan(value):
        return "–"
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def _differing_topics(map_: Map, network: Network) -> tuple[str, Table]:
    """Those that differ between the two groups, or else those that came nearest."""
    checks = network.checks
    prevalences = network.prevalences
    assert prevalences and checks.comparison
    ranked = caption.largest_gaps(network, len(network.ids))
    differing = ranked[network.differs[ranked]].tolist()
    nodes = differing or caption.largest_gaps(network).tolist()
    say = map_.settings.say
    columns = {say("Topic"): _names(network, nodes)}
    for side, title in enumerate(checks.sides):
        columns[f"In {title}"] = [percent(prevalences.share[side, node]) for node in nodes]
    if checks.comparison.too_few and checks.comparison.members:
        columns["Each source"] = ["; ".join(caption.each_source(network, node)) for node in nodes]
    else:
        columns["p"] = [_p(prevalences.p[node]) for node in nodes]
    columns["Verdict"] = [checks.about_topics(network.sides[node]) for node in nodes]
    about = "The topics that differ" if differing else "The largest gaps, which could be chance"
    about += ", with each topic's share of the text in the two groups."
    if "p" in columns:
        about += " p is how often chance would give so large a gap in any topic; up to 0.05 counts."
    return say(about), Table(columns)


def _names(network: Network, nodes: Iterable[int]) -> list[str]:
    return [caption.topic_name(network, node, opens=True) for node in nodes]


def _topics(map_: Map, network: Network) -> tuple[str, Table]:
    """Cluster by cluster, and in each the most linked first."""
    say = map_.settings.say
    members = map_.community_members()
    cluster_of = {
        node: caption.topic_name(network, nodes[0], opens=True)
        for nodes in members.values()
        for node in nodes
    }
    shares = network.prevalence if map_.settings.noun == "topic" else None
    by_size = range(len(network.ids)) if shares is None else np.argsort(-shares, kind="stable")
    nodes = list(dict.fromkeys([*cluster_of, *map(int, by_size)]))[:MOST_TOPICS]

    about = say("The topics.")
    if len(nodes) < len(network.ids):
        about = say(
            "The first {shown} of the {all:,} topics.", shown=len(nodes), all=len(network.ids)
        )
    columns = {}
    if members:
        columns["Cluster"] = [cluster_of.get(node, "none") for node in nodes]
        about += say(" A cluster is named by its most linked topic.")
    columns[say("Topic")] = _names(network, nodes)
    if words := network.names.words:
        columns["Top words"] = [", ".join(words[node][:TOP_WORDS]) for node in nodes]
    if shares is not None:
        columns[say("Share of the text")] = [percent(shares[node]) for node in nodes]
    prevalences = network.prevalences
    if prevalences and not network.checks.sides:
        columns["Most common in"] = [
            trends.peak_title(prevalences, node) if prevalences.varies[node] else "–"
            for node in nodes
        ]
        columns["p"] = [_p(prevalences.p[node]) for node in nodes]
        about += " p is how often chance would make any topic vary so much; up to 0.05 counts."
        about += " A dash means that its differences between the groups could be chance."
        if prevalences.is_too_small.any():
            about += " Groups that are too small to test are passed over."
    if runs := network.checks.runs:
        found = (round(network.findings["recurrence"][node] * runs) for node in nodes)
        columns["Other runs that have it"] = [f"{times} of {runs}" for times in found]
    return about, Table(columns)


def _table_of_pairs(map_: Map, network: Network, pairs: Sequence[Pair]) -> tuple[str, Table]:
    settings = map_.settings
    measure = map_.settings.measure
    columns = {
        settings.say("Topic A"): _names(network, (pair.source for pair in pairs)),
        settings.say("Topic B"): _names(network, (pair.target for pair in pairs)),
    }
    about = []
    spell = percent if measure.has_lift else number
    if measure.directed:
        columns["A → B"] = [spell(pair.value) for pair in pairs]
        columns["B → A"] = [spell(pair.back) for pair in pairs]
    else:
        columns[caption.capital(measure.title)] = [spell(pair.value) for pair in pairs]
    if measure.has_lift:
        about.append(
            "A → B is how often a reader who looks for A happens on B. Lift is how many times the "
            "average that is."
        )

    titles = {"lift": "Lift", "lift_within": "Lift within groups"}
    if any(pair.verdict.differs for pair in pairs):
        first, second = settings.sides
        titles |= {"lift_a": f"Lift in {first}", "lift_b": f"Lift in {second}"}
    for name, title in titles.items():
        if name in pairs[0].columns:
            columns[title] = [number(pair.columns[name]) for pair in pairs]
    figure = "lift" if measure.has_lift else "weight"
    if f"{figure}_low" in pairs[0].columns:
        columns[f"95% interval of {figure}"] = [
            f"{number(pair.columns[f'{figure}_low'])} to {number(pair.columns[f'{figure}_high'])}"
            for pair in pairs
        ]
        about.append("An interval says how exact a figure is, and not whether it is chance.")
    if not network.checks.untested:
        columns["Verdict"] = [_verdict(pair) for pair in pairs]

    for kind in pairs[0].behind.suppliers:
        largest = [pair.behind.suppliers[kind][:1] for pair in pairs]
        noun = "source" if kind == BY_NAMES else kind
        columns[f"Most from ({noun})"] = [
            "".join(f"{one.name}, {one.part:.0%} ({one.of_corpus:.0%})" for one in leading)
            for leading in largest
        ]
    if pairs[0].behind.suppliers:
        about.append(
            "“Most from” gives the part of the link that its largest source supplies, and in "
            "brackets that source's part of the corpus."
        )
    return " ".join(about), Table(columns)


def _verdict(pair: Pair) -> str:
    words = pair.verdict.plain
    if leading := pair.behind.main_document:
        words += f"; {leading.part:.0%} of it is one document"
    if pair.verdict.facts.chance == "more" and pair.verdict.facts.is_below_average:
        words += "; but they mostly occur apart"
    return words


# --- The rest.


def _quotations(findings: Findings, finder: Finder) -> Iterator[Part]:
    """A pair that could be chance gets none, since a quotation would make it seem real."""
    for pair in findings.pairs[:QUOTED_PAIRS]:
        if pair.verdict.look == "faint":
            continue
        documents = [leading.document for leading in pair.behind.documents]
        names = short_paths([document.name for document in documents])
        for document, name in zip(documents, names, strict=True):
            excerpt = finder.excerpt(_ids_of(findings.network, pair.source, pair.target), document)
            if excerpt:
                facts = [
                    document.titled(name),
                    *map(document.metadata.get, finder.passages.shown),
                    finder.passages.link_in(document.metadata),
                ]
                source = ", ".join(filter(None, facts))
                yield Text(
                    "caption", [f"{caption.capital(findings.pair_name(pair))}, in {source}:"]
                )
                yield Text("quote", excerpt.parts)
                break


def _command(words: Sequence[str]) -> Iterator[Part]:
    text = "This command makes the report again, if you put each file's folder before its name."
    if WITHHELD in words:
        text += f" In place of {WITHHELD}, give what is left out of a shared file."
    yield paragraph(text)
    for shell, line in commands(words).items():
        if shell:
            yield paragraph(f"In {shell}:")
        yield Command(line)
