"""Every public class has an example, and every example in a docstring runs."""

import doctest
import inspect
import pkgutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

PACKAGES = ["pointproc", "pointproc.gp", "pointproc.apps"]
PUBLIC = [
    *(f"pointproc{name}" for name in ("", ".hawkes", ".hawkes.kernels", ".hawkes.baselines", ".poisson", ".gp")),
    *(f"pointproc.{name}" for name in ("gp.kernels", "apps.stance", "apps.popularity", "apps.text")),
]


def modules_with_examples():
    found = set()
    for package in map(import_module, PACKAGES):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            source = module.module_finder.find_spec(module.name).origin
            if source.endswith(".py") and ">>>" in Path(source).read_text(encoding="utf-8"):
                found.add(module.name)
    return sorted(found)


@pytest.mark.parametrize("name", modules_with_examples())
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = doctest.testmod(import_module(name), extraglobs={"np": np}, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert outcome.attempted
    assert not outcome.failed


@pytest.mark.parametrize("name", PUBLIC)
def test_public_classes_have_an_example(name):
    module = import_module(name)
    classes = [item for name in module.__all__ if inspect.isclass(item := getattr(module, name))]
    assert [cls.__name__ for cls in classes if not issubclass(cls, Exception) and ">>>" not in cls.__doc__] == []
