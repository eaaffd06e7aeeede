"""`recommend`: what to read next, for some items, some users or every user."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from browsegraph import recommender
from browsegraph.api.inputs import InputOptions, Inputs, curated
from browsegraph.core.arrays import Ints, Matrix, is_sparse
from browsegraph.core.errors import InputError, notice, refuse_if
from browsegraph.core.options import Source, Topics, option, options_from, takes
from browsegraph.core.text import counted, shown, suggestion
from browsegraph.corpus.topics import CurateOptions, several
from browsegraph.measures.compute import Documents
from browsegraph.read.block import ReadRequest
from browsegraph.recommender import HoldoutOptions, Picks, RecommendOptions, model_of, seen_in
from browsegraph.score import documents_of, kept_nodes
from browsegraph.write.answers import Report, columns_of, evaluation, table_text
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
        answers = {
            "--item": self.items,
            "--user": self.users,
            "--all-users": self.all_users,
            "--evaluate": self.evaluate,
        }
        given = [flag for flag, answer in answers.items() if answer]
        refuse_if(not given, "Give one of --item X, --user U, --all-users or --evaluate.")
        refuse_if(len(given) > 1, f"Give only one of {' and '.join(given)}.")
        refuse_if(len(set(self.users)) < len(self.users), "The same user is named twice.")

    @property
    def items(self) -> list[str]:
        return list(map(str, several(self.item)))

    @property
    def users(self) -> list[str]:
        return list(map(str, several(self.user)))

    @property
    def is_by_user(self) -> bool:
        return bool(self.users or self.all_users)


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
        whole = as_lists(next(reports))
        for page in map(as_lists, reports):
            for name, cells in columns_of(page).items():
                columns_of(whole)[name] += cells
    return whole


def as_lists(page: Report) -> Report:
    """The page with lists for columns. `pages` gives arrays, which are quicker to write."""
    columns: dict[str, Any] = columns_of(page)
    lists = {
        name: cells if isinstance(cells, list) else cells.tolist()
        for name, cells in columns.items()
    }
    return replace(page, _columns=lists)


def pages(source: Any, options: Mapping[str, Any]) -> Generator[Report, None, None]:
    """The report in one or more parts, so that a caller need not hold every user's rows."""
    inputs = Inputs(options)
    question = options_from(Question, options)
    settings = options_from(RecommendOptions, options)
    holdout = options_from(HoldoutOptions, options)
    _refuse_idle_options(question, settings, options)

    curating = options_from(CurateOptions, options)
    with curated(source, inputs, ReadRequest(reread=question.is_by_user), curating) as curation:
        block = curation.corpus.whole(names=question.is_by_user)
        ids = curation.corpus.topics
        labels = curation.names.labels
    kept = kept_nodes(ids, frequent=None, dropped=curation.dropped)
    documents = documents_of(block)
    if not question.items:
        _check_unseen(documents.values, settings.presence)
    summary: dict[str, Any] = {
        "n": settings.n,
        "popularity_penalty": settings.popularity_penalty,
        "neighbours": settings.neighbour_count,
        "weight_by_length": inputs.selecting.weight_by_length,
    }
    if question.evaluate:
        yield _evaluated(documents, kept, settings, holdout, inputs, summary)
        return

    users = block.names or []
    asked_items = [curation.find(name, "item") for name in question.items]
    if asked_items:
        refuse_if(len(set(asked_items)) < len(asked_items), "The same item is named twice.")
        # Items asked for together are the history of a user who has them in equal shares.
        history = np.zeros((1, len(ids)))
        history[0, asked_items] = 1
        seen = seen_in(history, presence=None)
        summary["items"] = [ids[item] for item in asked_items]
    elif question.users:
        rows = [row for name in question.users for row in _rows_of(name, users)]
        seen = seen_in(documents.values[rows], settings.presence)
        users = [users[row] for row in rows]
    else:
        seen = seen_in(documents.values, settings.presence)

    model = model_of(documents, settings, inputs.running, kept)
    too_rare = np.setdiff1d(asked_items, model.items)
    if len(too_rare):
        item = shown(ids[too_rare[0]])
        raise InputError(f"--min-count {settings.min_count} drops item {item}. Lower it.")

    unserved = seen.shape[0]
    with closing(recommender.recommendations(model, seen, settings, inputs.running)) as blocks:
        for picks in blocks:
            unserved -= int(np.count_nonzero(picks.rank == 1))
            table = _table(picks, users if question.is_by_user else None, ids, labels)
            yield Report(summary, "recommendations", table, table_text)
    if unserved:
        whom = f" for {counted(unserved, 'user')}" if question.is_by_user else ""
        notice(f"Nothing to recommend{whom}: the known items lead to no other.")


def _refuse_idle_options(
    question: Question, settings: RecommendOptions, options: Mapping[str, Any]
) -> None:
    """An option that would change nothing for this question is a mistake."""
    if question.evaluate:
        idle = ("labels", "keys")
        reason = "cannot apply to --evaluate, which names no item"
    else:
        idle = ("holdout", "seed")
        reason = "applies to --evaluate only"
    for name in idle:
        refuse_if(options.get(name) is not None, f"--{name} {reason}.")
    refuse_if(
        question.items and settings.presence is not None and not settings.min_count,
        "--presence says which items a user has seen, so with --item it needs --min-count.",
    )


def _evaluated(
    documents: Documents,
    kept: Ints | None,
    settings: RecommendOptions,
    holdout: HoldoutOptions,
    inputs: Inputs,
    summary: dict[str, Any],
) -> Report:
    """The report of --evaluate, with a row for browsing and a row for mere popularity."""
    held_out = recommender.split(
        documents, holdout, settings.presence, by_length=inputs.selecting.weight_by_length
    )
    model = model_of(held_out.training, settings, inputs.running, kept)
    browsing = recommender.browsing_quality(model, held_out, settings, inputs.running)
    popularity = recommender.popularity_quality(model, held_out, settings)
    table: dict[str, Any] = {"method": ["browsing", "popularity"]}
    table |= {name: [browsing[name], popularity[name]] for name in browsing}
    tested = {"users": int(held_out.hidden.shape[0]), "held_out": int(held_out.hidden.nnz)}
    return Report(summary | asdict(holdout) | tested, "methods", table, evaluation)


def _table(
    picks: Picks, users: Sequence[str] | None, ids: Sequence[str], labels: Sequence[str] | None
) -> dict[str, Any]:
    table: dict[str, Any] = {}
    if users is not None:
        table["user"] = Coded(users, picks.history)
    table["rank"] = picks.rank
    table["item"] = Coded(ids, picks.item)
    table["score"] = picks.score
    table["because"] = Coded(ids, picks.because)
    if labels:
        table["label"] = Coded(labels, picks.item)
        table["because_label"] = Coded(labels, picks.because)
    return table


def _check_unseen(values: Matrix, presence: float | None) -> None:
    """Refuse ratings in which no user has seen anything, or every user has seen everything."""
    if presence is not None and not values.max() > presence:
        raise InputError(f"No value is above --presence {presence}. Lower it.")
    if is_sparse(values):
        seen = values if presence is None else values > presence
        seen_by_each = np.diff(seen.indptr)
        items_in_use = np.count_nonzero(np.bincount(values.indices))
    else:
        seen_by_each = (values > (presence or 0)).sum(axis=1)
        items_in_use = np.count_nonzero(values.any(axis=0))
    fewest_seen = seen_by_each[seen_by_each > 0].min(initial=items_in_use)
    if items_in_use and fewest_seen == items_in_use:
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
