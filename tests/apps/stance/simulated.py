"""Simulated threads whose made-up replies show their stance."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

PHRASES = {
    "support": ["yes police confirmed it", "i saw it happen, true", "confirmed by the mayor"],
    "deny": ["that is false", "not true, a hoax", "no it did not happen"],
    "query": ["is this true?", "any source for that?", "where did you hear it?"],
    "comment": ["what a day", "stay safe everyone", "so sad for them"],
}
TOPICS = ["bridge", "harbour", "museum", "airport", "stadium", "library", "market", "tower"]
SOURCE = "Breaking: the harbour bridge has been closed by the police"
THAI = "ข่าวนี้ไม่เป็นความจริง อย่าแชร์ต่อ"


def thread(*texts, name="a"):
    """A source and direct answers to it, a minute apart."""
    ids = [name, *(f"{name}{number}" for number in range(1, len(texts)))]
    posts = pl.DataFrame({"thread_id": name, "post_id": ids, "text": pl.Series(texts, dtype=pl.String)})
    minutes = (pl.int_range(pl.len()) * 60 * 10**6).cast(pl.Datetime("us", "UTC"))
    return posts.with_columns(parent_id=pl.when(pl.col("post_id") != name).then(pl.lit(name)), created_at=minutes)


def simulate(n_threads=12, n_replies=12, seed=0, phrases=PHRASES, prefix="t", n_events=3):
    rng, rows = np.random.default_rng(seed), []
    for number in range(n_threads):
        thread, event = f"{prefix}{number}", f"{prefix}-event{number % n_events}"
        time = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(hours=number)
        rows.append((thread, thread, None, time, f"Breaking: the {rng.choice(TOPICS)} is closed", "support", event))
        ids = [thread]
        for reply in range(n_replies):
            time += timedelta(seconds=1 + int(rng.exponential(300)))
            stance = str(rng.choice(list(phrases), p=[0.2, 0.2, 0.2, 0.4]))
            parent = ids[rng.integers(len(ids))]
            ids.append(f"{thread}.{reply}")
            text = f"@user {rng.choice(phrases[stance])} {rng.choice(TOPICS)}"
            rows.append((thread, ids[-1], parent, time, text, stance, event))
    columns = ["thread_id", "post_id", "parent_id", "created_at", "text", "stance", "event"]
    return pl.DataFrame(rows, columns, orient="row", infer_schema_length=None)


def write_clusters(path):
    """A cluster file in which the telling words of each stance share a cluster."""
    groups = {"0110": "confirmed saw yes", "110": "false hoax not no", "00110": "? source", "111": "day safe sad"}
    path.write_text("".join(f"{bits}\t{word}\t1\n" for bits, words in groups.items() for word in words.split()))
    return path
