"""Build the API reference from the docstrings: python docs/reference.py FOLDER"""

import sys
import warnings
from importlib import import_module
from pathlib import Path

import pdoc

PUBLIC = [
    "pointproc",
    "pointproc.hawkes",
    "pointproc.hawkes.kernels",
    "pointproc.hawkes.baselines",
    "pointproc.testing",
    "pointproc.poisson",
    "pointproc.sequence_classifier",
    "pointproc.gp",
    "pointproc.gp.kernels",
    *(f"pointproc.apps.{name}" for name in ("tables", "posts", "text", "stance", "popularity", "report", "reproduce")),
]

for path in PUBLIC:
    # Some public names load on first use, and pdoc reads only those that are there.
    module = import_module(path)
    vars(module).update({name: getattr(module, name) for name in getattr(module, "__all__", [])})
    # pdoc would leave out what a class inherits from our unlisted bases, such as `save` and `summary`.
    for item in pdoc.doc.Module.from_name(path).members.values():
        if isinstance(item, pdoc.doc.Class):
            item.own_members = [
                member for member in item.members.values() if member.taken_from[0].startswith("pointproc")
            ]

warnings.filterwarnings("ignore", "Error parsing type annotation")  # of inherited fields, which then show as written
pdoc.render.configure(docformat="numpy")
pdoc.pdoc(*PUBLIC, output_directory=Path(sys.argv[1]))
