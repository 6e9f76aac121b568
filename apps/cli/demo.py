"""`pointproc demo`."""

import os
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from pointproc.apps.cli import common, outputs

if TYPE_CHECKING:
    from pointproc import Hawkes

TYPES = ("claim", "denial")
BASELINE = (0.5, 0.1)
INFLUENCE = ((0.4, 0.3), (0.1, 0.2))
DECAY = 1.5
HOURS = 10_000
HOURS_AHEAD = 12


@click.command()
@click.option("-o", "--output", type=common.OUTPUT, default="pointproc-demo.html", help="The report to write.")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Another seed gives other data. [0]")
@common.json_option
@outputs.plot_option("the last two days' intensity, the residuals, the influence and the forecast")
def demo(output: Path, seed: int, as_json: bool, plot: Path | None) -> None:
    """Fit a Hawkes process, forecast with it, and write a report on rumours, all on simulated data.

    The report goes to pointproc-demo.html. If another file has its name, the name gets a number.
    """
    from pointproc import Hawkes

    truth = Hawkes.from_params(BASELINE, INFLUENCE, DECAY, type_labels=TYPES)
    everything = truth.simulate(HOURS + HOURS_AHEAD, seed=seed)
    past, came = everything.between(end=HOURS), len(everything.between(start=HOURS))
    model = Hawkes().fit(past)
    forecast = model.forecast(past, range(HOURS, HOURS + HOURS_AHEAD + 1, 3), seed)
    if not as_json:
        common.echo(f"All data here is simulated: {len(past):,} claims and denials over {HOURS:,} hours.")
        common.echo("A Hawkes process is fitted to them, knowing nothing of the true values.\n")
        common.echo(f"{_comparison(truth, model)}\n\n{model.residuals().verdict()}\n")
        common.echo(f"Forecast of the next {HOURS_AHEAD} hours, in which {came} events came:\n")
        common.echo(f"{outputs.forecast_text(forecast, 0.9)}\n")
    if plot:
        intensity = partial(model.plot_intensity, past.between(start=HOURS - 48))
        outputs.write_figure(plot, intensity, [model.plot_residuals, model.plot_influence, forecast.plot])
    report = _write_report(output, seed)
    if as_json:
        common.echo_json({"simulated": True, "true": truth.to_dict(), "fitted": model.to_dict(), "report": str(report)})
    else:
        common.echo(f"Wrote {report}, a report on simulated rumours: open it in a browser.")
        common.echo("For your own data: pointproc fit EVENTS.csv, or pointproc report POSTS.csv -o report.html")
    outputs.say_wrote(plot)


def _comparison(truth: "Hawkes", model: "Hawkes") -> str:
    from pointproc.apps.markdown import markdown_table

    errors = model.standard_errors()
    names = [f"baseline of {name}s" for name in TYPES]
    names += [f"influence {source} -> {target}" for source in TYPES for target in TYPES] + ["decay"]
    columns = [[*m.baseline_, *m.influence_.ravel(), m.decay_] for m in (truth, model)]
    columns.append([*errors.baseline, *errors.influence.ravel(), errors.decay])
    rows = [[name, *(f"{value:.3f}" for value in values)] for name, *values in zip(names, *columns, strict=True)]
    return markdown_table(["", "true", "fitted", "std. error"], rows)


def _write_report(wanted: Path, seed: int) -> Path:
    """Write the page under the first name that is free, or that already holds this very page."""
    from pointproc.apps.report import write_demo_report
    from pointproc.utils.files import whole_file

    with TemporaryDirectory() as folder:
        write_demo_report(draft := Path(folder, "report.html"), seed)
        page = draft.read_bytes()
    path, numbers = wanted, count(2)
    while os.path.lexists(path):
        if path.is_file() and path.stat().st_size == len(page) and path.read_bytes() == page:
            return path
        path = wanted.with_stem(f"{wanted.stem}-{next(numbers)}")
    with whole_file(path) as file:
        file.write(page)
    return path
