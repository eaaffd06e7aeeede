"""The page's view of the groups of --contrast, and what it tells a newcomer."""

import numpy as np
import pandas as pd
import pytest
from helpers import LABELS, METADATA, MODEL, example_theta, random_theta
from page_helpers import SVG, as_shown, boxes, centre, downloaded, facts, heading

import browsegraph


def test_a_click_on_a_period_lists_its_documents(visit_built):
    page = visit_built(MODEL, labels=LABELS, metadata=METADATA, contrast="year:20")
    assert page.inner_text("#headline").endswith("topics vary by year (in spans of 20)")
    assert page.locator("#groups li").count() == 40
    page.click('#groups li[data-node="39"] .period[data-period="5"]')
    assert heading(page) == "Gold & banks" and page.url.endswith("#topic=39&in=1880")

    table, shares = pd.read_csv(METADATA), example_theta()[:, 39]
    here = table.assign(share=shares).query("1880 <= year < 1900")
    page.reload()
    listed = page.locator("#details .documents >> nth=0").inner_text().split()
    best = here.nlargest(5, "share")
    assert listed == [
        text for row in best.itertuples() for text in (row.document, as_shown(row.share))
    ]
    assert facts(page, "periods")["1880-1899"].startswith(f"{100 * here.share.mean():.3g}%")

    picture = downloaded(page)
    assert sum(path.get("class") == "band" for path in picture.iter(f"{SVG}path")) == 40
    assert "Gold & banks" in [text.text for text in picture.iter(f"{SVG}text")]


def test_months_stand_apart_and_the_map_has_each_topics_chart(visit_built):
    days = pd.date_range("2008-01-01", "2008-12-31").strftime("%Y-%m-%d")
    about = {"metadata": pd.DataFrame({"date": days}), "metadata_by_row": True}
    page = visit_built(random_theta(366, 5), contrast="date", **about)
    page.click("#show-map")
    page.mouse.click(*centre(page, 2))
    widths = [box["width"] for box in boxes(page, "#details .period")]
    assert len(widths) == 12 and np.ptp(widths[1:-1]) < 0.5 < widths[1]
    page.click('#details .period[data-period="8"]')
    assert "Top documents in September 2008" in page.inner_text("#details")


def test_a_page_with_no_contrast_says_what_it_shows_and_has_no_such_view(visit, example):
    page = visit(example, "#view=groups")
    assert page.locator("#show-groups").count() == 0 and "view=groups" in page.inner_text(
        "#missing"
    )
    assert page.inner_text("#intro").startswith("Each circle is a topic")
    assert boxes(page, "#intro")[0]["bottom"] < 850 / 3
    assert page.inner_text("#provenance").startswith("browsegraph build doc-topics.txt --")


@pytest.mark.parametrize("options", [{}, {"contrast": "year=1901..1945,1946.."}])
def test_no_label_stands_nearer_another_circle_than_its_own(visit, tmp_path, options):
    browsegraph.build(MODEL, labels=LABELS, metadata=METADATA, **options).write(tmp_path / "a.html")
    for screen in ((1300, 850), (1024, 700), (375, 667)):
        page = visit(tmp_path / "a.html", screen=screen)
        circles = pd.DataFrame(boxes(page, "#map .node"))
        radius = circles.width / 2
        x, y = circles.x + radius, circles.y + radius
        owners = page.locator("#map .label").evaluate_all(
            "all => all.map(e => Number(e.dataset.node))"
        )
        for owner, box in zip(owners, boxes(page, "#map .label"), strict=True):
            across, down = (
                x - x.clip(box["left"], box["right"]),
                y - y.clip(box["top"], box["bottom"]),
            )
            gaps = np.hypot(across, down) - radius
            assert gaps[owner] < gaps.drop(owner).min() + 1, (screen, owner)
        assert len(owners) == 40 or screen[0] < 1300


def test_an_excerpt_opens_to_its_whole_text(visit_built):
    texts = [
        f"Text {row} is of war. " + "And so it goes on. " * 60 + "<b>The end.</b>"
        for row in range(40)
    ]
    theta = random_theta(40, 3)
    page = visit_built(theta, texts=texts, keys=[["war"], ["peace"], ["trade"]])
    page.mouse.click(*centre(page, 0))
    assert "The end" not in page.inner_text("#details")
    page.click("#details .passage summary >> nth=0")
    assert page.inner_text("#details .passage p >> nth=0") == texts[theta[:, 0].argmax()]
