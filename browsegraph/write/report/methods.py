"""The report's methods, written from what the run recorded, and the works that they cite.

Every option that can change a result is mentioned. One that no paragraph puts into words is listed
as it was typed, so that a new option cannot go unsaid.
"""

from collections.abc import Iterator

from browsegraph import __version__
from browsegraph.core.shell import for_bash
from browsegraph.core.text import clause_list, counted
from browsegraph.edges import Network
from browsegraph.evidence.contrast import RISK_OF_PAIRS, RISK_OF_TOPICS, SHUFFLES
from browsegraph.evidence.verdict import Checks
from browsegraph.evidence.works import STRETCH
from browsegraph.map import caption
from browsegraph.map.layout import MOST_FOR_KAMADA_KAWAI
from browsegraph.map.map import Map
from browsegraph.measures.scores import Scores
from browsegraph.settings import Settings

MOST_GROUPS_LISTED = 8
# These change only how a result is named, shown or reached, and never the result.
PRESENTATION = frozenset({
    "title", "width", "dpi", "greyscale", "legend", "documents", "show", "link", "texts",
    "texts_column", "texts_sheet", "texts_encoding", "labels", "labels_sheet", "labels_encoding",
    "keys", "keys_sheet", "keys_encoding", "significance", "positions", "limit",
})  # fmt: skip
# These are put into words by the paragraphs below.
IN_WORDS = frozenset({
    "where", "weight_column", "weight_by_length", "drop", "merge", "focus", "metadata", "measure",
    "nodes", "presence", "co_rated", "shrink", "minkowski_p", "min_count", "backbone", "top",
    "rank_by", "min_weight", "min_lift", "max_q", "min_replication", "underwood", "one_way",
    "self_loops", "negative", "contrast", "split_by", "within", "bootstrap", "against", "match",
    "communities", "resolution", "inflation", "positions_from",
})  # fmt: skip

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
    "Brown and Forsythe 1974": (
        "Brown, M. B., and A. B. Forsythe. 1974. “The Small Sample Behavior of Some Statistics "
        "Which Test the Equality of Several Means.” ",
        "Technometrics",
        " 16 (1): 129–132.",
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


def methods(map_: Map, network: Network, scores: Scores) -> list[str]:
    """The paragraphs, without those that this run gives nothing to say in."""
    settings = map_.settings
    paragraphs = (
        _corpus(map_, network, scores),
        _measure(settings),
        _chance(settings, network.checks),
        _other_runs(settings, network.checks),
        _contrast(settings, network),
        _intervals(map_, scores),
        _map(map_, network),
        _further_settings(settings),
    )
    return list(filter(None, (" ".join(sentences) for sentences in paragraphs)))


def _corpus(map_: Map, network: Network, scores: Scores) -> Iterator[str]:
    settings = map_.settings
    record = map_.record
    documents = settings.nouns.fit(counted(record.documents, "document"))
    topics = settings.nouns.fit(counted(record.topics, "topic"))
    if settings.nouns.are_usual:
        yield f"The corpus has {documents}, and its model {topics}."
    else:
        yield f"The data are {documents} and their {topics}."
    if scores.documents < record.documents:
        yield settings.nouns.say("This map is of {n:,} of the documents.", n=scores.documents)
    if record.dates and network.group is None:
        first, last = record.dates
        span = first if first == last else f"{first} to {last}"
        yield settings.nouns.say("The documents date from {span}.", span=span)
    yield from map_.selection
    if network.group is not None:
        yield (
            f"They were split by {settings.grouping('--split-by')}, and each group was mapped by "
            "itself, in the positions and colours of the whole."
        )
    if "metadata" in settings.flags:
        yield settings.nouns.fit("What is known of each document comes from a table of metadata.")


def _measure(settings: Settings) -> Iterator[str]:
    measuring = settings.measuring
    say = settings.say
    opening = f"We drew the map with browsegraph {__version__}."
    if settings.measure.has_lift:
        yield opening + say(
            " The link from one topic to another is their browsing similarity (Enderle 2015): the "
            "chance that a reader who looks for the first happens on the second. Its lift is that "
            "chance divided by the second topic's share of the text, so a lift of 2 is twice the "
            "average."
        )
    else:
        yield opening + say(
            " The link between two topics is their {measure}, over the documents.",
            measure=caption.strength(settings, "weight"),
        )
    if measuring.minkowski_p is not None:
        yield f"The distance is of order {measuring.minkowski_p:g}."
    if measuring.presence is not None:
        yield say("A topic counted as present where it was above {t:g}.", t=measuring.presence)
    if measuring.co_rated:
        yield say("Each pair was compared only over the documents that have both.")
    if measuring.shrink is not None:
        yield say(
            "Each value was multiplied by n / (n + {shrink:g}), where n documents have both.",
            shrink=measuring.shrink,
        )
    if measuring.min_count is not None:
        yield say("Topics in fewer than {n:,} documents were left out.", n=measuring.min_count)


def _chance(settings: Settings, checks: Checks) -> Iterator[str]:
    if checks.untested:
        yield f"No link was tested against chance: {checks.untested}."
        return
    yield settings.say(
        "Each pair was tested against chance with browsegraph's own test, which is built from "
        "published parts and is not itself published. It sets how much two topics meet against "
        "what unrelated ones would, by quasi-independence (Goodman 1968) and a gamma "
        "approximation. The false discovery rate is held at {level:g} over all pairs (Benjamini "
        "and Hochberg 1995): that share of the pairs which pass may still be chance.",
        level=checks.level,
    )
    yield checks.counted_to_share
    if checks.among_neighbours:
        yield settings.say(
            "That is, chance was worked out within stretches of about {size} documents. A pair "
            "that passes only if all documents are taken as independent is drawn dashed.",
            size=STRETCH,
        )
    if checks.hardly_there:
        yield caption.about_hardly_there(settings, checks.hardly_there)
    if checks.within:
        yield f"The test was repeated within the same {checks.within}."


def _other_runs(settings: Settings, checks: Checks) -> Iterator[str]:
    if not checks.runs:
        return
    by_words = ", or if its nearest topic was the same by its words (Chuang et al. 2013)"
    yield (
        f"The test was repeated in {counted(checks.runs, 'other training run')}. A topic counted "
        f"as appearing there if its shares correlated at {settings.matching.match:g} or more with "
        f"those of one topic, or of several together{by_words if checks.by_words else ''}. A pair "
        "counts as found again if it passed in at least half of all those runs."
    )


def _contrast(settings: Settings, network: Network) -> Iterator[str]:
    checks = network.checks
    prevalences = network.prevalences
    if checks.comparison is None or prevalences is None:
        return
    if checks.sides:
        yield f"We compared {' and '.join(checks.sides)}, by {prevalences.by}."
    else:
        yield f"We compared {len(prevalences.labels)} groups, by {prevalences.by}."
    if len(prevalences.labels) <= MOST_GROUPS_LISTED:
        sizes = zip(prevalences.documents.tolist(), prevalences.titles, strict=True)
        each = "; ".join(f"{size:,} in {title}" for size, title in sizes)
        yield settings.say("Their numbers of documents are {each}.", each=each)
    yield checks.comparison.counted
    yield "We call each thing that was counted a unit."
    yield (
        "The interval of a share comes from leaving out one unit at a time, counted by "
        f"{prevalences.unit}."
    )
    if checks.comparison.too_few:
        return
    statistic = "Welch's t (Welch 1947)"
    if not checks.sides:
        statistic = "an F that allows for unequal spread (Brown and Forsythe 1974)"
    yield settings.say(
        "Topics were compared by {statistic}, on the square roots of each unit's mean "
        "shares. A unit with documents in several groups counts in each, and beyond some "
        "hundreds, units next to each other are pooled. A first p is the share of "
        "{shuffles:,} shuffles of the groups whose largest statistic was as large (Westfall and "
        "Young 1993), which allows for the number of topics.",
        statistic=statistic,
        shuffles=SHUFFLES,
    )
    if not checks.sides:
        yield (
            "What passed also had to differ in its shares themselves, by Welch's F test of their "
            "logarithms, and the larger of the two p is given."
        )
        return
    yield settings.say(
        "Pairs were compared likewise, on the two topics' correlation inside each unit. That p was "
        "divided by {topics:g} for topics and {pairs:g} for pairs, so that both tests together "
        "have a 5% level. What passed had to differ the same way in its share or its lift, by a "
        "second t test, and the larger of the two p is given. A pair also had to be more than "
        "chance in the group where it is stronger.",
        topics=RISK_OF_TOPICS,
        pairs=RISK_OF_PAIRS,
    )
    if checks.comparison.unchecked:
        yield checks.comparison.unchecked


def _intervals(map_: Map, scores: Scores) -> Iterator[str]:
    resamples = map_.settings.evidence.bootstrap
    if not resamples:
        return
    if not (scores.replicates and scores.replicates()):
        yield f"No link has an interval: there was too little to draw {resamples:,} resamples from."
        return
    drawn = map_.settings.nouns.fit("the documents")
    if scores.resampled:
        drawn = f"{scores.resampled:,} units (by {map_.record.resampled_by}), each drawn whole"
    yield (
        f"The intervals of links come from {resamples:,} Poisson bootstrap resamples (Hanley and "
        f"MacGibbon 2006) of {drawn}. They are percentile intervals, widened where few units or a "
        "skewed weight call for it."
    )


def _map(map_: Map, network: Network) -> Iterator[str]:
    settings = map_.settings
    styling = map_.settings.styling
    rule = settings.map_rule
    yield f"The map shows {caption.chosen_links(settings, rule)}."
    if rule.backbone and settings.measure.has_lift:
        yield settings.say("Links with under half of a topic's average weight were not eligible.")
    if settings.sides:
        yield "Any link that differs between the two groups is shown too."
    if rule.negative:
        yield "Negative links were let in."
    if rule.self_loops:
        yield settings.say("Each topic's link to itself is shown too.")

    if map_.communities is None:
        yield "No clusters were sought."
    else:
        method = "the Louvain method (Blondel et al. 2008)"
        if styling.communities == "mcl":
            method = "Markov clustering (van Dongen 2008)"
        if styling.resolution or styling.inflation:
            setting = "a resolution" if styling.resolution else "an inflation"
            method += f", at {setting} of {styling.resolution or styling.inflation:g}"
        links = "" if network.checks.untested else ", from the links that were not judged chance"
        clusters = "Clusters, which only guide the positions," if settings.sides else "Clusters"
        yield f"{clusters} were found by {method}{links}."

    if styling.positions_from is not None:
        yield "Positions were taken from another graph."
    else:
        is_small = len(network.ids) <= MOST_FOR_KAMADA_KAWAI
        yield settings.say(
            "Positions start from the number of links between each two topics{source}, and were "
            "adjusted for legibility, so distances on the map measure nothing.",
            source=" (Kamada and Kawai 1989)" if is_small else "",
        )


def _further_settings(settings: Settings) -> Iterator[str]:
    unsaid = (
        words for name, words in settings.flags.items() if name not in PRESENTATION | IN_WORDS
    )
    if flags := [" ".join(map(for_bash, words)) for words in unsaid]:
        yield f"The further settings were {clause_list(flags)}."
