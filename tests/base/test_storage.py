import datetime as dt
import enum
import json
import pickle
import re
import zipfile

import numpy as np
import pytest

from pointproc import Events, Hawkes, InputError, Poisson, load
from pointproc.utils.files import whole_file

Side = enum.Enum("Side", "buy sell")


def rewritten(tmp_path, change):
    Hawkes.from_params([1, 1], [[0.1, 0.2], [0.3, 0.4]], [[1, 2], [3, 4]]).save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as old, zipfile.ZipFile(tmp_path / "changed", "w") as new:
        header = json.loads(old.read("model.json"))
        change(header)
        for name in old.namelist():
            new.writestr(name, json.dumps(header) if name == "model.json" else old.read(name))
    return tmp_path / "changed"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header: header.update(version=99), "format version 99"),
        (lambda header: header.update(kind="os.system"), "not a pointproc model"),
        (lambda header: header["state"]["process"]["layout"].update(n_types=3), "do not fit together"),
        (lambda header: header["state"]["process"].update(theta=[1, 2]), "damaged"),
    ],
)
def test_changed_files_are_refused(tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        load(rewritten(tmp_path, change))


@pytest.mark.parametrize("labels", [[dt.date(2020, 1, 1), dt.date(2020, 1, 2)], [("a", 1), ("b", 2)], [1, "1"]])
def test_labels_of_any_kind_are_kept(tmp_path, labels):
    events = Events([1, 2, 4], [labels[0], labels[1], labels[0]])
    (model := Hawkes(decay=1).fit(events)).save(tmp_path / "model")
    assert load(tmp_path / "model").type_labels_.tolist() == labels
    assert load(tmp_path / "model").log_likelihood(events) == pytest.approx(model.log_likelihood_)
    assert len(json.loads(json.dumps(model.to_dict()))["types"]) == 2


def test_a_pickle_is_not_a_model(tmp_path):
    (tmp_path / "model").write_bytes(pickle.dumps(Hawkes()))
    with pytest.raises(ValueError, match="not a pointproc model"):
        load(tmp_path / "model")


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt), whole_file(tmp_path / "out") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]


def test_members_of_an_enum_still_match_after_loading(tmp_path):
    events = Events([1, 2, 4], [Side.buy, Side.sell, Side.buy])
    (model := Poisson().fit(events)).save(tmp_path / "model")
    assert load(tmp_path / "model").log_likelihood(events) == model.log_likelihood(events)


@pytest.mark.parametrize("model", [Hawkes(2.0, marks="exp", method="exact"), Poisson(3)], ids=["stored", "deflated"])
def test_a_damaged_file_is_refused_or_read_whole(tmp_path, model):
    rng = np.random.default_rng(0)
    times = Hawkes.from_params(0.5, 0.5, 2.0).simulate(600, seed=0).times
    model.fit(Events(times, marks=rng.exponential(1, len(times)))).save(path := tmp_path / "model")
    sound, expected = path.read_bytes(), model.to_dict()
    # Most of the ways to go wrong lie in the headers of the arrays and in the zip's directory, at the end.
    headers = [match.start() + offset for match in re.finditer(b"NUMPY", sound) for offset in range(0, 70, 5)]
    places = [*headers, *range(len(sound) - 150, len(sound)), *rng.integers(len(sound), size=100)]
    flipped = [sound[:at] + bytes([sound[at] ^ 1 << rng.integers(8)]) + sound[at + 1 :] for at in places]
    refused = 0
    for damaged in flipped + [sound[:at] for at in places[::10]]:
        path.write_bytes(damaged)
        try:
            loaded = load(path)
        except InputError:
            refused += 1
        else:
            assert loaded.to_dict() == expected
    assert refused > len(flipped) / 2


def test_a_bug_of_ours_is_not_blamed_on_a_sound_file(tmp_path, monkeypatch):
    Hawkes.from_params(1, 0.5, 2).save(tmp_path / "model")
    monkeypatch.setattr(Hawkes, "_from_state", lambda state: state["misspelt"])
    with pytest.raises(KeyError):
        load(tmp_path / "model")
