"""`pointproc convert`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pointproc.apps.cli import common

if TYPE_CHECKING:
    from pointproc.apps.posts import PostKeywords


@click.command()
@click.argument("paths", metavar="RAW...", nargs=-1, required=True, type=common.INPUT)
@common.output_option("The table to write: .jsonl, .csv, .tsv or .parquet; text may end in .gz.")
@click.option("--keep-column", "keep", multiple=True, metavar="NAME", help="A further column to keep; may be repeated.")
@common.as_of_option
@common.posts_options
def convert(
    paths: tuple[Path, ...], output: Path, keep: tuple[str, ...], as_of: str | None, reading: "PostKeywords"
) -> None:
    """Turn exports or data sets into one table of posts.

    RAW are files, folders or unopened archives: the PHEME and RumourEval downloads with their files of labels, exports
    of X, Bluesky, Mastodon, Reddit, YouTube, Telegram or 4CAT, or tables. Authors, links, languages and the platform's
    counts are kept. So is a data set's split, so that training skips its test rows.
    """
    from pointproc.apps.posts import read_posts, write_posts
    from pointproc.apps.tables.write import table_format

    table_format(output)
    reading["keep_columns"] = keep
    posts = read_posts(paths, as_of=as_of, **reading)
    write_posts(posts, output, keep_columns=keep)
    common.say_as_of(posts)
    threads, labelled = common.counted(posts["thread_id"].n_unique(), "thread"), posts["stance"].count()
    common.echo(f"Wrote {output}: {common.counted(len(posts), 'post')} in {threads}, {labelled:,} with a stance")
    if reposts := posts["is_repost"].sum():
        common.echo(f"Reposts and quotes among them: {reposts:,}")
    if posts["split"].count():
        counts = posts["split"].fill_null("none").value_counts().sort("split")
        common.echo("Split: " + ", ".join(f"{name} {count:,}" for name, count in counts.iter_rows()))
