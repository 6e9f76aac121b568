"""Rows that lie in runs of unequal length, such as the events of many sequences."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from pointproc.utils.checks import Codes, Flags, Ints

Index: TypeAlias = int | slice | Sequence[int] | Ints | Codes | Flags


def ranges(begins: Ints, sizes: Ints) -> Ints:
    """`arange(begin, begin + size)` for each, joined."""
    rows: Ints = np.arange(sizes.sum()) + np.repeat(begins - (np.cumsum(sizes) - sizes), sizes)
    return rows


def take(offsets: Ints, positions: Index) -> tuple[Ints, Ints, Ints]:
    """Of the runs `offsets[i]:offsets[i + 1]`, those that an index picks: their numbers, rows and new offsets."""
    chosen = np.atleast_1d(np.arange(len(offsets) - 1)[positions])
    sizes = np.diff(offsets)[chosen]
    return chosen, ranges(offsets[chosen], sizes), np.r_[0, np.cumsum(sizes)]
