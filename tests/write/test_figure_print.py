"""A figure for print: its size, its type, its greys and what its file records."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import LABELS, METADATA, MODEL, THETA, TOY_CSV, refused, run
from matplotlib.path import Path
from matplotlib.transforms import Bbox
from pictures import SVG, Picture, assert_legible
from PIL import Image

import browsegraph
from browsegraph.evidence.verdict import Checks
from browsegraph.map.map import pens_for
from browsegraph.settings import PictureOptions

MM = 72 / 25.4


@pytest.fixture(scope="module")
def example():
    return browsegraph.build(
        MODEL, labels=LABELS, metadata=METADATA, within="year:20", backbone=True
    )


@pytest.fixture(scope="module")
def planted():
    """Twenty communities of four topics, the later topics the more prevalent."""
    random = np.random.default_rng(0)
    is_favourite = np.arange(80) // 4 == np.arange(2_000)[:, None] % 20
    values = random.gamma(np.where(is_favourite, 2, 0.02)) * np.linspace(1, 2, 80)
    labels = [f"topic{n} of eighty" for n in range(80)]
    return browsegraph.build(values, labels=labels, backbone=True)


def printed(graph, folder, **options):
    graph.write(folder / "map.svg", **options)
    return Picture(folder / "map.svg")


def styles(picture, pattern):
    found = (re.search(pattern, element.get("style", "")) for element in picture.root.iter())
    return [match[1] for match in found if match]


def assert_printable(picture, millimetres):
    width, height = (float(picture.root.get(n).removesuffix("pt")) for n in ("width", "height"))
    assert width == pytest.approx(millimetres * MM, abs=1e-4)
    assert height <= 225 * MM * max(1, millimetres / 170)
    assert picture.root.get("viewBox").split()[2] + "pt" == picture.root.get("width")
    sizes = list(map(float, styles(picture, r"([0-9.]+)px")))
    assert len(sizes) == len(list(picture.root.iter(f"{SVG}text"))) and min(sizes) >= 6
    assert min(map(float, styles(picture, r"stroke-width: ([0-9.]+)"))) >= 0.3
    for kind in ("label", "legend", "title"):
        for left, top, right, bottom in picture.boxes(kind):
            assert 0 < left < right < width and 0 < top < bottom < height


@pytest.mark.parametrize("millimetres", [85, 170, 600])
def test_the_example_is_as_wide_as_asked_and_legible(example, tmp_path, millimetres):
    title = "What the presidents spoke of together, in two centuries of annual messages"
    picture = printed(example, tmp_path, width=f"{millimetres}mm", title=title)
    assert_printable(picture, millimetres)
    assert picture.text("title") == title
    below_title = max(bottom for *_, bottom in picture.boxes("title")) + 4
    assert (picture.centres.imag - picture.radii).min() > below_title
    if millimetres > 85:
        assert_legible(picture)
        assert "Labels:" not in picture.text("legend")


def test_where_labels_do_not_fit_the_most_prevalent_get_them(planted, tmp_path):
    picture = printed(planted, tmp_path, width="60mm")
    assert_printable(picture, 60)
    labelled = list(map(int, re.findall(r"topic(\d+)", picture.text("label"))))
    ranks = planted.nodes["prevalence"].rank(ascending=False).to_numpy()[labelled]
    assert 5 <= len(labelled) < 40 and ranks.max() <= 1.5 * len(labelled)
    assert f"Labels: {len(labelled)} of 80 topics, the largest" in picture.text("legend")


def test_a_word_wider_than_the_figure_is_broken(drawn):
    picture = drawn(THETA, width="50mm", title="x" * 120)
    assert_printable(picture, 50)
    assert picture.text("title").replace(" ", "") == "x" * 120


def test_a_legend_too_long_for_a_page_gets_a_notice(drawn, caplog):
    labels = [f"{n} " + "WWWWWWW " * 11 for n in range(20)]
    drawn(np.tile(np.eye(10).repeat(2, axis=1), (30, 1)), labels=labels, width="50mm")
    assert "mm tall" in caplog.text


def test_a_pdf_and_a_png_are_as_wide_as_asked(write, tmp_path):
    pdf, png = tmp_path / "map.pdf", tmp_path / "map.png"
    run("build", write(TOY_CSV), "--width", "85mm", "--dpi", 600, "-o", pdf, "-o", png)
    box = re.search(rb"/MediaBox \[ 0 0 ([0-9.]+)", pdf.read_bytes())
    assert float(box[1]) == pytest.approx(85 * MM, abs=1e-4)
    with Image.open(png) as image:
        assert image.width == 2_008 and image.info["dpi"] == pytest.approx((600, 600), abs=0.1)
    browsegraph.build(THETA).write(png, width="3.5in")
    with Image.open(png) as image:
        assert image.width == 3.5 * 300


@pytest.mark.parametrize("typed", ["127mm", " 127 MM", "12,7cm", "12.7 Cm", "5in", "5 inches"])
def test_a_width_is_read_as_people_type_it(typed):
    assert PictureOptions(width=typed).points == pytest.approx(360)


@pytest.mark.parametrize(
    ("flag", "value", "words"),
    [
        ("--width", "85", "its unit"),
        ("--width", "800px", "its unit"),
        ("--width", "-85mm", "its unit"),
        ("--width", "8.5mm", "at least 50mm"),
        ("--width", "85in", "at most 2000mm"),
        ("--dpi", "0", "from 30 to 2,400"),
    ],
)
def test_a_bad_size_is_refused_before_the_input_is_read(write, tmp_path, flag, value, words):
    output = tmp_path / "map.png"
    assert words in refused("build", write(""), flag, value, "-o", output, exit_code=2)


def test_too_many_pixels_are_refused_with_a_dpi_that_would_do(tmp_path):
    with pytest.raises(ValueError, match=r"48,000 × .* Give --dpi \d+ or less"):
        browsegraph.build(THETA).write(tmp_path / "map.png", width="20in", dpi=2_400)
    assert list(tmp_path.iterdir()) == []


def look(picture, node):
    """A node's paint, and the directions of its corners."""
    rim = picture.shapes("nodes")[node]
    turns = np.angle((rim - rim[:-1].mean())[:3]) if len(rim) < 20 else np.zeros(0)
    fill = re.search("fill: (#.{6})", picture.paths("nodes")[node].get("style"))[1]
    return fill, len(rim), tuple(turns.round(0))


@pytest.mark.parametrize("greyscale", [False, True])
def test_twenty_communities_can_be_told_apart(planted, tmp_path, greyscale):
    picture = printed(planted, tmp_path, greyscale=greyscale)
    looks = [{look(picture, node) for node in range(first, first + 4)} for first in range(0, 80, 4)]
    assert all(len(look) == 1 for look in looks) and len(set.union(*looks)) == 20
    assert planted.nodes["color"].nunique() == 20


def test_greyscale_has_no_colour_in_its_ink_or_its_words(example, tmp_path):
    picture = printed(example, tmp_path, greyscale=True)
    inks = set(styles(picture, "fill: #(.{6})") + styles(picture, "stroke: #(.{6})"))
    assert len(inks) > 5 and all(ink == ink[:2] * 3 for ink in inks)
    assert not re.search("(?i)colour|blue|orange", picture.text("legend"))
    # Every shape is clear of the labels, and its area is prevalence.
    polygons = {n: rim for n, rim in enumerate(picture.shapes("nodes")) if len(rim) < 20}
    for rim in polygons.values():
        path = Path(np.column_stack([rim.real, rim.imag]))
        assert not any(path.intersects_bbox(Bbox.from_extents(b)) for b in picture.boxes("label"))
    areas = [abs((rim.conj() * np.roll(rim, 1)).imag.sum()) / 2 for rim in polygons.values()]
    shares = example.nodes["prevalence"].to_numpy()
    circle = next(node for node in range(40) if node not in polygons)
    unit = np.pi * picture.radii[circle] ** 2 / shares[circle]
    assert len(polygons) > 20 and areas == pytest.approx(unit * shares[list(polygons)], rel=1e-3)


@pytest.mark.parametrize("sides", [(), ("a", "b")])
def test_the_looks_differ_in_greyscale_and_what_passed_more_is_darker_and_wider(sides):
    pens = pens_for(Checks(sides=sides), greyscale=True)
    assert len({(p.dashes, p.is_bold, p.weight == 0) for p in pens.values()}) == len(pens)
    strong, some, faint = (pens[look] for look in ("strong", "some", "faint"))
    assert strong.color < some.color < faint.color and strong.weight > some.weight > faint.weight


def test_the_sides_of_a_contrast_differ_in_greyscale(drawn):
    table = pd.DataFrame(np.random.default_rng(0).gamma(0.4, size=(1600, 8))).add_prefix("t")
    for start, topics in enumerate([[0, 1], [2, 3], [2], [0], [3], [1]]):
        table.iloc[start::8, topics] += 3
    table["side"] = ["a", "b"] * 800
    picture = drawn(table.sample(frac=1, random_state=0), contrast="side=a,b", greyscale=True)
    styles = zip(picture.ends(), (p.get("style") for p in picture.paths("edges")), strict=True)
    bold = {ends: "dasharray" in style for ends, style in styles if "#111111" in style}
    assert (bold[0, 1], bold[2, 3]) == (False, True)
    assert re.search("solid, .*stronger in a Bold dashed, .*stronger in b", picture.text("legend"))


def test_each_format_records_the_title_and_how_it_was_made(write, tmp_path):
    title, files = "$5 & <b>", [tmp_path / f"map.{end}" for end in ("svg", "png", "pdf")]
    outputs = [word for file in files for word in ("-o", file)]
    run("build", write(TOY_CSV), "--top", 1, "--title", title, *outputs)
    made = f"browsegraph {browsegraph.__version__} build --title '{title}' --top 1"
    picture = Picture(files[0])
    assert picture.text("title") == picture.root.findtext(f"{SVG}title") == title
    assert picture.root.findtext(".//{*}description") == made
    with Image.open(files[1]) as image:
        assert (image.text["Title"], image.text["Description"]) == (title, made)
    pdf = files[2].read_bytes().replace(b"\\\n", b"").decode("latin-1")
    assert f"/Subject ({made})" in pdf and f"/Title ({title})" in pdf and "Date" not in pdf
