"""Which types have a background that differs from the one they share."""

import numpy as np

from pointproc.hawkes.fitting.background.grid import Axis
from pointproc.hawkes.fitting.background.proposals import Catalogue
from pointproc.hawkes.fitting.background.regression import Regression
from pointproc.utils.checks import Floats

LEAST_ROWS = 30  # of a type, for a background of its own
# The best of many types gains by chance, and a type that leaves the others pays for that too.
FEW_TYPES = 2
SEARCH_PRICE = 1.75  # nats for each factor of e in their number


def surpluses(fit: Regression, catalogue: Catalogue, least_gains: Floats | float = 0.0) -> Floats:
    """For each type, the most that a smooth term of its own would gain beyond its price, by a score test.

    Only what it gains beyond the type's `least_gains` counts.
    """
    grid, table, n_types = fit.design.grid, fit.design.table, len(fit.design.type_shares)
    n_rows = np.bincount(table.rows.types, minlength=n_types)
    inflation = table.weight  # the sample thins each type at random
    prices = np.log(np.maximum(n_rows * table.weight, 1)) / 2

    by_axis = []
    for axis in Axis:
        places, size = grid.row_cells[axis] * n_types + table.rows.types, grid.sizes[axis] * n_types
        immigrants = table.weight * np.bincount(places, fit.shares, size).reshape(-1, n_types)
        profile = fit.cells[axis].expected / fit.cells[axis].expected.sum()
        by_axis.append((immigrants - np.outer(profile, immigrants.sum(axis=0)), profile))
    information = table.weight * np.bincount(table.rows.types, np.square(fit.shares), n_types) + 1e-9

    best = np.full(n_types, -np.inf)
    for family, columns in catalogue.families:
        residuals, profile = by_axis[family.axis]
        variances = np.square(columns) @ profile - np.square(columns @ profile) + 1e-9  # [member, coefficient]
        gains = (np.square(columns @ residuals) / variances[..., None]).sum(axis=1) / information / 2
        fixed, by_unit = family.price(0.0), family.price(1.0) - family.price(0.0)
        best = np.maximum(
            best, ((gains - least_gains) / inflation - fixed[:, None] - np.outer(by_unit, prices)).max(axis=0)
        )
    by_chance = SEARCH_PRICE * np.log(max(n_types / FEW_TYPES, 1))
    return np.where(n_rows >= LEAST_ROWS, best - by_chance, -np.inf)
