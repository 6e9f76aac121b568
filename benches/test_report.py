"""The report: linear from 100,000 to a million posts, and a page of under 10 MB."""

from benches.posts import record_growth, simulated_posts
from pointproc.apps.tables import write_table


def test_growth_and_size(benchmark, small, tmp_path):
    n = 1_500 if small else 100_000
    paths = [tmp_path / f"{size}.jsonl" for size in (n, 10 * n)]
    for path in paths:
        write_table(simulated_posts(int(path.stem)).drop("stance"), path)
    benchmark.group = "growth report"
    record_growth(benchmark, "write_report(read_posts(path), path + '.html')", *paths)
    page = (tmp_path / f"{10 * n}.jsonl.html").read_bytes()
    benchmark.extra_info["page_bytes"] = len(page)
    print(f"the page has {len(page):,} bytes")
    assert len(page) < 10_000_000
    assert b"leaves out the other" in page
