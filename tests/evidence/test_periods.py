"""--contrast with periods of one's own."""

import numpy as np
import pandas as pd
import pytest
from helpers import METADATA, MODEL, example_theta, run
from noise import in_works

from browsegraph import BrowsegraphError, build

YEARS = pd.read_csv(METADATA).year.to_numpy()


def prevalences(contrast, **columns):
    metadata = pd.DataFrame(columns)
    nodes = build(MODEL, metadata=metadata, metadata_by_row=True, contrast=contrast).nodes
    return nodes[["prevalence_a", "prevalence_b"]].to_numpy().T


@pytest.mark.parametrize(
    ("ranges", "spell", "first", "second"),
    [
        ("1839..1889,1890..1937", "{}", (1839, 1889), (1890, 1937)),
        ("1950.., ..1850", "{}", (1950, 9999), (0, 1850)),
        ("1898,1900..", "{}", (1898, 1898), (1900, 9999)),
        ("..1889,1890..", "{}-12-31", (0, 1889), (1890, 9999)),
        ("..1889,1890..", "{}1231", (0, 1889), (1890, 9999)),
        ("..1889-06-30,1889-07-01..1900-12", "25/12/{}", (0, 1888), (1889, 1900)),
    ],
)
def test_a_range_holds_both_its_ends(ranges, spell, first, second):
    theta = example_theta()
    expected = [theta[(low <= YEARS) & (high >= YEARS)].mean(0) for low, high in (first, second)]
    found = prevalences(f"date={ranges}", date=list(map(spell.format, YEARS)))
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("contrast", "cause"),
    [
        ("year=..1900,1900..", "lies in both"),
        ("year=..1700,1900..", "no document"),
        ("year:20=..1899,1900..", "not both"),
        ("party=..1899,1900..", "cannot order"),
    ],
)
def test_ranges_that_cannot_hold_are_refused(contrast, cause):
    with pytest.raises(BrowsegraphError, match=cause):
        build(MODEL, metadata=METADATA, contrast=contrast)


def test_a_column_whose_bulk_lies_on_both_sides_is_no_unit():
    """Two parties span both centuries, so the presidents are counted."""
    flags = ("--metadata", METADATA, "--contrast", "year=1800..1899,1900..1999")
    assert "Counted by president" in run("build", MODEL, *flags).stderr


def test_unnamed_works_of_near_copies_make_no_edges():
    def solid(seed):
        theta = in_works(np.random.default_rng(seed), [20] * 60, 30, 0.1, 20).to_numpy()
        return (build(theta, backbone=True).edges.q <= 0.05).sum()

    assert sum(map(solid, range(6))) <= 3  # without their breaks, about 60
