"""The timed cases of a run, as Markdown tables and beside those of a saved run.

A case names its `benchmark.group`, and may put these in `benchmark.extra_info`; all else there is shown as a note.

library      "pointproc", or the peer's name
target       on our case: the least ratio of the fastest peer's time to ours
against      on our case: the group whose peers it is compared with, if not its own
job, loops   on our case: it is one draw of this job's input, with this instruction set or with the `DEFAULT` options
scale        the time is extrapolated by this factor
lower_bound  the run was stopped before it ended
inaccurate   a peer that ended too far from the optimum to count
"""

from dataclasses import dataclass
from statistics import median
from typing import Any, Self

from pointproc.apps.markdown import markdown_table

OURS = "pointproc"
DEFAULT = "default"
READ = {"library", "target", "against", "job", "loops", "scale", "lower_bound", "inaccurate", "failed"}


@dataclass(frozen=True)
class Case:
    group: str
    seconds: float
    info: dict[str, Any]

    @classmethod
    def of(cls, record: dict[str, Any]) -> Self:
        """From one entry of pytest-benchmark's JSON: the best of its rounds."""
        info = record["extra_info"]
        return cls(record["group"] or record["name"], record["stats"]["min"] * info.get("scale", 1), info)

    @property
    def library(self) -> str:
        return str(self.info.get("library", OURS))

    @property
    def time(self) -> str:
        text = duration(self.seconds)
        return "over " * ("lower_bound" in self.info) + text + ", extrapolated" * ("scale" in self.info)

    @property
    def notes(self) -> str:
        notes = [f"{name.replace('_', ' ')} {shown(value)}" for name, value in self.info.items() if name not in READ]
        return "; ".join(["CHECK FAILED"] * ("failed" in self.info) + notes)


def shown(value: Any) -> str:
    """Numbers to three digits, or whole from 100 up."""
    if isinstance(value, dict):
        return "(" + ", ".join(f"{name} {shown(part)}" for name, part in value.items()) + ")"
    if isinstance(value, float | int) and not isinstance(value, bool):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value)


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{shown(seconds / size)} {unit}"


def _against(ours: Case, peers: list[Case]) -> list[str]:
    fastest = min(peers, key=lambda peer: peer.seconds)
    ratio, target = fastest.seconds / ours.seconds, ours.info.get("target")
    short = "not shown" if "lower_bound" in fastest.info else "missed"
    verdict = "" if target is None else f"{target:.3g}, {'met' if ratio >= target else short}"
    return [
        ours.group,
        ours.time,
        f"{fastest.library}, {fastest.time}",
        "over " * ("lower_bound" in fastest.info) + (f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.2f}"),
        "CHECK FAILED" if "failed" in ours.info else verdict,
    ]


def _others(ours: Case, cases: list[Case]) -> list[Case]:
    group = ours.info.get("against", ours.group)
    return [case for case in cases if case.group == group and case.library != OURS]


def _sound(cases: list[Case]) -> list[Case]:
    return [case for case in cases if not {"inaccurate", "failed"} & case.info.keys()]


def _least_and_median(draws: list[Case], cases: list[Case]) -> str:
    """Of the ratios. Where a peer was stopped, its time so far counts, so both figures are lower bounds."""
    if any("failed" in ours.info for ours in draws):
        return "CHECK FAILED"
    rivals = [(ours, _sound(_others(ours, cases))) for ours in draws]
    ratios = [min(peer.seconds for peer in peers) / ours.seconds for ours, peers in rivals if peers]
    if not ratios:
        return ""
    left_out = f" ({len(ratios)} of {len(draws)} draws)" * (len(ratios) < len(draws))
    return f"{min(ratios):.1f} / {median(ratios):.1f}{left_out}"


def over_draws(cases: list[Case]) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for each job that was timed on several inputs."""
    draws: dict[str, dict[str, list[Case]]] = {}
    for case in cases:
        if "job" in case.info:
            draws.setdefault(case.info["job"], {}).setdefault(case.info["loops"], []).append(case)
    sets = sorted({loops for by_loops in draws.values() for loops in by_loops} - {DEFAULT})
    rows = []
    for job, by_loops in draws.items():
        ratios = [_least_and_median(by_loops.get(loops, []), cases) for loops in sets]
        timed = [by_loops.get(loops, []) for loops in (sets[-1], DEFAULT)]
        rows.append([job, *ratios, *(duration(median(c.seconds for c in each)) if each else "" for each in timed)])
    return ["Job", *(f"Least / median ratio, {loops}" for loops in sets), "Median time", "By default"], rows


def tables(cases: list[Case]) -> str:
    """Tables of the jobs on drawn inputs, of the others that a peer also did, and of the rest with their notes."""
    compared, alone = [], []
    for ours in (case for case in cases if case.library == OURS and "job" not in case.info):
        others = _others(ours, cases)
        if peers := _sound(others):
            compared.append(_against(ours, peers))
        else:
            short = [f"{case.library} fell short in {case.time}" for case in others]
            alone.append([ours.group, ours.time, "; ".join(filter(None, [ours.notes, *short]))])
    parts = (["Job", OURS, "Fastest peer", "Ratio", "Target"], compared), (["Job", OURS, "Notes"], alone)
    return "\n\n".join(markdown_table(header, rows) for header, rows in (over_draws(cases), *parts) if rows)


def every_case(cases: list[Case]) -> str:
    """A row for each library in each job."""
    rows = [[case.group, case.library, case.time, case.notes] for case in cases]
    return markdown_table(["Job", "Library", "Time", "Notes"], rows)


def regressions(saved: list[Case], cases: list[Case], tolerance: float) -> list[str]:
    """A sentence for each of our saved jobs that is now missing, or slower by more than the fraction `tolerance`."""
    now = {case.group: case for case in cases if case.library == OURS}
    before = [case for case in saved if case.library == OURS]
    found = [] if before else ["The saved run has no job of pointproc's to compare with."]
    for old in before:
        new = now.get(old.group)
        if new is None:
            found.append(f"{old.group}: was {old.time}, and did not run")
        elif new.seconds > (1 + tolerance) * old.seconds:
            found.append(f"{old.group}: was {old.time}, is {new.time} ({new.seconds / old.seconds:.2f} times)")
    return found
