import inspect
import json

import pytest
from click.testing import CliRunner

from pointproc.apps.cli import main
from pointproc.apps.reproduce import EXPERIMENTS, Cell, Reproduction, function_of


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_experiment_has_a_function_that_takes_the_data_if_it_needs_them(name):
    parameters = inspect.signature(function_of(name)).parameters.values()
    required = [parameter.name for parameter in parameters if parameter.default is parameter.empty]
    assert required == (["data"] if EXPERIMENTS[name].needs_data else [])


def test_ours_is_printed_beside_the_thesis():
    cells = [Cell("a", "score", 0.5, 0.25, 0.125), Cell("a", "posts", 7), Cell("b", "score", float("nan"))]
    result = Reproduction("Title", cells, ["A note."], digits=2)
    assert str(result).splitlines()[2:6] == [
        "|     | score        | thesis | posts |",
        "| --- | ------------ | ------ | ----- |",
        "| a   | 0.50 +- 0.12 | 0.25   | 7     |",
        "| b   | -            | -      | -     |",
    ]
    assert result.to_dict()["cells"][2]["ours"] is None


def test_the_command_prints_json():
    found = json.loads(CliRunner().invoke(main, ["reproduce", "Table 6.1", "--json"]).stdout)
    ours = {cell["row"]: cell["ours"] for cell in found["cells"]}
    assert ours["time"] > 0.95
    assert ours["summed time"] < 0.6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["9.9"], "Choose from 4.1"),
        (["5.1"], "--data"),
        (["5.1", "--data", "absent"], "not a folder"),
        (["5.1", "--data", "."], "pheme_rnr"),
        (["6.1", "-o", "table.png"], "is a table"),
        (["figure-6.3", "-o", "figure.txt"], ".png"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    result = CliRunner().invoke(main, ["reproduce", *arguments], env={"POINTPROC_DATA": None})
    assert result.exit_code
    assert message in result.stderr
