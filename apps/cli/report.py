"""`pointproc report`."""

from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from pointproc.apps.cli import common
from pointproc.apps.cli.stance import MODEL
from pointproc.apps.notes import note


@click.command(cls=common.ManyValues)
@common.posts_argument
@common.output_option("The HTML file to write.")
@common.as_of_option
@click.option("--labels", type=common.INPUT, help="Stances to trust: saved from a page, or from `stance label`.")
@click.option("--table", type=common.OUTPUT, help="Also write every rumour's row, such as to rows.csv.")
@click.option("--previous", type=common.INPUT, help="An earlier --table: mark what is new and what has grown.")
@click.option("--group-by", metavar="COLUMN", help="Join the threads with one value in this column into a claim.")
@click.option("--anonymous", is_flag=True, help="Leave out authors and links, for a page that will be shared.")
@click.option("--stance-model", type=MODEL, metavar="MODEL", help="From `stance train`. [the one that ships]")
@click.option("--horizon", type=common.DURATION, help="How far to forecast, such as 6h. [1h, or more for slow posts]")
@click.option("--reference", type=common.INPUT, multiple=True, metavar="POSTS...", help="Threads to learn growth from.")
@click.option("--title", default="Rumours to check", help="The page's heading.")
@common.posts_options
def report(
    paths: tuple[Path, ...],
    output: Path,
    as_of: str | None,
    labels: Path | None,
    table: Path | None,
    previous: Path | None,
    group_by: str | None,
    anonymous: bool,
    stance_model: str | Path | None,
    horizon: timedelta | None,
    reference: tuple[Path, ...],
    title: str,
    reading: dict[str, Any],
) -> None:
    """Write one page, which works offline, that says which rumours to check first.

    POSTS are tables of posts, or the exports of a platform. A model labels the posts that have no stance. Times are
    shown in --time-zone.
    """
    from pointproc.apps.posts import CheckedPosts, read_labels, read_posts, read_reference, with_one_now
    from pointproc.apps.report import write_report
    from pointproc.apps.stance import StanceModel
    from pointproc.apps.tables.write import table_format

    if table:
        table_format(table)
    model = None if stance_model is None else StanceModel.named(stance_model)
    posts = with_one_now(read_posts(paths, as_of=as_of, keep_columns=[group_by] if group_by else [], **reading))
    common.say_as_of(posts)
    findings = write_report(
        CheckedPosts(posts),
        output,
        stance_model=model,
        as_of=as_of and posts["as_of"][0],
        horizon=horizon,
        reference=CheckedPosts(read_reference(reference, **reading)) if reference else None,
        labels=read_labels(labels) if labels else None,
        group_by=group_by,
        previous=previous,
        table=table,
        anonymous=anonymous,
        time_zone=reading.get("time_zone"),
        title=title,
    )
    for remark in findings.notes:
        note(remark)
    rows = findings.threads
    sizes = [
        common.counted(len(rows), "claim" if group_by else "rumour"),
        common.counted(int(rows["posts"].sum()), "post"),
    ]
    if n_reposts := int(rows["reposts"].sum()):
        sizes.append(common.counted(n_reposts, "repost"))
    common.echo(f"Wrote {output}: {', '.join(sizes)}")
    if table:
        common.echo(f"Wrote {table}")
