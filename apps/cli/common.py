"""Arguments and options that several commands share."""

from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pointproc.apps.cli.terminal import STDOUT_TAKEN
from pointproc.apps.cli.terminal import echo as echo
from pointproc.apps.cli.terminal import echo_json as echo_json
from pointproc.apps.durations import parse_duration
from pointproc.utils.errors import InputError
from pointproc.utils.files import STDOUT, open_descriptor

if TYPE_CHECKING:
    import polars as pl

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]


class _Duration(click.ParamType):  # type: ignore[type-arg]  # generic only in later releases of click
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> timedelta:
        try:
            return parse_duration(value)
        except InputError as error:
            self.fail(str(error), param, ctx)


class _File(click.Path):
    """A path that is checked against the command's other paths, so that no output lands on an input."""

    def __init__(self, *, written: bool) -> None:
        super().__init__(
            exists=not written, dir_okay=not written, readable=not written, writable=written, path_type=Path
        )
        self.written = written

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(str(super().convert(value, param, ctx)))
        if self.written and not path.absolute().parent.is_dir():
            self.fail(f"the folder {path.parent} does not exist.", param, ctx)
        if self.written and ctx and open_descriptor(path) == STDOUT:
            ctx.meta[STDOUT_TAKEN] = True
        seen: list[tuple[Path, bool]] = ctx.meta.setdefault("pointproc.paths", []) if ctx else []
        for other, written in seen:
            if self.written:
                _refuse_clash(path, other, "another output" if written else "an input")
            elif written:
                _refuse_clash(other, path, "an input")
        seen.append((path, self.written))
        return path


def _refuse_clash(output: Path, other: Path, role: str) -> None:
    target, kept = output.resolve(), other.resolve()
    exists = target.exists() and kept.exists()
    if target == kept or (exists and (target.samefile(kept) or kept in target.parents)):
        relation = "a file of" if kept.is_dir() else "also"
        raise click.UsageError(f"the output {output} is {relation} {role}, {other}; write to another path.")


DURATION = _Duration()
INPUT = _File(written=False)
OUTPUT = _File(written=True)


class ManyValues(click.Command):
    """A command whose `multiple=True` options take all values up to the next option: `--reference a b`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        greedy = {name for p in self.params if isinstance(p, click.Option) and p.multiple for name in p.opts}
        spelled: list[str] = []
        option = None
        for arg in args:
            if arg.startswith("-"):
                option = arg if arg in greedy else None
            elif option and spelled[-1] != option:
                spelled.append(option)
            spelled.append(arg)
        if len(spelled) == len(args) + 1:  # in `--reference a b` with no other path, b is the command's own
            found = self.make_parser(ctx).parse_args(list(spelled))[0]
            if "paths" in found and not (isinstance(found["paths"], tuple) and found["paths"]):
                spelled = args
        return super().parse_args(ctx, spelled)


def gathered(name: str, options: dict[str, dict[str, Any]]) -> Decorator:
    """Add `options` (flag: click's settings), and pass those that were given as one dict called `name`."""
    keys = {flag: flag.partition("/")[0].removeprefix("--").replace("-", "_") for flag in options}

    def decorate(command: Function) -> Function:
        @wraps(command)
        def run(*args: Any, **kwargs: Any) -> Any:
            values = {key: kwargs.pop(key) for key in keys.values()}
            given = {key: value for key, value in values.items() if value is not None}
            return command(*args, **kwargs, **{name: given})

        function: Function = run
        for flag, settings in reversed(options.items()):
            function = click.option(flag, keys[flag], **settings)(function)
        return function

    return decorate


def _column(what: str) -> dict[str, Any]:
    return {"metavar": "COL", "help": f"The column of {what}."}


_FILE_OPTIONS: dict[str, dict[str, Any]] = {
    "--date-order": {
        "type": click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False),
        "help": "How to read a date such as 03/04/2015.",
    },
    "--date-format": {"metavar": "FORMAT", "help": "A strftime format, for dates that are not recognised."},
    "--first-year": {"type": int, "metavar": "YEAR", "help": "Where dates have no year, or two digits of it."},
    "--clock-change": {
        "type": click.Choice(["before", "after"], case_sensitive=False),
        "help": "The clock on which to read a local time that a change of clocks repeats or skips.",
    },
    "--time-zone": {"metavar": "ZONE", "help": "The zone of times that name none, such as Europe/Paris. [UTC]"},
    "--time-unit": {"metavar": "UNIT", "help": "The unit of times that are numbers: s, ms, us, ns, min, h or days."},
    "--decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark, for a number such as 1,234."},
    "--separator": {"metavar": "CHAR", "help": "The character between fields, or 'tab'. [found from the file]"},
    "--encoding": {"metavar": "NAME", "help": "The encoding of a text file, such as cp1252. [Unicode]"},
    "--sheet": {"metavar": "NAME", "help": "The sheet of a workbook."},
}

posts_argument = click.argument("paths", metavar="POSTS...", nargs=-1, required=True, type=INPUT)
posts_options = gathered(
    "reading",
    {
        "--thread-column": _column("thread ids"),
        "--id-column": _column("post ids"),
        "--parent-column": _column("the ids of the posts replied to"),
        "--time-column": _column("times"),
        "--text-column": _column("text"),
        "--stance-column": _column("stances"),
        "--event-column": _column("the news events that threads belong to"),
        "--split-column": _column("train, dev or test"),
        **_FILE_OPTIONS,
    },
)
events_options = gathered(
    "reading",
    {
        "--time": _column("times; Date+Time joins two"),
        "--type": _column("event types, or 'none'"),
        "--sequence": _column("sequence ids, or 'none'"),
        "--mark": _column("marks, such as magnitudes, or 'none'"),
        "--count": _column("counts, where each row is a bin of time, or 'none'"),
        "--gaps/--no-gaps": {"default": None, "help": "Whether the column of times holds the waits between events."},
        "--min-mark": {"type": float, "metavar": "M", "help": "Leave out the events with a lower mark."},
        "--start": {"metavar": "T", "help": "The window's start; earlier events excite but are not scored."},
        "--end": {"metavar": "T", "help": "The window's end; later events are left out."},
        "--window": {
            "type": click.Choice(["shared", "each"], case_sensitive=False),
            "help": "Whether sequences were watched over one span, or each from its first to its last event.",
        },
        "--unit": {"metavar": "UNIT", "help": "The unit of time for rates, such as hours or days."},
        "--hours": {"metavar": "09:30-16:00", "help": "Daily opening hours, or 'all'."},
        "--resolution": {"metavar": "TICK", "help": "The clock's tick, such as 1s; 0 for exact times. [inferred]"},
        **_FILE_OPTIONS,
    },
)
as_of_option = click.option(
    "--as-of", metavar="TIME", help="The end of observation; nothing later is used. [the latest post]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def output_option(help: str = "The file to write.", *, required: bool = True) -> Decorator:
    """The option `-o`, passed as `output`."""
    return click.option("-o", "--output", type=OUTPUT, required=required, help=help)


def counted(number: int, noun: str) -> str:
    """A number with its noun: "1 post", "1,200 posts"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def say_as_of(posts: "pl.DataFrame") -> None:
    """Print the end of observation, which is one for each file unless `--as-of` set it."""
    ends = posts["as_of"].drop_nulls().unique().sort().dt.to_string("%Y-%m-%d %H:%M:%S UTC").to_list()
    if len(ends) > 4:
        ends[2:-1] = ["..."]
    echo(f"As of {', '.join(ends) or 'an unknown time'}" + (" (each file's latest post)" if ends[1:] else ""), err=True)
