"""The page in headless Chromium."""

import shutil

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from pointproc.apps.report import simulate_rumours, write_report

HOSTILE = """</script><script>window.ran = 1</script> <img src="pixel.png" onerror="window.ran = 1"> {{ 7 * 7 }}"""
DENIAL = "<b>Not</b> true <script>window.ran = 1</script>"


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("install Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    source, reply = (pl.col("post_id") == post for post in ("simulated-4", "simulated-4-1"))
    posts = simulate_rumours().with_columns(
        text=pl.when(source).then(pl.lit(HOSTILE)).when(reply).then(pl.lit(DENIAL)).otherwise("text"),
        stance=pl.when(reply).then(pl.lit("deny")),
        thread_id=pl.col("thread_id").replace("simulated-4", '"><script>window.ran = 1</script>'),
    )
    path = tmp_path_factory.mktemp("report") / "report.html"
    return path, write_report(posts, path, title=HOSTILE)


@pytest.mark.parametrize("width", [1280, 360])
def test_sort_open_and_find(browser, report, width):
    path, findings = report
    page = browser.new_page(viewport={"width": width, "height": 800})
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())

    def sizes():
        return [int(size) for size in page.locator("td.size b").all_inner_texts()]

    assert sizes() == findings.threads["posts"].to_list()
    page.get_by_role("button", name="Posts").first.click()
    assert sizes() == findings.threads["posts"].sort(descending=True).to_list()
    page.get_by_role("button", name="Disputed").click()
    page.get_by_role("button", name="Disputed").click()
    assert sizes() == findings.threads.sort("share")["posts"].to_list()

    page.get_by_role("searchbox").fill("ONERROR")
    rumour = page.locator("tbody:visible")
    assert rumour.locator("button").inner_text() == HOSTILE
    assert not rumour.locator("svg").first.is_visible()
    rumour.locator("button").press("Enter")
    assert rumour.locator("svg").first.bounding_box()["width"] > 250
    assert rumour.locator("blockquote p").first.inner_text() == DENIAL

    assert page.evaluate("[window.ran, document.scripts.length, document.images.length]") == [None, 1, 0]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (complaints, requests) == ([], [path.as_uri()])
