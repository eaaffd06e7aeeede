"""The short cuts behind recommendations keep exactly what a plain sort would."""

import io

import numpy as np
import pytest
from scipy.sparse import csr_array

import browsegraph
from browsegraph.measures.matrix import ScoreRows, likely_cells
from browsegraph.measures.scores import best_unranked
from browsegraph.recommender import Lookup
from browsegraph.write.tables import Coded, table_lines, write_parts


def test_the_best_of_a_row_with_ties_go_to_the_earlier_node():
    keys = np.random.default_rng(0).integers(0, 6, (30, 40)) / 10 * [[1, 1 + 1e-15] * 20]
    keys[0], keys[1, 5:] = 0, 0
    order = np.argsort(-keys.round(9), axis=1, kind="stable")[:, :12]
    expected = sorted(40 * row + at for row in range(30) for at in order[row] if keys[row, at])
    assert best_unranked(ScoreRows.dense(0, keys), keys, 12).tolist() == expected


@pytest.mark.parametrize("spread", [0, 1e-8, 1, 60])
def test_screening_changes_no_recommendation(spread, monkeypatch):
    random, screened = np.random.default_rng(0), []
    ratings = csr_array((random.random((400, 900)) < 0.01).astype(float))
    ratings.data *= 10 ** (spread * random.random(ratings.nnz))

    def table(screen):
        monkeypatch.setattr("browsegraph.recommender.likely_cells", screen)
        return browsegraph.recommend(ratings, all_users=True, n=3).table

    def watched(*arguments):
        screened.append(likely_cells(*arguments))
        return screened[-1]

    assert table(watched).equals(table(lambda *_: None))
    assert any(screened) or spread == 60


def test_progress_is_shown_while_scoring(monkeypatch, capsys):
    monkeypatch.setattr("browsegraph.core.workers.PATIENCE", -1)
    browsegraph.recommend(csr_array(np.eye(5) + np.eye(5, k=1)), all_users=True, progress=True)
    assert "Scoring" in capsys.readouterr().err


def test_a_lookup_finds_exactly_the_filled_cells():
    random = np.random.default_rng(0)
    full = random.random((1200, 2500)) * (random.random((1200, 2500)) < 0.05)
    full[[0, 7, -1]] = 0
    rows, columns = random.integers(0, 1200, 50_000), random.integers(0, 2500, 50_000)
    places, values = Lookup.of(csr_array(full)).filled(rows, columns)
    assert places.tolist() == np.flatnonzero(full[rows, columns]).tolist()
    assert values.tolist() == full[rows, columns][places].tolist()


@pytest.mark.parametrize("scale", [1e-7, 1e-3, 1, 1e8, 1e17])
def test_a_table_in_parts_has_the_bytes_of_any_other(scale):
    scores = np.append(0.2 + np.random.default_rng(0).random(500), [1, 0.25]) * scale
    part = {"item": Coded(["=a", "b,c"], np.arange(502) % 2), "rank": np.arange(502), "s": scores}
    write_parts(part, [part], stream := io.BytesIO())
    rows = list(zip(*(column.tolist() for column in part.values()), strict=True))
    assert stream.getvalue() == table_lines(list(part), rows * 2)
