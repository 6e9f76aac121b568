import datetime as dt
import json
import pickle
import zipfile

import pytest

from pointproc import Events, Hawkes, load
from pointproc.utils.files import whole_file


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
