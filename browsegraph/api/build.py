"""One build, from its keywords to its result. The library, the command and `explain` share it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from browsegraph.api.graph import Graph
from browsegraph.api.inputs import InputOptions, Inputs, OtherRuns, curated, nouns_of
from browsegraph.api.result import Result
from browsegraph.core.arrays import Floats, Ints, Mask
from browsegraph.core.errors import notice, noting, refuse_if
from browsegraph.core.nouns import Nouns
from browsegraph.core.options import (
    WITHHELD,
    Source,
    file_word,
    flags_of,
    option,
    options_from,
    takes,
)
from browsegraph.corpus.corpus import Corpus
from browsegraph.corpus.open import inputs_of
from browsegraph.corpus.topics import CurateOptions, Curation, several
from browsegraph.evidence.bootstrap import resampling
from browsegraph.evidence.chance import Chance, against_chance
from browsegraph.evidence.contrast import Contrast, contrast
from browsegraph.evidence.documents import (
    DOCUMENTS,
    Finder,
    finder_of,
    finder_of_topics,
    open_texts,
)
from browsegraph.evidence.observations import (
    Observations,
    clues_of,
    common_ground,
    observe,
    what_was_counted,
)
from browsegraph.evidence.options import EVERYONE, EvidenceOptions, Group, MatchOptions
from browsegraph.evidence.prevalence import Prevalences
from browsegraph.evidence.runs import Replication, replication
from browsegraph.evidence.sides import Sides, sides_of
from browsegraph.evidence.verdict import Checks
from browsegraph.map.map import Record
from browsegraph.measures.registry import MeasureOptions
from browsegraph.measures.scores import RARE, Scores
from browsegraph.metadata.texts import PassageOptions
from browsegraph.names.labels import Names, find_node
from browsegraph.pruning import PruneOptions
from browsegraph.read.block import ReadRequest, places
from browsegraph.score import Scored, read_and_score, with_resamples
from browsegraph.settings import MapOptions, PictureOptions, Settings
from browsegraph.write.files import check_not_a_shard, check_places
from browsegraph.write.formats import GROUP, KINDS, Output
from browsegraph.write.suitable import check_outputs

if TYPE_CHECKING:
    from browsegraph.map.positions import Placed


# A word between two slashes or backslashes, or the start of an absolute path.
_FOLDER = re.compile(r"[/\\]\]?[^\W\d][\w .-]+\[?[/\\]|^(?:file:|~?/\w|[A-Za-z]:[/\\])")
_NUMBERED = re.compile(r"[A-Za-z_ .]*[0-9]+")  # an id such as 7, V7 or Topic_7
_ESCAPED_LETTER = re.compile(r"\\(.)")  # in a pattern, only a doubled backslash parts folders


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
        first_cells = (row[0] for row in self.against if isinstance(row, list | tuple) and row)
        is_one_run = isinstance(next(first_cells, None), int | float | tuple)
        return [self.against] if is_one_run else list(self.against)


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
    documents_listed: int = DOCUMENTS,
) -> Result:
    """Carry out a whole build. Only what the `outputs` need is worked out; None stands for any.

    `explained` are the topics that `explain` asks about.
    """
    plan = _plan(source, keywords, outputs, is_explanation=bool(explained))
    settings = plan.settings
    inputs = plan.inputs
    with noting() as notices:
        placed = _read_positions(plan)  # first, so that a slip there does not wait for a long read
        with curated(source, inputs, plan.request, settings.curating, plan.of_topics) as curation:
            corpus = curation.corpus
            scored = read_and_score(
                corpus,
                settings.measuring,
                settings.evidence,
                settings.pruning.negative,
                curation.dropped,
            )
            names = _names(plan, curation, scored)
            sides = sides_of(corpus.copy, settings.evidence) if settings.evidence.contrast else None
            observations = _observations(plan, corpus, sides)
            scored = _resampled(plan, corpus, scored, observations)
            evidence = _evidence(plan, corpus, scored, observations, sides)
            finder = _finder(plan, corpus, scored, names, observations, documents_listed)
            if finder and sides and not explained:
                finder = finder.with_sides(sides)
            texts = open_texts(corpus, settings.passages) if finder else None

            shared_settings, selection = _fit_to_share(
                plan, curation, observations.get(None), sides
            )
            result = Result(
                settings=shared_settings,
                scores=evidence.scores,
                checks=evidence.checks,
                findings=evidence.findings,
                prevalences=evidence.prevalences,
                matches=evidence.matches,
                names=names,
                running=inputs.running.local(),
                inputs=plan.files,
                record=_record(
                    _input_words(source, settings),
                    corpus,
                    names,
                    observations.get(None),
                    scored.resampled_by,
                ),
                topic_sums=corpus.tally.topic_sums,
                column_note=corpus.column_note,
                selection=selection,
                notices=tuple(notices),
                finder=finder,
                placed=placed,
            )
            if explained:
                return result.explaining(_nodes_named(explained, result, curation), texts)
            if focus := several(settings.curating.focus):
                result = result.around(_nodes_named(focus, result, curation))
            if texts:  # they are open only now
                result.find_documents(texts)
            return result


# --- The plan: everything that can be refused before the input is read.


@dataclass(frozen=True)
class Plan:
    settings: Settings
    inputs: Inputs
    others: OtherRuns
    files: list[Path]  # all that are read, which no output may replace
    untested: str  # why the options and the outputs call for no chance test, if they do not
    shows_documents: bool
    is_explanation: bool

    @property
    def of_topics(self) -> bool:
        """Whether the nodes are the topics, and not the documents."""
        return self.settings.noun == "topic"

    @property
    def needs_observations(self) -> bool:
        evidence = self.settings.evidence
        checks = evidence.bootstrap or evidence.contrast or self.settings.against
        return self.of_topics and bool(checks or self.shows_documents or not self.untested)

    @property
    def request(self) -> ReadRequest:
        settings = self.settings
        reads_again = settings.evidence.bootstrap or settings.against or self.is_explanation
        return ReadRequest(
            columns=settings.passages.columns,
            groupings=settings.evidence.grouping_flags,
            all_columns=self.needs_observations,
            negatives=not (settings.measure.on_shares or settings.against),
            repeats=not settings.measuring.co_rated,
            between_topics=self.of_topics,
            reread=bool(reads_again or not self.of_topics),
            copy=self.needs_observations,
        )


def _plan(
    source: Any, keywords: Mapping[str, Any], outputs: Sequence[Output] | None, is_explanation: bool
) -> Plan:
    against = options_from(AgainstOptions, keywords).sources
    others = OtherRuns.of(source, against, keywords.get("keys"))
    inputs = Inputs({**keywords, "keys": others.keys[0]})
    settings = Settings(
        measuring=options_from(MeasureOptions, keywords),
        pruning=options_from(PruneOptions, keywords),
        styling=options_from(MapOptions, keywords),
        evidence=options_from(EvidenceOptions, keywords),
        picture=options_from(PictureOptions, keywords),
        passages=options_from(PassageOptions, keywords),
        curating=options_from(CurateOptions, keywords),
        matching=options_from(MatchOptions, keywords),
        against=bool(others.sources),
        flags=flags_of(BuildOptions, keywords),
    )
    refuse_if(
        inputs.selecting.is_weighted and not settings.measure.on_shares,
        "--weight-column and --weight-by-length apply to browsing similarity only.",
    )

    files = inputs.files(source) + others.files + settings.passages.files
    kinds = KINDS
    if outputs is not None:
        kinds = {output.format.kind for output in outputs}
        check_outputs(outputs, settings, settings.flags, bool(settings.evidence.split_by))
        check_places((output.name for output in outputs if GROUP not in output.name), files)
        for output in outputs:
            check_not_a_shard(output.name, files)

    shows_verdicts = settings.asks_for_test or bool(kinds - {"edge list", "matrix"})
    plan = Plan(
        settings=settings,
        inputs=inputs,
        others=others,
        files=files,
        untested=settings.why_untested or ("" if shows_verdicts else "add --significance"),
        shows_documents=settings.styling.documents and bool(kinds & {"page", "report"}),
        is_explanation=is_explanation,
    )
    refuse_if(
        settings.evidence.resample_by and not plan.needs_observations,
        "--resample-by changes nothing here. Add --significance, --bootstrap N or --contrast.",
    )
    return plan


def _read_positions(plan: Plan) -> "Placed | None":
    if plan.settings.styling.positions_from is None:
        return None
    from browsegraph.map.positions import read_positions

    return read_positions(plan.settings.styling.positions_from, plan.inputs.running.limits)


# --- The nodes, and which documents belong together.


def _kept_nodes(scored: Scored) -> Ints:
    """The places, among all the nodes, of those that --drop and --min-count leave."""
    return places(scored.by_group[None].ids, scored.ids)


def _names(plan: Plan, curation: Curation, scored: Scored) -> Names:
    names = curation.names if plan.of_topics else plan.inputs.name_documents(scored.ids)
    kept = _kept_nodes(scored)
    return names.take(kept.tolist()) if len(kept) < len(scored.ids) else names


def _observations(plan: Plan, corpus: Corpus, sides: Sides | None) -> dict[Group, Observations]:
    """The documents of each graph that is made, as the checks count them."""
    if not plan.needs_observations:
        return {}
    evidence = plan.settings.evidence
    clues = clues_of(corpus, evidence.groupings.get("--resample-by"))
    if sides:
        on_a_side = sides.group_of >= 0
        everyone = observe(clues)
        return {
            None: everyone if on_a_side.all() else observe(clues, on_a_side),
            EVERYONE: everyone,
        }
    observations: dict[Group, Observations] = {None: observe(clues)}
    if evidence.split_by:
        groups = corpus.copy.groups(evidence.groupings["--split-by"])
        for code, group in enumerate(groups.labels):
            observations[group] = observe(clues, groups.codes == code)
    return observations


def _resampled(
    plan: Plan, corpus: Corpus, scored: Scored, observations: Mapping[Group, Observations]
) -> Scored:
    settings = plan.settings
    if not settings.evidence.bootstrap:
        return scored
    drawn = resampling(_shown(observations), corpus.tally.documents, settings.evidence.bootstrap)
    return with_resamples(scored, corpus, settings.measuring, settings.evidence, drawn)


def _shown(observations: Mapping[Group, Observations]) -> dict[Group, Observations]:
    """Without the graph that only gives a contrast its layout."""
    return {group: observed for group, observed in observations.items() if group != EVERYONE}


# --- The evidence. Topics that the graph leaves out are still tested, and count in q.


@dataclass(frozen=True)
class Evidence:
    scores: dict[Group, Scores]  # with the checks' figures among their `pairs`
    checks: dict[Group, Checks]
    findings: dict[str, Floats]  # columns for the nodes
    prevalences: Prevalences | None  # in the groups of --contrast
    matches: Sequence[Sequence[str]]  # what became of each node in each other run


def _evidence(
    plan: Plan,
    corpus: Corpus,
    scored: Scored,
    observations: Mapping[Group, Observations],
    sides: Sides | None,
) -> Evidence:
    settings = plan.settings
    running = plan.inputs.running
    periods = None
    if settings.evidence.within and observations:
        periods = corpus.copy.groups(settings.evidence.groupings["--within"])

    untested = _why_untested(plan, corpus, scored)
    chances = {
        group: Chance(untested=untested or "it has no document") for group in scored.by_group
    }
    if not untested:
        for group, observed in observations.items():
            is_repeat = group == EVERYONE and observed is observations[None]
            chances[group] = (
                chances[None] if is_repeat else against_chance(observed, periods, running.threads)
            )
    _report_tests(chances, settings)
    pairs = {group: dict(chance.columns) for group, chance in chances.items()}
    findings: dict[str, Floats] = {}

    differences = None
    if sides:
        differences = contrast(observations[None], sides, periods, settings.evidence, running)
        pairs[None] |= differences.pairs
        findings |= differences.topics

    again = None
    if settings.against:
        running.limits.check("dense-nodes", len(scored.ids), "Compare runs with fewer topics")
        match = settings.matching.match
        runs = plan.others.compared(corpus, plan.inputs, match)
        again = replication(runs, observations, settings.level, match, running.threads)
        for group, columns in again.pairs.items():
            pairs[group] |= columns
        findings["recurrence"] = again.recurrence

    kept = _kept_nodes(scored)
    scores, checks = {}, {}
    for group, plain in scored.by_group.items():
        hardly_there = _hardly_there(plan, corpus, group, plain)
        scores[group] = _with_pairs(plain, pairs[group], pairs[None], kept, hardly_there)
        checks[group] = replace(
            _checks(
                settings,
                nouns_of(corpus.layout),
                chances[group],
                observations.get(group),
                differences,
                again,
            ),
            hardly_there=int(hardly_there.sum()),
        )
    return Evidence(
        scores=scores,
        checks=checks,
        findings={name: values[kept] for name, values in findings.items()},
        prevalences=differences.prevalences.take(kept) if differences else None,
        matches=[again.sentences[node] for node in kept.tolist()] if again else (),
    )


def _why_untested(plan: Plan, corpus: Corpus, scored: Scored) -> str:
    """The reason why no pair is tested against chance, or "" if they are."""
    if plan.settings.why_untested:
        return plan.settings.why_untested
    if corpus.tally.has_negatives:
        return "the input has negative values"
    if scored.is_sparse:
        return "large sparse input is scored only for the pairs that meet"
    return plan.untested


def _report_tests(chances: Mapping[Group, Chance], settings: Settings) -> None:
    """Pass on what the tests remarked, and refuse if a test that was asked for is impossible."""
    for group, chance in chances.items():
        if group == EVERYONE:
            continue
        for caveat in chance.caveats:
            notice(caveat)
        if chance.untested and settings.asks_for_test:
            refuse_if(group is None, f"--significance and --max-q cannot apply: {chance.untested}.")
            notice(f"Group {group} was not tested against chance: {chance.untested}.")


def _hardly_there(plan: Plan, corpus: Corpus, group: Group, scores: Scores) -> Mask:
    """The topics that a part of the corpus hardly has, such as the railways before 1800.

    A few stray words would give them strong edges there. They have under a quarter of their share
    of the whole input, and under a quarter of an even share.
    """
    is_compared = group is None and plan.settings.evidence.contrast
    is_part = group or is_compared or corpus.selecting.conditions
    if not (is_part and plan.of_topics) or scores.prevalence is None:
        return np.zeros(scores.count, bool)
    tally = corpus.tally
    merged_into = [corpus.into.get(topic, topic) for topic in tally.topics]
    sums = np.bincount(places(merged_into, corpus.topics), tally.topic_sums)
    usual = (sums / sums.sum())[places(scores.ids, corpus.topics)]
    return np.asarray(scores.prevalence < RARE * np.minimum(usual, 1 / len(sums)))


def _with_pairs(
    scores: Scores,
    columns: dict[str, Floats],
    of_whole: dict[str, Floats],
    kept: Ints,
    hardly_there: Mask,
) -> Scores:
    """Add the checks' columns. A group gets all the whole's, so that one table can hold them."""
    pairs = dict.fromkeys(of_whole, np.broadcast_to(np.nan, (len(kept), len(kept))))
    for name, values in columns.items():
        pairs[name] = values[np.ix_(kept, kept)]
        if name in ("p", "q", "q_within", "q_independent"):
            pairs[name][hardly_there] = pairs[name][:, hardly_there] = np.nan
    absent = hardly_there if hardly_there.any() else None
    return replace(scores, pairs=scores.pairs | pairs, hardly_there=absent)


def _checks(
    settings: Settings,
    nouns: Nouns,
    chance: Chance,
    observations: Observations | None,
    differences: Contrast | None,
    again: Replication | None,
) -> Checks:
    titles = differences.prevalences.titles if differences else ()
    checks = Checks(
        nouns=nouns.for_nodes(settings.noun),
        level=settings.level,
        untested=chance.untested,
        within=settings.grouping("--within"),
        runs=again.runs if again else 0,
        by_words=bool(again and again.by_words),
        sides=tuple(titles) if len(titles) == 2 else (),
        comparison=differences.comparison if differences else None,
        caveats=chance.caveats,
    )
    if checks.comparison and not settings.styling.documents:
        checks = replace(checks, comparison=checks.comparison.without_names())
    if chance.untested or observations is None:
        return checks
    return replace(
        checks,
        counted=what_was_counted(observations, nouns),
        counted_to_share=what_was_counted(observations, nouns, for_sharing=True),
        common_ground=common_ground(observations),
        among_neighbours=observations.tested.are_alike,
    )


# --- The documents behind each topic and edge, and what may be said of the selection.


def _finder(
    plan: Plan,
    corpus: Corpus,
    scored: Scored,
    names: Names,
    observations: Mapping[Group, Observations],
    count: int,
) -> Finder | None:
    passages = plan.settings.passages
    if not plan.shows_documents or corpus.tally.has_negatives:
        return None
    if not plan.of_topics:
        return finder_of_topics(corpus, plan.inputs.topic_words(corpus), count, passages)
    words = dict(zip(scored.by_group[None].ids, names.words or (), strict=False))
    is_shared = not plan.is_explanation
    return finder_of(corpus, _shown(observations), count, passages, words, is_shared)


def _fit_to_share(
    plan: Plan, curation: Curation, observations: Observations | None, sides: Sides | None
) -> tuple[Settings, tuple[str, ...]]:
    """The settings that the outputs go by, and sentences on which documents and topics they show.

    A folder's name is never shared. With --no-documents, nor is any other value that the user
    typed and that may name a document or a person.
    """
    settings = plan.settings
    selecting = plan.inputs.selecting
    is_discreet = not settings.styling.documents
    naming = set(curation.corpus.naming_columns)
    if observations and (observations.is_given or observations.are_passages):
        naming.add(observations.arranged.column)
    for flag in ("--split-by", "--contrast"):
        grouping = settings.evidence.groupings.get(flag)
        refuse_if(
            is_discreet and grouping and grouping.column in naming,
            f"{flag} would show the names that --no-documents leaves out. Use another column.",
        )

    flags = dict(settings.flags)
    chosen = selecting.description
    for condition in selecting.comparisons:
        is_bound = condition.orders and condition.column not in naming  # as in year>=1900
        if any(map(_has_folder, condition.values)) or (is_discreet and not is_bound):
            chosen[chosen.index(condition.description)] = f"chosen by {condition.column}"
            flags["where"] = ("--where", WITHHELD)
    pattern = selecting.name_pattern
    if pattern and (is_discreet or _has_folder(_ESCAPED_LETTER.sub("\\1", pattern))):
        flags["name_pattern"] = ("--name-pattern", WITHHELD)
    settings = replace(
        settings,
        flags=flags,
        sides=tuple(sides.titles) if sides and sides.are_two else (),
        nouns=nouns_of(curation.corpus.layout),
    )
    selection = curation.sentences()
    if chosen:
        selection.insert(0, settings.nouns.say("Documents: {chosen}.", chosen="; ".join(chosen)))
    return settings, tuple(selection)


def _input_words(source: Any, settings: Settings) -> tuple[str, ...]:
    """The inputs as a shared command names them. A shard may be named after its document."""
    if not settings.styling.documents:
        return (WITHHELD,)
    return tuple(map(file_word, inputs_of(source)))


def _record(
    inputs: tuple[str, ...],
    corpus: Corpus,
    names: Names,
    observations: Observations | None,
    resampled_by: str,
) -> Record:
    return Record(
        inputs=inputs,
        documents=corpus.tally.documents,
        topics=len(corpus.tally.topics),
        dates=observations.first_and_last_date if observations else None,
        resampled_by=resampled_by,
        unnamed_topics=not names.labels and all(map(_NUMBERED.fullmatch, corpus.topics)),
        has_metadata=bool(
            observations and (observations.clues.columns or observations.clues.dates)
        ),
    )


def _has_folder(text: str) -> bool:
    """Whether a value or a pattern spells out a folder. A date such as 3/4/1900 does not."""
    return bool(_FOLDER.search(text))


def _nodes_named(names: Sequence[object], result: Result, curation: Curation) -> list[int]:
    """The places of the nodes that the user named by id or label."""
    ids = result.scores[None].ids
    noun = result.settings.noun
    nodes = []
    for name in names:
        if noun == "topic":  # it may have been merged into another
            name = curation.corpus.topics[curation.find(name)]
            refuse_if(name not in ids, f"--focus names topic {name}, which --min-count leaves out.")
        nodes.append(find_node(str(name), ids, result.names.labels or ids, noun))
    return nodes
