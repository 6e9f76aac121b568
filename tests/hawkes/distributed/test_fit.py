"""A fit over partitions equals the fit in memory. All data are simulated."""

import pickle
import sys

import dask
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, get_task_stream, stealing
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from pointproc import Events, Hawkes, Partitioned, load
from pointproc.apps.popularity import evaluate, forecast
from pointproc.hawkes import GutenbergRichter, Periodic, Piecewise
from pointproc.hawkes.distributed import data as remote
from pointproc.hawkes.likelihood import rounded_part, subsample
from tests.apps.popularity.simulated import threads
from tests.hawkes.simulated import exact

TRUTH = Hawkes.from_params([0.3, 0.2, 0.1], [[0.3, 0.2, 0.0], [0.1, 0.2, 0.2], [0.1, 0.1, 0.3]], 2.0)
IN_PROCESS = {"processes": False, "n_workers": 1, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}


def table(end=1500, n_sequences=1, truth=TRUTH):
    events = truth.simulate(end, n_sequences, seed=0)
    frame = pd.DataFrame({"time": events.times, "type": events.types})
    return frame.assign(sequence=events.sequences).sort_values("time") if n_sequences > 1 else frame


def cut(frame, *rows):
    """A Dask frame whose partitions begin at these rows."""
    edges = [0, *rows, len(frame)]
    return joined([frame.iloc[a:b] for a, b in zip(edges, edges[1:], strict=False)])  # noqa: RUF007


def joined(frames):
    return dd.from_map(lambda at: frames[at], range(len(frames)), meta=frames[0].iloc[:0])


def in_memory(frame, **options):
    return Events.from_frame(frame, **{name: name for name in frame.columns}, **options)


def assert_same(found, wanted):
    assert_array_equal(found.type_labels_, wanted.type_labels_)
    assert_allclose(found.log_likelihood_, wanted.log_likelihood_, rtol=1e-11)
    for name, value in wanted._process.estimates.to_dict().items():
        assert_allclose(getattr(found, f"{name}_"), value, rtol=1e-8, atol=1e-11, err_msg=name)
    assert found.converged_ == wanted.converged_
    assert found.summary().splitlines()[1] == wanted.summary().splitlines()[1]


def compare(frame, spread, model=None, **options):
    model = model or {}
    found, wanted = (
        exact(**model).fit(Partitioned(spread, **options)),
        exact(**model).fit(in_memory(frame, **options)),
    )
    assert_same(found, wanted)
    return found, wanted


@pytest.fixture(autouse=True)
def no_threads():
    with dask.config.set(scheduler="sync"):
        yield


@pytest.mark.parametrize("end", [200, 10_000])
def test_intervals_are_those_of_the_fit_in_memory_and_need_no_data_afterwards(end):
    frame = table(end)
    found, wanted = compare(frame, cut(frame, 100))
    assert found._fit.data is None
    for name in ("spectral_radius", "influence", "decay"):
        lower, upper = wanted.interval(name)
        assert (np.abs(np.subtract(found.interval(name), (lower, upper))) <= 0.2 * np.max(upper - lower)).all()


@pytest.mark.parametrize("n_sequences", [1, 7])
def test_the_time_scales_of_a_free_kernel_come_from_the_same_sample_of_gaps(n_sequences):
    frame = table(25_000 / n_sequences, n_sequences)
    assert len(frame) > subsample.GAP_SAMPLE
    compare(frame, cut(frame, 1, 9000, 9001, 20_000), {"kernel": "free"}, window="each")


@pytest.mark.parametrize(
    "model",
    [
        {},
        {"decay": [0.01, 5.0]},
        {"n_components": 2},
        {"kernel": "power_law", "bounds": {"exponent": 1.5}},
        {"kernel": "free"},
        {"l1": 20.0, "l2": 5.0, "mask": np.triu(np.ones((3, 3)))},
        {"baseline": Piecewise(3)},
        {"baseline": Periodic(100, 4), "decay": 2.0},
        {"decay_by": "target"},
        {"decay_by": "pair", "mask": np.eye(3) + np.eye(3, k=1)},
        {"decay_by": "pair", "mask": np.eye(3, k=1) * [0, 1, 0]},
    ],
    ids=["plain", "sum", "two", "power law", "free", "penalties", "piecewise", "periodic", "target", "pair", "one"],
)
def test_every_kernel_over_a_sequence_that_spans_short_and_empty_partitions(model):
    two_scales = Hawkes.from_params(TRUTH.baseline_, [TRUTH.influence_ * 0.6] * 2, [0.1, 5.0])
    frame = table(truth=two_scales)
    found, wanted = compare(frame, cut(frame, 0, 700, 700, 701, 705), model)
    for name, errors in wanted.standard_errors().to_dict().items():
        assert_allclose(getattr(found.standard_errors(), name), errors, rtol=1e-5)


def marked_table(end):
    law = GutenbergRichter(1, 1, 4)
    truth = Hawkes.from_params(TRUTH.baseline_, TRUTH.influence_ / 2, 0.7, marks="exp", mark_reference=1, mark_law=law)
    events = truth.simulate(end, seed=0)
    return pd.DataFrame({"time": events.times, "type": events.types, "mark": events.marks.round(1)})


@pytest.mark.parametrize("tick", [1e-9, 1.0])
@pytest.mark.parametrize("model", [{"marks": "exp"}, {"marks": "power", "decay_by": "target"}], ids=["exp", "power"])
def test_marks_follow_their_events_across_boundaries_and_ties(model, tick):
    frame = marked_table(2500).assign(time=lambda f: np.floor(f.time / tick) * tick)
    tied = np.flatnonzero(np.diff(frame.time) < 0.1)[[20, 200]] + 1
    found, wanted = compare(frame, cut(frame, tied[0], tied[0] + 1, tied[1]), model)
    assert found.spectral_radius_ == pytest.approx(wanted.spectral_radius_, rel=1e-7)
    assert found.standard_errors().mark_exponent == pytest.approx(wanted.standard_errors().mark_exponent, rel=1e-5)


def test_future_marks_of_a_large_data_set_come_from_a_sample():
    frame = marked_table(30_000)
    found, wanted = compare(frame, cut(frame, 9000, 20_000), {"marks": "exp", "decay": 0.7})
    assert "a sample of 20,000" in found.summary()
    assert found.spectral_radius_ == pytest.approx(wanted.spectral_radius_, rel=0.02)


def test_a_sparse_mask_carries_its_state_along_the_pairs():
    ring = sparse.csr_array(0.6 * np.roll(np.eye(30), 1, axis=1))
    frame = table(100, truth=Hawkes.from_params(np.full(30, 0.3), ring, 1.0))
    found, _ = compare(frame, cut(frame, 500, 503, 1200), {"mask": ring})
    assert found._process.layout.pair_start is not None


@pytest.mark.parametrize("window", ["each", "shared", (-5, 210)])
@pytest.mark.parametrize("order", ["time", "sequence"])
def test_many_sequences_in_either_order(order, window):
    frame = table(200, 6).sort_values([order, "time"])
    found, _ = compare(frame, cut(frame, 400, 900), {"decay": 0.3}, window=window)
    assert not any("shuffled" in note for note in found.notes_)


@pytest.mark.parametrize("resolution", [None, 0, 0.5])
def test_rounded_times_and_ties_across_boundaries(resolution):
    frame = table(300, 2).assign(time=lambda f: np.floor(f.time * 2) / 2)
    frame = pd.concat([frame.iloc[:500], *[frame.iloc[[500]].assign(type=k % 3) for k in range(7)], frame.iloc[500:]])
    found, wanted = compare(frame, cut(frame, 502, 504, 505, 900), window="each", resolution=resolution)
    assert set(wanted.notes_) <= set(found.notes_)
    assert any("rounded" in note for note in found.notes_) == (resolution != 0)


@pytest.mark.parametrize(("n_types", "n_sequences", "size"), [(2, 1, 400), (2, 3, 400), (12, 1, 800)])
def test_the_subsample_is_the_one_in_memory(monkeypatch, n_types, n_sequences, size):
    monkeypatch.setattr(subsample, "SUBSAMPLE_EVENTS", size)
    monkeypatch.setattr(subsample, "SUBSAMPLE_TARGETS", 3)
    truth = Hawkes.from_params(np.full(n_types, 1 / n_types), 0.5 * np.eye(n_types), 2.0)
    frame, seen = table(2500 / n_sequences, n_sequences, truth), []
    original = remote.Remote.subsample
    monkeypatch.setattr(remote.Remote, "subsample", lambda *args: seen.append(original(*args)) or seen[-1])
    compare(frame, cut(frame, 30, 690, 715, 3000), window="each")
    assert 0 < seen[0].counts.sum() < len(frame) / 2


@pytest.mark.parametrize(("n_sequences", "key"), [(1, "time"), (8, "sequence")])
def test_overlapping_partitions_are_shuffled(n_sequences, key):
    frame = table(1000 / n_sequences, n_sequences).sample(frac=1, random_state=0)
    found, _ = compare(frame, cut(frame, 400, 400, 900), {"decay": 2.0}, window="each")
    assert f"shuffled by {key}" in found.summary()


def test_many_sequences_that_span_partitions_are_shuffled():
    frame = table(20, 100)
    found, _ = compare(frame, cut(frame, 700, 1400), {"decay": 2.0}, window=(0, 20))
    assert "Many sequences span partitions" in found.summary()


def test_parquet_with_labels_date_times_unsorted_rows_and_names_that_sort_wrongly(tmp_path):
    frame = table()
    frame["type"] = np.array(["reply", "like", "share"])[frame["type"]]
    frame.loc[len(frame) - 20 :, "type"] = "block"
    frame["time"] = pd.Timestamp("2024-03-01", tz="Asia/Tokyo") + pd.to_timedelta(frame["time"], "min")
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), 12)):
        part = frame.iloc[rows[::-1]].rename(columns={"time": "at", "type": "Type"}).assign(other=1)
        part.set_index("at").to_parquet(tmp_path / f"{'part' if number % 2 else 'more'}.{number}.parquet")
    options = {"unit": "hours", "type_labels": ["share", "like", "reply", "block", "none"]}
    found = exact(decay=120.0).fit(Partitioned(tmp_path, time="at", **options))
    assert_same(found, exact(decay=120.0).fit(in_memory(frame, **options)))
    assert "window 2024-02-29 15:0" in found.summary()


def test_the_model_is_complete_without_its_data(tmp_path):
    frame = table()
    frame.to_parquet(tmp_path / "events.parquet")
    with dask.config.set(scheduler="threads"):
        found = exact().fit(tmp_path / "events.parquet")
    (tmp_path / "events.parquet").unlink()
    found.save(tmp_path / "model")
    for copy in (found, load(tmp_path / "model"), pickle.loads(pickle.dumps(found))):
        assert copy.summary() == exact().fit(in_memory(frame)).summary()


def test_a_large_model_works_out_its_standard_errors_when_asked(monkeypatch):
    monkeypatch.setattr("pointproc.hawkes.fitting.assessment.UNASKED_WEIGHTS", 0)
    frame = table()
    found, wanted = compare(frame, cut(frame, *range(100, 2000, 100)))
    assert found.to_dict()["standard_errors"] is None
    assert_allclose(found.standard_errors().influence, wanted.standard_errors().influence, rtol=1e-5)


def test_a_folder_for_each_sequence(tmp_path):
    frame = table(200, 3).assign(sequence=lambda f: "thread" + (f.sequence * 5).astype(str))
    frame.to_parquet(tmp_path, partition_cols=["sequence"], index=False)
    compare(frame, tmp_path, window=({"thread0": 0, "thread5": -9, "thread10": -3}, 200))


def test_the_residual_test_of_a_first_partition_tells_a_wrong_model():
    spread = cut(table(6000), 5000)
    right, wrong = (exact(decay=decay).fit(spread).summary() for decay in (2.0, 0.001))
    assert "looks at 5,000 of the events" in right
    assert "finds no fault" in right
    assert "rejects" in wrong
    assert 'kernel="auto"' in wrong


def test_one_partition_gives_the_verdict_of_memory():
    frame = table(3000)
    found, wanted = (
        model.to_dict()["residual_test"]
        for model in (exact(0.5).fit(joined([frame])), exact(0.5).fit(in_memory(frame)))
    )
    assert found["findings"][0]["words"] == wanted["findings"][0]["words"]
    assert found["branching_ratio"] == pytest.approx(wanted["branching_ratio"], abs=0.01)


def test_nights_between_daily_partitions_are_refused_as_in_memory():
    rng, opening = np.random.default_rng(0), pd.Timestamp("2024-03-04 09:30")
    days = [pd.DataFrame({"time": opening + pd.to_timedelta(day + rng.random(300) / 4, "D")}) for day in range(4)]
    with pytest.raises(ValueError, match="No event falls between") as wanted:
        in_memory(pd.concat(days))
    with pytest.raises(ValueError) as found:
        exact().fit(joined(days))
    assert str(found.value) == str(wanted.value)
    compare(pd.concat(days), joined(days), {"decay": 1e-3}, hours="all")


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ({"marks": "exp"}, {}, "no column 'mark'"),
        ({"marks": "exp"}, {"mark": None, "window": "each"}, "needs events with marks"),
        ({"baseline": "fading"}, {}, 'baseline="fading" for partitioned'),
        ({"baseline": "per_sequence"}, {}, "per_sequence"),
        ({"method": "approx", "decay": 0.1}, {}, "approx"),
        ({}, {"type": "kind"}, "no column 'kind'; it has 'time', 'type', 'sequence'"),
        ({}, {}, "There are 2 sequences"),
        ({}, {"window": (0, 10)}, "must lie in the window, 0 to 10, but sequence 0 runs"),
        ({}, {"window": "each", "resolution": 5}, "does not support resolution=5"),
        ({}, {"window": "each", "type_labels": [0, 1]}, "holds 2"),
        ({}, {"hours": ("09:00", "17:00")}, "opening hours"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(model, options, message):
    with pytest.raises(ValueError, match=message):
        exact(**model).fit(Partitioned(cut(table(100, 2), 100), **options))


def test_bad_data_are_named(tmp_path):
    frame = table(100)
    with pytest.raises(ValueError, match=r"In partition 1: times must be finite, but times\[3\]"):
        exact().fit(cut(frame.assign(time=frame.time.mask(frame.index == 53)), 50))
    with pytest.raises(ValueError, match="holds no events"):
        exact().fit(cut(frame.iloc[:0], 0))
    with pytest.raises(TypeError, match="got a DataFrame"):
        Partitioned(frame)
    with pytest.raises(TypeError, match="got a Series"):
        exact().fit(cut(frame, 50).time)
    with pytest.raises(ValueError, match="does not support words"):
        exact().fit(cut(frame, 50), words=np.ones((len(frame), 1)))
    frame.to_csv(tmp_path / "events.csv")
    with pytest.raises(ValueError, match="Expected a Parquet data set"):
        exact().fit(tmp_path / "events.csv")
    with pytest.raises(FileNotFoundError, match="absent"):
        exact().fit(tmp_path / "absent")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "dask", None)
    with pytest.raises(ImportError, match=r"\[dask\]"):
        exact().fit("events.parquet")


def test_on_worker_processes_no_event_moves_and_a_worker_may_be_ended_midway(tmp_path, monkeypatch):
    frame = table()
    cut(frame, 500, 1000, 1500).to_parquet(tmp_path)
    wanted, sums, calls, moved = exact().fit(in_memory(frame)), remote.RemoteSums.sums, [], []
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with dask.config.set(scheduler=None), Client(n_workers=2, **options) as client:

        def ending_a_worker(self, *args):
            calls.append(client.who_has(client.futures_of(self.parts[0])).popitem()[1])
            if len(calls) == 10:
                moved.extend(client.run(lambda dask_worker: dask_worker.state.transfer_incoming_count_total).values())
                nanny = next(n for n in client.cluster.workers.values() if n.worker_address in calls[0])
                client.sync(nanny.process.process.kill)
            return sums(self, *args)

        monkeypatch.setattr(remote.RemoteSums, "sums", ending_a_worker)
        found = exact().fit(tmp_path)
        assert not [prefix for prefix in stealing.fast_tasks if prefix.startswith("pointproc")]
    assert moved == [0, 0]
    assert set(calls[-1]).isdisjoint(calls[0])  # the lost partition was rebuilt on another worker
    assert_same(found, wanted)
    assert "std. error" in found.summary()


def test_a_cluster_that_shuffles_and_spills_everything_to_disk(tmp_path):
    frame = table(100, 8).sample(frac=1, random_state=0)
    spilling = {"scheduler": None, "distributed.worker.memory.target": 1e-9, "temporary-directory": str(tmp_path)}
    with dask.config.set(spilling), Client(**IN_PROCESS) as client:
        compare(frame, dd.from_pandas(frame, 3, sort=False), {"decay": 2.0}, window="each")
        assert client.cluster.workers[0].data.cumulative_metrics["disk-read", "count"] > 20


def test_a_fit_does_not_need_the_schedulers_list_of_unstolen_tasks(monkeypatch):
    monkeypatch.setattr(stealing, "fast_tasks", frozenset())  # as good as gone: nothing can be added
    frame = table(100)
    with dask.config.set(scheduler=None), Client(**IN_PROCESS):
        compare(frame, cut(frame, 50), {"decay": 2.0})


@pytest.mark.parametrize(("tick", "repeats"), [(1, 1), (0.001, 2)])
def test_the_default_fits_few_rounded_times_as_in_memory(tick, repeats):
    frame = table(600, 2)
    frame = frame.assign(time=frame["time"] // tick * tick).loc[frame.index.repeat(repeats)]
    assert_same(
        Hawkes().fit(Partitioned(cut(frame, 500, 901), window="each")), Hawkes().fit(in_memory(frame, window="each"))
    )


def test_the_default_fits_many_rounded_times_nearly_as_in_memory(monkeypatch):
    monkeypatch.setattr(rounded_part, "LEAST_EVENTS", 2000)
    frame = table(6000)
    frame["time"] //= 1
    found, wanted = Hawkes().fit(cut(frame, 2500, 5001)), Hawkes().fit(in_memory(frame))
    assert any("was learned on" in note for note in found.notes_)
    for name, error in wanted.standard_errors().to_dict().items():
        assert (np.abs(getattr(found, f"{name}_") - getattr(wanted, f"{name}_")) < 0.1 * error).all()


def test_a_fit_leaves_the_thread_count_of_other_fits_alone():
    seen = []
    frame = cut(table(100), 50).map_partitions(lambda part: seen.append(dask.config.get("num_workers", None)) or part)
    exact(n_jobs=2).fit(frame)
    assert set(seen) == {None}


def test_popularity_folds_and_forecasts_spread_over_joblibs_dask_backend():
    posts = threads(12, size=20)

    def results():
        small = {"bin": "20min", "min_posts": 1, "n_groups": 2}
        yield evaluate(posts, "hawkes", **small).answer.bins.mean
        yield evaluate(posts, "lgcp", **small).answer.bins.mean
        yield forecast(posts, observed="1h").bins["mean"].to_numpy()

    with Client(**IN_PROCESS):
        spread = []
        with joblib.parallel_config(backend="dask"):
            steps = results()
            for _ in range(3):
                with get_task_stream() as stream:
                    spread.append(next(steps))
                assert stream.data
    for found, wanted in zip(spread, results(), strict=True):
        assert_allclose(found, wanted, rtol=1e-8)
