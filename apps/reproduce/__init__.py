"""The tables and figures of Lukasik's thesis, computed again and set beside the published figures."""

from __future__ import annotations

import importlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pointproc.apps.reproduce.result import Cell, Reproduction
from pointproc.utils import blas
from pointproc.utils.errors import InputError

__all__ = ["EXPERIMENTS", "Cell", "Reproduction", "reproduce"]


class Experiment(NamedTuple):
    """What an experiment shows, the module that runs it, and whether it reads the folder of data sets."""

    about: str
    module: str
    needs_data: bool = True


# "5.1" is run by `table_5_1` and "figure-6.3" by `figure_6_3`, in a module that is imported only then.
EXPERIMENTS = {
    "4.1": Experiment("stance by Gaussian processes, on clusters and on words", "stance_gp"),
    "4.2": Experiment("stance by model, as labels of the event come in", "stance_gp"),
    "4.3": Experiment("stance by class", "stance_gp"),
    "figure-4.2": Experiment("stance against the number of labelled posts", "stance_gp"),
    "5.1": Experiment("counts of posts, extrapolated and interpolated", "popularity"),
    "5.2": Experiment("arrival times of posts", "popularity"),
    "figure-5.2": Experiment("intensities of example rumours", "popularity_figures"),
    "figure-5.5": Experiment("intensities with predicted arrival times", "popularity_figures"),
    "6.1": Experiment("toy classes that differ in time", "synthetic", needs_data=False),
    "6.2": Experiment("toy classes that differ in text over time", "synthetic", needs_data=False),
    "6.4": Experiment("simulated classification, regression and counts", "synthetic", needs_data=False),
    "figure-6.3": Experiment("accuracy as text and time grow informative", "synthetic", needs_data=False),
    "6.5": Experiment("counts of posts with the text-by-time kernel", "popularity"),
    "6.6": Experiment("whether a rumour stays popular", "popularity"),
    "figure-6.5": Experiment("intensities with the text-by-time kernel", "popularity_figures"),
    "7.1": Experiment("stance as sequence classification", "stance_hawkes"),
    "7.2": Experiment("stance by class in Ottawa and Ferguson", "stance_hawkes"),
    "7.3": Experiment("stance by class in Charlie Hebdo and Sydney", "stance_hawkes"),
    "figure-7.5": Experiment("stance against the Hawkes decay", "stance_hawkes"),
    "stance": Experiment("the default stance model, which is not in the thesis", "stance_default"),
    "stance-languages": Experiment("the shipped stance model in German, in Danish and on COVID", "stance_languages"),
    "stance-embeddings": Experiment(
        "the default stance model with sentence embeddings, which it downloads", "stance_default"
    ),
}


@blas.on_one_thread
def reproduce(name: str, data: str | os.PathLike[str] | None = None) -> Reproduction:
    """Compute a table ("5.1") or figure ("figure-6.3") of the thesis.

    `data` is the folder that holds the public data sets, one subfolder each. The simulated experiments need none.
    """
    key = look_up(name)
    arguments = [_folder(key, data)] if EXPERIMENTS[key].needs_data else []
    return function_of(key)(*arguments)


def function_of(key: str) -> Callable[..., Reproduction]:
    """The function that runs one of `EXPERIMENTS`."""
    module = importlib.import_module(f"{__name__}.{EXPERIMENTS[key].module}")
    name = re.sub(r"[-.]", "_", key if key.startswith("figure") else f"table-{key}")
    function: Callable[..., Reproduction] = getattr(module, name)
    return function


def look_up(name: str) -> str:
    """The key of `EXPERIMENTS` that a name such as "Table 5.1" or "fig6.3" stands for."""
    key = re.sub(r"^fig(ure)?[-_. ]*", "figure-", re.sub(r"^table[-_. ]*", "", name.strip().lower()))
    if key not in EXPERIMENTS:
        raise InputError(f"There is no experiment {name!r}. Choose from {', '.join(EXPERIMENTS)}.")
    return key


def _folder(name: str, data: str | os.PathLike[str] | None) -> Path:
    if data is None:
        raise InputError(f"{name} runs on public data sets. Name the folder that holds them with --data.")
    if not Path(data).is_dir():
        raise NotADirectoryError(f"Expected the folder of data sets, but {data} is not a folder.")
    return Path(data)
