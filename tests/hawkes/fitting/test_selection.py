"""What a fit chooses for itself."""

import pytest

from pointproc import Hawkes
from tests.hawkes.simulated import network


@pytest.mark.parametrize(
    ("truth", "expected"),
    [(Hawkes.from_params(0.5, 0.6, 2), {"exp"}), (Hawkes.from_power_law(0.3, 0.06, 0.01, 1.3), {"power_law", "free"})],
)
def test_the_kernel_is_chosen_on_held_out_events(truth, expected):
    model = Hawkes(kernel="auto").fit(truth.simulate(10_000, seed=10))
    assert [row["kernel"] in expected for row in model.comparison_ if row["chosen"]] == [True]


def test_a_penalty_is_chosen_where_it_helps():
    truth = network(25, 1)
    events, fresh = (truth.simulate(150, seed=seed) for seed in (11, 12))
    models = [Hawkes(decay=1.5, l1=l1).fit(events) for l1 in (0, "auto")]
    assert models[1].log_likelihood(fresh) > models[0].log_likelihood(fresh)
