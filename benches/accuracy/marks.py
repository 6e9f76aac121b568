"""Future marks, simulated: the default's fitted tail beside the observed marks of plain maximum likelihood."""

from dataclasses import dataclass

import numpy as np

from pointproc import Events, Hawkes
from pointproc.hawkes import Empirical, GutenbergRichter, Pareto, Tailed
from pointproc.hawkes.model.marks import Marks

RADIUS, N_EVENTS, N_DRAWS = 0.7, 1000, 200_000
MAGNITUDES = GutenbergRichter(b=1, minimum=3, maximum=8)


def pool(draw) -> Empirical:
    return Empirical(draw(np.random.default_rng(0), N_DRAWS))


def incomplete(rng, n):
    """Magnitudes to a tenth, of which a catalogue misses half at 4."""
    marks = MAGNITUDES.draw(8 * n, rng)
    return marks[rng.random(len(marks)) < 1 / (1 + np.exp((4 - marks) / 0.15))].round(1)


@dataclass(frozen=True)
class Case:
    law: object
    kind: str
    exponent: float

    def simulated(self, seed: int) -> Events:
        reference = 3.0 if self.kind == "exp" else 1.0
        influence = RADIUS / self.law.mean_weight(Marks(self.kind, self.exponent, reference))
        marks = {"marks": self.kind, "mark_exponent": self.exponent, "mark_reference": reference}
        truth = Hawkes.from_params(1.0, influence, 5.0, mark_law=self.law, **marks)
        return truth.simulate(N_EVENTS * (1 - RADIUS) / 0.8, seed=seed)


def cases() -> dict[str, Case]:
    rounded = Tailed(Empirical([3.0]), GutenbergRichter(1, 2.95, 8), 1.0, step=0.1)
    return {
        "Gutenberg-Richter, exponent 2.3": Case(MAGNITUDES, "exp", 2.3),
        "Gutenberg-Richter, exponent 1.5": Case(MAGNITUDES, "exp", 1.5),
        "Rounded to 0.1, exponent 2": Case(rounded, "exp", 2.0),
        "Rounded and incomplete, exponent 1.5": Case(pool(incomplete), "exp", 1.5),
        "Pareto(2), exponent 0.7": Case(Pareto(2.0), "power", 0.7),
        "Log-normal counts, a third 0": Case(
            pool(lambda rng, n: rng.lognormal(5, 1.5, n).round() * (rng.random(n) < 2 / 3)), "power", 0.5
        ),
        "Normal": Case(pool(lambda rng, n: rng.normal(3, 1, n)), "exp", 1.0),
        "Uniform": Case(pool(lambda rng, n: rng.uniform(3, 4, n)), "exp", 2.0),
        "One to five stars": Case(Empirical([1, 2, 3, 4, 5], [8, 4, 3, 2, 1]), "exp", 0.5),
    }


def measured(case: Case, seed: int) -> list[float]:
    """The radius by maximum likelihood and by default; and the true and the default's chance of a record."""
    events, rng = case.simulated(seed), np.random.default_rng(seed)
    exact, default = (Hawkes(marks=case.kind, method=method).fit(events) for method in ("exact", "auto"))
    shares = [np.mean(law.draw(N_DRAWS, rng) > events.marks.max()) for law in (case.law, default.mark_law_)]
    return [exact.spectral_radius_, default.spectral_radius_, *(1 - (1 - share) ** len(events) for share in shares)]


def main(seeds: int) -> None:
    print(f"About {N_EVENTS:,} events, radius {RADIUS}; maximum likelihood -> the default. A record is a mark above")
    print("all that were seen, among as many new events.\n")
    print("| Marks | Median radius | True chance of a record | Its fitted chance | Mean error of that |")
    print("|---|---|---|---|---|")
    for name, case in cases().items():
        exact, default, true, fitted = np.array([measured(case, seed) for seed in range(seeds)]).T
        radius = f"{np.median(exact):.2f} -> {np.median(default):.2f}"
        error = f"{true.mean():.2f} -> {np.abs(fitted - true).mean():.2f}"
        print(f"| {name} | {radius} | {true.mean():.2f} | 0 -> {fitted.mean():.2f} | {error} |", flush=True)
