"""`fit`, `simulate`, `forecast` and `demo`, against the same work done in Python."""

import json
import shlex
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.dom import minidom

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from pointproc import Events, Hawkes, load
from pointproc.apps.cli import main
from pointproc.apps.cli.outputs import events_table
from pointproc.apps.tables import read_events
from pointproc.gp import LGCP
from pointproc.hawkes import Fading, Gamma, GutenbergRichter, Pareto, Periodic, PerSequence, Piecewise
from pointproc.poisson import Poisson

LAW = GutenbergRichter(1, 3, 7)
MARKS = {"marks": "exp", "mark_exponent": 0.8, "mark_reference": 3, "mark_law": LAW}
TRUTH = Hawkes.from_params([0.3, 0.1], [[0.2, 0.1], [0, 0.2]], 2, type_labels=["a", "b"], **MARKS)
ORIGIN = datetime(2024, 3, 4, tzinfo=UTC)


def invoke(command):
    return CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)


def run(command):
    result = invoke(command)
    assert result.exit_code == 0, result.output
    return result


def values(command):
    return json.loads(run(f"{command} --json").stdout)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = events_table(TRUTH.simulate(1000, seed=0))
    table.write_csv("marked.csv")
    table.drop("mark").write_csv("events.csv")
    table.drop("mark").with_columns(time=ORIGIN + pl.duration(seconds=pl.col("time") * 3600)).write_csv("dated.csv")
    table.drop("mark").with_columns(sequence=pl.int_range(pl.len()) % 3).write_csv("many.csv")
    Path("mask.csv").write_text("Source;Target\na;A\na;b\nb;b\nb;silent\n")


def test_japan(data):
    path = shlex.quote(str(data / "japan_earthquakes" / "japanese-earthquakes.csv"))
    printed = " ".join(run(f"fit {path} --time Timestamp --time-unit s --unit days --method exact").stdout.split())
    for part in ("baseline 1.975", "influence 0.405", "decay 2.579", "log-likelihood 1657.04", "test rejects"):
        assert part in printed


def test_a_thread_file_converges(data):
    found = values(f"fit {shlex.quote(str(data / 'pheme_stance_lukasik' / 'ferguson.txt'))}")
    assert (found["converged"], found["unit"], len(found["types"])) == (True, "hours", 4)


@pytest.mark.parametrize(
    ("name", "flags", "model"),
    [
        ("events", "", Hawkes()),
        ("events", "--decay 2 --threads 1", Hawkes(2)),
        ("events", "--decay 2 --bounds baseline=0.2", Hawkes(2, bounds={"baseline": 0.2})),
        ("events", "--decay 0.5,5", Hawkes([0.5, 5])),
        ("events", "--n-components 2", Hawkes(n_components=2)),
        ("events", "--decay-by target", Hawkes(decay_by="target")),
        ("events", "--decay-by pair --decay '1,2;3,4'", Hawkes([[1, 2], [3, 4]], decay_by="pair")),
        ("events", "--kernel Power-Law --kernel-horizon 50", Hawkes(kernel="power_law", horizon=50)),
        ("events", "--kernel free", Hawkes(kernel="free")),
        ("events", "--kernel auto", Hawkes(kernel="auto")),
        ("events", "--baseline fading", Hawkes(baseline="fading")),
        ("events", "--baseline piecewise:3", Hawkes(baseline=Piecewise(3))),
        ("events", "--baseline changes:100,400", Hawkes(baseline=Piecewise([100, 400]))),
        ("events", "--baseline 0.3,0.1", Hawkes(baseline=[0.3, 0.1])),
        (
            "events",
            "--bounds decay=3: --bounds influence=:0.1",
            Hawkes(bounds={"decay": (3, None), "influence": (0, 0.1)}),
        ),
        ("events", "--mask mask.csv", Hawkes(mask=[[1, 1], [0, 1]])),
        ("events", "--l1 auto --l2 5", Hawkes(l1="auto", l2=5)),
        ("events", "--method approx --decay 0.1", Hawkes(0.1, method="approx")),
        ("events", "--model poisson --bins 4", Poisson(4)),
        ("events", "--model lgcp --bins 10", LGCP(bins=10)),
        ("dated", "--baseline periodic:1d,4", Hawkes(baseline=Periodic(timedelta(1), 4))),
        ("dated", "--baseline 'changes:20 March 2024'", Hawkes(baseline=Piecewise(["2024-03-20"]))),
        ("many", "--baseline per-sequence", Hawkes(baseline="per_sequence")),
        ("marked", "", Hawkes(marks="exp")),
        ("marked", "--marks none", Hawkes()),
        ("marked", "--marks power --mark-reference 4", Hawkes(marks="power", mark_reference=4)),
        ("marked", "--mark-law gutenberg-richter:1,3,7", Hawkes(marks="exp", mark_law=LAW)),
        ("marked", "--marks power --mark-law pareto:9,3", Hawkes(marks="power", mark_law=Pareto(9, 3))),
    ],
)
@pytest.mark.filterwarnings("ignore::pointproc.ConvergenceWarning")
def test_each_option_gives_the_fit_of_its_keyword(name, flags, model):
    found = values(f"fit {name}.csv --window shared {flags} -o model.npz")
    expected = model.fit(read_events(f"{name}.csv", window="shared")).to_dict()
    assert found == json.loads(json.dumps(expected))
    assert load("model.npz").summary() == model.summary()


def test_json_keys_are_the_attributes():
    found, model = values("fit events.csv"), Hawkes().fit(read_events("events.csv"))
    for name in ("baseline", "influence", "decay", "log_likelihood", "converged"):
        assert np.array_equal(found[name], getattr(model, f"{name}_"))


@pytest.mark.parametrize(("factor", "printed"), [(1, "exp marks"), (1000, "power marks"), (5, "say how they scale")])
def test_the_kind_of_marks_is_told_from_their_range_or_asked(factor, printed):
    pl.read_csv("marked.csv").with_columns(size=pl.col("mark") * factor).write_csv("sizes.csv")
    assert printed in invoke("fit sizes.csv --mark size").output


def test_the_graph_reads_back_as_a_mask():
    run("fit events.csv --graph graph.csv --false-discovery-rate 0.01")
    assert set(pl.read_csv("graph.csv").select("source", "target").rows()) == {("a", "a"), ("a", "b"), ("b", "b")}
    assert values("fit events.csv --mask graph.csv")["influence"][1][0] == 0


def test_causes_point_at_earlier_rows_history_included():
    run("fit events.csv --start 500 --causes causes.csv")
    table = pl.read_csv("causes.csv")
    children = table.drop_nulls("parent")
    assert len(table) == len(pl.read_csv("events.csv"))
    assert (table["time"].gather(children["parent"]) < children["time"]).all()
    assert table["background"].is_null().equals(table["time"] < 500)


@pytest.mark.parametrize(
    ("flags", "model"),
    [
        ("--influence 0.5 --decay 2", Hawkes.from_params(1, 0.5, 2)),
        ("--influence 0.2 --influence 0.3 --decay 1,9", Hawkes.from_params(1, [0.2, 0.3], [1, 9])),
        ("--amplitude 0.2 --cutoff 1 --exponent 1.5", Hawkes.from_power_law(1, 0.2, 1, 1.5)),
        ("--influence 0.25 --cutoff 1 --exponent 2 --kernel-horizon 1", Hawkes.from_power_law(1, 0.5, 1, 2, 1)),
        ("--influence 0.5 --decay 2 --baseline-form fading:9", Hawkes.from_params(1, 0.5, 2, baseline_form=Fading(9))),
        (
            "--influence 0.5 --decay 2 --baseline-form per_sequence:0.5,1.5",
            Hawkes.from_params(1, 0.5, 2, baseline_form=PerSequence([0.5, 1.5])),
        ),
        (
            "--baseline 0.3,0.1 --influence '0.2,0.1;0,0.2' --decay 2 --types a,b "
            "--marks exp --mark-exponent 0.8 --mark-reference 3 --mark-law gutenberg_richter:1,3,7",
            TRUTH,
        ),
    ],
)
def test_simulating_from_parameters(flags, model):
    run(f"simulate --baseline 1 {flags} --end 50 --n-sequences 2 --seed 3 -o out.csv")
    found, expected = read_events("out.csv", start=0, end=50), model.simulate(50, 2, seed=3)
    assert found.times == pytest.approx(expected.times, rel=1e-4)
    for name in ("types", "sequences", "marks"):
        assert np.array_equal(getattr(found, name), getattr(expected, name))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet"])
def test_fit_reads_back_a_simulation_from_a_saved_model(suffix):
    first = values("fit dated.csv --unit hours -o model.npz")
    printed = run(f"simulate model.npz --end 1000d --seed 0 -o out.{suffix}").stdout
    second = values(printed.partition("with: pointproc ")[2])
    assert (second["unit"], second["types"], second["window"][0]) == ("hours", ["a", "b"], first["window"][0])
    assert second["decay"] == pytest.approx(first["decay"], rel=0.1)
    assert np.array(second["influence"]) == pytest.approx(np.array(first["influence"]), abs=0.03)


def test_a_poisson_model_simulates_from_the_start_of_its_window():
    Poisson.from_params([2.0], edges=[1900, 2000]).save("model.npz")
    assert values("simulate model.npz --end 100 --seed 0 -o out.csv")["window"] == [1900, 2000]
    assert len(read_events("out.csv", start=1900, end=2000)) == pytest.approx(200, abs=45)


def test_a_forecast_is_the_same_with_a_saved_model_and_without():
    run("fit marked.csv --end 900 -o model.npz")
    asked = "--end 900 --horizon 25 --bin 10 --above 4.5"
    found = values(f"forecast marked.csv {asked} -o out.csv")
    assert found == values(f"forecast marked.csv model.npz {asked}")
    expected = load("model.npz").forecast(read_events("marked.csv", end=900), [900, 910, 920, 925], seed=0)
    assert (found["edges"], found["mean"]) == (expected.edges.tolist(), expected.mean.tolist())
    assert found["total"]["chance_above"] == expected.total().chance_above(4.5).item()
    table = pl.read_csv("out.csv")
    assert table.select("bin_start", "bin_end", "type").rows()[-2:] == [(920, 925, "a"), (920, 925, "b")]
    assert table["upper"].to_list() == expected.interval(0.9)[1].ravel().tolist()


@pytest.mark.parametrize("kind", ["hawkes", "poisson", "lgcp --bins 10"])
def test_a_forecast_does_not_depend_on_the_unit_of_the_saved_model(kind):
    run(f"fit dated.csv --unit days --model {kind} -o model.npz")
    asked = "forecast dated.csv model.npz --end 2024-04-01 --horizon 2d --n-samples 10"
    seconds, hours = values(asked), values(f"{asked} --unit hours")
    assert seconds["edges"][::10] == ["2024-04-01T00:00:00+00:00", "2024-04-03T00:00:00+00:00"]
    assert seconds["total"]["mean"] == pytest.approx(hours["total"]["mean"])
    assert seconds["total"]["mean"] == pytest.approx(48 * len(pl.read_csv("dated.csv")) / 1000, rel=0.2)


def test_plain_numbers_are_taken_in_the_unit_of_the_saved_model():
    run("fit events.csv --time-unit h -o model.npz")
    result = run("forecast events.csv model.npz --end 900 --horizon 2d --bin 1d --json")
    assert json.loads(result.stdout)["edges"] == [900, 924, 948]
    assert "taken as hours" in result.stderr


@pytest.mark.parametrize(("n_events", "horizon"), [(100, 10), (50_000, 2)])
def test_the_default_horizon_stays_short_for_a_large_file(n_events, horizon):
    pl.DataFrame({"time": np.linspace(0, 100, n_events)}).write_csv("even.csv")
    assert values("forecast even.csv --model poisson")["edges"][-1] == pytest.approx(100 + horizon)


def test_one_sequence_is_forecast_and_a_cascade_gets_its_final_size():
    Hawkes.from_params(0, 0.5, 1).save("model.npz")
    Path("two.csv").write_text("time,sequence\n0,x\n0,y\n0,y\n")
    asked = "forecast two.csv model.npz --window each --horizon 1 --only-sequence"
    assert values(f"{asked} x")["expected_size"] == pytest.approx(2)
    assert "Expected final size: 4.0" in run(f"{asked} y").stdout


def test_cascades_with_their_own_starts_need_no_baseline():
    Path("two.csv").write_text("time,sequence\n0,x\n1,x\n7,y\n9,y\n")
    asked = "fit two.csv --window each --baseline 0 --decay 1"
    assert "--first-as-history" in invoke(asked).stderr
    exposure = 2 - np.exp(-1) - np.exp(-2)
    assert values(f"{asked} --first-as-history")["influence"] == [[pytest.approx(2 / exposure, rel=1e-3)]]


@pytest.mark.parametrize(
    ("command", "start"),
    [
        ("fit many.csv --window shared --plot out.png", b"\x89PNG"),
        ("fit events.csv --model poisson --plot out.pdf", b"%PDF"),
        ("forecast dated.csv --plot out.svg", b"<?xml"),
        ("simulate --baseline 1 --influence 0.5 --decay 1 --end 9 -o out.csv --plot out.svg", b"<?xml"),
    ],
)
def test_plots(command, start):
    run(command)
    assert Path(command.split()[-1]).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit events.csv --decay fast", "--decay: expected numbers"),
        ("fit events.csv --decay '1,2;3'", "rows of one length"),
        ("fit events.csv --baseline weekly", "periodic:PERIOD,PIECES"),
        ("fit events.csv --baseline periodic:1d", "numbers without a unit"),
        ("fit events.csv --baseline changes:5000", "within the window"),
        ("fit events.csv --bounds decay", "NAME=LOW:HIGH"),
        ("fit events.csv --bounds decay=1: --bounds decay=:2", "twice"),
        ("fit events.csv --marks exp", "--mark"),
        ("fit marked.csv --mark-law pareto", "pareto:EXPONENT"),
        ("fit events.csv --mask dated.csv", "source and target"),
        ("fit events.csv --type none --mask mask.csv", "no pair of the events' types"),
        ("fit events.csv --model lgcp --decay 1", "--decay cannot be used with --model lgcp"),
        ("fit events.csv --bins 3", "piecewise"),
        ("fit events.csv --kernel power_law --decay-by pair", "does not support"),
        ("fit events.csv --plot out.gif", ".png"),
        ("fit events.csv --graph events.csv", "also an input"),
        ("fit events.csv --method approx --decay 1 --graph graph.csv", "approx"),
        ("simulate --end 9 --baseline 1", "lack --influence, --decay"),
        ("simulate --end 9 --baseline 1 --influence 0.5 --cutoff 1 --exponent 2 --decay 1", "--decay cannot be used"),
        ("simulate --end 999 --baseline 1 --influence 2 --decay 1", "spectral radius is 2"),
        ("simulate --end 9 --baseline 1 --influence 0.1 --influence 0.1,0.2 --decay 1,2", "of one shape"),
        ("simulate events.csv --end 9", "not a pointproc model"),
        ("forecast many.csv --window shared", "--only-sequence: '0', '1', '2'"),
        ("forecast many.csv --window shared --only-sequence 7", "expected one of '0', '1', '2'"),
        ("forecast dated.csv --horizon 5", "as in 5h"),
        ("forecast events.csv --horizon 1e9 --bin 1", "limit of 10,000"),
        ("forecast events.csv --above 5", "marks"),
        ("forecast events.csv mask.csv --decay 1", "with a saved model"),
    ],
)
def test_errors_name_the_cause_and_write_nothing(command, message):
    Path("out.csv").write_text("kept")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = invoke(f"{command} -o out.csv")
    assert result.exit_code in (1, 2)
    assert message in result.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_labels_stay_text():
    names = {"a": "\x1b[2Ja", "b": "=1+1"}
    pl.read_csv("events.csv").with_columns(pl.col("type").replace(names)).write_csv("odd.csv")
    for command in ("fit odd.csv", "fit odd.csv --model poisson", "forecast odd.csv -o out.csv"):
        assert "\\x1b[2Ja" in run(command).stdout
    assert ",'=1+1," in Path("out.csv").read_text()


def test_a_label_neither_starts_a_line_nor_breaks_a_picture():
    pl.read_csv("events.csv").with_columns(pl.col("type").replace({"a": "\x1ba\nFORGED"})).write_csv("odd.csv")
    for command in ("fit --plot out.svg", "fit --model poisson", "fit --model lgcp --bins 5", "forecast"):
        assert "\nFORGED" not in run(f"{command} odd.csv").stdout
    assert minidom.parse("out.svg").documentElement.tagName == "svg"


@pytest.mark.parametrize(
    ("flags", "used"),
    [("", True), ("--method exact", False), ("--method exact --kernel power_law", True), ("--mark none", False)],
)
def test_magnitudes_are_used_unless_the_fit_is_plain(flags, used):
    pl.read_csv("marked.csv").rename({"mark": "mag"}).write_csv("quakes.csv")
    assert ("mark_exponent" in values(f"fit quakes.csv {flags}")) == used


def test_a_month_of_usgs_as_downloaded(data):
    path = shlex.quote(str(data / "usgs_month" / "all_month.csv.gz"))
    result = run(f"forecast {path} --min-mark 2.5 --above 6 --json")
    assert "without a mark, left out: 1" in result.stderr
    assert json.loads(result.stdout)["total"]["mean"] == pytest.approx(3 * 51, rel=0.3)  # at the last week's rate


def test_a_table_on_standard_output_has_it_to_itself():
    words = "simulate --baseline 1 --influence 0.5 --decay 1 --end 5 --seed 0 -o /dev/stdout"
    done = subprocess.run([sys.executable, "-m", "pointproc.apps.cli", *words.split()], capture_output=True, check=True)
    assert pl.read_csv(done.stdout).schema == {"time": pl.Float64}
    assert b"Simulated" in done.stderr


def test_a_plain_fit_imports_nothing_that_it_does_not_use():
    command = [sys.executable, "-X", "importtime", "-m", "pointproc.apps.cli", "fit", "events.csv"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "polars" in loaded
    assert loaded.isdisjoint({"matplotlib", "sklearn", "pandas", "scipy.stats", "scipy.optimize", "pointproc.gp"})


def test_the_demo_finds_the_truth_and_keeps_other_files():
    Path("pointproc-demo.html").write_text("mine")
    printed = run("demo").stdout
    assert all(part in printed for part in ("simulated", "true", "fitted", "Forecast", "pointproc-demo-2.html"))
    found = values("demo")
    for name in ("baseline", "influence", "decay"):
        miss = np.abs(np.subtract(found["fitted"][name], found["true"][name]))
        assert np.all(miss < 3 * np.array(found["fitted"]["standard_errors"][name]))
    assert sorted(path.name for path in Path().glob("*.html")) == ["pointproc-demo-2.html", "pointproc-demo.html"]
    assert Path("pointproc-demo.html").read_text() == "mine"
    assert "Simulated posts" in Path(found["report"]).read_text(encoding="utf-8")


@pytest.mark.parametrize("dated", [False, True])
def test_covariates_from_a_file(dated):
    hours = np.arange(0, 1200, 50)
    table = pl.DataFrame({"time": hours, "Rain": hours % 150 == 0, "heat": np.sin(hours)})
    if dated:
        table = table.with_columns(time=ORIGIN + pl.duration(hours="time"))
    table.write_csv("weather.csv", separator=";", decimal_comma=True)
    table.head(20).write_csv("past.csv")
    path, unit = ("dated.csv", "hours") if dated else ("events.csv", None)
    given = f"{path} --unit hours" if dated else path
    events = read_events(path, unit=unit)
    model = Hawkes(covariates_by="type").fit(events, covariates=table)
    fitted = values(f"fit {given} --covariates past.csv --covariates-by type -o past.model")
    assert fitted["covariates"] == ["Rain", "heat"]
    assert fitted["covariate_effects"] == pytest.approx(np.ravel(list(model.covariate_effects_.values())))

    expected = model.forecast(events, events.ends[0] + np.array([0, 75, 150]), seed=0).mean
    for rest in ("past.model", "--covariates-by type"):
        found = values(f"forecast {given} {rest} --covariates weather.csv --horizon 150 --bin 75")
        assert found["mean"] == pytest.approx(expected)
    assert "keep their values" in run(f"forecast {given} past.model --horizon 150 --bin 75").stderr
    run("simulate past.model --covariates weather.csv --end 1200 -o simulated.csv")
    assert "needs a Hawkes process" in invoke(f"fit {given} --model poisson --covariates past.csv").output
    Path("holed.csv").write_text("time,rain\n0,1\n5,\n9,0\n")
    assert "line 3" in invoke("fit events.csv --covariates holed.csv").output


def test_a_link_goes_through_every_command():
    truth = Hawkes.from_params([2, 1], [[-0.8, 0.4], [0, -1]], 3, link="softplus", link_scale=0.5)
    run(
        "simulate --link softplus --link-scale 0.5 --baseline 2,1 --influence '-0.8,0.4;0,-1' --decay 3 --end 500 "
        "--seed 1 -o spikes.csv"
    )
    np.testing.assert_allclose(pl.read_csv("spikes.csv")["time"], truth.simulate(500, seed=1).times)
    fitted = values("fit spikes.csv --link softplus -o link.npz --graph pairs.csv")
    assert fitted["influence"] == Hawkes(link="softplus").fit(read_events("spikes.csv")).influence_.tolist()
    assert pl.read_csv("pairs.csv")["influence"][0] < 0
    assert values("forecast spikes.csv link.npz --horizon 10")["total"]["mean"] > 10
    coming = load("link.npz").next_event(read_events("spikes.csv"))
    assert values("forecast spikes.csv link.npz --next")["next_event"]["mean"] == pytest.approx(coming.mean)
    assert f"{coming.type_probabilities[1]:.1%}" in invoke("forecast spikes.csv link.npz --next").output
    assert "does not support causes" in invoke("fit spikes.csv --link exp --causes causes.csv").output


def test_a_saved_model_in_another_unit_forecasts_from_any_end():
    Path("few.csv").write_text("time\n2024-03-04T00:00:00\n2024-03-04T00:00:03\n")
    run("fit dated.csv --type none --unit days -o days.npz")
    for second in range(4, 16):  # a plain product of seconds and 1 / 86,400 falls just short of some of these ends
        end = f"2024-03-04T00:00:{second:02}"
        assert values(f"forecast few.csv days.npz --end {end} --horizon 1h --n-samples 10")["total"]["mean"] > 0


def test_an_epidemics_counts_go_through_every_command():
    run(
        "simulate --baseline 5 --influence 1 --delay 5 --spread 2 --varying-influence changes:30 "
        "--influence-factors 1.4,0.7 --end 60 --seed 0 -o cases.csv"
    )
    counts = np.histogram(pl.read_csv("cases.csv")["time"], np.arange(61))[0].astype(float)
    counts[40] = np.nan
    days = np.datetime64("2020-03-01") + np.arange(61)
    pl.DataFrame({"date": days[:-1], "cases": counts}, nan_to_null=True).write_csv("daily.csv")
    events = Events.from_counts(counts, days, unit="days")
    model = Hawkes(kernel=Gamma(5, 2), varying_influence=Piecewise([30])).fit(events)

    given = "daily.csv --count cases --unit days"
    options = "--delay 5d --spread 48h --varying-influence changes:2020-03-31"
    fitted = values(f"fit {given} {options} -o epidemic.model --plot fit.png")["reproduction"]["values"]
    assert fitted == pytest.approx(model.reproduction([10, 40]), rel=1e-4)
    assert fitted == pytest.approx([1.4, 0.7], abs=0.15)
    forecast = values(f"forecast {given} epidemic.model --horizon 7d --bin 7d --n-samples 10")
    assert forecast["total"]["mean"] == pytest.approx(
        model.forecast(events, [60, 67], n_samples=1).mean.item(), rel=0.01
    )
    assert "  at 2020-04-" in run(f"fit {given} --delay 5 --spread 2 --varying-influence smooth").stdout
