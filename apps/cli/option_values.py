"""How the values of a model's options are typed: numbers, lengths of time, baselines, laws and bounds."""

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click

from pointproc.apps.durations import parse_duration
from pointproc.utils.errors import InputError

if TYPE_CHECKING:
    from pointproc.events.clock import Clock


def word(text: str) -> str:
    """A name as the library spells it: "power_law" for "Power-Law"."""
    return text.strip().lower().replace("-", "_")


class Word(click.ParamType):  # type: ignore[type-arg]  # generic only in later releases of click
    """One of a few names, in any letter case, with hyphens or underscores."""

    def __init__(self, *words: str, advice: str = "") -> None:
        self.words, self.advice, self.name = words, advice, "|".join(words)

    def get_metavar(self, *_: Any, **__: Any) -> str:
        return f"[{self.name}]"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if word(value) not in self.words:
            self.fail(f"expected one of {', '.join(self.words)}, got {value!r}. {self.advice}".strip(), param, ctx)
        return word(value)


def number(option: str, text: str, expected: str = "a number") -> float:
    """A finite number."""
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise InputError(f"{option}: expected {expected}, got {text!r}")


def whole(option: str, text: str) -> int:
    """A count."""
    if not text.strip().isdecimal():
        raise InputError(f"{option}: expected a whole number, got {text!r}")
    return int(text)


def numbers(option: str, text: str, expected: str = "numbers such as 0.5, or 0.5,0.2, or '0.5,0.2;0,0.1'") -> Any:
    """One number; a list, with commas between; or a matrix, with semicolons between its rows."""
    rows = [[number(option, cell, expected) for cell in row.split(",")] for row in text.split(";")]
    if len(set(map(len, rows))) > 1:
        raise InputError(f"{option}: expected rows of one length, got {text!r}")
    if len(rows) > 1:
        return rows
    return rows[0] if len(rows[0]) > 1 else rows[0][0]


def length(option: str, text: str, clock: "Clock") -> float:
    """A length of time in the clock's unit, from a number or a duration such as 6h."""
    if not text.strip()[-1:].isalpha():
        value = number(option, text, "a number, or a length of time such as 6h")
        if value <= 0:
            raise InputError(f"{option}: expected a length of time above 0, got {text!r}")
        return value
    if clock.unit is None:
        raise InputError(f"{option}: the times are numbers without a unit, so expected a plain number, got {text!r}")
    try:
        return float(clock.to_numbers(parse_duration(text), option))
    except InputError as error:
        raise InputError(f"{option}: {error}") from None


BASELINE_FORMS = "constant, fading, per_sequence, piecewise:PIECES, changes:T1,T2,... or periodic:PERIOD,PIECES"


def baseline_form(option: str, text: str, clock: "Clock", moment: Callable[[str], float]) -> Any:
    """One of `BASELINE_FORMS`, or None if the text names none. `moment` reads a time."""
    from pointproc.hawkes import Fading, Periodic, PerSequence, Piecewise
    from pointproc.hawkes.model.catalogue import BASELINES

    name, _, rest = text.partition(":")
    match word(name), rest.split(",") if rest else []:
        case plain, [] if plain in BASELINES:
            return plain
        case "fading", [time]:
            return Fading(length(option, time, clock))
        case "per_sequence", gammas:
            return PerSequence([number(option, gamma) for gamma in gammas])
        case "piecewise", [pieces]:
            return Piecewise(whole(option, pieces))
        case "changes", [_, *_] as times:
            return Piecewise([moment(time) for time in times])
        case "periodic", [period, *more] if len(more) < 2:
            return Periodic(length(option, period, clock), whole(option, more[0]) if more else Periodic.pieces)
    return None


def gamma(delay: str | None, spread: str | None, clock: "Clock") -> Any:
    """The gamma kernel with the values that are given."""
    from pointproc.hawkes import Gamma

    texts = {"--delay": delay, "--spread": spread}
    return Gamma(*(None if text is None else length(option, text, clock) for option, text in texts.items()))


MARK_LAWS = "gutenberg_richter:B,MIN,MAX, pareto:EXPONENT,MIN or empirical:M1,M2,..."


def mark_law(text: str) -> Any:
    """One of `MARK_LAWS`; None for "empirical" alone, which stands for the marks of the fitted events."""
    from pointproc.hawkes import Empirical, GutenbergRichter, Pareto

    name, _, rest = text.partition(":")
    match word(name), [number("--mark-law", part) for part in rest.split(",") if rest]:
        case "empirical", marks:
            return Empirical(marks) if marks else None
        case "gutenberg_richter", [b, minimum, maximum]:
            return GutenbergRichter(b, minimum, maximum)
        case "pareto", [exponent, *minimum] if len(minimum) < 2:
            return Pareto(exponent, *minimum)
    raise InputError(f"--mark-law: expected {MARK_LAWS}, got {text!r}")


def bounds(texts: Iterable[str]) -> dict[str, Any]:
    """Each of NAME=VALUE and NAME=LOW:HIGH, in which either end may be left out."""
    found: dict[str, Any] = {}
    for text in texts:
        name, _, values = text.partition("=")
        if not values.strip(": ") or values.count(":") > 1:
            raise InputError(f"--bounds: expected NAME=VALUE or NAME=LOW:HIGH, such as decay=0.1:10, got {text!r}")
        if word(name) in found:
            raise InputError(f"--bounds names {word(name)} twice")
        ends = tuple(number("--bounds", end) if end.strip() else None for end in values.split(":"))
        found[word(name)] = ends if len(ends) == 2 else ends[0]
    return found


def flag(key: str) -> str:
    """The option that sets a keyword: "--decay-by" for "decay_by"."""
    return "--" + key.replace("_", "-")
