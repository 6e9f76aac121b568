"""A bound on the upper tail of an uncertain rate."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_ndtr

from pointproc.gp.lgcp.table import CountTable
from pointproc.utils.checks import Floats
from pointproc.utils.codec import saved_as

HEADROOM = 10.0  # by default a rate may be this many times the highest seen, or its own median if that is higher
ORDINARY = 2.0  # and an expected rate is not lowered below this many times the average, to which it returns in the end
_OUT_OF_REACH = 6.0  # standard deviations: a ceiling that is further away changes nothing


@saved_as("gp.Ceiling", rate="rate", ordinary_rate="ordinary_rate")
@dataclass(frozen=True)
class Ceiling:
    """A rate that the intensity is known not to exceed.

    Where the log rate is very uncertain, nearly all of E[exp(f)] comes from rates far above any that was seen. The
    data do not show that tail; the normal distribution merely has it. So the tail is cut off.

    The default ceiling, which has an `ordinary_rate`, is lenient. It rises with a median that nears it, so that a
    clear trend goes on, and it lowers no expected rate below the ordinary one.
    """

    rate: float
    ordinary_rate: float | None = None

    @classmethod
    def default(cls, table: CountTable) -> Ceiling:
        """The lenient ceiling for these counts."""
        return cls(HEADROOM * table.highest_rate, ORDINARY * table.average_rate)

    def after(self, table: CountTable) -> Ceiling:
        """The ceiling once these counts are seen too. One that was given stays."""
        if self.ordinary_rate is None:
            return self
        return replace(self, rate=max(self.rate, HEADROOM * table.highest_rate))

    def below(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """The normal with the same expected log rate and expected rate as this one has below the ceiling."""
        log_ceiling, log_ordinary = np.log(self.rate), -np.inf
        if self.ordinary_rate is not None:
            log_ceiling, log_ordinary = np.maximum(log_ceiling, mean + np.log(HEADROOM)), np.log(self.ordinary_rate)
        sd, log_expected = np.sqrt(variance), mean + variance / 2
        is_cut = (log_expected > log_ordinary) & (log_ceiling - mean - variance < _OUT_OF_REACH * sd) & (sd > 0)
        if not is_cut.any():
            return mean, variance
        with np.errstate(divide="ignore", invalid="ignore"):
            z = (log_ceiling - mean) / sd
            cut_mean = mean - sd * np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
            cut_log_expected = np.maximum(log_expected + log_ndtr(z - sd) - log_ndtr(z), log_ordinary)
            cut_variance = np.maximum(2 * (cut_log_expected - cut_mean), 0)
        return np.where(is_cut, cut_mean, mean), np.where(is_cut, cut_variance, variance)
