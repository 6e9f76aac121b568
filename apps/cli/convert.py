"""`pointproc convert`."""

from pathlib import Path
from typing import Any

import click

from pointproc.apps.cli import common


@click.command()
@click.argument("paths", metavar="RAW...", nargs=-1, required=True, type=common.INPUT)
@common.output_option("The table to write: .jsonl, .csv, .tsv or .parquet; text may end in .gz.")
@common.as_of_option
@common.posts_options
def convert(paths: tuple[Path, ...], output: Path, as_of: str | None, reading: dict[str, Any]) -> None:
    """Turn exports or data sets into one table of posts.

    RAW are files, folders or unopened archives: the PHEME and RumourEval downloads with their files of labels, exports
    of X, Bluesky, Mastodon, Reddit or 4CAT, or tables. A data set's split is kept, so training skips its test rows.
    """
    from pointproc.apps.posts import read_posts, write_posts
    from pointproc.apps.tables.write import table_format

    table_format(output)
    posts = read_posts(paths, as_of=as_of, **reading)
    write_posts(posts, output)
    common.say_as_of(posts)
    threads, labelled = common.counted(posts["thread_id"].n_unique(), "thread"), posts["stance"].count()
    common.echo(f"Wrote {output}: {common.counted(len(posts), 'post')} in {threads}, {labelled:,} with a stance")
    if posts["split"].count():
        counts = posts["split"].fill_null("none").value_counts().sort("split")
        common.echo("Split: " + ", ".join(f"{name} {count:,}" for name, count in counts.iter_rows()))
