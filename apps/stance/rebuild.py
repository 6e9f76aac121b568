"""Rebuild the model that comes with the package: `python -m pointproc.apps.stance.rebuild DATA`.

DATA is the folder of data sets, with rumoureval2019, dast_da and covid_rumor.
"""

from pathlib import Path

import click

from pointproc.apps.posts import read_posts
from pointproc.apps.stance.model import SHIPPED, StanceModel

ENGLISH_FILES = ("rumoureval2019/train.jsonl.gz", "rumoureval2019/dev.jsonl.gz")
DANISH_FILE = "dast_da/posts.jsonl.gz"
COVID_FILE = "covid_rumor/posts.jsonl.gz"


def build(data: Path, *, danish: bool = True, covid: bool = True) -> StanceModel:
    """The default model of RumourEval 2019 and DAST, with the COVID replies as noisy posts.

    Either of the last two can be left out, to be scored on.
    """
    files = [*ENGLISH_FILES, DANISH_FILE] if danish else ENGLISH_FILES
    noisy = read_posts(data / COVID_FILE) if covid else None
    return StanceModel().fit(read_posts([data / file for file in files]), noisy=noisy)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), default=SHIPPED, help="[the package's own file]")
def main(data: Path, output: Path) -> None:
    model = build(data).mark_measured("de")  # by `pointproc reproduce stance-languages`, on threads for testing only
    model.save(output)
    click.echo(f"Wrote {output}: {model.n_posts_:,} posts, {output.stat().st_size:,} bytes.\n\n{model.held_out_}")


if __name__ == "__main__":
    main()
