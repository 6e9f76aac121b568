"""Each post's stance, as given or from a model, or the reason why it has none."""

from collections.abc import Mapping
from typing import TypeAlias

import polars as pl

from pointproc.apps.posts import IS_READABLE, IS_REPLY, STANCES, CheckedPosts
from pointproc.apps.stance import StanceModel
from pointproc.apps.stance.labels import attach
from pointproc.apps.stance.names import DELETED, LANGUAGE, REPOST
from pointproc.apps.text.languages import language_name

Labels: TypeAlias = pl.DataFrame | Mapping[str, str]

_MOST_LANGUAGES = 5  # that a note names


def with_labels(posts: pl.DataFrame, labels: Labels | None) -> pl.DataFrame:
    """The posts with `labels` in place of their own stances, and without a stance for any repost."""
    given = pl.col("stance") if labels is None else pl.coalesce(attach(posts, labels), "stance")
    return posts.with_columns(stance=pl.when(~pl.col("is_repost")).then(given))


def needs_model(posts: pl.DataFrame) -> bool:
    """Whether any post has words but no stance."""
    return bool(posts.select((pl.col("stance").is_null() & ~pl.col("is_repost") & IS_READABLE).any()).item())


def with_stances(posts: pl.DataFrame, model: StanceModel | None) -> pl.DataFrame:
    """Add `label` and a probability for each stance, or else the `reason` for none; and `unmeasured`.

    That marks the replies that the model labelled in a language for which it has no held-out score.
    """
    guessed = pl.col("stance").is_null()
    if model is None:
        certain = {name: (pl.col("stance") == name).cast(pl.Float64) for name in STANCES}
        posts = posts.with_columns(**certain, label="stance", reason=pl.lit(None, pl.String))
    else:
        given = posts.select("post_id", "stance").drop_nulls()
        in_this_order = posts.with_columns(row=pl.int_range(pl.len(), dtype=pl.UInt32))  # answers come in that of `row`
        found = model.label(CheckedPosts(in_this_order), given if len(given) else None, reasons=True)
        posts = posts.with_columns(found.select(*STANCES, "language", "reason", label="stance"))
    # A model of an earlier version labels every post, so these two reasons are not left to it.
    reason = pl.when("is_repost").then(pl.lit(REPOST)).when(guessed & ~IS_READABLE).then(pl.lit(DELETED))
    posts = posts.with_columns(reason=reason.otherwise("reason"))
    has_stance = pl.col("reason").is_null()
    unmeasured = pl.lit(False)
    if model is not None and model.languages_ is not None:
        unmeasured = ~pl.col("language").is_in(list(model.measured_languages_)).fill_null(True)
    return posts.with_columns(
        *(pl.when(has_stance).then(name).alias(name) for name in (*STANCES, "label")),
        unmeasured=IS_REPLY & guessed & has_stance & unmeasured,
    )


def stance_notes(posts: pl.DataFrame, model: StanceModel | None) -> list[str]:
    """What a reader should know about the stances of `with_stances`."""
    notes = []
    replies = posts.select("reason", "language", "unmeasured").filter(posts.select(IS_REPLY).to_series())
    if n_wordless := (replies["reason"] == DELETED).sum():
        notes.append(f"Replies without text, such as deleted ones: {n_wordless:,}. They count in no share.")
    if len(unread := replies.filter(reason=LANGUAGE)["language"]):
        notes.append(f"Replies that the model cannot read, so that they have no stance: {_by_language(unread)}.")
    if len(unmeasured := replies.filter("unmeasured")["language"]):
        notes.append(
            f"Replies in languages where the model's accuracy is unmeasured: {_by_language(unmeasured)}. "
            "Read them before you trust a share."
        )
    if model and (n_seen := len(model.seen_threads(CheckedPosts(posts)))):
        notes.append(
            f"The stance model was trained on {n_seen:,} of these threads, so it does better on them than usual."
        )
    return notes


def _by_language(languages: pl.Series) -> str:
    counts = languages.value_counts().sort("count", "language", descending=[True, False])
    parts = [f"{count:,} in {language_name(code)}" for code, count in counts.head(_MOST_LANGUAGES).rows()]
    if n_others := counts["count"][_MOST_LANGUAGES:].sum():
        parts.append(f"{n_others:,} in other languages")
    return ", ".join(parts)
