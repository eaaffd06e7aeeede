"""What counts as one observation where the documents are whole articles and posts."""

import numpy as np
import pandas as pd
import pytest
from helpers import METADATA, MODEL, by_ends, by_row, edges_of, naive_browsing, random_theta
from noise import (
    PLANTED,
    WHOLE,
    authors_in_time,
    baskets,
    by_authors,
    in_random_order,
    planted,
    prior,
    retweets,
    smoothed,
    source_of,
    with_blanks,
)

import browsegraph

TEST = ["excess", "p", "q"]


def taken_as(source, **options):
    return browsegraph.inspect(source, **options).summary["taken_as"]


def solid(source, **options):
    return int((edges_of(source, backbone=True, **options).q <= 0.05).sum())


@pytest.mark.parametrize("kind", WHOLE)
def test_unrelated_topics_have_no_solid_edges(kind):
    found = [solid(**source_of(*WHOLE[kind](np.random.default_rng(seed)))) for seed in range(2)]
    assert min(found) == 0 and max(found) <= 2


@pytest.fixture(scope="module")
def authored():
    return by_authors(np.random.default_rng(0), 8, 3000)


def test_a_column_of_authors_serves_as_if_it_had_been_named(authored):
    frame, columns = authored
    assert solid(frame) > 10  # or this would be no test
    shelf = np.random.default_rng(1).integers(5, size=len(frame))
    metadata = by_row(shelf=shelf, **columns)
    assert edges_of(frame, **metadata).equals(edges_of(frame, resample_by="author", **metadata))
    said = taken_as(frame, **metadata)
    assert said.startswith("The 3,000 documents seem to come from 8 sources (by author), such as ")
    assert said.endswith("If the sources are others, name their column with --resample-by.")


def test_planted_pairs_are_found_among_authors_and_across_time():
    random = np.random.default_rng(0)
    for frame, columns in (by_authors(random, 30, 6000), authors_in_time(random)):
        edges = edges_of(planted(random, planted(random, frame)), **by_row(**columns))
        assert sum(edges.q[int(a), int(b)] <= 0.05 for a, b in PLANTED) >= 6


def test_documents_with_no_author_are_left_out_of_the_test_and_not_of_the_weights(authored):
    frame, columns = with_blanks(np.random.default_rng(0), *authored)
    is_known = columns["author"] != ""
    edges = edges_of(frame, **by_row(**columns))
    known = edges_of(frame.to_numpy()[is_known], **by_row(author=columns["author"][is_known]))
    np.testing.assert_allclose(edges[TEST], known[TEST], rtol=1e-9)
    np.testing.assert_allclose(edges.Weight, edges_of(frame).Weight)
    assert f"leaves out {(~is_known).sum()} with no author." in taken_as(frame, **by_row(**columns))


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d.%m.%Y", "%B %d, %Y"])
def test_dates_put_shuffled_rows_in_order_however_they_are_spelled(spelling):
    random = np.random.default_rng(0)
    frame, columns = in_random_order(random, *authors_in_time(random, 1, 2000))
    dates = pd.to_datetime(columns["date"]).strftime(spelling)
    assert taken_as(frame.to_numpy(), **by_row(date=dates)).startswith("Taken by date, the 2,000")
    iso = edges_of(frame.to_numpy(), **by_row(date=columns["date"]))
    assert edges_of(frame.to_numpy(), **by_row(date=dates)).equals(iso)


def test_time_is_allowed_for_beside_the_authors():
    """Each alone would leave the other's false edges."""
    random = np.random.default_rng(1)
    frame, columns = in_random_order(random, *authors_in_time(random))
    theta = frame.to_numpy()
    assert solid(theta, **by_row(author=columns["author"])) > 2
    assert solid(theta, **by_row(date=columns["date"])) > 2
    assert solid(theta, **by_row(**columns)) == 0
    assert "also allows for their likeness by date." in taken_as(theta, **by_row(**columns))


@pytest.mark.parametrize("title", ["kind", "dominant_topic"])
def test_a_column_that_was_computed_from_the_shares_names_no_source(title):
    theta = random_theta(600, 10)
    assert edges_of(theta, **by_row(**{title: theta.argmax(axis=1)})).equals(edges_of(theta))


def test_where_the_names_show_works_the_metadata_changes_nothing():
    assert edges_of(MODEL, metadata=METADATA).equals(edges_of(MODEL))


def test_a_page_shows_no_value_of_a_column_that_was_only_guessed(authored, tmp_path):
    frame, columns = authored
    metadata = by_row(informant=[f"Private {number}" for number in columns["author"]])
    browsegraph.build(frame, **metadata).write(tmp_path / "map.html")
    assert "Private" not in (tmp_path / "map.html").read_text("utf-8")
    assert browsegraph.explain(frame, 0, **metadata).summary["supplied_by"] == "informant"


@pytest.mark.parametrize("decimals", [2, 17])
def test_exact_copies_count_once_in_the_test_and_every_time_in_the_weights(decimals):
    frame = retweets(np.random.default_rng(0)).round(decimals)
    graph = browsegraph.build(frame.to_numpy())
    once = frame.drop_duplicates().to_numpy()
    np.testing.assert_allclose(by_ends(graph.edges)[TEST], edges_of(once)[TEST], rtol=1e-6)
    shares = frame.div(frame.sum(axis=1), axis=0).to_numpy()
    np.testing.assert_allclose(graph.matrix, shares.T @ shares / shares.sum(axis=0)[:, None])
    assert f"leaves out {len(frame) - len(once):,} exact copies" in taken_as(frame.to_numpy())


def test_empty_documents_do_not_count():
    theta = random_theta(300, 6)
    padded = np.insert(theta, np.arange(0, 300, 5), 0.1667, axis=0)
    np.testing.assert_allclose(edges_of(padded)[TEST], edges_of(theta)[TEST], rtol=1e-6)
    np.testing.assert_allclose(browsegraph.build(padded).matrix, naive_browsing(padded))
    assert "leaves out 60 that are empty." in taken_as(padded)


def test_a_symmetric_priors_share_is_taken_off():
    theta = smoothed(np.random.default_rng(0), 3000)
    counts = theta.sub(theta.min(axis=1), axis=0)
    is_distinct = ~counts.div(counts.sum(axis=1), axis=0).round(12).duplicated()
    theta, counts = theta[is_distinct].to_numpy(), counts[is_distinct].to_numpy()
    np.testing.assert_allclose(edges_of(theta)[TEST], edges_of(counts)[TEST], rtol=1e-6)


def test_a_smallest_share_that_no_prior_gave_stays():
    """Taking it off would make six false edges here."""
    assert solid(np.random.default_rng(0).dirichlet([10, 10, 5, 5, 2, 2], 20_000)) == 0


def short_documents(words):
    def make(random):
        alpha = prior(random)
        shares = planted(random, pd.DataFrame(random.dirichlet(alpha, 3000)))
        return random.multinomial(words, shares) + alpha

    return make


@pytest.mark.parametrize("make", [baskets, short_documents(4), short_documents(8)])
def test_equal_rows_all_count_where_they_are_ordinary(make):
    values = make(np.random.default_rng(0))
    assert pd.DataFrame(values).duplicated().sum() > 20
    assert "leaves out" not in taken_as(values)


def test_baskets_keep_their_planted_pairs():
    edges = edges_of(baskets(np.random.default_rng(0)))
    assert all(edges.q[int(a), int(b)] <= 0.05 for a, b in PLANTED)


@pytest.mark.parametrize("how", ["split_by", "where"])
def test_a_topic_that_a_period_hardly_has_gets_no_edges_there(how):
    years = pd.read_csv(METADATA).year
    theta = pd.read_csv(MODEL, sep="\t", header=None).iloc[:, 2:].set_axis(range(40), axis=1)
    there = theta[years.between(1850, 1899)].mean()
    absent = set(map(str, there.index[there < np.minimum(theta.mean(), 1 / 40) / 4]))
    if how == "where":
        graph = browsegraph.build(MODEL, metadata=METADATA, where=["year>=1850", "year<1900"])
    else:
        graph = browsegraph.build(MODEL, metadata=METADATA, split_by="year:50").groups["1850"]
    edges = graph.edges
    touches = edges.Source.isin(absent) | edges.Target.isin(absent)
    assert len(absent) > 5 and not edges.backbone[touches].any()
    assert set(edges.verdict[touches]) == {"not tested"} and edges.q[~touches].notna().all()
    assert set(edges.Source[edges.backbone]) == set(edges.Source) - absent


def test_a_group_may_be_called_all():
    theta, kind = random_theta(80, 4), np.repeat(["(all)", "rest"], 40)
    graph = browsegraph.build(theta, split_by="kind", **by_row(kind=kind))
    np.testing.assert_allclose(graph.groups["(all)"].matrix, naive_browsing(theta[:40]))
    assert graph._result.finder.works["(all)"].rows.tolist() == list(range(40))
