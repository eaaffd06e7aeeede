"""The report for an article, as Markdown or Word: findings, figure, table, methods, references."""

import base64
import io
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import IO, Literal
from urllib.parse import quote

import numpy as np

from browsegraph import __version__
from browsegraph.core.arrays import Floats
from browsegraph.core.errors import counted, one_line
from browsegraph.edges import Network
from browsegraph.evidence.contrast import RISK_OF_TOPICS, SHUFFLES
from browsegraph.evidence.documents import Behind, Finder, Nodes
from browsegraph.evidence.options import Group
from browsegraph.evidence.verdict import ONLY_WORKS, Checks
from browsegraph.evidence.works import STRETCH
from browsegraph.intervals import with_uncertainty
from browsegraph.map import caption
from browsegraph.map.map import Map
from browsegraph.measures.scores import Scores, rounded, values_at
from browsegraph.read.detect.names import short_paths
from browsegraph.settings import Settings
from browsegraph.write.figure import write_png

QUOTED, NAMED, WIDTH = 5, 3, "160mm"  # pairs with a quotation; in the opening; a page's text
# Each one's citation in the text, and its entry, whose middle part is set in italics.
REFERENCES = {
    "Benjamini and Hochberg 1995": (
        "Benjamini, Y., and Y. Hochberg. 1995. “Controlling the False Discovery Rate: A Practical "
        "and Powerful Approach to Multiple Testing.” ",
        "Journal of the Royal Statistical Society, Series B",
        " 57 (1): 289–300.",
    ),
    "Blondel et al. 2008": (
        "Blondel, V. D., J.-L. Guillaume, R. Lambiotte, and E. Lefebvre. 2008. “Fast Unfolding of "
        "Communities in Large Networks.” ",
        "Journal of Statistical Mechanics: Theory and Experiment",
        " 2008 (10): P10008.",
    ),
    "Chuang et al. 2013": (
        "Chuang, J., S. Gupta, C. D. Manning, and J. Heer. 2013. “Topic Model Diagnostics: "
        "Assessing Domain Relevance via Topical Alignment.” ",
        "International Conference on Machine Learning",
        ".",
    ),
    "Enderle 2015": (
        "Enderle, Scott. 2015. “Deriving Browsing Similarity.” ",
        "The Frame of Lagado",
        ", 14 March. http://www.lagado.name/blog/deriving-browsing-similarity-3/.",
    ),
    "Goodman 1968": (
        "Goodman, L. A. 1968. “The Analysis of Cross-Classified Data: Independence, "
        "Quasi-Independence, and Interactions in Contingency Tables with or without Missing "
        "Entries.” ",
        "Journal of the American Statistical Association",
        " 63: 1091–1131.",
    ),
    "Hanley and MacGibbon 2006": (
        "Hanley, J. A., and B. MacGibbon. 2006. “Creating Non-Parametric Bootstrap Samples Using "
        "Poisson Frequencies.” ",
        "Computer Methods and Programs in Biomedicine",
        " 83 (1): 57–62.",
    ),
    "Kamada and Kawai 1989": (
        "Kamada, T., and S. Kawai. 1989. “An Algorithm for Drawing General Undirected Graphs.” ",
        "Information Processing Letters",
        " 31 (1): 7–15.",
    ),
    "van Dongen 2008": (
        "van Dongen, S. 2008. “Graph Clustering via a Discrete Uncoupling Process.” ",
        "SIAM Journal on Matrix Analysis and Applications",
        " 30 (1): 121–141.",
    ),
    "Welch 1947": (
        "Welch, B. L. 1947. “The Generalization of ‘Student’s’ Problem When Several Different "
        "Population Variances Are Involved.” ",
        "Biometrika",
        " 34 (1–2): 28–35.",
    ),
    "Westfall and Young 1993": (
        "Westfall, P. H., and S. S. Young. 1993. ",
        "Resampling-Based Multiple Testing: Examples and Methods for p-Value Adjustment",
        ". New York: Wiley.",
    ),
}


@dataclass(frozen=True)
class Part:
    """`text` is plain and italic in turn, from plain on. A table's first row is its header."""

    kind: Literal["title", "heading", "text", "caption", "quote", "command", "figure", "table"]
    text: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()


def report_of(
    map_: Map, group: Group, scores: Scores, finder: Finder | None, command: str
) -> list[Part]:
    settings, network = map_.settings, map_.networks[group]
    pairs, order = network.pairs(), list(reversed(map_.pens))
    looks = [order.index(verdict.look) for verdict in pairs.verdicts]
    strength = -np.abs(rounded(pairs.edges.columns[settings.ranking]))
    edges = pairs.edges.take(np.lexsort((strength, np.array(looks))))
    pairs = replace(pairs, edges=with_uncertainty(edges, scores, settings.map_rule))
    ends = np.sort([edges.source, edges.target], axis=0).T.tolist()
    sets = [(network.ids[low], network.ids[high]) for low, high in ends]
    if finder := finder if settings.noun == "topic" else None:
        finder.search(sets)
    behind = [finder.behind(nodes, group) if finder else Behind() for nodes in sets]

    title = [
        settings.picture.title
        or " against ".join(settings.sides)
        or f"A map of {scores.count:,} {settings.noun}s"
    ]
    parts = [
        Part("title", [", ".join(filter(None, [*title, caption.group_title(settings, group)]))]),
        Part("heading", ["What was found"]),
        *(Part("text", [text]) for text in _found(settings, network, pairs, behind)),
        Part("figure"),
        Part("caption", ["", "Figure 1.", f" {_caption(map_, network)}"]),
    ]
    tables = [
        _topics(network),
        _pairs(settings, scores, pairs, behind, finder.supplier if finder else ""),
    ]
    for number, (about, rows) in enumerate((own for own in tables if len(own[1]) > 1), 1):
        parts += [Part("caption", ["", f"Table {number}.", f" {about}"]), Part("table", rows=rows)]
    if finder and (quotes := list(_quotations(pairs, sets, behind, finder))):
        parts += [Part("heading", ["Passages behind the leading pairs"]), *quotes]
    methods = " ".join(_methods(map_, network, scores))
    parts += [Part("heading", ["Methods"]), Part("text", [methods])]
    if notes := dict.fromkeys([*map_.notices, *network.checks.caveats, *network.caveats]):
        parts.append(Part("text", ["", "Notes on this run.", f" {' '.join(notes)}"]))
    hidden = " In place of ..., give what is left out of a shared file." * (" ..." in command)
    parts += [
        Part("text", [f"This command makes the report again; add each file’s folder.{hidden}"]),
        Part("command", [command]),
    ]
    cited = [Part("text", entry) for name, entry in REFERENCES.items() if f"({name})" in methods]
    return [*parts, *[Part("heading", ["References"])] * bool(cited), *cited]


def _number(value: float) -> str:
    """Two significant digits, and at least one decimal."""
    if not np.isfinite(value):
        return "–"
    decimals = max(1, 1 - math.floor(math.log10(abs(float(f"{value:.1e}")) or 1)))
    return (f"{value:,.{decimals}f}" if decimals < 7 else f"{value:.1e}").replace("-", "−")


def _percent(value: float) -> str:
    return f"{_number(100 * value)}%"


def _pair_name(pairs: Network, edge: int) -> str:
    ends = (int(pairs.edges.source[edge]), int(pairs.edges.target[edge]))
    return " and ".join(f"“{caption.topic_name(pairs, node)}”" for node in ends)


def _found(
    settings: Settings, network: Network, pairs: Network, behind: list[Behind]
) -> Iterator[str]:
    checks, verdicts = network.checks, pairs.verdicts
    if headline := caption.headline(settings, network):
        topics = (
            f"{caption.capital(text)}." for text in caption.differing_topics(network).values()
        )
        how = checks.comparison
        counted_as = [how.counted, how.unchecked] if how else []
        yield " ".join(filter(None, [f"{headline}.", *topics, *counted_as]))
    text = (
        f"The map joins {counted(len(verdicts), 'pair')} of its "
        f"{counted(len(network.ids), settings.noun)}."
    )
    if checks.untested:
        yield f"{text} They were not tested against chance: {checks.untested}."
        return
    if tally := Counter(verdict.standing for verdict in verdicts):
        text += f" Their verdicts: {', '.join(f'{n:,} “{words}”' for words, n in tally.items())}."
    sure = [edge for edge, verdict in enumerate(verdicts) if verdict.passed]
    values = pairs.edges.columns[settings.ranking]
    name = caption.strength(settings, settings.ranking)
    named = []
    for edge in sorted(sure, key=lambda edge: -values[edge])[:NAMED]:
        largest = behind[edge].suppliers[:1]
        whose = "".join(
            f", {share:.0%} of it from {work}" for work, share in largest if share > 0.25
        )
        named.append(f"{_pair_name(pairs, edge)} ({name} {_number(values[edge])}{whose})")
    passed = "passed every check" if checks.within or checks.runs else "passed"
    yield text + (
        f" The strongest that {passed}: {'; '.join(named)}." if named else f" None {passed}."
    )


def _caption(map_: Map, network: Network) -> str:
    """Complete without the legend, but for which community has which colour."""
    settings, (meaning, _) = map_.settings, caption.node_keys(map_)
    keys = [f"{text}." for text in caption.edge_keys(map_, network).values()]
    channel = "Shape and tone" if settings.picture.greyscale else "Colour"
    if sides := settings.sides:
        first, second = (
            ("Dark circles", "grey squares")
            if settings.picture.greyscale
            else ("Blue topics", "orange ones")
        )
        if network.differs.any():
            keys.append(f"{first} are more prevalent in {sides[0]}, and {second} in {sides[1]}.")
    elif map_.communities is not None:
        keys.append(f"{channel}: {meaning.partition(',')[0]}.")
    keys += ["A two-headed arrow counts as two edges."] * network.directed
    keys += ["Area: prevalence."] * (network.prevalence is not None)
    keys.append(f"Width: {caption.strength(settings, settings.ranking)}.")
    keys += [f"Hollow: {caption.UNSTABLE}."] * bool(map_.unstable.any())
    keys += ["Ringed: the focus."] * bool(map_.focal)
    selection, made = caption.declared(map_, network)
    return " ".join(filter(None, [selection, made, *keys]))


def _topics(network: Network) -> tuple[str, list[list[str]]]:
    """Those that differ between the sides of --contrast, or else those that came nearest."""
    checks, sides = network.checks, network.sides
    if not checks.sides:
        return "", []
    first, second, p = (network.findings[n] for n in ("prevalence_a", "prevalence_b", "p_contrast"))
    ranked = caption.largest_gaps(network, len(p))
    differing = ranked[network.differs[ranked]].tolist()
    rows = [["Topic", *checks.sides, "p", "Verdict"]]
    for node in differing or caption.largest_gaps(network):
        shares = map(_percent, (first[node], second[node]))
        level = "< 0.001" if p[node] < 0.001 else f"{p[node]:.3f}".replace("nan", "–")
        rows.append(
            [caption.topic_name(network, node), *shares, level, checks.about_topics(sides[node])]
        )
    if checks.comparison and checks.comparison.too_few and checks.comparison.members:
        rows[0].append("Each source")
        for row, node in zip(rows[1:], caption.largest_gaps(network).tolist(), strict=True):
            row.append("; ".join(caption.each_source(network, node)))
    about = "The topics that differ" if differing else "The largest gaps, which could be chance"
    return f"{about}, with each topic’s prevalence in the two groups.", rows


def _pairs(
    settings: Settings, scores: Scores, pairs: Network, behind: list[Behind], supplier: str
) -> tuple[str, list[list[str]]]:
    edges, measure, noun = pairs.edges, settings.measure, settings.noun
    columns = {
        f"{noun.capitalize()} {letter}": [caption.topic_name(pairs, node) for node in end.tolist()]
        for letter, end in (("A", edges.source), ("B", edges.target))
    }
    about, spell = "The pairs on the map, with the surest and strongest first.", _number
    if measure.has_lift:
        spell = _percent
        about += (
            f" A → B is the chance that a reader looking for {noun} A happens on {noun} B. Lift is "
            "that chance divided by B’s prevalence."
        )
    ways = {"A → B": (edges.source, edges.target), "B → A": (edges.target, edges.source)}
    for title, ends in (
        ways if measure.directed else {caption.capital(measure.title): ways["A → B"]}
    ).items():
        columns[title] = list(map(spell, values_at(scores, *ends)))
    shown = "lift" if measure.has_lift else "weight"
    titles = {"lift": "Lift", "lift_within": "Lift within groups"}
    if len(caption.differing_pairs(pairs).edges):
        titles |= {f"lift_{n}": f"Lift in {s}" for n, s in zip("ab", settings.sides, strict=True)}
    columns |= {
        t: list(map(_number, edges.columns[n])) for n, t in titles.items() if n in edges.columns
    }
    if f"{shown}_low" in edges.columns:
        bounds = zip(edges.columns[f"{shown}_low"], edges.columns[f"{shown}_high"], strict=True)
        columns[f"95% interval of {shown}"] = [f"{_number(a)} to {_number(b)}" for a, b in bounds]
        about += (
            " An interval says how exact a figure is; only the verdict says whether it is chance."
        )
    columns["Verdict"] = [verdict.words for verdict in pairs.verdicts]
    if any(own.suppliers for own in behind):
        about += f" The last column has the {supplier} that supplies most of a pair, and its share."
        columns["Most from"] = [
            "".join(f"{n} ({share:.0%})" for n, share in own.suppliers[:1]) for own in behind
        ]
    return about, [list(columns), *map(list, zip(*columns.values(), strict=True))]


def _quotations(
    pairs: Network, sets: Sequence[Nodes], behind: list[Behind], finder: Finder
) -> Iterator[Part]:
    """A pair that could be chance gets none, since a quotation would make it seem real."""
    for edge, verdict in enumerate(pairs.verdicts[:QUOTED]):
        documents = [document for document, _ in behind[edge].documents]
        names = short_paths([document.name for document in documents])
        for document, name in zip(documents, names, strict=True):
            if verdict.look != "faint" and (excerpt := finder.excerpt(sets[edge], document)):
                facts = [document.titled(name), *map(document.metadata.get, finder.passages.shown)]
                source = ", ".join(
                    filter(None, [*facts, finder.passages.link_in(document.metadata)])
                )
                yield Part("caption", [f"{_pair_name(pairs, edge)}, in {source}:"])
                yield Part("quote", excerpt.parts)
                break


def _methods(map_: Map, network: Network, scores: Scores) -> Iterator[str]:
    settings, checks, noun = map_.settings, network.checks, map_.settings.noun
    yield (
        f"We mapped {counted(scores.count, noun)} with browsegraph {__version__}, from the topic "
        f"shares of {counted(scores.documents, 'document')}."
    )
    yield from map_.selection
    if settings.measure.has_lift:
        yield (
            f"The weight from one {noun} to another is their browsing similarity (Enderle 2015): "
            "the chance that a reader who looks for the first happens on the second. Lift is that "
            f"chance divided by the second {noun}’s share of the corpus."
        )
    else:
        yield f"The weight of a pair is its {caption.strength(settings, 'weight')}."
    yield f"The map has {caption.chosen_edges(settings, settings.map_rule).partition(': ')[2]}"
    yield from _tests(settings, checks, scores)
    if map_.communities is not None and not checks.sides:
        is_markov = settings.styling.communities == "mcl"
        method = (
            "Markov clustering (van Dongen 2008)"
            if is_markov
            else "the Louvain method (Blondel et al. 2008)"
        )
        edges = "" if checks.untested else ", from the edges that were not judged chance"
        yield f"Communities were found by {method}{edges}."
    if settings.styling.positions_from is not None:
        yield "Positions were taken from another graph."
    else:
        yield (
            "Positions start from a layout by graph distance (Kamada and Kawai 1989) and were "
            "adjusted for legibility, so distances on the map do not measure similarity."
        )


def _tests(settings: Settings, checks: Checks, scores: Scores) -> Iterator[str]:
    if checks.untested:
        yield f"No edge was tested against chance: {checks.untested}."
    else:
        yield (
            "Each pair was tested against chance with browsegraph’s own test, which is built from "
            "published parts and is not itself published. It sets the summed product of two "
            "topics’ shares against what quasi-independence (Goodman 1968) predicts, by a gamma "
            f"approximation, and holds the false discovery rate at {checks.level:g} over all pairs "
            f"(Benjamini and Hochberg 1995). {checks.counted_to_share}"
        )
    if checks.among_neighbours:
        yield (
            f"That is, chance was fitted within stretches of about {STRETCH} consecutive "
            "documents, and its variance was widened for their autocorrelation. A pair that "
            f"passes only if documents are taken as independent is marked “{ONLY_WORKS}”."
        )
    if checks.within and not checks.untested:
        yield f"The test was repeated within the same {checks.within}."
    if checks.runs:
        by_words = ", or whose nearest topic was also the same by its words (Chuang et al. 2013)"
        yield (
            f"It was also repeated in {counted(checks.runs, 'other training run')}, for the topics "
            f"whose shares correlated with a counterpart’s at {settings.matching.match:g} or more"
            f"{by_words * checks.by_words}. A pair counts as found again if it passed in at least "
            "half of all those runs."
        )
    if checks.comparison:
        yield f"We compared {' and '.join(checks.sides)}. {checks.comparison.counted}"
    if checks.comparison and not checks.comparison.too_few:
        yield (
            "Topics were compared by Welch’s t (Welch 1947) on the square roots of each counted "
            "unit’s mean shares, and pairs on the two topics’ correlation inside each unit. Each p "
            f"comes from the largest |t| in {SHUFFLES:,} shuffles of the groups (Westfall and "
            f"Young 1993), and is divided by {RISK_OF_TOPICS:g} for topics and "
            f"{1 - RISK_OF_TOPICS:.1f} for pairs, so that both tests together have a 5% level. A "
            "unit with documents in both groups counted in each. A difference was kept only if "
            "prevalence, or lift, differed the same way, and a pair only if it was more than "
            "chance in the group where it is stronger."
        )
    if scores.replicates and scores.replicates():
        units = (
            f"{scores.resampled:,} sets of related documents, each drawn whole"
            if scores.resampled
            else "the documents"
        )
        yield (
            f"Intervals come from {settings.evidence.bootstrap:,} Poisson bootstrap resamples "
            f"(Hanley and MacGibbon 2006) of {units}; they are percentile intervals, widened where "
            "few units or a skewed weight call for it."
        )


# --- The two formats.

_MARKUP = re.compile(r"[\\`*\[\]<>|~$^@{}]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|#(?=#*$)")
_OPENS_A_BLOCK = re.compile(r"^( *[0-9]*)([-+#=:.)])")


def figure_of(map_: Map) -> Map:
    """At a page's width, and without the notes that the caption gives."""
    picture = replace(map_.settings.picture, title=None, width=map_.settings.picture.width or WIDTH)
    return replace(map_, settings=replace(map_.settings, picture=picture), has_notes=False)


def _png(map_: Map, group: Group) -> io.BytesIO:
    write_png(figure_of(map_), group, picture := io.BytesIO())
    return picture


def _flat(text: str) -> str:
    """On one line, with the spaces at its ends that part it from italics."""
    return one_line(f"|{text}|", len(text) * 6 + 2)[1:-1]


def write_markdown(
    parts: Sequence[Part], map_: Map, group: Group, beside: str | None, stream: IO[bytes]
) -> None:
    """`beside` names the picture's file. A stream has no folder, so it holds the picture itself."""

    def escaped(text: str) -> str:
        return _MARKUP.sub(r"\\\g<0>", _flat(text))

    def block(part: Part) -> str:
        text = "".join(f"*{escaped(t)}*" if n % 2 else escaped(t) for n, t in enumerate(part.text))
        text = _OPENS_A_BLOCK.sub(r"\1\\\2", text.strip())
        match part.kind:
            case "figure" if beside:
                return f"![The map]({quote(beside)})"
            case "figure":
                data = base64.b64encode(_png(map_, group).getvalue()).decode()
                return f"![The map](data:image/png;base64,{data})"
            case "table":
                rule = [
                    "--:" if _is_numeric(own) else "---" for own in zip(*part.rows, strict=True)
                ]
                header, *rows = (list(map(escaped, row)) for row in part.rows)
                return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
            case "command":
                return f"    {_flat(part.text[0])}"
        return {"title": "# ", "heading": "## ", "quote": "> "}.get(part.kind, "") + text

    stream.write(("\n\n".join(map(block, parts)) + "\n").encode())


def _is_numeric(column: Sequence[str]) -> bool:
    return all(re.fullmatch(r"[-−–<0-9.,%e to]+", cell) for cell in column[1:])


def _widths(columns: Sequence[Sequence[str]], numeric: Sequence[bool]) -> Floats:
    """In millimetres. Each column has room for its longest word, and the text shares the rest."""
    word = np.array([max(len(word) for cell in own for word in cell.split(" ")) for own in columns])
    word, whole = word.clip(4, 26), np.array([min(26, max(map(len, own))) for own in columns])
    least, more = 5 + 1.4 * word, np.where(numeric, 0, (whole - word).clip(1))
    widths = least + more * max(160 - least.sum(), 0) / more.sum()
    return np.asarray(widths * 160 / widths.sum())


def write_word(
    parts: Sequence[Part], map_: Map, group: Group, beside: None, stream: IO[bytes]
) -> None:
    import docx
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.oxml import OxmlElement
    from docx.shared import Mm, Pt, RGBColor

    document = docx.Document()
    page, about = document.sections[0], document.core_properties
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(25)
    about.author, about.comments, about.title = "", "", _flat(parts[0].text[0])[:250]
    styles = {
        "title": "Title",
        "heading": "Heading 1",
        "caption": "Caption",
        "quote": "Quote",
        "command": "macro",
    }
    for name in styles.values():
        font = document.styles[name].font
        font.color.rgb, font.italic, font.bold = RGBColor(0, 0, 0), False, name == "Heading 1"
    document.styles["Normal"].font.name = "Times New Roman"
    document.styles["Quote"].paragraph_format.left_indent = Mm(10)
    for part, following in zip(parts, [*parts[1:], None], strict=True):
        if part.kind == "figure":
            width = min(Mm(160), Pt(figure_of(map_).settings.picture.points or 0))
            document.add_picture(_png(map_, group), width)
        elif part.kind == "table":
            columns = list(zip(*part.rows, strict=True))
            table = document.add_table(0, len(columns), "Table Grid")
            numeric = list(map(_is_numeric, columns))
            for column, width in zip(table.columns, _widths(columns, numeric), strict=True):
                column.width = Mm(width)
            for number, row in enumerate(part.rows):
                for cell, text, is_number in zip(table.add_row().cells, row, numeric, strict=True):
                    run = cell.paragraphs[0].add_run(_flat(text))
                    run.font.size, run.bold = Pt(8), not number
                    cell.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.RIGHT if is_number else None
            document.add_paragraph()
        else:
            paragraph = document.add_paragraph(style=styles.get(part.kind))
            if following and following.kind in ("table", "quote", "command"):
                paragraph.paragraph_format.keep_with_next = True
            for number, text in enumerate(part.text):
                paragraph.add_run(_flat(text)).italic = bool(number % 2)
    for row in document.element.xpath("//w:tr"):  # whole on its page
        row.get_or_add_trPr().append(OxmlElement("w:cantSplit"))
    for header in document.element.xpath("//w:tr[1]"):  # repeated on each page
        header.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
    document.save(stream)
