import tracemalloc

import numpy as np
import pytest
from helpers import BROWSING, MODEL, THETA, TOY_CSV, rows_of, run
from scipy.sparse import csr_array

import browsegraph
from browsegraph.api.simulate import Comparison, Shelves, browse, judge
from browsegraph.measures.registry import MEASURES
from browsegraph.measures.scores import Scores


def judged(moves, expected):
    scores = Scores.of_matrix(MEASURES["browsing"], expected)
    return judge(Comparison(moves, scores))


def test_observed_shares_approach_the_worked_example(write):
    result = run("simulate", write(TOY_CSV), "--steps", 200_000, "--format", "csv")
    rows = rows_of(result.stdout)
    assert list(rows[0]) == ["source", "target", "observed", "expected", "visits"]
    np.testing.assert_allclose(
        [float(row["observed"]) for row in rows], BROWSING.ravel(), atol=0.01
    )
    assert sum(int(row["visits"]) for row in rows[::3]) == 200_000
    assert (
        result.stdout
        == run("simulate", write(TOY_CSV), "--steps", 200_000, "--format", "csv").stdout
    )


@pytest.mark.parametrize("seed", range(3))
def test_example_model_agrees(seed):
    assert "agrees" in run("simulate", MODEL, "--steps", 100_000, "--seed", seed).stdout


def test_the_transposed_matrix_is_rejected(monkeypatch):
    def turned(comparison):
        return judged(comparison.moves, comparison.scores.matrix().T)

    monkeypatch.setattr("browsegraph.api.simulate.judge", turned)
    assert "DISAGREES" in run("simulate", MODEL, "--steps", 50_000, exit_code=1).stdout


def test_a_small_error_is_rejected():
    moves, _ = browse(Shelves(THETA, np.ones(4), 0), 3, 300_000)
    assert judged(moves, BROWSING).agrees
    assert not judged(moves, BROWSING + np.array([0.005, -0.005, 0])).agrees


def test_weights_and_separate_parts():
    counts = csr_array(np.kron(np.eye(2), [[9, 1], [1, 1], [0, 0]]))
    summary = browsegraph.simulate(counts, steps=50_000, weight_by_length=True).summary
    assert summary["agrees"] and summary["topics_visited"] == 4


def test_a_reader_gives_up_on_a_topic_that_never_comes():
    class Elusive:
        def draw(self, count):
            return np.zeros(count, int), np.ones(count, int)

    moves, given_up = browse(Elusive(), 2, 1000)
    assert given_up and 0 < moves.sum() < 1000
    rare = np.column_stack([THETA, np.full(4, 1e-13)])
    assert browsegraph.simulate(rare, steps=20_000).summary["agrees"]


def ratings(users, items, each):
    chosen = np.random.default_rng(0).integers(0, items, users * each)
    return csr_array((np.ones(len(chosen)), (np.repeat(np.arange(users), each), chosen)))


def test_the_summary_is_that_of_the_whole_table():
    counts = ratings(2000, 800, 5)
    report = browsegraph.simulate(counts, steps=3000)
    table, shares = report.table, counts.toarray() / 5
    visited = table["source"].unique().astype(int)
    assert 0 < len(visited) < 800
    expected = (shares.T @ shares / shares.sum(axis=0)[:, None])[visited]
    np.testing.assert_allclose(table["expected"], expected.ravel())
    assert (table["observed"] * table["visits"]).sum() == pytest.approx(3000)
    widest = table.loc[(table["observed"] - table["expected"]).abs().idxmax()]
    assert widest.to_dict().items() <= report.summary["largest_gap_pair"].items()


def test_many_topics_need_no_matrix_of_their_pairs():
    counts = ratings(4000, 4000, 5)
    tracemalloc.start()
    try:
        assert browsegraph.simulate(counts, steps=10_000).summary["agrees"]
        assert tracemalloc.get_traced_memory()[1] < 4000**2 * 8 / 2
    finally:
        tracemalloc.stop()
