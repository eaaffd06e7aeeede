"""Reading and working the page in a browser."""

from functools import cache
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
from helpers import KEYS, LABELS, METADATA, MODEL, rows_of, run

EXAMPLE = [MODEL, "--labels", LABELS, "--keys", KEYS, "--metadata", METADATA, "--within", "year:20"]
SVG = "{http://www.w3.org/2000/svg}"


def drawn(page, selector=".edge"):
    lines = page.locator(f"#map {selector}").evaluate_all("all => all.map(e => ({...e.dataset}))")
    back = [(line["target"], line["source"]) for line in lines if "both" in line]
    return sorted([(line["source"], line["target"]) for line in lines] + back)


@cache
def listed(*flags):
    return sorted((row["Source"], row["Target"]) for row in rows_of(run("build", *flags).stdout))


def boxes(page, selector):
    script = "all => all.map(e => e.getBoundingClientRect().toJSON())"
    return page.locator(selector).evaluate_all(script)


def centre(page, node):
    (box,) = boxes(page, f'#map circle[data-node="{node}"]')
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def span(page):
    return np.linalg.norm(centre(page, 0) - centre(page, 39))


def settle(page):
    page.wait_for_selector("#map > g:not([transform])", state="attached")


def drag(page, start, by):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*(start + by), steps=2)
    page.mouse.up()
    page.evaluate("() => new Promise(requestAnimationFrame)")
    settle(page)


def heading(page):
    return page.text_content("#details h2")


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def legend(page):
    return texts(page, "#legend li")


def facts(page, name):
    script = "all => all.map(e => ['.name', '.value'].map(s => e.querySelector(s).textContent))"
    return dict(page.locator(f"#details .{name} li").evaluate_all(script))


def as_shown(share):
    """A share as the lists of documents and sources give it."""
    return f"{share:.1%}" if round(share, 3) < 0.1 else f"{share:.0%}"


def downloaded(page):
    with page.expect_download() as download:
        page.click("#download")
    return ElementTree.parse(download.value.path()).getroot()


def smallest_points(picture):
    """Of its text, when it is printed 17 cm wide."""
    sizes = (
        float(e.get("font-size"))
        for e in picture.iter()
        if e.find(f".//{SVG}text") is not None and e.get("font-size")
    )
    return min(sizes) * 170 / 25.4 * 72 / float(picture.get("viewBox").split()[2])


def classes(picture):
    return [element.get("class", "").partition(" ")[0] for element in picture.iter()]


def piled_up(page):
    return [
        (a, b)
        for a, b in combinations(boxes(page, "#map .label"), 2)
        if min(a["right"], b["right"]) - max(a["left"], b["left"]) > 1
        and min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) > 1
    ]
