"""What the report says of its inputs, and how it reads a reference."""

import polars as pl
from click.testing import CliRunner

from pointproc.apps.cli import main
from pointproc.apps.report import write_report
from tests.apps.popularity.simulated import threads


def test_the_command_says_what_the_page_lacks(tmp_path):
    path = tmp_path / "p.csv"
    path.write_text("thread_id,post_id,created_at,text\n1,1,2015-03-14 10:00,Bridge shut\n1,2,2015-03-14 10:05,\n")
    result = CliRunner().invoke(main, ["report", str(path), "-o", str(tmp_path / "r.html")])
    for note in ("built-in growth model", "Replies without text: 1."):
        assert note in result.stderr
        assert note in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_the_time_zone_holds_for_the_reference(tmp_path):
    posts, reference = (
        threads(12, seed, hours=5, prefix=name).select("thread_id", "post_id", "created_at", "text")
        for seed, name in enumerate("ab")
    )
    local = reference.drop("text").with_columns(
        pl.col("created_at").dt.convert_time_zone("Asia/Tokyo").dt.replace_time_zone(None)
    )
    options = {"as_of": "2020-01-01T03:00:00Z", "time_zone": "Asia/Tokyo", "horizon": "1h"}
    zoned, naive = (write_report(posts, tmp_path / "r.html", reference=one, **options) for one in (reference, local))
    assert naive.forecast.threads.equals(zoned.forecast.threads)
