"""The page in headless Chromium."""

import shutil

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from pointproc.apps.posts import CheckedPosts, read_labels
from pointproc.apps.report import assess, simulate_rumours, write_report

HOSTILE = """</script><script>window.ran = 1</script> <img src="pixel.png" onerror="window.ran = 1"> {{ 7 * 7 }}"""
FORMULA = '=1+1,"a"'
DENIAL = "<b>Not</b> true <script>window.ran = 1</script>"


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("install Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def posts():
    """The simulated posts, with hostile text, ids and links. The links are put in after the readers' own check."""
    source, denial, other = (pl.col("post_id") == f"simulated-4{tail}" for tail in ("", "-1", "-2"))
    return CheckedPosts(
        simulate_rumours().with_columns(
            text=pl.when(source).then(pl.lit(HOSTILE)).when(denial).then(pl.lit(DENIAL)).otherwise("text"),
            stance=pl.when(denial).then(pl.lit("deny")),
            thread_id=pl.col("thread_id").replace("simulated-4", '"><script>window.ran = 1</script>'),
            post_id=pl.when(other).then(pl.lit(FORMULA)).otherwise("post_id"),
            author=pl.when(source | denial).then(pl.lit("<i>me</i>")).otherwise("author"),
            url=pl.when(source | denial).then(pl.lit("javascript:window.ran=1//https://a")).otherwise("url"),
        )
    )


@pytest.fixture(scope="module")
def report(posts, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    earlier = assess(posts, as_of="2024-03-04 11:40").threads
    options = {"title": HOSTILE, "labels": {"simulated-1-1": "support"}, "previous": earlier}
    return path, write_report(posts, path, table=path.with_name("table.csv"), **options).threads


@pytest.fixture(params=[1280])
def page(browser, report, request):
    """The open page. Whatever a test does, it must run no post's script, make no request and fit its width."""
    page = browser.new_page(viewport={"width": request.param, "height": 800})
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report[0].as_uri())
    yield page
    assert page.evaluate("[window.ran, document.scripts.length, document.images.length]") == [None, 3, 0]
    assert page.evaluate("document.documentElement.scrollWidth") <= request.param
    assert (complaints, requests) == ([], [report[0].as_uri()])
    page.close()


def opened(page, words):
    page.get_by_role("searchbox").fill(words)
    rumour = page.locator("tbody:visible")
    rumour.locator(".summary button").press("Enter")
    return rumour


def show_all(rumour):
    while (more := rumour.get_by_role("button", name="Show more")).is_visible():
        more.click()


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.path()


@pytest.mark.parametrize("page", [1280, 360], indirect=True)
def test_sort_and_open(page, report):
    def sizes():
        return [int(size) for size in page.locator("td.size b").all_inner_texts()]

    rows = report[1]
    assert sizes() == rows["posts"].to_list()
    for _ in range(2):
        page.get_by_role("button", name="Disputed").click()
    assert sizes() == rows.sort("share")["posts"].to_list()
    page.get_by_role("button", name="Check first").click()
    assert sizes() == rows["posts"].to_list()

    assert not page.locator("svg").first.is_visible()
    rumour = opened(page, "ONERROR")
    assert rumour.locator(".summary button").inner_text() == HOSTILE
    assert rumour.locator("svg").first.bounding_box()["width"] > 250
    assert rumour.locator("blockquote p").first.inner_text() == DENIAL
    show_all(rumour)
    assert rumour.locator("li").count() == rows.filter(source_id="simulated-4")["replies"].item()


def test_links_lead_to_posts_and_a_javascript_link_is_none(page):
    link = page.locator(".summary").first.get_by_role("link", name="Open post")
    assert link.get_attribute("href") == "https://example.org/simulated-1"
    assert link.get_attribute("rel") == "noopener noreferrer"
    rumour = opened(page, "onerror")
    show_all(rumour)
    for post in (rumour.locator(".summary"), rumour.locator("blockquote").first, rumour.locator("li", has_text=DENIAL)):
        assert post.locator(".author").inner_text() == "<i>me</i>"
        assert post.get_by_role("link").count() == 0
    assert rumour.locator("li a").count() == rumour.locator("li").count() - 1
    assert set(page.evaluate("[...document.links].map((link) => link.protocol)")) == {"https:", "file:"}


def test_search_covers_replies_and_sums_up_the_rows(page, report, posts):
    page.get_by_role("searchbox").fill("HOAX old")
    matching = posts.frame.filter(pl.col("text").str.contains("old hoax"))["thread_id"]
    rows = report[1].filter(pl.col("thread_id").is_in(matching.implode()))
    assert 1 < page.locator("tbody:visible").count() == len(rows) < 21
    share = (rows["share"] * rows["replies_read"]).sum() / rows["replies_read"].sum()
    assert page.locator("#matches").inner_text() == (
        f"{len(rows)} of 21 rumours on this page: {rows['posts'].sum()} posts, {rows['reposts'].sum()} reposts, "
        f"{rows['expected'].sum():.0f} more expected, {share:.0%} of {rows['replies_read'].sum()} replies disputing."
    )
    page.get_by_role("searchbox").fill("")
    page.get_by_label("Only new or grown").check()
    assert page.locator("tbody:visible").count() == len(report[1].filter(pl.col("new") | (pl.col("grown") > 0))) < 21


def test_corrections_are_saved_as_labels_and_the_rows_as_csv(page, report, posts):
    rumour = opened(page, "onerror")
    show_all(rumour)
    rumour.locator("blockquote select").first.select_option("comment")
    assert rumour.locator("li", has_text=DENIAL).locator("select").input_value() == "comment"
    rumour.locator("li select[data-id^='=']").select_option("query")
    assert "2 corrections, not yet saved" in page.locator("#corrections").inner_text()

    saved = downloaded(page, "Save corrections")
    assert "\n\"'=1+1" in saved.read_text(encoding="utf-8")
    labels = read_labels(saved)
    wanted = {"simulated-1-1": "support", "simulated-4-1": "comment", FORMULA: "query"}
    assert dict(labels.rows()) == wanted
    relabelled = assess(posts, labels=labels).posts.filter(pl.col("post_id").is_in(list(wanted)))
    assert dict(relabelled.select("post_id", "label").rows()) == wanted
    assert downloaded(page, "Download the table").read_bytes() == report[0].with_name("table.csv").read_bytes()
