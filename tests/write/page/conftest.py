"""The HTML page in headless browsers. In Chromium, any console error or request fails the test."""

import os
import shutil

import pytest
from drivers import Chromium, anew, firefox
from helpers import run
from page_helpers import EXAMPLE

import browsegraph

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--disable-gpu",
]


def unavailable(reason):
    if os.environ.get("BROWSEGRAPH_REQUIRE_BROWSER") == "1":
        pytest.fail(f"{reason}, and BROWSEGRAPH_REQUIRE_BROWSER=1")
    pytest.skip(f"{reason}, so the HTML page is not tested in a browser")


@pytest.fixture(scope="module")
def tab():
    """One for all the tests of a file, since a new one costs more than most tests."""
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        unavailable(f"None of {', '.join(BROWSERS)} is on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        unavailable("Playwright is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser.new_page(has_touch=True)
        browser.close()


@pytest.fixture
def visit(tab):
    problems = []
    listeners = {
        "console": lambda said: said.type == "error" and problems.append(said.text),
        "pageerror": lambda error: problems.append(error.stack),
        "request": lambda sent: (
            sent.url.startswith(opened[-1].as_uri()) or problems.append(sent.url)
        ),
    }
    opened = []

    def visit(path, address="", screen=(1300, 850)):
        opened.append(path)
        if tuple(tab.viewport_size.values()) != screen:
            tab.set_viewport_size({"width": screen[0], "height": screen[1]})
        tab.goto(anew(path, address))
        return tab

    tab.set_default_timeout(10_000)
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield visit
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert problems == []


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def driver(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "chromium":
        page, problems = request.getfixturevalue("tab"), []
        page.on("pageerror", lambda error: problems.append(error.stack))
        yield Chromium(page, folder)
        assert problems == []
    elif program := shutil.which("firefox-esr") or shutil.which("firefox"):
        with firefox(program, folder) as driver:
            yield driver
    else:
        pytest.skip("Firefox is not on PATH")


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "example.html"
    run("build", *EXAMPLE, "--split-by", "party", "--bootstrap", 20, "-o", path)
    return path


@pytest.fixture
def visit_built(visit, tmp_path):
    def visit_built(source, **options):
        browsegraph.build(source, **options).write(tmp_path / "page.html")
        return visit(tmp_path / "page.html")

    return visit_built
