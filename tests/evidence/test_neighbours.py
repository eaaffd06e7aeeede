"""The chance test where neighbouring documents are alike: against a plain loop, and on noise."""

from itertools import combinations, groupby

import numpy as np
import pandas as pd
import pytest
from helpers import FEDERALIST, MODEL, block_size, by_row, edges_of, rows_of, run
from noise import CLUMPED, PLANTED, in_waves, in_works, planted, slid, works_of
from scipy import stats

import browsegraph


def stretches_of(work):
    """Lists of rows. A work of 30 or more is cut into forties, and shorter ones share a stretch."""
    found, pool = [], []
    for _, own in groupby(range(len(work)), key=work.__getitem__):
        rows = list(own)
        if len(rows) >= 30:
            found += [pool, *map(list, np.array_split(rows, max(1, len(rows) // 40)))]
            pool = []
        elif len(pool := pool + rows) >= 40:
            found, pool = [*found, pool], []
    return [rows for rows in [*found, pool] if rows]


def fitted(values):
    """The f whose products f[i]·f[j] have the row sums of the values' mean products, i ≠ j."""
    met = values.T @ values / len(values)
    sums = met.sum(axis=1) - met.diagonal()
    f = np.sqrt(sums / len(sums))
    for _ in range(400):
        f = np.sqrt(f * sums / (f.sum() - f))
    return f


def among_neighbours(theta, work):
    """Excess, p and q of each pair, one stretch and one pair at a time."""
    stretches, topics = stretches_of(work), range(theta.shape[1])
    fits, lagged = [], np.zeros((31, len(topics)))
    same_work, pairs, pooled, pools = np.zeros(len(topics)), 0, 0, 0
    for rows in stretches:
        x, n = theta[rows], len(rows)
        centred = x - x.mean(axis=0)
        v, t = (fitted(x**k) * (centred**k).mean(axis=0) / (x**k).mean(axis=0) for k in (2, 3))
        fits.append((n, fitted(x), v, t.clip(0)))
        for a in range(n):
            for b in range(a, min(n, a + 31)):
                lagged[b - a] += centred[a] * centred[b]
        if len(works := set(work[rows])) > 1:
            pooled, pools = pooled + len(works), pools + 1
            for a, b in combinations(range(n), 2):
                if work[rows[a]] == work[rows[b]]:
                    same_work, pairs = same_work + 2 * centred[a] * centred[b], pairs + 2
    rho, usual, found = lagged / lagged[0], len(theta) / len(stretches), {}
    r = (same_work / max(pairs, 1) / (lagged[0] / len(theta))).clip(0, 1)
    for i, j in combinations(topics, 2):
        d = 1 + 2 * sum(rho[k, i] * rho[k, j] / max(0.2, 1 - k / usual) for k in range(1, 31))
        d = max(1, d, 1 + pairs / len(theta) * r[i] * r[j] * pooled / max(1, pooled - pools))
        mean = sum(n * f[i] * f[j] for n, f, _, _ in fits)
        variance = d * sum(n**2 / (n - 1) * v[i] * v[j] for n, _, v, _ in fits)
        third = d**2 * sum(n**3 / (n - 1) / (n - 2) * t[i] * t[j] for n, _, _, t in fits)
        seen, skew = theta[:, i] @ theta[:, j], max(third / variance**1.5, 0.001)
        found[i, j] = seen / mean, stats.pearson3.sf(seen, skew, mean, variance**0.5)
    table = pd.DataFrame(found, ["excess", "p"]).T
    return table.assign(q=stats.false_discovery_control(table.p))


@pytest.mark.parametrize(
    "sizes", [[130, 85, 30], [9] * 30, [12, 7, 95, 20, 25, 1, 29, 41, 15], None], ids=str
)
def test_every_pair_agrees_with_a_plain_loop(sizes):
    random = np.random.default_rng(0)
    frame = in_works(random, sizes, 14, 2, 2) if sizes else in_waves(random, 0.2, 330, 14)
    frame = planted(random, frame)
    expected = among_neighbours(frame.to_numpy(), works_of(frame) if sizes else np.zeros(330))
    with block_size(values=1500):
        edges = edges_of(frame)
    np.testing.assert_allclose(edges.loc[expected.index, expected.columns], expected, rtol=1e-4)


@pytest.mark.parametrize("kind", CLUMPED)
def test_clumped_noise_has_no_solid_edges(kind):
    each = [edges_of(CLUMPED[kind](np.random.default_rng(seed))) for seed in range(4)]
    assert sum((edges.q <= 0.05).any() for edges in each) <= 1
    if kind in ("6 works of 200", "waves 0.9"):  # or this would be no test
        assert (each[0].verdict == "only the same works or years").sum() > 20


def test_the_example_has_solid_edges_and_none_once_its_topics_are_slid_apart():
    frame = pd.read_csv(MODEL, sep="\t", header=None, index_col=1).drop(columns=0)
    assert (edges_of(MODEL, backbone=True).q <= 0.05).sum() >= 85
    noise = (slid(np.random.default_rng(seed), frame) for seed in range(4))
    assert sum((edges_of(own, backbone=True).q <= 0.05).sum() for own in noise) <= 2


@pytest.mark.parametrize("kind", ["6 works of 200", "60 works of 20", "waves 0.9"])
def test_planted_pairs_are_found_among_the_clumps(kind):
    found = []
    for random in map(np.random.default_rng, range(4)):
        edges = edges_of(planted(random, planted(random, CLUMPED[kind](random))))
        found.append([edges.q[int(a), int(b)] <= 0.05 for a, b in PLANTED])
    assert np.mean(found) >= 0.6


def test_a_link_of_whole_works_is_a_kind_of_its_own_and_still_makes_a_community():
    frame = in_works(np.random.default_rng(0), [60] * 20, 12, of_works=50)
    frame.loc[works_of(frame) % 4 == 0, [0, 1]] *= 8
    graph = browsegraph.build(frame, backbone=True)
    assert edges_of(frame).verdict[0, 1] == "only the same works or years"
    assert graph.nodes.community[0] == graph.nodes.community[1]
    assert edges_of(frame, max_q=0.05).empty


def test_the_federalist_keeps_its_regions():
    graph = browsegraph.build(FEDERALIST / "doc-topics.txt.gz", backbone=True)
    # The first release, which took the passages as independent, let 58 of the 90 pass.
    assert (graph.edges.verdict != "could be chance").sum() >= 58 > 2 * sum(graph.edges.q <= 0.05)
    assert (graph.nodes.color != "#bbbbbb").sum() > 20


def test_the_order_of_the_rows_shards_and_standard_input_change_nothing(write):
    random = np.random.default_rng(0)
    frame = planted(random, in_works(random, [5, 130, 11, 20, 64, 3, 25, 90], 14)).add_prefix("t")
    frame.index = frame.index.str.replace("_0+(?=.)", "_", regex=True)  # w1_9 comes before w1_10
    mixed = frame.sample(frac=1, random_state=0)
    weights = write(
        pd.Series(random.lognormal(0, 0.5, 348), frame.index, name="w").to_csv(), "w.csv"
    )

    def q(*sources, **settings):
        flags = ["--significance", "--metadata", weights, "--weight-column", "w"]
        with block_size(9_000):
            result = run("build", *sources, *flags, **settings)
        assert "348 documents seem to come from 8 sources" in result.stderr
        return pytest.approx([float(row["q"]) for row in rows_of(result.stdout)], rel=1e-9)

    expected = q(write(frame.to_csv())).expected
    assert expected == q(write(mixed.to_csv()))
    assert expected == q("-", input=mixed.to_csv())
    assert expected == q(*(write(mixed[i::3].to_csv(), f"{i}.csv") for i in range(3)))
    assert expected == q(
        write(mixed.stack().rename_axis(["doc", "topic"]).rename("gamma").to_csv())
    )


def test_within_is_tested_among_neighbours_too():
    planted_qs = []
    for seed in range(5):
        frame = in_works(np.random.default_rng(seed), [100] * 12, 14)
        periods = by_row(period=works_of(frame) // 4)
        assert edges_of(frame, within="period", **periods).q_within.min() > 0.05
        frame.iloc[::15, :2] += 0.3
        edges = edges_of(frame, within="period", **periods)
        np.testing.assert_allclose(edges.q_within, edges.q)  # no stretch crosses a period's end
        planted_qs.append(edges.q_within[0, 1])
    assert max(planted_qs) < 0.05 and np.median(planted_qs) < 0.01


def test_a_copy_on_disk_gives_what_one_in_memory_does(monkeypatch):
    usual = edges_of(MODEL)
    monkeypatch.setattr("browsegraph.corpus.copy.IN_MEMORY", 1000)
    assert edges_of(MODEL).equals(usual)
