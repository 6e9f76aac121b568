"""Rebuild the model that comes with the package: `python -m pointproc.apps.stance.rebuild DATA`.

DATA is a folder with rumoureval2019/train.jsonl.gz and dev.jsonl.gz, or the RumourEval 2019 download itself.
"""

from pathlib import Path

import click

from pointproc.apps.posts import read_posts
from pointproc.apps.stance.model import SHIPPED, StanceModel


def build(data: Path) -> StanceModel:
    """The default model, trained on RumourEval 2019 train and dev."""
    converted = [data / "rumoureval2019" / f"{split}.jsonl.gz" for split in ("train", "dev")]
    return StanceModel().fit(read_posts(converted if converted[0].exists() else data))


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), default=SHIPPED, help="[the package's own file]")
def main(data: Path, output: Path) -> None:
    model = build(data)
    model.save(output)
    click.echo(f"Wrote {output}: {model.n_posts_:,} posts, {output.stat().st_size:,} bytes.\n\n{model.held_out_}")


if __name__ == "__main__":
    main()
