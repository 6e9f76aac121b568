"""`pointproc fit`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pointproc.apps.cli import common, models, outputs
from pointproc.apps.cli.flags import with_flags

if TYPE_CHECKING:
    import polars as pl

    from pointproc import Hawkes
    from pointproc.base.model import EventModel
    from pointproc.events import Events


@click.command()
@click.argument("path", metavar="FILE", type=common.INPUT)
@common.output_option("Save the model, for simulate and forecast.", required=False)
@common.json_option
@outputs.plot_option("the background, the kernel, the influence and the residuals")
@click.option(
    "--graph", type=common.OUTPUT, callback=outputs.table_path, help="Write the influence as a table of pairs."
)
@click.option(
    "--false-discovery-rate",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="RATE",
    help="Keep only the pairs of --graph that stand out from 0.",
)
@click.option("--causes", type=common.OUTPUT, callback=outputs.table_path, help="Write each event's likeliest cause.")
@common.events_options
@models.first_as_history_option
@models.covariates_option
@models.model_options
def fit(
    path: Path,
    output: Path | None,
    as_json: bool,
    plot: Path | None,
    graph: Path | None,
    false_discovery_rate: float | None,
    causes: Path | None,
    reading: dict[str, Any],
    first_as_history: bool,
    covariates: Path | None,
    options: dict[str, Any],
) -> None:
    """Fit a Hawkes process, or a Cox or Poisson process, to a file of events.

    FILE is a table (CSV, TSV, JSON Lines, Parquet, Excel), a list of times, or a thread file of Lukasik et al.
    """
    from pointproc import Hawkes
    from pointproc.apps.tables import write_table

    if (graph or causes) and options.get("model", "hawkes") != "hawkes":
        raise click.UsageError("--graph and --causes need a Hawkes process.")
    if false_discovery_rate and not graph:
        raise click.UsageError("--false-discovery-rate needs --graph.")
    events = models.events_in(path, reading, first_as_history, options)
    model = models.unfitted(options, events, reading)
    model.fit(events, **models.covariates_in(covariates, reading, model))
    shown = model.to_dict() if as_json else with_flags(model.summary())
    tables = {}
    if graph and isinstance(model, Hawkes):
        from pointproc.apps.cli.pairs import graph_table

        tables[graph] = graph_table(model.influence_graph(false_discovery_rate), model.type_labels_)
    if causes and isinstance(model, Hawkes):
        tables[causes] = _causes_table(model, events)
    if plot:
        _draw(plot, model, events, exact=options.get("method") != "approx")
    for name, table in tables.items():
        write_table(table, name)
    if output:
        model.save(output)
    (common.echo_json if as_json else common.echo)(shown)
    outputs.say_wrote(output, plot, graph, causes)


def _causes_table(model: "Hawkes", events: "Events") -> "pl.DataFrame":
    """The events and then their history, numbered as `Causes.parent` numbers them."""
    import polars as pl

    found = pl.DataFrame(vars(model.causes(events))).with_columns(pl.col("parent").replace(-1, None))
    parts = [outputs.events_table(events).hstack(found)]
    parts += [outputs.events_table(events.history)] if events.history else []
    return pl.concat(parts, how="diagonal").with_row_index("event")


def _draw(path: Path, model: "EventModel", events: "Events", exact: bool) -> None:
    from pointproc import Hawkes

    if not isinstance(model, Hawkes):
        outputs.write_figure(path, model.plot, [model.residuals(events).plot])
    elif not exact:
        outputs.write_figure(path, model.plot_influence)
    else:
        outputs.write_figure(path, partial(model.plot, events), is_tall=True)
