"""A morning of simulated rumours in an invented town, for a report that needs no data."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import polars as pl

from pointproc.apps.posts import STANCES, as_posts
from pointproc.apps.report.findings import Findings
from pointproc.apps.report.page import write_report
from pointproc.utils.files import AnyPath

_NOON = datetime(2024, 3, 4, 12, tzinfo=UTC)
_FADING_MINUTES = 35  # the mean wait for a reply to the source
_ANSWER_MINUTES = 9  # and for a reply to a reply
_BRANCHING_RATIO = 0.35  # the replies that a reply draws


class _Post(NamedTuple):
    thread_id: str
    post_id: str
    parent_id: str | None
    minute: float  # from noon, so negative
    text: str | None
    is_repost: bool = False


@dataclass(frozen=True)
class _Story:
    text: str
    subject: str
    age: float  # in minutes, at noon
    reach: float  # the expected number of replies to the source
    doubt: float  # the chance that a reply denies or questions


_STORIES = (
    _Story("BREAKING: the river dam has cracked and the lower town is being evacuated", "dam", 32, 95, 0.6),
    _Story("All trains from the central station are cancelled until tomorrow", "station", 55, 60, 0.1),
    _Story("Tap water is not safe to drink, says a nurse at the hospital. Please share", "water", 14, 40, 0.45),
    _Story("Two wolves have escaped from the flooded zoo", "zoo", 170, 70, 0.65),
    _Story("The sports hall is open as a shelter, with beds and hot food", "shelter", 95, 35, 0.06),
    _Story("Power will be cut across the whole town at 3 pm", "power cut", 70, 25, 0.4),
    _Story("Photo: a shark swimming down the high street", "photo", 290, 55, 0.7),
    _Story("Schools are closing at noon; parents are asked to collect their children", "school", 215, 30, 0.15),
    _Story("The old bridge has been swept away", "bridge", 340, 40, 0.35),
    _Story("Free sandbags at the fire station, bring a shovel", "fire station", 255, 18, 0.05),
    _Story("The mayor has left town by helicopter", "mayor", 130, 14, 0.5),
    _Story("Supermarkets are rationing bread and milk", "supermarket", 385, 20, 0.25),
    _Story("The motorway is closed in both directions", "motorway", 360, 26, 0.1),
    _Story("Looters are going from house to house by boat", "looting", 235, 22, 0.6),
    _Story("The army is on its way with forty trucks", "army", 190, 15, 0.3),
    _Story("The hospital is moving patients to the upper floors", "hospital", 150, 24, 0.2),
    _Story("Phone masts are down north of the river", "network", 310, 10, 0.25),
    _Story("Saturday's match has been called off", "match", 270, 9, 0.1),
    _Story("A second storm will hit tonight, twice as strong", "storm", 110, 16, 0.5),
    _Story("The library has lost its whole archive", "library", 200, 8, 0.3),
    _Story("Buses are free for the rest of the week", "buses", 325, 12, 0.35),
)
_REPLIES = {
    "support": (
        "Confirmed, the police have just said the same about the {}",
        "It's true, I saw the {} myself",
        "Yes, local radio is reporting this too",
    ),
    "deny": (
        "This is not true. The council has denied the story about the {}",
        "Fake. Stop spreading lies about the {}",
        "No, that's false, I was there ten minutes ago and nothing happened",
        "Wrong, this is an old hoax. There is no evidence for it",
        "That is not what happened, don't believe this",
    ),
    "query": (
        "Is this confirmed? What is your source on the {}?",
        "Where did you hear this about the {}?",
        "Can anyone verify this?",
        "Really? How do you know that?",
    ),
    "comment": (
        "Stay safe, everyone",
        "What a day this is turning out to be",
        "Thinking of all my friends down there",
        "Never seen so much rain in my life",
        "Thanks to all the volunteers today",
    ),
}


def simulate_rumours(seed: int | np.random.Generator | None = 0) -> pl.DataFrame:
    """A table of simulated posts without stances: threads that grow as Hawkes cascades, observed until noon."""
    rng = np.random.default_rng(seed)
    threads = {f"simulated-{number}": story for number, story in enumerate(_STORIES, start=1)}
    posts = [post for thread, story in threads.items() for post in _conversation(thread, story, rng)]
    posts += [post for thread, story in threads.items() for post in _reposts(thread, story, rng)]
    frame = pl.DataFrame(posts, schema=_Post._fields, orient="row", infer_schema_length=None).with_columns(
        created_at=_NOON + pl.duration(microseconds=(60e6 * pl.col("minute")).round()),
        author=pl.format("account{}", pl.Series(rng.integers(100, 1000, len(posts)))),
        url="https://example.org/" + pl.col("post_id"),
    )
    return as_posts(frame.drop("minute"), as_of=_NOON)


def _conversation(thread: str, story: _Story, rng: np.random.Generator) -> list[_Post]:
    posts = [_Post(thread, thread, None, -story.age, story.text)]
    mix = [0.2 * (1 - story.doubt), 0.55 * story.doubt, 0.45 * story.doubt, 0.8 * (1 - story.doubt)]
    for parent in posts:  # grows as it is walked: each reply may draw replies of its own
        is_source = parent.parent_id is None
        mean, wait = (story.reach, _FADING_MINUTES) if is_source else (_BRANCHING_RATIO, _ANSWER_MINUTES)
        for minute in parent.minute + rng.exponential(wait, rng.poisson(mean)):
            text = rng.choice(_REPLIES[rng.choice(STANCES, p=mix)]).format(story.subject)
            if minute <= 0:
                posts.append(_Post(thread, f"{thread}-{len(posts)}", parent.post_id, minute, text))
    return posts


def _reposts(thread: str, story: _Story, rng: np.random.Generator) -> list[_Post]:
    minutes = rng.exponential(_FADING_MINUTES, rng.poisson(story.reach / 2)) - story.age
    return [
        _Post(thread, f"{thread}-repost-{number}", thread, minute, None, is_repost=True)
        for number, minute in enumerate(minutes[minutes <= 0])
    ]


def write_demo_report(path: AnyPath, seed: int | np.random.Generator | None = 0) -> Findings:
    """Write the report for `simulate_rumours(seed)`, marked as simulated."""
    return write_report(simulate_rumours(seed), path, horizon="1h", title="Flood rumours", simulated=True)
