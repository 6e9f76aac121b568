"""`pointproc simulate`."""

import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from pointproc.apps.cli import common, models, option_values, outputs
from pointproc.apps.cli.option_values import Word
from pointproc.apps.notes import note
from pointproc.events.clock import Clock
from pointproc.utils.errors import InputError

if TYPE_CHECKING:
    from pointproc import Hawkes
    from pointproc.events import Events

_FORMS = "fading:TIME, changes:T1,T2,..., periodic:PERIOD,PIECES or per_sequence:G1,G2,..."

_parameters = common.gathered(
    "parameters",
    {
        "--baseline": {"metavar": "RATES", "help": "A rate for each type: 0.5,0.2. With a form, a row for each piece."},
        "--influence": {
            "multiple": True,
            "metavar": "MATRIX",
            "help": "Expected children, a row for each source: '0.1,0.7;0,0.3'. Repeat it for each of several decays.",
        },
        "--decay": {"metavar": "RATE", "help": "The exponential kernel's rate, or several."},
        "--cutoff": {"type": float, "metavar": "C", "help": "In place of --decay: the power law (lag + C)^-P."},
        "--exponent": {"type": float, "metavar": "P", "help": "The power law's exponent."},
        "--amplitude": {"metavar": "MATRIX", "help": "In place of --influence: the factor before the power law."},
        "--baseline-form": {"metavar": "FORM", "help": _FORMS},
        "--varying-influence": {"metavar": "changes:T1,T2,...", "help": "The times at which the influence changes."},
        "--influence-factors": {"metavar": "FACTORS", "help": "On the influence of the parents in each piece: 3,0.5."},
        "--marks": {"type": Word("exp", "power"), "help": "How a mark scales influence; it needs --mark-law."},
        "--mark-exponent": {"type": float, "metavar": "A", "help": "How strongly. [1]"},
        **models.SHAPE_OPTIONS,
        "--link-scale": {"metavar": "RATES", "help": "The rate above which the softplus is a straight line. [1]"},
        "--types": {"metavar": "NAMES", "help": "The types' names, such as buy,sell. [0,1,...]"},
    },
)


@click.command()
@click.argument("path", metavar="[MODEL]", type=common.INPUT, required=False)
@click.option("--end", required=True, metavar="LENGTH", help="How long: a number, or 30d if the model has a unit.")
@click.option(
    "-o",
    "--output",
    type=common.OUTPUT,
    required=True,
    callback=outputs.table_path,
    help="The table to write: .csv, .tsv, .jsonl or .parquet.",
)
@click.option("--n-sequences", type=click.IntRange(1), default=1, metavar="N", help="Independent runs. [1]")
@click.option("--seed", type=click.IntRange(0), metavar="N", help="The same seed gives the same events.")
@click.option("--method", type=Word("branching", "thinning"), help="Both are exact. [branching]")
@common.json_option
@outputs.plot_option("the intensity of the first sequence")
@models.covariates_option
@_parameters
def simulate(
    path: Path | None,
    end: str,
    output: Path,
    n_sequences: int,
    seed: int | None,
    method: str | None,
    as_json: bool,
    plot: Path | None,
    covariates: Path | None,
    parameters: dict[str, Any],
) -> None:
    """Simulate events from a MODEL that `fit -o` saved, or from the parameters of a Hawkes process.

    \b
    pointproc simulate --baseline 0.5 --influence 0.6 --decay 1.5 --end 1000 -o events.csv
    """
    from pointproc import Hawkes
    from pointproc.apps.tables import write_table
    from pointproc.poisson.rate_model import RateModel

    if path:
        models.refuse_unused(parameters, "with a saved model")
    model = models.saved(path) if path else _from_parameters(parameters)
    if method and not isinstance(model, Hawkes):
        raise click.UsageError("--method needs a Hawkes process.")
    if covariates:
        model = models.with_covariates(model, covariates, {})
    length = option_values.length("--end", end, Clock(None, model.unit_))
    start = float(model.edges_[0]) if isinstance(model, RateModel) else 0.0
    how = {"method": method} if method else {}
    events = model.simulate(start + length, n_sequences, seed, **how)
    table = outputs.events_table(events)
    if plot:
        outputs.write_figure(plot, partial(model.plot_intensity, events) if isinstance(model, Hawkes) else model.plot)
    write_table(table, output)
    if silent := int((events.offsets[1:] == events.offsets[:-1]).sum()):
        note(f"sequences without events, which the table cannot show: {silent:,} of {n_sequences:,}")
    window = outputs.time_column([start, start + length], events.clock).to_list()
    if as_json:
        counts = {"n_events": len(events), "n_sequences": n_sequences, "types": events.type_labels}
        common.echo_json(counts | {"window": window, "unit": events.clock.unit})
    else:
        common.echo(f"Simulated {events.describe()}")
        if len(events):
            common.echo(f"Read them with: {_reading_back(output, events, window)}")
    outputs.say_wrote(output, plot)


def _reading_back(output: Path, events: "Events", window: list[Any]) -> str:
    """The command that fits the table over the window that was simulated, which the table does not hold."""
    clock = events.clock
    start, end = (str(edge).removesuffix(".0") if clock.origin is None else edge.isoformat() for edge in window)
    unit = ["--time-unit" if clock.origin is None else "--unit", clock.unit] if clock.unit else []
    return shlex.join(["pointproc", "fit", str(output), "--start", start, "--end", end, *unit])


def _from_parameters(parameters: dict[str, Any]) -> "Hawkes":
    from pointproc import Hawkes

    given = {key: value for key, value in parameters.items() if value != ()}
    power_law = bool(given.keys() & {"cutoff", "exponent", "amplitude", "kernel_horizon"})
    weights = "amplitude" if "amplitude" in given else "influence"
    is_delayed = not power_law and bool(given.keys() & {"delay", "spread"})
    of_kernel = ["cutoff", "exponent"] if power_law else ["delay", "spread"] if is_delayed else ["decay"]
    needed = ["baseline", weights, *of_kernel]
    if given.keys() & {"varying_influence", "influence_factors"}:
        needed += ["varying_influence", "influence_factors"]
    if any(key.startswith("mark") for key in given):
        needed += ["marks", "mark_law"]
    if missing := [option_values.flag(key) for key in needed if key not in given]:
        raise click.UsageError(f"Give a saved model, or parameters; these lack {', '.join(missing)}.")

    keywords = _keywords_for_any_kernel(given)
    baseline = option_values.numbers("--baseline", given["baseline"])
    texts = [given[weights]] if weights == "amplitude" else given[weights]
    matrices = [option_values.numbers(option_values.flag(weights), text) for text in texts]
    if len({np.shape(matrix) for matrix in matrices}) > 1:
        raise InputError(f"--influence: expected matrices of one shape, got {' and '.join(texts)}")
    matrix = matrices if len(matrices) > 1 else matrices[0]
    if is_delayed:
        models.refuse_unused(given, "with --delay", (*needed, *keywords, "types"))
        kernel = option_values.gamma(given["delay"], given["spread"], Clock())
        return Hawkes.from_params(baseline, matrix, kernel=kernel, **keywords)
    if not power_law:
        decay = option_values.numbers("--decay", given["decay"])
        return Hawkes.from_params(baseline, matrix, decay, decay_by=given.get("decay_by"), **keywords)

    allowed = (*needed, *keywords, "types", "kernel_horizon")
    models.refuse_unused(given, f"with a power law and {option_values.flag(weights)}", allowed)
    horizon = given.get("kernel_horizon") and option_values.length("--kernel-horizon", given["kernel_horizon"], Clock())
    shape = given["cutoff"], given["exponent"], horizon
    if weights == "influence":
        children_at_amplitude_one = Hawkes.from_power_law(0, 1, *shape).influence_.sum(keepdims=True)
        matrix = matrix / children_at_amplitude_one
    return Hawkes.from_power_law(baseline, matrix, *shape, **keywords)


def _keywords_for_any_kernel(given: dict[str, Any]) -> dict[str, Any]:
    """Those of the link, the marks, the types' names, the baseline's form and the variation of the influence."""
    keywords = {key: value for key, value in given.items() if key.startswith("mark") or key == "link"}
    if "link_scale" in given:
        keywords["link_scale"] = option_values.numbers("--link-scale", given["link_scale"])
    if "mark_law" in given:
        keywords["mark_law"] = option_values.mark_law(given["mark_law"])
    if "types" in given:
        keywords["type_labels"] = [name.strip() for name in given["types"].split(",")]
    if text := given.get("baseline_form"):
        option = "--baseline-form"
        form = option_values.baseline_form(option, text, Clock(), partial(option_values.number, option))
        # A bare name, or a number of pieces, leaves to a fit what a simulation has to be told.
        if form is None or isinstance(form, str) or option_values.word(text).startswith("piecewise"):
            raise InputError(f"{option}: expected {_FORMS}, got {text!r}")
        keywords["baseline_form"] = form
    if text := given.get("varying_influence"):
        option = "--varying-influence"
        if not option_values.word(text).startswith("changes:"):
            raise InputError(f"{option}: expected changes:T1,T2,..., got {text!r}")
        keywords["varying_influence"] = option_values.baseline_form(
            option, text, Clock(), partial(option_values.number, option)
        )
        keywords["influence_factors"] = option_values.numbers("--influence-factors", given["influence_factors"])
    return keywords
