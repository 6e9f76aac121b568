"""`pointproc stance`: train, label, evaluate and explain."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pointproc.apps.cli import common
from pointproc.apps.stance.names import GOALS, MODELS, UNITS
from pointproc.apps.text import DEFAULT_EMBEDDINGS

if TYPE_CHECKING:
    import polars as pl

    from pointproc.apps.stance import StanceModel

_CLUSTERS: dict[str, Any] = {"type": common.INPUT, "help": "A file of Brown clusters, such as TweetNLP's 50mpaths2."}
_GOAL: dict[str, Any] = {
    "type": click.Choice(GOALS, case_sensitive=False),
    "help": "What the default model's labels aim at. macro-f1 finds more denials and queries. [macro-f1]",
}
_model_options = common.gathered(
    "options",
    {
        "--model": {"type": click.Choice(MODELS, case_sensitive=False), "metavar": "NAME", "help": ", ".join(MODELS)},
        "--clusters": _CLUSTERS,
        "--embeddings": {
            "metavar": "MODEL",
            "help": f"Add sentence embeddings: a folder, or a name such as {DEFAULT_EMBEDDINGS}.",
        },
        "--goal": _GOAL,
        "--decay": {"type": float, "help": "The decay of hawkes-approx and hawkes-grad, per hour. [0.1]"},
    },
)
_protocol_options = common.gathered(
    "protocol",
    {
        "--leave-out": {
            "type": click.Choice(UNITS, case_sensitive=False),
            "help": "What to hold out; test is the split of that name. [thread]",
        },
        "--classes": {"type": click.IntRange(3, 4), "help": "4, or 3 to leave comments out. [4]"},
        "--folds": {"type": click.IntRange(2), "help": "Deal the threads or events into this many folds. [one each]"},
        "--searches": {
            "type": click.IntRange(0),
            "help": "Searches for settings that folds share; 0 for one each. [5]",
        },
        "--n-jobs": {"type": click.IntRange(1), "help": "Processes to use. [all cores]"},
    },
)


@click.group()
def stance() -> None:
    """Label posts as support, deny, query or comment."""


@stance.command()
@common.posts_argument
@common.output_option("The model file to write.")
@_model_options
@common.posts_options
def train(paths: tuple[Path, ...], output: Path, options: dict[str, Any], reading: dict[str, Any]) -> None:
    """Train a model on posts that have a stance."""
    from pointproc.apps.posts import read_posts
    from pointproc.apps.stance import StanceModel

    model = StanceModel(**options).fit(read_posts(paths, **reading))
    model.save(output)
    common.echo(f"Trained {model.model} on {model.n_posts_:,} posts, and wrote {output}.")
    if model.held_out_ is not None:
        common.echo(f"Held out in cross-validation:\n\n{model.held_out_}")


@stance.command()
@click.argument("path", metavar="POSTS", type=common.INPUT)
@click.argument("model_path", metavar="[MODEL]", type=common.INPUT, required=False)
@click.option("--labels", type=common.INPUT, help="A file of post_id and stance: labels to keep and to adapt to.")
@common.output_option("The table to write: post_id, stance, and a probability for each stance.")
@click.option("--goal", **_GOAL)
@common.as_of_option
@common.posts_options
def label(
    path: Path,
    model_path: Path | None,
    labels: Path | None,
    output: Path,
    goal: str | None,
    as_of: str | None,
    reading: dict[str, Any],
) -> None:
    """Label every post, with MODEL or else the model that comes with pointproc."""
    from pointproc.apps.posts import STANCES, read_labels, read_posts
    from pointproc.apps.stance import StanceModel
    from pointproc.apps.tables import write_table

    model = StanceModel.load(model_path) if model_path else StanceModel.shipped()
    model.goal = goal or model.goal
    posts = read_posts(path, as_of=as_of, **reading)
    common.say_as_of(posts)
    _note_overlap(model, posts)
    if blank := int((posts["text"].fill_null(posts["clusters"]).fill_null("").str.strip_chars() == "").sum()):
        common.echo(f"note: {common.counted(blank, 'post')} without text got a guess from the thread alone.", err=True)
    labelled = model.label(posts, read_labels(labels, **reading) if labels else None)
    write_table(labelled, output)
    counts = ", ".join(f"{(labelled['stance'] == name).sum():,} {name}" for name in STANCES)
    common.echo(f"Labelled {common.counted(len(labelled), 'post')} ({counts}), and wrote {output}.")


@stance.command()
@common.posts_argument
@_model_options
@_protocol_options
@click.option(
    "--first", type=click.IntRange(0), help="Give the model the first labels of each held-out thread or event."
)
@click.option(
    "--test-from",
    type=click.IntRange(0),
    help="Score only what follows this many of its labelled posts. [50 with --first]",
)
@click.option("--trained", type=common.INPUT, help="Score this saved model on all the posts, and train none.")
@common.json_option
@common.posts_options
def evaluate(
    paths: tuple[Path, ...],
    options: dict[str, Any],
    protocol: dict[str, Any],
    first: int | None,
    test_from: int | None,
    trained: Path | None,
    as_json: bool,
    reading: dict[str, Any],
) -> None:
    """Score a model on labelled posts that it was not trained on."""
    from pointproc.apps.posts import read_posts
    from pointproc.apps.stance import Evaluation, StanceModel, score

    if trained and (options.keys() - {"goal"} or protocol or first is not None or test_from is not None):
        raise click.UsageError("--trained scores a saved model as it is; of the model's options it takes only --goal.")
    posts = read_posts(paths, **reading)
    if trained:
        model = StanceModel.load(trained).set_params(**options)
        _note_overlap(model, posts)
        scores = score(posts, model.label(posts))
    else:
        if protocol.get("searches") == 0:
            protocol["searches"] = None
        scores = Evaluation(posts, StanceModel(**options), **protocol).scores(first, test_from)
    if as_json:
        common.echo_json(scores.to_dict())
    else:
        common.echo(str(scores))


@stance.command()
@common.posts_argument
@click.option("--clusters", **_CLUSTERS)
@click.option("--top", type=click.IntRange(1), default=5, show_default=True, help="How many to list for each stance.")
@click.option("--classes", type=click.IntRange(3, 4), default=4, show_default=True, help="3 leaves comments out.")
@common.json_option
@common.posts_options
def explain(
    paths: tuple[Path, ...], clusters: Path | None, top: int, classes: int, as_json: bool, reading: dict[str, Any]
) -> None:
    """List the clusters or words that tell most about each stance, by automatic relevance determination."""
    from pointproc.apps.posts import read_posts
    from pointproc.apps.stance import telling_features

    table = telling_features(read_posts(paths, **reading), clusters=clusters, top=top, classes=classes)
    if as_json:
        common.echo_json(table.to_dicts())
        return
    for name, feature, word, relevance in table.iter_rows():
        common.echo(f"{name:8} {relevance:7.3f}  {word or '':16} {feature if feature != word else ''}".rstrip())


def _note_overlap(model: "StanceModel", posts: "pl.DataFrame") -> None:
    if seen := model.seen_threads(posts):
        note = f"threads that the model was trained on, where it looks better than it is: {len(seen):,}"
        logging.getLogger("pointproc").warning(note)
