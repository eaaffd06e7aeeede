"""The figure of --contrast, read back from its SVG, and the report's sentences on it."""

import io
import re

import numpy as np
import pytest
from helpers import by_row, random_theta
from pictures import Picture, assert_legible, colours

import browsegraph

YEARS = np.repeat(np.arange(2001, 2009), 150)
NAMES = ["Rising", "Falling", "Spike", *(f"flat {letter}" for letter in "abcdefghi")]
GREY = "#9a9a9a"


def corpus():
    values = np.random.default_rng(0).gamma(0.7, size=(len(YEARS), 12))
    rise = (YEARS - 2001) / 7
    values[:, 0] *= 0.3 + 1.4 * rise
    values[:, 1] *= 1.7 - 1.4 * rise
    values[:, 2] *= np.where(YEARS == 2005, 0.6, 0.1)
    values[::9, [0, 2]] *= 3
    return values / values.sum(axis=1, keepdims=True)


THETA = corpus()
BLOGS = np.array([f"blog {letter}" for letter in "stuvwxyz"])[YEARS - 2001]


def built(contrast="year", **options):
    about = by_row(year=YEARS) if contrast == "year" else by_row(blog=BLOGS)
    return browsegraph.build(THETA, labels=NAMES, contrast=contrast, **about, **options)


@pytest.fixture
def figure(tmp_path):
    def figure(graph, **picture):
        graph.write(tmp_path / "a.svg", **picture)
        return Picture(tmp_path / "a.svg")

    return figure


def names_in(picture):
    return [element.text for element in picture.elements("label") if element.text in NAMES]


def test_each_line_has_the_topics_shares_and_the_colour_that_it_has_on_the_map(figure):
    graph = built()
    picture = figure(graph)
    assert picture.text("title") == "3 of 12 topics vary by year"
    assert names_in(picture)[:3] == ["Falling", "Spike", "Rising"]  # in the order of their peaks
    lines = picture.shapes("lines")
    floors, lines, bands = lines[::3], lines[2::3], picture.shapes("bands")
    styles = [path.get("style") for path in picture.paths("lines")[2::3]]
    for name, floor, line, band, style in zip(
        names_in(picture), floors, lines, bands, styles, strict=True
    ):
        topic = NAMES.index(name)
        shares = THETA[:, topic].reshape(8, -1).mean(axis=1)
        heights = floor[0].imag - line.imag
        assert heights / heights.max() == pytest.approx(shares / shares.max(), abs=1e-4)
        assert (band[:8].imag > line.imag).all() and (band[8:16][::-1].imag < line.imag).all()
        color = graph.nodes.color[topic].replace("#bbbbbb", "#262626") if topic < 3 else GREY
        assert f"stroke: {color}" in style


def test_groups_with_no_order_get_dots_with_whiskers(figure):
    picture = figure(built("blog"))
    assert not picture.paths("bands") and len(picture.centres) == 12 * 8
    first = picture.centres[:8].real - picture.shapes("lines")[0][0].real
    shares = THETA[:, NAMES.index(names_in(picture)[0])].reshape(8, -1).mean(axis=1)
    assert first / first.max() == pytest.approx(shares / shares.max(), abs=1e-3)


@pytest.mark.parametrize("contrast", ["year", "blog"])
@pytest.mark.parametrize("width", [85, 170])
def test_it_fits_its_width_with_no_text_on_another(figure, contrast, width):
    picture = figure(built(contrast), width=f"{width}mm")
    assert float(picture.root.get("width")[:-2]) == pytest.approx(width / 25.4 * 72, abs=0.1)
    assert float(picture.root.get("height")[:-2]) <= 228 / 25.4 * 72
    assert_legible(picture)


def test_greyscale_focus_and_drop(figure):
    grey = colours(figure(built(), greyscale=True), "lines", "stroke")
    assert len(grey) > 2 and all(color[1:3] == color[3:5] == color[5:] for color in grey)
    focused = built(focus="flat a", top=1)
    assert names_in(figure(focused))[0] == "flat a"
    assert sorted(names_in(figure(focused))) == sorted(focused.nodes.label) != sorted(NAMES)
    assert set(names_in(figure(built(drop="Spike")))) == set(NAMES) - {"Spike"}


def test_of_too_many_topics_those_that_vary_most_are_shown(figure):
    values = random_theta(len(YEARS), 100)
    values[:, 77] *= YEARS - 2000
    picture = figure(browsegraph.build(values, contrast="year", **by_row(year=YEARS)), width="85mm")
    shown = len(picture.paths("bands"))
    assert picture.elements("label")[0].text == "Topic 77" and shown < 30
    assert f"Shown are the {shown} of the 100 topics that vary most." in picture.text("legend")


def test_noise_is_grey_and_says_so(figure):
    picture = figure(
        browsegraph.build(
            random_theta(len(YEARS), 8, seed=2), contrast="year", **by_row(year=YEARS)
        )
    )
    assert picture.text("title") == "No difference by year could be shown"
    assert colours(picture, "bands", "fill") == {GREY}


def findings(graph):
    graph.write(text := io.StringIO(), format="md", dpi=30)
    return text.getvalue().partition("![")[0]


def test_the_report_says_what_rose_what_fell_and_what_belongs_to_one_source():
    means = THETA.reshape(8, -1, 12).mean(axis=1)
    text = findings(built())
    for verb, topic in (("rose", 0), ("fell", 1)):
        figures = f"from {means[0, topic]:.1%} in 2001 to {means[-1, topic]:.1%} in 2008"
        assert f"One topic {verb}: “{NAMES[topic]}” ({figures})." in text
    assert re.search(f"rose and fell again: “Spike” .* to {means[4, 2]:.1%} in 2005", text)
    assert f"stands out in one group: “Spike” ({means[4, 2]:.1%} in blog w," in findings(
        built("blog")
    )
