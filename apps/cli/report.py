"""`pointproc report`."""

from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from pointproc.apps.cli import common


@click.command(cls=common.ManyValues)
@common.posts_argument
@common.output_option("The HTML file to write.")
@common.as_of_option
@click.option("--stance-model", type=common.INPUT, help="A model from `stance train`. [the one that ships]")
@click.option("--horizon", type=common.DURATION, help="How far to forecast, such as 6h. [1h, or more for slow posts]")
@click.option("--reference", type=common.INPUT, multiple=True, metavar="POSTS...", help="Threads to learn growth from.")
@click.option("--title", default="Rumours to check", help="The page's heading.")
@common.posts_options
def report(
    paths: tuple[Path, ...],
    output: Path,
    as_of: str | None,
    stance_model: Path | None,
    horizon: timedelta | None,
    reference: tuple[Path, ...],
    title: str,
    reading: dict[str, Any],
) -> None:
    """Write one page, which works offline, that shows which rumours are disputed and growing.

    POSTS are tables of posts, or exports of X, Bluesky, Mastodon, Reddit or 4CAT. A model labels the posts that have
    no stance. Times are shown in --time-zone.
    """
    from pointproc.apps.posts import read_posts, read_reference
    from pointproc.apps.report import write_report
    from pointproc.apps.stance import StanceModel

    model = None if stance_model is None else StanceModel.load(stance_model)
    posts = read_posts(paths, as_of=as_of, **reading)
    common.say_as_of(posts)
    findings = write_report(
        posts,
        output,
        stance_model=model,
        as_of=as_of and posts["as_of"][0],
        horizon=horizon,
        reference=read_reference(reference, **reading) if reference else None,
        time_zone=reading.get("time_zone"),
        title=title,
    )
    for note in findings.notes:
        common.echo(f"note: {note}", err=True)
    common.echo(
        f"Wrote {output}: {common.counted(len(findings.threads), 'rumour')}, {common.counted(len(posts), 'post')}"
    )
