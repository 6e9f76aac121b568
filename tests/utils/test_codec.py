import datetime as dt
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import sparse

from pointproc import InputError, saved_as
from pointproc.utils.codec import decode, encode


@saved_as("tests.Span", lower="from", upper="to")
@dataclass(frozen=True)
class Span:
    lower: object
    upper: object = None


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 2**70, 0.1, "text"],
        (1, ("a", [2])),
        {"part": "a key that the codec uses itself"},
        {(1, 2): dt.date(2020, 1, 2), 3: dt.timedelta(days=-1, microseconds=1)},
        dt.datetime(2020, 1, 2, 3, tzinfo=dt.timezone(dt.timedelta(hours=5.5))),
        {np.datetime64("2020-01-02", "ns"): np.timedelta64(1, "D")},
        Span(Span(1), (2, 3)),
    ],
)
def test_values_come_back_as_they_were(value):
    assert repr(decode(encode(value))) == repr(value)


def test_a_file_has_the_stated_names_and_may_lack_a_field():
    assert encode(Span(np.float32(1), 2)) == {"part": "tests.Span", "from": 1.0, "to": 2}
    assert decode({"part": "tests.Span", "from": 1}) == Span(1, None)


def test_sparse_matrices_have_their_indices_checked():
    state = encode(sparse.csr_array([[0, 2.0], [3, 0]]))
    assert decode(state).toarray().tolist() == [[0, 2], [3, 0]]
    with pytest.raises(ValueError, match="exceeds"):
        decode(state | {"shape": [1, 1]})


def test_only_tagged_classes_are_saved_and_built():
    class Wider(Span):
        pass

    with pytest.raises(InputError, match="Wider cannot be saved"):
        encode(Wider(1))
    with pytest.raises(InputError, match="import it first"):
        decode({"part": "os.system"})
    for tag in ("tests.Span", "tuple"):
        with pytest.raises(InputError, match="is taken"):
            saved_as(tag)(Wider)
