"""`recommend`, against loops that follow its definition."""

import io
import json
import math
import signal
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from helpers import (
    BROWSING,
    COMMAND,
    EXAMPLES,
    KEYS,
    LABELS,
    MODEL,
    THETA,
    example_theta,
    naive_browsing,
    refused,
    rows_of,
    run,
)
from scipy.sparse import csr_array

import browsegraph
from browsegraph.measures.compute import Documents
from browsegraph.measures.matrix import SparsePairs
from browsegraph.recommender import HoldoutOptions, split
from browsegraph.write.tables import Coded, table_lines, write_parts

WOMEN = EXAMPLES / "southern-women.csv"
BOTH_FORMS = pytest.mark.parametrize("form", [np.array, csr_array])


def ratings(users=40, items=25, seed=0):
    random = np.random.default_rng(seed)
    rated = random.random((users, items)) < np.linspace(0.5, 0.03, items)
    return rated * random.integers(1, 6, (users, items)).astype(float)


def best_first(scores):
    return sorted(scores, key=lambda node: (-float(f"{scores[node]:.11e}"), node))


def naive(values, histories, n=10, popularity_penalty=0.5, neighbours=200, **options):
    """Rows of history, rank, item, score, because."""
    lengths = values.sum(axis=1)
    weights = lengths if options.get("weight_by_length") else np.ones(len(values))
    browsing = naive_browsing(values, weights)
    mass = sum(
        w * row / total for row, total, w in zip(values, lengths, weights, strict=True) if total
    )
    presence = options.get("presence", 0)
    counts = (values > presence).sum(axis=0)
    nodes = [i for i in range(len(counts)) if counts[i] >= options.get("min_count", 0)]
    edges = {}
    for i in nodes:
        weights = {
            j: browsing[i, j] / (mass[j] / mass.sum()) ** popularity_penalty
            for j in nodes
            if j != i and browsing[i, j] > 0
        }
        edges[i] = {j: weights[j] for j in best_first(weights)[:neighbours]}
    rows = []
    for number, history in enumerate(histories):
        seen = {i: value for i, value in enumerate(history) if value > presence}
        terms = {}
        for i, value in seen.items():
            for j, edge in edges.get(i, {}).items():
                if j not in seen:
                    terms.setdefault(j, {})[i] = value / sum(seen.values()) * edge
        scores = {j: sum(parts.values()) for j, parts in terms.items()}
        for rank, j in enumerate(best_first(scores)[:n], 1):
            rows.append((number, rank, j, scores[j], best_first(terms[j])[0]))
    return rows


def assert_rows(report, expected):
    rows = report.to_dict()["recommendations"]
    assert expected
    assert [
        (int(r.get("user", 0)), r["rank"], int(r["item"]), int(r["because"])) for r in rows
    ] == [(user, rank, item, because) for user, rank, item, _, because in expected]
    assert [r["score"] for r in rows] == pytest.approx([row[3] for row in expected], rel=1e-12)


def table(*arguments, **settings):
    return rows_of(run("recommend", *arguments, "--format", "csv", **settings).stdout)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("browsegraph.recommender.PRODUCTS_PER_BLOCK", 300)
    monkeypatch.setattr("browsegraph.measures.matrix.PRODUCTS_PER_BATCH", 300)


def test_worked_example():
    found = browsegraph.recommend(THETA, item=1, popularity_penalty=0).table
    assert list(found) == ["rank", "item", "score", "because"]
    assert found["item"].tolist() == ["0", "2"]
    assert found["score"].tolist() == pytest.approx(BROWSING[1, [0, 2]])


@pytest.mark.parametrize("weighting", [(), ("--weight-by-length",)])
@pytest.mark.parametrize(("penalty", "column"), [(0, "Weight"), (1, "lift")])
def test_one_item_gives_the_edges_of_build(weighting, penalty, column):
    edges = rows_of(run("build", WOMEN, *weighting).stdout)
    expected = {e["Target"]: float(e[column]) for e in edges if e["Source"] == "E8"}
    rows = table(WOMEN, "--item", "E8", "-n", 99, "--popularity-penalty", penalty, *weighting)
    assert {r["item"]: float(r["score"]) for r in rows} == pytest.approx(expected, rel=1e-14)


@BOTH_FORMS
@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n": 2, "neighbours": 2},
        {"n": 100, "popularity_penalty": 1},
        {"weight_by_length": True, "popularity_penalty": 0, "neighbours": 5},
        {"min_count": 8, "neighbours": 4},
        {"presence": 0.5, "min_count": 3},
    ],
)
def test_every_user_follows_the_formula(form, binary, options, small_blocks):
    values = np.sign(ratings()) if binary else ratings()
    values[3], values[:, 5] = 0, 0
    report = browsegraph.recommend(form(values), all_users=True, **options)
    assert_rows(report, naive(values, values, **options))


@BOTH_FORMS
def test_several_items_count_equally(form):
    values, basket = ratings(), np.zeros(25)
    basket[[0, 7, 12]] = 1
    assert_rows(browsegraph.recommend(form(values), item=[12, 0, 7]), naive(values, [basket]))


@BOTH_FORMS
def test_one_user_gets_the_rows_of_the_batch(form, small_blocks):
    values = form(ratings())
    everyone = browsegraph.recommend(values, all_users=True).to_dict()["recommendations"]
    for user in range(0, 40, 7):
        alone = browsegraph.recommend(values, user=user).to_dict()["recommendations"]
        assert alone == [row for row in everyone if row["user"] == str(user)] != []


def test_one_query_computes_only_its_own_rows(monkeypatch):
    asked, product = [], SparsePairs.product

    def noted(self, *forms):
        asked.extend(range(self.nodes.start, self.nodes.stop))
        return product(self, *forms)

    monkeypatch.setattr(SparsePairs, "product", noted)
    browsegraph.recommend(csr_array(ratings()), item=[2, 9])
    assert sorted(asked) == [2, 9]


def test_a_large_n_is_not_cut_short_by_the_default_neighbours():
    values = np.random.default_rng(0).random((5, 300))
    assert len(browsegraph.recommend(values, item=0, n=250).table) == 250
    assert len(browsegraph.recommend(values, item=0, n=250, neighbours=7).table) == 7


def test_ties_go_to_the_earlier_node(write):
    path = write("user,item\na,z\na,y\na,x\na,w\nb,v\nb,u\nc,u\n")
    rows = table(path, "--item", "x", "--item", "y")
    assert [(r["item"], r["because"]) for r in rows] == [("z", "y"), ("w", "y")]


def test_ids_come_out_as_they_went_in(write):
    path = write('user,item\n007,0451524934\n007,NA\n7,NA\n7,007\nNA,007\nNA,"a,b"\n')
    rows = table(path, "--all-users", "--columns", "user,item")
    assert {(r["user"], r["item"], r["because"]) for r in rows} == {
        ("007", "007", "NA"),
        ("7", "0451524934", "NA"),
        ("7", "a,b", "007"),
        ("NA", "NA", "007"),
    }
    assert [r["item"] for r in table(path, "--user", "007", "--columns", "user,item")] == ["007"]


@pytest.mark.parametrize("more", [(), ("--min-count", 2)])
def test_a_listed_zero_has_been_seen(write, more):
    path = write("user,item,rating\na,x,4\na,y,0\nb,x,3\nb,y,5\nb,z,1\nc,z,2\nc,w,1\n")
    rows = table(path, "--columns", "user,item,rating", "--user", "a", *more)
    assert [r["item"] for r in rows] == ["z"]


def test_a_smoothed_model_needs_presence():
    assert "Add --presence" in refused("recommend", MODEL, "--all-users")
    theta = example_theta()[:60]
    report = browsegraph.recommend(theta, all_users=True, presence=0.05)
    assert_rows(report, naive(theta, theta, presence=0.05))


def test_labels_name_the_items_and_find_them():
    labels = {row["topic"]: row["label"] for row in rows_of(LABELS.read_text(encoding="utf-8"))}
    rows = table(MODEL, "--labels", LABELS, "--item", labels["8"])
    assert list(rows[0]) == ["rank", "item", "score", "because", "label", "because_label"]
    assert [(r["because"], r["label"], r["because_label"]) for r in rows] == [
        ("8", labels[r["item"]], labels["8"]) for r in rows
    ]
    words = KEYS.read_text(encoding="utf-8").splitlines()[8].split()[2:5]
    assert table(MODEL, "--keys", KEYS, "--item", 8)[0]["because_label"] == " ".join(words)


def test_the_batch_prints_what_the_library_gives(small_blocks):
    expected = browsegraph.recommend(WOMEN, all_users=True).to_dict()
    rows = expected["recommendations"]
    assert json.loads(run("recommend", WOMEN, "--all-users", "--format", "json").stdout) == expected
    for jobs in (1, 3):
        assert table(WOMEN, "--all-users", "-j", jobs) == [
            {name: str(cell) for name, cell in row.items()} for row in rows
        ]
    lines = [line.split() for line in run("recommend", WOMEN, "--all-users").stdout.splitlines()]
    assert [line[-3] for line in lines if line and line[0] != "user"] == [r["item"] for r in rows]


def test_progress_is_shown_while_scoring(monkeypatch, capsys):
    monkeypatch.setattr("browsegraph.core.workers.PATIENCE", -1)
    browsegraph.recommend(csr_array(np.eye(5) + np.eye(5, k=1)), all_users=True, progress=True)
    assert "Scoring" in capsys.readouterr().err


@pytest.mark.parametrize("scale", [1e-7, 1e-3, 1, 1e8, 1e17])
def test_a_table_in_parts_has_the_bytes_of_any_other(scale):
    scores = np.append(0.2 + np.random.default_rng(0).random(500), [1, 0.25]) * scale
    part = {"item": Coded(["=a", "b,c"], np.arange(502) % 2), "rank": np.arange(502), "s": scores}
    write_parts(part, [part], stream := io.BytesIO())
    rows = list(zip(*(column.tolist() for column in part.values()), strict=True))
    assert stream.getvalue() == table_lines(list(part), rows * 2)


def test_standard_input():
    assert table("-", "--all-users", input=WOMEN.read_text(encoding="utf-8")) == table(
        WOMEN, "--all-users"
    )


def test_nothing_to_recommend(write):
    asked = "recommend", write("user,item\na,x\na,y\nb,x\nb,y\nc,z\n"), "--all-users", "--format"
    result = run(*asked, "csv")
    assert result.stdout == "user,rank,item,score,because\n"
    assert "Nothing to recommend for 3 users" in result.stderr
    assert json.loads(run(*asked, "json").stdout)["recommendations"] == []
    assert run(*asked, "text").stdout.split() == ["user", "rank", "item", "score", "because"]


def parts_of(values, holdout, presence=None):
    documents = Documents(values, values.sum(axis=1), np.ones(values.shape[0]))
    training = split(documents, holdout, presence, False).training.values
    return csr_array(training).toarray()


@BOTH_FORMS
@pytest.mark.parametrize("share", [0.01, 0.2, 0.5, 0.99])
def test_each_user_loses_their_share(form, share):
    values = ratings()
    values[0], values[1] = 0, np.eye(25)[0]
    training = parts_of(form(values), HoldoutOptions(share))
    assert ((training == values) | (training == 0)).all()
    for before, after in zip((values > 0).sum(axis=1), (training > 0).sum(axis=1), strict=True):
        lost = min(max(int(share * before + 0.5), 1), before - 1) if before else 0
        assert before - after == lost


def naive_quality(lists, hidden, n):
    each = []
    for user in np.flatnonzero(hidden.any(axis=1)):
        ranks = [rank for rank, item in enumerate(lists[user][:n], 1) if hidden[user, item]]
        count = hidden[user].sum()
        ideal = sum(1 / math.log2(rank + 1) for rank in range(1, min(count, n) + 1))
        gain = sum(1 / math.log2(rank + 1) for rank in ranks)
        each.append([len(ranks) / n, len(ranks) / count, gain / ideal])
    return np.mean(each, axis=0)


@BOTH_FORMS
@pytest.mark.parametrize(
    "options",
    [
        {"n": 10},
        {"n": 1},
        {"n": 4, "weight_by_length": True, "min_count": 7},
        {"n": 30, "presence": 2},
    ],
)
def test_evaluation_sees_only_the_training_data(form, options, small_blocks):
    values, presence = ratings(), options.get("presence", 0)
    training = parts_of(form(values), HoldoutOptions(0.4, 3), options.get("presence"))
    hidden, seen = training != values, training > presence
    browsing = [[] for _ in values]
    for user, _, item, _, _ in naive(training, training, **options):
        browsing[user].append(item)
    counts = Counter(np.nonzero(seen)[1].tolist())
    chart = [item for item in best_first(counts) if counts[item] >= options.get("min_count", 1)]
    popular = [[item for item in chart if not history[item]] for history in seen]

    report = browsegraph.recommend(form(values), evaluate=True, holdout=0.4, seed=3, **options)
    assert report.summary["held_out"] == hidden.sum()
    assert report.summary["users"] == hidden.any(axis=1).sum()
    assert report.table["method"].tolist() == ["browsing", "popularity"]
    expected = [naive_quality(lists, hidden, options["n"]) for lists in (browsing, popular)]
    np.testing.assert_allclose(report.table[["precision", "recall", "ndcg"]], expected)


def test_the_seed_decides_the_split():
    first, again, other = (
        run("recommend", WOMEN, "--evaluate", "-n", 3, "--seed", seed).stdout.splitlines()[2:]
        for seed in (0, 0, 1)
    )
    assert first == again != other
    assert first[0].split() == ["method", "precision@3", "recall@3", "nDCG@3"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--item", "E14x"], "no item 'E14x'. Did you mean 'E14'"),
        (["--user", "Flora Prise"], "no user 'Flora Prise'. Did you mean 'Flora Price'"),
        (["--item", "E1", "--min-count", 5], "--min-count 5 drops item 'E1'"),
        (["--all-users", "--min-count", 99], "leaves no node"),
        (["--all-users", "--presence", 1], "No value is above --presence"),
        (["--all-users", "--limit", "edges=20"], "Lower --neighbours"),
    ],
)
def test_bad_input(arguments, message):
    assert message in refused("recommend", WOMEN, *arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give one of"),
        (["--item", "E1", "--user", "Flora Price"], "only one of --item and --user"),
        (["--all-users", "--evaluate"], "only one of --all-users and --evaluate"),
        (["--item", "E1", "--item", "E1"], "same item"),
        (["--user", "Flora Price", "--user", "Flora Price"], "same user"),
        (["--all-users", "--seed", 0], "--seed applies to --evaluate"),
        (["--item", "E1", "--holdout", 0.2], "--holdout applies to --evaluate"),
        (["--evaluate", "--labels", LABELS], "--labels cannot apply"),
        (["--item", "E1", "--presence", 0.5], "needs --min-count"),
        (["--evaluate", "--holdout", 1], "between 0 and 1"),
        (["--evaluate", "--holdout", "nan"], "between 0 and 1"),
        (["--item", "E1", "-n", 0], "-n must be"),
        (["--item", "E1", "--neighbours", 0], "--neighbours must be"),
        (["--item", "E1", "--popularity-penalty", -1], "--popularity-penalty must be"),
        (["--item", "E1", "--popularity-penalty", 999], "too large"),
    ],
)
def test_wrong_usage(arguments, message):
    assert message in refused("recommend", WOMEN, *arguments, exit_code=2)


def test_a_misspelt_keyword():
    with pytest.raises(TypeError, match="Did you mean 'neighbours'"):
        browsegraph.recommend(THETA, item=0, neighbors=5)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX pipes and signals")
@pytest.mark.parametrize(
    ("format", "interrupt", "code"), [("text", False, 0), ("csv", False, 0), ("json", True, 130)]
)
def test_a_batch_stops_cleanly(format, interrupt, code):
    asked = ["recommend", str(MODEL), "--all-users", "--presence", "0.05", "--format", format]
    with subprocess.Popen(
        [*COMMAND, *asked],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A test run in the background would pass on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        assert child.stdout.readline()  # the rest is more than a pipe holds
        if interrupt:
            child.send_signal(signal.SIGINT)
            child.stdout.read()
        child.stdout.close()
        assert child.stderr.read() == b""
        assert child.wait(60) == code
