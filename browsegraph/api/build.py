"""`build`: from a document-topic matrix to a graph."""

import weakref
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Unpack

from browsegraph.api.graph import Graph
from browsegraph.api.inputs import INPUT_OPTIONS, Inputs
from browsegraph.api.keywords import BuildKeywords, Source, flags_of, options_from, takes
from browsegraph.api.result import Result, Focused
from browsegraph.core.errors import noting, refuse_if
from browsegraph.corpus.corpus import Corpus
from browsegraph.corpus.topics import CurateOptions, Curation, curate, several
from browsegraph.evidence.chance import ChanceTest
from browsegraph.evidence.options import EvidenceOptions, MatchOptions
from browsegraph.evidence.score import score
from browsegraph.graph.edges import PruneOptions
from browsegraph.settings import MapOptions, PictureOptions, Settings
from browsegraph.measures.registry import MeasureOptions
from browsegraph.metadata.texts import PassageOptions
from browsegraph.names.labels import Names, find_node, name_nodes
from browsegraph.read.block import Wanted, places
from browsegraph.read.source import is_path

# --- One build, from its keywords to its scores. The library and the command share it.


@dataclass(frozen=True)
class AgainstOptions:
    against: Any = ()

    @property
    def sources(self) -> list[Any]:
        """A list is of several runs, unless it is one run's rows of shares or of pairs."""
        if not isinstance(self.against, list | tuple):
            return [self.against]
        cells = (row[0] for row in self.against if isinstance(row, list | tuple) and row)
        is_one = isinstance(next(cells, None), int | float | tuple)
        return [self.against] if is_one else list(self.against)


BUILD_OPTIONS = (
    *INPUT_OPTIONS, MeasureOptions, PruneOptions, MapOptions, EvidenceOptions, PictureOptions,
    PassageOptions, CurateOptions, MatchOptions, AgainstOptions,
)  # fmt: skip


class Plan:
    """The options of one build, checked against each other before anything is read."""

    def __init__(self, source: Any, keywords: Mapping[str, Any]) -> None:
        self.source = source
        self.inputs = inputs = Inputs(keywords)
        self.runs = {}
        if others := options_from(AgainstOptions, keywords).sources:
            from browsegraph.api.inputs import named_runs

            self.runs = named_runs(others, inputs.files(source))
        self.settings = settings = Settings(
            options_from(MeasureOptions, keywords),
            options_from(PruneOptions, keywords),
            options_from(MapOptions, keywords),
            options_from(EvidenceOptions, keywords),
            options_from(PictureOptions, keywords),
            options_from(PassageOptions, keywords),
            options_from(CurateOptions, keywords),
            options_from(MatchOptions, keywords),
            bool(self.runs),
            flags_of(keywords),
        )
        refuse_if(
            inputs.selecting.is_weighted and not settings.measure.on_shares,
            "--weight-column and --weight-by-length apply to browsing similarity only.",
        )
        refuse_if(
            inputs.naming.keys is not None
            and settings.noun == "document"
            and not settings.styling.documents,
            "With --nodes documents, --keys names only the topics that a page lists. The nodes "
            "take --labels.",
        )
        refuse_if(
            {"texts", "show", "link"} & settings.flags.keys() and not settings.styling.documents,
            "--no-documents leaves the documents out, so --texts, --show and --link cannot apply.",
        )

    @property
    def files(self) -> list[Path]:
        """Those that no output may replace. The file of --positions-from may well be redrawn."""
        others = filter(is_path, [*self.runs.values(), self.settings.passages.texts])
        return self.inputs.files(self.source) + [Path(path).absolute() for path in others]

    def run(self, for_page: bool, for_map: bool | None) -> tuple[Result, Corpus]:
        """Read the corpus. The caller closes it, once no page needs its documents.

        `for_page` keeps the way back to the documents, which a page lists.
        `for_map` has this pass take the sums of the chance test, which maps and graph files show.
        None means that one may be wanted later.
        """
        settings = self.settings
        with ExitStack() as on_error, noting() as notices:
            placed = None  # first, so that a slip in a small file does not wait for a long read
            if settings.styling.positions_from is not None:
                from browsegraph.map.spacing import read_positions

                placed = read_positions(settings.styling.positions_from, self.inputs.running.limits)
            corpus = on_error.enter_context(self.inputs.open(self.source, self._wanted(for_page)))
            if for_map is None:  # the input may be gone by then, unless it is the caller's table
                for_map = corpus.layout.container not in ("array", "DataFrame")
            curation = curate(corpus, settings.curating, self._topic_names(corpus))
            result = self._scored(curation, for_page, for_map)
            result = replace(result, placed=placed, notices=tuple(notices))
            if focus := several(settings.curating.focus):
                result = Focused(result, [self._find(name, result, curation) for name in focus])
            on_error.pop_all()
        return result, curation.corpus

    def _wanted(self, reread: bool) -> Wanted:
        settings, evidence = self.settings, self.settings.evidence
        second_pass = (
            evidence.bootstrap
            or evidence.contrast
            or self.runs
            or settings.curating.needs_topics_first
            or settings.noun == "document"
            or (settings.measure.transform and settings.asks_for_test)
        )
        return Wanted(
            columns=settings.passages.columns,
            groupings=evidence.grouping_flags,
            negatives=not (settings.measure.on_shares or self.runs),
            repeats=not settings.measuring.co_rated,
            between_topics=settings.noun == "topic",
            reread=reread or bool(second_pass),
        )

    def _topic_names(self, corpus: Corpus) -> Callable[[], Names]:
        """With documents as nodes, the labels are theirs."""
        return (
            cache(partial(self.inputs.name_topics, corpus))
            if self.settings.noun == "topic"
            else Names
        )

    def _scored(self, curation: Curation, for_page: bool, for_map: bool) -> Result:
        settings, corpus = self.settings, curation.corpus
        test = ChanceTest(corpus, settings.evidence, settings.why_untested)
        now = (for_map or settings.asks_for_test) and not test.obstacle
        ids, scores = score(
            corpus,
            settings.measuring,
            settings.evidence,
            settings.pruning.negative,
            test,
            now,
            curation.dropped,
        )
        names = curation.names if settings.noun == "topic" else self.inputs.name_documents(ids)
        if scores[None].count < len(ids):
            names = names.take(places(scores[None].ids, ids).tolist())
        fates: dict[str, Any] = {}
        if self.runs:
            from browsegraph.api.inputs import against

            scores, fates = against(corpus, scores, self.runs, self.inputs, settings)
        finder = None
        if for_page and not corpus.tally.has_negatives:
            from browsegraph.write.page.content import finder_for

            finder = finder_for(corpus, settings, scores[None].ids, names)
            if settings.noun == "document":
                words = self.inputs.topic_words(corpus) or {}
                labels = name_nodes(list(words), words, None, all_known=True).labels
                finder.topic_labels = dict(zip(words, labels or (), strict=False))
        chosen = "; ".join(self.inputs.selecting.description)
        selection = (*[f"Documents: {chosen}."] * bool(chosen), *curation.sentences())
        running = self.inputs.running.local()
        return Result(
            settings,
            scores,
            names,
            running,
            self.files,
            finder,
            test,
            corpus.tally.topic_sums,
            selection,
            fates=fates,
        )

    def _find(self, name: object, result: Result, curation: Curation) -> int:
        ids = result.scores[None].ids
        if self.settings.noun == "topic":  # it may have been merged into another
            name = curation.corpus.topics[curation.find(name)]
            refuse_if(name not in ids, f"--focus names topic {name}, which --min-count leaves out.")
        return find_node(str(name), ids, result.names.labels or ids, self.settings.noun)


# --- `build`: from a document-topic matrix to a graph.


@takes(BuildKeywords, *BUILD_OPTIONS)
def build(source: Source, measure: str = "browsing", **options: Unpack[BuildKeywords]) -> Graph:
    """Build the graph of a document-topic matrix.

    `source` is a path, an open file, a DataFrame, a NumPy array or a SciPy sparse matrix, with
    documents as rows, or a list of these as shards of one corpus. `measure` is a name that
    `browsegraph build --help` lists. Each flag of that command is a keyword: `--min-weight 0.1`
    is `min_weight=0.1`, and `--no-positions` is `positions=False`.

    >>> graph = build([[.5, .5, 0], [.8, 0, .2], [.2, .2, .6], [1, 0, 0]])
    >>> graph.matrix[0].round(3).tolist()  # the row is the source, the column the target
    [0.772, 0.116, 0.112]
    """
    plan = Plan(source, {**options, "measure": measure})
    # A stream is spooled, in case a page is written later and needs its documents.
    result, corpus = plan.run(for_page=plan.settings.styling.documents, for_map=None)
    try:
        result.edge_lists(None)  # so that errors and notices come from this call
    except BaseException:
        corpus.cleanup.close()
        raise
    corpus.stay_local()
    weakref.finalize(result, corpus.cleanup.close)
    return Graph(result)
