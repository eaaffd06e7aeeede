"""One build, from its keywords to its result. The library, the command and `explain` share it."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from browsegraph.api.graph import Graph
from browsegraph.api.inputs import InputOptions, Inputs, OtherRuns, curated
from browsegraph.api.result import Result
from browsegraph.core.arrays import Floats, Ints
from browsegraph.core.errors import notice, noting, refuse_if
from browsegraph.core.options import Source, file_word, flags_of, option, options_from, takes
from browsegraph.core.workers import RunOptions
from browsegraph.corpus.open import inputs_of
from browsegraph.corpus.topics import CurateOptions, Curation, several
from browsegraph.edges import PruneOptions
from browsegraph.evidence.chance import Chance, against_chance
from browsegraph.evidence.contrast import Contrast, contrast, sides_of
from browsegraph.evidence.documents import DOCUMENTS, finder_of, finder_of_topics
from browsegraph.evidence.options import EVERYONE, EvidenceOptions, Group, MatchOptions
from browsegraph.evidence.runs import Replication, replication
from browsegraph.evidence.score import resampling, score
from browsegraph.evidence.verdict import Checks
from browsegraph.evidence.works import Works, possible_orders, works_by_group
from browsegraph.measures.registry import MeasureOptions
from browsegraph.measures.scores import Scores
from browsegraph.metadata.texts import PassageOptions
from browsegraph.names.labels import find_node
from browsegraph.read.block import ReadRequest, places
from browsegraph.settings import MapOptions, PictureOptions, Settings
from browsegraph.write.files import (
    GROUP,
    KINDS,
    Output,
    check_not_a_shard,
    check_outputs,
    check_places,
)

if TYPE_CHECKING:
    from browsegraph.map.spacing import Placed


@dataclass(frozen=True, kw_only=True)
class AgainstOptions:
    section = "evidence"
    against: Source | Sequence[Source] | None = option(
        "Mark what recurs in this other training run. Repeatable, and may be a pattern.",
        "RUN",
        default=(),
        repeats=True,
    )

    @property
    def sources(self) -> list[Any]:
        """A list is of several runs, unless it is one run's rows of shares or of pairs."""
        if not isinstance(self.against, list | tuple):
            return [self.against]
        cells = (row[0] for row in self.against if isinstance(row, list | tuple) and row)
        is_one = isinstance(next(cells, None), int | float | tuple)
        return [self.against] if is_one else list(self.against)


@dataclass(frozen=True)
class BuildOptions(  # type: ignore[misc]
    InputOptions, CurateOptions, PruneOptions, EvidenceOptions, AgainstOptions, MatchOptions,
    PictureOptions, MapOptions, PassageOptions, MeasureOptions,
):  # fmt: skip
    pass


@takes(BuildOptions)
def build(source: Source, measure: str = "browsing", **options: Any) -> Graph:
    """Build the graph of a document-topic matrix.

    `source` is a path, an open file, a DataFrame, a NumPy array or a SciPy sparse matrix, with
    documents as rows, or a list of these as shards of one corpus. `measure` is a name that
    `browsegraph build --help` lists. Each flag of that command is a keyword: `--min-weight 0.1`
    is `min_weight=0.1`, and `--no-positions` is `positions=False`.

    >>> graph = build([[.5, .5, 0], [.8, 0, .2], [.2, .2, .6], [1, 0, 0]])
    >>> graph.matrix[0].round(3).tolist()  # the row is the source, the column the target
    [0.772, 0.116, 0.112]
    """
    result = run(source, {**options, "measure": measure})
    result.edge_lists(None)  # so that errors and notices come from this call
    return Graph(result)


def run(
    source: Any,
    keywords: Mapping[str, Any],
    outputs: Sequence[Output] | None = None,
    explained: Sequence[str | int] = (),
    listed: int = DOCUMENTS,
) -> Result:
    """The whole of a build. Only what the `outputs` need is worked out; None stands for any.

    `explained` are the topics that `explain` asks about, for which `listed` documents are found.
    """
    # Settings: everything that can be refused before the input is read.
    others = OtherRuns.of(
        source, options_from(AgainstOptions, keywords).sources, keywords.get("keys")
    )
    inputs = Inputs({**keywords, "keys": others.keys[0]})
    settings = _settings(keywords, inputs, bool(others.sources))
    evidence, running, of_topics = settings.evidence, inputs.running, settings.noun == "topic"
    files = inputs.files(source) + others.files + settings.passages.files
    kinds = KINDS if outputs is None else {output.format.kind for output in outputs}
    if outputs is not None:
        check_outputs(outputs, settings, settings.flags, bool(evidence.split_by))
        check_places((output.name for output in outputs if GROUP not in output.name), files)
        for output in outputs:
            check_not_a_shard(output.name, files)
    shows_verdicts = settings.asks_for_test or bool(kinds - {"edge list", "matrix"})
    untested = settings.why_untested or ("" if shows_verdicts else "add --significance")
    shows_documents = settings.styling.documents and bool(kinds & {"page", "report"})
    needs_works = of_topics and any(
        [not untested, shows_documents, evidence.bootstrap, evidence.contrast, settings.against]
    )
    refuse_if(
        evidence.resample_by and not needs_works,
        "--resample-by changes nothing here. Add --significance, --bootstrap N or --contrast.",
    )
    request = ReadRequest(
        columns=settings.passages.columns,
        groupings=evidence.grouping_flags,
        all_columns=bool(explained or evidence.contrast),
        negatives=not (settings.measure.on_shares or settings.against),
        repeats=not settings.measuring.co_rated,
        between_topics=of_topics,
        reread=not of_topics or bool(evidence.bootstrap or settings.against or explained),
        copy=needs_works,
    )

    with noting() as notices, ExitStack() as stack:
        placed = _placed(settings, running)
        curation = stack.enter_context(
            curated(source, inputs, request, settings.curating, of_topics)
        )
        corpus, threads = curation.corpus, running.threads

        # Works: which documents belong together. The first pass, whichever it is, copies them.
        orders = cache(lambda: possible_orders(corpus, evidence))
        side = cache(lambda: sides_of(corpus.copy, evidence) if evidence.contrast else None)
        works = cache(lambda: works_by_group(orders(), evidence, side()))

        # Scores: the measure, for the whole corpus, each group and each resample.
        drawn = None
        if evidence.bootstrap:
            drawn = resampling(works(), corpus.tally.documents, evidence.bootstrap)
        ids, scores, is_sparse = score(
            corpus, settings.measuring, evidence, settings.pruning.negative, curation.dropped, drawn
        )
        names = curation.names if of_topics else inputs.name_documents(ids)
        nodes = places(scores[None].ids, ids)  # --drop and --min-count leave some out
        names = names.take(nodes.tolist()) if len(nodes) < len(ids) else names

        # Evidence. Topics that the graph leaves out are still tested, and count in q.
        if corpus.tally.has_negatives:
            untested = settings.why_untested or "the input has negative values"
        elif is_sparse:
            untested = (
                settings.why_untested or "large sparse input is scored only for the pairs that meet"
            )
        periods = (
            corpus.copy.groups(evidence.groupings["--within"])
            if evidence.within and needs_works
            else None
        )
        chances = {group: Chance(untested=untested or "it has no document") for group in scores}
        if not untested:
            chances |= {g: against_chance(own, periods, threads) for g, own in works().items()}
        _report_tests(chances, settings)
        pairs = {group: dict(chance.columns) for group, chance in chances.items()}
        topics: dict[str, Floats] = {}
        differences, again = None, None
        if (sides := side()) is not None:
            differences = contrast(orders(), sides, periods, chances[None].idle, evidence, running)
            pairs[None], topics = pairs[None] | differences.pairs, topics | differences.topics
        if settings.against:
            running.limits.check("dense-nodes", len(ids), "Compare runs with fewer topics")
            match = settings.matching.match
            again = replication(
                others.compared(corpus, inputs, match), works(), settings.level, match, threads
            )
            for group, shares in again.pairs.items():
                pairs[group]["replication"] = shares
            topics["recurrence"] = again.recurrence
        checks = {
            group: _checks(
                settings, chance, None if untested else works().get(group), differences, again
            )
            for group, chance in chances.items()
        }

        # Documents: what lies behind each topic and edge.
        finder = None
        if shows_documents and not corpus.tally.has_negatives:
            if of_topics:
                words = dict(zip(scores[None].ids, names.words or (), strict=False))
                listing = {g: own for g, own in works().items() if g != EVERYONE}
                finder = finder_of(corpus, listing, listed, settings.passages, words)
            else:
                finder = finder_of_topics(
                    corpus, inputs.topic_words(corpus), listed, settings.passages
                )

        settings, selection = _declared(
            settings, inputs, curation, works()[None] if needs_works else None
        )
        result = Result(
            settings,
            {
                group: _with_pairs(own, pairs[group], pairs[None], nodes)
                for group, own in scores.items()
            },
            checks,
            names,
            running.local(),
            files,
            " ".join(file_word(own) for own in inputs_of(source)),
            corpus.tally.topic_sums,
            corpus.column_note,
            selection,
            tuple(notices),
            {name: values[nodes] for name, values in topics.items()},
            [again.sentences[node] for node in nodes.tolist()] if again else (),
            finder,
            placed,
        )
        focal = [
            _node(name, result, curation) for name in explained or several(settings.curating.focus)
        ]
        result = replace(result, focal=focal) if explained or not focal else result.around(focal)
        if finder and explained:
            finder.search([tuple(scores[None].ids[node] for node in focal)])
        elif finder and finder.texts:  # the user's texts are open only now
            result.find_documents()
        if finder:
            finder.texts = None
    return result


def _settings(keywords: Mapping[str, Any], inputs: Inputs, has_runs: bool) -> Settings:
    settings = Settings(
        options_from(MeasureOptions, keywords),
        options_from(PruneOptions, keywords),
        options_from(MapOptions, keywords),
        options_from(EvidenceOptions, keywords),
        options_from(PictureOptions, keywords),
        options_from(PassageOptions, keywords),
        options_from(CurateOptions, keywords),
        options_from(MatchOptions, keywords),
        has_runs,
        flags_of(BuildOptions, keywords),
    )
    refuse_if(
        inputs.selecting.is_weighted and not settings.measure.on_shares,
        "--weight-column and --weight-by-length apply to browsing similarity only.",
    )
    return settings


def _placed(settings: Settings, running: RunOptions) -> "Placed | None":
    """Read first, so that a slip in a small file does not wait for a long read."""
    if settings.styling.positions_from is None:
        return None
    from browsegraph.map.spacing import read_positions

    return read_positions(settings.styling.positions_from, running.limits)


def _report_tests(chances: Mapping[Group, Chance], settings: Settings) -> None:
    """A test that was asked for by name must be possible."""
    for group, chance in chances.items():
        for caveat in chance.caveats if group != EVERYONE else ():
            notice(caveat)
        if chance.untested and settings.asks_for_test:
            refuse_if(group is None, f"--significance and --max-q cannot apply: {chance.untested}.")
            notice(f"Group {group} was not tested against chance: {chance.untested}.")


def _checks(
    settings: Settings,
    chance: Chance,
    works: Works | None,
    differences: Contrast | None,
    again: Replication | None,
) -> Checks:
    works = None if chance.untested else works
    return Checks(
        level=settings.level,
        untested=chance.untested,
        within=settings.grouping("--within"),
        runs=len(again.sentences[0]) if again else 0,
        by_words=bool(again and again.by_words),
        sides=settings.sides,
        counted=differences.counted if differences else "",
        too_few=bool(differences and differences.too_few),
        taken_as=works.sentence(with_example=False) if works else "",
        example=works.sentence() if works else "",
        among_neighbours=bool(works and works.are_alike),
        caveats=chance.caveats,
    )


def _with_pairs(
    scores: Scores, own: dict[str, Floats], whole: dict[str, Floats], nodes: Ints
) -> Scores:
    """Every group gets the whole's columns, so that one edge list can hold them all."""
    unknown, at = np.broadcast_to(np.nan, (len(nodes),) * 2), np.ix_(nodes, nodes)
    found = dict.fromkeys(whole, unknown) | {name: values[at] for name, values in own.items()}
    return replace(scores, pairs=scores.pairs | found)


def _declared(
    settings: Settings, inputs: Inputs, curation: Curation, works: Works | None
) -> tuple[Settings, tuple[str, ...]]:
    """The flags and the sentences that a shared file gives, on which documents and topics it shows.

    With --no-documents, a value that the user typed may not name a document or a work either.
    """
    corpus, selecting = curation.corpus, inputs.selecting
    chosen = selecting.description
    if not settings.styling.documents:
        naming = {*corpus.naming_columns, works.column if works else ""}
        for flag in ("--split-by", "--contrast"):
            refuse_if(
                (given := settings.evidence.groupings.get(flag)) and given.column in naming,
                f"{flag} would show the names that --no-documents leaves out. Use another column.",
            )
        for own in (own for own in selecting.comparisons if own.column in naming):
            chosen[chosen.index(own.description)] = f"chosen by {own.column}"
            settings = replace(settings, flags=settings.flags | {"where": "--where ..."})
    documents = [f"Documents: {'; '.join(chosen)}."] if chosen else []
    return settings, (*documents, *curation.sentences())


def _node(name: object, result: Result, curation: Curation) -> int:
    ids, noun = result.scores[None].ids, result.settings.noun
    if noun == "topic":  # it may have been merged into another
        name = curation.corpus.topics[curation.find(name)]
        refuse_if(name not in ids, f"--focus names topic {name}, which --min-count leaves out.")
    return find_node(str(name), ids, result.names.labels or ids, noun)
