"""`pointproc forecast`."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pointproc.apps.cli import common, models, next_event, option_values, outputs
from pointproc.apps.cli.flags import with_flags
from pointproc.apps.notes import note
from pointproc.utils.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from pointproc.base.forecast import Forecast
    from pointproc.base.model import EventModel
    from pointproc.events import Events
    from pointproc.events.clock import Clock
    from pointproc.utils.checks import Floats

MAX_BINS = 10_000
DEFAULT_EVENTS = 1000  # the default horizon is at most the time that so many events took on average


@click.command()
@click.argument("path", metavar="FILE", type=common.INPUT)
@click.argument("saved", metavar="[MODEL]", type=common.INPUT, required=False)
@click.option("--horizon", metavar="LENGTH", help="How far ahead, such as 30d or 100. [up to a tenth of the window]")
@click.option("--bin", "width", metavar="LENGTH", help="The length of a bin. [a tenth of the horizon]")
@click.option("--only-sequence", metavar="ID", help="The sequence to forecast, if there are several. All are fitted.")
@click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.9,
    metavar="P",
    help="The intervals' probability. [0.9]",
)
@click.option("--above", type=float, metavar="M", help="Also give the chance of an event with this mark or more.")
@click.option("--next", "with_next", is_flag=True, help="Also give the time and the type of the next event.")
@click.option("--n-samples", type=click.IntRange(1), default=1000, metavar="N", help="Simulated futures. [1000]")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Of those futures. [0]")
@click.option("-o", "--output", type=common.OUTPUT, callback=outputs.table_path, help="Write a row per bin and type.")
@common.json_option
@outputs.plot_option("the forecast")
@common.events_options
@models.first_as_history_option
@models.covariates_option
@models.model_options
def forecast(
    path: Path,
    saved: Path | None,
    horizon: str | None,
    width: str | None,
    only_sequence: str | None,
    level: float,
    above: float | None,
    with_next: bool,
    n_samples: int,
    seed: int,
    output: Path | None,
    as_json: bool,
    plot: Path | None,
    reading: dict[str, Any],
    first_as_history: bool,
    covariates: Path | None,
    options: dict[str, Any],
) -> None:
    """Forecast the counts of events after those in FILE, from the end of their window: --end, or the last event.

    MODEL is one that `fit -o` saved. Without it a model is fitted first, with the options of `fit`. The table of
    --covariates may run on into the future.
    """
    from pointproc.apps.tables import write_table

    if above is not None and not math.isfinite(above):
        raise click.UsageError(f"--above must be a finite number, but is {above}.")
    if saved:
        models.refuse_unused(options, "with a saved model")
    model = models.saved(saved) if saved else None
    events = models.events_in(path, reading, first_as_history, options)
    history = _chosen(events, only_sequence)
    clock = _clock_for(model.unit_, history.clock, "unit" in reading) if model else history.clock
    edges = _edges(history, clock, horizon, width, "unit" in reading)
    if not model:
        model = models.unfitted(options, events, reading)
        model.fit(events, **models.covariates_in(covariates, reading, model))
        common.echo(f"{with_flags(model.summary())}\n", err=True)
    elif covariates:
        model = models.with_covariates(model, covariates, reading)
    models.note_last_covariates(model, history.clock.convert(edges[-2], model.clock_).item())
    # The model counts time in its own unit, and the result is shown in the file's.
    known = history.in_unit(model.unit_)
    result = model.forecast(known, history.clock.convert(edges, known.clock), seed, n_samples=n_samples)
    result = replace(result, edges=edges, clock=history.clock)
    if above is not None and result.largest_marks is None:
        raise InputError("--above needs a Hawkes process with marks: fit it with --mark")
    size = _final_size(model, known)
    coming = model.next_event(known).on_clock(history.clock) if with_next else None
    if plot:
        outputs.write_figure(plot, partial(result.plot, level))
    if output:
        write_table(_table(result, level, above), output)
    if as_json:
        values = _values(result, level, above) | ({} if size is None else {"expected_size": size})
        common.echo_json(values | ({} if coming is None else {"next_event": next_event.as_values(coming, level)}))
    else:
        common.echo(f"Forecast to {history.clock.show(edges[-1])}, after {history.describe()}\n")
        common.echo(outputs.forecast_text(result, level, above))
        if size is not None:
            common.echo(f"\nExpected final size: {f'{size:,.1f}' if math.isfinite(size) else 'it grows without end'}")
        if coming is not None:
            common.echo(f"\n{next_event.as_text(coming, level)}")
    outputs.say_wrote(output, plot)


def _final_size(model: "EventModel", history: "Events") -> float | None:
    """The expected number of events in all, for a cascade: a Hawkes process whose immigrants stop coming."""
    from pointproc import Hawkes
    from pointproc.hawkes import Fading

    if not isinstance(model, Hawkes) or model.link != "linear":
        return None
    return model.expected_size(history) if isinstance(model.background_, Fading) or not model.baseline_.any() else None


def _chosen(events: "Events", label: str | None) -> "Events":
    """The one sequence that is to be forecast."""
    from pointproc.apps.tables.table import listed

    names = [str(name) for name in events.sequence_labels.tolist()]
    if label is None and len(names) > 1:
        raise InputError(f"there are {len(names):,} sequences; pick one with --only-sequence: {listed(names)}")
    if label is not None and label not in names:
        raise InputError(f"--only-sequence: expected one of {listed(names)}, got {label!r}")
    return events.take_sequences(0 if label is None else names.index(label))


def _edges(history: "Events", clock: "Clock", horizon: str | None, width: str | None, unit_given: bool) -> "Floats":
    """The bins' edges from the end of the window on. The last bin ends at the horizon, and so may be shorter."""
    import numpy as np

    from pointproc.utils.limits import refuse_above

    def length(option: str, text: str | None) -> float | None:
        if text and clock.origin is not None and not unit_given and not text.strip()[-1:].isalpha():
            raise InputError(f"{option}: the times are dates, so expected a unit, as in {text}h or {text}d")
        return None if text is None else option_values.length(option, text, clock)

    step = length("--bin", width)
    usual = float(history.ends[0] - history.starts[0]) / max(10, len(history) / DEFAULT_EVENTS)
    reach = length("--horizon", horizon) or (10 * step if step else usual)
    if not reach:
        raise InputError("the window has length 0, so say how far to forecast with --horizon")
    step = step or reach / 10
    refuse_above(reach / step, MAX_BINS, "bins", "Give a longer --bin.")
    n_bins = math.ceil(reach / step * (1 - 1e-9))  # rounding must not add a bin of no length
    edges: Floats = history.ends[0] + np.append(step * np.arange(n_bins), reach)
    return edges


def _clock_for(unit: str | None, clock: "Clock", unit_given: bool) -> "Clock":
    """The file's clock, with a saved model's `unit` if it has none of its own."""
    if unit is None and clock.origin is not None and not unit_given:
        raise InputError("the model's times have no unit, and the file's are dates; give the model's unit with --unit")
    if unit is not None and clock.unit is None:
        note(f"the times are taken as {unit}, as the model's are; --time-unit gives another unit")
    return replace(clock, unit=clock.unit or unit)


def _table(result: "Forecast", level: float, above: float | None) -> "pl.DataFrame":
    import numpy as np
    import polars as pl

    bins, types = np.indices(result.mean.shape).reshape(2, -1)
    edges, (lower, upper) = outputs.time_column(result.edges, result.clock), result.interval(level)
    columns: dict[str, Any] = {"bin_start": edges.gather(bins), "bin_end": edges.gather(bins + 1)}
    if result.type_labels is not None and types.any():
        columns["type"] = outputs.label_column(result.type_labels, types)
    columns |= {"mean": result.mean.ravel(), "lower": lower.ravel().astype(int), "upper": upper.ravel().astype(int)}
    return pl.DataFrame(columns | ({} if above is None else {"chance_above": result.chance_above(above)[bins]}))


def _values(result: "Forecast", level: float, above: float | None) -> dict[str, Any]:
    def figures(part: "Forecast") -> dict[str, Any]:
        found = dict(zip(("mean", "lower", "upper"), (part.mean, *part.interval(level)), strict=True))
        return found | ({} if above is None else {"chance_above": part.chance_above(above)})

    edges = outputs.time_column(result.edges, result.clock).to_list()
    total = {name: value.item() for name, value in figures(result.total()).items()}
    return {"edges": edges, "types": result.type_labels, "level": level, **figures(result), "total": total}
