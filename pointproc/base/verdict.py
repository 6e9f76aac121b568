"""The outcome of many tests together, and its sentences."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from pointproc.base.score_tests import best_of
from pointproc.utils.control_characters import one_line

SIGNIFICANCE = 0.01
OVERALL_SHARE = 0.75  # of a test's share, where there are several types; the rest goes to the types one by one


@dataclass(frozen=True)
class Finding:
    """The outcome of one test for one fault.

    Attributes
    ----------
    fault : str
        A fixed name, such as "trend".
    words : str
        What the events show, as a summary says it.
    pvalue : float
        In a verdict, it allows for all the other tests that were made.
    gain : float
        About how many nats per event a cure would add to the log-likelihood.
    share : float
        Its weight when the tests share out the level of significance.
    type_label : str or None
        The type that has the fault; None for the events as a whole.

    Examples
    --------
    >>> Finding("trend", "a trend", 0.002, gain=0.01, share=1, type_label="buy").phrase
    'a trend, in type buy'
    """

    fault: str
    words: str
    pvalue: float
    gain: float
    share: float
    type_label: str | None = None

    @property
    def phrase(self) -> str:
        """The words, with the type."""
        return self.words if self.type_label is None else f"{self.words}, in type {one_line(self.type_label)}"

    def among(self, total_share: float) -> "Finding":
        """With the p-value that allows for tests of this total share."""
        return replace(self, pvalue=best_of(self.pvalue, total_share / self.share))

    def to_dict(self) -> dict[str, Any]:
        """As JSON values."""
        return {"fault": self.fault, "type": self.type_label, "words": self.phrase, "pvalue": self.pvalue}


def total_share(findings: Iterable[Finding]) -> float:
    """Of a family of tests."""
    return sum(finding.share for finding in findings)


@dataclass(frozen=True)
class Verdict:
    """A p-value for all tests together and, if that rejects the model, what is wrong with it."""

    pvalue: float
    findings: tuple[Finding, ...] = ()
    branching_ratio: tuple[float, float] | None = None  # as it is, and about as a cure would leave it
    is_harmless: bool = False
    advice: str = ""

    @classmethod
    def of(cls, findings: list[Finding]) -> "Verdict":
        """Of tests that all answer to the same few faults, so that only the clearest is named."""
        total = total_share(findings)
        adjusted = [finding.among(total) for finding in findings]
        significant = [finding for finding in adjusted if finding.pvalue < SIGNIFICANCE]
        clearest = sorted(significant, key=lambda finding: -finding.gain)[:1]
        return cls(min(finding.pvalue for finding in adjusted), tuple(clearest))

    @property
    def rejected(self) -> bool:
        return self.pvalue < SIGNIFICANCE

    def to_dict(self) -> dict[str, Any]:
        """As JSON values."""
        return {
            "pvalue": self.pvalue,
            "rejected": self.rejected,
            "findings": [finding.to_dict() for finding in self.findings],
            "branching_ratio": None if self.branching_ratio is None else list(self.branching_ratio),
            "harmless": self.is_harmless,
            "advice": self.advice,
        }


def sentences(test: dict[str, Any]) -> str:
    """An outcome of `Residuals.to_dict` in words."""
    if "findings" not in test:  # from a file of format version 1, whose only test was Kolmogorov and Smirnov's
        return _outcome(test, f"KS distance {test['statistic']:.3g}, p = {test['pvalue']:.2g}")
    parts = [_outcome(test, f"p = {test['pvalue']:.2g}" if test["pvalue"] > 1e-9 else "p < 1e-09")]
    if test["findings"]:
        parts.append(f"The events show {'; and '.join(finding['words'] for finding in test['findings'])}.")
    if test["branching_ratio"] is not None:
        parts.append(_harm(*test["branching_ratio"], is_harmless=test["harmless"]))
    return " ".join([*parts, test["advice"]]).strip()


def _outcome(test: dict[str, Any], figures: str) -> str:
    return f"The residual test {'rejects' if test['rejected'] else 'finds no fault with'} this model ({figures})."


def _harm(now: float, cured: float, *, is_harmless: bool) -> str:
    if is_harmless:
        return f"The misfit is harmless: the branching ratio would only move from {now:.3f} to {cured:.3f}."
    if f"{now:.2f}" == f"{cured:.2f}":
        return f"Allowing for that would leave the branching ratio at about {now:.2f}."
    return f"Allowing for that would move the branching ratio from {now:.2f} to about {cured:.2f}."
