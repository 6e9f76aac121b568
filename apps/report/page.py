"""Write the report as one HTML file that needs no other."""

import base64
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

import polars as pl
from jinja2 import Environment, StrictUndefined, Template

from pointproc import __version__
from pointproc.apps.durations import format_duration
from pointproc.apps.posts import CheckedPosts, PostsLike, as_posts
from pointproc.apps.report import dispute
from pointproc.apps.report.charts import COLOURS, FORECAST_COLOURS, spell_time
from pointproc.apps.report.findings import Findings, assess
from pointproc.apps.report.previous import Previous
from pointproc.apps.report.replies import replies_json
from pointproc.apps.report.rumours import MAX_QUOTES, leading, posts_of, rumours_of
from pointproc.apps.report.stances import Labels
from pointproc.apps.report.table import page_csv, rows_to_write
from pointproc.apps.report.texts import MAX_TEXT
from pointproc.apps.stance import StanceModel
from pointproc.apps.tables.table import FORMULA_START, fold
from pointproc.apps.tables.write import table_format, write_table
from pointproc.utils.errors import InputError
from pointproc.utils.files import AnyPath, whole_file

MAX_RUMOURS = 500
MAX_PAGE_BYTES = 10_000_000
MAX_CARRIED_LABELS = 20_000
_ROWS_SHARE = 0.6  # of the page's size: the rest is kept for replies
_HEADROOM = 0.98
# No post can spell this mark, as its < is escaped wherever it is written.
_REPLIES_MARK = b"<!--replies-->"


def write_report(
    posts: PostsLike,
    path: AnyPath,
    *,
    stance_model: StanceModel | None = None,
    as_of: str | datetime | None = None,
    horizon: str | timedelta | None = None,
    reference: PostsLike | None = None,
    labels: Labels | None = None,
    group_by: str | None = None,
    previous: Previous | None = None,
    table: AnyPath | None = None,
    anonymous: bool = False,
    time_zone: str | None = None,
    title: str = "Rumours to check",
    simulated: bool = False,
) -> Findings:
    """Write a page that says which rumours to check first, how far each is disputed, and how it will grow.

    Parameters
    ----------
    posts : a table of posts, as from `read_posts`, or a pandas or Polars frame.
    path : the HTML file to write.
    stance_model : labels the posts that have no stance. The default is the model that ships with the package.
    as_of : the moment to show; nothing later is used. The default is the latest post of all.
    horizon : how far to forecast, such as "1h". The default is an hour, or longer if the posts come slowly.
    reference : posts of other threads, from which alone to learn how threads grow.
    labels : stances that you trust, as a frame of post_id and stance or a dict. They overrule those of `posts`.
    group_by : a column of `posts`. Threads with the same value in it are joined into one claim.
    previous : the `table` of an earlier report, or its `Findings.threads`, to mark what is new and what has grown.
    table : a file to which to write every rumour's row, such as rows.csv.
    anonymous : leave out authors, links and ids, for a page that will be shared.
    time_zone : the zone in which times are shown, and in which those that name none are read. The default is UTC.
    title : the page's heading.
    simulated : whether the page is to say that its posts are simulated.

    Returns
    -------
    The page's figures, for all rumours.
    """
    if table is not None:
        table_format(table)
    if (
        anonymous
        and group_by
        and fold(group_by) in map(fold, ("author", "url", "text", "thread_id", "post_id", "parent_id"))
    ):
        raise InputError(f"An anonymous page cannot be grouped by {group_by}, since each claim's name would show it.")
    posts = as_posts(posts, as_of=as_of, time_zone=time_zone, keep_columns=[group_by] if group_by else [])
    if reference is not None:
        reference = CheckedPosts(as_posts(reference, time_zone=time_zone, needs_text=False))
    findings = assess(
        CheckedPosts(posts),
        stance_model=stance_model,
        as_of=None if as_of is None else posts["as_of"][0],
        horizon=horizon,
        reference=reference,
        labels=labels,
        group_by=group_by,
        previous=previous,
    )
    settings = Settings(title, time_zone or "UTC", simulated, anonymous, reference is not None, group_by)
    page = _page(findings, settings, _carried(None if anonymous else labels))
    with whole_file(path) as file:
        file.write(page)
        if table is not None:  # inside, so that no page is left if the table cannot be written
            write_table(rows_to_write(findings.threads, anonymous), table)
    return findings


@dataclass(frozen=True)
class Settings:
    """The choices that the page's wording depends on."""

    title: str
    zone: str
    simulated: bool
    anonymous: bool
    has_reference: bool
    group_by: str | None


def _carried(labels: Labels | None) -> list[tuple[str, str]] | None:
    """The labels that a file saved from the page repeats, so that it can replace the last one. None if too many."""
    if labels is None:
        return []
    if len(labels) > MAX_CARRIED_LABELS:
        return None
    pairs = labels.items() if isinstance(labels, Mapping) else zip(labels["post_id"], labels["stance"], strict=True)
    return [(str(post), stance) for post, stance in pairs if isinstance(stance, str)]


def _page(findings: Findings, settings: Settings, carried: list[tuple[str, str]] | None) -> bytes:
    """The page with as many rumours as fit, and then with as many of their replies."""
    most = MAX_RUMOURS
    while True:
        rows = leading(findings.threads, most)
        posts = posts_of(rows, findings.posts)
        page = _render(findings, rows, posts, settings, carried).encode()
        if len(page) < _ROWS_SHARE * MAX_PAGE_BYTES or len(rows) == 1:
            break
        most = len(rows) // 2
    budget = int(_HEADROOM * MAX_PAGE_BYTES) - len(page)
    replies = replies_json(posts.filter("listable"), settings.zone, settings.anonymous, budget)
    return page.replace(_REPLIES_MARK, replies.encode())


def _render(
    findings: Findings,
    rows: pl.DataFrame,
    posts: pl.DataFrame,
    settings: Settings,
    carried: list[tuple[str, str]] | None,
) -> str:
    everyone, script = findings.posts, _asset("page.js")
    now: datetime | None = everyone["as_of"][0]
    held_out = findings.model and findings.model.held_out_
    data = {"table": page_csv(rows, settings.anonymous), "labels": carried, "formulaStart": FORMULA_START}
    return _template().render(
        settings=settings,
        version=__version__,
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=json.dumps(data, ensure_ascii=False).replace("<", r"\u003c"),
        colours=COLOURS | FORECAST_COLOURS,
        now=now and spell_time(now.timestamp(), ZoneInfo(settings.zone)),
        horizon=findings.forecast and format_duration(findings.forecast.horizon),
        rumours=rumours_of(rows, posts, findings, settings.zone, settings.anonymous),
        n_rumours=len(findings.threads),
        totals=findings.threads.select(
            pl.selectors.by_name("posts", "reposts", "threads", require_all=False).sum()
        ).row(0, named=True),
        changes=_changes(findings.threads),
        n_given=everyone["stance"].count(),
        n_guessed=everyone["label"].count() - everyone["stance"].count(),
        n_read=findings.threads["replies_read"].sum(),
        n_undated=everyone["created_at"].null_count(),
        scores=held_out and held_out.replies,
        floors=findings.model.floors_ if findings.model else {},
        notes=findings.notes,
        rule=dispute,
        carries_labels=carried is not None,
        max_quotes=MAX_QUOTES,
        max_text=MAX_TEXT,
    )


def _changes(rows: pl.DataFrame) -> dict[str, int] | None:
    if "new" not in rows.columns:
        return None
    return rows.select(pl.col("new").sum(), (pl.col("grown") > 0).sum()).row(0, named=True)


def _asset(name: str) -> str:
    return files("pointproc.apps.report").joinpath(name).read_text(encoding="utf-8")


@cache
def _template() -> Template:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"count": "{:,.0f}".format, "percent": "{:.0%}".format}
    return environment.from_string(_asset("page.html"))
