"""Build the API reference from the docstrings: python docs/reference.py FOLDER"""

import sys
from importlib import import_module
from pathlib import Path

import pdoc

PUBLIC = [
    "pointproc",
    "pointproc.hawkes",
    "pointproc.poisson",
    "pointproc.sequence_classifier",
    "pointproc.gp",
    "pointproc.gp.kernels",
    *(f"pointproc.apps.{name}" for name in ("tables", "posts", "text", "stance", "popularity", "report", "reproduce")),
]

for module in map(import_module, PUBLIC):
    # Some public names load on first use, and pdoc reads only those that are there.
    vars(module).update({name: getattr(module, name) for name in getattr(module, "__all__", [])})
pdoc.pdoc(*PUBLIC, output_directory=Path(sys.argv[1]))
