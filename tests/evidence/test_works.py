"""The order of the documents and their works, however people name them."""

import numpy as np
import pandas as pd
import pytest
from helpers import FEDERALIST, by_row, edges_of, random_theta, run
from noise import in_waves, in_works, works_of

import browsegraph

FRAME = in_works(np.random.default_rng(0), [45, 12, 100, 20, 33, 50], 10)
WORK = works_of(FRAME)
PLACE = FRAME.groupby(WORK).cumcount().to_numpy()
TITLE = np.array(["Ada", "Bess", "Cora", "Dot", "Emma", "Fay"])[WORK]
MIXED = np.random.default_rng(1).permutation(len(FRAME))


def taken_as(source, **options):
    return browsegraph.inspect(source, **options).summary["taken_as"]


def assert_as_named(source, sentence, **options):
    np.testing.assert_allclose(edges_of(source, **options).q, edges_of(FRAME).q, rtol=1e-9)
    said = browsegraph.explain(source, 0, **options).summary["taken_as"]
    compared = "Those of one source are alike, so the test for chance does not count them as separate evidence."
    if options:
        assert said == f"The 260 documents come from 6 sources{sentence}. {compared}"
    else:
        assert said == (
            f"Going by their names, the 260 documents seem to come from 6 sources{sentence}. "
            f"{compared} If the sources are others, name their column with --resample-by."
        )


@pytest.mark.parametrize(
    ("habit", "example"),
    [
        ("fed{work}_{place}", "fed2"),
        ("{title}{place:04}.txt", "Cora"),
        ("ddr-manz-1-{work}-{place}.txt", "ddr-manz-1-2"),
        ("{place}_{title}.txt", "Cora"),
        ("urn:cts:tlg0003:8.{work}.{place}", "urn:cts:tlg0003:8.2"),
        ("file:/home/someone/{title}/{place}.txt", "Cora"),
    ],
)
def test_names_give_the_works_and_the_order(habit, example):
    parts = zip(WORK, PLACE, TITLE, strict=True)
    names = [habit.format(work=work, place=place, title=title) for work, place, title in parts]
    assert_as_named(FRAME.set_axis(names).iloc[MIXED], f", such as {example}")


def test_a_repeating_id_beside_a_position_does_too(write):
    table = pd.DataFrame({"book_id": 100 + WORK, "chap_num": 2 * PLACE})
    table = table.join(FRAME.reset_index(drop=True)).iloc[MIXED]
    source = write(table.to_csv(index=False))
    np.testing.assert_allclose(edges_of(source).q, edges_of(FRAME).q, rtol=1e-9)
    assert "260 documents seem to come from 6 sources" in taken_as(source)


def test_resample_by_names_the_works_in_place_of_the_guess():
    source = FRAME.set_axis([f"scan{row}" for row in range(len(FRAME))]).iloc[MIXED]
    assert taken_as(source).startswith("Taken in the order of their names, the 260 documents")
    options = {"resample_by": "novel", **by_row(novel=TITLE[MIXED])}
    assert_as_named(source, " (by novel), such as Cora", **options)


def test_a_table_with_a_row_for_each_work_names_them():
    names = [
        f"{title}_part{place // 10}_{place}" for title, place in zip(TITLE, PLACE, strict=True)
    ]
    source, table = FRAME.set_axis(names), pd.DataFrame({"novel": np.unique(TITLE), "year": 1850})
    assert "from 28 sources" in taken_as(source)
    options = {"metadata": table, "metadata_key": "novel", "name_pattern": "(?P<novel>[A-Za-z]+)_"}
    assert_as_named(source, " (by novel), such as Cora", **options)


def test_rows_with_no_names_are_in_the_order_of_the_input():
    waves = in_waves(np.random.default_rng(0), 0.9, 400, 8)
    assert taken_as(waves).startswith("Taken in the order of the input, the 400 documents resemble")
    hashed = waves.set_axis([f"{n:x}z" for n in np.random.default_rng(0).permutation(400) + 4096])
    np.testing.assert_allclose(edges_of(hashed).q, edges_of(waves).q)


def test_names_that_only_look_like_passages_change_nothing():
    theta = random_theta(len(FRAME), 10)
    source = pd.DataFrame(theta, FRAME.index)
    assert taken_as(source) == (
        "Nothing shows that any of the 260 documents belong together, so each counts by itself. "
        "If some share an author or a work, name that column with --resample-by."
    )
    np.testing.assert_allclose(edges_of(source).q, edges_of(theta).q)


@pytest.mark.parametrize("command", [["inspect"], ["build", "--significance"], ["explain", 0]])
def test_the_commands_say_what_was_taken(command):
    result = run(command[0], FEDERALIST / "doc-topics.txt.gz", *command[1:])
    assert "1,265 documents seem to come from 85 sources, such as fed83." in result.output
