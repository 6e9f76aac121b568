"""Rebuild the growth model that comes with the package: `python -m pointproc.apps.popularity.rebuild DATA`.

DATA is a folder with the PHEME threads as tables of posts, one file an event, in pheme_rnr/ and pheme_scheme/.
"""

from pathlib import Path

import click

from pointproc.apps.popularity.prior import SHIPPED, GrowthPrior
from pointproc.apps.popularity.threads import ThreadAges
from pointproc.apps.posts import read_reference


def event_files(data: Path) -> dict[str, Path]:
    """Each event's file. pheme_rnr has all rumours of its events, and pheme_scheme only some, so the first is taken."""
    paths = [*sorted(data.glob("pheme_scheme/*.jsonl.gz")), *sorted(data.glob("pheme_rnr/*.jsonl.gz"))]
    return {path.name.removesuffix(".jsonl.gz"): path for path in paths}


def build(data: Path, without: str | None = None) -> GrowthPrior:
    """The prior from all events, or from all but one."""
    paths = [path for event, path in event_files(data).items() if event != without]
    return GrowthPrior.fit(ThreadAges.from_posts(read_reference(paths)))


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), default=SHIPPED, help="[the package's own file]")
def main(data: Path, output: Path) -> None:
    build(data).save(output)
    click.echo(f"Wrote {output}, from {', '.join(event_files(data))}.")


if __name__ == "__main__":
    main()
