"""Count a post once, though it was pulled again, edited, or given in two files."""

import numpy as np
import polars as pl

from pointproc.apps.notes import note
from pointproc.apps.posts.schema import COUNTS, Role
from pointproc.apps.tables.table import shown
from pointproc.utils.errors import InputError


def under_first_ids(posts: pl.DataFrame) -> pl.DataFrame:
    """Make replies to any version of an edited post refer to the post, which has the id of its first version."""
    if not posts["version_id"].count():
        return posts
    edits = posts.drop_nulls("version_id").unique("version_id")
    return posts.with_columns(
        pl.col("post_id", "thread_id", "parent_id").replace(edits["version_id"], edits["post_id"])
    )


def once(posts: pl.DataFrame) -> pl.DataFrame:
    """One row for each post: with the counts and an export's text from the latest copy, and the rest from the first."""
    hashes = np.sort(posts["post_id"].hash().to_numpy())  # several times quicker to compare than strings
    if (hashes[1:] != hashes[:-1]).all():
        return posts
    posts = posts.with_row_index("row").with_columns(pulled_at=pl.col("created_at").max().over("file"))
    is_repeated = posts["post_id"].is_duplicated()
    copies = posts.filter(is_repeated)
    _check_copies(copies)
    merged = _from_first_copies(copies).update(_from_latest_copies(copies), on="post_id")
    given = copies.filter(role=Role.POST)["post_id"]
    if repeats := len(given) - given.n_unique():
        note(f"repeated posts, counted once: {repeats:,}")
    posts = pl.concat([posts.filter(~is_repeated), merged.select(pl.selectors.by_name(posts.columns))])
    return posts.sort("row").drop("row", "pulled_at")


def _from_first_copies(copies: pl.DataFrame) -> pl.DataFrame:
    # A post that starts a thread of its own stays there, though another thread has it as a reply.
    copies = copies.sort(pl.col("post_id").ne_missing(pl.col("thread_id")), "version", maintain_order=True)
    least, greatest = ("row", "role"), ("as_of", "is_repost", "is_quote")
    return copies.group_by("post_id").agg(
        pl.exclude("post_id", "split", *least, *greatest).first(ignore_nulls=True),
        pl.col(least).min(),
        pl.col(greatest).max(),
        split=pl.when((pl.col("split") == "test").any())
        .then(pl.lit("test"))
        .otherwise(pl.col("split").first(ignore_nulls=True)),
    )


def _from_latest_copies(copies: pl.DataFrame) -> pl.DataFrame:
    """Exports do not say when they were made, so the latest pull is the file with the latest post.

    Of files that end together it is the one with the highest counts, and within a file it is the last copy.
    """
    attention = pl.sum_horizontal(COUNTS).last().over("post_id", "file")
    copies = copies.sort(pl.col("version").fill_null(0), "pulled_at", attention, "row")
    is_exported = pl.col("version").is_not_null()
    return copies.group_by("post_id").agg(
        pl.col(*COUNTS, "replies_expected").last(ignore_nulls=True),
        pl.col("text", "url").filter(is_exported).last(ignore_nulls=True),
        # A post that is only referred to says nothing of what was fetched below it.
        pl.col("cut").filter(pl.col("role") == Role.POST).last(),
    )


def _check_copies(copies: pl.DataFrame) -> None:
    """Refuse an id that a table gives to different posts. A platform's own ids can be trusted, and posts be edited."""
    in_table = pl.col("version").is_null()
    times = pl.col("created_at").filter(in_table)
    differs = copies.group_by("post_id", maintain_order=True).agg(
        pl.col("thread_id", "text").filter(in_table).drop_nulls().n_unique() > 1,
        pl.col("stance").drop_nulls().n_unique() > 1,
        time=(times.max() - times.min()).dt.total_seconds().fill_null(0) > 0,
    )
    clashes = differs.filter(pl.sum_horizontal("thread_id", "text", "time") > 1)["post_id"]
    if len(clashes):
        advice = "If that column is the post commented on, name it with --thread-column, and the comments' own ids "
        advice += "with --id-column, or give --id-column none if they have none"
        if clashes.str.contains(r"^\d{15}0+$").any():
            advice = "If a spreadsheet saved the file, the ids may have lost digits"
        raise InputError(
            f"the id {shown(clashes[0])} is given to posts that differ in thread, time or text "
            f"({len(clashes):,} such ids in all); each post needs an id of its own, across threads and files. {advice}"
        )
    if conflicts := differs["stance"].sum():
        note(f"repeated posts whose stances differ, of which the first is kept: {conflicts:,}")
