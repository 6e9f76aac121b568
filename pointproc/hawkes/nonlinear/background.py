"""A background that varies, so that no trend or rhythm passes for influence.

The linear model's default fit proposes its shape. It is kept if it still earns its price beside signed kernels.
"""

from dataclasses import replace

import numpy as np

from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.fitting.selection.choose import Chooser
from pointproc.hawkes.likelihood.in_memory import InMemory
from pointproc.hawkes.model.baselines.learned import SHIFT, Learned
from pointproc.hawkes.model.links import LINEAR
from pointproc.hawkes.nonlinear.graded import Graded
from pointproc.hawkes.nonlinear.solver import Mode

N_MOMENTS = 20_000  # which stand for the time watched
GOLDEN = (np.sqrt(5) - 1) / 2  # its multiples are evenly spread, and keep step with no rhythm
PRICE = 5.0  # nats of evidence, since the shape was picked to suit these events


def proposed(options: Options, data: InMemory) -> Graded | None:
    """None if a constant one will do. A level for each sequence is left to the slow terms of the kernel."""
    plain = replace(options, link=LINEAR, kernel="exp", decay=None, n_components=1, l1=0.0, l2=0.0)
    shape = Chooser(plain, data).run().candidates[0].solution.shape.baseline
    if not isinstance(shape, Learned):
        return None
    shape, (owners, starts, ends) = replace(shape, factors=None, labels=None), data.timeline.watched
    running = np.cumsum(ends - starts)
    amounts = np.sort(np.arange(1, N_MOMENTS + 1) * GOLDEN % 1) * running[-1]
    stretches = np.searchsorted(running, amounts)
    times = ends[stretches] - (running[stretches] - amounts)
    graded = Graded.of(shape, times + shape.anchors(data.outline)[owners[stretches], SHIFT])
    return graded if graded.n_pieces > 1 else None


def is_borne_out(mode: Mode) -> bool:
    """By the Savage-Dickey ratio for equal levels in all pieces."""
    n_pieces = mode.prior.wiring.baseline.n_pieces
    levels, differences = slice(-1 - n_pieces, -1), np.diff(np.eye(n_pieces), axis=0)
    before = differences @ mode.prior.level_covariance @ differences.T
    after = differences @ mode.covariance[:, levels, levels] @ differences.T
    means = mode.points[:, levels] @ differences.T
    squares = np.vecdot(means, np.linalg.solve(after, means[:, :, None])[:, :, 0])
    narrowing = np.linalg.slogdet(before)[1] - np.linalg.slogdet(after)[1]
    return bool(np.maximum(squares - narrowing, 0).sum() / 2 > PRICE)  # one type may have it alone
