"""Run the manual's examples, and renew what its pages show of them: python docs/examples.py [PAGE...]

A page's `python` and `sh` blocks run in order, in one empty folder. A `text` block straight after one is what it
prints, and a picture straight after either is what it draws. The tests compare the pages with a fresh run.
"""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from markdown_it import MarkdownIt
from markdown_it.token import Token
from PIL import Image

from pointproc.apps.cli import main as pointproc

ROOT = Path(__file__).resolve().parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]

NUMBER = re.compile(r"(-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?)")
TOLERANCE = 0.01  # processors round differently, so a search ends at a slightly different point
CUT = "..."  # as an output's last line: the page shows only the lines before it
LINE_WIDTH = 88  # longer lines of output are wrapped, as in a terminal
PICTURE_WIDTH = 1000  # pixels: sharp in a column of text, and small in the repository


@dataclass(frozen=True)
class Example:
    """A block of code, with the output and the picture that its page shows."""

    page: Path
    code: Token
    output: Token | None
    picture: Path | None

    @property
    def shown(self) -> str:
        return self.output.content if self.output else ""

    @property
    def tolerance(self) -> float:
        """An output that rests on a long chain of random draws can ask for more, by opening with `text 10%`."""
        asked = re.search(r"(\d+)%", self.output.info) if self.output else None
        return int(asked[1]) / 100 if asked else TOLERANCE

    def as_shown(self, printed: str) -> str:
        lines = [part for line in printed.rstrip().splitlines() for part in _wrapped(line)]
        shown = self.shown.splitlines()
        if shown[-1:] == [CUT]:
            lines = [*lines[: len(shown) - 1], CUT]
        return "".join(f"{line}\n" for line in lines)


def _wrapped(line: str) -> list[str]:
    return textwrap.wrap(line, LINE_WIDTH, break_long_words=False, break_on_hyphens=False) or [""]


def tokens(page: Path) -> list[Token]:
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def language(token: Token) -> str:
    return token.info.partition(" ")[0] if token.type == "fence" else ""


def examples(page: Path) -> list[Example]:
    blocks = [token for token in tokens(page) if not token.type.startswith("paragraph")]
    found = []
    for i, block in enumerate(blocks):
        if language(block) in ("python", "sh"):
            following = blocks[i + 1 : i + 3]
            output = following.pop(0) if following and language(following[0]) == "text" else None
            first = following[0].children[0] if following and following[0].children else None
            picture = page.parent / str(first.attrGet("src")) if first and first.type == "image" else None
            found.append(Example(page, block, output, picture))
    return found


def needs_data(page: Path) -> bool:
    return any("POINTPROC_DATA" in example.code.content for example in examples(page))


def run(page: Path) -> Iterator[tuple[Example, str]]:
    """Each example, just run in the current folder, with what it printed. Its figures are open until the next."""
    names = {"__name__": "__main__"}
    for example in examples(page):
        try:
            with redirect_stdout(io.StringIO()) as printed:
                if language(example.code) == "python":
                    _run_python(example, names)
                else:
                    _run_shell(example)
            yield example, example.as_shown(printed.getvalue())
        finally:
            plt.close("all")


def _run_python(example: Example, names: dict[str, Any]) -> None:
    padding = "\n" * (example.code.map[0] + 1)  # so that a traceback gives the page's own line numbers
    exec(compile(padding + example.code.content, example.page, "exec"), names)


def _run_shell(example: Example) -> None:
    """A line at a time. A plain call of pointproc runs in this process, which saves seconds of imports."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for line in example.code.content.replace("\\\n", " ").splitlines():
        if line.startswith("pointproc ") and not re.search(r"[|<>&*]", line):
            arguments = shlex.split(os.path.expandvars(line), comments=True)[1:]
            if pointproc(arguments, prog_name="pointproc", standalone_mode=False):
                raise RuntimeError(f"failed: {line}")
        else:
            print(subprocess.check_output(["bash", "-c", line], text=True, env=os.environ | {"PATH": path}), end="")


def agree(shown: str, printed: str, tolerance: float = TOLERANCE) -> bool:
    """Whether the words are the same, and the numbers within the tolerance or one unit of their last decimal."""
    old, new = NUMBER.split(shown), NUMBER.split(printed)
    if [text.split() for text in old[::2]] != [text.split() for text in new[::2]]:
        return False
    return all(_close(a, b, tolerance) for a, b in zip(old[1::2], new[1::2], strict=True))


def _close(shown: str, printed: str, tolerance: float) -> bool:
    a, b = (Decimal(number.replace(",", "")) for number in (shown, printed))
    last_digit = Decimal(1).scaleb(a.as_tuple().exponent)
    exact = shown.isdigit() and tolerance == TOLERANCE  # a label or a small count has no rounding error
    return abs(a - b) <= max(abs(a) * Decimal(tolerance), 0 if exact else last_digit)


def drawing(example: Example) -> Path | None:
    """The file that the example wrote under its picture's name: the picture itself, or a web page to photograph."""
    written = [Path(example.picture.name), Path(example.picture.stem + ".html")]
    return next((file for file in written if file.exists()), None)


def has_drawn(example: Example) -> bool:
    return bool(plt.get_fignums() or drawing(example))


def _save_picture(example: Example) -> None:
    file = drawing(example)
    if file is None:
        if not plt.get_fignums():
            raise RuntimeError(f"nothing was drawn for {example.picture}")
        plt.savefig(file := Path(example.picture.name), dpi=110, bbox_inches="tight")
    elif file.suffix == ".html":
        file = _photograph(file)
    image = Image.open(file).convert("RGB")
    image.thumbnail((PICTURE_WIDTH, 2 * PICTURE_WIDTH), Image.Resampling.LANCZOS)
    image.quantize(128).save(example.picture, optimize=True)


def _photograph(web_page: Path) -> Path:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": PICTURE_WIDTH, "height": 760})
        tab.goto(web_page.resolve().as_uri())
        tab.screenshot(path=web_page.with_suffix(".png"))
    return web_page.with_suffix(".png")


def renew(page: Path) -> None:
    """Write each example's output and picture anew."""
    lines = page.read_text(encoding="utf-8").splitlines(keepends=True)
    edits = []
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for example, printed in run(page):
            info = example.output.info if example.output else "text"
            replaced = slice(example.code.map[1], (example.output or example.code).map[1])
            edits.append((replaced, [f"\n```{info}\n{printed}```\n"] if printed else []))
            if example.picture:
                _save_picture(example)
    for replaced, block in reversed(edits):
        lines[replaced] = block
    page.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    plt.switch_backend("Agg")
    if "POINTPROC_DATA" in os.environ:
        os.environ["POINTPROC_DATA"] = str(Path(os.environ["POINTPROC_DATA"]).resolve())
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        if needs_data(page) and "POINTPROC_DATA" not in os.environ:
            print(f"{page.name}: left as it is, since POINTPROC_DATA is not set")
        elif examples(page):
            renew(page)
            print(f"{page.name}: renewed")
