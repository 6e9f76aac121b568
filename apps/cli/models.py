"""The options that choose a model of events, which `fit` and `forecast` share, and the model that they give."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pointproc.apps.cli import common, option_values
from pointproc.apps.cli.option_values import Word
from pointproc.apps.notes import note
from pointproc.utils.errors import InputError

if TYPE_CHECKING:
    from scipy import sparse

    from pointproc.apps.tables import FileOptions
    from pointproc.base.model import EventModel
    from pointproc.events import Events
    from pointproc.utils.checks import Floats

LARGEST_MAGNITUDE = 10
SMALLEST_TOP_COUNT = 100  # marks that reach this are taken for counts


# Those that `simulate` has too.
SHAPE_OPTIONS: dict[str, dict[str, Any]] = {
    "--link": {
        "type": Word("linear", "softplus", "exp"),
        "help": "Under softplus or exp, events may inhibit as well as excite. [linear]",
    },
    "--decay-by": {"type": Word("shared", "target", "pair"), "help": "What has a decay of its own. [shared]"},
    "--kernel-horizon": {"metavar": "LENGTH", "help": "The lag up to which a power law's influence counts children."},
    "--delay": {"metavar": "LENGTH", "help": "The mean lag of a gamma kernel."},
    "--spread": {"metavar": "LENGTH", "help": "The standard deviation of that lag."},
    "--mark-reference": {"type": float, "metavar": "M", "help": "The mark at which an event weighs 1."},
    "--mark-law": {"metavar": "LAW", "help": f"The law of future marks: {option_values.MARK_LAWS}"},
}
model_options = common.gathered(
    "options",
    {
        "--model": {
            "type": Word("hawkes", "lgcp", "poisson", advice="A saved model is an argument, with no --model."),
            "help": "Events that trigger events, a rate that drifts smoothly, or a rate for each bin. [hawkes]",
        },
        "--bins": {"type": click.IntRange(1), "metavar": "N", "help": "Equal bins of time, for lgcp and poisson."},
        "--kernel": {
            "type": Word("exp", "power_law", "free", "gamma", "basis", "auto"),
            "help": "How influence is spread over time: gamma is a delay, and basis any smooth shape. [auto]",
        },
        "--decay": {"metavar": "RATE", "help": "Fix the decay; 0.01,100 is a sum of two exponentials. [learned]"},
        "--n-components": {"type": int, "metavar": "N", "help": "Learn a sum of this many exponentials."},
        "--baseline": {
            "metavar": "FORM",
            "help": f"{option_values.BASELINE_FORMS}; or numbers that fix the rates, such as 0. [learned]",
        },
        "--varying-influence": {
            "metavar": "FORM",
            "help": "Let the influence vary with the parent's time: smooth, piecewise:PIECES or changes:T1,T2,...",
        },
        "--covariates-by": {"type": Word("shared", "type"), "help": "Who has effects of the covariates. [shared]"},
        "--marks": {
            "type": Word("exp", "power", "none"),
            "help": "How a mark scales its event's influence: exp for magnitudes, power for counts. [from their range]",
        },
        **SHAPE_OPTIONS,
        "--bounds": {
            "multiple": True,
            "metavar": "NAME=LOW:HIGH",
            "help": "Bound a parameter, or fix it with NAME=VALUE. May be repeated.",
        },
        "--mask": {"type": common.INPUT, "help": "A table of the pairs that may have influence: source, target."},
        "--l1": {"metavar": "NATS", "help": "A penalty on the sum of the influence, or auto."},
        "--l2": {"metavar": "NATS", "help": "A penalty on half its sum of squares, or auto."},
        "--method": {
            "type": Word("auto", "exact", "approx"),
            "help": "auto learns what is left out; exact is plain maximum likelihood; approx, the thesis' formula.",
        },
        "--max-iter": {"type": int, "metavar": "N", "help": "The most steps of a search. [500]"},
        "--threads": {"type": click.IntRange(1), "metavar": "N", "help": "[the cores available]"},
    },
)
_KEYWORDS = {"kernel_horizon": "horizon", "threads": "n_jobs"}
first_as_history_option = click.option(
    "--first-as-history", is_flag=True, help="Each sequence's first event excites but is not scored, as in a cascade."
)
covariates_option = click.option(
    "--covariates",
    type=common.INPUT,
    help="A table of time, perhaps sequence, and numbers that scale the background from that time on.",
)


def covariates_in(path: Path | None, reading: dict[str, Any], model: "EventModel") -> dict[str, Any]:
    """The keyword for a model's methods that gives the covariates in a file, which is read as the events' is."""
    if path is None:
        return {}
    from pointproc import Hawkes
    from pointproc.apps.tables.covariates import read_covariates

    if not isinstance(model, Hawkes):
        raise click.UsageError("--covariates needs a Hawkes process.")
    columns = (reading.get(name) for name in ("unit", "time", "sequence"))
    return {"covariates": read_covariates(path, _file_options(reading), *columns)}


def with_covariates(model: "EventModel", path: Path, reading: dict[str, Any]) -> "EventModel":
    """A saved model that knows the further values in a file."""
    from pointproc import Hawkes

    in_its_unit = {"unit": model.unit_} if reading.get("time_unit") and model.unit_ else {}
    keyword = covariates_in(path, reading | in_its_unit, model)
    assert isinstance(model, Hawkes)
    return model.with_covariates(**keyword)


def note_last_covariates(model: "EventModel", time: float) -> None:
    """Say so if a model's covariates end before this time on its clock."""
    from pointproc.hawkes import Covariates

    background = getattr(model, "background_", None)
    if isinstance(background, Covariates) and (last := background.table.times.max()) < time:
        note(f"the covariates keep their values of {model.clock_.show(last)}; --covariates gives later ones")


def events_in(path: Path, reading: dict[str, Any], first_as_history: bool, options: dict[str, Any]) -> "Events":
    """The events in a file, for the model that `options` describe."""
    from pointproc.apps.tables import read_events

    # A plain fit has nothing that is not named. A power law on a catalogue names ETAS, and so its magnitudes.
    names_marks = options.get("kernel") == "power_law" or any(key.startswith("mark") for key in options)
    plain = options.get("model", "hawkes") != "hawkes" or options.get("method") in ("exact", "approx")
    plain = plain or options.get("link", "linear") != "linear"
    events = read_events(path, magnitudes=names_marks or not plain, **reading)
    return events.after_first() if first_as_history else events


def refuse_unused(options: dict[str, Any], reason: str, allowed: tuple[str, ...] = ()) -> None:
    """Refuse the options that were given and would be ignored."""
    if unused := [option_values.flag(key) for key, value in options.items() if key not in allowed and value != ()]:
        raise click.UsageError(f"{', '.join(unused)} cannot be used {reason}.")


def unfitted(options: dict[str, Any], events: "Events", reading: dict[str, Any]) -> "EventModel":
    """The model that `options` describe, for these events, which were read with the options `reading`."""
    given = {key: value for key, value in options.items() if value != ()}
    name = given.pop("model", "hawkes")
    if name == "poisson":
        from pointproc.poisson import Poisson

        refuse_unused(given, "with --model poisson", ("bins",))
        return Poisson(**given)
    if name == "lgcp":
        from pointproc.gp import LGCP

        refuse_unused(given, "with --model lgcp", ("bins", "max_iter"))
        return LGCP(**given)
    if "bins" in given:
        raise click.UsageError("--bins is for --model lgcp or poisson; a Hawkes process has --baseline piecewise:N.")
    from pointproc import Hawkes

    readers: dict[str, Any] = {
        "decay": lambda text: option_values.numbers("--decay", text),
        "kernel_horizon": lambda text: option_values.length("--kernel-horizon", text, events.clock),
        "baseline": lambda text: _baseline(text, events, reading),
        "varying_influence": lambda text: _varying_influence(text, events, reading),
        "marks": lambda kind: None if kind == "none" else kind,
        "mark_law": option_values.mark_law,
        "bounds": option_values.bounds,
        "mask": lambda path: _mask(path, events, reading),
        "l1": lambda text: _penalty("--l1", text),
        "l2": lambda text: _penalty("--l2", text),
    }
    if given.keys() & {"delay", "spread"}:
        if given.get("kernel", "gamma") != "gamma":
            raise click.UsageError(f"--delay and --spread cannot be used with --kernel {given['kernel']}.")
        given["kernel"] = option_values.gamma(given.pop("delay", None), given.pop("spread", None), events.clock)
    marks = events.with_history().marks
    if "marks" not in given and marks is not None and given.get("method") != "approx":
        given["marks"] = _kind_of_marks(marks)
    return Hawkes(**{_KEYWORDS.get(k, k): readers[k](v) if k in readers else v for k, v in given.items()})


def saved(path: Path) -> "EventModel":
    """The model of events in a file."""
    from pointproc import load
    from pointproc.base.model import EventModel

    model = load(path)
    if not isinstance(model, EventModel):
        raise InputError(f"{path} holds a {type(model).__name__}; expected a model that `pointproc fit -o` saved")
    return model


def _kind_of_marks(marks: "Floats") -> str:
    low, high = marks.min(), marks.max()
    span = f"the marks run from {low:.10g} to {high:.10g}"
    if max(-low, high) <= LARGEST_MAGNITUDE:
        kind, meaning = "exp", "magnitudes"
    elif low >= 0 and high >= SMALLEST_TOP_COUNT:
        kind, meaning = "power", "counts"
    else:
        raise InputError(
            f"{span}; say how they scale an event's influence: --marks exp if they are logarithms, as magnitudes "
            "are; --marks power if they are sizes, as follower counts are; or --marks none"
        )
    note(f"{span}, so they are taken as {meaning} (--marks {kind}); --marks none leaves them out of the model")
    return kind


def _penalty(option: str, text: str) -> float | str:
    return "auto" if option_values.word(text) == "auto" else option_values.number(option, text, "a number or auto")


def _file_options(reading: dict[str, Any]) -> "FileOptions":
    from pointproc.apps.tables import FileOptions

    return FileOptions(**{field.name: reading.get(field.name) for field in fields(FileOptions)})


def _form(option: str, text: str, events: "Events", reading: dict[str, Any]) -> Any:
    """One of the baseline's forms, with any changes on the events' clock; None if the text names none."""
    from pointproc.apps.tables.times import as_moment

    clock, start, end = events.clock, events.starts.min(), events.ends.max()

    def moment(spelled: str) -> float:
        if clock.origin is None:
            time = option_values.number(option, spelled)
        else:
            time = clock.to_numbers(as_moment(option, spelled, _file_options(reading), nanoseconds=True)).item()
        if not start < time < end:
            window = f"{clock.show(start)} to {clock.show(end)}"
            raise InputError(f"{option}: expected changes within the window, {window}, got {spelled!r}")
        return time

    return option_values.baseline_form(option, text, clock, moment)


def _varying_influence(text: str, events: "Events", reading: dict[str, Any]) -> Any:
    option, name = "--varying-influence", option_values.word(text)
    if name == "smooth":
        return name
    if not name.startswith(("piecewise:", "changes:")) or (form := _form(option, text, events, reading)) is None:
        raise InputError(f"{option}: expected smooth, piecewise:PIECES or changes:T1,T2,..., got {text!r}")
    return form


def _baseline(text: str, events: "Events", reading: dict[str, Any]) -> Any:
    form = _form("--baseline", text, events, reading)
    return form or option_values.numbers("--baseline", text, f"fixed rates, or {option_values.BASELINE_FORMS}")


def _mask(path: Path, events: "Events", reading: dict[str, Any]) -> "sparse.csr_array":
    from pointproc.apps.cli.pairs import read_mask

    return read_mask(path, events.type_labels, reading.get("encoding"))
