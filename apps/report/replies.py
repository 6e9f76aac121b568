"""The replies that the page carries for its script, as many as its size allows."""

import polars as pl

from pointproc.apps.posts import STANCES
from pointproc.apps.report.dispute import DISPUTES
from pointproc.apps.report.texts import shown

_SMALLEST_RECORD = 120  # bytes, which bounds how many posts are worth encoding


def replies_json(posts: pl.DataFrame, zone: str, anonymous: bool, budget: int) -> str:
    """A JSON list of at most `budget` bytes, safe inside a script element, of posts that have their rumour's `number`.

    If not all fit, each rumour gets the same number, and keeps the replies that are the likeliest to dispute it.
    """
    merit = pl.when("is_source").then(2.0).otherwise(DISPUTES.fill_null(-1).round(6))
    ranks = posts.select("number", merit=merit).with_row_index("position")
    ranks = ranks.with_columns(rank=pl.col("merit").rank("ordinal", descending=True).over("number"))
    chosen = ranks.sort("rank", "number").head(max(budget, 0) // _SMALLEST_RECORD)["position"]
    records = shown(posts[chosen], zone, anonymous).select("created_at", record=_record())
    fitting = records.filter((pl.col("record").str.len_bytes() + 1).cum_sum() < budget)
    return f"[{','.join(fitting.sort('created_at', nulls_last=True, maintain_order=True)['record'])}]"


def _record() -> pl.Expr:
    chance = pl.coalesce(pl.when(pl.col("label") == name).then(name) for name in STANCES)
    kind = pl.when("is_source").then(pl.lit("source")).when("is_quote").then(pl.lit("quote")).otherwise(pl.lit("reply"))
    record = pl.struct(
        "text",
        "author",
        "url",
        "time",
        "label",
        row="number",
        id="post_id",
        kind=kind,
        percent=pl.when(pl.col("stance").is_null()).then((100 * chance).round().cast(pl.Int8)),
    )
    return record.struct.json_encode().str.replace_all("<", r"\u003c", literal=True)
