"""A network as a table of pairs of types: the mask that a fit reads, and the graph that it writes."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from pointproc.apps.cli.outputs import label_column
from pointproc.apps.notes import note
from pointproc.apps.tables import FileOptions
from pointproc.apps.tables.archive import sole_file
from pointproc.apps.tables.read import read_table
from pointproc.apps.tables.source import load_source
from pointproc.apps.tables.table import listed
from pointproc.apps.tables.values import as_labels, label_key
from pointproc.events.labels import Labels
from pointproc.utils.errors import InputError

_NAMES = {"source": ("source", "from"), "target": ("target", "to")}


def read_mask(path: Path, types: Labels, encoding: str | None) -> sparse.csr_array:
    """A sparse [source, target] that is 1 for the pairs in the file. Types that have no events are left out."""
    known = [name for names in _NAMES.values() for name in names]
    table = read_table(sole_file(load_source(path)), FileOptions(encoding=encoding), known)
    code_of = {label_key(str(label)): code for code, label in enumerate(types.tolist())}
    ends, absent = [], set()
    for role, names in _NAMES.items():
        if len(found := table.matching(names)) != 1:
            raise InputError(
                f"{table.name}: expected the columns source and target, with a row for each pair that may have "
                f"influence; its columns are {listed(table.frame.columns)}"
            )
        column = table.column(found[0])
        labels = as_labels(column)
        column.refuse(labels.is_null(), f"the pair's {role}")
        codes = {label: _code(label_key(label), code_of) for label in labels.unique()}
        absent |= {label for label, code in codes.items() if code < 0}
        ends.append(labels.replace_strict(codes, return_dtype=pl.Int32).to_numpy())
    pairs = np.array(ends)[:, np.minimum(*ends) >= 0]
    if not pairs.size:
        raise InputError(f"{table.name} has no pair of the events' types, which are {listed(types.tolist())}")
    if absent:
        note(f"types in {table.name} that have no events, left out: {listed(sorted(absent))}")
    return sparse.csr_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(len(types), len(types))).sign()


def _code(key: str, code_of: dict[str, int]) -> int:
    return code_of.get(key, code_of.get(key.removesuffix(".0"), -1))  # a spreadsheet's whole numbers end in .0


def graph_table(graph: sparse.csr_array, types: Labels) -> pl.DataFrame:
    """The pairs with any influence, strongest first."""
    entries = graph.tocoo()
    sources, targets = label_column(types, entries.row), label_column(types, entries.col)
    frame = pl.DataFrame({"source": sources, "target": targets, "influence": entries.data})
    return frame.filter(pl.col("influence") != 0).sort(pl.col("influence").abs(), descending=True, maintain_order=True)
