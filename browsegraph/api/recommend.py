"""`recommend`: what to read next, for some items, some users or every user."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from browsegraph import recommender
from browsegraph.api.inputs import InputOptions, Inputs, curated
from browsegraph.core.arrays import Matrix, is_sparse
from browsegraph.core.errors import InputError, counted, notice, refuse_if, shown, suggestion
from browsegraph.core.options import Source, Topics, option, options_from, takes
from browsegraph.corpus.topics import CurateOptions, several
from browsegraph.read.block import ReadRequest
from browsegraph.recommender import HoldoutOptions, Picks, RecommendOptions, model_of, seen_in
from browsegraph.score import documents_of, kept_nodes
from browsegraph.write.reports import Report, columns_of, evaluation, table_text
from browsegraph.write.tables import Coded


@dataclass(frozen=True)
class Question:
    section = "question"
    item: Topics = option(
        "What the users of this item, or set of items, go on to; by id or label.",
        "X",
        default=(),
        repeats=True,
    )
    user: Topics = option(
        "Unseen items for this user, or for each of several.", "U", default=(), repeats=True
    )
    all_users: bool = option("Unseen items for every user.", default=False)
    evaluate: bool = option(
        "Hide some of each user's items, and see how many are recommended.", default=False
    )

    def __post_init__(self) -> None:
        flags = ("--item", "--user", "--all-users", "--evaluate")
        given = list(compress(flags, (self.items, self.users, self.all_users, self.evaluate)))
        refuse_if(not given, "Give one of --item X, --user U, --all-users or --evaluate.")
        refuse_if(len(given) > 1, f"Give only one of {' and '.join(given)}.")
        refuse_if(len(set(self.users)) < len(self.users), "The same user is named twice.")

    @property
    def items(self) -> list[str]:
        return list(map(str, several(self.item)))

    @property
    def users(self) -> list[str]:
        return list(map(str, several(self.user)))


@dataclass(frozen=True)
class AllOptions(InputOptions, CurateOptions, Question, RecommendOptions, HoldoutOptions):
    pass


@takes(AllOptions, without="focus")
def recommend(source: Source, **options: Any) -> Report:
    """The best unseen items. Users are the rows (documents) and items the columns (topics).

    Give one of `item` or `user` (an id, or a list of them), `all_users=True` or
    `evaluate=True`.

    >>> theta = [[.5, .5, 0], [.8, 0, .2], [.2, .2, .6], [1, 0, 0]]
    >>> table = recommend(theta, item=2, popularity_penalty=0).table
    >>> table["item"].tolist(), table["score"].round(3).tolist()
    (['0', '1'], [0.35, 0.15])
    """
    with closing(pages(source, options)) as reports:
        first = as_lists(next(reports))
        for more in map(as_lists, reports):
            for name, cells in columns_of(more).items():
                columns_of(first)[name] += cells
    return first


def as_lists(page: Report) -> Report:
    """`pages` leaves its columns as arrays, which are quicker to write."""
    columns: dict[str, Any] = columns_of(page)
    lists = {name: own if isinstance(own, list) else own.tolist() for name, own in columns.items()}
    return replace(page, _columns=lists)


def _table(
    picks: Picks, users: Sequence[str] | None, ids: Sequence[str], labels: Sequence[str] | None
) -> dict[str, Any]:
    table: dict[str, Any] = {} if users is None else {"user": Coded(users, picks.history)}
    table["rank"], table["item"] = picks.rank, Coded(ids, picks.item)
    table["score"], table["because"] = picks.score, Coded(ids, picks.because)
    if labels:
        table |= {"label": Coded(labels, picks.item), "because_label": Coded(labels, picks.because)}
    return table


def pages(source: Any, options: Mapping[str, Any]) -> Generator[Report, None, None]:
    """The report in one or more parts, so that a caller need not hold every user's rows."""
    inputs = Inputs(options)
    question, settings = options_from(Question, options), options_from(RecommendOptions, options)
    holdout = options_from(HoldoutOptions, options)
    idle, why = ("holdout", "seed"), "applies to --evaluate only"
    if question.evaluate:
        idle, why = ("labels", "keys"), "cannot apply to --evaluate, which names no item"
    for name in idle:
        refuse_if(options.get(name) is not None, f"--{name} {why}.")
    refuse_if(
        question.items and settings.presence is not None and not settings.min_count,
        "--presence says which items a user has seen, so with --item it needs --min-count.",
    )
    by_user = bool(question.users or question.all_users)
    curating = options_from(CurateOptions, options)
    with curated(source, inputs, ReadRequest(reread=by_user), curating) as curation:
        block = curation.corpus.whole(names=by_user)
        ids, labels = curation.corpus.topics, curation.names.labels
    kept = kept_nodes(ids, None, curation.dropped)
    documents, running = documents_of(block), inputs.running
    if not question.items:
        _check_unseen(documents.values, settings.presence)
    summary: dict[str, Any] = {
        "n": settings.n,
        "popularity_penalty": settings.popularity_penalty,
        "neighbours": settings.neighbour_count,
        "weight_by_length": inputs.selecting.weight_by_length,
    }
    if question.evaluate:
        by_length = inputs.selecting.weight_by_length
        held_out = recommender.split(documents, holdout, settings.presence, by_length)
        model = model_of(held_out.training, settings, running, kept)
        browsing = recommender.browsing_quality(model, held_out, settings, running)
        popularity = recommender.popularity_quality(model, held_out, settings)
        table: dict[str, Any] = {"method": ["browsing", "popularity"]}
        table |= {name: [browsing[name], popularity[name]] for name in browsing}
        tested = {"users": int(held_out.hidden.shape[0]), "held_out": int(held_out.hidden.nnz)}
        yield Report(summary | asdict(holdout) | tested, "methods", table, evaluation)
        return

    users, nodes = block.names or [], [curation.find(name, "item") for name in question.items]
    if nodes:
        refuse_if(len(set(nodes)) < len(nodes), "The same item is named twice.")
        # Items asked for together are the history of a user who has them in equal shares.
        seen = seen_in(np.bincount(nodes, minlength=len(ids))[None].astype(float), None)
        summary["items"] = [ids[node] for node in nodes]
    elif question.users:
        rows = [row for name in question.users for row in _rows_of(name, users)]
        seen = seen_in(documents.values[rows], settings.presence)
        users = [users[row] for row in rows]
    else:
        seen = seen_in(documents.values, settings.presence)
    model = model_of(documents, settings, running, kept)
    for node in np.setdiff1d(nodes, model.items).tolist():
        item = shown(ids[node])
        raise InputError(f"--min-count {settings.min_count} drops item {item}. Lower it.")
    served = 0
    with closing(recommender.recommendations(model, seen, settings, running)) as blocks:
        for picks in blocks:
            served += int(np.count_nonzero(picks.rank == 1))
            table = _table(picks, users if by_user else None, ids, labels)
            yield Report(summary, "recommendations", table, table_text)
    if unserved := seen.shape[0] - served:
        whom = f" for {counted(unserved, 'user')}" if by_user else ""
        notice(f"Nothing to recommend{whom}: the known items lead to no other.")


def _check_unseen(values: Matrix, presence: float | None) -> None:
    if presence is not None and not values.max() > presence:
        raise InputError(f"No value is above --presence {presence}. Lower it.")
    if is_sparse(values):
        counts = np.diff((values if presence is None else values > presence).indptr)
        used = np.count_nonzero(np.bincount(values.indices))
    else:
        counts, used = (values > (presence or 0)).sum(axis=1), np.count_nonzero(values.any(axis=0))
    if counts[counts > 0].min(initial=used) == used > 0:
        advice = "Add" if presence is None else "Raise"
        raise InputError(
            "Every user has every item, as in any smoothed topic model, so none is left to "
            f"recommend. {advice} --presence T to count only values above T as seen, such as 0.05."
        )


def _rows_of(name: str, users: list[str]) -> list[int]:
    """MALLET's names may repeat, and then each of those rows is a user."""
    rows = [row for row, user in enumerate(users) if user == name]
    if not rows:
        raise InputError(f"There is no user {shown(name)}. {suggestion(name, users)}")
    return rows
