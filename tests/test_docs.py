"""The manual's examples run, and its links lead somewhere."""

import re
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def examples(page):
    """The `python` blocks, padded so that a traceback gives the page's own line numbers."""
    return ["\n" * (t.map[0] + 1) + t.content for t in tokens(page) if t.type == "fence" and t.info.strip() == "python"]


def run_examples(page):
    names = {"__name__": "__main__"}
    for example in examples(page):
        exec(compile(example, page, "exec"), names)


def anchors(page):
    """The headings, as GitHub names them in a link."""
    parsed = tokens(page)
    headings = [parsed[i + 1].content for i, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    links = [child.attrGet("href") or child.attrGet("src") for token in tokens(page) for child in token.children or []]

    def resolves(url):
        target = page.parent / unquote(url.path) if url.path else page
        return target.exists() and (not url.fragment or target.suffix != ".md" or url.fragment in anchors(target))

    return [link for link in links if link and not (url := urlsplit(link)).scheme and not resolves(url)]


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name)
def test_examples_run(page, tmp_path, monkeypatch, request):
    if any("POINTPROC_DATA" in example for example in examples(page)):
        monkeypatch.setenv("POINTPROC_DATA", str(request.getfixturevalue("data").resolve()))
    monkeypatch.chdir(tmp_path)
    try:
        run_examples(page)
    finally:
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_resolve(page):
    assert broken_links(page) == []


def test_a_faulty_page_is_caught(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `title`\n\n[a](#a-title) [b](page.md#other) ![c](gone.png) [d](https://example.org)\n\n"
        "```python\nzero = 0\n```\n```py\nnot run\n```\n```python\n1 / zero\n```\n"
    )
    assert broken_links(page) == ["page.md#other", "gone.png"]
    with pytest.raises(ZeroDivisionError) as caught:
        run_examples(page)
    assert caught.traceback[-1].lineno + 1 == 12
