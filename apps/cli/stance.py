"""`pointproc stance`: train, label, evaluate and explain."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pointproc.apps.cli import common
from pointproc.apps.notes import note
from pointproc.apps.stance.names import DELETED, GOALS, LANGUAGE, MODELS, REPOST, SHIPPED_NAME, UNITS
from pointproc.apps.text import DEFAULT_EMBEDDINGS

if TYPE_CHECKING:
    import polars as pl

    from pointproc.apps.posts import CheckedPosts
    from pointproc.apps.stance import StanceModel


class _Model(click.Path):
    """A model file, or the name of a shipped model."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        is_shipped = value == SHIPPED_NAME and not Path(value).is_file()
        return value if is_shipped else common.INPUT.convert(value, param, ctx)


MODEL = _Model()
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
@click.option(
    "--noisy",
    type=common.INPUT,
    multiple=True,
    help="Further threads, whose labels you trust less. They count as far as they help on held-out POSTS.",
)
@_model_options
@common.posts_options
def train(
    paths: tuple[Path, ...], output: Path, noisy: tuple[Path, ...], options: dict[str, Any], reading: dict[str, Any]
) -> None:
    """Train a model on posts that have a stance."""
    from pointproc.apps.posts import CheckedPosts, read_posts
    from pointproc.apps.stance import StanceModel

    posts = CheckedPosts(read_posts(paths, **reading))
    model = StanceModel(**options).fit(posts, noisy=CheckedPosts(read_posts(noisy, **reading)) if noisy else None)
    model.save(output)
    common.echo(f"Trained {model.model} on {model.n_posts_:,} posts, and wrote {output}.")
    if model.held_out_ is not None:
        common.echo(f"Held out in cross-validation:\n\n{model.held_out_}")


@stance.command()
@click.argument("path", metavar="POSTS", type=common.INPUT)
@click.argument("model_name", metavar="[MODEL]", type=MODEL, required=False)
@click.option("--labels", type=common.INPUT, help="A file of post_id and stance: labels to keep and to adapt to.")
@common.output_option("The table to write: post_id, stance, a probability for each stance, language and reason.")
@click.option("--goal", **_GOAL)
@common.as_of_option
@common.posts_options
def label(
    path: Path,
    model_name: Path | str | None,
    labels: Path | None,
    output: Path,
    goal: str | None,
    as_of: str | None,
    reading: dict[str, Any],
) -> None:
    """Label the posts, with the model in the file MODEL or else with words, the one that comes with pointproc."""
    from pointproc.apps.posts import STANCES, CheckedPosts, read_labels, read_posts
    from pointproc.apps.stance import StanceModel
    from pointproc.apps.tables import write_table

    model = StanceModel.named(model_name)
    model.goal = goal or model.goal
    posts = CheckedPosts(read_posts(path, as_of=as_of, **reading))
    common.say_as_of(posts.frame)
    labelled = _label(model, posts, read_labels(labels, **reading) if labels else None)
    write_table(labelled, output)
    counts = ", ".join(f"{(labelled['stance'] == name).sum():,} {name}" for name in STANCES)
    common.echo(f"Labelled {common.counted(labelled['stance'].count(), 'post')} ({counts}), and wrote {output}.")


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
@click.option("--trained", type=MODEL, help="Score this saved model, or words, on all the posts, and train none.")
@common.json_option
@common.posts_options
def evaluate(
    paths: tuple[Path, ...],
    options: dict[str, Any],
    protocol: dict[str, Any],
    first: int | None,
    test_from: int | None,
    trained: Path | str | None,
    as_json: bool,
    reading: dict[str, Any],
) -> None:
    """Score a model on labelled posts that it was not trained on."""
    from pointproc.apps.posts import CheckedPosts, read_posts
    from pointproc.apps.stance import Evaluation, StanceModel, score

    if trained and (options.keys() - {"goal"} or protocol or first is not None or test_from is not None):
        raise click.UsageError("--trained scores a saved model as it is; of the model's options it takes only --goal.")
    posts = CheckedPosts(read_posts(paths, **reading))
    if trained:
        scores = score(posts, _label(StanceModel.named(trained).set_params(**options), posts, None))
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
    from pointproc.apps.posts import CheckedPosts, read_posts
    from pointproc.apps.stance import telling_features

    table = telling_features(CheckedPosts(read_posts(paths, **reading)), clusters=clusters, top=top, classes=classes)
    if as_json:
        common.echo_json(table.to_dicts())
        return
    for name, feature, word, relevance in table.iter_rows():
        common.echo(f"{name:8} {relevance:7.3f}  {word or '':16} {feature if feature != word else ''}".rstrip())


def _label(model: "StanceModel", posts: "CheckedPosts", labels: "pl.DataFrame | None") -> "pl.DataFrame":
    """The posts' labels, with a note on each reason to trust them less, and on the posts that got none."""
    if seen := model.seen_threads(posts):
        note(f"threads that the model was trained on, where it looks better than it is: {len(seen):,}")
    labelled = model.label(posts, labels, reasons=True)
    reason = labelled["reason"]
    if n_reposts := (reason == REPOST).sum():
        note(f"reposts, which get no stance: {n_reposts:,}")
    if n_deleted := (reason == DELETED).sum():
        note(f"posts that are deleted or have no text, which get no stance: {n_deleted:,}")
    if unread := _by_language(labelled.filter(reason == LANGUAGE)):
        note(f"posts in languages that the model cannot read, which get no stance: {unread}")
    is_unmeasured = reason.is_null() & ~labelled["language"].is_in(model.measured_languages_)
    if model.languages_ is not None and (unmeasured := _by_language(labelled.filter(is_unmeasured))):
        note(f"posts in languages in which the model is unmeasured: {unmeasured}")
    return labelled


def _by_language(labelled: "pl.DataFrame") -> str:
    """Such as "12 Thai, 3 Swahili"."""
    from pointproc.apps.text.languages import language_name

    counts = labelled["language"].value_counts().sort("count", "language", descending=[True, False])
    return ", ".join(f"{count:,} {language_name(code)}" for code, count in counts.iter_rows())
