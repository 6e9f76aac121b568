"""What every kernel and every baseline must do."""

from collections.abc import Callable, Sequence

import numpy as np

from pointproc.hawkes.baselines import Baseline, Constant
from pointproc.hawkes.kernels import Exponential, Kernel
from pointproc.testing import clauses
from pointproc.testing.case import Case

MARK_KINDS = (None, "exp", "power")
WINDOW_IN_LAGS = 400  # a kernel's test lasts this many median lags
DECAYS_IN_WINDOW = 200  # of the kernel in a baseline's test


class ContractError(AssertionError):
    """A kernel or a baseline does not do what models rely on. The message names it and the clause."""


def check_kernel(kernel: Kernel, marks: Sequence[str | None] = MARK_KINDS) -> None:
    """Test a kernel, with all its values given, on simulated events of two types.

    The likelihood, its gradient and the likeliest parents must be those of the plain sums over all pairs of events.
    Both simulators must pass the residual test, forecasts must match simulations, a fit must reach the truth's
    likelihood, and a saved model must answer as the original does.

    Parameters
    ----------
    kernel : Kernel
        With one influence weight for each pair of types.
    marks : sequence of None, "exp" and "power"
        The kinds of marks with which to cross it.

    Raises
    ------
    ContractError
        If a clause fails.
    InputError
        If the kernel is refused outright, such as for not being a density.

    Examples
    --------
    >>> check_kernel(Exponential(2.0), marks=[None])
    """
    kernel.check(kernel.counted_lags)
    end = WINDOW_IN_LAGS * kernel.median_lag()
    for kind in marks:
        _run(type(kernel).__name__, Case.of(kernel, Constant(), kind, end), clauses.FOR_KERNELS)


def check_baseline(baseline: Baseline, end: float, marks: Sequence[str | None] = (None,)) -> None:
    """Test a baseline, with all its values given, as `check_kernel` tests a kernel.

    Parameters
    ----------
    baseline : Baseline
    end : float
        Sequences are simulated from time 0 to here, so this should cover the baseline's variation.
    marks : sequence of None, "exp" and "power"

    Examples
    --------
    >>> from pointproc.hawkes import Fading
    >>> check_baseline(Fading(5.0), end=20)
    """
    kernel = Exponential(np.array(DECAYS_IN_WINDOW / end))
    for kind in marks:
        _run(type(baseline).__name__, Case.of(kernel, baseline.prepared(None), kind, end), clauses.FOR_BASELINES)


def _run(name: str, case: Case, wanted: Sequence[Callable[[Case], None]]) -> None:
    for clause in wanted:
        try:
            clause(case)
        except AssertionError as error:
            with_marks = f", with marks={case.marks!r}" if case.marks else ""
            raise ContractError(f"{name} breaks the contract{with_marks}: {clause.__doc__}\n{error}") from error
