"""The numbers of one view of the page: the whole corpus, or one group."""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from string import ascii_lowercase
from typing import Any

import numpy as np

from browsegraph.core.arrays import Array, Floats, Ints
from browsegraph.core.errors import counted
from browsegraph.graph.edges import TRAILING, Edges, Network, PruneOptions
from browsegraph.graph.prune import BACKBONE_EDGES, edges_between, prune, with_uncertainty
from browsegraph.map import caption
from browsegraph.map.map import Map
from browsegraph.map.style import PENS, Widths, true_sizes_of
from browsegraph.measures.matrix import ScoreRows
from browsegraph.measures.registry import Measure
from browsegraph.measures.scores import Scores, found_in, just_below, ranked, rounded, values_at
from browsegraph.settings import Settings

# --- What the page's controls can show: `--backbone --top N --rank-by X` for each N and X.


@dataclass(frozen=True)
class Choice:
    """The edges of one ranking, and for each the smallest N that keeps it."""

    edges: Edges
    steps: Ints


def rankings_of(scores: Scores) -> list[str]:
    """The backbone's own ranking comes first."""
    if not scores.measure.has_lift:
        return ["weight"]
    return ["lift", "weight", *(["lift_within"] * ("lift_within" in scores.pairs))]


def rule_of(settings: Settings, ranking: str | None, top: int | None) -> PruneOptions:
    """The kinds of edge that the author let in stay, wherever the controls stand."""
    negative, loops = settings.pruning.negative, settings.pruning.self_loops
    return PruneOptions(
        backbone=True, top=top, rank_by=ranking, negative=negative, self_loops=loops
    )


def choice_of(settings: Settings, scores: Scores, ranking: str, most: int, threads: int) -> Choice:
    """Pruned once and then ranked, since each pass over sparse scores computes them anew."""
    if scores.part_of:  # a node's best edges may lead out of the focus
        whole, kept = scores.part_of
        choice = choice_of(settings, whole, ranking, most, threads)
        inside = np.isin(choice.edges.source, kept) & np.isin(choice.edges.target, kept)
        return Choice(choice.edges.among(kept).with_pairs(scores.pairs), choice.steps[inside])
    edges, _ = prune(scores, rule_of(settings, ranking, most), threads, ranks=False)
    is_loop = edges.source == edges.target
    edge = np.flatnonzero(~is_loop)
    source, target = edges.source[edge], edges.target[edge]
    if not scores.measure.directed:  # either end may keep the edge
        edge, source, target = np.tile(edge, 2), np.r_[source, target], np.r_[target, source]
    order = np.argsort(source, kind="stable")
    bounds = np.searchsorted(source[order], np.arange(scores.count + 1))
    rows = ScoreRows(0, edges.columns[ranking][edge[order]], bounds, target[order])
    positions, rank = ranked(rows, rows.values, np.arange(len(order)))
    steps = np.where(is_loop, 1, most)
    np.minimum.at(steps, edge[order[positions]], rank)
    return Choice(edges, steps)


def opening_of(settings: Settings, count: int, most: int) -> dict[str, object]:
    """Where the controls start, and whether they describe the map that the page opens with."""
    rule = settings.map_rule
    top = int(rule.top or BACKBONE_EDGES)
    plain = replace(rule, top=None, rank_by=None) == rule_of(settings, None, None)
    return {
        "top": min(top, most),
        "ranking": settings.ranking,
        "isBackbone": plain
        and not (settings.evidence.contrast or "focus" in settings.flags)
        and min(top, count - 1) <= most,
        "isFocused": "focus" in settings.flags,
        "kept": _flags(replace(rule_of(settings, None, None), backbone=False)),
        "flags": f"--contrast {contrast}"
        if (contrast := settings.evidence.contrast)
        else _flags(rule),
    }


def _flags(rule: PruneOptions) -> str:
    given = ((field.name.replace("_", "-"), getattr(rule, field.name)) for field in fields(rule))
    return " ".join(
        f"--{name}" if value is True else f"--{name} {value}"
        for name, value in given
        if value is not None and value is not False
    )


# --- Reading scores a run of rows at a time, so that nodes × nodes values are never held.


def strongest_into(scores: Scores, count: int) -> Edges:
    """Each node's heaviest incoming edges, by target and then best first."""
    kept = Edges(np.zeros(0, np.int64), np.zeros(0, np.int64), {"weight": np.zeros(0)})
    floor = np.zeros(scores.count)  # what an edge must beat, once its target has enough
    for run in scores.runs:
        rows = scores.rows(run)
        rivals = rows.values > rows.at_targets(just_below(floor))
        rivals.ravel()[rows.diagonal] = False
        at = np.flatnonzero(rivals)
        weights = {"weight": rows.values.ravel()[at]}
        met = Edges.joined([kept, Edges(rows.row_of(at) + rows.first, rows.target_of(at), weights)])
        met = met.take(np.lexsort((met.source, -rounded(met.columns["weight"]), met.target)))
        place = np.arange(len(met)) - np.searchsorted(met.target, met.target)
        kept, last = met.take(place < count), met.take(place == count - 1)
        floor[last.target] = last.columns["weight"]
    return kept


# --- The heat map's colours: each cell's shade, and what the shades stand for.


COOL = ("#6a9fca", "#a1c4df", "#d3e4f0", "#f6f4f0")
WARM = ("#f7cfae", "#eda068", "#dc7238", "#bd4b1d", "#932d12")
SEQUENTIAL = ("#f6f4f0", "#d5e4ea", "#a9cadb", "#76a9c9", "#4f8dba", "#3470a6", "#235690")
DARKEST, NO_VALUE = "#14070a", "#b5b5b5"
LIFT_CUTS = (0.25, 0.5, 0.8, 1.25, 2.0, 4.0)
STRONGEST = 5
# The kinds of edge that failed a check. A cell or a bar of theirs is not drawn in full.
DOUBTED = ("chance", "rare", "untested", "grouped", "unreplicated")


def shading_of(scores: Floats, kinds: Ints, ranking: str, measure: Measure) -> dict[str, Any]:
    """`scores` and `kinds` are the cells, row by row. The strongest pair has a colour to itself."""
    side = round(len(scores) ** 0.5)
    row, column = np.divmod(np.arange(len(scores)), side)
    known = np.isfinite(scores) & (row != column)
    strength = np.where(known, rounded(-scores if measure.distance else scores), -np.inf)
    values = scores[known] if known.any() else np.zeros(1)
    text = _writer(ranking, measure)
    cuts, colors = _scale(values, ranking, measure)
    ranges = [f"{text(low)} to {text(high)}" for low, high in pairwise(cuts)]
    ranges = [f"under {text(cuts[0])}", *ranges, f"{text(cuts[-1])} or more"]
    shades = np.searchsorted(cuts, np.where(known, scores, 0), side="right")
    legend = list(zip(colors, ranges, strict=True))[: int(shades.max()) + 1]
    legend = legend if measure.distance else legend[::-1]
    if np.ptp(values):
        shades[strength == strength.max()] = len(colors)
        best = text(scores[strength.argmax()])
        legend.insert(
            0, (DARKEST, f"{best}, the {'least' if measure.distance else 'highest'} here")
        )
    shades[~known] = len(colors) + 1
    is_faint = np.array([pen.faint for pen in PENS.values()])[kinds]
    both_ways = measure.directed and ranking == "weight"
    found = np.flatnonzero(known & ~is_faint & (both_ways | (row < column)))
    return {
        "shades": "".join(ascii_lowercase[shade] for shade in shades.tolist()),
        "colors": dict(zip(ascii_lowercase, [*colors, DARKEST, NO_VALUE], strict=False)),
        "legend": [*legend, (NO_VALUE, "no value")],
        "strongest": found[np.argsort(-strength[found], kind="stable")[:STRONGEST]].tolist(),
    }


def _scale(values: Floats, ranking: str, measure: Measure) -> tuple[list[float], list[str]]:
    """The values at which one colour gives way to the next, and the colours."""
    low, high = float(values.min()), float(values.max())
    steps = np.arange(1, len(SEQUENTIAL)) / len(SEQUENTIAL)
    colors: tuple[str, ...] = SEQUENTIAL
    if ranking != "weight":
        last = LIFT_CUTS[-1]
        further = list(np.geomspace(last, high, 4)[1:-1]) if high > 2 * last else []
        cuts, colors = [*LIFT_CUTS, *further], COOL + WARM
    elif measure.distance:
        cuts, colors = list(low + (np.quantile(values, 0.99) - low) * steps), SEQUENTIAL[::-1]
    elif low < 0:
        cuts, colors = list(max(-low, high) * (2 * steps - 1)), COOL + WARM
    else:  # closer together at the low end, where most pairs are
        cuts = list(low + (high - low) * steps**2)
    distinct = sorted({float(f"{cut:.3g}") for cut in cuts})
    return distinct, list(colors[: len(distinct) + 1])


def _writer(ranking: str, measure: Measure) -> Callable[[float], str]:
    factor, unit = (1, "×") if ranking != "weight" else (100, "%") if measure.has_lift else (1, "")
    return lambda value: f"{float(f'{factor * value:.3g}'):,g}{unit}".replace("-", "−")


# --- The command's notices, without the names of files and documents, for a page's readers.


# Where notices name things, and what stands there instead.
_NAMING = {
    r"^(?!--).+ and .+ both have documents named .*\. They": "Two inputs share names. They",
    r"^.+ has the sheets .*": "The largest sheet of a workbook was read.",
    r"^Read sheet .*": "One sheet of a workbook was read.",
    r"^(?!--).+? (?=has no (?:match|label|words)|is not UTF-8)": "An input file ",
    r"^.+? (?=is already a graph|looks like a table|repeats a document)": "An input file ",
    r"^.+? (?=numbers the topics from|does not say which way)": "An input file ",
    r"(?<=: ).+(?= are separate groups)": "some values",
    r"^.+ (shares [0-9,]+ of the [0-9,]+ documents?) of .*": r"An input file \1 of the first run.",
    r"^.+ (has no position for [0-9,]+ nodes?) \(.*\);": r"An input file \1;",
    r" above the table in .*": " above the table.",
    r" \(such as .*\)|, such as .*(?=; )|, which gives .*(?=\. If)": "",
}
# A notice that opens in any other way may open with a file's name.
_OPENING = re.compile(
    r"(?:An input file|Two inputs|The largest|One sheet|Left|Read|Found|Took|Column|Rows|Skipped"
    r"|No|Not|With|Intervals|Presence|Some|Topics|The model|"
    r"The groups of|where=|texts=|Gave|These pairs|--[-a-z]+) "
)
_FILE = re.compile(r"\w\w[/\\]\w|[/\\][^\s/\\]+[/\\]|\w\.[A-Za-z]{2,8}\b")


def caveats_of(map_: Map, network: Network) -> list[str]:
    """All that the command said of how far this view can be trusted."""
    told = [_unnamed(notice) for notice in map_.notices]
    if withheld := told.count(""):
        told.append(f"The command gave {counted(withheld, 'more notice')}, naming its input files.")
    own = [*caption.caveats(map_.settings, network), *network.caveats]
    return list(dict.fromkeys(filter(None, [*own, *told])))


def declared(map_: Map) -> dict[str, object]:
    """The selection and the options. Where the nodes are documents, --focus names some."""
    settings, sentences = map_.settings, list(map_.selection)
    if settings.noun == "document" and "focus" in settings.flags:
        settings = replace(settings, flags=settings.flags | {"focus": "--focus ..."})
        sentences[-1] = "Shown: chosen documents, with their neighbours on the map."
    return {"selection": sentences, "provenance": settings.provenance}


def _unnamed(notice: str) -> str:
    """Empty, if it may still name a file."""
    for naming, instead in _NAMING.items():
        notice = re.sub(naming, instead, notice, flags=re.S)
    return notice if _OPENING.match(notice) and not _FILE.search(notice) else ""


# --- The numbers of one view: the whole corpus, or one group.


NEIGHBOURS = 5
UNCERTAINTY = ("weight_low", "weight_high", "lift_low", "lift_high", "stability")


@dataclass(frozen=True)
class Extent:
    """How much a page holds, so that it stays small enough to mail."""

    most: int  # edges per node that the controls offer
    heat: Ints  # the nodes of the heat map, in its order


@dataclass(frozen=True)
class View:
    content: dict[str, Any]
    # Those whose documents are listed, lower node first, by their place in `content["pairs"]`.
    pairs: dict[int, tuple[int, int]]


@dataclass(frozen=True)
class Offer:
    """The edges that one view can draw or list."""

    network: Network
    scores: Scores
    choices: dict[str, Choice]
    near: Edges
    into: Edges

    @property
    def drawn(self) -> Ints:
        return pair_keys(self.network.edges, *(choice.edges for choice in self.choices.values()))

    @property
    def listed(self) -> Ints:
        return np.union1d(self.drawn, pair_keys(self.near, self.into))


def numbers(values: Array | None, digits: int = 6) -> list[float | None] | None:
    """Shortened, with null for what JSON cannot hold."""
    if values is None:
        return None
    finite = np.isfinite(values).tolist()
    return [
        float(f"{value:.{digits}g}") if known else None
        for value, known in zip(values.tolist(), finite, strict=True)
    ]


def offer_of(
    settings: Settings, network: Network, scores: Scores, most: int, threads: int
) -> Offer:
    choices = {
        name: choice_of(settings, scores, name, most, threads) for name in rankings_of(scores)
    }
    near, _ = prune(scores, PruneOptions(top=NEIGHBOURS), threads, ranks=False)
    into = strongest_into(scores, NEIGHBOURS) if scores.measure.directed else near
    return Offer(network, scores, choices, near, into)


def view_of(map_: Map, offer: Offer, keys: Ints, documented: Ints, heat: Ints) -> View:
    """It holds the numbers of the pairs in `keys`, and the documents of the `documented` ones."""
    network, scores, opening = offer.network, offer.scores, offer.network.edges
    low, high = keys >> 32, keys & 0xFFFFFFFF

    def codes(edges: Edges) -> list[int]:
        """Twice the place of the edge's pair, plus 1 if it runs from the higher node."""
        places = 2 * np.searchsorted(keys, _pair_keys(edges)) + (edges.source > edges.target)
        return list(places.tolist())

    def widths(edges: Edges, column: str) -> dict[str, Any]:
        kinds = map_.kinds(network, edges)
        scale = Widths.spanning([(edges, kinds)], column)
        sign = "±" if (edges.columns[column] < 0).any() else ""
        return {
            "each": numbers(scale.of_edges(edges, kinds), 2),
            "samples": [(sign + value, width) for value, width in scale.samples().items()],
        }

    # Both ways of each pair in the order of their codes, and then the heat map's cells.
    side = len(heat)
    source = np.r_[np.column_stack([low, high]).ravel(), np.repeat(heat, side)]
    target = np.r_[np.column_stack([high, low]).ravel(), np.tile(heat, side)]
    values = values_at(scores, source, target)
    edges = edges_between(scores, source, target, values)
    kinds, coded, cells = (
        map_.kinds(network, edges),
        slice(2 * len(keys)),
        slice(2 * len(keys), None),
    )
    within = edges.columns.get("lift_within")
    shaded = {"weight": values, **{n: edges.columns[n] for n in offer.choices if n != "weight"}}
    if scores.measure.has_lift:
        shaded["lift"] = np.where(scores.shares[source] > 0, shaded["lift"], np.nan)
    content = {
        "group": network.group,
        "title": caption.group_title(map_.settings, network.group),
        "name": _group_name(map_.settings, network.group),
        "documents": int(scores.documents),
        "untested": bool(network.untested),
        "headline": caption.headline(map_.settings, network),
        "caveats": caveats_of(map_, network),
        "meanings": caption.meanings(map_.settings, network),
        "prevalence": numbers(scores.prevalence),
        "stay": numbers(scores.stay),
        "sizes": numbers(true_sizes_of(network), 3),
        "pairs": _pair_columns(scores, edges.take(coded), values[coded]),
        "kinds": _digits(kinds[coded]),
        "between": _digits(map_.between_communities(edges.take(coded))[::2].astype(int)),
        "uncertainty": _uncertainty(map_.settings, scores, edges.take(coded)),
        "opening": codes(opening),
        "openingWidths": widths(opening, map_.settings.ranking),
        "choices": {
            name: {
                "edges": codes(choice.edges),
                "steps": choice.steps.tolist(),
                "widths": widths(choice.edges, name),
            }
            for name, choice in offer.choices.items()
        },
        "near": codes(offer.near),
        "into": codes(offer.into) if scores.measure.directed else None,
        "heat": {
            "values": numbers(values[cells], 4),
            "within": None if within is None else numbers(within[cells], 4),
            "kinds": _digits(kinds[cells]),
            "shadings": {
                name: shading_of(own[cells], kinds[cells], name, scores.measure)
                for name, own in shaded.items()
            },
        },
    }
    places = np.searchsorted(keys, documented)
    pairs = zip(low[places].tolist(), high[places].tolist(), strict=True)
    return View(content, dict(zip(places.tolist(), pairs, strict=True)))


def _group_name(settings: Settings, group: str | None) -> str:
    return (
        "Whole corpus" if group is None else settings.evidence.groupings["--split-by"].title(group)
    )


def pair_keys(*lists: Edges) -> Ints:
    """Each pair of these edges once, in order."""
    return np.unique(np.concatenate([_pair_keys(edges) for edges in lists]))


def _pair_keys(edges: Edges) -> Ints:
    return np.minimum(edges.keys(), edges.keys(reverse=True))


def _digits(kinds: Ints) -> str:
    return "".join(str(kind) for kind in kinds.tolist())


def _pair_columns(scores: Scores, ways: Edges, values: Floats) -> dict[str, Any]:
    pairs = ways.take(slice(None, None, 2))
    columns: dict[str, Any] = {
        "low": pairs.source.tolist(),
        "high": pairs.target.tolist(),
        "forward": numbers(values[::2]),
        "back": numbers(values[1::2]) if scores.measure.directed else None,
    }
    if scores.measure.has_lift:
        unused = scores.shares[pairs.source] == 0
        columns["lift"] = numbers(np.where(unused, np.nan, pairs.columns["lift"]))
        columns["within"] = numbers(pairs.columns.get("lift_within"))
    return columns | {
        name: numbers(pairs.columns[name], 3) for name in TRAILING if name in pairs.columns
    }


def _uncertainty(settings: Settings, scores: Scores, ways: Edges) -> dict[str, Any] | None:
    """By edge code. An undirected pair has them under its first code only."""
    if scores.replicates is None:
        return None
    distinct = scores.measure.directed | (ways.source <= ways.target)
    keys, first = np.unique(ways.keys()[distinct], return_index=True)
    columns = with_uncertainty(ways.take(distinct).take(first), scores, settings.map_rule).columns
    return {
        name: numbers(found_in(keys, columns[name], ways.keys(), np.nan), 5)
        for name in UNCERTAINTY
        if name in columns
    }
