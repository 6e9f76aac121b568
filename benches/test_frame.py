"""The tables, and the comparison with a saved run."""

from benches.results import Case, regressions, tables


def ours(seconds, group="job", **info):
    return Case(group, seconds, {"library": "pointproc", **info})


def peer(name, seconds, **info):
    return Case("job", seconds, {"library": name, **info})


def last_row(cases):
    return [cell.strip() for cell in tables(cases).splitlines()[-1].strip("|").split("|")]


def test_the_ratio_is_against_the_fastest_peer_that_is_right():
    peers = [peer("a", 9), peer("b", 4), peer("c", 1, inaccurate=True), peer("d", 1, failed=True)]
    assert last_row([ours(2, target=3), *peers]) == ["job", "2 s", "b, 4 s", "2.00", "3, missed"]
    assert last_row([ours(1, "other", target=3, against="job"), *peers])[-2:] == ["4.00", "3, met"]
    assert last_row([ours(1, target=3, failed=True), *peers])[-1] == "CHECK FAILED"


def test_times_that_were_not_measured_whole_say_so():
    assert last_row([ours(2), peer("a", 30, lower_bound=True)])[2:4] == ["a, over 30 s", "over 15.00"]
    record = {"group": "job", "stats": {"min": 2}, "extra_info": {"library": "a", "scale": 5}}
    assert last_row([ours(2), Case.of(record)])[2] == "a, 10 s, extrapolated"


def test_a_slower_or_missing_job_is_a_regression():
    saved = [ours(1), peer("a", 1)]
    assert regressions(saved, [ours(1.2), peer("a", 5)], 0.3) == []
    assert regressions(saved, [ours(1.4)], 0.3) == ["job: was 1 s, is 1.4 s (1.40 times)"]
    assert regressions(saved, [], 0.3) == ["job: was 1 s, and did not run"]
    assert regressions(saved[1:], saved, 0.3)


def test_drawn_inputs_give_the_least_and_the_median_ratio():
    cases = []
    for draw, seconds in enumerate([1, 2, 8]):
        cases.append(Case(f"draw {draw}", 16, {"library": "a"}))
        for loops, factor in [("avx2", 2), ("avx512", 1), ("default", 3)]:
            cases.append(ours(factor * seconds, f"{draw} {loops}", job="job", loops=loops, against=f"draw {draw}"))
    assert last_row(cases) == ["job", "1.0 / 4.0", "2.0 / 8.0", "2 s", "6 s"]
