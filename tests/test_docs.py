"""The manual's examples print what their pages show, and its links lead somewhere."""

import ast
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

import pointproc.apps
from docs.examples import PAGES, ROOT, agree, examples, has_drawn, needs_data, renew, run, tokens


def stale(page):
    """What the page shows and its examples no longer give."""
    found = []
    for example, printed in run(page):
        place = f"{page.name}, line {example.code.map[0] + 1}"
        if not agree(example.shown, printed, example.tolerance):
            found.append(f"{place}, shows\n{example.shown}but prints\n{printed}")
        if example.picture and not has_drawn(example):
            found.append(f"{place}, draws nothing for {example.picture.name}")
    return found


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
def test_examples_print_what_is_shown(page, tmp_path, monkeypatch, request):
    if needs_data(page):
        monkeypatch.setenv("POINTPROC_DATA", str(request.getfixturevalue("data").resolve()))
    monkeypatch.chdir(tmp_path)
    found = stale(page)
    assert not found, "\n".join([*found, f"If that is right, run: python docs/examples.py {name(page)}"])


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_resolve(page):
    assert broken_links(page) == []


def test_troubleshooting_quotes_real_messages():
    rows = re.findall(r'^\| (".*?) \|', (ROOT / "docs/troubleshooting.md").read_text(encoding="utf-8"), re.MULTILINE)
    quotes = re.findall(r'"(.*?)"', " ".join(rows))
    folders = {*pointproc.__path__, *pointproc.apps.__path__}
    files = {ROOT / "setup.py", *(file for folder in folders for file in Path(folder).rglob("*.py"))}
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_bytes())))
    strings = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    assert quotes
    assert [quote for quote in quotes if quote not in strings] == []


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("type 1: 0.70 of 5,000 events", True),
        ("type 1:  0.71 of 5,010 events", True),
        ("type 1: 0.72 of 5,000 events", False),
        ("type 1: -0.70 of 5,000 events", False),
        ("type 2: 0.70 of 5,000 events", False),
        ("type 1: nan of 5,000 events", False),
        ("type 1: 0.70 of 5,000 posts", False),
    ],
)
def test_only_last_digits_may_differ(printed, expected):
    assert agree("type 1: 0.70 of 5,000 events", printed) == expected


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "page.md"


def test_broken_links_are_caught(page):
    page.write_text("# A `title`\n\n[a](#a-title) [b](page.md#other) ![c](gone.png) [d](https://example.org)\n")
    assert broken_links(page) == ["page.md#other", "gone.png"]


def test_a_failing_example_is_caught_at_its_line(page):
    page.write_text("```python\nzero = 0\n```\n```py\nnot run\n```\n```python\n1 / zero\n```\n")
    with pytest.raises(ZeroDivisionError) as caught:
        stale(page)
    assert caught.traceback[-1].lineno + 1 == 8


@pytest.mark.parametrize("command", ["pointproc fit gone.csv", "cat gone.csv"])
def test_a_failing_command_is_caught(page, command):
    page.write_text(f"```sh\n{command}\n```\n")
    with pytest.raises(Exception, match=r"gone\.csv"):
        stale(page)


def test_renewing_mends_a_stale_page(page):
    cut = "```python\nprint(1, 2, 3, sep='\\n')\n```\n\n```text\n{}\n...\n```\n"
    shell = "\n```sh\necho hello\n```\n"
    page.write_text(cut.format(7) + shell)
    assert len(stale(page)) == 2
    renew(page)
    assert page.read_text() == cut.format(1) + shell + "\n```text\nhello\n```\n"
    assert stale(page) == []
