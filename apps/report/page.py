"""Write the report as one HTML file that needs no other."""

import base64
import hashlib
from datetime import UTC, datetime, timedelta
from functools import partial
from importlib.resources import files
from typing import Any
from zoneinfo import ZoneInfo

from jinja2 import Environment, StrictUndefined

from pointproc import __version__
from pointproc.apps.durations import format_duration
from pointproc.apps.posts import as_posts
from pointproc.apps.report.charts import COLOURS, FORECAST_COLOURS, spell_time
from pointproc.apps.report.findings import Findings, assess
from pointproc.apps.report.rumours import MAX_QUOTES, MAX_TEXT, listed_rumours, shortened
from pointproc.apps.stance import StanceModel
from pointproc.utils.files import AnyPath, whole_file

MAX_RUMOURS = 500
MAX_PAGE_BYTES = 10_000_000


def write_report(
    posts: Any,
    path: AnyPath,
    *,
    stance_model: StanceModel | None = None,
    as_of: str | datetime | None = None,
    horizon: str | timedelta | None = None,
    reference: Any = None,
    time_zone: str | None = None,
    title: str = "Rumours to check",
    simulated: bool = False,
) -> Findings:
    """Write a page that ranks the threads by growth and shows how far their replies dispute them.

    Args:
        posts: A table of posts, as from `read_posts`, or a pandas or Polars frame.
        path: The HTML file to write.
        stance_model: Labels the posts that have no stance. The default is the model that ships with the package.
        as_of: The moment to show; nothing later is used. The default is the table's end of observation.
        horizon: How far to forecast, such as "1h". The default is an hour, or longer if the posts come slowly.
        reference: Posts of other threads, from which to learn how threads grow. By default each learns from the others.
        time_zone: The zone in which times are shown, and in which those that name none are read. The default is UTC.
        title: The page's heading.
        simulated: Whether the page is to say that its posts are simulated.

    Returns:
        The page's figures, for all threads.
    """
    posts = as_posts(posts, as_of=as_of, time_zone=time_zone)
    end = None if as_of is None else posts["as_of"][0]
    if reference is not None:
        reference = as_posts(reference, time_zone=time_zone, needs_text=False)
    findings = assess(posts, stance_model=stance_model, as_of=end, horizon=horizon, reference=reference)
    page = _render(findings, time_zone, title, simulated, referenced=reference is not None)
    with whole_file(path) as file:
        file.write(page)
    return findings


def _asset(name: str) -> str:
    return files("pointproc.apps.report").joinpath(name).read_text(encoding="utf-8")


def _render(findings: Findings, time_zone: str | None, title: str, simulated: bool, referenced: bool) -> bytes:
    zone = ZoneInfo(time_zone) if time_zone else UTC
    posts, script = findings.posts, _asset("page.js")
    ends = posts["as_of"].drop_nulls().unique().sort()
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"count": "{:,.0f}".format, "percent": "{:.0%}".format, "shortened": shortened}
    held_out = findings.model and findings.model.held_out_
    render = partial(
        environment.from_string(_asset("page.html")).render,
        title=title,
        simulated=simulated,
        version=__version__,
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        colours=COLOURS | FORECAST_COLOURS,
        zone=time_zone or "UTC",
        ends=[spell_time(end.timestamp(), zone) for end in [*ends.head(1), *ends.slice(1).tail(1)]],
        horizon=findings.forecast and format_duration(findings.forecast.horizon),
        n_threads=len(findings.threads),
        n_posts=len(posts),
        n_given=posts["stance"].count(),
        referenced=referenced,
        n_undated=posts["created_at"].null_count(),
        scores=held_out and held_out.replies,
        notes=findings.notes,
        max_quotes=MAX_QUOTES,
        max_text=MAX_TEXT,
    )
    most = MAX_RUMOURS
    while len(page := render(rumours=listed_rumours(findings, zone, most)).encode()) >= MAX_PAGE_BYTES and most > 1:
        most //= 2
    return page
