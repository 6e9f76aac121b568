"""Every public call and command for events and Hawkes processes that no other file times, on small and large input.

The inputs differ from the workloads that the core was tuned on. Each row notes its time for one event.
"""

import json
import pickle
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from functools import cache, cached_property
from io import BytesIO
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

from benches.measuring import timed
from benches.workloads import network
from pointproc import Events, Hawkes, load
from pointproc.hawkes import GutenbergRichter
from pointproc.poisson import Poisson, simulate_intensity

SIZES = {"small": 1_500, "large": 1_200_000}
NAMES = ["bid", "ask", "buy", "sell", "cancel bid", "cancel ask", "hidden"]
ORIGIN = np.datetime64("2021-03-04T05:06:07", "us")

# name: the true model, the options that fit it, and the events in a sequence if there are many
SCENES = {
    "7 types": (lambda: Hawkes.from_params(*network(7, 0.6, seed=5), 9.0, type_labels=NAMES), {}, None),
    "sequences": (lambda: Hawkes.from_params(*network(12, 0.4, seed=6), 4.0), {}, 60),
    "ETAS": (
        lambda: Hawkes.from_power_law(
            [0.4], [[0.02]], 0.01, 1.2, 1e6, marks="exp", mark_exponent=1.3, mark_law=GutenbergRichter(1, 0, 5)
        ),
        {"kernel": "power_law", "marks": "exp"},
        None,
    ),
}


@dataclass(eq=False)
class Scene:
    """Simulated events, and what the calls need beforehand."""

    events: Events
    options: dict

    @cached_property
    def model(self):
        return self.refitted()

    def refitted(self):
        """A model that has not yet worked out its standard errors or its residual test."""
        return pickle.loads(self._pickled)

    @cached_property
    def _pickled(self):
        return pickle.dumps(Hawkes(**self.options, n_jobs=1).fit(self.events))

    @cached_property
    def end(self):
        return float(self.events.ends[0])

    @cached_property
    def grid(self):
        return np.linspace(0, self.end, len(self.events) // 10)

    @cached_property
    def edges(self):
        """20 bins after the window, with about 500 events in all."""
        return self.end * (1 + np.linspace(0, 500 / len(self.events), 21))

    @cached_property
    def frame(self):
        """Date-times and string labels, with the sequences interleaved as in a log."""
        events = self.events
        columns = {"time": ORIGIN + (events.times * 1e6).astype("m8[us]"), "type": events.types.astype(str)}
        if events.n_sequences > 1:
            columns["sequence"] = "thread " + pl.Series(events.sequences).cast(pl.String)
        return pl.DataFrame(columns).sort("time")

    @cached_property
    def pandas(self):
        return self.frame.to_pandas()

    @cached_property
    def shuffled(self):
        order = np.random.default_rng(0).permutation(len(self.events))
        return self.events.times[order], self.events.type_codes[order]

    @cached_property
    def lists(self):
        return self.events.to_lists()

    @cached_property
    def poisson(self):
        return Poisson(bins=50).fit(self.events)

    def from_frame(self, frame):
        if self.events.n_sequences == 1:
            return Events.from_frame(frame, type="type", hours="all")
        return Events.from_frame(frame, type="type", sequence="sequence", window="shared")


@cache
def scene(name, size):
    truth, options, each = SCENES[name]
    model = truth()
    end = (each or SIZES[size]) * 2000 / len(model.simulate(2000, seed=0))
    return Scene(model.simulate(end, SIZES[size] // each if each else 1, seed=3), options)


def rendered(draw):
    figure, picture = Figure(), BytesIO()
    draw(ax=figure.subplots())
    figure.savefig(picture, format="png")
    return picture.getvalue()


def every_event(s, result):
    return len(result) == len(s.events)


def on_grid(s, result):
    return result.shape == (len(s.grid), s.events.n_types) and np.all(result[1:] > 0)


def forecast_agrees(_, result):
    return result.samples.mean(axis=0).sum() == pytest.approx(result.mean.sum(), rel=0.1)


def as_many(s, result):
    return len(result) == pytest.approx(len(s.events), rel=0.4)


def is_picture(_, result):
    return result.startswith(b"\x89PNG")


ALL, ONE, PLAIN, FRAMES = tuple(SCENES), ("7 types", "ETAS"), ("7 types",), ("7 types", "sequences")

# job: the scenes, the call, and what must hold of its result
CALLS = {
    "Events from a Polars frame": (FRAMES, lambda s: s.from_frame(s.frame), every_event),
    "Events from a pandas frame": (FRAMES, lambda s: s.from_frame(s.pandas), every_event),
    "Events from shuffled arrays": (PLAIN, lambda s: Events(*s.shuffled), every_event),
    "Events.from_lists": (PLAIN, lambda s: Events.from_lists(s.lists), every_event),
    "Events.to_lists": (PLAIN, lambda s: s.events.to_lists(), lambda s, r: sum(map(len, r)) == len(s.events)),
    "Events.between": (FRAMES, lambda s: s.events.between(s.end / 2), lambda s, r: every_event(s, r.with_history())),
    "Events, rounded and spread": (PLAIN, lambda s: Events(s.events.times.round(1)).spread(), every_event),
    "fit": (ALL, lambda s: Hawkes(**s.options, n_jobs=1).fit(s.events), lambda _, r: r.converged_),
    "log_likelihood": (
        ALL,
        lambda s: s.model.log_likelihood(s.events),
        lambda s, r: r == pytest.approx(s.model.log_likelihood_),
    ),
    "intensity on a grid": (ONE, lambda s: s.model.intensity(s.events, s.grid), on_grid),
    "compensator on a grid": (ONE, lambda s: s.model.compensator(s.events, s.grid), on_grid),
    "residuals and their test": (ALL, lambda s: s.model.residuals(s.events).pvalue, lambda _, r: r > 1e-4),
    "causes": (ALL, lambda s: s.model.causes(s.events).parent, every_event),
    "stream from a history": (ONE, lambda s: s.model.stream(s.events), lambda s, r: r.counts.sum() == len(s.events)),
    "forecast": (ONE, lambda s: s.model.forecast(s.events, s.edges, seed=0), forecast_agrees),
    "expected_size": (ONE, lambda s: s.model.expected_size(s.events), lambda s, r: r >= len(s.events)),
    "simulate": (ALL, lambda s: s.model.simulate(s.end, s.events.n_sequences, seed=0), as_many),
    "simulate by thinning": (ONE, lambda s: s.model.simulate(s.end, seed=0, method="thinning"), as_many),
    "plot_intensity": (ONE, lambda s: rendered(s.model.plot_intensity), is_picture),
    "plot_residuals": (PLAIN, lambda s: rendered(s.model.plot_residuals), is_picture),
    "plot_influence": (PLAIN, lambda s: rendered(s.model.plot_influence), is_picture),
    "Poisson.fit": (FRAMES, lambda s: Poisson(bins=50).fit(s.events), lambda _, r: len(r.rate_) == 50),
    "Poisson.residuals": (PLAIN, lambda s: s.poisson.residuals(s.events).statistic, lambda _, r: r > 0.02),
    "Poisson.simulate": (PLAIN, lambda s: s.poisson.simulate(s.end, seed=0), as_many),
    "simulate_intensity": (
        PLAIN,
        lambda s: simulate_intensity(lambda t: 1 + np.sin(t), 2, len(s.events), seed=0),
        as_many,
    ),
}

# Calls whose result the model remembers, so that each round needs a model that has not made them.
FIRST_CALLS = {
    "standard_errors": (lambda model: model.standard_errors().baseline, lambda r: np.all(r > 0)),
    "summary": (Hawkes.summary, lambda r: "log-likelihood" in r.lower()),
}


def pytest_generate_tests(metafunc):
    if "size" in metafunc.fixturenames:
        metafunc.parametrize("size", ["small"] if metafunc.config.getoption("--small") else SIZES)


def sweep(benchmark, job, name, size, run, fresh=None, rounds=1):
    events = scene(name, size).events
    result = timed(benchmark, f"{job}, {name}, {size}", run, rounds, fresh)
    benchmark.extra_info["nanoseconds_an_event"] = 1e9 * benchmark.stats["min"] / len(events)
    return result


@pytest.mark.parametrize(("job", "name"), [(job, name) for job in CALLS for name in CALLS[job][0]])
def test_call(benchmark, size, job, name):
    """The first of two rounds builds whatever the scene still lacks. A fit needs none of that."""
    s, (_, run, holds) = scene(name, size), CALLS[job]
    assert holds(
        s, sweep(benchmark, job, name, size, lambda: run(s), rounds=1 if (job, size) == ("fit", "large") else 2)
    )


@pytest.mark.parametrize("name", SCENES)
@pytest.mark.parametrize("job", FIRST_CALLS)
def test_first_call(benchmark, size, job, name):
    run, holds = FIRST_CALLS[job]
    assert holds(sweep(benchmark, job, name, size, run, scene(name, size).refitted))


def test_save(benchmark, size, tmp_path):
    """It includes the standard errors and the residual test, which the file keeps."""
    s, path = scene("7 types", size), tmp_path / "model"
    sweep(benchmark, "save", "7 types", size, lambda model: model.save(path), s.refitted)
    assert load(path).decay_ == s.model.decay_


@pytest.mark.parametrize("job", ["save", "load"])
@pytest.mark.parametrize("n_types", [7, 1000])
def test_given_model(benchmark, tmp_path, job, n_types):
    influence, path = np.random.default_rng(0).uniform(0, 1 / n_types, (n_types, n_types)), tmp_path / "model"
    model = Hawkes.from_params(np.ones(n_types), influence, 2.0)
    model.save(path)
    timed(benchmark, f"{job}, {n_types:,} types", lambda: model.save(path) if job == "save" else load(path))
    assert np.array_equal(load(path).influence_, influence)


@pytest.mark.parametrize("name", ONE)
def test_stream_one_event(benchmark, size, name):
    s = scene(name, size)
    stream, kind = s.model.stream(s.events), s.events.types[0]
    marks = None if s.events.marks is None else 1.0
    timed(
        benchmark,
        f"one event into a stream, and the intensity, {name}, {size}",
        lambda: stream.update(stream.time + 0.1, kind, marks).intensity(),
    )
    assert stream.counts.sum() > len(s.events)


def test_forecast_plot(benchmark):
    s = scene("7 types", "small")
    forecast = s.model.forecast(s.events, s.edges, seed=0)
    assert is_picture(s, timed(benchmark, "Forecast.plot, 7 types", lambda: rendered(forecast.plot), 2))


def shell(*arguments, folder=None):
    program = sys.executable if arguments[0] == "-c" else Path(sysconfig.get_path("scripts")) / "pointproc"
    done = subprocess.run([program, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("library", ["pointproc", "import numpy"], ids=["ours", "peer"])
def test_help(benchmark, library):
    arguments, target = (["--help"], 1 / 3) if library == "pointproc" else (["-c", library], None)
    shown = timed(benchmark, "`pointproc --help`", lambda: shell(*arguments), 5, library=library, target=target)
    assert ("forecast" in shown) == (library == "pointproc")


def test_import(benchmark):
    code = "from pointproc import Hawkes; print(Hawkes().fit([1, 2, 2.1, 5, 5.2, 9]).converged_)"
    assert timed(benchmark, "start Python, import and fit six events", lambda: shell("-c", code), 3) == "True\n"


def test_demo(benchmark, tmp_path):
    assert "simulated" in timed(benchmark, "`pointproc demo`", lambda: shell("demo", folder=tmp_path), 2).lower()


READ = "events.csv --hours all"
COMMANDS = {
    "fit": f"fit {READ} --json",
    "fit --plot --causes": f"fit {READ} --json --plot fit.png --causes causes.csv",
    "forecast": "forecast events.csv model.npz --hours all --unit seconds --horizon 60s --json",
    "simulate": "simulate model.npz --end {end} --seed 0 -o simulated.csv --json",
}


@pytest.mark.parametrize("command", COMMANDS)
def test_command(benchmark, size, tmp_path, command):
    """On a CSV file of date-times and string labels, from the shell's call to the program's end."""
    s = scene("7 types", size)
    s.frame.write_csv(tmp_path / "events.csv")
    s.model.save(tmp_path / "model.npz")
    arguments = COMMANDS[command].format(end=s.end).split()
    job = f"`pointproc {command}`"
    shown = sweep(benchmark, job, "7 types", size, lambda: shell(*arguments, folder=tmp_path), rounds=2)
    assert json.loads(shown)
