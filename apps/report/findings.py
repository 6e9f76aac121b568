"""The figures of the report: each rumour's size, growth and dispute, in the order in which to check them."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from pointproc.apps.durations import parse_duration
from pointproc.apps.popularity import PopularityForecast, forecast, suggest_horizon
from pointproc.apps.popularity.remarks import SAMPLE
from pointproc.apps.posts import SCHEMA, STANCES, CheckedPosts, PostsLike, as_posts, with_one_now
from pointproc.apps.report.claims import PLATFORM_COUNTS, claims_of, described, summed
from pointproc.apps.report.dispute import disputed_shares, priority, with_share_notes
from pointproc.apps.report.previous import Previous, read_previous, with_changes
from pointproc.apps.report.stances import Labels, needs_model, stance_notes, with_labels, with_stances
from pointproc.apps.stance import StanceModel
from pointproc.utils import blas
from pointproc.utils.errors import InputError

_SHORTEST_HORIZON = timedelta(hours=1)  # by default: a desk does not come back sooner
_COLUMNS = (
    *("thread_id", "posts", "reposts", "expected", "lower", "upper", "share", "share_lower", "share_upper"),
    *("share_note", "priority", "replies", "replies_read", *STANCES, "cut", *PLATFORM_COUNTS),
    *("started", "source_id", "author", "url", "text"),
)


@dataclass(frozen=True)
class Findings:
    """What the report shows.

    Attributes
    ----------
    threads : one row a rumour, the one to check first at the top. docs/report.md lists the columns.
    posts : the table of posts, with each post's `rumour`, its `label` and a probability for each stance, or else the
        `reason` why it has none.
    model : the stance model, or None if no post needed one.
    forecast : the forecast of each thread, or None if none can be made.
    notes : what a reader should know, as sentences.

    Examples
    --------
    >>> posts = pl.DataFrame({
    ...     "thread_id": "1", "post_id": ["1", "2", "3"], "created_at": "2025-03-14 10:00",
    ...     "text": ["The bridge is shut", "No, it is open", "Oh dear"], "stance": ["support", "deny", "comment"],
    ... })
    >>> assess(posts).threads.select("thread_id", "posts", "share").rows()
    [('1', 3, 0.5)]
    """

    threads: pl.DataFrame
    posts: pl.DataFrame
    model: StanceModel | None
    forecast: PopularityForecast | None
    notes: list[str]


@blas.on_one_thread
def assess(
    posts: PostsLike,
    *,
    stance_model: StanceModel | None = None,
    as_of: str | datetime | None = None,
    horizon: str | timedelta | None = None,
    reference: PostsLike | None = None,
    labels: Labels | None = None,
    group_by: str | None = None,
    previous: Previous | None = None,
) -> Findings:
    """Label the posts that have no stance, and forecast each rumour. The arguments are those of `write_report`."""
    ahead = None if horizon is None else parse_duration(horizon)
    earlier = None if previous is None else read_previous(previous)
    others = None if reference is None else CheckedPosts(as_posts(reference, needs_text=False))
    table = with_one_now(as_posts(posts, as_of=as_of, keep_columns=[group_by] if group_by else []))
    if table.is_empty():
        raise InputError("There are no posts.")
    claims = claims_of(table, group_by)
    table = with_labels(table.select(SCHEMA.names()), labels)

    outlook, growth_notes = _forecast(table, others, as_of is not None, ahead)
    model = (stance_model or StanceModel.shipped()) if needs_model(table) else None
    table = with_stances(table, model).with_columns(claim=claims, rumour=pl.coalesce(claims, "thread_id"))
    notes = growth_notes + stance_notes(table, model)

    rows = _ranked(table, outlook, looks_back=as_of is not None).select(
        *_COLUMNS, *(("claim", "threads") if group_by else ())
    )
    if earlier is not None:
        rows, changes = with_changes(rows, earlier)
        notes += changes
    return Findings(rows, table, model, outlook, notes)


def _forecast(
    posts: pl.DataFrame, reference: CheckedPosts | None, ends_reference: bool, horizon: timedelta | None
) -> tuple[PopularityForecast | None, list[str]]:
    if not posts["created_at"].count():
        return None, ["There is no forecast, since no post has a time. Name their column with --time-column."]
    checked = CheckedPosts(posts)
    horizon = horizon or max(suggest_horizon(checked), _SHORTEST_HORIZON)
    try:
        outlook = forecast(checked, reference, as_of=posts["as_of"][0] if ends_reference else None, horizon=horizon)
    except InputError as refusal:  # of the reference, or of the size; the rest of the page stands without a forecast
        return None, [f"There is no forecast. {refusal}"]
    return outlook, sorted(outlook.notes, key=lambda note: note != SAMPLE)  # that one changes what all else means


def _ranked(posts: pl.DataFrame, outlook: PopularityForecast | None, looks_back: bool) -> pl.DataFrame:
    rows = described(posts)
    for figures in (disputed_shares(posts, by="rumour"), _growth(posts, outlook)):
        rows = rows.join(figures, on="rumour", how="left", maintain_order="left")
    now = posts["as_of"].head(1)
    silence = (pl.lit(now).first() - pl.col("latest")) / (outlook.horizon if outlook else _SHORTEST_HORIZON)
    looks_back = looks_back or posts["created_at"].max() != now.item()
    rows = with_share_notes(rows, posts).with_columns(spread=_spread(looks_back), silence=silence)
    rows = rows.with_columns(thread_id="rumour", priority=priority())
    return rows.sort(pl.col("priority").round(9), "thread_id", descending=[True, False])


def _growth(posts: pl.DataFrame, outlook: PopularityForecast | None) -> pl.DataFrame:
    if outlook is None:
        return pl.DataFrame(schema={"rumour": pl.String, "expected": pl.Float64, "lower": pl.Int64, "upper": pl.Int64})
    if not posts["claim"].count():
        return outlook.threads.select("expected", "lower", "upper", rumour="thread_id")
    rumours, total = summed(outlook, outlook.total_law, posts)
    lower, upper = total.interval()
    return pl.DataFrame({"rumour": rumours, "expected": total.mean, "lower": lower, "upper": upper})


def _spread(looks_back: bool) -> pl.Expr:
    """A rumour's posts and reposts so far. The platform's counts are of the time of export, and no earlier hour."""
    if looks_back:
        return pl.col("posts") + pl.col("reposts")
    return pl.max_horizontal("posts", pl.col("reply_count") + 1) + pl.max_horizontal("reposts", "repost_count")
