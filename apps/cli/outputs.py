"""What the commands on events write: tables and figures."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pointproc.apps.cli import common
from pointproc.apps.markdown import markdown_table

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike

    from pointproc.base.forecast import Forecast
    from pointproc.events import Events
    from pointproc.events.clock import Clock
    from pointproc.events.labels import Labels
    from pointproc.utils.checks import Codes, Ints

FIGURES = (".png", ".svg", ".pdf")
MOST_TYPES = 25  # that a printed forecast lists


def figure_path(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    """An option's callback, which refuses a name that tells no format of pictures."""
    if path is not None and path.suffix.lower() not in FIGURES:
        raise click.BadParameter(f"expected a name that ends in {', '.join(FIGURES)}, got {path}")
    return path


def table_path(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    """An option's callback, which refuses a name that tells no format before any work is done."""
    if path is not None:
        from pointproc.apps.tables.write import table_format

        table_format(path)
    return path


def plot_option(what: str) -> common.Decorator:
    """The option `--plot`."""
    return click.option("--plot", type=common.OUTPUT, callback=figure_path, help=f"Draw {what}: .png, .svg or .pdf.")


def write_figure(
    path: Path, wide: Callable[..., object], small: Sequence[Callable[..., object]] = (), is_tall: bool = False
) -> None:
    """Write a wide panel above a row of small ones. Each is drawn by a function that takes `ax`."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 7.5 if small or is_tall else 4), layout="constrained")
    grid = figure.add_gridspec(2 if small else 1, len(small) or 1)
    wide(ax=figure.add_subplot(grid[0, :]))
    for column, draw in enumerate(small):
        draw(ax=figure.add_subplot(grid[1, column]))
    save_figure(figure, path)


def save_figure(figure: "Figure", path: Path) -> None:
    """Write a figure in the format that its name tells."""
    from pointproc.utils.files import whole_file

    with whole_file(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=120)


def say_wrote(*paths: Path | None) -> None:
    """Name the files that were written, on standard error, which leaves standard output to the result."""
    if written := [str(path) for path in paths if path is not None]:
        common.echo(f"Wrote {', '.join(written)}", err=True)


def time_column(times: "ArrayLike", clock: "Clock") -> "pl.Series":
    """Numbers, or date-times in UTC if the clock has an origin."""
    import polars as pl

    column = pl.Series(clock.to_datetimes(times))
    return column if clock.origin is None else column.dt.replace_time_zone("UTC")


def label_column(labels: "Labels", codes: "Codes | Ints") -> "pl.Series":
    """The labels at these positions."""
    import polars as pl

    return pl.Series(labels.tolist(), strict=False).gather(codes)


def events_table(events: "Events") -> "pl.DataFrame":
    """The columns time, type, sequence and mark, as far as they tell anything; `read_events` finds them unasked."""
    import polars as pl

    columns: dict[str, Any] = {"time": time_column(events.times, events.clock)}
    if events.type_labels.tolist() != [0]:
        columns["type"] = label_column(events.type_labels, events.type_codes)
    if events.n_sequences > 1:
        columns["sequence"] = label_column(events.sequence_labels, events.sequence_codes)
    if events.marks is not None:
        columns["mark"] = events.marks
    return pl.DataFrame(columns)


def forecast_text(result: "Forecast", level: float, above: float | None = None) -> str:
    """The expected counts with their intervals: by bin, in all, and by type."""
    total = result.total()
    header = ["expected", f"{100 * level:g}% interval"]
    names = [*map(result.clock.show, result.edges[:-1]), "in all"]
    figures = _figures(result.by_bin(), level) + _figures(total, level)
    rows = [[name, *cells] for name, cells in zip(names, figures, strict=True)]
    if above is None:
        tables = [markdown_table(["from", *header], rows)]
    else:
        chances = [*result.chance_above(above), *total.chance_above(above)]
        rows = [[*row, f"{chance:.1%}"] for row, chance in zip(rows, chances, strict=True)]
        tables = [markdown_table(["from", *header, f"chance of {above:g} or more"], rows)]
    if result.type_labels is not None and len(result.type_labels) > 1:
        figures = _figures(result.by_type(), level)
        busiest = (-result.mean.sum(0)).argsort(kind="stable")[:MOST_TYPES]
        rows = [[str(result.type_labels[code]), *figures[code]] for code in busiest]
        tables.append(markdown_table(["type", *header], rows))
        if len(figures) > MOST_TYPES:
            tables.append(f"and {len(figures) - MOST_TYPES:,} types with fewer events")
    return "\n\n".join(tables)


def _figures(part: "Forecast", level: float) -> list[list[str]]:
    """Each mean and its interval, as text."""
    lower, upper = part.interval(level)
    return [
        [f"{mean:.3g}" if mean < 100 else f"{mean:,.0f}", f"{low:,.0f} to {high:,.0f}"]
        for mean, low, high in zip(part.mean.ravel(), lower.ravel(), upper.ravel(), strict=True)
    ]
