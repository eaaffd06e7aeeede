"""The page's map, heat map and controls, in a browser."""

import csv
import re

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
    classes,
    downloaded,
    drag,
    drawn,
    facts,
    heading,
    listed,
    piled_up,
    settle,
    smallest_points,
    span,
)


def test_the_controls_show_what_the_flags_give(visit, example):
    page, backbone = visit(example), listed(MODEL, "--backbone")
    assert drawn(page) == backbone
    for ranking, top in (("weight", 1), ("lift_within", 10)):
        page.select_option("#ranking", ranking)
        page.fill("#top", str(top))
        flags = f"--backbone --top {top} --rank-by {ranking}"
        assert page.inner_text("#flags") == flags
        assert drawn(page) == listed(*EXAMPLE, *flags.split())
    page.click("#reset")
    assert (drawn(page), page.input_value("#top")) == (backbone, "3")


def test_there_is_a_way_back_to_the_users_own_pruning(visit_built):
    page = visit_built(MODEL, min_weight=0.09, self_loops=True)
    own = listed(MODEL, "--min-weight", 0.09, "--self-loops")
    assert (drawn(page), page.inner_text("#flags")) == (own, "--min-weight 0.09 --self-loops")
    page.select_option("#ranking", "lift")
    assert drawn(page) == listed(MODEL, "--backbone", "--self-loops")
    page.click("#reset")
    assert drawn(page) == own


def test_clicking_a_topic_and_an_edge(visit, example):
    page = visit(example)
    page.mouse.click(*centre(page, 39))
    assert heading(page) == "Gold & banks"
    assert "gold" in page.inner_text("#details .words")
    assert list(facts(page, "facts").values()) == ["1.77%", "23.2%"]
    assert facts(page, "next")["Treasury accounts"] == "8.39%"
    assert facts(page, "previous")["Treasury accounts"] == "4.32%"
    names, shares = np.loadtxt(MODEL, str, usecols=1), example_theta()[:, 39]
    assert list(facts(page, "documents").items()) == [
        (names[d], as_shown(shares[d])) for d in np.argsort(-shares)[:5]
    ]

    page.mouse.click(*(centre(page, 39) + centre(page, 2)) / 2)
    assert facts(page, "facts") == {
        "Gold & banks → Treasury accounts": "8.39%",
        "Treasury accounts → Gold & banks": "4.32%",
    }
    assert "meets the other 2.44 times as often" in page.inner_text("#details")
    low, high = facts(page, "uncertainty")["Lift"].replace("×", "").split(" to ")
    assert float(low) < 2.44 < float(high)
    products = shares * example_theta()[:, 2]
    best = names[products.argmax()], as_shown(products.max() / products.sum())
    assert next(iter(facts(page, "documents").items())) == best


def test_search_and_the_keyboard(visit, example):
    page = visit(example)
    page.keyboard.press("/")
    for query, first in (("39", "Gold & banks"), ("TÉRROR", "War on terror"), ("iraq", "War on")):
        page.fill("#search", query)
        assert page.inner_text("#results li >> nth=0").startswith(first)
    assert page.locator("#map .node:not(.faded)").count() == KEYS.read_text(encoding="utf-8").count(
        "iraq"
    )
    page.keyboard.press("Enter")
    assert heading(page) == "War on terror"

    page.locator("#details .drawn button", has_text="Crime").press("Enter")
    assert list(facts(page, "lift").values()) == ["3.17×", "0.643×"]
    assert "within the same year (in spans of 20)" in page.inner_text("#details")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert heading(page) == "War on terror"
    page.keyboard.press("Escape")
    assert page.is_hidden("#details")

    page.keyboard.press("ArrowRight")
    largest = example_theta().sum(axis=0).argmax()
    assert page.get_attribute("#map .node.chosen", "data-node") == str(largest)
    page.keyboard.press("ArrowLeft")
    chosen = page.get_attribute("#map .node.chosen", "data-node")
    assert centre(page, chosen)[0] < centre(page, largest)[0]
    before = span(page)
    page.keyboard.press("+")
    assert span(page) == pytest.approx(1.5 * before, abs=1)
    page.fill("#search", "zzz")
    assert page.inner_text("#results") == "No topic matches."


def test_dragging_panning_and_zooming(visit, example):
    page = visit(example)
    home, other, before = centre(page, 39), centre(page, 0), span(page)
    drag(page, home, (30, 20))
    assert centre(page, 39) == pytest.approx(home + np.array([30, 20]), abs=1)
    assert centre(page, 0) == pytest.approx(other, abs=1)
    assert page.is_hidden("#details")
    drag(page, np.array([4.0, boxes(page, "#map")[0]["top"] + 4]), (40, 10))
    assert centre(page, 0) == pytest.approx(other + np.array([40, 10]), abs=1)
    page.click("#reset")
    page.mouse.move(*home)
    page.mouse.wheel(0, -200)
    page.evaluate("() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
    settle(page)
    assert span(page) > 1.2 * before
    assert centre(page, 39) == pytest.approx(home, abs=1)
    page.click("#zoom-fit")
    assert span(page) == pytest.approx(before, abs=1)


def test_a_group_keeps_the_places_and_has_its_own_edges_and_documents(visit, example):
    page = visit(example)
    place = centre(page, 39)
    page.mouse.click(*place)
    page.select_option("#group", label="Whig")
    assert drawn(page) == listed(*EXAMPLE, "--where", "party=Whig", "--backbone")
    assert centre(page, 39) == pytest.approx(place, abs=0.2)
    whigs = {
        row["document"]
        for row in rows_of(METADATA.read_text(encoding="utf-8"))
        if row["party"] == "Whig"
    }
    assert len(whigs & set(facts(page, "documents"))) == 5
    assert "could be chance" in page.inner_text("#legend")
    assert "largely sampling" in page.inner_text("#caveats")


def test_the_heat_map_and_both_downloads(visit, example):
    page = visit(example)
    picture = downloaded(page)
    assert (classes(picture).count("node"), classes(picture).count("label")) == (40, 40)
    assert classes(picture).count("edge") == len(set(map(frozenset, listed(MODEL, "--backbone"))))
    assert any(text.startswith("Width: lift ") for text in picture.itertext())

    page.click("#show-heat")
    row, _ = boxes(page, '#heat text:text-is("Gold & banks")')
    _, column = boxes(page, '#heat text:text-is("Treasury accounts")')
    page.mouse.click(column["x"] + column["width"] / 2, row["y"] + row["height"] / 2)
    assert heading(page) == "Gold & banks → Treasury accounts"
    shade = page.evaluate(
        """() => {
          const {x, y, width} = document.getElementById("cursor").getBoundingClientRect();
          return document.elementFromPoint(x + width / 2, y + width / 2).getAttribute("fill");
        }"""
    )
    assert shade == page.get_attribute('#legend li:has-text("2× to 4×") rect', "fill")
    page.keyboard.press("ArrowUp")
    assert not heading(page).startswith("Gold")
    cells = [e.get("d") for e in downloaded(page).iter(f"{SVG}path") if e.get("class") == "cells"]
    assert "".join(cells).count("M") == 40 * 39


def test_a_phone(visit, example):
    page = visit(example, screen=(375, 667))
    assert page.evaluate("() => document.documentElement.scrollWidth") == 375
    assert 10 < page.locator("#map .label").count() < 40
    assert piled_up(page) == []
    before, touch = span(page), page.context.new_cdp_session(page)
    y = boxes(page, "#map")[0]["top"] + 150
    for kind, gap in (("touchStart", 40), ("touchMove", 60), ("touchMove", 80), ("touchEnd", 0)):
        points = [{"x": 180 + side * gap, "y": y} for side in (-1, 1) if gap]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    settle(page)
    assert span(page) == pytest.approx(2 * before, abs=2)
    spots = {node: centre(page, node) for node in range(40)}
    low = max(
        (n for n, (x, y) in spots.items() if 20 < x < 300 and y < 600), key=lambda n: spots[n][1]
    )

    def is_on_screen():
        (stage,), (x, y) = boxes(page, "#stage"), centre(page, low)
        return stage["left"] < x < stage["right"] and stage["top"] < y < stage["bottom"] <= 667

    tap = [dict(zip("xy", spots[low], strict=True))]
    for kind, points in (("touchStart", tap), ("touchEnd", [])):
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert page.get_attribute("#map .chosen", "data-node") == str(low)
    assert is_on_screen() and boxes(page, "#stage")[0]["bottom"] < spots[low][1]
    page.evaluate("() => document.querySelector('aside').scrollTo(0, 900)")
    for control in ("#close", "#group", "#top", "#ranking", "#show-heat", "#search", "#zoom-fit"):
        (box,) = boxes(page, control)
        at = [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]
        assert page.evaluate("at => '#' + document.elementFromPoint(...at).id", at) == control
    page.fill("#search", str(max(spots, key=lambda n: np.linalg.norm(spots[n] - spots[low]))))
    page.keyboard.press("Enter")
    assert not is_on_screen()
    page.go_back()
    assert is_on_screen()
    page.set_viewport_size({"width": 667, "height": 375})
    assert boxes(page, "#stage")[0]["height"] > 260
    assert page.evaluate("() => document.documentElement.scrollWidth") == 667


def test_long_labels_stay_apart_on_the_heat_map(visit_built):
    long = "The history of the United States "
    page = visit_built(THETA, labels=[f"{long}navy", f"{long}army {long}", f"{long}mint {long}"])
    page.click("#show-heat")
    names = set(page.locator("#heat text").all_text_contents())
    assert len(names) == 3 and all("…" in name for name in names)


def test_names_stay_text(visit, tmp_path):
    texts = ["</script><b>x", "<!--<script>", "__proto__", "$data ${script}", "a\u2028'\"&lt;\x01b"]
    model, labels, path = (tmp_path / name for name in ("model.csv", "labels.csv", "page.html"))
    with model.open("w", newline="", encoding="utf-8") as file:
        rows = [[text, text, *row] for text, row in zip(texts, np.eye(5) / 2 + 0.1, strict=True)]
        csv.writer(file).writerows([["doc", "kind", *"abcde"], *rows])
    with labels.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["topic", "label"], *zip("abcde", texts, strict=True)])
    run("build", model, "--id-column", "doc", "--labels", labels, "--split-by", "kind", "-o", path)
    page = visit(path)
    assert sorted(page.locator("#group option").all_text_contents()[1:]) == sorted(texts)
    for node, text in enumerate(texts):
        page.mouse.click(*centre(page, node))
        assert heading(page) == next(iter(facts(page, "documents"))) == text
    page.select_option("#group", label="__proto__")
    page.fill("#search", "</script>")
    assert page.text_content("#results") == texts[0]
    page.keyboard.press("Enter")
    assert (page.locator("b").count(), page.locator("script").count()) == (0, 2)
    assert texts[0] in downloaded(page).itertext()


def test_a_distance_has_no_arrows_and_no_lift(visit_built):
    page = visit_built(THETA, measure="euclidean", communities="none")
    assert page.locator("#map .edge").count() == page.locator("#map .edge path").count() == 3
    assert page.is_hidden("#ranking")
    page.mouse.click(*centre(page, 0))
    page.click("#details .next button >> nth=0")
    nearest = min(np.linalg.norm(THETA[:, 0] - THETA[:, other]) for other in (1, 2))
    assert facts(page, "facts") == {"Topic 0 – Topic 1": f"{nearest:.2f}"}
    assert not {"lift", "readers", "→"} & set(page.inner_text("body").lower().split())


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (np.c_[THETA - 0.3, np.ones(4)], {"measure": "pearson", "negative": True}),
        (np.c_[THETA, np.zeros(4)], {"documents": False}),
        (THETA, {"nodes": "documents"}),
        (THETA, {"min_weight": 0.99, "measure": "cosine-normed", "bootstrap": 5}),
    ],
    ids=["negative and undefined", "unused topic", "documents", "no edges"],
)
def test_missing_values_are_never_shown_raw(visit_built, source, options):
    page = visit_built(source, **options)
    page.click("#show-heat")
    panels = page.evaluate(
        """() => nodes.flatMap(({index: source}) => nodes.map(({index: target}) => {
          select(source === target ? {node: source} : {source, target});
          return document.body.innerText;
        }))"""
    )
    assert len(set(panels)) >= 9
    assert not re.findall(r"NaN|null|false|\[object|\ue000", "".join(panels))


def test_500_topics(visit_built, tmp_path):
    theta = np.random.default_rng(0).dirichlet(np.full(500, 0.02), 400)
    page = visit_built(pd.DataFrame(theta, columns=[f"some long label {k}" for k in range(500)]))
    assert (tmp_path / "page.html").stat().st_size < 2_000_000
    assert page.locator("#map .node").count() == 500
    assert 10 < page.locator("#map .label").count() < 250
    assert piled_up(page) == [] and smallest_points(downloaded(page)) >= 6
    page.click("#show-heat")
    assert "200 of the 500 topics" in page.inner_text("#caption")
    lifts = np.triu(theta.T @ theta / np.outer(*[theta.sum(axis=0)] * 2), 1)
    page.locator("#legend button", has_text="↔").first.click()
    assert {int(n) for n in re.findall(r"\d+", heading(page))} == set(divmod(lifts.argmax(), 500))
    assert page.get_attribute("#cursor", "width") != "0"
    assert smallest_points(downloaded(page)) >= 6
    page.focus("#heat")
    for key in ("ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    assert "chance" in page.inner_text("#details .reason")
