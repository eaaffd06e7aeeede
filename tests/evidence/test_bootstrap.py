"""Intervals and stability."""

import numpy as np
import pandas as pd
import pytest
from helpers import MODEL, TOY_CSV, block_size, by_row, naive_browsing, random_theta, run
from noise import by_authors, in_waves, in_works
from scipy import stats

import browsegraph
from browsegraph.evidence.bootstrap import times_drawn

ALPHA = np.array([0.05, 0.1, 0.1, 0.2, 0.3, 0.5])


def test_intervals_cover_the_known_answer():
    """For Dirichlet documents, P(j | i) = α[j] / (Σα + 1) and every lift is Σα / (Σα + 1)."""
    covered = []
    for seed in range(30):
        theta = np.random.default_rng(seed).dirichlet(ALPHA, 2000)
        edges = browsegraph.build(theta, bootstrap=120, seed=seed).edges
        weight, lift = (
            ALPHA[edges.Target.astype(int)] / (ALPHA.sum() + 1),
            ALPHA.sum() / (ALPHA.sum() + 1),
        )
        covered.append(
            [
                (edges.weight_low <= weight) & (weight <= edges.weight_high),
                (edges.lift_low <= lift) & (lift <= edges.lift_high),
            ]
        )
    coverage = np.mean(covered, axis=(0, 2))
    assert ((coverage >= 0.90) & (coverage <= 0.98)).all()


def test_intervals_are_the_percentiles_of_the_resamples_with_the_upper_end_raised():
    theta, resamples = random_theta(60, 5, alpha=0.1), 199
    edges = browsegraph.build(theta, bootstrap=resamples, seed=4).edges
    at = edges.Source.astype(int), edges.Target.astype(int)
    draws = (times_drawn(np.arange(60), 4, replicate) for replicate in range(resamples))
    ordered = np.sort([naive_browsing(theta, times)[at] for times in draws], axis=0)
    low, high = ordered[4], ordered[194]  # the 5th of 199 from either end cuts off 2.5%
    raised = edges.Weight * np.minimum(edges.Weight / low, 10)
    assert (raised > high).any()
    np.testing.assert_allclose(edges.weight_low, low)
    np.testing.assert_allclose(edges.weight_high, np.clip(raised, high, 1))


def test_an_interval_is_not_capped_where_the_measure_is_not():
    values = np.random.default_rng(0).normal(size=(400, 3)) @ [[1, -1, 0], [0, 1, 0.2], [0, 0, 1]]
    edges = browsegraph.build(values, "cosine-normed", bootstrap=100, self_loops=True).edges
    assert edges.Weight.max() > 2
    assert ((edges.weight_low < edges.Weight) & (edges.Weight < edges.weight_high)).all()


def test_draws_are_independent_poisson():
    draws = np.array([times_drawn(np.arange(20_000), 0, replicate) for replicate in range(5)])
    shares = np.bincount(draws.ravel())[:5] / draws.size
    np.testing.assert_allclose(shares, stats.poisson.pmf(range(5), 1), atol=0.004)
    assert (
        np.abs(np.corrcoef([*draws, times_drawn(np.arange(20_000), 1, 0)]) - np.eye(6)).max() < 0.03
    )


@pytest.mark.parametrize("measure", ["browsing", "cosine"])
def test_result_depends_on_the_seed_and_not_on_the_blocks(measure):
    def bounds(**options):
        edges = browsegraph.build(random_theta(200, 6), measure, bootstrap=20, **options).edges
        return edges[["weight_low", "weight_high", "stability"]]

    with block_size(values=300):
        in_blocks = bounds()
    np.testing.assert_allclose(in_blocks, bounds())
    assert not np.allclose(bounds(seed=1), bounds())


def width(source, **options):
    edges = browsegraph.build(source, bootstrap=100, **options).edges
    return (edges.weight_high - edges.weight_low).mean()


def test_copies_of_a_speech_add_no_certainty_when_resampled_together():
    speech = np.random.default_rng(0).permutation(540) // 9
    once, names = random_theta(60, 4), [f"s{number}" for number in speech]
    together = width(once[speech], resample_by="speech", **by_row(speech=names))
    assert together == pytest.approx(width(once), rel=0.15)
    # Exact copies are drawn together unasked. Copies that differ a little cannot be told.
    assert width(once[speech]) == pytest.approx(together, rel=0.15)
    blurred = once[speech] * np.random.default_rng(0).uniform(0.99, 1.01, (540, 4))
    assert width(blurred) < together / 2
    # Their own names do as well, and the rows' order changes nothing.
    named = pd.DataFrame(blurred, [f"{name}_{row}" for row, name in enumerate(names)])
    together = width(blurred, resample_by="speech", **by_row(speech=names))
    assert width(named) == pytest.approx(together) == width(named[::-1])


def test_intervals_count_works_with_no_flag():
    """The topics are all alike, so every pair has the weight of a far larger corpus's mean pair."""
    theta = in_works(np.random.default_rng(99), [5] * 20_000, 12).to_numpy()
    true, covered = (theta.T @ theta / theta.sum(axis=0))[~np.eye(12, dtype=bool)].mean(), []
    for seed in range(6):
        frame = in_works(np.random.default_rng(seed), [50] * 20, 12)
        both = (frame, np.random.default_rng(seed).permutation(frame))
        each = (browsegraph.build(own, bootstrap=60, seed=seed).edges for own in both)
        covered.append([((e.weight_low <= true) & (true <= e.weight_high)).mean() for e in each])
    by_work, by_passage = np.mean(covered, axis=0)
    assert by_work > 0.88 and by_passage < 0.75


def test_too_few_works_get_no_intervals_rather_than_those_of_passages(caplog):
    frame = in_works(np.random.default_rng(0), [40] * 4, 8)
    edges = browsegraph.build(frame, bootstrap=20).edges
    assert edges[["weight_low", "lift_high", "stability"]].isna().all(axis=None)
    assert "counted by source, there are too few to resample" in caplog.text


def test_one_long_work_is_resampled_by_runs_of_neighbours():
    frame = in_waves(np.random.default_rng(0), 0.6, topics=6)
    assert width(frame) > 1.2 * width(np.random.default_rng(0).permutation(frame))


def test_stability_is_the_share_of_resamples_that_keep_the_edge():
    edges = browsegraph.build(MODEL, bootstrap=30).edges
    assert edges.stability.sum() == pytest.approx(120)
    assert (
        edges.query("backbone").stability.mean()
        > 0.6
        > 0.05
        > edges.query("not backbone").stability.mean()
    )
    assert browsegraph.build(MODEL, bootstrap=10, min_weight=0).edges.stability.min() == 1


def test_small_corpus_gets_a_notice():
    assert "too narrow" in run("build", "-", "--bootstrap", 100, input=TOY_CSV).stderr


def test_one_unit_gives_no_interval_and_blanks_are_not_so_many_authors():
    author = ["A"] * 20 + [""] * 20 + [f"n{number}" for number in range(20)]
    frame = pd.DataFrame(random_theta(60, 3)).add_prefix("t").assign(author=author)
    frame["kind"] = np.repeat(["one", "blank", "many"], 20)
    groups = browsegraph.build(frame, split_by="kind", resample_by="author", bootstrap=30).groups
    for few in ("one", "blank"):
        assert groups[few].edges[["weight_low", "weight_high", "stability"]].isna().all(axis=None)
    assert (groups["many"].edges.eval("weight_high - weight_low") > 0.01).all()


def test_authors_are_drawn_whole_with_no_flag_and_a_few_blogs_by_their_posts():
    frame, columns = by_authors(np.random.default_rng(0), 12, 2400)
    by_author = width(frame, **by_row(**columns))
    assert by_author == width(frame, resample_by="author", **by_row(**columns)) > 2 * width(frame)
    frame, columns = by_authors(np.random.default_rng(0), 3, 1200)
    assert width(frame, **by_row(**columns)) == width(frame)
