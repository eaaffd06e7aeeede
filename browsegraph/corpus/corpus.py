"""The documents of one or more inputs, and the checks that only a whole read can make."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

from browsegraph.core.cluster import cluster_executor
from browsegraph.core.errors import InputError, UsageError, notice
from browsegraph.core.text import counted, listed
from browsegraph.core.titles import row_number, shows_works
from browsegraph.core.workers import RunOptions, in_order, progress_bar
from browsegraph.corpus import scan
from browsegraph.corpus.copy import Copy, Spool
from browsegraph.corpus.scan import Job, Outcome, Tally, Value, scan_shard
from browsegraph.metadata.conditions import SelectOptions
from browsegraph.metadata.join import Metadata
from browsegraph.read.block import (
    Block,
    Layout,
    ReadOptions,
    ReadRequest,
    dominant_only,
    in_node_order,
)
from browsegraph.read.shards import LoadedShard, Shard, from_blocks

NOT_SHARDS = (
    "If the files are different runs of a model, their topics are not the same: use "
    "browsegraph compare."
)


def _review(corpus: "Corpus", outcome: Outcome[Any]) -> Tally:
    """After the first whole read, this refuses what makes no graph, and says what was assumed."""
    tally = outcome.tally
    if tally is None or outcome.selected is None:
        raise InputError(f"{corpus.name} has no documents. Export it again.")
    _check_makes_a_graph(corpus, tally)
    outcome.selected.report(corpus.selecting, corpus.metadata, tally.documents)
    if outcome.remark:
        notice(outcome.remark)
    _describe_reading(corpus.layout, corpus.name, corpus.reading)
    _describe_values(corpus, tally)
    return tally


def _check_makes_a_graph(corpus: "Corpus", tally: Tally) -> None:
    reading = corpus.reading
    has_no_values = corpus.layout.kind == "long" and corpus.layout.value_column is None
    if not (reading.transpose or reading.input_format or reading.columns or has_no_values):
        scan.check_orientation(tally, corpus.name)
    if tally.empty == tally.documents:
        raise InputError(f"{corpus.name}: every document is empty. Export the matrix again.")
    if corpus.request.between_topics and not tally.has_pairs:
        raise dominant_only(corpus.name)
    if corpus.selecting.weight_by_length and tally.are_proportions:
        raise UsageError(
            f"--weight-by-length would do nothing: the rows of {corpus.name} are proportions, "
            "which all have the same sum. Give the lengths with --weight-column."
        )


def _describe_values(corpus: "Corpus", tally: Tally) -> None:
    layout = corpus.layout
    is_layout_named = corpus.reading.input_format or corpus.reading.columns
    if not is_layout_named and _is_word_table(layout, tally):
        notice(
            f"{corpus.name} looks like a table of topics and words, not of documents and topics: "
            f"it was read as {counted(tally.documents, 'document')} and {len(tally.topics):,} "
            "topics. Give the document-topic matrix, and the words with --keys."
        )
    if layout.mirrored and tally.documents == len(tally.topics):
        notice(
            f"{corpus.name} has the same names on its rows and columns, so it seems to be a "
            "graph's matrix already, such as build writes. Its rows were taken as documents."
        )
    if tally.filled and layout.kind == "long":
        notice(f"Left out {counted(tally.filled, 'row')} with a blank or missing value.")
    elif tally.filled:
        notice(f"Read {counted(tally.filled, 'blank or missing cell')} as 0.")
    if tally.empty:
        notice(f"Found {counted(tally.empty, 'empty document')}, with no share in any topic.")


def _is_word_table(layout: Layout, tally: Tally) -> bool:
    """Whether its documents are words, or it has far more topics than documents and few zeros."""
    if re.fullmatch(r"(term|word|token|vocab|vocabulary)s?", layout.id_title, re.I):
        return True
    topics = len(tally.topics)
    topics_are_words = sum(map(str.isalpha, tally.topics)) > topics / 2
    rows_are_topics = layout.id_title.lower().startswith("topic")
    has_many_topics = topics >= max(5 * tally.documents, 50 if topics_are_words else 200)
    return has_many_topics and (tally.is_smoothed or (topics_are_words and rows_are_topics))


def note_graph_as_input(layout: Layout, block: Block, name: str) -> None:
    """An edge list reads as a long table, in which the same nodes stand on both sides."""
    sides = [layout.names[c].lower() for c in (layout.id_column or 0, *layout.topic_columns)]
    if sides not in (["source", "target"], ["from", "to"]):
        return
    sources = set(block.names or ())
    has_our_header = layout.names[2:4] == ("Type", "Weight")
    on_both_sides = sources.intersection(block.topics)
    if has_our_header or 2 * len(on_both_sides) > min(len(sources), len(block.topics)):
        notice(
            f"{name} is already a graph's edge list, such as build writes. Its sources were taken "
            "as documents and its targets as topics, so this is a new graph, of targets that share "
            "sources. To draw or convert the first graph, run build on its matrix again."
        )


@dataclass(frozen=True)
class ShardSummary:
    """What the first pass keeps of a shard, to tell whether it belongs with the others."""

    name: str
    documents: int
    topics: tuple[str, ...]
    lowest_names: tuple[str, ...]  # shards of the same documents have the same, in any order

    @property
    def only_numbers_its_rows(self) -> bool:
        """Whether its names are such as 0, 1, 2 or text1, text2, and so could be any documents'."""
        numbers = [row_number(name) for name in self.lowest_names]
        in_range = all(number is not None and number <= self.documents for number in numbers)
        return in_range and (0 in numbers or 1 in numbers)


def _check_topics_are_shared(shards: list[ShardSummary], complete: Shard | None) -> None:
    """`complete` is a shard that lists all the model's topics. Others list those that occur."""
    shards = [shard for shard in shards if shard.topics]
    lists = Counter(shard.topics for shard in shards)  # most shards have the very same list
    shards_with = Counter[str]()
    for topics, count in lists.items():
        shards_with.update(dict.fromkeys(topics, count))
    for shard in shards:
        if len(shards) > 1 and all(shards_with[topic] == 1 for topic in shard.topics):
            neighbour = shards[1] if shard is shards[0] else shards[0]
            raise no_shared_topic(shard.name, shard.topics, neighbour.name, neighbour.topics)
    if complete and (extra := shards_with.keys() - set(complete.layout.topics)):
        name = next(shard.name for shard in shards if not extra.isdisjoint(shard.topics))
        raise InputError(
            f"Several inputs must be shards of one model, but {complete.name} and {name} do not "
            f"agree on their topics: the first lacks {listed(sorted(extra), 5)}."
        )


def no_shared_topic(
    name: str, topics: Iterable[str], neighbour: str, neighbours_topics: Iterable[str]
) -> InputError:
    return InputError(
        f"Several inputs must be shards of one model, but {name} shares no topic with the rest: it "
        f"has {listed(topics, 5)}, and {neighbour} has {listed(neighbours_topics, 5)}. Give only "
        "one of them or, if they are parts of one corpus, put their rows in one file."
    )


def _check_documents_differ(shards: list[ShardSummary], as_it_stands: bool) -> None:
    """Two runs of a model look like two shards, but for the documents' names."""
    shard_of: dict[str, ShardSummary] = {}
    remark = ""
    for shard in shards:
        names = set(filter(None, shard.lowest_names))
        shared = sorted(name for name in names if name in shard_of)
        if 2 * len(shared) > len(shard.lowest_names):
            earlier = shard_of[shared[0]]
            both = f"{earlier.name} and {shard.name} both have documents named {listed(shared[:3])}"
            if not (as_it_stands or len(shared) == 1 or shard.only_numbers_its_rows):
                raise InputError(
                    f"{both}, so they seem not to be parts of one corpus. {NOT_SHARDS} If one was "
                    "meant for --against, repeat that flag or put quotes around a pattern. If "
                    "these are different documents under the same names, name the layout with "
                    "--input-format to pool them; browsegraph inspect shows it."
                )
            remark = remark or f"{both}. They were pooled as parts of one corpus. {NOT_SHARDS}"
        shard_of.update(dict.fromkeys(names, shard))
    if remark:
        notice(remark)


def _describe_reading(layout: Layout, name: str, reading: ReadOptions) -> None:
    if layout.skip_rows and reading.skip_rows is None:
        notice(f"Skipped {counted(layout.skip_rows, 'line')} above the table in {name}.")
    if layout.unconfirmed:
        columns = listed((layout.names[column] for column in layout.topic_columns), 6)
        notice(
            f"Took these columns as the topics, though neither their names nor the row sums "
            f"confirm it: {columns}. If that is wrong, use --topic-columns."
        )
    if reading.topic_columns and not layout.header and layout.topics[:1] == ("0",):
        first = layout.topic_columns[0]
        if first - 1 in layout.numeric_metadata:
            notice(f"Column {first + 1} is topic 0: nothing shows that those before it are topics.")
    if layout.kind == "long" and not reading.columns:
        topic = layout.names[layout.topic_columns[0]]
        value = "1" if layout.value_column is None else layout.names[layout.value_column]
        notice(f"Read a long table: document {layout.id_title}, topic {topic}, value {value}.")


def note_scaling(tally: Tally) -> None:
    if not tally.rows_sum_to(1):
        low = f"{tally.lowest:.4g}"
        high = f"{tally.highest:.4g}"
        sums = low if low == high else f"between {low} and {high}"
        notice(f"Rows sum to {sums}; each was scaled to sum to 1.")


@dataclass
class _Gathered:
    """The blocks of a matrix that is being put together in memory."""

    blocks: list[Block]
    values: int  # the blocks hold this many

    @staticmethod
    def of(block: Block) -> "_Gathered":
        return _Gathered([block], block.values.size)


@dataclass
class Corpus:
    """The first pass checks the whole input, and fills in `tally`, `topics` and `kept`."""

    name: str
    shards: list[Shard]
    reading: ReadOptions
    selecting: SelectOptions
    running: RunOptions
    request: ReadRequest
    metadata: Metadata | None
    columns: list[str]  # every metadata column there is
    cleanup: ExitStack = field(default_factory=ExitStack)
    into: Mapping[str, str] = field(default_factory=dict)  # each merged topic, and the one it joins
    kept: int = 0  # this many documents were selected
    _copy: Copy | None = None
    _tally: Tally | None = None
    _starts: list[list[int]] = field(default_factory=list)  # each piece's first position, by shard
    _last_pass: Tally | None = None

    def __enter__(self) -> "Corpus":
        return self

    def __exit__(self, *error: object) -> None:
        self.cleanup.close()

    @property
    def layout(self) -> Layout:
        return self.shards[0].layout

    @property
    def tally(self) -> Tally:
        assert self._tally is not None, "known only after the first scan"
        return self._tally

    @cached_property
    def topics(self) -> tuple[str, ...]:
        return tuple(topic for topic in in_node_order(self.tally.topics) if topic not in self.into)

    @property
    def copy(self) -> Copy:
        """A copy of the selected documents. The first pass makes it, if it was asked for."""
        if self._copy is None:
            self.scan(len, max, dense=False)
        assert self._copy is not None
        return self._copy

    @property
    def work_column(self) -> list[str]:
        """The key of the metadata, if that has a row for each work, and otherwise nothing."""
        table = self.metadata
        return [table.key] if table and table.via and table.key else []

    @property
    def naming_columns(self) -> tuple[str, str]:
        """The titles of the documents' names in the input and in the metadata, or "" for none."""
        key = self.metadata.key if self.metadata else None
        return self.layout.id_title, key or ""

    @property
    def column_note(self) -> str:
        """The summary line names the columns taken, where other numeric ones are put to no use."""
        aside = [name for name in self.layout.set_aside if name not in self.request.columns]
        if not aside:
            return ""
        taken = listed((self.layout.names[column] for column in self.layout.topic_columns), 8)
        noun = "Documents" if self.layout.transposed else "Topics"
        return f" {noun} taken from: {taken}. Numeric columns set aside: {listed(aside, 30)}."

    def scan(
        self,
        reduce_block: Callable[[Block], Value],
        merge: Callable[[Value, Value], Value],
        *,
        dense: bool = True,
        names: bool = False,
        positions: bool = False,
    ) -> Value:
        """Reduce each block of the selected documents, and merge the results in file order."""
        is_first_pass = self._tally is None
        all_named = all(map(has_names, self.shards))
        goes_by_row = self.selecting.metadata_by_row or bool(self.selecting.picked)
        needs_positions = positions or goes_by_row or (names and not all_named)
        if needs_positions and not self._starts:
            # Positions are known only once the documents before them have been counted.
            self._run(Job(len, max, self.request, self.running.limits, dense=False))

        makes_copy = self.request.copy and self._copy is None
        request = replace(self.request, names=names or self.request.names)
        if makes_copy:
            work_columns = [*filter(shows_works, self.layout.metadata_names), *self.work_column]
            columns = (*request.columns, *work_columns)
            request = replace(request, names=request.names or all_named, columns=columns)
        job = Job(
            reduce_block,
            merge,
            request,
            self.running.limits,
            self.selecting,
            self.metadata,
            dense=dense,
            # A layout that the user named is taken as it stands.
            check_totals=is_first_pass and not self.reading.input_format,
            compare_names=is_first_pass and len(self.shards) > 1,
            into=self.into,
            spool=Spool() if makes_copy else None,
        )
        outcome = self._run(job)
        if is_first_pass:
            self._tally = _review(self, outcome)
            self.kept = outcome.selected.kept if outcome.selected else 0
        if job.spool:
            self._copy = Copy.of(outcome.parts, self.topics, job.spool)
        assert outcome.value is not None
        return outcome.value

    def whole(self, names: bool = False) -> Block:
        """Every selected document in one block, sparse if the input is."""
        limits = self.running.limits

        def gather(earlier: _Gathered, later: _Gathered) -> _Gathered:
            way_out = "This needs the whole matrix in memory. Keep fewer documents with --where"
            limits.check("held-values", earlier.values + later.values, way_out)
            earlier.blocks += later.blocks
            earlier.values += later.values
            return earlier

        if self.running.scheduler:
            raise UsageError(
                "--scheduler cannot apply: this needs the whole matrix on one machine, and "
                "workers return sums only."
            )
        self.running = self.running.local()
        gathered = self.scan(_Gathered.of, gather, dense=False, names=names)
        return from_blocks(gathered.blocks, self.topics)

    def _run(self, job: Job[Value]) -> Outcome[Value]:
        """One pass over all the shards."""
        total: Outcome[Value] = Outcome()
        starts = []
        summaries = []
        position = 0
        for outcome, shard in zip(self._outcomes(job), self.shards, strict=True):
            total = scan.combine(job, total, outcome)
            starts.append(list(accumulate(outcome.counts, initial=position)))
            documents = sum(outcome.counts)
            position += documents
            if job.compare_names:
                topics = outcome.tally.topics if outcome.tally else shard.layout.topics
                summaries.append(ShardSummary(shard.name, documents, topics, outcome.lowest_names))
        self._check_unchanged(total.tally, starts)
        self._starts = starts
        self._last_pass = total.tally
        complete = next((shard for shard in self.shards if shard.layout.topics), None)
        _check_topics_are_shared(summaries, complete)
        _check_documents_differ(summaries, as_it_stands=self.reading.input_format is not None)
        return total

    def _check_unchanged(self, tally: Tally | None, starts: list[list[int]]) -> None:
        """Each pass must find what the last one did."""
        if self._last_pass is None or (self._last_pass.same_as(tally) and starts == self._starts):
            return
        by_shard = zip(self.shards, starts, self._starts, strict=True)
        name = next((shard.name for shard, now, before in by_shard if now != before), self.name)
        raise InputError(f"{name} changed while it was being read. Run this again.")

    @cached_property
    def _bundles(self) -> list[list[Shard]]:
        """The bundles are the same in every pass, wherever it runs, so that the sums are too."""
        return scan.bundled(self.shards)

    def _outcomes(self, job: Job[Value]) -> Iterator[Outcome[Value]]:
        """Runs the job where it should run, and gives an outcome for each shard, in order."""
        running = self.running
        all_starts = iter(self._starts)  # empty in the first pass
        tasks = [(bundle, [next(all_starts, None) for _ in bundle]) for bundle in self._bundles]
        paths = [shard.path for shard in self.shards if shard.path]
        with ExitStack() as stack:
            executor = running.executor
            threads = running.threads
            if running.scheduler:
                executor, threads = stack.enter_context(cluster_executor(running.scheduler, paths))
                threads *= 2  # so that no worker waits for the slowest shard
            # With many shards, a worker each beats sharing out the few pieces of one.
            enough = 2 if executor else 8 * threads
            if running.scheduler or len(paths) == len(self.shards) >= enough:
                advance = stack.enter_context(progress_bar(running.progress, len(paths), "file"))
                for outcomes in in_order(partial(_scan_task, job), tasks, threads, executor):
                    advance(len(outcomes))
                    yield from outcomes
                return
            advance = stack.enter_context(progress_bar(running.progress, total_size(self.shards)))
            for bundle, starts in tasks:
                if len(bundle) == 1:
                    yield scan_shard(job, bundle[0], starts[0], threads, executor, advance)
                else:
                    yield from scan.scan_bundle(job, bundle, starts)
                    advance(total_size(bundle) or 0)


def _scan_task(
    job: Job[Value], task: tuple[Sequence[Shard], Sequence[Sequence[int] | None]]
) -> list[Outcome[Value]]:
    shards, starts = task
    if len(shards) == 1:
        return [scan_shard(job, shards[0], starts[0])]
    return scan.scan_bundle(job, shards, starts)


def has_names(shard: Shard) -> bool:
    if isinstance(shard, LoadedShard):
        return shard.block.names is not None
    return shard.layout.id_column is not None


def total_size(shards: list[Shard]) -> int | None:
    """The shards' bytes, or None if those of any cannot be known before it is read."""
    sizes = [shard.size for shard in shards]
    return None if None in sizes else sum(filter(None, sizes))
