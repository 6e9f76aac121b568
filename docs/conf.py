"""The site. From the repository's root: sphinx-build -W -c docs . build/site

The README is its front page, and the README's table of pages is its menu.
"""

import re
import shutil
from pathlib import Path

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator

import pointproc

project = "pointproc"
release = pointproc.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

root_doc = "README"
include_patterns = ["*.md", "docs/*"]
exclude_patterns = [".*", "build"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
smartquotes = False  # they would turn the -- of an option into a dash

default_role = "code"  # docstrings mark code with single backticks
autodoc_default_options = {
    "members": True,
    "undoc-members": True,
    "member-order": "bysource",
    "inherited-members": "BaseEstimator, BaseException, tuple, str",  # from all bases but these
}
autodoc_typehints = "none"  # the docstrings give the types in words
suppress_warnings = ["ref.python"]  # a type in words, such as "start", can match several names
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"pointproc {release}"
html_show_copyright = False
html_copy_source = False
html_math_renderer = "mathml"


def add_menu(app: Sphinx, name: str, source: list[str]) -> None:
    if name == root_doc:
        table = source[0].partition("\n## Manual\n")[2]
        for section, links in re.findall(r"^\| (\w+) \| (\[.*) \|$", table, re.MULTILINE):
            pages = "\n".join(re.findall(r"\]\((.*?)\)", links))
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {section}\n\n{pages}\n```\n"


def add_index(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def is_from_scikit_learn(app: Sphinx, what: str, name: str, member: object, skip: bool, options: object) -> bool | None:
    return True if re.fullmatch(r"set_\w+_request|get_metadata_routing|set_output|fit_transform", name) else None


def write_formula(writer: HTML5Translator, node: nodes.Element) -> None:
    """As MathML, which browsers draw themselves, so that the site works offline."""
    writer.body.append(tex2mathml(node.astext(), as_block=isinstance(node, nodes.math_block)))
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_menu)
    app.connect("autodoc-skip-member", is_from_scikit_learn)
    app.connect("build-finished", add_index)
    app.add_html_math_renderer("mathml", (write_formula, None), (write_formula, None))
