"""`pointproc popularity`: forecast threads, and evaluate models that do."""

from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pointproc.apps.cli import common
from pointproc.apps.durations import format_duration
from pointproc.apps.markdown import markdown_table
from pointproc.apps.notes import note

if TYPE_CHECKING:
    from pointproc.apps.popularity import ThreadScores

TOP = 10
_reference = click.option(
    "--reference",
    multiple=True,
    type=common.INPUT,
    metavar="POSTS...",
    help="Learn from these threads alone. [those in POSTS]",
)
_horizon = click.option("--horizon", type=common.DURATION, default="1h", show_default=True, help="How far to predict.")
_bin = click.option("--bin", "width", type=common.DURATION, help="The width of a bin. [a tenth of the horizon]")
_jobs = click.option("--n-jobs", "jobs", type=int, help="Processes to run folds in; -1 for one a core. [1]")


@click.group()
def popularity() -> None:
    """Forecast how many posts each thread will get."""


@popularity.command(cls=common.ManyValues)
@common.posts_argument
@_reference
@common.as_of_option
@click.option(
    "--observed", type=common.DURATION, help="Use this much of each thread, and predict what follows. [all, to --as-of]"
)
@_horizon
@_bin
@click.option("--threshold", type=int, default=10, show_default=True, help="Give the chance of this many new posts.")
@common.output_option("The table of bins: thread_id, bin_start, mean, lower, upper (90%).", required=False)
@click.option("--ranking", type=common.OUTPUT, help="Also write every thread's rank, total, interval and chance.")
@common.json_option
@_jobs
@common.posts_options
def forecast(
    paths: tuple[Path, ...],
    reference: tuple[Path, ...],
    as_of: str | None,
    observed: timedelta | None,
    horizon: timedelta,
    width: timedelta | None,
    threshold: int,
    output: Path | None,
    ranking: Path | None,
    as_json: bool,
    jobs: int | None,
    reading: dict[str, Any],
) -> None:
    """Forecast each thread's new posts, and print those expected to grow most."""
    from pointproc.apps import popularity
    from pointproc.apps.posts import CheckedPosts, read_posts, read_reference, with_one_now
    from pointproc.apps.tables.write import table_format, write_table

    for written in filter(None, (output, ranking)):
        table_format(written)
    posts = with_one_now(read_posts(paths, as_of=as_of, needs_text=False, **reading))
    common.say_as_of(posts)
    result = popularity.forecast(
        CheckedPosts(posts),
        CheckedPosts(read_reference(reference, **reading)) if reference else None,
        as_of=posts["as_of"][0] if as_of else None,
        observed=observed,
        horizon=horizon,
        bin=width,
        threshold=threshold,
        n_jobs=jobs,
    )
    for remark in result.notes:
        note(remark)
    for table, path in ((result.bins, output), (result.threads, ranking)):
        if path:
            write_table(table, path)
    if as_json:
        threads = result.threads.to_dicts()
        common.echo_json({"as_of": result.as_of, "threshold": threshold, "notes": result.notes, "threads": threads})
        return
    span = f"after each thread's first {format_duration(observed)}" if observed else "to come"
    common.echo(
        f"New posts in the {format_duration(horizon)} {span}, for the top of {len(result.threads):,} threads:\n"
    )
    rows = [
        [str(rank), thread, f"{seen:,}", f"{expected:,.1f}", f"{lower:,} to {upper:,}", f"{chance:.0%}"]
        for thread, rank, seen, expected, lower, upper, chance in result.threads.head(TOP).iter_rows()
    ]
    common.echo(markdown_table(["rank", "thread", "so far", "expected", "90% interval", f"{threshold} or more"], rows))


@popularity.command(cls=common.ManyValues)
@common.posts_argument
@_reference
@click.option(
    "--task",
    type=click.Choice(["extrapolation", "interpolation", "arrivals", "popular"]),
    default="extrapolation",
    show_default=True,
    help="Counts in the horizon, counts in random bins, the times of posts, or whether a thread reaches --threshold.",
)
@click.option(
    "--model",
    default="default",
    show_default=True,
    help="Counts: zero, hpp, interpolate, gp, lgcp, lgcp-pooled, lgcp-icm, lgcp-text, lgcp-icm-text, "
    "lgcp-text-time, hawkes. Arrivals: gp-linear too. Popular: majority, text, time, text+time, text-time.",
)
@click.option(
    "--against", multiple=True, metavar="MODEL", help="Compare with this model, thread by thread. Repeatable."
)
@common.as_of_option
@click.option("--observed", type=common.DURATION, default="1h", show_default=True, help="How much of a thread is seen.")
@_horizon
@_bin
@common.gathered(
    "options",
    {
        "--min-posts": {"type": int, "help": "Score threads with this many posts observed. [15; popular: 1]"},
        "--threshold": {"type": int, "help": "For --task popular: the new posts that make a thread popular. [2]"},
        "--n-groups": {"type": int, "help": "How many times an LGCP's hyperparameters are fitted. [3]"},
        "--seed": {"type": int, "help": "For the bins that interpolation holds out, and for sampling. [0]"},
    },
)
@click.option("--clusters", type=common.INPUT, help="A file of Brown clusters for the text models. [a bag of words]")
@common.output_option("Also write each thread's scores.", required=False)
@common.json_option
@_jobs
@common.posts_options
def evaluate(
    paths: tuple[Path, ...],
    reference: tuple[Path, ...],
    task: str,
    model: str,
    against: tuple[str, ...],
    as_of: str | None,
    observed: timedelta,
    horizon: timedelta,
    width: timedelta | None,
    options: dict[str, Any],
    clusters: Path | None,
    output: Path | None,
    as_json: bool,
    jobs: int | None,
    reading: dict[str, Any],
) -> None:
    """Score a model on held-out posts."""
    from pointproc.apps import popularity, text
    from pointproc.apps.popularity.reference import until
    from pointproc.apps.posts import CheckedPosts, read_posts, read_reference
    from pointproc.apps.tables.write import table_format, write_table

    if "threshold" in options and task != "popular":
        raise click.UsageError("--threshold belongs to --task popular.")
    if output:
        table_format(output)
    posts = read_posts(paths, as_of=as_of, needs_text=False, **reading)
    common.say_as_of(posts)
    options |= {"observed": observed, "horizon": horizon, "bin": width, "n_jobs": jobs}
    if clusters:
        options["text"] = text.BrownClusters(clusters)
    if reference:
        given = read_reference(reference, **reading)
        options["reference"] = until(given, posts["as_of"][0]) if as_of else given

    def run(name: str) -> "ThreadScores":
        if task == "arrivals":
            return popularity.evaluate_arrivals(CheckedPosts(posts), name, **options)
        if task == "popular":
            return popularity.evaluate_popular(CheckedPosts(posts), name, **options)
        return popularity.evaluate(CheckedPosts(posts), name, setting=task, **options)

    scores, others = run(model), [run(name) for name in against]
    if output:
        write_table(scores.by_thread, output)
    if as_json:
        compared = {other.model: scores.comparisons(other) for other in others}
        common.echo_json({"task": task, **scores.to_dict(), "against": compared})
    else:
        common.echo(scores.summary(others))
