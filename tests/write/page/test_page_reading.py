"""Passages, the address, the charts and the downloaded picture, in a browser."""

import html

import numpy as np
import pandas as pd
import pytest
from helpers import KEYS, METADATA, MODEL, THETA, example_theta, rows_of, run
from page_helpers import (
    EXAMPLE,
    SVG,
    as_shown,
    boxes,
    centre,
    downloaded,
    drawn,
    facts,
    heading,
    listed,
    smallest_points,
    texts,
)

import browsegraph


def test_passages_and_links_stay_text(visit_built):
    texts = [
        "<img src=x onerror=alert(1)> 𝔸 war </script> and peace",
        "<b>War</b> &amp; trade",
        "",
        "warrant",
    ]
    links = ['https://example.org/?a="><b>x', "javascript:alert(1)", "", "file:///etc/x"]
    names = list("abcd")
    page = visit_built(
        pd.DataFrame(THETA, index=names),
        texts=texts,
        keys=[["war"], ["peace"], ["trade"]],
        metadata=pd.DataFrame({"doc": names, "by": "<i>Anon", "url": links, "note": "unasked"}),
        show="by",
        link="url",
        title="<b>Mine</b> $data",
    )
    assert page.title() == page.inner_text("h1") == "<b>Mine</b> $data"
    page.mouse.click(*centre(page, 0))
    assert page.locator("#details blockquote").all_text_contents() == [texts[3], texts[1], texts[0]]
    assert page.locator("#details mark").all_text_contents() == ["War", "war"]
    assert page.locator("#details .about").all_text_contents() == ["<i>Anon"] * 4
    assert "No text was found" in page.inner_text("#details .documents li >> nth=3")
    assert (
        page.locator("a").evaluate_all("all => all.map(a => a.getAttribute('href'))") == links[:1]
    )
    page.locator("#details .next button", has_text="peace").click()
    marks = [page.locator(f"blockquote .of-{side}").all_text_contents() for side in (0, 1)]
    assert marks == [["war"], ["peace"]]
    assert page.locator("b, i, img").count() == 0
    assert "unasked" not in page.content() and "javascript:" not in page.content()


def test_a_sandboxed_frame(visit, example, tmp_path):
    frame = f'<iframe sandbox="allow-scripts allow-downloads" srcdoc="{html.escape(example.read_text("utf-8"))}"'
    (tmp_path / "cell.html").write_text(f"{frame} width=900 height=650></iframe>", "utf-8-sig")
    outer = visit(tmp_path / "cell.html")
    page = outer.frames[1]
    page.fill("#search", "gold")
    page.press("#search", "Enter")
    page.select_option("#group", label="Whig")
    page.click("#rename")
    page.fill("#new-name", "Money")
    page.click("#keep-name")
    assert heading(page) == "Money"
    assert "until this page is closed" in page.inner_text("#names")
    with outer.expect_download():
        page.click("#download-labels")


def test_the_address_holds_the_view(visit, example):
    page = visit(example)
    page.mouse.click(*centre(page, 39))
    page.select_option("#group", label="Whig")
    for top in "45":
        page.fill("#top", top)
    assert page.url.endswith("#group=Whig&top=5&rank=lift&topic=39")
    whigs = listed(*EXAMPLE, "--where", "party=Whig", "--backbone", "--top", 5)

    def shown():
        group = page.locator("#group option:checked").text_content()
        return group, page.input_value("#top"), heading(page), drawn(page)

    page.reload()
    assert shown() == ("Whig", "5", "Gold & banks", whigs)
    page.go_back()
    page.go_back()
    assert shown() == ("Whole corpus", "3", "Gold & banks", listed(MODEL, "--backbone"))
    assert page.inner_text("#missing") == ""
    page = visit(example, "#view=heat&shade=weight&from=39&to=2&group=Whigs&top=x")
    assert "nothing for group=Whigs, top=x in" in page.inner_text("#missing")
    assert heading(page) == "Gold & banks → Treasury accounts"
    assert page.is_visible("#heat") and page.input_value("#ranking") == "weight"


def test_an_edge_is_followed_across_periods(visit, tmp_path):
    flags = [MODEL, "--keys", KEYS, "--metadata", METADATA, "--split-by", "year:100"]
    flags += ["--bootstrap", 20, "--resample-by", "year"]
    run("build", *flags, "-o", tmp_path / "page.html", "-o", tmp_path / "edges.csv")
    rows = rows_of((tmp_path / "edges.csv").read_text("utf-8"))
    rows = [row for row in rows if (row["Source"], row["Target"]) == ("16", "26")]
    page = visit(tmp_path / "page.html", "#from=16&to=26", screen=(1440, 900))
    periods = ["1700-1799", "1800-1899", "1900-1999", "2000-2099"]
    assert list(facts(page, "chart")) == page.locator("#group option").all_text_contents()[1:]
    for period, row in zip(periods, rows, strict=True):
        page.locator(".chart button", has_text=period).click()
        assert page.locator("#group option:checked").text_content() == period
        shown = [facts(page, "chart")[period], *facts(page, "uncertainty")["Lift"].split(" to ")]
        expected = [float(row[name]) for name in ("lift", "lift_low", "lift_high")]
        assert [float(text[:-1]) for text in shown] == pytest.approx(expected, rel=6e-3)
        assert len(facts(page, "documents")) == 5
    assert "drawing the corpus again at random, year by year" in page.inner_text("#details")
    assert "fewer than 100 resamples" in page.inner_text("#warnings")
    assert "--resample-by year" in page.inner_text("#provenance")

    page.click("#details h2 button >> nth=0")
    years = np.array([int(name[:4]) for name in np.loadtxt(MODEL, str, usecols=1)])
    theta = example_theta() / example_theta().sum(axis=1, keepdims=True)
    shares = [theta[years // 100 == century, 16].mean() for century in range(17, 21)]
    widths = np.array([box["width"] for box in boxes(page, ".chart .bar")])
    assert widths / widths.max() == pytest.approx(shares / max(shares), abs=0.02)

    page.keyboard.press("Escape")
    page.select_option("#group", "0")
    (stage,), labels = boxes(page, "#stage"), boxes(page, "#map .label")
    assert len(labels) == 40
    assert all(stage["left"] < box["left"] and box["right"] < stage["right"] for box in labels)


@pytest.mark.parametrize("screen", [(1300, 850), (2000, 1200)])
def test_the_download_is_the_screen_and_legible(visit, example, screen):
    page = visit(example, "#topic=39", screen=screen)
    for _ in range(2):
        page.click("#zoom-in")
    (stage,), picture = boxes(page, "#stage"), downloaded(page)
    in_view = sum(
        0 <= x <= stage["right"] and stage["top"] <= y <= stage["bottom"]
        for x, y in (
            (b["x"] + b["width"] / 2, b["y"] + b["height"] / 2) for b in boxes(page, ".node")
        )
    )
    assert f"part of the map: {in_view} of its 40 topics" in " ".join(picture.itertext())
    near = {end for edge in listed(MODEL, "--backbone") if "39" in edge for end in edge}
    labels = [e for e in picture.iter(f"{SVG}text") if e.get("data-node")]
    assert all((e.get("fill") == "#1f2328") == (e.get("data-node") in near) for e in labels)
    assert len({e.get("data-node") for e in labels}) == len(labels) > 5
    if screen[0] == 1300:
        assert ["".join(e.itertext()) for e in labels] == texts(page, "#map .label")
    page.click("#show-heat")
    heat = downloaded(page)
    assert "Gold & banks" in heat.itertext() and "part of" not in " ".join(heat.itertext())
    assert min(smallest_points(picture), smallest_points(heat)) >= 6


def test_searching_selecting_and_ways_that_the_map_lacks(visit, example):
    page = visit(example)
    page.fill("#search", "terror")
    page.mouse.click(*centre(page, 39))
    assert page.locator('#map .node[data-node="39"]:not(.faded)').count() == 1
    neighbours = browsegraph.explain(MODEL, 39).summary["neighbours"]
    assert list(facts(page, "drawn").values()) == [f"{own['lift']:.2f}×" for own in neighbours]

    cluster = page.inner_text("#details .link >> nth=0").removeprefix("Cluster of ")
    color = page.get_attribute('#map .node[data-node="39"]', "fill")
    assert page.inner_text(f'#legend button:has([fill="{color}"])') == cluster

    way = next(name for name in facts(page, "next") if name not in str(facts(page, "drawn")))
    page.locator("#details .next button", has_text=way).click()
    assert page.locator("#map .rails").count() == 1
    assert "no line for this pair" in page.inner_text("#details")

    page.fill("#search", "terror")
    page.focus("#map")
    page.keyboard.press("Escape")
    assert page.locator("#map .faded, #map .rails").count() == 0


def test_the_works_or_authors_that_supply_a_topic_and_a_pair(visit, example, visit_built):
    theta, table = example_theta(), pd.read_csv(METADATA)

    def largest(values, by):
        shares = pd.Series(values / values.sum()).groupby(by).sum().nlargest(3)
        return [
            (name, f"{as_shown(share)} ({as_shown((by == name).mean())})")
            for name, share in shares.items()
        ]

    page = visit(example, "#from=8&to=38")
    works = table.document.str[:-4]
    assert list(facts(page, "suppliers").items()) == largest(theta[:, 8] * theta[:, 38], works)
    assert "1,998 documents seem to come from 232 sources. Those of one" in page.inner_text(
        "#caveats"
    )
    page = visit_built(MODEL, metadata=METADATA, show="president")
    page.mouse.click(*centre(page, 39))
    assert "Its largest sources, by president" in page.inner_text("#details")
    expected = largest(theta[:, 39], table.president) + largest(theta[:, 39], works)
    assert list(facts(page, "suppliers").items()) == expected


def test_documents_as_nodes_show_their_topics(visit_built):
    frame = pd.DataFrame(THETA, index=list("abcd"))
    page = visit_built(frame, nodes="documents", texts=["one", "two", "three", "four"])
    page.mouse.click(*centre(page, 2))
    assert page.inner_text("#details blockquote") == "three"
    assert facts(page, "documents") == {
        "Topic 2": "60%",
        "Topic 0": "20%",
        "Topic 1": "20%",
    }
    page.locator("#details .next button", has_text="b").click()
    parts = THETA[2] * THETA[1] / THETA.sum(axis=0)
    assert facts(page, "documents") == {
        f"Topic {t}": as_shown(parts[t] / parts.sum()) for t in (2, 0)
    }
    assert float(facts(page, "facts")["c → b"][:-1]) == pytest.approx(100 * parts.sum(), abs=0.05)


def test_what_other_runs_lack_is_marked(visit_built):
    theta = example_theta()
    other = np.c_[theta[:, :39], np.random.default_rng(0).permutation(theta[:, 39])]
    page = visit_built(theta, against=[other], merge="0+1")
    assert page.locator('#map .node[fill="#fff"]').count() == 1
    page.fill("#search", "39")
    page.keyboard.press("Enter")
    assert "most other training runs lack" in page.inner_text("#details")
    assert page.locator("#details .other-runs li").count() == 1
    page.click("#details .drawn button >> nth=0")
    assert "Could not be checked in other runs" in page.inner_text("#details")
    assert "Merged: 0 + 1." in page.inner_text("#warnings")


def test_keys_name_the_topics_behind_documents(visit_built):
    page = visit_built(THETA, nodes="documents", keys=[["war"], ["peace"], ["trade"]])
    page.evaluate("location.hash = 'document=1'")
    page.wait_for_selector("#details .documents")
    assert page.inner_text("#details .documents").split() == ["war", "80%", "trade", "20%"]
